//! Whether one artifact can replace another: how their runs end, and what they leave.

mod bases;
mod footprint;
mod lockstep;
mod objects;
mod pointers;
mod result_signs;
mod results;
mod spills;
mod touches;
mod variables;

use std::collections::BTreeMap;

use guard_core::Reason;
use guard_smt::{Effort, Term, Terms};
use rustc_hash::FxHashMap;

use self::footprint::{AddressStore, Ending};
pub(crate) use self::footprint::{Footprint, Writers};
pub(crate) use self::lockstep::Recurrence;

use self::objects::{Globals, Images};
pub(crate) use self::spills::Spills;
pub(crate) use self::variables::Moves;
use crate::memory::Origin;
use crate::run::{Breach, Run};
use crate::state::State;
use crate::{Image, Surroundings, Word};

/// A counterexample shows this many places that differ.
const MOST_SHOWN: usize = 8;
/// Arguments are looked for in this many bytes above the entry stack pointer.
const STACK_ARGUMENTS: u64 = 512;

/// The most terms in a difference that is always left to the deciders.
const LONGEST_STATED: usize = 150;
const CALLS: &str = "calls of undefined functions";

/// A place on which two artifacts must agree.
#[derive(Clone, Debug)]
pub(crate) enum Observed {
    /// A name, and the register, the lowest bit and the width that it means.
    Register(String, (usize, u32, u32)),
    Memory,
}

/// What says which places two artifacts must agree on.
pub(crate) enum Reading<'a> {
    /// The spec names them.
    Observed(Vec<Observed>),
    /// Whatever a caller relies on, with a result in so many bits of each of these registers.
    Signature(&'a [(usize, u32)]),
    /// Whatever a caller relies on.
    Default,
}

/// What a comparison found, besides what it filed.
#[derive(Default)]
pub(crate) struct Compared {
    /// The differences in a replay.
    pub shown: BTreeMap<String, String>,
    /// Whether it is shown that neither artifact goes round a loop for ever unless the other does.
    pub are_loops_related: bool,
}

/// What a run holds for the artifact that it is not looking at.
pub(crate) struct Side<'r> {
    image: &'r Image,
    footprint: Option<Footprint>,
    origins: FxHashMap<Term, Origin>,
}

impl<'r> Side<'r> {
    pub fn new(image: &'r Image, footprint: Footprint) -> Self {
        Self { image, footprint: Some(footprint), origins: FxHashMap::default() }
    }
}

impl<'r> Run<'r> {
    /// Turns to the other artifact.
    pub(crate) fn swap(&mut self, Side { image, footprint, origins }: &mut Side<'r>) {
        std::mem::swap(&mut self.image, image);
        std::mem::swap(&mut self.footprint, footprint);
        std::mem::swap(&mut self.origins, origins);
        self.is_second = !self.is_second;
    }

    /// Files every way in which the artifacts can differ, given the states in which each returns.
    ///
    /// `effort` goes into relating their loops. It fails if the two keep their variables in different places.
    pub(crate) fn compare(
        &mut self,
        second: Side<'r>,
        start: &State,
        second_entry: u64,
        ends: [Vec<State>; 2],
        reading: &Reading<'_>,
        effort: Effort,
    ) -> Result<Compared, Reason> {
        let mut images = Images::new([self.image, second.image], self.layout.bits, &self.cx.budget);
        let are_identical = images.are_identical();
        let footprints = [&self.footprint, &second.footprint].map(|footprint| footprint.clone().unwrap_or_default());
        if !are_identical {
            self.compare_globals(&mut images, &footprints, start)?;
            let have_one_layout = self.compare_based_variables(&images, &footprints, start);
            let mut pieces = footprints.iter().flat_map(|footprint| &footprint.taken_apart);
            let has_unlike_pieces = pieces.any(|&address| images.same_target([address; 2]).is_none());
            if has_unlike_pieces {
                self.cut(
                    start,
                    Reason::opaque("the code takes apart an address that may differ between the artifacts"),
                );
            }
            if self.is_replay && (has_unlike_pieces || !have_one_layout || self.is_given_constants(&images, start)) {
                return Ok(Compared::default());
            }
        }
        self.compare_null_checks(start);
        if let Some(shown) = self.unlike_first_calls() {
            self.breach_if(start, Terms::TRUE, Breach::Differs(CALLS.to_owned()));
            return Ok(Compared { shown: BTreeMap::from([shown]), are_loops_related: false });
        }
        // A replay's blocks lie in the order in which they were asked for, which no caller can tell.
        if self.given.blocks.replayed[0] != self.given.blocks.replayed[1] {
            return Ok(Compared::default());
        }
        let mut second = second;
        let stores_addresses = self.stores_addresses() || {
            self.swap(&mut second);
            let stores = self.stores_addresses();
            self.swap(&mut second);
            stores
        };
        if !self.given.moves.is_empty() {
            let bits = self.layout.bits;
            let mut roots: Vec<Term> = ends[1]
                .clone()
                .iter_mut()
                .flat_map(|end| [end.terms(&mut self.alu, bits), vec![self.paths.condition(end.path)]].concat())
                .collect();
            roots.extend(footprints[1].loops.iter().flat_map(Recurrence::all_terms).chain(footprints[1].endings()));
            self.swap(&mut second);
            let compares = self.compares_variable(&roots);
            self.swap(&mut second);
            if compares || (stores_addresses && footprints.iter().any(Footprint::uses_variables)) {
                return Err(variables::moved());
            }
        }
        let [ours, theirs] = ends;
        let ends = [self.returned(ours, images.both[0]), self.returned(theirs, images.both[1])];
        let returns =
            ends.each_ref().map(|end| end.as_ref().map_or(Terms::FALSE, |end| self.paths.condition(end.path)));
        let endings = self.ledger.entries().len();
        self.compare_endings(&footprints[0].endings, &footprints[1].endings, returns[1]);
        self.compare_endings(&footprints[1].endings, &footprints[0].endings, returns[0]);

        let results = self.ledger.entries().len();
        let mut shown = BTreeMap::new();
        if let [Some(mut ours), Some(theirs)] = ends {
            self.assume(&mut ours, returns[1]);
            let comparer = Comparer {
                run: self,
                second,
                footprints: &footprints,
                images,
                are_identical,
                stores_addresses,
                stored: Default::default(),
                ends: [ours, theirs],
                shown,
            };
            shown = comparer.compare(reading, [start.pc, second_entry]);
        }

        // Equal numbers in two memories may be the addresses of different data.
        let can_relate = footprints.iter().any(|side| !side.loops.is_empty()) && (are_identical || !stores_addresses);
        let both_return = self.alu.terms.all(returns);
        let related = can_relate.then(|| {
            let asked = self.ledger.entries()[endings..].iter().map(|entry| entry.condition).chain(returns).collect();
            let loops = footprints.each_ref().map(|side| side.loops.clone());
            self.relate_loops(loops, footprints.each_ref().map(|side| side.touches.clone()), asked, start, effort)
        });
        let Some(related) = related.flatten() else {
            self.compare_touches(&footprints, start);
            return Ok(Compared { shown, are_loops_related: false });
        };
        self.settle(related, [endings, results], both_return, start, effort);
        for Ending { happens, how, site, calls: _ } in footprints.iter().flat_map(|side| &side.endings) {
            if !matches!(how, Breach::Fault(_)) {
                let reason = Reason::opaque("an artifact with a loop may not return to its caller");
                self.ledger.unknown_if_possible(*happens, reason.hint("Rule that input out in `requires`."), *site);
            }
        }
        Ok(Compared { shown, are_loops_related: true })
    }

    /// Whether this artifact may store an address in its own image.
    pub(crate) fn stores_addresses(&mut self) -> bool {
        let stores = self.footprint.as_ref().map(|footprint| footprint.address_stores.clone()).unwrap_or_default();
        stores.into_iter().any(|store| self.origin(store.value).is_in_image() && !self.is_in_frame(store.place))
    }

    /// There is no proof if one artifact can need a page that the other does not.
    fn compare_touches(&mut self, both: &[Footprint; 2], start: &State) {
        let all = both.each_ref().map(|side| {
            side.touches
                .iter()
                .copied()
                .chain(side.loops.iter().flat_map(|lp| lp.all_touches(&mut self.alu.terms)))
                .collect()
        });
        for shortfall in self.shortfalls(&all, &all, start) {
            if let Some((when, why)) = self.may_fault(&shortfall) {
                self.cut_if(start, when, why);
            }
        }
    }

    /// Both runs find the same in their variables, which is so only if those are the same, and start the same.
    fn compare_globals(&mut self, images: &mut Images<'_>, both: &[Footprint; 2], start: &State) -> Result<(), Reason> {
        let stretches =
            (0..2).flat_map(|side| both[side].globals.iter().map(move |&(first, last)| (side, first, last)));
        let uses_globals = both.iter().any(|side| !side.globals.is_empty());
        match images.globals(stretches, &self.given.moves) {
            Globals::Same if uses_globals && !self.is_replay && images.have_constructors() => {
                self.cut(start, Reason::opaque("a constructor may give the artifacts' variables different values"));
            }
            Globals::Same => {}
            Globals::Unlike(name) => {
                let message = format!("the two artifacts may start with different values in the variable at {name}");
                self.cut(start, Reason::opaque(message));
            }
            Globals::Moved => return Err(variables::moved()),
        }
        Ok(())
    }

    /// Whether an argument points into an artifact's constants, so that it is not one input to both.
    fn is_given_constants(&self, images: &Images<'_>, start: &State) -> bool {
        let read = start.registers.iter().enumerate().filter(|(at, _)| self.registers_read.contains(*at));
        let mut values = read.filter_map(|(_, value)| value.known());
        values.any(|value| images.both.iter().any(|image| image.segment_near(value).is_some_and(|at| !at.is_writable)))
    }

    /// One state for all of `ends`. Falling off the text is like a return, and so pops any return address.
    pub(crate) fn returned(&mut self, mut ends: Vec<State>, image: &Image) -> Option<State> {
        for end in ends.iter_mut().filter(|end| image.end == Some(end.pc)) {
            end.registers[self.layout.stack] = self.alu.offset(end.registers[self.layout.stack], self.frame_top());
        }
        self.merge_all(ends)
    }

    /// One artifact's run must not end badly where the other's returns, or meets another trap.
    ///
    /// The other's paths cover every input, and those that end in none of these ways are in the ledger already.
    fn compare_endings(&mut self, endings: &[Ending], others: &[Ending], other_returns: Term) {
        for Ending { happens, how, site, calls } in endings {
            let mut is_unlike = other_returns;
            let mut is_unclear = Terms::FALSE;
            for other in others {
                match (how, &other.how) {
                    (Breach::Fault(ours), Breach::Fault(theirs)) if ours == theirs => {
                        self.ledger.take_for_granted(Surroundings::TrapsAreFinal);
                        if let Some((ours, theirs)) = calls.zip(other.calls) {
                            let differ = self.alu.ne(ours, theirs);
                            let differ = self.alu.term(differ);
                            let after_other_calls = self.alu.terms.and(other.happens, differ);
                            is_unlike = self.alu.terms.or(is_unlike, after_other_calls);
                        }
                    }
                    (Breach::Fault(_), Breach::Fault(_) | Breach::Endless) | (Breach::Endless, Breach::Fault(_)) => {
                        is_unlike = self.alu.terms.or(is_unlike, other.happens);
                    }
                    _ => is_unclear = self.alu.terms.or(is_unclear, other.happens),
                }
            }
            self.ledger.incidental(self.alu.terms.and(*happens, is_unlike), how.clone(), *site);
            let reason = Reason::opaque("on some input neither artifact returns to its caller");
            let is_unclear = self.alu.terms.and(*happens, is_unclear);
            self.ledger.unknown_if_possible(is_unclear, reason.hint("Rule that input out in `requires`."), *site);
        }
    }
}

/// Two states in which the artifacts return. Sides are numbered 0 and 1.
struct Comparer<'c, 'r> {
    run: &'c mut Run<'r>,
    second: Side<'r>,
    footprints: &'c [Footprint; 2],
    images: Images<'r>,
    are_identical: bool,
    /// Whether either may store an address in its own image.
    stores_addresses: bool,
    /// The addresses that each side's memory may hold, and that may mean something else to the other.
    stored: [Vec<u64>; 2],
    /// The path of the first is that on which both return.
    ends: [State; 2],
    shown: BTreeMap<String, String>,
}

impl<'r> Comparer<'_, 'r> {
    /// Files the differences that `reading` could see, and gives those of a replay. The artifacts start at `entries`.
    fn compare(mut self, reading: &Reading<'_>, entries: [u64; 2]) -> BTreeMap<String, String> {
        self.find_stored_addresses();
        if let [Some(ours), Some(theirs)] = self.ends.each_ref().map(|end| self.run.calls_of(end)) {
            let differs = self.run.alu.ne(ours, theirs);
            let differs = self.run.alu.term(differs);
            self.run.breach_if(&self.ends[0], differs, Breach::Differs(CALLS.to_owned()));
        }
        match reading {
            Reading::Default => self.compare_without_signature(entries),
            Reading::Signature(results) => self.compare_by_signature(results),
            Reading::Observed(places) => places.iter().for_each(|place| match place {
                Observed::Register(name, part) => self.compare_register(name, *part),
                Observed::Memory => self.compare_memory(),
            }),
        }
        if let Some(results) = self.run.hypothesis.clone().filter(|_| !matches!(reading, Reading::Signature(_))) {
            self.compare_by_signature(&results);
        }
        self.shown
    }

    fn footprint(&self, side: usize) -> &Footprint {
        &self.footprints[side]
    }

    fn on_side<T>(&mut self, side: usize, act: impl FnOnce(&mut Run<'r>) -> T) -> T {
        if side == 0 {
            return act(self.run);
        }
        self.run.swap(&mut self.second);
        let result = act(self.run);
        self.run.swap(&mut self.second);
        result
    }

    /// The artifacts differ on `place` where `differs` holds. `label` names the part that has `values`.
    fn file(&mut self, place: &str, label: String, values: [Word; 2], differs: Term) {
        if self.run.is_replay && differs == Terms::TRUE && self.shown.len() < MOST_SHOWN {
            let [ours, theirs] = values.map(|word| word.known_signed().unwrap_or(0));
            let are_addresses = !self.are_identical && (0..2).all(|side| self.is_address(side, values[side]));
            let lead = if are_addresses { "the data at " } else { "" };
            self.shown.insert(label, format!("{lead}{ours} against {lead}{theirs}"));
        }
        // Two long computations are often one, once their sums are in order. A certificate states a short one as it is.
        let terms = &mut self.run.alu.terms;
        let is_long = terms.parts_of(&[differs]).len() > LONGEST_STATED;
        let differs = if is_long && terms.canonical(&[differs])[0] == Terms::FALSE { Terms::FALSE } else { differs };
        self.run.breach_if(&self.ends[0], differs, Breach::Differs(place.to_owned()));
    }

    fn compare_register(&mut self, name: &str, (register, low, width): (usize, u32, u32)) {
        self.run.registers_read.insert_unless_in(register, &self.run.registers_written);
        let values = [0, 1].map(|side| self.run.alu.field(self.ends[side].registers[register], low, width));
        let differs = self.disagreement(values);
        self.file(name, name.to_owned(), values, differs);
    }

    fn read(&mut self, address: Word, size: u8) -> [Word; 2] {
        [0, 1].map(|side| {
            let mut end = std::mem::take(&mut self.ends[side]);
            let value = self.on_side(side, |run| run.read(&mut end, address, size));
            self.ends[side] = end;
            value
        })
    }

    /// Where either artifact stored an address, whole words are compared. Everywhere else, bytes are.
    fn compare_memory(&mut self) {
        let slots = self.address_slots();
        for &(side, AddressStore { is_made, place, value }) in &slots {
            let size = (value.width() / 8) as u8;
            let values = self.read(place, size);
            // What is left of an address that was partly overwritten depends on where the image is.
            if self.run.is_replay && !self.is_address(side, values[side]) && values[side].known() != Some(0) {
                continue;
            }
            let differs = self.disagreement(values);
            let differs = self.run.alu.terms.and(is_made, differs);
            self.file("memory", format!("mem{}({:#x})", value.width(), place.known().unwrap_or(0)), values, differs);
        }
        let written = self.written_addresses();
        if written.is_empty() {
            self.run.breach_if(&self.ends[0], Terms::FALSE, Breach::Differs("memory".to_owned()));
        }
        for address in written {
            let values = self.read(address, 1);
            let mut differs = self.disagreement(values);
            for (_, AddressStore { is_made, place, value }) in &slots {
                let alu = &mut self.run.alu;
                let offset = alu.sub(address, *place);
                let is_inside = alu.ult(offset, offset.like((value.width() / 8).into()));
                let is_inside = alu.term(is_inside);
                let is_compared = alu.terms.and(*is_made, is_inside);
                differs = alu.terms.and_not(differs, is_compared);
            }
            if differs == Terms::TRUE {
                self.run.differing = address.known();
            }
            self.file("memory", format!("mem8({:#x})", address.known().unwrap_or(0)), values, differs);
        }
    }

    /// The stores of addresses that a caller can see, each with its side.
    fn address_slots(&mut self) -> Vec<(usize, AddressStore)> {
        let mut slots = Vec::new();
        for side in 0..if self.are_identical || !(self.stores_addresses || self.run.is_replay) { 0 } else { 2 } {
            for store in self.footprints[side].address_stores.clone() {
                if !self.on_side(side, |run| run.is_in_frame(store.place)) {
                    slots.push((side, store));
                }
            }
        }
        slots
    }

    /// Whether a replay of compiled code has read an input from `address`, just above the frame. A function may change
    /// its own arguments there, so a difference shows nothing.
    fn may_be_stack_argument(&self, address: Word) -> bool {
        let Run { image, initial, entry_stack, .. } = &*self.run;
        let Some((address, stack)) = address.known().zip(entry_stack.known()) else { return false };
        let slot = address & !u64::from(self.run.layout.bits / 8 - 1);
        !image.is_bare() && address.wrapping_sub(stack) < STACK_ARGUMENTS && initial.read.contains_key(&slot)
    }

    /// The addresses outside the frame at which the memories may differ: one unknown, unless this is a replay.
    fn written_addresses(&mut self) -> Vec<Word> {
        let bits = self.run.layout.bits;
        if self.run.is_replay {
            let written = self.ends.iter().flat_map(|end| end.memory.cells.offsets()).map(|at| Word::new(bits, at));
            let written: Vec<Word> = written.filter(|&at| !self.may_be_stack_argument(at)).collect();
            written.into_iter().filter(|&at| !self.run.is_in_frame(at)).collect()
        } else if self.ends[0].memory.is_same(&self.ends[1].memory) {
            Vec::new()
        } else {
            let known = self.run.differing.map(|address| Word::new(bits, address));
            vec![known.unwrap_or_else(|| self.run.alu.fresh("an address", bits))]
        }
    }
}
