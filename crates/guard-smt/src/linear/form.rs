//! Linear forms with integer coefficients.

use dashu_int::IBig;
use smallvec::SmallVec;

/// A constant plus a multiple of each of some unknowns, which are in order and have no zero coefficient.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Form {
    pub parts: SmallVec<[(u32, IBig); 3]>,
    pub constant: IBig,
}

impl Form {
    pub fn constant(constant: impl Into<IBig>) -> Self {
        Self { parts: SmallVec::new(), constant: constant.into() }
    }

    pub fn unknown(unknown: u32) -> Self {
        Self { parts: [(unknown, IBig::ONE)].into_iter().collect(), constant: IBig::ZERO }
    }

    pub fn as_constant(&self) -> Option<&IBig> {
        self.parts.is_empty().then_some(&self.constant)
    }

    pub fn coefficient(&self, unknown: u32) -> Option<&IBig> {
        self.parts.iter().find(|part| part.0 == unknown).map(|part| &part.1)
    }

    pub fn shifted(mut self, by: impl Into<IBig>) -> Self {
        self.constant += by.into();
        self
    }

    pub fn scaled(&self, factor: &IBig) -> Self {
        Self::default().plus_multiple(self, factor)
    }

    pub fn negated(&self) -> Self {
        self.scaled(&IBig::NEG_ONE)
    }

    pub fn plus(self, other: &Self) -> Self {
        self.plus_multiple(other, &IBig::ONE)
    }

    pub fn minus(self, other: &Self) -> Self {
        self.plus_multiple(other, &IBig::NEG_ONE)
    }

    pub fn plus_multiple(mut self, other: &Self, factor: &IBig) -> Self {
        if factor.is_zero() {
            return self;
        }
        self.constant += &other.constant * factor;
        for (unknown, coefficient) in &other.parts {
            match self.parts.binary_search_by_key(unknown, |part| part.0) {
                Ok(at) => {
                    self.parts[at].1 += coefficient * factor;
                    if self.parts[at].1.is_zero() {
                        self.parts.remove(at);
                    }
                }
                Err(at) => self.parts.insert(at, (*unknown, coefficient * factor)),
            }
        }
        self
    }
}
