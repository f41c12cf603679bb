//! Whether two equal results also share the same objects, which a caller sees as soon as it changes one.

use guard_smt::Term;
use rustc_hash::FxHashMap;

use super::heap::CONSTANTS;
use super::{Exec, Flow, Heap, Ref, Val};
use crate::logic::{FALSE, TRUE};
use crate::program::Kind;

#[derive(Default)]
pub struct Sharing {
    /// The objects that both functions were given, while their results are being compared.
    pub given: Option<Heap>,
    /// The object that each copy was made of.
    pub(super) originals: FxHashMap<usize, usize>,
    /// The new objects that have been matched so far, each pair with the path on which it was.
    matched: Vec<(Term, usize, usize)>,
}

impl Exec<'_> {
    /// Whether a change to the copy `a` would show in the same other places as one to the copy `b`.
    pub(super) fn shares_same(&mut self, a: &Val, b: &Val) -> Flow<Term> {
        let t = self.t;
        let (Val::Ref(x), Val::Ref(y), Some(given)) = (a, b, &self.sharing.given) else { return Ok(TRUE) };
        if self.kind(a) == Some(Kind::FrozenSet) || self.class_of(a).is_some_and(|class| class.is_frozen()) {
            return Ok(TRUE);
        }
        let original = |copy: &Ref| Ref {
            id: self.sharing.originals.get(&copy.id).copied().unwrap_or(copy.id),
            args: copy.args.clone(),
        };
        let (x, y) = (original(x), original(y));
        let is_one_of_many = |object: &Ref| object.args.iter().any(|&arg| !t.is_constant(arg));
        let differs = if given.get(x.id).or(given.get(y.id)).is_some() {
            t.not(x.is(t, &y))
        } else if (x.id >= CONSTANTS) != (y.id >= CONSTANTS) {
            TRUE
        } else if x.args.is_empty() && y.args.is_empty() {
            let crossed = self.sharing.matched.iter().filter(|pair| (pair.1 == x.id) != (pair.2 == y.id));
            let crossed = t.any(crossed.map(|pair| pair.0));
            let pair = (self.whole_path(), x.id, y.id);
            self.tick_for(self.sharing.matched.len())?;
            self.sharing.matched.push(pair);
            crossed
        } else if x.args.is_empty() || y.args.is_empty() {
            t.bool(is_one_of_many(&x) || is_one_of_many(&y))
        } else {
            FALSE
        };
        Ok(t.not(differs))
    }
}
