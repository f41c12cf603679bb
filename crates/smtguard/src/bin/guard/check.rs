//! What every one-check subcommand shares: its common flags, reading files, and the exit code.
#![allow(dead_code, reason = "each kind uses its own part of this")]

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::Context as _;
use guard_core::{input, json, text};
use smtguard::certificate::{SigningKey, Store};
use smtguard::{Artifact, AssumptionKind, Budget, Context, Error, Files, Response, Spec, Status, Verifier};

use crate::interrupt;
use crate::render::{self, Subject};

/// The exit code of an error or of wrong usage.
pub const EXIT_ERROR: u8 = 2;

// The flags of every check. As a doc comment, this would replace the help of each subcommand.
#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Options of every check")]
pub struct Options {
    /// A spec in JSON, or in TOML if the name ends in .toml. Other flags add to it
    #[arg(long, value_name = "FILE")]
    pub spec: Option<PathBuf>,
    /// Print the report as JSON
    #[arg(long)]
    pub json: bool,
    /// The time allowed, in milliseconds [default: 10000]
    #[arg(long, value_name = "MS")]
    pub budget_ms: Option<u64>,
    /// Give `unknown` for a proof that rests on this kind of assumption
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    pub refuse: Vec<AssumptionKind>,
    /// Write a certificate of a proof or a refutation to a new folder under this one
    #[arg(long, value_name = "DIR")]
    pub emit_certificate: Option<PathBuf>,
    /// Sign the certificate with this key, from `guard keygen`
    #[arg(long, value_name = "FILE", requires = "emit_certificate")]
    pub key: Option<PathBuf>,
}

impl Options {
    /// The spec in the `--spec` file, or the empty one.
    pub fn spec<V: Verifier>(&self) -> Result<V::Spec, Error> {
        Ok(self.spec_and_files::<V>()?.0)
    }

    /// The same, with the files that its fields name.
    pub fn spec_and_files<V: Verifier>(&self) -> Result<(V::Spec, Vec<PathBuf>), Error> {
        let Some(path) = &self.spec else { return Ok(Default::default()) };
        let parse = |text: String| {
            let text = &text[text::unfenced(&text)];
            let spec: serde_json::Value = if path.extension().is_some_and(|name| name.eq_ignore_ascii_case("toml")) {
                toml::from_str(text).map_err(|error| match error.span() {
                    Some(range) => Error::spec(format!("{}: {}", smtguard::Span::new(text, range), error.message())),
                    None => Error::spec(error.message()),
                })?
            } else if text.trim_start().starts_with(['{', '/']) {
                json::from_str(text)?
            } else if text::has_prose_round_fence(text) {
                return Err(Error::spec(text::PROSE_ROUND_FENCE));
            } else {
                return Err(Error::spec(
                    "a spec is a JSON object, or TOML if the name ends in .toml: YAML is not read",
                ));
            };
            let fields = spec.as_object().into_iter().flat_map(serde_json::Map::values);
            let files = fields.filter_map(|field| field["path"].as_str()).map(PathBuf::from).collect();
            Ok((Files::Any.spec::<V>(&spec.to_string())?, files))
        };
        text::decode(read_bytes(path)?).and_then(parse).map_err(|error| error.in_spec().about(path.display()))
    }

    /// A context whose budget starts now.
    pub fn context(&self) -> Context {
        let budget = Budget::new(self.budget_ms.map_or(Budget::DEFAULT, Duration::from_millis));
        Context::new(budget.cancelled_by(interrupt::CANCEL.clone())).refusing(self.refuse.iter().copied())
    }

    /// Where certificates go, if they were asked for.
    pub fn store(&self) -> Result<Option<Store>, Error> {
        store(self.emit_certificate.as_deref(), self.key.as_deref())
    }

    /// Checks what `prepare` gives, prints the result, and returns the exit code. `name` labels the artifact.
    pub fn run<V: Verifier + 'static>(
        &self,
        name: &str,
        prepare: impl FnOnce() -> Result<(V::Artifact, V::Spec), Error>,
    ) -> anyhow::Result<ExitCode> {
        let (subject, response) = self.check::<V>(name, prepare);
        self.print(&subject, &response)?;
        Ok(exit_code(&response).into())
    }

    /// The first half of [`run`](Self::run), for a subcommand that prints more, or checks many artifacts.
    pub fn check<V: Verifier + 'static>(
        &self,
        name: &str,
        prepare: impl FnOnce() -> Result<(V::Artifact, V::Spec), Error>,
    ) -> (Subject, Response) {
        let (started, mut subject) = (Instant::now(), Subject::named(name));
        let result = prepare().and_then(|(artifact, spec)| {
            if !self.json {
                subject.source = artifact.source().map(Into::into);
                subject.spec = serde_json::to_value(&spec).unwrap_or_default();
            }
            let _bundle = interrupt::CANCEL.hold();
            Ok(Response::of(&spec.compile()?, &artifact, self.context(), self.store()?.as_ref(), None))
        });
        (subject, Response { elapsed: started.elapsed(), ..result.unwrap_or_else(Response::error) })
    }

    /// The second half of [`run`](Self::run).
    pub fn print(&self, subject: &Subject, response: &Response) -> anyhow::Result<()> {
        match &response.result {
            _ if self.json => writeln!(io::stdout(), "{}", json::to_line(response)?)?,
            Ok(report) => writeln!(anstream::stdout(), "{}", render::report(subject, report))?,
            Err(error) => writeln!(anstream::stderr(), "{}", render::error(subject, error))?,
        }
        match response.certificate.as_ref().filter(|_| !self.json) {
            Some(Ok(folder)) => writeln!(io::stdout(), "certificate: {}", text::one_line(&folder.to_string_lossy()))?,
            Some(Err(error)) => writeln!(anstream::stderr(), "{}", render::error(subject, error))?,
            None => {}
        }
        Ok(())
    }
}

/// The store in `folder`, which is made now, so that a wrong path shows before any work is done.
pub fn store(folder: Option<&Path>, key: Option<&Path>) -> Result<Option<Store>, Error> {
    let Some(folder) = folder else { return Ok(None) };
    let key = key.map(SigningKey::read).transpose()?;
    std::fs::create_dir_all(folder)
        .and_then(|()| interrupt::watch())
        .map_err(|error| Error::io(format!("cannot create {}: {error}", folder.display())))?;
    Ok(Some(Store { folder: folder.to_owned(), key }))
}

/// 0 for proved, 1 for refuted, 2 for an error and 3 for unknown.
pub fn exit_code(response: &Response) -> u8 {
    exit_code_of(response.status())
}

/// The same, for a [`Response::status`].
pub fn exit_code_of(status: Option<Status>) -> u8 {
    match status {
        Some(Status::Proved) => 0,
        Some(Status::Refuted) => 1,
        None => EXIT_ERROR,
        Some(Status::Unknown) => 3,
    }
}

/// Standard output, for the library to write to. A reader that has gone away is no error to report.
pub struct Stdout;

static IS_CLOSED: AtomicBool = AtomicBool::new(false);

impl Stdout {
    pub fn is_closed() -> bool {
        IS_CLOSED.load(Relaxed)
    }
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        io::stdout()
            .write(bytes)
            .inspect_err(|error| IS_CLOSED.store(error.kind() == io::ErrorKind::BrokenPipe, Relaxed))
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}

/// Opens `path`, or standard input for `-`.
pub fn open(path: &Path) -> anyhow::Result<Box<dyn Read + Send>> {
    if path == "-" {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(File::open(path).with_context(|| format!("cannot read {}", path.display()))?))
}

/// The contents of `path`, or of standard input for `-`.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>, Error> {
    let source = open(path).map_err(|error| Error::io(format!("{error:#}")))?;
    input::read_all(source).map_err(|error| error.about(format!("cannot read {}", path.display())))
}

/// The artifact in `path`, or on standard input for `-`.
pub fn read<A: Artifact>(path: &Path) -> Result<A, Error> {
    Files::parse(read_bytes(path)?, &Budget::unlimited())
}
