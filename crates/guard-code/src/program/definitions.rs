//! Every function and method that a module defines outside another function.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::syntax::{ClassDef, ExprKind, Function, Stmt, StmtKind, deeper};

/// A function that a spec can name.
#[derive(Debug)]
pub struct Defined {
    pub name: String,
    pub function: Arc<Function>,
    pub class: Option<Arc<ClassDef>>,
    /// Whether it stands in a compound statement or in an inner class.
    pub is_nested: bool,
}

/// The functions in order. Of two with one name, the later counts.
#[derive(Debug, Default)]
pub struct Definitions {
    pub all: Vec<Defined>,
    positions: FxHashMap<String, usize>,
}

/// Where a statement stands.
#[derive(Clone, Copy, Default)]
struct Within<'a> {
    prefix: &'a str,
    class: Option<&'a Arc<ClassDef>>,
    is_nested: bool,
}

impl Definitions {
    pub fn of<'s>(statements: impl Iterator<Item = &'s Stmt>) -> Self {
        let mut found = Self::default();
        statements.for_each(|stmt| found.read(stmt, Within::default()));
        let Self { all, positions } = found;
        let all: Vec<Defined> =
            all.into_iter().enumerate().filter(|(at, it)| positions[&it.name] == *at).map(|(_, it)| it).collect();
        let positions = all.iter().enumerate().map(|(at, it)| (it.name.clone(), at)).collect();
        Self { all, positions }
    }

    pub fn named(&self, name: &str) -> Option<&Defined> {
        self.positions.get(name).map(|&at| &self.all[at])
    }

    fn read(&mut self, stmt: &Stmt, within: Within<'_>) {
        match &stmt.kind {
            StmtKind::Function(function) => self.add(function, within),
            StmtKind::Class(class) => {
                let prefix = &format!("{}{}.", within.prefix, class.name);
                let is_nested = within.is_nested || within.class.is_some();
                let inside = Within { prefix, class: Some(class), is_nested };
                deeper(|| class.body.iter().for_each(|member| self.read(member, inside)));
            }
            _ => {
                for inner in stmt.blocks().into_iter().flatten() {
                    deeper(|| self.read(inner, Within { is_nested: true, ..within }));
                }
            }
        }
    }

    fn add(&mut self, function: &Arc<Function>, within: Within<'_>) {
        let name = format!("{}{}", within.prefix, function.name);
        let extends_property = function.decorators.iter().any(|decorator| {
            matches!(&decorator.kind, ExprKind::Attribute(owner, _) if owner.name() == Some(&function.name))
        });
        let getter = format!("{name}.fget");
        if extends_property
            && !self.positions.contains_key(&getter)
            && let Some(&at) = self.positions.get(&name)
        {
            self.all[at].name.clone_from(&getter);
            self.positions.insert(getter, at);
        }
        self.positions.insert(name.clone(), self.all.len());
        let (class, is_nested) = (within.class.cloned(), within.is_nested);
        self.all.push(Defined { name, function: function.clone(), class, is_nested });
    }
}
