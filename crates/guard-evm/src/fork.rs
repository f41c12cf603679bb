//! The forks that a test may be set to run on, and what the older ones lack.

use crate::opcode as op;
use crate::precompile::Precompile;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fork {
    /// London differs only in what it calls PREVRANDAO.
    Paris,
    Shanghai,
    Cancun,
    Prague,
    Osaka,
}

impl Fork {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "london" | "paris" => Self::Paris,
            "shanghai" => Self::Shanghai,
            "cancun" => Self::Cancun,
            "prague" => Self::Prague,
            "osaka" => Self::Osaka,
            _ => return None,
        })
    }

    /// Whether `opcode` does here what it does on Osaka.
    pub fn models(self, opcode: u8) -> bool {
        self >= match opcode {
            op::PUSH0 => Self::Shanghai,
            op::TLOAD | op::TSTORE | op::MCOPY | op::BLOBHASH | op::BLOBBASEFEE | op::SELFDESTRUCT => Self::Cancun,
            op::CLZ => Self::Osaka,
            _ => Self::Paris,
        }
    }

    pub fn has(self, precompile: Precompile) -> bool {
        self >= match precompile {
            Precompile::P256Verify => Self::Osaka,
            Precompile::Partial { address: 0x0b.., .. } => Self::Prague,
            Precompile::Partial { address: 0x0a, .. } => Self::Cancun,
            Precompile::Partial { .. }
            | Precompile::Ecrecover
            | Precompile::Sha256
            | Precompile::Ripemd160
            | Precompile::Identity
            | Precompile::Modexp => Self::Paris,
        }
    }
}
