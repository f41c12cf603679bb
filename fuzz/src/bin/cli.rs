//! Shell syntax, the languages that commands embed, and the notation of program models.
#![no_main]

use smtguard::Artifact;

libfuzzer_sys::fuzz_target!(|input: &[u8]| smtguard_fuzz::check::<smtguard::cli::CliVerifier>(
    input,
    Artifact::from_bytes
));
