//! Credentials in the environment. Their values are marked where they are read, and may not reach the terminal.

use super::{Arg, Shell, State};
use crate::Rule;
use crate::effects::Harm;
use crate::hints;
use crate::syntax::{At, is_name};
use crate::text::{self, Hole, is_listed};

/// What the name of a variable holds when its value is a credential.
const MARKS: &str = "TOKEN SECRET PASSWORD PASSWD PASSPHRASE CREDENTIAL APIKEY";
/// The words in such a name that are too short to look for inside others.
const WORDS: &str = "KEY PASS PWD PAT AUTH DSN COOKIE";
/// What says that a variable only tells of a credential.
const ENDINGS: &str = "FILE PATH DIR NAME TYPE SOCK COUNT LIMIT LENGTH SIZE TOKENS PARALLELISM";
/// Services whose variables mostly include a credential.
const SERVICES: &str = "API ACCESS PRIVATE AWS AZURE GCP GOOGLE GEMINI OPENAI OPENROUTER ANTHROPIC CLAUDE GITHUB GITLAB GH_ HF_ \
    HUGGING NPM PYPI TWINE SLACK STRIPE SENTRY VAULT DATABASE DB_ POSTGRES MYSQL MONGO REDIS SUPABASE WANDB URL";

pub(crate) fn is_credential(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let is_address =
        ["DATABASE_URL", "DB_URL", "REDIS_URL", "MONGO_URI", "MONGODB_URI"].iter().any(|end| name.ends_with(end));
    let is_marked = MARKS.split(' ').any(|mark| name.contains(mark))
        || name.contains('_') && name.split('_').any(|word| is_listed(WORDS, word));
    is_address || is_marked && !is_listed(ENDINGS, name.rsplit('_').next().unwrap_or(""))
}

/// Whether the regular expression `pattern` picks variables by plain words, none of which points to a credential.
pub(crate) fn spares_credentials(pattern: &str) -> bool {
    let pattern = pattern.to_ascii_uppercase().replace(r"\|", "|");
    let bare = pattern.trim_start_matches('^').trim_end_matches('=');
    let bare = bare.strip_prefix('(').and_then(|inside| inside.strip_suffix(')')).unwrap_or(bare);
    bare.split('|').map(|word| word.trim_start_matches('^').trim_end_matches('=')).all(|word| {
        let stem = word.trim_matches('_');
        let mut signs = [MARKS, WORDS, SERVICES].into_iter().flat_map(|list| list.split(' '));
        let is_near = |sign: &str| sign.contains(stem) || stem.contains(sign) && !stem.contains("PATH");
        stem.len() >= 2 && is_name(word) && !is_credential(word) && !signs.any(is_near)
    })
}

impl Shell<'_> {
    /// What a program may find in its environment under `name`.
    pub fn environment_value(&mut self, name: &str, state: &State) -> String {
        if !is_name(name) || is_credential(name) {
            return Hole::Environment.as_str().to_owned();
        }
        text::derived(self.variable(name, state).first())
    }

    /// Checks `args`, which a command may quote in a message.
    pub fn may_quote<'w>(&mut self, args: impl IntoIterator<Item = &'w Arg>, state: &State) {
        if let Some(arg) = args.into_iter().find(|arg| text::has(&arg.text, Hole::Environment)) {
            self.exposes_environment(arg.at, state);
        }
    }

    /// Reports that the command at `at` prints a credential or the environment.
    pub fn exposes_environment(&mut self, at: At, state: &State) {
        let harm = Harm::new(Rule::Secrets, "this prints a credential from the environment", at);
        self.harm(state, harm.hint(hints::PICK_VARIABLES).certain_if(false));
    }
}
