//! What the executor may and may not conclude, on assembly text.

use guard_core::{AssumptionKind, Context, ReasonKind, ReportOf, Spec, Status, Verdict, Verifier};
use guard_riscv::{Contract, RiscvSpec, RiscvVerifier};

fn check(text: &str, spec: RiscvSpec) -> ReportOf<RiscvVerifier> {
    let verifier = spec.compile().unwrap();
    let report = verifier.verify(&text.into()).unwrap();
    if let Some(counterexample) = report.counterexample() {
        assert!(verifier.replay(&text.into(), counterexample, &Context::default()).unwrap());
    }
    report
}

fn rule(report: &ReportOf<RiscvVerifier>) -> &str {
    report.findings().first().map_or_else(|| panic!("{:?}", report.outcome), |finding| &finding.rule)
}

fn assumes(report: &ReportOf<RiscvVerifier>, kind: AssumptionKind) -> bool {
    assert!(report.is_proved(), "{:?}", report.outcome);
    report.assumptions.iter().any(|assumption| assumption.kind == kind)
}

#[test]
fn thirty_branches_in_a_row_are_merged() {
    let text: String = (0..30).map(|bit| format!("slli t0, a1, {bit}\n bgez t0, 1f\n addi a0, a0, 1\n1:\n")).collect();
    assert!(check(&format!("li a0, 0\n{text}"), RiscvSpec::new().ensures("0 <= a0 <= 30")).is_proved());
    assert_eq!(rule(&check(&format!("li a0, 0\n{text}"), RiscvSpec::new().ensures("a0 < 30"))), "ensures");
}

#[test]
fn a_smashed_return_address_is_found() {
    let text = "addi sp, sp, -16\n sw ra, 12(sp)\n andi a0, a0, MASK\n add t0, sp, a0\n sb a1, 0(t0)\n lw ra, 12(sp)\n addi sp, sp, 16\n ret";
    let spec = RiscvSpec::new().ensures("sp == old(sp)");
    assert!(check(&text.replace("MASK", "7"), spec.clone()).is_proved());
    assert_eq!(rule(&check(&text.replace("MASK", "15"), spec)), "return");
}

#[test]
fn a_pointer_into_the_frame_still_aliases_it_after_a_trip_through_memory() {
    let text = "addi sp, sp, -16\n sw zero, 0(sp)\n sw sp, 0(a0)\n lw t0, 0(a0)\n li t1, 1\n sw t1, 0(t0)\n lw a0, 0(sp)\n addi sp, sp, 16";
    assert!(check(text, RiscvSpec::new().ensures("a0 == 1")).is_proved());
}

#[test]
fn an_argument_that_must_point_into_the_frame_gives_no_proof() {
    let spec = RiscvSpec::new().requires("a0 == sp - 4").ensures("a1 == 0");
    let report = check("addi sp, sp, -4; sw zero, 0(sp)\n sw a1, 0(a0)\n lw a1, 0(sp)", spec);
    assert_eq!(report.reason().unwrap().span.as_ref().unwrap().line, 2);
}

#[test]
fn a_loop_that_never_ends_proves_no_postcondition() {
    assert_eq!(
        check("1: addi a0, a0, 2\n bnez a1, 1b", RiscvSpec::new().requires("a1 == 1").ensures("a0 == 5")).status(),
        Status::Unknown
    );
}

#[test]
fn termination_is_proved_unless_the_spec_opts_out() {
    let counted = "1: beqz a0, 2f\n addi a0, a0, -1\n j 1b\n2:";
    let skips_zero = "1: beqz a0, 2f\n addi a0, a0, -2\n j 1b\n2:";
    let spec = RiscvSpec::new().ensures("a0 == 0");
    assert!(!assumes(&check(counted, spec.clone().assume_termination()), AssumptionKind::Termination));
    assert!(!assumes(&check(skips_zero, spec.clone().requires("a0 % 2 == 0")), AssumptionKind::Termination));
    assert!(assumes(&check(skips_zero, spec.clone().assume_termination()), AssumptionKind::Termination));
    assert_eq!(check(skips_zero, spec).reason().unwrap().kind, ReasonKind::Bound);
}

#[test]
fn a_state_that_repeats_refutes_with_its_input() {
    let report = check("li t0, 41\n1: beq a0, t0, 1b", RiscvSpec::new().ensures("True"));
    assert_eq!(rule(&report), "terminates");
    assert_eq!(report.counterexample().unwrap().registers["a0"], "41");
}

#[test]
fn an_invariant_does_not_hide_what_a_late_turn_does() {
    let spec = RiscvSpec::new().requires("0 <= a0");
    let late_store = "li t0, 0\n li t2, 70000\n sw zero, 0(a1)\n1: bge t0, a0, 3f\n bne t0, t2, 2f\n sw t2, 0(a1)\n2: addi t0, t0, 1\n j 1b\n3: lw a0, 0(a1)";
    assert!(!check(late_store, spec.clone().ensures("a0 == 0")).is_proved());
    let late_pointer = "sw zero, -4(sp)\n li t0, 0\n li t2, 70000\n1: bge t0, a0, 3f\n sw t2, 0(a1)\n bne t0, t2, 2f\n addi a1, sp, -4\n2: addi t0, t0, 1\n j 1b\n3: lw a0, -4(sp)";
    assert!(!check(late_pointer, spec.ensures("a0 == 0")).is_proved());
}

#[test]
fn nested_loops_are_memory_safe_for_every_size() {
    let text = "li t0, 0\n1: bgeu t0, a1, 4f\n li t1, 0\n2: bgeu t1, a1, 3f\n add t2, a0, t1\n sb t0, 0(t2)\n addi t1, t1, 1\n j 2b\n3: addi t0, t0, 1\n j 1b\n4:";
    let spec = RiscvSpec::new().requires("0 <= a0 and 0 <= a1");
    assert!(check(text, spec.clone().writable("a0", "a0 + a1")).is_proved());
    assert_eq!(rule(&check(text, spec.writable("a0", "a0 + a1 - 1"))), "writable");
}

#[test]
fn a_condition_that_can_raise_is_never_proved() {
    assert_eq!(rule(&check("nop", RiscvSpec::new().ensures("a0 // a1 == a0 // a1"))), "ensures");
    assert_eq!(
        check("nop", RiscvSpec::new().requires("a0 // a1 > 0").requires("a1 > 0").ensures("a0 > 0")).status(),
        Status::Unknown
    );
    assert!(check("nop", RiscvSpec::new().requires("a1 > 0").requires("a0 // a1 > 0").ensures("a0 > 0")).is_proved());
}

#[test]
fn what_is_not_modelled_is_unknown_only_where_it_is_reached() {
    let text = "beqz a0, 1f\n fadd.h fa0, fa0, fa1\n1: ret";
    assert_eq!(check(text, RiscvSpec::new().ensures("a0 == a0")).reason().unwrap().span.as_ref().unwrap().line, 2);
    assert!(check(text, RiscvSpec::new().requires("a0 == 0").ensures("a0 == 0")).is_proved());
}

#[test]
fn a_pseudo_instruction_can_be_forbidden_and_a_misspelt_one_cannot() {
    assert_eq!(rule(&check("csrrw zero, mtvec, a0", RiscvSpec::new().forbid("CSRW"))), "forbid");
    assert!(RiscvSpec::new().forbid("ecal").compile().is_err());
}

const CALLER: &str =
    "f: addi sp, sp, -16\n sw ra, 12(sp)\n andi a0, a0, MASK\n call double\n lw ra, 12(sp)\n addi sp, sp, 16\n ret
double: li t0, 0\n1: beqz a0, 2f\n addi t0, t0, 2\n addi a0, a0, -1\n j 1b\n2: mv a0, t0\n ret";

fn with_contract(mask: &str, ensures: &str) -> ReportOf<RiscvVerifier> {
    let contract =
        Contract { requires: vec!["0 <= a0 <= 1000".into()], ensures: vec![ensures.into()], ..Contract::default() };
    check(
        &CALLER.replace("MASK", mask),
        RiscvSpec::new().ensures("a0 <= 510 and s0 == old(s0)").contract("double", contract),
    )
}

#[test]
fn a_proved_contract_stands_in_for_the_body() {
    // However many calls there are, the callee's loop is looked at once.
    let calls = "andi a0, a0, 255\n call double\n".repeat(9);
    let text = CALLER.replace("andi a0, a0, MASK\n call double\n", &calls);
    let contract = Contract {
        requires: vec!["0 <= a0 <= 1000".into()],
        ensures: vec!["a0 == 2 * old(a0)".into()],
        ..Contract::default()
    };
    let verifier = RiscvSpec::new().ensures("a0 <= 510").contract("double", contract).compile().unwrap();
    let report = verifier.check(&text.as_str().into(), &Context::default().certifying()).unwrap();
    assert!(report.is_proved());
    let statements = report.evidence.unwrap().obligations.into_iter().map(|obligation| obligation.statement);
    assert_eq!(statements.filter(|statement| statement.contains("a loop ends")).count(), 1);
}

#[test]
fn a_call_must_meet_the_contract_and_the_body_must_keep_it() {
    assert_eq!(rule(&with_contract("-2", "a0 == 2 * old(a0)")), "contracts");
    assert_eq!(with_contract("255", "a0 == 0").counterexample().unwrap().function.as_deref(), Some("double"));
}

#[test]
fn a_contract_that_admits_nothing_proves_nothing_and_a_weak_one_falls_back_on_the_body() {
    let empty = Contract { requires: vec!["a0 != a0".into()], ensures: vec!["False".into()], ..Contract::default() };
    let report = check(&CALLER.replace("MASK", "255"), RiscvSpec::new().ensures("a0 == 1").contract("double", empty));
    assert_eq!(report.reason().unwrap().kind, ReasonKind::Vacuous);
    assert!(with_contract("255", "a0 >= 0").is_proved());
}

#[test]
fn a_callee_changes_only_what_its_contract_lets_it_write() {
    let text = "f: mv t2, ra\n sw zero, 4(a0)\n call set\n lw a1, 4(a0)\n lw a2, 0(a0)\n jr t2\nset: li t0, 7\n sw t0, 0(a0)\n ret";
    let contract = Contract {
        requires: vec!["0 <= a0".into()],
        ensures: vec!["mem32(a0) == 7".into()],
        writable: Some(vec![["a0".into(), "a0 + 4".into()]]),
        ..Contract::default()
    };
    let spec = RiscvSpec::new().requires("0 <= a0").contract("set", contract);
    assert!(check(text, spec.clone().ensures("a1 == 0 and a2 == 7")).is_proved());
    assert_eq!(rule(&check(text, spec.writable("a0 + 4", "a0 + 8"))), "writable");
}

#[test]
fn a_pointer_that_requires_relates_to_the_stack_is_not_taken_to_miss_the_frame() {
    let status = |requires: &[&str]| {
        let spec = requires.iter().fold(RiscvSpec::new().ensures("a1 == 0"), |spec, &one| spec.requires(one));
        check("addi sp, sp, -4; sw zero, 0(sp)\n sw a1, 0(a0)\n lw a1, 0(sp)", spec).status()
    };
    for weaker in [
        &["a0 == sp - 4 or a2 == 5"][..],
        &["sp - 64 <= a0 <= sp"],
        &["a0 == a3 or a2 == 5", "a3 == sp - 4"],
        &["a0 == 0x7ffc", "sp == 0x8000 or a0 == sp"],
    ] {
        assert_eq!(status(weaker), Status::Unknown, "{weaker:?}");
    }
    for apart in [&["a0 == sp + 8"][..], &["a0 != 0 and u(sp) % 16 == 0"], &["a3 == sp - 4"]] {
        assert_eq!(status(apart), Status::Proved, "{apart:?}");
    }
}

#[test]
fn a_signature_extends_each_argument_as_the_abi_does() {
    let signature = "int f(unsigned a, __int128 b, short c, char d, bool e, long g)";
    let status = |ensures: &str| check("nop", RiscvSpec::new().xlen(64).signature(signature).ensures(ensures)).status();
    assert_eq!(status("a0 == i32(a0) and -32768 <= a3 < 32768 and 0 <= a4 < 256 and 0 <= a5 < 2"), Status::Proved);
    for wrong in ["a0 >= 0", "a1 == i32(a1)", "a2 == i32(a2)", "a3 >= 0", "a4 < 128", "a6 == i32(a6)"] {
        assert_eq!(status(wrong), Status::Refuted, "{wrong}");
    }
}

#[test]
fn a_run_that_is_followed_to_no_end_proves_nothing() {
    let spec = RiscvSpec::new().forbid("ecall").equivalent_to("nop\n ebreak");
    assert_eq!(check("ebreak", spec).reason().unwrap().kind, guard_core::ReasonKind::Vacuous);
    assert!(check("1: addi a0, a0, 2\n j 1b", RiscvSpec::new().forbid("ecall").assume_termination()).is_proved());
}

#[test]
fn a_compilers_text_may_return_an_argument_in_place() {
    let spec = RiscvSpec::new().equivalent_to("add a0, a0, a1\n slli a0, a0, 1");
    let text = "add a1, a0, a1\n slli a0, a1, 1";
    assert_eq!(check(text, spec.clone()).status(), Status::Unknown);
    let compiled = format!("{text}\n .ident \"GCC\"");
    assert_eq!(check(&compiled, spec.clone()).status(), Status::Unknown);
    assert_eq!(check(&compiled, spec.clone().signature("int f(int a, int b)")).status(), Status::Proved);
    assert_eq!(check(&compiled, spec.signature("long long f(int a, int b)")).status(), Status::Refuted);
}

#[test]
fn text_is_not_excused_the_addresses_that_it_makes() {
    let far = ".data\nt: .zero 16\n.text\nf: la a0, t\n li a1, 0x10000000\n add a0, a0, a1\n lbu a1, 0(a0)\n ret";
    let null = "f: lw a0, 0(zero)\n ret\n.ident \"GCC\"";
    for text in [far, null] {
        assert!(check(text, RiscvSpec::new().terminates()).reason().is_some(), "{text}");
    }
    assert!(check("f: lw a0, 0(zero)\n ret", RiscvSpec::new().terminates()).is_proved());
}

#[test]
fn nothing_is_kept_below_the_stack_pointer() {
    let spec = RiscvSpec::new().ensures("a0 == old(a1)").compile().unwrap();
    for (text, is_right) in [
        ("sw a1, -8(sp)\nlw a0, -8(sp)", false),
        ("sw a1, -8(sp)\naddi sp, sp, -16\nlw a0, 8(sp)", false),
        ("addi sp, sp, -16\nsw a1, 8(sp)\naddi sp, sp, 16\nlw a0, -8(sp)", false),
        ("addi sp, sp, -16\nsw a1, 8(sp)\nlw a0, 8(sp)", true),
    ] {
        assert_eq!(spec.verify(&text.into()).unwrap().is_proved(), is_right, "{text}");
    }
}

#[test]
fn data_is_aligned_only_if_the_text_asks() {
    let spec = RiscvSpec::new().ensures("True").compile().unwrap();
    for (alignment, is_right) in [("", false), (".balign 2", false), (".balign 4", true)] {
        let text = format!("la t0, x\namoadd.w a0, a1, (t0)\n.data\n{alignment}\nx: .word 0");
        assert_eq!(spec.verify(&text.as_str().into()).unwrap().is_proved(), is_right, "{text}");
    }
}

#[test]
fn a_signature_may_have_floats() {
    let spec = |other: &str| {
        RiscvSpec::new().xlen(64).signature("float f(float x, int n)").equivalent_to(other).compile().unwrap()
    };
    // These differ if the argument is not boxed.
    let negated = "fneg.s fa0, fa0\nret".into();
    assert!(
        spec("fmv.x.w a1, fa0\nlui a2, 0x80000\nxor a1, a1, a2\nfmv.w.x fa0, a1\nret")
            .verify(&negated)
            .unwrap()
            .is_proved()
    );
    assert!(spec("fabs.s fa0, fa0\nret").verify(&negated).unwrap().counterexample().is_some());
}

#[test]
fn no_proof_rests_on_where_the_code_is() {
    let status = |text: &str, ensures: &str| check(text, RiscvSpec::new().ensures(ensures)).status();
    let calling = |inner: &str| format!("mv t1, ra\n jal 1f\n jr t1\n1: {inner}\n ret");
    assert_eq!(status(&calling("srli a0, ra, 24"), "a0 != 77"), Status::Unknown);
    let saved = "addi sp, sp, -16; sw ra, 0(sp); lbu a0, 3(sp); addi sp, sp, 16";
    assert_eq!(status(&calling(saved), "a0 != 77"), Status::Unknown);
    assert_eq!(status(&calling("andi a0, ra, 1"), "a0 == 0"), Status::Proved);

    let address = "la a0, x\n ret\n.data\nx: .word 1";
    assert_eq!(status(address, "a0 == 0x4e5c0000"), Status::Unknown);
    assert_eq!(status(address, "u(a0) == x"), Status::Proved);
}

#[test]
fn a_copy_stops_at_a_terminator_that_it_cannot_overwrite() {
    let copy = "1: lbu t1, 0(a1); addi a1, a1, 1; sb t1, 0(a0); addi a0, a0, 1; bnez t1, 1b; ret";
    let status = |source: &str| {
        let spec = RiscvSpec::new().requires("0x100000 <= a0 < 0x200000 and 0 <= a2 <= 50000").requires(source);
        check(copy, spec.requires("mem8(a1 + a2) == 0").writable("a0", "a0 + a2 + 1").readable("a1", "a1 + a2 + 1"))
            .status()
    };
    assert_eq!(status("0x300000 <= a1 < 0x400000"), Status::Proved);
    assert_eq!(status("0x100000 <= a1 < 0x400000"), Status::Refuted);
}
