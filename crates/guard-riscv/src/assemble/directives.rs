//! Sections, symbols and data.

use guard_machine::Image;
use guard_machine::assembly::string;

use super::{Assembler, External, Section};

/// These say nothing about what the code does.
const IGNORED: [&str; 14] = [
    ".globl",
    ".global",
    ".local",
    ".weak",
    ".hidden",
    ".protected",
    ".extern",
    ".size",
    ".file",
    ".loc",
    ".option",
    ".attribute",
    ".addrsig",
    ".addrsig_sym",
];
/// In a section that is not loaded, these only add to it.
#[rustfmt::skip]
const DATA: [&str; 26] = [
    ".byte", ".half", ".short", ".2byte", ".word", ".long", ".int", ".4byte", ".dword", ".quad", ".8byte", ".ascii",
    ".asciz", ".string", ".zero", ".space", ".skip", ".align", ".p2align", ".balign", ".uleb128", ".sleb128",
    ".fill", ".float", ".single", ".double",
];
/// The types of symbol whose address is their label's.
const PLAIN_TYPES: [&str; 6] = ["function", "object", "notype", "STT_FUNC", "STT_OBJECT", "STT_NOTYPE"];
const NOP: [u8; 4] = [0x13, 0, 0, 0];
const SHORT_NOP: [u8; 2] = [1, 0];

impl<'a> Assembler<'a> {
    pub(super) fn directive(&mut self, name: &str, operands: &[&'a str]) -> Result<(), String> {
        match (name, operands) {
            (".text" | ".data" | ".bss" | ".rodata", []) => self.enter(section(name, None)),
            (".section", [name, rest @ ..]) => self.enter(section(name.trim_matches('"'), rest.first().copied())),
            (".pushsection", [_, rest @ ..]) if rest.first().is_none_or(|flags| flags.starts_with('"')) => {
                self.pushed.push((self.section, self.previous));
                self.directive(".section", operands)?;
            }
            (".popsection", []) => {
                (self.section, self.previous) = self.pushed.pop().ok_or("`.popsection` has no `.pushsection`")?;
            }
            (".previous", []) => self.enter(self.previous),
            (".ident", _) => self.image.names_compiler = true,
            _ if IGNORED.contains(&name) || name.starts_with(".cfi_") => {}
            _ if self.section == Section::Discarded && DATA.contains(&name) => {}
            (".type", [_, kind]) if !PLAIN_TYPES.contains(&kind.trim_matches(['@', '%', '"'])) => {
                return Err(format!("a symbol of type `{kind}` is not supported"));
            }
            (".type", [_, _]) => {}
            ("=" | ".equ" | ".set" | ".equiv", [symbol, value]) => {
                let value = self.value(value)?;
                self.now.symbols.insert(symbol, value);
            }
            (".byte", _) => self.numbers(operands, 1)?,
            (".half" | ".short" | ".2byte", _) => self.numbers(operands, 2)?,
            (".word" | ".long" | ".int" | ".4byte", _) => self.numbers(operands, 4)?,
            (".dword" | ".quad" | ".8byte", _) => self.numbers(operands, 8)?,
            (".ascii" | ".asciz" | ".string", _) => {
                for operand in operands {
                    self.emit(&string(operand)?);
                    self.emit(if name == ".ascii" { &[] } else { &[0] });
                }
            }
            (".zero" | ".space" | ".skip", [count, fill @ ..]) if fill.len() < 2 => {
                let count = self.value(count)?;
                let fill = fill.first().map_or(Ok(0), |fill| self.value(fill))?;
                self.repeat(&[fill as u8], count)?;
            }
            (".fill", [count, rest @ ..]) if rest.len() < 3 => {
                let count = self.value(count)?;
                let size = rest.first().map_or(Ok(1), |size| self.value(size))?.clamp(0, 8) as usize;
                // Only four bytes of the value count.
                let value = u64::from(rest.get(1).map_or(Ok(0), |value| self.value(value))? as u32);
                if size > 0 {
                    self.repeat(&value.to_le_bytes()[..size], count)?;
                }
            }
            (".float" | ".single" | ".double", _) => {
                for operand in operands {
                    self.emit(
                        &float(operand, name == ".double").ok_or(format!("`{operand}` is not a decimal number"))?,
                    );
                }
            }
            (".align" | ".p2align" | ".balign", [amount, rest @ ..]) if rest.len() < 2 => {
                let amount = self.value(amount)?;
                let bytes = if name == ".balign" { amount.max(1) } else { 1 << amount.clamp(0, 30) };
                let fill = rest.first().map(|fill| self.value(fill)).transpose()?;
                self.align(bytes, fill)?;
            }
            (".comm" | ".lcomm", [symbol, size, ..]) => {
                let size = self.value(size)?;
                let outer = std::mem::replace(&mut self.section, Section::Data);
                let reserved =
                    self.align(16, None).and_then(|()| self.label(symbol)).and_then(|()| self.repeat(&[0], size));
                self.section = outer;
                reserved?;
            }
            _ => {
                return Err(format!(
                    "the directive `{name}` is not supported, or not with {} operands",
                    operands.len()
                ));
            }
        }
        Ok(())
    }

    fn enter(&mut self, section: Section) {
        self.previous = std::mem::replace(&mut self.section, section);
    }

    fn numbers(&mut self, operands: &[&'a str], size: usize) -> Result<(), String> {
        self.external = if size >= 4 { External::Address } else { External::Refused };
        operands.iter().try_for_each(|operand| self.value(operand).map(|value| self.emit(&value.to_le_bytes()[..size])))
    }

    fn repeat(&mut self, bytes: &[u8], count: i64) -> Result<(), String> {
        let room = (Image::LARGEST as usize / 4).saturating_sub(self.sections[self.section as usize].len());
        let count = usize::try_from(count).ok().filter(|&count| count <= room / bytes.len());
        self.emit(
            &bytes.repeat(count.ok_or_else(|| format!("a section may have at most {} MiB", Image::LARGEST >> 22))?),
        );
        Ok(())
    }

    fn align(&mut self, bytes: i64, fill: Option<i64>) -> Result<(), String> {
        let alignment = &mut self.now.alignments[self.section as usize];
        *alignment = bytes.unsigned_abs().min(Image::LARGEST).max(*alignment);
        let gap = (-self.address()).rem_euclid(bytes);
        match fill {
            None if self.section == Section::Text => {
                self.repeat(&[0], gap % 2)?;
                self.repeat(&SHORT_NOP, gap % 4 / 2)?;
                self.repeat(&NOP, gap / 4)
            }
            fill => self.repeat(&[fill.unwrap_or(0) as u8], gap),
        }
    }
}

/// `nan` has every bit set but the sign.
fn float(text: &str, is_double: bool) -> Option<Vec<u8>> {
    if text.eq_ignore_ascii_case("nan") {
        return Some(if is_double { i64::MAX.to_le_bytes().into() } else { i32::MAX.to_le_bytes().into() });
    }
    let double = text.parse::<f64>().ok().filter(|value| !value.is_nan())?;
    Some(if is_double { double.to_le_bytes().into() } else { text.parse::<f32>().ok()?.to_le_bytes().into() })
}

fn section(name: &str, flags: Option<&str>) -> Section {
    let is = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    match flags {
        _ if name == ".data.rel.ro" || is(&[".data.rel.ro."]) => Section::Constants,
        Some(flags) if flags.contains('w') => Section::Data,
        Some(flags) if flags.contains('x') => Section::Text,
        Some(flags) if flags.contains('a') => Section::Constants,
        _ if is(&[".text", ".init"]) => Section::Text,
        _ if is(&[".rodata", ".srodata"]) => Section::Constants,
        _ if is(&[".debug", ".note", ".comment"]) => Section::Discarded,
        _ => Section::Data,
    }
}
