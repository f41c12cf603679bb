//! Credentials that a program is given. It may keep one, or quote it in an error, wherever its output goes.

use super::arguments::Invocation;
use super::clauses::Applied;
use crate::model::Verb;
use crate::shell::{Arg, Shell, State};
use crate::text::{self, Hole};

/// The programs that put their input nowhere but where their models say, whatever it holds.
const FILTERS: &str = "cat tee grep egrep fgrep rg head tail cut tr uniq wc sed awk gawk mawk base64 md5sum sha1sum \
    sha256sum shasum";

impl Shell<'_> {
    /// Checks the arguments of `call`, and the `contents` that it reads in place of its input.
    pub(super) fn may_quote_credential(
        &mut self,
        call: &Invocation,
        steps: &[Applied],
        contents: Option<&str>,
        state: &State,
    ) {
        if call.models.iter().any(|model| model.sends) {
            return;
        }
        // What is sent, exported or handed to another command is judged there.
        let is_followed = |verb| matches!(verb, Verb::Send | Verb::MaySend | Verb::Url | Verb::Setenv);
        let is_passed_on = |value: &&Arg| {
            let mut own = steps.iter().filter(|step| step.value.as_ref().is_some_and(|used| used.at == value.at));
            own.any(|step| is_followed(step.action.verb)) && !(call.name == "curl" && call.has("-v"))
        };
        let command = steps.iter().filter(|step| step.action.verb.takes_rest()).find_map(|step| step.position);
        let operands = &call.operands[..command.unwrap_or(call.operands.len())];
        let values = call.options.iter().filter_map(|given| given.value.as_ref()).chain(operands).chain(&call.others);
        self.may_quote(values.filter(|value| !is_passed_on(value)), state);

        let only_sorts = call.name == "sort" && call.others.is_empty();
        let is_filter = text::is_listed(FILTERS, &call.name) || only_sorts;
        if !is_filter && text::has(contents.unwrap_or(&self.scope.input), Hole::Environment) {
            self.exposes_environment(call.at, state);
        }
    }
}
