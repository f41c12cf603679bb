//! `when` rules: conditions over several arguments.

mod given;
mod probes;
mod unknown;
mod walk;

use guard_core::{Error, Reason};
use guard_expr::Condition;
use guard_smt::Value;

use probes::Probes;
use walk::Walk;

#[derive(Debug)]
pub(crate) struct When {
    condition: Condition,
    /// The same, with each `sum` over an array taken index by index, for arrays that are not known.
    indexed: Condition,
    probes: Probes,
    /// The dotted names of the parameters that it reads.
    pub parameters: Vec<String>,
    /// Every name and key in it.
    pub names: Vec<String>,
}

impl When {
    pub fn parse(text: &str, field: String) -> Result<Self, Error> {
        let mut condition = Condition::parse(text, field)?;
        let mut indexed = condition.clone();
        let Walk { parameters, names, probes, .. } = Walk::rewrite(&mut condition.expr, false);
        Walk::rewrite(&mut indexed.expr, true);
        let when = Self { condition, indexed, probes, parameters, names };
        when.check_form()?;
        Ok(when)
    }

    fn raises(&self) -> Reason {
        Reason::unsupported("the condition can raise an exception, as `None > 0` does")
            .at(self.condition.span(&self.condition.expr))
            .hint("Test an optional parameter with `is not None` first.")
    }
}

/// A string in a model, if Rust can hold it.
pub(crate) fn text(value: &Value) -> Option<String> {
    value.as_str()?.iter().map(|&code| char::from_u32(code)).collect()
}
