//! Claims in words.

use super::{AMBIGUOUS, Judge, Mark, rules};
use crate::kernel::algebra::Branch;
use crate::kernel::expr::Formula;
use crate::read::{Chain, Meaning, cues};

impl Judge<'_> {
    pub(super) fn saying(&mut self, chain: &Chain, meaning: &Meaning) {
        let range = chain.range();
        let mark = match meaning {
            Meaning::Definition => Some(Mark::Premise(None)),
            Meaning::Unread => Some(Mark::Unread),
            Meaning::Solutions(count) => self.miscounts_solutions(*count).then_some(Mark::Undecided(rules::UNFOUNDED)),
            Meaning::Claim(formula, _) if !formula.vars().is_empty() => self.saying_of_variables(chain, formula),
            Meaning::Claim(formula, implied) => Some(self.saying_of_numbers(chain, formula, implied.as_deref())),
        };
        if let Some(mark) = mark {
            self.notes.push(self.note(range.clone(), range.start, mark, self.taint_in(&range)));
        }
    }

    fn saying_of_numbers(&mut self, chain: &Chain, formula: &Formula, implied: Option<&Formula>) -> Mark {
        let is_unsure = chain.sides[0].is_tentative
            || self.problem.redefines
            || chain.before & (cues::SUPPOSES | cues::DENIES | cues::REDEFINES) != 0
            || (chain.after | chain.later) & (cues::RETRACTS | cues::HESITATES) != 0;
        match self.holds(formula) {
            Ok(true) => {
                let all = implied.map_or_else(|| formula.clone(), |it| Formula::All(vec![formula.clone(), it.clone()]));
                self.unless_denied(Mark::Claimed(all.into()), chain)
            }
            Ok(false) if is_unsure => Mark::Undecided(AMBIGUOUS),
            Ok(false) => Mark::invalid("arithmetic", formula.clone(), Vec::new()),
            Err(stop) => stop.into(),
        }
    }

    /// "x is even" is a condition on x, unless x has a value already, or it is concluded from the statement before.
    fn saying_of_variables(&mut self, chain: &Chain, formula: &Formula) -> Option<Mark> {
        let (names, formula) = (formula.vars(), self.facts.resolve(formula));
        let is_valued = formula.vars().iter().all(|var| self.facts.valued.contains(var));
        let is_of_previous =
            |(previous, _): &(Formula, _)| formula.vars().iter().all(|var| previous.vars().contains(var));
        let is_concluded = chain.near & cues::DERIVES != 0 && self.facts.previous.as_ref().is_some_and(is_of_previous);
        let group = self.facts.gather(&names).ok().filter(|_| is_valued || is_concluded)?;
        let holds = self.algebra.entails(&group.branches, &formula).always;
        Some(if holds { Mark::Claimed(self.claim(&group, formula)) } else { Mark::Undecided(rules::UNFOUNDED) })
    }

    /// Whether the equations behind the latest statement have some solutions, and not `count` of them.
    fn miscounts_solutions(&mut self, count: usize) -> bool {
        let Some((previous, _)) = self.facts.previous.clone() else { return false };
        let [var] = previous.vars()[..] else { return false };
        let is_about_unknown = |premise: &Formula| premise.assignment().is_none() && premise.vars() == [var];
        let Some(group) = self.facts.group(var).filter(|group| group.is_solved()).cloned() else { return false };
        let value = |branch: &Branch| branch.bindings.iter().find(|binding| binding.0 == var).map(|it| it.1.clone());
        let mut values: Vec<_> = group.branches.iter().map(value).collect();
        values.dedup();
        group.premises.iter().any(|premise| is_about_unknown(premise)) && values.len() != count
    }
}
