//! What a test expects of its next calls, and the calls that it mocks.

use std::rc::Rc;

use guard_core::Reason;
use guard_smt::{Term, Terms};

use super::Fault;
use super::harness::{ExpectedCall, ExpectedLog, ExpectedRevert, Log, Mock, Pattern};
use super::table::Reverts;
use crate::calldata::selector_of;
use crate::code::Code;
use crate::explore::Explorer;
use crate::explore::calls::{Call, Outcome};
use crate::memory::{Slice, Source};
use crate::opcode as op;
use crate::state::{Access, State};
use crate::words::Words;

/// A call that reverts as expected seems to return this many zeros.
const DUMMY_SIZE: usize = 8192;

impl Explorer<'_, '_> {
    /// The four bytes of the argument `at`.
    fn selector_argument(&mut self, state: &State, call: &Call, at: usize) -> Option<Slice> {
        let word = self.word_argument(state, call, at)?;
        let size = self.run.terms.word(4u8);
        Some(self.run.data_of(&[word], size))
    }

    pub(super) fn expect_revert(&mut self, state: &mut State, call: &Call, reverts: Reverts) -> Option<()> {
        (state.harness.revert.is_none() && state.harness.no_revert.is_none()).then_some(())?;
        let data = match reverts {
            Reverts::Anyhow => None,
            Reverts::WithSelector | Reverts::StartingWith => Some(self.selector_argument(state, call, 0)?),
            Reverts::WithData => Some(self.bytes_argument(state, call, 0)?),
        };
        let expected = ExpectedRevert { depth: self.frame.depth, data, is_partial: reverts == Reverts::StartingWith };
        Rc::make_mut(&mut state.harness).revert = Some(expected);
        Some(())
    }

    /// When `data` is an `Error(string)`, and its text.
    fn error_text(&mut self, state: &State, data: &Slice) -> Option<(Term, Slice)> {
        let selector = self.run.selector(state.path, data);
        let error = self.run.terms.bits(32, selector_of("Error(string)"));
        let is_error = self.run.terms.eq(selector, error);
        if self.run.rules_out(state.path, is_error) {
            return Some((Terms::FALSE, data.clone()));
        }
        let path = self.run.paths.extend(&mut self.run.terms, state.path, is_error);
        let head = self.argument(path, data, 0)?;
        Some((is_error, self.contents(path, data, head, 1)?))
    }

    /// When `returned` is what `expected` asks for. The text of an `Error(string)` stands for all of it.
    fn is_expected(&mut self, state: &State, returned: &Slice, expected: &ExpectedRevert) -> Option<Term> {
        let Some(data) = &expected.data else { return Some(Terms::TRUE) };
        // The runner's own messages are not modelled.
        state.harness.fault.is_none().then_some(())?;
        let differs = self.run.differs(state.path, returned, data);
        let is_same = if expected.is_partial {
            self.run.starts_with(state.path, returned, data)?
        } else {
            self.run.terms.not(differs)
        };
        if is_same == Terms::TRUE {
            return Some(is_same);
        }
        let (is_error, text) = self.error_text(state, returned)?;
        let differs = self.run.differs(state.path, &text, data);
        let has_text = self.run.terms.and_not(is_error, differs);
        Some(self.run.terms.or(is_same, has_text))
    }

    /// How `call` comes back to a frame that `expected` it to revert.
    pub(super) fn meet_revert(&mut self, outcome: Outcome, call: &Call, expected: &ExpectedRevert) -> Vec<Outcome> {
        let Outcome { mut state, success, returned } = outcome;
        let is_right =
            if success == Terms::TRUE { Some(Terms::FALSE) } else { self.is_expected(&state, &returned, expected) };
        let Some(is_right) = is_right.filter(|_| state.harness.expected_logs.is_empty()) else {
            self.cut(
                &state,
                Reason::unsupported("what this call reverts with or emits cannot be held against `expectRevert`"),
            );
            return Vec::new();
        };
        Rc::make_mut(&mut state.harness).revert = None;
        let is_met = self.run.terms.and_not(is_right, success);
        let [met, unmet] = self.split(state, is_met);
        let [start, size] =
            [0, if call.is_creation() { 0 } else { DUMMY_SIZE }].map(|number| self.run.terms.word(number));
        let returned = Slice { source: Source::Known(Rc::default()), start, size };
        let met = met.map(|state| Outcome { state, success: Terms::TRUE, returned });
        met.into_iter().chain(unmet.and_then(|state| self.fault(state, Fault::ExpectedRevert))).collect()
    }

    pub(super) fn expect_log(
        &mut self,
        state: &mut State,
        call: &Call,
        has_checks: bool,
        has_emitter: bool,
    ) -> Option<()> {
        let depth = self.frame.depth;
        state.harness.expected_logs.iter().all(|one| one.depth == depth && one.template.is_some()).then_some(())?;
        let mut checks = [Terms::TRUE; 4];
        let flags = if has_checks { checks.len() } else { 0 };
        for (at, check) in checks.iter_mut().enumerate().take(flags) {
            let flag = self.word_argument(state, call, at)?;
            *check = self.run.terms.is_set(flag);
        }
        let emitter = if has_emitter { Some(self.address_argument(state, call, flags)?) } else { None };
        Rc::make_mut(&mut state.harness).expected_logs.push(ExpectedLog { depth, checks, emitter, template: None });
        Some(())
    }

    /// The frame emits a log, which is a template if one is missing.
    pub(in crate::explore) fn note_log(&mut self, state: &mut State, topics: &[Term], data: &Slice) {
        if state.harness.expected_logs.is_empty() {
            return;
        }
        let log =
            Log { emitter: self.address_of(state, self.frame.account), topics: topics.to_vec(), data: data.clone() };
        let harness = Rc::make_mut(&mut state.harness);
        match harness.expected_logs.iter_mut().find(|expected| expected.template.is_none()) {
            Some(expected) => expected.template = Some(log),
            None => harness.logs.push((harness.expected_logs.len(), log)),
        }
    }

    fn is_like(&mut self, state: &State, log: &Log, expected: &ExpectedLog, template: &Log) -> Term {
        if log.topics.len() != template.topics.len() {
            return Terms::FALSE;
        }
        let differs = self.run.differs(state.path, &log.data, &template.data);
        let terms = &mut self.run.terms;
        let mut flaws = vec![terms.and(expected.checks[3], differs)];
        flaws.extend(expected.emitter.map(|emitter| terms.ne(emitter, log.emitter)));
        for ((&ours, &theirs), is_checked) in
            log.topics.iter().zip(&template.topics).zip([Terms::TRUE].into_iter().chain(expected.checks))
        {
            let differs = terms.ne(ours, theirs);
            flaws.push(terms.and(is_checked, differs));
        }
        let is_unlike = terms.any(flaws);
        terms.not(is_unlike)
    }

    /// How `call` comes back to a frame that may have expected logs of it. They must come in order, among any others.
    pub(super) fn meet_logs(&mut self, outcome: Outcome, call: &Call) -> Vec<Outcome> {
        let is_static = call.opcode == op::STATICCALL || self.frame.access == Access::Static;
        if is_static || outcome.state.harness.expected_logs.iter().all(|expected| expected.depth != self.frame.depth) {
            return vec![outcome];
        }
        let Outcome { mut state, success, returned } = outcome;
        if call.is_creation() {
            // Foundry looks only when a call ends, or the test.
            return vec![Outcome { state, success, returned }];
        }
        let Some(are_found) = self.are_logs_found(&mut state) else { return Vec::new() };
        let is_unmet = self.run.terms.and_not(success, are_found);
        let [unmet, mut met] = self.split(state, is_unmet);
        if let Some(state) = met.as_mut().filter(|_| success != Terms::TRUE) {
            // If the test goes on, what it expected still waits.
            Rc::make_mut(&mut state.harness).fault.get_or_insert(Fault::Revert);
        }
        let met = met.map(|state| Outcome { state, success, returned });
        met.into_iter().chain(unmet.and_then(|state| self.fault(state, Fault::ExpectedEmit))).collect()
    }

    /// When the logs that were expected have all been emitted. They are then no longer expected.
    pub fn are_logs_found(&mut self, state: &mut State) -> Option<Term> {
        let harness = Rc::make_mut(&mut state.harness);
        let expected = std::mem::take(&mut harness.expected_logs);
        let logs = std::mem::take(&mut harness.logs);
        let templates = expected.iter().map(|one| one.template.as_ref().filter(|log| !log.topics.is_empty()));
        let Some(templates) = templates.collect::<Option<Vec<&Log>>>() else {
            self.cut(state, Reason::unsupported("`expectEmit` is followed by no event, or by an anonymous one"));
            return None;
        };
        // Whether the first so many have been found.
        let mut found = vec![Terms::FALSE; expected.len() + 1];
        found[0] = Terms::TRUE;
        for (waiting, log) in &logs {
            for at in (0..*waiting).rev() {
                let is_like = self.is_like(state, log, &expected[at], templates[at]);
                let is_next = self.run.terms.and(found[at], is_like);
                found[at + 1] = self.run.terms.or(found[at + 1], is_next);
            }
        }
        found.pop()
    }

    /// The target, the value if there is one, and the prefix that a cheatcode's first arguments give.
    fn pattern(&mut self, state: &State, call: &Call, has_value: bool, is_selector: bool) -> Option<Pattern> {
        let at = 1 + usize::from(has_value);
        let prefix =
            if is_selector { self.selector_argument(state, call, at)? } else { self.bytes_argument(state, call, at)? };
        self.run.starts_with(state.path, &prefix, &prefix)?;
        let value = if has_value { Some(self.word_argument(state, call, 1)?) } else { None };
        Some(Pattern { target: self.address_argument(state, call, 0)?, value, prefix })
    }

    /// When `call` fits `pattern`.
    pub(super) fn matches(&mut self, state: &State, call: &Call, pattern: &Pattern) -> Option<Term> {
        let is_target = self.run.terms.eq(call.target, pattern.target);
        if is_target == Terms::FALSE
            || call.is_creation()
            || (pattern.value.is_some() && call.opcode == op::DELEGATECALL)
        {
            return Some(Terms::FALSE);
        }
        let has_value = pattern.value.map_or(Terms::TRUE, |value| self.run.terms.eq(value, call.value));
        let has_prefix = self.run.starts_with(state.path, &call.input, &pattern.prefix)?;
        Some(self.run.terms.all([is_target, has_value, has_prefix]))
    }

    pub(super) fn expect_call(
        &mut self,
        state: &mut State,
        call: &Call,
        has_value: bool,
        has_count: bool,
    ) -> Option<()> {
        let pattern = self.pattern(state, call, has_value, false)?;
        // Foundry adds up, or refuses, expectations of the same call.
        for earlier in &Rc::clone(&state.harness).expected_calls {
            let differences = [
                self.run.terms.ne(earlier.pattern.target, pattern.target),
                self.run.differs(state.path, &earlier.pattern.prefix, &pattern.prefix),
            ];
            let differs = self.run.terms.any(differences);
            let is_same = self.run.terms.not(differs);
            self.run.rules_out(state.path, is_same).then_some(())?;
        }
        let count = if has_count { Some(self.word_argument(state, call, 2 + usize::from(has_value))?) } else { None };
        let seen = self.run.terms.word(0u8);
        Rc::make_mut(&mut state.harness).expected_calls.push(ExpectedCall { pattern, count, seen });
        Some(())
    }

    pub(super) fn count_call(&mut self, state: &mut State, call: &Call) -> Result<(), Reason> {
        for (at, expected) in Rc::clone(&state.harness).expected_calls.iter().enumerate() {
            let is_meant = self.matches(state, call, &expected.pattern);
            let is_meant = is_meant.ok_or_else(|| Reason::unsupported("a call cannot be held against `expectCall`"))?;
            let more = self.run.terms.bool_to_bits(is_meant, 256);
            Rc::make_mut(&mut state.harness).expected_calls[at].seen = self.run.terms.bv_add(expected.seen, more);
        }
        Ok(())
    }

    /// When the calls that were expected have been made. They are then no longer expected.
    pub fn are_calls_made(&mut self, state: &mut State) -> Term {
        let terms = &mut self.run.terms;
        let mut are_made = Terms::TRUE;
        for ExpectedCall { pattern: _, count, seen } in
            std::mem::take(&mut Rc::make_mut(&mut state.harness).expected_calls)
        {
            let is_made = match count {
                Some(count) => terms.eq(count, seen),
                None => terms.is_set(seen),
            };
            are_made = terms.and(are_made, is_made);
        }
        are_made
    }

    pub(super) fn mock(
        &mut self,
        state: &mut State,
        call: &Call,
        has_value: bool,
        is_selector: bool,
        succeeds: bool,
    ) -> Option<()> {
        let pattern = self.pattern(state, call, has_value, is_selector)?;
        let returned = self.bytes_argument(state, call, 2 + usize::from(has_value))?;
        // Foundry gives code to an account that has none, since Solidity looks before it calls.
        if self.run.terms.known(pattern.target).and_then(crate::precompile::Precompile::at).is_none() {
            let at = self.child_at(state, pattern.target)?;
            if state.world.children[at].code.bytes.is_empty() {
                state.world.children[at].code = Rc::new(Code::new([op::STOP].into(), None));
            }
        }
        // The longest prefix wins, then one with a value, then the latest.
        let terms = &self.run.terms;
        let mocks = &mut Rc::make_mut(&mut state.harness).mocks;
        mocks.insert(0, Mock { pattern, succeeds, returned });
        mocks.sort_by_key(|mock| {
            std::cmp::Reverse((terms.small(mock.pattern.prefix.size), mock.pattern.value.is_some()))
        });
        Some(())
    }
}
