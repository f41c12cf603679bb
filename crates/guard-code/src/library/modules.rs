//! The modules that are modelled: what is in each.

use guard_smt::Sort;

use crate::exec::{Exec, Flow, Opaque, Val};
use crate::logic::TRUE;
use crate::program::{Provenance, Standard, is_in_stdlib, prelude, provenance};
use crate::syntax::{CompareOp, lists};

const BUILTINS: &str = "len abs min max range int all any sum str float bool bin bytearray bytes callable chr complex \
    dict divmod enumerate exit quit filter format frozenset hex isinstance iter list map next object oct ord pow print repr \
    reversed round set sorted super tuple type zip";

/// The modules and classes with functions that the prelude does not state, and those functions.
const NATIVE: [(&str, &str); 13] = [
    (
        "math",
        "acos acosh asin asinh atan atan2 atanh cbrt ceil comb copysign cos cosh degrees erf erfc exp exp2 expm1 fabs \
        factorial floor fmod gcd hypot isclose isfinite isinf isnan isqrt lcm log log10 log1p log2 pow prod radians sin \
        sinh sqrt tan tanh trunc",
    ),
    ("collections", "Counter OrderedDict defaultdict deque"),
    ("contextlib", ""),
    ("copy", "copy deepcopy"),
    ("dataclasses", "replace"),
    ("itertools", "count cycle groupby"),
    ("logging", "getLogger debug info warning error exception critical"),
    ("logging.Logger", "debug info warning error exception critical"),
    ("random", "choice randint random"),
    ("set", "difference intersection union"),
    ("string", ""),
    ("sys", "exit"),
    ("typing", "cast assert_never"),
];

const LOWERCASE: &str = "abcdefghijklmnopqrstuvwxyz";
const UPPERCASE: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";

const ROUNDINGS: &str = "05UP CEILING DOWN FLOOR HALF_DOWN HALF_EVEN HALF_UP UP";

/// Whether the prelude states `path`, or something in the module or the class that it names.
fn is_stated(path: &str) -> bool {
    let is_there = provenance(path) == Provenance::Standard;
    let is_holder = Standard::at(path).is_some() || (is_in_stdlib(path) && prelude::has_members(path));
    // `os.path_join` is not `os.path.join`, and is not there.
    is_there && (is_holder || prelude::name_for(path).is_some())
}

impl Exec<'_> {
    /// What the dotted `path` names, which must be known to exist.
    pub fn import(&mut self, path: &str) -> Flow<Val> {
        match self.imported(path)? {
            Val::Opaque(what) if !what.is_stream() => self.unsupported(what),
            value => Ok(value),
        }
    }

    /// What the dotted `path` names.
    pub fn imported(&mut self, path: &str) -> Flow<Val> {
        let (t, (module, name)) = (self.t, path.rsplit_once('.').unwrap_or(("", path)));
        let mut modules = NATIVE.iter();
        let is_modelled = match module {
            _ if is_stated(path) => true,
            "" => lists(BUILTINS, name) || modules.any(|known| known.0 == name),
            "str" => crate::program::has_attribute("str", name) && name != "maketrans" && !name.starts_with('_'),
            _ => modules.any(|known| known.0 == module && lists(known.1, name)),
        };
        let text = |parts: &[&str]| Ok(Val::Str(t.text(&parts.concat())));
        match path {
            _ if !module.is_empty() && self.program.is_reassigned(name) => {
                self.unsupported(format_args!("`{path}`, which the module may assign,"))
            }
            _ if is_modelled => Ok(Val::path(path)),
            "contextlib.suppress" if let Some(class) = self.prelude_name(name) => class,
            _ if provenance(path) == Provenance::Standard
                && let Some(value) = self.stated_constant(path) =>
            {
                value
            }
            _ if let Some(flag) = super::pattern_flag(name).filter(|_| module == "re") => Ok(Val::Int(t.int(flag))),
            _ if path.strip_prefix("decimal.ROUND_").is_some_and(|rounding| lists(ROUNDINGS, rounding)) => {
                text(&[name])
            }
            "math.pi" => self.float(std::f64::consts::PI).map(Val::Float),
            "math.tau" => self.float(std::f64::consts::TAU).map(Val::Float),
            "math.e" => self.float(std::f64::consts::E).map(Val::Float),
            "math.inf" => self.float(f64::INFINITY).map(Val::Float),
            "math.nan" => self.float(f64::NAN).map(Val::Float),
            "sys.platform" | "os.name" => Ok(Val::Str(t.abstracted(path, &[TRUE], Sort::Str, |_, _| TRUE))),
            "__name__" => Ok(Val::Str(t.var("the name of the module", Sort::Str))),
            "sys.maxsize" => Ok(Val::Int(t.int(i64::MAX))),
            "string.ascii_lowercase" => text(&[LOWERCASE]),
            "string.ascii_uppercase" => text(&[UPPERCASE]),
            "string.ascii_letters" => text(&[LOWERCASE, UPPERCASE]),
            "string.digits" => text(&["0123456789"]),
            "string.octdigits" => text(&["01234567"]),
            "string.hexdigits" => text(&["0123456789abcdefABCDEF"]),
            "string.whitespace" => text(&[" \t\n\r\x0b\x0c"]),
            "string.punctuation" => text(&[r##"!"#$%&'()*+,-./:;<=>?@[\]^_`{|}~"##]),
            _ => Ok(self.program.exception(path).map_or_else(|| Val::Opaque(Opaque::Named(path.into())), Val::class)),
        }
    }

    /// Any value that a function of `random` can give.
    pub(super) fn random(&mut self, name: &str, args: &[Val]) -> Flow<Val> {
        let t = self.t;
        let between = |this: &mut Self, low, high, class: &str| {
            this.raise_if(t.lt(high, low), class, "there is nothing to choose from")?;
            let chosen = t.var("a random number", Sort::Int);
            this.assume(t.between(low, chosen, high)).map(|()| chosen)
        };
        match (name, args) {
            ("randint", &[Val::Int(low), Val::Int(high)]) => between(self, low, high, "ValueError").map(Val::Int),
            ("choice", [among]) if matches!(among, Val::Str(_)) || self.items(among).is_some() => {
                let last = t.plus(self.len(among)?, -1);
                between(self, t.int(0), last, "IndexError").and_then(|at| self.subscript(among, &Val::Int(at)))
            }
            ("random", []) => {
                let (zero, one) = (self.float(0.0)?, self.float(1.0)?);
                let chosen = t.var("a random number", t.sort(zero));
                let is_within = t.and(t.related(CompareOp::Le, zero, chosen), t.related(CompareOp::Lt, chosen, one));
                self.assume(is_within).map(|()| Val::Float(chosen))
            }
            _ => self.unsupported(format_args!("this call of `random.{name}`")),
        }
    }
}
