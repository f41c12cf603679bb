//! What the test runner keeps from one call to the next. A revert restores none of it.

use std::collections::BTreeMap;

use guard_smt::Term;

use crate::memory::Slice;
use crate::state::World;

/// A way in which a test fails.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fault {
    Assertion,
    Revert,
    /// A test that is named as one that must fail does not.
    Success,
    ExpectedRevert,
    ExpectedEmit,
    ExpectedCall,
}

impl Fault {
    /// The rule of its finding, what holds if it cannot happen, and what is wrong if it does.
    pub fn describe(self) -> (&'static str, String, String) {
        let (rule, holds, fails) = match self {
            Self::Assertion => ("assert", "no assertion fails here", "an assertion fails"),
            Self::Revert => ("revert", "the test does not revert here", "the test reverts"),
            Self::Success => ("must-fail", "the test fails", "the test should fail, and passes"),
            Self::ExpectedRevert => {
                ("expect-revert", "the call reverts as expected", "a call does not revert as `expectRevert` says")
            }
            Self::ExpectedEmit => {
                ("expect-emit", "the expected events are emitted", "a call does not emit what `expectEmit` says")
            }
            Self::ExpectedCall => {
                ("expect-call", "the expected calls are made", "the calls are not those that `expectCall` says")
            }
        };
        (rule, holds.to_owned(), fails.to_owned())
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Prank {
    /// The contract that asked for it.
    pub prankster: Term,
    pub sender: Term,
    pub origin: Option<Term>,
    pub is_single: bool,
    pub is_used: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ExpectedRevert {
    pub depth: usize,
    pub data: Option<Slice>,
    /// Whether only the selector counts.
    pub is_partial: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Log {
    pub emitter: Term,
    pub topics: Vec<Term>,
    pub data: Slice,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ExpectedLog {
    pub depth: usize,
    /// Whether the three indexed arguments, and the data, are compared.
    pub checks: [Term; 4],
    pub emitter: Option<Term>,
    /// The next log that the test emits.
    pub template: Option<Log>,
}

/// The calls to `target` whose data starts with `prefix`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Pattern {
    pub target: Term,
    pub value: Option<Term>,
    pub prefix: Slice,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ExpectedCall {
    pub pattern: Pattern,
    /// How many there must be. With no count, one or more will do.
    pub count: Option<Term>,
    pub seen: Term,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Mock {
    pub pattern: Pattern,
    pub succeeds: bool,
    pub returned: Slice,
}

/// A slot that was read or written while `record` was on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Accessed {
    pub account: Term,
    pub slot: Term,
    pub is_write: bool,
}

/// In an induction, the pranks that an earlier transaction may have left in force in its outermost frame.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Leftovers {
    pub pranksters: Vec<Term>,
    pub has_origin: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Harness {
    /// By the depth of the frame whose calls they change.
    pub pranks: BTreeMap<usize, Prank>,
    pub leftovers: Leftovers,
    pub revert: Option<ExpectedRevert>,
    /// The depth of the frame whose next call is assumed not to revert.
    pub no_revert: Option<usize>,
    pub expected_logs: Vec<ExpectedLog>,
    /// What was emitted while those waited, each with the number of them that had their templates.
    pub logs: Vec<(usize, Log)>,
    pub expected_calls: Vec<ExpectedCall>,
    /// The one that is tried first comes first.
    pub mocks: Vec<Mock>,
    pub accesses: Option<Vec<Accessed>>,
    pub snapshots: Vec<World>,
    /// What made a call revert, in a test that may catch it.
    pub fault: Option<Fault>,
    /// The depth of the deepest open frame in which, or under which, a cheatcode has set a balance, a nonce or code.
    pub edit_depth: usize,
    /// The children whose storage forge draws anew wherever a transaction finds a zero.
    pub arbitrary: Vec<usize>,
}

impl Harness {
    /// Makes this cover the prank that it has in the outermost frame, or that `later` has there, if the two differ.
    pub fn widen(&mut self, later: &Self) {
        if self.pranks.get(&0) != later.pranks.get(&0) {
            for prank in self.pranks.remove(&0).iter().chain(later.pranks.get(&0)) {
                let Leftovers { pranksters, has_origin } = &mut self.leftovers;
                pranksters.extend((!pranksters.contains(&prank.prankster)).then_some(prank.prankster));
                *has_origin |= prank.origin.is_some();
            }
        }
    }

    /// Whether this stands for `later` too, once it has been [widened](Self::widen) by that.
    pub fn covers(&self, later: &Self) -> bool {
        let mut later = Self { leftovers: self.leftovers.clone(), ..later.clone() };
        if !self.pranks.contains_key(&0) {
            later.pranks.remove(&0);
        }
        *self == later
    }
}
