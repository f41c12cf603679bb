//! The zones as regular languages of paths.

use std::collections::BTreeSet;

use guard_regular::{CharSet, Languages, Re, UNBOUNDED};

use crate::places::{HOMES, Zone};

/// A hash has at least this many digits. Git's have 38 or more, but fewer make a smaller automaton.
const SHORTEST_HASH: u32 = 8;
/// Endings that say nothing of what a file is for.
const DATA_ENDINGS: [&str; 5] = [".json", ".jsonc", ".yml", ".yaml", ".toml"];

/// Paths, each from one of four folders. Every name starts with its slash, so the folder itself is the empty text.
#[derive(Clone, Copy, Debug)]
pub struct Paths {
    /// From the root.
    pub root: Re,
    /// From the home folder.
    pub home: Re,
    /// From the workspace.
    pub workspace: Re,
    /// From any folder, with any folders first. These are known by their last names alone.
    pub anywhere: Re,
}

/// A text that gives a name away, such as `.netrc`, `.key` or `id_rsa`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Telltale {
    /// The text.
    pub text: String,
    /// Whether it counts only at the start of a name.
    pub is_start: bool,
}

impl Zone {
    /// How the hidden names start that its patterns pass through: what follows the dot, in lower case.
    pub fn hidden_names(self) -> BTreeSet<String> {
        let patterns = patterns(self);
        let names = patterns.iter().flat_map(|pattern| pattern.split('/').skip(1));
        // `*.key` has the name `.key`, while `.*_history` is known by its ending alone.
        let starts = names
            .filter_map(|name| name.trim_start_matches('*').strip_prefix('.')?.split('*').next())
            .filter(|start| !start.is_empty());
        starts.map(str::to_lowercase).collect()
    }

    /// What tells, in any folder, that a name belongs to this zone.
    pub fn telltales(self) -> Vec<Telltale> {
        let telltale = |pattern: &String| {
            let first = pattern.strip_prefix("**/")?.split('/').next()?;
            let fixed = first.split('*').max_by_key(|part| part.len())?;
            let text = DATA_ENDINGS.iter().find_map(|ending| fixed.strip_suffix(ending)).unwrap_or(fixed);
            Some(Telltale { text: text.to_owned(), is_start: first.starts_with('.') && first.starts_with(text) })
        };
        patterns(self).iter().filter_map(telltale).collect::<BTreeSet<_>>().into_iter().collect()
    }
}

/// How the letters of a pattern are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Case {
    /// As written, or in lower case. A text that is [`folded`](crate::path::folded) thus matches whatever its case.
    Written,
    /// In either case.
    Ignored,
}

/// Builds the languages of zones in an arena.
///
/// ```
/// use guard_base::Budget;
/// use guard_regular::Languages;
/// use guard_rules::languages::{Builder, Case};
/// use guard_rules::places::Zone;
///
/// let mut languages = Languages::default();
/// let secrets = Builder::new(&mut languages, Case::Ignored).places(Zone::Secrets).anywhere;
/// let mut is_secret = |path| languages.matches(secrets, path, &Budget::default()) == Ok(true);
/// assert!(is_secret("/srv/app/.env.production") && is_secret("/home/dev/.SSH/deploy_key"));
/// assert!(!is_secret("/srv/app/.env.example") && !is_secret("/home/dev/.ssh/id_rsa.pub"));
/// ```
pub struct Builder<'a> {
    languages: &'a mut Languages,
    case: Case,
    /// Any part of a name.
    in_name: Re,
    /// Nothing, or a slash and anything.
    below: Re,
}

/// Where a pattern starts, in the order of the fields of [`Paths`].
const STARTS: [&str; 4] = ["", "~", ".", "**"];

impl<'a> Builder<'a> {
    /// A builder that adds to `languages`.
    pub fn new(languages: &'a mut Languages, case: Case) -> Self {
        let char = languages.set(&CharSet::one('/').complement());
        let in_name = languages.star(char);
        let deeper = languages.prefixed("/", Re::ALL);
        let below = languages.or([Re::EMPTY, deeper]);
        Self { languages, case, in_name, below }
    }

    /// A folder itself, and all that lies under it.
    pub fn subtree(&self) -> Re {
        self.below
    }

    /// The home folder of any user, from the root.
    pub fn homes(&mut self) -> Re {
        let homes = HOMES.map(|pattern| self.names(pattern));
        self.languages.or(homes)
    }

    /// The places of `zone`.
    pub fn places(&mut self, zone: Zone) -> Paths {
        let mut members: [Vec<Re>; 4] = Default::default();
        for row in zone.rows() {
            let [mut listed, mut excepted]: [[Vec<Re>; 4]; 2] = Default::default();
            for pattern in row.split(' ').flat_map(starting) {
                let (list, pattern) =
                    pattern.strip_prefix('!').map_or((&mut listed, &*pattern), |rest| (&mut excepted, rest));
                let (start, names) = split(pattern);
                list[start].push(self.names(names));
            }
            for (start, (listed, excepted)) in listed.into_iter().zip(excepted).enumerate() {
                let [listed, excepted] = [listed, excepted].map(|list| self.union(start, list));
                members[start].push(self.languages.minus(listed, excepted));
            }
        }
        let [root, home, workspace, anywhere] = members.map(|members| self.languages.or(members));
        Paths { root, home, workspace, anywhere }
    }

    /// The folders that a pattern of `zone` passes through, after the one that it starts from.
    pub fn folders(&mut self, zone: Zone) -> Paths {
        let patterns = patterns(zone);
        let above =
            patterns.iter().flat_map(|pattern| pattern.match_indices('/').skip(1).map(|(at, _)| &pattern[..at]));
        let mut members: [Vec<Re>; 4] = Default::default();
        for (start, names) in above.collect::<BTreeSet<_>>().into_iter().map(split) {
            members[start].push(self.names(names));
        }
        let [root, home, workspace, anywhere] = [0, 1, 2, 3].map(|start| self.union(start, members[start].clone()));
        Paths { root, home, workspace, anywhere }
    }

    fn union(&mut self, start: usize, members: Vec<Re>) -> Re {
        let union = self.languages.or(members);
        if STARTS[start] == "**" { self.languages.cat(Re::ALL, union) } else { union }
    }

    fn names(&mut self, names: &str) -> Re {
        let Some((before, parts, after)) = first_choice(names) else { return self.without_choice(names, Re::EMPTY) };
        let parts: Vec<Re> = parts.split(',').map(|part| self.without_choice(part, Re::EMPTY)).collect();
        let choice = self.languages.or(parts);
        let after = self.names(after);
        let rest = self.languages.cat(choice, after);
        self.without_choice(before, rest)
    }

    fn without_choice(&mut self, mut names: &str, mut rest: Re) -> Re {
        while let Some(last) = names.chars().next_back() {
            let (head, length) =
                if names.ends_with("/**") { (self.below, 3) } else { (self.char(last), last.len_utf8()) };
            rest = self.languages.cat(head, rest);
            names = &names[..names.len() - length];
        }
        rest
    }

    fn char(&mut self, char: char) -> Re {
        match (char, self.case) {
            ('*', _) => self.in_name,
            ('#', _) => self.languages.set(&CharSet::of_ranges([('0', '9'), ('a', 'f')])),
            ('%', _) => {
                let digit = self.char('#');
                self.languages.repeat(digit, SHORTEST_HASH, UNBOUNDED)
            }
            (_, Case::Ignored) => self.languages.set(&CharSet::one(char).case_folded()),
            ('A'..='Z', Case::Written) => {
                self.languages.set(&[char, char.to_ascii_lowercase()].map(CharSet::one).into_iter().collect())
            }
            (_, Case::Written) => self.languages.char(char),
        }
    }
}

/// The index of a pattern's start in [`STARTS`], and its names.
fn split(pattern: &str) -> (usize, &str) {
    let (start, names) = pattern.split_at(pattern.find('/').unwrap_or_default());
    (STARTS.iter().position(|known| *known == start).unwrap_or_default(), names)
}

/// What comes before the first braces, in them, and after them.
fn first_choice(pattern: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = pattern.split_once('{')?;
    rest.split_once('}').map(|(parts, after)| (before, parts, after))
}

/// `pattern`, once for each start that it offers.
fn starting(pattern: &str) -> Vec<String> {
    match first_choice(pattern) {
        Some((sign @ ("" | "!"), starts, names)) => {
            starts.split(',').map(|start| [sign, start, names].concat()).collect()
        }
        Some(_) | None => vec![pattern.to_owned()],
    }
}

/// The patterns of `zone` that are not exceptions, without braces.
pub fn patterns(zone: Zone) -> Vec<String> {
    let patterns = zone.rows().iter().flat_map(|row| row.split(' ')).filter(|pattern| !pattern.starts_with('!'));
    let (mut pending, mut plain): (Vec<String>, _) = (patterns.map(str::to_owned).collect(), Vec::new());
    while let Some(pattern) = pending.pop() {
        match first_choice(&pattern) {
            Some((before, parts, after)) => pending.extend(parts.split(',').map(|part| [before, part, after].concat())),
            None => plain.push(pattern),
        }
    }
    plain
}
