//! Carries out the actions that a model gives for a command.

use guard_core::{AssumptionKind, Reason};
use guard_rules::path;

use super::arguments::Invocation;
use super::clauses::Applied;
use crate::Rule;
use crate::effects::{Access, Edits, Harm};
use crate::model::{GitAct, Model, Output, Verb, Work};
use crate::shell::{Arg, Exit, Options, Shell, State, States, Value, enter};
use crate::text::{self, Hole};

/// The packages whose names differ from those of their tools.
const SCOPED_TOOLS: [(&str, &str); 6] = [
    ("@changesets/cli", "changeset"),
    ("@nestjs/cli", "nest"),
    ("@tailwindcss/cli", "tailwindcss"),
    ("@biomejs/biome", "biome"),
    ("@angular/cli", "ng"),
    ("@playwright/test", "playwright"),
];

/// What a program's actions have gathered, for the effects that depend on several of them.
#[derive(Default)]
pub(super) struct Gathered {
    /// The contents of the files that it reads, if it reads any.
    pub contents: Option<String>,
    pub output: Option<Output>,
    saved: Vec<Arg>,
    /// The folders that it unpacks into.
    unpacked: Vec<Arg>,
    pub addresses: Vec<Arg>,
    pub sent: Vec<Arg>,
}

impl<'a> Shell<'a> {
    pub(super) fn perform(&mut self, call: &Invocation<'a>, mut steps: Vec<Applied<'a>>, mut state: State) -> States {
        let (mut inner, mut gathered) = (state.clone(), Gathered::default());
        inner.is_blurred |= call.may_only_tell;
        steps.sort_by_key(|step| (step.action.verb != Verb::Chdir, step.action.verb.takes_rest()));
        let moves = steps.iter().take_while(|step| step.action.verb == Verb::Chdir).count();
        for folder in steps[..moves].iter().filter_map(|step| step.value.as_ref()) {
            inner.cwd = enter(&inner.cwd, &folder.text);
        }
        self.scope.is_elsewhere |= steps.iter().any(|step| step.action.verb == Verb::Elsewhere);
        self.may_obey_written(call, &inner);
        let is_shown = self.follow_recipes(call, &mut steps, &inner);
        let (had_changed, is_idle) = (self.trail.has_changed, self.settle_discards(call, &mut steps, &inner));
        let is_trusted = call.models.iter().any(|model| model.is_trusted);
        if is_trusted {
            self.editing(Edits::All, |shell| shell.trust(call, &steps, &inner));
            self.log.doubts += usize::from(!is_shown);
        }
        let rest = &steps[moves..];
        for step in rest {
            if !self.step(call.at) {
                return States::new();
            }
            if let Some(position) = step.position.filter(|_| step.action.verb.takes_rest()) {
                self.finish_sending(call, &gathered, &inner);
                self.may_quote_credential(call, rest, Some(""), &inner);
                let before =
                    step.action.texts.iter().flat_map(|text| text.split(' ')).map(|word| Arg::new(word, call.at));
                let command: Vec<Arg> = before.chain(call.operands[position..].iter().cloned()).collect();
                let mut states = self.hand_over(step.action.verb, &command, &state, inner);
                if gathered.output.is_some() {
                    // The wrapper does not pass the text on as it is.
                    states
                        .iter_mut()
                        .filter_map(|state| state.output.as_mut())
                        .for_each(|output| *output = text::derived([&**output]));
                }
                return states;
            }
            // Each folder holds for the operands after it, and may be relative to the one before.
            let entered = rest.iter().filter(|other| other.action.verb == Verb::Enter);
            let is_folder = matches!(step.action.verb, Verb::File(Access::WriteTree) | Verb::Unpack);
            let entered = entered
                .filter_map(|other| other.value.as_ref())
                .filter(|_| is_folder || step.position.is_some())
                .filter(|folder| {
                    step.value
                        .as_ref()
                        .is_some_and(|value| folder.at.start < value.at.start || !is_folder && folder.at == value.at)
                });
            let cwd = inner.cwd.clone();
            inner.cwd = entered.fold(cwd.clone(), |cwd, folder| enter(&cwd, &folder.text));
            let is_edit = match step.action.verb {
                Verb::File(Access::Write) if call.has("-i") && step.position.is_some() => true,
                Verb::Save => call.name == "tee" && call.has("-a"),
                // The value of an option is an output, and an operand is what a formatter edits.
                Verb::File(Access::Write) if step.position.is_none() && step.value.is_some() => false,
                Verb::File(_) | Verb::MayWrite | Verb::Confine | Verb::Task => is_trusted,
                verb => matches!(verb, Verb::Patch | Verb::RunsProject),
            };
            let edits = match (is_edit, call.has("-i") && !is_trusted) {
                (true, true) => self.edits(call, rest, step.value.as_ref(), &inner),
                (true, false) => Edits::All,
                (false, _) => Edits::None,
            };
            self.editing(edits, |shell| shell.act(call, step, &mut gathered, &mut inner));
            inner.cwd = cwd;
        }
        self.trail.has_changed &= had_changed || !is_idle;
        self.finish_sending(call, &gathered, &inner);
        self.may_quote_credential(call, rest, gathered.contents.as_deref(), &inner);
        for folder in &gathered.unpacked {
            let source = if gathered.output == Some(Output::Download) {
                Some(Hole::Download.as_str())
            } else {
                gathered.contents.as_deref()
            };
            let contents = text::derived([source.unwrap_or(&self.scope.input)]);
            self.unpacks(folder, &contents, &inner);
        }
        let holds_environment = |text: &str| text::has(text, Hole::Environment);
        let may_expose = matches!(gathered.output, Some(Output::Environment | Output::Variables))
            || holds_environment(gathered.contents.as_deref().unwrap_or(&self.scope.input));
        state.exit = Exit::Either;
        if state.output.is_some() || !gathered.saved.is_empty() || may_expose {
            let printed;
            (printed, state.exit) = self.output(call, &gathered, &mut state);
            gathered.saved.iter().for_each(|file| self.store(file, &printed, &inner));
            state.print(&printed);
        }
        let stashed = rest.iter().find_map(|step| match step.action.verb {
            Verb::Repository(GitAct::Stashes(work)) => Some(work),
            _ => None,
        });
        match stashed {
            Some(work) => self.stashed(work, inner.cwd, call.at, state),
            None => vec![state],
        }
    }

    fn act(&mut self, call: &Invocation<'a>, step: &Applied<'a>, gathered: &mut Gathered, state: &mut State) {
        let (verb, texts) = (step.action.verb, &step.action.texts);
        let given = step.value.clone().unwrap_or_else(|| Arg::new("", call.at));
        let (first, second) = (texts.first().map_or("", String::as_str), texts.get(1).map_or("", String::as_str));
        let value = if first.is_empty() { given } else { given.with(self.filled(first, &given.text, call)) };
        match verb {
            Verb::File(access) if access.is_read() => {
                let contents = self.read(&value, access, state);
                gathered.contents.get_or_insert_default().push_str(&contents);
            }
            Verb::File(Access::Write) | Verb::Save if value.text == "-" => {}
            // POSIX has `rm` refuse these names.
            Verb::File(access) if call.name == "rm" && matches!(path::base_name(&value.text), "." | "..") => {
                self.change(&value, access, &State { is_blurred: true, ..state.clone() })
            }
            Verb::File(access) => {
                self.change(&value, access, state);
                if access == Access::Write && call.model().is_trusted {
                    self.builds(&value, state);
                }
            }
            Verb::Save => {
                self.change(&value, Access::Write, state);
                if call.name == "tee" && !call.has("-a") {
                    self.empties(&value, self.scope.piped_since, state);
                }
                gathered.saved.push(value);
            }
            Verb::Forbid(rule) => self.forbid(rule, call, step, (&value.text, second), state),
            Verb::Loses(work) if self.has_none_to_lose(work, state) => {}
            Verb::Loses(work) => {
                // What is staged survives all but a reset.
                let may_be_saved = work < Work::Ignored
                    && (self.trail.has_committed || self.trail.has_staged && call.name != "git reset");
                let state = State {
                    is_blurred: state.is_blurred || may_be_saved || self.is_scratch(&state.cwd),
                    ..state.clone()
                };
                self.forbid(Rule::LostWork, call, step, (&value.text, second), &state);
            }
            Verb::Repository(step) => self.repository_step(step, &value, state),
            Verb::Clears => self.clears(&value, state),
            Verb::Unpack => {
                self.change(&value, Access::WriteTree, state);
                gathered.unpacked.push(value.with(enter(&state.cwd, &value.text).to_string()));
            }
            Verb::Patch if first.is_empty() => self.patch_file(&value, state),
            Verb::Patch => self.patch(&value, state),
            Verb::Task => self.task(call, step.position, &value, state),
            Verb::MaySend => self.may_send(&value, state),
            Verb::Post => self.post(&value, state),
            Verb::Unknown => {
                let what = if first.is_empty() { "may have effects that are not modelled" } else { &value.text };
                let subject = if step.selected == call.name || step.selected.starts_with(&call.name) {
                    call.name.clone()
                } else {
                    format!("{} {}", call.name, step.selected)
                };
                let reason = Reason::opaque(format!("`{}` {}", text::show(&subject), text::show(what)));
                if self.log.following.is_some() {
                    self.log.insist(reason, call.at);
                } else {
                    self.needs_trust(reason, call.at);
                }
            }
            Verb::Assume => self.log.assume(AssumptionKind::Scope, first.to_owned()),
            Verb::Confine => self.confine(&call.name, &value, state),
            Verb::CutsLines => self.cuts_lines(call.at),
            Verb::Here => {
                self.may_run_hooks(call, state);
                self.works_here(&call.name, call.at, state);
            }
            Verb::RunsCode if step.value.is_some() => self.project_code(&call.name, &[value], call.at, state),
            Verb::RunsCode => {
                let args: Vec<Arg> = call.values().chain(&call.others).cloned().collect();
                self.project_code(&call.name, &args, call.at, state);
            }
            Verb::RunsProject => {
                self.log.doubts += 1;
                self.trust(call, &[], state);
            }
            Verb::Copy | Verb::Move | Verb::Link | Verb::Sync => self.transfer(verb, call, state),
            Verb::Mode => self.mode(&value, state),
            Verb::Mount => self.mount(&value, state),
            Verb::Url => self.address(value, gathered, state),
            Verb::Send => gathered.sent.push(value),
            Verb::Upload => {
                let contents =
                    self.read(&value.with(value.text.split(';').next().unwrap_or("")), Access::ReadTree, state);
                gathered.sent.push(value.with(contents));
            }
            Verb::Setenv => {
                let (name, text) = value.text.split_once('=').unwrap_or((&value.text, text::ANY));
                if !crate::syntax::is_name(name) {
                    self.give_up(value.at, format!("`{}` is not a plain variable's name", text::show(name)));
                }
                self.assign(name, Value::text(text), value.at, state);
                self.export(name, state);
            }
            Verb::Unsetenv if value.text.is_empty() => {
                (state.variables, state.options.inherits_nothing) = (Default::default(), true)
            }
            Verb::Unsetenv => {
                self.bind(&value.text, Value::Unset, state);
                self.export(&value.text, state);
            }
            Verb::Picks => self.picks(&value, state),
            Verb::SearchPath => self.search_path(&value, state),
            Verb::Shell | Verb::Hook => self.shell_command(&value, verb == Verb::Shell, state),
            Verb::Script => {
                let args = step.position.map_or(&[][..], |position| &call.operands[position + 1..]);
                self.script(&value, super::scripts::Runner::Other, args, state);
            }
            Verb::Obeys => {
                let contents =
                    if value.text == "-" { Some(self.scope.input.to_string()) } else { self.written(&value, state) };
                if let Some(contents) =
                    contents.filter(|contents| contents.contains(second) || text::has(contents, Hole::Download))
                {
                    self.runs_remote_code(&contents, call.at, state);
                    self.give_up(
                        call.at,
                        format!(
                            "`{}` runs what the command itself gives it in `{}`",
                            call.name,
                            text::show(&value.text)
                        ),
                    );
                }
            }
            Verb::Code => self.foreign_code(&value, state),
            Verb::Language(language) => {
                if call.has("-i") {
                    self.edits_in_place(call, &value, state);
                }
                // Such a database keeps nothing, though it can attach one that does.
                let is_passing = call.has("-readonly") || call.operands.first().is_some_and(|db| db.text == ":memory:");
                let state = &State { is_blurred: state.is_blurred || is_passing, ..state.clone() };
                let contents =
                    self.language(language, &value, if call.has("-i") { &call.operands } else { &[] }, state);
                if !contents.is_empty() {
                    gathered.contents.get_or_insert_with(|| self.scope.input.to_string()).push_str(&contents);
                }
            }
            Verb::Prints(output) => gathered.output = gathered.output.or(Some(output)),
            Verb::Chdir | Verb::Enter | Verb::Elsewhere => {}
            Verb::ShowsObjects => self.shows_objects(call, &value.text),
            Verb::Packs => {
                let archive = if call.name == "zip" { call.operands.first() } else { call.value("--file") };
                self.packs(&value, archive, state);
            }
            Verb::MayWrite | Verb::MayReplace => self.change(
                &value.with([&*value.text, if value.text.is_empty() { "" } else { Hole::Perhaps.as_str() }].concat()),
                Access::Write,
                state,
            ),
            Verb::Run | Verb::RunOwn | Verb::RunPackage | Verb::RunRemote | Verb::ShellWords | Verb::ShellRemote => {
                self.unsupported(call.at, "a command in an option")
            }
        }
    }

    fn forbid(&mut self, rule: Rule, call: &Invocation, step: &Applied, (what, hint): (&str, &str), state: &State) {
        let what = if step.action.texts.is_empty() { "is forbidden" } else { what };
        let harm = Harm::new(rule, format!("`{}` {}", call.name, text::show(what)), call.at).hint(hint);
        self.harm(state, harm.certain_if(!text::has(&step.selected, Hole::Perhaps)));
    }

    /// Runs the rest of a wrapper's operands.
    fn hand_over(&mut self, verb: Verb, command: &[Arg], outer: &State, mut inner: State) -> States {
        if matches!(verb, Verb::RunRemote | Verb::ShellRemote) {
            if verb == Verb::ShellRemote {
                self.scope.is_elsewhere = true;
                // Standard input goes along to the other machine, though the terminal's own is no local data.
                let input = command[0].with(&*self.scope.input);
                command
                    .iter()
                    .chain([&input].into_iter().filter(|input| input.text != text::ANY))
                    .for_each(|arg| self.send(arg, outer));
            }
            self.scope.is_remote = true;
            inner = State { cwd: "/elsewhere".into(), variables: Default::default(), ..inner };
        }
        match verb {
            Verb::ShellWords | Verb::ShellRemote => {
                let code = command.iter().map(|arg| &*arg.text).collect::<Vec<_>>().join(" ");
                let options = Options { dialect: crate::Dialect::Sh, ..Options::default() };
                self.new_shell(&Arg::new(code, command[0].at), options, Vec::new(), outer, inner)
            }
            Verb::RunPackage => {
                let spec = &command[0].text;
                let spec = &SCOPED_TOOLS.iter().fold(spec.clone(), |spec, (package, tool)| {
                    spec.strip_prefix(package)
                        .filter(|rest| rest.is_empty() || rest.starts_with('@'))
                        .map_or(spec.clone(), |rest| [tool, rest].concat())
                });
                let is_version =
                    |version: &str| version.chars().all(|c| c.is_ascii_alphanumeric() || ".-^".contains(c));
                let name = spec
                    .split_once('@')
                    .or_else(|| spec.split_once("=="))
                    .filter(|(_, version)| is_version(version))
                    .map_or(&**spec, |(name, _)| name);
                if !self.world.catalog.get(name).is_some_and(Model::serves_project) {
                    let reason = Reason::opaque(format!(
                        "this runs the package `{}`, which is not a trusted tool",
                        text::show(spec)
                    ));
                    self.needs_trust(reason, command[0].at);
                }
                self.run_inner(&[&[command[0].with(name)], &command[1..]].concat(), outer, inner)
            }
            Verb::RunOwn if self.may_be_own(&command[0].text) => {
                self.project_code(&command[0].text, &command[1..], command[0].at, &inner);
                let mut state = outer.clone();
                state.print(&text::derived([&*self.scope.input]));
                vec![state.ending(Exit::Either)]
            }
            _ => self.run_inner(command, outer, inner),
        }
    }
}
