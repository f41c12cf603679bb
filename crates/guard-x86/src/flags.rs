//! The status flags. No modelled instruction reads the auxiliary carry, so it is not kept.

use guard_machine::Word;
use iced_x86::ConditionCode;

use crate::operands::Execution;
use crate::registers::{CF, LESS, OF, PARITY, SF, ZF};

/// The flags that an instruction sets. One that is `None` is left undefined, and so becomes a new unknown.
#[derive(Clone, Copy, Default)]
pub(crate) struct Flags {
    pub carry: Option<Word>,
    pub overflow: Option<Word>,
    pub zero: Option<Word>,
    pub sign: Option<Word>,
    /// The byte whose parity is the parity flag.
    pub parity: Option<Word>,
    /// `sign != overflow`, where there is a simpler way to say that.
    pub less: Option<Word>,
}

impl Execution<'_, '_, '_> {
    pub fn sign(&mut self, value: Word) -> Word {
        self.bit(value, value.width() - 1)
    }

    /// The flags that describe `result`, with no carry and no overflow.
    pub fn describing(&mut self, result: Word) -> Flags {
        let clear = Some(Word::flag(false));
        let zero = self.is_zero(result);
        let sign = self.sign(result);
        Flags {
            carry: clear,
            overflow: clear,
            zero: Some(zero),
            sign: Some(sign),
            parity: Some(self.field(result, 0, 8)),
            less: None,
        }
    }

    pub fn set_flags(&mut self, flags: Flags) {
        self.set_flags_if(Word::flag(true), flags);
    }

    pub fn set_flags_if(&mut self, condition: Word, flags: Flags) {
        let [carry, overflow, zero, sign] =
            [flags.carry, flags.overflow, flags.zero, flags.sign].map(|flag| flag.unwrap_or_else(|| self.undefined(0)));
        let parity = flags.parity.unwrap_or_else(|| self.undefined(8));
        let less = flags.less.unwrap_or_else(|| self.xor(sign, overflow));
        for (register, mut value) in
            [(CF, carry), (OF, overflow), (ZF, zero), (SF, sign), (PARITY, parity), (LESS, less)]
        {
            if condition.known() != Some(1) {
                let old = self.get(register);
                value = self.ite(condition, value, old);
            }
            self.set(register, value);
        }
    }

    /// On entry this comes from two other flags, which are read so that a counterexample gives them.
    fn is_less(&mut self) -> Word {
        [SF, OF, LESS].map(|flag| self.get(flag))[2]
    }

    /// Whether the instruction's condition code holds.
    pub fn condition(&mut self) -> Word {
        use ConditionCode::*;
        let code = self.instruction.condition_code();
        let holds = match code {
            o | no => self.get(OF),
            b | ae => self.get(CF),
            e | ne => self.get(ZF),
            s | ns => self.get(SF),
            l | ge => self.is_less(),
            be | a | le | g => {
                let strictly = if matches!(code, be | a) { self.get(CF) } else { self.is_less() };
                let equal = self.get(ZF);
                self.or(strictly, equal)
            }
            p | np => {
                let byte = self.get(PARITY);
                let ones = self.ones(byte);
                let is_odd = self.bit(ones, 0);
                self.not(is_odd)
            }
            None => Word::flag(true),
        };
        if matches!(code, no | ae | ne | ns | ge | a | g | np) { self.not(holds) } else { holds }
    }
}
