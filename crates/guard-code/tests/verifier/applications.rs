//! What applications are written with: coroutines, generators, models, callbacks and parameters without a type.

use guard_code::{CodeSpec, Source};
use guard_core::{Context, Spec, Verdict, Verifier};

use crate::crashes;

const HEADER: &str =
    "import asyncio, functools, heapq\nfrom dataclasses import dataclass, field\nfrom typing import *\n";

#[test]
fn each_case_has_its_verdict_and_cpython_confirms_each_crash() {
    let text = include_str!("applications.txt").replace('\r', "");
    let mut calls = Vec::new();
    for case in text.split("\n\n").skip(1) {
        let (module, expected) = case.trim_end().rsplit_once("\n=> ").unwrap();
        let (verdict, ensures) = expected.split_once(": ").unwrap_or((expected, "True"));
        let spec = CodeSpec::new().function("f");
        let verifier = if ensures == "True" { spec } else { spec.ensures(ensures) }.compile().unwrap();
        let text = format!("{HEADER}{module}\n");
        let source = Source::from(text.as_str());
        let report = verifier.verify(&source).unwrap();
        assert_eq!(report.status().to_string(), verdict, "{case}\n{report:?}");
        if let Some(found) = report.counterexample() {
            assert!(verifier.replay(&source, found, &Context::default()).unwrap(), "{case}\n{found}");
            calls.extend(
                (!module.contains("pydantic") && !module.contains("attrs")).then(|| (text, found.call.clone())),
            );
        }
    }
    crashes(&calls);
}
