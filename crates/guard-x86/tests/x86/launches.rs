//! Processes with their loader, their arguments, their environment and their CPU.

use std::time::Duration;

use guard_core::Status::{Proved, Refuted, Unknown};
use guard_core::{Context, ReportOf, Spec, Verdict, Verifier};
use guard_x86::{CpuLevel, Hex, Io, MachineCounterexample, Process, X86Spec, X86Verifier};

use crate::tools::{Built, build, build_with};

const HEADERS: &str =
    "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n#include <time.h>\n#include <unistd.h>\n";
const STATIC: &[&str] = &["-O1", "-static"];

fn program(source: &str, flags: &[&str]) -> Option<Built> {
    build("in.c", &format!("{HEADERS}{source}"), &[flags, &["-w", "-U_FORTIFY_SOURCE"]].concat())
}

/// One level of the CPU keeps a test quick.
fn reading(stdin_max: usize) -> Process {
    Process { stdin_max, cpu: CpuLevel::V1, ..Process::default() }
}

fn reliable(stdin_max: usize) -> Process {
    Process { io: Io::Reliable, ..reading(stdin_max) }
}

fn verifier(process: Process, ensures: &str) -> X86Verifier {
    X86Spec::new().launched(process).ensures(ensures).compile().unwrap()
}

fn context() -> Context {
    Context::within(Duration::from_secs(300))
}

fn check(built: &Built, process: Process, ensures: &str) -> ReportOf<X86Verifier> {
    verifier(process, ensures).check(&built.code(), &context()).unwrap()
}

/// The exit code of the real program on the report's counterexample.
fn native_exit(built: &Built, report: &ReportOf<X86Verifier>) -> Option<i32> {
    built.run_as(report.counterexample().unwrap_or_else(|| panic!("{:?}", report.outcome))).status.code()
}

#[test]
fn a_dynamic_program_does_on_each_cpu_what_it_does_natively() {
    let source = r#"int main(int argc, char **argv) {
        char line[300], *copy = strdup(argv[1]);
        if (!fgets(line, sizeof line, stdin)) return 9;
        copy = strcat(realloc(copy, 200000), line);
        printf("%s %zu %d %d %.3f\n", strrchr(copy, 'a'), strcspn(line, "xyz"), strcmp(line, copy) > 0, !!strstr(copy, "ab"), atoi(line) / 7.0);
        return strlen(copy) & 63;
    }"#;
    let Some(built) = program(source, &["-O2"]) else { return };
    let random = &mut fastrand::Rng::with_seed(11);
    for cpu in [CpuLevel::V1, CpuLevel::V2, CpuLevel::V3, CpuLevel::V4] {
        let word: String = (0..random.usize(1..200)).map(|_| random.lowercase()).collect();
        let stdin = Some(Hex(format!("{}{word}\n", random.u16(..)).into_bytes()));
        let input =
            MachineCounterexample { stdin, args: vec![Hex(b"an".to_vec())], cpu: Some(cpu), ..Default::default() };
        let native = built.run_as(&input);
        let outcome = format!(
            "(exit_code, stdout) != ({}, b\"{}\")",
            native.status.code().unwrap(),
            native.stdout.escape_ascii()
        );
        let verifier = verifier(Process { cpu, ..reliable(256) }, &outcome);
        assert!(verifier.replay(&built.code(), &input, &context()).unwrap(), "{cpu:?}: {outcome}");
    }
}

#[test]
fn a_proof_of_a_dynamic_program_names_its_libraries_and_needs_reliable_calls() {
    let Some(built) = program("int main(void) { puts(\"hello\"); }", &["-O2"]) else { return };
    let report = check(&built, Process { cpu: CpuLevel::Any, ..reliable(0) }, "stdout == b'hello\\n'");
    assert_eq!(report.status(), Proved, "{:?}", report.outcome);
    assert!(format!("{:?}", report.assumptions).contains("libc.so.6`, whose SHA-256 is"));
    assert_eq!(check(&built, reading(0), "stdout == b'hello\\n'").status(), Refuted);
}

#[test]
fn a_loader_reads_no_file_but_libraries_and_none_outside_the_sysroot() {
    let Some(built) = program("int main(void) {}", &["-Wl,--dynamic-linker=/../lib/loader"]) else { return };
    let root = tempfile::tempdir().unwrap();
    std::fs::create_dir(root.path().join("lib")).unwrap();
    std::fs::write(root.path().join("secret"), "words").unwrap();
    for (target, cause) in [("/secret", "not an ELF file"), ("/lib64/ld-linux-x86-64.so.2", "is not under")] {
        let link = root.path().join("lib/loader");
        std::os::unix::fs::symlink(target, &link).unwrap();
        let report = check(&built, Process { sysroot: Some(root.path().into()), ..reading(0) }, "True");
        assert!(report.reason().unwrap().message.contains(cause), "{:?}", report.outcome);
        std::fs::remove_file(link).unwrap();
    }
}

#[test]
fn musl_and_rust_start_and_echo() {
    let echo = format!(
        "{HEADERS}int main(void) {{ char *line = malloc(9); if (fgets(line, 9, stdin)) fputs(line, stdout); }}"
    );
    let in_rust = "fn main() { let _ = std::io::copy(&mut std::io::read_to_string(std::io::stdin()).unwrap_or_default().as_bytes(), &mut std::io::stdout()); }";
    let programs = [
        build_with("musl-gcc", "in.c", &echo, &["-O2"]),
        build_with("musl-gcc", "in.c", &echo, &["-O2", "-static"]),
        build_with("rustc", "in.rs", in_rust, &["-O"]).filter(|_| cfg!(target_arch = "x86_64")),
    ];
    for built in programs.into_iter().flatten() {
        let report = check(&built, reliable(2), "stdin.startswith(stdout)");
        assert_eq!(report.status(), Proved, "{:?}", report.outcome);
        let report = check(&built, reliable(2), "stdout != b'ok'");
        assert_eq!(built.run_as(report.counterexample().unwrap()).stdout, b"ok");
    }
}

#[test]
fn arguments_are_any_unless_the_spec_fixes_or_bounds_them() {
    let source =
        "int main(int argc, char **argv) { return argc == 3 && !strcmp(argv[2], \"-x\") && argv[1][0] ? 7 : 0; }";
    let Some(built) = program(source, STATIC) else { return };
    let given = |args: &[&str]| Process { args: Some(args.iter().map(|&arg| arg.into()).collect()), ..reading(0) };
    let bounded = |size| Process { args_max: Some(size), ..reading(0) };
    assert_eq!(check(&built, given(&["a", "-x"]), "exit_code == 7").status(), Proved);
    assert_eq!(check(&built, given(&["a"]), "exit_code == 0").status(), Proved);
    assert_eq!(check(&built, bounded(3), "exit_code == 0").status(), Proved);
    for process in [bounded(4), reading(0)] {
        assert_eq!(native_exit(&built, &check(&built, process, "exit_code == 0")), Some(7));
    }
    assert_eq!(check(&built, reading(0), "exit_code < 8").status(), Unknown);
    // A launch that the spec leaves out is no counterexample.
    let input = MachineCounterexample { args: vec![Hex(b"a".to_vec()), Hex(b"-x".to_vec())], ..Default::default() };
    assert!(!verifier(bounded(3), "exit_code == 0").replay(&built.code(), &input, &context()).unwrap());
}

#[test]
fn the_environment_is_any_unless_the_spec_bounds_it() {
    let Some(built) = program("int main(void) { char *v = getenv(\"AB\"); return v && *v == 'c'; }", STATIC) else {
        return;
    };
    let bounded = |size| Process { env_max: Some(size), ..reading(0) };
    for size in [0, 3] {
        assert_eq!(check(&built, bounded(size), "exit_code == 0").status(), Proved);
    }
    assert_eq!(native_exit(&built, &check(&built, bounded(4), "exit_code == 0")), Some(1));
    assert_eq!(check(&built, bounded(6), "exit_code < 2").status(), Proved);
}

#[test]
fn a_proof_does_not_rest_on_the_heap_of_an_empty_environment() {
    for (body, status) in [
        ("a[19] = 1; a = realloc(a, 99); a[98] = 2; free(b); return a[19] != 1;", Proved),
        ("*b = 0; a[32] = 1; return !*b;", Refuted),
        ("return a[18];", Refuted),
        ("return b - a != 32;", Refuted),
        ("a[20] = 1; return 0;", Unknown),
        ("free(a); a[19] = 1; return 0;", Refuted),
    ] {
        let source = format!(
            "int main(void) {{ volatile char *volatile a = calloc(1, 20), *b = malloc(20); a = malloc(20); b = malloc(20); {body} }}"
        );
        let Some(built) = program(&source, &["-O0", "-static"]) else { return };
        assert_eq!(built.run(b"").status.code(), Some(0), "{body}");
        let report = check(&built, reading(0), "exit_code == 0");
        assert_eq!(report.status(), status, "{body}: {:?}", report.outcome);
        assert!(status != Refuted || native_exit(&built, &report) != Some(0), "{body}");
        assert_eq!(
            check(&built, Process { env_max: Some(0), ..reading(0) }, "exit_code == 0").status(),
            Proved,
            "{body}"
        );
    }
    let Some(stripped) = program("int main(void) { *(volatile char *)malloc(1) = 0; }", &["-static", "-s"]) else {
        return;
    };
    assert_eq!(check(&stripped, reading(0), "exit_code == 0").status(), Unknown);
}

#[test]
fn what_differs_between_launches_is_not_taken_for_fixed() {
    for body in [
        "volatile char here[16]; return (long)here >> 4 & 1;",
        "return time(0) % 1000 == 7;",
        "unsigned char byte; getentropy(&byte, 1); return byte == 7;",
    ] {
        let Some(built) = program(&format!("int main(void) {{ {body} }}"), STATIC) else { return };
        assert_ne!(check(&built, reading(0), "exit_code == 0").status(), Proved, "{body}");
        assert_ne!(check(&built, reading(0), "exit_code == 1").status(), Proved, "{body}");
        assert_eq!(check(&built, reading(0), "exit_code < 2").status(), Proved, "{body}");
    }
}

#[test]
fn a_loop_that_repeats_short_writes_is_told_from_one_that_nearly_does() {
    let text = "0123456789abcdef";
    for (step, failure, ensures, status) in [
        ("at += n", "1", format!("b'{text}'.startswith(stdout) and (exit_code == 0) == (len(stdout) == 16)"), Proved),
        ("at += n", "at", "exit_code in (0, len(stdout))".to_owned(), Proved),
        ("at += n", "at", "exit_code != 11".to_owned(), Refuted),
        ("at += n + (n == 9)", "1", format!("b'{text}'.startswith(stdout)"), Refuted),
        ("at += n + (at == 5)", "1", format!("b'{text}'.startswith(stdout)"), Refuted),
        ("at += n, turns++", "turns", "exit_code != 7".to_owned(), Refuted),
    ] {
        let source = format!(
            "int main(void) {{ for (long at = 0, n, turns = 0; at < 16; {step})
                if ((n = write(1, \"{text}\" + at, 16 - at)) < 0) return {failure}; }}"
        );
        let Some(built) = program(&source, STATIC) else { return };
        let report = check(&built, reading(0), &ensures);
        assert_eq!(report.status(), status, "{step}, {ensures}: {:?}", report.outcome);
    }
}

#[test]
fn an_overrun_is_found_on_a_long_input() {
    let Some(built) = program("int main(void) { char word[40]; return scanf(\"%s\", word) < 1; }", STATIC) else {
        return;
    };
    assert_eq!(native_exit(&built, &check(&built, reading(200), "exit_code < 2")), None);
}

#[test]
fn a_number_is_read_and_printed() {
    let source =
        "int main(void) { int n; if (scanf(\"%d\", &n) != 1) return 1; printf(\"%d\\n\", 1000 / (n - FROM)); }";
    let Some(safe) = program(source, &["-O2", "-static", "-DFROM=100"]) else { return };
    let report = check(&safe, reliable(2), "exit_code < 2");
    assert_eq!(report.status(), Proved, "{:?}", report.outcome);
    let twin = program(source, &["-O2", "-static", "-DFROM=42"]).unwrap();
    assert_eq!(native_exit(&twin, &check(&twin, reliable(2), "exit_code < 2")), None);
}
