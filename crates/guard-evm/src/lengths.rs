//! Whether the contract keeps short the stored arrays that a proof takes to be short.
//!
//! An index into an array with a huge length, as an unchecked `length--` leaves, reaches any slot. So every SSTORE of
//! every call is looked at, in any state. If each that may hit a length stores a small number, or little more than a
//! length that was there, then by induction no run of transactions makes one huge. No other word is taken to be short,
//! such as one in transient storage or in a child's, since the writes to those are not looked at.

use std::rc::Rc;

use guard_core::Context;
use guard_smt::{Effort, Path, Term, Terms, UBig};

use crate::code::Code;
use crate::explore::stores_of_any_call;
use crate::hashes::COUNT_BITS;
use crate::opcode as op;
use crate::places::Place;
use crate::run::Run;
use crate::words::Words;

/// Solidity allows 2^64 elements, and stores a string's length doubled, which fits in this many bits.
const STORED_BITS: usize = COUNT_BITS + 2;
/// One write may add this much to a length. No calldata has more elements.
const GROWTH: u32 = 1 << 24;

/// A stored word that is taken to be small.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Length {
    pub place: Place,
    /// Whether that matters only if it is odd. An even word is a short string with its bytes.
    pub is_string: bool,
}

/// One SSTORE to the contract's own storage.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stored {
    pub path: Path,
    pub key: Term,
    pub old: Term,
    pub value: Term,
}

/// What the calls of a contract do to the lengths that were taken to be short. The worst comes last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Lengths {
    /// Each write is shown to keep them short.
    StayShort,
    /// Some code that could write was not followed, or some write's slot could not be told from theirs.
    Undecided,
    /// Some write to one of them is not shown to keep it short.
    MayBeForged,
}

/// Examines the lengths that some run of `code` has taken to be short.
pub(crate) fn examine(code: &Rc<Code>, cx: &Context) -> Lengths {
    if code.short_lengths.borrow().is_empty() || !code.may_run(op::SSTORE) {
        return Lengths::StayShort;
    }
    if code.has(op::DELEGATECALL) || code.has(op::CALLCODE) {
        return Lengths::Undecided;
    }
    let mut run = Run::new(code, None, cx);
    let Some(stores) = stores_of_any_call(&mut run) else { return Lengths::Undecided };
    examine_stores(&mut run, &stores)
}

/// What `stores` do to the lengths that `run` has taken to be short.
pub(crate) fn examine_stores(run: &mut Run<'_>, stores: &[Stored]) -> Lengths {
    let code = run.code;
    // That run adds the lengths which bound its own indices, and `keeps_short` adds those that are copied.
    let mut checked = 0;
    loop {
        let Some(length) = code.short_lengths.borrow().get(checked).cloned() else { return Lengths::StayShort };
        checked += 1;
        // What is shown of an array's length covers a string's.
        if length.is_string && code.short_lengths.borrow().contains(&Length { is_string: false, ..length.clone() }) {
            continue;
        }
        if let Some(stored) = stores.iter().find(|stored| !keeps_short(run, stored, &length)) {
            let is_aimed = length.place.is_exact() && run.place(stored.key) == length.place;
            return if is_aimed { Lengths::MayBeForged } else { Lengths::Undecided };
        }
    }
}

impl Run<'_> {
    /// Whether the word at `slot` is already taken to be an array's short length.
    pub fn is_trusted_array(&mut self, slot: Term) -> bool {
        let length = Length { place: self.place(slot), is_string: false };
        self.code.short_lengths.borrow().contains(&length)
    }

    /// Takes the word at `slot` to be a short length, which [`examine`] must then show.
    pub fn trust_length(&mut self, slot: Term, is_string: bool) {
        self.reliance.on_short_arrays = true;
        let length = Length { place: self.place(slot), is_string };
        let mut known = self.code.short_lengths.borrow_mut();
        if !known.contains(&length) {
            known.push(length);
        }
    }
}

/// Whether `stored` is shown to keep `length` short, if all trusted lengths were.
fn keeps_short(run: &mut Run<'_>, stored: &Stored, length: &Length) -> bool {
    let &Stored { path, key, old, value } = stored;
    let is_hit = run.may_be_at(key, &length.place);
    if is_hit == Terms::FALSE {
        return true;
    }
    let huge = run.terms.word(UBig::ONE << STORED_BITS);
    let mut parts = vec![is_hit, run.terms.bv_ule(huge, value)];
    let mut jumps = outgrows(run, value, old);
    if length.is_string {
        parts.push(run.terms.is_odd(value));
        let was_long = run.terms.is_odd(old);
        jumps = run.terms.implies(was_long, jumps);
    }
    parts.push(jumps);
    let is_forged = run.terms.all(parts);
    if run.refutes(path, is_forged, Effort::Full) {
        return true;
    }
    // One array may be assigned to another.
    let Some((source, _)) = run.stored_words().into_iter().find(|entry| entry.1 == value) else { return false };
    run.trust_length(source, length.is_string);
    true
}

/// When `value`, which is huge, exceeds `old` by more than one write may add.
fn outgrows(run: &mut Run<'_>, value: Term, old: Term) -> Term {
    let growth = run.terms.word(GROWTH);
    let least = run.terms.bv_sub(value, growth);
    run.terms.bv_ult(old, least)
}
