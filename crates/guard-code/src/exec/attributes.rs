//! Attributes, and the making of instances.

use std::rc::Rc;
use std::sync::Arc;

use guard_smt::Term;

use super::{Args, Callable, Data, Exec, Flow, Map, Mode, Seq, Val, field};
use crate::logic::TRUE;
use crate::program::{Class, Effects, Kind, Maker, Role, Style, has_attribute};
use crate::syntax::{ExprKind, Function, Name, Origin, StmtKind};

const MISSING: &str = "an attribute does not exist";

/// The built-in exceptions that check their arguments.
const PARTICULAR: &str = "BaseExceptionGroup ExceptionGroup UnicodeDecodeError UnicodeEncodeError UnicodeTranslateError \
    JSONDecodeError json.JSONDecodeError pydantic.ValidationError";

impl Exec<'_> {
    /// The class of an instance of one of the program's classes.
    pub fn class_of(&self, value: &Val) -> Option<Rc<Class>> {
        match value {
            Val::Tuple(_, class) => class.clone(),
            Val::Member(class, _) => Some(class.clone()),
            Val::Ref(object) => {
                if let Data::Object(class, _) = &self.object(object.id)?.data {
                    Some(class.clone())
                } else {
                    None
                }
            }
            _ => None,
        }
    }

    /// The path of the built-in type of `value`, which is of one kind.
    pub fn type_name(&self, value: &Val) -> &'static str {
        match value {
            Val::None => "NoneType",
            Val::Bool(_) => "bool",
            Val::Int(_) => "int",
            Val::Float(_) => "float",
            Val::Str(_) => "str",
            Val::Tuple(..) => "tuple",
            Val::Range(_) => "range",
            Val::Standard(instance) => instance.class.path(),
            _ => self.kind(value).map_or("object", Kind::name),
        }
    }

    /// The value of an enum's member.
    pub fn member_value(t: &crate::logic::Logic, class: &Class, position: Term) -> Val {
        let literal = |kind: &ExprKind| match kind {
            ExprKind::Int(value) => Val::Int(t.int(value.clone())),
            ExprKind::Str(text) => Val::Str(t.text(text)),
            _ => Val::None,
        };
        Seq::of(t, class.members.iter().map(|member| literal(&member.1.kind)).collect()).get(t, position)
    }

    pub fn attribute(&mut self, owner: &Val, name: &Name) -> Flow<Val> {
        self.split_openly(owner, |this, owner| match owner {
            Val::Standard(instance) => this.standard_attribute(instance, name),
            _ => this.attribute_of_one(owner, name),
        })
    }

    fn attribute_of_one(&mut self, owner: &Val, name: &Name) -> Flow<Val> {
        let t = self.t;
        match (owner.as_callable(), self.class_of(owner)) {
            (Some(Callable::Path(path)), _) => {
                let path = format!("{path}.{name}");
                let is_lacking = self.at.origin != Origin::Prelude
                    && self.loading.is_none()
                    && self.program.module(self.at.origin).lacks_import(&path, self.at);
                self.unsupported_if(t.bool(is_lacking), format_args!("`{path}` without an import of it"))?;
                self.import(&path)
            }
            (Some(Callable::Super(class, instance)), _) => {
                match class.base.as_ref().and_then(|base| base.find(name).map(|_| base)) {
                    Some(base) => self.class_member(base, name, Some(instance)),
                    None if name == "__init__" && class.fields.is_empty() => {
                        Ok(Val::Callable(Rc::new(Callable::Method(instance.clone(), name.clone()))))
                    }
                    None => self.unsupported("this use of `super`"),
                }
            }
            _ if name.starts_with("__") && name.ends_with("__") => match name.as_str() {
                "__name__" if owner.as_callable().is_some() => Ok(Val::Str(t.var("a name", guard_smt::Sort::Str))),
                _ => self.unsupported(format_args!("`{name}`")),
            },
            (Some(Callable::Class(class)), _) => match class.members.iter().position(|member| member.0 == *name) {
                Some(at) => Ok(Val::Member(class.clone(), t.int(at))),
                None if class.find(name).is_some() => self.class_member(class, name, None),
                None if matches!(class.style, Style::Enum { .. }) && name.starts_with(char::is_uppercase) => {
                    self.raise("AttributeError", MISSING)
                }
                None => self.unsupported(format_args!("`{name}` of a class")),
            },
            (Some(_), _) => self.unsupported("an attribute of a function"),
            (_, Some(class)) => self.instance_attribute(owner, &class, name),
            _ if !has_attribute(self.type_name(owner), name) => self.raise("AttributeError", MISSING),
            _ => match (owner, name.as_str()) {
                (Val::Range(ends), "start" | "stop" | "step") => {
                    Ok(Val::Int(ends[["start", "stop"].iter().take_while(|end| **end != name).count()]))
                }
                (Val::Ref(object), "maxlen") if self.kind(owner) == Some(Kind::Deque) => self.maxlen(object),
                (Val::Int(_) | Val::Float(_), "real") | (Val::Int(_), "numerator") => Ok(owner.clone()),
                (Val::Int(_), "denominator") => Ok(Val::Int(t.int(1))),
                (_, "real" | "imag" | "numerator" | "denominator" | "maxlen" | "default_factory" | "mapping") => {
                    self.unsupported(format_args!("`{name}`"))
                }
                (Val::View(..), _) => self.unsupported(format_args!("`{name}` of a view")),
                _ => Ok(Val::Callable(Rc::new(Callable::Method(owner.clone(), name.clone())))),
            },
        }
    }

    fn instance_attribute(&mut self, owner: &Val, class: &Rc<Class>, name: &Name) -> Flow<Val> {
        let t = self.t;
        let own = match owner {
            Val::Tuple(items, _) => {
                class.fields.iter().position(|field| field.name == *name).map(|at| items.get(t, t.int(at)))
            }
            Val::Member(_, at) if name == "value" && class.find(name).is_none() => {
                Some(Self::member_value(t, class, *at))
            }
            Val::Member(_, at) if name == "name" && class.find(name).is_none() => {
                Some(Seq::of(t, class.members.iter().map(|member| Val::Str(t.text(&member.0))).collect()).get(t, *at))
            }
            Val::Member(..) => class
                .members
                .iter()
                .position(|member| member.0 == *name)
                .map(|at| Val::Member(class.clone(), t.int(at))),
            Val::Ref(object) => {
                if let Data::Object(_, fields) = self.data(object) {
                    Some(field(&fields, name).clone())
                } else {
                    None
                }
            }
            _ => None,
        };
        let own = own.unwrap_or(Val::Unbound);
        let missing = own.alternatives().into_iter().find(|(_, value)| matches!(value, Val::Unbound));
        let Some((is_missing, _)) = missing else { return Ok(own) };
        self.fork(is_missing, |this, is_missing| match class.style {
            _ if !is_missing => this.bound(own.clone(), "AttributeError", MISSING),
            _ if class.find(name).is_some() => this.class_member(class, name, Some(owner)),
            Style::Data { .. } if class.maker != Maker::Pydantic => this.raise("AttributeError", MISSING),
            // An instance that was passed in may have got more attributes since it was made.
            Style::Plain if this.mode == Mode::Concrete => this.raise("AttributeError", MISSING),
            Style::NamedTuple | Style::Enum { is_mixed: true }
                if name == "_replace" && class.style == Style::NamedTuple
                    || has_attribute(this.type_name(&super::compare::plain(t, owner)), name) =>
            {
                Ok(Val::Callable(Rc::new(Callable::Method(owner.clone(), name.clone()))))
            }
            Style::NamedTuple | Style::Enum { .. } if !name.starts_with('_') => this.raise("AttributeError", MISSING),
            _ => this.unsupported(format_args!("the attribute `{name}`")),
        })
    }

    /// The member `name` of `class`, as seen through `instance` or else through the class.
    pub fn class_member(&mut self, class: &Rc<Class>, name: &str, instance: Option<&Val>) -> Flow<Val> {
        let Some((definer, stmt)) = class.find(name) else { return self.raise("AttributeError", MISSING) };
        self.unsupported_if(self.t.bool(class.has_descriptor(name)), format_args!("the field `{name}` of a class"))?;
        let is_assigned_on_class = |effects: &Effects| match &stmt.kind {
            StmtKind::Function(def) => {
                effects.assigned_on_others.contains(name)
                    && !matches!(self.program.decorated(def).role, Role::Property | Role::Setter)
            }
            _ => effects.sets_any || effects.assigned_on_others.contains(name),
        };
        let is_assigned =
            self.program.is_reassigned(name) || is_assigned_on_class(&self.program.module(stmt.at.origin).effects);
        self.unsupported_if(self.t.bool(is_assigned), format_args!("`{name}`, which the module assigns,"))?;
        let def = match &stmt.kind {
            StmtKind::Function(def) if self.program.decorated(def).role == Role::Setter => {
                match self.getter(definer, def) {
                    Some(getter) => getter,
                    None => return self.unsupported("this setter"),
                }
            }
            StmtKind::Function(def) => def,
            StmtKind::Assign(_, value) | StmtKind::Declare(_, _, Some(value)) => {
                return match self.class_constant(definer, value)? {
                    Val::Callable(_) | Val::Ref(_) => self.unsupported("a class attribute that is an object"),
                    value => Ok(value),
                };
            }
            _ => return self.unsupported("this member"),
        };
        let function = self.method(definer, def)?;
        let decorated = self.program.decorated(def);
        let first = match (decorated.role, instance) {
            _ if decorated.unknown.is_some() => return self.unsupported("a method with this decorator"),
            (_, Some(instance))
                if decorated.is_abstract
                    && self.class_of(instance).is_some_and(|own| self.program.is_abstract(&own)) =>
            {
                return self.unsupported("an abstract method that no class in the module implements");
            }
            (Role::Property, Some(instance)) => return self.call(&function, [instance.clone()].into()),
            (Role::Property | Role::Setter, _) => return self.unsupported("a property of a class"),
            (Role::OfClass, _) => {
                Val::class(instance.and_then(|instance| self.class_of(instance)).unwrap_or_else(|| class.clone()))
            }
            (Role::Method, Some(instance)) => instance.clone(),
            (Role::Static | Role::Method, _) => return Ok(function),
        };
        let Val::Callable(function) = function else { return self.unsupported("this member") };
        Ok(Val::Callable(Rc::new(Callable::Bound(first, function))))
    }

    /// The property that `setter` belongs to, if nothing else in the class has its name.
    fn getter<'c>(&self, class: &'c Class, setter: &Function) -> Option<&'c Arc<Function>> {
        let is_alone = class.names().iter().filter(|name| **name == setter.name).count() == 2;
        let getter = class.def.as_ref()?.body.iter().find_map(|stmt| match &stmt.kind {
            StmtKind::Function(def) if def.name == setter.name => Some(def),
            _ => None,
        })?;
        (is_alone && self.program.decorated(getter).role == Role::Property).then_some(getter)
    }

    /// The function that `def` makes in the body of `class`.
    pub fn method(&mut self, class: &Rc<Class>, def: &Arc<Function>) -> Flow<Val> {
        self.constant(def.at.origin, def.at.start, &def.name, |this| this.closure(def, Some(class.clone())))
    }

    /// Calls the special method `name`, if `owner` is an instance of a class that has it.
    pub fn special(&mut self, owner: &Val, name: &str, args: Args) -> Option<Flow<Val>> {
        let class = self.class_of(owner)?;
        if class.maker == Maker::Pydantic && crate::syntax::lists("__iter__ __str__ __repr__", name) {
            return Some(self.unsupported(format_args!("`{name}` of a model of pydantic")));
        }
        class.find(name)?;
        Some(
            self.class_member(&class, name, Some(owner))
                .and_then(|method| self.natively(|this| this.call(&method, args))),
        )
    }

    pub fn set_attribute(&mut self, owner: &Val, name: &Name, value: &Val) -> Flow<()> {
        let set = |this: &mut Self, owner: &Val| match (owner, this.class_of(owner)) {
            (Val::Ref(_), Some(class))
                if class.maker != Maker::Python && (class.is_frozen() || class.keyword(name).is_none()) =>
            {
                this.unsupported(format_args!("assigning to `{name}`"))
            }
            (Val::Ref(_), Some(class)) if class.is_frozen() => {
                this.unsupported_if(this.t.bool(!class.is_dataclass), "assigning in a subclass of a frozen dataclass")?;
                this.raise("dataclasses.FrozenInstanceError", "a frozen dataclass is assigned to")
            }
            (Val::Ref(_), Some(ref class))
                if let Some((definer, stmt)) = class.find(name)
                    && let StmtKind::Function(def) = &stmt.kind =>
            {
                match this.program.decorated(def).role {
                    Role::Property => this.raise("AttributeError", "a property has no setter"),
                    Role::Setter if this.getter(definer, def).is_some() => {
                        let setter = this.method(definer, def)?;
                        this.natively(|this| this.call(&setter, [owner.clone(), value.clone()].into()))
                            .map(|_| Val::None)
                    }
                    _ => this.unsupported(format_args!("assigning to `{name}`")),
                }
            }
            (Val::Ref(_), Some(class)) if class.slots().is_some_and(|slots| !slots.contains(&name.as_str())) => {
                this.raise("AttributeError", "an attribute is not in `__slots__`")
            }
            (Val::Ref(object), Some(class)) => {
                let is_field = class.fields.iter().any(|field| field.name == *name);
                let has_slots = class.lineage().any(|class| class.has_slots);
                if name.starts_with("__")
                    || (class.style == Style::Exception && name == "args")
                    || (has_slots && !is_field)
                {
                    return this.unsupported(format_args!("assigning to `{name}`"));
                }
                this.mutate(object, |data| set_field(data, name, value.clone())).map(|()| Val::None)
            }
            (Val::None | Val::Bool(_) | Val::Int(_) | Val::Float(_) | Val::Str(_) | Val::Tuple(..), _) => {
                this.raise("AttributeError", "an attribute cannot be set")
            }
            _ => this.unsupported("assigning to this attribute"),
        };
        self.split(owner, set).map(drop)
    }

    /// `object.__init__` or `BaseException.__init__`.
    pub fn initialise(&mut self, instance: &Val, args: Args) -> Flow<Val> {
        match (instance, self.class_of(instance).map(|class| class.style)) {
            (Val::Ref(object), Some(Style::Exception)) if args.keywords.is_empty() => {
                let args = args.positional.into_iter().map(|arg| self.storable(arg)).collect::<Flow<_>>()?;
                let args = Val::tuple(self.t, args);
                self.mutate(object, |data| set_field(data, &Name::new_static("args"), args)).map(|()| Val::None)
            }
            _ if args.positional.is_empty() && args.keywords.is_empty() => Ok(Val::None),
            (_, Some(Style::Plain)) => self.raise("TypeError", "the class takes no arguments"),
            _ => self.unsupported("these arguments"),
        }
    }

    pub fn super_of_caller(&mut self) -> Flow<Val> {
        // Some versions of Python raise in a comprehension, and in a class that `dataclass` rebuilds to give it slots.
        let call = self.calls.last().filter(|call| self.scope.as_ref().is_some_and(|scope| scope.frame == call.frame));
        let call = call.and_then(|call| Some((call.class.clone()?, self.frame(call.frame).first()?.clone())));
        match call.filter(|(class, instance)| !class.has_slots && self.class_of(instance).is_some()) {
            Some((class, instance)) => Ok(Val::Callable(Rc::new(Callable::Super(class, instance)))),
            None => self.unsupported("this use of `super`"),
        }
    }

    pub(super) fn instantiate(&mut self, class: &Rc<Class>, args: Args) -> Flow<Val> {
        let t = self.t;
        if self.program.is_abstract(class) {
            return self.raise("TypeError", "the class has an abstract method");
        }
        match (class.style, &args.positional[..]) {
            (Style::Plain | Style::Exception, _) => {
                // These make subclasses or check their arguments.
                let is_particular = |class: &Rc<Class>| {
                    class.def.is_none()
                        && (crate::syntax::lists(PARTICULAR, &class.name)
                            || matches!(class.name.as_str(), "OSError" | "SyntaxError" if args.positional.len() > 1))
                };
                if class.lineage().any(is_particular) {
                    return self.unsupported(format_args!("making a `{}`", class.name));
                }
                let fields = (class.style == Style::Exception)
                    .then(|| (Name::new_static("args"), Val::tuple(t, args.positional.clone())));
                let instance = self.allocate(Data::Object(class.clone(), fields.into_iter().collect()));
                let returned = self
                    .special(&instance, "__init__", args.clone())
                    .unwrap_or_else(|| self.initialise(&instance, args))?;
                let is_none = self.compare(crate::syntax::CompareOp::Is, &returned, &Val::None)?;
                self.raise_if(t.not(is_none), "TypeError", "`__init__` returns a value")?;
                Ok(instance)
            }
            (Style::Enum { .. }, [value]) if args.keywords.is_empty() => {
                let mut cases = Vec::new();
                for at in (0..class.members.len()).map(|at| t.int(at)) {
                    let member = Val::Member(class.clone(), at);
                    cases.push((
                        t.or(self.equal(&Self::member_value(t, class, at), value)?, self.equal(&member, value)?),
                        member,
                    ));
                }
                self.raise_if(
                    t.not(t.any(cases.iter().map(|case| case.0))),
                    "ValueError",
                    "no member of the enum has the value",
                )?;
                Ok(Val::choice(t, cases.into_iter()))
            }
            (Style::TypedDict, []) => {
                let mut map = Map::empty(t);
                args.keywords.iter().for_each(|(name, value)| map.insert(t, TRUE, &Val::Str(t.text(name)), value));
                Ok(self.allocate(Data::Map(Kind::Dict, map)))
            }
            (Style::Enum { .. } | Style::TypedDict, _) => self.unsupported("these arguments"),
            _ if class.maker == Maker::Pydantic => self.model(class, args),
            (Style::Data { .. } | Style::NamedTuple, _) => {
                let values = self.field_values(class, args)?;
                self.record(class, values)
            }
        }
    }

    /// A new dataclass or named tuple with a value for each field.
    pub fn record(&mut self, class: &Rc<Class>, values: Vec<Val>) -> Flow<Val> {
        if class.style == Style::NamedTuple {
            let instance = Val::Tuple(Seq::of(self.t, values), Some(class.clone()));
            return self.check_class_invariants(class, &instance).map(|()| instance);
        }
        let fields = class.fields.iter().map(|field| field.name.clone()).zip(values).collect();
        let instance = self.allocate(Data::Object(class.clone(), fields));
        self.special(&instance, "__post_init__", Args::default()).transpose()?;
        self.check_class_invariants(class, &instance)?;
        Ok(instance)
    }

    fn field_values(&mut self, class: &Rc<Class>, mut args: Args) -> Flow<Vec<Val>> {
        let mut positional = std::mem::take(&mut args.positional).into_iter();
        let is_keyword_only = matches!(class.style, Style::Data { is_keyword_only: true, .. });
        let mut values = Vec::new();
        for field in &class.fields {
            let given = if is_keyword_only || !field.is_given { None } else { positional.next() };
            values.push(
                match (given.or_else(|| field.is_given.then(|| args.take(&field.name)).flatten()), &field.default) {
                    (Some(value), _) => value,
                    (None, Some(default)) => {
                        let default = self.class_constant(class, default)?;
                        if field.is_factory { self.call(&default, Args::default())? } else { default }
                    }
                    (None, None) => return self.raise("TypeError", "a field has no value"),
                },
            );
        }
        if positional.next().is_some() || !args.keywords.is_empty() {
            return self.raise("TypeError", "the arguments do not fit the class's fields");
        }
        Ok(values)
    }
}

fn set_field(data: &mut Data, name: &Name, value: Val) {
    if let Data::Object(_, fields) = data {
        match fields.iter_mut().find(|field| field.0 == *name) {
            Some(field) => field.1 = value,
            None => fields.push((name.clone(), value)),
        }
    }
}
