//! The classes of the project, and their members.

use std::rc::Rc;

use rustpython_ruff_python_ast::{self as py, Expr};

use super::library;
use super::machine::Machine;
use super::value::{Class, Flow, Root, Stop, Val, field, known, require, set_field};
use crate::program::exception;
use crate::project::{Id, Part, Piece, Sort, is_special};
use crate::syntax::lists;

/// A class with one of these is not modelled.
const HOOKS: &str = "__getattribute__ __delattr__ __init_subclass__ __missing__ __metaclass__";

/// The annotation of a member, if it has one.
pub fn annotation<'a>(member: &Piece<'a>) -> Option<&'a Expr> {
    match (member.sort, &member.parts[..]) {
        (Sort::Value(_), &[_, Part::Expr(annotation)]) => Some(annotation),
        (_, [Part::Stmt(py::Stmt::AnnAssign(declared))]) => Some(&declared.annotation),
        _ => None,
    }
}

impl<'a> Machine<'_, 'a> {
    /// The path of `expr` in the standard library, if it is something there that has no model.
    fn standard_path(&mut self, id: Id, expr: &'a Expr) -> Option<Rc<str>> {
        if let Ok(Val::Outside(path)) = self.evaluate(id, expr) { Some(path) } else { None }
    }

    /// Whether its decorators make it a dataclass, and then a frozen one.
    fn record(&mut self, id: Id, class: &'a py::StmtClassDef) -> Flow<Option<bool>> {
        let mut record = None;
        for decorator in &class.decorator_list {
            let call = decorator.expression.as_call_expr();
            let path = known(self.standard_path(id, call.map_or(&decorator.expression, |call| &call.func)))?;
            match &*path {
                "functools.total_ordering" | "typing.final" => {}
                "dataclasses.dataclass" => {
                    let options = call.map_or(&[][..], |call| &call.arguments.keywords);
                    let names = options.iter().map(|option| option.arg.as_deref().unwrap_or("**"));
                    require(names.clone().all(|name| lists("frozen slots order repr", name)))?;
                    record = Some(names.clone().any(|name| name == "frozen"));
                }
                _ => return Err(Stop::Unmodelled),
            }
        }
        Ok(record)
    }

    /// The name, the default and the factory of each field of a dataclass. What is absent is `...`.
    pub fn record_fields(&mut self, class: &Rc<Class>) -> Flow {
        let mut fields: Vec<Val> = Vec::new();
        let owners: Vec<&Rc<Class>> = class.lineage().filter(|owner| owner.record.is_some()).collect();
        for owner in owners.into_iter().rev() {
            let outline = self.version.linker.project.piece(owner.id).0;
            let members = outline.pieces.iter().filter(|member| member.owner == Some(owner.id.piece));
            for member in members.filter(|member| annotation(member).is_some()) {
                let (name, names) = (*known(member.binds.first())?, &member.mentions().names);
                let text = outline.tree.text(member.range);
                if text.contains("ClassVar") {
                    continue;
                }
                let is_plain = !names.contains("KW_ONLY") && !text.contains("InitVar") && member.context.is_empty();
                require(is_plain && !fields.iter().any(|it| it.sequence().is_some_and(|it| it[0].is_text(name))))?;
                let absent = Val::absent();
                let [default, factory] = match self.own_or_inherited(owner, name, 0)? {
                    Some(Val::Object(given)) if given.class.is_builtin("dataclasses.Field") => {
                        ["default", "default_factory"].map(|part| field(&given.fields, part).unwrap_or(Val::None))
                    }
                    default => [default.unwrap_or(absent.clone()), absent],
                };
                fields.push(Val::Tuple([Val::text(name), default, factory].into()));
            }
        }
        Ok(Val::Tuple(fields.into()))
    }

    pub fn class(&mut self, id: Id, class: &'a py::StmtClassDef) -> Flow {
        let outline = self.version.linker.project.piece(id).0;
        let record = self.record(id, class)?;
        require(HOOKS.split(' ').all(|hook| outline.binders(Some(id.piece), hook).is_empty()))?;
        let (mut bases, mut root) = (Vec::<Rc<Class>>::new(), Root::Object);
        for keyword in class.keywords() {
            require(self.standard_path(id, &keyword.value).as_deref() == Some("abc.ABCMeta"))?;
            root = Root::Abstract;
        }
        for base in class.bases() {
            let base = base.as_subscript_expr().map_or(base, |generic| &generic.value);
            if self.standard_path(id, base).as_deref() == Some("typing.Generic") {
                continue;
            }
            // What a base from outside the project has would come before the bases after it.
            let is_open = matches!(root, Root::Object | Root::Abstract);
            let is_foreign = |name| matches!(self.global(id.file, name), Ok(Val::StandIn(_)));
            let is_foreign = Some(crate::project::root(base)).filter(|name| !name.is_empty()).is_some_and(is_foreign);
            let found = match if is_foreign { Val::None } else { self.evaluate(id, base)? } {
                Val::None if is_foreign => Root::Foreign,
                Val::Class(base) => {
                    // A shared ancestor comes after both of its heirs, if it ends each of their lineages.
                    let is_shared = |one: &Rc<Class>| base.lineage().any(|other| other.id == one.id);
                    let shared = bases.split_off(bases.iter().position(is_shared).unwrap_or(bases.len()));
                    let tail = base.bases.len().checked_sub(shared.len()).map(|start| &base.bases[start..]);
                    require(known(tail)?.iter().map(|it| it.id).eq(shared.iter().map(|it| it.id)))?;
                    require(is_open || (base.root == root && !shared.is_empty()))?;
                    bases.extend(base.lineage().cloned());
                    root = if base.root == Root::Object { root } else { base.root };
                    continue;
                }
                Val::Builtin(name) if &*name == "object" => Root::Object,
                Val::Builtin(name) if let Some((name, _)) = exception(&name) => Root::Exception(name),
                Val::Builtin(name) => Root::Container(known(["dict", "list"].into_iter().find(|it| *it == &*name))?),
                Val::Outside(path) if &*path == "abc.ABC" => Root::Abstract,
                Val::Outside(path) if path.starts_with("collections.abc.") => Root::Mixin,
                _ => return Err(Stop::Unmodelled),
            };
            require(is_open || matches!((root, found), (_, Root::Object) | (Root::Mixin, Root::Mixin)))?;
            root = if found == Root::Object { root } else { found };
        }
        let members = self.store(Vec::new());
        Ok(Val::Class(Rc::new(Class { id, name: class.name.to_string(), bases, root, record, members })))
    }

    /// The member `name` of `class` itself.
    fn own_member(&mut self, class: &Rc<Class>, name: &str) -> Flow<Option<Val>> {
        if let Some(value) = field(&class.members, name) {
            return Ok(Some(value).filter(|value| !matches!(value, Val::Unbound)));
        }
        let (outline, owner) = (self.version.linker.project.piece(class.id).0, Some(class.id.piece));
        let private = name.strip_prefix('_').and_then(|rest| rest.strip_prefix(class.name.trim_start_matches('_')));
        let written = private.filter(|rest| rest.starts_with("__")).unwrap_or(name);
        let is_declaration =
            |part: &Part<'_>| matches!(part, Part::Stmt(py::Stmt::AnnAssign(it)) if it.value.is_none());
        let members = outline.pieces[class.id.piece..].iter().filter(|piece| piece.owner == owner);
        let mut bound = members.filter(|piece| !piece.parts.iter().any(is_declaration)).flat_map(|piece| &piece.binds);
        let value = match bound.find(|bound| **bound == written) {
            Some(written) => {
                let piece = self.binder(class.id.file, owner, written)?;
                self.loading(|this| {
                    let value = this.bound(Id { piece, ..class.id }, written)?;
                    this.special(&value, "__set_name__", &[&Val::Class(class.clone()), &Val::text(name)]).map(|_| value)
                })?
            }
            None if class.record.is_some() && lists("__init__ __eq__", name) => Val::builtin(&format!("record.{name}")),
            None if class.record.is_some() && lists("__repr__ __hash__ __lt__ __le__ __gt__ __ge__", name) => {
                return Err(Stop::Unmodelled);
            }
            None if name == "__hash__" && !outline.binders(owner, "__eq__").is_empty() => Val::None,
            None => Val::Unbound,
        };
        set_field(&class.members, name, value);
        self.own_member(class, name)
    }

    /// The member `name` that a class of the project gives to `class`.
    pub fn own_or_inherited(&mut self, class: &Rc<Class>, name: &str, skipped: usize) -> Flow<Option<Val>> {
        class.lineage().skip(skipped).find_map(|owner| self.own_member(owner, name).transpose()).transpose()
    }

    /// The member `name` that `class` has or inherits, leaving out the first `skipped` classes of its lineage.
    pub fn member(&mut self, class: &Rc<Class>, name: &str, skipped: usize) -> Flow<Option<Val>> {
        if let Some(found) = self.own_or_inherited(class, name, skipped)? {
            return Ok(Some(found));
        }
        let inherited = |root: &str| Some(format!("{root}.{name}")).filter(|path| library::has(path));
        let is_absent =
            lists("__class__ __getattr__ __bool__ __get__ __set__ __set_name__ __call__ __post_init__", name);
        Ok(match class.root {
            _ if name == "__setattr__" => Some(Val::builtin("object.__setattr__")),
            Root::Container(root) if let Some(path) = inherited(root) => Some(Val::builtin(&path)),
            Root::Container(_) if name == "__slots__" => None,
            Root::Container(root) if !is_absent && crate::program::has_attribute(root, name) => {
                return Err(Stop::Unmodelled);
            }
            Root::Exception(_) if name == "__init__" => Some(Val::builtin("BaseException.__init__")),
            Root::Exception(_)
                if !is_absent && !lists("__eq__ __ne__ __len__ __str__ __repr__", name) && is_special(name) =>
            {
                return Err(Stop::Unmodelled);
            }
            Root::Mixin if lists("__init__ __new__ __str__ __repr__ __format__", name) => {
                inherited("object").map(|it| Val::builtin(&it))
            }
            Root::Foreign | Root::Mixin if !is_absent && is_special(name) => return Err(Stop::Unmodelled),
            Root::Object | Root::Abstract => inherited("object").map(|path| Val::builtin(&path)),
            Root::Container(_) | Root::Exception(_) | Root::Foreign | Root::Mixin => None,
        })
    }
}
