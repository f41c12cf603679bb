//! A function and its spec as a theorem about its words, which rests on neither the executor nor the deciders.

mod condition;

use guard_core::Budget;
use guard_lean::riscv::{Equivalent, Function, Program};
use guard_lean::{Theorem, Unproved};
use guard_machine::{Data, Image, Isa, Placement};

use self::condition::Conditions;
use crate::{Code, Riscv, RiscvSpec, registers};

/// The theorem has the code within this many bytes of the entry. A run that leaves it is not proved.
const REACH: u64 = 4096;
/// The most bytes of constants that the theorem states. Without them, nothing is known of those bytes.
const MOST_CONSTANTS: usize = 256;
/// What can be forbidden, since no run of the theorem has it.
const ABSENT: [&str; 3] = ["privileged", "ecall", "ebreak"];

/// That `code` meets `spec`, by the semantics of RV32IM or RV64IM that `guard-lean` has.
///
/// # Errors
/// `Unsupported` if a part of the spec has no translation, and `Failed` if the code or a condition is malformed.
pub fn theorem(code: &Code, spec: &RiscvSpec, budget: &Budget) -> Result<Theorem, Unproved> {
    // Whatever field is set, and not taken out here, is one that the theorem would leave out.
    let mut rest = spec.clone();
    let (requires, ensures) = (std::mem::take(&mut rest.requires), std::mem::take(&mut rest.ensures));
    let (readable, writable) = (rest.readable.take(), rest.writable.take());
    let (other, observe) = (rest.equivalent_to.take(), rest.observe.take());
    let (xlen, entry) = (rest.xlen.take(), rest.entry.take());
    rest.forbid.retain(|name| !ABSENT.contains(&name.as_str()));
    rest.terminates.take_if(|terminates| *terminates);
    rest.data.take_if(|data| *data == Data::Any);
    if rest != RiscvSpec::default() {
        return Err(Unproved::unsupported("a field of this spec"));
    }

    let load = |code, xlen| Image::load::<Riscv>(code, xlen, false, Placement::Usual, budget).map_err(Unproved::failed);
    let (isa, image) = load(code, xlen)?;
    let bits = isa.layout().bits;
    let conditions = Conditions::new(&image, bits);
    let bounds = (readable.is_some() || writable.is_some()).then(|| {
        let write = conditions.covering(&writable.unwrap_or_default())?;
        let read = conditions.covering(&readable.unwrap_or_default())?;
        let constant = image.segments.iter().filter(|segment| !segment.is_writable).map(|segment| {
            format!(
                " (and (bvule (_ bv{} {bits}) a) (bvult a (_ bv{} {bits})))",
                segment.range.start, segment.range.end
            )
        });
        Ok([format!("(or {read} {write}{})", constant.collect::<String>()), write])
    });
    let equivalent = other.as_ref().map(|other| {
        let other = load(other, Some(bits))?.1;
        // Both start from one memory, which cannot hold the data of each.
        if [&image, &other].iter().flat_map(|image| &image.segments).any(|segment| !segment.is_code) {
            return Err(Unproved::unsupported("a comparison of code that has data"));
        }
        compared(program(&other, entry.as_deref())?, observe.as_deref(), &isa)
    });
    Theorem::of_riscv(&Function {
        is_wide: bits == 64,
        program: program(&image, entry.as_deref())?,
        constants: constants(&image),
        requires: requires.iter().map(|text| conditions.truth(text, true)).collect::<Result<_, _>>()?,
        ensures: ensures.iter().map(|text| conditions.truth(text, false)).collect::<Result<_, _>>()?,
        bounds: bounds.transpose()?,
        equivalent: equivalent.transpose()?,
    })
}

fn program(image: &Image, entry: Option<&str>) -> Result<Program, Unproved> {
    let entry = entry.map_or(Ok(image.start), |name| image.symbol(name)).map_err(Unproved::failed)?;
    let word = |address: u64| {
        let bytes = image.code(address)?.first_chunk()?;
        (0..4).all(|at| image.constant(address + at).is_some()).then(|| (address, u32::from_le_bytes(*bytes)))
    };
    let near = entry.saturating_sub(REACH)..entry.saturating_add(REACH);
    Ok(Program { words: near.step_by(4).filter_map(word).collect(), entry, end: image.end })
}

fn constants(image: &Image) -> Vec<(u64, u8)> {
    let data = image.segments.iter().filter(|segment| !segment.is_code && !segment.is_writable);
    let addresses = data.flat_map(|segment| segment.range.clone()).take(MOST_CONSTANTS);
    addresses.filter_map(|address| Some((address, image.constant(address)?))).collect()
}

/// Without `observe`, that is the result, what a callee keeps, and memory. No instruction of I or M changes the rest.
fn compared(program: Program, observe: Option<&[String]>, isa: &Riscv) -> Result<Equivalent, Unproved> {
    let Some(names) = observe else {
        let kept = isa.layout().preserved.iter().copied().filter(|&number| number < registers::FLOAT);
        return Ok(Equivalent { program, registers: kept.chain([isa.layout().result]).collect(), memory: true });
    };
    let (memory, names): (Vec<_>, Vec<_>) = names.iter().partition(|name| *name == "memory");
    let number = |name: &String| {
        registers::integer(name)
            .map(usize::from)
            .ok_or_else(|| Unproved::unsupported(format_args!("observing `{name}`")))
    };
    Ok(Equivalent {
        program,
        registers: names.into_iter().map(number).collect::<Result<_, _>>()?,
        memory: !memory.is_empty(),
    })
}
