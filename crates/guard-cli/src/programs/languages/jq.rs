//! The programs of `jq` and its kin, which can load files and read the environment.

use super::Reach;
use crate::syntax::name_length;
use crate::text::ANY;

/// What `program` reaches, or nothing if it may load a file.
pub(super) fn read(program: &str) -> Option<Vec<Reach>> {
    // Only a comment or `module` can stand before an import.
    let may_import = ["import", "include", "module", "#"].iter().any(|start| program.trim_start().starts_with(start));
    if may_import || program.contains("modulemeta") || program.contains("eval(") {
        return None;
    }
    // Without escapes or comments, every other piece between quotes is a string. Only `yq` can evaluate one.
    let has_plain_strings = !program.contains(['\\', '#']) && !program.contains("eval");
    let program = &*if has_plain_strings {
        program.split('"').step_by(2).collect::<Vec<_>>().join(" ")
    } else {
        program.to_owned()
    };
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let mut reaches = Vec::new();
    for word in ["env", "ENV", "strenv", "envsubst"] {
        for (at, _) in program.match_indices(word) {
            let (before, after) = (&program[..at], &program[at + word.len()..]);
            if before.ends_with(|c| is_in_name(c) || c == '.') || after.starts_with(is_in_name) {
                continue;
            }
            let named = after.strip_prefix(['.', '(']).map(|rest| &rest[..name_length(rest)]);
            reaches.push(Reach::Variable(named.filter(|name| !name.is_empty()).unwrap_or(ANY).to_owned()));
        }
    }
    Some(reaches)
}
