//! What the names of a module stand for, found without running it.

mod classes;
mod constructor;
mod contracts;
mod counterparts;
mod definitions;
mod effects;
mod escapes;
mod models;
mod module;
mod names;
pub mod prelude;
mod records;
mod sites;
mod standard;
mod stdlib;
mod types;

use std::cell::RefCell;
use std::rc::Rc;

pub use classes::{Class, Field, Style};
pub use contracts::{Contract, Decorated, PASS_THROUGH, Role};
pub use definitions::Defined;
pub use effects::{Effects, Exposure};
pub use escapes::{Depths, Holder, Watched, is_new, may_add};
pub use models::{Bound, Maker};
pub use module::{Global, LoadFailure, Loaded, Module, Unloaded};
pub use names::{exception, has_attribute, is_builtin};
use rustc_hash::FxHashMap;
pub use sites::{Site, Surroundings};
pub use standard::{MICROSECONDS_A_DAY, Part, Standard, civil};
pub use stdlib::{Holds, Provenance, ability, first_version, is_in_stdlib, provenance, separate_modules};
pub use types::{Factory, Kind, Protocol, Type, literal};

use crate::syntax::{At, Expr, ExprKind, Name, Origin};

/// The moment after a module's last statement.
pub const LOADED: u32 = u32::MAX;

/// The artifact, and the reference if there is one.
pub struct Program<'a> {
    pub artifact: &'a Module,
    pub reference: Option<&'a Module>,
    /// Whether the artifact's own contracts are no part of the question, which only compares it with the reference.
    pub is_comparison: bool,
    /// Whether the message and the cause of an exception count in a comparison.
    pub compares_messages: bool,
    classes: RefCell<FxHashMap<At, Result<Rc<Class>, &'static str>>>,
    exceptions: RefCell<Vec<Rc<Class>>>,
}

impl<'a> Program<'a> {
    pub fn new(artifact: &'a Module, reference: Option<&'a Module>) -> Self {
        Self {
            artifact,
            reference,
            is_comparison: false,
            compares_messages: false,
            classes: RefCell::default(),
            exceptions: RefCell::default(),
        }
    }

    pub fn module(&self, origin: Origin) -> &'a Module {
        match origin {
            Origin::Reference => self.reference,
            Origin::Prelude => prelude::module(),
            Origin::Artifact | Origin::Spec(_) => None,
        }
        .unwrap_or(self.artifact)
    }

    /// Whether all that matters of the contracts in `origin` is what they do when the code runs.
    pub fn is_compared(&self, origin: Origin) -> bool {
        self.is_comparison || origin == Origin::Reference
    }

    /// The artifact, and the reference if there is one.
    pub fn modules(&self) -> impl Iterator<Item = &'a Module> + use<'a> {
        [self.artifact].into_iter().chain(self.reference)
    }

    /// What `name` means in `origin`, just before the top-level statement that starts at byte `moment`.
    pub fn global(&self, origin: Origin, name: &Name, moment: u32) -> Global<'a> {
        let builtin = || is_builtin(name).then(|| Global::Path(name.clone()));
        let found = match origin {
            Origin::Artifact | Origin::Prelude => self.module(origin).global(name, moment).or_else(builtin),
            // The artifact is not trusted, so it cannot change what a spec means by `abs` or `math`.
            Origin::Spec(_) if name == "math" => Some(Global::Path(name.clone())),
            Origin::Spec(_) => builtin().or_else(|| self.artifact.global(name, LOADED)),
            Origin::Reference => {
                let shared = || self.artifact.global(name, LOADED).filter(|found| matches!(found, Global::Class(_)));
                self.module(origin).global(name, moment).or_else(builtin).or_else(shared)
            }
        };
        found.unwrap_or(Global::Undefined)
    }

    /// What the name `expr` means, if that is the same where it stands as once the module has loaded.
    pub fn settled(&self, expr: &Expr) -> Global<'a> {
        let (origin, Some(name)) = (expr.at.origin, expr.name()) else { return Global::Undefined };
        match matches!(origin, Origin::Spec(_)) || !self.module(origin).is_replaced_after(name, expr.at.start) {
            true => self.global(origin, name, LOADED),
            false => Global::Opaque("it is bound again later"),
        }
    }

    /// The dotted path of the builtin or import that a module-level expression names.
    pub fn path(&self, expr: &Expr) -> Option<Name> {
        match &expr.kind {
            ExprKind::Name(_) => match self.settled(expr) {
                Global::Path(path) => Some(path),
                _ => None,
            },
            ExprKind::Attribute(owner, name) if !self.is_reassigned(name) => {
                Some(Name::new(format!("{}.{name}", self.path(owner)?)))
            }
            _ => None,
        }
    }

    /// Whether either module may assign the attribute `name` of a class or of another module.
    pub fn is_reassigned(&self, name: &str) -> bool {
        self.modules().any(|module| module.effects.reassigned.contains(name))
    }

    /// The source text of a node of the artifact or the reference.
    pub fn text(&self, at: At) -> &'a str {
        self.module(at.origin).source.get(at.start as usize..at.end as usize).unwrap_or_default()
    }
}
