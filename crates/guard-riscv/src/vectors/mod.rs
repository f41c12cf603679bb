//! The integer part of the V extension, with registers of 128 bits.

mod elements;
mod file;
mod setting;
pub(crate) mod table;

use guard_core::Reason;
use guard_machine::{Cpu, Stop, Surroundings, Word};

use self::elements::Elements;
use self::file::{Group, LENGTH};
use self::setting::Setting;
pub(crate) use self::setting::{parse_type, show_type};
use self::table::Read;
use self::table::Vector::{self, *};
use crate::instruction::Instruction;
use crate::registers::{HALVES, VECTOR, VL, VTYPE};
use crate::table::Operand;

fn unmodelled(what: &str) -> Stop {
    Reason::unsupported(format!("{what} is not modelled")).into()
}

/// Linux does not keep the vector state across a system call.
pub(crate) fn discard(cpu: &mut Cpu<'_, '_>) {
    if cpu.has(VTYPE) && cpu.get(VTYPE).known() != Some(0) {
        cpu.set(VTYPE, Word::new(16, 0u8));
        for half in VECTOR..VECTOR + HALVES.len() {
            // Linux writes ones, so a replay takes those.
            let anything = cpu.undefined(64);
            let anything = cpu.not(anything);
            cpu.set(half, anything);
        }
    }
}

/// `vlenb` or `vl`.
pub(crate) fn length(name: &str, xlen: u32, cpu: &mut Cpu<'_, '_>) -> Result<Word, Stop> {
    cpu.assuming(Surroundings::VectorLength(LENGTH));
    match name {
        "vlenb" => Ok(Word::new(xlen, LENGTH / 8)),
        _ if cpu.has(VL) => Setting::current(cpu).map(|_| cpu.get(VL)),
        _ => Err(unmodelled("`vl` before any `vsetvli`")),
    }
}

/// The groups of `vd`, `vs1` and `vs2`, where the instruction has those.
fn groups(instruction: &Instruction, operation: Vector, setting: Setting) -> [Option<Group>; 3] {
    let Setting { width, count, .. } = setting;
    let [bits, same, wide] = [1, width, 2 * width].map(|width| (width, count));
    let one = |width: u32| (width, LENGTH / width);
    let shapes = match operation {
        Load(width) | Store(width) => [(width.into(), count); 3],
        Compare(..) => [bits, same, same],
        Widen(_, Read::Wide, _) => [wide, same, wide],
        Widen(..) | WidenMulAdd(..) => [wide, same, same],
        Narrow(_) => [same, same, wide],
        Extend(by, _) => [same, same, (if width >= 8 * u32::from(by) { width / u32::from(by) } else { 0 }, count)],
        Reduce(_) => [one(width), one(width), same],
        WidenSum(_) => [one(2 * width), one(2 * width), same],
        Logic(..) | CountSet | FindFirst | UpToFirst(..) => [bits; 3],
        Iota => [same, same, bits],
        ToScalar | FromScalar => [one(width); 3],
        Copy(registers) => [(64, u32::from(registers) * LENGTH / 64); 3],
        Configure | Same(_) | ReverseSub | Merge | MulAdd(..) | Index | SlideUp | SlideDown | SlideOneUp
        | SlideOneDown | Gather => [same; 3],
    };
    let operands = [Operand::VectorRd, Operand::VectorRs1, Operand::VectorRs2];
    std::array::from_fn(|at| {
        let group = Group { first: instruction.registers[at], width: shapes[at].0, count: shapes[at].1 };
        instruction.row.format.operands.contains(&operands[at]).then_some(group)
    })
}

/// Whether the encoding is surely not a reserved one.
fn is_allowed(operation: Vector, [target, second, first]: [Option<Group>; 3], mask: Option<Group>) -> bool {
    let sources = || [first, second].into_iter().flatten();
    let agree = |a: Group, b: Group| a.width == b.width || !a.overlaps(b);
    let may_overwrite = |target: Group, source: Group| match operation {
        Reduce(_) | WidenSum(_) => true,
        SlideUp | SlideOneUp | Gather | Iota | UpToFirst(..) => !target.overlaps(source),
        WidenMulAdd(..) => !target.overlaps(source),
        _ => agree(target, source) || (target.width < source.width && target.first == source.first),
    };
    target.into_iter().chain(sources()).all(Group::is_valid)
        && sources().all(|a| sources().chain(mask).all(|b| agree(a, b)))
        && target.is_none_or(|target| {
            sources().all(|source| may_overwrite(target, source))
                && mask.is_none_or(|mask| {
                    !target.overlaps(mask) || matches!(operation, Compare(..) | Reduce(_) | WidenSum(_))
                })
        })
}

/// Runs `operation`, and gives the value for an integer `rd`.
pub(crate) fn execute(
    instruction: &Instruction,
    operation: Vector,
    xlen: u32,
    cpu: &mut Cpu<'_, '_>,
) -> Result<Option<Word>, Stop> {
    let refused = || unmodelled(&format!("this use of `{}`", instruction.row.name));
    if !cpu.has(VECTOR) {
        return Err(refused());
    }
    cpu.assuming(Surroundings::VectorLength(LENGTH));
    if operation == Configure {
        return setting::configure(instruction, xlen, cpu).map(Some);
    }
    let has = |operand| instruction.row.format.operands.contains(&operand);
    let mut setting = Setting::current(cpu)?;
    let is_masked = has(Operand::V0) || (has(Operand::Mask) && instruction.immediate == 0);
    let mask = is_masked.then_some(Group { first: 0, width: 1, count: setting.count });
    let all @ [target, second, first] = groups(instruction, operation, setting);
    if !is_allowed(operation, all, mask) {
        return Err(refused());
    }
    let elements = read(instruction, operation, setting, all, mask, cpu);
    let Some(target) = target else {
        return elements.scalar_result(cpu, operation, xlen).map(Some).ok_or_else(refused);
    };
    let results = match operation {
        Copy(_) => {
            target.write(cpu, &elements.first);
            return Ok(None);
        }
        Load(_) | Store(_) => transfer(instruction, operation, &elements, cpu)?,
        _ => elements.results(cpu, operation).ok_or_else(refused)?,
    };
    if let Store(_) = operation {
        return Ok(None);
    }
    if [first, second]
        .into_iter()
        .flatten()
        .chain(mask)
        .any(|source| source.width != target.width && source.overlaps(target))
    {
        (setting.is_tail_agnostic, setting.is_mask_agnostic) = (true, true);
    }
    let ignores_mask = matches!(operation, Merge | Reduce(_) | WidenSum(_));
    let mut new = Vec::new();
    for (at, &old) in elements.old.iter().enumerate() {
        let is_inside = match results.get(at) {
            Some(_) => cpu.ult(elements.length.like(at as i64), elements.length),
            None => Word::flag(false),
        };
        let is_selected = elements.is_selected.get(at).copied().filter(|_| !ignores_mask).unwrap_or(Word::flag(true));
        let result = results.get(at).copied().unwrap_or(old);
        // An agnostic element keeps its value or becomes ones. The tail of a mask may become anything.
        let mut unless = |holds: Word, value: Word, is_agnostic: bool| {
            if holds.known() == Some(1) {
                return value;
            }
            let changes = if is_agnostic { cpu.undefined(0) } else { Word::flag(false) };
            let changed = if target.width == 1 { cpu.not(old) } else { old.like(-1) };
            let other = cpu.ite(changes, changed, old);
            cpu.ite(holds, value, other)
        };
        let inside = unless(is_selected, result, setting.is_mask_agnostic);
        new.push(unless(is_inside, inside, setting.is_tail_agnostic || target.width == 1));
    }
    target.write(cpu, &new);
    Ok(None)
}

fn read(
    instruction: &Instruction,
    operation: Vector,
    setting: Setting,
    groups: [Option<Group>; 3],
    mask: Option<Group>,
    cpu: &mut Cpu<'_, '_>,
) -> Elements {
    let source = instruction.registers[1];
    let count = setting.count as usize;
    let scalar = instruction.row.format.operands.iter().find_map(|operand| match operand {
        Operand::Rs1 => Some(cpu.get(source.into())),
        Operand::Rs1Number => Some(Word::new(64, source)),
        Operand::Rs1Signed => Some(Word::new(5, source)),
        _ => None,
    });
    let [old, mut second, first] = groups.map(|group| group.map(|group| group.read(cpu)).unwrap_or_default());
    if let Some(scalar) = scalar {
        second = vec![cpu.sext(scalar, setting.width); count];
    }
    let is_selected: Vec<Word> = match mask {
        Some(mask) => mask.read(cpu)[..count].iter().map(|&bit| cpu.eq(bit, bit.like(1))).collect(),
        None => vec![Word::flag(true); count],
    };
    let length = cpu.get(VL);
    let is_active = is_selected.iter().zip(0..).map(|(&is_selected, at)| {
        cpu.calculate([is_selected, length], |[is_selected, length]| (is_selected & length.like(at).ult(length)).word)
    });
    let is_active = is_active.collect();
    let scalar = scalar.filter(|_| matches!(operation, SlideUp | SlideDown | Gather)).map(|index| cpu.zext(index, 64));
    Elements { first, second, old, scalar, is_selected, is_active, length }
}

/// Loads or stores the active elements. A store parts the path by which those are.
fn transfer(
    instruction: &Instruction,
    operation: Vector,
    elements: &Elements,
    cpu: &mut Cpu<'_, '_>,
) -> Result<Vec<Word>, Stop> {
    let [_, base, stride] = instruction.registers;
    let width = elements.old[0].width();
    let base = cpu.get(base.into());
    let is_strided = instruction.row.format.operands.contains(&Operand::Rs2);
    let stride = if is_strided { cpu.get(stride.into()) } else { base.like((width / 8).into()) };
    let [base, stride] = match cpu.is_process() {
        true => [cpu.known_address(base)?, Word::new(base.width(), cpu.known(stride)?)],
        false => [base, stride],
    };
    let address = |cpu: &mut Cpu<'_, '_>, at: usize| {
        cpu.calculate([base, stride], |[base, stride]| (base + stride * at as i64).word)
    };
    if let Load(_) = operation {
        let load = |(at, &is_active): (usize, &Word)| {
            let address = address(cpu, at);
            cpu.load_if(is_active, address, elements.old[at])
        };
        return elements.is_active.iter().enumerate().map(load).collect();
    }
    let mut touched = Vec::new();
    for (flags, low) in elements.is_active.chunks(64).zip([0, 64]) {
        let bits = cpu.lanes(flags.len() as u32, |alu, at| alu.count(flags[at as usize], 1));
        let bits = cpu.known(bits)?;
        touched.extend((0..flags.len()).filter(|at| bits >> at & 1 == 1).map(|at| low + at));
    }
    // The elements of a strided store may be written in any order.
    if is_strided {
        let overlaps = cpu.calculate([stride], |[stride]| {
            let count = stride.like(elements.is_active.len() as i64);
            let distance = stride.is_negative().ite(-stride, stride);
            (distance.ult(distance.like((width / 8).into())) | stride.like(-1).udiv(count).ult(distance)).count(1).word
        });
        if touched.len() > 1 && cpu.known(overlaps)? == 1 {
            return Err(unmodelled("a strided store whose elements may overlap"));
        }
    }
    for at in touched {
        let address = address(cpu, at);
        cpu.store(address, elements.old[at])?;
    }
    Ok(Vec::new())
}
