//! The relocations of x86-64 object files.

use guard_machine::Relocation;

pub(crate) fn relocate(bytes: &mut [u8], start: u64, relocations: &[Relocation]) -> Result<(), u32> {
    for &Relocation { kind, place, symbol, addend, slot } in relocations {
        let (target, origin, size) = match kind {
            0 => continue,
            // 64, then PC32 and PLT32, then the forms of GOTPCREL, then 32 and 32S, then PC64.
            1 => (symbol, 0, 8),
            2 | 4 => (symbol, place, 4),
            9 | 41 | 42 => (slot, place, 4),
            10 | 11 => (symbol, 0, 4),
            24 => (symbol, place, 8),
            _ => return Err(kind),
        };
        let (value, at) =
            (target.wrapping_add_signed(addend).wrapping_sub(origin).cast_signed(), (place - start) as usize);
        let field = bytes.get_mut(at..at + size).filter(|_| size == 8 || i32::try_from(value).is_ok()).ok_or(kind)?;
        field.copy_from_slice(&value.to_le_bytes()[..size]);
    }
    Ok(())
}
