//! The settings of a Foundry project that bear on a test's verdict.
//!
//! Those that only steer the compiler, the fuzzer or the reports are listed and dropped. Each of the rest is modelled,
//! or makes the test `unknown`.

use std::collections::BTreeMap;
use std::path::Path;

use alloy_primitives::U256;
use guard_core::{Error, Reason};
use serde_json::Value;

use crate::fork::Fork;
use crate::opcode as op;
use crate::outputs::read_text;

/// Values by their names in `foundry.toml`, such as `block_timestamp` or `invariant.call_override`.
pub(crate) type Settings = BTreeMap<String, String>;

pub(crate) const FAIL_ON_REVERT: &str = "invariant.fail_on_revert";
const FUNDS: u128 = (1 << 96) - 1;

/// The tables that configure a fuzzer, and the harmless settings in them.
const FUZZERS: [&str; 2] = ["fuzz", "invariant"];
const HARMLESS_IN_FUZZERS: &str = "runs depth seed timeout max_test_rejects max_assume_rejects dictionary_weight \
    include_storage include_push_bytes max_fuzz_dictionary_addresses max_fuzz_dictionary_values \
    max_fuzz_dictionary_literals gas_report_samples corpus_dir corpus_gzip corpus_min_mutations corpus_min_size \
    show_edge_coverage sancov_edges sancov_trace_cmp failure_persist_dir failure_persist_file show_logs show_metrics \
    show_solidity shrink_run_limit max_time_delay max_block_delay check_interval";

/// These shape the build, the reports, or only cheatcodes and uses of them that are `unknown` anyway.
const HARMLESS: &str = "src test script out libs remappings auto_detect_remappings libraries cache cache_path root \
    dynamic_test_linking snapshots gas_snapshot_check gas_snapshot_emit broadcast allow_paths include_paths skip force \
    gas_reports gas_reports_ignore gas_reports_include_tests solc solc_version auto_detect_solc offline optimizer \
    optimizer_runs optimizer_details model_checker verbosity etherscan etherscan_api_key rpc_endpoints \
    eth_rpc_accept_invalid_certs eth_rpc_no_proxy eth_rpc_jwt eth_rpc_timeout eth_rpc_headers eth_rpc_curl \
    ignored_error_codes ignored_error_codes_from ignored_warnings_from deny deny_warnings match_test no_match_test \
    match_contract no_match_contract match_path no_match_path no_match_coverage test_failures_file threads \
    show_progress ffi live_logs allow_internal_expect_revert prompt_timeout extra_output extra_output_files names sizes \
    via_ir ast rpc_storage_caching no_storage_caching no_rpc_rate_limit use_literal_content bytecode_hash cbor_metadata \
    revert_strings sparse_mode build_info build_info_path fmt lint doc bind_json fs_permissions labels \
    disable_block_gas_limit unchecked_cheatcode_artifacts create2_library_salt vyper dependencies soldeer \
    legacy_assertions transaction_timeout additional_compiler_profiles compilation_restrictions \
    script_execution_protection";

/// Settings that are modelled only at their defaults.
const DEFAULTS: [(&str, &str); 11] = [
    ("isolate", "false"),
    ("assertions_revert", "true"),
    ("always_use_create_2_factory", "false"),
    ("enable_tx_gas_limit", "false"),
    ("celo", "false"),
    ("block_difficulty", "0"),
    ("memory_limit", "134217728"),
    ("sender", "0x1804c8ab1f12e6bbf3894d4083f33e07309d1f38"),
    ("tx_origin", "0x1804c8ab1f12e6bbf3894d4083f33e07309d1f38"),
    ("fuzz.fail_on_revert", "true"),
    ("invariant.call_override", "false"),
];

/// The settings that give what an opcode reads, each with its default. A later one overrides an earlier one.
const BLOCK: [(&str, u8, Option<u64>); 10] = [
    ("block_timestamp", op::TIMESTAMP, Some(1)),
    ("block_number", op::NUMBER, Some(1)),
    ("chain_id", op::CHAINID, Some(31_337)),
    ("chain", op::CHAINID, None),
    ("gas_limit", op::GASLIMIT, Some(1 << 30)),
    ("block_gas_limit", op::GASLIMIT, None),
    ("block_base_fee_per_gas", op::BASEFEE, None),
    ("gas_price", op::GASPRICE, None),
    ("block_coinbase", op::COINBASE, None),
    ("block_prevrandao", op::PREVRANDAO, None),
];

fn is_harmless(name: &str) -> bool {
    let (list, name) = match name.split_once('.') {
        Some((table, name)) if FUZZERS.contains(&table) => (HARMLESS_IN_FUZZERS, name),
        Some((table, _)) => (HARMLESS, table),
        None => (HARMLESS, name),
    };
    list.split_whitespace().any(|known| known == name)
}

fn relevant((name, value): (impl AsRef<str>, &str)) -> Option<(String, String)> {
    let name = name.as_ref().trim().replace('-', "_");
    (!is_harmless(&name)).then(|| (name, value.trim_matches(['"', '\'']).to_lowercase()))
}

/// The default profile of the nearest `foundry.toml` above the folder `out`.
pub(crate) fn of_project(out: &Path) -> Result<Settings, Error> {
    let out = out.canonicalize().ok().filter(|out| out.is_dir());
    let mut files = out.iter().flat_map(|out| out.ancestors()).map(|folder| folder.join("foundry.toml"));
    let Some(file) = files.find(|file| file.is_file()) else { return Ok(Settings::new()) };
    let all: Value =
        toml::from_str(&read_text(&file)?).map_err(|error| Error::artifact(error.message()).about(file.display()))?;
    let profiles = [&all["default"], &all["profile"]["default"]].into_iter().filter_map(Value::as_object);
    let standalone = FUZZERS.into_iter().filter_map(|table| Some((table, all.get(table)?)));
    let mut entries = Vec::new();
    for (name, value) in standalone.chain(profiles.flatten().map(|(name, value)| (name.as_str(), value))) {
        match value.as_object() {
            Some(table) => {
                entries.extend(table.iter().map(|(key, value)| (format!("{name}.{key}"), value.to_string())))
            }
            None => entries.push((name.to_owned(), value.to_string())),
        }
    }
    Ok(entries.iter().filter_map(|(name, value)| relevant((name, value))).collect())
}

/// What the `forge-config` lines in a `comment` set in the default profile. The compiler has joined its lines.
pub(crate) fn in_comment(comment: &str) -> impl Iterator<Item = (String, String)> {
    comment.split("forge-config:").skip(1).filter_map(|line| {
        let (name, value) = line.trim_start().strip_prefix("default.")?.split_once('=')?;
        relevant((name, value.split_whitespace().next()?))
    })
}

/// The chain that a test starts on.
pub(crate) struct Genesis {
    /// What opcodes read, where that is not zero.
    pub block: Vec<(u8, U256)>,
    /// The balance of the test contract.
    pub funds: U256,
    /// Whether its caller has that balance too, and that and the CREATE2 factory have nonces.
    pub has_deployers: bool,
    pub fork: Fork,
}

impl Genesis {
    /// The chain of halmos, which reads none of Foundry's settings.
    pub fn of_halmos() -> Result<Self, Reason> {
        let settings = [("gas_limit".to_owned(), i64::MAX.to_string())].into();
        Ok(Self { has_deployers: false, ..Self::new(&settings)? })
    }

    /// The chain that `settings` describe, unless one of them is not modelled.
    pub fn new(settings: &Settings) -> Result<Self, Reason> {
        let refusal = |name: &str| Reason::unsupported(format!("this value of Foundry's `{name}` is not modelled"));
        let mut left = settings.clone();
        left.retain(|name, value| !DEFAULTS.contains(&(name, value)));
        let fork = left.remove("evm_version").map_or(Some(Fork::Osaka), |name| Fork::named(&name));
        let mut number = |name: &str| {
            let parse = |text: String| if text == "max" { Ok(U256::from(u64::MAX)) } else { text.parse() };
            left.remove(name).map(parse).transpose().map_err(|_| refusal(name))
        };
        let mut block = vec![(op::BLOBBASEFEE, U256::ONE)];
        for (name, opcode, default) in BLOCK {
            block.extend(number(name)?.or(default.map(U256::from)).map(|value| (opcode, value)));
        }
        let funds = number("initial_balance")?.unwrap_or(U256::from(FUNDS));
        match left.keys().next() {
            Some(name) => Err(refusal(name)),
            None => Ok(Self { block, funds, has_deployers: true, fork: fork.ok_or_else(|| refusal("evm_version"))? }),
        }
    }
}
