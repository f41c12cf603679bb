//! The fields that a plain class's `__init__` gives an instance, so that one can be an argument.

use std::rc::Rc;

use super::{Class, Style};
use crate::syntax::{Expr, ExprKind, Function, Name, Param, Passing, Stmt, StmtKind};

/// An `__init__` with more statements or parameters than this is not read.
const LONGEST: usize = 50;

/// One field, and what tells its type.
pub struct Stored<'c> {
    pub field: &'c Name,
    pub value: &'c Expr,
    pub annotation: Option<&'c Expr>,
    /// The parameter whose value it is.
    pub param: Option<&'c Param>,
}

/// Whether the statement can do nothing but refuse the arguments.
fn is_check(stmt: &Stmt) -> bool {
    match &stmt.kind {
        StmtKind::Pass | StmtKind::Assert(..) | StmtKind::Raise(..) => true,
        StmtKind::If(arms, otherwise) => arms.iter().flat_map(|arm| &arm.1).chain(otherwise).all(is_check),
        _ => false,
    }
}

fn stored<'c>(init: &'c Function, stmt: &'c Stmt) -> Option<Stored<'c>> {
    let (this, params) = init.params.split_first()?;
    let StmtKind::Assign(targets, value) = &stmt.kind else { return None };
    let [Expr { kind: ExprKind::Attribute(owner, field), .. }] = &targets[..] else { return None };
    let param = params.iter().find(|param| Some(&param.name) == value.name());
    let declared = init.usage.declared.iter().find(|declared| declared.0 == *field).map(|declared| &declared.1);
    let annotation = declared.or(param.and_then(|param| param.annotation.as_ref()));
    (*owner.name()? == this.name).then_some(Stored { field, value, annotation, param })
}

impl Class {
    /// The fields of a plain class whose `__init__` only checks its arguments and assigns each field once.
    pub fn stored(self: &Rc<Self>) -> Option<Vec<Stored<'_>>> {
        let init = match self.find("__init__").map(|(_, init)| &init.kind) {
            _ if self.style != Style::Plain => return None,
            Some(StmtKind::Function(init))
                if init.decorators.is_empty() && init.body.len().max(init.params.len()) <= LONGEST =>
            {
                init
            }
            other => return other.is_none().then(Vec::new),
        };
        let assignments = init.body.iter().filter(|stmt| !is_check(stmt));
        let all: Vec<Stored<'_>> = assignments.map(|stmt| stored(init, stmt)).collect::<Option<_>>()?;
        let is_own = |at: usize| all[..at].iter().all(|earlier| earlier.field != all[at].field);
        let is_known = |param: &Param| {
            let uses = all.iter().filter(|stored| stored.param.is_some_and(|own| own.name == param.name)).count();
            matches!(param.passing, Passing::Either | Passing::Keyword)
                && (uses == 1 || (uses == 0 && param.default.is_some()))
        };
        let is_plain = init.locals.len() == init.params.len() && init.usage.bound.is_empty();
        (is_plain && (0..all.len()).all(is_own) && init.params.iter().skip(1).all(is_known)).then_some(all)
    }

    /// The fields that the constructor of a plain class or of a model checks, if checking them again shows no more.
    pub fn checked_fields(self: &Rc<Self>) -> Vec<&Name> {
        let (Some(all), Some((_, Stmt { kind: StmtKind::Function(init), at: _ }))) =
            (self.stored(), self.find("__init__"))
        else {
            return self.fields.iter().filter(|field| !field.bounds.is_empty()).map(|field| &field.name).collect();
        };
        let checks = init.body.iter().filter(|stmt| is_check(stmt)).flat_map(Stmt::flattened);
        let tests = checks
            .filter(|stmt| !matches!(stmt.kind, StmtKind::Raise(..)))
            .flat_map(Stmt::values)
            .flat_map(Expr::flattened);
        let read: Vec<&Expr> = tests.collect();
        let field =
            |name: &Name| all.iter().find(|it| it.param.is_some_and(|param| param.name == *name)).map(|it| it.field);
        let is_plain = |part: &&Expr| match &part.kind {
            ExprKind::Name(name) => field(name).is_some() || name == "len",
            ExprKind::Attribute(..) | ExprKind::Lambda(_) | ExprKind::Comprehension(_) => false,
            _ => true,
        };
        let is_repeatable =
            read.iter().all(is_plain) && all.iter().all(|it| it.param.is_some() || it.value.is_literal());
        read.iter().filter(|_| is_repeatable).filter_map(|part| field(part.name()?)).collect()
    }

    /// The keyword by which a call of the class sets `field`, if one does.
    pub fn keyword(self: &Rc<Self>, field: &Name) -> Option<Name> {
        let Some(all) = self.stored() else {
            return self.fields.iter().any(|own| own.name == *field && own.is_given).then(|| field.clone());
        };
        Some(all.iter().find(|stored| stored.field == field)?.param?.name.clone())
    }
}
