//! Remainders, on which solvers are slow. forge-std's `bound` puts one in most tests, where only its range matters.

use alloy_primitives::U256;
use guard_smt::dashu_base::BitTest;
use guard_smt::{Effort, Op, Path, Term, Terms, UBig};

use crate::opcode as op;
use crate::run::Run;
use crate::state::State;
use crate::words::Words;

/// What an attempt does with the remainder of a number that is not known.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Remainders {
    #[default]
    Exact,
    /// It is any number in its range, so the attempt covers runs that do not happen.
    Hidden,
    /// The number is taken to be below the modulus, so the attempt leaves runs out. Only a search may do that.
    Avoided,
}

impl Run<'_> {
    /// What MOD pushes in `state`.
    pub fn remainder(&mut self, state: &mut State, a: Term, modulus: Term) -> Term {
        let is_easy =
            self.terms.value(a).is_some() || self.terms.known(modulus).is_some_and(|known| known.count_ones() <= 1);
        if is_easy || self.script.remainders == Remainders::Exact {
            return self.exact_remainder(a, modulus);
        }
        self.script.has_remainders = true;
        let is_below = self.terms.bv_ult(a, modulus);
        if self.script.remainders == Remainders::Avoided {
            self.assume(state, is_below);
            return a;
        }
        let width = self.terms.range(modulus).high.as_ref().map_or(256, BitTest::bit_len).clamp(1, 256);
        let rest = self.any("a remainder", width as u32);
        let terms = &mut self.terms;
        let [is_in_range, by_zero, is_zero] =
            [terms.bv_ult(rest, modulus), terms.is_zero(modulus), terms.is_zero(rest)];
        let fits = terms.ite(by_zero, is_zero, is_in_range);
        self.assume(state, fits);
        self.ledger.over_approximate();
        rest
    }

    /// `a * b`, if it is shown to be below `modulus`. A `mulDiv` takes it modulo the greatest word to learn whether it
    /// fits in one, and a solver cannot follow what comes if it does not.
    pub fn product_below(&mut self, path: Path, a: Term, b: Term, modulus: Term) -> Option<Term> {
        self.terms.known(modulus).filter(|&known| known == U256::MAX)?;
        let [x, y, limit] = [a, b, modulus].map(|word| self.terms.unsigned(word));
        let exact = self.terms.mul(x, y);
        let is_beyond = self.terms.le(limit, exact);
        self.refutes(path, is_beyond, Effort::Quick).then(|| self.terms.compute(op::MUL, &[a, b]))?
    }

    /// `a % modulus` as the EVM has it. A solver is told that this distributes over a sum or a product that does not wrap.
    fn exact_remainder(&mut self, a: Term, modulus: Term) -> Term {
        let terms = &mut self.terms;
        let of = |terms: &mut Terms, word| terms.compute(op::MOD, &[word, modulus]).unwrap_or(word);
        let result = of(terms, a);
        let (operator @ (Op::BvAdd | Op::BvMul), &[x, y]) = (terms.op(a), terms.args(a).as_slice()) else {
            return result;
        };
        let mut dividend = |part: Term| {
            let inner = if terms.op(part) == Op::Ite { terms.args(part)[2] } else { part };
            let whole = (terms.op(inner) == Op::BvUrem).then(|| terms.args(inner)[0]);
            whole.filter(|&whole| of(terms, whole) == part).unwrap_or(part)
        };
        let wholes = [x, y].map(&mut dividend);
        if wholes != [x, y] {
            let mut fits = |operands: [Term; 2]| {
                let [a, b] = operands.map(|word| terms.unsigned(word));
                let exact = if operator == Op::BvAdd { terms.add(a, b) } else { terms.mul(a, b) };
                let limit = terms.int(UBig::ONE << 256);
                terms.lt(exact, limit)
            };
            let is_exact = fits(wholes);
            let whole = terms.apply(operator, &wholes);
            let other = of(terms, whole);
            let agree = terms.eq(result, other);
            self.ledger.assume(terms.implies(is_exact, agree));
        }
        result
    }
}
