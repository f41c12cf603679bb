//! RISC-V as an instruction set of `guard-machine`.

use guard_core::{Budget, Error, Kind};
use guard_machine::{Control, Cpu, DynamicRelocation, Flow, Image, Isa, Layout, Placement, Relocation, Stop, Syscall};

use crate::compressed::SHORTS;
use crate::instruction::Instruction;
use crate::pseudo::PSEUDOS;
use crate::registers::{self, Extent, FLOAT, HALVES, RA, VECTOR};
use crate::table::{self, Action};
use crate::{assemble, execute, relocate};

/// The bits of `e_flags` that name the variant of the ABI, and their value for `ilp32f` and `lp64f`.
const FLOAT_ABI: u32 = 6;
const SINGLE_FLOAT_ABI: u32 = 2;

/// RV32 or RV64.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Riscv {
    xlen: u32,
    extent: Extent,
}

impl Isa for Riscv {
    const KIND: Kind = Kind::Riscv;
    const ELF_MACHINE: u16 = 243;
    const JUMP_RELOCATIONS: &'static [u32] = relocate::JUMPS;
    const NARROW_RELOCATIONS: &'static [u32] = relocate::NARROW;
    const THREAD_RELOCATIONS: &'static [u32] = relocate::THREAD;

    type Instruction = Instruction;

    fn new(bits: Option<u32>) -> Result<Self, Error> {
        match bits.unwrap_or(32) {
            xlen @ (32 | 64) => Ok(Self { xlen, extent: Extent::Plain }),
            other => Err(Error::spec(format!("`xlen` must be 32 or 64, not {other}"))),
        }
    }

    fn fitted(self, images: &[&Image]) -> Self {
        let mut extent = Extent::Plain;
        for mut bytes in images.iter().flat_map(|image| image.code_stretches()) {
            while let Some(&first) = bytes.first() {
                extent = extent.max(Extent::of_opcode(first));
                bytes = bytes.get(if first & 3 == 3 { 4 } else { 2 }..).unwrap_or_default();
            }
        }
        Self { extent, ..self }
    }

    fn layout(&self) -> &'static Layout {
        self.extent.layout(self.xlen)
    }

    fn widest_float_argument(&self, flags: Option<u32>) -> u32 {
        match flags.map(|flags| flags & FLOAT_ABI) {
            Some(0) => 0,
            Some(SINGLE_FLOAT_ABI) => 32,
            None if self.extent == Extent::Plain => 0,
            Some(_) | None => 64,
        }
    }

    fn assemble(&self, text: &str, placement: Placement, budget: &Budget) -> Result<Image, Error> {
        assemble::assemble(text, self.xlen, placement, budget)
    }

    fn relocate(&self, bytes: &mut [u8], start: u64, relocations: &[Relocation]) -> Vec<Relocation> {
        relocate::relocate(bytes, start, relocations)
    }

    fn dynamic_relocation(&self, kind: u32) -> Option<DynamicRelocation> {
        relocate::dynamic(kind, self.xlen)
    }

    fn decode(&self, bytes: &[u8], _: u64) -> Option<(Instruction, u8)> {
        Instruction::decode(bytes, self.xlen)
    }

    fn control(&self, instruction: &Instruction, address: u64) -> Control {
        let target = Some(address.wrapping_add_signed(instruction.immediate));
        match instruction.row.action {
            Action::Jal | Action::Jalr if instruction.registers[0] == RA => Control { continues: true, target: None },
            Action::Jal => Control { continues: false, target },
            Action::Branch(..) => Control { continues: true, target },
            Action::Jalr | Action::Ebreak | Action::Illegal => Control { continues: false, target: None },
            _ => Control { continues: true, target: None },
        }
    }

    fn only_reads(&self, instruction: &Instruction) -> bool {
        let [target, base, _] = instruction.registers;
        match instruction.row.action {
            Action::Full(_)
            | Action::Word(_)
            | Action::Unsigned(_)
            | Action::Lui
            | Action::Auipc
            | Action::Jal
            | Action::Branch(..)
            | Action::Load(_)
            | Action::LoadUnsigned(_) => target != RA,
            Action::Jalr => (target, base, instruction.immediate) == (0, RA, 0),
            _ => false,
        }
    }

    #[inline]
    fn execute(&self, instruction: &Instruction, cpu: &mut Cpu<'_, '_>) -> Result<Flow, Stop> {
        execute::execute(instruction, self.xlen, cpu)
    }

    fn show(&self, instruction: &Instruction, address: u64) -> String {
        let (name, operands) = instruction.spellings(address).next().unwrap_or_default();
        format!("{name} {}", operands.join(", ")).trim_end().to_owned()
    }

    fn is_mnemonic(name: &str) -> bool {
        let pseudos = PSEUDOS.iter().filter(|pseudo| pseudo.can_be_recognised()).map(|pseudo| pseudo.name);
        table::all()
            .map(|row| row.name)
            .chain(SHORTS.iter().map(|short| short.name))
            .chain(pseudos)
            .any(|known| known == name)
    }

    fn is_named(&self, instruction: &Instruction, name: &str) -> bool {
        let Instruction { row, short, .. } = instruction;
        match name {
            "privileged" => match row.action {
                Action::Exchange(_) => !matches!(
                    registers::csr_name(instruction.immediate),
                    Some("fflags" | "frm" | "fcsr" | "vl" | "vlenb")
                ),
                action => matches!(action, Action::Ecall | Action::Ebreak | Action::System | Action::Illegal),
            },
            _ if row.name == name || short.is_some_and(|short| short.name == name) => true,
            _ => {
                PSEUDOS.iter().any(|pseudo| pseudo.name == name && pseudo.base == row.name)
                    && instruction.spellings(0).any(|spelling| spelling.0 == name)
            }
        }
    }

    fn register(&self, name: &str) -> Option<(usize, u32, u32)> {
        let integer = registers::integer(name).map(|number| (number.into(), 0, self.xlen));
        let half = || {
            HALVES
                .iter()
                .position(|half| self.extent == Extent::Vectors && *half == name)
                .map(|at| (VECTOR + at, 0, 64))
        };
        integer.or_else(|| registers::float(name).map(|number| (FLOAT + usize::from(number), 0, 64))).or_else(half)
    }

    fn syscall(&self, number: u64) -> Option<Syscall> {
        Some(match number {
            29 => Syscall::Ioctl,
            63 => Syscall::Read,
            64 => Syscall::Write,
            66 => Syscall::Writev,
            // RV32 has other calls, or none, under these numbers.
            62 if self.xlen == 64 => Syscall::Lseek,
            79 if self.xlen == 64 => Syscall::Fstatat,
            80 if self.xlen == 64 => Syscall::Fstat,
            98 if self.xlen == 64 => Syscall::Futex,
            113 if self.xlen == 64 => Syscall::ClockGettime,
            169 if self.xlen == 64 => Syscall::Gettimeofday,
            93 | 94 => Syscall::Exit,
            130 => Syscall::Kill { signal: 2 },
            131 => Syscall::Kill { signal: 3 },
            132 => Syscall::Sigaltstack,
            134 => Syscall::Sigaction,
            135 => Syscall::Sigprocmask,
            172 | 178 => Syscall::Getpid,
            214 => Syscall::Brk,
            215 => Syscall::Munmap,
            216 => Syscall::Mremap,
            220 | 435 => Syscall::Clone,
            222 => Syscall::Mmap,
            226 => Syscall::Mprotect,
            48 => Syscall::Access { path: 2 },
            56 => Syscall::Open { path: 2 },
            57 => Syscall::Close,
            65 => Syscall::Readv,
            67 => Syscall::Pread,
            78 => Syscall::Readlink,
            96 => Syscall::SetTidAddress,
            123 => Syscall::Getaffinity,
            233 => Syscall::Madvise,
            261 => Syscall::Prlimit,
            278 => Syscall::Getrandom,
            // set_robust_list, uname, riscv_hwprobe and rseq.
            99 | 160 | 258 | 293 => Syscall::StartUp,
            _ => return None,
        })
    }
}
