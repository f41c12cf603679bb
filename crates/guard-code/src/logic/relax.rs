//! Weaker forms of a question, which solvers answer much sooner. Each keeps every solution.

use guard_smt::{IBig, Op, RBig, Rounding, Sort, Term, Value};
use rustc_hash::FxHashMap;

use super::{FALSE, Logic, TRUE};

/// The name of the function that rounds a real to a float.
pub const NEAREST: &str = "the nearest float";

/// The most constants that each rounding is compared with.
const MOST_MARKS: usize = 8;

/// A float as a real number. The infinities are just beyond the largest float.
#[derive(Clone, Copy)]
struct Extended {
    is_nan: Term,
    value: Term,
}

struct Relaxing<'a> {
    t: &'a Logic,
    images: FxHashMap<Term, Term>,
    floats: FxHashMap<Term, Extended>,
    /// Floats that rounding cannot cross.
    marks: Vec<Term>,
    largest: Term,
    infinity: Term,
    lemmas: Vec<Term>,
}

impl Logic {
    /// `assertions`, with an unknown for each quantifier and for whatever is computed from strings or floats.
    pub fn outlined(&self, assertions: &[Term]) -> Vec<Term> {
        let (mut replacements, roots) =
            (Vec::new(), assertions.iter().map(|root| root.simplified()).collect::<Vec<_>>());
        self.walk(&roots, |part| {
            let is_rich = |&arg: &Term| !matches!(self.sort(arg), Sort::Bool | Sort::Int | Sort::Real);
            let is_hidden = self.op(part) == Op::ForAllIn
                || self.as_aggregate(part).is_some()
                || self.args(part).iter().any(is_rich);
            if is_hidden {
                let unknown = self.remembered((part, part, "a value that does not matter here"), self.sort(part));
                replacements.push((part, self.range(part).low.map_or(unknown, |low| self.max(unknown, self.int(low)))));
            }
            !is_hidden
        });
        self.terms_mut().substitute(&roots, &replacements)
    }

    /// `assertions`, which have no binders, with each float as a real that is near the exact result of its operation.
    /// Further assertions follow them.
    pub fn relaxed(&self, assertions: &[Term]) -> Vec<Term> {
        let (t, parts) = (self, self.terms().parts_of(assertions));
        let (largest, infinity) = (t.fp_to_real(t.ieee(f64::MAX)), t.to_real(t.int(IBig::ONE << 1024)));
        let constants = parts.iter().filter(|&&part| t.as_f64(part).is_some_and(|value| value.is_normal()));
        let marks = constants.take(MOST_MARKS).map(|&part| t.fp_to_real(part)).chain([t.zero_like(largest)]).collect();
        let (images, floats, lemmas) = Default::default();
        let mut relaxing = Relaxing { t, images, floats, marks, largest, infinity, lemmas };
        for part in parts {
            if t.sort(part) == Sort::Float {
                let float = relaxing.float(part);
                relaxing.floats.insert(part, float);
            } else {
                let image = relaxing.other(part).simplified();
                relaxing.images.insert(part, image);
            }
        }
        assertions
            .iter()
            .map(|assertion| relaxing.images[assertion])
            .chain(relaxing.lemmas.iter().map(|lemma| lemma.simplified()))
            .collect()
    }
}

impl Relaxing<'_> {
    fn is_finite(&self, float: Extended) -> Term {
        self.t.and_not(self.t.le(self.t.abs(float.value), self.largest), float.is_nan)
    }

    /// Any float. One that a function of other sorts gives is the same for the same arguments.
    fn unknown(&mut self, part: Term) -> Extended {
        let t = self.t;
        let args: Option<Vec<Term>> = t.args(part).iter().map(|arg| self.images.get(arg).copied()).collect();
        let unknown = |label: &'static str, sort: Sort| match (t.op(part), &args) {
            (Op::Apply(symbol), Some(args)) => {
                t.abstracted(&format!("{label} of function {symbol}"), args, sort, |_, _| TRUE)
            }
            _ => t.remembered((part, part, label), sort),
        };
        let float = Extended {
            is_nan: unknown("whether a float is NaN", Sort::Bool),
            value: unknown("a float's value", Sort::Real),
        };
        let size = t.abs(float.value);
        self.lemmas.push(t.or(t.le(size, self.largest), t.eq(size, self.infinity)));
        float
    }

    /// The float nearest to `exact`, where `is_defined`. It is on the same side of any float in `near`.
    fn rounded(&mut self, part: Term, is_defined: Term, exact: Term, near: &[Term]) -> Extended {
        let (t, float) = (self.t, self.unknown(part));
        let fraction = |bits: usize| t.constant(Value::real(RBig::from_parts(IBig::ONE, guard_smt::UBig::ONE << bits)));
        let error = t.add(t.mul(t.abs(exact), fraction(53)), fraction(1074));
        let is_near = t.implies(
            t.le(t.abs(exact), self.largest),
            t.and(self.is_finite(float), t.le(t.abs(t.sub(float.value, exact)), error)),
        );
        let keeps_order = |&mark: &Term| {
            t.and(
                t.implies(t.le(mark, exact), t.le(mark, float.value)),
                t.implies(t.le(exact, mark), t.le(float.value, mark)),
            )
        };
        let facts = t.all(self.marks.iter().chain(near).map(keeps_order).chain([is_near, t.not(float.is_nan)]));
        self.lemmas.push(t.implies(is_defined, facts));
        float
    }

    fn float(&mut self, part: Term) -> Extended {
        let (t, op, args) = (self.t, self.t.op(part), self.t.args(part));
        let floats: Vec<Extended> = args.iter().filter_map(|arg| self.floats.get(arg).copied()).collect();
        match (op, &floats[..]) {
            (Op::Const(_), _) => {
                let value = t.as_f64(part).unwrap_or_default();
                let beyond = if value < 0.0 { t.neg(self.infinity) } else { self.infinity };
                Extended {
                    is_nan: t.bool(value.is_nan()),
                    value: if value.is_finite() { t.fp_to_real(part) } else { beyond },
                }
            }
            (Op::Ite, &[a, b]) => Extended {
                is_nan: t.ite(self.images[&args[0]], a.is_nan, b.is_nan),
                value: t.ite(self.images[&args[0]], a.value, b.value),
            },
            (Op::FpNeg, &[a]) => Extended { value: t.neg(a.value), ..a },
            (Op::FpAbs, &[a]) => Extended { value: t.abs(a.value), ..a },
            (Op::FpRound(rounding), &[a]) => {
                // The largest float is whole, and so are the infinities.
                Extended { value: t.to_real(t.whole(a.value, rounding)), ..a }
            }
            (Op::FpFromSigned, _)
                if let Op::Wrap(width) = t.op(args[0])
                    && t.range(t.args(args[0])[0]).signed_width().is_some_and(|needed| needed <= width) =>
            {
                let exact = t.to_real(self.images[&t.args(args[0])[0]]);
                if width <= 54 {
                    Extended { is_nan: FALSE, value: exact }
                } else {
                    self.rounded(part, TRUE, exact, &[])
                }
            }
            (Op::Apply(_), []) if t.is_named(part, NEAREST) => {
                let (exact, float) = (self.images[&args[0]], self.rounded(part, TRUE, self.images[&args[0]], &[]));
                let is_exact =
                    t.and(t.le(t.abs(exact), t.to_real(t.int(1i64 << 53))), t.bool(t.op(exact) == Op::ToReal));
                self.lemmas.push(t.implies(is_exact, t.eq(float.value, exact)));
                float
            }
            (Op::FpSqrt, &[a]) => {
                let (root, is_natural) = (
                    t.remembered((part, part, "an exact square root"), Sort::Real),
                    t.and_not(t.not(t.is_negative(a.value)), a.is_nan),
                );
                self.lemmas
                    .push(t.implies(is_natural, t.and_not(t.eq(t.mul(root, root), a.value), t.is_negative(root))));
                let float = self.rounded(part, t.and(is_natural, self.is_finite(a)), root, &[]);
                self.lemmas.push(t.implies(is_natural, t.and_not(t.not(t.is_negative(float.value)), float.is_nan)));
                float
            }
            (Op::FpAdd | Op::FpSub | Op::FpMul | Op::FpDiv, &[a, b]) => {
                let (exact, is_allowed) = match op {
                    Op::FpAdd => (t.add(a.value, b.value), TRUE),
                    Op::FpSub => (t.sub(a.value, b.value), TRUE),
                    Op::FpMul => (t.mul(a.value, b.value), TRUE),
                    _ => (t.div(a.value, b.value), t.not(t.is_zero(b.value))),
                };
                let float = self.rounded(
                    part,
                    t.all([self.is_finite(a), self.is_finite(b), is_allowed]),
                    exact,
                    &[a.value, b.value],
                );
                if op == Op::FpAdd {
                    let is_natural = |float: Extended| t.and_not(t.not(t.is_negative(float.value)), float.is_nan);
                    self.lemmas.push(t.implies(
                        t.and(is_natural(a), is_natural(b)),
                        t.and_not(t.le(t.max(a.value, b.value), float.value), float.is_nan),
                    ));
                }
                float
            }
            _ => self.unknown(part),
        }
    }

    fn other(&mut self, part: Term) -> Term {
        let (t, op, args) = (self.t, self.t.op(part), self.t.args(part));
        let floats: Vec<Extended> = args.iter().filter_map(|arg| self.floats.get(arg).copied()).collect();
        let unknown = || t.remembered((part, part, "something about a float"), t.sort(part));
        let are_numbers = t.not(t.any(floats.iter().map(|float| float.is_nan)));
        match (op, &floats[..]) {
            (Op::Signed, _) if t.op(args[0]) == Op::FpToSigned(64) => {
                let float = self.floats[&t.args(args[0])[0]];
                let fits = t.and_not(t.lt(t.abs(float.value), t.to_real(t.int(1u64 << 63))), float.is_nan);
                t.ite(fits, t.whole(float.value, Rounding::Zero), unknown())
            }
            _ if args.is_empty() => part,
            (_, []) => t.apply(op, &args.iter().map(|arg| self.images[arg]).collect::<Vec<_>>()),
            (Op::FpLt, &[a, b]) => t.and(are_numbers, t.lt(a.value, b.value)),
            (Op::FpLe, &[a, b]) => t.and(are_numbers, t.le(a.value, b.value)),
            (Op::FpEq, &[a, b]) => t.and(are_numbers, t.eq(a.value, b.value)),
            (Op::Eq, &[a, b]) => t.ite(
                are_numbers,
                t.and(t.eq(a.value, b.value), t.or(t.not(t.is_zero(a.value)), unknown())),
                t.and(a.is_nan, b.is_nan),
            ),
            (Op::FpIsNan, &[a]) => a.is_nan,
            (Op::FpIsInfinite, &[a]) => t.and_not(are_numbers, self.is_finite(a)),
            (Op::FpIsNegative, &[a]) => {
                t.and(are_numbers, t.ite(t.is_zero(a.value), unknown(), t.is_negative(a.value)))
            }
            (Op::FpToReal, &[a]) => t.ite(self.is_finite(a), a.value, unknown()),
            _ => unknown(),
        }
    }
}
