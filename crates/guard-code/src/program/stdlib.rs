//! Which names the standard library has.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::{has_attribute, is_builtin};

static MODULES: LazyLock<FxHashMap<&str, &str>> =
    LazyLock::new(|| include_str!("stdlib.txt").lines().filter_map(|line| line.split_once(": ")).collect());

/// Where a dotted path leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provenance {
    /// To a builtin, or to something in the standard library.
    Standard,
    /// To something that only later versions of Python have, or that is private.
    Versioned,
    /// Nowhere: the module is known, and has no such name.
    Missing,
    /// Into a module of which nothing is known.
    Foreign,
}

/// No name of the standard library has more parts than this, so further ones are not looked at.
const MOST_PARTS: usize = 4;

pub fn provenance(path: &str) -> Provenance {
    let path = path.match_indices('.').nth(MOST_PARTS - 1).map_or(path, |(end, _)| &path[..end]);
    if MODULES.contains_key(path) || is_builtin(path) {
        return Provenance::Standard;
    }
    let Some((owner, name)) = path.rsplit_once('.') else { return Provenance::Foreign };
    let Some(names) = MODULES.get(owner) else {
        return if is_builtin(owner) && !has_attribute(owner, name) { Provenance::Missing } else { provenance(owner) };
    };
    match names.split(' ').find(|known| known.trim_start_matches('+') == name) {
        Some(known) if known == name => Provenance::Standard,
        Some(_) => Provenance::Versioned,
        None if name.starts_with('_') => Provenance::Versioned,
        None => Provenance::Missing,
    }
}

/// Whether `path` is a module of the standard library.
pub fn is_in_stdlib(path: &str) -> bool {
    MODULES.contains_key(path)
}
