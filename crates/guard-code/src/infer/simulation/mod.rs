//! The states that loops reach on small inputs, worked out from a run's own formulas.
//!
//! A guess that is false in one of them is dropped without asking a solver.

mod neighbours;

use fastrand::Rng;
use guard_core::Budget;
use guard_smt::{IBig, Op, Sort, Term, Terms, Value};
use rustc_hash::FxHashMap;

use crate::exec::{Point, Predicate, Subject};
use crate::logic::{Aggregate, Logic, Symbol};
use crate::syntax::deeper;

/// For each state that is wanted, the most inputs that are tried and the most other states that are made.
const INPUTS_FOR_ONE: usize = 3;
const STATES_FOR_ONE: usize = 20;
/// The most states of one loop in which a guess is tried.
const MOST_STATES: usize = 300;
/// The most turns of one loop that are followed, and the most positions that a quantifier may have.
const MOST_TURNS: usize = 14;
const LONGEST: i64 = 40;
/// The most terms that one formula may take to work out.
const FUEL: u32 = 30_000;

/// The inputs, or the head of a loop at one turn.
struct State<'a> {
    /// Its predicate, and the state that gives every earlier symbol its value.
    within: Option<(usize, StateId)>,
    /// The point that led here, and the state in which that was reached.
    from: Option<(&'a Point, StateId)>,
    /// The values of its own symbols.
    known: FxHashMap<(Symbol, Vec<Value>), Option<Value>>,
    /// The values of terms without a bound variable.
    worked_out: FxHashMap<Term, Option<Value>>,
    /// The last state of each loop that starts from this one, or `None` if it is not entered.
    ends: FxHashMap<usize, Option<Option<StateId>>>,
}

pub(super) type StateId = usize;

/// Where a term is worked out.
struct Scope {
    state: StateId,
    bound: Vec<(Term, Value)>,
    worked_out: FxHashMap<Term, Option<Value>>,
}

pub(super) struct Simulation<'a> {
    t: &'a Logic,
    predicates: &'a [Predicate],
    premise: Term,
    states: Vec<State<'a>>,
    /// The states of each predicate.
    reached: Vec<Vec<StateId>>,
    random: Rng,
    /// The constants of the program, which inputs favour.
    numbers: Vec<IBig>,
    codes: Vec<u32>,
    /// Its fold gives every other operator its meaning.
    constants: Terms,
    fuel: u32,
    budget: Budget,
}

impl<'a> Simulation<'a> {
    pub fn new(t: &'a Logic, predicates: &'a [Predicate], premise: Term) -> Self {
        let mut roots = Vec::from_iter((!predicates.is_empty()).then_some(premise));
        for point in predicates.iter().flat_map(|predicate| &predicate.asserted) {
            roots.extend(point.values.results().chain([point.path]));
        }
        let parts = t.terms().parts_of(&roots);
        let numbers: Vec<IBig> = parts.iter().filter_map(|&part| t.as_int(part)).take(24).collect();
        let written = parts.iter().filter_map(|&part| t.as_codes(part)).flat_map(|codes| codes.to_vec());
        let compared =
            numbers.iter().filter_map(|number| u32::try_from(number).ok()).filter(|code| (32..127).contains(code));
        let codes = written.chain(compared).take(16).chain("aab1".chars().map(u32::from)).collect();
        let (reached, random) = (vec![Vec::new(); predicates.len()], Rng::with_seed(1));
        let (states, constants) = Default::default();
        Self {
            t,
            predicates,
            premise,
            states,
            reached,
            random,
            numbers,
            codes,
            constants,
            fuel: 0,
            budget: Budget::new(std::time::Duration::ZERO),
        }
    }

    /// Tries more inputs, until each loop has been seen in `enough` states.
    pub fn extend(&mut self, enough: usize, budget: &Budget) {
        self.budget = budget.slice(budget.remaining());
        let most = self.states.len() + STATES_FOR_ONE * enough;
        let is_wanted = |(predicate, reached): (&Predicate, &Vec<StateId>)| {
            predicate.subject == Subject::Loop && reached.len() < enough
        };
        for _ in 0..INPUTS_FOR_ONE * enough {
            if !self.predicates.iter().zip(&self.reached).any(is_wanted)
                || self.states.len() > most
                || budget.check().is_err()
            {
                break;
            }
            let inputs = self.add(None, None);
            if self.truth(inputs, self.premise) == Some(true) {
                for at in (0..self.predicates.len()).take_while(|_| budget.check().is_ok()) {
                    self.fuel = FUEL;
                    self.end(inputs, at);
                }
            }
        }
    }

    /// Some states at the head of loop number `at`.
    pub fn states(&self, at: usize) -> Vec<StateId> {
        let reached = &self.reached[at];
        reached.iter().copied().step_by(reached.len() / MOST_STATES + 1).collect()
    }

    /// Whether `guess` is false in a state of loop number `at`.
    pub fn contradicts(&mut self, at: usize, guess: Term) -> bool {
        self.states(at).into_iter().any(|state| self.truth(state, guess) == Some(false))
    }

    /// Whether a function's value at some arguments is one that its axiom allows.
    fn is_consistent(&mut self, state: StateId, (symbol, args): &(Symbol, Vec<Value>)) -> bool {
        let Some((params, fact)) = self.t.axiom_of(*symbol) else { return true };
        self.under(state, params.into_iter().zip(args.iter().cloned()).collect(), fact.simplified())
            != Some(Value::Bool(false))
    }

    /// The value of `term` in `state`, with values for some variables, if it can be told.
    pub fn value(&mut self, state: StateId, bound: &[(Term, i64)], term: Term) -> Option<Value> {
        self.budget.check().ok()?;
        self.fuel = FUEL;
        let bound = bound.iter().map(|&(var, value)| (var.simplified(), Value::Int(value.into()))).collect();
        self.under(state, bound, term.simplified())
    }

    pub fn truth(&mut self, state: StateId, term: Term) -> Option<bool> {
        self.value(state, &[], term)?.as_bool()
    }

    fn add(&mut self, within: Option<(usize, StateId)>, from: Option<(&'a Point, StateId)>) -> StateId {
        let (known, worked_out, ends) = Default::default();
        self.states.push(State { within, from, known, worked_out, ends });
        self.states.len() - 1
    }

    /// The state in which loop number `at` is left, as seen from `state`.
    fn end(&mut self, mut state: StateId, at: usize) -> Option<Option<StateId>> {
        while let Some((own, outer)) = self.states[state].within.filter(|within| within.0 >= at) {
            if own == at {
                return Some(Some(state));
            }
            state = outer;
        }
        if let Some(&known) = self.states[state].ends.get(&at) {
            return known;
        }
        self.states[state].ends.insert(at, None);
        let end = self.follow(state, at);
        self.states[state].ends.insert(at, end);
        end
    }

    fn follow(&mut self, outer: StateId, at: usize) -> Option<Option<StateId>> {
        let predicate = Some(&self.predicates[at]).filter(|predicate| predicate.subject == Subject::Loop)?;
        let (mut point, mut last) = (predicate.asserted.first(), None);
        for _ in 0..MOST_TURNS {
            let (Some(taken), before) = (point, last.unwrap_or(outer)) else { return Some(last) };
            if !self.under(before, Vec::new(), taken.path.simplified())?.as_bool()? {
                return Some(last);
            }
            let state = self.add(Some((at, outer)), Some((taken, before)));
            self.reached[at].push(state);
            (point, last) = (predicate.asserted.get(1), Some(state));
        }
        None
    }

    fn under(&mut self, state: StateId, bound: Vec<(Term, Value)>, term: Term) -> Option<Value> {
        self.eval(&mut Scope { state, bound, worked_out: FxHashMap::default() }, term)
    }

    fn eval(&mut self, scope: &mut Scope, term: Term) -> Option<Value> {
        let at_hand = scope.bound.iter().rfind(|bound| bound.0 == term).map(|bound| bound.1.clone());
        if let Some(value) = at_hand.or_else(|| self.t.value(term)) {
            return Some(value);
        }
        let is_shared = scope.bound.is_empty();
        if let Some(known) = if is_shared { &self.states[scope.state].worked_out } else { &scope.worked_out }.get(&term)
        {
            return known.clone();
        }
        self.fuel = self.fuel.checked_sub(1)?;
        let value = deeper(|| self.operation(scope, term));
        if is_shared { &mut self.states[scope.state].worked_out } else { &mut scope.worked_out }
            .insert(term, value.clone());
        value
    }

    fn count(&mut self, scope: &mut Scope, term: Term) -> Option<i64> {
        i64::try_from(self.eval(scope, term)?.as_int()?).ok().filter(|&count| count <= LONGEST)
    }

    /// `body` with `var` at `position`.
    fn at(&mut self, scope: &Scope, var: Term, position: i64, body: Term) -> Option<Value> {
        self.under(scope.state, [&scope.bound[..], &[(var, Value::Int(position.into()))]].concat(), body)
    }

    fn operation(&mut self, scope: &mut Scope, term: Term) -> Option<Value> {
        let (t, op) = (self.t, self.t.op(term));
        match (op, &t.args(term)[..]) {
            (Op::And | Op::Or, &[a, b]) => {
                let deciding = Some(Value::Bool(op == Op::Or));
                let first = self.eval(scope, a);
                let second = if first == deciding { deciding.clone() } else { self.eval(scope, b) };
                if second == deciding { second } else { first.and(second) }
            }
            (Op::Ite, &[condition, yes, no]) => {
                let holds = self.eval(scope, condition)?.as_bool()?;
                self.eval(scope, if holds { yes } else { no })
            }
            (Op::ForAllIn, &[var, _, count, body]) => {
                let mut all = Some(Value::Bool(true));
                for position in 0..self.count(scope, count)? {
                    match self.at(scope, var, position, body) {
                        fails @ Some(Value::Bool(false)) => return fails,
                        other => all = all.and(other),
                    }
                }
                all
            }
            (_, args) if let Some(aggregate) = t.as_aggregate(term) => self.aggregate(scope, aggregate, term, args),
            (_, args) => {
                let args = args.iter().map(|&arg| self.eval(scope, arg)).collect::<Option<Vec<Value>>>()?;
                match t.symbol(term) {
                    Some(symbol) => self.symbol(scope.state, term, symbol, args),
                    None => self.applied(op, args),
                }
            }
        }
    }

    fn applied(&mut self, op: Op, args: Vec<Value>) -> Option<Value> {
        Some(match (op, &args[..]) {
            (Op::Not, &[Value::Bool(a)]) => Value::Bool(!a),
            (Op::Eq, [a, b]) => Value::Bool(a == b),
            (Op::Lt, [Value::Int(a), Value::Int(b)]) => Value::Bool(a < b),
            (Op::Add, [Value::Int(a), Value::Int(b)]) => Value::Int(a + b),
            (Op::Sub, [Value::Int(a), Value::Int(b)]) => Value::Int(a - b),
            (Op::Mul, [Value::Int(a), Value::Int(b)]) => {
                Value::Int((i128::try_from(a).ok()?.checked_mul(b.try_into().ok()?)?).into())
            }
            (Op::StrConcat, [Value::Str(a), Value::Str(b)]) if a.len() + b.len() > 1_000 => return None,
            (Op::Mul, [Value::Real(a), _])
                if i128::try_from(a.numerator()).is_err() || u128::try_from(a.denominator()).is_err() =>
            {
                return None;
            }
            (_, []) => return None,
            _ => {
                let args: Vec<Term> = args.into_iter().map(|arg| self.constants.constant(arg)).collect();
                let result = self.constants.apply(op, &args);
                self.constants.value(result)?.clone()
            }
        })
    }

    fn aggregate(&mut self, scope: &mut Scope, aggregate: Aggregate, term: Term, args: &[Term]) -> Option<Value> {
        let (t, count) = (self.t, self.count(scope, *args.get(1)?)?);
        let (var, body) = t.unpacked(args[0]);
        let values = (0..count).map(|position| self.at(scope, var, position, body)).collect::<Option<Vec<Value>>>()?;
        let wanted = args.get(2).and_then(|&wanted| usize::try_from(self.count(scope, wanted)?).ok());
        let mut order: Vec<usize> = (0..values.len()).collect();
        let key = |at: &usize| (values[*at].as_int(), values[*at].as_real(), values[*at].as_str());
        let position = match aggregate {
            Aggregate::Sum | Aggregate::Product | Aggregate::Join => {
                let (op, unit) = t.monoid(aggregate, term);
                return values
                    .into_iter()
                    .try_fold(t.value(unit)?, |total, value| self.applied(op, vec![total, value]));
            }
            Aggregate::First => values.iter().position(|value| *value == Value::Bool(true)).or(Some(values.len())),
            Aggregate::Least => order.into_iter().min_by_key(key),
            Aggregate::Greatest => order.into_iter().rev().max_by_key(key),
            Aggregate::Nth | Aggregate::Span => {
                let size = |at: usize| values[at].as_int().and_then(|size| usize::try_from(size).ok()).unwrap_or(0);
                order.into_iter().flat_map(|at| std::iter::repeat_n(at, size(at))).nth(wanted?)
            }
            Aggregate::Sorted | Aggregate::Rank => {
                order.sort_by_key(key);
                let is_rank = aggregate == Aggregate::Rank;
                if is_rank { order.iter().position(|&at| Some(at) == wanted) } else { order.get(wanted?).copied() }
            }
            Aggregate::Body => None,
        };
        position.map(|position| Value::Int(position.into()))
    }

    fn symbol(&mut self, mut state: StateId, term: Term, symbol: Symbol, args: Vec<Value>) -> Option<Value> {
        let t = self.t;
        if let Some(at) = self.predicates.iter().position(|own| own.assumed.iter().any(|point| point.path == term)) {
            return self.end(state, at).map(|end| Value::Bool(end.is_some()));
        }
        match self.predicates.iter().position(|own| own.symbols.contains(&symbol)) {
            Some(at) => state = self.end(state, at)??,
            None => state = std::iter::successors(Some(state), |&inner| Some(self.states[inner].within?.1)).last()?,
        }
        let key = (symbol, args);
        if let Some(known) = self.states[state].known.get(&key) {
            return known.clone();
        }
        let bind = |params: &[Term]| params.iter().copied().zip(key.1.iter().cloned()).collect();
        let value = match (self.states[state].from, t.definition(symbol)) {
            (Some((point, before)), None) => {
                point.values.value_of(t, term).and_then(|(params, value)| self.under(before, bind(params), value))
            }
            // A recursion on the number of turns ends at zero.
            (_, Some(_)) if t.is_fixed(symbol) && key.1[0].as_int().is_some_and(|turns| *turns < IBig::ZERO) => None,
            (_, Some((params, value))) => self.under(state, bind(&params), value),
            (None, None) if t.is_fixed(symbol) => None,
            (None, None) => (0..8).find_map(|_| {
                let value = self.input(state, term, &key.1)?;
                self.states[state].known.insert(key.clone(), Some(value.clone()));
                self.is_consistent(state, &key).then_some(value)
            }),
        };
        self.states[state].known.insert(key, value.clone());
        value
    }

    /// A value for the input `term` at `args`. The inputs of one state share a style, which preconditions often need.
    fn input(&mut self, state: StateId, term: Term, args: &[Value]) -> Option<Value> {
        let (t, style) = (self.t, Rng::with_seed(state as u64).u8(..));
        let (is_natural, is_sorted, is_even) = (style & 1 == 0, style & 6 == 0, style & 24 == 0);
        let range = t.range(term);
        let position = args.last().and_then(|at| i64::try_from(at.as_int()?).ok()).unwrap_or(0);
        let is_length = range.high == Some(i64::MAX.into())
            || (t.sort(term) == Sort::Int && t.symbol(term).and_then(|own| t.axiom_of(own)).is_some());
        let small = match self.random.i64(if is_natural { 0..7 } else { -3..7 }) {
            _ if is_length && is_even && args.is_empty() => i64::from(style >> 5) % 6,
            small if is_length => small.abs(),
            small if is_sorted && !args.is_empty() => position.clamp(0, LONGEST) * 2 + small.rem_euclid(3),
            small => small,
        };
        Some(match t.sort(term) {
            Sort::Bool => Value::Bool(self.random.bool()),
            Sort::Real => Value::real(guard_smt::RBig::from_parts(small.into(), 2u8.into())),
            Sort::Float => Value::float(small as f64 / 2.0),
            Sort::Str => {
                let len = self.random.usize(if args.is_empty() { 0..6 } else { 0..3 });
                Value::Str((0..len).map(|_| self.codes[self.random.usize(..self.codes.len())]).collect())
            }
            Sort::Int => {
                let is_far = !is_length && self.random.u8(..8) == 0;
                let base = self.random.choice(&self.numbers).filter(|_| is_far).cloned().unwrap_or_default();
                let value = Some(base + small).filter(|value| range.contains(value));
                Value::Int(
                    value
                        .or_else(|| range.low.clone().map(|low| low + small.abs()))
                        .filter(|value| range.contains(value))
                        .or(range.high.clone())?,
                )
            }
            _ => return None,
        })
    }
}
