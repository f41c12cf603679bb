//! Loading ELF executables, shared libraries and object files.
//!
//! Each program header, section, dynamic tag, symbol and relocation is of a type that is listed as understood. Any
//! other makes the whole file `unknown`, or the bytes that depend on it.

mod debug;
mod dynamic;
mod libraries;
mod linked;
mod relocatable;
mod resolvers;

use guard_core::{Error, Reason};
use object::elf::{self, FileHeader32, FileHeader64};
use object::read::elf::{ElfFile, FileHeader, Sym};
use object::{LittleEndian as Little, Object};

pub(crate) use self::debug::{DebugInfo, Returns};
pub(crate) use self::libraries::{Allocation, add_library};
pub(crate) use self::linked::Launch;
use crate::{Image, Isa, Placement, Unresolved};

pub(crate) const PAGE: u64 = 4096;
/// No address or size in a file is larger, so sums of a few cannot overflow.
const HIGHEST: u64 = 1 << 46;
/// The variable in which the C library keeps the stack protector's canary, where that is not thread-local.
const CANARY: &str = "__stack_chk_guard";

/// Why a file was not loaded.
enum Failure {
    Malformed(Error),
    /// It has this part, which is not modelled and could change what any other means.
    Unmodelled(String),
}

impl From<object::Error> for Failure {
    fn from(error: object::Error) -> Self {
        malformed(&error.to_string())
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Malformed(error)
    }
}

fn malformed(what: &str) -> Failure {
    Error::artifact(format!("the ELF file is malformed: {what}")).into()
}

pub(crate) fn load<I: Isa>(
    data: &[u8],
    xlen: Option<u32>,
    as_process: bool,
    placement: Placement,
) -> Result<(I, Image), Error> {
    let bits = if data.get(4) == Some(&elf::ELFCLASS32) { 32 } else { 64 };
    if xlen.is_some_and(|xlen| xlen != bits) {
        return Err(Error::spec(format!("`xlen` does not match the ELF file, which is {bits}-bit")));
    }
    let isa = I::new(Some(bits))?;
    let loaded = match bits {
        32 => load_class::<I, FileHeader32<Little>>(&isa, data, as_process, placement),
        _ => load_class::<I, FileHeader64<Little>>(&isa, data, as_process, placement),
    };
    match loaded {
        Ok(image) => Ok((isa, image)),
        Err(Failure::Malformed(error)) => Err(error),
        Err(Failure::Unmodelled(part)) => {
            let refusal = Reason::unsupported(format!("the ELF file has {part}, which is not modelled"));
            Ok((isa, Image { refusal: Some(refusal), ..Image::default() }))
        }
    }
}

fn load_class<I: Isa, E: FileHeader<Endian = Little>>(
    isa: &I,
    data: &[u8],
    as_process: bool,
    placement: Placement,
) -> Result<Image, Failure> {
    let file = ElfFile::<E>::parse(data)?;
    if file.elf_header().e_machine(Little) != I::ELF_MACHINE {
        let message = format!("the ELF file is for {:?}, and not for {}", file.architecture(), I::KIND);
        return Err(Error::artifact(message).into());
    }
    let flags = Some(file.elf_header().e_flags(Little));
    let bias = match file.elf_header().e_type(Little) {
        elf::ET_REL => {
            return Ok(Image { debug: DebugInfo::read(&file), flags, ..relocatable::link(isa, &file, placement)? });
        }
        elf::ET_DYN if as_process => crate::linux::program_bias(isa.layout().bits),
        elf::ET_EXEC => 0,
        elf::ET_DYN => Image::CODE + placement.shift(isa.layout().bits == 64),
        _ => return Err(Error::artifact("the ELF file is not an executable, a library or an object").into()),
    };
    let mut image = linked::map(isa, &file, bias)?;
    // A static process relocates itself.
    if !as_process {
        dynamic::bind(isa, &file, bias, &mut image)?;
        image.debug = DebugInfo::read(&file);
        image.flags = flags;
    }
    Ok(image)
}

/// Whether a section of type `kind` lists functions that run before any other.
fn holds_constructors(kind: u32) -> bool {
    matches!(kind, elf::SHT_INIT_ARRAY | elf::SHT_PREINIT_ARRAY)
}

/// Why the value of `symbol` is not the address that a use of it gets, if it is not.
fn unresolved<S: Sym<Endian = Little>>(symbol: &S, name: &str) -> Option<Unresolved> {
    match symbol.st_type() {
        elf::STT_TLS => Some(Unresolved::ThreadLocal),
        _ if symbol.is_undefined(Little) => Some(Unresolved::Undefined(name.to_owned())),
        elf::STT_NOTYPE | elf::STT_OBJECT | elf::STT_FUNC | elf::STT_SECTION | elf::STT_FILE | elf::STT_COMMON => None,
        elf::STT_GNU_IFUNC => Some(Unresolved::Indirect(name.to_owned())),
        other => Some(Unresolved::SymbolType(other)),
    }
}

/// Lets a spec and a report name `symbol`, which the file defines at `address`.
fn define<S: Sym<Endian = Little>>(image: &mut Image, symbol: &S, name: &str, address: u64) {
    if matches!(symbol.st_type(), elf::STT_SECTION | elf::STT_FILE | elf::STT_TLS) {
        return;
    }
    let size: u64 = symbol.st_size(Little).into();
    let address = match unresolved(symbol, name) {
        Some(why) => image.unresolved_address(why),
        None if size > 0 => {
            image.objects.push(address..address.saturating_add(size));
            address
        }
        None => address,
    };
    if name == CANARY {
        image.canary = Some(address);
    }
    image.symbols.push((name.to_owned(), address));
}
