//! `guard evm`: one property, a table of the usual checks for each function, or a project's tests.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use guard_core::text::{self, one_line};
use guard_core::{Workers, json};
use serde::de::value::{self, StrDeserializer};
use serde::{Deserialize, Serialize};
use smtguard::evm::{
    self, Bytecode, EntryPoint, EvmCounterexample, EvmSpec, EvmVerifier, Forbidden, Project, Reproduction, Test,
};
use smtguard::{Error, Response, Spec, Tally, Verdict};

use crate::check::{self, Options};
use crate::interrupt;
use crate::render::Subject;

#[derive(clap::Args)]
pub struct Args {
    /// Runtime bytecode in hexadecimal, a solc, Foundry or Hardhat artifact, or - for standard input
    #[arg(required_unless_present = "tests")]
    artifact: Option<PathBuf>,
    /// Check each test in this build output, such as Foundry's `out`
    #[arg(long, value_name = "OUT", conflicts_with_all = ["artifact", "source", "for_any", "requires", "ensures", "invariant", "forbid", "equivalent_to", "any_state", "spec"])]
    tests: Option<PathBuf>,
    /// The contract to take from a whole build, or whose tests to check
    #[arg(long, value_name = "NAME")]
    contract: Option<String>,
    /// The contract's source file, for findings to point into
    #[arg(long, value_name = "FILE")]
    source: Option<PathBuf>,
    /// The function to call: a signature with names, or a name from the ABI [default: any calldata]. With --tests, the one test to check
    #[arg(long, value_name = "SIGNATURE")]
    function: Option<String>,
    /// A name that stands for any value, after its type: 'address holder'
    #[arg(long, value_name = "DECLARATION")]
    for_any: Vec<String>,
    /// A condition that holds on entry
    #[arg(long, value_name = "CONDITION", allow_hyphen_values = true)]
    requires: Vec<String>,
    /// A condition that must hold after the call
    #[arg(long, value_name = "CONDITION", allow_hyphen_values = true)]
    ensures: Vec<String>,
    /// A condition that every call must keep
    #[arg(long, value_name = "CONDITION", allow_hyphen_values = true)]
    invariant: Vec<String>,
    /// assert, panic, selfdestruct, delegatecall or reentrancy
    #[arg(long, value_name = "WHAT", value_delimiter = ',', value_parser = forbidden)]
    forbid: Vec<Forbidden>,
    /// Bytecode that must behave the same
    #[arg(long, value_name = "FILE")]
    equivalent_to: Option<PathBuf>,
    /// Count every state of storage, and not only those that a deployment reaches
    #[arg(long)]
    any_state: bool,
    /// Write each counterexample as a Foundry test in this folder
    #[arg(long, value_name = "DIR")]
    emit_tests: Option<PathBuf>,
    /// How many tests to check at once [default: one for each core]
    #[arg(long, short, value_name = "N", requires = "tests")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    options: Options,
}

fn forbidden(name: &str) -> Result<Forbidden, value::Error> {
    Forbidden::deserialize(StrDeserializer::new(name))
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        if let Some(out) = &self.tests {
            return self.run_tests(out);
        }
        let artifact = self.artifact.clone().unwrap_or_default();
        let name = self.source.as_ref().unwrap_or(&artifact).to_string_lossy();
        match self.prepare(&artifact) {
            Ok((code, spec)) if spec.asks_nothing() => self.audit(&name, &code, &spec),
            Ok((code, spec)) => {
                let (subject, response) = self.options.check::<EvmVerifier>(&name, || Ok((code.clone(), spec)));
                self.options.print(&subject, &response)?;
                self.emit(&response, |found| Reproduction::of_contract(&code, &self.label(""), found))?;
                Ok(check::exit_code(&response).into())
            }
            Err(error) => self.options.run::<EvmVerifier>(&name, || Err(error)),
        }
    }

    /// Writes the counterexample in `response` as a test, if that was asked for.
    fn emit(
        &self,
        response: &Response,
        make: impl FnOnce(&EvmCounterexample) -> Result<Reproduction, Error>,
    ) -> anyhow::Result<()> {
        let found = response.result.as_ref().ok().and_then(|report| report.counterexample()?.downcast_ref());
        let Some((folder, found)) = self.emit_tests.as_ref().zip(found) else { return Ok(()) };
        let note = match make(found) {
            Ok(test) => format!("test: {}", test.write(folder)?.display()),
            Err(error) => format!("no test is written: {error}"),
        };
        Ok(writeln!(io::stderr(), "{}", one_line(&note))?)
    }

    /// What a test of `function` is named after.
    fn label(&self, function: &str) -> String {
        let file = self.artifact.as_ref().and_then(|path| path.file_stem()).unwrap_or_default().to_string_lossy();
        format!("{}_{function}", self.contract.as_deref().unwrap_or(&file))
    }

    fn prepare(&self, artifact: &Path) -> Result<(Bytecode, EvmSpec), Error> {
        let mut code = match &self.contract {
            Some(name) => Project::read(artifact)?.contract(name)?,
            None => check::read(artifact)?,
        };
        let mut spec = self.options.spec::<EvmVerifier>()?;
        spec.any_state |= self.any_state;
        if let Some(path) = &self.source {
            code = code.with_source(text::decode(check::read_bytes(path)?)?);
        }
        spec.function = self.function.clone().or(spec.function);
        spec.for_any.extend_from_slice(&self.for_any);
        spec.requires.extend_from_slice(&self.requires);
        spec.ensures.extend_from_slice(&self.ensures);
        spec.invariant.extend_from_slice(&self.invariant);
        spec.forbid.extend_from_slice(&self.forbid);
        spec.equivalent_to = self.equivalent_to.as_deref().map(check::read).transpose()?.or(spec.equivalent_to);
        Ok((code, spec))
    }

    /// Prints a row for each entry point, and then the reports that matter.
    fn audit(&self, name: &str, code: &Bytecode, spec: &EvmSpec) -> anyhow::Result<ExitCode> {
        let mut results = Vec::new();
        for EntryPoint { label, spec, .. } in evm::audit(code, spec) {
            let (subject, mut response) = self.options.check::<EvmVerifier>(name, || Ok((code.clone(), spec)));
            response.id = Some(serde_json::value::to_raw_value(&label)?);
            if !self.options.json {
                print_row(&label, &response)?;
            }
            self.emit(&response, |found| Reproduction::of_contract(code, &self.label(&label), found))?;
            results.push((subject, response));
        }
        let mut tally = Tally::default();
        results.iter().for_each(|(_, response)| tally.add(response.status()));
        let code = check::exit_code_of(tally.worst());
        for (at, (subject, response)) in results.iter().enumerate() {
            if self.options.json || check::exit_code(response) != 0 || (code == 0 && at == 0) {
                write!(io::stdout(), "{}", if self.options.json { "" } else { "\n" })?;
                self.options.print(subject, response)?;
            }
        }
        Ok(code.into())
    }
}

/// A test's report, as a line of JSON.
#[derive(Serialize)]
struct TestLine<'a> {
    path: &'a str,
    contract: &'a str,
    function: &'a str,
    #[serde(flatten)]
    response: &'a Response,
}

impl Args {
    /// Prints a row for each test, and then the reports that matter.
    fn run_tests(&self, out: &Path) -> anyhow::Result<ExitCode> {
        let mut tests = Project::read(out)?.tests();
        tests.retain(|test| test.is_named(self.contract.as_deref(), self.function.as_deref()));
        anyhow::ensure!(!tests.is_empty(), "{} has no such test", out.display());
        let store = self.options.store()?;
        let check = |test: Test| {
            let check =
                |verifier| Response::of(&verifier, &*test.artifact, self.options.context(), store.as_ref(), None);
            let response = test.spec.clone().compile().map_or_else(Response::error, check);
            (test, response)
        };
        let mut tally = Tally::default();
        let mut open = Vec::new();
        let workers = Workers { jobs: self.jobs, cancel: interrupt::CANCEL.clone() };
        workers.for_each(tests.into_iter(), check, |(test, response)| {
            let Test { path, contract, function, .. } = &test;
            let label = format!("{contract}.{function}");
            tally.add(response.status());
            self.emit(&response, |found| Reproduction::of_test(&test, found))?;
            if self.options.json {
                writeln!(
                    io::stdout(),
                    "{}",
                    json::to_line(&TestLine { path, contract, function, response: &response })?
                )?;
            } else {
                print_row(&label, &response)?;
                open.extend((check::exit_code(&response) != 0).then_some((label, test, response)));
            }
            anyhow::Ok(())
        })?;
        for (label, test, response) in &open {
            writeln!(io::stdout(), "\n{}", one_line(label))?;
            let source = smtguard::Artifact::source(&*test.artifact).map(Into::into);
            self.options.print(&Subject { source, ..Subject::named(&test.path) }, response)?;
        }
        Ok(check::exit_code_of(tally.worst()).into())
    }
}

fn print_row(label: &str, response: &Response) -> io::Result<()> {
    let verdict = response.status().map_or_else(|| "error".to_owned(), |status| status.to_string());
    let rules: Vec<&str> = response.result.iter().flat_map(Verdict::findings).map(|finding| &*finding.rule).collect();
    writeln!(io::stdout(), "{verdict:9}{:14}{}", rules.join(","), one_line(label))
}
