//! Python source, contracts and annotations.
#![no_main]

use smtguard::Artifact;

libfuzzer_sys::fuzz_target!(|input: &[u8]| smtguard_fuzz::check::<smtguard::code::CodeVerifier>(
    input,
    Artifact::from_bytes
));
