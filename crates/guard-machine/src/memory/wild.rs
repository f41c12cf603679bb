//! Addresses that the code makes itself, and that may lead nowhere.
//!
//! The caller's pointers are taken to lead to memory. That says nothing of an index into one of the image's arrays or
//! into the frame, nor of an address with no pointer in it. Each of those must be shown to stay in memory that exists.

use std::ops::Range;

use guard_core::Reason;
use guard_smt::{Op, Term, Terms};
use rustc_hash::FxHashMap;

use super::origin::FARTHEST_ADDEND;
use super::{DEEPEST_FRAME, split};
use crate::Word;
use crate::elf::PAGE;
use crate::run::Run;
use crate::state::State;

/// An index may reach this far above the entry stack pointer, where the arguments are.
const HIGHEST_ARGUMENT: i64 = 4096;

impl Run<'_> {
    /// When `address` is an offset from a term that `is_base` accepts, through sums, choices and masks.
    pub(crate) fn when_based_on(&mut self, address: Term, is_base: impl Fn(&Terms, Term) -> bool) -> Term {
        self.when_base(address, true, |run, term| {
            let is_base = is_base(&run.alu.terms, term);
            run.alu.terms.bool(is_base)
        })
    }

    /// The same, where `when_base` says when a term is such a base. If those `are_certain` to be pointers, the difference
    /// of two is a number.
    pub(super) fn when_base(
        &mut self,
        address: Term,
        are_certain: bool,
        when_base: impl Fn(&mut Self, Term) -> Term,
    ) -> Term {
        let mut when = FxHashMap::default();
        let mut pending = vec![address];
        while let Some(&term) = pending.last() {
            let terms = &self.alu.terms;
            let op = terms.op(term);
            let args = terms.args(term);
            let drops_top = |&mask: &Term| terms.as_u64(mask).is_some_and(|mask| mask >> (terms.width(term) - 1) == 0);
            let parts = match op {
                Op::Ite => &args[1..],
                Op::BvSub if !are_certain => &args[..1],
                Op::BvAnd if args.iter().any(drops_top) => &[],
                Op::BvAdd | Op::BvSub | Op::BvAnd | Op::BvOr | Op::BvXor => &args[..],
                // A pointer whose low bits are replaced.
                Op::Concat if matches!(terms.op(args[0]), Op::Extract(..)) => &args[..1],
                Op::Extract(top, _) if top + 1 == self.layout.bits => &args[..],
                _ => &[],
            };
            if let Some(&part) = parts.iter().find(|&part| !when.contains_key(part)) {
                pending.push(part);
                continue;
            }
            let found: Vec<Term> = parts.iter().map(|part| when[part]).collect();
            let terms = &mut self.alu.terms;
            let found = match (op, found.as_slice()) {
                (_, []) => when_base(self, term),
                (Op::Ite, &[yes, no]) => terms.ite(args[0], yes, no),
                (Op::BvSub, &[from, less]) => terms.and_not(from, less),
                _ => terms.any(found),
            };
            when.insert(term, found);
            pending.pop();
        }
        when[&address]
    }

    /// When `address` is an offset from one in the image.
    pub(crate) fn when_in_image(&mut self, address: Word) -> Term {
        let image = self.image;
        let is_anchor = |value: u64| image.segment_near(value).is_some() || image.folded.contains(&value);
        let address = self.alu.term(address);
        self.when_base(address, true, |run, term| match run.alu.terms.as_u64(term) {
            Some(value) => run.alu.terms.bool(is_anchor(value)),
            None => run.when_standing_for_own(term).image,
        })
    }

    /// When `address` is an offset from the stack pointer.
    pub(super) fn when_on_stack(&mut self, address: Word) -> Term {
        if !self.is_from_stack(address) {
            return Terms::FALSE;
        }
        let stack = self.entry_stack.written();
        let address = self.alu.term(address);
        self.when_base(address, true, |run, term| {
            if Some(term) == stack { Terms::TRUE } else { run.when_standing_for_own(term).stack }
        })
    }

    /// Whether `address` shows no array and no pointer of the caller's. A linker that folds a large offset into an
    /// array's address leaves just an index and a number.
    pub(crate) fn is_unanchored(&mut self, address: Word) -> bool {
        let (Some(base), offset) = split(&mut self.alu, address) else { return false };
        let origin = self.origin(address);
        if self.image.may_be_firmware() || origin.stack || self.when_in_image(address) != Terms::FALSE {
            return false;
        }
        let terms = &self.alu.terms;
        let is_small =
            terms.range(base).ends().is_some_and(|(_, high)| u64::try_from(high).is_ok_and(|high| high < PAGE));
        let is_index = is_small || matches!(terms.op(base), Op::BvMul | Op::BvShl);
        let distance = Word::new(address.width(), offset).known_signed().map_or(0, i64::unsigned_abs);
        is_index || (self.image.has_own_address && distance >= FARTHEST_ADDEND)
    }

    /// Unless the caller gave `address`, there is no proof until the access is shown to reach memory.
    pub(super) fn demand_mapped(&mut self, state: &State, address: Word, size: u8, is_write: bool) {
        // An address is checked against the spec's ranges in the first artifact only.
        if self.bounds.is_some() {
            self.accesses.named.extend(address.known());
            return;
        }
        let is_own = match address.known() {
            // In text with data of its own, any known address may be an offset from that.
            Some(_) if self.image.may_be_firmware() && self.image.segments.len() == 1 => return,
            Some(at) if self.accesses.named.contains(&at) => return,
            Some(_) => Terms::TRUE,
            None if self.is_unanchored(address) => Terms::TRUE,
            None => self.when_in_image(address),
        };
        if is_own != Terms::FALSE {
            let areas = self.image.areas();
            let is_inside = self.is_in_any(address, size, &areas);
            let strays = self.alu.terms.and_not(is_own, is_inside);
            self.cut_stray(state, strays, "this access may lie outside the artifact's own data");
        }
        if is_own != Terms::TRUE {
            let is_baseless = self.when_baseless(address);
            let is_in_block = self.demand_in_block(state, address, size);
            let is_baseless = self.alu.terms.and_not(is_baseless, is_in_block);
            self.cut_stray(state, is_baseless, "this address may come from no pointer that the caller gave");
        }
        if self.is_from_stack(address) {
            self.demand_on_stack(state, address, size, is_write);
        }
    }

    /// Above the frame, compiled code may change only what it has read as an argument.
    fn demand_on_stack(&mut self, state: &State, address: Word, size: u8, is_write: bool) {
        let offset = self.alu.sub(address, self.entry_stack);
        let above = offset.known().filter(|&offset| offset < HIGHEST_ARGUMENT.cast_unsigned());
        if !is_write {
            self.given.arguments.extend(above.into_iter().flat_map(|first| first..first + u64::from(size)));
        }
        let is_free =
            !is_write || self.image.may_be_firmware() || above.is_some_and(|at| self.given.arguments.contains(&at));
        let reach = if is_free { HIGHEST_ARGUMENT } else { self.frame_top() + 1 - i64::from(size) };
        let above_floor = self.alu.offset(offset, DEEPEST_FRAME);
        let is_inside = self.alu.ult(above_floor, offset.like(DEEPEST_FRAME + reach));
        if is_inside.known() == Some(1) {
            return;
        }
        let is_inside = self.alu.term(is_inside);
        let is_own = self.when_on_stack(address);
        let strays = self.alu.terms.and_not(is_own, is_inside);
        self.cut_stray(state, strays, "an index into the frame may leave it");
    }

    fn is_in_any(&mut self, address: Word, size: u8, areas: &[Range<u64>]) -> Term {
        let mut is_inside = Terms::FALSE;
        for area in areas {
            let places = (area.end - area.start + 1).saturating_sub(size.into());
            let offset = self.alu.sub(address, Word::new(address.width(), area.start));
            let is_here = self.alu.ult(offset, Word::new(address.width(), places));
            let is_here = self.alu.term(is_here);
            is_inside = self.alu.terms.or(is_inside, is_here);
        }
        is_inside
    }

    fn cut_stray(&mut self, state: &State, strays: Term, message: &str) {
        if strays != Terms::FALSE {
            let hint = "Bound its index in `requires`, or name the memory in `readable` or `writable`.";
            self.cut_if(state, strays, Reason::opaque(message).hint(hint));
        }
    }
}
