//! A compiled machine spec.

use std::rc::Rc;

use guard_core::{Context, Error, Evidence, Kind, NoDetails, Outcome, Reason, ReasonKind, Report, Verdict, Verifier};

use crate::equivalence::{Moves, Observed, Reading};
use crate::explore::Callee;
use crate::linux::Sysroot;
use crate::question::{Comparison, Conditions, Decided, Launcher, MachineReport, Problem, Subject, Termination};
use crate::signature::{Convention, Signature};
use crate::{Code, Contract, Data, Image, Isa, MachineCounterexample, MachineSpec, Placement, Process, Surroundings};

/// A compiled [`MachineSpec`].
#[derive(Debug)]
pub struct MachineVerifier<I> {
    spec: MachineSpec<I>,
    signature: Option<Signature>,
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
        let signature = spec.signature.as_deref().map(Signature::parse).transpose()?;
        if let Some((entry, Signature { name, .. })) = spec.entry.as_ref().zip(signature.as_ref())
            && entry != name
        {
            return Err(Error::spec(format!("signature: it is of `{name}`, but `entry` is `{entry}`")));
        }
        if spec.observe.as_ref().is_some_and(Vec::is_empty) {
            return Err(Error::spec("`observe` names nothing, so nothing would be compared"));
        }
        if let Some((name, _)) = spec.contracts.iter().find(|(_, contract)| **contract == Contract::default()) {
            return Err(Error::spec(format!("contracts.{name}: it says nothing")));
        }
        if spec.data.is_some() && spec.process.is_some() {
            return Err(Error::spec("`data` is for a function: a process starts as it was loaded"));
        }
        let is_of_function =
            spec.entry.is_some() || signature.is_some() || conditions.ranges.is_some() || spec.equivalent_to.is_some();
        let complaint = match &spec.process {
            Some(_) if is_of_function || !spec.requires.is_empty() || !spec.contracts.is_empty() => {
                Some("`process` goes only with `ensures` and `forbid`".to_owned())
            }
            Some(process) if spec.observe.is_none() => process.complaint(I::KIND == Kind::X86),
            _ => (spec.observe.is_some() && spec.equivalent_to.is_none())
                .then(|| "`observe` needs `equivalent_to`".to_owned()),
        };
        if let Some(complaint) = complaint {
            return Err(Error::spec(complaint));
        }
        let contracts =
            spec.contracts.iter().map(|(name, contract)| Conditions::parse(contract, &format!("contracts.{name}.")));
        Ok(Self { contracts: contracts.collect::<Result<_, _>>()?, spec, signature, conditions, forbidden })
    }

    fn spec(&self) -> &MachineSpec<I> {
        &self.spec
    }

    fn examine(&self, artifact: &Code, cx: &Context) -> Result<MachineReport, Error> {
        if let Some(process) = &self.spec.process {
            return Ok(self
                .with_process(artifact, process, cx, |launcher| launcher.decide())?
                .unwrap_or_else(Report::unknown));
        }
        match self.decide_in_both_places(artifact, cx) {
            Ok(report) => Ok(report),
            Err(error) => cx.budget.check().map_or_else(|exhausted| Ok(Report::unknown(exhausted)), |()| Err(error)),
        }
    }

    fn execute(&self, artifact: &Code, counterexample: &MachineCounterexample, cx: &Context) -> Result<bool, Error> {
        if let Some(process) = &self.spec.process {
            let breaks = self.with_process(artifact, process, cx, |launcher| Ok(launcher.is_broken_by(counterexample)));
            return Ok(breaks?.unwrap_or(false));
        }
        let breaks =
            self.with_problem(artifact, None, Placement::Usual, cx, |problem| match &counterexample.function {
                None => problem.is_broken_by(counterexample, cx),
                Some(name) => match problem.callees.iter().find(|callee| callee.name == name) {
                    Some(callee) => of_callee(&problem, callee).is_broken_by(counterexample, cx),
                    None => Err(Error::artifact(format!("`{name}` has no contract"))),
                },
            })?;
        Ok(breaks.unwrap_or(false))
    }
}

impl<I: Isa> MachineVerifier<I> {
    /// The verdict, and whether the code or the spec handles an address that its placement gives it.
    fn decide(&self, artifact: &Code, placement: Placement, cx: &Context) -> Result<(MachineReport, bool), Error> {
        let decided = self.with_problem(artifact, None, placement, cx, |problem| {
            let (report, handles_addresses) = check_modularly(&problem, cx)?;
            let image = problem.first.image;
            let mut conditions = self.contracts.iter().chain([&self.conditions]);
            Ok((report, handles_addresses || conditions.any(|it| !image.has_own_address && it.names_address_in(image))))
        })?;
        Ok(decided.unwrap_or_else(|refusal| (Report::unknown(refusal), false)))
    }

    fn decide_in_both_places(&self, artifact: &Code, cx: &Context) -> Result<MachineReport, Error> {
        let (report, depends_on_placement) = self.decide(artifact, Placement::Usual, cx)?;
        if !report.is_proved() || !depends_on_placement {
            return Ok(report);
        }
        let mut plain = cx.slice(cx.budget.remaining());
        plain.certify = false;
        plain.witness = None;
        let trouble = match self.decide(artifact, Placement::Awkward, &plain).map(|decided| decided.0.outcome) {
            Ok(Outcome::Proved(_)) => return Ok(report),
            Ok(Outcome::Unknown(reason)) if reason.kind == ReasonKind::Budget => return Ok(Report::unknown(reason)),
            Ok(Outcome::Unknown(reason)) => reason.message.to_string(),
            Ok(Outcome::Refuted { counterexample: _, findings }) => {
                findings.into_iter().map(|finding| finding.message).next().unwrap_or_default()
            }
            Err(error) => error.to_string(),
        };
        let message = format!("it may depend on where the code is put. In another place, {trouble}");
        Ok(Report::unknown(
            Reason::opaque(message)
                .hint("Align its data with `.p2align`, name its addresses by symbols, and do not test their bits."),
        ))
    }

    /// What the spec's prototype, or else that in every artifact's DWARF, says of the registers.
    fn convention(&self, isa: &I, subjects: &[&Subject<'_, I>], cx: &Context) -> Result<Option<Convention>, Error> {
        let declared = || {
            let mut all = subjects.iter().map(|subject| {
                let names: Vec<&str> = subject.image.names_at(subject.entry).collect();
                subject.image.debug.signature(&names, false, &cx.budget)
            });
            let mut first = all.next()??;
            // A register's name keeps its meaning.
            for name in &mut first.names {
                name.take_if(|name| isa.register(&name.to_ascii_lowercase()).is_some());
            }
            all.all(|other| other.is_some_and(|other| other.is_like(&first))).then_some(first)
        };
        let Some(signature) = self.signature.clone().or_else(declared) else { return Ok(None) };
        let mut stated = subjects
            .iter()
            .filter_map(|subject| subject.image.flags)
            .map(|flags| isa.widest_float_argument(Some(flags)));
        let widest = stated.next();
        if signature.has_floats() && stated.any(|other| Some(other) != widest) {
            return Err(Error::spec("equivalent_to: the two artifacts pass floats by different variants of the ABI"));
        }
        let widest_float = widest.unwrap_or_else(|| isa.widest_float_argument(None));
        let mut convention = signature.convention(isa.layout(), widest_float)?;
        if signature.has_floats() && widest.is_none() {
            convention.assumptions.push(if widest_float == 0 {
                Surroundings::SoftFloats
            } else {
                Surroundings::HardFloats
            });
        }
        if self.signature.is_none() && convention.has_premises() {
            convention.assumptions.push(Surroundings::DeclaredArguments);
        }
        Ok(Some(convention))
    }

    /// The symbol to start at. Bytes, and text that starts with no name, need not have the one that `signature` gives.
    fn entry_in(&self, image: &Image) -> Option<&str> {
        let name = self.signature.as_ref().map(|signature| signature.name.as_str());
        let is_needed = |name: &&str| {
            let is_function = |(label, at): &(String, u64)| {
                *at == image.start && !label.starts_with(|it: char| it == '.' || it.is_ascii_digit())
            };
            !image.is_bare() || image.symbols.iter().any(|symbol| symbol.0 == *name || is_function(symbol))
        };
        self.spec.entry.as_deref().or(name.filter(is_needed))
    }

    /// Gives `act` the question about a process. That starts again whenever the loader asks for another library.
    fn with_process<T>(
        &self,
        artifact: &Code,
        process: &Process,
        cx: &Context,
        act: impl Fn(&Launcher<'_, '_, '_, I>) -> Result<T, Error>,
    ) -> Result<Result<T, Reason>, Error> {
        let sysroot = &Rc::new(Sysroot::new(process.sysroot.as_deref())?);
        loop {
            let act = |problem: Problem<'_, '_, I>| act(&Launcher { problem: &problem, process, sysroot, cx });
            let outcome = self.with_problem(artifact, Some(sysroot), Placement::Usual, cx, act);
            match cx.budget.check() {
                Err(exhausted) if outcome.is_err() || sysroot.wants_library() => return Ok(Err(exhausted.into())),
                Ok(()) if outcome.is_ok() && sysroot.wants_library() => {}
                _ => return outcome,
            }
        }
    }

    /// Loads the artifacts, and gives `act` the question about them, unless one has a part that is not modelled.
    fn with_problem<T>(
        &self,
        artifact: &Code,
        sysroot: Option<&Sysroot>,
        placement: Placement,
        cx: &Context,
        act: impl FnOnce(Problem<'_, '_, I>) -> Result<T, Error>,
    ) -> Result<Result<T, Reason>, Error> {
        let spec = &self.spec;
        let in_second = |error: Error| match error.span.clone() {
            Some(span) => error.in_spec().at(span.in_field("equivalent_to")),
            None => error.in_spec().about("equivalent_to"),
        };
        let (isa, mut image) = Image::load::<I>(artifact, spec.xlen, spec.process.is_some(), placement, &cx.budget)?;
        let load_other =
            |code| Image::load::<I>(code, Some(isa.layout().bits), false, placement, &cx.budget).map(|other| other.1);
        let other = spec.equivalent_to.as_ref().map(load_other).transpose().map_err(in_second)?;
        if let Some(refusal) = [&image].into_iter().chain(&other).find_map(|image| image.refusal.clone()) {
            return Ok(Err(refusal));
        }
        if let Some(Err(refusal)) = sysroot.map(|sysroot| sysroot.add_libraries(&isa, &mut image)) {
            return Ok(Err(refusal));
        }
        let isa = isa.fitted(&[&image].into_iter().chain(&other).collect::<Vec<_>>());

        let subject = |image| Subject::new(&isa, image, self.entry_in(image));
        let first = subject(&image)?;
        let second = other.as_ref().map(subject).transpose().map_err(in_second)?;
        let convention = self.convention(&isa, &[&first].into_iter().chain(&second).collect::<Vec<_>>(), cx)?;
        let reading = match (&spec.observe, &convention) {
            (Some(names), _) => {
                Reading::Observed(names.iter().map(|name| observed(&isa, name)).collect::<Result<_, _>>()?)
            }
            (None, Some(convention)) => Reading::Signature(&convention.results),
            (None, None) => Reading::Default,
        };
        let comparison = second.as_ref().map(|subject| Comparison {
            subject,
            reading,
            moves: Moves::between(&image, subject.image),
        });
        let callees = spec.contracts.keys().zip(&self.contracts);
        let callees = callees
            .map(|(name, conditions)| Ok(Callee { name, address: image.symbol(name)?, conditions, summary: None }));
        let problem = Problem {
            isa: &isa,
            first: &first,
            entry: first.entry,
            second: comparison.as_ref(),
            convention: convention.as_ref(),
            conditions: &self.conditions,
            forbidden: &self.forbidden,
            callees: &callees.collect::<Result<Vec<_>, Error>>()?,
            termination: match spec.terminates {
                Some(false) => Termination::Assumed,
                None => Termination::Implied,
                Some(true) => Termination::Demanded,
            },
            assumes_aligned_stack: false,
            wants_plausible: false,
            data: spec.data.unwrap_or_default(),
            placement,
            wants_summary: false,
        };
        act(problem).map(Ok)
    }
}

fn observed(isa: &impl Isa, name: &str) -> Result<Observed, Error> {
    let name = name.trim().to_ascii_lowercase();
    match isa.register(&name) {
        Some(part) => Ok(Observed::Register(name, part)),
        None if name == "memory" => Ok(Observed::Memory),
        None => Err(Error::spec(format!("observe: `{name}` is not a register, nor `memory`"))),
    }
}

/// The question whether `callee` keeps its own contract.
fn of_callee<'a, 'p, I: Isa>(problem: &Problem<'a, 'p, I>, callee: &Callee<'a>) -> Problem<'a, 'p, I> {
    Problem {
        entry: callee.address,
        second: None,
        convention: None,
        data: Data::Any,
        conditions: callee.conditions,
        wants_summary: true,
        ..*problem
    }
}

/// Proves each contract, and then the spec with the contracts in place of the bodies. It also says whether any of the code
/// handles an address of its own.
fn check_modularly<I: Isa>(problem: &Problem<'_, '_, I>, cx: &Context) -> Result<(MachineReport, bool), Error> {
    let mut handles_addresses = false;
    let mut decide = |problem: &Problem<'_, '_, I>| {
        problem.decide(cx).inspect(|decided| handles_addresses |= decided.traits.depends_on_placement)
    };
    let mut callees = problem.callees.to_vec();
    let mut assumptions = Vec::new();
    let mut obligations = Vec::new();
    // A contract stands in only once it is proved, so none is assumed in its own proof, nor is its termination.
    for at in 0..callees.len() {
        let Decided { mut report, summary, .. } =
            decide(&of_callee(&Problem { callees: &callees, ..*problem }, &callees[at]))?;
        if let Outcome::Refuted { counterexample, .. } = &mut report.outcome {
            counterexample.function = Some(callees[at].name.to_owned());
        }
        if !report.is_proved() {
            return Ok((report, false));
        }
        callees[at].summary = summary;
        assumptions.append(&mut report.assumptions);
        obligations.extend(report.evidence.into_iter().flat_map(|evidence| evidence.obligations));
    }
    let mut report = decide(&Problem { callees: &callees, ..*problem })?.report;
    // A contract may be too weak where the body is not.
    if !callees.is_empty() && report.reason().is_some_and(|reason| reason.kind == ReasonKind::Opaque) {
        report = decide(problem)?.report;
    }
    if !report.is_proved() {
        return Ok((report, false));
    }
    report.evidence =
        report.evidence.map(|own| Evidence { obligations: [obligations, own.obligations].concat(), ..own });
    Ok((report.assuming(assumptions), handles_addresses))
}
