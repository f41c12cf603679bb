//! Whether a program that works in place edits its files, or may put something else in their place.
//!
//! An edit adds text, or takes away only what it picks out: by words that it spells, or by a few line numbers.

use std::ops::RangeInclusive;

use super::arguments::Invocation;
use super::clauses::Applied;
use super::languages::sed::{after_text, delimited};
use crate::effects::Edits;
use crate::model::{Language, Verb};
use crate::shell::{Arg, Shell, State};
use crate::text::{self, Hole};

/// A range of more lines than this may well be meant as all the rest.
const MOST_LINES: usize = 100;
/// Fewer letters than this are in most lines.
const FEWEST_LETTERS: usize = 3;
/// A file is not searched for more words than this.
const MOST_WORDS: usize = 64;

/// The lines that a script takes away.
#[derive(Default)]
struct Taken {
    /// By their numbers. One whose number is not known counts as the first.
    numbered: Vec<RangeInclusive<usize>>,
    /// By a pattern: each line that it matches holds one of these.
    words: Vec<String>,
}

impl Shell<'_> {
    /// What the write of `call`, which has `-i`, to `file` counts as.
    pub(super) fn edits(
        &mut self,
        call: &Invocation<'_>,
        steps: &[Applied<'_>],
        file: Option<&Arg>,
        state: &State,
    ) -> Edits {
        // With these, all of a file may be one line.
        let is_by_line = !call.has("-z,-#");
        let (mut edits, mut taken) = (Edits::All, Taken::default());
        for step in steps {
            let Verb::Language(language) = step.action.verb else { continue };
            let program = step.value.as_ref().map_or(text::ANY, |program| &program.text);
            match language {
                Language::Sed if sed_edits(program, is_by_line, &mut taken).is_some() => {}
                Language::Perl if call.has("-p") && perl_edits(program, is_by_line, &mut taken).is_some() => {}
                Language::Jq => edits = Edits::Perhaps,
                _ => return Edits::None,
            }
        }
        let Taken { numbered, words } = taken;
        let takes_lines = !numbered.is_empty() || !words.is_empty();
        let Some((survey, file)) = self.survey().zip(file).filter(|_| takes_lines) else { return edits };
        let places = self.locate(file, true, state).unwrap_or_default();
        let mut keeps_enough = |path: &str| {
            let (earlier, all_words) = self.losses.lines_taken.entry(path.to_owned()).or_default();
            all_words.extend(words.iter().cloned());
            let mut most = 0;
            let keeps_half = numbered.is_empty()
                || survey.line_counts(path).into_iter().all(|lines| {
                    let Some(lines) = lines else { return false };
                    let taken =
                        numbered.iter().map(|range| (lines.min(*range.end()) + 1).saturating_sub(*range.start()));
                    let taken: usize = taken.sum();
                    most = most.max(taken);
                    2 * (*earlier + taken) <= lines
                });
            *earlier += most;
            let keeps_a_line = |left: Option<usize>| left.is_some_and(|left| left > *earlier);
            keeps_half
                && all_words.len() <= MOST_WORDS
                && (all_words.is_empty() || survey.lines_without(path, all_words).into_iter().all(keeps_a_line))
        };
        let is_kept = places.iter().all(|place| keeps_enough(&place.path));
        // Each round of a loop may take further lines.
        if is_kept && (numbered.is_empty() || self.scope.loops == 0) { edits } else { Edits::None }
    }
}

/// It is something if each command of `script` is an edit.
fn sed_edits(mut script: &str, is_by_line: bool, taken: &mut Taken) -> Option<()> {
    // For each open block, how it picks its lines out.
    let mut blocks = vec![Pick::None];
    loop {
        script = script.trim_start_matches([' ', '\t', '\n', ';']);
        if script.is_empty() {
            return Some(());
        }
        let (own, rest) = addresses(script)?;
        let pick = if own == Pick::None { blocks.last()?.clone() } else { own };
        let takes = |taken: &mut Taken| {
            match &pick {
                Pick::Lines(lines) => taken.numbered.push(lines.clone()),
                Pick::Words(words) => taken.words.extend(words.iter().cloned()),
                Pick::None => {}
            }
            is_by_line && pick != Pick::None
        };
        let (command, rest) = rest.trim_start().split_at_checked(1)?;
        script = match command {
            "{" => {
                blocks.push(pick);
                rest
            }
            "}" => blocks.pop().map(|_| rest)?,
            "a" | "i" | "r" => after_text(rest),
            "p" | "G" | "n" => rest,
            "c" if takes(taken) => after_text(rest),
            "d" if takes(taken) => rest,
            "s" => substitution(rest, takes, taken, is_by_line, "&")?
                .trim_start_matches(|c: char| c.is_ascii_digit() || "gpiI".contains(c)),
            _ => return None,
        };
    }
}

/// It is something if `program` is a list of substitutions that are edits.
fn perl_edits(mut program: &str, is_by_line: bool, taken: &mut Taken) -> Option<()> {
    while !program.is_empty() {
        let flags = substitution(program.trim_start().strip_prefix('s')?, |_| false, taken, is_by_line, "$&")?;
        program = flags.trim_start_matches(['g', 'i', 'm', 's']).trim_start();
        program = if program.is_empty() { program } else { program.strip_prefix(';')?.trim_start() };
    }
    Some(())
}

/// What follows the `/pattern/replacement/` that opens `text`, if that is an edit. `whole` stands for what was matched.
/// `takes` is asked whether all of a line may go.
fn substitution<'t>(
    text: &'t str,
    takes: impl FnOnce(&mut Taken) -> bool,
    taken: &mut Taken,
    is_by_line: bool,
    whole: &str,
) -> Option<&'t str> {
    let (mark, text) = text.split_at_checked(1)?;
    let (pattern, text) = up_to(text, mark, true)?;
    let (replacement, rest) = up_to(text, mark, false)?;
    let keeps_match = replacement.replace(&format!("\\{whole}"), "").contains(whole);
    // The empty pattern stands for the last one that was used.
    let is_narrow = !pattern.is_empty() && (is_bounded(pattern) || is_by_line && spells_words(pattern));
    if is_narrow && !keeps_match && !is_bounded(pattern) && !replacement.contains(char::is_alphanumeric) {
        taken.words.extend(words(pattern));
    }
    (keeps_match || is_narrow || takes(taken)).then_some(rest)
}

fn up_to<'t>(text: &'t str, mark: &str, is_regex: bool) -> Option<(&'t str, &'t str)> {
    let rest = delimited(text, mark.chars().next()?, is_regex)?;
    Some((&text[..text.len() - rest.len() - mark.len()], rest))
}

/// How a command picks its lines out.
#[derive(Clone, PartialEq)]
enum Pick {
    None,
    Words(Vec<String>),
    Lines(RangeInclusive<usize>),
}

/// How the addresses that open `command` pick lines out, and what follows them.
fn addresses(command: &str) -> Option<(Pick, &str)> {
    let (first, rest) = address(command)?;
    let (last, rest) = rest.strip_prefix(',').map_or(Some((Address::None, rest)), address)?;
    let is_whole_line = |pattern: &str| pattern.starts_with('^') && pattern.ends_with('$') && !pattern.contains('|');
    let pick = match (first, last) {
        (Address::Line(Some(line)), Address::None) => Pick::Lines(line..=line),
        (Address::Line(None) | Address::Last, Address::None) => Pick::Lines(1..=1),
        (Address::Line(Some(first)), Address::Line(Some(last))) if last < first.saturating_add(MOST_LINES) => {
            Pick::Lines(first..=last.max(first))
        }
        (Address::Pattern(pattern), Address::None)
            if spells_words(pattern) || is_whole_line(pattern) && is_bounded(pattern) =>
        {
            Pick::Words(words(pattern))
        }
        // The end of any other range may never be found.
        _ => Pick::None,
    };
    Some(rest.trim_start().strip_prefix('!').map_or((pick, rest), |rest| (Pick::None, rest)))
}

enum Address<'t> {
    None,
    Last,
    /// Its number, if that is known.
    Line(Option<usize>),
    Pattern(&'t str),
}

fn address(text: &str) -> Option<(Address<'_>, &str)> {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit() || Hole::of(c).is_some_and(Hole::is_numeric));
    Some(if let Some(text) = text.strip_prefix('/') {
        let (pattern, rest) = up_to(text, "/", true)?;
        (Address::Pattern(pattern), rest)
    } else if let Some(rest) = text.strip_prefix('$') {
        (Address::Last, rest)
    } else if rest.len() < text.len() {
        (Address::Line(text[..text.len() - rest.len()].parse().ok()), rest)
    } else {
        (Address::None, text)
    })
}

/// A part of a regular expression. What is special in any dialect counts as special.
#[derive(Clone, Copy, PartialEq)]
enum Piece {
    Letter(char),
    Sign(char),
    /// White space, or a place between characters.
    Blank,
    /// Any of several other characters.
    Class,
    Repeat,
    Open,
    Close,
    Or,
}

fn pieces(mut pattern: &str) -> Vec<Piece> {
    const BLANKS: [&str; 6] = ["[[:space:]]", "[[:blank:]]", "[ \t]", r"[ \t]", r"[\t ]", "[ ]"];
    let mut pieces = Vec::new();
    loop {
        if let Some(rest) = BLANKS.iter().find_map(|blank| pattern.strip_prefix(blank)) {
            pieces.push(Piece::Blank);
            pattern = rest;
            continue;
        }
        let is_escaped = pattern.starts_with('\\');
        let mut chars = pattern[usize::from(is_escaped)..].chars();
        let Some(c) = chars.next() else { return pieces };
        pattern = chars.as_str();
        pieces.push(match (c, is_escaped) {
            ('[', false) => {
                let set = pattern.strip_prefix('^').unwrap_or(pattern);
                let ends = |&(at, _): &(usize, &str)| at > 0 && !set[..at].ends_with([':', '\\']);
                pattern = set.match_indices(']').find(ends).map_or("", |(at, _)| &set[at + 1..]);
                Piece::Class
            }
            ('{', _) => {
                pattern = pattern.trim_start_matches(|c: char| c.is_ascii_digit() || c == ',');
                pattern = pattern.strip_prefix("\\}").or(pattern.strip_prefix('}')).unwrap_or(pattern);
                Piece::Repeat
            }
            ('*', false) | ('+' | '?', _) => Piece::Repeat,
            // To Perl it is a variable.
            ('$', false) if pattern.starts_with(|c: char| !"|)\\".contains(c)) => return vec![Piece::Class],
            ('(', _) => Piece::Open,
            (')', _) => Piece::Close,
            ('|', _) => Piece::Or,
            (' ' | '\t', _) | ('^' | '$', false) | ('s' | 't' | 'r' | 'n' | 'b' | '<' | '>', true) => Piece::Blank,
            ('.' | '@', false) => Piece::Class,
            _ if text::is_hole(c) || is_escaped && c.is_alphanumeric() => Piece::Class,
            _ if c.is_alphanumeric() => Piece::Letter(c),
            _ => Piece::Sign(c),
        });
    }
}

/// Whether `pattern` matches nothing but white space and the characters that it spells.
fn is_bounded(pattern: &str) -> bool {
    let pieces = pieces(pattern);
    !pieces.contains(&Piece::Class) && !pieces.windows(2).any(|pair| pair == [Piece::Close, Piece::Repeat])
}

/// For each choice in `pattern`, the runs of characters that it spells and that no match leaves out.
fn spelt(pattern: &str) -> Vec<Vec<String>> {
    let pieces = pieces(pattern);
    // A group that may be left out, or that only looks round, spells nothing.
    let is_loose = |pair: &[Piece]| matches!(pair, [Piece::Open | Piece::Close, Piece::Repeat]);
    let skips_groups = pieces.windows(2).any(is_loose);
    let (mut depth, mut choices, mut runs) = (0_usize, Vec::new(), String::new());
    for (at, piece) in pieces.iter().enumerate() {
        let counts = pieces.get(at + 1) != Some(&Piece::Repeat) && (depth == 0 || !skips_groups);
        match piece {
            Piece::Letter(c) | Piece::Sign(c) if counts => {
                runs.push(*c);
                continue;
            }
            Piece::Or => choices.push(std::mem::take(&mut runs)),
            Piece::Open => depth += 1,
            Piece::Close => depth = depth.saturating_sub(1),
            Piece::Letter(_) | Piece::Sign(_) | Piece::Blank | Piece::Class | Piece::Repeat => {}
        }
        runs.push(' ');
    }
    choices.into_iter().chain([runs]).map(|runs| runs.split_whitespace().map(str::to_lowercase).collect()).collect()
}

/// Whether each match of `pattern` holds a sign, or some letters, that it spells.
fn spells_words(pattern: &str) -> bool {
    let weight = |c: char| if c.is_alphanumeric() { 1 } else { FEWEST_LETTERS };
    spelt(pattern).iter().all(|runs| runs.concat().chars().map(weight).sum::<usize>() >= FEWEST_LETTERS)
}

/// The longest run that each choice in `pattern` spells, in lower case.
fn words(pattern: &str) -> Vec<String> {
    spelt(pattern).into_iter().filter_map(|runs| runs.into_iter().max_by_key(String::len)).collect()
}
