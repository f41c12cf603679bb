//! Loops of any length: what they leave of memory, and how two of them compare.

use std::time::Duration;

use guard_core::{Context, Spec, Status, Verdict, Verifier};
use guard_evm::{Bytecode, EvmSpec, Forbidden};

use crate::deployed::project;

fn contract(name: &str) -> Bytecode {
    project("tests/contracts/Turns.build.json").contract(name).unwrap()
}

fn status(name: &str, spec: EvmSpec, seconds: u64) -> Status {
    spec.compile().unwrap().check(&contract(name), &Context::within(Duration::from_secs(seconds))).unwrap().status()
}

#[test]
fn loops_that_agree_at_each_turn_are_equivalent() {
    for function in ["sum", "mix", "mark", "fill"] {
        for (ours, theirs) in [("Plain", "Tuned"), ("Tuned", "Plain")] {
            let spec = EvmSpec::new().function(function).equivalent_to(contract(theirs));
            assert_eq!(status(ours, spec, 300), Status::Proved, "{ours}.{function}");
        }
    }
}

#[test]
fn loops_that_part_late_are_not_proved_equivalent() {
    let pairs =
        [("sum", "Plain", "Late"), ("mix", "Plain", "Late"), ("mix", "Late", "Plain"), ("mark", "Late", "Plain")];
    for (function, ours, theirs) in pairs.into_iter().chain([("fill", "Plain", "Late")]) {
        let spec = EvmSpec::new().function(function).equivalent_to(contract(theirs));
        assert_ne!(status(ours, spec, 1), Status::Proved, "{ours}.{function}");
    }
}

#[test]
fn a_loop_keeps_only_the_memory_below_all_that_it_writes() {
    let of = |function| EvmSpec::new().function(function).any_state().forbid(Forbidden::Assert);
    assert_eq!(status("Scribe", of("keeps"), 300), Status::Proved);
    for function in ["strays", "descends"] {
        assert_ne!(status("Scribe", of(function), 1), Status::Proved, "{function}");
    }
}

#[test]
fn a_path_ends_early_only_if_it_can_do_nothing_forbidden() {
    let of = |function, rule| EvmSpec::new().function(function).any_state().forbid(rule);
    assert_eq!(status("Scribe", of("overflows", Forbidden::Assert), 300), Status::Proved);
    assert_eq!(status("Scribe", of("overflows", Forbidden::Panic), 300), Status::Refuted);
    for function in ["packs", "scales"] {
        assert_eq!(status("Scribe", of(function, Forbidden::Assert), 300), Status::Proved, "{function}");
    }
}
