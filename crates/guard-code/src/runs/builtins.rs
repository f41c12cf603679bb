//! The builtins that cannot be spelt in Python, and the primitives of `library/`, whose names start with `_`.

use std::ops::RangeInclusive;
use std::rc::Rc;

use super::machine::Machine;
use super::shapes::Shape;
use super::value::{FIRST_ID, Flavour, Flow, Stop, Val, View, known, require, set_field};
use crate::events::templates::{Chunk, braces};
use crate::library::{Attempt, Pattern};
use crate::program::exception;

impl Machine<'_, '_> {
    pub fn primitive(&mut self, name: &str, arguments: &[Val]) -> Flow {
        Ok(match (name, arguments) {
            ("len", [value]) => Val::Int(known(self.length(value)?.try_into().ok())?),
            ("bool", [value]) => Val::Bool(self.truth(value)?),
            ("str", []) => Val::text(""),
            ("str" | "repr", [value]) => Val::text(&self.converted(value, if name == "str" { 's' } else { 'r' })?),
            ("format", [value, Val::Str(format)]) => Val::text(&self.formatted(value, format)?),
            ("format", [value]) => Val::text(&self.formatted(value, "")?),
            ("id", [value]) => {
                let mut found = self.identified.iter().map(|other| other.is(value)).enumerate();
                let found = found.find_map(|(at, is_it)| is_it.map(|is_it| is_it.then_some(at)).transpose());
                let at = found.transpose()?.unwrap_or(self.identified.len());
                self.identified.extend((at == self.identified.len()).then(|| value.clone()));
                Val::Int(FIRST_ID + 16 * at as i64)
            }
            ("iter", [source]) => self.iterate(source)?,
            ("next", [iterator, default @ ..]) if default.len() < 2 => {
                match self.next(iterator)?.or(default.first().cloned()) {
                    Some(item) => item,
                    None => return self.raise("StopIteration"),
                }
            }
            ("tuple", []) => Val::Tuple([].into()),
            ("tuple", [source]) => Val::Tuple(self.items(source)?.into()),
            ("set" | "frozenset", [] | [_]) => {
                let set = Val::Set(self.store(Vec::new()), name == "frozenset");
                arguments.iter().try_for_each(|source| self.extend(&set, source)).map(|()| set)?
            }
            ("range", [_] | [_, _] | [_, _, _]) => {
                match arguments.iter().map(|bound| self.integer(bound)).collect::<Flow<Vec<_>>>()?[..] {
                    [stop] => Val::Range(0, stop, 1),
                    [start, stop] => Val::Range(start, stop, 1),
                    [start, stop, step] if step != 0 => Val::Range(start, stop, step),
                    _ => return self.raise("ValueError"),
                }
            }
            ("slice", [start, stop]) => Val::Slice([start.clone(), stop.clone(), Val::None].into()),
            ("slice", [_, _, _]) => Val::Slice(arguments.into()),
            ("isinstance", [value, class]) => Val::Bool(self.is_instance(value, class)?),
            ("issubclass", [class, of]) => Val::Bool(self.is_subclass(class, of)?),
            ("type", [Val::Object(object)]) => object.class.clone(),
            ("type", [value @ Val::StandIn(_)]) => {
                self.misused(value, Shape::Union(vec![Shape::Int, Shape::iterable()]))?
            }
            ("type", [value]) => Val::builtin(known(value.type_name())?),
            ("callable", [Val::Function(_) | Val::Bound(_) | Val::Class(_) | Val::StandIn(_)]) => Val::Bool(true),
            ("callable", [value @ Val::Builtin(_)]) => Val::Bool(!value.is_builtin("Ellipsis") && self.truth(value)?),
            ("callable", [value @ Val::Object(_)]) => Val::Bool(self.special_method(value, "__call__")?.is_some()),
            ("callable", [value]) => known(value.type_name()).map(|_| Val::Bool(false))?,
            ("_attribute", [owner, Val::Str(name)]) => self.attribute(owner, name, Shape::Free)?,
            ("setattr", [owner, Val::Str(name), value]) => {
                self.set_attribute(owner, name, value).map(|()| Val::None)?
            }
            ("super", [Val::Class(class), receiver]) => Val::Super(class.clone(), Rc::new(receiver.clone())),
            ("object", []) => Val::Object(self.object(Val::builtin("object"), None, None)),
            ("property", [getter]) => Val::Property(Rc::new([getter.clone(), Val::None])),
            ("property", [getter, setter]) => Val::Property(Rc::new([getter.clone(), setter.clone()])),
            ("_setter", [Val::Property(old), setter]) => Val::Property(Rc::new([old[0].clone(), setter.clone()])),
            ("staticmethod", [function]) => Val::Static(Rc::new(function.clone())),
            ("classmethod", [function]) => Val::OfClass(Rc::new(function.clone())),
            ("ord", [value]) => match self.string(value)?.chars().collect::<Vec<_>>()[..] {
                [only] => Val::Int(u32::from(only).into()),
                _ => return self.raise("TypeError"),
            },
            ("chr", [code]) => {
                Val::text(&known(self.integer(code)?.try_into().ok().and_then(char::from_u32))?.to_string())
            }
            _ if exception(name).is_some() && !name.starts_with("Unicode") && !name.ends_with("Group") => {
                // With two arguments, `OSError` picks a subclass.
                require(name != "OSError" || arguments.len() < 2)?;
                let object = self.object(Val::builtin(name), None, None);
                set_field(&object.fields, "args", Val::Tuple(arguments.into()));
                Val::Object(object)
            }
            _ => return self.helper(name, arguments),
        })
    }

    fn string<'v>(&mut self, value: &'v Val) -> Flow<&'v str> {
        value.as_str().map_or_else(|| self.misused(value, Shape::Text), Ok)
    }

    fn real(&mut self, value: &Val) -> Flow<f64> {
        if value.is_number() { known(value.float()) } else { self.misused(value, Shape::number()) }
    }

    /// The spans of the first match that has one of these `starts`, and ends at `earliest` or later.
    fn search(&mut self, pattern: &Pattern, text: &str, starts: RangeInclusive<usize>, earliest: usize) -> Flow {
        const MOST_STEPS: usize = 20_000;
        let codes: Vec<u32> = text.chars().map(u32::from).collect();
        let mut attempt = Attempt::new(pattern, &codes, MOST_STEPS);
        let mut outcomes = starts.map(|start| attempt.matches(start, earliest));
        let outcome = outcomes.find(|outcome| *outcome != Some(false));
        self.charge((MOST_STEPS - attempt.steps) / 8)?;
        if outcome.map(known).transpose()?.is_none() {
            self.inputs.borrow_mut().suggest_text(|random| pattern.sample(random, false));
            return Ok(Val::None);
        }
        let span = |span: &Option<(usize, usize)>| {
            Val::Tuple(span.map_or([-1; 2], |(start, end)| [start as i64, end as i64]).map(Val::Int).into())
        };
        Ok(Val::Tuple(attempt.spans.iter().map(span).collect()))
    }

    fn helper(&mut self, name: &str, arguments: &[Val]) -> Flow {
        Ok(match (name, arguments) {
            ("_raise", [Val::Builtin(class)]) => return self.raise(class),
            ("_int", [value]) => Val::Int(self.integer(value)?),
            ("_str", [value]) => self.string(value).map(|_| value.clone())?,
            ("_ascii", [value]) => require(self.string(value)?.is_ascii()).map(|()| value.clone())?,
            ("_float", [value]) => Val::Float(self.real(value)?),
            ("_number", [value]) if value.is_number() => value.clone(),
            ("_number", [value]) => self.misused(value, Shape::number())?,
            ("_mapping", [value @ Val::Dict(..)]) => value.clone(),
            ("_mapping", [value]) => self.misused(value, Shape::dict())?,
            ("_new", [Val::Str(path)]) => Val::Object(self.object(Val::Builtin(path.clone()), None, None)),
            ("_allocate", [Val::Class(class)]) => self.allocate(class, None)?,
            ("_set_field", [owner @ Val::Object(_), Val::Str(name), value]) => {
                self.store_field(owner, name, value).map(|()| Val::None)?
            }
            ("_fields", [Val::Object(object)]) if let Val::Class(class) = &object.class => self.record_fields(class)?,
            ("_group_names", [Val::Str(source), Val::Int(flags)]) => {
                let pattern = self.version.pattern(source, *flags)?;
                Val::Tuple(pattern.names.iter().map(|name| name.as_deref().map_or(Val::None, Val::text)).collect())
            }
            (
                "_match",
                [Val::Str(source), Val::Int(flags), Val::Str(text), start, earliest, Val::Bool(is_anchored)],
            ) => {
                let (start, earliest) = (self.integer(start)? as usize, self.integer(earliest)? as usize);
                let pattern = self.version.pattern(source, *flags)?;
                self.search(&pattern, text, start..=if *is_anchored { start } else { text.len() }, earliest)?
            }
            ("_is_stand_in", [value]) => Val::Bool(matches!(value, Val::StandIn(_))),
            ("_is_object", [value]) => Val::Bool(matches!(value, Val::Object(_))),
            ("_same", [a, b]) => Val::Bool(self.is_equal(a, b)?),
            ("_add", [whole, item]) => self.add(whole, item).map(|()| Val::None)?,
            ("_extend", [whole, more]) => self.extend(whole, more).map(|()| Val::None)?,
            ("_members", [source]) => self.members(source).map(|members| self.list(members))?,
            ("_discard", [Val::Set(members, false), item]) => {
                Val::Bool(self.find(members, 1, item)?.map(|at| members.borrow_mut().remove(at)).is_some())
            }
            ("_view", [Val::Dict(entries, _), Val::Int(view @ 0..3)]) => {
                Val::View(entries.clone(), [View::Keys, View::Values, View::Items][*view as usize])
            }
            ("_counter", []) => Val::Dict(self.store(Vec::new()), Flavour::Counter),
            ("_default", [factory]) => Val::Dict(self.store(Vec::new()), Flavour::Default(Rc::new(factory.clone()))),
            ("_outside", [Val::Str(path)]) => Val::Outside(path.clone()),
            ("_join", [Val::Str(separator), Val::List(parts)]) => self.join(separator, &parts.borrow())?,
            ("_lower", [Val::Str(text)]) if text.is_ascii() => Val::text(&text.to_ascii_lowercase()),
            ("_upper", [Val::Str(text)]) if text.is_ascii() => Val::text(&text.to_ascii_uppercase()),
            ("_find", [Val::Str(text), Val::Str(part)]) => {
                Val::Int(text.find(&**part).map_or(-1, |at| text[..at].chars().count() as i64))
            }
            ("_parse", [Val::Str(text)]) => Val::Float(known(text.parse().ok())?),
            ("_fixed", [Val::Float(value), Val::Int(digits @ 0..20)]) if value.is_finite() => {
                Val::text(&format!("{value:.0$}", *digits as usize))
            }
            ("_floor", [Val::Float(value)]) if value.abs() < 1e18 => Val::Int(value.floor() as i64),
            ("_sqrt", [Val::Float(value)]) => Val::Float(value.sqrt()),
            ("_fill", [Val::Str(template), Val::Tuple(positional), Val::Dict(named, _)]) => {
                let named = named.borrow().clone();
                let keywords: Vec<&str> = named.iter().step_by(2).filter_map(Val::as_str).collect();
                let values: Vec<&Val> = positional.iter().chain(named.iter().skip(1).step_by(2)).collect();
                let mut parts = Vec::new();
                for chunk in known(braces(template, positional.len(), &keywords))? {
                    parts.push(Val::text(&match chunk {
                        Chunk::Text(text) => text,
                        Chunk::Field(field) => {
                            let value = values[field.argument];
                            let text =
                                field.conversion.map(|conversion| self.converted(value, conversion)).transpose()?;
                            self.formatted(&text.map_or_else(|| value.clone(), |text| Val::text(&text)), &field.format)?
                        }
                    }));
                }
                self.join("", &parts)?
            }
            _ => return Err(Stop::Unmodelled),
        })
    }
}
