//! From text to the chains of relations that it states.

mod chains;
mod commands;
mod context;
pub(crate) mod cues;
mod formulas;
mod lexer;
mod numbers;
mod operands;
mod parser;
mod progression;
mod token;
pub(crate) mod units;
mod verbal;

pub(crate) use chains::{Chain, Join, Side, chains};
pub(crate) use formulas::{formula, formula_tokens, split};
pub(crate) use lexer::{Mode, lex};
pub(crate) use numbers::number;
pub(crate) use parser::Parser;
pub(crate) use token::{Tok, Token};
