//! Reading and writing vector operands.

use guard_machine::{Stop, Trap, Word};
use iced_x86::{EncodingKind, OpKind, Register};

use super::value::Value;
use crate::operands::Execution;
use crate::registers::{MASKS, vector_part};

/// The longest vector.
const LONGEST: u32 = 512;

/// How a memory operand is accessed.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub must_be_aligned: bool,
    /// The width of a lane, and a bit for each lane that is touched, if not all are.
    pub selection: Option<(u32, Word)>,
}

impl Execution<'_, '_, '_> {
    pub(super) fn is_legacy(&self) -> bool {
        self.instruction.encoding() == EncodingKind::Legacy
    }

    /// Whether `register` is of a kind that is modelled, and the layout has all of it.
    pub(super) fn is_kept(&self, register: Register) -> bool {
        match register {
            Register::None => true,
            _ if register.is_k() => self.has(MASKS),
            _ if register.is_vector_register() => self.has(vector_part(register.number(), register.size() / 8 - 1)),
            _ => register.is_gpr(),
        }
    }

    pub(super) fn get_vector(&mut self, number: usize, bits: u32) -> Value {
        Value { parts: (0..bits as usize / 64).map(|part| self.get(vector_part(number, part))).collect(), bits }
    }

    /// `lanes` and then zeros, in words of `width` bits that make up `bits`.
    pub(super) fn gathered(&mut self, lanes: &[Word], width: u32, bits: u32) -> Vec<Word> {
        let mut groups = lanes.chunks((width / lanes[0].width()).max(1) as usize);
        let word = |_| match groups.next() {
            Some(group) => {
                let joined = self.lanes(group.len() as u32, |_, at| group[at as usize]);
                self.zext(joined, width)
            }
            None => Word::new(width, 0u8),
        };
        (0..bits / width).map(word).collect()
    }

    /// SSE keeps the rest of a longer register, and AVX clears it.
    pub(super) fn set_vector(&mut self, number: usize, bits: u32, lanes: &[Word]) {
        let all = if self.is_legacy() { bits } else { LONGEST };
        let lanes = &lanes[..lanes.len().min((bits / lanes[0].width()) as usize)];
        for (part, word) in self.gathered(lanes, 64, all).into_iter().enumerate() {
            if self.has(vector_part(number, part)) {
                self.set(vector_part(number, part), word);
            }
        }
    }

    /// The width of the pieces in which the memory operand is accessed, and the address of each.
    fn pieces(&mut self, bits: u32, access: Access) -> Result<(u32, Vec<Word>), Stop> {
        let width = access.selection.map_or(bits.min(64), |selection| selection.0);
        let mut address = self.address()?;
        if self.is_process() && bits > width {
            address = self.known_address(address)?;
        }
        if access.must_be_aligned {
            self.require_aligned(address, bits / 8, Trap::MisalignedVector)?;
        }
        let piece = |at: u32| self.offset(address, (at * width / 8).into());
        Ok((width, (0..bits / width).map(piece).collect()))
    }

    pub(super) fn read_vector(&mut self, operand: u32, access: Access) -> Result<Value, Stop> {
        let register = self.instruction.op_register(operand);
        let mut bits = self.width(operand);
        let mut lanes = Vec::new();
        match self.instruction.op_kind(operand) {
            OpKind::Register if register.is_vector_register() => return Ok(self.get_vector(register.number(), bits)),
            OpKind::Register if register.is_k() => lanes.push(self.get(MASKS + register.number())),
            OpKind::Memory if self.instruction.is_broadcast() => {
                lanes.resize((LONGEST / bits) as usize, self.read(operand)?);
                bits = LONGEST;
            }
            OpKind::Memory => {
                let (width, pieces) = self.pieces(bits, access)?;
                for (address, at) in pieces.into_iter().zip(0..) {
                    let is_selected = access.selection.map_or(Word::flag(true), |selection| self.bit(selection.1, at));
                    lanes.push(self.load_if(is_selected, address, Word::new(width, 0u8))?);
                }
            }
            _ => lanes.push(self.read(operand)?),
        }
        Ok(Value { parts: self.gathered(&lanes, 64, bits.max(64)), bits })
    }

    /// Gives the first operand `lanes`, and zeros after them.
    pub(super) fn write_vector(&mut self, lanes: &[Word], access: Access) -> Result<(), Stop> {
        let register = self.instruction.op0_register();
        let bits = self.width(0);
        if self.is_memory(0) {
            let (width, pieces) = self.pieces(bits, access)?;
            // The path is parted by the lanes that are written.
            let selected = access.selection.map_or(Ok(u64::MAX), |selection| self.known(selection.1))?;
            for (at, (address, word)) in pieces.into_iter().zip(self.gathered(lanes, width, bits)).enumerate() {
                if selected >> at & 1 == 1 {
                    self.store(address, word)?;
                }
            }
        } else if register.is_vector_register() {
            self.set_vector(register.number(), bits, lanes);
        } else {
            let word = self.gathered(lanes, bits, bits)[0];
            if register.is_k() { self.set(MASKS + register.number(), word) } else { self.write(0, word)? }
        }
        Ok(())
    }
}
