//! What `echo` and `printf` print.

use super::Arg;
use crate::limits;
use crate::syntax::{Escapes, unescape};
use crate::text;

fn unknown(args: &[Arg]) -> String {
    text::derived(args.iter().map(|arg| &*arg.text))
}

pub(super) fn echo(args: &[Arg]) -> String {
    let is_flag = |arg: &&Arg| {
        arg.text
            .strip_prefix('-')
            .is_some_and(|letters| !letters.is_empty() && letters.chars().all(|c| "neE".contains(c)))
    };
    let (flags, words) = args.split_at(args.iter().take_while(is_flag).count());
    let letters: String = flags.iter().map(|flag| &*flag.text).collect();
    let marked = |word: &Arg| [if word.is_many { text::Hole::Several.as_str() } else { "" }, &word.text].concat();
    let mut line = words.iter().map(marked).collect::<Vec<_>>().join(" ");
    if line.contains('\\') {
        // Without `-e`, shells disagree on what a backslash means.
        line = if letters.rfind('e') > letters.rfind('E') { unescape(&line, Escapes::Echo) } else { unknown(words) };
    }
    if letters.contains('n') { line } else { line + "\n" }
}

/// Whether `format` holds `%n`, which sets a variable.
pub(super) fn assigns(format: &str) -> bool {
    let is_modifier = |c: char| !c.is_ascii_alphabetic() && c != '\\' || "hjlLtz".contains(c);
    format.replace("%%", "").split('%').skip(1).any(|after| after.trim_start_matches(is_modifier).starts_with('n'))
}

pub(super) fn printf(args: &[Arg]) -> String {
    formatted(args).unwrap_or_else(|| unknown(args))
}

fn formatted(args: &[Arg]) -> Option<String> {
    let (format, values) = args.split_first().filter(|(format, _)| text::is_known(&format.text))?;
    if let (Some(end), true) = (format.text.strip_prefix("%s"), values.iter().any(|value| value.is_many)) {
        let end = unescape(end, Escapes::Quotes).parse().ok().filter(|end| matches!(end, '\n' | '\0'))?;
        return Some(text::listing(values.iter().map(|value| &value.text), end));
    }
    let (mut printed, mut values) = (String::new(), values.iter());
    loop {
        let (mut rest, waiting) = (&*format.text, values.len());
        while let Some((before, after)) = rest.split_once('%') {
            printed.push_str(&unescape(before, Escapes::Quotes));
            let (width, after) = after.split_at(after.find(|c: char| !c.is_ascii_digit())?);
            let letter = after.chars().next()?;
            let value = if letter == '%' {
                "%"
            } else {
                values.next().map_or(Some(""), |value| (!value.is_many).then_some(&*value.text))?
            };
            match (letter, width) {
                ('%' | 's', "") => printed.push_str(value),
                ('b', "") => printed.push_str(&unescape(value, Escapes::Echo)),
                ('d', "") if value.parse::<i64>().is_ok_and(|number| number.to_string() == value) => {
                    printed.push_str(value)
                }
                ('d', _) if width.is_empty() || width.starts_with('0') => printed.push(text::Hole::Number.char()),
                _ => return None,
            }
            rest = &after[1..];
        }
        printed.push_str(&unescape(rest, Escapes::Quotes));
        if printed.len() > limits::TEXT {
            return None;
        } else if values.len() == 0 || values.len() == waiting {
            return Some(printed);
        }
    }
}
