//! A compiled machine spec.

use guard_core::{Context, Error, Evidence, Kind, NoDetails, Outcome, ReasonKind, Report, Verdict, Verifier};

use crate::explore::Callee;
use crate::question::{Conditions, MachineReport, Problem, Subject};
use crate::{Code, Contract, Image, Isa, MachineCounterexample, MachineSpec};

const MOST_STDIN: usize = 1 << 16;

/// A compiled [`MachineSpec`].
#[derive(Debug)]
pub struct MachineVerifier<I> {
    spec: MachineSpec<I>,
    conditions: Conditions,
    contracts: Vec<Conditions>,
    forbidden: Vec<String>,
}

impl<I: Isa> Verifier for MachineVerifier<I> {
    const KIND: Kind = I::KIND;
    type Artifact = Code;
    type Spec = MachineSpec<I>;
    type Counterexample = MachineCounterexample;
    type Details = NoDetails;

    fn new(spec: MachineSpec<I>) -> Result<Self, Error> {
        let forbidden: Vec<String> = spec.forbid.iter().map(|name| name.trim().to_ascii_lowercase()).collect();
        if let Some(name) = forbidden.iter().find(|name| *name != "privileged" && !I::is_mnemonic(name)) {
            return Err(Error::spec(format!("forbid: `{name}` is not a mnemonic, nor `privileged`")));
        }
        let own = Contract {
            requires: spec.requires.clone(),
            ensures: spec.ensures.clone(),
            readable: spec.readable.clone(),
            writable: spec.writable.clone(),
        };
        let conditions = Conditions::parse(&own, "")?;
        let is_of_function = spec.entry.is_some() || conditions.ranges.is_some() || spec.equivalent_to.is_some();
        let complaint = match spec.process {
            Some(_) if is_of_function || !spec.requires.is_empty() || !spec.contracts.is_empty() => {
                Some("`process` goes only with `ensures` and `forbid`".to_owned())
            }
            Some(process) if process.stdin_max > MOST_STDIN => Some(format!("`stdin_max` may be at most {MOST_STDIN}")),
            _ => (spec.observe.is_some() && spec.equivalent_to.is_none())
                .then(|| "`observe` needs `equivalent_to`".to_owned()),
        };
        if let Some(complaint) = complaint {
            return Err(Error::spec(complaint));
        }
        let contracts =
            spec.contracts.iter().map(|(name, contract)| Conditions::parse(contract, &format!("contracts.{name}.")));
        Ok(Self { contracts: contracts.collect::<Result<_, _>>()?, spec, conditions, forbidden })
    }

    fn spec(&self) -> &MachineSpec<I> {
        &self.spec
    }

    fn examine(&self, artifact: &Code, cx: &Context) -> Result<MachineReport, Error> {
        self.with_problem(artifact, cx, |problem| {
            if problem.callees.is_empty() { Ok(problem.decide(cx)?.0) } else { check_modularly(&problem, cx) }
        })
        .or_else(|error| cx.budget.check().map_or_else(|exhausted| Ok(Report::unknown(exhausted)), |()| Err(error)))
    }

    fn execute(&self, artifact: &Code, counterexample: &MachineCounterexample, cx: &Context) -> Result<bool, Error> {
        self.with_problem(artifact, cx, |problem| match &counterexample.function {
            None => problem.is_broken_by(counterexample, cx),
            Some(name) => match problem.callees.iter().find(|callee| callee.name == name) {
                Some(callee) => of_callee(&problem, callee).is_broken_by(counterexample, cx),
                None => Err(Error::artifact(format!("`{name}` has no contract"))),
            },
        })
    }
}

impl<I: Isa> MachineVerifier<I> {
    /// Loads the artifacts, and gives `act` the question about them.
    fn with_problem<T>(
        &self,
        artifact: &Code,
        cx: &Context,
        act: impl FnOnce(Problem<'_, '_, I>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let spec = &self.spec;
        let in_second = |error: Error| match error.span {
            Some(span) => Error::spec(error.message).at(span.in_field("equivalent_to")),
            None => Error::spec(format!("equivalent_to: {error}")),
        };
        let (isa, image) = Image::load::<I>(artifact, spec.xlen, spec.process.is_some(), &cx.budget)?;
        let other =
            spec.equivalent_to.as_ref().map(|code| Image::load::<I>(code, Some(isa.layout().bits), false, &cx.budget));
        let other = other.transpose().map_err(in_second)?;
        let subject = |image| Subject::new(&isa, image, spec.entry.as_deref());
        let (first, second) =
            (subject(&image)?, other.as_ref().map(|other| subject(&other.1)).transpose().map_err(in_second)?);

        let usual = || vec![isa.layout().registers[isa.layout().result].name.to_owned(), "memory".to_owned()];
        let observed =
            spec.observe.as_ref().map(|names| names.iter().map(|name| name.trim().to_ascii_lowercase()).collect());
        let observed: Vec<String> = observed.or_else(|| second.as_ref().map(|_| usual())).unwrap_or_default();
        if let Some(name) = observed.iter().find(|name| *name != "memory" && isa.register(name).is_none()) {
            return Err(Error::spec(format!("observe: `{name}` is not a register, nor `memory`")));
        }
        let callees = spec.contracts.keys().zip(&self.contracts);
        let callees = callees
            .map(|(name, conditions)| Ok(Callee { name, address: image.symbol(name)?, conditions, summary: None }));
        act(Problem {
            isa: &isa,
            first: &first,
            entry: first.entry,
            second: second.as_ref().map(|second| (second, &observed[..])),
            conditions: &self.conditions,
            forbidden: &self.forbidden,
            callees: &callees.collect::<Result<Vec<_>, Error>>()?,
            process: spec.process,
            must_terminate: spec.terminates,
            wants_summary: false,
        })
    }
}

/// The question whether `callee` keeps its own contract.
fn of_callee<'a, 'p, I: Isa>(problem: &Problem<'a, 'p, I>, callee: &Callee<'a>) -> Problem<'a, 'p, I> {
    Problem { entry: callee.address, second: None, conditions: callee.conditions, wants_summary: true, ..*problem }
}

/// Proves each contract, and then the spec with the contracts in place of the bodies.
fn check_modularly<I: Isa>(problem: &Problem<'_, '_, I>, cx: &Context) -> Result<MachineReport, Error> {
    let (mut callees, mut assumptions, mut obligations) = (problem.callees.to_vec(), Vec::new(), Vec::new());
    for at in 0..callees.len() {
        let (mut report, summary) = of_callee(&Problem { callees: &callees, ..*problem }, &callees[at]).decide(cx)?;
        if let Outcome::Refuted { counterexample, .. } = &mut report.outcome {
            counterexample.function = Some(callees[at].name.to_owned());
        }
        if !report.is_proved() {
            return Ok(report);
        }
        callees[at].summary = summary;
        assumptions.append(&mut report.assumptions);
        obligations.extend(report.evidence.into_iter().flat_map(|evidence| evidence.obligations));
    }
    let mut report = Problem { callees: &callees, ..*problem }.decide(cx)?.0;
    // A contract may be too weak where the body is not.
    if report.reason().is_some_and(|reason| reason.kind == ReasonKind::Opaque) {
        report = problem.decide(cx)?.0;
    }
    if !report.is_proved() {
        return Ok(report);
    }
    report.evidence =
        report.evidence.map(|own| Evidence { obligations: [obligations, own.obligations].concat(), ..own });
    Ok(report.assuming(assumptions))
}
