//! The blocks that `malloc` has given out, so that a proof does not rest on where they lie or on what they held.
//!
//! Variables such as `LD_LIBRARY_PATH` and `GLIBC_TUNABLES` change both. The allocator's own code still runs: its
//! symbols only say when to note a block. What is noted can take a proof away, and never changes a known value.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use guard_core::Reason;

use super::mappings::Backing;
use crate::Stop;
use crate::elf::Allocation;
use crate::run::Run;
use crate::state::State;

/// A string function reads up to four vectors at once, and so this far outside its string.
pub(super) const OVERREAD: u64 = 256;
/// A block starts at a multiple of this, so no such stretch is mapped only in part.
const GRANULE: u64 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Block {
    size: u64,
    /// This many of its first bytes began as zero.
    cleared: u64,
    /// Tells what it began with from what an earlier block at its address did.
    generation: u32,
}

/// A call of the allocator that has not returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Request {
    function: Allocation,
    /// The number of calls below it, itself included.
    depth: usize,
    size: u64,
    /// The block to resize, or where to store the result.
    pointer: u64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Heap {
    blocks: Rc<BTreeMap<u64, Block>>,
    request: Option<Request>,
    generation: u32,
}

pub(super) fn leaves_its_block(how: &str) -> Stop {
    Reason::unsupported(format!("the program {how}, and the environment can change what lies there"))
        .hint("With `env_max` 0, the verdict is for an empty environment.")
        .into()
}

impl Heap {
    pub fn is_in_allocator(&self) -> bool {
        self.request.is_some()
    }

    pub fn can_merge(&self, other: &Self) -> bool {
        self.request == other.request && self.blocks == other.blocks
    }

    pub fn merge(&mut self, other: &Self) {
        self.generation = self.generation.max(other.generation);
    }

    /// The last block that starts at or before `address`.
    fn before(&self, address: u64) -> Option<(u64, Block)> {
        self.blocks.range(..=address).next_back().map(|(&start, &block)| (start, block))
    }

    pub fn holds(&self, range: &Range<u64>) -> bool {
        self.before(range.start).is_some_and(|(start, block)| range.end <= start + block.size)
    }

    /// Whether reading `range` is safe wherever the blocks lie, although it leaves them.
    pub fn is_close(&self, range: &Range<u64>, is_vector: bool) -> bool {
        let slack = if is_vector { OVERREAD } else { 0 };
        self.before(range.start + slack)
            .is_some_and(|(start, block)| range.end <= (start + block.size).next_multiple_of(GRANULE) + slack)
    }

    /// The generation of what `address` held before it was written, unless that is zero.
    pub fn leftover(&self, address: u64) -> Option<u32> {
        let (start, block) = self.before(address)?;
        (block.cleared..block.size).contains(&(address - start)).then_some(block.generation)
    }

    /// The generation of what lies between the blocks now.
    pub fn between(&self) -> u32 {
        !self.generation
    }
}

impl Run<'_> {
    /// Notes a call of the allocator, or its return, before the instruction that follows that.
    #[inline]
    pub(crate) fn follow_allocator(&mut self, state: &mut State) -> Result<(), Stop> {
        match state.kernel().heap.request {
            Some(request) if state.calls.len() < request.depth => self.note_result(state, request),
            Some(_) => Ok(()),
            None => match self.file().allocator.iter().find(|entry| entry.0 == state.pc) {
                Some(&(_, function)) => self.note_request(state, function),
                None => Ok(()),
            },
        }
    }

    #[cold]
    fn note_request(&mut self, state: &mut State, function: Allocation) -> Result<(), Stop> {
        let argument = |at: usize| state.known(state.registers[self.layout.arguments[at]].here());
        // Where blocks are not noted, every call is taken for one that neither gives nor takes one.
        let function = if self.world.rules.guards_heap { function } else { Allocation::Free };
        let (size, pointer) = match function {
            _ if !self.world.rules.guards_heap => (0, 0),
            Allocation::Malloc => (argument(0)?, 0),
            Allocation::Calloc => (argument(0)?.saturating_mul(argument(1)?), 0),
            Allocation::Aligned => (argument(1)?, 0),
            Allocation::PosixAligned => (argument(2)?, argument(0)?),
            Allocation::Realloc => (argument(1)?, argument(0)?),
            Allocation::Free => (0, argument(0)?),
        };
        let kernel = state.kernel();
        let is_in_arena = kernel.mappings.region(pointer).is_some_and(|region| region.backing == Backing::Arena);
        if matches!(function, Allocation::Realloc | Allocation::Free)
            && is_in_arena
            && !kernel.heap.blocks.contains_key(&pointer)
        {
            return Err(leaves_its_block("frees what is not a block of the heap"));
        }
        self.world.seen.allocates = true;
        let depth = state.calls.len();
        let heap = &mut state.kernel_mut().heap;
        if function == Allocation::Free {
            Rc::make_mut(&mut heap.blocks).remove(&pointer);
        }
        heap.request = Some(Request { function, depth, size, pointer });
        Ok(())
    }

    #[cold]
    fn note_result(&mut self, state: &mut State, request: Request) -> Result<(), Stop> {
        let Request { function, depth: _, size, pointer } = request;
        let result = state.registers[self.layout.result].here();
        let start = match function {
            Allocation::Free => 0,
            Allocation::PosixAligned if state.known(result)? as u32 != 0 => 0,
            Allocation::PosixAligned => {
                let stored = self.peek(state, pointer, (self.layout.bits / 8) as u8);
                state.known(stored.here())?
            }
            Allocation::Malloc | Allocation::Calloc | Allocation::Aligned | Allocation::Realloc => {
                state.known(result)?
            }
        };
        let is_in_arena = state.kernel().mappings.region(start).is_some_and(|region| region.backing == Backing::Arena);
        let heap = &mut state.kernel_mut().heap;
        heap.request = None;
        let is_resized = function == Allocation::Realloc && (start != 0 || size == 0);
        let old = if is_resized { Rc::make_mut(&mut heap.blocks).remove(&pointer) } else { None };
        if !is_in_arena {
            return Ok(());
        }
        // The bytes that the allocator has given a meaning.
        let (kept, cleared) = match old {
            Some(old) => (old.size.min(size), old.cleared.min(size)),
            None if function == Allocation::Calloc || (is_resized && pointer != 0) => (size, size),
            None => (0, 0),
        };
        heap.generation += 1;
        Rc::make_mut(&mut heap.blocks).insert(start, Block { size, cleared, generation: heap.generation });
        state.memory.cells.forget(start + kept..start.saturating_add(size));
        Ok(())
    }

    /// The process asks the kernel for memory. If that may be for a `malloc` that has no symbol, no block is noted.
    pub(super) fn check_allocator_is_known(&self, state: &State) -> Result<(), Stop> {
        let has_c_library = !state.kernel().start_up.entered.is_empty();
        if self.world.rules.guards_heap && has_c_library && !self.file().names_c_library && self.is_program(state) {
            let reason = "the environment can change the heap's layout, and no symbol says where `malloc` is";
            return Err(Reason::unsupported(reason)
                .hint("Check the file before it is stripped, or give `env_max` 0.")
                .into());
        }
        Ok(())
    }
}
