//! What linkers and loaders do to a file, and what two builds of a function share.

use guard_core::{ReasonKind, ReportOf, Spec, Status, Verdict, Verifier};
use guard_x86::{Code, X86Spec, X86Verifier};

use crate::tools::build;

fn compile(source: &str, flags: &[&str]) -> Option<Code> {
    build("in.c", source, flags).map(|built| built.code())
}

fn check(code: &Code, entry: &str, ensures: &str) -> ReportOf<X86Verifier> {
    X86Spec::new().entry(entry).ensures(ensures).compile().unwrap().verify(code).unwrap()
}

/// The verdict on `f` in two builds, which must not depend on their order.
fn compare(ours: &Code, theirs: &Code) -> Status {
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
        for entry in ["has_hook", "far_limit", "enter", "chosen", "calls_chosen"] {
            assert_eq!(check(&code, entry, "eax == eax").status(), Status::Unknown, "{entry} {flags:?}");
        }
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
    let Some(plain) = compile(sum, &["-c", "-O1"]) else { return };
    assert_eq!(compare(&plain, &compile(sum, &["-c", "-O3"]).unwrap()), Status::Proved);
    let [first, second] = ["x", "y"].map(|name| format!("float f(float w, float x, float y) {{ return {name}; }}"));
    let [first, second] = [first, second].map(|source| compile(&source, &["-c", "-O2"]).unwrap());
    assert_eq!(compare(&first, &second), Status::Refuted);
}
