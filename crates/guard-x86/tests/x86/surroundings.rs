//! What the linker, the loader, a signal or the caller may do, and what they cannot.

use guard_core::{ReportOf, Spec, Status, Verdict, Verifier};
use guard_x86::{Code, Contract, Data, X86Spec, X86Verifier};

use crate::files::compile;
use crate::tools::build;

fn check(spec: X86Spec, code: impl Into<Code>) -> ReportOf<X86Verifier> {
    spec.compile().unwrap().verify(&code.into()).unwrap()
}

fn returns_one() -> X86Spec {
    X86Spec::new().signature("int f(int x)").ensures("result == 1")
}

/// The verdicts on `body` as text, as an object and as a shared library.
fn in_each_form(body: &str) -> Option<[Status; 3]> {
    let text = format!(".globl f\nf: {body}\n");
    let [object, library] = [&["-c"][..], &["-shared", "-nostdlib"]].map(|flags| build("in.s", &text, flags));
    Some([Code::from(&*text), object?.code(), library?.code()].map(|code| check(returns_one(), code).status()))
}

#[test]
fn data_has_only_the_alignment_that_it_asks_for() {
    for (load, alignment, is_right) in [
        ("movdqa x(%rip), %xmm0", 0, false),
        ("movdqa x(%rip), %xmm0", 3, false),
        ("movdqa x+15(%rip), %xmm0", 0, false),
        ("lea x(%rip), %rcx; movdqa (%rcx), %xmm0", 2, false),
        ("lea x(%rip), %rcx; test $7, %cl; jz 1f; ud2; 1:", 2, false),
        ("movdqa x(%rip), %xmm0", 4, true),
        ("movdqu x(%rip), %xmm0", 0, true),
        ("lea x+15(%rip), %rcx; and $-16, %rcx; movdqa (%rcx), %xmm0", 0, true),
    ] {
        let body = format!("{load} ; mov $1, %eax; ret; .data; .p2align {alignment}; x: .zero 32");
        let Some([text, object, _]) = in_each_form(&body) else { return };
        assert_eq!([text, object].map(|status| status == Status::Proved), [is_right; 2], "{body}");
    }
}

#[test]
fn an_address_of_position_independent_code_does_not_fit_in_32_bits() {
    for (address, is_right) in [
        ("lea x(%rip), %eax", false),
        ("lea x(%rip), %rax; mov %eax, %eax", false),
        ("lea x(%rip), %rax; shl $32, %rax; shr $32, %rax", false),
        ("lea x(%rip), %rax; mov %rax, -8(%rsp); mov -8(%rsp), %eax", false),
        ("lea x(%rip), %rax", true),
    ] {
        let Some(statuses) = in_each_form(&format!("{address}; mov (%rax), %eax; ret; .section .rodata; x: .long 1"))
        else {
            return;
        };
        assert_eq!(statuses.map(|status| status == Status::Proved), [is_right; 3], "{address}");
    }
    // Such a relocation tells the linker that the code must lie low.
    assert!(check(returns_one(), "f: mov $x, %eax; mov (%rax), %eax; ret; .section .rodata; x: .long 1").is_proved());
}

#[test]
fn a_signal_may_overwrite_what_is_below_the_red_zone() {
    for (body, is_right) in [
        ("movl $1, -128(%rsp); mov -128(%rsp), %eax", true),
        ("movl $1, -132(%rsp); mov -132(%rsp), %eax", false),
        ("movl $1, -200(%rsp); sub $200, %rsp; mov (%rsp), %eax; add $200, %rsp", false),
        ("sub $200, %rsp; movl $1, (%rsp); add $200, %rsp; sub $200, %rsp; mov (%rsp), %eax; add $200, %rsp", false),
        ("sub $200, %rsp; movl $1, (%rsp); mov (%rsp), %eax; add $200, %rsp", true),
        ("and $255, %edi; not %rdi; movb $1, (%rsp,%rdi); movzbl (%rsp,%rdi), %eax", false),
        ("and $127, %edi; not %rdi; movb $1, (%rsp,%rdi); movzbl (%rsp,%rdi), %eax", true),
        ("movl $0, -4096(%rsp); mov $1, %eax", true),
    ] {
        assert_eq!(check(returns_one(), &*format!("f: {body}; ret")).is_proved(), is_right, "{body}");
    }
}

#[test]
fn an_index_from_a_null_pointer_is_no_pointer() {
    let source =
        "int f(char *p, unsigned long i) { return p ? -1 : p[i]; } int g(char *p, char *q) { return p ? -1 : *q; }";
    for (flags, other) in [(&["-c", "-O1"][..], Status::Unknown), (&["-c", "-O1", "-g"], Status::Proved)] {
        let Some(code) = compile(source, flags) else { return };
        let status = |entry| check(X86Spec::new().entry(entry).terminates(), code.clone()).status();
        assert_eq!([status("f"), status("g")], [Status::Unknown, other]);
    }
}

#[test]
fn a_counterexample_has_its_data_and_its_stack_where_memory_can_be() {
    let spec = || X86Spec::new().signature("int f(int **p)").ensures("result != 5");
    let code = "f: push %rbx; mov (%rdi), %rbx; mov -4(%rbx), %eax; pop %rbx; ret";
    for spec in [spec(), spec().requires("u(rsp) > 0x80000000")] {
        let report = check(spec, code);
        for address in report.counterexample().unwrap().memory.keys() {
            assert!((1 << 12..1 << 47).contains(&u64::from_str_radix(&address[2..], 16).unwrap()), "{address}");
        }
    }
    assert_eq!(check(spec().requires("p == 256"), code).status(), Status::Refuted);
    let only_across_the_top = "f: mov (%rdi), %eax; xor %eax, %eax; add $2, %rdi; jnc 1f; mov $5, %eax; 1: ret";
    assert_eq!(check(spec(), only_across_the_top).status(), Status::Unknown);
}

#[test]
fn a_counterexample_does_not_point_into_the_frame() {
    let source = "int f(unsigned char *l, unsigned char *r, unsigned long n) {
        for (; n && *l == *r; n = (T)(n - 1)) l++, r++;
        return n ? *l - *r : 0; }";
    let Some(plain) = compile(source, &["-c", "-O0", "-DT=long"]) else { return };
    let narrow = compile(source, &["-c", "-O2", "-DT=unsigned"]).unwrap();
    // The only inputs that tell them apart have a pointer to one of the first artifact's spills.
    for tie in ["True", "u(r) == u(rsp) - 23", "u(rsp) - 40 <= u(l) < u(rsp)"] {
        let spec = X86Spec::new().signature("int f(void *l, void *r, size_t n)").requires("0 < n < 4").requires(tie);
        let status = check(spec.equivalent_to(narrow.clone()), plain.clone()).status();
        assert_eq!(status, if tie == "True" { Status::Proved } else { Status::Unknown }, "{tie}");
    }
}

#[test]
fn bytes_and_text_may_return_a_pair() {
    let bytes = || Code::from(vec![0x48, 0x89, 0xca, 0x4a, 0x8d, 0x04, 0x02, 0xc3]);
    let text = || Code::from("mov %r8, %rdx; lea (%rdx,%rcx), %rax; ret");
    for (one, other) in [(bytes(), text()), (text(), bytes())] {
        let spec = X86Spec::new().equivalent_to(other);
        assert_eq!(check(spec.clone(), one.clone()).status(), Status::Unknown);
        assert!(check(spec.signature("long f(void)"), one).is_proved());
    }
}

#[test]
fn a_weaker_or_an_empty_spec_gains_no_proof() {
    for alignment in ["rsp % 16 == 0", "rsp % 8 == 0", "rsp % 16 == 0 or rdi == 5", "rsp & 7 == 0"] {
        let report = check(X86Spec::new().requires(alignment).ensures("True"), "movaps %xmm0, -24(%rsp); ret");
        assert_eq!(report.status(), Status::Unknown, "{alignment}");
    }
    let mut observes_nothing = X86Spec::new().equivalent_to("mov $2, %eax; ret").terminates();
    observes_nothing.observe = Some(Vec::new());
    assert!(observes_nothing.compile().is_err());
    assert!(X86Spec::new().contract("g", Contract::default()).compile().is_err());
}

#[test]
fn a_function_may_start_from_the_loaded_data() {
    let source = "int calls, table[4] = {3, 1, 4, 1}, *none, *some[2] = {table};
        int f(unsigned i) { return ++calls + table[i % 4]; }
        int g(int *p) { *p = 9; return calls; }
        int h(unsigned i) { return *some[i % 2]; }
        int k(void) { return *none; }";
    let Some(code) = compile(source, &["-c", "-O1"]) else { return };
    let status = |entry: &str, data, ensures: &str| {
        check(X86Spec::new().entry(entry).data(data).ensures(ensures), code.clone()).status()
    };
    assert_eq!(status("f", Data::Loaded, "2 <= eax <= 5 and old(mem32(table)) == 3"), Status::Proved);
    assert_eq!(status("f", Data::Loaded, "eax != 5"), Status::Refuted);
    assert_eq!(status("f", Data::Any, "2 <= eax <= 5"), Status::Refuted);
    assert_eq!(status("g", Data::Loaded, "eax == 0"), Status::Refuted);
    assert_ne!(status("h", Data::Loaded, "True"), Status::Proved);
    assert_ne!(status("k", Data::Loaded, "True"), Status::Proved);
}

#[test]
fn dwarf_gives_the_signature() {
    let source = "typedef unsigned char byte; enum side { LEFT, RIGHT };
        byte f(const byte *p, _Bool twice, enum side s) { return *p << twice; }
        void g(int *p, int n) { *p = n * V; }";
    let with = |flags: &[&str]| compile(source, &[flags, &["-c", "-g"]].concat());
    let Some(plain) = with(&["-O0", "-DV=3"]) else { return };
    let spec = X86Spec::new().entry("f").ensures("result == mem8(p) * (1 + twice) % 256 and s >= 0");
    assert!(check(spec, plain.clone()).is_proved());
    for (value, status) in [("-DV=3", Status::Proved), ("-DV=4", Status::Refuted)] {
        let spec = X86Spec::new().entry("g").equivalent_to(with(&["-O2", value]).unwrap());
        assert_eq!(check(spec, plain.clone()).status(), status);
    }
}

/// The verdict on `f` in `source` at -O0 against -O2, with `V` as 0 and as `value`.
fn against_optimised(source: &str, value: u8, flags: &[&str]) -> Option<Status> {
    let with = |more: [&str; 2]| compile(source, &[flags, &more, &["-c", "-g"]].concat());
    let spec = X86Spec::new().entry("f").equivalent_to(with(["-O2", &format!("-DV={value}")])?);
    Some(check(spec, with(["-O0", "-DV=0"])?).status())
}

#[test]
fn variables_are_matched_by_name_wherever_they_lie() {
    for (source, mutant) in [
        ("int a, t[8], c; int f(int i) { a++; t[i & 7] = V ? c : a; return c; }", Status::Refuted),
        ("int a, b; void f(int i) { *(V ? &b : &a) = i; }", Status::Refuted),
        ("int a = 1, b = 2 + V; int f(void) { return a + b; }", Status::Unknown),
    ] {
        let Some(status) = against_optimised(source, 0, &[]) else { return };
        assert_eq!(status, Status::Proved, "{source}");
        assert_eq!(against_optimised(source, 1, &[]), Some(mutant), "{source}");
    }
    let compares = "int a, b; int f(int *p) { return p == (V ? &b : &a); }";
    assert_ne!(against_optimised(compares, 1, &[]), Some(Status::Proved));
    assert_ne!(against_optimised(compares, 0, &[]), Some(Status::Refuted));
}

#[test]
fn thread_local_variables_of_an_object_are_followed() {
    let source = "__thread int depth, level = 3; int f(int x) { depth += x + V; level = 1; return depth; }";
    for flags in [&[][..], &["-fPIC", "-ftls-model=initial-exec"]] {
        let Some(status) = against_optimised(source, 0, flags) else { return };
        assert_eq!(status, Status::Proved);
        assert_eq!(against_optimised(source, 1, flags), Some(Status::Refuted));
    }
    assert_eq!(against_optimised(source, 0, &["-fPIC"]), Some(Status::Unknown));
}

#[test]
fn a_string_may_follow_a_jump_table() {
    let source = r#"const char *g(int k) { switch (k) { case 0: return "a"; case 1: return "b"; case 2: return "c"; case 3: return "d"; case 4: return "e"; } return ""; }
const char *f(int k) { return k ? (V ? "glue" : "blue") : "red"; }"#;
    let Some(status) = against_optimised(source, 0, &[]) else { return };
    assert_eq!(status, Status::Proved);
    assert_eq!(against_optimised(source, 1, &[]), Some(Status::Refuted));
}
