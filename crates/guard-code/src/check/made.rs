//! Instances of the standard library's classes as inputs: each is a call of its class.

use fastrand::Rng;
use guard_smt::{IBig, RBig, UBig, Value};

use super::sample::Sample;
use crate::program::{MICROSECONDS_A_DAY, Standard, civil};

const MILLION: i128 = 1_000_000;
/// A `Decimal` in a model is read to at most this many places, and with an exponent no larger.
const MOST_PLACES: i64 = 60;

const DATES: [[i64; 3]; 10] = [
    [2024, 1, 1],
    [2024, 2, 29],
    [2023, 1, 31],
    [2023, 12, 31],
    [2021, 1, 3],
    [2024, 12, 30],
    [2023, 3, 31],
    [2000, 6, 15],
    [9999, 12, 31],
    [1, 1, 1],
];
const DURATIONS: [i128; 10] = [0, 1, 59, 60, 3_600, 86_399, 86_400, 90_000, -1, 86_400 * 999_999_999];
const DECIMALS: &str = "0 1 0.01 -1 0.005 2.5 19.99 100 0.1 1.005 1E+30 NaN Infinity -Infinity sNaN";
const PATHS: &str = "a a.txt a/b.tar.gz /a . / .a .. ../a /a/b a.";
const BYTES: [&[u8]; 10] = [b"a", b"\0", b"\x01", b"\xff", b"\x80", b"0", b" ", b"\n", b"=", b"\xc3\xa9"];

fn text(text: &str) -> Sample {
    Sample::Scalar(Value::text(text))
}

fn bytes(codes: impl IntoIterator<Item = u32>) -> Sample {
    let items = codes.into_iter().map(|code| Sample::int(code.min(255))).collect();
    Sample::Made(Standard::Bytes, vec![Sample::Sequence(crate::program::Kind::List, items)])
}

/// A call without the zeros at its end, but for the first `kept` arguments.
fn call(class: Standard, mut args: Vec<Sample>, kept: usize) -> Sample {
    while args.len() > kept && args.last() == Some(&Sample::int(0)) {
        args.pop();
    }
    Sample::Made(class, args)
}

fn duration(microseconds: i128) -> Sample {
    let rest = microseconds.rem_euclid(MICROSECONDS_A_DAY);
    let parts = [microseconds.div_euclid(MICROSECONDS_A_DAY), rest / MILLION, rest % MILLION];
    call(Standard::TimeDelta, parts.map(Sample::int).into(), 1)
}

fn zone(offset: i128) -> Sample {
    Sample::Made(Standard::TimeZone, vec![duration(offset)])
}

/// A `datetime` on `date`, or else a `time`.
fn moment(date: Option<[i64; 3]>, microseconds: i128, offset: Option<i128>) -> Sample {
    let seconds = microseconds / MILLION;
    let clock = [seconds / 3_600, seconds / 60 % 60, seconds % 60, microseconds % MILLION].map(Sample::int);
    let args = date.into_iter().flatten().map(Sample::int).chain(clock).chain(offset.map(zone)).collect();
    if date.is_some() { call(Standard::DateTime, args, 3) } else { call(Standard::Time, args, 1) }
}

fn decimal(kind: i128, is_negative: bool, size: &RBig, exponent: &IBig) -> Option<Sample> {
    let scaled = |exponent: i64| {
        let unit = RBig::from(UBig::from(10u8).pow(exponent.unsigned_abs() as usize));
        if exponent < 0 { size * unit } else { size / unit }
    };
    // A model need not keep a number to its own exponent.
    let wanted = i64::try_from(exponent).ok().filter(|it| it.abs() <= MOST_PLACES).unwrap_or(0);
    let exponent = (-MOST_PLACES..=wanted).rev().find(|&it| scaled(it).is_int()).unwrap_or(-MOST_PLACES / 2);
    let digits = scaled(exponent).floor().to_string();
    let number = match (kind, exponent.unsigned_abs() as usize) {
        (0, 0) => digits,
        (0, places) if exponent < 0 => {
            let padded = format!("{digits:0>width$}", width = places + 1);
            format!("{}.{}", &padded[..padded.len() - places], &padded[padded.len() - places..])
        }
        (0, _) => format!("{digits}E+{exponent}"),
        _ => (*["Infinity", "NaN", "sNaN"].get(usize::try_from(kind - 1).ok()?)?).to_owned(),
    };
    Some(Sample::Made(Standard::Decimal, vec![text(&format!("{}{number}", if is_negative { "-" } else { "" }))]))
}

/// The call that makes the instance with these fields.
pub fn read(class: Standard, state: &[Value]) -> Option<Sample> {
    let number = |at: usize| i128::try_from(state.get(at)?.as_int()?).ok();
    let offset = || number(2).filter(|_| state.get(1) == Some(&Value::Bool(true)));
    let date = |ordinal: i128| i64::try_from(ordinal).ok().map(civil);
    Some(match (class, state) {
        (Standard::Bytes, [Value::Str(codes)]) => bytes(codes.iter().copied()),
        (Standard::Path | Standard::PurePath, [path]) => Sample::Made(class, vec![Sample::Scalar(path.clone())]),
        (Standard::Complex, _) => Sample::Made(class, state.iter().cloned().map(Sample::Scalar).collect()),
        (Standard::Date, _) => Sample::Made(class, date(number(0)?)?.map(Sample::int).into()),
        (Standard::DateTime, _) => {
            moment(Some(date(number(0)? / MICROSECONDS_A_DAY)?), number(0)? % MICROSECONDS_A_DAY, offset())
        }
        (Standard::Time, _) => moment(None, number(0)?, offset()),
        (Standard::TimeDelta, _) => duration(number(0)?),
        (Standard::TimeZone, _) => zone(number(0)?),
        (Standard::Decimal, [_, Value::Bool(is_negative), Value::Real(size), Value::Int(exponent)]) => {
            decimal(number(0)?, *is_negative, size, exponent)?
        }
        (Standard::Fraction, [Value::Real(value)]) => {
            Sample::Made(class, vec![Sample::int(value.numerator().clone()), Sample::int(value.denominator().clone())])
        }
        _ => return None,
    })
}

/// An instance to try. One that `is_ordinary` comes from the middle of the class's range. `words` are the program's.
pub fn guess(class: Standard, random: &mut Rng, is_ordinary: bool, words: &[String]) -> Option<Sample> {
    // Each table has what is strange at its end.
    let mut pick = |count: usize, strange: usize| random.usize(..if is_ordinary { count - strange } else { count });
    let mut word = |all: &'static str, strange: usize| all.split(' ').nth(pick(all.split(' ').count(), strange));
    Some(match class {
        Standard::Decimal => Sample::Made(class, vec![text(word(DECIMALS, 5)?)]),
        Standard::Path | Standard::PurePath => Sample::Made(class, vec![text(word(PATHS, 0)?)]),
        Standard::Date => Sample::Made(class, DATES[pick(DATES.len(), 2)].map(Sample::int).into()),
        Standard::TimeDelta => duration(DURATIONS[pick(DURATIONS.len(), 1)] * MILLION + [0, 0, 0, 500_000][pick(4, 0)]),
        Standard::TimeZone => zone([0, 3_600, -18_000][pick(3, 0)] * MILLION),
        Standard::DateTime | Standard::Time => {
            let date = (class == Standard::DateTime).then(|| DATES[pick(DATES.len(), 2)]);
            let clock = [0, 43_200 * MILLION, 34_230 * MILLION, MICROSECONDS_A_DAY - 1][pick(4, 0)];
            moment(date, clock, [None, None, Some(0), Some(3_600 * MILLION)][pick(4, 2)])
        }
        Standard::Fraction => Sample::Made(class, vec![Sample::int(random.i8(-4..9)), Sample::int(random.u8(1..5))]),
        Standard::Bytes => {
            let mut all = Vec::new();
            for _ in 0..random.usize(..if is_ordinary { 3 } else { 9 }) {
                let own = random.choice(words).filter(|_| random.u8(..3) == 0);
                all.extend(own.map_or(BYTES[random.usize(..BYTES.len())], String::as_bytes));
            }
            bytes(all.into_iter().map(|&byte: &u8| u32::from(byte)))
        }
        Standard::Complex => Sample::Made(class, vec![Sample::int(random.i8(-1..3)), Sample::int(random.i8(-1..3))]),
        Standard::Pattern | Standard::Match | Standard::Uuid => return None,
    })
}

/// The Python expression of a call.
pub fn written(class: Standard, args: &[Sample]) -> String {
    if let (Standard::Bytes, [Sample::Sequence(_, items)]) = (class, args) {
        let code =
            |item: &Sample| if let Sample::Scalar(Value::Int(code)) = item { code.try_into().ok() } else { None };
        return format!("b{}", crate::library::text_repr(&items.iter().filter_map(code).collect::<Vec<u32>>()));
    }
    format!("{}({})", class.name(), args.iter().map(Sample::to_string).collect::<Vec<_>>().join(", "))
}
