//! Paths that meet again after branches, and remainders.

use std::time::Duration;

use guard_core::{Context, Spec, Verdict, Verifier};
use guard_evm::{Bytecode, EvmSpec, U256};

use crate::oracle;

/// For each of the argument's low `count` bits that is set, it adds one in memory and one in storage.
fn counter(count: usize) -> Vec<u8> {
    const SIZE: usize = 31;
    let branch = |bit: usize| {
        let join = SIZE * (bit + 1) - 1;
        format!("60043560{bit:02x}1c600116 15 61{join:04x}57 5f516001015f52 5f546001015f55 5f505b")
    };
    let text: String = (0..count).map(branch).chain(["60205ff3".to_owned()]).collect();
    alloy_primitives::hex::decode(text.replace(' ', "")).unwrap()
}

#[test]
fn many_branches_in_a_row_are_merged() {
    let code = counter(24);
    let artifact: Bytecode = alloy_primitives::hex::encode(&code).parse().unwrap();
    let check = |condition: &str| {
        let spec = EvmSpec::new().function("f(uint256 x)").ensures(condition);
        spec.compile().unwrap().check(&artifact, &Context::within(Duration::from_secs(300))).unwrap()
    };
    assert!(check("result <= 24").is_proved());
    for count in [0u8, 11] {
        let outcome = oracle::run(&code, check(&format!("result != {count}")).counterexample().unwrap());
        assert_eq!(U256::from_be_slice(&outcome.output), U256::from(count));
    }
}

#[test]
fn a_remainder_distributes_over_a_sum_only_if_that_does_not_wrap() {
    // Whether (x % m + y % m) % m == (x + y) % m.
    let code = "604435 60443560043506 60443560243506 0106 604435 60043560243501 06 14 5f52 60205ff3";
    let artifact: Bytecode = code.parse().unwrap();
    let spec = EvmSpec::new().function("f(uint256 x,uint256 y,uint256 m)").ensures("result == 1");
    let check =
        |spec: EvmSpec| spec.compile().unwrap().check(&artifact, &Context::within(Duration::from_secs(300))).unwrap();
    assert!(check(spec.clone().requires("x + y < 2**256")).is_proved());
    assert!(check(spec.requires("x == 2**256 - 1 and y == 1 and m == 7")).counterexample().is_some());
}
