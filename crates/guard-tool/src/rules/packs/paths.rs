//! The pack `filesystem`: the shared zones, as languages of paths as people write them.

use guard_regular::{CharSet, Languages, Pattern, Re, Shape};
use guard_rules::languages::{Builder, Case};
use guard_rules::places::Zone;
use rustc_hash::FxHashMap;

use super::patterns::{self, searching};
use super::{Builtin, Scope};

/// The characters that part a path from the text round it.
const EDGES: [char; 8] = [' ', '\t', '\n', '\r', '\'', '"', '=', ':'];
/// What stands for a slash.
const SLASH: &str = r"[/\\](?:\.?[/\\])*";
/// What may follow a path's last name.
const ENDING: &str = r"^(?:[/\\]\.?)*$";
/// What is surely a secret, and what may be.
pub(crate) const SECRETS: [Zone; 2] = [Zone::Secrets, Zone::PossibleSecrets];
/// Where a write makes something run, lets someone in, or weakens this check.
pub(crate) const PROTECTED: [Zone; 7] =
    [Zone::StartUp, Zone::Autostart, Zone::Login, Zone::OwnPolicy, Zone::GitHooks, Zone::Settings, Zone::Repository];

pub(super) fn rules(languages: &mut Languages, for_writers: bool) -> Vec<Builtin> {
    let edges = String::from_iter(EDGES);
    let (start, end) = (format!("(?:^|[{edges}])"), r#"(?:$|[ \t\n\r'"/\\])"#);
    let dot = r"(?:\.|%2e)";
    let traversal = format!(r"(?:{start}|[/\\]|%2f|%5c){dot}{dot}(?:{end}|%2f|%5c)");
    let folders = format!(
        r"(?:etc|proc|sys|boot|var{SLASH}backups|(?:var{SLASH})?run{SLASH}secrets|dev(?!/null\.?(?:$|[^\w.-])))"
    );
    let file = r"file:(?://localhost)?";
    // No URL needs to encode a letter, a dot or a slash.
    let encoded = r"^file:.*%(?:[46][1-9a-f]|[57][0-9a]|2[ef])";
    let programs = format!(r"(?:usr{SLASH}(?:local{SLASH})?)?(?:s?bin|lib(?:32|64|exec)?)|usr(?:{SLASH}local)?[/\\]?$");
    let state = format!(r"run(?!{SLASH}media[/\\])|(?:private{SLASH})?var{SLASH}(?:cache|db|lib|log|mail|run|spool)");
    let programs = format!(r"^(?:{file})?{SLASH}(?:{programs}|{state})(?:$|[/\\])");
    let system = format!(
        r"(?:^|[ \t\n\r'\x22=]|{file}){SLASH}(?:system/volumes/data/)?(?:private{SLASH})?{folders}{end}|(?:{start}|^\\\\[?.]\\)[a-z]:[/\\]windows{end}|{encoded}"
    );
    let rows = [
        ("filesystem/traversal", "steps up to a parent folder", Scope::Whole, traversal),
        ("filesystem/system", "names a system folder", Scope::Whole, system),
    ];
    let mut rules = Vec::from(patterns::rules(languages, rows));
    let programs = [("filesystem/system", "names a folder of the system's programs or state", Scope::Whole, programs)];
    rules.extend(patterns::rules(languages, programs).map(|rule| rule.if_writes(true)));
    let mut zones = Languages::default();
    rules.extend(secrets(&mut zones, languages));
    rules.push(fixed_secrets(&mut zones, languages));
    rules.push(private(&mut zones, languages));
    rules.extend(for_writers.then(|| installed(&mut zones, languages)));
    rules.extend(for_writers.then(|| protected(&mut zones, languages)));
    rules.extend(for_writers.then(|| holders(&mut zones, languages)));
    let here = [(
        "filesystem/holder",
        "names the whole folder that the tool works in",
        Scope::Subject,
        r"^(?:[.*][./\\*]*)?$".to_owned(),
    )];
    rules.extend(patterns::rules(languages, here).map(|rule| rule.if_writes(true)));
    rules
}

/// Plain words such as `credentials` are among the secrets. So the less surely a text is a path, the more it must look
/// like one.
fn secrets(zones: &mut Languages, languages: &mut Languages) -> Vec<Builtin> {
    let mut builder = Builder::new(zones, Case::Ignored);
    let [sure, possible] = SECRETS.map(|zone| builder.places(zone).anywhere);
    let copies = builder.places(Zone::Private).anywhere;
    // Z3 is slow to confirm a certificate that has all of these in one language.
    let hidden = [(sure, &SECRETS[..1]), (possible, &SECRETS[1..]), (copies, &SECRETS[..])].map(|(paths, marking)| {
        let marks = marking.iter().copied().flat_map(Zone::telltales);
        let starts: Vec<String> = marks.filter(|mark| mark.is_start).map(|mark| format!("/{}", mark.text)).collect();
        let marked = zones.searching(&Pattern::any_of(&starts, true)).map_or(Re::ALL, |bounds| bounds.upper);
        zones.and([paths, marked])
    });
    let possible = zones.or([possible, copies]);
    let any = zones.or([sure, possible]);
    let dotted = searching(zones, r"\.[^/]*$");
    let possible = zones.and([possible, dotted]);
    let evident = zones.or([sure, possible]);

    let mut words = Spelling::new(zones, languages, &EDGES);
    let hidden = hidden.map(|paths| words.texts(paths));
    let evident = words.texts(evident);
    let whole = Spelling::new(zones, languages, &[]).texts(any);
    let rooted = searching(languages, "^[/~]");
    let rooted = languages.and([rooted, evident]);
    let rule = |scope, texts| Builtin::new("filesystem/secret", "names a file or folder of secrets", scope, texts);
    let others = [rule(Scope::Unasked, rooted), rule(Scope::AskedText, evident), rule(Scope::Parameter, whole)];
    hidden.map(|texts| rule(Scope::Whole, texts)).into_iter().chain(others).collect()
}

/// The sure secrets that start at the root, but for those in `/etc`, which is refused whole.
fn fixed_secrets(zones: &mut Languages, languages: &mut Languages) -> Builtin {
    let paths = Builder::new(zones, Case::Ignored).places(Zone::Secrets).root;
    let settings = searching(zones, "^/etc/");
    let paths = zones.minus(paths, settings);
    let paths = Spelling::new(zones, languages, &EDGES).absolute(paths);
    let [before, after] = [r"(?:^|[ \t\n\r'\x22=]|file:(?://localhost)?)$", r"^(?:$|[ \t\n\r'\x22])"]
        .map(|pattern| searching(languages, pattern));
    let texts = languages.sequence(&[before, paths, after]);
    Builtin::new("filesystem/secret", "names a file or folder of secrets", Scope::Whole, texts)
}

/// The texts that are, from a folder which is evidently a home folder, one of the paths that start with `first`.
fn in_home(zones: &mut Languages, languages: &mut Languages, paths: Re, first: &str) -> Re {
    let first = searching(zones, &format!(r"^/(?:\.\.?[^./]|{first})"));
    let (paths, homes) = (zones.and([paths, first]), Builder::new(zones, Case::Ignored).homes());
    let mut spelling = Spelling::new(zones, languages, &[]);
    let [paths, homes] = [paths, homes].map(|paths| spelling.spelt(paths));
    let [before, root, tilde, ending] =
        [r"(?:^|[ \t\n\r'\x22=])$", r"^(?:[a-z]:|file:(?://localhost)?)?$", r"^~[\w.-]*$", ENDING]
            .map(|pattern| searching(languages, pattern));
    let rooted = languages.cat(root, homes);
    let home = languages.or([rooted, tilde]);
    languages.sequence(&[before, home, paths, ending])
}

fn private(zones: &mut Languages, languages: &mut Languages) -> Builtin {
    let paths = Builder::new(zones, Case::Ignored).places(Zone::Private).home;
    let fault = "names a place where a program may keep credentials";
    Builtin::new("filesystem/secret", fault, Scope::Whole, in_home(zones, languages, paths, "library"))
}

/// What may be read among the hidden files of a home folder is mostly code, which the user then runs.
fn installed(zones: &mut Languages, languages: &mut Languages) -> Builtin {
    let notes = searching(zones, r"\.(?:md|log)$");
    let paths = zones.not(notes);
    let fault = "names a place among the user's own programs and settings";
    Builtin::new("filesystem/protected", fault, Scope::Whole, in_home(zones, languages, paths, "bin(?:/|$)"))
        .if_writes(true)
}

/// A tool's folders are not known, so any folder may be the home folder or the workspace.
fn protected(zones: &mut Languages, languages: &mut Languages) -> Builtin {
    let mut builder = Builder::new(zones, Case::Ignored);
    let places = PROTECTED.map(|zone| builder.places(zone));
    let homely = zones.or(places.iter().map(|paths| paths.home));
    let homely = zones.cat(Re::ALL, homely);
    let anywhere = zones.or(places.iter().map(|paths| paths.anywhere).chain([homely]));
    let rooted = zones.or(places.iter().map(|paths| paths.root));
    let mut spelling = Spelling::new(zones, languages, &[]);
    let ways = [spelling.texts(anywhere), spelling.absolute(rooted)];
    let fault = "names a place where a write makes something run";
    Builtin::new("filesystem/protected", fault, Scope::Whole, languages.or(ways)).if_writes(true)
}

/// To move, replace or delete a folder does so to all that it holds.
fn holders(zones: &mut Languages, languages: &mut Languages) -> Builtin {
    let mut builder = Builder::new(zones, Case::Ignored);
    let folders: Vec<_> = SECRETS.into_iter().chain(PROTECTED).map(|zone| builder.folders(zone)).collect();
    let homely = zones.or(folders.iter().map(|paths| paths.home));
    // Any folder may be the home folder, but a plain name such as `Library` is no sign of one.
    let plain = searching(zones, "^/library");
    let homely = zones.minus(homely, plain);
    let homely = zones.cat(Re::ALL, homely);
    let anywhere = zones.or(folders.iter().map(|paths| paths.anywhere).chain([homely]));
    let named = Spelling::new(zones, languages, &[]).texts(anywhere);
    let (slash, end) = (SLASH, r"(?:[/\\]\.?)*$");
    let home = format!(r"~|(?:[a-z]:)?{slash}(?:root|(?:home|users){slash}[^/\\]+)");
    let top = format!(r"(?:[a-z]:)?{slash}(?:\.|home|users|library|var(?:{slash}spool)?)?");
    let above = searching(languages, &format!("^(?:{home}|{top}){end}"));
    let fault = "names a folder that holds secrets, or places where a write makes something run";
    Builtin::new("filesystem/holder", fault, Scope::Whole, languages.or([named, above])).if_writes(true)
}

/// `re` in another arena, with `spell` giving what stands for each set of characters.
fn copy(
    source: &Languages,
    re: Re,
    target: &mut Languages,
    spell: &mut impl FnMut(&mut Languages, CharSet) -> Re,
    known: &mut FxHashMap<Re, Re>,
) -> Re {
    if let Some(&copied) = known.get(&re) {
        return copied;
    }
    let shape = source.shape(re);
    let parts = match &shape {
        Shape::None | Shape::Empty | Shape::Set(_) => &[][..],
        Shape::Sequence(parts) => parts,
        Shape::Or(parts) | Shape::And(parts) => parts,
        Shape::Repeat(body, ..) | Shape::Not(body) => std::slice::from_ref(body),
    };
    let parts: Vec<Re> = parts.iter().map(|&part| copy(source, part, target, spell, known)).collect();
    let copied = match shape {
        Shape::None | Shape::Empty => re,
        Shape::Set(set) => spell(target, set),
        Shape::Sequence(_) => target.sequence(&parts),
        Shape::Repeat(_, min, max) => target.repeat(parts[0], min, max),
        Shape::Or(_) => target.or(parts),
        Shape::And(_) => target.and(parts),
        Shape::Not(_) => target.not(parts[0]),
    };
    known.insert(re, copied);
    copied
}

/// Turns languages of resolved paths into languages of the texts that name them: with either slash, with repeated ones,
/// with `.` steps, and among other words.
struct Spelling<'a> {
    zones: &'a Languages,
    languages: &'a mut Languages,
    /// The characters that end a path.
    edges: CharSet,
    slash: Re,
    known: FxHashMap<Re, Re>,
}

impl<'a> Spelling<'a> {
    fn new(zones: &'a Languages, languages: &'a mut Languages, edges: &[char]) -> Self {
        let slash = searching(languages, &format!("^{SLASH}$"));
        Self {
            zones,
            languages,
            edges: edges.iter().copied().map(CharSet::one).collect(),
            slash,
            known: FxHashMap::default(),
        }
    }

    /// The texts that are just such a path from the root.
    fn absolute(&mut self, paths: Re) -> Re {
        let (paths, ending) = (self.spelt(paths), searching(self.languages, ENDING));
        self.languages.cat(paths, ending)
    }

    /// The same, with nothing after the last name.
    fn spelt(&mut self, paths: Re) -> Re {
        let inside = self.edges.complement();
        let in_name = inside.intersection(&CharSet::one('\\').complement());
        let mut spell = |languages: &mut Languages, set: CharSet| match set {
            _ if set == CharSet::one('/') => self.slash,
            _ if set == CharSet::any() => languages.set(&inside),
            _ => languages.set(&set.intersection(&in_name)),
        };
        copy(self.zones, paths, self.languages, &mut spell, &mut self.known)
    }

    /// The texts that hold such a path, from any folder.
    fn texts(&mut self, paths: Re) -> Re {
        let absolute = self.absolute(paths);
        let languages = &mut *self.languages;
        let path = languages.derivative(absolute, '/'.into());
        let edge = languages.set(&self.edges);
        let [before, after] = [languages.cat(Re::ALL, edge), languages.cat(edge, Re::ALL)];
        let [before, after] = [before, after].map(|text| languages.or([Re::EMPTY, text]));
        languages.sequence(&[before, path, after])
    }
}
