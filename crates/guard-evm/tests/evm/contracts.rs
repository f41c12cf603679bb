//! Specs on the contracts in `examples/evm`, which solc compiled.

use std::time::Duration;

use guard_core::{Artifact, Context, ReasonKind, ReportOf, Spec, Status, Verdict, Verifier};
use guard_evm::{Bytecode, EvmSpec, EvmVerifier, Forbidden, U256};

use crate::oracle;

fn file(name: &str) -> Vec<u8> {
    let folder = if name.contains("Jar") { "../../examples/evm" } else { "tests/contracts" };
    std::fs::read(format!("{}/{folder}/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

pub fn contract(name: &str) -> Bytecode {
    let contract = Bytecode::from_bytes(file(&format!("{name}.json"))).unwrap();
    if name.contains("Jar") { contract.with_source(String::from_utf8(file("Jar.sol")).unwrap()) } else { contract }
}

pub fn check(name: &str, spec: EvmSpec) -> ReportOf<EvmVerifier> {
    let (verifier, artifact) = (spec.compile().unwrap(), contract(name));
    let report = verifier.check(&artifact, &Context::within(Duration::from_secs(30))).unwrap();
    assert!(report.counterexample().is_none_or(|call| verifier.replay(&artifact, call, &Context::default()).unwrap()));
    report
}

#[track_caller]
pub fn assert_proved(name: &str, spec: EvmSpec) {
    let report = check(name, spec);
    assert!(report.is_proved(), "{:?}", report.outcome);
}

pub fn bytes(name: &str) -> guard_evm::Bytes {
    serde_json::from_value(serde_json::to_value(contract(name)).unwrap()["hex"].take()).unwrap()
}

pub fn on_revm(name: &str, report: &ReportOf<EvmVerifier>) -> oracle::Outcome {
    oracle::run(&bytes(name), report.counterexample().unwrap_or_else(|| panic!("{:?}", report.outcome)))
}

#[test]
fn the_abi_and_the_storage_layout_give_names() {
    let moves = EvmSpec::new().function("give").requires("to != caller");
    assert_proved(
        "Jar",
        moves.clone().ensures("implies(not reverted, coins[to] == old(coins[to]) + amount and total == old(total))"),
    );
    assert_proved(
        "Jar",
        moves
            .clone()
            .for_any("address other")
            .ensures("implies(other not in (to, caller), coins[other] == old(coins[other]))"),
    );
    assert_proved(
        "Jar",
        moves.clone().ensures("reverted or emitted('Gave(address,address,uint256)', caller, to, amount)"),
    );
    assert_eq!(
        check("Jar", moves.ensures("reverted or emitted('Gave(address,address,uint256)', to, caller)")).status(),
        Status::Refuted
    );
    let promises = "reverted or (len(pledges) == old(len(pledges)) + 1 and pledges[old(len(pledges))]['due'] == timestamp + 7 * 86400)";
    assert_proved(
        "Jar",
        EvmSpec::new().function("pledge").requires("timestamp < 2**40 and len(pledges) < 2**64").ensures(promises),
    );
}

#[test]
fn a_counterexample_is_a_decoded_call_that_does_the_same_on_revm() {
    let report = check("Jar", EvmSpec::new().function("give").ensures("coins[to] <= 1000"));
    let call = report.counterexample().unwrap();
    assert!(call.call.as_ref().unwrap().starts_with("give(to = 0x"));
    let mut words = on_revm("Jar", &report).storage.into_iter().chain(call.storage.clone());
    assert!(words.any(|slot| slot.1 > U256::from(1000)));

    let report = check("Jar", EvmSpec::new().forbid(Forbidden::Assert));
    assert_eq!(
        on_revm("Jar", &report).output[..],
        [&[0x4e, 0x48, 0x7b, 0x71][..], &U256::ONE.to_be_bytes::<32>()].concat()
    );
    let span = &report.findings()[0].span;
    assert!(file("Jar.sol")[span.start..span.end].starts_with(b"assert("));

    let report = check("Jar", EvmSpec::new().function("sum").ensures("reverted or len(xs) < 2 or result != 41"));
    assert_eq!(U256::from_be_slice(&on_revm("Jar", &report).output), U256::from(41));
}

#[test]
fn a_lock_passes_and_a_late_write_does_not() {
    let spec = EvmSpec::new().function("take").forbid(Forbidden::Reentrancy);
    assert_proved("Jar", spec.clone());
    assert_eq!(check("LeakyJar", spec.clone()).findings()[0].rule, "reentrancy");
    assert_proved("LockedJar", spec.clone());
    assert_proved("TransientJar", spec.clone());
    assert_eq!(check("HalfLockedJar", spec).reason().unwrap().kind, ReasonKind::Opaque);
}

#[test]
fn a_callee_may_change_whatever_a_lock_does_not_keep() {
    let spec = EvmSpec::new().function("take");
    assert_eq!(check("Jar", spec.clone().ensures("reverted or coins[caller] == 0")).status(), Status::Unknown);
    assert_proved("Jar", spec.clone().ensures("keeper == old(keeper)"));
    assert_proved("LockedJar", spec.ensures("reverted or total == old(total - coins[caller])"));
}

#[test]
fn an_invariant_is_kept_across_a_call_that_re_enters() {
    assert_proved("Jar", EvmSpec::new().invariant("total <= 10**24"));
}

#[test]
fn a_lock_that_another_function_opens_for_its_own_call_keeps_nothing() {
    assert_eq!(check("Ajar", EvmSpec::new().function("watch").forbid(Forbidden::Assert)).status(), Status::Unknown);
}

#[test]
fn a_call_that_re_enters_sees_and_changes_transient_storage_even_on_the_stipend() {
    assert_eq!(check("Fleeting", EvmSpec::new().invariant("spoilt == 0")).status(), Status::Unknown);
    assert_eq!(check("Fleeting", EvmSpec::new().function("pay").forbid(Forbidden::Assert)).status(), Status::Unknown);
    assert_proved("Fleeting", EvmSpec::new().invariant("spoilt <= 1"));
}

#[test]
fn a_loop_may_call_count_and_write_for_any_number_of_turns() {
    let of = |function: &str| EvmSpec::new().function(function);
    assert_proved("Loops", of("payAll").forbid(Forbidden::Reentrancy).ensures("reverted or caller == owner"));
    assert_proved("Loops", of("callAll").ensures("owner == old(owner)"));
    assert_proved("Loops", of("rename").ensures("owner == old(owner) and paid == old(paid)"));
    assert_proved("Loops", of("large").ensures("reverted or result <= len(xs)"));
    assert_proved("Loops", of("unit").ensures("reverted or 1 <= result <= 10**18"));
    let late = of("callAll").forbid(Forbidden::Reentrancy).compile().unwrap();
    assert!(!late.check(&contract("Loops"), &Context::within(Duration::from_secs(2))).unwrap().is_proved());
}

#[test]
fn a_plain_transfer_moves_exactly_its_value() {
    let spec = EvmSpec::new().function("sweep").requires("keeper != this");
    assert_proved("Jar", spec.ensures("reverted or balance(this) == total"));
}

#[test]
fn an_immutable_variable_may_hold_anything() {
    let report = check("Jar", EvmSpec::new().function("FEE").ensures("reverted or result == 0"));
    assert!(report.counterexample().unwrap().environment.keys().any(|name| name.starts_with("immutable")));
}

#[test]
fn a_loop_over_calldata_is_safe_for_every_length() {
    assert_proved(
        "Jar",
        EvmSpec::new().function("sum").forbid(Forbidden::Assert).ensures("reverted or len(xs) == 0 or result >= xs[0]"),
    );
}

#[test]
fn a_postcondition_on_calls_that_all_revert_is_empty_unless_it_demands_that() {
    let spec = EvmSpec::new().function("sweep").requires("caller != keeper");
    assert_proved("Jar", spec.clone().ensures("reverted"));
    for condition in ["reverted or total == 5", "implies(not reverted, total == 5)", "total == old(total)"] {
        assert_eq!(check("Jar", spec.clone().ensures(condition)).reason().unwrap().kind, ReasonKind::Vacuous);
    }
}

#[test]
fn a_slot_that_the_optimiser_hashed_is_still_an_entry_of_its_mapping() {
    assert_eq!(
        check(
            "Jar",
            EvmSpec::new()
                .function("burn")
                .for_any("address other")
                .ensures("other == caller or coins[other] == old(coins[other])")
        )
        .status(),
        Status::Refuted
    );
}

#[test]
fn each_form_of_artifact_is_read_and_a_wrong_one_names_its_cause() {
    let parse = |text: &str| Bytecode::from_bytes(text.into());
    for form in [
        "0x5F00\r\n",
        "```\n5f 00\n```",
        r#"{"hex": "5f00"}"#,
        r#"{"deployedBytecode": "0x5f00"}"#,
        r#"{"evm": {"deployedBytecode": {"object": "5f00"}}}"#,
    ] {
        assert_eq!(parse(form).unwrap(), "5f00".parse().unwrap(), "{form}");
    }
    for (form, cause) in [
        ("5f0", "odd"),
        ("0x", "abstract"),
        ("73__$ab$__", "not linked"),
        (r#"{"bytecode": "5f00"}"#, "deployedBytecode"),
    ] {
        assert!(parse(form).unwrap_err().message.contains(cause), "{form}");
    }
}
