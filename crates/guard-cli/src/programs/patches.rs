//! Patches, which name the files that they change.

use guard_core::AssumptionKind;
use guard_rules::path;
use rustc_hash::FxHashMap;

use crate::effects::{Access, Edits};
use crate::shell::{Arg, Shell, State};
use crate::text::{self, ANY, Hole};

/// The lines of `apply_patch` that name a file, exactly as it is opened.
const EXACT: [&str; 4] = ["*** Add File:", UPDATE, "*** Delete File:", MOVE];
const UPDATE: &str = "*** Update File:";
const MOVE: &str = "*** Move to:";
/// The lines of a diff that name one, of which any number of leading folders may be dropped.
const HEADERS: [&str; 9] =
    ["--- ", "+++ ", "*** ", "Index:", "diff --git ", "rename from ", "rename to ", "rename new ", "copy to "];

/// The files that a patch for `apply_patch` moves to a name which it may also delete or overwrite.
pub(crate) fn lost_in_moves(patch: &str) -> Vec<&str> {
    let named = |line| EXACT.iter().find_map(|&header| Some((header, str::trim(line).strip_prefix(header)?.trim())));
    let headers: Vec<(&str, &str)> = patch.lines().filter_map(named).collect();
    let mut ends: FxHashMap<&str, usize> = FxHashMap::default();
    for (_, file) in headers.iter().filter(|(header, _)| *header != UPDATE) {
        *ends.entry(path::base_name(file)).or_default() += 1;
    }
    let is_lost = |pair: &&[(&str, &str)]| pair[1].0 == MOVE && ends[path::base_name(pair[1].1)] > 1;
    headers.windows(2).filter(is_lost).map(|pair| pair[0].1).collect()
}

impl Shell<'_> {
    /// Checks applying the patch in `file`.
    pub(super) fn patch_file(&mut self, file: &Arg, state: &State) {
        let contents = self.read(file, Access::Read, state);
        // It may also be that the command did not get to write it.
        if let Some(written) = self.written(file, state) {
            self.patch(&file.with(written), state);
        }
        self.patch(&file.with(contents), state);
    }

    /// Checks applying the text `patch` in the working directory.
    pub(super) fn patch(&mut self, patch: &Arg, state: &State) {
        let here = patch.with(".");
        if self.trail.has_reversed_patch {
            self.give_up(patch.at, "this may apply a reversed patch, and so undo uncommitted changes");
        }
        if patch.text.chars().all(|c| text::is_hole(c) || c == '\n') {
            self.log.assume(AssumptionKind::Scope, "a patch changes no hook or policy, and no file outside its folder");
            if text::has(&patch.text, Hole::Download) || text::has(&patch.text, Hole::Decoded) {
                self.unpacks(&here, &patch.text, state);
            }
            return self.change(&here, Access::WriteTree, state);
        } else if !text::is_known(&patch.text) {
            self.give_up(patch.at, "the patch is only partly known");
        }
        for file in lost_in_moves(&patch.text) {
            self.editing(Edits::None, |shell| shell.change(&patch.with(file), Access::Delete, state));
        }
        for line in patch.text.lines() {
            // `patch` takes off what all the lines start with.
            let line = line.trim_start_matches([' ', '\t', 'X']);
            let after =
                |openings: &[&str]| openings.iter().find_map(|opening| line.strip_prefix(opening)).map(str::trim);
            if !self.step(patch.at) {
                return;
            } else if line.trim_end().ends_with("mode 120000") {
                self.give_up(patch.at, "the patch makes a link");
            } else if let Some(name) = after(&EXACT) {
                let edits = if line.starts_with(UPDATE) { Edits::All } else { Edits::None };
                self.editing(edits, |shell| shell.patched(&patch.with(name), state));
            } else if let Some(names) = after(&HEADERS).and_then(|rest| rest.split('\t').next()) {
                if names.starts_with('"') || names.contains(" \"") {
                    self.give_up(patch.at, "the patch names a file in quotes");
                }
                for name in
                    names.split(' ').chain([names]).filter(|name| *name != "/dev/null" && !name.starts_with('-'))
                {
                    let starts = name.match_indices('/').map(|(slash, _)| slash + 1).chain([0]);
                    for stripped in starts.map(|start| &name[start..]).filter(|stripped| !stripped.is_empty()) {
                        if self.step(patch.at) {
                            self.patched(&patch.with([stripped, Hole::Perhaps.as_str()].concat()), state);
                        }
                    }
                }
            }
        }
    }

    fn patched(&mut self, file: &Arg, state: &State) {
        self.change(file, Access::Write, state);
        self.store(file, ANY, state);
    }
}
