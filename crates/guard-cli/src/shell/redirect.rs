//! Redirections.

use super::state::Flow;
use super::{Arg, Exit, Shell, State, States};
use crate::effects::Access;
use crate::syntax::{Redirect, Target, Word};
use crate::text;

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
        let is_doubled = |number| redirects.iter().filter(|redirect| redirect.takes(number)).count() > 1;
        if state.is_zsh() && (is_doubled(0) || is_doubled(1)) {
            self.differs(redirects[0].at, "two redirections of one descriptor", &mut state);
        }
        let outer_input = (self.scope.input.clone(), self.scope.shares_input);
        // Whether another descriptor leads to the inherited output, and whether one leads to the sink.
        let (mut leaks, mut is_merged) = (false, false);
        let (mut sink, mut may_fail) = (Sink::Inherited, false);
        let (mut emptied, since) = (Vec::new(), self.scope.piped_since.unwrap_or(self.trail.clock));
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
                        match (writes, is_output, &sink) {
                            (false, ..) => self.scope.input = text::derived([&*self.scope.input]).into(),
                            (_, true, Sink::Inherited) if path.text != "1" => sink = Sink::Elsewhere,
                            (_, false, Sink::Inherited) => leaks = true,
                            _ => is_merged = true,
                        }
                        continue;
                    }
                    leaks |= matches!(&*path.text, "/dev/stdout" | "/dev/fd/1");
                    if matches!(sink, Sink::Socket(_)) && is_output {
                        self.unsupported(redirect.at, "a socket that another redirection replaces");
                    }
                    may_fail |= path.text != "/dev/null";
                    if is_socket(&path) {
                        self.opens_socket(&path, program, &state);
                        (sink, self.scope.input) = (Sink::Socket(path), text::Hole::Download.as_str().into());
                        continue;
                    }
                    // Under `noclobber`, it writes only if no plain file is there.
                    let may_be_refused = state.options.noclobber
                        && !redirect.is_forced
                        && matches!(redirect.target, Target::Write(_))
                        && !path.text.starts_with("/dev/");
                    let opening = State { is_blurred: state.is_blurred || may_be_refused, ..state.clone() };
                    if !matches!(redirect.target, Target::Read(_)) {
                        let is_added = matches!(redirect.target, Target::Append(_));
                        self.change(&path, if is_added { Access::Append } else { Access::Write }, &opening);
                    }
                    if matches!(redirect.target, Target::Write(_)) && !path.text.starts_with("/dev/") {
                        emptied.push((path.clone(), opening));
                    }
                    if !matches!(redirect.target, Target::Read(_) | Target::ReadWrite(_)) {
                        sink = if is_output { Sink::File(path) } else { sink };
                        continue;
                    }
                    let only_counts = program.is_some_and(|program| program == "wc" || program.ends_with("sum"));
                    self.read(&path, if only_counts { Access::Peek } else { Access::Read }, &state)
                }
            };
            match redirect.descriptor {
                None | Some(0) => self.set_input(input.into()),
                Some(1 | 2) => self.unsupported(redirect.at, "reading on a descriptor for output"),
                Some(_) => {}
            }
        }
        let unopened = may_fail.then(|| state.clone().ending(Exit::Failure));
        let outer_output = match sink {
            Sink::Inherited => None,
            _ => Some(state.output.replace(String::new())),
        };
        let is_muted = matches!(&sink, Sink::File(path) if path.text == "/dev/null")
            && program.is_some_and(|program| text::is_listed("cat head tail grep", program));
        let was_muted = std::mem::replace(&mut self.scope.is_muted, is_muted);
        let mut states = if state.flow == Flow::Next { body(self, state) } else { vec![state] };
        self.scope.is_muted = was_muted;
        (self.scope.input, self.scope.shares_input) = outer_input;
        let mut whole = None;
        for state in &mut states {
            if let Some(output) = state.output.as_mut().filter(|_| is_merged || leaks && outer_output.is_none()) {
                *output = text::derived([&**output]);
            }
            let Some(outer) = &outer_output else { continue };
            let printed = std::mem::replace(&mut state.output, outer.clone()).unwrap_or_default();
            match &sink {
                Sink::File(path) => self.store(path, &printed, state),
                Sink::Socket(path) => {
                    self.send(&path.with(&printed), state);
                    self.speaks(&path.with(&printed));
                }
                Sink::Inherited | Sink::Elsewhere => {}
            }
            if matches!(sink, Sink::Elsewhere) && text::has(&printed, text::Hole::Environment) {
                self.exposes_environment(redirects[0].at, state);
            }
            if leaks {
                state.print(&text::derived([&*printed]));
            }
            // These print all that they are taken to, or else fail.
            let is_exact = matches!(program, Some("cat" | "echo" | "printf")) && state.frame.functions.is_empty();
            if let (Sink::File(file), true) = (&sink, is_exact) {
                whole = emptied.iter().any(|(path, _)| path.at == file.at).then_some((file, printed));
            }
        }
        emptied.iter().for_each(|(file, before)| self.empties(file, Some(since), before));
        if let Some((file, printed)) = whole.filter(|_| states.len() == 1 && emptied.len() == 1) {
            states = states.into_iter().flat_map(|state| self.wrote_whole(file, &printed, state)).collect();
        }
        states.extend(unopened);
        states
    }

    /// The one word that a redirection names. With none or several, the shell refuses to run the command.
    fn target(&mut self, word: &Word, state: &mut State) -> Option<Arg> {
        let mut paths = Vec::with_capacity(1);
        if state.is_posix() {
            paths.push(Arg::new(self.string(word, state), word.at));
        } else {
            self.fields(word, state, &mut paths);
        }
        if paths.len() > 1 {
            self.unsupported(word.at, "a redirection with several targets");
        }
        paths.pop().filter(|path| !path.text.is_empty() && state.flow == Flow::Next)
    }
}
