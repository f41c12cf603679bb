//! Asking one question of every function in a module, or in the modules of a folder.
//!
//! ```
//! use guard_code::scan::{FileScan, Summary};
//! use guard_code::{CodeSpec, Source};
//! use guard_core::{Context, Verdict};
//!
//! let source = Source::from("def half(n: int): n // 2\ndef share(n: int): 100 // n\ndef bare(n): pass\n");
//! let scan = FileScan::of(&source, &CodeSpec::new(), Context::default);
//!
//! let mut summary = Summary::default();
//! summary.add(&scan, |result| result.as_ref().ok().map(Verdict::status));
//! assert_eq!(summary.to_string(), "1 proved, 1 refuted, 0 unknown, 0 in error, 1 skipped for want of annotations");
//! ```

#[cfg(feature = "folders")]
mod cache;
#[cfg(feature = "folders")]
mod files;
mod sarif;
#[cfg(feature = "folders")]
mod settings;
mod triage;

use std::fmt;

#[cfg(feature = "folders")]
pub use self::{
    cache::Cache,
    files::{Projects, python_files},
    settings::{Failure, Settings},
};
use guard_core::{Context, Error, ReportOf, Spec, Status, Tally, Verifier};
pub use sarif::Sarif;
use sha2::{Digest, Sha256};
pub use triage::{Baseline, Item, Record, Scanned, causes, ranked, tell_apart};

pub use crate::package::neighbours;
use crate::{CodeSpec, CodeVerifier, Definition, Source};

/// A name for `parts` that no other list of texts has.
fn digest(parts: &[&str]) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.len() as u64).to_le_bytes());
        hash.update(part);
    }
    hash.finalize()[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// One check of a scan.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Checked<T> {
    /// The function. There is none if the spec chose it, or if the file could not be read.
    pub function: Option<Definition>,
    /// What came of the check.
    pub result: T,
}

/// The checks of one module, which is parsed, held and loaded once for all of them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FileScan<T = Result<ReportOf<CodeVerifier>, Error>> {
    /// In the order of the source.
    pub checked: Vec<Checked<T>>,
    /// The functions that lack annotations.
    pub skipped: Vec<Definition>,
}

impl FileScan {
    /// Checks each annotated function against `spec`, or else the one function that a
    /// [particular](CodeSpec::is_particular) spec is about. Each check gets a new `context`.
    pub fn of(source: &Source, spec: &CodeSpec, context: impl Fn() -> Context) -> Self {
        Self::with(Some(source), spec, |spec| spec.compile()?.check(source, &context()))
    }
}

impl<T> FileScan<T> {
    /// The same, where `check` makes each check. Without a `source` that parses, it is called once, to say why.
    pub fn with(source: Option<&Source>, spec: &CodeSpec, mut check: impl FnMut(CodeSpec) -> T) -> Self {
        let functions = if spec.is_particular() { None } else { source.and_then(|source| source.functions().ok()) };
        let Some(functions) = functions else {
            return Self {
                checked: vec![Checked { function: None, result: check(spec.clone()) }],
                skipped: Vec::new(),
            };
        };
        let (annotated, skipped): (Vec<_>, Vec<_>) = functions.into_iter().partition(|found| found.is_annotated);
        let checked = |function: Definition| Checked {
            result: check(spec.clone().function(&function.name)),
            function: Some(function),
        };
        Self { checked: annotated.into_iter().map(checked).collect(), skipped }
    }
}

/// How many checks of a scan ended in each way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// The checks.
    pub tally: Tally,
    /// The functions that lack annotations.
    pub skipped: usize,
}

impl Summary {
    /// Counts the checks of one module. `status` gives the verdict of each, or nothing for an error.
    pub fn add<T>(&mut self, scan: &FileScan<T>, status: impl Fn(&T) -> Option<Status>) {
        self.skipped += scan.skipped.len();
        scan.checked.iter().for_each(|checked| self.tally.add(status(&checked.result)));
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { tally: Tally { proved, refuted, unknown, errors }, skipped } = self;
        write!(f, "{proved} proved, {refuted} refuted, {unknown} unknown, {errors} in error, ")?;
        write!(f, "{skipped} skipped for want of annotations")
    }
}
