//! Code and data at their addresses.

use std::collections::BTreeSet;
use std::ops::Range;

use guard_core::{Budget, Error, Reason, Span};

use crate::{Code, Gaps, Isa, Placement, Unresolved, assembly, elf};

/// A stretch of the image.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Segment {
    /// Its addresses.
    pub range: Range<u64>,
    /// Its first bytes. The rest are zero.
    pub bytes: Vec<u8>,
    /// Whether a program may change it. If so, a function finds anything in it.
    pub is_writable: bool,
    /// Whether it may be run.
    pub is_code: bool,
}

impl Segment {
    /// A segment that holds `bytes` from `start`.
    pub fn new(start: u64, bytes: Vec<u8>, is_writable: bool, is_code: bool) -> Self {
        Self { range: start..start + bytes.len() as u64, bytes, is_writable, is_code }
    }

    pub(crate) fn byte(&self, address: u64) -> u8 {
        self.bytes.get((address - self.range.start) as usize).copied().unwrap_or(0)
    }
}

/// A loaded section of an ELF file.
#[derive(Clone, Debug)]
pub(crate) struct Section {
    pub range: Range<u64>,
    /// Whether it holds only strings of bytes, each with a zero at its end.
    pub holds_strings: bool,
    /// Whether it lists functions that run before any other.
    pub holds_constructors: bool,
    pub is_code: bool,
}

/// The thread-local variables of a linked file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct ThreadLocals {
    /// Where their first bytes are stored. The rest start as zero.
    pub stored: Range<u64>,
    /// Their whole size and their alignment.
    pub shape: [u64; 2],
    /// Each one's name and offset.
    pub names: BTreeSet<(String, u64)>,
}

/// A loaded artifact.
#[derive(Clone, Debug, Default)]
pub struct Image {
    /// Its segments. Where two overlap, the earlier one counts.
    pub segments: Vec<Segment>,
    /// Its defined symbols and their addresses.
    pub symbols: Vec<(String, u64)>,
    /// The bytes whose values it does not settle.
    pub gaps: Gaps,
    /// The functions that it calls and has no code for. See [`unresolved_address`](Self::unresolved_address).
    pub(crate) unresolved: Vec<Unresolved>,
    /// The addresses of each symbol that has a size.
    pub(crate) objects: Vec<Range<u64>>,
    pub(crate) sections: Vec<Section>,
    /// In an object file, the parts of the constants that may be run, in order.
    pub(crate) code_sections: Vec<Range<u64>>,
    /// The address of the stack protector's canary, where the ABI makes that a global variable.
    pub(crate) canary: Option<u64>,
    /// What start-up code puts in [`Layout::global`](crate::Layout::global), if the file says.
    pub(crate) global_pointer: Option<u64>,
    pub(crate) thread_locals: ThreadLocals,
    /// In an object file, the addresses that relocations give far outside it, because an index is folded into them.
    pub(crate) folded: BTreeSet<u64>,
    /// In an object file, each section and the alignment that it asks for.
    pub(crate) alignments: Vec<(Range<u64>, u64)>,
    /// How far its [`Placement`] has moved it up.
    pub shift: u64,
    /// An ELF header's `e_flags`.
    pub(crate) flags: Option<u32>,
    /// Whether the file says where it is loaded.
    pub(crate) has_own_address: bool,
    /// Whether the loader first calls a function of the file's own, in place of the C runtime's `.init` section or
    /// as a resolver that may write memory.
    pub(crate) has_own_initialiser: bool,
    /// Why nothing can be said of the file, if that is so.
    pub(crate) refusal: Option<Reason>,
    /// Where a run starts, unless the spec names a symbol.
    pub start: u64,
    /// The address that ends a run by falling off the text.
    pub end: Option<u64>,
    /// The address of each statement of an assembly text, in order, and its place in the text.
    pub lines: Vec<(u64, Span)>,
    /// Whether an assembly text says that a compiler wrote it.
    pub names_compiler: bool,
    /// Whether a text is for an operating system, under which no fixed address has memory.
    pub is_hosted: bool,
    /// Whether a text exports a function, so that a linker may put anything after it.
    pub exports: bool,
    /// What the compiler says of its functions.
    pub(crate) debug: elf::DebugInfo,
    /// How to start it as a process, if it is a linked file.
    pub(crate) launch: Option<elf::Launch>,
}

impl Image {
    /// Where code with no address of its own is put: in reach of 32-bit addressing, and away from round numbers.
    pub const CODE: u64 = 0x4a5c_0000;
    /// Where its writable data is put, so that two builds of one source agree on that.
    pub const DATA: u64 = 0x4e5c_0000;
    /// No address in such code is lower.
    pub(crate) const LOWEST: u64 = Self::UNRESOLVED;
    /// Neither its code nor its data may be larger than this.
    pub const LARGEST: u64 = Self::DATA - Self::CODE;
    /// Unresolved symbols lie below this address, in reach of a short jump from the code.
    const UNRESOLVED: u64 = Self::CODE - 0x1000;
    pub(crate) const UNRESOLVED_SIZE: u64 = 0x200;
    /// A compiler may fold an index into an address, which then lies this far outside its section.
    pub(crate) const FOLDED: u64 = 64;
    /// An address that a linked file gives away may be meant for an array this far from it, as `table - 'a'` is.
    pub(crate) const FARTHEST_BIAS: u64 = 1 << 20;

    /// Loads `code`, and gives the instruction set that it is in.
    ///
    /// # Errors
    /// If it is malformed or too large.
    pub fn load<I: Isa>(
        code: &Code,
        xlen: Option<u32>,
        as_process: bool,
        placement: Placement,
        budget: &Budget,
    ) -> Result<(I, Self), Error> {
        match code {
            Code::Assembly(text) => I::new(xlen).and_then(|isa| {
                let image = isa.assemble(text, placement, budget)?;
                Ok((isa, if as_process { assembly::as_executable(image) } else { image }))
            }),
            Code::Binary { hex } if hex.0.starts_with(&object::elf::ELFMAG) => {
                elf::load(&hex.0, xlen, as_process, placement)
            }
            Code::Binary { hex } if hex.0.is_empty() => Err(Error::artifact("the artifact has no instructions")),
            Code::Binary { hex } if hex.0.len() as u64 > Self::LARGEST => Err(Self::too_large()),
            Code::Binary { hex } => {
                let isa = I::new(xlen)?;
                let start = Self::CODE + placement.shift(isa.layout().bits == 64);
                let segment = Segment::new(start, hex.0.clone(), false, true);
                let end = Some(segment.range.end);
                Ok((isa, Self { segments: vec![segment], start, end, ..Self::default() }))
            }
        }
    }

    /// The error for code or data past [`LARGEST`](Self::LARGEST).
    pub fn too_large() -> Error {
        Error::limit(format!("the code or the data is larger than {} MiB", Self::LARGEST >> 20))
    }

    /// An address for a jump to a function that has no code here. A run that reaches it is `unknown`.
    pub fn unresolved_address(&mut self, why: Unresolved) -> u64 {
        // A symbol may be in two tables, and must have one address.
        let known =
            if let Unresolved::Indirect(_) = why { self.unresolved.iter().position(|one| *one == why) } else { None };
        let index = known.unwrap_or_else(|| {
            self.unresolved.push(why);
            self.unresolved.len() - 1
        });
        (Self::UNRESOLVED + self.shift).saturating_sub(Self::UNRESOLVED_SIZE * (index as u64 + 1))
    }

    pub(crate) fn unresolved_at(&self, address: u64) -> Option<&Unresolved> {
        let index = (Self::UNRESOLVED + self.shift - 1).checked_sub(address)? / Self::UNRESOLVED_SIZE;
        self.unresolved.get(usize::try_from(index).ok()?)
    }

    #[inline]
    pub(crate) fn segment(&self, address: u64) -> Option<&Segment> {
        self.segments.iter().find(|segment| segment.range.contains(&address))
    }

    /// The segment that `value` may be an address in, if it is not just a number.
    pub(crate) fn segment_near(&self, value: u64) -> Option<&Segment> {
        let is_near = |range: &Range<u64>| value.abs_diff(value.clamp(range.start, range.end)) <= Self::FOLDED;
        let segment = self.segment(value).or_else(|| self.segments.iter().find(|segment| is_near(&segment.range)))?;
        let is_in_use = self.sections.is_empty() || self.sections.iter().any(|section| is_near(&section.range));
        (is_in_use && value > Self::FOLDED).then_some(segment)
    }

    /// The stretches that are surely mapped. Only a linker settles what lies between an object file's sections.
    pub(crate) fn areas(&self) -> Vec<Range<u64>> {
        if self.launch.is_none() && !self.sections.is_empty() {
            return self.sections.iter().map(|section| section.range.clone()).collect();
        }
        let mut ranges: Vec<_> = self.segments.iter().map(|segment| segment.range.clone()).collect();
        ranges.sort_by_key(|range| range.start);
        // Making relocated data constant parts a segment in two.
        ranges.dedup_by(|next, area| {
            let touches = next.start <= area.end;
            if touches {
                area.end = area.end.max(next.end);
            }
            touches
        });
        ranges
    }

    /// Whether it is text or bare bytes, and no ELF file.
    pub(crate) fn is_bare(&self) -> bool {
        self.end.is_some()
    }

    /// Whether it is text that runs as a process.
    pub(crate) fn is_linked_text(&self) -> bool {
        self.launch.as_ref().is_some_and(|launch| launch.header_count == 0)
    }

    /// Whether it was written by hand, perhaps for a machine that has memory and devices at any address.
    pub(crate) fn may_be_firmware(&self) -> bool {
        self.is_bare() && !self.names_compiler && !self.is_hosted
    }

    pub(crate) fn is_read_only(&self, address: u64) -> bool {
        self.segment(address).is_some_and(|segment| !segment.is_writable)
    }

    /// The byte at `address`, if it is known and no run can change it.
    pub fn constant(&self, address: u64) -> Option<u8> {
        let segment = self.segment(address).filter(|segment| !segment.is_writable)?;
        self.gaps.within(address, 1).is_none().then(|| segment.byte(address))
    }

    /// The `size` bytes at `address` as they were loaded, in little-endian order.
    pub(crate) fn word(&self, address: u64, size: u64) -> u64 {
        let byte = |at: u64| self.segment(at).map_or(0, |segment| segment.byte(at));
        (0..size).rev().fold(0, |above, at| above << 8 | u64::from(byte(address.wrapping_add(at))))
    }

    /// The bytes from `address` on, if it may be run and cannot be changed.
    pub fn code(&self, address: u64) -> Option<&[u8]> {
        let segment = self.segment(address).filter(|segment| !segment.is_writable)?;
        let rest = segment.bytes.get((address - segment.range.start) as usize..)?;
        if segment.is_code {
            return Some(rest);
        }
        let section = self.code_sections.get(self.code_sections.partition_point(|code| code.end <= address))?;
        section.contains(&address).then(|| &rest[..rest.len().min((section.end - address) as usize)])
    }

    /// Each stretch of bytes that may be run.
    pub fn code_stretches(&self) -> impl Iterator<Item = &[u8]> {
        let segments = self.segments.iter().filter(|segment| segment.is_code).map(|segment| segment.range.start);
        segments.chain(self.code_sections.iter().map(|section| section.start)).filter_map(|start| self.code(start))
    }

    /// The address of the symbol `name`.
    ///
    /// # Errors
    /// If there is none, or there are several.
    pub fn symbol(&self, name: &str) -> Result<u64, Error> {
        let mut addresses = self.symbols.iter().filter(|symbol| symbol.0 == name).map(|symbol| symbol.1);
        match addresses.next() {
            Some(first) if addresses.all(|other| other == first) => Ok(first),
            Some(_) => Err(Error::artifact(format!("the artifact has several symbols named `{name}`"))),
            None => Err(Error::spec(format!("the artifact defines no symbol `{name}`"))),
        }
    }

    /// The symbols at `address`.
    pub(crate) fn names_at(&self, address: u64) -> impl Iterator<Item = &str> {
        self.symbols.iter().filter(move |symbol| symbol.1 == address).map(|symbol| symbol.0.as_str())
    }

    /// `address` as a symbol and an offset.
    pub(crate) fn describe(&self, address: u64) -> String {
        let start = self.segment(address).map_or(address, |segment| segment.range.start);
        let before =
            self.symbols.iter().filter(|(name, at)| (start..=address).contains(at) && !name.starts_with(['.', '$']));
        match before.max_by_key(|symbol| symbol.1) {
            Some((name, at)) if *at == address => name.clone(),
            Some((name, at)) => format!("{name}+{:#x}", address - at),
            None if self.end.is_some() => format!("+{:#x}", address - start),
            None => format!("{address:#x}"),
        }
    }

    /// The place of the instruction at `address`.
    pub(crate) fn span(&self, address: u64) -> Span {
        match self.lines.partition_point(|line| line.0 <= address).checked_sub(1) {
            Some(line) => self.lines[line].1.clone(),
            None => Span::addresses(address as usize..address as usize + 1),
        }
    }
}
