//! The string instructions. With a `rep` prefix, each turn jumps back to the instruction.

use guard_machine::{Flow, Stop, Surroundings, Word};
use iced_x86::{OpKind, Register};

use crate::operands::Execution;
use crate::registers::{DF, RAX, RCX, RDI, RSI, ZF};

impl Execution<'_, '_, '_> {
    pub fn string(&mut self) -> Result<Flow, Stop> {
        use OpKind::{MemoryESRDI as Target, MemorySegRSI as Source};
        let instruction = self.instruction;
        let kinds = [instruction.op0_kind(), instruction.op1_kind()];
        let width = 8 * instruction.memory_size().size() as u32;
        let is_comparison = matches!(kinds, [Source | OpKind::Register, Target]);
        let is_known =
            is_comparison || matches!(kinds, [Target | OpKind::Register, Source] | [Target, OpKind::Register]);
        let is_port = instruction.is_privileged();
        let is_reserved = instruction.has_repne_prefix() && !is_comparison;
        if !is_known || is_port || is_reserved || matches!(instruction.segment_prefix(), Register::FS | Register::GS) {
            return Err(self.unmodelled());
        }
        let repeats = instruction.has_rep_prefix() || instruction.has_repne_prefix();
        if repeats {
            let left = self.get(RCX);
            let is_done = self.is_zero(left);
            let is_done = self.count(is_done, 8);
            if self.known(is_done)? == 1 {
                return Ok(Flow::Next);
            }
        }
        let mut value = |kind: OpKind| match kind {
            OpKind::Register => Ok(self.low(RAX, width)),
            _ => {
                let address = self.get(if kind == Source { RSI } else { RDI });
                self.load(address, width)
            }
        };
        let second = value(kinds[1])?;
        if is_comparison {
            let first = value(kinds[0])?;
            let flags = self.difference(first, second, None).1;
            self.set_flags(flags);
        } else if kinds[0] == Target {
            let address = self.get(RDI);
            self.store(address, second)?;
        } else {
            self.set_part(RAX, 0, second);
        }

        if !self.is_process() {
            self.assuming(Surroundings::DirectionClear);
        }
        let is_downward = self.get(DF);
        let size = i64::from(width / 8);
        let stride = self.ite(is_downward, Word::signed(64, -size), Word::signed(64, size));
        for (kind, register) in [(Source, RSI), (Target, RDI)] {
            if kinds.contains(&kind) {
                let pointer = self.get(register);
                let moved = self.add(pointer, stride);
                self.set(register, moved);
            }
        }
        if !repeats {
            return Ok(Flow::Next);
        }
        self.count_down();
        let goes_on = match is_comparison {
            true => {
                let is_equal = self.get(ZF);
                self.eq(is_equal, Word::flag(instruction.has_repe_prefix()))
            }
            false => Word::flag(true),
        };
        Ok(Flow::Branch(goes_on, instruction.ip()))
    }

    /// Takes one from `rcx`, and gives what is left.
    pub fn count_down(&mut self) -> Word {
        let count = self.get(RCX);
        let left = self.offset(count, -1);
        self.set(RCX, left);
        left
    }
}
