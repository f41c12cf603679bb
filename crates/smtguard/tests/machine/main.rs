//! Compiled loops, and mutants of them against the CPU and QEMU. `GUARD_MUTANTS` sets how many there are of each.
#![cfg(all(feature = "riscv", feature = "x86", target_os = "linux"))]

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

use fastrand::Rng;
use serde_json::json;
use smtguard::{Runner, Status, Verdict};

/// Each function of `loops.c`, and its postcondition. P, N and C are its arguments, and R is its result.
const FUNCTIONS: [(&str, &str); 7] = [
    ("fill", "all(mem8(old(P) + i) == old(C) for i in range(old(N)))"),
    (
        "find",
        "all(mem8(old(P) + i) != old(C) for i in range(old(N))) if R == -1 else 0 <= R < old(N) and mem8(old(P) + R) == old(C)",
    ),
    ("largest", "all(mem8(old(P) + i) <= R % 256 for i in range(old(N)))"),
    ("squeeze", "0 <= R <= old(N)"),
    ("reverse", "True"),
    ("records", "True"),
    ("clamp", "7 <= R <= old(N) + 7"),
];

struct Machine {
    kind: &'static str,
    /// As Debian names its compiler and its emulator.
    arch: &'static str,
    /// The registers for P, N, C and R.
    roles: [&'static str; 4],
    /// Words that can stand for each other in an instruction.
    families: &'static [&'static str],
}

const X86: Machine = Machine {
    kind: "x86",
    arch: "x86_64",
    roles: ["rdi", "rsi", "rdx", "rax"],
    families: &[
        "je jne jl jle jg jge jb jnb ja jbe js jns",
        "cmovl cmovle cmovg cmovge cmovb",
        "addq subq cmpq andq testq",
        "movzbl movsbl",
        "%rax %rcx %rdx %rsi %rdi %r8",
        "$0 $1 $2 $-1 $6 $7 $8",
    ],
};
const RISCV: Machine = Machine {
    kind: "riscv",
    arch: "riscv64",
    roles: ["a0", "a1", "a2", "a0"],
    families: &[
        "beq bne blt ble bgt bge bltu bgeu",
        "add sub and or addw",
        "lbu lb lhu",
        "sb sh",
        "a0 a1 a2 a3 a4 a5",
        "0 1 2 -1 6 7 8",
    ],
};

impl Machine {
    /// Whether it built. Without the compiler, a test skips itself, except in CI.
    fn compile(&self, folder: &Path, args: &[&str]) -> bool {
        let compiler = format!("{}-linux-gnu-gcc", self.arch);
        let Ok(output) = Command::new(&compiler).args(args).current_dir(folder).output() else {
            guard_testing::skip(&compiler);
            return false;
        };
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        true
    }

    fn check(&self, object: &Path, entry: &str, ensures: &str, budget_ms: u32) -> Status {
        let named = |text: &str| {
            ["P", "N", "C", "R"]
                .iter()
                .zip(self.roles)
                .fold(text.to_owned(), |text, (role, name)| text.replace(role, name))
        };
        let requires = named("0x10000 <= P < 2**47 and 0 <= N < 2**30 and 0 <= C < 256");
        let spec = json!({"entry": entry, "requires": [requires], "ensures": [named(ensures)], "writable": [[named("P"), named("P + N")]]});
        let request = json!({"kind": self.kind, "artifact": {"path": object}, "spec": spec, "budget_ms": budget_ms});
        Runner::default().run_json(&request.to_string(), None).result.unwrap().status()
    }

    /// `body` without one of its instructions, or with one word of one changed.
    fn mutant(&self, body: &str, random: &mut Rng) -> String {
        let mut parts: Vec<&str> = body.split_inclusive(['\t', ' ', ',', '(', ')', '\n']).collect();
        let at = random.usize(..parts.len());
        let (word, end) = parts[at].split_at(parts[at].len() - 1);
        let other = match self.families.iter().find(|family| family.split(' ').any(|one| one == word)) {
            None => return self.mutant(body, random),
            Some(_) if parts[at - 1] == "\t" && random.u8(..5) == 0 => "#",
            Some(family) => random.choice(family.split(' ').collect::<Vec<_>>()).unwrap(),
        };
        let changed = format!("{other}{end}");
        parts[at] = &changed;
        parts.concat()
    }

    fn proves_no_failing_mutant(&self) {
        let (folder, sources) = (tempfile::tempdir().unwrap(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/machine"));
        let (folder, count) = (folder.path(), guard_testing::mutants(4));
        if !self.compile(folder, &["-O1", "-S", "-fno-asynchronous-unwind-tables", &format!("{sources}/loops.c")]) {
            return;
        }
        let (assembly, mut random) = (fs::read_to_string(folder.join("loops.s")).unwrap(), Rng::with_seed(1));
        let (mut code, mut table, mut all) = (String::new(), String::new(), Vec::new());
        for (function, ensures) in FUNCTIONS {
            let body = assembly.split(&format!("\n{function}:")).nth(1).unwrap().split("\t.size").next().unwrap();
            // The first of each function is the original.
            for number in 0..=count {
                let (name, body) = (
                    format!("{function}{number}"),
                    if number == 0 { body.to_owned() } else { self.mutant(body, &mut random) },
                );
                writeln!(
                    code,
                    "{name}:{}\tret\n.data\n{name}_name: .asciz \"{function}\"\n.text",
                    body.replace(".L", &format!(".L{name}_"))
                )
                .unwrap();
                writeln!(table, ".quad {name}, {name}_name").unwrap();
                all.push((name, ensures, number == 0));
            }
        }
        fs::write(folder.join("all.s"), format!("{code}.data\n.balign 8\n.globl mutants\nmutants:\n{table}.quad 0\n"))
            .unwrap();
        self.compile(folder, &["-c", "all.s"]);
        self.compile(
            folder,
            &["-O1", "-static", "-Wl,-z,noexecstack", &format!("{sources}/oracle.c"), "all.o", "-o", "oracle"],
        );
        let runner = if self.arch == std::env::consts::ARCH { "env".to_owned() } else { format!("qemu-{}", self.arch) };
        let failures = Command::new(runner).arg(folder.join("oracle")).output().unwrap().stdout;
        assert_eq!(failures.len(), all.len());

        let (mut failed, mut proved) = (0, 0);
        for ((name, ensures, is_original), fails) in
            all.into_iter().zip(failures.into_iter().map(|digit| digit == b'1'))
        {
            let is_proved = self.check(&folder.join("all.o"), &name, ensures, if is_original { 60_000 } else { 500 })
                == Status::Proved;
            assert!(if is_original { is_proved && !fails } else { !(is_proved && fails) }, "{name} in\n{code}");
            (failed, proved) = (failed + usize::from(fails), proved + usize::from(is_proved && !is_original));
        }
        println!("{}: of {} mutants, {failed} fail and {proved} are proved", self.kind, count * FUNCTIONS.len());
        assert!(failed > count);
    }
}

#[test]
fn no_x86_mutant_that_fails_is_proved() {
    X86.proves_no_failing_mutant();
}

#[test]
fn no_riscv_mutant_that_fails_is_proved() {
    RISCV.proves_no_failing_mutant();
}
