//! The condition language: Python expressions, with exact integers, in every kind's spec.
//!
//! [`Condition::parse`] is the one parser, and [`Condition::lower`] turns its tree into terms, with the kind's names from
//! a [`Scope`]. [`ops`] has Python's integer operators over terms, each with the condition
//! under which it raises.
//!
//! ```
//! use guard_expr::{Condition, ExprKind};
//!
//! let condition = Condition::parse("0 <= a0 < 16", "ensures[0]").unwrap();
//! assert!(matches!(condition.expr.kind, ExprKind::Compare(..)));
//! assert_eq!(Condition::parse("a0 +", "ensures[1]").unwrap_err().span.unwrap().column, 5);
//! ```

mod ast;
mod lexer;
mod lower;
pub mod ops;
mod parser;

pub use ast::{BinaryOp, Clause, Collection, CompareOp, Condition, Expr, ExprKind, UnaryOp};
pub use lower::{Call, Lowered, Scope, Val};
