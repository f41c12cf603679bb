//! Conditions as terms.
//!
//! Every part of a condition is lowered, even one that can never be evaluated, so that a misspelt name is always an
//! error. What Python would raise on, such as `None < 1`, is recorded with the condition under which it happens.

mod calls;
mod operators;
mod sequences;
mod value;

use guard_base::{Budget, Error, Reason};
use guard_smt::{IBig, RBig, Term, Terms, UBig};

pub use value::Val;

use crate::{Collection, Condition, Expr, ExprKind};

/// The most parts of a condition that are lowered, counting each turn of a comprehension.
const MOST_STEPS: u32 = 400_000;

/// A call of one of a kind's own functions.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    /// The function.
    pub name: &'a str,
    /// The arguments' values.
    pub args: &'a [Val],
    /// The arguments as they were written.
    pub written: &'a [Expr],
    /// Whether the call is inside `old(...)`.
    pub old: bool,
}

/// The names that a kind gives to conditions. An `Err` is the message of an error in the spec.
pub trait Scope {
    /// The arena to build in.
    fn terms(&mut self) -> &mut Terms;

    /// The budget that a long expansion answers to. When it ends, so does the lowering, with an error.
    fn budget(&self) -> Option<&Budget> {
        None
    }

    /// The value of `name`: on entry if `old`.
    ///
    /// # Errors
    /// What is wrong, if there is no such name.
    fn name(&mut self, name: &str, old: bool) -> Result<Val, String>;

    /// The result of a function that the language does not have itself.
    ///
    /// # Errors
    /// What is wrong, if there is no such function or it does not take these arguments.
    fn call(&mut self, call: Call<'_>) -> Result<Val, String> {
        Err(format!("`{}` is not a function that a condition can call", call.name))
    }

    /// `object[key]`, for a [`Val::Object`] that this scope made.
    ///
    /// # Errors
    /// What is wrong, if it does not take this key.
    fn index(&mut self, _object: u32, _key: &Val, _old: bool) -> Result<Val, String> {
        Err("this cannot be subscripted".to_owned())
    }

    /// `len(object)`, if it is modelled.
    fn length(&mut self, _object: u32) -> Option<Term> {
        None
    }

    /// `sum(object)`, if it is modelled.
    fn sum(&mut self, _object: u32) -> Option<Term> {
        None
    }

    /// Whether `condition` is plainly never true. A quantifier that this bounds is written out, which solvers prefer.
    fn rules_out(&mut self, _condition: Term) -> bool {
        false
    }
}

/// A condition, or an integer expression, as terms.
#[derive(Clone, Debug)]
pub struct Lowered {
    /// Its truth or its value, wherever it neither raises nor has a gap.
    pub value: Term,
    /// When evaluating it raises an exception.
    pub raises: Term,
    /// When it does something that is not modelled, and what. File each with `unknown_if_possible`.
    pub gaps: Vec<(Term, Reason)>,
}

impl Lowered {
    /// When a condition is true, and does not raise.
    pub fn holds(&self, terms: &mut Terms) -> Term {
        terms.and_not(self.value, self.raises)
    }

    /// When it is inside a gap.
    pub fn unmodelled(&self, terms: &mut Terms) -> Term {
        terms.any(self.gaps.iter().map(|gap| gap.0))
    }

    /// When a condition is known to be false, or to raise.
    pub fn fails(&self, terms: &mut Terms) -> Term {
        let (holds, unmodelled) = (self.holds(terms), self.unmodelled(terms));
        let excused = terms.or(holds, unmodelled);
        terms.not(excused)
    }
}

impl Condition {
    /// The truth of the condition.
    ///
    /// ```
    /// use guard_expr::{Condition, Scope, Val};
    /// use guard_smt::Terms;
    ///
    /// struct Seven(Terms);
    /// impl Scope for Seven {
    ///     fn terms(&mut self) -> &mut Terms {
    ///         &mut self.0
    ///     }
    ///     fn name(&mut self, name: &str, _: bool) -> Result<Val, String> {
    ///         if name == "x" { Ok(Val::Int(self.0.int(7))) } else { Err(format!("`{name}` is not defined")) }
    ///     }
    /// }
    ///
    /// let lower = |text| Condition::parse(text, "ensures[0]")?.lower(&mut Seven(Terms::default()));
    /// assert_eq!(lower("all(x % n for n in range(2, x))")?.value, Terms::TRUE);
    /// assert_eq!(lower("1 // (x - 7) == 0")?.raises, Terms::TRUE);
    /// assert!(lower("True or y").is_err());
    /// # Ok::<(), guard_base::Error>(())
    /// ```
    ///
    /// # Errors
    /// `Spec` if it uses a name or a function that `scope` lacks, or mixes types.
    pub fn lower(&self, scope: &mut dyn Scope) -> Result<Lowered, Error> {
        self.lower_with(scope, |lowering, value| Ok(lowering.truth(value)))
    }

    /// The value of an integer expression.
    ///
    /// # Errors
    /// As for [`lower`](Self::lower), and if it is not an integer.
    pub fn lower_integer(&self, scope: &mut dyn Scope) -> Result<Lowered, Error> {
        self.lower_with(scope, |lowering, value| {
            value.integer(lowering.terms()).ok_or_else(|| lowering.error(&self.expr, "this must be an integer"))
        })
    }

    fn lower_with(
        &self,
        scope: &mut dyn Scope,
        finish: impl FnOnce(&mut Lowering<'_>, &Val) -> Result<Term, Error>,
    ) -> Result<Lowered, Error> {
        let mut lowering = Lowering {
            condition: self,
            scope,
            part: &self.expr,
            locals: Vec::new(),
            old: false,
            guard: Terms::TRUE,
            raises: Terms::FALSE,
            gaps: Vec::new(),
            steps: 0,
        };
        let value = lowering.value(&self.expr)?;
        Ok(Lowered { value: finish(&mut lowering, &value)?, raises: lowering.raises, gaps: lowering.gaps })
    }
}

struct Lowering<'a> {
    condition: &'a Condition,
    scope: &'a mut dyn Scope,
    /// The part that is being lowered, for the place of a gap.
    part: &'a Expr,
    locals: Vec<(&'a str, Val)>,
    old: bool,
    /// When the current part is evaluated.
    guard: Term,
    raises: Term,
    gaps: Vec<(Term, Reason)>,
    steps: u32,
}

type Outcome = Result<Val, Error>;

impl<'a> Lowering<'a> {
    fn terms(&mut self) -> &mut Terms {
        self.scope.terms()
    }

    fn error(&self, part: &Expr, message: impl Into<String>) -> Error {
        Error::spec(message).at(self.condition.span(part))
    }

    fn raise_if(&mut self, condition: Term) {
        let terms = self.scope.terms();
        let here = terms.and(self.guard, condition);
        self.raises = terms.or(self.raises, here);
    }

    /// The current part raises, so its value does not matter.
    fn raise(&mut self) -> Val {
        self.raise_if(Terms::TRUE);
        Val::Undefined
    }

    fn gap_if(&mut self, condition: Term, what: &str) {
        let here = self.scope.terms().and(self.guard, condition);
        if here != Terms::FALSE {
            let reason = Reason::unsupported(format!("{what} is not modelled in a condition"));
            self.gaps.push((here, reason.at(self.condition.span(self.part)).hint("Write the condition another way.")));
        }
    }

    /// The current part is not modelled, so its value does not matter.
    fn gap(&mut self, what: &str) -> Val {
        self.gap_if(Terms::TRUE, what);
        Val::Undefined
    }

    /// Runs `lower` for the case that `condition` holds.
    fn when<T>(&mut self, condition: Term, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.guard;
        self.guard = self.terms().and(outer, condition);
        let result = lower(self);
        self.guard = outer;
        result
    }

    /// Applies `operation` to each alternative of `value`.
    fn each(&mut self, value: &Val, operation: &mut dyn FnMut(&mut Self, &Val) -> Outcome) -> Outcome {
        match value {
            Val::Undefined => Ok(Val::Undefined),
            Val::Missing => Ok(self.raise()),
            Val::Choice(cases) => cases.iter().rev().try_fold(Val::Undefined, |rest, (condition, case)| {
                let result = self.when(*condition, |this| this.each(case, operation))?;
                Ok(Val::choose(self.terms(), *condition, result, rest))
            }),
            _ => operation(self, value),
        }
    }

    fn each_pair(&mut self, a: &Val, b: &Val, operation: &mut dyn FnMut(&mut Self, &Val, &Val) -> Outcome) -> Outcome {
        self.each(a, &mut |this, a| this.each(b, &mut |this, b| operation(this, a, b)))
    }

    fn value(&mut self, expr: &'a Expr) -> Outcome {
        self.steps += 1;
        self.scope.budget().map_or(Ok(()), Budget::tick)?;
        if self.steps > MOST_STEPS {
            return Err(self.error(expr, format!("a condition may take at most {MOST_STEPS} steps to expand")));
        }
        let outer = std::mem::replace(&mut self.part, expr);
        let value = self.form(expr);
        self.part = outer;
        value
    }

    fn values(&mut self, exprs: &'a [Expr]) -> Result<Vec<Val>, Error> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    fn test(&mut self, expr: &'a Expr) -> Result<Term, Error> {
        self.value(expr).map(|value| self.truth(&value))
    }

    fn form(&mut self, expr: &'a Expr) -> Outcome {
        Ok(match &expr.kind {
            ExprKind::None => Val::None,
            ExprKind::Bool(value) => Val::Bool(self.terms().bool(*value)),
            ExprKind::Int(value) => Val::Int(self.terms().int(value.clone())),
            ExprKind::Float(text) => match decimal(text) {
                Some(value) => Val::Real(self.terms().real(value)),
                None => self.gap("a number of this size"),
            },
            ExprKind::Str(text) => Val::Str(self.terms().text(text)),
            ExprKind::Bytes(bytes) => Val::Bytes(bytes.iter().map(|&byte| self.terms().bits(8, byte)).collect()),
            ExprKind::Name(name) => match self.locals.iter().rfind(|local| local.0 == name) {
                Some((_, value)) => value.clone(),
                None => {
                    let value = self.scope.name(name, self.old).map_err(|message| self.error(expr, message))?;
                    self.present(value)?
                }
            },
            ExprKind::Unary(op, operand) => self.value(operand).and_then(|operand| self.unary(*op, &operand))?,
            ExprKind::Binary(op, a, b) => {
                let (a, b) = (self.value(a)?, self.value(b)?);
                self.binary(*op, &a, &b)?
            }
            ExprKind::And(parts) => self.connective(parts, true)?,
            ExprKind::Or(parts) => self.connective(parts, false)?,
            ExprKind::Compare(first, rest) => {
                let (mut left, mut holds) = (self.value(first)?, Terms::TRUE);
                for (op, right) in rest {
                    let right = self.when(holds, |this| this.value(right))?;
                    let link = self.when(holds, |this| this.compare(*op, &left, &right))?;
                    (left, holds) = (right, self.terms().and(holds, link));
                }
                Val::Bool(holds)
            }
            ExprKind::If(parts) => {
                let condition = self.test(&parts[0])?;
                let otherwise = self.terms().not(condition);
                let yes = self.when(condition, |this| this.value(&parts[1]))?;
                let no = self.when(otherwise, |this| this.value(&parts[2]))?;
                Val::choose(self.terms(), condition, yes, no)
            }
            ExprKind::Call(callee, args, keywords) if keywords.is_empty() => self.call(callee, args)?,
            ExprKind::Index(base, key) => {
                let (base, key) = (self.value(base)?, self.value(key)?);
                self.each_pair(&base, &key, &mut Self::index)?
            }
            ExprKind::Slice(base, ends) => {
                let base = self.value(base)?;
                let ends = ends.iter().map(|end| end.as_ref().map_or(Ok(Val::None), |end| self.value(end)));
                let ends: Vec<Val> = ends.collect::<Result<_, _>>()?;
                self.each(&base, &mut |this, base| Ok(this.slice(base, &ends)))?
            }
            ExprKind::Display(collection @ (Collection::Tuple | Collection::List | Collection::Set), items) => {
                Val::Items(*collection, self.values(items)?.into())
            }
            ExprKind::Comprehension(collection @ (Collection::Tuple | Collection::List), element, clauses) => {
                self.collect(*collection, element, clauses)?
            }
            ExprKind::Attribute(_, name) => {
                return Err(
                    self.error(expr, format!("there is no attribute `{name}`: a field is written [\"{name}\"]"))
                );
            }
            _ => return Err(self.error(expr, "this form cannot be used in a condition of this kind")),
        })
    }

    /// `value`, raising wherever it is missing.
    fn present(&mut self, value: Val) -> Outcome {
        match value {
            Val::Missing | Val::Choice(_) => self.each(&value, &mut |_, case| Ok(case.clone())),
            _ => Ok(value),
        }
    }

    /// `and` goes on while its parts are true, and `or` while they are false. Each gives the last part that it reached.
    fn connective(&mut self, parts: &'a [Expr], goes_on_when: bool) -> Outcome {
        let (mut reached, mut seen) = (Terms::TRUE, Vec::with_capacity(parts.len()));
        for part in parts {
            let value = self.when(reached, |this| this.value(part))?;
            let truth = self.when(reached, |this| this.truth(&value));
            let goes_on = if goes_on_when { truth } else { self.terms().not(truth) };
            reached = self.terms().and(reached, goes_on);
            seen.push((goes_on, value));
        }
        if seen.iter().all(|(_, value)| matches!(value, Val::Bool(_))) {
            return Ok(Val::Bool(if goes_on_when { reached } else { self.terms().not(reached) }));
        }
        let last = seen.pop().map_or(Val::Undefined, |last| last.1);
        Ok(seen.into_iter().rfold(last, |rest, (goes_on, value)| Val::choose(self.terms(), goes_on, rest, value)))
    }
}

/// The exact value of a float literal.
fn decimal(text: &str) -> Option<RBig> {
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let exponent = exponent.parse::<i16>().ok().map(|exponent| isize::from(exponent) - fraction.len() as isize)?;
    let (digits, scale): (IBig, _) =
        ([whole, fraction].concat().parse().ok()?, UBig::from(10u8).pow(exponent.unsigned_abs()));
    Some(if exponent < 0 { RBig::from_parts(digits, scale) } else { (digits * scale).into() })
}
