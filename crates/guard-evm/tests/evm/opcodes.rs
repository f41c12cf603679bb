//! Random programs against `revm`, both symbolically and in a replay.

use fastrand::Rng;
use guard_core::{Context, Spec, Verdict, Verifier};
use guard_evm::{Address, Bytecode, EvmCounterexample, EvmSpec, U256};

use crate::oracle;

/// Opcodes by their operands. `w` is any word, `s` a small one, and `z` zero. After `>` comes whether it pushes.
const OPCODES: [(&str, &[u8]); 14] = [
    ("ww>", &[1, 2, 3, 4, 5, 6, 7, 0x10, 0x11, 0x12, 0x13, 0x14, 0x16, 0x17, 0x18, 0x0b, 0x1a, 0x1b, 0x1c, 0x1d]),
    ("sw>", &[0x0b, 0x1a, 0x1b, 0x1c, 0x1d]),
    ("wk>", &[0x0a]),
    ("www>", &[8, 9]),
    ("w>", &[0x15, 0x19, 0x1e, 0x35, 0x54, 0x5c]),
    ("s>", &[0x35, 0x51, 0x54, 0x5c, 0x49]),
    (
        ">",
        &[
            0x30, 0x32, 0x33, 0x34, 0x36, 0x38, 0x3a, 0x3d, 0x41, 0x42, 0x43, 0x44, 0x45, 0x46, 0x47, 0x48, 0x4a, 0x58,
            0x59, 0x5f,
        ],
    ),
    ("sw", &[0x52, 0x53, 0x55, 0x5d]),
    ("sss", &[0x37, 0x5e]),
    ("skk", &[0x39]),
    ("sws", &[0x37]),
    ("kk>", &[0x20]),
    ("ssww", &[0xa2]),
    ("szz", &[0x3e]),
];

fn value(random: &mut Rng) -> U256 {
    let any = U256::from_limbs([(); 4].map(|()| random.u64(..)));
    let edge = U256::ONE << random.choice([7, 8, 128, 160, 255]).unwrap();
    random
        .choice([U256::ZERO, U256::ONE, U256::from(31), U256::MAX, edge, edge - U256::ONE, any, any >> 200, any >> 249])
        .unwrap()
}

/// Pushes an operand, which is a constant or comes from the calldata.
fn operand(random: &mut Rng, kind: char, code: &mut Vec<u8>) {
    match (kind, random.u8(..4)) {
        ('z', _) => code.push(0x5f),
        ('k', _) => code.extend([0x60, random.u8(..9) * random.choice([1, 8]).unwrap()]),
        ('s', 0) => code.extend([0x60, 4 + 32 * random.u8(..3), 0x35, 0x60, 0x3f, 0x16]),
        ('s', _) => code.extend([0x60, random.u8(..70)]),
        (_, 0) => code.extend([[0x7f].as_slice(), &value(random).to_be_bytes::<32>()].concat()),
        _ => code.extend([0x60, 4 + 32 * random.u8(..3), 0x35]),
    }
}

/// Runs `opcodes`, stores each result from slot 256 up, and ends with the first two words of memory.
fn program(random: &mut Rng, opcodes: &[(&str, u8)]) -> Vec<u8> {
    let mut code = Vec::new();
    for (&(operands, opcode), slot) in opcodes.iter().zip(0..) {
        operands.trim_end_matches('>').chars().rev().for_each(|kind| operand(random, kind, &mut code));
        code.push(opcode);
        code.extend(operands.ends_with('>').then_some([0x61, 1, slot, 0x55]).into_iter().flatten());
    }
    // DUP, SWAP and POP, then a jump over INVALID, and one of the ways to end.
    let label = code.len() + 17;
    code.extend([
        0x60,
        1,
        0x60,
        2,
        0x81,
        0x91,
        0x03,
        0x61,
        2,
        0,
        0x55,
        0x50,
        0x61,
        (label >> 8) as u8,
        label as u8,
        0x56,
        0xfe,
        0x5b,
    ]);
    code.extend([
        0x60,
        32,
        0x51,
        0x61,
        2,
        1,
        0x55,
        0x60,
        32,
        0x5f,
        random.choice([0xf3, 0xf3, 0xf3, 0xf3, 0xf3, 0xfd, 0x00, 0x0c]).unwrap(),
    ]);
    code
}

/// It also says whether the real outcome was proved, with the inputs as unknowns that the preconditions fix.
fn assert_agrees(random: &mut Rng, opcodes: &[(&str, u8)], is_symbolic: bool) -> bool {
    let (code, args, stored) = (program(random, opcodes), [(); 3].map(|()| value(random)), value(random));
    let environment = [
        ("this", 0xc0de),
        ("origin", 0xca11),
        ("coinbase", 0xba5e),
        ("timestamp", 1_800_000_000),
        ("block_number", 77),
        ("prevrandao", 5),
        ("gas_limit", 30_000_000),
        ("chain_id", 1),
        ("blob_base_fee", 1),
        ("gas_price", 0),
        ("base_fee", 0),
        ("balance(0xc0de)", 12),
    ];
    let call = EvmCounterexample {
        calldata: [&[0xbf, 0x06, 0xdb, 0xf1][..], &args.map(|arg| arg.to_be_bytes::<32>()).concat()].concat().into(),
        caller: Address::left_padding_from(&[0xca, 0x11]),
        value: U256::from(9),
        storage: [(U256::ONE, stored)].into(),
        environment: environment
            .into_iter()
            .map(|(name, value): (&str, u64)| (name.to_owned(), U256::from(value)))
            .collect(),
        ..EvmCounterexample::default()
    };
    let real = oracle::run(&code, &call);
    let slots = (256..256 + opcodes.len()).chain([1, 512, 513]).map(U256::from).chain(real.storage.keys().copied());
    let after = |slot: U256| real.storage.get(&slot).or(call.storage.get(&slot)).copied();
    let mut outcome: Vec<String> =
        slots.map(|slot| format!("storage({slot}) == {}", after(slot).unwrap_or_default())).collect();
    outcome.push(format!(
        "reverted == {} and result == {}",
        u8::from(real.is_reverted),
        U256::from_be_slice(&real.output)
    ));
    let (outcome, text) = (outcome.join(" and "), alloy_primitives::hex::encode(&code));
    let artifact: Bytecode = text.parse().unwrap();

    for (condition, breaks) in [(format!("not ({outcome})"), true), (outcome.clone(), false)] {
        let replayed =
            EvmSpec::new().ensures(condition).compile().unwrap().replay(&artifact, &call, &Context::default());
        assert_eq!(replayed.unwrap(), breaks, "{text} on {call}: {outcome}");
    }
    if is_symbolic {
        let known = environment.iter().map(|(name, value)| format!("{name} == {value}"));
        let slots = (0..70).chain(256..260).chain([512, 513]).filter(|&slot| slot != 1).map(U256::from).chain(args);
        let empty = slots.filter(|&slot| slot != U256::ONE).map(|slot| format!("storage({slot}) == 0"));
        let spec =
            known.chain(empty).fold(EvmSpec::new().function("f(uint256 a, uint256 b, uint256 c)"), EvmSpec::requires);
        let spec = spec.requires(format!(
            "(a, b, c, caller, value, storage(1)) == ({}, {}, {}, 0xca11, 9, {stored})",
            args[0], args[1], args[2]
        ));
        let verifier = spec.ensures(&outcome).compile().unwrap();
        let report = verifier.check(&artifact, &Context::within(std::time::Duration::from_secs(5))).unwrap();
        assert!(report.counterexample().is_none(), "{text} on {call}: {outcome}: {:?}", report.outcome);
        return report.is_proved();
    }
    false
}

fn all() -> impl Iterator<Item = (&'static str, u8)> {
    OPCODES.into_iter().flat_map(|(operands, opcodes)| opcodes.iter().map(move |&opcode| (operands, opcode)))
}

#[test]
fn every_opcode_does_what_it_does_in_revm() {
    let random = &mut Rng::with_seed(1);
    let mut proved = 0;
    for opcode in all() {
        // A solver is slow on 512-bit division, and no precondition fixes a blob's hash or a slot at a random key.
        let is_quick = !matches!(opcode, (_, 8 | 9 | 0x49) | ("w>", 0x54));
        proved += (0..12).filter(|&round| assert_agrees(random, &[opcode], round == 0 && is_quick)).count();
    }
    // The rest, such as a hash, have unknowns that no precondition here fixes.
    assert!(proved > 55, "only {proved} were proved");
}

#[test]
fn memory_and_storage_keep_what_a_run_of_opcodes_puts_there() {
    let random = &mut Rng::with_seed(2);
    let touches = |&(operands, opcode): &(&str, u8)| {
        opcode == 0x59 || (operands.starts_with('s') && !matches!(opcode, 0x0b | 0x1a..=0x1d | 0x49))
    };
    let touching: Vec<_> = all().filter(touches).collect();
    let mut agrees = |&round: &u32| {
        let opcodes: Vec<_> = (0..4).map(|_| *random.choice(&touching).unwrap()).collect();
        assert_agrees(random, &opcodes, round < 20)
    };
    assert!((0..600).filter(&mut agrees).count() >= 10);
}
