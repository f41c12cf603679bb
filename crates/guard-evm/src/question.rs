//! One attempt: the call, its goals, and its ledger.

use guard_core::{AssumptionKind, Context, Error, Exhausted, Finding, Reason, Report, Span};
use guard_expr::Condition;
use guard_smt::{Effort, FrontEnd, Model, Path, Term, Terms};

use crate::code::Code;
use crate::conditions::{Declared, View};
use crate::explore::{End, Explorer, Loops, Plan};
use crate::run::{Breach, Message, Run, State, Trail, World};
use crate::store::Store;
use crate::words::{Words, to_ubig};
use crate::{EvmCounterexample, EvmSpec, Forbidden};

/// The selector of `Panic(uint256)`.
const PANIC: u32 = 0x4e48_7b71;
/// A counterexample's caller and contract, unless it needs others.
const USUAL_ADDRESSES: [u32; 2] = [0xca11e4, 0xc0de];

pub(crate) struct Question<'a> {
    pub spec: &'a EvmSpec,
    pub code: &'a Code<'a>,
    pub other: Option<&'a Code<'a>>,
    pub declared: Declared<'a>,
    /// `requires`, `ensures` and `invariant`.
    pub conditions: &'a [Vec<Condition>; 3],
}

pub(crate) enum Failure {
    Malformed(Error),
    Exhausted(Exhausted),
}

pub(crate) struct Attempt<'a> {
    pub run: Run<'a>,
    pub message: Message,
    /// The table of the calldata's words.
    pub calldata: usize,
    pub was_bounded: bool,
    /// See [`Loops::is_exact`].
    pub is_exact: bool,
}

impl<'a> Question<'a> {
    /// Runs the call on every input, or on the `given` one.
    pub fn attempt(
        &self,
        loops: Loops,
        follows_reentry: bool,
        given: Option<&'a EvmCounterexample>,
        cx: &'a Context,
    ) -> Result<Attempt<'a>, Failure> {
        let mut run = Run::new(self.code, given, cx);
        let (message, calldata, mut world) = self.begin(&mut run);
        let [requires, ensures, invariants] = self.conditions;
        // Only then is every call shown to keep the invariants, whoever makes it and whatever other accounts hold.
        let is_about_storage =
            |one: &Condition| ["caller", "value", "balance(", "old("].iter().all(|word| !one.text.contains(word));
        let is_inductive = self.spec.function.is_none()
            && requires.is_empty()
            && !invariants.is_empty()
            && invariants.iter().all(is_about_storage);
        // A call that re-enters finds whatever transient storage the transaction has set so far.
        world.transient.table = is_inductive.then(|| run.table("transient"));
        for condition in requires.iter().chain(invariants) {
            let is_in_doubt = run.ledger.any_entry(&mut run.terms);
            let fails = View::new(&mut run, self.declared, &message, &world, None)
                .fails(condition)
                .map_err(Failure::Malformed)?;
            let holds = run.terms.not(fails);
            let premise = run.terms.or(is_in_doubt, holds);
            run.ledger.assume(premise);
        }
        let start = run.start(world.clone(), Path::default());
        let demands_revert = self.demands_revert(&mut run, &message, &world).map_err(Failure::Malformed)?;

        let holds = |run: &mut Run<'_>, state: &State| {
            let (filed, end) =
                (run.ledger.checkpoint(), End { state: state.clone(), is_reverted: false, output: run.empty() });
            let fails: Vec<Term> = invariants
                .iter()
                .flat_map(|one| View::new(run, self.declared, &message, &state.world, Some(&end)).fails(one))
                .collect();
            let doubts: Vec<Term> = run.ledger.entries_since(&filed).iter().map(|entry| entry.condition).collect();
            run.ledger.roll_back(filed);
            let broken = run.terms.any(fails.into_iter().chain(doubts));
            run.terms.not(broken)
        };
        let plan = Plan {
            loops,
            follows_reentry,
            must_terminate: self.spec.terminates,
            forbidden: &self.spec.forbid,
            keeps_events: ensures.iter().any(|condition| condition.text.contains("emitted")),
            is_reentry: false,
            invariant: is_inductive.then_some(&holds),
        };
        let (ends, mut was_bounded) = if self.is_settled_by_opcodes(&mut run) {
            Default::default()
        } else {
            explore(&mut run, plan, &message, start)?
        };
        for end in &ends {
            self.check_end(&mut run, &message, &world, end).map_err(Failure::Malformed)?;
            if let Some(other) = self.other {
                let start = State { example: end.state.example.clone(), ..run.start(world.clone(), end.state.path) };
                run.code = other;
                let theirs = explore(&mut run, Plan { forbidden: &[], ..plan }, &message, start)?;
                run.code = self.code;
                was_bounded |= theirs.1;
                theirs.0.iter().for_each(|twin| compare(&mut run, end, twin));
            }
        }
        let counted = ends.iter().filter(|end| demands_revert || !end.is_reverted);
        if !ensures.is_empty() {
            let has_result = run.terms.any(counted.map(|end| run.paths.condition(end.state.path)));
            let reason = Reason::vacuous("every such call reverts, so there is no result to speak of");
            run.ledger.must_be_possible(has_result, reason.hint("Check `function` and `requires`."));
        }
        for breach in self.demands() {
            run.ledger.must_be_impossible(Terms::FALSE, breach, Vec::new());
        }
        Ok(Attempt { run, message, calldata, was_bounded, is_exact: loops.is_exact() })
    }

    /// One breach of each thing that the spec asks. A run files the places at which it could happen.
    fn demands(&self) -> impl Iterator<Item = Breach> {
        let [_, ensures, invariants] = self.conditions;
        (0..ensures.len())
            .map(Breach::Ensures)
            .chain((0..invariants.len()).map(Breach::Invariant))
            .chain(self.spec.forbid.iter().copied().map(Breach::Forbidden))
            .chain(self.other.map(|_| Breach::Differs("anything")))
            .chain(self.spec.terminates.then_some(Breach::Endless))
    }

    /// Whether the spec only forbids what no opcode of the contract can do. If so, that is filed.
    fn is_settled_by_opcodes(&self, run: &mut Run<'_>) -> bool {
        let needed = |forbidden: &Forbidden| match forbidden {
            Forbidden::Assert | Forbidden::Panic => &[0xfd, 0xfe][..],
            Forbidden::Selfdestruct => &[0xf2, 0xf4, 0xff],
            Forbidden::Delegatecall => &[0xf2, 0xf4],
            Forbidden::Reentrancy => &[0xf0, 0xf1, 0xf2, 0xf4, 0xf5],
        };
        let needed: Vec<u8> = self.spec.forbid.iter().flat_map(needed).copied().collect();
        let asks_more =
            self.conditions[1..].iter().any(|list| !list.is_empty()) || self.other.is_some() || self.spec.terminates;
        if asks_more || needed.iter().any(|&opcode| self.code.has(opcode)) {
            return false;
        }
        let (opcode, present) =
            (run.any("an opcode", 8), (0..=u8::MAX).filter(|&opcode| self.code.has(opcode)).collect());
        let [is_present, is_needed] = [present, needed].map(|opcodes: Vec<u8>| {
            opcodes.into_iter().fold(Terms::FALSE, |any, one| {
                let one = run.terms.word(one);
                let is_this = run.terms.eq(opcode, one);
                run.terms.or(any, is_this)
            })
        });
        let is_both = run.terms.and(is_present, is_needed);
        run.ledger.lemma(is_both, "the contract has no opcode that could do what is forbidden", Vec::new());
        true
    }

    /// Whether no call that succeeds could meet `ensures`, whatever it did. This also finds any misspelt name.
    fn demands_revert(&self, run: &mut Run<'_>, message: &Message, world: &World) -> Result<bool, Error> {
        if run.given.is_some() {
            return Ok(false);
        }
        let after = World::unknown(run, "after any call");
        let mut state = run.start(after, Path::default());
        for _ in 0..4 {
            state.events.push(([(); 4].map(|()| run.any("a topic", 256)).into(), run.any_data("an event", None).0));
        }
        let (filed, end) =
            (run.ledger.checkpoint(), End { state, is_reverted: false, output: run.any_data("any result", None).0 });
        let mut facts = run.ledger.facts(&[]);
        for condition in &self.conditions[1] {
            let fails = View::new(run, self.declared, message, world, Some(&end)).fails(condition)?;
            facts.push(run.terms.not(fails));
        }
        run.ledger.roll_back(filed);
        let mentions_revert = self.conditions[1].iter().any(|condition| condition.text.contains("reverted"));
        Ok(mentions_revert
            && guard_smt::Question::new(&facts).decide(&run.terms, Effort::Quick, run.cx).is_impossible())
    }

    fn begin(&self, run: &mut Run<'_>) -> (Message, usize, World) {
        let mut store = |name| Store { table: Some(run.table(name)), changes: Vec::new() };
        let world = World {
            storage: store("storage"),
            balances: store("balance"),
            code_sizes: store("code_size"),
            code_hashes: store("code_hash"),
            ..World::default()
        };
        if let Some(given) = run.given {
            let (caller, value) =
                (run.terms.word(to_ubig(given.caller.into_word().into())), run.terms.word(to_ubig(given.value)));
            return (Message { calldata: run.known_data(&given.calldata), caller, value }, 0, world);
        }
        let (calldata, table) = run.calldata(self.declared.function);
        run.note(
            AssumptionKind::Environment,
            "the fork is Cancun or later, the block's number and time fit in 64 bits, and the call is the transaction's first to this contract",
        );
        run.note(AssumptionKind::Resources, "there is enough gas, and calldata and returned data are under 16 MiB");
        run.note(
            AssumptionKind::NoCollisions,
            "no hashes collide, and no array or struct reaches as far as another variable's slots",
        );
        (Message { calldata, caller: run.any("caller", 160), value: run.any("value", 256) }, table, world)
    }

    fn check_end(&self, run: &mut Run<'_>, message: &Message, world: &World, end: &End) -> Result<(), Error> {
        let ([_, ensures, invariants], State { path, pc, late_writes, .. }) = (self.conditions, &end.state);
        let ensures = ensures.iter().enumerate().map(|(at, condition)| (condition, Breach::Ensures(at)));
        let invariants = invariants.iter().enumerate().map(|(at, condition)| (condition, Breach::Invariant(at)));
        for (condition, breach) in ensures.chain(invariants.filter(|_| !end.is_reverted)) {
            let fails = View::new(run, self.declared, message, world, Some(end)).fails(condition)?;
            run.breach_if(*path, *pc, fails, breach);
        }
        for &forbidden in &self.spec.forbid {
            let happens = match forbidden {
                Forbidden::Assert | Forbidden::Panic if end.is_reverted => {
                    is_panic(run, end, forbidden == Forbidden::Assert)
                }
                Forbidden::Reentrancy if !end.is_reverted => {
                    let reason = Reason::opaque(
                        "after a call, the code writes storage that a function outside its lock could write during the call",
                    );
                    run.cut_if(
                        *path,
                        *pc,
                        late_writes[1],
                        reason.hint("Write before the call, or lock that function too."),
                    );
                    late_writes[0]
                }
                _ => Terms::FALSE,
            };
            run.breach_if(*path, *pc, happens, Breach::Forbidden(forbidden));
        }
        Ok(())
    }

    /// The rule that `breach` breaks, what holds if it cannot happen, and what is wrong if it does.
    pub fn describe(&self, breach: Breach) -> (&'static str, String, String) {
        let (rule, holds, fails) = match breach {
            Breach::Ensures(at) | Breach::Invariant(at) => {
                let (rule, list) = if breach == Breach::Ensures(at) { ("ensures", 1) } else { ("invariant", 2) };
                let text = &self.conditions[list][at].text;
                return (rule, format!("`{text}` holds after the call"), format!("`{text}` fails after the call"));
            }
            Breach::Endless => return ("terminates", "the call ends".to_owned(), "the call never ends".to_owned()),
            Breach::Differs(what) => {
                return (
                    "equivalent_to",
                    format!("the two agree on {what}"),
                    format!("the two contracts disagree on {what}"),
                );
            }
            Breach::Forbidden(rule @ Forbidden::Assert) => (rule, "no assertion fails here", "an assertion fails"),
            Breach::Forbidden(rule @ Forbidden::Panic) => (rule, "this is not a panic", "the contract panics"),
            Breach::Forbidden(rule @ Forbidden::Selfdestruct) => {
                (rule, "this SELFDESTRUCT is unreachable", "the contract destroys itself")
            }
            Breach::Forbidden(rule @ Forbidden::Delegatecall) => {
                (rule, "the caller cannot choose this delegate", "the caller chooses code that runs as the contract")
            }
            Breach::Forbidden(rule @ Forbidden::Reentrancy) => (
                rule,
                "no write follows a call that could re-enter",
                "storage is written after a call that could re-enter",
            ),
        };
        (rule.name(), holds.to_owned(), fails.to_owned())
    }

    pub fn conclude(&self, mut attempt: Attempt<'_>, effort: Effort, cx: &Context) -> Report<EvmCounterexample> {
        let run = &mut attempt.run;
        let mut ledger = std::mem::take(&mut run.ledger);
        let goals: Vec<Term> = ledger.entries().iter().map(|entry| entry.condition).chain(ledger.facts(&[])).collect();
        run.hash_laws(&goals).into_iter().for_each(|law| ledger.assume(law));
        let this = run.inputs.iter().find(|input| input.0 == "this").map(|input| input.1);
        if let Some(this) = this.filter(|_| !run.tables[1].entries.is_empty()) {
            let funds = run.read_table(1, this);
            ledger.assume(run.terms.bv_ule(attempt.message.value, funds));
        }
        for (word, usual) in [Some(attempt.message.caller), this].into_iter().flatten().zip(USUAL_ADDRESSES) {
            let usual = run.terms.word(usual);
            ledger.prefer(run.terms.eq(word, usual));
        }
        run.tables
            .iter()
            .flat_map(|table| &table.entries)
            .flat_map(|entry| [entry.0, entry.1])
            .for_each(|term| ledger.probe(term));
        let mut terms = std::mem::take(&mut run.terms);
        ledger.conclude_with(&mut terms, effort, cx, &mut Lowered { question: self, attempt: &attempt, cx })
    }
}

/// An attempt, as its ledger sees it.
struct Lowered<'l> {
    question: &'l Question<'l>,
    attempt: &'l Attempt<'l>,
    cx: &'l Context,
}

impl FrontEnd for Lowered<'_> {
    type Place = Trail;
    type Breach = Breach;
    type Counterexample = EvmCounterexample;

    const ASK_SOMETHING: &'static str = "Give `ensures`, `invariant`, `forbid` or `equivalent_to`.";

    fn span(&self, trail: &Trail) -> Span {
        self.question.code.span(trail)
    }

    fn statement(&self, breach: &Breach, _: &Trail) -> String {
        self.question.describe(*breach).1
    }

    fn replay(&mut self, terms: &Terms, model: &Model) -> Option<(EvmCounterexample, Vec<Finding>)> {
        // A summary's model may ask for more turns than could ever be run.
        let part = self.cx.slice(self.cx.budget.remaining() / if self.attempt.is_exact { 1 } else { 100 });
        self.question.replay(&self.question.input(self.attempt, terms, model)?, &part).ok()?
    }
}

fn explore(run: &mut Run<'_>, plan: Plan<'_>, message: &Message, start: State) -> Result<(Vec<End>, bool), Failure> {
    let mut explorer = Explorer::new(run, plan, message);
    explorer.explore(start).map_err(Failure::Exhausted)?;
    Ok((explorer.ends, explorer.was_bounded))
}

/// When the data of a revert is a Panic. One that is passed on from a callee is not the contract's own.
fn is_panic(run: &mut Run<'_>, end: &End, is_assertion: bool) -> Term {
    let (path, size) = (end.state.path, run.terms.word(36u8));
    let is_passed_on = end.output.size == end.state.returned.size && end.state.calls > 0;
    if is_passed_on {
        return Terms::FALSE;
    }
    let mut is_panic = run.terms.eq(end.output.size, size);
    if is_panic != Terms::FALSE {
        let [first, code] =
            [0u8, 4].map(|index| run.terms.word(index)).map(|index| run.read_slice(path, &end.output, index));
        let (selector, wanted, one) =
            (run.terms.extract(first, 255, 224), run.terms.bits(32, PANIC), run.terms.word(1u8));
        let parts = [
            is_panic,
            run.terms.eq(selector, wanted),
            if is_assertion { run.terms.eq(code, one) } else { Terms::TRUE },
        ];
        is_panic = run.terms.all(parts);
    }
    is_panic
}

/// Files that `twin`, a path of the other contract within the path of `end`, has the same effect.
fn compare(run: &mut Run<'_>, end: &End, twin: &End) {
    let (path, pc) = (twin.state.path, end.state.pc);
    if end.state.calls + twin.state.calls > 0 {
        return run.cut_if(path, pc, Terms::TRUE, Reason::unsupported("calls to other contracts are not compared"));
    }
    let differs = |run: &mut Run<'_>, a: Term, b: Term, what| {
        let differs = run.terms.ne(a, b);
        run.breach_if(path, pc, differs, Breach::Differs(what));
    };
    differs(run, run.terms.bool(end.is_reverted), run.terms.bool(twin.is_reverted), "whether the call reverts");
    differs(run, end.output.size, twin.output.size, "the returned data");
    let indices = match run.terms.small(end.output.size).filter(|&size| size <= 4096 || run.given.is_some()) {
        Some(size) => (0..size.min(1 << 20)).step_by(32).map(|index| run.terms.word(index)).collect(),
        None => vec![run.any("an offset in the returned data", 34)],
    };
    for index in indices {
        let [a, b] = [end, twin].map(|one| run.read_slice(path, &one.output, index));
        differs(run, a, b, "the returned data");
    }
    if !end.is_reverted && !twin.is_reverted {
        let stores = [end, twin].map(|one| &one.state.world.storage);
        let is_plain = stores.iter().all(|store| store.keys().count() == store.changes.len());
        let keys: Vec<Term> =
            if is_plain { stores.iter().flat_map(|store| store.keys()).collect() } else { Vec::new() };
        run.cut_if(path, pc, run.terms.bool(!is_plain), Reason::bound("storage that a loop writes is not compared"));
        for key in keys {
            let [a, b] = stores.map(|store| run.load(store, key));
            differs(run, a, b, "storage");
        }
    }
}
