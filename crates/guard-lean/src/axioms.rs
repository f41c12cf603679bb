//! The axioms that a theorem may rest on.

use serde::Serialize;

use crate::Unproved;

/// What a checked theorem rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Trust {
    /// Lean's kernel and its three standard axioms.
    Kernel,
    /// Also Lean's compiler, which ran a verified checker of SAT proofs or of regular languages.
    Compiler,
}

/// The least that must be trusted for a theorem with these axioms. Any that is not listed, such as `sorryAx`, is refused.
pub(crate) fn trust(axioms: &[String]) -> Result<Trust, Unproved> {
    axioms.iter().try_fold(Trust::Kernel, |trust, axiom| match axiom.split('.').collect::<Vec<_>>()[..] {
        ["propext"] | ["Classical", "choice"] | ["Quot", "sound"] => Ok(trust),
        // Lean records each result of compiled code as an axiom, under the theorem and the tactic that ran it.
        ["obligation", "_native", "bv_decide" | "regular", name] if name.starts_with("ax") => Ok(Trust::Compiler),
        _ => Err(Unproved::failed(format_args!("the proof rests on the axiom `{axiom}`"))),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_listed_axioms_are_accepted() {
        let with = |axiom: &str| trust(&[axiom.to_owned(), "propext".to_owned()]).ok();
        assert_eq!(with("Quot.sound"), Some(Trust::Kernel));
        assert_eq!(with("obligation._native.bv_decide.ax_1_5"), Some(Trust::Compiler));
        for axiom in ["sorryAx", "obligation", "Lean.ofReduceBool", "other._native.bv_decide.ax_1", "propext.x"] {
            assert_eq!(with(axiom), None, "{axiom}");
        }
    }
}
