//! Tool definitions, schemas, patterns and operations.
#![no_main]

use smtguard::Artifact;

libfuzzer_sys::fuzz_target!(|input: &[u8]| smtguard_fuzz::check::<smtguard::tool::ToolVerifier>(
    input,
    Artifact::from_bytes
));
