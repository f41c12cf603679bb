//! Null pointers that the code follows by its own fault.
//!
//! The caller's data is taken to lead to memory. That excuses neither a null pointer that the code makes, nor one that
//! it tests for, and so expects, and that only one of two artifacts then follows.

use guard_core::Reason;
use guard_smt::{Op, Term, Terms};
use rustc_hash::{FxHashMap, FxHashSet};

use super::split;
use crate::Word;
use crate::elf::PAGE;
use crate::run::Run;
use crate::state::State;

/// For each pointer, the paths on which each artifact follows it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Dereferences(FxHashMap<Term, [FxHashSet<Term>; 2]>);

impl Dereferences {
    pub fn contains(&self, pointer: Word) -> bool {
        pointer.written().is_some_and(|term| self.0.contains_key(&term))
    }
}

/// `roots` and all their parts.
fn subterms(terms: &Terms, mut roots: Vec<Term>) -> FxHashSet<Term> {
    let mut seen = FxHashSet::default();
    while let Some(term) = roots.pop() {
        if seen.insert(term) {
            roots.extend(terms.args(term));
        }
    }
    seen
}

impl Run<'_> {
    /// When `pointer` is a constant in the unmapped first page, or a choice that falls on one.
    ///
    /// Text and bare bytes are often for a machine that has memory there.
    pub(crate) fn is_own_null(&mut self, pointer: Word) -> Term {
        if self.image.is_bare() {
            return Terms::FALSE;
        }
        let image = self.image;
        let (base, offset) = split(&mut self.alu, pointer);
        let is_null = |constant: u64| {
            let address = constant.wrapping_add(offset);
            if address < PAGE && image.segment(address).is_none() { Terms::TRUE } else { Terms::FALSE }
        };
        let Some(base) = base else { return is_null(0) };
        let root = self.indexed_choice(base).unwrap_or(base);
        let terms = &mut self.alu.terms;
        let mut when = FxHashMap::default();
        let mut pending = vec![root];
        while let Some(term) = pending.pop() {
            let found = match (terms.op(term), terms.args(term).as_slice()) {
                (Op::Ite, &[condition, yes, no]) => match [yes, no].map(|arm| when.get(&arm).copied()) {
                    [Some(yes), Some(no)] => terms.ite(condition, yes, no),
                    [None, _] => {
                        pending.extend([term, yes]);
                        continue;
                    }
                    [_, None] => {
                        pending.extend([term, no]);
                        continue;
                    }
                },
                _ => terms.as_u64(term).map_or(Terms::FALSE, is_null),
            };
            when.insert(term, found);
        }
        when[&root]
    }

    /// If `sum` adds an index to a choice between the image's arrays, that choice.
    fn indexed_choice(&mut self, sum: Term) -> Option<Term> {
        if self.alu.terms.op(sum) != Op::BvAdd {
            return None;
        }
        let mut addends = self.alu.terms.args(sum).into_iter();
        addends.find(|&addend| self.alu.terms.op(addend) == Op::Ite && self.term_origin(addend).is_in_image())
    }

    /// The code accesses `address`, which was not computed from the stack pointer.
    pub(super) fn note_dereference(&mut self, state: &State, address: Word) {
        let is_null = self.is_own_null(address);
        if is_null != Terms::FALSE {
            self.cut_if(state, is_null, Reason::opaque("the code may follow a null pointer of its own making"));
        }
        if let Some(pointer) = split(&mut self.alu, address).0 {
            let paths = self.accesses.dereferences.0.entry(pointer).or_default();
            paths[usize::from(self.is_second)].insert(self.paths.condition(state.path));
        }
    }

    /// Where a test for null guards an access, both artifacts must follow the null pointer, or neither.
    pub(crate) fn compare_null_checks(&mut self, start: &State) {
        let mut shared = self.accesses.dereferences.0.clone();
        shared.retain(|_, [ours, theirs]| !ours.is_empty() && !theirs.is_empty() && ours != theirs);
        let guards = shared.values().flatten().flatten().copied().collect();
        let tests = subterms(&self.alu.terms, guards);
        let mut differs = Terms::FALSE;
        for (pointer, paths) in shared {
            let is_null = self.alu.is_zero(self.alu.word(pointer));
            let is_null = self.alu.term(is_null);
            if tests.contains(&is_null) {
                let terms = &mut self.alu.terms;
                let [ours, theirs] = paths.map(|paths| terms.any(paths));
                let agree = terms.eq(ours, theirs);
                let here = terms.and_not(is_null, agree);
                differs = terms.or(differs, here);
            }
        }
        let reason = Reason::opaque("one artifact may follow a null pointer that the other tests for");
        self.cut_if(start, differs, reason.hint("Rule that input out in `requires`."));
    }
}
