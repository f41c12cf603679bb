//! Conditions on machine states: their names, and their lowering.

use guard_core::{Budget, Error, Reason};
use guard_expr::{Call, Condition, Expr, ExprKind, Lowered, Scope, Val};
use guard_smt::{Question, Term, Terms};

use crate::memory::Bounds;
use crate::placement::Elsewhere;
use crate::run::Run;
use crate::signature::Named;
use crate::state::State;
use crate::{Contract, Image, Isa, Surroundings, Word};

type Ranges = Vec<[Condition; 2]>;

/// The parsed conditions of a spec or of a contract.
#[derive(Clone, Debug)]
pub(crate) struct Conditions {
    pub requires: Vec<Condition>,
    pub ensures: Vec<Condition>,
    /// The readable and the writable ranges, if either was given.
    pub ranges: Option<[Ranges; 2]>,
}

impl Conditions {
    /// Whether one of them has a literal that is an address in `image`.
    pub fn names_address_in(&self, image: &Image) -> bool {
        let mut all = self.requires.iter().chain(&self.ensures).chain(self.ranges.iter().flatten().flatten().flatten());
        let is_address = |expr: &Expr| matches!(&expr.kind, ExprKind::Int(value) if u64::try_from(value).is_ok_and(|value| image.segment_near(value).is_some()));
        all.any(|condition| condition.any_part(is_address))
    }

    /// `prefix` leads each field's name in a message.
    pub fn parse(texts: &Contract, prefix: &str) -> Result<Self, Error> {
        let ranges = |ranges: &Option<Vec<[String; 2]>>, field: &str| {
            let parse =
                |at: usize, end: usize, text: &str| Condition::parse(text, format!("{prefix}{field}[{at}][{end}]"));
            let ranges = ranges.iter().flatten().enumerate();
            ranges
                .map(|(at, [start, end])| Ok([parse(at, 0, start)?, parse(at, 1, end)?]))
                .collect::<Result<Ranges, Error>>()
        };
        let both = [ranges(&texts.readable, "readable")?, ranges(&texts.writable, "writable")?];
        Ok(Self {
            requires: Condition::parse_all(&texts.requires, &format!("{prefix}requires"))?,
            ensures: Condition::parse_all(&texts.ensures, &format!("{prefix}ensures"))?,
            ranges: (texts.readable.is_some() || texts.writable.is_some()).then_some(both),
        })
    }
}

/// The number of bytes that the function `name` reads, if it is one that reads memory.
fn size_read_by(name: &str) -> Option<u8> {
    match name {
        "mem8" => Some(1),
        "mem16" => Some(2),
        "mem32" => Some(4),
        "mem64" => Some(8),
        _ => None,
    }
}

/// What a condition sees.
pub(crate) struct View<'v, 'r, I> {
    run: &'v mut Run<'r>,
    isa: &'v I,
    entry: &'v mut State,
    /// Absent for a condition on entry.
    exit: Option<&'v mut State>,
    /// What `signature` names, unless these are a contract's conditions.
    names: &'v [Named],
    /// The other placement on which a postcondition is judged.
    elsewhere: Option<Elsewhere>,
    /// The names that were read on exit, and their values.
    pub seen: Vec<(String, Val)>,
}

impl<'v, 'r, I: Isa> View<'v, 'r, I> {
    pub fn on_entry(run: &'v mut Run<'r>, isa: &'v I, entry: &'v mut State) -> Self {
        Self { run, isa, entry, exit: None, names: &[], elsewhere: None, seen: Vec::new() }
    }

    pub fn on_exit(run: &'v mut Run<'r>, isa: &'v I, entry: &'v mut State, exit: &'v mut State) -> Self {
        Self { exit: Some(exit), ..Self::on_entry(run, isa, entry) }
    }

    pub fn naming(self, names: &'v [Named]) -> Self {
        Self { names, ..self }
    }

    /// `word`, as the condition sees it.
    fn placed(&mut self, word: Word) -> Word {
        self.elsewhere.as_mut().map_or(word, |elsewhere| elsewhere.moved(self.run, word))
    }

    /// What `name` means, if it is no register: an argument as it was on entry, the result, or a symbol's address.
    fn other_name(&mut self, name: &str, old: bool) -> Result<Val, String> {
        let Some(&Named { name: _, register, width, is_signed, is_result }) =
            self.names.iter().find(|it| it.name == name)
        else {
            let unknown =
                |_| format!("`{name}` is not a register, one symbol, nor an integer or a pointer of `signature`");
            let address = self.run.image.symbol(name).map_err(unknown)?;
            let address = self.placed(Word::new(self.run.layout.bits, address));
            let address = self.run.alu.term(address);
            return Ok(Val::Int(self.terms().unsigned(address)));
        };
        let state = match self.exit.as_deref().filter(|_| !old) {
            Some(exit) if is_result => exit,
            None if is_result => return Err("there is a `result` only at the end".to_owned()),
            _ => &*self.entry,
        };
        let word = self.placed(state.registers[register]);
        let word = self.run.alu.field(word, 0, width);
        if !is_result || !self.run.registers_written.contains(register) {
            self.run.registers_read.insert(register);
        }
        let term = self.run.alu.term(word);
        let value = Val::Int(if is_signed { self.terms().signed(term) } else { self.terms().unsigned(term) });
        if is_result && self.run.is_replay {
            self.seen.push((name.to_owned(), value.clone()));
        }
        Ok(value)
    }

    fn file_gaps(&mut self, lowered: &Lowered) {
        for (gap, reason) in &lowered.gaps {
            self.run.cut_if(self.exit.as_deref().unwrap_or(self.entry), *gap, reason.clone());
        }
    }

    /// When `condition` is false or raises.
    pub fn fails(&mut self, condition: &Condition) -> Result<Term, Error> {
        let lowered = condition.lower(self)?;
        self.file_gaps(&lowered);
        Ok(lowered.fails(self.terms()))
    }

    /// When a function's postcondition is false or raises, wherever the code is put.
    pub fn fails_anywhere(&mut self, condition: &Condition) -> Result<Term, Error> {
        self.elsewhere = Some(Elsewhere::default());
        let fails = self.fails(condition)?;
        Ok(self.elsewhere.take().map_or(fails, |elsewhere| elsewhere.with_rules(self.run, fails)))
    }

    /// When the precondition `condition` admits an input. One that can raise gives no proof.
    pub fn admits(&mut self, condition: &Condition) -> Result<Term, Error> {
        let lowered = condition.lower(self)?;
        self.file_gaps_and_exceptions(&lowered, condition);
        let terms = self.terms();
        let admitted = [lowered.unmodelled(terms), lowered.raises, lowered.value];
        Ok(terms.any(admitted))
    }

    fn file_gaps_and_exceptions(&mut self, lowered: &Lowered, condition: &Condition) {
        self.file_gaps(lowered);
        if !lowered.raises.is_identical(Terms::FALSE) {
            let reason = Reason::unsupported(format!("`{}` can raise an exception", condition.text));
            let reason =
                reason.at(condition.span(&condition.expr)).hint("Rule that case out in an earlier precondition.");
            self.run.cut_if(self.entry, lowered.raises, reason);
        }
    }

    pub fn bounds(&mut self, conditions: &Conditions) -> Result<Option<Bounds>, Error> {
        let Some([readable, writable]) = &conditions.ranges else { return Ok(None) };
        let mut end = |end: &Condition| {
            let lowered = end.lower_integer(self)?;
            self.file_gaps_and_exceptions(&lowered, end);
            Ok::<_, Error>(lowered.value)
        };
        let mut lower = |ranges: &Ranges| {
            ranges.iter().map(|range| Ok([end(&range[0])?, end(&range[1])?])).collect::<Result<_, Error>>()
        };
        Ok(Some(Bounds { readable: lower(readable)?, writable: lower(writable)? }))
    }

    fn process_name(&mut self, name: &str, old: bool) -> Result<Val, String> {
        let kernel = if old { None } else { self.exit.as_ref().and_then(|exit| exit.kernel.clone()) };
        let kernel = kernel.ok_or("a process has values only at its exit, in `ensures`")?;
        let Run { alu, world, .. } = &mut *self.run;
        let bytes = match name {
            "exit_code" => {
                let code = alu.term(kernel.exit_code.unwrap_or(Word::new(8, 0u8)));
                return Ok(Val::Int(alu.terms.unsigned(code)));
            }
            "stdin" => &world.stdin[..kernel.streams.consumed()],
            "stdout" => &kernel.streams.output[0],
            "stderr" => &kernel.streams.output[1],
            _ => {
                return Err(format!(
                    "`{name}` is not defined: a process has `exit_code`, `stdin`, `stdout` and `stderr`"
                ));
            }
        };
        Ok(Val::Bytes(bytes.iter().map(|&byte| alu.term(byte)).collect()))
    }

    /// The width of the first register in `expr`.
    fn width_in(&self, expr: &Expr) -> Option<u32> {
        match &expr.kind {
            ExprKind::Name(name) if let Some(named) = self.names.iter().find(|it| it.name == name.as_str()) => {
                Some(named.width)
            }
            ExprKind::Name(name) => self.isa.register(&name.to_ascii_lowercase()).map(|(_, _, width)| width),
            ExprKind::Unary(_, inner) => self.width_in(inner),
            ExprKind::Binary(_, a, b) => self.width_in(a).or_else(|| self.width_in(b)),
            ExprKind::Call(callee, args, _) => match &callee.kind {
                ExprKind::Name(name) if matches!(name.as_str(), "i32" | "u32") => Some(32),
                ExprKind::Name(name) if matches!(name.as_str(), "i64" | "u64") || size_read_by(name).is_some() => {
                    Some(64)
                }
                _ => args.iter().find_map(|arg| self.width_in(arg)),
            },
            _ => None,
        }
    }
}

impl<I: Isa> Scope for View<'_, '_, I> {
    fn terms(&mut self) -> &mut Terms {
        &mut self.run.alu.terms
    }

    fn budget(&self) -> Option<&Budget> {
        Some(&self.run.cx.budget)
    }

    fn name(&mut self, name: &str, old: bool) -> Result<Val, String> {
        if self.entry.kernel.is_some() {
            return self.process_name(name, old);
        }
        let Some((register, low, width)) = self.isa.register(&name.to_ascii_lowercase()) else {
            return self.other_name(name, old);
        };
        if self.names.iter().any(|named| named.name == name) {
            return Err(format!("`{name}` is both a register and a parameter: rename it in `signature`"));
        }
        if self.run.layout.direction == Some(register) {
            self.run.ledger.take_for_granted(Surroundings::DirectionClear);
        }
        let now = if old { None } else { self.exit.as_deref() };
        let is_on_exit = now.is_some();
        let word = now.unwrap_or(self.entry).registers[register];
        if !is_on_exit || !self.run.registers_written.contains(register) {
            self.run.registers_read.insert(register);
        }
        let word = self.placed(word);
        let word = self.run.alu.field(word, low, width);
        let term = self.run.alu.term(word);
        let value = if width == 0 { Val::Bool(term) } else { Val::Int(self.terms().signed(term)) };
        if is_on_exit && self.run.is_replay {
            self.seen.push((name.to_owned(), value.clone()));
        }
        Ok(value)
    }

    fn rules_out(&mut self, condition: Term) -> bool {
        Question::new(&self.run.ledger.facts(&[condition])).plainly_unsat(&self.run.alu.terms).is_some()
    }

    fn call(&mut self, call: Call<'_>) -> Result<Val, String> {
        let bits = self.run.layout.bits;
        let (width, is_signed, size) = match call.name {
            "u" => (call.written.first().and_then(|arg| self.width_in(arg)).unwrap_or(bits).max(1), false, None),
            "u32" | "i32" => (32, call.name == "i32", None),
            "u64" | "i64" => (64, call.name == "i64", None),
            name if size_read_by(name).is_some() && self.entry.kernel.is_none() => (bits, false, size_read_by(name)),
            other => return Err(format!("`{other}` is not a function of this spec")),
        };
        let argument = if let [only] = call.args { only.integer(self.terms()) } else { None };
        let argument = argument.ok_or_else(|| format!("`{}` takes one integer", call.name))?;
        let mut term = self.terms().wrap(argument, width);
        if let Some(size) = size {
            self.run.conditions_read_memory = true;
            let state = match &mut self.exit {
                Some(exit) if !call.old => exit,
                _ => &mut *self.entry,
            };
            // A replay's memory is flat, so an address under a very long quantifier stays open.
            let read = |run: &mut Run<'_>, state: &mut State, address: Word| {
                let is_open = state.memory.array.is_none() && address.known().is_none();
                if is_open { run.undefined(8 * u32::from(size)) } else { run.read(state, address, size) }
            };
            let address = self.run.alu.word(term);
            let word = match &mut self.elsewhere {
                Some(elsewhere) => elsewhere.read(self.run, state, term, read),
                None => read(self.run, state, address),
            };
            term = self.run.alu.term(word);
        }
        Ok(Val::Int(if is_signed { self.terms().signed(term) } else { self.terms().unsigned(term) }))
    }
}
