//! Checks three shell commands against the default policy, without running them.

use smtguard::cli::{CliSpec, Script};
use smtguard::{Error, Spec, Verdict, Verifier};

fn main() -> Result<(), Error> {
    let verifier = CliSpec::default().cwd("/home/dev/app").home("/home/dev").compile()?;
    for command in ["cd dist && rm -rf ./*", "cd dist; rm -rf ./*", "./deploy.sh"] {
        let report = verifier.verify(&Script::new(command))?;
        println!("{}: {command}", report.status());
        report.counterexample().iter().for_each(|run| println!("  {run}"));
        report.reason().iter().for_each(|reason| println!("  {reason}"));
    }
    Ok(())
}
