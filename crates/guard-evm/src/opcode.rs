//! The opcodes of the Osaka and Amsterdam forks. Any other byte halts exceptionally on both.

macro_rules! opcodes {
    ($($name:ident = $byte:literal: $pops:literal -> $pushes:literal,)*) => {
        $(pub(crate) const $name: u8 = $byte;)*

        /// How many words `opcode` pops and pushes, if it is an opcode. What it only copies or swaps is not counted.
        pub(crate) fn stack_effect(opcode: u8) -> Option<(usize, usize)> {
            match opcode {
                $($name => Some(($pops, $pushes)),)*
                PUSH0..=PUSH32 | DUP1..=DUP16 => Some((0, 1)),
                SWAP1..=SWAP16 => Some((0, 0)),
                LOG0..=LOG4 => Some((usize::from(opcode - LOG0) + 2, 0)),
                _ => None,
            }
        }
    };
}

opcodes! {
    STOP = 0x00: 0 -> 0,
    ADD = 0x01: 2 -> 1,
    MUL = 0x02: 2 -> 1,
    SUB = 0x03: 2 -> 1,
    DIV = 0x04: 2 -> 1,
    SDIV = 0x05: 2 -> 1,
    MOD = 0x06: 2 -> 1,
    SMOD = 0x07: 2 -> 1,
    ADDMOD = 0x08: 3 -> 1,
    MULMOD = 0x09: 3 -> 1,
    EXP = 0x0a: 2 -> 1,
    SIGNEXTEND = 0x0b: 2 -> 1,
    LT = 0x10: 2 -> 1,
    GT = 0x11: 2 -> 1,
    SLT = 0x12: 2 -> 1,
    SGT = 0x13: 2 -> 1,
    EQ = 0x14: 2 -> 1,
    ISZERO = 0x15: 1 -> 1,
    AND = 0x16: 2 -> 1,
    OR = 0x17: 2 -> 1,
    XOR = 0x18: 2 -> 1,
    NOT = 0x19: 1 -> 1,
    BYTE = 0x1a: 2 -> 1,
    SHL = 0x1b: 2 -> 1,
    SHR = 0x1c: 2 -> 1,
    SAR = 0x1d: 2 -> 1,
    CLZ = 0x1e: 1 -> 1,
    KECCAK256 = 0x20: 2 -> 1,
    ADDRESS = 0x30: 0 -> 1,
    BALANCE = 0x31: 1 -> 1,
    ORIGIN = 0x32: 0 -> 1,
    CALLER = 0x33: 0 -> 1,
    CALLVALUE = 0x34: 0 -> 1,
    CALLDATALOAD = 0x35: 1 -> 1,
    CALLDATASIZE = 0x36: 0 -> 1,
    CALLDATACOPY = 0x37: 3 -> 0,
    CODESIZE = 0x38: 0 -> 1,
    CODECOPY = 0x39: 3 -> 0,
    GASPRICE = 0x3a: 0 -> 1,
    EXTCODESIZE = 0x3b: 1 -> 1,
    EXTCODECOPY = 0x3c: 4 -> 0,
    RETURNDATASIZE = 0x3d: 0 -> 1,
    RETURNDATACOPY = 0x3e: 3 -> 0,
    EXTCODEHASH = 0x3f: 1 -> 1,
    BLOCKHASH = 0x40: 1 -> 1,
    COINBASE = 0x41: 0 -> 1,
    TIMESTAMP = 0x42: 0 -> 1,
    NUMBER = 0x43: 0 -> 1,
    PREVRANDAO = 0x44: 0 -> 1,
    GASLIMIT = 0x45: 0 -> 1,
    CHAINID = 0x46: 0 -> 1,
    SELFBALANCE = 0x47: 0 -> 1,
    BASEFEE = 0x48: 0 -> 1,
    BLOBHASH = 0x49: 1 -> 1,
    BLOBBASEFEE = 0x4a: 0 -> 1,
    SLOTNUM = 0x4b: 0 -> 1,
    POP = 0x50: 1 -> 0,
    MLOAD = 0x51: 1 -> 1,
    MSTORE = 0x52: 2 -> 0,
    MSTORE8 = 0x53: 2 -> 0,
    SLOAD = 0x54: 1 -> 1,
    SSTORE = 0x55: 2 -> 0,
    JUMP = 0x56: 1 -> 0,
    JUMPI = 0x57: 2 -> 0,
    PC = 0x58: 0 -> 1,
    MSIZE = 0x59: 0 -> 1,
    GAS = 0x5a: 0 -> 1,
    JUMPDEST = 0x5b: 0 -> 0,
    TLOAD = 0x5c: 1 -> 1,
    TSTORE = 0x5d: 2 -> 0,
    MCOPY = 0x5e: 3 -> 0,
    DUPN = 0xe6: 0 -> 1,
    SWAPN = 0xe7: 0 -> 0,
    EXCHANGE = 0xe8: 0 -> 0,
    CREATE = 0xf0: 3 -> 1,
    CALL = 0xf1: 7 -> 1,
    CALLCODE = 0xf2: 7 -> 1,
    RETURN = 0xf3: 2 -> 0,
    DELEGATECALL = 0xf4: 6 -> 1,
    CREATE2 = 0xf5: 4 -> 1,
    STATICCALL = 0xfa: 6 -> 1,
    REVERT = 0xfd: 2 -> 0,
    INVALID = 0xfe: 0 -> 0,
    SELFDESTRUCT = 0xff: 1 -> 0,
}

/// No new code may start with this byte, by EIP-3541.
pub(crate) const RESERVED_PREFIX: u8 = 0xef;

pub(crate) const PUSH0: u8 = 0x5f;
pub(crate) const PUSH32: u8 = 0x7f;
pub(crate) const DUP1: u8 = 0x80;
pub(crate) const DUP16: u8 = 0x8f;
pub(crate) const SWAP1: u8 = 0x90;
pub(crate) const SWAP16: u8 = 0x9f;
pub(crate) const LOG0: u8 = 0xa0;
pub(crate) const LOG4: u8 = 0xa4;

/// The opcodes that run other code.
pub(crate) const CALLS: [u8; 6] = [CREATE, CALL, CALLCODE, DELEGATECALL, CREATE2, STATICCALL];

/// What an opcode reads from the block or the transaction: its name in a condition, and its width.
pub(crate) const ENVIRONMENT: [(u8, &str, u32); 11] = [
    (ORIGIN, crate::run::ORIGIN, 160),
    (GASPRICE, "gas_price", 256),
    (COINBASE, "coinbase", 160),
    (TIMESTAMP, "timestamp", 64),
    (NUMBER, "block_number", 64),
    (PREVRANDAO, "prevrandao", 256),
    (GASLIMIT, "gas_limit", 64),
    (CHAINID, "chain_id", 256),
    (BASEFEE, "base_fee", 256),
    (BLOBBASEFEE, "blob_base_fee", 256),
    (SLOTNUM, "slot_number", 64),
];

/// Whether `opcode` can change what a later call sees, or give other code control.
pub(crate) fn has_effect(opcode: u8) -> bool {
    matches!(opcode, SSTORE | TSTORE | SELFDESTRUCT) || CALLS.contains(&opcode)
}

/// Whether `opcode` neither looks beyond its frame, nor ends that with success.
pub(crate) fn is_local(opcode: u8) -> bool {
    matches!(opcode, ADD..=KECCAK256 | POP..=MSTORE8 | JUMP | JUMPI | JUMPDEST | MCOPY | PUSH0..=SWAP16)
        || matches!(opcode, CALLDATALOAD..=CODECOPY | RETURNDATASIZE | RETURNDATACOPY | REVERT | INVALID)
}

/// The number of bytes that a PUSH takes from the code behind it.
pub(crate) fn operand_size(opcode: u8) -> usize {
    if (PUSH0..=PUSH32).contains(&opcode) { usize::from(opcode - PUSH0) } else { 0 }
}

/// Whether `opcode` came with Amsterdam, and so halts exceptionally on Osaka.
pub(crate) fn needs_amsterdam(opcode: u8) -> bool {
    matches!(opcode, SLOTNUM | DUPN | SWAPN | EXCHANGE)
}

/// Whether the instruction behind `opcode` can only be reached by a jump.
pub(crate) fn ends_block(opcode: u8) -> bool {
    matches!(opcode, STOP | JUMP | RETURN | REVERT | INVALID | SELFDESTRUCT)
}

/// A rearrangement of the stack, whose top has depth 0.
#[derive(Clone, Copy)]
pub(crate) enum Shuffle {
    Copy(usize),
    Swap(usize, usize),
}

impl Shuffle {
    /// What `opcode` does, if it is such an instruction. `immediate` is the next byte, which EIP-8024 decodes.
    pub fn decode(opcode: u8, immediate: u8) -> Option<Self> {
        let single = usize::from(immediate.wrapping_add(145));
        let pair = usize::from(immediate ^ 143);
        Some(match (opcode, immediate) {
            (DUP1..=DUP16, _) => Self::Copy(usize::from(opcode - DUP1)),
            (SWAP1..=SWAP16, _) => Self::Swap(0, usize::from(opcode - SWAP1) + 1),
            (DUPN, ..=90 | 128..) => Self::Copy(single - 1),
            (SWAPN, ..=90 | 128..) => Self::Swap(0, single),
            (EXCHANGE, ..=81 | 128..) if pair / 16 < pair % 16 => Self::Swap(pair / 16 + 1, pair % 16 + 1),
            (EXCHANGE, ..=81 | 128..) => Self::Swap(pair % 16 + 1, 29 - pair / 16),
            _ => return None,
        })
    }

    /// Rearranges `stack`, unless it is too shallow.
    pub fn apply<T: Copy>(self, stack: &mut Vec<T>) -> Option<()> {
        let top = stack.len().checked_sub(1)?;
        match self {
            Self::Copy(depth) => stack.push(stack[top.checked_sub(depth)?]),
            Self::Swap(first, second) => stack.swap(top.checked_sub(first)?, top.checked_sub(second)?),
        }
        Some(())
    }
}
