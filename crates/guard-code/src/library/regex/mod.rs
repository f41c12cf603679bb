//! The patterns of `re`: matched exactly on a known text, and described by facts on any other.

mod facts;
mod letters;
mod matcher;
mod syntax;

use std::ops::RangeInclusive;

use guard_smt::{Sort, Term};
pub use matcher::Attempt;
pub use syntax::flag;

use self::letters::Letters;
use self::matcher::Spans;
use self::syntax::PatternError;
use super::Instance;
use crate::exec::{Exec, Flow, Seq, Val};
use crate::program::Standard;

/// The steps that matching one known text may take.
const MOST_STEPS: usize = 400_000;
const ESCAPED: &str = "re.escape";

#[derive(Clone, Copy, Debug)]
enum Anchor {
    Start,
    LineStart,
    /// `$`, which also matches before a final newline.
    End,
    LineEnd,
    VeryEnd,
}

#[derive(Debug)]
enum Node {
    Letter(Letters),
    Anchor(Anchor),
    /// `\b`, or `\B` if false, with the letters of words.
    Boundary(bool, Letters),
    Any(Vec<Vec<Node>>),
    Group(usize, Box<Node>),
    /// A backreference, and whether it ignores case.
    Again(usize, bool),
    /// A text that is not a constant, which `re.escape` has made to match itself.
    Escaped,
    Repeat {
        body: Box<Node>,
        counts: RangeInclusive<usize>,
        is_greedy: bool,
    },
    /// It looks ahead, or else back by so many letters.
    Look {
        body: Box<Node>,
        back: Option<usize>,
        is_wanted: bool,
    },
}

impl Node {
    /// The fewest letters that it takes, and the most if there is a limit.
    fn widths(&self) -> (usize, Option<usize>) {
        match self {
            Self::Letter(_) => (1, Some(1)),
            Self::Anchor(_) | Self::Boundary(..) | Self::Look { .. } => (0, Some(0)),
            Self::Again(..) | Self::Escaped => (0, None),
            Self::Group(_, body) => body.widths(),
            Self::Any(options) => {
                let add = |a: (usize, Option<usize>), b: (usize, Option<usize>)| {
                    (a.0.saturating_add(b.0), a.1.zip(b.1).and_then(|(a, b)| a.checked_add(b)))
                };
                let each = options.iter().map(|option| option.iter().map(Self::widths).fold((0, Some(0)), add));
                each.reduce(|a, b| (a.0.min(b.0), a.1.zip(b.1).map(|(a, b)| a.max(b)))).unwrap_or((0, Some(0)))
            }
            Self::Repeat { body, counts, is_greedy: _ } => {
                let (least, most) = body.widths();
                let most = most.filter(|_| *counts.end() < usize::MAX).and_then(|most| most.checked_mul(*counts.end()));
                (least.saturating_mul(*counts.start()), most)
            }
        }
    }

    /// The letters of which it is a run, if it matches wherever one of them stands, and takes that.
    fn run_of(&self) -> Option<&Letters> {
        match self {
            Self::Letter(letters) => Some(letters),
            Self::Group(_, body) => body.run_of(),
            Self::Any(options) => match &options[..] {
                [only] if only.len() == 1 => only[0].run_of(),
                _ => None,
            },
            Self::Repeat { body, counts, is_greedy: true } if counts.contains(&1) => body.run_of(),
            Self::Repeat { .. }
            | Self::Anchor(_)
            | Self::Boundary(..)
            | Self::Again(..)
            | Self::Escaped
            | Self::Look { .. } => None,
        }
    }
}

#[derive(Debug)]
pub struct Pattern {
    root: Node,
    /// The name of each group after the whole match, if it has one.
    pub names: Vec<Option<String>>,
}

/// Which matches are asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Sought {
    Prefix,
    Whole,
    First,
    Each,
}

impl Exec<'_> {
    fn pattern(&mut self, source: Term, flags: Term) -> Flow<Pattern> {
        let t = self.t;
        let piece = |&piece: &Term| t.as_string(piece).map(Some).or(t.is_named(piece, ESCAPED).then_some(None));
        let pieces: Option<Vec<Option<String>>> = t.pieces_of(source).iter().map(piece).collect();
        let Some((pieces, flags)) = pieces.zip(t.as_i64(flags)) else {
            return self.unsupported("a pattern that is not a constant");
        };
        self.tick_for(pieces.iter().flatten().map(String::len).sum())?;
        Pattern::parse_pieces(&pieces, flags).or_else(|refusal| match refusal {
            PatternError::Invalid => self.raise("re.error", "the pattern is not valid"),
            PatternError::Unmodelled => self.unsupported("this pattern"),
        })
    }

    /// The primitives of the prelude whose names start with `pattern_`.
    pub(super) fn pattern_primitive(&mut self, name: &str, args: &[Val]) -> Flow<Val> {
        let t = self.t;
        if let ("pattern_escaped", &[Val::Str(text)]) = (name, args) {
            return Ok(Val::Str(
                t.abstracted(ESCAPED, &[text], Sort::Str, |of, escaped| t.le(t.str_len(of[0]), t.str_len(escaped))),
            ));
        }
        let [Val::Str(source), Val::Int(flags), rest @ ..] = args else { return self.unsupported("this pattern") };
        let pattern = self.pattern(*source, *flags)?;
        let (sought, text) = match (name, rest) {
            ("pattern_names", []) => {
                let name = |name: &Option<String>| name.as_ref().map_or(Val::None, |name| Val::Str(t.text(name)));
                return Ok(Val::tuple(t, pattern.names.iter().map(name).collect()));
            }
            ("pattern_widths", []) => {
                let (least, most) = pattern.root.widths();
                return Ok(Val::tuple(
                    t,
                    vec![Val::Int(t.int(least)), most.map_or(Val::None, |most| Val::Int(t.int(most)))],
                ));
            }
            ("pattern_takes", &[Val::Str(letter)]) => {
                return Ok(Val::Bool(t.any(pattern.root.run_of().map(|letters| letters.holds(t, t.code(letter))))));
            }
            ("pattern_match", &[Val::Str(text)]) => (Sought::Prefix, text),
            ("pattern_fullmatch", &[Val::Str(text)]) => (Sought::Whole, text),
            ("pattern_search", &[Val::Str(text)]) => (Sought::First, text),
            ("pattern_matches", &[Val::Str(text)]) => (Sought::Each, text),
            _ => return self.unsupported("this use of a pattern"),
        };
        let found =
            |spans: Vec<Term>| Instance::value(Standard::Match, [*source, *flags, text].into_iter().chain(spans));
        let subject: Vec<Term> =
            [text].into_iter().chain(Some(*source).filter(|&source| !t.is_constant(source))).collect();
        let matches = match self.known_matches(&pattern, sought, text)? {
            Some(all) => {
                let ends = |span: Option<(usize, usize)>| span.map_or([t.int(-1); 2], |it| [t.int(it.0), t.int(it.1)]);
                Seq::of(t, all.into_iter().map(|spans| found(spans.into_iter().flat_map(ends).collect())).collect())
            }
            None if sought == Sought::Each => Seq::build(t, pattern.count(t, &subject), None, |at| {
                found(pattern.spans(t, sought, &[&subject[..], &[at]].concat()))
            }),
            None => {
                let is_found = pattern.is_found(t, sought, &subject);
                return Ok(found(pattern.spans(t, sought, &subject)).merge(t, is_found, &Val::None));
            }
        };
        Ok(match sought {
            Sought::Each => Val::Tuple(matches, None),
            Sought::Prefix | Sought::Whole | Sought::First => matches.shapes().first().cloned().unwrap_or(Val::None),
        })
    }

    /// The matches in `text`, if it is a constant on which they can be worked out.
    fn known_matches(&mut self, pattern: &Pattern, sought: Sought, text: Term) -> Flow<Option<Vec<Spans>>> {
        let Some(codes) = self.t.as_codes(text) else { return Ok(None) };
        let mut attempt = Attempt::new(pattern, &codes, MOST_STEPS);
        let matches = attempt.all(sought);
        self.tick_for(MOST_STEPS - attempt.steps).map(|()| matches)
    }
}
