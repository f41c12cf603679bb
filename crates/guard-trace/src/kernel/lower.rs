//! Formulas as terms over the reals, for the solver and for certificates.

use guard_core::{Context, Reason};
use guard_smt::{Decision, Effort, Question, RBig, Sort, Term, Terms};
use rustc_hash::FxHashMap;

use crate::kernel::Claim;
use crate::kernel::algebra::{Algebra, Bindings, Poly, Value};
use crate::kernel::expr::{Expr, Formula, Op, Rel, Var};

/// A longer sum, product or factorial is stated by its value.
const MOST_TERMS: i64 = 256;

/// What a script's comments call a variable or an atom. No decision depends on it.
pub(crate) type Labels<'a> = &'a dyn Fn(&Algebra<'_>, u32) -> String;

const UNLABELLED: fn(&Algebra<'_>, u32) -> String = |_, _| String::new();

/// A real part, and an imaginary part if there can be one.
#[derive(Clone, Copy)]
struct Number(Term, Option<Term>);

pub(crate) struct Lowering<'a, 'b> {
    pub terms: Terms,
    algebra: &'a mut Algebra<'b>,
    labels: Labels<'a>,
    symbols: FxHashMap<u32, Term>,
    roots: Vec<(Term, u32, Term)>,
    /// What is known of each root and atom. These hold of some values whatever the variables are.
    pub definitions: Vec<Term>,
    /// What must hold for the expressions so far to have values.
    pub conditions: Vec<Term>,
    /// Whether part of an expression that holds a variable was replaced by its normal form.
    pub is_abstracted: bool,
    /// The values at which such parts are taken.
    pub bindings: Bindings,
}

impl<'a, 'b> Lowering<'a, 'b> {
    pub fn new(algebra: &'a mut Algebra<'b>, labels: Labels<'a>, cx: &Context) -> Self {
        algebra.refill();
        Self {
            terms: Terms::new(cx),
            algebra,
            labels,
            symbols: FxHashMap::default(),
            roots: Vec::new(),
            definitions: Vec::new(),
            conditions: Vec::new(),
            is_abstracted: false,
            bindings: Vec::new(),
        }
    }

    pub fn enter(&mut self, domain: &super::Domain) {
        self.algebra.enter(domain);
    }

    pub fn variable(&mut self, var: Var) -> Term {
        *self.symbols.entry(var).or_insert_with(|| self.terms.var((self.labels)(self.algebra, var), Sort::Real))
    }

    /// That each bound variable has its value. Variables are real, so a complex value stands in for its own.
    pub fn bound(&mut self) -> Option<Term> {
        let mut equations = Vec::new();
        for (var, value) in self.bindings.clone() {
            let (var, value) = (self.variable(var), self.value(&value)?);
            equations.extend(value.1.is_none().then(|| self.terms.eq(var, value.0)));
        }
        Some(self.terms.all(equations))
    }

    /// That `formula` holds. A relation with an undefined side does not.
    pub fn formula(&mut self, formula: &Formula) -> Option<Term> {
        Some(match formula {
            Formula::Same(a, b) => {
                let (a, b) = (self.terms.text(a), self.terms.text(b));
                self.terms.eq(a, b)
            }
            Formula::Not(inner) => self.formula(inner).map(|inner| self.terms.not(inner))?,
            Formula::All(parts) | Formula::Any(parts) => {
                let parts = parts.iter().map(|part| self.formula(part)).collect::<Option<Vec<_>>>()?;
                if matches!(formula, Formula::All(_)) { self.terms.all(parts) } else { self.terms.any(parts) }
            }
            Formula::Rel(left, rel, right) => {
                let start = self.conditions.len();
                let (a, b) = (self.expr(left)?, self.expr(right)?);
                let mut equal = self.terms.eq(a.0, b.0);
                if a.1.or(b.1).is_some() {
                    let (a, b) = (self.imaginary(a), self.imaginary(b));
                    let parts = self.terms.eq(a, b);
                    equal = self.terms.and(equal, parts);
                }
                let holds = match rel {
                    Rel::Lt | Rel::Le | Rel::Gt | Rel::Ge if a.1.or(b.1).is_some() => return None,
                    Rel::Eq | Rel::Approx | Rel::Congruent => equal,
                    Rel::Ne => self.terms.not(equal),
                    Rel::Lt => self.terms.lt(a.0, b.0),
                    Rel::Le => self.terms.le(a.0, b.0),
                    Rel::Gt => self.terms.lt(b.0, a.0),
                    Rel::Ge => self.terms.le(b.0, a.0),
                };
                self.terms.all(self.conditions[start..].iter().copied().chain([holds]))
            }
        })
    }

    /// That the premises hold, and the claim is defined and false.
    pub fn exception(&mut self, premises: &[&Formula], claim: &Formula) -> Option<Term> {
        let mut all = premises.iter().map(|premise| self.formula(premise)).collect::<Option<Vec<_>>>()?;
        let start = self.conditions.len();
        let holds = self.formula(claim)?;
        all.extend(&self.conditions[start..]);
        all.push(self.terms.not(holds));
        Some(self.terms.all(all))
    }

    fn constant(&mut self, value: impl Into<RBig>) -> Number {
        Number(self.terms.real(value), None)
    }

    fn imaginary(&mut self, number: Number) -> Term {
        number.1.unwrap_or_else(|| self.terms.real(0))
    }

    fn add(&mut self, a: Number, b: Number) -> Number {
        Number(self.terms.add(a.0, b.0), a.1.into_iter().chain(b.1).reduce(|a, b| self.terms.add(a, b)))
    }

    fn mul(&mut self, a: Number, b: Number) -> Number {
        let real = self.terms.mul(a.0, b.0);
        let both = a.1.zip(b.1).map(|(a, b)| self.terms.mul(a, b));
        let crossed = [a.1.map(|part| self.terms.mul(part, b.0)), b.1.map(|part| self.terms.mul(a.0, part))];
        Number(
            both.map_or(real, |both| self.terms.sub(real, both)),
            crossed.into_iter().flatten().reduce(|a, b| self.terms.add(a, b)),
        )
    }

    fn div(&mut self, a: Number, b: Number) -> Number {
        let conjugate = b.1.map(|part| Number(b.0, Some(self.terms.neg(part))));
        let (a, below) = conjugate.map_or((a, b.0), |conjugate| (self.mul(a, conjugate), self.mul(b, conjugate).0));
        let is_zero = self.terms.is_zero(below);
        self.conditions.push(self.terms.not(is_zero));
        Number(self.terms.div(a.0, below), a.1.map(|part| self.terms.div(part, below)))
    }

    fn power(&mut self, base: Number, exponent: u64) -> Number {
        match exponent {
            0 => self.constant(1),
            1 => base,
            _ => {
                let half = self.power(base, exponent / 2);
                let square = self.mul(half, half);
                if exponent % 2 == 1 { self.mul(square, base) } else { square }
            }
        }
    }

    fn root(&mut self, of: Term, index: u32) -> Number {
        let zero = self.terms.real(0);
        let exists = if index.is_multiple_of(2) { self.terms.le(zero, of) } else { self.terms.bool(true) };
        self.conditions.push(exists);
        if let Some(&(.., root)) = self.roots.iter().find(|root| root.0.is_identical(of) && root.1 == index) {
            return Number(root, None);
        }
        let root = self.terms.var("a root", Sort::Real);
        let power = self.power(Number(root, None), index.into()).0;
        let mut holds = vec![self.terms.eq(power, of)];
        holds.extend(index.is_multiple_of(2).then(|| self.terms.le(zero, root)));
        let holds = self.terms.all(holds);
        self.definitions.push(self.terms.implies(exists, holds));
        self.roots.push((of, index, root));
        Number(root, None)
    }

    fn whole(&mut self, expr: &Expr) -> Option<i64> {
        self.algebra.value(expr).ok()?.small().ok()
    }

    fn expr(&mut self, expr: &Expr) -> Option<Number> {
        match expr {
            Expr::Num(value, _) => Some(self.constant(value.clone())),
            Expr::Var(var) => {
                let bound = self.bindings.iter().find(|binding| binding.0 == *var).map(|binding| binding.1.clone());
                let complex = bound.and_then(|value| self.value(&value)).filter(|number| number.1.is_some());
                Some(complex.unwrap_or_else(|| Number(self.variable(*var), None)))
            }
            Expr::Op(op, args) => self.operation(*op, args).or_else(|| {
                self.is_abstracted |= !expr.vars().is_empty();
                match self.algebra.eval(expr, &self.bindings) {
                    Err(crate::kernel::algebra::Stop::Undefined) => {
                        self.conditions.push(self.terms.bool(false));
                        Some(self.constant(0))
                    }
                    value => self.value(&value.ok()?),
                }
            }),
        }
    }

    fn real(&mut self, expr: &Expr) -> Option<Term> {
        self.expr(expr).filter(|number| number.1.is_none()).map(|number| number.0)
    }

    /// An operation that SMT-LIB can state.
    fn operation(&mut self, op: Op, args: &[Expr]) -> Option<Number> {
        let numbers = |last: i64| Expr::Op(Op::Mul, (1..=last.max(1)).map(Expr::number).collect());
        let term = match (op, args) {
            (Op::Add | Op::Mul, [first, rest @ ..]) => {
                return rest.iter().try_fold(self.expr(first)?, |all, arg| match (op, arg) {
                    (Op::Mul, Expr::Op(Op::Inv, below)) => self.expr(&below[0]).map(|below| self.div(all, below)),
                    (Op::Mul, _) => self.expr(arg).map(|factor| self.mul(all, factor)),
                    _ => self.expr(arg).map(|term| self.add(all, term)),
                });
            }
            (Op::Neg, [a]) => {
                return self.expr(a).map(|a| Number(self.terms.neg(a.0), a.1.map(|part| self.terms.neg(part))));
            }
            (Op::Inv, [a]) => return self.expr(&Expr::number(1).over(a.clone())),
            (Op::Pow, [base, exponent]) => {
                let power = self.whole(exponent).filter(|power| power.abs() <= 1 << 16)?;
                let (base, one) = (self.expr(base)?, self.constant(1));
                let magnitude = self.power(base, power.unsigned_abs());
                return Some(if power < 0 { self.div(one, magnitude) } else { magnitude });
            }
            (Op::Root(index), [a]) => {
                let value = self.algebra.eval(a, &self.bindings).ok();
                let is_imaginary = self.algebra.is_complex
                    && value.is_some_and(|value| self.algebra.sign(&value).is_ok_and(|sign| sign.is_lt()));
                return self.real(a).filter(|_| !is_imaginary).map(|a| self.root(a, index));
            }
            (Op::Factorial, [a]) => {
                return self.whole(a).filter(|n| (0..=MOST_TERMS).contains(n)).and_then(|n| self.expr(&numbers(n)));
            }
            (Op::Binomial, [top, bottom]) => {
                let count = self.whole(bottom).filter(|count| (1..=MOST_TERMS).contains(count))?;
                let falling = (0..count).map(|at| top.clone().minus(Expr::number(at))).collect();
                return self.expr(&Expr::Op(Op::Mul, falling).over(numbers(count)));
            }
            (Op::Sum(index) | Op::Product(index), [first, last, body]) => {
                let (first, last) = (
                    self.whole(first)?,
                    self.whole(last).filter(|_| !body.has(|op| matches!(op, Op::Sum(_) | Op::Product(_))))?,
                );
                (0..MOST_TERMS).contains(&(last - first)).then_some(())?;
                let at = |at: i64| body.with(index, &Expr::number(at));
                return self.expr(&Expr::Op(
                    if op == Op::Sum(index) { Op::Add } else { Op::Mul },
                    (first..=last).map(at).collect(),
                ));
            }
            (Op::Mod, [a, modulus]) if self.algebra.value(a).is_ok_and(|value| value.whole().is_ok()) => {
                return self
                    .expr(&a.clone().minus(modulus.clone().times(Op::Floor.of([a.clone().over(modulus.clone())]))));
            }
            (Op::Abs, [a]) => self.real(a).map(|a| self.terms.abs(a))?,
            (Op::Floor, [a]) if !a.has(|op| matches!(op, Op::Root(_))) => {
                let floor = self.real(a).map(|a| self.terms.floor(a))?;
                self.terms.to_real(floor)
            }
            (Op::Ceil, [a]) => return self.expr(&Op::Neg.of([Op::Floor.of([Op::Neg.of([a.clone()])])])),
            (Op::Min | Op::Max, _) => {
                let args = args.iter().map(|arg| self.real(arg)).collect::<Option<Vec<_>>>()?;
                args.into_iter()
                    .reduce(|a, b| if op == Op::Min { self.terms.min(a, b) } else { self.terms.max(a, b) })?
            }
            _ => return None,
        };
        Some(Number(term, None))
    }

    fn value(&mut self, value: &Value) -> Option<Number> {
        let parts = value.parts();
        let above = self.poly(&parts.0)?;
        if parts.1.as_constant().is_some() {
            Some(above)
        } else {
            self.poly(&parts.1).map(|below| self.div(above, below))
        }
    }

    fn poly(&mut self, poly: &Poly) -> Option<Number> {
        let mut sum = None;
        for (monomial, value) in &poly.0 {
            let term = monomial.iter().try_fold(self.constant(value.clone()), |all, &(symbol, power)| {
                let factor = self.symbol(symbol).map(|base| self.power(base, power.into()))?;
                Some(self.mul(all, factor))
            })?;
            sum = Some(sum.map_or(term, |sum| self.add(sum, term)));
        }
        sum.or_else(|| Some(self.constant(0)))
    }

    fn symbol(&mut self, symbol: u32) -> Option<Number> {
        let Some(atom) = self.algebra.atom_of(symbol) else { return Some(Number(self.variable(symbol), None)) };
        match atom.op {
            Op::I => return Some(Number(self.terms.real(0), Some(self.terms.real(1)))),
            Op::Root(index) => return self.value(&atom.args[0]).map(|of| self.root(of.0, index)),
            Op::Abs => return self.value(&atom.args[0]).map(|of| Number(self.terms.abs(of.0), None)),
            _ => {}
        }
        if let Some(&term) = self.symbols.get(&symbol) {
            return Some(Number(term, None));
        }
        let term = self.terms.var((self.labels)(self.algebra, symbol), Sort::Real);
        self.symbols.insert(symbol, term);
        if let Some((low, high)) = self.algebra.bounds(&Value::symbol(symbol)) {
            let (low, high) = (self.terms.real(low), self.terms.real(high));
            self.definitions.extend([self.terms.le(low, term), self.terms.le(term, high)]);
        }
        if let Some((power, equal)) = &atom.rule {
            let (power, equal) = (self.power(Number(term, None), (*power).into()), self.poly(equal)?);
            self.definitions.push(self.terms.eq(power.0, equal.0));
        }
        Some(Number(term, None))
    }

    fn decide(&self, assertion: Term, cx: &Context) -> Decision {
        Question::new(&[&self.definitions[..], &[assertion]].concat()).decide(&self.terms, Effort::Full, cx)
    }
}

/// Whether the solver finds real numbers that satisfy `formula`.
pub(crate) fn is_satisfiable(formula: &Formula, algebra: &mut Algebra<'_>, cx: &Context) -> bool {
    let mut lowering = Lowering::new(algebra, &UNLABELLED, cx);
    let term = lowering.formula(formula).filter(|_| !lowering.is_abstracted);
    term.is_some_and(|term| matches!(lowering.decide(term, cx), Decision::Possible(_)))
}

/// Asks the solver for a point at which `claim` fails, and tries that point.
pub(crate) fn exception(claim: &Claim, algebra: &mut Algebra<'_>, cx: &Context) -> Result<Option<Bindings>, Reason> {
    let beyond = || Reason::unsupported("a step is beyond polynomial arithmetic over the reals");
    let premises: Vec<&Formula> = claim.premises.iter().map(|premise| &**premise).collect();
    let whole = Formula::All(premises.iter().copied().cloned().chain([claim.formula.clone().negated()]).collect());
    let mut lowering = Lowering::new(algebra, &UNLABELLED, cx);
    // Under a premise, the conclusion must be defined too.
    let mut term = if premises.is_empty() { lowering.exception(&[], &claim.formula) } else { lowering.formula(&whole) };
    if lowering.is_abstracted && !premises.is_empty() {
        // A normal form has lost its domain, so that is stated beside it.
        let defined = Formula::All([claim.formula.domain(), vec![claim.formula.clone()]].concat());
        term = lowering.formula(&Formula::All(premises.iter().copied().cloned().chain([defined.negated()]).collect()));
    }
    let model = match lowering.decide(term.ok_or_else(beyond)?, cx) {
        Decision::Impossible(_) if premises.is_empty() && !lowering.algebra.is_defined_somewhere(&claim.formula) => {
            return Err(beyond());
        }
        Decision::Impossible(_) => return Ok(None),
        Decision::Undecided(reason) => return Err(reason),
        Decision::Possible(model) => model,
    };
    let mut value = |var: Var| {
        let term = lowering.variable(var);
        let guard_smt::Value::Real(value) = model.eval(&lowering.terms, term)? else { return None };
        Some((var, Value::Rational(RBig::clone(&value))))
    };
    let point: Bindings = whole.vars().into_iter().map(&mut value).collect::<Option<_>>().ok_or_else(beyond)?;
    if algebra.truth(&whole, &point) == Ok(true) { Ok(Some(point)) } else { Err(beyond()) }
}
