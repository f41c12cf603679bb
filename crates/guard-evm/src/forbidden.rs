//! What `forbid` asks of the end of a path, and of the opcodes of a contract.

use alloy_primitives::U256;
use guard_core::Reason;
use guard_smt::{Term, Terms};

use crate::explore::{End, Plan, Role};
use crate::run::{Breach, Run};
use crate::state::State;
use crate::words::Words;
use crate::{Forbidden, opcode as op};

/// The selector of `Panic(uint256)`, the size of its data, and the code of a failed `assert`.
const PANIC: u32 = 0x4e48_7b71;
pub(crate) const PANIC_SIZE: u8 = 36;
const FAILED_ASSERT: u8 = 1;

impl Forbidden {
    /// The opcodes without one of which a contract cannot do this.
    pub(crate) fn opcodes(self) -> Vec<u8> {
        match self {
            // A call may run a child's code, or a cheatcode.
            Self::Assert | Self::Panic => [&[op::REVERT, op::INVALID][..], &op::CALLS].concat(),
            Self::Selfdestruct => vec![op::CALLCODE, op::DELEGATECALL, op::SELFDESTRUCT],
            Self::Delegatecall => vec![op::CALLCODE, op::DELEGATECALL],
            Self::Reentrancy => vec![op::CREATE, op::CALL, op::CALLCODE, op::DELEGATECALL, op::CREATE2],
        }
    }

    /// What holds if this cannot happen at some place, and what is wrong if it does.
    pub(crate) fn statements(self) -> [&'static str; 2] {
        match self {
            Self::Assert => ["no assertion fails here", "an assertion fails"],
            Self::Panic => ["this is not a panic", "the contract panics"],
            Self::Selfdestruct => ["this SELFDESTRUCT is unreachable", "the contract destroys itself"],
            Self::Delegatecall => {
                ["the caller cannot choose this delegate", "the caller chooses code that runs as the contract"]
            }
            Self::Reentrancy => {
                ["no write follows a call that could re-enter", "storage is written after a call that could re-enter"]
            }
        }
    }
}

/// Files that `forbidden` happens in `state` if `condition` holds.
pub(crate) fn file(run: &mut Run<'_>, role: Role, state: &State, condition: Term, forbidden: Forbidden) {
    match role {
        Role::Checked => run.breach_if(state.path, state.pc, condition, Breach::Forbidden(forbidden)),
        Role::Nested | Role::Reentry => {
            let reason =
                Reason::opaque(format!("in a call that re-enters, it may be that {}", forbidden.statements()[1]));
            let hint = "Restore what the spec assumes before calling out, or lock the function that is re-entered.";
            run.cut_if(state.path, state.pc, condition, reason.hint(hint));
        }
    }
}

/// Files what `plan` forbids of a call that ends in `end`.
pub(crate) fn check_end(run: &mut Run<'_>, plan: Plan<'_>, end: &End) {
    let State { path, pc, marks, .. } = end.state;
    let mut is_reported = Terms::FALSE;
    for &forbidden in plan.forbidden {
        let happens = match forbidden {
            Forbidden::Assert | Forbidden::Panic => {
                let mut panics = is_panic(run, end, forbidden);
                if end.is_reverted && plan.panic_rule() == Some(forbidden) {
                    // INVALID leaves no data to pass on.
                    let is_bare = run.terms.is_zero(end.output.size);
                    let follows_panic = run.terms.and(marks.inner_panic, is_bare);
                    panics = run.terms.or(panics, follows_panic);
                }
                is_reported = run.terms.or(is_reported, panics);
                panics
            }
            Forbidden::Reentrancy if !end.is_reverted => {
                let reason = Reason::opaque(
                    "after a call, the code writes storage that a function outside its lock could write during the call",
                );
                run.cut_if(
                    path,
                    pc,
                    marks.contested_write,
                    reason.hint("Write before the call, or lock that function too."),
                );
                marks.late_write
            }
            Forbidden::Reentrancy | Forbidden::Selfdestruct | Forbidden::Delegatecall => Terms::FALSE,
        };
        file(run, plan.role, &end.state, happens, forbidden);
    }
    let is_caught = run.terms.and_not(marks.inner_panic, is_reported);
    if is_caught != Terms::FALSE {
        let reason =
            Reason::opaque("a call to the contract's own code, or to a child's, panics, and its caller catches that");
        run.cut_if(path, pc, is_caught, reason);
    }
}

/// Whether data of a Panic's size, with each `byte` that is known, may be one that `rule` forbids.
pub(crate) fn may_be_panic(byte: impl Fn(usize) -> Option<u8>, rule: Forbidden) -> bool {
    let code = (rule == Forbidden::Assert).then(|| U256::from(FAILED_ASSERT).to_be_bytes::<32>());
    let expected = PANIC.to_be_bytes().into_iter().chain(code.into_iter().flatten());
    expected.enumerate().all(|(at, expected)| byte(at).is_none_or(|found| found == expected))
}

/// When `end` reverts with a Panic that `rule` forbids. One that is copied from what unknown code returned is not ours.
pub(crate) fn is_panic(run: &mut Run<'_>, end: &End, rule: Forbidden) -> Term {
    let size = run.terms.word(PANIC_SIZE);
    let has_size = run.terms.eq(end.output.size, size);
    if !end.is_reverted || has_size == Terms::FALSE {
        return Terms::FALSE;
    }
    let path = run.paths.extend(&mut run.terms, end.state.path, has_size);
    let data = crate::memory::Slice { size, ..end.output.clone() };
    run.hides_replies = true;
    let selector = run.selector(path, &data);
    run.hides_replies = false;
    let panic = run.terms.bits(32, PANIC);
    let mut parts = vec![has_size, run.terms.eq(selector, panic)];
    if rule == Forbidden::Assert && !parts.contains(&Terms::FALSE) {
        let [index, failed_assert] = [4, FAILED_ASSERT].map(|number| run.terms.word(number));
        let code = run.read_slice(path, &data, index);
        parts.push(run.terms.eq(code, failed_assert));
    }
    run.terms.all(parts)
}
