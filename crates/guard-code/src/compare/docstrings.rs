//! Docstrings, which are no part of a function's behaviour, but which other code can read.

use rustpython_ruff_python_ast::Stmt;
use rustpython_ruff_python_ast::statement_visitor::{self, StatementVisitor};

use crate::syntax::deeper;

/// The name and the docstring of a module, and of each function and class at any depth in it.
struct Docstrings<'a>(Vec<(&'a str, Option<&'a str>)>);

impl<'a> Docstrings<'a> {
    fn of(module: &'a [Stmt]) -> Self {
        let mut all = Self(Vec::new());
        all.add("", module);
        all.visit_body(module);
        all
    }

    fn add(&mut self, name: &'a str, body: &'a [Stmt]) {
        let first = body.first().and_then(|it| it.as_expr_stmt()?.value.as_string_literal_expr());
        self.0.push((name, first.map(|it| it.value.to_str())));
    }
}

impl<'a> StatementVisitor<'a> for Docstrings<'a> {
    fn visit_stmt(&mut self, stmt: &'a Stmt) {
        stmt.as_function_def_stmt().into_iter().for_each(|it| self.add(&it.name, &it.body));
        stmt.as_class_def_stmt().into_iter().for_each(|it| self.add(&it.name, &it.body));
        deeper(|| statement_visitor::walk_stmt(self, stmt));
    }
}

/// Whether something in the `old` version of a module may have another docstring in the `new`.
pub fn differ(old: &[Stmt], new: &[Stmt]) -> bool {
    let [old, new] = [old, new].map(|it| Docstrings::of(it).0);
    let mut rest = new.iter();
    let is_kept = old.iter().all(|it| rest.any(|other| other == it));
    !is_kept && old.iter().chain(&new).any(|it| it.1.is_some())
}
