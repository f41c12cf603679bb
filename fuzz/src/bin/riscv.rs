//! The assembler, the decoder and the ELF loader.
#![no_main]

use smtguard::Artifact;
use smtguard::riscv::RiscvVerifier;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    smtguard_fuzz::check::<RiscvVerifier>(input, |file| Artifact::from_bytes(file.clone()).or(Ok(file.into())));
});
