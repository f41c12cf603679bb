//! Our library of definitions and tactics: its sources, and compiling it once for each Lean.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{fs, io};

use guard_base::child::Piped;
use guard_base::{Budget, file};

macro_rules! modules {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("../lean/", $name, ".lean")))),*] };
}

/// Each module's path and text, after those that it imports.
const MODULES: &[(&str, &str)] = modules![
    "Guard/Smt",
    "Guard/Regular",
    "Guard/Riscv",
    "Guard/Tactic/Basic",
    "Guard/Tactic/Strings",
    "Guard/Tactic/Bits",
    "Guard/Tactic/Numbers",
    "Guard/Tactic/Reals",
    "Guard/Tactic/Widen",
    "Guard/Tactic/Solve",
    "Guard/Tactic/Run",
    "Guard/Tactic/Loops",
    "Guard",
];

/// The longest that one module may take to compile. Each takes seconds.
const PATIENCE: Duration = Duration::from_secs(600);

pub(crate) fn write_sources(folder: &Path) -> io::Result<()> {
    MODULES.iter().try_for_each(|(module, text)| write(&folder.join(module).with_extension("lean"), text))
}

/// Writes a file that only its owner may read, since a theorem repeats what a bundle holds.
pub(crate) fn write(path: &Path, text: &str) -> io::Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    io::Write::write_all(&mut file::private().create(true).truncate(true).open(path)?, text.as_bytes())
}

/// The folder of the library as `program` compiles it: the user's cached one, or else a new one in `work`.
pub(crate) fn compiled(program: &Path, work: &Path) -> io::Result<PathBuf> {
    let version = run(program, work, &["--version"])?;
    if !version.starts_with("Lean (version ") {
        return Err(io::Error::other("it does not answer as Lean does"));
    }
    let mut hasher = DefaultHasher::new();
    (&version, MODULES).hash(&mut hasher);
    let name = format!("lean-{:016x}", hasher.finish());
    let cache = dirs::cache_dir().map(|cache| cache.join("smtguard"));
    let parent = cache.filter(|cache| cache.join(&name).is_dir() || is_writable(cache)).unwrap_or(work.to_owned());
    let folder = parent.join(name);
    if !folder.is_dir() {
        let partial = tempfile::tempdir_in(&parent)?;
        compile(program, partial.path()).map_err(|error| io::Error::other(format!("{}: {error}", version.trim())))?;
        // Another run may have finished first.
        fs::rename(partial.path(), &folder).or_else(|error| if folder.is_dir() { Ok(()) } else { Err(error) })?;
    }
    Ok(folder)
}

fn is_writable(folder: &Path) -> bool {
    fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder)).is_ok()
}

fn compile(program: &Path, folder: &Path) -> io::Result<()> {
    write_sources(folder)?;
    for (module, _) in MODULES {
        let object = format!("{module}.olean");
        let complaints = run(program, folder, &["--threads=1", "-o", &object, &format!("{module}.lean")])?;
        if !folder.join(object).is_file() {
            return Err(io::Error::other(format!("{module} does not compile: {complaints:.200}")));
        }
    }
    Ok(())
}

/// Lean in `folder`, where no project can choose a toolchain, and with no modules in sight but its own and `library`.
pub(crate) fn command(program: &Path, folder: &Path, library: &Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder).env("TMPDIR", folder).env("LEAN_PATH", library).env_remove("LEAN_SYSROOT");
    command
}

fn run(program: &Path, folder: &Path, arguments: &[&str]) -> io::Result<String> {
    let mut command = command(program, folder, folder);
    command.args(arguments);
    Piped::start(command)?.converse("", None, &Budget::new(PATIENCE))?.ok_or_else(|| io::ErrorKind::TimedOut.into())
}
