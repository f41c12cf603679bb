//! The small languages that programs take as arguments. Each is read just far enough to find its effects.

mod awk;
mod databases;
mod javascript;
mod perl;
mod python;
mod sed;

use crate::effects::Access;
use crate::limits;
use crate::model::Language;
use crate::shell::{Arg, Shell, State};
use crate::text::{self, Hole};

/// What a program in one of these languages does besides printing.
#[derive(Debug, PartialEq)]
enum Reach {
    Reads(String),
    Writes(String),
    Runs(String),
    /// It would run this file in place of a library, if there were one.
    Imports(String),
    Environment,
}

/// Whether a program for `jq` may load a file. Only a comment or `module` can stand before an import.
fn imports_module(program: &str) -> bool {
    ["import", "include", "module", "#"].iter().any(|start| program.trim_start().starts_with(start))
}

impl Shell<'_> {
    /// Checks the program `code`, and gives whatever it reads of its own accord. It edits `edited` in place.
    pub(super) fn language(&mut self, language: Language, code: &Arg, edited: &[Arg], state: &State) -> String {
        if code.text.len() > limits::PROGRAM {
            self.log.halt(limits::too_long_program(), code.at);
            return text::ANY.to_owned();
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
            Language::Python => python::read(&filled),
            Language::Jq if imports_module(&filled) => None,
            Language::Jq => Some(if filled.contains("env") || filled.contains("$ENV") {
                vec![Reach::Environment]
            } else {
                Vec::new()
            }),
            Language::Sql(_) | Language::Redis | Language::Mongo => {
                self.database(language, &code.with(filled), state);
                return String::new();
            }
        };
        let Some(reaches) = reaches else {
            self.foreign_code(&code.with(""), state);
            return String::new();
        };
        let mut contents = String::new();
        for reach in reaches {
            match reach {
                Reach::Reads(file) => contents += &self.read(&code.with(file), Access::Read, state),
                Reach::Writes(file) => {
                    self.change(&code.with(file), Access::Write, state);
                    edited
                        .iter()
                        .filter(|file| file.text != code.text)
                        .for_each(|file| contents += &self.read(file, Access::Read, state));
                }
                Reach::Runs(command) => {
                    self.foreign_code(&code.with(""), state);
                    self.scope.input = text::derived([&*self.scope.input]).into();
                    self.shell_command(&code.with(command), true, state);
                }
                Reach::Imports(file) => {
                    if state.variables.contains_key("PYTHONPATH") || self.written(&code.with(&file), state).is_some() {
                        self.script(&code.with(file), false, state);
                    }
                }
                Reach::Environment => contents.push(Hole::Any.char()),
            }
        }
        contents
    }
}
