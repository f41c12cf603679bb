//! The fold, the evaluator, the encodings and the ledger, held against Z3 and cvc5.

mod agreement;
mod algebra;
mod chains;
mod diagrams;
mod generate;
mod ledger;
#[cfg(not(feature = "linked"))]
mod processes;
