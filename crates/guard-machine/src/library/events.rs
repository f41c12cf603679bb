//! Calls of functions that neither artifact defines, which both must make alike.
//!
//! A state has one more word, after its registers: a record of its calls. Each call replaces it by an uninterpreted
//! function of the record, the arguments, and the byte at one arbitrary address. What the call returns and leaves in
//! memory are uninterpreted functions of the new record. So if two records are equal for every such function and every
//! address, the calls were the same, and in the same memories. Then the callees had no way to tell them apart.

use std::collections::BTreeMap;

use guard_core::Reason;
use guard_smt::{Function, Op, Sort, Term, Terms};

use super::{prototypes, undefined};
use crate::memory::{Making, Space};
use crate::run::Run;
use crate::signature::{Convention, Signature, Type};
use crate::state::State;
use crate::{Cpu, Isa, Stop, Surroundings, Word};

const PRINTERS: [&str; 4] = ["printf", "putchar", "putc", "fputc"];
const RECORD_BITS: u32 = 64;
/// A string constant is read up to this length.
const LONGEST_TEXT: u64 = 4096;
/// A choice between strings is followed this deep.
const MOST_CHOICES: u32 = 6;

#[derive(Default)]
pub(crate) struct Events {
    functions: BTreeMap<(String, Vec<u32>), Function>,
    /// The arbitrary address.
    anywhere: Option<Word>,
    /// The last application of each function, by which others are recognised.
    examples: BTreeMap<String, Term>,
    /// In a replay, each artifact's first call, at which its run ends.
    first_calls: [Option<Call>; 2],
}

/// A call in a replay.
struct Call {
    name: String,
    /// Its format, if it has one.
    format: Option<Vec<u8>>,
    /// Its integer arguments, if the callee surely shows them. One that only computes a result could be called later.
    numbers: Vec<Word>,
}

impl Events {
    pub(super) fn is_result_of(&self, label: &str, terms: &Terms, term: Term) -> bool {
        self.examples.get(label).is_some_and(|&example| terms.op(example) == terms.op(term))
    }
}

impl Run<'_> {
    /// Gives the entry state of a comparison its record of calls.
    pub(crate) fn start_recording_calls(&mut self, state: &mut State) {
        let record = self.alu.fresh("the calls so far", RECORD_BITS);
        self.given.events.anywhere = Some(self.alu.fresh("an address that a callee reads", self.layout.bits));
        state.registers.push(record);
    }

    pub(crate) fn calls_of(&self, state: &State) -> Option<Word> {
        state.registers.get(self.layout.registers.len()).copied()
    }

    /// Whether something has gone wrong in a replay, besides that the first artifact came to a call.
    pub(crate) fn has_replay_ended(&self) -> bool {
        self.ledger.entries().len() > usize::from(self.given.events.first_calls[0].is_some())
    }

    /// In a replay, the argument in which the artifacts' first calls of one function differ, and its two values.
    pub(crate) fn unlike_first_calls(&self) -> Option<(String, String)> {
        let [Some(ours), Some(theirs)] = &self.given.events.first_calls else { return None };
        if (&ours.name, &ours.format, ours.numbers.len()) != (&theirs.name, &theirs.format, theirs.numbers.len()) {
            return None;
        }
        let (one, other) = ours.numbers.iter().zip(&theirs.numbers).find(|(one, other)| one != other)?;
        Some((
            format!("an argument of {}", ours.name),
            format!("{} against {}", one.known_signed()?, other.known_signed()?),
        ))
    }

    fn apply_function(&mut self, label: &str, arguments: &[Word], result: Sort) -> Term {
        let arguments: Vec<Term> = arguments.iter().map(|&argument| self.alu.term(argument)).collect();
        let terms = &mut self.alu.terms;
        let sorts: Vec<Sort> = arguments.iter().map(|&argument| terms.sort(argument)).collect();
        let widths = arguments.iter().map(|&argument| terms.width(argument)).collect();
        let events = &mut self.given.events;
        let function =
            events.functions.entry((label.to_owned(), widths)).or_insert_with(|| terms.function(label, &sorts, result));
        let application = terms.call(*function, &arguments);
        events.examples.insert(label.to_owned(), application);
        application
    }

    /// The value at `arguments` of the unknown function called `label`, which both artifacts share.
    pub(super) fn library_function(&mut self, label: &str, arguments: &[Word], width: u32) -> Word {
        let application = self.apply_function(label, arguments, Sort::Bits(width));
        self.alu.word(application)
    }

    /// The string at `address`, if that is among the constants.
    fn constant_text(&self, address: u64) -> Option<Vec<u8>> {
        let mut text = Vec::new();
        for at in (address..).take(LONGEST_TEXT as usize) {
            match self.image.constant(at)? {
                0 => return Some(text),
                byte => text.push(byte),
            }
        }
        None
    }

    /// What a callee can tell of `argument`, which means the same in both artifacts. A constant that `is_text` stands for
    /// its characters.
    fn as_seen(&mut self, argument: Word, is_text: bool, choices: u32) -> Option<Word> {
        let origin = self.origin(argument);
        if !origin.stack && !origin.is_in_image() && !origin.reloaded {
            return Some(argument);
        }
        if let Some(address) = argument.known().filter(|_| is_text) {
            let label = format!("the text {}", self.constant_text(address)?.escape_ascii());
            return Some(self.library_function(&label, &[argument.like(0)], argument.width()));
        }
        let term = argument.written()?;
        let (Op::Ite, &[condition, yes, no]) = (self.alu.terms.op(term), self.alu.terms.args(term).as_slice()) else {
            return None;
        };
        let yes = self.as_seen(self.alu.word(yes), is_text, choices.checked_sub(1)?)?;
        let no = self.as_seen(self.alu.word(no), is_text, choices - 1)?;
        Some(self.alu.ite(self.alu.word(condition), yes, no))
    }
}

impl Cpu<'_, '_> {
    /// Adds a call to the record, and gives the new record, if this is a comparison on symbols.
    pub(super) fn record_call(&mut self, name: &str, arguments: &[Word]) -> Option<Word> {
        let before = self.run.calls_of(self.state)?;
        let after =
            self.run.library_function(&format!("a call of {name}"), &[&[before], arguments].concat(), RECORD_BITS);
        self.state.registers[self.run.layout.registers.len()] = after;
        // The callee gets to see the arguments, but the record is no address.
        if let Some(term) = after.written() {
            self.run.origins.insert(term, Default::default());
        }
        Some(after)
    }

    /// The prototype of this call of `name`, with the arguments that its format asks for.
    fn prototype(&mut self, name: &str) -> Option<Signature> {
        let declared = || self.run.image.debug.signature(&[name], true, &self.run.cx.budget);
        let Some(mut signature) = prototypes::standard(name) else {
            return declared()
                .map(|signature| Signature { names: vec![None; signature.parameters.len()], ..signature });
        };
        if let Some(at) = signature.names.iter().position(|name| name.as_deref() == Some("format")) {
            let format = self.parameter(at).known()?;
            let more = prototypes::conversions(&self.run.constant_text(format)?)?;
            // RISC-V has other rules for a variable argument that is a float or needs two registers.
            let is_plain =
                |one: &Type| !matches!(one, Type::Float { bits: _ } | Type::Integer { bits: 64, is_signed: _ });
            if self.run.layout.extends_integers && !more.parameters.iter().all(is_plain) {
                return None;
            }
            signature.parameters.extend(more.parameters);
            signature.names.extend(more.names);
        }
        Some(signature)
    }

    /// Calls `name`, which is no routine, and gives its results.
    pub(super) fn call_undefined<I: Isa>(&mut self, isa: &I, name: &str) -> Result<Vec<(usize, Word)>, Stop> {
        let layout = self.run.layout;
        if name == "malloc" {
            let size = self.parameter(0);
            return Ok(vec![(layout.result, self.allocate(size)?)]);
        }
        // Only a comparison can do without knowing what the function does.
        if self.run.footprint.as_ref().is_none_or(|footprint| !footprint.allows_events) {
            return Err(undefined(name));
        }
        let unknown = |why: &str| Reason::opaque(format!("the code calls `{name}`, which it does not define, {why}"));
        let signature = self
            .prototype(name)
            .ok_or_else(|| unknown("and whose arguments are not known").hint("Build with `-g`, or link it in."))?;
        let convention = signature.convention(layout, isa.widest_float_argument(self.run.image.flags)).ok();
        let convention = convention
            .filter(|convention| !convention.uses_stack)
            .ok_or_else(|| unknown("with arguments on the stack"))?;
        let mut arguments = Vec::new();
        let is_named =
            |register: usize, name: &str| convention.names.iter().any(|it| it.register == register && it.name == name);
        if self.run.is_replay {
            self.note_first_call(name, &signature, &convention);
            return Err(undefined(name));
        }
        for &(register, width) in &convention.arguments {
            // A callee may rely on the ABI's extension. On x86, compilers make one to 32 bits.
            let is_integer = layout.arguments.contains(&register);
            let width = match layout.extends_integers {
                true => layout.registers[register].width,
                false if is_integer => width.max(u32::BITS),
                false => width,
            };
            let whole = self.get(register);
            let argument = self.field(whole, 0, width);
            let is_text = is_named(register, "text") || is_named(register, "format");
            arguments.push(
                self.run
                    .as_seen(argument, is_text, MOST_CHOICES)
                    .ok_or_else(|| unknown("with an address in its frame or its own data"))?,
            );
        }
        // x86 tells a function with variable arguments how many are floats, or more.
        if !layout.extends_integers
            && signature.has_floats()
            && signature.names.iter().flatten().any(|name| name == "format")
        {
            let count = self.get(layout.result);
            arguments.push(self.field(count, 0, u8::BITS));
        }
        if self.run.has_leaked_frame || self.run.stores_addresses() {
            return Err(unknown("after it has stored an address in its frame or its own data").into());
        }
        let calls = self.call_alike(name, arguments).ok_or_else(|| undefined(name))?;
        let result = |(register, width): (usize, u32)| {
            (
                register,
                self.run.library_function(&format!("{width} bits returned in register {register}"), &[calls], width),
            )
        };
        let mut results: Vec<_> = convention.results.iter().copied().map(result).collect();
        // A narrow result is extended as the ABI says.
        if let Some((named, (_, value))) =
            convention.names.iter().find(|named| named.is_result).zip(results.first_mut())
        {
            let narrow = self.field(*value, 0, if signature.result == Type::Bool { 1 } else { named.width });
            let is_signed = named.is_signed || named.width == u32::BITS;
            *value = if is_signed { self.sext(narrow, value.width()) } else { self.zext(narrow, value.width()) };
        }
        Ok(results)
    }

    fn note_first_call(&mut self, name: &str, signature: &Signature, convention: &Convention) {
        let layout = self.run.layout;
        let shows_numbers = signature.result == Type::Void || PRINTERS.contains(&name);
        let mut call = Call { name: name.to_owned(), format: None, numbers: Vec::new() };
        for &(register, width) in convention.arguments.iter().filter(|argument| layout.arguments.contains(&argument.0))
        {
            let whole = self.get(register);
            if convention.names.iter().any(|it| it.register == register && it.name == "format") {
                call.format = whole.known().and_then(|address| self.run.constant_text(address));
            } else if shows_numbers && !convention.pointers.contains(&register) && !self.run.origin(whole).is_in_image()
            {
                // A character is printed, and perhaps no more of a number than that.
                call.numbers.push(self.field(whole, 0, if signature.result == Type::Void { width } else { u8::BITS }));
            }
        }
        self.run.given.events.first_calls[usize::from(self.run.is_second)] = Some(call);
    }

    /// Records a call that may read and write any memory but the frame, and gives the new record.
    fn call_alike(&mut self, name: &str, mut arguments: Vec<Word>) -> Option<Word> {
        let bits = self.run.layout.bits;
        let anywhere = self.run.given.events.anywhere?;
        let memory = self.state.memory.joined(&mut self.run.alu, bits)?;
        let anywhere = self.term(anywhere);
        let byte = self.terms.select(memory, anywhere);
        arguments.push(self.word(byte));
        let calls = self.record_call(name, &arguments)?;
        let sort = self.terms.sort(memory);
        let after = self.run.apply_function("the memory after a call", &[calls], sort);
        self.run.makings.note_array(after, false, Making::default());
        self.state.memory = Space::over(after);
        self.run.footprint.as_mut()?.note_callee();
        self.assuming(Surroundings::CalledAlike(name.to_owned()));
        Some(calls)
    }
}
