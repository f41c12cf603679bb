//! Loop invariants and ranking functions, shared by every kind.
//!
//! Invariants come from Houdini, which keeps the largest inductive subset of some candidates. That is no evidence: the
//! verifier still files in its ledger the verification conditions, that each holds on entry and is kept by the body.

mod candidates;
mod history;
mod ranking;
mod rule;

use guard_base::Context;

pub use candidates::Sketch;
pub use rule::{LoopRule, Turn};

use crate::{Decision, Effort, Evaluator, Model, Question, Term, Terms, Unsat};

/// One question at full effort may take one part in this many of the time that is left.
const FULL_SHARE: u32 = 3;

/// One candidate invariant, stated at three points.
#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    /// On the state in which the loop is entered.
    pub on_entry: Term,
    /// On the arbitrary state at the start of a turn.
    pub at_head: Term,
    /// On the state at the end of that turn.
    pub after_turn: Term,
}

/// The conditions under which a loop runs.
#[derive(Clone, Copy, Debug)]
pub struct Loop<'a> {
    /// What is known when the loop is entered, premises included.
    pub entered: &'a [Term],
    /// What is known when a turn from the arbitrary state comes back to the head, premises included.
    pub repeated: &'a [Term],
}

/// The indices of the candidates that hold on entry and that, together, every turn keeps.
///
/// ```
/// use guard_base::Context;
/// use guard_smt::induction::{Candidate, Loop, inductive_subset};
/// use guard_smt::{Sort, Terms};
///
/// // i = 0; loop { i += 1 }
/// let mut terms = Terms::default();
/// let (i, zero, one) = (terms.var("i", Sort::Int), terms.int(0), terms.int(1));
/// let next = terms.add(i, one);
/// let [on_entry, at_head, after_turn] = [zero, i, next].map(|i| terms.le(i, one));
/// let at_most_one = Candidate { on_entry, at_head, after_turn };
/// let [on_entry, at_head, after_turn] = [zero, i, next].map(|i| terms.le(zero, i));
/// let not_negative = Candidate { on_entry, at_head, after_turn };
///
/// let always = Loop { entered: &[], repeated: &[] };
/// assert_eq!(inductive_subset(&mut terms, always, &[at_most_one, not_negative], &Context::default()), [1]);
/// ```
pub fn inductive_subset(terms: &mut Terms, lp: Loop<'_>, candidates: &[Candidate], cx: &Context) -> Vec<usize> {
    houdini(terms, lp, candidates, Effort::Quick, cx)
}

/// Houdini on one transition: the indices of the candidates that it keeps, given what is `known` of it, and the
/// deciders' words that together show each of them to hold after it. `on_entry` is not looked at.
pub fn preserved_subset(
    terms: &mut Terms,
    known: &[Term],
    candidates: &[Candidate],
    cx: &Context,
) -> (Vec<usize>, Vec<Unsat>) {
    let mut kept: Vec<usize> = (0..candidates.len()).collect();
    let assumed = |kept: &[usize]| known.iter().copied().chain(kept.iter().map(|&at| candidates[at].at_head)).collect();
    let proofs = prune(terms, &mut kept, Effort::Quick, cx, |at| candidates[at].after_turn, assumed);
    (kept, proofs)
}

/// The indices of the `goals` that `effort` shows to follow from what is `known`, and the deciders' words that they do.
pub fn implied_subset(
    terms: &mut Terms,
    known: &[Term],
    goals: &[Term],
    effort: Effort,
    cx: &Context,
) -> (Vec<usize>, Vec<Unsat>) {
    let mut kept: Vec<usize> = (0..goals.len()).collect();
    let proofs = prune(terms, &mut kept, effort, cx, |at| goals[at], |_| known.to_vec());
    (kept, proofs)
}

fn houdini(terms: &mut Terms, lp: Loop<'_>, candidates: &[Candidate], effort: Effort, cx: &Context) -> Vec<usize> {
    let mut kept: Vec<usize> = (0..candidates.len()).collect();
    prune(terms, &mut kept, effort, cx, |at| candidates[at].on_entry, |_| lp.entered.to_vec());
    let assumed =
        |kept: &[usize]| lp.repeated.iter().copied().chain(kept.iter().map(|&at| candidates[at].at_head)).collect();
    prune(terms, &mut kept, effort, cx, |at| candidates[at].after_turn, assumed);
    kept
}

/// Drops candidates until what is `known` of the rest implies the `goal` of each, as the result shows.
fn prune(
    terms: &mut Terms,
    kept: &mut Vec<usize>,
    most: Effort,
    cx: &Context,
    goal: impl Fn(usize) -> Term,
    known: impl Fn(&[usize]) -> Vec<Term>,
) -> Vec<Unsat> {
    kept.retain(|&at| goal(at) != Terms::FALSE);
    let mut last = Model::default();
    // What has been shown from `premises` need not be shown again while those stay.
    let mut premises = Vec::new();
    let mut shown = Vec::new();
    let mut proofs = Vec::new();
    loop {
        let (count, known) = (kept.len(), known(kept));
        if known != premises {
            premises.clone_from(&known);
            shown.clear();
            proofs.clear();
        }
        let mut open: Vec<usize> = kept.iter().copied().filter(|at| !shown.contains(at)).collect();
        let mut can_fail = |terms: &mut Terms, which: &[usize], effort| {
            let all = terms.all(which.iter().map(|&at| goal(at).simplified()));
            let mut assertions = [&known[..], &[terms.not(all)]].concat();
            if terms.quantifies_over_memory(&assertions) {
                assertions = vec![terms.instantiate(&assertions)];
            }
            let part = cx.slice(cx.budget.remaining() / if effort == Effort::Full { FULL_SHARE } else { 1 });
            let decision = Question::new(&assertions).near(&last).decide(terms, effort, &part);
            match &decision {
                Decision::Possible(model) => last = model.clone(),
                Decision::Impossible(unsat) => {
                    proofs.push(unsat.clone());
                    shown.extend_from_slice(which);
                }
                Decision::Undecided(_) => {}
            }
            decision
        };
        // A solver's model is partial under a quantifier, so it is believed only if all that is known holds.
        let drop_failed = |terms: &Terms, kept: &mut Vec<usize>, model: &Model| {
            let mut eval = Evaluator::new(terms, model);
            if known.iter().all(|&fact| eval.holds(fact)) {
                kept.retain(|&at| eval.truth(goal(at).id) != Some(false));
            }
        };
        match can_fail(terms, &open, Effort::Minimal) {
            Decision::Impossible(_) => return proofs,
            Decision::Possible(model) => drop_failed(terms, kept, &model),
            Decision::Undecided(_) => {}
        }
        // The cheap routes settle most candidates one at a time, and the solver gets the rest together.

        for effort in [Effort::Minimal, Effort::Cheap] {
            for at in if kept.len() == count { std::mem::take(&mut open) } else { Vec::new() } {
                match kept.contains(&at).then(|| can_fail(terms, &[at], effort)) {
                    None | Some(Decision::Impossible(_)) => {}
                    Some(Decision::Possible(model)) => {
                        kept.retain(|&other| other != at);
                        drop_failed(terms, kept, &model);
                    }
                    Some(Decision::Undecided(_)) => open.push(at),
                }
            }
        }
        if kept.len() < count {
            continue;
        }
        match (open.len() > 1 && most >= Effort::Quick).then(|| can_fail(terms, &open, Effort::Quick)) {
            Some(Decision::Impossible(_)) => return proofs,
            Some(Decision::Possible(model)) => drop_failed(terms, kept, &model),
            _ => {}
        }
        if kept.len() == count {
            kept.retain(|at| {
                !open.contains(at) || (most > Effort::Cheap && can_fail(terms, &[*at], most).is_impossible())
            });
        }
        if kept.len() == count {
            return proofs;
        }
    }
}
