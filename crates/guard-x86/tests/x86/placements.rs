//! Code that looks at its own addresses, which differ from one run to the next.

use std::time::Duration;

use guard_core::Status::{Proved, Unknown};
use guard_core::{Context, Spec, Status, Verdict, Verifier};
use guard_x86::{Code, CpuLevel, Data, Io, Process, X86Spec};

use crate::tools::{Built, build};

fn status(spec: X86Spec, code: &Code) -> Status {
    spec.compile().unwrap().check(code, &Context::within(Duration::from_secs(300))).unwrap().status()
}

/// The verdict on whether `built` exits with 0, given `argument`.
fn exits_well(built: &Built, argument: &str) -> Status {
    let args = Some(vec![argument.to_owned()]);
    let process = Process { args, env_max: Some(0), cpu: CpuLevel::V3, io: Io::Reliable, ..Process::default() };
    status(X86Spec::new().launched(process).ensures("exit_code == 0"), &built.code())
}

#[test]
fn a_process_is_proved_for_every_placement() {
    let source = r#"#include <setjmp.h>
        #include <stdlib.h>
        #include <string.h>
        #include <sys/mman.h>
        typedef unsigned long word;
        int global;
        __attribute__((noipa)) int aligned(void) { volatile char b[64] __attribute__((aligned(64))); return b[1] = 0; }
        int main(int argc, char **argv) {
            char local[40], *volatile p = local, *volatile q;
            word canary;
            jmp_buf place;
            switch (argv[1][0]) {
                case 's': return ((word)p >> 4 & 255) == 77;
                case 'g': return (word)&global % 251 == 77;
                case 'h': return ((word)malloc(1) >> 12 & 255) == 77;
                case 'm': return ((word)mmap(0, 9, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) >> 12 & 255) == 77;
                case 'c': asm("mov %%fs:40, %0" : "=r"(canary)); return (canary >> 8 & 255) == 77;
                case 'b': return ((volatile char *)&p)[2] == 77;
                case 'd': return (word)(argv[1] - p) % 251 == 77;
                case 'a': return aligned();
                case 'r':
                    munmap(p = mmap(0, 9, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 9);
                    q = mmap(0, 9, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
                    return argv[1][1] == 'e' ? *p : *q;
            }
            q = malloc(40), free(q), q = malloc(40);
            for (int at = 0; at < 8; at++) ((volatile char *)&q)[at] = ((volatile char *)&p)[at];
            if (!setjmp(place)) longjmp(place, 1);
            return strlen(strcpy(q, argv[1])) != 4 || q != local || (word)&global % 4;
        }"#;
    let Some(built) = build("in.c", source, &["-O1", "-w", "-static-pie", "-fstack-protector-all"]) else { return };
    for argument in ["stack", "global", "heap", "mapping", "canary", "byte", "distance", "reused"] {
        assert_eq!(exits_well(&built, argument), Unknown, "{argument}");
    }
    assert_eq!(["aligned", "right", "fine"].map(|argument| exits_well(&built, argument)), [Proved; 3]);
}

#[test]
fn a_function_is_proved_for_every_placement() {
    let source = "typedef unsigned long word;
        int global, table[40], *const pointers[1] = {&global};
        const int constant = 2;
        int bits(int i) { volatile word p = (word)&global; return (p >> 12 & 255) == 77; }
        int remainder_of(int i) { return (word)&global % 251 == 77; }
        int indexed(int i) { return ((word)(table + (i & 7)) >> 12 & 255) == 77; }
        int stored(int i) { int *volatile p = &global; return ((volatile char *)&p)[2] == 77; }
        int linked(int i) { return ((volatile char *)pointers)[2] == 77; }
        int order(int i) { const int *volatile p = &global, *volatile q = &constant; return p < q; }
        int any_stored(int i) { int *volatile p = &global; return ((volatile char *)&p)[i & 7] == 77; }
        int any_linked(int i) { return ((volatile char *)pointers)[i & 7] == 77; }
        int any_order(int i) { const int *volatile p = table + (i & 7), *volatile q = &constant; return p < q; }
        int either(int i) { const int *volatile p = i ? &global : &constant; return (word)(p - &global) % 251 == 77; }
        __attribute__((noipa)) int inner(void) { return ((volatile char *)__builtin_frame_address(0))[10] == 77; }
        int returning(int i) { return inner() * 2; }
        int walk(int i) { volatile int *p = table; while (p < table + 40) *p++ = i; return p - table - 40; }
        int null(int i) { int *volatile p = i ? &global : 0; return p ? i == 0 : i; }";
    for flags in [&["-c", "-O0"][..], &["-c", "-O2", "-fno-pic"]] {
        let Some(built) = build("in.c", source, flags) else { return };
        let returns_zero = |name: &str| {
            status(X86Spec::new().signature(format!("int {name}(int i)")).ensures("result == 0"), &built.code())
        };
        let plain = ["bits", "remainder_of", "indexed", "stored", "linked", "order"];
        for name in plain.into_iter().chain(["any_stored", "any_linked", "any_order", "either", "returning"]) {
            assert_eq!(returns_zero(name), Unknown, "{name} {flags:?}");
        }
        assert_eq!(["walk", "null"].map(returns_zero), [Proved; 2], "{flags:?}");
    }
}

#[test]
fn the_c_library_prints_any_low_bits_of_an_address() {
    let source = r#"#include <stdio.h>
        #include <string.h>
        int main(int argc, char **argv) {
            char text[40];
            int length = argv[1][0] == 'x' ? sprintf(text, "%lx", argv[1]) : sprintf(text, "%s", argv[1]);
            return text[length - 1] == '0';
        }"#;
    let Some(built) = build("in.c", source, &["-O1", "-w", "-fno-builtin"]) else { return };
    assert_eq!(["x", "string"].map(|argument| exits_well(&built, argument)), [Unknown, Proved]);
}

#[test]
fn a_postcondition_holds_for_every_placement() {
    let source = "int flag, table[40];
        const int constant = 2;
        int *address(int i) { return &flag; }
        const int *choice(int i) { return i > 0 ? table + (i & 7) : i ? &constant : 0; }
        int *store(int **p, int *q) { *p = &flag; *q = 1; table[3] = 5; return 0; }";
    for flags in [&["-c", "-O0"][..], &["-c", "-O2", "-fno-pic"]] {
        let Some(built) = build("in.c", source, flags) else { return };
        let store = "int *store(int **p, int *q)";
        for (signature, ensures, expected) in [
            ("int *address(int i)", "result % 251 != 77", Unknown),
            ("int *address(int i)", "result > 0x40000000", Unknown),
            (
                "int *address(int i)",
                "result == flag and result != 0 and result % 4 == 0 and result != constant",
                Proved,
            ),
            ("int *choice(int i)", "i <= 0 or table <= result < table + 32", Proved),
            ("int *choice(int i)", "(result == 0) == (i == 0) and (i >= 0 or result == constant)", Proved),
            (store, "constant % 251 != 77", Unknown),
            (store, "mem8(p + 2) != 77", Unknown),
            (store, "mem64(p) % 251 != 77", Unknown),
            (store, "mem64(p) == flag and mem32(table + 12) == 5", Proved),
        ] {
            let mut spec = X86Spec::new().signature(signature).ensures(ensures);
            if signature == store {
                spec = spec.requires("0x1000 <= p < 0x2000 and 0x3000 <= q < 0x4000");
            }
            assert_eq!(status(spec, &built.code()), expected, "{ensures} {flags:?}");
        }
    }
}

#[test]
fn a_loaded_table_of_addresses_moves_with_them() {
    let source = "int first = 1, second = 2, *table[2] = {&first, &second};
        int whole(int i) { return (unsigned long)table[i & 1] % 251 == 77; }
        int byte(int i) { return ((char *)table)[i & 7] == 77; }
        int null(int i) { return !table[i & 1]; }";
    let Some(built) = build("in.c", source, &["-c", "-O1"]) else { return };
    let returns_zero = |name: &str| {
        let spec = X86Spec::new().signature(format!("int {name}(int i)")).data(Data::Loaded).ensures("result == 0");
        status(spec, &built.code())
    };
    assert_eq!(["whole", "byte", "null"].map(returns_zero), [Unknown, Unknown, Proved]);
}
