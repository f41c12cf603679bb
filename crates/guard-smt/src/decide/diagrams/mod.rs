//! Deciding by binary decision diagrams, for an executor that asks about thousands of paths over a few small inputs.
//!
//! Each bit of a term gets a diagram once, so a question costs only what is new in it. Where a diagram would be large,
//! variables of that term's own stand in for its bits. Any real assignment gives those the term's true bits, and then
//! every diagram has the value of its term. So assertions whose diagram is empty cannot hold. One that is not empty
//! only suggests a model, which is checked.

mod circuits;
mod nodes;
mod remainders;
mod sameness;
mod terms;

use std::rc::Rc;

use dashu_int::UBig;
use rustc_hash::{FxHashMap, FxHashSet};

use self::nodes::{ALWAYS, Bdd, Inputs, Level, NEVER, Nodes};
use super::Unsat;
use crate::{Bits, Evaluator, Model, Op, Sort, Term, Terms, Value};

/// The work of adding one condition to a path, or of listing a term's values.
const PATH_FUEL: u32 = 200_000;
/// Selectors lie above this level, the newest first, and inputs from here down, the oldest first.
const INPUTS: Level = 1 << 48;

fn selector_level(id: u32) -> Level {
    INPUTS - 1 - Level::from(id)
}

/// A term's highest bit is tested first.
fn input_level(id: u32, bit: usize) -> Level {
    INPUTS + (Level::from(id) << 8) + (255 - bit as Level)
}

fn input_at(level: Level) -> Inputs {
    level.checked_sub(INPUTS).map_or(Inputs::None, |place| Inputs::One((place >> 8) as u32))
}

/// The diagrams of the terms of one arena.
///
/// ```
/// use guard_smt::{Diagrams, Sort, Terms};
///
/// let (mut terms, mut diagrams) = (Terms::default(), Diagrams::default());
/// let (byte, three) = (terms.var("byte", Sort::Bits(8)), terms.bits(8, 3u8));
/// let (is_small, sum) = (terms.bv_ult(byte, three), terms.bv_add(byte, three));
/// assert_eq!(diagrams.values(&mut terms, is_small, sum, 9).unwrap().0, [3, 4, 5]);
/// ```
#[derive(Debug, Default)]
pub struct Diagrams {
    nodes: Nodes,
    bits: FxHashMap<u32, Rc<[Bdd]>>,
    /// For each condition, a function that holds wherever it does.
    covers: FxHashMap<u32, Bdd>,
    /// The terms that have a stand-in among their parts.
    approximate: FxHashSet<u32>,
    /// The terms that are made of constants and of choices among them. Those have few values, however large they look.
    choices: FxHashSet<u32>,
    selectors: FxHashSet<u32>,
    labels: FxHashSet<u32>,
}

impl Diagrams {
    /// A new truth value that says which of two merged paths was taken. The diagram of such a choice shares both of
    /// theirs, and is no larger than one of them if they are equal.
    pub fn selector(&mut self, terms: &mut Terms) -> Term {
        let selector = terms.var("which of two paths was taken", Sort::Bool);
        self.selectors.insert(selector.id);
        selector
    }

    /// A new variable that only names a case: a path says which constant it equals. Diagrams leave that out.
    pub fn label(&mut self, terms: &mut Terms, name: &str, width: u32) -> Term {
        let label = terms.var(name, Sort::Bits(width));
        self.labels.insert(label.id);
        label
    }

    /// The word of the diagrams that `assertions` cannot all hold.
    pub fn rule_out(&mut self, terms: &Terms, assertions: &[Term]) -> Option<Unsat> {
        (self.cover_all(terms, assertions) == NEVER).then(|| Unsat(assertions.into()))
    }

    /// In order, values that include all those of the bit-vector `term` where `path` holds, if `most` are enough. A
    /// certifying arena also gets the word that there are no others.
    pub fn values(
        &mut self,
        terms: &mut Terms,
        path: Term,
        term: Term,
        most: usize,
    ) -> Option<(Vec<u64>, Option<Unsat>)> {
        let bits = self.bits(terms, term.id).filter(|bits| bits.len() <= 64)?;
        let mut cases = vec![(0u64, self.cover(terms, path.id))];
        cases.retain(|case| case.1 != NEVER);
        self.nodes.fuel = PATH_FUEL;
        for (at, &bit) in bits.iter().enumerate().rev().filter(|(_, bit)| **bit != NEVER) {
            let mut finer = Vec::with_capacity(2 * cases.len());
            for (value, region) in cases {
                let set = self.nodes.and(region, bit)?;
                let clear = if set == region { NEVER } else { self.nodes.ite(bit, NEVER, region)? };
                finer.extend([(value, clear), (value | 1 << at, set)].into_iter().filter(|case| case.1 != NEVER));
            }
            cases = Some(finer).filter(|finer| finer.len() <= most)?;
        }
        let values: Vec<u64> = cases.into_iter().map(|case| case.0).collect();
        let no_others = terms.is_certifying().then(|| {
            let constants: Vec<Term> = values.iter().map(|&value| terms.bits(bits.len() as u32, value)).collect();
            let others: Vec<Term> = constants.into_iter().map(|constant| terms.ne(term, constant)).collect();
            Unsat([path, terms.all(others)].as_slice().into())
        });
        Some((values, no_others))
    }

    /// Whether the bits of `term` depend on one variable alone, or on one term that is taken for a variable.
    pub fn has_one_input(&mut self, terms: &Terms, term: Term) -> bool {
        let bits = self.bits(terms, term.id).unwrap_or_default();
        let is_selected = bits.iter().any(|&bit| self.nodes.node(bit).level < INPUTS);
        !is_selected
            && matches!(
                bits.iter().fold(Inputs::None, |all, &bit| all.and(self.nodes.node(bit).inputs)),
                Inputs::One(_)
            )
    }

    /// A model of `assertions`, if the one that their diagram suggests is one.
    pub fn model(&mut self, terms: &Terms, assertions: &[Term]) -> Option<Model> {
        let mut rest = Some(self.cover_all(terms, assertions)).filter(|&cover| cover != NEVER)?;
        let mut model = Model::default();
        let mut words: FxHashMap<u32, UBig> = FxHashMap::default();
        while rest != ALWAYS {
            let node = self.nodes.node(rest);
            let is_set = node.low == NEVER;
            rest = if is_set { node.high } else { node.low };
            match input_at(node.level) {
                _ if !is_set => {}
                Inputs::One(id) => words.entry(id).or_default().set_bit(255 - (node.level & 255) as usize),
                Inputs::None | Inputs::Several => words.entry((INPUTS - 1 - node.level) as u32).or_default().set_bit(0),
            }
        }
        for (id, word) in words {
            let value = match terms.node(id).sort {
                Sort::Bits(width) => Value::Bits(Bits::new(width, word)),
                _ => Value::Bool(true),
            };
            model.set(terms, Term::at(id), value);
        }
        self.name_cases(terms, assertions, &mut model);
        let mut eval = Evaluator::new(terms, &model);
        assertions.iter().all(|&assertion| eval.holds(assertion)).then_some(model)
    }

    /// Sets the labels along the paths that the selectors of `model` choose.
    fn name_cases(&self, terms: &Terms, assertions: &[Term], model: &mut Model) {
        let mut seen = FxHashSet::default();
        let mut pending: Vec<u32> = assertions.iter().map(|assertion| assertion.id).collect();
        while let Some(id) = pending.pop() {
            match self.shape(terms, id) {
                _ if !seen.insert(id) => {}
                Shape::Both(parts) => pending.extend(parts),
                Shape::Selected(selector, [yes, no]) => {
                    pending.push(if Evaluator::new(terms, model).truth(selector) == Some(true) { yes } else { no });
                }
                Shape::Case(label, value) => model.set(terms, Term::at(label), value.clone()),
                Shape::Other => {}
            }
        }
    }

    fn shape<'t>(&self, terms: &'t Terms, id: u32) -> Shape<'t> {
        let node = terms.node(id);
        match (node.op, node.args.as_slice()) {
            (Op::And, &[a, b]) => Shape::Both([a, b]),
            (Op::Ite, &[selector, yes, no]) if self.selectors.contains(&selector) => {
                Shape::Selected(selector, [yes, no])
            }
            (Op::Eq, &[label, value]) if self.labels.contains(&label) => {
                terms.value_at(value).map_or(Shape::Other, |value| Shape::Case(label, value))
            }
            _ => Shape::Other,
        }
    }

    fn cover_all(&mut self, terms: &Terms, assertions: &[Term]) -> Bdd {
        assertions.iter().fold(ALWAYS, |all, assertion| {
            let one = self.cover(terms, assertion.id);
            self.meet(all, one)
        })
    }

    /// A function that holds wherever both do. If their conjunction is too much work, either of them is one.
    fn meet(&mut self, a: Bdd, b: Bdd) -> Bdd {
        self.nodes.fuel = PATH_FUEL;
        self.nodes.and(a, b).unwrap_or(a.min(b))
    }

    fn cover(&mut self, terms: &Terms, root: u32) -> Bdd {
        let mut pending = vec![root];
        while let Some(&id) = pending.last() {
            terms.watchdog.charge();
            if self.covers.contains_key(&id) {
                pending.pop();
                continue;
            }
            let shape = self.shape(terms, id);
            if let Shape::Both(parts) | Shape::Selected(_, parts) = shape
                && let Some(&part) = parts.iter().find(|part| !self.covers.contains_key(part))
            {
                pending.push(part);
                continue;
            }
            let cover = match shape {
                Shape::Both([a, b]) => self.meet(self.covers[&a], self.covers[&b]),
                Shape::Selected(selector, [yes, no]) => {
                    let selector = self.nodes.variable(selector_level(selector), Inputs::None);
                    self.nodes.fuel = PATH_FUEL;
                    self.nodes.ite(selector, self.covers[&yes], self.covers[&no]).unwrap_or(ALWAYS)
                }
                Shape::Case(..) => ALWAYS,
                Shape::Other => self.bits(terms, id).map_or(ALWAYS, |bits| bits[0]),
            };
            self.covers.insert(id, cover);
        }
        self.covers[&root]
    }
}

/// How a path is put together.
#[derive(Clone, Copy)]
enum Shape<'t> {
    Both([u32; 2]),
    Selected(u32, [u32; 2]),
    /// A label has this value.
    Case(u32, &'t Value),
    Other,
}
