//! The conditions that lead to each state of a symbolic execution.

use crate::{Term, Terms};

/// A list of conditions in [`Paths`]. The default is the empty one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Path(usize);

#[derive(Clone, Copy, Debug)]
struct Link {
    before: Path,
    last: Term,
    all: Term,
}

/// The tree of path conditions. Each node comes after its parent.
#[derive(Clone, Debug)]
pub struct Paths(Vec<Link>);

impl Default for Paths {
    fn default() -> Self {
        Self(vec![Link { before: Path(0), last: Terms::TRUE, all: Terms::TRUE }])
    }
}

impl Paths {
    /// That all of the path's conditions hold.
    pub fn condition(&self, path: Path) -> Term {
        self.0[path.0].all
    }

    /// `path`, and then `condition`.
    pub fn extend(&mut self, terms: &mut Terms, path: Path, condition: Term) -> Path {
        if condition == Terms::TRUE {
            return path;
        }
        self.0.push(Link { before: path, last: condition, all: terms.and(self.condition(path), condition) });
        Path(self.0.len() - 1)
    }

    /// The conditions that `path` adds to its ancestor `since`, oldest first.
    pub fn since(&self, mut path: Path, since: Path) -> Vec<Term> {
        let mut conditions = Vec::new();
        while path.0 > since.0 {
            conditions.push(self.0[path.0].last);
            path = self.0[path.0].before;
        }
        conditions.reverse();
        conditions
    }

    /// Whether `path` is `ancestor`, or adds conditions to it.
    pub fn is_within(&self, mut path: Path, ancestor: Path) -> bool {
        while path.0 > ancestor.0 {
            path = self.0[path.0].before;
        }
        path == ancestor
    }

    /// The path that is either of two that exclude each other, and the condition that tells the first from the second.
    pub fn join(&mut self, terms: &mut Terms, first: Path, second: Path) -> (Path, Term) {
        let (mut a, mut b) = (first, second);
        while a != b {
            if a.0 > b.0 { a = self.0[a.0].before } else { b = self.0[b.0].before }
        }
        let [first, second] = [first, second].map(|path| terms.all(self.since(path, a)));
        let either = terms.or(first, second);
        (self.extend(terms, a, either), first)
    }
}
