//! Bytecode, signatures, and what compilers say about a contract.
#![no_main]

use smtguard::Artifact;
use smtguard::evm::EvmVerifier;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let read = |file: Vec<u8>| Artifact::from_bytes(file.clone()).or_else(|_| hex::encode(file).parse());
    smtguard_fuzz::check::<EvmVerifier>(input, read);
});
