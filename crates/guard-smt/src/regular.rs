//! Regular languages as terms in the theory of strings, and the automata as a decider of them.

use guard_base::{Budget, Reason};
use guard_regular::{Branch, CanonicalOrder, Languages, Re, Rooted, Scanner, Shape, UNBOUNDED};
use rustc_hash::FxHashMap;

use crate::{Op, Sort, Term, Terms};

/// The last character that solvers know.
pub const LAST_KNOWN: u32 = 0x2ffff;

/// The terms of those languages of one arena that have been written so far.
#[derive(Default)]
struct Written {
    terms: FxHashMap<Re, Term>,
    order: CanonicalOrder,
}

/// Whether two languages share a text.
#[derive(Clone, Debug)]
pub struct Overlap {
    /// That they do. It has folded to true or false, and a certificate states it with both languages.
    pub condition: Term,
    /// A shortest text that they share.
    pub example: Option<String>,
}

/// The end of a text from which a certificate has a solver read it. That which tells more is far quicker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// From the first character.
    First,
    /// From the last, so both languages are written backwards.
    Last,
}

/// The decider of questions about the languages of one scanner.
pub struct Automata<'a> {
    /// Where the languages are.
    pub scanner: &'a mut Scanner,
    budget: &'a Budget,
    written: Written,
}

impl<'a> Automata<'a> {
    /// A decider for use with one [`Terms`].
    pub fn new(scanner: &'a mut Scanner, budget: &'a Budget) -> Self {
        Self { scanner, budget, written: Written::default() }
    }

    /// Decides whether `subject` and `other` share a text.
    ///
    /// # Errors
    /// If the budget ends, or the automaton grows too large.
    pub fn overlap(
        &mut self,
        terms: &mut Terms,
        subject: Branch<'_>,
        other: &Rooted<'_>,
        from: End,
    ) -> Result<Overlap, Reason> {
        let example = self.example(subject, other)?;
        let mut condition = if example.is_some() { Terms::TRUE } else { Terms::FALSE };
        if terms.is_certifying() && !other.is_blank() {
            condition.written = self.state(terms, subject, other, example.as_deref(), from).written;
        }
        Ok(Overlap { condition, example })
    }

    /// A shortest text of both, for a question that no verdict of `proved` rests on.
    ///
    /// # Errors
    /// As for [`overlap`](Self::overlap).
    pub fn example(&mut self, subject: Branch<'_>, other: &Rooted<'_>) -> Result<Option<String>, Reason> {
        self.scanner.meet(subject, other, self.budget)
    }

    /// That some text, or else `example`, is in both.
    fn state(
        &mut self,
        terms: &mut Terms,
        (known, rest): Branch<'_>,
        other: &Rooted<'_>,
        example: Option<&str>,
        from: End,
    ) -> Term {
        let languages = self.scanner.languages();
        let text = example.or((rest == Re::EMPTY).then_some(known));
        let mut language = other.build(languages);
        if rest != Re::EMPTY {
            // Solvers decide one intersection far sooner than two memberships.
            let subject = languages.prefixed(known, rest);
            language = languages.and([subject, language]);
        }
        let is_backwards = from == End::Last && text.is_none();
        if is_backwards {
            language = languages.reversed(language);
        }
        let language = terms.language(languages, language, &mut self.written);
        let text = match text {
            Some(text) => terms.text(&for_solvers(text)),
            None => terms.var(if is_backwards { "a text of both, backwards" } else { "a text of both" }, Sort::Str),
        };
        terms.in_re(text, language)
    }
}

/// `text`, with the last character that solvers know for each that they lack.
fn for_solvers(text: &str) -> String {
    text.chars().map(|char| char::from_u32(LAST_KNOWN).map_or(char, |last| char.min(last))).collect()
}

impl Terms {
    /// That `text` is in `re`. Solvers do best when a plain length is stated as a number.
    pub fn membership(&mut self, text: Term, languages: &Languages, re: Re) -> Term {
        match languages.shape(re) {
            Shape::Repeat(Re::ANY, min, max) if re != Re::ALL => {
                let (length, min) = (self.str_len(text), self.int(min));
                let most = (max != UNBOUNDED).then(|| self.int(max)).map(|max| self.le(length, max));
                let least = self.le(min, length);
                self.all(most.into_iter().chain([least]))
            }
            _ => {
                let language = self.language(languages, re, &mut Written::default());
                self.in_re(text, language)
            }
        }
    }

    /// That `text` is in each of `parts`. Solvers decide one intersection far sooner than several memberships.
    pub fn membership_of_all(&mut self, text: Term, languages: &Languages, parts: &[Re]) -> Term {
        let is_length = |re: &Re| matches!(languages.shape(*re), Shape::Repeat(Re::ANY, ..));
        let (lengths, others): (Vec<Re>, Vec<Re>) = parts.iter().copied().partition(is_length);
        let mut written = Written::default();
        let others: Vec<Term> = others.into_iter().map(|re| self.language(languages, re, &mut written)).collect();
        let common = others.into_iter().reduce(|all, one| self.apply(Op::ReInter, &[all, one]));
        let mut each: Vec<Term> = lengths.into_iter().map(|re| self.membership(text, languages, re)).collect();
        each.extend(common.map(|language| self.in_re(text, language)));
        self.all(each)
    }

    fn only_text(&mut self, text: &str) -> Term {
        let text = self.text(text);
        self.to_re(text)
    }

    fn language(&mut self, languages: &Languages, re: Re, written: &mut Written) -> Term {
        if let Some(&term) = written.terms.get(&re) {
            return term;
        }
        let mut each = |members: &[Re]| {
            let members = written.order.sorted(languages, members);
            members.into_iter().map(|re| self.language(languages, re, written)).collect()
        };
        let (op, parts): (Op, Vec<Term>) = match languages.shape(re) {
            _ if re == Re::ALL => return self.re_all(),
            Shape::None => return self.re_none(),
            Shape::Empty => return self.only_text(""),
            Shape::Not(body) => {
                let body = self.language(languages, body, written);
                return self.re_complement(body);
            }
            Shape::Or(members) => (Op::ReUnion, each(members)),
            Shape::And(members) => (Op::ReInter, each(members)),
            Shape::Set(set) => {
                (Op::ReUnion, set.ranges().into_iter().map(|(low, high)| self.re_range(low, high)).collect())
            }
            Shape::Repeat(body, min, max) => {
                let body = self.language(languages, body, written);
                let counted = match (min, max) {
                    (0, UNBOUNDED) => None,
                    (1, UNBOUNDED) => Some(body),
                    (_, UNBOUNDED) => Some(self.re_loop(body, min, min)),
                    _ => Some(self.re_loop(body, min, max)),
                };
                (Op::ReConcat, counted.into_iter().chain((max == UNBOUNDED).then(|| self.re_star(body))).collect())
            }
            Shape::Sequence(factors) => {
                let plain = |re: Re| languages.only_char(re).filter(|&char| char as u32 <= LAST_KNOWN);
                let runs = factors.chunk_by(|&a, &b| plain(a).and(plain(b)).is_some());
                let run = |run: &[Re]| match run.iter().map(|&re| plain(re)).collect::<Option<String>>() {
                    Some(text) => self.only_text(&text),
                    None => self.language(languages, run[0], written),
                };
                (Op::ReConcat, runs.map(run).collect())
            }
        };
        let term = parts.into_iter().rev().reduce(|rest, part| self.apply(op, &[part, rest]));
        let term = term.unwrap_or_else(|| self.re_none());
        written.terms.insert(re, term);
        term
    }
}
