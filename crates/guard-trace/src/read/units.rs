//! Units that convert into one another.

use guard_smt::RBig;

#[derive(Clone, Copy, PartialEq)]
#[rustfmt::skip]
enum Dimension { Money, Time, Calendar, Metric, Imperial, Mass, Weight, Volume, Liquid, Count }
use Dimension::*;

/// Each unit's dimension, and its size in the least unit of that dimension.
#[rustfmt::skip]
const UNITS: [(Dimension, u32); 38] = [
    (Money, 100), (Money, 1), (Time, 1), (Time, 60), (Time, 3600), (Time, 86_400), (Time, 604_800), (Calendar, 1),
    (Calendar, 12), (Metric, 1), (Metric, 10), (Metric, 1000), (Metric, 1_000_000), (Imperial, 1), (Imperial, 12),
    (Imperial, 36), (Imperial, 63_360), (Mass, 1), (Mass, 1000), (Mass, 1_000_000), (Weight, 1), (Weight, 16),
    (Volume, 1), (Volume, 1000), (Liquid, 1), (Liquid, 2), (Liquid, 4), (Liquid, 16), (Money, 5), (Money, 10),
    (Money, 25), (Count, 12), (Count, 100), (Count, 1000), (Count, 1_000_000), (Count, 1_000_000_000),
    (Count, 10_000), (Count, 100_000_000),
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
        other if !other.is_ascii() => match str::from_utf8(other).ok()? {
            "¢" => CENT, "秒" => 2, "分钟" => 3, "小时" => 4, "毫米" => 9, "厘米" => 10, "米" => 11, "千米" | "公里" => 12,
            "克" => 18, "千克" | "公斤" => 19, "毫升" => 22, "升" => 23, "万" => 36, "亿" => 37,
            _ => return None,
        },
        _ => return None,
    })
}

/// The power that `word` raises the unit before it to.
pub(crate) fn power(word: &[u8]) -> usize {
    let is_any = |names: [&str; 3]| names.iter().any(|name| name.as_bytes() == word);
    1 + usize::from(is_any(["2", "²", "squared"])) + 2 * usize::from(is_any(["3", "³", "cubed"]))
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

/// For a unit outside the metric system or the clock, the dimension in there, and the size of its own least unit.
fn counterpart(dimension: Dimension) -> (Dimension, f64) {
    match dimension {
        Imperial => (Metric, 25.4),
        Weight => (Mass, 28_349.5),
        Liquid => (Volume, 236.588),
        Calendar => (Time, 2_629_800.0),
        other => (other, 1.0),
    }
}

/// Whether the two measure the same sort of thing.
pub(crate) fn are_akin(a: u8, b: u8) -> bool {
    counterpart(UNITS[usize::from(a)].0).0 == counterpart(UNITS[usize::from(b)].0).0
}

/// Whether a number of `second` can finish a quantity that starts in `first`, as minutes do for hours.
pub(super) fn goes_on(first: &str, second: &str) -> bool {
    let units =
        named(first.as_bytes()).zip(named(second.as_bytes())).map(|(a, b)| [a, b].map(|unit| UNITS[usize::from(unit)]));
    units.is_some_and(|[large, small]| large.0 == small.0 && large.1 > small.1 && large.0 != Count)
}

/// Whether people take `rate` of the unit `small` to make one `large`, where no exact rate is known here.
pub(crate) fn is_customary(large: u8, small: u8, rate: f64) -> bool {
    let [(a, this), (b, that)] = [large, small].map(|unit| UNITS[usize::from(unit)]);
    let exact = counterpart(a).1 * f64::from(this) / (counterpart(b).1 * f64::from(that));
    let is_near = |wanted: f64, share: f64| (rate / wanted - 1.0).abs() < share;
    match (a, b) {
        _ if a == b => false,
        (Calendar, _) => {
            let days = [4.0 * 7.0, 29.0, 30.0, 31.0, 360.0, 52.0 * 7.0, 365.0, 365.25, 366.0];
            is_near(exact, 0.1) && days.iter().any(|days| is_near(days * 86_400.0 / f64::from(that), 1e-9))
        }
        (_, Calendar) => is_customary(small, large, 1.0 / rate),
        _ => is_near(exact, 0.01),
    }
}

/// Whether the unit is a coin, which is counted as often as it is valued.
pub(crate) fn is_money(unit: u8) -> bool {
    UNITS[usize::from(unit)].0 == Money
}

/// Whether the unit is a number, as "million" is.
pub(crate) fn is_count(unit: u8) -> bool {
    UNITS[usize::from(unit)].0 == Count
}

pub(crate) fn is_length(unit: u8) -> bool {
    matches!(UNITS[usize::from(unit)].0, Metric | Imperial)
}
