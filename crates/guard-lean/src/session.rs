//! One running Lean, which checks theorem after theorem.

use std::collections::HashMap;
use std::io;
use std::path::{self, PathBuf};
use std::time::Duration;

use guard_base::child::{Piped, limit_memory};
use guard_base::{Budget, Error, file, json};
use serde::Deserialize;
use tempfile::TempDir;

use crate::{Theorem, Trust, Unproved, axioms, library};

const HOW_TO_GET: &str = "Install Lean 4.33, with `elan default leanprover/lean4:v4.33.0` or \
    `conda install -c conda-forge lean4=4.33`, and put `lean` on PATH or name it in GUARD_LEAN";
/// The line that ends each of the driver's answers.
const END: &str = "end-of-answer";
/// The most memory for Lean, with its stacks, and again for its SAT solver.
const MEMORY: u64 = 8 << 30;
/// The longest that Lean may take to load its libraries.
const START: Duration = Duration::from_secs(120);
/// The most bytes of theorems that are remembered, so that one which recurs is checked once.
const REMEMBERED: usize = 64 << 20;

/// What `Driver.lean` says of a file.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Answer {
    errors: Vec<String>,
    /// Those of the theorem, if the kernel accepted one.
    axioms: Option<Vec<String>>,
}

/// Lean, with our library loaded. It is started anew only after a theorem that outlasts its time or its memory.
pub struct Lean {
    program: PathBuf,
    library: PathBuf,
    child: Option<Piped>,
    work: TempDir,
    proved: HashMap<Theorem, Trust>,
    room: usize,
}

impl Lean {
    /// Starts the program that `GUARD_LEAN` names, or else `lean` on `PATH`.
    ///
    /// The first start compiles our library into the user's cache.
    ///
    /// # Errors
    /// `Io`, which says how to get Lean, if there is none that works.
    pub fn start() -> Result<Self, Error> {
        let program = file::find_program("GUARD_LEAN", None, "lean")
            .ok_or_else(|| Error::io(format!("Lean is not installed. {HOW_TO_GET}")))?;
        Self::start_program(program.clone())
            .map_err(|error| Error::io(format!("cannot use {} as Lean: {error}. {HOW_TO_GET}", program.display())))
    }

    fn start_program(program: PathBuf) -> io::Result<Self> {
        // Lean runs in another folder. A bare name is left for `PATH`.
        let program = if program.components().count() > 1 { path::absolute(program)? } else { program };
        let work = tempfile::tempdir()?;
        library::write(&work.path().join("Driver.lean"), include_str!("../lean/Driver.lean"))?;
        let library = library::compiled(&program, work.path())?;
        let mut lean = Self { program, library, child: None, work, proved: HashMap::new(), room: REMEMBERED };
        lean.child = Some(lean.load()?);
        Ok(lean)
    }

    fn load(&self) -> io::Result<Piped> {
        let mut command = library::command(&self.program, self.work.path(), &self.library);
        command.args(["--threads=1", "--tstack=262144", "--run", "Driver.lean", "Guard"]);
        limit_memory(&mut command, MEMORY);
        let mut child = Piped::start(command)?;
        // Lean starts a SAT solver, which could run on for hours.
        child.end_group_with_host()?;
        child.converse("", Some(END), &Budget::new(START))?.ok_or(io::ErrorKind::TimedOut)?;
        Ok(child)
    }

    /// Has Lean find a proof of `theorem` within `patience`, and its kernel check it.
    ///
    /// # Errors
    /// If it finds none, or the proof rests on an axiom that is not allowed.
    pub fn check(&mut self, theorem: &Theorem, patience: Duration) -> Result<Trust, Unproved> {
        if let Some(&trust) = self.proved.get(theorem) {
            return Ok(trust);
        }
        let stopped = |error| Unproved::failed(format_args!("Lean stopped, and may have run out of memory ({error})"));
        let answer = self.ask(theorem, patience).map_err(stopped)?;
        let Answer { errors, axioms } =
            answer.ok_or_else(|| Unproved::failed("Lean found no proof in the time allowed"))?;
        if let Some(error) = errors.first() {
            let error = error.lines().next().unwrap_or_default();
            return Err(error
                .strip_prefix("unsupported: ")
                .map_or_else(|| Unproved::failed(error), Unproved::unsupported));
        }
        let trust = axioms::trust(&axioms.ok_or_else(|| Unproved::failed("Lean's kernel accepted no theorem"))?)?;
        if let Some(room) = self.room.checked_sub(theorem.source().len()) {
            self.room = room;
            self.proved.insert(theorem.clone(), trust);
        }
        Ok(trust)
    }

    /// The child is kept only if it has answered, so no late answer is taken for another theorem's.
    fn ask(&mut self, theorem: &Theorem, patience: Duration) -> io::Result<Option<Answer>> {
        let mut child = self.child.take().map_or_else(|| self.load(), Ok)?;
        library::write(&self.work.path().join("Obligation.lean"), theorem.source())?;
        let Some(answer) = child.converse("Obligation.lean\n", Some(END), &Budget::new(patience))? else {
            return Ok(None);
        };
        let answer = json::from_str(&answer).map_err(io::Error::other)?;
        self.child = Some(child);
        Ok(Some(answer))
    }
}
