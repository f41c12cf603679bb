//! Every place where a module makes an instance of one of its classes, or sets one up again.

use std::rc::Rc;

use guard_core::Watchdog;

use super::fields::Record;
use super::stores::fits;
use crate::exec::Widening;
use crate::program::{Class, Depths, Global, Holder, LOADED, Program, Role, Style, Surroundings, Type, Watched};
use crate::syntax::{Expr, ExprKind, Name, Stmt, StmtKind, lists};
use crate::typing::Typing;

/// The functions that are given a class, and do not call it.
const NOT_CALLING: &str = "isinstance issubclass super print repr str typing.cast typing.NewType typing.TypeVar \
    dataclasses.field dataclasses.fields collections.defaultdict";

pub(super) struct Construction<'a> {
    pub around: Surroundings<'a>,
    /// Each argument, with the parameter that gets it if that is known. A class that is handed on has itself here.
    given: Vec<(Option<Name>, &'a Expr)>,
    /// Whether the instance exists already, so that a check that fails leaves it behind.
    pub is_repeated: bool,
}

/// The parameters of a call of `class`, each with its annotation.
fn parameters(class: &Rc<Class>) -> Vec<(&Name, Option<&Expr>)> {
    match (class.style, class.find("__init__")) {
        (Style::Data { .. } | Style::NamedTuple, _) => {
            class.fields.iter().map(|field| (&field.name, Some(&field.annotation))).collect()
        }
        (_, Some((_, Stmt { kind: StmtKind::Function(init), at: _ }))) => {
            init.params.iter().skip(1).map(|param| (&param.name, param.annotation.as_ref())).collect()
        }
        _ => Vec::new(),
    }
}

pub(super) fn constructions<'a>(program: &Program<'a>, class: &Rc<Class>) -> Vec<Construction<'a>> {
    let Some(def) = &class.def else { return Vec::new() };
    let parameters = parameters(class);
    let is_it = |expr: &Expr| expr.name().is_some() && program.class_named(expr).as_ref() == Some(class);
    let names_it = |expr: &Expr| match expr.name().map(|name| program.global(expr.at.origin, name, LOADED)) {
        Some(Global::Value(Stmt { kind: StmtKind::Assign(_, value), at: _ })) => is_it(value),
        _ => is_it(expr),
    };
    let mut all = Vec::new();
    program.module(def.at.origin).visit(|_| true, &mut |expr, around| {
        let ExprKind::Call(callee, args, keywords) = &expr.kind else { return };
        let first = around.outermost.filter(|_| around.class.is_some()).and_then(|method| method.params.first());
        let is_first = |expr: &Expr| first.is_some_and(|first| expr.name() == Some(&first.name));
        let is_in_lineage =
            || class.lineage().filter_map(|it| it.def.as_ref()).any(|it| Some(it.at) == around.class.map(|it| it.at));
        let may_be_it = |instance: &Expr| !is_first(instance) || is_in_lineage();
        let is_of_class = || {
            around.outermost.is_some_and(|method| program.decorated(method).role == Role::OfClass) && is_in_lineage()
        };
        let path = program.path(callee).unwrap_or_default();
        let mut is_repeated = false;
        let positional = match &callee.kind {
            ExprKind::Name(_) if names_it(callee) || (is_first(callee) && is_of_class()) => &args[..],
            ExprKind::Call(of, instance, _) if program.path(of).is_some_and(|path| path == "type") => {
                if !instance.iter().all(may_be_it) {
                    return;
                }
                args
            }
            ExprKind::Attribute(instance, name) if name == "__class__" && may_be_it(instance) => args,
            ExprKind::Attribute(owner, name) if name == "__init__" && may_be_it(owner) => {
                if around.function.is_some_and(|function| function.is_constructor()) {
                    return;
                }
                is_repeated = true;
                args.get(usize::from(program.class_named(owner).is_some())..).unwrap_or_default()
            }
            ExprKind::Attribute(_, name) if class.style == Style::NamedTuple && name == "_replace" => &[],
            ExprKind::Attribute(owner, name) if name == "_make" && names_it(owner) => {
                return all.push(Construction { around: around.clone(), given: vec![(None, expr)], is_repeated });
            }
            _ if lists("dataclasses.replace copy.replace", &path) && args.iter().all(may_be_it) => &[],
            _ if lists(NOT_CALLING, &path) => return,
            _ => {
                let handed = expr.operands().into_iter().skip(1).filter(|operand| names_it(operand));
                let construction = |it| Construction { around: around.clone(), given: vec![(None, it)], is_repeated };
                return all.extend(handed.map(construction));
            }
        };
        let is_spread = positional.iter().any(|arg| matches!(arg.kind, ExprKind::Starred(_)));
        let receiver = |at: usize| parameters.get(at).filter(|_| !is_spread).map(|param| param.0.clone());
        let by_position = positional.iter().enumerate().map(|(at, arg)| (receiver(at), arg));
        let by_name = keywords.iter().map(|(name, arg)| ((!name.is_empty()).then(|| name.clone()), arg));
        all.push(Construction { around: around.clone(), given: by_position.chain(by_name).collect(), is_repeated });
    });
    all
}

impl Construction<'_> {
    /// Whether `arg` comes straight from a parameter of a function that only other modules call.
    fn is_from_caller(&self, program: &Program<'_>, arg: &Expr) -> bool {
        let arg = if let ExprKind::Starred(inner) = &arg.kind { inner } else { arg };
        let Some((function, root)) = self.around.outermost.zip(arg.root()) else { return false };
        let mut usages = program.module(arg.at.origin).statements.iter().flat_map(|top| [&top.now, &top.later]);
        function.params.iter().skip(usize::from(self.around.class.is_some())).any(|param| param.name == *root)
            && !function.usage.bound.contains(root)
            && !usages
                .any(|usage| usage.mentioned.contains(&function.name) || usage.attributes.contains(&function.name))
    }

    /// The fields that the text does not show to get a value of their type.
    pub fn unshown_fields<'r>(
        &self,
        program: &Program<'_>,
        known: &[Widening],
        (class, fields): &'r Record,
    ) -> Vec<&'r Name> {
        let typing = Typing::around(program, known, &self.around);
        let mut unshown = Vec::new();
        for (receiver, arg) in &self.given {
            let of = if receiver.is_some() { typing.of(arg) } else { Type::Any };
            if matches!(of, Type::Any | Type::Opaque(_)) && self.is_from_caller(program, arg) {
                continue;
            }
            for (field, declared) in fields {
                let is_settled = match (class.keyword(field), receiver) {
                    (Some(keyword), Some(receiver)) => keyword != *receiver || fits(declared, &of),
                    (Some(_), None) => fits(declared, &of),
                    // The constructor works this field out, and has been run on its annotations.
                    (None, _) => parameters(class)
                        .into_iter()
                        .filter(|param| receiver.as_ref().is_none_or(|receiver| param.0 == receiver))
                        .all(|param| param.1.is_none_or(|annotation| fits(&program.annotated(annotation), &of))),
                };
                unshown.extend((!is_settled).then_some(field));
            }
        }
        unshown
    }

    /// Whether the module may change what it gives to `field` through another name for it.
    pub fn may_change(&self, program: &Program<'_>, field: &Name, depths: Depths, watchdog: &Watchdog) -> bool {
        let given = self.given.iter().filter(|given| given.0.as_ref().is_none_or(|receiver| receiver == field));
        given.flat_map(|given| given.1.flattened()).any(|part| {
            let Some(name) = part.name().filter(|_| depths != Depths::NONE) else { return false };
            let holder = match self.around.outermost {
                Some(outermost)
                    if self.around.function.iter().chain([&outermost]).any(|it| it.locals.contains(name)) =>
                {
                    Holder::Local(outermost.at.start, name.clone())
                }
                _ => Holder::Global(name.clone()),
            };
            program.module(part.at.origin).may_change(Watched { holder, depths, has_instances: false }, watchdog)
        })
    }
}
