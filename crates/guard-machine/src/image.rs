//! Code and data at their addresses.

use std::ops::Range;

use guard_core::{Budget, Error, Span};

use crate::{Code, Isa, elf};

/// A stretch of the image.
#[derive(Clone, Debug, Default)]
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

/// A loaded artifact.
#[derive(Clone, Debug, Default)]
pub struct Image {
    /// Its segments. Where two overlap, the earlier one counts.
    pub segments: Vec<Segment>,
    /// Its defined symbols and their addresses.
    pub symbols: Vec<(String, u64)>,
    /// The symbols that it uses and does not define. See [`undefined_address`](Self::undefined_address).
    pub undefined: Vec<String>,
    /// Where a run starts, unless the spec names a symbol.
    pub start: u64,
    /// The address that ends a run by falling off the text.
    pub end: Option<u64>,
    /// The address of each statement of an assembly text, in order, and its place in the text.
    pub lines: Vec<(u64, Span)>,
    /// How to start it as a process, or why that cannot be done.
    pub(crate) launch: Option<Result<elf::Launch, &'static str>>,
}

impl Image {
    /// Where code with no address of its own is put: in reach of 32-bit addressing, and away from round numbers.
    pub const CODE: u64 = 0x4a5c_0000;
    pub(crate) const PLACEMENT: &str = "the code is loaded at 0x4a5c0000, and nothing changes it or its constants";
    /// Where its writable data is put, so that two builds of one source agree on that.
    pub const DATA: u64 = 0x4e5c_0000;
    /// Neither its code nor its data may be larger than this.
    pub const LARGEST: u64 = Self::DATA - Self::CODE;
    /// Undefined symbols lie below this address, in reach of a short jump from the code.
    const UNDEFINED: u64 = Self::CODE - 0x1000;
    const UNDEFINED_SIZE: u64 = 0x200;

    pub(crate) fn load<I: Isa>(
        code: &Code,
        xlen: Option<u32>,
        as_process: bool,
        budget: &Budget,
    ) -> Result<(I, Self), Error> {
        match code {
            Code::Assembly(text) => I::new(xlen).and_then(|isa| isa.assemble(text, budget).map(|image| (isa, image))),
            Code::Binary { hex } if hex.0.starts_with(&object::elf::ELFMAG) => elf::load(&hex.0, xlen, as_process),
            Code::Binary { hex } if hex.0.is_empty() => Err(Error::artifact("the artifact has no instructions")),
            Code::Binary { hex } if hex.0.len() as u64 > Self::LARGEST => Err(Self::too_large()),
            Code::Binary { hex } => {
                let segment = Segment::new(Self::CODE, hex.0.clone(), false, true);
                let (start, end) = (Self::CODE, Some(segment.range.end));
                Ok((I::new(xlen)?, Self { segments: vec![segment], start, end, ..Self::default() }))
            }
        }
    }

    /// The error for code or data past [`LARGEST`](Self::LARGEST).
    pub fn too_large() -> Error {
        Error::limit(format!("the code or the data is larger than {} MiB", Self::LARGEST >> 20))
    }

    /// An address that stands for the undefined symbol `name`. A run that reaches it is `unknown`.
    pub fn undefined_address(&mut self, name: &str) -> u64 {
        self.undefined.push(name.to_owned());
        Self::UNDEFINED.saturating_sub(Self::UNDEFINED_SIZE * self.undefined.len() as u64)
    }

    pub(crate) fn undefined_at(&self, address: u64) -> Option<&str> {
        let index = (Self::UNDEFINED - 1).checked_sub(address)? / Self::UNDEFINED_SIZE;
        self.undefined.get(usize::try_from(index).ok()?).map(String::as_str)
    }

    #[inline]
    pub(crate) fn segment(&self, address: u64) -> Option<&Segment> {
        self.segments.iter().find(|segment| segment.range.contains(&address))
    }

    /// The byte at `address`, if no run can change it.
    pub(crate) fn constant(&self, address: u64) -> Option<u8> {
        self.segment(address).filter(|segment| !segment.is_writable).map(|segment| segment.byte(address))
    }

    /// The bytes from `address` on, if it may be run and cannot be changed.
    pub(crate) fn code(&self, address: u64) -> Option<&[u8]> {
        let segment = self.segment(address).filter(|segment| segment.is_code && !segment.is_writable)?;
        segment.bytes.get((address - segment.range.start) as usize..)
    }

    pub(crate) fn symbol(&self, name: &str) -> Result<u64, Error> {
        let mut addresses = self.symbols.iter().filter(|symbol| symbol.0 == name).map(|symbol| symbol.1);
        match addresses.next() {
            Some(first) if addresses.all(|other| other == first) => Ok(first),
            Some(_) => Err(Error::artifact(format!("the artifact has several symbols named `{name}`"))),
            None => Err(Error::spec(format!("the artifact defines no symbol `{name}`"))),
        }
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
