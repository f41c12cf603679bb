//! `when` rules: conditions over several arguments.

mod given;
mod unknown;

use guard_core::{Error, Reason};
use guard_expr::{Clause, Collection, CompareOp, Condition, Expr, ExprKind, UnaryOp};
use guard_smt::Value;

/// `PICK(array)` is a list of one item of the array: whichever decides an `all` or an `any`.
const PICK: &str = "#pick";
/// `IS_ARRAY(value)` says whether the value is an array whose items are not known.
const IS_ARRAY: &str = "#is_array";
/// `KEYS(object, key)` is a list that holds the key if the object has it.
const KEYS: &str = "#keys";
/// The name of an item in the search that `in` stands for.
const ITEM: &str = "#item";

#[derive(Debug)]
pub(crate) struct When {
    condition: Condition,
    /// The dotted names of the parameters that it reads.
    pub parameters: Vec<String>,
    /// Every name and key in it.
    pub names: Vec<String>,
}

impl When {
    pub fn parse(text: &str, field: String) -> Result<Self, Error> {
        let mut condition = Condition::parse(text, field)?;
        let mut walk = Walk::default();
        walk.visit(&mut condition.expr);
        let when = Self { condition, parameters: walk.parameters, names: walk.names };
        when.check_form()?;
        Ok(when)
    }

    fn raises(&self) -> Reason {
        Reason::unsupported("the condition can raise an exception, as `None > 0` does")
            .at(self.condition.span(&self.condition.expr))
            .hint("Test an optional parameter with `is not None` first.")
    }
}

/// A string in a model, if Rust can hold it.
pub(crate) fn text(value: &Value) -> Option<String> {
    value.as_str()?.iter().map(|&code| char::from_u32(code)).collect()
}

/// Notes what a condition reads, and rewrites its loops and `in` tests over arguments with the functions above.
#[derive(Default)]
struct Walk {
    locals: Vec<String>,
    parameters: Vec<String>,
    names: Vec<String>,
    /// Inside a loop over a range, the item that decides may differ from turn to turn, so none can be picked.
    is_in_range: bool,
}

fn is_argument(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Name(_) | ExprKind::Index(..))
}

fn has_range(clauses: &[Clause]) -> bool {
    clauses.iter().any(|clause| !is_argument(&clause.source) && !matches!(clause.source.kind, ExprKind::Display(..)))
}

fn call(name: &str, args: Vec<Expr>) -> Expr {
    let at = |kind| Expr { kind, range: args.first().map(|first| first.range.clone()).unwrap_or_default() };
    at(ExprKind::Call(Box::new(at(ExprKind::Name(name.to_owned()))), args.clone(), Vec::new()))
}

fn pick(clause: &mut Clause) {
    clause.filters.insert(0, call("len", vec![clause.source.clone()]));
    clause.source = call(PICK, vec![clause.source.clone()]);
}

/// `part in whole`, for a `whole` that may be an array or an object.
fn membership(part: &Expr, whole: &Expr) -> Expr {
    let at = |kind| Expr { kind, range: part.range.start..whole.range.end };
    let compare = |op, other| at(ExprKind::Compare(Box::new(part.clone()), vec![(op, other)]));
    let item = at(ExprKind::Name(ITEM.to_owned()));
    let mut clause = Clause { target: item.clone(), source: whole.clone(), filters: Vec::new() };
    pick(&mut clause);
    let search = at(ExprKind::Comprehension(Collection::Tuple, Box::new(compare(CompareOp::Eq, item)), vec![clause]));
    let otherwise = compare(CompareOp::In, call(KEYS, vec![whole.clone(), part.clone()]));
    at(ExprKind::If(Box::new([call(IS_ARRAY, vec![whole.clone()]), call("any", vec![search]), otherwise])))
}

impl Walk {
    /// The dotted name of the parameter that `expr` is.
    fn dotted(&self, expr: &Expr) -> Option<String> {
        match &expr.kind {
            ExprKind::Name(name) => (!self.locals.contains(name)).then(|| name.clone()),
            ExprKind::Index(base, key) => self.dotted(base).map(|base| match &key.kind {
                ExprKind::Str(key) => format!("{base}.{key}"),
                _ => base,
            }),
            _ => None,
        }
    }

    fn visit(&mut self, expr: &mut Expr) {
        self.parameters.extend(self.dotted(expr).filter(|name| !self.parameters.contains(name)));
        match &mut expr.kind {
            ExprKind::Name(name) | ExprKind::Str(name) => self.names.push(name.clone()),
            ExprKind::Unary(_, inner) | ExprKind::Attribute(inner, _) | ExprKind::Lambda(_, inner) => self.visit(inner),
            ExprKind::Binary(_, a, b) | ExprKind::Index(a, b) => [a, b].into_iter().for_each(|part| self.visit(part)),
            ExprKind::And(parts) | ExprKind::Or(parts) | ExprKind::Display(_, parts) => {
                parts.iter_mut().for_each(|part| self.visit(part));
            }
            ExprKind::If(parts) => parts.iter_mut().for_each(|part| self.visit(part)),
            ExprKind::Slice(base, ends) => {
                ends.iter_mut().flatten().chain([&mut **base]).for_each(|part| self.visit(part))
            }
            ExprKind::Comprehension(_, element, clauses) => {
                let outer = (self.locals.len(), self.is_in_range);
                self.is_in_range |= has_range(clauses);
                for clause in clauses {
                    self.visit(&mut clause.source);
                    if let ExprKind::Name(name) = &clause.target.kind {
                        self.locals.push(name.clone());
                    }
                    clause.filters.iter_mut().for_each(|filter| self.visit(filter));
                }
                self.visit(element);
                self.locals.truncate(outer.0);
                self.is_in_range = outer.1;
            }
            ExprKind::Call(callee, args, _) => {
                args.iter_mut().for_each(|arg| self.visit(arg));
                match (&callee.kind, &mut args[..]) {
                    (ExprKind::Name(name), [Expr { kind: ExprKind::Comprehension(_, _, clauses), .. }])
                        if (name == "all" || name == "any") && !self.is_in_range && !has_range(clauses) =>
                    {
                        clauses.iter_mut().filter(|clause| is_argument(&clause.source)).for_each(pick);
                    }
                    (ExprKind::Name(_), _) => {}
                    _ => self.visit(callee),
                }
            }
            ExprKind::Compare(first, rest) => {
                let is_simple =
                    is_argument(first) || matches!(first.kind, ExprKind::Str(_) | ExprKind::Int(_) | ExprKind::None);
                let count = self.names.len();
                rest.iter_mut().map(|link| &mut link.1).chain([&mut **first]).for_each(|part| self.visit(part));
                // The rewriting copies both sides, so it leaves large ones alone.
                if let [(op @ (CompareOp::In | CompareOp::NotIn), whole)] = &rest[..]
                    && is_simple
                    && !self.is_in_range
                    && is_argument(whole)
                    && self.names.len() - count <= 8
                {
                    let test = membership(first, whole);
                    expr.kind =
                        if *op == CompareOp::In { test.kind } else { ExprKind::Unary(UnaryOp::Not, Box::new(test)) };
                }
            }
            _ => {}
        }
    }
}
