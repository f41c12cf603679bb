//! Concrete values apart from any run: inputs to try, and counterexamples to show.

use std::fmt;
use std::rc::Rc;

use guard_smt::{IBig, Model, RBig, Term, Value};
use rustc_hash::FxHashMap;

use crate::exec::{Args, Callable, Data, Exec, Flow, Map, Ref, Seq, Source, Val};
use crate::library::{decimal, float_repr, text_repr};
use crate::logic::TRUE;
use crate::program::{Class, Kind, Protocol, Standard, Style, Type, literal};
use crate::syntax::{ExprKind, Name, Passing, Stmt, StmtKind, parse_value};

/// A model's sequence that is longer than this is not read.
const LONGEST: usize = 5_000;
/// Nor are values with more parts than this, or that nest deeper.
const MOST_PARTS: usize = 20_000;
const DEEPEST: u32 = 12;
/// The most entries that are read of a dict or a set.
const MOST_ENTRIES: usize = 200;

#[derive(Clone, PartialEq)]
pub enum Sample {
    None,
    Scalar(Value),
    Tuple(Vec<Sample>),
    Sequence(Kind, Vec<Sample>),
    /// The values of a set are `None`.
    Map(Kind, Vec<(Sample, Sample)>),
    /// An instance, with the fields that a call of its class sets.
    Object(Rc<Class>, Vec<(Name, Sample)>),
    Member(Rc<Class>, usize),
    /// A call of a class of the standard library.
    Made(Standard, Vec<Sample>),
    /// A function that always returns this literal.
    Function(Box<Sample>),
    /// An argument that is left out.
    Omitted,
    Iterator(Vec<Sample>),
    /// A deque, and its `maxlen`.
    Bounded(Vec<Sample>, IBig),
    /// One object, which is in every place that has its number. The first place makes it.
    Shared {
        number: usize,
        is_first: bool,
        object: Box<Sample>,
    },
}

/// The work of making samples into the values of a run.
struct Building<'b, 'a> {
    exec: &'b mut Exec<'a>,
    /// Makes each constant, given a label for it.
    pin: &'b mut dyn FnMut(&str, &Value) -> Term,
    shared: Vec<(usize, Val)>,
}

/// The work of reading values in a model.
struct Reading<'r, 'a> {
    exec: &'r Exec<'a>,
    model: &'r Model,
    fuel: usize,
    /// A number for each object so far, by its family and its place in that.
    objects: FxHashMap<(usize, Vec<IBig>), usize>,
}

impl Sample {
    pub fn int(value: impl Into<IBig>) -> Self {
        Self::Scalar(Value::Int(value.into()))
    }

    /// A map of `entries`, of which the first with each key counts.
    pub fn map(kind: Kind, entries: impl IntoIterator<Item = (Self, Self)>) -> Self {
        let mut distinct: Vec<(Self, Self)> = Vec::new();
        for entry in entries {
            if !distinct.iter().any(|known| known.0 == entry.0) {
                distinct.push(entry);
            }
        }
        Self::Map(kind, distinct)
    }

    /// A named tuple, or else a plain one.
    pub fn tuple(items: Vec<Self>, class: Option<&Rc<Class>>) -> Self {
        match class {
            Some(class) => {
                Self::Object(class.clone(), class.fields.iter().map(|field| field.name.clone()).zip(items).collect())
            }
            None => Self::Tuple(items),
        }
    }

    /// Whether an annotation admits it.
    pub fn fits(&self, of: &Type) -> bool {
        let all_fit = |items: &[Self], of: &Type| items.iter().all(|item| item.fits(of));
        match (self, of) {
            (_, Type::Union(all)) => all.iter().any(|of| self.fits(of)),
            (Self::Omitted, _) => *of == Type::Unbound,
            (_, Type::Any) | (Self::None, Type::None) => true,
            (Self::Shared { object, .. }, _) => object.fits(of),
            (_, Type::Shared(_, of) | Type::Pooled(_, of)) => self.fits(of),
            (_, Type::Abstract(protocol, read_as)) => match (self, protocol, read_as.unshared()) {
                (Self::Iterator(items), Protocol::Iterable | Protocol::Iterator, Type::Sequence(_, item))
                | (
                    Self::Tuple(items),
                    Protocol::Sequence | Protocol::Collection | Protocol::Iterable,
                    Type::Sequence(_, item),
                ) => all_fit(items, &item),
                (Self::Map(Kind::Set, members), Protocol::Collection | Protocol::Iterable, Type::Sequence(_, item)) => {
                    members.iter().all(|member| member.0.fits(&item))
                }
                _ => *protocol != Protocol::Iterator && self.fits(read_as),
            },
            (Self::Bounded(items, _), Type::Sequence(Kind::Deque, item)) => all_fit(items, item),
            (Self::Scalar(value), Type::Literal(only)) => value == only,
            (Self::Scalar(value), _) => matches!(
                (value, of),
                (Value::Bool(_), Type::Bool)
                    | (Value::Int(_), Type::Int)
                    | (Value::Float(_) | Value::Real(_), Type::Float)
                    | (Value::Str(_), Type::Str)
            ),
            (Self::Tuple(items), Type::Tuple(parts, None)) => {
                items.len() == parts.len() && items.iter().zip(parts).all(|(item, of)| item.fits(of))
            }
            (Self::Tuple(items), Type::Tuples(item)) => all_fit(items, item),
            (Self::Sequence(kind, items), Type::Sequence(wanted, item)) => kind == wanted && all_fit(items, item),
            (Self::Map(kind, entries), Type::Map(wanted, key, value)) => {
                kind == wanted && entries.iter().all(|entry| entry.0.fits(key) && entry.1.fits(value))
            }
            (Self::Map(Kind::Dict, entries), Type::Keyed(fields)) => {
                let mut entries = entries.iter().peekable();
                let has = |(name, of): &(Name, Type)| {
                    let entry = entries.next_if(|entry| entry.0 == Self::Scalar(Value::text(name)));
                    entry.map_or(&Self::Omitted, |entry| &entry.1).fits(of)
                };
                fields.iter().all(has) && entries.next().is_none()
            }
            (Self::Function(result), Type::Callable(of)) => result.fits(of),
            (Self::Object(class, own), Type::Object(wanted, fields)) => {
                class == wanted
                    && own.len() == fields.iter().filter(|of| class.keyword(&of.0).is_some()).count()
                    && own.iter().all(|own| fields.iter().any(|of| own.0 == of.0 && own.1.fits(&of.1)))
            }
            (Self::Object(class, own), Type::Tuple(parts, Some(wanted))) => {
                class == wanted && own.iter().zip(parts).all(|(own, of)| own.1.fits(of))
            }
            (Self::Made(class, _), Type::Standard(wanted)) => class == wanted,
            (Self::Member(class, _), Type::Enum(wanted)) => class == wanted,
            _ => false,
        }
    }

    fn parts_mut(&mut self) -> Vec<&mut Self> {
        match self {
            Self::None | Self::Function(_) | Self::Scalar(_) | Self::Member(..) | Self::Made(..) | Self::Omitted => {
                Vec::new()
            }
            Self::Tuple(items) | Self::Sequence(_, items) | Self::Iterator(items) | Self::Bounded(items, _) => {
                items.iter_mut().collect()
            }
            Self::Map(_, entries) => entries.iter_mut().flat_map(|entry| [&mut entry.0, &mut entry.1]).collect(),
            Self::Object(_, fields) => fields.iter_mut().map(|field| &mut field.1).collect(),
            Self::Shared { object, .. } => vec![object],
        }
    }

    /// Unwraps each shared object that is in one place only, and numbers the others in the order in which they are made.
    pub fn tidy(samples: &mut [Self]) {
        fn count(sample: &mut Sample, places: &mut FxHashMap<usize, usize>) {
            if let Sample::Shared { number, .. } = sample {
                let known = places.entry(*number).or_default();
                *known += 1;
                if *known > 1 {
                    return;
                }
            }
            sample.parts_mut().into_iter().for_each(|part| count(part, places));
        }
        fn renumber(sample: &mut Sample, places: &FxHashMap<usize, usize>, made: &mut Vec<usize>) {
            if let Sample::Shared { number, is_first, object } = sample {
                if places.get(number).is_none_or(|&count| count == 1) {
                    *sample = std::mem::replace(object, Sample::None);
                    return renumber(sample, places, made);
                }
                *is_first = !made.contains(number);
                made.extend(is_first.then_some(*number));
                *number = made.iter().position(|known| known == number).unwrap_or_default() + 1;
                if !*is_first {
                    return;
                }
            }
            sample.parts_mut().into_iter().for_each(|part| renumber(part, places, made));
        }
        let mut places = FxHashMap::default();
        samples.iter_mut().for_each(|sample| count(sample, &mut places));
        if !places.is_empty() {
            let mut made = Vec::new();
            samples.iter_mut().for_each(|sample| renumber(sample, &places, &mut made));
        }
    }

    /// The values in a run. `pin` makes each constant, given a label for it.
    pub fn build(
        samples: &[Self],
        labels: &[Name],
        exec: &mut Exec<'_>,
        pin: &mut dyn FnMut(&str, &Value) -> Term,
    ) -> Flow<Vec<Val>> {
        let mut building = Building { exec, pin, shared: Vec::new() };
        samples.iter().zip(labels).map(|(sample, label)| building.value(sample, label)).collect()
    }

    /// What `values` are in `model`. A value whose type is not given is taken to be zero.
    pub fn read_all(exec: &Exec<'_>, values: &[Val], model: &Model) -> Option<Vec<Self>> {
        let mut reading = Reading { exec, model, fuel: MOST_PARTS, objects: FxHashMap::default() };
        let mut samples: Vec<Self> = values.iter().map(|value| reading.value(value, DEEPEST)).collect::<Option<_>>()?;
        Self::tidy(&mut samples);
        Some(samples)
    }

    pub fn read(exec: &Exec<'_>, value: &Val, model: &Model) -> Option<Self> {
        Self::read_all(exec, std::slice::from_ref(value), model)?.pop()
    }
}

impl Building<'_, '_> {
    fn all<'s>(&mut self, parts: impl IntoIterator<Item = &'s Sample>, label: &str) -> Flow<Vec<Val>> {
        let is_labelled = self.exec.t.terms().is_certifying();
        let label = |at: usize| if is_labelled { format!("part {at} of {label}") } else { String::new() };
        parts.into_iter().enumerate().map(|(at, part)| self.value(part, &label(at))).collect()
    }

    fn sequence(&mut self, kind: Kind, items: &[Sample], label: &str) -> Flow<Val> {
        let items = Seq::of(self.exec.t, self.all(items, label)?);
        Ok(self.exec.allocate(Data::Sequence(kind, items)))
    }

    fn value(&mut self, sample: &Sample, label: &str) -> Flow<Val> {
        let t = self.exec.t;
        Ok(match sample {
            Sample::None => Val::None,
            Sample::Omitted => Val::Unbound,
            Sample::Function(_) => match parse_value(&sample.to_string(), &mut Vec::new()) {
                Ok(lambda) => self.exec.eval(&lambda)?,
                Err(_) => return self.exec.unsupported("this function"),
            },
            Sample::Scalar(value) => Val::scalar(t, (self.pin)(label, value)),
            Sample::Member(class, at) => Val::Member(class.clone(), t.int(*at)),
            Sample::Made(class, args) => {
                let positional = self.all(args, label)?;
                self.exec.call(&Val::path(class.path()), Args { positional, keywords: Vec::new() })?
            }
            Sample::Tuple(items) => Val::tuple(t, self.all(items, label)?),
            Sample::Sequence(kind, items) => self.sequence(*kind, items, label)?,
            Sample::Iterator(items) => {
                let list = self.sequence(Kind::List, items, label)?;
                self.exec.arguments.one_shot.extend(if let Val::Ref(list) = &list { Some(list.id) } else { None });
                list
            }
            Sample::Bounded(items, maxlen) => {
                let deque = self.sequence(Kind::Deque, items, label)?;
                self.exec.set_maxlen(&deque, Val::Int(t.int(maxlen.clone())))?;
                deque
            }
            Sample::Shared { number, object, is_first: _ } => {
                if let Some((_, known)) = self.shared.iter().find(|known| known.0 == *number) {
                    return Ok(known.clone());
                }
                let value = self.value(object, label)?;
                self.shared.push((*number, value.clone()));
                value
            }
            Sample::Map(kind, entries) => {
                let mut map = Map::empty(t);
                for entry in self.all(entries.iter().flat_map(|entry| [&entry.0, &entry.1]), label)?.chunks(2) {
                    map.insert(t, TRUE, &self.exec.key(&entry[0])?, &entry[1]);
                }
                self.exec.allocate(Data::Map(*kind, map))
            }
            Sample::Object(class, fields) => {
                let values = self.all(fields.iter().map(|field| &field.1), label)?;
                let keywords = fields.iter().filter_map(|field| class.keyword(&field.0)).zip(values).collect();
                self.exec.call(&Val::class(class.clone()), Args { positional: Vec::new(), keywords })?
            }
        })
    }
}

impl Reading<'_, '_> {
    fn eval(&self, term: Term) -> Option<Value> {
        self.exec.t.value(term).or_else(|| self.model.eval(&self.exec.t.terms(), term))
    }

    fn integer(&self, term: Term) -> Option<IBig> {
        self.eval(term)?.as_int().cloned()
    }

    fn count(&self, term: Term) -> Option<usize> {
        usize::try_from(self.integer(term)?).ok().filter(|&count| count <= LONGEST)
    }

    fn items(&mut self, items: &Seq, depth: u32) -> Option<Vec<Sample>> {
        let t = self.exec.t;
        (0..self.count(items.len)?).map(|at| self.value(&items.get(t, t.int(at)), depth)).collect()
    }

    fn value(&mut self, value: &Val, depth: u32) -> Option<Sample> {
        self.fuel = self.fuel.checked_sub(1)?;
        let depth = depth.checked_sub(1)?;
        Some(match value {
            Val::None => Sample::None,
            Val::Unbound => Sample::Omitted,
            Val::Opaque(_) => Sample::int(0),
            Val::Callable(function) if let Callable::Function(closure) = &**function => {
                let ([Stmt { kind: StmtKind::Return(result), at: _ }], [only]) =
                    (&closure.def.body[..], &closure.def.params[..])
                else {
                    return None;
                };
                Sample::Function(Box::new(match (literal(result), &result.kind) {
                    _ if only.passing != Passing::Rest || only.name != "_" => return None,
                    (Some(Type::Literal(value)), _) => Sample::Scalar(value),
                    (Some(_), _) => Sample::None,
                    (None, ExprKind::Float(value)) => Sample::Scalar(Value::float(*value)),
                    (None, _) => return None,
                }))
            }
            Val::Bool(term) | Val::Int(term) | Val::Float(term) | Val::Str(term) => Sample::Scalar(self.eval(*term)?),
            Val::Member(class, at) => Sample::Member(class.clone(), self.count(*at)?),
            Val::Standard(own) => {
                let state: Vec<Value> = own.state.iter().map(|&field| self.eval(field)).collect::<Option<_>>()?;
                super::made::read(own.class, &state)?
            }
            Val::Union(all) => {
                let chosen = all.iter().find(|(when, _)| self.eval(*when) == Some(Value::Bool(true)))?;
                self.value(&chosen.1, depth)?
            }
            Val::Tuple(parts, class) => Sample::tuple(self.items(parts, depth)?, class.as_ref()),
            Val::Iter(source) if let Source::Items(list) = &**source => {
                Sample::Iterator(self.items(&self.exec.items(list)?, depth)?)
            }
            Val::Ref(object) => {
                let place = object.args.iter().map(|&arg| self.integer(arg)).collect::<Option<_>>()?;
                let next = self.objects.len();
                let number = *self.objects.entry((object.id, place)).or_insert(next);
                Sample::Shared { number, is_first: true, object: self.object(object, depth)?.into() }
            }
            _ => return None,
        })
    }

    fn object(&mut self, object: &Ref, depth: u32) -> Option<Sample> {
        let t = self.exec.t;
        Some(match self.exec.data(object) {
            Data::Sequence(kind, items) => {
                let items = self.items(&items, depth)?;
                match self.exec.recorded_maxlen(object).and_then(|maxlen| self.value(&maxlen, DEEPEST)) {
                    Some(Sample::Scalar(Value::Int(maxlen))) => Sample::Bounded(items, maxlen),
                    _ if self.exec.arguments.one_shot.contains(&object.id) => Sample::Iterator(items),
                    _ => Sample::Sequence(kind, items),
                }
            }
            Data::Map(kind, map) => {
                let (keys, values) = (self.items(&map.keys, depth)?, self.items(&map.values, depth)?);
                let mut entries: Vec<_> = keys.into_iter().zip(values).enumerate().take(MOST_ENTRIES).collect();
                // A model says nothing of the keys that its question did not look at, and these may repeat.
                let is_entry = |at: usize| {
                    map.index.is_none() || self.count(map.find(t, &map.keys.get(t, t.int(at))).1) == Some(at)
                };
                entries.sort_by_cached_key(|entry| !is_entry(entry.0));
                Sample::map(kind, entries.into_iter().map(|entry| entry.1))
            }
            Data::Object(class, fields) if class.style != Style::Exception => {
                let given = fields.iter().filter(|field| class.keyword(&field.0).is_some());
                let fields = given.map(|(name, value)| Some((name.clone(), self.value(value, depth)?)));
                let fields = fields.collect::<Option<_>>()?;
                Sample::Object(class, fields)
            }
            Data::Object(..) | Data::Frame(_) => return None,
        })
    }
}

fn real(value: &RBig) -> String {
    let nearest = value.to_f64().value();
    if decimal(nearest).as_ref() == Some(value) {
        float_repr(nearest)
    } else {
        format!("{} / {}", value.numerator(), value.denominator())
    }
}

/// A Python expression.
impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let listed = |parts: &mut dyn Iterator<Item = String>| parts.collect::<Vec<_>>().join(", ");
        let all = |items: &[Self]| listed(&mut items.iter().map(Self::to_string));
        match self {
            Self::None => f.write_str("None"),
            Self::Omitted => Ok(()),
            Self::Function(result) => write!(f, "lambda *_: {result}"),
            Self::Iterator(items) => write!(f, "iter([{}])", all(items)),
            Self::Bounded(items, maxlen) => write!(f, "deque([{}], maxlen={maxlen})", all(items)),
            Self::Shared { number, is_first: true, object } => write!(f, "(same{number} := {object})"),
            Self::Shared { number, is_first: false, object: _ } => write!(f, "same{number}"),
            Self::Scalar(Value::Bool(value)) => f.write_str(if *value { "True" } else { "False" }),
            Self::Scalar(Value::Int(value)) => {
                match value.trailing_zeros().filter(|&zeros| zeros > 64 && i64::try_from(value >> zeros).is_ok()) {
                    Some(zeros) if value >> zeros == IBig::ONE => write!(f, "2**{zeros}"),
                    Some(zeros) => write!(f, "{} * 2**{zeros}", value >> zeros),
                    None => write!(f, "{value}"),
                }
            }
            Self::Scalar(Value::Real(value)) => f.write_str(&real(value)),
            Self::Scalar(Value::Str(codes))
                if codes.len() > 40 && codes.iter().all(|&code| code == codes[0] && code < 128) =>
            {
                write!(f, "{} * {}", text_repr(&codes[..1]), codes.len())
            }
            Self::Sequence(Kind::List, items)
                if items.len() > 40 && items.iter().enumerate().all(|(at, item)| *item == Self::int(at)) =>
            {
                write!(f, "list(range({}))", items.len())
            }
            // Our parser does not read a surrogate in a literal.
            Self::Scalar(Value::Str(codes)) if codes.iter().any(|&code| char::from_u32(code).is_none()) => {
                let is_plain = |code: &u32| char::from_u32(*code).is_some();
                let piece =
                    |run: &[u32]| if is_plain(&run[0]) { text_repr(run) } else { format!("chr({:#x})", run[0]) };
                f.write_str(
                    &codes.chunk_by(|a, b| is_plain(a) && is_plain(b)).map(piece).collect::<Vec<_>>().join(" + "),
                )
            }
            Self::Scalar(Value::Str(codes)) => f.write_str(&text_repr(codes)),
            Self::Scalar(value) => match value.as_float().unwrap_or_default() {
                value if value.is_finite() => f.write_str(&float_repr(value)),
                value => write!(f, "float('{}')", float_repr(value)),
            },
            Self::Tuple(items) => write!(f, "({}{})", all(items), if items.len() == 1 { "," } else { "" }),
            Self::Sequence(Kind::Deque, items) => write!(f, "deque([{}])", all(items)),
            Self::Sequence(_, items)
                if items.len() > 8
                    && matches!(items[0], Self::Scalar(_))
                    && items.iter().all(|item| *item == items[0]) =>
            {
                write!(f, "[{}] * {}", items[0], items.len())
            }
            Self::Sequence(_, items) => write!(f, "[{}]", all(items)),
            Self::Map(kind, entries) if kind.is_set() => {
                match (kind, listed(&mut entries.iter().map(|entry| entry.0.to_string()))) {
                    (_, members) if members.is_empty() => write!(f, "{}()", kind.name()),
                    (Kind::Set, members) => write!(f, "{{{members}}}"),
                    (_, members) => write!(f, "frozenset({{{members}}})"),
                }
            }
            Self::Map(kind, entries) => {
                let entries = listed(&mut entries.iter().map(|(key, value)| format!("{key}: {value}")));
                match kind {
                    Kind::Counter => write!(f, "Counter({{{entries}}})"),
                    Kind::OrderedDict => write!(f, "OrderedDict({{{entries}}})"),
                    _ => write!(f, "{{{entries}}}"),
                }
            }
            Self::Made(class, args) => f.write_str(&super::made::written(*class, args)),
            Self::Object(class, fields) => write!(
                f,
                "{}({})",
                class.name,
                listed(
                    &mut fields.iter().filter_map(|(name, value)| Some(format!("{}={value}", class.keyword(name)?)))
                )
            ),
            Self::Member(class, at) => {
                write!(f, "{}.{}", class.name, class.members.get(*at).map_or("", |member| &member.0))
            }
        }
    }
}
