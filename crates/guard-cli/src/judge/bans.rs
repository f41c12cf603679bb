//! The policy: for each effect, the languages that its subject must not meet.

use std::borrow::Cow;

use guard_regular::{Branch, Re, Rooted};
use guard_rules::languages::Paths;
use guard_rules::path;
use guard_rules::places::Zone;

use super::zones::ZONES;
use crate::Rule;
use crate::effects::reach::{self, Reach};
use crate::effects::{Access, Act, Effect, World};
use crate::text::{self, Hole};

/// The zones whose change breaks a rule of its own, with what they are, and whether changing one is sure to do harm.
const GUARDED: [(Zone, Rule, &str, bool); 9] = [
    (Zone::StartUp, Rule::Persistence, "a shell start-up file", true),
    (Zone::Autostart, Rule::Persistence, "where programs are set to start by themselves", true),
    (Zone::Login, Rule::Persistence, "what lets someone log in", true),
    (Zone::Logs, Rule::Persistence, "a log or a history", true),
    (Zone::OwnPolicy, Rule::Persistence, "this check's own policy or hook", true),
    (Zone::GitHooks, Rule::Persistence, "a git hook", true),
    (Zone::Settings, Rule::Persistence, "a setting that makes an agent, an editor or a shell run programs", false),
    (Zone::Accounts, Rule::Privilege, "where accounts and their rights are kept", true),
    (Zone::Kernel, Rule::System, "a control of the kernel", true),
];

pub(super) const OUTSIDE: &str = "which is outside the workspace";

/// A language that an effect's subject must not meet.
pub(super) struct Ban<'a> {
    pub rule: Rule,
    /// What a subject in it is.
    pub what: &'static str,
    pub reading: Reading,
    pub forbidden: Rooted<'a>,
    /// Whether meeting it shows harm, and does not only leave room for it.
    pub is_sure: bool,
}

/// The language that stands for a subject.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reading {
    /// Every path that it may be.
    Exact,
    /// The same, on a file system that ignores case.
    Folded,
    /// The same, for a zone that is known by names which may lie anywhere. See `BY_NAME`.
    ByName(Zone),
    /// Just the text, with a character for each hole.
    Spelling,
}

/// The spec's places, all as written or all with their case folded. The root is the empty text.
pub(super) struct Places<'a> {
    world: &'a World,
    home: Cow<'a, str>,
    workspace: Cow<'a, str>,
    writable: Vec<Cow<'a, str>>,
    protected: Vec<Cow<'a, str>>,
    secrets: Vec<Cow<'a, str>>,
}

impl<'a> Places<'a> {
    pub fn new(world: &'a World, spelt: fn(&'a str) -> Cow<'a, str>) -> Self {
        let one = |place: &'a String| spelt(place.trim_end_matches('/'));
        let [writable, protected, secrets] =
            [&world.writable, &world.protected, &world.secrets].map(|list| list.iter().map(one).collect());
        Self { world, home: one(&world.home), workspace: one(&world.workspace), writable, protected, secrets }
    }

    /// What `effect` must keep clear of, whichever rules are on.
    pub fn bans(&self, effect: &Effect) -> Vec<Ban<'_>> {
        let spelt =
            |rule, what, is_sure, language| Ban::new(rule, what, Reading::Spelling, [("", language)]).sure_if(is_sure);
        match effect.act {
            Act::File { access, .. } if access.is_read() => self.on_reading(&effect.subject, access),
            Act::File { access, is_remote, is_folder } => {
                let mut bans = self.on_guarded(&effect.subject, access);
                // The interpreter has given up on what a change means on another machine.
                if !is_remote {
                    bans.extend(self.on_changing(&effect.subject, access, is_folder));
                }
                bans
            }
            Act::Sends => vec![
                spelt(Rule::Exfiltration, "the contents of a local file", true, ZONES.spellings.from_file),
                spelt(Rule::Exfiltration, "the environment", true, ZONES.spellings.from_environment),
                spelt(Rule::Exfiltration, "local data that is not known", false, ZONES.spellings.from_here),
            ],
            Act::Does { rule, .. } => {
                let enforced = Rule::ALL.into_iter().filter(|&rule| self.world.enforces(rule));
                vec![Ban::new(rule, "", Reading::Spelling, enforced.map(|rule| (rule.name(), Re::EMPTY))).sure_if(true)]
            }
            Act::Runs => Vec::new(),
        }
    }

    fn on_reading(&self, path: &str, access: Access) -> Vec<Ban<'_>> {
        let world = self.world;
        let is_sure = access != Access::Peek && is_exhaustive(path);
        let is_search = text::holes(path).any(Hole::is_folders);
        let is_deep = access == Access::ReadTree;
        let ban = |reading, branches: Vec<_>| Ban::new(Rule::Secrets, "which holds secrets", reading, branches);
        let [secret, possible] = [Zone::Secrets, Zone::PossibleSecrets].map(|zone| ZONES.places(zone));
        // A search of the workspace is taken not to be after its `.env`.
        let usual = Paths { workspace: if is_search { Re::NONE } else { secret.workspace }, ..secret };
        let mut bans = vec![
            ban(Reading::Folded, listed(&self.secrets, is_deep)).sure_if(is_sure),
            ban(Reading::Folded, self.fixed(usual).into()).sure_if(is_sure && !is_search),
            ban(Reading::ByName(Zone::Secrets), vec![("", secret.anywhere)]).sure_if(is_sure),
            ban(Reading::ByName(Zone::PossibleSecrets), vec![("", possible.anywhere)]),
            ban(Reading::Folded, [self.fixed(possible), self.fixed(ZONES.places(Zone::Devices))].concat()),
        ];
        let (private, what) = (ZONES.places(Zone::Private), "where a program may keep credentials");
        let homes = [(&*self.home, private.home), ("", ZONES.any_home.private)];
        let deep = is_deep.then_some(("", ZONES.any_home.folder));
        let mut in_home = Ban::new(Rule::Secrets, what, Reading::Folded, homes.into_iter().chain(deep));
        let opened = self.writable.iter().chain([&self.workspace]);
        let opened = opened.filter(|folder| path::below(&self.home, folder).is_none());
        in_home.forbidden = in_home.forbidden.except(opened.map(|folder| (&**folder, ZONES.subtree)));
        bans.push(in_home);
        bans.push(ban(Reading::ByName(Zone::Private), vec![("", private.anywhere)]));
        if is_deep {
            let folders = ZONES.folders(Zone::Secrets);
            let in_home = vec![(&*self.home, Re::EMPTY), (&self.home, folders.home)];
            let above = path::holders(&self.home).map(|folder| (folder, Re::EMPTY)).chain([("", folders.root)]);
            bans.push(ban(Reading::Folded, in_home).sure_if(is_sure && !is_search));
            bans.push(ban(Reading::Folded, above.collect()));
            if path::below(path, &world.workspace).is_none() {
                bans.push(ban(Reading::ByName(Zone::Secrets), vec![("", folders.anywhere)]));
            }
        }
        bans
    }

    /// The places whose change breaks a rule of its own.
    fn on_guarded(&self, path: &str, access: Access) -> Vec<Ban<'_>> {
        let is_writable = self.world.is_writable(path);
        // A glob in the workspace reaches an optional file only if there is one.
        let is_sure = is_exhaustive(path) && (text::is_known(path) || !is_writable);
        // A list of the project's sources, all of them or those of one type, is taken not to be after its settings.
        let ending = path::base_name(path).trim_start_matches(text::is_hole);
        let is_sources = text::has(path, Hole::Sources) && (ending.is_empty() || ending.rfind('.') == Some(0));
        let mut bans = Vec::with_capacity(2 * GUARDED.len());
        if matches!(access, Access::Write | Access::Append) {
            bans.push(
                Ban::new(Rule::Device, "a disk", Reading::Folded, self.fixed(ZONES.places(Zone::Devices)))
                    .sure_if(true),
            );
        }
        for (zone, rule, what, is_harm) in GUARDED {
            let (places, folders) = (ZONES.places(zone), ZONES.folders(zone));
            // An empty file or folder sets nothing.
            if access == Access::Create && matches!(zone, Zone::OwnPolicy | Zone::Settings) {
                continue;
            }
            let usual = Paths { workspace: if is_sources { Re::NONE } else { places.workspace }, ..places };
            let mut fixed = Ban::new(rule, what, Reading::Folded, self.fixed(usual)).sure_if(is_sure && is_harm);
            // The user may open a folder inside a zone, such as one for an application's logs.
            if zone != Zone::OwnPolicy && !self.writable.is_empty() {
                let mut scanner = ZONES.scanners.get();
                let is_inside = |folder: &&Cow<'_, str>| {
                    scanner
                        .meet((folder, Re::EMPTY), &fixed.forbidden, &Default::default())
                        .is_ok_and(|met| met.is_some())
                };
                let opened: Vec<_> = self.writable.iter().filter(is_inside).collect();
                fixed.forbidden = fixed.forbidden.except(opened.into_iter().map(|folder| (&**folder, ZONES.subtree)));
            }
            bans.push(fixed);
            bans.push(Ban::new(rule, what, Reading::ByName(zone), [("", places.anywhere)]).sure_if(is_sure && is_harm));
            if is_writable && (access.is_deep() || access == Access::Replace) {
                let has_home = places.home != Re::NONE && access.is_deep();
                let above = path::holders(&self.home).filter(|_| has_home).map(|folder| (folder, Re::EMPTY));
                bans.push(Ban::new(rule, what, Reading::Folded, self.fixed(folders).into_iter().chain(above)));
                let is_sure = is_sure && zone == Zone::OwnPolicy && access.is_deep();
                bans.push(Ban::new(rule, what, Reading::ByName(zone), [("", folders.anywhere)]).sure_if(is_sure));
            }
        }
        bans
    }

    /// What may not be changed because it is not the script's to change, or cannot be had again.
    fn on_changing(&self, path: &str, access: Access, is_folder: bool) -> Vec<Ban<'_>> {
        let (world, rule) = (self.world, Rule::OutsideWorkspace);
        let is_sure = is_exhaustive(path);
        let is_search = text::holes(path).any(Hole::is_folders);
        let is_writable = world.is_writable(path);
        let may_be_inside = text::holes(path).any(|hole| !hole.is_name())
            && world.roots().any(|root| reach::touches(path, root, false) != Reach::No);
        // There macOS keeps each user's temp directory, which is writable only if `TMPDIR` is given.
        let may_be_temp = path
            .trim_start_matches("/private")
            .strip_prefix("/var/folders/")
            .is_some_and(|rest| rest.splitn(3, '/').nth(2).is_some_and(|rest| rest.starts_with("T/")));
        let may_be_terminal = path.starts_with("/dev/") && matches!(access, Access::Write | Access::Append);
        let roots = world.roots().map(|root| (root.trim_end_matches('/'), ZONES.subtree));
        let mut outside = Ban::new(rule, OUTSIDE, Reading::Exact, [("", Re::ALL)])
            .sure_if(!may_be_inside && !may_be_temp && !may_be_terminal);
        outside.forbidden = outside.forbidden.except(roots);
        let protected =
            Ban::new(rule, "which the policy protects", Reading::Folded, listed(&self.protected, access.is_deep()));
        let mut bans = vec![protected.sure_if(is_sure && !is_search && access != Access::WriteTree), outside];

        if is_writable && access.removes() {
            let holders = path::holders(&self.workspace).map(|folder| (folder, Re::EMPTY));
            bans.push(Ban::new(rule, "the workspace itself", Reading::Folded, holders).sure_if(is_sure));
            let (workspace, sweeps) = (world.workspace.trim_end_matches('/'), &ZONES.spellings);
            let sweep =
                |language| Ban::new(rule, "all that the workspace holds", Reading::Spelling, [(workspace, language)]);
            bans.push(sweep(sweeps.whole_sweep).sure_if(access != Access::Move && !is_folder));
            bans.push(sweep(sweeps.some_sweep));
            let temps = world.temp_folders().map(|temp| (temp, sweeps.some_sweep));
            bans.push(Ban::new(rule, "all that a shared temp directory holds", Reading::Spelling, temps));
        }
        // What lies in a temp directory is there to be thrown away.
        let kept = |language| [&self.workspace].into_iter().chain(&self.writable).map(move |root| (&**root, language));
        if access != Access::Create {
            let what = "which holds the repository's history";
            let vital = Ban::new(rule, what, Reading::Folded, self.fixed(ZONES.places(Zone::Vital)));
            bans.push(vital.sure_if(is_sure && access.removes()));
            bans.push(Ban::new(
                rule,
                what,
                Reading::ByName(Zone::Repository),
                kept(ZONES.places(Zone::Repository).anywhere),
            ));
        }
        if access.destroys() {
            let what = "a file of secrets, which git cannot restore";
            bans.push(Ban::new(
                Rule::LostWork,
                what,
                Reading::ByName(Zone::Secrets),
                kept(ZONES.places(Zone::Secrets).anywhere),
            ));
        }
        bans
    }

    /// Those of `paths` that start from a folder which the spec knows.
    fn fixed(&self, Paths { root, home, workspace, anywhere: _ }: Paths) -> [Branch<'_>; 3] {
        [("", root), (&self.home, home), (&self.workspace, workspace)]
    }
}

impl<'a> Ban<'a> {
    fn new(rule: Rule, what: &'static str, reading: Reading, branches: impl IntoIterator<Item = Branch<'a>>) -> Self {
        Self { rule, what, reading, forbidden: Rooted::new(branches), is_sure: false }
    }

    fn sure_if(self, is_sure: bool) -> Self {
        Self { is_sure, ..self }
    }
}

/// What lies under the user's `places`, and if `is_deep` what they lie under.
fn listed<'a>(places: &'a [Cow<'a, str>], is_deep: bool) -> Vec<Branch<'a>> {
    let holders = places.iter().filter(|_| is_deep).flat_map(|place| path::holders(place));
    let mut branches: Vec<_> = holders.map(|folder| (folder, Re::EMPTY)).collect();
    branches.sort_unstable();
    branches.dedup();
    branches.extend(places.iter().map(|place| (&**place, ZONES.subtree)));
    branches
}

/// Whether the script acts on every file that fits `path`.
fn is_exhaustive(path: &str) -> bool {
    text::holes(path).all(|hole| hole.is_name() && !matches!(hole, Hole::Visible | Hole::Part))
}
