//! Certificates: what a verifier hands over, and the bundle on disk.
//!
//! Reading a bundle and checking its hashes and its signature need this crate alone.
//!
//! ```no_run
//! use guard_core::certificate::{Bundle, PublicKey};
//!
//! let bundle = Bundle::read("certs/code-5d41402abc4b2a76".as_ref())?;
//! bundle.check_hashes()?;
//! bundle.check_signature(Some(&PublicKey::read("signer.pub".as_ref())?))?;
//! # Ok::<(), guard_core::Error>(())
//! ```

mod bundle;
mod folder;
mod keys;
mod manifest;
mod script;

pub use bundle::Bundle;
pub use folder::find_bundles;
pub use guard_base::{Evidence, Obligation, Witness};
pub use keys::{PublicKey, SigningKey};
pub use manifest::{FileHash, Listed, Manifest};
pub use script::assertions_of;
