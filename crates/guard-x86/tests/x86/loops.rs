//! Loops against loops: builds of one function at two levels, and mutants that differ only after many turns.

use guard_core::{Context, Spec, Status, Verdict, Verifier};
use guard_x86::X86Spec;

use crate::files::compile;
use crate::tools::build;

const SECOND: std::time::Duration = std::time::Duration::from_secs(1);
const ARRAY: &str = "0x10000000 <= a < 0x20000000 and 0 <= n <= 100000";

/// The verdict on two builds of `source`, whose first line is the prototype.
fn compare(source: &str, flags: [&[&str]; 2], spec: X86Spec, seconds: u32) -> Option<Status> {
    let [ours, theirs] = flags.map(|flags| compile(source, &[flags, &["-c", "-w", "-fno-builtin"]].concat()));
    let spec = spec.signature(source.split('{').next().unwrap()).equivalent_to(theirs?);
    let cx = Context::within(SECOND * seconds);
    Some(spec.compile().unwrap().check(&ours?, &cx).unwrap().status())
}

/// Each function, an optimisation level, and what `main` returns of it. With `V` as 1 it goes wrong on a late turn.
const FUNCTIONS: [(&str, &str, &str); 11] = [
    (
        "int f(int *a, int n) { int s = 0; for (int i = n - 1; i >= 0; i--) s = s * 3 + a[i] + (V && i == 5000); return s; }",
        "-O2",
        "f(a, 6000)",
    ),
    (
        "int f(int *a, int n) { int c = 0; for (int i = 0; i < n - (V && n == 5999); i++) if (a[i] == 0x1010101) c++; return c; }",
        "-O3",
        "f(a, 5999)",
    ),
    (
        "void f(int *a, int n) { for (int i = 1; i < n; i++) { int k = a[i], j = i - 1; for (; j >= (V && i == 6000) && a[j] > k; j--) a[j + 1] = a[j]; a[j + 1] = k; } }",
        "-O2",
        "(f(a, 6001), a[0])",
    ),
    (
        "int f(int *a, int n) { int s = 0; for (int i = 0; i < n; i++) s += (1 << 30) / a[i] + (V && i == 5000); return s; }",
        "-O2",
        "f(a, 6000)",
    ),
    (
        "int f(int *a, int n) { int s = 0; for (int i = 0; i < n; i++) s += a[i] + (V && i == 5000); return s; }",
        "-O2",
        "f(a, 6000)",
    ),
    (
        "int f(int *a, long n) { int s = 0; for (long i = 0; i < n - (V && n == 5999); i++) s ^= a[i]; return s; }",
        "-O3",
        "f(a, 5999)",
    ),
    (
        "void f(int *a, long n) { for (long i = 0; i < n; i++) a[i] += 2 + (V && n > 5000); }",
        "-O3",
        "(f(a, 6000), a[9])",
    ),
    ("long f(char *a, long n) { for (n = 0; a[n] && !(V && n == 5000); n++); return n; }", "-O2", "f(a, 0)"),
    (
        "int f(char *a, long n) { unsigned h = 7; while (n--) h = (h ^ *a++) * 16777619 + (V && n == 5000); return h; }",
        "-O2",
        "f(a, 6000)",
    ),
    (
        "long f(int *a, long n) { long k = 0; for (long i = 0; i < n; i++) if (a[i] > (V && k > 5000) << 30) a[k++] = i; return k; }",
        "-O1",
        "f(a, 6000)",
    ),
    (
        "int f(char *a, long n) { n = 0; for (; *a; a++) n = n * 10 + *a - (V && n == 111111111111); return n; }",
        "-O2",
        "f((char *)a + 23987, 0)",
    ),
];

#[test]
fn two_builds_agree_for_any_length() {
    for (source, level, _) in FUNCTIONS {
        let Some(status) = compare(source, [&["-O0", "-DV=0"], &[level, "-DV=0"]], X86Spec::new().requires(ARRAY), 120)
        else {
            return;
        };
        assert_eq!(status, Status::Proved, "{source}");
    }
}

#[test]
fn a_late_difference_is_not_proved() {
    for (source, level, call) in FUNCTIONS {
        let main = format!(
            "int a[6001]; int main(void) {{ __builtin_memset(a, 1, 24000); __builtin_printf(\"%ld\", (long){call}); }}"
        );
        let outputs = ["-DV=0", "-DV=1"]
            .map(|value| build("in.c", &format!("{source} {main}"), &["-w", value]).map(|built| built.run(b"").stdout));
        let [Some(right), Some(wrong)] = outputs else { return };
        assert_ne!(right, wrong, "{source}");
        let status = compare(source, [&["-O0", "-DV=0"], &[level, "-DV=1"]], X86Spec::new().requires(ARRAY), 2);
        assert_ne!(status, Some(Status::Proved), "{source}");
    }
}

#[test]
fn loops_in_step_need_not_end_unless_the_spec_asks() {
    let source = "long f(void **p) { long n = 0; for (; p; p = *p) n++; return n; }";
    let Some(status) = compare(source, [&["-O0"], &["-O2"]], X86Spec::new(), 120) else { return };
    assert_eq!(status, Status::Proved);
    assert_ne!(compare(source, [&["-O0"], &["-O2"]], X86Spec::new().terminates(), 2), Some(Status::Proved));
}

#[test]
fn a_late_hang_or_a_late_read_on_one_side_is_not_proved() {
    for source in [
        "int f(int *a, long n) { for (volatile long i = 0; i < n; i += !(V && i == 5000)); return 0; }",
        "int f(int *a, long n) { int s = 0; for (long i = 0; i < n; i++) { s += a[i]; if (V && i == 5000) ((volatile int *)a)[n]; } return s; }",
    ] {
        for [ours, theirs] in [["-DV=0", "-DV=1"], ["-DV=1", "-DV=0"]] {
            let status = compare(source, [&["-O0", ours], &["-O1", theirs]], X86Spec::new().requires(ARRAY), 2);
            assert_ne!(status, Some(Status::Proved), "{source}");
        }
    }
}

#[test]
fn a_condition_names_parameters_the_result_and_symbols() {
    let source =
        "int calls; unsigned char f(char c, unsigned n) { calls = 1; if (n == 7) __builtin_abort(); return c; }";
    let Some(code) = compile(source, &["-c", "-O1"]) else { return };
    let declared = X86Spec::new().signature("unsigned char f(char c, unsigned n)");
    let check = |spec: X86Spec| spec.compile().unwrap().verify(&code).map(|report| report.status());
    let right = "result == c % 256 and -128 <= c < 128 and n >= 0 and mem32(calls) == 1";
    assert_eq!(check(declared.clone().requires("n != 7").ensures(right)).unwrap(), Status::Proved);
    assert_eq!(check(declared.clone().requires("n != 7").ensures("result == c")).unwrap(), Status::Refuted);
    assert_eq!(check(declared.clone().ensures(right)).unwrap(), Status::Refuted);
    assert!(check(declared.requires("result == 0").ensures(right)).is_err());
    assert!(check(X86Spec::new().signature("int f(int dl)").ensures("dl == 0")).is_err());
}

#[test]
fn a_fault_that_takes_hundreds_of_turns_is_refuted() {
    let source =
        "unsigned f(unsigned char *a, long n) { unsigned s = 0; while (n--) s = (s + *a++) % (65521 + V); return s; }";
    let Some(status) = compare(source, [&["-O0", "-DV=0"], &["-O2", "-DV=1"]], X86Spec::new().requires(ARRAY), 120)
    else {
        return;
    };
    assert_eq!(status, Status::Refuted);
}

#[test]
fn a_trap_in_a_loop_must_be_shared() {
    let source = "int f(int *a, int n) { int s = 0; for (int i = 0; i < n; i++) s += V && i == 5000 && !a[i] ? 0 : 7 / a[i]; return s; }";
    for [ours, theirs] in [["-DV=0", "-DV=1"], ["-DV=1", "-DV=0"]] {
        assert_ne!(
            compare(source, [&["-O0", ours], &["-O1", theirs]], X86Spec::new().requires(ARRAY), 2),
            Some(Status::Proved)
        );
    }
}

#[test]
fn only_a_count_that_no_array_has_is_left_out() {
    let sum = |guard: &str| {
        format!(
            "int f(int *a, unsigned long n) {{ int s = 0; {guard} for (unsigned long i = 0; i < n; i++) s += a[i]; return s; }}"
        )
    };
    let levels = [&["-O0", "-DV=0"][..], &["-O2", "-DV=1"]];
    let Some(status) = compare(&sum(""), levels, X86Spec::new(), 120) else { return };
    assert_eq!(status, Status::Proved);
    for guard in ["if (V && n >> 62) return 0;", "if (!V && n >> 62) n = 0;", "if (V) n = (unsigned)n;"] {
        assert_ne!(compare(&sum(guard), levels, X86Spec::new(), 2), Some(Status::Proved), "{guard}");
    }
}

#[test]
fn a_recursion_is_compared_with_the_loop_that_replaces_it() {
    for (source, requires) in [
        ("unsigned long f(unsigned n) { return n < 2 ? 1 : n * f(n - 1) + (V && n == 900); }", "n <= 1000"),
        ("int f(int *a, int n) { return n <= 0 ? 0 : *a + f(a + 1, n - 1) + (V && n == 900); }", "n <= 1000"),
        ("int f(unsigned n) { return n ? n % 10 + f(n / 10) + (V && n == 400000001) : 0; }", "True"),
    ] {
        let spec = || X86Spec::new().requires(requires);
        let Some(status) = compare(source, [&["-O0", "-DV=0"], &["-O2", "-DV=0"]], spec(), 120) else { return };
        assert_eq!(status, Status::Proved, "{source}");
        for flags in [[&["-O0", "-DV=1"][..], &["-O2", "-DV=0"]], [&["-O2", "-DV=1"], &["-O0", "-DV=0"]]] {
            assert_ne!(compare(source, flags, spec(), 3), Some(Status::Proved), "{source}");
        }
    }
}

#[test]
fn an_induction_needs_a_rank_room_on_the_stack_and_the_preconditions() {
    for (source, requires) in [
        ("int f(int n) { return n <= 0 ? 0 : n * n + f(n - 1); }", "True"),
        ("int f(int n) { return V ? 0 : n ? f(n == 700 ? n : n - 1) : 0; }", "0 <= n <= 1000"),
        ("int f(int n, int k) { return V ? k : n ? f(n - 1, k + 1) - (n != 700) : k; }", "0 <= n <= 1000 and k == 0"),
    ] {
        let status = compare(source, [&["-O0", "-DV=0"], &["-O2", "-DV=1"]], X86Spec::new().requires(requires), 3);
        assert_ne!(status, Some(Status::Proved), "{source}");
    }
}
