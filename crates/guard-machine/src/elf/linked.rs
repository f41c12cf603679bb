//! Mapping an executable or a shared library, as the kernel does.

use std::ops::Range;

use object::read::elf::{ElfFile, FileHeader, ProgramHeader, Rela, SectionHeader};
use object::{LittleEndian as Little, Object, ObjectSymbol, SymbolKind, SymbolSection, elf};
use rustc_hash::FxHashSet;

use super::libraries::{Allocation, Library};
use super::{Failure, HIGHEST, PAGE, define, holds_constructors, malformed};
use crate::image::Section;
use crate::{DynamicRelocation, Image, Isa, Segment};

const GLOBAL_POINTER: &str = "__global_pointer$";
const MOST_SEGMENTS: usize = 64;
const PT_RISCV_ATTRIBUTES: u32 = 0x7000_0003;

/// What a process needs to know about its file.
#[derive(Clone, Debug, Default)]
pub(crate) struct Launch {
    pub headers: u64,
    pub header_size: u64,
    pub header_count: u64,
    /// Where the heap starts.
    pub heap: u64,
    pub entry: u64,
    /// The path of the dynamic loader.
    pub interpreter: Option<String>,
    /// That loader, and then the other libraries.
    pub libraries: Vec<Library>,
    pub has_executable_stack: bool,
    /// The arrays of functions that the C library calls before `main`. Only a table of sections says where they are.
    pub constructors: Option<Vec<Range<u64>>>,
    /// The functions that choose the code of indirect functions.
    pub resolvers: Vec<u64>,
    /// Where the choice of each is stored.
    pub resolved_slots: Vec<u64>,
    /// Where symbols say that the C library's functions on strings start.
    pub string_functions: FxHashSet<u64>,
    /// The same in the C runtime's shared libraries.
    pub shared_string_functions: FxHashSet<u64>,
    /// Where symbols say that `malloc` and its like start.
    pub allocator: Vec<(u64, Allocation)>,
    /// Where they say that `pthread_getattr_np` lies, and `getauxval`.
    pub stack_finders: Vec<Range<u64>>,
    pub auxiliary_searches: Vec<Range<u64>>,
    /// Whether the C library's functions have symbols.
    pub names_c_library: bool,
}

/// Maps the segments in whole pages, `bias` above the addresses in the file.
pub(super) fn map<I: Isa, E: FileHeader<Endian = Little>>(
    isa: &I,
    file: &ElfFile<'_, E>,
    bias: u64,
) -> Result<Image, Failure> {
    let header = file.elf_header();
    let table: u64 = header.e_phoff(Little).into();
    let mut image = Image { start: file.entry().wrapping_add(bias), has_own_address: bias == 0, ..Image::default() };
    let mut launch = Launch {
        entry: image.start,
        header_size: header.e_phentsize(Little).into(),
        header_count: header.e_phnum(Little).into(),
        ..Launch::default()
    };
    for segment in file.elf_program_headers() {
        match segment.p_type(Little) {
            elf::PT_LOAD if segment.p_memsz(Little).into() == 0 => {}
            elf::PT_LOAD if image.segments.len() > MOST_SEGMENTS => return Err(malformed("it has too many segments")),
            elf::PT_LOAD => {
                let mapped = pages(segment, file.data(), bias)?;
                launch.heap = launch.heap.max(mapped.range.end);
                image.segments.insert(0, mapped);
                let (offset, stored) = segment.file_range(Little);
                if launch.headers == 0 && (offset..offset + stored).contains(&table) {
                    launch.headers = segment.p_vaddr(Little).into() + bias + (table - offset);
                }
            }
            elf::PT_INTERP => {
                let path = segment.interpreter(Little, file.data()).ok().flatten().unwrap_or_default();
                launch.interpreter.get_or_insert_with(|| String::from_utf8_lossy(path).into_owned());
            }
            elf::PT_GNU_STACK => launch.has_executable_stack = segment.p_flags(Little) & elf::PF_X != 0,
            // `bind` reads these for a function, and the C library does in a process.
            elf::PT_DYNAMIC | elf::PT_GNU_RELRO => {}
            elf::PT_TLS => {
                let start: u64 = segment.p_vaddr(Little).into();
                let stored = segment.file_range(Little).1;
                if start > HIGHEST || stored > file.data().len() as u64 {
                    return Err(malformed("a segment is out of range"));
                }
                image.thread_locals.stored = start + bias..start + bias + stored;
                image.thread_locals.shape = [segment.p_memsz(Little).into(), segment.p_align(Little).into()];
            }
            // These describe the file, and change nothing in memory.
            elf::PT_NULL
            | elf::PT_NOTE
            | elf::PT_PHDR
            | elf::PT_GNU_EH_FRAME
            | elf::PT_GNU_PROPERTY
            | elf::PT_GNU_SFRAME
            | PT_RISCV_ATTRIBUTES => {}
            other => return Err(Failure::Unmodelled(format!("a program header of type {other:#x}"))),
        }
    }
    for symbol in file.symbols().chain(file.dynamic_symbols()) {
        let Ok(name) = symbol.name() else { continue };
        let address = symbol.address().wrapping_add(bias);
        if name == GLOBAL_POINTER && !symbol.is_undefined() {
            image.global_pointer = Some(address);
        }
        if let SymbolSection::Section(_) = symbol.section() {
            define(&mut image, symbol.elf_symbol(), name, address);
            if symbol.kind() == SymbolKind::Text {
                launch.note_function(name, address..address.saturating_add(symbol.size()));
            }
            if symbol.kind() == SymbolKind::Tls {
                image.thread_locals.names.insert((name.to_owned(), symbol.address()));
            }
        }
    }
    read_sections(isa, file, bias, &mut image, &mut launch)?;
    image.launch = Some(launch);
    Ok(image)
}

fn pages<P: ProgramHeader<Endian = Little>>(segment: &P, data: &[u8], bias: u64) -> Result<Segment, Failure> {
    let (offset, stored) = segment.file_range(Little);
    let start: u64 = segment.p_vaddr(Little).into();
    let size: u64 = segment.p_memsz(Little).into();
    let is_whole = offset.checked_add(stored).is_some_and(|end| end <= data.len() as u64);
    if start.max(size) > HIGHEST || stored > size || !is_whole {
        return Err(malformed("a segment is out of range"));
    }
    let lead = (start % PAGE).min(offset);
    let end = (start + size).next_multiple_of(PAGE);
    let tail = if size > stored { 0 } else { end - start - size };
    let flags = segment.p_flags(Little);
    Ok(Segment {
        range: start + bias - lead..end + bias,
        bytes: data[(offset - lead) as usize..data.len().min((offset + stored + tail) as usize)].to_vec(),
        is_writable: flags & elf::PF_W != 0,
        is_code: flags & elf::PF_X != 0,
    })
}

/// No loader reads the sections. They only say what the parts of the segments are for.
fn read_sections<I: Isa, E: FileHeader<Endian = Little>>(
    isa: &I,
    file: &ElfFile<'_, E>,
    bias: u64,
    image: &mut Image,
    launch: &mut Launch,
) -> Result<(), Failure> {
    for section in file.elf_section_table().iter() {
        let has = |flag: u32| section.sh_flags(Little).into() & u64::from(flag) != 0;
        let start: u64 = section.sh_addr(Little).into();
        let size: u64 = section.sh_size(Little).into();
        if !has(elf::SHF_ALLOC) || has(elf::SHF_TLS) || start.max(size) > HIGHEST {
            continue;
        }
        let range = start + bias..start + bias + size;
        let constructors = launch.constructors.get_or_insert_default();
        let holds_constructors = holds_constructors(section.sh_type(Little));
        if holds_constructors {
            constructors.push(range.clone());
        }
        if let Some((relocations, _)) = section.rela(Little, file.data())? {
            for relocation in relocations {
                if isa.dynamic_relocation(relocation.r_type(Little, false)) == Some(DynamicRelocation::Indirect) {
                    launch.resolvers.push(bias.wrapping_add_signed(relocation.r_addend(Little).into()));
                    launch.resolved_slots.push(bias.wrapping_add(relocation.r_offset(Little).into()));
                }
            }
        } else {
            image.sections.push(Section {
                range,
                holds_strings: false,
                holds_constructors,
                is_code: has(elf::SHF_EXECINSTR),
            });
        }
    }
    Ok(())
}
