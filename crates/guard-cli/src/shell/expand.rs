//! Word expansion: tildes, substitutions, field splitting and globs.

use super::state::{Flow, include};
use super::{Exit, Shell, State, States};
use crate::limits;
use crate::pattern::Pattern;
use crate::syntax::{At, List, Part, Word, name_length};
use crate::text::{self, ANY, Hole};

/// The name that stands for the pipe of a process substitution.
pub(crate) const PIPE_PREFIX: &str = "/dev/fd/6";

/// One argument of a command.
#[derive(Clone, Debug, Default)]
pub(crate) struct Arg {
    pub text: String,
    pub at: At,
    /// Whether it stands for any number of arguments of this form.
    pub is_many: bool,
}

impl Arg {
    pub fn new(text: impl Into<String>, at: At) -> Self {
        Self { text: text.into(), at, is_many: false }
    }

    /// The same argument with another text.
    pub fn with(&self, text: impl Into<String>) -> Self {
        Self { text: text.into(), ..*self }
    }
}

/// A stretch of a word after its expansions, and before splitting.
pub(super) enum Piece {
    Quoted(String),
    /// Unquoted text of the word itself: it is a pattern, but is not split.
    Bare(String),
    /// The unquoted result of an expansion.
    Loose(String),
    /// The gap between two items of `"$@"`.
    Gap,
}

/// The decisions of one expansion that can go several ways. It is run again for each.
#[derive(Default)]
pub(super) struct Choices {
    /// Each decision, with the number of options that it had.
    made: Vec<(usize, usize)>,
    next: usize,
    /// The status of the last command substitution.
    pub substituted: Option<Exit>,
}

/// Past this many decisions in one command, the options of a further one are merged.
const MOST_CHOICES: usize = 4;

impl Shell<'_> {
    /// Runs `body` once for each way that its calls of [`choose`](Self::choose) can go.
    pub fn forking(&mut self, state: State, mut body: impl FnMut(&mut Self, State) -> States) -> States {
        let outer = std::mem::take(&mut self.choices);
        let mut states = body(self, state.clone());
        while let Some((choice, options)) = self.choices.made.pop() {
            if choice + 1 < options && !self.log.is_halted {
                self.choices.made.push((choice + 1, options));
                (self.choices.next, self.choices.substituted) = (0, None);
                body(self, state.clone()).into_iter().for_each(|state| include(&mut states, state));
            }
        }
        self.choices = outer;
        states
    }

    /// One of `options`, or nothing if there have been too many decisions.
    pub fn choose(&mut self, options: usize) -> Option<usize> {
        let choices = &mut self.choices;
        if options == 1 {
            return Some(0);
        } else if choices.next == choices.made.len() {
            if choices.next >= MOST_CHOICES || !(1..=64).contains(&options) {
                return None;
            }
            choices.made.push((0, options));
        }
        choices.next += 1;
        Some(choices.made[choices.next - 1].0).filter(|&choice| choice < options)
    }

    /// One of `texts`, or a text that covers them all.
    pub fn choose_text(&mut self, texts: &[&str]) -> String {
        self.choose(texts.len()).map_or_else(|| text::derived(texts.iter().copied()), |choice| texts[choice].to_owned())
    }

    pub(super) fn arguments(&mut self, words: &[Word], state: &mut State) -> Vec<Arg> {
        let mut args = Vec::with_capacity(words.len());
        words.iter().for_each(|word| self.fields(word, state, &mut args));
        args
    }

    /// Adds the arguments that `word` expands to.
    pub(super) fn fields(&mut self, word: &Word, state: &mut State, args: &mut Vec<Arg>) {
        if let Some(plain) = word.bare().filter(|text| text.is_ascii() && !text.contains(['*', '?', '[', '~', '('])) {
            return args.push(Arg::new(plain, word.at));
        }
        let is_assignment = matches!(word.parts.first(), Some(Part::Bare(text)) if name_length(text) > 0 && text[name_length(text)..].starts_with('='));
        let pieces = self.pieces(word, is_assignment, state);
        let needs_separators = pieces.iter().any(|piece| matches!(piece, Piece::Loose(_)));
        let separators = if needs_separators { self.separators(word.at, state) } else { String::new() };
        let mut field = Field::default();
        for piece in &pieces {
            match piece {
                Piece::Quoted(text) => field.push(text, true),
                Piece::Bare(text) => field.push(text, false),
                Piece::Gap => self.finish(&mut field, word.at, state, args),
                Piece::Loose(text) => {
                    // Whether blanks have just ended a field, so that a separator after them ends no other.
                    let mut follows_blanks = false;
                    for c in text.chars() {
                        if !separators.contains(c) {
                            field.push_loose(c, &separators);
                            follows_blanks = false;
                        } else if matches!(c, ' ' | '\t' | '\n') {
                            follows_blanks |= field.exists;
                            self.finish(&mut field, word.at, state, args);
                        } else {
                            field.exists |= !std::mem::take(&mut follows_blanks);
                            self.finish(&mut field, word.at, state, args);
                        }
                    }
                }
            }
        }
        self.finish(&mut field, word.at, state, args);
    }

    pub(super) fn separators(&mut self, at: At, state: &State) -> String {
        let separators = self.variable("IFS", state).first().unwrap_or(" \t\n").to_owned();
        if !text::is_known(&separators) {
            self.doubt(at, "the value of `IFS` is not known");
        }
        separators
    }

    fn finish(&mut self, field: &mut Field, at: At, state: &State, args: &mut Vec<Arg>) {
        let Field { mut text, spelling, exists, has_signs, has_quotes, mut is_many } = std::mem::take(field);
        // An unquoted expansion that gives nothing leaves no argument, and the next one takes its place.
        if !has_quotes && text::is_empty(&text).is_none() && !text::is_wild(&text) && self.choose(2) == Some(1) {
            return;
        }
        if has_signs && !state.options.noglob {
            let star = if state.options.dotglob { Hole::Every } else { Hole::Star };
            let glob = |name: &str| match name {
                "**" => format!("{}/{}", Hole::Sources.as_str(), star.as_str()),
                _ => Pattern::new(name).names(star),
            };
            let globbed = spelling.split('/').map(glob).collect::<Vec<_>>().join("/");
            // `**/` also matches no folder at all.
            let globbed = globbed.replace(
                &[Hole::Sources.as_str(), "/", star.as_str(), "/"].concat(),
                &[Hole::Sources.as_str(), "/"].concat(),
            );
            if globbed != text {
                (text, is_many) = (globbed, true);
                if state.options.nullglob && self.choose(2) == Some(1) {
                    return;
                }
            }
        }
        if exists && self.step(at) {
            args.push(Arg { is_many: is_many || text::has(&text, Hole::Split), text, at });
        }
    }

    /// What `word` expands to where it is neither split nor globbed.
    pub(super) fn string(&mut self, word: &Word, state: &mut State) -> String {
        self.joined(word, false, state)
    }

    /// [`string`](Self::string), where with `is_assignment` a tilde also expands after `=` and `:`.
    pub(super) fn joined(&mut self, word: &Word, is_assignment: bool, state: &mut State) -> String {
        let mut joined = String::new();
        for piece in self.pieces(word, is_assignment, state) {
            match piece {
                Piece::Quoted(text) | Piece::Bare(text) | Piece::Loose(text) if joined.is_empty() => joined = text,
                Piece::Quoted(text) | Piece::Bare(text) | Piece::Loose(text) => joined.push_str(&text),
                Piece::Gap => joined.push(' '),
            }
        }
        if joined.len() > limits::TEXT { text::derived([&*joined]) } else { joined }
    }

    pub(super) fn pattern(&mut self, word: &Word, state: &mut State) -> Pattern {
        let mut spelling = String::new();
        for piece in self.pieces(word, false, state) {
            match piece {
                Piece::Quoted(text) => Pattern::escape_into(&mut spelling, &text),
                Piece::Bare(text) | Piece::Loose(text) => spelling.push_str(&text),
                Piece::Gap => spelling.push(' '),
            }
        }
        Pattern::new(&spelling)
    }

    pub(super) fn pieces(&mut self, word: &Word, is_assignment: bool, state: &mut State) -> Vec<Piece> {
        let mut pieces = Vec::with_capacity(word.parts.len());
        for (index, part) in word.parts.iter().enumerate() {
            match part {
                Part::Bare(text) if text.contains('~') => {
                    let place = (index == 0, index + 1 == word.parts.len());
                    self.tildes((text, word.at), place, is_assignment, state, &mut pieces);
                }
                _ => self.part(part, false, word.at, state, &mut pieces),
            }
        }
        pieces
    }

    fn tildes(
        &mut self,
        (text, word_at): (&str, At),
        (is_first, is_last): (bool, bool),
        is_assignment: bool,
        state: &State,
        pieces: &mut Vec<Piece>,
    ) {
        let mut from = 0;
        for (at, _) in text.match_indices('~') {
            let follows_sign = text[..at].ends_with(':')
                || is_first && text.find('=').is_some_and(|sign| sign + 1 == at && name_length(text) == sign);
            let length = text[at..].find(['/', ':']).or(is_last.then_some(text.len() - at));
            let Some(length) = length.filter(|_| at >= from && (at == 0 && is_first || is_assignment && follows_sign))
            else {
                continue;
            };
            let home = &self.world.home;
            let folder = match &text[at + 1..at + length] {
                "" => self.variable("HOME", state).first().unwrap_or(home).to_owned(),
                "+" => self.variable("PWD", state).first().unwrap_or(ANY).to_owned(),
                "-" => self.variable("OLDPWD", state).first().unwrap_or(ANY).to_owned(),
                "root" => "/root".to_owned(),
                user if user == guard_rules::path::base_name(home) => home.clone(),
                user if crate::syntax::is_name(&user.replace(['-', '.'], "_")) && !user.starts_with('-') => {
                    self.doubt(word_at, format!("the home directory of `{user}` is not known"));
                    format!("/home/{user}")
                }
                user if user.trim_start_matches(['+', '-']).parse::<u32>().is_ok() => ANY.to_owned(),
                _ => continue,
            };
            pieces.extend([Piece::Bare(text[from..at].to_owned()), Piece::Quoted(folder)]);
            from = at + length;
        }
        pieces.push(Piece::Bare(text[from..].to_owned()));
    }

    pub(super) fn part(&mut self, part: &Part, is_quoted: bool, at: At, state: &mut State, pieces: &mut Vec<Piece>) {
        let result = if is_quoted { Piece::Quoted } else { Piece::Loose };
        match part {
            _ if state.flow != Flow::Next || !self.step(at) => {}
            Part::Bare(text) if !is_quoted => pieces.push(Piece::Bare(text.clone())),
            Part::Bare(text) | Part::Quoted(text) => pieces.push(Piece::Quoted(text.clone())),
            Part::DoubleQuoted(parts) if parts.is_empty() => pieces.push(Piece::Quoted(String::new())),
            Part::DoubleQuoted(parts) => parts.iter().for_each(|part| self.part(part, true, at, state, pieces)),
            Part::Parameter(parameter) => {
                self.nested(at, |shell| shell.parameter(parameter, is_quoted, at, state, pieces))
            }
            Part::Arithmetic(expression) => {
                let value = self.nested(at, |shell| shell.arithmetic(expression, state));
                pieces.push(result(super::arithmetic::spell(value)));
            }
            Part::Substitution(list) => {
                let output = self.capture(list, at, state);
                pieces.push(result(match text::records(&output) {
                    Some(records) => self.choose_text(&records.chain([""]).collect::<Vec<_>>()),
                    None => output.trim_end_matches('\n').replace('\0', ""),
                }));
            }
            Part::Process { body, is_written } => {
                let output = self.nested(at, |shell| {
                    shell.scope.forks += 1;
                    if *is_written {
                        shell.scope.input = text::derived([&*shell.scope.input]).into();
                    }
                    shell.capture(body, at, state)
                });
                if *is_written {
                    state.print(&text::derived([&*output]));
                }
                pieces.push(Piece::Quoted(self.disk.pipe(output)));
            }
            Part::Array(_) => self.unsupported(at, "an array in this place"),
        }
    }

    /// What `list` prints when it runs in a subshell.
    fn capture(&mut self, list: &List, at: At, state: &mut State) -> String {
        let mut child = State { output: Some(String::new()), ..state.clone() };
        child.options.errexit = false;
        let mut endings = self.nested(at, |shell| shell.process(child, |shell, child| shell.list(list, vec![child])));
        let Some(choice) = self.choose(endings.len()) else {
            self.choices.substituted = Some(Exit::Either);
            return text::derived(endings.iter().filter_map(|ending| ending.output.as_deref()));
        };
        let ending = endings.swap_remove(choice);
        (self.choices.substituted, state.failed, state.is_blurred) =
            (Some(ending.exit), ending.failed, ending.is_blurred);
        ending.output.unwrap_or_default()
    }
}

/// The argument that is being put together.
#[derive(Default)]
struct Field {
    text: String,
    /// The same text as a pattern, with its quoted characters escaped.
    spelling: String,
    exists: bool,
    has_signs: bool,
    has_quotes: bool,
    is_many: bool,
}

impl Field {
    fn push(&mut self, text: &str, is_quoted: bool) {
        self.has_quotes |= is_quoted;
        self.exists |= is_quoted || !text.is_empty();
        self.text.push_str(text);
        if is_quoted {
            Pattern::escape_into(&mut self.spelling, text);
        } else {
            self.has_signs |= text.contains(['*', '?', '[', '(']);
            self.spelling.push_str(text);
        }
    }

    fn push_loose(&mut self, c: char, separators: &str) {
        let c = match Hole::of(c) {
            Some(hole) if !hole.is_wild() && separators.chars().any(|c| !c.is_whitespace()) => Hole::Any.char(),
            _ => c,
        };
        if Hole::of(c).is_some_and(|hole| hole.is_wild() || hole.is_name())
            && !std::mem::replace(&mut self.is_many, true)
        {
            self.push(Hole::Split.as_str(), false);
        }
        self.push(c.encode_utf8(&mut [0; 4]), false);
    }
}
