//! Taking the steps of one version, on concrete values.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::globals::Version;
use super::inputs::Inputs;
use super::shapes::Shape;
use super::text::Shown;
use super::value::{Cursor, Flow, Function, Object, Stop, Store, Val, known, require};
use crate::events::code::{Action, Code, Label, Named, Op, Reach};
use crate::project::{File, Place};
use crate::syntax::Name;

/// A run is dropped after so many steps, at this depth of calls or of data, or with a longer sequence.
const MOST_STEPS: usize = 40_000;
const DEEPEST: usize = 80;
pub const LONGEST: usize = 2_000;

pub struct Frame {
    pub code: Rc<Code>,
    pub at: Label,
    pub registers: Store,
    pub is_library: bool,
}

pub enum Exit {
    Return(Val),
    Yield(Val),
}

/// A call of a stand-in.
pub struct Call {
    pub callee: Rc<str>,
    pub text: Shown,
    /// How many arguments it has by position, and how many by keyword.
    pub form: (usize, usize),
    pub place: Place,
}

pub struct Machine<'m, 'a> {
    pub version: &'m Version<'m, 'a>,
    pub inputs: &'m RefCell<Inputs>,
    pub globals: FxHashMap<(File, Name), Val>,
    /// What has been made of each part of the input.
    pub made: BTreeMap<Rc<str>, Val>,
    pub calls: Vec<Call>,
    /// The last step in the project's own code, and the last at which an exception began.
    pub place: Place,
    pub raised_at: Place,
    /// A number for each branch taken in the project's own code.
    pub branches: Vec<usize>,
    pub steps: usize,
    /// Whether it is working out what a module did as it loaded.
    pub is_loading: bool,
    /// The objects whose `id` has been asked for.
    pub identified: Vec<Val>,
    /// The text that differs from the other version's, and whether a step there has been taken.
    pub edit: Place,
    pub has_met_edit: bool,
    depth: usize,
    stores: Vec<Store>,
}

impl Drop for Machine<'_, '_> {
    fn drop(&mut self) {
        self.stores.iter().for_each(|store| drop(store.take()));
    }
}

impl<'m, 'a> Machine<'m, 'a> {
    pub fn new(version: &'m Version<'m, 'a>, inputs: &'m RefCell<Inputs>) -> Self {
        Self {
            version,
            inputs,
            globals: FxHashMap::default(),
            made: BTreeMap::new(),
            calls: Vec::new(),
            place: Place::default(),
            raised_at: Place::default(),
            branches: Vec::new(),
            steps: 0,
            is_loading: false,
            identified: Vec::new(),
            edit: Place::default(),
            has_met_edit: false,
            depth: 0,
            stores: Vec::new(),
        }
    }

    pub fn charge(&mut self, steps: usize) -> Flow<()> {
        self.steps += steps;
        require(self.steps <= MOST_STEPS)
    }

    /// Runs `work` one level deeper.
    pub fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        self.charge(1)?;
        require(self.depth < DEEPEST)?;
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }

    pub fn store(&mut self, items: Vec<Val>) -> Store {
        self.steps += items.len() / 8;
        let store = Rc::new(RefCell::new(items));
        self.stores.push(store.clone());
        store
    }

    pub fn list(&mut self, items: Vec<Val>) -> Val {
        Val::List(self.store(items))
    }

    pub fn object(&mut self, class: Val, inner: Option<Val>, path: Option<Rc<str>>) -> Rc<Object> {
        Rc::new(Object { class, fields: self.store(Vec::new()), inner, path })
    }

    /// Raises a built-in exception, whose message is not modelled.
    pub fn raise<T>(&mut self, class: &str) -> Flow<T> {
        self.raised_at = self.place;
        Err(Stop::Raise(Val::Object(self.object(Val::builtin(class), None, None))))
    }

    /// What comes of using `value` where something of this `shape` is needed.
    pub fn misused<T>(&mut self, value: &Val, shape: Shape) -> Flow<T> {
        match value {
            Val::StandIn(object) => Err(Stop::Need(known(object.path.clone())?, shape)),
            _ if value.is_plain() => self.raise("TypeError"),
            _ => Err(Stop::Unmodelled),
        }
    }

    /// Notes that it would be worth trying something of this `shape` in place of `value`.
    pub fn suggest(&mut self, value: &Val, shape: impl FnOnce() -> Shape) {
        if let Val::StandIn(object) = value {
            object.path.iter().zip([shape()]).for_each(|(path, shape)| self.inputs.borrow_mut().suggest(path, shape));
        }
    }

    /// Starts `function` on the values of its parameters.
    pub fn start(&mut self, function: &Function, mut registers: Vec<Val>) -> Flow {
        let code = function.code.clone();
        require(!code.head.is_async)?;
        registers.resize(code.registers, Val::Unbound);
        code.captured.iter().zip(&function.captured).for_each(|(&(at, _), value)| registers[at] = value.clone());
        let mut frame = Frame { code, at: 0, registers: self.store(registers), is_library: function.is_library };
        if frame.code.head.is_generator {
            return Ok(Val::Iterator(Rc::new(RefCell::new(Cursor::Generator(frame)))));
        }
        match self.resume(&mut frame)? {
            Exit::Return(value) => Ok(value),
            Exit::Yield(_) => Err(Stop::Unmodelled),
        }
    }

    pub fn resume(&mut self, frame: &mut Frame) -> Flow<Exit> {
        let code = frame.code.clone();
        self.nested(|this| {
            loop {
                this.charge(1)?;
                let step = &code.instructions[frame.at];
                if !frame.is_library {
                    this.place = step.place;
                    this.has_met_edit |= step.place.file == this.edit.file
                        && !this.edit.range.is_empty()
                        && step.place.range.contains_inclusive(this.edit.range.start())
                        && matches!(step.action, Action::Do(..) | Action::Constant(..) | Action::Return(_));
                }
                match (this.step(frame, &code), step.guard.handler) {
                    (Ok(None), _) => {}
                    (Ok(Some(exit)), _) => return Ok(exit),
                    (Err(Stop::Raise(exception)), Some((handler, register))) => {
                        frame.registers.borrow_mut()[register] = exception;
                        frame.at = handler;
                    }
                    (Err(stop), _) => return Err(stop),
                }
            }
        })
    }

    fn step(&mut self, frame: &mut Frame, code: &Rc<Code>) -> Flow<Option<Exit>> {
        let registers = &frame.registers;
        let get = |at: usize| registers.borrow()[at].clone();
        let all = |all: &[usize]| all.iter().map(|&at| get(at)).collect::<Vec<_>>();
        let set = |at: usize, value: Val| registers.borrow_mut()[at] = value;
        let action = &code.instructions[frame.at].action;
        frame.at += 1;
        match action {
            Action::Constant(to, constant) if frame.is_library => set(*to, known(Val::of(constant))?.in_library()),
            Action::Constant(to, constant) => set(*to, known(Val::of(constant))?),
            Action::Named(to, Named::Builtin(name)) => set(*to, super::library::builtin(name)),
            Action::Named(to, Named::Class(file, name)) => set(*to, self.global(*file, name)?),
            Action::Named(_, Named::Outside(_) | Named::Module(_) | Named::Global(..)) | Action::Unsupported(_) => {
                return Err(Stop::Unmodelled);
            }
            &Action::Declare(to, from) if code.is_cell(to) => set(to, Val::Cell(self.store(vec![get(from)]))),
            &Action::Store(to, from) if let Val::Cell(cell) = get(to) => cell.borrow_mut()[0] = get(from),
            &Action::Load(to, from) if let Val::Cell(cell) = get(from) => set(to, cell.borrow()[0].clone()),
            &(Action::Copy(to, from)
            | Action::Declare(to, from)
            | Action::Load(to, from)
            | Action::Store(to, from)) => {
                set(to, get(from));
            }
            &Action::Check(value, reach) => match (get(value), reach) {
                (Val::Unbound, Reach::Local) => return self.raise("UnboundLocalError"),
                (Val::Unbound, Reach::Free | Reach::Either) => return Err(Stop::Unmodelled),
                _ => {}
            },
            Action::Do(results, Op::Global(_, name), _) if frame.is_library => {
                set(results[0], Val::builtin(name.strip_prefix("py_").unwrap_or(name)));
            }
            Action::Do(results, Op::Yield, operands) => {
                let item = get(operands[0]);
                set(results[0], Val::None);
                return Ok(Some(Exit::Yield(item)));
            }
            Action::Do(results, Op::YieldFrom, operands) => {
                let source = self.iterate(&get(operands[0]))?;
                set(operands[0], source.clone());
                match self.pull(&source)? {
                    Exit::Return(value) => set(results[0], value),
                    item @ Exit::Yield(_) => {
                        frame.at -= 1;
                        return Ok(Some(item));
                    }
                }
            }
            Action::Do(results, Op::Unpack(count, rest), operands) => {
                let items = self.unpack(&get(operands[0]), *count, *rest)?;
                results.iter().zip(items).for_each(|(&at, item)| set(at, item));
            }
            Action::Do(results, Op::Enter, operands) => {
                let manager = get(operands[0]);
                let enter = self.protocol(&manager, "__enter__")?;
                set(results[0], self.protocol(&manager, "__exit__")?);
                set(results[1], self.call(&enter, Vec::new(), &[])?);
            }
            Action::Do(results, op, operands) => set(results[0], self.operate(op, all(operands))?),
            Action::Close(to, inner, values, captured) => {
                let (defaults, captured) = (all(values), all(captured));
                let function = Function { code: inner.clone(), defaults, captured, is_library: frame.is_library };
                let is_generator = inner.head.is_expression;
                set(
                    *to,
                    if is_generator { self.start(&function, all(values))? } else { Val::Function(function.into()) },
                );
            }
            &Action::Jump(to) => frame.at = to,
            &Action::Branch(condition, yes, no) => {
                frame.at = if matches!(get(condition), Val::Bool(true)) { yes } else { no };
                self.branches.extend((!frame.is_library).then(|| Rc::as_ptr(code).addr() * 1_021 + frame.at));
            }
            Action::Turn => {}
            &Action::Return(value) => return Ok(Some(Exit::Return(get(value)))),
            &Action::Throw(exception) => return Err(Stop::Raise(get(exception))),
        }
        Ok(None)
    }

    fn operate(&mut self, op: &Op, mut operands: Vec<Val>) -> Flow {
        use rustpython_ruff_python_ast::Operator;
        let done = |()| Val::None;
        match (op, &operands[..]) {
            (Op::Global(file, name), []) => self.global(*file, name),
            (Op::SetGlobal(file, name), [value]) => {
                self.globals.insert((*file, name.clone()), value.clone());
                Ok(Val::None)
            }
            (Op::Attribute(name), [owner]) => self.attribute(owner, name, Shape::Free),
            (Op::Callee(name), [owner]) => self.attribute(owner, name, Shape::StandIn),
            (Op::SetAttribute(name), [owner, value]) => self.set_attribute(owner, name, value).map(done),
            (&Op::Import(file, at), []) => {
                let import = known(self.version.linker.project.outline(file))?.mentions.imports[at];
                // A test could not put a stand-in there.
                self.imported(file, import, false)
            }
            (Op::DeleteAttribute(name), [Val::Object(object)]) => {
                let at = known(object.fields.borrow().chunks(2).position(|pair| pair[0].is_text(name)))?;
                require(object.path.is_none())?;
                object.fields.borrow_mut().drain(2 * at..2 * at + 2);
                Ok(Val::None)
            }
            (Op::Exit, [exit, raised @ Val::Object(object)]) => {
                // A stand-in would record the traceback.
                require(!matches!(exit, Val::StandIn(_)))?;
                self.call(exit, vec![object.class.clone(), raised.clone(), Val::Outside("traceback".into())], &[])
            }
            (Op::Item, [owner, key]) => self.item(owner, key),
            (Op::SetItem, [owner, key, value]) => self.set_item(owner, key, Some(value)).map(done),
            (Op::DeleteItem, [owner, key]) => self.set_item(owner, key, None).map(done),
            (&Op::Unary(op), [value]) => self.unary(op, value),
            (&Op::Binary(op), [a, b]) => self.binary(op, a, b),
            (&Op::InPlace(op), [a, b]) => self.in_place(op, a, b),
            (Op::Interpolate, [a, b]) => self.binary(Operator::Mod, a, b),
            (&Op::Compare(op), [a, b]) => self.compare(op, a, b),
            (Op::Is, [a, b]) => {
                self.suggest(a, || Shape::like(b));
                a.is(b).map(Val::Bool)
            }
            (Op::Truth | Op::Retest, [value]) => self.truth(value).map(Val::Bool),
            (Op::Call(keywords), [_, ..]) => {
                let callee = operands.remove(0);
                self.call(&callee, operands, keywords)
            }
            (Op::Spread, [callee, positional, Val::Dict(named, _)]) => self.spread(callee, positional, named),
            (&Op::Build(display), _) => self.build(display, operands),
            (Op::Add, [whole, item]) => self.add(whole, item).map(done),
            (Op::Extend, [whole, more]) => self.extend(whole, more).map(done),
            (Op::Merge, [whole, more]) => self.run_library("_merge", [whole, more]),
            (Op::Iter, [source]) => self.iterate(source),
            (Op::Next, [iterator]) => Ok(self.next(iterator)?.unwrap_or(Val::Unbound)),
            (&Op::Convert(conversion), [value]) => self.converted(value, conversion).map(|text| Val::text(&text)),
            (Op::Format, [value, Val::Str(format)]) => self.formatted(value, format).map(|text| Val::text(&text)),
            (Op::Join, _) => self.join("", &operands),
            (Op::Exit, [exit, Val::None]) => self.call(exit, vec![Val::None; 3], &[]),
            (Op::Raise, [exception] | [exception, Val::None | Val::Object(_)]) => self.throw(exception),
            (Op::Matches, [Val::Object(raised), class]) => self.is_subclass(&raised.class, class).map(Val::Bool),
            (Op::Asserting, []) => Ok(Val::Bool(true)),
            _ => Err(Stop::Unmodelled),
        }
    }

    fn throw(&mut self, given: &Val) -> Flow {
        let place = self.place;
        let is_class = matches!(given, Val::Class(_) | Val::Builtin(_));
        let exception = if is_class { self.call(given, Vec::new(), &[])? } else { given.clone() };
        require(self.is_instance(&exception, &Val::builtin("BaseException"))?)?;
        self.raised_at = place;
        Err(Stop::Raise(exception))
    }
}
