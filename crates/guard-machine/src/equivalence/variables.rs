//! Global variables that the two artifacts keep at different addresses.
//!
//! Both run on one memory, which is laid out as the first has it. So the second's accesses to its variables go to where
//! the first keeps those of the same names.

use std::ops::Range;

use guard_core::Reason;
use guard_smt::{Op, Term};

use crate::memory::split;
use crate::run::Run;
use crate::state::State;
use crate::{Image, Word};

/// A choice between addresses is followed this deep.
const MOST_CHOICES: u32 = 6;
/// Finding each one's twin takes a walk over the symbols.
const MOST_VARIABLES: usize = 256;

/// Each variable of the second artifact that the first has too: its addresses, and where the first starts it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Moves(Vec<(Range<u64>, u64)>);

impl Moves {
    /// There are none if every variable that both have is in one place.
    pub fn between(first: &Image, second: &Image) -> Self {
        let is_variable = |image: &Image, at: u64| image.segment(at).is_some_and(|segment| segment.is_writable);
        let twin = |object: &Range<u64>| {
            let mut names = second.names_at(object.start).filter(|name| !name.starts_with(['.', '$']));
            let name = names.next().filter(|&name| second.symbol(name).is_ok())?;
            let start = first.symbol(name).ok()?;
            let is_alike = first.objects.contains(&(start..start + (object.end - object.start)));
            (is_alike && is_variable(first, start) && !second.is_read_only(start)).then(|| (object.clone(), start))
        };
        let variables = second.objects.iter().filter(|object| is_variable(second, object.start));
        let moves: Vec<_> = variables.take(MOST_VARIABLES).filter_map(twin).collect();
        Self(if moves.iter().all(|(range, start)| range.start == *start) { Vec::new() } else { moves })
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The addresses in both artifacts of the byte that `side` has at `address`, if it is in a variable of both.
    pub fn twins(&self, side: usize, address: u64) -> Option<[u64; 2]> {
        self.0.iter().find_map(|(range, start)| {
            let starts = [*start, range.start];
            let offset = address.checked_sub(starts[side]).filter(|&offset| offset < range.end - range.start)?;
            Some(starts.map(|start| start + offset))
        })
    }
}

pub(super) fn moved() -> Reason {
    Reason::unsupported("the two artifacts use global variables, and keep them at different addresses")
        .hint("Build both with `-fno-toplevel-reorder`.")
}

impl Run<'_> {
    /// Where the shared memory holds the `size` bytes that this artifact has at `address`.
    #[inline]
    pub(crate) fn shared_address(&mut self, state: &State, address: Word, size: u8) -> Word {
        if self.is_second && !self.given.moves.is_empty() {
            self.moved_address(state, address, size, MOST_CHOICES)
        } else {
            address
        }
    }

    fn moved_address(&mut self, state: &State, address: Word, size: u8, choices: u32) -> Word {
        let is_variable = match address.known() {
            Some(at) => {
                self.image.segment(at).is_some_and(|segment| segment.is_writable) && self.image.canary != Some(at)
            }
            None => self.origin(address).writable || self.is_unanchored(address),
        };
        if !is_variable {
            return address;
        }
        if let Some(term) = address.written().filter(|&term| choices > 0 && self.alu.terms.op(term) == Op::Ite) {
            let args = self.alu.terms.args(term);
            let [yes, no] = [(args[0], args[1]), (self.alu.terms.not(args[0]), args[2])].map(|(condition, arm)| {
                let mut side = state.clone();
                self.assume(&mut side, condition);
                self.moved_address(&side, self.alu.word(arm), size, choices - 1)
            });
            return self.alu.ite(self.alu.word(args[0]), yes, no);
        }
        let anchor = split(&mut self.alu, address).1;
        let distance = |range: &Range<u64>| anchor.abs_diff(anchor.clamp(range.start, range.end - 1));
        let Some((range, start)) = self.given.moves.0.iter().min_by_key(|variable| distance(&variable.0)).cloned()
        else {
            return address;
        };
        let offset = self.alu.sub(address, Word::new(address.width(), range.start));
        let places = (range.end - range.start + 1).saturating_sub(size.into());
        let is_inside = self.alu.ult(offset, Word::new(address.width(), places));
        let strays = self.alu.not(is_inside);
        let strays = self.alu.term(strays);
        self.cut_if(state, strays, moved());
        self.alu.add(offset, Word::new(address.width(), start))
    }

    /// Whether `roots` compare the address of one of this artifact's variables with something that the caller gave.
    pub(super) fn compares_variable(&mut self, roots: &[Term]) -> bool {
        self.alu.terms.parts_of(roots).into_iter().any(|part| {
            let terms = &self.alu.terms;
            let (Op::Eq | Op::BvUlt | Op::BvSlt | Op::BvSub | Op::BvXor, &[a, b]) =
                (terms.op(part), terms.args(part).as_slice())
            else {
                return false;
            };
            let are_given = [a, b].map(|side| terms.width(side) >= u32::BITS && terms.value(side).is_none());
            let are_own = [a, b].map(|side| self.term_origin(side).writable);
            (are_own[0] && !are_own[1] && are_given[1]) || (are_own[1] && !are_own[0] && are_given[0])
        })
    }
}
