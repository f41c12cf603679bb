//! Calls to code that is known: the contract itself, its children, precompiles and cheatcodes.

use alloy_primitives::hex;
use fastrand::Rng;
use guard_core::{Context, ReasonKind, Spec, Status, Verdict, Verifier};
use guard_evm::{Bytecode, EvmCounterexample, EvmSpec, Forbidden, U256};

use crate::contracts::{assert_proved, check, on_revm};
use crate::oracle;

fn no_assert(function: &str) -> EvmSpec {
    EvmSpec::new().function(function).forbid(Forbidden::Assert)
}

fn assert_panics_on_revm(spec: EvmSpec) {
    let output = on_revm("Maker", &check("Maker", spec)).output;
    assert_eq!(output[..], [&hex!("4e487b71")[..], &U256::ONE.to_be_bytes::<32>()].concat());
}

#[test]
fn a_child_runs_with_its_constructor_its_immutables_and_its_own_storage() {
    assert_panics_on_revm(no_assert("make"));
    assert_proved("Maker", no_assert("make").requires("x != 13"));
    assert_proved("Maker", no_assert("undo").ensures("count == old(count) and storage(0) == old(storage(0))"));
}

#[test]
fn a_counterexample_has_a_child_at_its_real_address() {
    for function in ["place", "twins"] {
        let spec = EvmSpec::new().function(function);
        let report = check("Maker", spec.clone().ensures("reverted"));
        let address = U256::from_be_slice(&on_revm("Maker", &report).output);
        let verifier = spec.ensures(format!("result != {address}")).compile().unwrap();
        let call = report.counterexample().unwrap();
        assert!(verifier.replay(&crate::contracts::contract("Maker"), call, &Context::default()).unwrap());
    }
}

#[test]
fn a_panic_of_our_own_code_counts_and_a_strangers_does_not() {
    assert_panics_on_revm(no_assert("viaSelf"));
    assert_proved("Maker", no_assert("viaSelf").requires("x != 9").ensures("reverted or count == x"));
    assert_eq!(check("Maker", no_assert("swallow")).status(), Status::Unknown);
    assert_proved("Maker", no_assert("relay"));
}

#[test]
fn known_code_cannot_write_in_a_static_call() {
    assert_proved("Maker", EvmSpec::new().function("peek").ensures("reverted or result == 0"));
}

#[test]
fn a_counterexample_invents_no_result() {
    assert_panics_on_revm(no_assert("signed"));
    assert_proved("Maker", no_assert("plain"));
    assert_ne!(check("Maker", no_assert("burn")).status(), Status::Refuted);
    let digest = EvmSpec::new().function("digest").requires("value == 0");
    assert_proved("Maker", digest.clone().ensures("not reverted"));
    assert_eq!(check("Maker", digest.ensures("result != 5")).status(), Status::Unknown);
}

#[test]
fn assumptions_and_assertions_are_the_only_cheatcodes() {
    assert_proved("Maker", no_assert("below").requires("most <= 5"));
    assert_eq!(check("Maker", no_assert("below").requires("most <= 6")).status(), Status::Refuted);
    let empty = check("Maker", no_assert("below").requires("x >= most"));
    assert_eq!(empty.reason().unwrap().kind, ReasonKind::Vacuous);
    assert_proved("Maker", no_assert("same").requires("x == y"));
    assert_eq!(check("Maker", no_assert("same")).status(), Status::Refuted);
    assert_eq!(check("Maker", no_assert("travel")).reason().unwrap().kind, ReasonKind::Unsupported);
}

/// Passes its calldata to the precompile at `address`, and stores the success, the size and the first word of the result.
fn forwarder(address: u16) -> String {
    format!("365f5f37 5f5f365f 61{address:04x} 5afa 5f55 3d600155 3d5f611000 3e 61100051 600255 00").replace(' ', "")
}

#[test]
fn a_precompile_does_what_it_does_in_revm() {
    let random = &mut Rng::with_seed(3);
    let mut recovered = 0;
    for address in (1..=0x11).chain([0x100]) {
        let is_computed = matches!(address, 1 | 2 | 4 | 5);
        for _ in 0..if is_computed { 12 } else { 1 } {
            let mut words = [(); 8].map(|()| U256::from_limbs([(); 4].map(|()| random.u64(..))));
            let mut size = random.usize(..200);
            match address {
                1 => (words[1], size) = (U256::from(random.u8(27..30)), random.usize(126..130)),
                5 => words[..3].fill_with(|| U256::from(random.u8(..=32))),
                // Zeros are a valid input of most others, at the right length.
                6.. => (words, size) = Default::default(),
                _ => {}
            }
            size = [(9, 213), (0xb, 256), (0xc, 160), (0x10, 64), (0x11, 128)]
                .iter()
                .find(|one| one.0 == address)
                .map_or(size, |one| one.1);
            let calldata = words.map(|word| word.to_be_bytes::<32>()).concat()[..size].to_vec().into();
            let call = EvmCounterexample { calldata, ..EvmCounterexample::default() };
            let real = oracle::run(&hex::decode(forwarder(address)).unwrap(), &call);
            let slots = [0, 1, 2].map(|slot| real.storage.get(&U256::from(slot)).copied().unwrap_or_default());
            recovered += usize::from(address == 1 && !slots[2].is_zero());
            let outcome = format!("(storage(0), storage(1), storage(2)) == ({}, {}, {})", slots[0], slots[1], slots[2]);
            let artifact: Bytecode = forwarder(address).parse().unwrap();
            let breaks = |condition: String| {
                EvmSpec::new()
                    .ensures(condition)
                    .compile()
                    .unwrap()
                    .replay(&artifact, &call, &Context::default())
                    .unwrap()
            };
            assert_eq!(breaks(format!("not ({outcome})")), is_computed, "{address}: {call}: {outcome}");
            assert!(!breaks(format!("storage(0) != {} or storage(1) == {}", slots[0], slots[1])), "{address}: {call}");
        }
    }
    assert!(recovered > 0);
}
