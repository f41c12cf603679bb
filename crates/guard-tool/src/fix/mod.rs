//! Tightening a schema until it is proved.
//!
//! Every string gets the strictest pattern, and what still offends is bounded or struck from its `enum`. Then each
//! restriction is lifted that the proof can do without.

mod bans;

use std::ptr;

use guard_core::{Context, Error, Reason, Spec, Status, Verdict, Verifier, guarded};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use crate::artifact::path_to;
use crate::definition::{Definition, Inquiry};
use crate::roles::{parameters, role};
use crate::rules::{Breach, Check, Target, Test};
use crate::schema::kind;
use crate::{Pack, Tool, ToolSpec, ToolVerifier, Tools};
use bans::Ban;

/// The most values and bounds that one fix adds.
const MOST_ROUNDS: usize = 256;
/// Bounds are looked for no further from zero than this.
const FARTHEST: i64 = 1 << 40;

/// Proposes schemas that are proved, and that admit nothing new.
///
/// ```
/// use guard_core::{Context, Spec};
/// use guard_tool::{Fixer, Rule, Tool, ToolSpec};
/// use serde_json::json;
///
/// let verifier = ToolSpec::default().forbid(Rule::when("limit", "cents > 5000")).compile()?;
/// let schema = json!({"properties": {"cents": {"type": "integer"}}, "required": ["cents"]});
/// let definition = json!({"name": "pay", "inputSchema": schema});
///
/// let fixed = Fixer::new(&verifier).fix(Tool::new(&definition)?, &Context::default())?.unwrap();
/// assert_eq!(fixed["inputSchema"]["properties"]["cents"], json!({"type": "integer", "maximum": 5000}));
/// # Ok::<(), guard_core::Error>(())
/// ```
#[derive(Debug)]
pub struct Fixer<'v> {
    verifier: &'v ToolVerifier,
    /// What did for the last string, and for the last URL, when every string answers to the same rules.
    learnt: [Option<Vec<Ban>>; 2],
}

/// A schema inside the tool's that can be tightened.
#[derive(Clone)]
struct Site {
    parameter: String,
    pointer: String,
    kinds: u8,
    is_url: bool,
}

struct Work<'w> {
    verifier: &'w ToolVerifier,
    tool: Tool<'w>,
    cx: &'w Context,
    /// With the bounds so far, and no new pattern.
    schema: Value,
    /// Each site with what its strings must not have, or `None` if it is left alone.
    sites: Vec<(Site, Option<Vec<Ban>>)>,
}

/// `whole`, with each fixed definition in the place of the one at its address.
fn replaced(whole: &Value, fixes: &mut FxHashMap<*const Value, Value>) -> Value {
    match (fixes.remove(&ptr::from_ref(whole)), whole) {
        (Some(fixed), _) => fixed,
        (None, Value::Array(items)) => items.iter().map(|item| replaced(item, fixes)).collect(),
        (None, Value::Object(members)) => {
            members.iter().map(|(name, member)| (name.clone(), replaced(member, fixes))).collect()
        }
        (None, _) => whole.clone(),
    }
}

impl<'v> Fixer<'v> {
    /// A fixer for the rules of `verifier`.
    pub fn new(verifier: &'v ToolVerifier) -> Self {
        Self { verifier, learnt: [None, None] }
    }

    /// `tools` as JSON, with each schema fixed that needs it. Each check and each fix runs in a new `context`.
    ///
    /// `tried` is told the name of each such tool and, if no fix was found, the reason.
    ///
    /// # Errors
    /// As for [`Verifier::check`].
    pub fn fix_all(
        &mut self,
        tools: &Tools,
        context: impl Fn() -> Context,
        mut tried: impl FnMut(&str, Option<Reason>),
    ) -> Result<Value, Error> {
        let report = self.verifier.check(tools, &context())?;
        let mut chosen = tools.list()?;
        chosen.retain(|tool| self.verifier.spec().tool.as_ref().is_none_or(|name| name == tool.name));
        let verdicts = report.details.tools.iter().map(|tool| tool.verdict).chain(std::iter::repeat(report.status()));
        let mut fixes = FxHashMap::default();
        for (tool, _) in chosen.into_iter().zip(verdicts).filter(|(_, verdict)| *verdict != Status::Proved) {
            let fixed = guarded(&context(), |cx| self.fix(tool, cx))?.unwrap_or_else(|late| Ok(Err(late.into())))?;
            tried(tool.name, fixed.map(|fixed| fixes.insert(ptr::from_ref(tool.definition), fixed)).err());
        }
        Ok(replaced(tools.json(), &mut fixes))
    }

    /// The definition of `tool` with a tighter schema, or the reason why none was found.
    ///
    /// # Errors
    /// `Artifact` if its schema is malformed.
    pub fn fix(&mut self, tool: Tool<'_>, cx: &Context) -> Result<Result<Value, Reason>, Error> {
        let strictest = bans::all(self.verifier.spec());
        let sites = sites(&Definition::new(tool)?).into_iter().map(|site| (site, Some(strictest.clone()))).collect();
        let mut work = Work { verifier: self.verifier, tool, cx, schema: tool.schema.clone(), sites };
        Ok(self.tighten(&mut work, &strictest).and_then(|()| work.finish()))
    }

    fn tighten(&mut self, work: &mut Work<'_>, strictest: &[Ban]) -> Result<(), Reason> {
        let checks = &self.verifier.rules.checks;
        let is_uniform =
            checks.iter().all(|check| check.tool.is_none() && matches!(check.test, Test::Text(Target::EveryString, _)));
        for (site, bans) in work.sites.iter_mut().filter(|_| is_uniform) {
            *bans = self.learnt[usize::from(site.is_url)].clone().or(bans.take());
        }
        checks.iter().try_for_each(|check| work.bound(check))?;
        let mut patterned: Vec<usize> = (0..work.sites.len()).collect();
        let given: Vec<_> = work.sites.iter().map(|site| site.1.clone()).collect();
        let mut keep = |kept: &[usize]| {
            work.sites
                .iter_mut()
                .enumerate()
                .for_each(|(at, site)| site.1 = given[at].clone().filter(|_| kept.contains(&at)));
            work.is_safe()
        };
        minimise(&mut patterned, &mut keep)?;
        while let Some(&first) = patterned.first() {
            let Site { parameter, is_url, .. } = work.sites[first].0.clone();
            let is_alike = |at: &mut usize| {
                work.sites[*at].0.is_url == is_url && (is_uniform || work.sites[*at].0.parameter == parameter)
            };
            let group: Vec<usize> = patterned.extract_if(.., is_alike).collect();
            let learnt = &mut self.learnt[usize::from(is_url)];
            if learnt.is_none() {
                let is_free =
                    group.iter().any(|&at| work.schema.pointer(&work.sites[at].0.pointer).is_some_and(is_free));
                let mut bans = strictest.to_vec();
                minimise(&mut bans, &mut |kept| {
                    group.iter().for_each(|&at| work.sites[at].1 = Some(kept.to_vec()));
                    work.is_safe()
                })?;
                *learnt = Some(bans).filter(|_| is_uniform && is_free);
            }
        }
        Ok(())
    }
}

fn is_free(schema: &Value) -> bool {
    ["pattern", "minLength", "maxLength", "not"].iter().all(|keyword| schema.get(keyword).is_none())
}

/// Drops from `kept`, the earliest first, whatever it is safe without. `is_safe` is last called on the result.
fn minimise<T: Clone>(kept: &mut Vec<T>, is_safe: &mut dyn FnMut(&[T]) -> Result<bool, Reason>) -> Result<(), Reason> {
    let (mut at, mut count) = (0, kept.len());
    while at < kept.len() {
        let fewer = [&kept[..at], &kept[(at + count).min(kept.len())..]].concat();
        if is_safe(&fewer)? {
            (*kept, count) = (fewer, 2 * count);
        } else if count > 1 {
            count = count.min(kept.len() - at).div_ceil(2);
        } else {
            at += 1;
        }
    }
    is_safe(kept).map(drop)
}

fn pointer(steps: &[String]) -> String {
    steps.iter().map(|step| format!("/{}", step.replace('~', "~0").replace('/', "~1"))).collect()
}

/// The schemas that describe a parameter by themselves, and not through others.
fn sites(definition: &Definition<'_>) -> Vec<Site> {
    let mut sites: Vec<Site> = Vec::new();
    for (parameter, place) in parameters(&definition.top()).into_iter().skip(1) {
        for &schema in place.schemas() {
            let is_leaf = schema.get("type").is_some() && !definition.document.is_only_reference(schema)
                || ["$ref", "allOf", "anyOf", "oneOf"].iter().all(|keyword| schema.get(keyword).is_none());
            let Some(steps) = path_to(definition.tool.schema, schema).filter(|_| is_leaf && schema != false) else {
                continue;
            };
            let is_test = steps.iter().zip(&steps[1..]).any(|(before, step)| step == "if" && before != "properties")
                || steps[0] == "if";
            if !is_test && !sites.iter().any(|site| site.pointer == pointer(&steps)) {
                let is_url = role(&definition.tool, &parameter, &place) == Some(Pack::Network)
                    && ["url", "urls", "uri", "href", "link"]
                        .iter()
                        .any(|ending| parameter.to_lowercase().ends_with(ending));
                sites.push(Site {
                    parameter: parameter.clone(),
                    pointer: pointer(&steps),
                    kinds: kind::named(&schema["type"]),
                    is_url: is_url && is_free(schema),
                });
            }
        }
    }
    sites
}

/// Sets `keyword` in `schema`, beside any value that it has already.
fn demand(schema: &mut Value, keyword: &str, value: Value) {
    if schema == true {
        *schema = json!({});
    }
    let Value::Object(keywords) = schema else { return };
    if !keywords.contains_key(keyword) {
        keywords.insert(keyword.to_owned(), value);
    } else if let Value::Array(all) = keywords.entry("allOf").or_insert(json!([])) {
        all.push(json!({keyword: value}));
    }
}

fn has_scalar(value: &Value, wanted: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| has_scalar(item, wanted)),
        Value::Object(members) => members.values().any(|member| has_scalar(member, wanted)),
        _ => value == wanted,
    }
}

impl Work<'_> {
    fn current(&self) -> Value {
        let mut whole = self.schema.clone();
        for (site, bans) in &self.sites {
            let (Some(bans), Some(schema)) = (bans, whole.pointer_mut(&site.pointer)) else { continue };
            if schema.get("enum").or(schema.get("const")).is_some() {
                continue;
            }
            let pattern = bans::pattern(bans, site.is_url);
            let flat = json!({"type": ["string", "number", "boolean", "null"], "pattern": pattern});
            let lists_members = schema["properties"].as_object().is_some_and(|members| !members.is_empty());
            let parts = [(kind::ARRAY, "items"), (kind::OBJECT * u8::from(!lists_members), "additionalProperties")];
            for (_, keyword) in parts.into_iter().filter(|(kind, _)| site.kinds & kind != 0) {
                if schema.get(keyword).is_none() {
                    demand(schema, keyword, flat.clone());
                }
            }
            if site.kinds & kind::STRING != 0 {
                demand(schema, "pattern", pattern.into());
            }
        }
        whole
    }

    /// Runs `ask` on the schema as it now stands.
    fn inquire<T>(&self, ask: impl FnOnce(&mut Inquiry<'_>) -> Result<T, Reason>) -> Result<T, Reason> {
        let (schema, unreadable) = (self.current(), |error: Error| Reason::unsupported(error.message));
        let definition = Definition::new(Tool { schema: &schema, ..self.tool }).map_err(unreadable)?;
        ask(&mut Inquiry::new(&definition, &self.verifier.rules, self.cx).map_err(unreadable)?)
    }

    /// Whether `checks` are proved. That includes a schema that admits nothing.
    fn passes(&self, checks: &[Check]) -> Result<bool, Reason> {
        let passes = self.inquire(|inquiry| {
            Ok(checks.iter().all(|check| !inquiry.applies(check) || inquiry.is_surely_kept(check)))
        })?;
        self.cx.budget.check()?;
        Ok(passes)
    }

    fn is_safe(&self) -> Result<bool, Reason> {
        self.passes(&self.verifier.rules.checks)
    }

    /// Narrows numbers, lengths and lists of values until `check` holds.
    fn bound(&mut self, check: &Check) -> Result<(), Reason> {
        for _ in 0..MOST_ROUNDS {
            let offence =
                self.inquire(|inquiry| match if inquiry.applies(check) { inquiry.offence(check)? } else { None } {
                    Some(arguments) => Ok(Some((inquiry.breach(check, &arguments)?.unwrap_or_default(), arguments))),
                    None => Ok(None),
                })?;
            let Some((Breach { parameter, text }, arguments)) = offence else { return Ok(()) };
            let names = parameter.as_deref().map_or_else(|| check.parameters(), |name| vec![name]);
            let sites: Vec<Site> = names
                .iter()
                .rev()
                .flat_map(|name| {
                    self.sites.iter().map(|site| site.0.clone()).filter(move |site| site.parameter == *name)
                })
                .collect();
            let culprit = text.filter(|_| parameter.is_some()).map_or(arguments, Value::from);
            if !self.limit(check, &sites)? && !sites.iter().any(|site| self.strike(site, &culprit)) {
                break;
            }
        }
        Err(Reason::unsupported(format!("no pattern, bound or shorter list of values meets the rule `{}`", check.name))
            .hint("Enforce it on each call instead, with `guard mcp-proxy`."))
    }

    /// Finds the loosest single bound that settles `check`.
    fn limit(&mut self, check: &Check, sites: &[Site]) -> Result<bool, Reason> {
        let bounds = [
            (kind::NUMBER, "maximum", 1),
            (kind::NUMBER, "minimum", -1),
            (kind::ARRAY, "maxItems", 1),
            (kind::STRING, "maxLength", 1),
        ];
        let before = self.schema.clone();
        for (site, (kinds, keyword, sign)) in
            bounds.into_iter().flat_map(|bound| sites.iter().map(move |site| (site, bound)))
        {
            let is_length = kinds != kind::NUMBER;
            let is_listed = before.pointer(&site.pointer).is_none_or(|schema| schema.get("enum").is_some());
            if site.kinds & kinds == 0 || is_listed || is_length && !matches!(check.test, Test::When(_)) {
                continue;
            }
            let mut passes_with = |limit: i64| {
                self.schema.clone_from(&before);
                self.schema.pointer_mut(&site.pointer).into_iter().for_each(|schema| match schema.get_mut(keyword) {
                    Some(old) if old.as_f64().is_some_and(|old| old * sign as f64 >= limit as f64) => {
                        *old = (sign * limit).into()
                    }
                    _ => demand(schema, keyword, (sign * limit).into()),
                });
                self.passes(std::slice::from_ref(check))
            };
            let (mut safe, mut broken) = if is_length { (1, 1 << 16) } else { (-FARTHEST, FARTHEST) };
            let is_possible = passes_with(safe)?;
            while is_possible && safe + 1 < broken {
                let middle = safe.midpoint(broken);
                *if passes_with(middle)? { &mut safe } else { &mut broken } = middle;
            }
            if is_possible && passes_with(safe)? && self.inquire(|inquiry| inquiry.admitted()).is_ok() {
                return Ok(true);
            }
        }
        self.schema = before;
        Ok(false)
    }

    /// Removes from the values of `site` one that `culprit` holds, unless it is the last.
    fn strike(&mut self, site: &Site, culprit: &Value) -> bool {
        let Some(schema) = self.schema.pointer_mut(&site.pointer) else { return false };
        let listed = schema["enum"]
            .as_array()
            .cloned()
            .or_else(|| (site.kinds == kind::BOOLEAN).then(|| vec![true.into(), false.into()]));
        let Some(mut values) = listed.filter(|values| values.len() > 1) else { return false };
        let Some(at) = values.iter().position(|value| has_scalar(culprit, value)) else { return false };
        values.remove(at);
        schema["enum"] = values.into();
        true
    }

    /// The new definition, once it is proved safe, not empty, and no wider than the old.
    fn finish(&self) -> Result<Value, Reason> {
        let mut schema = self.current();
        let is_plain = |keyword: &String| {
            !["$ref", "allOf", "anyOf", "oneOf", "if", "additionalProperties", "dependentSchemas", "dependencies"]
                .contains(&keyword.as_str())
        };
        let is_described = |name: &Value| name.as_str().is_some_and(|name| schema["properties"].get(name).is_some());
        if schema.as_object().is_some_and(|keywords| keywords.keys().all(is_plain))
            && schema["required"].as_array().into_iter().flatten().all(is_described)
        {
            demand(&mut schema, "additionalProperties", false.into());
        }
        let mut definition = self.tool.definition.clone();
        let place =
            path_to(self.tool.definition, self.tool.schema).and_then(|steps| definition.pointer_mut(&pointer(&steps)));
        place.into_iter().for_each(|place| *place = schema.take());
        let no_wider = ToolSpec::default().no_wider_than(self.tool.definition.clone().into()).compile();
        let report = no_wider.and_then(|verifier| verifier.check(&definition.clone().into(), self.cx));
        if !(self.is_safe()? && report.is_ok_and(|report| report.is_proved())) {
            return Err(Reason::unsupported(
                "every tightening that was tried is unsafe, admits nothing, or admits something new",
            ));
        }
        Ok(definition)
    }
}
