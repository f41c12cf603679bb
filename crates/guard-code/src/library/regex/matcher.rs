//! Matching a known text by backtracking, as CPython does, and making a text that may match.

use fastrand::Rng;

use super::letters::Letters;
use super::{Anchor, Node, Pattern, Sought};
use crate::syntax::deeper;

const NEWLINE: u32 = 10;
/// A sample stops growing at this length.
const LONGEST_SAMPLE: usize = 60;

/// Where the whole match and each group lie.
pub type Spans = Vec<Option<(usize, usize)>>;

/// The work on one text. Each method gives nothing once the steps run out, or for what is not modelled.
pub struct Attempt<'t> {
    pattern: &'t Pattern,
    text: &'t [u32],
    pub spans: Spans,
    pub steps: usize,
}

type Then<'n, 't> = &'n mut dyn FnMut(&mut Attempt<'t>, usize) -> Option<bool>;

impl<'t> Attempt<'t> {
    pub fn new(pattern: &'t Pattern, text: &'t [u32], steps: usize) -> Self {
        Self { pattern, text, spans: Vec::new(), steps }
    }

    /// Whether the pattern matches from `start` to `earliest` or beyond. If so, `spans` has its groups.
    pub fn matches(&mut self, start: usize, earliest: usize) -> Option<bool> {
        self.spans = vec![None; 1 + self.pattern.names.len()];
        self.node(&self.pattern.root, start, &mut |this, end| {
            this.spans[0] = Some((start, end));
            Some(end >= earliest)
        })
    }

    pub(super) fn all(&mut self, sought: Sought) -> Option<Vec<Spans>> {
        let (mut found, mut start) = (Vec::new(), 0);
        let mut earliest = if sought == Sought::Whole { self.text.len() } else { 0 };
        let last = if matches!(sought, Sought::Prefix | Sought::Whole) { 0 } else { self.text.len() };
        while start <= last && (found.is_empty() || sought == Sought::Each) {
            if self.matches(start, earliest)? {
                let end = self.spans[0]?.1;
                // After an empty match, the next must get further.
                (start, earliest) = (end, end + usize::from(end == start));
                found.push(self.spans.clone());
            } else {
                start += 1;
            }
        }
        Some(found)
    }

    fn is_at(&self, anchor: Anchor, at: usize) -> bool {
        let (before, after) = self.text.split_at(at);
        match anchor {
            Anchor::Start => before.is_empty(),
            Anchor::LineStart => before.last().is_none_or(|&last| last == NEWLINE),
            Anchor::End => after.is_empty() || after == [NEWLINE],
            Anchor::LineEnd => after.first().is_none_or(|&next| next == NEWLINE),
            Anchor::VeryEnd => after.is_empty(),
        }
    }

    fn has(&self, letters: &Letters, at: Option<usize>) -> Option<bool> {
        at.and_then(|at| self.text.get(at)).map_or(Some(false), |&code| letters.has(code))
    }

    fn sequence(&mut self, nodes: &[Node], at: usize, then: Then<'_, 't>) -> Option<bool> {
        let Some((first, rest)) = nodes.split_first() else { return then(self, at) };
        self.node(first, at, &mut |this, at| this.sequence(rest, at, then))
    }

    fn repeat(&mut self, node: &Node, count: usize, at: usize, then: Then<'_, 't>) -> Option<bool> {
        let Node::Repeat { body, counts, is_greedy } = node else { return None };
        let may_stop = count >= *counts.start();
        if may_stop && !is_greedy && then(self, at)? {
            return Some(true);
        }
        let mut more =
            |this: &mut Self, end| (end > at || *counts.end() == 1).then(|| this.repeat(node, count + 1, end, then))?;
        Some((count < *counts.end() && self.node(body, at, &mut more)?) || (may_stop && *is_greedy && then(self, at)?))
    }

    /// Where the text of group `number` ends if it stands again at `at`.
    fn again(&self, number: usize, ignores_case: bool, at: usize) -> Option<Option<usize>> {
        let Some((start, end)) = self.spans[number] else { return Some(None) };
        let Some(here) = self.text.get(at..at + end - start) else { return Some(None) };
        let folded = |code: u32| u8::try_from(code).ok().filter(u8::is_ascii).map(|it| it.to_ascii_lowercase());
        for (&a, &b) in here.iter().zip(&self.text[start..end]) {
            if a != b && (!ignores_case || folded(a)? != folded(b)?) {
                return Some(None);
            }
        }
        Some(Some(at + here.len()))
    }

    fn node(&mut self, node: &Node, at: usize, then: Then<'_, 't>) -> Option<bool> {
        self.steps = self.steps.checked_sub(1)?;
        deeper(|| {
            Some(match node {
                Node::Letter(letters) => self.has(letters, Some(at))? && then(self, at + 1)?,
                Node::Anchor(anchor) => self.is_at(*anchor, at) && then(self, at)?,
                // On no text at all, the versions of Python disagree.
                Node::Boundary(false, _) if self.text.is_empty() => return None,
                Node::Boundary(is_wanted, words) => {
                    (self.has(words, at.checked_sub(1))? != self.has(words, Some(at))?) == *is_wanted && then(self, at)?
                }
                Node::Any(options) => {
                    options.iter().try_fold(false, |is_found, it| Some(is_found || self.sequence(it, at, then)?))?
                }
                Node::Group(number, body) => self.node(body, at, &mut |this, end| {
                    let former = this.spans[*number].replace((at, end));
                    let is_found = then(this, end)?;
                    if !is_found {
                        this.spans[*number] = former;
                    }
                    Some(is_found)
                })?,
                Node::Again(number, ignores_case) => {
                    self.again(*number, *ignores_case, at)?.map_or(Some(false), |end| then(self, end))?
                }
                Node::Escaped => return None,
                Node::Repeat { .. } => self.repeat(node, 0, at, then)?,
                Node::Look { body, back, is_wanted } => {
                    let (former, start) = (self.spans.clone(), at.checked_sub(back.unwrap_or(0)));
                    let is_there = start.map_or(Some(false), |start| self.node(body, start, &mut |_, _| Some(true)))?;
                    let is_found = is_there == *is_wanted && then(self, at)?;
                    if !is_found {
                        self.spans = former;
                    }
                    is_found
                }
            })
        })
    }
}

impl Pattern {
    /// A text that it may well match. One that `is_strange` has characters beyond ASCII where it can.
    pub fn sample(&self, random: &mut Rng, is_strange: bool) -> String {
        let mut text = String::new();
        write(&self.root, random, is_strange, &mut text);
        text
    }
}

fn write(node: &Node, random: &mut Rng, is_strange: bool, text: &mut String) {
    match node {
        _ if text.len() > LONGEST_SAMPLE => {}
        Node::Letter(letters) => {
            let among = |all: &mut dyn Iterator<Item = char>| -> Vec<char> {
                all.filter(|&it| letters.has(it.into()) == Some(true)).collect()
            };
            let usual = among(&mut if is_strange { "٣²éß\n\u{a0}/9" } else { "abA019 _-." }.chars());
            let ends = letters.ranges.iter().filter_map(|range| char::from_u32(range.0));
            let choices = if usual.len() > 1 { usual } else { among(&mut ('\t'..='~').chain(ends)) };
            text.extend(random.choice(choices));
        }
        Node::Any(options) => {
            random.choice(options).into_iter().flatten().for_each(|it| write(it, random, is_strange, text));
        }
        Node::Group(_, body) => write(body, random, is_strange, text),
        Node::Repeat { body, counts, is_greedy: _ } => {
            let count = counts.start().saturating_add(random.usize(..3)).min(*counts.end()).min(LONGEST_SAMPLE);
            (0..count).for_each(|_| write(body, random, is_strange, text));
        }
        Node::Anchor(_) | Node::Boundary(..) | Node::Again(..) | Node::Escaped | Node::Look { .. } => {}
    }
}
