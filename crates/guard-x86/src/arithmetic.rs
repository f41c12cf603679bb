//! Addition, subtraction, logic, multiplication and division.

use guard_machine::{Stop, Trap, Word};
use iced_x86::Mnemonic;

use crate::flags::Flags;
use crate::operands::Execution;
use crate::registers::{CF, OF, RAX, RBX, RCX, RDX, ZF};

impl Execution<'_, '_, '_> {
    pub fn sum(&mut self, a: Word, b: Word, carry: Option<Word>) -> (Word, Flags) {
        let mut result = self.add(a, b);
        let mut carries = self.ult(result, a);
        if let Some(carry) = carry {
            let one = self.count(carry, a.width());
            let is_full = self.eq(result, a.like(-1));
            let carries_on = self.and(carry, is_full);
            (result, carries) = (self.add(result, one), self.or(carries, carries_on));
        }
        let [sign_a, sign_b, sign] = [a, b, result].map(|value| self.sign(value));
        let unlike_a = self.xor(sign, sign_a);
        let unlike_b = self.xor(sign, sign_b);
        let overflow = Some(self.and(unlike_a, unlike_b));
        let auxiliary = self.auxiliary(a, b, result);
        (result, Flags { carry: Some(carries), overflow, auxiliary, ..self.describing(result) })
    }

    pub fn difference(&mut self, a: Word, b: Word, borrow: Option<Word>) -> (Word, Flags) {
        let mut result = self.sub(a, b);
        let mut below = self.ult(a, b);
        let mut less = self.slt(a, b);
        if let Some(borrow) = borrow {
            let one = self.count(borrow, a.width());
            let is_equal = self.eq(a, b);
            let tips = self.and(borrow, is_equal);
            (result, below, less) = (self.sub(result, one), self.or(below, tips), self.or(less, tips));
        }
        let sign = self.sign(result);
        let flags = Flags { auxiliary: self.auxiliary(a, b, result), ..self.describing(result) };
        let zero = if borrow.is_none() { Some(self.eq(a, b)) } else { flags.zero };
        (result, Flags { carry: Some(below), overflow: Some(self.xor(sign, less)), less: Some(less), zero, ..flags })
    }

    /// The instructions that compute their first operand from itself and their second.
    pub fn combine(&mut self) -> Result<(), Stop> {
        use Mnemonic::*;
        let mnemonic = self.instruction.mnemonic();
        let (a, b) =
            if matches!(mnemonic, Inc | Dec | Neg) { self.read(0).map(|a| (a, a.like(1)))? } else { self.pair()? };
        let carry = matches!(mnemonic, Adc | Sbb | Inc | Dec).then(|| self.get(CF));
        let (result, flags) = match mnemonic {
            Add | Adc | Xadd => self.sum(a, b, carry),
            Sub | Sbb | Cmp => self.difference(a, b, carry),
            Neg => self.difference(a.like(0), a, None),
            Inc | Dec => {
                let (result, flags) = if mnemonic == Inc { self.sum(a, b, None) } else { self.difference(a, b, None) };
                (result, Flags { carry, ..flags })
            }
            _ => {
                let result = match mnemonic {
                    Or => self.or(a, b),
                    Xor => self.xor(a, b),
                    _ => self.and(a, b),
                };
                (result, self.describing(result))
            }
        };
        match mnemonic {
            Cmp | Test => {}
            Xadd => self.exchange(result, a)?,
            _ => self.write(0, result)?,
        }
        self.set_flags(flags);
        Ok(())
    }

    /// Writes both operands. Memory goes first, since its address may use the register. Otherwise the first goes last.
    pub fn exchange(&mut self, first: Word, second: Word) -> Result<(), Stop> {
        let order = if self.is_memory(0) { [(0, first), (1, second)] } else { [(1, second), (0, first)] };
        order.into_iter().try_for_each(|(operand, value)| self.write(operand, value))
    }

    pub fn compare_and_exchange(&mut self) -> Result<(), Stop> {
        let (old, new) = self.pair()?;
        let expected = self.low(RAX, old.width());
        let flags = self.difference(expected, old, None).1;
        let is_same = self.eq(expected, old);
        self.write_if(is_same, new, old)?;
        let differs = self.not(is_same);
        self.set_part_if(differs, RAX, 0, old);
        self.set_flags(flags);
        Ok(())
    }

    /// `cmpxchg8b` and `cmpxchg16b`.
    pub fn compare_and_exchange_pair(&mut self) -> Result<(), Stop> {
        let width = self.width(0) / 2;
        let mut address = self.address()?;
        if self.is_process() {
            address = self.known_address(address)?;
        }
        if width == 64 {
            self.require_aligned(address, 16, Trap::MisalignedAtomic)?;
        }
        let places = [address, self.offset(address, (width / 8).into())];
        let old = [self.load(places[0], width)?, self.load(places[1], width)?];
        let [low, high, new_low, new_high] = [RAX, RDX, RBX, RCX].map(|register| self.low(register, width));
        let is_same = self.calculate([low, high, old[0], old[1]], |[low, high, old_low, old_high]| {
            (low.eq(old_low) & high.eq(old_high)).word
        });
        for ((place, old), new) in places.into_iter().zip(old).zip([new_low, new_high]) {
            let stored = self.ite(is_same, new, old);
            self.store(place, stored)?;
        }
        let differs = self.not(is_same);
        self.set_part_if(differs, RAX, 0, old[0]);
        self.set_part_if(differs, RDX, 0, old[1]);
        self.set(ZF, is_same);
        Ok(())
    }

    /// `adcx` and `adox`, which carry through `flag` and change no other.
    pub fn add_through(&mut self, flag: usize) -> Result<(), Stop> {
        let (a, b) = self.pair()?;
        let carry = self.get(flag);
        let (result, flags) = self.sum(a, b, Some(carry));
        flags.carry.into_iter().for_each(|carry| self.set(flag, carry));
        if flag == OF {
            self.derive_less();
        }
        self.write(0, result)
    }

    /// `mulx`. If both halves go to one register, that gets the high one.
    pub fn multiply_quietly(&mut self) -> Result<(), Stop> {
        let b = self.read(2)?;
        let width = b.width();
        let a = self.low(RDX, width);
        let [low, high] = self.calculate([a, b], |[a, b]| {
            [a * b, (a.zext(2 * width) * b.zext(2 * width)).field(width, width)].map(|half| half.word)
        });
        self.write(1, low)?;
        self.write(0, high)
    }

    fn widened(&mut self, value: Word, is_signed: bool) -> Word {
        if is_signed { self.sext(value, 2 * value.width()) } else { self.zext(value, 2 * value.width()) }
    }

    /// Puts a result of two halves in `ah` and `al`, or in `rdx` and `rax`.
    fn set_halves(&mut self, high: Word, low: Word) {
        self.set_part(RAX, 0, low);
        if low.width() == 8 { self.set_part(RAX, 8, high) } else { self.set_part(RDX, 0, high) }
    }

    pub fn multiply(&mut self, is_signed: bool) -> Result<(), Stop> {
        let count = self.instruction.op_count();
        let width = self.width(0);
        let (a, b) = match count {
            1 => (self.low(RAX, width), self.read(0)?),
            _ => (self.read(count - 2)?, self.read_low(count - 1, width)?),
        };
        let low = self.mul(a, b);
        let wide_a = self.widened(a, is_signed);
        let wide_b = self.widened(b, is_signed);
        let exact = self.mul(wide_a, wide_b);
        let kept = self.widened(low, is_signed);
        if count == 1 {
            let high = self.field(exact, width, width);
            self.set_halves(high, low);
        } else {
            self.write(0, low)?;
        }
        let overflow = Some(self.ne(exact, kept));
        self.set_flags(Flags { carry: overflow, overflow, ..Flags::default() });
        Ok(())
    }

    pub fn divide(&mut self, is_signed: bool) -> Result<(), Stop> {
        let divisor = self.read(0)?;
        let width = divisor.width();
        let whole = self.get(RAX);
        let low = self.low(RAX, width);
        let high = if width == 8 { self.field(whole, 8, 8) } else { self.low(RDX, width) };
        let by_zero = self.is_zero(divisor);
        self.fault_if(by_zero, Trap::Divide)?;
        // Compilers only ever extend the low half, and then the division needs no more bits than that has.
        let extension = if is_signed { self.ashr(low, low.like(i64::from(width - 1))) } else { low.like(0) };
        let (a, b) =
            if high == extension { (low, divisor) } else { (self.concat(high, low), self.widened(divisor, is_signed)) };
        let (quotient, remainder) =
            if is_signed { (self.sdiv(a, b), self.srem(a, b)) } else { (self.udiv(a, b), self.urem(a, b)) };
        let kept = self.field(quotient, 0, width);
        let overflows = if a.width() > width {
            let restored = self.widened(kept, is_signed);
            self.ne(restored, quotient)
        } else if is_signed {
            let is_least = self.eq(a, Word::new(width, 1u64 << (width - 1)));
            let by_minus_one = self.eq(b, b.like(-1));
            self.and(is_least, by_minus_one)
        } else {
            Word::flag(false)
        };
        self.fault_if(overflows, Trap::Divide)?;
        let remainder = self.field(remainder, 0, width);
        self.set_halves(remainder, kept);
        self.set_flags(Flags::default());
        Ok(())
    }
}
