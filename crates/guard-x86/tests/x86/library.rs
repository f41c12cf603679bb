//! Calls of functions that an object file does not define.

use guard_core::{Context, Spec, Status, Verdict, Verifier};
use guard_x86::X86Spec;

use crate::files::compile;
use crate::tools::build;

const HEADERS: &str = "#define _GNU_SOURCE\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n";

fn check(source: &str, flags: &[&str], spec: X86Spec, seconds: u64) -> Option<Status> {
    let code = compile(&format!("{HEADERS}{source}"), &[flags, &["-c", "-w", "-g"]].concat())?;
    let cx = Context::within(std::time::Duration::from_secs(seconds));
    Some(spec.entry("f").compile().unwrap().check(&code, &cx).unwrap().status())
}

/// The verdict on `source` at -O0 against -O2, with `V` as 0 and as `value`.
fn compare(source: &str, value: &str, seconds: u64) -> Option<Status> {
    let other = compile(&format!("{HEADERS}{source}"), &["-c", "-w", "-g", "-O2", &format!("-DV={value}")])?;
    check(source, &["-O0", "-DV=0"], X86Spec::new().equivalent_to(other), seconds)
}

#[test]
fn each_routine_does_what_the_c_library_does() {
    let calls = [
        "memchr(a, b[0], n) ? (char *)memchr(a, b[0], n) - a : -1",
        "memcmp(a, b, n) < 0 ? -1 : memcmp(a, b, n) > 0",
        "(char *)memcpy(a, b, n) - a",
        "(char *)memmove(a + 1, a, n) - (char *)memmove(b, b + 2, n) + (b - a)",
        "(char *)memset(a, b[0] + 256, n) - a",
        "stpcpy(a, b) - a",
        "strcat(a, b) - a",
        "strchr(a, b[0]) ? strchr(a, b[0]) - a : -1",
        "strcmp(a, b) < 0 ? -1 : strcmp(a, b) > 0",
        "strcpy(a, b) - a",
        "strlen(a)",
        "strncmp(a, b, n) < 0 ? -1 : strncmp(a, b, n) > 0",
        "strnlen(a, n)",
    ];
    let inputs =
        [("abc", "abd", 3), ("abc", "abd", 2), ("ab", "", 0), ("", "x", 1), ("a\\377", "ab", 4), ("xay", "a", 5)];
    for call in calls {
        let each = inputs
            .map(|(a, b, n)| format!("h = h * 31 + one((char[16]){{\"{a}\"}}, (char[16]){{\"{b}\"}}, {n});"))
            .concat();
        let source = format!(
            "static unsigned one(char *a, char *b, long n) {{
                unsigned h = {call}; for (int i = 0; i < 8; i++) h = h * 31 + a[i] * 7 + b[i]; return h; }}
            unsigned f(void) {{ unsigned h = 0; {each} return h; }}"
        );
        let main = format!("{HEADERS}{source} int main(void) {{ printf(\"%u\", f()); }}");
        let Some(built) = build("in.c", &main, &["-w", "-fno-builtin"]) else { return };
        let expected = String::from_utf8(built.run(b"").stdout).unwrap();
        let spec = X86Spec::new().ensures(format!("result == {expected}"));
        assert_eq!(check(&source, &["-fno-builtin"], spec, 60), Some(Status::Proved), "{call}");
    }
}

#[test]
fn a_loop_keeps_in_step_with_the_call_that_replaces_it() {
    for source in [
        "void f(int *a, int n) { for (int i = 0; i < n - (V && n == 5000); i++) a[i] = 0; }",
        "void f(int *a, int n) { for (int i = n - 1; i > (V && n == 5000); i--) a[i] = a[i - 1]; }",
        "size_t f(char *s) { size_t n = 0; while (s[n]) n++; return n + (V && n == 5000); }",
    ] {
        let Some(status) = compare(source, "0", 120) else { return };
        assert_eq!(status, Status::Proved, "{source}");
        assert_ne!(compare(source, "1", 2), Some(Status::Proved), "{source}");
    }
}

#[test]
fn a_routine_gives_no_more_than_the_standard_promises() {
    for (source, ensures) in [
        ("int f(char *a) { a[0] = 'a'; a[1] = 'c'; return memcmp(a, a + 1, 1); }", "result == -2"),
        ("int f(char *a) { memcpy(a + 1, a, 2); return 0; }", "result == 0"),
        (
            r#"asm(".globl f; f: push %rbx; mov $5, %r8d; xor %edx, %edx; call memset; mov %r8d, %eax; pop %rbx; ret");"#,
            "eax == 5",
        ),
        (
            r#"asm(".globl f; f: push %rbx; movl $5, -16(%rsp); xor %edx, %edx; call memset; mov -16(%rsp), %eax; pop %rbx; ret");"#,
            "eax == 5",
        ),
        (r#"asm(".globl f; f: xor %edx, %edx; call memset; ret");"#, "True"),
        (r#"asm(".globl f; f: jmp memset+4");"#, "True"),
    ] {
        assert_ne!(
            check(source, &["-fno-builtin"], X86Spec::new().ensures(ensures), 10),
            Some(Status::Proved),
            "{source}"
        );
    }
}

#[test]
fn a_block_from_malloc_may_be_null_and_has_an_end() {
    for (body, is_right) in [
        ("int *p = malloc(8); if (!p) return 1; p[i & 1] = 1; return p[i & 1];", true),
        ("int *p = calloc(2, 4); if (!p) return 1; return p[i & 1] + 1;", true),
        ("int *p = malloc(8); p[i & 1] = 1; return 1;", false),
        ("int *p = malloc(8); if (p) p[i & 2] = 1; return 1;", false),
        ("int *p = malloc(8); return p ? *p : 1;", false),
        ("int *p = *q = malloc(8); *r = 0; if (p) (*q)[2] = 1; return 1;", false),
    ] {
        let source = format!("int f(int i, int **q, int *r) {{ {body} }}");
        let Some(status) = check(&source, &[], X86Spec::new().ensures("result == 1"), 60) else { return };
        assert_eq!(status == Status::Proved, is_right, "{body}");
    }
}

#[test]
fn both_artifacts_must_make_the_same_calls() {
    for (source, mutant) in [
        ("void note(int); void f(int x) { note(x + V); }", Status::Refuted),
        ("int ask(int); int f(int x) { int a = ask(V ? 2 : 1); return a - ask(V ? 1 : 2); }", Status::Unknown),
        ("void note(int); void f(int *p) { if (!V) *p = 1; note(0); *p = 1; }", Status::Unknown),
        ("void note(int); int f(int *p) { int a = *p; note(0); return V ? a : *p + a - a; }", Status::Unknown),
        ("void f(int x) { printf(V ? \"%d!\\n\" : \"%d.\\n\", x); }", Status::Unknown),
        (
            "void f(int *a, int n) { for (int i = 0; i < n; i++) printf(\"%d \", a[i] + (V && i == 5000)); }",
            Status::Unknown,
        ),
        (
            "void note(int); void f(int x) { for (long i = 0;; i++) { note(V && i == 5000); if (x) break; } }",
            Status::Unknown,
        ),
        ("void note(int); void f(volatile int *p, int x) { note(V && x); while (x) *p; }", Status::Unknown),
        ("int ask(int); int f(int x) { if (ask(V && x == 7)) abort(); return 0; }", Status::Unknown),
        ("void note(int); void f(int x) { if (x) { note(1); if (V) note(2); abort(); } }", Status::Unknown),
        ("int *f(int n) { int *p = malloc(4 + V); if (p) *p = n; return p; }", Status::Unknown),
    ] {
        let Some(status) = compare(source, "0", 120) else { return };
        assert!(status == Status::Proved || source.contains("break") || source.contains("while"), "{source}");
        assert_eq!(compare(source, "1", 2), Some(mutant), "{source}");
    }
}

#[test]
fn two_routines_may_give_a_difference_in_other_sizes() {
    let source = "int f(char *a, char *b) { return V ? strncmp(a, b, 1) : memcmp(a, b, 1); }";
    let with = |value| compile(&format!("{HEADERS}{source}"), &["-c", "-w", "-g", "-O1", "-fno-builtin", value]);
    let Some((ours, theirs)) = with("-DV=0").zip(with("-DV=1")) else { return };
    let status =
        |other| X86Spec::new().entry("f").equivalent_to(other).compile().unwrap().verify(&ours).unwrap().status();
    assert_eq!([ours.clone(), theirs].map(status), [Status::Proved, Status::Unknown]);
}
