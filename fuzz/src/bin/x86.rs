//! Instructions and the ELF loader.
#![no_main]

use smtguard::x86::X86Verifier;

libfuzzer_sys::fuzz_target!(|input: &[u8]| smtguard_fuzz::check::<X86Verifier>(input, |file| Ok(file.into())));
