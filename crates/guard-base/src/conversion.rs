//! Between integers and bit-vectors. Solvers have operators for that, but SMT-LIB 2.6 has none, so a certificate
//! defines its own. Those who read certificates know these definitions by their text.

use std::ops::Range;

/// A conversion, with the width of its bit-vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Conversion {
    /// The unsigned value.
    ToInteger(u32),
    /// The low bits in two's complement.
    ToBits(u32),
}

impl Conversion {
    /// The name under which a certificate defines it.
    pub fn name(self) -> String {
        match self {
            Self::ToInteger(width) => format!("u{width}"),
            Self::ToBits(width) => format!("w{width}"),
        }
    }

    /// What solvers call it.
    pub fn operator(self) -> String {
        match self {
            Self::ToInteger(_) => "bv2nat".to_owned(),
            Self::ToBits(width) => format!("(_ int2bv {width})"),
        }
    }

    /// Its `define-fun`.
    pub fn definition(self) -> String {
        let name = self.name();
        match self {
            Self::ToInteger(width) => {
                let bit = |at| format!("(ite (= ((_ extract {at} {at}) b) #b1) {} 0)", weight(at));
                format!("(define-fun {name} ((b (_ BitVec {width}))) Int {})", joined("+", 0..width, &bit))
            }
            Self::ToBits(width) => {
                let bit = |at| format!("(ite (= (mod (div n {}) 2) 1) #b1 #b0)", weight(at));
                format!("(define-fun {name} ((n Int)) (_ BitVec {width}) {})", joined("concat", 0..width, &bit))
            }
        }
    }
}

fn weight(bit: u32) -> dashu_int::UBig {
    dashu_int::UBig::ONE << bit as usize
}

/// A term for each of `bits`, the highest first, as a balanced tree.
fn joined(operator: &str, bits: Range<u32>, term: &dyn Fn(u32) -> String) -> String {
    if bits.len() <= 1 {
        return term(bits.start);
    }
    let middle = bits.start.midpoint(bits.end);
    format!("({operator} {} {})", joined(operator, middle..bits.end, term), joined(operator, bits.start..middle, term))
}
