//! Whether a special method or a property, which Python runs without a call in the text, may change anything.

use rustpython_ruff_python_ast::visitor::{self, Visitor};
use rustpython_ruff_python_ast::{Expr, ExprContext, Stmt, StmtFunctionDef};

use crate::syntax::{deeper, lists};

/// The methods that test, compare, hash or show an object, or find an attribute.
const IMPLICIT: &str = "__bool__ __len__ __eq__ __ne__ __lt__ __le__ __gt__ __ge__ __hash__ __str__ __repr__ __format__ \
    __getattr__ __getattribute__";
const HARMLESS_FUNCTIONS: &str = "abs bool float format hash id int isinstance len repr round str type";
const HARMLESS_METHODS: &str = "format get items join keys lower strip upper values";

/// Whether `def`, which may be a property, runs implicitly and is not plainly free of effects.
pub fn is_active_hook(def: &StmtFunctionDef, is_property: bool) -> bool {
    let mut found = Effects(false);
    if is_property || lists(IMPLICIT, &def.name) {
        found.visit_body(&def.body);
    }
    found.0
}

struct Effects(bool);

impl<'a> Visitor<'a> for Effects {
    fn visit_stmt(&mut self, stmt: &'a Stmt) {
        self.0 |= !matches!(stmt, Stmt::Return(_) | Stmt::If(_) | Stmt::Expr(_) | Stmt::Assign(_) | Stmt::Pass(_));
        deeper(|| visitor::walk_stmt(self, stmt));
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        self.0 |= match expr {
            Expr::Attribute(it) => it.ctx != ExprContext::Load,
            Expr::Subscript(it) => it.ctx != ExprContext::Load,
            Expr::Call(call) => match &*call.func {
                Expr::Name(it) => !lists(HARMLESS_FUNCTIONS, &it.id),
                Expr::Attribute(it) => !lists(HARMLESS_METHODS, &it.attr),
                _ => true,
            },
            _ => false,
        };
        deeper(|| visitor::walk_expr(self, expr));
    }
}
