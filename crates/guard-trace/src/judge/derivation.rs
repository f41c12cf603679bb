//! Statements about variables: does each follow from what came before, set something up, or go wrong?

use super::facts::{Fit, Group};
use super::premises::{ONE_CASE, is_condition};
use super::rules::Role;
use super::situation::{Situation, is_equation};
use super::{Judge, Mark};
use crate::kernel::algebra::{Branch, Entailment};
use crate::kernel::expr::{Expr, Formula, Rel};
use crate::read::{Chain, Join, Tok, Token, cues, is_among};

pub(super) struct Statement<'a> {
    /// What it says, over names.
    pub formula: Formula,
    pub chain: &'a Chain,
    pub is_tentative: bool,
    /// Whether it is a later link of its chain.
    pub is_continued: bool,
}

impl Statement<'_> {
    /// Whether any of `cues` leads up to it.
    pub fn has(&self, cues: cues::Cues) -> bool {
        let is_listed = self.chain.join == Join::And && self.chain.near == 0 && self.formula.assignment().is_some();
        (self.chain.near | if is_listed { self.chain.before & cues::DERIVES } else { 0 }) & cues != 0
    }

    pub fn is_supposed(&self) -> bool {
        let is_listed = self.chain.join == Join::And && self.chain.near == 0;
        !self.is_continued
            && (self.has(cues::SUPPOSES)
                || self.chain.join == Join::Or
                || (is_listed && self.chain.before & cues::SUPPOSES != 0))
    }

    /// Whether some word suggests that the writer states it by choice, and not as a consequence.
    pub fn may_be_chosen(&self) -> bool {
        let is_trial = self.formula.assignment().is_some()
            && self.chain.after & cues::SOLVES == 0
            && (self.has(cues::SUBSTITUTES | cues::SWITCHES) || self.has(cues::SHIFTS) && !self.has(cues::DERIVES));
        let is_listed = self.chain.is_chosen && self.chain.join == Join::And && self.formula.assignment().is_some();
        self.is_supposed() || (!self.is_continued && (self.has(cues::SETS_UP) || is_trial || is_listed))
    }
}

impl Judge<'_> {
    pub(super) fn derive(&mut self, statement: &Statement<'_>, tainted_by: &mut Option<usize>) -> Mark {
        let (formula, names) = (&statement.formula, statement.formula.vars());
        let mut group = self.facts.gather(&names).unwrap_or_default();
        if self.algebra.is_complex {
            group.branches = self.algebra.settle(&group.branches);
        }
        let resolved = self.facts.resolve(formula);
        let is_new = names.iter().any(|&name| self.facts.group_of(name).is_none());
        let entailment = match formula {
            Formula::Rel(Expr::Var(name), Rel::Eq, right)
                if self.facts.group_of(*name).is_none() && !right.vars().contains(name) =>
            {
                Entailment::default()
            }
            _ => self.algebra.entails(&group.branches, &resolved),
        };
        if formula.assignment().is_some() && !entailment.always && !is_new && self.is_rejected(statement.chain) {
            return if entailment.never {
                Mark::Claimed(self.claim(&group, resolved.negated()))
            } else {
                Mark::Premise(None)
            };
        }
        if entailment.never && !entailment.always && !is_new && self.is_said_to_fail(statement.chain) {
            return Mark::Claimed(self.claim(&group, resolved.negated()));
        }
        if !entailment.always && self.is_quadratic_formula(formula) {
            // It may be quoted for another equation than the latest.
            self.facts.is_previous_tentative = true;
            return Mark::Premise(None);
        }
        if let Some(rounded) =
            Self::as_rounded(&resolved).filter(|_| !entailment.always && !is_new && !statement.may_be_chosen())
            && self.algebra.entails(&group.branches, &rounded).always
            && group.branches.len() == 1
        {
            *tainted_by = tainted_by.or(group.tainted_by);
            return Mark::Claimed(self.claim(&group, rounded));
        }
        let restates = |premise: &Formula| formula.relations().iter().all(|part| premise.relations().contains(part));
        let is_given = !self.problem.is_pure && self.problem.premises.iter().any(|premise| restates(premise));
        let is_free = statement.may_be_chosen() || is_given;
        let is_sure = !statement.is_tentative && !is_free && !self.problem.redefines;
        let previous = self
            .previous_about(&resolved.vars())
            .filter(|_| !statement.is_continued && !self.facts.is_previous_tentative);
        let has_phrase = names.iter().any(|&name| self.names.is_phrase(name));
        let may_list_roots = is_sure && !has_phrase && !self.algebra.is_complex && !statement.has(cues::SHIFTS);
        let false_root =
            previous.as_ref().filter(|_| may_list_roots).and_then(|previous| self.false_root(previous, &resolved));
        let (mut is_case, mut is_boundary) = (false, false);
        let mut mark = match false_root {
            Some(mark) => mark,
            None if entailment.always && !entailment.never => Mark::Claimed(self.claim(&group, resolved)),
            None => {
                let situation = Situation {
                    is_new,
                    is_given,
                    is_chosen: is_free,
                    has_phrase,
                    ..self.situation(statement, &resolved, &group, &entailment, previous)
                };
                is_boundary = situation.is_boundary;
                let is_covered = situation.case_of.is_some_and(|split| self.take_up_case(split, formula));
                match (self.role(&situation), entailment.exception.clone()) {
                    (Role::Error, Some(point)) => Mark::invalid("derivation", self.claim(&group, resolved), point),
                    (Role::Error, None) => Mark::Undecided(super::rules::UNFOUNDED),
                    (Role::Premise, _) => Mark::Premise(Some(resolved)),
                    (Role::Case, _) => {
                        is_case = true;
                        if is_covered { Mark::Premise(Some(resolved)) } else { Mark::Undecided(ONE_CASE) }
                    }
                    (Role::Open(why), _) => Mark::Undecided(why),
                }
            }
        };
        if !statement.chain.is_chosen || formula.assignment().is_none() && !is_condition(formula) {
            self.weigh_premises(&mark, statement.chain);
        }
        // A value that picks one solution, or lies within bounds, has been held against them.
        let is_open = self.problem.is_given && !group.is_solved() && group.premises.iter().all(|it| is_equation(it));
        if matches!(mark, Mark::Premise(_)) && (group.premises.is_empty() || is_open) {
            self.note_given(statement);
        }
        if is_boundary {
            self.provisional.retain(|premise| !premise.is_among(&group));
        }
        if let Mark::Premise(Some(premise)) = &mark
            && !is_given
            && !is_case
            && !is_boundary
        {
            self.hold_provisionally(statement, &group, premise, is_new);
        }
        if !(is_free && entailment.never) {
            *tainted_by = tainted_by.or(group.tainted_by);
        }
        let (chain, is_invalid) = (statement.chain, matches!(mark, Mark::Invalid(_)));
        if !matches!(mark, Mark::Claimed(_)) {
            let is_choice = is_case || statement.is_supposed() || is_free && formula.assignment().is_some();
            match formula {
                _ if is_invalid => self.reuse(&names),
                _ if is_choice && (!entailment.never && !group.is_solved() || self.forget_values(&group, formula)) => {}
                Formula::Rel(Expr::Var(name), Rel::Eq, _) if entailment.never => self.reuse(&[*name]),
                _ if statement.is_supposed() || (group.is_solved() && !is_new) => self.reuse(&names),
                _ => {}
            }
            // What holds in one case need not hold after it.
            let is_passing = is_choice && !is_case && names.iter().any(|&name| self.facts.group_of(name).is_some());
            let source = if is_invalid { Some(chain.sides[1].range.start) } else { *tainted_by };
            let is_loose = matches!(mark, Mark::Undecided(_)) && !is_new && !entailment.where_defined;
            let fit = self.accept(formula, source, statement.is_tentative || is_loose && !is_case || is_passing);
            let may_start_afresh = is_free || is_case || entailment.never;
            if matches!(mark, Mark::Premise(_)) && (fit == Fit::Nowhere || fit == Fit::Alone && !may_start_afresh) {
                mark = Mark::Undecided("was not shown to have a solution, together with the equations before it");
            }
        }
        if let Some((name, value)) = formula.assignment() {
            mark = self.within_domain(mark, name, value, chain);
        }
        if !is_invalid && !is_case {
            self.note_recurrence(formula);
            self.note_split(formula);
        }
        let valued = formula.assignment().map(|(name, _)| self.facts.variable(name));
        self.facts.valued.extend(valued);
        self.facts.derived.extend(valued.filter(|_| matches!(mark, Mark::Claimed(_)) && !is_free));
        let last = &chain.sides[chain.rels.len()];
        let is_range = chain.rels.len() > 1 && !chain.rels.contains(&Rel::Eq);
        let whole = is_range.then(|| self.formula(chain)).flatten();
        let latest = match (formula.assignment(), &last.expr) {
            (Some((name, _)), Some(value))
                if chain.rels.len() > 1 && !statement.is_continued && value.vars().is_empty() =>
            {
                &Formula::relating(&Expr::Var(name), Rel::Eq, &self.facts.expand(value), 0)
            }
            _ => whole.as_ref().unwrap_or(formula),
        };
        self.facts.previous = Some((self.facts.resolve(latest), chain.sides[0].range.start..last.range.end));
        self.facts.is_previous_tentative = statement.is_tentative;
        mark
    }

    /// All that is known of `formula`, but for what the words and the names alone say.
    fn situation<'s>(
        &mut self,
        statement: &'s Statement<'s>,
        formula: &'s Formula,
        group: &'s Group,
        entailment: &'s Entailment,
        previous: Option<Formula>,
    ) -> Situation<'s> {
        let vars = formula.vars();
        let is_from_problem = self.problem.is_pure
            && group.premises.len() == self.problem.premises.len()
            && vars.iter().all(|var| self.problem.vars.contains(var));
        // "The second equation" of a system is among the premises.
        let is_system = statement.has(cues::MANIPULATES) && group.premises.len() > 1 && is_equation(formula);
        let is_shifted =
            statement.has(cues::SWITCHES) && !is_system || statement.has(cues::SHIFTS) && !statement.has(cues::DERIVES);
        let is_firm = !statement.is_tentative
            && !self.problem.redefines
            && !entailment.where_defined
            && entailment.exception.as_ref().is_some_and(|point| {
                let is_real = point.iter().all(|(_, value)| self.algebra.imaginary_unit(value).is_none());
                (is_real || previous.is_some()) && !self.is_nearly_true(formula, point)
            })
            && !self.is_rounded_solution(statement, formula, group);
        let is_known = group.premises.is_empty()
            || statement.formula.vars().iter().all(|&name| self.facts.group_of(name).is_some());
        let local = previous.as_ref().and_then(|previous| self.algebra.assume(vec![Branch::default()], previous).ok());
        Situation {
            statement,
            formula,
            group,
            entailment,
            locally: local.map(|branches| self.algebra.entails(&branches, formula)),
            previous,
            case_of: self.case_of(&statement.formula),
            is_new: false,
            is_given: false,
            is_chosen: false,
            has_phrase: false,
            is_from_problem,
            is_valued: vars.iter().all(|var| self.facts.valued.contains(var)),
            is_equation: is_equation(formula),
            is_boundary: (entailment.never || !group.premises.iter().any(|premise| is_equation(premise)))
                && self.is_boundary(statement, formula, group),
            is_firm,
            may_be_error: is_firm
                && is_known
                && !statement.may_be_chosen()
                && !self.is_referred_to(statement)
                && (!is_shifted || is_from_problem || statement.is_continued),
        }
    }

    /// Whether the words before it name it as an equation that is there already: "both sides of 3y = 5x".
    fn is_referred_to(&self, statement: &Statement<'_>) -> bool {
        !statement.is_continued && self.lead_in(statement.chain).ends_with(" sides of")
    }

    /// Whether the words before `chain` name it as a condition that does not hold.
    fn is_said_to_fail(&self, chain: &Chain) -> bool {
        let lead = self.lead_in_sentence(chain);
        let denial = [" not satisfy", " not meet", " violates"].iter().find_map(|verb| lead.rsplit_once(verb));
        chain.rels.len() == 1
            && denial.is_some_and(|(_, rest)| {
                rest.split_whitespace().all(|it| is_among("the condition constraint requirement that", it))
            })
    }

    /// Whether the words next to `chain` throw its value out: "we reject x = 1", "x = 1 is extraneous".
    fn is_rejected(&self, chain: &Chain) -> bool {
        let (start, value) = (chain.sides[0].range.start, chain.sides[1].range.start);
        let rejects = |token: &&Token| token.cues() & cues::REJECTS != 0;
        let is_announced = self
            .tokens_in(&(start.saturating_sub(12)..start))
            .last()
            .filter(rejects)
            .is_some_and(|word| !self.source[word.end as usize..start].contains([',', '.', '\n']));
        let word = self.tokens_in(&(value..value + 24)).iter().find(|token| token.kind != Tok::Num).filter(rejects);
        is_announced || word.is_some_and(|word| !self.source[value..word.start as usize].contains([',', ';', '\n']))
    }
}
