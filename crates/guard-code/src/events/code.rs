//! A function as a graph of single steps over registers, in the order in which CPython takes them.

use std::rc::Rc;

use guard_smt::IBig;
use rustpython_ruff_python_ast::{CmpOp, Operator, UnaryOp};

use super::value::Kinds;
use crate::project::{File, Place};
use crate::syntax::{Name, Passing};

pub type Register = usize;
/// The number of a step.
pub type Label = usize;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    /// What a variable holds before it is assigned, and what an iterator gives at its end.
    Unbound,
    None,
    Bool(bool),
    Int(IBig),
    /// By its bits.
    Float(u64),
    Str(Rc<str>),
    /// Any other literal, in a spelling that no different one has.
    Other(Rc<str>),
}

/// An object that is the same throughout a call, and in both versions unless it is [broken](crate::project::Broken).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Named {
    Builtin(Name),
    Outside(Rc<str>),
    Module(File),
    /// With the types that it can have.
    Global(File, Name, Kinds),
    /// The class whose body holds a method.
    Class(File, Name),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Display {
    Tuple,
    List,
    Set,
    /// Its items are keys and values in turn.
    Dict,
    Slice,
}

/// One operation of Python. Its operands are in the order of evaluation, unless stated.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Global(File, Name),
    SetGlobal(File, Name),
    DeleteGlobal(File, Name),
    /// One of the imports that a file mentions, in code for running.
    Import(File, usize),
    Attribute(Name),
    /// An attribute that is read in order to call it.
    Callee(Name),
    /// The same, where that is known to find a plain method.
    Method(Name),
    /// The owner, then the value.
    SetAttribute(Name),
    DeleteAttribute(Name),
    Item,
    /// The owner, the key, then the value.
    SetItem,
    DeleteItem,
    Unary(UnaryOp),
    Binary(Operator),
    InPlace(Operator),
    /// `%` between a literal and a display, which the compiler may turn into an f-string.
    Interpolate,
    /// One of `== != < <= > >= in`.
    Compare(CmpOp),
    Is,
    Truth,
    /// The second test of an operand in `(a and b) or c`, which only some versions of Python make.
    Retest,
    /// The callee, then the arguments, of which the last have these names.
    Call(Rc<[Name]>),
    /// Calls the method `keys`, whose result is then only iterated or searched.
    Keys,
    /// The callee, an iterable of arguments and a dict of keywords.
    Spread,
    Build(Display),
    /// Adds one item to a list or a set.
    Add,
    /// Adds all of an iterable to a list or a set, or of a mapping to a dict.
    Extend,
    /// The same for keywords, which may not repeat.
    Merge,
    Iter,
    /// It gives [`Constant::Unbound`] at the end.
    Next,
    /// Gives so many items, of which one may be the starred rest.
    Unpack(usize, Option<usize>),
    /// `str`, `repr` or `ascii`, by its first letter.
    Convert(char),
    /// A value, by a format.
    Format,
    Join,
    /// Gives the bound `__exit__`, and the value for `as`.
    Enter,
    /// That `__exit__`, and the exception or `None`.
    Exit,
    /// The exception and its cause, if they are given.
    Raise,
    /// Whether an exception is of a class.
    Matches,
    /// Raises for a variable that is not bound.
    Unbound(Reach),
    /// Whether `assert` is in force.
    Asserting,
    Yield,
    YieldFrom,
    Await,
    /// The asynchronous form of `Iter`, `Next`, `Enter` or `Exit`, with its `await`.
    Async(Rc<Op>),
    /// Any other construct, in a spelling that no different one has. Its operands are all the variables that it reads.
    Other(Rc<str>),
    LoadCell,
    StoreCell,
}

/// How code reaches a variable, which decides the class of the error if that is not bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reach {
    Local,
    Free,
    /// From a comprehension, which is one or the other according to the version of Python.
    Either,
}

#[derive(Debug)]
pub enum Action {
    Constant(Register, Constant),
    Named(Register, Named),
    Copy(Register, Register),
    /// Starts a variable's life with the value of the second register. It may be a [cell](Code::cells).
    Declare(Register, Register),
    /// Reads a variable, and raises if that is not bound.
    Load(Register, Register),
    Check(Register, Reach),
    Store(Register, Register),
    /// The results, the operation and its operands.
    Do(Vec<Register>, Op, Vec<Register>),
    /// Makes a function or a generator of this code, from some values and the variables that it captures.
    Close(Register, Rc<Code>, Vec<Register>, Vec<Register>),
    Jump(Label),
    /// On a `bool`.
    Branch(Register, Label, Label),
    /// The head of a `while`.
    Turn,
    Return(Register),
    /// Raises again what was caught.
    Throw(Register),
    Unsupported(&'static str),
}

/// What surrounds a step.
#[derive(Clone, Copy, Debug, Default)]
pub struct Guard {
    /// Where an exception goes, and the register that then holds it.
    pub handler: Option<(Label, Register)>,
    /// The exception that is being handled, which any code can see.
    pub handling: Option<Register>,
}

#[derive(Debug)]
pub struct Instruction {
    pub action: Action,
    pub guard: Guard,
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub name: Name,
    pub passing: Passing,
    pub has_default: bool,
}

/// What a caller can tell of a function without running its body.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Head {
    pub name: Name,
    /// The body finds them in its first registers.
    pub parameters: Vec<Parameter>,
    pub is_generator: bool,
    pub is_async: bool,
    /// Whether it is a generator expression, whose parameter is given when it is made.
    pub is_expression: bool,
    /// Which parameters of an inner function have annotations.
    pub annotated: String,
}

#[derive(Debug, Default)]
pub struct Code {
    pub head: Head,
    pub instructions: Vec<Instruction>,
    pub registers: usize,
    /// The handler of a step that has none, which only raises again.
    pub escape: (Label, Register),
    /// The register of each captured variable, and whether the code may assign that.
    pub captured: Vec<(Register, bool)>,
    /// The variables that can be assigned once they have been captured. The others are captured by value.
    pub cells: Vec<Register>,
    /// For each step, the registers whose values may yet be read, as bits.
    pub live: Vec<Vec<u64>>,
}

impl Action {
    fn reads(&self) -> Vec<Register> {
        match self {
            Self::Constant(..) | Self::Named(..) | Self::Jump(_) | Self::Turn | Self::Unsupported(_) => Vec::new(),
            Self::Copy(_, from) | Self::Declare(_, from) | Self::Load(_, from) | Self::Store(_, from) => vec![*from],
            Self::Check(value, _) | Self::Branch(value, ..) | Self::Return(value) | Self::Throw(value) => vec![*value],
            Self::Do(_, _, operands) => operands.clone(),
            Self::Close(_, _, values, captured) => [&values[..], captured].concat(),
        }
    }

    fn writes(&self) -> &[Register] {
        match self {
            Self::Constant(to, _) | Self::Named(to, _) | Self::Close(to, ..) => std::slice::from_ref(to),
            Self::Copy(to, _) | Self::Declare(to, _) | Self::Load(to, _) | Self::Store(to, _) => {
                std::slice::from_ref(to)
            }
            Self::Do(results, ..) => results,
            Self::Check(..) | Self::Jump(_) | Self::Branch(..) | Self::Turn => &[],
            Self::Return(_) | Self::Throw(_) | Self::Unsupported(_) => &[],
        }
    }
}

impl Code {
    /// The steps that can follow step `at`, unless it raises.
    fn successors(&self, at: Label) -> impl Iterator<Item = Label> + use<> {
        let labels = match self.instructions[at].action {
            Action::Jump(to) => [Some(to), None],
            Action::Branch(_, yes, no) => [Some(yes), Some(no)],
            Action::Return(_) | Action::Throw(_) | Action::Unsupported(_) => [None, None],
            _ => [Some(at + 1), None],
        };
        labels.into_iter().flatten()
    }

    /// Whether `variable` lives in a cell, or else holds its value itself.
    pub fn is_cell(&self, variable: Register) -> bool {
        self.cells.contains(&variable)
    }

    pub fn is_live(&self, at: Label, register: Register) -> bool {
        self.live[at][register / 64] >> (register % 64) & 1 == 1
    }

    /// Whether `variable` can be assigned after step `from`, and before its life starts anew.
    fn is_stored_after(&self, from: Label, variable: Register) -> bool {
        let mut seen = vec![false; self.instructions.len()];
        let mut open = vec![from];
        while let Some(at) = open.pop() {
            match self.instructions[at].action {
                _ if std::mem::replace(&mut seen[at], true) => {}
                Action::Store(stored, _) if stored == variable => return true,
                Action::Declare(declared, _) if declared == variable => {}
                _ => {
                    open.extend(self.successors(at).chain(self.instructions[at].guard.handler.map(|handler| handler.0)))
                }
            }
        }
        false
    }

    /// Works out `cells` and `live` from the steps.
    pub fn analyse(&mut self) {
        self.cells = self.captured.iter().filter(|captured| captured.1).map(|captured| captured.0).collect();
        for (at, step) in self.instructions.iter().enumerate() {
            let Action::Close(_, inner, _, captured) = &step.action else { continue };
            for (&variable, &(_, is_stored)) in captured.iter().zip(&inner.captured) {
                if !self.cells.contains(&variable) && (is_stored || self.is_stored_after(at, variable)) {
                    self.cells.push(variable);
                }
            }
        }

        let mut live = vec![vec![0u64; self.registers.div_ceil(64)]; self.instructions.len()];
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for (at, Instruction { action, guard, place: _ }) in self.instructions.iter().enumerate().rev() {
                let mut bits = vec![0u64; live[at].len()];
                let mut join = |next: Label, written: &[Register]| {
                    let mut after = live[next].clone();
                    written.iter().for_each(|register| after[register / 64] &= !(1 << (register % 64)));
                    bits.iter_mut().zip(after).for_each(|(word, more)| *word |= more);
                };
                self.successors(at).for_each(|next| join(next, action.writes()));
                guard.handler.into_iter().for_each(|(next, exception)| join(next, &[exception]));
                let cell =
                    if let Action::Store(to, _) = *action { Some(to).filter(|&to| self.is_cell(to)) } else { None };
                for register in action.reads().into_iter().chain(guard.handling).chain(cell) {
                    bits[register / 64] |= 1 << (register % 64);
                }
                has_grown |= bits != live[at];
                live[at] = bits;
            }
        }
        self.live = live;
    }
}
