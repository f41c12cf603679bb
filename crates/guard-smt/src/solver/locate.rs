//! Where the `z3` program is.

use std::path::PathBuf;
use std::{env, fs};

/// The release of the `z3-solver` wheel that `guard setup` installs.
pub const Z3_VERSION: &str = "5.5.0.0";

/// Where `guard setup` puts the program, in the user's cache.
pub fn installed_z3() -> Option<PathBuf> {
    Some(dirs::cache_dir()?.join("smtguard").join(format!("z3-{Z3_VERSION}")).join("bin").join("z3"))
}

/// The program that `GUARD_Z3` names, else the one that `guard setup` installed, else one beside the running program,
/// where a wheel puts it, else the first on `PATH`.
pub fn find_z3() -> Option<PathBuf> {
    let beside = env::current_exe().and_then(fs::canonicalize).map(|program| program.with_file_name("z3"));
    guard_base::file::find_program("GUARD_Z3", installed_z3().into_iter().chain(beside), "z3")
}
