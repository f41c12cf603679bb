//! The address space of a process, and the calls that change it.

use std::ops::Range;
use std::rc::Rc;

use guard_core::Reason;

use super::calls::unsupported;
use super::sysroot::File;
use crate::elf::PAGE;
use crate::{Cpu, Stop, Word};

/// The heap and each mapping may have at most this many bytes.
pub(super) const MOST_MEMORY: u64 = 1 << 29;
const MOST_REGIONS: usize = 4096;
const MAP_PRIVATE: u32 = 0x2;
const MAP_FIXED: u32 = 0x10;
const MAP_ANONYMOUS: u32 = 0x20;
/// MAP_DENYWRITE and MAP_STACK, which Linux ignores.
const IGNORED_FLAGS: u32 = 0x800 | 0x2_0000;
const PROT_EXEC: u32 = 4;
const MREMAP_MAYMOVE: u32 = 1;

/// What a byte holds until it is written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Backing {
    Image,
    Stack,
    Zeros,
    /// Zeros that `malloc` asked for, where its blocks are noted.
    Arena,
    /// A file, and the address that its first byte would have.
    File(Rc<File>, u64),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Region {
    pub range: Range<u64>,
    /// Whether it is writable. `None` allows no access.
    pub access: Option<bool>,
    pub backing: Backing,
}

impl Region {
    pub fn new(range: Range<u64>, access: Option<bool>, backing: Backing) -> Self {
        Self { range, access, backing }
    }

    #[inline]
    pub fn allows(&self, is_write: bool) -> bool {
        self.access.is_some_and(|is_writable| is_writable || !is_write)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Mappings {
    /// In order, and apart.
    regions: Vec<Region>,
    /// From where the heap starts up to the break.
    heap: Range<u64>,
    /// What `mmap` gives lies below this.
    ceiling: u64,
    /// What has been unmapped, in order.
    pub released: Vec<Range<u64>>,
}

impl Mappings {
    pub fn new(heap: u64, ceiling: u64) -> Self {
        Self { regions: Vec::new(), heap: heap..heap, ceiling, released: Vec::new() }
    }

    #[inline]
    pub fn region(&self, address: u64) -> Option<&Region> {
        let region = self.regions.get(self.regions.partition_point(|region| region.range.end <= address))?;
        (region.range.start <= address).then_some(region)
    }

    /// The regions that hold `range`, if all of it is mapped.
    fn covering(&self, range: &Range<u64>) -> Option<&[Region]> {
        let regions = &self.regions[self.regions.partition_point(|region| region.range.end <= range.start)..];
        let regions = &regions[..regions.partition_point(|region| region.range.start < range.end)];
        let is_whole = regions.first()?.range.start <= range.start
            && regions.last()?.range.end >= range.end
            && regions.windows(2).all(|pair| pair[0].range.end == pair[1].range.start);
        is_whole.then_some(regions)
    }

    pub fn allows(&self, start: u64, size: u64, is_write: bool) -> bool {
        let regions = start.checked_add(size).and_then(|end| self.covering(&(start..end)));
        size == 0 || regions.is_some_and(|regions| regions.iter().all(|region| region.allows(is_write)))
    }

    fn remove(&mut self, gone: &Range<u64>) {
        let rest = |region: &Region| {
            let Range { start, end } = region.range;
            [start..end.min(gone.start), start.max(gone.end)..end].map(|range| Region { range, ..region.clone() })
        };
        self.regions = self.regions.iter().flat_map(rest).filter(|region| !region.range.is_empty()).collect();
    }

    /// Puts `region` in place of whatever is there.
    pub fn insert(&mut self, region: Region) {
        if region.range.is_empty() {
            return;
        }
        self.remove(&region.range);
        self.regions.insert(self.regions.partition_point(|other| other.range.end <= region.range.start), region);
        self.regions.dedup_by(|next, region| {
            let continues =
                (region.range.end, region.access, &region.backing) == (next.range.start, next.access, &next.backing);
            if continues {
                region.range.end = next.range.end;
            }
            continues
        });
    }

    /// The highest free place for `size` bytes, which is what Linux takes.
    fn place(&self, size: u64) -> Option<u64> {
        let mut end = self.ceiling;
        for region in self.regions.iter().rev().filter(|region| region.range.start < self.ceiling) {
            if end.saturating_sub(region.range.end) >= size {
                break;
            }
            end = region.range.start;
        }
        end.checked_sub(size).filter(|&start| start > self.heap.start + MOST_MEMORY)
    }
}

fn access(protection: u32) -> Result<Option<bool>, Stop> {
    match protection {
        0 => Ok(None),
        1 => Ok(Some(false)),
        3 => Ok(Some(true)),
        _ => Err(unsupported("mapping memory with this protection")),
    }
}

impl Cpu<'_, '_> {
    fn mappings_mut(&mut self) -> &mut Mappings {
        Rc::make_mut(&mut self.state.kernel_mut().mappings)
    }

    /// The whole pages of the `size` bytes from `start`.
    fn pages(&self, start: u64, size: u64) -> Result<Range<u64>, Stop> {
        let is_plain = (1..=MOST_MEMORY).contains(&size) && start.is_multiple_of(PAGE) && start < 1 << 47;
        if !is_plain || self.state.kernel().mappings.regions.len() > MOST_REGIONS {
            return Err(unsupported("a mapping of this size or at this address"));
        }
        Ok(start..start + size.next_multiple_of(PAGE))
    }

    /// The regions of `pages`, which a call is about to change. Code is fetched from the image, so that must stay.
    fn changed(&self, pages: &Range<u64>) -> Result<Vec<Region>, Stop> {
        let regions = self.state.kernel().mappings.covering(pages).filter(|_| self.run.code_in(pages).next().is_none());
        let regions = regions.filter(|regions| regions.iter().all(|region| region.backing != Backing::Stack));
        let regions = regions.ok_or_else(|| unsupported("changing the mapping of code, of the stack or of nothing"))?;
        let part = |region: &Region| Region {
            range: region.range.start.max(pages.start)..region.range.end.min(pages.end),
            ..region.clone()
        };
        Ok(regions.iter().map(part).collect())
    }

    /// The start of the new mapping `pages`, to which no earlier pointer leads.
    fn place_mapping(&mut self, pages: Range<u64>) -> Word {
        self.run.place_pages(pages, self.state.kernel().mappings.released.len())
    }

    fn free_place(&self, size: u64) -> Result<u64, Stop> {
        self.state.kernel().mappings.place(size).ok_or_else(|| unsupported("mapping so much memory"))
    }

    /// The backing of memory that is asked for now.
    fn fresh_backing(&mut self) -> Result<Backing, Stop> {
        self.run.check_allocator_is_known(self.state)?;
        let is_arena = self.run.world.rules.guards_heap && self.state.kernel().heap.is_in_allocator();
        Ok(if is_arena { Backing::Arena } else { Backing::Zeros })
    }

    pub(super) fn move_break(&mut self) -> Result<Word, Stop> {
        let wanted = self.argument(1)?;
        let heap = self.state.kernel().mappings.heap.clone();
        if wanted < heap.start {
            return Ok(self.run.placed(heap.end));
        }
        if wanted - heap.start > MOST_MEMORY {
            return Err(Reason::bound(format!("the heap grows past {} MiB", MOST_MEMORY >> 20)).into());
        }
        let [before, after] = [heap.end, wanted].map(|end| end.next_multiple_of(PAGE));
        if wanted < heap.end {
            self.state.memory.cells.forget(after..before);
            self.mappings_mut().remove(&(after..before));
        } else {
            // The rest of the last page goes to whoever asks now.
            let backing = self.fresh_backing()?;
            self.mappings_mut().insert(Region::new(heap.end..after, Some(true), backing));
        }
        self.mappings_mut().heap.end = wanted;
        Ok(self.run.placed(wanted))
    }

    pub(super) fn map(&mut self) -> Result<Word, Stop> {
        let [wish, size, protection, flags, offset] = self.arguments([1, 2, 3, 4, 6])?;
        let flags = flags as u32 & !IGNORED_FLAGS;
        let is_fixed = flags & MAP_FIXED != 0;
        let wished = self.pages(wish, size)?;
        let size = wished.end - wished.start;
        let file = match flags & !MAP_FIXED {
            _ if (wish != 0) != is_fixed || !offset.is_multiple_of(PAGE) => {
                return Err(unsupported("this kind of mapping"));
            }
            MAP_PRIVATE => Some(self.opened(5)?),
            flags if flags == MAP_PRIVATE | MAP_ANONYMOUS && offset == 0 => None,
            _ => return Err(unsupported("this kind of mapping")),
        };
        let start = match &file {
            _ if is_fixed => wish,
            Some(file) if file.is_elf() => self.run.place_of_library(file)?,
            _ => self.free_place(size)?,
        };
        let pages = start..start + size;
        let address = match &file {
            _ if is_fixed => self.state.registers[self.run.layout.syscall[1]],
            Some(file) if file.is_elf() => self.run.placed(start),
            _ => self.place_mapping(pages.clone()),
        };
        let mut protection = protection as u32;
        if let Some(file) = file.as_ref().filter(|_| protection & PROT_EXEC != 0) {
            self.run.check_code_is_file(&pages, file, offset)?;
            protection &= !PROT_EXEC;
        } else if is_fixed {
            self.changed(&pages)?;
        }
        let backing = match file {
            Some(file) => Backing::File(file, start.wrapping_sub(offset)),
            None => self.fresh_backing()?,
        };
        let region = Region::new(pages.clone(), access(protection)?, backing);
        self.state.memory.cells.forget(pages);
        self.mappings_mut().insert(region);
        Ok(address)
    }

    pub(super) fn protect(&mut self) -> Result<i64, Stop> {
        let [start, size, protection] = self.arguments([1, 2, 3])?;
        let access = access(protection as u32)?;
        for region in self.changed(&self.pages(start, size)?)? {
            self.mappings_mut().insert(Region { access, ..region });
        }
        Ok(0)
    }

    pub(super) fn unmap(&mut self) -> Result<i64, Stop> {
        let [start, size] = self.arguments([1, 2])?;
        let pages = self.pages(start, size)?;
        self.changed(&pages)?;
        self.release(pages);
        Ok(0)
    }

    fn release(&mut self, pages: Range<u64>) {
        self.mappings_mut().remove(&pages);
        if self.drifts.is_on() && !pages.is_empty() {
            self.mappings_mut().released.push(pages.clone());
        }
        self.state.memory.cells.forget(pages);
    }

    /// `mremap` of anonymous memory. It grows in place if the pages above are free, and else moves.
    pub(super) fn remap(&mut self) -> Result<Word, Stop> {
        let [start, old_size, new_size, flags] = self.arguments([1, 2, 3, 4])?;
        let (old, new) = (self.pages(start, old_size)?, self.pages(start, new_size)?);
        let region = match self.changed(&old)?.as_slice() {
            [only] if flags as u32 == MREMAP_MAYMOVE && matches!(only.backing, Backing::Zeros | Backing::Arena) => {
                only.clone()
            }
            _ => return Err(unsupported("this use of `mremap`")),
        };
        if new.end <= old.end {
            self.release(new.end..old.end);
            return Ok(self.state.registers[self.run.layout.syscall[1]]);
        }
        let mappings = &self.state.kernel().mappings;
        let is_free = mappings.regions.iter().all(|other| other.range.end <= old.end || other.range.start >= new.end);
        let target = if is_free { start } else { self.free_place(new.end - new.start)? };
        if !is_free {
            self.state.memory.cells.copy(&old, target);
            self.release(old);
        }
        let range = target..target + (new.end - new.start);
        self.mappings_mut().insert(Region { range: range.clone(), ..region });
        Ok(self.place_mapping(range))
    }
}
