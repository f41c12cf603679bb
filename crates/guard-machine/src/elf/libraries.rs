//! What a process needs to know of its libraries: where their code is, and where some of the C library's functions are.

use std::ops::Range;

use object::elf::FileHeader64;
use object::read::elf::{ElfFile, FileHeader};
use object::{LittleEndian as Little, elf};

use super::{Failure, Launch, linked};
use crate::{Image, Isa};

/// The libraries that are the C runtime, besides the loader. Their start-up may look at the launch and at the CPU.
const RUNTIME: [&str; 7] =
    ["libc.so.6", "libm.so.6", "libpthread.so.0", "libdl.so.2", "librt.so.1", "libgcc_s.so.1", "libstdc++.so.6"];

/// What a function of the allocator takes and gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Allocation {
    Malloc,
    Calloc,
    Realloc,
    /// As `aligned_alloc`.
    Aligned,
    PosixAligned,
    Free,
}

#[derive(Clone, Debug)]
pub(crate) struct Library {
    pub range: Range<u64>,
    is_runtime: bool,
    is_c_library: bool,
}

impl Launch {
    /// Notes the function `name`, which lies at `range`, if it is one that a process follows.
    pub(super) fn note_function(&mut self, name: &str, range: Range<u64>) {
        let allocation = match name {
            "malloc" | "__libc_malloc" | "__libc_malloc_impl" => Allocation::Malloc,
            "calloc" | "__libc_calloc" => Allocation::Calloc,
            "realloc" | "__libc_realloc" => Allocation::Realloc,
            "aligned_alloc" | "memalign" => Allocation::Aligned,
            "posix_memalign" => Allocation::PosixAligned,
            "free" | "__libc_free" => Allocation::Free,
            "pthread_getattr_np" => return self.stack_finders.push(range),
            "getauxval" | "__getauxval2" => return self.auxiliary_searches.push(range),
            "memchr" | "memcmp" | "memcpy" | "memmove" | "memrchr" | "stpcpy" | "stpncpy" | "strchr" | "strchrnul"
            | "strcmp" | "strcpy" | "strlen" | "strncmp" | "strnlen" | "__memrchr" | "__stpcpy" | "__strchrnul" => {
                self.string_functions.insert(range.start);
                return;
            }
            _ => return self.names_c_library |= name == "__libc_start_main",
        };
        if !self.allocator.contains(&(range.start, allocation)) {
            self.allocator.push((range.start, allocation));
        }
    }

    pub fn is_interpreter(&self, address: u64) -> bool {
        self.libraries.first().is_some_and(|interpreter| interpreter.range.contains(&address))
    }

    /// Whether `address` is in a loader that is not also the C library, as musl's is.
    pub fn is_only_loader(&self, address: u64) -> bool {
        self.libraries.first().is_some_and(|loader| !loader.is_c_library && loader.range.contains(&address))
    }

    pub fn is_runtime(&self, address: u64) -> bool {
        self.libraries.iter().any(|library| library.is_runtime && library.range.contains(&address))
    }
}

fn map<I: Isa>(isa: &I, data: &[u8], start: u64) -> Result<Image, Failure> {
    let file = ElfFile::<FileHeader64<Little>>::parse(data)?;
    let header = file.elf_header();
    if (header.e_machine(Little), header.e_type(Little)) != (I::ELF_MACHINE, elf::ET_DYN) {
        return Err(Failure::Unmodelled("another machine or type".to_owned()));
    }
    linked::map(isa, &file, start)
}

/// Puts a library, given by its name and its bytes, at the start of `room` in the `image` of a process. The first is
/// the dynamic loader, which the kernel maps and starts. Of another, only the code is kept.
pub(crate) fn add_library<I: Isa>(
    isa: &I,
    image: &mut Image,
    (name, data): (&str, &[u8]),
    room: Range<u64>,
) -> Result<(), String> {
    let library = map(isa, data, room.start).map_err(|failure| match failure {
        Failure::Malformed(error) => error.to_string(),
        Failure::Unmodelled(part) => format!("it has {part}"),
    })?;
    let (Some(launch), Some(own)) = (&mut image.launch, library.launch) else { return Ok(()) };
    if own.heap > room.end {
        return Err("it is too large".to_owned());
    }
    let is_interpreter = launch.libraries.is_empty();
    if is_interpreter {
        image.start = library.start;
    }
    let is_runtime = is_interpreter || RUNTIME.contains(&name);
    launch.libraries.push(Library { range: room.start..own.heap, is_runtime, is_c_library: own.names_c_library });
    launch.shared_string_functions.extend(own.string_functions.into_iter().filter(|_| is_runtime));
    launch.allocator.extend(own.allocator);
    launch.stack_finders.extend(own.stack_finders);
    launch.auxiliary_searches.extend(own.auxiliary_searches);
    launch.names_c_library |= own.names_c_library;
    launch.has_executable_stack |= own.has_executable_stack;
    image.segments.extend(library.segments.into_iter().filter(|segment| is_interpreter || segment.is_code));
    image.symbols.extend(library.symbols.into_iter().filter(|symbol| room.contains(&symbol.1)));
    image.objects.extend(library.objects);
    Ok(())
}
