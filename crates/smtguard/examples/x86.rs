//! Checks one spec against two ways to take a maximum, of which one compares without signs.

use smtguard::x86::X86Spec;
use smtguard::{Error, Spec, Verdict, Verifier};

fn main() -> Result<(), Error> {
    let verifier = X86Spec::new().ensures("eax == max(edi, esi)").compile()?;
    for (name, opcode) in [("cmovl", 0x4c), ("cmovb", 0x42)] {
        // mov eax, edi; cmp edi, esi; cmov eax, esi; ret
        let report = verifier.verify(&vec![0x89, 0xf8, 0x39, 0xf7, 0x0f, opcode, 0xc6, 0xc3].into())?;
        println!("{name}: {}", report.status());
        report.counterexample().into_iter().for_each(|counterexample| println!("{counterexample}"));
    }
    Ok(())
}
