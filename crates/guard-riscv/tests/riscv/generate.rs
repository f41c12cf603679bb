//! Random instructions. They use `a0`, `a1` and `a2`, and the 16 bytes that `a3` and `sp` point to.

use fastrand::Rng;

/// Operands, then the mnemonics of both widths, then those of RV64 alone. `R` is a register, `I` a 12-bit number,
/// `S` and `W` counts for a shift of a register and of a word, `C` a 6-bit number, `U` a 20-bit one and `N` any.
const COMPUTING: [(&str, &str, &str); 22] = [
    (
        "R, R, R",
        "add sub sll slt sltu xor srl sra or and mul mulh mulhsu mulhu div divu rem remu sh1add sh2add sh3add andn orn \
         xnor min minu max maxu rol ror sgt sgtu",
        "addw subw sllw srlw sraw mulw divw divuw remw remuw add.uw sh1add.uw sh2add.uw sh3add.uw rolw rorw",
    ),
    ("R, R, I", "addi slti sltiu xori ori andi add and sltu", "addiw addw"),
    ("R, R, S", "slli srli srai rori sll", "slli.uw"),
    ("R, R, W", "", "slliw srliw sraiw roriw sraw"),
    (
        "R, R",
        "clz ctz cpop sext.b sext.h zext.h zext.b orc.b rev8 mv not neg seqz snez sltz sgtz",
        "clzw cpopw sext.w zext.w negw",
    ),
    ("R, R", "c.mv c.add c.sub c.xor c.or c.and", "c.addw c.subw"),
    // QEMU 7.2 counts past bit 31 in `ctzw`, so this gives it a bit to find.
    ("R, R, 1; ctzw a0, a3; ctzw a1, sp", "", "slliw"),
    ("R, C", "c.li c.andi", "c.addiw"),
    ("R, 7", "c.addi c.slli c.srli c.srai c.lui", ""),
    ("R, 0xfffe3", "c.lui", ""),
    ("R, U", "lui", ""),
    ("R, N", "li li li", ""),
    ("R, 3(a3)", "lb lbu lh lhu lw sb sh sw", "lwu ld sd"),
    ("R, 8(a3)", "c.lw c.sw", "c.ld c.sd"),
    ("R, 8(sp)", "c.lwsp c.swsp", "c.ldsp c.sdsp"),
    ("R, sp, 4", "c.addi4spn", ""),
    (
        "R, R, (a3)",
        "amoswap.w amoadd.w.aq amoxor.w.rl amoand.w.aqrl amoor.w amomin.w amomax.w amominu.w amomaxu.w sc.w",
        "amoswap.d amoadd.d amoxor.d amoand.d amoor.d amomin.d amomax.d amominu.d amomaxu.d sc.d",
    ),
    ("R, R, 1f; li a2, 77; 1:", "beq bne blt bge bltu bgeu bgt ble bgtu bleu", ""),
    ("R, 1f; li a2, 77; 1:", "beqz bnez blez bgez bltz bgtz", ""),
    ("R, (a3); sc.w a1, R, (a3)", "lr.w", ""),
    ("fa0, 4(a3); fsd fa0, 8(a3); fmv.x.w R, fa0; fmv.w.x fa1, R; fsw fa1, 0(a3)", "flw fld", ""),
    ("fa0, R; c.fsd fa0, 0(a3); c.fldsp fa1, 8(sp); fmv.x.d R, fa1; lr.d R, (a3); sc.d a1, R, (a3)", "", "fmv.d.x"),
];

/// A value that is often at a boundary.
pub fn value(random: &mut Rng, xlen: u32) -> i64 {
    let (edge, any) = (1i64 << random.u32(..xlen), random.i64(..));
    let value = random
        .choice([0, 1, -1, edge, edge.wrapping_sub(1), 1 << (xlen - 1), 1 << 31, any, any, any >> 20, any & !0xff00])
        .unwrap();
    value << (64 - xlen) >> (64 - xlen)
}

/// `each` instances of every instruction.
pub fn instructions(random: &mut Rng, xlen: u32, each: usize) -> Vec<String> {
    let mut all = Vec::new();
    for (operands, common, wide) in COMPUTING {
        for mnemonic in common.split_whitespace().chain(wide.split_whitespace().filter(|_| xlen == 64)) {
            for _ in 0..each {
                let filled = operands.chars().map(|letter| match letter {
                    'R' => format!("a{}", random.u8(..3)),
                    'I' => random.i16(-2048..2048).to_string(),
                    'S' => random.u32(..xlen).to_string(),
                    'W' => random.u8(..32).to_string(),
                    'C' => random.i8(-32..32).to_string(),
                    'U' => format!("{:#x}", random.u32(..1 << 20)),
                    'N' => value(random, xlen).to_string(),
                    other => other.to_string(),
                });
                all.push(format!("{mnemonic} {}", filled.collect::<String>()));
            }
        }
    }
    all
}
