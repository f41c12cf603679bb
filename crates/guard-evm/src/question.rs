//! One attempt: the call, its goals, and its ledger.

use std::rc::Rc;

use guard_core::{Context, Error, Exhausted, Reason};
use guard_expr::Condition;
use guard_smt::{Effort, Path, Term, Terms};

use crate::assumption::Surroundings;
use crate::code::Code;
use crate::conditions::{Declared, View, mention};
use crate::equivalence;
use crate::explore::{End, Explorer, Loops, Plan, Role, check_nested};
use crate::hashes::Root;
use crate::run::{Breach, Run, THIS};
use crate::state::{Account, Event, Frame, Message, State, World};
use crate::store::{Change, Environment, Origin, Store};
use crate::words::{Words, to_ubig};
use crate::{Bytecode, Calldata, EvmCounterexample, EvmSpec, Forbidden, forbidden, opcode as op, precompile};

/// A spec's conditions, parsed.
#[derive(Debug)]
pub(crate) struct Conditions {
    pub requires: Vec<Condition>,
    pub ensures: Vec<Condition>,
    pub invariants: Vec<Condition>,
}

#[derive(Clone, Copy)]
pub(crate) struct Question<'a> {
    pub spec: &'a EvmSpec,
    pub artifact: &'a Bytecode,
    pub code: &'a Rc<Code>,
    pub other: Option<&'a Rc<Code>>,
    pub declared: Declared<'a>,
    pub conditions: &'a Conditions,
    /// The spec's, or a part of that in which a counterexample is sought.
    pub calldata: Calldata,
    /// Whether an array that is found in storage is taken to be short.
    pub trusts_lengths: bool,
    /// The transient storage that may hold anything on entry. The rest is empty.
    pub leftovers: &'a [Root],
    /// See [`Run::is_rough`].
    pub is_rough: bool,
}

pub(crate) enum Failure {
    Malformed(Error),
    Exhausted(Exhausted),
}

pub(crate) struct Attempt<'a> {
    pub run: Run<'a>,
    pub message: Message,
    pub was_bounded: bool,
    /// See [`Loops::is_exact`].
    pub is_exact: bool,
}

/// How a call starts.
struct Entry {
    message: Message,
    /// The world once the call's value is credited.
    world: World,
    /// The world before that, as the last call left it.
    between_calls: World,
}

impl<'a> Question<'a> {
    /// Runs the call on every input, or on the `given` one, and files the verification conditions.
    pub fn attempt(
        &self,
        loops: Loops,
        follows_reentry: bool,
        given: Option<&'a EvmCounterexample>,
        cx: &'a Context,
    ) -> Result<Attempt<'a>, Failure> {
        let mut run = Run::new(self.code, given, cx);
        run.trusts_lengths = self.trusts_lengths;
        run.is_rough = self.is_rough && given.is_none();
        if run.is_rough {
            run.ledger.over_approximate();
        }
        let entry = self.begin(&mut run);
        self.assume_premises(&mut run, &entry).map_err(Failure::Malformed)?;
        let demands_revert = self.demands_revert(&mut run, &entry).map_err(Failure::Malformed)?;
        let mut was_bounded = false;
        if !self.is_settled_by_opcodes(&mut run) {
            let plan = Plan {
                follows_reentry,
                must_terminate: self.spec.terminates,
                forbidden: &self.spec.forbid,
                sees_reverts: !self.conditions.ensures.is_empty(),
                keeps_events: self.differing().is_some() || mention(&self.conditions.ensures, &["emitted"]),
                compares: self.differing().is_some(),
                ..Plan::new(Role::Checked, loops)
            };
            was_bounded = self.run_call(&mut run, plan, &entry, demands_revert)?;
        }
        self.finish(&mut run, &entry);
        Ok(Attempt { run, message: entry.message, was_bounded, is_exact: loops.is_exact() })
    }

    /// The code to compare with, unless it is the contract's own, which does the same on every input.
    pub fn differing(&self) -> Option<&'a Rc<Code>> {
        self.other.filter(|&other| other != self.code)
    }

    pub fn only_forbids(&self) -> bool {
        let Conditions { requires: _, ensures, invariants } = self.conditions;
        ensures.is_empty() && invariants.is_empty() && self.differing().is_none() && !self.spec.terminates
    }

    fn covers_every_function(&self) -> bool {
        self.declared.function.is_none() && self.calldata != Calldata::Unlisted
    }

    /// Whether every call is shown to keep the invariants, whoever makes it and whatever other accounts hold.
    fn is_inductive(&self) -> bool {
        let Conditions { requires, ensures: _, invariants } = self.conditions;
        self.covers_every_function()
            && requires.is_empty()
            && !invariants.is_empty()
            && !mention(invariants, &["caller", "value", "balance", "old"])
    }

    fn assume_premises(&self, run: &mut Run<'_>, entry: &Entry) -> Result<(), Error> {
        let requires = self.conditions.requires.iter().map(|condition| (condition, &entry.world));
        let invariants = self.conditions.invariants.iter().map(|condition| (condition, &entry.between_calls));
        for (condition, world) in requires.chain(invariants) {
            // A premise must not hide an input on which an earlier one is not modelled.
            let is_unmodelled = run.ledger.any_entry(&mut run.terms);
            let fails = View::new(run, self.declared, &entry.message, world, None).fails(condition)?;
            let holds = run.terms.not(fails);
            run.ledger.assume(run.terms.or(is_unmodelled, holds));
        }
        Ok(())
    }

    /// When all of `conditions` surely hold for `message` in `state`, and when they may.
    fn bounds<'c>(
        &self,
        run: &mut Run<'_>,
        conditions: impl IntoIterator<Item = &'c Condition>,
        message: &Message,
        state: &State,
    ) -> [Term; 2] {
        let mut all = [Terms::TRUE; 2];
        for condition in conditions {
            let bounds = View::new(run, self.declared, message, &state.world, None).bounds(condition);
            all = [0, 1].map(|at| run.terms.and(all[at], bounds[at]));
        }
        all
    }

    /// When the premises surely admit `message` as a call that starts in `state`, and when they may.
    fn admits(&self, run: &mut Run<'_>, message: &Message, state: &State) -> [Term; 2] {
        let Conditions { requires, ensures: _, invariants } = self.conditions;
        // A callee can change any balance without a call to the contract.
        if mention(requires, &["balance"]) || mention(invariants, &["balance"]) {
            return [Terms::FALSE, Terms::TRUE];
        }
        let [mut surely, maybe] = self.bounds(run, requires.iter().chain(invariants), message, state);
        let transient = &state.world.transient;
        if transient.table.is_none() && self.code.has(op::TLOAD) {
            let mut is_empty = vec![surely, run.terms.bool(run.summaries(transient).next().is_none())];
            for key in transient.keys() {
                let word = run.load(transient, key);
                is_empty.push(run.terms.is_zero(word));
            }
            surely = run.terms.all(is_empty);
        }
        [surely, maybe]
    }

    /// Follows every path, and says whether a bound cut one.
    fn run_call(
        &self,
        run: &mut Run<'a>,
        plan: Plan<'_>,
        entry: &Entry,
        demands_revert: bool,
    ) -> Result<bool, Failure> {
        let Conditions { requires, ensures, invariants } = self.conditions;
        let has_premises = !requires.is_empty() || !invariants.is_empty() || self.code.has(op::TLOAD);
        let calls_out = op::CALLS.iter().any(|&opcode| self.code.has(opcode));
        let may_be_exposed = has_premises && calls_out && !plan.forbidden.is_empty() && run.given.is_none();
        let further = match may_be_exposed {
            true => Message::from_anyone(run, entry.message.calldata.clone()),
            false => entry.message.clone(),
        };
        let admits = |run: &mut Run<'_>, state: &State| self.admits(run, &further, state);
        let invariant = |run: &mut Run<'_>, state: &State| self.bounds(run, invariants, &entry.message, state);
        let plan = Plan {
            invariant: self.is_inductive().then_some(&invariant),
            admits: may_be_exposed.then_some(&admits),
            // A certificate accounts for every path.
            only_forbids: self.only_forbids() && !may_be_exposed && run.given.is_none() && !run.terms.is_certifying(),
            ..plan
        };
        let mut start = State::start(run, entry.world.clone(), Path::default());
        if may_be_exposed {
            start.marks.was_admitting = admits(run, &start)[1];
        }
        let (ends, mut was_bounded) = explore(run, plan, &entry.message, start)?;
        if ends.is_empty() {
            self.leave_unanswered(run, Path::default(), 0);
        }
        for end in &ends {
            self.check_end(run, entry, end).map_err(Failure::Malformed)?;
            self.answer_by_end(run, end);
            forbidden::check_end(run, plan, end);
        }
        if let Some(other) = self.differing() {
            let plan = Plan {
                forbidden: &[],
                admits: None,
                invariant: None,
                must_terminate: false,
                sees_reverts: false,
                ..plan
            };
            let covers_every_call = self.covers_every_function() && requires.is_empty() && invariants.is_empty();
            run.code = other;
            for end in &ends {
                let start = State::start(run, entry.world.clone(), end.state.path);
                let start = State { example: Rc::clone(&end.state.example), ..start };
                let filed = run.ledger.entries().len();
                run.lockstep.follow(end.state.path);
                let (twins, is_bounded) = explore(run, plan, &entry.message, start)?;
                if twins.is_empty() {
                    self.leave_unanswered(run, end.state.path, filed);
                }
                was_bounded |= is_bounded;
                twins.iter().for_each(|twin| equivalence::compare(run, end, twin, covers_every_call));
            }
            run.code = self.code;
        }
        let mut require = |counts: &dyn Fn(&End) -> bool, reason: Reason| {
            let paths = ends.iter().filter(|end| counts(end)).map(|end| run.paths.condition(end.state.path));
            run.ledger.must_be_possible(run.terms.any(paths), reason);
        };
        if !ensures.is_empty() {
            let reason = Reason::vacuous("every such call reverts, so there is no result to speak of");
            require(&|end| demands_revert || !end.is_reverted, reason.hint("Check `function` and `requires`."));
        } else if run.has_discarded {
            let reason = Reason::vacuous("`assume` discards every call that does not revert");
            require(&|end| !end.is_reverted, reason);
        }
        if !run.callouts.is_empty() {
            // The loops of nested calls are summarised, which has no bearing on whether this call can happen.
            assume_surroundings(run, entry);
            if let Some(inhabited) = run.ledger.inhabitation(&run.terms, Effort::Quick, run.cx) {
                run.ledger.inhabited_by(inhabited);
            }
            check_nested(run, plan, &ends, self.covers_every_function()).map_err(Failure::Exhausted)?;
        }
        Ok(was_bounded)
    }

    /// Files what holds of every call.
    fn finish(&self, run: &mut Run<'_>, entry: &Entry) {
        assume_surroundings(run, entry);
        let shares_immutable =
            |other: &Rc<Code>| other.immutables.values().any(|name| run.input_if_read(name).is_some());
        if self.other.is_some_and(|other| other == self.code && !other.immutables.is_empty() || shares_immutable(other))
        {
            run.grant(Surroundings::SameImmutables);
        }
        for fact in std::mem::take(&mut run.granted).into_iter().chain(run.reliance.surroundings()) {
            run.ledger.take_for_granted(fact);
        }
        for unsat in std::mem::take(&mut run.reentry_evidence) {
            run.ledger.relied_on(&run.terms, unsat, "no call that re-enters takes a case that was dropped");
        }
    }

    /// Whether the spec only forbids what no opcode of the contract can do. If so, that is filed.
    fn is_settled_by_opcodes(&self, run: &mut Run<'_>) -> bool {
        let needed: Vec<u8> = self.spec.forbid.iter().copied().flat_map(Forbidden::opcodes).collect();
        if !self.only_forbids() || needed.iter().any(|&opcode| self.code.has(opcode)) {
            return false;
        }
        let opcode = run.any("an opcode", 8);
        let present = self.code.opcodes().to_vec();
        let [is_present, is_needed] = [present, needed].map(|opcodes: Vec<u8>| {
            opcodes.into_iter().fold(Terms::FALSE, |any, one| {
                let one = run.terms.word(one);
                let is_this = run.terms.eq(opcode, one);
                run.terms.or(any, is_this)
            })
        });
        let is_both = run.terms.and(is_present, is_needed);
        run.ledger.lemma(is_both, "the contract has no opcode that could do what is forbidden", Vec::new());
        self.answer_by_opcodes(run);
        true
    }

    /// Whether no call that succeeds could meet `ensures`, whatever it did. This also finds any misspelt name.
    fn demands_revert(&self, run: &mut Run<'_>, entry: &Entry) -> Result<bool, Error> {
        if run.given.is_some() || self.conditions.ensures.is_empty() {
            return Ok(false);
        }
        let mut after = World::unknown(run);
        for _ in 0..4 {
            let topics = [(); 4].map(|()| run.any("a topic", 256)).into();
            after.events.push(Event { emitter: Account::This, topics, data: run.any_data(None).0 });
        }
        let state = State::start(run, after, Path::default());
        let end = End { state, is_reverted: false, output: run.any_data(None).0 };
        let filed = run.ledger.checkpoint();
        let mut facts = run.ledger.facts(&[]);
        for condition in &self.conditions.ensures {
            let fails = View::new(run, self.declared, &entry.message, &entry.world, Some(&end)).fails(condition)?;
            facts.push(run.terms.not(fails));
        }
        run.ledger.roll_back(filed);
        Ok(mention(&self.conditions.ensures, &["reverted"])
            && guard_smt::Question::new(&facts).decide(&run.terms, Effort::Quick, run.cx).is_impossible())
    }

    fn begin(&self, run: &mut Run<'_>) -> Entry {
        let store = |table| Store { table: Some(table), changes: Vec::new() };
        let mut world = World {
            storage: store(run.storage_table(Origin::Storage)),
            balances: store(run.environment(Environment::Balance)),
            code_sizes: store(run.environment(Environment::CodeSize)),
            code_hashes: store(run.environment(Environment::CodeHash)),
            ..World::default()
        };
        run.grant(Surroundings::Fork);
        run.grant(Surroundings::Gas);
        run.grant(Surroundings::Hashes);
        // An induction covers the calls that re-enter, which find whatever transient storage has been set so far.
        let reads_transient = [self.code].into_iter().chain(self.other).any(|code| code.may_run(op::TLOAD));
        if reads_transient && run.given.is_none() && (self.is_inductive() || self.differing().is_some()) {
            world.transient.table = Some(run.table(Origin::Unknown));
        } else if run.given.is_none() && !self.leftovers.is_empty() {
            let left =
                Change::Forget { table: run.table(Origin::Unknown), roots: self.leftovers.into(), kept: Rc::default() };
            world.transient.changes.push((Terms::TRUE, left));
        }
        let message = match run.given {
            Some(given) => {
                let caller = run.terms.word(to_ubig(given.caller.into_word().into()));
                let value = run.terms.word(to_ubig(given.value));
                Message { calldata: run.known_data(&given.calldata), caller, value }
            }
            None => {
                let calldata = run.calldata(self.declared.function, self.calldata == Calldata::WellFormed);
                Message::from_anyone(run, calldata)
            }
        };
        let premise = match (self.calldata, self.declared.function) {
            (Calldata::Unlisted, _) => {
                let is_listed =
                    run.selects(&message.calldata, self.artifact.abi.iter().flat_map(|abi| abi.functions()));
                Some(run.terms.not(is_listed))
            }
            (Calldata::Any, Some((function, _))) => Some(run.selects(&message.calldata, [function].into_iter())),
            (Calldata::WellFormed, _) | (Calldata::Any, None) => None,
        };
        premise.into_iter().for_each(|premise| run.ledger.assume(premise));
        let mut between_calls = world.clone();
        if mention(&self.conditions.invariants, &["balance"]) {
            let this = run.this();
            let fits = run.transfer(&mut between_calls.balances, this, message.caller, message.value);
            run.ledger.assume(fits);
            run.grant(Surroundings::Ether);
        }
        Entry { message, world, between_calls }
    }

    fn check_end(&self, run: &mut Run<'_>, entry: &Entry, end: &End) -> Result<(), Error> {
        let mut check = |condition, world, breach| {
            let fails = View::new(run, self.declared, &entry.message, world, Some(end)).fails(condition)?;
            run.breach_if(end.state.path, end.state.pc, fails, breach);
            Ok::<(), Error>(())
        };
        for (at, condition) in self.conditions.ensures.iter().enumerate() {
            check(condition, &entry.world, Breach::Ensures(at))?;
        }
        if !end.is_reverted {
            for (at, condition) in self.conditions.invariants.iter().enumerate() {
                check(condition, &entry.between_calls, Breach::Invariant(at))?;
            }
        }
        Ok(())
    }

    /// The rule that `breach` breaks, what holds if it cannot happen, and what is wrong if it does.
    pub fn describe(&self, breach: Breach) -> (&'static str, String, String) {
        let after_call = |rule, Condition { text, .. }: &Condition| {
            (rule, format!("`{text}` holds after the call"), format!("`{text}` fails after the call"))
        };
        match breach {
            Breach::Ensures(at) => after_call("ensures", &self.conditions.ensures[at]),
            Breach::Invariant(at) => after_call("invariant", &self.conditions.invariants[at]),
            Breach::Endless => ("terminates", "the call ends".to_owned(), "the call never ends".to_owned()),
            Breach::Test(fault) => fault.describe(),
            Breach::Differs(aspect) => {
                let what = aspect.name();
                ("equivalent_to", format!("the two agree on {what}"), format!("the two contracts disagree on {what}"))
            }
            Breach::Forbidden(rule) => {
                let [holds, fails] = rule.statements();
                (rule.name(), holds.to_owned(), fails.to_owned())
            }
        }
    }
}

/// The ends of a call to the run's code, and whether a bound cut some path.
fn explore(run: &mut Run<'_>, plan: Plan<'_>, message: &Message, start: State) -> Result<(Vec<End>, bool), Failure> {
    let frame = Frame::outermost(run.code, message.clone());
    let mut explorer = Explorer::new(run, plan, &frame);
    explorer.explore(start).map_err(Failure::Exhausted)?;
    Ok((explorer.ends, explorer.was_bounded))
}

/// The contract is at no precompile's address, and holds the value of the call. This is said only once it matters.
fn assume_surroundings(run: &mut Run<'_>, entry: &Entry) {
    if let Some(this) = run.input_if_read(THIS) {
        let last = run.terms.word(precompile::LAST_ADDRESS);
        run.ledger.assume(run.terms.bv_ult(last, this));
        let balances = run.environment(Environment::Balance);
        if run.tables[balances].entries.iter().any(|read| read.0 == this || run.given.is_none()) {
            let funds = run.read_table(balances, this);
            run.ledger.assume(run.terms.bv_ule(entry.message.value, funds));
        }
    }
}
