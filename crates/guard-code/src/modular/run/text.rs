//! Formatting: f-strings, `%` and `str.format`.

use rustpython_ruff_python_ast as py;

use super::calls::Args;
use super::value::{Atom, Val};
use super::{Flow, Run};
use crate::assumptions::Assumed;
use crate::modular::types::Ty;
use crate::syntax::deeper;

/// The built-in type whose values all take the format `spec`, if it is of the plainest kinds.
fn takers(spec: &str) -> &'static [&'static str] {
    let rest = spec.strip_prefix(['<', '>', '^']).unwrap_or(spec);
    let is_padded = rest.starts_with('0');
    let digits = |text: &str| text.len() - text.trim_start_matches(|c: char| c.is_ascii_digit()).len();
    let Some(rest) = rest.get(digits(rest)..).filter(|_| digits(rest) <= 3) else { return &[] };
    let (is_grouped, rest) = rest.strip_prefix(',').map_or((false, rest), |rest| (true, rest));
    match rest.strip_prefix('.').map(|rest| rest.split_at(digits(rest))) {
        Some((precision, "f" | "e" | "g" | "%")) if (1..=2).contains(&precision.len()) => &["float", "int"],
        None if rest.is_empty() && !is_grouped && !is_padded => &["str", "float", "int"],
        None if rest.is_empty() => &["float", "int"],
        None if rest == "d" || (matches!(rest, "x" | "X" | "o" | "b") && !is_grouped) => &["int"],
        _ => &[],
    }
}

impl<'a> Run<'_, 'a> {
    /// Turns a value of `ty` into text.
    pub(super) fn show(&mut self, ty: &Ty) -> Flow<()> {
        let needs_no_repr = self.members(ty).iter().all(|it| self.is_plain(it, 0) || self.world.has_own_text(it));
        self.show_by(ty, if needs_no_repr { "__str__ __format__" } else { "__str__ __repr__ __format__" })
    }

    /// The same, where only the special `methods` run.
    pub(super) fn show_by(&mut self, ty: &Ty, methods: &str) -> Flow<()> {
        if !self.members(ty).iter().all(|it| *it == Ty::None || self.world.sort(it) == "str") {
            self.grant(Assumed::DigitLimit);
        }
        self.observe(ty, methods)
    }

    /// Formats `value` by `spec`, which is nothing if it is worked out.
    fn format(&mut self, value: &Val, spec: Option<&str>) -> Flow<()> {
        let mut format = |this: &mut Self, atom: &Atom| {
            let takes = |spec: &str| spec.is_empty() || takers(spec).contains(&this.world.sort(&atom.ty));
            if !spec.is_some_and(takes) {
                this.may_crash(
                    "Exception",
                    format_args!("a value of type `{}` takes this format", this.world.shown(&atom.ty)),
                )?;
            }
            if spec.is_some_and(|spec| spec.contains('.')) {
                this.make_float(atom)?;
            }
            this.show(&atom.ty).map(|()| Val::none())
        };
        match spec {
            Some("") => {
                let ty = self.type_of(value);
                self.show(&ty)
            }
            _ => self.split(value, &mut format).map(drop),
        }
    }

    pub(super) fn joined(&mut self, string: &'a py::ExprFString) -> Flow<Val> {
        let mut has_text = false;
        for part in &string.value {
            has_text |= match part {
                py::FStringPart::Literal(literal) => !literal.value.is_empty(),
                py::FStringPart::FString(string) => self.pieces(&string.elements)?,
            };
        }
        let length = self.t.plus(self.natural(), has_text.into());
        Ok(self.made(self.world.of("str", []), Some(length)).into())
    }

    /// Works out each piece, and says whether one is a text that is written out.
    fn pieces(&mut self, pieces: &'a py::InterpolatedStringElements) -> Flow<bool> {
        for field in pieces.interpolations() {
            let mut value = self.eval(&field.expression)?;
            if !field.conversion.is_none() {
                let ty = self.type_of(&value);
                if field.conversion.is_str() { self.show(&ty) } else { self.show_by(&ty, "__repr__") }?;
                value = self.string();
            }
            let spec = match field.format_spec.as_ref().map(|it| (it, &it.elements[..])) {
                None | Some((_, [])) => Some(""),
                Some((_, [py::InterpolatedStringElement::Literal(only)])) => Some(&*only.value),
                Some((spec, _)) => deeper(|| self.pieces(&spec.elements)).map(|_| None)?,
            };
            self.format(&value, spec)?;
        }
        Ok(pieces.literals().any(|it| !it.value.is_empty()))
    }

    fn ill_formatted(&mut self, values: Vec<Val>) -> Flow<Val> {
        values.iter().try_for_each(|value| self.format(value, Some("")))?;
        self.may_crash("Exception", "the template fits its arguments").map(|()| self.string())
    }

    /// `template % values`.
    pub(super) fn interpolated(&mut self, template: &Atom, values: &Val) -> Flow<Val> {
        let Ty::Text(text) = &template.ty else { return self.ill_formatted(vec![values.clone()]) };
        let text = text.replace("%%", "");
        let fields: Vec<Option<char>> = text.split('%').skip(1).map(|rest| rest.chars().next()).collect();
        self.split(values, &mut |this, values| {
            let may_be_tuple = matches!(values.ty, Ty::Any | Ty::Foreign(_) | Ty::Named(_))
                || matches!(this.world.sort(&values.ty), "object" | "Sequence" | "Iterable" | "Collection");
            let given = match &values.parts {
                Some(parts) if matches!(values.ty, Ty::Tuple(_)) => parts.to_vec(),
                _ if may_be_tuple || this.world.is_a(&values.ty, "tuple") => {
                    return this.ill_formatted(vec![values.clone().into()]);
                }
                _ => vec![values.clone().into()],
            };
            if given.len() != fields.len() || !fields.iter().all(|it| matches!(it, Some('s' | 'r' | 'd'))) {
                return this.ill_formatted(given);
            }
            given
                .iter()
                .zip(&fields)
                .try_for_each(|(value, field)| this.format(value, Some(if *field == Some('d') { "d" } else { "" })))?;
            Ok(this.string())
        })
    }

    /// `template.format(...)`.
    pub(super) fn formatted(&mut self, template: &Atom, args: &Args) -> Flow<Val> {
        let read = |text: &str| {
            let (mut rest, mut fields, mut is_numbered) = (text, Vec::new(), None);
            while let Some(at) = rest.find(['{', '}']) {
                rest = &rest[at..];
                if let Some(after) = rest.strip_prefix("{{").or(rest.strip_prefix("}}")) {
                    rest = after;
                    continue;
                }
                let (field, after) = rest.strip_prefix('{')?.split_once('}').filter(|it| !it.0.contains('{'))?;
                let (name, spec) = field.split_once(':').unwrap_or((field, ""));
                let name = name.strip_suffix("!r").filter(|_| spec.is_empty()).unwrap_or(name);
                let value = match name.parse::<usize>().ok().filter(|_| !name.starts_with('+')) {
                    Some(at) => args.positional.get(at).filter(|_| *is_numbered.get_or_insert(true)),
                    None if name.is_empty() => args
                        .positional
                        .get(fields.iter().filter(|it: &&(_, _, bool)| it.2).count())
                        .filter(|_| !*is_numbered.get_or_insert(false)),
                    None => args.keywords.iter().find(|it| it.0 == name).map(|it| &it.1),
                };
                fields.push((value?.clone(), spec.to_owned(), name.is_empty()));
                rest = after;
            }
            Some(fields)
        };
        match if let Ty::Text(text) = &template.ty { read(text) } else { None } {
            Some(fields) => {
                fields.iter().try_for_each(|(value, spec, _)| self.format(value, Some(spec))).map(|()| self.string())
            }
            None => self.ill_formatted(args.values().cloned().collect()),
        }
    }
}
