//! How an expression is made up, for those who write it in another notation.

use rustc_hash::FxHashMap;

use super::{CharSet, Languages, Node, Re};

/// The top of an expression.
#[derive(Clone, Debug)]
pub enum Shape<'a> {
    /// No text.
    None,
    /// The empty text.
    Empty,
    /// One character.
    Set(CharSet),
    /// A text of each of these in turn. None of them is a sequence.
    Sequence(Vec<Re>),
    /// A least and a greatest number of texts of a language.
    Repeat(Re, u32, u32),
    /// A union.
    Or(&'a [Re]),
    /// An intersection.
    And(&'a [Re]),
    /// A complement.
    Not(Re),
}

/// An order of the expressions of one arena that depends only on how they are made up. The arena's own order depends on
/// which it met first, and so on the checks that used it before.
#[derive(Debug, Default)]
pub struct CanonicalOrder {
    fingerprints: FxHashMap<Re, u64>,
}

impl CanonicalOrder {
    /// `members`, in that order.
    pub fn sorted(&mut self, languages: &Languages, members: &[Re]) -> Vec<Re> {
        let mut members = members.to_vec();
        members.sort_by_cached_key(|&member| self.fingerprint(languages, member));
        members
    }

    /// Certificates are compared across builds, so this uses no hasher that a library may change.
    fn fingerprint(&mut self, languages: &Languages, re: Re) -> u64 {
        const FNV_PRIME: u64 = 0x100_0000_01b3;
        if let Some(&known) = self.fingerprints.get(&re) {
            return known;
        }
        let (tag, numbers, parts) = match languages.shape(re) {
            Shape::None => (1, vec![], vec![]),
            Shape::Empty => (2, vec![], vec![]),
            Shape::Set(set) => (3, set.ranges().into_iter().flat_map(<[u32; 2]>::from).collect(), vec![]),
            Shape::Sequence(factors) => (4, vec![], factors),
            Shape::Repeat(body, min, max) => (5, vec![min, max], vec![body]),
            Shape::Or(members) => (6, vec![], self.sorted(languages, members)),
            Shape::And(members) => (7, vec![], self.sorted(languages, members)),
            Shape::Not(body) => (8, vec![], vec![body]),
        };
        let parts = parts.into_iter().map(|part| self.fingerprint(languages, part));
        let words = [tag].into_iter().chain(numbers).map(u64::from).chain(parts);
        let fingerprint = words.fold(0, |hash: u64, word| (hash ^ word).wrapping_mul(FNV_PRIME).rotate_left(29));
        self.fingerprints.insert(re, fingerprint);
        fingerprint
    }
}

impl Languages {
    /// The top of `re`.
    pub fn shape(&self, re: Re) -> Shape<'_> {
        match self.node(re) {
            Node::None | Node::Later(..) => Shape::None,
            Node::Empty => Shape::Empty,
            Node::Set(..) => Shape::Set(self.as_set(re).unwrap_or_default()),
            Node::Cat(..) => Shape::Sequence(self.factors(re).into_vec()),
            &Node::Loop(body, min, max) => Shape::Repeat(body, min, max),
            Node::Or(members) => Shape::Or(members),
            Node::And(members) => Shape::And(members),
            &Node::Not(body) => Shape::Not(body),
        }
    }

    /// The character that is all that `re` holds.
    pub fn only_char(&self, re: Re) -> Option<char> {
        match *self.node(re) {
            Node::Set(ascii, 0) if ascii.is_power_of_two() => char::from_u32(ascii.trailing_zeros()),
            Node::Set(0, wide) => match *self.wide[wide as usize] {
                [(low, high)] if low == high => char::from_u32(low),
                _ => None,
            },
            _ => None,
        }
    }

    /// Whether `re` asks only for a length.
    pub fn is_length(&self, re: Re) -> bool {
        matches!(self.node(re), Node::Loop(Re::ANY, ..))
    }

    /// Whether `re` treats every character after `last` as it does that one.
    pub fn is_uniform_after(&self, last: u32, re: Re) -> bool {
        let (mut pending, mut seen) = (vec![re], rustc_hash::FxHashSet::default());
        let is_uniform = |&(low, high): &(u32, u32)| high < last || (low <= last && high == super::LAST);
        while let Some(re) = pending.pop() {
            match self.node(re) {
                _ if !seen.insert(re) => {}
                Node::Set(_, wide) if !self.wide[*wide as usize].iter().all(is_uniform) => return false,
                _ => pending.extend(self.parts(re)),
            }
        }
        true
    }
}
