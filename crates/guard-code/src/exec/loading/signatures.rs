//! The arguments that the top level may give to those functions of the standard library that are not modelled.

use guard_smt::Sort;

use super::{inert, is_foreign};
use crate::assumptions::Assumed;
use crate::exec::{Exec, Made, Opaque, Val};
use crate::program::ability;
use crate::syntax::lists;

const PATHS: &str = "pathlib.Path pathlib.PurePath pathlib.PurePosixPath";
const ON_A_PATH: &str = "os.path.abspath os.path.basename os.path.dirname os.path.exists os.path.expanduser \
    os.path.isdir os.path.isfile os.path.normpath os.path.realpath os.path.split os.path.splitext sys.path.append";
const WITHOUT_ARGUMENTS: &str = "collections.defaultdict \
    decimal.getcontext gettext.NullTranslations itertools.count logging.NullHandler logging.StreamHandler os.getcwd \
    pathlib.Path.cwd pathlib.Path.home queue.LifoQueue queue.PriorityQueue queue.Queue queue.SimpleQueue random.Random \
    random.seed threading.Condition threading.Event threading.Lock threading.RLock threading.Semaphore threading.local \
    time.monotonic time.perf_counter time.time weakref.WeakKeyDictionary weakref.WeakSet weakref.WeakValueDictionary";
const ON_A_COUNT: &str = "itertools.count queue.Queue random.Random random.seed threading.BoundedSemaphore \
    threading.Semaphore";
const ON_A_TEXT: &str = "contextvars.ContextVar operator.attrgetter operator.methodcaller string.Template";
const WRITERS: &str = "logging.critical logging.debug logging.error logging.info logging.warning";
const LEVELS: &str = "CRITICAL DEBUG ERROR FATAL INFO NOTSET WARN WARNING";
const ACTIONS: &str = "always default error ignore module once";

impl Exec<'_> {
    pub(super) fn literal_text(&self, value: &Val) -> Option<String> {
        if let Val::Str(text) = value { self.t.as_string(*text) } else { None }
    }

    fn is_text(&self, value: &Val) -> bool {
        matches!(value, Val::Str(_)) || is_foreign(value)
    }

    /// Whether the environment can hold `value` under `name`.
    pub(super) fn fits_environment(&self, name: &Val, value: &Val) -> bool {
        self.literal_text(name).is_some_and(|name| !name.is_empty() && !name.contains(['=', '\0']))
            && self.is_text(value)
            && self.literal_text(value).is_none_or(|value| !value.contains('\0'))
    }

    pub(super) fn is_path_like(&self, value: &Val) -> bool {
        self.is_text(value) || Made::of(value) == Some(Made::Path)
    }

    pub(super) fn is_level(&mut self, value: &Val) -> bool {
        match self.literal_text(value) {
            Some(level) => lists(LEVELS, &level),
            None => matches!(value, Val::Int(_)) || is_foreign(value) || self.trusts_setting(value),
        }
    }

    /// What `path` gives, if this form of call is known not to raise.
    pub(super) fn known_call(&mut self, path: &str, positional: &[Val], named: &[(&str, &Val)]) -> Option<Val> {
        let is_known = match (path, positional, named) {
            ("os.getenv" | "os.environ.get", [name], []) => return self.is_text(name).then(|| Made::Setting.value()),
            ("os.getenv" | "os.environ.get", [name, default], []) | ("os.getenv", [name], &[("default", default)]) => {
                return self.is_text(name).then(|| self.setting(default));
            }
            ("logging.basicConfig", [], _) => named.iter().all(|&(keyword, value)| match keyword {
                "level" => self.is_level(value),
                "format" => self.is_format(value),
                "stream" => matches!(value, Val::Opaque(stream) if stream.is_stream()),
                _ => lists("datefmt force", keyword),
            }),
            _ => self.is_known_call(path, positional, named),
        };
        is_known.then(|| self.result_of(path))
    }

    fn is_format(&self, value: &Val) -> bool {
        self.literal_text(value).is_some_and(|format| format.contains("%(message)s"))
    }

    fn is_known_call(&self, path: &str, positional: &[Val], named: &[(&str, &Val)]) -> bool {
        let t = self.t;
        let text = |value: &Val| self.literal_text(value);
        let is_count = |value: &Val| value.integer(t).and_then(|count| t.as_i64(count)).is_some_and(|count| count >= 0);
        let is_function = |value: &Val| match value {
            Val::Opaque(Opaque::Named(path)) => ability(path).is_base,
            Val::Opaque(Opaque::Foreign | Opaque::Class) => true,
            _ => value.as_callable().is_some(),
        };
        let are_paths = positional.iter().all(|value| self.is_path_like(value));
        match (path, positional) {
            ("functools.partial", [function, ..]) => is_function(function),
            ("concurrent.futures.ThreadPoolExecutor", []) => named.iter().all(|&(keyword, value)| match keyword {
                "max_workers" => is_count(value) && value.integer(t) != Some(t.int(0)),
                _ => keyword == "thread_name_prefix",
            }),
            ("types.SimpleNamespace", []) => true,
            ("contextvars.ContextVar", [name]) => self.is_text(name) && named.iter().all(|named| named.0 == "default"),
            _ if !named.is_empty() => false,
            (_, []) if lists(WITHOUT_ARGUMENTS, path) => true,
            _ if lists(PATHS, path) => are_paths,
            (_, [_]) if lists(ON_A_PATH, path) => are_paths,
            (_, [count]) if lists(ON_A_COUNT, path) => is_count(count),
            (_, [value]) if lists(ON_A_TEXT, path) => self.is_text(value),
            (_, [_, ..]) if lists(WRITERS, path) => true,
            ("os.path.join", [_, ..]) => are_paths,
            ("sys.path.insert", [at, _]) => is_count(at),
            ("os.environ.setdefault", [name, value]) => self.fits_environment(name, value),
            ("logging.getLogger", [] | [_]) => positional.iter().all(|name| self.is_text(name)),
            ("logging.StreamHandler", [_]) => true,
            ("logging.Formatter", [format] | [format, _]) => self.is_format(format),
            ("warnings.filterwarnings" | "warnings.simplefilter", [action]) => {
                text(action).is_some_and(|action| lists(ACTIONS, &action))
            }
            ("collections.defaultdict", [factory]) => is_function(factory) || matches!(factory, Val::None),
            ("itertools.cycle", [items]) => matches!(items, Val::Str(_)) || self.items(items).is_some(),
            ("types.MappingProxyType", [map]) => {
                self.kind(map).is_some_and(|kind| !kind.is_set()) && self.entries(map).is_some()
            }
            ("str.maketrans", [from, to] | [from, to, Val::Str(_)]) => {
                text(from).zip(text(to)).is_some_and(|(from, to)| from.chars().count() == to.chars().count())
            }
            _ => false,
        }
    }

    /// What a known call of `path` gives.
    fn result_of(&mut self, path: &str) -> Val {
        let (module, name) = path.split_once('.').unwrap_or_default();
        if lists("os pathlib", module) {
            self.rely_on(Assumed::Imports);
        }
        match (module, name) {
            ("logging", "getLogger") => Made::Logger.value(),
            ("logging", "NullHandler" | "StreamHandler") => Made::Handler.value(),
            ("pathlib", _) => Made::Path.value(),
            ("decimal", "getcontext") => Made::Context.value(),
            ("os", "path.exists" | "path.isdir" | "path.isfile") => self.any(Sort::Bool),
            ("os", "path.split" | "path.splitext") => {
                Val::tuple(self.t, vec![self.any(Sort::Str), self.any(Sort::Str)])
            }
            ("os", _) => self.any(Sort::Str),
            ("time", _) => self.any(Sort::Float),
            _ => inert(),
        }
    }
}
