//! What a process can learn of its CPU, and the instructions with which a dynamic loader saves the registers.

use guard_core::Reason;
use guard_machine::{CpuLevel, Stop, Trap, Word};

use crate::operands::Execution;
use crate::registers::{HIGHEST_LEAF, MASKS, RAX, RBX, RCX, RDX, vector_part};

/// The control words of x87 and of SSE as a process starts with them. No modelled instruction changes them.
const X87_CONTROL: u16 = 0x37f;
const SSE_CONTROL: u32 = 0x1f80;
/// The low bits of `mxcsr` say which exceptions there have been.
const EXCEPTION_BITS: u32 = 6;
/// The places in a saved state.
const MXCSR: i64 = 24;
const XMM: i64 = 160;
const HEADER: i64 = 512;
/// Each component of `xsave` after x87's: its bit, its offset and its size.
const COMPONENTS: [(u32, i64, u32); 5] = [(1, XMM, 256), (2, 576, 256), (5, 1088, 64), (6, 1152, 512), (7, 1664, 1024)];

const fn bits<const N: usize>(places: [u32; N]) -> u32 {
    let (mut all, mut at) = (0, 0);
    while at < N {
        all |= 1 << places[at];
        at += 1;
    }
    all
}

/// The components that the kernel has enabled.
fn enabled(level: CpuLevel) -> u32 {
    match level {
        CpuLevel::V4 => 0xe7,
        CpuLevel::V3 => 0x7,
        CpuLevel::V1 | CpuLevel::V2 | CpuLevel::Any => 0,
    }
}

/// What `cpuid` says on a CPU that has just the features of `level`. glibc reads them only from a vendor that it knows.
fn description(level: CpuLevel, leaf: u32, subleaf: u32) -> [u32; 4] {
    // FPU, TSC, CX8, CMOV, MMX, FXSR, SSE and SSE2.
    const BASIC: u32 = bits([0, 4, 8, 15, 23, 24, 25, 26]);
    // SSE3, SSSE3, CX16, SSE4.1, SSE4.2 and POPCNT; then FMA, MOVBE, XSAVE, OSXSAVE, AVX and F16C.
    const LATER: [u32; 2] = [bits([0, 9, 13, 19, 20, 23]), bits([12, 22, 26, 27, 28, 29])];
    // BMI1, AVX2 and BMI2; then AVX-512's F, DQ, CD, BW and VL.
    const STRUCTURED: [u32; 2] = [bits([3, 5, 8]), bits([16, 17, 28, 30, 31])];
    // SYSCALL, NX and long mode.
    const EXTENDED: u32 = bits([11, 20, 29]);
    const LAHF: u32 = 1;
    const LZCNT: u32 = 1 << 5;
    let from = |least: CpuLevel, features: u32| if level >= least { features } else { 0 };
    let [first, second, third] = [b"Auth", b"enti", b"cAMD"].map(|part| u32::from_le_bytes(*part));
    let mut components = COMPONENTS.into_iter().filter(|(bit, ..)| enabled(level) >> bit & 1 == 1);
    match (leaf, subleaf) {
        (0, _) => [HIGHEST_LEAF, first, third, second],
        // Family 23.
        (1, _) => [0x0080_0f00, 0, from(CpuLevel::V2, LATER[0]) | from(CpuLevel::V3, LATER[1]), BASIC],
        (7, 0) => [0, from(CpuLevel::V3, STRUCTURED[0]) | from(CpuLevel::V4, STRUCTURED[1]), 0, 0],
        (0xd, 0) => {
            let size = components.next_back().map_or(0, |(_, offset, size)| offset as u32 + size);
            [enabled(level), size, size, 0]
        }
        (0xd, 2..) => {
            components.find(|it| it.0 == subleaf).map_or([0; 4], |(_, offset, size)| [size, offset as u32, 0, 0])
        }
        (0x8000_0000, _) => [0x8000_0008, first, third, second],
        (0x8000_0001, _) => [0, 0, from(CpuLevel::V2, LAHF) | from(CpuLevel::V3, LZCNT), EXTENDED],
        // Caches of 32 KiB, 512 KiB and 8 MiB, with lines of 64 bytes.
        (0x8000_0005, _) => [0, 0, 0x2008_0140, 0x2008_0140],
        (0x8000_0006, _) => [0, 0, 0x0200_6140, 0x0040_8140],
        _ => [0; 4],
    }
}

/// The registers of the component with this `bit`, in the order in which they are saved.
fn registers_of(bit: u32) -> Vec<usize> {
    let (numbers, parts) = match bit {
        1 => (0..16, 0..2),
        2 => (0..16, 2..4),
        5 => return (MASKS..MASKS + 8).collect(),
        6 => (0..16, 4..8),
        _ => (16..32, 0..8),
    };
    numbers.flat_map(|number| parts.clone().map(move |part| vector_part(number, part))).collect()
}

impl Execution<'_, '_, '_> {
    fn level_for_start_up(&mut self) -> Result<CpuLevel, Stop> {
        self.ask_level()
            .ok_or_else(|| Reason::unsupported("the program asks what the CPU is, which is not modelled").into())
    }

    /// `cpuid`.
    pub fn identify(&mut self) -> Result<(), Stop> {
        let level = self.level_for_start_up()?;
        let [leaf, subleaf] = [RAX, RCX].map(|register| self.low(register, 32));
        let leaf = self.known(leaf)? as u32;
        let subleaf = if matches!(leaf, 7 | 0xd) { self.known(subleaf)? as u32 } else { 0 };
        for (register, value) in [RAX, RBX, RCX, RDX].into_iter().zip(description(level, leaf, subleaf)) {
            self.set(register, Word::new(64, value));
        }
        Ok(())
    }

    /// `xgetbv`.
    pub fn get_enabled_state(&mut self) -> Result<(), Stop> {
        let enabled = enabled(self.level_for_start_up()?);
        if enabled == 0 || self.low(RCX, 32).known() != Some(0) {
            return Err(self.unmodelled());
        }
        self.set(RAX, Word::new(64, enabled));
        self.set(RDX, Word::new(64, 0u8));
        Ok(())
    }

    /// `fnstcw`.
    pub fn store_x87_control(&mut self) -> Result<(), Stop> {
        self.write(0, Word::new(16, X87_CONTROL))
    }

    /// The exceptions so far are not followed, so they may be any.
    fn mxcsr(&mut self) -> Word {
        let exceptions = self.undefined(EXCEPTION_BITS);
        self.concat(Word::new(32 - EXCEPTION_BITS, SSE_CONTROL >> EXCEPTION_BITS), exceptions)
    }

    /// The address of a saved state, and the components that the instruction asks for. `fxsave` has x87's and SSE's.
    fn state_area(&mut self, is_extended: bool) -> Result<(Word, u32), Stop> {
        let address = self.address()?;
        self.require_aligned(address, if is_extended { 64 } else { 16 }, Trap::MisalignedVector)?;
        if !is_extended {
            return Ok((address, 3));
        }
        let asked = self.low(RAX, 32);
        let components = self.known(asked)? as u32 & self.level().map_or(0, enabled);
        self.grow(if components > 7 { usize::MAX } else { MASKS });
        let is_kept = |(bit, ..): &(u32, i64, u32)| registers_of(*bit).iter().all(|&register| self.has(register));
        if components & 3 != 2 || !COMPONENTS.iter().filter(|it| components >> it.0 & 1 == 1).all(is_kept) {
            return Err(self.unmodelled());
        }
        Ok((address, components))
    }

    /// Each register of `components`, and its address in the state at `area`.
    fn saved_registers(&mut self, area: Word, components: u32) -> Vec<(usize, Word)> {
        let asked = COMPONENTS.into_iter().filter(|(bit, ..)| components >> bit & 1 == 1);
        let places = asked.flat_map(|(bit, offset, _)| registers_of(bit).into_iter().zip((offset..).step_by(8)));
        places.map(|(register, offset)| (register, self.offset(area, offset))).collect()
    }

    /// `fxsave` or `xsave`, as the dynamic loader uses them round the binding of a symbol.
    pub fn save_state(&mut self, is_extended: bool) -> Result<(), Stop> {
        let (area, components) = self.state_area(is_extended)?;
        let x87 = (0..XMM)
            .step_by(8)
            .filter(|_| !is_extended)
            .map(|at| (at, Word::new(64, if at == 0 { X87_CONTROL } else { 0 })));
        let control = [(MXCSR, self.mxcsr()), (MXCSR + 4, Word::new(32, u16::MAX))];
        for (offset, word) in x87.chain(control).chain(is_extended.then(|| (HEADER, Word::new(64, components)))) {
            let address = self.offset(area, offset);
            self.store(address, word)?;
        }
        for (register, address) in self.saved_registers(area, components) {
            let value = self.get(register);
            self.store(address, value)?;
        }
        Ok(())
    }

    /// `fxrstor` or `xrstor`, of a state that [`save_state`](Self::save_state) could have stored.
    pub fn restore_state(&mut self, is_extended: bool) -> Result<(), Stop> {
        let (area, components) = self.state_area(is_extended)?;
        let expected: &[(i64, u64)] = if is_extended {
            &[(HEADER, components.into()), (HEADER + 8, 0), (HEADER + 16, 0)]
        } else {
            &[(0, X87_CONTROL.into())]
        };
        for &(offset, value) in expected {
            let address = self.offset(area, offset);
            if self.load(address, 64)?.known() != Some(value) {
                return Err(self.unmodelled());
            }
        }
        let address = self.offset(area, MXCSR);
        let mxcsr = self.load(address, 32)?;
        let control = self.field(mxcsr, EXCEPTION_BITS, 32 - EXCEPTION_BITS);
        if self.known(control)? != u64::from(SSE_CONTROL >> EXCEPTION_BITS) {
            return Err(self.unmodelled());
        }
        let saved = self.saved_registers(area, components).into_iter();
        let values: Vec<_> =
            saved.map(|(register, at)| Ok((register, self.load(at, 64)?))).collect::<Result<_, Stop>>()?;
        values.into_iter().for_each(|(register, value)| self.set(register, value));
        Ok(())
    }
}
