//! Addresses that data holds in other ways than as aligned words.

use super::{Extent, Images, Object, names, object_at, stored_from};

impl Images<'_> {
    /// The pairs of addresses that objects with the same bytes may hold out of alignment, or as distances.
    pub(super) fn hidden_addresses(&self, objects: &[Object; 2]) -> Vec<[u64; 2]> {
        let starts = objects.each_ref().map(|object| object.range.start);
        let stored =
            |side: usize| (objects[side].range.end - starts[side]).min(stored_from(self.both[side], starts[side]));
        let size = if objects[0].extent == Extent::Text { 0 } else { stored(0).min(stored(1)) };
        let mut addresses = Vec::new();
        for offset in 0..size {
            self.budget.watchdog().charge();
            let words = |size: u64| [0, 1].map(|side| self.both[side].word(starts[side] + offset, size));
            if !offset.is_multiple_of(self.address_size) && offset + self.address_size <= size {
                let pair = words(self.address_size);
                addresses.extend((0..2).any(|side| self.both[side].segment_near(pair[side]).is_some()).then_some(pair));
            }
            if offset.is_multiple_of(4) && offset + 4 <= size {
                // A distance is measured from the table, or from the entry.
                let distance = i64::from(words(4)[0] as i32);
                let targets = [0, offset].map(|from| starts.map(|start| (start + from).wrapping_add_signed(distance)));
                addresses.extend(targets.into_iter().filter(|&pair| self.is_start_of_other(pair, objects)));
            }
        }
        addresses
    }

    /// Whether both addresses start something besides `objects`: a symbol of one name, or a text.
    fn is_start_of_other(&self, addresses: [u64; 2], objects: &[Object; 2]) -> bool {
        let is_outside = |side: usize| {
            self.both[side].segment(addresses[side]).is_some() && !objects[side].range.contains(&addresses[side])
        };
        let starts_text = |side: usize| {
            let [before, first] = [1, 0].map(|back| self.both[side].constant(addresses[side].wrapping_sub(back)));
            let starts_section = self.both[side].sections.iter().any(|section| section.range.start == addresses[side]);
            (before == Some(0) || starts_section)
                && first.is_some_and(|byte| byte.is_ascii_graphic())
                && object_at(self.both[side], addresses[side]).is_some_and(|object| object.extent != Extent::Sized)
        };
        if !(0..2).all(is_outside) {
            return false;
        }
        let [ours, theirs] = [0, 1].map(|side| names(self.both[side], addresses[side]));
        ours == theirs && (!ours.is_empty() || (0..2).all(starts_text))
    }
}
