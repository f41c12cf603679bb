//! The condition language.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| drop(guard_expr::Condition::parse(text, "ensures")));
