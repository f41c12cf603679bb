//! The immutable classes of the standard library whose instances are modelled. The prelude states what they do.

use crate::syntax::lists;

pub const MICROSECONDS_A_DAY: i128 = 86_400_000_000;
/// The ordinal of 9999-12-31.
pub const LAST_DAY: i128 = 3_652_059;
const MOST_DAYS: i128 = 999_999_999;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standard {
    Bytes,
    Date,
    DateTime,
    Time,
    TimeDelta,
    TimeZone,
    Decimal,
    Fraction,
    Path,
    PurePath,
    Pattern,
    Match,
    Uuid,
    Complex,
}

/// What one field of an instance can hold.
#[derive(Clone, Copy)]
pub enum Part {
    Truth,
    Between(i128, i128),
    Integer,
    Text,
    Float,
    Rational,
    /// A rational that is not negative.
    Size,
}

/// Each class, its name in the prelude, and the paths that name it. The first is that of `type`.
const CLASSES: [(Standard, &str, &str); 14] = [
    (Standard::Bytes, "Bytes", "bytes"),
    (Standard::Date, "Date", "datetime.date"),
    (Standard::DateTime, "DateTime", "datetime.datetime"),
    (Standard::Time, "Time", "datetime.time"),
    (Standard::TimeDelta, "TimeDelta", "datetime.timedelta"),
    (Standard::TimeZone, "TimeZone", "datetime.timezone"),
    (Standard::Decimal, "Decimal", "decimal.Decimal"),
    (Standard::Fraction, "Fraction", "fractions.Fraction"),
    (Standard::PurePath, "PurePath", "pathlib.PurePosixPath pathlib.PurePath"),
    (Standard::Path, "Path", "pathlib.PosixPath pathlib.Path"),
    (Standard::Pattern, "Pattern", "re.Pattern"),
    (Standard::Match, "Match", "re.Match"),
    (Standard::Complex, "Complex", "complex"),
    (Standard::Uuid, "Uuid", "uuid.UUID"),
];

const BYTES: &str = "capitalize center count decode endswith expandtabs find fromhex hex index isalnum isalpha isascii \
    isdigit islower isspace istitle isupper join ljust lower lstrip maketrans partition removeprefix removesuffix \
    replace rfind rindex rjust rpartition rsplit rstrip split splitlines startswith strip swapcase title translate \
    upper zfill";
const DATE: &str = "ctime day fromisocalendar fromisoformat fromordinal fromtimestamp isocalendar isoformat isoweekday \
    max min month replace resolution strftime strptime timetuple today toordinal weekday year";
const TIME: &str = "dst fold fromisoformat hour isoformat max microsecond min minute replace resolution second \
    strftime strptime tzinfo tzname utcoffset";
const DATE_TIME: &str = "astimezone combine date now time timestamp timetz utcfromtimestamp utcnow utctimetuple";
const TIME_DELTA: &str = "days max microseconds min resolution seconds total_seconds";
const PATTERN: &str = "findall finditer flags fullmatch groupindex groups match pattern scanner search split sub subn";
const MATCH: &str = "end endpos expand group groupdict groups lastgroup lastindex pos re regs span start string";

impl Standard {
    pub fn all() -> impl Iterator<Item = Self> {
        CLASSES.iter().map(|known| known.0)
    }

    /// The class that the builtin or the dotted `path` names.
    pub fn at(path: &str) -> Option<Self> {
        CLASSES.iter().find(|known| lists(known.2, path)).map(|known| known.0)
    }

    /// The class that the prelude calls `name`.
    pub fn stated_as(name: &str) -> Option<Self> {
        CLASSES.iter().find(|known| known.1 == name).map(|known| known.0)
    }

    fn row(self) -> (&'static str, &'static str) {
        CLASSES.iter().find(|known| known.0 == self).map(|known| (known.1, known.2)).unwrap_or_default()
    }

    /// Its name in the prelude.
    pub fn stated(self) -> &'static str {
        self.row().0
    }

    pub fn path(self) -> &'static str {
        self.row().1.split(' ').next().unwrap_or_default()
    }

    /// The name by which a counterexample calls it.
    pub fn name(self) -> &'static str {
        if self == Self::Path { "Path" } else { self.path().rsplit('.').next().unwrap_or_default() }
    }

    /// Whether Python counts its instances among those of `other`.
    pub fn is_within(self, other: Self) -> bool {
        self == other || matches!((self, other), (Self::DateTime, Self::Date) | (Self::Path, Self::PurePath))
    }

    /// The class whose fields it has in the prelude.
    pub fn layout(self) -> Self {
        if self == Self::Path { Self::PurePath } else { self }
    }

    /// Its fields, in the prelude's order, if any instance can be an input. Every real instance has such fields.
    pub fn parts(self) -> Option<&'static [Part]> {
        const DAY: i128 = MICROSECONDS_A_DAY;
        const OFFSET: Part = Part::Between(1 - DAY, DAY - 1);
        Some(match self {
            Self::Bytes | Self::Path | Self::PurePath => &[Part::Text],
            Self::Date => &[Part::Between(1, LAST_DAY)],
            Self::DateTime => &[Part::Between(DAY, (LAST_DAY + 1) * DAY - 1), Part::Truth, OFFSET],
            Self::Time => &[Part::Between(0, DAY - 1), Part::Truth, OFFSET],
            Self::TimeDelta => &[Part::Between(-MOST_DAYS * DAY, (MOST_DAYS + 1) * DAY - 1)],
            Self::TimeZone => &[OFFSET],
            Self::Decimal => &[Part::Between(0, 3), Part::Truth, Part::Size, Part::Integer],
            Self::Fraction => &[Part::Rational],
            Self::Complex => &[Part::Float, Part::Float],
            Self::Pattern | Self::Match | Self::Uuid => return None,
        })
    }

    /// Whether no version of Python gives its instances the attribute `name`.
    pub fn lacks(self, name: &str) -> bool {
        let known: &[&str] = match self {
            Self::Bytes => &[BYTES],
            Self::Date => &[DATE],
            Self::DateTime => &[DATE, TIME, DATE_TIME],
            Self::Time => &[TIME],
            Self::TimeDelta => &[TIME_DELTA],
            Self::Pattern => &[PATTERN],
            Self::Match => &[MATCH],
            Self::Path | Self::PurePath => return lists("endswith lower split startswith strip upper", name),
            Self::TimeZone | Self::Decimal | Self::Fraction | Self::Uuid | Self::Complex => return false,
        };
        !name.starts_with('_') && !known.iter().any(|names| lists(names, name))
    }
}

/// The year, month and day with this ordinal, which is at least 1.
pub fn civil(ordinal: i64) -> [i64; 3] {
    // Years start in March here, so that a leap day comes last, and 400 of them repeat.
    let (era, day) = ((ordinal + 305) / 146_097, (ordinal + 305) % 146_097);
    let year = (day - day / 1_460 + day / 36_524 - day / 146_096) / 365;
    let day = day - (365 * year + year / 4 - year / 100);
    let month = (5 * day + 2) / 153;
    [era * 400 + year + month / 10, (month + 2) % 12 + 1, day - (153 * month + 2) / 5 + 1]
}
