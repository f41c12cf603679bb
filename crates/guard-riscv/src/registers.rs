//! The registers and their names.

use guard_machine::float::Exceptions;
use guard_machine::{Layout, Register, Start};

pub(crate) const INTEGERS: [&str; 32] = [
    "zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0", "a1", "a2", "a3", "a4", "a5", "a6", "a7", "s2",
    "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6",
];
pub(crate) const FLOATS: [&str; 32] = [
    "ft0", "ft1", "ft2", "ft3", "ft4", "ft5", "ft6", "ft7", "fs0", "fs1", "fa0", "fa1", "fa2", "fa3", "fa4", "fa5",
    "fa6", "fa7", "fs2", "fs3", "fs4", "fs5", "fs6", "fs7", "fs8", "fs9", "fs10", "fs11", "ft8", "ft9", "ft10", "ft11",
];

pub(crate) const RA: u8 = 1;
/// The index of the first floating-point register.
pub(crate) const FLOAT: usize = 32;
/// Whether `lr` has made a reservation, and at which address.
pub(crate) const IS_RESERVED: usize = 64;
pub(crate) const RESERVED: usize = 65;
pub(crate) const FFLAGS: usize = 66;
pub(crate) const FRM: usize = 67;
pub(crate) const MSCRATCH: usize = 68;
pub(crate) const SSCRATCH: usize = 69;
/// These are only in the layouts with vectors.
pub(crate) const VTYPE: usize = 70;
pub(crate) const VL: usize = 71;
/// The low half of `v0`. Its high half follows, then `v1`.
pub(crate) const VECTOR: usize = 72;

macro_rules! halves {
    ($($number:literal)*) => { [$(concat!("v", $number, "_lo"), concat!("v", $number, "_hi")),*] };
}

pub(crate) const HALVES: [&str; 64] =
    halves!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);

const fn registers(xlen: u32) -> [Register; VECTOR + 64] {
    let mut all = [Register { name: "reservation", width: xlen, start: Start::Clear }; VECTOR + 64];
    all[IS_RESERVED].width = 0;
    all[FFLAGS] = Register { name: "fflags", width: Exceptions::WIDTH, start: Start::Any };
    all[FRM] = Register { name: "frm", width: 3, start: Start::Clear };
    all[MSCRATCH] = Register { name: "mscratch", width: xlen, start: Start::Any };
    all[SSCRATCH] = Register { name: "sscratch", width: xlen, start: Start::Any };
    all[VTYPE] = Register { name: "vtype", width: 16, start: Start::Clear };
    all[VL].name = "vl";
    let mut at = 0;
    while at < HALVES.len() {
        all[VECTOR + at] = Register { name: HALVES[at], width: 64, start: Start::Any };
        at += 1;
    }
    at = 0;
    while at < 32 {
        all[at] = Register { name: INTEGERS[at], width: xlen, start: if at == 0 { Start::Clear } else { Start::Any } };
        all[FLOAT + at] = Register { name: FLOATS[at], width: 64, start: Start::Any };
        at += 1;
    }
    all
}

/// `sp`, `gp`, `tp`, `s0` to `s11`, `fs0` to `fs11`, the rounding mode and the scratch CSRs.
const PRESERVED: [usize; 30] = [
    2, 3, 4, 8, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 40, 41, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, FRM,
    MSCRATCH, SSCRATCH,
];

const RV32V: Layout = Layout {
    bits: 32,
    registers: &registers(32),
    stack: 2,
    frame: 8,
    link: Some(1),
    result: 10,
    second_result: 11,
    float_results: [&[FLOAT + 10], &[FLOAT + 11]],
    arguments: &[10, 11, 12, 13, 14, 15, 16, 17],
    extends_integers: true,
    float_arguments: &[FLOAT + 10, FLOAT + 11, FLOAT + 12, FLOAT + 13, FLOAT + 14, FLOAT + 15, FLOAT + 16, FLOAT + 17],
    red_zone: 0,
    preserved: &PRESERVED,
    direction: None,
    syscall: [17, 10, 11, 12, 13, 14, 15],
    thread: Some(4),
    keeps_thread_pointer: false,
    global: Some(3),
    stat_mode: 16,
    stat_links: 20,
    stat_owner: 24,
    action_words: 2,
    action_flags: 0xd800_0807,
    platform: None,
    first_registers: usize::MAX,
    general_registers: 32,
    ignored_bits: 1,
    cpu: "one RISC-V hart that allows misaligned loads and stores",
    cpu_description: None,
};
const RV64V: Layout = Layout { bits: 64, registers: &registers(64), ..RV32V };
const RV32F: Layout = Layout { registers: RV32V.registers.split_at(VTYPE).0, ..RV32V };
const RV64F: Layout = Layout { registers: RV64V.registers.split_at(VTYPE).0, ..RV64V };
const RV32: Layout = without_csrs(RV32V);
const RV64: Layout = without_csrs(RV64V);

const fn without_csrs(layout: Layout) -> Layout {
    Layout { registers: layout.registers.split_at(FFLAGS).0, preserved: PRESERVED.split_at(27).0, ..layout }
}

/// Which registers there are. Each has those of the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Extent {
    Plain,
    Csrs,
    Vectors,
}

impl Extent {
    /// What an instruction that starts with `byte` needs. Any vector instruction needs a `vsetvli` first.
    pub fn of_opcode(byte: u8) -> Self {
        match byte & 0x7f {
            0x57 => Self::Vectors,
            0x43 | 0x47 | 0x4b | 0x4f | 0x53 | 0x73 => Self::Csrs,
            _ => Self::Plain,
        }
    }

    pub fn layout(self, xlen: u32) -> &'static Layout {
        let [narrow, wide] = match self {
            Self::Plain => [&RV32, &RV64],
            Self::Csrs => [&RV32F, &RV64F],
            Self::Vectors => [&RV32V, &RV64V],
        };
        if xlen == 32 { narrow } else { wide }
    }
}

fn find(name: &str, names: &[&str], prefix: [char; 2]) -> Option<u8> {
    let numbered = name.strip_prefix(prefix).filter(|digits| *digits == "0" || !digits.starts_with(['0', '+']));
    let numbered = numbered.and_then(|digits| digits.parse().ok()).filter(|&number| number < 32);
    numbered.or_else(|| names.iter().position(|known| known.eq_ignore_ascii_case(name)).map(|at| at as u8))
}

pub(crate) fn integer(name: &str) -> Option<u8> {
    find(name, &INTEGERS, ['x', 'X']).or_else(|| name.eq_ignore_ascii_case("fp").then_some(8))
}

pub(crate) fn float(name: &str) -> Option<u8> {
    find(name, &FLOATS, ['f', 'F'])
}

pub(crate) fn vector(name: &str) -> Option<u8> {
    find(name, &[], ['v', 'V'])
}

#[rustfmt::skip]
const CSRS: [(&str, u16); 46] = [
    ("fflags", 0x001), ("frm", 0x002), ("fcsr", 0x003), ("cycle", 0xc00), ("time", 0xc01), ("instret", 0xc02),
    ("cycleh", 0xc80), ("timeh", 0xc81), ("instreth", 0xc82), ("sstatus", 0x100), ("sie", 0x104), ("stvec", 0x105),
    ("scounteren", 0x106), ("sscratch", 0x140), ("sepc", 0x141), ("scause", 0x142), ("stval", 0x143), ("sip", 0x144),
    ("satp", 0x180), ("mstatus", 0x300), ("misa", 0x301), ("medeleg", 0x302), ("mideleg", 0x303), ("mie", 0x304),
    ("mtvec", 0x305), ("mcounteren", 0x306), ("mscratch", 0x340), ("mepc", 0x341), ("mcause", 0x342), ("mtval", 0x343),
    ("mip", 0x344), ("pmpcfg0", 0x3a0), ("pmpcfg1", 0x3a1), ("pmpaddr0", 0x3b0), ("pmpaddr1", 0x3b1), ("mcycle", 0xb00),
    ("minstret", 0xb02), ("mvendorid", 0xf11), ("marchid", 0xf12), ("mimpid", 0xf13), ("mhartid", 0xf14),
    ("dcsr", 0x7b0), ("dpc", 0x7b1), ("mcountinhibit", 0x320), ("vl", 0xc20), ("vlenb", 0xc22),
];

pub(crate) fn csr_number(name: &str) -> Option<i64> {
    CSRS.iter().find(|csr| csr.0.eq_ignore_ascii_case(name)).map(|csr| csr.1.into())
}

pub(crate) fn csr_name(number: i64) -> Option<&'static str> {
    CSRS.iter().find(|csr| i64::from(csr.1) == number).map(|csr| csr.0)
}
