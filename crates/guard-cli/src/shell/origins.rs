//! Where the files came from that the script has put on disk, by their paths.

use std::collections::BTreeMap;
use std::ops::Bound;

use guard_rules::path;
use rustc_hash::FxHashMap;

use super::may_reach;
use crate::text;

/// Each origin is a few holes. A question about a known path takes a step for each of its names, however many are kept.
#[derive(Default)]
pub(crate) struct Origins {
    /// By the path, with its case folded.
    at: BTreeMap<String, String>,
    /// By each folder above that.
    under: FxHashMap<String, String>,
    /// By the start of a path that is only partly known.
    after: BTreeMap<String, String>,
}

fn add(origins: &mut String, contents: &str) {
    *origins = text::derived([origins, contents]);
}

impl Origins {
    pub fn add(&mut self, place: &str, contents: &str) {
        let (place, origin) = (path::folded(place), text::derived([contents]));
        add(self.at.entry(place.to_string()).or_default(), &origin);
        for folder in path::holders(&place).filter(|folder| folder.len() < place.len()) {
            add(self.under.entry(folder.to_owned()).or_default(), &origin);
        }
        if let Some(hole) = place.find(text::is_hole) {
            add(self.after.entry(place[..hole].to_owned()).or_default(), &origin);
        }
    }

    pub fn len(&self) -> usize {
        self.at.len()
    }

    pub fn is_empty(&self) -> bool {
        self.at.is_empty()
    }

    pub fn has(&self, place: &str) -> bool {
        self.at.contains_key(&*path::folded(place))
    }

    /// Those of what may lie under `place`.
    pub fn under(&self, place: &str) -> String {
        let place = path::folded(place);
        let Some(hole) = place.find(text::is_hole) else {
            return self.under.get(place.trim_end_matches('/')).cloned().unwrap_or_default();
        };
        let later = self.at.range::<str, _>((Bound::Included(&place[..hole]), Bound::Unbounded));
        let inner = later.take_while(|(file, _)| may_reach(&place, file)).filter(|(file, _)| **file != place);
        inner.map(|(_, origin)| &**origin).collect()
    }

    /// Those of what may be `place`, lie under it, or hold it.
    pub fn around(&self, place: &str) -> String {
        let folded = path::folded(place);
        let above = path::holders(&folded).chain(["/"]).filter_map(|folder| self.at.get(folder));
        let starts = folded.char_indices().map(|(at, _)| &folded[..at]).chain([&*folded]);
        let open = starts.filter(|_| !self.after.is_empty()).filter_map(|start| self.after.get(start));
        above.chain(open).map(String::as_str).collect::<String>() + &self.under(place)
    }
}
