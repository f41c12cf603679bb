//! The semantics in Lean against QEMU, and the theorems that rest on it.

use std::time::Duration;

use guard_core::{Budget, Spec, Verdict, Verifier};
use guard_lean::{Lean, Unproved};
use guard_riscv::{RiscvSpec, theorem};

use crate::tools::{bare, build, run};

fn lean() -> Option<Lean> {
    Lean::start().inspect_err(|error| guard_testing::skip_without_lean(error)).ok()
}

fn check(lean: &mut Lean, code: &str, spec: &RiscvSpec) -> Result<(), Unproved> {
    lean.check(&theorem(&code.into(), spec, &Budget::unlimited())?, Duration::from_secs(600)).map(drop)
}

/// Every instruction of I and M, as code that computes `a0` from `a1` and `a2`. `#` is an immediate, and `@` a count.
fn forms(xlen: u32) -> Vec<String> {
    let mut forms = Vec::new();
    let mut add = |narrow: &str, wide: &str, form: &str| {
        let names = narrow.split_whitespace().chain(wide.split_whitespace().filter(|_| xlen == 64));
        forms.extend(names.map(|name| form.replace("OP", name)));
    };
    let registers = "add sub sll slt sltu xor srl sra or and mul mulh mulhsu mulhu div divu rem remu";
    add(registers, "addw subw sllw srlw sraw mulw divw divuw remw remuw", "OP a0, a1, a2");
    add("addi slti sltiu xori ori andi", "addiw", "OP a0, a1, #");
    add("slli srli srai", "", if xlen == 64 { "OP a0, a1, 2 * @ + 1" } else { "OP a0, a1, @" });
    add("", "slliw srliw sraiw", "OP a0, a1, @");
    add(
        "beq bne blt bge bltu bgeu",
        "",
        "j 2f\n1: li a0, 1\nj 3f\n2: OP a1, a2, 1b\nli a0, 2\nOP a2, a1, 3f\nli a0, 3\n3:",
    );
    add("lb lh lw lbu lhu", "lwu ld", "sw a1, -16(sp)\nsw a2, -12(sp)\nsw a1, -8(sp)\nOP a0, -15(sp)");
    add("sb sh sw", "sd", "sw a1, -8(sp)\nsw a1, -4(sp)\nOP a2, -9(sp)\nlw a0, -8(sp)\nlw a1, -4(sp)\nadd a0, a0, a1");
    add("lui", "", "OP a0, 0x80000 + # * 200");
    add("auipc", "", "OP a0, 0x80000 + # * 200\nOP a1, 0\nsub a0, a0, a1");
    add(
        "jalr",
        "",
        "jal a1, 1f\nli a2, 0\n1: OP a0, 13(a1)\nli a1, 0\nsub a0, a0, a1\nadd zero, a2, a2\nadd a0, a0, zero",
    );
    forms
}

#[test]
fn every_instruction_gives_what_qemu_gives() {
    const CASES: usize = 8;
    let Some(mut lean) = lean() else { return };
    let mut random = fastrand::Rng::with_seed(26);
    for xlen in [32, 64] {
        let least = i64::MIN >> (64 - xlen);
        let mut program = |form: &String| -> String {
            let mut case = |at: usize| {
                let [a, b, c] = [0; 3].map(|_| random.i64(..) >> (64 - xlen));
                let small = b % 70;
                let edges = [(a, 0), (least, -1), (i32::MIN.into(), -1), (a, a), (a, small), (a | least, small)];
                let (a, b) = edges.get(at).copied().unwrap_or((a, b));
                let form = form.replace('#', &format!("({})", c % 2048)).replace('@', &(c & 31).to_string());
                format!("li a1, {a}\nli a2, {b}\n{form}\nmv s{}, a0\n", at + 2)
            };
            (0..CASES).map(&mut case).collect()
        };
        let programs: Vec<String> = forms(xlen).iter().map(&mut program).collect();

        let (store, size) = if xlen == 32 { ("sw", 4) } else { ("sd", 8) };
        let saves: String = (0..CASES).map(|at| format!("{store} s{}, {}(sp)\n", at + 2, at * size)).collect();
        let print = format!("{saves}li a0, 1\nmv a1, sp\nli a2, {}\nli a7, 64\necall\n", CASES * size);
        let body: String = programs.iter().map(|program| format!("{program}{print}")).collect();
        let source =
            format!(".option norvc\n.globl _start\n_start: addi sp, sp, -256\n{body}li a0, 0\nli a7, 93\necall\n");
        let Some(folder) = build("in.s", &source, &bare(xlen)) else { return };
        let Some(output) = run(&format!("qemu-riscv{xlen}"), &["./out"], folder.path()) else { return };
        assert_eq!(output.len(), programs.len() * CASES * size);

        for (program, words) in programs.iter().zip(output.chunks(CASES * size)) {
            let values = words.chunks(size).map(|word| word.iter().rfold(0, |high, &byte| high << 8 | u64::from(byte)));
            let equations: Vec<String> = values.zip(2..).map(|(value, at)| format!("u(s{at}) == {value}")).collect();
            let spec = RiscvSpec::new().xlen(xlen).ensures(equations.join(" and "));
            assert_eq!(check(&mut lean, program, &spec), Ok(()), "{program}{equations:?}");
        }
    }
}

#[test]
fn a_changed_instruction_or_spec_makes_the_theorem_fail() {
    let Some(mut lean) = lean() else { return };
    let spec = RiscvSpec::new;
    let fill = "1: beqz a1, 2f\nsw zero, 0(a0)\naddi a0, a0, 4\naddi a1, a1, -1\nj 1b\n2: ret";
    let buffer = |end| spec().requires("0 <= a0 and 0 <= a1 < 2**20").writable("a0", end);
    let swap = "lw t0, 0(a0)\nlw t1, 4(a0)\nsw t1, 0(a0)\nsw t0, 4(a0)";
    let most = "bge a0, a1, 1f\nmv a0, a1\n1: ret";
    for (code, (old, new), spec, wrong) in [
        (most, ("bge", "bgeu"), spec().ensures("a0 == max(old(a0), a1)"), spec().ensures("a0 == min(old(a0), a1)")),
        (most, ("ret", "jr t0"), spec().forbid("ecall"), spec().ensures("a0 > a1")),
        (swap, ("t1, 4", "t1, 8"), spec().ensures("mem32(a0) == old(mem32(a0 + 4))"), spec().readable("a0", "a0 + 8")),
        (
            "add a0, a1, a1",
            ("add", "sub"),
            spec().equivalent_to("slli a0, a1, 1"),
            spec().equivalent_to("slli s1, a1, 1"),
        ),
        ("sh a1, 0(a0)", ("sh", "sb"), spec().equivalent_to("sh a1, 0(a0)"), spec().equivalent_to("sh a1, 2(a0)")),
        (fill, ("a0, 4", "a0, 8"), buffer("a0 + 4 * a1"), buffer("a0 + 4 * a1 - 1")),
        ("1: srli a0, a0, 1\nbnez a0, 1b", ("srli", "srai"), spec().terminates(), spec().ensures("a0 == 1")),
    ] {
        assert_eq!(check(&mut lean, code, &spec), Ok(()), "{code}");
        let no_proof = Err(Unproved::Failed("Lean found no proof".into()));
        assert_eq!(check(&mut lean, &code.replace(old, new), &spec), no_proof, "{code}");
        assert_eq!(check(&mut lean, code, &wrong), no_proof, "{code}");
    }
}

#[test]
fn a_condition_has_the_value_that_the_verifier_gives_it() {
    let Some(mut lean) = lean() else { return };
    let code = "li a0, -7\nli a1, 3\nsw a0, -4(sp)";
    for condition in [
        "a0 // 2 == -4 and a0 % 4 == 1 and a0 >> 1 == -4 and a0 << 40 == -7 * 2**40 and a0 ** 3 == -343",
        "a0 & a1 == 1 and a0 | 2**33 == -7 and a0 ^ u(a0) == -2**32 and ~a0 == 6 and -a0 == abs(a0)",
        "u(a0) == 2**32 - 7 == mem32(sp - 4) and mem16(sp - 3) == 0xffff and i32(u64(a0)) == a0 and zero == 0",
        "min(a1, a0, 0) < max(a0, 0) <= (a1 > a0) - 1 != (5 if a1 else 0)",
        "all(i * i < 49 for i in range(a0, a1) if i != -7)",
        "not any(i == a1 for i in range(a1)) and implies(a0 > 0, False) and (0 or a1)",
    ] {
        let spec = RiscvSpec::new().ensures(condition);
        assert!(spec.clone().compile().unwrap().verify(&code.into()).unwrap().is_proved(), "{condition}");
        assert_eq!(check(&mut lean, code, &spec), Ok(()), "{condition}");
        assert!(
            check(&mut lean, code, &RiscvSpec::new().ensures(format!("not ({condition})"))).is_err(),
            "{condition}"
        );
    }
}

#[test]
fn no_theorem_leaves_out_a_part_of_its_spec() {
    let spec = RiscvSpec::new;
    for spec in [
        spec().forbid("add"),
        spec().signature("int f(int x)"),
        spec().contract("f", Default::default()),
        spec().ensures("a0 // a1 == a0 // a1"),
        spec().ensures("u(mem64(a0)) >= 0"),
        spec().ensures("(a0 or a1) == 1"),
        spec().equivalent_to("nop").observe("fa0"),
        spec().equivalent_to("nop\n.data\n.word 1"),
    ] {
        let stated = theorem(&"f: nop".into(), &spec, &Budget::unlimited());
        assert!(matches!(stated, Err(Unproved::Unsupported(_))), "{spec:?}");
    }
}
