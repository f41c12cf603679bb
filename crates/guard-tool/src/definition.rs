//! Checking all the arguments that one tool's schema admits.

use std::cell::OnceCell;

use guard_core::{Context, Error, Obligation, Reason};
use jsonschema::Validator;
use serde_json::Value;

use crate::Tool;
use crate::operation::paths;
use crate::rules::{Breach, Check, Defaults, Judge, Rules, Target, Test};
use crate::schema::{Document, Formula, Node, Place, Reach, kind};
use crate::search::{Found, Goal, Precision, Search};

/// The most widenings that are reported for one tool.
const MOST_WIDENINGS: usize = 16;

/// A tool's schema, read for one check.
pub(crate) struct Definition<'a> {
    pub tool: Tool<'a>,
    pub document: Document<'a>,
    validator: OnceCell<Result<Validator, Reason>>,
}

impl<'a> Definition<'a> {
    pub fn new(tool: Tool<'a>) -> Result<Self, Error> {
        Ok(Self {
            tool,
            document: Document::new(tool.schema).map_err(|error| tool.fault(error))?,
            validator: OnceCell::new(),
        })
    }

    pub fn top(&self) -> Place<'_> {
        Place::top(&self.document)
    }

    pub fn validator(&self) -> Result<&Validator, Reason> {
        self.validator.get_or_init(|| self.document.validator()).as_ref().map_err(Reason::clone)
    }

    /// What the `jsonschema` crate says of `arguments`.
    pub fn accepts(&self, arguments: &Value) -> Result<bool, Reason> {
        Ok(arguments.is_object() && self.validator()?.is_valid(arguments))
    }

    fn formula(&self, search: &mut Search<'_>) -> Result<Formula, Error> {
        search.formulas.read(&self.document, &search.cx.budget).map_err(|error| self.tool.fault(error))
    }
}

/// The work on one tool.
pub(crate) struct Inquiry<'a> {
    pub definition: &'a Definition<'a>,
    top: Place<'a>,
    defaults: Defaults,
    search: Search<'a>,
    /// That the arguments are an object that the schema accepts.
    goal: Goal,
    pub obligations: Vec<Obligation>,
    /// Whether a proof so far has taken undeclared arguments to be ignored.
    pub skips_undeclared: bool,
}

impl<'a> Inquiry<'a> {
    pub fn new(definition: &'a Definition<'a>, rules: &Rules, cx: &'a Context) -> Result<Self, Error> {
        let (top, mut search) = (definition.top(), Search::new((*rules.languages).clone(), cx));
        let goal = vec![search.formulas.kinds(kind::OBJECT), definition.formula(&mut search)?];
        let defaults = Defaults::new(rules.operation.as_deref(), &top);
        Ok(Self { definition, top, defaults, search, goal, obligations: Vec::new(), skips_undeclared: false })
    }

    pub fn applies(&self, check: &Check) -> bool {
        check.applies_to(self.definition.tool.name, &self.top)
    }

    /// Some arguments that the schema admits, which show that a proof is not empty.
    pub fn admitted(&mut self) -> Result<Value, Reason> {
        let is_rough = self.search.formulas.is_rough();
        let found = self.refine(
            |this| this.search.solve(this.goal.clone()),
            |this, found| Ok(!is_rough || this.definition.accepts(found)?),
        )?;
        self.search.facts.clear();
        found.ok_or_else(|| {
            Reason::vacuous(format!("the schema of `{}` admits no arguments", self.definition.tool.name))
                .hint("Look for bounds that contradict each other, or a required name that is not allowed.")
        })
    }

    /// Runs `find` ever more precisely, until it shows that there is nothing, or finds something that `confirm` accepts.
    fn refine(
        &mut self,
        mut find: impl FnMut(&mut Self) -> Found,
        mut confirm: impl FnMut(&mut Self, &Value) -> Result<bool, Reason>,
    ) -> Found {
        let mut obstacle = None;
        for precision in [Precision::Coarse, Precision::Fine, Precision::Wary] {
            self.search.begin(precision);
            match find(self)? {
                Some(found) if confirm(self, &found)? => return Ok(Some(found)),
                None if precision != Precision::Wary && self.search.obstacle.is_none() => return Ok(None),
                _ => obstacle = obstacle.or(self.search.obstacle.clone()),
            }
            self.search.facts.clear();
        }
        self.search.cx.budget.check()?;
        let unmodelled = self
            .search
            .formulas
            .unmodelled
            .first()
            .map(|what| Reason::unsupported(format!("the answer may depend on {what}, which is not modelled")));
        Err(unmodelled.or(obstacle).unwrap_or_else(|| {
            Reason::unsupported(
                "a pattern or a rule is modelled only roughly, and no counterexample that it allows is real",
            )
            .hint("Avoid backreferences, long lookbehinds and assertions inside a repetition.")
        }))
    }

    /// How `arguments` break `check`.
    pub fn breach(&mut self, check: &Check, arguments: &Value) -> Result<Option<Breach>, Reason> {
        let (languages, cx) = (&mut self.search.formulas.languages, self.search.cx);
        let matches = |re, text: &str| languages.matches(re, text, &cx.budget);
        let mut judge = Judge { cx, defaults: &self.defaults, matches, facts: Vec::new() };
        let breach = judge.breach(check, arguments);
        self.search.facts.append(&mut judge.facts);
        breach
    }

    /// Arguments that the schema admits and that break `check`.
    pub fn offence(&mut self, check: &Check) -> Found {
        let confirm = |this: &mut Self, found: &Value| {
            Ok(this.breach(check, found)?.is_some() && this.definition.accepts(found)?)
        };
        let found = self.refine(|this| this.candidate(check), confirm)?;
        if found.is_none() {
            self.state(|tool| format!("no arguments that `{tool}` admits break the rule `{}`", check.name))?;
        }
        Ok(found)
    }

    /// Whether `check` is proved, without the work of confirming a counterexample.
    pub fn is_surely_kept(&mut self, check: &Check) -> bool {
        [Precision::Coarse, Precision::Fine].into_iter().any(|precision| {
            self.search.begin(precision);
            self.candidate(check) == Ok(None) && self.search.obstacle.is_none()
        })
    }

    pub fn state(&mut self, claim: impl FnOnce(&str) -> String) -> Result<(), Reason> {
        self.search.state(|| claim(self.definition.tool.name), &mut self.obligations)
    }

    fn candidate(&mut self, check: &Check) -> Found {
        let (top, search) = (self.top.clone(), &mut self.search);
        let (target, forbidden) = match &check.test {
            Test::Text(target, forbidden) => {
                (target, forbidden.bounds(&mut search.formulas.languages, search.precision))
            }
            Test::When(when) => {
                self.skips_undeclared |= when.parameters.iter().any(|name| !top.declares(name)) && top.is_open();
                let names: Vec<&str> = when.names.iter().map(String::as_str).collect();
                return self.by_cases(check, self.goal.clone(), &names, &|this, goal| {
                    when.offending(&mut this.search, goal, &top)
                });
            }
        };
        if let Target::Operation(template) = target {
            let readings: Vec<_> = template.slots.iter().map(|name| paths(&top, name)).collect();
            if let Some((name, _)) = template.slots.iter().zip(&readings).find(|(_, paths)| paths.len() > 1) {
                return Err(Reason::unsupported(format!("`{name}` in the operation may stand for two parameters")));
            }
            let paths: Vec<_> = readings.into_iter().map(|mut paths| paths.pop()).collect();
            self.skips_undeclared |= paths.contains(&None);
            let (names, forbidden): (Vec<&str>, _) =
                (paths.iter().flatten().flatten().copied().collect(), search.side(forbidden, true));
            return self.by_cases(check, self.goal.clone(), &names, &|this, goal| {
                Ok((
                    Vec::from_iter(this.search.offending_operation(
                        goal,
                        template,
                        &paths,
                        &this.defaults,
                        forbidden,
                    )?),
                    None,
                ))
            });
        }
        let formulas = &mut search.formulas;
        let [string, scalar] =
            [(kind::STRING, Node::Text(forbidden)), (kind::NUMBER | kind::BOOLEAN, Node::Written(forbidden))].map(
                |(kinds, node)| {
                    let parts = [formulas.kinds(kinds), formulas.add(node)];
                    formulas.all(parts)
                },
            );
        let mut reach = Reach::new(formulas, string, &search.cx.budget);
        let offends = match target {
            Target::Parameter(name) => reach.named(&top, Some(name), scalar)?,
            _ => reach.anywhere(&top)?,
        };
        self.skips_undeclared |= reach.skips_undeclared || offends == Formula::FALSE && top.is_open();
        search.solve([&self.goal[..], &[offends]].concat())
    }

    /// Looks for an offence with the parameters `names` taken to be independent. If the schema ties them together so
    /// that the offence is not real, it splits `goal` into cases and looks in each.
    fn by_cases(&mut self, check: &Check, goal: Goal, names: &[&str], attempt: &Attempt<'_, 'a>) -> Found {
        let (ways, reason) = attempt(self, &goal)?;
        if ways.is_empty() && reason.is_none() {
            return Ok(None);
        }
        let facts = self.search.facts.len();
        for pins in ways {
            if let Some(found) = self.search.solve([&goal[..], &pins].concat())?
                && matches!(self.breach(check, &found), Ok(Some(_)))
            {
                return Ok(Some(found));
            }
        }
        self.search.facts.truncate(facts);
        let Some(cases) = self.search.cases(&goal, names)?.filter(|_| goal.len() < Search::DEEPEST) else {
            let rough = || Reason::unsupported(format!("the rule `{}` could be neither proved nor broken", check.name));
            return self.search.give_up(
                reason.unwrap_or_else(|| rough().hint("It depends on something that is modelled only roughly.")),
            );
        };
        for case in cases {
            let goal = [&goal[..], &[case]].concat();
            if self.search.solve(goal.clone())?.is_some()
                && let Some(found) = self.by_cases(check, goal, names, attempt)?
            {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// Arguments that this schema admits and `earlier` refuses: one for each of its constraints that has loosened.
    pub fn widenings(&mut self, earlier: &Definition<'_>) -> Result<Result<Vec<Value>, Reason>, Error> {
        let old = earlier.formula(&mut self.search)?;
        let mut search = || {
            let confirm =
                |this: &mut Self, found: &Value| Ok(this.definition.accepts(found)? && !earlier.accepts(found)?);
            let beyond = |this: &mut Self, old: Formula| {
                this.refine(|this| this.search.solve([&this.goal[..], &[!old]].concat()), confirm)
            };
            let first = match beyond(self, old) {
                Err(_) if self.definition.tool.schema == earlier.tool.schema => {
                    self.search.clash(&[old, !old]);
                    None
                }
                first => first?,
            };
            let Some(first) = first else {
                self.state(|tool| format!("`{tool}` admits no arguments that its earlier definition refused"))?;
                return Ok(Vec::new());
            };
            let mut found = vec![first];
            for constraint in self.search.take_apart(&[old])?.map(|parts| parts.atoms).unwrap_or_default() {
                let is_shown = found.iter().any(|known| self.search.holds(constraint, known) == Ok(Some(false)));
                if !is_shown && found.len() < MOST_WIDENINGS {
                    found.extend(beyond(self, constraint).ok().flatten());
                }
            }
            Ok(found)
        };
        Ok(search())
    }

    /// Replaces the grounds with what the schema says of `arguments`, and what `earlier` does.
    pub fn explain(&mut self, arguments: &Value, earlier: Option<&Definition<'_>>) -> Result<(), Reason> {
        if !self.search.cx.certify {
            return Ok(());
        }
        self.obligations.clear();
        self.search.facts.clear();
        self.search.explains = true;
        self.search.each(self.goal.clone().into_iter().map(|formula| (formula, arguments)))?;
        self.state(|tool| format!("the arguments stand to the schema of `{tool}` as the verdict says"))?;
        if let Some(Ok(old)) = earlier.map(|earlier| earlier.formula(&mut self.search)) {
            self.search.holds(old, arguments)?;
            self.state(|tool| format!("the earlier definition of `{tool}` refuses the arguments"))?;
        }
        self.search.explains = false;
        Ok(())
    }
}

/// Gives ways to fix the arguments that may offend, or else a reason if their absence proves nothing.
type Attempt<'f, 'a> = dyn Fn(&mut Inquiry<'a>, &[Formula]) -> Result<(Vec<Goal>, Option<Reason>), Reason> + 'f;
