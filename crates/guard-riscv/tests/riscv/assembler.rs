//! Our bytes against those of GNU `as` and `ld`.

use guard_machine::Isa;
use guard_riscv::Riscv;

use crate::{generate, tools};

const OTHER_STATEMENTS: &str = r#"
    .equ COUNT, 3 + 4 * 2 << 1 | 1
top: nop; ret; jr t0; jalr t1; jalr a0, 8(a1); jalr a0, a1, -4; jalr a0, a1   # several on a line
    j top; jal top; jal t0, later; call later; tail top; call t0, later; lla a0, value; lw a1, value; sw a1, value, t0
1:  auipc a0, %pcrel_hi(value); addi a0, a0, %pcrel_lo(1b); lui a1, %hi(value + 0x900); lw a1, %lo(value + 0x900)(a1)
    addi a0, zero, COUNT; addi x1, fp, 'a'; li a0, '\n'; li a0, -(COUNT - 0b101) % 7; lui a0, %hi(LATER); ANDI a0, a0, ~010
    ecall; ebreak; mret; sret; wfi; fence; fence rw, w; fence.i; fence.tso; sfence.vma; sfence.vma a0, a1
    csrr a0, mstatus; csrw mtvec, a0; csrs mie, a1; csrci mip, 3; csrrw a0, 0x7c0, a1; csrw mepc, 4; rdcycle a0
    .option rvc
2:  c.j 2b; c.beqz a0, 2b; c.bnez s1, 3f; c.jr ra; c.jalr a0; c.nop; c.ebreak; c.addi16sp sp, -48; c.fld fs0, 248(s1)
3:  c.lw a5, 124(a4); c.lwsp t6, 252(sp); c.swsp t6, 132(sp); c.fsdsp f31, 504(sp); c.addi4spn s0, sp, 1020
    .option norvc
    .word 0x73, later - top; .half -2; .byte 1, 255; .ascii "a\";#,\101\x42\n"; .asciz "end"; .zero 4
    beq a0, a1, later
    .space 5000
later:
    bltu a0, a1, top
    .set LATER, 99
    .data
    .word 1
value: .word 2
"#;

const MACROS: &str = r#"
    .macro PUSH r, size=16
    addi sp, sp, -\size; sw \r, 0(sp)
    .endm
    .macro count from:req to
    .if \to > \from
    .word \from
    count (\from + 1), \to
    .exitm
    .endif
again\@: j again\@
    .endm
    .macro all op, rest:vararg
    .irp r, \rest
    \op\()i \r, \r, 1
    .endr
    .endm
    push s0; PUSH s1 32; push size=8, r=a0; push a1, 4 * 2; count 1 3; count 2, 2; all add, a0, a1; all xor, t0
    .macro early
    .rept 3
    .word 20
    .exitm
    .endr
    .word 21
    .endm
    early
    .set n, 0
    .rept 3
    .if n == 0; .word 10; .elseif n < 2 && !0; .word 11; .else; .word 1 < 2, 3 >= 4, 1 + 1 == 2 || 0; .endif
    .set n, n + 1
    .endr
    .irpc d, 012; li a\d, \d; .endr
    .ifdef n; .word 1; .endif; .ifndef n; .word 2; .endif; .ifc a,b; .word 3; .endif; .ifb; .word 4; .endif
    .fill 2, 2, 0x1234; .fill 4; .fill 1, 8, -1; .float 1.5, -0.1, 1e-40, inf, NaN; .double nan, 3.141592653589793, -2
    .pushsection .data; .word 5; .section .rodata; .popsection; .word 6; .data; .word 7; .previous; jr t0, -4; fssr a0
    vsetvli a0, a1, e8; vsetvli a0, a1, e16, m2; vsetvli a0, a1, e32, ta; vsetvli a0, a1, 9; vsetvl a0, a1, a2
data: fld fa0, data, t0; fsw fa0, data, t1
"#;

#[test]
fn macros_expand_as_in_gnu_as() {
    assert_agrees(MACROS, 64);
}

fn assert_agrees(text: &str, xlen: u32) {
    let Some(folder) = tools::build("in.s", &format!(".option norvc\n{text}\n"), &tools::bare(xlen)) else { return };
    tools::run("riscv64-linux-gnu-objcopy", &["-O", "binary", "-j", ".text", "out", "text"], folder.path()).unwrap();
    let theirs = std::fs::read(folder.path().join("text")).unwrap();
    let image = Riscv::new(Some(xlen)).unwrap().assemble(text, Default::default(), &Default::default()).unwrap();
    let ours = &image.segments[0].bytes;
    if let Some(at) = (0..ours.len()).find(|&at| theirs.get(at) != Some(&ours[at])) {
        let (_, span) = image.lines.iter().rfind(|line| line.0 <= image.start + at as u64).unwrap();
        panic!("RV{xlen}: `{}` differs from GNU as", &text[span.start..span.end]);
    }
}

#[test]
fn instructions_assemble_as_in_gnu_as() {
    for xlen in [32, 64] {
        let instructions = generate::instructions(&mut fastrand::Rng::with_seed(1), xlen, 40);
        let instructions = [instructions, crate::vectors::instructions(&mut fastrand::Rng::with_seed(1), 4)].concat();
        // With compression on, GNU `as` would also shorten the instructions that are written in full.
        let statements = instructions.iter().flat_map(|line| line.split("; "));
        let lines =
            statements.map(|one| format!(".option {}rvc\n{one}\n", if one.starts_with("c.") { "" } else { "no" }));
        assert_agrees(&lines.collect::<String>(), xlen);
    }
}

#[test]
fn labels_expressions_and_directives_assemble_as_in_gnu_as() {
    [32, 64].into_iter().for_each(|xlen| assert_agrees(OTHER_STATEMENTS, xlen));
}

#[test]
fn every_short_encoding_that_decodes_is_shown_as_text_that_means_the_same() {
    let isa = Riscv::new(Some(64)).unwrap();
    let show = |bytes: &[u8]| isa.decode(bytes, 0).map(|(instruction, _)| isa.show(&instruction, 0x4a5c_0000));
    let shown: Vec<String> = (0..=u16::MAX).step_by(7).filter_map(|bits| show(&bits.to_le_bytes())).collect();
    assert!(shown.len() > 6000);
    for text in shown {
        let again =
            show(&isa.assemble(&text, Default::default(), &Default::default()).unwrap().segments[0].bytes).unwrap();
        // `mv` has two encodings, and one of them is `li` when it reads `zero`.
        assert!(again == text || text.starts_with("mv"), "{text} became {again}");
    }
}

#[test]
fn a_mistake_names_its_cause_and_its_line() {
    for (text, cause) in [
        ("addi a0, a0, 2048", "takes -2048 to 2047"),
        ("addw a0, a0, a1", "needs RV64"),
        ("li a0, 0x100000000", "32-bit"),
        ("frobnicate a0", "not an instruction"),
        ("add a0 a0 a1", "commas"),
        ("add a0, a8, a1", "`a8` is not a register"),
        ("addi a0, a0, a1", "not the register"),
        ("j .Lnowhere", "not defined"),
        ("j 1f", "no label"),
        ("x: x: nop", "defined twice"),
        (".macro twice", "no `.endm`"),
        (".macro again; again; .endm; again", "nest"),
        (".rept 1 << 40; .endr", "at most"),
        (".if later; .endif; later:", "defined above"),
        (".include \"other.s\"", "not supported"),
        (".zero 1 << 40", "at most"),
        (&format!("li a0, {}", "(".repeat(100_000)), "too deeply"),
    ] {
        let error = Riscv::new(None)
            .unwrap()
            .assemble(&format!("nop\n{text}\n"), Default::default(), &Default::default())
            .unwrap_err();
        assert!(error.message.contains(cause), "{error}");
        assert_eq!(error.span.unwrap().line, 2);
    }
}

#[test]
fn text_as_people_save_it_gives_the_same_bytes() {
    let bytes = |text: &str| {
        Riscv::new(None)
            .unwrap()
            .assemble(text, Default::default(), &Default::default())
            .unwrap()
            .segments
            .remove(0)
            .bytes
    };
    for variant in [
        "f:\r\n\taddi\ta0,a0,1\r\n\r\n\tret\r\n",
        "```asm\nf: addi a0, a0, 1\n  ret\n```\n",
        "\u{feff}f :  ADDI A0 , X10 , 1 // one more\n /* and\n back */ RET",
    ] {
        assert_eq!(bytes(variant), bytes("addi a0, a0, 1\nret"), "{variant}");
    }
}
