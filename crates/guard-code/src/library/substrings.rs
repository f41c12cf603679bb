//! Strings inside strings: comparing, slicing, searching, splitting and replacing, as terms.

use guard_smt::{Sort, Term};

use super::characters::most_characters;
use super::sequences::Stride;
use crate::exec::LONGEST;
use crate::logic::{Aggregate, Logic, TRUE};
use crate::syntax::CompareOp;

/// `a < b` or `a <= b`.
pub fn compare_texts(t: &Logic, op: CompareOp, a: Term, b: Term) -> Term {
    if [a, b].iter().all(|&text| most_characters(t, text).is_some_and(|most| most <= 1)) {
        return t.related(op, t.code(a), t.code(b));
    }
    if op == CompareOp::Lt { t.str_lt(a, b) } else { t.not(t.str_lt(b, a)) }
}

/// `part in text`.
pub fn has_part(t: &Logic, text: Term, part: Term) -> Term {
    match t
        .as_codes(text)
        .filter(|codes| codes.len() <= 128 && !t.is_constant(part) && most_characters(t, part) == Some(1))
    {
        Some(codes) => t.or(t.is_negative(t.code(part)), t.in_ranges(t.code(part), &runs(&codes))),
        None => t.contains(text, part),
    }
}

/// The codes as ranges.
fn runs(codes: &[u32]) -> Vec<(u32, u32)> {
    let mut sorted = codes.to_vec();
    sorted.sort_unstable();
    sorted.chunk_by(|a, b| b - a <= 1).map(|run| (run[0], run[run.len() - 1])).collect()
}

pub(super) fn strided(t: &Logic, text: Term, &Stride { start, step, len }: &Stride) -> Term {
    if t.as_i64(step) == Some(1) {
        return t.substr(text, start, len);
    }
    let source = |start: Term, step: Term, at: Term| t.add(start, t.mul(at, step));
    if let Some((codes, len)) = t.as_codes(text).zip(t.as_i64(len))
        && let Some(picked) = (0..len)
            .map(|at| codes.get(t.as_i64(source(start, step, t.int(at)))? as usize).copied())
            .collect::<Option<Vec<u32>>>()
    {
        return t.codes(&picked);
    }
    let is_reversal = t.as_i64(step) == Some(-1) && len == t.str_len(text);
    if is_reversal {
        return reversed(t, text);
    }
    t.abstracted("a slice with a step", &[text, start, step, len], Sort::Str, |of, picked| {
        let is_inside = |at: Term| t.is_index(source(of[1], of[2], at), t.str_len(of[0]));
        let copies = t.every(of[3], |at| {
            t.implies(is_inside(at), t.eq(t.char_at(picked, at), t.char_at(of[0], source(of[1], of[2], at))))
        });
        t.and(t.eq(t.str_len(picked), t.natural(of[3])), copies)
    })
}

fn reversed(t: &Logic, text: Term) -> Term {
    t.abstracted("a reversed string", &[text], Sort::Str, |of, back| {
        let len = t.str_len(of[0]);
        let mirrored = |at: Term| t.char_at(of[0], t.sub(t.plus(len, -1), at));
        let is_palindrome = t.every(len, |at| t.eq(t.char_at(of[0], at), mirrored(at)));
        let mirrors = t.every(len, |at| t.eq(t.char_at(back, at), mirrored(at)));
        t.all([
            t.eq(t.str_len(back), len),
            mirrors,
            t.eq(reversed(t, back), of[0]),
            t.eq(is_palindrome, t.eq(back, of[0])),
        ])
    })
}

/// `text` cut at each of the first `most` places where `separator`, which is not empty, stands.
pub(super) fn cut<'c>(text: &'c [u32], separator: &[u32], most: usize) -> Vec<&'c [u32]> {
    let (mut parts, mut start, mut at) = (Vec::new(), 0, 0);
    while at < text.len() && parts.len() < most {
        if text[at..].starts_with(separator) {
            parts.push(&text[start..at]);
            start = at + separator.len();
        }
        at = start.max(at + 1);
    }
    parts.push(&text[start..]);
    parts
}

impl Logic {
    /// What follows the first `part` in `text`.
    fn after(&self, text: Term, part: Term) -> Term {
        self.substr(text, self.add(self.index_of(text, part, self.int(0)), self.str_len(part)), self.str_len(text))
    }

    /// How often `part`, which is not empty, occurs in `text`.
    pub(super) fn occurrences(&self, text: Term, part: Term) -> Term {
        let t = self;
        if let Some((text, part)) = t.as_codes(text).zip(t.as_codes(part)) {
            return t.int(cut(&text, &part, usize::MAX).len() - 1);
        }
        t.natural(t.abstracted("count", &[text, part], Sort::Int, |of, count| {
            let unfolded =
                t.ite(t.contains(of[0], of[1]), t.plus(t.occurrences(t.after(of[0], of[1]), of[1]), 1), t.int(0));
            let at = t.index_var();
            let one_by_one =
                t.aggregate_of(Aggregate::Sum, at, t.str_len(of[0]), t.bool_to_int(t.eq(t.char_at(of[0], at), of[1])));
            t.and(
                t.implies(t.is_positive(t.str_len(of[1])), t.and(t.eq(count, unfolded), t.le(count, t.str_len(of[0])))),
                t.implies(t.eq(t.str_len(of[1]), t.int(1)), t.eq(count, one_by_one)),
            )
        }))
    }

    /// `text.split(separator)[at]`.
    pub(super) fn piece(&self, text: Term, separator: Term, at: Term) -> Term {
        let t = self;
        t.abstracted("a part of a split", &[text, separator, at], Sort::Str, |of, piece| {
            let &[text, separator, at] = of else { return TRUE };
            let head = t.ite(
                t.contains(text, separator),
                t.substr(text, t.int(0), t.index_of(text, separator, t.int(0))),
                text,
            );
            let unfolded =
                t.eq(piece, t.ite(t.is_zero(at), head, t.piece(t.after(text, separator), separator, t.plus(at, -1))));
            let is_there =
                t.and(t.is_positive(t.str_len(separator)), t.between(t.int(0), at, t.occurrences(text, separator)));
            let fits = t.and_not(t.le(t.str_len(piece), t.str_len(text)), t.contains(piece, separator));
            let ends = t.implies(t.eq(at, t.occurrences(text, separator)), t.suffix_of(piece, text));
            t.implies(is_there, t.all([fits, unfolded, ends]))
        })
    }

    /// `text.rfind(part)`.
    pub(super) fn last_index(&self, text: Term, part: Term) -> Term {
        let t = self;
        if let Some((text, part)) = t.as_codes(text).zip(t.as_codes(part)) {
            return (0..=text.len()).rev().find(|&at| text[at..].starts_with(&part)).map_or(t.int(-1), |at| t.int(at));
        }
        t.abstracted("rfind", &[text, part], Sort::Int, |of, at| {
            let (len, size) = (t.str_len(of[0]), t.str_len(of[1]));
            let is_last =
                t.ite(t.is_zero(size), t.eq(at, len), t.not(t.contains(t.substr(of[0], t.plus(at, 1), len), of[1])));
            let is_there = t.and(t.between(t.int(0), at, t.sub(len, size)), t.eq(t.substr(of[0], at, size), of[1]));
            t.ite(t.contains(of[0], of[1]), t.and(is_there, is_last), t.eq(at, t.int(-1)))
        })
    }

    /// `text.replace(old, new)`, where `old` is not empty.
    pub(super) fn replaced(&self, text: Term, old: Term, new: Term) -> Term {
        let t = self;
        if let [Some(text), Some(old), Some(new)] = [text, old, new].map(|of| t.as_codes(of))
            && text.len().saturating_mul(new.len()) <= LONGEST
        {
            return t.codes(&cut(&text, &old, usize::MAX).join(&new[..]));
        }
        t.abstracted("replace", &[text, old, new], Sort::Str, |of, changed| {
            let &[text, old, new] = of else { return TRUE };
            let (gain, len) = (t.sub(t.str_len(new), t.str_len(old)), t.str_len(text));
            let is_gone = t.implies(
                t.and_not(t.eq(t.str_len(old), t.int(1)), t.contains(new, old)),
                t.not(t.contains(changed, old)),
            );
            let by_size = t.and(
                t.implies(t.le(gain, t.int(0)), t.le(t.str_len(changed), len)),
                t.implies(t.le(t.int(0), gain), t.le(len, t.str_len(changed))),
            );
            let if_found = t.ite(
                t.contains(text, old),
                t.and(t.contains(changed, new), t.or(t.is_zero(gain), t.ne(t.str_len(changed), len))),
                t.eq(changed, text),
            );
            t.implies(
                t.is_positive(t.str_len(old)),
                t.all([
                    is_gone,
                    by_size,
                    if_found,
                    t.every(t.str_len(changed), |at| {
                        t.any([text, new].map(|source| t.contains(source, t.char_at(changed, at))))
                    }),
                ]),
            )
        })
    }
}
