//! Paths that leave a directory.

use guard_core::Error;
use guard_rules::path;

use super::{MOST_STEPS, at_most};
use crate::regular::{CharSet, Languages, Re, UNBOUNDED};
use crate::search::Precision;

/// Stands for the folder that a relative directory is in. No real folder has such a name, so a path that has it leaves.
const WORKING: &str = "/\0";

/// An absolute, normalised path.
#[derive(Clone, Debug)]
pub(crate) struct Directory(String);

impl Directory {
    pub fn new(text: &str) -> Result<Self, Error> {
        let resolved = path::resolve(WORKING, text);
        if text.is_empty() || !text.starts_with('/') && path::below(&resolved, WORKING).is_none() {
            return Err(Error::new("`outside` needs an absolute directory, or one under the working directory"));
        }
        at_most(path::names(&resolved).count(), MOST_STEPS, "folders in `outside`")?;
        Ok(Self(resolved))
    }

    pub fn is_left_by(&self, value: &str) -> bool {
        path::below(&path::resolve(&self.0, value), &self.0).is_none() || self.is_relative() && value.contains('\0')
    }

    fn is_relative(&self) -> bool {
        self.0.starts_with(WORKING)
    }

    /// A language that holds every path that leaves. Pairing names with `..` is not regular, so it also holds those in
    /// which the pairs nest more deeply than `precision` follows.
    pub fn escapes(&self, languages: &mut Languages, precision: Precision) -> Re {
        let by_steps = self.escapes_by_steps(languages, precision);
        if !self.is_relative() {
            return by_steps;
        }
        let names_working = languages.prefixed("\0", Re::ALL);
        let names_working = languages.cat(Re::ALL, names_working);
        languages.or([by_steps, names_working])
    }

    fn escapes_by_steps(&self, languages: &mut Languages, precision: Precision) -> Re {
        let names: Vec<&str> = path::names(&self.0).collect();
        if names.is_empty() {
            return Re::NONE;
        }
        // Every step starts with its slash.
        let (idle, up) = (languages.one_of(["/", "/."]), languages.literal("/.."));
        let depth = match precision {
            Precision::Coarse => return self.plainly_escapes(languages),
            Precision::Fine => 3,
            Precision::Wary => 10,
        };
        let name = name(languages);
        let down = languages.prefixed("/", name);
        let mut level = languages.star(idle);
        for _ in 0..depth {
            let pair = languages.sequence(&[down, level, up]);
            let step = languages.or([idle, pair]);
            level = languages.star(step);
        }
        let step = languages.or([level, down]);
        let below = languages.star(step);
        // `back` is the ways to return to a folder on the way down, and `reach` the ways to get there from the root.
        let step = languages.or([level, up]);
        let mut back = languages.star(step);
        let mut reach = back;
        for name in names {
            let enter = languages.literal(&format!("/{name}"));
            let round = languages.sequence(&[up, back, enter]);
            let step = languages.or([level, round]);
            back = languages.star(step);
            reach = languages.sequence(&[reach, enter, back]);
        }
        let (absolute, relative) = (languages.cat(reach, below), languages.cat(back, below));
        let (relative, rooted) = (languages.derivative(relative, '/'.into()), languages.prefixed("/", Re::ALL));
        let inside = [absolute, languages.minus(relative, rooted)];
        let inside = languages.or(inside);
        languages.not(inside)
    }

    /// Paths with a `..`, and absolute ones that do not start with the directory.
    fn plainly_escapes(&self, languages: &mut Languages) -> Re {
        let (rooted, slash) = (languages.prefixed("/", Re::ALL), languages.literal("/"));
        let (ending, folder) = (languages.or([Re::EMPTY, rooted]), languages.cat(Re::ALL, slash));
        let (beginning, up) = (languages.or([Re::EMPTY, folder]), languages.prefixed("..", ending));
        let inside = languages.prefixed(&self.0, ending);
        let ways = [languages.cat(beginning, up), languages.minus(rooted, inside)];
        languages.or(ways)
    }
}

/// A file's name: not empty, `.` or `..`.
fn name(languages: &mut Languages) -> Re {
    let char = languages.set(&CharSet::one('/').complement());
    let solid = languages.set(&CharSet::of_ranges([('.', '/')]).complement());
    let (any, some) = (languages.star(char), languages.repeat(char, 1, UNBOUNDED));
    let plain = languages.cat(solid, any);
    let ways = [plain, languages.prefixed(".", plain), languages.prefixed("..", some)];
    languages.or(ways)
}
