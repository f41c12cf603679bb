//! What the constructors of a class, and of its heirs, are sure to have done.

use rustpython_ruff_python_ast::{Expr, Stmt, StmtFunctionDef};

use super::classes::flag;
use super::functions::statements;
use super::{Author, Member, Record, Scope, World};
use crate::modular::types::{ClassId, FunctionId, ModuleId, Ty};
use crate::project::Mentions;
use crate::syntax::lists;

/// The abstract classes of the library, and the methods that each leaves to its heirs.
const ABSTRACT: [(&str, &str); 20] = [
    ("Hashable", "__hash__"),
    ("Sized", "__len__"),
    ("Iterable", "__iter__"),
    ("Iterator", "__next__"),
    ("Generator", "send throw"),
    ("Collection", "__contains__ __iter__ __len__"),
    ("Sequence", "__getitem__ __len__"),
    ("MutableSequence", "__getitem__ __setitem__ __delitem__ __len__ insert"),
    ("AbstractSet", "__contains__ __iter__ __len__"),
    ("MutableSet", "__contains__ __iter__ __len__ add discard"),
    ("Mapping", "__getitem__ __iter__ __len__"),
    ("MutableMapping", "__getitem__ __setitem__ __delitem__ __iter__ __len__"),
    ("Awaitable", "__await__"),
    ("Coroutine", "__await__ send throw"),
    ("AsyncIterable", "__aiter__"),
    ("AsyncIterator", "__anext__"),
    ("AsyncGenerator", "asend athrow"),
    ("AbstractContextManager", "__exit__"),
    ("AbstractAsyncContextManager", "__aexit__"),
    ("PathLike", "__fspath__"),
];

impl World<'_> {
    /// Whether `class` leaves out a method that its ancestor `base`, a class of the library, demands.
    pub fn lacks_method_of(&self, class: ClassId, base: ClassId) -> bool {
        let lineage = self.lineage(class);
        let (library, own): (Vec<_>, Vec<_>) = (lineage.classes.iter().map(|it| it.0))
            .take_while(|&it| it != base)
            .partition(|&it| self.author(it) == Author::Library);
        let demanded = ABSTRACT.iter().filter(|it| it.0 == self.class(base).name()).flat_map(|it| it.1.split(' '));
        !library.iter().any(|&it| self.derives(it, base))
            && demanded.into_iter().any(|name| !own.iter().any(|&it| self.class(it).defines(name)))
    }

    /// The other classes that derive from `class`, in its own module and in the checked one.
    pub fn heirs(&self, class: ClassId) -> Vec<ClassId> {
        let mut all = Vec::new();
        for module in [Self::MAIN, self.checked(), self.class(class).module]
            .into_iter()
            .filter(|_| self.author(class) == Author::Project)
        {
            let defs = statements(self.module(module).body).into_iter().filter_map(Stmt::as_class_def_stmt);
            all.extend(defs.filter(|it| !it.bases().is_empty()).map(|it| self.class_of(module, it)));
        }
        all.sort_unstable_by_key(|it| it.0);
        all.dedup();
        all.retain(|&it| it != class && self.derives(it, class));
        all
    }

    /// Whether an object may be an instance of `base` that gets its members from `class`.
    pub fn may_share_instances(&self, class: ClassId, base: ClassId) -> bool {
        self.heirs(class).into_iter().chain([class]).any(|it| self.derives(it, base))
    }

    /// The functions, methods and getters that go by `name` in the modules of the project that have been read.
    pub fn functions_named(&self, name: &str) -> Vec<FunctionId> {
        let mut found = Vec::new();
        let count = self.modules.borrow().len();
        for (id, module) in (0..count).map(ModuleId).map(|id| (id, self.module(id))) {
            let may_have_it = module.author == Author::Project && module.facts.defines(name);
            let mut pending = Vec::from_iter(may_have_it.then_some((Scope::of(id), module.body)));
            while let Some((scope, body)) = pending.pop() {
                let all = statements(body);
                let defs: Vec<_> =
                    all.iter().filter_map(|it| it.as_function_def_stmt()).filter(|it| it.name.id == name).collect();
                let runs = |def: &&&StmtFunctionDef| !self.decorated(def, scope).is_overload;
                found.extend(defs.iter().filter(runs).map(|def| self.function_of(scope, def, defs.clone())));
                for class in all.iter().filter_map(|it| it.as_class_def_stmt()) {
                    pending.push((Scope { class: Some(self.class_of(id, class)), ..scope }, &class.body));
                }
            }
        }
        found
    }

    /// Whether code of the project decides what a call of the class gives: its `__new__`, a decorator or a metaclass.
    pub fn has_own_maker(&self, id: ClassId) -> bool {
        let class = self.class(id);
        let decorators = class.def.decorator_list.iter().map(|it| &it.expression);
        let metaclass = class.def.arguments.as_deref().and_then(|it| it.find_keyword("metaclass"));
        let mut makers = decorators.chain(metaclass.map(|it| &it.value));
        self.author(id) == Author::Project
            && (class.defines("__new__") || makers.any(|it| !self.is_external(it, Scope::of(class.module))))
    }

    /// Whether the project defines the method `name` of the class.
    pub fn has_own_method(&self, class: ClassId, name: &str) -> bool {
        matches!(self.member(class, name), Member::Method(id) if self.module(self.function(id).scope.module).author == Author::Project)
    }

    /// Whether `ty` and each of its heirs has a `__str__` of the project's that leaves nothing to another class's.
    pub fn has_own_text(&self, ty: &Ty) -> bool {
        let is_whole = |class| match self.member(class, "__str__") {
            Member::Method(id) if self.has_own_method(class, "__str__") => {
                !Mentions::of(&self.function(id).def.body).attributes.iter().any(|it| it.1 == "__str__")
            }
            _ => false,
        };
        self.nominal(ty).is_some_and(|(class, _)| is_whole(class) && self.heirs(class).into_iter().all(is_whole))
    }

    /// Whether each heir of `class` is sure to have the field `name`.
    pub fn heirs_have(&self, class: ClassId, name: &str) -> bool {
        self.heirs(class).into_iter().all(|heir| !matches!(self.member(heir, name), Member::Field(it) if !it.is_sure))
    }

    /// Whether a constructor is written for the record `id`, which sets what its body annotates as `name`.
    pub(super) fn generates(&self, id: ClassId, name: &str) -> bool {
        let class = self.class(id);
        let scope = Scope::of(class.module);
        let has_bare_fields = class.def.body.iter().filter_map(Stmt::as_assign_stmt).any(|it| it.value.is_call_expr());
        let writes_it = |decorator: &Expr| {
            let options = decorator.as_call_expr().map(|it| &it.arguments);
            let is_on = |option, default| match options.and_then(|it| it.find_keyword(option)) {
                Some(_) => flag(options, option) == Some(true),
                None => default,
            };
            is_on("init", true)
                && match self.path(decorator, scope).as_str() {
                    "dataclasses.dataclass" | "pydantic.dataclasses.dataclass" | "attr.dataclass" => true,
                    "attr.s" | "attr.attrs" => is_on("auto_attribs", false),
                    path => path.starts_with("attr") && is_on("auto_attribs", !has_bare_fields),
                }
        };
        let lineage = self.lineage(id);
        let is_pydantic = lineage
            .classes
            .iter()
            .any(|it| self.author(it.0) == Author::Library && self.class(it.0).name() == "BaseModel");
        match lineage.record {
            None => false,
            Some(Record::NamedTuple | Record::TypedDict) => true,
            Some(Record::Model) if is_pydantic => !name.starts_with('_'),
            Some(Record::Dataclass | Record::Model) => {
                class.def.decorator_list.iter().any(|it| writes_it(&it.expression))
            }
        }
    }

    /// The fields that a method may read when `__init__` calls it, and that `__init__` assigns only after that.
    pub fn read_too_early(&self, id: ClassId) -> Vec<&str> {
        let class = self.class(id);
        let lineage = self.lineage(id);
        let written = lineage.classes.iter().filter(|it| self.author(it.0) != Author::Library);
        let classes: Vec<_> = written.map(|it| self.class(it.0)).collect();
        let defs: Vec<_> = classes.iter().flat_map(|it| &it.def.body).filter_map(Stmt::as_function_def_stmt).collect();
        let methods = |name: &str| Vec::from_iter(defs.iter().copied().filter(|it| it.name.id == name)).into_iter();
        let may_read =
            |method: &str, name: &str| classes.iter().any(|it| self.module(it.module).facts.may_call(method, name));
        let mut constructors = class.def.body.iter().filter_map(Stmt::as_function_def_stmt);
        let Some(constructor) = constructors.rfind(|it| lists("__init__", &it.name)) else { return Vec::new() };
        let (mut called, mut stored, mut early) = (Vec::new(), Vec::new(), Vec::new());
        for stmt in &constructor.body {
            let mentions = Mentions::of(std::slice::from_ref(stmt));
            let mut pending: Vec<_> = mentions.attributes.iter().filter(|it| it.0 == "self").map(|it| it.1).collect();
            if mentions.attributes.iter().any(|it| it.1 == "__init__") {
                for inherited in methods("__init__").filter(|it| !std::ptr::eq(*it, constructor)) {
                    let inherited = Mentions::of(&inherited.body);
                    pending.extend(inherited.attributes.iter().filter(|it| it.0 == "self").map(|it| it.1));
                    stored.extend(inherited.stored);
                }
            }
            while let Some(name) = pending.pop() {
                if !called.contains(&name) && methods(name).next().is_some() {
                    called.push(name);
                    let uses = methods(name).flat_map(|it| Mentions::of(&it.body).attributes);
                    pending.extend(uses.filter(|it| it.0 == "self").map(|it| it.1));
                }
            }
            for name in mentions.stored {
                if !stored.contains(&name) && called.iter().any(|method| may_read(method, name)) {
                    early.push(name);
                }
                stored.push(name);
            }
        }
        early
    }
}
