//! Runs on unknown inputs.

use guard_core::{Context, Reason};
use guard_smt::{IBig, Model, Op, Range, Sort, Term, Value};

use super::sample::Sample;
use super::task::Task;
use crate::exec::{Breach, Exec, Halt, Heap, Ledger, Mode, Plan, Unknowns, Val};
use crate::logic::{FALSE, Logic, Strings, TRUE};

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
    pub returned: Term,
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
        let mut exec = self.executor(t, mode, cx);
        self.ask(&mut exec.ledger);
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
        self.explore_by(t, mode, Plan::default(), cx)
    }

    pub fn explore_by<'r>(
        &'r self,
        t: &'r Logic,
        mode: Mode,
        mut plan: Plan,
        cx: &'r Context,
    ) -> Result<Run<'r>, Reason> {
        for _ in 0..MOST_PLANS {
            let mut run = self.start(t, mode, &plan, Vec::new(), cx);
            // Bounds on the variables themselves let terms fold. They would hide a precondition that raises.
            let is_clean =
                run.exec.ledger.entries().is_empty() && run.exec.log.predicates.is_empty() && run.exec.halt.is_none();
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
                Some(Halt::Stop(stop)) => return Err(self.reason(stop)),
                Some(Halt::Endless(_)) => break,
                None => {
                    self.note_touched(&run.exec);
                    run.exec.state.heap = run.entry.clone();
                    run.is_exact = t.is_plain() && !run.has_loops();
                    return Ok(run);
                }
            }
        }
        Err(Reason::bound("the types of the function's values do not settle").at(self.span(self.target.function.at)))
    }

    fn note_touched(&self, exec: &Exec<'_>) {
        for (types, ids) in [(&self.touched, &exec.log.touched), (&self.read, &*exec.arguments.read.borrow())] {
            let mut types = types.borrow_mut();
            for (id, of) in &exec.arguments.objects {
                if ids.contains(id) && !types.contains(of) {
                    types.push(of.clone());
                }
            }
        }
    }

    /// Files what is asked of every function, even of one in which nothing can raise, and what is granted of it.
    pub fn ask(&self, ledger: &mut Ledger) {
        let breach = Breach::new("raises", "no exception escapes".to_owned(), String::new());
        ledger.must_be_impossible(FALSE, breach, self.target.function.at.into());
        self.assumptions.iter().for_each(|&assumed| ledger.take_for_granted(assumed));
    }

    /// Files what keeps the question from being empty: that some input is `admitted`, and that on one the function has
    /// `returned`. `posed` puts each condition in the form of the ledger's others.
    pub fn require_runs(&self, ledger: &mut Ledger, admitted: Term, returned: Term, posed: impl Fn(Term) -> Term) {
        if admitted != TRUE {
            let reason = Reason::vacuous("no input satisfies the preconditions").hint("Check `requires`.");
            ledger.must_be_possible(posed(admitted), reason);
        }
        if self.needs_return() && returned != TRUE {
            let message = format!("`{}` never returns, so its postconditions say nothing", self.target.name);
            ledger.must_be_possible(posed(returned), Reason::vacuous(message).at(self.span(self.target.function.at)));
        }
    }
}

impl Run<'_> {
    fn conditions(&self) -> impl Iterator<Item = Term> {
        self.exec.ledger.entries().iter().map(|entry| entry.condition)
    }

    /// Whether it has a loop or a recursion that needs an invariant.
    pub fn has_loops(&self) -> bool {
        !self.exec.log.predicates.is_empty()
    }

    /// The form of its strings that is the quicker to decide.
    pub fn strings(&self) -> Strings {
        let (t, log) = (self.exec.t, &self.exec.log);
        let points = log.predicates.iter().flat_map(|predicate| &predicate.asserted);
        let mut roots: Vec<Term> = points.flat_map(|point| point.values.results().chain([point.path])).collect();
        roots.extend(self.conditions().chain([self.exec.premise]));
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
        t.has_floats.get() && (self.has_loops() || self.conditions().any(|condition| t.has(condition, is_slow)))
    }

    /// Whether it multiplies two unknowns that are both small.
    pub fn has_small_product(&self) -> bool {
        let t = self.exec.t;
        let is_product =
            |part: Term| t.op(part) == Op::Mul && t.product_width(t.args(part)[0], t.args(part)[1]).is_some();
        self.conditions().any(|condition| t.has(condition, is_product))
    }

    pub fn sample(&self, model: &Model) -> Option<Vec<Sample>> {
        Sample::read_all(&self.exec, &self.inputs, model)
    }

    /// The number of inputs, and the one with each number, if they are no more than `most`.
    pub fn enumeration(&self, most: usize) -> Option<(usize, impl Fn(usize) -> Option<Vec<Sample>>)> {
        let t = self.exec.t;
        let premises = t.conjuncts(self.admitted);
        let pinned = |unknown: Term| {
            premises.iter().find_map(|&premise| match (t.op(premise), &t.args(premise)[..]) {
                (Op::Eq | Op::FpEq, &[a, b]) if a == unknown || b == unknown => t.value(a).or(t.value(b)),
                _ => None,
            })
        };
        let values = |&unknown: &Term| {
            let all = match (t.op(unknown), t.sort(unknown), t.range(unknown)) {
                (Op::Var(_), Sort::Bool, _) => vec![Value::Bool(false), Value::Bool(true)],
                (Op::Var(_), Sort::Int, Range { low: Some(low), high: Some(high) }) => {
                    let count = usize::try_from(high - &low + IBig::ONE).ok().filter(|&count| count <= most)?;
                    (0..count).map(|above| Value::Int(&low + above)).collect()
                }
                (Op::Var(_), Sort::Float | Sort::Str, _) => match pinned(unknown)? {
                    zero if zero.as_float() == Some(0.0) => vec![Value::float(0.0), Value::float(-0.0)],
                    // Such a character stands for many.
                    Value::Str(codes) if codes.iter().any(|&code| code >= crate::library::FIRST_HIGH_CODE) => {
                        return None;
                    }
                    only => vec![only],
                },
                _ => return None,
            };
            Some((unknown, all))
        };
        let digits: Vec<(Term, Vec<Value>)> = self.unknowns.terms.iter().map(values).collect::<Option<_>>()?;
        let count = digits
            .iter()
            .try_fold(1usize, |count, digit| count.checked_mul(digit.1.len()))
            .filter(|&count| count <= most)?;
        Some((count, move |mut number: usize| {
            let mut model = Model::default();
            for (unknown, values) in &digits {
                model.set(&t.terms(), *unknown, values[number % values.len()].clone());
                number /= values.len();
            }
            self.sample(&model)
        }))
    }

    /// Conditions that keep a model's sequences short, the most important first.
    pub fn preferences(&self) -> Vec<Term> {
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
