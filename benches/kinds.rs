//! Times each kind on its requests in `examples/`, whole: parsing the JSON, compiling the spec, and the check.

use criterion::Criterion;
use smtguard::Runner;

fn main() {
    let (mut criterion, runner) = (Criterion::default().configure_from_args(), Runner::default());
    for kind in ["code", "tool", "trace", "cli", "riscv", "x86", "evm"] {
        let path = format!("{}/../examples/{kind}.jsonl", env!("CARGO_MANIFEST_DIR"));
        let mut group = criterion.benchmark_group(kind);
        for line in std::fs::read_to_string(path).expect("each kind has examples").lines() {
            let response = runner.run_json(line, None);
            assert!(response.result.is_ok(), "{}", response.feedback());
            let name = response.id.map(|id| id.get().replace('"', "")).unwrap_or_default();
            group.bench_function(name, |bencher| bencher.iter(|| runner.run_json(line, None)));
        }
    }
    criterion.final_summary();
}
