//! Concrete runs: trying inputs, making a counterexample small, and certifying it.

use std::collections::BTreeMap;

use guard_core::{Context, Evidence, Finding};

use guard_smt::{Model, Term, Terms, Value};

use super::sample::Sample;
use super::task::Task;
use super::trials::simpler;
use crate::exec::{Breach, Duty, Exec, Flow, Mode, Val};
use crate::logic::{Logic, TRUE};
use crate::program::Role;
use crate::syntax::{Name, Origin, Passing, parse_expression};
use crate::verifier::CodeCounterexample;

/// The steps that a run of a guessed input may take, and those that a run of a suspected one may.
pub const BRIEF: u64 = 30_000;
pub const PATIENT: u64 = 8_000_000;

/// An input that breaks the spec.
pub struct Refutation {
    pub inputs: Vec<Sample>,
    pub findings: Vec<Finding>,
    /// The steps that its run took.
    steps: u64,
}

/// What came of one concrete run.
pub enum Trial {
    /// The preconditions do not admit the input, or that could not be told.
    Excluded,
    /// They do, and nothing was seen to break. It says whether the function was seen to return.
    Admitted(bool),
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
        let values = inputs
            .iter()
            .zip(&self.names)
            .map(|(input, name)| input.build(exec, name, &mut pin))
            .collect::<Flow<Vec<_>>>()
            .ok()?;
        self.admit(exec, &values).ok().filter(|()| exec.state.path == TRUE)?;
        Some(self.run(exec, &values))
    }

    pub fn trial(&self, inputs: &[Sample], fuel: u64, cx: &Context) -> Trial {
        let t = Logic::new(guard_smt::Terms::uncertified(cx));
        let mut exec = Exec::new(&t, self.program, &cx.budget, Mode::Concrete, self.verifier.is_real());
        exec.fuel = fuel;
        let fits = inputs.len() == self.types.len() && inputs.iter().zip(&self.types).all(|(input, of)| input.fits(of));
        let Some(returned) = fits.then(|| self.run_concretely(&mut exec, inputs, &mut Vec::new())).flatten() else {
            return Trial::Excluded;
        };
        let finding = |duty: &Duty| match &duty.breach {
            Breach::Violation { rule, failure, at, .. } if duty.path == TRUE && duty.broken == TRUE => {
                Some(Finding::new(*rule, failure, self.span(*at)))
            }
            _ => None,
        };
        let findings: Vec<Finding> = exec.log.duties.iter().filter_map(finding).collect();
        if findings.is_empty() || exec.halt.is_some() {
            return Trial::Admitted(returned.is_ok_and(|returned| returned == TRUE));
        }
        Trial::Refuted(Refutation { inputs: inputs.to_vec(), findings, steps: fuel - exec.fuel })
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
        let (target, texts) = (&self.target, inputs.iter().map(Sample::to_string).collect::<Vec<_>>());
        let params = &target.function.params[usize::from(target.takes_class)..];
        let is_positional = params.iter().any(|param| matches!(param.passing, Passing::Position | Passing::Rest));
        let mut args: Vec<(usize, String)> = (params.iter().zip(&texts))
            .map(|(param, text)| match param.passing {
                Passing::Rest => (1, format!("*{text}")),
                Passing::Keywords => (3, format!("**{text}")),
                Passing::Position | Passing::Either if is_positional => (0, text.clone()),
                _ => (2, format!("{}={text}", param.name)),
            })
            .collect();
        let role = target.class.as_ref().map(|_| self.program.decorated(&target.function).role);
        let callee = match (role, texts.first()) {
            (Some(Role::Method | Role::Property), Some(instance)) => {
                args.remove(0);
                format!("{instance}.{}", target.function.name)
            }
            _ => target.name.clone(),
        };
        args.sort_by_key(|arg| arg.0);
        let args: Vec<String> = args.into_iter().map(|arg| arg.1).collect();
        let call = if role == Some(Role::Property) { callee } else { format!("{callee}({})", args.join(", ")) };
        CodeCounterexample { inputs: self.names.iter().map(ToString::to_string).zip(texts).collect(), call }
    }

    /// The inputs that `texts` spell, if they are the function's.
    pub fn parse_inputs(&self, texts: &BTreeMap<String, String>, cx: &Context) -> Option<Vec<Sample>> {
        let t = Logic::new(guard_smt::Terms::uncertified(cx));
        let mut exec = Exec::new(&t, self.program, &cx.budget, Mode::Concrete, self.verifier.is_real());
        let scope = exec.open(["deque".into()].into(), vec![Val::path("collections.deque")], None, None);
        let input = |name: &Name| {
            let text = texts.get(name.as_str())?;
            let expr = parse_expression(text, 0..text.len(), Origin::Spec(u32::MAX)).ok()?.expr;
            let value = exec.within(Some(scope.clone()), |exec| exec.eval(&expr)).ok()?;
            Sample::read(&exec, &value, &Model::default())
        };
        self.names.iter().map(input).collect::<Option<Vec<_>>>().filter(|_| texts.len() == self.names.len())
    }

    /// The run of `inputs`, as a claim that a solver can check: with the inputs fixed, the run goes the way that
    /// it went and breaks the spec.
    pub fn evidence(&self, inputs: &[Sample], cx: &Context) -> Option<Evidence> {
        let (t, mut assertions) = (Logic::new(Terms::new(cx)), Vec::new());
        let mut exec = Exec::new(&t, self.program, &cx.budget, Mode::Concrete, self.verifier.is_real());
        exec.fuel = PATIENT;
        let _ = self.run_concretely(&mut exec, inputs, &mut assertions)?;
        let (duty, failure) = exec.log.duties.iter().find_map(|duty| match &duty.breach {
            Breach::Violation { failure, .. } if duty.path == TRUE && duty.broken == TRUE => Some((duty, failure)),
            _ => None,
        })?;
        let mut breaks = t.and(duty.path, duty.broken);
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
