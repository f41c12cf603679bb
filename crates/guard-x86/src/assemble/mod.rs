//! Assembly text, which GNU `as` turns into the object file that is checked.

mod source;

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;
use std::{io, thread};

use guard_core::{Budget, Error, Lines};
use guard_machine::{Image, Placement, assembly};

use self::source::{MARK, Source};
use crate::X86;

const ASSEMBLER: &str =
    if cfg!(all(target_os = "linux", target_arch = "x86_64")) { "as" } else { "x86_64-linux-gnu-as" };
/// Runs its arguments with no core dump, and at most 128 MiB of output and 1 GiB of memory.
const LIMITED: &str = r#"ulimit -c 0; ulimit -f 262144; ulimit -v 1048576; exec "$0" "$@""#;
/// The status of a shell that cannot find its command.
const NOT_FOUND: i32 = 127;
const PULSE: Duration = Duration::from_micros(500);
/// Beside those of symbols, GNU `as` keeps a space between these characters.
const WORD_PARTS: &str = "*%-([{}";

pub(crate) fn assemble(text: &str, placement: Placement, budget: &Budget) -> Result<Image, Error> {
    let lines = Lines::new(text);
    let source = Source::of(&assembly::statements(text, WORD_PARTS, budget)?);
    let source = source.map_err(|(message, place)| Error::artifact(message).at(lines.span(place)))?;
    let failed = |error: io::Error| Error::io(format!("could not run the assembler: {error}"));
    let folder = tempfile::tempdir().map_err(failed)?;
    let status = run(&source.text, folder.path(), budget).map_err(failed)?;
    budget.check()?;
    if status.code() == Some(NOT_FOUND) {
        return Err(Error::io(format!("x86 text needs `{ASSEMBLER}` from GNU binutils, which was not found")));
    }
    if !status.success() {
        let log = fs::read(folder.path().join("log")).map_err(failed)?;
        let log = String::from_utf8_lossy(&log);
        let Some((place, message)) = log.lines().find_map(|line| line.split_once(" Error: ")) else {
            return Err(Error::limit("the assembler gave up: the text may make too much code or data"));
        };
        let place =
            place.split(':').nth(1).and_then(|line| source.places.get(line.parse::<usize>().ok()?.checked_sub(1)?));
        let error = Error::artifact(message);
        return Err(place.into_iter().fold(error, |error, place| error.at(lines.span(place.clone()))));
    }
    let mut image = assembly::from_object::<X86>(&fs::read(folder.path().join("out")).map_err(failed)?, placement)?;
    for (name, address) in std::mem::take(&mut image.symbols) {
        budget.tick()?;
        match name.strip_prefix(MARK).and_then(|line| source.places.get(line.parse::<usize>().ok()?)) {
            Some(place) => image.lines.push((address, lines.span(place.clone()))),
            None => image.symbols.push((name, address)),
        }
    }
    image.lines.sort_by_key(|line| line.0);
    image.names_compiler = source.names_compiler;
    image.exports = source.exports;
    image.is_hosted = true;
    Ok(image)
}

/// Assembles `source` in `folder`, and ends the assembler if the budget ends first.
fn run(source: &str, folder: &Path, budget: &Budget) -> io::Result<ExitStatus> {
    fs::write(folder.join("in"), source)?;
    let mut command = Command::new("/bin/sh");
    command.args(["-c", LIMITED, ASSEMBLER, "--64", "-o", "out", "in"]).current_dir(folder).env("LC_ALL", "C");
    let mut child =
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create(folder.join("log"))?).spawn()?;
    while child.try_wait()?.is_none() {
        if budget.check().is_err() {
            child.kill()?;
        }
        thread::sleep(PULSE);
    }
    child.wait()
}
