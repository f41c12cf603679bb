//! Files that the command itself writes, downloads or unpacks, and that a later program may run.
//!
//! Trust in a tool covers the project's code as it was before the command. It does not cover these.

use guard_rules::path;

use super::arguments::Invocation;
use super::languages::cues;
use super::scripts::Runner;
use crate::effects::Access;
use crate::model::Language;
use crate::shell::{Arg, Shell, State};
use crate::syntax::At;
use crate::text::{self, Hole, is_listed};

/// The endings of files that hold no code, unless a tool's settings are kept in them.
const DATA: &str = "md rst txt log out err csv tsv json jsonl ndjson xml html css svg png jpg jpeg gif pdf lock sum diff patch \
    bak orig tmp dat bin db sqlite parquet npy prof cov info gz tgz zip tar xz bz2 zst env example gitignore gitkeep python-version";
/// The names of files that tell a tool what to run, in lower case.
const SETTINGS: &str = "makefile gnumakefile justfile rakefile gemfile dockerfile pipfile package.json composer.json deno.json \
    turbo.json project.json pom.xml build.xml cmakelists.txt setup.py build.rs sitecustomize.py usercustomize.py go.mod";
const SETTINGS_ENDINGS: &str = "toml yaml yml ini cfg mk cmake gradle kts pth csproj";

const PYTHON_MODULES: &str = include_str!("python_modules.txt");

/// Whether `module` comes with Python.
pub(super) fn is_of_python(module: &str) -> bool {
    module.starts_with('_') || PYTHON_MODULES.split_whitespace().any(|known| known == module)
}

fn ending(name: &str) -> &str {
    name.rsplit_once('.').map_or("", |(_, ending)| ending)
}

fn is_settings(name: &str) -> bool {
    is_listed(SETTINGS, name)
        || is_listed(SETTINGS_ENDINGS, ending(name))
        || name.contains("config.")
        || name == "config"
        || name.starts_with('.') && name.contains("rc")
}

/// Whether a tool may run the file `name`, into which `contents` were put.
fn may_be_run(name: &str, contents: &str, only_compiles: bool) -> bool {
    let name = name.to_ascii_lowercase();
    let is_foreign = text::has(contents, Hole::Download) || text::has(contents, Hole::Decoded);
    if contents.trim().is_empty() {
        false
    } else if is_settings(&name) || name.starts_with("requirements") && (is_foreign || contents.contains("://")) {
        true
    } else {
        let is_output = ending(&name).is_empty() && !is_foreign && text::is_wild(contents);
        !only_compiles && !is_output && !is_listed(DATA, ending(&name))
    }
}

impl Shell<'_> {
    /// Notes that `folder` is filled from `contents`.
    pub(super) fn unpacks(&mut self, folder: &Arg, contents: &str, state: &State) {
        for place in self.locate(folder, true, state).into_iter().flatten() {
            self.trail.unpacked.add(&place.path, contents);
        }
    }

    /// Where the files at or around `place` came from, if they were unpacked.
    pub(super) fn unpacked_at(&self, place: &str) -> Option<String> {
        Some(self.trail.unpacked.around(place)).filter(|origins| !origins.is_empty())
    }

    /// An edit counts as writing code, unless it only renames: it adds no call, and is not to a tool's settings.
    pub(super) fn edits_in_place(&mut self, call: &Invocation, program: &Arg, state: &State) {
        let only_renames = !program.text.replace(r"\(", "").contains(['(', '`']) && cues::word(&program.text).is_none();
        for file in call.operands.iter().filter(|file| file.text != program.text) {
            let name = path::base_name(&file.text).to_ascii_lowercase();
            if !only_renames || name.ends_with("file") || is_listed("sh mk", ending(&name)) {
                self.store(file, &[text::ANY, &program.text].concat(), state);
            }
        }
    }

    /// Notes that the link `name` brings in `source`, if the command has put anything there.
    pub(super) fn links_to(&mut self, source: &Arg, name: &Arg, state: &State) {
        let places = self.locate(name, true, state).into_iter().chain(self.locate(source, true, state)).flatten();
        let origin: String =
            places.map(|place| self.brought_to(&place.path) + self.disk.written(&place.path).unwrap_or("")).collect();
        if !origin.is_empty() {
            self.unpacks(&name.with(path::dir_name(&name.text)), &origin, state);
        }
    }

    /// What the command has put under `place`, or unpacked around it.
    fn brought_to(&self, place: &str) -> String {
        self.trail.contents.under(place) + &self.trail.unpacked.around(place)
    }

    /// Notes that `source`, which holds `contents`, is copied or moved to `target`.
    pub(super) fn carries(&mut self, source: &Arg, contents: &str, target: &Arg, state: &State) {
        let places =
            self.locate(source, true, state).filter(|_| contents != Hole::Download.as_str()).unwrap_or_default();
        let mut origin: String = places.iter().map(|place| self.brought_to(&place.path)).collect();
        let is_own =
            |place: &str| path::below(place, &self.world.workspace).is_some() && !self.trail.stored.contains(place);
        if places.is_empty() || !places.iter().all(|place| is_own(&place.path)) {
            self.store(target, contents, state);
            // It may be a folder.
            if ending(path::base_name(&source.text)).is_empty() {
                origin += &text::derived([contents]);
            }
        } else {
            // A copy within the project holds no code that was not there before.
            for place in self.locate(target, true, state).into_iter().flatten() {
                self.disk.write(&place.path, contents);
            }
        }
        if !origin.is_empty() {
            self.unpacks(target, &origin, state);
        }
    }

    /// Checks what `program`, which runs code and is given the `named` arguments, may run of all that the command has put on disk.
    pub(super) fn may_run_written(
        &mut self,
        program: &str,
        only_compiles: bool,
        named: &[&Arg],
        at: At,
        state: &State,
    ) {
        if self.scope.is_importing || self.trail.stored.is_empty() && self.trail.unpacked.is_empty() {
            return;
        }
        self.scope.is_importing = true;
        let possible = State { is_blurred: true, output: None, ..state.clone() };
        // A tool looks under its folder and in those above it, as far as the workspace goes, and where it is told to.
        let mut folders = vec![state.cwd.to_string()];
        folders.extend(path::below(&state.cwd, &self.world.workspace).map(|_| self.world.workspace.clone()));
        for value in named {
            let named = value.with(value.text.rsplit('=').next().unwrap_or(""));
            folders.extend(self.locate(&named, true, state).into_iter().flatten().map(|place| place.path));
        }
        if let Some(origin) = folders.iter().find_map(|folder| self.unpacked_at(folder)) {
            self.runs_remote_code(&origin, at, &possible);
            self.runs_code(format!("{program} may run what the command has unpacked"), "", at, state);
        }
        for file in self.trail.stored.clone() {
            let contents = self.disk.written(&file).unwrap_or("").to_owned();
            let is_near = |folder: &String| path::below(&file, folder).is_some() || !text::is_known(folder);
            let name = path::base_name(&file);
            if !self.step(at) || !folders.iter().any(is_near) {
                continue;
            } else if may_be_run(name, &contents, only_compiles) {
                self.runs_written(program, name, &Arg::new(contents, at), &possible);
            } else if may_be_run(name, &contents, false) || folders.contains(&file) {
                // A source can include any file, which the compiler then quotes.
                let beside = State { cwd: path::dir_name(&file).into(), ..possible.clone() };
                for included in cues::paths(&contents).chain(cues::included(&contents)) {
                    self.read(&Arg::new(included, at), Access::Peek, &beside);
                }
            }
        }
        self.scope.is_importing = false;
    }

    fn runs_written(&mut self, program: &str, name: &str, code: &Arg, state: &State) {
        let message = format!("{program} may run `{}`, which the command has written", text::show(name));
        self.runs_remote_code(&code.text, code.at, state);
        if ending(name) == "py" && text::is_known(&code.text) {
            self.language(Language::Python, code, &[], state);
        } else if let Some(word) = cues::word(&code.text) {
            self.give_up(code.at, format!("{message}, and which holds `{word}`"));
        }
        self.runs_code(message, &code.text, code.at, state);
    }

    /// Checks that nothing that the command wrote, or put on the search path, stands in for the Python module `name`.
    pub(super) fn imports(&mut self, name: &str, at: At, state: &State) {
        let possible = State { is_blurred: true, ..state.clone() };
        // The module may import any of Python's own in its turn, which is looked for beside the program first.
        let is_beside = |folder: &str| folder == &*state.cwd || self.trail.has_run_script_in(folder);
        let stands_in = |file: &&String| {
            let package = file.strip_suffix("/__init__.py").or(file.strip_suffix("/__main__.py"));
            let module = package.or_else(|| [".py", ".pyc", ".so"].iter().find_map(|ending| file.strip_suffix(ending)));
            module.is_some_and(|module| {
                let stem = path::base_name(module);

                stem == name || is_beside(path::dir_name(module)) && is_of_python(stem)
            })
        };
        let files = self.trail.stored.iter().filter(stands_in);
        for file in files.cloned().collect::<Vec<_>>() {
            // A script is not read again for its import of a module with its own name.
            if !self.scope.is_importing {
                self.nested(at, |shell| {
                    shell.scope.is_importing = true;
                    shell.script(&Arg::new(file, at), Runner::Python, &[], &possible);
                });
            }
            self.runs_code(format!("importing `{name}` may run a file that the command has written"), "", at, state);
        }
        let origin = self.unpacked_at(&state.cwd);
        self.runs_remote_code(origin.as_deref().unwrap_or(""), at, &possible);
        if origin.is_some() || state.variables.contains_key("PYTHONPATH") {
            self.runs_code(format!("the module `{name}` may be one of the project's"), "", at, state);
        }
    }
}
