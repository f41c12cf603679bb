//! Random loops on two small numbers, against trying every input.

use std::time::Duration;

use fastrand::Rng;
use guard_core::{Context, Spec, Status, Verdict, Verifier};
use guard_riscv::RiscvSpec;

const MASK: u32 = 63;

/// An instruction that sets X from X and Y, and its result.
type Update = (&'static str, fn(u32, u32) -> u32);
/// A branch on the two numbers, and when it is taken.
type Exit = (&'static str, fn(u32, u32) -> bool);

const UPDATES: [Update; 9] = [
    ("addi X, X, -1", |x, _| x.wrapping_sub(1)),
    ("addi X, X, 2", |x, _| x + 2),
    ("srli X, X, 1", |x, _| x >> 1),
    ("slli X, X, 1", |x, _| x << 1),
    ("sub X, X, Y", u32::wrapping_sub),
    ("and X, X, Y", |x, y| x & y),
    ("remu X, X, Y", |x, y| x.checked_rem(y).unwrap_or(x)),
    ("addi X, Y, -1", |_, y| y.wrapping_sub(1)),
    ("addi X, X, 1", |x, _| x + 1),
];
const EXITS: [Exit; 4] = [
    ("beqz a0", |a, _| a == 0),
    ("beq a0, a1", |a, b| a == b),
    ("bgeu a1, a0", |a, b| b >= a),
    ("bltu a1, a0", |a, b| b < a),
];

fn ends(mut state: [u32; 2], exit: Exit, body: &[(usize, Update)]) -> bool {
    (0..=(MASK + 1).pow(2)).any(|_| {
        let leaves = exit.1(state[0], state[1]);
        for &(at, (_, update)) in body {
            state[at] = update(state[at], state[1 - at]) & MASK;
        }
        leaves
    })
}

#[test]
fn a_loop_is_proved_to_end_only_if_it_does_and_refuted_only_on_an_input_that_hangs() {
    let random = &mut Rng::with_seed(5);
    let verifier = RiscvSpec::new().requires(format!("0 <= a0 <= {MASK} and 0 <= a1 <= {MASK}")).terminates();
    let verifier = verifier.compile().unwrap();
    let mut verdicts = Vec::new();
    for _ in 0..10 * guard_testing::mutants(4) {
        let exit = random.choice(EXITS).unwrap();
        let body: Vec<_> =
            (0..random.usize(1..=3)).map(|_| (random.usize(..2), random.choice(UPDATES).unwrap())).collect();
        let lines = body.iter().map(|&(at, (text, _))| {
            format!("{text}\n andi X, X, {MASK}\n").replace('X', ["a0", "a1"][at]).replace('Y', ["a1", "a0"][at])
        });
        let text = format!("1: {}, 2f\n{}j 1b\n2:", exit.0, lines.collect::<String>());
        let report = verifier.check(&text.as_str().into(), &Context::within(Duration::from_millis(300))).unwrap();
        if report.is_proved() {
            assert!((0..=MASK).all(|a| (0..=MASK).all(|b| ends([a, b], exit, &body))), "{text}");
        }
        if let Some(input) = report.counterexample() {
            let value = |name| input.registers.get(name).map_or(0, |value| value.parse().unwrap());
            assert!(!ends([value("a0"), value("a1")], exit, &body), "{text}");
        }
        verdicts.push(report.status());
    }
    let count = |status| verdicts.iter().filter(|verdict| **verdict == status).count();
    println!(
        "of {} loops, {} are proved and {} refuted",
        verdicts.len(),
        count(Status::Proved),
        count(Status::Refuted)
    );
    assert!(count(Status::Proved) > 0 && count(Status::Refuted) > 0);
}
