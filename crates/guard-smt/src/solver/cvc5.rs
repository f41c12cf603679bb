//! A second opinion on a certificate.

use guard_base::solver::{Answer, Query, Solver};
use guard_base::text::one_line;
use guard_base::{Budget, Reason};

use super::worker::Worker;

/// The `cvc5` program on `PATH`, started anew for each query. It gives no models, so it serves only to recheck.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cvc5;

impl Solver for Cvc5 {
    fn solve(&self, query: &Query<'_>, budget: &Budget) -> Result<Answer, Reason> {
        let script = format!("(set-logic ALL)\n{}(check-sat)\n", query.script);
        let reply = Worker::start("cvc5".as_ref(), &["--lang=smt2", "--strings-exp"])
            .and_then(|mut worker| worker.child.converse(&script, None, budget))
            .map_err(|error| Reason::solver(format!("could not run cvc5: {error}")))?;
        match reply.as_deref().map(str::trim) {
            Some("unsat") => Ok(Answer::Unsat),
            Some("sat") => Ok(Answer::Sat(String::new())),
            Some("unknown") | None => Ok(Answer::Undecided),
            Some(other) => {
                Err(Reason::solver(format!("cvc5 answered `{}`", one_line(other.lines().next().unwrap_or("")))))
            }
        }
    }
}
