//! One query as a conversation in SMT-LIB text, the same for both back ends.

use guard_base::solver::{Answer, Query, Strategy};
use guard_base::text::one_line;
use guard_base::{Budget, Reason};

/// A warm try gives up after this much of Z3's own work count, some tens of milliseconds, and the session lives on.
const WARM_LIMIT: &str = "(set-option :rlimit 150000)";

/// A running Z3.
pub(super) trait Session {
    /// Runs `commands` and returns all that they print, or `None` if the budget ended first.
    fn run(&mut self, commands: &str, budget: &Budget) -> Result<Option<String>, Reason>;
}

/// What the last query left in a session. It is cleared at the start of the next, which saves a round trip.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Leftover {
    #[default]
    Nothing,
    Scope {
        is_limited: bool,
    },
    Assertions,
}

/// Asks `query`. After an error or `None`, which means that the budget ended, the session must be discarded.
pub(super) fn ask(
    session: &mut impl Session,
    leftover: &mut Leftover,
    query: &Query<'_>,
    budget: &Budget,
) -> Result<Option<Answer>, Reason> {
    let is_fresh = query.strategy == Strategy::Fresh;
    let clear = match *leftover {
        Leftover::Nothing => "",
        Leftover::Scope { .. } if !is_fresh => "(pop)",
        Leftover::Scope { .. } | Leftover::Assertions => "(reset)",
    };
    let open = if is_fresh { "" } else { "(push)" };
    let is_limited = query.strategy == Strategy::Warm;
    let limit = match (*leftover == Leftover::Scope { is_limited: true }, is_limited) {
        (false, true) => WARM_LIMIT,
        (true, false) => "(set-option :rlimit 0)",
        _ => "",
    };
    *leftover = if is_fresh { Leftover::Assertions } else { Leftover::Scope { is_limited } };
    let check = match query.strategy {
        Strategy::Tactic(tactic) => format!("(check-sat-using {tactic})"),
        Strategy::Warm | Strategy::Fresh => "(check-sat)".to_owned(),
    };
    let commands = format!("{clear}{limit}{open}\n{}{check}\n", query.script);
    let Some(reply) = session.run(&commands, budget)? else { return Ok(None) };
    Ok(Some(match reply.trim() {
        "unsat" => Answer::Unsat,
        "unknown" => Answer::Undecided,
        "sat" if query.values.is_empty() => Answer::Sat(String::new()),
        "sat" => match session.run(&format!("(get-value ({}))\n", query.values), budget)? {
            Some(values) if values.starts_with("(error") => return Err(unexpected(&values)),
            Some(values) => Answer::Sat(values),
            None => return Ok(None),
        },
        other => return Err(unexpected(other)),
    }))
}

fn unexpected(reply: &str) -> Reason {
    let shown = one_line(&reply[..reply.floor_char_boundary(200)]);
    Reason::solver(format!("the solver answered `{shown}`")).hint("Run `guard setup` to get the tested Z3.")
}
