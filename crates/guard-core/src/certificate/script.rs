//! What may reach a solver from a script that is not trusted.

use std::fmt::Write;

use crate::Error;
use crate::sexp::{Sexp, parse};

/// The declarations, definitions and assertions of `script`, printed anew.
///
/// The script may start with `set-logic` and must end with `check-sat`. Any other command is refused, since it could
/// print an answer, change the solver, or touch a file.
///
/// ```
/// use guard_core::certificate::assertions_of;
///
/// assert_eq!(assertions_of("(set-logic ALL) (assert (< 1 0)) ; no\n(check-sat)").unwrap(), "(assert (< 1 0))\n");
/// assert!(assertions_of("(echo \"unsat\") (check-sat)").is_err());
/// ```
///
/// # Errors
/// `Artifact` if it is not such a script.
pub fn assertions_of(script: &str) -> Result<String, Error> {
    let name = |command: &Sexp<'_>| Some(command.list()?.first()?.atom()?.to_owned());
    let mut commands = parse(script)?;
    if commands.pop() != Some(Sexp::List(vec![Sexp::Atom("check-sat")])) {
        return Err(Error::artifact("the script does not end with (check-sat)"));
    }
    let has_logic = commands.first().and_then(name).is_some_and(|name| name == "set-logic");
    let mut text = String::with_capacity(script.len());
    for command in &commands[usize::from(has_logic)..] {
        match name(command).as_deref() {
            Some("declare-fun" | "declare-const" | "define-fun" | "assert") => drop(writeln!(text, "{command}")),
            other => {
                return Err(Error::artifact(format!("the script may not use `{}`", other.unwrap_or("a bare term"))));
            }
        }
    }
    Ok(text)
}
