//! Expressions.

use guard_smt::Term;
use rustpython_ruff_python_ast::{self as py, Expr};
use rustpython_ruff_text_size::Ranged;

use super::calls::Args;
use super::heap::{Effect, Part};
use super::value::{Atom, Fact, Val};
use super::{Flow, Run};
use crate::assumptions::Assumed;
use crate::logic::{FALSE, TRUE};
use crate::modular::declared::{Member, World};
use crate::modular::types::Ty;
use crate::syntax::{deeper, lists};

/// The special methods that test an object, and those that compare or hash it.
const TESTS: &str = "__bool__ __len__";
const COMPARISONS: &str = "__eq__ __ne__ __lt__ __le__ __gt__ __ge__ __hash__";

impl<'a> Run<'_, 'a> {
    pub(super) fn eval(&mut self, expr: &'a Expr) -> Flow<Val> {
        self.tick()?;
        let outer = std::mem::replace(&mut self.at, expr.range());
        let value = deeper(|| self.value(expr));
        self.at = outer;
        value
    }

    fn value(&mut self, expr: &'a Expr) -> Flow<Val> {
        let (t, world) = (self.t, self.world);
        match expr {
            Expr::BooleanLiteral(it) => Ok(self.boolean(t.bool(it.value))),
            Expr::NumberLiteral(py::ExprNumberLiteral { value: py::Number::Float(value), .. }) => {
                Ok(self.made(world.of("float", []), Some(t.int(u8::from(*value != 0.0)))).into())
            }
            Expr::NoneLiteral(_) | Expr::NumberLiteral(_) | Expr::StringLiteral(_) => {
                self.fresh(&world.literal(expr).unwrap_or(Ty::Any))
            }
            Expr::BytesLiteral(it) => {
                let is_empty = it.value.is_empty();
                Ok(self
                    .made(world.of("bytes", []), Some(if is_empty { t.int(0) } else { t.plus(self.natural(), 1) }))
                    .into())
            }
            Expr::EllipsisLiteral(_) => Ok(self.made(world.of("object", []), None).into()),
            Expr::FString(it) => self.joined(it),
            Expr::Name(name) => self.load(&name.id),
            Expr::Named(it) => {
                let value = self.eval(&it.value)?;
                self.assign(&it.target, value.clone()).map(|()| value)
            }
            Expr::BoolOp(it) => self.first_deciding(&it.values, it.op.is_or()),
            Expr::UnaryOp(it) if it.op.is_not() => self.condition(expr).map(|holds| self.boolean(holds)),
            Expr::UnaryOp(it) => self.eval(&it.operand).and_then(|operand| self.unary(it.op, &operand)),
            Expr::BinOp(it) => {
                let (a, b) = (self.eval(&it.left)?, self.eval(&it.right)?);
                self.binary(it.op, &a, &b, false)
            }
            Expr::Compare(it) => self.chain(it).map(|holds| self.boolean(holds)),
            Expr::If(it) => {
                let condition = self.condition(&it.test)?;
                self.fork(condition, &mut |this, holds| {
                    this.eval(if holds { &it.body } else { &it.orelse }).and_then(|it| this.narrowed(&it))
                })
            }
            Expr::Lambda(it) => self.lambda(it),
            Expr::Tuple(it) if !it.iter().any(Expr::is_starred_expr) => {
                let parts = it.iter().map(|part| self.eval(part)).collect::<Flow<_>>()?;
                Ok(self.tuple(parts))
            }
            Expr::Tuple(it) => {
                self.spread(&it.elts, false).and_then(|(item, _)| self.fresh(&world.of("tuple", [item])))
            }
            Expr::List(py::ExprList { elts, .. }) | Expr::Set(py::ExprSet { elts, .. }) => {
                let (item, length) = self.spread(elts, expr.is_set_expr())?;
                let made = self.new_container(if expr.is_set_expr() { "set" } else { "list" }, &[item]);
                if expr.is_list_expr() {
                    self.set_length(&made, length);
                }
                Ok(made.into())
            }
            Expr::Dict(it) => self.dict(it),
            Expr::ListComp(py::ExprListComp { elt, generators, .. })
            | Expr::SetComp(py::ExprSetComp { elt, generators, .. }) => {
                let first = self.eval(&generators[0].iter)?;
                let types = self.comprehended(&first, generators, &[elt], expr.is_set_comp_expr())?;
                Ok(self.new_container(if expr.is_set_comp_expr() { "set" } else { "list" }, &types).into())
            }
            Expr::DictComp(it) => {
                let first = self.eval(&it.generators[0].iter)?;
                let types = self.comprehended(&first, &it.generators, &[&it.key, &it.value], true)?;
                Ok(self.new_container("dict", &types).into())
            }
            Expr::Generator(it) => self.generator(expr, it),
            Expr::Await(it) => {
                let value = self.eval(&it.value)?;
                let is_kept = !it.value.is_call_expr()
                    && !value.atoms().all(|it| it.ty == Ty::None || lists("Task Future", world.sort(&it.ty)));
                let may_repeat = self.loop_start.is_some() || self.statement_start.is_none();
                if is_kept && (std::mem::replace(&mut self.has_awaited, true) || may_repeat) {
                    self.may_crash("RuntimeError", "this has not been awaited before")?;
                }
                self.awaited(&value)
            }
            Expr::Yield(it) => {
                it.value.as_deref().map_or(Ok(Val::none()), |it| self.eval(it)).and_then(|it| self.emit(&it))
            }
            Expr::YieldFrom(it) => {
                let source = self.eval(&it.value)?;
                let mut emit = |this: &mut Self, item: Val| this.emit(&item).map(drop);
                self.each(expr.start().to_u32(), (&source, false), &[], &mut emit, &[]).map(|()| self.anything())
            }
            Expr::Call(call) => self.call_expression(call),
            Expr::Attribute(it) => self.eval(&it.value).and_then(|owner| self.attribute(&owner, &it.attr.id)),
            Expr::Subscript(it) => {
                let owner = self.eval(&it.value)?;
                match &*it.slice {
                    Expr::Slice(_) => self.slice(&owner, &it.slice),
                    key => self.eval(key).and_then(|key| self.item(&owner, &key)),
                }
            }
            Expr::Starred(_) | Expr::Slice(_) | Expr::TString(_) | Expr::IpyEscapeCommand(_) => {
                self.unsupported("this expression")
            }
        }
    }

    pub(super) fn new_container(&mut self, class: &'static str, held: &[Ty]) -> Atom {
        let ty = self.container(self.world.builtin(class), held);
        self.made(ty, None)
    }

    /// The type of the items of a display, and how many there are.
    fn spread(&mut self, items: &'a [Expr], are_keys: bool) -> Flow<(Ty, Term)> {
        let (mut all, mut length) = (Ty::never(), self.t.int(0));
        for item in items {
            let (ty, count) = match item {
                Expr::Starred(inner) => {
                    (self.consumed(&inner.value, true).and_then(|it| self.drained(&it))?, self.natural())
                }
                _ => (self.eval(item).map(|it| self.type_of(&it))?, self.t.int(1)),
            };
            if are_keys {
                self.hash_all(&ty)?;
            }
            (all, length) = (all.or(&ty), self.t.add(length, count));
        }
        Ok((all, length))
    }

    fn dict(&mut self, display: &'a py::ExprDict) -> Flow<Val> {
        let (mut held, mut entries) = ([Ty::never(), Ty::never()], Vec::new());
        for item in display {
            let key = item.key.as_ref().map(|key| self.eval(key)).transpose()?;
            let value = self.eval(&item.value)?;
            let types = match &key {
                Some(key) => self.hash(key).map(|()| [self.type_of(key), self.type_of(&value)])?,
                None => self.entries(&value)?,
            };
            held = [held[0].or(&types[0]), held[1].or(&types[1])];
            // A key that is not a literal may be any earlier one.
            if key.as_ref().and_then(Val::text).is_none() {
                entries.iter_mut().for_each(|entry: &mut (Val, Option<Val>)| entry.1 = None);
            }
            entries.extend(key.map(|key| (key, Some(value))));
        }
        let made = self.new_container("dict", &held);
        entries.iter().for_each(|(key, value)| self.put(&made, key, value.as_ref().filter(|_| key.text().is_some())));
        if display.is_empty() {
            self.set_length(&made, self.t.int(0));
        }
        Ok(made.into())
    }

    /// The types of the keys and of the values of what follows `**`.
    pub(super) fn entries(&mut self, mapping: &Val) -> Flow<[Ty; 2]> {
        let mut all = [Ty::never(), Ty::never()];
        self.split(mapping, &mut |this, atom| {
            let args = this.items_as(&atom.ty, "Mapping");
            if args.is_none() && !this.is_foreign(&atom.ty) {
                this.doubtful(format_args!("a value of type `{}` is a mapping", this.world.shown(&atom.ty)))?;
            }
            all = [0, 1].map(|at| all[at].or(args.as_ref().map_or(&Ty::Any, |args| &args[at])));
            Ok(Val::none())
        })?;
        Ok(all)
    }

    /// Whether `expr` is true, without the value itself.
    pub(super) fn condition(&mut self, expr: &'a Expr) -> Flow<Term> {
        let t = self.t;
        match expr {
            Expr::UnaryOp(it) if it.op.is_not() => deeper(|| self.condition(&it.operand)).map(|holds| t.not(holds)),
            Expr::BoolOp(it) => it.values.iter().try_fold(t.bool(it.op.is_and()), |so_far, part| {
                let is_open = if it.op.is_and() { so_far } else { t.not(so_far) };
                let next = self.provided(is_open, &mut |this| deeper(|| this.condition(part)))?;
                Ok(if it.op.is_and() { next } else { t.or(so_far, next) })
            }),
            _ => self.eval(expr).and_then(|value| self.truth(&value)),
        }
    }

    /// When `condition` holds and so does `next`, which is run only then.
    pub(super) fn provided(&mut self, condition: Term, next: &mut dyn FnMut(&mut Self) -> Flow<Term>) -> Flow<Term> {
        let mut holds = FALSE;
        self.fork(condition, &mut |this, is_run| {
            if is_run {
                holds = next(this)?;
            }
            Ok(Val::none())
        })?;
        Ok(self.t.and(condition, holds))
    }

    /// The first of `parts` whose truth is `deciding`, or else the last.
    fn first_deciding(&mut self, parts: &'a [Expr], deciding: bool) -> Flow<Val> {
        let value = self.eval(&parts[0])?;
        if parts.len() == 1 {
            return self.narrowed(&value);
        }
        let truth = self.truth(&value)?;
        self.fork(truth, &mut |this, holds| {
            if holds == deciding {
                this.narrowed(&value)
            } else {
                deeper(|| this.first_deciding(&parts[1..], deciding))
            }
        })
    }

    pub(super) fn truth(&mut self, value: &Val) -> Flow<Term> {
        let (t, mut all) = (self.t, Vec::new());
        for (when, atom) in self.alternatives(value) {
            let holds = match (&atom.ty, self.world.sort(&atom.ty), atom.term) {
                (Ty::None, ..) => FALSE,
                (Ty::Function(..) | Ty::Class(_) | Ty::Module(_), ..) => TRUE,
                (_, "bool", Some(holds)) => holds,
                (_, "int" | "float" | "str" | "bytes" | "tuple", Some(term)) => t.not(t.is_zero(term)),
                (_, "Match" | "Pattern" | "Path" | "datetime" | "date" | "Logger" | "Task", _) => TRUE,
                (Ty::Instance(class, _), sort, _)
                    if sort != "object"
                        && ["__bool__", "__len__"]
                            .iter()
                            .all(|it| matches!(self.world.member(*class, it), Member::Missing)) =>
                {
                    self.provided(when, &mut |this| this.observe(&atom.ty, TESTS).map(|()| TRUE))?;
                    self.fact(atom.id, Fact::Truth)
                }
                _ => self.provided(when, &mut |this| {
                    if !this.is_sized(&atom.ty) {
                        this.observe(&atom.ty, TESTS)?;
                        if let Some(Member::Method(id)) =
                            this.world.nominal(&atom.ty).map(|it| this.world.member(it.0, "__len__"))
                        {
                            this.require_answer(id)?;
                        }
                    }
                    this.term(&atom, Part::Length).map(|length| t.is_positive(length))
                })?,
            };
            all.push(t.and(when, holds));
        }
        Ok(t.any(all))
    }

    /// Whether no special method of a class is run to test, compare, hash or show a value of `ty`.
    pub(super) fn is_plain(&self, ty: &Ty, depth: usize) -> bool {
        self.members(ty).iter().all(|one| match one {
            Ty::Any | Ty::Foreign(_) | Ty::Named(_) | Ty::Callable(..) => false,
            Ty::Instance(..) if self.world.sort(one).is_empty() || lists("object Iterable", self.world.sort(one)) => {
                false
            }
            _ => one.parts().into_iter().all(|part| depth > 0 && self.is_plain(part, depth - 1)),
        })
    }

    /// The types of what a value of `ty` may be or hold, in a container or in a field of a record.
    fn classes_within(&self, ty: &Ty) -> Vec<Ty> {
        let (mut all, mut pending) = (Vec::new(), self.members(ty));
        while let Some(one) = pending.pop() {
            if !all.contains(&one) {
                let fields = self.world.nominal(&one).map(|it| self.world.record_fields(it.0)).unwrap_or_default();
                let parts = one.parts().into_iter().chain(fields.iter().map(|it| &it.ty));
                pending.extend(parts.flat_map(|it| self.members(it)));
                all.push(one);
            }
        }
        all
    }

    /// Compares or hashes a value of `ty`.
    pub(super) fn inspect(&mut self, ty: &Ty) -> Flow<()> {
        // A signalling NaN refuses to be compared or hashed.
        let may_signal =
            |it: &Ty| matches!(it, Ty::Foreign(path) if path.starts_with("decimal.") || path.starts_with("numbers."));
        if self.classes_within(ty).iter().any(may_signal) {
            self.may_crash("Exception", "no `Decimal` here is a signalling NaN")?;
        }
        self.observe(ty, COMPARISONS)
    }

    /// Runs the special `methods` that test, compare, hash or show a value of `ty`.
    pub(super) fn observe(&mut self, ty: &Ty, methods: &str) -> Flow<()> {
        if self.is_plain(ty, 4) {
            return Ok(());
        }
        if !self.world.is_trusting && self.world.module(World::MAIN).facts.has_hooks {
            return self.unsupported("a special method of a class of this module");
        }
        for class in self.classes_within(ty) {
            self.rely_on_special(&class, methods)?;
        }
        if self.world.any_module(|it| it.has_active_hooks) {
            self.cause(Effect::Call)?;
        }
        self.grant(Assumed::SpecialMethods);
        self.callee_may_raise()
    }

    pub(super) fn hash(&mut self, key: &Val) -> Flow<()> {
        self.split(key, &mut |this, key| this.hash_one(key).map(|()| Val::none())).map(drop)
    }

    pub(super) fn hash_one(&mut self, key: &Atom) -> Flow<()> {
        if self.hashed.contains(&key.id) { self.inspect(&key.ty) } else { self.hash_all(&key.ty) }
    }

    pub(super) fn hash_all(&mut self, ty: &Ty) -> Flow<()> {
        if !self.is_hashable(ty, 4) {
            self.may_crash("TypeError", format_args!("a key of type `{}` has a hash", self.world.shown(ty)))?;
        }
        self.inspect(ty)
    }

    /// `value` as what the code goes on to await, enter or raise. Another package's result is taken to be fit for that.
    pub(super) fn promise(&mut self, value: &Val) -> Val {
        match value.atoms().any(|atom| {
            atom.ty == Ty::Any && (self.promised.contains_key(&atom.id) || self.undescribed.contains(&atom.id))
        }) && value.0.len() <= 2
        {
            true => self.made(Ty::Foreign("a result".into()), None).into(),
            false => value.clone(),
        }
    }

    pub(super) fn awaited(&mut self, value: &Val) -> Flow<Val> {
        let value = self.promise(value);
        self.split(&value, &mut |this, atom| match this.items_as(&atom.ty, "Awaitable") {
            Some(args) => this.run_callee(Effect::Call).and_then(|()| this.fresh(&args[0])),
            None if let Some(result) = this.special(atom, "__await__", &Args::default()) => {
                result.and_then(|_| this.result(&Ty::Any))
            }
            None => this.doubtful(format_args!("a value of type `{}` can be awaited", this.world.shown(&atom.ty))),
        })
    }

    fn chain(&mut self, chain: &'a py::ExprCompare) -> Flow<Term> {
        let mut left = self.eval(&chain.left)?;
        chain.ops.iter().zip(&chain.comparators).try_fold(TRUE, |so_far, (&op, next)| {
            self.provided(so_far, &mut |this| {
                if let (
                    true,
                    1,
                    Expr::Tuple(py::ExprTuple { elts, .. })
                    | Expr::List(py::ExprList { elts, .. })
                    | Expr::Set(py::ExprSet { elts, .. }),
                ) = (op.is_in() || op.is_not_in(), chain.ops.len(), next)
                    && !elts.iter().any(Expr::is_starred_expr)
                {
                    let items = elts.iter().map(|it| this.eval(it)).collect::<Flow<Vec<_>>>()?;
                    items.iter().chain([&left]).filter(|_| next.is_set_expr()).try_for_each(|it| this.hash(it))?;
                    let is_among = this.is_among(&left, &items)?;
                    return Ok(if op.is_in() { is_among } else { this.t.not(is_among) });
                }
                let right = this.eval(next)?;
                this.compare(op, &std::mem::replace(&mut left, right.clone()), &right)
            })
        })
    }
}
