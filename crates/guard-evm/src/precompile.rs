//! The precompiled contracts: what shape their results have, and the results of those that we compute.

use alloy_primitives::{U256, keccak256, uint};
use sha2::{Digest, Sha256};

/// The highest address of a precompile.
pub(crate) const LAST_ADDRESS: u16 = 0x100;
/// Those from 1 to this one follow each other.
pub(crate) const LAST_IN_ROW: u16 = 0x11;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Precompile {
    Ecrecover,
    Sha256,
    Ripemd160,
    Identity,
    Modexp,
    P256Verify,
    /// One that fails on a malformed input, and else returns `words` words.
    Partial {
        address: u16,
        words: usize,
    },
}

impl Precompile {
    pub fn at(address: U256) -> Option<Self> {
        let address = u16::try_from(address).ok()?;
        let partial = |words| Self::Partial { address, words };
        Some(match address {
            0x01 => Self::Ecrecover,
            0x02 => Self::Sha256,
            0x03 => Self::Ripemd160,
            0x04 => Self::Identity,
            0x05 => Self::Modexp,
            // BN254's sum and product, BLAKE2's compression, and the KZG point evaluation.
            0x06 | 0x07 | 0x09 | 0x0a => partial(2),
            // The pairings of BN254 and BLS12-381.
            0x08 | 0x0f => partial(1),
            // The operations of BLS12-381 that give a point of G1, and of G2.
            0x0b | 0x0c | 0x10 => partial(4),
            0x0d | 0x0e | 0x11 => partial(8),
            LAST_ADDRESS => Self::P256Verify,
            _ => return None,
        })
    }

    /// Whether `input` is valid, and the word that the result starts with, if we compute this precompile.
    pub fn compute(self, input: &[u8]) -> Option<(bool, U256)> {
        let number = |start: usize, size: usize| {
            let bytes: Vec<u8> = (start..start + size).map(|at| input.get(at).copied().unwrap_or(0)).collect();
            U256::from_be_slice(&bytes)
        };
        match self {
            Self::Ecrecover => {
                let signer = ecrecover([0, 32, 64, 96].map(|start| number(start, 32)));
                Some((signer.is_some(), signer.unwrap_or_default()))
            }
            Self::Sha256 => Some((true, U256::from_be_slice(&Sha256::digest(input)))),
            Self::Modexp => {
                let size = |start| usize::try_from(number(start, 32)).ok().filter(|&size| size <= 32);
                let [base, exponent, modulus] = [size(0)?, size(32)?, size(64)?];
                let power =
                    number(96, base).pow_mod(number(96 + base, exponent), number(96 + base + exponent, modulus));
                Some((true, power << (8 * (32 - modulus))))
            }
            Self::Ripemd160 | Self::Identity | Self::P256Verify | Self::Partial { .. } => None,
        }
    }
}

/// The field, the order and the generator of secp256k1.
const PRIME: U256 = uint!(0xfffffffffffffffffffffffffffffffffffffffffffffffffffffffefffffc2f_U256);
pub(crate) const ORDER: U256 = uint!(0xfffffffffffffffffffffffffffffffebaaedce6af48a03bbfd25e8cd0364141_U256);
pub(crate) const GENERATOR: [U256; 2] = [
    uint!(0x79be667ef9dcbbac55a06295ce870b07029bfcdb2dce28d959f2815b16f81798_U256),
    uint!(0x483ada7726a3c4655da4fbfc0e1108a8fd17b448a68554199c47d08ffb10d4b8_U256),
];

/// A point of the curve, or the one at infinity.
type Point = Option<[U256; 2]>;

fn add(a: Point, b: Point) -> Point {
    let (Some([ax, ay]), Some([bx, by])) = (a, b) else { return a.or(b) };
    let minus = |x: U256, y: U256| x.add_mod(PRIME - y, PRIME);
    let (rise, run) = if a == b {
        (ax.mul_mod(ax, PRIME).mul_mod(U256::from(3), PRIME), ay.add_mod(ay, PRIME))
    } else {
        (minus(by, ay), minus(bx, ax))
    };
    let slope = rise.mul_mod(run.inv_mod(PRIME)?, PRIME);
    let x = minus(minus(slope.mul_mod(slope, PRIME), ax), bx);
    Some([x, minus(slope.mul_mod(minus(ax, x), PRIME), ay)])
}

fn multiply(point: Point, factor: U256) -> Point {
    (0..factor.bit_len()).rev().fold(None, |sum, bit| add(add(sum, sum), if factor.bit(bit) { point } else { None }))
}

fn ecrecover([hash, v, r, s]: [U256; 4]) -> Option<U256> {
    let is_odd = [27, 28].iter().position(|&known| v == U256::from(known))? == 1;
    if [r, s].iter().any(|number| number.is_zero() || *number >= ORDER) {
        return None;
    }
    let square = r.pow_mod(U256::from(3), PRIME).add_mod(U256::from(7), PRIME);
    let root = square.pow_mod((PRIME + U256::ONE) >> 2, PRIME);
    if root.mul_mod(root, PRIME) != square {
        return None;
    }
    let nonce = Some([r, if root.bit(0) == is_odd { root } else { PRIME - root }]);
    let inverse = r.inv_mod(ORDER)?;
    let negated = ORDER - hash.reduce_mod(ORDER);
    let key =
        add(multiply(Some(GENERATOR), negated.mul_mod(inverse, ORDER)), multiply(nonce, s.mul_mod(inverse, ORDER)));
    key.map(address_at)
}

fn address_at(point: [U256; 2]) -> U256 {
    U256::from_be_slice(&keccak256(point.map(|part| part.to_be_bytes::<32>()).concat())[12..])
}

/// The address that has the private `key`.
pub(crate) fn address_of_key(key: U256) -> Option<U256> {
    multiply(Some(GENERATOR), key).map(address_at)
}
