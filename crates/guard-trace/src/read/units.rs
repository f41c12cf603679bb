//! Units that convert into one another.

use guard_smt::RBig;

#[derive(Clone, Copy, PartialEq)]
#[rustfmt::skip]
enum Dimension { Money, Time, Calendar, Metric, Imperial, Mass, Weight, Volume, Liquid, Count }
use Dimension::*;

/// Each unit's dimension, and its size in the least unit of that dimension.
#[rustfmt::skip]
const UNITS: [(Dimension, u32); 36] = [
    (Money, 100), (Money, 1), (Time, 1), (Time, 60), (Time, 3600), (Time, 86_400), (Time, 604_800), (Calendar, 1),
    (Calendar, 12), (Metric, 1), (Metric, 10), (Metric, 1000), (Metric, 1_000_000), (Imperial, 1), (Imperial, 12),
    (Imperial, 36), (Imperial, 63_360), (Mass, 1), (Mass, 1000), (Mass, 1_000_000), (Weight, 1), (Weight, 16),
    (Volume, 1), (Volume, 1000), (Liquid, 1), (Liquid, 2), (Liquid, 4), (Liquid, 16), (Money, 5), (Money, 10),
    (Money, 25), (Count, 12), (Count, 100), (Count, 1000), (Count, 1_000_000), (Count, 1_000_000_000),
];

pub(crate) const DOLLAR: u8 = 0;
pub(crate) const CENT: u8 = 1;

/// The place in the table of the unit that a word in lower case names.
#[rustfmt::skip]
pub(crate) fn named(word: &[u8]) -> Option<u8> {
    Some(match word.strip_suffix(b"s").filter(|stem| stem.len() > 1).unwrap_or(word) {
        b"dollar" => DOLLAR, b"cent" | b"penny" | b"pennie" => CENT, b"second" | b"sec" | b"s" => 2,
        b"minute" | b"min" => 3, b"hour" | b"hr" | b"h" => 4, b"day" => 5, b"week" => 6, b"month" => 7, b"year" => 8,
        b"mm" | b"millimeter" | b"millimetre" => 9, b"cm" | b"centimeter" | b"centimetre" => 10,
        b"m" | b"meter" | b"metre" => 11, b"km" | b"kilometer" | b"kilometre" => 12, b"inch" | b"inche" => 13,
        b"ft" | b"foot" | b"feet" => 14, b"yd" | b"yard" => 15, b"mile" => 16, b"mg" | b"milligram" => 17,
        b"g" | b"gram" => 18, b"kg" | b"kilogram" => 19, b"oz" | b"ounce" => 20, b"lb" | b"pound" => 21,
        b"ml" | b"milliliter" | b"millilitre" => 22, b"l" | b"liter" | b"litre" => 23, b"cup" => 24, b"pint" => 25,
        b"quart" => 26, b"gallon" => 27, b"nickel" => 28, b"dime" => 29, b"quarter" => 30,
        b"dozen" => 31, b"hundred" => 32, b"thousand" => 33, b"million" => 34, b"billion" => 35,
        _ => return None,
    })
}

pub(crate) fn size(unit: u8) -> u32 {
    UNITS[usize::from(unit)].1
}

/// Whether one converts into the other at a rate that no story changes, as a working day's hours do.
pub(crate) fn is_fixed_rate(a: u8, b: u8) -> bool {
    let (a, b) = (UNITS[usize::from(a)], UNITS[usize::from(b)]);
    a.0 == b.0 && !(a.0 == Time && a.1.max(b.1) > 3600) && a.0 != Calendar
}

/// Whether `ratio` is the rate between `unit` and one of `others`, in either direction.
pub(crate) fn converts(unit: u8, others: &[u8], ratio: &RBig) -> bool {
    let (dimension, size) = UNITS[usize::from(unit)];
    others.iter().map(|&other| UNITS[usize::from(other)]).filter(|other| other.0 == dimension).any(|other| {
        let rate = RBig::from(size) / RBig::from(other.1);
        rate == *ratio || (rate * ratio).is_one()
    })
}

/// Whether the unit is a number, as "million" is.
pub(crate) fn is_count(unit: u8) -> bool {
    UNITS[usize::from(unit)].0 == Count
}

pub(crate) fn is_length(unit: u8) -> bool {
    matches!(UNITS[usize::from(unit)].0, Metric | Imperial)
}
