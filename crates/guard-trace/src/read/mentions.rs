//! The numbers that stand in no claim, and what their sentences do with them.

use std::ops::Range;

use super::assertions::{CONJUNCTIONS, FOREIGN, OPERATIONS, PREPOSITIONS, is_among};
use super::chains::Scanner;
use super::{Tok, cues, units};
use crate::kernel::expr::Op;

/// What a sentence does with a number that is in no claim.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// It says something of the number: "91 is prime".
    Asserted,
    /// It gives the number as a result: "so there are 12".
    Result,
    /// It gives the number as what something works out to: "leaving 12", "the slope is 12".
    Outcome,
    /// It gives the number to each thing of a kind: "a hexagon has 6 sides".
    General,
    /// It only uses the number: "divide by 12".
    Used,
}

/// Some mathematics with a number in it.
pub(crate) struct Mention {
    pub range: Range<usize>,
    pub sentence: Range<usize>,
    pub role: Role,
    /// The words of its clause before it, if they end in a verb that says how something stands.
    pub subject: Option<Range<usize>>,
    /// The word that names a property of numbers in its sentence.
    pub property: Option<Range<usize>>,
}

/// English words that a sentence of any length is likely to have, besides those with a cue.
const COMMON: &str = "the a an to in on it he she they his her their this each per from you i total number";

impl Scanner<'_> {
    /// What lies outside every chain.
    pub(super) fn mentions(&self) -> Vec<Mention> {
        let (mut all, mut extents) = (Vec::new(), self.extents.iter().peekable());
        let (mut at, mut floor) = (0, 0);
        while at < self.tokens.len() {
            if let Some(extent) = extents.next_if(|extent| extent.start <= at) {
                at = at.max(extent.end);
                floor = at;
                continue;
            }
            let is_member = matches!(self.kind(at), Tok::Constant(_)) && self.kind(at + 1) == Tok::In;
            if self.kind(at) != Tok::Num && !is_member {
                at += 1;
                continue;
            }
            let limit = extents.peek().map_or(self.tokens.len(), |extent| extent.start);
            let is_part = |at: &usize| match self.kind(*at) {
                Tok::Word(_)
                | Tok::Is(_)
                | Tok::Becomes
                | Tok::Of
                | Tok::Stop
                | Tok::Line
                | Tok::Colon
                | Tok::Implies => false,
                Tok::Comma | Tok::And | Tok::Or => (at + 1..at + 4)
                    .map(|at| self.kind(at))
                    .find(|kind| !matches!(kind, Tok::Edge | Tok::And))
                    .is_some_and(|kind| matches!(kind, Tok::Num | Tok::Minus | Tok::Open(_))),
                _ => true,
            };
            let is_padding = |at: &usize| matches!(self.kind(*at), Tok::Edge | Tok::Comma | Tok::And | Tok::Or);
            let start = (floor..=at).rev().take_while(is_part).filter(|at| !is_padding(at)).last().unwrap_or(at);
            let end = (at..limit).take_while(is_part).filter(|at| !is_padding(at)).last().unwrap_or(at) + 1;
            all.push(self.mention(start..end));
            (at, floor) = (end, end);
        }
        all
    }

    fn mention(&self, run: Range<usize>) -> Mention {
        let is_inside = |at: &usize| !matches!(self.kind(*at), Tok::Stop | Tok::Line);
        let first = (0..run.start).rev().take(64).take_while(is_inside).last().unwrap_or(run.start);
        let last = (run.end..self.tokens.len()).take(64).take_while(is_inside).last().unwrap_or(run.end - 1);
        let bytes = |first: usize, last: usize| {
            self.tokens[first].start as usize..self.tokens[last].end.max(self.tokens[first].start) as usize
        };
        let subject = self.subject(first..run.start).filter(|_| self.is_lone(&run));
        let role = match self.role(&run, first..last + 1) {
            Role::Result if self.has_unwritten_calculation(first..run.start) => Role::Asserted,
            Role::Result | Role::Used if self.is_outcome(&run) => Role::Outcome,
            Role::Result | Role::Used if subject.clone().is_some_and(|it| self.is_of_a_kind(it)) => Role::General,
            Role::Used if self.is_conclusion(&run, first..last + 1) => Role::Result,
            role => role,
        };
        let is_bare = |at: usize| {
            let counts_things = matches!(self.kind(at + 1), Tok::Word(cues) if cues & (cues::BREAKS | cues::PROPERTY) == 0)
                && !is_among("integers numbers natural", self.text(at + 1));
            self.kind(at) == Tok::Num && !counts_things
        };
        // A display may end a sentence with no full stop.
        let starts_afresh =
            |&at: &usize| matches!(self.text(at), "which" | "Thus" | "Therefore" | "So" | "Hence" | "Next" | "Now");
        let clause = (first..run.start).rfind(starts_afresh).unwrap_or(first)..run.start;
        // In "the range of 2, 3 and 5", whatever the word is, it names something that follows from numbers.
        let is_function = |at: usize| {
            let operand = self.beyond_edges(at + 2);
            let operand = operand + usize::from(self.kind(operand) == Tok::Minus);
            matches!(self.kind(at), Tok::Word(_))
                && self.kind(at + 1) == Tok::Of
                && operand < run.start
                && is_bare(operand)
        };
        let property = clause.clone().rfind(|&at| self.tokens[at].cues() & cues::OF_NUMBERS != 0 || is_function(at));
        let property = property.filter(|_| clause.clone().any(is_bare));
        Mention {
            range: bytes(run.start, run.end - 1),
            sentence: bytes(first, last),
            role,
            subject: subject.map(|subject| bytes(subject.start, subject.end - 1)),
            property: property.map(|at| self.tokens[at].range()),
        }
    }

    /// Whether `run` is one plain number.
    fn is_lone(&self, run: &Range<usize>) -> bool {
        let is_sign = |at: usize| matches!(self.kind(at), Tok::Caret | Tok::Postfix(Op::Degrees | Op::Percent));
        self.kind(run.start) == Tok::Num && (run.start + 1..run.end).all(is_sign)
    }

    /// The last clause of `lead`, if that is not supposed and ends in a verb such as "has".
    fn subject(&self, lead: Range<usize>) -> Option<Range<usize>> {
        let is_filler =
            |at: &usize| self.kind(*at) == Tok::Edge || is_among("exactly always only up to", self.text(*at));
        let last = lead.clone().rfind(|at| !is_filler(at))?;
        // In "has an area of 9" the number is what the verb gives, too.
        let is_noun = |at: &usize| {
            matches!(self.kind(*at), Tok::Word(cues) if cues & cues::BREAKS == 0) || self.kind(*at) == Tok::Of
        };
        let owns =
            (lead.start..=last).rev().take(4).find(|at| !is_noun(at)).filter(|&at| is_among("has have", self.text(at)));
        let verb = owns.unwrap_or(last);
        let ends_clause = |at: &usize| {
            matches!(self.kind(*at), Tok::Comma | Tok::Colon | Tok::And | Tok::Rel(_))
                || is_among(CONJUNCTIONS, self.text(*at))
        };
        let start = (lead.start..verb).rfind(ends_clause).map_or(lead.start, |at| at + 1);
        let is_supposed = lead.clone().any(|at| self.tokens[at].cues() & cues::SUPPOSES != 0);
        let is_stated = is_among("is are has have contains contain measures add adds sum sums equals", self.text(verb));
        (is_stated && !is_supposed && start < verb).then_some(start..verb + 1)
    }

    /// Whether `subject` is about any thing of some kind, and not about one in the story.
    fn is_of_a_kind(&self, subject: Range<usize>) -> bool {
        subject.clone().any(|at| {
            is_among("a an every any", self.text(at))
                && matches!(self.kind(at), Tok::Word(_))
                && (at == subject.start || is_among("of in", self.text(at - 1)))
        })
    }

    /// Whether `run` is the one number after the "so" of its `sentence`, and the object of a verb.
    fn is_conclusion(&self, run: &Range<usize>, sentence: Range<usize>) -> bool {
        let concludes = |at: &usize| is_among("so thus therefore hence", self.text(*at));
        let Some((start, lead)) = (sentence.start..run.start).rfind(concludes).zip(self.lead(run.start)) else {
            return false;
        };
        let is_object = matches!(self.kind(lead), Tok::Word(_))
            && ![
                PREPOSITIONS,
                OPERATIONS,
                "the these those all first last next after before than over every each base",
            ]
            .iter()
            .any(|words| is_among(words, self.text(lead)));
        let is_only = (start..sentence.end)
            .all(|at| run.contains(&at) || !matches!(self.kind(at), Tok::Num | Tok::Rel(_) | Tok::Colon));
        self.is_lone(run) && is_object && is_only
    }

    /// Whether the words before `run`, a lone number, say that it was worked out.
    fn is_outcome(&self, run: &Range<usize>) -> bool {
        let is_lone = run.clone().all(|at| matches!(self.kind(at), Tok::Num | Tok::Minus | Tok::Currency));
        let Some(lead) = self.lead(run.start).filter(|_| is_lone) else { return false };
        let is_in_clause =
            |at: &usize| !matches!(self.kind(*at), Tok::Stop | Tok::Line | Tok::Comma | Tok::And | Tok::Num);
        let mut subject = (0..lead).rev().take(8).take_while(is_in_clause);
        let is_in_sentence = |at: &usize| !matches!(self.kind(*at), Tok::Stop | Tok::Line | Tok::Comma);
        let operands = (0..lead).rev().take(16).take_while(is_in_sentence).filter(|&at| self.kind(at) == Tok::Num);
        let is_boxed = self.source[..self.tokens[run.start].start as usize].ends_with("\\boxed{");
        let is_required = [self.text(lead.wrapping_sub(1)), self.text(lead)] == ["must", "be"]
            && self.lead(lead.saturating_sub(1)).is_some_and(|at| self.kind(at) == Tok::Letter);
        is_among("leaving slope", self.text(lead))
            || is_boxed && self.text(lead) == "is"
            || is_required
            || is_among("make makes give gives", self.text(lead)) && operands.count() > 1
            || self.text(lead) == "is" && subject.any(|at| is_among("gcd gcf lcm minimum maximum", self.text(at)))
    }

    /// Whether `lead` does something to a number that it does not name, and has no relation.
    fn has_unwritten_calculation(&self, mut lead: Range<usize>) -> bool {
        let is_operation = |at: usize| {
            let is_whole = is_among("half double twice", self.text(at))
                && is_among("that this it", self.text(at + 1 + usize::from(self.kind(at + 1) == Tok::Of)));
            let is_done = is_among(OPERATIONS, self.text(at))
                && self.text(at).ends_with("ing")
                && (self.kind(at + 1) == Tok::Num || is_among("this it by", self.text(at + 1)));
            is_whole || is_done || is_among("its", self.text(at)) && is_among("square cube", self.text(at + 1))
        };
        !lead.clone().any(|at| matches!(self.kind(at), Tok::Rel(_))) && lead.any(is_operation)
    }

    fn role(&self, run: &Range<usize>, sentence: Range<usize>) -> Role {
        let next = self.beyond_edges(run.end);
        let has = |test: fn(Tok) -> bool| run.clone().any(|at| test(self.kind(at)));
        let is_constant = !has(|kind| matches!(kind, Tok::Letter | Tok::Name));
        let is_in_number_set = run.clone().take_while(|&at| self.kind(at) != Tok::Letter).any(|at| {
            self.kind(at) == Tok::In
                && self.text(at + 1) == "\\mathbb"
                && !matches!(self.kind(run.start.wrapping_sub(1)), Tok::Letter)
        });
        if is_in_number_set || is_constant && has(|kind| matches!(kind, Tok::In | Tok::Rel(_))) {
            return Role::Asserted;
        }
        // A table's entry is given or worked out, and never only used.
        let is_in_row = self
            .lead(run.start)
            .is_some_and(|at| self.kind(at) == Tok::Cell || self.kind(at) == Tok::Colon && self.text(at) == "|");
        let is_heading = self.text(sentence.start) == "|" && self.text(sentence.start.wrapping_sub(2)) != "|";
        if is_constant && is_in_row && !is_heading
            || sentence.len() > 1 && sentence.clone().all(|at| self.kind(at) == Tok::Num)
        {
            return Role::Result;
        }
        if let Some(role) = self.foreign_role(run, next, &sentence) {
            return role;
        }
        let is_supposed =
            (sentence.start..run.start).rev().take(3).any(|at| self.tokens[at].cues() & cues::SUPPOSES != 0)
                || self.text(sentence.start) == "To"
                    && self.lead(run.start).is_some_and(|at| self.starts_condition(at));
        let has_verb = matches!(self.kind(next), Tok::Is(_) | Tok::Becomes)
            || matches!(
                self.text(next),
                "are"
                    | "was"
                    | "has"
                    | "have"
                    | "divides"
                    | "lies"
                    | "lie"
                    | "goes"
                    | "can"
                    | "cannot"
                    | "does"
                    | "isn't"
                    | "doesn't"
                    | "satisfies"
                    | "satisfy"
                    | "solves"
                    | "being"
                    | "ends"
                    | "fits"
                    | "contains"
                    | "exceeds"
                    | "belongs"
                    | "rounds"
                    | "rounded"
                    | "squared"
                    | "cubed"
            );
        let is_subject = self.starts_clause(run.start)
            || self.lead(run.start).is_some_and(|at| {
                matches!(self.text(at), "point" | "pair" | "fraction" | "integer" | "value" | "both" | "Both")
            });
        // "$18 is shared" and "60% are women" speak of things, and not of numbers.
        let is_amount = has(|kind| matches!(kind, Tok::Currency | Tok::Postfix(Op::Percent)));
        if has_verb && is_subject && is_constant && !is_supposed && !is_amount {
            // "So 18 is the answer" names a result, and "84 can be factored as: ..." leads up to a claim.
            let is_named = self.text(next + 1) == "the" || self.text(next + 1) == "our";
            let leads_up = (next..sentence.end).any(|at| {
                self.kind(at) == Tok::Colon
                    || matches!(self.kind(at), Tok::Rel(_))
                        && !(next..at).any(|at| matches!(self.kind(at), Tok::Comma | Tok::And))
            });
            let is_property = (next..sentence.end).take(5).any(|at| self.tokens[at].cues() & cues::OF_NUMBERS != 0);
            let leads_up = leads_up && !is_among("satisfies satisfy solves lies lie", self.text(next));
            return if (is_named || leads_up) && !is_property { Role::Result } else { Role::Asserted };
        }
        let mut lead = (sentence.start.saturating_sub(2)..run.start).rev().filter(|&at| {
            !self.kind(at).is_layout()
                && self.kind(at) != Tok::Colon
                && self.tokens[at].cues() & cues::ROUNDS == 0
                && !matches!(self.text(at), "only" | "exactly" | "just" | "also" | "simply" | "us")
        });
        let follows_verb = lead.next().is_some_and(|at| {
            matches!(self.kind(at), Tok::Is(_) | Tok::Becomes)
                || matches!(
                    self.text(at),
                    "are" | "be" | "was" | "were" | "get" | "obtain" | "becomes" | "leaves" | "has" | "have"
                )
        });
        let is_conventional =
            units::named(self.text(next).as_bytes()).is_some() || has(|kind| matches!(kind, Tok::Postfix(_)));
        let is_concluded = self.tokens[sentence.start].cues() & (cues::DERIVES | cues::MANIPULATES) == cues::DERIVES
            && sentence.clone().all(|at| run.contains(&at) || !matches!(self.kind(at), Tok::Num | Tok::Rel(_)))
            && matches!(self.kind(next), Tok::Word(_))
            && (next + 1..next + 3).any(|at| self.kind(at) == Tok::Stop);
        if is_constant && (follows_verb && !is_conventional || is_concluded) { Role::Result } else { Role::Used }
    }

    /// Whether the word at `at` shows its sentence to be English.
    pub(super) fn is_english(&self, at: usize) -> bool {
        let text = self.text(at);
        let is_piece = [at.wrapping_sub(1), at + 1].iter().any(|&other| {
            !self.text(other).is_ascii()
                && matches!(self.kind(other), Tok::Word(_))
                && !self.tokens[other.max(at)].spaced
        });
        text.is_ascii() && !is_piece && (self.kind(at) != Tok::Word(0) || text.len() > 1 && is_among(COMMON, text))
    }

    /// In a language that is not read, only a counted thing or a lone result is known to claim nothing new.
    fn foreign_role(&self, run: &Range<usize>, next: usize, sentence: &Range<usize>) -> Option<Role> {
        let mut words = sentence
            .clone()
            .filter(|&at| matches!(self.kind(at), Tok::Word(_) | Tok::Is(_) | Tok::Of | Tok::And | Tok::Or));
        let is_other_script = words.clone().any(|at| self.text(at).starts_with(|c: char| c > '\u{3ff}'));
        let is_lone = sentence.clone().filter(|&at| self.kind(at) == Tok::Num).all(|at| run.contains(&at));
        let is_foreign = |at: usize| !self.text(at).is_ascii() || FOREIGN.split(' ').any(|word| word == self.text(at));
        let is_amid = words.clone().filter(|&at| at < run.start).count() > 1
            && words.clone().filter(|&at| at >= run.end).count() > 1;
        let may_be_heading = is_lone && !is_amid && !words.clone().any(is_foreign) && !self.starts_clause(run.start)
            || words.clone().count() < 2
            || self.lead(run.start).is_some_and(|at| self.kind(at) == Tok::Colon);
        if !is_other_script && (may_be_heading || words.any(|at| self.is_english(at))) {
            return None;
        }
        let is_counted = self
            .text(next)
            .starts_with(|c| "个只本元件人名条张米克岁天年月日块角分次台辆支棵页小千公厘毫种秒".contains(c));
        let is_last = (next..sentence.end).count() < 2 || self.text(next) == "で";
        let is_heading = self.kind(next) == Tok::Colon && self.text(next) != "—";
        Some(match (is_counted || is_heading, is_lone && is_last) {
            (true, _) => Role::Used,
            (false, true) => Role::Result,
            (false, false) => Role::Asserted,
        })
    }
}
