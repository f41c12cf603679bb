//! Running two functions side by side, from event to event.
//!
//! A pair of states that is an instance of one already seen is not run again. Each such state follows an event that both
//! sides made, so a cycle stands for runs that go on alike for ever, and a loop needs no other invariant.

use std::rc::Rc;

use guard_core::{Context, Reason, Report, Span};
use guard_smt::{Effort, Ledger, Terms};
use rustc_hash::FxHashMap;

use super::code::{Action, Code, Constant, Head, Label, Op};
use super::numbers::Numbers;
use super::pure::{Evaluation, Event, Pause, event, gives_length};
use super::state::{Knowledge, Side, State};
use super::value::{Kinds, Made, Pure, Value};
use crate::assumptions::Assumed;
use crate::project::Place;
use crate::syntax::{Name, Passing};

/// A comparison that takes more steps than this is given up.
const MOST_STEPS: usize = 600_000;
/// So is one with more states at one pair of steps.
const MOST_STATES: usize = 400;
/// After so many turns of `while` with no event, the next turn is one.
const MOST_TURNS: u8 = 3;

/// Where the two sides were not shown to do the same.
#[derive(Clone, Debug)]
pub struct Parting {
    pub places: [Place; 2],
    pub reason: Option<Reason>,
}

/// What a side does next that the other must match.
enum Move {
    Event(Event),
    Return(Value),
    Raise(Value),
}

pub struct Lockstep<'c> {
    cx: &'c Context,
    terms: Terms,
    ledger: Ledger,
    may_assume: bool,
    /// How many states at one pair of steps are kept apart, before the next is merged with one of them.
    patience: usize,
    pub assumed: Vec<Assumed>,
    /// The old names of the parameters of lambdas that have new ones.
    pub renamed: Vec<Name>,
    /// An old function of which all that is asked is that the new one does not raise where it returns.
    /// It says whether the new one may return at any time.
    pub lenient: Option<(Rc<Code>, bool)>,
    seen: FxHashMap<[(*const Code, Label); 2], Vec<State>>,
    open: Vec<State>,
    steps: usize,
    pub most_steps: usize,
    /// The first place at which the sides may part.
    doubt: Option<Parting>,
}

impl<'c> Lockstep<'c> {
    pub fn new(cx: &'c Context, may_assume: bool, patience: usize) -> Self {
        let (ledger, assumed, renamed, seen, open) = Default::default();
        Self {
            cx,
            terms: Terms::new(cx),
            ledger,
            may_assume,
            patience,
            assumed,
            renamed,
            lenient: None,
            seen,
            open,
            steps: 0,
            most_steps: MOST_STEPS,
            doubt: None,
        }
    }

    /// Files what it takes for two functions to behave alike. `arguments` gives each side's, from new symbols.
    pub fn relate(
        &mut self,
        codes: [Rc<Code>; 2],
        arguments: impl FnOnce(&mut dyn FnMut(Kinds) -> Value) -> [Vec<Value>; 2],
    ) -> Result<(), Parting> {
        let mut known = Knowledge::default();
        let [old, new] = arguments(&mut |kinds| known.symbol(kinds));
        self.open.push(State { sides: [start(&codes[0], old, &[]), start(&codes[1], new, &[])], known });
        while let Some(mut state) = self.open.pop() {
            self.advance(&mut state).map_err(|reason| Parting { places: places(&state), reason })?;
        }
        Ok(())
    }

    /// The ledger's verdict on all that has been filed, or where the sides may part.
    pub fn conclude(mut self) -> Result<Report<()>, Option<Parting>> {
        let report = self.ledger.conclude(&mut self.terms, Effort::Quick, self.cx, |_, _| None);
        if guard_core::Verdict::is_proved(&report) { Ok(report) } else { Err(self.doubt) }
    }

    /// Takes both sides through their next event, or to their ends.
    fn advance(&mut self, state: &mut State) -> Result<(), Option<Reason>> {
        // A split on one side can change the values in the other's move.
        let (old, new) = loop {
            let before = self.open.len();
            let moves = (self.run(state, 0)?, self.run(state, 1)?);
            if self.open.len() == before {
                break moves;
            }
        };

        let Side { code, at, .. } = &state.sides[0];
        let old_raises = matches!(old, Move::Raise(_))
            || (matches!(old, Move::Event(Event { gives: None, .. }))
                && code.instructions[*at].guard.handler.is_none());
        if let Some((lenient, may_return)) = &self.lenient
            && Rc::ptr_eq(lenient, code)
            && (old_raises || (*may_return && matches!(new, Move::Return(_))))
        {
            let claim = "the new function raises here, and the old one returns";
            self.ledger.must_be_impossible(Terms::FALSE, claim.to_owned(), Span::default());
            return Ok(());
        }

        let mut matching = Matching { may_assume: self.may_assume, ..Matching::default() };
        let handled = |side: &Side| side.code.instructions[side.at].guard.handling.map(|at| side.registers[at].clone());
        let is_alike = match (&old, &new) {
            (Move::Return(a), Move::Return(b)) | (Move::Raise(a), Move::Raise(b)) => matching.values(a, b),
            (Move::Event(a), Move::Event(b)) => {
                (&a.op, a.gives, a.is_total) == (&b.op, b.gives, b.is_total)
                    && (a.is_total || handled(&state.sides[0]) == handled(&state.sides[1]))
                    && matching.all(&a.operands, &b.operands)
            }
            (Move::Return(_) | Move::Raise(_) | Move::Event(_), _) => false,
        };
        let is_alike = is_alike && matching.escape(state, &mut self.open);
        self.renamed.append(&mut matching.renamed);

        let parting = match (is_alike, &matching.numbers[..]) {
            (true, []) => Terms::FALSE,
            (_, numbers) => Numbers::new(&mut self.terms).parting(&state.known.facts, is_alike.then_some(numbers)),
        };
        let claim = "the two functions do the same next, on the same values";
        self.ledger.must_be_impossible(parting, claim.to_owned(), Span::default());
        if parting == Terms::TRUE {
            return Err(None);
        } else if parting != Terms::FALSE {
            self.doubt.get_or_insert_with(|| Parting { places: places(state), reason: None });
        }
        match (is_alike, old, new) {
            (true, Move::Event(old), Move::Event(new)) => self.happen(state, [old, new], &matching),
            _ => Ok(()),
        }
    }

    /// Goes on from an event that both sides make, once for its result and once for its exception.
    fn happen(&mut self, state: &mut State, events: [Event; 2], matching: &Matching) -> Result<(), Option<Reason>> {
        state.known.last = None;
        state.sides.iter_mut().for_each(|side| side.turns = 0);
        let event = &events[0];
        let handlers = state.sides.each_ref().map(|side| side.code.instructions[side.at].guard.handler);
        if !event.is_total && handlers != [None, None] {
            let mut raised = state.clone();
            let exception = raised.known.symbol(Kinds::OTHER);
            for (side, handler) in raised.sides.iter_mut().zip(handlers) {
                side.throw(handler, exception.clone());
            }
            self.arrive(raised)?;
        }
        let Some(kinds) = event.gives else { return Ok(()) };
        let mut results = Vec::new();
        for (side, event) in state.sides.iter_mut().zip(&events) {
            let code = side.code.clone();
            let registers = match &code.instructions[side.at].action {
                Action::Do(registers, ..) => &registers[..],
                Action::Load(register, _) => std::slice::from_ref(register),
                _ => &[],
            };
            while results.len() < registers.len().max(1) {
                let symbol = state.known.symbol(kinds);
                results.push(if gives_length(event) { Value::Pure(Pure::Length, [symbol].into()) } else { symbol });
            }
            if event.is_remembered {
                let mut operand = event.operands[0].clone();
                matching.replace(&mut operand);
                state.known.last = Some((event.op.clone(), [operand, results[0].clone()]));
            } else {
                registers.iter().zip(&results).for_each(|(&at, result)| side.registers[at] = result.clone());
                side.at += 1;
            }
        }
        self.arrive(state.clone())
    }

    /// Sets `state` aside to be run, unless one that covers it has been.
    fn arrive(&mut self, mut state: State) -> Result<(), Option<Reason>> {
        state.tidy();
        let seen = self.seen.entry(state.sides.each_ref().map(|side| (Rc::as_ptr(&side.code), side.at))).or_default();
        self.steps += seen.len();
        if seen.iter().any(|other| other.is_same(&state)) {
            return Ok(());
        }
        if seen.len() >= MOST_STATES {
            return Err(Some(Reason::bound("the two functions have too many ways to get here")));
        }
        let merged = |(at, other): (usize, &State)| Some((at, other.widened(&state)?));
        match (seen.len() >= self.patience).then(|| seen.iter().enumerate().find_map(merged)).flatten() {
            Some((at, wide)) if wide.is_same(&seen[at]) => {}
            Some((at, wide)) => {
                seen[at] = wide.clone();
                self.open.push(wide);
            }
            None => {
                seen.push(state.clone());
                self.open.push(state);
            }
        }
        Ok(())
    }

    /// Runs one side up to its next move. Where that depends on something unknown, the other case is set aside.
    fn run(&mut self, state: &mut State, side: usize) -> Result<Move, Option<Reason>> {
        loop {
            self.steps += 1;
            self.cx.budget.tick().map_err(Reason::from)?;
            if self.steps > self.most_steps {
                return Err(Some(Reason::bound("the two functions have too many paths")));
            }
            let mut evaluation =
                Evaluation { known: &mut state.known, may_assume: self.may_assume, assumed: &mut self.assumed };
            match state.sides[side].step(&mut evaluation) {
                Ok(None) => {}
                Ok(Some(end)) => return Ok(end),
                Err(Pause::Event(event)) => return Ok(Move::Event(event)),
                Err(Pause::Unsupported(what)) => {
                    return Err(Some(Reason::unsupported(format!("{what} is not compared"))));
                }
                Err(Pause::Ask(fact)) => {
                    let mut other = state.clone();
                    other.known.facts.push((fact.clone(), false));
                    state.known.facts.push((fact, true));
                    self.open.push(other);
                }
                Err(Pause::Narrow(symbol, only)) => {
                    let narrow = |state: &mut State, narrowed: &dyn Fn(Kinds) -> Kinds| {
                        state.rewrite(&mut |value| match *value {
                            Value::Symbol(number, kinds) if number == symbol => {
                                *value = Value::symbol(number, narrowed(kinds))
                            }
                            _ => {}
                        });
                    };
                    let mut other = state.clone();
                    narrow(&mut other, &|kinds| kinds.without(only));
                    narrow(state, &|_| only);
                    self.open.push(other);
                }
            }
        }
    }
}

fn places(state: &State) -> [Place; 2] {
    state.sides.each_ref().map(|side| side.code.instructions[side.at].place)
}

fn start(code: &Rc<Code>, mut registers: Vec<Value>, captured: &[Value]) -> Side {
    registers.resize(code.registers, Value::UNBOUND);
    code.captured.iter().zip(captured).for_each(|(&(at, _), value)| registers[at] = value.clone());
    Side { code: code.clone(), at: 0, registers, turns: 0 }
}

impl Side {
    fn throw(&mut self, handler: Option<(Label, usize)>, exception: Value) {
        let (at, register) = handler.unwrap_or(self.code.escape);
        self.registers[register] = exception;
        self.at = at;
    }

    /// Takes one step, unless that ends the run.
    fn step(&mut self, evaluation: &mut Evaluation<'_>) -> Result<Option<Move>, Pause> {
        let code = self.code.clone();
        let step = &code.instructions[self.at];
        let registers = &mut self.registers;
        let read = |registers: &[Value], all: &[usize]| all.iter().map(|&at| registers[at].clone()).collect::<Vec<_>>();
        let mut next = self.at + 1;
        match &step.action {
            Action::Constant(to, constant) => registers[*to] = Value::Constant(constant.clone()),
            Action::Named(to, named) => registers[*to] = Value::Named(named.clone()),
            &Action::Declare(to, from) if code.is_cell(to) => {
                registers[to] = Value::Fresh(evaluation.known.number(), Made::Cell, [registers[from].clone()].into());
            }
            &Action::Store(to, from) if code.is_cell(to) => {
                return event(Op::StoreCell, &read(registers, &[to, from]), Some(Kinds::NONE));
            }
            &Action::Load(to, from) if registers[from].is(Kinds::CELL) => match registers[from].items() {
                [content] => registers[to] = content.clone(),
                _ => return event(Op::LoadCell, &read(registers, &[from]), Some(Kinds::ANY | Kinds::UNBOUND)),
            },
            &(Action::Copy(to, from)
            | Action::Declare(to, from)
            | Action::Load(to, from)
            | Action::Store(to, from)) => {
                registers[to] = registers[from].clone();
            }
            &Action::Check(value, reach) => {
                if evaluation.is(&registers[value], &Value::UNBOUND)? {
                    return event(Op::Unbound(reach), &[], None);
                }
            }
            Action::Do(results, op, operands) => {
                let values = evaluation.results(op, &read(registers, operands))?;
                results.iter().zip(values).for_each(|(&at, value)| registers[at] = value);
            }
            Action::Close(to, inner, values, captured) => {
                let items = read(registers, &[&values[..], captured].concat());
                if items.iter().map(Value::size).sum::<usize>() > MOST_STATES * 10 {
                    return Err(Pause::Unsupported("a function that captures so much"));
                }
                registers[*to] = Value::Fresh(evaluation.known.number(), Made::Function(inner.clone()), items.into());
            }
            &Action::Jump(to) => next = to,
            &Action::Branch(condition, yes, no) => {
                next = if evaluation.is(&registers[condition], &Value::Constant(Constant::Bool(true)))? {
                    yes
                } else {
                    no
                };
            }
            Action::Turn if self.turns >= MOST_TURNS => {
                let (op, gives) = (Op::Other("a turn".into()), Some(Kinds::NONE));
                return Err(Pause::Event(Event {
                    op,
                    operands: Vec::new(),
                    gives,
                    is_total: true,
                    is_remembered: false,
                }));
            }
            Action::Turn => self.turns += 1,
            &Action::Return(value) => return Ok(Some(Move::Return(registers[value].clone()))),
            &Action::Throw(exception) => {
                let exception = registers[exception].clone();
                if step.guard.handler.is_none() {
                    return Ok(Some(Move::Raise(exception)));
                }
                self.throw(step.guard.handler, exception);
                return Ok(None);
            }
            Action::Unsupported(what) => return Err(Pause::Unsupported(what)),
        }
        self.at = next;
        Ok(None)
    }
}

/// Shows that the values of one side are those of the other.
#[derive(Default)]
struct Matching {
    may_assume: bool,
    /// The fresh objects that are taken for each other. No object is in two pairs.
    objects: Vec<[Value; 2]>,
    /// Integers that are yet to be shown equal.
    numbers: Vec<(Value, Value)>,
    renamed: Vec<Name>,
}

fn number_of(value: &Value) -> Option<u32> {
    if let Value::Fresh(number, ..) = value { Some(*number) } else { None }
}

impl Matching {
    fn all(&mut self, a: &[Value], b: &[Value]) -> bool {
        a.len() == b.len() && a.iter().zip(b).all(|(a, b)| self.values(a, b))
    }

    fn values(&mut self, a: &Value, b: &Value) -> bool {
        match (a, b) {
            (Value::Fresh(_, made, items), Value::Fresh(_, other, others)) => {
                let is_either =
                    |pair: &&[Value; 2]| number_of(&pair[0]) == number_of(a) || number_of(&pair[1]) == number_of(b);
                if let Some(pair) = self.objects.iter().find(is_either) {
                    return number_of(&pair[0]) == number_of(a) && number_of(&pair[1]) == number_of(b);
                }
                self.objects.push([a.clone(), b.clone()]);
                match (made, other) {
                    (Made::Function(a), Made::Function(b)) => {
                        let own = |code: &Code, items: &[Value]| items.len() - code.captured.len();
                        self.heads(&a.head, &b.head) && self.all(&items[..own(a, items)], &others[..own(b, others)])
                    }
                    _ => made == other && self.all(items, others),
                }
            }
            _ if a.is(Kinds::INT) && b.is(Kinds::INT) => {
                self.numbers.extend((a != b).then(|| (a.clone(), b.clone())));
                true
            }
            (Value::Pure(pure, items), Value::Pure(other, others)) => pure == other && self.all(items, others),
            _ => a == b,
        }
    }

    /// A lambda may give other names to the parameters that it must be given.
    fn heads(&mut self, a: &Head, b: &Head) -> bool {
        let mut renamed = b.clone();
        for (own, other) in renamed.parameters.iter_mut().zip(&a.parameters) {
            if self.may_assume && a.name == "<lambda>" && own.passing != Passing::Keyword && !own.has_default {
                self.renamed.extend((own.name != other.name).then(|| other.name.clone()));
                own.name = other.name.clone();
            }
        }
        *a == renamed
    }

    /// Puts in place of each object that has been matched the symbol that both sides now know it by.
    fn replace(&self, value: &mut Value) {
        value.rewrite(&mut |part| {
            let is_matched = |pair: &&[Value; 2]| pair.iter().any(|object| number_of(object) == number_of(part));
            if let Some([Value::Fresh(number, ..), _]) = self.objects.iter().find(is_matched) {
                *part = Value::Symbol(*number, part.kinds());
            }
        });
    }

    /// Lets go of the objects that have been matched. Two functions among them must behave alike whenever they are
    /// called, so their bodies go to `open`, and what they capture is let go of too.
    fn escape(&mut self, state: &mut State, open: &mut Vec<State>) -> bool {
        let mut functions = Vec::new();
        let mut next = 0;
        while let Some(pair) = self.objects.get(next).cloned() {
            next += 1;
            let [Value::Fresh(_, Made::Function(a), items), Value::Fresh(_, Made::Function(b), others)] = pair else {
                continue;
            };
            let captured =
                [items[items.len() - a.captured.len()..].to_vec(), others[others.len() - b.captured.len()..].to_vec()];
            let fresh = captured.each_ref().map(|all| {
                let is_new = |value: &&Value| {
                    number_of(value).is_some()
                        && !self.objects.iter().flatten().any(|it| number_of(it) == number_of(value))
                };
                all.iter().filter(is_new).cloned().collect::<Vec<_>>()
            });
            if !self.all(&fresh[0], &fresh[1]) {
                return false;
            }
            functions.push(([a, b], captured));
        }
        for (codes, mut captured) in functions {
            captured.iter_mut().flatten().for_each(|value| self.replace(value));
            let mut known = Knowledge { facts: state.known.facts.clone(), last: None, count: state.known.count };
            let arguments: Vec<Value> = codes[0].head.parameters.iter().map(|_| known.symbol(Kinds::ANY)).collect();
            let sides = [0, 1].map(|side| start(&codes[side], arguments.clone(), &captured[side]));
            open.push(State { sides, known });
        }
        if !self.objects.is_empty() {
            state.sides.iter_mut().flat_map(|side| &mut side.registers).for_each(|value| self.replace(value));
        }
        true
    }
}
