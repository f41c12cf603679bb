//! The regular expressions that `re.compile` is known to take. Others may be valid too.

use std::iter::Peekable;
use std::str::Chars;

/// Groups that nest deeper than this could overflow the stack of Python's parser.
const DEEPEST: usize = 50;

type Pattern<'p> = Peekable<Chars<'p>>;

pub fn is_valid_pattern(pattern: &str) -> bool {
    read(&mut pattern.chars().peekable()).is_some()
}

fn read(rest: &mut Pattern<'_>) -> Option<()> {
    let mut depth = 0usize;
    let mut names = Vec::new();
    let mut can_repeat = false;
    while let Some(next) = rest.next() {
        can_repeat = match next {
            '(' => {
                depth += 1;
                group(rest, &mut names)?;
                false
            }
            ')' => {
                depth = depth.checked_sub(1)?;
                true
            }
            '*' | '+' | '?' | '{' if !can_repeat => return None,
            '*' | '+' | '?' | '{' => {
                if next == '{' {
                    counts(rest)?;
                }
                rest.next_if_eq(&'?');
                false
            }
            '[' => class(rest).map(|()| true)?,
            '\\' if rest.next_if(|letter| "AbBZ".contains(*letter)).is_some() => false,
            '\\' => escape(rest).map(|_| true)?,
            '|' | '^' | '$' => false,
            _ => true,
        };
        if depth > DEEPEST {
            return None;
        }
    }
    (depth == 0).then_some(())
}

/// What follows `(`.
fn group(rest: &mut Pattern<'_>, names: &mut Vec<String>) -> Option<()> {
    if rest.next_if_eq(&'?').is_none() {
        return Some(());
    }
    match rest.next()? {
        ':' | '=' | '!' => Some(()),
        'P' if rest.next()? == '<' => {
            let name: String =
                std::iter::from_fn(|| rest.next_if(|c| c.is_ascii_alphanumeric() || *c == '_')).collect();
            let is_valid = name.starts_with(|c: char| !c.is_ascii_digit()) && !names.contains(&name);
            names.push(name);
            (is_valid && rest.next()? == '>').then_some(())
        }
        _ => None,
    }
}

/// What follows `{`.
fn counts(rest: &mut Pattern<'_>) -> Option<()> {
    let inside: String = std::iter::from_fn(|| rest.next_if(|c| *c != '}')).collect();
    rest.next()?;
    let (least, most) = inside.split_once(',').unwrap_or((&inside, ""));
    let least: u16 = least.parse().ok()?;
    (most.is_empty() || most.parse::<u16>().ok()? >= least).then_some(())
}

/// What follows a backslash: one character, or else a category.
fn escape(rest: &mut Pattern<'_>) -> Option<Option<char>> {
    Some(match rest.next()? {
        'd' | 'D' | 's' | 'S' | 'w' | 'W' => None,
        'n' => Some('\n'),
        'r' => Some('\r'),
        't' => Some('\t'),
        letter @ ('x' | 'u') => {
            let digit = |code: u32, _| Some(code * 16 + rest.next()?.to_digit(16)?);
            Some(char::from_u32((0..if letter == 'x' { 2 } else { 4 }).try_fold(0, digit)?)?)
        }
        other if other.is_ascii_alphanumeric() => return None,
        other => Some(other),
    })
}

/// What follows `[`.
fn class(rest: &mut Pattern<'_>) -> Option<()> {
    let item = |rest: &mut Pattern<'_>| match rest.next()? {
        '\\' => escape(rest),
        plain => Some(Some(plain)),
    };
    rest.next_if_eq(&'^');
    loop {
        let low = item(rest)?;
        if rest.next_if_eq(&'-').is_some() && rest.peek() != Some(&']') && low? > item(rest)?? {
            return None;
        }
        if rest.next_if_eq(&']').is_some() {
            return Some(());
        }
    }
}
