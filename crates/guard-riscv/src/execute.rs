//! What each instruction does.

use guard_core::Reason;
use guard_machine::{Alu, Cpu, Flow, Stop, Surroundings, Trap, Word};

use crate::floats::{self, set_float};
use crate::instruction::Instruction;
use crate::registers::{FFLAGS, FLOAT, IS_RESERVED, RA, RESERVED};
use crate::table::{Action, Binary, Comparison, Operand};
use crate::vectors;

#[inline]
pub(crate) fn execute(instruction: &Instruction, xlen: u32, cpu: &mut Cpu<'_, '_>) -> Result<Flow, Stop> {
    let Instruction { row, registers: [rd, rs1, rs2], immediate, .. } = *instruction;
    let constant = |value: i64| Word::signed(xlen, value);
    let here = cpu.pc().cast_signed();
    let next = cpu.code_address(constant(cpu.next.cast_signed()));
    let reads_for_itself = matches!(
        row.action,
        Action::FromFloat(_) | Action::Float(..) | Action::Vector(_) | Action::Exchange(_) | Action::System
    );
    let first = if reads_for_itself { constant(0) } else { cpu.get(rs1.into()) };
    let second = if row.format.operands.contains(&Operand::Rs2) { cpu.get(rs2.into()) } else { constant(immediate) };
    let mut flow = Flow::Next;
    let result = match row.action {
        Action::Full(op) => compute(cpu, op, first, second),
        Action::Word(op) => {
            let a = cpu.field(first, 0, 32);
            let b = cpu.field(second, 0, 32);
            let result = compute(cpu, op, a, b);
            cpu.sext(result, xlen)
        }
        Action::Unsigned(op) => {
            let a = compute(cpu, Binary::Zext(32), first, first);
            compute(cpu, op, a, second)
        }
        Action::Lui | Action::Auipc => {
            let upper = i64::from((immediate << 12) as i32);
            if row.action == Action::Lui {
                constant(upper)
            } else {
                cpu.own_address(constant(here.wrapping_add(upper)))
            }
        }
        Action::Jal => {
            let target = cpu.code_address(constant(here.wrapping_add(immediate)));
            flow = if rd == RA { Flow::Call(target) } else { Flow::Jump(target) };
            next
        }
        Action::Jalr => {
            let target = cpu.offset(first, immediate);
            let target = cpu.and(target, constant(-2));
            flow = match (rd, rs1, immediate) {
                (RA, ..) => Flow::Call(target),
                (0, RA, 0) => Flow::Return(target),
                _ => Flow::Jump(target),
            };
            next
        }
        Action::Branch(comparison, taken_if) => {
            let holds = compare(cpu, comparison, first, second);
            let target = constant(here.wrapping_add(immediate)).known().unwrap_or(0);
            return Ok(Flow::Branch(if taken_if { holds } else { cpu.not(holds) }, target));
        }
        Action::Load(width) | Action::LoadUnsigned(width) | Action::FloatLoad(width) => {
            let address = cpu.offset(first, immediate);
            let loaded = cpu.load(address, width.into())?;
            match row.action {
                Action::Load(_) => cpu.sext(loaded, xlen),
                Action::LoadUnsigned(_) => cpu.zext(loaded, xlen),
                _ => {
                    set_float(cpu, rd, loaded);
                    return Ok(flow);
                }
            }
        }
        Action::Store(width) | Action::FloatStore(width) => {
            let value = if row.action == Action::Store(width) { second } else { cpu.get(FLOAT + usize::from(rs2)) };
            let address = cpu.offset(first, immediate);
            let value = cpu.field(value, 0, width.into());
            return cpu.store(address, value).map(|()| flow);
        }
        Action::FromFloat(width) => {
            let value = cpu.get(FLOAT + usize::from(rs1));
            let value = cpu.field(value, 0, width.into());
            cpu.sext(value, xlen)
        }
        Action::ToFloat(width) => {
            let value = cpu.field(first, 0, width.into());
            set_float(cpu, rd, value);
            return Ok(flow);
        }
        Action::Float(..) | Action::Exchange(_) if !cpu.has(FFLAGS) => return Err(unmodelled(row.name)),
        Action::Float(operation, width) => match floats::execute(instruction, operation, width.into(), xlen, cpu)? {
            Some(result) => result,
            None => return Ok(flow),
        },
        Action::Vector(operation) => match vectors::execute(instruction, operation, xlen, cpu)? {
            Some(result) => result,
            None => return Ok(flow),
        },
        Action::Exchange(change) => floats::exchange(instruction, change, xlen, cpu)?,
        Action::Reserve(width) | Action::StoreConditional(width) | Action::Atomic(_, width) => {
            let result = atomic(cpu, row.action, first, second, width.into())?;
            cpu.sext(result, xlen)
        }
        Action::Fence => return Ok(flow),
        Action::Ecall => {
            vectors::discard(cpu);
            return Ok(Flow::Syscall);
        }
        Action::Ebreak => return Err(Stop::Fault(Trap::Breakpoint)),
        Action::Illegal => return Err(Stop::Fault(Trap::IllegalInstruction)),
        Action::System => return Err(unmodelled(row.name)),
    };
    if rd != 0 {
        cpu.set(rd.into(), result);
    }
    Ok(flow)
}

fn unmodelled(name: &str) -> Stop {
    Reason::unsupported(format!("`{name}` is not modelled")).into()
}

fn atomic(cpu: &mut Cpu<'_, '_>, action: Action, address: Word, operand: Word, width: u32) -> Result<Word, Stop> {
    cpu.require_aligned(address, width / 8, Trap::MisalignedAtomic)?;
    let old = cpu.load(address, width)?;
    let operand = cpu.field(operand, 0, width);
    match action {
        Action::Atomic(op, _) => {
            let new = compute(cpu, op, old, operand);
            cpu.store(address, new).map(|()| old)
        }
        Action::Reserve(_) => {
            cpu.set(IS_RESERVED, Word::flag(true));
            cpu.set(RESERVED, address);
            Ok(old)
        }
        _ => {
            cpu.assuming(Surroundings::Reservation);
            let is_reserved = cpu.get(IS_RESERVED);
            let reserved = cpu.get(RESERVED);
            let is_here = cpu.eq(reserved, address);
            let succeeds = cpu.and(is_reserved, is_here);
            let new = cpu.ite(succeeds, operand, old);
            cpu.store(address, new)?;
            cpu.set(IS_RESERVED, Word::flag(false));
            Ok(cpu.ite(succeeds, old.like(0), old.like(1)))
        }
    }
}

#[inline]
pub(crate) fn compare(alu: &mut Alu, comparison: Comparison, a: Word, b: Word) -> Word {
    match comparison {
        Comparison::Equal => alu.eq(a, b),
        Comparison::Less => alu.slt(a, b),
        Comparison::Below => alu.ult(a, b),
    }
}

#[inline]
pub(crate) fn compute(alu: &mut Alu, op: Binary, a: Word, b: Word) -> Word {
    let width = a.width();
    match op {
        Binary::Add => alu.add(a, b),
        Binary::Sub => alu.sub(a, b),
        Binary::And => alu.and(a, b),
        Binary::Or => alu.or(a, b),
        Binary::Xor => alu.xor(a, b),
        Binary::Andn | Binary::Orn | Binary::Xnor => {
            let b = alu.not(b);
            match op {
                Binary::Andn => alu.and(a, b),
                Binary::Orn => alu.or(a, b),
                _ => alu.xor(a, b),
            }
        }
        Binary::Sll | Binary::Srl | Binary::Sra | Binary::Rol | Binary::Ror => {
            let limit = i64::from(width - 1);
            let count =
                if b.known().is_some_and(|count| count <= limit as u64) { b } else { alu.and(b, b.like(limit)) };
            match op {
                Binary::Sll => alu.shl(a, count),
                Binary::Srl => alu.lshr(a, count),
                Binary::Sra => alu.ashr(a, count),
                Binary::Rol => alu.rotate_left(a, count),
                _ => alu.rotate_right(a, count),
            }
        }
        Binary::Slt | Binary::Sltu | Binary::Min | Binary::Max | Binary::Minu | Binary::Maxu => {
            let is_less =
                if matches!(op, Binary::Slt | Binary::Min | Binary::Max) { alu.slt(a, b) } else { alu.ult(a, b) };
            match op {
                Binary::Slt | Binary::Sltu => alu.count(is_less, width),
                Binary::Min | Binary::Minu => alu.ite(is_less, a, b),
                _ => alu.ite(is_less, b, a),
            }
        }
        Binary::Mul => alu.mul(a, b),
        Binary::Mulh | Binary::Mulhsu | Binary::Mulhu => {
            let a = if op == Binary::Mulhu { alu.zext(a, 2 * width) } else { alu.sext(a, 2 * width) };
            let b = if op == Binary::Mulh { alu.sext(b, 2 * width) } else { alu.zext(b, 2 * width) };
            let product = alu.mul(a, b);
            alu.field(product, width, width)
        }
        Binary::Div => {
            let by_zero = alu.is_zero(b);
            let quotient = alu.sdiv(a, b);
            alu.ite(by_zero, a.like(-1), quotient)
        }
        Binary::Divu => alu.udiv(a, b),
        Binary::Rem => alu.srem(a, b),
        Binary::Remu => alu.urem(a, b),
        Binary::ShiftAdd(count) => {
            let shifted = alu.shl(a, a.like(count.into()));
            alu.add(shifted, b)
        }
        Binary::Bclr | Binary::Binv | Binary::Bset => {
            let bit = compute(alu, Binary::Sll, a.like(1), b);
            match op {
                Binary::Bclr => compute(alu, Binary::Andn, a, bit),
                Binary::Binv => alu.xor(a, bit),
                _ => alu.or(a, bit),
            }
        }
        Binary::Bext => {
            let shifted = compute(alu, Binary::Srl, a, b);
            alu.and(shifted, a.like(1))
        }
        Binary::Clmul | Binary::Clmulh | Binary::Clmulr => {
            let product = alu.carryless_product(a, b);
            let low = if op == Binary::Clmul { 0 } else { width - u32::from(op == Binary::Clmulr) };
            alu.field(product, low, width)
        }
        Binary::Pack | Binary::Packh => {
            let part = if op == Binary::Pack { width / 2 } else { 8 };
            alu.calculate([a, b], |[a, b]| b.field(0, part).concat(a.field(0, part)).zext(width).word)
        }
        Binary::CzeroEqz => alu.calculate([a, b], |[a, b]| b.is_zero().ite(a.like(0), a).word),
        Binary::CzeroNez => alu.calculate([a, b], |[a, b]| b.is_zero().ite(a, a.like(0)).word),
        Binary::Brev8 => alu.lanes(width, |alu, at| alu.field(a, at ^ 7, 1)),
        Binary::Zip => alu.lanes(width, |alu, at| alu.field(a, at / 2 + at % 2 * 16, 1)),
        Binary::Unzip => alu.lanes(width, |alu, at| alu.field(a, at % 16 * 2 + at / 16, 1)),
        Binary::Second => b,
        Binary::Clz | Binary::Ctz => alu.zeros(a, op == Binary::Clz),
        Binary::Cpop => alu.ones(a),
        Binary::Sext(bits) | Binary::Zext(bits) => {
            let low = alu.field(a, 0, bits.into());
            if op == Binary::Sext(bits) { alu.sext(low, width) } else { alu.zext(low, width) }
        }
        Binary::OrcB => alu.lanes(width / 8, |alu, at| {
            let byte = alu.field(a, 8 * at, 8);
            let is_zero = alu.is_zero(byte);
            alu.ite(is_zero, byte.like(0), byte.like(-1))
        }),
        Binary::Rev8 => alu.swap_bytes(a),
    }
}
