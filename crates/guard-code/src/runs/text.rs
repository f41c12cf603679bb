//! Values as text: as the code sees them, and as a report shows them.

use super::machine::{LONGEST, Machine};
use super::shapes::Shape;
use super::value::{Flavour, Flow, Root, Stop, VAGUE, Val, field, known, require};
use crate::library::{float_repr, text_repr};

/// A report shows no deeper than this. `harness.py` has the same limit.
const DEEPEST: usize = 6;

pub fn quoted(text: &str) -> String {
    text_repr(&text.chars().map(u32::from).collect::<Vec<_>>())
}

/// `ascii` of a number, a string or `None`.
pub fn literal(value: &Val) -> Option<String> {
    Some(match value {
        Val::None => "None".to_owned(),
        Val::Bool(true) => "True".to_owned(),
        Val::Bool(false) => "False".to_owned(),
        Val::Int(number) => number.to_string(),
        Val::Float(number) => float_repr(*number),
        Val::Str(text) => quoted(text),
        _ => return None,
    })
}

pub fn tuple(items: &[String]) -> String {
    format!("({}{})", items.join(", "), if items.len() == 1 { "," } else { "" })
}

/// A value as a report shows it.
#[derive(Clone, Default)]
pub struct Shown {
    pub exact: String,
    /// The same for all values that are equal, such as `1` and `True`.
    pub loose: String,
}

impl Shown {
    pub fn word(text: impl Into<String>) -> Self {
        let exact = text.into();
        Self { loose: exact.clone(), exact }
    }

    pub fn of(parts: &[Self], combine: impl Fn(Vec<String>) -> String) -> Self {
        let exact = combine(parts.iter().map(|part| part.exact.clone()).collect());
        Self { exact, loose: combine(parts.iter().map(|part| part.loose.clone()).collect()) }
    }
}

fn sorted(mut parts: Vec<String>) -> String {
    parts.sort();
    parts.join(", ")
}

impl Machine<'_, '_> {
    pub fn join(&mut self, separator: &str, parts: &[Val]) -> Flow {
        let mut texts = Vec::new();
        for part in parts {
            texts.push(match part {
                Val::Str(text) => text,
                Val::Vague => VAGUE,
                _ => self.misused(part, Shape::Text)?,
            });
        }
        let text = texts.join(separator);
        require(text.len() <= LONGEST).map(|()| Val::text(&text))
    }

    /// `str` or `repr`, by its first letter.
    pub fn converted(&mut self, value: &Val, conversion: char) -> Flow<String> {
        let mut all = |items: &[Val]| {
            items.iter().map(|item| self.nested(|this| this.converted(item, 'r'))).collect::<Flow<Vec<_>>>()
        };
        let text = match value {
            Val::Str(text) if conversion == 's' => return Ok(text.to_string()),
            Val::Str(text) if !text.is_ascii() => return Err(Stop::Unmodelled),
            _ if value.is_id() => VAGUE.to_owned(),
            _ if let Some(text) = literal(value) => text,
            Val::Vague | Val::Function(_) | Val::Class(_) | Val::Iterator(_) | Val::Builtin(_)
                if !value.is_named_type() =>
            {
                VAGUE.to_owned()
            }
            Val::Set(items, _) => all(&items.borrow().clone()).map(|_| VAGUE.to_owned())?,
            Val::Tuple(items) => tuple(&all(items)?),
            Val::List(_) => format!("[{}]", all(&known(value.sequence())?)?.join(", ")),
            Val::Dict(entries, Flavour::Plain) => {
                let entries = entries.borrow().clone();
                format!("{{{}}}", all(&entries)?.chunks(2).map(|pair| pair.join(": ")).collect::<Vec<_>>().join(", "))
            }
            Val::Builtin(name) => format!("<class '{name}'>"),
            Val::Object(_) => {
                let own = if conversion == 's' { self.special(value, "__str__", &[])? } else { None };
                match own.map_or_else(|| self.special(value, "__repr__", &[]), |text| Ok(Some(text)))? {
                    Some(Val::Str(text)) if conversion != 'a' => text.to_string(),
                    None | Some(Val::Vague) => VAGUE.to_owned(),
                    Some(_) => return Err(Stop::Unmodelled),
                }
            }
            _ => return self.misused(value, Shape::Union(vec![Shape::Text, Shape::Int])),
        };
        require(text.len() <= LONGEST).map(|()| text)
    }

    pub fn formatted(&mut self, value: &Val, format: &str) -> Flow<String> {
        require(self.special_method(value, "__format__")?.is_none())?;
        match format {
            "" => self.converted(value, 's'),
            _ => match self.run_library("_format", [value, &Val::text(format)])? {
                Val::Str(text) => Ok(text.to_string()),
                _ => Err(Stop::Unmodelled),
            },
        }
    }

    /// What `shown` of `harness.py` gives. It runs none of the project's code.
    pub fn shown(&mut self, value: &Val, depth: usize) -> Flow<Shown> {
        self.charge(1)?;
        let mut all = |items: &[Val]| items.iter().map(|item| self.shown(item, depth + 1)).collect::<Flow<Vec<_>>>();
        Ok(match value {
            _ if value.is_id() => return Err(Stop::Unmodelled),
            &Val::Range(start, stop, 1) => Shown::word(format!("range({start}, {stop})")),
            Val::Bool(truth) => Shown { exact: known(literal(value))?, loose: u8::from(*truth).to_string() },
            Val::Float(number) if number.fract() == 0.0 => {
                Shown { exact: float_repr(*number), loose: format!("{:.0}", number + 0.0) }
            }
            _ if let Some(text) = literal(value) => Shown::word(text),
            _ if depth >= DEEPEST => Shown::word("..."),
            Val::Tuple(items) => Shown::of(&all(items)?, |items| tuple(&items)),
            Val::List(items) => Shown::of(&all(&items.borrow())?, |items| format!("[{}]", items.join(", "))),
            Val::Set(items, _) => Shown::of(&all(&items.borrow())?, |items| format!("set([{}])", sorted(items))),
            Val::Dict(entries, _) => Shown::of(&all(&entries.borrow())?, |parts| {
                format!("{{{}}}", sorted(parts.chunks(2).map(|pair| pair.join(": ")).collect()))
            }),
            Val::StandIn(object) => Shown::word(format!("<{}>", super::inputs::label(known(object.path.as_ref())?))),
            Val::Iterator(_) => Shown::word("<iterator>"),
            Val::Function(_) | Val::Bound(_) => Shown::word("<function>"),
            Val::Class(class) => Shown::word(&class.name),
            Val::Builtin(name) if Shape::named(name).is_some() || value.is_builtin("NotImplemented") => {
                Shown::word(&**name)
            }
            Val::Object(object) => match &object.class {
                Val::Class(class) if !matches!(class.root, Root::Exception(_)) => {
                    let fields = object.fields.borrow().clone();
                    let names: Vec<&str> = fields.iter().step_by(2).filter_map(Val::as_str).collect();
                    let values: Vec<Val> = names.iter().filter_map(|name| field(&object.fields, name)).collect();
                    let parts = all(&values.into_iter().chain(object.inner.clone()).collect::<Vec<_>>())?;
                    Shown::of(&parts, |parts| {
                        let labels = names.iter().map(|name| format!("{name}=")).chain([String::new()]);
                        format!(
                            "{}({})",
                            class.name,
                            sorted(labels.zip(parts).map(|(label, part)| label + &part).collect())
                        )
                    })
                }
                Val::Class(class) => Shown::word(format!("{}()", class.name)),
                Val::Builtin(name) if &**name == "collections.deque" => {
                    self.shown(&known(field(&object.fields, "held"))?, depth)?
                }
                Val::Builtin(name) if let Some(name) = name.strip_prefix("re.") => Shown::word(format!("{name}()")),
                Val::Builtin(name) if &**name == "threading.RLock" => Shown::word("RLock()"),
                Val::Builtin(name) if !name.contains('.') => Shown::word(format!("{name}()")),
                _ => return Err(Stop::Unmodelled),
            },
            _ => return Err(Stop::Unmodelled),
        })
    }
}
