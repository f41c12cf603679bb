//! What a solver is told of hashes: two hashes are equal exactly when their preimages are.

use alloy_primitives::keccak256;
use guard_smt::{Path, Term, UBig};

use crate::calldata::Scalar;
use crate::memory::Slice;
use crate::run::Run;
use crate::words::{Words, to_ubig};

/// At most this many hashes of unknown data get laws.
const MOST_LAWS: usize = 48;

/// The hash of data whose length is not known.
#[derive(Clone, Debug)]
pub(crate) struct OpenHash {
    /// Where the data was read.
    path: Path,
    data: Slice,
    value: Term,
}

impl Run<'_> {
    /// The hash of `data`, which has no known length.
    pub fn open_hash(&mut self, path: Path, data: Slice) -> Term {
        let value = self.any("a hash of data of any length", 256);
        self.open_hashes.push(OpenHash { path, data, value });
        value
    }

    /// The laws of the hashes that `roots` use as values.
    pub fn hash_laws(&mut self, roots: &[Term]) -> Vec<Term> {
        if self.open_hashes.is_empty() && self.hashes.iter().all(|hash| self.terms.value(hash.value).is_some()) {
            return Vec::new();
        }
        // A compiler works this one out itself.
        self.hash(Vec::new());
        let used: rustc_hash::FxHashSet<Term> = self.terms.parts_of(roots).into_iter().collect();
        if !self.open_hashes.is_empty() {
            let code = self.code;
            for name in code.preimages.words() {
                if used.contains(&self.terms.word(to_ubig(keccak256(&name).into()))) {
                    let parts = name
                        .as_bytes()
                        .chunks(32)
                        .map(|part| self.terms.bits(8 * part.len() as u32, UBig::from_be_bytes(part)))
                        .collect();
                    self.hash(parts);
                }
            }
        }
        let all = (0..self.hashes.len()).filter(|&at| used.contains(&self.hashes[at].value));
        let (mut relevant, unknown): (Vec<usize>, Vec<usize>) =
            all.partition(|&at| self.terms.value(self.hashes[at].value).is_some());
        let constants = relevant.len();
        relevant.extend(unknown.into_iter().take(MOST_LAWS));
        let mut laws = Vec::new();
        for (place, &this) in relevant.iter().enumerate().skip(constants) {
            let ours = self.hashes[this].value;
            laws.push(self.is_large(ours));
            for &that in &relevant[..place] {
                let theirs = self.hashes[that].value;
                let is_equal = self.terms.eq(ours, theirs);
                let is_same = self.is_same_preimage(this, that);
                laws.push(self.terms.eq(is_equal, is_same));
                // Nor do two addresses collide, which are the low bits of hashes.
                let addresses = [ours, theirs].map(|hash| self.terms.extract(hash, 159, 0));
                if addresses.iter().all(|address| used.contains(address)) {
                    let is_equal = self.terms.eq(addresses[0], addresses[1]);
                    laws.push(self.terms.implies(is_equal, is_same));
                }
            }
        }
        let open: Vec<OpenHash> =
            self.open_hashes.iter().filter(|hash| used.contains(&hash.value)).take(MOST_LAWS).cloned().collect();
        for (place, ours) in open.iter().enumerate() {
            laws.push(self.is_large(ours.value));
            for &that in &relevant {
                let parts = self.hashes[that].parts.clone();
                let size: u32 = parts.iter().map(|&part| self.terms.width(part) / 8).sum();
                let size = self.terms.word(size);
                let words: Vec<Term> = parts
                    .iter()
                    .map(|&part| Scalar::Leading(self.terms.width(part)).encode(&mut self.terms, part))
                    .collect();
                let theirs = OpenHash {
                    path: Path::default(),
                    data: self.data_of(&words, size),
                    value: self.hashes[that].value,
                };
                laws.push(self.open_law(ours, &theirs));
            }
            for theirs in &open[..place] {
                laws.push(self.open_law(ours, theirs));
            }
        }
        laws
    }

    /// If the data are equal, so are the hashes. If the hashes are, so are the sizes, and the words that are compared.
    ///
    /// Data of no known length are compared at one offset, which can be one at which they differ if there is any.
    fn open_law(&mut self, ours: &OpenHash, theirs: &OpenHash) -> Term {
        let path = self.paths.extend(&mut self.terms, ours.path, self.paths.condition(theirs.path));
        let is_as_long = self.terms.eq(ours.data.size, theirs.data.size);
        let within = self.paths.extend(&mut self.terms, path, is_as_long);
        let size = if self.terms.value(theirs.data.size).is_some() { theirs.data.size } else { ours.data.size };
        let [a, b] = [ours, theirs].map(|hash| Slice { size, ..hash.data.clone() });
        let differs = self.differs(within, &a, &b);
        let is_same = self.terms.and_not(is_as_long, differs);
        let is_equal = self.terms.eq(ours.value, theirs.value);
        let law = self.terms.eq(is_equal, is_same);
        self.terms.implies(self.paths.condition(path), law)
    }
}
