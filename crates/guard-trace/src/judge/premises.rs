//! Premises that stand only if the trace goes on to use them, or to take up their other cases.

use std::rc::Rc;

use super::derivation::Statement;
use super::facts::Group;
use super::situation::is_equation;
use super::{Judge, Mark, Note};
use crate::kernel::algebra::Branch;
use crate::kernel::expr::{Expr, Formula, Rel};
use crate::read::{Chain, Join, cues};

pub(super) const ONE_CASE: &str = "is one case of an equation before it, and the others are not taken up";
/// Older statements than these are no longer split into cases.
const MOST_SPLITS: usize = 4;

/// A statement with several ways to hold, and those that the trace has taken up.
#[derive(Clone)]
pub(super) struct Split {
    pub formula: Formula,
    cases: Vec<Formula>,
    notes: Vec<usize>,
}

/// Older premises than these can no longer be put to use.
const MOST_PROVISIONAL: usize = 8;

/// A premise that may be a faulty step. It stands only if something is later derived from it.
pub(super) struct Provisional {
    note: usize,
    formula: Formula,
    /// Where its chain starts.
    start: usize,
    /// Whether it leaves a variable that was free only a few values.
    pins: bool,
}

impl Provisional {
    pub fn is_among(&self, group: &Group) -> bool {
        group.premises.iter().any(|premise| **premise == self.formula)
    }
}

/// `x > 0` or `x ≠ 3`, which says where a variable lives.
pub(super) fn is_condition(formula: &Formula) -> bool {
    let Formula::Rel(Expr::Var(_), rel, Expr::Num(bound, _)) = formula else { return false };
    *rel == Rel::Ne || *rel != Rel::Eq && bound.is_zero()
}

impl Judge<'_> {
    /// Notes the premise that `statement` is about to be filed as, if it could as well be a slip.
    pub(super) fn hold_provisionally(
        &mut self,
        statement: &Statement<'_>,
        group: &Group,
        formula: &Formula,
        is_new: bool,
    ) {
        let relations = formula.relations();
        let is_two_sided =
            relations.iter().any(|(left, _, right)| left.vars().iter().any(|var| right.vars().contains(var)));
        // The second half of `0 < x < 5`, or the numbers put in for `πr²`.
        let is_completion = statement.is_continued
            && relations
                .iter()
                .all(|(_, rel, right)| right.vars().is_empty() && (*rel == Rel::Eq || group.premises.len() == 1));
        let is_range = statement.chain.rels.len() == 2
            && !statement.has(cues::DERIVES)
            && !statement.chain.rels.contains(&Rel::Eq)
            && group.premises.iter().all(|premise| premise.vars().len() > 1 || is_equation(premise));
        let is_further = !is_new
            && !is_completion
            && !matches!(statement.chain.join, Join::And | Join::Or)
            && !statement.has(cues::RESTRICTS)
            && !is_condition(formula)
            && !is_range
            && formula.assignment().is_none();
        let has_phrase = formula.vars().iter().any(|&var| self.names.is_phrase(var));
        let is_general = statement.has(cues::GENERALISES)
            && formula.assignment().is_none()
            && !relations.iter().any(|(left, _, right)| {
                matches!(left, Expr::Var(_)) || matches!(right, Expr::Var(_)) && left.vars().is_empty()
            });
        // An inequality that is stated and never used is meant as a law.
        let is_law = !has_phrase
            && relations.iter().any(|part| part.1 != Rel::Eq)
            && !self.is_linear(formula)
            && !statement.has(cues::SETS_UP | cues::RESTRICTS)
            && !self.problem.is_given;
        // What is chosen is one equation. A link of a longer chain is a step, whatever words come before it.
        // So is an equation in one unknown, which is either solved or meant as an identity.
        let is_lone = formula.vars().len() == 1 && is_equation(formula) && !has_phrase;
        let is_step = !statement.chain.is_chosen || is_two_sided && (statement.chain.rels.len() > 1 || is_lone);
        let pins = is_step && self.pins_free_variable(group, formula);
        let is_doubtful = is_general || is_step && (is_two_sided || is_further || is_law);
        if pins || !has_phrase && is_doubtful {
            let start = statement.chain.range().start;
            self.provisional.push(Provisional { note: self.notes.len(), formula: formula.clone(), start, pins });
        }
    }

    /// Whether `formula` has variables on both sides, and fixes one on the right that `group` leaves free.
    fn pins_free_variable(&mut self, group: &Group, formula: &Formula) -> bool {
        let Formula::Rel(left, Rel::Eq, right) = formula else { return false };
        let free: Vec<_> = right.vars().into_iter().filter(|&var| !group.pins(var, &self.algebra)).collect();
        let is_second_formula = |premise: &Rc<Formula>| {
            let Formula::Rel(old, Rel::Eq, body) = &**premise else { return false };
            old == left && !body.vars().is_empty()
        };
        let is_two_sided = left.vars().iter().any(|var| free.contains(var));
        if free.is_empty() || !is_two_sided && !group.premises.iter().any(is_second_formula) {
            return false;
        }
        let Ok(branches) = self.algebra.assume(group.branches.clone(), formula) else { return false };
        let after = Group { branches, ..Group::default() };
        free.iter().any(|&var| after.pins(var, &self.algebra))
    }

    /// Lets each provisional premise stand that the claim of `mark`, in a later `chain`, needs and solves.
    pub(super) fn weigh_premises(&mut self, mark: &Mark, chain: &Chain) {
        let claim = match mark {
            Mark::Claimed(claim) if !claim.premises.is_empty() => claim,
            _ => return,
        };
        let has_value =
            claim.formula.relations().iter().all(|part| part.0.vars().is_empty() || part.2.vars().is_empty());
        let recent = self.provisional.len().saturating_sub(MOST_PROVISIONAL)..;
        let is_needed = |premise: &mut Provisional| {
            let is_used = claim.premises.iter().any(|used| **used == premise.formula)
                && claim.formula != premise.formula
                && (premise.start < chain.range().start || has_value)
                && (!premise.pins || has_value && is_equation(&claim.formula));
            is_used && {
                let mut others = claim.premises.iter().filter(|other| ***other != premise.formula);
                let without = others.try_fold(vec![Branch::default()], |all, other| self.algebra.assume(all, other));
                !without.is_ok_and(|branches| self.algebra.entails(&branches, &claim.formula).always)
            }
        };
        self.provisional.extract_if(recent, is_needed).for_each(drop);
    }

    pub(super) fn question_unused_premises(&mut self) {
        for premise in std::mem::take(&mut self.provisional) {
            if let Some(mark @ Mark::Premise(_)) = self.notes.get_mut(premise.note).map(|note| &mut note.mark) {
                *mark = Mark::Undecided("does not follow from what comes before it, and nothing is derived from it");
            }
        }
    }

    /// Remembers `formula`, which is over names, if there may be several ways for it to hold.
    pub(super) fn note_split(&mut self, formula: &Formula) {
        if is_equation(formula)
            && (matches!(formula, Formula::Any(_)) || formula.assignment().is_none() && !self.is_linear(formula))
        {
            self.facts.splits.truncate(MOST_SPLITS - 1);
            self.facts.splits.insert(0, Split { formula: formula.clone(), cases: Vec::new(), notes: Vec::new() });
        }
    }

    /// The place of the latest split that `formula`, which is over names, is one way to satisfy.
    pub(super) fn case_of(&mut self, formula: &Formula) -> Option<usize> {
        let vars = formula.vars();
        let is_alike =
            |split: &Split| split.formula != *formula && vars.iter().all(|var| split.formula.vars().contains(var));
        (is_equation(formula) && self.facts.splits.iter().any(is_alike)).then_some(())?;
        let branches = self.algebra.assume(vec![Branch::default()], formula).ok().filter(|all| !all.is_empty())?;
        self.facts
            .splits
            .iter()
            .position(|split| is_alike(split) && self.algebra.entails(&branches, &split.formula).always)
    }

    /// Adds `formula` to the cases of a split, and says whether they now cover it. If so, each becomes a premise.
    pub(super) fn take_up_case(&mut self, split: usize, formula: &Formula) -> bool {
        let split = &mut self.facts.splits[split];
        split.cases.push(formula.clone());
        split.notes.push(self.notes.len());
        let whole = self.algebra.assume(vec![Branch::default()], &split.formula);
        let is_covered =
            whole.is_ok_and(|whole| self.algebra.entails(&whole, &Formula::Any(split.cases.clone())).always);
        for (&note, case) in split.notes.iter().zip(&split.cases).filter(|_| is_covered) {
            if let Some(Note { mark: mark @ Mark::Undecided(ONE_CASE), .. }) = self.notes.get_mut(note) {
                *mark = Mark::Premise(Some(case.clone()));
            }
        }
        is_covered
    }
}
