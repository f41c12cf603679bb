//! Statements about variables: does each follow from what came before, set something up, or go wrong?

use super::facts::Group;
use super::{AMBIGUOUS, Judge, Mark};
use crate::algebra::Entailment;
use crate::expr::{Expr, Formula, Op, Rel};
use crate::read::{Chain, Join, Tok, Token, cues};

const UNFOUNDED: &str = "does not follow from the equations before it";

pub(super) struct Statement<'a> {
    /// What it says, over names.
    pub formula: Formula,
    pub chain: &'a Chain,
    pub is_doubtful: bool,
    /// Whether it is a later link of its chain.
    pub is_continued: bool,
}

impl Statement<'_> {
    /// Whether any of `cues` leads up to it.
    pub fn has(&self, cues: cues::Cues) -> bool {
        let is_listed = self.chain.join == Join::And && self.chain.near == 0 && self.formula.assignment().is_some();
        (self.chain.near | if is_listed { self.chain.before & cues::DERIVES } else { 0 }) & cues != 0
    }

    fn is_supposed(&self) -> bool {
        let is_listed = self.chain.join == Join::And && self.chain.near == 0;
        !self.is_continued
            && (self.has(cues::SUPPOSES)
                || self.chain.join == Join::Or
                || (is_listed && self.chain.before & cues::SUPPOSES != 0))
    }

    /// Whether the writer states it by choice, and not as a consequence.
    fn is_chosen(&self) -> bool {
        let is_trial = self.formula.assignment().is_some()
            && self.chain.after & cues::SOLVES == 0
            && (self.has(cues::SUBSTITUTES | cues::SWITCHES) || self.has(cues::SHIFTS) && !self.has(cues::DERIVES));
        self.is_supposed() || (!self.is_continued && (self.has(cues::SETS_UP) || is_trial))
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
                Mark::Valid(self.claim(&group, resolved.negated()))
            } else {
                Mark::Premise(None)
            };
        }
        let is_free = statement.is_chosen()
            || (!self.problem.is_pure
                && self
                    .problem
                    .premises
                    .iter()
                    .any(|premise| formula.relations().iter().all(|part| premise.relations().contains(part))));
        let may_be_faulted = !statement.is_doubtful
            && (entailment.always || !entailment.where_defined)
            && !is_free
            && (!is_new || group.premises.is_empty());
        let mark = match may_be_faulted.then(|| self.fault(statement, &group, &resolved, &entailment)).flatten() {
            Some(mark) => mark,
            None if entailment.always && entailment.never && !is_free => {
                Mark::Undecided("follows only because nothing real satisfies the equations before it")
            }
            None if entailment.always && !entailment.never => Mark::Valid(self.claim(&group, resolved)),
            None if is_free
                && entailment.never
                && !statement.is_supposed()
                && self.problem.is_pure
                && formula.assignment().is_none() =>
            {
                Mark::Undecided(UNFOUNDED)
            }
            None if is_free => Mark::Premise(Some(resolved)),
            None if entailment.where_defined => {
                Mark::Undecided("follows only where it is defined, and may divide by zero")
            }
            None => self.set_up_or_doubt(statement, &group, resolved, is_new, entailment.never),
        };
        if !(is_free && entailment.never) {
            *tainted_by = tainted_by.or(group.tainted_by);
        }
        let (chain, is_invalid) = (statement.chain, matches!(mark, Mark::Invalid(_)));
        if !matches!(mark, Mark::Valid(_)) {
            match formula {
                Formula::Rel(Expr::Var(name), Rel::Eq, _) if entailment.never && !is_invalid => self.reuse(&[*name]),
                _ if is_invalid || statement.is_supposed() || (group.is_solved() && !is_new) => self.reuse(&names),
                _ => {}
            }
            let source = if is_invalid { Some(chain.sides[1].range.start) } else { *tainted_by };
            let is_loose = matches!(mark, Mark::Undecided(_)) && !is_new && !entailment.where_defined;
            self.accept(formula, source, statement.is_doubtful || is_loose);
        }
        let valued = formula.assignment().map(|(name, _)| self.facts.variable(name));
        self.facts.valued.extend(valued);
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
        self.facts.is_previous_doubtful = statement.is_doubtful;
        mark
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

    /// The mark of a statement that does not follow, and is not plainly meant to.
    fn set_up_or_doubt(
        &mut self,
        statement: &Statement<'_>,
        group: &Group,
        formula: Formula,
        is_new: bool,
        contradicts: bool,
    ) -> Mark {
        let vars = formula.vars();
        if vars.iter().any(|&var| self.names.is_phrase(var)) {
            // In "Monday - 3 + 4 = 8" the word may be a heading.
            let is_mixed = |side: &Expr| side.leaves() > side.vars().len() && side.has(|op| op == Op::Neg);
            let is_heading = formula.relations().iter().any(|(left, _, right)| {
                (is_mixed(left) && left.leaves() > 2 && right.vars().is_empty() && right.leaves() == 1)
                    || (is_mixed(right) && left.vars().is_empty())
            });
            if is_heading && is_new {
                return Mark::Undecided(AMBIGUOUS);
            }
            let is_wordy = vars.iter().all(|&var| {
                self.names.name(var).starts_with(|c: char| c.is_ascii_lowercase())
                    && !self.names.name(var).contains(['(', '_'])
            });
            let is_unfinished = |previous: Formula| previous.assignment().is_some_and(|(_, value)| value.leaves() > 1);
            let is_renamed = formula.assignment().is_some()
                && !(contradicts && self.previous_about(&vars).is_some_and(is_unfinished));
            if is_wordy
                && (is_renamed
                    || !contradicts && !statement.has(cues::MANIPULATES)
                    || statement.has(cues::SUBSTITUTES) && !contradicts
                    || statement.is_continued && !contradicts)
            {
                return Mark::Premise(Some(formula));
            }
        }
        let previous = self.previous_about(&vars).filter(|_| !statement.is_continued);
        let is_rearranged = previous.as_ref().is_some_and(|previous| {
            let is_isolated = |formula: &Formula| matches!(formula, Formula::Rel(Expr::Var(_), ..));
            statement.has(cues::DERIVES)
                || (is_isolated(&formula) && !is_isolated(previous) && statement.chain.join != Join::And)
                || self.echoes(previous, &formula)
        });
        let is_meant_to_follow =
            (statement.has(cues::MANIPULATES) && !statement.is_continued) || is_rearranged || group.is_solved();
        // A law of trigonometry that is stated and never solved is meant for every value.
        let is_law = formula
            .relations()
            .iter()
            .any(|relation| relation.0.has(|op| op == Op::Add) && relation.0.has(Op::is_trigonometric));
        if is_law
            && is_new
            && !self.problem.is_given
            && !self.facts.is_used_later(&statement.formula.vars(), statement.chain.sides[1].range.start)
        {
            return Mark::Undecided(super::identity::DOUBTED);
        }
        let is_set_up = is_new || statement.has(cues::RESTRICTS) || !is_meant_to_follow;
        if is_set_up && !contradicts { Mark::Premise(Some(formula)) } else { Mark::Undecided(UNFOUNDED) }
    }
}
