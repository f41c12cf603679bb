//! The small languages that programs take as arguments. Each is read just far enough to find its effects.

mod awk;
pub(super) mod cues;
mod databases;
mod javascript;
mod jq;
mod perl;
#[cfg(feature = "python")]
mod python;
pub(super) mod sed;

use crate::effects::{Access, Edits};
use crate::limits;
use crate::model::Language;
use crate::shell::{Arg, Shell, State};
use crate::text::{self, ANY, Hole};

/// A program is followed into this many folders. It is never proved once it has entered one.
const MOST_FOLDERS: usize = 4;

/// What a program in one of these languages does besides printing.
#[derive(Debug, PartialEq)]
#[cfg_attr(not(feature = "python"), expect(dead_code, reason = "some are found only in Python"))]
enum Reach {
    File(Access, String),
    /// It runs this shell text, in a way that is not followed well enough to prove.
    Runs(String),
    Spawns {
        command: Vec<String>,
        is_certain: bool,
    },
    /// It imports this module, for which a file of that name would stand in.
    Imports(String),
    /// It moves to this folder.
    Enters(String),
    /// It reads the variable of this name from the environment.
    Variable(String),
    /// It uses this, whose effects are not known.
    Unfollowed(String),
    /// The same, for something that is made to act on the machine.
    Suspect(String),
}

/// What a program can learn of where it runs.
#[cfg_attr(not(feature = "python"), expect(dead_code, reason = "only Python asks"))]
struct Surroundings {
    home: String,
    cwd: String,
    /// Its arguments, as far as their positions are known.
    arguments: Vec<String>,
}

#[cfg(not(feature = "python"))]
mod python {
    pub(super) fn read(_: &str, _: &super::Surroundings) -> Option<Vec<super::Reach>> {
        Some(vec![super::Reach::Suspect("Python, which this build cannot read".into())])
    }
}

/// Whether `name` is a part of one of Python's clients for HTTP.
fn is_client(name: &str) -> bool {
    text::is_listed("requests httpx aiohttp urllib", name.split('.').next().unwrap_or(name))
}

impl Shell<'_> {
    /// Checks the program `code`, which is given `operands`. Gives whatever it reads of its own accord.
    pub(super) fn language(&mut self, language: Language, code: &Arg, operands: &[Arg], state: &State) -> String {
        if code.text.len() > limits::PROGRAM {
            self.log.halt(limits::too_long_program(), code.at);
            return ANY.to_owned();
        }
        let is_script = !matches!(language, Language::Sql(_) | Language::Redis | Language::Jq);
        // A number cannot change the shape of a program. A date or a name might.
        let filled = text::fill(&code.text, |hole| {
            if hole.is_numeric() || hole == Hole::Fresh {
                "1"
            } else if hole.is_mark() {
                ""
            } else {
                hole.as_str()
            }
        });
        if !text::is_known(&filled) {
            if is_script && code.text.chars().all(|c| text::is_hole(c) || c.is_whitespace()) {
                self.runs_remote_code(&code.text, code.at, state);
            }
            self.give_up(code.at, format!("the program `{}` is not fully known", text::show(&code.text)));
        }
        let reaches = match language {
            Language::Sed => sed::read(&filled),
            Language::Awk => awk::read(&filled),
            Language::Perl => perl::is_pure(&filled).then(Vec::new),
            Language::JavaScript => javascript::read(&filled),
            Language::Python => python::read(&filled, &self.surroundings(operands, state)),
            Language::Jq => jq::read(&filled),
            Language::Sql(_) | Language::Redis | Language::Mongo => {
                self.database(language, &code.with(filled), state);
                return String::new();
            }
        };
        let Some(mut reaches) = reaches else {
            if matches!(language, Language::Perl | Language::JavaScript) {
                self.foreign_code(&code.with(filled), state);
            } else {
                self.give_up(code.at, format!("the program `{}` cannot be read in just one way", text::show(&filled)));
            }
            return String::new();
        };
        // The code may run in any order, so what runs files comes after all that may write them.
        reaches.sort_by_key(|reach| (matches!(reach, Reach::Imports(_)), matches!(reach, Reach::Spawns { .. })));
        let again = reaches.iter().filter_map(|reach| match reach {
            Reach::Spawns { command, is_certain: _ } => {
                Some(Reach::Spawns { command: command.clone(), is_certain: false })
            }
            _ => None,
        });
        let again: Vec<Reach> = again.collect();
        let was_read = |reach: &Reach| match reach {
            Reach::File(Access::Read, file) => Some(file.clone()),
            _ => None,
        };
        let inputs: rustc_hash::FxHashSet<String> = reaches.iter().filter_map(was_read).collect();
        let mut contents = String::new();
        let mut unfollowed = None;
        let has_other_outlet = language == Language::Python
            || reaches.iter().any(|reach| matches!(reach, Reach::File(access, _) if !access.is_read()));
        let mut folders: Vec<State> = Vec::new();
        for reach in reaches.into_iter().chain(again) {
            if !self.step(code.at) {
                break;
            }
            match reach {
                Reach::File(access, file)
                    if language == Language::Python && text::is_wild(&file) && !access.removes() =>
                {
                    unfollowed.get_or_insert_with(|| "a file whose name is not known".to_owned());
                }
                Reach::File(access, file) => {
                    // What it writes is not printed, but may hold what it edits in place.
                    let edited = if language == Language::Python { &[] } else { operands };
                    let edits = if inputs.contains(&file) { Edits::Perhaps } else { Edits::None };
                    let file = code.with(file);
                    for state in [state].into_iter().chain(&folders) {
                        contents += &self.editing(edits, |shell| shell.touch(access, &file, edited, code, state));
                    }
                }
                Reach::Runs(command) => {
                    self.give_up(code.at, "this program runs a command of its own");
                    self.scope.input = text::derived([&*self.scope.input]).into();
                    self.shell_command(&code.with(command), true, state);
                }
                Reach::Spawns { command, is_certain } => {
                    let inner = State { output: None, is_blurred: state.is_blurred || !is_certain, ..state.clone() };
                    self.scope.input = text::derived([&*self.scope.input]).into();
                    let command = command.into_iter().map(|word| Arg::new(word, code.at)).collect();
                    self.run_each(&[command], &inner, &inner);
                    contents.push(Hole::Any.char());
                }
                Reach::Enters(folder) => {
                    let cwd = crate::shell::enter(&folders.last().unwrap_or(state).cwd, &folder);
                    let entered = State { cwd, is_blurred: true, ..state.clone() };
                    self.works_here("os.chdir", code.at, &entered);
                    folders.extend((folders.len() < MOST_FOLDERS).then_some(entered));
                    unfollowed.get_or_insert_with(|| "`os.chdir`".to_owned());
                }
                Reach::Imports(module) => self.imports(&module, code.at, state),
                Reach::Variable(name) => contents += &self.environment_value(&name, state),
                Reach::Unfollowed(what) => drop(unfollowed.get_or_insert(format!("`{what}`"))),
                Reach::Suspect(what) if is_client(&what) && cues::stays_local(&filled) => {
                    unfollowed.get_or_insert_with(|| format!("`{what}`"));
                }
                Reach::Suspect(what) => self
                    .give_up(code.at, format!("the code uses `{}` in a way that is not followed", text::show(&what))),
            }
        }
        // It can put what it is given into an error, or write that to any stream.
        if has_other_outlet && text::has(&(contents.clone() + &self.scope.input), Hole::Environment) {
            self.exposes_environment(code.at, state);
        }
        if let Some(what) = unfollowed {
            self.runs_code(
                format!("the code uses {}, which is not followed", text::show(&what)),
                &filled,
                code.at,
                state,
            );
        }
        contents
    }

    fn surroundings(&mut self, operands: &[Arg], state: &State) -> Surroundings {
        let arguments = operands.iter().take_while(|operand| !operand.is_many);
        Surroundings {
            home: self.variable("HOME", state).first().filter(|home| !home.is_empty()).unwrap_or(ANY).to_owned(),
            cwd: state.cwd.to_string(),
            arguments: arguments.map(|argument| argument.text.clone()).collect(),
        }
    }

    /// Checks what the program `code` does to `file`, and gives what it reads for that.
    fn touch(&mut self, access: Access, file: &Arg, edited: &[Arg], code: &Arg, state: &State) -> String {
        // A number that was filled in may be any other.
        let file = &if text::is_known(&code.text) {
            file.clone()
        } else {
            file.with(file.text.replace('1', Hole::Token.as_str()))
        };
        if access.is_read() {
            return self.read(file, access, state);
        }
        self.change(file, access, state);
        if access == Access::Write {
            self.store(file, ANY, state);
        }
        let edited = edited.iter().filter(|file| file.text != code.text);
        edited.map(|file| self.read(file, Access::Read, state)).collect()
    }
}
