//! The values of conditions.

use std::rc::Rc;

use guard_smt::{Term, Terms};

use crate::Collection;

/// A Python value whose contents are terms.
#[derive(Clone, Debug)]
pub enum Val {
    /// `None`.
    None,
    /// A `bool`.
    Bool(Term),
    /// An exact `int`.
    Int(Term),
    /// A number with a fraction. Its arithmetic is exact.
    Real(Term),
    /// A `str`.
    Str(Term),
    /// `bytes` of a known length, as 8-bit vectors.
    Bytes(Rc<[Term]>),
    /// A tuple, list or set of a known length.
    Items(Collection, Rc<[Val]>),
    /// `range(start, stop)`.
    Range(Term, Term),
    /// Something that the [`Scope`](crate::Scope) knows by this number.
    Object(u32),
    /// One of several values, each with its condition. Exactly one condition holds.
    Choice(Rc<[(Term, Val)]>),
    /// Nothing: looking it up raises, as for a key that is absent.
    Missing,
    /// The result of something that raised or is not modelled, which has been recorded.
    Undefined,
}

impl Val {
    /// `yes` if `condition` holds, else `no`.
    pub fn choose(terms: &mut Terms, condition: Term, yes: Self, no: Self) -> Self {
        match (yes, no) {
            (only, Self::Undefined) | (Self::Undefined, only) => only,
            (Self::None, Self::None) => Self::None,
            (Self::Bool(a), Self::Bool(b)) => Self::Bool(terms.ite(condition, a, b)),
            (Self::Int(a), Self::Int(b)) => Self::Int(terms.ite(condition, a, b)),
            (Self::Real(a), Self::Real(b)) => Self::Real(terms.ite(condition, a, b)),
            (Self::Str(a), Self::Str(b)) => Self::Str(terms.ite(condition, a, b)),
            (yes, _) if condition.is_identical(Terms::TRUE) => yes,
            (_, no) if condition.is_identical(Terms::FALSE) => no,
            (yes, no) => {
                let mut cases: Vec<(Term, Self)> = Vec::new();
                for (guard, value) in [(condition, yes), (terms.not(condition), no)] {
                    let alone = [(Terms::TRUE, value.clone())];
                    for (inner, case) in if let Self::Choice(cases) = &value { &cases[..] } else { &alone } {
                        let when = terms.and(guard, *inner);
                        // One case for each scalar type keeps a long chain of choices small.
                        match cases.iter_mut().find(|known| known.1.has_scalar_type_of(case)) {
                            Some(known) => {
                                *known =
                                    (terms.or(known.0, when), Self::choose(terms, when, case.clone(), known.1.clone()));
                            }
                            None => cases.push((when, case.clone())),
                        }
                    }
                }
                Self::Choice(cases.into())
            }
        }
    }

    fn has_scalar_type_of(&self, other: &Self) -> bool {
        matches!(self, Self::None | Self::Bool(_) | Self::Int(_) | Self::Real(_) | Self::Str(_))
            && std::mem::discriminant(self) == std::mem::discriminant(other)
    }

    /// The value as an integer term, if it is always an `int` or a `bool`.
    pub fn integer(&self, terms: &mut Terms) -> Option<Term> {
        match self {
            Self::Int(value) => Some(*value),
            Self::Bool(value) => Some(terms.bool_to_int(*value)),
            Self::Undefined => Some(terms.int(0)),
            Self::Choice(cases) => {
                let ((_, last), others) = cases.split_last()?;
                let last = last.integer(terms)?;
                others
                    .iter()
                    .try_fold(last, |rest, (when, case)| case.integer(terms).map(|case| terms.ite(*when, case, rest)))
            }
            _ => None,
        }
    }

    /// The value as a real term, if it is a number.
    pub(super) fn real(&self, terms: &mut Terms) -> Option<Term> {
        if let Self::Real(value) = self { Some(*value) } else { self.integer(terms).map(|whole| terms.to_real(whole)) }
    }

    /// The value as a constant that fits `i64`.
    pub(super) fn constant(&self, terms: &mut Terms) -> Option<i64> {
        self.integer(terms).and_then(|whole| i64::try_from(terms.as_int(whole)?).ok())
    }
}
