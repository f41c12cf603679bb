//! SSE, AVX and AVX-512. An instruction is an operation on lanes; its encoding says only where the operands are.

mod access;
mod compute;
mod floats;
mod gather;
mod integers;
mod shuffles;
mod strings;
mod table;
mod value;

use guard_machine::{CpuLevel, Stop, Surroundings, Word};
use iced_x86::{OpKind, Register, RoundingControl};

use self::access::Access;
use self::table::Operation::{self, *};
use self::table::{Floating, Lane, Shuffle as S};
use self::value::{BLOCK, Inputs, Value};
use crate::operands::Execution;
use crate::registers::{MASKS, vector_part};

impl Operation {
    /// Whether a lane of the result needs only that lane of each operand. Then a mask also spares the other lanes
    /// of a memory operand, and one lane of memory can stand for all.
    fn is_by_lane(self) -> bool {
        match self {
            Lanes(lane) => !matches!(lane, Lane::MulAddWords | Lane::MulAddBytes | Lane::Distance),
            Packed(operation) => operation.sources() > 1,
            _ => matches!(self, Move(_) | Abs | CountLeadingZeros | Ternary | Compare(_)),
        }
    }

    fn is_floating(self) -> bool {
        matches!(self, Packed(_) | Scalar(_) | HorizontalFloats(_) | CompareFloats)
    }
}

impl Execution<'_, '_, '_> {
    /// `vzeroupper` clears the first sixteen registers from part 2 on, and `vzeroall` from part 0.
    pub fn clear_vectors(&mut self, first_part: usize) -> Result<(), Stop> {
        self.needs_level(CpuLevel::V3, Surroundings::VectorExtensions)?;
        for register in (0..16).flat_map(|number| (first_part..8).map(move |part| vector_part(number, part))) {
            if self.has(register) {
                self.set(register, Word::new(64, 0u8));
            }
        }
        Ok(())
    }

    /// What the instruction does in this form, the width of its lanes, and the operands that it reads.
    fn form(&self) -> Option<(Operation, u32, std::ops::Range<u32>)> {
        let instruction = self.instruction;
        let (operation, width) = table::operation(instruction.mnemonic())?;
        let has_immediate = instruction.op_kinds().any(|kind| kind == OpKind::Immediate8);
        let operands = instruction.op_count() - u32::from(has_immediate);
        let is_store = self.is_memory(0);
        let operation = match operation {
            Shuffle(S::First) if is_store || (self.is_memory(1) && self.is_scalar_move()) => MoveLow,
            Shuffle(S::UnpackLow) if is_store => Shuffle(S::Odds),
            Shuffle(S::Across) if !has_immediate => LookUpLanes,
            Shuffle(S::InBlock | S::Pairs) if !has_immediate => LookUpInBlock,
            other => other,
        };
        let count = match operation {
            Move(_) | MoveLow | Abs | Extend(..) | Signs | FromMask | LeastWord | MaskShift(_) | MaskNot => 1,
            MoveSelected | Lanes(_) | Horizontal(_) | Compare(_) | LookUpBytes | LookUpLanes | Pack(_) | Carryless
            | Mask(_) | MaskUnpack | HorizontalFloats(_) | TestBits | TestUnion | CompareFloats | Strings(..) => 2,
            Truncate(_) | CountLeadingZeros => 1,
            LookUpInBlock | SlidingDistances | TestSigns | Gather(_) => 2,
            Ternary | LookUpTwice(_) => 3,
            Shift(_) => 2 - usize::from(has_immediate),
            BlendBySign => 3 - usize::from(self.is_legacy()),
            Shuffle(shuffle) => shuffle.sources(),
            Packed(operation) | Scalar(operation @ Floating::ToInteger(_)) => operation.sources(),
            Scalar(operation) => operation.sources().max(2),
        };
        let is_masked = instruction.op_mask() != Register::None;
        let has_memory = (0..operands).any(|operand| self.is_memory(operand));
        // Whether a misaligned or a repeated operand faults when no lane is selected is not modelled.
        let takes_mask = match has_memory {
            true => operation.is_by_lane() && operation != Move(true) && !instruction.is_broadcast(),
            false => {
                operation.is_by_lane()
                    || matches!(
                        operation,
                        Shuffle(S::Broadcast | S::AlignAcross) | Shift(_) | LookUpBytes | LookUpLanes | LookUpTwice(_)
                    )
            }
        };
        let is_modelled = (0..operands).all(|operand| self.is_kept(instruction.op_register(operand)))
            && self.is_kept(instruction.memory_index())
            && (!is_masked || (takes_mask && self.has(MASKS)))
            && (!instruction.is_broadcast() || operation.is_by_lane())
            && instruction.rounding_control() == RoundingControl::None
            && !instruction.suppress_all_exceptions();
        is_modelled.then_some((operation, width, operands.checked_sub(count as u32)?..operands))
    }

    fn is_scalar_move(&self) -> bool {
        use iced_x86::Mnemonic::{Movsd, Movss, Vmovsd, Vmovss};
        matches!(self.instruction.mnemonic(), Movss | Movsd | Vmovss | Vmovsd)
    }

    /// How the memory operand is accessed, if there is one.
    fn access(&mut self, operation: Operation, width: u32, mask: Option<Word>) -> Result<Access, Stop> {
        let mut access = Access { must_be_aligned: false, selection: None };
        let Some(bits) = (0..self.instruction.op_count()).find(|&at| self.is_memory(at)).map(|at| self.width(at))
        else {
            return Ok(access);
        };
        access.must_be_aligned = match operation {
            Move(must_be_aligned) => must_be_aligned,
            Strings(..) => false,
            _ => self.is_legacy() && bits == BLOCK,
        };
        let selected = if operation == MoveSelected {
            let selector = self.read_vector(1, access)?;
            Some(selector.signs(self, width, bits / width))
        } else {
            mask.map(|mask| self.field(mask, 0, bits / width))
        };
        access.selection = selected.map(|selected| (width, selected));
        Ok(access)
    }

    pub fn vector(&mut self) -> Result<(), Stop> {
        let instruction = self.instruction;
        if !self.is_legacy() {
            let has_mask = (0..instruction.op_count()).any(|operand| instruction.op_register(operand).is_k());
            let is_avx512 = has_mask || instruction.encoding() == iced_x86::EncodingKind::EVEX;
            self.needs_level(if is_avx512 { CpuLevel::V4 } else { CpuLevel::V3 }, Surroundings::VectorExtensions)?;
            self.grow(if is_avx512 { usize::MAX } else { MASKS });
        }
        let (operation, width, operands) = self.form().ok_or_else(|| self.unmodelled())?;
        if operation.is_floating() && !self.is_process() {
            self.assuming(Surroundings::UsualFloats);
        }
        let mask = (instruction.op_mask() != Register::None).then(|| self.get(MASKS + instruction.op_mask().number()));
        if let Gather(index_width) = operation {
            return self.gather(width, index_width);
        }
        let access = self.access(operation, width, mask)?;
        let mut sources: Vec<Value> = operands.map(|at| self.read_vector(at, access)).collect::<Result<_, _>>()?;
        match operation {
            BlendBySign if self.is_legacy() => sources.push(self.get_vector(0, BLOCK)),
            Scalar(Floating::FromInteger(_)) => {
                if let Some(integer) = sources.last_mut() {
                    integer.parts[0] = self.known_if_few(integer.parts[0])?;
                }
            }
            Strings(has_lengths, gives_mask) => {
                self.compare_strings(&sources, has_lengths, gives_mask);
                return Ok(());
            }
            _ => {}
        }
        let target = self.width(0);
        let is_to_mask = instruction.op0_register().is_k();
        let is_comparison = matches!(operation, Packed(Floating::Compare) | Scalar(Floating::Compare));
        // SSE has only the first eight comparisons.
        let immediate = u32::from(instruction.immediate8()) & if is_comparison && self.is_legacy() { 7 } else { 0xff };
        let (lanes, flags) = self.calculate([Word::new(width, 0u8)], |[zero]| {
            let inputs = Inputs { sources: &sources, width, target, immediate, is_to_mask, zero };
            let lanes = compute::lanes(operation, &inputs);
            (
                lanes.map(|lanes| lanes.iter().map(|lane| lane.word).collect::<Vec<_>>()),
                compute::flags(operation, &inputs),
            )
        });
        flags.into_iter().for_each(|flags| self.set_flags(flags));
        let Some(mut lanes) = lanes else { return Ok(()) };
        if let Some(mask) = mask.filter(|_| !self.is_memory(0)) {
            let keeps = !is_to_mask && instruction.merging_masking();
            // A blend takes the other lanes from its first source.
            let kept =
                if operation == Lanes(Lane::Second) { instruction.op1_register() } else { instruction.op0_register() };
            let old = keeps.then(|| self.get_vector(kept.number(), target));
            for (lane, at) in lanes.iter_mut().zip(0..) {
                let other = old.as_ref().map_or(lane.like(0), |old| old.lane(self, at, width));
                let is_selected = self.bit(mask, at);
                *lane = self.ite(is_selected, *lane, other);
            }
        }
        self.write_vector(&lanes, access)
    }
}
