//! Text of which only a part is known.
//!
//! A value is a plain string in which each unknown stretch is one [`Hole`], written as one of the code points that
//! Unicode sets aside for a program's internal use. So `docs/*.md` is `docs/`, a hole and `.md`, and everything that
//! works on strings, from option parsing to the shell parser itself, works on partly known ones.

use std::borrow::Cow;

macro_rules! holes {
    ($($(#[$doc:meta])* $name:ident = $code:literal, $shown:literal;)*) => {
        /// An unknown stretch of text, or a mark that says something of the text round it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Hole { $($(#[$doc])* $name),* }

        impl Hole {
            pub const ALL: &[Self] = &[$(Self::$name),*];

            pub const fn as_str(self) -> &'static str {
                match self { $(Self::$name => $code),* }
            }

            fn shown(self) -> &'static str {
                match self { $(Self::$name => $shown),* }
            }
        }
    };
}

holes! {
    /// Anything.
    Any = "\u{fdd0}", "<unknown>";
    /// Anything, from the network.
    Download = "\u{fdd1}", "<downloaded>";
    /// Anything, from a decoder.
    Decoded = "\u{fdd2}", "<decoded>";
    /// Anything, from a local file.
    File = "\u{fdd3}", "<file contents>";
    /// Anything, from a listing of the environment.
    Environment = "\u{fdd4}", "<environment>";
    /// A glob's `*`: a part of a name, for every file that fits. It does not start a name with a dot.
    Star = "\u{fdd5}", "*";
    /// Like `Star`, and for hidden files too.
    Every = "\u{fdd6}", "*";
    /// Like `Star`, but only for some of the files that fit.
    Visible = "\u{fdd7}", "*";
    /// Like `Every`, but only for some of the files that fit.
    Part = "\u{fdd8}", "*";
    /// A glob's `?`.
    One = "\u{fdd9}", "?";
    /// Any number of folders, standing where one name would.
    Folders = "\u{fdda}", "**";
    /// Like `Folders`, but never `.git`.
    Sources = "\u{fddb}", "**";
    /// A whole number above zero.
    Positive = "\u{fddc}", "<number>";
    /// A whole number, or nothing.
    Number = "\u{fddd}", "<number>";
    /// A date, a hash, a user or a branch, or nothing. It has no blanks and no `..`, and starts with a letter or a digit.
    Token = "\u{fdde}", "<name>";
    /// The letters and digits that make a new name unique.
    Fresh = "\u{fddf}", "XXXXXX";
    /// A mark: this stands for several words, and a file name with a blank in it would be cut in two.
    Split = "\u{fde0}", "";
    /// A mark: this is one value that may occur, not one that will.
    Perhaps = "\u{fde1}", "";
    /// A mark that opens a listing: each record after it may occur any number of times, in any order.
    Listing = "\u{fde2}", "";
    /// A mark: what follows is one of any number of words or lines, so text joined to it is not joined to the others.
    Several = "\u{fde3}", "";
    /// Anything. Right after a path's first slash, it is the rest of where a program or a package is installed.
    Installed = "\u{fde4}", "<installed>";
    /// Anything, from a search path that the command was started with.
    Inherited = "\u{fde5}", "<inherited>";
}

const FIRST: u32 = 0xfdd0;

impl Hole {
    pub fn of(c: char) -> Option<Self> {
        Self::ALL.get((c as u32).wrapping_sub(FIRST) as usize).copied()
    }

    pub fn char(self) -> char {
        char::from_u32(FIRST + self as u32).unwrap_or_default()
    }

    /// Whether it can be any text at all.
    pub fn is_wild(self) -> bool {
        self.is_origin() || matches!(self, Self::Any | Self::Listing | Self::Installed | Self::Inherited)
    }

    /// Whether it says where a text came from, which then holds for whatever is made of that text.
    pub fn is_origin(self) -> bool {
        matches!(self, Self::Download | Self::Decoded | Self::File | Self::Environment)
    }

    /// Whether it is filled by the names of files on disk.
    pub fn is_name(self) -> bool {
        matches!(self, Self::Star | Self::Every | Self::Visible | Self::Part | Self::One) || self.is_folders()
    }

    pub fn is_folders(self) -> bool {
        matches!(self, Self::Folders | Self::Sources)
    }

    pub fn is_mark(self) -> bool {
        matches!(self, Self::Split | Self::Perhaps | Self::Several)
    }

    pub fn is_numeric(self) -> bool {
        matches!(self, Self::Positive | Self::Number)
    }

    pub fn may_be_empty(self) -> bool {
        !matches!(self, Self::One | Self::Positive | Self::Fresh)
    }

    /// Whether the hole can hold `c`, as its first character or a later one.
    pub fn admits(self, c: char, is_first: bool) -> bool {
        match self {
            Self::Star | Self::Every | Self::Visible | Self::Part | Self::One => c != '/',
            Self::Positive => c.is_ascii_digit() && !(is_first && c == '0'),
            Self::Number => c.is_ascii_digit() || is_first && c == '-',
            Self::Token if !is_first => !c.is_whitespace() && c != ':',
            Self::Token | Self::Fresh => c.is_alphanumeric(),
            Self::Split | Self::Perhaps | Self::Several => false,
            _ => true,
        }
    }
}

pub(crate) const ANY: &str = Hole::Any.as_str();

pub(crate) fn is_hole(c: char) -> bool {
    Hole::of(c).is_some()
}

pub(crate) fn holes(text: &str) -> impl Iterator<Item = Hole> + Clone {
    (if text.is_ascii() { "" } else { text }).chars().filter_map(Hole::of)
}

pub(crate) fn is_known(text: &str) -> bool {
    holes(text).next().is_none()
}

pub(crate) fn has(text: &str, hole: Hole) -> bool {
    holes(text).any(|found| found == hole)
}

pub(crate) fn is_wild(text: &str) -> bool {
    holes(text).any(Hole::is_wild)
}

/// Whether `text`, where it is split into words, may give any words at all.
pub(crate) fn splits_wild(text: &str) -> bool {
    holes(text).any(|hole| hole.is_wild() && hole != Hole::Installed)
}

/// The rest of `path`, if it starts at what is installed and has no hidden name, nor a `..` that could lead away.
pub(crate) fn below_installed(path: &str) -> Option<&str> {
    let rest = path.strip_prefix('/')?.strip_prefix(Hole::Installed.char())?;
    let stays = |name: &str| !name.trim_start_matches(is_hole).starts_with("..") && !name.starts_with('.');
    let is_plain = rest.split('/').all(stays) && holes(rest).all(|hole| hole.is_name() || hole.is_mark());
    (is_plain && (rest.is_empty() || rest.starts_with('/'))).then_some(rest)
}

/// Whether `text` starts with something that can be anything, such as an option.
pub(crate) fn starts_wild(text: &str) -> bool {
    text.chars()
        .map(Hole::of)
        .find(|hole| !hole.is_some_and(|hole| hole.is_mark() || hole == Hole::Token))
        .flatten()
        .is_some_and(Hole::is_wild)
}

/// Whether `text` is empty, if that is known. A file's name never is.
pub(crate) fn is_empty(text: &str) -> Option<bool> {
    let may_vanish = |c: char| Hole::of(c).is_some_and(|hole| hole.may_be_empty() && !hole.is_name());
    if text.chars().all(may_vanish) { text.is_empty().then_some(true) } else { Some(false) }
}

/// `text` with each hole replaced by what `fill` gives for it.
pub(crate) fn fill<'a>(text: &'a str, fill: impl Fn(Hole) -> &'static str) -> Cow<'a, str> {
    if is_known(text) {
        return Cow::Borrowed(text);
    }
    let mut filled = String::with_capacity(text.len());
    for c in text.chars() {
        match Hole::of(c) {
            Some(hole) => filled.push_str(fill(hole)),
            None => filled.push(c),
        }
    }
    Cow::Owned(filled)
}

/// `text` for a person, without its middle if it is long.
pub(crate) fn show(text: &str) -> String {
    guard_core::text::one_line(&with_holes_shown(&shortened(text, 100))).to_string()
}

/// `text`, whole, with a sign or a word for each hole.
pub(crate) fn with_holes_shown(text: &str) -> Cow<'_, str> {
    fill(text, Hole::shown)
}

/// About `length` bytes from the two ends of `text`.
pub(crate) fn shortened(text: &str, length: usize) -> Cow<'_, str> {
    if text.len() <= length {
        return Cow::Borrowed(text);
    }
    let (start, end) = (text.floor_char_boundary(length / 2), text.floor_char_boundary(text.len() - length / 2));
    Cow::Owned(format!("{}...{}", &text[..start], &text[end..]))
}

pub(crate) fn unmarked(text: &str) -> Cow<'_, str> {
    fill(text, |hole| if hole.is_mark() { "" } else { hole.as_str() })
}

/// `text` as it stands once only some of the files that it names are left.
pub(crate) fn narrowed(text: &str) -> Cow<'_, str> {
    fill(text, |hole| match hole {
        Hole::Star => Hole::Visible.as_str(),
        Hole::Every => Hole::Part.as_str(),
        _ => hole.as_str(),
    })
}

/// Anything at all, from wherever `sources` came from.
pub(crate) fn derived<'a>(sources: impl IntoIterator<Item = &'a str>) -> String {
    let mut text = String::new();
    for hole in sources.into_iter().flat_map(holes) {
        if hole.is_origin() && !has(&text, hole) {
            text.push(hole.char());
        }
    }
    if text.is_empty() { ANY.to_owned() } else { text }
}

/// Whether `text` is a whole number or nothing, whatever fills its holes.
pub(crate) fn is_numeric(text: &str) -> bool {
    let is_digits = |c: char| c.is_ascii_digit() || Hole::of(c).is_some_and(|hole| hole.is_numeric() || hole.is_mark());
    text.strip_prefix('-').unwrap_or(text).chars().all(is_digits)
}

/// A text that covers both `a` and `b`.
pub(crate) fn join(a: &str, b: &str) -> String {
    match () {
        () if a == b => a.to_owned(),
        () if is_numeric(a) && is_numeric(b) => Hole::Number.as_str().to_owned(),
        () => derived([a, b]),
    }
}

/// The records of a listing, each without the newline or NUL that ends it.
pub(crate) fn records(text: &str) -> Option<impl Iterator<Item = &str>> {
    let listed = text.strip_prefix(Hole::Listing.as_str()).filter(|listed| !has(listed, Hole::Listing))?;
    Some(listed.split_terminator(['\n', '\0']))
}

/// A listing of `records`, each followed by `end`.
pub(crate) fn listing<S: AsRef<str>>(records: impl IntoIterator<Item = S>, end: char) -> String {
    let mut text = Hole::Listing.as_str().to_owned();
    for record in records {
        if record.as_ref().contains(['\n', '\0']) {
            return ANY.to_owned();
        }
        text.push_str(record.as_ref());
        text.push(end);
    }
    text
}

/// Whether an unquoted expansion or `xargs` may make other words of `name`.
pub(crate) fn is_splittable(name: &str) -> bool {
    name.contains([' ', '\t', '\n', '\'', '"', '\\', '*', '?'])
}

/// Whether `word` is one of the blank-separated words of `list`.
pub(crate) fn is_listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}
