//! The operators of bit-vectors, on one diagram for each bit, from the lowest.

use super::nodes::{ALWAYS, Bdd, NEVER, Nodes};
use crate::Op;

impl Nodes {
    /// The bits of `op` on `args`, unless that is too much work or no operator of bits. A truth value has one bit.
    pub fn apply(&mut self, op: Op, args: &[&[Bdd]]) -> Option<Vec<Bdd>> {
        match (op, args) {
            (Op::Not | Op::BvNot, [a]) => a.iter().map(|&bit| self.not(bit)).collect(),
            (Op::And | Op::BvAnd, [a, b]) => self.pairwise(a, b, Self::and),
            (Op::Or | Op::BvOr, [a, b]) => self.pairwise(a, b, Self::or),
            (Op::BvXor, [a, b]) => self.pairwise(a, b, Self::xor),
            (Op::Ite, [[condition], yes, no]) => self.select(*condition, yes, no),
            (Op::Eq, [a, b]) => self.equal(a, b).map(|bit| vec![bit]),
            (Op::BvUlt | Op::BvSlt, [a, b]) => self.less(a, b, op == Op::BvSlt).map(|bit| vec![bit]),
            (Op::BvAdd, [a, b]) => self.sum(a, b, NEVER),
            (Op::BvSub, [a, b]) => self.difference(a, b),
            (Op::BvMul, [a, b]) => self.product(a, b),
            (Op::BvUdiv, [a, b]) => self.division(a, b).map(|(quotient, _)| quotient),
            (Op::BvUrem, [a, b]) => self.division(a, b).map(|(_, remainder)| remainder),
            (Op::BvShl | Op::BvLshr | Op::BvAshr, [a, count]) => self.shift(op, a, count),
            (Op::Concat, [high, low]) => Some([*low, *high].concat()),
            (Op::Extract(high, low), [a]) => Some(a[low as usize..=high as usize].to_vec()),
            (Op::ZeroExtend(extra), [a]) => Some([a, &vec![NEVER; extra as usize][..]].concat()),
            (Op::SignExtend(extra), [a]) => Some([a, &vec![*a.last()?; extra as usize][..]].concat()),
            _ => None,
        }
    }

    fn pairwise(
        &mut self,
        a: &[Bdd],
        b: &[Bdd],
        combine: impl Fn(&mut Self, Bdd, Bdd) -> Option<Bdd>,
    ) -> Option<Vec<Bdd>> {
        a.iter().zip(b).map(|(&a, &b)| combine(self, a, b)).collect()
    }

    pub fn select(&mut self, condition: Bdd, yes: &[Bdd], no: &[Bdd]) -> Option<Vec<Bdd>> {
        self.pairwise(yes, no, |nodes, yes, no| nodes.ite(condition, yes, no))
    }

    fn equal(&mut self, a: &[Bdd], b: &[Bdd]) -> Option<Bdd> {
        a.iter().zip(b).try_fold(ALWAYS, |below, (&a, &b)| {
            let differs = self.xor(a, b)?;
            self.ite(differs, NEVER, below)
        })
    }

    pub fn less(&mut self, a: &[Bdd], b: &[Bdd], is_signed: bool) -> Option<Bdd> {
        (0..a.len()).try_fold(NEVER, |below, at| {
            let differs = self.xor(a[at], b[at])?;
            self.ite(differs, if is_signed && at + 1 == a.len() { a[at] } else { b[at] }, below)
        })
    }

    fn sum(&mut self, a: &[Bdd], b: &[Bdd], mut carry: Bdd) -> Option<Vec<Bdd>> {
        let bit = |(&a, &b): (&Bdd, &Bdd)| {
            let differs = self.xor(a, b)?;
            let bit = self.xor(differs, carry)?;
            carry = self.ite(differs, carry, a)?;
            Some(bit)
        };
        a.iter().zip(b).map(bit).collect()
    }

    fn difference(&mut self, a: &[Bdd], b: &[Bdd]) -> Option<Vec<Bdd>> {
        let flipped = self.apply(Op::BvNot, &[b])?;
        self.sum(a, &flipped, ALWAYS)
    }

    fn product(&mut self, a: &[Bdd], b: &[Bdd]) -> Option<Vec<Bdd>> {
        let mut total = vec![NEVER; a.len()];
        for (at, &bit) in b.iter().enumerate().filter(|(_, bit)| **bit != NEVER) {
            let row: Vec<Bdd> = a[..a.len() - at].iter().map(|&a| self.and(a, bit)).collect::<Option<_>>()?;
            let upper = self.sum(&total[at..], &row, NEVER)?;
            total[at..].copy_from_slice(&upper);
        }
        Some(total)
    }

    /// Long division. By zero it gives all ones and leaves `a`, as SMT-LIB says.
    fn division(&mut self, a: &[Bdd], b: &[Bdd]) -> Option<(Vec<Bdd>, Vec<Bdd>)> {
        let mut quotient = vec![NEVER; a.len()];
        let mut remainder = vec![NEVER; a.len()];
        for at in (0..a.len()).rev() {
            // The remainder is at most the bits of `a` so far, so the bit that leaves it is zero.
            remainder.rotate_right(1);
            remainder[0] = a[at];
            let is_less = self.less(&remainder, b, false)?;
            quotient[at] = self.not(is_less)?;
            if is_less != ALWAYS {
                let reduced = self.difference(&remainder, b)?;
                remainder = self.select(is_less, &remainder, &reduced)?;
            }
        }
        Some((quotient, remainder))
    }

    fn shift(&mut self, op: Op, a: &[Bdd], count: &[Bdd]) -> Option<Vec<Bdd>> {
        let fill = if op == Op::BvAshr { *a.last()? } else { NEVER };
        count.iter().zip(0..).filter(|(bit, _)| **bit != NEVER).try_fold(a.to_vec(), |before, (&bit, place)| {
            let by = 1usize.checked_shl(place).unwrap_or(usize::MAX);
            let source = |at: usize| if op == Op::BvShl { at.checked_sub(by) } else { at.checked_add(by) };
            let moved = (0..a.len()).map(|at| source(at).and_then(|from| before.get(from)).copied().unwrap_or(fill));
            self.select(bit, &moved.collect::<Vec<_>>(), &before)
        })
    }
}
