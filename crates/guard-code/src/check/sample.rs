//! Concrete values apart from any run: inputs to try, and counterexamples to show.

use std::fmt;
use std::rc::Rc;

use guard_smt::{IBig, Model, RBig, Term, Value};

use crate::exec::{Args, Data, Exec, Flow, Map, Seq, Val};
use crate::library::{decimal, float_repr, text_repr};
use crate::logic::TRUE;
use crate::program::{Class, Kind, Style, Type};
use crate::syntax::Name;

/// A model's sequence that is longer than this is not read.
const LONGEST: usize = 5_000;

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
            (_, Type::Any) | (Self::None, Type::None) => true,
            (_, Type::Union(all)) => all.iter().any(|of| self.fits(of)),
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
                entries.len() == fields.len()
                    && entries
                        .iter()
                        .zip(fields)
                        .all(|(entry, of)| entry.0 == Self::Scalar(Value::text(&of.0)) && entry.1.fits(&of.1))
            }
            (Self::Object(class, own), Type::Object(wanted, fields)) => {
                class == wanted
                    && own.len() == fields.iter().filter(|of| class.keyword(&of.0).is_some()).count()
                    && own.iter().all(|own| fields.iter().any(|of| own.0 == of.0 && own.1.fits(&of.1)))
            }
            (Self::Object(class, own), Type::Tuple(parts, Some(wanted))) => {
                class == wanted && own.iter().zip(parts).all(|(own, of)| own.1.fits(of))
            }
            (Self::Member(class, _), Type::Enum(wanted)) => class == wanted,
            _ => false,
        }
    }

    /// The value in a run. `pin` makes each constant, given a label for it.
    pub fn build(&self, exec: &mut Exec<'_>, label: &str, pin: &mut dyn FnMut(&str, &Value) -> Term) -> Flow<Val> {
        let t = exec.t;
        let mut all = |exec: &mut Exec<'_>, items: &mut dyn Iterator<Item = &Self>| -> Flow<Vec<Val>> {
            let label =
                |at: usize| if t.terms().is_certifying() { format!("part {at} of {label}") } else { String::new() };
            items.enumerate().map(|(at, item)| item.build(exec, &label(at), pin)).collect()
        };
        Ok(match self {
            Self::None => Val::None,
            Self::Scalar(value) => Val::scalar(t, pin(label, value)),
            Self::Member(class, at) => Val::Member(class.clone(), t.int(*at)),
            Self::Tuple(items) => Val::tuple(t, all(exec, &mut items.iter())?),
            Self::Sequence(kind, items) => {
                all(exec, &mut items.iter()).map(|items| exec.allocate(Data::Sequence(*kind, Seq::of(t, items))))?
            }
            Self::Map(kind, entries) => {
                let mut map = Map::empty(t);
                for entry in all(exec, &mut entries.iter().flat_map(|entry| [&entry.0, &entry.1]))?.chunks(2) {
                    map.insert(t, TRUE, &exec.key(&entry[0])?, &entry[1]);
                }
                exec.allocate(Data::Map(*kind, map))
            }
            Self::Object(class, fields) => {
                let keywords = fields
                    .iter()
                    .filter_map(|field| class.keyword(&field.0))
                    .zip(all(exec, &mut fields.iter().map(|field| &field.1))?)
                    .collect();
                exec.call(&Val::class(class.clone()), Args { positional: Vec::new(), keywords })?
            }
        })
    }

    /// What `value` is in `model`. A value whose type is not given is taken to be zero.
    pub fn read(exec: &Exec<'_>, value: &Val, model: &Model) -> Option<Self> {
        Self::read_within(exec, value, model, &mut 20_000, 12)
    }

    fn read_within(exec: &Exec<'_>, value: &Val, model: &Model, fuel: &mut usize, depth: u32) -> Option<Self> {
        *fuel = fuel.checked_sub(1)?;
        let (t, depth) = (exec.t, depth.checked_sub(1)?);
        let eval = |term: Term| t.value(term).or_else(|| model.eval(&t.terms(), term));
        let count = |term: Term| usize::try_from(eval(term)?.as_int()?).ok().filter(|&count| count <= LONGEST);
        let mut read = |value: &Val| Self::read_within(exec, value, model, fuel, depth);
        let mut items =
            |items: &Seq| (0..count(items.len)?).map(|at| read(&items.get(t, t.int(at)))).collect::<Option<Vec<_>>>();
        Some(match value {
            Val::None => Self::None,
            Val::Opaque(_) => Self::int(0),
            Val::Bool(term) | Val::Int(term) | Val::Float(term) | Val::Str(term) => Self::Scalar(eval(*term)?),
            Val::Member(class, at) => Self::Member(class.clone(), count(*at)?),
            Val::Union(all) => read(&all.iter().find(|(when, _)| eval(*when) == Some(Value::Bool(true)))?.1)?,
            Val::Tuple(parts, class) => Self::tuple(items(parts)?, class.as_ref()),
            Val::Ref(object) => match exec.data(object) {
                Data::Sequence(kind, own) => Self::Sequence(kind, items(&own)?),
                Data::Map(kind, map) => {
                    // A model says nothing of the keys that its question did not look at, and these may repeat.
                    let is_entry = |at: usize| {
                        map.index.is_none() || count(map.find(t, &map.keys.get(t, t.int(at))).1) == Some(at)
                    };
                    let mut entries: Vec<_> =
                        items(&map.keys)?.into_iter().zip(items(&map.values)?).enumerate().take(200).collect();
                    entries.sort_by_cached_key(|entry| !is_entry(entry.0));
                    Self::map(kind, entries.into_iter().map(|entry| entry.1))
                }
                Data::Object(class, fields) if class.style != Style::Exception => {
                    let given = fields.iter().filter(|field| class.keyword(&field.0).is_some());
                    let fields =
                        given.map(|(name, value)| Some((name.clone(), read(value)?))).collect::<Option<_>>()?;
                    Self::Object(class, fields)
                }
                _ => return None,
            },
            _ => return None,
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
            Self::Scalar(Value::Bool(value)) => f.write_str(if *value { "True" } else { "False" }),
            Self::Scalar(Value::Int(value)) => {
                match value.trailing_zeros().filter(|&zeros| zeros > 64 && i64::try_from(value >> zeros).is_ok()) {
                    Some(zeros) if value >> zeros == IBig::ONE => write!(f, "2**{zeros}"),
                    Some(zeros) => write!(f, "{} * 2**{zeros}", value >> zeros),
                    None => write!(f, "{value}"),
                }
            }
            Self::Scalar(Value::Real(value)) => f.write_str(&real(value)),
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
            Self::Map(_, entries) => {
                write!(f, "{{{}}}", listed(&mut entries.iter().map(|(key, value)| format!("{key}: {value}"))))
            }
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
