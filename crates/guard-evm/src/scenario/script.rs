//! What the surroundings choose: transactions, delays, and the answers of unknown code and random cheatcodes.
//!
//! Each choice is any value, and is noted so that a model can be turned into a counterexample. In a replay it is the
//! counterexample's value, under the same conditions, so a replay takes only steps that the scene allows.

use std::rc::Rc;

use alloy_json_abi::{Function, JsonAbi};
use alloy_primitives::U256;
use guard_core::Reason;
use guard_smt::{Path, Sort, Term, Terms};

use super::targets::Targets;
use crate::calldata::{self, Scalar, Shape, Sizes};
use crate::hashes::Root;
use crate::memory::Slice;
use crate::reach::Reach;
use crate::remainders::Remainders;
use crate::run::Run;
use crate::state::{Message, State, World};
use crate::words::{Words, to_ubig};
use crate::{Answer, Transaction, opcode as op};

/// The bits of a choice among inputs, and of one delay.
const CHOICE_BITS: u32 = 16;
const DELAY_BITS: u32 = 32;

/// A kind of calldata.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Input<'a> {
    /// A well-formed call.
    Call(&'a Function),
    /// Its selector, and then any bytes.
    Selector(&'a Function),
    /// Whatever has no selector of the ABI.
    Unlisted(&'a JsonAbi),
    Any,
}

#[derive(Clone, Debug)]
pub(crate) struct Sent {
    pub step: usize,
    pub path: Path,
    pub to: Term,
    pub message: Message,
    /// So many bytes at the start of the calldata are not sent.
    pub skipped: usize,
    /// The seconds and the blocks that pass before it.
    pub delay: [Term; 2],
    /// Its decoded form, in a replay.
    pub call: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Answered {
    pub step: usize,
    pub index: usize,
    pub path: Path,
    pub success: Term,
    pub data: Slice,
    /// The address of unknown code.
    pub callee: Option<Term>,
    /// Whether `data` is what it re-enters with, and not what it returns.
    pub is_callback: bool,
    pub call: Option<String>,
}

/// Unknown code gets control in one state, and leaves another world.
#[derive(Clone, Debug)]
pub(crate) struct Handover {
    pub before: State,
    pub after: World,
    /// When the callee is not the contract itself.
    pub is_foreign: Term,
}

#[derive(Debug, Default)]
pub(crate) struct Script {
    pub sent: Vec<Sent>,
    pub answers: Vec<Answered>,
    pub handovers: Vec<Handover>,
    /// For a step and a call in it, whether the callee does not re-enter.
    quiet: Vec<((usize, usize), Term)>,
    /// What the moves of an invariant test call.
    pub targets: Option<Rc<Targets>>,
    /// Finds the paths of the contract that have no effect.
    pub readers: Option<Reach>,
    /// In an induction, the roots of the contract's storage that moves write. Re-entry writes no others.
    pub written: Option<Rc<[Root]>>,
    /// The sizes of dynamic arguments, if only those are tried.
    pub sizes: Option<Sizes>,
    pub remainders: Remainders,
    /// Whether that has made a difference.
    pub has_remainders: bool,
    /// Whether some function has had a dynamic argument.
    pub has_dynamic: bool,
    /// Whether some of its calldata may not be well formed, though it should be.
    pub is_loose: bool,
    /// Whether its states stand for any number of transactions.
    pub is_general: bool,
    /// Whether unknown code has run as the contract, and so could call it from its own address.
    pub has_foreign_delegate: bool,
    pub was_bounded: bool,
    /// When the check comes to an end that shows something.
    pub passes: Vec<Term>,
}

impl Script {
    /// Whether only small numbers are tried.
    pub fn is_narrow(&self) -> bool {
        self.sizes.is_some_and(|sizes| sizes.bits < 256)
    }

    /// How much has been noted, for [`truncate`](Self::truncate).
    pub fn extent(&self) -> [usize; 3] {
        [self.sent.len(), self.answers.len(), self.handovers.len()]
    }

    pub fn truncate(&mut self, [sent, answers, handovers]: [usize; 3]) {
        self.sent.truncate(sent);
        self.answers.truncate(answers);
        self.handovers.truncate(handovers);
    }
}

/// One way to draw calldata.
pub(crate) struct Drawn {
    pub state: State,
    pub calldata: Slice,
    /// Which of the inputs it is.
    pub which: usize,
    pub call: Option<String>,
}

impl<'a> Run<'a> {
    /// In a replay, the transaction that follows `state`.
    pub fn given_transaction(&self, state: &State) -> Option<&'a Transaction> {
        static NONE: std::sync::LazyLock<Transaction> = std::sync::LazyLock::new(Transaction::default);
        self.given.map(|given| given.sequence.get(state.step).unwrap_or(&NONE))
    }

    fn given_answer(&self, state: &State, index: usize) -> Option<Answer> {
        let answers = &self.given_transaction(state)?.answers;
        Some(answers.iter().find(|answer| answer.index == index).cloned().unwrap_or_default())
    }

    /// Any value of `width` bits, or what `given` says of a replay's transaction.
    pub fn draw(&mut self, state: &State, label: &str, width: u32, given: impl Fn(&Transaction) -> U256) -> Term {
        match self.given_transaction(state) {
            Some(transaction) => self.terms.word(to_ubig(given(transaction))),
            None => self.any(label, width),
        }
    }

    /// Lets any time pass, and gives the seconds and the blocks.
    pub fn draw_delay(&mut self, state: &mut State) -> [Term; 2] {
        let seconds = self.draw(state, "seconds that pass", DELAY_BITS, |given| U256::from(given.seconds));
        let blocks = self.draw(state, "blocks that pass", DELAY_BITS, |given| U256::from(given.blocks));
        for (opcode, delay) in [(op::TIMESTAMP, seconds), (op::NUMBER, blocks)] {
            let Some(now) = self.block(&state.world, opcode) else { continue };
            let terms = &mut self.terms;
            let later = terms.bv_add(now, delay);
            let last = terms.word(u64::MAX);
            let fits = [terms.bv_ule(now, last), terms.bv_ule(later, last)];
            let ways = [terms.is_zero(delay), terms.all(fits)];
            let is_possible = terms.any(ways);
            self.assume(state, is_possible);
            self.ledger.prefer(ways[0]);
            self.set_block(&mut state.world, opcode, later);
        }
        [seconds, blocks]
    }

    fn any_input(&mut self, state: &State, input: Input<'_>) -> Option<Slice> {
        let (Input::Call(function) | Input::Selector(function)) = input else {
            return Some(self.calldata(None, false));
        };
        let shapes: Option<Vec<Shape>> = function.inputs.iter().map(|param| Shape::of(param).ok()).collect();
        let is_well_formed = matches!(input, Input::Call(_));
        self.script.has_dynamic |= calldata::has_dynamic_argument(function);
        let data = match (shapes, self.script.sizes) {
            (None, _) => None,
            (Some(_), Some(sizes)) => self.sized_calldata(function, sizes),
            (Some(shapes), None) => {
                self.script.is_loose |= is_well_formed && shapes.contains(&Shape::Nested);
                Some(self.calldata(Some((function, &shapes)), is_well_formed))
            }
        };
        if data.is_none() {
            let reason =
                Reason::unsupported(format!("an argument of `{}` is too large, or of no known type", function.name));
            self.cut_if(state.path, 0, Terms::TRUE, reason);
        }
        data
    }

    /// A part of `state` for each of `inputs`, with any such calldata. In a replay it must be `given`.
    pub fn draw_inputs(&mut self, state: &State, inputs: &[Input<'_>], given: Option<&[u8]>) -> Vec<Drawn> {
        let choice = self.any("a choice of function", CHOICE_BITS);
        let mut drawn = Vec::new();
        for (which, &input) in inputs.iter().enumerate() {
            let mut state = state.clone();
            if given.is_none() && inputs.len() > 1 {
                let number = self.terms.word(which);
                let is_chosen = self.terms.eq(choice, number);
                self.assume(&mut state, is_chosen);
            }
            let Some(calldata) = given.map(|bytes| self.known_data(bytes)).or_else(|| self.any_input(&state, input))
            else {
                continue;
            };
            let call = match input {
                Input::Call(function) | Input::Selector(function) => {
                    given.and_then(|bytes| calldata::decoded(function, bytes))
                }
                Input::Unlisted(_) | Input::Any => None,
            };
            let fits = match input {
                Input::Call(_) => self.terms.bool(given.is_none() || call.is_some()),
                Input::Selector(function) => self.selects(&calldata, [function].into_iter()),
                Input::Unlisted(abi) => {
                    let is_listed = self.selects(&calldata, abi.functions());
                    self.terms.not(is_listed)
                }
                Input::Any => Terms::TRUE,
            };
            if fits != Terms::FALSE {
                self.assume(&mut state, fits);
                drawn.push(Drawn { state, calldata, which, call });
            }
        }
        drawn
    }

    fn note_answer(&mut self, state: &State, index: usize, success: Term, data: &Slice) -> &mut Answered {
        let answers = &mut self.script.answers;
        let at = answers.len();
        answers.push(Answered {
            step: state.step,
            index,
            path: state.path,
            success,
            data: data.clone(),
            callee: None,
            is_callback: false,
            call: None,
        });
        &mut answers[at]
    }

    /// Any value of type `scalar`, as the answer to call `index`.
    pub fn draw_word(&mut self, state: &State, index: usize, scalar: Scalar) -> Term {
        let value = match self.given_answer(state, index) {
            Some(answer) => {
                let word = self.terms.word(to_ubig(U256::try_from_be_slice(&answer.returned).unwrap_or_default()));
                scalar.decode(&mut self.terms, word)
            }
            None => self.terms.var("a random value", Sort::Bits(scalar.width())),
        };
        let word = scalar.encode(&mut self.terms, value);
        let data = self.tabulate(None, &[word], 32);
        self.note_answer(state, index, Terms::TRUE, &data);
        word
    }

    /// Any `size` bytes, as the answer to call `index`.
    pub fn draw_bytes(&mut self, state: &State, index: usize, size: usize) -> Slice {
        let data = match self.given_answer(state, index) {
            Some(answer) => Slice { size: self.terms.word(size), ..self.known_data(&answer.returned) },
            None => {
                let words = self.any_words(size);
                self.tabulate(None, &words, size)
            }
        };
        self.note_answer(state, index, Terms::TRUE, &data);
        data
    }

    /// Any of `inputs`, as the answer to call `index`.
    pub fn draw_calldata(&mut self, state: &State, index: usize, inputs: &[Input<'_>]) -> Vec<(State, Slice)> {
        let given = self.given_answer(state, index).map(|answer| answer.returned);
        self.draw_answers(state, index, inputs, given.as_ref().map(|bytes| &bytes[..]), None)
    }

    fn draw_answers(
        &mut self,
        state: &State,
        index: usize,
        inputs: &[Input<'_>],
        given: Option<&[u8]>,
        callee: Option<Term>,
    ) -> Vec<(State, Slice)> {
        let mut answers = Vec::new();
        for Drawn { state, calldata, which: _, call } in self.draw_inputs(state, inputs, given) {
            let answer = self.note_answer(&state, index, Terms::TRUE, &calldata);
            answer.callee = callee;
            answer.is_callback = callee.is_some();
            answer.call = call;
            answers.push((state, calldata));
        }
        answers
    }

    /// Whether the unknown callee of call `index` succeeds, and what it returns.
    pub fn draw_reply(&mut self, state: &State, index: usize, callee: Term) -> (Term, Slice) {
        let (success, data) = match self.given_answer(state, index) {
            Some(answer) => (self.terms.bool(answer.success), self.known_data(&answer.returned)),
            None => (self.terms.var("a callee succeeds", Sort::Bool), self.any_data(None).0),
        };
        self.prefer_small(data.size, [0, 256]);
        self.note_answer(state, index, success, &data).callee = Some(callee);
        (success, data)
    }

    /// When the callee of call `index` does not re-enter.
    pub fn is_callee_quiet(&mut self, state: &State, index: usize) -> Term {
        if let Some(answer) = self.given_answer(state, index) {
            return self.terms.bool(answer.reenters.is_none());
        }
        let place = (state.step, index);
        self.script.quiet.iter().find(|known| known.0 == place).map_or(Terms::TRUE, |known| known.1)
    }

    /// Each of `inputs`, as what the callee of call `index` re-enters with.
    pub fn draw_callbacks(
        &mut self,
        state: &State,
        index: usize,
        callee: Term,
        inputs: &[Input<'_>],
    ) -> Vec<(State, Slice)> {
        let given = self.given_answer(state, index).and_then(|answer| answer.reenters);
        if inputs.is_empty() || (self.given.is_some() && given.is_none()) {
            return Vec::new();
        }
        if self.is_callee_quiet(state, index) == Terms::TRUE {
            let is_quiet = self.terms.var("a callee does not re-enter", Sort::Bool);
            self.script.quiet.push(((state.step, index), is_quiet));
            self.ledger.prefer_most(is_quiet);
        }
        let is_quiet = self.is_callee_quiet(state, index);
        let mut state = state.clone();
        let reenters = self.terms.not(is_quiet);
        self.assume(&mut state, reenters);
        self.draw_answers(&state, index, inputs, given.as_ref().map(|bytes| &bytes[..]), Some(callee))
    }

    /// Notes that `message` goes `to` an account after a `delay`, and makes its caller the origin.
    pub fn send(&mut self, state: &mut State, to: Term, message: &Message, delay: [Term; 2], call: Option<String>) {
        self.set_block(&mut state.world, op::ORIGIN, message.caller);
        self.script.sent.push(Sent {
            step: state.step,
            path: state.path,
            to,
            message: message.clone(),
            skipped: 0,
            delay,
            call,
        });
    }

    /// Any value for the transaction that follows `state`, which is credited `to` an account from outside.
    pub fn draw_value(&mut self, state: &mut State, to: Term) -> Term {
        let value = self.draw(state, "value", self.script.sizes.map_or(256, |sizes| sizes.bits), |given| given.value);
        let before = self.load(&state.world.balances, to);
        let after = self.terms.bv_add(before, value);
        let fits = self.terms.bv_ule(before, after);
        self.assume(state, fits);
        state.world.balances.set(to, after);
        let plenty = self.terms.word(u128::MAX >> 32);
        self.ledger.prefer_most(self.terms.bv_ule(value, plenty));
        value
    }

    /// Anyone, as the caller of the transaction that follows `state`.
    pub fn draw_caller(&mut self, state: &State) -> Term {
        self.draw(state, "caller", 160, |given| given.caller.into_word().into())
    }
}
