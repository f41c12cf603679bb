//! Guesses at what a compiler hashed to get a constant. Hashing a guess checks it, so a wrong one does nothing.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use alloy_primitives::{U256, keccak256};
use guard_core::Budget;

use crate::code::Code;

/// A constant this near to a known hash is a member or an element of what is stored there.
const NEAR: u64 = 1 << 32;
/// The search for a mapping's entry tries this many keys, and as many slots.
const MOST_CANDIDATES: usize = 160;
const FIRST_SLOTS: u64 = 64;
const MOST_NAMES: usize = 2000;

const STANDARD_NAMES: [&str; 6] = [
    "eip1967.proxy.implementation",
    "eip1967.proxy.admin",
    "eip1967.proxy.beacon",
    "eip1967.proxy.rollback",
    "PROXIABLE",
    "diamond.standard.diamond.storage",
];
const OPENZEPPELIN_NAMESPACES: &str = "AccessControl AccessControlDefaultAdminRules AccessControlEnumerable \
    AccessManaged AccessManager EIP712 ERC1155 ERC1155Supply ERC1155URIStorage ERC20 ERC20Capped ERC20Wrapper ERC2981 \
    ERC4626 ERC6909 ERC721 ERC721Consecutive ERC721Enumerable ERC721URIStorage ERC721Wrapper Governor Initializable \
    Nonces NoncesKeyed Ownable Ownable2Step Pausable ReentrancyGuard TimelockController VestingWallet Votes";

const ROLES: &str =
    "admin burner executor governor guardian manager minter operator owner pauser proposer upgrader user";

/// A hash and its preimage.
type Known = (U256, Vec<u8>);

/// The guesses for one contract, hashed when they are first needed.
#[derive(Debug, Default)]
pub(crate) struct Preimages {
    /// The strings and the ERC-7201 namespaces in its source.
    names: Vec<String>,
    namespaces: OnceCell<Vec<Known>>,
    arrays: OnceCell<Vec<Known>>,
    entries: OnceCell<Vec<Known>>,
}

pub(crate) fn is_near(a: U256, b: U256) -> bool {
    a.abs_diff(b) < U256::from(NEAR)
}

fn known(preimage: Vec<u8>) -> Known {
    (keccak256(&preimage).into(), preimage)
}

fn find(list: &[Known], constant: U256) -> Option<&[u8]> {
    list.iter().find(|known| is_near(known.0, constant)).map(|known| &known.1[..])
}

impl Preimages {
    pub fn new(source: Option<&str>) -> Self {
        let source = source.unwrap_or_default();
        let namespaces = source.split("erc7201:").skip(1).filter_map(|rest| rest.split_whitespace().next());
        let strings = source.split('"').filter(|text| !text.contains('\n'));
        Self { names: namespaces.chain(strings).take(MOST_NAMES).map(str::to_owned).collect(), ..Self::default() }
    }

    /// Words whose hashes the code may have as constants: those of its source, and the usual names of roles.
    pub fn words(&self) -> impl Iterator<Item = String> {
        let spellings = |role: &str| [role.to_owned(), role.to_uppercase(), format!("{}_ROLE", role.to_uppercase())];
        ROLES.split_whitespace().flat_map(spellings).chain(self.names.iter().cloned())
    }

    /// The preimage of the named place that `constant` lies in, as ERC-1967 and ERC-7201 define them.
    ///
    /// It has at most one word, so it is not that of a mapping's entry.
    pub fn namespace(&self, constant: U256) -> Option<&[u8]> {
        let all = self.namespaces.get_or_init(|| {
            let library = OPENZEPPELIN_NAMESPACES.split_whitespace().map(|name| format!("openzeppelin.storage.{name}"));
            let names = library.chain(STANDARD_NAMES.map(str::to_owned)).chain(self.names.iter().cloned());
            let forms = |name: String| {
                let direct = known(name.into_bytes());
                [known(direct.0.wrapping_sub(U256::ONE).to_be_bytes_vec()), direct]
            };
            names.flat_map(forms).filter(|known| known.1.len() <= 32).collect()
        });
        find(all, constant)
    }
}

impl Code {
    /// The preimage of the array or the mapping's entry that `constant` lies in, if the code's constants make it.
    pub fn preimage(&self, constant: U256, budget: &Budget) -> Option<&[u8]> {
        let candidates = || {
            let is_label = |word: &U256| usize::try_from(word).is_ok_and(|offset| self.is_label(offset));
            let pushed = self.operands().filter(|word| !is_label(word));
            let all: BTreeSet<U256> = (0..FIRST_SLOTS).map(U256::from).chain(pushed).collect();
            // Slots and keys are mostly the smallest constants, or addresses and hashes.
            let ends = all.iter().take(MOST_CANDIDATES * 2 / 3).chain(all.iter().rev().take(MOST_CANDIDATES / 3));
            ends.map(U256::to_be_bytes::<32>).collect::<BTreeSet<_>>()
        };
        let arrays = || candidates().iter().map(|slot| known(slot.to_vec())).collect();
        let entries = || {
            let words = candidates();
            let pairs = words.iter().flat_map(|slot| words.iter().map(move |key| [*key, *slot].concat()));
            pairs.inspect(|_| budget.watchdog().charge()).map(known).collect()
        };
        (self.preimages.namespace(constant))
            .or_else(|| find(self.preimages.arrays.get_or_init(arrays), constant))
            .or_else(|| find(self.preimages.entries.get_or_init(entries), constant))
    }
}
