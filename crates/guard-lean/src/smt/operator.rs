//! The operators of SMT-LIB, each with the sorts that it takes and its meaning in Lean.

use super::Sort::{Array, Bits, Bool, Int, Language, Real, Text};
use super::{Sort, Term};
use crate::Unproved;

/// The operator `name` with `indices`, applied to `operands`. Every text that it gives is in parentheses.
pub fn apply(name: &str, indices: &[u32], operands: &[Term]) -> Result<Term, Unproved> {
    let sorts: Vec<&Sort> = operands.iter().map(|operand| &operand.sort).collect();
    let texts: Vec<&str> = operands.iter().map(|operand| operand.text.as_str()).collect();
    let is_uniform = sorts.len() >= 2 && sorts.iter().all(|sort| *sort == sorts[0]);
    if let Some(symbol) = is_uniform.then(|| associative(name, sorts[0])).flatten().filter(|_| indices.is_empty()) {
        return Ok(Term::new(format!("({})", texts.join(symbol)), sorts[0].clone()));
    }
    if let (&[], [left, right], true) = (indices, texts.as_slice(), is_uniform)
        && let Some((before, symbol, after)) = relation(name, sorts[0])
    {
        return Ok(Term::new(format!("({before}{left} {symbol} {right}{after})"), Bool));
    }
    let found = if indices.is_empty() { function(name, &sorts) } else { indexed(name, indices, &sorts) };
    let (function, sort) = found.ok_or_else(|| Unproved::unsupported(format_args!("this use of `{name}`")))?;
    let applied = format!("{function} {}", texts.join(" "));
    Ok(match sort {
        // Lean would leave a width as a sum.
        Bits(width) => Term::new(format!("({applied} : BitVec {width})"), Sort::bits(width)?),
        sort => Term::new(format!("({applied})"), sort),
    })
}

/// The operators that associate to the left in both languages.
fn associative(name: &str, sort: &Sort) -> Option<&'static str> {
    Some(match (name, sort) {
        ("and", Bool) => " && ",
        ("or", Bool) => " || ",
        ("xor", Bool) => " ^^ ",
        ("+", Int | Real) | ("bvadd", Bits(_)) => " + ",
        ("-", Int | Real) | ("bvsub", Bits(_)) => " - ",
        ("*", Int | Real) | ("bvmul", Bits(_)) => " * ",
        ("bvand", Bits(_)) => " &&& ",
        ("bvor", Bits(_)) => " ||| ",
        ("bvxor", Bits(_)) => " ^^^ ",
        ("str.++", Text) => " ++ ",
        _ => return None,
    })
}

/// What stands before, between and after the two sides.
fn relation(name: &str, sort: &Sort) -> Option<(&'static str, &'static str, &'static str)> {
    let decided = |symbol| ("decide (", symbol, ")");
    Some(match (name, sort) {
        ("=", Bool | Bits(_)) => ("", "==", ""),
        ("=", Int | Real | Text | Array(_)) => decided("="),
        ("distinct", Bool | Bits(_)) => ("", "!=", ""),
        ("distinct", Int | Real | Text | Array(_)) => decided("≠"),
        ("<", Int | Real) | ("str.<", Text) => decided("<"),
        ("<=", Int | Real) => decided("≤"),
        (">", Int | Real) => decided(">"),
        (">=", Int | Real) => decided("≥"),
        ("=>", Bool) => ("!", "||", ""),
        _ => return None,
    })
}

/// `Guard.Smt` and `Guard.Regular` define the functions that Lean lacks.
fn function(name: &str, sorts: &[&Sort]) -> Option<(String, Sort)> {
    let (function, sort) = match (name, sorts) {
        ("not", [Bool]) => ("!", Bool),
        ("ite", [Bool, then, otherwise]) if then == otherwise => ("cond", (*then).clone()),
        ("-", [sort @ (Int | Real)]) => ("-", (*sort).clone()),
        ("abs", [Int]) => ("Smt.abs", Int),
        ("div", [Int, Int]) => ("Smt.div divZero", Int),
        ("mod", [Int, Int]) => ("Smt.mod modZero", Int),
        ("/", [Real, Real]) => ("Smt.over overZero", Real),
        ("to_real", [Int]) => ("Smt.toReal R", Real),
        ("to_int", [Real]) => ("Reals.floor", Int),

        ("bvnot", [Bits(width)]) => ("~~~", Bits(*width)),
        ("bvneg", [Bits(width)]) => ("-", Bits(*width)),
        ("bv2nat" | "ubv_to_int", [Bits(_)]) => ("Smt.unsigned", Int),
        ("sbv_to_int", [Bits(_)]) => ("BitVec.toInt", Int),
        ("concat", [Bits(high), Bits(low)]) => ("HAppend.hAppend", Bits(high + low)),
        (_, [Bits(width), Bits(other)]) if width == other => match name {
            "bvudiv" => ("BitVec.smtUDiv", Bits(*width)),
            "bvsdiv" => ("BitVec.smtSDiv", Bits(*width)),
            "bvurem" => ("HMod.hMod", Bits(*width)),
            "bvsrem" => ("BitVec.srem", Bits(*width)),
            "bvshl" => ("HShiftLeft.hShiftLeft", Bits(*width)),
            "bvlshr" => ("HShiftRight.hShiftRight", Bits(*width)),
            "bvashr" => ("BitVec.sshiftRight'", Bits(*width)),
            "bvult" => ("BitVec.ult", Bool),
            "bvule" => ("BitVec.ule", Bool),
            "bvslt" => ("BitVec.slt", Bool),
            "bvsle" => ("BitVec.sle", Bool),
            _ => return None,
        },

        ("select", [Array(parts), key]) if parts[0] == **key => ("", parts[1].clone()),
        ("store", [array @ Array(parts), key, element]) if parts[0] == **key && parts[1] == **element => {
            ("Smt.store", (*array).clone())
        }

        ("str.len", [Text]) => ("Text.size", Int),
        ("str.substr", [Text, Int, Int]) => ("Text.slice", Text),
        ("str.contains", [Text, Text]) => ("Text.includes", Bool),
        ("str.prefixof", [Text, Text]) => ("Text.starts", Bool),
        ("str.suffixof", [Text, Text]) => ("Text.ends", Bool),
        ("str.indexof", [Text, Text, Int]) => ("Text.indexOf", Int),
        ("str.replace", [Text, Text, Text]) => ("Text.replaceFirst", Text),
        ("str.to_code", [Text]) => ("Text.toCode", Int),
        ("str.from_code", [Int]) => ("Text.fromCode", Text),
        ("str.to_int", [Text]) => ("Text.toInt", Int),
        ("str.from_int", [Int]) => ("Text.fromInt", Text),
        ("str.in_re", [Text, Language]) => ("Text.isIn", Bool),
        ("str.to_re", [Text]) => ("Re.word", Language),
        ("re.++", [Language, Language]) => ("Re.cat", Language),
        ("re.union", [Language, Language]) => ("Re.union", Language),
        ("re.inter", [Language, Language]) => ("Re.inter", Language),
        ("re.comp", [Language]) => ("Re.comp", Language),
        ("re.*", [Language]) => ("Re.star", Language),
        _ => return None,
    };
    Some((function.to_owned(), sort))
}

fn indexed(name: &str, indices: &[u32], sorts: &[&Sort]) -> Option<(String, Sort)> {
    let sized = |function: &str, width: u32| (format!("{function} {width}"), Bits(width));
    Some(match (name, indices, sorts) {
        ("extract", &[high, low], [Bits(width)]) if low <= high && high < *width => {
            sized(&format!("BitVec.extractLsb' {low}"), high - low + 1)
        }
        ("zero_extend", &[extra], [Bits(width)]) => sized("BitVec.setWidth", width.checked_add(extra)?),
        ("sign_extend", &[extra], [Bits(width)]) => sized("BitVec.signExtend", width.checked_add(extra)?),
        ("int2bv" | "int_to_bv", &[width], [Int]) => sized("BitVec.ofInt", width),
        ("re.loop", &[least, most], [Language]) => (format!("Re.loop {least} {most}"), Language),
        _ => return None,
    })
}
