//! Making a model of pydantic. A value that it would convert, or refuse for its type, is not modelled.

use std::rc::Rc;

use guard_smt::Term;

use super::{Args, Data, Exec, Flow, Val};
use crate::logic::TRUE;
use crate::program::{Bound, Class, Field, Type};
use crate::typing::{fits, is_open};

/// The levels of a value that are held against the type of its field.
const DEEPEST: usize = 6;

impl Exec<'_> {
    pub(super) fn model(&mut self, class: &Rc<Class>, mut args: Args) -> Flow<Val> {
        self.raise_if(self.t.bool(!args.positional.is_empty()), "TypeError", "a model takes only keyword arguments")?;
        let mut fields = Vec::new();
        for field in &class.fields {
            let value = match (args.take(&field.name), &field.default) {
                (Some(value), _) => self.validated_value(class, field, &value)?,
                (None, Some(default)) => {
                    let default = self.class_constant(class, default)?;
                    if field.is_factory {
                        self.call(&default, Args::default())?
                    } else {
                        self.copied(&[default]).remove(0)
                    }
                }
                (None, None) => return self.raise("pydantic.ValidationError", "a field has no value"),
            };
            fields.push((field.name.clone(), value));
        }
        self.unsupported_if(self.t.bool(!args.keywords.is_empty()), "an argument that is no field of the model")?;
        Ok(self.allocate(Data::Object(class.clone(), fields)))
    }

    fn validated_value(&mut self, class: &Rc<Class>, field: &Field, value: &Val) -> Flow<Val> {
        let (t, declared) = (self.t, self.program.annotated(&field.annotation));
        let value = self.split(value, |this, value| {
            let shape = this.shape_within(value, 0, DEEPEST);
            let is_flat = |of: &Type| {
                !of.clone().parts_mut().iter().any(|part| part.is_mutable() && !matches!(part, Type::Object(..)))
            };
            let is_kept = match this.class_of(value) {
                Some(_) => fits(&declared, &shape) && !declared.alternatives().iter().any(is_open),
                None => {
                    !declared.has(&|part| is_open(part) || matches!(part, Type::Abstract(..)))
                        && fits(&declared, &shape)
                        && is_flat(&shape)
                }
            };
            let mut is_listed = Vec::new();
            for of in declared.alternatives().iter().filter(|_| !is_kept && matches!(value, Val::Str(_))) {
                if let Type::Literal(only) = of {
                    is_listed.push(this.equal(value, &Val::constant(t, only.clone()))?);
                }
            }
            this.unsupported_if(
                t.not(t.or(t.bool(is_kept), t.any(is_listed))),
                format_args!("such a value for the field `{}`", field.name),
            )?;
            if this.kind(value).is_some() {
                this.call_builtin("copy.copy", [value.clone()].into())
            } else {
                Ok(value.clone())
            }
        })?;
        // To hold a string against bounds pydantic encodes it, which fails on a lone surrogate.
        let may_not_encode = self.test(&value, |_, value| {
            Ok(t.bool(!field.bounds.is_empty() && matches!(value, Val::Str(text) if t.as_string(*text).is_none())))
        })?;
        self.unsupported_if(may_not_encode, "a string that is worked out, for a field with bounds")?;
        let is_within = self.is_within_bounds(class, field, &value)?;
        self.raise_if(t.not(is_within), "pydantic.ValidationError", "a field is out of its bounds").map(|()| value)
    }

    fn is_within_bounds(&mut self, class: &Rc<Class>, field: &Field, value: &Val) -> Flow<Term> {
        let mut all = Vec::new();
        for Bound { op, limit, is_of_length } in &field.bounds {
            let limit = self.class_constant(class, limit)?;
            all.push(self.test(value, |this, value| match value {
                Val::None => Ok(TRUE),
                _ if *is_of_length => this.len(value).and_then(|length| this.compare(*op, &Val::Int(length), &limit)),
                _ => this.compare(*op, value, &limit),
            })?);
        }
        Ok(self.t.all(all))
    }

    /// Goes on only where each field of the model `instance` is within its bounds, or else is its default.
    pub fn assume_bounds(&mut self, class: &Rc<Class>, instance: &Val) -> Flow<()> {
        for field in class.fields.iter().filter(|field| !field.bounds.is_empty()) {
            let value = self.attribute(instance, &field.name)?;
            let mut holds = self.is_within_bounds(class, field, &value)?;
            if let Some(default) = &field.default {
                let default = self.class_constant(class, default)?;
                holds = self.t.or(holds, self.equal(&value, &default)?);
            }
            self.assume(holds)?;
        }
        Ok(())
    }
}
