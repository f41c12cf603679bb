//! The names in a stretch of code.

use std::collections::BTreeSet;

use rustpython_ruff_python_ast::visitor::{self, Visitor};
use rustpython_ruff_python_ast::{self as py, Expr, ExprContext, Stmt};

use crate::syntax::lists;

/// Through these, code can read the variables of its caller.
const FRAMES: &str = "f_locals _getframe currentframe getargvalues settrace setprofile";
/// These read the variables of the function that calls them.
const BY_NAME: &str = "locals vars dir eval exec breakpoint";
/// Through these, it can bind any name of its module, unless it only looks into them.
const NAMESPACES: &str = "globals exec __builtins__ builtins __globals__ f_globals";

/// These tell of a function's signature.
const SIGNATURES: &str = "__annotations__ __annotate__ __code__ __defaults__ __kwdefaults__";

/// What an import names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Import<'a> {
    /// The number of leading dots.
    pub level: u32,
    pub module: &'a str,
    /// What follows `import` after a `from`.
    pub member: Option<&'a str>,
    /// The name that it binds.
    pub name: &'a str,
    pub is_aliased: bool,
}

impl Import<'_> {
    /// The dotted name of the module that it reads from, where it stands in the module `within`.
    pub fn origin(self, within: &str, is_package: bool) -> String {
        let mut parts: Vec<&str> = within.split('.').collect();
        let kept = (parts.len() + usize::from(is_package)).saturating_sub(self.level as usize);
        match self.level {
            0 => self.module.to_owned(),
            // Such a name is that of no module.
            _ if kept == 0 => format!(".{}", self.module),
            _ => {
                parts.truncate(kept);
                parts.extend((!self.module.is_empty()).then_some(self.module));
                parts.join(".")
            }
        }
    }
}

/// The imports of `stmt`, if it is one.
pub fn imports(stmt: &Stmt) -> Vec<Import<'_>> {
    let (aliases, from) = match stmt {
        Stmt::Import(import) => (&import.names, None),
        Stmt::ImportFrom(import) => (&import.names, Some(import)),
        _ => return Vec::new(),
    };
    let mut all = Vec::new();
    for alias in aliases {
        let path = alias.name.as_str();
        all.push(Import {
            level: from.map_or(0, |from| from.level),
            module: from.map_or(path, |from| from.module.as_deref().unwrap_or_default()),
            member: from.map(|_| path),
            name: alias.asname.as_deref().unwrap_or_else(|| path.split('.').next().unwrap_or(path)),
            is_aliased: alias.asname.is_some(),
        });
    }
    all
}

/// Every name, at any depth and whatever its scope.
#[derive(Default)]
pub struct Mentions<'a> {
    pub names: BTreeSet<&'a str>,
    /// Those that stand anywhere but before a dot.
    pub bare: BTreeSet<&'a str>,
    /// Each attribute, after the name at the root of its owner, which is empty if there is none.
    pub attributes: BTreeSet<(&'a str, &'a str)>,
    /// The same, with more about each owner.
    pub accesses: BTreeSet<(Owner<'a>, &'a str)>,
    /// The names, and the last attributes of chains, that do more than name a class, as annotations, `isinstance` and `except` do.
    pub active: BTreeSet<&'a str>,
    /// Those of them that are not just called, or whose signatures are read: other code may look at what they name.
    pub handed: BTreeSet<&'a str>,
    /// The attributes that are assigned or deleted.
    pub stored: BTreeSet<&'a str>,
    pub keywords: BTreeSet<&'a str>,
    pub globals: BTreeSet<&'a str>,
    pub nonlocals: BTreeSet<&'a str>,
    pub imports: Vec<Import<'a>>,
    /// The roots of the objects that have an attribute read by a computed name.
    pub reflected: BTreeSet<&'a str>,
    /// The names, such as `locals`, through which it may read its own variables.
    pub prying: BTreeSet<&'a str>,
    /// Whether it may bind a global name that it does not spell.
    pub binds_any_name: bool,
    /// Whether it does more with the class of `self` than to name it, or to read a member.
    pub makes_own_class: bool,
    /// Whether it makes a call, or changes an object in place.
    pub has_effect: bool,
    pub has_annotation: bool,
    /// Whether a call has `**`.
    pub has_spread: bool,
    is_naming_class: bool,
    /// Whether the next expression is the owner of an attribute.
    is_owner: bool,
    /// Whether the next expression is what a call calls.
    is_callee: bool,
    /// Whether it gives another name to a builtin that can.
    has_alias: bool,
}

/// The name at the bottom of a chain of attributes.
pub fn root(mut expr: &Expr) -> &str {
    while let Expr::Attribute(inner) = expr {
        expr = &inner.value;
    }
    expr.as_name_expr().map_or("", |name| &name.id)
}

/// What an attribute is read from.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Owner<'a> {
    pub root: &'a str,
    /// Whether the owner is that name itself. `super()`, `type(self)` and `self.__class__` count as `self`.
    pub is_direct: bool,
}

impl<'a> Owner<'a> {
    pub fn of(owner: &'a Expr) -> Self {
        let is_own = match owner {
            Expr::Call(call) => match (root(&call.func), &call.arguments.args[..]) {
                ("type", [only]) => Self::of(only).is_receiver(),
                (callee, _) => callee == "super",
            },
            Expr::Attribute(it) => it.attr.as_str() == "__class__" && Self::of(&it.value).is_receiver(),
            _ => false,
        };
        Self { root: if is_own { "self" } else { root(owner) }, is_direct: is_own || owner.is_name_expr() }
    }

    pub fn is_receiver(self) -> bool {
        self.is_direct && matches!(self.root, "self" | "cls")
    }
}

/// Whether `expr` is `globals()`, `sys.modules` or `builtins`.
fn is_namespace(expr: &Expr) -> bool {
    match expr {
        Expr::Name(name) => lists(NAMESPACES, &name.id),
        Expr::Call(call) => call.arguments.is_empty() && root(&call.func) == "globals" && call.func.is_name_expr(),
        Expr::Attribute(it) => lists(NAMESPACES, &it.attr) || (root(expr), it.attr.as_str()) == ("sys", "modules"),
        _ => false,
    }
}

impl<'a> Mentions<'a> {
    pub fn of(body: &'a [Stmt]) -> Self {
        let mut found = Self::default();
        found.visit_body(body);
        found
    }

    fn has_any(&self, words: &str) -> bool {
        let mut attributes = self.attributes.iter().map(|found| found.1);
        let mut imported = self.imports.iter().flat_map(|import| [import.module, import.member.unwrap_or_default()]);
        words.split(' ').any(|word| self.names.contains(word))
            || attributes.any(|name| lists(words, name))
            || imported.any(|name| lists(words, name))
    }

    /// Whether it may assign the attribute `name` of something that it imports.
    pub fn patches(&self, name: &str) -> bool {
        let is_imported = |root: &str| self.imports.iter().any(|import| import.name == root);
        self.stored.contains(name) && self.attributes.iter().any(|found| found.1 == name && is_imported(found.0))
    }

    pub fn reads_docstrings(&self) -> bool {
        self.has_any("__doc__ getdoc") && !self.stored.contains("__doc__")
    }

    /// Whether it may read another docstring than that of its own module.
    pub fn reads_docstrings_of_objects(&self) -> bool {
        let is_imported = self.imports.iter().any(|it| it.member == Some("__doc__"));
        is_imported || self.has_any("getdoc") || self.attributes.iter().any(|it| it.1 == "__doc__")
    }

    pub fn reads_frames(&self) -> bool {
        self.has_any(FRAMES) || self.attributes.contains(&("inspect", "stack"))
    }

    /// Whether a function that names nothing but its callee can have its variables read.
    pub fn exposes_variables(&self) -> bool {
        let is_renamed = |import: &Import<'_>| import.member.is_some_and(|name| lists(BY_NAME, name));
        self.has_any("f_locals getargvalues") || self.imports.iter().any(is_renamed) || self.has_alias
    }

    /// Visits an expression that only says which class is meant.
    fn class(&mut self, class: &'a Expr) {
        let outer = std::mem::replace(&mut self.is_naming_class, true);
        self.visit_expr(class);
        self.is_naming_class = outer;
    }

    /// Visits an expression that is only looked into.
    fn searched(&mut self, expr: &'a Expr) {
        let before = self.binds_any_name;
        self.visit_expr(expr);
        self.binds_any_name &= before || !is_namespace(expr);
    }

    fn access(&mut self, owner: &'a Expr, name: &'a str) {
        self.attributes.insert((root(owner), name));
        self.accesses.insert((Owner::of(owner), name));
    }

    pub fn may_stop_iteration(&self) -> bool {
        self.has_any("next __next__ send StopIteration")
    }

    fn call(&mut self, call: &'a py::ExprCall) {
        let args = &call.arguments.args;
        self.keywords.extend(call.arguments.keywords.iter().filter_map(|keyword| keyword.arg.as_deref()));
        self.has_spread |= call.arguments.keywords.iter().any(|keyword| keyword.arg.is_none());
        match (call.func.as_name_expr().map_or("", |name| &name.id), &args[..]) {
            ("vars" | "dir", [only]) if !only.is_starred_expr() => {
                self.names.insert(root(&call.func));
                self.reflected.insert(root(only));
                return self.visit_arguments(&call.arguments);
            }
            ("isinstance" | "issubclass", [value, class]) if call.arguments.keywords.is_empty() => {
                self.visit_expr(&call.func);
                self.visit_expr(value);
                return self.class(class);
            }
            ("super", [class, _]) => return self.class(class),
            (function @ ("getattr" | "hasattr" | "setattr" | "delattr"), [owner, name, ..]) => match name {
                Expr::StringLiteral(name) => {
                    self.access(owner, name.value.to_str());
                    self.stored.extend(lists("setattr delattr", function).then(|| name.value.to_str()));
                }
                _ => drop(self.reflected.insert(root(owner))),
            },
            _ => {}
        }
        let outer = std::mem::take(&mut self.is_naming_class);
        self.is_callee = true;
        self.visit_expr(&call.func);
        self.visit_arguments(&call.arguments);
        self.is_naming_class = outer;
    }
}

impl<'a> Visitor<'a> for Mentions<'a> {
    fn visit_stmt(&mut self, stmt: &'a Stmt) {
        self.has_effect |= matches!(stmt, Stmt::AugAssign(_) | Stmt::For(_) | Stmt::With(_));
        match stmt {
            Stmt::Global(global) => self.globals.extend(global.names.iter().map(py::Identifier::as_str)),
            Stmt::Nonlocal(nonlocal) => self.nonlocals.extend(nonlocal.names.iter().map(py::Identifier::as_str)),
            Stmt::Assign(assign) => {
                self.has_alias |= assign.value.as_name_expr().is_some_and(|it| lists("locals vars eval exec", &it.id));
            }
            _ => {
                let all = imports(stmt);
                let is_hidden = |it: &Import<'_>| {
                    let member = it.member.unwrap_or_default();
                    (it.is_aliased && lists(NAMESPACES, it.module))
                        || lists(NAMESPACES, member)
                        || (it.module, member) == ("sys", "modules")
                };
                self.binds_any_name |= all.iter().any(is_hidden);
                self.imports.extend(all);
            }
        }
        visitor::walk_stmt(self, stmt);
    }

    fn visit_annotation(&mut self, annotation: &'a Expr) {
        self.has_annotation = true;
        self.class(annotation);
    }

    fn visit_except_handler(&mut self, py::ExceptHandler::ExceptHandler(handler): &'a py::ExceptHandler) {
        handler.type_.iter().for_each(|class| self.class(class));
        self.visit_body(&handler.body);
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        self.binds_any_name |= is_namespace(expr);
        self.has_effect |=
            expr.is_call_expr() || expr.as_subscript_expr().is_some_and(|it| it.ctx != ExprContext::Load);
        let is_active = !std::mem::take(&mut self.is_owner) && !self.is_naming_class;
        let is_handed = !std::mem::take(&mut self.is_callee) && is_active;
        self.makes_own_class |= is_active && !expr.is_name_expr() && Owner::of(expr).is_receiver();
        match expr {
            Expr::Compare(test) if matches!(*test.ops, [py::CmpOp::In | py::CmpOp::NotIn]) => {
                self.visit_expr(&test.left);
                self.searched(&test.comparators[0]);
            }
            Expr::Subscript(item) if item.ctx == ExprContext::Load && item.value.is_call_expr() => {
                self.searched(&item.value);
                self.visit_expr(&item.slice);
            }
            Expr::Name(name) => {
                self.names.insert(&name.id);
                self.bare.insert(&name.id);
                self.active.extend(is_active.then_some(name.id.as_str()));
                self.handed.extend(is_handed.then_some(name.id.as_str()));
                self.prying.extend(Some(name.id.as_str()).filter(|name| lists(BY_NAME, name)));
            }
            Expr::Attribute(attribute) => {
                self.access(&attribute.value, &attribute.attr);
                self.active.extend(is_active.then_some(attribute.attr.as_str()));
                self.handed.extend(is_handed.then_some(attribute.attr.as_str()));
                let owner = attribute.value.as_attribute_expr().map_or(root(expr), |it| &it.attr);
                self.handed.extend(lists(SIGNATURES, &attribute.attr).then_some(owner));
                self.stored.extend((attribute.ctx != ExprContext::Load).then_some(attribute.attr.as_str()));
                if lists("builtins __builtins__", root(expr)) {
                    self.prying.extend(lists(BY_NAME, &attribute.attr).then_some(root(expr)));
                    self.binds_any_name |= attribute.ctx != ExprContext::Load || attribute.attr.starts_with("__");
                }
                match &*attribute.value {
                    Expr::Name(name) => drop(self.names.insert(&name.id)),
                    owner => {
                        self.is_owner = true;
                        self.visit_expr(owner);
                    }
                }
            }
            Expr::Call(call) => self.call(call),
            _ => visitor::walk_expr(self, expr),
        }
    }
}

/// What one scope declares, without the scopes inside it.
#[derive(Default)]
pub struct Bindings<'a> {
    pub bound: BTreeSet<&'a str>,
    pub globals: BTreeSet<&'a str>,
    pub nonlocals: BTreeSet<&'a str>,
    pub yields: bool,
}

impl<'a> Bindings<'a> {
    pub fn of(body: &'a [Stmt]) -> Self {
        let mut found = Self::default();
        found.visit_body(body);
        found
    }

    /// Whether `name` is a variable of this scope.
    pub fn owns(&self, name: &str) -> bool {
        self.bound.contains(name) && !self.globals.contains(name) && !self.nonlocals.contains(name)
    }
}

impl<'a> Visitor<'a> for Bindings<'a> {
    fn visit_stmt(&mut self, stmt: &'a Stmt) {
        match stmt {
            Stmt::FunctionDef(def) => {
                self.bound.insert(&def.name);
                def.decorator_list.iter().for_each(|decorator| self.visit_decorator(decorator));
                def.returns.iter().for_each(|returns| self.visit_expr(returns));
                return self.visit_parameters(&def.parameters);
            }
            Stmt::ClassDef(class) => {
                self.bound.insert(&class.name);
                class.decorator_list.iter().for_each(|decorator| self.visit_decorator(decorator));
                return class.arguments.iter().for_each(|arguments| self.visit_arguments(arguments));
            }
            Stmt::Global(global) => self.globals.extend(global.names.iter().map(py::Identifier::as_str)),
            Stmt::Nonlocal(nonlocal) => self.nonlocals.extend(nonlocal.names.iter().map(py::Identifier::as_str)),
            _ => self.bound.extend(imports(stmt).iter().map(|import| import.name)),
        }
        visitor::walk_stmt(self, stmt);
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        match expr {
            Expr::Name(name) if name.ctx != ExprContext::Load => drop(self.bound.insert(&name.id)),
            Expr::Lambda(lambda) => lambda.parameters.iter().for_each(|parameters| self.visit_parameters(parameters)),
            _ => {
                self.yields |= matches!(expr, Expr::Yield(_) | Expr::YieldFrom(_));
                visitor::walk_expr(self, expr);
            }
        }
    }

    /// Its targets are its own, but a `:=` in it binds in the scope around it.
    fn visit_comprehension(&mut self, clause: &'a py::Comprehension) {
        self.visit_expr(&clause.iter);
        clause.ifs.iter().for_each(|filter| self.visit_expr(filter));
    }

    fn visit_except_handler(&mut self, handler: &'a py::ExceptHandler) {
        let py::ExceptHandler::ExceptHandler(inner) = handler;
        self.bound.extend(inner.name.as_deref());
        visitor::walk_except_handler(self, handler);
    }

    fn visit_pattern(&mut self, pattern: &'a py::Pattern) {
        self.bound.extend(match pattern {
            py::Pattern::MatchAs(capture) => capture.name.as_deref(),
            py::Pattern::MatchStar(star) => star.name.as_deref(),
            py::Pattern::MatchMapping(mapping) => mapping.rest.as_deref(),
            _ => None,
        });
        visitor::walk_pattern(self, pattern);
    }
}
