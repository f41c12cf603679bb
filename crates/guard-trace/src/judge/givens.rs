//! What a trace may set up without working it out.

use std::ops::Range;

use guard_smt::RBig;

use super::constants::Constants;
use super::derivation::Statement;
use super::sources::Sources;
use super::{Judge, Link};
use crate::kernel::expr::{Expr, Rel};
use crate::read::{Mode, Side, Tok, Token, cues, lex, spelled};

/// The number in `n = 8`, where nothing makes `n` that.
pub(super) struct Given {
    pub range: Range<usize>,
    /// Whether it is offered as a consequence.
    is_concluded: bool,
    /// Whether a later statement has its name, or it starts a sequence.
    is_name_used: bool,
}

impl Judge<'_> {
    /// Notes the number that `statement`, a premise, gives to a name, unless the writer chooses that.
    pub(super) fn note_given(&mut self, statement: &Statement<'_>) {
        let chain = statement.chain;
        let (Some((name, _)), Some(value)) = (statement.formula.assignment(), &chain.sides[1].expr) else { return };
        let is_recalled = self.lead_in_sentence(chain).contains(" given");
        let is_chosen =
            chain.is_chosen && !(is_recalled && self.problem.is_given) || chain.before & cues::SUPPOSES != 0;
        if value.literal().is_some() && !statement.is_continued && !is_chosen {
            let range = chain.sides[1].range.clone();
            let is_name_used = self.names.name(name).ends_with("_1") || self.facts.is_used_later(&[name], range.end);
            self.givens.push(Given { range, is_concluded: chain.near & cues::DERIVES != 0, is_name_used });
        }
    }

    /// The first number that is given to a name and has no source. Where there is no question, one that the trace goes
    /// on to use stands in for what the question gives.
    pub(super) fn unsourced_given(&self, sources: &Sources, constants: &Constants) -> Option<Range<usize>> {
        let is_sourced = |given: &Given, value: RBig| {
            let Range { start, end } = given.range;
            sources.has(&value, start.max(1))
                || value.is_int() && value <= RBig::ONE
                || constants.is_of_subject(&value)
                || match (given.is_concluded, self.problem.is_given) {
                    (true, _) => false,
                    (false, true) => constants.has(&value),
                    (false, false) => given.is_name_used || sources.is_used_after(&value, end),
                }
                || self.was_written(&value, start)
        };
        let mut givens = self.givens.iter().take_while(|_| self.cx.budget.tick().is_ok());
        let unsourced = givens.find(|given| !self.values(&given.range).all(|(value, _)| is_sourced(given, value)));
        unsourced.map(|given| given.range.clone())
    }

    /// Whether `link`, which was not read, only says what something is called. Then it has no value to be wrong about.
    pub(super) fn only_names(&self, link: &Link<'_>) -> bool {
        let tokens = |side: &Side| lex(self.source, side.range.clone(), Mode::Prose);
        let is_in_words = |side: &Side| {
            let tokens = tokens(side);
            let is_wordy = |kind: Tok| {
                matches!(kind, Tok::Word(_) | Tok::Of | Tok::And | Tok::Open(b'(' | b'{') | Tok::Close(b'(' | b'{'))
                    || matches!(kind, Tok::Plus | Tok::Minus | Tok::Times | Tok::Slash | Tok::Divide | Tok::Frac)
            };
            let words = tokens.iter().filter(|token| matches!(token.kind, Tok::Word(_)));
            tokens.iter().all(|token| is_wordy(token.kind))
                && words.clone().count() > 2
                && words.clone().all(|word| word.cues() & (cues::CARRIES | cues::OF_NUMBERS) == 0)
                && words.clone().all(|word| self.source[word.range()].is_ascii())
                && spelled(self.source, &tokens).is_empty()
        };
        // `S = a_1 + ... + a_n` is about terms that have no values.
        let is_general = |side: &Side| {
            let tokens = lex(self.source, side.range.clone(), Mode::Math);
            let is_term = |run: &[Token]| {
                let is_unknown = self.names.find(&format!("{}_1", &self.source[run[0].range()]));
                [run[0].kind, run[1].kind] == [Tok::Letter, Tok::Under]
                    && is_unknown.is_none_or(|term| self.facts.group_of(term).is_none())
            };
            tokens.iter().any(|token| matches!(token.kind, Tok::Dots | Tok::Series(_)))
                && tokens.windows(2).any(is_term)
        };
        let is_new_name = matches!(link.left.expr, Some(Expr::Var(name)) if self.facts.group_of(name).is_none());
        let is_named = |side: &Side| match &side.expr {
            Some(expr) => !expr.vars().is_empty(),
            None => side.is_label || is_in_words(side),
        };
        link.rel == Rel::Eq
            && (is_named(link.left) && is_named(link.right)
                || is_new_name && link.is_last && !link.is_continued() && is_general(link.right))
    }
}
