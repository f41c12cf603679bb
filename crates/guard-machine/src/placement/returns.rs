//! Return addresses, which are the code's own, but say nothing of its place while they are only saved and returned to.

use crate::run::Run;
use crate::state::State;
use crate::{Flow, Word};

impl Run<'_> {
    /// An instruction reads `word` from `register`.
    #[inline]
    pub(crate) fn note_register_read(&mut self, register: usize, word: Word) {
        if self.layout.link == Some(register) && word.known().is_some() {
            self.addresses.held = Some(word);
        }
    }

    /// An instruction stores the return address `word`.
    pub(crate) fn note_saved_return(&mut self, word: Word) {
        self.addresses.held = None;
        self.addresses.has_saved_return |= word.known().is_some() && !self.image.has_own_address;
    }

    /// An instruction loads `word` from `address`, where a return address may have been saved.
    pub(super) fn note_return_load(&mut self, state: &mut State, address: Word, word: Word) {
        if !self.addresses.has_saved_return || self.accesses.depends_on_placement || !self.is_from_stack(address) {
            return;
        }
        let Some(offset) = self.alu.sub(address, self.entry_stack).known_signed() else {
            self.accesses.depends_on_placement = true;
            return;
        };
        let [size, whole] = [word.width(), self.layout.bits].map(|bits| i64::from(bits / 8));
        if size == whole && offset % whole == 0 {
            self.addresses.held = Some(word);
            return;
        }
        for byte in [offset, offset.wrapping_add(size - 1)] {
            let slot = self.alu.offset(self.entry_stack, byte & -whole);
            let saved = self.read(state, slot, whole as u8);
            self.note_handled(saved);
        }
    }

    /// An instruction has ended with `flow`.
    #[inline]
    pub(crate) fn note_flow(&mut self, flow: Flow) {
        if let Some(word) = self.addresses.held.take()
            && !matches!(flow, Flow::Jump(_) | Flow::Call(_) | Flow::Return(_))
        {
            self.note_handled(word);
        }
    }
}
