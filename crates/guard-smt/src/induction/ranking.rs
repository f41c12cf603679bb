//! Termination by a lexicographic ranking function, whose parts are words in their unsigned order.
//!
//! If no turn raises a word, an endless run has a last turn that lowers it, and every later turn keeps it. So the search
//! takes any candidate that no turn raises, and goes on with the turns that keep it. When none is left, the loop ends.

use guard_base::Context;

use super::Turn;
use crate::{Decision, Effort, Model, Op, Question, Term, Terms, UBig, Unsat};

/// Each candidate costs a question in each round.
const MOST_CANDIDATES: usize = 120;
/// A candidate that some turn raises is tried again, after others have ruled turns out, in this many rounds in all.
const ROUNDS: usize = 3;
/// The search may take one part in this many of the time that is left.
const SHARE: u32 = 4;

/// The decisions that together show that `turn` cannot repeat for ever where `facts` hold.
pub(super) fn search(
    terms: &mut Terms,
    turn: Turn<'_>,
    mut facts: Vec<Term>,
    most: Effort,
    cx: &Context,
) -> Option<Vec<Unsat>> {
    let cx = cx.slice(cx.budget.remaining() / SHARE);
    let before = candidates(terms, turn);
    let after = terms.substitute(&before, turn.after);
    let mut open: Vec<(Term, Term)> = before.into_iter().zip(after).filter(|(before, after)| before != after).collect();
    let mut shown = Vec::new();
    let mut example = Model::default();
    for _ in 0..ROUNDS {
        let parts = shown.len();
        let mut undecided = std::mem::take(&mut open);
        for effort in [Effort::Cheap.min(most), most.min(Effort::Quick)] {
            for (before, after) in std::mem::take(&mut undecided) {
                let rises = [&facts[..], &[terms.bv_ult(before, after)]].concat();
                match Question::new(&rises).near(&example).decide(terms, effort, &cx) {
                    Decision::Undecided(_) => undecided.push((before, after)),
                    Decision::Possible(model) => {
                        example = model;
                        open.push((before, after));
                    }
                    Decision::Impossible(never_rises) => {
                        shown.push(never_rises);
                        facts.push(terms.eq(before, after));
                        let rest = Question::new(&facts).near(&example).decide(terms, most.min(Effort::Quick), &cx);
                        if let Some(none_is_left) = rest.unsat() {
                            shown.push(none_is_left);
                            return Some(shown);
                        }
                    }
                }
            }
        }
        if shown.len() == parts {
            break;
        }
    }
    None
}

/// Functions of the head's variables, and of those that the loop never changes, that may fall with each turn.
fn candidates(terms: &mut Terms, turn: Turn<'_>) -> Vec<Term> {
    let Some(&(count, _)) = turn.after.first() else { return Vec::new() };
    let is_of_head = |var: &Term| turn.after.iter().any(|pair| pair.0 == *var);
    let is_measurable = |terms: &Terms, word: Term| {
        let vars = terms.variables(&[word]);
        terms.width(word) > 1
            && vars.iter().any(is_of_head)
            && vars.iter().all(|var| is_of_head(var) || var.is_older_than(count))
    };
    let roots: Vec<Term> = turn.after.iter().map(|pair| pair.1).chain([turn.path]).collect();
    let mut words = Vec::new();
    let mut compared = Vec::new();
    for part in terms.parts_of(&roots) {
        match (terms.op(part), terms.args(part).as_slice()) {
            (Op::Var(_), _) if is_of_head(&part) && part != count => words.push(part),
            (Op::Extract(_, 0), [whole]) if is_of_head(whole) && terms.width(part) >= 16 => words.push(part),
            (Op::Eq | Op::BvUlt | Op::BvSlt, &[a, b]) if terms.width(a) > 1 => compared.push([a, b]),
            _ => {}
        }
    }
    words.retain(|&word| is_measurable(terms, word));

    let mut ranks = Vec::new();
    for &word in &words {
        let negated = terms.neg(word);
        let zero = terms.zero_like(word);
        let is_negative = terms.bv_slt(word, zero);
        ranks.extend(monotone(terms, word));
        ranks.push(terms.ite(is_negative, negated, word));
        // The ones from the lowest set bit up, of which a left shift leaves fewer.
        ranks.push(terms.bv_or(word, negated));
    }
    for [a, b] in compared.into_iter().rev().take(MOST_CANDIDATES) {
        for side in [a, b] {
            if is_measurable(terms, side) {
                ranks.extend(monotone(terms, side));
            }
        }
        let gaps = [terms.bv_sub(a, b), terms.bv_sub(b, a)];
        ranks.extend(gaps.into_iter().filter(|&gap| is_measurable(terms, gap)));
    }
    let mut distinct = Vec::new();
    for rank in ranks.into_iter().map(Term::simplified) {
        if distinct.len() < MOST_CANDIDATES && !distinct.contains(&rank) {
            distinct.push(rank);
        }
    }
    distinct
}

/// The ranks that fall if `word` falls or rises, as an unsigned or as a signed number.
fn monotone(terms: &mut Terms, word: Term) -> [Term; 4] {
    let width = terms.width(word);
    let sign = terms.bits(width, UBig::ONE << (width as usize - 1));
    let signed = terms.bv_add(word, sign);
    [word, terms.bv_not(word), signed, terms.bv_not(signed)]
}
