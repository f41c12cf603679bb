//! Variables that the code finds by a register: thread-local ones, and on RISC-V those near `gp`.

use guard_core::Reason;

use super::Footprint;
use super::objects::Images;
use crate::Image;
use crate::run::Run;
use crate::state::State;

/// The initial bytes of the thread-local variables, if they are known and hold no address.
fn plain_template(image: &Image) -> Option<Vec<u64>> {
    let stored = image.thread_locals.stored.clone();
    let is_plain = |at: u64| image.gaps.within(at, 1).is_none() && image.segment_near(image.word(at, 4)).is_none();
    stored.map(|at| is_plain(at).then(|| image.word(at, 1))).collect()
}

impl Run<'_> {
    /// Both runs find the same at one offset from such a register, which is so only if the same variable lies there.
    /// It says whether that is so.
    pub(super) fn compare_based_variables(
        &mut self,
        images: &Images<'_>,
        both: &[Footprint; 2],
        start: &State,
    ) -> bool {
        let filed = self.ledger.entries().len();
        let is_used = |side: usize, role: Option<usize>| both[side].base_reads.iter().any(|read| Some(read.0) == role);
        if (0..2).any(|side| is_used(side, self.layout.thread)) {
            let [ours, theirs] = images.both.map(|image| &image.thread_locals);
            let templates = images.both.map(plain_template);
            let is_same = ours.shape == theirs.shape && ours.names == theirs.names;
            if !is_same || templates[0].is_none() || templates[0] != templates[1] {
                self.cut(start, Reason::opaque("the two artifacts may have different thread-local variables"));
            }
        }
        let is_lost = |side: usize| images.both[side].launch.is_some() && images.both[side].global_pointer.is_none();
        if (0..2).any(|side| is_used(side, self.layout.global) && is_lost(side)) {
            let reason = Reason::opaque("the code uses `gp`, and the file does not say where that points");
            self.cut(start, reason.hint("Keep the symbol `__global_pointer$`."));
        }
        self.ledger.entries().len() == filed
    }
}
