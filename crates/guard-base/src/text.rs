//! Text as people save and paste it.

use std::borrow::Cow;
use std::ops::Range;

use crate::Error;

/// Decodes a UTF-8 file, without its byte order mark.
pub fn decode(bytes: Vec<u8>) -> Result<String, Error> {
    let mut text =
        String::from_utf8(bytes).map_err(|error| Error::artifact(format!("the file is not UTF-8: {error}")))?;
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    Ok(text)
}

/// The part of `text` inside the Markdown fence that wraps all of it, or all of `text` if there is none.
///
/// ```
/// use guard_base::text::unfenced;
///
/// let text = "```python\r\nx = 1\r\n```\r\n";
/// assert_eq!(&text[unfenced(text)], "x = 1\r\n");
/// assert_eq!(unfenced("x = 1"), 0..5);
/// ```
pub fn unfenced(text: &str) -> Range<usize> {
    fenced(text).unwrap_or(0..text.len())
}

fn fenced(text: &str) -> Option<Range<usize>> {
    let opened = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    let mark = opened.chars().next().filter(|c| matches!(c, '`' | '~'))?;
    let fence = &opened[..opened.len() - opened.trim_start_matches(mark).len()];
    let (label, rest) = opened[fence.len()..].split_once('\n')?;
    let is_label = label.trim().chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '+'));
    let body = rest.trim_end().strip_suffix(fence)?.trim_end_matches([' ', '\t']);
    let closes_once = (body.is_empty() || body.ends_with('\n')) && !body.lines().any(|line| line.trim() == fence);
    let start = text.len() - rest.len();
    (fence.len() >= 3 && is_label && closes_once).then_some(start..start + body.len())
}

/// `message` without its middle, if it quotes so much of an input that nobody would read it.
pub(crate) fn shortened(mut message: String) -> String {
    const KEPT: usize = 400;
    if message.len() > 2 * KEPT + 10 {
        message.replace_range(message.floor_char_boundary(KEPT)..message.ceil_char_boundary(message.len() - KEPT), "…");
    }
    message
}

/// `text` with every character escaped that could move a cursor, reorder a line or end a comment.
///
/// ```
/// assert_eq!(guard_base::text::one_line("a\x1b[2J\nb"), r"a\u{1b}[2J\nb");
/// ```
pub fn one_line(text: &str) -> Cow<'_, str> {
    let acts = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(acts) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if acts(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    Cow::Owned(shown)
}
