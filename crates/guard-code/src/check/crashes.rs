//! What a scan asks beyond a contract: which exceptions are meant, whether the result is of its declared type, and what
//! else can go wrong once one crash has been found.

use guard_core::{Context, Outcome};

use super::replay::Refutation;
use super::task::Task;
use crate::exec::{Breach, Exec, Raised, Val};
use crate::program::Type;
use crate::syntax::{At, ExprKind, Origin, StmtKind};

/// No more crashes than this are looked for in one function.
const MOST_CRASHES: usize = 4;

/// Whether `call` has a number or a character that no ordinary caller would pass.
pub fn is_extreme(call: &str) -> bool {
    let is_long = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_digit()) && (word.len() > 12 || (word.ends_with('e') && word.len() > 1))
    };
    ["2**", "float('", "\\u", "\\U", "\\x", "] * "].iter().any(|sign| call.contains(sign))
        || !call.is_ascii()
        || call.split(|c: char| !c.is_ascii_alphanumeric() && c != '.').any(is_long)
}

impl Task<'_> {
    /// Whether the code raises `raised` on purpose, or says that it does.
    pub(super) fn is_intended(&self, raised: &Raised) -> bool {
        let function = &self.target.function;
        let is_documented =
            raised.class.lineage().any(|class| function.docstring.documented.iter().any(|name| class.name == *name));
        let is_here = |at: At| at.origin == raised.at.origin && (at.start..at.end).contains(&raised.at.start);
        // The assertions that a function starts with check its arguments.
        let checks = function.body.iter().take_while(|stmt| matches!(stmt.kind, StmtKind::Assert(..) | StmtKind::Pass));
        let is_check = raised.class.name == "AssertionError" && checks.into_iter().any(|stmt| is_here(stmt.at));
        let is_written = raised.value.is_some()
            && raised.at.origin == Origin::Artifact
            && self.program.text(raised.at).starts_with("raise");
        !self.verifier.spec.all_raises && (is_documented || is_check || is_written)
    }

    /// Files a breach where `result`, which is returned `at`, is plainly not of the declared type.
    pub(super) fn check_result(&self, exec: &mut Exec<'_>, result: &Val, at: At) {
        let function = &self.target.function;
        let is_placeholder = function.body.iter().all(|stmt| match &stmt.kind {
            StmtKind::Expr(only) => matches!(only.kind, ExprKind::Ellipsis),
            other => matches!(other, StmtKind::Pass),
        });
        let is_excused = is_placeholder && self.program.decorated(function).is_abstract;
        let is_checked =
            self.verifier.spec.modular && !function.is_generator && !is_excused && !self.excused.contains(&at);
        let Some(annotation) = function.returns.as_ref().filter(|_| is_checked) else { return };
        let declared = self.program.annotated(annotation);
        for (when, value) in result.alternatives() {
            let is_wrong = |wanted: &Type| match (wanted, &value) {
                (Type::Any | Type::Opaque(_) | Type::Callable(_), _)
                | (_, Val::Opaque(_) | Val::Member(..) | Val::Callable(_)) => false,
                (Type::None, _) => !matches!(value, Val::None),
                (_, Val::None) => true,
                (Type::Bool, _) => !matches!(value, Val::Bool(_)),
                (Type::Int, _) => !matches!(value, Val::Bool(_) | Val::Int(_)),
                (Type::Float, _) => !matches!(value, Val::Bool(_) | Val::Int(_) | Val::Float(_)),
                (Type::Str, _) => !matches!(value, Val::Str(_)),
                (Type::Sequence(..) | Type::Map(..), _) => exec.kind(&value).is_none(),
                (Type::Tuple(..) | Type::Tuples(_), _) => !matches!(value, Val::Tuple(..)),
                (Type::Object(..) | Type::Enum(_) | Type::Keyed(_), _) => value.term().is_some(),
                _ => false,
            };
            if declared.alternatives().iter().all(is_wrong) {
                let (name, declared) = (&self.target.name, self.program.text(annotation.at));
                let actual = if matches!(value, Val::None) { "None" } else { exec.type_name(&value) };
                let failure = format!("`{name}` returns `{actual}`, and is declared to return `{declared}`");
                exec.breach_if(when, at, |_| {
                    Breach::new("returns", format!("the result is of type `{declared}`"), failure)
                });
            }
        }
    }

    /// `first`, with the crashes at other places of the function after it. One that an ordinary input causes leads.
    pub(super) fn with_further_crashes(&self, first: Refutation, cx: &Context) -> Refutation {
        let (mut task, mut all) = (self.clone(), vec![first]);
        while all.len() < MOST_CRASHES
            && all.iter().flat_map(|it| &it.findings).all(|it| matches!(&*it.rule, "raises" | "returns"))
        {
            task.excused = all.iter().flat_map(|it| it.places.clone()).collect();
            let cx = &cx.slice(cx.budget.remaining() / 4);
            let Outcome::Refuted { counterexample, findings: _ } = task.decide_each_case(cx).outcome else { break };
            all.push(task.shrunk(counterexample, cx));
        }
        let call = |found: &Refutation| self.counterexample(&found.inputs).call;
        all.sort_by_key(|found| is_extreme(&call(found)));
        let mut first = all.remove(0);
        for further in all {
            let call = call(&further);
            for found in further.findings {
                first.further_calls.insert(first.findings.len(), call.clone());
                first.findings.push(found.hint(format!("Another call shows this: {call}")));
            }
        }
        first
    }
}
