//! External calls. A callee may return anything, and may re-enter the contract any number of times.

use std::rc::Rc;

use guard_core::Reason;
use guard_smt::{Effort, Op, Path, Question, Sort, Term, Terms};

use super::{Explorer, Loops, Next, Plan, Slots};
use crate::Forbidden;
use crate::code::TLOAD;
use crate::memory::{Slice, Source};
use crate::run::{Callee, Item, Message, Opening, Reentry, State, World};
use crate::store::{Change, Root, Store};
use crate::words::Words;

/// The gas that a plain transfer gets, which is too little to write storage.
const STIPEND: u16 = 2300;
/// Marks, among the kept slots, what a call forgets that is itself part of a re-entry. It is no slot.
const NESTED: Term = Terms::TRUE;
const LAST_PRECOMPILE: usize = 0x11;

impl Explorer<'_, '_> {
    pub(super) fn call(&mut self, state: &mut State, opcode: u8, args: &[Term]) -> Result<Next, Reason> {
        let zero = self.run.terms.word(0u8);
        let (gas, target, value, input, output) = match (opcode, args) {
            (0xf1 | 0xf2, &[gas, target, value, a, b, c, d]) => (Some(gas), Some(target), value, [a, b], [c, d]),
            (0xf4 | 0xfa, &[gas, target, a, b, c, d]) => (Some(gas), Some(target), zero, [a, b], [c, d]),
            (_, &[value, a, b, ..]) => (None, None, value, [a, b], [zero, zero]),
            _ => return Ok(self.fail()),
        };
        if [input, output].into_iter().any(|[offset, size]| self.region(state, offset, size).is_none()) {
            return Ok(Next::Gone);
        }
        let (mut success, returned) = self.answer(state);
        let target = match target {
            Some(target) => self.address(target),
            None => self.run.input(&format!("created {}", state.calls), 160),
        };
        if self.run.terms.as_u64(value) != Some(0) {
            let this = self.run.input("this", 160);
            let funds = self.run.load(&state.world.balances, this);
            let is_funded = self.run.terms.bv_ule(value, funds);
            success = self.run.terms.and(success, is_funded);
            let paid = self.run.terms.ite(success, value, zero);
            self.pay(state, if opcode == 0xf2 { this } else { target }, paid);
        }

        let is_precompile =
            self.run.terms.small(target).is_some_and(|address| (1..=LAST_PRECOMPILE).contains(&address));
        if matches!(opcode, 0xf2 | 0xf4) && !is_precompile {
            self.delegate(state, target, success);
        } else if opcode != 0xfa && !is_precompile {
            // A call that carries value gets the stipend on top of its gas.
            let (terms, gas) = (&mut self.run.terms, gas.unwrap_or(zero));
            let (stipend, is_plain) = (terms.word(STIPEND), terms.is_zero(value));
            let allowance = terms.ite(is_plain, stipend, zero);
            let is_open = if matches!(opcode, 0xf0 | 0xf5) { Terms::TRUE } else { terms.bv_ult(allowance, gas) };
            // The stipend is enough to re-enter and write transient storage.
            if self.run.code.has(TLOAD) || !self.run.rules_out(state.path, is_open) {
                self.open(state, is_open, success);
            }
        }

        let terms = &mut self.run.terms;
        let word = if gas.is_some() { terms.bool_to_bits(success, 256) } else { terms.ite(success, target, zero) };
        state.stack.push(Item { word, is_label: false });
        let is_short = terms.bv_ult(returned.size, output[1]);
        let size = terms.ite(is_short, returned.size, output[1]);
        (state.returned, state.calls) = (returned.clone(), state.calls + 1);
        Ok(self.copy(state, output[0], Slice { size, ..returned }))
    }

    /// Whether the next callee succeeds, and what it returns.
    fn answer(&mut self, state: &State) -> (Term, Slice) {
        if let Some(given) = self.run.given.filter(|_| !self.plan.is_reentry) {
            let result = given.calls.get(state.calls).cloned().unwrap_or_default();
            return (self.run.terms.bool(result.success), self.run.known_data(&result.returned));
        }
        let (success, (returned, table)) =
            (self.run.terms.var("a callee succeeds", Sort::Bool), self.run.any_data("returned data", None));
        if !self.plan.is_reentry {
            self.run.prefer_small(returned.size, [32, 256]);
            self.run.callees.push(Callee {
                is_made: self.run.paths.condition(state.path),
                success,
                size: returned.size,
                table,
            });
        }
        (success, returned)
    }

    /// Moves `amount` from this contract to `payee`.
    pub(super) fn pay(&mut self, state: &mut State, payee: Term, amount: Term) {
        for (account, op) in [(self.run.input("this", 160), Op::BvSub), (payee, Op::BvAdd)] {
            let before = self.run.load(&state.world.balances, account);
            state.world.balances.set(account, self.run.terms.apply(op, &[before, amount]));
        }
    }

    fn forget(&mut self, store: &mut Store, guard: Term, roots: Rc<[Root]>, kept: Rc<[Term]>) {
        store.changes.push((guard, Change::Forget { table: self.run.table("after a call"), roots, kept }));
    }

    /// Lets a callee that succeeds change the world, but for what `reentry` keeps. Unless the call `is_open`, it can
    /// change only transient storage. In a replay none does.
    fn disturb(&mut self, state: &mut State, success: Term, is_open: Term, reentry: &Reentry) {
        if self.run.given.is_some() && !self.plan.is_reentry {
            return;
        }
        let does_act = self.run.terms.var("a callee changes the world", Sort::Bool);
        if !self.plan.is_reentry {
            self.run.ledger.prefer_most(self.run.terms.not(does_act));
        }
        let acts = self.run.terms.and(success, does_act);
        let guard = self.run.terms.and(acts, is_open);
        let World { storage, transient, balances, code_sizes, code_hashes } = &mut state.world;
        self.forget(storage, guard, Rc::clone(&reentry.writes), Rc::clone(&reentry.kept[0]));
        self.forget(transient, acts, [None].into(), Rc::clone(&reentry.kept[1]));
        [balances, code_sizes, code_hashes]
            .into_iter()
            .for_each(|store| self.forget(store, guard, [None].into(), Rc::default()));
    }

    /// Code from `target` runs as this contract, and so can do anything.
    fn delegate(&mut self, state: &mut State, target: Term, success: Term) {
        let is_chosen = self.is_chosen(target);
        self.breach(state, is_chosen, &[Forbidden::Delegatecall]);
        if self
            .plan
            .forbidden
            .iter()
            .any(|forbidden| matches!(forbidden, Forbidden::Selfdestruct | Forbidden::Reentrancy))
        {
            let reason = Reason::opaque("the code behind a DELEGATECALL runs as this contract, and cannot be seen");
            self.cut(state, reason.hint("Check that code itself."));
        }
        self.disturb(state, success, Terms::TRUE, &Reentry::anything());
    }

    /// When the caller chooses `target`: it comes from the call, and is not an address that storage holds.
    fn is_chosen(&mut self, target: Term) -> Term {
        let terms = &self.run.terms;
        let comes_from_call = match (self.run.given, terms.known(target)) {
            (Some(given), Some(address)) => {
                let bytes = &address.to_be_bytes::<32>()[12..];
                given.caller == bytes || given.calldata.windows(20).any(|window| window == bytes)
            }
            _ => {
                let stored =
                    self.run.tables.iter().filter(|table| table.name == "storage").flat_map(|table| &table.entries);
                let fixed =
                    self.run.inputs.iter().filter(|input| input.0.starts_with("immutable") || input.0 == "this");
                let mut seen: Vec<Term> = stored.map(|entry| entry.1).chain(fixed.map(|input| input.1)).collect();
                let (mut pending, mut is_found) = (vec![target], false);
                while let Some(part) = pending.pop().filter(|_| !is_found) {
                    if !seen.contains(&part) {
                        seen.push(part);
                        is_found = matches!(terms.op(part), Op::Var(_));
                        pending.extend(&terms.args(part)[usize::from(terms.op(part) == Op::Ite)..]);
                    }
                }
                is_found
            }
        };
        let stored: Vec<Term> = self
            .run
            .tables
            .iter()
            .filter(|table| table.name == "storage")
            .flat_map(|table| &table.entries)
            .map(|entry| entry.1)
            .collect();
        let mut is_chosen = if comes_from_call { self.run.terms.is_set(target) } else { Terms::FALSE };
        for word in stored {
            let address = self.address(word);
            let is_stored = self.run.terms.eq(address, target);
            is_chosen = self.run.terms.and_not(is_chosen, is_stored);
        }
        is_chosen
    }

    /// A call is made that has the gas to re-enter where `is_open` holds.
    fn open(&mut self, state: &mut State, is_open: Term, success: Term) {
        let site = state.place();
        if self.plan.is_reentry {
            self.calling.push(state.clone());
        }
        // With no slot set before it, a call has no lock, whatever else the contract does.
        let has_lock = state.world.storage.keys().chain(state.world.transient.keys()).next().is_some();
        // No callee acts in a replay, so there only the lock matters.
        let is_needed = self.run.given.is_none() || (has_lock && self.plan.forbidden.contains(&Forbidden::Reentrancy));
        let reentry = if self.plan.is_reentry {
            self.reentries.first().map_or_else(Reentry::anything, |assumed| assumed.1.clone())
        } else if self.plan.follows_reentry && is_needed {
            self.reentry(state)
        } else {
            self.run.has_skipped_reentry = true;
            Reentry::anything()
        };
        let is_unlocked = !has_lock || reentry.sites.as_ref().is_some_and(|sites| sites.contains(&site));
        state.openings.push(Opening { is_open, is_unlocked, writes: Rc::clone(&reentry.writes) });
        let held = self.plan.invariant.map(|invariant| invariant(self.run, state));
        self.disturb(state, success, is_open, &reentry);
        // Each call that re-enters keeps the invariant, by induction on the depth of calls.
        if let Some((held, invariant)) = held.zip(self.plan.invariant) {
            let holds = invariant(self.run, state);
            let is_kept = self.run.terms.implies(held, holds);
            self.run.assume(state, is_kept);
        }
    }

    /// Records a storage write that may come after a call.
    pub(super) fn note_write(&mut self, state: &mut State, key: Term) {
        for Opening { is_open, is_unlocked, writes } in state.openings.clone() {
            let root = self.run.root(key);
            let may_conflict =
                writes.contains(&None) || writes.contains(&root) || (root.is_none() && !writes.is_empty());
            if is_unlocked || may_conflict {
                let late = &mut state.late_writes[usize::from(!is_unlocked)];
                *late = self.run.terms.or(*late, is_open);
            }
        }
    }

    /// What any number of calls into the contract can do from `state`.
    ///
    /// The slots that this call has set are tried as locks. The contract is run from a world that has only those, and
    /// any that it can change are dropped, until the rest are inductive.
    fn reentry(&mut self, state: &State) -> Reentry {
        let mut locks = [&state.world.storage, &state.world.transient].map(|store| {
            let keys: Vec<Term> = store.keys().filter(|&key| self.run.terms.value(key).is_some()).collect();
            let keys: Vec<Term> =
                keys.into_iter().filter(|&key| self.run.root(key).is_some_and(|root| !root.1)).collect();
            keys.into_iter().map(|key| (key, self.run.load(store, key))).collect::<Vec<_>>()
        });
        // Fewer locks keep less, but a loop's trials would each run the whole contract for the slots that it sets.
        let serves = |known: &[Slots; 2]| match self.heads.is_empty() {
            true => *known == locks,
            false => known.iter().zip(&locks).all(|(known, locks)| known.iter().all(|lock| locks.contains(lock))),
        };
        if let Some(known) = self.reentries.iter().find(|known| serves(&known.0)) {
            return known.1.clone();
        }
        let asked = locks.clone();
        let reentry = loop {
            let Some([ends, calling]) = self.reenter(&locks) else {
                break Reentry::anything();
            };
            let count = locks.each_ref().map(Vec::len);
            // A lock that is open only while a call is made still lets that callee in.
            for state in ends.iter().chain(&calling) {
                for (locks, store) in locks.iter_mut().zip([&state.world.storage, &state.world.transient]) {
                    locks.retain(|&(key, value)| {
                        let now = self.run.load(store, key);
                        let facts = [self.run.paths.condition(state.path), self.run.terms.ne(now, value)];
                        Question::new(&facts).decide(&self.run.terms, Effort::Quick, self.run.cx).is_impossible()
                    });
                }
            }
            if locks.each_ref().map(Vec::len) == count {
                let mut writes = Vec::new();
                for state in &ends {
                    let own = Store { table: None, changes: state.world.storage.changes[count[0]..].to_vec() };
                    writes.extend(own.keys().map(|key| self.run.root(key)).collect::<Vec<_>>());
                    // A call within the call does no more than is being worked out here. A loop or a delegate may.
                    for (_, change) in &own.changes {
                        if let Change::Forget { roots, kept, .. } = change
                            && !kept.contains(&NESTED)
                        {
                            writes.extend(roots.iter().copied());
                        }
                    }
                }
                let kept = locks.each_ref().map(|locks| locks.iter().map(|lock| lock.0).collect());
                break Reentry { writes: writes.into(), kept, sites: Some(calling.iter().map(State::place).collect()) };
            }
        };
        self.reentries.push((asked, reentry.clone()));
        reentry
    }

    /// The successful ends of any call in a world of which only `locks` are known, and its states as it makes calls.
    fn reenter(&mut self, locks: &[Vec<(Term, Term)>; 2]) -> Option<[Vec<State>; 2]> {
        let run = &mut *self.run;
        // Nothing of the outer call is assumed, and nothing of this one is left in its ledger.
        let given = run.given.take();
        let outer = std::mem::take(&mut run.ledger);
        let inputs = run.inputs.clone();
        let mut world = World::unknown(run, "on re-entry");
        for (locks, store) in locks.iter().zip([&mut world.storage, &mut world.transient]) {
            locks.iter().for_each(|&(key, value)| store.set(key, value));
        }
        // What is written where does not depend on two reads of the calldata agreeing.
        let calldata = Slice { source: Source::Unknown, ..run.any_data("calldata on re-entry", None).0 };
        let message = Message { calldata, caller: run.any("a caller", 160), value: run.any("a value", 256) };
        let plan = Plan {
            loops: Loops::Forgotten,
            follows_reentry: false,
            must_terminate: false,
            forbidden: &[],
            keeps_events: false,
            is_reentry: true,
            invariant: None,
        };
        let start = run.start(world, Path::default());
        let mut inner = Explorer::new(run, plan, &message);
        let kept = locks.each_ref().map(|locks| locks.iter().map(|lock| lock.0).chain([NESTED]).collect());
        inner.reentries.push((locks.clone(), Reentry { writes: [None].into(), kept, sites: None }));
        let is_finished = inner.explore(start).is_ok();
        let mut found =
            [inner.ends.into_iter().filter(|end| !end.is_reverted).map(|end| end.state).collect(), inner.calling];
        found.iter_mut().for_each(|states| states.retain_mut(|state| run.is_reachable(state, Effort::Quick)));

        let filed = std::mem::replace(&mut run.ledger, outer);
        let is_impossible =
            |condition: Term| Question::new(&[condition]).decide(&run.terms, Effort::Quick, run.cx).is_impossible();
        let is_complete = is_finished && filed.entries().iter().all(|entry| is_impossible(entry.condition));
        run.given = given;
        if given.is_some() {
            run.inputs = inputs;
        }
        is_complete.then_some(found)
    }
}
