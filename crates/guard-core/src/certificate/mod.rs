//! Certificates: what a verifier hands over, and the bundle on disk.

mod evidence;

pub use evidence::{Evidence, Obligation, Witness};
