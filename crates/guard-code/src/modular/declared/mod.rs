//! What modules declare: the meaning of their names, annotations, classes and signatures. Nothing here runs code.

mod annotations;
mod classes;
mod construction;
mod fields;
mod functions;
mod inferred;
mod locals;
mod names;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::{LazyLock, OnceLock};

pub use classes::{Class, Record};
pub use fields::{Field, Member};
pub use functions::{Function, Parameter, Signature, returns, statements, written};
pub use names::{Meaning, surely_binds};
use rustc_hash::FxHashMap;
use rustpython_ruff_python_ast as py;

use self::names::Binder;
use super::types::{ClassId, FunctionId, ModuleId, Ty};
use crate::Source;
use crate::package::{Facts, Found, Home, Stores};
use crate::program::{Provenance, provenance};
use crate::syntax::{Name, deeper};

/// Aliases, imports and bases are followed no deeper than this, so that a cycle ends.
const DEEPEST: usize = 48;

/// The modules of `library.stub`, each parsed when it is first needed.
static LIBRARY: LazyLock<FxHashMap<&str, Source>> = LazyLock::new(|| {
    let sections = include_str!("library.stub").split("\n# module ").skip(1);
    sections.filter_map(|section| section.split_once('\n')).map(|(name, text)| (name, text.into())).collect()
});

/// Whose code a module is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Author {
    /// It is our own description of a part of the library.
    Library,
    Project,
    Installed,
}

pub struct Module<'a> {
    pub name: Name,
    pub author: Author,
    is_package: bool,
    pub body: &'a [py::Stmt],
    pub facts: &'a Facts,
    binders: FxHashMap<&'a str, Vec<Binder<'a>>>,
}

/// Where an annotation or a value stands.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub module: ModuleId,
    pub class: Option<ClassId>,
    pub function: Option<&'a py::StmtFunctionDef>,
}

impl Scope<'_> {
    pub fn of(module: ModuleId) -> Self {
        Self { module, class: None, function: None }
    }
}

/// All that one check has read.
pub struct World<'a> {
    home: Option<&'a Home>,
    /// Whether the project's annotations are taken at their word.
    pub is_trusting: bool,
    modules: RefCell<Vec<Rc<Module<'a>>>>,
    module_names: RefCell<FxHashMap<Name, Option<ModuleId>>>,
    classes: RefCell<Vec<Rc<Class<'a>>>>,
    functions: RefCell<Vec<Rc<Function<'a>>>>,
    /// The number of each class and function, by the address of its definition.
    numbers: RefCell<FxHashMap<*const (), usize>>,
    builtins: RefCell<FxHashMap<&'static str, ClassId>>,
    members: RefCell<FxHashMap<(ClassId, Name), Member>>,
    /// The module of the function that is being run.
    checked: Cell<ModuleId>,
    /// The project's functions from whose annotations the type of a global or a field has been inferred.
    believed: RefCell<Vec<FunctionId>>,
    depth: Cell<usize>,
    /// The steps that reading declarations may still take.
    fuel: Cell<u32>,
}

impl<'a> World<'a> {
    /// The module that is being checked.
    pub const MAIN: ModuleId = ModuleId(0);
    const BUILTINS: ModuleId = ModuleId(1);

    pub fn new(source: &'a Source, is_trusting: bool) -> Option<Self> {
        let home = source.home();
        let world = Self {
            home,
            is_trusting,
            modules: RefCell::default(),
            module_names: RefCell::default(),
            classes: RefCell::default(),
            functions: RefCell::default(),
            numbers: RefCell::default(),
            builtins: RefCell::default(),
            members: RefCell::default(),
            checked: Cell::new(Self::MAIN),
            believed: RefCell::default(),
            depth: Cell::new(0),
            fuel: Cell::new(200_000),
        };
        let name = Name::new(home.map(Home::name).unwrap_or_default());
        let main = world.add(&name, Some(source), Author::Project, home.is_some_and(Home::is_package))?;
        world.library("builtins")?;
        if provenance(&name) == Provenance::Foreign {
            world.module_names.borrow_mut().insert(name, Some(main));
        }
        Some(world)
    }

    fn add(&self, name: &str, source: Option<&'a Source>, author: Author, is_package: bool) -> Option<ModuleId> {
        static NONE: OnceLock<Facts> = OnceLock::new();
        let (body, facts) = match source {
            Some(source) => (&source.tree().ok()?.body[..], source.facts()?),
            None => (&[][..], NONE.get_or_init(Facts::default)),
        };
        let module = Module { name: Name::new(name), author, is_package, body, facts, binders: names::binders(body) };
        let mut modules = self.modules.borrow_mut();
        modules.push(Rc::new(module));
        Some(ModuleId(modules.len() - 1))
    }

    pub fn module(&self, id: ModuleId) -> Rc<Module<'a>> {
        self.modules.borrow()[id.0].clone()
    }

    pub fn checked(&self) -> ModuleId {
        self.checked.get()
    }

    /// Does `work`, which runs a function of `module`.
    pub fn within<T>(&self, module: ModuleId, work: impl FnOnce() -> T) -> T {
        let outer = self.checked.replace(module);
        let result = work();
        self.checked.set(outer);
        result
    }

    /// Number `at` of the functions whose annotations have been believed so far.
    pub fn believed(&self, at: usize) -> Option<FunctionId> {
        self.believed.borrow().get(at).copied()
    }

    fn remembered(&self, name: &str, find: impl FnOnce() -> Option<ModuleId>) -> Option<ModuleId> {
        let known = self.module_names.borrow().get(name).copied();
        known.unwrap_or_else(|| {
            let found = find();
            self.module_names.borrow_mut().insert(Name::new(name), found);
            found
        })
    }

    fn library(&self, name: &str) -> Option<ModuleId> {
        let source = LIBRARY.get(name)?;
        self.remembered(name, || self.add(name, Some(source), Author::Library, false))
    }

    /// The module with the dotted `name`, if we have its source or describe it.
    pub fn imported(&self, name: &str) -> Option<ModuleId> {
        let root = name.split('.').next()?;
        if provenance(root) != Provenance::Foreign || LIBRARY.contains_key(root) || root == "typing_extensions" {
            return self.library(if name == "typing_extensions" { "typing" } else { name });
        }
        self.remembered(name, || {
            let Found { source, is_package, is_installed } = self.home?.find(name)?;
            self.add(name, source, if is_installed { Author::Installed } else { Author::Project }, is_package)
        })
    }

    /// What `work` gives, unless declarations nest too deeply, go round in a circle or take too long to read.
    fn nested<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        self.fuel.set(self.fuel.get().checked_sub(1).filter(|_| self.depth.get() < DEEPEST)?);
        self.depth.update(|depth| depth + 1);
        let result = deeper(work);
        self.depth.update(|depth| depth - 1);
        Some(result)
    }

    /// Whether some declaration may have been left unread.
    pub fn is_exhausted(&self) -> bool {
        self.fuel.get() == 0
    }

    /// Whether the stores of the project, of the checked module or of `module` pass `test`.
    pub fn stores(&self, module: ModuleId, test: impl Fn(&Stores) -> bool) -> bool {
        [Self::MAIN, self.checked(), module].iter().any(|&id| test(&self.module(id).facts.stores))
            || self.home.and_then(Home::stores).is_some_and(test)
    }

    /// Whether a module of the project that has been read passes `test`.
    pub fn any_module(&self, test: impl Fn(&Facts) -> bool) -> bool {
        self.modules.borrow().iter().any(|it| it.author == Author::Project && test(it.facts))
    }

    /// The class `name` of the builtins or of `typing`.
    pub fn builtin(&self, name: &'static str) -> ClassId {
        let known = self.builtins.borrow().get(name).copied();
        known.unwrap_or_else(|| {
            let mut modules = [Self::BUILTINS].into_iter().chain(self.library("typing"));
            let found = modules.find_map(|module| self.defined_class(module, name));
            let class = found.expect("the library describes each class that the checker names");
            self.builtins.borrow_mut().insert(name, class);
            class
        })
    }

    /// An instance of that class.
    pub fn of<const N: usize>(&self, name: &'static str, args: [Ty; N]) -> Ty {
        Ty::Instance(self.builtin(name), Rc::new(args))
    }

    /// `ty` with its class in place of each literal.
    pub fn general(&self, ty: &Ty) -> Ty {
        ty.replaced(&|part| match part {
            Ty::Text(_) => Some(self.of("str", [])),
            Ty::Number(_) => Some(self.of("int", [])),
            Ty::Instance(..) | Ty::Callable(..) => Some(part.clone()),
            _ => None,
        })
    }

    /// `ty` for a person.
    pub fn shown(&self, ty: &Ty) -> String {
        match ty {
            Ty::Any | Ty::Site(_) => "Any".to_owned(),
            Ty::None | Ty::Unbound => "None".to_owned(),
            Ty::Text(_) => "str".to_owned(),
            Ty::Number(_) => "int".to_owned(),
            Ty::Tuple(_) => "tuple".to_owned(),
            Ty::Instance(class, _) => self.class(*class).name().to_owned(),
            Ty::Foreign(name) | Ty::Named(name) | Ty::Parameter(name, _) => name.to_string(),
            Ty::Callable(..) | Ty::Function(..) => "Callable".to_owned(),
            Ty::ClassOf(_) | Ty::Class(_) => "type".to_owned(),
            Ty::Module(module) => self.module(*module).name.to_string(),
            Ty::Union(all) => all.iter().take(4).map(|member| self.shown(member)).collect::<Vec<_>>().join(" | "),
        }
    }
}
