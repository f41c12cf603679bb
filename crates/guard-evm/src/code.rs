//! What can be read off the bytecode before it runs.

use guard_core::Span;
use rustc_hash::FxHashMap;

use crate::Bytecode;

pub(crate) const MSIZE: u8 = 0x59;
const JUMPDEST: u8 = 0x5b;
pub(crate) const TLOAD: u8 = 0x5c;
const PUSH32: u8 = 0x7f;

pub(crate) struct Code<'a> {
    pub artifact: &'a Bytecode,
    pub bytes: &'a [u8],
    /// The offset of each instruction.
    starts: Vec<usize>,
    can_run: [bool; 256],
    /// The name of the immutable variable that each of some PUSH32 instructions pushes.
    pub immutables: FxHashMap<usize, String>,
}

/// The number of bytes that follow `opcode` as its operand.
pub(crate) fn operand_size(opcode: u8) -> usize {
    if (0x60..=PUSH32).contains(&opcode) { usize::from(opcode - 0x5f) } else { 0 }
}

impl<'a> Code<'a> {
    pub fn new(artifact: &'a Bytecode) -> Self {
        let bytes = &artifact.hex[..];
        let next = |&at: &usize| Some(at + 1 + operand_size(*bytes.get(at)?)).filter(|&next| next < bytes.len());
        let starts: Vec<usize> = std::iter::successors(Some(0), next).collect();
        let immutables = match &artifact.immutable_references {
            Some(variables) => (variables.iter())
                .flat_map(|(id, places)| {
                    places.iter().map(move |place| (place.start.wrapping_sub(1), format!("immutable {id}")))
                })
                .collect(),
            // Hardhat does not list them, but a compiler pushes 32 zero bytes for no other reason.
            None => (starts.iter().copied())
                .filter(|&at| {
                    artifact.abi.is_some()
                        && bytes.get(at) == Some(&PUSH32)
                        && bytes.get(at + 1..at + 33) == Some(&[0; 32])
                })
                .map(|at| (at, format!("immutable at {at:#x}")))
                .collect(),
        };
        // What follows a halt or a jump is data, up to the next label.
        let (mut is_live, mut can_run) = (true, [false; 256]);
        for &opcode in starts.iter().filter_map(|&at| bytes.get(at)) {
            is_live |= opcode == JUMPDEST;
            can_run[usize::from(opcode)] |= is_live;
            is_live &= !matches!(opcode, 0x00 | 0x56 | 0xf3 | 0xfd..=0xff);
        }
        Self { artifact, bytes, starts, can_run, immutables }
    }

    /// Whether `opcode` stands anywhere that a run could get to.
    pub fn has(&self, opcode: u8) -> bool {
        self.can_run[usize::from(opcode)]
    }

    pub fn is_label(&self, offset: usize) -> bool {
        self.bytes.get(offset) == Some(&JUMPDEST) && self.starts.binary_search(&offset).is_ok()
    }

    /// The operand of the instruction at `offset`. Past the end of the code it is zeros.
    pub fn operand(&self, offset: usize) -> Vec<u8> {
        let size = self.bytes.get(offset).map_or(0, |&opcode| operand_size(opcode));
        (offset + 1..=offset + size).map(|at| self.bytes.get(at).copied().unwrap_or(0)).collect()
    }

    /// The operand of every PUSH.
    pub fn operands(&self) -> impl Iterator<Item = Vec<u8>> {
        self.starts.iter().map(|&at| self.operand(at)).filter(|operand| !operand.is_empty())
    }

    /// The source of the last instruction in `trail` that has some in the contract's own file, or else its offset.
    pub fn span(&self, trail: &[usize]) -> Span {
        let last = trail.last().copied().unwrap_or(0);
        self.source_span(trail).unwrap_or_else(|| Span::addresses(last..last + 1))
    }

    fn source_span(&self, trail: &[usize]) -> Option<Span> {
        let (source, map) = self.artifact.source.as_ref().zip(self.artifact.source_map.as_ref())?;
        // Each entry is start, length and file. A field that is left out repeats the one before.
        let entries = map.split(';').scan([0i64; 3], |fields, entry| {
            fields.iter_mut().zip(entry.split(':')).for_each(|(field, text)| *field = text.parse().unwrap_or(*field));
            Some(*fields)
        });
        let entries: Vec<[i64; 3]> = entries.collect();
        // The first instruction belongs to the whole contract, which is too much to show.
        let whole = *entries.first()?;
        let own = trail.iter().rev().filter_map(|at| entries.get(self.starts.binary_search(at).ok()?));
        let [start, length, _] =
            own.copied().find(|entry| entry[2] == whole[2] && *entry != whole)?.map(|field| field.max(0) as usize);
        Some(Span::new(source, start..start.saturating_add(length)))
    }
}
