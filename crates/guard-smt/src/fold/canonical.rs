//! One spelling for each sum of words, however it was bracketed and scaled. The fold alone keeps the order of a sum.

use std::collections::BTreeMap;

use dashu_int::IBig;
use rustc_hash::FxHashMap;

use crate::range::power;
use crate::term::Args;
use crate::{Op, Sort, Term, Terms, Value};

/// A sum is opened into at most this many parts, so that a long chain of sums costs no more than its length.
const MOST_PARTS: usize = 256;

/// A lane is followed into the bytes of its vector, and through a few bitwise operations.
const DEEPEST: u32 = 12;

/// The low bits of a product are sought in this many products within it.
const DEEPEST_PRODUCT: u32 = 3;
/// Two sums are multiplied out if that makes at most this many products.
const MOST_PRODUCTS: usize = 6;

/// A sum of words: the factor of each part, and a constant.
struct Sum {
    multiples: BTreeMap<u32, IBig>,
    constant: IBig,
}

impl Terms {
    /// `roots`, with each sum of bit-vectors as multiples of its parts in a fixed order, and its constant last. The
    /// operands of a chain of `and`, `or`, `xor`, maxima or minima are put in order too. A certificate trusts this, as it does the fold.
    ///
    /// ```
    /// use guard_smt::{Sort, Terms};
    ///
    /// let mut terms = Terms::default();
    /// let [x, y, z] = ["x", "y", "z"].map(|name| terms.var(name, Sort::Bits(32)));
    /// let [xy, yz] = [(x, y), (y, z)].map(|(a, b)| terms.bv_add(a, b));
    /// let sums = [terms.bv_add(xy, z), terms.bv_add(x, yz)];
    /// let same = terms.canonical(&sums);
    /// assert!(sums[0] != sums[1] && same[0] == same[1]);
    /// ```
    pub fn canonical(&mut self, roots: &[Term]) -> Vec<Term> {
        let mut new: FxHashMap<u32, u32> = FxHashMap::default();
        for id in self.cone(roots.iter().map(|root| root.id)) {
            let op = self.node(id).op;
            let old = self.node(id).args.clone();
            let args: Args = old.iter().map(|arg| new[arg]).collect();
            let rebuilt = if args == old { id } else { self.fold(op, args) };
            let ordered = self.ordered(rebuilt, DEEPEST);
            new.insert(id, ordered);
        }
        roots.iter().map(|root| Term::at(new[&root.id])).collect()
    }

    /// `word`, with only its outermost sum spelt as [`canonical`](Self::canonical) does. What cancels is left out.
    pub fn canonical_sum(&mut self, word: Term) -> Term {
        let is_sum = matches!(self.op(word), Op::BvAdd | Op::BvSub);
        let ordered = if is_sum { self.ordered_sum(word.id) } else { word.id };
        if ordered == word.id { word } else { Term::at(ordered) }
    }

    /// The canonical form of `id`, whose operands have theirs. A part of a word is sought `room` levels down in it.
    fn ordered(&mut self, id: u32, room: u32) -> u32 {
        let op = self.node(id).op;
        if let (Op::Extract(high, low), Some(room)) = (op, room.checked_sub(1)) {
            let word = self.node(id).args[0];
            let part = |terms: &mut Self, of: u32, high: u32, low: u32| {
                let part = terms.extract(Term::at(of), high, low).id;
                terms.ordered(part, room)
            };
            match (self.node(word).op, self.node(word).args.clone().as_slice()) {
                (Op::Concat, &[upper, lower]) if (low + 1..=high).contains(&self.width_at(lower)) => {
                    let split = self.width_at(lower);
                    let halves = [part(self, upper, high - split, 0), part(self, lower, split - 1, low)];
                    return self.make(Op::Concat, halves);
                }
                (Op::Ite, &[condition, yes, no]) if [yes, no].iter().any(|&arm| self.node(arm).op == Op::Concat) => {
                    let arms = [part(self, yes, high, low), part(self, no, high, low)];
                    let choice = self.make(Op::Ite, [condition, arms[0], arms[1]]);
                    return self.ordered(choice, 0);
                }
                (Op::BvNot, &[a]) => {
                    let operand = part(self, a, high, low);
                    return self.make(Op::BvNot, [operand]);
                }
                (bitwise @ (Op::BvAnd | Op::BvOr | Op::BvXor), &[a, b]) if (high + 1 - low).is_multiple_of(8) => {
                    let operands = [part(self, a, high, low), part(self, b, high, low)];
                    let whole = self.make(bitwise, operands);
                    return self.ordered(whole, 0);
                }
                _ => {}
            }
        }
        match op {
            Op::BvAdd | Op::BvSub | Op::BvMul | Op::Extract(_, 0) => self.ordered_sum(id),
            Op::BvAnd if let Some(choice) = self.masked(id) => choice,
            Op::BvOr if let Some(choice) = self.blended(id) => self.ordered_extreme(choice).unwrap_or(choice),
            Op::BvAnd | Op::BvOr | Op::BvXor => self.ordered_chain(op, id),
            Op::Ite if let Some(parts) = self.parts(id, op).filter(|_| self.width_at(id) > 0) => {
                self.ordered_extreme(id).or_else(|| self.ordered_choice(id, parts)).unwrap_or(id)
            }
            _ => id,
        }
    }

    fn ordered_sum(&mut self, root: u32) -> u32 {
        self.opened_sum(root).map_or(root, |sum| self.closed_sum(self.width_at(root), sum))
    }

    /// The low bits of a sum or of a multiple depend on nothing but the low bits of its parts.
    fn opened_sum(&mut self, root: u32) -> Option<Sum> {
        let width = self.width_at(root);
        let mut pending = vec![(root, IBig::ONE)];
        let mut multiples: BTreeMap<u32, IBig> = BTreeMap::new();
        let mut constant = IBig::ZERO;
        let mut opened = 0;
        while let Some((id, factor)) = pending.pop() {
            opened += 1;
            if opened > MOST_PARTS {
                return None;
            }
            match (self.node(id).op, self.node(id).args.clone().as_slice()) {
                _ if let Some(value) = self.whole_at(id) => constant += value * factor,
                (Op::BvAdd, &[a, b]) => pending.extend([(a, factor.clone()), (b, factor)]),
                (Op::BvSub, &[a, b]) => pending.extend([(a, factor.clone()), (b, -factor)]),
                (Op::BvMul, &[a, b]) if let Some(by) = self.whole_at(b) => pending.push((a, factor * by)),
                (Op::Ite, &[condition, yes, no]) if let Some((yes, no)) = self.whole_at(yes).zip(self.whole_at(no)) => {
                    let count = self.bool_to_bits(Term::at(condition), width).id;
                    *multiples.entry(count).or_default() += (yes - &no) * &factor;
                    constant += no * factor;
                }
                (Op::BvMul, &[a, b]) if let Some(product) = self.multiplied_out([a, b], width) => {
                    product
                        .multiples
                        .into_iter()
                        .for_each(|(part, times)| *multiples.entry(part).or_default() += times * &factor);
                    constant += product.constant * factor;
                }
                (Op::Extract(_, 0), &[inner]) => pending.push((inner, factor)),
                (Op::ZeroExtend(_) | Op::SignExtend(_), &[inner]) if self.width_at(inner) >= width => {
                    pending.push((inner, factor));
                }
                _ => *multiples.entry(self.resize_unsigned(Term::at(id), width).id).or_default() += factor,
            }
        }
        multiples.values_mut().for_each(|factor| *factor &= power(width) - IBig::ONE);
        multiples.retain(|_, factor| !factor.is_zero());
        Some(Sum { multiples, constant })
    }

    /// The low `width` bits of a product of two short sums, as a sum of products.
    fn multiplied_out(&mut self, operands: [u32; 2], width: u32) -> Option<Sum> {
        if self.depth >= DEEPEST_PRODUCT {
            return None;
        }
        self.depth += 1;
        let sums = operands.map(|operand| {
            let narrow = self.resize_unsigned(Term::at(operand), width).id;
            self.opened_sum(narrow)
        });
        self.depth -= 1;
        let [Some(ours), Some(theirs)] = sums else { return None };
        if ours.multiples.len() * theirs.multiples.len() > MOST_PRODUCTS {
            return None;
        }
        let mut multiples: BTreeMap<u32, IBig> = BTreeMap::new();
        for (one, other) in [(&ours, &theirs), (&theirs, &ours)] {
            one.multiples
                .iter()
                .for_each(|(&part, times)| *multiples.entry(part).or_default() += times * &other.constant);
        }
        for ((&a, j), (&b, k)) in
            ours.multiples.iter().flat_map(|one| theirs.multiples.iter().map(move |other| (one, other)))
        {
            let product = self.make(Op::BvMul, [a, b]);
            *multiples.entry(self.ordered_chain(Op::BvMul, product)).or_default() += j * k;
        }
        Some(Sum { multiples, constant: ours.constant * theirs.constant })
    }

    fn closed_sum(&mut self, width: u32, Sum { multiples, constant }: Sum) -> u32 {
        let sort = Sort::Bits(width);
        let mut sum = self.whole(sort, IBig::ZERO);
        for (part, factor) in multiples {
            let is_negative = factor > power(width - 1);
            let size = self.whole(sort, if is_negative { -factor } else { factor });
            let multiple = self.make(Op::BvMul, [part, size]);
            sum = self.make(if is_negative { Op::BvSub } else { Op::BvAdd }, [sum, multiple]);
        }
        let constant = self.whole(sort, constant);
        self.make(Op::BvAdd, [sum, constant])
    }

    /// A choice between two sums, with what they share in front of it. A count under a test is then a sum, as in a vector.
    fn ordered_choice(&mut self, root: u32, [condition, yes, no]: [u32; 3]) -> Option<u32> {
        let width = self.width_at(root);
        let mut sums = [self.opened_sum(yes)?, self.opened_sum(no)?];
        let mut shared = sums[0].multiples.clone();
        shared.retain(|part, factor| sums[1].multiples.get(part) == Some(factor));
        shared.first_key_value()?;
        sums.iter_mut().for_each(|sum| sum.multiples.retain(|part, _| !shared.contains_key(part)));
        let [yes, no] = sums.map(|sum| self.closed_sum(width, sum));
        let choice = self.make(Op::Ite, [condition, yes, no]);
        let shared = self.closed_sum(width, Sum { multiples: shared, constant: IBig::ZERO });
        let whole = self.make(Op::BvAdd, [shared, choice]);
        Some(self.ordered_sum(whole))
    }

    /// If `id` is the greater or the lesser of two words: the comparison, whether it is the greater, and the two.
    fn extreme(&self, id: u32) -> Option<((Op, bool), [u32; 2])> {
        let [condition, yes, no] = self.parts(id, Op::Ite)?;
        let less @ (Op::BvSlt | Op::BvUlt) = self.node(condition).op else { return None };
        let pair = self.parts(condition, less)?;
        (pair == [yes, no] || pair == [no, yes]).then_some(((less, pair[1] == yes), pair))
    }

    fn ordered_extreme(&mut self, root: u32) -> Option<u32> {
        let (kind @ (less, is_greatest), _) = self.extreme(root)?;
        let mut operands =
            self.operands(root, |id| self.extreme(id).filter(|inner| inner.0 == kind).map(|inner| inner.1))?;
        operands.dedup();
        operands.into_iter().reduce(|chain, operand| {
            let is_less = self.make(less, [chain, operand]);
            self.make(Op::Ite, if is_greatest { [is_less, operand, chain] } else { [is_less, chain, operand] })
        })
    }

    /// A word under a mask that a condition makes all ones or all zeros, as a choice.
    fn masked(&mut self, root: u32) -> Option<u32> {
        let [a, b] = self.parts(root, Op::BvAnd)?;
        [(a, b), (b, a)].into_iter().find_map(|(mask, word)| {
            let [condition, yes, no] = self.parts(mask, Op::Ite)?;
            let is_plain = |arm: u32| {
                self.value_at(arm)
                    .and_then(Value::as_bits)
                    .is_some_and(|bits| bits.is_ones() || bits.unsigned().is_zero())
            };
            (is_plain(yes) && is_plain(no)).then(|| {
                let [yes, no] = [yes, no].map(|arm| self.make(Op::BvAnd, [word, arm]));
                self.make(Op::Ite, [condition, yes, no])
            })
        })
    }

    /// Two words of which a condition masks one, and its opposite the other, as one choice.
    fn blended(&mut self, root: u32) -> Option<u32> {
        let [[condition, a, b], [other, c, d]] = {
            let [ours, theirs] = self.parts(root, Op::BvOr)?;
            [self.parts(ours, Op::Ite)?, self.parts(theirs, Op::Ite)?]
        };
        (condition == other).then(|| {
            let [yes, no] = [[a, c], [b, d]].map(|pair| self.make(Op::BvOr, pair));
            self.make(Op::Ite, [condition, yes, no])
        })
    }

    /// The operands, in order, of the chain at `root` whose links `open` takes apart.
    fn operands(&self, root: u32, open: impl Fn(u32) -> Option<[u32; 2]>) -> Option<Vec<u32>> {
        let mut pending = vec![root];
        let mut operands = Vec::new();
        while let Some(id) = pending.pop() {
            match open(id) {
                Some(_) if operands.len() + pending.len() > MOST_PARTS => return None,
                Some(pair) => pending.extend(pair),
                None => operands.push(id),
            }
        }
        operands.sort_unstable_by_key(|&id| (self.is_const(id), id));
        Some(operands)
    }

    fn ordered_chain(&mut self, op: Op, root: u32) -> u32 {
        let operands = self.operands(root, |id| self.parts(id, op)).unwrap_or_default();
        operands.into_iter().reduce(|chain, operand| self.make(op, [chain, operand])).unwrap_or(root)
    }
}
