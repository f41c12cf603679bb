//! A system of linear constraints: bounds propagation, then Fourier-Motzkin elimination with integer rounding.

use dashu_base::{Abs, DivEuclid, Gcd, Sign, UnsignedAbs};
use dashu_int::{IBig, UBig};

use super::form::Form;
use crate::Range;

/// Elimination stops when it has more rows than this.
const MOST_ROWS: usize = 60;
/// A round of propagation may finish without fuel, unless it needs this much more. A row costs the square of its length.
const OVERDRAFT: i32 = 20_000;

/// How a form compares with zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Relation {
    Zero,
    Positive,
    NotNegative,
}

type Row = (Form, Relation);

#[derive(Clone, Default)]
pub(super) struct System {
    /// The bounds of each integer unknown. A real one has `None`.
    unknowns: Vec<Option<Range>>,
    /// The constraints that are more than a bound.
    rows: Vec<Row>,
    /// Each quotient's dividend, divisor and unknown.
    quotients: Vec<(Form, IBig, u32)>,
    /// Whether a contradiction has been found.
    pub is_false: bool,
    /// Whether `tighten` and `is_contradictory` have seen the system as it is.
    is_tight: bool,
    is_checked: bool,
}

impl System {
    pub fn integer(&mut self, range: Range) -> Form {
        self.unknowns.push(Some(range));
        Form::unknown(self.unknowns.len() as u32 - 1)
    }

    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    pub fn real(&mut self) -> Form {
        self.unknowns.push(None);
        Form::unknown(self.unknowns.len() as u32 - 1)
    }

    /// Bounds on `form`, from those of its unknowns.
    pub fn bounds(&self, form: &Form) -> Range {
        form.parts.iter().fold(Range::exactly(form.constant.clone()), |sum, (unknown, coefficient)| {
            self.unknowns[*unknown as usize].as_ref().map_or(Range::ALL, |range| sum.plus(&range.scaled(coefficient)))
        })
    }

    /// The only value that `form` can have.
    pub fn fixed(&self, form: &Form) -> Option<IBig> {
        form.parts.iter().try_fold(form.constant.clone(), |sum, (unknown, coefficient)| {
            Some(sum + self.value(*unknown)? * coefficient)
        })
    }

    fn value(&self, unknown: u32) -> Option<&IBig> {
        self.unknowns[unknown as usize].as_ref()?.ends().filter(|(low, high)| low == high).map(|ends| ends.0)
    }

    /// The integer `dividend` over a positive `divisor`, rounded down.
    pub fn quotient(&mut self, dividend: &Form, divisor: &IBig) -> Form {
        // Whole multiples of the divisor need no unknown.
        let (multiples, rest): (Vec<_>, Vec<_>) =
            dividend.parts.iter().cloned().partition(|part| (&part.1 % divisor).is_zero());
        if !multiples.is_empty() {
            let parts = multiples.into_iter().map(|(unknown, coefficient)| (unknown, coefficient / divisor)).collect();
            let rest = Form { parts: rest.into_iter().collect(), constant: dividend.constant.clone() };
            return Form { parts, constant: IBig::ZERO }.plus(&self.quotient(&rest, divisor));
        }
        let range = self.bounds(dividend).over(&Range::exactly(divisor.clone()));
        if let Some((only, _)) = range.ends().filter(|(low, high)| low == high) {
            return Form::constant(only.clone());
        }
        if let Some(known) = self.quotients.iter().find(|known| known.0 == *dividend && known.1 == *divisor) {
            return Form::unknown(known.2);
        }
        let quotient = self.integer(range);
        self.quotients.push((dividend.clone(), divisor.clone(), quotient.parts[0].0));
        let remainder = dividend.clone().plus_multiple(&quotient, &-divisor);
        self.add(remainder.negated().shifted(divisor.clone()), Relation::Positive);
        self.add(remainder, Relation::NotNegative);
        quotient
    }

    /// The integer `dividend` modulo a positive `divisor`.
    pub fn remainder(&mut self, dividend: Form, divisor: &IBig) -> Form {
        let quotient = self.quotient(&dividend, divisor);
        dividend.plus_multiple(&quotient, &-divisor)
    }

    /// Whether `form` stands in `relation` to zero, if the bounds settle that.
    pub fn settles(&self, form: &Form, relation: Relation) -> Option<bool> {
        let (range, zero) = (self.bounds(form), Range::exactly(IBig::ZERO));
        let (always, never) = match relation {
            Relation::Zero => (range == zero, !range.contains(&IBig::ZERO)),
            Relation::Positive => (zero.is_below(&range), range.is_at_most(&zero)),
            Relation::NotNegative => (zero.is_at_most(&range), range.is_below(&zero)),
        };
        (always || never).then_some(always)
    }

    /// Records that `form` is not zero, if its sign is known, and says whether it was.
    pub fn exclude_zero(&mut self, form: &Form) -> bool {
        let range = self.bounds(form);
        if range.is_non_negative() {
            self.add(form.clone(), Relation::Positive);
        } else if range.is_at_most(&Range::exactly(IBig::ZERO)) {
            self.add(form.negated(), Relation::Positive);
        } else {
            return false;
        }
        true
    }

    pub fn add(&mut self, form: Form, relation: Relation) {
        let Some(row) = self.normalised((form, relation)) else { return };
        (self.is_tight, self.is_checked) = (false, false);
        match row.0.parts.as_slice() {
            [(unknown, _)] if self.unknowns[*unknown as usize].is_some() => self.propagate(&row),
            _ if self.rows.contains(&row) => {}
            _ => self.rows.push(row),
        }
    }

    /// `row` without its fixed unknowns and in lowest terms, or nothing if no unknown is left.
    fn normalised(&mut self, (mut form, mut relation): Row) -> Option<Row> {
        let Form { parts, constant } = &mut form;
        parts.retain(|(unknown, coefficient)| {
            self.value(*unknown).map(|value| *constant += value * &*coefficient).is_none()
        });
        if parts.is_empty() {
            self.is_false |= self.settles(&form, relation) == Some(false);
            return None;
        }
        let is_integral = parts.iter().all(|part| self.unknowns[part.0 as usize].is_some());
        let mut common = (&parts[0].1).unsigned_abs();
        for coefficient in parts[1..].iter().map(|part| &part.1).chain(Some(&*constant).filter(|_| !is_integral)) {
            common = if common.is_one() { break } else { (&common).gcd(coefficient) };
        }
        if is_integral && relation == Relation::Positive {
            *constant -= IBig::ONE;
            relation = Relation::NotNegative;
        }
        if common != UBig::ONE {
            let common = IBig::from(common);
            self.is_false |= relation == Relation::Zero && !(&*constant % &common).is_zero();
            *constant = (&*constant).div_euclid(&common);
            parts.iter_mut().for_each(|part| part.1 /= &common);
        }
        Some((form, relation))
    }

    /// Narrows each unknown of `row` by the bounds of the others.
    fn propagate(&mut self, (form, relation): &Row) {
        for (at, (unknown, coefficient)) in form.parts.iter().enumerate() {
            let mut rest = form.clone();
            rest.parts.remove(at);
            let rest = self.bounds(&rest);
            // The bounds of `coefficient * unknown`, then of `size * unknown`.
            let high = rest.low.filter(|_| *relation == Relation::Zero).map(|low| -low);
            let product = Range { low: rest.high.map(|high| -high), high };
            let product = if coefficient.sign() == Sign::Negative { product.scaled(&IBig::NEG_ONE) } else { product };
            let size = coefficient.abs();
            let implied = Range {
                low: product.low.map(|low| -(-low).div_euclid(&size)),
                high: product.high.map(|high| high.div_euclid(&size)),
            };
            let Some(range) = &mut self.unknowns[*unknown as usize] else { continue };
            let narrowed = range.meet(&implied);
            if narrowed.is_empty() {
                self.is_false = true;
            } else if narrowed != *range {
                self.is_tight = false;
                *range = narrowed;
            }
        }
    }

    pub fn tighten(&mut self, fuel: &mut i32) {
        let rows = std::mem::take(&mut self.rows);
        for _ in 0..2 {
            if std::mem::replace(&mut self.is_tight, true) || self.is_false {
                break;
            }
            for row in &rows {
                *fuel -= (2 + row.0.parts.len().pow(2) / 16).min(1 << 20) as i32;
                if *fuel < -OVERDRAFT {
                    break;
                }
                self.propagate(row);
            }
        }
        self.rows = rows;
    }

    /// The integer unknowns with two or three values, oldest first.
    pub fn narrow_unknowns(&self) -> impl DoubleEndedIterator<Item = u32> {
        let is_narrow = |range: &Range| range.ends().is_some_and(|(low, high)| low < high && high - low <= 2.into());
        (0..self.unknowns.len() as u32).filter(move |&at| self.unknowns[at as usize].as_ref().is_some_and(is_narrow))
    }

    /// Gives `unknown` its least value here, and every other value in `other`.
    pub fn split(&mut self, other: &mut Self, unknown: u32) {
        let least = self.bounds(&Form::unknown(unknown)).low.unwrap_or_default();
        let above = Form::unknown(unknown).shifted(-least);
        self.add(above.negated(), Relation::NotNegative);
        other.add(above, Relation::Positive);
    }

    pub fn is_contradictory(&mut self, fuel: &mut i32) -> bool {
        if self.is_false || std::mem::replace(&mut self.is_checked, true) {
            return self.is_false;
        }
        let mut rows = Vec::with_capacity(self.rows.len() * 3);
        for row in self.rows.clone() {
            // A row that the bounds imply adds nothing to them.
            if rows.len() <= MOST_ROWS && self.settles(&row.0, row.1) != Some(true) {
                self.insert(&mut rows, row);
            }
        }
        let mut used: Vec<u32> = rows.iter().flat_map(|row| row.0.parts.iter().map(|part| part.0)).collect();
        used.sort_unstable();
        used.dedup();
        while rows.len() <= MOST_ROWS && !rows.is_empty() && *fuel > 0 && !self.is_false {
            let Some(at) = (0..used.len()).min_by_key(|&at| cost(&rows, used[at])) else { break };
            *fuel -= (rows.len() * (1 + used.len() / 16)) as i32;
            rows = self.eliminate(rows, used.swap_remove(at), fuel);
        }
        self.is_false
    }

    /// Adds `row` to `rows`, keeping only the stronger of two that are parallel.
    fn insert(&mut self, rows: &mut Vec<Row>, row: Row) {
        let Some(row) = self.normalised(row) else { return };
        match self.settles(&row.0, row.1) {
            Some(holds) => self.is_false |= !holds,
            None => match rows.iter_mut().find(|known| known.1 == row.1 && known.0.parts == row.0.parts) {
                Some(known) if row.1 == Relation::Zero => self.is_false |= known.0.constant != row.0.constant,
                Some(known) if row.0.constant < known.0.constant => *known = row,
                Some(_) => {}
                None => rows.push(row),
            },
        }
    }

    /// What `rows` and the bounds of `unknown` imply about the other unknowns.
    fn eliminate(&mut self, rows: Vec<Row>, unknown: u32, fuel: &mut i32) -> Vec<Row> {
        let (mut with, mut without): (Vec<Row>, Vec<Row>) =
            rows.into_iter().partition(|row| row.0.coefficient(unknown).is_some());
        let stated = with.len();
        if let Some(Range { low, high }) = self.unknowns[unknown as usize].clone() {
            with.extend(low.map(|low| (Form::unknown(unknown).shifted(-low), Relation::NotNegative)));
            with.extend(high.map(|high| (Form::unknown(unknown).negated().shifted(high), Relation::NotNegative)));
        }
        let coefficient = |row: &Row| row.0.coefficient(unknown).cloned().unwrap_or_default();
        let equations = (0..stated).filter(|&at| with[at].1 == Relation::Zero);
        let equation = equations.min_by_key(|&at| coefficient(&with[at]).abs());
        for first in equation.map_or(0..stated, |at| at..at + 1) {
            let a = coefficient(&with[first]);
            for second in (if equation.is_some() { 0 } else { first }..with.len()).filter(|&second| second != first) {
                let b = coefficient(&with[second]);
                let relation = match (with[first].1, with[second].1) {
                    (Relation::Zero, other) => other,
                    _ if a.sign() == b.sign() => continue,
                    (Relation::Positive, _) | (_, Relation::Positive) => Relation::Positive,
                    _ => Relation::NotNegative,
                };
                let factor = if a.sign() == Sign::Negative { b } else { -b };
                *fuel -= 2;
                self.insert(
                    &mut without,
                    (with[second].0.scaled(&(&a).abs()).plus_multiple(&with[first].0, &factor), relation),
                );
            }
        }
        without
    }
}

/// Eliminating an unknown whose coefficients are all 1 or -1 loses nothing over the integers, so those go first.
fn cost(rows: &[Row], unknown: u32) -> (bool, usize) {
    let (mut is_lossy, mut signs) = (false, [0, 0]);
    for (form, relation) in rows {
        let Some(coefficient) = form.coefficient(unknown) else { continue };
        let is_unit = coefficient.as_sign_words().1 == [1];
        if *relation == Relation::Zero && is_unit {
            return (false, 0);
        }
        is_lossy |= !is_unit;
        signs[usize::from(coefficient.sign() == Sign::Negative)] += 1;
    }
    (is_lossy, 1 + signs[0] * signs[1])
}
