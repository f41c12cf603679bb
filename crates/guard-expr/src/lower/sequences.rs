//! Strings, bytes, displays and ranges.

use guard_smt::{Term, Terms};

use super::{Lowering, Outcome, Val};
use crate::{BinaryOp, Collection, CompareOp};

/// Longer sequences are not built item by item.
pub(super) const LONGEST: usize = 4096;

impl Lowering<'_> {
    pub(super) fn length(&mut self, value: &Val) -> Val {
        let terms = self.terms();
        Val::Int(match value {
            Val::Str(text) => terms.str_len(*text),
            Val::Bytes(bytes) => terms.int(bytes.len()),
            Val::Items(Collection::Set, items) if items.len() > 1 => return self.gap("the size of a set"),
            Val::Items(_, items) => terms.int(items.len()),
            Val::Range(start, stop) => {
                let (count, zero) = (terms.sub(*stop, *start), terms.int(0));
                terms.max(count, zero)
            }
            Val::Object(object) => return self.scope.length(*object).map_or_else(|| self.gap("this size"), Val::Int),
            _ => return self.raise(),
        })
    }

    /// The items of a sequence whose length is known.
    pub(super) fn items(&mut self, value: &Val) -> Option<Vec<Val>> {
        let terms = self.terms();
        match value {
            Val::Bytes(bytes) => Some(bytes.iter().map(|&byte| Val::Int(terms.unsigned(byte))).collect()),
            Val::Items(_, items) => Some(items.to_vec()),
            Val::Range(start, stop) => {
                let count = terms.sub(*stop, *start);
                let count =
                    usize::try_from(terms.as_int(count)?.clone().max(0.into())).ok().filter(|&n| n <= LONGEST)?;
                let offsets: Vec<Term> = (0..count).map(|offset| terms.int(offset)).collect();
                Some(offsets.into_iter().map(|offset| Val::Int(terms.add(*start, offset))).collect())
            }
            _ => None,
        }
    }

    pub(super) fn sequence_operation(&mut self, op: BinaryOp, a: &Val, b: &Val) -> Val {
        let terms = self.terms();
        let times = |count: &Val, length: usize, terms: &mut Terms| {
            usize::try_from(count.constant(terms)?.max(0)).ok().filter(|count| count.saturating_mul(length) <= LONGEST)
        };
        match (op, a, b) {
            (BinaryOp::Add, Val::Str(a), Val::Str(b)) => Val::Str(terms.str_concat(*a, *b)),
            (BinaryOp::Add, Val::Bytes(a), Val::Bytes(b)) => Val::Bytes([&a[..], b].concat().into()),
            (BinaryOp::Add, Val::Items(this, a), Val::Items(that, b)) if this == that && *this != Collection::Set => {
                Val::Items(*this, [&a[..], b].concat().into())
            }
            (BinaryOp::Mul, Val::Bytes(bytes), count) | (BinaryOp::Mul, count, Val::Bytes(bytes))
                if times(count, bytes.len(), terms).is_some() =>
            {
                Val::Bytes(bytes.repeat(times(count, bytes.len(), terms).unwrap_or_default()).into())
            }
            (_, Val::None, _) | (BinaryOp::Add | BinaryOp::Mul, _, Val::None) => self.raise(),
            (BinaryOp::Add, Val::Object(_), _) | (BinaryOp::Add, _, Val::Object(_)) => self.gap("this sum"),
            (
                BinaryOp::Add | BinaryOp::Div | BinaryOp::FloorDiv | BinaryOp::Pow | BinaryOp::Shl | BinaryOp::Shr,
                ..,
            ) => self.raise(),
            _ => self.gap("this operation on a sequence"),
        }
    }

    pub(super) fn same_bytes(&mut self, a: &[Term], b: &[Term]) -> Term {
        let terms = self.terms();
        if a.len() != b.len() {
            let (a, b) = (terms.int(a.len()), terms.int(b.len()));
            return terms.eq(a, b);
        }
        let mut same = Terms::TRUE;
        for (&a, &b) in a.iter().zip(b) {
            let here = terms.eq(a, b);
            same = terms.and(same, here);
            if same == Terms::FALSE {
                break;
            }
        }
        same
    }

    /// For each place in `whole`, whether `part` starts there.
    fn occurrences(&mut self, whole: &[Term], part: &[Term]) -> Vec<Term> {
        let places = (whole.len() + 1).saturating_sub(part.len());
        (0..places).map(|at| self.same_bytes(&whole[at..at + part.len()], part)).collect()
    }

    pub(super) fn contains(&mut self, whole: &Val, part: &Val) -> Outcome {
        let integer = part.integer(self.terms());
        let alternatives = match (whole, part, integer) {
            (Val::Str(text), Val::Str(part), _) => vec![self.terms().contains(*text, *part)],
            (Val::Bytes(whole), Val::Bytes(part), _) => self.occurrences(whole, part),
            (Val::Range(start, stop), _, Some(item)) => {
                let terms = self.terms();
                let bounds = [terms.le(*start, item), terms.lt(item, *stop)];
                vec![terms.all(bounds)]
            }
            (Val::Bytes(_), _, Some(_)) | (Val::Items(..), ..) => {
                if let (Val::Bytes(_), Some(item)) = (whole, integer) {
                    let terms = self.terms();
                    let (zero, most) = (terms.int(0), terms.int(255));
                    let outside = [terms.lt(item, zero), terms.lt(most, item)];
                    let outside = terms.any(outside);
                    self.raise_if(outside);
                }
                let items = self.items(whole).unwrap_or_default();
                items.iter().map(|item| self.compare(CompareOp::Eq, part, item)).collect::<Result<_, _>>()?
            }
            (Val::Object(_) | Val::Range(..), ..) => return Ok(self.gap("`in` on this value")),
            _ => return Ok(self.raise()),
        };
        Ok(Val::Bool(self.terms().any(alternatives)))
    }

    pub(super) fn index(&mut self, base: &Val, key: &Val) -> Outcome {
        if let Val::Object(object) = base {
            let value = self.scope.index(*object, key, self.old).map_err(|message| self.error(self.part, message))?;
            return self.present(value);
        }
        let at = key.integer(self.terms()).filter(|_| !matches!(base, Val::Items(Collection::Set, _)));
        let (Some(at), Val::Int(length)) = (at, self.length(base)) else { return Ok(self.raise()) };
        let terms = self.terms();
        let (zero, one, from_end) = (terms.int(0), terms.int(1), terms.add(at, length));
        let is_negative = terms.lt(at, zero);
        let at = terms.ite(is_negative, from_end, at);
        let outside = [terms.lt(at, zero), terms.le(length, at)];
        let outside = terms.any(outside);
        self.raise_if(outside);
        Ok(match base {
            Val::Str(text) => Val::Str(self.terms().substr(*text, at, one)),
            Val::Range(start, _) => Val::Int(self.terms().add(*start, at)),
            _ => self.items(base).unwrap_or_default().into_iter().enumerate().fold(
                Val::Undefined,
                |rest, (place, item)| {
                    let terms = self.terms();
                    let place = terms.int(place);
                    let is_here = terms.eq(at, place);
                    if is_here == Terms::FALSE { rest } else { Val::choose(terms, is_here, item, rest) }
                },
            ),
        })
    }

    pub(super) fn slice(&mut self, base: &Val, ends: &[Val]) -> Val {
        let (Val::Int(length), [start, stop, Val::None]) = (self.length(base), ends) else {
            return self.gap("this slice");
        };
        let terms = self.terms();
        let zero = terms.int(0);
        let mut clamped = |end: &Val, default: Term| {
            let Some(at) = end.integer(terms) else { return matches!(end, Val::None).then_some(default) };
            let (is_negative, from_end) = (terms.lt(at, zero), terms.add(at, length));
            let (low, high) = (terms.max(from_end, zero), terms.min(at, length));
            Some(terms.ite(is_negative, low, high))
        };
        let (Some(start), Some(stop)) = (clamped(start, zero), clamped(stop, length)) else {
            return self.gap("this slice");
        };
        let known = |end: Term| usize::try_from(terms.as_int(end)?).ok();
        match (base, known(start).zip(known(stop)).map(|(start, stop)| start..stop.max(start))) {
            (Val::Str(text), _) => {
                let count = terms.sub(stop, start);
                Val::Str(terms.substr(*text, start, count))
            }
            (Val::Bytes(bytes), Some(range)) => Val::Bytes(bytes[range].into()),
            (Val::Items(kind, items), Some(range)) if *kind != Collection::Set => {
                Val::Items(*kind, items[range].into())
            }
            _ => self.gap("this slice"),
        }
    }

    /// `base.name(argument)`, for the methods in `calls::METHODS`.
    pub(super) fn method(&mut self, name: &str, base: &Val, argument: &Val) -> Outcome {
        let terms = self.terms();
        Ok(match (name, base, argument) {
            ("startswith" | "endswith", Val::Str(_) | Val::Bytes(_), Val::Items(Collection::Tuple, options)) => {
                let mut any = Terms::FALSE;
                for option in options.iter() {
                    let matched = self.each(option, &mut |this, option| this.method(name, base, option))?;
                    let matched = self.truth(&matched);
                    any = self.terms().or(any, matched);
                }
                Val::Bool(any)
            }
            ("startswith", Val::Str(text), Val::Str(part)) => Val::Bool(terms.prefix_of(*part, *text)),
            ("endswith", Val::Str(text), Val::Str(part)) => Val::Bool(terms.suffix_of(*part, *text)),
            ("find", Val::Str(text), Val::Str(part)) => {
                let zero = terms.int(0);
                Val::Int(terms.index_of(*text, *part, zero))
            }
            ("startswith" | "endswith", Val::Bytes(whole), Val::Bytes(part)) => {
                let count = part.len().min(whole.len());
                let start = if name == "startswith" { 0 } else { whole.len() - count };
                Val::Bool(self.same_bytes(&whole[start..start + count], part))
            }
            ("find", Val::Bytes(whole), Val::Bytes(part)) => {
                let (places, terms) = (self.occurrences(whole, part), self.terms());
                Val::Int(places.into_iter().enumerate().rfold(terms.int(-1), |later, (at, is_here)| {
                    let at = terms.int(at);
                    terms.ite(is_here, at, later)
                }))
            }
            ("count", Val::Bytes(whole), Val::Bytes(part)) => {
                let (mut places, terms) = (self.occurrences(whole, part), self.terms());
                let mut count = terms.int(0);
                // Occurrences that are counted do not overlap.
                for at in 0..places.len() {
                    let overlapped = terms.any(places[(at + 1).saturating_sub(part.len().max(1))..at].iter().copied());
                    places[at] = terms.and_not(places[at], overlapped);
                    let one = terms.bool_to_int(places[at]);
                    count = terms.add(count, one);
                }
                Val::Int(count)
            }
            (_, Val::None | Val::Bool(_) | Val::Int(_) | Val::Real(_), _)
            | (_, Val::Str(_), Val::Bytes(_))
            | (_, Val::Bytes(_), Val::Str(_)) => self.raise(),
            _ => self.gap(&format!("`{name}` on these values")),
        })
    }
}
