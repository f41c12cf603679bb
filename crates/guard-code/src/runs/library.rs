//! The builtins and the functions of the standard library that the files in `library/` spell in Python.

use std::rc::Rc;

use guard_core::Context;
use rustc_hash::FxHashMap;

use super::value::{Function, Val};
use crate::Source;
use crate::events::{Linker, lower};
use crate::program::exception;
use crate::project::{Id, Project};
use crate::syntax::lists;

const FILES: [&str; 9] = [
    include_str!("library/basics.py"),
    include_str!("library/arithmetic.py"),
    include_str!("library/iteration.py"),
    include_str!("library/sequences.py"),
    include_str!("library/maps.py"),
    include_str!("library/strings.py"),
    include_str!("library/objects.py"),
    include_str!("library/containers.py"),
    include_str!("library/patterns.py"),
];

thread_local! {
    static FUNCTIONS: FxHashMap<String, Rc<Function>> = read();
}

/// Each function by its path: `py_str_split` is `str_split`, and a helper keeps its name.
fn read() -> FxHashMap<String, Rc<Function>> {
    let paths = ["library.py".to_owned()];
    let sources = [Some(Source::from(FILES.concat()))];
    let project = Project::new(&paths, &sources);
    let linker = Linker::new(&project, None, &Context::default());
    let function = |(piece, found): (usize, &crate::project::Piece<'_>)| {
        let id = Id { file: 0, piece };
        let def = project.piece(id).1.function()?;
        let defaults = lower::parameters(&def.parameters).into_iter().filter_map(|parameter| parameter.2);
        let value = |default| lower::constant(&linker, id, default).and_then(|constant| Val::of(&constant));
        // The only default that is no constant is `()`.
        let defaults = defaults.map(|default| value(default).map_or(Val::Tuple([].into()), Val::in_library)).collect();
        let code = lower::function(&linker, id, def);
        let function = Function { code, defaults, captured: Vec::new(), is_library: true };
        Some((found.name.strip_prefix("py_").unwrap_or(&found.name).to_owned(), Rc::new(function)))
    };
    project.outline(0).iter().flat_map(|outline| outline.pieces.iter().enumerate().filter_map(function)).collect()
}

pub fn function(path: &str) -> Option<Rc<Function>> {
    let is_silent = path.strip_prefix("logging.").is_some_and(|name| lists("debug info warning error exception", name));
    let name = if is_silent { "print".to_owned() } else { path.replace('.', "_") };
    FUNCTIONS.with(|all| all.get(&name).cloned())
}

pub fn has(path: &str) -> bool {
    function(path).is_some()
}

pub fn builtin(name: &str) -> Val {
    match exception(name) {
        Some((name, _)) => Val::builtin(name),
        None if name.starts_with("__") => Val::Outside(name.into()),
        None => Val::builtin(name),
    }
}

/// What the standard library has at `path`.
pub fn standard(path: &str) -> Val {
    match path {
        "math.pi" => Val::Float(std::f64::consts::PI),
        "math.e" => Val::Float(std::f64::consts::E),
        "math.inf" => Val::Float(f64::INFINITY),
        "typing.TYPE_CHECKING" => Val::Bool(false),
        "os.sep" | "os.path.sep" => Val::text("/"),
        "string.whitespace" => Val::text(" \t\n\r\x0b\x0c"),
        "string.hexdigits" => Val::text("0123456789abcdefABCDEF"),
        "string.punctuation" => Val::Str(('!'..='~').filter(char::is_ascii_punctuation).collect::<String>().into()),
        _ if let Some(flag) = path.strip_prefix("re.").and_then(crate::library::pattern_flag) => Val::Int(flag),
        "sys.maxsize" => Val::Int(i64::MAX),
        "string.digits" => Val::text("0123456789"),
        "string.ascii_lowercase" => Val::Str(('a'..='z').collect::<String>().into()),
        "string.ascii_uppercase" => Val::Str(('A'..='Z').collect::<String>().into()),
        "string.ascii_letters" => Val::Str(('a'..='z').chain('A'..='Z').collect::<String>().into()),
        _ if path.contains('.') && has(path) => Val::builtin(path),
        _ => Val::Outside(path.into()),
    }
}
