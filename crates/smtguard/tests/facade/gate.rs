//! The gate, and the call that does not block Tokio.

use smtguard::riscv::{RiscvSpec, RiscvVerifier};
use smtguard::{AssumptionKind, Gate, Refusal, Spec};

fn gate(ensures: &str) -> Gate<RiscvVerifier> {
    Gate::new(RiscvSpec::new().ensures(ensures).compile().unwrap())
}

#[test]
fn the_tool_runs_only_on_a_proof() {
    let mut ran = Vec::new();
    let results = ["andi a0, a0, 3", "andi a0, a0, 4", "ecall", "frob"]
        .map(|code| gate("a0 < 4").run(code.into(), |_| ran.push(code)));
    assert_eq!(ran, ["andi a0, a0, 3"]);
    let feedback = results.map(|result| result.err().map(|refusal| refusal.to_string()).unwrap_or_default());
    assert!(feedback[1].contains("`a0 < 4` fails") && feedback[1].contains("a0 = 4"), "{}", feedback[1]);
    assert!(feedback[2].starts_with("unknown") && feedback[3].starts_with("error"));
}

#[test]
fn a_kind_of_assumption_can_be_refused() {
    let code = "1: beqz a0, 2f; addi a0, a0, -2; j 1b; 2:".into();
    let gate = Gate::new(
        smtguard::Files::Any
            .spec::<RiscvVerifier>(r#"{"ensures": ["a0 == 0"], "terminates": false}"#)
            .unwrap()
            .compile()
            .unwrap(),
    );
    assert!(gate.check(&code).is_ok());
    assert!(matches!(gate.refusing(AssumptionKind::Termination).check(&code), Err(Refusal::Assumes(_))));
}

#[test]
#[cfg(feature = "tokio")]
fn an_async_check_leaves_the_worker_free_and_ends_when_it_is_dropped() {
    // Breaking this means factoring a 128-bit number, which would take longer than anyone waits for a test.
    let hard = RiscvSpec::new().xlen(64).ensures("u(a0) * u(a1) != 13091204281402733071 * 10888869450418352161");
    let hard = Gate::new(hard.compile().unwrap()).within(std::time::Duration::from_secs(86_400));
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    runtime.block_on(async {
        let stuck = tokio::spawn(async move { hard.check_async("nop".into()).await });
        tokio::task::yield_now().await;
        assert!(gate("a0 == 0").check_async("li a0, 0".into()).await.is_ok());
        stuck.abort();
        assert!(stuck.await.unwrap_err().is_cancelled());
    });
    // Dropping a runtime waits for its blocking threads.
    drop(runtime);
}
