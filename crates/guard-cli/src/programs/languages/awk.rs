//! The programs of `awk`, which can redirect their output, read with `getline`, and run commands.

use super::Reach;
use super::sed::delimited;
use crate::syntax::name_length;
use crate::text::ANY;

/// What `program` reaches, or nothing if it is not understood.
pub(super) fn read(mut program: &str) -> Option<Vec<Reach>> {
    let mut reaches = Vec::new();
    // The depth of brackets at which a `print` or a `getline` is waiting for a redirection.
    let (mut depth, mut printing, mut getting) = (0, None, false);
    let (mut follows_value, mut follows_comma) = (false, false);
    while let Some(c) = program.chars().next() {
        let (name, mut rest) = (&program[..name_length(program)], &program[c.len_utf8()..]);
        let was_value = std::mem::replace(&mut follows_value, false);
        match c {
            ' ' | '\t' => follows_value = was_value,
            '\\' => (rest, follows_value) = (rest.strip_prefix('\n')?, was_value),
            '#' => rest = rest.trim_start_matches(|c| c != '\n'),
            '"' => (rest, follows_value) = (delimited(rest, '"', false)?, true),
            '/' if !was_value => (rest, follows_value) = (delimited(rest, '/', true)?, true),
            // After `if (...)` or `x++`, a slash may open a regular expression that hides a quote.
            '/' if rest
                .split_once('/')
                .is_some_and(|(between, _)| between.matches('"').count() % 2 == 1 || between.contains('#')) =>
            {
                return None;
            }
            '(' | '[' => depth += 1,
            ')' | ']' => (depth, follows_value) = (depth - 1, true),
            '+' | '-' if rest.starts_with(c) => (rest, follows_value) = (&rest[1..], was_value),
            '\n' if follows_comma => {}
            ';' | '\n' | '{' | '}' => (printing, getting) = (None, false),
            '|' if rest.starts_with('|') => rest = &rest[1..],
            '|' => reaches.push(Reach::Runs(if printing.is_some() { whole_string(rest) } else { ANY.into() })),
            '>' if printing == Some(depth) => {
                rest = rest.trim_start_matches('>');
                reaches.push(Reach::Writes(whole_string(rest)));
            }
            '<' if getting => reaches.push(Reach::Reads(whole_string(rest))),
            '@' => return None,
            _ if !name.is_empty() => {
                (rest, follows_value) =
                    (&program[name.len()..], !matches!(name, "print" | "printf" | "return" | "in" | "else" | "do"));
                match name {
                    "print" | "printf" => printing = Some(depth),
                    "getline" => getting = true,
                    "system" => reaches.push(Reach::Runs(whole_string(rest.trim_start().trim_start_matches('(')))),
                    "ENVIRON" => reaches.push(Reach::Environment),
                    "ARGV" | "SYMTAB" => reaches.push(Reach::Reads(ANY.into())),
                    _ => {}
                }
            }
            _ => follows_value = c.is_ascii_digit() || c == '.',
        }
        follows_comma =
            if c.is_whitespace() || c == '#' { follows_comma } else { matches!(c, ',' | '&' | '|' | '?' | ':') };
        program = rest;
    }
    let is_socket =
        |reach: &Reach| matches!(reach, Reach::Reads(name) | Reach::Writes(name) if name.starts_with("/inet"));
    (!reaches.iter().any(is_socket)).then_some(reaches)
}

/// The value of the expression that `text` starts with, if that is one plain string.
fn whole_string(text: &str) -> String {
    let string = text.trim_start().strip_prefix('"').and_then(|rest| rest.split_once('"'));
    let ends = |rest: &str| rest.trim_start_matches(' ').chars().next().is_none_or(|next| ";})\n".contains(next));
    string.filter(|(value, rest)| !value.contains('\\') && ends(rest)).map_or(ANY, |(value, _)| value).to_owned()
}
