//! The verdict of many checks.

use crate::Status;

/// How many checks ended in each way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// See [`Status::Proved`].
    pub proved: usize,
    /// See [`Status::Refuted`].
    pub refuted: usize,
    /// See [`Status::Unknown`].
    pub unknown: usize,
    /// Those with no verdict, or whose certificate could not be written.
    pub errors: usize,
}

impl Tally {
    /// Counts one more check, which has no `status` if it ended in an error.
    pub fn add(&mut self, status: Option<Status>) {
        *match status {
            Some(Status::Proved) => &mut self.proved,
            Some(Status::Refuted) => &mut self.refuted,
            Some(Status::Unknown) => &mut self.unknown,
            None => &mut self.errors,
        } += 1;
    }

    /// The status that matters most: a refutation, then an error, then an unknown. Checking nothing proves nothing.
    pub fn worst(self) -> Option<Status> {
        match self {
            Self { refuted: 1.., .. } => Some(Status::Refuted),
            Self { errors: 1.., .. } => None,
            Self { unknown: 0, proved: 1.., .. } => Some(Status::Proved),
            Self { .. } => Some(Status::Unknown),
        }
    }
}
