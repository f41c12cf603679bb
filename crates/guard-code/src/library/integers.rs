//! Operations on `int`.

use guard_expr::ops;
use guard_smt::dashu_base::{BitTest, ExtendedGcd, SquareRoot, UnsignedAbs};
use guard_smt::{IBig, Op, Sort, Term, UBig};

use crate::exec::{Exec, Flow, Mode, Val};
use crate::logic::{FALSE, Logic, TRUE};
use crate::syntax::BinaryOp;

/// An exponent or a shift that may be larger than this is a function of which only some laws are known.
const MOST_CASES: usize = 70;

impl Logic {
    /// `base ** exponent`, for an exponent that is not negative.
    pub fn power(&self, base: Term, exponent: Term) -> Term {
        let t = self;
        t.abstracted("pow", &[base, exponent], Sort::Int, |args, power| {
            let (base, exponent, one) = (args[0], args[1], t.int(1));
            let unfolded = t.ite(t.is_zero(exponent), one, t.mul(base, t.power(base, t.plus(exponent, -1))));
            let grows = t.implies(t.lt(one, base), t.lt(exponent, power));
            let signs = [
                t.implies(t.is_positive(base), t.is_positive(power)),
                t.implies(t.is_zero(base), t.le(t.int(0), power)),
            ];
            t.or(t.is_negative(exponent), t.all([t.eq(power, unfolded), grows, signs[0], signs[1]]))
        })
    }

    /// The bits that the product of two unknowns needs, if they are few.
    pub fn product_width(&self, a: Term, b: Term) -> Option<u32> {
        let width = |factor: Term| self.range(factor).signed_width().filter(|_| !self.is_constant(factor));
        Some(width(a)? + width(b)?).filter(|width| (16..=48).contains(width))
    }

    fn bit_and(&self, a: Term, b: Term) -> Term {
        let t = self;
        t.abstracted("&", &[t.min(a, b), t.max(a, b)], Sort::Int, |args, both| {
            let (low, high, zero) = (args[0], args[1], t.int(0));
            let parity = |value: Term| t.modulo(value, t.int(2));
            let by_sign = t.ite(
                t.is_negative(low),
                t.between(t.plus(t.add(low, high), 1), both, t.ite(t.is_negative(high), low, high)),
                t.le(both, low),
            );
            let facts = [
                by_sign,
                t.or(t.is_negative(high), t.le(zero, both)),
                t.implies(t.eq(low, high), t.eq(both, low)),
                t.eq(parity(both), t.min(parity(low), parity(high))),
            ];
            t.implies(t.le(low, high), t.all(facts))
        })
    }

    fn bitwise(&self, op: BinaryOp, a: Term, b: Term) -> Term {
        let t = self;
        let either = |a: Term, b: Term| t.sub(t.add(a, b), t.bit_and(a, b));
        match op {
            BinaryOp::And => t.bit_and(a, b),
            BinaryOp::Or => either(a, b),
            _ => t.abstracted("^", &[t.min(a, b), t.max(a, b)], Sort::Int, |args, differing| {
                let (a, b) = (args[0], args[1]);
                let undone = [t.eq(t.bitwise(op, differing, a), b), t.eq(t.bitwise(op, differing, b), a)];
                t.implies(
                    t.le(a, b),
                    t.all([t.eq(differing, t.sub(either(a, b), t.bit_and(a, b))), undone[0], undone[1]]),
                )
            }),
        }
    }

    /// A function of integers: `exact` on constants, and else whatever `facts` allows.
    fn integer_function(
        &self,
        name: &str,
        args: &[Term],
        exact: impl FnOnce(&[IBig]) -> Option<IBig>,
        facts: impl FnOnce(&[Term], Term) -> Term,
    ) -> Term {
        let constants: Option<Vec<IBig>> = args.iter().map(|&arg| self.as_int(arg)).collect();
        constants
            .and_then(|constants| exact(&constants))
            .map_or_else(|| self.abstracted(name, args, Sort::Int, facts), |value| self.int(value))
    }

    pub fn gcd(&self, a: Term, b: Term) -> Term {
        let t = self;
        let exact = |of: &[IBig]| {
            Some(if of.iter().all(IBig::is_zero) { IBig::ZERO } else { (&of[0]).gcd_ext(&of[1]).0.into() })
        };
        t.integer_function("gcd", &[t.abs(a), t.abs(b)], exact, |args, divisor| {
            let divides = |of: Term| {
                t.or(t.is_zero(of), t.and(t.between(t.int(1), divisor, of), t.is_zero(t.modulo(of, divisor))))
            };
            let by_euclid =
                t.eq(divisor, t.ite(t.is_zero(args[1]), args[0], t.gcd(args[1], t.modulo(args[0], args[1]))));
            t.any([
                t.is_negative(args[0]),
                t.is_negative(args[1]),
                t.all([t.le(t.int(0), divisor), divides(args[0]), divides(args[1]), by_euclid]),
            ])
        })
    }

    /// For an argument that is not negative.
    pub fn isqrt(&self, of: Term) -> Term {
        let t = self;
        t.integer_function(
            "isqrt",
            &[of],
            |of| Some((&of[0]).unsigned_abs().sqrt().into()),
            |args, root| {
                let next = t.plus(root, 1);
                t.or(
                    t.is_negative(args[0]),
                    t.all([
                        t.between(t.int(0), root, args[0]),
                        t.le(t.mul(root, root), args[0]),
                        t.lt(args[0], t.mul(next, next)),
                    ]),
                )
            },
        )
    }

    /// For an argument that is not negative.
    pub fn factorial(&self, of: Term) -> Term {
        let t = self;
        let exact =
            |of: &[IBig]| Some((1..=u16::try_from(&of[0]).ok().filter(|&of| of <= 5_000)?).map(IBig::from).product());
        t.integer_function("factorial", &[of], exact, |args, product| {
            let unfolded = t.ite(t.is_positive(args[0]), t.mul(args[0], t.factorial(t.plus(args[0], -1))), t.int(1));
            t.all([t.eq(product, unfolded), t.is_positive(product), t.le(args[0], product)])
        })
    }

    /// The number of ways to choose, for arguments that are not negative.
    pub fn choose(&self, from: Term, count: Term) -> Term {
        let t = self;
        let exact = |of: &[IBig]| {
            let count = u16::try_from(&of[1]).ok().filter(|&count| count <= 2_000 && of[0].bit_len() <= 64)?;
            Some((0..count).fold(IBig::ONE, |ways, taken| ways * (&of[0] - taken) / (taken + 1)))
        };
        t.integer_function("comb", &[from, count], exact, |args, ways| {
            t.ite(t.le(args[1], args[0]), t.is_positive(ways), t.is_zero(ways))
        })
    }

    pub fn bit_length(&self, of: Term) -> Term {
        let t = self;
        t.integer_function(
            "bit_length",
            &[t.abs(of)],
            |of| Some(of[0].bit_len().into()),
            |args, bits| {
                let thresholds = [0, 1, 2, 3, 4, 7, 8, 16, 31, 32, 63, 64]
                    .map(|width: usize| t.eq(t.le(bits, t.int(width)), t.lt(args[0], t.int(IBig::ONE << width))));
                let is_tight = t.and(
                    t.lt(args[0], t.power(t.int(2), bits)),
                    t.or(t.is_zero(bits), t.le(t.power(t.int(2), t.plus(bits, -1)), args[0])),
                );
                t.or(t.is_negative(args[0]), t.all([t.le(t.int(0), bits), is_tight].into_iter().chain(thresholds)))
            },
        )
    }

    pub fn bit_count(&self, of: Term) -> Term {
        let t = self;
        t.integer_function(
            "bit_count",
            &[t.abs(of)],
            |of| Some((&of[0]).unsigned_abs().count_ones().into()),
            |args, ones| {
                t.or(
                    t.is_negative(args[0]),
                    t.and(t.between(t.int(0), ones, t.bit_length(args[0])), t.eq(t.is_zero(ones), t.is_zero(args[0]))),
                )
            },
        )
    }
}

impl Exec<'_> {
    pub fn integer_operation(&mut self, op: BinaryOp, a: Term, b: Term) -> Flow<Val> {
        let t = self.t;
        match op {
            BinaryOp::Div => self.true_division(a, b).map(Val::Float),
            BinaryOp::Pow if !self.excludes(t.is_negative(b)) => {
                self.fork(t.is_negative(b), |this, is_negative| match is_negative {
                    true => this.float_operation(op, &Val::Int(a), &Val::Int(b)).map(Val::Float),
                    false => this.whole_operation(op, a, t.natural(b)),
                })
            }
            _ => self.whole_operation(op, a, b),
        }
    }

    /// An operation whose result is an integer.
    fn whole_operation(&mut self, op: BinaryOp, a: Term, b: Term) -> Flow<Val> {
        let t = self.t;
        // Comparing with a constant is all that most programs do with a large power, and cases serve that badly.
        let is_open =
            self.mode == Mode::Abstract && !t.is_constant(b) && t.most(b).is_none_or(|most| most > MOST_CASES);
        if matches!(op, BinaryOp::Pow | BinaryOp::Shl) {
            self.grant_memory(b);
        }
        match op {
            // A search for small factors is much quicker on bit-vectors.
            BinaryOp::Mul
                if matches!(self.mode, Mode::Unrolled(_))
                    && let Some(width) = t.product_width(a, b) =>
            {
                let terms = &mut *t.terms_mut();
                let (a, b) = (terms.wrap(a, width), terms.wrap(b, width));
                let product = terms.bv_mul(a, b);
                return Ok(Val::Int(terms.signed(product)));
            }
            BinaryOp::Pow if is_open => return Ok(Val::Int(t.power(a, b))),
            BinaryOp::Shl | BinaryOp::Shr if is_open => {
                self.raise_if(t.is_negative(b), "ValueError", "a shift count is negative")?;
                return Ok(Val::Int(
                    t.apply(if op == BinaryOp::Shl { Op::Mul } else { Op::IntDiv }, &[a, t.power(t.int(2), b)]),
                ));
            }
            BinaryOp::FloorDiv | BinaryOp::Mod
                if !t.range(b).is_non_negative() && !t.is_constant(b) && self.excludes(t.is_negative(b)) =>
            {
                self.raise_if(t.is_zero(b), "ZeroDivisionError", "division by zero")?;
                return Ok(Val::Int(if op == BinaryOp::Mod { t.modulo(a, b) } else { t.int_div(a, b) }));
            }
            _ => {}
        }
        let checked = ops::integer(&mut t.terms_mut(), op, a, b);
        match op {
            BinaryOp::Shl | BinaryOp::Shr => {
                self.raise_if(checked.raises, "ValueError", "a shift count is negative")?
            }
            BinaryOp::And | BinaryOp::Or | BinaryOp::Xor
                if let Some((x, y)) = t.as_int(a).zip(t.as_int(b)).filter(|_| checked.unmodelled != FALSE) =>
            {
                return Ok(Val::Int(t.int(if op == BinaryOp::And {
                    x & y
                } else if op == BinaryOp::Or {
                    x | y
                } else {
                    x ^ y
                })));
            }
            BinaryOp::And | BinaryOp::Or | BinaryOp::Xor
                if self.mode == Mode::Abstract && !self.excludes(checked.unmodelled) =>
            {
                return Ok(Val::Int(t.bitwise(op, a, b)));
            }
            _ => self.raise_if(checked.raises, "ZeroDivisionError", "division by zero")?,
        }
        self.unsupported_if(checked.unmodelled, "this operation on so large a number")?;
        Ok(Val::Int(checked.value))
    }

    /// `pow(base, exponent, modulus)`.
    pub fn modular_power(&mut self, base: Term, exponent: Term, modulus: Term) -> Flow<Val> {
        let t = self.t;
        self.raise_if(t.is_zero(modulus), "ValueError", "the modulus of `pow` is zero")?;
        self.unsupported_if(t.is_negative(exponent), "a modular inverse")?;
        let Some(((base, exponent), size)) = t.as_int(base).zip(t.as_int(exponent)).zip(t.as_int(modulus)) else {
            let power = self.integer_operation(BinaryOp::Pow, base, t.natural(exponent))?;
            return self.binary(BinaryOp::Mod, &power, &Val::Int(modulus));
        };
        let exponent: UBig = exponent.unsigned_abs();
        self.tick_for(exponent.bit_len() * (1 + size.bit_len() / 64))?;
        let step = |power: IBig, bit: usize| {
            &power * &power % &size * if exponent.bit(bit) { base.clone() } else { IBig::ONE } % &size
        };
        self.integer_operation(BinaryOp::Mod, t.int((0..exponent.bit_len()).rev().fold(IBig::ONE, step)), modulus)
    }

    /// `round(value, digits)`: to the nearest multiple of a power of ten, ties to the even one.
    pub fn round_integer(&mut self, value: Term, digits: Term) -> Flow<Val> {
        let t = self.t;
        if t.is_negative(digits) == FALSE {
            return Ok(Val::Int(value));
        }
        let Some(digits) = t.as_i64(digits).filter(|digits| *digits > -400) else {
            self.unsupported_if(t.is_negative(digits), "rounding to these digits")?;
            return Ok(Val::Int(value));
        };
        let unit = t.int(IBig::from(10).pow(digits.unsigned_abs() as usize));
        let (units, twice_rest) = (t.int_div(value, unit), t.mul(t.modulo(value, unit), t.int(2)));
        let is_up =
            t.or(t.lt(unit, twice_rest), t.and_not(t.eq(unit, twice_rest), t.is_zero(t.modulo(units, t.int(2)))));
        self.assume(TRUE).map(|()| Val::Int(t.mul(t.add(units, t.bool_to_int(is_up)), unit)))
    }
}
