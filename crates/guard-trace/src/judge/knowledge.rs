//! What a trace says of a kind of thing, as in "a hexagon has 6 sides". It passes only if the table or the story has it.

use std::ops::Range;

use guard_smt::RBig;

use super::Judge;
use super::sources::Sources;
use crate::read::{Mention, Tok, cues, is_among, number};

/// A fact is stated in this many bytes on each side of its number.
const CLAUSE: usize = 48;

/// The start of the name of a thing, the starts of words for what is counted of it, and how many it may have.
const FACTS: [(&str, &str, &str); 29] = [
    ("triangle", PARTS, "3"),
    ("square", PARTS, "4"),
    ("rectangle", PARTS, "4"),
    ("quadrilateral", PARTS, "4"),
    ("pentagon", PARTS, "5"),
    ("hexagon", PARTS, "6"),
    ("heptagon", PARTS, "7"),
    ("octagon", PARTS, "8"),
    ("nonagon", PARTS, "9"),
    ("decagon", PARTS, "10"),
    ("dodecagon", PARTS, "12"),
    ("cube", "face side", "6"),
    ("cube", "edge", "12"),
    ("cube", "vert corner", "8"),
    ("tetrahedr", "face vert", "4"),
    ("triangle", "sum add", "180"),
    ("quadrilateral", "sum add", "360"),
    ("circle", "degree circ", "360"),
    ("week", "day", "7"),
    ("day", "hour", "24"),
    ("hour", "minute", "60"),
    ("minute", "second", "60"),
    ("year", "month", "12"),
    ("year", "week", "52"),
    ("year", "day", "365 366"),
    ("february", "day", "28 29"),
    ("fortnight", "day", "14"),
    ("dozen", "", "12"),
    ("deck", "card", "52"),
];
const PARTS: &str = "side vert corner edge angle";

fn starts_with_any(word: &str, stems: &str) -> bool {
    stems.split(' ').any(|stem| word.get(..stem.len()).is_some_and(|start| start.eq_ignore_ascii_case(stem)))
}

/// Whether it is so that the `subject` has `count` of what `counted` starts with, if the table says.
fn is_fact(subject: &str, count: &RBig, counted: &str) -> Option<bool> {
    let split = |text| str::split(text, |c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty());
    let words: Vec<&str> = split(subject).filter(|word| !is_among("regular standard", word)).collect();
    let counted: Vec<&str> = split(counted).take(4).collect();
    let (lead, article, name) = match (&words[..], &counted[..]) {
        (["There" | "there", _], [_, "in", article, name]) => (&[][..], *article, *name),
        ([name, _], _) => (&[][..], "a", *name),
        ([lead @ .., article, name, _], _) => (lead, *article, *name),
        ([] | [_], _) => return None,
    };
    let noun = counted.first().copied().unwrap_or_default();
    let mut rows = FACTS.iter().filter(|(thing, parts, _)| {
        let is_named = is_among("a an any every one the", article) && starts_with_any(name, thing);
        let is_counted = match parts.starts_with("sum") {
            true => lead.contains(&"angles") && words.iter().any(|word| starts_with_any(word, parts)),
            false => lead.is_empty() && starts_with_any(noun, parts),
        };
        is_named && is_counted
    });
    let (_, _, counts) = rows.next()?;
    Some(counts.split(' ').filter_map(number).any(|(known, _)| known == *count))
}

impl Judge<'_> {
    /// Whether `mention` is right, if it is about a fact that everyone knows.
    pub(super) fn fact(&self, mention: &Mention) -> Option<bool> {
        let subject = &self.source[mention.subject.clone()?];
        let (count, _) = self.values(&mention.range).next()?;
        let counted = self.source.get(mention.range.end..mention.sentence.end).unwrap_or_default();
        self.tokens_in(mention.subject.as_ref()?).iter().all(|it| it.kind != Tok::Num).then_some(())?;
        is_fact(subject, &count, counted)
    }

    /// The same for the `count` that `range` spells out.
    pub(super) fn fact_around(&self, range: &Range<usize>, count: &RBig) -> Option<bool> {
        let [start, end] =
            [range.start.saturating_sub(CLAUSE), range.end + CLAUSE].map(|at| self.source.floor_char_boundary(at));
        let subject = self.source[start..range.start].rsplit(['.', ',', ':', '\n']).next()?;
        is_fact(subject, count, &self.source[range.end..end])
    }

    /// Whether what `mention` says of a kind of thing is about the story: the question names the thing, and it or a claim
    /// gives the number. With no question, the number is one that a calculation starts from, or is concluded from one.
    pub(super) fn is_of_story(
        &self,
        mention: &Mention,
        value: &RBig,
        sources: &Sources,
        problem: Option<&str>,
    ) -> bool {
        let Some(subject) = &mention.subject else { return false };
        match problem {
            Some(problem) => {
                let words = self.tokens_in(subject).iter().map(|word| self.source[word.range()].trim_end_matches('s'));
                let mut nouns = words.filter(|word| word.len() > 2 && !is_among("the any every are have", word));
                nouns.any(|noun| problem.contains(noun)) && sources.has(value, usize::MAX)
            }
            None => {
                let lead = self.tokens_in(&(mention.sentence.start..subject.start));
                let is_concluded = lead.iter().any(|word| word.cues() & cues::DERIVES != 0);
                sources.is_used_after(value, mention.range.end) || is_concluded && self.is_outcome(&mention.range, None)
            }
        }
    }
}
