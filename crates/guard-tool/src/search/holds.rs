//! Evaluating a formula on a value.

use guard_core::Reason;
use serde_json::Value;

use super::Search;
use crate::number;
use crate::schema::{End, Formula, Keys, Node, Scalar, kind};

/// `None` if the answer rests on something that is not modelled.
pub(crate) type Truth = Result<Option<bool>, Reason>;

fn size(value: &Value) -> u64 {
    (match value {
        Value::String(text) => text.chars().count(),
        Value::Array(items) => items.len(),
        _ => value.as_object().map_or(0, serde_json::Map::len),
    }) as u64
}

impl Search<'_> {
    pub fn holds(&mut self, formula: Formula, value: &Value) -> Truth {
        let truth = match (self.formulas.node(formula).clone(), value) {
            (Node::And(parts), _) => self.each(parts.iter().map(|&part| (part, value)))?,
            (Node::Recursive(at), _) => self.each([(self.formulas.definition(at), value)])?,
            (Node::Unmodelled(_), _) => None,
            (Node::Member(name, member), Value::Object(members)) => {
                self.each(members.get(&*name).map(|value| (member, value)))?
            }
            (Node::Item(at, item), Value::Array(items)) => self.each(items.get(at).map(|value| (item, value)))?,
            (Node::Members(keys, member), Value::Object(members)) => {
                let mut covered = Vec::new();
                for (name, value) in members {
                    covered.extend(self.covers(&keys, name)?.then_some((member, value)));
                }
                self.each(covered)?
            }
            (Node::Fewer(from, count, item), Value::Array(items)) => {
                let (mut surely, mut perhaps) = (0, 0);
                for value in items.iter().skip(from) {
                    let truth = self.each([(item, value)])?;
                    (surely, perhaps) =
                        (surely + u64::from(truth == Some(true)), perhaps + u64::from(truth != Some(false)));
                }
                (surely >= count || perhaps < count).then_some(surely < count)
            }
            (Node::Unique, Value::Array(items)) => {
                let distinct: rustc_hash::FxHashSet<Formula> =
                    items.iter().map(|item| self.formulas.among([item])).collect();
                Some(distinct.len() == items.len())
            }
            (leaf, _) => {
                let truth = self.leaf(&leaf, value)?;
                if let Some(truth) = truth.filter(|_| self.explains) {
                    self.explain(formula.is(truth != formula.is_positive()), value);
                }
                truth
            }
        };
        Ok(truth.map(|truth| truth == formula.is_positive()))
    }

    /// Whether each formula holds of its value.
    pub fn each<'v>(&mut self, pairs: impl IntoIterator<Item = (Formula, &'v Value)>) -> Truth {
        self.deeper(|this| {
            let mut all = Some(true);
            for (formula, value) in pairs {
                match this.holds(formula, value)? {
                    Some(false) => return Ok(Some(false)),
                    truth => all = all.and(truth),
                }
            }
            Ok(all)
        })
    }

    pub(super) fn covers(&mut self, keys: &Keys, name: &str) -> Result<bool, Reason> {
        let is_excepted = keys.except.binary_search_by(|known| (**known).cmp(name)).is_ok();
        Ok(!is_excepted && self.formulas.languages.matches(keys.within, name, &self.cx.budget)?)
    }

    fn leaf(&mut self, node: &Node, value: &Value) -> Truth {
        let (languages, budget) = (&mut self.formulas.languages, &self.cx.budget);
        Ok(Some(match (node, value) {
            (Node::Kinds(kinds), _) => kinds & kind::of(value) != 0,
            (Node::OneOf(values), _) => Scalar::of(value).is_some_and(|value| values.binary_search(&value).is_ok()),
            (Node::Text(bounds), Value::String(text)) => return bounds.admit(|re| languages.matches(re, text, budget)),
            (Node::Written(bounds), Value::Number(_) | Value::Bool(_)) => {
                return bounds.admit(|re| languages.matches(re, &number::written(value), budget));
            }
            (&Node::Size(of, End::Least, count), _) if of == kind::of(value) => size(value) >= count,
            (&Node::Size(of, End::Most, count), _) if of == kind::of(value) => size(value) <= count,
            (Node::Bound(end, limit, open), Value::Number(value)) => {
                number::is_within(&number::exact(value), *end, limit, *open)
            }
            (Node::MultipleOf(step), Value::Number(value)) => (number::exact(value) / step).is_int(),
            (Node::Has(name), Value::Object(members)) => members.contains_key(&**name),
            _ => true,
        }))
    }

    /// Records that `value` does not meet the atom `failed`.
    fn explain(&mut self, failed: Formula, value: &Value) {
        let kind = kind::of(value);
        let known = match (self.formulas.node(failed), value) {
            (Node::Has(_), Value::Object(_)) => vec![!failed],
            _ if kind & kind::SCALAR != 0 => vec![self.formulas.among([value])],
            _ => [End::Least, End::Most].map(|end| self.formulas.add(Node::Size(kind, end, size(value)))).to_vec(),
        };
        self.clash_as(kind, &[&known[..], &[failed]].concat());
    }
}
