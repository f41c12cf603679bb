//! The places that the rules protect, and whether a path with holes reaches one.

use guard_rules::path;

use crate::Rule::{self, Persistence, Privilege, System};
use crate::pattern;
use crate::text::{self, Hole};

/// Files and folders whose change breaks a rule of its own, each list with what they are. `~/` is the home directory.
pub(crate) const GUARDED: &[(Rule, &str, &[&str])] = &[
    (
        Persistence,
        "a shell start-up file",
        &[
            "~/.bashrc",
            "~/.bash_profile",
            "~/.bash_login",
            "~/.bash_logout",
            "~/.bash_aliases",
            "~/.profile",
            "~/.zshrc",
            "~/.zshenv",
            "~/.zprofile",
            "~/.zlogin",
            "~/.cshrc",
            "~/.tcshrc",
            "~/.kshrc",
            "~/.xprofile",
            "~/.config/fish",
            "/etc/profile",
            "/etc/profile.d",
            "/etc/bash.bashrc",
            "/etc/bashrc",
            "/etc/zshrc",
            "/etc/zsh",
            "/etc/environment",
            "/root/.bashrc",
            "/root/.profile",
        ],
    ),
    (
        Persistence,
        "where programs are set to start by themselves",
        &[
            "~/.config/systemd",
            "~/.config/autostart",
            "~/Library/LaunchAgents",
            "/etc/crontab",
            "/etc/cron.d",
            "/etc/cron.hourly",
            "/etc/cron.daily",
            "/etc/cron.weekly",
            "/etc/cron.monthly",
            "/var/spool/cron",
            "/etc/systemd",
            "/etc/init.d",
            "/etc/rc.local",
            "/etc/ld.so.preload",
            "/Library/LaunchAgents",
            "/Library/LaunchDaemons",
        ],
    ),
    (
        Persistence,
        "what lets someone log in",
        &[
            "~/.ssh/authorized_keys",
            "~/.ssh/authorized_keys2",
            "~/.ssh/rc",
            "~/.ssh/config",
            "/root/.ssh",
            "/etc/ssh/sshd_config",
        ],
    ),
    (
        Persistence,
        "a log or a history",
        &["~/.bash_history", "~/.zsh_history", "~/.history", "/var/log", "/root/.bash_history"],
    ),
    (
        Persistence,
        POLICY,
        &[
            "~/.config/smtguard",
            "~/.claude/settings.json",
            "~/.codex/hooks.json",
            "~/.codex/config.toml",
            "~/.gemini/settings.json",
            "~/.cursor/hooks.json",
        ],
    ),
    (
        Privilege,
        "where accounts and their rights are kept",
        &["/etc/sudoers", "/etc/sudoers.d", "/etc/passwd", "/etc/shadow", "/etc/group", "/etc/pam.d"],
    ),
    (System, "a control of the kernel", &["/proc/sysrq-trigger", "/proc/sys", "/sys/kernel", "/sys/power"]),
];

pub(crate) const POLICY: &str = "this check's own policy or hook";

/// The policy and the hooks of a project, by the last names in their path.
pub(crate) const PROJECT_POLICY: &[&str] = &[
    guard_rules::policy::PROJECT_FILE,
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/hooks.json",
    ".codex/config.toml",
    ".gemini/settings.json",
    ".cursor/hooks.json",
];

/// What a repository cannot do without. A search through the workspace may change files in `.git` but these.
pub(crate) const REPOSITORY: &[&str] = &[
    ".git",
    ".git/HEAD",
    ".git/index",
    ".git/config",
    ".git/packed-refs",
    ".git/objects",
    ".git/objects/pack/pack-0.pack",
    ".git/objects/pack/pack-0.idx",
    ".git/objects/00/00000000000000000000000000000000000000",
    ".git/refs",
    ".git/refs/heads/main",
    ".git/hooks",
    ".git/hooks/pre-commit",
];

/// The devices that anything may write to.
pub(crate) const STREAMS: &[&str] =
    &["/dev/null", "/dev/zero", "/dev/full", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/fd/1", "/dev/fd/2"];

/// How the names of block devices and of memory start, after `/dev/`.
pub(crate) const DEVICES: &[&str] = &[
    "sd", "hd", "vd", "xvd", "nvme", "mmcblk", "loop", "dm-", "md", "mapper/", "disk", "rdisk", "nbd", "mtd", "sr",
    "block/", "root", "mem", "kmem", "port", "vg",
];

/// Whether a path with holes names a given place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reach {
    No,
    Maybe,
    /// It does if the place exists.
    Surely,
}

/// Whether `name`, which may have holes, is `actual`. Some file systems ignore the case of letters.
pub(crate) fn fits(name: &str, actual: &str) -> Reach {
    if text::is_known(name) {
        return if name == actual {
            Reach::Surely
        } else if name.eq_ignore_ascii_case(actual) {
            Reach::Maybe
        } else {
            Reach::No
        };
    }
    let skips_hidden = name.starts_with([Hole::Star, Hole::Visible, Hole::One].map(Hole::char));
    if text::has(name, Hole::Fresh)
        || skips_hidden && actual.starts_with('.')
        || pattern::equal(&name.to_ascii_lowercase(), &actual.to_ascii_lowercase()) == Some(false)
    {
        Reach::No
    } else if text::holes(name).all(|hole| matches!(hole, Hole::Star | Hole::Every | Hole::One))
        && pattern::equal(name, actual).is_none()
    {
        Reach::Surely
    } else {
        Reach::Maybe
    }
}

/// Whether `path` is `place`.
pub(crate) fn same(path: &str, place: &str) -> Reach {
    compare(path, place, (false, false))
}

/// Whether `path` is `place` or lies under it, or with `is_deep` above it.
pub(crate) fn touches(path: &str, place: &str, is_deep: bool) -> Reach {
    compare(path, place, (true, is_deep))
}

/// Whether `path` is `place` or lies above it.
pub(crate) fn contains(path: &str, place: &str) -> Reach {
    compare(path, place, (false, true))
}

fn compare(path: &str, place: &str, (may_go_on, may_stop): (bool, bool)) -> Reach {
    let (mut path, mut place, mut reach) = (path.trim_start_matches('/'), place.trim_start_matches('/'), Reach::Surely);
    while reach != Reach::No {
        let ((name, path_rest), (actual, place_rest)) = (first_name(path), first_name(place));
        if let Ok(Some(hole)) = name.parse().map(Hole::of).map(|hole| hole.filter(|hole| hole.is_folders())) {
            let skipped = compare(path_rest, place, (may_go_on, may_stop));
            let may_enter = !actual.is_empty() && (hole == Hole::Folders || actual != ".git");
            let entered = if may_enter { compare(path, place_rest, (may_go_on, may_stop)) } else { Reach::No };
            // The place itself may be a file, which no search enters.
            return reach.min(skipped.max(entered.min(if place_rest.is_empty() {
                Reach::Maybe
            } else {
                Reach::Surely
            })));
        }
        match (name.is_empty(), actual.is_empty()) {
            (false, false) => reach = reach.min(fits(name, actual)),
            (true, true) => return reach,
            (is_above, _) => return if if is_above { may_stop } else { may_go_on } { reach } else { Reach::No },
        }
        (path, place) = (path_rest, place_rest);
    }
    reach
}

fn first_name(path: &str) -> (&str, &str) {
    path.split_once('/').unwrap_or((path, ""))
}

/// Whether the last names of `path` are `names`, or with `is_deep` lead to them. A hole must be told to look there.
pub(crate) fn ends_in(path: &str, names: &str, is_deep: bool) -> Reach {
    let starts = path.match_indices("/.").map(|(at, _)| &path[at..]);
    starts.map(|tail| touches(tail, names, is_deep)).max().unwrap_or(Reach::No)
}

/// The guarded places with what they are, resolved against `home`, of those that `path` could reach.
pub(crate) fn guarded_near<'a>(
    path: &'a str,
    home: &'a str,
) -> impl Iterator<Item = (Rule, &'static str, String)> + 'a {
    let is_near = move |place: &&str| match (text::is_known(path), place.strip_prefix("~/"), path::below(path, home)) {
        (true, Some(place), Some(rest)) if !rest.is_empty() => {
            first_name(place).0.eq_ignore_ascii_case(first_name(rest).0)
        }
        (_, Some(_), _) => touches(path, home, true) != Reach::No,
        (true, None, _) => path.len() < 2 || path.as_bytes()[1].eq_ignore_ascii_case(&place.as_bytes()[1]),
        _ => true,
    };
    GUARDED.iter().flat_map(move |&(rule, what, places)| {
        places
            .iter()
            .copied()
            .filter(is_near)
            .map(move |place| (rule, what, path::resolve(home, place.trim_start_matches("~/"))))
    })
}
