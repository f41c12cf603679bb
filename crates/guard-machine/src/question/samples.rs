//! Seeded inputs, run at an interpreter's speed. They find the faults that only many turns show, and prove nothing.

use std::cell::RefCell;

use guard_core::Context;
use guard_smt::{Bits, Decision, Effort, Evaluator, Model, Question, Terms, Value};

use super::Problem;
use super::attempt::{Attempt, Input};
use crate::state::State;
use crate::{Isa, Word};

/// The lengths that are tried: round the sizes of vectors and of common blocks, and past the range of a byte.
pub(super) const SHORT: [u64; 4] = [2, 5, 9, 18];
pub(super) const LONG: [u64; 5] = [35, 67, 131, 259, 600];
/// The kinds of contents that are tried at each length.
const FILLINGS: u64 = 5;
/// A sample is dropped after this many instructions for each of its elements.
const MOST_STEPS: u64 = 400;
/// The arguments' arrays start here, this far apart.
const FIRST_ARRAY: u64 = 0x1000_0000;
const ARRAY_SPACING: u64 = 0x10_0000;

/// The values of a run's registers, and of the bytes that it reads.
pub(super) struct Sample {
    pub registers: Vec<u64>,
    pub bytes: Vec<(u64, u8)>,
    /// Where the memories then differ, if they do.
    pub differing: Option<u64>,
}

/// The byte at `address` for one seed: any, a small one, a large one, one of a pointer, or one of a text that ends after `size`.
fn filling(address: u64, seed: u64, size: u64) -> u8 {
    let mut random = fastrand::Rng::with_seed(address ^ seed << 48);
    match seed % FILLINGS {
        0 => random.u8(..),
        1 if address.is_multiple_of(4) => random.u8(..8),
        1 => 0,
        2 => random.u8(0xf0..),
        3 if address % 8 < 4 => random.u8(1..),
        3 => 0,
        _ if address % ARRAY_SPACING == size => 0,
        _ => random.u8(b'!'..=b'~'),
    }
}

impl<I: Isa> Problem<'_, '_, I> {
    /// An input that breaks the spec, if a sample does. `attempt` shows the preconditions, and which arguments are pointers.
    pub(super) fn sample(&self, attempt: &Attempt<'_>, sizes: &[u64], cx: &Context) -> Option<Sample> {
        let Attempt { run, start, .. } = attempt;
        let terms = &run.alu.terms;
        let premises = run.ledger.premises();
        let Decision::Possible(admitted) = Question::new(premises).decide(terms, Effort::Cheap, cx) else {
            return None;
        };
        (0..sizes.len() as u64 * FILLINGS).find_map(|seed| {
            let size = sizes[(seed / FILLINGS) as usize];
            let mut random = fastrand::Rng::with_seed(seed);
            let mut model = admitted.clone();
            let mut set_first_of = |word: Word, values: &[u64]| {
                let admits = |&value: &u64| {
                    let mut changed = model.clone();
                    changed.set(terms, word.written()?, Value::Bits(Bits::new(word.width(), value)));
                    let mut eval = Evaluator::new(terms, &changed);
                    premises.iter().all(|&premise| eval.holds(premise)).then(|| changed.clone())
                };
                if let Some(changed) = values.iter().find_map(admits) {
                    model = changed;
                }
            };
            set_first_of(run.entry_stack, &[run.usual_stack()]);
            let arguments = run.layout.arguments.iter().map(|&register| start.registers[register]);
            let has_array = arguments.clone().any(|word| run.accesses.dereferences.contains(word));
            for (at, word) in (0..).zip(arguments) {
                if run.accesses.dereferences.contains(word) {
                    set_first_of(word, &[FIRST_ARRAY + at * ARRAY_SPACING]);
                } else if has_array || random.bool() {
                    set_first_of(word, &[size]);
                } else {
                    set_first_of(word, &[random.u32(..).into(), random.u16(..).into(), size]);
                }
            }
            Self::with_input(attempt, terms, &model, |input| {
                let Input::Given { registers, memory } = input else { return None };
                let bytes = RefCell::new(Vec::new());
                let filled = |address| {
                    let byte =
                        Some(memory(address)).filter(|&byte| byte != 0).unwrap_or_else(|| filling(address, seed, size));
                    bytes.borrow_mut().push((address, byte));
                    byte
                };
                let run = self.run_admitted(Input::Given { registers, memory: &filled }, MOST_STEPS * size, cx)?;
                run.run.ledger.certain_breaches().next().filter(|_| run.run.is_plausible())?;
                Some(Sample { registers: registers.to_vec(), bytes: bytes.take(), differing: run.run.differing })
            })
        })
    }
}

impl Sample {
    /// The values of the variables in which `start` begins.
    pub fn model(&self, terms: &Terms, start: &State, stack: usize, bits: u32) -> Model {
        let mut model = Model::default();
        for (word, &value) in start.registers.iter().zip(&self.registers) {
            let value =
                if word.width() == 0 { Value::Bool(value == 1) } else { Value::Bits(Bits::new(word.width(), value)) };
            word.written().into_iter().for_each(|var| model.set(terms, var, value.clone()));
        }
        for &(address, byte) in &self.bytes {
            let offset = address.wrapping_sub(self.registers[stack]);
            for (array, index) in [(start.memory.array, address), (start.frame.array, offset)] {
                let [index, byte] = [Word::new(bits, index), Word::new(8, byte)]
                    .map(|word| Value::Bits(Bits::new(word.width(), word.known().unwrap_or(0))));
                array.into_iter().for_each(|array| model.set_element(terms, array, index.clone(), byte.clone()));
            }
        }
        model
    }
}
