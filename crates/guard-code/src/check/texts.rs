//! Texts worth trying on code that parses them: matches of its patterns, documents, dates, numbers and paths.

use fastrand::Rng;
use guard_smt::Value;

use super::sample::Sample;
use crate::library::Pattern;

/// A word that suggests a format, and some texts of that format or near it.
const FORMATS: [(&str, &[&str]); 13] = [
    ("json", &["{}", "[]", "1", "null", "\"a\"", "[1]", "true", "1.5", "NaN", "[[]]", "[{}]"]),
    ("fromisoformat", &["2024-02-29", "2023-02-29", "2024-01-31T12:00:00", "2024-01-31T12:00:00+01:00", "9999-12-31"]),
    ("strptime", &["2024-02-29", "2023-02-29", "2024-01-31 12:00:00", "31/01/2024", "01/31/2024", "12:30", "2024-1-1"]),
    ("Decimal", &["1.5", "NaN", "Infinity", "0", "1e30", "-1", "0.005", "sNaN"]),
    ("Fraction", &["1/2", "1/0", "1.5"]),
    ("path", &["/", "..", "../a", "/a", "a.b", ".a", "a/", "a.b.c"]),
    ("Path", &["/", "..", "../a", "/a", "a.b", ".a", "a/", "a.b.c"]),
    ("encode", &["\u{e9}", "\u{20ac}"]),
    ("splitlines", &["a\rb", "a\r\nb", "a\x0cb"]),
    (".upper(", &["\u{df}", "\u{131}"]),
    (".casefold(", &["\u{df}"]),
    ("urlparse", &["http://a/b", "http://[", "http://a:b", "a"]),
    (".format(", &["{", "{}", "{a}", "}"]),
];
const VALUES: [&str; 7] = ["null", "0", "-1", "\"a\"", "[]", "{}", "1.5"];
/// No more patterns than this are kept.
const MOST_PATTERNS: usize = 8;

#[derive(Default)]
pub struct Texts {
    patterns: Vec<Pattern>,
    formats: Vec<&'static str>,
    has_documents: bool,
    /// Whether the program encodes a text, which fails on a lone surrogate.
    pub encodes: bool,
}

impl Texts {
    /// Takes note of one line of a program.
    pub fn read(&mut self, line: &str) {
        let suggested = FORMATS.iter().filter(|format| line.contains(format.0));
        self.formats.extend(suggested.flat_map(|format| format.1));
        self.encodes |= line.contains("encode") || line.contains("quote");
        self.has_documents |= line.contains("loads");
        for quote in ['"', '\''] {
            let literals =
                line.split(quote).skip(1).step_by(2).filter(|text| text.contains(['\\', '[', '+', '*', '^', '|']));
            let room = MOST_PATTERNS - self.patterns.len();
            self.patterns.extend(literals.filter_map(|text| Pattern::parse(text, 0).ok()).take(room));
        }
    }

    /// `sample` again, or in upper case if the program changes cases and that is not simply undone.
    pub fn recased(&self, sample: &Sample) -> Sample {
        match sample {
            Sample::Scalar(Value::Str(codes))
                if self.formats.contains(&"\u{df}") && codes.iter().any(|&code| code > 127) =>
            {
                let text: String = codes.iter().filter_map(|&code| char::from_u32(code)).collect();
                Sample::Scalar(Value::text(&text.to_uppercase()))
            }
            _ => sample.clone(),
        }
    }

    /// A text, if the program suggests any. `words` are its own strings.
    pub fn next(&self, random: &mut Rng, words: &[String]) -> Option<String> {
        if self.has_documents && random.bool() {
            let entry = |word: &String| Some(format!("{word:?}: {}", random.choice(VALUES)?));
            return Some(format!("{{{}}}", words.iter().take(6).filter_map(entry).collect::<Vec<_>>().join(", ")));
        }
        let Some(pattern) = random.choice(&self.patterns).filter(|_| self.formats.is_empty() || random.bool()) else {
            return random.choice(&self.formats).map(|&text| text.to_owned());
        };
        let is_strange = random.u8(..4) == 0;
        let text = pattern.sample(random, is_strange);
        Some(match random.u8(..8) {
            0 => text + "\n",
            1 => text + random.choice(["a", "!", " ", "0"])?,
            2 => format!("{}{text}", random.choice(["a", "!", " ", "\n"])?),
            3 => format!("{text} {}", pattern.sample(random, false)),
            _ => text,
        })
    }
}
