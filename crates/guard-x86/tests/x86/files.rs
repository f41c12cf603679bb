//! What linkers and loaders do to a file, and what two builds of a function share.

use guard_core::{ReasonKind, ReportOf, Spec, Status, Verdict, Verifier};
use guard_x86::{Code, X86Spec, X86Verifier};

use crate::tools::build;

pub fn compile(source: &str, flags: &[&str]) -> Option<Code> {
    build("in.c", source, flags).map(|built| built.code())
}

fn check(code: &Code, entry: &str, ensures: &str) -> ReportOf<X86Verifier> {
    X86Spec::new().entry(entry).ensures(ensures).compile().unwrap().verify(code).unwrap()
}

/// The verdict on `f` in two builds, which must not depend on their order.
pub fn compare(ours: &Code, theirs: &Code) -> Status {
    let [there, back] = [(ours, theirs), (theirs, ours)].map(|(one, other)| {
        X86Spec::new().entry("f").equivalent_to(other.clone()).compile().unwrap().verify(one).unwrap().status()
    });
    assert_eq!(there, back);
    there
}

const TABLES: &str = r#"
    static int one(void) { return 1; }
    static int two(void) { return 2; }
    static int (*const actions[])(void) = {one, two};
    static const char *const names[] = {"a", "k"};
    int f(unsigned i) { return actions[i & 1]() + names[i & 1][0]; }"#;

#[test]
fn tables_of_addresses_are_relocated_however_the_relocations_are_packed() {
    for flag in ["-c", "-Wl,-z,relro", "-Wl,-z,norelro", "-Wl,-z,pack-relative-relocs"] {
        let Some(code) = compile(TABLES, &["-O1", "-shared", "-fPIC", flag]) else { return };
        assert!(check(&code, "f", "eax == (109 if old(edi) % 2 else 98)").is_proved(), "{flag}");
    }
}

#[test]
fn a_dynamic_tag_that_is_not_modelled_spoils_the_file() {
    let Some(Code::Binary { mut hex }) = compile(TABLES, &["-O1", "-shared", "-fPIC"]) else { return };
    // DT_RELACOUNT becomes Android's packed relocations.
    let tag = hex.0.chunks(8).position(|word| word == 0x6fff_fff9_u64.to_le_bytes()).unwrap();
    hex.0[8 * tag..][..8].copy_from_slice(&0x6000_0011_u64.to_le_bytes());
    assert_eq!(check(&Code::Binary { hex }, "f", "True").reason().unwrap().kind, ReasonKind::Unsupported);
}

#[test]
fn an_address_that_the_file_does_not_settle_is_unknown_only_where_it_is_used() {
    let source = r#"
        extern int hook(void) __attribute__((weak));
        extern const int limits[];
        _Thread_local int depth;
        static int plain(void) { return 1; }
        static void *choose(void) { return plain; }
        int chosen(void) __attribute__((ifunc("choose")));
        int has_hook(void) { return hook != 0; }
        int far_limit(void) { return limits[1200]; }
        int enter(void) { return ++depth; }
        int calls_chosen(void) { return chosen() + 1; }
        int seven(void) { return 7; }"#;
    for flags in [&["-c"][..], &["-c", "-fno-pic"], &["-shared", "-fPIC"]] {
        let Some(code) = compile(source, &[flags, &["-O2"]].concat()) else { return };
        for entry in ["has_hook", "far_limit", "chosen", "calls_chosen"] {
            assert_eq!(check(&code, entry, "eax == eax").status(), Status::Unknown, "{entry} {flags:?}");
        }
        assert_eq!(check(&code, "enter", "eax == eax").is_proved(), flags[0] == "-c", "{flags:?}");
        assert!(check(&code, "seven", "eax == 7").is_proved(), "{flags:?}");
    }
}

#[test]
fn an_address_stands_for_what_it_leads_to() {
    for (source, changed) in [
        (r#"const char *f(int on) { return on ? "on" : TEXT; }"#, Status::Refuted),
        (r#"int f(const char **out, int *size) { *size = 3; *out = TEXT; return 0; }"#, Status::Refuted),
        (
            r#"const char *f(unsigned i) { static const char *const all[] = {"a", TEXT}; return all[i & 1]; }"#,
            Status::Refuted,
        ),
        (
            r#"static const struct { const char *name; } one = {TEXT}; const void *f(void) { return &one; }"#,
            Status::Unknown,
        ),
        (r#"const char *name = TEXT; int f(void) { return name[2]; }"#, Status::Unknown),
    ] {
        let with = |text: &str, level: &str| compile(source, &["-c", level, &format!("-DTEXT=\"{text}\"")]);
        let Some(off) = with("off", "-O2") else { return };
        assert_eq!(compare(&off, &off), Status::Proved, "{source}");
        assert_eq!(compare(&off, &with("off", "-O0").unwrap()), Status::Proved, "{source}");
        assert_eq!(compare(&off, &with("oft", "-O2").unwrap()), changed, "{source}");
    }
}

#[test]
fn an_address_is_followed_past_an_end_under_a_tag_and_in_pieces() {
    for body in [
        "static const char text[] = TEXT, after[] = \"z\"; *out = (long)(text + sizeof text); return after[*out & 1];",
        "*out = (long)TEXT | 1L << 63; return 0;",
        "const char *text = TEXT; for (int i = 0; i < 8; i++) ((char *)out)[i] = ((volatile char *)&text)[i]; return 0;",
        "for (int i = 0; i < 8; i++) ((volatile char *)out)[i] = (long)TEXT >> 8 * i; return 0;",
    ] {
        for level in ["-O0", "-O2"] {
            let source = |text: &str| format!("#define TEXT \"{text}\"\nint f(long *out) {{ {body} }}");
            let [Some(off), Some(oft)] = ["off", "oft"].map(|text| compile(&source(text), &["-c", "-fno-pic", level]))
            else {
                return;
            };
            assert_ne!(compare(&off, &oft), Status::Proved, "{body} {level}");
        }
    }
}

#[test]
fn a_vector_register_counts_only_if_it_may_hold_the_result() {
    let sum = "int f(int *p) { int sum = 0; for (int i = 0; i < 4; i++) p[i] ^= 5; return sum; }";
    let Some(plain) = compile(sum, &["-c", "-O1", "-g"]) else { return };
    assert_eq!(compare(&plain, &compile(sum, &["-c", "-O3"]).unwrap()), Status::Proved);
    let [first, second] = ["x", "y"].map(|name| format!("float f(float w, float x, float y) {{ return {name}; }}"));
    let [first, second] = [first, second].map(|source| compile(&source, &["-c", "-O2"]).unwrap());
    assert_eq!(compare(&first, &second), Status::Refuted);
}

/// The verdicts on `source` built with `V` as 0, against a build at another level, and against one with `V` as 1.
fn against_twin_and_mutant(source: &str, flags: &[&str]) -> Option<[Status; 2]> {
    let with = |more: [&str; 2]| compile(source, &[flags, &more].concat());
    let original = with(["-O2", "-DV=0"])?;
    Some([["-O0", "-DV=0"], ["-O2", "-DV=1"]].map(|more| compare(&original, &with(more).unwrap())))
}

#[test]
fn data_and_results_that_are_reached_in_unusual_ways_are_compared() {
    const PACKED: &str = "struct __attribute__((packed)) S { char tag; const char *name; char rest[7]; };";
    let named = format!(r#"{PACKED} const struct S one = {{1, V ? "on" : "no"}};"#);
    let relative = r#"const void *f(void) {
        asm(".section .rodata; table: .long text - table; .size table, 4;"
            "text: .byte %c0, 0; .size text, 2; .text" :: "i"(65 + V));
        extern const int table[] __attribute__((visibility("hidden")));
        return table; }"#;
    for (source, flags) in [
        ("_Thread_local int x = V + 1; int f(void) { return x; } int main(void) {}", &[][..]),
        ("const int yes = 0, no = 0; const int *f(void) { return V ? &yes : &no; }", &["-c"]),
        (relative, &["-c"]),
    ] {
        let Some([twin, mutant]) = against_twin_and_mutant(source, flags) else { return };
        assert_eq!(twin, Status::Proved, "{source}");
        assert_ne!(mutant, Status::Proved, "{source}");
    }
    for source in [
        &format!("{named} int f(struct S *out) {{ *out = *(const volatile struct S *)&one; return 0; }}"),
        "int all[2] = {1, V}; int f(long year) { return all[year - 2000]; }",
        "const int all[2] = {1, V}; const int *f(long year) { return year >= 2000 && year < 2002 ? &all[year - 2000] : 0; }",
        "const int all[2] = {1, V}; int f(long serial) { return all[serial - 20000000]; }",
        "double f(double *p, long *n) { double u = p[0], v = p[1]; p[2] = u; p[4] = v; *n %= n[1]; return V ? u : v; }",
        "const int one = V; long f(long is_wanted) { return is_wanted * (long)&one; }",
    ] {
        let Some([_, mutant]) = against_twin_and_mutant(source, &["-c", "-fno-pic"]) else { return };
        assert_ne!(mutant, Status::Proved, "{source}");
    }
    let returned = format!("{named} const void *f(void) {{ return &one; }}");
    assert_eq!(against_twin_and_mutant(&returned, &["-c"]), Some([Status::Unknown; 2]));
}

#[test]
fn a_lost_test_for_null_is_a_difference() {
    let source = "int f(volatile int *p) { if (!V && !p) return 0; int value = *p; return p ? value : 0; }";
    let with = |flags: [&str; 2]| compile(source, &["-c", flags[0], flags[1]]);
    let Some(careful) = with(["-O0", "-DV=0"]) else { return };
    assert_eq!(compare(&careful, &with(["-O2", "-DV=0"]).unwrap()), Status::Proved);
    assert_eq!(compare(&careful, &with(["-O0", "-DV=1"]).unwrap()), Status::Unknown);
}

#[test]
fn a_null_pointer_that_the_code_makes_is_not_the_callers() {
    let source = "int cell;
        int set(int *p) { *p = 1; return 0; }
        int always(void) { return set(0); }
        int sometimes(int on) { return set(on ? &cell : 0); }
        int never(int on, int *own) { int *p = on ? own : 0; return p ? set(p) : 0; }";
    let Some(code) = compile(source, &["-c", "-O0"]) else { return };
    for (entry, status) in [("always", Status::Unknown), ("sometimes", Status::Unknown), ("never", Status::Proved)] {
        assert_eq!(check(&code, entry, "eax == 0").status(), status, "{entry}");
    }
}

#[test]
fn a_function_may_change_its_arguments_on_the_stack() {
    let source = "long f(long a, long b, long c, long d, long e, long g, long h) { h += a; return h; }";
    let Some([twin, _]) = against_twin_and_mutant(source, &["-c"]) else { return };
    assert_ne!(twin, Status::Refuted);
}

#[test]
fn half_of_a_result_is_no_scratch() {
    for source in [
        "struct S { long a, b; } f(long *p) { long u = p[0], v = p[1]; p[2] = u; p[4] = v; return (struct S){1, V ? u : v}; }",
        "struct S { long a; double b; } f(double *p) { double u = p[0], v = p[1]; p[2] = u; p[4] = v; return (struct S){1, V ? u : v}; }",
        "__int128 f(unsigned long a, unsigned long b, long c) { return V ? (unsigned __int128)a * b : (__int128)c << 64 | a * b; }",
    ] {
        let with = |value: &str| compile(source, &["-c", "-O2", value]);
        let Some(original) = with("-DV=0") else { return };
        assert_eq!(compare(&original, &original), Status::Proved, "{source}");
        assert_eq!(compare(&original, &with("-DV=1").unwrap()), Status::Unknown, "{source}");
    }
}

#[test]
fn the_bits_above_a_narrow_result_refute_nothing() {
    let with = |last: &str| compile(&format!(r#"asm("f: mov %edi, %eax; {last}; ret");"#), &["-c"]);
    let Some(narrow) = with("neg %al") else { return };
    assert_eq!(compare(&narrow, &with("neg %eax").unwrap()), Status::Unknown);
    assert_eq!(compare(&narrow, &with("not %eax").unwrap()), Status::Refuted);
}

#[test]
fn an_address_may_be_meant_for_the_array_after_it() {
    let source = "const int first[2] = {1, 2}, second[40] = {V}; const int *f(void) { return second - 1; }";
    let Some([twin, mutant]) = against_twin_and_mutant(source, &["-c", "-fno-toplevel-reorder"]) else { return };
    assert_eq!([twin, mutant], [Status::Proved, Status::Unknown]);
}

#[test]
fn an_address_whose_data_has_no_known_bounds_stands_for_its_surroundings() {
    let ended =
        "static QUALIFIER int all[8] = {1, V}; QUALIFIER int next[8] = {9}; const int *f(void) { return all + 8; }";
    let gathered = r#"__attribute__((section("set"), used)) static const int first = 7, second = V;
        extern const int __start_set[];
        const int *f(void) { return __start_set; }"#;
    let labelled = r#"const int *f(void) {
        asm(".section .rodata; table: .long 1, 2; rest: .long %c0; .text" :: "i"(V));
        extern const int table[] __attribute__((visibility("hidden")));
        return table; }"#;
    for (source, flags) in [
        (ended, &["-s", "-DQUALIFIER=const"][..]),
        (ended, &["-s", "-DQUALIFIER="]),
        (gathered, &[]),
        (labelled, &[]),
        (labelled, &["-c"]),
    ] {
        let flags = [flags, &["-shared", "-fPIC", "-fno-toplevel-reorder"]].concat();
        let Some([original, mutant]) = variants(source, &flags) else { return };
        assert_eq!(compare(&original, &mutant), Status::Unknown, "{source} {flags:?}");
    }
    assert_eq!(against_twin_and_mutant(labelled, &["-c"]), Some([Status::Proved, Status::Unknown]));
}

#[test]
fn two_labels_are_two_constants() {
    let [ours, theirs] = ["yes", "no"].map(|label| {
        let source =
            format!("f: lea {label}(%rip), %rax; ret\n.section .rodata\nyes: .string \"same\"\nno: .string \"same\"\n");
        build("in.s", &source, &["-c"]).map(|built| built.code())
    });
    let Some((ours, theirs)) = ours.zip(theirs) else { return };
    assert_eq!(compare(&ours, &theirs), Status::Unknown);
}

#[test]
fn an_address_that_is_relative_to_the_code_is_no_number() {
    let source = "static const int all[2] = {1, V}; const int *f(void) { return all - 100000; }";
    for kind in ["-c", "-shared"] {
        let Some([original, mutant]) = variants(source, &["-fPIC", "-w", kind]) else { return };
        assert_eq!(compare(&original, &mutant), Status::Unknown, "{kind}");
    }
}

#[test]
fn an_address_that_the_linker_folded_far_away_is_the_artifacts_own() {
    let source = "const int all[2] = {1, V}; int f(long id) { return all[id - 30000000]; } int main(void) {}";
    let with = |flags: [&str; 2]| compile(source, &["-fno-pic", "-no-pie", flags[0], flags[1]]);
    let Some(original) = with(["-O2", "-DV=0"]) else { return };
    let mutant = with(["-O2", "-DV=1"]).unwrap();
    assert_ne!(compare(&original, &mutant), Status::Proved);
    let spec = X86Spec::new().entry("f").requires("30000000 <= rdi <= 30000001").equivalent_to(mutant);
    assert_eq!(spec.compile().unwrap().verify(&original).unwrap().status(), Status::Refuted);
    let returned = "const int all[2] = {1, V}; const int *f(long id) { return &all[id - 30000000]; } int main(void) {}";
    let [_, mutant] = against_twin_and_mutant(returned, &["-fno-pic", "-no-pie"]).unwrap();
    assert_ne!(mutant, Status::Proved);
}

#[test]
fn an_address_of_the_codes_own_making_must_reach_memory() {
    let source = "int all[4];
        int global(int i) { all[i] = 1; return 0; }
        int local(int i) { volatile int own[4] = {0}; return own[i] & 0; }
        int fixed(void) { return *(volatile int *)0x12345000 & 0; }
        int from_null(int i) { ((volatile int *)0)[i & 3] = 1; return 0; }
        int tested(int *p) { if (!p) *p = 1; return 0; }
        int walked(void **p) { for (int k = 0; p && k < 2; k++) p = *p; p[1] = 0; return 0; }
        int bounded(int i) { return i >= 0 && i < 4 ? global(i) + local(i) : 0; }
        int either(int *p, int i) { (i & 4 ? p : all)[i & 3] = 1; return 0; }
        char many[9000];
        int filled(int n) { for (int i = 0; i < n && i < 9000; i++) many[i] = 1; return 0; }
        int guarded(int *p) { if (p) *p = 1; return 0; }";
    let Some(code) = compile(source, &["-c", "-O0", "-fno-stack-protector"]) else { return };
    for entry in ["global", "local", "fixed", "from_null", "tested", "walked"] {
        assert_eq!(check(&code, entry, "eax == 0").status(), Status::Unknown, "{entry}");
    }
    let optimised = compile(source, &["-c", "-O1"]).unwrap();
    assert!(check(&optimised, "filled", "eax == 0").is_proved());
    for entry in ["bounded", "either", "filled", "guarded"] {
        assert_eq!(check(&code, entry, "eax == 0").status(), Status::Proved, "{entry}");
    }
}

/// Two builds of `source`, in which `V` is 0 and 1.
fn variants(source: &str, flags: &[&str]) -> Option<[Code; 2]> {
    let [ours, theirs] = ["-DV=0", "-DV=1"].map(|define| compile(source, &[flags, &["-O2", define]].concat()));
    Some([ours?, theirs?])
}

#[test]
fn memory_that_only_one_build_needs_must_be_named() {
    for source in [
        "int f(volatile int *p) { if (V) p[3]; return p[0]; }",
        "int f(volatile int *p, int on) { if (V) *p; return on ? *p : 0; }",
        "int f(volatile int *p) { int seen = *p; if (V) *p = seen; return seen; }",
    ] {
        let Some([ours, theirs]) = variants(source, &["-c"]) else { return };
        assert_eq!(compare(&ours, &theirs), Status::Unknown, "{source}");
    }
    let between = "int f(volatile int *p) { if (V) p[1]; p[2]; return p[0]; }";
    let Some([ours, theirs]) = variants(between, &["-c", "-g"]) else { return };
    assert_eq!(compare(&ours, &theirs), Status::Proved);
}

#[test]
fn dwarf_says_which_registers_hold_the_result() {
    let pair = "typedef struct { long a, b; } Pair;
        Pair f(long *p, long x, long y) { long z = *p; p[1] = z; p[3] = y; return (Pair){0, V ? z : y}; }";
    let swap = "int f(int *p, int *q) { int old = *p; *p = *q; *q = old; return 2; }";
    for kind in ["-c", "-shared"] {
        let Some([ours, theirs]) = variants(pair, &["-g", kind]) else { return };
        assert_eq!(compare(&ours, &theirs), Status::Unknown, "{kind}");
        let [plain, fast] = ["-O0", "-O2"].map(|level| compile(swap, &["-g", kind, level]).unwrap());
        assert_eq!(compare(&plain, &fast), Status::Proved, "{kind}");
    }
}

#[test]
fn code_that_runs_first_may_set_a_variable() {
    let constructed = "static int level;
        __attribute__((constructor)) static void set(void) { level = 3 + V; }
        int f(void) { return level; }";
    for kind in ["-c", "-shared"] {
        let Some([ours, theirs]) = variants(constructed, &["-fPIC", kind]) else { return };
        assert_eq!(compare(&ours, &theirs), Status::Unknown, "{kind}");
    }
    let named = "static int level; void set(void) { level = 3 + V; } int f(void) { return level; }";
    let Some([ours, theirs]) = variants(named, &["-fPIC", "-shared", "-Wl,-init,set"]) else { return };
    assert_eq!(compare(&ours, &theirs), Status::Unknown);
}

#[test]
fn a_resolver_may_set_what_the_loader_then_protects() {
    let source = r#"
        static const char *volatile name __attribute__((section(".data.rel.ro"))) = START;
        static void plain(void) {}
        static void *choose(void) { if (V) name = "b"; return plain; }
        static void chosen(void) __attribute__((ifunc("choose")));
        void *hook = chosen;
        int f(void) { const char *seen = name; return seen && *seen == 'b'; }
        int main(void) { return f(); }"#;
    for flags in [["-DSTART=0", "-s"], ["-DSTART=0", "-g"], ["-DSTART=\"a\"", "-g"]] {
        for (define, exit, status) in [("-DV=0", 0, Status::Proved), ("-DV=1", 1, Status::Unknown)] {
            let Some(built) = build("in.c", source, &[&flags[..], &["-O2", "-rdynamic", define]].concat()) else {
                return;
            };
            assert_eq!(built.run(b"").status.code(), Some(exit));
            assert_eq!(check(&built.code(), "f", "eax == 0").status(), status, "{flags:?}");
        }
    }
}

#[test]
fn a_pointer_of_the_callers_misses_the_frame_though_a_local_is_the_other_choice() {
    let source = "int f(int *p, int given) { volatile int own = 9; volatile int *q = given ? p : &own; return *q; }";
    let [Some(plain), Some(fast)] = ["-O0", "-O2"].map(|level| compile(source, &["-c", "-g", level])) else { return };
    assert_eq!(compare(&plain, &fast), Status::Proved);
    assert!(check(&plain, "f", "u(eax) == (old(mem32(rdi)) if old(esi) != 0 else 9)").is_proved());
}
