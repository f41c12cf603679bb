//! Guesses from the form of a loop or a function: closed forms, bounds and flags.

use guard_core::Budget;
use guard_smt::{IBig, Op, Sort, Term};

use super::Breadth;
use super::goals::gaps;
use crate::exec::{Point, Predicate, Subject};
use crate::logic::{Aggregate, Logic, Substitution, TRUE};
use crate::syntax::CompareOp;

/// The most quantities of one sort that guesses relate.
const MOST: usize = 10;

pub(super) struct Guessing<'a> {
    pub t: &'a Logic,
    pub predicate: &'a Predicate,
    breadth: Breadth,

    /// The number of turns since the entry.
    turns: Term,
    /// Each quantity whose value is known as a formula in the number of turns.
    pub closed: Vec<(Term, Term)>,
    /// Each that is a sum over the turns so far.
    sums: Vec<(Term, Term)>,
    pub guesses: Vec<Term>,
}

pub(super) fn guesses(
    t: &Logic,
    predicate: &Predicate,
    suggested: &[Term],
    premise: Term,
    breadth: Breadth,
    budget: &Budget,
) -> Vec<Term> {
    let wants_sums = suggested.iter().any(|&goal| t.has(goal, |part| t.as_aggregate(part) == Some(Aggregate::Sum)));
    let mut guessing = Guessing {
        t,
        predicate,
        breadth,
        turns: predicate.counter,
        closed: Vec::new(),
        sums: Vec::new(),
        guesses: Vec::new(),
    };
    if budget.check().is_err() {
        return Vec::new();
    }
    guessing.turns = t.sub(predicate.counter, guessing.first(predicate.counter));
    let mut changing: Vec<Term> = predicate.changing.scalars.iter().copied().take(2 * MOST).collect();
    for list in predicate.changing.lists.iter().take(3).filter(|_| wants_sums && breadth >= Breadth::Wide) {
        changing.extend(list.item.integer(t).map(|item| t.aggregate_of(Aggregate::Sum, list.var, list.len, item)));
    }
    if predicate.subject != Subject::Result {
        guessing.closed_forms(&changing);
        guessing.history();
    }
    let (from, landmarks) = (guessing.guesses.len(), guessing.landmarks(suggested, premise));
    guessing.bounds(&changing, &landmarks);
    guessing.flags(&changing, from);
    if breadth >= Breadth::Wide {
        predicate
            .changing
            .lists
            .iter()
            .take(4)
            .take_while(|_| budget.check().is_ok())
            .for_each(|list| guessing.contents(list, &changing, &landmarks));
        guessing.searches(&changing);
    }
    guessing.guesses
}

/// The values that `term` chooses between.
pub(super) fn branches(t: &Logic, term: Term) -> Vec<Term> {
    let mut found = Vec::new();
    t.walk(&[term], |part| {
        let is_choice = t.op(part) == Op::Ite;
        found.extend(Some(part).filter(|&part| !is_choice && t.sort(part) == t.sort(term)));
        is_choice
    });
    found
}

impl<'a> Guessing<'a> {
    pub fn first(&self, term: Term) -> Term {
        self.predicate.entry().map_or(term, |entry| self.t.substitute(term, &entry.values))
    }

    pub fn repeats(&self) -> impl Iterator<Item = &'a Point> + use<'a> {
        self.predicate.asserted.iter().filter(|point| point.is_inside)
    }

    pub fn is_fixed(&self, term: Term) -> bool {
        self.predicate.is_fixed(self.t, term)
    }

    pub fn is_closed(&self, term: Term) -> bool {
        self.closed.iter().any(|known| known.0 == term)
    }

    /// `term` at turn number `turn`, if the closed forms say what that is.
    pub fn at_turn(&self, term: Term, turn: Term) -> Option<Term> {
        let (t, counter) = (self.t, self.predicate.counter);
        let term = t.substitute(term, &Substitution::of(t, self.closed.iter().chain(&self.sums).copied()));
        let is_other = |symbol| symbol >= self.predicate.symbols.start && Some(symbol) != t.symbol(counter);
        (!t.mentions(term, is_other)).then(|| t.with(term, counter, turn))
    }

    fn closed_forms(&mut self, changing: &[Term]) {
        let (t, turns, counter) = (self.t, self.turns, self.predicate.counter);
        let is_number = |&term: &Term| matches!(t.sort(term), Sort::Int | Sort::Real);
        let steps_of = |term: Term| {
            self.repeats().map(|point| t.difference(t.substitute(term, &point.values), term)).collect::<Vec<Term>>()
        };
        let mut open: Vec<(Term, Vec<Term>)> =
            changing.iter().copied().filter(is_number).map(|term| (term, steps_of(term))).collect();
        open.retain(|(term, steps)| {
            let is_steady = steps.len() == 1 && self.is_fixed(steps[0]);
            if is_steady {
                self.closed.push((*term, t.add(self.first(*term), t.times(turns, steps[0]))));
            }
            !is_steady
        });
        self.guesses.extend(self.closed.iter().map(|&(term, value)| t.eq(term, value)));

        for (term, steps) in &open {
            let (gain, leaves) =
                (t.sub(*term, self.first(*term)), steps.iter().flat_map(|&step| branches(t, step)).collect::<Vec<_>>());
            let ranges: Vec<_> = leaves.iter().map(|&leaf| t.range(leaf)).collect();
            let low = ranges
                .iter()
                .map(|range| range.low.clone())
                .collect::<Option<Vec<IBig>>>()
                .and_then(|all| all.into_iter().min());
            let high = ranges
                .iter()
                .map(|range| range.high.clone())
                .collect::<Option<Vec<IBig>>>()
                .and_then(|all| all.into_iter().max());
            let mut rates: Vec<Term> = low.into_iter().chain(high).map(|rate| t.int(rate)).collect();
            rates.extend(leaves.iter().copied().filter(|&leaf| self.is_fixed(leaf)).take(2));
            rates.extend((t.sort(*term) == Sort::Int).then(|| [t.int(1), t.int(-1)]).into_iter().flatten());
            self.guesses.extend(
                rates
                    .into_iter()
                    .map(|rate| t.times(turns, rate))
                    .flat_map(|total| [t.le(total, gain), t.le(gain, total)]),
            );
            if let [step] = steps[..]
                && self.predicate.subject == Subject::Loop
            {
                self.accumulation(*term, step);
            }
        }
        let counts: Vec<Term> =
            open.iter().map(|entry| entry.0).filter(|&term| t.sort(term) == Sort::Int).take(5).collect();
        let mut totals: Vec<Term> = pairs(&counts).flat_map(|(a, b)| [t.add(a, b), t.sub(a, b)]).collect();
        totals.extend(counts.iter().copied().reduce(|a, b| t.add(a, b)).filter(|_| counts.len() > 2));
        for gain in totals.into_iter().map(|total| t.sub(total, self.first(total))).collect::<Vec<_>>() {
            self.guesses.extend([t.is_zero(gain), t.le(turns, gain), t.le(gain, turns), t.le(gain, t.neg(turns))]);
        }
        for term in changing.iter().copied().filter(|&term| !self.is_closed(term)).collect::<Vec<_>>() {
            let last = self
                .repeats()
                .next()
                .and_then(|point| self.at_turn(t.substitute(term, &point.values), t.plus(counter, -1)));
            let (is_first, unchanged) = (t.is_zero(turns), t.eq(term, self.first(term)));
            self.guesses.extend(
                [t.implies(is_first, unchanged), unchanged]
                    .into_iter()
                    .chain(last.map(|last| t.or(is_first, t.eq(term, last)))),
            );
        }
    }

    /// A quantity that gains `step` at each turn is a sum, and one that is multiplied is a product.
    fn accumulation(&mut self, term: Term, step: Term) {
        let (t, counter, var, first) = (self.t, self.predicate.counter, self.t.index_var(), self.first(term));
        if let Some(each) = self.at_turn(step, var) {
            self.guesses.extend(t.is_polynomial_sum(t.sub(term, first), var, counter, each));
            if self.breadth >= Breadth::Wide {
                let total = t.add(first, t.aggregate_of(Aggregate::Sum, var, counter, each));
                self.guesses.push(t.eq(term, total));
                self.sums.push((term, total));
            }
        }
        let next = self.repeats().next().map_or(term, |point| t.substitute(term, &point.values));
        let factor =
            (t.op(next) == Op::Mul).then(|| t.args(next).iter().copied().find(|&factor| factor != term)).flatten();
        if let Some(factor) = factor.filter(|_| self.breadth >= Breadth::Wide)
            && let Some(each) = self.at_turn(factor, var)
        {
            let mut products = vec![t.aggregate_of(Aggregate::Product, var, counter, each)];
            products.extend((self.is_fixed(factor) && t.sort(each) == Sort::Int).then(|| t.power(each, counter)));
            self.guesses.extend(products.into_iter().map(|product| t.eq(term, t.mul(first, product))));
        }
    }

    /// Whatever a turn must meet to come back to the head, every earlier turn has met.
    fn history(&mut self) {
        let (t, counter, var) = (self.t, self.predicate.counter, self.t.index_var());
        let Some(point) = self.repeats().next().filter(|_| self.predicate.subject == Subject::Loop) else { return };
        let mut met = TRUE;
        for step in t.conjuncts(point.path).into_iter().filter(|&step| !self.is_fixed(step)).collect::<Vec<_>>() {
            let Some(each) = self.at_turn(step, var) else { continue };
            if t.has(each, |part| matches!(t.op(part), Op::Apply(_) | Op::Substr | Op::Mod) && !self.is_fixed(part)) {
                met = t.and(met, each);
            } else {
                self.guesses.push(t.or(t.is_zero(counter), t.with(each, var, t.plus(counter, -1))));
            }
        }
        self.guesses.extend((self.breadth >= Breadth::Wide).then(|| t.for_all(var, counter, met)));
    }

    /// The fixed quantities that are worth comparing with.
    fn landmarks(&self, suggested: &[Term], premise: Term) -> Vec<Term> {
        let (t, predicate) = (self.t, self.predicate);
        let mut all: Vec<Term> = gaps(t, predicate.guard)
            .into_iter()
            .flat_map(|gap| [gap.0, gap.1])
            .filter(|&side| self.is_fixed(side))
            .collect();
        all.extend(&predicate.fixed.scalars);
        let mut constants = Vec::new();
        t.walk(&[suggested, &[premise]].concat(), |part| {
            let sides =
                if matches!(t.op(part), Op::Lt | Op::FpLt | Op::FpLe) { t.args(part).to_vec() } else { Vec::new() };
            constants.extend(sides.into_iter().filter(|&side| t.is_constant(side)));
            constants.len() < 5
        });
        all.truncate(MOST);
        all.extend(constants);
        all
    }

    fn bounds(&mut self, changing: &[Term], landmarks: &[Term]) {
        let (t, counter) = (self.t, self.predicate.counter);
        let is_number = |&term: &Term| matches!(t.sort(term), Sort::Int | Sort::Real | Sort::Float);
        let numbers: Vec<Term> = changing.iter().copied().filter(is_number).take(MOST).collect();
        for &term in &numbers {
            let (zero, is_closed) = (t.zero_like(term), self.is_closed(term));
            let others = landmarks.iter().copied().filter(|&other| t.sort(other) == t.sort(term) && !is_closed);
            for other in [zero, self.first(term)].into_iter().chain(others) {
                self.guesses.extend([t.related(CompareOp::Le, other, term), t.related(CompareOp::Le, term, other)]);
                if t.sort(term) != Sort::Float {
                    self.guesses.extend([t.lt(other, term), t.lt(term, other)]);
                }
            }
            match t.sort(term) {
                _ if is_closed => {}
                Sort::Int => self.guesses.extend([
                    t.le(t.int(-1), term),
                    t.le(term, counter),
                    t.lt(term, counter),
                    t.le(counter, term),
                    t.ne(term, zero),
                ]),
                Sort::Float => self.guesses.extend([t.not(t.fp_is_nan(term)), t.is_finite(term)]),
                _ => {}
            }
        }
        let is_related = |&(a, b): &(Term, Term)| t.sort(a) == t.sort(b) && !(self.is_closed(a) && self.is_closed(b));
        for (a, b) in pairs(&numbers).filter(is_related).flat_map(|(a, b)| [(a, b), (b, a)]).collect::<Vec<_>>() {
            self.guesses.push(t.related(CompareOp::Le, a, b));
            self.guesses
                .extend((t.sort(a) == Sort::Int).then(|| [t.lt(a, b), t.le(a, t.plus(b, 1))]).into_iter().flatten());
        }
        for (low, high) in gaps(t, self.predicate.guard) {
            self.guesses.extend([
                t.le(low, high),
                t.le(low, t.plus(high, 1)),
                t.or(t.is_zero(self.turns), t.le(low, high)),
            ]);
        }
        let texts = changing.iter().copied().filter(|&term| t.sort(term) == Sort::Str && self.breadth >= Breadth::Wide);
        self.guesses.extend(texts.map(|text| t.prefix_of(self.first(text), text)).collect::<Vec<_>>());
    }

    /// Guesses about truth values, and the bounds from number `from` on under each.
    fn flags(&mut self, changing: &[Term], from: usize) {
        let (t, is_first) = (self.t, self.t.is_zero(self.turns));
        let bounds: Vec<Term> =
            self.guesses[from..].iter().copied().take(if self.breadth >= Breadth::Wide { 150 } else { 0 }).collect();
        let flags: Vec<Term> = changing
            .iter()
            .copied()
            .filter(|&term| t.sort(term) == Sort::Bool)
            .take(4)
            .flat_map(|flag| [flag, t.not(flag)])
            .collect();
        self.guesses.extend(flags.iter().flat_map(|&flag| [flag, t.or(is_first, flag)]));
        for &flag in flags.iter().filter(|_| self.breadth >= Breadth::Wide) {
            // A flag that stays up once it is raised says whether any turn has raised it.
            let (var, bare) = (t.index_var(), if t.op(flag) == Op::Not { t.args(flag)[0] } else { flag });
            let lowered = |point: &Point| t.with(t.substitute(flag, &point.values), bare, t.bool(bare != flag));
            let raises = self.repeats().next().and_then(|point| self.at_turn(lowered(point), var));
            let was_raised =
                |raises: Term| t.or(self.first(flag), t.not(t.for_all(var, self.predicate.counter, t.not(raises))));
            let guesses =
                raises.map(was_raised).map(|was_raised| [t.implies(flag, was_raised), t.implies(was_raised, flag)]);
            self.guesses.extend(guesses.into_iter().flatten());
        }
        let mut unless = vec![is_first];
        unless.extend(flags.iter().filter(|&&flag| self.first(flag) == TRUE).take(2));
        self.guesses.extend(unless.into_iter().flat_map(|flag| bounds.iter().map(move |&bound| t.or(flag, bound))));
    }
}

fn pairs(terms: &[Term]) -> impl Iterator<Item = (Term, Term)> {
    terms.iter().enumerate().flat_map(|(at, &a)| terms[at + 1..].iter().map(move |&b| (a, b)))
}
