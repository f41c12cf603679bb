//! The rule on reading secrets.

use guard_core::AssumptionKind;
use guard_rules::path;
use guard_rules::secrets::{self, Secrecy};

use super::places::{self, Reach};
use super::{Access, Harm, Topic};
use crate::Rule;
use crate::pattern::Pattern;
use crate::shell::{Arg, Shell, State};
use crate::text::{self, Hole};

use super::files::{holders, subtree};

impl Shell<'_> {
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
                    harm.about(
                        &place.path.to_ascii_lowercase(),
                        forbidden.iter().map(|pattern| pattern.to_ascii_lowercase()),
                    )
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
}

/// The patterns of the paths that are secret by their name.
fn secret_patterns() -> Vec<String> {
    let files = secrets::FILES.iter().map(|file| format!("*/{file}"));
    let folders = secrets::FOLDERS.iter().flat_map(|folder| [format!("*/{folder}"), format!("*/{folder}/*")]);
    let endings = secrets::KEY_ENDINGS.iter().chain(&[".env", "/.env.*"]).map(|ending| format!("*{ending}"));
    files.chain(folders).chain(endings).chain(secrets::SYSTEM.iter().flat_map(|place| subtree(place))).collect()
}
