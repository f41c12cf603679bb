//! The questions that relating two loops asks. Most are about control alone, and are far easier without the data.

use guard_smt::{Decision, Effort, Op, Question, Term, Terms};
use rustc_hash::FxHashMap;

use super::Product;
use super::spelling::hard_words;
use super::turns::Parts;
use crate::memory::reached;

pub(super) fn is_nonlinear(terms: &Terms, term: Term) -> bool {
    matches!(terms.op(term), Op::BvMul | Op::BvUdiv | Op::BvUrem | Op::BvSdiv | Op::BvSrem)
        && terms.value(terms.args(term)[1]).is_none()
}

/// Whether `fact` reads no memory, and is linear.
pub(super) fn is_of_control(terms: &Terms, fact: Term) -> bool {
    let is_data = |part: Term| matches!(terms.op(part), Op::Select | Op::Apply(_)) || is_nonlinear(terms, part);
    !terms.parts_of(&[fact]).into_iter().any(is_data)
}

pub(super) fn conjuncts(terms: &Terms, facts: &[Term]) -> Vec<Term> {
    let mut all = reached(terms, facts.iter().rev().map(|fact| fact.simplified()).collect(), |op| {
        if op == Op::And { 0..2 } else { 0..0 }
    });
    all.retain(|&part| terms.op(part) != Op::And);
    all
}

/// The conjuncts of `facts`, but for those with a load that no other has, which seldom rule anything out.
fn without_lone_loads(terms: &Terms, facts: &[Term]) -> Vec<Term> {
    let all = conjuncts(terms, facts);
    let loads = |fact: Term| terms.parts_of(&[fact]).into_iter().filter(|&part| terms.op(part) == Op::Select);
    let mut users: FxHashMap<Term, usize> = FxHashMap::default();
    all.iter().flat_map(|&fact| loads(fact)).for_each(|load| *users.entry(load).or_default() += 1);
    all.into_iter().filter(|&fact| loads(fact).all(|load| users[&load] > 1)).collect()
}

impl Product<'_, '_> {
    /// Those conjuncts of the premises and of `known` that are about control.
    pub(super) fn control_facts(&self, known: &[Term]) -> Vec<Term> {
        let terms = &self.run.alu.terms;
        let mut facts = conjuncts(terms, &self.run.ledger.facts(known));
        facts.retain(|&fact| is_of_control(terms, fact));
        // The plainest come first, since their bounds show which sums in the others cannot wrap.
        facts.sort_by_cached_key(|&fact| terms.parts_of(&[fact]).len());
        facts
    }

    /// Whether `facts` can all hold. No premise is added.
    pub(super) fn ask(&self, facts: &[Term], effort: Effort) -> Decision {
        let cx = self.run.cx.slice(self.run.cx.budget.remaining() / 2);
        let terms = &self.run.alu.terms;
        let mut decision =
            Question::new(facts).near(&self.examples.start).decide(terms, effort.min(Effort::Cheap), &cx);
        if matches!(decision, Decision::Undecided(_)) && effort > Effort::Cheap {
            let mut control = conjuncts(terms, facts);
            control.retain(|&fact| is_of_control(terms, fact));
            let small = self.examples.small(terms, &control);
            decision =
                Question::new(facts).near(small.as_ref().unwrap_or(&self.examples.start)).decide(terms, effort, &cx);
        }
        decision
    }

    /// Whether `condition` is possible where `known` holds.
    pub(super) fn decide(&mut self, known: &[Term], condition: Term) -> Decision {
        let known = [known, &[condition]].concat();
        let mut facts = self.run.ledger.facts(&known);
        let decision = self.ask(&facts, Effort::Cheap);
        if !matches!(decision, Decision::Undecided(_)) {
            return decision;
        }
        let control = self.control_facts(&known);
        let terms = &self.run.alu.terms;
        let is_asked = conjuncts(terms, &[condition]).iter().any(|part| control.contains(part));
        if is_asked {
            let is_all = control.len() == conjuncts(terms, &facts).len();
            let decision = self.ask(&control, if is_all { self.effort } else { Effort::Quick });
            if is_all || decision.is_impossible() {
                return decision;
            }
        }
        let addresses = hard_words(self.terms(), &facts);
        let respellings = self.respellings(&known, addresses, None);
        self.rewrite_facts(&known, &mut facts, &respellings);
        let shared = without_lone_loads(self.terms(), &facts);
        if shared.len() < conjuncts(self.terms(), &facts).len()
            && let decision @ Decision::Impossible(_) = self.ask(&shared, Effort::Quick)
        {
            return decision;
        }
        self.ask(&facts, self.effort)
    }

    /// Makes `replacements`, which hold where `known` does, in `facts`, and keeps the facts about control that show that.
    pub(super) fn rewrite_facts(&mut self, known: &[Term], facts: &mut Vec<Term>, replacements: &[(Term, Term)]) {
        if !replacements.is_empty() {
            let control = self.control_facts(known);
            *facts = conjuncts(self.terms(), facts);
            facts.retain(|fact| !control.contains(fact));
            facts.rewrite(self.terms(), replacements);
            facts.splice(..0, control);
        }
    }

    /// Succeeds if `condition` is impossible where `known` holds, which shows `what`.
    pub(super) fn rules_out(&mut self, known: &[Term], condition: Term, what: &'static str) -> Option<()> {
        let unsat = self.decide(known, condition).unsat()?;
        self.run.rely(unsat, what);
        Some(())
    }
}
