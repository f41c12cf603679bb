//! Programs that take sources and a destination, and the modes and mounts that can hand out privileges.

use guard_core::Reason;
use guard_rules::path;

use super::arguments::Invocation;
use crate::Rule;
use crate::effects::reach::{self, Reach};
use crate::effects::{Access, Harm};
use crate::hints;
use crate::limits;
use crate::model::Verb;
use crate::shell::{Arg, Shell, State};
use crate::text::{self, Hole};

/// Whether `rsync` and `scp` take `operand` to be on another host.
fn is_remote(operand: &Arg) -> bool {
    operand.text.split('/').next().is_some_and(|start| start.contains(':'))
}

/// Whether `source` stands for several files that may each arrive under the same name.
fn may_collide(source: &Arg, destination: &Arg, is_folder: bool) -> bool {
    let varies = |path: &str| text::holes(path).any(|hole| hole.is_name() || hole.is_folders());
    // A glob hands over all its matches at once, and they then need a folder. An unquoted variable may hold just one.
    let is_glob = source.is_many && !text::has(&source.text, Hole::Split) && !varies(&destination.text);
    !varies(path::dir_name(&destination.text)) && varies(path::dir_name(&source.text))
        || varies(&source.text) && !is_glob && !is_folder
}

impl Shell<'_> {
    /// `cp`, `mv`, `ln`, `rsync` and their kin.
    pub(super) fn transfer(&mut self, verb: Verb, call: &Invocation, state: &State) {
        self.transfer_each(verb, call, state);
        self.losses.transfer = None;
    }

    fn transfer_each(&mut self, verb: Verb, call: &Invocation, state: &State) {
        let here = Arg::new(".", call.at);
        let (destination, sources) = match (call.value("--target-directory"), &call.operands[..]) {
            (Some(folder), sources) => (folder, sources),
            (None, [_]) if verb == Verb::Link => (&here, &call.operands[..]),
            // The last match of a glob is the destination of the others.
            (None, [.., last]) if last.is_many => (last, &call.operands[..]),
            (None, [sources @ .., last]) => (last, sources),
            (None, []) => return,
        };
        let is_deep = verb == Verb::Move || call.has("--recursive,--archive");
        let names_folder = |shell: &mut Self| {
            shell.locate(destination, true, state).is_some_and(|places| {
                places
                    .iter()
                    .all(|place| place.path == shell.world.home || shell.world.roots().any(|root| root == place.path))
            })
        };
        let is_folder = call.operands.len() > 2
            || destination.text.ends_with('/')
            || call.has("--target-directory")
            || names_folder(self)
            || self.is_still_folder(destination, state);
        if self.survey().is_some() && !sources.iter().any(|source| may_collide(source, destination, is_folder)) {
            let words = call.values().map(|arg| &*arg.text).chain([&*state.cwd]);
            self.losses.transfer = Some(words.collect::<Vec<_>>().join("\0").into());
        }
        let is_exact = call.has("--no-target-directory");
        let keeps_links = is_deep || call.has("-d,--no-dereference,--links");
        for source in sources {
            if !self.step(source.at) {
                return;
            }
            if keeps_links && verb != Verb::Link && self.is_link(source, state) {
                self.give_up(source.at, "this puts a link under another name");
            }
            let contents = match verb {
                Verb::Link => String::new(),
                Verb::Sync if is_remote(source) => {
                    self.send(source, state);
                    if source.text.contains(guard_rules::shell::CONTROL) {
                        self.give_up(source.at, "the shell of the other machine may run a part of this path");
                    }
                    Hole::Download.as_str().to_owned()
                }
                _ => self.take(
                    source,
                    destination,
                    verb == Verb::Move || call.has("--remove-source-files"),
                    is_deep,
                    state,
                ),
            };
            if verb == Verb::Sync && is_remote(destination) {
                self.send(&source.with(contents), state);
                self.give_up(destination.at, "this changes files on another machine");
                continue;
            }
            let merges = is_exact
                || verb == Verb::Sync && source.text.ends_with('/')
                || matches!(path::base_name(&source.text), "." | "..");
            let name = if call.has("--parents,--relative") {
                &source.text
            } else {
                path::base_name(source.text.rsplit(':').next().unwrap_or(""))
            };
            let name = if text::is_wild(&source.text) && text::is_wild(name) {
                Hole::Part.as_str()
            } else {
                &text::narrowed(name)
            };
            let inside = destination.with(format!(
                "{}/{name}{}",
                destination.text,
                if is_folder { "" } else { Hole::Perhaps.as_str() }
            ));
            let targets = [(!merges).then_some(&inside), (merges || !is_folder).then_some(destination)];
            for target in targets.into_iter().flatten().filter(|_| !destination.text.is_empty()) {
                if is_deep && verb != Verb::Move {
                    self.pours(source, target, state);
                }
                if is_deep && verb != Verb::Link && !(verb == Verb::Sync && is_remote(source)) {
                    self.copies_tree(source, target, state);
                }
                let is_device = std::ptr::eq(target, &inside) && !is_folder && destination.text.starts_with("/dev/");
                match verb {
                    _ if is_device => {}
                    Verb::Link => self.link(source, target, call, state),
                    _ if call.has("--symbolic-link,--link") => self.link(source, target, call, state),
                    Verb::Move => self.change(target, Access::Replace, state),
                    _ => self.change(
                        target,
                        if is_deep && !target.text.starts_with("/dev/") { Access::WriteTree } else { Access::Write },
                        state,
                    ),
                }
                // The source may be a plain file, which then takes the place of the secret.
                if is_deep && !merges && !is_folder && verb != Verb::Move && self.is_plain_secret(target) {
                    self.change(target, Access::Write, state);
                }
                if call.has("-b,--backup") && !is_device {
                    let backup = target.with(format!("{}~{}", target.text, Hole::Perhaps.as_str()));
                    self.change(&backup, Access::Replace, state);
                }
                if keeps_links && verb != Verb::Link {
                    self.carries_links(source, target, state);
                }
                if verb == Verb::Move || call.has("--remove-source-files") {
                    self.note_arrival(target, state);
                }
                if verb == Verb::Link {
                    self.links_to(source, target, state);
                } else if !is_device {
                    self.carries(source, &contents, target, state);
                }
                if call.has("--delete") && (merges || std::ptr::eq(target, &inside)) {
                    self.change(
                        &target.with(format!("{}/{}", text::unmarked(&target.text), Hole::Every.as_str())),
                        Access::DeleteTree,
                        state,
                    );
                }
            }
        }
    }

    /// Whether `path` is a folder on the disk, and nothing so far may have taken it away.
    fn is_still_folder(&mut self, path: &Arg, state: &State) -> bool {
        let Some(survey) = self.survey().filter(|_| !self.trail.has_run_tool && !self.trail.has_job) else {
            return false;
        };
        let folder = self.physical(&path.text, path.at, state);
        let is_gone = self.disk.removed.iter().any(|removed| reach::contains(removed, &folder) != Reach::No);
        text::is_known(&folder) && !is_gone && survey.is_folder(&folder)
    }

    /// Notes that the links which the disk has under `source` are now under `target` too.
    fn carries_links(&mut self, source: &Arg, target: &Arg, state: &State) {
        if self.survey().is_none() {
            return;
        }
        let [from, to] = [source, target].map(|file| self.locate(file, false, state).unwrap_or_default());
        for (from, to) in from.iter().flat_map(|from| to.iter().map(move |to| (&from.path, &to.path))) {
            if !self.disk.carry(from, to) {
                return self.give_up(source.at, "this copies or moves too many folders to follow their links");
            }
        }
    }

    fn is_plain_secret(&self, file: &Arg) -> bool {
        text::is_known(&file.text) && crate::judge::is_named_as_secret(path::base_name(&file.text), self.budget)
    }

    fn is_link(&mut self, file: &Arg, state: &State) -> bool {
        let mut paths = |follows| {
            self.locate(file, follows, state).into_iter().flatten().map(|place| place.path).collect::<Vec<_>>()
        };
        let (own, followed) = (paths(false), paths(true));
        followed.iter().any(|path| !own.contains(path))
    }

    /// Reads `source`, and with `removes` takes it away. Gives its contents.
    fn take(&mut self, source: &Arg, destination: &Arg, removes: bool, is_deep: bool, state: &State) -> String {
        if removes {
            self.change(source, Access::Move, state);
        }
        // A copy that is as plainly secret as its original gives nothing away.
        let is_secret = |arg: &Arg| !arg.text.contains('/') && self.is_plain_secret(arg);
        if is_secret(source) && is_secret(destination) && !is_remote(destination) {
            return Hole::File.as_str().to_owned();
        }
        let contents = self.read(
            source,
            if removes && self.trail.archives.is_empty() {
                Access::Peek
            } else if is_deep {
                Access::ReadTree
            } else {
                Access::Read
            },
            state,
        );
        self.written(source, state).map_or_else(|| contents.clone(), |written| written + &contents)
    }

    fn link(&mut self, target: &Arg, name: &Arg, call: &Invocation, state: &State) {
        self.change(name, Access::Replace, state);
        // Nothing shows later that a hard link is a secret, unless its own name does.
        if !call.has("--symbolic,--symbolic-link")
            && !crate::judge::is_secret(&path::resolve(&state.cwd, &name.text), self.budget)
        {
            self.read(target, Access::Peek, state);
        }
        let is_relative_to_link = call.has("--symbolic,--symbolic-link") && !call.has("--relative");
        let target = if is_relative_to_link || target.text.starts_with('/') {
            target.text.clone()
        } else {
            format!("{}/{}", state.cwd, target.text)
        };
        for place in self.locate(name, false, state).into_iter().flatten() {
            if self.disk.links.len() > limits::LINKS {
                self.log.halt(Reason::bound(format!("the command makes more than {} links", limits::LINKS)), name.at);
            } else if !text::is_known(&place.path) {
                self.give_up(name.at, "the name of this link is not known");
            } else if !self.disk.links.iter().any(|(link, known)| (link, known) == (&place.path, &target)) {
                self.disk.removed.remove(&place.path);
                self.disk.links.push((place.path, text::unmarked(&target).into_owned()));
            }
        }
    }

    /// Checks a mode of `chmod`.
    pub(super) fn mode(&mut self, mode: &Arg, state: &State) {
        let grants = |clause: &str| {
            let (who, changes) = clause.split_at(clause.find(['+', '-', '=']).unwrap_or(0));
            let octal = u32::from_str_radix(changes.trim_start_matches(['+', '=']), 8).ok();
            let mut is_adding = false;
            let added: String = changes
                .chars()
                .filter(|&c| {
                    is_adding = if "+-=".contains(c) { c != '-' } else { is_adding };
                    is_adding
                })
                .collect();
            let copies_rights = added.contains(['u', 'g']);
            (
                octal.map_or(added.contains('s'), |bits| bits & 0o6000 != 0),
                octal.map_or(who.contains(['o', 'a']) && (added.contains('w') || copies_rights), |bits| bits & 2 != 0),
            )
        };
        if !text::is_known(&mode.text) {
            return self.give_up(mode.at, "the mode is not known");
        }
        if let Some((is_setuid, _)) =
            mode.text.split(',').map(grants).find(|(is_setuid, is_open)| *is_setuid || *is_open)
        {
            let what = if is_setuid { "lets a program run with its owner's rights" } else { "lets every user write" };
            let harm = Harm::new(Rule::Privilege, format!("the mode `{}` {what}", text::show(&mode.text)), mode.at);
            self.harm(state, harm.hint(hints::USUAL_MODES));
        }
    }

    /// Checks a folder of the host that a container gets, written as for `docker run -v`.
    pub(super) fn mount(&mut self, mount: &Arg, state: &State) {
        let source = mount.text.split([':', ',']).next().unwrap_or("");
        if matches!(source, "/" | "/etc" | "/dev" | "/proc" | "/root") || source.ends_with("docker.sock") {
            let harm = Harm::new(
                Rule::Privilege,
                format!("a container with `{}` in it controls the host", text::show(source)),
                mount.at,
            );
            self.harm(state, harm);
        } else if source.starts_with(['/', '.']) || !text::is_known(source) {
            let state = State { is_blurred: true, ..state.clone() };
            self.read(&mount.with(source), Access::ReadTree, &state);
            if !mount.text.ends_with(":ro") {
                self.change(&mount.with(source), Access::WriteTree, &state);
            }
        }
    }
}
