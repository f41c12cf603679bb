//! Concrete runs: trying inputs, making a counterexample small, and certifying it.

use std::collections::BTreeMap;

use guard_core::{Context, Evidence, Finding};
use guard_smt::{Effort, Goal, Inhabited, Model, Term, Terms, Value};

use super::sample::Sample;
use super::task::Task;
use super::trials::simpler;
use crate::exec::{Breach, Exec, Flow, Mode, Place, Val};
use crate::logic::{FALSE, Logic, TRUE};
use crate::program::{Global, Kind, LOADED, Role, Standard};
use crate::syntax::{At, Name, Origin, Passing, parse_value};
use crate::verifier::CodeCounterexample;

/// The steps that a run of a guessed input may take, and those that a run of a suspected one may.
pub const BRIEF: u64 = 30_000;
pub const PATIENT: u64 = 8_000_000;

/// The call that shows each finding, by its position, where that is not the counterexample.
pub type FurtherCalls = std::collections::BTreeMap<usize, String>;

/// An input that breaks the spec.
pub struct Refutation {
    pub inputs: Vec<Sample>,
    pub findings: Vec<Finding>,
    /// Where each of those is.
    pub places: Vec<At>,
    pub further_calls: FurtherCalls,
    /// The steps that its run took.
    steps: u64,
    /// Whether all that it does wrong is to recurse too deeply.
    is_overflow: bool,
}

/// What came of one concrete run.
pub enum Trial {
    /// The preconditions do not admit the input, or that could not be told.
    Excluded,
    /// They do, and nothing was seen to break. The run may show that the question is not empty.
    Admitted(Option<Inhabited>),
    Refuted(Refutation),
}

impl Task<'_> {
    /// Runs `inputs` if they are admitted. A certifying run adds to `pins` what fixes each.
    fn run_concretely(&self, exec: &mut Exec<'_>, inputs: &[Sample], pins: &mut Vec<Term>) -> Option<Flow<Term>> {
        let t = exec.t;
        let mut pin = |label: &str, value: &Value| {
            if !t.terms().is_certifying()
                || value.as_str().is_some_and(|codes| codes.iter().any(|&code| code >= 0x3_0000))
            {
                return t.constant(value.clone());
            }
            let (input, pinned) = t.terms_mut().pinned(label, value.clone());
            pins.push(pinned);
            input
        };
        let values = Sample::build(inputs, &self.names, exec, &mut pin).ok()?;
        self.admit(exec, &values).ok().filter(|()| exec.state.path == TRUE)?;
        Some(self.run(exec, &values))
    }

    /// Whether a call can pass `inputs`. What goes by position cannot come after an argument that is left out.
    fn can_pass(&self, inputs: &[Sample]) -> bool {
        let mut later = self.target.inputs().iter().zip(inputs).skip_while(|(_, input)| **input != Sample::Omitted);
        let is_by_position = later.clone().next().is_some_and(|(param, _)| param.passing != Passing::Keyword);
        let is_stranded = |(param, input): (&crate::syntax::Param, &Sample)| match param.passing {
            Passing::Position => *input != Sample::Omitted,
            Passing::Rest => *input != Sample::Tuple(Vec::new()),
            Passing::Either | Passing::Keyword | Passing::Keywords => false,
        };
        inputs.len() == self.types.len()
            && inputs.iter().zip(&self.types).all(|(input, of)| input.fits(of))
            && !(is_by_position && later.any(is_stranded))
    }

    /// Runs `inputs`, and holds that against the spec.
    pub fn replay(&self, inputs: &[Sample], fuel: u64, cx: &Context) -> Trial {
        let t = Logic::new(Terms::uncertified(cx));
        let mut exec = self.executor(&t, Mode::Concrete, cx);
        exec.fuel = fuel;
        let run = self.can_pass(inputs).then(|| self.run_concretely(&mut exec, inputs, &mut Vec::new()));
        let Some(returned) = run.flatten() else { return Trial::Excluded };
        let finding =
            |(breach, place): (&Breach, &Place)| Finding::new(breach.rule, &breach.failure, self.span(place.at));
        let mut findings: Vec<Finding> = exec.ledger.certain_breaches().map(finding).collect();
        findings.dedup();
        if findings.is_empty() || exec.halt.is_some() {
            self.require_runs(&mut exec.ledger, TRUE, returned.unwrap_or(FALSE), |condition| t.bool(condition == TRUE));
            return Trial::Admitted(exec.ledger.inhabitation(&t.terms(), Effort::Minimal, cx));
        }
        let is_overflow = exec.ledger.certain_breaches().all(|(breach, _)| breach.is_overflow);
        let places = exec.ledger.certain_breaches().map(|(_, place)| place.at).collect();
        Trial::Refuted(Refutation {
            inputs: inputs.to_vec(),
            findings,
            places,
            further_calls: FurtherCalls::new(),
            steps: fuel - exec.fuel,
            is_overflow,
        })
    }

    /// The same in a search, which does not look for what the spec takes for granted.
    pub fn trial(&self, inputs: &[Sample], fuel: u64, cx: &Context) -> Trial {
        match self.replay(inputs, fuel, cx) {
            Trial::Refuted(found) if found.is_overflow && !self.verifier.spec.terminates => Trial::Excluded,
            trial => trial,
        }
    }

    /// A refutation of the same rule by an input that cannot be made simpler in one step, within some effort.
    pub fn shrunk(&self, mut best: Refutation, cx: &Context) -> Refutation {
        let mut effort = 200_000 / (best.steps + 1_000);
        'simpler: loop {
            for inputs in simpler(&best.inputs) {
                if effort == 0 || cx.budget.check().is_err() {
                    break;
                }
                effort -= 1;
                if let Trial::Refuted(found) = self.trial(&inputs, 2 * best.steps + 1_000, cx)
                    && found.findings[0].rule == best.findings[0].rule
                {
                    best = found;
                    continue 'simpler;
                }
            }
            return best;
        }
    }

    pub fn counterexample(&self, inputs: &[Sample]) -> CodeCounterexample {
        let target = &self.target;
        let given = || target.inputs().iter().zip(inputs).filter(|(_, input)| **input != Sample::Omitted);
        // Both functions of a comparison must take the call, whatever they call their parameters.
        let is_renamed = self.reference.as_ref().is_some_and(|it| it.is_renamed || it.mismatch.is_some());
        let is_positional = is_renamed
            || target.inputs().iter().any(|param| matches!(param.passing, Passing::Position | Passing::Rest));
        let places =
            if is_positional { inputs.iter().take_while(|input| **input != Sample::Omitted).count() } else { 0 };
        let argument = |(at, (param, input)): (usize, (&crate::syntax::Param, &Sample))| match param.passing {
            Passing::Position | Passing::Either if at < places => (0, input.to_string()),
            Passing::Rest => (1, format!("*{input}")),
            Passing::Position | Passing::Either | Passing::Keyword => (2, format!("{}={input}", param.name)),
            Passing::Keywords => (3, format!("**{input}")),
        };
        let mut args: Vec<(u8, String)> = given().enumerate().map(argument).collect();
        let is_receiver =
            |instance: &&Sample| matches!(target.role, Role::Method | Role::Property) && self.dispatches_here(instance);
        let receiver = inputs.first().filter(is_receiver);
        if receiver.is_some() {
            args.remove(0);
        }
        args.sort_by_key(|arg| arg.0);
        let args = args.into_iter().map(|arg| arg.1).collect::<Vec<_>>().join(", ");
        let call = match receiver {
            Some(instance) if target.role == Role::Property => format!("{instance}.{}", target.function.name),
            Some(instance) => format!("{instance}.{}({args})", target.function.name),
            None => format!("{}({args})", target.name),
        };
        let call = match &target.function {
            function if function.is_async => format!("asyncio.run({call})"),
            function if function.is_generator => format!("list({call})"),
            _ => call,
        };
        CodeCounterexample {
            inputs: given().map(|(param, input)| (param.name.to_string(), input.to_string())).collect(),
            call,
        }
    }

    /// Whether the checked method is the one that `instance` has under its name.
    fn dispatches_here(&self, instance: &Sample) -> bool {
        match instance {
            Sample::Shared { object, .. } => self.dispatches_here(object),
            Sample::Object(class, _) => {
                class.find(&self.target.function.name).map(|found| found.0) == self.target.class.as_ref()
            }
            _ => true,
        }
    }

    /// The inputs that `texts` spell, if they are the function's.
    pub fn parse_inputs(&self, texts: &BTreeMap<String, String>, cx: &Context) -> Option<Vec<Sample>> {
        if !texts.keys().all(|given| self.names.iter().any(|name| name == given)) {
            return None;
        }
        let containers = [Kind::Deque, Kind::Counter, Kind::OrderedDict].map(Kind::name);
        let classes = containers.map(|path| (path.trim_start_matches("collections."), path));
        let classes = classes.into_iter().chain(Standard::all().map(|class| (class.name(), class.path())));
        let is_free =
            |name: &str| !matches!(self.program.global(Origin::Artifact, &name.into(), LOADED), Global::Class(_));
        let (mut names, mut variables): (Vec<Name>, Vec<Val>) =
            classes.filter(|class| is_free(class.0)).map(|(name, path)| (Name::new(name), Val::path(path))).unzip();
        let mut exprs = Vec::new();
        for name in &self.names {
            exprs.push(texts.get(name.as_str()).map(|text| parse_value(text, &mut names)).transpose().ok()?);
        }
        let t = Logic::new(Terms::uncertified(cx));
        let mut exec = self.executor(&t, Mode::Concrete, cx);
        variables.resize(names.len(), Val::Unbound);
        let scope = exec.open(names.into(), variables, None, None);
        let values: Flow<Vec<Val>> = exec.within(Some(scope), |exec| {
            exprs.iter().map(|expr| expr.as_ref().map_or(Ok(Val::Unbound), |expr| exec.eval_lazy(expr))).collect()
        });
        Sample::read_all(&exec, &values.ok()?, &Model::default())
    }

    /// The run of `inputs`, as a claim that a solver can check: with the inputs fixed, the run goes the way that
    /// it went and breaks the spec.
    pub fn evidence(&self, inputs: &[Sample], cx: &Context) -> Option<Evidence> {
        let (t, mut assertions) = (Logic::new(Terms::new(cx)), Vec::new());
        let mut exec = self.executor(&t, Mode::Concrete, cx);
        exec.fuel = PATIENT;
        let _ = self.run_concretely(&mut exec, inputs, &mut assertions)?;
        let (mut breaks, failure) = exec.ledger.entries().iter().find_map(|entry| match &entry.goal {
            Goal::Breach(breach) if entry.condition == TRUE => Some((entry.condition, &breach.failure)),
            Goal::Breach(_) | Goal::Lemma(_) | Goal::Cut(_) => None,
        })?;
        if breaks.is_identical(TRUE) {
            // Nothing that the run computed bears on it, so all that is left to state is that it happens.
            let (count, pinned) =
                t.terms_mut().pinned("the number of ways in which this run breaks the spec", Value::Int(1.into()));
            assertions.push(pinned);
            breaks = t.is_positive(count);
        }
        assertions.push(t.not(breaks));
        let counterexample = self.counterexample(inputs);
        let obligation =
            guard_smt::obligation(&t.terms(), &format!("in the call {}, {failure}", counterexample.call), &assertions)
                .ok()?;
        Some(Evidence { obligations: vec![obligation], witness: counterexample.inputs })
    }
}
