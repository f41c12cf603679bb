//! Foundry tests, each of whose names ends in its verdict.

use std::fs;
use std::time::Duration;

use guard_core::{Context, Report, Spec, Status, Verdict, Verifier};
use guard_evm::{EvmCounterexample, EvmSpec, Project, Test};
use serde_json::{Value, json};

use crate::chain::{Chain, FAILED_ASSERT};
use crate::deployed::{creation, project};

fn tests() -> Vec<Test> {
    project("tests/contracts/Cheats.t.build.json").tests()
}

fn named(name: &str) -> Test {
    tests().into_iter().find(|test| test.is_named(None, Some(name))).unwrap()
}

fn check(test: &Test) -> Report<EvmCounterexample> {
    test.spec.clone().compile().unwrap().check(&test.artifact, &Context::within(Duration::from_secs(300))).unwrap()
}

#[test]
fn each_test_gets_the_verdict_in_its_name() {
    let all = tests();
    assert!(all.len() > 50);
    let is_right = |test: &&Test| test.function.contains(&format!("_{}(", check(test).status()));
    let wrong: Vec<&str> = all.iter().filter(|test| !is_right(test)).map(|test| &test.function[..]).collect();
    assert!(wrong.is_empty(), "{wrong:?}");
}

#[test]
fn counterexamples_that_need_no_cheatcode_fail_on_revm() {
    for name in ["check_assert_refuted", "test_nested_refuted", "invariant_stage_refuted", "invariant_handler_refuted"]
    {
        let test = named(name);
        let (_, last) = Chain::after(&creation(&test.artifact), check(&test).counterexample().unwrap());
        assert_eq!(last, Err(FAILED_ASSERT.into()), "{name}");
    }
    let test = named("test_revert_refuted");
    assert!(Chain::after(&creation(&test.artifact), check(&test).counterexample().unwrap()).1.is_err());
}

#[test]
fn a_replay_takes_only_the_calls_that_the_test_allows() {
    let test = named("invariant_stage_refuted");
    let verifier = test.spec.clone().compile().unwrap();
    let replays = |found: &EvmCounterexample| verifier.replay(&test.artifact, found, &Context::default()).unwrap();
    let mut found = check(&test).counterexample().unwrap().clone();
    assert!(replays(&found));
    found.sequence[2].caller = guard_evm::Address::with_last_byte(0xad);
    assert!(!replays(&found));
}

#[test]
fn other_panics_fail_a_test_that_lists_them() {
    let mut test = named("check_overflow_proved");
    test.spec = EvmSpec { panic_codes: Some(vec![0x11]), ..test.spec };
    assert_eq!(check(&test).findings()[0].rule, "assert");
}

#[test]
fn a_revert_fails_an_invariant_where_foundry_is_set_so() {
    let build: Value = serde_json::from_str(include_str!("../contracts/Cheats.t.build.json")).unwrap();
    let verdict = |settings: &str, notice: &str| {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("out/Cheats.t.sol");
        fs::create_dir_all(&folder).unwrap();
        fs::write(root.path().join("foundry.toml"), settings).unwrap();
        for name in ["Picky", "RevertTest"] {
            let mut contract = build["contracts"]["Cheats.t.sol"][name].clone();
            contract["rawMetadata"] = json!({"output": {"userdoc": {"notice": notice}}}).to_string().into();
            fs::write(folder.join(format!("{name}.json")), contract.to_string()).unwrap();
        }
        let tests = Project::read(&root.path().join("out")).unwrap().tests();
        check(tests.iter().find(|test| test.is_named(None, Some("invariant_picky_proved"))).unwrap()).status()
    };
    let set = "[invariant]\r\nfail_on_revert = true\r\n";
    assert_eq!(verdict(set, ""), Status::Refuted);
    assert_eq!(verdict("[profile.default.invariant]\nfail_on_revert = true", ""), Status::Refuted);
    assert_eq!(verdict("", "forge-config: default.invariant.fail-on-revert = true"), Status::Refuted);
    assert_eq!(verdict(set, "forge-config: default.invariant.fail-on-revert = false"), Status::Proved);
    assert_eq!(verdict("[profile.ci.invariant]\nfail_on_revert = true", ""), Status::Proved);
}
