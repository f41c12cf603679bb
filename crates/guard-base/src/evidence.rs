//! What a verifier hands over for a certificate.

use std::collections::BTreeMap;

/// Named values, as text, that show a question is not empty, or that refute it.
pub type Witness = BTreeMap<String, String>;

/// One claim, as a complete SMT-LIB script that is unsatisfiable exactly when the claim holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Obligation {
    /// The claim, for a person.
    pub statement: String,
    /// The script.
    pub script: String,
    /// The same claim in other encodings. Which one a solver settles first depends on timing, so a certificate
    /// that holds any of them regenerates.
    pub alternatives: Vec<String>,
}

/// The grounds of one proof or refutation. The same artifact and spec give the same evidence.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Evidence {
    /// The claims, in order. Never empty.
    pub obligations: Vec<Obligation>,
    /// For a proof, an input that the preconditions admit. For a refutation, the values that the claims fix.
    pub witness: Witness,
}
