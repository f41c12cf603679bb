//! From syntax to steps. Each construct becomes the operations that CPython performs for it, in the same order.

mod calls;
mod comprehensions;
mod expressions;
mod functions;
mod statements;
mod text;

use std::rc::Rc;

use rustc_hash::FxHashMap;
use rustpython_ruff_python_ast::{self as py, Expr, Stmt};
use rustpython_ruff_text_size::{Ranged, TextRange};

pub use self::functions::parameters;
use super::code::{Action, Code, Constant, Guard, Head, Instruction, Label, Op, Reach, Register};
use super::link::{Global, Linker};
use crate::project::{Bindings, File, Id, Place, Use};
use crate::syntax::Name;

/// A function with more steps is not compared. Each `finally` is copied to every way out, so this can come early.
const MOST_STEPS: usize = 30_000;

/// What a `return`, `break` or `continue` must pass on its way out.
#[derive(Clone, Copy)]
enum Block<'a> {
    Loop {
        next: Label,
        end: Label,
    },
    Finally {
        body: &'a [Stmt],
        guard: Guard,
    },
    With {
        exit: Register,
        is_async: bool,
        guard: Guard,
    },
    /// A handler, whose variable is then unbound.
    Handler {
        name: &'a str,
    },
}

/// One function's body, on its own or in place of a call.
struct Frame<'a> {
    /// The function or method of the module in which it stands.
    id: Id,
    /// The variables of the function, and then of each comprehension that is under way.
    scopes: Vec<FxHashMap<Name, Register>>,
    bindings: Bindings<'a>,
    blocks: Vec<Block<'a>>,
    /// In place of a call, the register of the result and the step that follows.
    exit: Option<(Register, Label)>,
    /// Whether it stands inside the frame that was last in the unit before.
    is_nested: bool,
    /// The first parameter of a method.
    receiver: Option<&'a str>,
}

/// The code of one function.
#[derive(Default)]
struct Unit<'a> {
    code: Code,
    /// The step that each label stands for.
    labels: Vec<usize>,
    frames: Vec<Frame<'a>>,
    guard: Guard,
    /// The registers for intermediate values, of which the first `busy` are in use.
    spare: Vec<Register>,
    busy: usize,
    /// For each captured variable, its register in the unit before.
    outer: Vec<Register>,
}

struct Lowering<'l, 'a> {
    linker: &'l Linker<'l, 'a>,
    unit: Unit<'a>,
    /// The functions that this one stands in.
    enclosing: Vec<Unit<'a>>,
    range: TextRange,
    steps: usize,
}

/// The body of the function `id`.
pub fn function<'a>(linker: &Linker<'_, 'a>, id: Id, def: &'a py::StmtFunctionDef) -> Rc<Code> {
    let mut lowering = Lowering::new(linker, def.name.range);
    lowering.definition(id, def, false);
    lowering.finish().0
}

/// Code without parameters that works out `expr`, which stands in the piece `id`, outside any function.
pub fn value<'a>(linker: &Linker<'_, 'a>, id: Id, expr: &'a Expr) -> Rc<Code> {
    let mut lowering = Lowering::new(linker, expr.range());
    let mut mentions = crate::project::Mentions::default();
    py::visitor::Visitor::visit_expr(&mut mentions, expr);
    let (outline, piece) = linker.project.piece(id);
    lowering.enter(id, Bindings::default(), &[], None, false);
    if piece.owner.is_some() && mentions.names.iter().any(|name| !outline.binders(piece.owner, name).is_empty()) {
        lowering.unsupported("a value that reads another member of its class");
    }
    let result = lowering.value(expr);
    lowering.emit(Action::Return(result));
    lowering.finish().0
}

/// Code without parameters that runs `stmt`, which is the piece `id` of a module.
pub fn statement<'a>(linker: &Linker<'_, 'a>, id: Id, stmt: &'a Stmt) -> Rc<Code> {
    let mut lowering = Lowering::new(linker, stmt.range());
    lowering.enter(id, Bindings::default(), &[], None, false);
    let piece = linker.project.piece(id).1;
    if !piece.mentions().prying.is_empty() || piece.mentions().has_annotation {
        lowering.unsupported("such a statement, outside any function,");
    }
    lowering.block(std::slice::from_ref(stmt));
    let none = lowering.constant(Constant::None);
    lowering.emit(Action::Return(none));
    lowering.finish().0
}

/// The value of `expr`, which stands in the piece `id`, if it is plainly a constant.
pub fn constant<'a>(linker: &Linker<'_, 'a>, id: Id, expr: &'a Expr) -> Option<Constant> {
    let code = value(linker, id, expr);
    let Action::Return(result) = code.instructions.get(2)?.action else { return None };
    match &code.instructions[1].action {
        Action::Constant(register, constant) if *register == result => Some(constant.clone()),
        _ => None,
    }
}

impl<'l, 'a> Lowering<'l, 'a> {
    fn new(linker: &'l Linker<'l, 'a>, range: TextRange) -> Self {
        Self { linker, unit: Unit::default(), enclosing: Vec::new(), range, steps: 0 }
    }

    /// Starts a function inside this one.
    fn begin(&mut self, head: Head) {
        self.enclosing.push(std::mem::take(&mut self.unit));
        self.unit.code.head = head;
    }

    /// The code so far, and the variables that it captures from the function around it, to which this goes back.
    fn finish(&mut self) -> (Rc<Code>, Vec<Register>) {
        self.unsupported("the end of a function");
        let Unit { mut code, labels, outer, .. } =
            std::mem::replace(&mut self.unit, self.enclosing.pop().unwrap_or_default());
        if self.steps > MOST_STEPS {
            code.instructions.truncate(1);
            code.instructions[0].action = Action::Unsupported("so long a function");
            code.instructions[0].guard = Guard::default();
        }
        for Instruction { action, guard, place: _ } in &mut code.instructions {
            guard.handler.iter_mut().for_each(|handler| handler.0 = labels[handler.0]);
            match action {
                Action::Jump(to) => *to = labels[*to],
                Action::Branch(_, yes, no) => (*yes, *no) = (labels[*yes], labels[*no]),
                _ => {}
            }
        }
        code.escape = (code.instructions.len(), code.registers);
        code.registers += 1;
        let place = Place { range: self.range, ..code.instructions[0].place };
        code.instructions.push(Instruction { action: Action::Throw(code.escape.1), guard: Guard::default(), place });
        code.analyse();
        (Rc::new(code), outer)
    }

    fn frame(&self) -> &Frame<'a> {
        &self.unit.frames[self.unit.frames.len() - 1]
    }

    fn frame_mut(&mut self) -> &mut Frame<'a> {
        let last = self.unit.frames.len() - 1;
        &mut self.unit.frames[last]
    }

    fn file(&self) -> File {
        self.frame().id.file
    }

    fn source(&self, range: TextRange) -> &'a str {
        self.linker.project.piece(self.frame().id).0.tree.text(range)
    }

    fn emit(&mut self, action: Action) {
        self.steps += 1;
        if self.steps.is_multiple_of(1 << 10) {
            self.linker.watchdog.look();
        }
        let file = self.unit.frames.last().map_or(0, |frame| frame.id.file);
        self.unit.code.instructions.push(Instruction {
            action,
            guard: self.unit.guard,
            place: Place { file, range: self.range },
        });
    }

    /// Runs `work` with its steps placed at `node`.
    fn at<T>(&mut self, node: &impl Ranged, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.range, node.range());
        let made = work(self);
        self.range = outer;
        made
    }

    /// Runs `work` under `guard`.
    fn under<T>(&mut self, guard: Guard, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.unit.guard, guard);
        let made = work(self);
        self.unit.guard = outer;
        made
    }

    fn unsupported(&mut self, what: &'static str) -> Register {
        self.emit(Action::Unsupported(what));
        self.temporary()
    }

    fn label(&mut self) -> Label {
        self.unit.labels.push(0);
        self.unit.labels.len() - 1
    }

    fn place(&mut self, label: Label) {
        self.unit.labels[label] = self.unit.code.instructions.len();
    }

    /// A register that is free again after the statement under way.
    fn temporary(&mut self) -> Register {
        let unit = &mut self.unit;
        if unit.busy == unit.spare.len() {
            let register = unit.register();
            unit.spare.push(register);
        }
        unit.busy += 1;
        unit.spare[unit.busy - 1]
    }

    fn constant(&mut self, constant: Constant) -> Register {
        let result = self.temporary();
        self.emit(Action::Constant(result, constant));
        result
    }

    fn apply(&mut self, op: Op, operands: &[Register]) -> Register {
        self.apply_for(1, op, operands)[0]
    }

    fn apply_for(&mut self, count: usize, op: Op, operands: &[Register]) -> Vec<Register> {
        let results: Vec<Register> = (0..count).map(|_| self.temporary()).collect();
        self.emit(Action::Do(results.clone(), op, operands.to_vec()));
        results
    }

    /// Goes to `no` unless the `bool` in `condition` is true.
    fn unless(&mut self, condition: Register, no: Label) {
        let yes = self.label();
        self.emit(Action::Branch(condition, yes, no));
        self.place(yes);
    }

    /// `name`, with the class's own before it if it is private.
    fn mangled(&self, name: &str) -> Name {
        mangled(self.linker, self.frame().id, name)
    }

    /// Starts a frame with a variable for each name that it binds. `given` has the first values of some.
    fn enter(
        &mut self,
        id: Id,
        bindings: Bindings<'a>,
        given: &[(&'a str, Register)],
        exit: Option<(Register, Label)>,
        is_nested: bool,
    ) {
        let names: Vec<&str> = bindings.bound.iter().copied().filter(|name| bindings.owns(name)).collect();
        let (scopes, blocks) = Default::default();
        self.unit.frames.push(Frame { id, scopes, bindings, blocks, exit, is_nested, receiver: None });
        self.open_scope(given, &names);
    }

    fn open_scope(&mut self, given: &[(&'a str, Register)], others: &[&str]) {
        let unbound = self.constant(Constant::Unbound);
        let mut scope = FxHashMap::default();
        for (name, first) in given.iter().copied().chain(others.iter().map(|&name| (name, unbound))) {
            if let std::collections::hash_map::Entry::Vacant(entry) = scope.entry(self.mangled(name)) {
                let variable = *entry.insert(self.unit.register());
                self.emit(Action::Declare(variable, first));
            }
        }
        self.frame_mut().scopes.push(scope);
    }

    /// The register of `name`, unless that is global. A variable of an enclosing function is captured.
    fn variable(&mut self, name: &str, is_stored: bool) -> Option<(Register, Reach)> {
        let mangled = self.mangled(name);
        self.unit.find(&mut self.enclosing, (name, &mangled), is_stored)
    }

    fn is_global(&mut self, name: &str) -> bool {
        self.variable(name, false).is_none()
    }

    fn load(&mut self, name: &'a str) -> Register {
        let result = self.temporary();
        if let Some((variable, reach)) = self.variable(name, false) {
            self.emit(Action::Load(result, variable));
            self.emit(Action::Check(result, reach));
            return result;
        }
        if self.mangled(name) != name || name == "__class__" {
            return self.unsupported("a global name that depends on its class");
        }
        match self.linker.global(self.file(), name) {
            Global::Named(named) => self.emit(Action::Named(result, named)),
            Global::Literal(literal) => {
                let first = self.unit.code.instructions.len();
                let result = self.value(literal);
                self.unit.code.instructions[first..].iter_mut().for_each(|step| step.place.range = self.range);
                return result;
            }
            Global::Variable => return self.apply(Op::Global(self.file(), Name::new(name)), &[]),
        }
        result
    }

    fn store(&mut self, name: &'a str, value: Register) {
        match self.variable(name, true) {
            Some((variable, _)) => self.emit(Action::Store(variable, value)),
            None => drop(self.apply(Op::SetGlobal(self.file(), self.mangled(name)), &[value])),
        }
    }

    fn delete(&mut self, name: &'a str) {
        if self.is_global(name) {
            self.linker.note([Use::Global(self.file(), name)]);
            self.apply(Op::DeleteGlobal(self.file(), self.mangled(name)), &[]);
        } else {
            self.load(name);
            let unbound = self.constant(Constant::Unbound);
            self.store(name, unbound);
        }
    }
}

fn mangled(linker: &Linker<'_, '_>, id: Id, name: &str) -> Name {
    let (outline, piece) = linker.project.piece(id);
    match outline.class_of(piece).map(|class| class.trim_start_matches('_')) {
        Some(class) if name.starts_with("__") && !name.ends_with("__") && !class.is_empty() => {
            Name::new(format!("_{class}{name}"))
        }
        _ => Name::new(name),
    }
}

impl Unit<'_> {
    fn register(&mut self) -> Register {
        self.code.registers += 1;
        self.code.registers - 1
    }

    /// See [`Lowering::variable`]. `name` is as written, and as mangled.
    fn find(&mut self, enclosing: &mut [Self], name: (&str, &Name), is_stored: bool) -> Option<(Register, Reach)> {
        let frame = self.frames.last()?;
        if let Some(depth) = frame.scopes.iter().rposition(|scope| scope.contains_key(name.1)) {
            let reach = if depth + 1 == frame.scopes.len() { Reach::Local } else { Reach::Either };
            return Some((frame.scopes[depth][name.1], reach));
        }
        if !frame.is_nested || frame.bindings.globals.contains(name.0) {
            return None;
        }
        let (parent, rest) = enclosing.split_last_mut()?;
        let outer = parent.find(rest, name, is_stored)?.0;
        let at = self.outer.iter().position(|&known| known == outer).unwrap_or_else(|| {
            let register = self.register();
            self.outer.push(outer);
            self.code.captured.push((register, false));
            self.outer.len() - 1
        });
        self.code.captured[at].1 |= is_stored;
        Some((self.code.captured[at].0, Reach::Free))
    }
}
