//! Every place where a module's functions store into a field. Each must be shown to keep the field to its type, by a
//! whole run of the survey or by its text. Any other makes the field's value unknown.

use std::rc::Rc;
use std::sync::Arc;

use guard_core::Watchdog;

use super::fields::{Record, tolerates};
use crate::exec::Widening;
use crate::program::{Class, Program, Type};
use crate::syntax::{At, ClassDef, Expr, ExprKind, Function, Name, Stmt, StmtKind, lists};
use crate::typing::{Typing, entry, item, operation, unpacked};

/// The names through which code reaches a field without naming it.
const REFLECTIVE: &str = "setattr delattr vars __dict__ __setattr__";

/// The part of a field that a store replaces.
#[derive(Clone, Copy)]
enum Part {
    Whole,
    Item,
    Entry,
}

struct Store<'f> {
    owner: Type,
    /// Whether the owner is a parameter, so that a run of the function shows what it is left with.
    is_on_parameter: bool,
    /// The field, if it is known.
    field: Option<&'f str>,
    part: Part,
    value: Type,
}

pub(super) fn fits(declared: &Type, stored: &Type) -> bool {
    let is_open = |part: &Type| matches!(part, Type::Any | Type::Opaque(_));
    let mut outline = stored.clone();
    outline.rewrite(&mut |part| {
        // An instance answers for its own fields.
        if let Type::Object(_, fields) = part {
            fields.clear();
        }
    });
    declared == stored || (tolerates(declared, stored) && (declared.has(&is_open) || !outline.has(&is_open)))
}

/// The stores that are written in `function` itself.
fn stores<'f>(typing: &Typing<'_, '_>, function: &'f Function) -> Vec<Store<'f>> {
    let mut all = Vec::new();
    let store = |owner: &Expr, field: Option<&'f str>, part: Part, value: Type| Store {
        owner: typing.of(owner),
        is_on_parameter: function.params.iter().any(|param| Some(&param.name) == owner.name()),
        field,
        part,
        value,
    };
    let into = |target: &'f Expr, part: Part, value: Type| match &target.kind {
        ExprKind::Attribute(owner, name) if name == "__dict__" => Some(store(owner, None, Part::Whole, Type::Any)),
        ExprKind::Attribute(owner, name) => Some(store(owner, Some(name), part, value)),
        ExprKind::Call(callee, args, _) if callee.name().is_some_and(|name| name == "vars") => {
            Some(store(args.first()?, None, Part::Whole, Type::Any))
        }
        _ => None,
    };
    for stmt in function.body.iter().flat_map(Stmt::flattened) {
        let assigned: Vec<(&Expr, Type)> = match &stmt.kind {
            StmtKind::Assign(targets, value) => targets.iter().flat_map(|it| unpacked(it, typing.of(value))).collect(),
            StmtKind::Update(target, op, value) => {
                vec![(target, operation(*op, &typing.of(target), &typing.of(value)))]
            }
            StmtKind::Delete(targets) => {
                let fields = targets.iter().filter(|target| matches!(target.kind, ExprKind::Attribute(..)));
                fields.map(|target| (target, Type::Unbound)).collect()
            }
            StmtKind::Loop(repeated) => repeated.target.iter().flat_map(|it| unpacked(it, Type::Any)).collect(),
            StmtKind::With(_, target, _) => target.iter().flat_map(|it| unpacked(it, Type::Any)).collect(),
            StmtKind::Unsupported(_) => {
                let unread = |(owner, name): &'f (Name, Name)| Store {
                    owner: typing.of(&Expr { kind: ExprKind::Name(owner.clone()), at: stmt.at }),
                    is_on_parameter: false,
                    field: Some(name),
                    part: Part::Whole,
                    value: Type::Any,
                };
                all.extend(function.usage.stores.iter().map(unread));
                Vec::new()
            }
            _ => Vec::new(),
        };
        all.extend(assigned.into_iter().filter_map(|(target, value)| match &target.kind {
            ExprKind::Index(container, _) => into(container, Part::Entry, value),
            _ => into(target, Part::Whole, value),
        }));

        for expr in stmt.values().into_iter().flat_map(Expr::flattened) {
            let ExprKind::Call(callee, args, _) = &expr.kind else { continue };
            let (ExprKind::Name(called) | ExprKind::Attribute(_, called)) = &callee.kind else { continue };
            let last = || args.last().map_or(Type::Any, |arg| typing.of(arg));
            all.extend(match (called.as_str(), &callee.kind, &args[..]) {
                ("setattr" | "__setattr__", _, [owner, name, _]) | ("delattr", _, [owner, name]) => {
                    let field = if let ExprKind::Str(name) = &name.kind { Some(&**name) } else { None };
                    Some(store(owner, field, Part::Whole, if args.len() == 3 { last() } else { Type::Unbound }))
                }
                (method, ExprKind::Attribute(container, _), _) if crate::syntax::is_mutator(method) => {
                    let adds_one = lists("append appendleft add insert", method);
                    into(container, Part::Item, if adds_one { last() } else { Type::Never })
                }
                _ => None,
            });
        }
    }
    all
}

/// Adds to `found` each field of `records` that a store may take outside its type. The survey has followed every run of
/// the functions that are `surveyed`, each on an instance of the class beside it.
pub(super) fn widen(
    program: &Program<'_>,
    records: &[Record],
    surveyed: &[(At, Rc<Class>)],
    found: &mut Vec<Widening>,
    watchdog: &Watchdog,
) {
    let mut functions: Vec<(&Function, Option<&Arc<ClassDef>>)> = Vec::new();
    for defined in program.modules().flat_map(|module| &module.definitions.all).filter(|_| !records.is_empty()) {
        let mut pending = vec![(&*defined.function, defined.class.as_ref())];
        while let Some((function, class)) = pending.pop() {
            let inner = function.body.iter().flat_map(Stmt::flattened).filter_map(|stmt| match &stmt.kind {
                StmtKind::Function(inner) => Some((&**inner, None)),
                _ => None,
            });
            pending.extend(inner);
            functions.push((function, class));
        }
    }
    let names_a_field = |name: &Name| records.iter().flat_map(|record| &record.1).any(|field| field.0 == *name);
    functions.retain(|(Function { usage, .. }, _)| {
        let mut names = usage.stores.iter().map(|store| &store.1).chain(&usage.attributes).chain(&usage.mentioned);
        names.any(|name| (usage.mutates && names_a_field(name)) || lists(REFLECTIVE, name))
    });

    loop {
        let known = found.clone();
        for (function, owner) in &functions {
            watchdog.charge();
            let typing = Typing::new(program, &known, function, *owner);
            let reads_widened = known.iter().any(|widening| function.usage.attributes.contains(&widening.field));
            let is_annotated = function.is_constructor()
                || function.params.iter().skip(usize::from(owner.is_some())).all(|param| param.annotation.is_some());
            for store in stores(&typing, function) {
                for (class, fields) in records.iter().filter(|record| may_be(&store.owner, &record.0)) {
                    let is_surveyed = surveyed.iter().any(|(at, on)| *at == function.at && on == class);
                    if is_surveyed && store.is_on_parameter && is_annotated && !reads_widened {
                        continue;
                    }
                    for (field, declared) in fields.iter().filter(|it| store.field.is_none_or(|name| it.0 == name)) {
                        let declared = match store.part {
                            Part::Whole => declared.clone(),
                            Part::Item => item(declared),
                            Part::Entry => entry(declared),
                        };
                        let of = Type::Opaque(format!("what the module stores in `{field}`").into());
                        let widening = Widening { class: class.name.clone(), field: field.clone(), of };
                        if !fits(&declared, &store.value) && !found.contains(&widening) {
                            found.push(widening);
                        }
                    }
                }
            }
        }
        if found.len() == known.len() {
            return;
        }
    }
}

/// Whether a value of the type `of` may be an instance of `class`.
fn may_be(of: &Type, class: &Rc<Class>) -> bool {
    of.alternatives().iter().any(|of| match of {
        Type::Object(own, _) => own == class,
        Type::Any | Type::Opaque(_) => true,
        _ => false,
    })
}
