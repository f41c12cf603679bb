//! The F and D extensions, and the control and status registers.

use guard_core::Reason;
use guard_machine::float::{Exceptions, Float, Outcome};
use guard_machine::{Cpu, Expr, Stop, Surroundings, Trap, Word};

use crate::instruction::Instruction;
use crate::registers::{FFLAGS, FLOAT, FRM, MSCRATCH, SSCRATCH, csr_name};
use crate::table::{Binary, Floating, Operand};

/// The rounding mode that stands for the one in `frm`.
pub(crate) const DYNAMIC: i64 = 7;
pub(crate) const ROUNDINGS: [&str; 8] = ["rne", "rtz", "rdn", "rup", "rmm", "5", "6", "dyn"];

/// A single-precision value fills the rest of its register with ones.
pub(crate) fn set_float(cpu: &mut Cpu<'_, '_>, register: u8, value: Word) {
    let boxed = if value.width() == 32 { cpu.concat(value.like(-1), value) } else { value };
    cpu.set(FLOAT + usize::from(register), boxed);
}

/// Without those ones, a register holds no single-precision value, and reads as a NaN.
fn get_float(cpu: &mut Cpu<'_, '_>, register: u8, width: u32) -> Word {
    let whole = cpu.get(FLOAT + usize::from(register));
    if width == 64 {
        return whole;
    }
    cpu.calculate([whole, Float::plain_nan(32)], |[whole, nan]| {
        whole.field(32, 32).is(-1).ite(whole.field(0, 32), nan).word
    })
}

fn assume_usual_floats(cpu: &mut Cpu<'_, '_>) {
    if !cpu.is_process() {
        cpu.assuming(Surroundings::UsualFloats);
    }
}

/// Runs `operation` on floats of `width` bits, and gives the value for an integer `rd`.
pub(crate) fn execute(
    instruction: &Instruction,
    operation: Floating,
    width: u32,
    xlen: u32,
    cpu: &mut Cpu<'_, '_>,
) -> Result<Option<Word>, Stop> {
    let Instruction { row, registers: [rd, rs1, rs2], immediate, .. } = *instruction;
    let has = |operand| row.format.operands.contains(&operand);
    let mut mode = Word::signed(3, immediate);
    if has(Operand::Rounding) {
        if immediate & 7 == DYNAMIC {
            mode = cpu.get(FRM);
        }
        let is_reserved = cpu.ult(mode.like(4), mode);
        cpu.fault_if(is_reserved, Trap::IllegalInstruction)?;
    }
    let a = if has(Operand::Rs1) { cpu.get(rs1.into()) } else { get_float(cpu, rs1, width) };
    let a = if matches!(operation, Floating::FromInteger(..)) { cpu.known_if_few(a)? } else { a };
    let b = if has(Operand::FloatRs2) { get_float(cpu, rs2, width) } else { a };
    let c = if has(Operand::FloatRs3) { get_float(cpu, (immediate >> 3) as u8, width) } else { a };
    let (value, raised) = cpu.calculate([a, b, c, mode], |[a, b, c, mode]| {
        let (value, raised) = compute(operation, width, [a, b, c].map(Float), mode);
        (value.word, raised.word)
    });
    if has(Operand::Rounding) || raised.known() != Some(0) {
        assume_usual_floats(cpu);
    }
    if raised.known() != Some(0) {
        let before = cpu.get(FFLAGS);
        let after = cpu.or(before, raised);
        cpu.set(FFLAGS, after);
    }
    if has(Operand::Rd) {
        return Ok(Some(cpu.sext(value, xlen)));
    }
    set_float(cpu, rd, value);
    Ok(None)
}

/// The result and the exceptions.
fn compute<'a>(operation: Floating, width: u32, [a, b, c]: [Float<'a>; 3], mode: Expr<'a>) -> (Expr<'a>, Expr<'a>) {
    let nan = |width| mode.with(Float::plain_nan(width));
    let quiet = |value| (value, Exceptions::INVALID.when(mode.flag(false)));
    let if_signalling = || Exceptions::INVALID.when(a.is_signalling() | b.is_signalling());
    let if_unordered = || Exceptions::INVALID.when(a.is_unordered(b));
    let Outcome { value, has_no_value, exceptions } = match operation {
        Floating::Add => a.plus(b, mode),
        Floating::Sub => a.plus(b.negated(), mode),
        Floating::Mul => a.times(b, mode),
        Floating::Div => a.over(b, mode),
        Floating::Sqrt => a.root(mode),
        Floating::Madd => a.fused(b, c, mode),
        Floating::Msub => a.fused(b, c.negated(), mode),
        Floating::Nmsub => a.negated().fused(b, c, mode),
        Floating::Nmadd => a.negated().fused(b, c.negated(), mode),
        Floating::Resize(to) => a.resized(to.into(), mode),
        Floating::FromInteger(bits, is_signed) => Float::from_integer(a.0.zext(bits.into()), is_signed, width, mode),
        Floating::ToInteger(bits, is_signed) => {
            let Outcome { value, has_no_value, exceptions } = a.to_integer(bits.into(), is_signed, mode);
            let least = value.like(i64::from(is_signed) << (bits - 1));
            return (has_no_value.ite((a.is_negative() & !a.is_nan()).ite(least, !least), value), exceptions);
        }
        Floating::Sign if a.0.word == b.0.word => return quiet(a.0),
        Floating::Sign => return quiet(a.with_sign(b.is_negative()).0),
        Floating::OppositeSign if a.0.word == b.0.word => return quiet(a.negated().0),
        Floating::OppositeSign => return quiet(a.with_sign(!b.is_negative()).0),
        Floating::SignProduct => return quiet(a.with_sign(a.is_negative() ^ b.is_negative()).0),
        Floating::Min | Floating::Max => {
            let (low, high) = if operation == Floating::Min { (a, b) } else { (b, a) };
            let takes_first = low.is_less(high) | (low.equals(high) & low.is_negative()) | b.is_nan();
            return ((a.is_nan() & b.is_nan()).ite(nan(width), takes_first.ite(a.0, b.0)), if_signalling());
        }
        Floating::Equal => return (a.equals(b).count(32), if_signalling()),
        Floating::Less => return (a.is_less(b).count(32), if_unordered()),
        Floating::AtMost => return ((a.is_less(b) | a.equals(b)).count(32), if_unordered()),
        Floating::Class => {
            let bit = |at: i64| mode.constant(32, 1 << at);
            let signed = |at: i64| a.is_negative().ite(bit(at), bit(7 - at));
            let finite = a.is_zero().ite(signed(3), a.is_subnormal_or_zero().ite(signed(2), signed(1)));
            return quiet(
                a.is_nan().ite(a.is_signalling().ite(bit(8), bit(9)), a.is_infinite().ite(signed(0), finite)),
            );
        }
    };
    (has_no_value.ite(nan(value.width()), value), exceptions)
}

/// Gives a CSR's value, and combines it with the instruction's operand by `change`.
pub(crate) fn exchange(
    instruction: &Instruction,
    change: Binary,
    xlen: u32,
    cpu: &mut Cpu<'_, '_>,
) -> Result<Word, Stop> {
    let source = instruction.registers[1];
    let writes = change == Binary::Second || source != 0;
    let name = csr_name(instruction.immediate).unwrap_or_default();
    // The registers that make it up, from the lowest.
    let parts: &[usize] = match name {
        "fflags" => &[FFLAGS],
        "frm" => &[FRM],
        "fcsr" => &[FFLAGS, FRM],
        "vl" | "vlenb" if !writes => return crate::vectors::length(name, xlen, cpu),
        "mscratch" if !cpu.is_process() => &[MSCRATCH],
        "sscratch" if !cpu.is_process() => &[SSCRATCH],
        "cycle" | "time" | "instret" | "cycleh" | "timeh" | "instreth"
            if !writes && (xlen == 32 || !name.ends_with('h')) =>
        {
            cpu.assuming(Surroundings::Privilege(name));
            return Ok(cpu.outside_value(xlen));
        }
        _ => return Err(Reason::unsupported(format!("`{}` of this CSR is not modelled", instruction.row.name)).into()),
    };
    if name.starts_with('f') {
        assume_usual_floats(cpu)
    } else {
        cpu.assuming(Surroundings::Privilege(name))
    }
    let is_number = instruction.row.format.operands.contains(&Operand::Rs1Number);
    let operand = if is_number { Word::new(xlen, source) } else { cpu.get(source.into()) };
    let values: Vec<Word> = parts.iter().map(|&part| cpu.get(part)).collect();
    let old = cpu.lanes(parts.len() as u32, |_, at| values[at as usize]);
    let old = cpu.zext(old, xlen);
    if writes {
        let new = crate::execute::compute(cpu, change, old, operand);
        let mut low = 0;
        for (&part, value) in parts.iter().zip(values) {
            let field = cpu.field(new, low, value.width());
            cpu.set(part, field);
            low += value.width();
        }
    }
    Ok(old)
}
