//! Invariants and the default checks, for the states that a deployment reaches.

use std::collections::BTreeSet;
use std::time::Duration;

use guard_core::{Context, Report, Spec, Status, Verdict, Verifier};
use guard_evm::{Address, Bytecode, Bytes, EvmCounterexample, EvmSpec, Forbidden, Project, Reproduction, U256};

use crate::chain::{Chain, FAILED_ASSERT};

pub fn project(path: &str) -> Project {
    Project::read(&std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

fn contract(name: &str) -> Bytecode {
    let build = match name {
        "Bank" | "OpenBank" => "../../examples/evm/Bank",
        "Shelf" | "Host" => "tests/contracts/Runner.t",
        _ => "tests/contracts/Deployed",
    };
    project(&format!("{build}.build.json")).contract(name).unwrap()
}

pub fn creation(artifact: &Bytecode) -> Bytes {
    serde_json::from_value(serde_json::to_value(artifact).unwrap()["creation"].take()).unwrap()
}

fn check(name: &str, spec: EvmSpec, seconds: u64) -> Report<EvmCounterexample> {
    spec.compile().unwrap().check(&contract(name), &Context::within(Duration::from_secs(seconds))).unwrap()
}

/// The counterexample to `spec`, the chain that `revm` has after it, and how its last call ends.
fn broken(name: &str, spec: EvmSpec) -> (EvmCounterexample, Chain, Result<Bytes, Bytes>) {
    let report = check(name, spec.clone(), 300);
    let found = report.counterexample().unwrap_or_else(|| panic!("{name}: {report:?}")).clone();
    let stored = serde_json::from_value(serde_json::to_value(&found).unwrap()).unwrap();
    assert!(spec.compile().unwrap().replay(&contract(name), &stored, &Context::default()).unwrap());
    let (chain, last) = Chain::after(&creation(&contract(name)), &found);
    (found, chain, last)
}

/// What `getter` gives for all of the counterexample's callers.
fn held(found: &EvmCounterexample, chain: &mut Chain, getter: &str) -> U256 {
    let callers: BTreeSet<Address> = found.sequence.iter().map(|one| one.caller).collect();
    callers.into_iter().map(|caller| chain.view(found.sequence[0].to, getter, &[caller])).sum()
}

#[test]
fn invariants_are_proved_from_the_constructor() {
    for (name, invariant) in [
        ("Coin", "sum(coins) == total"),
        ("Coin", "coins(1) <= total()"),
        ("Bank", "balance(this) >= sum(owed)"),
        ("Gauge", "level < 1000"),
        ("Blink", "busy == 0"),
        ("Lease", "owner != 0"),
        ("Roll", "sealed_ == 1"),
    ] {
        let report = check(name, EvmSpec::new().invariant(invariant), 300);
        assert!(report.is_proved(), "{name}, {invariant}: {report:?}");
    }
}

#[test]
fn a_certificate_states_a_sum_in_integers_alone() {
    let verifier = EvmSpec::new().invariant("balance(this) >= sum(owed)").compile().unwrap();
    let report = verifier.check(&contract("Bank"), &Context::within(Duration::from_secs(300)).certifying()).unwrap();
    let obligations = report.evidence.unwrap().obligations;
    assert!(obligations.iter().any(|one| one.script.contains("the sum of a mapping")));
    // No solver gets through a word of 256 bits that is turned into an integer.
    assert!(obligations.iter().all(|one| !one.script.contains("bv2nat")));
}

#[test]
fn what_is_false_of_some_reachable_state_is_never_proved() {
    for (name, invariant) in [
        // Time passes, ether is forced on it, a delegate writes, other code is deployed, and 500 calls are made.
        ("Lease", "until >= timestamp"),
        ("Bank", "balance(this) == sum(owed)"),
        ("Hollow", "sealed_ == 1"),
        ("Swapped", "sealed_ == 1"),
        ("Gauge", "level != 500"),
    ] {
        assert!(!check(name, EvmSpec::new().invariant(invariant), 3).is_proved(), "{name}");
    }
}

#[test]
fn an_invariant_that_every_call_keeps_may_not_hold_at_first() {
    let spec = EvmSpec::new().invariant("sealed_ == 2");
    assert!(check("Roll", spec.clone().any_state(), 300).is_proved());
    let (found, mut chain, _) = broken("Roll", spec);
    assert_eq!(found.sequence.len(), 1);
    assert_eq!(chain.view(found.sequence[0].to, "sealed_()", &[]), U256::ONE);
}

#[test]
fn a_transfer_to_oneself_mints() {
    let (found, mut chain, _) = broken("CachingCoin", EvmSpec::new().invariant("sum(coins) == total"));
    assert!(held(&found, &mut chain, "coins(address)") > chain.view(found.sequence[0].to, "total()", &[]));
}

#[test]
fn a_forged_length_reaches_any_slot() {
    let (found, mut chain, _) = broken("Forger", EvmSpec::new().invariant("sealed_ == 1"));
    assert_ne!(chain.view(found.sequence[0].to, "sealed_()", &[]), U256::ONE);
}

#[test]
fn a_callee_drains_the_bank() {
    let (found, mut chain, _) = broken("OpenBank", EvmSpec::new().invariant("balance(this) >= sum(owed)"));
    assert!(chain.balance(found.sequence[0].to) < held(&found, &mut chain, "owed(address)"));
    assert!(found.to_string().contains("re-enters with take()"), "{found}");
    let test = Reproduction::of_contract(&contract("OpenBank"), "a \"bank\"\n}", &found).unwrap();
    assert!(test.name.starts_with("Counterexample_a__bank_") && test.text.contains("Replay.cue("), "{}", test.text);
}

#[test]
fn the_default_checks_report_only_what_calls_reach() {
    for (name, function) in [("Gauge", "look"), ("Coin", "burn")] {
        let spec = EvmSpec::new().function(function);
        assert_eq!(check(name, spec.clone().any_state(), 300).status(), Status::Refuted);
        assert!(check(name, spec, 300).is_proved(), "{name}");
    }
    let (_, _, last) = broken("Gauge", EvmSpec::new().function("fragile"));
    assert_eq!(last, Err(FAILED_ASSERT.into()));
    assert_eq!(check("Gauge", EvmSpec::new().function("far"), 3).status(), Status::Unknown);
    // A guest can look while it is busy.
    assert!(!check("Blink", EvmSpec::new().function("look"), 3).is_proved());
}

#[test]
fn an_assertion_that_only_a_long_run_or_a_delegate_breaks_is_not_proved() {
    // An index reaches a constant slot of a namespace, and a delegate calls the contract from its own address.
    for (name, function) in [("Shelf", "look"), ("Host", "inner")] {
        assert!(!check(name, EvmSpec::new().function(function).forbid(Forbidden::Assert), 1).is_proved(), "{name}");
    }
}

#[test]
fn a_whole_output_needs_a_choice_of_contract() {
    let text = include_bytes!("../contracts/Deployed.build.json");
    let error = <Bytecode as guard_core::Artifact>::from_bytes(text.to_vec()).unwrap_err();
    assert!(error.to_string().contains("Deployed.sol:Gauge"), "{error}");
    let combined = serde_json::json!({"contracts": {"a/A.sol:A": {"abi": [], "bin": "00", "bin-runtime": "33ff"}}});
    let vyper =
        serde_json::json!({"version": "0.4", "a/A.vy": {"abi": [], "bytecode": "0x00", "bytecode_runtime": "0x33ff"}});
    for output in [combined, vyper] {
        let found = serde_json::to_value(Project::from_json(&output).unwrap().contract("A").unwrap()).unwrap();
        assert_eq!((&found["hex"], &found["creation"]), (&"0x33ff".into(), &"0x00".into()));
    }
}
