//! Checking every function in files and folders.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use guard_core::text::one_line;
use smtguard::code::{CodeSpec, CodeVerifier, Source};
use smtguard::{Error, Response, Span, Workers};
use walkdir::{DirEntry, WalkDir};

use super::{Args, is_particular, sarif};
use crate::check::{self, Options};
use crate::interrupt;
use crate::render::Subject;

/// The answer for one function, or for a file that could not be read.
pub struct Checked {
    /// The function's name and place.
    pub function: Option<(String, Span)>,
    pub subject: Subject,
    pub response: Response,
}

/// Hidden folders, virtual environments and caches hold other people's code.
fn is_foreign(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_tooling = name.starts_with('.') || matches!(&*name, "__pycache__" | "node_modules" | "site-packages");
    entry.depth() > 0 && (is_tooling || (entry.file_type().is_dir() && entry.path().join("pyvenv.cfg").exists()))
}

fn files(paths: &[PathBuf]) -> anyhow::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        for entry in WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(|entry| !is_foreign(entry)) {
            let is_python =
                |file: &PathBuf| file.extension().is_some_and(|name| name.eq_ignore_ascii_case("py")) && file.is_file();
            files.extend(Some(entry?.into_path()).filter(is_python));
        }
    }
    Ok(files)
}

/// The answers for one file, and the number of its functions that lack annotations.
fn check_file(path: &Path, source: Result<Source, Error>, spec: &CodeSpec, options: &Options) -> (Vec<Checked>, usize) {
    let check = |function: Option<(String, Span)>| {
        let spec = function.iter().fold(spec.clone(), |spec, (name, _)| spec.function(name));
        let (subject, response) =
            options.check::<CodeVerifier>(&path.to_string_lossy(), || Ok((source.clone()?, spec)));
        Checked { function, subject, response }
    };
    match source.as_ref().map(Source::functions) {
        Ok(Ok(all)) if !is_particular(spec) => {
            let (annotated, bare): (Vec<_>, Vec<_>) = all.into_iter().partition(|found| found.is_annotated);
            (annotated.into_iter().map(|found| check(Some((found.name, found.span)))).collect(), bare.len())
        }
        _ => (vec![check(None)], 0),
    }
}

fn print(path: &Path, Checked { function, subject, response }: Checked, options: &Options) -> anyhow::Result<()> {
    if options.json {
        let mut report = serde_json::to_value(&response)?;
        report["path"] = path.to_string_lossy().into();
        return Ok(writeln!(io::stdout(), "{report}")?);
    }
    let is_proved = check::exit_code(&response) == 0;
    let name = function
        .filter(|_| is_proved)
        .map(|(name, span)| format!("{}:{}: {}", subject.name, span.line, one_line(&name)));
    options.print(&Subject { name: name.unwrap_or_else(|| subject.name.clone()), ..subject }, &response)?;
    Ok(if is_proved { Ok(()) } else { writeln!(io::stdout()) }?)
}

/// Checks what `args` names. `only` is the source of its one file, if that has been read.
pub fn run(args: &Args, spec: &CodeSpec, only: Option<&Result<Source, Error>>) -> anyhow::Result<ExitCode> {
    let (files, options) = (files(&args.paths)?, &args.options);
    let (mut counts, mut skipped, mut results) = ([0usize; 4], 0, Vec::new());
    let work = |path: &PathBuf| {
        (path.clone(), check_file(path, only.cloned().unwrap_or_else(|| check::read(path)), spec, options))
    };
    Workers { jobs: args.jobs, cancel: interrupt::watch()? }.for_each(files.iter(), work, |(path, (all, bare))| {
        skipped += bare;
        for checked in all {
            counts[usize::from(check::exit_code(&checked.response))] += 1;
            if args.sarif { results.extend(sarif::results(&path, &checked)) } else { print(&path, checked, options)? }
        }
        anyhow::Ok(())
    })?;
    let [proved, refuted, errors, unknown] = counts;
    let summary = format!(
        "{proved} proved, {refuted} refuted, {unknown} unknown, {errors} in error, {skipped} skipped for want of annotations"
    );
    if args.sarif {
        writeln!(io::stdout(), "{:#}", sarif::log(&results))?;
    }
    if args.sarif || options.json {
        writeln!(io::stderr(), "{summary}")?
    } else {
        writeln!(io::stdout(), "{summary}")?
    }
    // Checking nothing proves nothing.
    let worst = [1, check::EXIT_ERROR, 3, 0].into_iter().find(|&code| counts[usize::from(code)] > 0);
    Ok(worst.unwrap_or(3).into())
}
