//! Whether any code of a module may change an object that outlives a call: a points-to analysis for that one object.
//!
//! It ignores the order of statements, and tells functions, methods and attributes apart only by their names.

mod calls;

use std::ops::BitOr;
use std::sync::PoisonError;

use guard_core::Watchdog;
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::calls::may_add;
use super::{Global, LOADED, Module};
use crate::syntax::{At, Expr, ExprKind, Function, Name, Pattern, Stmt, StmtKind, deeper, lists};

/// The builtins that give a new container or iterator of the same items.
const COPYING: &str = "list tuple set frozenset sorted reversed iter filter";

/// The decorators that neither change nor keep what a function is given or gives.
const TRANSPARENT: &str = "abc classmethod contextlib deal functools icontract property staticmethod typing";
/// The special methods whose calls the analysis sees where they are written.
const WRITTEN: &str = "__init__ __post_init__ __new__ __call__";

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

/// The objects that the analysis follows.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Watched {
    pub holder: Holder,
    /// Where they lie in what the holder refers to.
    pub depths: Depths,
    /// Whether any is an instance, whose special methods Python may call unseen.
    pub has_instances: bool,
}

struct Analysis<'m> {
    module: &'m Module,
    watchdog: &'m Watchdog,
    held: FxHashMap<Holder, Depths>,
    /// The functions of each name, each with the byte of the outermost one around it.
    functions: FxHashMap<&'m Name, Vec<(u32, &'m Function)>>,
    seen: FxHashSet<u32>,
    /// For each holder that is assigned, whether it only ever gets a new container.
    is_new: FxHashMap<Holder, bool>,
    /// What a special method may get as `self`.
    instances: Depths,
    /// The functions that the walk is in, from the outermost.
    within: Vec<&'m Function>,
    has_grown: bool,
    /// The outermost function around each place that may change a watched object.
    changers: FxHashSet<Option<At>>,
    /// The field that is watched, if all that counts is to add to it other than by a store straight through its name.
    field: Option<&'m Name>,
}

impl Module {
    /// Whether some code may change one of the `watched` objects.
    pub fn may_change(&self, watched: Watched, watchdog: &Watchdog) -> bool {
        let answers = || self.changeable.lock().unwrap_or_else(PoisonError::into_inner);
        if watched.depths == Depths::NONE {
            return false;
        }
        if let Some(&known) = answers().get(&watched) {
            return known;
        }
        let is_changed = !self.analysis(&watched, None, watchdog).changers.is_empty();
        answers().insert(watched, is_changed);
        is_changed
    }

    /// Whether some code may add to a container at `depths` in `field`, other than by a store straight through its name.
    pub fn may_add_indirectly(&self, field: &Name, depths: Depths, watchdog: &Watchdog) -> bool {
        let watched = Watched { holder: Holder::Attribute(field.clone()), depths, has_instances: false };
        depths != Depths::NONE && !self.analysis(&watched, Some(field), watchdog).changers.is_empty()
    }

    fn analysis<'m>(&'m self, watched: &Watched, field: Option<&'m Name>, watchdog: &'m Watchdog) -> Analysis<'m> {
        let mut analysis = Analysis {
            module: self,
            watchdog,
            held: FxHashMap::default(),
            functions: FxHashMap::default(),
            seen: FxHashSet::default(),
            is_new: FxHashMap::default(),
            instances: Depths::NONE,
            within: Vec::new(),
            has_grown: true,
            changers: FxHashSet::default(),
            field,
        };
        // The first round only finds the functions, so that no call is taken for one of unknown code.
        self.statements.iter().for_each(|top| analysis.statement(&top.stmt));
        analysis.add(watched.holder.clone(), watched.depths);
        if watched.has_instances {
            analysis.instances = (0..Depths::LAST).fold(watched.depths, |all, _| all | all.item());
        }
        while std::mem::take(&mut analysis.has_grown) && analysis.changers.is_empty() {
            self.statements.iter().for_each(|top| analysis.statement(&top.stmt));
        }
        analysis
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
        self.changers.extend(object.is_itself().then(|| self.within.first().map(|function| function.at)));
    }

    fn escapes(&mut self, value: Depths) {
        self.changes(if value == Depths::NONE { value } else { Depths::ALL });
    }

    /// What of `object` counts, where it is changed as `written`.
    fn unless_direct(&self, mut written: &Expr, object: Depths) -> Depths {
        while let ExprKind::Index(container, _) = &written.kind {
            written = container;
        }
        let is_direct = matches!(&written.kind, ExprKind::Attribute(_, name) if Some(name) == self.field);
        if is_direct { object.copy() } else { object }
    }

    /// Code whose tree has not been kept may do anything to what the function can see.
    fn unread(&mut self) {
        let Some(&function) = self.within.last() else { return };
        for name in function.usage.mentioned.iter().chain(function.locals.iter()) {
            self.escapes(self.get(&self.variable(name)) | self.get(&Holder::Result(name.clone())));
        }
        for name in &function.usage.attributes {
            self.escapes(self.get(&Holder::Attribute(name.clone())) | self.get(&Holder::Result(name.clone())));
        }
    }

    /// What an attribute may hold whose name is not known.
    fn any_attribute(&self) -> Depths {
        let attributes = self.held.iter().filter(|(holder, _)| matches!(holder, Holder::Attribute(_)));
        attributes.fold(Depths::NONE, |all, (_, depths)| all | *depths)
    }

    /// An operator may hand `operand` to any special method.
    fn operate(&mut self, operand: Depths) -> Depths {
        if operand != Depths::NONE {
            let special: Vec<&Name> = self.functions.keys().copied().filter(|name| is_implicit(name)).collect();
            special.into_iter().for_each(|name| _ = self.bind(name, Some(Depths::NONE), &[(None, operand)]));
        }
        operand
    }

    fn is_transparent(&self, decorator: &Expr) -> bool {
        match &decorator.kind {
            ExprKind::Attribute(_, name) if name == "setter" => true,
            ExprKind::Call(callee, ..) => deeper(|| self.is_transparent(callee)),
            _ => {
                self.path(decorator).is_some_and(|path| lists(TRANSPARENT, path.split('.').next().unwrap_or_default()))
            }
        }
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
        let decorators = self.all(function.decorators.iter().collect());
        self.escapes(decorators);
        let result = self.get(&Holder::Result(function.name.clone()));
        if !function.decorators.iter().all(|decorator| self.is_transparent(decorator)) {
            self.escapes(result);
            function.params.iter().for_each(|it| self.escapes(self.get(&Holder::Local(outermost, it.name.clone()))));
        }
        if is_implicit(&function.name) {
            self.bind(&function.name, Some(self.instances), &[]);
            match function.name.as_str() {
                "__getitem__" | "__enter__" => {}
                "__iter__" => self.escapes(result.item()),
                _ => self.escapes(result),
            }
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
                let is_new = targets.len() == 1 && is_new(value);
                targets.iter().for_each(|target| self.store(target, depths, is_new));
                let mut names = Vec::new();
                targets.iter().for_each(|target| target.bound_names(&mut names));
                names.iter().for_each(|name| self.share(name, value));
            }
            StmtKind::Declare(name, _, value) => {
                if let Some(value) = value {
                    let depths = self.value(value);
                    self.put(self.variable(name), depths, is_new(value));
                    self.share(name, value);
                }
            }
            StmtKind::Update(target, _, value) => {
                let object = self.value(target);
                self.changes(self.unless_direct(target, object));
                if !matches!(target.kind, ExprKind::Name(_)) {
                    self.store(target, Depths::NONE, true);
                }
                let added = self.value(value);
                let added = self.operate(added).copy();
                self.put_into(target, added.item());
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
            StmtKind::Raise(exception, cause) => {
                let raised = self.all(exception.iter().chain(cause).collect());
                self.escapes(raised);
            }
            StmtKind::Assert(test, message) => {
                self.value(test);
                let raised = self.all(message.iter().collect());
                self.escapes(raised);
            }
            StmtKind::Function(function) => _ = deeper(|| self.function(function)),
            StmtKind::Class(class) => {
                let given = self.all(class.decorators.iter().chain(&class.bases).chain(&class.keywords).collect());
                self.escapes(given);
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
        if is_new(value) && own.item() == Depths::NONE {
            return;
        }
        let module = self.module;
        let siblings = module.binders(name).flat_map(|top| &top.now.bound).filter(|other| *other != name);
        siblings.for_each(|other| self.add(Holder::Global(other.clone()), Depths::ALL));
        for other in module.binders(name).flat_map(|top| &top.now.mentioned) {
            let depths = if value.name().is_some() { own } else { Depths::ALL };
            match module.global(other, LOADED) {
                Some(Global::Value(_) | Global::Opaque(_)) => self.add(Holder::Global(other.clone()), depths),
                Some(Global::Function(maker)) if maker.usage.captures => self.share_captured(maker),
                Some(Global::Function(_) | Global::Class(_) | Global::Path(_) | Global::Undefined) | None => {}
            }
        }
    }

    /// What `maker` gives may share objects with the variables that the functions inside it keep.
    fn share_captured(&mut self, maker: &'m Function) {
        self.module.visit(|usage| usage.bound.contains(&maker.name), &mut |expr, around| {
            let is_inside = around.function.is_some_and(|function| function.at != maker.at);
            if let Some(name) = expr.name().filter(|name| is_inside && maker.locals.contains(name)) {
                self.add(Holder::Local(maker.at.start, name.clone()), Depths::ALL);
            }
        });
    }

    fn pattern(&mut self, pattern: &Pattern, subject: Depths) {
        let attributes = self.any_attribute();
        let mut inner = |part: &Pattern, depths: Depths| deeper(|| self.pattern(part, depths));
        match pattern {
            Pattern::Value(..) => {}
            Pattern::Sequence(parts) => parts.iter().for_each(|part| inner(part, subject.item())),
            Pattern::Mapping(entries) => entries.iter().for_each(|entry| inner(&entry.1, subject.item())),
            Pattern::Or(options) => options.iter().for_each(|option| inner(option, subject)),
            Pattern::Class(_, parts, named) => parts
                .iter()
                .chain(named.iter().map(|part| &part.1))
                .for_each(|part| inner(part, subject | subject.item() | attributes)),
            Pattern::Star(name) => name.iter().for_each(|name| self.add(self.variable(name), subject.held())),
            Pattern::As(part, name) => {
                part.iter().for_each(|part| inner(part, subject));
                name.iter().for_each(|name| self.put(self.variable(name), subject, false));
            }
        }
    }

    fn put(&mut self, holder: Holder, value: Depths, is_new: bool) {
        *self.is_new.entry(holder.clone()).or_insert(true) &= is_new;
        self.add(holder, value);
    }

    fn assign(&mut self, target: &'m Expr, value: Depths) {
        self.store(target, value, false);
    }

    fn store(&mut self, target: &'m Expr, value: Depths, is_new: bool) {
        match &target.kind {
            ExprKind::Name(name) => self.put(self.variable(name), value, is_new),
            ExprKind::Starred(inner) => self.assign(inner, value.held()),
            ExprKind::Display(_, parts) => parts.iter().for_each(|part| deeper(|| self.assign(part, value.item()))),
            ExprKind::Attribute(owner, name) => {
                let object = self.value(owner);
                self.changes(object);
                self.bind(name, Some(object), &[(None, value)]);
                self.operate(value);
                self.put(Holder::Attribute(name.clone()), value, is_new);
            }
            ExprKind::Index(owner, _) | ExprKind::Slice(owner, _) => {
                let index = self.all(target.operands().split_off(1));
                self.operate(value | index);
                let object = self.value(owner);
                self.changes(self.unless_direct(owner, object));
                self.put_into(owner, if matches!(target.kind, ExprKind::Slice(..)) { value.item() } else { value });
            }
            _ => self.escapes(value),
        }
    }

    /// `value` becomes an item of `container`. Other names of that are not followed, so it must be a new local one.
    fn put_into(&mut self, container: &Expr, value: Depths) {
        let holder = match &container.kind {
            ExprKind::Name(name) if !self.is_parameter(name) => Some(self.variable(name)),
            ExprKind::Attribute(_, name) => Some(Holder::Attribute(name.clone())),
            _ => None,
        };
        match holder.filter(|holder| self.is_new.get(holder) == Some(&true)) {
            Some(holder) => self.add(holder, value.held()),
            None => self.escapes(value),
        }
    }

    fn is_parameter(&self, name: &Name) -> bool {
        self.within.iter().flat_map(|it| &it.params).any(|param| param.name == *name)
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
            | ExprKind::Bytes(_)
            | ExprKind::OtherLiteral(_) => Depths::NONE,
            ExprKind::Unsupported(_) => {
                self.unread();
                Depths::NONE
            }
            ExprKind::Name(name) if lists("eval exec globals locals", name) && self.path(expr).is_some() => {
                self.escapes(Depths::ALL);
                Depths::NONE
            }
            ExprKind::Name(name) => self.get(&self.variable(name)) | self.get(&Holder::Result(name.clone())).held(),
            ExprKind::Unary(..) | ExprKind::Compare(..) | ExprKind::Joined(_) | ExprKind::Formatted(..) => {
                let operands = self.all(expr.operands());
                if matches!(expr.kind, ExprKind::Compare(..)) {
                    self.operate(operands);
                }
                Depths::NONE
            }
            ExprKind::And(_) | ExprKind::Or(_) | ExprKind::If(_) | ExprKind::Starred(_) => self.all(expr.operands()),
            ExprKind::Binary(..) | ExprKind::Slice(..) => {
                let operands = self.all(expr.operands());
                self.operate(operands).copy()
            }
            ExprKind::Display(_, items) => items.iter().fold(Depths::NONE, |all, item| {
                let is_pair = matches!(expr.kind, ExprKind::Display(crate::syntax::Collection::Dict, _));
                let is_spread = is_pair || matches!(item.kind, ExprKind::Starred(_));
                all | if is_spread { self.value(item).copy() } else { self.value(item).held() }
            }),
            ExprKind::Index(owner, index) => {
                let index = self.value(index);
                self.operate(index);
                self.value(owner).item() | self.get(&Holder::Result(Name::new_static("__getitem__")))
            }
            ExprKind::Named(name, value) => {
                let value = self.value(value);
                self.put(self.variable(name), value, false);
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
        let counts = if self.field.is_some() { may_add } else { calls::may_mutate };
        if counts(name) {
            self.changes(owner);
        }
        if name == "__dict__" {
            return self.any_attribute().held();
        }
        // It may be a property, or a method that is called later.
        self.bind(name, Some(owner), &[]);
        let result = self.get(&Holder::Result(name.clone()));
        // The owner may be this very module.
        let held = self.get(&Holder::Attribute(name.clone())) | self.get(&Holder::Global(name.clone()));
        owner.item() | held | result | result.held()
    }
}

/// Whether Python calls a method of this name where no call is written.
fn is_implicit(method: &str) -> bool {
    method.starts_with("__") && method.ends_with("__") && !lists(WRITTEN, method)
}

/// Whether `value` makes a container that nothing else refers to.
pub fn is_new(value: &Expr) -> bool {
    match &value.kind {
        ExprKind::Display(..) | ExprKind::Comprehension(_) | ExprKind::Binary(..) => true,
        ExprKind::Call(callee, ..) => callee.name().is_some_and(|it| lists(COPYING, it) || it == "dict"),
        _ => false,
    }
}
