//! `guard evm`: one property, or a table of the usual checks for each function.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use guard_core::text::{self, one_line};
use serde::Deserialize;
use serde::de::value::{self, StrDeserializer};
use smtguard::evm::{self, Bytecode, EntryPoint, EvmSpec, EvmVerifier, Forbidden};
use smtguard::{Error, Tally, Verdict};

use crate::check::{self, Options};

#[derive(clap::Args)]
pub struct Args {
    /// Runtime bytecode in hexadecimal, a solc, Foundry or Hardhat artifact, or - for standard input
    artifact: PathBuf,
    /// The contract's source file, for findings to point into
    #[arg(long, value_name = "FILE")]
    source: Option<PathBuf>,
    /// The function to call: a signature with names, or a name from the ABI [default: any calldata]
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
    #[command(flatten)]
    options: Options,
}

fn forbidden(name: &str) -> Result<Forbidden, value::Error> {
    Forbidden::deserialize(StrDeserializer::new(name))
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let name = self.source.as_ref().unwrap_or(&self.artifact).to_string_lossy();
        match self.prepare() {
            Ok((code, spec)) if spec.asks_nothing() => self.audit(&name, &code, &spec),
            prepared => self.options.run::<EvmVerifier>(&name, || prepared),
        }
    }

    fn prepare(&self) -> Result<(Bytecode, EvmSpec), Error> {
        let (mut code, mut spec): (Bytecode, _) = (check::read(&self.artifact)?, self.options.spec::<EvmVerifier>()?);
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
                let verdict =
                    response.result.as_ref().map_or_else(|_| "error".to_owned(), |report| report.status().to_string());
                let rules = response
                    .result
                    .iter()
                    .flat_map(Verdict::findings)
                    .map(|finding| &*finding.rule)
                    .collect::<Vec<_>>();
                writeln!(io::stdout(), "{verdict:9}{:14}{}", rules.join(","), one_line(&label))?;
            }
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
