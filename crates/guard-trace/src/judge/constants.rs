//! The numbers that everyone knows, and so need no other source.

use guard_smt::RBig;

use crate::read::{cues, number};

/// Small numbers count what the text lists, or are tried, far more often than they are carried from a calculation.
const SMALL: u64 = 12;

/// The starts of words, and the numbers that a text with such a word may use.
const KNOWN: [(&str, &str); 12] = [
    ("week fortnight", "7 5 4 14 52"),
    ("year annual month", "12 4 6 28 29 30 31 52 360 365 366"),
    ("day daily hour minute second clock mph", "24 15 30 45 60 3600 7 12"),
    ("dozen", "6 12 144"),
    ("inch foot feet yard mile", "3 12 36 144 1760 5280 2.54"),
    ("pound ounce ton gallon quart pint cup", "4 8 16 32 128 2000"),
    ("cent penn nickel dime quarter coin", "3 4 5 25 50"),
    (
        "angle degree circ triang radian polygon hexagon squar rotat sin cos tan",
        "3 4 6 30 45 60 90 120 135 180 270 360",
    ),
    ("circ sphere cone cylind radius", "3 4 22 7 3.14 3.142 3.1416 3.14159"),
    ("dice die card deck letter alphabet", "4 5 6 13 21 26 36 52 216"),
    ("gravit", "9.8 9.81 32"),
    ("byte", "8 1024"),
];

/// The numbers that one question and its solution may take for granted.
pub(super) struct Constants {
    /// Those that its words bring with them.
    of_subject: Vec<RBig>,
    /// Those too that a question which is not given may have brought.
    all: Vec<RBig>,
}

impl Constants {
    pub fn of(problem: Option<&str>, trace: &str) -> Self {
        let mut is_met = [false; KNOWN.len()];
        for word in problem.into_iter().chain([trace]).flat_map(|text| text.split(|c: char| !c.is_ascii_alphabetic())) {
            let mut buffer = [0; 16];
            let word = cues::lowered(word, &mut buffer);
            for (is_met, (stems, _)) in is_met.iter_mut().zip(KNOWN).filter(|_| word.len() > 2) {
                *is_met = *is_met || stems.split(' ').any(|stem| word.starts_with(stem.as_bytes()));
            }
        }
        let numbers = |is_open: bool| {
            let met = KNOWN.iter().zip(is_met).filter(|(_, is_met)| *is_met || is_open).map(|((_, all), _)| *all);
            let all = met.chain(["0.5 0.25 0.75 0.1 0.01 1.5"]).flat_map(|numbers| numbers.split(' '));
            all.filter_map(|text| Some(number(text)?.0)).collect()
        };
        Self { of_subject: numbers(false), all: numbers(problem.is_none()) }
    }

    /// Whether the subject of the text brings `value` with it, as angles bring 180.
    pub fn is_of_subject(&self, value: &RBig) -> bool {
        *value > RBig::from(SMALL) && self.of_subject.contains(value)
    }

    pub fn has(&self, value: &RBig) -> bool {
        let whole = u64::try_from(value.numerator()).ok().filter(|_| value.is_int());
        whole.is_some_and(|whole| whole <= SMALL || 10u64.pow(whole.ilog10()) == whole) || self.all.contains(value)
    }
}
