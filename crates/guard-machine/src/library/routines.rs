//! The C library's functions on bytes and strings, each as a loop over bytes.
//!
//! A routine keeps its state in the argument registers, and its stages are at consecutive addresses. Where the standard
//! leaves a result open, so does the routine, and what the standard leaves undefined is `unknown`.

use guard_core::Reason;

use super::StageEnd;
use crate::{Cpu, Flow, Stop, Word};

/// The argument register that counts the bytes.
const INDEX: usize = 3;

/// The stages. A loop starts at `TEST`, may leave there or at `BODY`, and goes back from `NEXT`.
const ENTRY: u64 = 0;
const TEST: u64 = 1;
const BODY: u64 = 2;
const NEXT: u64 = 3;
/// It returns at one of these: after the last byte, or at one that ends the search.
const EXHAUSTED: u64 = 4;
const STOPPED: u64 = 5;
/// The second loop of `memmove`, which goes down, and the first of `strcat`.
const OTHER_TEST: u64 = 6;
const OTHER_BODY: u64 = 7;
const OTHER_END: u64 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Routine {
    Calloc,
    Memchr,
    Memcmp,
    Memcpy,
    Memmove,
    Memset,
    Stpcpy,
    Strcat,
    Strchr,
    Strcmp,
    Strcpy,
    Strlen,
    Strncmp,
    Strnlen,
}

use Routine::{
    Calloc, Memchr, Memcmp, Memcpy, Memmove, Memset, Stpcpy, Strcat, Strchr, Strcmp, Strcpy, Strlen, Strncmp, Strnlen,
};

impl Routine {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "calloc" => Calloc,
            "memchr" => Memchr,
            "memcmp" => Memcmp,
            "memcpy" => Memcpy,
            "memmove" => Memmove,
            "memset" => Memset,
            "stpcpy" => Stpcpy,
            "strcat" => Strcat,
            "strchr" => Strchr,
            "strcmp" => Strcmp,
            "strcpy" => Strcpy,
            "strlen" => Strlen,
            "strncmp" => Strncmp,
            "strnlen" => Strnlen,
            _ => return None,
        })
    }

    pub(super) fn successors(self, stage: u64) -> &'static [u64] {
        match (stage, self) {
            (ENTRY, Memmove) => &[TEST, OTHER_TEST],
            (ENTRY, Strcat) | (OTHER_BODY, _) => &[OTHER_TEST],
            (ENTRY | NEXT, _) | (OTHER_END, Strcat) => &[TEST],
            (TEST, _) => &[BODY, EXHAUSTED],
            (BODY, _) => &[NEXT, STOPPED],
            (OTHER_TEST, _) => &[OTHER_BODY, OTHER_END],
            _ => &[],
        }
    }

    /// The argument that limits the number of bytes.
    fn limit(self) -> Option<usize> {
        match self {
            Calloc | Memchr | Memcmp | Memcpy | Memmove | Memset | Strncmp => Some(2),
            Strnlen => Some(1),
            Stpcpy | Strcat | Strchr | Strcmp | Strcpy | Strlen => None,
        }
    }

    /// Runs `stage` of the routine at `start`. A branch that is not taken goes to the stage after.
    pub(super) fn execute(self, cpu: &mut Cpu<'_, '_>, start: u64, stage: u64) -> Result<StageEnd, Stop> {
        let index = cpu.state.registers[cpu.run.layout.arguments[INDEX]];
        let jump = |stage: u64| Flow::Branch(Word::flag(true), start + stage);
        Ok(StageEnd::Go(match stage {
            ENTRY => {
                let takes_other_loop = self.enter(cpu)?;
                Flow::Branch(takes_other_loop, start + OTHER_TEST)
            }
            TEST => {
                let limit = self.limit().map(|at| cpu.parameter(at));
                Flow::Branch(limit.map_or(Word::flag(false), |limit| cpu.eq(index, limit)), start + EXHAUSTED)
            }
            BODY => Flow::Branch(self.visit(cpu, index)?, start + STOPPED),
            NEXT => {
                cpu.set_index(index, 1);
                jump(TEST)
            }
            OTHER_TEST => {
                let left = if self == Strcat { cpu.byte(0, index)? } else { index };
                Flow::Branch(cpu.is_zero(left), start + OTHER_END)
            }
            OTHER_BODY => {
                if self == Memmove {
                    let last = cpu.offset(index, -1);
                    self.visit(cpu, last)?;
                }
                cpu.set_index(index, if self == Memmove { -1 } else { 1 });
                jump(OTHER_TEST)
            }
            OTHER_END if self == Strcat => {
                let target = cpu.parameter(0);
                let end = cpu.add(target, index);
                cpu.set(cpu.run.layout.arguments[2], target);
                cpu.set(cpu.run.layout.arguments[0], end);
                cpu.set_index(index.like(0), 0);
                jump(TEST)
            }
            EXHAUSTED | STOPPED | OTHER_END => {
                let result = self.result(cpu, index, stage == STOPPED)?;
                return Ok(StageEnd::Return(vec![(cpu.run.layout.result, result)]));
            }
            _ => return Err(Reason::unsupported("the code jumps into the middle of a library function").into()),
        }))
    }

    /// Sets the loop up, and gives the flag that the other loop comes first.
    fn enter(self, cpu: &mut Cpu<'_, '_>) -> Result<Word, Stop> {
        let [first, second, length] = [0, 1, 2].map(|at| cpu.state.registers[cpu.run.layout.arguments[at]]);
        let mut is_other = Word::flag(self == Strcat);
        match self {
            Calloc => {
                let (block, size) = cpu.allocate_zeroed()?;
                for (at, value) in [block, block.like(0), size].into_iter().enumerate() {
                    cpu.set(cpu.run.layout.arguments[at], value);
                }
            }
            Memmove => {
                let distance = cpu.sub(first, second);
                is_other = cpu.slt(distance.like(0), distance);
            }
            // A compiler copies a structure to itself with it.
            Memcpy => {
                let differ = cpu.ne(first, second);
                cpu.forbid_overlap(differ, [first, second], length);
            }
            // It may read every byte, even after a difference.
            Memcmp => {
                let has_bytes = cpu.ne(length, length.like(0));
                let last = cpu.offset(length, -1);
                for pointer in [first, second] {
                    let address = cpu.add(pointer, last);
                    cpu.load_if(has_bytes, address, Word::new(8, 0u8))?;
                }
            }
            Memchr | Memset | Stpcpy | Strcat | Strchr | Strcmp | Strcpy | Strlen | Strncmp | Strnlen => {}
        }
        let index = if self == Memmove { cpu.ite(is_other, length, length.like(0)) } else { length.like(0) };
        cpu.set_index(index, 0);
        Ok(is_other)
    }

    /// Deals with the byte at `index`, and gives the flag that it is the last.
    fn visit(self, cpu: &mut Cpu<'_, '_>, index: Word) -> Result<Word, Stop> {
        Ok(match self {
            Calloc | Memset => {
                let byte = cpu.character();
                cpu.set_byte(index, byte)?;
                Word::flag(false)
            }
            Memcpy | Memmove | Stpcpy | Strcat | Strcpy => {
                let byte = cpu.byte(1, index)?;
                cpu.set_byte(index, byte)?;
                if self.limit().is_some() { Word::flag(false) } else { cpu.is_zero(byte) }
            }
            Memchr | Memcmp | Strchr | Strcmp | Strncmp => {
                let byte = cpu.byte(0, index)?;
                let is_search = matches!(self, Memchr | Strchr);
                let other = if is_search { cpu.character() } else { cpu.byte(1, index)? };
                let stops = if is_search { cpu.eq(byte, other) } else { cpu.ne(byte, other) };
                let is_end = if matches!(self, Memchr | Memcmp) { Word::flag(false) } else { cpu.is_zero(byte) };
                cpu.or(stops, is_end)
            }
            Strlen | Strnlen => {
                let byte = cpu.byte(0, index)?;
                cpu.is_zero(byte)
            }
        })
    }

    /// What it returns after `index` bytes, if it `has_stopped` at the next or has none left.
    fn result(self, cpu: &mut Cpu<'_, '_>, index: Word, has_stopped: bool) -> Result<Word, Stop> {
        let first = cpu.parameter(0);
        let here = cpu.add(first, index);
        if matches!(self, Stpcpy | Strcat | Strcpy) {
            let pointers = [first, cpu.parameter(1)];
            let length = cpu.offset(index, 1);
            cpu.forbid_overlap(Word::flag(true), pointers, length);
        }
        Ok(match self {
            Calloc | Memcpy | Memmove | Memset | Strcpy => first,
            Strcat => cpu.parameter(2),
            Stpcpy => here,
            Strlen | Strnlen => index,
            Memchr => {
                if has_stopped {
                    here
                } else {
                    first.like(0)
                }
            }
            Strchr => {
                let byte = cpu.byte(0, index)?;
                let wanted = cpu.character();
                let is_found = cpu.eq(byte, wanted);
                cpu.ite(is_found, here, first.like(0))
            }
            Memcmp | Strcmp | Strncmp => {
                let order = if has_stopped {
                    let bytes = [cpu.byte(0, index)?, cpu.byte(1, index)?];
                    cpu.order(self, bytes)
                } else {
                    Word::new(32, 0u8)
                };
                if cpu.run.layout.extends_integers { cpu.sext(order, first.width()) } else { order }
            }
        })
    }
}

impl Cpu<'_, '_> {
    fn set_index(&mut self, index: Word, step: i64) {
        let index = self.offset(index, step);
        self.set(self.run.layout.arguments[INDEX], index);
    }

    /// The second argument, as an `unsigned char`.
    fn character(&mut self) -> Word {
        let argument = self.parameter(1);
        self.field(argument, 0, 8)
    }

    fn byte(&mut self, argument: usize, index: Word) -> Result<Word, Stop> {
        let pointer = self.parameter(argument);
        let address = self.add(pointer, index);
        self.load(address, 8)
    }

    fn set_byte(&mut self, index: Word, byte: Word) -> Result<(), Stop> {
        let pointer = self.parameter(0);
        let address = self.add(pointer, index);
        self.store(address, byte)
    }

    /// A number with the sign of the bytes' difference. A replay gives that difference, as glibc and musl do.
    fn order(&mut self, routine: Routine, bytes: [Word; 2]) -> Word {
        let [ours, theirs] = bytes.map(|byte| self.zext(byte, 32));
        if self.run.is_replay {
            return self.sub(ours, theirs);
        }
        // Another function, or the same with another limit, may give another size.
        let arguments: Vec<Word> = bytes.into_iter().chain(routine.limit().map(|at| self.parameter(at))).collect();
        let size =
            self.run.library_function(&format!("how far apart two bytes compare in {routine:?}"), &arguments, 31);
        self.calculate([ours, theirs, size], |[ours, theirs, size]| {
            let size = size.zext(32);
            let positive = size.is_zero().ite(size.like(1), size);
            ours.eq(theirs).ite(size.like(0), ours.ult(theirs).ite(!size, positive)).word
        })
    }

    /// Copying `length` bytes between `pointers` is undefined if they overlap, and `flag` is set.
    fn forbid_overlap(&mut self, flag: Word, pointers: [Word; 2], length: Word) {
        if self.run.are_apart(pointers) {
            return;
        }
        let overlap = self.calculate([flag, pointers[0], pointers[1], length], |[flag, target, source, length]| {
            (flag & ((target - source).ult(length) | (source - target).ult(length))).word
        });
        let overlap = self.term(overlap);
        let reason = Reason::opaque("the source and the target of this copy may overlap, which C leaves undefined");
        self.run.cut_if(self.state, overlap, reason.hint("Keep them apart in `requires`."));
    }
}
