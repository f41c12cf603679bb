//! Shifts, rotations, bit tests and bit counts.

use guard_machine::{CpuLevel, Stop, Surroundings, Word};
use iced_x86::{Mnemonic, OpKind};

use crate::flags::Flags;
use crate::operands::Execution;
use crate::registers::{AF, CF, PARITY, SF, ZF};

impl Execution<'_, '_, '_> {
    /// The last operand as a count for a value of `width` bits.
    fn shift_count(&mut self, width: u32) -> Result<Word, Stop> {
        let count = self.read_low(self.instruction.op_count() - 1, if width == 64 { 6 } else { 5 })?;
        Ok(self.zext(count, width))
    }

    /// `flag` where it is defined, and an unknown elsewhere.
    fn defined_if(&mut self, is_defined: Word, flag: Word) -> Word {
        if is_defined.known() == Some(1) {
            return flag;
        }
        let unknown = self.undefined(flag.width());
        self.ite(is_defined, flag, unknown)
    }

    pub fn shift(&mut self) -> Result<(), Stop> {
        use Mnemonic::*;
        let mnemonic = self.instruction.mnemonic();
        let value = self.read(0)?;
        let width = value.width();
        let count = self.shift_count(value.width())?;
        let size = value.like(width.into());
        let all_but_last = self.offset(count, -1);
        let rest = self.sub(size, count);
        let is_left = matches!(mnemonic, Shl | Sal | Shld);
        let mut shifted = |count: Word| match mnemonic {
            _ if is_left => self.shl(value, count),
            Sar => self.ashr(value, count),
            _ => self.lshr(value, count),
        };
        let mut result = shifted(count);
        let nearly = shifted(all_but_last);
        let mut carry = self.bit(nearly, if is_left { width - 1 } else { 0 });
        if matches!(mnemonic, Shld | Shrd) {
            if width == 16 {
                return Err(self.unmodelled());
            }
            let filler = self.read(1)?;
            let filling = if is_left { self.lshr(filler, rest) } else { self.shl(filler, rest) };
            result = self.or(result, filling);
        } else if width < 32 && mnemonic != Sar {
            let is_within = self.ult(count, size);
            carry = self.defined_if(is_within, carry);
        }
        self.write(0, result)?;
        let flags = Flags { carry: Some(carry), ..self.describing(result) };
        self.finish_shift(count, value, result, flags);
        Ok(())
    }

    /// A count of 0 changes no flag. Only a count of 1 defines the overflow, as a change of sign.
    fn finish_shift(&mut self, count: Word, value: Word, result: Word, flags: Flags) {
        let before = self.sign(value);
        let after = self.sign(result);
        let is_one = self.eq(count, count.like(1));
        let changed = self.xor(before, after);
        let overflow = self.defined_if(is_one, changed);
        let does_shift = self.ne(count, count.like(0));
        self.set_flags_if(does_shift, Flags { overflow: Some(overflow), ..flags });
    }

    /// The flags as they are, but for the overflow, which is undefined.
    fn unchanged(&mut self) -> Flags {
        let [carry, zero, sign, parity] = [CF, ZF, SF, PARITY].map(|flag| Some(self.get(flag)));
        let auxiliary = self.keeps_all_flags.then(|| self.get(AF));
        Flags { carry, zero, sign, parity, auxiliary, ..Flags::default() }
    }

    pub fn rotate(&mut self, is_left: bool) -> Result<(), Stop> {
        let value = self.read(0)?;
        let width = value.width();
        let count = self.shift_count(value.width())?;
        let turn = self.and(count, count.like(i64::from(width - 1)));
        let result = if is_left { self.rotate_left(value, turn) } else { self.rotate_right(value, turn) };
        self.write(0, result)?;
        let flags = Flags { carry: Some(self.bit(result, if is_left { 0 } else { width - 1 })), ..self.unchanged() };
        self.finish_shift(count, value, result, flags);
        Ok(())
    }

    /// `rcl` and `rcr`, which rotate the carry too, as a bit above the rest.
    pub fn rotate_with_carry(&mut self, is_left: bool) -> Result<(), Stop> {
        let value = self.read(0)?;
        let width = value.width();
        let count = self.shift_count(width)?;
        let carry = self.get(CF);
        let (result, carry) = self.calculate([value, carry, count], |[value, carry, count]| {
            let ring = carry.count(1).concat(value);
            let length = ring.like(ring.width().into());
            let turn = if width < 32 { count.zext(ring.width()).urem(length) } else { count.zext(ring.width()) };
            let turned = ring.rotate_left(if is_left { turn } else { length - turn });
            (turned.field(0, width).word, turned.bit(width).word)
        });
        self.write(0, result)?;
        let flags = Flags { carry: Some(carry), ..self.unchanged() };
        self.finish_shift(count, value, result, flags);
        Ok(())
    }

    /// The shifts of BMI2, which leave the flags alone.
    pub fn plain_shift(&mut self) -> Result<(), Stop> {
        let value = self.read(1)?;
        let count = self.shift_count(value.width())?;
        let result = match self.instruction.mnemonic() {
            Mnemonic::Shlx => self.shl(value, count),
            Mnemonic::Shrx => self.lshr(value, count),
            Mnemonic::Sarx => self.ashr(value, count),
            _ => self.rotate_right(value, count),
        };
        self.write(0, result)
    }

    /// `andn`, and the instructions of BMI1 that work on the lowest set bit.
    pub fn lowest_bit(&mut self) -> Result<(), Stop> {
        let value = self.read(1)?;
        let less_one = self.offset(value, -1);
        let is_zero = self.is_zero(value);
        let (result, carry) = match self.instruction.mnemonic() {
            Mnemonic::Blsr => (self.and(value, less_one), is_zero),
            Mnemonic::Blsmsk => (self.xor(value, less_one), is_zero),
            Mnemonic::Blsi => {
                let negated = self.not(less_one);
                (self.and(value, negated), self.not(is_zero))
            }
            _ => {
                let inverted = self.not(value);
                let other = self.read(2)?;
                (self.and(inverted, other), Word::flag(false))
            }
        };
        let flags = Flags { carry: Some(carry), parity: None, ..self.describing(result) };
        self.set_flags(flags);
        self.write(0, result)
    }

    pub fn test_bit(&mut self) -> Result<(), Stop> {
        let width = self.width(0);
        let index = self.read_low(1, self.width(0))?;
        let mut address = if self.is_memory(0) { Some(self.address()?) } else { None };
        // An index in a register may reach beyond a memory operand, either way.
        if let (Some(base), OpKind::Register) = (address, self.instruction.op1_kind()) {
            // With 32-bit addressing the sum would wrap.
            if [self.instruction.memory_base(), self.instruction.memory_index()].iter().any(|part| part.size() == 4) {
                return Err(self.unmodelled());
            }
            let index = self.sext(index, 64);
            let words = self.ashr(index, index.like(width.ilog2().into()));
            let bytes = self.mul(words, words.like((width / 8).into()));
            address = Some(self.add(base, bytes));
        }
        let value = match address {
            Some(address) => self.load(address, width)?,
            None => self.read(0)?,
        };
        let index = self.and(index, index.like(i64::from(width - 1)));
        let mask = self.shl(value.like(1), index);
        let moved = self.lshr(value, index);
        let others = self.not(mask);
        let result = match self.instruction.mnemonic() {
            Mnemonic::Bts => Some(self.or(value, mask)),
            Mnemonic::Btr => Some(self.and(value, others)),
            Mnemonic::Btc => Some(self.xor(value, mask)),
            _ => None,
        };
        match (result, address) {
            (Some(result), Some(address)) => self.store(address, result)?,
            (Some(result), None) => self.write(0, result)?,
            (None, _) => {}
        }
        let flags = Flags { carry: Some(self.bit(moved, 0)), zero: Some(self.get(ZF)), ..Flags::default() };
        self.set_flags(flags);
        Ok(())
    }

    pub fn count_bits(&mut self) -> Result<(), Stop> {
        use Mnemonic::*;
        let mnemonic = self.instruction.mnemonic();
        let value = self.read(1)?;
        if matches!(mnemonic, Tzcnt | Lzcnt) {
            self.needs_level(CpuLevel::V3, Surroundings::BitCounts)?;
        }
        let is_zero = self.is_zero(value);
        let mut count =
            if mnemonic == Popcnt { self.ones(value) } else { self.zeros(value, matches!(mnemonic, Bsr | Lzcnt)) };
        if mnemonic == Bsr {
            count = self.sub(count.like(i64::from(value.width() - 1)), count);
        }
        let flags = match mnemonic {
            Popcnt => Flags { zero: Some(is_zero), ..Flags::clear() },
            Tzcnt | Lzcnt => Flags { carry: Some(is_zero), zero: Some(self.is_zero(count)), ..Flags::default() },
            _ => Flags { zero: Some(is_zero), ..Flags::default() },
        };
        self.set_flags(flags);
        if !matches!(mnemonic, Bsf | Bsr) {
            return self.write(0, count);
        }
        // With no bit to find, both vendors' CPUs leave the register as it was.
        let is_found = self.not(is_zero);
        self.write_if(is_found, count, count)
    }
}
