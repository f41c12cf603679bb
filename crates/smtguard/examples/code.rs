//! Holds two drafts of a function against one contract.

use smtguard::code::{CodeSpec, Source};
use smtguard::{Error, Spec, Verdict, Verifier};

const DRAFT: &str = "
def warmest(temps: list[int]) -> int:
    best = START
    for t in temps:
        if t > best:
            best = t
    return best
";

fn main() -> Result<(), Error> {
    let spec = CodeSpec::new().requires("len(temps) > 0").ensures("result == max(temps)");
    let verifier = spec.compile()?;
    for start in ["0", "temps[0]"] {
        let report = verifier.verify(&Source::from(DRAFT.replace("START", start)))?;
        println!("starting from {start}: {}", report.status());
        for (call, finding) in report.counterexample().into_iter().zip(report.findings()) {
            println!("  {call}: {}", finding.message);
        }
    }
    Ok(())
}
