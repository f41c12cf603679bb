//! The caller's memory that only one artifact touches.
//!
//! A caller of one artifact has to supply only the memory that this one reads, and has to let it write only where it
//! does. So the other can replace it only if it reads no other page and writes no other page, or if the spec names
//! that memory.

use guard_core::Reason;
use guard_smt::{Op, Term, Terms};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Word;
use crate::elf::PAGE;
use crate::memory::{last_address, split};
use crate::run::Run;
use crate::state::State;

/// An access to the caller's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Touch {
    pub(super) is_made: Term,
    pub(super) address: Term,
    pub(super) size: u8,
    pub(super) is_write: bool,
}

/// One artifact's reads, or its writes, that the other does not plainly make too.
pub(super) struct Shortfall {
    is_write: bool,
    pub needs: Vec<Touch>,
    /// The other's accesses that would do.
    pub supplies: Vec<Touch>,
}

/// An address as a term plus a constant.
type Byte = (Option<Term>, u64);

impl Run<'_> {
    /// The code accesses `address`. The image and the stack are there for any caller.
    pub(crate) fn note_touch(&mut self, state: &State, address: Word, size: u8, is_write: bool) {
        if self.footprint.is_none() || self.is_unanchored(address) {
            return;
        }
        let path = self.paths.condition(state.path);
        let is_own = self.when_in_image(address);
        let mut is_made = self.alu.terms.and_not(path, is_own);
        if self.is_from_stack(address) {
            let base = split(&mut self.alu, address).0;
            let Some(choice) = base.filter(|&base| self.alu.terms.op(base) == Op::Ite) else { return };
            let stack = self.entry_stack.written();
            let is_local = self.when_based_on(choice, |_, term| Some(term) == stack);
            is_made = self.alu.terms.and_not(is_made, is_local);
        }
        let address = self.alu.term(address);
        if let Some(footprint) = &mut self.footprint
            && is_made != Terms::FALSE
        {
            footprint.touches.push(Touch { is_made, address, size, is_write });
        }
    }

    /// What one artifact `needs` that is not plainly among the other's `supplies`, for each side and kind of access.
    pub(super) fn shortfalls(
        &mut self,
        needs: &[Vec<Touch>; 2],
        supplies: &[Vec<Touch>; 2],
        start: &State,
    ) -> Vec<Shortfall> {
        let mut shortfalls = Vec::new();
        for (side, is_write) in [(0, false), (0, true), (1, false), (1, true)] {
            // The first artifact is held to `readable` and `writable` already.
            if side == 0 && self.bounds.is_some() {
                continue;
            }
            let mut seen = FxHashSet::default();
            let ours: Vec<_> =
                needs[side].iter().filter(|&touch| touch.is_write == is_write && seen.insert(touch)).collect();
            let theirs: Vec<_> = supplies[1 - side].iter().filter(|touch| touch.is_write || !is_write).collect();
            let needs = self.unmatched(&ours, &theirs, start);
            shortfalls.push(Shortfall { is_write, needs, supplies: theirs.into_iter().copied().collect() });
        }
        shortfalls
    }

    /// When a need lies in a page that no supply does, unless there is no need.
    pub(super) fn may_fault(&mut self, Shortfall { is_write, needs, supplies }: &Shortfall) -> Option<(Term, Reason)> {
        needs.first()?;
        let anywhere = self.alu.fresh("an address that one artifact needs", self.layout.bits);
        let is_needed = self.touches_page_of(anywhere, needs);
        let is_supplied = self.touches_page_of(anywhere, supplies);
        let (verb, field) = if *is_write { ("write", "writable") } else { ("read", "readable") };
        let reason = Reason::opaque(format!("one artifact may {verb} memory that the other does not, and fault"));
        Some((self.alu.terms.and_not(is_needed, is_supplied), reason.hint(format!("Name that memory in `{field}`."))))
    }

    /// Each of `ours`, for the runs in which the spec does not name its bytes, and `theirs` do not plainly have them.
    fn unmatched(&mut self, ours: &[&Touch], theirs: &[&Touch], start: &State) -> Vec<Touch> {
        let mut paths: FxHashMap<Byte, FxHashSet<Term>> = FxHashMap::default();
        for touch in theirs {
            for byte in self.spaced_bytes(touch, 1) {
                paths.entry(byte).or_default().insert(touch.is_made);
            }
        }
        let mut is_touched = FxHashMap::default();
        let mut unmatched = Vec::new();
        for &touch in ours {
            let mut is_safe = Terms::TRUE;
            for byte in self.spaced_bytes(touch, usize::from(touch.size - 1).max(1)) {
                let terms = &mut self.alu.terms;
                let here = match paths.get(&byte) {
                    Some(paths) if paths.contains(&touch.is_made) => Terms::TRUE,
                    Some(paths) => *is_touched.entry(byte).or_insert_with(|| terms.any(paths.iter().copied())),
                    None => Terms::FALSE,
                };
                is_safe = terms.and(is_safe, here);
            }
            if is_safe != Terms::TRUE && self.bounds.is_some() {
                let is_named = self.is_allowed(start, self.alu.word(touch.address), touch.size, touch.is_write);
                is_safe = self.alu.terms.or(is_safe, is_named);
            }
            let is_made = self.alu.terms.and_not(touch.is_made, is_safe);
            if is_made != Terms::FALSE {
                unmatched.push(Touch { is_made, ..*touch });
            }
        }
        unmatched
    }

    /// The first byte of `touch`, and each one that is `step` after another.
    fn spaced_bytes(&mut self, touch: &Touch, step: usize) -> impl Iterator<Item = Byte> + use<> {
        self.cx.budget.watchdog().charge();
        let address = self.alu.word(touch.address);
        let (base, offset) = split(&mut self.alu, address);
        let last = last_address(self.layout.bits);
        (0..touch.size).step_by(step).map(move |at| (base, offset.wrapping_add(at.into()) & last))
    }

    /// That one of `touches` is made in the page of `address`.
    fn touches_page_of<'t>(&mut self, address: Word, touches: impl IntoIterator<Item = &'t Touch>) -> Term {
        let alu = &mut self.alu;
        let low = PAGE.ilog2();
        let width = address.width() - low;
        let page = alu.field(address, low, width);
        let mut cases = Vec::new();
        for touch in touches {
            for at in [0, touch.size - 1] {
                let byte = alu.offset(alu.word(touch.address), at.into());
                let touched = alu.field(byte, low, width);
                let is_here = alu.eq(touched, page);
                let is_here = alu.term(is_here);
                cases.push(alu.terms.and(touch.is_made, is_here));
            }
        }
        alu.terms.any(cases)
    }
}
