//! Operations on `float`, as IEEE binary64 or as real numbers, and conversion to and from `int`.

use guard_smt::{IBig, Op, RBig, Rounding, Sort, Term, Value};

use crate::exec::{Exec, Flow, Val};
use crate::logic::{FALSE, Logic, NEAREST, TRUE};
use crate::syntax::{BinaryOp, CompareOp};

/// Every integer up to this size is a float.
const EXACT: i64 = 1 << 53;
const LARGE: &str = "a large float as an integer";
const BY_ZERO: &str = "division by zero";

/// The least integer that is too large for a float.
fn overflowing() -> IBig {
    (IBig::ONE << 1024) - (IBig::ONE << 970)
}

impl Logic {
    pub fn ieee(&self, value: f64) -> Term {
        self.constant(Value::float(value))
    }

    pub fn is_real(&self, term: Term) -> bool {
        self.sort(term) == Sort::Real
    }

    pub fn is_finite(&self, a: Term) -> Term {
        if self.is_real(a) { TRUE } else { self.not(self.or(self.fp_is_nan(a), self.fp_is_infinite(a))) }
    }

    /// `a < b`, `a <= b` or `a == b`, for two terms of one numeric sort.
    pub fn related(&self, op: CompareOp, a: Term, b: Term) -> Term {
        match (op, self.sort(a) == Sort::Float) {
            (CompareOp::Lt, true) => self.fp_lt(a, b),
            (CompareOp::Le, true) => self.fp_le(a, b),
            (_, true) => self.fp_eq(a, b),
            (CompareOp::Lt, false) => self.lt(a, b),
            (CompareOp::Le, false) => self.le(a, b),
            (_, false) => self.eq(a, b),
        }
    }

    fn is_whole(&self, float: Term) -> Term {
        self.fp_eq(self.apply(Op::FpRound(Rounding::Zero), &[float]), float)
    }

    /// When a power of two IEEE floats is no float. With an integer for its exponent it always is one.
    pub(super) fn is_complex_power(&self, base: Term, exponent: Term) -> Term {
        let t = self;
        t.all([t.fp_lt(base, t.ieee(0.0)), t.is_finite(base), t.is_finite(exponent), t.not(t.is_whole(exponent))])
    }

    fn fp_between(&self, low: f64, a: Term, high: f64) -> Term {
        self.and(self.fp_le(self.ieee(low), a), self.fp_le(a, self.ieee(high)))
    }

    /// The bits that a signed integer within 2^63 needs, if it is one.
    fn word_width(&self, integer: Term) -> Option<u32> {
        self.range(integer).signed_width().filter(|&width| width <= 64).map(|width| width.max(2))
    }

    /// The float that an integer equals, if the integer is a constant or was made from floats.
    fn as_whole_float(&self, integer: Term, fuel: u32) -> Option<Term> {
        match (self.op(integer), &self.args(integer)[..]) {
            (Op::Const(_), _) => self
                .as_i64(integer)
                .filter(|value| value.unsigned_abs() <= EXACT as u64)
                .map(|value| self.ieee(value as f64)),
            (Op::Ite, &[_, word, large])
                if self.op(word) == Op::Signed
                    && self.is_named(large, LARGE)
                    && matches!(self.op(self.args(word)[0]), Op::FpToSigned(_)) =>
            {
                Some(self.args(self.args(word)[0])[0])
            }
            (Op::Ite, &[condition, a, b]) if fuel > 0 => {
                Some(self.ite(condition, self.as_whole_float(a, fuel - 1)?, self.as_whole_float(b, fuel - 1)?))
            }
            _ => None,
        }
    }

    /// The float nearest to an integer that is not too large.
    fn nearest(&self, integer: Term) -> Term {
        let t = self;
        if t.is_constant(integer) {
            return t.fp_from_real(t.to_real(integer));
        }
        if let Some(whole) = t.as_whole_float(integer, 4) {
            return t.apply(Op::FpAdd, &[whole, t.ieee(0.0)]);
        }
        if let Some(width) = t.word_width(integer).filter(|&width| width < 64) {
            let word = t.terms_mut().wrap(integer, width);
            return t.fp_from_signed(word);
        }
        t.rounded(t.to_real(integer))
    }

    /// The float nearest to a real. Solvers are slow on that, so all that they learn is that it keeps order.
    pub(super) fn rounded(&self, real: Term) -> Term {
        let t = self;
        if t.is_constant(real) {
            return t.fp_from_real(real);
        }
        t.abstracted(NEAREST, &[real], Sort::Float, |args, float| {
            let marks = [0.0, 1.0, -1.0, 100.0, 1e9, -1e9, 1e19, -1e19, f64::MAX, -f64::MAX].into_iter();
            let keeps_order = |mark: f64| {
                let (exact, mark) = (t.fp_to_real(t.ieee(mark)), t.ieee(mark));
                t.and(
                    t.implies(t.le(exact, args[0]), t.fp_le(mark, float)),
                    t.implies(t.le(args[0], exact), t.fp_le(float, mark)),
                )
            };
            let fits = t.lt(t.abs(args[0]), t.to_real(t.int(overflowing())));
            t.all(marks.map(keeps_order).chain([t.not(t.fp_is_nan(float)), t.eq(fits, t.is_finite(float))]))
        })
    }

    /// A finite float, rounded to an integer.
    pub fn whole(&self, float: Term, rounding: Rounding) -> Term {
        let t = self;
        if t.is_real(float) {
            let (down, up) = (t.floor(float), t.neg(t.floor(t.neg(float))));
            let twice_rest = t.mul(t.sub(float, t.to_real(down)), t.to_real(t.int(2)));
            let (one, is_even) = (t.to_real(t.int(1)), t.is_zero(t.modulo(down, t.int(2))));
            return match rounding {
                Rounding::Down => down,
                Rounding::Up => up,
                Rounding::Zero => t.ite(t.is_negative(float), up, down),
                Rounding::Even => t.ite(t.or(t.lt(twice_rest, one), t.and(t.eq(twice_rest, one), is_even)), down, up),
            };
        }
        let whole = t.apply(Op::FpRound(rounding), &[float]);
        if t.is_constant(whole) {
            return t.floor(t.fp_to_real(whole));
        }
        let limit = (1u64 << 62) as f64;
        let large = t.abstracted(LARGE, &[whole], Sort::Int, |args, integer| {
            let sign =
                t.ite(t.fp_is_negative(args[0]), t.le(integer, t.int(-(1i64 << 62))), t.le(t.int(1i64 << 62), integer));
            t.and(sign, t.lt(t.abs(integer), t.int(overflowing())))
        });
        t.ite(t.fp_lt(t.fp_abs(whole), t.ieee(limit)), t.signed(t.apply(Op::FpToSigned(64), &[whole])), large)
    }

    /// A function of floats: `exact` on constants, and else whatever `facts` allows.
    pub fn float_function(
        &self,
        name: &str,
        args: &[Term],
        exact: impl FnOnce(&[f64]) -> Option<f64>,
        facts: impl FnOnce(&[Term], Term) -> Term,
    ) -> Term {
        let constants: Option<Vec<f64>> = args.iter().map(|&arg| self.as_f64(arg)).collect();
        constants
            .and_then(|constants| exact(&constants))
            .map_or_else(|| self.abstracted(name, args, Sort::Float, facts), |value| self.ieee(value))
    }
}

/// `a < b`, `a <= b` or `a == b`, if both are numbers. Python compares an `int` with a `float` exactly.
pub fn compare_numbers(t: &Logic, op: CompareOp, a: &Val, b: &Val) -> Option<Term> {
    let number = |value: &Val| value.integer(t).or(if let Val::Float(term) = value { Some(*term) } else { None });
    let (a, b) = (number(a)?, number(b)?);
    let as_float = |term: Term| if t.sort(term) == Sort::Int { t.as_whole_float(term, 4) } else { Some(term) };
    let (integer, float) = match (t.sort(a), t.sort(b)) {
        (Sort::Int, Sort::Int) if t.op(a) != Op::Ite && t.op(b) != Op::Ite => return Some(t.related(op, a, b)),
        (Sort::Int, Sort::Int) => {
            let has_float = |term: Term| {
                let mut found = false;
                t.walk(&[term], |part| {
                    found |= t.op(part) == Op::Signed;
                    t.op(part) == Op::Ite
                });
                found
            };
            let floats =
                (t.has_floats.get() && (has_float(a) || has_float(b))).then(|| as_float(a).zip(as_float(b))).flatten();
            let (a, b) = floats.unwrap_or((a, b));
            return Some(t.related(op, a, b));
        }
        (Sort::Int, Sort::Real) => return Some(t.related(op, t.to_real(a), b)),
        (Sort::Real, Sort::Int) => return Some(t.related(op, a, t.to_real(b))),
        (Sort::Int, _) => (a, b),
        (_, Sort::Int) => (b, a),
        _ => return Some(t.related(op, a, b)),
    };
    let in_order = |for_integer: Term, for_float: Term| {
        if integer == a { t.related(op, for_integer, for_float) } else { t.related(op, for_float, for_integer) }
    };
    if let Some(exact) = as_float(integer) {
        return Some(in_order(exact, float));
    }
    if !t.is_constant(float) && t.word_width(integer).is_some_and(|width| width <= 54) {
        return Some(in_order(t.nearest(integer), float));
    }
    let (finite, by_sign) = (t.is_finite(float), in_order(t.ieee(0.0), float));
    if finite == FALSE {
        return Some(by_sign);
    }
    Some(t.ite(finite, in_order(t.to_real(integer), t.fp_to_real(float)), by_sign))
}

/// Python's `divmod` on floats, for a divisor that is not zero.
fn floored_division(a: f64, b: f64) -> (f64, f64) {
    let (mut rest, mut quotient) = (a % b, (a - a % b) / b);
    if rest == 0.0 {
        rest = 0f64.copysign(b);
    } else if (b < 0.0) != (rest < 0.0) {
        (rest, quotient) = (rest + b, quotient - 1.0);
    }
    let floor = quotient.floor();
    (
        if quotient == 0.0 {
            0f64.copysign(a / b)
        } else if quotient - floor > 0.5 {
            floor + 1.0
        } else {
            floor
        },
        rest,
    )
}

impl Exec<'_> {
    /// A float literal. As a real number it is the decimal that was written.
    pub fn float(&mut self, value: f64) -> Flow<Term> {
        if !self.is_real {
            return Ok(self.t.ieee(value));
        }
        match super::spelling::decimal(value) {
            Some(exact) => Ok(self.t.constant(Value::real(exact))),
            None => self.unsupported("infinity or NaN among real numbers"),
        }
    }

    /// `float(value)`, for a number.
    pub fn float_of(&mut self, value: &Val) -> Flow<Term> {
        let t = self.t;
        t.has_floats.set(!self.is_real);
        match (value, crate::exec::compare::plain(t, value).integer(t)) {
            (Val::Float(term), _) => Ok(*term),
            (_, Some(integer)) if self.is_real => Ok(t.to_real(integer)),
            (_, Some(integer)) => {
                if t.word_width(integer).is_none() && (t.is_constant(integer) || t.as_whole_float(integer, 4).is_none())
                {
                    self.bound_lengths(integer)?;
                    self.raise_if(
                        t.le(t.int(overflowing()), t.abs(integer)),
                        "OverflowError",
                        "an int is too large for a float",
                    )?;
                }
                Ok(t.nearest(integer))
            }
            _ => self.raise("TypeError", "a number is needed"),
        }
    }

    /// No string is longer than `sys.maxsize`.
    fn bound_lengths(&mut self, integer: Term) -> Flow<()> {
        let (t, mut fits) = (self.t, TRUE);
        t.walk(&[integer], |part| {
            if t.op(part) == Op::StrLen && t.is_closed(part) {
                fits = t.and(fits, t.le(part, t.int(i64::MAX)));
            }
            true
        });
        self.assume(fits)
    }

    /// A float rounded to an `int`.
    pub fn integer_of(&mut self, float: Term, rounding: Rounding) -> Flow<Val> {
        let t = self.t;
        if !t.is_real(float) {
            t.has_floats.set(true);
            self.raise_if(t.fp_is_nan(float), "ValueError", "NaN has no integer value")?;
            self.raise_if(t.fp_is_infinite(float), "OverflowError", "infinity has no integer value")?;
        }
        Ok(Val::Int(t.whole(float, rounding)))
    }

    /// `a / b` on integers, which Python rounds once.
    pub fn true_division(&mut self, a: Term, b: Term) -> Flow<Term> {
        let t = self.t;
        self.raise_if(t.is_zero(b), "ZeroDivisionError", BY_ZERO)?;
        let exact = t.div(t.to_real(a), t.to_real(b));
        if self.is_real {
            return Ok(exact);
        }
        t.has_floats.set(true);
        if [a, b].iter().all(|&operand| t.word_width(operand).is_some_and(|width| width <= 54)) {
            return Ok(t.apply(Op::FpDiv, &[t.nearest(a), t.nearest(b)]));
        }
        if t.word_width(a).is_none() {
            self.bound_lengths(a)?;
            let overflows = t.le(t.mul(t.abs(b), t.int(overflowing())), t.abs(a));
            self.raise_if(overflows, "OverflowError", "a quotient is too large for a float")?;
        }
        let size = t.rounded(t.div(t.to_real(t.abs(a)), t.to_real(t.abs(b))));
        Ok(t.ite(t.ne(t.is_negative(a), t.is_negative(b)), t.fp_neg(t.fp_abs(size)), t.fp_abs(size)))
    }

    /// `a op b` on numbers, of which at least one is a float or the result is.
    pub fn float_operation(&mut self, op: BinaryOp, a: &Val, b: &Val) -> Flow<Term> {
        let (t, x, y) = (self.t, self.float_of(a)?, self.float_of(b)?);
        let is_zero = |term: Term| t.related(CompareOp::Eq, term, t.zero_like(term));
        if matches!(op, BinaryOp::Div | BinaryOp::FloorDiv | BinaryOp::Mod) {
            self.raise_if(
                b.integer(t).map_or_else(|| is_zero(y), |divisor| t.is_zero(divisor)),
                "ZeroDivisionError",
                BY_ZERO,
            )?;
        }
        let by = |on_reals: Op, on_floats: Op| t.apply(if t.is_real(x) { on_reals } else { on_floats }, &[x, y]);
        Ok(match op {
            BinaryOp::Add => by(Op::Add, Op::FpAdd),
            BinaryOp::Sub => by(Op::Sub, Op::FpSub),
            BinaryOp::Mul => by(Op::Mul, Op::FpMul),
            BinaryOp::Div => by(Op::Div, Op::FpDiv),
            BinaryOp::FloorDiv if self.is_real => t.to_real(t.floor(t.div(x, y))),
            BinaryOp::Mod if self.is_real => t.sub(x, t.mul(y, t.to_real(t.floor(t.div(x, y))))),
            BinaryOp::FloorDiv => t.float_function(
                "//",
                &[x, y],
                |of| Some(floored_division(of[0], of[1]).0),
                |of, quotient| {
                    let is_tame = t.and(t.fp_between(0.0, of[0], f64::MAX), t.fp_between(1.0, of[1], f64::MAX));
                    t.implies(is_tame, t.fp_between(0.0, quotient, f64::MAX))
                },
            ),
            BinaryOp::Mod => t.float_function(
                "%",
                &[x, y],
                |of| Some(floored_division(of[0], of[1]).1),
                |of, rest| {
                    let (zero, is_tame) = (t.ieee(0.0), t.and(t.is_finite(of[0]), t.fp_lt(t.ieee(0.0), of[1])));
                    let is_below = t.ite(
                        t.fp_le(zero, of[0]),
                        t.and(t.fp_lt(rest, of[1]), t.fp_le(rest, of[0])),
                        t.fp_le(rest, of[1]),
                    );
                    let is_same = t.implies(t.and(t.fp_le(zero, of[0]), t.fp_lt(of[0], of[1])), t.fp_eq(rest, of[0]));
                    t.implies(is_tame, t.all([t.fp_le(zero, rest), is_below, is_same]))
                },
            ),
            _ => {
                self.raise_if(
                    t.and(is_zero(x), t.and(t.related(CompareOp::Lt, y, t.zero_like(y)), t.is_finite(y))),
                    "ZeroDivisionError",
                    "zero has no negative power",
                )?;
                if self.is_real { self.real_power(x, y)? } else { self.float_power(x, y)? }
            }
        })
    }

    fn real_power(&mut self, base: Term, exponent: Term) -> Flow<Term> {
        let t = self.t;
        let constant = t.value(exponent).and_then(|value| value.as_real().cloned());
        if constant == Some(RBig::from_parts(1.into(), 2u8.into())) {
            self.unsupported_if(t.is_negative(base), "a complex number")?;
            return Ok(self.real_root(base));
        }
        let one = t.to_real(t.int(1));
        let Some(count) = constant
            .filter(RBig::is_int)
            .and_then(|value| i16::try_from(value.numerator()).ok())
            .filter(|count| count.abs() <= 64 || t.is_constant(base))
        else {
            self.unsupported_if(
                t.and(t.is_negative(base), t.ne(exponent, t.to_real(t.floor(exponent)))),
                "a complex number",
            )?;
            return Ok(t.abstracted("a real power", &[base, exponent], Sort::Real, |of, power| {
                let at_least_one = t.implies(t.and_not(t.le(one, of[0]), t.is_negative(of[1])), t.le(one, power));
                let at_most_one = t.implies(
                    t.and_not(t.between(t.zero_like(one), of[0], one), t.is_negative(of[1])),
                    t.between(t.zero_like(one), power, one),
                );
                t.all([
                    t.implies(t.is_positive(of[0]), t.is_positive(power)),
                    t.implies(t.is_zero(of[1]), t.eq(power, one)),
                    at_least_one,
                    at_most_one,
                ])
            }));
        };
        let power = (0..count.unsigned_abs()).fold(one, |power, _| t.mul(power, base));
        Ok(if count < 0 { t.div(one, power) } else { power })
    }

    /// The square root of a real that is not negative.
    pub fn real_root(&self, of: Term) -> Term {
        let t = self.t;
        let exact = t.value(of).and_then(|value| value.as_real().cloned()).map(|value| {
            let [above, below] = [value.numerator().clone(), value.denominator().clone().into()]
                .map(|part| t.to_real(t.isqrt(t.int(part))));
            t.div(above, below)
        });
        exact.filter(|&root| t.mul(root, root) == of).unwrap_or_else(|| {
            t.abstracted("a square root", &[of], Sort::Real, |of, root| {
                t.or(t.is_negative(of[0]), t.and_not(t.eq(t.mul(root, root), of[0]), t.is_negative(root)))
            })
        })
    }

    /// The C library's `pow` is not correctly rounded, so only its signs and rough sizes are known.
    fn float_power(&mut self, base: Term, exponent: Term) -> Flow<Term> {
        let (t, zero) = (self.t, self.t.ieee(0.0));
        let is_whole = |of: Term| t.is_whole(of);
        let power = t.float_function(
            "a float power",
            &[base, exponent],
            |of| Some(of[0].powf(of[1])),
            |of, power| {
                let (size, is_even) = (t.fp_abs(of[0]), t.or(t.fp_eq(of[1], t.ieee(2.0)), t.fp_eq(of[1], t.ieee(4.0))));
                let is_number = t.not(t.or(t.fp_is_nan(of[0]), t.fp_is_nan(of[1])));
                let fits = |most: f64, highest: f64, limit: f64| {
                    let is_defined = t.or(t.fp_le(zero, of[0]), is_whole(of[1]));
                    t.implies(
                        t.all([is_defined, t.fp_le(size, t.ieee(most)), t.fp_between(0.0, of[1], highest)]),
                        t.fp_le(t.fp_abs(power), t.ieee(limit)),
                    )
                };
                t.all([
                    t.implies(
                        t.and(is_number, t.or(is_even, t.fp_le(zero, of[0]))),
                        t.or(t.fp_le(zero, power), t.fp_lt(of[1], zero)),
                    ),
                    t.implies(t.and(t.fp_le(t.ieee(1.0), of[0]), t.fp_le(zero, of[1])), t.fp_le(t.ieee(1.0), power)),
                    t.implies(
                        t.and(t.fp_le(t.ieee(1e-100), size), t.fp_between(0.0, of[1], 3.0)),
                        t.not(t.fp_lt(t.fp_abs(power), t.ieee(1e-301))),
                    ),
                    fits(1.0, f64::MAX, 1.0),
                    fits(2.0, 1000.0, 1.1e301),
                    fits(1e20, 10.0, 1.1e200),
                    fits(1e150, 2.0, 1.1e300),
                    fits(f64::MAX, 1.0, f64::MAX),
                ])
            },
        );
        self.raise_if(
            t.all([t.fp_is_infinite(power), t.is_finite(base), t.is_finite(exponent)]),
            "OverflowError",
            "a power is too large for a float",
        )?;
        Ok(power)
    }

    /// `round(value, digits)`.
    pub fn round_float(&mut self, value: Term, digits: Term) -> Flow<Val> {
        let t = self.t;
        let Some(digits) =
            t.as_i64(digits).and_then(|digits| usize::try_from(digits).ok()).filter(|&digits| digits < 300)
        else {
            return self.call_prelude("rounded_float", [Val::Float(value), Val::Int(digits)].into());
        };
        if self.is_real {
            let scale = t.to_real(t.int(IBig::from(10).pow(digits)));
            return Ok(Val::Float(t.div(t.to_real(t.whole(t.mul(value, scale), Rounding::Even)), scale)));
        }
        let exact =
            |of: &[f64]| if of[0].is_finite() { format!("{:.digits$}", of[0]).parse().ok() } else { Some(of[0]) };
        Ok(Val::Float(t.float_function(&format!("round to {digits} digits"), &[value], exact, |of, rounded| {
            let [down, up] = [Rounding::Down, Rounding::Up].map(|rounding| t.apply(Op::FpRound(rounding), &[of[0]]));
            let [low, high] =
                [Op::FpSub, Op::FpAdd].map(|op| t.apply(op, &[of[0], t.ieee(0.5001 / 10f64.powi(digits as i32))]));
            let is_near =
                t.all([(down, rounded), (low, rounded), (rounded, high), (rounded, up)].map(|(a, b)| t.fp_le(a, b)));
            t.ite(t.fp_is_nan(of[0]), t.fp_is_nan(rounded), is_near)
        })))
    }
}
