//! Running a module's top level, to show that it can be imported.
//!
//! The module's own statements run on the interpreter. Only the code of a package outside the standard library is assumed
//! not to raise: what comes from one is *foreign*. A value that is not modelled can be passed on, or used in a listed way.

mod annotations;
mod choices;
mod declarations;
mod definitions;
mod made;
mod signatures;
mod values;

use guard_core::{Budget, Reason};
use guard_smt::{Goal, Sort, Terms};
use rustc_hash::FxHashMap;

use self::choices::Choices;
use super::{Exec, Flow, Halt, Jump, Made, Mode, Opaque, Stop, Val};
use crate::assumptions::Assumed;
use crate::logic::{FALSE, Logic};
use crate::program::{
    Global, Holds, LoadFailure, Loaded, Program, Provenance, Unloaded, ability, first_version, is_builtin, provenance,
    separate_modules,
};
use crate::syntax::{At, Expr, ExprKind, Name, Origin, Stmt, StmtKind, deeper};

/// The most ways through a top level that are run: those of seven independent tests.
const MOST_RUNS: usize = 128;

#[derive(Clone)]
enum Binding {
    Value(Val),
    /// An import, by its dotted path.
    Import(Name),
}

/// The names of the module, as far as it has run.
pub(super) struct Namespace {
    origin: Origin,
    /// The first byte of the top-level statement under way.
    moment: u32,
    names: FxHashMap<Name, Binding>,
    /// Each name that the block under way has bound, with what it was before.
    journal: Option<Vec<(Name, Option<Binding>)>>,
    /// For each class body under way, from the outermost, what the names that it has bound were before it.
    shadowed: Vec<FxHashMap<Name, Option<Binding>>>,
    /// Operands that have been worked out, each by the address of its node, for the interpreter to pick up.
    operands: Vec<(*const Expr, Val)>,
    /// The dotted paths that it has imported.
    imported: Vec<Name>,
    assumed: Vec<Assumed>,
    choices: Choices,
    /// Whether a definition has been found that Python refuses.
    is_refused: bool,
    /// Where a name was last found missing that another system may have.
    unlisted_at: Option<At>,
}

impl Namespace {
    pub(super) fn bind(&mut self, name: &Name, value: Val) {
        self.set(name, (!matches!(value, Val::Unbound)).then_some(Binding::Value(value)));
    }

    fn set(&mut self, name: &Name, binding: Option<Binding>) {
        let before = match binding {
            Some(binding) => self.names.insert(name.clone(), binding),
            None => self.names.remove(name),
        };
        if let Some(shadowed) = self.shadowed.last_mut() {
            shadowed.entry(name.clone()).or_insert_with(|| before.clone());
        }
        if let Some(journal) = &mut self.journal {
            journal.push((name.clone(), before));
        }
    }

    pub(super) fn take_operand(&mut self, expr: &Expr) -> Option<Val> {
        let at = self.operands.iter().rposition(|operand| std::ptr::eq(operand.0, expr))?;
        Some(self.operands.remove(at).1)
    }
}

/// Runs the top level of `origin`, and says what that relies on.
pub fn load(program: &Program<'_>, origin: Origin, terms: Terms, budget: &Budget) -> Loaded {
    let module = program.module(origin);
    module.loaded.get().cloned().unwrap_or_else(|| {
        let loaded = run_every_way(program, origin, &Logic::new(terms), budget);
        // A reference may borrow classes from the artifact, and a comparison reads contracts in its own way.
        if program.reference.is_none() && budget.check().is_ok() {
            let _ = module.loaded.set(loaded.clone());
        }
        loaded
    })
}

impl From<Unloaded> for Stop {
    fn from(Unloaded { failure: _, reason, at }: Unloaded) -> Self {
        Self { reason, at }
    }
}

fn run_every_way(program: &Program<'_>, origin: Origin, t: &Logic, budget: &Budget) -> Loaded {
    let mut assumed = Vec::new();
    let mut choices = Choices::default();
    for _ in 0..MOST_RUNS {
        let mut exec = Exec::new(t, program, budget, Mode::Concrete, false);
        exec.run_top_level(origin, choices, assumed)?;
        assumed = exec.with_namespace(|namespace| std::mem::take(&mut namespace.assumed));
        match exec.with_namespace(|namespace| std::mem::take(&mut namespace.choices)).next() {
            Some(next) => choices = next,
            None => return Ok(assumed),
        }
    }
    let message = "could not show that the module can be imported: too much of its top level depends on where it runs";
    let reason = Reason::bound(message).hint("Move some of its tests into functions.");
    Err(Unloaded { failure: LoadFailure::BeyondTheModel, reason, at: At::default() })
}

fn foreign() -> Val {
    Val::Opaque(Opaque::Foreign)
}

fn is_foreign(value: &Val) -> bool {
    matches!(value, Val::Opaque(Opaque::Foreign))
}

/// A value that can only be passed on.
pub(super) fn inert() -> Val {
    Val::Opaque("using this value".into())
}

impl Exec<'_> {
    fn run_top_level(&mut self, origin: Origin, choices: Choices, assumed: Vec<Assumed>) -> Result<(), Unloaded> {
        let start = self.ledger.checkpoint();
        self.loading = Some(Namespace {
            origin,
            moment: 0,
            names: FxHashMap::default(),
            journal: None,
            shadowed: Vec::new(),
            operands: Vec::new(),
            imported: Vec::new(),
            assumed,
            choices,
            is_refused: false,
            unlisted_at: None,
        });
        let ran = self.program.module(origin).statements.iter().try_for_each(|top| {
            self.at = top.stmt.at;
            self.with_namespace(|namespace| namespace.moment = top.stmt.at.start);
            self.block(std::slice::from_ref(&top.stmt))
        });
        let stop = match self.halt.take() {
            Some(Halt::Stop(stop)) => Some(stop),
            Some(Halt::Replan | Halt::Endless(_)) | None => self.failure_since(&start),
        };
        if let Some(Stop { reason, at }) = stop {
            let message = format!("could not show that the module can be imported: {}", reason.message);
            let hint = "Move this into a function, or under `if __name__ == \"__main__\":`.";
            let mut possible = self.ledger.entries_since(&start).iter().filter(|it| it.condition != FALSE);
            let is_broken = possible.any(|it| !matches!(it.goal, Goal::Cut(_)));
            let failure = match is_broken || self.with_namespace(|namespace| namespace.is_refused) {
                true => LoadFailure::Fault,
                false => LoadFailure::BeyondTheModel,
            };
            return Err(Unloaded { failure, reason: Reason::new(reason.kind, message).hint(hint), at });
        }
        if ran.is_ok() {
            return Ok(());
        }
        let (what, at) = match self.exits.pop().map(|exit| exit.jump) {
            Some(Jump::Raise(raised)) if raised.cause.is_empty() => (raised.class.name.to_string(), raised.at),
            Some(Jump::Raise(raised)) => (format!("{}: {}", raised.class.name, raised.cause), raised.at),
            _ => ("an exception".to_owned(), self.at),
        };
        if self.with_namespace(|namespace| namespace.unlisted_at == Some(at)) {
            let reason =
                Reason::unsupported("could not show that the module can be imported on systems that may lack this");
            return Err(Unloaded { failure: LoadFailure::BeyondTheModel, reason, at });
        }
        let reason = Reason::unsupported(format!("importing the module raises {what}"));
        Err(Unloaded { failure: LoadFailure::Fault, reason, at })
    }

    /// Gives up on a definition that Python refuses.
    fn refuse_definition<T>(&mut self, reason: Reason) -> Flow<T> {
        self.with_namespace(|namespace| namespace.is_refused = true);
        self.give_up(reason)
    }

    fn with_namespace<T: Default>(&mut self, work: impl FnOnce(&mut Namespace) -> T) -> T {
        self.loading.as_mut().map(work).unwrap_or_default()
    }

    pub(super) fn is_at_top_level(&self) -> bool {
        self.loading.is_some() && self.calls.is_empty()
    }

    fn rely_on(&mut self, assumed: Assumed) {
        self.with_namespace(|namespace| {
            namespace.assumed.extend((!namespace.assumed.contains(&assumed)).then_some(assumed));
        });
    }

    /// The result of another package's code, which is taken not to raise.
    fn trusted(&mut self) -> Val {
        self.rely_on(Assumed::Imports);
        foreign()
    }

    /// What the dotted `path` names.
    fn imported_value(&mut self, path: &str) -> Flow<Val> {
        if let Some(chosen) = self.version(path).or_else(|| self.platform(path)) {
            return Ok(chosen);
        }
        let value = self.imported(path)?;
        Ok(match (path, &value, ability(path).holds) {
            ("typing.TYPE_CHECKING", ..) => Val::Bool(FALSE),
            ("__doc__" | "__package__", ..) => Made::Setting.value(),
            (_, Val::Opaque(_), _) if provenance(path) == Provenance::Foreign => self.trusted(),
            (_, Val::Opaque(_), Some(Holds::Text)) => self.any(Sort::Str),
            (_, Val::Opaque(_), Some(Holds::Integer)) => self.any(Sort::Int),
            _ => value,
        })
    }

    /// What `name` is bound to here. Only the body of a class sees the names that it binds: no scope inside it does.
    fn binding(&self, name: &Name) -> Option<&Binding> {
        let namespace = self.loading.as_ref()?;
        let is_own = self.scope.is_none() && namespace.shadowed.last().is_some_and(|own| own.contains_key(name));
        match namespace.shadowed.iter().find_map(|class| class.get(name)) {
            Some(before) if !is_own => before.as_ref(),
            _ => namespace.names.get(name),
        }
    }

    /// The value of the module's variable `name`, if that is the module which is loading.
    pub(super) fn while_loading(&mut self, name: &Name, origin: Origin) -> Option<Flow<Val>> {
        let namespace = self.loading.as_ref().filter(|namespace| namespace.origin == origin)?;
        if let Some(Binding::Value(value)) = self.binding(name) {
            return Some(Ok(value.clone()));
        }
        let global = self.program.global(origin, name, namespace.moment);
        Some(match (self.import_named(name), global) {
            (Some(path), _) => self.imported_value(&path),
            (_, Global::Class(def)) if def.at.origin != origin => return None,
            _ if self.program.module(origin).has_foreign_star() => Ok(self.trusted()),
            _ => self.raise("NameError", "a name is not defined"),
        })
    }

    /// The dotted path of the import or the builtin that the module's `name` is just now.
    fn import_named(&self, name: &Name) -> Option<Name> {
        let namespace = self.loading.as_ref()?;
        match (self.binding(name), self.program.global(namespace.origin, name, namespace.moment)) {
            (Some(Binding::Import(path)), _) => Some(path.clone()),
            (Some(Binding::Value(_)), _) => None,
            (None, Global::Path(path)) => Some(path),
            (None, _) => is_builtin(name).then(|| name.clone()),
        }
    }

    /// The same for a name, or an attribute of one.
    fn import_path(&self, expr: &Expr) -> Option<Name> {
        match &expr.kind {
            ExprKind::Name(name) if self.variable(name).is_none() => self.import_named(name),
            ExprKind::Attribute(owner, name) => {
                let owner = deeper(|| self.import_path(owner)).filter(|owner| ability(owner).holds.is_none())?;
                Some(Name::new(format!("{owner}.{name}")))
            }
            _ => None,
        }
    }

    /// A module on `path` that its package does not load, and that has not been imported.
    fn unimported<'p>(&self, path: &'p str) -> Option<&'p str> {
        let imported = self.loading.as_ref().map_or(&[][..], |namespace| &namespace.imported);
        let has = |module: &str| {
            imported
                .iter()
                .any(|it| it.strip_prefix(module).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')))
        };
        separate_modules(path).find(|&module| !(has(module) || (module == "collections.abc" && has("typing"))))
    }

    /// Raises `class` if the standard library has nothing at `path`.
    fn require_existing(&mut self, path: &str, class: &str) -> Flow<()> {
        if let Some(module) = self.unimported(path) {
            return self.unsupported(format_args!("`{module}` without an import of it"));
        }
        match provenance(path) {
            Provenance::Standard => {}
            Provenance::Versioned if path.contains('.') => {
                let minor = self.version("sys.version_info.minor").and_then(|minor| self.t.as_i64(minor.term()?));
                let is_missing = self.t.bool(minor.is_none_or(|minor| minor < first_version(path)));
                self.raise_if(is_missing, class, "this name is not in each version of Python from 3.11 on")?;
            }
            Provenance::Versioned | Provenance::Foreign => drop(self.trusted()),
            Provenance::Unlisted => return self.unsupported(format_args!("`{path}`")),
            Provenance::Missing => {
                let at = self.at;
                self.with_namespace(|it| it.unlisted_at = it.choices.may_have_other_names().then_some(at));
                return self.raise(class, "the standard library has no such name");
            }
        }
        Ok(())
    }

    /// Runs `work`, and gives each name that it bound, with what that was before.
    fn journalled(&mut self, work: impl FnOnce(&mut Self) -> Flow<()>) -> (Flow<()>, Vec<(Name, Option<Binding>)>) {
        let outer = self.with_namespace(|namespace| namespace.journal.replace(Vec::new()));
        let result = work(self);
        (result, self.with_namespace(|namespace| std::mem::replace(&mut namespace.journal, outer)).unwrap_or_default())
    }

    fn undo(&mut self, journal: &[(Name, Option<Binding>)]) {
        self.with_namespace(|namespace| {
            for (name, before) in journal.iter().rev() {
                match before {
                    Some(binding) => namespace.names.insert(name.clone(), binding.clone()),
                    None => namespace.names.remove(name),
                };
            }
        });
    }

    /// Runs `work`, in which the interpreter finds the value of each of `operands` ready.
    fn with_operands<T>(&mut self, operands: Vec<(&Expr, Val)>, work: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.with_namespace(|namespace| namespace.operands.len());
        let ready = operands.into_iter().rev().map(|(expr, value)| (std::ptr::from_ref(expr), value));
        self.with_namespace(|namespace| namespace.operands.extend(ready));
        let result = work(self);
        self.with_namespace(|namespace| namespace.operands.truncate(mark));
        result
    }

    pub(super) fn top_level_statement(&mut self, stmt: &Stmt) -> Flow<()> {
        let origin = stmt.at.origin;
        match &stmt.kind {
            StmtKind::Import(names) => names.iter().try_for_each(|(name, path)| {
                self.with_namespace(|namespace| namespace.imported.push(path.clone()));
                self.require_existing(path, "ImportError")?;
                self.with_namespace(|namespace| namespace.set(name, Some(Binding::Import(path.clone()))));
                Ok(())
            }),
            StmtKind::Function(def) => self.define_function(def).and_then(|it| self.store(&def.name, origin, it)),
            StmtKind::Class(def) => self.define_class(def).and_then(|it| self.store(&def.name, origin, it)),
            StmtKind::If(arms, otherwise) => {
                for (test, body) in arms {
                    if self.top_level_test(test)? {
                        return self.block(body);
                    }
                }
                self.block(otherwise)
            }
            StmtKind::Declare(_, annotation, _) => {
                self.statement(stmt).and_then(|()| self.evaluate_annotation(annotation, &[]))
            }
            StmtKind::Assign(targets, value) => {
                let value = self.eval_lazy(value)?;
                targets.iter().try_for_each(|target| self.top_level_assignment(target, value.clone()))
            }
            StmtKind::Assert(test, _) => {
                let holds = self.top_level_test(test)?;
                self.raise_if(self.t.bool(!holds), "AssertionError", "an assertion fails")
            }
            StmtKind::Expr(value) => self.eval_lazy(value).map(drop),
            StmtKind::Pass
            | StmtKind::Break
            | StmtKind::Continue
            | StmtKind::Return(_)
            | StmtKind::Update(..)
            | StmtKind::Delete(_)
            | StmtKind::Loop(_)
            | StmtKind::With(..)
            | StmtKind::Yield(..)
            | StmtKind::Match(..)
            | StmtKind::Raise(..)
            | StmtKind::Try(_)
            | StmtKind::Unsupported(_) => self.statement(stmt),
        }
    }

    fn top_level_assignment(&mut self, target: &Expr, value: Val) -> Flow<()> {
        match &target.kind {
            ExprKind::Name(_) => self.kept(value).and_then(|value| self.assign(target, value)),
            ExprKind::Attribute(owner, _) | ExprKind::Index(owner, _) => {
                let object = self.eval(owner)?;
                if self.takes_store(target, &object, &value)? {
                    return Ok(());
                }
                let value = self.storable(value)?;
                self.with_operands(vec![(owner, object)], |this| this.assign(target, value))
            }
            _ => self.assign(target, value),
        }
    }

    /// Whether `test` is true in this run.
    fn top_level_test(&mut self, test: &Expr) -> Flow<bool> {
        let value = self.eval(test)?;
        self.top_level_truth(&value)
    }
}
