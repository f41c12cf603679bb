//! Foundry tests, each of whose names ends in its verdict.

use std::fs;
use std::time::Duration;

use guard_core::{Context, Report, Spec, Status, Verdict, Verifier};
use guard_evm::{EvmCounterexample, EvmSpec, Project, Test};
use serde_json::{Value, json};

use crate::chain::{Chain, FAILED_ASSERT};
use crate::deployed::{creation, project};

fn tests() -> Vec<Test> {
    ["Cheats", "Runner"]
        .iter()
        .flat_map(|file| project(&format!("tests/contracts/{file}.t.build.json")).tests())
        .collect()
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
    let is_right = |test: &&Test| {
        let status = check(test).status();
        test.function.contains(&format!("_{status}("))
            || (test.function.contains("_unproved(") && status != Status::Proved)
    };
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

/// The verdict on `test`, in a project of the `contracts` in `file`, with these `settings` and this NatSpec `notice`.
fn configured(file: &str, contracts: &[&str], test: &str, settings: &str, notice: &str) -> Status {
    let text = fs::read(format!("{}/tests/contracts/{file}.t.build.json", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let build: Value = serde_json::from_slice(&text).unwrap();
    let root = tempfile::tempdir().unwrap();
    let out = root.path().join("build/out");
    let folder = out.join(format!("{file}.t.sol"));
    fs::create_dir_all(&folder).unwrap();
    fs::write(root.path().join("foundry.toml"), settings).unwrap();
    for name in contracts {
        let mut contract = build["contracts"][format!("{file}.t.sol")][name].clone();
        contract["rawMetadata"] = json!({"output": {"userdoc": {"notice": notice}}}).to_string().into();
        fs::write(folder.join(format!("{name}.json")), contract.to_string()).unwrap();
    }
    check(Project::read(&out).unwrap().tests().iter().find(|one| one.is_named(None, Some(test))).unwrap()).status()
}

#[test]
fn each_setting_is_harmless_or_modelled_or_gives_unknown() {
    let verdict = |test, settings: &str, notice| {
        configured("Runner", &["SettingsTest"], test, &format!("[profile.default]\n{settings}"), notice)
    };
    let funded = "initial_balance = '0x7'\nblock_timestamp = 1_000";
    assert_eq!(verdict("test_time_refuted", funded, ""), Status::Proved);
    assert_eq!(verdict("test_time_refuted", funded, "forge-config: default.block-timestamp = 2"), Status::Refuted);
    assert_eq!(verdict("test_curve_unproved", "evm_version = 'Cancun'", ""), Status::Proved);
    let harmless =
        "via_ir = true\nisolate = false\nfuzz = { runs = 9 }\n[fmt]\ntab_width = 2\n[profile.ci]\nisolate = true";
    assert_eq!(verdict("test_lock_proved", harmless, ""), Status::Proved);
    for setting in ["isolate = true", "evm_version = 'shanghai'", "new_setting = 1", "[fuzz]\nfail_on_revert = false"] {
        assert_eq!(verdict("test_lock_proved", setting, ""), Status::Unknown, "{setting}");
    }
    let comment = "forge-config: default.fuzz.runs = 9 forge-config: default.isolate = true";
    assert_eq!(verdict("test_lock_proved", "", comment), Status::Unknown);
}

#[test]
fn a_revert_fails_an_invariant_where_foundry_is_set_so() {
    let verdict =
        |settings, notice| configured("Cheats", &["Picky", "RevertTest"], "invariant_picky_proved", settings, notice);
    let set = "[invariant]\r\nfail_on_revert = true\r\n";
    assert_eq!(verdict(set, ""), Status::Refuted);
    assert_eq!(verdict("[profile.default.invariant]\nfail_on_revert = true", ""), Status::Refuted);
    assert_eq!(verdict("", "forge-config: default.invariant.fail-on-revert = true"), Status::Refuted);
    assert_eq!(verdict(set, "forge-config: default.invariant.fail-on-revert = false"), Status::Proved);
    assert_eq!(verdict("[profile.ci.invariant]\nfail_on_revert = true", ""), Status::Proved);
}
