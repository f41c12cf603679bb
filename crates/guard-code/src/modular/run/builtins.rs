//! The builtins and the methods of containers that a signature cannot describe.

use rustpython_ruff_python_ast::{self as py, Expr};
use rustpython_ruff_text_size::Ranged;

use super::calls::Args;
use super::functions::mentioned;
use super::heap::Effect;
use super::value::{Atom, Fact, Val};
use super::{Flow, Run};
use crate::logic::{FALSE, TRUE};
use crate::modular::declared::{Member, Record};
use crate::modular::types::Ty;
use crate::syntax::lists;

impl<'a> Run<'_, 'a> {
    /// A call of a function that takes another, or whose argument says more as it is written, if `name` is one.
    pub(super) fn with_callback(&mut self, name: &str, callee: &Val, call: &'a py::ExprCall) -> Option<Flow<Val>> {
        let (args, is_plain) = (&call.arguments.args[..], call.arguments.keywords.is_empty());
        Some(match (name, args) {
            ("typing.cast", [ty, value]) if is_plain => {
                let named = mentioned(ty).into_iter().try_for_each(|name| self.load(name).map(drop));
                named.and_then(|()| self.eval(value))
            }
            ("isinstance", [value, classes]) if is_plain && !value.is_starred_expr() => {
                let value = self.eval(value);
                value
                    .and_then(|value| self.classes(classes).and_then(|classes| self.is_instance(&value, &classes)))
                    .map(|holds| self.boolean(holds))
            }
            ("zip", _)
                if call
                    .arguments
                    .find_keyword("strict")
                    .is_some_and(|it| it.value.as_boolean_literal_expr().is_some_and(|it| !it.value)) =>
            {
                self.arguments(call, false, "strict").and_then(|args| self.call(callee, &args))
            }
            ("sorted" | "min" | "max" | "list.sort", _) => self.ordered(name, callee, call),
            ("map" | "filter", [function, source]) if is_plain && !source.is_starred_expr() => {
                self.mapped_lazily(name == "map", function, source)
            }
            ("next", [Expr::Call(inner)])
                if is_plain
                    && self.named(&inner.func) == "iter"
                    && inner.arguments.len() == 1
                    && inner.arguments.args.len() == 1 =>
            {
                self.eval(&inner.arguments.args[0]).and_then(|source| self.first(&source, "StopIteration"))
            }
            _ => return None,
        })
    }

    /// The value of `expr` for `isinstance`, to which a union of classes is a tuple of them.
    fn classes(&mut self, expr: &'a Expr) -> Flow<Val> {
        let Some(union) = expr.as_bin_op_expr().filter(|it| it.op.is_bit_or() && !it.left.is_none_literal_expr())
        else {
            return self.eval(expr);
        };
        let parts = [&union.left, &union.right].into_iter().map(|part| crate::syntax::deeper(|| self.classes(part)));
        parts.collect::<Flow<_>>().map(|parts| self.tuple(parts))
    }

    /// Any item of `source`, which raises `class` if it has none.
    fn first(&mut self, source: &Val, class: &'static str) -> Flow<Val> {
        let is_empty = self.test(source, &mut |this, it| {
            if this.is_sized(&it.ty) { this.length(it).map(|it| this.t.is_zero(it)) } else { Ok(this.choice()) }
        })?;
        let item = self.drained(source)?;
        self.crash_if(is_empty, class, "there is an item to take")?;
        self.fresh(&item)
    }

    /// The result of `function`, as it is written, on `item`.
    fn apply_written(&mut self, function: &'a Expr, value: Option<&Val>, item: Val) -> Flow<Val> {
        match (function, value) {
            (Expr::Lambda(lambda), _) => self.apply_lambda(lambda, &[item]),
            (_, Some(value)) => self.split(value, &mut |this, it| {
                if it.ty == Ty::None {
                    Ok(item.clone())
                } else {
                    this.call(&it.clone().into(), &Args::from(vec![item.clone()]))
                }
            }),
            (_, None) => Ok(item),
        }
    }

    fn mapped_lazily(&mut self, is_map: bool, function: &'a Expr, source: &'a Expr) -> Flow<Val> {
        let value = (!function.is_lambda_expr()).then(|| self.eval(function)).transpose()?;
        let source = self.eval(source)?;
        let item = self.item_type(&source, false)?;
        let held = self.type_of(&source);
        self.expose(&held);
        if is_map && value.as_ref().is_some_and(|it| it.atoms().any(|it| it.ty == Ty::None)) {
            return self.unsupported("`map` with a function that may be `None`");
        }
        let result = self.later(&mentioned(function), &mut |this| {
            let item = this.fresh(&item)?;
            let result = this.apply_written(function, value.as_ref(), item.clone())?;
            if !is_map {
                this.truth(&result).and_then(|holds| this.assume(holds))?;
            }
            Ok(this.type_of(if is_map { &result } else { &item }))
        });
        Ok(Atom {
            parts: Some([source].into()),
            ..self.made(self.world.of("Iterator", [result.unwrap_or(Ty::Any)]), None)
        }
        .into())
    }

    /// `sorted`, `min`, `max` or `list.sort`.
    fn ordered(&mut self, name: &str, callee: &Val, call: &'a py::ExprCall) -> Flow<Val> {
        let t = self.t;
        let mut args = self.arguments(call, true, "key")?;
        let key = call.arguments.find_keyword("key").map(|it| &it.value);
        let function = key.filter(|it| !it.is_lambda_expr()).map(|it| self.eval(it)).transpose()?;
        let is_extreme = matches!(name, "min" | "max");
        let option = args.keywords.pop_if(|it| it.0 == if is_extreme { "default" } else { "reverse" }).map(|it| it.1);
        let receiver = callee.only().and_then(|it| it.parts.as_ref()?.first().cloned()).filter(|_| name == "list.sort");
        let given: Vec<Val> = receiver.iter().chain(args.plain().unwrap_or_default()).cloned().collect();
        let source = match &given[..] {
            _ if args.plain().is_none() || (name == "list.sort" && receiver.is_none()) => {
                return self.unsupported(format_args!("`{name}` with these arguments"));
            }
            [only] => only.clone(),
            [_, _, ..] if is_extreme && option.is_none() => self.tuple(given.clone()),
            _ => return self.unsupported(format_args!("`{name}` with these arguments")),
        };
        if !is_extreme {
            self.narrowed(&source).and_then(|it| self.ask_length(&it))?;
        }
        let mut keys = Ty::never();
        let mut rank = |this: &mut Self, item: Val| {
            let rank = key.map_or(Ok(item.clone()), |key| this.apply_written(key, function.as_ref(), item))?;
            keys = keys.or(&this.type_of(&rank));
            Ok(())
        };
        let length = source.only().filter(|it| self.is_sized(&it.ty)).map(|it| self.length(it)).transpose()?;
        self.each(call.arguments.start().to_u32(), (&source, false), &[], &mut rank, &[])?;
        if !self.is_ordered(&keys, 3) {
            self.may_crash("Exception", format_args!("values of type `{}` have an order", self.world.shown(&keys)))?;
        }
        self.inspect(&keys)?;
        if let Some(reverse) = option.as_ref().filter(|_| !is_extreme) {
            let misfit = self.misfit(reverse, &self.world.of("int", []), true);
            self.crash_if(misfit, "TypeError", "`reverse` is a `bool`")?;
        }
        let item = self.item_type(&source, false)?;
        match (name, &given[..], option) {
            ("list.sort", ..) => {
                let own = self.type_of(&source);
                self.cause(Effect::Replacement(own)).map(|()| Val::none())
            }
            ("sorted", ..) => {
                let made = self.new_container("list", &[item]);
                length.into_iter().for_each(|length| self.set_length(&made, length));
                Ok(made.into())
            }
            (_, [a, b], _) if key.is_none() => {
                let is_second = self.compare(if name == "min" { py::CmpOp::Lt } else { py::CmpOp::Gt }, b, a)?;
                Ok(self.merged(is_second, b, a))
            }
            (_, _, Some(default)) => self.fork(self.choice(), &mut |this, is_empty| {
                if is_empty { Ok(default.clone()) } else { this.fresh(&item) }
            }),
            (_, _, None) => {
                let is_empty = length.map_or_else(|| self.choice(), |it| t.is_zero(it));
                self.crash_if(is_empty, "ValueError", "there is an item to take").and_then(|()| self.fresh(&item))
            }
        }
    }

    /// A call of what the standard library has at `path`, which our description of it leaves out.
    pub(super) fn builtin(&mut self, path: &str, args: &Args) -> Flow<Val> {
        let (t, world) = (self.t, self.world);
        match (path, args.plain().unwrap_or_default()) {
            ("isinstance", [value, classes]) => self.is_instance(value, classes).map(|holds| self.boolean(holds)),
            ("issubclass", [class, classes]) => {
                let misfit = self.misfit(class, &Ty::ClassOf(Ty::Any.into()), true);
                self.crash_if(misfit, "TypeError", "what `issubclass` is given is a class")?;
                self.classes_in(classes, "issubclass").map(|_| self.boolean(self.choice()))
            }
            ("callable", [value]) => {
                let class = Ty::Named("typing.Callable".into());
                let siblings: Vec<Ty> = value.atoms().map(|it| it.ty.clone()).collect();
                let tests: Vec<_> = self
                    .alternatives(value)
                    .iter()
                    .map(|it| t.and(it.0, self.is_of(&it.1, &class, &siblings)))
                    .collect();
                Ok(self.boolean(t.any(tests)))
            }
            ("inspect.isawaitable" | "inspect.iscoroutine" | "asyncio.iscoroutine", [value]) => {
                let class = self.made(
                    Ty::Class(world.builtin(if path == "inspect.isawaitable" { "Awaitable" } else { "Coroutine" })),
                    None,
                );
                self.is_instance(value, &class.into()).map(|holds| self.boolean(holds))
            }
            ("inspect.isclass", [value]) => {
                let class = self.made(Ty::Class(world.builtin("type")), None);
                self.is_instance(value, &class.into()).map(|holds| self.boolean(holds))
            }
            ("len", [value]) => self.split(value, &mut |this, it| {
                if world.sort(&it.ty) == "range" {
                    this.may_crash("OverflowError", "the length of the range fits a machine word")?;
                }
                if this.is_sized(&it.ty) {
                    return this.length(it).map(|length| this.integer(length));
                }
                this.special(it, "__len__", &Args::default()).unwrap_or_else(|| {
                    this.doubtful(format_args!("a value of type `{}` has a length", world.shown(&it.ty)))
                })?;
                Ok(this.integer(this.natural()))
            }),
            ("hasattr", [owner, name]) if let Some(name) = name.text() => {
                let holds = self.test(owner, &mut |this, owner| this.has_attribute(owner, name))?;
                Ok(self.boolean(holds))
            }
            ("getattr", [owner, name]) if let Some(name) = name.text() => self.attribute(owner, name),
            ("getattr", [owner, name, default]) if let Some(name) = name.text() => {
                self.split(owner, &mut |this, owner| {
                    let has = this.has_attribute(owner, name)?;
                    this.fork(has, &mut |this, has| {
                        if has { this.attribute_of(owner, name, false) } else { Ok(default.clone()) }
                    })
                })
            }
            ("getattr", [owner, name, _]) | ("hasattr", [owner, name]) => {
                let misfit = self.misfit(name, &world.of("str", []), true);
                self.crash_if(misfit, "TypeError", "the name of the attribute is a string")?;
                self.release(args);
                let owner = self.type_of(owner);
                self.inspect(&owner)?;
                Ok(if path == "hasattr" { self.boolean(self.choice()) } else { self.anything() })
            }
            ("setattr", [owner, name, value]) if let Some(name) = name.text() => {
                self.set_attribute(owner, name, value).map(|()| Val::none())
            }
            ("abs", [value]) => self.split(value, &mut |this, it| match this.number(it) {
                Some(value) => Ok(this.integer(t.ite(t.is_negative(value), t.sub(t.int(0), value), value))),
                None if world.sort(&it.ty) == "float" => Ok(this.made(it.ty.clone(), it.term).into()),
                None => this
                    .special(it, "__abs__", &Args::default())
                    .unwrap_or_else(|| this.doubtful("`abs` takes this value")),
            }),
            ("sum", [source, start @ ..]) if start.len() <= 1 => {
                let item = self.drained(source)?;
                let start = start.first().cloned().unwrap_or_else(|| self.integer(t.int(0)));
                let all = item.or(&self.type_of(&start));
                let is = |class: &'static str| {
                    self.members(&all).iter().all(|it| world.is_a(it, "int") || world.is_a(it, class))
                };
                match (is("int"), is("float") && world.is_trusting) {
                    (true, _) => self.fresh(&world.of("int", [])),
                    (_, true) => {
                        self.grant(crate::assumptions::Assumed::SmallIntegers);
                        self.fresh(&world.of("float", []))
                    }
                    _ => self.doubtful(format_args!("`sum` takes items of type `{}`", world.shown(&item))),
                }
            }
            ("typing.assert_never", [_]) => {
                self.crash_if(TRUE, "AssertionError", "this is unreachable").map(|()| Val::none())
            }
            // Of a callee, all that is asked here is that it ends. Only `itertools` makes iterators that do not.
            _ if self.rules.is_for_callee()
                && path.split_once('.').is_some_and(|it| !lists("itertools builtins", it.0)) =>
            {
                self.release(args);
                self.beyond_the_model(|this| this.doubtful(format_args!("this call of `{path}` does not raise")))
            }
            _ => self.unsupported(format_args!("this call of `{path}`")),
        }
    }

    fn has_attribute(&mut self, owner: &Atom, name: &crate::syntax::Name) -> Flow<guard_smt::Term> {
        match self.world.nominal(&owner.ty).map(|it| self.world.member(it.0, name)) {
            _ if owner.ty == Ty::None && !name.starts_with("__") => Ok(FALSE),
            _ if matches!(owner.ty, Ty::None | Ty::Module(_) | Ty::Named(_)) => {
                self.unsupported(format_args!("asking for the attribute `{name}` of this"))
            }
            Some(Member::Method(_) | Member::Class(_)) => Ok(TRUE),
            Some(Member::Field(field))
                if field.is_sure
                    && !field.is_bare
                    && self.frames[0].scope.function.is_none_or(|it| it.name.as_str() != "__init__") =>
            {
                Ok(TRUE)
            }
            _ => self.inspect(&owner.ty).and_then(|()| self.is_present(owner, name)),
        }
    }

    /// A call of the library's class `name`, if a signature cannot describe it.
    pub(super) fn conversion(&mut self, name: &str, args: &Args) -> Option<Flow<Val>> {
        let t = self.t;
        Some(match (name, args.plain()?) {
            ("bool", [value]) => self.truth(value).map(|holds| self.boolean(holds)),
            ("type", [value]) => self.split(value, &mut |this, it| Ok(this.class_of(it))),
            ("range", ends @ ([_] | [_, _] | [_, _, _])) => (|| {
                let mut narrowed = Vec::new();
                for end in ends {
                    let misfit = self.misfit(end, &self.world.of("int", []), true);
                    self.crash_if(misfit, "TypeError", "the ends of the range are integers")?;
                    narrowed.push(self.narrowed(end)?);
                }
                if let [_, _, step] = &narrowed[..] {
                    let moves = self.truth(step)?;
                    self.crash_if(t.not(moves), "ValueError", "the step of the range is not zero")?;
                    let is_upward = step
                        .only()
                        .and_then(|it| self.number(it))
                        .is_some_and(|it| !self.is_possible(t.is_negative(it)));
                    narrowed.truncate(if is_upward { 2 } else { 0 });
                }
                if narrowed.len() == 1 {
                    narrowed.insert(0, self.integer(t.int(0)));
                }
                Ok(Atom { parts: Some(narrowed.into()), ..self.made(self.world.of("range", []), None) }.into())
            })(),
            _ => return None,
        })
    }

    /// What the method `name` of a deque, a set or a dict raises if that is empty, and the type of what it else takes out.
    fn last_item(&self, ty: &Ty, name: &str) -> Option<(&'static str, Ty)> {
        match (self.world.sort(ty), name) {
            ("deque", "pop" | "popleft") => Some(("IndexError", self.iterated(ty)?)),
            ("set", "pop") => Some(("KeyError", self.iterated(ty)?)),
            ("dict" | "OrderedDict", "popitem") => Some(("KeyError", Ty::Tuple(self.items_as(ty, "Mapping")?))),
            _ => None,
        }
    }

    /// A call of the method `name` of a container of the library, if it raises or returns according to what that holds.
    pub(super) fn container_method(&mut self, owner: &Atom, name: &str, args: &Args) -> Option<Flow<Val>> {
        let (t, world, ty) = (self.t, self.world, &owner.ty);
        if name == "format" && world.is_a(ty, "str") {
            return Some(self.formatted(owner, args));
        }
        let (given, is_typed) =
            (args.plain().filter(|_| self.is_sized(ty))?, world.record(ty) == Some(Record::TypedDict));
        let shrink = |this: &mut Self| this.cause(Effect::Change(ty.clone(), false));
        Some(match (name, given) {
            ("get" | "pop" | "setdefault", [key, default @ ..])
                if default.len() <= 1 && world.is_a(ty, "Mapping") && world.sort(ty) != "_Environ" =>
            {
                self.split(key, &mut |this, key| {
                    let (has, held) = this.entry(owner, key)?;
                    if is_typed && name == "pop" && has == TRUE {
                        return this.unsupported("taking a required key from a `TypedDict`");
                    }
                    let fallback = default.first().cloned().unwrap_or_else(Val::none);
                    let value = this.fork(has, &mut |this, has| match name {
                        _ if has => this.stored_item(owner, this.key(key), &held),
                        "setdefault" => this.insert(owner, key, Some(&fallback)).map(|()| fallback.clone()),
                        "pop" if default.is_empty() => {
                            this.crash_if(TRUE, "KeyError", "the key is there").map(|()| Val::none())
                        }
                        _ => Ok(fallback.clone()),
                    })?;
                    if name == "pop" { shrink(this).map(|()| value) } else { Ok(value) }
                })
            }
            ("pop" | "popleft", [] | [_])
                if world.is_a(ty, "MutableSequence") && (given.is_empty() || world.sort(ty) == "list") =>
            {
                (|| {
                    let index = given.first().cloned().unwrap_or_else(|| self.integer(t.int(0)));
                    self.split(&index, &mut |this, index| this.position(owner, index).map(|_| Val::none()))?;
                    let length = self.length(owner)?;
                    shrink(self)?;
                    self.set_length(owner, t.plus(length, -1));
                    self.fresh(&self.iterated(ty).unwrap_or(Ty::Any))
                })()
            }
            ("pop" | "popleft" | "popitem", []) if let Some((class, taken)) = self.last_item(ty, name) => (|| {
                let length = self.length(owner)?;
                self.crash_if(t.is_zero(length), class, "there is an item to take")?;
                shrink(self)?;
                self.set_length(owner, t.plus(length, -1));
                self.fresh(&taken)
            })(
            ),
            ("split" | "rsplit", [separator, count])
                if let ("str" | "bytes", Some(separator), Some(Ty::Number(1))) =
                    (world.sort(ty), separator.only(), count.only().map(|it| &it.ty))
                    && world.sort(&separator.ty) == world.sort(ty) =>
            {
                (|| {
                    let is_empty = self.length(separator).map(|it| t.is_zero(it))?;
                    self.crash_if(is_empty, "ValueError", "the separator is not empty")?;
                    let is_found = self.fact(owner.id, Fact::Contains(self.key(separator)));
                    let parts = self.new_container("list", &[world.general(ty)]);
                    self.set_length(&parts, t.ite(is_found, t.int(2), t.int(1)));
                    Ok(parts.into())
                })()
            }
            ("append", [item]) if world.sort(ty) == "list" => (|| {
                let length = self.length(owner)?;
                self.admit(item, ty.parts()[0]);
                self.cause(Effect::Change(ty.clone(), true))?;
                self.set_length(owner, t.plus(length, 1));
                Ok(Val::none())
            })(),
            ("remove" | "index" | "move_to_end", [item]) if !world.is_a(ty, "str") && !world.is_a(ty, "bytes") => self
                .split(item, &mut |this, item| {
                    let is_hashed = !world.is_a(ty, "Sequence");
                    if is_hashed { this.hash_all(&item.ty) } else { this.inspect(&item.ty.or(ty)) }?;
                    let has = this.has(owner, item)?;
                    this.crash_if(t.not(has), if is_hashed { "KeyError" } else { "ValueError" }, "the item is there")?;
                    match name {
                        "index" => Ok(this.integer(this.natural())),
                        _ => this.cause(Effect::Change(ty.clone(), name != "remove")).map(|()| Val::none()),
                    }
                }),
            _ => return None,
        })
    }
}
