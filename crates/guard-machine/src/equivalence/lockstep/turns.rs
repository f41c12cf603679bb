//! A loop as a recurrence, and copies of its turn.

use guard_smt::{Op, Term, Terms};

use crate::Word;
use crate::equivalence::touches::Touch;

/// A loop that was run once, from an arbitrary turn. The code after it sees the variables of its last turn.
///
/// For each turn that really happens there are values of `locals` under which just one of `repeats` and `leaves` holds,
/// and under which `next` is the state that the following turn starts in.
#[derive(Clone, Debug)]
pub(crate) struct Recurrence {
    pub entered: Term,
    /// The state at the head. The first counts the turns.
    pub variables: Vec<Term>,
    pub first: Vec<Term>,
    pub next: Vec<Term>,
    /// The other variables that a turn makes, such as those of its inner loops.
    pub locals: Vec<Term>,
    pub invariant: Term,
    /// The record of the calls of undefined functions at the start of a turn, if one is kept.
    pub calls: Option<Term>,
    pub repeats: Term,
    pub leaves: Term,
    /// Those that are in no inner loop.
    pub touches: Vec<Touch>,
    pub inner: Vec<Recurrence>,
}

/// One turn of a recurrence.
#[derive(Clone)]
pub(super) struct Turn {
    /// When it happens.
    pub happens: Term,
    /// What the recurrence's variables, and then its locals, are in it.
    pub values: Vec<Term>,
    pub next: Vec<Term>,
    invariant: Term,
    pub repeats: Term,
    pub leaves: Term,
    pub touches: Vec<Touch>,
    pub inner: Vec<Recurrence>,
}

/// Something that is made of terms.
pub(crate) trait Parts {
    fn parts<'a>(&'a mut self, found: &mut Vec<&'a mut Term>);

    fn terms(&mut self) -> Vec<Term> {
        let mut found = Vec::new();
        self.parts(&mut found);
        found.into_iter().map(|term| *term).collect()
    }

    /// Makes `replacements` throughout, and leaves each sum in its canonical form.
    fn rewrite(&mut self, terms: &mut Terms, replacements: &[(Term, Term)]) {
        let old: Vec<Term> = self.terms().into_iter().map(Term::simplified).collect();
        let new = terms.substitute(&old, replacements);
        let mut places = Vec::new();
        self.parts(&mut places);
        places.into_iter().zip(terms.canonical(&new)).for_each(|(place, term)| *place = term);
    }
}

impl Parts for Term {
    fn parts<'a>(&'a mut self, found: &mut Vec<&'a mut Term>) {
        found.push(self);
    }
}

impl<T: Parts> Parts for [T] {
    fn parts<'a>(&'a mut self, found: &mut Vec<&'a mut Term>) {
        self.iter_mut().for_each(|item| item.parts(found));
    }
}

impl<T: Parts> Parts for Vec<T> {
    fn parts<'a>(&'a mut self, found: &mut Vec<&'a mut Term>) {
        self[..].parts(found);
    }
}

impl Parts for Touch {
    fn parts<'a>(&'a mut self, found: &mut Vec<&'a mut Term>) {
        found.extend([&mut self.is_made, &mut self.address]);
    }
}

impl Parts for Recurrence {
    fn parts<'a>(&'a mut self, found: &mut Vec<&'a mut Term>) {
        let Self { entered, variables, first, next, locals, invariant, calls, repeats, leaves, touches, inner } = self;
        found.extend(calls);
        found.extend([entered, invariant, repeats, leaves]);
        found.extend([variables, first, next, locals].into_iter().flatten());
        touches.parts(found);
        inner.parts(found);
    }
}

impl Parts for Turn {
    fn parts<'a>(&'a mut self, found: &mut Vec<&'a mut Term>) {
        let Self { happens, values, next, invariant, repeats, leaves, touches, inner } = self;
        found.extend([happens, invariant, repeats, leaves]);
        found.extend(values.iter_mut().chain(next));
        touches.parts(found);
        inner.parts(found);
    }
}

pub(super) fn fresh_like(terms: &mut Terms, like: Term) -> Term {
    terms.var("a value in two loops that run side by side", terms.sort(like))
}

pub(super) fn bind(variables: &[Term], values: &[Term]) -> Vec<(Term, Term)> {
    variables.iter().copied().zip(values.iter().copied()).collect()
}

impl Recurrence {
    /// Finds the locals, among its own terms and those in which it leaves its `results`.
    pub fn find_locals(&mut self, terms: &Terms, results: &[Term]) {
        let count = self.variables[0];
        let all = [&self.terms(), results].concat();
        self.locals = terms.variables(&all);
        self.locals.retain(|var| !var.is_older_than(count) && !self.variables.contains(var));
    }

    pub(super) fn own_variables(&self) -> Vec<Term> {
        [&self.variables[..], &self.locals].concat()
    }

    /// The constant by which a turn moves `word`, if there is one.
    pub(super) fn stride(&self, terms: &mut Terms, word: Term) -> Option<i64> {
        if terms.variables(&[word]).iter().any(|var| self.locals.contains(var)) {
            return None;
        }
        let mut later = word;
        later.rewrite(terms, &bind(&self.variables, &self.next));
        let mut moved = terms.bv_sub(later, word);
        moved.rewrite(terms, &[]);
        Word::new(terms.width(word), terms.as_u64(moved)?).known_signed()
    }

    /// Every access of a turn, inner loops included, with all that is known when it is made.
    pub fn all_touches(&self, terms: &mut Terms) -> Vec<Touch> {
        let happens = terms.and(self.entered, self.invariant);
        let inner: Vec<Touch> = self.inner.iter().flat_map(|inner| inner.all_touches(terms)).collect();
        self.touches
            .iter()
            .chain(&inner)
            .map(|&touch| Touch { is_made: terms.and(happens, touch.is_made), ..touch })
            .collect()
    }

    /// Each of its reads whose address is known when a turn starts, once.
    pub(super) fn touches_at_head(&self, terms: &Terms) -> Vec<Touch> {
        let mut found = Vec::new();
        for touch in self.touches.iter().map(|&touch| Touch { is_made: Terms::TRUE, ..touch }) {
            let is_known = !terms.variables(&[touch.address]).iter().any(|var| self.locals.contains(var));
            found.extend((is_known && !touch.is_write && !found.contains(&touch)).then_some(touch));
        }
        found
    }

    pub fn all_terms(&self) -> Vec<Term> {
        self.clone().terms()
    }

    pub(super) fn addresses(&self) -> Vec<Term> {
        self.touches.iter().map(|touch| touch.address).chain(self.inner.iter().flat_map(Self::addresses)).collect()
    }

    /// Leaves out of its accesses' and inner loops' conditions that `head`, the path to the start of a turn, was taken.
    pub fn count_from(&mut self, terms: &mut Terms, head: Term) {
        let conditions = self.touches.iter_mut().map(|touch| &mut touch.is_made);
        for condition in
            conditions.chain(self.inner.iter_mut().map(|inner| &mut inner.entered)).filter(|_| head != Terms::TRUE)
        {
            *condition = terms.substitute(&[condition.simplified()], &[(head.simplified(), Terms::TRUE)])[0];
        }
    }

    /// `term`, as the turn before computed it, in the words of this turn's state. If it `is_opened`, it does not just
    /// become the variable that holds it.
    pub(super) fn rewound(&self, terms: &mut Terms, mut term: Term, is_opened: bool) -> Option<Term> {
        let count = self.variables[0];
        let one = terms.bits(terms.width(count), 1u8);
        let mut replacements = vec![(count, terms.bv_sub(count, one))];
        let mut lost = self.locals.clone();
        for (variable, next) in bind(&self.variables, &self.next).into_iter().skip(1) {
            let earlier = fresh_like(terms, variable);
            lost.push(earlier);
            replacements.push((variable, earlier));
            let mut held = vec![(next, variable)];
            if let (Op::ZeroExtend(_) | Op::SignExtend(_), &[inner]) = (terms.op(next), terms.args(next).as_slice()) {
                held.push((inner, terms.resize_unsigned(variable, terms.width(inner))));
            }
            let is_whole = |part: Term| part == term || terms.args(term).as_slice() == [part];
            held.retain(|&(part, _)| !terms.args(part).is_empty());
            held.retain(|&(part, _)| !(is_opened && is_whole(part)));
            replacements.extend(held);
        }
        term.rewrite(terms, &replacements);
        (!terms.variables(&[term]).iter().any(|var| lost.contains(var))).then_some(term)
    }

    /// The turn that starts in `state`, if it `happens`.
    pub(super) fn turn(&self, terms: &mut Terms, happens: Term, state: &[Term]) -> Turn {
        let mut values = state.to_vec();
        values.extend(self.locals.iter().map(|&local| fresh_like(terms, local)));
        let Self { next, invariant, repeats, leaves, touches, inner, .. } = self.clone();
        let mut turn =
            Turn { happens: Terms::TRUE, values: Vec::new(), next, invariant, repeats, leaves, touches, inner };
        turn.rewrite(terms, &bind(&self.own_variables(), &values));
        for touch in &mut turn.touches {
            touch.is_made = terms.and(happens, touch.is_made);
        }
        for inner in &mut turn.inner {
            inner.entered = terms.and(happens, inner.entered);
        }
        Turn { happens, values, ..turn }
    }
}

impl Turn {
    /// When it happens, and another follows.
    pub fn goes_on(&self, terms: &mut Terms) -> Term {
        terms.and(self.happens, self.repeats)
    }

    /// That it is a real turn, if it happens.
    pub fn is_real(&self, terms: &mut Terms) -> Term {
        let ends = terms.or(self.repeats, self.leaves);
        let is_real = terms.and(self.invariant, ends);
        terms.implies(self.happens, is_real)
    }
}
