//! Redirections.

use super::state::Flow;
use super::{Arg, Exit, Shell, State, States};
use crate::effects::Access;
use crate::syntax::{Redirect, Target, Word};
use crate::text::{self, ANY};

/// Where standard output goes.
enum Sink {
    Inherited,
    Elsewhere,
    File(Arg),
    Socket(Arg),
}

fn is_socket(path: &Arg) -> bool {
    path.text.starts_with("/dev/tcp/") || path.text.starts_with("/dev/udp/")
}

impl Shell<'_> {
    /// Runs `body`, which is `program` if it is a simple command, under `redirects`.
    pub(super) fn redirected(
        &mut self,
        redirects: &[Redirect],
        program: Option<&str>,
        mut state: State,
        body: impl FnOnce(&mut Self, State) -> States,
    ) -> States {
        if redirects.is_empty() {
            return body(self, state);
        }
        let outer_input = self.scope.input.clone();
        let (mut sink, mut may_fail, mut merges_errors) = (Sink::Inherited, false, false);
        for redirect in redirects {
            let is_output = matches!(redirect.descriptor, None | Some(1));
            let input = match &redirect.target {
                Target::HereDocument(body) => body.get().map(|body| self.string(body, &mut state)).unwrap_or_default(),
                Target::HereString(word) => self.string(word, &mut state) + "\n",
                Target::Read(word)
                | Target::ReadWrite(word)
                | Target::Write(word)
                | Target::Append(word)
                | Target::Duplicate { word, .. } => {
                    let Some(path) = self.target(word, &mut state) else { return vec![state.ending(Exit::Failure)] };
                    let path = Arg { at: redirect.at, ..path };
                    if let Target::Duplicate { writes, .. } = redirect.target
                        && (!writes || path.text.trim_end_matches('-').bytes().all(|byte| byte.is_ascii_digit()))
                    {
                        if writes {
                            merges_errors |= !is_output || path.text != "2";
                            sink = if is_output && path.text == "2" && !merges_errors { Sink::Elsewhere } else { sink };
                        } else {
                            self.scope.input = text::derived([&*self.scope.input]).into();
                        }
                        continue;
                    }
                    may_fail |= path.text != "/dev/null";
                    if is_socket(&path) {
                        self.opens_socket(&path, program, &state);
                        (sink, self.scope.input) = (Sink::Socket(path), text::Hole::Download.as_str().into());
                        continue;
                    }
                    if !matches!(redirect.target, Target::Read(_)) {
                        self.change(&path, Access::Write, &state);
                    }
                    if !matches!(redirect.target, Target::Read(_) | Target::ReadWrite(_)) {
                        sink = if is_output { Sink::File(path) } else { sink };
                        continue;
                    }
                    self.read(&path, Access::Read, &state)
                }
            };
            match redirect.descriptor {
                None | Some(0) => self.scope.input = input.into(),
                Some(1 | 2) => self.unsupported(redirect.at, "reading on a descriptor for output"),
                Some(_) => {}
            }
        }
        let unopened = may_fail.then(|| state.clone().ending(Exit::Failure));
        let outer_output = match sink {
            Sink::Inherited => None,
            _ => Some(state.output.replace(String::new())),
        };
        let mut states = if state.flow == Flow::Next { body(self, state) } else { vec![state] };
        self.scope.input = outer_input;
        for state in &mut states {
            if merges_errors
                && let Some(output) = state.output.as_mut().filter(|output| !text::is_numeric(output.trim()))
            {
                *output = text::derived([&**output]);
            }
            let Some(outer) = &outer_output else { continue };
            let printed = std::mem::replace(&mut state.output, outer.clone()).unwrap_or_default();
            match &sink {
                Sink::File(path) if path.text.starts_with("/dev/std") || path.text.starts_with("/dev/fd/") => {
                    state.print(&text::derived([&*printed]))
                }
                Sink::File(path) => self.store(path, &printed, state),
                Sink::Socket(path) => self.send(&path.with(printed), state),
                Sink::Inherited | Sink::Elsewhere => state.print(if merges_errors { ANY } else { "" }),
            }
        }
        states.extend(unopened);
        states
    }

    /// The one word that a redirection names. With none or several, the shell refuses to run the command.
    fn target(&mut self, word: &Word, state: &mut State) -> Option<Arg> {
        let mut paths = Vec::with_capacity(1);
        self.fields(word, state, &mut paths);
        if paths.len() > 1 {
            self.unsupported(word.at, "a redirection with several targets");
        }
        paths.pop().filter(|path| !path.text.is_empty() && state.flow == Flow::Next)
    }
}
