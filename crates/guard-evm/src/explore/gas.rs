//! An upper bound on the gas that a frame has used, which shows that a limit on it is high enough.
//!
//! Each price is Osaka's highest: every account and slot is cold, and every use of memory pays for all of it.

use guard_smt::{Sort, Term, Terms};

use super::Explorer;
use super::calls::{Call, STIPEND};
use crate::opcode as op;
use crate::state::State;
use crate::words::Words;

/// The most that `opcode` costs, apart from its memory and its callee.
pub(super) fn price(opcode: u8) -> u64 {
    match opcode {
        op::JUMPDEST => 1,
        op::POP | op::PUSH0..=op::SWAP16 => 3,
        op::STOP..=op::MULMOD | op::SIGNEXTEND..=op::CLZ | op::MLOAD..=op::MSTORE8 | op::JUMP..=op::GAS => 10,
        op::BALANCE | op::EXTCODESIZE | op::EXTCODECOPY | op::EXTCODEHASH => 2600,
        op::KECCAK256..=op::SLOTNUM | op::MCOPY | op::RETURN | op::REVERT => 30,
        op::TLOAD | op::TSTORE => 100,
        op::EXP => 1610,
        op::LOG0..=op::LOG4 => 375 * u64::from(opcode - op::LOG0 + 1),
        op::SLOAD => 2100,
        op::SSTORE => 22_100,
        op::CALL | op::CALLCODE | op::DELEGATECALL | op::STATICCALL => 40_000,
        _ => u64::MAX,
    }
}

/// The most that an instruction pays for using `size` bytes of memory that end at `end`.
pub(super) fn memory_price(size: u64, end: u64) -> u64 {
    let words = end.div_ceil(32);
    8 * size + 3 * words + words * words / 512
}

impl Explorer<'_, '_> {
    /// When the limit of `call` may be too low for the run that led from `start` to `end`. A replay cannot tell either.
    pub(super) fn may_lack_gas(&mut self, call: &Call, start: &State, end: &State) -> Term {
        let Some(gas) = call.gas else { return Terms::FALSE };
        let terms = &mut self.run.terms;
        // Each call keeps back a 64th of its gas, which comes to less than half over the frames that are followed.
        let needed = end.spent.saturating_mul(if end.calls > start.calls { 2 } else { 1 });
        let [with_stipend, without] = [needed.saturating_sub(STIPEND.into()), needed].map(|gas| terms.word(gas));
        let is_plain = terms.is_zero(call.value);
        let needed = terms.ite(is_plain, without, with_stipend);
        let is_near = terms.bv_ult(gas, needed);
        let runs_out = terms.var("a limit on gas is too low", Sort::Bool);
        terms.and(is_near, runs_out)
    }
}
