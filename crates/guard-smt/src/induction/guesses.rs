//! Guesses at the invariant of a loop over machine words.

use guard_core::Context;

use super::{Candidate, Loop, inductive_subset};
use crate::{Op, Sort, Term, Terms};

/// More guesses than this cost more time than they are likely to repay.
const MOST_GUESSES: usize = 160;

/// What a trial run of a loop's body showed, where the loop's values are bit-vectors.
///
/// The count of turns is made before every other variable of the turn, so the older variables are the fixed ones.
#[derive(Clone, Copy, Debug)]
pub struct Sketch<'a> {
    /// The head's variables and their values on entry. The first is the count of turns.
    pub first: &'a [(Term, Term)],
    /// The same variables and their values after the turn.
    pub after: &'a [(Term, Term)],
    /// When the loop is entered, and when it comes back to its head.
    pub conditions: Loop<'a>,
    /// What the turn itself adds to the second of those.
    pub continues: &'a [Term],
    /// Counts that the loop may stay below, besides those that its comparisons suggest.
    pub limits: &'a [Term],
}

impl Sketch<'_> {
    /// An invariant on the head's variables. If `is_quantified`, it may speak of every earlier turn.
    pub fn invariant(&self, terms: &mut Terms, is_quantified: bool, cx: &Context) -> Term {
        let guesses = about(terms, self);
        let (on_entry, after_turn) = (terms.substitute(&guesses, self.first), terms.substitute(&guesses, self.after));
        let candidate =
            |at: usize| Candidate { on_entry: on_entry[at], at_head: guesses[at], after_turn: after_turn[at] };
        let kept = inductive_subset(terms, self.conditions, &(0..guesses.len()).map(candidate).collect::<Vec<_>>(), cx);
        let history = is_quantified.then(|| history(terms, self)).flatten();
        terms.all(kept.into_iter().map(|at| guesses[at]).chain(history))
    }

    fn is_fixed(&self, var: Term) -> bool {
        var.is_older_than(self.first[0].0)
    }

    /// Whether `term` is a function of the head's variables and of what the loop never changes.
    fn is_settled(&self, terms: &Terms, term: Term) -> bool {
        terms
            .variables(&[term])
            .into_iter()
            .all(|var| self.is_fixed(var) || self.first.iter().any(|pair| pair.0 == var))
    }

    fn varies(&self, terms: &Terms, term: Term) -> bool {
        terms.variables(&[term]).iter().any(|var| self.first.iter().any(|pair| pair.0 == *var))
    }
}

fn about(terms: &mut Terms, sketch: &Sketch<'_>) -> Vec<Term> {
    let (count, zero) = sketch.first[0];
    let (bits, given) = (terms.width(count), terms.variables(sketch.conditions.entered));
    let (mut pairs, mut limits) = (Vec::new(), sketch.limits.to_vec());
    for part in terms.parts_of(sketch.continues) {
        let (Op::Eq | Op::BvUlt | Op::BvSlt, &[a, b]) = (terms.op(part), terms.args(part).as_slice()) else { continue };
        if terms.width(a) == 0 || !sketch.varies(terms, part) || !sketch.is_settled(terms, part) {
            continue;
        }
        pairs.push((a, b));
        // If the two sides close in on each other at a constant rate, the count at which they meet is a limit.
        let [a, b] = [a, b].map(|side| match terms.op(side) {
            Op::ZeroExtend(_) | Op::SignExtend(_) => terms.args(side)[0],
            _ => side,
        });
        let width = terms.width(a).min(terms.width(b));
        let (a, b, one) = (terms.resize_unsigned(a, width), terms.resize_unsigned(b, width), terms.bits(bits, 1u8));
        let gap = terms.bv_sub(b, a);
        let [start, second] = [zero, one].map(|turns| terms.substitute(&[gap], &[(count, turns)])[0]);
        let (closing, opening) = (terms.bv_sub(start, second), terms.bv_sub(second, start));
        for (distance, rate) in [(start, closing), (terms.neg(start), opening)] {
            if terms.as_u64(rate).is_some_and(|rate| (1..=4096).contains(&rate)) && !sketch.varies(terms, distance) {
                let limit = terms.bv_udiv(distance, rate);
                limits.push(terms.resize_unsigned(limit, bits));
            }
        }
    }
    limits.extend(given.into_iter().filter(|&var| terms.width(var) == bits).take(6));
    pairs.extend(limits.iter().map(|&limit| (count, limit)));
    for &(var, start) in sketch.first[1..].iter().filter(|pair| terms.width(pair.0) > 0).collect::<Vec<_>>() {
        let moved = terms.resize_unsigned(count, terms.width(var));
        pairs.extend([(var, start), (var, terms.zero_like(var)), (var, moved)]);
    }

    let mut guesses = Vec::new();
    for (a, b) in pairs {
        let mut orders = vec![terms.bv_ule(a, b), terms.bv_ult(a, b)];
        if a != count {
            orders.extend([terms.bv_ule(b, a), terms.bv_ult(b, a), terms.bv_sle(a, b), terms.bv_sle(b, a)]);
            orders.extend([terms.bv_slt(a, b), terms.bv_slt(b, a), terms.ne(a, b)]);
        }
        for guess in orders.into_iter().map(Term::simplified) {
            if terms.as_bool(guess).is_none() && !guesses.contains(&guess) && guesses.len() < MOST_GUESSES {
                guesses.push(guess);
            }
        }
    }
    guesses
}

/// That every earlier turn came back to the head, as far as that depends on memory and on the count alone.
fn history(terms: &mut Terms, sketch: &Sketch<'_>) -> Option<Term> {
    let count = sketch.first[0].0;
    let is_usable = |&condition: &Term| {
        let vars = terms.variables(&[condition]);
        vars.iter().any(|&var| matches!(terms.sort(var), Sort::Array(_)))
            && vars.iter().all(|&var| var == count || sketch.is_fixed(var))
    };
    let conditions: Vec<Term> = sketch.continues.iter().copied().filter(is_usable).collect();
    let (continued, earlier) = (terms.all(conditions).simplified(), terms.bound(terms.sort(count)));
    let (continued, is_earlier) =
        (terms.substitute(&[continued], &[(count, earlier)])[0], terms.bv_ult(earlier, count));
    let body = terms.implies(is_earlier, continued);
    (body != Terms::TRUE).then(|| terms.for_all(earlier, body))
}
