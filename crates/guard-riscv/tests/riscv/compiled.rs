//! Objects, executables and processes from the cross compiler.

use std::io::Write;
use std::process::{Command, Stdio};

use guard_core::{ReasonKind, Spec, Verdict, Verifier};
use guard_riscv::{Code, RiscvSpec};

use crate::tools;

fn compile(source: &str, flags: &[&str]) -> Option<Code> {
    tools::build("in.c", source, flags).map(|folder| std::fs::read(folder.path().join("out")).unwrap().into())
}

const PRICES: &str = "
    static const short tolls[] = {5, 9, 14, 40};
    __attribute__((noinline)) static int toll(unsigned road) { return tolls[road & 3]; }
    int price(unsigned kind, int base) {
        switch (kind) {
        case 0: return toll(base); case 1: return base & 63; case 2: return 7; case 3: return toll(base + 1) + 1;
        case 4: return base < 0; case 5: return (unsigned)base >> 27; default: return 0;
        }
    }";

#[test]
fn a_jump_table_a_call_and_constant_data_are_followed_in_every_kind_of_file() {
    let spec = |most: u32| {
        RiscvSpec::new()
            .entry("price")
            .requires("a0 == i32(a0)")
            .ensures(format!("0 <= a0 <= {most}"))
            .compile()
            .unwrap()
    };
    for flags in [
        &["-O2", "-c"][..],
        &["-O0", "-c", "-fno-pic"],
        &["-Os", "-c", "-march=rv32imc", "-mabi=ilp32"],
        &["-O2", "-shared", "-fPIC"],
        &["-O1", "-static", "-nostdlib", "-Wl,-eprice,--no-relax"],
    ] {
        let Some(code) = compile(PRICES, flags) else { return };
        assert_eq!(spec(63).verify(&code).unwrap().status(), guard_core::Status::Proved, "{flags:?}");
        assert_eq!(spec(62).verify(&code).unwrap().counterexample().unwrap().result["a0"], "63", "{flags:?}");
    }
}

#[test]
fn two_optimisation_levels_are_equivalent_under_the_calling_convention() {
    let (Some(plain), Some(fast)) = (compile(PRICES, &["-O0", "-c"]), compile(PRICES, &["-O2", "-c"])) else { return };
    let spec = RiscvSpec::new().entry("price").equivalent_to(fast);
    assert!(spec.clone().compile().unwrap().verify(&plain).unwrap().counterexample().is_some());
    assert!(spec.requires("a0 == i32(a0) and a1 == i32(a1)").compile().unwrap().verify(&plain).unwrap().is_proved());
}

#[test]
fn a_library_call_is_unknown_and_is_named() {
    let Some(code) = compile("int puts(const char *); int f(void) { puts(\"x\"); return 1; }", &["-O2", "-c"]) else {
        return;
    };
    let report = RiscvSpec::new().entry("f").ensures("a0 == 1").compile().unwrap().verify(&code).unwrap();
    assert!(report.reason().unwrap().message.contains("`puts`"));
}

#[test]
fn a_truncated_file_is_an_error() {
    let Some(Code::Binary { hex }) = compile(PRICES, &["-O2", "-c"]) else { return };
    let verifier = RiscvSpec::new().entry("price").ensures("a0 == a0").compile().unwrap();
    for length in (5..hex.0.len()).step_by(37) {
        assert!(verifier.verify(&hex.0[..length].to_vec().into()).is_err(), "{length}");
    }
}

const LOCKER: &str = r#"
    #include <stdlib.h>
    #include <unistd.h>
    struct locker { char pin[4]; volatile char open; };
    int main(void) {
        struct locker *locker = calloc(1, sizeof *locker);
        if (read(0, locker->pin, LENGTH) < 0) return 2;
        return write(1, locker->open == 'k' ? "open" : "shut", 4) != 4;
    }"#;

#[test]
fn a_process_is_proved_and_its_twin_really_does_what_the_counterexample_says() {
    let verifier = RiscvSpec::new().process(8).ensures("b'shut'.startswith(stdout)").compile().unwrap();
    let Some(safe) = compile(LOCKER, &["-O2", "-static", "-DLENGTH=4"]) else { return };
    assert_eq!(verifier.verify(&safe).unwrap().status(), guard_core::Status::Proved);

    let folder = tools::build("in.c", LOCKER, &["-O2", "-static", "-w", "-DLENGTH=5"]).unwrap();
    let report = verifier.verify(&std::fs::read(folder.path().join("out")).unwrap().into()).unwrap();
    let stdin = &report.counterexample().unwrap().stdin.as_ref().unwrap().0;
    assert_eq!(stdin[4..], *b"k");
    if tools::run("qemu-riscv64", &["--version"], folder.path()).is_some() {
        let mut qemu = Command::new("qemu-riscv64");
        let mut qemu =
            qemu.arg(folder.path().join("out")).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        qemu.stdin.take().unwrap().write_all(stdin).unwrap();
        assert_eq!(qemu.wait_with_output().unwrap().stdout, b"open");
    }
}

#[test]
fn a_dynamically_linked_process_runs_with_the_libraries_of_its_sysroot() {
    let Some(code) = compile(LOCKER, &["-O2", "-DLENGTH=4"]) else { return };
    let check = |sysroot: &std::path::Path| {
        let process = guard_riscv::Process { stdin_max: 8, sysroot: Some(sysroot.into()), ..Default::default() };
        let verifier = RiscvSpec::new().launched(process).ensures("b'shut'.startswith(stdout)").compile().unwrap();
        verifier.check(&code, &guard_core::Context::within(std::time::Duration::from_secs(120))).unwrap()
    };
    let reason = check(tempfile::tempdir().unwrap().path()).reason().unwrap().clone();
    assert_eq!(reason.kind, ReasonKind::Unsupported);
    assert!(reason.to_string().contains("sysroot"));
    let report = check("/usr/riscv64-linux-gnu".as_ref());
    assert!(report.is_proved(), "{:?}", report.outcome);
}

#[test]
fn a_variable_that_is_found_by_gp_is_compared() {
    let source = "int before[64] = {1}, limit = V; int room[600]; int f(void) { return limit; }";
    let with = |more: &[&str]| {
        compile(source, &[&["-static", "-nostdlib", "-fno-pic", "-Wl,-ef,-Tdata=0x80000"], more].concat())
    };
    let Some(original) = with(&["-O2", "-DV=1"]) else { return };
    let spec = RiscvSpec::new().entry("f").equivalent_to(original).compile().unwrap();
    assert!(spec.verify(&with(&["-O0", "-DV=1"]).unwrap()).unwrap().is_proved());
    assert!(!spec.verify(&with(&["-O2", "-DV=2"]).unwrap()).unwrap().is_proved());
}
