//! Bytecode, signatures, and what compilers say about a contract.
#![no_main]

use smtguard::Artifact;
use smtguard::evm::EvmVerifier;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    smtguard_fuzz::check::<EvmVerifier>(input, |file| Artifact::from_bytes(file.clone()).or(Ok(file.into())));
});
