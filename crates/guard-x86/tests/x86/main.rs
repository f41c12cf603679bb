//! The semantics against the CPU, and whole processes against their native runs.

mod files;
mod generate;
mod launches;
mod library;
mod loops;
mod placements;
mod pointers;
mod processes;
mod results;
mod semantics;
mod surroundings;
mod text;
mod tools;
mod vectors;
