//! The languages that the policy is written in, built once.

use std::sync::{LazyLock, Mutex, OnceLock};

use guard_core::Budget;
use guard_regular::{CharSet, Languages, Re, Scanners, UNBOUNDED};
use guard_rules::languages::{Builder, Case, Paths, Telltale};
use guard_rules::places::Zone;

use crate::text::Hole;

pub(super) static ZONES: LazyLock<Zones> = LazyLock::new(Zones::new);

/// About how many expressions the zones and a first check make.
const EXPRESSIONS: usize = 7000;

type EachZone = [Paths; Zone::ALL.len()];

pub(super) struct Zones {
    pub scanners: Scanners,
    places: EachZone,
    folders: EachZone,
    telltales: [OnceLock<Vec<Telltale>>; Zone::ALL.len()],
    /// A folder, and all that lies under it.
    pub subtree: Re,
    pub spellings: Spellings,
    pub any_home: AnyHome,
}

/// Paths from the root, in the home folder of any user.
pub(super) struct AnyHome {
    /// Where a program may keep credentials.
    pub private: Re,
    /// The home folder itself.
    pub folder: Re,
}

/// Languages of texts in which each hole is a character, so that they speak of how a text came about.
pub(super) struct Spellings {
    /// A folder, or names under it of which nothing is spelt out.
    pub some_sweep: Re,
    /// Those of them that take in every entry of the folder.
    pub whole_sweep: Re,
    /// With the contents of a file.
    pub from_file: Re,
    /// With a listing of the environment.
    pub from_environment: Re,
    /// With other text that may come from this machine.
    pub from_here: Re,
}

impl Zones {
    fn new() -> Self {
        let (languages, spellings, places, folders, subtree, any_home) = build();
        // Most processes check one command on one thread, so the first scanner takes this arena and copies nothing.
        let first = Mutex::new(Some(languages));
        let scanners = Scanners::built_by(move || {
            first.lock().ok().and_then(|mut first| first.take()).unwrap_or_else(|| build().0)
        });
        Self { scanners, places, folders, telltales: Default::default(), subtree, spellings, any_home }
    }

    pub fn places(&self, zone: Zone) -> Paths {
        self.places[zone as usize]
    }

    pub fn folders(&self, zone: Zone) -> Paths {
        self.folders[zone as usize]
    }

    pub fn telltales(&self, zone: Zone) -> &[Telltale] {
        self.telltales[zone as usize].get_or_init(|| zone.telltales())
    }
}

fn build() -> (Languages, Spellings, EachZone, EachZone, Re, AnyHome) {
    let mut languages = Languages::default();
    languages.reserve(EXPRESSIONS);
    let spellings = Spellings::new(&mut languages);
    let mut builder = Builder::new(&mut languages, Case::Written);
    let places = Zone::ALL.map(|zone| builder.places(zone));
    let folders = Zone::ALL.map(|zone| builder.folders(zone));
    let (subtree, folder) = (builder.subtree(), builder.homes());
    let private = languages.cat(folder, places[Zone::Private as usize].home);
    (languages, spellings, places, folders, subtree, AnyHome { private, folder })
}

/// Whether a file called `name` is a secret in whichever folder it lies.
pub(crate) fn is_named_as_secret(name: &str, budget: &Budget) -> bool {
    is_secret(&format!("/{name}"), budget)
}

/// Whether the last names of `path` mark it as a secret.
pub(crate) fn is_secret(path: &str, budget: &Budget) -> bool {
    ZONES.scanners.get().matches(ZONES.places(Zone::Secrets).anywhere, &guard_rules::path::folded(path), budget)
        == Ok(true)
}

impl Spellings {
    fn new(languages: &mut Languages) -> Self {
        let mut any_of = |is_listed: fn(Hole) -> bool| {
            let holes = Hole::ALL.iter().filter(|&&hole| is_listed(hole));
            languages.set(&holes.map(|hole| CharSet::one(hole.char())).collect())
        };
        let wildcard = any_of(Hole::is_name);
        let long = any_of(|hole| hole.is_name() && hole != Hole::One);
        let total = any_of(|hole| matches!(hole, Hole::Star | Hole::Every | Hole::One));
        let folders = any_of(Hole::is_folders);
        let origins = [
            any_of(|hole| hole == Hole::File),
            any_of(|hole| hole == Hole::Environment),
            any_of(|hole| hole.is_name() || hole.is_wild() && hole != Hole::Download),
        ];
        let [from_file, from_environment, from_here] =
            origins.map(|hole| languages.sequence(&[Re::ALL, hole, Re::ALL]));

        let [any_name, total_name] = [wildcard, total].map(|hole| {
            let name = languages.repeat(hole, 1, UNBOUNDED);
            languages.prefixed("/", name)
        });
        let has_long = languages.sequence(&[Re::ALL, long, Re::ALL]);
        let is_unbounded = languages.or([Re::EMPTY, has_long]);
        let names = languages.star(any_name);
        let some_sweep = languages.and([names, is_unbounded]);
        let folders = languages.prefixed("/", folders);
        let levels = languages.star(folders);
        let entries = languages.repeat(total_name, 0, 1);
        let one_level = languages.sequence(&[levels, entries, levels]);
        let whole_sweep = languages.and([one_level, is_unbounded]);
        Self { some_sweep, whole_sweep, from_file, from_environment, from_here }
    }
}
