//! Reading and writing an instruction's operands.

use std::ops::{Deref, DerefMut};

use guard_core::Reason;
use guard_machine::{Cpu, Stop, Word};
use iced_x86::{Instruction, OpKind, Register};

use crate::registers::{FS, GS};

/// Where the ABI keeps the stack protector's canary, in the thread's own segment.
const CANARY: u64 = 0x28;

/// One instruction as it runs. It dereferences to the [`Cpu`].
pub(crate) struct Execution<'s, 'a, 'r> {
    pub cpu: &'s mut Cpu<'a, 'r>,
    pub instruction: &'s Instruction,
    /// Whether the auxiliary carry is kept up to date.
    pub keeps_all_flags: bool,
}

impl<'a, 'r> Deref for Execution<'_, 'a, 'r> {
    type Target = Cpu<'a, 'r>;

    fn deref(&self) -> &Self::Target {
        self.cpu
    }
}

impl DerefMut for Execution<'_, '_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.cpu
    }
}

/// The index, the lowest bit and the width of a general register.
fn part(register: Register) -> (usize, u32, u32) {
    let is_high = matches!(register, Register::AH | Register::CH | Register::DH | Register::BH);
    (register.full_register().number(), if is_high { 8 } else { 0 }, 8 * register.size() as u32)
}

impl Execution<'_, '_, '_> {
    pub fn unmodelled(&self) -> Stop {
        let address = self.instruction.ip();
        Reason::unsupported(format!("`{}` at {address:#x} is not modelled", crate::isa::show(self.instruction))).into()
    }

    pub fn is_memory(&self, operand: u32) -> bool {
        self.instruction.op_kind(operand) == OpKind::Memory
    }

    /// The width of a register or memory operand.
    pub fn width(&self, operand: u32) -> u32 {
        let instruction = self.instruction;
        8 * if self.is_memory(operand) {
            instruction.memory_size().size()
        } else {
            instruction.op_register(operand).size()
        } as u32
    }

    /// The low `width` bits of a general register.
    pub fn low(&mut self, register: usize, width: u32) -> Word {
        let whole = self.get(register);
        self.field(whole, 0, width)
    }

    /// Writes part of a general register. Writing 32 bits clears the rest, and writing fewer keeps it.
    pub fn set_part(&mut self, register: usize, low: u32, mut value: Word) {
        if value.width() < 32 {
            let whole = self.get(register);
            let top = low + value.width();
            self.writes_only(top);
            let above = self.field(whole, top, 64 - top);
            if low > 0 {
                let below = self.field(whole, 0, low);
                value = self.concat(value, below);
            }
            value = self.concat(above, value);
        }
        let value = self.zext(value, 64);
        self.set(register, value);
    }

    fn general(&mut self, register: Register) -> Result<Word, Stop> {
        if !register.is_gpr() {
            return Err(self.unmodelled());
        }
        let (register, low, width) = part(register);
        let whole = self.get(register);
        Ok(self.field(whole, low, width))
    }

    /// The memory operand's address within its segment.
    pub fn offset_in_segment(&mut self) -> Result<Word, Stop> {
        let instruction = self.instruction;
        let base = instruction.memory_base();
        let index = instruction.memory_index();
        if instruction.is_ip_rel_memory_operand() {
            return Ok(self.cpu.own_address(Word::new(64, instruction.ip_rel_memory_address())));
        }
        let mut address = if base == Register::None { None } else { Some(self.general(base)?) };
        if index != Register::None {
            let index = self.general(index)?;
            let scale = instruction.memory_index_scale();
            let scaled = if scale == 1 { index } else { self.mul(index, index.like(scale.into())) };
            address = Some(address.map_or(scaled, |base| self.add(base, scaled)));
        }
        let displacement = instruction.memory_displacement64();
        let displacement = self.cpu.immediate(Word::new(64, displacement));
        let address = match address {
            Some(address) if displacement.known() == Some(0) => address,
            Some(address) => {
                let displacement = self.field(displacement, 0, address.width());
                self.add(address, displacement)
            }
            None => displacement,
        };
        Ok(self.zext(address, 64))
    }

    pub fn address(&mut self) -> Result<Word, Stop> {
        let offset = self.offset_in_segment()?;
        let base = match self.instruction.memory_segment() {
            Register::FS => self.get(FS),
            Register::GS => self.get(GS),
            _ => return Ok(offset),
        };
        Ok(self.add(base, offset))
    }

    fn is_canary(&self) -> bool {
        let instruction = self.instruction;
        instruction.memory_segment() == Register::FS
            && instruction.memory_base() == Register::None
            && instruction.memory_index() == Register::None
            && instruction.memory_displacement64() == CANARY
    }

    /// A register or memory operand, or an immediate extended to 64 bits.
    pub fn read(&mut self, operand: u32) -> Result<Word, Stop> {
        let register = self.instruction.op_register(operand);
        match (self.instruction.op_kind(operand), self.width(operand)) {
            (OpKind::Register, _) => self.general(register),
            (OpKind::Memory, 64) if self.is_canary() => self.address().and_then(|address| self.load_canary(address)),
            (OpKind::Memory, width @ (8 | 16 | 32 | 64)) => {
                self.address().and_then(|address| self.load(address, width))
            }
            (OpKind::NearBranch64, _) => Ok(self.code_address(Word::new(64, self.instruction.near_branch64()))),
            _ => {
                let value = self.instruction.try_immediate(operand).map_err(|_| self.unmodelled())?;
                Ok(self.cpu.immediate(Word::new(64, value)))
            }
        }
    }

    /// The low `width` bits of an operand.
    pub fn read_low(&mut self, operand: u32, width: u32) -> Result<Word, Stop> {
        self.read(operand).map(|value| self.zext(value, width))
    }

    /// The first two operands, at the width of the first.
    pub fn pair(&mut self) -> Result<(Word, Word), Stop> {
        let first = self.read(0)?;
        Ok((first, self.read_low(1, first.width())?))
    }

    pub fn write(&mut self, operand: u32, value: Word) -> Result<(), Stop> {
        let register = self.instruction.op_register(operand);
        match self.is_memory(operand) {
            true => self.address().and_then(|address| self.store(address, value))?,
            false if register.is_gpr() => self.set_part(part(register).0, part(register).1, value),
            _ => return Err(self.unmodelled()),
        }
        Ok(())
    }

    /// Writes the first operand if `flag` is set. A register that is not written keeps its upper half too.
    pub fn write_if(&mut self, flag: Word, value: Word, old: Word) -> Result<(), Stop> {
        let chosen = self.ite(flag, value, old);
        if self.is_memory(0) {
            return self.write(0, chosen);
        }
        let (register, low, _) = part(self.instruction.op0_register());
        self.set_part_if(flag, register, low, value);
        Ok(())
    }

    pub fn set_part_if(&mut self, flag: Word, register: usize, low: u32, value: Word) {
        let before = self.get(register);
        self.set_part(register, low, value);
        let after = self.get(register);
        let chosen = self.ite(flag, after, before);
        self.set(register, chosen);
    }
}
