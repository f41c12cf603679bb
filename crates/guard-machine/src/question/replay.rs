//! Running one input, with the same semantics and every value known.

use std::cell::RefCell;
use std::collections::BTreeMap;

use guard_core::{Context, Error, Finding};
use guard_smt::{Bits, Effort, Evaluator, Inhabited, Model, Terms, Value};

use super::Problem;
use super::attempt::{Attempt, Input};
use crate::run::{Breach, Run, Site};
use crate::{Hex, Isa, MachineCounterexample, Start, Word};

/// A replay gives up after this many instructions.
const MOST_STEPS: u64 = 20_000_000;

/// An input that was seen to break the spec.
pub(super) struct Replayed {
    pub counterexample: MachineCounterexample,
    pub findings: Vec<Finding>,
    /// Whether its data lies where there can be memory.
    pub is_plausible: bool,
}

impl<I: Isa> Problem<'_, '_, I> {
    /// Runs `act` on the input that `model` gives to the variables of `attempt`.
    pub(super) fn with_input<T>(
        attempt: &Attempt<'_>,
        terms: &Terms,
        model: &Model,
        act: impl FnOnce(Input<'_>) -> T,
    ) -> T {
        let Attempt { run, start, .. } = attempt;
        let eval = RefCell::new(Evaluator::new(terms, model));
        let value = |word: &Word| {
            let value = word.written().and_then(|term| eval.borrow_mut().eval(term));
            value.and_then(|value| value.as_u64().or(value.as_bool().map(u64::from))).or(word.known()).unwrap_or(0)
        };
        let registers: Vec<u64> = start.registers.iter().map(value).collect();
        let bits = run.layout.bits;
        let stack = registers[run.layout.stack];
        let caller = attempt.caller.as_ref().map_or(0, value);
        let memory = |address: u64| {
            let offset = Word::new(bits, address.wrapping_sub(stack)).known_signed().unwrap_or(0);
            let (array, index) = match offset {
                0.. if offset < run.frame_top() => return caller.to_le_bytes()[offset as usize],
                ..0 if offset.unsigned_abs() <= run.frame_depth => (start.frame.array, offset.cast_unsigned()),
                _ => (start.memory.array, address),
            };
            let element = array.and_then(|array| eval.borrow_mut().element(array, Value::Bits(Bits::new(bits, index))));
            element.and_then(|byte| byte.as_u64()).unwrap_or(0) as u8
        };
        act(Input::Given { registers: &registers, memory: &memory })
    }

    pub(super) fn replay_model(
        &self,
        attempt: &Attempt<'_>,
        terms: &Terms,
        model: &Model,
        cx: &Context,
    ) -> Option<Replayed> {
        Self::with_input(attempt, terms, model, |input| self.replay(input, cx))
    }

    /// Shows that the question is not empty, if the run on the input of `model` is admitted and ends.
    pub(super) fn run_to_end(
        &self,
        attempt: &Attempt<'_>,
        terms: &Terms,
        model: &Model,
        cx: &Context,
    ) -> Option<Inhabited> {
        Self::with_input(attempt, terms, model, |input| {
            self.run_admitted(input, MOST_STEPS, cx)?.inhabitation(Effort::Minimal, cx)
        })
    }

    /// Whether `counterexample` breaks the spec.
    pub fn is_broken_by(&self, counterexample: &MachineCounterexample, cx: &Context) -> Result<bool, Error> {
        let layout = self.isa.layout();
        let mut registers = vec![0; layout.registers.len()];
        for (name, value) in &counterexample.registers {
            let found =
                layout.registers.iter().position(|register| register.name == name).zip(value.parse::<i64>().ok());
            let (at, value) = found
                .ok_or_else(|| Error::artifact(format!("`{name}` = `{value}` does not give a register an integer")))?;
            registers[at] = value.cast_unsigned();
        }
        let mut bytes = BTreeMap::new();
        for (address, stored) in &counterexample.memory {
            let start = address.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok());
            let start = start.ok_or_else(|| Error::artifact(format!("`{address}` is not a hexadecimal address")))?;
            bytes.extend((0..).map(|at| start.wrapping_add(at)).zip(stored.0.iter().copied()));
        }
        let memory = |address| bytes.get(&address).copied().unwrap_or(0);
        let input = Input::Given { registers: &registers, memory: &memory };
        Ok(self.replay(input, cx).is_some())
    }

    pub(super) fn run_admitted<'a>(&'a self, input: Input<'a>, steps: u64, cx: &'a Context) -> Option<Attempt<'a>> {
        // A replay takes the stack as it is given.
        let replayed =
            Problem { assumes_aligned_stack: false, ..*self }.attempt(&self.plan(u32::MAX, steps), input, cx).ok()?;
        replayed.run.ledger.admits_all().then_some(replayed)
    }

    fn replay(&self, input: Input<'_>, cx: &Context) -> Option<Replayed> {
        let Attempt { run, start, trail, result, .. } = self.run_admitted(input, MOST_STEPS, cx)?;
        let findings = self.findings(&run);
        findings.first()?;
        // The stack is taken to lie apart from what the arguments lead to.
        let top = run.entry_stack.known().unwrap_or(0);
        let arguments = run.layout.arguments.iter().filter(|&&register| run.registers_read.contains(register));
        let mut depths =
            arguments.filter_map(|&register| start.registers[register].known()).map(|at| top.wrapping_sub(at));
        if self.second.is_some() && run.uses_memory && depths.any(|depth| (1..=run.frame_depth).contains(&depth)) {
            return None;
        }

        let is_read = |at: usize| {
            run.registers_read.contains(at) || (at == run.layout.stack && run.entry_stack.known() != Some(0))
        };
        let registers = (run.layout.registers.iter().zip(&start.registers).enumerate())
            .filter(|(at, (register, _))| register.start == Start::Any && is_read(*at))
            .map(|(_, (register, value))| (register.name.to_owned(), value.known_signed().unwrap_or(0).to_string()));
        let mut memory: Vec<(u64, Vec<u8>)> = Vec::new();
        for (&address, &byte) in &run.initial.read {
            match memory.last_mut().filter(|(start, bytes)| start + bytes.len() as u64 == address) {
                Some((_, bytes)) => bytes.push(byte),
                None => memory.push((address, vec![byte])),
            }
        }
        let counterexample = MachineCounterexample {
            registers: registers.collect(),
            memory: memory.into_iter().map(|(start, bytes)| (format!("{start:#x}"), Hex(bytes))).collect(),
            result,
            path: self.disassembled(trail),
            ..MachineCounterexample::default()
        };
        Some(Replayed { counterexample, findings, is_plausible: run.is_plausible() })
    }

    pub(super) fn disassembled(&self, trail: impl IntoIterator<Item = u64>) -> Vec<String> {
        let image = self.first.image;
        let mut program = self.first.program.borrow_mut();
        let show = |at: u64| Some(format!("{}: {}", image.describe(at), self.isa.show(&program.fetch(at)?.0, at)));
        trail.into_iter().filter_map(show).collect()
    }

    /// What broke in a replay.
    pub(super) fn findings(&self, run: &Run<'_>) -> Vec<Finding> {
        let mut findings: Vec<Finding> = Vec::new();
        for (breach, &site) in run.ledger.certain_breaches() {
            findings.extend(self.finding(breach, site).filter(|finding| !findings.contains(finding)));
        }
        findings
    }

    fn finding(&self, breach: &Breach, site: Site) -> Option<Finding> {
        let message = match breach {
            Breach::Ensures(at) => format!("`{}` fails at the end", self.conditions.ensures[*at].text),
            Breach::Differs(place) => format!("the two artifacts disagree on {place}"),
            Breach::Forbidden(at) => format!("an instruction is reached that `{}` forbids", self.forbidden[*at]),
            Breach::Access { is_write, size, address } => {
                let (access, rule) = if *is_write { ("write", "writable") } else { ("read", "readable") };
                format!("a {size}-byte {access} at {:#x} leaves the {rule} memory", address.known()?)
            }
            Breach::Fault(cause) => format!("the program crashes: {cause}"),
            Breach::Endless => "the run goes on for ever: its state repeats".to_owned(),
            Breach::Return => "this returns to somewhere other than its caller".to_owned(),
            Breach::Precondition(condition) => format!("this call does not meet {condition}"),
        };
        Some(Finding::new(self.claim(breach).0, message, self.span(site)))
    }
}
