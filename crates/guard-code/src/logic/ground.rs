//! Removing quantifiers and aggregates from a question.
//!
//! Each becomes an unknown, beside the instances of its meaning that the question's own terms suggest. That loses no
//! solution, so an impossible question stays the only kind that can be shown impossible.

use std::rc::Rc;

use guard_core::Budget;
use guard_smt::{Op, Sort, Term};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Aggregate, Linear, Logic, Substitution, TRUE};

/// How far instances may breed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
pub enum Depth {
    Shallow,
    Deep,
    Deepest,
}

impl Depth {
    /// The most generations of instances, and the most lemmas.
    fn limits(self) -> (u32, usize) {
        match self {
            Self::Shallow => (2, 600),
            Self::Deep => (3, 2_500),
            Self::Deepest => (5, 5_000),
        }
    }
}

/// What a solver is shown of strings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Strings {
    Exact,
    /// Only numbers that stand for them, and their lengths.
    Named,
    /// The same, and what each operation means for their characters.
    Numbered,
}

/// An operator and one of its operand positions.
type Slot = (Op, usize);

/// A slot in a quantifier's body that holds `offset` plus or minus the variable.
struct Trigger {
    slot: Slot,
    is_negated: bool,
    offset: Term,
}

/// What one arena keeps from one question to the next.
#[derive(Default)]
pub(super) struct Memory {
    triggers: FxHashMap<Term, Rc<[Trigger]>>,
    instances: FxHashMap<(Term, Term), Term>,
    /// The unknown that stands for a term, or that witnesses something about a pair.
    unknowns: FxHashMap<(Term, Term, &'static str), Term>,
}

const HOLDS: u8 = 1;
const FAILS: u8 = 2;

/// A quantifier that may be assumed, and the positions at which it has been.
struct Universal {
    quantifier: Term,
    generation: u32,
    used: Vec<Linear>,
}

pub(super) struct Grounding<'a> {
    pub t: &'a Logic,
    pub depth: Depth,
    pub strings: Strings,
    /// The number of sums that have been written in another way.
    pub reshaped: usize,
    budget: &'a Budget,
    /// Whether the question itself has a quantifier.
    is_quantified: bool,
    lemmas: Vec<Term>,
    pending: Vec<(Term, u8, u32)>,
    seen: FxHashMap<Term, u8>,
    /// The integers in each slot, with the generation in which each arose.
    filled: FxHashMap<Slot, Vec<(Term, u32)>>,
    universals: Vec<Universal>,
    /// The positions at which the question's own quantifiers fail.
    witnesses: Vec<Term>,
    /// Whether the question itself multiplies or divides by an unknown.
    pub is_nonlinear: bool,
    pub aggregates: Vec<(Aggregate, Term, u32)>,
    /// The constants that assumed quantifiers compare with.
    pub bounds: Vec<Term>,
    replacements: Vec<(Term, Term)>,
}

impl Logic {
    /// Assertions without binders that can all hold if `assertions` can.
    pub fn ground(&self, assertions: &[Term], depth: Depth, strings: Strings, budget: &Budget) -> Vec<Term> {
        if self.is_plain() && strings == Strings::Exact {
            return assertions.to_vec();
        }
        let mut grounding = Grounding {
            t: self,
            depth,
            strings,
            reshaped: 0,
            budget,
            is_quantified: assertions.iter().any(|&assertion| self.has_binder(assertion)),
            lemmas: Vec::new(),
            pending: assertions.iter().map(|&assertion| (assertion, HOLDS, 0)).collect(),
            seen: FxHashMap::default(),
            filled: FxHashMap::default(),
            universals: Vec::new(),
            witnesses: Vec::new(),
            is_nonlinear: false,
            aggregates: Vec::new(),
            bounds: Vec::new(),
            replacements: Vec::new(),
        };
        grounding.saturate();
        if budget.check().is_err() {
            return vec![TRUE; assertions.len()];
        }
        let all = [assertions, &grounding.lemmas].concat();
        let all = self.terms_mut().substitute(&all, &grounding.replacements);
        if strings != Strings::Exact { self.numbered(&all) } else { all }
    }

    pub(super) fn remembered(&self, key: (Term, Term, &'static str), sort: Sort) -> Term {
        *self.grounding.borrow_mut().unknowns.entry(key).or_insert_with(|| self.var(key.2, sort))
    }

    fn triggers(&self, quantifier: Term) -> Rc<[Trigger]> {
        if let Some(known) = self.grounding.borrow().triggers.get(&quantifier) {
            return known.clone();
        }
        let var = self.index_var();
        let (since, body) = (self.next_symbol() - 1, self.instance(quantifier, var).1);
        let mut triggers: Vec<Trigger> = Vec::new();
        self.walk(&[body], |part| {
            for (slot, arg) in self.slots(part) {
                let mut branches = vec![arg];
                while let Some(branch) = branches.pop().filter(|_| triggers.len() < 12) {
                    if self.op(branch) == Op::Ite {
                        branches.extend(&self.args(branch)[1..]);
                        continue;
                    }
                    let Some((is_negated, offset)) = self.as_offset(branch, var) else { continue };
                    if !triggers
                        .iter()
                        .any(|known| (known.slot, known.offset, known.is_negated) == (slot, offset, is_negated))
                    {
                        triggers.push(Trigger { slot, is_negated, offset });
                    }
                }
            }
            self.mentions_since(part, since)
        });
        let triggers: Rc<[Trigger]> = triggers.into();
        self.grounding.borrow_mut().triggers.insert(quantifier, triggers.clone());
        triggers
    }

    /// The operands of `term` that say where it looks.
    fn slots(&self, term: Term) -> Vec<(Slot, Term)> {
        let (op, args) = (self.op(term), self.args(term));
        let wanted = match op {
            Op::Apply(_) => usize::from(self.as_aggregate(term).is_some())..args.len(),
            Op::Substr => 1..2,
            Op::Mod | Op::IntDiv | Op::Mul => 0..2,
            _ => return Vec::new(),
        };
        let is_position = |&at: &usize| self.sort(args[at]) == Sort::Int;
        let is_scaling = !matches!(op, Op::Apply(_) | Op::Substr) && self.is_constant(args[1]);
        let wanted = if is_scaling { 0..usize::from(op != Op::Mul) } else { wanted };
        wanted.filter(is_position).map(|at| ((op, at), args[at])).collect()
    }
}

impl Grounding<'_> {
    pub fn lemma(&mut self, lemma: Term, generation: u32) {
        self.consequence(TRUE, lemma, generation);
    }

    pub fn lemma_once(&mut self, lemma: Term, generation: u32) {
        if !self.lemmas.contains(&lemma) {
            self.lemma(lemma, generation);
        }
    }

    /// Adds that `fact` holds where `known` does, which has been taken note of already.
    pub fn consequence(&mut self, known: Term, fact: Term, generation: u32) {
        if fact != TRUE {
            self.lemmas.push(self.t.implies(known, fact).simplified());
            self.pending.push((fact, HOLDS, generation));
        }
    }

    fn has_room(&self) -> bool {
        self.lemmas.len() < self.depth.limits().1 && self.budget.check().is_ok()
    }

    fn saturate(&mut self) {
        let generations = self.depth.limits().0;
        let mut explained = 0;
        self.scan();
        for generation in 0..generations {
            // Nested quantifiers appear as their parents are instantiated, and take the same positions.
            loop {
                let count = self.lemmas.len();
                let mut at = 0;
                while at < self.universals.len() && self.has_room() {
                    self.instantiate(at, generation);
                    at += 1;
                }
                while explained < self.aggregates.len() && self.has_room() {
                    if self.aggregates[explained].2 < generations {
                        self.explain(explained);
                    }
                    explained += 1;
                }
                self.scan();
                if self.lemmas.len() == count {
                    break;
                }
            }
        }
    }

    /// Takes note of every term that is pending.
    fn scan(&mut self) {
        let t = self.t;
        let mut next = 0;
        // Earlier generations go first, so that a term gets the earliest in which it occurs.
        self.pending.sort_by_key(|entry| entry.2);
        let mut stack = Vec::new();
        while let Some((term, sign, generation)) = stack.pop().or_else(|| {
            next += 1;
            self.pending.get(next - 1).copied()
        }) {
            let before = self.seen.get(&term).copied().unwrap_or(0);
            let sign = sign & !before;
            if sign == 0 {
                continue;
            }
            self.seen.insert(term, before | sign);
            let (op, args) = (t.op(term), t.args(term));
            let flipped = (sign << 1 | sign >> 1) & (HOLDS | FAILS);
            match op {
                Op::Not => stack.push((args[0], flipped, generation)),
                Op::And | Op::Or => stack.extend(args.iter().map(|&arg| (arg, sign, generation))),
                Op::Ite if t.sort(term) == Sort::Bool => {
                    stack.extend(
                        args.iter().zip([HOLDS | FAILS, sign, sign]).map(|(&arg, sign)| (arg, sign, generation)),
                    );
                }
                Op::ForAllIn => self.quantifier(term, before == 0, sign, generation),
                _ if self.strings == Strings::Numbered
                    && t.sort(term) == Sort::Bool
                    && self.has_room()
                    && let Some(meaning) = t.spelled_out(term) =>
                {
                    stack.extend(args.iter().map(|&arg| (arg, HOLDS | FAILS, generation)));
                    for (own, known, fact) in [(HOLDS, term, meaning), (FAILS, t.not(term), t.not(meaning))] {
                        if sign & own != 0 {
                            self.consequence(known, fact, generation);
                        }
                    }
                }
                _ if before != 0 => {}
                _ if t.as_aggregate(term) == Some(Aggregate::Body) => {
                    self.replacements.push((term, t.remembered((term, term, "the body of an aggregate"), Sort::Int)));
                }
                _ => {
                    stack.extend(args.iter().map(|&arg| (arg, HOLDS | FAILS, generation)));
                    self.application(term, generation);
                }
            }
        }
        self.pending.clear();
    }

    fn application(&mut self, term: Term, generation: u32) {
        let t = self.t;
        self.is_nonlinear |=
            generation == 0 && matches!(t.op(term), Op::Mul | Op::Div | Op::IntDiv) && !t.is_constant(t.args(term)[1]);
        for (slot, arg) in t.slots(term) {
            let filled = self.filled.entry(slot).or_default();
            if filled.len() < 64 && !filled.iter().any(|known| known.0 == arg) {
                filled.push((arg, generation));
            }
        }
        if self.strings != Strings::Exact {
            if self.has_room() {
                self.spell_value(term, generation);
            }
        } else if let (Op::Contains | Op::PrefixOf | Op::SuffixOf, &[a, b], 0, true) =
            (t.op(term), &t.args(term)[..], generation, self.is_quantified)
        {
            self.spell(term, a, b);
        }
        let Op::Apply(symbol) = t.op(term) else { return };
        self.aggregates.extend(t.as_aggregate(term).map(|aggregate| (aggregate, term, generation)));
        let axiom = t.axioms.borrow().get(&symbol).cloned();
        if let Some(axiom) = axiom.filter(|axiom| {
            generation < if axiom.is_recursive { 1 + u32::from(self.depth >= Depth::Deep) } else { 4 }
                && self.has_room()
        }) {
            let actual = Substitution::of(t, axiom.params.into_iter().zip(t.args(term).iter().copied()));
            let is_older = t.is_fixed(symbol) && generation == 0 && !axiom.is_recursive;
            self.lemma(t.substitute(axiom.fact, &actual), generation + u32::from(!is_older));
        }
    }

    fn quantifier(&mut self, quantifier: Term, is_new: bool, sign: u8, generation: u32) {
        let t = self.t;
        if is_new {
            let atom =
                t.remembered((quantifier, quantifier, "whether a statement holds at every position"), Sort::Bool);
            self.replacements.push((quantifier, atom));
            // What its body reads whatever the position is, other quantifiers may speak of.
            t.walk(&t.args(quantifier)[2..], |part| {
                let is_read = t.is_closed(part) && t.sort(part) != Sort::Bool;
                self.pending.extend(is_read.then_some((part, HOLDS, generation)));
                !is_read
            });
        }
        if sign & FAILS != 0 {
            let witness = t.remembered((quantifier, quantifier, "a position at which it fails"), Sort::Int);
            let (count, body) = t.instance(quantifier, witness);
            self.witnesses.extend((generation == 0).then_some(witness));
            self.consequence(t.not(quantifier), t.and_not(t.is_index(witness, count), body), generation);
        }
        if sign & HOLDS != 0 {
            self.universals.push(Universal { quantifier, generation, used: Vec::new() });
            if generation == 0 {
                self.chain(quantifier);
                let mut compared = FxHashSet::default();
                t.walk(&[t.args(quantifier)[3]], |part| {
                    let constants = t.args(part).iter().copied().filter(|&arg| t.is_constant(arg)).collect::<Vec<_>>();
                    if t.op(part) == Op::Lt && self.bounds.len() < 6 {
                        self.bounds.extend(constants.into_iter().filter(|&constant| compared.insert(constant)));
                    }
                    true
                });
            }
        }
    }

    /// Assumes universal number `at` at each position that is no younger than `generation`.
    fn instantiate(&mut self, at: usize, generation: u32) {
        let t = self.t;
        let Universal { quantifier, generation: own, .. } = self.universals[at];
        let (triggers, count) = (t.triggers(quantifier), t.args(quantifier)[2]);
        let mut positions = Vec::new();
        if own == 0 && (generation > 0 || triggers.is_empty()) {
            positions.extend([t.int(0), t.plus(count, -1)]);
        }
        if self.depth >= Depth::Deep && own <= 1 {
            positions.extend(self.witnesses.iter().take(4));
        }
        for Trigger { slot, is_negated, offset } in triggers.iter() {
            let filled = self.filled.get(slot).into_iter().flatten().filter(|filled| filled.1 <= generation);
            positions
                .extend(filled.map(|&(arg, _)| if *is_negated { t.sub(*offset, arg) } else { t.sub(arg, *offset) }));
        }
        for position in positions {
            let (sum, used) = (t.linear(position), &mut self.universals[at].used);
            if used.len() >= 48 || used.iter().any(|known| known.equals(&sum)) {
                continue;
            }
            let position = t.sum(&sum);
            used.push(sum);
            let known = t.grounding.borrow().instances.get(&(quantifier, position)).copied();
            let lemma =
                known.unwrap_or_else(|| t.implies(t.is_index(position, count), t.instance(quantifier, position).1));
            t.grounding.borrow_mut().instances.insert((quantifier, position), lemma);
            self.consequence(quantifier, lemma, generation + 1);
        }
    }
}
