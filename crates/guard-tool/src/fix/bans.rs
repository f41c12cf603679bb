//! Patterns that refuse some characters and some stretches of text, and mean the same in ECMA-262 and in Python.

use crate::ToolSpec;

/// The characters that a pattern may refuse, the most useful first.
const CHARACTERS: &str = "_-. /,:@+=%?!#*~[]{}^'\"()&;<>|$`\\\n\t\r";
/// Matches at the very end alone. Python's `$` also matches before a final newline.
const END: &str = r"$(?!\n)";
const PUBLIC_URL: &str = r"https?://(?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,}(?![^/])";

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Ban {
    Char(char),
    /// Every character above ASCII.
    Wide,
    /// The white space above ASCII.
    WideSpace,
    /// The control characters that are not listed singly.
    Control,
    /// A pattern that must match nowhere. If true, dialects agree on it only within printable ASCII.
    Stretch(String, bool),
}

fn escaped(char: char) -> String {
    match char {
        '\0'..='\x1f' | '\x7f' => format!(r"\x{:02x}", char as u32),
        _ if r"\^$.|?*+()[]{}".contains(char) => format!(r"\{char}"),
        _ => char.to_string(),
    }
}

/// `text` in either case. The long s and the Kelvin sign are cases of two ASCII letters.
fn caseless(text: &str) -> String {
    let class = |char: char| match (char.to_lowercase().to_string(), char.to_uppercase().to_string()) {
        (lower, upper) if lower == upper => escaped(char),
        (lower, upper) => format!(
            "[{upper}{lower}{}]",
            if lower == "s" {
                r"\u017f"
            } else if lower == "k" {
                r"\u212a"
            } else {
                ""
            }
        ),
    };
    text.chars().map(class).collect()
}

/// Everything that a pattern for `spec` may refuse, in the order in which to try doing without.
pub(super) fn all(spec: &ToolSpec) -> Vec<Ban> {
    let words = |words: &str| format!("(?:{})", words.split(' ').map(caseless).collect::<Vec<_>>().join("|"));
    let usual = [
        format!("{}[^A-Za-z0-9_]", words("drop alter create truncate into delete update grant")),
        format!("(?:^|[^A-Za-z0-9_]){}[ .]", words("rm sudo mkfs dd chmod shutdown")),
        format!(r"\.{}", words("internal local")),
        words("localhost"),
        r"[0-9]\.[0-9]+\.[0-9]+\.[0-9]".to_owned(),
        r"(?:^|[^A-Za-z0-9_])\.[A-Za-z\u017f\u212a]".to_owned(),
        r"[ =]/".to_owned(),
        "^/".to_owned(),
        r"\.\.".to_owned(),
        " -".to_owned(),
        "--".to_owned(),
        "^-".to_owned(),
    ];
    let mut bans: Vec<Ban> = CHARACTERS.chars().map(Ban::Char).collect();
    bans.insert(5, Ban::Wide);
    bans.extend([Ban::Control, Ban::WideSpace]);
    bans.extend(usual.map(|stretch| Ban::Stretch(stretch, false)));
    for rule in &spec.forbid {
        let text = |text: &String| if rule.ignore_case { caseless(text) } else { text.chars().map(escaped).collect() };
        let pattern = |pattern: &String| format!("(?{}:{pattern})", if rule.ignore_case { "i" } else { "" });
        bans.extend(rule.contains.iter().flatten().map(|one| Ban::Stretch(text(one), false)));
        bans.extend(rule.matches.iter().map(|one| Ban::Stretch(pattern(one), true)));
    }
    bans
}

/// The pattern that refuses `bans`. For a URL, it also asks for a host with a public name.
pub(super) fn pattern(bans: &[Ban], is_url: bool) -> String {
    let needs_ascii = bans.iter().any(|ban| matches!(ban, Ban::Stretch(_, true)));
    let is_banned = |char: char| match char {
        _ if needs_ascii && char.is_control() => true,
        _ if CHARACTERS.contains(char) => bans.contains(&Ban::Char(char)),
        _ => char.is_control() && bans.contains(&Ban::Control),
    };
    let is_negated = !needs_ascii && !bans.contains(&Ban::Wide);
    let listed: Vec<char> = ('\0'..='\x7f').filter(|&char| is_banned(char) == is_negated).collect();
    let member = |char: char| {
        if r"\]^-[".contains(char) {
            format!(r"\{char}")
        } else if char.is_control() {
            escaped(char)
        } else {
            char.into()
        }
    };
    let mut class = String::new();
    for run in
        listed.chunk_by(|&a, &b| a as u32 + 1 == b as u32 && a.is_ascii_punctuation() == b.is_ascii_punctuation())
    {
        match run {
            [first, _, .., last] if !first.is_ascii_punctuation() => {
                class.extend([member(*first), "-".to_owned(), member(*last)])
            }
            _ => class.extend(run.iter().copied().map(member)),
        }
    }
    if is_negated && bans.contains(&Ban::WideSpace) {
        class.push_str(r"\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff");
    }
    let stretches: Vec<&str> = bans
        .iter()
        .filter_map(|ban| if let Ban::Stretch(stretch, _) = ban { Some(&**stretch) } else { None })
        .collect();
    let ahead = if stretches.is_empty() { String::new() } else { format!(r"(?![\s\S]*(?:{}))", stretches.join("|")) };
    let rest =
        if class.is_empty() { String::new() } else { format!("[{}{class}]*{END}", if is_negated { "^" } else { "" }) };
    format!("^{ahead}{}{rest}", if is_url { PUBLIC_URL } else { "" })
}
