//! The builtins and modules that are modelled, and which function each call goes to.

use std::rc::Rc;

use guard_smt::Term;

use crate::exec::compare::plain;
use crate::exec::{Args, Callable, Data, Exec, Flow, Map, Order, Seq, Source, Step, Val};
use crate::logic::{FALSE, TRUE};
use crate::program::{Kind, Style};
use crate::syntax::{BinaryOp, Name, Origin};

const BUILTINS: &str = "abs all any bin bool bytearray bytes chr complex dict divmod enumerate filter float format \
    frozenset hex int isinstance iter len list map max min next object oct ord pow print range repr reversed round set \
    sorted str sum super tuple type zip";

/// Each module that is modelled, and the functions in it that are.
const MODULES: [(&str, &str); 15] = [
    (
        "math",
        "acos asin ceil comb copysign cos degrees exp fabs factorial floor gcd hypot isclose isfinite isinf isnan \
        isqrt lcm log log10 log2 pow prod radians sin sqrt tanh trunc",
    ),
    ("collections", "Counter defaultdict deque"),
    ("dataclasses", "replace"),
    ("typing", "cast assert_never"),
    ("copy", "copy"),
    ("logging", "getLogger debug info warning error exception critical"),
    ("logging.Logger", "debug info warning error exception critical"),
    ("bisect", "bisect bisect_left bisect_right insort"),
    ("heapq", "heapify heappop heappush nlargest nsmallest"),
    ("functools", "reduce"),
    ("itertools", "accumulate chain combinations pairwise product"),
    ("operator", "add itemgetter mul"),
    ("dict", "fromkeys"),
    ("string", ""),
    ("sys", ""),
];

const LOWERCASE: &str = "abcdefghijklmnopqrstuvwxyz";
const UPPERCASE: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";

fn lists(names: &str, name: &str) -> bool {
    names.split(' ').any(|known| known == name)
}

impl Exec<'_> {
    /// `import path` inside a function.
    pub fn import(&mut self, path: &str) -> Flow<Val> {
        match self.imported(path)? {
            Val::Opaque(_) => self.unsupported(format_args!("importing `{path}`")),
            value => Ok(value),
        }
    }

    /// What the dotted `path` names.
    pub fn imported(&mut self, path: &str) -> Flow<Val> {
        let (t, (module, name)) = (self.t, path.rsplit_once('.').unwrap_or(("", path)));
        let is_modelled = match module {
            "" => {
                matches!(name, "len" | "abs" | "min" | "max" | "range")
                    || lists(BUILTINS, name)
                    || MODULES.iter().any(|known| known.0 == name)
            }
            "str" => crate::program::has_attribute("str", name) && name != "maketrans" && !name.starts_with('_'),
            _ => MODULES.iter().any(|known| known.0 == module && lists(known.1, name)),
        };
        let text = |parts: &[&str]| Ok(Val::Str(t.text(&parts.concat())));
        match path {
            _ if is_modelled => Ok(Val::path(path)),
            "math.pi" => self.float(std::f64::consts::PI).map(Val::Float),
            "math.tau" => self.float(std::f64::consts::TAU).map(Val::Float),
            "math.e" => self.float(std::f64::consts::E).map(Val::Float),
            "math.inf" => self.float(f64::INFINITY).map(Val::Float),
            "math.nan" => self.float(f64::NAN).map(Val::Float),
            "sys.platform" | "os.name" => Ok(Val::Str(t.abstracted(path, &[TRUE], guard_smt::Sort::Str, |_, _| TRUE))),
            "sys.maxsize" => Ok(Val::Int(t.int(i64::MAX))),
            "string.ascii_lowercase" => text(&[LOWERCASE]),
            "string.ascii_uppercase" => text(&[UPPERCASE]),
            "string.ascii_letters" => text(&[LOWERCASE, UPPERCASE]),
            "string.digits" => text(&["0123456789"]),
            "string.hexdigits" => text(&["0123456789abcdefABCDEF"]),
            "string.whitespace" => text(&[" \t\n\r\x0b\x0c"]),
            "string.punctuation" => text(&[r##"!"#$%&'()*+,-./:;<=>?@[\]^_`{|}~"##]),
            _ => Ok(self.program.exception(path).map_or_else(|| Val::Opaque(format!("`{path}`").into()), Val::class)),
        }
    }

    /// Calls the prelude's function `name`.
    pub(super) fn call_prelude(&mut self, name: &str, args: Vec<Val>) -> Flow<Val> {
        let function = self.within(None, |this| this.load(&Name::new(name), Origin::Prelude))?;
        let Some(Callable::Function(closure)) = function.as_callable() else {
            return self.unsupported(format_args!("`{name}`"));
        };
        let most = closure.def.params.len();
        self.unsupported_if(self.t.bool(args.len() > most), format_args!("`{name}` with these arguments"))?;
        let mut listed = |arg: Val| match &arg {
            Val::Iter(_) => {
                self.without_effects("an iterator", |this| this.listed(&arg)).map(|items| Val::Tuple(items, None))
            }
            _ => Ok(arg),
        };
        let positional = args.into_iter().map(&mut listed).collect::<Flow<_>>()?;
        self.call(&function, Args { positional, keywords: Vec::new() })
    }

    pub fn call_method(&mut self, owner: &Val, name: &str, args: Args) -> Flow<Val> {
        match (&plain(self.t, owner), self.kind(owner)) {
            _ if name == "__init__" => self.initialise(owner, args),
            (&Val::Str(text), _) => self.text_method(text, name, args),
            (Val::Tuple(..), _) | (_, Some(Kind::List | Kind::Deque)) => self.sequence_method(owner, name, args),
            _ if !args.keywords.is_empty() => self.unsupported("these keyword arguments"),
            (Val::Ref(object), Some(kind)) if kind.is_set() => self.set_method(object, name, &args.positional),
            (Val::Ref(object), Some(_)) => self.dict_method(object, name, &args.positional),
            (owner, _) => self.number_method(owner, name, &args.positional),
        }
    }

    /// The builtins that take keywords, or that do not look at every argument.
    pub fn call_builtin(&mut self, name: &str, mut args: Args) -> Flow<Val> {
        let (t, (module, member)) = (self.t, name.rsplit_once('.').unwrap_or(("", name)));
        let second = match name {
            "min" | "max" => return self.extreme(name == "max", args),
            "math.isclose" => return self.is_close(args),
            "print" => return self.print(args),
            "logging.getLogger" => return Ok(Val::path("logging.Logger")),
            // A fault in formatting a record is printed, and not raised.
            _ if module.starts_with("logging") && !args.positional.is_empty() => {
                return self.print(Args { positional: args.positional, keywords: Vec::new() });
            }
            "enumerate" | "sum" | "math.prod" => "start",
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
                let items = self.source(items).and_then(|source| self.comparable(&source, has_key))?;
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
            ("dataclasses.replace", [record]) => self.split(record, |this, record| {
                let Some(class) = this.class_of(record).filter(|class| matches!(class.style, Style::Data { .. }))
                else {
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
                Val::Str(text) => {
                    this.text_method(text, member, Args { positional: rest.to_vec(), keywords: args.keywords.clone() })
                }
                _ => this.raise("TypeError", "a string is needed"),
            }),
            _ if !args.keywords.is_empty() => self.unsupported(format_args!("`{name}` with these keyword arguments")),
            ("typing.cast", [_, value]) => Ok(value.clone()),
            ("typing.assert_never", [_]) => self.raise("AssertionError", "code that was to be unreachable is reached"),
            ("isinstance", [value, classes]) => self.is_instance(value, classes).map(Val::Bool),
            ("next", [items, default @ ..]) if default.len() <= 1 => self.next(items, default.first()),
            ("bisect.bisect", all) => self.call_prelude("bisect_right", all.to_vec()),
            (_, all) if matches!(module, "bisect" | "heapq" | "functools" | "operator" | "dict" | "itertools") => {
                self.library(module, member, all)
            }
            (_, all) => {
                let value = self.split_all(all, &mut |this, all| this.builtin(name, all))?;
                all.iter()
                    .take(matches!(name, "sum" | "list" | "tuple" | "set").into())
                    .try_for_each(|items| self.used_up(items))?;
                Ok(value)
            }
        }
    }

    fn library(&mut self, module: &str, name: &str, args: &[Val]) -> Flow<Val> {
        let is_short = matches!(name, "chain" | "product") && args.len() < 2;
        let is_odd_heap =
            name.starts_with("heap") && args.first().is_none_or(|heap| self.kind(heap) != Some(Kind::List));
        self.unsupported_if(self.t.bool(is_short || is_odd_heap), format_args!("`{name}` with these arguments"))?;
        if module != "itertools" {
            return self.call_prelude(name, args.to_vec());
        }
        let made = self.without_effects("an iterator", |this| this.call_prelude(name, args.to_vec()))?;
        let (items, reads_at_once) = (self.listed(&made)?, matches!(name, "combinations" | "product"));
        Ok(Val::Iter(Rc::new(if reads_at_once {
            Source::Items(Val::Tuple(items, None))
        } else {
            Source::Snapshot(items, self.state.heap.clone())
        })))
    }

    fn print(&mut self, mut args: Args) -> Flow<Val> {
        let is_text = |value: Option<Val>| matches!(value, None | Some(Val::None | Val::Str(_)));
        let is_stream = |value: Option<Val>| {
            value.is_none_or(
                |file| matches!(&file, Val::Opaque(path) if matches!(&**path, "`sys.stdout`" | "`sys.stderr`")),
            )
        };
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

    fn zipped(&mut self, all: &[Val], is_strict: Term) -> Flow<Rc<Source>> {
        let (t, mut sources, mut counts) = (self.t, Vec::new(), Vec::new());
        for value in all {
            // `zip` takes one more item from the earlier iterators than it yields.
            let source = self.source(value)?;
            sources.push(if source.is_computed() { self.snapshot(&source)? } else { source });
            counts.push(t.natural(self.extent(&sources[sources.len() - 1])?.0));
        }
        let differ = t.any(counts.windows(2).map(|pair| t.ne(pair[0], pair[1])));
        self.unsupported_if(t.and(is_strict, differ), "a strict `zip` of different lengths")?;
        Ok(Rc::new(Source::Zip(sources)))
    }

    fn next(&mut self, items: &Val, default: Option<&Val>) -> Flow<Val> {
        let (t, Val::Iter(source)) = (self.t, items) else {
            return self.split(items, |this, items| {
                if matches!(items, Val::Iter(_)) {
                    this.next(items, default)
                } else {
                    this.raise("TypeError", "the value is not an iterator")
                }
            });
        };
        let source = if matches!(**source, Source::Kept(..)) { self.source(items)? } else { source.clone() };
        let step = self.sweep(&source, Order::Matters, &mut |_, item| Ok(Step::finding(TRUE, item)))?;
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
            ("sum", [_, Val::Str(_)]) => return self.raise("TypeError", "`sum` does not add strings"),
            ("sum" | "math.prod", [items] | [items, _]) => {
                let start = args.get(1).cloned().unwrap_or_else(|| Val::Int(t.int(i8::from(name != "sum"))));
                let order = if name == "sum" && self.items(&start).is_none() { Order::Any } else { Order::Matters };
                let stream = self.source(items).and_then(|items| self.stream(&items, order, |_, item| Ok(item)))?;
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
            ("collections.defaultdict", [factory])
                if let Some(factory) = ["int", "float", "str", "bool", "list", "set", "dict"]
                    .into_iter()
                    .find(|known| factory.is_same(&Val::path(known))) =>
            {
                self.allocate(Data::Map(Kind::Defaulting(factory), Map::empty(t)))
            }
            ("copy.copy", [value]) => self.copy(value)?,
            ("iter", [items]) => Val::Iter(self.source(items)?),
            ("enumerate", [items] | [items, _]) => iterator(Source::Enumerate(
                self.regular(items)?,
                args.get(1).map_or_else(|| Ok(t.int(0)), |start| self.index(start))?,
            )),
            ("reversed", [items]) if matches!(items, Val::Iter(_)) || self.kind(items).is_some_and(Kind::is_set) => {
                return self.raise("TypeError", "the value cannot be reversed");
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
                (None, name) => Val::path(name),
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
        match (name, args) {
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
