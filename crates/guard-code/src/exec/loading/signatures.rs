//! The arguments that the top level may give to those functions of the standard library that are not modelled.

use super::foreign;
use super::made::Made;
use crate::exec::{Exec, Val};
use crate::syntax::{Expr, ExprKind, lists};

const PATHS: &str = "pathlib.Path pathlib.PurePath pathlib.PurePosixPath";
const ON_A_PATH: &str = "os.path.abspath os.path.basename os.path.dirname os.path.exists os.path.expanduser \
    os.path.isdir os.path.isfile os.path.normpath os.path.realpath os.path.split os.path.splitext sys.path.append";
const WITHOUT_ARGUMENTS: &str = "collections.OrderedDict collections.defaultdict datetime.date.today \
    datetime.datetime.now decimal.getcontext itertools.count logging.NullHandler logging.StreamHandler os.getcwd \
    pathlib.Path.cwd pathlib.Path.home queue.LifoQueue queue.PriorityQueue queue.Queue queue.SimpleQueue random.Random \
    random.seed threading.Condition threading.Event threading.Lock threading.RLock threading.Semaphore threading.local \
    time.monotonic time.perf_counter time.time weakref.WeakKeyDictionary weakref.WeakSet weakref.WeakValueDictionary";
const ON_A_COUNT: &str = "itertools.count queue.Queue random.Random random.seed threading.BoundedSemaphore \
    threading.Semaphore";
const ON_A_TEXT: &str = "contextvars.ContextVar operator.attrgetter operator.methodcaller re.escape string.Template";
const WRITERS: &str = "logging.critical logging.debug logging.error logging.info logging.warning";
const LEVELS: &str = "CRITICAL DEBUG ERROR FATAL INFO NOTSET WARN WARNING";
const ACTIONS: &str = "always default error ignore module once";
/// The parameters of `timedelta`, each with its length in seconds, rounded up.
const UNITS: [(&str, i64); 7] = [
    ("days", 86_400),
    ("seconds", 1),
    ("microseconds", 1),
    ("milliseconds", 1),
    ("minutes", 60),
    ("hours", 3_600),
    ("weeks", 604_800),
];
/// So many of each unit still make a `timedelta`.
const LONGEST: f64 = 1e8;

impl Exec<'_> {
    fn literal_text(&self, value: &Val) -> Option<String> {
        if let Val::Str(text) = value { self.t.as_string(*text) } else { None }
    }

    /// Whether the module itself says nothing of what `value` is.
    fn is_open(&self, value: &Val) -> bool {
        self.is_foreign(value) && Made::of(value).is_none()
    }

    fn is_text(&self, value: &Val) -> bool {
        matches!(value, Val::Str(_)) || self.is_open(value)
    }

    pub(super) fn is_path_like(&self, value: &Val) -> bool {
        self.is_text(value) || Made::of(value) == Some(Made::Path)
    }

    pub(super) fn is_level(&self, value: &Val) -> bool {
        let is_other = || matches!(value, Val::Int(_)) || self.is_open(value);
        self.literal_text(value).map_or_else(is_other, |level| lists(LEVELS, &level))
    }

    /// Whether a function that only declares something takes `args`.
    pub(super) fn fits_declaration(&self, path: &str, positional: usize, args: &[Val]) -> bool {
        match path {
            "typing.TypeVar" => positional != 2 && args.first().is_some_and(|name| self.is_text(name)),
            "typing.NewType" => args.len() == 2,
            _ => true,
        }
    }

    fn duration(&self, positional: &[Val], named: &[(&str, &Val)]) -> Option<Made> {
        let (first, rest) = UNITS.split_at_checked(positional.len())?;
        let by_name = named.iter().map(|(name, count)| Some((rest.iter().find(|unit| unit.0 == *name)?, *count)));
        let mut seconds = 0.0;
        for given in first.iter().zip(positional).map(Some).chain(by_name) {
            let (unit, count) = given?;
            let count = match count {
                _ if self.is_open(count) => LONGEST,
                Val::Float(count) => self.t.as_f64(*count)?,
                _ => self.t.as_i64(count.integer(self.t)?)? as f64,
            };
            seconds += (count.abs() <= LONGEST).then_some(count.abs() * unit.1 as f64)?;
        }
        Some(if seconds < 86_399.0 { Made::Offset } else { Made::Duration })
    }

    /// What `path` gives, if this form of call is known not to raise.
    pub(super) fn known_call(&self, path: &str, call: &Expr, args: &[Val]) -> Option<Val> {
        let t = self.t;
        let ExprKind::Call(_, written, keywords) = &call.kind else { return None };
        if written.iter().any(|arg| matches!(arg.kind, ExprKind::Starred(_))) {
            return None;
        }
        let (positional, named) = args.split_at(args.len().saturating_sub(keywords.len()));
        let named: Vec<(&str, &Val)> = keywords.iter().map(|keyword| keyword.0.as_str()).zip(named).collect();
        let text = |value: &Val| self.literal_text(value);
        let is_count = |value: &Val| value.integer(t).and_then(|count| t.as_i64(count)).is_some_and(|count| count >= 0);
        let is_function = |value: &Val| value.as_callable().is_some() || matches!(value, Val::Opaque(_));
        let is_format = |value: &Val| text(value).is_some_and(|format| format.contains("%(message)s"));
        let are_paths = positional.iter().all(|value| self.is_path_like(value));
        let is_known = match (path, positional) {
            ("datetime.timedelta", _) => return self.duration(positional, &named).map(Made::value),
            ("logging.basicConfig", []) => named.iter().all(|&(keyword, value)| match keyword {
                "level" => self.is_level(value),
                "format" => is_format(value),
                "stream" => self.is_open(value),
                _ => lists("datefmt force", keyword),
            }),
            ("functools.partial", [function, ..]) => is_function(function),
            ("types.SimpleNamespace", []) => named.iter().all(|named| !named.0.is_empty()),
            ("contextvars.ContextVar", [name]) => self.is_text(name) && named.iter().all(|named| named.0 == "default"),
            ("os.getenv", [name]) => self.is_text(name) && named.iter().all(|named| named.0 == "default"),
            _ if !named.is_empty() => false,
            (_, []) if lists(WITHOUT_ARGUMENTS, path) => true,
            _ if lists(PATHS, path) => are_paths,
            (_, [_]) if lists(ON_A_PATH, path) => are_paths,
            (_, [count]) if lists(ON_A_COUNT, path) => is_count(count),
            (_, [value]) if lists(ON_A_TEXT, path) => self.is_text(value),
            (_, [_, ..]) if lists(WRITERS, path) => true,
            ("os.path.join", [_, ..]) => are_paths,
            ("sys.path.insert", [at, _]) => is_count(at),
            ("os.environ.get", [name]) | ("os.getenv" | "os.environ.get", [name, _]) => self.is_text(name),
            ("os.environ.setdefault", [name, value]) => {
                text(name).is_some_and(|name| !name.is_empty() && !name.contains(['=', '\0'])) && self.is_text(value)
            }
            ("logging.getLogger", [] | [_]) => positional.iter().all(|name| self.is_text(name)),
            ("logging.StreamHandler", [_]) => true,
            ("logging.Formatter", [format] | [format, _]) => is_format(format),
            ("warnings.filterwarnings" | "warnings.simplefilter", [action]) => {
                text(action).is_some_and(|action| lists(ACTIONS, &action))
            }
            ("datetime.timezone", [offset] | [offset, Val::Str(_)]) => Made::of(offset) == Some(Made::Offset),
            ("collections.defaultdict", [factory]) => is_function(factory) || matches!(factory, Val::None),
            ("itertools.cycle", [items]) => matches!(items, Val::Str(_)) || self.items(items).is_some(),
            ("types.MappingProxyType", [map]) => {
                self.kind(map).is_some_and(|kind| !kind.is_set()) && self.entries(map).is_some()
            }
            ("str.maketrans", [from, to] | [from, to, Val::Str(_)]) => {
                text(from).zip(text(to)).is_some_and(|(from, to)| from.chars().count() == to.chars().count())
            }
            _ => false,
        };
        is_known.then(|| match path.split_once('.') {
            Some(("logging", "getLogger")) => Made::Logger.value(),
            Some(("logging", "NullHandler" | "StreamHandler")) => Made::Handler.value(),
            Some(("pathlib", _)) => Made::Path.value(),
            Some(("decimal" | "os" | "re" | "time", _) | ("collections", "defaultdict")) => foreign(),
            _ => self.unmodelled_definition(),
        })
    }
}
