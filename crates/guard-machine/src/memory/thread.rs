//! What the ABI promises of the thread pointer, in a function whose file has thread-local variables.

use crate::elf::PAGE;
use crate::run::Run;
use crate::state::State;
use crate::{Image, Word};

impl Run<'_> {
    fn thread_pointer(&self, state: &State) -> Option<Word> {
        let has_variables = self.image.thread_locals.shape[0] > 0 && state.kernel.is_none();
        self.layout.thread.filter(|_| has_variables).map(|register| state.registers[register])
    }

    /// Assumes that a thread's variables are aligned as they ask, and lie apart from the image.
    pub(crate) fn place_thread_locals(&mut self, state: &State, image: &Image) {
        let [size, alignment] = image.thread_locals.shape;
        let Some(pointer) = self.layout.thread.filter(|_| size > 0).map(|register| state.registers[register]) else {
            return;
        };
        let reach = size.saturating_add(PAGE).min(Image::LARGEST);
        let low = self.alu.and(pointer, Word::new(pointer.width(), alignment.clamp(1, PAGE) - 1));
        let mut is_placed = self.alu.is_zero(low);
        for segment in &image.segments {
            let offset = self.alu.sub(pointer, Word::new(pointer.width(), segment.range.start.wrapping_sub(reach)));
            let is_apart =
                self.alu.ult(Word::new(pointer.width(), segment.range.end - segment.range.start + 2 * reach), offset);
            is_placed = self.alu.and(is_placed, is_apart);
        }
        let is_placed = self.alu.term(is_placed);
        self.ledger.assume(is_placed);
    }

    /// The word at `address`, if that is where x86 keeps a copy of its thread pointer, which code cannot read otherwise.
    #[inline]
    pub(super) fn thread_pointer_at(&self, state: &State, address: Word, size: u8) -> Option<Word> {
        let is_copy = self.layout.keeps_thread_pointer && u32::from(size) * 8 == self.layout.bits;
        self.thread_pointer(state).filter(|&pointer| is_copy && pointer == address)
    }
}
