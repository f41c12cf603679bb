//! One of a Foundry project's tests: its contract is deployed and set up, and then the test is called.

use std::rc::Rc;

use alloy_json_abi::{Function, InternalType, Param};
use alloy_primitives::{Address, B256, address};
use guard_core::{Error, Reason};
use guard_smt::{Path, Term, Terms};

use super::script::Drawn;
use super::targets::Targets;
use super::{Claim, Input, Scene, settle, transact};
use crate::assumption::Surroundings;
use crate::calldata;
use crate::code::Code;
use crate::explore::{CHEATS, End, Explorer, FACTORY, Fault, Loops, Plan, Role, Runner};
use crate::forbidden::is_panic;
use crate::fork::Fork;
use crate::memory::Source;
use crate::run::{Breach, Run};
use crate::settings::Genesis;
use crate::state::{Access, Account, Chain, Child, Frame, Message, State, World};
use crate::words::{Words, to_ubig};
use crate::{Bytecode, EvmSpec, Forbidden, Transaction, opcode as op};

pub(crate) const TEST_ADDRESS: Address = address!("7fa9385be102ac3eac297483dd6233d62b3e1496");
pub(crate) const TEST_SENDER: Address = address!("1804c8ab1f12e6bbf3894d4083f33e07309d1f38");
pub(crate) const TEST_CONTRACT: Account = Account::Child(0);
const CHEATS_ACCOUNT: Account = Account::Child(1);
const FACTORY_SIZE: usize = 69;

/// What the name of a test says about it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Convention {
    /// Only a failed assertion or expectation fails it. Any other revert discards the input.
    Symbolic,
    /// Any revert fails it too.
    Unit,
    /// It must fail as one of those would.
    MustFail,
    /// It must pass as one of those, after any calls.
    Invariant,
}

impl Convention {
    pub fn of(name: &str) -> Option<Self> {
        const PREFIXES: [(&str, Convention); 7] = [
            ("check_", Convention::Symbolic),
            ("prove_", Convention::Symbolic),
            ("proveFail", Convention::MustFail),
            ("testFail", Convention::MustFail),
            ("test", Convention::Unit),
            ("invariant", Convention::Invariant),
            ("statefulFuzz", Convention::Invariant),
        ];
        PREFIXES.into_iter().find(|prefix| name.starts_with(prefix.0)).map(|prefix| prefix.1)
    }

    fn may_be_halmos(self) -> bool {
        matches!(self, Self::Symbolic | Self::Invariant)
    }
}

pub(crate) struct FoundryTest<'a> {
    artifact: &'a Bytecode,
    code: Rc<Code>,
    creation: &'a [u8],
    function: Function,
    convention: Convention,
    /// The codes of the Panics that count as failed assertions, if they are not the usual one.
    pub(super) panic_codes: Option<&'a [u8]>,
    /// Whether a call to a target fails an invariant if it reverts.
    pub(super) fail_on_revert: bool,
    genesis: Result<Genesis, Reason>,
}

impl Run<'_> {
    /// The slot of the cheatcodes' account in which ds-test notes a failure.
    pub fn failure_slot(&mut self) -> Term {
        self.terms.word(to_ubig(B256::right_padding_from(b"failed").into()))
    }
}

/// When `end`, which reverts, does so for a failed `assert`, or for a Panic with one of `codes` in its place. Before
/// Solidity 0.8 that was INVALID, which leaves no data.
pub(super) fn fails_assert(run: &mut Run<'_>, end: &End, codes: Option<&[u8]>) -> Term {
    let mut panics = is_panic(run, end, if codes.is_some() { Forbidden::Panic } else { Forbidden::Assert });
    if let Some(codes) = codes.filter(|_| panics != Terms::FALSE) {
        let index = run.terms.word(4u8);
        let found = run.read_slice(end.state.path, &end.output, index);
        let codes: Vec<Term> = codes.iter().map(|&code| run.terms.word(code)).collect();
        let is_listed = run.terms.is_among(found, codes);
        panics = run.terms.and(panics, is_listed);
    }
    let is_bare = run.terms.is_zero(end.output.size);
    let is_invalid = run.terms.and(end.state.marks.inner_panic, is_bare);
    run.terms.or(panics, is_invalid)
}

fn has_enum(param: &Param) -> bool {
    matches!(param.internal_type, Some(InternalType::Enum { .. })) || param.components.iter().any(has_enum)
}

impl<'a> FoundryTest<'a> {
    pub fn new(artifact: &'a Bytecode, test: &str, spec: &'a EvmSpec) -> Result<Self, Error> {
        let function = calldata::function(test, artifact)?;
        if !artifact.abi.iter().flat_map(|abi| abi.functions()).any(|listed| listed.selector() == function.selector()) {
            return Err(Error::spec(format!("test: `{test}` is not in the artifact's ABI")));
        }
        let convention = Convention::of(&function.name)
            .ok_or_else(|| Error::spec("test: a test's name starts with `check_`, `prove_`, `test` or `invariant`"))?;
        let creation = artifact
            .creation
            .as_ref()
            .ok_or_else(|| Error::artifact("a test needs its contract's creation code, with its libraries"))?;
        let (code, panic_codes) = (Rc::new(Code::of(artifact)), spec.panic_codes.as_deref());
        let genesis =
            if convention == Convention::Symbolic { Genesis::of_halmos() } else { Genesis::new(&spec.settings) };
        let fail_on_revert = spec.fail_on_revert;
        Ok(Self { artifact, code, creation, function, convention, panic_codes, fail_on_revert, genesis })
    }

    pub(super) fn function_named(&self, name: &str) -> Option<&'a Function> {
        self.artifact.abi.as_ref()?.function(name)?.first()
    }

    /// The chain that Foundry starts from. The test contract has no code yet.
    fn begin(&self, run: &mut Run<'_>, genesis: &Genesis) -> State {
        let mut world = World { chain: Some(Chain::default()), ..World::default() };
        for &(opcode, value) in &genesis.block {
            let value = run.terms.word(to_ubig(value));
            run.set_block(&mut world, opcode, value);
        }
        let factory = Code::new([0; FACTORY_SIZE].into(), Some((Source::Unknown, vec![true; FACTORY_SIZE])));
        for (address, code) in
            [(TEST_ADDRESS, Code::default()), (CHEATS, Code::new([op::STOP].into(), None)), (FACTORY, factory)]
        {
            world.children.push(Child::new(run.terms.account(address), Rc::new(code)));
        }
        for address in [TEST_ADDRESS].into_iter().chain(genesis.has_deployers.then_some(TEST_SENDER)) {
            world.balances.set(run.terms.account(address), run.terms.word(to_ubig(genesis.funds)));
        }
        // Forge deploys the libraries of the whole build, from the sender or through the factory.
        let libraries = self.artifact.project.iter().filter_map(|contract| contract.address);
        let has_libraries = libraries.clone().next().is_some();
        let deployers = genesis.has_deployers.then_some([(TEST_SENDER, 2, has_libraries), (FACTORY, 0, true)]);
        let starts = deployers.into_iter().flatten().chain([(TEST_ADDRESS, 1, false)]);
        for (address, least, may_be_more) in starts.chain(libraries.map(|address| (address, 1, false))) {
            let more = if may_be_more { run.any("a nonce that forge has used", 16) } else { run.terms.word(0u8) };
            world.chain.get_or_insert_default().nonces.set(run.terms.account(address), run.terms.plus(more, least));
        }
        State::start(run, world, Path::default())
    }

    /// A call to the contract `at`, from Foundry's own sender and with no value.
    fn frame(run: &mut Run<'_>, state: &State, at: usize, calldata: crate::memory::Slice) -> Frame {
        let message = Message { calldata, caller: run.terms.account(TEST_SENDER), value: run.terms.word(0u8) };
        Frame { account: Account::Child(at), ..Frame::outermost(&state.world.children[at].code, message) }
    }

    /// Each state in which `creation` has given its code to the contract `at`.
    fn construct(&self, run: &mut Run<'_>, plan: Plan<'_>, state: &State, at: usize, creation: &[u8]) -> Vec<State> {
        let empty = run.empty();
        let frame = Frame { code: Rc::new(Code::new(creation.into(), None)), ..Self::frame(run, state, at, empty) };
        let mut states = Vec::new();
        for end in transact(run, plan, state, &frame) {
            let output = end.output.clone();
            let Some(mut state) = self.judge(run, plan, end, self.setup_convention()) else { continue };
            match run.code_in(state.path, &output) {
                Some(code) => {
                    state.world.children[at].code = Rc::new(code);
                    states.push(state);
                }
                None => run.cut_if(
                    state.path,
                    0,
                    Terms::TRUE,
                    Reason::unsupported("a constructor returns code of no known length"),
                ),
            }
        }
        states
    }

    /// The function that halmos, but not forge, prefers to `setUp`.
    fn symbolic_setup(&self) -> Option<&'a Function> {
        self.function_named("setUpSymbolic").filter(|_| self.convention.may_be_halmos())
    }

    fn setup_convention(&self) -> Convention {
        let is_symbolic = self.convention == Convention::Symbolic || self.symbolic_setup().is_some();
        if is_symbolic { Convention::Symbolic } else { Convention::Unit }
    }

    /// Sends `function` any arguments, after a `delay`, and gives each end.
    fn send(run: &mut Run<'_>, plan: Plan<'_>, state: &State, function: &Function, delay: [Term; 2]) -> Vec<End> {
        let given = run.given_transaction(state).map(|given| &given.calldata[..]);
        let mut ends = Vec::new();
        for Drawn { mut state, calldata, which: _, call } in run.draw_inputs(state, &[Input::Call(function)], given) {
            let frame = Self::frame(run, &state, 0, calldata);
            let to = state.world.children[0].address;
            run.send(&mut state, to, &frame.message, delay, call);
            ends.extend(transact(run, plan, &state, &frame));
        }
        ends
    }

    /// The ends of a call of the test contract's `function`, which has no parameters, that is no part of a sequence.
    pub(super) fn ask(
        run: &mut Run<'_>,
        plan: Plan<'_>,
        state: &State,
        function: &Function,
        access: Access,
    ) -> Vec<End> {
        let calldata = run.known_data(&function.selector()[..]);
        let frame = Frame { access, ..Self::frame(run, state, 0, calldata) };
        transact(run, plan, state, &frame)
    }

    /// When `end`, which reverts, fails a test in each way.
    fn faults_of_revert(&self, run: &mut Run<'_>, end: &End, convention: Convention) -> Option<Vec<(Term, Fault)>> {
        let State { path, pc, ref harness, .. } = end.state;
        let is_bare = run.terms.is_zero(end.output.size);
        let mut asserts = fails_assert(run, end, self.panic_codes);
        if convention == Convention::Symbolic {
            return Some(vec![(asserts, Fault::Assertion)]);
        }
        let doubt = if harness.revert.is_some() && harness.fault.is_none() {
            Some("the test itself reverts after `expectRevert`, which passes only if Foundry is set to allow that")
        } else if end.state.calls == 0 && is_bare != Terms::FALSE && self.function.inputs.iter().any(has_enum) {
            Some("the test may revert because an enum is out of range, and the artifact does not say what its range is")
        } else {
            None
        };
        if let Some(doubt) = doubt {
            run.cut_if(path, pc, Terms::TRUE, Reason::unsupported(doubt));
            return None;
        }
        if harness.fault.is_some() {
            asserts = Terms::FALSE;
        }
        Some(vec![(asserts, Fault::Assertion), (run.terms.not(asserts), harness.fault.unwrap_or(Fault::Revert))])
    }

    /// When each kind of expectation is not met in `state`, in which a transaction has returned.
    pub(super) fn unmet_expectations(
        run: &mut Run<'_>,
        plan: Plan<'_>,
        state: &mut State,
    ) -> Option<Vec<(Term, Fault)>> {
        if state.harness.fault.is_some() || state.harness.no_revert.is_some() {
            let reason = Reason::unsupported("the test goes on after a cheatcode has failed, or has not been met");
            run.cut_if(state.path, state.pc, Terms::TRUE, reason);
            return None;
        }
        let lacks_revert = run.terms.bool(state.harness.revert.is_some());
        let empty = run.empty();
        let frame = Self::frame(run, state, 0, empty);
        let mut explorer = Explorer::new(run, plan, &frame);
        let are_met = [explorer.are_logs_found(state)?, explorer.are_calls_made(state)];
        let [lacks_logs, lacks_calls] = are_met.map(|is_met| run.terms.not(is_met));
        Some(vec![
            (lacks_revert, Fault::ExpectedRevert),
            (lacks_logs, Fault::ExpectedEmit),
            (lacks_calls, Fault::ExpectedCall),
        ])
    }

    /// When `state`, in which a test has returned, fails it in each way.
    fn faults_of_return(&self, run: &mut Run<'_>, plan: Plan<'_>, state: &mut State) -> Option<Vec<(Term, Fault)>> {
        let unmet = Self::unmet_expectations(run, plan, state)?;
        let slot = run.failure_slot();
        let flag = run.load(state.world.storage_of(CHEATS_ACCOUNT), slot);
        let mut has_failed = run.terms.is_set(flag);
        // Older releases of ds-test note a failure only in the test's own storage.
        let is_own = state.step > 0 && state.world.storage_of(TEST_CONTRACT).table.is_none();
        let getter = self.function_named("failed").filter(|one| one.inputs.is_empty() && is_own);
        let quiet = State { harness: Rc::default(), ..state.clone() };
        let ends = getter.map(|getter| Self::ask(run, plan, &quiet, getter, Access::Full)).unwrap_or_default();
        for end in ends.iter().filter(|end| !end.is_reverted) {
            let zero = run.terms.word(0u8);
            let word = run.read_slice(end.state.path, &end.output, zero);
            let mut conditions = run.paths.since(end.state.path, state.path);
            conditions.push(run.terms.is_set(word));
            let says_so = run.terms.all(conditions);
            has_failed = run.terms.or(has_failed, says_so);
        }
        Some([vec![(has_failed, Fault::Assertion)], unmet].concat())
    }

    /// Files how `end` fails a test, and gives the part of it that goes on.
    fn judge(&self, run: &mut Run<'_>, plan: Plan<'_>, mut end: End, convention: Convention) -> Option<State> {
        let trail = run.trail.clone();
        let faults = match end.is_reverted {
            true => self.faults_of_revert(run, &end, convention)?,
            false => self.faults_of_return(run, plan, &mut end.state)?,
        };
        run.trail = trail;
        let State { path, pc, .. } = end.state;
        let fails = run.terms.any(faults.iter().map(|fault| fault.0));
        let passes = run.terms.not(fails);
        if convention == Convention::MustFail {
            run.breach_if(path, pc, passes, Breach::Test(Fault::Success));
            return Some(end.state);
        }
        faults.into_iter().for_each(|(condition, fault)| run.breach_if(path, pc, condition, Breach::Test(fault)));
        run.assume(&mut end.state, passes);
        (!end.is_reverted && passes != Terms::FALSE).then_some(end.state)
    }
}

impl Scene for FoundryTest<'_> {
    fn artifact(&self) -> &Bytecode {
        self.artifact
    }

    fn code(&self) -> &Rc<Code> {
        &self.code
    }

    fn claim(&self) -> Claim {
        if self.convention == Convention::Invariant { Claim::Invariant } else { Claim::AtOnce }
    }

    fn plan(&self, loops: Loops) -> Plan<'_> {
        let runner = Runner {
            project: &self.artifact.project,
            is_symbolic: self.convention == Convention::Symbolic,
            may_be_halmos: self.convention.may_be_halmos(),
            fork: self.genesis.as_ref().map_or(Fork::Osaka, |genesis| genesis.fork),
        };
        // Memory that a number asks for may take all the gas, which fails any test that a revert fails.
        Plan { runner: Some(runner), sees_reverts: !runner.is_symbolic, ..Plan::new(Role::Checked, loops) }
    }

    fn deploy(&self, run: &mut Run<'_>, plan: Plan<'_>) -> Vec<State> {
        [Surroundings::TestChain, Surroundings::Gas, Surroundings::Hashes].into_iter().for_each(|fact| run.grant(fact));
        run.breach_if(Path::default(), 0, Terms::FALSE, Breach::Test(Fault::Assertion));
        let takes_arguments =
            self.artifact.abi.iter().flat_map(|abi| &abi.constructor).any(|one| !one.inputs.is_empty());
        for (is_so, what) in [
            (takes_arguments, "the test contract's constructor takes arguments"),
            (self.function_named("beforeTestSetup").is_some(), "`beforeTestSetup` is not modelled"),
        ] {
            if is_so {
                run.cut_if(Path::default(), 0, Terms::TRUE, Reason::unsupported(what));
                return Vec::new();
            }
        }
        let mut genesis = match &self.genesis {
            Ok(genesis) => self.begin(run, genesis),
            Err(reason) => {
                run.cut_if(Path::default(), 0, Terms::TRUE, reason.clone());
                return Vec::new();
            }
        };
        let no_delay = [run.terms.word(0u8); 2];
        let empty = run.tabulate(None, &[], 0);
        let message = Self::frame(run, &genesis, 0, empty).message;
        let to = genesis.world.children[0].address;
        run.send(&mut genesis, to, &message, no_delay, Some("constructor()".to_owned()));
        let mut states = vec![genesis];
        for library in self.artifact.project.iter() {
            let Some(address) = library.address else { continue };
            for mut state in std::mem::take(&mut states) {
                state.world.children.push(Child::new(run.terms.account(address), Rc::default()));
                states.extend(self.construct(run, plan, &state, state.world.children.len() - 1, &library.creation));
            }
        }
        states = states.iter().flat_map(|state| self.construct(run, plan, state, 0, self.creation)).collect();
        states = states.into_iter().map(|state| settle(run, plan, state, 0)).collect();
        if let Some(setup) = self.symbolic_setup().or(self.function_named("setUp")) {
            for state in std::mem::take(&mut states) {
                for end in Self::send(run, plan, &state, setup, no_delay) {
                    let passed = self.judge(run, plan, end, self.setup_convention());
                    states.extend(passed.map(|passed| settle(run, plan, passed, state.world.children.len())));
                }
            }
        }
        if self.convention == Convention::Invariant {
            run.script.targets = Targets::read(self, run, plan, &states).map(Rc::new);
        }
        states
    }

    fn moves(&self, run: &mut Run<'_>, plan: Plan<'_>, state: &State) -> Vec<State> {
        super::moves::all(self, run, plan, state)
    }

    fn drift(&self, run: &mut Run<'_>, state: &State) -> State {
        let mut state = state.clone();
        run.draw_delay(&mut state);
        state
    }

    fn check(&self, run: &mut Run<'_>, plan: Plan<'_>, state: &State) {
        let no_delay = [run.terms.word(0u8); 2];
        let afterwards = self.function_named("afterInvariant").filter(|_| self.convention == Convention::Invariant);
        for end in Self::send(run, plan, state, &self.function, no_delay) {
            if let Some(passed) = self.judge(run, plan, end, self.convention) {
                run.script.passes.push(run.paths.condition(passed.path));
                for end in afterwards.map(|hook| Self::ask(run, plan, state, hook, Access::Full)).unwrap_or_default() {
                    self.judge(run, plan, end, Convention::Unit);
                }
            }
        }
    }

    fn is_check(&self, last: &Transaction) -> bool {
        last.to == TEST_ADDRESS && last.calldata.starts_with(&self.function.selector()[..])
    }

    fn has_dynamic_argument(&self) -> bool {
        calldata::has_dynamic_argument(&self.function)
    }

    fn describe(&self, breach: Breach) -> (&'static str, String, String) {
        match breach {
            Breach::Test(fault) => fault.describe(),
            Breach::Ensures(_) | Breach::Invariant(_) | Breach::Forbidden(_) | Breach::Differs(_) | Breach::Endless => {
                Fault::Assertion.describe()
            }
        }
    }
}
