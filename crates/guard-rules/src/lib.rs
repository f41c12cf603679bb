//! What the shell and tool verifiers both know: POSIX paths, where secrets live, what SQL does, which characters a
//! shell acts on, and how the policy files are found and layered.
//!
//! ```
//! use guard_rules::{path, secrets};
//!
//! let file = path::resolve("/home/dev/project", "../.ssh/id_rsa");
//! assert_eq!(file, "/home/dev/.ssh/id_rsa");
//! assert_eq!(secrets::classify(&file), secrets::Secrecy::Secret);
//! ```

pub mod path;
pub mod policy;
pub mod secrets;
pub mod shell;
pub mod sql;
