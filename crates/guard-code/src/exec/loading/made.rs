//! What the top level may do with a logger, a path or a duration that the standard library has made for it.

use super::foreign;
use crate::exec::{Exec, Flow, Val};
use crate::syntax::{BinaryOp, Expr, ExprKind, lists};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Made {
    Logger,
    Handler,
    Path,
    Duration,
    /// A duration of less than a day.
    Offset,
    /// The method `setLevel`.
    LevelSetter,
    /// A method that takes any one argument, and gives `None`.
    Acceptor,
    /// A method that logs a message.
    Writer,
    /// A method without arguments that gives a path.
    Resolver,
    /// A method without arguments that asks about a file.
    Probe,
}

const PHRASES: [(Made, &str); 10] = [
    (Made::Logger, "this use of a logger"),
    (Made::Handler, "this use of a handler"),
    (Made::Path, "this use of a path"),
    (Made::Duration, "this use of a duration"),
    (Made::Offset, "this use of a short duration"),
    (Made::LevelSetter, "this use of `setLevel`"),
    (Made::Acceptor, "this way to set up logging"),
    (Made::Writer, "this way to log"),
    (Made::Resolver, "this way to resolve a path"),
    (Made::Probe, "this question about a file"),
];

impl Made {
    pub(super) fn of(value: &Val) -> Option<Self> {
        let Val::Opaque(what) = value else { return None };
        PHRASES.iter().find(|phrase| phrase.1 == &**what).map(|phrase| phrase.0)
    }

    pub(super) fn value(self) -> Val {
        PHRASES.iter().find(|phrase| phrase.0 == self).map_or(Val::Absent, |phrase| Val::Opaque(phrase.1.into()))
    }

    fn attribute(self, name: &str) -> Option<Val> {
        let made = match (self, name) {
            (Self::Logger | Self::Handler, "setLevel") => Self::LevelSetter,
            (Self::Logger, "addHandler" | "addFilter") | (Self::Handler, "setFormatter" | "addFilter") => {
                Self::Acceptor
            }
            (Self::Logger, "debug" | "info" | "warning" | "error" | "critical") => Self::Writer,
            (Self::Path, "parent") => Self::Path,
            (Self::Path, "resolve" | "absolute" | "expanduser") => Self::Resolver,
            (Self::Path, "exists" | "is_dir" | "is_file") => Self::Probe,
            (Self::Logger, "handlers" | "level" | "name") | (Self::Path, "name" | "stem" | "suffix" | "parents") => {
                return Some(foreign());
            }
            _ => return None,
        };
        Some(made.value())
    }
}

impl Exec<'_> {
    /// The value of `expr`, if its operands `values` include something [`Made`] and it does more than pass that on.
    pub(super) fn use_made(&mut self, expr: &Expr, values: &[Val]) -> Flow<Option<Val>> {
        let Some(used) = values.iter().find(|value| Made::of(value).is_some()) else { return Ok(None) };
        let first = Made::of(&values[0]);
        let allowed = match (&expr.kind, first, &values[1..]) {
            (ExprKind::Display(..), ..) => return Ok(None),
            (ExprKind::Call(callee, ..), None, _) => match self.import_path(callee) {
                Some(path) if values[0].as_callable().is_some() && !path.starts_with("logging.") => {
                    lists("str repr print", &path).then(foreign)
                }
                _ => return Ok(None),
            },
            (ExprKind::Formatted(_, _, format), ..) => {
                let is_plain = matches!(values.last(), Some(Val::Str(text)) if self.t.as_string(*text).is_some_and(|it| it.is_empty()));
                (is_plain || matches!(format.kind, ExprKind::None)).then(foreign)
            }
            (ExprKind::Attribute(_, name), Some(owner), _) => owner.attribute(name),
            (ExprKind::Binary(BinaryOp::Div, ..), ..) => {
                values.iter().all(|value| self.is_path_like(value)).then(|| Made::Path.value())
            }
            (ExprKind::Call(_, _, keywords), Some(method), args) if keywords.is_empty() => match (method, args) {
                (Made::LevelSetter, [level]) => self.is_level(level).then_some(Val::None),
                (Made::Acceptor, [_]) | (Made::Writer, [_, ..]) => Some(Val::None),
                (Made::Resolver, []) => Some(Made::Path.value()),
                (Made::Probe, []) => Some(foreign()),
                _ => None,
            },
            _ => None,
        };
        allowed.map_or_else(|| self.split(used, |_, value| Ok(value.clone())), Ok).map(Some)
    }
}
