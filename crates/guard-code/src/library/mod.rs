//! Python's operators, builtins and standard library, so far as they are modelled.

mod builtins;
mod characters;
mod floats;
mod format;
mod integers;
mod maps;
mod math;
mod modules;
mod operators;
mod reductions;
mod sequences;
mod spelling;
mod substrings;
mod text;

pub use characters::{FIRST_HIGH_CODE, most_characters};
pub use floats::compare_numbers;
pub use spelling::{decimal, float_repr, text_repr};
pub use substrings::{compare_texts, has_part};
