//! The sets of characters in a pattern.

use guard_smt::{Sort, Term};

use crate::library::characters::{Class, FIRST_HIGH_CODE, is_space, settled};
use crate::logic::{Logic, TRUE};

/// The letters beyond ASCII that `re.IGNORECASE` takes for one within it.
const FOLDING: [(char, char); 4] = [('\u{130}', 'i'), ('\u{131}', 'i'), ('\u{17f}', 's'), ('\u{212a}', 'k')];

/// `\d`, `\s` or `\w`.
#[derive(Clone, Copy, Debug)]
pub(super) enum Category {
    Digit,
    Space,
    Word,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Letters {
    pub ranges: Vec<(u32, u32)>,
    /// Each category, and whether it is the characters in it that are meant.
    pub categories: Vec<(Category, bool)>,
    pub is_negated: bool,
    /// Whether the categories have only ASCII characters.
    pub is_ascii: bool,
    /// Whether it has further characters beyond ASCII, as other cases of those in its ranges.
    pub has_other_cases: bool,
}

impl Category {
    fn ascii(self) -> &'static [(u32, u32)] {
        match self {
            Self::Digit => &[(48, 57)],
            Self::Space => &[(9, 13), (32, 32)],
            Self::Word => &[(48, 57), (65, 90), (95, 95), (97, 122)],
        }
    }

    fn has(self, code: u32) -> Option<bool> {
        Some(match self {
            Self::Space => is_space(code),
            Self::Digit => Class::Decimal.has(settled(code)?),
            Self::Word => settled(code).map(|c| c == '_' || Class::Alpha.has(c) || Class::Numeric.has(c))?,
        })
    }

    fn holds(self, t: &Logic, code: Term) -> Term {
        match self {
            Self::Space => t.is_space(code),
            Self::Digit => t.is_in(Class::Decimal, code),
            Self::Word => t.any([t.eq(code, t.int(95)), t.is_in(Class::Alpha, code), t.is_in(Class::Numeric, code)]),
        }
    }
}

fn is_within(ranges: &[(u32, u32)], code: u32) -> bool {
    ranges.iter().any(|&(low, high)| (low..=high).contains(&code))
}

impl Letters {
    /// Adds the other cases of the characters in its ranges.
    pub fn ignore_case(&mut self) {
        let written = self.ranges.clone();
        self.has_other_cases = !self.is_ascii && written.iter().any(|range| range.1 >= 128);
        for lower in 'a'..='z' {
            let beyond = FOLDING.iter().filter(|pair| pair.1 == lower && !self.is_ascii).map(|pair| pair.0);
            let cases: Vec<u32> = beyond.chain([lower, lower.to_ascii_uppercase()]).map(u32::from).collect();
            if cases.iter().any(|&code| is_within(&written, code)) {
                self.ranges.extend(cases.into_iter().map(|code| (code, code)));
            }
        }
        self.ranges.sort_unstable();
        self.ranges.dedup_by(|next, last| {
            let touches = next.0 <= last.1 + 1;
            last.1 = if touches { last.1.max(next.1) } else { last.1 };
            touches
        });
    }

    /// Whether it has the character, if that is known.
    pub fn has(&self, code: u32) -> Option<bool> {
        let mut is_in = is_within(&self.ranges, code);
        for &(category, is_wanted) in self.categories.iter().filter(|_| !is_within(&self.ranges, code)) {
            is_in |= is_wanted == if self.is_ascii { is_within(category.ascii(), code) } else { category.has(code)? };
        }
        (is_in || code < 128 || !self.has_other_cases).then_some(is_in != self.is_negated)
    }

    /// Whether it has the character with this code.
    pub fn holds(&self, t: &Logic, code: Term) -> Term {
        let by_category = self.categories.iter().map(|&(category, is_wanted)| {
            let is_in = if self.is_ascii { t.in_ranges(code, category.ascii()) } else { category.holds(t, code) };
            if is_wanted { is_in } else { t.not(is_in) }
        });
        let unknown = || t.abstracted(&format!("whether {self:?} has"), &[code], Sort::Bool, |_, _| TRUE);
        let mut is_in = t.any(by_category.chain([t.in_ranges(code, &self.ranges)]));
        if self.has_other_cases {
            is_in = t.or(is_in, t.and(t.le(t.int(128), code), unknown()));
        }
        if self.ranges.iter().any(|range| range.1 >= FIRST_HIGH_CODE) {
            is_in = t.ite(t.lt(code, t.int(FIRST_HIGH_CODE)), is_in, unknown());
        }
        if self.is_negated { t.not(is_in) } else { is_in }
    }
}
