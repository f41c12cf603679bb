//! The SMT-LIB printer. It is trusted, and feeds both the solver and the certificate.
//!
//! It invents every identifier, so a user's text appears only in escaped string literals and one-line comments.

use std::fmt::{self, Write};

use dashu_base::{Sign, UnsignedAbs};
use dashu_int::IBig;
use guard_base::conversion::Conversion;
use guard_base::text::one_line;
use guard_base::{Obligation, Reason};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::semantics::LAST_CODE_POINT;
use crate::{Op, Rounding, Sort, Term, Terms, Value};

/// A term nested deeper than this gets a name, which bounds the printer's recursion.
const DEEPEST: u32 = 12;

/// The obligation that `assertions`, as they were written, cannot all hold.
///
/// ```
/// use guard_base::Context;
/// use guard_smt::{Sort, Terms};
///
/// let mut terms = Terms::new(&Context::default().certifying());
/// let x = terms.var("x", Sort::Int);
/// let differs = terms.ne(x, x);
/// let obligation = guard_smt::obligation(&terms, "x equals itself", &[differs]).unwrap();
/// assert!(obligation.script.contains("(assert (not (= x0 x0)))"));
/// ```
///
/// # Errors
/// If a constant holds a character that SMT-LIB cannot.
pub fn obligation(terms: &Terms, statement: &str, assertions: &[Term]) -> Result<Obligation, Reason> {
    let written: Vec<u32> = assertions.iter().map(|assertion| assertion.written).collect();
    let script = certified_script(terms, statement, &written)?;
    Ok(Obligation { statement: statement.to_owned(), script, alternatives: Vec::new() })
}

pub(crate) fn certified_script(terms: &Terms, statement: &str, assertions: &[u32]) -> Result<String, Reason> {
    Ok(format!(
        "; Claim: {}\n; The assertions describe an exception to the claim, so it holds if they are unsatisfiable.\n\
         (set-logic ALL)\n{}(check-sat)\n",
        one_line(statement),
        Printed::new(terms, assertions, &[], true)?.script
    ))
}

/// A question as text.
pub(crate) struct Printed {
    /// Declarations, definitions and assertions.
    pub script: String,
    /// The terms whose values are wanted.
    pub values: String,
}

impl Printed {
    pub fn new(terms: &Terms, assertions: &[u32], wanted: &[u32], is_certified: bool) -> Result<Self, Reason> {
        let mut printer = Printer { terms, names: FxHashMap::default(), functions: FxHashMap::default(), is_certified };
        let (mut script, mut values) = (String::with_capacity(1024), String::new());
        let printed = printer.script(&mut script, assertions, wanted).and_then(|()| {
            wanted.iter().try_for_each(|&id| printer.term(&mut values, id).and_then(|()| values.write_char(' ')))
        });
        match printed {
            Ok(()) => Ok(Self { script, values }),
            Err(fmt::Error) => Err(Reason::unsupported("SMT-LIB has no characters above U+2FFFF")),
        }
    }
}

struct Printer<'a> {
    terms: &'a Terms,
    /// Numbers start again in each script, which lets a warm solver reuse its symbols.
    names: FxHashMap<u32, usize>,
    functions: FxHashMap<u32, usize>,
    /// A certificate has comments, and keeps to SMT-LIB 2.6.
    is_certified: bool,
}

impl Printer<'_> {
    fn script(&mut self, out: &mut String, assertions: &[u32], wanted: &[u32]) -> fmt::Result {
        let terms = self.terms;
        let roots = || assertions.iter().chain(wanted).copied();
        let cone = terms.cone(roots());
        // For each node, the number of its uses and then the depth to which it prints.
        let mut shape: FxHashMap<u32, (u32, u32)> = FxHashMap::with_capacity_and_hasher(cone.len(), Default::default());
        for id in cone.iter().flat_map(|&id| terms.node(id).args.iter().copied()).chain(roots()) {
            shape.entry(id).or_default().0 += 1;
        }
        let mut conversions = FxHashSet::default();
        for id in cone {
            let node = terms.node(id);
            match node.op {
                Op::Var(symbol) => {
                    self.names.insert(id, self.names.len());
                    self.declare(out, format_args!("x{}", self.names.len() - 1), symbol)?;
                }
                Op::Bound(_) => drop(self.names.insert(id, self.names.len())),
                Op::Apply(symbol) if !self.functions.contains_key(&symbol) => {
                    self.functions.insert(symbol, self.functions.len());
                    self.declare(out, format_args!("f{}", self.functions.len() - 1), symbol)?;
                }
                _ => {}
            }
            if let Some(conversion) = self.conversion(id).filter(|&it| self.is_certified && conversions.insert(it)) {
                writeln!(out, "{}", conversion.definition())?;
            }
            let Some(below) = node.args.iter().map(|arg| shape[arg].1).max() else { continue };
            let (uses, depth) = shape.entry(id).or_default();
            if *uses > 1 || below >= DEEPEST {
                self.define(out, id)?;
            } else {
                *depth = below + 1;
            }
        }
        for &assertion in assertions.iter().filter(|&&assertion| assertion != Terms::TRUE.id) {
            out.push_str("(assert ");
            self.term(out, assertion)?;
            out.push_str(")\n");
        }
        Ok(())
    }

    fn declare(&self, out: &mut String, name: fmt::Arguments<'_>, symbol: u32) -> fmt::Result {
        let symbol = &self.terms.symbols[symbol as usize];
        write!(out, "(declare-fun {name} (")?;
        for (at, &param) in symbol.params.iter().enumerate() {
            write!(out, "{}{}", if at == 0 { "" } else { " " }, self.sort(param))?;
        }
        write!(out, ") {})", self.sort(symbol.sort))?;
        if self.is_certified {
            write!(out, " ; {}", one_line(&symbol.label))?;
        }
        out.push('\n');
        for (relation, end) in [(">=", &symbol.range.low), ("<=", &symbol.range.high)] {
            end.iter().try_for_each(|end| writeln!(out, "(assert ({relation} {name} {}))", integer(end, "")))?;
        }
        Ok(())
    }

    /// A shared term under a quantifier takes the quantifier's variables as parameters.
    fn define(&mut self, out: &mut String, id: u32) -> fmt::Result {
        write!(out, "(define-fun t{} (", self.names.len())?;
        self.terms.free_in(id).iter().try_for_each(|&bound| self.binding(out, bound))?;
        write!(out, ") {} ", self.sort(self.terms.node(id).sort))?;
        self.term(out, id)?;
        self.names.insert(id, self.names.len());
        out.write_str(")\n")
    }

    fn binding(&self, out: &mut String, bound: u32) -> fmt::Result {
        write!(out, "(x{} {})", self.names[&bound], self.sort(self.terms.node(bound).sort))
    }

    fn sort(&self, sort: Sort) -> impl fmt::Display {
        SortName(self.terms, sort)
    }

    fn conversion(&self, id: u32) -> Option<Conversion> {
        let node = self.terms.node(id);
        match (node.op, node.args.as_slice()) {
            (Op::Unsigned | Op::Signed, &[word]) => Some(Conversion::ToInteger(self.terms.width_at(word))),
            (Op::Wrap(width), _) => Some(Conversion::ToBits(width)),
            _ => None,
        }
    }

    fn conversion_name(&self, id: u32) -> Result<String, fmt::Error> {
        let conversion = self.conversion(id).ok_or(fmt::Error)?;
        Ok(if self.is_certified { conversion.name() } else { conversion.operator() })
    }

    fn may_be_zero(&self, id: u32) -> bool {
        match self.terms.value_at(id) {
            Some(Value::Real(value)) => value.is_zero(),
            _ => self.terms.range_at(id).contains(&IBig::ZERO),
        }
    }

    fn operands(&self, out: &mut String, operands: &[u32]) -> fmt::Result {
        for &operand in operands {
            out.push(' ');
            self.term(out, operand)?;
        }
        out.write_char(')')
    }

    fn term(&self, out: &mut String, id: u32) -> fmt::Result {
        let node = self.terms.node(id);
        if let Some(name) = self.names.get(&id) {
            return match self.terms.free_in(id) {
                _ if node.args.is_empty() => write!(out, "x{name}"),
                [] => write!(out, "t{name}"),
                free => write!(out, "(t{name}").and_then(|()| self.operands(out, free)),
            };
        }
        match (node.op, node.args.as_slice()) {
            (Op::Const(at), _) => return write!(out, "{}", Literal(&self.terms.constants[at as usize])),
            (Op::ReNone, _) => return out.write_str("re.none"),
            (Op::ReAll, _) => return out.write_str("re.all"),
            (Op::ReRange(low, high), _) if low > high.min(LAST_CODE_POINT) => return out.write_str("re.none"),
            (Op::ReRange(low, high), _) => {
                let [low, high] = [low, high.min(LAST_CODE_POINT)].map(|end| Value::Str([end].into()));
                write!(out, "(re.range {} {}", Literal(&low), Literal(&high))?;
            }
            (Op::ForAll | Op::ForAllIn, &[bound, ref range @ .., body]) => {
                out.push_str("(forall (");
                self.binding(out, bound)?;
                out.push(')');
                if let &[start, end] = range {
                    out.push_str(" (=> (and (<=");
                    self.operands(out, &[start, bound])?;
                    out.push_str(" (<");
                    self.operands(out, &[bound, end])?;
                    out.push(')');
                }
                self.operands(out, &[body])?;
                return out.write_str(if range.is_empty() { "" } else { ")" });
            }
            (op @ (Op::Div | Op::IntDiv | Op::Mod), &[dividend, divisor]) if self.may_be_zero(divisor) => {
                let zero = if op == Op::Div { "0.0" } else { "0" };
                let (by_zero, name) = (if op == Op::Mod { "n" } else { zero }, name(op).ok_or(fmt::Error)?);
                out.push_str("(let ((n");
                self.operands(out, &[dividend])?;
                out.push_str(" (d");
                self.operands(out, &[divisor])?;
                return write!(out, ") (ite (= d {zero}) {by_zero} ({name} n d)))");
            }
            // Not every solver has `sbv_to_int`. Flipping the sign bit adds half of the range.
            (Op::Signed, &[word]) => {
                let width = self.terms.width_at(word);
                let half = IBig::ONE << (width as usize - 1);
                write!(out, "(- ({} (bvxor (_ bv{half} {width})", self.conversion_name(id)?)?;
                self.operands(out, &[word])?;
                return write!(out, ") {half})");
            }
            (Op::Apply(symbol), _) => write!(out, "(f{}", self.functions[&symbol])?,
            (Op::Extract(high, low), _) => write!(out, "((_ extract {high} {low})")?,
            (Op::ZeroExtend(extra), _) => write!(out, "((_ zero_extend {extra})")?,
            (Op::SignExtend(extra), _) => write!(out, "((_ sign_extend {extra})")?,
            (Op::Wrap(_) | Op::Unsigned, _) => write!(out, "({}", self.conversion_name(id)?)?,
            (Op::FpToSigned(width), _) => write!(out, "((_ fp.to_sbv {width}) RTZ")?,
            (Op::ReLoop(min, max), _) => write!(out, "((_ re.loop {min} {max})")?,
            (op, _) => write!(out, "({}", name(op).ok_or(fmt::Error)?)?,
        }
        self.operands(out, &node.args)
    }
}

struct SortName<'a>(&'a Terms, Sort);

impl fmt::Display for SortName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.1 {
            Sort::Bool => "Bool",
            Sort::Int => "Int",
            Sort::Real => "Real",
            Sort::Float => "(_ FloatingPoint 11 53)",
            Sort::Str => "String",
            Sort::Regex => "RegLan",
            Sort::Bits(width) => return write!(f, "(_ BitVec {width})"),
            Sort::Array(_) => {
                let (index, element) = self.0.array_parts(self.1).ok_or(fmt::Error)?;
                return write!(f, "(Array {} {})", Self(self.0, index), Self(self.0, element));
            }
        })
    }
}

/// A value in SMT-LIB. Formatting fails on a character that SMT-LIB cannot hold.
pub(crate) struct Literal<'a>(pub &'a Value);

impl fmt::Display for Literal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Value::Bool(value) => write!(f, "{value}"),
            Value::Int(value) => write!(f, "{}", integer(value, "")),
            Value::Real(value) if value.is_int() => write!(f, "{}", integer(value.numerator(), ".0")),
            Value::Real(value) => write!(f, "(/ {} {}.0)", integer(value.numerator(), ".0"), value.denominator()),
            Value::Bits(bits) => match bits.width() as usize {
                width if width.is_multiple_of(4) => write!(f, "#x{:01$x}", bits.unsigned(), width / 4),
                width => write!(f, "#b{:0width$b}", bits.unsigned()),
            },
            Value::Float(bits) if f64::from_bits(*bits).is_nan() => f.write_str("(_ NaN 11 53)"),
            Value::Float(bits) => {
                write!(f, "(fp #b{:b} #b{:011b} #x{:013x})", bits >> 63, (bits >> 52) & 0x7ff, bits & ((1 << 52) - 1))
            }
            Value::Str(text) => {
                f.write_char('"')?;
                for &code in text.iter() {
                    match char::from_u32(code) {
                        Some(plain @ ' '..='~') if !matches!(plain, '"' | '\\') => f.write_char(plain)?,
                        _ if code > LAST_CODE_POINT => return Err(fmt::Error),
                        _ => write!(f, "\\u{{{code:x}}}")?,
                    }
                }
                f.write_char('"')
            }
        }
    }
}

fn integer(value: &IBig, suffix: &str) -> impl fmt::Display {
    fmt::from_fn(move |f| match value.sign() {
        Sign::Negative => write!(f, "(- {}{suffix})", value.unsigned_abs()),
        Sign::Positive => write!(f, "{value}{suffix}"),
    })
}

fn name(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::Builtin(name, _) => name,
        Op::Not => "not",
        Op::And => "and",
        Op::Or => "or",
        Op::Ite => "ite",
        Op::Eq => "=",
        Op::Add => "+",
        Op::Sub => "-",
        Op::Mul => "*",
        Op::Div => "/",
        Op::IntDiv => "div",
        Op::Mod => "mod",
        Op::Lt => "<",
        Op::Le => "<=",
        Op::ToReal => "to_real",
        Op::Floor => "to_int",
        Op::BvAdd => "bvadd",
        Op::BvSub => "bvsub",
        Op::BvMul => "bvmul",
        Op::BvUdiv => "bvudiv",
        Op::BvUrem => "bvurem",
        Op::BvSdiv => "bvsdiv",
        Op::BvSrem => "bvsrem",
        Op::BvAnd => "bvand",
        Op::BvOr => "bvor",
        Op::BvXor => "bvxor",
        Op::BvNot => "bvnot",
        Op::BvShl => "bvshl",
        Op::BvLshr => "bvlshr",
        Op::BvAshr => "bvashr",
        Op::BvUlt => "bvult",
        Op::BvSlt => "bvslt",
        Op::Concat => "concat",
        Op::FpAdd => "fp.add RNE",
        Op::FpSub => "fp.sub RNE",
        Op::FpMul => "fp.mul RNE",
        Op::FpDiv => "fp.div RNE",
        Op::FpNeg => "fp.neg",
        Op::FpAbs => "fp.abs",
        Op::FpSqrt => "fp.sqrt RNE",
        Op::FpRound(Rounding::Even) => "fp.roundToIntegral RNE",
        Op::FpRound(Rounding::Down) => "fp.roundToIntegral RTN",
        Op::FpRound(Rounding::Up) => "fp.roundToIntegral RTP",
        Op::FpRound(Rounding::Zero) => "fp.roundToIntegral RTZ",
        Op::FpLt => "fp.lt",
        Op::FpLe => "fp.leq",
        Op::FpEq => "fp.eq",
        Op::FpIsNan => "fp.isNaN",
        Op::FpIsInfinite => "fp.isInfinite",
        Op::FpIsNegative => "fp.isNegative",
        Op::FpFromReal | Op::FpFromSigned => "(_ to_fp 11 53) RNE",
        Op::FpToReal => "fp.to_real",
        Op::StrConcat => "str.++",
        Op::StrLen => "str.len",
        Op::Substr => "str.substr",
        Op::Contains => "str.contains",
        Op::PrefixOf => "str.prefixof",
        Op::SuffixOf => "str.suffixof",
        Op::IndexOf => "str.indexof",
        Op::Replace => "str.replace",
        Op::StrLt => "str.<",
        Op::ToCode => "str.to_code",
        Op::FromCode => "str.from_code",
        Op::StrFromInt => "str.from_int",
        Op::StrToInt => "str.to_int",
        Op::InRe => "str.in_re",
        Op::ToRe => "str.to_re",
        Op::ReConcat => "re.++",
        Op::ReUnion => "re.union",
        Op::ReInter => "re.inter",
        Op::ReComplement => "re.comp",
        Op::ReStar => "re.*",
        Op::Select => "select",
        Op::Store => "store",
        _ => return None,
    })
}
