//! An answer as it is written, brought to one spelling.

use crate::read::{Mode, Tok, Token, cues, formula_tokens, in_words};

/// Other spellings, and what they stand for.
#[rustfmt::skip]
const SYNONYMS: [(&str, &str); 19] = [
    ("np.pi", "\\pi "), ("math.pi", "\\pi "), ("DNE", "does not exist"),
    ("\\langle", "("), ("\\rangle", ")"), ("⟨", "("), ("⟩", ")"), ("percentage", "percent"), ("pct", "percent"),
    ("per cent", "percent"), ("^{\\text{th}}", ""), ("^{\\text{st}}", ""), ("^{\\text{nd}}", ""), ("^{\\text{rd}}", ""),
    ("^{th}", ""), ("^\\text{th}", ""), ("^{\\prime}", "'"), ("!=", " \\ne "), ("infinity", "\\infty"),
];
/// Whole answers that mean the same as another.
const WORDS: [(&str, &str); 2] = [("true", "\\text{yes}"), ("false", "\\text{no}")];
/// What is said of the empty set, and of all numbers, without spaces.
const EMPTY: [&str; 7] =
    ["nosolution", "nosolutions", "norealsolution", "norealsolutions", "emptyset", "theemptyset", "无解"];
const ALL: [&str; 3] = ["allrealnumbers", "allreals", "ℝ"];

/// An answer's text and its tokens.
pub(super) struct Written {
    pub text: String,
    pub tokens: Vec<Token>,
}

/// `text` with its formulas between `\(` and `\)`, and the mode that it starts in.
fn delimited(text: &str, mode: Mode) -> (String, Mode) {
    let mut text = text.replace("$$", "$");
    // Some data sets escape their backslashes twice.
    if text.contains("\\\\") && text.matches('\\').count() == 2 * text.matches("\\\\").count() {
        text = text.replace("\\\\", "\\");
    }
    // A result may run on past the end of its formula, as `$28$ %` does.
    if mode == Mode::Math && text.matches('$').count() == 1 {
        text = text.replace("$ ", " ");
    }
    let dollars: Vec<usize> =
        text.match_indices('$').map(|(at, _)| at).filter(|&at| !text[..at].ends_with('\\')).collect();
    let is_money = |&at: &usize| text[at + 1..].starts_with(|c: char| c.is_ascii_digit());
    if dollars.len() % 2 == 1 || dollars.iter().all(is_money) {
        let is_delimited = text.find("\\(").or(text.find("\\[")).is_some_and(|open| !text[..open].contains("\\)"));
        return (text, if is_delimited { Mode::Prose } else { mode });
    }
    let (mut all, mut start) = (String::new(), 0);
    for (count, &at) in dollars.iter().enumerate() {
        all.extend([&text[start..at], ["\\(", "\\)"][count % 2]]);
        start = at + 1;
    }
    (all + &text[start..], Mode::Prose)
}

/// `text` without the separators of "1 000 000", the ending of "12th", or the comma of "0,125".
fn numeral(text: &str) -> Option<String> {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    if let Some(places) = text.strip_prefix("0,").filter(|places| places.len() > 2).or(text.strip_prefix("0{,}")) {
        return is_digits(places).then(|| format!("0.{places}"));
    }
    let text = ["st", "nd", "rd", "th"].iter().find_map(|ending| text.strip_suffix(ending)).unwrap_or(text);
    let mut groups = text.split(' ');
    (groups.next().is_some_and(is_digits) && groups.all(|group| group.len() == 3 && is_digits(group)))
        .then(|| text.replace(' ', ""))
}

impl Written {
    pub fn new(text: &str, mode: Mode) -> Self {
        let text = text.trim();
        // An answer starts no line, so a dash before it is no bullet.
        let lexed = |text: String, mode| {
            let text = format!("={text}");
            Self { tokens: formula_tokens(&text, 1..text.len(), mode), text }
        };
        if let Some(numeral) = numeral(text) {
            return lexed(numeral, Mode::Math);
        }
        let (mut text, mode) = delimited(text, mode);
        for (old, new) in SYNONYMS {
            let is_factorial = old == "!=" && !text.contains(" !=");
            if text.contains(old) && !is_factorial {
                text = text.replace(old, new);
            }
        }
        let mut written = lexed(text, mode);
        if written.text.contains("inf") || written.text.contains("oo") {
            let words = written.text[1..].split_inclusive(|c: char| !c.is_alphabetic() && c != '\\');
            let infinite = words.map(|word| match word.trim_end_matches(|c: char| !c.is_alphabetic()) {
                name @ ("inf" | "oo") => word.replace(name, "\\infty"),
                _ => word.to_owned(),
            });
            written = lexed(infinite.collect(), mode);
        }
        if written.is_numeric() {
            return written;
        }
        let words = written.spelling().to_lowercase();
        let tens = (6..words.len().min(8)).chain([5]).find_map(|at| {
            let (tens, ones) = words.split_at_checked(at)?;
            let ones = in_words(ones.trim_start_matches('-').as_bytes()).filter(|ones| (1..10).contains(ones))?;
            Some(in_words(tens.as_bytes()).filter(|tens| (20..100).contains(tens))? + ones)
        });
        match in_words(words.as_bytes()).or(tens) {
            Some(number) => lexed(number.to_string(), Mode::Math),
            None if let Some((_, new)) = WORDS.iter().find(|it| it.0 == words) => lexed((*new).into(), Mode::Math),
            None if EMPTY.contains(&&*words) => lexed("∅".into(), Mode::Math),
            None if ALL.contains(&&*words) => lexed("\\mathbb{R}".into(), Mode::Math),
            None => written,
        }
    }

    pub fn piece(&self, token: &Token) -> &str {
        &self.text[token.range()]
    }

    /// The characters that matter.
    pub fn spelling(&self) -> String {
        let mut spelling = String::new();
        for (at, token) in self.tokens.iter().enumerate() {
            // `1 2` is not `12`.
            let is_apart = at > 0 && token.kind == Tok::Num && self.tokens[at - 1].kind == Tok::Num;
            spelling.extend([if is_apart { " " } else { "" }, self.piece(token)]);
        }
        spelling
    }

    /// Whether it is a number with no word or relation.
    pub fn is_bare_number(&self) -> bool {
        let is_plain = |token: &Token| {
            !matches!(token.kind, Tok::Word(_) | Tok::Rel(_) | Tok::Comma | Tok::Letter | Tok::Postfix(_))
        };
        self.is_numeric() && self.tokens.iter().all(is_plain)
    }

    /// Whether both are only letters, in two orders, and may be words rather than products.
    pub fn is_anagram_of(&self, other: &Self) -> bool {
        let is_word = |it: &Self| {
            it.tokens.len() > 1
                && it.tokens.iter().all(|token| token.kind == Tok::Letter)
                && it.text.contains(['e', 'i', 'o', 'u'])
                && !it.text.contains('\\')
        };
        is_word(self) && is_word(other)
    }

    pub fn is_numeric(&self) -> bool {
        super::find::has_number(&self.tokens)
    }

    pub fn is_decimal(&self) -> bool {
        matches!(&self.tokens[..], [only] if only.kind == Tok::Num && self.piece(only).contains('.'))
    }

    /// `2.74`, if it is `2,74`. A comma before a space parts a list, and one before three digits parts thousands.
    pub fn with_decimal_point(&self) -> Option<Self> {
        let ([whole, comma, places] | [whole, comma, places, Token { kind: Tok::Currency, .. }]) = &self.tokens[..]
        else {
            return None;
        };
        let is_decimal = [whole.kind, comma.kind, places.kind] == [Tok::Num, Tok::Comma, Tok::Num] && !places.spaced;
        is_decimal.then(|| Self::new(&format!("{}.{}", self.piece(whole), self.piece(places)), Mode::Math))
    }

    /// Whether it has words and no mathematics.
    pub fn is_wordy(&self) -> bool {
        let has = |test: fn(Tok) -> bool| self.tokens.iter().any(|token| test(token.kind));
        has(|kind| matches!(kind, Tok::Word(_)))
            && !has(|kind| matches!(kind, Tok::Num | Tok::Constant(_) | Tok::Rel(_)))
    }

    /// Whether it is one word, so that another word is another answer.
    pub fn is_brief(&self) -> bool {
        self.tokens.len() == 1 || self.tokens.len() < 4 && self.tokens.iter().all(|token| token.kind == Tok::Letter)
    }

    /// Whether it says that something is not so.
    pub fn denies(&self) -> bool {
        self.tokens.iter().any(|token| token.cues() & (cues::DENIES | cues::RETRACTS) != 0)
    }

    /// The hour and the minute of `9:45`, and any "am" or "pm".
    pub fn clock(&self) -> Option<([u32; 2], String)> {
        let [hour, Token { kind: Tok::Ratio | Tok::Colon, .. }, minute, rest @ ..] = &self.tokens[..] else {
            return None;
        };
        let below = |token: &Token, limit: u32| self.piece(token).parse().ok().filter(|&number| number < limit);
        let half = rest.iter().map(|token| self.piece(token)).collect::<String>().to_lowercase().replace('.', "");
        let time = [below(hour, 25)?, below(minute, 60).filter(|_| minute.range().len() == 2)?];
        matches!(&*half, "" | "am" | "pm").then_some((time, half))
    }

    /// The letters of `B`, `(B)`, `B, D` or `BD` as they are written, or the letter and the value of `(B) 12`.
    pub fn choice(&self) -> Option<(String, Option<Self>)> {
        let is_label = |token: &&Token| {
            token.range().is_empty()
                || token.kind == Tok::Open(b'(')
                || ["option", "options", "choice"].iter().any(|word| self.piece(token).eq_ignore_ascii_case(word))
        };
        let is_letters = |token: &Token| self.piece(token).bytes().all(|byte| matches!(byte, b'A'..=b'H'));
        let is_mark = |token: &Token| matches!(token.kind, Tok::Close(b'(') | Tok::Stop | Tok::Colon | Tok::Ratio);
        let tokens = &self.tokens[self.tokens.iter().take_while(is_label).count()..];
        let is_link = |token: &&Token| matches!(token.kind, Tok::Comma | Tok::And | Tok::Open(b'(') | Tok::Close(b'('));
        match tokens {
            [only] | [only, Token { kind: Tok::Close(b'('), .. }]
                if matches!(self.piece(only).as_bytes(), [b'a'..=b'h']) =>
            {
                Some((self.piece(only).to_ascii_uppercase(), None))
            }
            [first, ..] if is_letters(first) && tokens.iter().all(|token| is_letters(token) || is_link(&token)) => {
                Some((tokens.iter().filter(|token| is_letters(token)).map(|token| self.piece(token)).collect(), None))
            }
            [letter, mark, rest @ ..] if is_letters(letter) && letter.range().len() == 1 && is_mark(mark) => {
                let is_hedge = |token: &Token| token.kind == Tok::Or || token.range().len() == 1 && is_letters(token);
                let rest = &rest[rest.iter().take_while(|token| is_mark(token)).count()..];
                let value = Self { text: self.text.clone(), tokens: rest.to_vec() };
                (!rest.iter().any(is_hedge))
                    .then(|| (self.piece(letter).to_owned(), (!rest.is_empty()).then_some(value)))
            }
            _ => None,
        }
    }
}
