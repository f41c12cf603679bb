//! Regular languages with intersection and complement.
//!
//! An expression is its own automaton: its derivative by a character is the next state. So a product is built only as
//! far as a search goes, lookaheads and `not` need no other machinery, and a certificate can state the very expression.
//!
//! ```
//! use guard_base::Budget;
//! use guard_regular::{Languages, Pattern, Re};
//!
//! let mut languages = Languages::default();
//! let traversal = languages.searching(&Pattern::parse(r"\.\./", false)?)?.upper;
//! let in_docs = languages.prefixed("docs/", Re::ALL);
//! let shortest = languages.common(&mut [in_docs, traversal], &Budget::default());
//! assert_eq!(shortest, Ok(Some("docs/../".to_owned())));
//! # Ok::<(), String>(())
//! ```

mod derive;
mod dfa;
mod ease;
mod endings;
mod equations;
mod find;
mod rooted;
mod scan;
mod set;
mod shape;
mod syntax;
mod translate;
mod tree;
mod write;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

pub use rooted::{Branch, Rooted};
pub use scan::{Scanner, Scanners};
pub use set::{CharSet, LAST};
pub use shape::{CanonicalOrder, Shape};
pub use syntax::Pattern;

/// As a count of repetitions: no limit.
pub const UNBOUNDED: u32 = u32::MAX;

/// A language in one [`Languages`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Re(u32);

impl Re {
    /// No text.
    pub const NONE: Self = Self(0);
    /// The empty text.
    pub const EMPTY: Self = Self(1);
    /// Any one character.
    pub const ANY: Self = Self(2);
    /// Every text.
    pub const ALL: Self = Self(3);
}

/// A language that may not be regular, between two that are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bounds {
    /// It holds every text of the language.
    pub upper: Re,
    /// It holds only texts of the language.
    pub lower: Re,
}

impl Bounds {
    /// The bounds of a language that is regular.
    pub fn exactly(re: Re) -> Self {
        Self { upper: re, lower: re }
    }

    /// The language, if it is regular.
    pub fn exact(self) -> Option<Re> {
        (self.upper == self.lower).then_some(self.upper)
    }

    /// Whether a text is in the language, if `is_in` settles that.
    ///
    /// # Errors
    /// Those of `is_in`.
    pub fn admit<E>(self, mut is_in: impl FnMut(Re) -> Result<bool, E>) -> Result<Option<bool>, E> {
        let may = is_in(self.upper)?;
        Ok((!may || self.exact().is_some() || is_in(self.lower)?).then_some(may))
    }
}

type List = SmallVec<[Re; 8]>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Node {
    None,
    Empty,
    /// The ASCII members, and an index into `Languages::wide`.
    Set(u128, u32),
    /// The first part is never itself a `Cat`.
    Cat(Re, Re),
    Loop(Re, u32, u32),
    Or(Arc<[Re]>),
    And(Arc<[Re]>),
    Not(Re),
    /// An unknown of some equations, by its index in `Languages::equations`, and whether it holds the empty text. It
    /// stands only at the end of a text, never under a complement, and in no finished language.
    Later(usize, bool),
}

#[derive(Clone, Copy, Debug, Default)]
struct Traits {
    /// No member starts with an ASCII character other than these.
    first: u128,
    /// No member ends with an ASCII character other than these.
    last: u128,
    /// No member holds an ASCII character other than these.
    alphabet: u128,
    depth: u32,
    is_nullable: bool,
    /// Whether it has a long count of repetitions that is not under a complement.
    has_long_count: bool,
    has_unknown: bool,
}

/// An arena of languages, each held once.
#[derive(Clone, Debug)]
pub struct Languages {
    nodes: Vec<(Node, Traits)>,
    shared: FxHashMap<Node, Re>,
    /// The language of each ASCII character, or `Re::NONE` until it is needed.
    ascii: [Re; 128],
    wide: Vec<Arc<[(u32, u32)]>>,
    /// The place of each entry of `wide`, but for the first two.
    wide_places: FxHashMap<Arc<[(u32, u32)]>, u32>,
    derivatives: FxHashMap<(Re, u32), Re>,
    /// The expressions in which a whole search found no text.
    empty: FxHashSet<Re>,
    /// What each [`Node::Later`] equals.
    equations: Vec<Re>,
    /// The steps of work since the clock was read.
    work: usize,
}

impl Default for Languages {
    fn default() -> Self {
        let mut languages = Self {
            nodes: Vec::with_capacity(128),
            shared: FxHashMap::with_capacity_and_hasher(128, Default::default()),
            ascii: [Re::NONE; 128],
            wide: vec![Arc::new([]), CharSet::any().wide.into()],
            derivatives: FxHashMap::with_capacity_and_hasher(96, Default::default()),
            wide_places: FxHashMap::default(),
            equations: Vec::new(),
            empty: FxHashSet::default(),
            work: 0,
        };
        for node in [Node::None, Node::Empty, Node::Set(u128::MAX, 1), Node::Loop(Re::ANY, 0, UNBOUNDED)] {
            languages.intern(node);
        }
        languages
    }
}

impl Languages {
    /// Counts above this are dropped in a first attempt.
    const LONG_COUNT: u32 = 3;
    /// Functions recurse on an expression, so a deeper one is refused.
    const DEEPEST: u32 = 300;

    /// Makes room for this many more expressions.
    pub fn reserve(&mut self, count: usize) {
        self.nodes.reserve(count);
        self.shared.reserve(count);
    }

    fn node(&self, re: Re) -> &Node {
        &self.nodes[re.0 as usize].0
    }

    fn traits(&self, re: Re) -> &Traits {
        &self.nodes[re.0 as usize].1
    }

    /// Whether `re` holds the empty text.
    pub fn is_nullable(&self, re: Re) -> bool {
        self.traits(re).is_nullable
    }

    fn intern(&mut self, node: Node) -> Re {
        self.work += 1;
        if let Some(&re) = self.shared.get(&node) {
            return re;
        }
        let re = Re(self.nodes.len() as u32);
        self.nodes.push((node.clone(), self.traits_of(&node)));
        self.shared.insert(node, re);
        re
    }

    fn traits_of(&self, node: &Node) -> Traits {
        let inner = |re: &Re| Traits { depth: self.traits(*re).depth + 1, ..*self.traits(*re) };
        let join = |a: Traits, b: Traits, first, is_nullable| Traits {
            first,
            last: a.last | b.last,
            alphabet: a.alphabet | b.alphabet,
            is_nullable,
            depth: a.depth.max(b.depth),
            has_long_count: a.has_long_count || b.has_long_count,
            has_unknown: a.has_unknown || b.has_unknown,
        };
        let either = |a: Traits, b: Traits| join(a, b, a.first | b.first, a.is_nullable || b.is_nullable);
        let both = |a: Traits, b: Traits| Traits {
            alphabet: a.alphabet & b.alphabet,
            last: a.last & b.last,
            ..join(a, b, a.first & b.first, a.is_nullable && b.is_nullable)
        };
        match node {
            Node::None => Traits::default(),
            Node::Empty => Traits { is_nullable: true, ..Traits::default() },
            &Node::Later(_, is_nullable) => Traits {
                first: u128::MAX,
                last: u128::MAX,
                alphabet: u128::MAX,
                is_nullable,
                has_unknown: true,
                ..Traits::default()
            },
            Node::Set(ascii, _) => Traits { first: *ascii, last: *ascii, alphabet: *ascii, ..Traits::default() },
            Node::Cat(head, tail) => {
                let (a, b) = (inner(head), *self.traits(*tail));
                let first = if a.is_nullable { a.first | b.first } else { a.first };
                let last = if b.is_nullable { a.last | b.last } else { b.last };
                Traits { last, ..join(a, b, first, a.is_nullable && b.is_nullable) }
            }
            Node::Loop(body, min, max) => {
                let body = inner(body);
                let has_long_count = body.has_long_count || Self::is_long(*min, *max);
                Traits { is_nullable: body.is_nullable || *min == 0, has_long_count, ..body }
            }
            Node::Or(parts) => parts.iter().map(inner).reduce(either).unwrap_or_default(),
            Node::And(parts) => parts.iter().map(inner).reduce(both).unwrap_or_default(),
            Node::Not(body) => {
                let body = inner(body);
                Traits {
                    first: u128::MAX,
                    last: u128::MAX,
                    alphabet: u128::MAX,
                    is_nullable: !body.is_nullable,
                    has_long_count: false,
                    ..body
                }
            }
        }
    }

    fn is_long(min: u32, max: u32) -> bool {
        min > Self::LONG_COUNT || (max > Self::LONG_COUNT && max != UNBOUNDED)
    }

    /// Any one character of `set`.
    pub fn set(&mut self, set: &CharSet) -> Re {
        if set.is_empty() {
            return Re::NONE;
        }
        let wide = match self.wide[..2].iter().position(|usual| **usual == *set.wide) {
            Some(place) => place as u32,
            None => *self.wide_places.entry(set.wide.as_slice().into()).or_insert_with_key(|ranges| {
                self.wide.push(ranges.clone());
                self.wide.len() as u32 - 1
            }),
        };
        self.intern(Node::Set(set.ascii, wide))
    }

    fn as_set(&self, re: Re) -> Option<CharSet> {
        let Node::Set(ascii, wide) = *self.node(re) else { return None };
        Some(CharSet { ascii, wide: self.wide[wide as usize].to_vec() })
    }

    /// `text`, then `rest`.
    pub fn prefixed(&mut self, text: &str, rest: Re) -> Re {
        text.chars().rfold(rest, |rest, char| {
            let head = self.char(char);
            self.cat(head, rest)
        })
    }

    /// Just `char`.
    pub fn char(&mut self, char: char) -> Re {
        if let Some(&known) = self.ascii.get(char as usize).filter(|&&known| known != Re::NONE) {
            return known;
        }
        let re = self.set(&CharSet::one(char));
        if let Some(known) = self.ascii.get_mut(char as usize) {
            *known = re;
        }
        re
    }

    /// Just `text`.
    pub fn literal(&mut self, text: &str) -> Re {
        self.prefixed(text, Re::EMPTY)
    }

    /// The parts of a concatenation.
    fn factors(&self, mut re: Re) -> List {
        let mut factors = List::new();
        while let Node::Cat(head, tail) = *self.node(re) {
            factors.push(head);
            re = tail;
        }
        factors.push(re);
        factors
    }

    /// The expressions that `re` is made of.
    fn parts(&self, re: Re) -> List {
        match self.node(re) {
            Node::Or(members) | Node::And(members) => List::from_slice(members),
            Node::Loop(body, ..) | Node::Not(body) => List::from_slice(&[*body]),
            Node::Cat(..) => self.factors(re),
            Node::None | Node::Empty | Node::Set(..) | Node::Later(..) => List::new(),
        }
    }

    /// `re`, made of other [`parts`](Self::parts).
    fn with_parts(&mut self, re: Re, parts: &[Re]) -> Re {
        match *self.node(re) {
            Node::Or(_) => self.or(parts.iter().copied()),
            Node::And(_) => self.and(parts.iter().copied()),
            Node::Loop(_, min, max) => self.repeat(parts[0], min, max),
            Node::Not(_) => self.not(parts[0]),
            Node::Cat(..) => self.sequence(parts),
            Node::None | Node::Empty | Node::Set(..) | Node::Later(..) => re,
        }
    }

    /// A text of `head`, then one of `tail`.
    pub fn cat(&mut self, head: Re, tail: Re) -> Re {
        match (head, tail) {
            (Re::NONE, _) | (_, Re::NONE) => Re::NONE,
            (Re::EMPTY, only) | (only, Re::EMPTY) => only,
            (other, Re::ALL) | (Re::ALL, other) if self.is_nullable(other) => Re::ALL,
            _ if matches!(self.node(head), Node::Cat(..)) => {
                self.factors(head).into_iter().rfold(tail, |tail, head| self.cat(head, tail))
            }
            _ => self.intern(Node::Cat(head, tail)),
        }
    }

    /// A text of each of `parts` in turn.
    pub fn sequence(&mut self, parts: &[Re]) -> Re {
        parts.iter().rfold(Re::EMPTY, |tail, &head| self.cat(head, tail))
    }

    /// From `min` to `max` texts of `body`.
    pub fn repeat(&mut self, body: Re, min: u32, max: u32) -> Re {
        match (body, min, max) {
            _ if min > max => Re::NONE,
            (_, _, 0) | (Re::EMPTY, ..) | (Re::NONE, 0, _) => Re::EMPTY,
            (Re::NONE | Re::ALL, ..) | (_, 1, 1) => body,
            _ => self.intern(Node::Loop(body, if self.is_nullable(body) { 0 } else { min }, max)),
        }
    }

    /// Any number of texts of `body`.
    pub fn star(&mut self, body: Re) -> Re {
        self.repeat(body, 0, UNBOUNDED)
    }

    /// The complement.
    pub fn not(&mut self, re: Re) -> Re {
        match (re, self.node(re)) {
            (Re::NONE, _) => Re::ALL,
            (Re::ALL, _) => Re::NONE,
            (_, Node::Not(inner)) => *inner,
            _ => self.intern(Node::Not(re)),
        }
    }

    /// The union.
    pub fn or(&mut self, parts: impl IntoIterator<Item = Re>) -> Re {
        let mut flat = List::new();
        for part in parts {
            match (part, self.node(part)) {
                (Re::ALL, _) => return Re::ALL,
                (Re::NONE, _) => {}
                (_, Node::Or(inner)) => flat.extend_from_slice(inner),
                _ => flat.push(part),
            }
        }
        self.list(flat, Re::NONE, Node::Or)
    }

    /// The intersection.
    pub fn and(&mut self, parts: impl IntoIterator<Item = Re>) -> Re {
        let mut flat = List::new();
        for part in parts {
            match (part, self.node(part)) {
                (Re::NONE, _) => return Re::NONE,
                (Re::ALL, _) => {}
                (_, Node::And(inner)) => flat.extend_from_slice(inner),
                _ => flat.push(part),
            }
        }
        if flat.contains(&Re::EMPTY) {
            return if flat.iter().all(|&part| self.is_nullable(part)) { Re::EMPTY } else { Re::NONE };
        }
        flat.sort_unstable();
        if flat.iter().any(|&part| matches!(self.node(part), Node::Not(inner) if flat.binary_search(inner).is_ok())) {
            return Re::NONE;
        }
        self.list(flat, Re::ALL, Node::And)
    }

    /// The texts of `re` that are not in `other`.
    pub fn minus(&mut self, re: Re, other: Re) -> Re {
        let outside = self.not(other);
        self.and([re, outside])
    }

    fn list(&mut self, mut parts: List, neutral: Re, node: fn(Arc<[Re]>) -> Node) -> Re {
        parts.sort_unstable();
        parts.dedup();
        match parts[..] {
            [] => neutral,
            [only] => only,
            _ => self.intern(node(parts[..].into())),
        }
    }

    /// The language of just these texts.
    pub fn one_of<'a>(&mut self, texts: impl IntoIterator<Item = &'a str>) -> Re {
        let texts: List = texts.into_iter().map(|text| self.literal(text)).collect();
        self.or(texts)
    }
}
