//! The statements and expressions of a module, wherever they stand.

use std::sync::Arc;

use super::Module;
use crate::syntax::{
    At, ClassDef, CompareOp, Comprehension, Expr, ExprKind, Function, Name, Stmt, StmtKind, Usage, deeper, lists,
};

/// What stands around an expression.
#[derive(Clone, Default)]
pub struct Surroundings<'m> {
    pub function: Option<&'m Arc<Function>>,
    pub outermost: Option<&'m Arc<Function>>,
    /// The class of which `outermost` is a method.
    pub class: Option<&'m Arc<ClassDef>>,
    /// The comprehensions within `function`, from the outermost.
    pub comprehensions: Vec<&'m Comprehension>,
    /// The names that are bound in a scope around it, other than those of `outermost` and `comprehensions`.
    pub hidden: Vec<&'m [Name]>,
    /// The variables of `outermost` that a conditional expression around it has found not to be `None`.
    pub present: Vec<&'m Expr>,
}

impl Surroundings<'_> {
    /// What tells the scope of its variables from any other.
    pub fn scope(&self) -> [Option<At>; 4] {
        [
            self.present.last().map(|it| it.at),
            self.class.map(|it| it.at),
            self.function.map(|it| it.at),
            self.comprehensions.last().map(|it| it.element.at),
        ]
    }

    /// Whether `expr` is the first parameter of the method around it.
    pub fn is_receiver(&self, expr: &Expr) -> bool {
        let first = self.outermost.filter(|_| self.class.is_some()).and_then(|method| method.params.first());
        let is_rebound = |name: &Name| {
            let inner = self.comprehensions.iter().map(|it| &it.locals[..]).chain(self.hidden.iter().copied());
            inner.chain(self.outermost.map(|it| &it.usage.bound[..])).any(|names| names.contains(name))
        };
        first.is_some_and(|first| expr.name() == Some(&first.name) && !is_rebound(&first.name))
    }
}

#[derive(Clone, Copy)]
pub enum Site<'m> {
    Stmt(&'m Stmt),
    Expr(&'m Expr),
}

type Visit<'v, 'm> = &'v mut dyn FnMut(Site<'m>, &Surroundings<'m>);

impl Site<'_> {
    /// Whether it is a piece of code whose tree has not been kept.
    pub fn is_unread(self) -> bool {
        match self {
            Self::Stmt(stmt) => matches!(stmt.kind, StmtKind::Unsupported(_)),
            Self::Expr(expr) => matches!(expr.kind, ExprKind::Unsupported(_)),
        }
    }
}

impl Module {
    /// Visits each statement and expression in the top-level statements whose usage is `wanted`, and then its parts.
    pub fn visit_sites<'m>(&'m self, wanted: impl Fn(&Usage) -> bool, visit: Visit<'_, 'm>) {
        for top in self.statements.iter().filter(|top| wanted(&top.now) || wanted(&top.later)) {
            Surroundings::default().statement(&top.stmt, visit);
        }
    }

    /// Whether it has any of `names` as a variable, an attribute or the end of an import.
    pub fn mentions(&self, names: &str) -> bool {
        let is_listed = |name: &Name| lists(names, name.rsplit('.').next().unwrap_or_default());
        let imports =
            |stmt: &Stmt| matches!(&stmt.kind, StmtKind::Import(all) if all.iter().any(|it| is_listed(&it.1)));
        let reads = |usage: &Usage| usage.mentioned.iter().chain(&usage.attributes).any(is_listed);
        let mut found = self.statements.iter().any(|top| reads(&top.now) || reads(&top.later));
        self.visit_sites(|usage| usage.imports, &mut |site, _| {
            found |= matches!(site, Site::Stmt(stmt) if imports(stmt))
        });
        found
    }

    /// The same for expressions alone.
    pub fn visit<'m>(&'m self, wanted: impl Fn(&Usage) -> bool, visit: &mut dyn FnMut(&'m Expr, &Surroundings<'m>)) {
        self.visit_sites(wanted, &mut |site, around| match site {
            Site::Expr(expr) => visit(expr, around),
            Site::Stmt(_) => {}
        });
    }
}

impl<'m> Surroundings<'m> {
    fn statement(&self, stmt: &'m Stmt, visit: Visit<'_, 'm>) {
        for stmt in stmt.flattened() {
            visit(Site::Stmt(stmt), self);
            let in_targets = stmt.targets().into_iter().flat_map(Expr::read_by_target);
            stmt.values().into_iter().chain(in_targets).for_each(|value| self.expression(value, visit));
            match &stmt.kind {
                StmtKind::Function(function) => self.function(function, visit),
                StmtKind::Class(class) => {
                    class.decorators.iter().chain(&class.keywords).for_each(|it| self.expression(it, visit));
                    let mut inside = Self { class: Some(class), hidden: self.hidden.clone(), ..Self::default() };
                    inside.hidden.extend(self.outermost.map(|function| &function.locals[..]));
                    deeper(|| class.body.iter().for_each(|member| inside.statement(member, visit)));
                }
                _ => {}
            }
        }
    }

    fn function(&self, function: &'m Arc<Function>, visit: Visit<'_, 'm>) {
        let defaults = function.params.iter().filter_map(|param| param.default.as_ref());
        defaults.chain(&function.decorators).for_each(|value| self.expression(value, visit));
        let outermost = self.outermost.or(Some(function));
        let mut hidden = self.hidden.clone();
        hidden.extend(self.comprehensions.iter().map(|of| &of.locals[..]));
        if self.outermost.is_some() {
            hidden.extend([&function.locals[..], &function.usage.globals]);
        }
        let inside = Self {
            function: Some(function),
            outermost,
            class: self.class,
            comprehensions: Vec::new(),
            hidden,
            present: Vec::new(),
        };
        deeper(|| function.body.iter().for_each(|stmt| inside.statement(stmt, visit)));
    }

    fn expression(&self, expr: &'m Expr, visit: Visit<'_, 'm>) {
        visit(Site::Expr(expr), self);
        deeper(|| match &expr.kind {
            ExprKind::Lambda(function) => self.function(function, visit),
            ExprKind::Comprehension(of) => {
                let mut inside = self.clone();
                inside.comprehensions.push(of);
                let mut clauses =
                    of.clauses.iter().flat_map(|clause| [&clause.source].into_iter().chain(&clause.filters));
                // The first source is worked out in the scope around.
                clauses.next().into_iter().for_each(|first| self.expression(first, visit));
                clauses.chain([&of.element]).for_each(|part| inside.expression(part, visit));
            }
            ExprKind::If(parts)
                if let ExprKind::Compare(tested, rest) = &parts[0].kind
                    && let [(op @ (CompareOp::Is | CompareOp::IsNot), Expr { kind: ExprKind::None, at: _ })] =
                        &rest[..]
                    && self.hidden.is_empty()
                    && self.comprehensions.is_empty() =>
            {
                let mut inside = self.clone();
                inside.present.push(tested);
                let branch = if *op == CompareOp::IsNot { 1 } else { 2 };
                for (at, part) in parts.iter().enumerate() {
                    if at == branch { &inside } else { self }.expression(part, visit);
                }
            }
            _ => expr.operands().into_iter().for_each(|part| self.expression(part, visit)),
        });
    }
}
