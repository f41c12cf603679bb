//! What is true of each aggregate, and of a chain of comparisons. Each lemma holds for every body and count.

use guard_smt::{Op, Sort, Term};

use super::ground::Grounding;
use super::{Aggregate, Depth, Logic, Strings, TRUE};

impl Logic {
    /// `a < b` in a sort with a total order.
    pub fn precedes(&self, a: Term, b: Term) -> Term {
        if self.sort(a) == Sort::Str { self.str_lt(a, b) } else { self.lt(a, b) }
    }

    /// An integer times an integer or a real.
    pub fn times(&self, count: Term, value: Term) -> Term {
        self.mul(if self.sort(value) == Sort::Real { self.to_real(count) } else { count }, value)
    }
}

impl Grounding<'_> {
    /// If each value is ordered before the next, it is ordered before every later one.
    pub(super) fn chain(&mut self, quantifier: Term) {
        let t = self.t;
        let (earlier, later) = (t.index_var(), t.index_var());
        let (count, body) = t.instance(quantifier, earlier);
        for link in t.conjuncts(body) {
            let is_weak = t.op(link) == Op::Not;
            let comparison = if is_weak { t.args(link)[0] } else { link };
            let (op @ (Op::Lt | Op::StrLt), &[a, b]) = (t.op(comparison), &t.args(comparison)[..]) else { continue };
            for (this, next, is_first) in [(a, b, true), (b, a, false)] {
                if this == next || t.with(this, earlier, t.plus(earlier, 1)) != next {
                    continue;
                }
                let far = t.with(this, earlier, later);
                let compared = t.apply(op, &if is_first { [this, far] } else { [far, this] });
                let ordered = t.for_all(earlier, later, if is_weak { t.not(compared) } else { compared });
                self.consequence(quantifier, t.for_all(later, t.plus(count, 1), ordered), 1);
            }
        }
    }

    /// Says where a constant character stands that a string holds, starts with or ends with, for quantifiers to see.
    pub(super) fn spell(&mut self, test: Term, a: Term, b: Term) {
        let t = self.t;
        let (text, part) = if t.op(test) == Op::Contains { (a, b) } else { (b, a) };
        if t.as_codes(part).is_none_or(|codes| codes.len() != 1) {
            return;
        }
        let is_at = |position: Term| t.eq(t.char_at(text, position), part);
        let same = match t.op(test) {
            Op::Contains => t.not(t.every(t.str_len(text), |position| t.not(is_at(position)))),
            Op::PrefixOf => is_at(t.int(0)),
            _ => is_at(t.plus(t.str_len(text), -1)),
        };
        self.lemma(if t.op(test) == Op::Contains { t.implies(test, same) } else { t.eq(test, same) }, 0);
    }

    /// One aggregate of two bodies is the same unless they differ somewhere.
    fn equate(&mut self, this: Term, other: Term, generation: u32) {
        let t = self.t;
        let (mine, theirs) = (t.args(this), t.args(other));
        let at = t.remembered((this, other, "a position at which two bodies differ"), Sort::Int);
        let [a, b] = [mine[0], theirs[0]].map(|body| t.body_at(body, at));
        if t.sort(a) == t.sort(b) {
            let unlike = mine[1..].iter().zip(&theirs[1..]).map(|(&a, &b)| t.ne(a, b));
            self.lemma(
                t.any(unlike.chain([t.eq(this, other), t.and(t.is_index(at, mine[1]), t.ne(a, b))])),
                generation,
            );
        }
    }

    /// Each character of a concatenation is in one of its parts.
    fn locate_characters(&mut self, whole: Term) {
        let t = self.t;
        let (body, count) = (t.args(whole)[0], t.args(whole)[1]);
        let is_from_a_part = t.every(t.str_len(whole), |at| {
            let [place, offset] = ["the part that a character is from", "where in its part a character is"]
                .map(|name| t.abstracted(name, &[body, count, at], Sort::Int, |_, _| TRUE));
            let (part, own) = (t.body_at(body, place), t.char_at(whole, at));
            let is_short = t.most(t.str_len(part)) == Some(1);
            t.and(t.is_index(place, count), t.eq(own, if is_short { part } else { t.char_at(part, offset) }))
        });
        self.lemma(is_from_a_part, 0);
    }

    /// Adds the lemmas of aggregate number `at`, alone and beside each earlier one.
    pub(super) fn explain(&mut self, at: usize) {
        let t = self.t;
        let (aggregate, this, generation) = self.aggregates[at];
        let args = t.args(this);
        let (body, count) = (args[0], args[1]);
        let value = |position: Term| t.body_at(body, position);
        let earlier: Vec<Term> = self.aggregates[..at]
            .iter()
            .map(|other| other.1)
            .filter(|&other| t.op(other) == t.op(this))
            .take(12)
            .collect();
        for &other in earlier.iter().filter(|&&other| t.args(other)[0] != body) {
            match aggregate {
                Aggregate::Sum => self.compare_sums(this, other, generation),
                Aggregate::Product | Aggregate::Join => self.equate(this, other, generation.min(1)),
                Aggregate::First if self.depth != Depth::Shallow && t.args(other)[1] == count => {
                    self.equate(this, other, generation.min(1));
                }
                Aggregate::Sorted if generation == 0 && self.depth != Depth::Shallow => self.equate(this, other, 0),
                _ => {}
            }
        }
        match aggregate {
            Aggregate::Body => {}
            Aggregate::Sum | Aggregate::Product | Aggregate::Join => {
                let (op, unit) = t.monoid(aggregate, this);
                self.lemma(t.or(t.is_positive(count), t.eq(this, unit)), generation);
                // Unfolding makes a question much harder, and at first is done only where it may meet another term.
                let has_kin = self.aggregates.iter().any(|other| other.1 != this && t.op(other.1) == t.op(this));
                let is_useful = has_kin || matches!(t.op(count), Op::Add | Op::Ite);
                let is_unfolded =
                    if self.depth == Depth::Shallow { generation == 0 && is_useful } else { generation <= 1 };
                if is_unfolded {
                    let last = t.plus(count, -1);
                    let unfolded = t.apply(op, &[t.aggregate(aggregate, &[body, last]), value(last)]);
                    self.lemma(t.implies(t.is_positive(count), t.eq(this, unfolded)), generation + 1);
                }
                // A statement about each prefix may be needed of the next one.
                if aggregate == Aggregate::Sum
                    && generation == 0
                    && self.depth >= Depth::Deep
                    && matches!(t.op(count), Op::Var(_))
                {
                    let next = t.aggregate(aggregate, &[body, t.plus(count, 1)]);
                    self.lemma(t.or(t.is_negative(count), t.eq(next, t.add(this, value(count)))), 1);
                }
                if aggregate == Aggregate::Sum {
                    self.bound_sum(this, generation, &earlier);
                    self.reshape_sum(this, generation);
                }
                if aggregate == Aggregate::Join && generation == 0 {
                    let var = t.index_var();
                    self.lemma(
                        t.eq(t.str_len(this), t.aggregate_of(Aggregate::Sum, var, count, t.str_len(value(var)))),
                        0,
                    );
                }
                if aggregate == Aggregate::Join && self.strings == Strings::Numbered && generation == 0 {
                    self.locate_characters(this);
                }
                if aggregate == Aggregate::Product && generation == 0 {
                    self.lemma(t.implies(t.every(count, |k| t.is_positive(value(k))), t.is_positive(this)), 0);
                }
            }
            Aggregate::First => {
                let found = t.implies(t.lt(this, count), value(this));
                let none_before = t.every(this, |k| t.not(value(k)));
                self.lemma(t.all([t.between(t.int(0), this, t.natural(count)), found, none_before]), generation);
            }
            Aggregate::Greatest | Aggregate::Least => {
                let beats = |a, b| if aggregate == Aggregate::Least { t.precedes(a, b) } else { t.precedes(b, a) };
                let unbeaten = t.every(count, |k| {
                    t.ite(t.lt(k, this), beats(value(this), value(k)), t.not(beats(value(k), value(this))))
                });
                self.lemma(t.implies(t.is_positive(count), t.and(t.is_index(this, count), unbeaten)), generation);
            }
            Aggregate::Nth => {
                let ones = |count: Term| t.aggregate(Aggregate::Sum, &[body, count]);
                let exists = |nth: Term| t.is_index(t.args(nth)[2], ones(t.args(nth)[1]));
                let is_one = |position: Term| t.eq(value(position), t.int(1));
                self.lemma(t.implies(exists(this), t.and(t.is_index(this, count), is_one(this))), generation);
                self.lemma(t.implies(exists(this), t.eq(ones(this), args[2])), generation + 1);
                let is_reached = t.every(count, |k| {
                    let nth = t.aggregate(Aggregate::Nth, &[body, count, ones(k)]);
                    t.implies(is_one(k), t.and(t.is_index(ones(k), ones(count)), t.eq(nth, k)))
                });
                self.lemma_once(is_reached, generation + 1);
                for other in earlier.into_iter().filter(|&other| t.args(other)[0] == body) {
                    let (mine, theirs) = (args[2], t.args(other)[2]);
                    let in_step =
                        t.and(t.eq(t.lt(mine, theirs), t.lt(this, other)), t.eq(t.eq(mine, theirs), t.eq(this, other)));
                    self.lemma(t.implies(t.and(exists(this), exists(other)), in_step), generation + 1);
                }
            }
            Aggregate::Span => {
                let before = |count: Term| t.aggregate(Aggregate::Sum, &[body, count]);
                let is_within = t.and(t.is_index(this, count), t.is_index(t.sub(args[2], before(this)), value(this)));
                self.lemma(t.implies(t.is_index(args[2], before(count)), is_within), generation);
            }
            Aggregate::Sorted => {
                let rank = |position: Term| t.aggregate(Aggregate::Rank, &[body, count, position]);
                let is_inside = |sorted: Term| t.is_index(t.args(sorted)[2], count);
                self.lemma(t.implies(is_inside(this), t.is_index(this, count)), generation);
                self.lemma(t.implies(is_inside(this), t.eq(rank(this), args[2])), generation + 1);
                let is_placed = t.every(count, |k| {
                    let back = t.aggregate(Aggregate::Sorted, &[body, count, rank(k)]);
                    // The last part adds nothing, but is what brings the lemma to the positions that are read.
                    t.all([t.is_index(rank(k), count), t.eq(back, k), t.eq(value(back), value(k))])
                });
                self.lemma_once(is_placed, generation + 1);
                for other in earlier.into_iter().filter(|&other| t.args(other)[..2] == args[..2]) {
                    for (a, b) in [(this, other), (other, this)] {
                        let is_before = t.all([is_inside(a), is_inside(b), t.lt(t.args(a)[2], t.args(b)[2])]);
                        let is_tie = t.and(t.eq(value(a), value(b)), t.lt(a, b));
                        self.lemma(t.implies(is_before, t.or(t.precedes(value(a), value(b)), is_tie)), generation + 1);
                    }
                }
            }
            Aggregate::Rank => {}
        }
    }
}
