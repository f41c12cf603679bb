//! A condition on arguments that are known.

use std::ptr;

use guard_core::{Context, Error, Reason};
use guard_expr::{Call, Collection, Scope, Val};
use guard_smt::{Term, Terms, Value as Constant};
use rustc_hash::FxHashMap;
use serde_json::{Map, Value};

use super::walk::{IS_ARRAY, KEYS, PICK};
use super::{When, text};
use crate::evidence::Fact;
use crate::number;

pub(super) const NOT_A_KEY: &str = "an object is subscripted with a fixed string, and an array with a fixed integer";

#[derive(Default)]
struct Given<'a> {
    terms: Terms,
    /// Without arguments, every name is undefined, which checks the form of the condition alone.
    arguments: Option<&'a Value>,
    objects: Vec<&'a Map<String, Value>>,
    /// The assertions that give each input its value.
    pins: Vec<Term>,
    /// What each argument was read as, since a loop reads its array at every turn.
    known: FxHashMap<*const Value, Val>,
}

impl When {
    pub(super) fn check_form(&self) -> Result<(), Error> {
        self.condition.lower(&mut Given::default()).map(drop)
    }

    pub fn holds_of(&self, arguments: &Value, cx: &Context, facts: &mut Vec<Fact>) -> Result<bool, Reason> {
        let mut given = Given { terms: Terms::new(cx), arguments: Some(arguments), ..Given::default() };
        let lowered = self.condition.lower(&mut given).map_err(|error| Reason::unsupported(error.to_string()))?;
        if let Some((_, gap)) = lowered.gaps.first() {
            return Err(gap.clone());
        }
        let truth = given.terms.as_bool(lowered.value).filter(|_| lowered.raises == Terms::FALSE);
        let truth = truth.ok_or_else(|| self.raises())?;
        let otherwise =
            if truth { lowered.fails(&mut given.terms) } else { given.terms.or(lowered.value, lowered.raises) };
        given.pins.push(otherwise);
        facts.extend(Fact::solved(&given.terms, &given.pins));
        Ok(truth)
    }
}

/// A scalar as a value of conditions, with `term` making its term.
pub(super) fn scalar(value: &Value, term: impl FnOnce(Constant) -> Term) -> Val {
    match value {
        Value::Bool(truth) => Val::Bool(term(Constant::Bool(*truth))),
        Value::String(text) => Val::Str(term(Constant::text(text))),
        Value::Number(value) => match number::exact(value) {
            whole if whole.is_int() => Val::Int(term(Constant::Int(whole.into_parts().0))),
            fraction => Val::Real(term(Constant::real(fraction))),
        },
        _ => Val::None,
    }
}

/// The string that `key` always is.
pub(super) fn fixed_key(terms: &Terms, key: &Val) -> Option<String> {
    if let Val::Str(key) = key { text(terms.value(*key)?) } else { None }
}

impl<'a> Given<'a> {
    fn member(&mut self, name: &str, value: Option<&'a Value>) -> Val {
        let Some(value) = value else { return Val::None };
        let read = self.known.get(&ptr::from_ref(value)).cloned().unwrap_or_else(|| self.value(name, value));
        self.known.insert(value, read.clone());
        read
    }

    fn value(&mut self, label: &str, value: &'a Value) -> Val {
        match value {
            Value::Array(items) => {
                Val::Items(Collection::List, items.iter().map(|item| self.value(label, item)).collect())
            }
            Value::Object(members) => {
                self.objects.push(members);
                Val::Object(self.objects.len() as u32 - 1)
            }
            other => scalar(other, |constant| {
                let (input, pin) = self.terms.pinned(label, constant);
                self.pins.push(pin);
                input
            }),
        }
    }
}

impl Scope for Given<'_> {
    fn terms(&mut self) -> &mut Terms {
        &mut self.terms
    }

    fn name(&mut self, name: &str, _: bool) -> Result<Val, String> {
        Ok(self.arguments.map_or(Val::Undefined, |arguments| self.member(name, arguments.get(name))))
    }

    fn call(&mut self, call: Call<'_>) -> Result<Val, String> {
        match (call.name, call.args) {
            (IS_ARRAY, _) => Ok(Val::Bool(Terms::FALSE)),
            (KEYS, [Val::Object(object), key]) => {
                let has =
                    fixed_key(&self.terms, key).is_some_and(|key| self.objects[*object as usize].contains_key(&key));
                Ok(Val::Items(Collection::List, has.then(|| key.clone()).into_iter().collect()))
            }
            (PICK | KEYS, [value, ..]) => Ok(value.clone()),
            (name, _) => Err(format!("`{name}` is not a function that a condition can call")),
        }
    }

    fn index(&mut self, object: u32, key: &Val, _: bool) -> Result<Val, String> {
        let members = self.objects[object as usize];
        Ok(fixed_key(&self.terms, key).map_or(Val::Missing, |key| self.member(&key, members.get(&key))))
    }

    fn length(&mut self, object: u32) -> Option<Term> {
        Some(self.terms.int(self.objects[object as usize].len()))
    }
}
