//! What is true of a sum: its bounds, and the other sums that it can be written as.

use guard_smt::{IBig, Op, Sort, Term};

use super::ground::Grounding;
use super::{Aggregate, Depth, FALSE, Logic, TRUE};

/// The most sums in one question that are written in another way.
const MOST_RESHAPED: usize = 12;

impl Logic {
    /// `term` as `var + offset`, or else as `offset - var`, which the flag tells.
    pub fn as_offset(&self, term: Term, var: Term) -> Option<(bool, Term)> {
        if self.sort(term) != Sort::Int {
            return None;
        }
        let mut sum = self.linear(term);
        let (factor, offset) = (sum.remove(var), self.sum(&sum));
        let is_apart = self.is_closed(offset) && !self.has(offset, |part| part == var);
        ((factor == IBig::ONE || factor == IBig::NEG_ONE) && is_apart).then_some((factor == IBig::NEG_ONE, offset))
    }

    /// The sum of `body` for each `var` below `count`, in terms of sums that are simpler, and when it is that.
    fn reshaped(&self, var: Term, count: Term, body: Term) -> Option<(Term, Term)> {
        let (t, zero) = (self, self.int(0));
        let sum = |count: Term, body: Term| t.aggregate_of(Aggregate::Sum, var, count, body);
        let parts = t.parts(body, |part| t.is_closed(part));
        let test = |&part: &Term| match (t.op(part), &t.args(part)[..]) {
            (Op::Eq | Op::Lt, &[a, b]) if t.sort(a) == Sort::Int => Some((part, t.as_offset(t.sub(a, b), var)?)),
            _ => None,
        };
        if let Some((test, (is_negated, offset))) = parts.iter().find_map(test) {
            let place = t.sum(&t.linear(if is_negated { offset } else { t.neg(offset) }));
            let [holds, fails] = [TRUE, FALSE].map(|truth| t.with(body, test, truth));
            if t.op(test) == Op::Eq {
                let gain = t.sub(t.with(holds, var, place), t.with(fails, var, place));
                return Some((
                    TRUE,
                    t.add(sum(count, fails), t.ite(t.is_index(place, count), gain, t.zero_like(gain))),
                ));
            }
            let (end, early, late) = if is_negated { (t.plus(place, 1), fails, holds) } else { (place, holds, fails) };
            let end = t.natural(t.min(end, count));
            return Some((TRUE, t.add(sum(end, early), sum(t.sub(count, end), t.with(late, var, t.add(var, end))))));
        }

        let is_sorting =
            |&&part: &&Term| t.as_aggregate(part) == Some(Aggregate::Sorted) && t.args(part)[1..] == [count, var];
        if let Some(&place) = parts.iter().find(is_sorting) {
            let other = t.index_var();
            let unsorted = t.with(body, place, other);
            let is_whole = !t.has(unsorted, |part| part == var);
            return is_whole.then(|| (TRUE, t.aggregate_of(Aggregate::Sum, other, count, unsorted)));
        }

        let read = |&part: &Term| match t.op(part) {
            Op::Apply(symbol) if !t.is_fixed(symbol) => t.as_offset(t.args(part)[0], var),
            Op::Substr => t.as_offset(t.args(part)[1], var),
            _ => None,
        };
        match parts.iter().find_map(read)? {
            (true, _) => Some((TRUE, sum(count, t.with(body, var, t.sub(t.plus(count, -1), var))))),
            (_, offset) if offset == zero => None,
            (_, offset) => {
                let (whole, is_within) =
                    (t.with(body, var, t.sub(var, offset)), t.and(t.le(zero, offset), t.le(zero, count)));
                Some((is_within, t.sub(sum(t.add(count, offset), whole), sum(offset, whole))))
            }
        }
    }
}

impl Grounding<'_> {
    /// A sum with a changed item, in two stretches, shifted, reversed or sorted, in terms of plain ones.
    pub(super) fn reshape_sum(&mut self, this: Term, generation: u32) {
        let (t, var) = (self.t, self.t.index_var());
        let args = t.args(this);
        if generation == 0
            && self.reshaped < MOST_RESHAPED
            && let Some((when, other)) = t.reshaped(var, args[1], t.body_at(args[0], var))
        {
            self.reshaped += 1;
            self.lemma(t.implies(when, t.eq(this, other)), generation);
        }
    }

    /// Of two sums of one length, the greater has a greater item.
    pub(super) fn compare_sums(&mut self, this: Term, other: Term, generation: u32) {
        let t = self.t;
        let (count, value) = (t.args(this)[1], |sum: Term, at: Term| t.body_at(t.args(sum)[0], at));
        for (more, less) in [(this, other), (other, this)] {
            let at = t.remembered((more, less, "a position at which one body is greater"), Sort::Int);
            let is_greater = t.and(t.is_index(at, count), t.lt(value(less, at), value(more, at)));
            self.lemma(t.any([t.ne(count, t.args(other)[1]), t.le(more, less), is_greater]), generation.min(1));
        }
        if generation == 0 && self.depth >= Depth::Deep && count == t.args(other)[1] {
            let var = t.index_var();
            let both = t.aggregate_of(Aggregate::Sum, var, count, t.add(value(this, var), value(other, var)));
            self.lemma(t.eq(t.add(this, other), both), 1);
        }
    }

    /// A sum lies between its count times its least value and its count times its greatest.
    pub(super) fn bound_sum(&mut self, this: Term, generation: u32, earlier: &[Term]) {
        let t = self.t;
        let args = t.args(this);
        let (body, count, zero) = (args[0], t.natural(args[1]), t.zero_like(this));
        let value = |position: Term| t.body_at(body, position);
        let var = t.index_var();
        if let Some(closed) = t.is_polynomial_sum(this, var, args[1], value(var)) {
            self.lemma(t.or(t.is_negative(args[1]), closed), generation);
        }
        let range = t.range(value(var));
        let others = earlier.iter().filter(|&&other| t.args(other)[0] == body);
        for (other, from) in others.map(|&other| (other, t.natural(t.args(other)[1]))).chain([(zero, t.int(0))]) {
            let (gained, steps) = (t.sub(this, other), t.sub(count, from));
            for (end, is_low) in [(&range.low, true), (&range.high, false)] {
                let Some(end) = end else { continue };
                let extreme = t.mul(steps, t.int(end.clone()));
                let (less, more) = if is_low { (extreme, gained) } else { (gained, extreme) };
                self.lemma(t.ite(t.is_negative(steps), t.le(more, less), t.le(less, more)), generation);
            }
        }
        if generation > 0 {
            return;
        }
        let [least, greatest] = ["the position of the least value", "the position of the greatest value"]
            .map(|label| t.remembered((this, this, label), Sort::Int));
        let one = if t.sort(this) == Sort::Int { t.int(1) } else { t.to_real(t.int(1)) };
        let mut facts = vec![t.is_index(least, count), t.is_index(greatest, count)];
        for bound in
            [zero, one].into_iter().chain(self.bounds.iter().copied().filter(|&bound| t.sort(bound) == t.sort(this)))
        {
            facts.push(t.implies(t.le(bound, value(least)), t.le(t.times(count, bound), this)));
            facts.push(t.implies(t.le(value(greatest), bound), t.le(this, t.times(count, bound))));
        }
        facts.push(t.implies(t.is_positive(value(least)), t.is_positive(this)));
        facts.push(t.implies(t.le(zero, value(least)), t.every(count, |k| t.le(value(k), this))));
        if let Some(high) = range.high.filter(|_| self.depth >= Depth::Deep) {
            let others = t.mul(t.plus(count, -1), t.int(high));
            facts.push(t.every(count, |k| t.le(this, t.add(others, value(k)))));
        }
        if self.depth >= Depth::Deep && self.is_nonlinear {
            facts.push(t.between(t.times(count, value(least)), this, t.times(count, value(greatest))));
        }
        self.lemma(t.implies(t.is_positive(count), t.all(facts)), 0);
    }
}
