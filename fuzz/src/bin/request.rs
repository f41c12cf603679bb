//! Requests in JSON.
#![no_main]

use std::time::{Duration, Instant};

use smtguard::{Cancel, Files, Runner};

libfuzzer_sys::fuzz_target!(|line: &str| {
    let started = Instant::now();
    let cancel = Cancel::default().polling(move || started.elapsed() > Duration::from_millis(10));
    let (files, solver) = (Files::Under(Vec::new()), Some(smtguard_fuzz::no_solver()));
    let response = Runner { files, solver, cancel: Some(cancel), ..Runner::default() }.run_json(line, None);
    assert!(serde_json::to_string(&response).is_ok_and(|line| !line.contains(['\n', '\r'])));
});
