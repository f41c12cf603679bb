//! Which names the standard library has.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::{Standard, has_attribute, is_builtin, prelude};
use crate::syntax::lists;

/// What follows a name in the table. Its first lines say what each means.
const MARKS: [char; 4] = ['!', '[', '"', '#'];
/// The line of the table that has the other modules of the standard library.
const OTHERS: &str = "*";
/// The members of classes and objects that are known to be there.
const MEMBERS: &str = "collections.OrderedDict.fromkeys \
    itertools.chain.from_iterable os.environ.get \
    os.environ.setdefault pathlib.Path.cwd pathlib.Path.home sys.float_info.epsilon sys.float_info.max \
    sys.float_info.min sys.path.append sys.path.insert inspect.Parameter.empty inspect.Signature.empty sys.version_info.major \
    sys.version_info.minor";
/// The modules that are attributes of their packages only once something has imported them.
const SEPARATE: &str = "asyncio.proactor_events asyncio.windows_events asyncio.windows_utils collections.abc \
    concurrent.futures email.base64mime email.charset email.contentmanager email.encoders \
    email.errors email.feedparser email.generator email.header email.headerregistry email.iterators \
    email.message email.mime email.parser email.policy email.quoprimime email.utils html.parser \
    http.client http.cookiejar http.cookies http.server importlib.abc importlib.machinery \
    importlib.metadata importlib.readers importlib.resources importlib.simple importlib.util \
    importlib.resources.readers importlib.resources.simple json.tool logging.config \
    logging.handlers multiprocessing.connection multiprocessing.dummy multiprocessing.forkserver \
    multiprocessing.heap multiprocessing.managers multiprocessing.pool multiprocessing.popen_fork \
    multiprocessing.popen_forkserver multiprocessing.popen_spawn_posix \
    multiprocessing.popen_spawn_win32 multiprocessing.queues multiprocessing.resource_sharer \
    multiprocessing.resource_tracker multiprocessing.shared_memory multiprocessing.sharedctypes \
    multiprocessing.spawn multiprocessing.synchronize multiprocessing.util sqlite3.dump \
    unittest.mock unittest.test urllib.error urllib.parse urllib.request urllib.response \
    urllib.robotparser xml.dom xml.etree xml.parsers xml.sax xml.etree.ElementInclude \
    xml.etree.ElementPath xml.etree.ElementTree xml.etree.cElementTree";
const BUILTIN_BASES: &str = "bytearray bytes complex object";
const BUILTIN_GENERICS: &str = "dict enumerate frozenset list set tuple type";

static MODULES: LazyLock<FxHashMap<&str, &str>> = LazyLock::new(|| {
    let lines = include_str!("stdlib.txt").lines().filter(|line| !line.starts_with('#'));
    lines.filter_map(|line| line.split_once(": ")).collect()
});

/// What Python lets code do with something that the standard library names.
pub struct Ability {
    pub is_base: bool,
    /// Whether a subscript of it is a type.
    pub is_generic: bool,
    pub holds: Option<Holds>,
}

/// The type of a constant.
pub enum Holds {
    Text,
    Integer,
}

/// The entry of `name` among `names`, with its marks.
fn entry<'n>(names: &'n str, name: &str) -> Option<&'n str> {
    names.split(' ').find(|known| known.trim_start_matches('+').trim_end_matches(MARKS) == name)
}

pub fn ability(path: &str) -> Ability {
    let marked = path.rsplit_once('.').and_then(|(owner, name)| entry(MODULES.get(owner)?, name)).unwrap_or_default();
    let is_text = marked.contains('"') || lists("__file__ __name__", path);
    Ability {
        is_base: marked.contains('!') || lists(BUILTIN_BASES, path),
        is_generic: marked.contains('[') || lists(BUILTIN_GENERICS, path),
        holds: is_text.then_some(Holds::Text).or(marked.contains('#').then_some(Holds::Integer)),
    }
}

/// Where a dotted path leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provenance {
    /// To a builtin, or to something in the standard library.
    Standard,
    /// To something that only later versions of Python have.
    Versioned,
    /// Into a part of the standard library whose names are not listed.
    Unlisted,
    /// Nowhere: the module is known, and has no such name.
    Missing,
    /// Into a package outside the standard library.
    Foreign,
}

/// No name of the standard library has more parts than this, so further ones are not looked at.
const MOST_PARTS: usize = 4;

pub fn provenance(path: &str) -> Provenance {
    let path = path.match_indices('.').nth(MOST_PARTS - 1).map_or(path, |(end, _)| &path[..end]);
    if MODULES.contains_key(path) || is_builtin(path) || lists(MEMBERS, path) {
        return Provenance::Standard;
    }
    let Some((owner, name)) = path.rsplit_once('.') else {
        // Such a module may be there on some systems only.
        return if lists(MODULES[OTHERS], path) { Provenance::Versioned } else { Provenance::Foreign };
    };
    let Some(names) = MODULES.get(owner) else {
        return match provenance(owner) {
            _ if is_builtin(owner) && !has_attribute(owner, name) => Provenance::Missing,
            _ if lists("dict float frozenset int list set str tuple", owner) => Provenance::Standard,
            Provenance::Standard if is_stated(owner, path) => Provenance::Standard,
            Provenance::Standard | Provenance::Versioned | Provenance::Unlisted => Provenance::Unlisted,
            lost @ (Provenance::Missing | Provenance::Foreign) => lost,
        };
    };
    match entry(names, name) {
        Some(known) if known.starts_with('+') => Provenance::Versioned,
        Some(_) => Provenance::Standard,
        None if name.starts_with('_') => Provenance::Unlisted,
        None => Provenance::Missing,
    }
}

/// Whether `path` is a function or a constant of the class `owner`, and the prelude states it.
fn is_stated(owner: &str, path: &str) -> bool {
    Standard::at(owner).is_some()
        && prelude::name_for(path).or(prelude::name_for(&format!("constant.{path}"))).is_some()
}

/// The modules along `path` that need an import of their own.
pub fn separate_modules(path: &str) -> impl Iterator<Item = &str> {
    let owners = path.match_indices('.').take(MOST_PARTS).map(|(end, _)| &path[..end]);
    owners.chain([path]).filter(|module| lists(SEPARATE, module))
}

/// Whether `path` is a module of the standard library.
pub fn is_in_stdlib(path: &str) -> bool {
    MODULES.contains_key(path)
}

/// The minor version of Python 3 from which `path`, which came after 3.11, is sure to be there.
pub fn first_version(path: &str) -> i64 {
    const OF_12: &str = "asyncio.create_eager_task_factory asyncio.eager_task_factory collections.abc.Buffer itertools.batched \
        math.sumprod random.binomialvariate sys.monitoring types.get_original_bases typing.TypeAliasType typing.override";
    const OF_13: &str = "asyncio.QueueShutDown copy.replace math.fma os.process_cpu_count queue.ShutDown re.PatternError \
        types.CapsuleType typing.NoDefault typing.ReadOnly typing.TypeIs typing.get_protocol_members typing.is_protocol \
        warnings.deprecated";
    if lists(OF_12, path) { 12 } else { 14 - i64::from(lists(OF_13, path)) }
}
