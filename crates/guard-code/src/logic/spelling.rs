//! Strings as numbers, a weaker form of a question that solvers answer far sooner.
//!
//! Lemmas first say what each operation means character by character. Then each string becomes an integer: -1 for the
//! empty one, its code for a single character, and something larger for any other. All else is an unknown function.

use guard_smt::{Op, Sort, Term};
use rustc_hash::{FxHashMap, FxHashSet};

use super::ground::Grounding;
use super::{Logic, Strings, TRUE};

/// The number of characters that solvers know.
pub const ALPHABET: u32 = 0x3_0000;
/// The characters of a constant are written out up to this many.
const SHORT: usize = 64;

impl Logic {
    /// Whether the form of `text` shows that it has one character at most.
    fn is_character(&self, text: Term) -> bool {
        match self.op(text) {
            Op::Substr => self.as_i64(self.args(text)[2]) == Some(1),
            op => op == Op::FromCode,
        }
    }

    /// Whether the characters of `text` can be known while its number is not.
    fn is_built(&self, text: Term, depth: u32) -> bool {
        match self.op(text) {
            Op::Ite => depth > 0 && self.args(text)[1..].iter().any(|&branch| self.is_built(branch, depth - 1)),
            Op::Apply(symbol) => self.is_fixed(symbol),
            Op::Substr | Op::StrConcat | Op::StrFromInt => !self.is_character(text),
            _ => false,
        }
    }

    /// Whether `part` stands in `text` at `start`.
    fn stands_at(&self, text: Term, start: Term, part: Term) -> Term {
        let t = self;
        let is_same = |at: Term| t.eq(t.char_at(text, t.add(start, at)), t.char_at(part, at));
        let fits = t.between(t.int(0), start, t.sub(t.str_len(text), t.str_len(part)));
        match t.as_codes(part).map(|codes| codes.len()).or(t.is_character(part).then_some(1)) {
            Some(1) if !t.is_constant(part) => t.and(fits, t.or(t.eq(part, t.text("")), is_same(t.int(0)))),
            Some(len) if len <= SHORT => t.and(fits, t.all((0..len).map(|at| is_same(t.int(at))))),
            _ => t.and(fits, t.every(t.str_len(part), is_same)),
        }
    }

    /// What a test on strings means, in terms of their characters.
    pub(super) fn spelled_out(&self, test: Term) -> Option<Term> {
        let (t, zero) = (self, self.int(0));
        let &[a, b] = &t.args(test)[..] else { return None };
        Some(match t.op(test) {
            Op::Eq if t.sort(a) == Sort::Str && (t.is_built(a, 4) || t.is_built(b, 4)) => {
                t.and(t.eq(t.str_len(a), t.str_len(b)), t.stands_at(a, zero, b))
            }
            Op::PrefixOf => t.stands_at(b, zero, a),
            Op::SuffixOf => t.stands_at(b, t.sub(t.str_len(b), t.str_len(a)), a),
            Op::Contains => match t.as_codes(a).filter(|codes| codes.len() <= SHORT) {
                Some(codes) => t.any((0..=codes.len()).map(|at| t.stands_at(a, t.int(at), b))),
                None => t.not(t.every(t.plus(t.str_len(a), 1), |at| t.not(t.stands_at(a, at, b)))),
            },
            _ => return None,
        })
    }

    fn are_digits(&self, text: Term) -> Term {
        let (t, len) = (self, self.str_len(text));
        let is_digit = |at: Term| t.between(t.int(48), t.to_code(t.char_at(text, at)), t.int(57));
        t.and(t.is_positive(len), t.every(len, is_digit))
    }

    /// `assertions`, which have no binders, with a number for each string. Further assertions follow them.
    pub(super) fn numbered(&self, assertions: &[Term]) -> Vec<Term> {
        let (images, measured, constants, lemmas) = Default::default();
        let mut numbering = Numbering { t: self, images, measured, constants, lemmas };
        let parts = self.terms().parts_of(assertions);
        for part in parts {
            let image = numbering.image(part).simplified();
            numbering.images.insert(part, image);
        }
        if !numbering.measured.is_empty() {
            numbering.describe_constants();
        }
        let lemmas = numbering.lemmas.iter().map(|lemma| lemma.simplified());
        assertions.iter().map(|assertion| numbering.images[assertion]).chain(lemmas).collect()
    }
}

impl Grounding<'_> {
    /// Adds what is true of an operation on strings that is not a test.
    pub(super) fn spell_value(&mut self, term: Term, generation: u32) {
        let (t, zero) = (self.t, self.t.int(0));
        let is_measured = || t.eq(t.apply(Op::StrLen, &[term]), t.str_len(term));
        let fact = match (t.op(term), &t.args(term)[..]) {
            (Op::StrConcat, &[a, b]) => {
                let is_all =
                    |part: Term, rest: Term| t.implies(t.is_zero(t.apply(Op::StrLen, &[rest])), t.eq(term, part));
                t.all([is_measured(), is_all(a, b), is_all(b, a)])
            }
            (Op::Substr, _) if !t.is_character(term) => is_measured(),
            _ if self.strings == Strings::Named => TRUE,
            (Op::ToCode, &[text]) if t.is_built(text, 4) => {
                t.implies(t.eq(t.str_len(text), t.int(1)), t.eq(term, t.to_code(t.char_at(text, zero))))
            }
            (Op::IndexOf, &[text, part, start]) => {
                let (len, is_found) = (t.str_len(text), t.le(zero, term));
                let is_passed = |at: Term| t.or(t.lt(at, start), t.not(t.stands_at(text, at, part)));
                t.all([
                    t.le(t.int(-1), term),
                    t.implies(is_found, t.and(t.le(start, term), t.stands_at(text, term, part))),
                    t.implies(t.le(zero, start), t.every(t.ite(is_found, term, t.plus(len, 1)), is_passed)),
                    t.implies(t.is_zero(start), t.eq(is_found, t.contains(text, part))),
                ])
            }
            (Op::StrFromInt, &[number]) => {
                let digits = t.all([
                    t.is_digit_count(t.str_len(term), number, 10),
                    t.are_digits(term),
                    t.eq(t.str_to_int(term), number),
                ]);
                t.ite(t.is_negative(number), t.is_zero(t.str_len(term)), digits)
            }
            (Op::StrToInt, &[text]) => {
                let is_short =
                    |digits: u32| t.implies(t.le(t.str_len(text), t.int(digits)), t.lt(term, t.int(10u32.pow(digits))));
                let is_number = t.eq(t.le(zero, term), t.are_digits(text));
                t.all([1, 2, 3, 4, 6, 9].map(is_short).into_iter().chain([t.le(t.int(-1), term), is_number]))
            }
            (Op::StrLt, &[a, b]) => t.eq(t.not(term), t.or(t.eq(a, b), t.str_lt(b, a))),
            _ => TRUE,
        };
        self.lemma(fact, generation);
    }
}

struct Numbering<'a> {
    t: &'a Logic,
    images: FxHashMap<Term, Term>,
    /// The numbers whose lengths have been described.
    measured: FxHashSet<Term>,
    /// The constants of several characters.
    constants: Vec<Term>,
    lemmas: Vec<Term>,
}

impl Numbering<'_> {
    fn len(&mut self, number: Term) -> Term {
        let t = self.t;
        let len = t.abstracted("the length of a string", &[number], Sort::Int, |_, _| TRUE);
        if self.measured.insert(number) {
            let by_size = t.ite(t.lt(number, t.int(ALPHABET)), t.eq(len, t.int(1)), t.lt(t.int(1), len));
            self.lemmas.push(t.ite(t.is_negative(number), t.and(t.eq(number, t.int(-1)), t.is_zero(len)), by_size));
        }
        len
    }

    fn character(&mut self, number: Term, at: Term) -> Term {
        let (t, len) = (self.t, self.len(number));
        let code = t.abstracted("a character of a string", &[number, at], Sort::Int, |_, _| TRUE);
        let is_valid = t.and(t.is_index(code, t.int(ALPHABET)), t.implies(t.eq(len, t.int(1)), t.eq(code, number)));
        self.lemmas.push(t.ite(t.is_index(at, len), is_valid, t.eq(code, t.int(-1))));
        code
    }

    fn describe_constants(&mut self) {
        let t = self.t;
        for constant in std::mem::take(&mut self.constants) {
            let (number, codes) = (self.images[&constant], t.as_codes(constant).unwrap_or_default());
            let mut facts = vec![t.eq(self.len(number), t.int(codes.len()))];
            let codes = codes.iter().enumerate().take(SHORT);
            facts.extend(codes.map(|(at, &code)| t.eq(self.character(number, t.int(at)), t.int(code))));
            self.lemmas.push(t.all(facts));
        }
    }

    fn image(&mut self, part: Term) -> Term {
        let (t, op, own) = (self.t, self.t.op(part), self.t.args(part));
        let args: Vec<Term> = own.iter().map(|arg| self.images[arg]).collect();
        let is_text = |term: Term| t.sort(term) == Sort::Str;
        match (op, t.as_codes(part).as_deref()) {
            (_, Some([])) => t.int(-1),
            (_, Some(&[code])) => t.int(code),
            (_, Some(_)) => {
                self.constants.push(part);
                t.int(ALPHABET as usize + self.constants.len())
            }
            (Op::Var(_), _) if is_text(part) => t.remembered((part, part, "the number of a string"), Sort::Int),
            _ if args.is_empty() => part,
            (Op::StrLen, _) => t.natural(self.len(args[0])),
            (Op::Substr, _) if t.is_character(part) => self.character(args[0], args[1]),
            (Op::ToCode, _) if t.is_character(own[0]) => args[0],
            (Op::ToCode | Op::FromCode, _) => t.ite(t.is_index(args[0], t.int(ALPHABET)), args[0], t.int(-1)),
            _ if matches!(op, Op::Ite | Op::Eq) || !(is_text(part) || own.iter().any(|&arg| is_text(arg))) => {
                t.apply(op, &args)
            }
            _ => {
                let sort = if is_text(part) { Sort::Int } else { t.sort(part) };
                t.abstracted(&format!("{op:?} on the numbers of strings"), &args, sort, |_, _| TRUE)
            }
        }
    }
}
