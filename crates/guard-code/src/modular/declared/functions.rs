//! Functions: their signatures, and what their decorators make of them.

use std::cell::OnceCell;
use std::rc::Rc;

use rustpython_ruff_python_ast::statement_visitor::{self, StatementVisitor};
use rustpython_ruff_python_ast::{self as py, Expr, Stmt};

use super::{Author, Scope, World};
use crate::modular::types::{FunctionId, Ty};
use crate::program::{PASS_THROUGH, Role};
use crate::project::Bindings;
use crate::syntax::{Name, Passing, deeper, lists};

/// These decorators pass each call through too, though the executor does not take them.
const DESCRIPTIVE: &str = "typing.overload typing.deprecated warnings.deprecated functools.wraps";

#[derive(Default)]
pub struct Decoration {
    pub role: Role,
    /// Whether it is a property that keeps its first value.
    pub is_cached: bool,
    pub is_abstract: bool,
    pub is_overload: bool,
    /// Whether its arguments are the keys of a cache.
    pub hashes: bool,
    /// Whether it is a generator that `contextlib` makes a context manager of.
    pub is_manager: bool,
    /// A decorator that is not known, as it is written.
    pub unknown: Option<Name>,
    /// Whether such a decorator may be the project's own code.
    pub is_own: bool,
}

#[derive(Clone)]
pub struct Parameter {
    pub name: Name,
    pub passing: Passing,
    pub ty: Ty,
    pub has_default: bool,
}

pub struct Signature<'a> {
    pub parameters: Vec<Parameter>,
    pub result: Ty,
    /// In the library, these say what a call does.
    pub marks: &'a [py::Decorator],
}

impl<'a> Signature<'a> {
    /// The decorators that go by `name`.
    pub fn marked(&self, name: &str) -> impl Iterator<Item = &'a Expr> {
        let head = |mark: &'a Expr| mark.as_call_expr().map_or(mark, |call| &call.func);
        self.marks
            .iter()
            .map(|it| &it.expression)
            .filter(move |mark| head(mark).as_name_expr().is_some_and(|it| it.id == name))
    }

    pub fn has(&self, mark: &str) -> bool {
        self.marked(mark).next().is_some()
    }
}

pub struct Function<'a> {
    pub scope: Scope<'a>,
    pub def: &'a py::StmtFunctionDef,
    /// All the definitions of its name in the same scope.
    namesakes: Vec<&'a py::StmtFunctionDef>,
    decoration: OnceCell<Rc<Decoration>>,
    signatures: OnceCell<Rc<[Signature<'a>]>>,
}

impl<'a> Function<'a> {
    pub fn name(&self) -> &'a str {
        &self.def.name
    }
}

/// The statements at any depth in `block`, but for those of inner functions and classes.
pub fn statements(block: &[Stmt]) -> Vec<&Stmt> {
    struct All<'a>(Vec<&'a Stmt>);
    impl<'a> StatementVisitor<'a> for All<'a> {
        fn visit_stmt(&mut self, stmt: &'a Stmt) {
            self.0.push(stmt);
            if !stmt.is_function_def_stmt() && !stmt.is_class_def_stmt() {
                deeper(|| statement_visitor::walk_stmt(self, stmt));
            }
        }
    }
    let mut all = All(Vec::new());
    all.visit_body(block);
    all.0
}

pub fn returns(block: &[Stmt]) -> impl Iterator<Item = &py::StmtReturn> {
    statements(block).into_iter().filter_map(Stmt::as_return_stmt)
}

/// Each parameter as it is written, with how it is passed and its default.
pub fn written(all: &py::Parameters) -> Vec<(&py::Parameter, Passing, Option<&Expr>)> {
    let mut found = Vec::new();
    for (params, passing) in
        [(&all.posonlyargs, Passing::Position), (&all.args, Passing::Either), (&all.kwonlyargs, Passing::Keyword)]
    {
        found.extend(params.iter().map(|it| (&it.parameter, passing, it.default.as_deref())));
    }
    found.extend(all.vararg.as_deref().map(|it| (it, Passing::Rest, None)));
    found.extend(all.kwarg.as_deref().map(|it| (it, Passing::Keywords, None)));
    found
}

impl<'a> World<'a> {
    pub fn function(&self, id: FunctionId) -> Rc<Function<'a>> {
        self.functions.borrow()[id.0].clone()
    }

    pub fn function_of(
        &self,
        around: Scope<'a>,
        def: &'a py::StmtFunctionDef,
        namesakes: Vec<&'a py::StmtFunctionDef>,
    ) -> FunctionId {
        let mut functions = self.functions.borrow_mut();
        FunctionId(*self.numbers.borrow_mut().entry(std::ptr::from_ref(def).cast()).or_insert_with(|| {
            let scope = Scope { function: Some(def), ..around };
            functions.push(Rc::new(Function {
                scope,
                def,
                namesakes,
                decoration: OnceCell::new(),
                signatures: OnceCell::new(),
            }));
            functions.len() - 1
        }))
    }

    pub fn decoration(&self, id: FunctionId) -> Rc<Decoration> {
        let function = self.function(id);
        function.decoration.get_or_init(|| Rc::new(self.decorated(function.def, function.scope))).clone()
    }

    pub(super) fn decorated(&self, def: &py::StmtFunctionDef, scope: Scope<'a>) -> Decoration {
        let is_library = self.module(scope.module).author == Author::Library;
        let mut found = Decoration::default();
        match def.name.as_str() {
            "__new__" | "__init_subclass__" | "__class_getitem__" => found.role = Role::OfClass,
            _ => {}
        }
        for decorator in def.decorator_list.iter().map(|it| &it.expression) {
            let is_accessor = |it: &py::ExprAttribute| {
                lists("setter deleter", &it.attr)
                    && it.value.as_name_expr().is_some_and(|owner| owner.id == def.name.id)
            };
            match self.path(decorator, scope).as_str() {
                _ if decorator.as_attribute_expr().is_some_and(is_accessor) => found.role = Role::Setter,
                path if let Some(role) = Role::given_by(path) => found.role = role,
                "abc.abstractproperty" => found.role = Role::Property,
                "functools.cached_property" => (found.role, found.is_cached) = (Role::Property, true),
                "functools.cache" | "functools.lru_cache" => found.hashes = true,
                "contextlib.contextmanager" | "contextlib.asynccontextmanager" => found.is_manager = true,
                path if !path.is_empty() && (lists(PASS_THROUGH, path) || lists(DESCRIPTIVE, path)) => {
                    found.is_abstract |= path == "abc.abstractmethod";
                    found.is_overload |= path == "typing.overload";
                }
                _ if is_library => {}
                _ => {
                    let head = decorator.as_call_expr().map_or(decorator, |it| &it.func);
                    let name = head.as_name_expr().map(|it| &it.id).or(head.as_attribute_expr().map(|it| &it.attr.id));
                    found.is_own |= !self.is_external(decorator, scope);
                    found.unknown = Some(name.cloned().unwrap_or_default());
                }
            }
        }
        found
    }

    /// The ways in which a function can be called, in order. A decorator that is not known leaves none.
    pub fn signatures(&self, id: FunctionId) -> Rc<[Signature<'a>]> {
        let function = self.function(id);
        if let Some(known) = function.signatures.get() {
            return known.clone();
        }
        let (scope, decoration) = (function.scope, self.decoration(id));
        let is_library = self.module(scope.module).author == Author::Library;
        let is_overload = |def: &&'a py::StmtFunctionDef| is_library || self.decorated(def, scope).is_overload;
        let mut defs: Vec<_> = function.namesakes.iter().copied().filter(is_overload).collect();
        // The types that tell overloads apart are often finer than ours, so the definition that runs speaks for all.
        if !is_overload(&function.def) || defs.is_empty() {
            defs = vec![function.def];
        }
        defs.retain(|_| decoration.unknown.is_none());
        let all = defs
            .into_iter()
            .map(|def| self.signature(def, Scope { function: Some(def), ..scope }, &decoration))
            .collect();
        function.signatures.get_or_init(|| all).clone()
    }

    /// Whether each definition of the function is an overload, so that any call of it raises.
    pub fn lacks_implementation(&self, id: FunctionId) -> bool {
        let function = self.function(id);
        self.decoration(id).is_overload
            && function.namesakes.iter().all(|def| self.decorated(def, function.scope).is_overload)
    }

    /// Whether a scan checks and reports the function.
    pub fn is_scanned(&self, id: FunctionId) -> bool {
        let function = self.function(id);
        let has_receiver = function.scope.class.is_some() && self.decoration(id).role != Role::Static;
        let annotated = function.def.parameters.iter().skip(has_receiver.into()).map(|it| it.annotation().is_some());
        crate::source::is_annotated(annotated, function.scope.class.is_some(), function.def.returns.is_some())
    }

    /// What Python demands of the result of the special method `id`, unless that is only a placeholder for its heirs'.
    pub fn required_result(&self, id: FunctionId) -> Option<Ty> {
        let function = self.function(id);
        let is_interface = self.decoration(id).is_abstract || self.lineage(function.scope.class?).is_protocol;
        Some(match function.name() {
            _ if is_interface || Bindings::of(&function.def.body).yields => return None,
            "__init__" => Ty::None,
            "__bool__" => self.of("bool", []),
            "__hash__" | "__len__" | "__int__" | "__index__" => self.of("int", []),
            "__str__" | "__repr__" | "__format__" => self.of("str", []),
            "__iter__" => self.of("Iterator", [Ty::Any]),
            _ => return None,
        })
    }

    /// What is left of the declared `result` of a function that is not shown to keep to it: what its form makes sure of.
    pub fn undeclared_result(&self, id: FunctionId, result: &Ty) -> Ty {
        let def = self.function(id).def;
        match self.nominal(result) {
            Some((class, args)) if self.decoration(id).is_manager && args.len() == 2 => {
                Ty::Instance(class, [Ty::Any, args[1].clone()].into())
            }
            _ if Bindings::of(&def.body).yields => {
                self.instance(self.builtin(if def.is_async { "AsyncGenerator" } else { "Generator" }))
            }
            _ if def.is_async => self.instance(self.builtin("Coroutine")),
            _ => Ty::Any,
        }
    }

    /// The parameters of `def`. A default that lies outside an annotation adds to it.
    pub fn declared_parameters(&self, all: &py::Parameters, scope: Scope<'a>) -> Vec<Parameter> {
        let parameter = |(param, passing, default): (&py::Parameter, Passing, Option<&Expr>)| {
            let mut ty = param.annotation().map_or(Ty::Any, |it| self.annotated(it, scope));
            if default.is_some_and(Expr::is_none_literal_expr) && ty != Ty::Any {
                ty = ty.or(&Ty::None);
            }
            Parameter { name: param.name.id.clone(), passing, ty, has_default: default.is_some() }
        };
        written(all).into_iter().map(parameter).collect()
    }

    /// What the body of a function finds in `param`.
    pub fn received(&self, param: Parameter) -> Ty {
        match param.passing {
            Passing::Rest => self.of("tuple", [param.ty]),
            Passing::Keywords => self.of("dict", [self.of("str", []), param.ty]),
            Passing::Position | Passing::Either | Passing::Keyword => param.ty,
        }
    }

    fn signature(&self, def: &'a py::StmtFunctionDef, scope: Scope<'a>, decoration: &Decoration) -> Signature<'a> {
        let author = self.module(scope.module).author;
        let is_believed = self.is_trusting || author != Author::Project;
        let mut result = def.returns.as_deref().filter(|_| is_believed).map_or(Ty::Any, |it| self.annotated(it, scope));
        if decoration.is_manager {
            let yielded = self.nominal(&result).and_then(|it| it.1.first().cloned()).unwrap_or(Ty::Any);
            let handlers = statements(&def.body).into_iter().filter_map(Stmt::as_try_stmt).flat_map(|it| &it.handlers);
            let swallows = handlers
                .into_iter()
                .any(|py::ExceptHandler::ExceptHandler(it)| !it.body.last().is_some_and(Stmt::is_raise_stmt));
            let exits = if swallows { self.of("bool", []) } else { Ty::None };
            result = self.of(if def.is_async { "_AsyncManager" } else { "_Manager" }, [yielded, exits]);
        } else if def.is_async && !Bindings::of(&def.body).yields {
            result = self.of("Coroutine", [Ty::Any, Ty::Any, result]);
        } else if result == Ty::Any
            && def.returns.is_none()
            && lists("__exit__ __init__", &def.name)
            && returns(&def.body).all(|it| it.value.is_none())
        {
            result = Ty::None;
        }
        let marks = if author == Author::Library { &def.decorator_list[..] } else { &[] };
        Signature { parameters: self.declared_parameters(&def.parameters, scope), result, marks }
    }
}
