//! The prelude: the parts of the standard library that are stated in Python. `prelude/primitives.py` has its rules.

use std::sync::{Arc, LazyLock};

use guard_core::Watchdog;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Module;
use crate::syntax::{At, ClassDef, Function, Origin, Stmt, StmtKind};

const FILES: [&str; 19] = [
    include_str!("prelude/primitives.py"),
    include_str!("prelude/binary.py"),
    include_str!("prelude/calendars.py"),
    include_str!("prelude/clocks.py"),
    include_str!("prelude/containers.py"),
    include_str!("prelude/dates.py"),
    include_str!("prelude/decimals.py"),
    include_str!("prelude/documents.py"),
    include_str!("prelude/durations.py"),
    include_str!("prelude/encodings.py"),
    include_str!("prelude/iteration.py"),
    include_str!("prelude/numeric.py"),
    include_str!("prelude/paths.py"),
    include_str!("prelude/patterns.py"),
    include_str!("prelude/quoting.py"),
    include_str!("prelude/samples.py"),
    include_str!("prelude/strings.py"),
    include_str!("prelude/timestamps.py"),
    include_str!("prelude/zones.py"),
];

static MODULE: LazyLock<Option<Module>> = LazyLock::new(|| {
    let source = FILES.concat().replace("from __future__ import annotations\n", "");
    Module::parse(source.into(), Origin::Prelude, &Watchdog::default()).ok()
});

static DEFINITIONS: LazyLock<FxHashMap<&str, &StmtKind>> = LazyLock::new(|| {
    let named = |stmt: &'static Stmt| match &stmt.kind {
        StmtKind::Function(def) => Some((def.name.as_str(), &stmt.kind)),
        StmtKind::Class(def) => Some((def.name.as_str(), &stmt.kind)),
        _ => None,
    };
    MODULE.iter().flat_map(|module| &module.statements).filter_map(|top| named(&top.stmt)).collect()
});

/// The names of its functions, found without parsing it, which most checks never need.
static FUNCTIONS: LazyLock<FxHashSet<&str>> = LazyLock::new(|| {
    let lines = FILES.iter().flat_map(|file| file.lines());
    lines.filter_map(|line| Some(line.strip_prefix("def ")?.split_once('(')?.0)).collect()
});

pub fn module() -> Option<&'static Module> {
    MODULE.as_ref()
}

/// The name of the function that states the builtin or the dotted `path`.
pub fn name_for(path: &str) -> Option<&'static str> {
    let name = if path.contains('.') { path.replace('.', "_") } else { format!("builtins_{path}") };
    FUNCTIONS.get(name.as_str()).copied()
}

/// Whether it states anything inside the module or the class `path`.
pub fn has_members(path: &str) -> bool {
    let prefix = path.replace('.', "_") + "_";
    FUNCTIONS.iter().any(|name| name.starts_with(&prefix))
}

pub fn function(name: &str) -> Option<&'static Arc<Function>> {
    if let StmtKind::Function(def) = DEFINITIONS.get(name)? { Some(def) } else { None }
}

pub fn class(name: &str) -> Option<&'static Arc<ClassDef>> {
    if let StmtKind::Class(def) = DEFINITIONS.get(name)? { Some(def) } else { None }
}

/// The method or property `name` of one of its classes, or of a base.
pub fn method(class: &str, name: &str) -> Option<&'static Arc<Function>> {
    let def = self::class(class)?;
    let own = def.body.iter().find_map(|stmt| match &stmt.kind {
        StmtKind::Function(method) if method.name == name => Some(method),
        _ => None,
    });
    own.or_else(|| def.bases.iter().find_map(|base| method(base.name()?, name)))
}

/// The position of the field `name` among those that one of its classes declares.
pub fn field(class: &str, name: &str) -> Option<usize> {
    let declared = |stmt: &'static Stmt| if let StmtKind::Declare(own, ..) = &stmt.kind { Some(own) } else { None };
    self::class(class)?.body.iter().filter_map(declared).position(|own| own == name)
}

/// What stands between the quotes of the string literal at `at`.
pub fn literal(at: At) -> &'static str {
    module().and_then(|module| module.source.get(at.start as usize + 1..at.end as usize - 1)).unwrap_or_default()
}
