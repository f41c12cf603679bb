//! Every place where a module makes an instance of one of its classes, or sets one up again.

use std::rc::Rc;

use guard_core::Watchdog;

use super::mentions::{Mentions, REPLACING};
use crate::program::{Class, Depths, Holder, Program, Style, Surroundings, Type, Watched};
use crate::syntax::{Expr, ExprKind, Name, Passing, Stmt, StmtKind, lists};
use crate::typing::{Trust, Typing, is_open};

pub(super) struct Construction<'a> {
    pub around: Surroundings<'a>,
    /// Each argument, with the parameter that gets it if that is known. It is `None` if the call is not seen.
    given: Option<Vec<(Option<Name>, &'a Expr)>>,
    /// Whether the instance exists already, so that a check that fails leaves it behind.
    pub is_repeated: bool,
}

/// The parameters of a call of `class`, in order.
fn parameters(class: &Rc<Class>) -> Vec<&Name> {
    match (class.style, class.find("__init__")) {
        (Style::Data { .. } | Style::NamedTuple | Style::TypedDict, _) => {
            class.fields.iter().filter(|field| field.is_given).map(|field| &field.name).collect()
        }
        (_, Some((_, Stmt { kind: StmtKind::Function(init), at: _ }))) => {
            let named = init.params.iter().skip(1).take_while(|param| param.passing != Passing::Rest);
            named.map(|param| &param.name).collect()
        }
        _ => Vec::new(),
    }
}

pub(super) fn constructions<'a>(program: &Program<'a>, class: &Rc<Class>) -> Vec<Construction<'a>> {
    let Some(def) = &class.def else { return Vec::new() };
    let parameters = parameters(class);
    let mentions = Mentions { program, class };
    let mut all = Vec::new();
    program.module(def.at.origin).visit(|_| true, &mut |expr, around| {
        let ExprKind::Call(callee, args, keywords) = &expr.kind else { return };
        let may_be_it = |it: &Expr| mentions.may_be_class(it, around) || mentions.may_be_instance(it, around);
        let mut is_repeated = false;
        let positional = match &callee.kind {
            _ if mentions.may_be_class(callee, around) => &args[..],
            ExprKind::Attribute(owner, name) if name == "__init__" => {
                let is_on_class = owner.name().is_some() && program.class_named(owner).is_some();
                let instance = args.first().filter(|_| is_on_class).unwrap_or(owner);
                let is_super = instance.root().is_some_and(|root| root == "super");
                let is_setting_up = around.function.is_some_and(|function| function.is_constructor());
                if (is_setting_up && (is_super || around.is_receiver(instance))) || !may_be_it(instance) {
                    return;
                }
                is_repeated = true;
                args.get(usize::from(is_on_class)..).unwrap_or_default()
            }
            ExprKind::Attribute(owner, name) if lists("_replace __replace__", name) && may_be_it(owner) => &[],
            ExprKind::Attribute(owner, name) if name == "_make" && may_be_it(owner) => {
                return all.push(Construction { around: around.clone(), given: Some(vec![(None, expr)]), is_repeated });
            }
            _ if program.path(callee).is_some_and(|path| lists(REPLACING, &path)) && args.iter().all(may_be_it) => &[],
            _ => return,
        };
        // A typed dict takes a whole dict by position, and fields that need keywords are passed over.
        let has_order = class.style != Style::TypedDict
            && !class.lineage().any(|it| matches!(it.style, Style::Data { is_keyword_only: true, .. }));
        let is_spread = !has_order || positional.iter().any(|arg| matches!(arg.kind, ExprKind::Starred(_)));
        let receiver = |at: usize| parameters.get(at).filter(|_| !is_spread).map(|&param| param.clone());
        let by_position = positional.iter().enumerate().map(|(at, arg)| (receiver(at), arg));
        let by_name = keywords.iter().map(|(name, arg)| ((!name.is_empty()).then(|| name.clone()), arg));
        all.push(Construction {
            around: around.clone(),
            given: Some(by_position.chain(by_name).collect()),
            is_repeated,
        });
    });
    if mentions.escapes() {
        // What is handed on may also be `__init__` of an instance that exists.
        let usages = || program.module(def.at.origin).statements.iter().flat_map(|top| [&top.now, &top.later]);
        let is_repeated = usages().any(|usage| usage.attributes.iter().any(|name| name == "__init__"));
        all.push(Construction { around: Surroundings::default(), given: None, is_repeated });
    }
    all
}

/// Whether `arg` is a parameter, or an entry of one, that says nothing of its type and has no other use, of a function that
/// only other modules call. Its value is then the caller's, unchanged.
pub(super) fn is_from_caller(program: &Program<'_>, trust: &Trust, around: &Surroundings<'_>, arg: &Expr) -> bool {
    let written = arg;
    let arg = match &arg.kind {
        ExprKind::Starred(inner) => inner,
        ExprKind::Index(record, key) if matches!(key.kind, ExprKind::Str(_)) => record,
        _ => arg,
    };
    let Some((function, name)) = around.outermost.zip(arg.name()) else { return false };
    let mut params = function.params.iter().skip(usize::from(around.class.is_some()));
    let Some(param) = params.find(|param| param.name == *name) else { return false };
    let module = program.module(arg.at.origin);
    let is_untyped = param.annotation.as_ref().is_none_or(|annotation| program.annotated(annotation) == Type::Any);
    let is_given = param.default.is_none() && !trust.doubted.contains(&param.at) && !function.name.starts_with("__");
    if !is_untyped || !is_given || function.usage.captures || function.usage.bound.contains(name) {
        return false;
    }
    let statements = function.body.iter().flat_map(Stmt::flattened);
    let parts = statements.flat_map(|stmt| stmt.values().into_iter().chain(stmt.targets())).flat_map(Expr::flattened);
    let parts: Vec<&Expr> = parts.collect();
    let spreads_it = |part: &&Expr| matches!(&part.kind, ExprKind::Call(_, _, keywords) if keywords.iter().any(|it| it.0.is_empty() && it.1.at == written.at));
    // Python itself makes the tuple of `*args` and the dict of `**kwargs`.
    let is_callers = match param.passing {
        Passing::Rest => matches!(written.kind, ExprKind::Starred(_)),
        Passing::Keywords => matches!(written.kind, ExprKind::Index(..)) || parts.iter().any(spreads_it),
        Passing::Position | Passing::Either | Passing::Keyword => true,
    };
    let mut usages = module.statements.iter().flat_map(|top| [&top.now, &top.later]);
    is_callers
        && parts
            .iter()
            .filter(|part| part.name() == Some(name) || matches!(part.kind, ExprKind::Unsupported(_)))
            .count()
            == 1
        && around.comprehensions.iter().all(|of| !of.locals.contains(name))
        && module.definitions.all.iter().any(|it| it.function.at == function.at)
        && !usages.any(|usage| usage.mentioned.contains(&function.name) || usage.attributes.contains(&function.name))
}

impl Construction<'_> {
    /// The type of each argument that `parameter` may get, unless that is shown to be `declared`, or is left to a caller.
    pub fn misfits(&self, program: &Program<'_>, trust: &Trust, parameter: &Name, declared: &Type) -> Vec<Type> {
        let Some(given) = &self.given else { return Vec::from_iter((!is_open(declared)).then_some(Type::Any)) };
        let typing = Typing::around(program, trust, &self.around);
        let misfit = |(receiver, arg): &(Option<Name>, &Expr)| match receiver {
            Some(receiver) if receiver != parameter || typing.shows(declared, arg) => None,
            _ if is_open(declared) || is_from_caller(program, trust, &self.around, arg) => None,
            Some(_) => Some(typing.of(arg)),
            None => Some(Type::Any),
        };
        given.iter().filter_map(misfit).collect()
    }

    /// The parameter that gets each argument, if all are known.
    pub fn receivers(&self) -> Option<Vec<&Name>> {
        self.given.as_ref()?.iter().map(|given| given.0.as_ref()).collect()
    }

    /// Whether the module may change what it gives to `field` through another name for it.
    pub fn may_change(&self, program: &Program<'_>, field: &Name, depths: Depths, watchdog: &Watchdog) -> bool {
        let Some(given) = &self.given else { return depths != Depths::NONE };
        let given = given.iter().filter(|given| given.0.as_ref().is_none_or(|receiver| receiver == field));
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
