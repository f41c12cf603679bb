//! The regions that Linux places at random, and the addresses that lead into them.

use std::ops::Range;

use guard_core::Reason;
use guard_smt::{Term, Terms};

use super::mappings::MOST_MEMORY;
use crate::drift::{Base, Drift, Drifts, PAGE_BITS, Trust};
use crate::run::Run;
use crate::state::State;
use crate::{Stop, Surroundings, Word};

fn strays() -> Reason {
    Reason::unsupported("where this address leads depends on where the kernel places memory")
}

impl Run<'_> {
    /// Begins to follow the placement of the files, and of a heap that starts at `heap`, if a proof is sought.
    pub(super) fn place_files(&mut self, heap: u64) {
        if !self.world.rules.covers_placement {
            return;
        }
        let launch = self.file();
        let lowest = self.image.segments.iter().map(|segment| segment.range.start).min().unwrap_or(0);
        let program = lowest..launch.heap;
        let is_fixed = self.image.has_own_address || self.image.is_linked_text();
        if self.image.is_linked_text() {
            self.ledger.take_for_granted(Surroundings::LinkedText);
        }
        self.alu.drifts = Drifts::new(self.layout.bits, if is_fixed { program.clone() } else { 0..0 });
        let libraries = launch.libraries.iter().map(|library| library.range.clone());
        for extent in (!is_fixed).then_some(program).into_iter().chain(libraries).chain(Some(heap..heap + MOST_MEMORY))
        {
            self.place_pages(extent, 0);
        }
    }

    /// The start of `pages`, which the kernel may have put anywhere.
    pub(super) fn place_pages(&mut self, pages: Range<u64>, generation: usize) -> Word {
        let start = Word::new(self.layout.bits, pages.start);
        start.drifting(self.alu.drifts.add_base(Base { extent: pages, alignment: PAGE_BITS, generation }))
    }

    /// `address`, as the kernel or the CPU gives it.
    #[inline]
    pub(crate) fn placed(&self, address: u64) -> Word {
        Word::new(self.layout.bits, address).drifting(self.alu.drifts.at(address))
    }

    /// What `address` is on this placement, which leads to the same byte on every other or is given up on.
    #[inline]
    pub(crate) fn locate(&mut self, state: &State, address: Word) -> Result<Word, Stop> {
        let drifts = &self.alu.drifts;
        if !drifts.is_on() {
            return Ok(address);
        }
        match state.resolve(address.here()).known().zip(drifts.extent(address.drift())) {
            Some((at, extent)) if extent.contains(&at) && !self.dangles(state, address.drift(), at) => {}
            Some((at, _)) if state.kernel().mappings.region(at).is_none() => {}
            Some(_) => return Err(strays().into()),
            None => {
                let may_stray = self.alu.strays(address);
                let may_dangle = self.may_dangle(state, address);
                let may_stray = self.alu.terms.or(may_stray, may_dangle);
                if may_stray == Terms::TRUE {
                    return Err(strays().into());
                }
                if may_stray != Terms::FALSE && !self.rules_out(state, may_stray, "an address stays in its region") {
                    self.cut_if(state, may_stray, strays());
                }
            }
        }
        Ok(address.here())
    }

    /// The parts of the region with `drift` that have been unmapped. Only by chance is a later mapping there.
    #[inline]
    fn released<'s>(&'s self, state: &'s State, drift: Drift) -> impl Iterator<Item = Range<u64>> {
        self.alu.drifts.base(drift).into_iter().flat_map(|Base { extent, alignment: _, generation }| {
            let since = state.kernel().mappings.released.iter().skip(*generation);
            since.map(|gone| gone.start.max(extent.start)..gone.end.min(extent.end)).filter(|part| !part.is_empty())
        })
    }

    #[inline]
    fn dangles(&self, state: &State, drift: Drift, at: u64) -> bool {
        self.released(state, drift).any(|part| part.contains(&at))
    }

    /// The condition that `address` leads to a part of its region that has been unmapped.
    fn may_dangle(&mut self, state: &State, address: Word) -> Term {
        let mut ways = Vec::new();
        for (drift, condition) in self.alu.drifts.cases(address.drift()) {
            for part in self.released(state, drift).collect::<Vec<_>>() {
                let is_there = self.alu.is_within(address, part);
                let is_there = self.alu.term(is_there);
                ways.push(self.alu.terms.and(condition, is_there));
            }
        }
        self.alu.terms.any(ways)
    }

    /// The value of a word that the kernel takes for an address or for a number.
    pub(super) fn value_for_kernel(&mut self, state: &State, word: Word) -> Result<u64, Stop> {
        let value = state.known(word.here())?;
        let word = self.settled_drift(state, word);
        let drifts = &self.alu.drifts;
        let is_steady = match drifts.extent(word.drift()) {
            _ if word.drift() == Drift::NONE => {
                drifts.at(value) == Drift::NONE || !state.kernel().mappings.allows(value, 1, false)
            }
            Some(extent) => {
                let is_reused =
                    self.dangles(state, word.drift(), value) && state.kernel().mappings.region(value).is_some();
                (extent.start..=extent.end).contains(&value) && !is_reused
            }
            None => false,
        };
        if is_steady { Ok(value) } else { Err(strays().into()) }
    }

    /// `word`, without the drifts that it cannot have on the path of `state`.
    pub(crate) fn settled_drift(&mut self, state: &State, word: Word) -> Word {
        let mut cases = self.alu.drifts.cases(word.drift());
        if cases.len() == 1 {
            return word;
        }
        cases.retain(|case| !self.rules_out(state, case.1, "a merged word is an address of one region"));
        match cases[..] {
            [(only, _)] => word.drifting(only),
            _ => word,
        }
    }

    /// Notes whether the instruction of `state` is one of the C library's, which may look at where its data lies.
    #[inline]
    pub(crate) fn follow_trust(&mut self, state: &State) {
        if !self.world.rules.covers_placement {
            return;
        }
        let launch = self.file();
        let frame = state.calls.last();
        self.alu.drifts.trust = if launch.is_only_loader(state.pc)
            || frame.is_some_and(|frame| frame.is_dispatched)
            || self.is_library_start_up(state)
        {
            Trust::Full
        } else if launch.is_runtime(state.pc) {
            Trust::Order
        } else if frame.is_some_and(|frame| launch.names_c_library && launch.string_functions.contains(&frame.function))
        {
            Trust::Unaligned
        } else {
            Trust::None
        };
    }

    /// Notes a return to `target`. A function of the C library that gives the loader the address of code has chosen it.
    pub(crate) fn note_choice(&mut self, state: &State, target: u64) {
        let Some(launch) = self.image.launch.as_ref().filter(|launch| launch.is_only_loader(target)) else { return };
        if launch.is_runtime(state.pc) && !launch.is_interpreter(state.pc) {
            let chosen = state.registers[self.layout.result].here().known();
            self.world.dispatched.extend(chosen.filter(|&at| launch.is_runtime(at) && self.image.code(at).is_some()));
        }
    }

    /// Notes that a resolver reads `address`. Those of the C library read its description of the CPU.
    pub(super) fn note_resolver_read(&mut self, state: &State, address: u64) {
        let resolver = state.calls.last().filter(|frame| self.file().resolvers.contains(&frame.function));
        self.world.resolver_reads.extend(resolver.map(|frame| (frame.function, address)));
    }

    /// Notes the functions that a static C library has chosen by its `description` of the CPU.
    pub(super) fn find_dispatched(&mut self, state: &State, description: &Range<u64>) {
        let launch = self.file();
        let reads = std::mem::take(&mut self.world.resolver_reads);
        for (resolver, &slot) in launch.resolvers.iter().zip(&launch.resolved_slots) {
            if reads.iter().any(|(reader, at)| reader == resolver && description.contains(at)) {
                let chosen = self.peek(state, slot, (self.layout.bits / 8) as u8).here().known();
                self.world.dispatched.extend(chosen);
            }
        }
    }
}
