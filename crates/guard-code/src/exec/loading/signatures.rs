//! The arguments that the top level may give to those functions of the standard library that are not modelled.

use super::values::lies_in;
use crate::exec::{Exec, Val};
use crate::syntax::{Expr, ExprKind, lists};

/// The functions that take only strings and paths.
const TEXTUAL: &str = "logging.getLogger os.path pathlib re.escape string.Template";
const WITHOUT_ARGUMENTS: &str = "datetime.date.today decimal.getcontext os.getcwd threading.Event threading.Lock \
    threading.RLock time.monotonic time.perf_counter time.time";
const LEVELS: &str = "CRITICAL DEBUG ERROR FATAL INFO NOTSET WARN WARNING";
const UNITS: &str = "days seconds microseconds milliseconds minutes hours weeks";
/// So many of each unit still make a `timedelta`.
const LONGEST: i64 = 100_000_000;

impl Exec<'_> {
    /// Whether `path` takes `args`, as far as the module itself says what they are.
    pub(super) fn fits_signature(&self, path: &str, call: &Expr, args: &[Val]) -> bool {
        let t = self.t;
        let ExprKind::Call(_, _, keywords) = &call.kind else { return false };
        let (positional, named) = args.split_at(args.len().saturating_sub(keywords.len()));
        let mut named = keywords.iter().map(|keyword| keyword.0.as_str()).zip(named);
        let text = |value: &Val| if let Val::Str(text) = value { t.as_string(*text) } else { None };
        let is_text = |value: &Val| matches!(value, Val::Str(_)) || self.is_foreign(value);
        let is_number = |value: &Val, least: i64| match value.integer(t).and_then(|number| t.as_i64(number)) {
            Some(number) => (least..=LONGEST).contains(&number),
            None => matches!(value, Val::Float(_)) || self.is_foreign(value),
        };
        let is_function = |value: &Val| value.as_callable().is_some() || matches!(value, Val::Opaque(_));
        match (path, positional) {
            _ if lists(WITHOUT_ARGUMENTS, path) => args.is_empty(),
            _ if lies_in(TEXTUAL, path) => positional.iter().all(is_text),
            ("os.getenv" | "os.environ.get", _) => args.first().is_some_and(is_text) && args.len() <= 2,
            ("logging.basicConfig", _) => named
                .all(|(keyword, value)| keyword != "level" || text(value).is_none_or(|level| lists(LEVELS, &level))),
            ("datetime.timedelta", _) => {
                args.iter().all(|arg| is_number(arg, -LONGEST)) && named.all(|(keyword, _)| lists(UNITS, keyword))
            }
            ("threading.Semaphore" | "threading.BoundedSemaphore", _) => args.iter().all(|arg| is_number(arg, 0)),
            ("collections.defaultdict", [factory, ..]) => is_function(factory) || matches!(factory, Val::None),
            ("functools.partial", _) => positional.first().is_some_and(is_function),
            ("str.maketrans", [from, to, ..]) => {
                text(from).zip(text(to)).is_none_or(|(from, to)| from.chars().count() == to.chars().count())
            }
            ("typing.TypeVar", _) => positional.len() != 2 && args.first().is_some_and(is_text),
            ("typing.NewType", _) => args.len() == 2,
            _ => true,
        }
    }
}
