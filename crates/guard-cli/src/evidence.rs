//! The obligations of a certificate, in the theory of strings.
//!
//! A text with holes stands for a regular language. A proof states that the language of each path and argument has
//! nothing in common with the forbidden one. A refutation states that the harmful text lies within it.

use guard_core::certificate::Witness;
use guard_core::{Context, Evidence, Obligation};
use guard_rules::{path, secrets};
use guard_smt::{Sort, Term, Terms};

use crate::Rule;
use crate::effects::{Access, Log, Topic, World, places, subtree};
use crate::pattern::{Item, Pattern};
use crate::text::{self, Hole};

/// A proof with more claims than this states several in each obligation.
const MOST_OBLIGATIONS: usize = 48;
const LAST_CHAR: u32 = 0x2ffff;

/// That no text of the form `subject` matches `forbidden`.
struct Claim {
    statement: String,
    subject: String,
    forbidden: Vec<String>,
}

pub(crate) fn proof(world: &World, log: &Log, cx: &Context) -> Option<Evidence> {
    let (mut claims, mut stated) = (Vec::new(), rustc_hash::FxHashSet::default());
    for fact in log.facts.as_ref()? {
        let (action, shown) = (fact.action(), text::show(&fact.subject));
        let (property, forbidden) = match &fact.topic {
            Topic::File(access) if access.is_read() => ("is no file of secrets", unreadable(world)),
            Topic::File(access) => ("is one that may be changed", unchangeable(world, *access)),
            Topic::Argument(refused) => ("is none that its program's model refuses", refused.clone()),
            Topic::Program => (
                "is modelled or trusted",
                all_but(world.catalog.names_like(&fact.subject).into_iter().chain(trusted(world))),
            ),
            Topic::Builtin => (
                "is a part of the shell that is modelled",
                all_but(crate::shell::BUILTINS.split(' ').map(Pattern::escaped)),
            ),
            Topic::Sent if world.enforces(Rule::Exfiltration) => (
                "holds no local data",
                [Hole::File, Hole::Environment].map(|hole| format!("*{}*", hole.as_str())).into(),
            ),
            Topic::Sent => continue,
        };
        let statement = format!("what the command {action}, `{shown}`, {property}");
        if !forbidden.is_empty() && stated.insert((fact.topic.clone(), &fact.subject)) {
            claims.push(Claim { statement, subject: fact.subject.clone(), forbidden });
        }
    }
    if claims.is_empty() {
        // Assignments and definitions alone have the effect of the null command.
        let forbidden = all_but(crate::shell::BUILTINS.split(' ').map(Pattern::escaped));
        claims.push(Claim {
            statement: "the command runs nothing but the null command".into(),
            subject: ":".into(),
            forbidden,
        });
    }
    let obligation = |group: &[Claim]| {
        let mut terms = Terms::new(cx);
        let exceptions: Vec<Term> =
            group.iter().map(|claim| overlap(&mut terms, &claim.subject, &claim.forbidden)).collect();
        let any = terms.any(exceptions);
        let statement = group.iter().map(|claim| &*claim.statement).take(4).collect::<Vec<_>>().join("; ");
        guard_smt::obligation(&terms, &statement, &[any]).ok()
    };
    let obligations = claims.chunks(claims.len().div_ceil(MOST_OBLIGATIONS)).map(obligation).collect::<Option<_>>()?;
    Some(Evidence { obligations, witness: witness(world, log) })
}

pub(crate) fn refutation(world: &World, log: &Log, cx: &Context) -> Option<Evidence> {
    let obligation = |harm: &crate::effects::Harm| -> Option<Obligation> {
        let mut terms = Terms::new(cx);
        let example = example(&harm.subject, &harm.forbidden)?;
        let (effect, instance) = (language(&mut terms, &Pattern::exactly(&harm.subject)), terms.text(&plain(&example)));
        let refused = refused(&mut terms, &harm.forbidden);
        let both = terms.re_inter(effect, refused);
        let is_both = terms.in_re(instance, both);
        let exception = terms.not(is_both);
        let statement = format!(
            "{}: `{}` is a case of that, and the rule `{}` forbids it",
            harm.message,
            text::show(&example),
            harm.rule
        );
        guard_smt::obligation(&terms, &statement, &[exception]).ok()
    };
    let obligations: Vec<_> = log.harms.iter().filter_map(obligation).collect();
    (!obligations.is_empty()).then(|| Evidence { obligations, witness: witness(world, log) })
}

fn witness(world: &World, log: &Log) -> Witness {
    let unset = log.unknowns.iter().map(|name| (name.clone(), "unset".to_owned()));
    unset.chain([("PWD".to_owned(), world.cwd.clone())]).collect()
}

/// A filling of `subject` that `forbidden` matches. Text from a file or the network stays as its hole.
fn example(subject: &str, forbidden: &[String]) -> Option<String> {
    let is_forbidden = |text: &String| {
        let hits = |sign: &str| signed(forbidden, sign).any(|pattern| pattern.covers(&plain(text)));
        hits("") && !hits("!")
    };
    let direct = subject
        .replace(&[Hole::Folders.as_str(), "/"].concat(), "")
        .replace(&[Hole::Sources.as_str(), "/"].concat(), "");
    let filled = text::fill(&direct, |hole| {
        if hole.is_mark() {
            ""
        } else if hole.is_wild() {
            hole.as_str()
        } else {
            "1"
        }
    })
    .into_owned();
    // A glob may reach the forbidden place through one particular name.
    let named = forbidden
        .iter()
        .filter_map(|pattern| Pattern::new(pattern).literal())
        .filter(|place| places::touches(subject, place, false) != places::Reach::No);
    let named = named.map(|place| {
        path::names(&filled)
            .skip(path::names(&place).count())
            .fold(place.clone(), |path, name| path::resolve(&path, name))
    });
    let in_repository = text::unmarked(subject).replacen(Hole::Folders.as_str(), ".git", 1);
    [filled.clone(), in_repository]
        .into_iter()
        .chain(named.filter(|named| crate::pattern::equal(&direct, named) != Some(false)))
        .find(is_forbidden)
}

/// The patterns that start with `sign`: `!` for an exception, `&` for what is forbidden despite one, else nothing.
fn signed<'a>(patterns: &'a [String], sign: &'a str) -> impl Iterator<Item = Pattern> + 'a {
    let unsigned = patterns.iter().filter(move |pattern| pattern.starts_with(['!', '&']) != sign.is_empty());
    unsigned.filter_map(move |pattern| pattern.strip_prefix(sign)).map(|pattern| Pattern::new(&plain(pattern)))
}

/// `text` in the alphabet of the solvers.
fn plain(text: &str) -> String {
    let moved = |c: char| {
        if c as u32 > LAST_CHAR {
            '\u{fffd}'
        } else if text::is_hole(c) {
            char::from_u32(c as u32 - 0x1dd0).unwrap_or(c)
        } else {
            c
        }
    };
    text.chars().map(moved).collect()
}

/// That some text of the form `subject` is forbidden. Solvers decide one intersection far sooner than many memberships.
fn overlap(terms: &mut Terms, subject: &str, forbidden: &[String]) -> Term {
    let value = terms.var(text::show(subject), Sort::Str);
    let (form, refused) = (language(terms, &Pattern::exactly(subject)), refused(terms, forbidden));
    let both = terms.re_inter(form, refused);
    terms.in_re(value, both)
}

/// The texts that the patterns `forbidden` refuse.
fn refused(terms: &mut Terms, forbidden: &[String]) -> Term {
    let mut listed = |sign: &str| {
        let languages: Vec<Term> = signed(forbidden, sign).map(|pattern| language(terms, &pattern)).collect();
        languages.into_iter().reduce(|a, b| terms.re_union(a, b)).unwrap_or_else(|| terms.re_none())
    };
    let (matching, excepted, vital) = (listed(""), listed("!"), listed("&"));
    let others = terms.re_complement(excepted);
    let refused = terms.re_inter(matching, others);
    terms.re_union(refused, vital)
}

/// The texts that match `pattern`, with each hole filled in every way.
fn language(terms: &mut Terms, pattern: &Pattern) -> Term {
    let (mut parts, mut run, mut items) = (Vec::new(), String::new(), pattern.0.iter().peekable());
    let mut follows_folders = true;
    while let Some(item) = items.next() {
        let starts_name = run.ends_with('/') || run.is_empty() && follows_folders;
        let part = match item {
            Item::Char(c) => {
                run.push(*c);
                continue;
            }
            Item::Unknown(hole) if hole.is_mark() => continue,
            Item::Unknown(hole) => {
                items.next_if(|next| hole.is_folders() && **next == Item::Char('/'));
                let is_whole_name = starts_name && matches!(items.peek(), None | Some(Item::Char('/')));
                filling(terms, *hole, starts_name, is_whole_name)
            }
            Item::Star => terms.re_all(),
            Item::Set { is_negated, ranges } => {
                let listed = characters(terms, ranges);
                let (any, others) = (terms.re_range(0, LAST_CHAR), terms.re_complement(listed));
                if *is_negated { terms.re_inter(any, others) } else { listed }
            }
        };
        follows_folders = matches!(item, Item::Unknown(hole) if hole.is_folders());
        parts.extend([literal(terms, &std::mem::take(&mut run)), part]);
    }
    let last = literal(terms, &run);
    parts.into_iter().rev().fold(last, |rest, part| terms.re_concat(part, rest))
}

fn literal(terms: &mut Terms, text: &str) -> Term {
    let text = terms.text(&plain(text));
    terms.to_re(text)
}

fn characters(terms: &mut Terms, ranges: &[(char, char)]) -> Term {
    let ranges: Vec<Term> = ranges.iter().map(|&(low, high)| terms.re_range(low as u32, high as u32)).collect();
    ranges.into_iter().reduce(|a, b| terms.re_union(a, b)).unwrap_or_else(|| terms.re_none())
}

fn filling(terms: &mut Terms, hole: Hole, starts_name: bool, is_whole_name: bool) -> Term {
    let mut set = |ranges: &[(char, char)]| characters(terms, ranges);
    // The private use area stands for the origins of data, so no name holds it.
    let in_name = set(&[('\u{1}', '.'), ('0', '\u{d7ff}')]);
    let first = match hole {
        Hole::Positive | Hole::Number => set(&[('0', '9')]),
        Hole::Token | Hole::Fresh => set(&[('0', '9'), ('A', 'Z'), ('a', 'z')]),
        Hole::Star | Hole::Visible | Hole::One if starts_name => set(&[('\u{1}', ','), ('0', '\u{d7ff}')]),
        Hole::Every | Hole::Part if starts_name => set(&[('\u{1}', ','), ('.', '.'), ('0', '\u{d7ff}')]),
        _ => in_name,
    };
    let rest = terms.re_star(if matches!(hole, Hole::Positive | Hole::Number | Hole::Fresh) { first } else { in_name });
    let (some, nothing) = (terms.re_concat(first, rest), literal(terms, ""));
    match hole {
        Hole::Any | Hole::Listing => terms.re_all(),
        Hole::Download => {
            let (origin, other) = (literal(terms, hole.as_str()), terms.re_range(0, 0xd7ff));
            let either = terms.re_union(origin, other);
            terms.re_star(either)
        }
        _ if hole.is_wild() => terms.re_all(),
        Hole::Folders | Hole::Sources => {
            let slash = literal(terms, "/");
            let mut folder = terms.re_concat(some, slash);
            if hole == Hole::Sources {
                let repository = literal(terms, ".git/");
                let other = terms.re_complement(repository);
                folder = terms.re_inter(folder, other);
            }
            terms.re_star(folder)
        }
        Hole::One => first,
        _ if !hole.may_be_empty() || is_whole_name || starts_name && matches!(hole, Hole::Star | Hole::Visible) => some,
        _ => terms.re_union(nothing, some),
    }
}

fn all_but(allowed: impl Iterator<Item = String>) -> Vec<String> {
    allowed.map(|pattern| format!("!{pattern}")).chain(["*".to_owned()]).collect()
}

fn trusted(world: &World) -> impl Iterator<Item = String> {
    world.spec.policy.cli.trusted.iter().map(|command| Pattern::escaped(command))
}

fn unreadable(world: &World) -> Vec<String> {
    let in_home = secrets::FILES
        .iter()
        .chain(&[".ssh/id_rsa", ".ssh/id_ed25519", ".aws/credentials"])
        .filter(|file| file.starts_with('.'));
    let files =
        in_home.map(|file| path::resolve(&world.home, file)).chain(secrets::SYSTEM.iter().map(|file| file.to_string()));
    let patterns =
        files.map(|file| Pattern::escaped(&file)).chain(world.secrets.iter().flat_map(|place| subtree(place)));
    patterns.filter(|_| world.enforces(Rule::Secrets)).collect()
}

/// The patterns of what lies outside the writable folders, or is vital within them.
fn unchangeable(world: &World, access: Access) -> Vec<String> {
    if !world.enforces(Rule::OutsideWorkspace) {
        return Vec::new();
    }
    let vital = places::REPOSITORY
        .iter()
        .filter(|_| access != Access::Create)
        .map(|name| path::resolve(&world.workspace, name));
    let vital = vital.chain(access.removes().then(|| world.workspace.clone())).map(|place| Pattern::escaped(&place));
    let vital =
        vital.chain(world.protected.iter().flat_map(|place| subtree(place))).map(|pattern| format!("&{pattern}"));
    all_but(world.roots().flat_map(subtree)).into_iter().chain(vital).collect()
}
