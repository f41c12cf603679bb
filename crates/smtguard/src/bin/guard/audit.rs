//! `guard keygen` and `guard verify-all`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use guard_core::text::one_line;
use smtguard::certificate::{Audit, Auditor, Check, Kernel, PublicKey, SigningKey};
use smtguard::solver::Cvc5;

#[derive(clap::Args)]
pub struct Keygen {
    /// Gets the private key. The public half goes to FILE.pub. Neither is ever overwritten
    file: PathBuf,
}

impl Keygen {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let public = SigningKey::generate()?.write(&self.file)?;
        writeln!(io::stdout(), "private key: {}\npublic key:  {}", self.file.display(), public.display())?;
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum SolverName {
    Z3,
    Cvc5,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum KernelName {
    Lean,
}

#[derive(clap::Args)]
pub struct VerifyAll {
    /// A bundle, or a folder with bundles at any depth
    dir: PathBuf,
    /// Require that this public key signed every bundle
    #[arg(long, value_name = "FILE")]
    pubkey: Option<PathBuf>,
    /// The solver that confirms the obligations
    #[arg(long, default_value = "z3")]
    solver: SolverName,
    /// Also have a kernel of logic check each obligation. Lean is GUARD_LEAN, or else `lean` on PATH
    #[arg(long)]
    kernel: Option<KernelName>,
    /// Keep the theorems in this new folder, as a project that `lake build` checks
    #[arg(long, value_name = "DIR", requires = "kernel")]
    keep_lean: Option<PathBuf>,
    /// The time allowed for each obligation and each regeneration, in milliseconds
    #[arg(long, value_name = "MS", default_value_t = 60_000)]
    budget_ms: u64,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
}

impl VerifyAll {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let auditor = Auditor {
            key: self.pubkey.as_deref().map(PublicKey::read).transpose()?,
            solver: (self.solver == SolverName::Cvc5).then(|| Arc::new(Cvc5) as _),
            kernel: self
                .kernel
                .map(|KernelName::Lean| Kernel::lean(self.keep_lean.as_deref()))
                .transpose()?
                .map(Arc::new),
            patience: Duration::from_millis(self.budget_ms),
        };
        let audits = auditor.verify_all(&self.dir)?;
        let passed = audits.iter().all(Audit::passed);
        if self.json {
            let results =
                serde_json::json!({"passed": passed, "signer_checked": auditor.key.is_some(), "bundles": audits});
            writeln!(io::stdout(), "{}", guard_core::json::to_line(&results)?)?;
        } else {
            self.tabulate(&audits, &mut io::stdout().lock())?;
        }
        Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn tabulate(&self, audits: &[Audit], out: &mut impl Write) -> io::Result<()> {
        let kernel = if self.kernel.is_some() { "kernel       " } else { "" };
        writeln!(out, "verdict  hashes  signature  regeneration  solver  replay  {kernel}bundle")?;
        for audit in audits {
            write!(out, "{:9}", audit.verdict.map_or_else(|| "?".to_owned(), |verdict| verdict.to_string()))?;
            for (name, check) in audit.checks() {
                let mark = match check {
                    Check::Passed => "ok",
                    Check::NotAsked => "-",
                    Check::Failed(_) => "FAILED",
                    Check::Unsupported(_) => "unsupported",
                };
                let widest = if name == "kernel" { "unsupported" } else { name };
                write!(out, "{mark:0$}", widest.len() + 2)?;
            }
            writeln!(out, "{}", one_line(&audit.bundle.to_string_lossy()))?;
            for (name, summary) in [("artifact:", &audit.artifact), ("spec:", &audit.spec)] {
                if let Some(summary) = summary {
                    writeln!(out, "  {name:9} {:.12} {}", summary.sha256, one_line(&summary.excerpt))?;
                }
            }
            for (name, check) in audit.checks() {
                if let Some(why) = check.complaint() {
                    writeln!(out, "  {name}: {}", one_line(why))?;
                }
            }
            if let Some(whole) = audit.kernel.as_ref().and_then(|kernel| kernel.end_to_end.as_ref()) {
                let proved = "end to end: Lean also proves the spec from the code's own bytes";
                writeln!(out, "  {}", one_line(whole.check.complaint().unwrap_or(proved)))?;
            }
            if let Some(release) = audit.other_release.as_ref().filter(|_| audit.passed()) {
                writeln!(out, "  made by smtguard {}; this release reaches the same verdict", one_line(release))?;
                if self.pubkey.is_none() {
                    writeln!(out, "  only the verdict is confirmed: its scripts and lists may have been replaced")?;
                }
            }
            for assumption in &audit.new_assumptions {
                writeln!(out, "  this release also assumes: {}", one_line(&assumption.message))?;
            }
        }
        writeln!(out, "{} of {} bundles passed.", audits.iter().filter(|audit| audit.passed()).count(), audits.len())?;
        if self.pubkey.is_none() {
            writeln!(out, "The signer was not checked: give --pubkey to require a signature.")?;
        }
        Ok(())
    }
}
