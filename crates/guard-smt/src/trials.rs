//! Trying values. This finds most counterexamples and witnesses in microseconds, and never proves anything.
//!
//! The search starts with every variable at zero. Each move takes a goal that is false, walks down from it while
//! working out what value each operand would need, and changes the variable that it reaches.

use std::borrow::Cow;

use dashu_base::{DivEuclid, RemEuclid};
use dashu_int::IBig;
use dashu_ratio::RBig;

use crate::range::power;
use crate::semantics::compute;
use crate::{Evaluator, Model, Op, Sort, Terms, Value};

const FLOATS: [f64; 14] = {
    let (max, infinity) = (f64::MAX, f64::INFINITY);
    [0.0, 1.0, -1.0, 0.5, 0.1, 3.0, -0.0, 1e16, 5e-324, max, -max, infinity, -infinity, f64::NAN]
};
const TEXTS: [&str; 6] = ["", "a", " ", "ab", "0", "A"];

/// A deterministic local search for a model.
pub(crate) struct Trials<'a> {
    terms: &'a Terms,
    eval: Evaluator<'a>,
    random: fastrand::Rng,
}

/// A node, and the value that it should take.
type Want = (u32, Value);

impl<'a> Trials<'a> {
    pub fn new(terms: &'a Terms, start: Model, seed: u64) -> Self {
        Self { terms, eval: Evaluator::with(terms, Cow::Owned(start)), random: fastrand::Rng::with_seed(seed) }
    }

    /// A model in which every goal holds, if at most `moves` moves find one.
    pub fn search(&mut self, goals: &[u32], moves: usize) -> Option<Model> {
        let mut most_work = 2_000 + moves * 400;
        for made in 0..=moves {
            let Some(&goal) = goals.iter().find(|&&goal| self.eval.truth(goal) != Some(true)) else {
                return Some(self.eval.model().clone());
            };
            // However large the question, it gets a few moves.
            most_work += if made == 0 { 5 * self.eval.work } else { 0 };
            if made == moves || self.eval.work > most_work {
                break;
            }
            let mut want = Some((goal, Value::Bool(true)));
            while let Some((id, value)) = want {
                want = self.descend(id, value);
            }
        }
        None
    }

    /// One step down. It changes the model and returns `None` at a variable.
    fn descend(&mut self, id: u32, wanted: Value) -> Option<Want> {
        let node = self.terms.node(id);
        let args = node.args.as_slice();
        match (node.op, wanted.as_bool()) {
            (Op::Var(symbol), _) => {
                let range = &self.terms.symbols[symbol as usize].range;
                if wanted.as_int().is_none_or(|value| range.contains(value)) {
                    self.eval.model_mut().values.insert(symbol, wanted);
                }
                None
            }
            (Op::Apply(symbol), _) => {
                let key = args.iter().map(|&arg| self.eval.value(arg)).collect::<Option<_>>()?;
                self.eval.model_mut().tables.entry(symbol).or_default().insert(key, wanted);
                None
            }
            (Op::Select, _) => self.element(args[0], args[1], wanted),
            (Op::Not, Some(truth)) => Some((args[0], Value::Bool(!truth))),
            (Op::And | Op::Or, Some(truth)) => {
                let first = self.random.usize(..2);
                let pick = [args[first], args[1 - first]].into_iter().find(|&arg| self.eval.truth(arg) != Some(truth));
                Some((pick?, wanted))
            }
            (Op::Ite, _) => {
                let taken = self.eval.truth(args[0]).unwrap_or_default();
                let branch = args[if taken { 1 } else { 2 }];
                let switch = self.terms.is_const(branch) || self.random.u8(..3) == 0;
                Some(if switch { (args[0], Value::Bool(!taken)) } else { (branch, wanted) })
            }
            (Op::ForAllIn, Some(truth)) => self.quantifier(args, truth),
            _ => {
                let first = self.random.usize(..args.len().max(1));
                let at = (first..args.len()).chain(0..first).find(|&at| self.can_change(args[at]))?;
                let needed = if self.random.u8(..8) == 0 { None } else { self.invert(node.op, args, at, &wanted) };
                Some((args[at], needed.or_else(|| self.guess(args, at))?))
            }
        }
    }

    fn can_change(&self, id: u32) -> bool {
        let node = self.terms.node(id);
        !matches!(node.op, Op::Const(_) | Op::Bound(_)) && node.sort != Sort::Regex
    }

    fn element(&mut self, mut array: u32, index: u32, wanted: Value) -> Option<Want> {
        let at = self.eval.value(index)?;
        loop {
            let node = self.terms.node(array);
            match (node.op, node.args.as_slice()) {
                (Op::Var(symbol), _) if !self.can_change(index) || self.random.u8(..6) != 0 => {
                    self.eval.model_mut().tables.entry(symbol).or_default().insert(vec![at], wanted);
                    return None;
                }
                (Op::Store, &[_, stored_at, element]) if self.eval.value(stored_at)? == at => {
                    if !self.terms.is_const(element) && self.random.bool() {
                        return Some((element, wanted));
                    }
                    return self.descend_any([index, stored_at]);
                }
                (Op::Store, &[_, stored_at, _]) if self.can_change(stored_at) && self.random.u8(..6) == 0 => {
                    return Some((stored_at, at));
                }
                (Op::Store, &[inner, ..]) => array = inner,
                (Op::Apply(symbol), &[argument]) => {
                    let key = vec![self.eval.value(argument)?, at];
                    self.eval.model_mut().tables.entry(symbol).or_default().insert(key, wanted);
                    return None;
                }
                (Op::Ite, &[condition, yes, no]) => array = if self.eval.truth(condition)? { yes } else { no },
                _ => return self.descend_any([index, index]),
            }
        }
    }

    fn descend_any(&mut self, pair: [u32; 2]) -> Option<Want> {
        let at = self.random.usize(..2);
        Some((pair[at], self.guess(&pair, at)?))
    }

    fn quantifier(&mut self, args: &[u32], truth: bool) -> Option<Want> {
        let &[bound, start_node, end_node, body] = args else { return None };
        let (start, end) = (self.eval.value(start_node)?.whole()?, self.eval.value(end_node)?.whole()?);
        let count = usize::try_from(&end - &start).unwrap_or_default().min(64);
        if count == 0 || (self.can_change(end_node) && self.random.u8(..5) == 0) {
            return Some((end_node, Value::Int(start + self.random.u8(1..4))));
        }
        let first = if truth { 0 } else { self.random.usize(..count) };
        (first..count).find(|&offset| {
            self.eval.bind(bound, Value::Int(&start + offset));
            self.eval.truth(body) != Some(truth)
        })?;
        Some((body, Value::Bool(truth)))
    }

    /// A value for operand `at` that brings `op` to `wanted` while the other operands keep theirs.
    fn invert(&mut self, op: Op, args: &[u32], at: usize, wanted: &Value) -> Option<Value> {
        let sort = self.terms.node(args[at]).sort;
        let other = if args.len() == 2 { self.eval.value(args[1 - at]) } else { None };
        let undo = |op: Op| compute(op, &[wanted, other.as_ref()?]);
        let from_other = |op: Op| compute(op, &[other.as_ref()?, wanted]);
        let whole = |value: IBig| Some(Value::of_whole(sort, value));
        match (op, wanted.as_bool()) {
            (Op::Eq | Op::FpEq | Op::Contains | Op::PrefixOf | Op::SuffixOf, Some(true)) => other,
            (Op::Eq, Some(false)) if sort == Sort::Bool => Some(Value::Bool(!other?.as_bool()?)),
            (Op::Eq, Some(false)) if self.random.bool() => {
                let up = self.random.bool();
                nudge(&other?, up)
            }
            (Op::Lt | Op::BvUlt | Op::BvSlt | Op::FpLt, Some(true)) => nudge(&other?, at == 1),
            (Op::Le | Op::FpLe, Some(false)) => nudge(&other?, at == 0),
            (Op::Lt | Op::BvUlt | Op::BvSlt | Op::FpLt, Some(false)) | (Op::Le | Op::FpLe, Some(true)) => other,
            (Op::FpIsNan, Some(true)) => Some(Value::float(f64::NAN)),
            (Op::FpIsInfinite, Some(true)) => Some(Value::float(f64::INFINITY)),
            (Op::Add, _) => undo(Op::Sub),
            (Op::BvAdd, _) => undo(Op::BvSub),
            (Op::FpAdd, _) => undo(Op::FpSub),
            (Op::Sub, _) => {
                if at == 0 {
                    undo(Op::Add)
                } else {
                    from_other(Op::Sub)
                }
            }
            (Op::BvSub, _) => {
                if at == 0 {
                    undo(Op::BvAdd)
                } else {
                    from_other(Op::BvSub)
                }
            }
            (Op::FpSub, _) => {
                if at == 0 {
                    undo(Op::FpAdd)
                } else {
                    from_other(Op::FpSub)
                }
            }
            (Op::Mul, _) if sort == Sort::Real => undo(Op::Div),
            (Op::FpMul, _) => undo(Op::FpDiv),
            (Op::Div, _) if at == 0 => undo(Op::Mul),
            (Op::FpDiv, _) if at == 0 => undo(Op::FpMul),
            (Op::Mul | Op::BvMul, _) => {
                let factor = other?.whole().filter(|factor| !factor.is_zero())?;
                let target = wanted.whole()?;
                let is_inexact = !(&target % &factor).is_zero();
                whole(target.div_euclid(factor) + u8::from(is_inexact && self.random.bool()))
            }
            (Op::IntDiv | Op::BvUdiv | Op::BvSdiv, _) if at == 0 => whole(wanted.whole()? * other?.whole()?),
            (Op::Mod | Op::BvUrem, _) if at == 0 => {
                let modulus = other?.whole().filter(|modulus| !modulus.is_zero())?;
                let now = self.eval.value(args[0])?.whole()?;
                whole((wanted.whole()? - &now).rem_euclid(modulus) + now)
            }
            (Op::BvXor, _) => undo(Op::BvXor),
            (Op::BvNot | Op::FpNeg, _) => compute(op, &[wanted]),
            (Op::BvAnd, _) => {
                let (mask, now) = (other?.whole()?, self.eval.value(args[at])?.whole()?);
                whole((now & !&mask) | (wanted.whole()? & mask))
            }
            (Op::Extract(high, low), _) => {
                let (mask, now) = (power(high + 1) - power(low), self.eval.value(args[0])?.whole()?);
                whole((now & !mask) | (wanted.whole()? << low as usize))
            }
            (Op::Concat, _) if at == 0 => whole(wanted.whole()? >> self.terms.width_at(args[1]) as usize),
            (Op::Concat | Op::BvOr | Op::Signed | Op::Unsigned | Op::ZeroExtend(_) | Op::SignExtend(_), _) => {
                whole(wanted.whole()?)
            }
            (Op::Wrap(_), _) => whole(wanted.as_bits()?.signed()),
            (Op::ToReal, _) => whole(wanted.as_real()?.ceil()),
            (Op::Floor, _) => compute(Op::ToReal, &[wanted]),
            (Op::FpAbs | Op::FpRound(_) | Op::StrConcat, _) => Some(wanted.clone()),
            (Op::StrLen, _) => Some(Value::text(&"a".repeat(u8::try_from(wanted.as_int()?).ok()?.into()))),
            _ => None,
        }
    }

    /// A boundary value for operand `at`, or one near a constant of the question or another operand.
    fn guess(&mut self, args: &[u32], at: usize) -> Option<Value> {
        let sort = self.terms.node(args[at]).sort;
        let near = match self.random.u8(..4) {
            0 => self.random.choice(&self.terms.constants).cloned(),
            1 => self.random.choice(args).and_then(|&arg| self.eval.value(arg)),
            _ => None,
        };
        let near = near.and_then(|value| match sort {
            Sort::Int | Sort::Bits(_) => Some(Value::of_whole(sort, value.whole()?)),
            _ => (value.sort() == sort).then_some(value),
        });
        if let Some(near) = near {
            let (moved, up) = (self.random.bool(), self.random.bool());
            return nudge(&near, up).filter(|_| moved).or(Some(near));
        }
        let small = IBig::from(self.random.i8(-3..=4));
        Some(match sort {
            Sort::Bool => Value::Bool(self.random.bool()),
            Sort::Bits(width) if self.random.bool() => {
                let edge = power(if self.random.bool() { width - 1 } else { self.random.u32(..width) });
                Value::of_whole(sort, edge - self.random.u8(..2))
            }
            Sort::Int | Sort::Bits(_) => Value::of_whole(sort, small),
            Sort::Real => Value::real(RBig::from_parts(small, self.random.u8(1..=2).into())),
            Sort::Float => Value::float(self.random.choice(FLOATS)?),
            Sort::Str => Value::text(self.random.choice(TEXTS)?),
            Sort::Regex | Sort::Array(_) => return None,
        })
    }
}

/// A value just above or below `value`.
fn nudge(value: &Value, up: bool) -> Option<Value> {
    let step: i8 = if up { 1 } else { -1 };
    Some(match value {
        Value::Int(_) | Value::Bits(_) => Value::of_whole(value.sort(), value.whole()? + step),
        Value::Real(value) => Value::real(&**value + RBig::from(step)),
        Value::Float(bits) => {
            let (now, stepped) = (f64::from_bits(*bits), f64::from_bits(*bits) + f64::from(step));
            Value::float(if stepped != now {
                stepped
            } else if up {
                now.next_up()
            } else {
                now.next_down()
            })
        }
        Value::Str(text) => Value::Str([text, &[u32::from(b'a')][..]].concat().into()),
        Value::Bool(_) => return None,
    })
}
