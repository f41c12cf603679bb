//! The relocations of x86-64.

use guard_machine::{DynamicRelocation, Relocation};

/// PLT32.
pub(crate) const JUMPS: &[u32] = &[4];
/// 32 and 32S.
pub(crate) const NARROW: &[u32] = &[10, 11];

/// GOTTPOFF and TPOFF32.
pub(crate) const THREAD: &[u32] = &[22, 23];

/// Gives the relocations that could not be applied.
pub(crate) fn relocate(bytes: &mut [u8], start: u64, relocations: &[Relocation]) -> Vec<Relocation> {
    relocations.iter().copied().filter(|&relocation| apply(bytes, start, relocation).is_none()).collect()
}

fn apply(bytes: &mut [u8], start: u64, Relocation { kind, place, symbol, addend, slot }: Relocation) -> Option<()> {
    let (target, origin, size) = match kind {
        0 => return Some(()),
        // 64, then PC32 and PLT32, then the forms of GOTPCREL and GOTTPOFF, then 32, 32S and TPOFF32, then PC64.
        1 => (symbol, 0, 8),
        2 | 4 => (symbol, place, 4),
        9 | 22 | 41 | 42 => (slot, place, 4),
        10 | 11 | 23 => (symbol, 0, 4),
        24 => (symbol, place, 8),
        _ => return None,
    };
    let value = target.wrapping_add_signed(addend).wrapping_sub(origin).cast_signed();
    if size == 4 {
        i32::try_from(value).ok()?;
    }
    let at = (place - start) as usize;
    bytes.get_mut(at..at + size)?.copy_from_slice(&value.to_le_bytes()[..size]);
    Some(())
}

pub(crate) fn dynamic(kind: u32) -> Option<DynamicRelocation> {
    Some(match kind {
        0 => DynamicRelocation::Nothing,
        1 => DynamicRelocation::Absolute,
        5 => DynamicRelocation::Copy,
        // GLOB_DAT and JUMP_SLOT.
        6 | 7 => DynamicRelocation::Slot,
        8 => DynamicRelocation::Relative,
        // DTPMOD64, DTPOFF64 and TPOFF64, then TLSDESC.
        16..=18 => DynamicRelocation::ThreadLocal { words: 1 },
        36 => DynamicRelocation::ThreadLocal { words: 2 },
        37 => DynamicRelocation::Indirect,
        _ => return None,
    })
}
