//! States that no run reaches, by which the guesses that are true in every run can be told apart.

use guard_smt::{Term, Value};

use super::{FUEL, Simulation, State, StateId};
use crate::logic::Symbol;

/// The number of unreachable states by which guesses are told apart.
const NEIGHBOURS: usize = 300;

impl Simulation<'_> {
    /// Some of `guesses` which, with what is `known`, seem to imply the rest. The earlier ones are preferred.
    pub fn basis(&mut self, at: usize, known: &[Term], guesses: Vec<Term>) -> Vec<Term> {
        let states = if guesses.len() > 1 { self.neighbours(at, known) } else { Vec::new() };
        if states.is_empty() {
            return guesses;
        }
        // Each guess that is chosen, with the states that it rules out.
        let (mut chosen, mut left) = (Vec::<(Term, Vec<StateId>)>::new(), states.clone());
        for guess in guesses {
            let mut truths = left.iter().map(|&state| self.truth(state, guess));
            let mut has_value = left.is_empty();
            if truths.any(|truth| {
                has_value |= truth.is_some();
                truth == Some(false)
            }) || !has_value
            {
                let ruled_out: Vec<StateId> =
                    states.iter().copied().filter(|&state| self.truth(state, guess) == Some(false)).collect();
                left.retain(|state| !ruled_out.contains(state));
                chosen.push((guess, ruled_out));
            }
        }
        for at in (1..chosen.len()).rev() {
            let is_covered = |state: &StateId| chosen.iter().filter(|other| other.1.contains(state)).count() > 1;
            if !chosen[at].1.is_empty() && chosen[at].1.iter().all(is_covered) {
                chosen.remove(at);
            }
        }
        chosen.into_iter().map(|chosen| chosen.0).collect()
    }

    /// States that are like those of loop number `at` but for a value or two, and in which `known` holds.
    fn neighbours(&mut self, at: usize, known: &[Term]) -> Vec<StateId> {
        let (reached, mut found) = (self.states(at), Vec::new());
        for &original in reached.iter().rev().cycle().take(8 * NEIGHBOURS) {
            self.fuel = FUEL;
            let mut chain: Vec<StateId> =
                std::iter::successors(Some(original), |&inner| Some(self.states[inner].within?.1)).collect();
            let level = if self.random.u8(..4) == 0 { self.random.usize(..chain.len()) } else { 0 };
            chain.truncate(level + 1);
            let (mut state, keys) = self.altered(chain[level]);
            let is_possible = keys.iter().all(|key| self.is_consistent(state, key));
            for &inner in chain[..level].iter().rev() {
                let State { within, from, .. } = self.states[inner];
                state = self.add(within.map(|within| (within.0, state)), from);
            }
            if is_possible && known.iter().all(|&fact| self.truth(state, fact) != Some(false)) {
                found.push(state);
            }
            if found.len() == NEIGHBOURS || self.budget.check().is_err() {
                break;
            }
        }
        found
    }

    /// A copy of `original` with a value or two changed, and the keys of all its values.
    fn altered(&mut self, original: StateId) -> (StateId, Vec<(Symbol, Vec<Value>)>) {
        let State { within, from, ref known, .. } = self.states[original];
        let mut values = known.clone();
        values.retain(|key, value| value.is_some() && self.t.definition(key.0).is_none());
        let keys: Vec<_> = values.keys().cloned().collect();
        for _ in 0..self.random.usize(1..3) {
            let Some(Some(value)) = self.random.choice(&keys).and_then(|key| values.get_mut(key)) else { continue };
            *value = self.changed(value);
        }
        let state = self.add(within, from);
        self.states[state].known = values;
        (state, keys)
    }

    fn changed(&mut self, value: &Value) -> Value {
        let step: i32 = self.random.choice([-9, -3, -2, -1, -1, 1, 1, 2, 3, 9]).unwrap_or(1);
        match value {
            Value::Bool(value) => Value::Bool(!value),
            Value::Int(value) => Value::Int(value + step),
            Value::Real(value) => Value::real(&**value + guard_smt::RBig::from(step)),
            Value::Str(codes) => {
                let (mut codes, code) = (codes.to_vec(), self.codes[self.random.usize(..self.codes.len())]);
                match self.random.usize(..=codes.len()) {
                    at if at < codes.len() && step.abs() < 9 => codes[at] = code,
                    at => codes.insert(at, code),
                }
                Value::Str(codes.into())
            }
            _ => Value::float(value.as_float().unwrap_or_default() + f64::from(step)),
        }
    }
}
