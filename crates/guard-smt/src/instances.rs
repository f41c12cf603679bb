//! Quantifiers over memory, replaced by the few instances that a question needs. Solvers are slow to find those.

use std::collections::BTreeMap;

use dashu_int::IBig;

use crate::{Op, Sort, Term, Terms};

/// An instance may read further places, which call for further instances.
const ROUNDS: usize = 2;
const MOST_INSTANCES: usize = 96;

/// An address as multiples of other nodes, plus a constant.
#[derive(Clone)]
struct Sum {
    width: u32,
    parts: BTreeMap<u32, IBig>,
    constant: IBig,
}

/// A quantifier, and the variable that stands for its truth.
struct Replaced {
    quantifier: Term,
    truth: Term,
    instances: Vec<Term>,
}

impl Terms {
    /// Whether a quantifier in `roots` reads an array whose indices are bit-vectors.
    pub fn quantifies_over_memory(&self, roots: &[Term]) -> bool {
        self.reads(roots).into_iter().any(|read| self.is_quantified(read) && self.width(self.args(read)[1]) > 0)
    }

    /// A condition that can hold whenever all of `assertions` can, and that has no outer quantifier.
    ///
    /// A quantifier that fails has a witness. One that holds is stated at each place where the rest reads memory.
    pub fn instantiate(&mut self, assertions: &[Term]) -> Term {
        let (mut facts, mut replaced) = (assertions.to_vec(), Vec::<Replaced>::new());
        for _ in 0..ROUNDS {
            for quantifier in self.closed_quantifiers(&facts) {
                if replaced.iter().all(|known| known.quantifier != quantifier) {
                    let sort = self.sort(self.args(quantifier)[0]);
                    let (truth, witness) =
                        (self.var("a quantifier holds", Sort::Bool), self.var("where it fails", sort));
                    let holds_there = self.instance(quantifier, witness);
                    facts.push(self.implies(holds_there, truth));
                    replaced.push(Replaced { quantifier, truth, instances: vec![witness] });
                }
            }
            let mut reads = self.reads(&facts);
            reads.retain(|&read| !self.is_quantified(read));
            for Replaced { quantifier, truth, instances } in &mut replaced {
                for pattern in self.reads(&[*quantifier]) {
                    for &read in &reads {
                        let value = self.matched(self.args(*quantifier)[0], pattern, read);
                        if let Some(value) =
                            value.filter(|new| !instances.contains(new) && facts.len() < MOST_INSTANCES)
                        {
                            instances.push(value);
                            let holds_there = self.instance(*quantifier, value);
                            facts.push(self.implies(*truth, holds_there));
                        }
                    }
                }
            }
        }
        let truths: Vec<(Term, Term)> = replaced.iter().map(|known| (known.quantifier, known.truth)).collect();
        // Only the simplified forms are searched for quantifiers.
        let all = self.all(facts.into_iter().map(Term::simplified));
        self.substitute(&[all], &truths)[0]
    }

    fn closed_quantifiers(&self, roots: &[Term]) -> Vec<Term> {
        let is_one = |&part: &Term| matches!(self.op(part), Op::ForAll | Op::ForAllIn) && !self.is_quantified(part);
        self.parts_of(roots).into_iter().filter(is_one).collect()
    }

    fn reads(&self, roots: &[Term]) -> Vec<Term> {
        self.parts_of(roots).into_iter().filter(|&part| self.op(part) == Op::Select).collect()
    }

    /// What `quantifier` says of `value`.
    fn instance(&mut self, quantifier: Term, value: Term) -> Term {
        let args = self.args(quantifier);
        let holds = self.substitute(&args[args.len() - 1..], &[(args[0], value)])[0];
        let &[_, start, end, _] = args.as_slice() else { return holds };
        let is_within = [self.le(start, value), self.lt(value, end)];
        let is_within = self.all(is_within);
        self.implies(is_within, holds)
    }

    /// The value of `bound` at which `pattern` reads the place that `read` does, if the two share their pointers.
    fn matched(&mut self, bound: Term, pattern: Term, read: Term) -> Option<Term> {
        let ([array, wanted], [other_array, given]) =
            (self.parts(pattern.id, Op::Select)?, self.parts(read.id, Op::Select)?);
        let sort @ Sort::Bits(width) = self.node(given).sort else { return None };
        let mut rest = Sum { width, parts: BTreeMap::new(), constant: IBig::ZERO };
        let mut difference = rest.clone();
        if wanted == bound.id {
            return (self.oldest(array) == self.oldest(other_array)).then_some(Term::at(given));
        }
        self.add_to(&mut rest, wanted, IBig::ONE, 0);
        let stride = rest.parts.remove(&bound.id).filter(|stride| !stride.is_zero())?;
        self.add_to(&mut difference, given, IBig::ONE, 0);
        for (part, factor) in &rest.parts {
            difference.parts.remove(part).filter(|other| other == factor)?;
        }
        let is_whole = |number: &IBig| (number % &stride).is_zero();
        let constant = difference.constant - rest.constant;
        if !difference.parts.values().chain([&constant]).all(is_whole) {
            return None;
        }
        let mut value = self.whole(sort, constant / &stride);
        for (part, factor) in difference.parts {
            let word = if self.node(part).sort == Sort::Int { self.make(Op::Wrap(width), [part]) } else { part };
            let factor = self.whole(sort, factor / &stride);
            let product = self.make(Op::BvMul, [word, factor]);
            value = self.make(Op::BvAdd, [value, product]);
        }
        let value = if self.sort(bound) == Sort::Int { self.make(Op::Signed, [value]) } else { value };
        (self.node(value).sort == self.sort(bound)).then_some(Term::at(value))
    }

    /// The array under all the stores of `array`.
    fn oldest(&self, mut array: u32) -> u32 {
        while let Some([inner, _, _]) = self.parts(array, Op::Store) {
            array = inner;
        }
        array
    }

    /// Adds `factor` times the node `id` to `sum`, modulo the width of an address.
    fn add_to(&self, sum: &mut Sum, id: u32, factor: IBig, depth: u32) {
        let signed =
            |id: u32| self.value_at(id).and_then(|value| value.as_bits().map(|bits| bits.signed()).or(value.whole()));
        let node = self.node(id);
        match (node.op, node.args.as_slice()) {
            (Op::Const(_), _) => sum.constant += signed(id).unwrap_or_default() * factor,
            (Op::Add | Op::BvAdd | Op::Sub | Op::BvSub, &[a, b]) if depth < 8 => {
                let other = if matches!(node.op, Op::Add | Op::BvAdd) { factor.clone() } else { -&factor };
                self.add_to(sum, a, factor, depth + 1);
                self.add_to(sum, b, other, depth + 1);
            }
            (Op::Mul | Op::BvMul, &[a, b]) if self.is_const(b) && depth < 8 => {
                self.add_to(sum, a, factor * signed(b).unwrap_or_default(), depth + 1);
            }
            (Op::Wrap(_), &[a]) => self.add_to(sum, a, factor, depth),
            (Op::Unsigned | Op::Signed, &[a]) if self.width_at(a) == sum.width => self.add_to(sum, a, factor, depth),
            _ => *sum.parts.entry(id).or_default() += factor,
        }
    }
}
