//! Whether two contracts have the same outcome and effects.
//!
//! Both get the same reply to each call to unknown code. That is right as long as the calls are the same, and are made
//! in the same world, so a proof needs that too. Every condition here treats the two alike.

use guard_core::Reason;
use guard_smt::{Path, Term, Terms};

use crate::assumption::Surroundings;
use crate::explore::End;
use crate::opcode as op;
use crate::run::{Breach, Run};
use crate::state::{Access, Account, Event, Outgoing, World};

/// Something on which two contracts must agree.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Aspect {
    Anything,
    Outcome,
    Output,
    Storage,
    Transient,
    Balances,
    Events,
    Calls,
}

impl Aspect {
    pub fn name(self) -> &'static str {
        match self {
            Self::Anything => "anything",
            Self::Outcome => "whether the call reverts",
            Self::Output => "the returned data",
            Self::Storage => "storage",
            Self::Transient => "transient storage",
            Self::Balances => "balances",
            Self::Events => "events",
            Self::Calls => "the calls that they make",
        }
    }
}

/// Two paths, one of each contract, on the inputs that take both.
struct Comparison<'c, 'r> {
    run: &'c mut Run<'r>,
    path: Path,
    pc: usize,
}

/// Files that `twin`, a path of the other contract within the path of `end`, has the same effects.
///
/// A call that re-enters does the same in both, by induction, only if the spec `covers_every_call`.
pub(crate) fn compare(run: &mut Run<'_>, end: &End, twin: &End, covers_every_call: bool) {
    let mut both = Comparison { run, path: twin.state.path, pc: end.state.pc };
    let [ours, theirs] = [end, twin].map(|one| &one.state.outgoing);
    let succeeds = !end.is_reverted && !twin.is_reverted;
    if !ours.is_empty() || !theirs.is_empty() {
        both.run.grant(Surroundings::SameCallees);
        let reason = Reason::opaque("a callee may re-enter with a call that is not being compared");
        both.cut_if(
            both.run.terms.bool(!covers_every_call),
            reason.hint("Compare every call: drop `function` and `requires`."),
        );
    }
    // While this holds, the replies that a replay gives to the two could be those of one callee.
    let mut is_in_step = Terms::TRUE;
    for at in 0..ours.len().max(theirs.len()) {
        let calls = [ours.get(at), theirs.get(at)];
        let is_effect = calls.iter().flatten().all(|call| call.access != Access::Static);
        let (differs, is_unlike) = match calls {
            [Some(a), Some(b)] => both.calls(a, b),
            _ => (Terms::TRUE, Terms::TRUE),
        };
        let is_plain = |call: &&Outgoing| call.is_direct && !matches!(call.opcode, op::CREATE | op::CREATE2);
        if succeeds && is_effect && calls.iter().flatten().all(is_plain) {
            both.breach_if(is_in_step, differs, Aspect::Calls);
        }
        both.cut_if(is_unlike, Reason::opaque("the two contracts do not make the same calls in the same state"));
        is_in_step = match calls {
            // A replay gives replies by index, so it can confirm nothing once the indices differ.
            [Some(a), Some(b)] if a.index != b.index && both.run.given.is_some() => Terms::FALSE,
            [Some(_), Some(_)] => both.run.terms.and_not(is_in_step, differs),
            // A first question may have any answer, but a later one may repeat an earlier one.
            _ if is_effect || at == 0 => is_in_step,
            _ => Terms::FALSE,
        };
    }
    both.breach_if(is_in_step, both.run.terms.bool(end.is_reverted != twin.is_reverted), Aspect::Outcome);
    let differs = both.run.differs(both.path, &end.output, &twin.output);
    both.breach_if(is_in_step, differs, Aspect::Output);
    if succeeds {
        let [a, b] = [end, twin].map(|one| &one.state.world);
        let (aspects, children) = both.worlds(a, b);
        aspects.into_iter().for_each(|(aspect, differs)| both.breach_if(is_in_step, differs, aspect));
        both.cut_if(children, Reason::opaque("the two contracts create different contracts"));
        let differs = both.run.terms.ne(end.state.marks.is_destroyed, twin.state.marks.is_destroyed);
        both.cut_if(
            differs,
            Reason::opaque("only one of the contracts runs SELFDESTRUCT, which deletes a new contract"),
        );
    }
}

impl Comparison<'_, '_> {
    fn breach_if(&mut self, is_in_step: Term, differs: Term, aspect: Aspect) {
        let condition = self.run.terms.and(is_in_step, differs);
        self.run.breach_if(self.path, self.pc, condition, Breach::Differs(aspect));
    }

    fn cut_if(&mut self, condition: Term, reason: Reason) {
        self.run.cut_if(self.path, self.pc, condition, reason);
    }

    /// When the calls differ in what they ask, and when they differ in anything that a callee could see.
    fn calls(&mut self, a: &Outgoing, b: &Outgoing) -> (Term, Term) {
        let Outgoing { index: _, opcode, sender, access, is_direct: _, gas, target, value, input, world } = a;
        let data = self.run.differs(self.path, input, &b.input);
        let terms = &mut self.run.terms;
        let operands = [
            terms.bool((*opcode, *sender) != (b.opcode, b.sender)),
            terms.ne(*target, b.target),
            terms.ne(*value, b.value),
            data,
        ];
        let differs = terms.any(operands);
        let gas = match (*gas, b.gas) {
            (Some(ours), Some(theirs)) => terms.ne(ours, theirs),
            (ours, theirs) => terms.bool(ours != theirs),
        };
        let (aspects, children) = self.worlds(world, &b.world);
        let rest = [differs, gas, children, self.run.terms.bool(*access != b.access)];
        (differs, self.run.terms.any(aspects.map(|aspect| aspect.1).into_iter().chain(rest)))
    }

    /// When the worlds differ in each aspect, and when they differ in the contracts that were created.
    fn worlds(&mut self, a: &World, b: &World) -> ([(Aspect, Term); 4], Term) {
        // Only callees change the code of other accounts, and they do the same in both.
        let World { storage, transient, balances, code_sizes: _, code_hashes: _, children, creators, events, chain: _ } =
            a;
        let aspects = [
            (Aspect::Storage, self.run.stores_differ(storage, &b.storage)),
            (Aspect::Transient, self.run.stores_differ(transient, &b.transient)),
            (Aspect::Balances, self.run.stores_differ(balances, &b.balances)),
            (Aspect::Events, self.events(events, &b.events)),
        ];
        let mut differences = vec![self.run.terms.bool(*creators != b.creators || children.len() != b.children.len())];
        for (a, b) in children.iter().zip(&b.children) {
            differences.extend([
                self.run.terms.bool(a.code != b.code),
                self.run.terms.ne(a.address, b.address),
                self.run.stores_differ(&a.storage, &b.storage),
                self.run.stores_differ(&a.transient, &b.transient),
            ]);
        }
        (aspects, self.run.terms.any(differences))
    }

    fn events(&mut self, a: &[Event], b: &[Event]) -> Term {
        let shape = |event: &Event| -> (Account, usize) { (event.emitter, event.topics.len()) };
        if !a.iter().map(shape).eq(b.iter().map(shape)) {
            return Terms::TRUE;
        }
        let mut differences = Vec::new();
        for (a, b) in a.iter().zip(b) {
            differences.extend(a.topics.iter().zip(&b.topics).map(|(&a, &b)| self.run.terms.ne(a, b)));
            differences.push(self.run.differs(self.path, &a.data, &b.data));
        }
        self.run.terms.any(differences)
    }
}
