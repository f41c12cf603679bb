//! A search for a call that gives a stored array a length which no pushing could reach, as `length--` can.
//!
//! An index into such an array reaches any slot. What is found here only takes an assumption away.

use std::rc::Rc;

use guard_core::Context;
use guard_smt::{Effort, Path, Term, UBig};

use crate::code::Code;
use crate::explore::{Explorer, Loops, Plan, Role};
use crate::hashes::{COUNT_BITS, Root};
use crate::run::Run;
use crate::state::{Frame, Message, State, World};
use crate::store::Change;
use crate::words::Words;

/// Neither a push nor a string's doubled length gets from a short length to this many bits.
const FORGED_BITS: usize = COUNT_BITS + 2;
/// A short string shares its slot with its doubled length, in the last byte, which so has none of these bits.
const NOT_OF_SHORT_STRING: u8 = 0b1100_0001;
/// A long copy or a long run of pushes needs more turns than this, and so is not mistaken for a forgery.
const TURNS: u32 = 1;

/// Whether a call was found that may store a huge length for an array which `code` indexes.
pub(crate) fn can_be_forged(code: &Rc<Code>, cx: &Context) -> bool {
    let mut run = Run::new(code, None, cx);
    let calldata = run.calldata(None, false).0;
    let frame = Frame::outermost(code, Message::from_anyone(&mut run, calldata));
    let world = World::unknown(&mut run);
    let start = State::start(&mut run, world, Path::default());
    let mut explorer = Explorer::new(&mut run, Plan::new(Role::Nested, Loops::Unrolled(TURNS)), &frame);
    if explorer.explore(start).is_err() {
        return false;
    }
    let ends = explorer.ends;
    ends.iter().filter(|end| !end.is_reverted).any(|end| {
        end.state.world.storage.changes.iter().any(|(guard, change)| match *change {
            Change::Set { key, value } => {
                let is_forged = is_forged(&mut run, key, value);
                let happens = run.terms.and(*guard, is_forged);
                !run.refutes(end.state.path, happens, Effort::Quick) && cx.budget.check().is_ok()
            }
            Change::Forget { .. } => false,
        })
    })
}

/// When a write of `value` to `key` makes a short array huge.
fn is_forged(run: &mut Run<'_>, key: Term, value: Term) -> Term {
    let root = run.root(key);
    let mut is_length = Vec::new();
    for slot in run.length_slots.clone() {
        if root != Root::Any && root == run.root(slot) {
            is_length.push(run.is_same_key(key, slot));
        }
    }
    let [short, huge] = [COUNT_BITS, FORGED_BITS].map(|bits| run.terms.word(UBig::ONE << bits));
    let marks = run.terms.word(NOT_OF_SHORT_STRING);
    let marks = run.terms.bv_and(value, marks);
    let mut parts = vec![run.terms.any(is_length), run.terms.bv_ule(huge, value), run.terms.is_set(marks)];
    let used = run.terms.parts_of(&[value]);
    let found = run.tables.iter().flat_map(|table| &table.entries);
    let lengths = found.filter(|entry| entry.0 == key && used.contains(&entry.1));
    parts.extend(lengths.map(|entry| run.terms.bv_ult(entry.1, short)));
    run.terms.all(parts)
}
