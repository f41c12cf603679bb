//! A spec's conditions as terms of SMT-LIB, in the names that `guard_lean::riscv` gives. It is trusted.
//!
//! It takes only what cannot raise: a divisor, a shift and an exponent must be constants.

use guard_expr::{BinaryOp, Clause, Collection, CompareOp, Condition, Expr, ExprKind, UnaryOp};
use guard_lean::Unproved;
use guard_machine::Image;

use crate::registers;

/// The highest power of an unknown.
const HIGHEST_POWER: i128 = 4;
/// The most bits that an operator may give.
const WIDEST: u32 = 1024;

/// A term of sort `Int`, whose value is at least `-2**bits` and less than `2**bits`.
#[derive(Clone)]
struct Number {
    text: String,
    bits: u32,
    known: Option<i128>,
}

impl Number {
    fn new(text: String, bits: u32) -> Self {
        Self { text, bits, known: None }
    }

    fn constant(value: i128) -> Self {
        let size = value.unsigned_abs();
        let text = if value < 0 { format!("(- {size})") } else { size.to_string() };
        Self { text, bits: 128 - size.leading_zeros(), known: Some(value) }
    }

    fn wrapped(&self, width: u32) -> String {
        format!("((_ int2bv {width}) {})", self.text)
    }

    fn signed(word: &str, width: u32) -> Self {
        Self::new(format!("(sbv_to_int {word})"), width - 1)
    }

    fn unsigned(word: &str, width: u32) -> Self {
        Self::new(format!("(ubv_to_int {word})"), width)
    }
}

/// What the names in a condition mean.
#[derive(Clone)]
pub(super) struct Conditions<'a> {
    image: &'a Image,
    xlen: u32,
    is_on_entry: bool,
    /// The variables of the comprehensions around, with the innermost last.
    bound: Vec<(&'a str, Number)>,
}

impl<'a> Conditions<'a> {
    pub fn new(image: &'a Image, xlen: u32) -> Self {
        Self { image, xlen, is_on_entry: true, bound: Vec::new() }
    }

    /// That the condition `text` holds, on entry or at the end.
    pub fn truth(&self, text: &str, is_on_entry: bool) -> Result<String, Unproved> {
        translate(text, |expr| Conditions { is_on_entry, ..self.clone() }.holds(expr))
    }

    /// That the address `a` is in one of `ranges`.
    pub fn covering(&self, ranges: &[[String; 2]]) -> Result<String, Unproved> {
        let end = |text: &str| translate(text, |expr| Some(self.number(expr)?.text));
        let covers = |[start, stop]: &[String; 2]| {
            Ok(format!("(and (<= {} (ubv_to_int a)) (< (ubv_to_int a) {}))", end(start)?, end(stop)?))
        };
        Ok(joined("or", "false", ranges.iter().map(covers).collect::<Result<_, _>>()?))
    }

    fn on_entry(&self) -> Self {
        Self { is_on_entry: true, ..self.clone() }
    }

    fn holds(&self, expr: &Expr) -> Option<String> {
        let each = |parts: &[Expr]| parts.iter().map(|part| self.holds(part)).collect::<Option<Vec<_>>>();
        Some(match &expr.kind {
            ExprKind::And(parts) => joined("and", "true", each(parts)?),
            ExprKind::Or(parts) => joined("or", "false", each(parts)?),
            _ if is_truth(expr) => self.comparison(expr)?,
            _ if let Some(("old", [inner])) = called(expr) => self.on_entry().holds(inner)?,
            _ => format!("(not (= {} 0))", self.number(expr)?.text),
        })
    }

    /// An expression that [`is_truth`].
    fn comparison(&self, expr: &Expr) -> Option<String> {
        Some(match (&expr.kind, called(expr)) {
            (ExprKind::Bool(value), _) => value.to_string(),
            (ExprKind::Unary(UnaryOp::Not, inner), _) => format!("(not {})", self.holds(inner)?),
            (ExprKind::And(_) | ExprKind::Or(_), _) => self.holds(expr)?,
            (ExprKind::Compare(first, links), _) => {
                let sides = [&**first].into_iter().chain(links.iter().map(|link| &link.1)).enumerate();
                let sides = sides.map(|(at, side)| Some(format!("(c{at} {})", self.number(side)?.text)));
                let links = links.iter().zip(0..).map(|((op, _), at)| related(*op, at));
                format!(
                    "(let ({}) {})",
                    sides.collect::<Option<String>>()?,
                    joined("and", "true", links.collect::<Option<_>>()?)
                )
            }
            (_, Some(("implies", [given, then]))) => format!("(=> {} {})", self.holds(given)?, self.holds(then)?),
            (_, Some(("all", [items]))) => self.every(items, true)?,
            (_, Some(("any", [items]))) => format!("(not {})", self.every(items, false)?),
            _ => return None,
        })
    }

    /// That each item of a generator over a range has the truth value `wanted`.
    fn every(&self, items: &Expr, wanted: bool) -> Option<String> {
        let ExprKind::Comprehension(Collection::Tuple | Collection::List, item, clauses) = &items.kind else {
            return None;
        };
        let [Clause { target: Expr { kind: ExprKind::Name(name), range: _ }, source, filters }] = clauses.as_slice()
        else {
            return None;
        };
        let (start, stop) = match called(source)? {
            ("range", [stop]) => (Number::constant(0), self.number(stop)?),
            ("range", [start, stop]) => (self.number(start)?, self.number(stop)?),
            _ => return None,
        };
        let (word, width) = (format!("k{}", self.bound.len()), start.bits.max(stop.bits) + 1);
        let index = Number::signed(&word, width);
        let mut given =
            vec![format!("(<= {} {})", start.text, index.text), format!("(< {} {})", index.text, stop.text)];
        let mut inner = self.clone();
        inner.bound.push((name, index));
        given.extend(filters.iter().map(|filter| inner.holds(filter)).collect::<Option<Vec<_>>>()?);
        let item = if wanted { inner.holds(item)? } else { format!("(not {})", inner.holds(item)?) };
        Some(format!("(forall (({word} (_ BitVec {width}))) (=> {} {item}))", joined("and", "true", given)))
    }

    fn number(&self, expr: &Expr) -> Option<Number> {
        Some(match &expr.kind {
            _ if is_truth(expr) => Number::new(format!("(ite {} 1 0)", self.comparison(expr)?), 1),
            ExprKind::Int(value) => Number::constant(value.try_into().ok()?),
            ExprKind::Name(name) => self.name(name)?,
            ExprKind::Unary(UnaryOp::Pos, inner) => self.number(inner)?,
            ExprKind::Unary(UnaryOp::Neg, inner) => binary(BinaryOp::Sub, &Number::constant(0), &self.number(inner)?)?,
            ExprKind::Unary(UnaryOp::Invert, inner) => {
                binary(BinaryOp::Sub, &Number::constant(-1), &self.number(inner)?)?
            }
            ExprKind::Binary(op, left, right) => binary(*op, &self.number(left)?, &self.number(right)?)?,
            ExprKind::If(parts) => {
                let (yes, no) = (self.number(&parts[1])?, self.number(&parts[2])?);
                Number::new(format!("(ite {} {} {})", self.holds(&parts[0])?, yes.text, no.text), yes.bits.max(no.bits))
            }
            _ => called(expr).and_then(|(name, arguments)| self.call(name, arguments))?,
        })
    }

    fn name(&self, name: &str) -> Option<Number> {
        if let Some((_, index)) = self.bound.iter().rfind(|(bound, _)| *bound == name) {
            return Some(index.clone());
        }
        match registers::integer(name) {
            Some(number) => {
                Some(Number::signed(&format!("{}{number}", if self.is_on_entry { 'x' } else { 'y' }), self.xlen))
            }
            None if registers::float(name).is_some() => None,
            None => Some(Number::constant(self.image.symbol(name).ok()?.into())),
        }
    }

    fn call(&self, name: &str, arguments: &[Expr]) -> Option<Number> {
        let [first, rest @ ..] = arguments else { return None };
        if let ("old", []) = (name, rest) {
            return self.on_entry().number(first);
        }
        let value = self.number(first)?;
        let unsigned = |width| Number::unsigned(&value.wrapped(width), width);
        let signed = |width| Number::signed(&value.wrapped(width), width);
        Some(match (name, rest) {
            ("u", []) if has_register_width(first) => unsigned(self.xlen),
            ("u32", []) => unsigned(32),
            ("u64", []) => unsigned(64),
            ("i32", []) => signed(32),
            ("i64", []) => signed(64),
            ("mem8", []) => self.memory(&value, 1),
            ("mem16", []) => self.memory(&value, 2),
            ("mem32", []) => self.memory(&value, 4),
            ("mem64", []) => self.memory(&value, 8),
            ("int", []) => value,
            ("abs", []) => Number::new(format!("(let ((p {})) (ite (< p 0) (- p) p))", value.text), value.bits + 1),
            ("min" | "max", [_, ..]) => rest.iter().try_fold(value, |best, next| {
                let (next, order) = (self.number(next)?, if name == "min" { "p q" } else { "q p" });
                let text = format!("(let ((p {}) (q {})) (ite (< {order}) p q))", best.text, next.text);
                Some(Number::new(text, best.bits.max(next.bits)))
            })?,
            _ => return None,
        })
    }

    fn memory(&self, address: &Number, size: u32) -> Number {
        let byte = |at| format!("(select m{} (bvadd p (_ bv{at} {})))", u8::from(!self.is_on_entry), self.xlen);
        let bytes = (1..size).fold(byte(0), |low, at| format!("(concat {} {low})", byte(at)));
        Number::unsigned(&format!("(let ((p {})) {bytes})", address.wrapped(self.xlen)), 8 * size)
    }
}

fn translate(text: &str, meaning: impl FnOnce(&Expr) -> Option<String>) -> Result<String, Unproved> {
    let condition = Condition::parse(text, "a condition").map_err(Unproved::failed)?;
    meaning(&condition.expr).ok_or_else(|| Unproved::unsupported(format_args!("`{}`", condition.text)))
}

fn joined(operator: &str, unit: &str, parts: Vec<String>) -> String {
    parts.into_iter().reduce(|all, part| format!("({operator} {all} {part})")).unwrap_or_else(|| unit.to_owned())
}

fn called(expr: &Expr) -> Option<(&str, &[Expr])> {
    let ExprKind::Call(callee, arguments, keywords) = &expr.kind else { return None };
    let ExprKind::Name(name) = &callee.kind else { return None };
    keywords.is_empty().then_some((name, arguments))
}

/// Whether its value is `True` or `False`.
fn is_truth(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Bool(_) | ExprKind::Compare(..) | ExprKind::Unary(UnaryOp::Not, _) => true,
        ExprKind::And(parts) | ExprKind::Or(parts) => parts.iter().all(is_truth),
        _ => matches!(called(expr), Some(("implies" | "all" | "any", _))),
    }
}

/// Whether `u` takes it at the width of a register. A call of `i32` or `mem64`, say, would give another.
fn has_register_width(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Int(_) | ExprKind::Name(_) => true,
        ExprKind::Unary(_, inner) => has_register_width(inner),
        ExprKind::Binary(_, left, right) => has_register_width(left) && has_register_width(right),
        _ => matches!(called(expr), Some(("old" | "u", [inner])) if has_register_width(inner)),
    }
}

/// The link of a chain between its sides `at` and `at + 1`.
fn related(op: CompareOp, at: usize) -> Option<String> {
    let (left, right) = (format!("c{at}"), format!("c{}", at + 1));
    Some(match op {
        CompareOp::Eq => format!("(= {left} {right})"),
        CompareOp::Ne => format!("(not (= {left} {right}))"),
        CompareOp::Lt => format!("(< {left} {right})"),
        CompareOp::Le => format!("(<= {left} {right})"),
        CompareOp::Gt => format!("(< {right} {left})"),
        CompareOp::Ge => format!("(<= {right} {left})"),
        CompareOp::In | CompareOp::NotIn | CompareOp::Is | CompareOp::IsNot => return None,
    })
}

fn binary(op: BinaryOp, left: &Number, right: &Number) -> Option<Number> {
    let widest = left.bits.max(right.bits);
    let arithmetic = |name: &str, bits: u32, compute: fn(i128, i128) -> Option<i128>| {
        let known = left.known.zip(right.known).and_then(|(left, right)| compute(left, right));
        known.map_or_else(|| Number::new(format!("({name} {} {})", left.text, right.text), bits), Number::constant)
    };
    let bitwise = |name: &str| {
        Number::signed(&format!("({name} {} {})", left.wrapped(widest + 1), right.wrapped(widest + 1)), widest + 1)
    };
    let power = |base: i128| Some(Number::constant(base.checked_pow(right.known?.try_into().ok()?)?));
    Some(match op {
        BinaryOp::Add => arithmetic("+", widest + 1, i128::checked_add),
        BinaryOp::Sub => arithmetic("-", widest + 1, i128::checked_sub),
        BinaryOp::Mul => arithmetic("*", left.bits + right.bits + 1, i128::checked_mul),
        // By a positive number, Python divides as SMT-LIB does.
        BinaryOp::FloorDiv if right.known? > 0 => arithmetic("div", left.bits, i128::checked_div_euclid),
        BinaryOp::Mod if right.known? > 0 => arithmetic("mod", right.bits, i128::checked_rem_euclid),
        BinaryOp::Shl => binary(BinaryOp::Mul, left, &power(2)?)?,
        BinaryOp::Shr => binary(BinaryOp::FloorDiv, left, &power(2)?)?,
        BinaryOp::Pow => match (left.known, right.known?) {
            (Some(base), _) => power(base)?,
            (None, count @ 2..=HIGHEST_POWER) => {
                let text = format!("(let ((p {})) (*{}))", left.text, " p".repeat(count as usize));
                Number::new(text, (left.bits + 1) * count as u32)
            }
            (None, _) => return None,
        },
        BinaryOp::And => bitwise("bvand"),
        BinaryOp::Or => bitwise("bvor"),
        BinaryOp::Xor => bitwise("bvxor"),
        BinaryOp::Div | BinaryOp::FloorDiv | BinaryOp::Mod => return None,
    })
    .filter(|number| number.bits <= WIDEST)
}
