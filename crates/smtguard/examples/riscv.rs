//! Finds the one input on which a branchless `abs` is negative, then proves it right on all the others.

use smtguard::riscv::RiscvSpec;
use smtguard::{Error, Verdict};

fn main() -> Result<(), Error> {
    let abs = "srai t0, a0, 31\n xor a0, a0, t0\n sub a0, a0, t0".into();
    let spec = RiscvSpec::new().ensures("a0 == abs(old(a0))");

    let report = smtguard::verify(&abs, spec.clone())?;
    println!("{}", report.status());
    report.counterexample().into_iter().for_each(|counterexample| println!("{counterexample}"));

    println!("{}", smtguard::verify(&abs, spec.requires("a0 != -2**31"))?.status());
    Ok(())
}
