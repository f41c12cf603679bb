//! Scanning files and folders: the flags, and what is printed.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use guard_core::text::{self, one_line};
use guard_core::{Tally, json};
use smtguard::code::scan::{Baseline, Cache, Failure, FileScan, Item, Record, Sarif, Scanned, Settings, Summary};
use smtguard::code::scan::{causes, ranked, tell_apart};
use smtguard::code::{CodeSpec, CodeVerifier, Source};
use smtguard::{Error, Status, Workers};

use crate::check::{self, Options};
use crate::interrupt;
use crate::outputs::Output;
use crate::render::{self, Subject};

/// The time allowed for each function of a folder, in milliseconds, unless something says otherwise.
const BUDGET_MS: u64 = 1_000;
/// The table of `unknown` has no more rows than this.
const MOST_CAUSES: usize = 15;

#[derive(clap::Args)]
#[group(id = "scan", multiple = true, conflicts_with = "diff")]
#[command(next_help_heading = "Options of a scan")]
pub struct Args {
    /// Also report the exceptions that a function raises on purpose or documents, and take no annotation on trust
    #[arg(long)]
    all_raises: bool,
    /// The verdicts that fail the run: refuted, likely (some refutations), error, unknown [default: all]
    #[arg(long, value_name = "VERDICT", value_delimiter = ',')]
    fail_on: Option<Vec<Failure>>,
    /// Leave out the files that this pattern matches, as in .gitignore
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<String>,
    /// Leave out the findings that this file lists
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// List in this file all that would fail the run, and pass
    #[arg(long, value_name = "FILE")]
    write_baseline: Option<PathBuf>,
    /// Check every function again, and keep nothing for the next run
    #[arg(long)]
    no_cache: bool,
    /// Print the verdict of each function, as is the default for one file
    #[arg(long, short)]
    verbose: bool,
}

impl Args {
    /// Whether a flag asks for something that only a scan does.
    pub fn is_given(&self) -> bool {
        let Self { all_raises: _, fail_on, exclude, baseline, write_baseline, no_cache: _, verbose: _ } = self;
        fail_on.is_some() || !exclude.is_empty() || baseline.is_some() || write_baseline.is_some()
    }
}

/// What a scan has so far.
struct Printer<'a> {
    args: &'a super::Args,
    settings: &'a Settings,
    baseline: Baseline,
    is_verbose: bool,
    subjects: Vec<(PathBuf, Subject)>,
    /// Each with the number of its file.
    items: Vec<(usize, Item)>,
    summary: Summary,
}

impl Printer<'_> {
    fn add(&mut self, path: &Path, subject: Subject, scanned: Scanned) -> anyhow::Result<()> {
        let (relative, source) = (self.settings.relative(path), subject.source.as_deref().unwrap_or_default());
        self.summary.skipped += scanned.skipped;
        for record in scanned.records {
            self.summary.tally.add(record.status());
            let mut items = record.items(&relative, source, &self.baseline);
            tell_apart(&mut items, &self.baseline);
            if self.args.options.json {
                print_json(path, record, &items)?;
            } else if self.is_verbose && !self.args.sarif {
                print_verdict(&subject, &record, &items)?;
            }
            self.items.extend(items.into_iter().map(|item| (self.subjects.len(), item)));
        }
        self.subjects.push((path.to_owned(), subject));
        Ok(())
    }

    fn open_items(&self) -> impl Iterator<Item = &(usize, Item)> {
        self.items.iter().filter(|it| !it.1.is_suppressed)
    }

    /// The findings from the one that matters most, the errors, and the causes of `unknown`.
    fn print_text(&self) -> io::Result<()> {
        let (shown, listed): (Vec<_>, Vec<_>) =
            ranked(self.open_items().cloned()).into_iter().partition(|it| self.is_verbose || it.1.is_likely());
        for (file, item) in shown {
            writeln!(anstream::stdout(), "{}\n", render::item(&self.subjects[file].1, &item))?;
        }
        if !listed.is_empty() {
            writeln!(io::stdout(), "refuted only by an extreme input, or by a direct call of a private function:")?;
            for (file, Item { finding, call, .. }) in listed {
                let place = format!("{}:{}", self.subjects[file].1.name, finding.span.line);
                writeln!(io::stdout(), "  {place}: {}: {}", one_line(&finding.message), one_line(&call))?;
            }
            writeln!(io::stdout())?;
        }
        for (file, item) in self.open_items().filter(|it| it.1.status.is_none()) {
            writeln!(anstream::stderr(), "{}\n", render::item(&self.subjects[*file].1, item))?;
        }
        let all = if self.is_verbose { Vec::new() } else { causes(self.open_items()) };
        if !all.is_empty() {
            writeln!(io::stdout(), "unknown  an example of each cause")?;
        }
        for (count, (file, Item { finding, function, .. })) in all.iter().take(MOST_CAUSES) {
            let place = format!("{}:{}", self.subjects[*file].1.name, finding.span.line);
            writeln!(io::stdout(), "{count:7}  {} ({}, {place})", one_line(&finding.message), one_line(function))?;
        }
        match all.iter().skip(MOST_CAUSES).map(|it| it.0).sum() {
            0 if all.is_empty() => Ok(()),
            0 => writeln!(io::stdout()),
            rest => writeln!(io::stdout(), "{rest:7}  with other causes, which --verbose lists\n"),
        }
    }

    fn print_sarif(&self) -> io::Result<()> {
        let mut sarif = Sarif::default();
        let is_listed = |item: &Item| item.status != Some(Status::Unknown) || self.fails(item);
        self.open_items()
            .filter(|it| is_listed(&it.1))
            .for_each(|(file, item)| sarif.add_item(&self.subjects[*file].0, item));
        writeln!(io::stdout(), "{}", json::inert(format!("{:#}", sarif.to_json())))
    }

    fn is_failure(&self, status: Option<Status>) -> bool {
        Failure::of(status)
            .is_some_and(|failure| self.settings.fail_on.as_ref().is_none_or(|all| all.contains(&failure)))
    }

    fn fails(&self, item: &Item) -> bool {
        self.is_failure(item.status)
            || (item.is_likely() && self.settings.fail_on.iter().flatten().any(|it| *it == Failure::Likely))
    }

    fn write_baseline(&self, path: &Path) -> anyhow::Result<()> {
        let mut baseline = Baseline::default();
        for (file, item) in self.open_items().filter(|it| self.fails(&it.1)) {
            baseline.add(&self.settings.relative(&self.subjects[*file].0), item);
        }
        let in_use: Vec<Option<&Path>> = self.subjects.iter().map(|it| Some(&*it.0)).collect();
        let mut output = Output::begin(Some(path), &in_use)?;
        writeln!(output, "{}", serde_json::to_string_pretty(&baseline)?)?;
        output.finish(false)
    }

    fn exit_code(&self) -> u8 {
        let mut failing = Tally::default();
        failing.add(Some(Status::Proved));
        self.open_items().filter(|it| self.fails(&it.1)).for_each(|it| failing.add(it.1.status));
        if self.summary.tally == Tally::default() && self.is_failure(Some(Status::Unknown)) {
            failing.add(Some(Status::Unknown));
        }
        check::exit_code_of(failing.worst())
    }
}

fn print_json(path: &Path, Record { function, mut report }: Record, items: &[Item]) -> anyhow::Result<()> {
    report["path"] = path.to_string_lossy().into();
    // A check that was cut short, or that failed, has not named its function.
    if let Some((name, _)) = function {
        report["function"] = name.into();
    }
    if !items.is_empty() && items.iter().all(|item| item.is_suppressed) {
        report["suppressed"] = true.into();
    }
    Ok(writeln!(io::stdout(), "{}", json::to_line(&report)?)?)
}

/// Prints a proof or an `unknown`. The rest is printed at the end.
fn print_verdict(file: &Subject, record: &Record, items: &[Item]) -> io::Result<()> {
    if record.status() == Some(Status::Proved) {
        let name = record.function.as_ref().map(|(name, at)| format!("{}:{}: {}", file.name, at.line, one_line(name)));
        let assumptions = serde_json::from_value::<Vec<smtguard::Assumption>>(record.report["assumptions"].clone())?;
        writeln!(anstream::stdout(), "{}", render::proof(name.as_ref().unwrap_or(&file.name), &assumptions))?;
    }
    for item in items.iter().filter(|item| item.status == Some(Status::Unknown) && !item.is_suppressed) {
        writeln!(anstream::stdout(), "{}\n", render::item(file, item))?;
    }
    let certificate = record.report["certificate"].as_str();
    certificate.map_or(Ok(()), |folder| writeln!(io::stdout(), "certificate: {}", one_line(folder)))
}

/// The cache of this user, for this very program and this question.
fn cache(spec: &CodeSpec, options: &Options) -> Option<Cache> {
    let folder =
        std::env::var_os("GUARD_CACHE").map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("smtguard")))?;
    let program = std::env::current_exe().and_then(std::fs::metadata).ok()?;
    let build = (env!("CARGO_PKG_VERSION"), program.len(), program.modified().ok()?, std::env::var_os("GUARD_Z3"));
    Some(Cache::new(folder.join("scan"), format!("{build:?} {spec:?} {:?} {:?}", options.budget_ms, options.refuse)))
}

fn scan(source: &Result<Source, Error>, spec: &CodeSpec, options: &Options) -> Scanned {
    let check = |spec| options.check::<CodeVerifier>("", || Ok((source.clone()?, spec))).1;
    let scan = FileScan::with(source.as_ref().ok(), spec, check);
    let records = scan.checked.into_iter().map(|checked| Record {
        function: checked.function.map(|it| (it.name, it.span)),
        report: serde_json::to_value(checked.result).unwrap_or_default(),
    });
    Scanned { records: records.collect(), skipped: scan.skipped.len() }
}

/// Checks what `args` names. `only` is the source of its one file, if that has been read.
pub fn run(args: &super::Args, mut spec: CodeSpec, only: Option<&Result<Source, Error>>) -> anyhow::Result<ExitCode> {
    let (flags, mut settings) = (&args.scan, Settings::find(&args.paths[0])?);
    settings.exclude.extend_from_slice(&flags.exclude);
    settings.fail_on = flags.fail_on.clone().or(settings.fail_on);
    if !spec.is_particular() {
        spec.raises.extend_from_slice(&settings.raises);
        spec.terminates &= args.terminates || settings.terminates != Some(false);
        spec = if flags.all_raises || settings.all_raises { spec } else { spec.for_scan() };
    }
    let listed = flags.baseline.as_ref().or(settings.baseline.as_ref()).filter(|_| flags.write_baseline.is_none());
    let read = |path: &PathBuf| {
        text::decode(check::read_bytes(path)?)
            .and_then(|it| Baseline::parse(&it).map_err(|error| error.about(path.display())))
    };
    let baseline = listed.map(read).transpose()?.unwrap_or_default();
    let files = settings.files(&args.paths)?;

    // The checks of a file share one subject, so none is to make its own copy of the source.
    let mut options = Options { json: true, ..args.options.clone() };
    options.budget_ms = options.budget_ms.or(settings.budget_ms).or(only.is_none().then_some(BUDGET_MS));
    let is_cached = only.is_none() && !flags.no_cache && options.emit_certificate.is_none() && !spec.is_particular();
    let cache = is_cached.then(|| cache(&spec, &options)).flatten();
    let projects = super::projects(&settings.root);
    let work = |path: &PathBuf| {
        let source = only.cloned().unwrap_or_else(|| super::read(path, &projects));
        let cached = cache.as_ref().zip(source.as_ref().ok());
        let scanned = cached.and_then(|(cache, source)| cache.get(path, source)).unwrap_or_else(|| {
            let scanned = scan(&source, &spec, &options);
            let is_whole = !interrupt::CANCEL.is_cancelled() && scanned.records.iter().all(Record::is_repeatable);
            cached.filter(|_| is_whole).into_iter().for_each(|(cache, source)| cache.put(path, source, &scanned));
            scanned
        });
        let mut subject = Subject::named(&path.to_string_lossy());
        subject.source = source.ok().map(|source| source.text().into());
        subject.spec = serde_json::to_value(&spec).unwrap_or_default();
        (path.clone(), subject, scanned)
    };

    let is_verbose = flags.verbose || only.is_some() || spec.is_particular() || options.emit_certificate.is_some();
    let (subjects, items, summary) = Default::default();
    let mut printer = Printer { args, settings: &settings, baseline, is_verbose, subjects, items, summary };
    let shows_progress = io::stderr().is_terminal() && !is_verbose && !args.options.json;
    Workers { jobs: args.jobs, cancel: interrupt::watch()? }.for_each(
        files.iter(),
        work,
        |(path, subject, scanned)| {
            printer.add(&path, subject, scanned)?;
            match (shows_progress, printer.subjects.len()) {
                (true, done) if done < files.len() => write!(io::stderr(), "\r{done} of {} files", files.len())?,
                (true, _) => write!(io::stderr(), "\r{:30}\r", "")?,
                (false, _) => {}
            }
            anyhow::Ok(())
        },
    )?;

    if args.sarif {
        printer.print_sarif()?;
    } else if !args.options.json {
        printer.print_text()?;
    }
    let suppressed = printer.items.len() - printer.open_items().count();
    let summary = format!(
        "{}{}",
        printer.summary,
        if suppressed > 0 { format!(", {suppressed} suppressed") } else { String::new() }
    );
    if args.sarif || args.options.json {
        writeln!(io::stderr(), "{summary}")
    } else {
        writeln!(io::stdout(), "{summary}")
    }?;
    match &flags.write_baseline {
        Some(path) => printer.write_baseline(path).map(|()| ExitCode::SUCCESS),
        None => Ok(printer.exit_code().into()),
    }
}
