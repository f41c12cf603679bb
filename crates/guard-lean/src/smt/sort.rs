//! The sorts of SMT-LIB, as types of Lean.

use std::fmt;

use guard_base::sexp::Sexp;

use super::literal::index;
use crate::Unproved;

/// The most bits in a bit-vector.
const WIDEST: u32 = 1 << 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sort {
    Bool,
    Int,
    Real,
    Bits(u32),
    Text,
    Language,
    /// Every function from the index to the element. Neither is an array or a language.
    Array(Box<[Sort; 2]>),
}

impl Sort {
    pub fn bits(width: u32) -> Result<Self, Unproved> {
        match width {
            1..=WIDEST => Ok(Self::Bits(width)),
            _ => Err(Unproved::unsupported(format_args!("a bit-vector of {width} bits"))),
        }
    }

    pub fn read(sort: &Sexp<'_>) -> Result<Self, Unproved> {
        let unsupported = || Unproved::unsupported(format_args!("the sort `{sort}`"));
        match sort {
            Sexp::Atom("Bool") => Ok(Self::Bool),
            Sexp::Atom("Int") => Ok(Self::Int),
            Sexp::Atom("Real") => Ok(Self::Real),
            Sexp::Atom("String") => Ok(Self::Text),
            Sexp::Atom("RegLan") => Ok(Self::Language),
            Sexp::Atom(_) => Err(unsupported()),
            Sexp::List(items) => match items.as_slice() {
                [Sexp::Atom("_"), Sexp::Atom("BitVec"), width] => Self::bits(index(width)?),
                [Sexp::Atom("Array"), key, element] => {
                    let parts = [Self::read(key)?, Self::read(element)?];
                    parts.iter().all(Self::is_scalar).then(|| Self::Array(parts.into())).ok_or_else(unsupported)
                }
                _ => Err(unsupported()),
            },
        }
    }

    /// Whether the type has just the sort's values, once each. A language has many expressions, and a model of
    /// SMT-LIB need not have an array for every function.
    pub fn is_scalar(&self) -> bool {
        match self {
            Self::Bool | Self::Int | Self::Real | Self::Bits(_) | Self::Text => true,
            Self::Language | Self::Array(_) => false,
        }
    }
}

impl fmt::Display for Sort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("Bool"),
            Self::Int => f.write_str("Int"),
            Self::Real => f.write_str("R"),
            Self::Bits(width) => write!(f, "BitVec {width}"),
            Self::Text => f.write_str("Text"),
            Self::Language => f.write_str("Re"),
            Self::Array(parts) => write!(f, "({} → {})", parts[0], parts[1]),
        }
    }
}
