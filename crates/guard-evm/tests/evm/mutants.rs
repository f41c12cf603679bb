//! Contracts with one byte changed, against the original. `GUARD_MUTANTS` sets how many there are of each function.

use std::time::Duration;

use alloy_primitives::hex;
use fastrand::Rng;
use guard_core::{Context, Spec, Verdict, Verifier};
use guard_evm::{Bytecode, EvmCounterexample, EvmSpec};

use crate::{contracts, oracle};

/// Opcodes that take and give as many words as each other.
const FAMILIES: [&[u8]; 5] = [
    &[1, 2, 3, 4, 6, 0x10, 0x11, 0x12, 0x13, 0x14, 0x16, 0x17, 0x18, 0x1b, 0x1c],
    &[0x15, 0x19, 0x35, 0x51, 0x54],
    &[0x33, 0x34, 0x36, 0x5f, 0x80, 0x81, 0x82, 0x83],
    &[0x52, 0x53, 0x55],
    &[0x90, 0x91, 0x92],
];
const FUNCTIONS: [(&str, &str); 5] = [
    ("put()", "True"),
    ("give(address to,uint256 amount)", "True"),
    ("pledge(uint256 amount)", "storage(3) < 2**64"),
    ("thirds(uint256 amount)", "True"),
    ("sum(uint256[] xs)", "len(xs) <= 3"),
];

fn artifact(code: &[u8]) -> Bytecode {
    hex::encode(code).parse().unwrap()
}

/// `code` with another opcode or operand somewhere in the offsets `places`.
fn mutant(code: &[u8], places: &[usize], random: &mut Rng) -> Vec<u8> {
    let (mut code, at) = (code.to_vec(), *random.choice(places).unwrap());
    match FAMILIES.iter().find(|family| family.contains(&code[at])) {
        Some(family) => code[at] = *random.choice(*family).unwrap(),
        None if code[at] == 0x60 => code[at + 1] ^= 1 << random.u8(..6),
        None => return mutant(&code, places, random),
    }
    code
}

#[test]
fn a_mutant_is_proved_equal_only_if_revm_cannot_tell_it_from_the_original() {
    let count = guard_testing::mutants(30);
    let (code, mut random, mut tally) = (contracts::bytes("Jar"), Rng::with_seed(1), [0; 3]);
    for (function, requires) in FUNCTIONS {
        let spec = EvmSpec::new().function(function).requires(requires);
        let ends = |goal| spec.clone().ensures(goal).compile().unwrap().verify(&artifact(&code)).unwrap();
        let mut calls: Vec<EvmCounterexample> =
            ["reverted", "not reverted"].iter().filter_map(|goal| ends(*goal).counterexample().cloned()).collect();
        let places: Vec<usize> = calls.iter().flat_map(|call| oracle::offsets(&code, call)).collect();
        let (verifier, mut others) = (spec.equivalent_to(artifact(&code)).compile().unwrap(), Vec::new());
        for mutant in (0..count).map(|_| mutant(&code, &places, &mut random)) {
            let report = verifier.check(&artifact(&mutant), &Context::within(Duration::from_millis(500))).unwrap();
            match report.counterexample() {
                Some(call) => {
                    let (ours, theirs) = (oracle::run(&mutant, call), oracle::run(&code, call));
                    assert!(ours != theirs || ours.is_out_of_gas, "{}\n{call}", hex::encode(&mutant));
                    calls.push(call.clone());
                    tally[0] += 1;
                }
                None => others.push((mutant, report.is_proved())),
            }
        }
        // Each mutant's counterexample is a telling input for the rest.
        let expected: Vec<oracle::Outcome> = calls.iter().map(|call| oracle::run(&code, call)).collect();
        for (mutant, is_proved) in others {
            let mut outcomes = calls.iter().map(|call| oracle::run(&mutant, call)).zip(&expected);
            let differs = outcomes.any(|(ours, theirs)| ours != *theirs && !ours.is_out_of_gas);
            assert!(!(is_proved && differs), "{function}: {}", hex::encode(&mutant));
            tally[0] += usize::from(differs);
            tally[if is_proved { 1 } else { 2 }] += 1;
        }
    }
    println!("{} fail on revm, {} are proved, and {} are unknown", tally[0], tally[1], tally[2]);
    assert!(tally[0] > count && tally[1] > 0);
}
