//! The SSE2 instructions that move data or compute on integers.

use guard_machine::{Alu, Stop, Word};
use iced_x86::Mnemonic::{self, *};

use crate::operands::Execution;

/// Whether the instruction is one of those here. That is asked before an operand is read, which could fault.
#[rustfmt::skip]
pub(crate) fn is_modelled(mnemonic: Mnemonic) -> bool {
    matches!(
        mnemonic,
        Movaps | Movapd | Movups | Movupd | Movdqa | Movdqu | Lddqu | Movntdq | Movntps | Movntpd
            | Movd | Movq | Movss | Movsd | Movlps | Movlpd | Movhps | Movhpd | Movlhps | Movhlps
            | Pmovmskb | Movmskps | Movmskpd | Pextrw | Pinsrw
            | Punpcklbw | Punpcklwd | Punpckldq | Punpcklqdq | Unpcklps | Unpcklpd
            | Punpckhbw | Punpckhwd | Punpckhdq | Punpckhqdq | Unpckhps | Unpckhpd
            | Pshufd | Pshuflw | Pshufhw | Shufps | Shufpd | Packuswb | Packsswb | Packssdw
            | Pslldq | Psrldq | Psllw | Pslld | Psllq | Psrlw | Psrld | Psrlq | Psraw | Psrad
            | Paddb | Paddw | Paddd | Paddq | Psubb | Psubw | Psubd | Psubq | Paddusb | Paddusw | Psubusb | Psubusw
            | Pmullw | Pmulhw | Pmulhuw | Pmuludq | Pmaddwd | Psadbw | Pavgb | Pavgw
            | Pand | Andps | Andpd | Por | Orps | Orpd | Pxor | Xorps | Xorpd | Pandn | Andnps | Andnpd
            | Pcmpeqb | Pcmpeqw | Pcmpeqd | Pcmpgtb | Pcmpgtw | Pcmpgtd | Pminub | Pmaxub | Pminsw | Pmaxsw
    )
}

/// The width of the lanes that `mnemonic` works on.
fn lane_width(mnemonic: Mnemonic) -> u32 {
    match mnemonic {
        Paddb | Psubb | Pcmpeqb | Pcmpgtb | Pminub | Pmaxub | Paddusb | Psubusb | Pavgb | Punpcklbw | Punpckhbw
        | Pmovmskb => 8,
        Paddw | Psubw | Pcmpeqw | Pcmpgtw | Pminsw | Pmaxsw | Paddusw | Psubusw | Pavgw | Punpcklwd | Punpckhwd => 16,
        Pmullw | Pmulhw | Pmulhuw | Psllw | Psrlw | Psraw | Pshuflw | Pshufhw | Packuswb | Packsswb => 16,
        Paddd | Psubd | Pcmpeqd | Pcmpgtd | Punpckldq | Punpckhdq | Unpcklps | Unpckhps | Pslld | Psrld | Psrad => 32,
        Pshufd | Shufps | Movmskps | Movss | Movd | Packssdw | Pmaddwd => 32,
        _ => 64,
    }
}

/// One lane of an instruction that treats each lane alike.
fn lane(alu: &mut Alu, mnemonic: Mnemonic, a: Word, b: Word) -> Option<Word> {
    let width = a.width();
    let ones = a.like(-1);
    let zero = a.like(0);
    let (flag, yes, no) = match mnemonic {
        Paddb | Paddw | Paddd | Paddq => return Some(alu.add(a, b)),
        Psubb | Psubw | Psubd | Psubq => return Some(alu.sub(a, b)),
        Pmullw => return Some(alu.mul(a, b)),
        Pand | Andps | Andpd => return Some(alu.and(a, b)),
        Por | Orps | Orpd => return Some(alu.or(a, b)),
        Pxor | Xorps | Xorpd => return Some(alu.xor(a, b)),
        Pandn | Andnps | Andnpd => {
            let inverted = alu.not(a);
            return Some(alu.and(inverted, b));
        }
        Pmulhw | Pmulhuw | Pavgb | Pavgw => {
            let [a, b] = [a, b].map(|lane| if mnemonic == Pmulhw { alu.sext(lane, 32) } else { alu.zext(lane, 32) });
            let product = alu.mul(a, b);
            let sum = alu.add(a, b);
            let rounded = alu.offset(sum, 1);
            return Some(if matches!(mnemonic, Pavgb | Pavgw) {
                alu.field(rounded, 1, width)
            } else {
                alu.field(product, 16, 16)
            });
        }
        Pmuludq | Pmaddwd | Psadbw => {
            let part = if mnemonic == Psadbw { 8 } else { width / 2 };
            let count = if mnemonic == Pmuludq { 1 } else { width / part };
            return Some((0..count).fold(zero, |sum, at| {
                let [a, b] = [a, b].map(|lane| alu.field(lane, at * part, part));
                let [a, b] =
                    [a, b].map(|part| if mnemonic == Pmaddwd { alu.sext(part, width) } else { alu.zext(part, width) });
                let is_below = alu.ult(a, b);
                let up = alu.sub(b, a);
                let down = alu.sub(a, b);
                let term = if mnemonic == Psadbw { alu.ite(is_below, up, down) } else { alu.mul(a, b) };
                alu.add(sum, term)
            }));
        }
        Pcmpeqb | Pcmpeqw | Pcmpeqd => (alu.eq(a, b), ones, zero),
        Pcmpgtb | Pcmpgtw | Pcmpgtd => (alu.slt(b, a), ones, zero),
        Pminub => (alu.ult(a, b), a, b),
        Pmaxub => (alu.ult(a, b), b, a),
        Pminsw => (alu.slt(a, b), a, b),
        Pmaxsw => (alu.slt(a, b), b, a),
        Psubusb | Psubusw => (alu.ult(a, b), zero, alu.sub(a, b)),
        Paddusb | Paddusw => {
            let sum = alu.add(a, b);
            (alu.ult(sum, a), ones, sum)
        }
        _ => return None,
    };
    Some(alu.ite(flag, yes, no))
}

impl Execution<'_, '_, '_> {
    pub fn vector(&mut self) -> Result<(), Stop> {
        let instruction = self.instruction;
        let mnemonic = self.instruction.mnemonic();
        let registers = || (0..instruction.op_count()).map(|operand| instruction.op_register(operand));
        if instruction.op_count() < 2
            || !registers().any(|register| register.is_xmm())
            || registers().any(|register| register.is_mm())
        {
            return Err(self.unmodelled());
        }
        let width = lane_width(mnemonic);
        let b = self.read(1)?;
        let result = match mnemonic {
            Movaps | Movapd | Movups | Movupd | Movdqa | Movdqu | Lddqu | Movntdq | Movntps | Movntpd => b,
            Movd | Movq | Movss | Movsd | Movlps | Movlpd if self.width(0) < 128 => self.field(b, 0, width),
            Movhps | Movhpd if self.is_memory(0) => self.field(b, 64, 64),
            Movd | Movq | Movss | Movsd if matches!(mnemonic, Movd | Movq) || self.is_memory(1) => {
                let low = self.field(b, 0, width);
                self.zext(low, 128)
            }
            Pmovmskb | Movmskps | Movmskpd => {
                let signs = self.lanes(128 / width, |alu, at| alu.field(b, (at + 1) * width - 1, 1));
                let width = self.width(0);
                self.zext(signs, width)
            }
            Pextrw => {
                let lane = self.field(b, 16 * (u32::from(instruction.immediate8()) & 7), 16);
                let width = self.width(0);
                self.zext(lane, width)
            }
            _ if self.width(0) == 128 && !self.is_memory(0) => {
                let a = self.read(0)?;
                self.computed(mnemonic, a, b, width).ok_or_else(|| self.unmodelled())?
            }
            _ => return Err(self.unmodelled()),
        };
        self.write(0, result)
    }

    /// The new value of the register `a`.
    fn computed(&mut self, mnemonic: Mnemonic, a: Word, b: Word, width: u32) -> Option<Word> {
        let count = 128 / width;
        let choice = u32::from(self.instruction.immediate8());
        let chosen = |at: u32| choice >> (2 * (at % 4)) & 3;
        // Which operand and which of its lanes each lane of the result is.
        let source = |at: u32| {
            Some(match mnemonic {
                Punpcklbw | Punpcklwd | Punpckldq | Punpcklqdq | Unpcklps | Unpcklpd | Movlhps | Movhps | Movhpd => {
                    ([a, b][at as usize % 2], at / 2)
                }
                Punpckhbw | Punpckhwd | Punpckhdq | Punpckhqdq | Unpckhps | Unpckhpd => {
                    ([a, b][at as usize % 2], (count + at) / 2)
                }
                Movss | Movsd | Movlps | Movlpd => (if at == 0 { b } else { a }, at),
                Movhlps => (if at == 0 { b } else { a }, 1),
                Pshufd => (b, chosen(at)),
                Pshuflw => (b, if at < 4 { chosen(at) } else { at }),
                Pshufhw => (b, if at < 4 { at } else { 4 + chosen(at) }),
                Shufps => (if at < 2 { a } else { b }, chosen(at)),
                Shufpd => (if at == 0 { a } else { b }, choice >> at & 1),
                _ => return None,
            })
        };
        if source(0).is_some() {
            return Some(self.lanes(count, |alu, at| {
                source(at).map_or(a, |(operand, lane)| alu.field(operand, lane * width, width))
            }));
        }
        Some(match mnemonic {
            Pinsrw => {
                self.lanes(8, |alu, at| if at == choice & 7 { alu.field(b, 0, 16) } else { alu.field(a, 16 * at, 16) })
            }
            Pslldq | Psrldq => self.lanes(16, |alu, at| {
                let from = if mnemonic == Pslldq {
                    at.checked_sub(choice)
                } else {
                    Some(at + choice).filter(|&from| from < 16)
                };
                from.map_or(Word::new(8, 0u8), |from| alu.field(a, 8 * from, 8))
            }),
            Psllw | Pslld | Psllq | Psrlw | Psrld | Psrlq | Psraw | Psrad => {
                let by = self.field(b, 0, 64);
                let is_within = self.ult(by, by.like(width.into()));
                let by = self.ite(is_within, by, by.like(width.into()));
                let by = self.field(by, 0, width);
                self.lanes(count, |alu, at| {
                    let lane = alu.field(a, at * width, width);
                    match mnemonic {
                        Psllw | Pslld | Psllq => alu.shl(lane, by),
                        Psraw | Psrad => alu.ashr(lane, by),
                        _ => alu.lshr(lane, by),
                    }
                })
            }
            Packuswb | Packsswb | Packssdw => self.lanes(2 * count, |alu, at| {
                let lane = alu.field(if at < count { a } else { b }, at % count * width, width);
                let half = 1 << (width / 2 - 1);
                let [least, most] =
                    if mnemonic == Packuswb { [0, 255] } else { [-half, half - 1] }.map(|end| lane.like(end));
                let is_low = alu.slt(lane, least);
                let is_high = alu.slt(most, lane);
                let capped = alu.ite(is_high, most, lane);
                let clamped = alu.ite(is_low, least, capped);
                alu.field(clamped, 0, width / 2)
            }),
            _ => {
                lane(self, mnemonic, Word::new(width, 0u8), Word::new(width, 0u8))?;
                self.lanes(count, |alu, at| {
                    let [a, b] = [a, b].map(|operand| alu.field(operand, at * width, width));
                    lane(alu, mnemonic, a, b).unwrap_or(a)
                })
            }
        })
    }
}
