//! The builtins, and which function each call of the library goes to.

use std::rc::Rc;

use guard_smt::Term;

use super::Instance;
use crate::assumptions::Assumed;
use crate::exec::compare::plain;
use crate::exec::{Args, Callable, Data, Exec, Flow, Jump, Map, Order, Raised, Seq, Source, Val, Visited};
use crate::logic::{FALSE, TRUE};
use crate::program::{Kind, Standard};
use crate::syntax::BinaryOp;

/// `deepcopy` makes up to five calls for each level, and they must fit in what a recursion leaves of the stack.
const DEEPEST_COPY: u32 = 16;

impl Exec<'_> {
    pub fn call_method(&mut self, owner: &Val, name: &str, args: Args) -> Flow<Val> {
        match (&plain(self.t, owner), self.kind(owner)) {
            _ if name == "__init__" => self.initialise(owner, args),
            (Val::Standard(own), _) => self.standard_method(own, name, args),
            (own, _) if let Some(result) = self.stated_method(own, name, &args) => result,
            (&Val::Str(text), _) => self.text_method(text, name, args),
            (Val::Tuple(..), _) | (_, Some(Kind::List | Kind::Deque)) => self.sequence_method(owner, name, args),
            (_, Some(Kind::Dict | Kind::OrderedDict | Kind::Defaulting(_)))
                if name == "update" && !args.keywords.is_empty() =>
            {
                let named = self.call_builtin("dict", Args { positional: Vec::new(), keywords: args.keywords })?;
                self.call_method(owner, name, Args { positional: args.positional, keywords: Vec::new() })?;
                self.update(owner, &named)
            }
            (_, kind) if !args.keywords.is_empty() => {
                let takes_some =
                    name == "update" || name == "fromkeys" || (kind == Some(Kind::OrderedDict) && name != "get");
                self.refuse_keywords(owner, takes_some)
            }
            (Val::Ref(object), Some(kind))
                if let ("add" | "get" | "setdefault", [key, ..]) = (name, &args.positional[..]) =>
            {
                let method = if kind.is_set() { Self::set_method } else { Self::dict_method };
                self.at_key(owner, key, |this| method(this, object, name, &args.positional))
            }
            (Val::Ref(object), Some(kind)) if kind.is_set() => self.set_method(object, name, &args.positional),
            (Val::Ref(object), Some(_)) => self.dict_method(object, name, &args.positional),
            (owner, _) => self.number_method(owner, name, &args.positional),
        }
    }

    /// Ends a call with keywords of a method of `owner`. It raises, unless the method `takes_some`.
    pub(super) fn refuse_keywords(&mut self, owner: &Val, takes_some: bool) -> Flow<Val> {
        self.require_concrete_type(owner)?;
        self.unsupported_if(self.t.bool(takes_some), "a call with these keywords")?;
        self.raise("TypeError", "the method takes no keyword arguments")
    }

    /// The builtins that take keywords, or that do not look at every argument.
    pub fn call_builtin(&mut self, name: &str, mut args: Args) -> Flow<Val> {
        let (t, (module, member)) = (self.t, name.rsplit_once('.').unwrap_or(("", name)));
        let second = match name {
            "min" | "max" => return self.extreme(name == "max", args),
            "math.isclose" => return self.is_close(args),
            "itertools.groupby" => return self.grouped_by(args),
            "print" => return self.print(args),
            "map" if args.positional.len() > 2 && args.keywords.is_empty() => {
                let function = self.call_prelude("spreading", [args.positional.remove(0)].into())?;
                return self.zipped(&args.positional, FALSE).map(|rows| Val::Iter(Source::Map(function, rows).into()));
            }
            _ if let Some(own) = name.strip_prefix(super::stated::OWN) => return self.primitive(own, &args.positional),
            "itertools.repeat" if let ([item], []) = (&args.positional[..], &args.keywords[..]) => {
                return self.storable(item.clone()).and_then(|item| self.cycle(&Val::tuple(t, vec![item])));
            }
            "itertools.islice"
                if let [Val::Iter(source), ends @ ..] = &args.positional.clone()[..]
                    && source.is_endless()
                    && let [stop @ Val::Int(_)] | [_, stop @ Val::Int(_), ..] = ends =>
            {
                let positions = self.call_builtin("range", [stop.clone()].into()).and_then(|it| self.source(&it))?;
                let first = Source::Zip(vec![source.clone(), positions]);
                let first =
                    self.stream(&first, Order::Matters, |this, pair| this.subscript(&pair, &Val::Int(t.int(0))))?;
                args.positional[0] = Val::Tuple(first.into_seq(t), None);
                return self.call_builtin(name, args);
            }
            _ if let Some(result) = self.call_stated(name, &args) => return result,
            "collections.OrderedDict" => {
                return self.call_builtin("dict", args).map(|dict| self.rekinded(&dict, Kind::OrderedDict));
            }
            "collections.Counter" if args.positional.is_empty() && !args.keywords.is_empty() => {
                return self.call_builtin("dict", args).map(|dict| self.rekinded(&dict, Kind::Counter));
            }
            "logging.getLogger" if args.keywords.is_empty() && matches!(args.positional[..], [] | [Val::Str(_)]) => {
                return Ok(Val::path("logging.Logger"));
            }
            // A fault in formatting a record is printed, and not raised.
            _ if module.starts_with("logging") && member != "getLogger" && !args.positional.is_empty() => {
                let is_known =
                    args.keywords.iter().all(|keyword| matches!(keyword.0.as_str(), "exc_info" | "stack_info"));
                self.unsupported_if(t.bool(!is_known), "logging with these keyword arguments")?;
                return self.print(Args { positional: args.positional, keywords: Vec::new() });
            }
            "math.prod" if args.positional.len() > 1 => return self.raise("TypeError", "`start` is passed by keyword"),
            "enumerate" | "sum" | "math.prod" => "start",
            "itertools.count" => "step",
            "round" => "ndigits",
            "int" => "base",
            _ => "",
        };
        if args.positional.len() == 1 {
            let given = args.take(second);
            args.positional.extend(given);
        }
        match (name, &args.positional.clone()[..]) {
            ("sorted", [items]) => {
                let has_key = args.keywords.iter().any(|keyword| keyword.0 == "key");
                let items = self.measured_source(items).and_then(|source| self.comparable(&source, has_key))?;
                self.sorted(items, &mut args).map(|items| self.list(items))
            }
            ("zip", all) => {
                let is_strict = args.take("strict").map_or(Ok(FALSE), |strict| self.truth(&strict))?;
                self.unsupported_if(t.bool(!args.keywords.is_empty()), "these keyword arguments")?;
                self.zipped(all, is_strict).map(Val::Iter)
            }
            ("dict", given @ ([] | [_])) => {
                let dict = given.first().map_or_else(|| Ok(None), |given| self.dict_of(given).map(Some))?;
                let dict = dict.unwrap_or_else(|| self.allocate(Data::Map(Kind::Dict, Map::empty(t))));
                args.keywords
                    .iter()
                    .try_for_each(|(key, value)| self.set_item(&dict, &Val::Str(t.text(key)), value))
                    .map(|()| dict)
            }
            ("collections.deque", [items, maxlen]) if args.keywords.is_empty() => {
                self.bounded_deque(Some(items), maxlen)
            }
            ("collections.deque", items @ ([] | [_]))
                if let [(keyword, maxlen)] = &args.keywords[..]
                    && keyword == "maxlen" =>
            {
                self.bounded_deque(items.first(), maxlen)
            }
            ("dataclasses.replace", [record]) => self.split(record, |this, record| {
                let Some(class) = this.class_of(record).filter(|class| class.is_replaceable()) else {
                    return this.unsupported("this `replace`");
                };
                let mut changed = Args { positional: Vec::new(), keywords: args.keywords.clone() };
                for field in
                    class.fields.iter().filter(|field| !args.keywords.iter().any(|keyword| keyword.0 == field.name))
                {
                    changed.keywords.push((field.name.clone(), this.attribute(record, &field.name)?));
                }
                this.call(&Val::class(class), changed)
            }),
            (_, [owner, rest @ ..]) if module == "str" => self.split(owner, |this, owner| match plain(t, owner) {
                Val::Str(_) => {
                    this.call_method(owner, member, Args { positional: rest.to_vec(), keywords: args.keywords.clone() })
                }
                _ => this.raise("TypeError", "a string is needed"),
            }),
            (_, [owner, rest @ ..]) if module == "set" => self.split(owner, |this, owner| match this.kind(owner) {
                Some(Kind::Set) => {
                    this.call_method(owner, member, Args { positional: rest.to_vec(), keywords: args.keywords.clone() })
                }
                _ => this.raise("TypeError", "a set is needed"),
            }),
            _ if !args.keywords.is_empty() => self.unsupported(format_args!("`{name}` with these keyword arguments")),
            ("exit" | "quit" | "sys.exit", [] | [_]) if let Some(class) = self.program.exception("SystemExit") => {
                let value = Some(self.call(&Val::class(class.clone()), args)?);
                self.leave(Jump::Raise(Raised { class, value, cause: "", at: self.at }))
            }
            ("typing.cast", [_, value]) => Ok(value.clone()),
            ("typing.assert_never", [_]) => self.raise("AssertionError", "code that was to be unreachable is reached"),
            ("isinstance", [value, classes]) => self.is_instance(value, classes).map(Val::Bool),
            ("next", [items, default @ ..]) if default.len() <= 1 => self.next(items, default.first()),
            (_, all) if module == "random" => {
                self.leave_unobserved();
                self.split_all(all, &mut |this, all| this.random(member, all))
            }
            (_, all) => {
                let value = self.split_all_openly(all, &mut |this, all| this.builtin(name, all))?;
                all.iter()
                    .take(matches!(name, "sum" | "list" | "tuple" | "set").into())
                    .try_for_each(|items| self.used_up(items))?;
                Ok(value)
            }
        }
    }

    fn print(&mut self, mut args: Args) -> Flow<Val> {
        if self.program.reference.is_some() {
            self.ledger.take_for_granted(Assumed::Output);
        }
        self.ledger.take_for_granted(Assumed::Printable);
        let is_text = |value: Option<Val>| matches!(value, None | Some(Val::None | Val::Str(_)));
        let is_stream = |file: Option<Val>| file.is_none_or(|file| matches!(file, Val::Opaque(it) if it.is_stream()));
        let is_plain = is_text(args.take("sep")) && is_text(args.take("end")) && is_stream(args.take("file"));
        self.unsupported_if(
            self.t.bool(!is_plain || args.keywords.iter().any(|keyword| keyword.0 != "flush")),
            "`print` with these arguments",
        )?;
        args.positional
            .iter()
            .filter(|arg| arg.term().is_none())
            .try_for_each(|arg| self.shown(arg, false).map(drop))?;
        Ok(Val::None)
    }

    /// The source of `value`, with one item at each position.
    fn regular(&mut self, value: &Val) -> Flow<Rc<Source>> {
        let source = self.source(value)?;
        if source.is_regular() { Ok(source) } else { self.snapshot(&source) }
    }

    /// `itertools.cycle(sequence)`.
    fn cycle(&mut self, sequence: &Val) -> Flow<Val> {
        let is_sequence = matches!(sequence, Val::Str(_) | Val::Range(_)) || self.items(sequence).is_some();
        self.unsupported_if(self.t.bool(!is_sequence), "`cycle` of this value")?;
        let items = self.listed(sequence)?;
        if self.t.as_i64(items.len) == Some(0) && self.kind(sequence).is_none() {
            return Ok(Val::Iter(Source::Items(sequence.clone()).into()));
        }
        self.unsupported_if(self.t.is_zero(items.len), "`cycle` of an empty sequence")?;
        Ok(Val::Iter(Source::Cycle(sequence.clone(), items).into()))
    }

    fn zipped(&mut self, all: &[Val], is_strict: Term) -> Flow<Rc<Source>> {
        let (t, mut sources, mut counts) = (self.t, Vec::new(), Vec::new());
        for value in all {
            // `zip` takes one more item from the earlier iterators than it yields.
            let source = self.source(value)?;
            sources.push(if source.is_computed() { self.snapshot(&source)? } else { source });
            if !sources[sources.len() - 1].is_endless() || is_strict != FALSE {
                counts.push(t.natural(self.extent(&sources[sources.len() - 1])?.0));
            }
        }
        let differ = t.any(counts.windows(2).map(|pair| t.ne(pair[0], pair[1])));
        self.unsupported_if(t.and(is_strict, differ), "a strict `zip` of different lengths")?;
        let zipped = Rc::new(Source::Zip(sources));
        Ok(if is_strict == FALSE { zipped } else { Source::Fleeting(zipped).into() })
    }

    fn next(&mut self, items: &Val, default: Option<&Val>) -> Flow<Val> {
        let (t, Val::Iter(_)) = (self.t, items) else {
            return self.split(items, |this, items| {
                if matches!(items, Val::Iter(_)) {
                    this.next(items, default)
                } else {
                    this.raise("TypeError", "the value is not an iterator")
                }
            });
        };
        let source = self.source(items)?;
        let step = self.sweep(&source, Order::Matters, &mut |_, item| Ok(Visited::finding(TRUE, item)))?;
        self.raise_if(
            if default.is_some() { FALSE } else { t.not(step.stop) },
            "StopIteration",
            "the iterator is empty",
        )?;
        Ok(step.out.first(t).merge(t, step.stop, default.unwrap_or(&Val::Absent)))
    }

    /// The builtins that take positional arguments, each of one kind.
    fn builtin(&mut self, name: &str, args: &[Val]) -> Flow<Val> {
        let (t, iterator) = (self.t, |source: Source| Val::Iter(Rc::new(source)));
        let nothing = [Val::tuple(t, Vec::new())];
        let args = if args.is_empty()
            && (name.starts_with("collections.") && !name.ends_with("dict")
                || matches!(name, "list" | "tuple" | "set" | "frozenset" | "bool"))
        {
            &nothing[..]
        } else {
            args
        };
        Ok(match (name, args) {
            ("len", [value]) => Val::Int(self.len(value)?),
            ("bool", [value]) => Val::Bool(self.truth(value)?),
            ("range", [_] | [_, _] | [_, _, _]) => {
                let ends = args.iter().map(|arg| self.index(arg)).collect::<Flow<Vec<Term>>>()?;
                let ends = if let [stop] = ends[..] {
                    [t.int(0), stop, t.int(1)]
                } else {
                    [ends[0], ends[1], ends.get(2).copied().unwrap_or_else(|| t.int(1))]
                };
                self.raise_if(t.is_zero(ends[2]), "ValueError", "the step of a range is zero")?;
                Val::Range(Rc::new(ends))
            }
            ("any", [items]) => {
                Val::Bool(self.source(items).and_then(|items| self.search(&items, |this, item| this.truth(&item)))?)
            }
            ("all", [items]) => Val::Bool(t.not(
                self.source(items).and_then(|items| self.search(&items, |this, item| Ok(t.not(this.truth(&item)?))))?,
            )),
            ("sum", [_, Val::Str(_) | Val::Standard(Instance { class: Standard::Bytes, state: _ })]) => {
                return self.raise("TypeError", "`sum` does not add strings");
            }
            ("sum" | "math.prod", [items] | [items, _]) => {
                let start = args.get(1).cloned().unwrap_or_else(|| Val::Int(t.int(i8::from(name != "sum"))));
                let order = if name == "sum" && self.items(&start).is_none() { Order::Any } else { Order::Matters };
                let source = self.source(items)?;
                // Python adds as it goes, so an item may raise before a later one is worked out. So may an `int` that meets a `float`.
                let mut is_exact = true;
                let mut are_floats = args.len() == 1 || matches!(start, Val::Float(_));
                let mut stream = self.stream_ahead(&source, order, |item| {
                    is_exact &= matches!(item, Val::Bool(_) | Val::Int(_));
                    are_floats &= matches!(item, Val::Float(_));
                    are_floats || (is_exact && start.integer(t).is_some())
                });
                if stream.is_ok()
                    && !(is_exact && start.integer(t).is_some())
                    && order == Order::Any
                    && source.has(&mut |source| matches!(source, Source::Members(..)))
                {
                    stream = self.stream(&source, Order::Matters, |_, item| Ok(item));
                }
                let stream = stream?;
                self.folded(if name == "sum" { BinaryOp::Add } else { BinaryOp::Mul }, stream, start)?
            }
            ("list", [items]) => self.listed(items).map(|items| self.list(items))?,
            ("tuple", [items]) => Val::Tuple(self.listed(items)?, None),
            ("collections.deque", [items]) => {
                self.listed(items).map(|items| self.allocate(Data::Sequence(Kind::Deque, items)))?
            }
            ("set" | "frozenset", [items]) => self
                .source(items)
                .and_then(|items| self.new_set(if name == "set" { Kind::Set } else { Kind::FrozenSet }, &items))?,
            ("collections.Counter", [items]) if !matches!(items, Val::None) => self.counter_of(items)?,
            ("collections.defaultdict", [factory, given @ ..]) if given.len() <= 1 => {
                let dict = self.defaulting(factory)?;
                given.iter().try_for_each(|given| self.update(&dict, given).map(drop))?;
                dict
            }
            ("copy.copy", [value]) => self.copy(value)?,
            ("copy.deepcopy", [value]) if !matches!(value, Val::View(..) | Val::Iter(_) | Val::Callable(_)) => {
                self.require_shallow(value, DEEPEST_COPY, &mut rustc_hash::FxHashSet::default())?;
                // The copy shares its parts just as the original does.
                self.log.touched.extend(self.reachable(args));
                self.copied(args).remove(0)
            }
            ("callable", [value])
                if value.term().is_some() || self.kind(value).is_some() || matches!(value, Val::None) =>
            {
                Val::Bool(FALSE)
            }
            ("callable", [value])
                if matches!(
                    value.as_callable(),
                    Some(Callable::Function(_) | Callable::Bound(..) | Callable::Method(..) | Callable::Class(_))
                ) =>
            {
                Val::Bool(TRUE)
            }
            ("itertools.count", [] | [Val::Int(_)] | [Val::Int(_), Val::Int(_)]) => {
                let [start, step] = [0, 1].map(|at| args.get(at).and_then(Val::term).unwrap_or_else(|| t.int(at)));
                iterator(Source::Count(start, step))
            }
            ("itertools.cycle", [items]) => self.cycle(items)?,
            ("callable", [value]) if let Some(Callable::Path(path)) = value.as_callable() => {
                Val::Bool(t.bool(!crate::program::is_in_stdlib(path) && path != "logging.Logger"))
            }
            ("iter", [items]) => Val::Iter(self.source(items)?),
            ("enumerate", [items] | [items, _]) => iterator(Source::Enumerate(
                self.regular(items)?,
                args.get(1).map_or_else(|| Ok(t.int(0)), |start| self.index(start))?,
            )),
            ("reversed", [items]) if matches!(items, Val::Iter(_)) || self.kind(items).is_some_and(Kind::is_set) => {
                return self.raise("TypeError", "the value cannot be reversed");
            }
            ("reversed", [Val::Standard(own)]) if own.class != Standard::Bytes => {
                return self.unsupported("reversing this value");
            }
            ("reversed", [items @ Val::Ref(_)]) if self.class_of(items).is_some() => {
                return self.unsupported("reversing an instance of a class");
            }
            ("reversed", [items]) => {
                let source = self.source(items)?;
                iterator(Source::Reversed(source.clone(), self.extent(&source)?.0))
            }
            ("map", [function, items]) => iterator(Source::Map(function.clone(), self.source(items)?)),
            ("filter", [function, items]) => iterator(Source::Filter(function.clone(), self.source(items)?)),
            ("super", []) => self.super_of_caller()?,
            ("type", [value]) => match (self.class_of(value), self.type_name(value)) {
                (Some(class), _) => Val::class(class),
                (None, "object") => return self.unsupported("`type` of this"),
                (None, name) => {
                    self.require_concrete_type(value)?;
                    self.tell_bools_apart();
                    Val::path(name)
                }
            },
            ("str", []) => Val::Str(t.text("")),
            ("str" | "repr", [value]) => self.shown(value, name == "repr")?,
            ("format", [value] | [value, _]) => {
                self.formatted(value, &args.get(1).cloned().unwrap_or_else(|| Val::Str(t.text(""))))?
            }
            ("bin" | "oct" | "hex", [value]) => {
                let (value, letter) = (Val::Int(self.index(value)?), if name == "hex" { "x" } else { &name[..1] });
                self.formatted(&value, &Val::Str(t.text(&format!("#{letter}"))))?
            }
            ("int", []) => Val::Int(t.int(0)),
            ("float", []) => Val::Float(self.float(0.0)?),
            _ => return self.conversion(name, &args.iter().map(|arg| plain(t, arg)).collect::<Vec<_>>()),
        })
    }

    fn conversion(&mut self, name: &str, args: &[Val]) -> Flow<Val> {
        args.iter().skip(1).filter(|_| name != "divmod").try_for_each(|arg| self.refuse_standard(arg))?;
        match (name, args) {
            (_, [Val::Standard(own), rest @ ..]) => self.standard_conversion(name, own, rest),
            ("ord", &[Val::Str(text)]) => self.ord(text).map(Val::Int),
            ("chr", [code]) => self.index(code).and_then(|code| self.chr(code)).map(Val::Str),
            ("int", &[Val::Str(text)]) => self.parse_integer(text, self.t.int(10)).map(Val::Int),
            ("int", &[Val::Str(text), Val::Int(base)]) => self.parse_integer(text, base).map(Val::Int),
            ("float", &[Val::Str(text)]) => self.parse_float(text).map(Val::Float),
            ("float", [value]) => self.float_of(value).map(Val::Float),
            ("ord", [_]) | ("int", [Val::None | Val::Tuple(..) | Val::Ref(_) | Val::Member(..)]) => {
                self.raise("TypeError", "the value cannot be converted")
            }
            _ => self.numeric(name, args).unwrap_or_else(|| self.unsupported(format_args!("this call of `{name}`"))),
        }
    }
}

impl Seq {
    /// A sequence of constant strings.
    pub(super) fn of_texts<'c>(t: &crate::logic::Logic, texts: impl IntoIterator<Item = &'c [u32]>) -> Self {
        Self::of(t, texts.into_iter().map(|text| Val::Str(t.codes(text))).collect())
    }
}
