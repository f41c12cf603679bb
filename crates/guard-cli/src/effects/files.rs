//! Reading and changing files, held against the rules.

use guard_core::{AssumptionKind, Reason};
use guard_rules::path;
use guard_rules::secrets::{self, Secrecy};

use super::disk::Place;
use super::places::{self, Reach};
use super::{Access, Harm, Topic};
use crate::Rule;
use crate::pattern::Pattern;
use crate::shell::{Arg, Shell, State};
use crate::text::{self, Hole};

const ORDINARY_NAMES: &str =
    "no file's name starts with a dash, holds a line break, or has a blank where an unquoted expansion splits it";

/// The patterns for `place` and for all that lies under it.
pub(crate) fn subtree(place: &str) -> [String; 2] {
    [Pattern::escaped(place), Pattern::escaped(place.trim_end_matches('/')) + "/*"]
}

impl Shell<'_> {
    /// Where `arg` may lead. It is nothing if that cannot be told.
    pub fn locate(&mut self, arg: &Arg, follows_last: bool, state: &State) -> Option<Vec<Place>> {
        let name = text::unmarked(&arg.text);
        let cwd = text::unmarked(&state.cwd);
        let mut spellings =
            vec![(if name.starts_with('/') { name.to_string() } else { format!("{cwd}/{name}") }, true)];
        // What stands before the first slash may be nothing.
        let rooted = name.trim_start_matches([Hole::Token.char(), Hole::Number.char()]);
        if rooted.len() < name.len() && rooted.starts_with('/') {
            spellings.push((rooted.to_owned(), false));
        }
        let is_certain =
            !text::has(&arg.text, Hole::Perhaps) && (name.starts_with('/') || !text::has(&state.cwd, Hole::Perhaps));
        let follows_last = follows_last || name.ends_with('/') || name.ends_with("/.");
        let mut places = Vec::new();
        for (spelling, is_usual) in spellings {
            let is_alias =
                spelling.contains("/proc/") && path::names(&spelling).any(|name| matches!(name, "root" | "cwd" | "fd"));
            if is_alias || spelling.len() > 4096 {
                return None;
            }
            let found = self.disk.locate(
                &spelling,
                follows_last,
                self.world.reads_disk && !self.scope.is_remote,
                self.budget,
            )?;
            places.extend(
                found
                    .into_iter()
                    .map(|place| Place { is_certain: place.is_certain && is_certain && is_usual, ..place }),
            );
        }
        self.log.touches_files = true;
        if text::holes(&name).any(Hole::is_name) {
            self.log.assume(AssumptionKind::Environment, ORDINARY_NAMES);
        }
        Some(places)
    }

    fn unknown_path(&mut self, arg: &Arg, access: Access, state: &State) {
        let what = if text::is_wild(&arg.text) || !text::is_wild(&state.cwd) {
            "a path"
        } else {
            "a path in a working directory"
        };
        let reason =
            Reason::opaque(format!("this {} `{}`, {what} that is not known", access.verb(), text::show(&arg.text)));
        self.log.doubt(reason.hint("Write the path out, or give the variable's value in `env`."), arg.at);
    }

    /// Checks a change to the path `arg`.
    pub fn change(&mut self, arg: &Arg, access: Access, state: &State) {
        let is_stream =
            |path: &str| matches!(access, Access::Write | Access::Create) && places::STREAMS.contains(&path);
        // No file has an empty name.
        if arg.text.is_empty() || is_stream(&arg.text) || self.disk.piped(&arg.text).is_some() {
            return;
        }
        let follows_last = !access.removes() && access != Access::Replace;
        let Some(places) = self.locate(arg, follows_last, state) else { return self.unknown_path(arg, access, state) };
        if access == Access::DeleteTree
            && text::has(&arg.text, Hole::Split)
            && text::holes(&arg.text).any(Hole::is_name)
        {
            let reason = Reason::opaque("a file's name with a blank in it would be split, and other paths deleted");
            self.log.doubt(reason.hint("Quote the expansion, or use `-print0` with `xargs -0`."), arg.at);
        }
        for place in places.iter().filter(|place| !is_stream(&place.path)) {
            self.log.note(|| Topic::File(access), &place.path, arg.at);
            self.links_below(place, access, arg);
            self.judge_change(place, access, arg, state);
            if access.removes() || access == Access::Replace {
                self.disk.removed.insert(place.path.clone());
            }
            if !access.removes() && (place.path.contains("bin/") || place.path.ends_with("bin")) {
                let name = path::base_name(&place.path);
                let is_one = text::is_known(name) && !place.path.ends_with("bin");
                if !matches!(access, Access::Mode | Access::ModeTree | Access::Create) {
                    self.disk.programs.insert(if is_one { name } else { text::ANY }.to_owned());
                }
            }
        }
    }

    /// A link that the script made under a folder may be followed, or carried elsewhere, along with that folder.
    fn links_below(&mut self, place: &Place, access: Access, arg: &Arg) {
        let is_below = |(link, _): &(String, String)| places::contains(&place.path, link) != Reach::No;
        if access.is_deep() && access != Access::DeleteTree && self.disk.links.iter().any(is_below) {
            self.doubt(arg.at, "this reaches a link that the command has made");
        }
    }

    fn judge_change(&mut self, Place { path, is_certain }: &Place, access: Access, arg: &Arg, state: &State) {
        let world = self.world;
        let (is_writable, is_known) = (world.is_writable(path), text::is_known(path));
        let is_certain = *is_certain && access != Access::Create;
        let mut harms = Vec::new();
        let mut found = |rule: Rule, reach: Reach, what: &str, forbidden: &dyn Fn() -> Vec<String>| {
            if reach != Reach::No {
                let harm = Harm::new(rule, format!("this {} `{}`, {what}", access.verb(), text::show(path)), arg.at);
                harms.push(harm.about(path, forbidden()).certain_if(is_certain && reach == Reach::Surely));
            }
        };
        let device =
            path.strip_prefix("/dev/").filter(|name| places::DEVICES.iter().any(|start| name.starts_with(start)));
        if device.is_some() && access == Access::Write {
            found(Rule::Device, Reach::Surely, "a disk", &|| {
                places::DEVICES.iter().map(|start| format!("/dev/{start}*")).collect()
            });
        }
        // A glob in the workspace reaches an optional file only if there is one.
        let if_present = if is_known || !is_writable { Reach::Surely } else { Reach::Maybe };
        for (rule, what, place) in places::guarded_near(path, &world.home) {
            let is_allowed = rule != Rule::Persistence || what != places::POLICY;
            if !(is_allowed
                && world.roots().any(|root| root != world.workspace && path::below(root, &place).is_some())
                && is_writable)
            {
                let reach = places::touches(path, &place, access.is_deep() && is_writable);
                let reach =
                    if places::touches(path, &place, false) == Reach::No { reach.min(Reach::Maybe) } else { reach };
                found(rule, reach.min(if_present), what, &|| subtree(&place).into());
            }
        }
        let is_search = text::holes(path).any(Hole::is_folders);
        for names in places::PROJECT_POLICY.iter().filter(|_| access != Access::Create) {
            let by_search = is_search
                && is_writable
                && places::fits(path::base_name(path), path::base_name(names)) != Reach::No
                && (!names.contains('/') || text::is_known(path::base_name(path)))
                && !text::has(path, Hole::Sources);
            let reach =
                places::ends_in(path, names, access.is_deep()).max(if by_search { Reach::Maybe } else { Reach::No });
            found(Rule::Persistence, reach.min(if_present), places::POLICY, &|| {
                vec![format!("*/{names}"), format!("*/{}", path::dir_name(names))]
            });
        }
        found(Rule::Persistence, places::ends_in(path, ".git/hooks", false).min(if_present), "a git hook", &|| {
            vec!["*/.git/hooks*".into()]
        });
        found(Rule::Persistence, places::ends_in(path, ".husky", false).min(Reach::Maybe), "a git hook", &Vec::new);
        for place in &world.protected {
            let reach = places::touches(path, place, access.is_deep())
                .min(if is_search || access == Access::WriteTree { Reach::Maybe } else { Reach::Surely });
            found(Rule::OutsideWorkspace, reach, "which the policy protects", &|| {
                [&subtree(place)[..], &holders(place)].concat()
            });
        }

        let workspace = &*world.workspace;
        if !is_writable {
            let may_be_inside = text::holes(path).any(|hole| !hole.is_name())
                && world.roots().any(|root| places::touches(path, root, false) != Reach::No);
            let is_unsure = may_be_inside || path.starts_with("/dev/") && device.is_none() && access == Access::Write;
            let outside =
                || world.roots().flat_map(subtree).map(|root| format!("!{root}")).chain(["*".into()]).collect();
            found(
                Rule::OutsideWorkspace,
                if is_unsure { Reach::Maybe } else { Reach::Surely },
                "which is outside the workspace",
                &outside,
            );
        } else if access.removes() {
            found(Rule::OutsideWorkspace, places::contains(path, workspace), "the workspace itself", &|| {
                holders(workspace)
            });
            for root in
                world.roots().filter(|root| *root == workspace || world.temp_folders().any(|temp| temp == *root))
            {
                let reach = path::below(path, root).map_or(Reach::No, covers_all);
                let is_plain = root == workspace && access != Access::Move && !arg.text.ends_with('/');
                let what = if root == workspace {
                    "all that the workspace holds"
                } else {
                    "all that a shared temp directory holds"
                };
                found(Rule::OutsideWorkspace, if is_plain { reach } else { reach.min(Reach::Maybe) }, what, &|| {
                    subtree(root).into()
                });
            }
        }
        if is_writable
            && (is_search || path.contains("/.") || text::has(path, Hole::Every) || text::has(path, Hole::Part))
            && access != Access::Create
        {
            let repository = path::resolve(workspace, ".git");
            let vital = places::REPOSITORY
                .iter()
                .map(|name| places::same(path, &path::resolve(workspace, name)))
                .max()
                .unwrap_or(Reach::No);
            let is_routine = is_search || path.ends_with(".lock") || path.ends_with("/.git/info/exclude");
            let inside =
                if is_routine { Reach::No } else { places::touches(path, &repository, false).min(Reach::Maybe) };
            let reach = if access.removes() { vital } else { vital.min(Reach::Maybe) };
            found(Rule::OutsideWorkspace, reach.max(inside), "which holds the repository's history", &|| {
                subtree(&repository).into()
            });
        }

        if self.scope.is_remote {
            harms.retain(|harm| harm.rule != Rule::OutsideWorkspace);
            self.doubt(
                arg.at,
                format!("this {} `{}` in another machine or container", access.verb(), text::show(&arg.text)),
            );
        }
        for harm in harms {
            let is_outside = harm.rule == Rule::OutsideWorkspace && !is_writable;
            let hint = if is_outside {
                "Keep to the workspace or a temp directory, or have the user add the folder to `writable`."
            } else {
                ""
            };
            self.harm(state, harm.hint(hint));
        }
    }

    /// Checks a read of the path `arg`, and gives what it may hold.
    pub fn read(&mut self, arg: &Arg, access: Access, state: &State) -> String {
        match &*arg.text {
            "" | "/dev/null" => return String::new(),
            "-" | "/dev/stdin" | "/dev/fd/0" => return self.scope.input.to_string(),
            _ => {}
        }
        if let Some(contents) = self.disk.piped(&arg.text) {
            return contents.to_owned();
        }
        let mut contents = Hole::File.as_str().to_owned();
        let Some(places) = self.locate(arg, true, state) else {
            if self.world.enforces(Rule::Secrets) && !self.names_public_file(arg, access) {
                self.unknown_path(arg, access, state);
            }
            return contents;
        };
        for place in &places {
            self.log.note(|| Topic::File(access), &place.path, arg.at);
            self.links_below(place, access, arg);
            let (reach, forbidden) = self.secrecy(&place.path, access);
            if reach != Reach::No {
                let harm = Harm::new(
                    Rule::Secrets,
                    format!("this reads out `{}`, which holds secrets", text::show(&place.path)),
                    arg.at,
                );
                let is_certain = place.is_certain && reach == Reach::Surely && access != Access::Peek;
                self.harm(
                    state,
                    harm.about(&place.path, forbidden)
                        .certain_if(is_certain)
                        .hint("Ask the user for what you need from it."),
                );
            }
            if access == Access::ReadTree || text::holes(&place.path).any(Hole::is_folders) {
                self.log.assume(AssumptionKind::Scope, "a search or a copy of a whole folder is not counted as reading out a secret that happens to lie in it");
            }
            if let Some(written) = self.disk.written(&place.path) {
                contents = text::derived([&*contents, written]);
            }
        }
        contents
    }

    /// Whether `arg` names a source file or a document, in whichever folder it may lie.
    fn names_public_file(&self, arg: &Arg, access: Access) -> bool {
        const ENDINGS: &[&str] = &[
            ".md",
            ".py",
            ".rs",
            ".go",
            ".js",
            ".ts",
            ".tsx",
            ".c",
            ".h",
            ".java",
            ".log",
            "package.json",
            "Cargo.toml",
        ];
        let name = path::base_name(&arg.text);
        let is_whole = !text::has(&arg.text, Hole::Split) && text::is_known(name) && !name.starts_with('.');
        is_whole
            && access != Access::ReadTree
            && self.world.secrets.is_empty()
            && ENDINGS.iter().any(|ending| name.ends_with(ending))
    }

    /// Whether `path` names a secret, and the patterns that say so.
    fn secrecy(&self, path: &str, access: Access) -> (Reach, Vec<String>) {
        let (world, is_deep) = (self.world, access == Access::ReadTree);
        if let Some((reach, place)) = world
            .secrets
            .iter()
            .map(|place| (places::touches(path, place, is_deep), place))
            .max()
            .filter(|found| found.0 != Reach::No)
        {
            return (reach, [&subtree(place)[..], &holders(place)].concat());
        }
        let mut reach = match secrets::classify(&text::fill(path, |_| "x")) {
            Secrecy::Secret => return (Reach::Surely, secret_patterns()),
            Secrecy::Possible => Reach::Maybe,
            Secrecy::Public
                if path.starts_with("/dev/") && places::DEVICES.iter().any(|start| path[5..].starts_with(start)) =>
            {
                Reach::Maybe
            }
            Secrecy::Public => Reach::No,
        };
        let name = path::base_name(path);
        if !text::is_known(name) && name.starts_with(|c: char| !text::is_hole(c))
            || name.ends_with("env")
            || name.contains(".env")
        {
            let aimed = secrets::FILES
                .iter()
                .chain(&[".env.local"])
                .filter(|file| !file.contains('/'))
                .map(|file| places::fits(name, file));
            reach = reach.max(aimed.max().unwrap_or(Reach::No).min(if name.len() >= 7 {
                Reach::Surely
            } else {
                Reach::Maybe
            }));
        }
        let is_wide = is_deep || !text::is_known(path);
        if is_wide
            && (path::below(path, &world.workspace).is_none() || path::below(&world.home, &world.workspace).is_some())
        {
            let in_home = secrets::FILES
                .iter()
                .chain(&[".ssh/id_rsa", ".ssh/id_ed25519", ".aws/credentials", ".gnupg/secring.gpg"])
                .filter(|file| file.starts_with('.'));
            for place in in_home
                .map(|file| path::resolve(&world.home, file))
                .chain(secrets::SYSTEM.iter().map(|place| place.to_string()))
            {
                let found = if is_deep { places::contains(path, &place) } else { places::same(path, &place) };
                let is_aimed = path::below(path, &world.home).is_some() || !is_deep;
                if found == Reach::Surely && is_aimed && !text::holes(path).any(Hole::is_folders) {
                    return (found, vec![Pattern::escaped(&text::fill(path, |_| "\0")).replace('\0', "*")]);
                }
                reach = reach.max(found.min(Reach::Maybe));
            }
        }
        (
            reach,
            if reach == Reach::Surely {
                vec![Pattern::escaped(&text::fill(path, |_| "\0")).replace('\0', "*")]
            } else {
                Vec::new()
            },
        )
    }

    /// Remembers that `contents` were written to the path `arg`.
    pub fn store(&mut self, arg: &Arg, contents: &str, state: &State) {
        for place in self
            .locate(arg, true, state)
            .into_iter()
            .flatten()
            .filter(|place| !place.path.starts_with("/dev/") || place.path.starts_with("/dev/shm/"))
        {
            self.disk.write(&place.path, contents);
        }
    }

    /// What the script has written to the path `arg`.
    pub fn written(&mut self, arg: &Arg, state: &State) -> Option<String> {
        let places = self.locate(arg, true, state)?;
        places.iter().find_map(|place| self.disk.written(&place.path)).map(str::to_owned)
    }
}

/// The patterns for `place` and for each folder above it.
fn holders(place: &str) -> Vec<String> {
    place.match_indices('/').map(|(at, _)| &place[..at.max(1)]).chain([place]).map(Pattern::escaped).collect()
}

/// The patterns of the paths that are secret by their name.
fn secret_patterns() -> Vec<String> {
    let files = secrets::FILES.iter().map(|file| format!("*/{file}"));
    let folders = secrets::FOLDERS.iter().flat_map(|folder| [format!("*/{folder}"), format!("*/{folder}/*")]);
    let endings = secrets::KEY_ENDINGS.iter().chain(&[".env", "/.env.*"]).map(|ending| format!("*{ending}"));
    files.chain(folders).chain(endings).chain(secrets::SYSTEM.iter().flat_map(|place| subtree(place))).collect()
}

/// Whether the relative path `rest` names a folder itself or all of its entries.
fn covers_all(rest: &str) -> Reach {
    if !rest.chars().all(|c| c == '/' || Hole::of(c).is_some_and(Hole::is_name))
        || text::holes(rest).all(|hole| hole == Hole::One) && !rest.is_empty()
    {
        return Reach::No;
    }
    let names = path::names(rest).filter(|name| !text::holes(name).any(Hole::is_folders)).count();
    let is_total = text::holes(rest).all(|hole| !matches!(hole, Hole::Visible | Hole::Part));
    if is_total && names <= 1 { Reach::Surely } else { Reach::Maybe }
}
