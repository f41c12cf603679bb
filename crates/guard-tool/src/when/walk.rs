//! Notes what a condition reads, and rewrites its loops and `in` tests over arguments with functions of our own.

use guard_expr::{Clause, Collection, CompareOp, Expr, ExprKind, UnaryOp};

use super::probes::{Probe, Probes, probed};

/// `PICK(array)` is a list of one item of the array: whichever decides an `all` or an `any`.
pub(super) const PICK: &str = "#pick";
/// `IS_ARRAY(value)` says whether the value is an array whose items are not known.
pub(super) const IS_ARRAY: &str = "#is_array";
/// `KEYS(object, key)` is a list that holds the key if the object has it.
pub(super) const KEYS: &str = "#keys";
/// `PLACES(array)` lists every index at which the array may have an item.
pub(super) const PLACES: &str = "#places";
/// The names of an item, and of its index, in a loop that is written here.
const ITEM: &str = "#item";
const INDEX: &str = "#index";

#[derive(Default)]
pub(super) struct Walk {
    pub parameters: Vec<String>,
    pub names: Vec<String>,
    pub probes: Probes,
    /// The names that loops bind, each with the parameter that it runs over.
    locals: Vec<(String, Option<String>)>,
    indexes_sums: bool,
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

/// `for x in array` as `for index in PLACES(array) if index < len(array) for x in [array[index]]`.
fn by_index(clause: Clause) -> Vec<Clause> {
    if !is_argument(&clause.source) {
        return vec![clause];
    }
    let (array, range) = (clause.source, clause.target.range.clone());
    let at = |kind| Expr { kind, range: range.clone() };
    let index = at(ExprKind::Name(INDEX.to_owned()));
    let is_there =
        at(ExprKind::Compare(Box::new(index.clone()), vec![(CompareOp::Lt, call("len", vec![array.clone()]))]));
    let item = at(ExprKind::Index(Box::new(array.clone()), Box::new(index.clone())));
    vec![
        Clause { target: index, source: call(PLACES, vec![array]), filters: vec![is_there] },
        Clause { source: at(ExprKind::Display(Collection::List, vec![item])), ..clause },
    ]
}

/// Spells `sum(array)`, `all(array)` and `any(array)` with a loop.
fn spell_loop(expr: &mut Expr) {
    if let ExprKind::Call(callee, args, _) = &mut expr.kind
        && matches!(&callee.kind, ExprKind::Name(name) if ["sum", "all", "any"].contains(&name.as_str()))
        && let [array] = &mut args[..]
        && is_argument(array)
    {
        let item = Expr { kind: ExprKind::Name(ITEM.to_owned()), range: array.range.clone() };
        let clause = Clause { target: item.clone(), source: array.clone(), filters: Vec::new() };
        array.kind = ExprKind::Comprehension(Collection::Tuple, Box::new(item), vec![clause]);
    }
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
    pub fn rewrite(expr: &mut Expr, indexes_sums: bool) -> Self {
        let mut walk = Self { indexes_sums, ..Self::default() };
        walk.note_truth(expr);
        walk.visit(expr);
        walk
    }

    fn local(&self, name: &str) -> Option<&Option<String>> {
        self.locals.iter().rfind(|local| local.0 == name).map(|local| &local.1)
    }

    /// The top-level parameter that `expr` is, or is a member or an item of.
    fn root(&self, expr: &Expr) -> Option<String> {
        match &expr.kind {
            ExprKind::Name(name) => self.local(name).cloned().unwrap_or_else(|| Some(name.clone())),
            ExprKind::Index(base, key) if matches!(key.kind, ExprKind::Str(_)) => self.root(base),
            _ => None,
        }
    }

    fn note_probes(&mut self, subject: &Expr, probes: Vec<Probe>) {
        if let Some(parameter) = self.root(subject) {
            self.probes.explain_use(&parameter, probes);
        }
    }

    /// Notes that only the truth of `expr` counts.
    fn note_truth(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::And(parts) | ExprKind::Or(parts) => parts.iter().for_each(|part| self.note_truth(part)),
            _ => self.note_probes(expr, vec![Probe::AtLeast(1)]),
        }
    }

    fn note_uses(&mut self, expr: &Expr) {
        match (&expr.kind, probed(expr)) {
            (_, Some((subject, probes))) => self.note_probes(subject, probes),
            (ExprKind::Unary(UnaryOp::Not, inner), _) => self.note_truth(inner),
            (ExprKind::Name(_), _) => self.root(expr).iter().for_each(|parameter| self.probes.note_use(parameter)),
            _ => {}
        }
    }

    /// The dotted name of the parameter that `expr` is.
    fn dotted(&self, expr: &Expr) -> Option<String> {
        match &expr.kind {
            ExprKind::Name(name) => self.local(name).is_none().then(|| name.clone()),
            ExprKind::Index(base, key) => self.dotted(base).map(|base| match &key.kind {
                ExprKind::Str(key) => format!("{base}.{key}"),
                _ => base,
            }),
            _ => None,
        }
    }

    fn visit(&mut self, expr: &mut Expr) {
        spell_loop(expr);
        self.note_uses(expr);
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
                    // A loop over a string is not modelled, whatever the string is.
                    self.note_probes(&clause.source, Vec::new());
                    self.visit(&mut clause.source);
                    if let ExprKind::Name(name) = &clause.target.kind {
                        self.locals.push((name.clone(), self.root(&clause.source)));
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
                    (ExprKind::Name(name), [Expr { kind: ExprKind::Comprehension(_, _, clauses), .. }])
                        if name == "sum" && self.indexes_sums =>
                    {
                        *clauses = clauses.drain(..).flat_map(by_index).collect();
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
