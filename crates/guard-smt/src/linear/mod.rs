//! Cheap linear reasoning.

use crate::Terms;

/// Whether the nodes `assertions` are shown not to hold together.
pub(crate) fn is_impossible(terms: &Terms, assertions: &[u32]) -> bool {
    assertions.iter().any(|&a| assertions.iter().any(|&b| terms.parts(a, crate::Op::Not) == Some([b])))
}
