//! Whom a verdict trusts: build tools, the commands that the policy lists, and the folders that programs come from.

use guard_core::{AssumptionKind, Reason, ReasonKind};
use guard_rules::path;

use super::arguments::Invocation;
use super::clauses::Applied;
use super::intent;
use crate::Rule;
use crate::effects::reach::{self, Reach};
use crate::effects::{Access, Edits, Harm};
use crate::shell::{Arg, SEARCH_PATHS, Shell, State};
use crate::syntax::At;
use crate::text;

const SYSTEM_FOLDERS: [&str; 5] = ["/bin", "/sbin", "/usr", "/opt", "/snap/bin"];
/// The folders in which package managers put a project's tools.
const PROJECT_FOLDERS: [&str; 6] =
    ["/node_modules/.bin", "venv/bin", "/env/bin", "/.env/bin", "/vendor/bin", "/.tox/py/bin"];

/// Whether `spec` names a package by where it is hosted, and not in a registry.
fn names_hosted_package(spec: &str) -> bool {
    let spec = spec.to_ascii_lowercase();
    let is_hosted = |part: &str| {
        ["git+", "hg+", "svn+", "github:", "gitlab:", "bitbucket:", "gist:"].iter().any(|start| part.starts_with(start))
    };
    spec.split(['@', '=', ' ']).any(is_hosted) || spec.contains("git@")
}

impl<'a> Shell<'a> {
    /// Whether the programs in `folder` are taken to be what their names say.
    pub(super) fn holds_programs(&self, folder: &str) -> bool {
        if !text::is_known(folder) {
            text::below_installed(folder) == Some("/bin")
        } else if self.world.is_writable(folder) {
            PROJECT_FOLDERS.iter().any(|ending| folder.ends_with(ending))
                && path::below(folder, &self.world.workspace).is_some()
        } else {
            let is_installed =
                SYSTEM_FOLDERS.into_iter().chain([&*self.world.home]).any(|root| path::below(folder, root).is_some());
            is_installed && matches!(path::base_name(folder), "bin" | "sbin" | "shims")
        }
    }

    /// Checks that `program`, which is no tool of the project's, is not found among the project's programs first.
    pub(super) fn may_be_shadowed(&mut self, program: &Arg, state: &State) {
        let is_own = |folder: &str| path::below(folder, &self.world.workspace).is_some();
        let is_shadowed = if program.text.contains('/') {
            let file = path::resolve(&state.cwd, &program.text);
            is_own(&file) && PROJECT_FOLDERS.iter().any(|ending| path::dir_name(&file).ends_with(ending))
        } else if let Some(survey) = self.survey() {
            let search = state.variables.get("PATH").and_then(|search| search.value.first()).unwrap_or("");
            let searched = search.split_terminator(':').map(|entry| path::resolve(&state.cwd, entry));
            // A runner of scripts puts these before all others.
            let holders = path::holders(&state.cwd).filter(|_| self.log.following.is_some());
            let mut folders = searched
                .filter(|folder| is_own(folder))
                .chain(holders.map(|folder| format!("{folder}{}", PROJECT_FOLDERS[0])));
            folders.any(|folder| survey.has_program(&format!("{folder}/{}", program.text)))
        } else {
            false
        };
        if is_shadowed {
            let message = format!("`{}` may be a program of the project's", text::show(&program.text));
            self.log.give_up(Reason::new(ReasonKind::RunsCode, message), program.at);
        }
    }

    /// Checks that a program which changes its working directory has one that may be changed.
    pub(super) fn works_here(&mut self, name: &str, at: At, state: &State) {
        let places = self.locate(&Arg::new(".", at), true, state);
        self.trail.disturb();
        self.trail.has_run_tool = true;
        self.log.workplaces.extend(places.iter().flatten().map(|place| place.path.clone()));
        if self.scope.is_elsewhere {
            self.give_up(at, format!("`{name}` may change another machine, where nothing is trusted"));
        } else if !self.scope.is_remote
            && !places.is_some_and(|places| places.iter().all(|place| self.world.is_writable(&place.path)))
        {
            self.give_up(
                at,
                format!("`{name}` may change `{}`, which is not known to be in the workspace", text::show(&state.cwd)),
            );
        }
    }

    /// Lists the trust in a build tool, and checks that nothing points it outside the workspace.
    pub(super) fn trust(&mut self, call: &Invocation, steps: &[Applied], state: &State) {
        let program = call.name.split(' ').next().unwrap_or(&call.name);
        if self.world.spec.policy.cli.distrusted.iter().any(|name| name == program || *name == call.name) {
            return self.give_up(call.at, format!("the policy does not trust `{program}`"));
        }
        self.log.assume(
            AssumptionKind::TrustedProgram,
            format!("`{program}` does no harm, nor does the project's or a package's code that it runs"),
        );
        self.works_here(program, call.at, state);
        let mut has_role = vec![false; call.operands.len()];
        for (step, position) in steps.iter().filter_map(|step| Some((step, step.position?))) {
            has_role[position..if step.action.verb.takes_rest() { call.operands.len() } else { position + 1 }]
                .fill(true);
        }
        let operands = call.operands.iter().zip(has_role).filter(|(_, has_role)| !has_role).map(|(operand, _)| operand);
        operands.chain(&call.others).for_each(|arg| self.confine(program, arg, state));
        for (_, value) in call
            .other_values
            .iter()
            .filter(|(option, _)| intent::names_output(option) && !(option == "-d" && call.model().only_compiles))
        {
            self.clears(&value.with(value.text.rsplit('=').next().unwrap_or("")), state);
        }
        for (option, value) in &call.other_values {
            let is_product = intent::names_product(option);
            let is_file = value.text.contains(['.', '_']) && !value.text.starts_with('-');
            if is_file && (is_product || intent::names_file(option)) && !self.scope.is_remote {
                let edits = if is_product { Edits::None } else { self.scope.edits };
                let state = State { is_blurred: true, ..state.clone() };
                self.editing(edits, |shell| shell.change(value, Access::Write, &state));
            }
        }
        self.confine_variables(program, call.at, state);
        let named: Vec<&Arg> = call.values().chain(&call.others).collect();
        self.may_run_written(&format!("`{program}`"), call.model().only_compiles, &named, call.at, state);
    }

    /// Checks the paths that the script has put into the environment of a tool, which may write to any of them.
    fn confine_variables(&mut self, program: &str, at: At, state: &State) {
        // These say where things are looked up.
        const READ: &str = "PATH HOME ROOT PREFIX PWD TMPDIR SHELL CERT_FILE CA_BUNDLE CA_CERTS";
        for (name, variable) in state.variables.iter().filter(|(_, variable)| variable.is_exported) {
            let Some(value) = variable.value.first() else { continue };
            let is_path = value.starts_with(['/', '.']) && !SYSTEM_FOLDERS.iter().any(|root| value.starts_with(root));
            if is_path && !READ.split(' ').any(|ending| name.ends_with(ending)) {
                self.confine(program, &Arg::new(value, at), state);
            }
        }
    }

    /// Checks a folder that a tool may empty before it writes there.
    pub(super) fn clears(&mut self, folder: &Arg, state: &State) {
        if !folder.text.is_empty() && !self.scope.is_remote && !guard_rules::places::STREAMS.contains(&&*folder.text) {
            self.change(folder, Access::DeleteTree, &State { is_blurred: true, ..state.clone() });
        }
    }

    /// Checks the name of a task, which is the operand of `call` at `position`. Those after `--` are its arguments.
    pub(super) fn task(&mut self, call: &Invocation, position: Option<usize>, name: &Arg, state: &State) {
        let is_argument =
            call.before_dashes.zip(position).is_some_and(|(before, position)| before > 0 && position >= before);
        let is_name = !is_argument
            && !name.text.contains(['=', ' '])
            && (!name.text.contains('/') || name.text.contains(':') || !name.text.contains('.'));
        if let Some(deed) = intent::of_task(&name.text).filter(|_| is_name) {
            let reason = Reason::opaque(format!("by its name, the task `{}` {deed}", text::show(&name.text)));
            self.needs_trust(reason, name.at);
        }
        if !(call.name.starts_with("bazel") && name.text.contains("//")) {
            self.confine(&call.name, name, state);
        }
    }

    /// Checks that an argument whose role is not modelled names no command, and no path outside the workspace.
    pub(super) fn confine(&mut self, program: &str, arg: &Arg, state: &State) {
        let unflagged = match arg.text.strip_prefix('-') {
            Some(option) => option.trim_start_matches(|c: char| c == '-' || c.is_ascii_alphabetic()),
            None => &arg.text,
        };
        let is_address = arg.text.contains("://");
        let values: Vec<&str> = unflagged.split(if is_address { &['='][..] } else { &['=', ':', ',', '@'] }).collect();
        let names_command = |value: &&str| {
            let first =
                value.trim_start_matches(['"', '\'', '[', ' ']).split_once([' ', '\t', '\n', '"']).map(|words| words.0);
            first.is_some_and(|first| {
                self.world
                    .catalog
                    .get(path::base_name(first))
                    .is_some_and(|model| !model.is_inert() && !model.always_runs_code())
            })
        };
        let mut is_odd = text::is_wild(&arg.text)
            || is_address && !values.last().is_some_and(|address| crate::effects::is_local(address))
            || names_hosted_package(&arg.text)
            || ["$(", "${"].iter().any(|opening| arg.text.contains(opening))
            || arg.text.contains([';', '`']) && arg.text.contains(' ')
            || values.iter().any(|value| value.starts_with("~/") || names_command(value));
        for value in values.into_iter().filter(|value| !value.is_empty() && !is_address).map(|value| arg.with(value)) {
            if value.text.starts_with(['/', '.']) || value.text.contains("/.") || !self.disk.links.is_empty() {
                let places = self.locate(&value, true, state);
                is_odd |= !places.is_some_and(|places| places.iter().all(|place| self.is_open_to_tools(&place.path)));
                if !is_odd {
                    self.read(&value, Access::Peek, state);
                }
                // It may be where the tool writes, and the settings that run programs are in hidden places.
                if !is_odd && !self.scope.is_remote && super::languages::cues::is_hidden(&value.text) {
                    self.change(&value, Access::Write, &State { is_blurred: true, ..state.clone() });
                }
            }
            if let Some(contents) = self.written(&value, state) {
                self.runs_remote_code(&contents, arg.at, &State { is_blurred: true, ..state.clone() });
            }
        }
        if is_odd {
            let message = format!("`{program}` is trusted within the workspace, but gets `{}`", text::show(&arg.text));
            self.needs_trust(Reason::opaque(message), arg.at);
        }
    }

    fn is_open_to_tools(&self, path: &str) -> bool {
        let is_guarded = reach::ends_in(path, ".git", false) != Reach::No
            || self.world.protected.iter().any(|place| reach::touches(path, place, false) != Reach::No);
        (self.world.is_writable(path) || self.scope.is_remote) && !is_guarded
            || guard_rules::places::STREAMS.contains(&path)
    }

    /// Checks a new value of `PATH`.
    pub(super) fn search_path(&mut self, value: &Arg, state: &State) {
        let inherited = self.world.given("PATH").unwrap_or("");
        for entry in
            value.text.split(':').filter(|entry| entry.is_empty() || !inherited.split(':').any(|known| known == *entry))
        {
            let folder = path::resolve(&state.cwd, entry);
            let is_temp = self.world.temp_folders().any(|temp| path::below(&folder, temp).is_some());
            // The project's script may well keep programs in a folder that it has just made for itself.
            let is_own = self.log.following.is_some() && text::has(&folder, text::Hole::Fresh);
            if is_temp && !is_own && !text::starts_wild(entry) && path::below(&folder, &self.world.workspace).is_none()
            {
                let harm = Harm::new(
                    Rule::Persistence,
                    format!("this puts `{}`, a temp directory, on `PATH`", text::show(&folder)),
                    value.at,
                );
                self.harm(state, harm);
            } else if !self.holds_programs(&folder) {
                self.give_up(
                    value.at,
                    format!("with `{}` on `PATH`, a program's name no longer says what it is", text::show(entry)),
                );
            }
        }
    }

    /// Checks giving the variable `name` a value, since some variables change what programs do.
    pub fn check_assignment(&mut self, name: &str, value: Option<&str>, at: At, state: &mut State) {
        let is_ordinary =
            !name.contains(|c: char| c.is_ascii_uppercase()) && !name.starts_with("npm_") && !name.ends_with("_proxy");
        let Some((model, value)) = self.world.catalog.get("(variables)").filter(|_| !is_ordinary).zip(value) else {
            return;
        };
        // What a search path held from the start is in force without the command.
        let is_new = |entry: &&str| !text::is_listed(SEARCH_PATHS, name) || *entry != text::Hole::Inherited.as_str();
        let added = value.split(':').filter(is_new).collect::<Vec<_>>().join(":");
        let value = if added.is_empty() { value } else { &added };
        let args = [Arg::new("--", at), Arg::new(format!("{name}={value}"), at)];
        let call = self.invocation("(variables)", model, &args, at);
        let call = Invocation { name: name.to_owned(), ..call };
        let steps = self.steps(&call);
        if !steps.is_empty() {
            self.nested(at, |shell| shell.perform(&call, steps, State { output: None, ..state.clone() }));
        }
    }
}
