//! The quoted text after an action, in which braces stand for parts of the command.

use guard_rules::path;

use super::arguments::Invocation;
use crate::shell::Shell;
use crate::text::{self, Hole};

impl Shell<'_> {
    /// `template` with its fields filled in, where `value` is what the action's line selected.
    pub(super) fn filled(&self, template: &str, value: &str, call: &Invocation) -> String {
        let (mut filled, mut rest) = (String::new(), template);
        while let Some((before, (field, after))) =
            rest.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
        {
            filled.push_str(before);
            match field {
                "" => filled.push_str(value),
                "input" => filled.push_str(&self.scope.input),
                "operands" => {
                    filled += &call.operands.iter().map(|operand| &*operand.text).collect::<Vec<_>>().join(" ")
                }
                "last" => filled.push_str(call.operands.last().map_or("", |operand| &operand.text)),
                "home" => filled.push_str(&self.world.home),
                "name" => filled += &download_name(value),
                "repository" => filled += &repository_name(value),
                "stem" => filled += &stem(value),
                "base" => filled += &stem(path::base_name(value)),
                "output" => filled += &stem(call.value("-o").map_or("", |value| &value.text)),
                "path" => filled.push_str(value.split([':', '?']).nth(1).unwrap_or(text::ANY)),
                "?" => filled.push(Hole::One.char()),
                "*" => filled.push(Hole::Part.char()),
                _ if field.starts_with('-') => filled.push_str(call.value(field).map_or("", |value| &value.text)),
                _ => filled.extend(["{", field, "}"]),
            }
            rest = after;
        }
        filled + rest
    }
}

/// The name under which the file at `address` is saved.
fn download_name(address: &str) -> String {
    // An unquoted `?` is a glob that matches no file.
    let before_query = address.split(['?', '#', Hole::One.char()]).next().unwrap_or("");
    let name = path::base_name(before_query);
    // `curl` expands braces and brackets, and `wget` decodes what is escaped.
    let is_changed = before_query.contains(['{', '[', '\\'])
        || name.to_ascii_lowercase().replace("%20", "").replace("%2b", "").contains('%');
    if is_changed { Hole::Part.as_str() } else { name }.to_owned()
}

/// The folder into which the repository at `address` is cloned.
fn repository_name(address: &str) -> String {
    let address = address.trim_end_matches('/').trim_end_matches("/.git");
    let name = address.rsplit(['/', ':']).next().unwrap_or("");
    name.strip_suffix(".git").unwrap_or(name).to_owned()
}

/// `file` without its last ending, as a decompressor or a converter names its output.
fn stem(file: &str) -> String {
    let name_starts = file.rfind('/').map_or(0, |slash| slash + 1);
    match file[name_starts..].rsplit_once('.').filter(|(stem, ending)| !stem.is_empty() && text::is_known(ending)) {
        Some((stem, "tgz" | "taz" | "tbz" | "tbz2" | "txz" | "tlz" | "tzst")) => {
            format!("{}{stem}.tar", &file[..name_starts])
        }
        Some((stem, _)) => [&file[..name_starts], stem].concat(),
        None => match file[name_starts..].find(text::is_hole) {
            Some(0) => file.to_owned(),
            Some(hole) => {
                let known = &file[..name_starts + hole];
                let before_ending =
                    known.rfind('.').filter(|dot| *dot > name_starts).map_or(known, |dot| &known[..dot]);
                [before_ending, Hole::Part.as_str()].concat()
            }
            None => file.to_owned(),
        },
    }
}
