//! Entering a function: the checked one, and those inside it, whose bodies may run at any later time.

use std::mem;

use guard_core::Reason;
use rustpython_ruff_python_ast::visitor::{self, Visitor};
use rustpython_ruff_python_ast::{self as py, Expr, Stmt};
use rustpython_ruff_text_size::Ranged;

use super::heap::Effect;
use super::paths::{Jump, State};
use super::value::Val;
use super::{Flow, Ledger, Promises, Run};
use crate::assumptions::Assumed;
use crate::logic::FALSE;
use crate::modular::declared::{Scope, written};
use crate::modular::types::{FunctionId, Ty};
use crate::program::Role;
use crate::project::{Bindings, Mentions};
use crate::syntax::{Name, Passing, deeper};

/// A function, a lambda or a comprehension that is under way.
pub struct Frame<'a> {
    pub scope: Scope<'a>,
    /// There is none for a lambda or a comprehension.
    pub function: Option<FunctionId>,
    /// For a type guard, its first argument and the type that it says that has.
    pub guard: Option<(Val, Ty)>,
    pub variables: Vec<&'a str>,
    pub globals: Vec<&'a str>,
    /// What its results must be, if they are checked.
    pub result: Option<Ty>,
    /// The receiver, if it is a method.
    pub receiver: Option<Val>,
}

/// The names that are bound at or after a byte.
struct Later<'a>(u32, Vec<&'a str>);

impl<'a> Visitor<'a> for Later<'a> {
    fn visit_stmt(&mut self, stmt: &'a Stmt) {
        if stmt.start().to_u32() >= self.0 {
            self.1.extend(Bindings::of(std::slice::from_ref(stmt)).bound);
        } else if stmt.end().to_u32() > self.0 {
            let is_simple = !(stmt.is_if_stmt() || stmt.is_with_stmt() || stmt.is_function_def_stmt());
            self.1.extend(Bindings::of(if is_simple { std::slice::from_ref(stmt) } else { &[] }).bound);
            deeper(|| visitor::walk_stmt(self, stmt));
        }
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        let mut found = Bindings::default();
        found.visit_expr(expr);
        self.1.extend(found.bound.into_iter().filter(|_| expr.end().to_u32() > self.0));
    }
}

/// Whether a body only stands for those of subclasses.
pub(super) fn is_placeholder(body: &[Stmt]) -> bool {
    body.iter().all(|stmt| stmt.is_pass_stmt() || stmt.as_expr_stmt().is_some_and(|it| it.value.is_literal_expr()))
}

impl<'a> Run<'_, 'a> {
    pub(super) fn frame(&self) -> &Frame<'a> {
        &self.frames[self.frames.len() - 1]
    }

    /// Runs the checked function on any arguments.
    pub fn check(mut self, id: FunctionId) -> Result<(Ledger, Promises), Reason> {
        let (function, decoration) = (self.world.function(id), self.world.decoration(id));
        self.at = function.def.name.range;
        for ledger in [&mut self.ledger, &mut self.promises.result, &mut self.promises.safety] {
            ledger.must_be_impossible(FALSE, "no exception escapes".to_owned(), self.at);
            ledger.over_approximate();
        }
        self.shared = Mentions::of(&function.def.body).nonlocals.into_iter().collect();
        self.grant(Assumed::Declarations);
        let own = function.scope.class.map(|class| self.world.own_instance(class).erased());
        let receiver = match decoration.role {
            Role::Static => None,
            Role::OfClass => own.map(|it| Ty::ClassOf(it.into())),
            Role::Method | Role::Property | Role::Setter => own,
        };
        let _ = self.enter(id, receiver);
        let exits = mem::take(&mut self.exits);
        self.settle(exits);
        if !self.rules.is_for_callee() {
            (self.state, self.at) = (State::default(), function.def.name.range);
            let _ = self.confirm_inferences();
        }
        self.halt.map_or(Ok((self.ledger, self.promises)), Err)
    }

    fn enter(&mut self, id: FunctionId, mut receiver: Option<Ty>) -> Flow<()> {
        let (function, decoration) = (self.world.function(id), self.world.decoration(id));
        let (def, scope) = (function.def, function.scope);
        if let Some(decorator) = &decoration.unknown {
            if !self.world.is_trusting || decoration.is_own {
                return self.unsupported(format_args!("the decorator `{decorator}`"));
            }
            self.grant(Assumed::Decorators);
        }
        let bindings = Bindings::of(&def.body);
        let declared = self.world.declared_parameters(&def.parameters, scope);
        let mut variables: Vec<&'a str> = bindings.bound.iter().copied().filter(|name| bindings.owns(name)).collect();
        variables.extend(def.parameters.iter().map(|it| it.name().as_str()));
        variables.iter().for_each(|name| drop(self.state.variables.remove(*name)));
        let is_interface = decoration.is_abstract || scope.class.is_some_and(|it| self.world.lineage(it).is_protocol);
        if !is_interface && self.world.lacks_implementation(id) {
            return self.unsupported("an overload without an implementation");
        }
        let is_excused =
            is_placeholder(&def.body) && (is_interface || (decoration.is_overload && !self.rules.is_for_callee()));
        let is_checked = self.world.is_trusting && !bindings.yields && !is_excused;
        let result = def.returns.as_deref().filter(|_| is_checked).map(|it| self.world.annotated(it, scope));
        let guarded = result.as_ref().and_then(|it| self.world.seen_as(it, self.world.builtin("TypeGuard")));
        let mut guarded = guarded.map(|args| args[0].clone());
        let result = if guarded.is_some() { Some(self.world.of("bool", [])) } else { result };
        self.frames.push(Frame {
            scope,
            function: Some(id),
            guard: None,
            variables,
            globals: bindings.globals.into_iter().collect(),
            result,
            receiver: None,
        });
        let ended = (|| {
            for (param, (_, passing, default)) in declared.into_iter().zip(written(&def.parameters)) {
                let own = receiver.take().filter(|_| matches!(passing, Passing::Position | Passing::Either));
                let default = default.map(|it| self.world.inferred(it, Scope { function: None, ..scope }));
                let default = default.filter(|it| !self.fits(it, &param.ty, !self.world.is_trusting));
                let ty = match own.clone().filter(|_| param.ty == Ty::Any) {
                    Some(own) => own,
                    None => Ty::union([self.world.received(param.clone())].into_iter().chain(default)),
                };
                let value = self.fresh(&ty)?;
                if decoration.hashes && own.is_none() {
                    self.hash(&value)?;
                }
                match (self.frames.last_mut(), own) {
                    (Some(frame), Some(_)) => frame.receiver = Some(value.clone()),
                    (Some(frame), None) if let Some(ty) = guarded.take() => frame.guard = Some((value.clone(), ty)),
                    (Some(_), None) | (None, _) => {}
                }
                self.store(&param.name, value)?;
            }
            match bindings.yields || def.is_async {
                true => self.in_generator(bindings.yields && def.is_async, |this| this.body(&def.body))?,
                false => self.body(&def.body)?,
            }
            self.at = def.name.range;
            self.returns(&Val::none())
        })();
        self.frames.pop();
        ended
    }

    /// Runs a function's body. The assertions that it starts with check its arguments.
    fn body(&mut self, body: &'a [Stmt]) -> Flow<()> {
        let checks =
            body.iter().take_while(|stmt| stmt.is_assert_stmt() || is_placeholder(std::slice::from_ref(stmt))).count();
        for check in body[..checks].iter().filter_map(Stmt::as_assert_stmt) {
            self.at = check.range;
            self.assertion(check).and_then(|fails| self.refuse_with("AssertionError", fails))?;
        }
        self.block(&body[checks..])
    }

    pub(super) fn returns(&mut self, value: &Val) -> Flow<()> {
        let declared = self.frame().result.clone();
        if let Some(declared) = &declared {
            self.vouch(value, declared);
            let misfit = if self.rules.is_for_callee() { FALSE } else { self.misfit(value, declared, false) };
            self.unknown_if(misfit, |this| this.wrong_result(declared));
        }
        self.vouch_for_return(value);
        if self.frames.len() > 1 {
            self.hand_over(value, &declared.unwrap_or(Ty::Any), true);
        }
        self.leave(Jump::Return)
    }

    /// Notes that the variable `name` holds a value of `ty` at some time.
    pub(super) fn note_variable(&mut self, name: &str, ty: &Ty) {
        if self.plan.variables.contains_key(&(0, Name::new(name))) || self.shared.contains(name) {
            self.widen_variable(0, name, ty);
        }
    }

    /// Adds `ty` to what the variable `name` holds at the head of the loop `key`, and gives all of that.
    pub(super) fn widen_variable(&mut self, key: u32, name: &str, ty: &Ty) -> Ty {
        let key = (key, Name::new(name));
        let known = self.plan.variables.get(&key);
        let wider = self.widened(known.unwrap_or(&Ty::never()), ty);
        if known != Some(&wider) {
            self.plan.variables.insert(key, wider.clone());
            self.plan.has_grown = true;
        }
        wider
    }

    /// Runs `work`, which stands for code that may run at any later time, and any number of times. It reads `names`.
    pub(super) fn later<T>(&mut self, names: &[&str], work: &mut dyn FnMut(&mut Self) -> Flow<T>) -> Option<T> {
        let mut rebound = Later(self.loop_start.unwrap_or(self.at.start().to_u32()), Vec::new());
        let outermost = self.frames[0].scope.function.map_or(&[][..], |def| &def.body);
        rebound.visit_body(outermost);
        let is_comprehended =
            |name: &str| self.frames.iter().any(|it| it.scope.function.is_none() && it.variables.contains(&name));
        let rebound: Vec<&str> =
            names.iter().copied().filter(|name| rebound.1.contains(name) || is_comprehended(name)).collect();
        let (before, at, effects) = (self.state.clone(), self.at, self.effects.len());
        let outer = (
            mem::take(&mut self.exits),
            mem::take(&mut self.guarded),
            mem::take(&mut self.handling),
            mem::take(&mut self.iterating),
        );
        self.forget();
        let result = names.iter().try_for_each(|&name| {
            let Some(value) = self.state.variables.get(name).cloned() else { return Ok(()) };
            let mut ty = self.type_of(&value);
            if rebound.contains(&name) {
                ty = self.widen_variable(0, name, &Ty::never()).or(&ty);
                let any = self.fresh(&ty)?;
                self.state.variables.insert(Name::new(name), any);
            }
            self.expose(&ty);
            Ok(())
        });
        let start = self.statement_start.take();
        let result = result.and_then(|()| work(self)).ok();
        self.statement_start = start;
        let exits = mem::take(&mut self.exits);
        self.settle(exits);
        self.record_effects(0, effects);
        self.effects.truncate(effects);
        (self.exits, self.guarded, self.handling, self.iterating) = outer;
        (self.state, self.at) = (before, at);
        result
    }

    fn defaults(&mut self, parameters: &'a py::Parameters) -> Flow<()> {
        written(parameters)
            .into_iter()
            .filter_map(|it| it.2)
            .try_for_each(|it| self.eval(it).map(|value| self.hand_over(&value, &Ty::Any, true)))
    }

    pub(super) fn define(&mut self, def: &'a py::StmtFunctionDef) -> Flow<()> {
        let around = Scope { class: None, ..self.frames[0].scope };
        let id = self.world.function_of(around, def, vec![def]);
        self.inner.push(id);
        for decorator in &def.decorator_list {
            self.eval(&decorator.expression)?;
            self.run_callee(Effect::Call)?;
        }
        self.defaults(&def.parameters)?;
        let mentions = Mentions::of(&def.body);
        if mentions.names.contains(def.name.as_str()) {
            return self.unsupported(format_args!("the recursion of `{}`", def.name));
        }
        // Python works out these annotations here, unless the module postpones them.
        let annotations = def.parameters.iter().filter_map(|it| it.annotation()).chain(def.returns.as_deref());
        for annotation in annotations.filter(|_| !self.rules.postpones_annotations && def.type_params.is_none()) {
            let mut named = Mentions::default();
            named.visit_expr(annotation);
            named.names.into_iter().try_for_each(|name| self.load(name).map(drop))?;
        }
        let names: Vec<&str> = mentions.names.into_iter().collect();
        self.later(&names, &mut |this| this.enter(id, None));
        let function = self.made(Ty::Function(id, None), None);
        self.store(&def.name.id, function.into())
    }

    /// Runs `work` in a scope of its own that has `variables`, and then puts back those of the same names around it.
    pub(super) fn scoped<T>(&mut self, variables: Vec<&'a str>, work: &mut dyn FnMut(&mut Self) -> Flow<T>) -> Flow<T> {
        let outer: Vec<_> = variables.iter().map(|&name| (name, self.state.variables.remove(name))).collect();
        let (scope, mark) = (Scope { function: None, ..self.frame().scope }, self.exits.len());
        self.frames.push(Frame {
            scope,
            function: None,
            guard: None,
            variables,
            globals: Vec::new(),
            result: None,
            receiver: None,
        });
        let result = work(self);
        self.frames.pop();
        for state in self.exits[mark..].iter_mut().map(|exit| &mut exit.state).chain([&mut self.state]) {
            for (name, value) in outer.iter().rev() {
                match value {
                    Some(value) => state.variables.insert(Name::new(name), value.clone()),
                    None => state.variables.remove(*name),
                };
            }
        }
        result
    }

    /// The result of `lambda` on `args`, with any value for each other parameter.
    pub(super) fn apply_lambda(&mut self, lambda: &'a py::ExprLambda, args: &[Val]) -> Flow<Val> {
        let params = lambda.parameters.as_deref().map(written).unwrap_or_default();
        let mut bound = Bindings::default();
        bound.visit_expr(&lambda.body);
        let is_plain =
            params.len() == args.len() && params.iter().all(|it| matches!(it.1, Passing::Position | Passing::Either));
        if bound.yields || !(is_plain || args.is_empty()) {
            return self.unsupported("such a `lambda`");
        }
        let names: Vec<&'a str> = params.iter().map(|it| it.0.name.as_str()).collect();
        self.scoped(names.iter().copied().chain(bound.bound).collect(), &mut |this| {
            for (at, name) in names.iter().enumerate() {
                let value = args.get(at).cloned().unwrap_or_else(|| this.anything());
                this.store(name, value)?;
            }
            this.eval(&lambda.body)
        })
    }

    pub(super) fn lambda(&mut self, lambda: &'a py::ExprLambda) -> Flow<Val> {
        lambda.parameters.iter().try_for_each(|it| self.defaults(it))?;
        let result = self.later(&mentioned(&lambda.body), &mut |this| {
            let result = this.apply_lambda(lambda, &[])?;
            this.hand_over(&result, &Ty::Any, true);
            Ok(this.type_of(&result))
        });
        let params = lambda.parameters.as_deref().map(written).unwrap_or_default();
        let is_plain = params.iter().all(|it| it.1 == Passing::Either && it.2.is_none());
        let params = is_plain.then(|| vec![Ty::Any; params.len()].into());
        Ok(self.made(Ty::Callable(params, result.unwrap_or(Ty::Any).into()), None).into())
    }

    pub(super) fn emit(&mut self, value: &Val) -> Flow<Val> {
        let declared = self
            .frames
            .iter()
            .rev()
            .find_map(|it| Some(self.world.annotated(it.scope.function?.returns.as_deref()?, it.scope)));
        let item = declared.and_then(|it| self.world.nominal(&it)?.1.first().cloned());
        let item = item.unwrap_or(Ty::Any);
        self.vouch(value, &item);
        self.vouch_for_yield();
        self.hand_over(value, &item, true);
        self.run_callee(Effect::Call)?;
        Ok(self.anything())
    }
}

/// The names in `expr`.
pub fn mentioned(expr: &Expr) -> Vec<&str> {
    let mut found = Mentions::default();
    found.visit_expr(expr);
    found.names.into_iter().collect()
}
