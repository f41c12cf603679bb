//! Answers to questions that offer options.

use super::matching::{Decision, Matcher, same};
use super::spelling::Written;
use crate::read::Mode;

/// The text of the option that `problem` labels with `letter`, if it has options from A on.
fn option<'p>(problem: &'p str, letter: &str) -> Option<&'p str> {
    let [letter @ b'A'..=b'G'] = *letter.as_bytes() else { return None };
    let styles = [["(", ")"], ["\n", "."], ["\n", ")"], [" ", "."], [" ", ")"]];
    styles.iter().find_map(|[open, close]| {
        let label = |letter: u8| format!("{open}{}{close}", char::from(letter));
        let is_single = |letter: u8| problem.matches(&label(letter)).count() == 1;
        (b'A'..=letter.max(b'C')).all(is_single).then_some(())?;
        let rest = problem.split_once(&label(letter))?.1;
        let text = rest.split_once(&label(letter + 1)).map_or(rest, |parts| parts.0);
        text.trim().lines().next().map(|line| line.trim_end_matches([',', ';', ' ']))
    })
}

impl Matcher<'_, '_> {
    /// How they compare, if either is the letter of an option.
    pub(super) fn choices(&mut self, given: &Written, wanted: &Written) -> Option<Decision> {
        let offered = |letter: &str| Some(Written::new(option(self.problem?, letter)?, Mode::Math));
        Some(match (given.choice(), wanted.choice()) {
            (Some((ours, our_value)), Some((theirs, their_value))) => {
                // Several letters in order are the options that are right. In another order, they are a ranking.
                let mut letters: Vec<char> = ours.chars().collect();
                if theirs.as_bytes().is_sorted() && !theirs.contains(['F', 'G', 'H']) {
                    letters.sort_unstable();
                }
                let may_be_ranking =
                    ours != theirs && self.problem.is_some_and(|problem| option(problem, "A").is_none());
                let values = our_value.zip(their_value).and_then(|(ours, theirs)| self.by_value(&ours, &theirs));
                same(String::from_iter(letters), theirs)
                    .filter(|it| !it.0 || !may_be_ranking && values.is_none_or(|values| values.0))
            }
            (Some((letter, value)), None) => match value.or_else(|| offered(&letter)) {
                Some(value) => self.by_value(&value, wanted),
                None => return self.letter_for_number(given, wanted),
            },
            (None, Some((letter, value))) => match value.or_else(|| offered(&letter)) {
                Some(value) => self.by_value(given, &value),
                None => return self.letter_for_number(given, wanted),
            },
            (None, None) => return None,
        })
    }

    /// A letter is no number, but it may stand for one.
    fn letter_for_number(&mut self, given: &Written, wanted: &Written) -> Option<Decision> {
        (given.is_numeric() || wanted.is_numeric()).then(|| self.by_value(given, wanted).filter(|decision| decision.0))
    }
}
