//! Calls. A callee is known by its signature: it returns anything of its declared type, and may change what it can reach.

use guard_smt::Term;
use rustpython_ruff_python_ast::{self as py, Expr};

use super::heap::Effect;
use super::value::{Atom, Val};
use super::{Flow, Run};
use crate::assumptions::Assumed;
use crate::logic::TRUE;
use crate::modular::declared::{Author, Member, Parameter, Signature, returns};
use crate::modular::types::{Bindings, FunctionId, Ty};
use crate::program::{Provenance, Role, provenance};
use crate::project::Mentions;
use crate::syntax::{Name, Passing, lists};

/// The library's functions that use up an iterator before they return, and do nothing between its items.
const CONSUMERS: &str = "any all sum min max sorted next list tuple set frozenset dict join extend update";

/// The name of an instance that is being made.
pub const NEW: &str = "a new instance";
const CLASS_TESTS: &str = "inspect.isawaitable inspect.iscoroutine inspect.isclass asyncio.iscoroutine";

#[derive(Clone, Default)]
pub struct Args {
    pub positional: Vec<Val>,
    pub keywords: Vec<(Name, Val)>,
    /// The type of the items of what follows `*`, and of any positional argument after that.
    pub starred: Option<Ty>,
    /// The type of the values of what follows `**`.
    pub spread: Option<Ty>,
}

impl From<Vec<Val>> for Args {
    fn from(positional: Vec<Val>) -> Self {
        Self { positional, ..Self::default() }
    }
}

impl Args {
    pub fn values(&self) -> impl Iterator<Item = &Val> {
        self.positional.iter().chain(self.keywords.iter().map(|it| &it.1))
    }

    /// The positional arguments, if there are no others.
    pub fn plain(&self) -> Option<&[Val]> {
        (self.keywords.is_empty() && self.starred.is_none() && self.spread.is_none()).then_some(&self.positional)
    }
}

/// An argument, and the parameter that takes it.
pub struct Passed {
    pub value: Val,
    pub parameter: Parameter,
    /// The parameter's type in this call.
    pub wanted: Ty,
}

impl<'a> Run<'_, 'a> {
    pub(super) fn call_expression(&mut self, call: &'a py::ExprCall) -> Flow<Val> {
        let callee = match &*call.func {
            Expr::Attribute(it)
                if let Some(inner) = it.value.as_call_expr().filter(|inner| self.named(&inner.func) == "super") =>
            {
                self.inherited(inner, &it.attr.id)?
            }
            Expr::Attribute(it) => {
                let owner = self.eval(&it.value)?;
                self.split(&owner, &mut |this, owner| this.attribute_of(owner, &it.attr.id, true))?
            }
            Expr::Subscript(it) if !it.slice.is_slice_expr() => {
                let (owner, key) = (self.eval(&it.value)?, self.eval(&it.slice)?);
                let item = self.item(&owner, &key)?;
                let is_generic =
                    |it: &Atom| matches!(it.ty, Ty::Class(class) if !self.world.parameters(class).is_empty());
                if owner.atoms().all(is_generic) { owner } else { item }
            }
            other => self.eval(other)?,
        };
        let names: Vec<Name> = callee.atoms().map(|it| self.library_name(&it.ty)).collect();
        let name = names.first().filter(|first| names.iter().all(|it| it == *first)).cloned().unwrap_or_default();
        if let Some(result) = self.with_callback(&name, &callee, call) {
            return result;
        }
        let is_immediate = !name.is_empty() && lists(CONSUMERS, name.rsplit('.').next().unwrap_or_default());
        let args = self.arguments(call, is_immediate, "")?;
        self.call(&callee, &args)
    }

    /// The name of a function or a class of the library, after that of its class if it is a method. Anything else has none.
    pub(super) fn library_name(&self, ty: &Ty) -> Name {
        let world = self.world;
        match ty {
            Ty::Named(path) if provenance(path) != Provenance::Foreign => path.clone(),
            Ty::Class(class) if world.author(*class) == Author::Library => Name::new(world.class(*class).name()),
            Ty::Function(id, _) if world.module(world.function(*id).scope.module).author == Author::Library => {
                let function = world.function(*id);
                function.scope.class.map_or_else(
                    || Name::new(function.name()),
                    |class| Name::new(format!("{}.{}", world.class(class).name(), function.name())),
                )
            }
            _ => Name::default(),
        }
    }

    /// The arguments of `call`, but for the keyword `skipped`.
    pub(super) fn arguments(&mut self, call: &'a py::ExprCall, is_immediate: bool, skipped: &str) -> Flow<Args> {
        let mut args = Args::default();
        let add = |known: &mut Option<Ty>, ty: Ty| *known = Some(known.as_ref().map_or(ty.clone(), |it| it.or(&ty)));
        for arg in &call.arguments.args {
            match arg {
                Expr::Starred(inner) => {
                    add(&mut args.starred, self.consumed(&inner.value, true).and_then(|it| self.drained(&it))?)
                }
                _ if args.starred.is_some() => add(&mut args.starred, self.eval(arg).map(|it| self.type_of(&it))?),
                _ => args.positional.push(self.consumed(arg, is_immediate && call.arguments.args.len() <= 2)?),
            }
        }
        for keyword in call.arguments.keywords.iter().filter(|it| it.arg.as_deref() != Some(skipped)) {
            let value = self.eval(&keyword.value)?;
            match &keyword.arg {
                Some(name) => args.keywords.push((name.id.clone(), value)),
                None => {
                    let [keys, values] = self.entries(&value)?;
                    if call.arguments.keywords.len() > 1
                        || !self.members(&keys).iter().all(|it| self.world.is_a(it, "str"))
                    {
                        self.may_crash("TypeError", "the keys after `**` are strings, and repeat no keyword")?;
                    }
                    add(&mut args.spread, values);
                }
            }
        }
        Ok(args)
    }

    pub(super) fn call(&mut self, callee: &Val, args: &Args) -> Flow<Val> {
        self.split(callee, &mut |this, callee| match &callee.ty {
            Ty::Function(id, receiver) => {
                let known = callee.parts.as_ref().and_then(|parts| parts.first().cloned());
                let receiver = receiver.as_ref().map(|ty| known.map_or_else(|| this.fresh(ty), Ok)).transpose()?;
                this.invoke(*id, receiver.as_ref(), args)
            }
            Ty::Class(class) => this.construct(&this.world.instance(*class), true, args),
            Ty::ClassOf(inner) => this.construct(inner, false, args),
            Ty::Callable(params, result) => {
                if let Some(params) = params {
                    this.crash_if(
                        this.t.bool(args.plain().is_none_or(|given| params.len() != given.len())),
                        "TypeError",
                        "the number of arguments is right",
                    )?;
                }
                let mut args = args.clone();
                args.positional.extend(callee.parts.iter().flat_map(|parts| parts.iter().cloned()));
                this.outside(&args, result)
            }
            Ty::Named(path) if this.is_outside(path) && !lists(CLASS_TESTS, path) => {
                let result = this.outside(args, &Ty::Any)?;
                // The project's word is not taken for what the standard library returns.
                for atom in result.atoms().filter(|_| provenance(path) != Provenance::Foreign) {
                    this.undescribed.extend(this.promised.remove(&atom.id).map(|_| atom.id));
                }
                Ok(result)
            }
            Ty::Named(path) => this.builtin(path, args),
            Ty::None => this.crash_if(TRUE, "TypeError", "what is called is not `None`").map(|()| Val::none()),
            ty => this.special(callee, "__call__", args).unwrap_or_else(|| {
                this.release(args);
                this.derived_from(callee, |this| {
                    this.doubtful(format_args!("a value of type `{}` can be called", this.world.shown(ty)))
                })
            }),
        })
    }

    /// Hands each of `args` to code that may do anything with it.
    pub(super) fn release(&mut self, args: &Args) {
        args.values().for_each(|value| self.hand_over(value, &Ty::Any, true));
        for ty in args.starred.iter().chain(&args.spread) {
            let _ = self.fresh(ty).map(|value| self.hand_over(&value, &Ty::Any, true));
        }
    }

    /// A call of code that we do not have, which declares `result`.
    pub(super) fn outside(&mut self, args: &Args, result: &Ty) -> Flow<Val> {
        self.release(args);
        let is_inert = |atom: &Atom| {
            matches!(atom.ty, Ty::None | Ty::Foreign(_))
                || matches!(self.world.sort(&atom.ty), "str" | "int" | "bool" | "float" | "bytes")
        };
        let is_handed =
            args.starred.is_some() || args.spread.is_some() || !args.values().all(|value| value.atoms().all(is_inert));
        self.run_callee(if is_handed { Effect::Handover } else { Effect::Call })?;
        self.result(result)
    }

    /// Any result of a callee that declares `ty`.
    pub(super) fn result(&mut self, ty: &Ty) -> Flow<Val> {
        self.promising(|this| this.fresh(ty))
    }

    /// Calls the special method `name`, if `owner` has it. An item of another package's type may be that of a plain dict.
    pub(super) fn special(&mut self, owner: &Atom, name: &str, args: &Args) -> Option<Flow<Val>> {
        match self.world.nominal(&owner.ty).map_or(Member::Missing, |it| self.world.member(it.0, name)) {
            Member::Method(id) => {
                Some(self.require_answer(id).and_then(|()| self.invoke(id, Some(&owner.clone().into()), args)))
            }
            Member::Inherited | Member::Missing
                if self.is_foreign(&owner.ty) && !lists("__getattr__ __getitem__ __delitem__", name) =>
            {
                self.grant(Assumed::ForeignClasses);
                let mut args = args.clone();
                args.positional.push(owner.clone().into());
                Some(self.outside(&args, &Ty::Any))
            }
            Member::Property(..) | Member::Field(_) | Member::Class(_) | Member::Inherited | Member::Missing => None,
        }
    }

    /// May raise where Python refuses what the project's special method `id` returns.
    pub(super) fn require_answer(&mut self, id: FunctionId) -> Flow<()> {
        let function = self.world.function(id);
        let is_length = |result: &Expr| {
            result.is_number_literal_expr()
                || (result.is_call_expr() && self.world.path(result, function.scope) == "len")
        };
        let mut results = returns(&function.def.body).map(|it| it.value.as_deref());
        let is_sure = match function.name() {
            _ if self.world.module(function.scope.module).author != Author::Project => true,
            "__len__" => results.all(|it| it.is_some_and(is_length)),
            _ => !Mentions::of(&function.def.body).names.contains("NotImplemented"),
        };
        if is_sure {
            Ok(())
        } else {
            self.may_crash("Exception", format_args!("Python accepts what `{}` returns", function.name()))
        }
    }

    /// The same as [`special`](Self::special) for the method of an operator, if it is declared to take `other`.
    pub(super) fn fitting_special(&mut self, owner: &Atom, name: &str, other: &Atom) -> Option<Flow<Val>> {
        let args = Args::from(vec![other.clone().into()]);
        let takes_it = match self.world.nominal(&owner.ty).map(|it| self.world.member(it.0, name)) {
            Some(Member::Method(id)) => {
                let is_strict = self.world.module(self.world.function(id).scope.module).author == Author::Library
                    || other.ty == Ty::Any;
                let receiver = Val::from(owner.clone());
                self.world.signatures(id).iter().any(|it| {
                    let passed = self.passed(id, it, Some(&receiver), &args);
                    passed.is_some_and(|(passed, _)| passed.iter().all(|it| self.misfit_of(it, is_strict) != TRUE))
                })
            }
            _ => !matches!(other.ty, Ty::None | Ty::Any),
        };
        takes_it.then(|| self.special(owner, name, &args)).flatten()
    }

    /// Each argument with its parameter, or nothing if they do not fit.
    pub(super) fn deal(&mut self, params: &[Parameter], args: &Args) -> Option<Vec<(Val, Parameter)>> {
        let find = |passing| params.iter().position(|it| it.passing == passing);
        let places = params.iter().take_while(|it| matches!(it.passing, Passing::Position | Passing::Either)).count();
        let mut dealt: Vec<(Val, usize)> = Vec::new();
        for (at, value) in args.positional.iter().enumerate() {
            dealt.push((value.clone(), if at < places { at } else { find(Passing::Rest)? }));
        }
        for (name, value) in &args.keywords {
            let named = params
                .iter()
                .position(|it| it.name == *name && matches!(it.passing, Passing::Either | Passing::Keyword));
            if named.is_some_and(|at| dealt.iter().any(|it| it.1 == at)) {
                return None;
            }
            dealt.push((value.clone(), named.or(find(Passing::Keywords))?));
        }
        let names = std::iter::repeat_n(None, args.positional.len())
            .chain(args.keywords.iter().map(|it| Some(&it.0)))
            .chain([None; 2]);
        // A key after `**` may be that of any parameter.
        if args.spread.is_some() && find(Passing::Either).or(find(Passing::Keyword)).is_some() {
            return None;
        }
        let is_given = |at: usize| {
            params[at].has_default
                || matches!(params[at].passing, Passing::Rest | Passing::Keywords)
                || dealt.iter().any(|it| it.1 == at)
        };
        if !(0..params.len()).all(is_given) {
            return None;
        }
        for (ty, passing) in [(&args.starred, Passing::Rest), (&args.spread, Passing::Keywords)] {
            let Some(value) = ty.as_ref().and_then(|ty| self.fresh(ty).ok()) else { continue };
            dealt.push((
                value,
                find(passing).filter(|_| passing == Passing::Keywords || args.positional.len() >= places)?,
            ));
        }
        let named = |at: usize, name: Option<&Name>| Parameter {
            name: name.unwrap_or(&params[at].name).clone(),
            ..params[at].clone()
        };
        Some(dealt.into_iter().zip(names).map(|((value, at), name)| (value, named(at, name))).collect())
    }

    /// Gives each argument its type in this call, where `bindings` has the type parameters that are already fixed.
    pub(super) fn instantiate(&mut self, dealt: Vec<(Val, Parameter)>, bindings: &mut Bindings) -> Vec<Passed> {
        let mut found = Bindings::new();
        for (value, parameter) in &dealt {
            if parameter.ty.has(&|it| matches!(it, Ty::Parameter(..))) {
                let actual = self.type_of(value);
                self.unify(&parameter.ty.with(bindings), &actual, &mut found);
            }
        }
        let passed = dealt
            .into_iter()
            .map(|(value, parameter)| Passed { wanted: parameter.ty.with(bindings).erased(), value, parameter })
            .collect();
        bindings.extend(found);
        passed
    }

    fn passed(
        &mut self,
        id: FunctionId,
        signature: &Signature<'a>,
        receiver: Option<&Val>,
        args: &Args,
    ) -> Option<(Vec<Passed>, Bindings)> {
        let (world, function) = (self.world, self.world.function(id));
        let mut bindings = Bindings::new();
        let mut params = &signature.parameters[..];
        if let Some(receiver) = receiver {
            let own = match self.type_of(receiver) {
                Ty::Class(class) => world.instance(class),
                Ty::ClassOf(inner) => (*inner).clone(),
                own => world.general(&own),
            };
            if let Some(class) = function.scope.class {
                bindings = world.bindings(class, &self.arguments_as(&own, class).unwrap_or_default());
            }
            if let Some(first) = params.first().filter(|it| it.passing != Passing::Rest) {
                let mut found = Bindings::new();
                let actual = self.type_of(receiver);
                self.unify(&first.ty.with(&bindings), &actual, &mut found);
                bindings.extend(found);
                params = &params[1..];
            } else if params.is_empty() {
                return None;
            }
            bindings.push((Name::new_static("Self"), own));
        }
        let dealt = self.deal(params, args)?;
        let passed = self.instantiate(dealt, &mut bindings);
        Some((passed, bindings))
    }

    /// When an argument is not of its type. What a container of the library is to hold is [`admit`](Self::admit)'s affair.
    fn misfit_of(&mut self, passed: &Passed, is_strict: bool) -> Term {
        let wanted = if is_strict { passed.parameter.ty.erased() } else { passed.wanted.clone() };
        self.misfit(&passed.value, &wanted, is_strict)
    }

    pub(super) fn invoke(&mut self, id: FunctionId, receiver: Option<&Val>, args: &Args) -> Flow<Val> {
        let (world, function) = (self.world, self.world.function(id));
        let author = world.module(function.scope.module).author;
        let (name, is_strict) = (function.name(), author == Author::Library);
        if author == Author::Project {
            if !world.is_trusting {
                return self.unsupported(format_args!("a call of `{name}`"));
            }
            self.fit_overrides(id, receiver, args)?;
        }
        if is_strict
            && function.scope.class.is_some()
            && receiver.is_none()
            && world.decoration(id).role != Role::Static
        {
            return self
                .unsupported(format_args!("`{}` without an instance", self.library_name(&Ty::Function(id, None))));
        }
        if let Some(result) =
            receiver.and_then(Val::only).filter(|_| is_strict).and_then(|it| self.container_method(it, name, args))
        {
            return result;
        }
        let signatures = world.signatures(id);
        if signatures.is_empty() {
            self.rely_on_method(id, receiver, false)?;
            let mut args = args.clone();
            args.positional.extend(receiver.cloned());
            return self.outside(&args, &Ty::Any);
        }
        let mut candidates = Vec::new();
        for signature in signatures.iter() {
            let Some((passed, bindings)) = self.passed(id, signature, receiver, args) else { continue };
            let misfits: Vec<Term> = passed.iter().map(|it| self.misfit_of(it, is_strict)).collect();
            candidates.push((self.t.any(misfits), signature, passed, bindings));
        }
        // Where the types of an installed package's overloads are finer than ours, more than one may seem to fit.
        let fitting: Vec<usize> = (0..candidates.len()).filter(|&at| !self.is_possible(candidates[at].0)).collect();
        let others =
            Ty::union(fitting.iter().filter(|_| !is_strict).map(|&at| candidates[at].1.result.with(&candidates[at].3)));
        let made = function.scope.class.filter(|_| lists("__new__ __init__", name));
        let claim =
            format!("the arguments fit the parameters of `{}`", made.map_or(name, |class| world.class(class).name()));
        let chosen = match fitting.first() {
            Some(&at) => at,
            None if candidates.len() > 1
                && let Some(at) = args.positional.iter().position(|it| it.0.len() > 1) =>
            {
                return self.split(&args.positional[at], &mut |this, one| {
                    let mut args = args.clone();
                    args.positional[at] = one.clone().into();
                    this.invoke(id, receiver, &args)
                });
            }
            None if let Some(at) = candidates.iter().position(|it| it.0 != TRUE) => at,
            None => {
                self.release(args);
                receiver.into_iter().for_each(|it| self.hand_over(it, &Ty::Any, true));
                self.rely_on_method(id, receiver, false)?;
                let any = self.doubtful(claim)?;
                // Whatever a function of the library is given, it returns what it declares.
                let open = |it: &Signature<'a>| {
                    it.result.replaced(&|part| matches!(part, Ty::Parameter(..)).then_some(Ty::Any))
                };
                return if is_strict { self.fresh(&Ty::union(signatures.iter().map(open))) } else { Ok(any) };
            }
        };
        let (misfit, signature, passed, bindings) = candidates.swap_remove(chosen);
        let open = |ty: &Ty| ty.replaced(&|part| matches!(part, Ty::Parameter(..)).then_some(Ty::Any));
        // Of a result whose type is a parameter, the check of the project's function shows only that it is within the bound.
        let bound = |part: &Ty| match part {
            Ty::Parameter(_, bound) if world.sort(bound) == "object" => Some(Ty::Any),
            Ty::Parameter(_, bound) => Some(open(bound)),
            _ => None,
        };
        let result = match author {
            Author::Project => signature.result.replaced(&bound),
            Author::Library | Author::Installed => open(&signature.result.with(&bindings).or(&others)),
        };
        self.fork(misfit, &mut |this, is_misfit| {
            if is_misfit {
                this.release(args);
                this.rely_on_method(id, receiver, false)?;
                let any = this.doubtful(&claim)?;
                return if is_strict { this.fresh(&open(&signature.result)) } else { Ok(any) };
            }
            match is_strict {
                true => this.described(function.scope, signature, receiver, &passed, &result),
                false => this.declared(id, receiver, &passed, &result),
            }
        })
    }

    /// May raise if an heir of the receiver's class replaces the method `id` by one that does not take `args`.
    fn fit_overrides(&mut self, id: FunctionId, receiver: Option<&Val>, args: &Args) -> Flow<()> {
        let (world, name) = (self.world, self.world.function(id).name());
        let classes = receiver.into_iter().flat_map(Val::atoms).filter_map(|it| world.nominal(&it.ty));
        let heirs: Vec<_> =
            classes.filter(|_| !lists("__init__ __post_init__", name)).flat_map(|it| world.heirs(it.0)).collect();
        for heir in heirs {
            if let Member::Method(other) = world.member(heir, name)
                && other != id
                && world.signatures(other).iter().all(|it| self.passed(other, it, receiver, args).is_none())
            {
                self.may_crash("TypeError", format_args!("the arguments fit `{}.{name}`", world.class(heir).name()))?;
            }
        }
        Ok(())
    }

    /// A call of a function that we have, but do not follow.
    fn declared(&mut self, id: FunctionId, receiver: Option<&Val>, passed: &[Passed], result: &Ty) -> Flow<Val> {
        let (world, function) = (self.world, self.world.function(id));
        let module = world.module(function.scope.module);
        let resizes = |name: &str| module.facts.may_resize(function.name(), name);
        let is_disturbed = |it: &Atom| {
            let is_passed =
                |passed: &Passed| passed.value.atoms().any(|atom| atom.id == it.id) && resizes(&passed.parameter.name);
            it.name.as_deref().is_some_and(resizes) || passed.iter().any(is_passed)
        };
        if self.iterating.iter().any(is_disturbed) {
            return self.unsupported(format_args!(
                "a call of `{}`, which may change what a loop is going through,",
                function.name()
            ));
        }
        let doubts: Vec<Term> = passed.iter().map(|it| self.unvouched(&it.value, &it.wanted)).collect();
        let is_own = module.author == Author::Project;
        let is_fitted = !is_own || !self.is_possible(self.t.any(doubts));
        if !is_fitted {
            passed.iter().try_for_each(|it| self.require_typed(function.name(), it))?;
        }
        let result = match self.rely_on_method(id, receiver, is_fitted)? {
            true => result,
            false => &world.undeclared_result(id, result),
        };
        passed.iter().filter(|_| is_own).try_for_each(|it| self.lend(id, it))?;
        passed.iter().for_each(|it| self.hand_over(&it.value, &it.wanted, true));
        receiver.into_iter().for_each(|it| self.hand_over(it, &Ty::Any, true));
        if world.decoration(id).hashes {
            passed.iter().try_for_each(|it| self.hash(&it.value))?;
        }
        // A constructor that is called again assigns the fields that nothing else does.
        let is_remade = lists("__init__ __post_init__", function.name())
            && !receiver.is_some_and(|it| it.atoms().all(|it| it.name.as_deref() == Some(NEW)));
        let spells_stores = is_own && !is_remade && !module.facts.assigns_any;
        self.run_callee(if spells_stores { Effect::Call } else { Effect::Handover })?;
        let Some((guarded, first)) = world.seen_as(result, world.builtin("TypeGuard")).zip(passed.first()) else {
            return if is_own { self.fresh(result) } else { self.result(result) };
        };
        let holds = self.test(&first.value, &mut |this, atom| {
            let members = this.members(&guarded[0]);
            if atom.ty == Ty::None && !this.fits(&Ty::None, &guarded[0], true) {
                return Ok(crate::logic::FALSE);
            }
            let holds = this.choice();
            if let [only] = &members[..]
                && atom.ty != Ty::None
                && *only != Ty::Any
            {
                this.refine(atom, holds, only.clone());
            }
            Ok(holds)
        })?;
        Ok(self.boolean(holds))
    }
}
