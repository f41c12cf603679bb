//! Expressions at the top level, where foreign values can take part.

use super::foreign;
use crate::exec::{Callable, Exec, Flow, Val};
use crate::logic::FALSE;
use crate::program::{Provenance, Style, is_valid_pattern, provenance};
use crate::syntax::{Collection, Expr, ExprKind, lists};

/// The modules and functions of the standard library whose calls only declare something.
const DECLARING: &str = "abc dataclasses.dataclass dataclasses.field enum.auto functools.lru_cache functools.wraps \
    object property typing";
/// The latest Python that is modelled.
const VERSION: [i64; 3] = [3, 14, 0];
/// The flags of `re` that change nothing of a pattern's syntax.
const FLAGS: &str = "re.A re.ASCII re.I re.IGNORECASE re.M re.MULTILINE re.S re.DOTALL";
const KEYWORDS: &str = "False None True and as assert async await break class continue def del elif else except finally \
    for from global if import in is lambda nonlocal not or pass raise return try while with yield";
/// Python's own limit on recursion. A module may raise it.
const RECURSION_LIMIT: i64 = crate::exec::calls::RECURSION_LIMIT as i64;

/// Whether `path` is one of `paths`, or lies in one.
pub(super) fn lies_in(paths: &str, path: &str) -> bool {
    lists(paths, path) || path.match_indices('.').any(|(end, _)| lists(paths, &path[..end]))
}

fn is_field_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !lists(KEYWORDS, name)
}

impl Exec<'_> {
    pub(in crate::exec) fn top_level_value(&mut self, expr: &Expr) -> Flow<Val> {
        if let Some(path) = self.import_path(expr) {
            self.require_existing(&path, "AttributeError")?;
            if let Some(version) = self.version(&path) {
                return Ok(version);
            }
            return if path == "typing.TYPE_CHECKING" { Ok(Val::Bool(FALSE)) } else { self.imported(&path) };
        }
        match &expr.kind {
            ExprKind::OtherLiteral(_) => Ok(self.unmodelled_definition()),
            ExprKind::And(parts) => self.top_level_connective(parts, false),
            ExprKind::Or(parts) => self.top_level_connective(parts, true),
            ExprKind::If(parts) => match self.top_level_test(&parts[0])? {
                Some(holds) => self.eval(&parts[if holds { 1 } else { 2 }]),
                None => self.eval(&parts[1]).and_then(|_| self.eval(&parts[2])).map(|_| foreign()),
            },
            // The later operands of a chain are not always worked out.
            ExprKind::Compare(_, rest) if rest.len() > 1 => self.compound(expr),
            ExprKind::Named(..) => self.compound(expr),
            _ => {
                let operands = expr.operands();
                let values = operands.iter().map(|operand| self.eval_lazy(operand)).collect::<Flow<Vec<Val>>>()?;
                match self.beyond_the_model(expr, &values)? {
                    Some(value) => Ok(value),
                    None => self.with_operands(operands.into_iter().zip(values).collect(), |this| this.compound(expr)),
                }
            }
        }
    }

    /// The first of `parts` whose truth is `deciding`, or else the last.
    fn top_level_connective(&mut self, parts: &[Expr], deciding: bool) -> Flow<Val> {
        let mut is_known = true;
        let mut value = Val::None;
        for part in parts {
            value = self.eval(part)?;
            match self.top_level_truth(&value)? {
                Some(truth) if truth == deciding => break,
                truth => is_known &= truth.is_some(),
            }
        }
        Ok(if is_known { value } else { foreign() })
    }

    /// The value of `expr`, given those of its operands, if it is allowed although the interpreter has no model of it.
    fn beyond_the_model(&mut self, expr: &Expr, values: &[Val]) -> Flow<Option<Val>> {
        if let Some(value) = self.use_made(expr, values)? {
            return Ok(Some(value));
        }
        let has_foreign = values.iter().any(|value| self.is_foreign(value));
        let is_code = |value: &Val| value.as_callable().is_some() || self.is_unmodelled_definition(value);
        Ok(match (&expr.kind, values) {
            (ExprKind::Call(callee, ..), [function, args @ ..]) => {
                return self.call_beyond_the_model(expr, callee, function, args);
            }
            (ExprKind::Attribute(_, name), [owner]) if let Some(Callable::Path(path)) = owner.as_callable() => {
                Some(self.imported(&format!("{path}.{name}"))?)
            }
            (ExprKind::Index(head, _), [owner, _]) if self.is_generic(head, owner) => {
                self.evaluate_annotation(expr, &[])?;
                Some(foreign())
            }
            (ExprKind::Display(Collection::Tuple | Collection::List, items), _) if items.len() == values.len() => {
                let is_spread = items.iter().any(|item| matches!(item.kind, ExprKind::Starred(_)));
                (has_foreign && is_spread).then(|| self.trusted())
            }
            (ExprKind::Display(Collection::Set, _), _) if values.iter().all(is_code) => {
                Some(self.unmodelled_definition())
            }
            (ExprKind::Display(Collection::Dict, _), _) if values.iter().step_by(2).any(is_code) => {
                Some(self.unmodelled_definition())
            }
            (ExprKind::Display(Collection::Dict, entries), _) => {
                let has_plain_keys =
                    values.len() == 2 * entries.len() && !values.iter().step_by(2).any(|key| self.is_foreign(key));
                (has_foreign && !has_plain_keys).then(|| self.trusted())
            }
            _ => has_foreign.then(|| self.trusted()),
        })
    }

    /// Whether a subscript of `owner` is a type.
    fn is_generic(&self, head: &Expr, owner: &Val) -> bool {
        match (self.import_path(head), owner.as_callable()) {
            (Some(path), _) => lies_in("typing collections dict frozenset list set tuple type", &path),
            (None, Some(Callable::Class(class))) => !matches!(class.style, Style::Enum { .. }),
            (None, _) => false,
        }
    }

    fn call_beyond_the_model(&mut self, call: &Expr, callee: &Expr, function: &Val, args: &[Val]) -> Flow<Option<Val>> {
        let has_foreign = args.iter().any(|arg| self.is_foreign(arg));
        let Some(path) = self.import_path(callee) else {
            let is_library = matches!(function.as_callable(), Some(Callable::Path(_) | Callable::Method(..)));
            let is_mutator = matches!(&callee.kind, ExprKind::Attribute(_, name) if crate::syntax::is_mutator(name));
            return Ok(
                (self.is_foreign(function) || (is_library && has_foreign && !is_mutator)).then(|| self.trusted())
            );
        };
        let ExprKind::Call(_, _, keywords) = &call.kind else { return Ok(None) };
        let is_modelled = function.as_callable().is_some();
        Ok(match provenance(&path) {
            Provenance::Foreign => Some(self.trusted()),
            _ if path == "collections.defaultdict" && self.defaulting_factory(args) => None,
            _ if let Some(value) = self.known_call(&path, call, args) => match (path.as_str(), args) {
                ("os.getenv" | "os.environ.get", [_, default])
                    if !matches!(default, Val::None) && self.takes_defaults() =>
                {
                    Some(default.clone())
                }
                _ if lies_in("os pathlib", &path) => {
                    self.trusted();
                    Some(value)
                }
                _ => Some(value),
            },
            _ if path.starts_with("logging.") || !self.fits_declaration(&path, args.len() - keywords.len(), args) => {
                return self.unsupported(format_args!("`{path}` on these arguments"));
            }
            _ if path == "object" && args.is_empty() => Some(self.unmodelled_definition()),
            _ if !is_modelled && lies_in(DECLARING, &path) => Some(foreign()),
            // What is made of the module's own literals owes nothing to the surroundings, so it is only passed on.
            _ if !is_modelled && self.takes_arguments(&path, call, args) => Some(self.unmodelled_definition()),
            _ if is_modelled && has_foreign => Some(self.trusted()),
            _ => None,
        })
    }

    /// `sys.version_info` or a part of it, in the run that takes the latest Python.
    fn version(&mut self, path: &str) -> Option<Val> {
        let t = self.t;
        let [major, minor, micro] = VERSION.map(|part| Val::Int(t.int(part)));
        let value = match path.strip_prefix("sys.version_info")? {
            "" => Val::tuple(t, vec![major, minor, micro, Val::Str(t.text("final")), Val::Int(t.int(0))]),
            ".major" => major,
            ".minor" => minor,
            _ => return None,
        };
        self.takes_defaults().then_some(value)
    }

    fn defaulting_factory(&self, args: &[Val]) -> bool {
        matches!(args, [factory] if matches!(factory.as_callable(), Some(Callable::Path(_))))
    }

    /// Whether a function that checks its arguments is known to take these.
    fn takes_arguments(&self, path: &str, call: &Expr, args: &[Val]) -> bool {
        let t = self.t;
        let text = |value: &Val| if let Val::Str(text) = value { t.as_string(*text) } else { None };
        let numbers: Option<Vec<i64>> = args.iter().map(|arg| t.as_i64(arg.integer(t)?)).collect();
        let is_positional = matches!(&call.kind, ExprKind::Call(_, _, keywords) if keywords.is_empty());
        match (path, args, numbers.as_deref()) {
            ("re.compile", [pattern, ..], _) if args.len() <= 2 => {
                let mut flags = call.operands().split_off(2);
                while let Some(flag) = flags.pop() {
                    match self.import_path(flag) {
                        Some(path) if lists(FLAGS, &path) => {}
                        None if matches!(flag.kind, ExprKind::Binary(..)) => flags.extend(flag.operands()),
                        _ => return false,
                    }
                }
                text(pattern).is_some_and(|pattern| is_valid_pattern(&pattern))
            }
            _ if !is_positional => false,
            ("sys.setrecursionlimit", _, Some(&[limit])) => (RECURSION_LIMIT..=i32::MAX.into()).contains(&limit),
            ("decimal.Decimal" | "fractions.Fraction", _, Some([_])) => true,
            ("decimal.Decimal", [number], _) => text(number).is_some_and(|text| text.parse::<f64>().is_ok()),
            ("fractions.Fraction", _, Some(&[_, denominator])) => denominator != 0,
            ("datetime.date" | "datetime.datetime", _, Some(&[year, month, day])) => {
                let days = match month {
                    2 => 28,
                    4 | 6 | 9 | 11 => 30,
                    _ => 31,
                };
                (1..=9999).contains(&year) && (1..=12).contains(&month) && (1..=days).contains(&day)
            }
            ("collections.namedtuple", [name, fields], _) => {
                let listed = || self.items(fields)?.exactly(t)?.iter().map(text).collect::<Option<Vec<String>>>();
                let split = |all: String| all.replace(',', " ").split_whitespace().map(str::to_owned).collect();
                let Some((name, fields)) = text(name).zip(text(fields).map(split).or_else(listed)) else {
                    return false;
                };
                let is_valid = |(at, field): (usize, &String)| is_field_name(field) && !fields[..at].contains(field);
                is_field_name(name.trim_start_matches('_')) && fields.iter().enumerate().all(is_valid)
            }
            _ => false,
        }
    }
}
