//! Whether an address in one image leads to the same data as an address in another.

mod hidden;
mod reach;

use std::collections::BTreeSet;
use std::ops::Range;

use guard_core::Budget;
use rustc_hash::{FxHashMap, FxHashSet};

use self::reach::Target;
use super::Moves;
use crate::{Image, Segment};

/// Text is compared for this many bytes in search of a difference.
const LONGEST_TEXT: u64 = 1 << 16;
/// The constructors that GCC's and glibc's start files add to a linked file.
const RUNTIME_CONSTRUCTORS: [&str; 2] = ["frame_dummy", "load_gp"];

/// How the extent of an object is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Extent {
    /// A symbol gives its size.
    Sized,
    /// It is in a section of strings.
    Text,
    /// It lies between two labels, and may be several objects and padding.
    Stretch,
}

#[derive(Clone, Debug)]
struct Object {
    range: Range<u64>,
    extent: Extent,
    is_writable: bool,
}

/// How the global variables that either artifact uses compare.
pub(super) enum Globals {
    Same,
    /// They start with other contents, or with addresses of other things.
    Unlike(String),
    Moved,
}

/// Two images, and what has been found of their objects.
pub(super) struct Images<'a> {
    pub both: [&'a Image; 2],
    /// The bytes of an address.
    address_size: u64,
    budget: &'a Budget,
    objects: FxHashMap<(usize, u64), Option<Object>>,
}

impl<'a> Images<'a> {
    pub fn new(both: [&'a Image; 2], bits: u32, budget: &'a Budget) -> Self {
        Self { both, address_size: u64::from(bits / 8), budget, objects: FxHashMap::default() }
    }

    /// Whether every address means the same in both.
    pub fn are_identical(&self) -> bool {
        let [ours, theirs] = self.both;
        let variables = |image: &'a Image| {
            let is_data = |at: &u64| image.segment(*at).is_some() && !is_code(image, *at);
            image.symbols.iter().filter(move |(name, at)| is_public(name) && is_data(at))
        };
        ours.segments == theirs.segments
            && ours.gaps == theirs.gaps
            && ours.unresolved == theirs.unresolved
            && ours.global_pointer == theirs.global_pointer
            && ours.thread_locals == theirs.thread_locals
            && variables(ours).eq(variables(theirs))
    }

    /// Whether either has a constructor besides those of the C runtime, which set none of the program's variables.
    pub fn have_constructors(&self) -> bool {
        if self.both.iter().any(|image| image.has_own_initialiser) {
            return true;
        }
        self.both.iter().any(|image| {
            let mut arrays = image.sections.iter().filter(|section| section.holds_constructors);
            arrays.any(|array| {
                array.range.clone().step_by(self.address_size as usize).any(|slot| {
                    let names = names(image, image.word(slot, self.address_size));
                    // Without symbols, the runtime's is known by coming first.
                    let is_first = image.launch.is_some() && names.is_empty() && slot == array.range.start;
                    !is_first && !RUNTIME_CONSTRUCTORS.iter().any(|name| names.contains(name))
                })
            })
        })
    }

    fn object(&mut self, side: usize, address: u64) -> Option<Object> {
        self.budget.watchdog().charge();
        self.objects.entry((side, address)).or_insert_with(|| object_at(self.both[side], address)).clone()
    }

    /// The objects at `addresses`, if each address lies equally far into its own.
    fn objects(&mut self, addresses: [u64; 2]) -> Option<[Object; 2]> {
        let mut objects = [self.object(0, addresses[0])?, self.object(1, addresses[1])?];
        // If one is known to be a string, so is the other, whatever lies before it.
        if let Some(text) = objects.iter().position(|object| object.extent == Extent::Text)
            && objects[1 - text].extent == Extent::Stretch
        {
            let start = addresses[1 - text].checked_sub(addresses[text] - objects[text].range.start)?;
            let other = &mut objects[1 - text];
            other.range =
                text_at(self.both[1 - text], addresses[1 - text], &(start.max(other.range.start)..other.range.end))?;
            other.extent = Extent::Text;
        }
        (addresses[0] - objects[0].range.start == addresses[1] - objects[1].range.start).then_some(objects)
    }

    /// The first image's object, if the two pointers lead to the same data, and so do any pointers in that.
    pub fn same_target(&mut self, pointers: [u64; 2]) -> Option<Range<u64>> {
        let object = self.objects(pointers)?[0].range.clone();
        let targets = self.targets(pointers);
        self.are_same(targets).then_some(object)
    }

    /// Whether each target holds the same data in both images.
    fn are_same(&mut self, mut pending: Vec<Target>) -> bool {
        let mut seen = FxHashSet::default();
        while let Some(next) = pending.pop() {
            if !seen.insert(next) {
                continue;
            }
            let objects = match next {
                Target::Objects(addresses) => self.objects(addresses),
                Target::Sections(addresses) => self.sections(addresses),
            };
            let Some(objects) = objects else { return false };
            if objects.iter().any(|object| object.is_writable) && !self.is_one_variable(&objects) {
                return false;
            }
            if self.are_two_constants(&objects) {
                return false;
            }
            let Some(targets) = self.targets_in_same_bytes(&objects) else { return false };
            pending.extend(targets);
        }
        true
    }

    /// If the objects hold the same bytes, apart from addresses, what those must lead to.
    fn targets_in_same_bytes(&mut self, objects: &[Object; 2]) -> Option<Vec<Target>> {
        let mut pointers = self.addresses_in_same_bytes(objects)?;
        pointers.extend(self.hidden_addresses(objects));
        Some(pointers.into_iter().flat_map(|pair| self.targets(pair)).collect())
    }

    fn is_one_variable(&self, [ours, theirs]: &[Object; 2]) -> bool {
        // Without a name, the rest of a linked file may use the same address for something else.
        let is_named = self.both[0].launch.is_none() || ours.extent == Extent::Sized;
        is_named
            && ours.is_writable == theirs.is_writable
            && ours.range.start == theirs.range.start
            && names(self.both[0], ours.range.start) == names(self.both[1], theirs.range.start)
    }

    /// Whether one object's name is that of something else in the other image. A caller can compare their addresses.
    fn are_two_constants(&self, objects: &[Object; 2]) -> bool {
        let names = [0, 1].map(|side| names(self.both[side], objects[side].range.start));
        let is_elsewhere = |side: usize| {
            let mut missing = names[1 - side].difference(&names[side]);
            missing.any(|name| self.both[side].symbols.iter().any(|symbol| symbol.0 == *name))
        };
        objects.iter().all(|object| object.extent != Extent::Text) && (is_elsewhere(0) || is_elsewhere(1))
    }

    /// If the objects hold the same bytes, apart from addresses in their images, the pairs of those.
    fn addresses_in_same_bytes(&self, objects: &[Object; 2]) -> Option<Vec<[u64; 2]>> {
        let sizes = objects.each_ref().map(|object| object.range.end - object.range.start);
        if sizes[0] != sizes[1] && objects.iter().all(|object| object.extent != Extent::Stretch) {
            return None;
        }
        let is_high = self.both.iter().any(|image| image.segments.iter().any(|segment| segment.range.end >> 32 != 0));
        let step = if is_high { 8 } else { 4 };
        let stored = [0, 1].map(|side| sizes[side].min(stored_from(self.both[side], objects[side].range.start)));
        let mut addresses = Vec::new();
        for offset in (0..stored[0].max(stored[1])).step_by(step as usize) {
            self.budget.watchdog().charge();
            let [ours, theirs] = [0, 1].map(|side| {
                let at = objects[side].range.start + offset;
                let size = step.min(sizes[side].saturating_sub(offset));
                match self.both[side].gaps.within(at, size) {
                    Some(why) if size > 0 => Err(why),
                    _ => Ok(self.both[side].word(at, size)),
                }
            });
            match (ours, theirs) {
                (Ok(ours), Ok(theirs))
                    if objects[0].extent != Extent::Text
                        && (self.both[0].segment_near(ours).is_some()
                            || self.both[1].segment_near(theirs).is_some()) =>
                {
                    addresses.push([ours, theirs]);
                }
                (Ok(_), Ok(_)) if ours == theirs => {}
                // What was added to an unresolved address is not kept, so not even two of one name are known to agree.
                _ => return None,
            }
        }
        Some(addresses)
    }

    /// Whether a caller that follows the two addresses surely finds different things.
    pub fn differ(&mut self, addresses: [u64; 2]) -> bool {
        let Some((ours, theirs)) = self.object(0, addresses[0]).zip(self.object(1, addresses[1])) else { return false };
        if ours.is_writable && theirs.is_writable {
            let own = names(self.both[0], ours.range.start);
            let offsets = [addresses[0] - ours.range.start, addresses[1] - theirs.range.start];
            let is_twin = own == names(self.both[1], theirs.range.start);
            let has_twin = own.iter().any(|name| self.both[1].symbol(name).is_ok());
            return has_twin && (!is_twin || offsets[0] != offsets[1]);
        }
        if ours.is_writable || theirs.is_writable {
            return false;
        }
        let is_sized = [&ours, &theirs].iter().all(|object| object.extent == Extent::Sized);
        let length = (ours.range.end - addresses[0]).min(theirs.range.end - addresses[1]);
        for offset in 0..length.min(LONGEST_TEXT) {
            let bytes = [0, 1].map(|side| plain_byte(self.both[side], addresses[side] + offset, self.address_size));
            match bytes {
                [Some(ours), Some(theirs)] if ours != theirs => return true,
                // Past the end of a text may lie anything.
                [Some(byte), Some(_)] if is_sized || byte.is_ascii_graphic() || byte.is_ascii_whitespace() => {}
                _ => return false,
            }
        }
        false
    }

    /// Compares the variables in each stretch, which is given by its image and its first and last address.
    pub fn globals(&mut self, stretches: impl Iterator<Item = (usize, u64, u64)>, moves: &Moves) -> Globals {
        let mut addresses = BTreeSet::new();
        for (side, first, last) in stretches {
            self.budget.watchdog().look();
            let image = self.both[side];
            let starts: Vec<u64> = if image.objects.is_empty() {
                let areas = image.segments.iter().map(|segment| segment.range.start);
                image.symbols.iter().map(|symbol| symbol.1).chain(areas).collect()
            } else {
                image.objects.iter().map(|object| object.start).collect()
            };
            let inside = starts.into_iter().filter(|start| (first..=last).contains(start)).chain([first, last]);
            let variables = inside.filter(|&at| image.segment(at).is_some_and(|segment| segment.is_writable));
            addresses.extend(variables.map(|at| moves.twins(side, at).map_or(([at; 2], false), |twins| (twins, true))));
        }
        let mut verdict = Globals::Same;
        for (pair, are_twins) in addresses {
            if self.object(0, pair[0]).is_none() && self.object(1, pair[1]).is_none() {
                continue;
            }
            let Some(objects) = self.objects(pair).filter(|objects| are_twins || self.is_one_variable(objects)) else {
                return Globals::Moved;
            };
            if !self.targets_in_same_bytes(&objects).is_some_and(|targets| self.are_same(targets)) {
                verdict = Globals::Unlike(self.both[0].describe(pair[0]));
            }
        }
        verdict
    }
}

/// The assembler's own labels mean nothing to other code.
fn is_public(name: &str) -> bool {
    !name.starts_with(['.', '$'])
}

/// The names of the variable at `address`.
fn names(image: &Image, address: u64) -> BTreeSet<&str> {
    image.names_at(address).filter(|name| is_public(name)).collect()
}

/// The number of bytes from `address` on that the image stores. Those after them are zero.
fn stored_from(image: &Image, address: u64) -> u64 {
    let end = |segment: &Segment| segment.range.start + segment.bytes.len() as u64;
    image.segment(address).map_or(0, |segment| end(segment).saturating_sub(address))
}

/// The constant at `address`, unless it may be part of an address.
fn plain_byte(image: &Image, address: u64, address_size: u64) -> Option<u8> {
    let packed = (0..4).map(|back| image.word(address.wrapping_sub(back), address_size));
    let is_address = packed.chain([image.word(address & !3, 4)]).any(|word| image.segment_near(word).is_some());
    if is_address { None } else { image.constant(address) }
}

/// The string round `address`, with its zero, if it ends within `bounds`.
fn text_at(image: &Image, address: u64, bounds: &Range<u64>) -> Option<Range<u64>> {
    let is_end = |&at: &u64| image.word(at, 1) == 0;
    let start = (bounds.start..address).rfind(is_end).map_or(bounds.start, |before| before + 1);
    Some(start..(address..bounds.end).find(is_end)? + 1)
}

/// Whether `address` is in code, or in padding between sections.
fn is_code(image: &Image, address: u64) -> bool {
    match image.sections.iter().find(|section| section.range.contains(&address)) {
        Some(section) => section.is_code,
        None => !image.sections.is_empty() || image.segment(address).is_some_and(|segment| segment.is_code),
    }
}

/// The data that `address` lies in. Code has no extent that says what it does.
fn object_at(image: &Image, address: u64) -> Option<Object> {
    let segment = image.segment(address)?;
    let is_writable = segment.is_writable;
    if is_code(image, address) {
        return None;
    }
    let section = image.sections.iter().find(|section| section.range.contains(&address));
    let around = image.objects.iter().filter(|object| object.contains(&address));
    if let Some(range) = around.max_by_key(|object| object.end - object.start) {
        return Some(Object { range: range.clone(), extent: Extent::Sized, is_writable });
    }
    let bounds = section.map_or(&segment.range, |section| &section.range);
    if section.is_some_and(|section| section.holds_strings) {
        return Some(Object { range: text_at(image, address, bounds)?, extent: Extent::Text, is_writable });
    }
    let labels = image.symbols.iter().map(|symbol| symbol.1).filter(|at| bounds.contains(at));
    let ends = image.objects.iter().map(|object| object.end).filter(|at| bounds.contains(at));
    let start = labels.clone().chain(ends).filter(|&at| at <= address).max().unwrap_or(bounds.start);
    // A label may stand in the middle of a string.
    let is_boundary = |at: u64| image.word(at - 1, 1) == 0 || image.objects.iter().any(|object| object.start == at);
    let end = labels.filter(|&at| at > address && is_boundary(at)).min().unwrap_or(bounds.end);
    Some(Object { range: start..end, extent: Extent::Stretch, is_writable })
}
