//! Whether two values agree. An address in an artifact's own image stands for what it leads to.

use guard_smt::{Op, Term, Terms};

use super::Comparer;
use super::footprint::{NARROWEST_ADDRESS, SMALL};
use crate::Word;
use crate::memory::split;
use crate::run::Run;

/// A choice between values is followed for this many steps. What is left is an address that is not understood.
const MOST_STEPS: u32 = 1024;

/// One case in which a value is an address in the image.
#[derive(Clone, Copy)]
struct Pointer {
    when: Term,
    /// The known address that it is an offset from, if there is one.
    anchor: Option<u64>,
}

impl Run<'_> {
    /// The cases in which `value` is an address. One that was read from memory may be any of `stored`.
    fn pointers(&mut self, value: Word, stored: &[u64]) -> Vec<Pointer> {
        let mut pointers = Vec::new();
        let mut pending = vec![(Terms::TRUE, self.alu.term(value))];
        let mut steps = 0;
        while let Some((when, term)) = pending.pop() {
            let origin = self.term_origin(term);
            let is_reloaded = origin.reloaded && !stored.is_empty();
            if !origin.is_in_image() && !is_reloaded {
                continue;
            }
            steps += 1;
            let terms = &mut self.alu.terms;
            match (terms.op(term), terms.args(term).as_slice()) {
                (Op::Ite, &[condition, yes, no]) if steps < MOST_STEPS => {
                    pending.extend([(terms.and(when, condition), yes), (terms.and_not(when, condition), no)]);
                    continue;
                }
                (Op::ZeroExtend(_) | Op::SignExtend(_), &[inner]) => {
                    pending.push((when, inner));
                    continue;
                }
                _ => {}
            }
            let word = self.alu.word(term);
            let (base, offset) = split(&mut self.alu, word);
            let has_one_address = base.is_none_or(|base| !self.term_origin(base).is_in_image());
            if has_one_address && self.image.segment_near(offset).is_some() {
                pointers.push(Pointer { when, anchor: Some(offset) });
                continue;
            }
            let wide = self.alu.zext(word, 64);
            for &address in stored {
                let is_this = self.alu.eq(wide, Word::new(64, address));
                let is_this = self.alu.term(is_this);
                pointers.push(Pointer { when: self.alu.terms.and(when, is_this), anchor: Some(address) });
            }
            let signed = self.alu.sext(word, 64);
            let shifted = self.alu.offset(signed, SMALL.cast_signed());
            let is_small = self.alu.ult(shifted, Word::new(64, 2 * SMALL));
            let is_small = self.alu.term(is_small);
            pointers.push(Pointer { when: self.alu.terms.and_not(when, is_small), anchor: None });
        }
        pointers
    }

    /// The anchors of the addresses that this artifact stores, and whether each has one.
    fn stored_anchors(&mut self) -> (Vec<u64>, bool) {
        let stores = self.footprint.as_ref().map(|footprint| footprint.address_stores.clone()).unwrap_or_default();
        let pointers: Vec<Pointer> = stores.iter().flat_map(|store| self.pointers(store.value, &[])).collect();
        let mut anchors: Vec<u64> = pointers.iter().filter_map(|pointer| pointer.anchor).collect();
        let are_all = anchors.len() == pointers.len();
        anchors.sort_unstable();
        anchors.dedup();
        // Zero is no object's address, so it stands for those that are not understood.
        anchors.extend((!are_all).then_some(0));
        (anchors, are_all)
    }
}

impl Comparer<'_, '_> {
    /// Finds the addresses that each side's memory may hold, unless they all mean the same to both.
    pub(super) fn find_stored_addresses(&mut self) {
        if self.are_identical || self.run.is_replay {
            return;
        }
        let [(ours, are_all_ours), (theirs, are_all_theirs)] =
            [0, 1].map(|side| self.on_side(side, Run::stored_anchors));
        let are_shared = are_all_ours
            && are_all_theirs
            && ours.iter().chain(&theirs).all(|&address| self.images.same_target([address; 2]).is_some());
        if !are_shared {
            self.stored = [ours, theirs];
        }
    }

    /// When a caller could tell the two values apart.
    pub(super) fn disagreement(&mut self, values: [Word; 2]) -> Term {
        let differs = self.run.alu.ne(values[0], values[1]);
        let differs = self.run.alu.term(differs);
        if self.are_identical || values[0].width() < 8 * u32::from(NARROWEST_ADDRESS) {
            return differs;
        }
        if self.run.is_replay {
            return if self.surely_disagree(values) { Terms::TRUE } else { Terms::FALSE };
        }
        let pointers = [0, 1].map(|side| {
            let stored = self.stored[side].clone();
            self.on_side(side, |run| run.pointers(values[side], &stored))
        });
        let is_pointer = self.run.alu.terms.any(pointers.iter().flatten().map(|pointer| pointer.when));
        if is_pointer == Terms::FALSE {
            return differs;
        }
        let [ours, theirs] = values.map(|value| self.run.alu.zext(value, 64));
        let mut agree = Terms::FALSE;
        for (one, other) in pointers[0].iter().flat_map(|one| pointers[1].iter().map(move |other| (one, other))) {
            let Some((own, twin)) = one.anchor.zip(other.anchor) else { continue };
            let Some(object) = self.images.same_target([own, twin]) else { continue };
            let alu = &mut self.run.alu;
            let moved = alu.offset(ours, twin.wrapping_sub(own).cast_signed());
            let offset = alu.sub(ours, Word::new(64, object.start));
            let is_twin = alu.eq(moved, theirs);
            let is_inside = alu.ult(offset, Word::new(64, object.end - object.start + 1));
            let all = [one.when, other.when, alu.term(is_twin), alu.term(is_inside)];
            let all = alu.terms.all(all);
            agree = alu.terms.or(agree, all);
        }
        let terms = &mut self.run.alu.terms;
        let disagree = terms.not(agree);
        terms.ite(is_pointer, disagree, differs)
    }

    pub(super) fn is_address(&mut self, side: usize, value: Word) -> bool {
        self.on_side(side, |run| run.origin(value).is_in_image())
    }

    fn surely_disagree(&mut self, values: [Word; 2]) -> bool {
        let Some((ours, theirs)) = values[0].known().zip(values[1].known()) else { return false };
        match [0, 1].map(|side| self.is_address(side, values[side])) {
            [false, false] => ours != theirs,
            [true, true] => self.images.differ([ours, theirs]),
            [true, false] => ours != theirs && self.images.both[0].segment(ours).is_some(),
            [false, true] => ours != theirs && self.images.both[1].segment(theirs).is_some(),
        }
    }
}
