//! The arguments and the environment, as the strings and the pointers that a process finds on its stack.

use crate::{Alu, Word};

/// A list of strings.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Strings {
    Fixed(Vec<Vec<u8>>),
    /// Any that take at most `size` bytes with their terminators. Without a `count`, the first empty one ends the list.
    Free {
        size: usize,
        count: Option<usize>,
    },
}

impl Strings {
    /// The bytes of the strings, each with its terminator.
    pub(super) fn bytes(&self, alu: &mut Alu, name: &str) -> Vec<Word> {
        let byte = |byte: u8| Word::new(8, byte);
        match self {
            Self::Fixed(strings) => {
                strings.iter().flat_map(|string| string.iter().chain([&0]).copied().map(byte)).collect()
            }
            Self::Free { size, count: _ } => {
                (1..*size).map(|at| alu.fresh(format!("{name}[{}]", at - 1), 8)).chain([byte(0)]).collect()
            }
        }
    }

    /// The most strings that there are.
    pub(super) fn slots(&self) -> usize {
        match self {
            Self::Fixed(strings) => strings.len(),
            Self::Free { size, count } => count.unwrap_or(size / 2),
        }
    }

    /// The strings themselves, if these are the values of their [`bytes`](Self::bytes).
    pub(super) fn given_by(&self, bytes: &[u8]) -> Vec<Vec<u8>> {
        let strings = bytes.split(|&byte| byte == 0).take(self.slots()).map(<[u8]>::to_vec);
        strings.take_while(|string| !string.is_empty() || !matches!(self, Self::Free { count: None, .. })).collect()
    }
}

/// The place of one string among some bytes.
pub(super) struct Pointer {
    pub exists: Word,
    pub address: Word,
    pub is_empty: Word,
}

/// The first `count` strings in `bytes`, which lie at `start` and end with a zero.
pub(super) fn pointers(alu: &mut Alu, bytes: &[Word], start: Word, count: usize) -> Vec<Pointer> {
    let absent = || Pointer { exists: Word::flag(false), address: start, is_empty: Word::flag(true) };
    let mut pointers: Vec<Pointer> = std::iter::repeat_with(absent).take(count).collect();
    // The number of the string that each byte is in, and whether it is its first.
    let mut number = Word::new(32, 0u8);
    let mut is_first = Word::flag(true);
    for (at, &byte) in bytes.iter().enumerate() {
        let is_end = alu.is_zero(byte);
        let here = alu.offset(start, at as i64);
        let candidates = number.known().map_or(0..at + 1, |known| known as usize..known as usize + 1);
        for (index, pointer) in pointers.iter_mut().enumerate().take(candidates.end).skip(candidates.start) {
            let is_this = alu.eq(number, number.like(index as i64));
            let starts = alu.and(is_first, is_this);
            *pointer = Pointer {
                exists: alu.or(starts, pointer.exists),
                address: alu.ite(starts, here, pointer.address),
                is_empty: alu.ite(starts, is_end, pointer.is_empty),
            };
        }
        let ended = alu.count(is_end, 32);
        number = alu.add(number, ended);
        is_first = is_end;
    }
    pointers
}
