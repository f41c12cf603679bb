//! The concrete evaluator: a loop over an explicit stack, so that no term is too deep for it.

use std::borrow::Cow;
use std::collections::BTreeSet;

use dashu_int::IBig;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::semantics::compute;
use crate::{Model, Op, Term, Terms, Value};

/// The most quantifier instances and regular expression steps that one evaluation takes.
const FUEL: u32 = 100_000;

/// What to do next. Each step leaves one value on the stack, in place of those that it consumed.
enum Task {
    Visit(u32),
    Remember(u32),
    Compute(u32),
    /// The first operand of a connective or a choice is ready.
    Branch(u32),
    /// Both operands of a connective are ready, and the first did not settle it.
    Combine(bool),
    /// The index is ready: look for it in this array.
    Read(u32),
    /// The index is ready, and above it this array node's own index or condition.
    Descend(u32),
    /// The ends of a quantifier's range are ready.
    Quantify(u32),
    /// The body is ready for the current value of the quantifier's variable. The range ends before the integer.
    Iterate(u32, IBig),
}

/// Evaluates terms under one model, sharing the work between them.
///
/// A value is `None` where SMT-LIB leaves it unspecified, as for the exact value of NaN, and for what no finite model
/// settles. A connective or a choice still has a value if the operands that are known settle it.
pub struct Evaluator<'a> {
    terms: &'a Terms,
    model: Cow<'a, Model>,
    known: FxHashMap<u32, Option<Value>>,
    /// The values of nodes that depend on a quantifier's variable, until one of those changes.
    known_open: FxHashMap<u32, Option<Value>>,
    bindings: FxHashMap<u32, Value>,
    steps: Vec<Task>,
    stack: Vec<Option<Value>>,
    fuel: u32,
    /// The number of nodes computed so far.
    pub(crate) work: usize,
    /// Each entry of an array or a function that was read, when that is being recorded.
    pub(crate) reads: Option<Model>,
}

impl<'a> Evaluator<'a> {
    /// An evaluator for `model`.
    pub fn new(terms: &'a Terms, model: &'a Model) -> Self {
        Self::with(terms, Cow::Borrowed(model))
    }

    pub(crate) fn with(terms: &'a Terms, model: Cow<'a, Model>) -> Self {
        Self {
            terms,
            model,
            known: FxHashMap::with_capacity_and_hasher(terms.size().min(56), Default::default()),
            known_open: FxHashMap::default(),
            bindings: FxHashMap::default(),
            steps: Vec::with_capacity(32),
            stack: Vec::with_capacity(16),
            fuel: FUEL,
            work: 0,
            reads: None,
        }
    }

    /// The value of `term`.
    pub fn eval(&mut self, term: Term) -> Option<Value> {
        self.value(term.id)
    }

    /// Whether `condition` is known to be true.
    pub fn holds(&mut self, condition: Term) -> bool {
        self.truth(condition.id) == Some(true)
    }

    /// The element of `array` at `index`.
    pub fn element(&mut self, array: Term, index: Value) -> Option<Value> {
        self.stack.push(Some(index));
        self.run(Task::Read(array.id))
    }

    pub(crate) fn truth(&mut self, id: u32) -> Option<bool> {
        self.value(id)?.as_bool()
    }

    pub(crate) fn value(&mut self, id: u32) -> Option<Value> {
        self.run(Task::Visit(id))
    }

    pub(crate) fn model(&self) -> &Model {
        &self.model
    }

    /// The model, to change. Every remembered value is forgotten.
    pub(crate) fn model_mut(&mut self) -> &mut Model {
        self.known.clear();
        self.known_open.clear();
        self.fuel = FUEL;
        self.model.to_mut()
    }

    pub(crate) fn bind(&mut self, bound: u32, value: Value) {
        self.known_open.clear();
        self.bindings.insert(bound, value);
    }

    fn run(&mut self, first: Task) -> Option<Value> {
        let floor = self.steps.len();
        self.step(first);
        while self.steps.len() > floor {
            self.terms.watchdog.charge();
            let step = self.steps.pop()?;
            self.step(step);
        }
        self.pop()
    }

    fn pop(&mut self) -> Option<Value> {
        self.stack.pop().flatten()
    }

    fn step(&mut self, step: Task) {
        let terms = self.terms;
        match step {
            Task::Visit(id) => self.visit(id),
            Task::Remember(id) => {
                let known = if terms.node(id).open { &mut self.known_open } else { &mut self.known };
                known.insert(id, self.stack.last().cloned().flatten());
            }
            Task::Compute(id) => {
                let value = self.compute(id);
                self.stack.push(value);
            }
            Task::Branch(id) => {
                let (node, first) = (terms.node(id), self.pop().and_then(|value| value.as_bool()));
                let settling = node.op == Op::Or;
                match (node.op, first) {
                    (Op::Ite, Some(taken)) => self.visit(node.args[if taken { 1 } else { 2 }]),
                    (Op::Ite, None) => self.stack.push(None),
                    (_, Some(value)) if value == settling => self.stack.push(Some(Value::Bool(value))),
                    (_, Some(_)) => self.visit(node.args[1]),
                    (_, None) => self.steps.extend([Task::Combine(settling), Task::Visit(node.args[1])]),
                }
            }
            Task::Combine(settling) => {
                let second = self.pop().filter(|value| *value == Value::Bool(settling));
                self.stack.push(second);
            }
            Task::Read(array) => self.read(array),
            Task::Descend(array) => {
                let (node, own) = (terms.node(array), self.pop());
                match (node.op, own, self.stack.last().and_then(Option::as_ref)) {
                    (Op::Ite, Some(Value::Bool(taken)), _) => self.read(node.args[if taken { 1 } else { 2 }]),
                    (Op::Apply(symbol), Some(key), Some(index)) => {
                        let key = [key, index.clone()];
                        let element = terms.array_parts(node.sort).and_then(|(_, sort)| self.entry(symbol, &key, sort));
                        self.replace_top(element);
                    }
                    (Op::Store, Some(at), Some(index)) if at != *index => self.read(node.args[0]),
                    (Op::Store, Some(_), Some(_)) => {
                        self.pop();
                        self.visit(node.args[2]);
                    }
                    _ => self.replace_top(None),
                }
            }
            Task::Quantify(id) => match (self.pop(), self.pop()) {
                (Some(Value::Int(end)), Some(Value::Int(start))) => self.iterate(id, start, end),
                _ => self.stack.push(None),
            },
            Task::Iterate(id, end) => {
                let current = self.bindings.get(&terms.node(id).args[0]).and_then(Value::whole);
                match (self.pop(), current) {
                    (Some(Value::Bool(true)), Some(current)) => self.iterate(id, current + 1, end),
                    (other, _) => self.stack.push(other.filter(|value| *value == Value::Bool(false))),
                }
            }
        }
    }

    fn replace_top(&mut self, value: Option<Value>) {
        self.pop();
        self.stack.push(value);
    }

    fn visit(&mut self, id: u32) {
        let node = self.terms.node(id);
        match node.op {
            Op::Const(_) => return self.stack.push(self.terms.value_at(id).cloned()),
            Op::Var(symbol) => return self.stack.push(self.model.value(self.terms, symbol)),
            Op::Bound(_) => return self.stack.push(self.bindings.get(&id).cloned()),
            Op::ForAll | Op::Builtin(..) | Op::Store => return self.stack.push(None),
            _ => {}
        }
        if let Some(value) = if node.open { &self.known_open } else { &self.known }.get(&id) {
            return self.stack.push(value.clone());
        }
        self.work += 1;
        self.steps.push(Task::Remember(id));
        let (step, operands) = match node.op {
            Op::And | Op::Or | Op::Ite => (Task::Branch(id), &node.args[..1]),
            Op::Select => (Task::Read(node.args[0]), &node.args[1..]),
            Op::ForAllIn => (Task::Quantify(id), &node.args[1..3]),
            Op::InRe => (Task::Compute(id), &node.args[..1]),
            _ => (Task::Compute(id), &node.args[..]),
        };
        self.steps.push(step);
        self.steps.extend(operands.iter().rev().map(|&operand| Task::Visit(operand)));
    }

    fn compute(&mut self, id: u32) -> Option<Value> {
        let node = self.terms.node(id);
        if node.op == Op::InRe {
            let text = self.pop()?;
            let text = text.as_str()?;
            return Some(Value::Bool(self.ends(node.args[1], text, 0, 0)?.contains(&text.len())));
        }
        let start = self.stack.len() - node.args.len();
        if let Op::Apply(symbol) = node.op {
            let key: Vec<Value> = self.stack.drain(start..).collect::<Option<_>>()?;
            return self.entry(symbol, &key, node.sort);
        }
        let operands: Option<SmallVec<[&Value; 3]>> = self.stack[start..].iter().map(Option::as_ref).collect();
        let value = operands.and_then(|operands| compute(node.op, &operands));
        self.stack.truncate(start);
        value
    }

    fn entry(&mut self, symbol: u32, key: &[Value], sort: crate::Sort) -> Option<Value> {
        let value = self.model.entry(symbol, key, sort)?;
        if let Some(reads) = &mut self.reads {
            reads.tables.entry(symbol).or_default().insert(key.to_vec(), value.clone());
        }
        Some(value)
    }

    fn read(&mut self, array: u32) {
        let node = self.terms.node(array);
        self.work += 1;
        match node.op {
            Op::Store => self.steps.extend([Task::Descend(array), Task::Visit(node.args[1])]),
            // A function of one argument that gives an array is a table by that argument and the index.
            Op::Ite | Op::Apply(_) if node.op == Op::Ite || node.args.len() == 1 => {
                self.steps.extend([Task::Descend(array), Task::Visit(node.args[0])])
            }
            Op::Var(symbol) => {
                let found = self.pop().zip(self.terms.array_parts(node.sort));
                let element = found.and_then(|(index, (_, sort))| self.entry(symbol, &[index], sort));
                self.stack.push(element);
            }
            _ => self.replace_top(None),
        }
    }

    fn iterate(&mut self, id: u32, next: IBig, end: IBig) {
        let args = &self.terms.node(id).args;
        if next >= end || self.fuel == 0 {
            return self.stack.push((next >= end).then_some(Value::Bool(true)));
        }
        self.fuel -= 1;
        self.bind(args[0], Value::Int(next));
        self.steps.extend([Task::Iterate(id, end), Task::Visit(args[3])]);
    }

    /// Where a match of the regular expression `id` that starts at `start` can end.
    fn ends(&mut self, id: u32, text: &[u32], start: usize, depth: u32) -> Option<BTreeSet<usize>> {
        self.fuel = self.fuel.checked_sub(1).filter(|_| depth < 200)?;
        let (node, depth) = (self.terms.node(id), depth + 1);
        let after = |this: &mut Self, part: u32, starts: &BTreeSet<usize>| {
            starts.iter().try_fold(BTreeSet::new(), |all, &at| Some(&all | &this.ends(part, text, at, depth)?))
        };
        let here = BTreeSet::from([start]);
        Some(match node.op {
            Op::ToRe => {
                let literal = self.value(node.args[0])?;
                let literal = literal.as_str()?;
                text[start..].starts_with(literal).then_some(start + literal.len()).into_iter().collect()
            }
            Op::ReRange(low, high) => {
                text.get(start).filter(|c| (low..=high).contains(c)).map(|_| start + 1).into_iter().collect()
            }
            Op::ReNone => BTreeSet::new(),
            Op::ReAll => (start..=text.len()).collect(),
            Op::ReConcat => {
                let middles = after(self, node.args[0], &here)?;
                after(self, node.args[1], &middles)?
            }
            Op::ReUnion => &after(self, node.args[0], &here)? | &after(self, node.args[1], &here)?,
            Op::ReInter => &after(self, node.args[0], &here)? & &after(self, node.args[1], &here)?,
            Op::ReComplement => &BTreeSet::from_iter(start..=text.len()) - &after(self, node.args[0], &here)?,
            Op::ReStar | Op::ReLoop(..) => {
                let (min, max) = if let Op::ReLoop(min, max) = node.op { (min, max) } else { (0, u32::MAX) };
                let (mut all, mut frontier) = (BTreeSet::new(), here);
                for turn in 0..=max {
                    if turn >= min {
                        frontier.retain(|&end| all.insert(end));
                    }
                    if frontier.is_empty() {
                        break;
                    }
                    frontier = after(self, node.args[0], &frontier)?;
                }
                all
            }
            _ => return None,
        })
    }
}
