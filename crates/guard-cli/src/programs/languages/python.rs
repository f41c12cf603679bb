//! The Python one-liners that only compute and print.
//!
//! Such a program can reach the outside only through an import, an attribute or a built-in function. So every word of
//! it, in strings too, is held against lists of those that are harmless.

use super::Reach;
use crate::syntax::name_length;
use crate::text::is_listed;

const MODULES: &str =
    "sys json math re datetime time platform collections itertools statistics uuid random csv yaml tomllib ast";
/// Well-known packages, of which a program may only print the version.
const PACKAGES: &str = "numpy pandas scipy sklearn torch tensorflow jax matplotlib requests django flask fastapi pydantic sqlalchemy pytest";
const ATTRIBUTES: &str = "stdin stdout version version_info executable platform prefix path argv maxsize exit load loads dump dumps \
    safe_load read readline readlines get keys values items append join split splitlines strip rstrip lstrip lower upper \
    startswith endswith replace count sort sqrt pi floor ceil log factorial findall search match sub group now today datetime \
    date isoformat strftime time python_version machine Counter most_common mean median uuid4 randint reader DictReader parse __version__";
const FORBIDDEN: &str = "eval exec compile getattr setattr delattr globals locals vars breakpoint help input from as class type \
    license match coding";

/// What `program` reaches, or nothing if it may do more than compute.
pub(super) fn read(program: &str) -> Option<Vec<Reach>> {
    if !program.is_ascii() || program.contains("\\\n") || program.contains(['#', '\r']) {
        return None;
    }
    let prints_version = |name: &&str| {
        let packed: String =
            program.trim().chars().map(|c| if c == '\n' { ';' } else { c }).filter(|c| *c != ' ').collect();
        packed == format!("import{name};print({name}.__version__)")
    };
    if let Some(name) = PACKAGES.split(' ').find(prints_version) {
        return Some(vec![Reach::Imports(format!("{name}.py"))]);
    }
    let (mut reaches, mut rest, mut previous, mut is_importing) = (Vec::new(), program, ' ', false);
    while let Some(c) = rest.chars().next() {
        let (word, after) = rest.split_at(name_length(rest).max(1));
        rest = after;
        if name_length(word) == 0 {
            is_importing &= !matches!(c, ';' | '\n');
        } else if is_importing || previous == '.' {
            is_listed(if previous == '.' { ATTRIBUTES } else { MODULES }, word).then_some(())?;
            reaches.extend((previous != '.').then(|| Reach::Imports(format!("{word}.py"))));
            // A changed `sys.path` would have an import run another file.
            (word != "path"
                || program[..program.len() - rest.len()].ends_with("print(sys.path") && rest.starts_with(')'))
            .then_some(())?;
            // Only the loader of `yaml` that builds no objects is harmless.
            (word != "load" || !program.contains("yaml")).then_some(())?;
        } else if word == "open" {
            let quote = after.strip_prefix('(')?.chars().next().filter(|quote| matches!(quote, '"' | '\''))?;
            let (file, after) =
                after[2..].split_once(quote).filter(|(file, after)| !file.contains('\\') && after.starts_with(')'))?;
            // The name is skipped, so it must not be able to stand outside a string.
            file.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c)).then_some(())?;
            reaches.push(Reach::Reads(file.to_owned()));
            rest = after;
        } else if word.contains("__") || is_listed(FORBIDDEN, word) {
            return None;
        } else {
            is_importing = word == "import";
        }
        previous = if c.is_whitespace() { previous } else { c };
    }
    Some(reaches)
}
