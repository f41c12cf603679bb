//! Which registers hold a function's result.

use guard_core::{Spec, Status, Verdict, Verifier};
use guard_x86::{Code, X86Spec};

use crate::files::{compare, compile};
use crate::tools::build;

fn compare_as(signature: &str, ours: &Code, theirs: &Code) -> Status {
    X86Spec::new().signature(signature).equivalent_to(theirs.clone()).compile().unwrap().verify(ours).unwrap().status()
}

/// Functions whose builds with `V` as 0 and as 1 differ only outside `rax`, each with a use that gives 3 and 7.
const WIDE: [(&str, &str); 5] = [
    (
        "struct S { long a, b; } f(long a, long b, long c) { long t = a ^ b; return (struct S){t * 3, V ? c : t}; }",
        "f(1, 2, 7).b",
    ),
    (
        "struct S { long a, b; } f(long *p, long b, long c) { long t = *p; return (struct S){t + b, V ? c : t}; }",
        "f(&(long){3}, 2, 7).b",
    ),
    (
        "__int128 f(long a, long b, long c) { long t = a | b; return (__int128)(V ? c : t) << 64 | (t * 5UL); }",
        "f(1, 2, 7) >> 64",
    ),
    (
        "struct S { long a; double b; } f(double *p, double x) { double u = *p; p[1] = u; return (struct S){1, V ? x : u}; }",
        "f((double[]){3, 0}, 7).b",
    ),
    (
        "struct S { double a, b; } f(double *p, double x, double y) { double u = *p; p[1] = u; return (struct S){x, V ? y : u}; }",
        "f((double[]){3, 0}, 1, 7).b",
    ),
];

#[test]
fn a_result_that_is_computed_with_or_left_in_place_is_no_scratch() {
    for (function, usage) in WIDE {
        let source = format!("{function} int main(void) {{ return {usage}; }}");
        for levels in [["-O2", "-O2"], ["-O0", "-O2"], ["-Os", "-O0"]] {
            let with = |level, value| build("in.c", &source, &[level, value, "-fno-inline", "-fno-omit-frame-pointer"]);
            let (Some(ours), Some(theirs)) = (with(levels[0], "-DV=0"), with(levels[1], "-DV=1")) else { return };
            assert_eq!([&ours, &theirs].map(|built| built.run(b"").status.code()), [Some(3), Some(7)]);
            assert_ne!(compare(&ours.code(), &theirs.code()), Status::Proved, "{function} {levels:?}");
        }
    }
}

#[test]
fn a_frame_pointer_alone_does_not_show_that_code_is_unoptimised() {
    let with =
        |body: &str| compile(&format!(r#"asm("f: push %rbp; mov %rsp, %rbp; {body}; pop %rbp; ret");"#), &["-c"]);
    let Some(ours) = with("mov %rcx, %rdx; lea (%rdx,%r8), %rax") else { return };
    assert_eq!(compare(&ours, &with("mov %r8, %rdx; lea (%rdx,%rcx), %rax").unwrap()), Status::Unknown);
}

#[test]
fn unoptimised_code_shows_that_a_register_is_scratch() {
    for source in [
        "long f(long a, long b, long c) { return (a ^ b) * 3 + c; }",
        "int f(char a, short b) { return a < b ? b - a : a + b; }",
        "int one, other; int f(void) { return one + other; }",
    ] {
        let with = |level| compile(source, &["-c", "-fno-toplevel-reorder", level]);
        let [Some(plain), Some(fast)] = ["-O0", "-O2"].map(with) else { return };
        assert_eq!(compare(&plain, &fast), Status::Proved, "{source}");
    }
}

#[test]
fn a_signature_says_where_the_result_is() {
    let with = |body: &str| compile(&format!(r#"asm("f: {body}; ret");"#), &["-c"]);
    let Some(ours) = with("lea (%rdi,%rdi), %rax") else { return };
    let scratch = with("mov %rdi, %rdx; lea (%rdx,%rdx), %rax").unwrap();
    assert_eq!(compare(&ours, &scratch), Status::Unknown);
    assert_eq!(compare_as("long f(long a);", &ours, &scratch), Status::Proved);
    assert_eq!(compare_as("unsigned __int128 f(long)", &ours, &scratch), Status::Refuted);

    let narrow = with("lea (%rdi,%rdi), %eax; movq %rdi, %xmm0").unwrap();
    for (signature, status) in [
        ("void f(void)", Status::Proved),
        ("uint32_t\tf(int (*order)(int, int),\r\n const char *const names[])\r\n", Status::Proved),
        ("char *f(char*)", Status::Refuted),
        ("double f(long a, float b)", Status::Refuted),
    ] {
        assert_eq!(compare_as(signature, &ours, &narrow), status, "{signature}");
    }
    assert_eq!(compare_as("void f(void)", &ours, &with("xor %ebx, %ebx").unwrap()), Status::Refuted);
}

#[test]
fn a_signature_that_cannot_be_followed_is_refused() {
    for signature in [
        "f",
        "f(int)",
        "struct S f(int)",
        "int f(handle_t h)",
        "long double f(void)",
        "double complex f(void)",
        "int f(int, ...)",
        "int g(void)",
    ] {
        let error = X86Spec::new().entry("f").signature(signature).ensures("True").compile().unwrap_err();
        assert!(error.to_string().contains("signature"), "{signature}");
    }
}

#[test]
fn text_that_falls_off_its_end_may_give_a_pair() {
    let spec = X86Spec::new().equivalent_to("mov %rdi, %rdx; lea (%rdx,%rsi), %rax");
    let report = spec.compile().unwrap().verify(&"mov %rsi, %rdx; lea (%rdx,%rdi), %rax".into()).unwrap();
    assert_eq!(report.status(), Status::Unknown);
}

#[test]
fn dwarf_names_no_argument_of_another_calling_convention() {
    let source = "__attribute__((ms_abi)) long other(long a, long b) { return a; }
        long usual(long a, double d, long b) { return a; }";
    for level in ["-O0", "-O2"] {
        let Some(built) = crate::tools::build("in.c", source, &["-c", "-g", level]) else { return };
        let check = |entry| X86Spec::new().entry(entry).ensures("result == a").compile().unwrap().verify(&built.code());
        assert!(check("other").is_err(), "{level}");
        assert!(check("usual").unwrap().is_proved(), "{level}");
    }
}
