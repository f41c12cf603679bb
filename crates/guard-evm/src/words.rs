//! The EVM's operations on 256-bit words, as terms. On constants they fold, which is how a replay computes.

use alloy_primitives::{Address, U256};
use guard_smt::dashu_base::{BitTest, PowerOfTwo};
use guard_smt::{Op, Sort, Term, Terms, UBig, Value};

use crate::opcode as op;

/// A byte is looked for through this many ORs.
const DEEPEST_OR: u32 = 4;

pub(crate) fn to_u256(value: &Value) -> Option<U256> {
    U256::try_from_le_slice(&value.as_bits()?.unsigned().to_le_bytes())
}

pub(crate) fn to_ubig(value: U256) -> UBig {
    UBig::from_le_bytes(value.as_le_slice())
}

/// The bytes of `parts`, one after another, with each part's number from `value`.
pub(crate) fn bytes_of(terms: &Terms, parts: &[Term], mut value: impl FnMut(Term) -> Option<U256>) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    for &part in parts {
        bytes.extend(&value(part)?.to_be_bytes::<32>()[32 - terms.width(part) as usize / 8..]);
    }
    Some(bytes)
}

/// Words in a [`Terms`].
pub(crate) trait Words {
    fn word(&mut self, value: impl Into<UBig>) -> Term;
    fn account(&mut self, address: Address) -> Term;
    fn known(&self, word: Term) -> Option<U256>;
    fn known_account(&self, word: Term) -> Option<Address>;
    /// The bytes of `parts`, one after another, if all are known.
    fn known_bytes(&self, parts: &[Term]) -> Option<Vec<u8>>;
    /// The low 160 bits, as a word.
    fn address(&mut self, word: Term) -> Term;
    /// The value, if it is known and could be an offset.
    fn small(&self, word: Term) -> Option<usize>;
    fn widen(&mut self, narrow: Term) -> Term;
    fn plus(&mut self, word: Term, constant: usize) -> Term;
    fn is_set(&mut self, word: Term) -> Term;
    fn is_odd(&mut self, word: Term) -> Term;
    fn is_among(&mut self, word: Term, others: Vec<Term>) -> Term;
    /// Byte `index` of `word`, from the most significant.
    fn byte(&mut self, word: Term, index: Term) -> Term;
    /// The bytes, first to last, as one bit-vector.
    fn join(&mut self, bytes: &[Term]) -> Option<Term>;
    /// The result of `opcode` on `args`, which are in the order that it pops them. `None` if that has no term.
    fn compute(&mut self, opcode: u8, args: &[Term]) -> Option<Term>;
}

impl Words for Terms {
    fn word(&mut self, value: impl Into<UBig>) -> Term {
        self.bits(256, value)
    }

    fn account(&mut self, address: Address) -> Term {
        self.word(UBig::from_be_bytes(address.as_slice()))
    }

    fn known_account(&self, word: Term) -> Option<Address> {
        Some(Address::from_word(self.known(word)?.into()))
    }

    fn known(&self, word: Term) -> Option<U256> {
        to_u256(self.value(word)?)
    }

    fn known_bytes(&self, parts: &[Term]) -> Option<Vec<u8>> {
        bytes_of(self, parts, |part| self.known(part))
    }

    fn address(&mut self, word: Term) -> Term {
        let low = self.extract(word, 159, 0);
        self.widen(low)
    }

    fn small(&self, word: Term) -> Option<usize> {
        self.as_u64(word).filter(|&value| value < 1 << 40).map(|value| value as usize)
    }

    fn widen(&mut self, narrow: Term) -> Term {
        self.resize_unsigned(narrow, 256)
    }

    fn plus(&mut self, word: Term, constant: usize) -> Term {
        let constant = self.word(constant);
        if self.as_u64(constant) == Some(0) { word } else { self.bv_add(word, constant) }
    }

    fn is_set(&mut self, word: Term) -> Term {
        let is_zero = self.is_zero(word);
        self.not(is_zero)
    }

    fn is_among(&mut self, word: Term, others: Vec<Term>) -> Term {
        let ways: Vec<Term> = others.into_iter().map(|other| self.eq(word, other)).collect();
        self.any(ways)
    }

    fn is_odd(&mut self, word: Term) -> Term {
        let lowest = self.extract(word, 0, 0);
        let one = self.bits(1, 1u8);
        self.eq(lowest, one)
    }

    fn byte(&mut self, word: Term, index: Term) -> Term {
        if let Some(index @ ..32) = self.small(index) {
            return self.extract(word, 255 - 8 * index as u32, 248 - 8 * index as u32);
        }
        let eight = self.word(8u8);
        let count = self.bv_mul(index, eight);
        let moved = self.bv_shl(word, count);
        self.extract(moved, 255, 248)
    }

    fn join(&mut self, bytes: &[Term]) -> Option<Term> {
        bytes.iter().rev().copied().reduce(|low, high| self.concat(high, low))
    }

    fn compute(&mut self, opcode: u8, args: &[Term]) -> Option<Term> {
        let flag = match (opcode, args) {
            (op::LT, &[a, b]) | (op::GT, &[b, a]) => self.bv_ult(a, b),
            (op::SLT, &[a, b]) | (op::SGT, &[b, a]) => self.bv_slt(a, b),
            (op::EQ, &[a, b]) => product_fits(self, a, b).unwrap_or_else(|| self.eq(a, b)),
            (op::ISZERO, &[a]) => self.is_zero(a),
            (op::AND..=op::XOR, &[a, b]) if is_flag(self, a) && is_flag(self, b) => {
                let (a, b) = (self.is_set(a), self.is_set(b));
                [Self::and, Self::or, Self::ne][usize::from(opcode - op::AND)](self, a, b)
            }
            _ => return arithmetic(self, opcode, args),
        };
        Some(self.bool_to_bits(flag, 256))
    }
}

fn is_flag(terms: &Terms, word: Term) -> bool {
    terms.range(word).high.as_ref().is_some_and(|high| *high <= 1.into())
}

/// Solidity checks a product with `x * y / x == y`. A solver does far better with the exact product.
fn product_fits(terms: &mut Terms, a: Term, b: Term) -> Option<Term> {
    [(a, b), (b, a)].into_iter().find_map(|(quotient, y)| {
        let quotient = if terms.op(quotient) == Op::Ite { terms.args(quotient)[2] } else { quotient };
        let (Op::BvUdiv, &[product, x]) = (terms.op(quotient), terms.args(quotient).as_slice()) else { return None };
        let whole = arithmetic(terms, op::DIV, &[product, x])?;
        (terms.bv_mul(x, y) == product && (whole == a || whole == b)).then(|| {
            let (by_zero, also_zero, limit) = (terms.is_zero(x), terms.is_zero(y), terms.int(UBig::ONE << 256));
            let (x, y) = (terms.unsigned(x), terms.unsigned(y));
            let exact = terms.mul(x, y);
            let fits = terms.lt(exact, limit);
            terms.ite(by_zero, also_zero, fits)
        })
    })
}

/// The bits of `word` that may be set.
pub(crate) fn possible_ones(terms: &Terms, word: Term, depth: u32) -> UBig {
    let args = terms.args(word);
    let part = |at: usize| possible_ones(terms, args[at], depth + 1);
    let all = UBig::ones(terms.range(word).high.as_ref().map_or(256, BitTest::bit_len));
    let constant = |word: Term| Some(terms.value(word)?.as_bits()?.unsigned());
    match terms.op(word) {
        Op::Const(_) => constant(word).cloned().unwrap_or(all),
        _ if depth > 6 => all,
        Op::BvAnd => part(0) & part(1),
        Op::BvOr => part(0) | part(1),
        Op::Concat => part(0) << terms.width(args[1]) as usize | part(1),
        Op::ZeroExtend(_) => part(0),
        // Neither a sum nor a product has bits below the lowest of its operands'.
        Op::BvAdd | Op::BvSub => (part(0) | part(1)).trailing_zeros().map_or(all.clone(), |low| all >> low << low),
        Op::BvMul if constant(args[1]).is_some_and(UBig::is_power_of_two) => (part(0) * part(1)) & all,
        Op::BvMul => part(1).trailing_zeros().map_or(all.clone(), |low| all >> low << low),
        _ => all,
    }
}

/// The eight bits of `word` from bit `low`, if they are the same on every input. A clone's code is put together by OR.
pub(crate) fn known_byte(terms: &mut Terms, word: Term, low: u32, depth: u32) -> Option<u8> {
    let byte = terms.extract(word, low + 7, low);
    if let Some(known) = terms.as_u64(byte) {
        return Some(known as u8);
    }
    let Op::Extract(_, low) = terms.op(byte) else { return None };
    let whole = terms.args(byte)[0];
    match (terms.op(whole), terms.args(whole).as_slice()) {
        (Op::BvOr, &[a, b]) if depth < DEEPEST_OR => {
            Some(known_byte(terms, a, low, depth + 1)? | known_byte(terms, b, low, depth + 1)?)
        }
        _ => (possible_ones(terms, whole, 0) >> low as usize & UBig::from(u8::MAX)).is_zero().then_some(0),
    }
}

/// The word that has each of `fields` under its own mask, and zeros elsewhere, if that takes only a few pieces.
/// Reading a packed variable back then folds to what was put there.
fn pack(terms: &mut Terms, fields: &[(Term, UBig)]) -> Option<Term> {
    let owners: Vec<Option<usize>> = (0..256).map(|bit| fields.iter().position(|field| field.1.bit(bit))).collect();
    let runs: Vec<&[Option<usize>]> = owners.chunk_by(PartialEq::eq).collect();
    if runs.len() > 6 || fields.iter().all(|field| terms.value(field.0).is_some()) {
        return None;
    }
    let mut low = 0;
    let mut piece = |run: &[Option<usize>]| {
        let (start, width) = (low, run.len() as u32);
        low += width;
        match run[0] {
            Some(at) => terms.extract(fields[at].0, low - 1, start),
            None => terms.bits(width, 0u8),
        }
    };
    let mut pieces: Vec<Term> = runs.into_iter().map(&mut piece).collect();
    pieces.reverse();
    terms.join(&pieces)
}

/// The count by which one was shifted left to give `word`.
fn shift_of(terms: &Terms, word: Term) -> Option<Term> {
    let (Op::BvShl, &[one, count]) = (terms.op(word), terms.args(word).as_slice()) else { return None };
    (terms.as_u64(one) == Some(1)).then_some(count)
}

fn arithmetic(terms: &mut Terms, opcode: u8, args: &[Term]) -> Option<Term> {
    let zero = terms.word(0u8);
    Some(match (opcode, args) {
        (op::ADD, &[a, b]) => terms.bv_add(a, b),
        // Solidity reaches an element of a packed array by a power of 256, where a solver does far better with a shift.
        (op::MUL, &[a, b]) => {
            match [(a, b), (b, a)].into_iter().find_map(|(value, by)| Some((value, shift_of(terms, by)?))) {
                Some((value, count)) => terms.bv_shl(value, count),
                None => terms.bv_mul(a, b),
            }
        }
        (op::DIV, &[a, b]) if shift_of(terms, b).is_some() => terms.apply(Op::BvLshr, &[a, shift_of(terms, b)?]),
        (op::SUB, &[a, b]) => terms.bv_sub(a, b),
        (op::DIV..=op::SMOD, &[a, b]) => {
            let result =
                terms.apply([Op::BvUdiv, Op::BvSdiv, Op::BvUrem, Op::BvSrem][usize::from(opcode - op::DIV)], &[a, b]);
            let by_zero = terms.is_zero(b);
            terms.ite(by_zero, zero, result)
        }
        (op::ADDMOD | op::MULMOD, &[a, b, modulus]) => {
            let [a, b, wide] = [a, b, modulus].map(|word| terms.resize_unsigned(word, 512));
            let exact = if opcode == op::ADDMOD { terms.bv_add(a, b) } else { terms.bv_mul(a, b) };
            let (remainder, by_zero) = (terms.bv_urem(exact, wide), terms.is_zero(modulus));
            let remainder = terms.extract(remainder, 255, 0);
            terms.ite(by_zero, zero, remainder)
        }
        (op::EXP, &[base, exponent]) => return power(terms, base, exponent),
        (op::SIGNEXTEND, &[size, value]) => (0..31u32).fold(value, |other, bytes| {
            let this = terms.word(bytes);
            let is_this = terms.eq(size, this);
            if is_this == Terms::FALSE {
                return other;
            }
            let low = terms.extract(value, 8 * bytes + 7, 0);
            let extended = terms.resize_signed(low, 256);
            terms.ite(is_this, extended, other)
        }),
        (op::AND, &[a, b]) => {
            let mut masks =
                [(a, b), (b, a)].into_iter().filter_map(|(value, mask)| Some((value, to_ubig(terms.known(mask)?))));
            masks.next().and_then(|field| pack(terms, &[field])).unwrap_or_else(|| terms.bv_and(a, b))
        }
        (op::OR, &[a, b]) => {
            let fields = [a, b].map(|word| (word, possible_ones(terms, word, 0)));
            let are_apart = (&fields[0].1 & &fields[1].1).is_zero();
            are_apart.then(|| pack(terms, &fields)).flatten().unwrap_or_else(|| terms.bv_or(a, b))
        }
        (op::XOR, &[a, b]) => terms.bv_xor(a, b),
        (op::NOT, &[a]) => terms.bv_not(a),
        (op::BYTE, &[index, value]) => {
            let (byte, limit) = (terms.byte(value, index), terms.word(32u8));
            let (byte, is_within) = (terms.widen(byte), terms.bv_ult(index, limit));
            terms.ite(is_within, byte, zero)
        }
        (op::SHL..=op::SAR, &[count, value]) => {
            terms.apply([Op::BvShl, Op::BvLshr, Op::BvAshr][usize::from(opcode - op::SHL)], &[value, count])
        }
        (op::CLZ, &[value]) => (0..256u32).fold(terms.word(256u16), |lower, bit| {
            let (least, zeros) = (terms.word(UBig::ONE << bit as usize), terms.word(255 - bit));
            let is_below = terms.bv_ult(value, least);
            terms.ite(is_below, lower, zeros)
        }),
        _ => return None,
    })
}

fn power(terms: &mut Terms, base: Term, exponent: Term) -> Option<Term> {
    let (zero, one) = (terms.word(0u8), terms.word(1u8));
    Some(match (terms.known(base), terms.known(exponent)) {
        (Some(base), Some(exponent)) => terms.word(to_ubig(base.wrapping_pow(exponent))),
        (_, Some(count)) if count <= U256::from(8) => {
            (0..count.to::<u8>()).fold(one, |product, _| terms.bv_mul(product, base))
        }
        (Some(base), _) if base.is_power_of_two() && base > U256::ONE => {
            let (bits, limit) = (terms.word(base.trailing_zeros()), terms.word(256u16));
            let (count, is_within) = (terms.bv_mul(exponent, bits), terms.bv_ult(exponent, limit));
            let moved = terms.bv_shl(one, count);
            terms.ite(is_within, moved, zero)
        }
        // The powers that do not wrap, as in `10 ** decimals`.
        (Some(base), _) if base > U256::ONE => {
            let powers = std::iter::successors(Some(U256::ONE), |power| power.checked_mul(base)).zip(0u8..);
            powers.fold(terms.var("a power that wraps", Sort::Bits(256)), |other, (power, count)| {
                let (power, count) = (terms.word(to_ubig(power)), terms.word(count));
                let is_this = terms.eq(exponent, count);
                terms.ite(is_this, power, other)
            })
        }
        _ => return None,
    })
}
