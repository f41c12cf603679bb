//! What the text of a module shows that it may assign, resize and call. It goes by names alone, and so errs towards more.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use rustpython_ruff_python_ast::name::Name;
use rustpython_ruff_python_ast::visitor::{self, Visitor};
use rustpython_ruff_python_ast::{Expr, ExprContext, Stmt};
use rustpython_ruff_text_size::{Ranged, TextRange};

use crate::project::{Mentions, Owner};
use crate::syntax::{deeper, is_mutator, lists};

const MAKERS: &str =
    "Type __class__ __init__ __new__ _make _replace cls eval exec globals locals modules replace type vars";
const SETTERS: &str = "setattr delattr __setattr__ __delattr__";

/// The attributes that code assigns, but for those that a constructor gives its own instance.
#[derive(Debug, Default)]
pub struct Stores {
    pub assigned: BTreeSet<Name>,
    /// Those of them that it assigns on something other than `self`.
    pub on_others: BTreeSet<Name>,
    pub deleted: BTreeSet<Name>,
    /// The variables of other modules that it assigns, or whose containers it changes.
    pub resized: BTreeSet<Name>,
}

impl Stores {
    pub(super) fn include(&mut self, Self { assigned, on_others, deleted, resized }: &Self) {
        self.resized.extend(resized.iter().cloned());
        self.assigned.extend(assigned.iter().cloned());
        self.on_others.extend(on_others.iter().cloned());
        self.deleted.extend(deleted.iter().cloned());
    }
}

/// What the functions of one name do.
#[derive(Default)]
struct Doings {
    /// The functions that they call by a bare name or through `self`, and the attributes of `self` that they read.
    calls: FxHashSet<Name>,
    /// The variables and the attributes whose containers they change.
    resized: FxHashSet<Name>,
}

#[derive(Default)]
pub struct Facts {
    pub stores: Stores,
    /// The names that something declares `global`, and those that something deletes.
    pub rebound: FxHashSet<Name>,
    pub unbound: FxHashSet<Name>,
    /// The names that do more than name a class.
    pub active: FxHashSet<Name>,
    /// Whether it may assign an attribute, or bind a name of its own, without spelling that.
    pub assigns_any: bool,
    pub binds_any: bool,
    /// Whether it may make an instance of a class without naming that.
    pub makes_any: bool,
    /// Whether it has a property, or a special method other than a constructor.
    pub has_hooks: bool,
    /// Whether one of those may change something where an object is only tested, compared, hashed or shown.
    pub has_active_hooks: bool,
    /// What each import binds, with the name that it has in its own module.
    imported: FxHashMap<Name, Name>,
    /// What the latest call calls.
    callee: TextRange,
    functions: FxHashMap<Name, Doings>,
    /// The outermost function under way, and the innermost.
    within: Option<(Name, Name)>,
}

/// The variable or the attribute that `expr` ends in.
fn last_name(expr: &Expr) -> Option<&Name> {
    expr.as_name_expr().map(|it| &it.id).or(expr.as_attribute_expr().map(|it| &it.attr.id))
}

impl Facts {
    pub fn of(body: &[Stmt]) -> Self {
        let mentions = Mentions::of(body);
        let mut facts = Self {
            active: mentions.active.iter().map(Name::new).collect(),
            imported: mentions
                .imports
                .iter()
                .map(|it| (Name::new(it.name), Name::new(it.member.unwrap_or(it.module))))
                .collect(),
            assigns_any: mentions.names.contains("vars") || mentions.attributes.iter().any(|it| it.1 == "__dict__"),
            binds_any: mentions.binds_any_name,
            makes_any: mentions.makes_own_class
                || mentions
                    .names
                    .iter()
                    .chain(mentions.attributes.iter().map(|it| &it.1))
                    .any(|name| lists(MAKERS, name)),
            ..Self::default()
        };
        facts.visit_body(body);
        facts
    }

    /// The functions that a call of `start` may lead to, itself among them.
    fn reached<'f>(&'f self, start: &str) -> Vec<(&'f Name, &'f Doings)> {
        let mut all = Vec::from_iter(self.functions.get_key_value(start));
        let mut seen: FxHashSet<&Name> = all.iter().map(|found| found.0).collect();
        let mut next = 0;
        while let Some(&(_, doings)) = all.get(next) {
            let called = doings.calls.iter().filter_map(|name| self.functions.get_key_value(name));
            all.extend(called.filter(|found| seen.insert(found.0)));
            next += 1;
        }
        all
    }

    /// Whether it has a function or a method of that name.
    pub fn defines(&self, name: &str) -> bool {
        self.functions.contains_key(name)
    }

    /// Whether a call of `function` may lead to one of `other`.
    pub fn may_call(&self, function: &str, other: &str) -> bool {
        self.reached(function).iter().any(|found| found.1.calls.contains(other))
    }

    /// Whether a call of `function` may change a container that goes by `name`.
    pub fn may_resize(&self, function: &str, name: &str) -> bool {
        self.reached(function).iter().any(|found| found.1.resized.contains(name))
    }

    fn doings(&mut self) -> Option<&mut Doings> {
        Some(self.functions.entry(self.within.as_ref()?.0.clone()).or_default())
    }

    fn resizes(&mut self, container: &Expr) {
        let mut outermost = container;
        while let Expr::Subscript(item) = outermost {
            outermost = &item.value;
        }
        if let Some(original) = self.imported.get(crate::project::root(outermost)) {
            self.stores.resized.insert(outermost.as_attribute_expr().map_or(original, |it| &it.attr.id).clone());
        }
        if let Some(doings) = self.doings() {
            doings.resized.extend(last_name(container).cloned());
        }
    }

    fn stores(&mut self, owner: &Expr, name: &Name, is_deleted: bool) {
        let is_own = owner.as_name_expr().is_some_and(|it| it.id == "self");
        let is_constructor = self.within.as_ref().is_some_and(|it| lists("__init__ __post_init__", &it.1));
        self.stores.assigned.extend((!(is_own && is_constructor) || is_deleted).then(|| name.clone()));
        if self.imported.contains_key(crate::project::root(owner)) {
            self.stores.resized.insert(name.clone());
        }
        self.stores.on_others.extend((!is_own).then(|| name.clone()));
        self.stores.deleted.extend(is_deleted.then(|| name.clone()));
    }
}

impl<'a> Visitor<'a> for Facts {
    fn visit_stmt(&mut self, stmt: &'a Stmt) {
        let outer = self.within.clone();
        match stmt {
            Stmt::FunctionDef(def) => {
                let name = &def.name.id;
                let is_property = def
                    .decorator_list
                    .iter()
                    .any(|it| last_name(&it.expression).is_some_and(|it| it.ends_with("property")));
                self.has_hooks |= (name.starts_with("__") && !lists("__init__ __post_init__", name)) || is_property;
                self.has_active_hooks |= super::hooks::is_active_hook(def, is_property);
                self.within = Some((outer.as_ref().map_or(name, |it| &it.0).clone(), name.clone()));
                self.doings();
            }
            Stmt::ClassDef(class) => {
                let head = |base: &'a Expr| base.as_subscript_expr().map_or(base, |it| &it.value);
                self.active.extend(class.bases().iter().map(head).filter_map(last_name).cloned());
            }
            Stmt::Global(global) => self.rebound.extend(global.names.iter().map(|name| name.id.clone())),
            Stmt::AugAssign(update) => self.resizes(&update.target),
            _ => {}
        }
        deeper(|| visitor::walk_stmt(self, stmt));
        self.within = outer;
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        // Under another name, a setter may assign anything.
        self.assigns_any |= last_name(expr).is_some_and(|it| lists(SETTERS, it)) && expr.range() != self.callee;
        self.callee = expr.as_call_expr().map_or(self.callee, |call| call.func.range());
        match expr {
            Expr::StringLiteral(text) => {
                self.makes_any |= ["type[", "Type["].iter().any(|it| text.value.to_str().contains(it))
            }
            Expr::Name(name) if name.ctx == ExprContext::Del => drop(self.unbound.insert(name.id.clone())),
            Expr::Attribute(it) if it.ctx != ExprContext::Load => {
                self.stores(&it.value, &it.attr.id, it.ctx == ExprContext::Del);
            }
            Expr::Attribute(it) if is_mutator(&it.attr) || it.attr.as_str() == "move_to_end" => self.resizes(&it.value),
            Expr::Subscript(it) if it.ctx != ExprContext::Load => {
                self.assigns_any |= it.value.is_call_expr();
                self.resizes(&it.value);
            }
            Expr::Call(call) => match (last_name(&call.func).map_or("", Name::as_str), &call.arguments.args[..]) {
                (setter @ ("setattr" | "delattr" | "__setattr__"), [owner, Expr::StringLiteral(name), ..]) => {
                    self.stores(owner, &Name::new(name.value.to_str()), setter == "delattr");
                }
                ("setattr" | "delattr" | "__setattr__", _) => self.assigns_any = true,
                (name, _) if call.func.is_name_expr() => {
                    self.doings().into_iter().for_each(|doings| _ = doings.calls.insert(Name::new(name)));
                }
                _ => {}
            },
            _ => {}
        }
        if let Expr::Attribute(it) = expr {
            // A constructor that is called again assigns the fields that nothing else does.
            self.assigns_any |= lists("__init__ __post_init__", &it.attr)
                && !self.within.as_ref().is_some_and(|it| lists("__init__ __post_init__", &it.1));
            let is_super =
                it.value.as_call_expr().is_some_and(|call| last_name(&call.func).is_some_and(|it| it == "super"));
            if Owner::of(&it.value).is_receiver() && !is_super {
                self.doings().into_iter().for_each(|doings| _ = doings.calls.insert(it.attr.id.clone()));
            }
        }
        deeper(|| visitor::walk_expr(self, expr));
    }
}
