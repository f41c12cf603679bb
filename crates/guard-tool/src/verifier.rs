//! From a spec and some tools to one report.

use std::borrow::Cow;

use guard_core::certificate::Witness;
use guard_core::{
    Assumption, AssumptionKind, Context, Error, ErrorKind, Evidence, Finding, Kind, Obligation, Outcome, Reason,
    Report, ReportOf, Status, Verifier,
};
use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::calls::{SCHEMA, violation};
use crate::definition::{Definition, Inquiry};
use crate::number;
use crate::operation::paths;
use crate::report::shown;
use crate::rules::Rules;
use crate::schema::Place;
use crate::{CallChecker, Tool, ToolCall, ToolDetails, ToolSpec, ToolVerdict, Tools};

const NO_WIDER: &str = "no_wider_than";

/// A compiled [`ToolSpec`].
#[derive(Clone, Debug)]
pub struct ToolVerifier {
    spec: ToolSpec,
    pub(crate) rules: Rules,
}

/// What became of one tool.
enum Judgement<'a> {
    /// With arguments that it admits.
    Safe(Value),
    Broken(Value, Vec<Fault<'a>>),
}

/// A finding whose place is still a part of the JSON, since finding a span reads the whole file.
#[derive(Clone)]
struct Fault<'a> {
    rule: Cow<'static, str>,
    message: String,
    schema: &'a Value,
}

/// What the tools so far have added to the report.
#[derive(Default)]
struct Notes {
    details: ToolDetails,
    skips_undeclared: bool,
}

#[derive(Default)]
struct Earlier<'a>(FxHashMap<&'a str, Vec<Tool<'a>>>);

fn in_earlier(error: Error) -> Error {
    Error::spec(format!("in `{NO_WIDER}`, {error}"))
}

impl<'a> Earlier<'a> {
    fn of(&self, name: &str) -> Result<Option<Definition<'a>>, Error> {
        match self.0.get(name).map(Vec::as_slice) {
            None => Ok(None),
            Some(&[old]) => Definition::new(old).map(Some).map_err(in_earlier),
            Some(_) => Err(in_earlier(Error::spec(format!("there are several tools named `{name}`")))),
        }
    }
}

impl ToolVerifier {
    /// Compiles the rules that apply to `tool` with its schema, for checking calls.
    ///
    /// # Errors
    /// `Artifact` if its schema is malformed, and `Spec` if a rule names a parameter that it lacks.
    pub fn gate(&self, tool: Tool<'_>) -> Result<CallChecker, Error> {
        let definition = Definition::new(tool)?;
        for check in self.rules.checks.iter().filter(|check| check.tool.as_deref() == Some(tool.name)) {
            if let Some(name) = check.parameters().into_iter().find(|name| !definition.top().declares(name)) {
                return Err(tool.fault(Error::spec(format!(
                    "the rule `{}` names `{name}`, which is not a parameter",
                    check.name
                ))));
            }
        }
        CallChecker::new(&definition, &self.rules)
    }

    /// The tools that the spec is about, once every name in it is known to mean something.
    fn chosen<'a>(&self, tools: &'a Tools, cx: &Context) -> Result<Vec<Definition<'a>>, Error> {
        let mut listed = tools.list()?;
        for name in self.rules.checks.iter().flat_map(|check| &check.tool).chain(&self.spec.tool) {
            if !listed.iter().any(|tool| tool.name == name) {
                return Err(Error::spec(format!("there is no tool `{name}`")));
            }
        }
        let is_chosen = |tool: &Tool<'_>| self.spec.tool.as_ref().is_none_or(|name| name == tool.name);
        let charge = |_: &Tool<'_>| cx.budget.watchdog().look();
        let read = |tool: Tool<'a>| {
            // Finding a place reads the whole file, which is slow for one that is past a limit.
            let placed =
                |error: Error| if error.kind == ErrorKind::Limit { error } else { error.at(tools.span(tool.schema)) };
            Definition::new(tool).map_err(placed)
        };
        let others: Vec<Definition<'_>> =
            listed.extract_if(.., |tool| !is_chosen(tool)).inspect(charge).flat_map(Definition::new).collect();
        let chosen: Vec<Definition<'a>> = listed.into_iter().inspect(charge).map(read).collect::<Result<_, _>>()?;
        let tops: Vec<(&str, Place<'_>)> = chosen.iter().chain(&others).map(|one| (one.tool.name, one.top())).collect();
        let slots = self.rules.operation.iter().flat_map(|template| &template.slots).map(|name| (None, name.as_str()));
        let targets = self
            .rules
            .checks
            .iter()
            .flat_map(|check| check.parameters().into_iter().map(move |name| (Some(check), name)));
        for (check, name) in slots.chain(targets).filter(|_| !tops.is_empty()) {
            let in_scope = tops
                .iter()
                .filter(|(tool, _)| check.and_then(|check| check.tool.as_ref()).is_none_or(|only| only == tool));
            if !in_scope.clone().any(
                |(_, top)| {
                    if check.is_some() { top.declares(name) } else { !paths(top, name).is_empty() }
                },
            ) {
                let user =
                    check.map_or_else(|| "the operation".to_owned(), |check| format!("the rule `{}`", check.name));
                let names: Vec<&str> = in_scope.flat_map(|(_, top)| top.names()).take(20).collect();
                return Err(Error::spec(format!(
                    "{user} names `{name}`, which is not a parameter: there are [{}]",
                    names.join(", ")
                )));
            }
        }
        drop(tops);
        if self.spec.call.is_some() && chosen.len() != 1 {
            return Err(Error::spec("`call` is for one tool: name it with `tool`"));
        }
        Ok(chosen)
    }

    /// The earlier definitions by name. A lone one stands for a lone one of `tools`, whatever their names.
    fn earlier<'a>(&'a self, tools: &'a Tools) -> Result<Earlier<'a>, Error> {
        let mut named = Earlier::default();
        let Some(earlier) = &self.spec.no_wider_than else { return Ok(named) };
        for old in earlier.list().map_err(in_earlier)? {
            let lone = std::ptr::eq(old.definition, earlier.json()).then(|| Tool::new(tools.json()).ok()).flatten();
            named.0.entry(lone.unwrap_or(old).name).or_default().push(old);
        }
        Ok(named)
    }

    /// Every rule that `arguments` break. If they break none, a rule that could not be judged is an error.
    fn findings<'a>(&self, inquiry: &mut Inquiry<'a>, arguments: &Value) -> Result<Vec<Fault<'a>>, Reason> {
        let definition = inquiry.definition;
        let (mut findings, mut obstacle): (Vec<Fault<'_>>, _) = (Vec::new(), None);
        for check in &self.rules.checks {
            if !inquiry.applies(check) || findings.iter().any(|finding| finding.rule == check.name) {
                continue;
            }
            let breach = inquiry.breach(check, arguments).unwrap_or_else(|reason| {
                obstacle = Some(reason);
                None
            });
            let verb = if breach.is_some() { "break" } else { "keep" };
            inquiry.state(|tool| format!("the arguments of `{tool}` {verb} the rule `{}`", check.name))?;
            findings.extend(breach.map(|breach| {
                let name = breach.parameter.as_deref().or(check.parameters().first().copied());
                let schema = name.and_then(|name| definition.top().schema_of(name)).unwrap_or(definition.tool.schema);
                Fault { rule: check.name.clone(), message: breach.message(check), schema }
            }));
        }
        obstacle.filter(|_| findings.is_empty()).map_or(Ok(findings), Err)
    }

    fn judge_call<'a>(&self, inquiry: &mut Inquiry<'a>, call: &Value) -> Result<Judgement<'a>, Reason> {
        let (definition, schema) = (inquiry.definition, inquiry.definition.tool.schema);
        inquiry.explain(call, None)?;
        let violation = definition.validator().map(|validator| violation(validator, call));
        let refusal =
            violation.iter().flatten().map(|message| Fault { rule: SCHEMA.into(), message: message.clone(), schema });
        let broken = self.findings(inquiry, call);
        let findings: Vec<Fault<'_>> = refusal.chain(broken.iter().flatten().cloned()).collect();
        if findings.is_empty() {
            violation.and(broken).map(|_| Judgement::Safe(call.clone()))
        } else {
            Ok(Judgement::Broken(call.clone(), findings))
        }
    }

    fn judge_definition<'a>(
        &self,
        inquiry: &mut Inquiry<'a>,
        earlier: Option<Definition<'_>>,
        notes: &mut Notes,
    ) -> Result<Result<Judgement<'a>, Reason>, Error> {
        let (definition, tool) = (inquiry.definition, inquiry.definition.tool);
        let widenings = match &earlier {
            Some(earlier) => {
                let new = definition.top().added_since(&earlier.top());
                notes.details.new_parameters.extend(new.into_iter().map(|name| format!("{}.{name}", tool.name)));
                inquiry.widenings(earlier)?
            }
            None if self.spec.no_wider_than.is_some() => inquiry.admitted().map(|arguments| vec![arguments]),
            None => Ok(Vec::new()),
        };
        let calls = widenings
            .iter()
            .flatten()
            .map(|arguments| ToolCall { tool: tool.name.to_owned(), arguments: arguments.clone() });
        notes.details.widenings.extend(calls);
        let mut obstacle = widenings.as_ref().err().cloned();
        let judge = || {
            if let Ok(widenings @ [first, ..]) = widenings.as_deref() {
                inquiry.explain(first, earlier.as_ref())?;
                let refused = earlier.as_ref().map(|earlier| earlier.validator()).transpose()?;
                let finding = |arguments| {
                    let message = match refused.and_then(|validator| violation(validator, arguments)) {
                        Some(why) => {
                            format!("`{}` now admits {}, which was refused: {why}", tool.name, shown(arguments))
                        }
                        None => format!("the tool `{}` is new", tool.name),
                    };
                    Fault { rule: NO_WIDER.into(), message, schema: tool.schema }
                };
                return Ok(Judgement::Broken(first.clone(), widenings.iter().map(finding).collect()));
            }
            for check in &self.rules.checks {
                match if inquiry.applies(check) { inquiry.offence(check) } else { Ok(None) } {
                    Ok(Some(arguments)) => {
                        inquiry.explain(&arguments, None)?;
                        let findings = self.findings(inquiry, &arguments)?;
                        return Ok(Judgement::Broken(arguments, findings));
                    }
                    Ok(None) => {}
                    Err(reason) => obstacle = obstacle.or(Some(reason)),
                }
            }
            notes.skips_undeclared |= inquiry.skips_undeclared;
            obstacle.map_or_else(|| inquiry.admitted().map(Judgement::Safe), Err)
        };
        Ok(judge())
    }

    fn assumptions(&self, tools: &Tools, notes: &Notes) -> Vec<Assumption> {
        let mut given = [tools].into_iter().chain(&self.spec.no_wider_than).map(Tools::json).chain(&self.spec.call);
        let all = [
            (notes.skips_undeclared, AssumptionKind::UndeclaredArguments, "undeclared arguments are ignored"),
            (
                given.any(number::has_rounded),
                AssumptionKind::Scope,
                "numbers beyond 64-bit integers are read as binary64",
            ),
        ];
        all.into_iter().filter(|one| one.0).map(|(_, kind, text)| Assumption::new(kind, text)).collect()
    }
}

fn verdict(tool: &str, judged: &Result<Judgement<'_>, Reason>) -> ToolVerdict {
    let (verdict, cause, arguments) = match judged {
        Ok(Judgement::Safe(_)) => (Status::Proved, None, None),
        Ok(Judgement::Broken(arguments, findings)) => {
            (Status::Refuted, findings.first().map(|first| first.rule.to_string()), Some(arguments.clone()))
        }
        Err(reason) => (Status::Unknown, Some(reason.to_string()), None),
    };
    ToolVerdict { tool: tool.to_owned(), verdict, cause, arguments }
}

impl Verifier for ToolVerifier {
    const KIND: Kind = Kind::Tool;
    type Artifact = Tools;
    type Spec = ToolSpec;
    type Counterexample = ToolCall;
    type Details = ToolDetails;

    fn new(spec: ToolSpec) -> Result<Self, Error> {
        if spec.call.is_some() && spec.no_wider_than.is_some() {
            return Err(Error::spec("`call` checks one call and `no_wider_than` all of them: give one or the other"));
        }
        Ok(Self { rules: Rules::new(&spec)?, spec })
    }

    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn examine(&self, tools: &Tools, cx: &Context) -> Result<ReportOf<Self>, Error> {
        let (chosen, mut notes) = (self.chosen(tools, cx)?, Notes::default());
        if chosen.is_empty()
            || self.rules.checks.is_empty() && self.spec.call.is_none() && self.spec.no_wider_than.is_none()
        {
            return Ok(Report::unknown(Reason::vacuous(if chosen.is_empty() {
                "there is no tool"
            } else {
                "there is no rule"
            })));
        }
        let earlier = self.earlier(tools)?;
        #[expect(deprecated, reason = "this kind does not yet file obligations")]
        let mut outcome = Outcome::Proved(guard_smt::stopgap::proof_without_ledger());
        let mut obligations: Vec<Obligation> = Vec::new();
        let mut witness = Witness::new();
        for definition in &chosen {
            let (name, place) = (definition.tool.name, || tools.span(definition.tool.schema));
            if let Err(exhausted) = cx.budget.check() {
                notes.details.tools.extend((chosen.len() > 1).then(|| verdict(name, &Err(exhausted.into()))));
                if matches!(outcome, Outcome::Proved(_)) {
                    outcome = Outcome::Unknown(exhausted.into());
                }
                continue;
            }
            let mut inquiry = Inquiry::new(definition, &self.rules, cx).map_err(|error| error.at(place()))?;
            let judged = match &self.spec.call {
                Some(call) => self.judge_call(&mut inquiry, call),
                None => self.judge_definition(&mut inquiry, earlier.of(name)?, &mut notes)?,
            };
            notes.details.tools.extend((chosen.len() > 1).then(|| verdict(name, &judged)));
            match (judged, &outcome) {
                (_, Outcome::Refuted { .. }) | (Ok(Judgement::Safe(_)) | Err(_), Outcome::Unknown(_)) => {}
                (Ok(Judgement::Broken(arguments, findings)), _) => {
                    (obligations, witness) = (
                        inquiry.obligations,
                        Witness::from_iter(cx.certify.then(|| (name.to_owned(), arguments.to_string()))),
                    );
                    let finding = |fault: Fault<'_>| Finding::new(fault.rule, fault.message, tools.span(fault.schema));
                    let findings = findings.into_iter().map(finding).collect();
                    outcome =
                        Outcome::Refuted { counterexample: ToolCall { tool: name.to_owned(), arguments }, findings };
                }
                (Ok(Judgement::Safe(admitted)), _) if cx.certify => {
                    if inquiry.obligations.is_empty() {
                        inquiry.explain(&admitted, None).map_err(|reason| Error::limit(reason.to_string()))?;
                    }
                    obligations.append(&mut inquiry.obligations);
                    witness.insert(name.to_owned(), admitted.to_string());
                }
                (Ok(Judgement::Safe(_)), _) => {}
                (Err(reason), _) => {
                    // Finding a place reads the whole file, for which there may be no time left.
                    outcome = Outcome::Unknown(if reason.span.is_some() || cx.budget.check().is_err() {
                        reason
                    } else {
                        reason.at(place())
                    })
                }
            }
        }
        let assumptions =
            if matches!(outcome, Outcome::Proved(_)) { self.assumptions(tools, &notes) } else { Vec::new() };
        let evidence =
            (cx.certify && !matches!(outcome, Outcome::Unknown(_))).then_some(Evidence { obligations, witness });
        Ok(Report { outcome, assumptions, details: notes.details, evidence })
    }

    fn execute(&self, tools: &Tools, call: &ToolCall, cx: &Context) -> Result<bool, Error> {
        let undecided = |reason: Reason| Error::limit(reason.to_string());
        for definition in self.chosen(tools, cx)?.iter().filter(|definition| definition.tool.name == call.tool) {
            let is_accepted = || definition.accepts(&call.arguments).map_err(undecided);
            let findings = self.findings(&mut Inquiry::new(definition, &self.rules, cx)?, &call.arguments);
            let breaks_rule = findings.is_ok_and(|findings| !findings.is_empty());
            let is_broken = match (&self.spec.call, self.earlier(tools)?.of(&call.tool)?) {
                (Some(given), _) => *given == call.arguments && (breaks_rule || !is_accepted()?),
                (None, Some(earlier)) => {
                    is_accepted()? && (breaks_rule || !earlier.accepts(&call.arguments).map_err(undecided)?)
                }
                (None, None) => is_accepted()? && (breaks_rule || self.spec.no_wider_than.is_some()),
            };
            if is_broken {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
