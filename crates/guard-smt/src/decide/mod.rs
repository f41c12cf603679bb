//! Deciding one satisfiability question, by the cheapest route that works.

mod diagrams;

use std::time::Duration;

use guard_base::solver::{Answer, Query, Strategy};
use guard_base::{Context, Reason, ReasonKind};
use smallvec::SmallVec;

pub use self::diagrams::Diagrams;
use crate::encode::Encoding;
use crate::print::Printed;
use crate::trials::Trials;
use crate::{Evaluator, Model, Op, Sort, Term, Terms, Value, linear, reply, solver};

/// Moves of the search for values before linear reasoning, and after it.
const FIRST_MOVES: usize = 5;
const MORE_MOVES: usize = 40;
/// A warm try ends by Z3's own work count. This only catches one that does not count its work.
const WARM_TIME: Duration = Duration::from_millis(500);
/// Each encoding gets this long before any gets longer.
const SHORT_TIME: Duration = Duration::from_millis(400);

/// A decider's word that some assertions cannot all hold. Only this module makes one.
///
/// ```compile_fail
/// let forged = guard_smt::Unsat(Default::default());
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Unsat(SmallVec<[Term; 4]>);

impl Unsat {
    /// What cannot all hold.
    pub fn assertions(&self) -> &[Term] {
        &self.0
    }

    /// The fold's word on `condition`, if that has folded to false.
    pub fn by_folding(condition: Term) -> Option<Self> {
        (condition == Terms::FALSE).then(|| Self([condition].as_slice().into()))
    }
}

/// Whether some assertions can all hold.
#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    /// They cannot.
    Impossible(Unsat),
    /// They hold in this model. It covers an array or a function only where a term outside every quantifier reads it,
    /// and it leaves out an irrational value.
    Possible(Model),
    /// No route settled it.
    Undecided(Reason),
}

impl Decision {
    /// Whether the assertions cannot all hold.
    pub fn is_impossible(&self) -> bool {
        matches!(self, Self::Impossible(_))
    }

    /// The decider's word, if the assertions cannot all hold.
    pub fn unsat(self) -> Option<Unsat> {
        match self {
            Self::Impossible(unsat) => Some(unsat),
            Self::Possible(_) | Self::Undecided(_) => None,
        }
    }
}

/// How far to go before giving up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effort {
    /// The fold, a few values and a little linear reasoning.
    Minimal,
    /// The fold, trying values and linear reasoning: microseconds, and no solver.
    Cheap,
    /// A warm solver too, for some tens of milliseconds at most.
    Quick,
    /// Every encoding and tactic, until the budget ends.
    Full,
}

/// A question for a verifier's own use, as in pruning a path. Only a [`Ledger`](crate::Ledger) concludes a proof.
///
/// ```
/// use guard_base::Context;
/// use guard_smt::{Effort, Question, Sort, Terms};
///
/// let mut terms = Terms::default();
/// let (x, y) = (terms.var("x", Sort::Int), terms.var("y", Sort::Int));
/// let both_ways = [terms.lt(x, y), terms.lt(y, x)];
/// assert!(Question::new(&both_ways).decide(&terms, Effort::Full, &Context::default()).is_impossible());
/// ```
#[derive(Clone, Copy)]
pub struct Question<'a> {
    assertions: &'a [Term],
    probes: &'a [Term],
    start: Option<&'a Model>,
}

/// A place in a model, and the nodes whose values fill it.
struct Slot {
    symbol: u32,
    key: Vec<u32>,
    value: u32,
}

impl<'a> Question<'a> {
    /// Can all of `assertions` hold?
    pub fn new(assertions: &'a [Term]) -> Self {
        Self { assertions, probes: &[], start: None }
    }

    /// Has a solver's model also cover what `probes` read, such as the elements of a quantified array.
    #[must_use]
    pub fn probing(self, probes: &'a [Term]) -> Self {
        Self { probes, ..self }
    }

    /// Starts the search for values from `model`, which satisfies most of the assertions.
    #[must_use]
    pub fn near(self, model: &'a Model) -> Self {
        Self { start: Some(model), ..self }
    }

    /// Decides the question with at most `effort`.
    pub fn decide(self, terms: &Terms, effort: Effort, cx: &Context) -> Decision {
        if let Err(exhausted) = cx.budget.check() {
            return Decision::Undecided(exhausted.into());
        }
        if let Some(decision) = self.try_briefly(terms) {
            return decision;
        }
        if effort > Effort::Minimal
            && let Some(decision) = self.reason(terms)
        {
            return decision;
        }
        if effort <= Effort::Cheap {
            return Decision::Undecided(Reason::solver("the question needs a solver"));
        }
        let gave_up = || Reason::solver("the solver could not decide the question").hint("Ask a narrower one.");
        match self.solve(terms, Effort::Quick, effort, cx) {
            Ok(Some((decision, _))) => decision,
            Ok(None) => Decision::Undecided(cx.budget.check().map_or_else(Reason::from, |()| gave_up())),
            Err(failure) => Decision::Undecided(failure),
        }
    }

    /// The word of the fold or of linear reasoning that the assertions cannot all hold. No solver is asked.
    pub fn plainly_unsat(self, terms: &Terms) -> Option<Unsat> {
        self.linearly_unsat(terms, linear::FULL)
    }

    fn linearly_unsat(self, terms: &Terms, fuel: i32) -> Option<Unsat> {
        let is_unsat = self.assertions.contains(&Terms::FALSE) || linear::is_impossible(terms, &self.ids(), fuel);
        is_unsat.then(|| Unsat(self.assertions.into()))
    }

    /// A little of each cheap route.
    pub(crate) fn try_briefly(self, terms: &Terms) -> Option<Decision> {
        let found = self.try_values(terms, FIRST_MOVES, 0).map(Decision::Possible);
        found.or_else(|| self.linearly_unsat(terms, linear::BRIEF).map(Decision::Impossible))
    }

    /// All that the cheap routes can do.
    pub(crate) fn reason(self, terms: &Terms) -> Option<Decision> {
        let found = self.try_harder(terms, 1).map(Decision::Possible);
        found.or_else(|| self.plainly_unsat(terms).map(Decision::Impossible))
    }

    pub(crate) fn try_harder(self, terms: &Terms, seed: u64) -> Option<Model> {
        self.try_values(terms, MORE_MOVES, seed)
    }

    fn try_values(self, terms: &Terms, moves: usize, seed: u64) -> Option<Model> {
        if self.assertions.contains(&Terms::FALSE) {
            return None;
        }
        Trials::new(terms, self.start.cloned().unwrap_or_default(), seed).search(&self.ids(), moves)
    }

    fn ids(self) -> Vec<u32> {
        self.assertions.iter().map(|assertion| assertion.id).collect()
    }

    /// Asks the solver, in the rounds from `least` to `most`. It also gives the encoding that settled the question.
    ///
    /// It gives nothing if the solver gave up or time ran out, and an error if the solver is missing or broken.
    pub(crate) fn solve(
        self,
        terms: &Terms,
        least: Effort,
        most: Effort,
        cx: &Context,
    ) -> Result<Option<(Decision, Encoding)>, Reason> {
        let cone = terms.cone(self.ids());
        let encodings = Encoding::candidates(terms, &cone);
        let has_float_arithmetic =
            cone.iter().any(|&id| matches!(terms.node(id).op, Op::FpMul | Op::FpDiv | Op::FpAdd | Op::FpSub));
        let warm =
            (least <= Effort::Quick && !(has_float_arithmetic && most == Effort::Full)).then_some(Strategy::Warm);
        let long = [Strategy::Tactic("default"), Strategy::Fresh].into_iter().filter(|_| most == Effort::Full);
        for strategy in warm.into_iter().chain(long) {
            for (at, &encoding) in encodings.iter().enumerate() {
                let time = match strategy {
                    Strategy::Warm => WARM_TIME,
                    Strategy::Tactic(_) if encodings.len() == 1 => continue,
                    Strategy::Tactic(_) => SHORT_TIME,
                    Strategy::Fresh => cx.budget.remaining() / (encodings.len() - at) as u32,
                };
                match self.ask(terms, encoding, strategy, time, cx) {
                    Ok(Some(decision)) => return Ok(Some((decision, encoding))),
                    Ok(None) => {}
                    Err(reason) if reason.kind == ReasonKind::Budget => return Ok(None),
                    Err(failure) => return Err(failure),
                }
            }
        }
        Ok(None)
    }

    fn ask(
        self,
        terms: &Terms,
        encoding: Encoding,
        strategy: Strategy,
        time: Duration,
        cx: &Context,
    ) -> Result<Option<Decision>, Reason> {
        cx.budget.check()?;
        let assertions = self.ids();
        let mut with_reads = None;
        let (terms, slots) = slots(terms, &assertions, self.probes, &mut with_reads);
        let wanted: Vec<u32> = slots.iter().flat_map(|slot| slot.key.iter().copied().chain([slot.value])).collect();
        let (printed, sorts, is_exact) = if encoding == Encoding::Plain {
            let sorts: Vec<Sort> = wanted.iter().map(|&id| terms.node(id).sort).collect();
            (Printed::new(terms, &assertions, &wanted, false)?, sorts, true)
        } else {
            let cone = terms.cone(assertions.iter().chain(&wanted).copied());
            let Some(encoded) = encoding.apply(terms, &cone, false) else { return Ok(None) };
            let assertions: Vec<u32> = encoded.assertions(&assertions).map(|term| term.id).collect();
            let images: Vec<u32> = wanted.iter().map(|&id| encoded.image(id).id).collect();
            let sorts = images.iter().map(|&id| encoded.terms.node(id).sort).collect();
            (Printed::new(&encoded.terms, &assertions, &images, false)?, sorts, encoded.is_exact)
        };
        let query = Query { script: &printed.script, values: &printed.values, strategy };
        let mut answer = solver::of(cx).solve(&query, &cx.budget.slice(time))?;
        // A warm solver's model depends on what it was asked before, and a certificate must not.
        if cx.certify && strategy != Strategy::Fresh && matches!(answer, Answer::Sat(_)) {
            let again = solver::of(cx).solve(&Query { strategy: Strategy::Fresh, ..query }, &cx.budget.slice(time))?;
            answer = if matches!(again, Answer::Sat(_)) { again } else { answer };
        }
        let text = match answer {
            Answer::Unsat => return Ok(Some(Decision::Impossible(Unsat(self.assertions.into())))),
            Answer::Undecided => return Ok(None),
            Answer::Sat(text) => text,
        };
        let values = reply::values(&text, sorts.into_iter());
        let model = model(terms, &slots, values.ok_or_else(|| Reason::solver("the solver's model could not be read"))?);
        let mut eval = Evaluator::new(terms, &model);
        let is_solution = is_exact || self.assertions.iter().all(|&assertion| eval.holds(assertion));
        Ok(is_solution.then_some(Decision::Possible(model)))
    }
}

/// What a model of `assertions` and `probes` must say. Reading an array variable may need nodes that `terms` lacks,
/// in which case they are built in a copy that is kept in `copy`.
fn slots<'t>(
    terms: &'t Terms,
    assertions: &[u32],
    probes: &[Term],
    copy: &'t mut Option<Terms>,
) -> (&'t Terms, Vec<Slot>) {
    let mut slots = Vec::new();
    let mut seen = rustc_hash::FxHashSet::default();
    let is_scalar = |id: &u32| Value::zero(terms.node(*id).sort).is_some();
    for id in terms.cone(assertions.iter().copied().chain(probes.iter().map(|probe| probe.id))) {
        let node = terms.node(id);
        match node.op {
            _ if node.open || !is_scalar(&id) => {}
            Op::Var(symbol) => slots.push(Slot { symbol, key: Vec::new(), value: id }),
            Op::Apply(symbol) if node.args.iter().all(is_scalar) => {
                slots.push(Slot { symbol, key: node.args.to_vec(), value: id });
            }
            Op::Select => {
                let (index, mut arrays) = (node.args[1], vec![node.args[0]]);
                while let Some(array) = arrays.pop() {
                    match (terms.node(array).op, terms.node(array).args.as_slice()) {
                        _ if !seen.insert((array, index)) => {}
                        (Op::Store, &[inner, ..]) => arrays.push(inner),
                        (Op::Ite, &[_, yes, no]) => arrays.extend([yes, no]),
                        (Op::Var(symbol), key @ []) | (Op::Apply(symbol), key @ [_]) => {
                            let read = || [array, index].as_slice().into();
                            let value = match terms.find(Op::Select, read()) {
                                Some(value) => value,
                                None => copy.get_or_insert_with(|| terms.clone()).intern(Op::Select, read()),
                            };
                            slots.push(Slot { symbol, key: [key, &[index]].concat(), value });
                        }
                        _ => {}
                    }
                }
            }
            _ => {}
        }
    }
    (copy.as_ref().unwrap_or(terms), slots)
}

/// Fills `slots` from the solver's `values`, which an encoding may have given in another sort.
fn model(terms: &Terms, slots: &[Slot], values: Vec<Option<Value>>) -> Model {
    let (mut model, mut values) = (Model::default(), values.into_iter());
    let mut next = |id: u32| {
        let value = values.next()??;
        Some(value.whole().map_or(value, |whole| Value::of_whole(terms.node(id).sort, whole)))
    };
    for slot in slots {
        let key: Vec<Option<Value>> = slot.key.iter().map(|&id| next(id)).collect();
        match (key.into_iter().collect::<Option<Vec<Value>>>(), next(slot.value)) {
            (Some(key), Some(value)) if key.is_empty() => drop(model.values.insert(slot.symbol, value)),
            (Some(key), Some(value)) => drop(model.tables.entry(slot.symbol).or_default().insert(key, value)),
            _ => {}
        }
    }
    model
}
