//! The `math` module, and the builtins on numbers.

use guard_smt::{Op, Rounding, Sort, Term};

use crate::exec::{Args, Exec, Flow, Val};
use crate::logic::{FALSE, TRUE};
use crate::syntax::{BinaryOp, CompareOp};

const DOMAIN: &str = "an argument is outside the domain of a `math` function";

/// A function that the C library rounds as it likes: its name, its value if Rust asks that library too, its domain and its range.
type Inexact = (&'static str, Option<fn(f64) -> f64>, [f64; 2], [f64; 2]);

const INEXACT: [Inexact; 22] = {
    let (max, inf, tiny) = (f64::MAX, f64::INFINITY, 5e-324);
    let below_one = 1f64.next_down();
    [
        ("exp", Some(f64::exp), [-inf, inf], [0.0, inf]),
        ("log", Some(f64::ln), [tiny, inf], [-746.0, inf]),
        ("log2", Some(f64::log2), [tiny, inf], [-1075.0, inf]),
        ("log10", Some(f64::log10), [tiny, inf], [-324.0, inf]),
        ("sin", Some(f64::sin), [-max, max], [-1.0, 1.0]),
        ("cos", Some(f64::cos), [-max, max], [-1.0, 1.0]),
        ("tanh", Some(f64::tanh), [-inf, inf], [-1.0, 1.0]),
        ("asin", Some(f64::asin), [-1.0, 1.0], [-1.6, 1.6]),
        ("acos", Some(f64::acos), [-1.0, 1.0], [0.0, 3.2]),
        // No float is nearer than 2⁻⁶² to an odd multiple of half of pi.
        ("tan", Some(f64::tan), [-max, max], [-1e20, 1e20]),
        ("atan", Some(f64::atan), [-inf, inf], [-1.6, 1.6]),
        ("sinh", Some(f64::sinh), [-inf, inf], [-inf, inf]),
        ("cosh", Some(f64::cosh), [-inf, inf], [1.0, inf]),
        ("expm1", Some(f64::exp_m1), [-inf, inf], [-1.0, inf]),
        ("exp2", Some(f64::exp2), [-inf, inf], [0.0, inf]),
        ("log1p", Some(f64::ln_1p), [-below_one, inf], [-38.0, inf]),
        ("cbrt", None, [-inf, inf], [-inf, inf]),
        ("asinh", None, [-inf, inf], [-inf, inf]),
        ("acosh", None, [1.0, inf], [0.0, inf]),
        ("atanh", None, [-below_one, below_one], [-19.0, 19.0]),
        ("erf", None, [-inf, inf], [-1.0, 1.0]),
        ("erfc", None, [-inf, inf], [0.0, 2.0]),
    ]
};

impl Exec<'_> {
    /// A call of the builtin or `math` function `name` on `args`, each of one kind, if that is modelled here.
    pub(super) fn numeric(&mut self, name: &str, args: &[Val]) -> Option<Flow<Val>> {
        let t = self.t;
        let integers: Option<Vec<Term>> = args.iter().map(|arg| arg.integer(t)).collect();
        let rounding = match name {
            "math.floor" => Rounding::Down,
            "math.ceil" => Rounding::Up,
            "round" => Rounding::Even,
            _ => Rounding::Zero,
        };
        Some(match (name, args, integers.as_deref()) {
            ("abs", _, Some(&[value])) => Ok(Val::Int(t.abs(value))),
            ("abs", [value], _) if let Some(result) = self.special(value, "__abs__", Args::default()) => result,
            ("abs", &[Val::Float(value)], _) => Ok(Val::Float(self.magnitude(value))),
            ("int" | "round" | "math.floor" | "math.ceil" | "math.trunc", _, Some(&[value])) => Ok(Val::Int(value)),
            ("int" | "round" | "math.floor" | "math.ceil" | "math.trunc", &[Val::Float(value)], _) => {
                self.integer_of(value, rounding)
            }
            ("round", [value, Val::None], _) => return self.numeric(name, std::slice::from_ref(value)),
            ("round", _, Some(&[value, digits])) => self.round_integer(value, digits),
            ("round", &[Val::Float(value), Val::Int(digits)], _) => self.round_float(value, digits),
            ("abs" | "round" | "math.floor" | "math.ceil" | "math.trunc", [_], _)
            | ("round", [Val::None | Val::Str(_), _], _) => self.raise("TypeError", "a number is needed"),
            ("divmod", [Val::Str(_), _], _) => self.raise("TypeError", "a number is needed"),
            ("divmod", [a, b], _) => self
                .binary(BinaryOp::FloorDiv, a, b)
                .and_then(|quotient| Ok(Val::tuple(t, vec![quotient, self.binary(BinaryOp::Mod, a, b)?]))),
            ("pow", [a, b], _) => self.binary(BinaryOp::Pow, a, b),
            ("pow", _, Some(&[base, exponent, modulus])) => self.modular_power(base, exponent, modulus),
            ("math.gcd", _, Some(all)) => {
                Ok(Val::Int(all.iter().map(|&of| t.abs(of)).reduce(|a, b| t.gcd(a, b)).unwrap_or_else(|| t.int(0))))
            }
            ("math.lcm", _, Some(all)) => {
                let lcm = |a: Term, b: Term| t.mul(t.int_div(a, t.gcd(a, b)), b);
                Ok(Val::Int(all.iter().map(|&of| t.abs(of)).reduce(lcm).unwrap_or_else(|| t.int(1))))
            }
            ("math.isqrt" | "math.factorial", _, Some(&[_])) | ("math.comb", _, Some(&[_, _])) => {
                let all = integers.unwrap_or_default();
                all.last().filter(|_| name != "math.isqrt").into_iter().for_each(|&size| self.grant_memory(size));
                self.raise_if(t.any(all.iter().map(|&of| t.is_negative(of))), "ValueError", DOMAIN).map(|()| {
                    Val::Int(match name {
                        "math.isqrt" => t.isqrt(all[0]),
                        "math.factorial" => t.factorial(all[0]),
                        _ => t.choose(all[0], all[1]),
                    })
                })
            }
            ("math.gcd" | "math.lcm" | "math.isqrt" | "math.comb", _, None) => {
                self.raise("TypeError", "an integer is needed")
            }
            _ => {
                let name = name.strip_prefix("math.")?;
                let floats = |this: &mut Self| {
                    let floats = args.iter().map(|arg| this.float_of(arg)).collect::<Flow<Vec<Term>>>()?;
                    this.on_floats(name, &floats)
                };
                // Python takes the logarithm of an integer of any size.
                let is_large = |of: &Val| of.integer(t).map(|of| t.le(t.int(guard_smt::IBig::ONE << 1023), t.abs(of)));
                let is_log = matches!(name, "log" | "log2" | "log10") && !self.is_real;
                let is_large = t.any(args.iter().filter(|_| is_log).filter_map(is_large));
                self.fork(is_large, |this, is_large| match args {
                    _ if !is_large => floats(this),
                    [number] => this.call_prelude("large_logarithm", [Val::Str(t.text(name)), number.clone()].into()),
                    [_, _] if name == "log" => {
                        let logs = args.iter().map(|arg| this.call_builtin("math.log", [arg.clone()].into()));
                        let logs = logs.collect::<Flow<Vec<Val>>>()?;
                        this.binary(BinaryOp::Div, &logs[0], &logs[1])
                    }
                    _ => this.unsupported("this logarithm"),
                })
            }
        })
    }

    fn magnitude(&self, value: Term) -> Term {
        if self.is_real { self.t.abs(value) } else { self.t.fp_abs(value) }
    }

    fn on_floats(&mut self, name: &str, args: &[Term]) -> Flow<Val> {
        let t = self.t;
        let is_below_zero = |of: Term| t.related(CompareOp::Lt, of, t.zero_like(of));
        Ok(match (name, args) {
            ("isfinite", &[of]) => Val::Bool(t.is_finite(of)),
            ("isnan" | "isinf", &[_]) if self.is_real => Val::Bool(FALSE),
            ("isnan", &[of]) => Val::Bool(t.fp_is_nan(of)),
            ("isinf", &[of]) => Val::Bool(t.fp_is_infinite(of)),
            ("fabs", &[of]) => Val::Float(self.magnitude(of)),
            ("sqrt", &[of]) => {
                self.raise_if(is_below_zero(of), "ValueError", DOMAIN)?;
                Val::Float(if self.is_real { self.real_root(of) } else { t.fp_sqrt(of) })
            }
            ("copysign", &[size, sign]) if self.is_real => {
                Val::Float(t.ite(is_below_zero(sign), t.neg(t.abs(size)), t.abs(size)))
            }
            ("copysign", &[size, sign]) => {
                self.unsupported_if(t.fp_is_nan(sign), "the sign of NaN")?;
                Val::Float(t.ite(t.fp_is_negative(sign), t.fp_neg(t.fp_abs(size)), t.fp_abs(size)))
            }
            ("radians" | "degrees", &[of]) => {
                let pi = std::f64::consts::PI;
                let factor = self.float(if name == "radians" { pi / 180.0 } else { 180.0 / pi })?;
                self.binary(BinaryOp::Mul, &Val::Float(of), &Val::Float(factor))?
            }
            ("pow", &[base, exponent]) => {
                let is_pole = t.and(t.related(CompareOp::Eq, base, t.zero_like(base)), is_below_zero(exponent));
                self.raise_if(t.and(is_pole, t.is_finite(exponent)), "ValueError", DOMAIN)?;
                if !self.is_real {
                    self.raise_if(t.is_complex_power(base, exponent), "ValueError", DOMAIN)?;
                }
                Val::Float(self.float_operation(BinaryOp::Pow, &Val::Float(base), &Val::Float(exponent))?)
            }
            ("hypot", &[a, b]) if self.is_real => Val::Float(self.real_root(t.add(t.mul(a, a), t.mul(b, b)))),
            ("hypot", &[_, _]) => Val::Float(t.float_function(
                "hypot",
                args,
                |_| None,
                |of, length| {
                    let are_numbers = t.not(t.or(t.fp_is_nan(of[0]), t.fp_is_nan(of[1])));
                    t.implies(are_numbers, t.and(t.fp_le(t.fp_abs(of[0]), length), t.fp_le(t.fp_abs(of[1]), length)))
                },
            )),
            ("hypot", _) => {
                let parts = args.iter().map(|&part| Val::Float(part)).collect();
                self.call_prelude(
                    "math_dist",
                    [Val::tuple(t, parts), Val::tuple(t, vec![Val::Int(t.int(0)); args.len()])].into(),
                )?
            }
            ("atan2", &[_, _]) if !self.is_real => Val::Float(t.float_function(
                name,
                args,
                |of| Some(of[0].atan2(of[1])),
                |of, angle| {
                    let is_nan = t.or(t.fp_is_nan(of[0]), t.fp_is_nan(of[1]));
                    t.ite(is_nan, t.fp_is_nan(angle), t.fp_le(t.fp_abs(angle), t.ieee(std::f64::consts::PI)))
                },
            )),
            ("fmod", &[a, b]) if !self.is_real => {
                let is_undefined = t.or(t.fp_is_infinite(a), t.fp_eq(b, t.ieee(0.0)));
                self.raise_if(t.and_not(is_undefined, t.or(t.fp_is_nan(a), t.fp_is_nan(b))), "ValueError", DOMAIN)?;
                Val::Float(t.float_function(
                    name,
                    args,
                    |of| Some(of[0] % of[1]),
                    |of, rest| {
                        let is_tame = t.and(t.is_finite(of[0]), t.fp_lt(t.ieee(0.0), t.fp_abs(of[1])));
                        t.implies(is_tame, t.fp_lt(t.fp_abs(rest), t.fp_abs(of[1])))
                    },
                ))
            }
            ("log", &[of, base]) => {
                let (above, below) = (self.on_floats(name, &[of])?, self.on_floats(name, &[base])?);
                self.binary(BinaryOp::Div, &above, &below)?
            }
            (_, &[of]) if let Some(function) = INEXACT.iter().find(|known| known.0 == name) => {
                Val::Float(self.inexact(function, of)?)
            }
            _ => return self.unsupported(format_args!("this call of `math.{name}`")),
        })
    }

    fn inexact(&mut self, &(name, exact, domain, range): &Inexact, of: Term) -> Flow<Term> {
        let (t, is_real) = (self.t, self.is_real);
        let constant = |value: f64| if is_real { t.fp_to_real(t.ieee(value)) } else { t.ieee(value) };
        let at_most = |a: Term, b: Term| t.related(CompareOp::Le, a, b);
        let within = |of: Term, [low, high]: [f64; 2]| match is_real {
            true if low == 5e-324 => t.is_positive(of),
            true => t.and(
                if low > -1e300 { at_most(constant(low), of) } else { TRUE },
                if high < 1e300 { at_most(of, constant(high)) } else { TRUE },
            ),
            false => t.and(at_most(constant(low), of), at_most(of, constant(high))),
        };
        let is_nan = |of: Term| if is_real { FALSE } else { t.fp_is_nan(of) };
        self.unsupported_if(t.bool(is_real && matches!(name, "log1p" | "atanh")), format_args!("`{name}` of a real"))?;
        self.raise_if(t.not(t.or(within(of, domain), is_nan(of))), "ValueError", DOMAIN)?;
        let facts = |args: &[Term], value: Term| {
            let (of, zero, one) = (args[0], constant(0.0), constant(1.0));
            let keeps_order = |from: Term, to: Term| {
                t.and(
                    t.implies(at_most(from, of), at_most(to, value)),
                    t.implies(at_most(of, from), at_most(value, to)),
                )
            };
            let more = match name {
                "exp" if is_real => t.and(t.is_positive(value), keeps_order(zero, one)),
                "exp" => t.and(
                    keeps_order(zero, one),
                    t.implies(at_most(of, constant(709.0)), at_most(value, constant(8.3e307))),
                ),
                "log" | "log2" | "log10" => {
                    t.and(keeps_order(one, zero), t.implies(t.is_finite(of), t.is_finite(value)))
                }
                _ if is_real => TRUE,
                "exp2" | "expm1" | "sinh" | "cosh" => {
                    t.implies(at_most(t.fp_abs(of), constant(709.0)), t.is_finite(value))
                }
                "cbrt" | "asinh" | "atan" | "log1p" => t.and(
                    keeps_order(zero, zero),
                    t.eq(t.is_finite(value), t.or(t.is_finite(of), t.bool(name == "atan"))),
                ),
                "acosh" => t.implies(t.is_finite(of), t.is_finite(value)),
                _ => TRUE,
            };
            let in_range =
                if is_real && (name.starts_with("log") || name == "tan") { TRUE } else { within(value, range) };
            t.implies(within(of, domain), t.and(in_range, more))
        };
        if is_real {
            return Ok(t.abstracted(name, &[of], Sort::Real, facts));
        }
        let value = t.float_function(name, &[of], |of| exact.map(|exact| exact(of[0])), facts);
        let grows = matches!(name, "exp" | "exp2" | "expm1" | "sinh" | "cosh");
        self.raise_if(
            t.all([t.bool(grows), t.is_finite(of), t.fp_is_infinite(value)]),
            "OverflowError",
            "a result is too large for a float",
        )?;
        Ok(value)
    }

    /// `math.isclose`.
    pub(super) fn is_close(&mut self, mut args: Args) -> Flow<Val> {
        let t = self.t;
        let relative = args.take("rel_tol").map_or_else(|| self.float(1e-9).map(Val::Float), Ok)?;
        let absolute = args.take("abs_tol").unwrap_or_else(|| Val::Int(t.int(0)));
        let ([a, b], []) = (&args.positional[..], &args.keywords[..]) else {
            return self.unsupported("these arguments");
        };
        self.split_all(&[a.clone(), b.clone(), relative, absolute], &mut |this, all| {
            let all = all.iter().map(|arg| this.float_of(arg)).collect::<Flow<Vec<Term>>>()?;
            let (sub, mul) = if this.is_real { (Op::Sub, Op::Mul) } else { (Op::FpSub, Op::FpMul) };
            this.raise_if(
                t.any(all[2..].iter().map(|&of| t.related(CompareOp::Lt, of, t.zero_like(of)))),
                "ValueError",
                "a tolerance is negative",
            )?;
            let gap = this.magnitude(t.apply(sub, &[all[1], all[0]]));
            let allowed = [
                this.magnitude(t.apply(mul, &[all[2], all[0]])),
                this.magnitude(t.apply(mul, &[all[2], all[1]])),
                all[3],
            ];
            let is_near = t.all([
                t.is_finite(all[0]),
                t.is_finite(all[1]),
                t.any(allowed.map(|allowed| t.related(CompareOp::Le, gap, allowed))),
            ]);
            Ok(Val::Bool(t.or(t.related(CompareOp::Eq, all[0], all[1]), is_near)))
        })
    }

    /// A method of an `int` or a `float`.
    pub(super) fn number_method(&mut self, owner: &Val, name: &str, args: &[Val]) -> Flow<Val> {
        let t = self.t;
        Ok(match (name, owner, owner.integer(t), args) {
            ("bit_length", _, Some(of), []) => Val::Int(t.bit_length(of)),
            ("bit_count", _, Some(of), []) => Val::Int(t.bit_count(of)),
            ("is_integer", &Val::Float(of), _, []) if self.is_real => Val::Bool(t.eq(of, t.to_real(t.floor(of)))),
            ("is_integer", &Val::Float(of), _, []) => {
                Val::Bool(t.and(t.is_finite(of), t.fp_eq(of, t.apply(Op::FpRound(Rounding::Zero), &[of]))))
            }
            _ => return self.unsupported(format_args!("`{}.{name}`", self.type_name(owner))),
        })
    }
}
