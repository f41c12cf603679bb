//! Runs on unknown inputs, and their conclusion by the ledger.

use std::cell::OnceCell;

use guard_core::{Assumption, AssumptionKind, Context, Outcome, Reason, ReasonKind, Report, Span};
use guard_smt::{Decision, Effort, IBig, Ledger, Model, Op, Question, Range, Sort, Term, Terms, Value};

use super::replay::{PATIENT, Refutation, Trial};
use super::sample::Sample;
use super::task::Task;
use crate::exec::{Breach, Exec, Halt, Heap, Mode, Plan, Subject, Unknowns, Val};
use crate::infer::{Breadth, Ending, Invariants, Obligation};
use crate::logic::{Depth, FALSE, Logic, Strings, TRUE};

/// The most times that a run starts again with a better plan.
const MOST_PLANS: usize = 48;

/// A finished run on unknown inputs.
pub struct Run<'a> {
    pub exec: Exec<'a>,
    inputs: Vec<Val>,
    /// The inputs' objects as the call found them.
    entry: Heap,
    unknowns: Unknowns,
    /// When the preconditions hold, and when the function then returns.
    pub admitted: Term,
    returned: Term,
    /// Whether its terms say exactly what the function does.
    pub is_exact: bool,
}

/// The bounds that `premise` puts on some of `unknowns`.
fn narrowed(t: &Logic, premise: Term, unknowns: &Unknowns) -> Vec<(usize, Range)> {
    let mut ranges: Vec<(usize, Range)> = Vec::new();
    for conjunct in t.conjuncts(premise) {
        let is_negated = t.op(conjunct) == Op::Not;
        let atom = if is_negated { t.args(conjunct)[0] } else { conjunct };
        let (op @ (Op::Lt | Op::Eq), &[a, b]) = (t.op(atom), &t.args(atom)[..]) else { continue };
        let (var, low, high) = match (op, t.as_int(a), t.as_int(b), is_negated) {
            (Op::Lt, None, Some(limit), false) => (a, None, Some(limit - IBig::ONE)),
            (Op::Lt, None, Some(limit), true) => (a, Some(limit), None),
            (Op::Lt, Some(limit), None, false) => (b, Some(limit + IBig::ONE), None),
            (Op::Lt, Some(limit), None, true) => (b, None, Some(limit)),
            (_, None, Some(value), false) => (a, Some(value.clone()), Some(value)),
            _ => continue,
        };
        let Some(number) = unknowns.terms.iter().position(|&unknown| unknown == var && matches!(t.op(var), Op::Var(_)))
        else {
            continue;
        };
        let at = ranges.iter().position(|known| known.0 == number).unwrap_or_else(|| {
            ranges.push((number, t.range(var)));
            ranges.len() - 1
        });
        let range = &mut ranges[at].1;
        (range.low, range.high) = (range.low.take().max(low), range.high.take().into_iter().chain(high).min());
    }
    ranges.retain(|(_, range)| !range.is_empty());
    ranges
}

impl Task<'_> {
    fn start<'r>(
        &'r self,
        t: &'r Logic,
        mode: Mode,
        plan: &Plan,
        ranges: Vec<(usize, Range)>,
        cx: &'r Context,
    ) -> Run<'r> {
        let mut exec = Exec::new(t, self.program, &cx.budget, mode, self.verifier.is_real());
        let mut unknowns = Unknowns::default();
        (exec.plan, unknowns.ranges) = (plan.clone(), ranges);
        let inputs: Vec<Val> =
            self.names.iter().zip(&self.types).map(|(name, of)| exec.fresh(of, name, &[], &mut unknowns)).collect();
        let entry = exec.state.heap.clone();
        let _ = self.admit(&mut exec, &inputs);
        Run { admitted: exec.state.path, exec, inputs, entry, unknowns, returned: FALSE, is_exact: false }
    }

    /// Runs the function on every input at once.
    pub fn explore<'r>(&'r self, t: &'r Logic, mode: Mode, cx: &'r Context) -> Result<Run<'r>, Reason> {
        let mut plan = Plan::default();
        for _ in 0..MOST_PLANS {
            let mut run = self.start(t, mode, &plan, Vec::new(), cx);
            // Bounds on the variables themselves let terms fold. They would hide a precondition that raises.
            let is_clean =
                run.exec.log.duties.is_empty() && run.exec.log.predicates.is_empty() && run.exec.halt.is_none();
            let ranges = narrowed(t, run.admitted, &run.unknowns);
            if is_clean && !ranges.is_empty() {
                run = self.start(t, mode, &plan, ranges, cx);
            }
            if is_clean {
                run.exec.premise = std::mem::replace(&mut run.exec.state.path, TRUE);
            }
            if run.admitted != FALSE {
                run.returned = self.run(&mut run.exec, &run.inputs).unwrap_or(FALSE);
            }
            match run.exec.halt.take() {
                Some(Halt::Replan) => plan = std::mem::take(&mut run.exec.plan),
                Some(Halt::Stop(stop)) => return Err(self.reason(&stop)),
                None => {
                    run.exec.state.heap = run.entry.clone();
                    run.is_exact = t.is_plain() && !run.has_loops();
                    return Ok(run);
                }
            }
        }
        Err(Reason::bound("the types of the function's values do not settle").at(self.span(self.target.function.at)))
    }

    /// Files what is asked of every function, even of one in which nothing can raise.
    pub fn ask(&self, ledger: &mut Ledger) {
        ledger.must_be_impossible(FALSE, "no exception escapes".to_owned(), Span::default());
    }

    /// Files one duty.
    pub fn file(&self, ledger: &mut Ledger, condition: Term, breach: &Breach) {
        match breach {
            Breach::Violation { claim, at, .. } => {
                let span = self.span(*at);
                ledger.must_be_impossible(condition, format!("{claim} (line {})", span.line), span);
            }
            Breach::Unknown(stop) => ledger.unknown_if_possible(condition, self.reason(stop), Span::default()),
        }
    }
}

/// One attempt to conclude a run.
pub struct Attempt<'r> {
    pub task: &'r Task<'r>,
    pub run: &'r Run<'r>,
    invariants: OnceCell<Invariants<'r>>,
    /// What is known of the end of each loop and recursion.
    endings: Vec<Ending>,
}

/// How a question is put to a solver. Every form keeps every solution.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Form {
    pub depth: Depth,
    pub strings: Strings,
    /// Whether floats are taken to be reals with rounding errors.
    pub is_relaxed: bool,
}

impl Form {
    pub const EXACT: Self = Self { depth: Depth::Shallow, strings: Strings::Exact, is_relaxed: false };
}

impl Run<'_> {
    /// Whether it has a loop or a recursion that needs an invariant.
    pub fn has_loops(&self) -> bool {
        !self.exec.log.predicates.is_empty()
    }

    /// The form of its strings that is the quicker to decide.
    pub fn strings(&self) -> Strings {
        let (t, log) = (self.exec.t, &self.exec.log);
        let points = log.predicates.iter().flat_map(|predicate| &predicate.owed);
        let mut roots: Vec<Term> = points.flat_map(|point| point.values.results().chain([point.path])).collect();
        roots.extend(log.duties.iter().flat_map(|duty| [duty.path, duty.broken]).chain([self.exec.premise]));
        let has_strings = t.terms().parts_of(&roots).into_iter().any(|part| t.sort(part) == Sort::Str);
        if has_strings { Strings::Numbered } else { Strings::Exact }
    }

    /// Whether it does arithmetic on IEEE floats, on which solvers are slow.
    pub fn has_floats(&self) -> bool {
        let t = self.exec.t;
        let is_slow = |part: Term| {
            matches!(
                t.op(part),
                Op::FpAdd | Op::FpSub | Op::FpMul | Op::FpDiv | Op::FpSqrt | Op::FpToReal | Op::FpToSigned(_)
            )
        };
        t.has_floats.get()
            && (self.has_loops()
                || self.exec.log.duties.iter().any(|duty| t.has(t.and(duty.path, duty.broken), is_slow)))
    }

    /// Whether it multiplies two unknowns that are both small.
    pub fn has_small_product(&self) -> bool {
        let t = self.exec.t;
        let is_product =
            |part: Term| t.op(part) == Op::Mul && t.product_width(t.args(part)[0], t.args(part)[1]).is_some();
        self.exec.log.duties.iter().any(|duty| t.has(t.and(duty.path, duty.broken), is_product))
    }

    pub fn sample(&self, model: &Model) -> Option<Vec<Sample>> {
        self.inputs.iter().map(|input| Sample::read(&self.exec, input, model)).collect()
    }

    /// The number of inputs, and the one with each number, if they are no more than `most`.
    pub fn enumeration(&self, most: usize) -> Option<(usize, impl Fn(usize) -> Option<Vec<Sample>>)> {
        let t = self.exec.t;
        let values = |&unknown: &Term| match (t.op(unknown), t.sort(unknown), t.range(unknown)) {
            (Op::Var(_), Sort::Bool, _) => Some((unknown, None, 2)),
            (Op::Var(_), Sort::Int, Range { low: Some(low), high: Some(high) }) => {
                Some((unknown, Some(low.clone()), usize::try_from(high - low + IBig::ONE).ok()?))
            }
            _ => None,
        };
        let digits: Vec<(Term, Option<IBig>, usize)> = self.unknowns.terms.iter().map(values).collect::<Option<_>>()?;
        let count =
            digits.iter().try_fold(1usize, |count, digit| count.checked_mul(digit.2)).filter(|&count| count <= most)?;
        Some((count, move |mut number: usize| {
            let mut model = Model::default();
            for (unknown, low, base) in &digits {
                model.set(
                    &t.terms(),
                    *unknown,
                    low.as_ref().map_or(Value::Bool(number % 2 == 1), |low| Value::Int(low + number % base)),
                );
                number /= base;
            }
            self.sample(&model)
        }))
    }

    /// Conditions that keep a model's sequences short, the most important first.
    fn preferences(&self) -> Vec<Term> {
        let t = self.exec.t;
        let is_length =
            |&unknown: &Term| matches!(t.op(unknown), Op::Var(_)) && t.range(unknown).high == Some(i64::MAX.into());
        let lengths: Vec<Term> = self.unknowns.terms.iter().copied().filter(is_length).collect();
        [2_000, 8]
            .into_iter()
            .filter(|_| !lengths.is_empty())
            .map(|most| t.all(lengths.iter().map(|&len| t.le(len, t.int(most)))))
            .collect()
    }
}

impl<'r> Attempt<'r> {
    pub fn new(task: &'r Task<'r>, run: &'r Run<'r>) -> Self {
        let endings = run.exec.log.predicates.iter().map(|_| Ending::Unknown).collect();
        Self { task, run, invariants: OnceCell::new(), endings }
    }

    fn invariants(&self) -> &Invariants<'r> {
        let exec = &self.run.exec;
        self.invariants.get_or_init(|| Invariants::new(exec.t, &exec.log, exec.premise, self.run.strings()))
    }

    /// Looks for more invariants, and says whether it found any.
    pub fn infer(&mut self, breadth: Breadth, cx: &Context) -> bool {
        if self.run.has_loops() {
            self.invariants();
        }
        let Some(invariants) = self.invariants.get_mut().filter(|_| self.run.has_loops()) else { return false };
        let is_stronger = invariants.extend(breadth, cx);
        for (predicate, ending) in self.run.exec.log.predicates.iter().zip(&mut self.endings) {
            if matches!(ending, Ending::Unknown) {
                *ending = invariants.ending(predicate, cx);
            }
        }
        is_stronger
    }

    /// `condition`, with the invariants and lemmas that bear on it.
    fn grounded(&self, condition: Term, form: Form, cx: &Context) -> Term {
        let t = self.run.exec.t;
        if (condition == FALSE && !t.terms().is_certifying()) || self.is_exact(form) {
            return condition;
        }
        let grounded = self.invariants().grounded(condition, form.depth, form.strings, &cx.budget);
        t.all(if form.is_relaxed { t.relaxed(&grounded) } else { grounded })
    }

    pub fn is_exact(&self, form: Form) -> bool {
        self.run.is_exact && form == Form::EXACT
    }

    /// An input that may be admitted, if a model suggests one.
    pub fn witness(&self, cx: &Context) -> Option<Vec<Sample>> {
        let (t, run) = (self.run.exec.t, self.run);
        let (wanted, preferences) = (self.grounded(run.admitted, Form::EXACT, cx), run.preferences());
        (0..=preferences.len()).rev().find_map(|count| {
            let decision =
                Question::new(&[&[wanted], &preferences[..count]].concat()).decide(&t.terms(), Effort::Quick, cx);
            if let Decision::Possible(model) = decision { run.sample(&model) } else { None }
        })
    }

    /// `has_returned` says that some admitted input is known to return.
    pub fn conclude(&self, form: Form, effort: Effort, has_returned: bool, cx: &Context) -> Report<Refutation> {
        let (task, run, t, log) = (self.task, self.run, self.run.exec.t, &self.run.exec.log);
        let (mut ledger, ground) = (Ledger::default(), |condition: Term| self.grounded(condition, form, cx));
        let is_exact = self.is_exact(form);
        if is_exact {
            ledger.assume(run.exec.premise);
        }
        let is_assumed = is_exact && run.admitted == run.exec.premise;
        if !has_returned && !is_assumed {
            ledger.must_be_possible(
                ground(run.admitted),
                Reason::vacuous("no input satisfies the preconditions").hint("Check `requires`."),
            );
        }
        if !has_returned && run.returned != TRUE && task.has_postconditions() {
            let reason =
                Reason::vacuous(format!("`{}` never returns, so its postconditions say nothing", task.target.name));
            ledger.must_be_possible(ground(run.returned), reason.at(task.span(task.target.function.at)));
        }
        run.preferences().into_iter().for_each(|preference| ledger.prefer(preference));
        for duty in log.duties.iter().take_while(|_| cx.budget.check().is_ok()) {
            task.file(&mut ledger, ground(t.and(duty.path, duty.broken)), &duty.breach);
        }
        for &(aliased, at) in log.aliases.iter().filter(|_| log.changes_copy) {
            let reason = Reason::unsupported(
                "changing an object that a loop or a recursive call has put in two places is not modelled",
            );
            ledger.unknown_if_possible(ground(aliased.simplified()), reason, task.span(at));
        }
        task.ask(&mut ledger);
        log.assumptions.iter().for_each(|assumption| ledger.take_for_granted(assumption.clone()));
        self.file_induction(&mut ledger);
        if let Err(exhausted) = cx.budget.check() {
            return Report::unknown(exhausted);
        }

        // Reading a model makes terms, so the ledger gets an arena of its own.
        let mut terms: Terms = t.terms().clone();
        let mut tried: Vec<Vec<Sample>> = Vec::new();
        let report = ledger.conclude(&mut terms, effort, cx, |_, model| {
            let inputs = run.sample(model).filter(|inputs| !tried.contains(inputs))?;
            let trial = task.trial(&inputs, if is_exact { PATIENT } else { PATIENT / 16 }, cx);
            tried.push(inputs);
            if let Trial::Refuted(found) = trial {
                Some(found.findings.clone()).map(|findings| (found, findings))
            } else {
                None
            }
        });
        match report.outcome {
            Outcome::Unknown(reason)
                if reason.kind == ReasonKind::Opaque && reason.hint.is_none() && !log.predicates.is_empty() =>
            {
                let hint =
                    "State what each turn keeps true in an `# invariant:` comment, as the first line in the loop.";
                Report::unknown(Reason { kind: ReasonKind::Bound, ..reason }.hint(hint))
            }
            _ => report,
        }
    }

    /// Files that each invariant holds, and that each loop and recursion ends or else is assumed to.
    fn file_induction(&self, ledger: &mut Ledger) {
        let task = self.task;
        for Obligation { predicate, is_inside, fails } in
            self.invariants.get().into_iter().flat_map(Invariants::obligations)
        {
            let span = task.span(predicate.at);
            let claim = match (predicate.subject, is_inside) {
                (Subject::Loop, false) => format!("the invariant of the loop on line {} holds on entry", span.line),
                (Subject::Loop, true) => format!("each turn of the loop on line {} keeps its invariant", span.line),
                (Subject::Arguments, _) => {
                    format!("each call of the function on line {} meets what was inferred of its arguments", span.line)
                }
                (Subject::Result, _) => {
                    format!("the function on line {} returns what was inferred of its result", span.line)
                }
            };
            ledger.lemma(fails, claim, span);
        }
        for (predicate, ending) in self.run.exec.log.predicates.iter().zip(&self.endings) {
            let (span, is_loop) = (task.span(predicate.at), predicate.subject == Subject::Loop);
            let what =
                format!("the {} on line {}", if is_loop { "loop" } else { "recursion of the function" }, span.line);
            match ending {
                Ending::Proved(fails) if *fails == FALSE => {}
                Ending::Proved(fails) | Ending::Deep(fails) => ledger.lemma(*fails, format!("{what} ends"), span),
                Ending::Unknown if !is_loop => {
                    let reason = Reason::bound(format!("could not show that {what} stays within Python's limit"));
                    ledger.unknown_if_possible(TRUE, reason.hint("Bound its depth with `requires`."), span);
                }
                Ending::Unknown if task.verifier.spec.terminates || predicate.must_end => {
                    let reason = Reason::bound(format!("could not show that {what} ends"));
                    ledger.unknown_if_possible(
                        TRUE,
                        reason.hint("State a bound that it keeps in an `# invariant:` comment."),
                        span,
                    );
                }
                Ending::Unknown => {
                    ledger.take_for_granted(Assumption::new(AssumptionKind::Termination, format!("{what} ends")))
                }
            }
            if matches!(ending, Ending::Deep(_)) {
                ledger.take_for_granted(Assumption::new(
                    AssumptionKind::Resources,
                    format!("{what}, whose argument shrinks by a factor, stays within Python's limit"),
                ));
            }
        }
    }
}
