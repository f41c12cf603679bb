//! Looking for an input on which two versions of a function differ, by running both.
//!
//! The interpreter takes the same steps that `events` compares, on concrete values. The project's own functions and
//! classes are run, and `library/` has the part of the standard library that is modelled. A run that comes to anything
//! else is dropped. Only what the caller or another package supplies can be a *stand-in*: an object with attributes,
//! which can be called, and whose answers are part of the input. Where the code needs more of one, the search tries
//! again with a number, a string or a container in its place, which is how it finds types that nothing declares.
//!
//! Nothing here can prove.

mod attributes;
mod builtins;
mod calls;
mod classes;
mod containers;
mod examples;
mod fields;
mod globals;
mod inputs;
mod library;
mod machine;
mod operators;
mod script;
mod search;
mod shapes;
mod supply;
mod text;
mod trial;
mod value;

pub use script::{Difference, Test};
pub use search::{Question, Search};
