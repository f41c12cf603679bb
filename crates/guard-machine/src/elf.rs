//! Loading ELF executables, shared libraries and object files.

use guard_core::Error;
use object::elf::{self, FileHeader32, FileHeader64};
use object::read::elf::{ElfFile, FileHeader, ProgramHeader};
use object::{
    LittleEndian as Little, Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationFlags, RelocationTarget,
    SectionFlags, SymbolKind, SymbolSection,
};
use rustc_hash::FxHashMap;

use crate::{Image, Isa, Relocation, Segment};

pub(crate) const PAGE: u64 = 4096;

/// What the kernel tells a new process about its file.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Launch {
    pub headers: u64,
    pub header_size: u64,
    pub header_count: u64,
    /// Where the heap starts.
    pub heap: u64,
}

/// The ELF reader's errors, and ours, all become [`Error`].
struct Failure(Error);

impl From<object::Error> for Failure {
    fn from(error: object::Error) -> Self {
        Self(Error::artifact(format!("the ELF file is malformed: {error}")))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

fn malformed(what: &str) -> Failure {
    Failure(Error::artifact(format!("the ELF file is malformed: {what}")))
}

pub(crate) fn load<I: Isa>(data: &[u8], xlen: Option<u32>, as_process: bool) -> Result<(I, Image), Error> {
    let bits = if data.get(4) == Some(&elf::ELFCLASS32) { 32 } else { 64 };
    if xlen.is_some_and(|xlen| xlen != bits) {
        return Err(Error::spec(format!("`xlen` does not match the ELF file, which is {bits}-bit")));
    }
    let isa = I::new(Some(bits))?;
    let image = match bits {
        32 => load_class::<I, FileHeader32<Little>>(&isa, data, as_process),
        _ => load_class::<I, FileHeader64<Little>>(&isa, data, as_process),
    };
    image.map(|image| (isa, image)).map_err(|failure| failure.0)
}

fn load_class<I: Isa, E: FileHeader<Endian = Little>>(
    isa: &I,
    data: &[u8],
    as_process: bool,
) -> Result<Image, Failure> {
    let file = ElfFile::<E>::parse(data)?;
    if file.elf_header().e_machine(Little) != I::ELF_MACHINE {
        return Err(
            Error::artifact(format!("the ELF file is for {:?}, and not for {}", file.architecture(), I::KIND)).into()
        );
    }
    match file.elf_header().e_type(Little) {
        elf::ET_REL => link(isa, &file),
        elf::ET_EXEC => map::<I, E>(&file, 0, as_process),
        elf::ET_DYN => map::<I, E>(&file, Image::CODE, as_process),
        _ => Err(Error::artifact("the ELF file is not an executable, a library or an object").into()),
    }
}

/// Maps the segments of a linked file as Linux does, in whole pages.
fn map<I: Isa, E: FileHeader<Endian = Little>>(
    file: &ElfFile<'_, E>,
    bias: u64,
    as_process: bool,
) -> Result<Image, Failure> {
    let (header, data) = (file.elf_header(), file.data());
    let mut image = Image { start: file.entry().wrapping_add(bias), ..Image::default() };
    let (table, mut headers, mut refusal): (u64, _, _) = (header.e_phoff(Little).into(), None, None);
    for segment in file.elf_program_headers() {
        let (offset, stored) = segment.file_range(Little);
        let (start, size): (u64, u64) = (segment.p_vaddr(Little).into(), segment.p_memsz(Little).into());
        match segment.p_type(Little) {
            elf::PT_INTERP => refusal = Some("the executable is dynamically linked"),
            elf::PT_LOAD if size > 0 => {
                let is_whole = offset.checked_add(stored).is_some_and(|end| end <= data.len() as u64);
                if start.max(size) > 1 << 46 || stored > size || !is_whole || image.segments.len() > 64 {
                    return Err(malformed("a segment is out of range"));
                }
                let lead = (start % PAGE).min(offset);
                let tail = if size > stored { 0 } else { (start + size).next_multiple_of(PAGE) - start - size };
                let bytes = data[(offset - lead) as usize..data.len().min((offset + stored + tail) as usize)].to_vec();
                let (start, flags) = (start + bias, segment.p_flags(Little));
                let range = start - lead..(start + size).next_multiple_of(PAGE);
                let (is_writable, is_code) = (flags & elf::PF_W != 0, flags & elf::PF_X != 0);
                image.segments.insert(0, Segment { range, bytes, is_writable, is_code });
                headers = headers.or((offset..offset + stored).contains(&table).then(|| start + (table - offset)));
            }
            _ => {}
        }
    }
    for symbol in file.symbols().chain(file.dynamic_symbols()) {
        if let (Ok(name), true) = (symbol.name(), is_address(&symbol)) {
            image.symbols.push((name.to_owned(), symbol.address().wrapping_add(bias)));
        }
    }
    let heap = image.segments.iter().map(|segment| segment.range.end).max().unwrap_or_default();
    let (header_size, header_count) = (header.e_phentsize(Little).into(), header.e_phnum(Little).into());
    let launch = Launch { headers: headers.unwrap_or_default(), header_size, header_count, heap };
    image.launch = Some(refusal.map_or(Ok(launch), Err));
    if !as_process {
        bind::<I, E>(file, bias, &mut image)?;
    }
    Ok(image)
}

fn is_address<'d>(symbol: &impl ObjectSymbol<'d>) -> bool {
    let is_named = !matches!(symbol.kind(), SymbolKind::Section | SymbolKind::File | SymbolKind::Tls);
    is_named && matches!(symbol.section(), SymbolSection::Section(_))
}

/// For a function, the tables that start-up fills in and nothing changes later become constant data.
fn bind<I: Isa, E: FileHeader<Endian = Little>>(
    file: &ElfFile<'_, E>,
    bias: u64,
    image: &mut Image,
) -> Result<(), Failure> {
    let mut tables = Vec::new();
    // In a static executable, `.data.rel.ro` also holds variables that the C library sets as it starts.
    let is_dynamic = file.dynamic_symbols().next().is_some();
    for name in [".got", ".got.plt"].into_iter().chain(is_dynamic.then_some(".data.rel.ro")) {
        if let Some(section) = file.section_by_name(name).filter(|section| section.address() < 1 << 46) {
            tables.push(Segment::new(section.address() + bias, section.data()?.to_vec(), false, false));
        }
    }
    let (width, symbols) = (if file.is_64() { 8 } else { 4 }, file.dynamic_symbol_table());
    for section in file.elf_section_table().iter() {
        use object::read::elf::{Rela, SectionHeader};
        let is_loaded = section.sh_flags(Little).into() & u64::from(elf::SHF_ALLOC) != 0;
        for relocation in section.rela(Little, file.data())?.filter(|_| is_loaded).map_or(&[][..], |found| found.0) {
            let place = relocation.r_offset(Little).into().wrapping_add(bias);
            let Some(table) = tables.iter_mut().find(|table| table.range.contains(&place)) else { continue };
            let (kind, addend) = (relocation.r_type(Little, false), relocation.r_addend(Little).into());
            let index = object::SymbolIndex(relocation.r_sym(Little, false) as usize);
            let value = match symbols.as_ref().and_then(|symbols| symbols.symbol_by_index(index).ok()) {
                _ if kind == I::DYNAMIC_RELOCATIONS.0 => bias.wrapping_add_signed(addend),
                Some(symbol) if symbol.is_definition() && I::DYNAMIC_RELOCATIONS.1.contains(&kind) => {
                    symbol.address().wrapping_add(bias).wrapping_add_signed(addend)
                }
                Some(symbol) => image.undefined_address(symbol.name()?),
                None => image.undefined_address("a function or variable that start-up chooses"),
            };
            let at = (place - table.range.start) as usize;
            let slot = table.bytes.get_mut(at..at + width).ok_or_else(|| malformed("a relocation is out of range"))?;
            slot.copy_from_slice(&value.to_le_bytes()[..width]);
        }
    }
    image.segments.splice(0..0, tables);
    Ok(())
}

/// Gives an object file's sections addresses, and applies its relocations.
fn link<I: Isa, E: FileHeader<Endian = Little>>(isa: &I, file: &ElfFile<'_, E>) -> Result<Image, Failure> {
    // The code and constants, then the writable data.
    let mut areas =
        [Segment::new(Image::CODE, Vec::new(), false, true), Segment::new(Image::DATA, Vec::new(), true, false)];
    let mut reserve = |is_writable: bool, size: u64, align: u64, bytes: &[u8]| {
        let area = &mut areas[usize::from(is_writable)];
        let start = area.range.end.checked_next_multiple_of(align.clamp(1, PAGE))?;
        area.range.end = start.checked_add(size).filter(|end| end - area.range.start <= Image::LARGEST)?;
        if !bytes.is_empty() {
            area.bytes.resize((start - area.range.start) as usize, 0);
            area.bytes.extend(bytes);
        }
        Some(start)
    };
    let (mut placed, mut start) = (FxHashMap::default(), None);
    for section in file.sections() {
        let SectionFlags::Elf { sh_flags } = section.flags() else { continue };
        let has = |flag: u32| sh_flags & u64::from(flag) != 0;
        if has(elf::SHF_ALLOC) && !has(elf::SHF_TLS) && section.name()? != ".eh_frame" {
            let is_writable = has(elf::SHF_WRITE) && !section.name()?.starts_with(".data.rel.ro");
            let address =
                reserve(is_writable, section.size(), section.align(), section.data()?).ok_or_else(Image::too_large)?;
            placed.insert(section.index(), (address, is_writable));
            start = start.or((has(elf::SHF_EXECINSTR) && section.size() > 0).then_some(address));
        }
    }
    let mut image =
        Image { start: start.ok_or_else(|| Error::artifact("the artifact has no instructions"))?, ..Image::default() };
    let mut addresses = vec![0];
    for symbol in file.symbols() {
        let section = symbol.section_index().and_then(|index| placed.get(&index));
        let address = match (symbol.section(), section) {
            (SymbolSection::Absolute, _) => symbol.address(),
            (SymbolSection::Common, _) => reserve(true, symbol.size(), 16, &[]).ok_or_else(Image::too_large)?,
            // An indirect function's address is that of the code that chooses it.
            (_, Some((base, _))) if object::read::elf::Sym::st_type(symbol.elf_symbol()) != elf::STT_GNU_IFUNC => {
                base.wrapping_add(symbol.address())
            }
            _ => image.undefined_address(symbol.name()?),
        };
        if section.is_some() && is_address(&symbol) {
            image.symbols.push((symbol.name()?.to_owned(), address));
        }
        addresses.push(address);
    }
    let slots: Vec<u8> = addresses.iter().flat_map(|address| address.to_le_bytes()).collect();
    let slots = reserve(false, slots.len() as u64, 8, &slots).ok_or_else(Image::too_large)?;

    for section in file.sections() {
        let Some(&(base, false)) = placed.get(&section.index()) else { continue };
        let relocation = |(offset, relocation): (u64, object::Relocation)| {
            let index = if let RelocationTarget::Symbol(index) = relocation.target() { index.0 } else { 0 };
            let RelocationFlags::Elf { r_type: kind } = relocation.flags() else { return None };
            let (place, slot) =
                (base + Some(offset).filter(|&offset| offset < section.size())?, slots + 8 * index as u64);
            Some(Relocation { kind, place, symbol: *addresses.get(index)?, addend: relocation.addend(), slot })
        };
        let relocations: Option<Vec<Relocation>> = section.relocations().map(relocation).collect();
        let relocations = relocations.ok_or_else(|| malformed("a relocation is out of range"))?;
        isa.relocate(&mut areas[0].bytes, Image::CODE, &relocations).map_err(|kind| {
            Error::artifact(format!(
                "relocation type {kind} is not supported or is out of range: link the object first"
            ))
        })?;
    }
    image.segments.extend(areas.into_iter().filter(|area| !area.range.is_empty()));
    Ok(image)
}
