//! Concrete values.

use std::sync::Arc;

use dashu_base::BitTest;
use dashu_int::{IBig, UBig};
use dashu_ratio::RBig;

use crate::Sort;

/// A bit-vector of any width.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Bits {
    width: u32,
    value: UBig,
}

impl Bits {
    /// The low `width` bits of `value`.
    pub fn new(width: u32, value: impl Into<UBig>) -> Self {
        let mut value = value.into();
        value.clear_high_bits(width as usize);
        Self { width, value }
    }

    /// The low `width` bits of `value` in two's complement.
    pub fn wrapping(width: u32, value: &IBig) -> Self {
        Self { width, value: value & UBig::ones(width as usize) }
    }

    /// The number of bits.
    pub fn width(&self) -> u32 {
        self.width
    }

    /// The bits, read as unsigned.
    pub fn unsigned(&self) -> &UBig {
        &self.value
    }

    /// Whether the top bit is set.
    pub fn is_negative(&self) -> bool {
        self.value.bit_len() == self.width as usize
    }

    /// The bits, read as two's complement.
    pub fn signed(&self) -> IBig {
        let value = IBig::from(self.value.clone());
        if self.is_negative() { value - (IBig::ONE << self.width as usize) } else { value }
    }

    /// Whether every bit is set.
    pub fn is_ones(&self) -> bool {
        self.value.count_ones() == self.width as usize
    }
}

/// The value of a term that is not an array or a regular expression.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// A truth value.
    Bool(bool),
    /// An exact integer.
    Int(IBig),
    /// An exact rational.
    Real(Arc<RBig>),
    /// A bit-vector.
    Bits(Bits),
    /// The bits of a binary64 number. Make it with [`Value::float`], so that there is one NaN.
    Float(u64),
    /// A string of code points.
    Str(Arc<[u32]>),
}

impl Value {
    /// A binary64 number.
    pub fn float(value: f64) -> Self {
        Self::Float(if value.is_nan() { f64::NAN } else { value }.to_bits())
    }

    /// An exact rational.
    pub fn real(value: impl Into<RBig>) -> Self {
        Self::Real(Arc::new(value.into()))
    }

    /// A string.
    pub fn text(text: &str) -> Self {
        Self::Str(text.chars().map(u32::from).collect())
    }

    /// Zero, false or empty. Arrays and regular expressions have no values.
    pub fn zero(sort: Sort) -> Option<Self> {
        Some(match sort {
            Sort::Bool => Self::Bool(false),
            Sort::Int => Self::Int(IBig::ZERO),
            Sort::Real => Self::real(0),
            Sort::Bits(width) => Self::Bits(Bits::new(width, UBig::ZERO)),
            Sort::Float => Self::float(0.0),
            Sort::Str => Self::text(""),
            Sort::Regex | Sort::Array(_) => return None,
        })
    }

    /// The value's sort.
    pub fn sort(&self) -> Sort {
        match self {
            Self::Bool(_) => Sort::Bool,
            Self::Int(_) => Sort::Int,
            Self::Real(_) => Sort::Real,
            Self::Bits(bits) => Sort::Bits(bits.width),
            Self::Float(_) => Sort::Float,
            Self::Str(_) => Sort::Str,
        }
    }

    /// The truth value, if it is one.
    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(value) = self { Some(*value) } else { None }
    }

    /// The integer, if it is one.
    pub fn as_int(&self) -> Option<&IBig> {
        if let Self::Int(value) = self { Some(value) } else { None }
    }

    /// The rational, if it is one.
    pub fn as_real(&self) -> Option<&RBig> {
        if let Self::Real(value) = self { Some(value) } else { None }
    }

    /// The bit-vector, if it is one.
    pub fn as_bits(&self) -> Option<&Bits> {
        if let Self::Bits(value) = self { Some(value) } else { None }
    }

    /// The bit-vector's unsigned value, if it is one and fits.
    pub fn as_u64(&self) -> Option<u64> {
        u64::try_from(self.as_bits()?.unsigned()).ok()
    }

    /// The float, if it is one.
    pub fn as_float(&self) -> Option<f64> {
        if let Self::Float(bits) = self { Some(f64::from_bits(*bits)) } else { None }
    }

    /// The code points, if it is a string.
    pub fn as_str(&self) -> Option<&[u32]> {
        if let Self::Str(value) = self { Some(value) } else { None }
    }

    /// The integer, or the bit-vector read as unsigned.
    pub(crate) fn whole(&self) -> Option<IBig> {
        match self {
            Self::Int(value) => Some(value.clone()),
            Self::Bits(bits) => Some(bits.unsigned().clone().into()),
            _ => None,
        }
    }

    /// The integer or bit-vector of `sort` that stands for `value`.
    pub(crate) fn of_whole(sort: Sort, value: IBig) -> Self {
        match sort {
            Sort::Bits(width) => Self::Bits(Bits::wrapping(width, &value)),
            _ => Self::Int(value),
        }
    }
}
