//! Ordinary paths, addresses and queries, as languages that have short patterns.
//!
//! All that a pack allows would take a pattern of megabytes. A shape is a guess at the useful part of that, and a schema
//! that has it is then proved like any other.

use std::collections::{BTreeMap, BTreeSet};

use guard_regular::{CharSet, Languages, Pattern, Re};
use guard_rules::places::Zone;
use guard_rules::sql::FILE_ENDINGS;

use crate::Pack;
use crate::rules::{BEFORE_BRACKET, OPENERS, PROTECTED, SECRETS};

/// A character of a file's name, and one that may start it.
const IN_NAME: &str = r#"[^\x00- "%'/:=\\]"#;
const STARTS_NAME: &str = r#"[^\x00- "%'./:=\\~]"#;

/// A character that is not a letter of ASCII, a digit, `-` or `_`, and may end a name.
const SIGN: &str = r"[^\x00-(*-\\^-\x7f\u017f\u212a]";
/// What may be read in hidden folders that hold secrets under other names.
const NOTES_IN_HIDDEN_FOLDERS: &str = r"|\.git|\.cargo/config\.toml|\.(?:cache|cargo|claude|codex|config|gemini)(?:/(?:agents|commands|plans|skills))?(?:/(?:(?:[a-fh-km-rt-z]|s[a-np-z])[\w-]*/)*[\w-]+\.(?:md|txt))?";
/// How the secrets end that have no extension, and those of JSON or YAML before theirs.
const SECRET_ENDINGS: [&str; 6] = ["ntials", "econfig", "sa", "519", "_sk", "istory"];
const SECRET_STEMS: [&str; 3] = ["crets", "tials", "-account"];
/// A hidden name must differ from each listed one within so many letters. More would make a longer pattern.
const TELLING_LETTERS: usize = 3;

/// The shape of the values that `pack` allows on a parameter, if it has one. The parameter `is_workplace` if it only says
/// where the tool works.
pub(super) fn of(languages: &mut Languages, pack: Pack, writes: bool, is_workplace: bool) -> Option<Re> {
    let mut shapes = Shapes(languages);
    match (pack, writes) {
        (Pack::Filesystem, true) if is_workplace => {
            let ways = [shapes.path(writes, true), shapes.just(r"\./?|")];
            Some(shapes.0.or(ways))
        }
        (Pack::Filesystem, _) => Some(shapes.path(writes, true)),
        (Pack::Network, _) => Some(shapes.address()),
        (Pack::Sql, false) => Some(shapes.query()),
        (Pack::Sql, true) | (Pack::Shell | Pack::Command, _) => None,
    }
}

/// The shape of a path where each word of a text is taken for one.
pub(super) fn path_in_one_word(languages: &mut Languages, writes: bool) -> Re {
    Shapes(languages).path(writes, false)
}

/// Shapes for a text that has no one role, the loosest first. Each is a name or a relative path that no pack minds.
pub(super) fn plain(languages: &mut Languages) -> [Re; 2] {
    ["0-9_", ""].map(|starts| Shapes(languages).name(starts))
}

struct Shapes<'a>(&'a mut Languages);

impl Shapes<'_> {
    /// The texts that match all of `pattern`.
    fn just(&mut self, pattern: &str) -> Re {
        let bounds = Pattern::parse(&format!("^(?:{pattern})$"), false).and_then(|pattern| self.0.searching(&pattern));
        bounds.map_or(Re::NONE, |bounds| bounds.lower)
    }

    /// Those of them that do not match all of `refused`, in any case.
    fn but(&mut self, pattern: &str, refused: &str) -> Re {
        let [all, refused] = [self.just(pattern), self.just(&format!("(?is:{refused})"))];
        self.0.minus(all, refused)
    }

    fn optional(&mut self, parts: &[Re]) -> Re {
        let all = self.0.sequence(parts);
        self.0.repeat(all, 0, 1)
    }

    fn any_number(&mut self, parts: &[Re]) -> Re {
        let all = self.0.sequence(parts);
        self.0.star(all)
    }

    /// The shortest endings that show a name to end in none of `marks`. Those of two letters may be all capitals.
    /// A name may also end in one of `signs`.
    fn ending_unlike(&mut self, marks: &[&str], signs: &str) -> Re {
        let shared: BTreeSet<&str> = marks.iter().flat_map(|mark| (1..=mark.len()).map(|at| &mark[at..])).collect();
        let mut endings = vec![self.just(signs)];
        for ending in shared {
            let next = marks.iter().filter_map(|mark| mark.strip_suffix(ending)?.chars().next_back());
            let others = next.map(CharSet::one).collect::<CharSet>().case_folded().complement();
            let capitals = (ending.len() < 2).then_some(('A', 'Z'));
            let usual =
                CharSet::of_ranges([('-', '-'), ('0', '9'), ('_', '_'), ('a', 'z')].into_iter().chain(capitals));
            let spelt = if ending.len() == 1 {
                self.just(&format!("[{ending}{}]", ending.to_uppercase()))
            } else {
                self.0.literal(ending)
            };
            let before = self.0.set(&usual.intersection(&others));
            endings.push(self.0.cat(before, spelt));
        }
        self.0.or(endings)
    }

    /// The shortest starts in lower case that show a name to start with none of `marks`.
    fn start_unlike(&mut self, marks: &[&str]) -> Re {
        let mut rests = BTreeMap::<char, Vec<&str>>::new();
        for mark in marks {
            let mut letters = mark.chars();
            let Some(first) = letters.next() else { return Re::NONE };
            rests.entry(first).or_default().push(letters.as_str());
        }
        let taken: CharSet = rests.keys().copied().map(CharSet::one).collect();
        let mut starts = vec![self.0.set(&CharSet::of_ranges([('a', 'z')]).intersection(&taken.complement()))];
        for (first, rests) in rests {
            let parts = [self.0.char(first), self.start_unlike(&rests)];
            starts.push(self.0.sequence(&parts));
        }
        self.0.or(starts)
    }

    /// How a hidden name may start: unlike any that a zone lists.
    fn hidden(&mut self, writes: bool) -> Re {
        let zones = SECRETS.into_iter().chain(PROTECTED.into_iter().filter(|_| writes));
        let listed: Vec<String> = zones.flat_map(Zone::hidden_names).collect();
        let marks: Vec<&str> = listed.iter().filter_map(|name| name.get(..name.len().min(TELLING_LETTERS))).collect();
        let close = format!("git[aikml]|kee|clan|codec|npmi|DS{}", if writes { "" } else { "|gith" });
        let starts = [self.start_unlike(&marks), self.just(&close)];
        let start = self.0.or(starts);
        self.0.prefixed(".", start)
    }

    fn path(&mut self, writes: bool, has_spaces: bool) -> Re {
        let for_readers = |pattern| if writes { "" } else { pattern };
        let slash = self.just(r"[/\\]");
        let word = format!("{STARTS_NAME}{IN_NAME}*");
        let early_word = [self.but(&word, "id_.*"), self.just("[ '=]+")];
        let words = if has_spaces { self.any_number(&early_word) } else { Re::EMPTY };
        let (hidden, rest) = (self.hidden(writes), self.just(&format!("{IN_NAME}*")));

        let last_word = if writes { self.but(&word, "lau.*") } else { self.just(&word) };
        let folders = [
            self.0.cat(words, last_word),
            self.0.cat(hidden, rest),
            self.just(if writes { r"\.|\.github/(?:workflows|actions|ISSUE_TEMPLATE)" } else { r"\.|\.git" }),
        ];
        let folder = self.0.or(folders);
        let folders = self.any_number(&[folder, slash]);

        let github = self.just(if writes {
            r"(?:\.github/(?:[ABD-GJ-Zabd-gj-z]|[iI][nNsS]|[cC][oO](?:[dDnN]|pilot-)))?"
        } else {
            ""
        });
        let name = [github, self.optional(&[hidden]), words, self.file_name(writes)];
        let whole = format!(
            r"\.env\.(?:example|sample|template|d\.ts)|\.dockerignore|\.github/workflows{}{}",
            for_readers(r"|\.(?:github|vscode|idea)"),
            for_readers(NOTES_IN_HIDDEN_FOLDERS)
        );
        let names = [self.0.sequence(&name), self.just(&whole)];
        let name = self.0.or(names);

        let drive = "(?:[A-Za-z]:)?";
        // The folders at the root that are the system's start with these letters, in either case.
        let top = r"(?:[0-9acf-oqtux-zACF-OQTUX-Z]|[bB][a-np-z]|[dD](?:[a-df-z]|e[a-uw-z])|[eE][a-su-z]|[pP](?:[a-qs-z]|ro[d-z])|[rR][a-tv-z]|[sS][a-x]|[vV][b-z]|[wW][a-hj-z])[\w-]*";
        // In `/var/lib`, the programs with listed secrets start with `r` or `s`.
        let state = for_readers(r"|log|lib/[a-qt-z][\w-]*");
        let scratch = format!("(?:private/)?(?:tmp|var/(?:tmp|folders|www|data{state}))");
        let top = self.but(top, if writes { "home|users|root|usr|s?bin|lib.*" } else { "home|users|root" });
        // In a home folder, a path must go on with a folder that is not hidden.
        let home = format!(r"(?:~|{drive}[/\\](?:root|(?:home|Users)[/\\][\w-]+(?:\.[\w-]+)*))[/\\]");
        let visible = self.but(r"[\w-]+(?: [\w-]+)*", if writes { "library|bin|lau.*" } else { "library" });
        let sources = if writes { "|usr/src" } else { "" };
        let tops = [top, self.just(&format!("{scratch}{sources}"))];
        let rooted = [self.just(drive), slash, self.0.or(tops), slash];
        let homely = [self.just(&home), visible, slash];
        let roots = [self.0.sequence(&rooted), self.0.sequence(&homely), self.just("(?:(?:https?|s3|gs)://)?")];
        let root = self.0.or(roots);
        let usual = [root, folders, name, self.optional(&[slash])];

        let lone = "[af-jm-oqtux-zAF-JM-OQTUX-Z][A-Za-z]{0,8}|[cC]ode|[dD]ata|srv|src|root|repo|workspaces?|projects?|var/(?:tmp|www)";
        let lone = if writes { self.but(lone, "home|users|root|usr|lib.*") } else { self.just(lone) };
        let lone = [self.just(drive), slash, lone, self.optional(&[slash])];
        let highest = format!(r"|\./?||{drive}[/\\]|~/?");
        let at_the_top = format!(r"/[\w-]+\.(?:txt|md|csv|html|log|pdf|png|jpg){}", if writes { "" } else { &highest });
        // It is not `bin` or `Library`, and is too short for a secret or does not end like one.
        let bare =
            self.just("(?:[ac-km-zAC-KM-Z]|[bB][a-hj-z]|[lL][eo])(?:[A-Za-z0-9-]{0,8}|[A-Za-z0-9-]*[0-9a-fh-rt-z])");
        let names = [bare, self.just(r"[\w-]+\.(?:txt|md|csv|html|log|pdf|png|jpg|py|sh|docx|xlsx|zip)")];
        let in_home = [self.just(&home), self.0.or(names), self.optional(&[slash])];
        let homes = if writes { Re::NONE } else { self.just("/(?:home|Users)/[a-z]{1,9}/?") };
        let paths =
            [self.0.sequence(&usual), self.0.sequence(&lone), self.0.sequence(&in_home), homes, self.just(&at_the_top)];
        self.0.or(paths)
    }

    /// The last word of a name. No mark is a whole secret name, so nothing put before it makes one.
    fn file_name(&mut self, writes: bool) -> Re {
        let word = self.just(&format!("{STARTS_NAME}{IN_NAME}*"));
        let pair = self.but("[a-z0-9]{2}", "ba|en|js|jk|ke|kd|ol|pe|p1|pf|pp|tf|ya|ym");
        let more = self.just("[a-z0-9-]{0,7}|operties");
        let others = "[A-Za-z0-9]|[ACDF-IL-NQ-SU-XZ][A-Za-z]{1,8}|BMP|ba[rstz][a-z]{0,3}|JPE?G|PNG|PDF|TXT|js(?:x|onl|on5)?|pe[a-ln-z][a-z]?|pptx?|tf(?:vars)?";
        let extensions =
            [self.0.cat(pair, more), self.just(&format!("{others}{}", if writes { "" } else { "|jsonc" }))];
        let extension = self.0.or(extensions);
        let extension = self.0.prefixed(".", extension);

        let stems = SECRET_STEMS.into_iter().chain(writes.then_some("ncode"));
        let stem = [self.optional(&[word]), self.ending_unlike(&Vec::from_iter(stems), SIGN)];
        let stems = [self.0.sequence(&stem), self.just("[a-z]{1,4}|account")];
        let data = [self.0.or(stems), self.just(r"\.(?:json|ya?ml)")];

        let launchers = if writes { &["hagents", "hdaemons"][..] } else { &[] };
        let ending = self.ending_unlike(&[&SECRET_ENDINGS, launchers].concat(), SIGN);
        let bare = [self.but(&format!("{STARTS_NAME}*"), "id_.*"), ending];

        let names = [
            self.0.cat(word, extension),
            self.0.sequence(&data),
            self.0.sequence(&bare),
            self.just("[a-z]{1,3}|config|history|story|agents"),
        ];
        self.0.or(names)
    }

    /// One word, which starts with a letter or one of `starts`.
    fn name(&mut self, starts: &str) -> Re {
        let wide = r"\xc0-\u017e\u0180-\u02af\u0370-\u167f\u3003-\ud7ff";
        let piece = self.just(&format!(r"[A-Za-z{starts}{wide}][\w{wide}-]*"));
        let unlike = |shapes: &mut Self, marks: &[&str]| {
            let ending = shapes.ending_unlike(marks, &format!("[{wide}]"));
            let ways = [shapes.0.cat(piece, ending), shapes.just(&format!("[A-Za-z{starts}{wide}]{{1,2}}|[a-z]{{3}}"))];
            shapes.0.or(ways)
        };
        let folder = [unlike(self, &["lhost"]), self.0.char('/')];
        let folders = self.any_number(&folder);
        let bare =
            unlike(self, &[&SECRET_ENDINGS[..], &["lhost", "cuum", "eindex", "tdown", "alyze", "alyse"]].concat());
        let keys = self.just("(?is:id_.*)");
        let bare = self.0.minus(bare, keys);
        let extension = self.but("[a-z][a-z0-9]{0,3}", "bak|old|io|me|env|key|kdbx|pem|p12|pfx|ppk|jks|json|ya?ml");
        let file = [piece, self.just(r"(?:\.[\w-]+)*\."), extension];
        let data = [unlike(self, &SECRET_STEMS), self.just(r"\.(?:json|ya?ml)")];
        let names = [bare, self.0.sequence(&file), self.0.sequence(&data)];
        let name = self.0.or(names);
        self.optional(&[folders, name])
    }

    fn address(&mut self) -> Re {
        let byte = "(?:0|[1-9][0-9]{0,2})";
        let first = self.but("[1-9][0-9]{0,2}", "10|100|127|168|169|172|192");
        let rest = self.just(&format!(r"(?:\.{byte}){{3}}"));
        let inner = self.but(r"(?:[A-Za-z0-9_-]+\.)*", ".*[0-9][.-][0-9]+[.-][0-9].*");
        let domain = [inner, self.but("[A-Za-z0-9_-]+", "nip|sslip|xip|lvh|localt.*|traefik"), self.0.char('.')];
        let labels = self.0.sequence(&domain);
        let last = self.but("[A-Za-z]+", "loc.*|int[er].*|wss?|ftp|ht.*|lan|home|corp|svc|arpa");
        let hosts = [self.0.cat(first, rest), self.0.cat(labels, last)];
        let host = self.0.or(hosts);
        let scheme = self.just("(?:(?:https?|wss?|ftp)://)?");
        let port = self.just("(?::[0-9]+)?");
        let authority = self.0.sequence(&[scheme, host, port]);
        // A colon or an `@` could start another address, and so could an `=` before the query.
        let plain =
            r#"[^\s"':=?@\\]"#.replace(r"\s", r"\x00- \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff");
        let colon = "[0-9a-oqrt-z]:[0-9A-Za-z]";
        let step = format!("(?:{plain}|{colon}|@[A-KM-Za-km-z][A-Za-z0-9_-]*/)");
        let query = format!(r"(?:\?(?:{plain}|[=?]|{colon})*)?");
        let tails =
            [self.just(&format!("(?:[/#]{step}*)?{query}")), self.just(&format!("/(?:[A-Za-z0-9_{{]{step}*)?{query}"))];
        // Some parameters with the name of a host hold words.
        let word = self.but("[A-Za-z][A-Za-z0-9_-]*", "localh.*");
        let gap = self.just(",? ");
        let more = self.any_number(&[gap, word]);
        let clone = self.just(r"git@(?:[a-z0-9-]+\.)+(?:com|org|net|io):[\w.-]+(?:/[\w.-]+)*");
        let all = [self.0.cat(authority, tails[0]), tails[1], clone, self.optional(&[word, more])];
        self.0.or(all)
    }

    fn query(&mut self) -> Re {
        let acting = "drop|alter|create|trunca.*|insert|into|delete|update|grant|merge|replace|revoke|attach|copy|call|exec|execute";
        let functions =
            "(?:pg_|lo_|load_|dblink|set_c|setv|nextv|readf|writef|fsd|authentication_s|global_p|sql_l|primary_c).*";
        let marks = format!("from|join|describe|mysql|{}", FILE_ENDINGS.replace(' ', "|"));
        let words = [
            self.but("[A-Za-z_][A-Za-z0-9_]*", &format!("{acting}|{OPENERS}|{functions}|{marks}")),
            self.just("[0-9]+"),
        ];
        let word = self.0.or(words);
        let called = format!("(?:{BEFORE_BRACKET}|{})", BEFORE_BRACKET.to_uppercase());
        // No line starts with a sign that a client takes for a command.
        let sign = r"[ \t\n\r]*[^A-Za-z0-9_;(\\ \t\n\r.!:\u017f\u212a]|[ \t]*[.!:]";
        let bracket = format!(r"[ \t\n\r]*(?:[ \n,]{called}|[,=<>+]| [*/-])(?: ?\({called}?)* ?\(");
        let gap = format!("{sign}|{bracket}");
        // A string in the place of a table may name a file.
        let before_table = r#"(?:(?:from|FROM|From|join|JOIN|Join)[ \t\n\r]+["`\[]?)?"#;
        let before_word = self.just(&format!(r"(?:{gap}|[ \t\n\r]+){before_table}"));
        let steps = [self.just(&gap), self.0.cat(before_word, word)];
        let step = self.0.or(steps);
        let opening = self.just("[ \n]*(?:SELECT|select|Select|WITH|with)");
        let parts = [opening, self.any_number(&[step]), self.just(r"[ \t\n\r]*;?")];
        self.0.sequence(&parts)
    }
}
