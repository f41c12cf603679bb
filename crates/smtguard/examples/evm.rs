//! Shows that a counter in bytecode can wrap, and that it otherwise only grows.

use smtguard::evm::{Bytecode, EvmSpec};
use smtguard::{Error, Verdict};

fn main() -> Result<(), Error> {
    // Adds its argument to slot 0, unchecked.
    let counter: Bytecode = "5f54 600435 01 5f55 00".parse()?;
    let spec = EvmSpec::new().function("add(uint64 amount)").ensures("storage(0) >= old(storage(0))");

    let report = smtguard::verify(&counter, spec.clone())?;
    println!("{}", report.status());
    report.counterexample().into_iter().for_each(|counterexample| println!("{counterexample}"));

    println!("{}", smtguard::verify(&counter, spec.requires("storage(0) < 2**255"))?.status());
    Ok(())
}
