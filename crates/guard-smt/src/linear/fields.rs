//! A machine word as the sum of its fields.
//!
//! Compiled code takes an `int` from a register, and splits a count into whole vectors and a remainder. With an unknown
//! for each field, all such parts of a word are linear, and a sum of them wraps at most once.

use std::collections::BTreeSet;

use dashu_int::IBig;
use rustc_hash::FxHashMap;

use super::form::Form;
use super::system::System;
use crate::range::power;
use crate::{Op, Range, Terms};

/// A wider word is no register.
const WIDEST: u32 = 64;
/// A word with more fields is taken apart for its bits, and not for arithmetic.
const MOST_FIELDS: usize = 6;

/// For each variable that is taken apart, the bits at which its fields start, and its width.
pub(super) type Cuts = FxHashMap<u32, BTreeSet<u32>>;

pub(super) fn cuts(terms: &Terms, assertions: &[u32]) -> Cuts {
    let mut cuts = Cuts::default();
    for id in terms.cone(assertions.iter().copied()) {
        let node = terms.node(id);
        let (mut word, ends) = match (node.op, node.args.as_slice()) {
            (Op::Extract(high, low), &[word]) => (word, [low, high + 1]),
            (Op::BvAnd, &[word, mask])
                if let Some(zeros) = terms.whole_at(mask).and_then(|mask| mask.trailing_zeros()) =>
            {
                (word, [zeros as u32, 0])
            }
            _ => continue,
        };
        if let (Op::Extract(_, 0), &[whole]) = (terms.node(word).op, terms.node(word).args.as_slice()) {
            word = whole;
        }
        let width = terms.width_at(word);
        if matches!(terms.node(word).op, Op::Var(_)) && width <= WIDEST {
            cuts.entry(word).or_default().extend(ends.into_iter().chain([0, width]));
        }
    }
    cuts.retain(|_, ends| ends.len() <= MOST_FIELDS + 1);
    cuts
}

/// The unsigned value of a word whose fields lie between `ends`.
pub(super) fn sum(system: &mut System, ends: &BTreeSet<u32>) -> Form {
    ends.iter().zip(ends.iter().skip(1)).fold(Form::default(), |sum, (&low, &high)| {
        let field = system.integer(Range::new(0, power(high - low) - IBig::ONE));
        sum.plus_multiple(&field, &power(low))
    })
}
