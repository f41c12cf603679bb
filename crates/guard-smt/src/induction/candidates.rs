//! Candidates for the invariant of a loop over machine words.

use guard_base::Context;

use super::{Candidate, Loop, history, houdini};
use crate::{Effort, Op, Question, Sort, Term, Terms};

/// More guesses than this cost more time than they are likely to repay.
const MOST_GUESSES: usize = 160;
/// This many of the places that were read before a loop are tried as the terminator of its scan.
const MOST_TERMINATORS: usize = 4;
/// A word that moves further than this in a turn is not taken for an index.
const LONGEST_STRIDE: u64 = 4096;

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
    /// How far to go before a guess is dropped. Without a solver, only the likeliest guesses are made.
    pub effort: Effort,
}

impl Sketch<'_> {
    /// The parts of an invariant on the head's variables, with no quantifier.
    pub fn invariant(&self, terms: &mut Terms, cx: &Context) -> Vec<Term> {
        let guesses = about(terms, self);
        let mut kept = self.inductive(terms, &guesses, self.conditions, cx);
        // What the rest imply only slows the questions that follow.
        for at in (0..kept.len()).rev() {
            let mut others = [self.conditions.entered, &kept].concat();
            others[self.conditions.entered.len() + at] = terms.not(kept[at]);
            if Question::new(&others).decide(terms, Effort::Minimal, cx).is_impossible() {
                kept.remove(at);
            }
        }
        kept
    }

    /// What is inductive, given `invariant`, of the memory that earlier turns have read and written.
    pub fn history(&self, terms: &mut Terms, invariant: &[Term], cx: &Context) -> Vec<Term> {
        let (guesses, repeated) = (history::candidates(terms, self), [self.conditions.repeated, invariant].concat());
        self.inductive(terms, &guesses, Loop { repeated: &repeated, ..self.conditions }, cx)
    }

    fn inductive(&self, terms: &mut Terms, guesses: &[Term], conditions: Loop<'_>, cx: &Context) -> Vec<Term> {
        let (on_entry, after_turn) = (terms.substitute(guesses, self.first), terms.substitute(guesses, self.after));
        let candidate =
            |at: usize| Candidate { on_entry: on_entry[at], at_head: guesses[at], after_turn: after_turn[at] };
        let candidates: Vec<Candidate> = (0..guesses.len()).map(candidate).collect();
        houdini(terms, conditions, &candidates, self.effort, cx).into_iter().map(|at| guesses[at]).collect()
    }

    pub(super) fn is_fixed(&self, var: Term) -> bool {
        var.is_older_than(self.first[0].0)
    }

    /// Whether `roots` are functions of the head's words and of those that the loop never changes.
    fn is_settled(&self, terms: &Terms, roots: &[Term]) -> bool {
        let is_known = |var: Term| self.is_fixed(var) || self.first.iter().any(|pair| pair.0 == var);
        terms.variables(roots).into_iter().all(|var| is_known(var) && !matches!(terms.sort(var), Sort::Array(_)))
    }

    /// Whether a turn reads `var`. If not, it is a scratch value.
    fn is_live(&self, terms: &Terms, var: Term) -> bool {
        let ends = self.after.iter().map(|pair| pair.1);
        terms.variables(&ends.chain(self.continues.iter().copied()).collect::<Vec<_>>()).contains(&var)
    }

    /// The variables of the tests and of the addresses of a turn.
    fn steering(&self, terms: &Terms) -> Vec<Term> {
        let roots: Vec<Term> = self.after.iter().map(|pair| pair.1).chain(self.continues.iter().copied()).collect();
        let accesses =
            terms.parts_of(&roots).into_iter().filter(|&part| matches!(terms.op(part), Op::Select | Op::Store));
        terms.variables(
            &accesses.map(|access| terms.args(access)[1]).chain(self.continues.iter().copied()).collect::<Vec<_>>(),
        )
    }

    fn varies(&self, terms: &Terms, term: Term) -> bool {
        terms.variables(&[term]).iter().any(|var| self.first.iter().any(|pair| pair.0 == *var))
    }
}

/// For a loop that scans memory, the turns that take it to each place of which something is known on entry.
fn turns_to_terminators(terms: &mut Terms, sketch: &Sketch<'_>) -> Vec<Term> {
    let (count, zero) = sketch.first[0];
    let addresses = |terms: &Terms, roots: &[Term]| -> Vec<Term> {
        let reads = terms.parts_of(roots).into_iter().filter(|&part| terms.op(part) == Op::Select);
        let addresses = reads.map(|read| terms.args(read)[1]);
        addresses.filter(|&at| terms.sort(at) == terms.sort(count) && !terms.is_quantified(at)).collect()
    };
    let known = addresses(terms, sketch.conditions.entered);
    let one = terms.bits(terms.width(count), 1u8);
    let mut limits = Vec::new();
    let mut scans = Vec::new();
    for scanned in addresses(terms, sketch.continues) {
        let [first, second] = [zero, one].map(|turns| terms.substitute(&[scanned], &[(count, turns)])[0]);
        let stride = terms.bv_sub(second, first);
        let base = terms.split_offset(scanned).0;
        let is_scan = terms.as_u64(stride).is_some_and(|stride| (1..=LONGEST_STRIDE).contains(&stride));
        if !is_scan || scans.contains(&base) || !terms.variables(&[first]).into_iter().all(|var| sketch.is_fixed(var)) {
            continue;
        }
        scans.push(base);
        for &terminator in known.iter().take(MOST_TERMINATORS) {
            let distance = terms.bv_sub(terminator, first);
            limits.push(terms.bv_udiv(distance, stride));
        }
    }
    limits
}

/// How `a` and `b` most likely stay ordered, given the `test` that compares them, if one does.
fn likeliest_orders(terms: &mut Terms, a: Term, b: Term, test: Option<Op>) -> Vec<Term> {
    let is_int = terms.width(a) == i32::BITS;
    let less = match test {
        Some(less @ (Op::BvUlt | Op::BvSlt)) => less,
        _ if is_int => Op::BvSlt,
        _ => Op::BvUlt,
    };
    let strict = [[a, b], [b, a]].map(|pair| terms.apply(less, &pair));
    let mut orders = strict.map(|order| terms.not(order)).to_vec();
    match test {
        Some(Op::Eq) => orders.push(terms.ne(a, b)),
        Some(_) => orders.extend(strict),
        None => orders.extend([terms.bv_sle(a, b), terms.bv_sle(b, a)]),
    }
    orders
}

fn about(terms: &mut Terms, sketch: &Sketch<'_>) -> Vec<Term> {
    let (count, zero) = sketch.first[0];
    let (bits, given) = (terms.width(count), terms.variables(sketch.conditions.entered));
    let (mut pairs, mut limits) = (Vec::new(), sketch.limits.to_vec());
    let is_brief = sketch.effort < Effort::Quick;
    let steering = sketch.steering(terms);
    // A test at the bottom of the loop is about the values that the next turn starts with.
    let last = terms.bv_not(zero);
    let mut rewound = vec![(count, terms.bv_add(count, last))];
    for &(var, end) in &sketch.after[1..] {
        let (base, _) = terms.split_offset(end);
        if terms.width(var) > 0 && terms.value(base).is_none() && sketch.is_live(terms, var) {
            // The fold has merged a constant that the turn adds with those that the test adds.
            let added = terms.bv_sub(end, base).simplified();
            rewound.push((base, terms.bv_sub(var, added)));
        }
    }
    for part in terms.parts_of(sketch.continues) {
        let (Op::Eq | Op::BvUlt | Op::BvSlt, &[a, b]) = (terms.op(part), terms.args(part).as_slice()) else { continue };
        if terms.width(a) == 0 || !sketch.varies(terms, part) {
            continue;
        }
        for replacements in [&rewound[..], &rewound[..1], &[]] {
            let sides = terms.substitute(&[a, b], replacements);
            pairs.extend(sketch.is_settled(terms, &sides).then(|| (sides[0], sides[1], Some(terms.op(part)))));
        }
        if !sketch.is_settled(terms, &[part]) {
            continue;
        }
        // If the two sides close in on each other at a constant rate, the count at which they meet is a limit.
        let [a, b] = [a, b].map(|side| match terms.op(side) {
            Op::ZeroExtend(_) | Op::SignExtend(_) => terms.args(side)[0],
            _ => side,
        });
        let width = terms.width(a).min(terms.width(b));
        let (a, b, one) = (terms.resize_unsigned(a, width), terms.resize_unsigned(b, width), terms.bits(bits, 1u8));
        if width == i32::BITS && width < bits {
            // A counter that is an `int` says how many turns there were only until it overflows.
            limits.push(terms.bits(bits, i32::MAX.unsigned_abs()));
        }
        let gap = terms.bv_sub(b, a);
        let [start, second] = [zero, one].map(|turns| terms.substitute(&[gap], &[(count, turns)])[0]);
        let (closing, opening) = (terms.bv_sub(start, second), terms.bv_sub(second, start));
        for (distance, rate) in [(start, closing), (terms.neg(start), opening)] {
            if terms.as_u64(rate).is_some_and(|rate| (1..=LONGEST_STRIDE).contains(&rate))
                && !sketch.varies(terms, distance)
            {
                let limit = terms.bv_udiv(distance, rate);
                let limit = terms.resize_unsigned(limit, bits);
                limits.push(limit);
                // A narrow counter that is compared by `<=` takes one turn more.
                limits.extend((width < bits && terms.op(part) != Op::Eq).then(|| terms.bv_add(limit, one)));
            }
        }
    }
    limits.extend(
        given.into_iter().filter(|&var| terms.width(var) == bits && (!is_brief || steering.contains(&var))).take(6),
    );
    limits.extend(turns_to_terminators(terms, sketch));
    pairs.extend(limits.iter().map(|&limit| (count, limit, None)));
    let mut guesses = Vec::new();
    for (at, (&(var, start), &(_, end))) in sketch.first.iter().zip(sketch.after).enumerate().skip(1) {
        if terms.width(var) == 0 || !sketch.is_live(terms, var) || (is_brief && !steering.contains(&var)) {
            continue;
        }
        let moved = terms.resize_unsigned(count, terms.width(var));
        pairs.extend([start, terms.zero_like(var), terms.bv_add(start, moved)].map(|bound| (var, bound, None)));
        for &(other, other_end) in
            sketch.after[1..at].iter().filter(|pair| terms.sort(pair.0) == terms.sort(var)).collect::<Vec<_>>()
        {
            let gap = terms.bv_sub(end, other_end).simplified();
            let shifted = terms.bv_add(other, gap);
            guesses.extend(terms.value(gap).is_some().then(|| terms.eq(var, shifted).simplified()));
        }
    }
    // Words that are wider than a register are signed only in the rare loop that compares them so.
    let is_signed = bits <= 64
        || terms
            .parts_of(sketch.continues)
            .into_iter()
            .any(|part| terms.op(part) == Op::BvSlt && sketch.varies(terms, part));
    for (a, b, test) in pairs {
        let mut orders = vec![terms.bv_ule(a, b), terms.bv_ult(a, b)];
        if a != count {
            orders.extend([terms.bv_ule(b, a), terms.bv_ult(b, a), terms.ne(a, b)]);
            orders.extend(
                is_signed
                    .then(|| [terms.bv_sle(a, b), terms.bv_sle(b, a), terms.bv_slt(a, b), terms.bv_slt(b, a)])
                    .into_iter()
                    .flatten(),
            );
        }
        if is_brief && a != count {
            orders = likeliest_orders(terms, a, b, test);
        }
        for guess in orders.into_iter().map(Term::simplified) {
            if terms.as_bool(guess).is_none() && !guesses.contains(&guess) && guesses.len() < MOST_GUESSES {
                guesses.push(guess);
            }
        }
    }
    guesses
}
