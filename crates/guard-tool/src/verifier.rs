//! From a spec and some tools to one report.

use guard_core::certificate::Witness;
use guard_core::{
    Assumption, AssumptionKind, Context, Error, Evidence, Finding, Kind, Obligation, Outcome, Reason, Report, ReportOf,
    Status, Verifier,
};
use serde_json::Value;

use crate::definition::{Definition, Inquiry};
use crate::gate::{SCHEMA, violation};
use crate::report::shown;
use crate::rules::Rules;
use crate::schema::Place;
use crate::{Gate, Tool, ToolCall, ToolDetails, ToolSpec, ToolVerdict, Tools};

const NO_WIDER: &str = "no_wider_than";

/// A compiled [`ToolSpec`].
#[derive(Clone, Debug)]
pub struct ToolVerifier {
    spec: ToolSpec,
    pub(crate) rules: Rules,
}

/// What became of one tool.
enum Judgement {
    /// With arguments that it admits.
    Safe(Value),
    Broken(Value, Vec<Finding>),
}

/// What the tools so far have added to the report.
#[derive(Default)]
struct Notes {
    details: ToolDetails,
    skips_undeclared: bool,
}

impl ToolVerifier {
    /// Compiles the rules that apply to `tool` with its schema, for checking calls.
    pub fn gate(&self, tool: Tool<'_>) -> Result<Gate, Error> {
        let definition = Definition::new(tool)?;
        for check in self.rules.checks.iter().filter(|check| check.tool.as_deref() == Some(tool.name)) {
            if let Some(name) = check.parameters().into_iter().find(|name| !definition.top().declares(name)) {
                return Err(tool
                    .fault(Error::new(format!("the rule `{}` names `{name}`, which is not a parameter", check.name))));
            }
        }
        Gate::new(&definition, &self.rules)
    }

    /// The tools that the spec is about, once every name in it is known to mean something.
    fn chosen<'a>(&self, tools: &'a Tools) -> Result<Vec<Definition<'a>>, Error> {
        let mut listed = tools.list()?;
        for name in self.rules.checks.iter().flat_map(|check| &check.tool).chain(&self.spec.tool) {
            if !listed.iter().any(|tool| tool.name == name) {
                return Err(Error::new(format!("there is no tool `{name}`")));
            }
        }
        let is_chosen = |tool: &Tool<'_>| self.spec.tool.as_ref().is_none_or(|name| name == tool.name);
        let read = |tool: Tool<'a>| Definition::new(tool).map_err(|error| error.at(tools.span(tool.schema)));
        let others: Vec<Definition<'_>> =
            listed.extract_if(.., |tool| !is_chosen(tool)).flat_map(Definition::new).collect();
        let chosen: Vec<Definition<'a>> = listed.into_iter().map(read).collect::<Result<_, _>>()?;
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
            if !in_scope.clone().any(|(_, top)| {
                if check.is_some() { top.declares(name) } else { crate::operation::path(top, name).is_some() }
            }) {
                let user =
                    check.map_or_else(|| "the operation".to_owned(), |check| format!("the rule `{}`", check.name));
                let names: Vec<&str> = in_scope.flat_map(|(_, top)| top.names()).take(20).collect();
                return Err(Error::new(format!(
                    "{user} names `{name}`, which is not a parameter: there are [{}]",
                    names.join(", ")
                )));
            }
        }
        drop(tops);
        if self.spec.call.is_some() && chosen.len() != 1 {
            return Err(Error::new("`call` is for one tool: name it with `tool`"));
        }
        Ok(chosen)
    }

    /// The earlier definition of `tool`. Two lone definitions are compared whatever their names.
    fn earlier(&self, tool: &Tool<'_>, tools: &Tools) -> Result<Option<Definition<'_>>, Error> {
        let Some(earlier) = &self.spec.no_wider_than else { return Ok(None) };
        let in_earlier = |error: Error| Error::new(format!("in `{NO_WIDER}`, {error}"));
        let are_lone = std::ptr::eq(tool.definition, tools.json());
        let is_match =
            |old: &Tool<'_>| old.name == tool.name || are_lone && std::ptr::eq(old.definition, earlier.json());
        match earlier.list().map_err(in_earlier)?.into_iter().filter(is_match).collect::<Vec<_>>()[..] {
            [] => Ok(None),
            [old] => Definition::new(old).map(Some).map_err(in_earlier),
            _ => Err(in_earlier(Error::new(format!("there are several tools named `{}`", tool.name)))),
        }
    }

    /// Every rule that `arguments` break. If they break none, a rule that could not be judged is an error.
    fn findings(
        &self,
        inquiry: &mut Inquiry<'_>,
        definition: &Definition<'_>,
        tools: &Tools,
        arguments: &Value,
    ) -> Result<Vec<Finding>, Reason> {
        let (mut findings, mut doubt): (Vec<Finding>, _) = (Vec::new(), None);
        for check in &self.rules.checks {
            if !inquiry.applies(check) || findings.iter().any(|finding| finding.rule == check.name) {
                continue;
            }
            let breach = inquiry.breach(check, arguments).unwrap_or_else(|reason| {
                doubt = Some(reason);
                None
            });
            let verb = if breach.is_some() { "break" } else { "keep" };
            inquiry.state(|tool| format!("the arguments of `{tool}` {verb} the rule `{}`", check.name))?;
            findings.extend(breach.map(|breach| {
                let name = breach.parameter.as_deref().or(check.parameters().first().copied());
                let schema = name.and_then(|name| definition.top().schema_of(name)).unwrap_or(definition.tool.schema);
                Finding::new(check.name.clone(), breach.message(check), tools.span(schema))
            }));
        }
        doubt.filter(|_| findings.is_empty()).map_or(Ok(findings), Err)
    }

    fn judge_call(
        &self,
        inquiry: &mut Inquiry<'_>,
        definition: &Definition<'_>,
        tools: &Tools,
        call: &Value,
    ) -> Result<Judgement, Reason> {
        inquiry.explain(call, None)?;
        let violation = definition.validator().map(|validator| violation(validator, call));
        let refusal =
            violation.iter().flatten().map(|message| Finding::new(SCHEMA, message, tools.span(definition.tool.schema)));
        let broken = self.findings(inquiry, definition, tools, call);
        let findings: Vec<Finding> = refusal.chain(broken.iter().flatten().cloned()).collect();
        if findings.is_empty() {
            violation.and(broken).map(|_| Judgement::Safe(call.clone()))
        } else {
            Ok(Judgement::Broken(call.clone(), findings))
        }
    }

    fn judge_definition(
        &self,
        inquiry: &mut Inquiry<'_>,
        definition: &Definition<'_>,
        tools: &Tools,
        notes: &mut Notes,
    ) -> Result<Result<Judgement, Reason>, Error> {
        let (tool, earlier) = (definition.tool, self.earlier(&definition.tool, tools)?);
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
        let mut doubt = widenings.as_ref().err().cloned();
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
                    Finding::new(NO_WIDER, message, tools.span(tool.schema))
                };
                return Ok(Judgement::Broken(first.clone(), widenings.iter().map(finding).collect()));
            }
            for check in &self.rules.checks {
                match if inquiry.applies(check) { inquiry.offence(check) } else { Ok(None) } {
                    Ok(Some(arguments)) => {
                        inquiry.explain(&arguments, None)?;
                        let findings = self.findings(inquiry, definition, tools, &arguments)?;
                        return Ok(Judgement::Broken(arguments, findings));
                    }
                    Ok(None) => {}
                    Err(reason) => doubt = doubt.or(Some(reason)),
                }
            }
            notes.skips_undeclared |= inquiry.skips_undeclared;
            doubt.map_or_else(|| inquiry.admitted().map(Judgement::Safe), Err)
        };
        Ok(judge())
    }
}

fn verdict(tool: &str, judged: &Result<Judgement, Reason>) -> ToolVerdict {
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
            return Err(Error::new("`call` checks one call and `no_wider_than` all of them: give one or the other"));
        }
        Ok(Self { rules: Rules::new(&spec)?, spec })
    }

    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn check(&self, tools: &Tools, cx: &Context) -> Result<ReportOf<Self>, Error> {
        let (chosen, mut notes) = (self.chosen(tools)?, Notes::default());
        if chosen.is_empty()
            || self.rules.checks.is_empty() && self.spec.call.is_none() && self.spec.no_wider_than.is_none()
        {
            return Ok(Report::unknown(Reason::vacuous(if chosen.is_empty() {
                "there is no tool"
            } else {
                "there is no rule"
            })));
        }
        let (mut outcome, mut obligations, mut witness): (_, Vec<Obligation>, _) =
            (Outcome::Proved, Vec::new(), Witness::new());
        for definition in &chosen {
            let (name, place) = (definition.tool.name, || tools.span(definition.tool.schema));
            let mut inquiry = Inquiry::new(definition, &self.rules, cx).map_err(|error| error.at(place()))?;
            let judged = match &self.spec.call {
                Some(call) => self.judge_call(&mut inquiry, definition, tools, call),
                None => self.judge_definition(&mut inquiry, definition, tools, &mut notes)?,
            };
            notes.details.tools.extend((chosen.len() > 1).then(|| verdict(name, &judged)));
            match (judged, &outcome) {
                (_, Outcome::Refuted { .. }) | (Ok(Judgement::Safe(_)) | Err(_), Outcome::Unknown(_)) => {}
                (Ok(Judgement::Broken(arguments, findings)), _) => {
                    (obligations, witness) = (
                        inquiry.obligations,
                        Witness::from_iter(cx.certify.then(|| (name.to_owned(), arguments.to_string()))),
                    );
                    outcome =
                        Outcome::Refuted { counterexample: ToolCall { tool: name.to_owned(), arguments }, findings };
                }
                (Ok(Judgement::Safe(admitted)), _) if cx.certify => {
                    if inquiry.obligations.is_empty() {
                        inquiry.explain(&admitted, None).map_err(|reason| Error::new(reason.to_string()))?;
                    }
                    obligations.append(&mut inquiry.obligations);
                    witness.insert(name.to_owned(), admitted.to_string());
                }
                (Ok(Judgement::Safe(_)), _) => {}
                (Err(reason), _) => {
                    outcome = Outcome::Unknown(if reason.span.is_some() { reason } else { reason.at(place()) })
                }
            }
        }
        let ignored = Assumption::new(AssumptionKind::UndeclaredArguments, "undeclared arguments are ignored");
        let assumptions = Vec::from_iter((notes.skips_undeclared && outcome == Outcome::Proved).then_some(ignored));
        let evidence =
            (cx.certify && !matches!(outcome, Outcome::Unknown(_))).then_some(Evidence { obligations, witness });
        Ok(Report { outcome, assumptions, details: notes.details, evidence })
    }

    fn replay(&self, tools: &Tools, call: &ToolCall, cx: &Context) -> Result<bool, Error> {
        let undecided = |reason: Reason| Error::new(reason.to_string());
        for definition in self.chosen(tools)?.iter().filter(|definition| definition.tool.name == call.tool) {
            let is_accepted = || definition.accepts(&call.arguments).map_err(undecided);
            let findings =
                self.findings(&mut Inquiry::new(definition, &self.rules, cx)?, definition, tools, &call.arguments);
            let breaks_rule = findings.is_ok_and(|findings| !findings.is_empty());
            let is_broken = match (&self.spec.call, self.earlier(&definition.tool, tools)?) {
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
