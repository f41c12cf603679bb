//! The characters that a POSIX shell acts on.

use std::borrow::Cow;

/// The characters that end a command, redirect it, or start another one inside it.
pub const CONTROL: &[char] = &[';', '&', '|', '<', '>', '(', ')', '$', '`', '\n', '\r'];
/// The characters that quote, and so can end the quotes round a value.
pub const QUOTES: &[char] = &['\'', '"', '\\'];
/// The characters that split a word, turn it into others, or start a comment.
pub const EXPANDING: &[char] = &[' ', '\t', '*', '?', '[', ']', '{', '}', '~', '!', '#'];

/// `text` as one shell word that stands for exactly that text.
///
/// ```
/// assert_eq!(guard_rules::shell::quote("/opt/guard"), "/opt/guard");
/// assert_eq!(guard_rules::shell::quote("it's here"), r"'it'\''s here'");
/// ```
pub fn quote(text: &str) -> Cow<'_, str> {
    if text.is_empty() || [CONTROL, QUOTES, EXPANDING].iter().any(|special| text.contains(*special)) {
        return Cow::Owned(format!("'{}'", text.replace('\'', r"'\''")));
    }
    Cow::Borrowed(text)
}
