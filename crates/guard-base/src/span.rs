//! Places in an artifact or a spec.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

/// A stretch of the artifact, or of the spec field that `field` names.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    /// The first byte. In a binary, an address.
    pub start: usize,
    /// One past the last byte.
    pub end: usize,
    /// The line of `start`, from 1. It is 0 in a binary.
    pub line: usize,
    /// The character in that line, from 1. It is 0 in a binary.
    pub column: usize,
    /// The spec field that holds the text, such as `ensures[0]`. Absent for the artifact.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
}

impl Span {
    /// The bytes `range` of `text`. To make many spans of one text, use [`Lines`].
    ///
    /// ```
    /// let span = guard_base::Span::new("a = 1\nb = é + x", 15..16);
    /// assert_eq!((span.line, span.column), (2, 9));
    /// ```
    pub fn new(text: &str, range: Range<usize>) -> Self {
        Lines::new(text).span(range)
    }

    /// The addresses `range` of a binary.
    pub fn addresses(range: Range<usize>) -> Self {
        Self { start: range.start, end: range.end, ..Self::default() }
    }

    /// Says that the text is the spec's `field`, not the artifact.
    #[must_use]
    pub fn in_field(mut self, field: impl Into<String>) -> Self {
        self.field = Some(field.into());
        self
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(field) = &self.field {
            write!(f, "{field}, ")?;
        }
        match self.line {
            0 => write!(f, "address {:#x}", self.start),
            line => write!(f, "line {line}, column {}", self.column),
        }
    }
}

/// A text with its line starts, which turns byte ranges into [`Span`]s.
#[derive(Clone, Debug)]
pub struct Lines<'a> {
    text: &'a str,
    breaks: Vec<usize>,
}

impl<'a> Lines<'a> {
    /// Indexes `text`.
    pub fn new(text: &'a str) -> Self {
        Self { text, breaks: text.match_indices('\n').map(|(at, _)| at).collect() }
    }

    /// The span of `range`, clipped to the text and widened to whole characters.
    pub fn span(&self, range: Range<usize>) -> Span {
        let start = self.text.floor_char_boundary(range.start);
        let end = self.text.ceil_char_boundary(range.end.clamp(start, self.text.len()));
        let above = self.breaks.partition_point(|&at| at < start);
        let line_start = above.checked_sub(1).map_or(0, |line| self.breaks[line] + 1);
        Span { start, end, line: above + 1, column: self.text[line_start..start].chars().count() + 1, field: None }
    }
}
