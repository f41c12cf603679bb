//! Whether the modules of a project can import each other. They are gone through in the order in which Python runs them.

use guard_core::{Context, Reason, ReasonKind};
use guard_smt::Terms;
use rustc_hash::FxHashMap;
use rustpython_ruff_python_ast::{Expr, Stmt};

use super::{Found, Home};
use crate::exec::load;
use crate::modular::surely_binds;
use crate::program::{LoadFailure, Program, Provenance, provenance};
use crate::project::{Bindings, Import, Mentions, imports};
use crate::syntax::{Origin, deeper};

struct Importer<'a> {
    home: &'a Home,
    cx: &'a Context,
    /// For each module that has started, the statements that it has finished.
    done: FxHashMap<String, &'a [Stmt]>,
}

/// Why importing the module at `home`, and then running the imports in `later`, may fail in the project's own code.
pub fn check_imports(home: &Home, later: &[Stmt], cx: &Context) -> Result<(), Reason> {
    let mut importer = Importer { home, cx, done: FxHashMap::default() };
    let name = home.name();
    importer.module(&name)?;
    Mentions::of(later).imports.into_iter().try_for_each(|it| importer.import(&name, home.is_package(), it))
}

fn failure(what: std::fmt::Arguments<'_>) -> Reason {
    Reason::opaque(format!("could not show that the module can be imported: {what}"))
}

/// Whether `test` is one under which an import runs no code.
fn is_skipped(test: &Expr) -> bool {
    let is_named = |expr: &Expr, name: &str| expr.as_name_expr().is_some_and(|it| it.id == name);
    match test {
        Expr::Compare(it) => is_named(&it.left, "__name__") && it.ops.iter().all(|op| op.is_eq()),
        Expr::Attribute(it) => it.attr.as_str() == "TYPE_CHECKING",
        _ => is_named(test, "TYPE_CHECKING"),
    }
}

impl<'a> Importer<'a> {
    /// Whether the dotted `name` lies in the project, if it is anywhere.
    fn is_own(&self, name: &str) -> bool {
        let root = name.split('.').next().unwrap_or_default();
        let is_ours =
            |it: Found<'_>| !it.is_installed && (it.source.is_some() || self.home.path.split('/').next() == Some(root));
        provenance(root) == Provenance::Foreign && self.home.find(root).is_some_and(is_ours)
    }

    /// Imports the module `name`, after the packages that hold it.
    fn module(&mut self, name: &str) -> Result<(), Reason> {
        self.cx.budget.check()?;
        if let Some((package, _)) = name.rsplit_once('.') {
            deeper(|| self.module(package))?;
        }
        if self.done.contains_key(name) {
            return Ok(());
        }
        self.done.insert(name.to_owned(), &[]);
        let is_checked = name == self.home.name();
        let Some(found) = self.home.find(name) else {
            return if is_checked { Ok(()) } else { Err(failure(format_args!("the project has no module `{name}`"))) };
        };
        let Some(source) = found.source else { return Ok(()) };
        let unread = |error: guard_core::Error| failure(format_args!("`{name}` cannot be read: {}", error.message));
        let body = &source.tree().map_err(unread)?.body[..];
        for at in 0..body.len() {
            deeper(|| self.statement(name, found.is_package, &body[at]))?;
            self.done.insert(name.to_owned(), &body[..=at]);
        }
        if is_checked {
            return Ok(());
        }
        let module = source.module(self.cx.budget.watchdog());
        self.cx.budget.check()?;
        let program = Program::new(module.map_err(unread)?, None);
        match load(&program, Origin::Artifact, Terms::uncertified(self.cx), &self.cx.budget) {
            Err(stop) if stop.reason.kind == ReasonKind::Budget || stop.failure == LoadFailure::Fault => {
                Err(Reason::new(stop.reason.kind, format!("in `{name}`: {}", stop.reason.message)))
            }
            Ok(_) | Err(_) => Ok(()),
        }
    }

    fn statement(&mut self, within: &str, is_package: bool, stmt: &'a Stmt) -> Result<(), Reason> {
        let Stmt::If(choice) = stmt else {
            return imports(stmt).into_iter().try_for_each(|it| self.import(within, is_package, it));
        };
        let first = (!is_skipped(&choice.test)).then_some(&choice.body);
        let mut live = first.into_iter().chain(choice.elif_else_clauses.iter().map(|it| &it.body)).flatten();
        live.try_for_each(|stmt| deeper(|| self.statement(within, is_package, stmt)))
    }

    fn import(&mut self, within: &str, is_package: bool, import: Import<'_>) -> Result<(), Reason> {
        let origin = import.origin(within, is_package);
        if !self.is_own(&origin) {
            return Ok(());
        }
        self.module(&origin)?;
        let Some(member) = import.member.filter(|it| *it != "*") else { return Ok(()) };
        let binds = |stmt: &Stmt| {
            let bound = Bindings::of(std::slice::from_ref(stmt)).bound;
            [member, "*", "__getattr__"].iter().any(|it| bound.contains(it))
        };
        let submodule = format!("{origin}.{member}");
        match self.done.get(&origin) {
            Some(done) if surely_binds(done, &binds) => Ok(()),
            _ if self.home.find(&submodule).is_some() => self.module(&submodule),
            _ => Err(failure(format_args!("`{origin}` may lack `{member}` when `{within}` imports it"))),
        }
    }
}
