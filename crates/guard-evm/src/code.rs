//! What can be read off bytecode before it runs.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use alloy_primitives::U256;
use guard_core::Span;

use crate::Bytecode;
use crate::lengths::Length;
use crate::memory::{Slice, Source};
use crate::opcode::{self as op, Shuffle, operand_size};
use crate::preimages::Preimages;

/// SWAP16 needs this many words.
const DEEPEST_SWAP: usize = 17;
/// The instructions with which a Solidity library asks whether it is called directly.
const LIBRARY_OPENING: [u8; 3] = [op::PUSH0 + 20, op::ADDRESS, op::EQ];

/// The contract's code, or that of a contract which it creates.
#[derive(Debug, Default)]
pub(crate) struct Code {
    pub bytes: Rc<[u8]>,
    /// The offset of each instruction, up to the first whose opcode is not known.
    starts: Vec<usize>,
    /// Where that first one is, if there is one.
    pub unknown_from: Option<usize>,
    /// The opcodes that stand where a run could get to.
    live: Vec<u8>,
    /// The name of the immutable variable in the 32 bytes at each of some offsets.
    pub immutables: BTreeMap<usize, String>,
    /// Whether the artifact lists those. If not, they are wherever a compiler could have left room for one.
    pub lists_immutables: bool,
    /// Ends the names of its immutables, if they are not those of the contract that it is compared with.
    suffix: &'static str,
    /// In code that a run has put together: all of it, and which of `bytes` depend on the input.
    pub symbolic: Option<(Source, Vec<bool>)>,
    /// In creation code: the constructor's arguments, which follow `bytes`.
    pub arguments: Option<Slice>,
    pub preimages: Preimages,
    /// The stored lengths that some run of it has taken to be short.
    pub short_lengths: RefCell<Vec<Length>>,
    instructions_end: OnceCell<usize>,
}

impl PartialEq for Code {
    fn eq(&self, other: &Self) -> bool {
        self.bytes == other.bytes && self.symbolic == other.symbolic && self.immutables == other.immutables
    }
}

impl Code {
    pub fn new(bytes: Rc<[u8]>, symbolic: Option<(Source, Vec<bool>)>) -> Self {
        let mut code = Self { bytes, symbolic, ..Self::default() };
        let mut can_run = [false; 256];
        let mut is_live = true;
        let mut previous = op::STOP;
        let mut at = 0;
        while let Some(&opcode) = code.bytes.get(at) {
            if !code.is_known(at..at + 1) {
                code.unknown_from = Some(at);
                break;
            }
            code.starts.push(at);
            // What follows a halt or a jump is data, up to the next label.
            is_live |= opcode == op::JUMPDEST;
            can_run[usize::from(opcode)] |= is_live;
            let may_be_immediate = matches!(previous, op::DUPN | op::SWAPN | op::EXCHANGE);
            is_live &= may_be_immediate || !op::ends_block(opcode);
            previous = opcode;
            at += 1 + operand_size(opcode);
        }
        code.live = (0..=u8::MAX).filter(|&opcode| can_run[usize::from(opcode)]).collect();
        code
    }

    /// Creation code that is followed by `arguments`.
    pub fn creation(bytes: &[u8], arguments: Slice) -> Self {
        let code = Self::new(bytes.into(), None);
        Self { unknown_from: Some(bytes.len()), arguments: Some(arguments), lists_immutables: true, ..code }
    }

    pub fn of(artifact: &Bytecode) -> Self {
        Self::with_suffix(artifact, "")
    }

    /// The code of `other`, to be compared with `artifact`.
    ///
    /// Neither a place nor a compiler's number names a variable. So the two share immutables only if they are the same
    /// bytes, or list the same numbers.
    pub fn of_other(other: &Bytecode, artifact: &Bytecode) -> Self {
        let are_shared = match (&other.immutable_references, &artifact.immutable_references) {
            (Some(theirs), Some(ours)) => theirs.keys().eq(ours.keys()),
            (None, _) | (_, None) => other.hex == artifact.hex,
        };
        Self::with_suffix(other, if are_shared { "" } else { " of the other" })
    }

    fn with_suffix(artifact: &Bytecode, suffix: &'static str) -> Self {
        let mut code = Self { suffix, ..Self::new(artifact.hex[..].into(), None) };
        code.preimages = Preimages::new(artifact.source.as_deref());
        code.lists_immutables = artifact.immutable_references.is_some();
        code.immutables = match &artifact.immutable_references {
            Some(variables) => (variables.iter())
                .flat_map(|(id, places)| {
                    places.iter().map(move |place| (place.start, format!("immutable {id}{suffix}")))
                })
                .collect(),
            None => (code.starts.iter().copied())
                .filter(|&at| code.bytes[at] == op::PUSH32 && code.bytes.get(at + 1..at + 33) == Some(&[0; 32]))
                .map(|at| (at + 1, code.immutable_at(at)))
                .collect(),
        };
        // A library's constructor writes its address into the first instruction.
        if code.operand(0).is_zero() && [0, 21, 22].map(|at| code.byte(at)) == LIBRARY_OPENING {
            code.immutables.insert(1, code.immutable_at(0));
        }
        code
    }

    /// The opcodes that stand anywhere that a run could get to.
    pub fn opcodes(&self) -> &[u8] {
        &self.live
    }

    pub fn has(&self, opcode: u8) -> bool {
        self.live.contains(&opcode)
    }

    /// Whether `opcode` could run as this contract, in its own code or in a delegate's.
    pub fn may_run(&self, opcode: u8) -> bool {
        [opcode, op::CALLCODE, op::DELEGATECALL].into_iter().any(|one| self.has(one))
    }

    pub fn is_label(&self, offset: usize) -> bool {
        self.bytes.get(offset) == Some(&op::JUMPDEST) && self.starts.binary_search(&offset).is_ok()
    }

    /// Whether the bytes in `range` are the same on every input.
    pub fn is_known(&self, mut range: std::ops::Range<usize>) -> bool {
        self.symbolic.as_ref().is_none_or(|(_, varies)| range.all(|at| varies.get(at) != Some(&true)))
    }

    /// The byte at `offset`. Past the end of the code it is zero.
    pub fn byte(&self, offset: usize) -> u8 {
        self.bytes.get(offset).copied().unwrap_or(0)
    }

    /// The operand of the instruction at `offset`.
    pub fn operand(&self, offset: usize) -> U256 {
        let size = operand_size(self.byte(offset));
        (offset + 1..=offset + size).fold(U256::ZERO, |high, at| high << 8 | U256::from(self.byte(at)))
    }

    /// The operand of every PUSH.
    pub fn operands(&self) -> impl Iterator<Item = U256> {
        self.starts.iter().filter(|&&at| operand_size(self.byte(at)) > 0).map(|&at| self.operand(at))
    }

    /// Where solc's data begins, such as the code of children: at an INVALID that nothing can reach.
    pub fn instructions_end(&self) -> usize {
        let is_separator = |pair: &&[usize]| op::ends_block(self.byte(pair[0])) && self.byte(pair[1]) == op::INVALID;
        let find = || self.starts.windows(2).find(is_separator).map_or(self.bytes.len(), |pair| pair[1]);
        *self.instructions_end.get_or_init(find)
    }

    /// Whether this looks like a constructor: it returns code that lies further on.
    ///
    /// Code that reads calldata may be a contract that copies a constant, so it must return just what it copied.
    pub fn looks_like_creation(&self) -> bool {
        let mut stack: Vec<Option<usize>> = Vec::new();
        let mut copied = None;
        let mut reads_calldata = false;
        for &at in self.starts.iter().take_while(|&&at| at < self.instructions_end()) {
            let opcode = self.byte(at);
            // The scan does not follow jumps, so it cannot tell how deep the stack is.
            stack.splice(..0, vec![None; DEEPEST_SWAP.saturating_sub(stack.len())]);
            let operand = |depth: usize| stack[stack.len() - 1 - depth];
            let is_returned = |size| size == operand(1) && size > Some(32);
            match (opcode, copied) {
                (op::CALLDATALOAD, _) => reads_calldata = true,
                (op::JUMPDEST, _) if reads_calldata => copied = None,
                (op::RETURN, Some((start, size))) if at < start && (!reads_calldata || is_returned(size)) => {
                    return true;
                }
                (op::CODECOPY, _) => {
                    let start = operand(1).filter(|&start| start < self.bytes.len());
                    copied = start.map(|start| (start, operand(2))).or(copied);
                }
                _ => {}
            }
            match (Shuffle::decode(opcode, self.byte(at + 1)), op::stack_effect(opcode)) {
                (Some(shuffle), _) => shuffle.apply(&mut stack).unwrap_or_else(|| stack.push(None)),
                _ if operand_size(opcode) > 0 => stack.push(self.operand(at).try_into().ok()),
                (None, Some((pops, pushes))) => {
                    stack.truncate(stack.len().saturating_sub(pops));
                    stack.resize(stack.len() + pushes, None);
                }
                (None, None) => stack.clear(),
            }
        }
        false
    }

    /// Whether it has its own length as a constant, as code does that is followed by its immutables.
    pub fn points_behind_itself(&self) -> bool {
        let end = U256::from(self.bytes.len());
        !self.lists_immutables && self.has(op::CODECOPY) && self.operands().any(|word| word == end)
    }

    /// Whether what it copies from `start` may be immutables that follow it, as Vyper's do.
    ///
    /// Solidity reads there only for zeros, and by way of CODESIZE.
    pub fn may_be_appended(&self, start: usize) -> bool {
        let end = self.bytes.len();
        !self.lists_immutables
            && start >= end
            && (start > end || !self.has(op::CODESIZE) || self.points_behind_itself())
    }

    /// The name of an immutable that is known only by its place.
    pub fn immutable_at(&self, offset: usize) -> String {
        format!("immutable at {offset:#x}{}", self.suffix)
    }

    /// Whether the code has the opening or the trailer that solc writes.
    pub fn looks_compiled(&self) -> bool {
        const FREE_POINTER_SETUP: [u8; 5] = [op::PUSH0 + 1, 0x80, op::PUSH0 + 1, 0x40, op::MSTORE];
        self.bytes.starts_with(&FREE_POINTER_SETUP) || self.bytes.windows(5).any(|window| window == b"dsolc")
    }

    /// The source of the last instruction in `trail` that has some in the contract's own file, or else its offset.
    pub fn span(&self, artifact: &Bytecode, trail: &[usize]) -> Span {
        let last = trail.last().copied().unwrap_or(0);
        self.source_span(artifact, trail).unwrap_or_else(|| Span::addresses(last..last + 1))
    }

    fn source_span(&self, artifact: &Bytecode, trail: &[usize]) -> Option<Span> {
        let (source, map) = artifact.source.as_ref().zip(artifact.source_map.as_ref())?;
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
