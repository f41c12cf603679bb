//! A function's own addresses as a postcondition sees them, with each section moved by any distance that it can be.

use guard_smt::{Op, Term};

use crate::Word;
use crate::drift::{Base, Drift};
use crate::run::Run;
use crate::state::State;

/// No section lies below this address.
const LOWEST: u64 = 4096;
/// Nor does one of a 64-bit image reach two to the power of the first, or of the second if the code needs it low.
const HIGHEST_BITS: [u32; 2] = [47, 31];

#[derive(Debug)]
struct Move {
    drift: Drift,
    /// The variable for the distance.
    distance: Word,
    /// The section's new start and end.
    extent: [Word; 2],
}

/// Another placement of the sections whose addresses a condition has seen.
#[derive(Debug, Default)]
pub(crate) struct Elsewhere {
    moves: Vec<Move>,
    /// What makes it a placement.
    rules: Vec<Word>,
}

impl Elsewhere {
    /// How far the section `base`, which has `drift`, has moved.
    fn distance(&mut self, run: &mut Run<'_>, drift: Drift, base: &Base) -> Word {
        if let Some(known) = self.moves.iter().find(|known| known.drift == drift) {
            return known.distance;
        }
        let bits = run.layout.bits;
        let limit =
            if bits == 64 { 1 << HIGHEST_BITS[usize::from(run.image.shift == 0)] } else { (1 << bits) - LOWEST };
        let alu = &mut run.alu;
        let number = |value: u64| Word::new(bits, value);
        let distance = alu.fresh("how far a section is moved", bits);
        let extent = [base.extent.start, base.extent.end - 1].map(|end| alu.add(distance, number(end)));
        let low = alu.and(distance, number((1 << base.alignment) - 1));
        self.rules.extend([alu.is_zero(low), alu.ult(number(LOWEST), extent[0]), alu.ult(extent[1], number(limit))]);
        let wraps = alu.ult(extent[1], extent[0]);
        self.rules.push(alu.not(wraps));
        for other in &self.moves {
            let sides = [alu.ult(extent[0], other.extent[1]), alu.ult(other.extent[0], extent[1])];
            let overlaps = alu.and(sides[0], sides[1]);
            self.rules.push(alu.not(overlaps));
        }
        self.moves.push(Move { drift, distance, extent });
        distance
    }

    /// What `word` is there.
    pub fn moved(&mut self, run: &mut Run<'_>, word: Word) -> Word {
        let bits = run.layout.bits;
        if word.width() == run.image_address_bits() && word.width() < bits {
            let whole = run.alu.zext(word, bits);
            let moved = self.moved(run, whole);
            return run.alu.field(moved, 0, word.width());
        }
        if word.width() != bits {
            return word;
        }
        run.note_handled(word);
        if !run.addresses.is_on {
            return word;
        }
        let drift = run.drift_of(word);
        let mut moved = word;
        for (drift, condition) in run.alu.drifts.cases(drift) {
            let Some(base) = run.alu.drifts.base(drift).cloned() else { continue };
            let distance = self.distance(run, drift, &base);
            let there = run.alu.add(word, distance);
            moved = run.alu.ite(run.alu.word(condition), there, moved);
        }
        // A loop's pointer, or one from memory, may be null.
        if word.written().is_some_and(|term| matches!(run.alu.terms.op(term), Op::Var(_) | Op::Concat)) {
            let is_null = run.alu.is_zero(word);
            moved = run.alu.ite(is_null, word, moved);
        }
        moved
    }

    /// What a condition that reads `size` bytes at `address` finds there. `read` reads them where the run has them.
    pub fn read(
        &mut self,
        run: &mut Run<'_>,
        state: &mut State,
        address: Term,
        read: impl FnOnce(&mut Run<'_>, &mut State, Word) -> Word,
    ) -> Word {
        let mut unmoved = |it: &Move| [it.distance, it.distance.like(0)].map(|word| run.alu.term(word)).into();
        let unmoved: Vec<(Term, Term)> = self.moves.iter().map(&mut unmoved).collect();
        let here = if unmoved.is_empty() { address } else { run.alu.terms.substitute(&[address], &unmoved)[0] };
        let [address, here] = [address, here].map(|term| run.alu.word(term));
        let word = read(run, state, here);
        let word = run.without_parts(state, here, word);
        let word = self.moved(run, word);
        if address == here {
            return word;
        }
        let distance = run.alu.sub(address, here);
        if self.moves.iter().any(|it| it.distance == distance) {
            return word;
        }
        let there = self.moved(run, here);
        let is_same_place = run.alu.eq(address, there);
        let anything = run.alu.fresh("what lies at another place", word.width());
        run.alu.ite(is_same_place, word, anything)
    }

    /// That `condition` holds, and that this is a placement if that speaks of it.
    pub fn with_rules(self, run: &mut Run<'_>, condition: Term) -> Term {
        if self.moves.is_empty() {
            return condition;
        }
        let variables = run.alu.terms.variables(&[condition]);
        if !self.moves.iter().filter_map(|it| it.distance.written()).any(|it| variables.contains(&it)) {
            return condition;
        }
        let rules = self.rules.into_iter().map(|rule| run.alu.term(rule)).collect::<Vec<_>>();
        run.alu.terms.all(rules.into_iter().chain([condition]))
    }
}
