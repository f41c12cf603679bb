//! What the module's own code can do to the fields of an instance before that is passed in.
//!
//! Constructors and methods are run once on their annotations, to see which types they store. That is a guess: what it
//! finds only adds inputs to the question, which makes for counterexamples. What a field cannot hold is for
//! [`keeping`](super::keeping) to show.

use std::rc::Rc;
use std::sync::Arc;

use guard_core::Context;
use guard_smt::{Terms, Value};

use super::constructions::constructions;
use super::keeping::settle;
use super::stores::unknown;
use super::task::Task;
use crate::exec::{Args, Callable, Data, Exec, Jump, Mode, Unknowns, Val, Widening};
use crate::logic::Logic;
use crate::program::{Class, Depths, Global, Holder, LOADED, Role, Style, Surroundings, Type, Watched};
use crate::syntax::{At, Expr, ExprKind, Function, Name, Origin, Passing, Stmt, StmtKind};

/// The steps that one method may take.
const FUEL: u64 = 5_000;
/// The levels of a stored value that are looked at. Each instance in it answers for its own fields.
const DEEPEST: usize = 2;

/// A class, and the declared fields of its instances.
pub(super) type Record = (Rc<Class>, Vec<(Name, Type)>);

/// Whether a value of the shape `stored` is what a programmer means by `declared`, or may be.
fn tolerates(declared: &Type, stored: &Type) -> bool {
    match (declared, stored) {
        (_, Type::Never | Type::Opaque(_) | Type::Member(..))
        | (Type::Any | Type::Opaque(_) | Type::Callable(_), _) => true,
        (_, Type::Union(all)) => all.iter().all(|stored| tolerates(declared, stored)),
        (Type::Union(all), _) => all.iter().any(|declared| tolerates(declared, stored)),
        (Type::Abstract(..), Type::Tuple(..) | Type::Tuples(_)) | (Type::Keyed(_), Type::Map(..)) => true,
        (Type::Abstract(_, declared), _) => tolerates(declared, stored),
        (Type::Float, Type::Int | Type::Bool | Type::Literal(_)) | (Type::Int, Type::Bool) => true,
        (Type::Literal(only), _) => matches!(
            (only, stored),
            (Value::Int(_), Type::Int) | (Value::Str(_), Type::Str) | (Value::Bool(_), Type::Bool)
        ),
        (Type::Tuple(parts, _), Type::Tuple(stored, _)) => {
            parts.len() == stored.len() && parts.iter().zip(stored).all(|(part, stored)| tolerates(part, stored))
        }
        (Type::Tuples(item), Type::Tuple(stored, _)) => stored.iter().all(|stored| tolerates(item, stored)),
        (Type::Tuples(item), Type::Tuples(stored)) => tolerates(item, stored),
        (Type::Sequence(kind, item), Type::Sequence(other, stored)) => kind == other && tolerates(item, stored),
        (Type::Map(kind, key, value), Type::Map(other, stored_key, stored_value)) => {
            kind == other && tolerates(key, stored_key) && tolerates(value, stored_value)
        }
        (Type::Object(class, _), Type::Object(stored, _)) => stored.is_within(class),
        _ => declared == stored,
    }
}

fn has_instances(of: &Type) -> bool {
    of.has(&|part| matches!(part, Type::Object(..)))
}

/// The shape of what is stored in `field`, as a type that an argument can have.
fn as_argument(mut stored: Type, field: &Name) -> Type {
    stored.rewrite(&mut |part| {
        if matches!(part, Type::Object(..) | Type::Member(..) | Type::Range) {
            *part = unknown(field);
        }
    });
    stored
}

/// The methods of `class` and then of its bases, each with the class that defines it.
pub(super) fn methods(class: &Rc<Class>) -> impl Iterator<Item = (&Rc<Class>, &Arc<Function>)> {
    class.lineage().flat_map(|owner| {
        owner.def.iter().flat_map(|def| &def.body).filter_map(move |stmt| match &stmt.kind {
            StmtKind::Function(method) => Some((owner, method)),
            _ => None,
        })
    })
}

/// The search for widenings.
struct Survey<'s, 'a> {
    task: &'s Task<'a>,
    cx: &'s Context,
    records: &'s [Record],
    found: Vec<Widening>,
}

impl Task<'_> {
    pub(super) fn read_fields(&mut self, cx: &Context) {
        let mut records: Vec<Record> = Vec::new();
        let mut shapes = Vec::new();
        let mut types = self.types.clone();
        for of in &mut types {
            of.rewrite(&mut |part| {
                if let Type::Tuple(parts, Some(class)) = part {
                    self.admit_defaults(class, parts, cx);
                }
                if matches!(part, Type::Tuple(_, Some(_)) | Type::Keyed(_)) && !shapes.contains(part) {
                    shapes.push(part.clone());
                }
                if let Type::Object(class, fields) = part {
                    // The outermost instance of a recursive class comes last, and has the fullest fields.
                    records.retain(|known| known.0 != *class);
                    records.push((class.clone(), fields.clone()));
                }
            });
        }
        self.types = types;
        self.unchecked = records.iter().filter(|it| !self.keeps_checks(it, cx)).map(|it| it.0.clone()).collect();
        if self.reference.is_some() {
            let theirs = records.iter().filter_map(|(class, _)| {
                let other = self.program.counterpart(class, Origin::Reference).ok()?;
                self.program.instances(&other).alternatives().iter().find_map(|of| match of {
                    Type::Object(own, fields) if *own == other => Some((other.clone(), fields.clone())),
                    _ => None,
                })
            });
            records.extend(theirs.collect::<Vec<_>>());
        }
        if records.is_empty() && shapes.is_empty() {
            return;
        }
        let mut survey = Survey { task: self, cx, records: &records, found: Vec::new() };
        records.iter().for_each(|record| survey.class(record));
        let trust = settle(self.program, &records, &shapes, &survey.found, cx.budget.watchdog());
        for of in &mut self.types {
            of.rewrite(&mut |part| match part {
                _ if trust.has_shape(part) => {}
                Type::Tuple(parts, Some(class)) => {
                    for (part, field) in parts.iter_mut().zip(&class.fields) {
                        *part = Type::union([part.clone(), unknown(&field.name)]);
                    }
                }
                Type::Keyed(_) => {
                    let other = Type::Opaque("a `TypedDict` that the module may not keep to its keys and types".into());
                    *part = Type::union([part.clone(), other]);
                }
                Type::Union(all) => *part = Type::union(std::mem::take(all)),
                _ => {}
            });
        }
        self.widenings = trust.widenings.into();
    }

    /// Adds to the type of each field of a named tuple that of its default.
    fn admit_defaults(&self, class: &Rc<Class>, parts: &mut [Type], cx: &Context) {
        for (part, field) in parts.iter_mut().zip(&class.fields) {
            let Some(default) = &field.default else { continue };
            let t = Logic::new(Terms::uncertified(cx));
            let mut exec = self.executor(&t, Mode::Concrete, cx);
            let Ok(default) = exec.class_constant(class, default) else { continue };
            let stored = exec.shape_within(&default, 0, DEEPEST);
            if !tolerates(part, &stored) {
                *part = Type::union([part.clone(), as_argument(stored, &field.name)]);
            }
        }
    }

    /// The attributes that the class's `__post_init__` may look at.
    fn read_by_check<'c>(&self, class: &'c Rc<Class>, fields: &'c [(Name, Type)]) -> Vec<&'c Name>
    where
        Self: 'c,
    {
        let Some((_, Stmt { kind: StmtKind::Function(check), at: _ })) = class.find("__post_init__") else {
            return Vec::new();
        };
        let origin = check.at.origin;
        let is_function = |name: &Name| matches!(self.program.global(origin, name, LOADED), Global::Function(_));
        let mut read: Vec<&Name> = check.usage.attributes.iter().collect();
        let defined = &self.program.module(origin).definitions.all;
        let is_method = |name: &&Name| defined.iter().any(|it| it.class.is_some() && it.function.name == **name);
        let parts = check.body.iter().flat_map(Stmt::flattened).flat_map(Stmt::values).flat_map(Expr::flattened);
        let is_self = |expr: &Expr| expr.name().is_some_and(|name| name == "self");
        // Each `self` that is not the owner of an attribute may reach a special method.
        let lends_self = parts.fold(0, |count, part| match &part.kind {
            ExprKind::Attribute(owner, _) if is_self(owner) => count - 1,
            _ => count + i32::from(is_self(part)),
        }) > 0;
        let holds_instance = |name: &&Name| fields.iter().any(|field| field.0 == **name && has_instances(&field.1));
        let calls_on_field = read.iter().any(holds_instance) && read.iter().any(is_method);
        if lends_self || read.iter().any(is_method) || check.usage.mentioned.iter().any(is_function) {
            read.extend(fields.iter().map(|field| &field.0));
            read.extend(methods(class).flat_map(|(_, method)| &method.usage.attributes));
        }
        if calls_on_field {
            read.extend(defined.iter().filter(|it| it.class.is_some()).flat_map(|it| &it.function.usage.attributes));
        }
        read
    }

    /// Whether no code can change what the class's constructor has checked.
    fn keeps_checks(&self, (class, fields): &Record, cx: &Context) -> bool {
        let read = [self.read_by_check(class, fields), class.checked_fields()].concat();
        if read.is_empty() && class.find("__post_init__").is_none() {
            return true;
        }
        let made = constructions(self.program, class);
        let may_change = |name: &&Name| {
            let field = fields.iter().find(|field| field.0 == **name).map(|field| &field.1);
            let is_fixed = field.is_some() && class.is_frozen();
            let depths = match field {
                Some(Type::Sequence(_, item) | Type::Map(_, _, item)) if !item.is_mutable() => Depths::only(0),
                Some(of) if of.is_mutable() => Depths::ALL,
                _ => Depths::NONE,
            };
            let holder = Holder::Attribute((*name).clone());
            let watched = Watched { holder, depths, has_instances: field.is_some_and(has_instances) };
            let is_shared = made.iter().any(|it| it.may_change(self.program, name, depths, cx.budget.watchdog()));
            is_shared
                || self.program.modules().any(|module| {
                    module.effects.assigns_any
                        || (!is_fixed && module.effects.assigned.contains(*name))
                        || module.may_change(watched.clone(), cx.budget.watchdog())
                })
        };
        !made.iter().any(|it| it.is_repeated) && !read.iter().any(may_change)
    }
}

impl Survey<'_, '_> {
    fn class(&mut self, record: &Record) {
        let (class, fields) = record;
        let Some(def) = &class.def else { return };
        let program = self.task.program;
        self.constructor(record);
        let mut makers: Vec<At> = Vec::new();
        for made in constructions(program, class) {
            if let Some(maker) = made.around.outermost.filter(|maker| !makers.contains(&maker.at)) {
                makers.push(maker.at);
                self.follow(&made.around);
            }
        }

        let mut assigned: Vec<&Name> = Vec::new();
        for (owner, method) in methods(class).filter(|(_, method)| method.usage.mutates && !method.is_constructor()) {
            assigned.extend(&method.usage.assigned);
            self.function(method, Some((owner, record)));
        }
        let is_its = |name: &Name| fields.iter().any(|field| field.0 == *name) || class.find(name).is_some();
        for defined in &program.module(def.at.origin).definitions.all {
            let function = &defined.function;
            let on_others = function.usage.stores.iter().filter(|(owner, _)| owner != "self").map(|store| &store.1);
            if on_others.clone().any(is_its) {
                assigned.extend(on_others);
                self.function(function, None);
            }
        }

        // An attribute of the instance hides a member of its class, even if no run got as far as to show its type.
        for name in assigned {
            let is_hidden = class.find(name).is_some_and(|(_, stmt)| match &stmt.kind {
                StmtKind::Function(member) => !matches!(program.decorated(member).role, Role::Property | Role::Setter),
                _ => !fields.iter().any(|field| field.0 == *name),
            });
            if is_hidden && !self.found.iter().any(|known| known.class == class.name && known.field == *name) {
                self.add(class, name, Type::Opaque(format!("`{name}`, which an instance may have of its own,").into()));
            }
        }
    }

    /// Runs the function that stands `around` a place, on its annotations.
    fn follow(&mut self, around: &Surroundings<'_>) {
        let program = self.task.program;
        let Some(function) = around.outermost else { return };
        let Some(def) = around.class else { return self.function(function, None) };
        let Ok(owner) = program.class(def) else { return };
        for of in program.instances(&owner).alternatives() {
            if let Type::Object(class, fields) = of {
                self.function(function, Some((&owner, &(class.clone(), fields.clone()))));
            }
        }
    }

    fn add(&mut self, class: &Class, field: &Name, of: Type) {
        let widening = Widening { class: class.name.clone(), field: field.clone(), of };
        if !self.found.contains(&widening) {
            self.found.push(widening);
        }
    }

    fn executor<'r>(task: &'r Task<'_>, t: &'r Logic, cx: &'r Context) -> Exec<'r> {
        let mut exec = task.executor(t, Mode::Unrolled(1), cx);
        exec.fuel = FUEL;
        exec.finds_cycles = false;
        exec
    }

    fn argument(exec: &mut Exec<'_>, annotation: Option<&Expr>) -> Val {
        let of = annotation.map_or(Type::Any, |annotation| exec.program.annotated(annotation));
        exec.fresh(&of, "an argument", &[], &mut Unknowns::default())
    }

    /// Calls the class with every argument, and with only those that it needs.
    fn constructor(&mut self, (class, fields): &Record) {
        let params: Vec<(&Name, Option<&Expr>, bool)> = match (class.style, class.find("__init__")) {
            (Style::Data { .. }, _) => class
                .fields
                .iter()
                .filter(|field| field.is_given)
                .map(|field| (&field.name, Some(&field.annotation), field.default.is_some()))
                .collect(),
            (_, Some((_, Stmt { kind: StmtKind::Function(init), at: _ }))) => {
                init.params.iter().skip(1).map(|it| (&it.name, it.annotation.as_ref(), it.default.is_some())).collect()
            }
            _ => return,
        };
        for gives_all in [false, true] {
            let t = Logic::new(Terms::uncertified(self.cx));
            let mut exec = Self::executor(self.task, &t, self.cx);
            let given = params.iter().filter(|param| gives_all || !param.2);
            let keywords = given.map(|param| (param.0.clone(), Self::argument(&mut exec, param.1))).collect();
            if let Ok(Val::Ref(made)) = exec.call(&Val::class(class.clone()), Args { positional: Vec::new(), keywords })
            {
                self.inspect(&exec, made.id, fields);
            }
            if !params.iter().any(|param| param.2) {
                break;
            }
        }
    }

    /// Runs a function, or else a method of `owner` on an instance of the record.
    fn function(&mut self, function: &Arc<Function>, method_of: Option<(&Rc<Class>, &Record)>) {
        let t = Logic::new(Terms::uncertified(self.cx));
        let mut exec = Self::executor(self.task, &t, self.cx);
        let is_of_instance = !matches!(exec.program.decorated(function).role, Role::Static | Role::OfClass);
        let mut values = Vec::new();
        for param in &function.params {
            values.push(match method_of {
                Some((_, (class, fields))) if values.is_empty() && is_of_instance => {
                    exec.fresh(&Type::Object(class.clone(), fields.clone()), "self", &[], &mut Unknowns::default())
                }
                _ if matches!(param.passing, Passing::Rest | Passing::Keywords) => Self::argument(&mut exec, None),
                _ => Self::argument(&mut exec, param.annotation.as_ref()),
            });
        }
        let loaded = exec.closure(function, method_of.map(|method| method.0.clone()));
        if let Some(Callable::Function(closure)) = loaded.as_ref().ok().and_then(Val::as_callable) {
            for (at, default) in closure.defaults.iter().enumerate() {
                if let Some(default) = default {
                    values[at] =
                        default.merge(&t, t.var("an argument is left out", guard_smt::Sort::Bool), &values[at]);
                }
            }
            let returns = exec.run_body(closure, values.clone());
            for exit in std::mem::take(&mut exec.exits).into_iter().chain(returns) {
                exec.state = exit.state;
                self.inspect_arguments(&exec);
                let result = if let Jump::Return(result, _) = exit.jump { result } else { Val::None };
                self.inspect_reached(&exec, &values);
                let path = exec.state.path;
                for (when, result) in result.alternatives() {
                    exec.state.path = t.and(path, when);
                    self.inspect_reached(&exec, &[result]);
                }
            }
        }
    }

    fn inspect_reached(&mut self, exec: &Exec<'_>, values: &[Val]) {
        let records = self.records;
        for id in exec.reachable(values) {
            if let Some(Data::Object(class, _)) = exec.family_data(id)
                && let Some((_, declared)) = records.iter().find(|record| record.0 == *class)
            {
                self.inspect(exec, id, declared);
            }
        }
    }

    fn inspect_arguments(&mut self, exec: &Exec<'_>) {
        for (id, of) in &exec.arguments.objects {
            if let Type::Object(_, declared) = of {
                self.inspect(exec, *id, declared);
            }
        }
    }

    /// Notes each type that a field of the object `id` has here, and is not `declared` to have.
    fn inspect(&mut self, exec: &Exec<'_>, id: usize, declared: &[(Name, Type)]) {
        let Some(Data::Object(class, fields)) = exec.family_data(id) else { return };
        for (name, value) in fields {
            let declared = declared.iter().find(|field| field.0 == *name).map(|field| &field.1);
            for (when, value) in value.alternatives() {
                let stored = exec.shape_within(&value, 0, DEEPEST);
                let is_expected = declared.map_or(stored == Type::Unbound, |declared| tolerates(declared, &stored));
                if !is_expected && !exec.excludes(when) {
                    self.add(class, name, as_argument(stored, name));
                }
            }
        }
    }
}
