//! The certificate reader. An input is a manifest, a signature and a script, with a zero byte between them.
#![no_main]

use std::fs;

use guard_core::certificate::{Bundle, assertions_of};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let folder = tempfile::tempdir().expect("there is a temp directory");
    let files = ["manifest.json", "manifest.sig", "obligation-001.smt2"];
    for (file, bytes) in files.into_iter().zip(input.split(|&byte| byte == 0)) {
        fs::write(folder.path().join(file), bytes).expect("the temp directory has room");
        // What reaches a solver must read back as the same commands.
        if let Ok(Ok(assertions)) = str::from_utf8(bytes).map(assertions_of) {
            assert_eq!(assertions_of(&format!("{assertions}(check-sat)")), Ok(assertions));
        }
    }
    if let Ok(bundle) = Bundle::read(folder.path()) {
        assert!(bundle.check_hashes().is_err(), "the artifact and the spec are missing");
        drop(bundle.check_signature(None));
    }
});
