//! The contracts, functions and senders of an invariant test's calls, as forge-std's `StdInvariant` lists them.

use alloy_json_abi::{Function, JsonAbi};
use alloy_primitives::{Address, B256, U256};
use guard_core::Reason;
use guard_smt::{Path, Term};

use super::tests::{Convention, FoundryTest, TEST_ADDRESS};
use super::{Input, Scene, changes_state};
use crate::explore::{CHEATS, CONSOLE, FACTORY, Plan};
use crate::project::{self, Contract};
use crate::run::Run;
use crate::search::USUAL_CALLER;
use crate::state::{Access, State};
use crate::words::Words;

/// A test contract's own functions that are no moves, apart from its tests.
const HOOKS: [&str; 3] = ["setUp", "setUpSymbolic", "afterInvariant"];

#[derive(Debug)]
struct Target {
    /// Its index among the world's children.
    at: usize,
    address: Address,
    functions: Vec<Function>,
    /// Its ABI, if its `fallback` or `receive` can be called too. That is empty if its code is not in the project.
    rest: Option<JsonAbi>,
}

#[derive(Debug)]
pub(crate) struct Targets {
    contracts: Vec<Target>,
    /// If there are none, anyone may send but for those that are excluded.
    senders: Vec<Address>,
    excluded: Vec<Address>,
}

/// A value in the ABI's encoding, and the bytes behind it.
#[derive(Clone, Copy)]
struct Encoded<'a>(&'a [u8]);

impl<'a> Encoded<'a> {
    fn word(self) -> Option<B256> {
        self.0.first_chunk().map(B256::from)
    }

    fn number(self) -> Option<usize> {
        usize::try_from(U256::from_be_bytes(self.word()?.0)).ok()
    }

    /// Member `at` of a struct, or element `at` of a list. A dynamic one lies at its offset.
    fn part(self, at: usize, is_dynamic: bool) -> Option<Self> {
        let head = Self(self.0.get(32 * at..)?);
        if is_dynamic { self.0.get(head.number()?..).map(Self) } else { Some(head) }
    }

    fn list<T>(self, is_dynamic: bool, read: impl Fn(Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.number()?).map(|at| read(self.part(1, false)?.part(at, is_dynamic)?)).collect()
    }

    fn address(self) -> Option<Address> {
        self.word().map(Address::from_word)
    }

    fn text(self) -> Option<String> {
        String::from_utf8(self.0.get(32..)?.get(..self.number()?)?.to_vec()).ok()
    }

    /// The `bytes4[]` that is a struct's second member.
    fn selectors(self) -> Option<Vec<[u8; 4]>> {
        self.part(1, true)?.list(false, |selector| selector.0.first_chunk().copied())
    }
}

/// Asks a test contract for its lists.
struct Lists<'a, 'r> {
    test: &'a FoundryTest<'a>,
    run: &'a mut Run<'r>,
    plan: Plan<'a>,
    states: &'a [State],
}

impl Lists<'_, '_> {
    /// The list that `getter` returns, if it is known and the same in each state. It is empty if there is no getter.
    fn get<T>(&mut self, getter: &str, is_dynamic: bool, read: impl Fn(Encoded<'_>) -> Option<T>) -> Option<Vec<T>> {
        let Some(getter) = self.test.function_named(getter) else { return Some(Vec::new()) };
        let mut outputs = Vec::new();
        for state in self.states {
            for end in FoundryTest::ask(self.run, self.plan, state, getter, Access::Static) {
                outputs.push(self.run.known_slice(end.state.path, &end.output).filter(|_| !end.is_reverted)?);
            }
        }
        outputs.dedup();
        let [output] = &outputs[..] else { return None };
        Encoded(output).part(0, true)?.list(is_dynamic, read)
    }

    fn targets(&mut self) -> Option<Targets> {
        let all = &self.test.artifact().project[..];
        let named = |name: Encoded<'_>| project::named(all, &name.text()?).ok();
        let [chosen, shunned, senders, excluded] =
            ["targetContracts", "excludeContracts", "targetSenders", "excludeSenders"]
                .map(|getter| self.get(getter, false, |one| one.address()));
        let (chosen, shunned, mut senders, mut excluded) = (chosen?, shunned?, senders?, excluded?);
        excluded.extend([CHEATS, CONSOLE, FACTORY]);
        senders.retain(|sender| !excluded.contains(sender));
        let [selected, deselected] = ["targetSelectors", "excludeSelectors"]
            .map(|getter| self.get(getter, true, |one| one.address().zip(one.selectors())));
        let (selected, deselected) = (selected?, deselected?);
        let [chosen_kinds, shunned_kinds] =
            ["targetArtifacts", "excludeArtifacts"].map(|getter| self.get(getter, true, named));
        let (mut chosen_kinds, shunned_kinds) = (chosen_kinds?, shunned_kinds?);
        let by_kind =
            self.get("targetArtifactSelectors", true, |one| named(one.part(0, true)?).zip(one.selectors()))?;
        chosen_kinds.extend(by_kind.iter().map(|one| one.0));
        let interfaces =
            self.get("targetInterfaces", true, |one| one.address().zip(one.part(1, true)?.list(true, named)))?;

        let first = self.states.first()?;
        self.states.iter().all(|state| state.world.has_shape_of(&first.world)).then_some(())?;
        let mut contracts = Vec::new();
        for (at, child) in first.world.children.iter().enumerate().filter(|child| !child.1.code.bytes.is_empty()) {
            let address = self.run.terms.known_account(child.address)?;
            let kind = project::identify(all, &child.code);
            let is_kind = |other: &&Contract| kind.is_some_and(|kind| std::ptr::eq(kind, *other));
            let listed = |list: &[(Address, Vec<[u8; 4]>)]| -> Vec<[u8; 4]> {
                list.iter().filter(|one| one.0 == address).flat_map(|one| one.1.clone()).collect()
            };
            let mut only = listed(&selected);
            let wrappers: Vec<&Contract> =
                interfaces.iter().filter(|one| one.0 == address).flat_map(|one| one.1.clone()).collect();
            let is_own =
                [TEST_ADDRESS, CHEATS, FACTORY].contains(&address) || kind.is_some_and(|kind| kind.address.is_some());
            let is_chosen = if chosen.is_empty() { !is_own } else { chosen.contains(&address) };
            let is_of_chosen_kind =
                chosen_kinds.is_empty() || chosen_kinds.iter().any(is_kind) || chosen.contains(&address);
            let is_default =
                is_chosen && is_of_chosen_kind && !shunned.contains(&address) && !shunned_kinds.iter().any(is_kind);
            if !is_default && only.is_empty() && wrappers.is_empty() {
                continue;
            }
            only.extend(by_kind.iter().filter(|one| is_kind(&one.0)).flat_map(|one| one.1.clone()));
            let own = if at == 0 { self.test.artifact().abi.as_ref() } else { kind.map(|kind| &kind.abi) };
            let abis = own.into_iter().chain(wrappers.iter().map(|wrapper| &wrapper.abi));
            let left_out = listed(&deselected);
            let is_move = |function: &&Function| {
                let is_test =
                    at == 0 && (Convention::of(&function.name).is_some() || HOOKS.contains(&function.name.as_str()));
                match only.is_empty() {
                    true => changes_state(function) && !is_test && !left_out.contains(&function.selector().0),
                    false => only.contains(&function.selector().0),
                }
            };
            let functions: Vec<Function> = abis.flat_map(JsonAbi::functions).filter(is_move).cloned().collect();
            only.iter()
                .all(|selector| functions.iter().any(|function| function.selector() == selector))
                .then_some(())?;
            let rest = match own {
                _ if !only.is_empty() || !wrappers.is_empty() => None,
                Some(abi) => (abi.fallback.is_some() || abi.receive.is_some()).then(|| abi.clone()),
                None if left_out.is_empty() => Some(JsonAbi::default()),
                None => return None,
            };
            contracts.push(Target { at, address, functions, rest });
        }
        Some(Targets { contracts, senders, excluded })
    }
}

impl Targets {
    /// The targets of `test`, which is set up in each of `states`. If they cannot be told, that is filed.
    pub(super) fn read(test: &FoundryTest<'_>, run: &mut Run<'_>, plan: Plan<'_>, states: &[State]) -> Option<Self> {
        let reason = match (Lists { test, run, plan, states }).targets() {
            Some(targets) if !targets.calls(None).is_empty() => return Some(targets),
            Some(_) => Reason::vacuous("the invariant has no function to call"),
            None => {
                Reason::unsupported("the invariant's targets depend on the input, or name what is not in the build")
            }
        };
        run.cut_if(Path::default(), 0, run.terms.bool(!states.is_empty()), reason);
        None
    }

    /// Each call that can be made, with the index of its contract. They may have to go `to` one address.
    pub(super) fn calls(&self, to: Option<Address>) -> Vec<(usize, Input<'_>)> {
        let mut calls = Vec::new();
        for target in self.contracts.iter().filter(|target| to.is_none_or(|to| to == target.address)) {
            let inputs = target.functions.iter().map(Input::Call).chain(target.rest.iter().map(Input::Unlisted));
            calls.extend(inputs.map(|input| (target.at, input)));
        }
        calls
    }

    /// Any of the senders, as that of the call which follows `state`.
    pub(super) fn draw_sender(&self, run: &mut Run<'_>, state: &mut State) -> Term {
        let caller = run.draw_caller(state);
        let terms = &mut run.terms;
        let mut is_among = |addresses: &[Address]| {
            let addresses = addresses.iter().map(|&address| terms.account(address)).collect();
            terms.is_among(caller, addresses)
        };
        let [is_chosen, is_excluded] = [&self.senders, &self.excluded].map(|addresses| is_among(addresses));
        let may_send = if self.senders.is_empty() { terms.not(is_excluded) } else { is_chosen };
        let usual = terms.word(USUAL_CALLER);
        if self.senders.is_empty() {
            run.ledger.prefer(terms.eq(caller, usual));
        }
        run.assume(state, may_send);
        caller
    }
}
