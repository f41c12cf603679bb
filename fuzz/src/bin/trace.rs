//! Mathematics in plain text, Markdown and LaTeX.
#![no_main]

use smtguard::Artifact;

libfuzzer_sys::fuzz_target!(|input: &[u8]| smtguard_fuzz::check::<smtguard::trace::TraceVerifier>(
    input,
    Artifact::from_bytes
));
