//! Calls of the standard library, as `library.stub` describes it.

use rustpython_ruff_python_ast::Expr;

use super::calls::Passed;
use super::heap::{Effect, MUTABLE};
use super::value::{Atom, Val};
use super::{Flow, Run};
use crate::assumptions::Assumed;
use crate::library::Pattern;
use crate::logic::{FALSE, TRUE};
use crate::modular::declared::{Record, Scope, Signature};
use crate::modular::types::{Bindings, Ty};
use crate::syntax::lists;

/// The names that `logging` refuses in `extra`.
const RECORD_FIELDS: &str = "args asctime created exc_info exc_text filename funcName levelname levelno lineno message module \
    msecs msg name pathname process processName relativeCreated stack_info taskName thread threadName";
/// The library's types that have values which `copy` refuses.
const UNCOPIED: &str = "object Iterable Iterator Generator Awaitable Coroutine AsyncIterable AsyncIterator AsyncGenerator IO \
    TextIO BinaryIO KeysView ValuesView ItemsView Lock RLock";

impl<'a> Run<'_, 'a> {
    /// A call of a function of the library, which does what its marks say and no more.
    pub(super) fn described(
        &mut self,
        scope: Scope<'a>,
        signature: &Signature<'a>,
        receiver: Option<&Val>,
        passed: &[Passed],
        result: &Ty,
    ) -> Flow<Val> {
        let (t, world) = (self.t, self.world);
        let name = match (scope.function.map_or("", |def| &def.name), scope.class) {
            ("__new__", Some(class)) => world.class(class).name(),
            (name, _) => name,
        };
        let changes = signature.has("changes") || signature.has("grows");
        let own = receiver.map(|it| self.type_of(it));
        let held = own
            .as_ref()
            .zip(scope.class)
            .and_then(|(own, class)| Some(world.bindings(class, &world.seen_as(own, class)?)))
            .unwrap_or_default();
        let depth = self.iterating.len();
        for (at, Passed { value, parameter, wanted: _ }) in passed.iter().enumerate() {
            let (actual, declared) = (self.type_of(value), parameter.ty.with(&held));
            let is_iterated = parameter.ty.members().iter().any(|it| lists("Iterable Iterator", world.sort(it)));
            if is_iterated {
                let value = self.narrowed(value)?;
                value
                    .atoms()
                    .try_for_each(|it| if world.sort(&it.ty).is_empty() { self.trust_class(&it.ty) } else { Ok(()) })?;
                if !signature.has("draws") && !signature.has("tests") {
                    self.ask_length(&value)?;
                }
                self.draw(&value)?;
                if changes && !value.atoms().all(|it| self.is_sized(&it.ty)) {
                    self.start_iterating(&value);
                }
            }
            match &parameter.ty {
                Ty::Any | Ty::Callable(..) => self.hand_over(value, &Ty::Any, true),
                Ty::Parameter(..) if declared != parameter.ty => self.admit(value, &declared),
                pattern if declared != *pattern => self.admit_parts(&actual, pattern, &held),
                ty if world.sort(ty) == "object"
                    && let Some(own) = own.as_ref().filter(|it| world.is_a(it, "Collection")) =>
                {
                    self.inspect(&actual.or(own))?
                }
                _ if scope.class.is_none() && lists("repr ascii", name) => self.show_by(&actual, "__repr__")?,
                ty if world.sort(ty) == "object" => self.show(&actual)?,
                ty if world.sort(ty) == "float" => {
                    drop(self.split(value, &mut |this, it| this.make_float(it).map(|()| Val::none()))?)
                }
                _ => {}
            }
            self.demand(signature, at, &passed[at], passed)?;
            if is_iterated && signature.has("hashes_items") {
                let item = Ty::union(self.members(&actual).iter().map(|it| self.iterated(it).unwrap_or(Ty::Any)));
                let is_pair = matches!(parameter.ty.parts().first(), Some(Ty::Tuple(_)));
                let keys = Ty::union(
                    self.members(&item)
                        .iter()
                        .map(|it| it.parts().first().filter(|_| is_pair).map_or(it, |it| it).clone()),
                );
                if !self
                    .members(&actual)
                    .iter()
                    .all(|it| world.is_a(it, "AbstractSet") || (world.is_a(it, "Mapping") && !is_pair))
                {
                    self.hash_all(&keys)?;
                }
            }
        }
        let changed =
            own.filter(|_| changes).map_or(Ok(()), |own| self.cause(Effect::Change(own, signature.has("grows"))));
        self.iterating.truncate(depth);
        changed?;
        for class in signature.marked("raises").filter_map(Expr::as_call_expr).flat_map(|it| &it.arguments.args) {
            let class = world.nominal(&world.annotated(class, scope)).map_or(world.builtin("Exception"), |it| it.0);
            self.may_raise(class, format_args!("`{name}` raises no `{}`", world.class(class).name()))?;
        }
        if signature.has("system") && !world.is_trusting {
            self.may_crash("Exception", format_args!("`{name}` raises no `OSError`"))?;
        }
        if signature.has("system") {
            self.grant(Assumed::CalleeFaults);
            self.callee_may_raise()?;
        }
        if signature.has("calls") {
            self.run_callee(Effect::Handover)?;
        }
        if signature.has("exits") {
            return self.refuse_with("SystemExit", TRUE).map(|()| Val::none());
        }
        if signature.has("allocates") {
            self.grant(Assumed::Memory);
        }
        if signature.has("logs") {
            self.grant(Assumed::Printable);
        }
        let is_new = matches!(signature.result, Ty::Instance(..))
            && lists(MUTABLE, world.sort(result))
            && !world.sort(result).starts_with('M');
        let result = match result {
            Ty::Instance(class, args) if is_new => self.container(*class, args),
            _ => result.clone(),
        };
        let mut value = self.fresh(&result)?;
        if signature.has("draws") {
            let sources: std::rc::Rc<[Val]> =
                receiver.into_iter().chain(passed.iter().map(|it| &it.value)).cloned().collect();
            let is_inert = sources.iter().all(|it| {
                it.atoms().all(|it| self.is_sized(&it.ty) || lists("_Iterator int bool", world.sort(&it.ty)))
            });
            let ty = match &result {
                Ty::Instance(_, args) if !is_inert && world.sort(&result) == "_Iterator" => {
                    world.of("Iterator", [args[0].clone()])
                }
                _ => result.clone(),
            };
            value = Atom { parts: Some(sources), ..self.made(ty, None) }.into();
        }
        if let Some(made) = value.only().cloned() {
            let source = passed
                .first()
                .and_then(|it| it.value.only())
                .filter(|it| self.is_sized(&it.ty) && signature.has("keeps_length"));
            if let Some(source) = source {
                let (wanted, own) = (self.length(source)?, self.length(&made)?);
                self.assume(t.eq(wanted, own))?;
            }
            if signature.has("nonempty") {
                self.length(&made).and_then(|length| self.assume(t.is_positive(length)))?;
            }
            if let Some(number) = self.number(&made).filter(|_| signature.has("natural")) {
                self.assume(t.not(t.is_negative(number)))?;
            }
        }
        Ok(value)
    }

    /// Raises where argument number `at` is not as the marks of `signature` demand.
    fn demand(
        &mut self,
        signature: &Signature<'a>,
        at: usize,
        Passed { value, parameter, wanted: _ }: &Passed,
        all: &[Passed],
    ) -> Flow<()> {
        let (t, world) = (self.t, self.world);
        let is = |mark: &str| signature.has(mark);
        match parameter.name.as_str() {
            "extra" if is("logs") => {
                let ty = self.type_of(value).without_none();
                let keys = Ty::union(self.members(&ty).iter().map(|it| self.iterated(it).unwrap_or(Ty::Any)));
                match self.members(&keys).iter().all(|key| matches!(key, Ty::Text(key) if !lists(RECORD_FIELDS, key))) {
                    true => Ok(()),
                    false => self.may_crash("KeyError", "`extra` names no field of a log record"),
                }
            }
            "pattern" if is("compiles") && value.text().is_none_or(|it| Pattern::parse(it, 0).is_err()) => {
                self.may_crash("Exception", "the pattern is valid")
            }
            "repl" if is("substitutes") && value.text().is_none_or(|it| it.contains('\\')) => {
                self.may_crash("Exception", "the replacement is valid")
            }
            "maxsplit" => {
                let is_within = |it| t.and(t.le(t.int(i32::MIN), it), t.le(it, t.int(i32::MAX)));
                let fits = self.test(value, &mut |this, it| Ok(this.number(it).map_or(FALSE, is_within)))?;
                self.crash_if(t.not(fits), "OverflowError", "`maxsplit` fits a machine word")
            }
            _ if at > 0 => Ok(()),
            _ if is("hashes") => self.hash(value),
            _ if is("tests") => {
                let ty = self.type_of(value);
                self.inspect(&ty)
            }
            _ if is("separates") => self
                .truth(value)
                .and_then(|has_text| self.crash_if(t.not(has_text), "ValueError", "the separator is not empty")),
            _ if is("counts") => {
                let is_negative =
                    self.test(value, &mut |this, it| Ok(this.number(it).map_or(TRUE, |it| t.is_negative(it))))?;
                self.crash_if(is_negative, "ValueError", "the count is not negative")
            }
            _ if is("inspects") => {
                let ty = self.type_of(value);
                let is_record = |it: &Ty| match it {
                    Ty::Class(class) if !is("calls") => world.lineage(*class).record == Some(Record::Dataclass),
                    other => world.record(other) == Some(Record::Dataclass),
                };
                if self.members(&ty).iter().all(is_record) {
                    Ok(())
                } else {
                    self.may_crash("TypeError", "the value is a dataclass")
                }
            }
            _ if is("copies") || is("replaces") => {
                let ty = self.type_of(value);
                let may_be_running = |it: &Ty| lists(UNCOPIED, world.sort(it));
                if self.members(&ty).iter().any(may_be_running) {
                    self.may_crash("TypeError", "the value can be copied")?;
                }
                // A copy has the sites of the original, which then stand for two containers.
                self.expose(&ty);
                self.inspect(&ty)?;
                self.members(&ty).iter().try_for_each(|one| self.trust_class(one))?;
                let mut misfits = Vec::new();
                for one in self.members(&ty).iter().filter(|_| is("replaces")) {
                    let fields = self.named_fields(one, Record::Dataclass);
                    misfits.push(t.bool(fields.is_none() && !self.is_foreign(one)));
                    for (change, fields) in all[1..].iter().flat_map(|it| Some(it).zip(fields.as_ref())) {
                        let field = fields.iter().find(|it| it.name == change.parameter.name);
                        field.into_iter().for_each(|it| self.note_store(&it.name, &change.value, &it.ty));
                        misfits.push(field.map_or(TRUE, |it| self.misfit(&change.value, &it.ty, false)));
                    }
                }
                self.crash_if(
                    t.any(misfits),
                    "Exception",
                    format_args!("`replace` is given fields of `{}`", world.shown(&ty)),
                )
            }
            _ => Ok(()),
        }
    }

    /// Puts the parts of a value of type `actual` among the items of a container. `pattern` says which go where, by the
    /// type parameters that `held` has.
    fn admit_parts(&mut self, actual: &Ty, pattern: &Ty, held: &Bindings) {
        let mut found = Bindings::new();
        self.unify(pattern, actual, &mut found);
        for (name, ty) in found {
            if let Some((slot, value)) = held.iter().find(|it| it.0 == name).zip(self.fresh(&ty).ok()) {
                self.admit(&value, &slot.1);
            }
        }
    }
}
