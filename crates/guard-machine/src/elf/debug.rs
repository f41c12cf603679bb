//! What a file's DWARF says of a function's type.

use std::ops::Range;

use gimli::{AttributeValue, DebuggingInformationEntry, Dwarf, EndianSlice, Operation, SectionId, Unit};
use guard_core::Budget;
use object::read::elf::{ElfFile, ElfSection, FileHeader};
use object::{
    Architecture, LittleEndian as Little, Object, ObjectSection, ObjectSymbol, RelocationKind, RelocationTarget,
};

use crate::signature::{Signature, Type};

/// The sections that hold types, names and locations, and those that a unit's header leads to.
const SECTIONS: [SectionId; 9] = [
    SectionId::DebugInfo,
    SectionId::DebugAbbrev,
    SectionId::DebugStr,
    SectionId::DebugStrOffsets,
    SectionId::DebugLine,
    SectionId::DebugLineStr,
    SectionId::DebugAddr,
    SectionId::DebugLoc,
    SectionId::DebugLocLists,
];
/// A type is followed through this many aliases and qualifiers.
const MOST_ALIASES: usize = 32;
/// Neither ABI returns more bytes than this in the registers that are modelled.
const LARGEST_IN_REGISTERS: u64 = 16;
const POINTERS: [gimli::DwTag; 2] = [gimli::DW_TAG_pointer_type, gimli::DW_TAG_reference_type];
const ALIASES: [gimli::DwTag; 4] =
    [gimli::DW_TAG_typedef, gimli::DW_TAG_const_type, gimli::DW_TAG_volatile_type, gimli::DW_TAG_restrict_type];
/// The languages that follow C's calling convention. 0x2c is C17.
const LANGUAGES: [gimli::DwLang; 9] = [
    gimli::DW_LANG_C,
    gimli::DW_LANG_C89,
    gimli::DW_LANG_C99,
    gimli::DW_LANG_C11,
    gimli::DwLang(0x2c),
    gimli::DW_LANG_C_plus_plus,
    gimli::DW_LANG_C_plus_plus_03,
    gimli::DW_LANG_C_plus_plus_11,
    gimli::DW_LANG_C_plus_plus_14,
];

/// DWARF's numbers for the registers of integer arguments, in the System V ABI for x86-64.
const X86_ARGUMENTS: [u16; 6] = [5, 4, 1, 2, 8, 9];
/// Those of `xmm0` to `xmm7`.
const X86_FLOAT_ARGUMENTS: Range<u16> = 17..25;

type Entry<'d> = DebuggingInformationEntry<Reader<'d>>;
type Reader<'d> = EndianSlice<'d, gimli::LittleEndian>;

/// The type of a function's result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Returns {
    /// An integer or a pointer, in the first result register alone, or a structure that is returned in memory.
    Word,
    /// A structure or a wide number, which may be in any of the result registers.
    Parts,
}

/// A file's debugging sections, with their relocations applied.
#[derive(Clone, Debug, Default)]
pub(crate) struct DebugInfo {
    sections: Vec<(SectionId, Vec<u8>)>,
    /// Whether a function may have another calling convention that GCC does not declare, as with `ms_abi`.
    is_x86: bool,
}

impl DebugInfo {
    /// A section that is compressed is left out.
    pub(super) fn read<E: FileHeader<Endian = Little>>(file: &ElfFile<'_, E>) -> Self {
        let section = |id: SectionId| Some((id, relocated(file, &file.section_by_name(id.name())?)?));
        Self {
            sections: SECTIONS.into_iter().filter_map(section).collect(),
            is_x86: file.architecture() == Architecture::X86_64,
        }
    }

    /// What `read` makes of each function with one of `names`, if it makes something of all.
    fn each<T>(
        &self,
        names: &[&str],
        is_declaration: bool,
        budget: &Budget,
        read: impl for<'d> Fn(&Source<'_, 'd>, &Entry<'d>) -> Option<T>,
    ) -> Option<Vec<T>> {
        let section = |id: SectionId| {
            let bytes = self.sections.iter().find(|section| section.0 == id).map_or(&[][..], |section| &section.1);
            Ok::<_, gimli::Error>(Reader::new(bytes, gimli::LittleEndian))
        };
        let dwarf = Dwarf::load(section).ok()?;
        let mut found = Vec::new();
        let mut headers = dwarf.units();
        while let Some(header) = headers.next().ok()? {
            let unit = dwarf.unit(header).ok()?;
            let mut source = Source { dwarf: &dwarf, unit: &unit, is_like_c: false, is_x86: self.is_x86 };
            let mut entries = unit.entries();
            while let Some(entry) = entries.next_dfs().ok()? {
                budget.watchdog().charge();
                if let Some(AttributeValue::Language(language)) = entry.attr_value(gimli::DW_AT_language) {
                    source.is_like_c = LANGUAGES.contains(&language);
                }
                if entry.tag() == gimli::DW_TAG_subprogram
                    && entry.has_attr(gimli::DW_AT_declaration) == is_declaration
                    && source.name(entry).is_some_and(|name| names.contains(&name))
                {
                    found.push(read(&source, entry)?);
                }
            }
        }
        Some(found)
    }

    /// What the definitions of the function with one of `names` return, if they say and agree.
    pub fn returns(&self, names: &[&str], budget: &Budget) -> Option<Returns> {
        let all = self.each(names, false, budget, |source, function| {
            // A local function may only share its name with the one that is compared.
            source
                .result_of(function)
                .filter(|&returns| returns != Returns::Word || function.has_attr(gimli::DW_AT_external))
        })?;
        all.first().copied().filter(|first| all.iter().all(|other| other == first))
    }

    /// The prototype of the exported function with one of `names`, from its definition or from its declarations.
    pub fn signature(&self, names: &[&str], is_declaration: bool, budget: &Budget) -> Option<Signature> {
        let all = self.each(names, is_declaration, budget, |source, function| source.signature(function))?;
        all.first().filter(|first| all.iter().all(|other| other.is_like(first))).cloned()
    }
}

/// In an object file, one section's offsets into another are relocations.
fn relocated<E: FileHeader<Endian = Little>>(
    file: &ElfFile<'_, E>,
    section: &ElfSection<'_, '_, E>,
) -> Option<Vec<u8>> {
    let mut bytes = section.uncompressed_data().ok()?.into_owned();
    for (offset, relocation) in section.relocations() {
        if let (RelocationKind::Absolute, RelocationTarget::Symbol(index)) = (relocation.kind(), relocation.target()) {
            let value = file.symbol_by_index(index).ok()?.address().wrapping_add_signed(relocation.addend());
            let size = usize::from(relocation.size() / 8);
            let place = bytes.get_mut(usize::try_from(offset).ok()?..)?.get_mut(..size)?;
            place.copy_from_slice(value.to_le_bytes().get(..size)?);
        }
    }
    Some(bytes)
}

/// One compilation unit.
struct Source<'a, 'd> {
    dwarf: &'a Dwarf<Reader<'d>>,
    unit: &'a Unit<Reader<'d>>,
    is_like_c: bool,
    is_x86: bool,
}

fn size_of(entry: &Entry<'_>) -> Option<u64> {
    entry.attr_value(gimli::DW_AT_byte_size)?.udata_value()
}

impl<'d> Source<'_, 'd> {
    fn name(&self, entry: &Entry<'d>) -> Option<&'d str> {
        let name = entry.attr_value(gimli::DW_AT_linkage_name).or_else(|| entry.attr_value(gimli::DW_AT_name))?;
        self.dwarf.attr_string(self.unit, name).ok()?.to_string().ok()
    }

    /// The type of `typed`, past its aliases and qualifiers.
    fn type_of(&self, typed: &Entry<'d>) -> Option<Entry<'d>> {
        let target = |next| match next {
            Some(AttributeValue::UnitRef(offset)) => self.unit.entry(offset).ok(),
            _ => None,
        };
        let mut entry = target(typed.attr_value(gimli::DW_AT_type))?;
        for _ in 0..MOST_ALIASES {
            if !ALIASES.contains(&entry.tag()) {
                return Some(entry);
            }
            entry = target(entry.attr_value(gimli::DW_AT_type))?;
        }
        None
    }

    /// The type of `typed`, if `signature` could spell it.
    fn scalar(&self, typed: &Entry<'d>) -> Option<Type> {
        let entry = self.type_of(typed)?;
        if POINTERS.contains(&entry.tag()) {
            return Some(Type::Pointer);
        }
        let entry = if entry.tag() == gimli::DW_TAG_enumeration_type { self.type_of(&entry)? } else { entry };
        let bits = 8 * size_of(&entry).filter(|size| size.is_power_of_two() && *size <= LARGEST_IN_REGISTERS)? as u32;
        let AttributeValue::Encoding(encoding) = entry.attr_value(gimli::DW_AT_encoding)? else { return None };
        match encoding {
            _ if entry.has_attr(gimli::DW_AT_bit_size) => None,
            gimli::DW_ATE_boolean if bits == u8::BITS => Some(Type::Bool),
            gimli::DW_ATE_signed | gimli::DW_ATE_signed_char => Some(Type::Integer { bits, is_signed: true }),
            gimli::DW_ATE_unsigned | gimli::DW_ATE_unsigned_char => Some(Type::Integer { bits, is_signed: false }),
            gimli::DW_ATE_float if matches!(bits, 32 | 64) => Some(Type::Float { bits }),
            _ => None,
        }
    }

    fn result_of(&self, function: &Entry<'d>) -> Option<Returns> {
        let word = u64::from(self.unit.encoding().address_size);
        let entry = self.type_of(function)?;
        let is_integer = entry.tag() == gimli::DW_TAG_enumeration_type
            || self.scalar(function).is_some_and(|scalar| !matches!(scalar, Type::Float { bits: _ }));
        if is_integer && size_of(&entry).is_none_or(|size| size <= word) {
            return Some(Returns::Word);
        }
        let is_compound =
            [gimli::DW_TAG_structure_type, gimli::DW_TAG_class_type, gimli::DW_TAG_union_type].contains(&entry.tag());
        let size = size_of(&entry)?;
        if is_compound && size > LARGEST_IN_REGISTERS {
            return Some(Returns::Word);
        }
        (is_compound || size > word).then_some(Returns::Parts)
    }

    /// The first operation of where `parameter` is when its function begins.
    fn first_location(&self, parameter: &Entry<'d>) -> Option<Operation<Reader<'d>>> {
        let expression = match parameter.attr_value(gimli::DW_AT_location)? {
            AttributeValue::Exprloc(expression) => expression,
            list => self.dwarf.attr_locations(self.unit, list).ok()??.next().ok()??.data,
        };
        expression.operations(self.unit.encoding()).next().ok()?
    }

    /// Whether `parameter`, which the ABI passes in `register`, is said to arrive elsewhere.
    fn arrives_elsewhere(&self, parameter: &Entry<'d>, register: u16) -> bool {
        match self.first_location(parameter) {
            Some(Operation::Register { register: found }) => found.0 != register,
            // Only another convention gives a callee room above its frame for its registers.
            Some(Operation::FrameOffset { offset }) => offset >= 0,
            _ => false,
        }
    }

    fn signature(&self, function: &Entry<'d>) -> Option<Signature> {
        if !self.is_like_c
            || !function.has_attr(gimli::DW_AT_external)
            || function.has_attr(gimli::DW_AT_calling_convention)
        {
            return None;
        }
        let result = if function.has_attr(gimli::DW_AT_type) { self.scalar(function)? } else { Type::Void };
        let name = self.name(function)?.to_owned();
        let mut signature = Signature { name, result, parameters: Vec::new(), names: Vec::new() };
        let mut tree = self.unit.entries_tree(Some(function.offset())).ok()?;
        let mut children = tree.root().ok()?.children();
        let mut integers = X86_ARGUMENTS.into_iter();
        let mut floats = X86_FLOAT_ARGUMENTS;
        while let Some(child) = children.next().ok()? {
            match child.entry().tag() {
                gimli::DW_TAG_formal_parameter => {
                    let parameter = self.scalar(child.entry())?;
                    let register = match parameter {
                        Type::Float { bits: _ } => floats.next(),
                        Type::Integer { bits: u128::BITS, is_signed: _ } => {
                            integers.next().and(integers.next()).and(None)
                        }
                        _ => integers.next(),
                    };
                    if self.is_x86 && register.is_some_and(|it| self.arrives_elsewhere(child.entry(), it)) {
                        return None;
                    }
                    signature.parameters.push(parameter);
                    signature.names.push(self.name(child.entry()).map(str::to_owned));
                }
                gimli::DW_TAG_unspecified_parameters | gimli::DW_TAG_GNU_formal_parameter_pack => return None,
                _ => {}
            }
        }
        // Without a prototype, the caller promotes the arguments, and a declaration says nothing of them.
        let is_prototyped = function.has_attr(gimli::DW_AT_prototyped) || function.has_attr(gimli::DW_AT_linkage_name);
        let is_plain = signature.parameters.is_empty() && !function.has_attr(gimli::DW_AT_declaration);
        (is_prototyped || is_plain).then_some(signature)
    }
}
