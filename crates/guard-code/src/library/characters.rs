//! Characters: their codes, classes and cases.
//!
//! Solvers know fewer characters than Python. Theirs from U+20000 on stand, in order, for any of Python's from there
//! on. Beyond ASCII a solver knows only how the classes relate, and a concrete run knows the scripts listed here.

use guard_smt::{Op, Sort, Term};

use crate::exec::{Exec, Flow};
use crate::logic::{Logic, TRUE};

pub const FIRST_HIGH_CODE: u32 = 0x2_0000;
const LAST_CODE: u32 = 0x10_FFFF;
const ARABIC_DIGITS: std::ops::RangeInclusive<u32> = 0x660..=0x669;
const SPACES: [(u32, u32); 10] = [
    (9, 13),
    (28, 32),
    (0x85, 0x85),
    (0xa0, 0xa0),
    (0x1680, 0x1680),
    (0x2000, 0x200a),
    (0x2028, 0x2029),
    (0x202f, 0x202f),
    (0x205f, 0x205f),
    (0x3000, 0x3000),
];

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Class {
    Alpha,
    Upper,
    Lower,
    Decimal,
    Digit,
    Numeric,
}

/// The character, if every version of Unicode that Python and Rust use says the same of it.
pub(super) fn settled(code: u32) -> Option<char> {
    let is_settled = matches!(code, 0..0x180 | 0x391..=0x3a9 | 0x3b1..=0x3c9 | 0x400..0x460 | 0xfb00..=0xfb06)
        || ARABIC_DIGITS.contains(&code)
        || is_space(code);
    char::from_u32(code).filter(|_| is_settled)
}

pub(super) fn is_space(code: u32) -> bool {
    SPACES.iter().any(|&(low, high)| (low..=high).contains(&code))
}

/// The value of a decimal digit.
pub(super) fn decimal_value(code: u32) -> Option<u32> {
    [0x30..=0x39, ARABIC_DIGITS].into_iter().find(|digits| digits.contains(&code)).map(|digits| code - digits.start())
}

/// The most characters that a string can have, if its form shows that.
pub fn most_characters(t: &Logic, text: Term) -> Option<usize> {
    most_within(t, text, &mut 32)
}

fn most_within(t: &Logic, text: Term, fuel: &mut u32) -> Option<usize> {
    *fuel = fuel.checked_sub(1)?;
    match (t.op(text), &t.args(text)[..]) {
        (Op::Const(_), _) => t.as_codes(text).map(|codes| codes.len()),
        (Op::FromCode, _) => Some(1),
        (Op::Substr, &[whole, _, count]) => t.most(count).into_iter().chain(most_within(t, whole, fuel)).min(),
        (Op::Ite, &[_, a, b]) => Some(most_within(t, a, fuel)?.max(most_within(t, b, fuel)?)),
        (Op::StrConcat, &[a, b]) => most_within(t, a, fuel)?.checked_add(most_within(t, b, fuel)?),
        _ => None,
    }
}

impl Class {
    pub(super) fn has(self, c: char) -> bool {
        match self {
            Self::Alpha => c.is_alphabetic(),
            Self::Upper => c.is_uppercase(),
            Self::Lower => c.is_lowercase(),
            Self::Decimal => decimal_value(c.into()).is_some(),
            Self::Digit => Self::Decimal.has(c) || "²³¹".contains(c),
            Self::Numeric => c.is_numeric(),
        }
    }
}

impl Logic {
    pub(super) fn in_ranges(&self, code: Term, ranges: &[(u32, u32)]) -> Term {
        self.any(ranges.iter().map(|&(low, high)| self.between(self.int(low), code, self.int(high))))
    }

    /// The code at `position`, or -1 if there is none.
    pub(super) fn code_at(&self, text: Term, position: Term) -> Term {
        let is_one = self.as_i64(position) == Some(0) && most_characters(self, text) == Some(1);
        self.code(if is_one { text } else { self.char_at(text, position) })
    }

    /// The code of a string of one character, and -1 for any other.
    pub(super) fn code(&self, text: Term) -> Term {
        match (self.op(text), &self.args(text)[..]) {
            (Op::Ite, &[condition, a, b]) if most_characters(self, text).is_some() => {
                self.ite(condition, self.code(a), self.code(b))
            }
            (Op::FromCode, &[code]) => self.ite(self.is_index(code, self.int(0x3_0000)), code, self.int(-1)),
            _ => self.to_code(text),
        }
    }

    pub(super) fn is_space(&self, code: Term) -> Term {
        self.in_ranges(code, &SPACES)
    }

    pub(super) fn is_in(&self, class: Class, code: Term) -> Term {
        let t = self;
        if let Some(known) = t.as_i64(code).and_then(|code| settled(u32::try_from(code).ok()?)) {
            return t.bool(class.has(known));
        }
        let ascii: &[(u32, u32)] = match class {
            Class::Alpha => &[(65, 90), (97, 122)],
            Class::Upper => &[(65, 90)],
            Class::Lower => &[(97, 122)],
            Class::Decimal | Class::Digit | Class::Numeric => &[(48, 57)],
        };
        t.ite(t.lt(code, t.int(128)), t.in_ranges(code, ascii), t.beyond_ascii(class, code))
    }

    fn beyond_ascii(&self, class: Class, code: Term) -> Term {
        let t = self;
        t.abstracted(&format!("whether a character is {class:?}"), &[code], Sort::Bool, |args, is_in| {
            let also = |other: Class| t.beyond_ascii(other, args[0]);
            let related = match class {
                Class::Decimal => {
                    t.and_not(also(Class::Digit), t.any([Class::Alpha, Class::Upper, Class::Lower].map(also)))
                }
                Class::Digit => t.and_not(also(Class::Numeric), also(Class::Alpha)),
                Class::Upper => t.not(also(Class::Lower)),
                Class::Alpha | Class::Lower | Class::Numeric => TRUE,
            };
            t.implies(is_in, t.and_not(related, t.is_space(args[0])))
        })
    }

    /// `lower`, `upper`, `casefold`, `swapcase`, `capitalize` or `title`.
    pub(super) fn recased(&self, name: &str, text: Term) -> Term {
        let t = self;
        if let Some(exact) = t.as_codes(text).and_then(|codes| recased(name, &codes)) {
            return t.text(&exact);
        }
        let ascii = |text: Term, at: Term| {
            let code = t.code_at(text, at);
            let (is_upper, is_lower) = (t.in_ranges(code, &[(65, 90)]), t.in_ranges(code, &[(97, 122)]));
            let goes_up = match name {
                "swapcase" => is_lower,
                "capitalize" => t.is_zero(at),
                "title" => t.not(t.in_ranges(t.code(t.char_at(text, t.plus(at, -1))), &[(65, 90), (97, 122)])),
                _ => t.bool(name == "upper"),
            };
            t.ite(goes_up, t.ite(is_lower, t.plus(code, -32), code), t.ite(is_upper, t.plus(code, 32), code))
        };
        let any = t.abstracted(name, &[text], Sort::Str, |args, new| {
            let (old, len) = (args[0], t.str_len(args[0]));
            let is_ascii = t.every(len, |at| t.lt(t.code_at(old, at), t.int(128)));
            let exactly = t.and(t.eq(t.str_len(new), len), t.every(len, |at| t.eq(t.code_at(new, at), ascii(old, at))));
            let is_final = if matches!(name, "lower" | "upper") { t.eq(t.recased(name, new), new) } else { TRUE };
            let gone = if name == "upper" { (97, 122) } else { (65, 90) };
            let has_none = t.every(t.str_len(new), |at| t.not(t.in_ranges(t.code_at(new, at), &[gone])));
            let has_none = if matches!(name, "lower" | "upper") { has_none } else { TRUE };
            t.all([
                t.between(len, t.str_len(new), t.mul(len, t.int(3))),
                t.implies(is_ascii, exactly),
                is_final,
                has_none,
            ])
        });
        match most_characters(t, text) {
            Some(1) => t.ite(t.lt(t.code(text), t.int(128)), t.str_from_code(ascii(text, t.int(0))), any),
            _ => any,
        }
    }
}

fn recased(name: &str, codes: &[u32]) -> Option<String> {
    let text: String = codes.iter().map(|&code| settled(code)).collect::<Option<_>>()?;
    let (mut first, mut after_letter) = (true, false);
    let each = |c: char| {
        let goes_up = match name {
            "swapcase" => c.is_ascii_lowercase(),
            "capitalize" => std::mem::take(&mut first),
            "title" => !std::mem::replace(&mut after_letter, c.is_ascii_alphabetic()),
            _ => false,
        };
        if goes_up { c.to_ascii_uppercase() } else { c.to_ascii_lowercase() }
    };
    match name {
        "lower" => Some(text.to_lowercase()),
        "upper" => Some(text.to_uppercase()),
        _ => text.is_ascii().then(|| text.chars().map(each).collect()),
    }
}

impl Exec<'_> {
    pub(super) fn ord(&mut self, text: Term) -> Flow<Term> {
        let t = self.t;
        self.raise_if(t.ne(t.str_len(text), t.int(1)), "TypeError", "`ord` needs one character")?;
        let code = t.code(text);
        if t.is_constant(code) {
            return Ok(code);
        }
        let high = t.abstracted("the code of a high character", &[code], Sort::Int, |_, high| {
            t.between(t.int(FIRST_HIGH_CODE), high, t.int(LAST_CODE))
        });
        Ok(t.ite(t.lt(code, t.int(FIRST_HIGH_CODE)), code, high))
    }

    pub(super) fn chr(&mut self, code: Term) -> Flow<Term> {
        let t = self.t;
        self.unsupported_if(t.lt(t.int(i32::MAX), t.abs(code)), "`chr` of so large a number")?;
        self.raise_if(t.not(t.is_index(code, t.int(LAST_CODE + 1))), "ValueError", "no character has the code")?;
        if let Some(code) = t.as_i64(code).filter(|&code| !self.is_symbolic || code < FIRST_HIGH_CODE.into()) {
            return Ok(t.codes(&[code as u32]));
        }
        let high = t.abstracted("a high character's stand-in", &[code], Sort::Int, |_, high| {
            t.between(t.int(FIRST_HIGH_CODE), high, t.int(0x2_FFFF))
        });
        Ok(t.str_from_code(t.ite(t.lt(code, t.int(FIRST_HIGH_CODE)), code, high)))
    }

    /// `isdigit` and its kin.
    pub(super) fn classify(&mut self, text: Term, name: &str) -> Option<Flow<Term>> {
        let (t, most) = (self.t, most_characters(self.t, text));
        let len = t.str_len(text);
        let mut every = |test: &dyn Fn(Term) -> Term| self.every(len, most, |_, at| Ok(test(t.code_at(text, at))));
        let classes: &[Class] = match name {
            "isascii" => return Some(every(&|code| t.lt(code, t.int(128)))),
            "isspace" => return Some(every(&|code| t.is_space(code)).map(|all| t.and(t.is_positive(len), all))),
            "isupper" | "islower" => {
                let (own, other) =
                    if name == "isupper" { (Class::Upper, Class::Lower) } else { (Class::Lower, Class::Upper) };
                // A title-case letter is neither, and spoils both.
                let is_title = |code: Term| match t.as_i64(code).and_then(|code| settled(u32::try_from(code).ok()?)) {
                    Some(_) => t.bool(false),
                    None => t.and_not(
                        t.and(
                            t.le(t.int(0x1c5), code),
                            t.abstracted("whether a character is Title", &[code], Sort::Bool, |_, _| TRUE),
                        ),
                        t.is_in(own, code),
                    ),
                };
                let has_no_other = every(&|code| t.not(t.or(t.is_in(other, code), is_title(code))));
                return Some(
                    has_no_other.and_then(|has_no_other| {
                        Ok(t.and_not(has_no_other, every(&|code| t.not(t.is_in(own, code)))?))
                    }),
                );
            }
            "isalpha" => &[Class::Alpha],
            "isalnum" => &[Class::Alpha, Class::Numeric],
            "isdecimal" => &[Class::Decimal],
            "isdigit" => &[Class::Digit],
            "isnumeric" => &[Class::Numeric],
            _ => return None,
        };
        Some(
            every(&|code| t.any(classes.iter().map(|&class| t.is_in(class, code))))
                .map(|all| t.and(t.is_positive(len), all)),
        )
    }
}
