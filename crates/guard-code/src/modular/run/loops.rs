//! Loops and comprehensions. One turn is run, from a state that covers the start of every turn.

use guard_core::Reason;
use guard_smt::{Sort, Term};
use rustpython_ruff_python_ast::visitor::Visitor;
use rustpython_ruff_python_ast::{self as py, Expr, Stmt};
use rustpython_ruff_text_size::Ranged;

use super::functions::mentioned;
use super::heap::Effect;
use super::paths::Jump;
use super::value::{Atom, Val};
use super::{Flow, Run};
use crate::assumptions::Assumed;
use crate::logic::TRUE;
use crate::modular::declared::Member;
use crate::modular::types::Ty;
use crate::project::Bindings;
use crate::syntax::{Name, deeper, lists};

/// Going through one of these runs no other code.
const INERT: &str = "list dict set frozenset tuple str bytes range deque defaultdict OrderedDict Counter KeysView ValuesView \
    ItemsView Sequence MutableSequence Mapping MutableMapping AbstractSet MutableSet Collection _Iterator _Environ";

type Work<'w, R, T> = &'w mut dyn FnMut(&mut R) -> Flow<T>;

impl<'a> Run<'_, 'a> {
    /// The type of the items of `ty`, which is no union, if it is known to have any.
    pub(super) fn iterated(&self, ty: &Ty) -> Option<Ty> {
        self.iterated_by(ty, "Iterable", "__iter__")
    }

    fn iterated_by(&self, ty: &Ty, protocol: &'static str, method: &str) -> Option<Ty> {
        let world = self.world;
        if let Ty::Class(class) = ty {
            return (world.is_enum(*class) && protocol == "Iterable").then(|| world.instance(*class));
        }
        self.items_as(ty, protocol).map(|args| args[0].clone()).or_else(|| {
            let Member::Method(id) = world.member(world.nominal(ty)?.0, method) else { return None };
            let owner = world.function(id).scope.class?;
            let mut bindings = world.bindings(owner, &self.arguments_as(ty, owner)?);
            // The project's method is not shown to keep to a type parameter.
            bindings.iter_mut().filter(|_| world.has_own_method(owner, method)).for_each(|it| it.1 = Ty::Any);
            let result = world.signatures(id).first().map_or(Ty::Any, |it| it.result.with(&bindings));
            Some(self.items_as(&result, protocol).map_or(Ty::Any, |args| args[0].clone()))
        })
    }

    /// The type of the items of `source`.
    pub(super) fn item_type(&mut self, source: &Val, is_async: bool) -> Flow<Ty> {
        let mut all = Ty::never();
        self.split(source, &mut |this, atom| {
            let found = if is_async {
                this.iterated_by(&atom.ty, "AsyncIterable", "__aiter__")
            } else {
                this.iterated(&atom.ty)
            };
            match found {
                Some(_) if this.world.sort(&atom.ty).is_empty() => this.trust_class(&atom.ty)?,
                Some(_) => {}
                None if this.is_foreign(&atom.ty) => this.grant(Assumed::CalleeFaults),
                None => drop(
                    this.doubtful(format_args!("a value of type `{}` can be iterated", this.world.shown(&atom.ty)))?,
                ),
            }
            all = all.or(&found.unwrap_or(Ty::Any));
            Ok(Val::none())
        })?;
        Ok(all)
    }

    /// Whether the project's own code says when an iterator of `ty` ends.
    fn steps_itself(&self, ty: &Ty) -> bool {
        let steps = |class| ["__next__", "__anext__"].iter().any(|name| self.world.has_own_method(class, name));
        self.world.nominal(ty).is_some_and(|it| steps(it.0))
    }

    /// Takes items from `source`, which may run the code of a generator.
    pub(super) fn draw(&mut self, source: &Val) -> Flow<()> {
        let is_inert =
            |atom: &Atom| matches!(atom.ty, Ty::Class(_) | Ty::None) || (lists(INERT, self.world.sort(&atom.ty)));
        for ty in source.atoms().map(|it| &it.ty) {
            if lists("Iterable Iterator Generator", self.world.sort(ty)) && self.is_loop_exposed() {
                return self.unsupported("reading a generator, which may change what a loop is going through,");
            }
            let has_own = self.world.nominal(ty).is_some_and(|it| self.world.has_own_method(it.0, "__iter__"));
            if !self.rely_on_special(ty, if has_own { "__iter__" } else { "__iter__ __aiter__ __getitem__" })? {
                self.may_crash("TypeError", "`__iter__` gives an iterator of the declared items")?;
            }
            if self.steps_itself(ty) && self.rules.terminates {
                let message = format!("could not show that a `{}` comes to an end", self.world.shown(ty));
                self.unknown_if(TRUE, |_| Reason::bound(message));
            } else if self.steps_itself(ty) {
                self.grant(Assumed::CalleesEnd);
            }
        }
        match source.atoms().all(is_inert) {
            true => Ok(()),
            false => self.run_callee(Effect::Call),
        }
    }

    /// Asks `source` for its length, as Python may before it collects the items.
    pub(super) fn ask_length(&mut self, source: &Val) -> Flow<()> {
        let world = self.world;
        for ty in source.atoms().map(|it| &it.ty) {
            self.rely_on_special(ty, "__len__ __length_hint__")?;
            let classes = world.nominal(ty).into_iter().flat_map(|it| world.heirs(it.0).into_iter().chain([it.0]));
            for class in classes {
                if let Member::Method(id) = world.member(class, "__len__") {
                    self.require_answer(id)?;
                }
            }
        }
        Ok(())
    }

    /// The type of the items of `source`, all of which are taken now.
    pub(super) fn drained(&mut self, source: &Val) -> Flow<Ty> {
        let item = self.item_type(source, false)?;
        let source = self.narrowed(source)?;
        self.ask_length(&source)?;
        self.draw(&source).map(|()| item)
    }

    /// Notes that a loop is going through the containers behind `source`.
    pub(super) fn start_iterating(&mut self, source: &Val) {
        for (_, atom) in self.alternatives(source) {
            match &atom.parts {
                _ if ["tuple", "str", "bytes", "range", "frozenset", "int"]
                    .iter()
                    .any(|it| self.world.is_a(&atom.ty, it)) => {}
                Some(parts) => parts.iter().for_each(|part| deeper(|| self.start_iterating(part))),
                None if matches!(atom.ty, Ty::None | Ty::Class(_) | Ty::Function(..)) => {}
                None if lists("_Iterator Iterator KeysView ValuesView ItemsView", self.world.sort(&atom.ty))
                    && atom.ty.has(&|it| matches!(it, Ty::Site(_))) =>
                {
                    self.iterating.push(atom)
                }
                None if lists("_Iterator KeysView ValuesView ItemsView", self.world.sort(&atom.ty)) => {
                    self.iterating.push(Atom { ty: Ty::Any, ..atom });
                }
                None => self.iterating.push(atom),
            }
        }
    }

    /// Whether `value` is an iterator that raises once a dict or a set has changed its size.
    pub(super) fn is_tied_to_keys(&mut self, value: &Val) -> bool {
        let depth = self.iterating.len();
        for atom in value
            .atoms()
            .filter(|it| it.parts.is_some() && self.world.is_a(&it.ty, "Iterator"))
            .cloned()
            .collect::<Vec<_>>()
        {
            self.start_iterating(&atom.into());
        }
        let sources = self.iterating.split_off(depth);
        sources.iter().any(|it| self.minds_resizing(&it.ty))
    }

    /// Whether an iterator over a container of `ty` raises once that has changed its size.
    pub(super) fn minds_resizing(&self, ty: &Ty) -> bool {
        ["Mapping", "AbstractSet"].iter().any(|class| self.world.is_a(ty, class)) || self.world.sort(ty) == "deque"
    }

    /// The next item of `source`, which has items of the type `ty`.
    fn next_item(&mut self, source: &Val, ty: &Ty) -> Flow<Val> {
        let t = self.t;
        let Some(atom) = source.only() else { return self.fresh(ty) };
        let parts = atom.parts.as_deref().unwrap_or_default();
        if let ("range", [start, stop]) = (self.world.sort(&atom.ty), parts)
            && let Some((start, stop)) =
                start.only().and_then(|it| self.number(it)).zip(stop.only().and_then(|it| self.number(it)))
        {
            let item = t.var("an item of a range", Sort::Int);
            return self.assume(t.and(t.le(start, item), t.lt(item, stop))).map(|()| self.integer(item));
        }
        let item = self.fresh(ty)?;
        let viewed = parts.first().and_then(Val::only);
        match (self.world.sort(&atom.ty), viewed, item.only().and_then(|it| it.parts.as_deref())) {
            ("dict" | "Mapping" | "set" | "OrderedDict" | "MutableMapping", ..) => self.is_key_of(atom, &item),
            ("KeysView", Some(map), _) => self.is_key_of(map, &item),
            ("ItemsView", Some(map), Some([key, _])) => self.is_key_of(map, key),
            _ => {}
        }
        Ok(item)
    }

    /// Notes that `key`, which is new to the run, has been found in `owner`.
    fn is_key_of(&mut self, owner: &Atom, key: &Val) {
        self.hashed.extend(key.atoms().map(|it| it.id));
        self.put(owner, key, None);
    }

    /// Runs a loop, which goes by `key` in the plan and binds `names`. If its guard comes with the test of a `while`,
    /// it must be shown to end.
    fn repeat(
        &mut self,
        key: u32,
        names: &[&str],
        (guard, test): (Work<'_, Self, Term>, Option<&'a Expr>),
        body: Work<'_, Self, ()>,
        otherwise: &'a [Stmt],
    ) -> Flow<()> {
        let names: Vec<&str> = names.iter().copied().filter(|name| self.is_variable(name)).collect();
        let widen = |this: &mut Self, name: &str| {
            let value = this.state.variables.get(name).cloned().unwrap_or_else(Val::unbound);
            let ty = this.type_of(&value);
            this.widen_variable(key, name, &ty)
        };
        for &name in &names {
            let ty = widen(self, name);
            let value = self.fresh(&ty)?;
            self.state.variables.insert(Name::new(name), value);
        }
        self.plan.effects.get(&key).cloned().unwrap_or_default().into_iter().for_each(|effect| self.apply(effect));
        let (effects, mark, outer) = (self.effects.len(), self.exits.len(), self.loop_start);
        self.loop_start = self.moment().or(outer).or(Some(0));
        let mut done = None;
        let mut ranking = test.map(|test| self.ranking(test));
        let turned = guard(self).and_then(|goes_on| {
            let head = self.state.clone();
            let ended = self.assume(self.t.not(goes_on));
            done = self.end(ended);
            self.state = head;
            self.assume(goes_on).and_then(|()| body(self))
        });
        let turned = self.end(turned);
        let again = self.take_exits(mark, |jump| matches!(jump, Jump::Continue)).into_iter().map(|exit| exit.state);
        for state in again.chain(turned) {
            self.state = state;
            names.iter().for_each(|name| drop(widen(self, name)));
            ranking.iter_mut().for_each(|ranking| self.note_turn(ranking));
        }
        ranking.into_iter().for_each(|ranking| self.require_descent(ranking));
        self.record_effects(key, effects);
        self.loop_start = outer;
        let mut ends: Vec<_> =
            self.take_exits(mark, |jump| matches!(jump, Jump::Break)).into_iter().map(|exit| exit.state).collect();
        if let Some(done) = done {
            self.state = done;
            let ended = self.block(otherwise);
            ends.extend(self.end(ended));
        }
        self.rejoin(ends)
    }

    /// Runs `body` on each item of `source`.
    pub(super) fn each(
        &mut self,
        key: u32,
        (source, is_async): (&Val, bool),
        names: &[&str],
        body: &mut dyn FnMut(&mut Self, Val) -> Flow<()>,
        otherwise: &'a [Stmt],
    ) -> Flow<()> {
        let item = self.item_type(source, is_async)?;
        let source = self.narrowed(source)?;
        let is_sized = source.only().filter(|it| self.is_sized(&it.ty));
        let has_items = is_sized.map_or(Ok(TRUE), |it| self.length(it).map(|length| self.t.is_positive(length)))?;
        if !source.atoms().all(|it| self.is_sized(&it.ty) || self.world.sort(&it.ty) == "_Iterator") {
            self.grant(Assumed::FiniteIterables);
        }
        let depth = self.iterating.len();
        let mut guard = |this: &mut Self| this.draw(&source).map(|()| this.t.and(has_items, this.choice()));
        let mut turn = |this: &mut Self| {
            this.start_iterating(&source);
            let ended = this.next_item(&source, &item).and_then(|item| body(this, item));
            this.iterating.truncate(depth);
            ended
        };
        self.repeat(key, names, (&mut guard, None), &mut turn, otherwise)
    }

    pub(super) fn for_loop(&mut self, stmt: &'a py::StmtFor) -> Flow<()> {
        let source = self.consumed(&stmt.iter, false)?;
        let mut bound = Bindings::of(&stmt.body);
        bound.visit_expr(&stmt.target);
        let names = Vec::from_iter(bound.bound);
        self.at = stmt.range;
        let mut body = |this: &mut Self, item| this.assign(&stmt.target, item).and_then(|()| this.block(&stmt.body));
        self.each(stmt.target.end().to_u32(), (&source, stmt.is_async), &names, &mut body, &stmt.orelse)
    }

    pub(super) fn while_loop(&mut self, stmt: &'a py::StmtWhile) -> Flow<()> {
        let mut bound = Bindings::of(&stmt.body);
        bound.visit_expr(&stmt.test);
        if !self.rules.terminates {
            self.grant(self.rules.ending(stmt.range, Assumed::LoopEnds));
        }
        let (mut guard, mut body) =
            (|this: &mut Self| this.condition(&stmt.test), |this: &mut Self| this.block(&stmt.body));
        let ranked = self.rules.terminates.then_some(&*stmt.test);
        self.repeat(stmt.start().to_u32(), &Vec::from_iter(bound.bound), (&mut guard, ranked), &mut body, &stmt.orelse)
    }

    /// The types that `elements` have, over all the turns of a comprehension whose first source is `first`.
    pub(super) fn comprehended(
        &mut self,
        first: &Val,
        clauses: &'a [py::Comprehension],
        elements: &[&'a Expr],
        is_keyed: bool,
    ) -> Flow<Vec<Ty>> {
        let (mut targets, mut named) = (Bindings::default(), Bindings::default());
        for clause in clauses {
            targets.visit_expr(&clause.target);
            named.visit_comprehension(clause);
        }
        elements.iter().for_each(|element| named.visit_expr(element));
        let (names, mut types) = (Vec::from_iter(named.bound), vec![Ty::never(); elements.len()]);
        let at = self.at;
        let mut element = |this: &mut Self| {
            for (at, element) in elements.iter().enumerate() {
                let value = this.eval(element)?;
                if is_keyed && at == 0 {
                    this.hash(&value)?;
                }
                types[at] = types[at].or(&this.type_of(&value));
            }
            Ok(())
        };
        self.scoped(targets.bound.into_iter().collect(), &mut |this| {
            this.clauses(first, clauses, &names, &mut element)
        })?;
        self.at = at;
        Ok(types)
    }

    fn clauses(
        &mut self,
        source: &Val,
        clauses: &'a [py::Comprehension],
        names: &[&str],
        element: Work<'_, Self, ()>,
    ) -> Flow<()> {
        let Some((clause, inner)) = clauses.split_first() else { return element(self) };
        let mut body = |this: &mut Self, item| {
            this.assign(&clause.target, item)?;
            for filter in &clause.ifs {
                let holds = this.condition(filter)?;
                this.fork(holds, &mut |this, holds| if holds { Ok(Val::none()) } else { this.leave(Jump::Continue) })?;
            }
            let next = inner.first().map_or(Ok(Val::none()), |next| this.eval(&next.iter))?;
            deeper(|| this.clauses(&next, inner, names, element))
        };
        self.each(clause.target.end().to_u32(), (source, clause.is_async), names, &mut body, &[])
    }

    /// The value of `expr`. If that is a generator expression, it `is_immediate` if nothing happens between its items.
    pub(super) fn consumed(&mut self, expr: &'a Expr, is_immediate: bool) -> Flow<Val> {
        match expr {
            Expr::Generator(it) if is_immediate && !it.generators.iter().any(|it| it.is_async) => {
                let first = self.eval(&it.generators[0].iter)?;
                let item = self.generated(&first, it)?;
                Ok(Atom { parts: Some([first].into()), ..self.made(self.world.of("_Iterator", [item]), None) }.into())
            }
            _ => self.eval(expr),
        }
    }

    /// The type of the items of a generator expression whose first source is `first`.
    fn generated(&mut self, first: &Val, of: &'a py::ExprGenerator) -> Flow<Ty> {
        let is_async = of.generators.iter().any(|it| it.is_async);
        self.in_generator(is_async, |this| Ok(this.comprehended(first, &of.generators, &[&of.elt], false)?.remove(0)))
    }

    pub(super) fn generator(&mut self, expr: &'a Expr, of: &'a py::ExprGenerator) -> Flow<Val> {
        let first = self.eval(&of.generators[0].iter)?;
        let mut bound = Bindings::default();
        bound.visit_expr(expr);
        if !bound.bound.is_empty() {
            return self.unsupported("`:=` in a generator expression that is kept");
        }
        let held = self.type_of(&first);
        self.expose(&held);
        let item = self.later(&mentioned(expr), &mut |this| this.generated(&first, of)).unwrap_or(Ty::Any);
        let class = if of.generators.iter().any(|it| it.is_async) { "AsyncIterator" } else { "Iterator" };
        Ok(Atom { parts: Some([first].into()), ..self.made(self.world.of(class, [item]), None) }.into())
    }
}
