//! A malformed question.

use std::fmt;

use crate::{Exhausted, Span};

/// The artifact or the spec is malformed, so there is nothing to prove or refute.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// The cause.
    pub message: String,
    /// The place, when there is one.
    pub span: Option<Box<Span>>,
}

impl Error {
    /// An error that names its cause.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: crate::text::shortened(message.into()), span: None }
    }

    /// Adds the place.
    #[must_use]
    pub fn at(mut self, span: Span) -> Self {
        self.span = Some(Box::new(span));
        self
    }
}

/// For work whose only failure is an `Error`. Its caller looks at the budget, and reports `unknown`.
impl From<Exhausted> for Error {
    fn from(exhausted: Exhausted) -> Self {
        Self::new(exhausted.to_string())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.span {
            Some(span) => write!(f, "{span}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Error {}
