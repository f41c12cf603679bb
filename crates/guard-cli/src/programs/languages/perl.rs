//! The Perl one-liners that only match, substitute and print.

use super::sed::delimited;
use crate::syntax::name_length;

const WORDS: &str = "print say if unless and or not next last chomp lc uc length eq ne while";

/// Whether `program` is made of nothing but regular expressions without code, and a few harmless words.
pub(super) fn is_pure(program: &str) -> bool {
    // Each of these can run code from inside a pattern or a string.
    let hides_code = ["(?{", "(??{", "(*{", "@{", "$ {", "@ {", "->"].iter().any(|opening| program.contains(opening));
    let has_block = program
        .match_indices("${")
        .any(|(at, _)| !program[at + 2..].trim_start_matches(|c: char| c.is_ascii_digit()).starts_with('}'));
    let has_index = program.match_indices(['$', '@']).any(|(at, _)| computes_index(&program[at + 1..]));
    !hides_code && !has_block && !has_index && tokens(program).is_some()
}

/// Whether the variable whose name opens `text` has an index that is more than a number.
fn computes_index(text: &str) -> bool {
    let text = text.trim_start();
    let named = text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_:$#+-^'".contains(c));
    let mut rest = if named.len() < text.len() { named } else { text.get(1..).unwrap_or("") };
    while let Some(index) = rest.strip_prefix(['[', '{']) {
        match index.trim_start_matches(|c: char| c.is_ascii_digit() || c == '-').strip_prefix([']', '}']) {
            Some(after) => rest = after,
            None => return true,
        }
    }
    false
}

fn tokens(mut rest: &str) -> Option<()> {
    // A slash opens a pattern only where no value has just ended.
    let mut follows_value = false;
    while let Some(c) = rest.chars().next() {
        let (word, after) = rest.split_at(name_length(rest).max(c.len_utf8()));
        let was_value = std::mem::replace(&mut follows_value, !matches!(c, ';' | ',' | '(' | '~' | '!' | '&' | '|'));
        rest = match word {
            "s" | "tr" | "y" | "m" => {
                let mark = after.chars().next().filter(|mark| "/|#!,:~".contains(*mark))?;
                let after = delimited(&after[1..], mark, false)?;
                flags(if word == "m" { after } else { delimited(after, mark, false)? })?
            }
            "/" if !was_value => flags(delimited(after, '/', false)?)?,
            "\"" => delimited(after, '"', false)?,
            "$" if after.starts_with(['.', '&']) => &after[1..],
            "$" if after.starts_with(|c: char| c.is_ascii_digit() || c == '_' || c == 'F') => {
                Some(&after[1..]).filter(|rest| name_length(rest) == 0)?
            }
            "%" if after.trim_start().starts_with(|c: char| c.is_ascii_digit()) => after,
            "=" if after.starts_with(['~', '=']) => after.trim_start_matches('='),
            _ if c.is_whitespace() => {
                follows_value = was_value;
                after
            }
            _ if crate::text::is_listed(WORDS, word) => {
                follows_value = false;
                after
            }
            _ if c.is_ascii_digit() || ";,()[]~!.>".contains(c) => after,
            _ => return None,
        };
    }
    Some(())
}

/// What follows the flags of a pattern. `e` would run the replacement.
fn flags(text: &str) -> Option<&str> {
    Some(text.trim_start_matches(['g', 'i', 'm', 's', 'x', 'r', 'd'])).filter(|rest| name_length(rest) == 0)
}
