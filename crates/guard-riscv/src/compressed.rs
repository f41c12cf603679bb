//! The 16-bit instructions, each as the 32-bit one that it stands for.

use crate::fields::{self as f, Immediate};
use crate::instruction::Instruction;
use crate::table;

/// Where a register comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Source {
    Is(u8),
    /// Five bits from this place.
    At(u8),
    /// Three bits from this place, which count from x8.
    Near(u8),
}

use Source::*;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Short {
    pub name: &'static str,
    bits: u32,
    /// The operands of the long form, in which `$0` is the first of this form.
    pub long: (&'static str, &'static [&'static str]),
    /// `rd`, `rs1` and `rs2`.
    registers: [Source; 3],
    immediate: Immediate,
    /// The encoding is reserved, or is another instruction, when all of these bits are zero.
    nonzero: u32,
    xlen: u32,
}

macro_rules! shorts {
    ($($xlen:literal $name:literal $bits:literal $long:literal $operands:ident [$($register:expr),*] $immediate:ident $nonzero:literal;)*) => {
        &[$(Short {
            name: $name,
            bits: $bits,
            long: ($long, $operands),
            registers: [$($register),*],
            immediate: f::$immediate,
            nonzero: $nonzero,
            xlen: $xlen,
        }),*]
    };
}

const NO: Source = Is(0);
const SP: Source = Is(2);
const NONE: &[&str] = &[];
const TWO: &[&str] = &["$0", "$1"];
const THREE: &[&str] = &["$0", "$1", "$2"];
const IN_PLACE: &[&str] = &["$0", "$0", "$1"];
const FROM_ZERO: &[&str] = &["$0", "zero", "$1"];
const NOP: &[&str] = &["zero", "zero", "0"];
const JUMP: &[&str] = &["zero", "$0"];
const LINK: &[&str] = &["ra", "$0"];

/// Where two rows match, the earlier one counts.
pub(crate) static SHORTS: &[Short] = shorts! {
    0 "c.unimp" 0x0000 "unimp" NONE [NO, NO, NO] NONE 0;
    0 "c.addi4spn" 0x0000 "addi" THREE [Near(2), SP, NO] C_ADDI4SPN 0x1fe0;
    0 "c.fld" 0x2000 "fld" TWO [Near(2), Near(7), NO] C_DOUBLE 0;
    0 "c.lw" 0x4000 "lw" TWO [Near(2), Near(7), NO] C_WORD 0;
    32 "c.flw" 0x6000 "flw" TWO [Near(2), Near(7), NO] C_WORD 0;
    64 "c.ld" 0x6000 "ld" TWO [Near(2), Near(7), NO] C_DOUBLE 0;
    0 "c.fsd" 0xa000 "fsd" TWO [NO, Near(7), Near(2)] C_DOUBLE 0;
    0 "c.sw" 0xc000 "sw" TWO [NO, Near(7), Near(2)] C_WORD 0;
    32 "c.fsw" 0xe000 "fsw" TWO [NO, Near(7), Near(2)] C_WORD 0;
    64 "c.sd" 0xe000 "sd" TWO [NO, Near(7), Near(2)] C_DOUBLE 0;
    0 "c.nop" 0x0001 "addi" NOP [NO, NO, NO] NONE 0;
    0 "c.addi" 0x0001 "addi" IN_PLACE [At(7), At(7), NO] C_I 0;
    32 "c.jal" 0x2001 "jal" LINK [Is(1), NO, NO] C_J 0;
    64 "c.addiw" 0x2001 "addiw" IN_PLACE [At(7), At(7), NO] C_I 0x0f80;
    0 "c.li" 0x4001 "addi" FROM_ZERO [At(7), NO, NO] C_I 0;
    0 "c.addi16sp" 0x6101 "addi" IN_PLACE [SP, SP, NO] C_ADDI16SP 0x107c;
    0 "c.lui" 0x6001 "lui" TWO [At(7), NO, NO] C_I 0x107c;
    0 "c.srli" 0x8001 "srli" IN_PLACE [Near(7), Near(7), NO] C_SHIFT 0;
    0 "c.srai" 0x8401 "srai" IN_PLACE [Near(7), Near(7), NO] C_SHIFT 0;
    0 "c.andi" 0x8801 "andi" IN_PLACE [Near(7), Near(7), NO] C_I 0;
    0 "c.sub" 0x8c01 "sub" IN_PLACE [Near(7), Near(7), Near(2)] NONE 0;
    0 "c.xor" 0x8c21 "xor" IN_PLACE [Near(7), Near(7), Near(2)] NONE 0;
    0 "c.or" 0x8c41 "or" IN_PLACE [Near(7), Near(7), Near(2)] NONE 0;
    0 "c.and" 0x8c61 "and" IN_PLACE [Near(7), Near(7), Near(2)] NONE 0;
    64 "c.subw" 0x9c01 "subw" IN_PLACE [Near(7), Near(7), Near(2)] NONE 0;
    64 "c.addw" 0x9c21 "addw" IN_PLACE [Near(7), Near(7), Near(2)] NONE 0;
    0 "c.j" 0xa001 "jal" JUMP [NO, NO, NO] C_J 0;
    0 "c.beqz" 0xc001 "beq" FROM_ZERO [NO, Near(7), NO] C_B 0;
    0 "c.bnez" 0xe001 "bne" FROM_ZERO [NO, Near(7), NO] C_B 0;
    0 "c.slli" 0x0002 "slli" IN_PLACE [At(7), At(7), NO] C_SHIFT 0;
    0 "c.fldsp" 0x2002 "fld" TWO [At(7), SP, NO] C_LOAD_DOUBLE_SP 0;
    0 "c.lwsp" 0x4002 "lw" TWO [At(7), SP, NO] C_LOAD_WORD_SP 0x0f80;
    32 "c.flwsp" 0x6002 "flw" TWO [At(7), SP, NO] C_LOAD_WORD_SP 0;
    64 "c.ldsp" 0x6002 "ld" TWO [At(7), SP, NO] C_LOAD_DOUBLE_SP 0x0f80;
    0 "c.jr" 0x8002 "jalr" JUMP [NO, At(7), NO] NONE 0x0f80;
    0 "c.mv" 0x8002 "add" FROM_ZERO [At(7), NO, At(2)] NONE 0x007c;
    0 "c.ebreak" 0x9002 "ebreak" NONE [NO, NO, NO] NONE 0;
    0 "c.jalr" 0x9002 "jalr" LINK [Is(1), At(7), NO] NONE 0x0f80;
    0 "c.add" 0x9002 "add" IN_PLACE [At(7), At(7), At(2)] NONE 0x007c;
    0 "c.fsdsp" 0xa002 "fsd" TWO [NO, SP, At(2)] C_STORE_DOUBLE_SP 0;
    0 "c.swsp" 0xc002 "sw" TWO [NO, SP, At(2)] C_STORE_WORD_SP 0;
    32 "c.fswsp" 0xe002 "fsw" TWO [NO, SP, At(2)] C_STORE_WORD_SP 0;
    64 "c.sdsp" 0xe002 "sd" TWO [NO, SP, At(2)] C_STORE_DOUBLE_SP 0;
};

pub(crate) fn shorts(xlen: u32) -> impl Iterator<Item = &'static Short> {
    SHORTS.iter().filter(move |short| short.xlen == 0 || short.xlen == xlen)
}

impl Short {
    fn scatter(&self, registers: [u8; 3], immediate: i64) -> u32 {
        let place = |(source, register): (Source, u8)| match source {
            Is(_) => 0,
            At(at) => u32::from(register) << at,
            Near(at) => u32::from(register & 7) << at,
        };
        self.registers
            .into_iter()
            .zip(registers)
            .map(place)
            .fold(self.immediate.scatter(immediate), |all, bits| all | bits)
    }

    /// The bits of `instruction` in this form, if it has one.
    pub fn encode(&'static self, instruction: &Instruction, xlen: u32) -> Option<u32> {
        let bits = self.bits | self.scatter(instruction.registers, instruction.immediate);
        Some(bits).filter(|&bits| decode(bits, xlen) == Some(Instruction { short: Some(self), ..*instruction }))
    }
}

pub(crate) fn decode(bits: u32, xlen: u32) -> Option<Instruction> {
    let matches = |short: &&Short| {
        (bits ^ short.bits) & 0xe003 == 0
            && bits & !short.scatter([31; 3], -1) == short.bits
            && (short.nonzero == 0 || bits & short.nonzero != 0)
    };
    let short = shorts(xlen).find(matches)?;
    let registers = short.registers.map(|source| match source {
        Is(register) => register,
        At(at) => (bits >> at & 31) as u8,
        Near(at) => (bits >> at & 7) as u8 + 8,
    });
    let row = table::named(short.long.0, xlen)?;
    let immediate = short.immediate.read(bits);
    let immediate = if row.action == table::Action::Lui { immediate & 0xf_ffff } else { immediate };
    row.format.immediate.write(immediate)?;
    Some(Instruction { row, short: Some(short), registers, immediate })
}
