//! Null pointers that the code follows by its own fault.
//!
//! The caller's data is taken to lead to memory. That excuses neither a null pointer that the code makes, nor one that
//! it tests for, and so expects, and then follows. In a comparison, both artifacts may follow that one.

use guard_core::Reason;
use guard_smt::{Op, Term, Terms};
use rustc_hash::{FxHashMap, FxHashSet};

use super::making::reached;
use super::split;
use crate::Word;
use crate::elf::PAGE;
use crate::run::{Run, Site};
use crate::state::State;

#[derive(Clone, Debug, Default)]
pub(crate) struct Dereferences {
    /// For each pointer, the paths on which each artifact follows it.
    paths: FxHashMap<Term, [FxHashSet<Term>; 2]>,
    /// Each pointer and path of an access that faults if the pointer is null, and whether that is surely the pointer.
    direct: FxHashMap<(Term, Term), (Site, bool)>,
}

impl Dereferences {
    pub fn contains(&self, pointer: Word) -> bool {
        pointer.written().is_some_and(|term| self.paths.contains_key(&term))
    }

    pub fn pointers(&self) -> impl Iterator<Item = Term> {
        self.paths.keys().copied()
    }

    /// The terms that the addresses are computed from.
    pub fn sources(&self, terms: &Terms) -> FxHashSet<Term> {
        subterms(terms, self.pointers().collect())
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

/// The terms that some part of `roots` compares with zero.
fn tested_for_zero(terms: &Terms, roots: Vec<Term>) -> FxHashSet<Term> {
    let tested = |term: Term| match (terms.op(term), terms.args(term).as_slice()) {
        (Op::Eq, &[value, zero] | &[zero, value]) if terms.as_u64(zero) == Some(0) => Some(value),
        _ => None,
    };
    subterms(terms, roots).into_iter().filter_map(tested).collect()
}

impl Run<'_> {
    /// When `pointer` is a constant in the unmapped first page, or a choice that falls on one.
    ///
    /// Text and bare bytes are often for a machine that has memory there.
    pub(crate) fn is_own_null(&mut self, pointer: Word) -> Term {
        if self.image.may_be_firmware() {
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
        let mut when = FxHashMap::default();
        let mut pending = vec![root];
        while let Some(term) = pending.pop() {
            let terms = &mut self.alu.terms;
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
                _ => match terms.as_u64(term) {
                    Some(constant) => is_null(constant),
                    None if is_null(0) == Terms::TRUE => self.when_standing_for_own(term).null,
                    None => Terms::FALSE,
                },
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
        let indexed = if self.bounds.is_some() || self.image.may_be_firmware() {
            Vec::new()
        } else {
            self.possible_pointers(address)
        };
        let mut is_null = self.is_own_null(address);
        for &pointer in &indexed {
            let is_this_null = self.is_own_null(self.alu.word(pointer));
            is_null = self.alu.terms.or(is_null, is_this_null);
        }
        if is_null != Terms::FALSE {
            self.cut_if(state, is_null, Reason::opaque("the code may follow a null pointer of its own making"));
        }
        let (Some(pointer), offset) = split(&mut self.alu, address) else { return };
        let path = self.paths.condition(state.path);
        let site = self.site(state);
        let Dereferences { paths, direct } = &mut self.accesses.dereferences;
        paths.entry(pointer).or_default()[usize::from(self.is_second)].insert(path);
        if offset < PAGE && !self.image.may_be_firmware() && self.image.segment(offset).is_none() {
            direct.entry((pointer, path)).or_insert((site, true));
        }
        for pointer in indexed {
            direct.entry((pointer, path)).or_insert((site, false));
        }
    }

    /// A pointer that was tested for null on the way to an access must not be null there. Nor may `requires` leave
    /// only runs that follow a null pointer.
    pub(crate) fn demand_not_null(&mut self) {
        let direct = std::mem::take(&mut self.accesses.dereferences.direct);
        let roots = direct.keys().flat_map(|&(pointer, path)| [pointer, path]).collect();
        let tested = tested_for_zero(&self.alu.terms, roots);
        self.doubt_bare_indices(&direct);
        let mut follows_null = Terms::FALSE;
        for ((pointer, path), (site, is_sure)) in direct {
            self.cx.budget.watchdog().charge();
            let is_null = self.alu.is_zero(self.alu.word(pointer));
            let is_null = self.alu.term(is_null);
            let faults = self.alu.terms.and(path, is_null);
            if is_sure && self.alu.terms.args(pointer).is_empty() {
                follows_null = self.alu.terms.or(follows_null, faults);
            }
            // The first test spares most accesses a walk over their own path.
            if !tested.contains(&pointer)
                && self.when_based_on(pointer, |_, term| tested.contains(&term)) == Terms::FALSE
            {
                continue;
            }
            let tested = tested_for_zero(&self.alu.terms, vec![pointer, path]);
            let is_expected = match self.alu.terms.op(pointer) {
                _ if tested.contains(&pointer) => Terms::TRUE,
                Op::Ite => self.when_based_on(pointer, |_, term| tested.contains(&term)),
                _ => continue,
            };
            let reason = Reason::opaque("the code tests a pointer for null, and may then follow it though it is");
            let faults = self.alu.terms.and(faults, is_expected);
            let hint = if is_sure {
                "Rule that input out in `requires`."
            } else {
                "If it is an index, say so in `signature`."
            };
            self.ledger.unknown_if_possible(faults, reason.hint(hint), site);
        }
        if follows_null != Terms::FALSE && !self.ledger.premises().is_empty() {
            let reason = Reason::vacuous("the preconditions make every run follow a null pointer");
            self.ledger.must_be_possible(self.alu.terms.not(follows_null), reason.hint("Check `requires`."));
        }
    }

    /// Where a compiler knows that a pointer is null, it leaves just the index. So without a signature, an argument
    /// that is followed only while another is zero may be no pointer.
    fn doubt_bare_indices(&mut self, direct: &FxHashMap<(Term, Term), (Site, bool)>) {
        let Some(frame) = self.given.frame.filter(|_| !self.given.has_signature && self.bounds.is_none()) else {
            return;
        };
        let terms = &self.alu.terms;
        let is_argument = |term: Term| {
            matches!(terms.op(term), Op::Var(_)) && term.is_older_than(frame) && terms.width(term) == self.layout.bits
        };
        let has_null_argument = |path: Term| {
            let conjuncts = reached(terms, vec![path], |op| if op == Op::And { 0..2 } else { 0..0 });
            conjuncts.into_iter().any(|test| match (terms.op(test), terms.args(test).as_slice()) {
                (Op::Eq, &[value, zero]) => is_argument(value) && terms.as_u64(zero) == Some(0),
                _ => false,
            })
        };
        let mut doubts: Vec<_> =
            direct.iter().filter(|((pointer, _), (_, is_sure))| *is_sure && is_argument(*pointer)).collect();
        let mut pointers = FxHashSet::default();
        for ((pointer, path), _) in &doubts {
            if !pointers.contains(pointer) && !has_null_argument(*path) {
                pointers.insert(*pointer);
            }
        }
        doubts.retain(|((pointer, _), _)| !pointers.contains(pointer));
        for (&(_, path), &(site, _)) in doubts {
            let reason =
                Reason::opaque("this argument is followed only while another is zero, so it may be an index from null");
            self.ledger.unknown_if_possible(path, reason.hint("Give `signature`, or build with `-g`."), site);
        }
    }

    /// Where a test for null guards an access, both artifacts must follow the null pointer, or neither.
    pub(crate) fn compare_null_checks(&mut self, start: &State) {
        let mut shared = self.accesses.dereferences.paths.clone();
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
