//! Commands of git that put the files of other commits in place.
//!
//! They refuse to overwrite edits, but overwrite an ignored file without a word, and may leave commits behind.

use guard_core::AssumptionKind;
use guard_rules::path;

use super::arguments::Invocation;
use super::clauses::Applied;
use super::discards::is_plain;
use crate::Rule;
use crate::effects::Harm;
use crate::model::Verb;
use crate::shell::{Arg, Shell, State};
use crate::survey::{Discard, PERHAPS, Standing, Survey, UNTOLD};
use crate::text;

const UPSTREAM: &str = "@{upstream}";
/// The latest commits that other branches have, as many as can be listed without keeping an agent waiting.
const RECENT: [&str; 4] = ["--max-count=200", "--all", "--not", "HEAD"];

/// The words that name the commits whose files `call` brings.
fn sources(call: &Invocation<'_>) -> Vec<String> {
    let words: Vec<&str> = call.operands.iter().chain(call.value("--onto")).map(|word| &*word.text).collect();
    let is_resumed = call.has("--continue,--root");
    match (&*call.name, &words[..]) {
        ("git pull" | "git merge" | "git rebase", []) | ("git pull", [_]) if !is_resumed => vec![UPSTREAM.to_owned()],
        ("git pull", [remote, branches @ ..]) => {
            let spelt = |branch| format!("{remote}/{branch}").trim_start_matches("./").to_owned();
            branches.iter().map(spelt).collect()
        }
        _ => words.iter().map(|&word| if word == "-" { "@{-1}" } else { word }.to_owned()).collect(),
    }
}

impl<'a> Shell<'a> {
    pub(super) fn assumes_of_unseen_commits(&mut self) {
        let assumption = "a commit that could not be looked at has no file where an ignored one lies";
        self.log.assume(AssumptionKind::Environment, assumption);
    }

    /// Checks each commit that `call` names.
    pub(super) fn brings_files(&mut self, survey: &Survey<'_>, call: &Invocation<'a>, folder: &str) {
        let moves_branch = call.name == "git reset";
        let leaves_head = matches!(&*call.name, "git checkout" | "git switch" | "git rebase");
        let mut is_seen = call.name != "git pull" && !self.trail.has_changed;
        if call.has("--continue") && call.name != "git merge" {
            self.may_lose(call, survey.in_the_way_of(folder, &["--branches", "--not", "HEAD"]));
            is_seen = false;
        }
        if call.has("--orphan") {
            self.may_lose(call, survey.held_only_by(folder, "HEAD", &[]));
        }
        for word in sources(call) {
            if word.contains("..") && word.split("..").all(|end| is_plain(end) && survey.is_commit(folder, end)) {
                self.may_lose(call, survey.in_the_way_of(folder, &[&word]));
                continue;
            }
            let parent = if call.name == "git revert" { "^" } else { "" };
            let spellings = [format!("{word}{parent}"), format!("origin/{word}{parent}")];
            let Some(commit) = spellings.iter().find(|commit| is_plain(&word) && survey.is_commit(folder, commit))
            else {
                // It may well be one that is there, under a name that is made or worked out as the command runs.
                if word != UPSTREAM && !survey.exists(&path::resolve(folder, &word)) {
                    self.may_lose(call, survey.in_the_way_of(folder, &RECENT));
                }
                is_seen = false;
                continue;
            };
            // With one operand, a rebase takes the commits along.
            let leaves_head = leaves_head && (call.name != "git rebase" || call.operands.len() > 1);
            let discard = Discard { folder, source: Some(commit), moves_branch, leaves_head, ..Discard::default() };
            self.may_lose(call, survey.discarded(&discard));
            if call.name == "git rebase" || call.name == "git pull" && !call.has("--ff-only,--no-rebase") {
                self.may_lose(call, survey.in_the_way_of(folder, &[&format!("{commit}...HEAD")]));
            }
        }
        if !is_seen {
            self.assumes_of_unseen_commits();
        }
    }

    /// Checks a reset that keeps the edits.
    pub(super) fn resets(&mut self, survey: &Survey<'_>, call: &Invocation<'a>, folder: &str) {
        if call.has("--keep") {
            return self.brings_files(survey, call, folder);
        }
        // What the commits held that the branch leaves behind is then in the files alone.
        let leaves_work = |word: &Arg| {
            let discard = Discard { folder, source: Some(&word.text), moves_branch: true, ..Discard::default() };
            !is_plain(&word.text) || survey.is_commit(folder, &word.text) && survey.discarded(&discard).is_some()
        };
        if call.name == "git reset" && matches!(&call.operands[..], [word] if leaves_work(word)) {
            self.losses.unsettled_by = Some(call.name.clone());
        }
    }

    /// Checks a rebase. With `--onto`, the branch lets go of the commits up to the first operand.
    pub(super) fn rebases(
        &mut self,
        survey: &Survey<'_>,
        call: &Invocation<'a>,
        folder: &str,
        steps: &mut Vec<Applied<'a>>,
    ) {
        self.brings_files(survey, call, folder);
        if call.has("--root") {
            self.may_lose(call, survey.in_the_way_of(folder, &["--all"]));
        }
        let word = |at: usize, usual| call.operands.get(at).map_or(usual, |word| word.text.as_str());
        let (base, branch) = (word(0, UPSTREAM), word(1, "HEAD"));
        let is_settled = call.has("--onto") && is_plain(base) && is_plain(branch);
        if is_settled && survey.held_only_by(folder, base, &[branch]).is_none() {
            steps.retain(|step| step.action.verb != Verb::Unknown || !step.selected.contains("--onto"));
            self.relies_on_clean_tree(&call.name, call.at);
        }
    }

    /// Checks bringing back a stash. An earlier command may have changed their order, so each of them counts.
    pub(super) fn unstashes(&mut self, survey: &Survey<'_>, call: &Invocation<'a>, folder: &str, state: &State) {
        let how = &call.operands[0].text;
        if how != "apply" && state.frame.stash.is_none() {
            self.losses.unsettled_by = Some(format!("git stash {how}"));
        }
        if survey.stashed(folder).is_some() {
            self.may_lose(call, survey.in_the_way_of(folder, &["--first-parent", "--walk-reflogs", "refs/stash"]));
        }
        // It may be any commit that has the shape of a stash, and `branch` first goes to where that was made.
        let is_listed = |word: &Arg| word.text.starts_with("stash") || text::is_numeric(&word.text);
        if how == "branch" || !call.operands[1..].iter().all(is_listed) {
            self.may_lose(call, survey.in_the_way_of(folder, &["--all"]));
            self.assumes_of_unseen_commits();
        }
    }

    /// `git checkout WORD` goes to the commit of that name, and only if there is none discards the edits to that path.
    pub(super) fn branch_or_path(
        &mut self,
        survey: &Survey<'_>,
        call: &Invocation<'a>,
        folder: &str,
        steps: &mut Vec<Applied<'a>>,
        state: &State,
    ) {
        let [Arg { text: word, .. }] = &call.operands[..] else { return };
        if call.has("-b,-B,--orphan,--") || !is_plain(word) {
            return;
        }
        let is_path = !word.is_empty() && !survey.is_commit(folder, word);
        let kinds = vec![Standing::Edited, Standing::Hidden, Standing::Submodule];
        let discard = Discard { folder, pathspecs: vec![word], kinds, ..Discard::default() };
        match is_path.then(|| survey.discarded(&discard)).flatten() {
            Some(work) if work != UNTOLD || survey.exists(&path::resolve(folder, word)) => {
                let is_certain = !self.trail.has_changed && work != UNTOLD && !work.starts_with(PERHAPS);
                let harm = Harm::new(Rule::LostWork, format!("`git checkout` discards {work}"), call.at);
                self.harm(state, harm.certain_if(is_certain).hint("Run `git stash` first."));
            }
            None if !self.trail.has_changed => {
                steps.retain(|step| step.position.is_none());
                if is_path && survey.exists(&path::resolve(folder, word)) {
                    self.relies_on_clean_tree(&call.name, call.at);
                }
            }
            Some(_) | None => {}
        }
    }
}
