//! The scripts of `sed`, which can read files with `r`, write them with `w`, and run commands with `e`.

use super::Reach;
use crate::effects::Access;
use crate::text::ANY;

/// What `script` reaches, or nothing if it is not understood.
pub(super) fn read(mut script: &str) -> Option<Vec<Reach>> {
    // As a first line, `#n` stands for the option `-n`.
    if script.starts_with("#n") {
        return None;
    }
    let mut reaches = Vec::new();
    loop {
        script =
            script.trim_start_matches(|c: char| c.is_whitespace() || c.is_ascii_digit() || ";,~+$!{}IM".contains(c));
        let mut rest = script.chars();
        let Some(command) = rest.next() else { return Some(reaches) };
        script = rest.as_str();
        let line_and_later = || script.split_once('\n').unwrap_or((script, ""));
        script = match command {
            '/' => delimited(script, '/', true)?,
            '\\' => rest.next().and_then(|mark| delimited(rest.as_str(), mark, true))?,
            's' | 'y' => {
                let mark = rest.next()?;
                let flags = delimited(delimited(rest.as_str(), mark, command == 's')?, mark, false)?;
                // The flags `w` and `e` are read as the commands of those names.
                flags.trim_start_matches(|c: char| c.is_ascii_digit() || "gpiImM".contains(c))
            }
            'r' | 'R' | 'w' | 'W' | 'e' => {
                let (line, later) = line_and_later();
                reaches.push(match (command, line.trim_start()) {
                    ('e', "") => Reach::Runs(ANY.into()),
                    ('e', code) => Reach::Runs(code.into()),
                    ('r' | 'R', file) => Reach::File(Access::Read, file.into()),
                    (_, file) => Reach::File(Access::Write, file.into()),
                });
                later
            }
            'a' | 'i' | 'c' => after_text(script),
            '#' => line_and_later().1,
            ':' | 'b' | 't' | 'T' => {
                let after =
                    script.trim_start_matches(' ').trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
                Some(after).filter(|after| !after.starts_with(|c: char| !c.is_whitespace() && !";}".contains(c)))?
            }
            _ if "=dDgGhHlnNpPqQxzF".contains(command) => script,
            _ => return None,
        };
    }
}

/// What follows the first `mark` on this line that is not escaped. In a regular expression, one inside brackets does not count.
pub(in crate::programs) fn delimited(text: &str, mark: char, is_regex: bool) -> Option<&str> {
    delimited_within(text, mark, is_regex, true)
}

pub(super) fn delimited_within(text: &str, mark: char, is_regex: bool, ends_at_line: bool) -> Option<&str> {
    // The implementations disagree on these as marks, and one outside ASCII is several bytes to some.
    if !mark.is_ascii() || "\\\n[]".contains(mark) {
        return None;
    }
    let mut rest = text.chars();
    loop {
        match rest.next()? {
            c if c == mark => return Some(rest.as_str()),
            '\n' if ends_at_line => return None,
            '\\' => drop(rest.next()),
            '[' if is_regex => {
                let set = rest.as_str().strip_prefix('^').unwrap_or(rest.as_str());
                let mut end = set.chars().next()?.len_utf8();
                if set.starts_with("[:") {
                    end = 0;
                }
                while !set[end..].starts_with(']') {
                    end += if set[end..].starts_with("[:") {
                        set[end..].find(":]")? + 2
                    } else {
                        set[end..].chars().next()?.len_utf8()
                    };
                }
                // A collating element can hold the closing bracket.
                if ["[.", "[=", "\n"].iter().any(|sign| set[..end].contains(sign)) {
                    return None;
                }
                rest = set[end + 1..].chars();
            }
            _ => {}
        }
    }
}

/// What follows the text of `a`, `i` or `c`, whose lines are continued by backslashes.
pub(in crate::programs) fn after_text(text: &str) -> &str {
    let mut rest = text.chars();
    while let Some(c) = rest.next().filter(|&c| c != '\n') {
        if c == '\\' {
            rest.next();
        }
    }
    rest.as_str()
}
