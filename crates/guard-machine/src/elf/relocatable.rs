//! Linking one object file by itself.

use std::ops::Range;

use guard_core::Error;
use object::read::elf::{ElfFile, ElfSection, FileHeader, SectionHeader, Sym};
use object::{
    LittleEndian as Little, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, SectionIndex,
    SymbolSection, elf,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{CANARY, Failure, PAGE, define, holds_constructors, malformed, unresolved};
use crate::image::Section;
use crate::{Image, Isa, Layout, Placement, Relocation, Segment, Unresolved};

/// LLVM's notes to its own tools, up to its offloading images.
const SHT_LLVM: Range<u32> = 0x6fff_4c00..0x6fff_4c0d;

/// The table of symbols' addresses has entries of this size.
const SLOT: u64 = 8;

struct Linker {
    image: Image,
    placement: Placement,
    /// The code and the constants, then the writable data.
    areas: [Segment; 2],
    /// Each loaded section's address, and its area.
    placed: FxHashMap<SectionIndex, (u64, usize)>,
    /// The parts of the first area that may be run, in order.
    code: Vec<Range<u64>>,
    /// By index, each symbol's address, and why a use of it gets no known address if it does not.
    symbols: Vec<(u64, Option<Unresolved>)>,
    /// Each thread-local section's offset in a thread's block.
    thread_offsets: FxHashMap<SectionIndex, u64>,
    /// By index, the thread-local symbols. What `symbols` has for one is its distance from the thread pointer.
    thread_symbols: FxHashSet<usize>,
}

/// Gives the sections addresses, and applies the relocations.
pub(super) fn link<I: Isa, E: FileHeader<Endian = Little>>(
    isa: &I,
    file: &ElfFile<'_, E>,
    placement: Placement,
) -> Result<Image, Failure> {
    let mut loaded = file.sections().filter(|section| has(section, elf::SHF_ALLOC));
    let is_narrow = |flags| matches!(flags, RelocationFlags::Elf { r_type } if I::NARROW_RELOCATIONS.contains(&r_type));
    let must_lie_low = loaded.any(|section| section.relocations().any(|(_, relocation)| is_narrow(relocation.flags())));
    let shift = placement.shift(isa.layout().bits == 64 && !must_lie_low);
    let mut linker = Linker {
        image: Image { shift, ..Image::default() },
        placement,
        areas: [
            Segment::new(Image::CODE + shift, Vec::new(), false, false),
            Segment::new(Image::DATA + shift, Vec::new(), true, false),
        ],
        placed: FxHashMap::default(),
        code: Vec::new(),
        symbols: vec![(0, None)],
        thread_offsets: FxHashMap::default(),
        thread_symbols: FxHashSet::default(),
    };
    for section in file.sections() {
        if is_loaded(&section)? {
            linker.place(&section)?;
        }
    }
    // Those with contents come first, whatever order the compiler chose.
    let mut thread_locals: Vec<_> = file.sections().filter(|section| has(section, elf::SHF_TLS)).collect();
    thread_locals.sort_by_key(|section| section.file_range().is_none());
    thread_locals.iter().try_for_each(|section| linker.place_thread_locals(section))?;
    linker.resolve(isa.layout(), file)?;
    let slots: Vec<u8> = linker.symbols.iter().flat_map(|symbol| symbol.0.to_le_bytes()).collect();
    let slots = linker.reserve(0, slots.len() as u64, SLOT, &slots)?;
    for section in file.sections() {
        linker.relocate(isa, &section, slots)?;
    }
    linker.finish()
}

fn has<E: FileHeader<Endian = Little>>(section: &ElfSection<'_, '_, E>, flag: u32) -> bool {
    section.elf_section_header().sh_flags(Little).into() & u64::from(flag) != 0
}

/// Whether code can refer to `section`. A symbol in any other is unresolved.
fn is_loaded<E: FileHeader<Endian = Little>>(section: &ElfSection<'_, '_, E>) -> Result<bool, Failure> {
    use elf::*;
    match section.elf_section_header().sh_type(Little) {
        SHT_PROGBITS | SHT_NOBITS | SHT_NOTE | SHT_INIT_ARRAY | SHT_FINI_ARRAY | SHT_PREINIT_ARRAY => {
            Ok(has(section, SHF_ALLOC) && !has(section, SHF_TLS) && section.name()? != ".eh_frame")
        }
        SHT_NULL | SHT_SYMTAB | SHT_SYMTAB_SHNDX | SHT_STRTAB | SHT_RELA | SHT_GROUP => Ok(false),
        SHT_X86_64_UNWIND | SHT_GNU_SFRAME | SHT_GNU_ATTRIBUTES | SHT_RISCV_ATTRIBUTES => Ok(false),
        kind if SHT_LLVM.contains(&kind) => Ok(false),
        kind => Err(Failure::Unmodelled(format!("a section of type {kind:#x}"))),
    }
}

impl Linker {
    fn reserve(&mut self, area: usize, size: u64, align: u64, bytes: &[u8]) -> Result<u64, Error> {
        let area = &mut self.areas[area];
        let start = self.placement.start(area.range.end, align.clamp(1, PAGE));
        let end = start.checked_add(size).filter(|end| end - area.range.start <= Image::LARGEST);
        area.range.end = end.ok_or_else(Image::too_large)?;
        if !bytes.is_empty() {
            area.bytes.resize((start - area.range.start) as usize, 0);
            area.bytes.extend(bytes);
        }
        Ok(start)
    }

    fn place<E: FileHeader<Endian = Little>>(&mut self, section: &ElfSection<'_, '_, E>) -> Result<(), Failure> {
        // Linkers know by this name what is constant once it is relocated.
        let is_constant = section.name()?.strip_prefix(".data.rel.ro").is_some_and(|rest| {
            // With `-fdata-sections`, a variable called `round` is in `.data.rel.round`.
            rest.is_empty() || rest.starts_with('.')
        });
        let area = usize::from(has(section, elf::SHF_WRITE) && !is_constant);
        let start = self.reserve(area, section.size(), section.align(), section.data()?)?;
        let range = start..start + section.size();
        self.placed.insert(section.index(), (start, area));
        self.image.alignments.push((range.clone(), section.align()));
        if range.is_empty() {
            return Ok(());
        }
        if has(section, elf::SHF_EXECINSTR) {
            if self.image.start == 0 {
                self.image.start = start;
            }
            if area == 0 {
                self.code.push(range.clone());
            }
        }
        let is_of_bytes = section.elf_section_header().sh_entsize(Little).into() == 1;
        let holds_strings = has(section, elf::SHF_STRINGS) && is_of_bytes;
        let holds_constructors = holds_constructors(section.elf_section_header().sh_type(Little));
        self.image.sections.push(Section {
            range,
            holds_strings,
            holds_constructors,
            is_code: has(section, elf::SHF_EXECINSTR),
        });
        Ok(())
    }

    /// Adds `section` to a thread's block, unless it holds addresses or is a second one with contents.
    fn place_thread_locals<E: FileHeader<Endian = Little>>(
        &mut self,
        section: &ElfSection<'_, '_, E>,
    ) -> Result<(), Failure> {
        let bytes = section.data()?;
        let [size, alignment] = self.image.thread_locals.shape;
        if section.relocations().next().is_some()
            || section.size() > Image::LARGEST
            || !(bytes.is_empty() || self.image.thread_locals.stored.is_empty())
        {
            return Ok(());
        }
        let offset = self.placement.start(size, section.align().clamp(1, PAGE));
        if !bytes.is_empty() {
            let template = [&vec![0; offset as usize][..], bytes].concat();
            let start = self.reserve(0, template.len() as u64, 1, &template)?;
            self.image.thread_locals.stored = start..start + template.len() as u64;
        }
        self.image.thread_locals.shape = [offset + section.size(), alignment.max(section.align())];
        self.thread_offsets.insert(section.index(), offset);
        Ok(())
    }

    /// Room for a variable that the file only declares.
    fn common(&mut self, size: u64, alignment: u64) -> Result<u64, Error> {
        let start = self.reserve(1, size, alignment, &[])?;
        self.image.sections.push(Section {
            range: start..start + size,
            holds_strings: false,
            holds_constructors: false,
            is_code: false,
        });
        Ok(start)
    }

    fn resolve<E: FileHeader<Endian = Little>>(
        &mut self,
        layout: &Layout,
        file: &ElfFile<'_, E>,
    ) -> Result<(), Failure> {
        for symbol in file.symbols() {
            let name = symbol.name()?;
            if let Some(section) = symbol.section_index().and_then(|index| self.thread_offsets.get(&index)) {
                let offset = section.wrapping_add(symbol.address());
                let locals = &mut self.image.thread_locals;
                locals.names.extend((symbol.size() > 0).then(|| (name.to_owned(), offset)));
                let below = if layout.keeps_thread_pointer { locals.shape[0].next_multiple_of(PAGE) } else { 0 };
                self.thread_symbols.insert(self.symbols.len());
                self.symbols.push((offset.wrapping_sub(below), None));
                continue;
            }
            let mut why = unresolved(symbol.elf_symbol(), name);
            let base = symbol.section_index().and_then(|index| self.placed.get(&index)).map(|placed| placed.0);
            let defined = match (symbol.section(), base) {
                (SymbolSection::Absolute, _) => {
                    self.symbols.push((symbol.address(), why));
                    continue;
                }
                (SymbolSection::Undefined, _) if name == CANARY => {
                    let address = self.common(SLOT, SLOT)?;
                    self.image.canary = Some(address);
                    self.symbols.push((address, None));
                    continue;
                }
                (SymbolSection::Common, _) => {
                    Some(self.common(symbol.size(), symbol.elf_symbol().st_value(Little).into())?)
                }
                (_, base) => base.map(|base| base.wrapping_add(symbol.address())),
            };
            match defined {
                Some(address) => define(&mut self.image, symbol.elf_symbol(), name, address),
                None => drop(why.get_or_insert_with(|| Unresolved::Undefined(name.to_owned()))),
            }
            let address = match &why {
                Some(why) => self.image.unresolved_address(why.clone()),
                None => defined.unwrap_or_default(),
            };
            self.symbols.push((address, why));
        }
        Ok(())
    }

    fn relocate<I: Isa, E: FileHeader<Endian = Little>>(
        &mut self,
        isa: &I,
        section: &ElfSection<'_, '_, E>,
        slots: u64,
    ) -> Result<(), Failure> {
        let Some(&(base, area)) = self.placed.get(&section.index()) else { return Ok(()) };
        // One byte spoils an instruction. In data, no relocation is wider than an address.
        let widest = if has(section, elf::SHF_EXECINSTR) { 1 } else { u64::from(isa.layout().bits / 8) };
        let mut relocations = Vec::new();
        for (offset, relocation) in section.relocations() {
            let index = if let RelocationTarget::Symbol(index) = relocation.target() { index.0 } else { 0 };
            let (RelocationFlags::Elf { r_type: kind }, Some((symbol, why)), true) =
                (relocation.flags(), self.symbols.get(index), offset < section.size())
            else {
                return Err(malformed("a relocation is out of range"));
            };
            let place = base + offset;
            // A distance from the thread pointer is no address, nor the other way round.
            let is_thread_local = self.thread_symbols.contains(&index);
            if why.is_none() && is_thread_local != I::THREAD_RELOCATIONS.contains(&kind) {
                self.image.gaps.add(place, widest.min(section.size() - offset), Unresolved::ThreadLocal);
            }
            // A jump only needs somewhere to go. Any other use would compute with an address that we made up.
            if let Some(why) = why
                && !(I::JUMP_RELOCATIONS.contains(&kind) && has(section, elf::SHF_EXECINSTR))
            {
                self.image.gaps.add(place, widest.min(section.size() - offset), why.clone());
            }
            if why.is_none() && !is_thread_local && *symbol >= Image::CODE {
                self.image.folded.insert(symbol.wrapping_add_signed(relocation.addend()));
            }
            let slot = slots + SLOT * index as u64;
            relocations.push(Relocation { kind, place, symbol: *symbol, addend: relocation.addend(), slot });
        }
        let area = &mut self.areas[area];
        for Relocation { kind, place, .. } in isa.relocate(&mut area.bytes, area.range.start, &relocations) {
            if self.image.gaps.within(place, 1).is_none() {
                self.image.gaps.add(place, widest, Unresolved::Relocation(kind));
            }
        }
        Ok(())
    }

    fn finish(self) -> Result<Image, Failure> {
        let Self { mut image, areas, placement: _, placed: _, code, symbols: _, thread_offsets: _, thread_symbols: _ } =
            self;
        if image.start == 0 {
            return Err(Error::artifact("the artifact has no instructions").into());
        }
        image.segments.extend(areas.into_iter().filter(|area| !area.range.is_empty()));
        image.code_sections = code;
        let targets = std::mem::take(&mut image.folded);
        image.folded = targets.into_iter().filter(|&target| image.segment_near(target).is_none()).collect();
        Ok(image)
    }
}
