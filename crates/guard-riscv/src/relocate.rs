//! The relocations of RISC-V.

use guard_machine::{DynamicRelocation, Relocation};
use rustc_hash::FxHashMap;

use crate::fields::{self, Immediate, high_and_low};

const GOT_HI20: u32 = 20;
const TLS_GOT_HI20: u32 = 21;
const PCREL_HI20: u32 = 23;
/// BRANCH, JAL, CALL, CALL_PLT, RVC_BRANCH and RVC_JUMP.
pub(crate) const JUMPS: &[u32] = &[16, 17, 18, 19, 44, 45];
/// 32 and HI20.
pub(crate) const NARROW: &[u32] = &[1, 26];

/// TLS_GOT_HI20, then TPREL_HI20, TPREL_LO12_I, TPREL_LO12_S and TPREL_ADD.
pub(crate) const THREAD: &[u32] = &[TLS_GOT_HI20, 29, 30, 31, 32];

/// Gives the relocations that could not be applied.
pub(crate) fn relocate(bytes: &mut [u8], start: u64, relocations: &[Relocation]) -> Vec<Relocation> {
    let mut failed = Vec::new();
    let distance = |relocation: &Relocation| {
        let target =
            if matches!(relocation.kind, GOT_HI20 | TLS_GOT_HI20) { relocation.slot } else { relocation.symbol };
        target.wrapping_add_signed(relocation.addend).wrapping_sub(relocation.place).cast_signed()
    };
    // The low part of a distance names the instruction that holds the high part.
    let highs = relocations.iter().filter(|relocation| matches!(relocation.kind, GOT_HI20 | TLS_GOT_HI20 | PCREL_HI20));
    let highs: FxHashMap<u64, i64> = highs.map(|relocation| (relocation.place, distance(relocation))).collect();
    for relocation in relocations {
        let kind = relocation.kind;
        let at = (relocation.place - start) as usize;
        let value = relocation.symbol.wrapping_add_signed(relocation.addend).cast_signed();
        let relative = distance(relocation);
        let mut change = |at: usize, size: usize, new: &dyn Fn(u64) -> Option<u64>| {
            let place = bytes.get_mut(at..at + size)?;
            let mut old = [0; 8];
            old[..size].copy_from_slice(place);
            place.copy_from_slice(&new(u64::from_le_bytes(old))?.to_le_bytes()[..size]);
            Some(())
        };
        let mut set = |at: usize, size: usize, field: Immediate, value: i64| {
            change(at, size, &|old| Some(old & !u64::from(field.scatter(-1)) | u64::from(field.write(value)?)))
        };
        let low_of_high =
            || highs.get(&relocation.symbol).map(|high| high_and_low(high.wrapping_add(relocation.addend)).1);
        let done = match kind {
            // NONE, and the hints TPREL_ADD, ALIGN and RELAX.
            0 | 32 | 43 | 51 => Some(()),
            1 | 2 => change(at, 4 * kind as usize, &|_| Some(value.cast_unsigned())),
            16 => set(at, 4, fields::B, relative),
            17 => set(at, 4, fields::J, relative),
            18 | 19 => {
                set(at, 4, fields::U, high_and_low(relative).0).and(set(at + 4, 4, fields::I, high_and_low(relative).1))
            }
            GOT_HI20 | TLS_GOT_HI20 | PCREL_HI20 => set(at, 4, fields::U, high_and_low(relative).0),
            24 => low_of_high().and_then(|low| set(at, 4, fields::I, low)),
            25 => low_of_high().and_then(|low| set(at, 4, fields::S, low)),
            26 | 29 => set(at, 4, fields::U, high_and_low(value).0),
            27 | 30 => set(at, 4, fields::I, high_and_low(value).1),
            28 | 31 => set(at, 4, fields::S, high_and_low(value).1),
            33..=36 => change(at, 1 << (kind - 33), &|old| Some(old.wrapping_add_signed(value))),
            37..=40 => change(at, 1 << (kind - 37), &|old| Some(old.wrapping_sub(value.cast_unsigned()))),
            44 => set(at, 2, fields::C_B, relative),
            45 => set(at, 2, fields::C_J, relative),
            57 => change(at, 4, &|_| Some(relative.cast_unsigned())),
            _ => None,
        };
        if done.is_none() {
            failed.push(*relocation);
        }
    }
    failed
}

pub(crate) fn dynamic(kind: u32, xlen: u32) -> Option<DynamicRelocation> {
    Some(match (kind, xlen) {
        (0, _) => DynamicRelocation::Nothing,
        (1, 32) | (2, 64) => DynamicRelocation::Absolute,
        (3, _) => DynamicRelocation::Relative,
        (4, _) => DynamicRelocation::Copy,
        (5, _) => DynamicRelocation::Slot,
        // DTPMOD, DTPREL and TPREL, then TLSDESC.
        (6..=11, _) => DynamicRelocation::ThreadLocal { words: 1 },
        (12, _) => DynamicRelocation::ThreadLocal { words: 2 },
        (58, _) => DynamicRelocation::Indirect,
        _ => return None,
    })
}
