//! What a word was computed from, which says where it may point.

use guard_smt::{Op, Sort, Term, Terms};
use smallvec::SmallVec;

use super::Space;
use crate::run::Run;
use crate::state::State;
use crate::{Segment, Word};

/// A compiler may fold a constant index into a table's address, which then lies this far from the table at most.
const FARTHEST_FOLDED: u64 = 1 << 24;
/// In a comparison, a number that is added to a word is taken for such an address only if it is this near.
pub(super) const FARTHEST_ADDEND: u64 = 1 << 20;
/// A larger factor is not taken for the size of an array's element.
const LARGEST_ELEMENT: u64 = 4096;
/// A word that can tell this many stack pointers apart may have been made to follow the stack pointer.
const MANY: u16 = 1 << 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Origin {
    /// The entry stack pointer.
    pub stack: bool,
    /// An address in or near the image's constants.
    pub constants: bool,
    /// An address in the image's code or constants, perhaps with something added.
    pub read_only: bool,
    /// The same of its writable data.
    pub writable: bool,
    /// In a comparison, memory in which the code has stored such an address.
    pub reloaded: bool,
    /// Bits of an address that another placement would change.
    pub placed: bool,
    /// Memory that the code has written, and that may so hold a table of its own.
    is_written: bool,
    /// At most how many more values than one it takes as the stack pointer varies, and all other inputs stay. This
    /// counts what flows through conditions and indices too, and stops at [`MANY`].
    variety: u16,
}

impl Origin {
    /// That of a word which may say anything about the stack pointer.
    pub const TELLING: Self = Self {
        stack: false,
        constants: false,
        read_only: false,
        writable: false,
        reloaded: false,
        placed: false,
        is_written: false,
        variety: MANY,
    };

    pub fn depends_on_stack(self) -> bool {
        self.variety > 0
    }

    /// Whether it could be an address in the frame wherever the stack is, as one rebuilt by branching on each bit is.
    pub fn can_follow_stack(self) -> bool {
        self.variety >= MANY
    }

    pub fn is_in_image(self) -> bool {
        self.read_only || self.writable
    }

    /// That of a word which is one of the two.
    pub fn or(self, other: Self) -> Self {
        Self {
            stack: self.stack || other.stack,
            constants: self.constants || other.constants,
            read_only: self.read_only || other.read_only,
            writable: self.writable || other.writable,
            reloaded: self.reloaded || other.reloaded,
            placed: self.placed || other.placed,
            is_written: self.is_written || other.is_written,
            variety: self.variety.max(other.variety),
        }
    }

    /// That of a new variable which stands for such words, over any number of turns.
    pub fn widened(self) -> Self {
        Self { stack: false, is_written: false, variety: if self.depends_on_stack() { MANY } else { 0 }, ..self }
    }
}

impl Run<'_> {
    /// Whether `word` was computed from the entry stack pointer.
    pub(crate) fn is_from_stack(&mut self, word: Word) -> bool {
        word.written().is_some_and(|term| self.is_term_from_stack(term))
    }

    pub(crate) fn is_term_from_stack(&mut self, term: Term) -> bool {
        self.entry_stack.written().is_some() && self.term_origin(term).stack
    }

    pub(crate) fn depends_on_stack(&mut self, term: Term) -> bool {
        self.entry_stack.written().is_some() && self.term_origin(term).depends_on_stack()
    }

    /// Whether `address` looks like an index into the image's constant data.
    pub(crate) fn is_from_constants(&mut self, address: Word) -> bool {
        self.origin(address).constants
    }

    pub(crate) fn origin(&mut self, word: Word) -> Origin {
        match (word.known(), word.written()) {
            (Some(value), _) => self.number_origin(value),
            (None, term) => term.map_or_else(Origin::default, |term| self.term_origin(term)),
        }
    }

    /// The origin of anything that `space` holds.
    pub(crate) fn space_origin(&mut self, space: &Space) -> Origin {
        let reloaded = self.holds_addresses();
        let own = Origin { reloaded, constants: reloaded, ..Origin::default() };
        let base = space.base().filter(|&base| Some(base) != self.entry_stack.written());
        let terms = space.cells.terms().into_iter().map(|cell| cell.1).chain(space.array).chain(base);
        terms.fold(own, |all, term| all.or(self.term_origin(term)))
    }

    /// Says where the values that the new variable `var` stands for come from.
    pub(crate) fn set_origin(&mut self, var: Term, origin: Origin) {
        let variety = origin.variety.min(most_variety(&self.alu.terms, var));
        let is_written = matches!(self.alu.terms.sort(var), Sort::Array(_));
        self.origins.insert(var, Origin { variety, is_written, ..origin });
    }

    /// A new variable for values that come from `origin`.
    pub(crate) fn fresh_from(&mut self, label: &str, width: u32, origin: Origin) -> Word {
        let word = self.alu.fresh(label, width);
        let var = self.alu.term(word);
        self.set_origin(var, origin);
        word
    }

    /// Narrows the path to `condition`, without which the run has ended. So what follows learns nothing from it.
    pub(crate) fn survive(&mut self, state: &mut State, condition: Term) {
        if self.entry_stack.written().is_some() {
            self.origins.insert(condition, Origin::default());
        }
        self.assume(state, condition);
    }

    fn holds_addresses(&self) -> bool {
        self.footprint.as_ref().is_some_and(|footprint| footprint.has_stored_addresses())
    }

    fn number_origin(&self, value: u64) -> Origin {
        let mut constants = self.image.segments.iter().filter(|segment| !segment.is_writable);
        let segment = self.image.segment_near(value);
        let is_disguised = self.footprint.as_ref().is_some_and(|footprint| footprint.is_disguised(self.image, value));
        Origin {
            constants: is_disguised || constants.any(|segment| is_within(value, segment, FARTHEST_FOLDED)),
            read_only: is_disguised || segment.is_some_and(|segment| !segment.is_writable),
            writable: is_disguised || segment.is_some_and(|segment| segment.is_writable),
            ..Origin::default()
        }
    }

    /// That of a constant which is added to an index, and may be an array's address with part of the index folded in.
    fn addend_origin(&self, value: u64) -> Origin {
        let mut origin = Origin::default();
        if self.image.segment_near(value).is_none() {
            for segment in self.image.segments.iter().filter(|segment| is_within(value, segment, FARTHEST_ADDEND)) {
                origin.writable |= segment.is_writable;
                origin.read_only |= !segment.is_writable;
            }
        }
        origin
    }

    /// Whether `addends` are a scaled index and a displacement, into which a linker may have folded any address.
    fn may_be_folded_far(&self, addends: &[Term]) -> bool {
        let terms = &self.alu.terms;
        let is_scaled = |&term: &Term| {
            let is_size = |factor: Term| terms.as_u64(factor).is_some_and(|size| size <= LARGEST_ELEMENT);
            matches!(terms.op(term), Op::BvMul | Op::BvShl) && terms.args(term).into_iter().any(is_size)
        };
        let mut constants =
            addends.iter().filter_map(|&term| Word::new(self.layout.bits, terms.as_u64(term)?).known_signed());
        self.image.has_own_address
            && addends.iter().any(is_scaled)
            && constants.any(|value| i32::try_from(value).is_ok() && value.unsigned_abs() >= FARTHEST_ADDEND)
    }

    pub(crate) fn term_origin(&mut self, term: Term) -> Origin {
        let mut pending = vec![term];
        while let Some(&top) = pending.last() {
            if self.origins.contains_key(&top) {
                pending.pop();
                continue;
            }
            let before = pending.len();
            pending.extend(self.alu.terms.args(top).into_iter().filter(|arg| !self.origins.contains_key(arg)));
            if pending.len() == before {
                let origin = self.origin_from_operands(top);
                self.origins.insert(top, origin);
            }
        }
        self.origins[&term]
    }

    fn origin_from_operands(&mut self, term: Term) -> Origin {
        if Some(term) == self.entry_stack.written() {
            return Origin { stack: true, ..Origin::TELLING };
        }
        if let Some(value) = self.alu.terms.as_u64(term) {
            return self.number_origin(value);
        }
        let op = self.alu.terms.op(term);
        let args = self.alu.terms.args(term);
        let of: SmallVec<[Origin; 4]> = args.iter().map(|arg| self.origins[arg]).collect();
        // What is read from memory comes from what was stored, and not from the address.
        let mut origin = match op {
            Op::Select => of[0],
            Op::Store => of[0].or(of[2]),
            Op::Ite => of[1].or(of[2]),
            _ => of.iter().fold(Origin::default(), |all, one| all.or(*one)),
        };
        origin.placed |= self.alu.drifts.is_variable(term);
        let may_be_compared_address =
            self.footprint.is_some() && self.alu.terms.sort(term) == Sort::Bits(self.layout.bits);
        if op == Op::BvAdd && may_be_compared_address {
            let addends = args.iter().filter_map(|&arg| self.alu.terms.as_u64(arg));
            origin = addends.fold(origin, |all, addend| all.or(self.addend_origin(addend)));
            if self.may_be_folded_far(&args) {
                origin.read_only = true;
                origin.writable = true;
            }
        }
        let is_scaled = op == Op::BvMul && !may_be_compared_address;
        if is_scaled || matches!(op, Op::BvUdiv | Op::BvSdiv | Op::BvUrem | Op::BvSrem) {
            // Such a factor or a divisor is a number, however like an address it is.
            origin.read_only = of[0].read_only;
            origin.writable = of[0].writable;
        }
        origin.is_written = op == Op::Store || (op == Op::Ite && origin.is_written);
        if op == Op::Store && self.holds_addresses() {
            origin.reloaded = true;
            origin.constants = true;
        }
        let mut varieties: SmallVec<[u16; 4]> = of.iter().map(|one| one.variety).collect();
        match op {
            // A place at a fixed distance from the stack pointer, such as an argument's, is the same place to the code.
            Op::Select | Op::Store if of[1].stack && self.is_at_fixed_offset(args[1]) => varieties[1] = 0,
            // Memory that the code has not written holds the caller's data, wherever it is read.
            Op::Select if !of[0].is_written => varieties[1] = 0,
            Op::Eq if of[0].stack && of[1].stack && self.alu.terms.width(args[0]) > 0 => {
                let distance = self.alu.terms.bv_sub(args[0], args[1]);
                varieties = [self.term_origin(distance).variety].into_iter().collect();
            }
            _ => {}
        }
        let product = |all: u16, &one: &u16| (all + 1).saturating_mul(one + 1).min(MANY + 1) - 1;
        let variety = match (op, varieties.as_slice()) {
            (Op::Ite, &[0, yes, no]) => yes.max(no),
            (Op::Ite, &[_, yes, no]) => yes + no + 1,
            _ => varieties.iter().fold(0, product),
        };
        origin.variety = if variety == 0 { 0 } else { variety.min(most_variety(&self.alu.terms, term)) };
        origin
    }

    fn is_at_fixed_offset(&mut self, address: Term) -> bool {
        Some(self.alu.terms.split_offset(address).0) == self.entry_stack.written()
    }
}

/// Whether `value` is at most `distance` from `segment`, and nearer to it than to zero.
pub(crate) fn is_within(value: u64, Segment { range, .. }: &Segment, distance: u64) -> bool {
    value.abs_diff(value.clamp(range.start, range.end)) <= distance.min(range.start / 2)
}

/// One less than the number of values that `term` can have, up to [`MANY`].
fn most_variety(terms: &Terms, term: Term) -> u16 {
    if terms.sort(term) == Sort::Bool {
        return 1;
    }
    let spread = terms.range(term).ends().and_then(|(low, high)| u16::try_from(high - low).ok());
    spread.map_or(MANY, |spread| spread.min(MANY))
}
