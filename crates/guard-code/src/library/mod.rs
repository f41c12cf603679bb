//! Python's operators, builtins and standard library, so far as they are modelled.

mod builtins;
mod characters;
mod floats;
mod format;
mod fractions;
mod instances;
mod integers;
mod maps;
mod math;
mod members;
mod modules;
mod operators;
mod primitives;
mod reductions;
mod regex;
mod sequences;
mod spelling;
mod stated;
mod substrings;
mod text;

pub use characters::{FIRST_HIGH_CODE, most_characters};
pub use floats::compare_numbers;
pub use instances::{Instance, is_standard_instance};
pub use members::Origins;
pub use regex::{Attempt, Pattern, flag as pattern_flag};
pub use spelling::{decimal, float_repr, text_repr};
pub use substrings::{compare_texts, has_part};
