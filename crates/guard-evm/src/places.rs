//! Where a slot lies, in terms that hold across calls: its mappings' keys and its arrays' indices are left out.

use alloy_primitives::U256;
use guard_smt::{Term, Terms};

use crate::hashes::Root;
use crate::run::Run;
use crate::words::{Words, to_ubig};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Place {
    Any,
    Constant(U256),
    /// It is a hash of so many `parts`, plus an `offset` that may be known.
    Hashed {
        parts: usize,
        last: Box<Self>,
        offset: Option<U256>,
    },
}

impl Place {
    /// Whether it is one variable or member, under whatever keys.
    pub fn is_exact(&self) -> bool {
        match self {
            Self::Any => false,
            Self::Constant(_) => true,
            Self::Hashed { parts: _, last, offset } => offset.is_some() && last.is_exact(),
        }
    }
}

impl Run<'_> {
    pub fn place(&mut self, key: Term) -> Place {
        if let Some((hash, offset)) = self.decompose(key, 0)
            && let Some(&last) = self.hashes[hash].parts.last()
            && self.terms.width(last) == 256
        {
            let parts = self.hashes[hash].parts.len();
            return Place::Hashed { parts, last: self.place(last).into(), offset: self.terms.known(offset) };
        }
        self.terms.known(key).map_or(Place::Any, Place::Constant)
    }

    /// A condition that holds whenever `key` is at `place`.
    pub fn may_be_at(&mut self, key: Term, place: &Place) -> Term {
        match place {
            Place::Any => Terms::TRUE,
            _ if self.terms.width(key) != 256 => Terms::FALSE,
            Place::Constant(slot) => {
                let slot = self.terms.word(to_ubig(*slot));
                self.is_same_key(key, slot)
            }
            Place::Hashed { parts, last, offset } => {
                let Some((hash, found)) = self.decompose(key, 0) else { return self.may_be_hash(key) };
                let preimage = &self.hashes[hash].parts;
                let Some(&inner) = preimage.last().filter(|_| preimage.len() == *parts) else { return Terms::FALSE };
                let wanted = offset.map_or(found, |offset| self.terms.word(to_ubig(offset)));
                let same = [self.may_be_at(inner, last), self.terms.eq(found, wanted)];
                self.terms.all(same)
            }
        }
    }

    /// When `key`, whose preimage is not known, may be near a hash.
    pub fn may_be_hash(&mut self, key: Term) -> Term {
        if matches!(self.root(key), Root::Variable { is_hashed: false, is_opaque: false, .. }) {
            return Terms::FALSE;
        }
        self.is_large(key)
    }
}
