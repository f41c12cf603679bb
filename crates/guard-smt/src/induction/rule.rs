//! The rule for a loop over machine words: what the ledger must show before one arbitrary turn may stand for all.

use guard_base::Context;

use super::ranking;
use crate::{Effort, Ledger, Question, Term, Terms};

/// An invariant on the variables at a loop's head.
///
/// It holds at every turn if it holds on entry (initiation), and if a turn that starts with it ends with it
/// (consecution). The first variable counts the turns, and wraps as a word does.
#[derive(Clone, Copy, Debug)]
pub struct LoopRule<'a> {
    /// The parts of the invariant.
    pub invariant: &'a [Term],
}

/// A turn that has come back to its loop's head.
#[derive(Clone, Copy, Debug)]
pub struct Turn<'a> {
    /// When it does, the invariant at the head included.
    pub path: Term,
    /// The head's variables and their values after the turn. The first is the count of turns, which is made
    /// before every other variable of the turn, so that the loop changes no older one.
    pub after: &'a [(Term, Term)],
    /// For each place that has a closed form instead of a variable, its value after the turn and the predicted one.
    pub closed_forms: &'a [(Term, Term)],
}

impl LoopRule<'_> {
    /// Files that the invariant holds when the loop is entered on `path`, with its variables bound as in `first`.
    pub fn initiation<P: Clone, B>(
        self,
        ledger: &mut Ledger<P, B>,
        terms: &mut Terms,
        path: Term,
        first: &[(Term, Term)],
        place: &P,
    ) {
        ledger.over_approximate();
        for holds in terms.substitute(self.invariant, first) {
            ledger.lemma(terms.and_not(path, holds), "a loop's invariant holds on entry", place.clone());
        }
    }

    /// Files that `turn` keeps the invariant and the closed forms.
    pub fn consecution<P: Clone, B>(self, ledger: &mut Ledger<P, B>, terms: &mut Terms, turn: Turn<'_>, place: &P) {
        let mut kept = terms.substitute(self.invariant, turn.after);
        kept.extend(turn.closed_forms.iter().map(|&(actual, predicted)| terms.eq(actual, predicted)));
        for holds in kept {
            ledger.lemma(terms.and_not(turn.path, holds), "a turn keeps its loop's invariant", place.clone());
        }
    }
}

impl Turn<'_> {
    /// Whether `effort` shows that such turns cannot go on for ever. If so, the ledger relies on that.
    ///
    /// Either the count never [wraps](Self::wraps), or there is a ranking function.
    #[must_use = "a loop that is not shown to end is `unknown`, unless the spec opts out"]
    pub fn terminates<P, B>(self, ledger: &mut Ledger<P, B>, terms: &mut Terms, effort: Effort, cx: &Context) -> bool {
        let wraps = ledger.facts(&[self.wraps(terms)]);
        if let Some(unsat) = Question::new(&wraps).decide(terms, effort, cx).unsat() {
            ledger.relied_on(terms, unsat, "a loop ends");
            return true;
        }
        let Some(shown) = ranking::search(terms, self, ledger.facts(&[self.path]), effort, cx) else { return false };
        for unsat in shown {
            ledger.relied_on(terms, unsat, "a turn lowers its loop's ranking function");
        }
        true
    }

    /// That this turn takes the count all the way round, as some turn of an endless loop does.
    pub fn wraps(self, terms: &mut Terms) -> Term {
        let Some(&(_, count)) = self.after.first() else { return self.path };
        let is_round = terms.is_zero(count);
        terms.and(self.path, is_round)
    }
}
