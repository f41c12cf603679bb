//! Times of day and days of the week, and the durations that a sentence puts between them.

use std::ops::Range;

use super::chains::Scanner;
use super::mentions::Mention;
use super::{Tok, cues};
use crate::kernel::expr::Expr;

const HALF_DAY: u32 = 12 * 60;
const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

impl Scanner<'_> {
    pub(super) fn is_of_clock(&self, at: usize) -> bool {
        self.kind(at) == Tok::Ratio || self.kind(at) == Tok::Word(cues::CARRIES) && self.half_day(at).is_some()
    }

    /// 0 for "am", and 1 for "pm".
    fn half_day(&self, at: usize) -> Option<u32> {
        let word = self.text(at).to_ascii_lowercase().replace('.', "");
        (0..).zip(["am", "pm"]).find(|half| half.1 == word).map(|half| half.0)
    }

    /// `9:45`, as the minutes since midnight and those of a day, and its end. Without "am" or "pm", a day is
    /// half as long.
    fn clock(&self, start: usize) -> Option<([u32; 2], usize)> {
        let below = |at: usize, limit: u32| self.text(at).parse::<u32>().ok().filter(|&number| number < limit);
        let has_minutes = self.kind(start + 1) == Tok::Ratio && self.text(start + 2).len() == 2;
        let end = start + if has_minutes { 3 } else { 1 };
        let (hour, half) = (below(start, 25)?, self.half_day(end));
        let minutes = hour * 60 + if has_minutes { below(start + 2, 60)? } else { half.map(|_| 0)? };
        let time = half.map_or([minutes, HALF_DAY], |half| [minutes % HALF_DAY + half * HALF_DAY, 2 * HALF_DAY]);
        Some((time, end + usize::from(half.is_some())))
    }

    /// Adds the time at `start` to `slots`, and gives its end.
    pub(super) fn time(&mut self, start: usize, slots: &mut Vec<Expr>) -> Option<usize> {
        let (time, end) = self.clock(start)?;
        slots.extend(time.map(Expr::number));
        Some(end)
    }

    /// Each sentence with two times, or two days, and durations of which none is the one between them.
    pub(super) fn wrong_durations(&self) -> Vec<Mention> {
        let (mut all, mut start) = (Vec::new(), 0);
        for sentence in self.tokens.split(|token| matches!(token.kind, Tok::Stop | Tok::Line)) {
            let range = start..start + sentence.len();
            start = range.end + 1;
            let is_wrong = self.has_wrong_hours(range.clone()) || self.has_wrong_days(range.clone());
            all.extend(is_wrong.then(|| self.asserted(range)));
        }
        all
    }

    /// The numbers in `sentence` that come before a word which starts with `unit`.
    fn counts_of(&self, sentence: Range<usize>, unit: &'static str) -> impl Iterator<Item = f64> {
        let counts = sentence.filter(move |&at| self.kind(at) == Tok::Num && self.text(at + 1).starts_with(unit));
        counts.filter_map(|at| self.text(at).parse().ok())
    }

    fn has_wrong_hours(&self, sentence: Range<usize>) -> bool {
        let starts = sentence.clone().filter(|&at| self.kind(at) == Tok::Num && self.is_of_clock(at + 1));
        let times = starts.filter(|&at| self.kind(at.wrapping_sub(1)) != Tok::Ratio).filter_map(|at| self.clock(at));
        let [([from, this], _), ([to, that], _)] = times.collect::<Vec<_>>()[..] else { return false };
        let mut spans: Vec<f64> = self.counts_of(sentence.clone(), "hour").map(|hours| hours * 60.0).collect();
        spans.extend(self.counts_of(sentence, "minute"));
        let (round, total) = (this.min(that), spans.iter().sum());
        let between = [to + 4 * HALF_DAY - from, from + 4 * HALF_DAY - to].map(|span| f64::from(span % round));
        let is_forward = |span: &f64| *span == between[0] || *span == between[1] && (from > to || round == HALF_DAY);
        !spans.is_empty() && !spans.iter().chain([&total]).any(is_forward)
    }

    fn has_wrong_days(&self, sentence: Range<usize>) -> bool {
        let Some(days) = self.counts_of(sentence.clone(), "day").last() else { return false };
        let named = sentence.clone().filter_map(|at| WEEKDAYS.iter().position(|day| *day == self.text(at)));
        let [from, to] = named.collect::<Vec<_>>()[..] else { return false };
        let has = |word: &str| sentence.clone().any(|at| self.text(at) == word);
        let lands = |ahead: usize| days % 7.0 == (ahead % 7) as f64;
        has("after") && !lands(to + 7 - from) || has("before") && !lands(from + 7 - to)
    }
}
