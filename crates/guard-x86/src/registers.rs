//! The registers and their names.

use guard_machine::{Layout, Register, Start};

pub(crate) const RAX: usize = 0;
pub(crate) const RCX: usize = 1;
pub(crate) const RDX: usize = 2;
pub(crate) const RBX: usize = 3;
pub(crate) const RSP: usize = 4;
pub(crate) const RBP: usize = 5;
pub(crate) const RSI: usize = 6;
pub(crate) const RDI: usize = 7;
pub(crate) const R11: usize = 11;
pub(crate) const CF: usize = 16;
pub(crate) const ZF: usize = 17;
pub(crate) const SF: usize = 18;
pub(crate) const OF: usize = 19;
/// `sf != of`, kept as the comparison that set them, which a solver finds far easier.
pub(crate) const LESS: usize = 20;
/// The byte whose parity is the parity flag, which is seldom read.
pub(crate) const PARITY: usize = 21;
pub(crate) const DF: usize = 22;
pub(crate) const FS: usize = 23;
pub(crate) const GS: usize = 24;
/// The low half of `xmm0`. Its high half follows, then `xmm1`.
pub(crate) const XMM: usize = 25;

/// The auxiliary carry. This and what follows are only in the larger layouts.
pub(crate) const AF: usize = XMM + 32;
/// The flag that a program flips to learn that there is `cpuid`.
pub(crate) const ID: usize = AF + 1;
/// The upper half of `ymm0`, then that of `ymm1`.
const YMM: usize = ID + 1;
/// `k0`.
pub(crate) const MASKS: usize = YMM + 32;
/// The upper half of `zmm0`, then that of `zmm1`.
const ZMM: usize = MASKS + 8;
/// All of `zmm16`, then of `zmm17`.
const ZMM16: usize = ZMM + 64;
const COUNT: usize = ZMM16 + 128;

/// The register that holds the `part`th 64 bits of a vector register.
pub(crate) const fn vector_part(number: usize, part: usize) -> usize {
    match (number, part) {
        (16.., _) => ZMM16 + 8 * (number - 16) + part,
        (_, ..2) => XMM + 2 * number + part,
        (_, ..4) => YMM + 2 * number + part - 2,
        _ => ZMM + 4 * number + part - 4,
    }
}

macro_rules! names {
    ($($low:literal)*; $($high:literal)*) => {
        [
            "rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",
            "cf", "zf", "sf", "of", "less", "parity_byte", "df", "fs_base", "gs_base",
            $(concat!("xmm", $low, "_lo"), concat!("xmm", $low, "_hi"),)*
            "af", "id",
            $(concat!("ymm", $low, "_2"), concat!("ymm", $low, "_3"),)*
            "k0", "k1", "k2", "k3", "k4", "k5", "k6", "k7",
            $(concat!("zmm", $low, "_4"), concat!("zmm", $low, "_5"), concat!("zmm", $low, "_6"), concat!("zmm", $low, "_7"),)*
            $(
                concat!("xmm", $high, "_lo"), concat!("xmm", $high, "_hi"), concat!("ymm", $high, "_2"), concat!("ymm", $high, "_3"),
                concat!("zmm", $high, "_4"), concat!("zmm", $high, "_5"), concat!("zmm", $high, "_6"), concat!("zmm", $high, "_7"),
            )*
        ]
    };
}

const NAMES: [&str; COUNT] =
    names!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15; 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);

static REGISTERS: [Register; COUNT] = {
    let mut all = [Register { name: "", width: 64, start: Start::Any }; COUNT];
    let mut at = 0;
    while at < all.len() {
        let width = match at {
            CF..=LESS | DF | AF | ID => 0,
            PARITY => 8,
            _ => 64,
        };
        let start = match at {
            LESS => Start::Derived,
            DF => Start::Clear,
            _ => Start::Any,
        };
        all[at] = Register { name: NAMES[at], width, start };
        at += 1;
    }
    all
};

/// The highest leaf that `cpuid` reports. It is unusual, so that the C library's record of it can be found.
pub(crate) const HIGHEST_LEAF: u32 = 0x5347;

const SSE: Layout = Layout {
    bits: 64,
    registers: REGISTERS.split_at(AF).0,
    stack: RSP,
    frame: RBP,
    link: None,
    result: RAX,
    second_result: RDX,
    float_results: [&[XMM, XMM + 1], &[XMM + 2]],
    arguments: &[RDI, RSI, RDX, RCX, 8, 9],
    extends_integers: false,
    float_arguments: &[XMM, XMM + 2, XMM + 4, XMM + 6, XMM + 8, XMM + 10, XMM + 12, XMM + 14],
    red_zone: 128,
    preserved: &[RSP, RBX, RBP, 12, 13, 14, 15, DF, FS, GS],
    direction: Some(DF),
    syscall: [RAX, RDI, RSI, RDX, 10, 8, 9],
    thread: Some(FS),
    keeps_thread_pointer: true,
    global: None,
    stat_mode: 24,
    stat_links: 16,
    stat_owner: 28,
    action_words: 3,
    action_flags: 0xdc00_0807,
    platform: Some(b"x86_64\0"),
    first_registers: YMM,
    general_registers: 16,
    ignored_bits: 0,
    cpu: "one x86-64 core, whose `cpuid` tells the C library of just the features of a level in `cpu`",
    // In glibc's `cpu_features`, the model follows, and then 32 bytes for each of nine leaves.
    cpu_description: Some((HIGHEST_LEAF, 16..304)),
};

const AVX: Layout = Layout {
    registers: REGISTERS.split_at(MASKS).0,
    float_results: [&[XMM, XMM + 1, YMM, YMM + 1], &[XMM + 2]],
    ..SSE
};
const AVX512: Layout = Layout {
    registers: &REGISTERS,
    float_results: [&[XMM, XMM + 1, YMM, YMM + 1, ZMM, ZMM + 1, ZMM + 2, ZMM + 3], &[XMM + 2]],
    ..SSE
};

/// Which registers there are. Each has those of the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Extent {
    #[default]
    Sse,
    Avx,
    Avx512,
}

impl Extent {
    pub fn layout(self) -> &'static Layout {
        match self {
            Self::Sse => &SSE,
            Self::Avx => &AVX,
            Self::Avx512 => &AVX512,
        }
    }
}

/// The register that `name` is part of, and that part's lowest bit and width.
pub(crate) fn named(name: &str) -> Option<(usize, u32, u32)> {
    if let Some(at) = NAMES.iter().position(|known| *known == name).filter(|&at| ![LESS, AF, ID].contains(&at)) {
        return Some((at, 0, REGISTERS[at].width));
    }
    NAMES[..16].iter().enumerate().find_map(|(at, whole)| {
        let stem = &whole[1..];
        let (low, width) = match (at, name.strip_prefix(whole), name.strip_prefix(stem.trim_end_matches('x'))) {
            (8.., Some("d"), _) => (0, 32),
            (8.., Some("w"), _) => (0, 16),
            (8.., Some("b" | "l"), _) | (..8, _, Some("l")) => (0, 8),
            (..4, _, Some("h")) => (8, 8),
            (..8, ..) if name == stem => (0, 16),
            (..8, ..) if name.strip_prefix('e') == Some(stem) => (0, 32),
            _ => return None,
        };
        Some((at, low, width))
    })
}
