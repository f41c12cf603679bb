//! One contract, from its constructor on, among accounts about which nothing is known.

use std::rc::Rc;

use alloy_json_abi::{Function, StateMutability};
use guard_core::{Context, Error, Reason};
use guard_smt::{Path, Term, Terms};

use super::script::Drawn;
use super::{Claim, Input, Scene, changes_state, settle, transact};
use crate::assumption::Surroundings;
use crate::code::Code;
use crate::conditions::{View, mention};
use crate::explore::{End, Loops, Plan, Role};
use crate::hashes::Root;
use crate::memory::{Slice, Source};
use crate::opcode::{self as op, ENVIRONMENT};
use crate::question::{Conditions, Question};
use crate::run::{Breach, Run, THIS, USUAL_ADDRESS};
use crate::search::USUAL_CALLER;
use crate::state::{Chain, Frame, Message, State, World};
use crate::store::{Change, Environment, Origin, Store};
use crate::words::Words;
use crate::{Bytecode, Calldata, Transaction, calldata, forbidden, precompile};

/// A search among small numbers has 2 to this power callers.
const FEW_CALLERS_BITS: u32 = 1;

/// The part of a spec that is decided.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Demand {
    Invariants,
    Forbidden,
}

pub(crate) struct Deployed<'a> {
    question: &'a Question<'a>,
    creation: &'a [u8],
    demand: Demand,
    /// The constructor, as a function.
    constructor: Option<Function>,
    /// The calls that a search tries.
    tried: Vec<Input<'a>>,
    /// Those that it tries from a callee. A view may do what is forbidden too.
    callbacks: Vec<Input<'a>>,
}

impl<'a> Deployed<'a> {
    /// The scene for each part of `question`, if it is one about the states that a deployment reaches.
    pub fn all(question: &'a Question<'a>) -> Vec<Self> {
        let Question { spec, artifact, conditions: Conditions { requires, ensures, invariants }, .. } = question;
        let is_of_one_call = spec.function.is_some() || spec.calldata == Calldata::Unlisted || !requires.is_empty();
        let is_step =
            !invariants.is_empty() && (is_of_one_call || mention(invariants, &["caller", "value", "old", "origin"]));
        let asks_more = !ensures.is_empty() || question.other.is_some() || spec.terminates;
        let Some(creation) = artifact.creation.as_ref().filter(|_| !spec.any_state && !asks_more && !is_step) else {
            return Vec::new();
        };
        let constructor = artifact.abi.as_ref().map(|abi| Function {
            name: "constructor".to_owned(),
            inputs: abi.constructor.iter().flat_map(|one| one.inputs.clone()).collect(),
            outputs: Vec::new(),
            state_mutability: StateMutability::Payable,
        });
        let tried: Vec<Input<'a>> = match &artifact.abi {
            Some(abi) => {
                let rest = (abi.fallback.is_some() || abi.receive.is_some()).then_some(Input::Unlisted(abi));
                abi.functions().filter(|function| changes_state(function)).map(Input::Call).chain(rest).collect()
            }
            None => vec![Input::Any],
        };
        let demands = [(Demand::Invariants, invariants.is_empty()), (Demand::Forbidden, spec.forbid.is_empty())];
        let scene = |(demand, _)| {
            let functions = artifact.abi.iter().flat_map(|abi| abi.functions());
            let views = functions.filter(|function| demand == Demand::Forbidden && !changes_state(function));
            let callbacks = tried.iter().copied().chain(views.map(Input::Call)).collect();
            Self { question, creation, demand, constructor: constructor.clone(), tried: tried.clone(), callbacks }
        };
        demands.into_iter().filter(|demand| !demand.1).map(scene).collect()
    }

    pub fn demand(&self) -> Demand {
        self.demand
    }

    /// Finds a misspelt name in the invariants.
    pub fn validate(&self, cx: &Context) -> Result<(), Error> {
        let mut run = Run::new(self.question.code, None, cx);
        let world = World::unknown(&mut run);
        let calldata = run.empty();
        let message = Message::from_anyone(&mut run, calldata);
        let mut view = View::new(&mut run, self.question.declared, &message, &world, None);
        self.question.conditions.invariants.iter().try_for_each(|condition| view.fails(condition).map(drop))
    }

    /// The world before the deployment.
    fn genesis(run: &mut Run<'_>, plan: Plan<'_>) -> State {
        let mut store = |map| Store { table: Some(run.environment(map)), changes: Vec::new() };
        let mut world = World {
            balances: store(Environment::Balance),
            code_sizes: store(Environment::CodeSize),
            code_hashes: store(Environment::CodeHash),
            chain: Some(Chain { is_deploying: true, ..Chain::default() }),
            ..World::default()
        };
        // A search among small numbers starts with no ether anywhere.
        if run.script.is_narrow() {
            world.balances = Store::default();
        }
        for (opcode, name, width) in ENVIRONMENT.into_iter().filter(|part| part.0 != op::ORIGIN) {
            let word = run.input(name, width);
            run.set_block(&mut world, opcode, word);
        }
        if run.script.is_narrow() {
            run.inputs.push((THIS.to_owned(), run.terms.word(USUAL_ADDRESS)));
        }
        let this = run.this();
        let funds = run.load(&world.balances, this);
        let [last, usual] = [precompile::LAST_ADDRESS.into(), USUAL_ADDRESS].map(|address| run.terms.word(address));
        let is_contract = run.terms.bv_ult(last, this);
        let mut state = State::start(run, world, Path::default());
        run.assume(&mut state, is_contract);
        if plan.is_search {
            run.ledger.prefer_most(run.terms.is_zero(funds));
            run.ledger.prefer_most(run.terms.eq(this, usual));
        }
        state
    }

    /// Each transaction with one of `inputs` that can follow `state`.
    fn messages(
        run: &mut Run<'_>,
        plan: Plan<'_>,
        state: &State,
        inputs: &[Input<'_>],
        skipped: usize,
    ) -> Vec<(State, Message)> {
        let mut state = state.clone();
        let zero = run.terms.word(0u8);
        let delay = if plan.is_search && state.step > 0 { run.draw_delay(&mut state) } else { [zero; 2] };
        let this = run.this();
        let caller = match run.script.is_narrow() {
            true => {
                let which = run.any("one of a few callers", FEW_CALLERS_BITS);
                run.terms.plus(which, USUAL_CALLER as usize)
            }
            false => run.draw_caller(&state),
        };
        // The contract's own calls to itself run where it makes them, and no one has the key of address 0.
        let mut conditions = vec![run.terms.is_set(caller)];
        if plan.is_search || !run.script.has_foreign_delegate {
            conditions.push(run.terms.ne(caller, this));
        }
        if plan.is_search {
            let [last, usual] = [precompile::LAST_ADDRESS.into(), USUAL_CALLER].map(|address| run.terms.word(address));
            conditions.push(run.terms.bv_ult(last, caller));
            conditions.extend(state.world.children.iter().map(|child| run.terms.ne(caller, child.address)));
            run.ledger.prefer(run.terms.eq(caller, usual));
        }
        let can_call = run.terms.all(conditions);
        run.assume(&mut state, can_call);
        let value = run.draw_value(&mut state, this);
        // A constructor's arguments are drawn as calldata, and then lose their selector.
        let given = run.given_transaction(&state).map(|given| match inputs {
            [Input::Call(constructor)] if skipped > 0 => [&constructor.selector()[..], &given.calldata].concat(),
            _ => given.calldata.to_vec(),
        });
        let mut messages = Vec::new();
        for Drawn { mut state, calldata, which: _, call } in run.draw_inputs(&state, inputs, given.as_deref()) {
            let message = Message { calldata, caller, value };
            run.send(&mut state, this, &message, delay, call);
            run.script.sent.last_mut().into_iter().for_each(|sent| sent.skipped = skipped);
            if !plan.is_search {
                let origin = run.any("origin", 160);
                run.set_block(&mut state.world, op::ORIGIN, origin);
            }
            messages.push((state, message));
        }
        messages
    }

    /// Files that `output` is the artifact's code, and gives the word that it has for each immutable.
    fn immutables(&self, run: &mut Run<'_>, state: &State, output: &Slice) -> Vec<(String, Term)> {
        let code = self.question.code;
        let whole = run.known_data(&code.bytes);
        let size = run.pinned(&mut state.clone(), output.size);
        let mut places: Vec<(usize, String)> = code.immutables.iter().map(|(&at, name)| (at, name.clone())).collect();
        // Vyper keeps them behind the code.
        let end = run.terms.small(size).filter(|_| code.points_behind_itself()).unwrap_or(0).max(code.bytes.len());
        places.extend((code.bytes.len()..end).step_by(32).map(|at| (at, code.immutable_at(at))));
        let mut writes = vec![run.padded(whole.clone())];
        let mut found: Vec<(String, Term)> = Vec::new();
        for (at, name) in places {
            let index = run.terms.word(at);
            let known = found.iter().find(|known| known.0 == name).map(|known| known.1);
            let word = known.unwrap_or_else(|| run.read_slice(state.path, output, index));
            // A library's address is shorter than a word, and code follows it.
            let size =
                run.terms.word(if at == 1 && code.byte(0) != op::PUSH32 { op::operand_size(code.byte(0)) } else { 32 });
            writes.push(crate::memory::Write { size, ..run.word_at(at, word) });
            found.extend(known.is_none().then_some((name, word)));
        }
        let expected = Slice { source: Source::Memory(Rc::new(writes)), size: run.terms.word(end), ..whole };
        let words = [&Slice { size, ..output.clone() }, &expected].map(|data| run.parts(state.path, data));
        let differs = match words {
            [Some(ours), Some(theirs)] if size == expected.size => {
                let differences: Vec<Term> = ours.into_iter().zip(theirs).map(|(a, b)| run.terms.ne(a, b)).collect();
                run.terms.any(differences)
            }
            _ => Terms::TRUE,
        };
        let reason = Reason::opaque("the creation code is not shown to deploy this runtime code");
        run.cut_if(
            state.path,
            0,
            differs,
            reason.hint("Rebuild the artifact, or check every state with `--any-state`."),
        );
        if run.given.is_some() && differs != Terms::FALSE {
            run.ledger.assume(Terms::FALSE);
        }
        found
    }

    fn call(&self, run: &mut Run<'_>, plan: Plan<'_>, state: &State, message: Message) -> Vec<End> {
        transact(run, plan, state, &Frame::outermost(self.question.code, message))
    }

    fn check_call(&self, run: &mut Run<'_>, plan: Plan<'_>, state: &State) {
        let Question { spec, declared, artifact, conditions, .. } = self.question;
        let inputs = match (declared.function, spec.calldata, &artifact.abi) {
            (Some((function, _)), Calldata::WellFormed, _) => vec![Input::Call(function)],
            (Some((function, _)), _, _) => vec![Input::Selector(function)],
            (None, Calldata::Unlisted, Some(abi)) => vec![Input::Unlisted(abi)],
            (None, _, Some(abi)) if plan.is_search => {
                abi.functions().map(Input::Selector).chain([Input::Unlisted(abi)]).collect()
            }
            (None, _, _) => vec![Input::Any],
        };
        if !conditions.requires.is_empty() && !plan.is_search {
            let reason = Reason::opaque(
                "facts are not inferred under `requires`, and no short sequence of calls breaks the spec",
            );
            return run.cut_if(state.path, 0, Terms::TRUE, reason);
        }
        if declared.function.is_some() || spec.calldata == Calldata::Unlisted {
            run.grant(Surroundings::ExcludedCalls);
        }
        // Whether a lock makes a late write harmless is known only by running the contract.
        let follows_reentry = plan.follows_reentry || plan.is_search;
        let plan = Plan { forbidden: &spec.forbid, follows_reentry, ..plan };
        for (mut state, message) in Self::messages(run, plan, state, &inputs, 0) {
            for condition in &conditions.requires {
                let holds = View::new(run, *declared, &message, &state.world, None).bounds(condition)[0];
                run.assume(&mut state, holds);
            }
            run.script.passes.push(run.paths.condition(state.path));
            for end in self.call(run, plan, &state, message) {
                forbidden::check_end(run, plan, &end);
            }
        }
    }
}

impl Scene for Deployed<'_> {
    fn artifact(&self) -> &Bytecode {
        self.question.artifact
    }

    fn code(&self) -> &Rc<Code> {
        self.question.code
    }

    fn claim(&self) -> Claim {
        match self.demand {
            Demand::Invariants => Claim::Invariant,
            Demand::Forbidden => Claim::Anywhere,
        }
    }

    fn plan(&self, loops: Loops) -> Plan<'_> {
        Plan { callbacks: &self.callbacks, ..Plan::new(Role::Checked, loops) }
    }

    fn deploy(&self, run: &mut Run<'_>, plan: Plan<'_>) -> Vec<State> {
        use Surroundings::{Deployment, Ether, Fork, Gas, Hashes};
        [Fork, Gas, Hashes, Ether, Deployment].into_iter().for_each(|fact| run.grant(fact));
        let genesis = Self::genesis(run, plan);
        // No bound covers the loops over an argument of any length.
        let is_unbounded = !plan.is_search && self.constructor.as_ref().is_none_or(calldata::has_dynamic_argument);
        let plan =
            Plan { loops: if is_unbounded && plan.loops.is_exact() { Loops::Forgotten } else { plan.loops }, ..plan };
        let (input, skipped) = self.constructor.as_ref().map_or((Input::Any, 0), |one| (Input::Call(one), 4));
        let mut states = Vec::new();
        let mut immutables: Vec<(String, Term)> = Vec::new();
        for (state, message) in Self::messages(run, plan, &genesis, &[input], skipped) {
            let start = run.terms.word(skipped);
            let arguments = Slice { start, size: run.terms.bv_sub(message.calldata.size, start), ..message.calldata };
            let code = Rc::new(Code::creation(self.creation, arguments));
            let frame = Frame::outermost(&code, Message { calldata: run.empty(), ..message });
            for End { mut state, output, .. } in
                transact(run, plan, &state, &frame).into_iter().filter(|end| !end.is_reverted)
            {
                for (at, (name, word)) in self.immutables(run, &state, &output).into_iter().enumerate() {
                    match immutables.get_mut(at) {
                        Some(known) => known.1 = run.terms.ite(run.paths.condition(state.path), word, known.1),
                        None => immutables.push((name, word)),
                    }
                }
                state.world.chain.get_or_insert_default().is_deploying = false;
                states.push(settle(run, plan, state, 0));
            }
        }
        run.immutables = immutables;
        states
    }

    fn moves(&self, run: &mut Run<'_>, plan: Plan<'_>, state: &State) -> Vec<State> {
        // All that such a path does is to receive ether, which can be forced on the contract anyway.
        let plan = Plan { skips_readers: !plan.is_search, ..plan };
        let mut next = Vec::new();
        for (start, message) in
            Self::messages(run, plan, state, if plan.is_search { &self.tried } else { &[Input::Any] }, 0)
        {
            for end in self.call(run, plan, &start, message).into_iter().filter(|end| !end.is_reverted) {
                next.push(settle(run, plan, end.state, state.world.children.len()));
            }
        }
        next
    }

    fn drift(&self, run: &mut Run<'_>, state: &State) -> State {
        let mut state = state.clone();
        run.draw_delay(&mut state);
        for (opcode, name, width) in
            ENVIRONMENT.into_iter().filter(|part| ![op::TIMESTAMP, op::NUMBER].contains(&part.0))
        {
            let word = run.any(name, width);
            run.set_block(&mut state.world, opcode, word);
        }
        let this = run.this();
        let before = run.load(&state.world.balances, this);
        // Every map but the contract's storage is somebody else's, or is cleared when a transaction ends.
        let count = state.world.stores().count() - Chain::MAPS;
        for store in state.world.stores().take(count).skip(1) {
            let table = run.table(Origin::Callee);
            store.changes.push((Terms::TRUE, Change::Forget { table, roots: [Root::Any].into(), kept: [].into() }));
        }
        // Ether can be forced on the contract, but only its own code can take any away.
        let after = run.load(&state.world.balances, this);
        let grows = run.terms.bv_ule(before, after);
        run.assume(&mut state, grows);
        state
    }

    fn check(&self, run: &mut Run<'_>, plan: Plan<'_>, state: &State) {
        let Question { spec, declared, conditions, .. } = self.question;
        if self.demand == Demand::Forbidden {
            spec.forbid.iter().for_each(|&rule| run.breach_if(state.path, 0, Terms::FALSE, Breach::Forbidden(rule)));
            return self.check_call(run, plan, state);
        }
        let zero = run.terms.word(0u8);
        let message = Message { calldata: run.empty(), caller: zero, value: zero };
        let end = End { state: state.clone(), is_reverted: false, output: run.empty() };
        run.script.passes.push(run.paths.condition(state.path));
        for (at, condition) in conditions.invariants.iter().enumerate() {
            match View::new(run, *declared, &message, &state.world, Some(&end)).fails(condition) {
                Ok(fails) => run.breach_if(state.path, 0, fails, Breach::Invariant(at)),
                Err(error) => run.cut_if(state.path, 0, Terms::TRUE, Reason::unsupported(error.to_string())),
            }
        }
    }

    fn is_check(&self, _: &Transaction) -> bool {
        self.demand == Demand::Forbidden
    }

    fn describe(&self, breach: Breach) -> (&'static str, String, String) {
        self.question.describe(breach)
    }
}
