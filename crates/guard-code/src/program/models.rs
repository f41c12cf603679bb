//! The classes that attrs and pydantic make of annotations, where they are as plain as a dataclass.

use std::sync::Arc;

use super::classes::bound;
use super::records::Marker;
use super::{Class, Field, Program, Style};
use crate::syntax::{ClassDef, CompareOp, Expr, ExprKind, Name, StmtKind, lists};

/// The decorators that write a constructor for the annotated names of a class.
pub(super) const RECORD_MAKERS: &str =
    "dataclasses.dataclass attr.define attr.frozen attr.mutable attrs.define attrs.frozen attrs.mutable";
/// These make a model that has not been validated.
const BYPASSES: &str = "construct model_construct model_copy";

pub(super) fn is_record_maker(path: &str) -> bool {
    lists(RECORD_MAKERS, path)
}

/// Who gives a class its constructor and its special methods.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Maker {
    Python,
    Attrs,
    Pydantic,
}

/// A comparison of a field, or of its length, with a literal.
#[derive(Clone, Debug)]
pub struct Bound {
    pub op: CompareOp,
    pub limit: Expr,
    pub is_of_length: bool,
}

impl Class {
    /// Whether `dataclasses.replace` makes one by calling the class with each field.
    pub fn is_replaceable(&self) -> bool {
        matches!(self.style, Style::Data { .. })
            && self.maker == Maker::Python
            && self.fields.iter().all(|it| it.is_given)
    }
}

impl Program<'_> {
    /// Marks `class` as one of attrs, if it is, and refuses what attrs would do otherwise than `dataclass`.
    pub(super) fn note_attrs(&self, class: &mut Class) -> Result<(), &'static str> {
        let Some(def) = &class.def else { return Ok(()) };
        let path = |expr: &Expr| self.path(if let ExprKind::Call(callee, ..) = &expr.kind { callee } else { expr });
        let is_attrs = def.decorators.iter().filter_map(path).any(|path| path.starts_with("attr"));
        if class.base.as_ref().is_some_and(|base| is_attrs || base.maker != Maker::Python) {
            return Err("a class of attrs or pydantic with this base");
        }
        let is_plain = |stmt: &crate::syntax::Stmt| match &stmt.kind {
            StmtKind::Declare(name, _, default) => {
                !name.starts_with('_')
                    && default
                        .as_ref()
                        .is_none_or(|it| !it.flattened().iter().any(|part| matches!(part.kind, ExprKind::Call(..))))
            }
            StmtKind::Function(method) => !method.name.starts_with("__"),
            other => matches!(other, StmtKind::Pass),
        };
        if is_attrs && !def.body.iter().all(is_plain) {
            return Err("such a class of attrs");
        }
        if is_attrs {
            (class.maker, class.has_slots) = (Maker::Attrs, true);
        }
        Ok(())
    }

    /// The class that `def` makes, if its one base is pydantic's or a model. `paths` are those of its bases.
    pub(super) fn read_model(&self, def: &Arc<ClassDef>, paths: &[Name]) -> Option<Result<Class, &'static str>> {
        let base = match paths {
            [only] if only == "pydantic.BaseModel" => None,
            [_] => Some(
                self.class_named(&def.bases[0])
                    .filter(|base| base.maker == Maker::Pydantic && base.lineage().count() < 32)?,
            ),
            _ => return None,
        };
        let mut class = Class {
            name: def.name.clone(),
            style: base
                .as_ref()
                .map_or(Style::Data { is_frozen: false, is_ordered: false, is_keyword_only: true }, |it| it.style),
            fields: base.as_ref().map_or_else(Vec::new, |base| base.fields.clone()),
            base,
            def: Some(def.clone()),
            members: Vec::new(),
            is_checked: true,
            is_totally_ordered: false,
            is_dataclass: true,
            has_slots: true,
            maker: Maker::Pydantic,
        };
        let mut usages = self.module(def.at.origin).statements.iter().flat_map(|top| [&top.now, &top.later]);
        let is_plain = def.decorators.is_empty()
            && def.keywords.is_empty()
            && !usages.any(|usage| usage.attributes.iter().any(|name| lists(BYPASSES, name)))
            && def.body.iter().all(|stmt| self.read_model_member(&mut class, stmt).is_some());
        Some(if is_plain { Ok(class) } else { Err("such a model of pydantic") })
    }

    fn read_model_member(&self, class: &mut Class, stmt: &crate::syntax::Stmt) -> Option<()> {
        let is_free = |name: &Name| !name.starts_with('_') && !name.starts_with("model_");
        match &stmt.kind {
            StmtKind::Pass => {}
            StmtKind::Function(method) => {
                let is_known =
                    self.decorated(method).unknown.is_none() && class.fields.iter().all(|it| it.name != method.name);
                (is_known && !method.name.starts_with("__") && !method.name.starts_with("model_")).then_some(())?;
            }
            StmtKind::Assign(_, Expr { kind: ExprKind::Call(callee, args, options), at: _ })
                if bound(stmt)? == "model_config" && args.is_empty() && self.path(callee)? == "pydantic.ConfigDict" =>
            {
                for (option, value) in options {
                    match (option.as_str(), &value.kind) {
                        ("frozen", &ExprKind::Bool(is_frozen)) => {
                            class.style = Style::Data { is_frozen, is_ordered: false, is_keyword_only: true }
                        }
                        ("extra", ExprKind::Str(extra)) if lists("forbid ignore", extra) => {}
                        _ => return None,
                    }
                }
            }
            StmtKind::Declare(_, annotation, _) if self.marker(annotation) == Some(Marker::ClassVar) => return None,
            StmtKind::Declare(name, annotation, default) if is_free(name) && !self.has_metadata(annotation, 8) => {
                let field = self.model_field(name, annotation, default.as_ref())?;
                class.fields.retain(|known| known.name != *name);
                class.fields.push(field);
            }
            _ => return None,
        }
        Some(())
    }

    /// Whether `annotation` may hold an `Annotated`, whose metadata pydantic acts on. Aliases are followed `depth` deep.
    fn has_metadata(&self, annotation: &Expr, depth: usize) -> bool {
        annotation.flattened().into_iter().any(|part| match (&part.kind, self.settled(part)) {
            (ExprKind::Str(text), _) => text.contains(['[', '|']) || depth == 0 || self.names_alias(text, part),
            (_, super::Global::Value(stmt)) => {
                depth == 0 || stmt.values().into_iter().any(|it| self.has_metadata(it, depth - 1))
            }
            _ => self.path(part).is_some_and(|path| path.ends_with(".Annotated")),
        })
    }

    fn names_alias(&self, name: &str, at: &Expr) -> bool {
        matches!(self.global(at.at.origin, &Name::new(name), super::LOADED), super::Global::Value(_))
    }

    fn model_field(&self, name: &Name, annotation: &Expr, default: Option<&Expr>) -> Option<Field> {
        let mut field = Field::new(name, annotation, default);
        let Some(Expr { kind: ExprKind::Call(callee, args, options), at: _ }) = default else { return Some(field) };
        (self.path(callee)? == "pydantic.Field" && args.len() <= 1).then_some(())?;
        field.default = args.first().cloned();
        for (option, value) in options {
            let (op, is_of_length) = match option.as_str() {
                "default" | "default_factory" => {
                    (field.default, field.is_factory) = (Some(value.clone()), option != "default");
                    continue;
                }
                "description" | "title" | "examples" | "repr" => continue,
                "gt" => (CompareOp::Gt, false),
                "ge" => (CompareOp::Ge, false),
                "lt" => (CompareOp::Lt, false),
                "le" => (CompareOp::Le, false),
                "min_length" => (CompareOp::Ge, true),
                "max_length" => (CompareOp::Le, true),
                _ => return None,
            };
            field.bounds.push(Bound { op, limit: Some(value.clone()).filter(Expr::is_literal)?, is_of_length });
        }
        field.default.take_if(|it| matches!(it.kind, ExprKind::Ellipsis));
        // A default is not validated, so it must be one that can be told from the values that are.
        Some(field)
            .filter(|it| it.bounds.is_empty() || !it.is_factory && it.default.as_ref().is_none_or(Expr::is_literal))
    }
}
