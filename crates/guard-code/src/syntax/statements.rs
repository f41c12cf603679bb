//! The parser's statements, functions and patterns as ours.

use std::mem;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use rustpython_ruff_python_ast as py;

use super::expressions::binary;
use super::parse::{Lowering, MOST_NAMES};
use super::{
    At, Block, Case, ClassDef, CompareOp, Contracts, Expr, ExprKind, Function, Handler, Loop, Name, Param, Passing,
    Pattern, Stmt, StmtKind, Try, deeper, docstring, is_constructor,
};

fn generics(params: Option<&py::TypeParams>) -> Vec<Name> {
    params.into_iter().flat_map(|params| params.iter()).map(|param| param.name().id.clone()).collect()
}

impl Lowering<'_> {
    pub fn stmt(&mut self, stmt: &py::Stmt) -> Stmt {
        let at = self.at(stmt);
        Stmt { kind: deeper(|| self.statement(stmt, at)), at }
    }

    fn block(&mut self, block: &[py::Stmt]) -> Block {
        block.iter().map(|stmt| self.stmt(stmt)).collect()
    }

    fn bind(&mut self, name: Option<&py::Identifier>) -> Option<Name> {
        let name = name.map(|name| self.mangled(&name.id));
        self.usage.bound.extend(name.clone());
        name
    }

    fn statement(&mut self, stmt: &py::Stmt, at: At) -> StmtKind {
        match stmt {
            py::Stmt::Pass(_) => StmtKind::Pass,
            py::Stmt::Break(_) => StmtKind::Break,
            py::Stmt::Continue(_) => StmtKind::Continue,
            py::Stmt::Expr(statement) if statement.value.is_string_literal_expr() => StmtKind::Pass,
            py::Stmt::Expr(statement) => match &*statement.value {
                py::Expr::Yield(one) => {
                    self.note_yield(at);
                    StmtKind::Yield(self.or_none(one.value.as_deref(), at), false)
                }
                py::Expr::YieldFrom(each) => {
                    self.note_yield(at);
                    StmtKind::Yield(self.expr(&each.value), true)
                }
                value => StmtKind::Expr(self.expr(value)),
            },
            py::Stmt::Return(statement) => StmtKind::Return(self.or_none(statement.value.as_deref(), at)),
            py::Stmt::Assign(assign) => StmtKind::Assign(self.exprs(&assign.targets), self.expr(&assign.value)),
            py::Stmt::AnnAssign(assign) => match (self.expr(&assign.target), self.optional(assign.value.as_deref())) {
                (Expr { kind: ExprKind::Name(name), .. }, value) => {
                    StmtKind::Declare(name, self.annotation(&assign.annotation), value)
                }
                (target, Some(value)) => {
                    let annotation = self.annotation(&assign.annotation);
                    if let ExprKind::Attribute(_, name) = &target.kind {
                        self.usage.declared.push((name.clone(), annotation));
                    }
                    StmtKind::Assign(vec![target], value)
                }
                _ => StmtKind::Unsupported("an annotation of an attribute or an item"),
            },
            py::Stmt::TypeAlias(alias) => StmtKind::Assign(vec![self.expr(&alias.name)], self.annotation(&alias.value)),
            py::Stmt::AugAssign(assign) => {
                let (target, value) = (self.expr(&assign.target), self.expr(&assign.value));
                self.note_mutation(&target);
                binary(assign.op)
                    .map_or(StmtKind::Unsupported("the `@` operator"), |op| StmtKind::Update(target, op, value))
            }
            py::Stmt::Delete(delete) => StmtKind::Delete(self.exprs(&delete.targets)),
            py::Stmt::If(choice) => {
                let (mut arms, mut otherwise) = (vec![(self.expr(&choice.test), self.block(&choice.body))], Vec::new());
                for clause in &choice.elif_else_clauses {
                    match &clause.test {
                        Some(test) => arms.push((self.expr(test), self.block(&clause.body))),
                        None => otherwise = self.block(&clause.body),
                    }
                }
                StmtKind::If(arms, otherwise)
            }
            py::Stmt::While(of) => self.repetition(None, &of.test, &of.body, &of.orelse),
            py::Stmt::For(of) => {
                let lowered = self.repetition(Some(&of.target), &of.iter, &of.body, &of.orelse);
                if of.is_async { StmtKind::Unsupported("`async for`") } else { lowered }
            }
            py::Stmt::Match(of) => {
                let case = |case: &py::MatchCase| Case {
                    pattern: self.pattern(&case.pattern),
                    guard: self.optional(case.guard.as_deref()),
                    body: self.block(&case.body),
                };
                let cases = of.cases.iter().map(case).collect();
                StmtKind::Match(self.expr(&of.subject), cases)
            }
            py::Stmt::Raise(of) => {
                StmtKind::Raise(self.optional(of.exc.as_deref()), self.optional(of.cause.as_deref()))
            }
            py::Stmt::Assert(of) => StmtKind::Assert(self.expr(&of.test), self.optional(of.msg.as_deref())),
            py::Stmt::Try(of) => {
                let body = self.block(&of.body);
                let handler = |py::ExceptHandler::ExceptHandler(handler): &py::ExceptHandler| Handler {
                    class: self.optional(handler.type_.as_deref()),
                    name: self.bind(handler.name.as_ref()),
                    body: self.block(&handler.body),
                };
                let handlers = of.handlers.iter().map(handler).collect();
                let lowered =
                    Try { body, handlers, otherwise: self.block(&of.orelse), finally: self.block(&of.finalbody) };
                if of.is_star { StmtKind::Unsupported("`except*`") } else { StmtKind::Try(Box::new(lowered)) }
            }
            py::Stmt::With(of) => {
                self.usage.calls = true;
                let item =
                    |item: &py::WithItem| (self.expr(&item.context_expr), self.optional(item.optional_vars.as_deref()));
                let items: Vec<_> = of.items.iter().map(item).collect();
                self.refuse_unless(items.len() <= 100, "syntax error: too many statically nested blocks", at);
                let nest = |body, (manager, target)| vec![Stmt { kind: StmtKind::With(manager, target, body), at }];
                let outermost = items.into_iter().take(100).rev().fold(self.block(&of.body), nest).pop();
                outermost.filter(|_| !of.is_async).map_or(StmtKind::Unsupported("`async with`"), |stmt| stmt.kind)
            }
            py::Stmt::Import(import) => {
                let mut names = self.import(&import.names, |alias| {
                    let package = Name::new(alias.name.split('.').next().unwrap_or_default());
                    (package.clone(), if alias.asname.is_some() { alias.name.id.clone() } else { package })
                });
                let submodules = import.names.iter().filter(|alias| alias.asname.is_none() && alias.name.contains('.'));
                names.extend(submodules.map(|alias| (Name::default(), alias.name.id.clone())));
                StmtKind::Import(names)
            }
            py::Stmt::ImportFrom(import) => {
                let module = ".".repeat(import.level as usize) + import.module.as_deref().unwrap_or_default();
                StmtKind::Import(self.import(&import.names, |alias| match alias.name.as_str() {
                    "*" => (alias.name.id.clone(), Name::new(&module)),
                    name => (alias.name.id.clone(), Name::new(format!("{module}.{name}"))),
                }))
            }
            py::Stmt::Global(global) => {
                let names: Vec<Name> = global.names.iter().map(|name| self.mangled(&name.id)).collect();
                self.usage.globals.extend(names);
                StmtKind::Pass
            }
            py::Stmt::Nonlocal(nonlocal) => {
                let names: Vec<Name> = nonlocal.names.iter().map(|name| self.mangled(&name.id)).collect();
                self.usage.nonlocals.extend_from_slice(&names);
                self.nonlocals.extend(names);
                self.usage.mutates = true;
                StmtKind::Pass
            }
            py::Stmt::FunctionDef(def) => StmtKind::Function(Arc::new(self.definition(def))),
            py::Stmt::ClassDef(def) => {
                let class = Arc::new(self.class(def, at));
                self.usage.classes.push(class.clone());
                StmtKind::Class(class)
            }
            py::Stmt::IpyEscapeCommand(_) => StmtKind::Unsupported("a notebook command"),
        }
    }

    /// An annotation or a base, whose names matter only if it calls or binds something.
    fn annotation(&mut self, annotation: &py::Expr) -> Expr {
        let outer = mem::take(&mut self.usage);
        let lowered = self.expr(annotation);
        let own = mem::replace(&mut self.usage, outer);
        if own.calls {
            self.usage.include(&own);
        }
        self.usage.bound.extend(own.bound);
        lowered
    }

    fn import(&mut self, aliases: &[py::Alias], bind: impl Fn(&py::Alias) -> (Name, Name)) -> Vec<(Name, Name)> {
        self.usage.imports = true;
        let entry = |alias: &py::Alias| {
            let (name, path) = bind(alias);
            let name = alias.asname.as_ref().map_or(name, |name| name.id.clone());
            self.usage.bound.push(name.clone());
            (name, path)
        };
        aliases.iter().map(entry).collect()
    }

    fn repetition(
        &mut self,
        target: Option<&py::Expr>,
        head: &py::Expr,
        body: &[py::Stmt],
        otherwise: &[py::Stmt],
    ) -> StmtKind {
        let (target, head) = (self.optional(target), self.inspected(head));
        let body = self.block(body);
        let comments = head.at.end as usize..body.first().map_or(head.at.end, |first| first.at.start) as usize;
        let invariants = docstring::invariants(self.source, comments, self.origin);
        StmtKind::Loop(Box::new(Loop { target, head, body, otherwise: self.block(otherwise), invariants }))
    }

    fn decorators(&mut self, decorators: &[py::Decorator]) -> Vec<Expr> {
        self.usage.calls |= !decorators.is_empty();
        decorators.iter().map(|decorator| self.expr(&decorator.expression)).collect()
    }

    fn class(&mut self, def: &py::StmtClassDef, at: At) -> ClassDef {
        let (bound, outer) = (self.usage.bound.len(), mem::take(&mut self.in_function));
        self.limit_unless(def.body.len() <= MOST_NAMES, "a class has more than 1000 members", self.at(&def.name));
        let outer_class = self.class.replace(def.name.id.clone());
        let mut invariants = self.docstring(&def.body).inv;
        for base in def.bases().iter().filter_map(py::Expr::as_name_expr) {
            let inherited = self.class_invariants.iter().rfind(|known| known.0 == base.id);
            invariants.extend(inherited.into_iter().flat_map(|known| known.1.iter().cloned()));
        }
        if !invariants.is_empty() {
            self.class_invariants.push((def.name.id.clone(), invariants.clone()));
        }
        let outer_invariants = mem::replace(&mut self.invariants, invariants);
        let body = self.block(&def.body);
        let invariants = mem::replace(&mut self.invariants, outer_invariants);
        self.usage.bound.truncate(bound);
        self.class = outer_class;
        self.in_function = outer;
        self.bind(Some(&def.name));
        let bases = def.bases().iter().map(|base| self.annotation(base)).collect();
        let decorators = self.decorators(&def.decorator_list);
        let keywords = def.keywords().iter().map(|keyword| self.expr(&keyword.value)).collect();
        self.usage.calls |= !def.keywords().is_empty();
        let generics = generics(def.type_params.as_deref());
        let keyword_names = def.keywords().iter().map(|it| Name::new(it.arg.as_deref().unwrap_or_default())).collect();
        ClassDef {
            name: def.name.id.clone(),
            bases,
            keywords,
            keyword_names,
            generics,
            invariants,
            decorators,
            body,
            at,
        }
    }

    /// The contracts in the docstring of a module, a class or a function.
    pub fn docstring(&self, body: &[py::Stmt]) -> Contracts {
        let first = body.first().and_then(|first| first.as_expr_stmt()?.value.as_string_literal_expr());
        let Some(text) = first.and_then(|literal| literal.as_single_part_string()) else { return Contracts::default() };
        let text = self.at(&text.content_range());
        let text = text.start as usize..text.end as usize;
        let documented = docstring::documented_exceptions(&self.source[text.clone()]);
        Contracts { documented, ..docstring::contracts(self.source, text, self.origin) }
    }

    /// Binds `function` to the invariants of its class or module, if it is public, as PEP 316 says.
    fn add_invariants(&self, function: &mut Function) {
        let contracts = &mut function.docstring;
        // Such a line describes the parameter.
        if function.params.iter().any(|param| param.name == "inv") {
            contracts.inv.clear();
        }
        let is_public = !self.in_function && (!function.name.starts_with('_') || function.name.ends_with("__"));
        let takes_self = function.params.first().is_some_and(|first| first.name == "self");
        let outer = if is_public { &self.invariants[..] } else { &[] };
        for invariant in outer {
            match self.class {
                None => contracts.post.push(invariant.clone()),
                Some(_) if takes_self && function.name == "__init__" => contracts.post.push(invariant.clone()),
                Some(_) if takes_self && function.name == "__post_init__" => {}
                Some(_) if takes_self => contracts.inv.push(invariant.clone()),
                Some(_) if function.decorators.is_empty() => {
                    let kind = ExprKind::Unsupported("an invariant on a method that does not take `self`");
                    contracts.post.push(Expr { kind, at: invariant.at });
                }
                Some(_) => {}
            }
        }
        contracts.post.extend(contracts.inv.iter().map(docstring::kept));
    }

    fn definition(&mut self, def: &py::StmtFunctionDef) -> Function {
        let at = self.at(&def.name);
        let name = self.bind(Some(&def.name)).unwrap_or_default();
        self.usage.has_hooks |= matches!(name.as_str(), "__init_subclass__" | "__class_getitem__" | "__set_name__");
        let outer = mem::replace(&mut self.in_constructor, is_constructor(&name));
        let mut function = self.function(name, Some(&def.parameters), at, |this| this.block(&def.body));
        self.in_constructor = outer;
        function.generics = generics(def.type_params.as_deref());
        if self.in_function { &mut self.usage } else { &mut self.later }.include(&function.usage);
        function.decorators = self.decorators(&def.decorator_list);
        function.returns = def.returns.as_deref().map(|returns| self.annotation(returns));
        function.is_async = def.is_async;
        if def.is_async && function.is_generator {
            function.body = vec![Stmt { kind: StmtKind::Unsupported("an asynchronous generator"), at }];
            function.is_generator = false;
        }
        function.docstring = self.docstring(&def.body);
        self.add_invariants(&mut function);
        function
    }

    fn params(&mut self, of: &py::Parameters) -> Vec<Param> {
        let listed =
            [(&of.posonlyargs, Passing::Position), (&of.args, Passing::Either), (&of.kwonlyargs, Passing::Keyword)];
        let listed = listed.into_iter().flat_map(|(params, passing)| {
            params.iter().map(move |param| (&param.parameter, param.default.as_deref(), passing))
        });
        let starred = [(&of.vararg, Passing::Rest), (&of.kwarg, Passing::Keywords)];
        let starred = starred.into_iter().filter_map(|(param, passing)| Some((param.as_deref()?, None, passing)));
        let param = |(param, default, passing): (&py::Parameter, _, _)| Param {
            name: self.mangled(&param.name.id),
            passing,
            annotation: param.annotation().map(|annotation| self.annotation(annotation)),
            default: self.optional(default),
            at: self.at(param),
        };
        listed.chain(starred).map(param).collect()
    }

    pub fn function(
        &mut self,
        name: Name,
        params: Option<&py::Parameters>,
        at: At,
        body: impl FnOnce(&mut Self) -> Block,
    ) -> Function {
        let params = params.map_or_else(Vec::new, |params| self.params(params));
        let was_in_function = mem::replace(&mut self.in_function, true);
        let outer = (mem::take(&mut self.usage), mem::take(&mut self.nonlocals), mem::take(&mut self.yields));
        let body = body(self);
        self.in_function = was_in_function;
        let (mut usage, nonlocals) =
            (mem::replace(&mut self.usage, outer.0), mem::replace(&mut self.nonlocals, outer.1));
        let is_generator = mem::replace(&mut self.yields, outer.2);

        let mut seen = FxHashSet::default();
        params.iter().for_each(|param| {
            self.refuse_unless(seen.insert(&param.name), "syntax error: a duplicate parameter", param.at)
        });
        let is_local = |name: &&Name| !usage.globals.contains(name) && !nonlocals.contains(name);
        let assigned = usage.bound.iter().filter(is_local).filter(|name| seen.insert(name));
        let locals: Arc<[Name]> = params.iter().map(|param| &param.name).chain(assigned).cloned().collect();
        self.limit_unless(locals.len() <= MOST_NAMES, "a function has more than 1000 variables", at);
        for names in [&mut usage.mentioned, &mut usage.lent, &mut usage.mutated, &mut usage.patched] {
            names.retain(|name| !seen.contains(name));
        }
        Function { name, params, body, locals, usage, is_generator, at, ..Function::default() }
    }

    fn patterns(&mut self, patterns: &[py::Pattern]) -> Vec<Pattern> {
        patterns.iter().map(|pattern| deeper(|| self.pattern(pattern))).collect()
    }

    fn pattern(&mut self, pattern: &py::Pattern) -> Pattern {
        let at = self.at(pattern);
        match pattern {
            py::Pattern::MatchValue(of) => Pattern::Value(CompareOp::Eq, self.expr(&of.value)),
            py::Pattern::MatchSingleton(of) => {
                let kind = match of.value {
                    py::Singleton::None => ExprKind::None,
                    other => ExprKind::Bool(other == py::Singleton::True),
                };
                Pattern::Value(CompareOp::Is, Expr { kind, at })
            }
            py::Pattern::MatchSequence(of) => Pattern::Sequence(self.patterns(&of.patterns)),
            py::Pattern::MatchStar(of) => Pattern::Star(self.bind(of.name.as_ref())),
            py::Pattern::MatchOr(of) => Pattern::Or(self.patterns(&of.patterns)),
            py::Pattern::MatchAs(of) => {
                Pattern::As(of.pattern.as_ref().map(|inner| Box::new(self.pattern(inner))), self.bind(of.name.as_ref()))
            }
            py::Pattern::MatchMapping(of) => {
                let entries = self.exprs(&of.keys).into_iter().zip(self.patterns(&of.patterns)).collect();
                match self.bind(of.rest.as_ref()) {
                    Some(_) => {
                        Pattern::Value(CompareOp::Eq, Expr { kind: ExprKind::Unsupported("`**` in a pattern"), at })
                    }
                    None => Pattern::Mapping(entries),
                }
            }
            py::Pattern::MatchClass(of) => {
                let keyword = |keyword: &py::PatternKeyword| (keyword.attr.id.clone(), self.pattern(&keyword.pattern));
                let keywords = of.arguments.keywords.iter().map(keyword).collect();
                Pattern::Class(self.expr(&of.cls), self.patterns(&of.arguments.patterns), keywords)
            }
        }
    }
}
