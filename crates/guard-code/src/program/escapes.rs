//! Whether any code of a module may change an object that outlives a call: a points-to analysis for that one object.
//!
//! It ignores the order of statements, and tells functions, methods and attributes apart only by their names.

use std::ops::BitOr;
use std::sync::PoisonError;

use guard_core::Watchdog;
use rustc_hash::{FxHashMap, FxHashSet};

use super::effects::HARMLESS;
use super::{Global, LOADED, Module, has_attribute, is_builtin};
use crate::syntax::{Expr, ExprKind, Function, Name, Passing, Pattern, Stmt, StmtKind, deeper, is_mutator, lists};

/// The builtins whose result is a number, a string or a truth value.
const SCALAR: &str = "len all any bool int float str repr format print isinstance hash id abs round ord chr range";
/// Those that give a new container or iterator of the same items.
const COPYING: &str = "list tuple set frozenset sorted reversed iter filter";
/// Those that can do anything to an argument.
const REFLECTIVE: &str = "setattr delattr getattr vars exec eval";
/// Functions of other modules, beside the harmless ones, that only read their arguments.
const READING: &str = "copy.copy copy.deepcopy random.choice random.choices random.sample bisect.bisect \
    bisect.bisect_left bisect.bisect_right heapq.nlargest heapq.nsmallest pprint.pprint os.path.join";
/// The methods of a logger.
const LOGGING: &str = "debug info warning error exception critical";

/// The depths in a value at which the watched objects may lie. The last stands for all that are deeper.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Depths(u8);

impl Depths {
    pub const NONE: Self = Self(0);
    pub const LAST: u32 = u8::BITS - 1;
    pub const ALL: Self = Self(u8::MAX);

    pub fn only(depth: u32) -> Self {
        Self(1 << depth.min(Self::LAST))
    }

    fn is_itself(self) -> bool {
        self.0 & 1 == 1
    }

    fn deepest(self) -> u8 {
        self.0 & Self::only(Self::LAST).0
    }

    /// For an item of the value.
    fn item(self) -> Self {
        Self(self.0 >> 1 | self.deepest())
    }

    /// For a new container that holds the value.
    fn held(self) -> Self {
        Self(self.0 << 1 | self.deepest())
    }

    /// For a shallow copy of the value.
    fn copy(self) -> Self {
        self.item().held()
    }

    /// For anything that is made of the value's items, in containers of up to two levels.
    fn rearranged(self) -> Self {
        self.item() | self.copy() | self.copy().held()
    }
}

impl BitOr for Depths {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// Something that can refer to an object.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Holder {
    Global(Name),
    /// A variable of the function whose name is at this byte, or of a function inside it.
    Local(u32, Name),
    /// The attribute of this name of any object.
    Attribute(Name),
    /// What any function of this name returns or yields.
    Result(Name),
}

struct Analysis<'m> {
    module: &'m Module,
    watchdog: &'m Watchdog,
    held: FxHashMap<Holder, Depths>,
    /// The functions of each name, each with the byte of the outermost one around it.
    functions: FxHashMap<&'m Name, Vec<(u32, &'m Function)>>,
    seen: FxHashSet<u32>,
    /// The functions that the walk is in, from the outermost.
    within: Vec<&'m Function>,
    has_grown: bool,
    is_changed: bool,
}

impl Module {
    /// Whether some code may change an object that lies at one of `depths` in what `holder` refers to.
    pub fn may_change(&self, holder: Holder, depths: Depths, watchdog: &Watchdog) -> bool {
        let answers = || self.changeable.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (holder, depths);
        if depths == Depths::NONE {
            return false;
        }
        if let Some(&known) = answers().get(&key) {
            return known;
        }
        let mut analysis = Analysis {
            module: self,
            watchdog,
            held: [key.clone()].into_iter().collect(),
            functions: FxHashMap::default(),
            seen: FxHashSet::default(),
            within: Vec::new(),
            has_grown: true,
            is_changed: false,
        };
        // The first round only finds the functions, so that no call is taken for one of unknown code.
        let seed = std::mem::take(&mut analysis.held);
        self.statements.iter().for_each(|top| analysis.statement(&top.stmt));
        analysis.held = seed;
        analysis.has_grown = true;
        while std::mem::take(&mut analysis.has_grown) && !analysis.is_changed {
            self.statements.iter().for_each(|top| analysis.statement(&top.stmt));
        }
        answers().insert(key, analysis.is_changed);
        analysis.is_changed
    }
}

impl<'m> Analysis<'m> {
    fn get(&self, holder: &Holder) -> Depths {
        self.held.get(holder).copied().unwrap_or_default()
    }

    fn add(&mut self, holder: Holder, depths: Depths) {
        if depths != Depths::NONE {
            let known = self.held.entry(holder).or_default();
            self.has_grown |= *known | depths != *known;
            *known = *known | depths;
        }
    }

    fn variable(&self, name: &Name) -> Holder {
        match self.within.first() {
            Some(outermost) if self.within.iter().any(|function| function.locals.contains(name)) => {
                Holder::Local(outermost.at.start, name.clone())
            }
            _ => Holder::Global(name.clone()),
        }
    }

    fn changes(&mut self, object: Depths) {
        self.is_changed |= object.is_itself();
    }

    fn escapes(&mut self, value: Depths) {
        self.is_changed |= value != Depths::NONE;
    }

    /// Code whose tree has not been kept may do anything to what the function can see.
    fn unread(&mut self) {
        let Some(&function) = self.within.last() else { return };
        for name in function.usage.mentioned.iter().chain(function.locals.iter()) {
            self.escapes(self.get(&self.variable(name)));
        }
        function.usage.attributes.iter().for_each(|name| self.escapes(self.get(&Holder::Attribute(name.clone()))));
    }

    fn function(&mut self, function: &'m Function) -> Depths {
        let outermost = self.within.first().map_or(function.at.start, |outer| outer.at.start);
        if self.seen.insert(function.at.start) {
            self.functions.entry(&function.name).or_default().push((outermost, function));
        }
        for param in &function.params {
            let default = param.default.as_ref().map_or(Depths::NONE, |default| self.value(default));
            self.add(Holder::Local(outermost, param.name.clone()), default);
        }
        self.within.push(function);
        function.body.iter().for_each(|stmt| self.statement(stmt));
        self.within.pop();
        // A function, as a value, is taken to hold its result.
        self.get(&Holder::Result(function.name.clone())).held()
    }

    fn statement(&mut self, stmt: &'m Stmt) {
        self.watchdog.charge();
        match &stmt.kind {
            StmtKind::Pass | StmtKind::Break | StmtKind::Continue | StmtKind::Import(_) | StmtKind::Try(_) => {}
            StmtKind::Unsupported(_) => self.unread(),
            StmtKind::Expr(value) => _ = self.value(value),
            StmtKind::Return(value) | StmtKind::Yield(value, _) => {
                let value = self.value(value);
                let value = if matches!(stmt.kind, StmtKind::Yield(..)) { value.held() | value.copy() } else { value };
                if let Some(function) = self.within.last() {
                    self.add(Holder::Result(function.name.clone()), value);
                }
            }
            StmtKind::Assign(targets, value) => {
                let depths = self.value(value);
                targets.iter().for_each(|target| self.assign(target, depths));
                targets.iter().filter_map(Expr::name).for_each(|name| self.share(name, value));
            }
            StmtKind::Declare(name, _, value) => {
                if let Some(value) = value {
                    let depths = self.value(value);
                    self.add(self.variable(name), depths);
                    self.share(name, value);
                }
            }
            StmtKind::Update(target, _, value) => {
                let object = self.value(target);
                self.changes(object);
                let added = self.value(value).copy();
                self.assign(target, added);
            }
            StmtKind::Delete(targets) => targets.iter().for_each(|target| self.assign(target, Depths::NONE)),
            StmtKind::If(arms, _) => arms.iter().for_each(|arm| _ = self.value(&arm.0)),
            StmtKind::Loop(repeated) => {
                let item = self.value(&repeated.head).item();
                repeated.target.iter().for_each(|target| self.assign(target, item));
            }
            StmtKind::With(manager, target, _) => {
                let entered = self.value(manager) | self.get(&Holder::Result(Name::new_static("__enter__")));
                target.iter().for_each(|target| self.assign(target, entered | entered.item()));
            }
            StmtKind::Match(subject, cases) => {
                let subject = self.value(subject);
                for case in cases {
                    self.pattern(&case.pattern, subject);
                    case.guard.iter().for_each(|guard| _ = self.value(guard));
                }
            }
            StmtKind::Raise(exception, cause) => exception.iter().chain(cause).for_each(|it| _ = self.value(it)),
            StmtKind::Assert(test, message) => message.iter().chain([test]).for_each(|it| _ = self.value(it)),
            StmtKind::Function(function) => _ = deeper(|| self.function(function)),
            StmtKind::Class(class) => {
                for member in &class.body {
                    deeper(|| self.statement(member));
                    if let Some(name) = super::classes::bound(member) {
                        self.add(Holder::Attribute(name.clone()), self.get(&Holder::Global(name.clone())));
                    }
                }
            }
        }
        stmt.blocks().into_iter().flatten().for_each(|inner| deeper(|| self.statement(inner)));
    }

    /// A constant that is watched shares its objects with the constants that it was made from.
    fn share(&mut self, name: &Name, value: &'m Expr) {
        let own = self.get(&Holder::Global(name.clone()));
        if !self.within.is_empty() || own == Depths::NONE {
            return;
        }
        let is_new = matches!(value.kind, ExprKind::Display(..) | ExprKind::Comprehension(_) | ExprKind::Binary(..))
            || matches!(&value.kind, ExprKind::Call(callee, ..) if callee.name().is_some_and(|it| is_builtin(it) && (lists(COPYING, it) || it == "dict")));
        if is_new && own.item() == Depths::NONE {
            return;
        }
        for other in self.module.binders(name).flat_map(|top| &top.now.mentioned) {
            let depths = if value.name().is_some() { own } else { Depths::ALL };
            match self.module.global(other, LOADED) {
                Some(Global::Value(_) | Global::Opaque(_)) => self.add(Holder::Global(other.clone()), depths),
                Some(Global::Function(_) | Global::Class(_) | Global::Path(_) | Global::Undefined) | None => {}
            }
        }
    }

    fn pattern(&mut self, pattern: &Pattern, subject: Depths) {
        let mut inner = |part: &Pattern, depths: Depths| deeper(|| self.pattern(part, depths));
        match pattern {
            Pattern::Value(..) => {}
            Pattern::Sequence(parts) => parts.iter().for_each(|part| inner(part, subject.item())),
            Pattern::Mapping(entries) => entries.iter().for_each(|entry| inner(&entry.1, subject.item())),
            Pattern::Or(options) => options.iter().for_each(|option| inner(option, subject)),
            Pattern::Class(_, parts, named) => parts
                .iter()
                .chain(named.iter().map(|part| &part.1))
                .for_each(|part| inner(part, subject | subject.item())),
            Pattern::Star(name) => name.iter().for_each(|name| self.add(self.variable(name), subject.held())),
            Pattern::As(part, name) => {
                part.iter().for_each(|part| inner(part, subject));
                name.iter().for_each(|name| self.add(self.variable(name), subject));
            }
        }
    }

    fn assign(&mut self, target: &'m Expr, value: Depths) {
        match &target.kind {
            ExprKind::Name(name) => self.add(self.variable(name), value),
            ExprKind::Starred(inner) => self.assign(inner, value.held()),
            ExprKind::Display(_, parts) => parts.iter().for_each(|part| deeper(|| self.assign(part, value.item()))),
            ExprKind::Attribute(owner, name) => {
                let object = self.value(owner);
                self.changes(object);
                self.add(Holder::Attribute(name.clone()), value);
            }
            ExprKind::Index(owner, _) | ExprKind::Slice(owner, _) => {
                let object = self.value(owner);
                self.changes(object);
                self.put_into(owner, if matches!(target.kind, ExprKind::Slice(..)) { value.item() } else { value });
            }
            _ => self.escapes(value),
        }
    }

    /// `value` becomes an item of `container`. Other names of that are not followed, so it must be a new local one.
    fn put_into(&mut self, container: &Expr, value: Depths) {
        let is_parameter = |name: &Name| self.within.iter().flat_map(|it| &it.params).any(|param| param.name == *name);
        match &container.kind {
            ExprKind::Name(name) if !is_parameter(name) => self.add(self.variable(name), value.held()),
            ExprKind::Attribute(_, name) => self.add(Holder::Attribute(name.clone()), value.held()),
            _ => self.escapes(value),
        }
    }

    fn all(&mut self, parts: Vec<&'m Expr>) -> Depths {
        parts.into_iter().fold(Depths::NONE, |all, part| all | self.value(part))
    }

    fn value(&mut self, expr: &'m Expr) -> Depths {
        deeper(|| match &expr.kind {
            ExprKind::None
            | ExprKind::Ellipsis
            | ExprKind::Bool(_)
            | ExprKind::Int(_)
            | ExprKind::Float(_)
            | ExprKind::Str(_)
            | ExprKind::OtherLiteral(_) => Depths::NONE,
            ExprKind::Unsupported(_) => {
                self.unread();
                Depths::NONE
            }
            ExprKind::Name(name) => self.get(&self.variable(name)) | self.get(&Holder::Result(name.clone())).held(),
            ExprKind::Unary(..) | ExprKind::Compare(..) | ExprKind::Joined(_) | ExprKind::Formatted(..) => {
                self.all(expr.operands());
                Depths::NONE
            }
            ExprKind::And(_) | ExprKind::Or(_) | ExprKind::If(_) | ExprKind::Starred(_) => self.all(expr.operands()),
            ExprKind::Binary(..) | ExprKind::Slice(..) => self.all(expr.operands()).copy(),
            ExprKind::Display(_, items) => items.iter().fold(Depths::NONE, |all, item| {
                let is_pair = matches!(expr.kind, ExprKind::Display(crate::syntax::Collection::Dict, _));
                let is_spread = is_pair || matches!(item.kind, ExprKind::Starred(_));
                all | if is_spread { self.value(item).copy() } else { self.value(item).held() }
            }),
            ExprKind::Index(owner, index) => {
                self.value(index);
                self.value(owner).item() | self.get(&Holder::Result(Name::new_static("__getitem__")))
            }
            ExprKind::Named(name, value) => {
                let value = self.value(value);
                self.add(self.variable(name), value);
                value
            }
            ExprKind::Attribute(owner, name) => {
                let owner = self.value(owner);
                self.attribute(owner, name)
            }
            ExprKind::Lambda(function) => self.function(function),
            ExprKind::Comprehension(of) => {
                for clause in &of.clauses {
                    let item = self.value(&clause.source).item();
                    self.assign(&clause.target, item);
                    self.all(clause.filters.iter().collect());
                }
                let element = self.value(&of.element);
                if of.collection == crate::syntax::Collection::Dict { element } else { element.held() }
            }
            ExprKind::Call(callee, args, keywords) => self.call(callee, args, keywords),
        })
    }

    fn attribute(&mut self, owner: Depths, name: &Name) -> Depths {
        if is_mutator(name) || name.starts_with("__") {
            self.changes(owner);
        }
        let result = self.get(&Holder::Result(name.clone()));
        owner.item() | self.get(&Holder::Attribute(name.clone())) | result | result.held()
    }

    /// Gives arguments to every function called `name`. An argument without a place may go to any parameter.
    fn bind(&mut self, name: &Name, receiver: Option<Depths>, given: &[(Option<Place<'_>>, Depths)]) -> bool {
        let functions = self.functions.get(name).cloned().unwrap_or_default();
        for &(outermost, function) in &functions {
            let takes_receiver = function.params.first().is_some_and(|first| lists("self cls", &first.name));
            let receiver = receiver.filter(|_| takes_receiver);
            for (at, param) in function.params.iter().enumerate() {
                let is_starred = matches!(param.passing, Passing::Rest | Passing::Keywords);
                let mut depths = if at == 0 { receiver.unwrap_or_default() } else { Depths::NONE };
                for (place, value) in given {
                    let is_its = match place {
                        Some(Place::Position(position)) => position + usize::from(receiver.is_some()) == at,
                        Some(Place::Keyword(keyword)) => **keyword == param.name,
                        None => true,
                    };
                    if is_starred {
                        depths = depths | value.held();
                    } else if is_its {
                        depths = depths | *value;
                    }
                }
                self.add(Holder::Local(outermost, param.name.clone()), depths);
            }
        }
        !functions.is_empty()
    }

    /// The dotted path of an import or a builtin.
    fn path(&self, expr: &Expr) -> Option<String> {
        match &expr.kind {
            ExprKind::Name(name) if matches!(self.variable(name), Holder::Global(_)) => {
                match self.module.global(name, LOADED) {
                    Some(Global::Path(path)) => Some(path.to_string()),
                    None if is_builtin(name) => Some(name.to_string()),
                    _ => None,
                }
            }
            ExprKind::Attribute(owner, name) => Some(format!("{}.{name}", deeper(|| self.path(owner))?)),
            _ => None,
        }
    }

    fn call(&mut self, callee: &'m Expr, args: &'m [Expr], keywords: &'m [(Name, Expr)]) -> Depths {
        let is_spread = args.iter().any(|arg| matches!(arg.kind, ExprKind::Starred(_)));
        let mut given = Vec::new();
        for (at, arg) in args.iter().enumerate() {
            let value = self.value(arg);
            given.push(if is_spread { (None, value | value.item()) } else { (Some(Place::Position(at)), value) });
        }
        for (keyword, arg) in keywords {
            let value = self.value(arg);
            given.push(if keyword.is_empty() { (None, value.item()) } else { (Some(Place::Keyword(keyword)), value) });
        }
        let all = given.iter().fold(Depths::NONE, |all, arg| all | arg.1);
        let written = args.iter().chain(keywords.iter().map(|keyword| &keyword.1));

        if let Some(path) = self.path(callee) {
            let (module, name) =
                (path.split('.').next().unwrap_or_default(), path.rsplit('.').next().unwrap_or_default());
            let is_reading = (is_builtin(module) && !lists(REFLECTIVE, module)) || lists(HARMLESS, module);
            if is_mutator(name) || name.starts_with("__") || !(is_reading || lists(READING, &path)) {
                self.escapes(all);
            }
            let passed = if is_builtin(module) { all.item() } else { all | all.item() };
            self.call_back(written, passed);
            return match path.as_str() {
                "copy.deepcopy" => Depths::NONE,
                _ if lists(SCALAR, &path) => Depths::NONE,
                _ if lists(COPYING, &path) || path == "copy.copy" => all.copy(),
                "dict" if keywords.is_empty() => all.rearranged(),
                _ if given.len() == 1 && keywords.is_empty() => all.rearranged(),
                "zip" | "enumerate" | "map" | "sum" => all.rearranged(),
                _ => all | all.held() | all.rearranged(),
            };
        }

        let (name, receiver) = match &callee.kind {
            ExprKind::Name(name) => (name, None),
            ExprKind::Attribute(owner, name) => (name, Some((&**owner, self.value(owner)))),
            _ => {
                self.escapes(all);
                return self.value(callee).item();
            }
        };
        let result = self.get(&Holder::Result(name.clone()));
        let Some((owner, object)) = receiver else {
            if let Some(Global::Class(_)) = self.module.global(name, LOADED) {
                return self.instantiate(&given, all);
            }
            let is_parameter = self.within.iter().flat_map(|it| &it.params).any(|param| param.name == *name);
            if !self.bind(name, None, &given) || is_parameter {
                self.escapes(all);
            }
            return result | self.value(callee).item();
        };

        let is_class = owner.name().is_some_and(|it| matches!(self.module.global(it, LOADED), Some(Global::Class(_))));
        let mut is_known = self.bind(name, Some(object), &given) || lists(LOGGING, name);
        if is_class {
            self.bind(name, None, &given);
        }
        let mut result = result | self.attribute(object, name).item();
        if is_mutator(name) {
            let takes_items = lists("extend extendleft update subtract", name) || name.ends_with("_update");
            self.put_into(owner, if takes_items && keywords.is_empty() { all.item() } else { all });
        }
        if ["str", "list", "dict", "set", "collections.deque"].iter().any(|of| has_attribute(of, name)) {
            is_known = true;
            self.call_back(written, object.item());
            let gives_argument = lists("get pop setdefault", name);
            result = result | (object | all).rearranged() | if gives_argument { all } else { Depths::NONE };
        }
        if !is_known {
            self.escapes(all | object);
        }
        result
    }

    /// The library may call each function among `args` on `passed`.
    fn call_back(&mut self, args: impl Iterator<Item = &'m Expr>, passed: Depths) {
        for arg in args {
            match &arg.kind {
                ExprKind::Lambda(function) => _ = self.bind(&function.name, None, &[(None, passed)]),
                ExprKind::Attribute(_, name) if is_mutator(name) => self.changes(passed),
                ExprKind::Name(name) | ExprKind::Attribute(_, name) => _ = self.bind(name, None, &[(None, passed)]),
                _ => {}
            }
        }
    }

    fn instantiate(&mut self, given: &[(Option<Place<'_>>, Depths)], all: Depths) -> Depths {
        if all != Depths::NONE {
            self.bind(&Name::new_static("__init__"), Some(Depths::NONE), given);
            for stmt in self.module.classes.iter().flat_map(|class| &class.body) {
                if let StmtKind::Declare(field, ..) = &stmt.kind {
                    self.add(Holder::Attribute(field.clone()), all);
                }
            }
        }
        all.held()
    }
}

/// How an argument is passed.
enum Place<'m> {
    Position(usize),
    Keyword(&'m Name),
}
