//! Values as text and as expressions.

use guard_smt::{IBig, RBig};

use super::{Algebra, Poly, Value};
use crate::expr::{Expr, Names, Op};

/// A rational as a decimal if a short one is exact, and otherwise as a fraction.
fn rational(value: &RBig) -> String {
    let scaled = |places: usize| value * RBig::from(IBig::from(10).pow(places));
    let Some(places) = (0..=8).find(|&places| scaled(places).is_int()).filter(|&places| places > 0) else {
        return value.to_string();
    };
    let digits = scaled(places).to_string();
    let (sign, digits) = digits.split_at(usize::from(digits.starts_with('-')));
    let digits = format!("{digits:0>width$}", width = places + 1);
    format!("{sign}{}.{}", &digits[..digits.len() - places], &digits[digits.len() - places..])
}

impl Algebra<'_> {
    /// `value` for a person: exactly, unless it is a constant that takes long to write.
    pub fn show_briefly(&self, value: &Value, names: &Names) -> String {
        let exact = self.show(value, names);
        let estimate = self.estimate(value).filter(|_| exact.len() > 32 && value.rational().is_none());
        estimate.map_or(exact, |estimate| format!("about {}", estimate as f32))
    }

    /// `value` exactly.
    pub fn show(&self, value: &Value, names: &Names) -> String {
        match value {
            Value::Rational(value) => rational(value),
            Value::Quotient(parts) if parts.1.as_constant().is_some() => self.show_poly(&parts.0, names),
            Value::Quotient(parts) => {
                format!("({})/({})", self.show_poly(&parts.0, names), self.show_poly(&parts.1, names))
            }
        }
    }

    fn show_poly(&self, poly: &Poly, names: &Names) -> String {
        let terms = poly.0.iter().rev().map(|(monomial, value)| {
            let coefficient = (monomial.is_empty() || !value.is_one()).then(|| rational(value));
            let factors = monomial.iter().map(|&(symbol, power)| match power {
                1 => self.show_symbol(symbol, names),
                _ => format!("{}^{power}", self.show_symbol(symbol, names)),
            });
            coefficient.into_iter().chain(factors).collect::<Vec<_>>().join("*")
        });
        terms.collect::<Vec<_>>().join(" + ").replace("+ -", "- ").replace("- 1*", "- ").replace("-1*", "-")
    }

    pub fn show_symbol(&self, symbol: u32, names: &Names) -> String {
        let Some(atom) = self.atom_of(symbol) else { return names.name(symbol).to_owned() };
        let args: Vec<String> = atom.args.iter().map(|arg| self.show(arg, names)).collect();
        match (atom.op, args.as_slice()) {
            (Op::Root(2), [arg]) => format!("sqrt({arg})"),
            (Op::Root(index), [arg]) => format!("(({arg})^(1/{index}))"),
            (Op::Pow, [base, exponent]) => format!("(({base})^({exponent}))"),
            (op, [arg]) => format!("{}({arg})", format!("{op:?}").to_lowercase()),
            (op, _) => format!("{op:?}").to_lowercase(),
        }
    }

    /// An expression whose value is `value`.
    pub fn expression(&self, value: &Value) -> Expr {
        let symbol = |symbol: u32| match self.atom_of(symbol) {
            Some(atom) => Expr::Op(atom.op, atom.args.iter().map(|arg| self.expression(arg)).collect()),
            None => Expr::Var(symbol),
        };
        let poly = |poly: &Poly| {
            let terms = poly.0.iter().map(|(monomial, value)| {
                let powers = monomial.iter().map(|&(base, power)| Op::Pow.of([symbol(base), Expr::number(power)]));
                Expr::Op(Op::Mul, [Expr::number(value.clone())].into_iter().chain(powers).collect())
            });
            Expr::Op(Op::Add, terms.collect())
        };
        match value {
            Value::Rational(value) => Expr::number(value.clone()),
            Value::Quotient(parts) => poly(&parts.0).over(poly(&parts.1)),
        }
    }
}
