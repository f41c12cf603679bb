//! Running a module's top level, to show that it can be imported.
//!
//! The module's own code runs on the interpreter. A value from another module that is not modelled is *foreign*: that
//! using it does not raise is an assumption. A value of the module's own that is not modelled can only be passed on.
//!
//! A module that reads Python's version, or a variable of the environment with a default, is run a second time, with the
//! latest version and with the defaults.

mod definitions;
mod made;
mod signatures;
mod values;

use std::rc::Rc;

use guard_core::{Budget, Reason};
use guard_smt::Terms;
use rustc_hash::FxHashMap;

use self::made::Made;
use super::{Callable, Exec, Flow, Halt, Jump, Mode, Stop, Val};
use crate::logic::Logic;
use crate::program::{Global, Program, Provenance, Style, is_builtin, provenance};
use crate::syntax::{Block, Expr, ExprKind, Name, Origin, Stmt, StmtKind, deeper};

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
    /// Operands that have been worked out, each by the address of its node, for the interpreter to pick up.
    operands: Vec<(*const Expr, Val)>,
    /// The phrase of every value of the module's own that is not modelled.
    own: Rc<str>,
    relies_on_imports: bool,
    takes_defaults: bool,
    /// Whether a run that takes the defaults would go otherwise.
    has_defaults: bool,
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
        if let Some(journal) = &mut self.journal {
            journal.push((name.clone(), before));
        }
    }

    pub(super) fn take_operand(&mut self, expr: &Expr) -> Option<Val> {
        let at = self.operands.iter().rposition(|operand| std::ptr::eq(operand.0, expr))?;
        Some(self.operands.remove(at).1)
    }
}

/// Runs the top level of `origin`, and says whether that relies on other modules.
pub fn load(program: &Program<'_>, origin: Origin, terms: Terms, budget: &Budget) -> Result<bool, Stop> {
    let module = program.module(origin);
    let loaded = module.loaded.get().cloned().unwrap_or_else(|| {
        let t = Logic::new(terms);
        let run = |takes_defaults| {
            let mut exec = Exec::new(&t, program, budget, Mode::Concrete, false);
            let relies_on_imports = exec.run_top_level(origin, takes_defaults)?;
            Ok((relies_on_imports, exec.with_namespace(|namespace| namespace.has_defaults)))
        };
        let loaded = run(false).and_then(|(relies_on_imports, has_defaults)| {
            has_defaults.then(|| run(true)).transpose().map(|_| relies_on_imports)
        });
        let loaded = loaded.map_err(|Stop { reason, at }| (reason, at));
        // A reference may borrow classes from the artifact, and a comparison reads contracts in its own way.
        if program.reference.is_none() && budget.check().is_ok() {
            let _ = module.loaded.set(loaded.clone());
        }
        loaded
    });
    loaded.map_err(|(reason, at)| Stop { reason, at })
}

fn foreign() -> Val {
    Val::Opaque("a value from another module".into())
}

impl Exec<'_> {
    fn run_top_level(&mut self, origin: Origin, takes_defaults: bool) -> Result<bool, Stop> {
        let start = self.ledger.checkpoint();
        self.loading = Some(Namespace {
            origin,
            moment: 0,
            names: FxHashMap::default(),
            journal: None,
            operands: Vec::new(),
            own: "using this class or function".into(),
            relies_on_imports: false,
            takes_defaults,
            has_defaults: false,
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
            return Err(Stop { reason: Reason::new(reason.kind, message).hint(hint), at });
        }
        if ran.is_ok() {
            return Ok(self.with_namespace(|namespace| namespace.relies_on_imports));
        }
        let (what, at) = match self.exits.pop().map(|exit| exit.jump) {
            Some(Jump::Raise(raised)) if raised.cause.is_empty() => (raised.class.name.to_string(), raised.at),
            Some(Jump::Raise(raised)) => (format!("{}: {}", raised.class.name, raised.cause), raised.at),
            _ => ("an exception".to_owned(), self.at),
        };
        Err(Stop { reason: Reason::unsupported(format!("importing the module raises {what}")), at })
    }

    fn with_namespace<T: Default>(&mut self, work: impl FnOnce(&mut Namespace) -> T) -> T {
        self.loading.as_mut().map(work).unwrap_or_default()
    }

    /// Notes that the module has a default here, and says whether this run takes it.
    fn takes_defaults(&mut self) -> bool {
        self.with_namespace(|namespace| {
            namespace.has_defaults = true;
            namespace.takes_defaults
        })
    }

    pub(super) fn is_at_top_level(&self) -> bool {
        self.loading.is_some() && self.calls.is_empty()
    }

    pub(super) fn unmodelled_definition(&self) -> Val {
        self.loading.as_ref().map_or(Val::Absent, |namespace| Val::Opaque(namespace.own.clone()))
    }

    fn is_unmodelled_definition(&self, value: &Val) -> bool {
        matches!((value, &self.loading), (Val::Opaque(what), Some(namespace)) if Rc::ptr_eq(what, &namespace.own))
    }

    /// Whether `value` is foreign, or depends on where the module runs.
    fn is_foreign(&self, value: &Val) -> bool {
        let is_open = value.term().is_some_and(|term| !self.t.is_constant(term));
        is_open || (matches!(value, Val::Opaque(_)) && !self.is_unmodelled_definition(value))
    }

    /// The result of something that another module does, and is taken to do without raising.
    fn trusted(&mut self) -> Val {
        self.with_namespace(|namespace| namespace.relies_on_imports = true);
        foreign()
    }

    /// The value of the module's variable `name`, if that is the module which is loading.
    pub(super) fn while_loading(&mut self, name: &Name, origin: Origin) -> Option<Flow<Val>> {
        let namespace = self.loading.as_ref().filter(|namespace| namespace.origin == origin)?;
        if let Some(Binding::Value(value)) = namespace.names.get(name) {
            return Some(Ok(value.clone()));
        }
        let global = self.program.global(origin, name, namespace.moment);
        Some(match (self.import_named(name), global) {
            (Some(path), _) => self.imported(&path),
            (_, Global::Class(def)) if def.at.origin != origin => return None,
            _ if self.program.module(origin).has_foreign_star() => Ok(self.trusted()),
            _ => self.raise("NameError", "a name is not defined"),
        })
    }

    /// The dotted path of the import or the builtin that the module's `name` is just now.
    fn import_named(&self, name: &Name) -> Option<Name> {
        let namespace = self.loading.as_ref()?;
        match (namespace.names.get(name), self.program.global(namespace.origin, name, namespace.moment)) {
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
                Some(Name::new(format!("{}.{name}", deeper(|| self.import_path(owner))?)))
            }
            _ => None,
        }
    }

    /// Raises `class` if the standard library has nothing at `path`.
    fn require_existing(&mut self, path: &str, class: &str) -> Flow<()> {
        match provenance(path) {
            Provenance::Standard => {}
            Provenance::Versioned | Provenance::Foreign => drop(self.trusted()),
            Provenance::Missing => return self.raise(class, "the standard library has no such name"),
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
                self.require_existing(path, "ImportError")?;
                self.with_namespace(|namespace| namespace.set(name, Some(Binding::Import(path.clone()))));
                Ok(())
            }),
            StmtKind::Function(def) => self.define_function(def).and_then(|it| self.store(&def.name, origin, it)),
            StmtKind::Class(def) => self.define_class(def).and_then(|it| self.store(&def.name, origin, it)),
            StmtKind::If(arms, otherwise) => self.top_level_choice(arms, otherwise),
            StmtKind::Declare(_, annotation, _) => {
                self.statement(stmt).and_then(|()| self.evaluate_annotation(annotation, &[]))
            }
            StmtKind::Assign(targets, value) => {
                let value = self.eval_lazy(value)?;
                targets.iter().try_for_each(|target| self.top_level_assignment(target, value.clone()))
            }
            StmtKind::Update(target, _, operand) if target.name().is_some() => {
                let operands = vec![(target, self.eval(target)?), (operand, self.eval_lazy(operand)?)];
                let is_made = operands.iter().any(|operand| Made::of(&operand.1).is_some());
                if !is_made && operands.iter().any(|operand| self.is_foreign(&operand.1)) {
                    let value = self.trusted();
                    return self.assign(target, value);
                }
                self.with_operands(operands, |this| this.statement(stmt))
            }
            StmtKind::Assert(test, _) => match self.top_level_test(test)? {
                Some(holds) => self.raise_if(self.t.bool(!holds), "AssertionError", "an assertion fails"),
                None => Ok(()),
            },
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
            ExprKind::Display(..) if self.is_foreign(&value) => target.operands().into_iter().try_for_each(|part| {
                let value = self.trusted();
                deeper(|| self.top_level_assignment(part, value))
            }),
            ExprKind::Attribute(owner, _) | ExprKind::Index(owner, _) => {
                let object = self.eval(owner)?;
                let takes_any = match object.as_callable() {
                    Some(Callable::Function(_)) => true,
                    Some(Callable::Class(class)) => class.def.is_some() && !matches!(class.style, Style::Enum { .. }),
                    _ => false,
                };
                if takes_any && matches!(target.kind, ExprKind::Attribute(..)) {
                    return Ok(());
                }
                if self.is_foreign(&object) {
                    self.trusted();
                    return target.operands().into_iter().skip(1).try_for_each(|index| self.eval(index).map(drop));
                }
                let value = self.storable(value)?;
                self.with_operands(vec![(owner, object)], |this| this.assign(target, value))
            }
            _ => self.assign(target, value),
        }
    }

    /// Whether `test` is true, unless that depends on the surroundings.
    fn top_level_test(&mut self, test: &Expr) -> Flow<Option<bool>> {
        let value = self.eval(test)?;
        self.top_level_truth(&value)
    }

    fn top_level_truth(&mut self, value: &Val) -> Flow<Option<bool>> {
        if self.is_foreign(value) {
            self.trusted();
            return Ok(None);
        }
        let truth = self.truth(value)?;
        self.require_known(truth).map(|()| Some(truth == crate::logic::TRUE))
    }

    fn top_level_choice(&mut self, arms: &[(Expr, Block)], otherwise: &[Stmt]) -> Flow<()> {
        let Some(((test, body), rest)) = arms.split_first() else { return self.block(otherwise) };
        let branch = |this: &mut Self, holds: bool| {
            if holds { this.block(body) } else { deeper(|| this.top_level_choice(rest, otherwise)) }
        };
        if let Some(holds) = self.top_level_test(test)? {
            return branch(self, holds);
        }
        // Both ways must run. One that ends in a `raise` statement says that the surroundings are not as they must be.
        let mut bound = Vec::new();
        let mut goes_on = false;
        for holds in [true, false] {
            let before = self.state.clone();
            let mark = self.exits.len();
            let (ran, journal) = self.journalled(|this| branch(this, holds));
            self.undo(&journal);
            let is_refusal =
                matches!(&self.exits[mark..], [exit] if matches!(&exit.jump, Jump::Raise(it) if it.value.is_some()));
            match ran {
                Ok(()) => goes_on = true,
                Err(_) if is_refusal && (holds || goes_on) => {
                    self.exits.truncate(mark);
                    self.state = before;
                }
                Err(dead) => return Err(dead),
            }
            bound.extend(journal.into_iter().map(|entry| entry.0));
        }
        self.with_namespace(|namespace| bound.iter().for_each(|name| namespace.bind(name, foreign())));
        Ok(())
    }
}
