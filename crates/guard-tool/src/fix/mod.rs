//! Tightening a schema until it is proved.
//!
//! A path, an address or a query under its pack gets that pack's shape, and other text under the packs gets a plain one.
//! For the other rules, every string gets the
//! strictest pattern, and what still offends is bounded or struck from its `enum`. Then each restriction is lifted that the
//! proof can do without, as long as the pattern stays short.

mod bans;
mod samples;
mod shapes;
mod sites;
mod work;

use std::ptr;

use guard_core::{Context, Error, Reason, guarded};
use guard_regular::{Languages, Re};
use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::definition::{Definition, Inquiry};
use crate::rules::{Check, Forbidden, Parser, Target, Test};
use crate::search::Precision;
use crate::{Pack, Tool, ToolCall, ToolVerifier, Tools};
use sites::Site;
use work::{Ending, Patterns, Work};

/// The most bytes of a pattern, and the most by which lifting restrictions may lengthen one.
const LONGEST: usize = 1 << 14;
const ROOM: usize = 2000;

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
    samples: &'v [ToolCall],
    /// The arena of the rules, and of all that is tried.
    languages: Languages,
    /// The pattern of each language that was written, if it has one, with the length that was allowed.
    written: FxHashMap<(Re, usize), Option<String>>,
    /// For the strictest bans of a site, those that did last time.
    learnt: FxHashMap<Vec<Re>, Vec<Re>>,
    /// What the last inquiry left.
    spare: Option<Languages>,
}

/// What became of one tool.
struct Attempt {
    /// Its new definition, if it needs one.
    definition: Option<Value>,
    /// Why that is still not proved.
    remaining: Option<Reason>,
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
        let languages = (*verifier.rules.languages).clone();
        Self {
            verifier,
            samples: &[],
            languages,
            written: FxHashMap::default(),
            learnt: FxHashMap::default(),
            spare: None,
        }
    }

    /// Keeps each of `calls` admitted, unless it breaks a rule.
    #[must_use]
    pub fn keeping(self, calls: &'v [ToolCall]) -> Self {
        Self { samples: calls, ..self }
    }

    /// `tools` as JSON, with each schema fixed that needs it. Each fix runs in a new `context`.
    ///
    /// `tried` is told the name of each such tool and, if it is still not proved, the reason. A tool with a rule that no
    /// pattern can meet is still fixed for its other rules.
    ///
    /// # Errors
    /// As for [`Verifier::check`](guard_core::Verifier::check).
    pub fn fix_all(
        &mut self,
        tools: &Tools,
        context: impl Fn() -> Context,
        mut tried: impl FnMut(&str, Option<Reason>),
    ) -> Result<Value, Error> {
        let mut fixes = FxHashMap::default();
        for Definition { tool, .. } in guarded(&context(), |cx| self.verifier.chosen(tools, cx))??? {
            let attempt =
                guarded(&context(), |cx| self.attempt(tool, cx))?.unwrap_or_else(|late| Ok(Err(late.into())))?;
            let Attempt { definition, remaining } =
                attempt.unwrap_or_else(|reason| Attempt { definition: None, remaining: Some(reason) });
            if definition.is_some() || remaining.is_some() {
                tried(tool.name, remaining);
            }
            fixes.extend(definition.map(|fixed| (ptr::from_ref(tool.definition), fixed)));
        }
        Ok(replaced(tools.json(), &mut fixes))
    }

    /// The definition of `tool` with a schema that is proved, or the reason why none was found.
    ///
    /// # Errors
    /// `Artifact` if its schema is malformed.
    pub fn fix(&mut self, tool: Tool<'_>, cx: &Context) -> Result<Result<Value, Reason>, Error> {
        Ok(self.attempt(tool, cx)?.and_then(|Attempt { definition, remaining }| {
            remaining.map_or_else(|| Ok(definition.unwrap_or_else(|| tool.definition.clone())), Err)
        }))
    }

    /// The sample calls of `tool` that break a rule or its schema, and so are not kept, each with what is wrong.
    ///
    /// # Errors
    /// As for [`ToolVerifier::gate`].
    pub fn refused(&self, tool: Tool<'_>) -> Result<Vec<(&'v ToolCall, crate::Violation)>, Error> {
        let mut calls = self.samples.iter().filter(|call| call.tool == tool.name).peekable();
        if calls.peek().is_none() {
            return Ok(Vec::new());
        }
        let gate = self.verifier.gate(tool)?;
        Ok(calls.filter_map(|call| Some((call, gate.check(&call.arguments, &Context::default()).err()?))).collect())
    }

    fn attempt(&mut self, tool: Tool<'_>, cx: &Context) -> Result<Result<Attempt, Reason>, Error> {
        let (definition, rules) = (Definition::new(tool)?, &self.verifier.rules);
        let mut inquiry = Inquiry::new(&definition, rules, cx, self.spare.take())?;
        let (mut checks, mut remaining) = (Vec::new(), None);
        for check in &rules.checks {
            match &check.test {
                _ if !inquiry.applies(check) => {}
                Test::Text(_, Forbidden::Parsed(_, Parser::Command(_) | Parser::Writes)) => {
                    if !matches!(inquiry.offence(check), Ok(Ok(_))) {
                        let reason = Reason::unsupported(format!("no pattern can state the rule `{}`", check.name));
                        remaining = Some(reason.hint("Enforce it on each call instead, with `guard mcp-proxy`."));
                    }
                }
                // A tighter schema keeps every rule that this one does.
                _ if matches!(inquiry.offence(check), Ok(Ok(_))) => {}
                _ => checks.push(check.clone()),
            }
        }
        if let (true, Err(reason)) = (inquiry.skips_undeclared, inquiry.check_shape()) {
            return Ok(Err(reason));
        }
        self.spare = inquiry.leave();
        if checks.is_empty() {
            return Ok(Ok(Attempt { definition: None, remaining }));
        }
        let refused = self.refused(tool)?;
        let is_sample =
            |call: &&ToolCall| call.tool == tool.name && refused.iter().all(|(other, _)| !ptr::eq(*call, *other));
        let samples: Vec<&Value> = self.samples.iter().filter(is_sample).map(|call| &call.arguments).collect();
        let sites = sites::all(&definition).into_iter().map(|site| (site, Patterns::default())).collect();
        let spare = self.spare.take().into();
        let mut work = Work { rules, tool, cx, schema: tool.schema.clone(), sites, ending: Ending::Plain, spare };
        let schema = self.tighten(&mut work, &checks, &samples).and_then(|()| work.finish(&samples));
        self.spare = work.spare.take();
        Ok(schema.map(|schema| Attempt { definition: Some(tool.with_schema(schema)), remaining }))
    }

    /// Leaves `work` with a schema for which all of `checks` are proved.
    fn tighten(&mut self, work: &mut Work<'_>, checks: &[Check], samples: &[&Value]) -> Result<(), Reason> {
        let role = |check: &Check| match (&check.test, check.pack) {
            (Test::Text(Target::Parameter(name), _), Some(pack)) => Some((name.clone(), pack)),
            _ => None,
        };
        let mut shapes = Vec::new();
        let mut others = Vec::new();
        for check in checks {
            let is_alone = |(name, pack): &(String, _)| {
                checks.iter().filter_map(role).all(|other| other.0 != *name || other.1 == *pack)
            };
            let shape = role(check).filter(is_alone).and_then(|(name, (pack, writes))| {
                let is_workplace = crate::roles::is_workplace(check.tool.as_deref(), &name);
                Some((name, shapes::of(&mut self.languages, pack, writes, is_workplace)?))
            });
            match shape {
                Some(shape) => shapes.extend((!shapes.contains(&shape)).then_some(shape)),
                None => others.push(check.clone()),
            }
        }
        // Of the packs, only `shell` has an automaton that is small enough to write.
        let is_large = others.iter().any(|check| check.pack.is_some_and(|(pack, _)| pack != Pack::Shell));
        let of_packs: Vec<Check> = others.extract_if(.., |check| is_large && check.pack.is_some()).collect();
        // The other rules are met without the shapes, which would only slow each trial.
        self.restrict(work, &others, samples)?;
        if shapes.is_empty() && of_packs.is_empty() {
            return Ok(());
        }
        self.make_plain(work, &of_packs, samples)?;
        for (site, patterns) in &mut work.sites {
            for &(_, shape) in shapes.iter().filter(|(name, _)| site.is_under(name)) {
                patterns.shapes.extend(self.pattern(shape, site, samples, LONGEST, work.cx)?);
            }
        }
        checks.iter().try_for_each(|check| work.bound(check))
    }

    /// Gives each text that `checks` test the loosest plain shape with which they hold.
    fn make_plain(&mut self, work: &mut Work<'_>, checks: &[Check], samples: &[&Value]) -> Result<(), Reason> {
        if checks.is_empty() {
            return Ok(());
        }
        let has = |wanted: Pack| checks.iter().any(|check| check.pack.is_some_and(|(pack, _)| pack == wanted));
        let is_for_paths = ![Pack::Shell, Pack::Sql, Pack::Network].into_iter().any(has);
        let writes = checks.iter().any(|check| check.pack.is_some_and(|(_, writes)| writes));
        let path = is_for_paths.then(|| shapes::path_in_one_word(&mut self.languages, writes));
        let before = work.schema.clone();
        let mut outcome = Ok(());
        for shape in path.into_iter().chain(shapes::plain(&mut self.languages)) {
            work.schema.clone_from(&before);
            for (site, patterns) in
                work.sites.iter_mut().filter(|(site, _)| checks.iter().any(|check| site.is_tested_by(check)))
            {
                patterns.shapes = Vec::from_iter(self.pattern(shape, site, samples, LONGEST, work.cx)?);
                patterns.is_guarded = has(Pack::Shell);
            }
            outcome = checks.iter().try_for_each(|check| work.bound(check));
            if outcome.is_ok() {
                break;
            }
        }
        outcome
    }

    /// Finds the loosest short patterns, and the bounds, with which `checks` hold.
    fn restrict(&mut self, work: &mut Work<'_>, checks: &[Check], samples: &[&Value]) -> Result<(), Reason> {
        if checks.is_empty() {
            return Ok(());
        }
        let strictest: Vec<Vec<Re>> = work.sites.iter().map(|(site, _)| self.strictest(site, checks)).collect();
        for ((site, patterns), bans) in work.sites.iter_mut().zip(&strictest) {
            let language = bans::language(&mut self.languages, bans);
            patterns.rest = self.pattern(language, site, samples, LONGEST, work.cx)?;
        }
        checks.iter().try_for_each(|check| work.bound(check))?;

        let given: Vec<Option<String>> = work.sites.iter().map(|site| site.1.rest.clone()).collect();
        let mut patterned: Vec<usize> = (0..given.len()).collect();
        minimise(&mut patterned, &mut |kept| {
            for (at, (_, patterns)) in work.sites.iter_mut().enumerate() {
                patterns.rest = given[at].clone().filter(|_| kept.contains(&at));
            }
            work.passes(checks)
        })?;
        // Sites that answer to the same rules are loosened together, unless an operation gives each its own place.
        let is_alike = |a: usize, b: usize, work: &Work<'_>| {
            strictest[a] == strictest[b]
                && (work.rules.operation.is_none() || work.sites[a].0.parameter == work.sites[b].0.parameter)
        };
        while let Some(&first) = patterned.first() {
            let group: Vec<usize> = patterned.extract_if(.., |at| is_alike(first, *at, work)).collect();
            let mut bans = strictest[first].clone();
            let learnt = self.learnt.get(&bans).cloned();
            let mut is_enough = |kept: &[Re]| {
                let language = bans::language(&mut self.languages, kept);
                for &at in &group {
                    let most = given[at].as_ref().map_or(0, String::len) + ROOM;
                    let Some(pattern) = self.pattern(language, &work.sites[at].0, samples, most, work.cx)? else {
                        return Ok(false);
                    };
                    work.sites[at].1.rest = Some(pattern);
                }
                work.passes(checks)
            };
            if !learnt.map_or(Ok(false), |learnt| is_enough(&learnt))? {
                minimise(&mut bans, &mut is_enough)?;
                let is_free = |at: &usize| work.schema.pointer(&work.sites[*at].0.pointer).is_some_and(is_free);
                if work.rules.operation.is_none() && group.iter().any(is_free) {
                    self.learnt.insert(strictest[first].clone(), bans);
                }
            }
        }
        work.ending = Ending::AsInPython;
        work.ending = if work.passes(checks)? { Ending::Plain } else { Ending::Guarded };
        if work.passes(checks)? { Ok(()) } else { Err(Reason::unsupported("no tightening that was tried is proved")) }
    }

    fn strictest(&mut self, site: &Site, checks: &[Check]) -> Vec<Re> {
        let mut forbidden = Vec::new();
        for check in checks {
            let Test::Text(_, texts) = &check.test else { continue };
            if site.is_tested_by(check) {
                forbidden.push(texts.bounds(&mut self.languages, Precision::Coarse).upper);
            }
        }
        bans::all(&mut self.languages, &forbidden)
    }

    /// A pattern for `language`, and for the texts that `samples` have at `site`.
    fn pattern(
        &mut self,
        language: Re,
        site: &Site,
        samples: &[&Value],
        most: usize,
        cx: &Context,
    ) -> Result<Option<String>, Reason> {
        let mut texts = Vec::new();
        samples.iter().for_each(|sample| samples::gather(sample, Some(&site.parameter), &mut texts));
        let mut all = vec![language];
        let mut most = most;
        for text in texts {
            if !self.languages.matches(language, text, &cx.budget)? {
                all.push(self.languages.literal(text));
                // An escape takes four bytes.
                most += 4 * text.len() + 1;
            }
        }
        let language = self.languages.or(all);
        if !self.written.contains_key(&(language, most)) {
            let pattern = self.languages.pattern(language, most, &cx.budget)?;
            self.written.insert((language, most), pattern);
        }
        Ok(self.written[&(language, most)].clone())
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
