//! `find`. Its expression is followed to learn which files reach each action.

use guard_rules::path;

use super::xargs::replaced;
use crate::effects::{Access, EMPTY_FOLDER};
use crate::limits;
use crate::pattern::Pattern;
use crate::shell::{Arg, Exit, Shell, State, States};
use crate::syntax::At;
use crate::text::{self, ANY, Hole};

const PLAIN_TESTS: &str = "-readable -writable -executable -nouser -nogroup -false -quit";
const SETTINGS: &str = "-true -prune -depth -d -xdev -mount -daystart -noleaf -nowarn -warn -ignore_readdir_race";
const TESTS_WITH_VALUE: &str = "-mtime -mmin -atime -amin -ctime -cmin -newer -anewer -cnewer -size -perm -user -group -uid -gid \
    -links -inum -samefile -regex -iregex -regextype -lname -ilname -fstype -used -xtype";

/// The files that reach one point of the expression.
#[derive(Clone, Default, PartialEq)]
struct Files {
    /// A pattern that their names match.
    name: Option<Pattern>,
    /// Some test that is not followed leaves files out.
    is_narrowed: bool,
    ignores_case: bool,
    skips_repository: bool,
    only_files: bool,
    only_empty: bool,
}

/// The files for which an expression is true, and those for which it is false.
type Verdicts = (Vec<Files>, Vec<Files>);

struct Search<'s, 'a> {
    shell: &'s mut Shell<'a>,
    state: &'s State,
    starts: &'s [Arg],
    expression: &'s [Arg],
    rest: &'s [Arg],
    depths: (u32, u32),
    nesting: usize,
    has_action: bool,
    listed: Vec<String>,
    end: char,
    /// What it prints besides names.
    printed: String,
}

impl Shell<'_> {
    pub(super) fn find(&mut self, args: &[Arg], at: At, mut state: State) -> States {
        let follows_links = self.world.spec.disk && args.iter().any(|arg| arg.text == "-L");
        let args = &args[args
            .iter()
            .take_while(|arg| matches!(&*arg.text, "-P" | "-H" | "-L" | "-E" | "-x" | "-O2" | "-O3"))
            .count()..];
        let (starts, rest) = args.split_at(
            args.iter().take_while(|arg| !arg.text.starts_with('-') && !matches!(&*arg.text, "(" | "!")).count(),
        );
        if let Some(arg) = args
            .iter()
            .find(|arg| arg.is_many && text::splits_wild(&arg.text))
            .or(starts.iter().find(|start| text::starts_wild(&start.text)))
        {
            self.give_up(arg.at, "`find` gets an argument that is not known, and that could be any action");
        }
        let depth = |name: &str| {
            let found = rest.windows(2).enumerate().rfind(|(_, pair)| pair[0].text == name);
            // After these, the word may be a value or a command's argument.
            let is_plain = |at: &usize| {
                let before = &rest[..*at];
                !before.iter().any(|arg| {
                    arg.text.starts_with("-exec") || arg.text.starts_with("-ok") || arg.text.contains("printf")
                }) && before.last().is_none_or(|last| {
                    !last.text.starts_with('-')
                        || last.text.len() < 3
                        || text::is_listed(SETTINGS, &last.text)
                        || last.text == "-empty"
                })
            };
            found.filter(|(at, _)| is_plain(at)).and_then(|(_, pair)| pair[1].text.parse().ok())
        };
        let depths = (depth("-mindepth").unwrap_or(0), depth("-maxdepth").unwrap_or(u32::MAX));
        let here = [Arg::new(".", at)];
        let starts = if starts.is_empty() { &here } else { starts };
        let (listed, printed) = Default::default();
        let mut search = Search {
            shell: self,
            state: &state,
            starts,
            expression: rest,
            rest,
            depths,
            nesting: 0,
            has_action: false,
            listed,
            end: '\n',
            printed,
        };
        let (found, _) = search.alternatives(vec![Files::default()]);
        if let Some(extra) = search.rest.first() {
            search.shell.unsupported(extra.at, "this expression of `find`");
        }
        if follows_links && search.has_action {
            search.shell.give_up(at, "the links on disk that `find -L` follows are not known");
        }
        if !search.has_action {
            search.listed = search.paths(&found);
        }
        let printed = if search.printed.is_empty() {
            text::listing(&search.listed, search.end)
        } else {
            text::derived([&*search.printed])
        };
        state.print(&printed);
        vec![state.ending(Exit::Either)]
    }
}

impl<'s> Search<'s, '_> {
    fn eat(&mut self, words: &[&str]) -> bool {
        self.rest.first().is_some_and(|next| words.contains(&&*next.text)) && self.rest.split_off_first().is_some()
    }

    fn value(&mut self) -> &'s str {
        self.rest.split_off_first().map_or("", |value| &value.text)
    }

    fn alternatives(&mut self, mut files: Vec<Files>) -> Verdicts {
        let mut passed = Vec::new();
        loop {
            let mut failed = Vec::new();
            while self.rest.first().is_some_and(|next| !matches!(&*next.text, "-o" | "-or" | ")")) {
                self.eat(&["-a", "-and"]);
                let verdicts = self.term(files);
                files = verdicts.0;
                failed.extend(verdicts.1);
            }
            passed.extend(files);
            if !self.eat(&["-o", "-or"]) {
                return (few(passed), few(failed));
            }
            files = few(failed);
        }
    }

    fn term(&mut self, files: Vec<Files>) -> Verdicts {
        let Some(primary) = self.rest.split_off_first() else { return (files, Vec::new()) };
        let changed = |change: &dyn Fn(&mut Files)| {
            let mut files = files.clone();
            files.iter_mut().for_each(change);
            files
        };
        let narrowed = changed(&|files| files.is_narrowed = true);
        let is_in = |list: &str| text::is_listed(list, &primary.text);
        match &*primary.text {
            "(" | "!" | "-not" if self.nesting < limits::DEPTH => {
                self.nesting += 1;
                let (passed, failed) = if primary.text == "(" { self.alternatives(files) } else { self.term(files) };
                self.nesting -= 1;
                if primary.text == "(" && self.eat(&[")"]) { (passed, failed) } else { (failed, passed) }
            }
            "-name" | "-iname" | "-path" | "-ipath" | "-wholename" => {
                let (spelling, is_name) = (self.value(), matches!(&*primary.text, "-name" | "-iname"));
                let pattern = Pattern::new(spelling);
                let prunes = self.prunes();
                let covers = |inner: &str| {
                    if is_name {
                        pattern.covers(path::base_name(inner))
                    } else {
                        self.starts
                            .iter()
                            .all(|start| pattern.covers(&format!("{}/{inner}", start.text.trim_end_matches('/'))))
                    }
                };
                let (prunes_repository, hides_contents) =
                    (prunes && covers(".git"), !is_name && covers(".git/HEAD") && covers(".git/objects/x"));
                // In a path, any wildcard may stand for a slash.
                let last = spelling.rsplit('/').next().unwrap_or("");
                let name = match last.rsplit_once(['*', '?', ']']).filter(|_| !is_name) {
                    Some((_, "")) => None,
                    Some((_, end)) => Some(Pattern::new(&format!("*{end}"))),
                    None => Some(Pattern::new(last)),
                };
                let passed = changed(&|files| {
                    files.is_narrowed |= files.name.is_some() || !is_name;
                    files.name = files.name.take().or(name.clone().filter(Pattern::is_known));
                    files.is_narrowed |= !pattern.is_known();
                    files.ignores_case |= primary.text.starts_with("-i");
                });
                (
                    passed,
                    changed(&|files| {
                        (files.is_narrowed, files.skips_repository) =
                            (true, files.skips_repository || prunes_repository || hides_contents)
                    }),
                )
            }
            "-type" => {
                let is_file = self.value() == "f";
                (
                    changed(&|files| {
                        (files.only_files, files.is_narrowed) =
                            (files.only_files || is_file, files.is_narrowed || !is_file && files.name.is_none())
                    }),
                    narrowed,
                )
            }
            "-empty" => (changed(&|files| files.only_empty = true), narrowed),
            "-maxdepth" | "-mindepth" => {
                self.value();
                (files, Vec::new())
            }
            _ if is_in(SETTINGS) => (files, Vec::new()),
            _ if is_in(PLAIN_TESTS) => (narrowed.clone(), narrowed),
            _ if is_in(TESTS_WITH_VALUE) || primary.text.starts_with("-newer") => {
                self.value();
                (narrowed.clone(), narrowed)
            }
            _ => {
                self.action(primary, &files);
                if primary.text.starts_with("-print") { (files, Vec::new()) } else { (narrowed.clone(), narrowed) }
            }
        }
    }

    /// Whether each folder that passes the test just read is pruned, as in `( -name a -o -name b ) -type d -prune`.
    fn prunes(&self) -> bool {
        let words: Vec<&str> = self.expression.iter().take(256).map(|arg| &*arg.text).collect();
        let read = self.expression.len() - self.rest.len();
        let Some(end) = words.iter().skip(read).position(|word| *word == "-prune").map(|offset| read + offset) else {
            return false;
        };
        let (mut rest, mut tests, mut open) = (&words[..end], 0, 0);
        let is_past = |rest: &[&str]| end - rest.len() >= read;
        while !rest.is_empty() {
            rest = match rest {
                ["-type", "d", rest @ ..] | ["-maxdepth", _, rest @ ..] | ["-mindepth", "1", rest @ ..] => rest,
                ["-name" | "-iname" | "-path", _, rest @ ..] if tests == 0 => {
                    tests += 1;
                    rest
                }
                ["-o", after @ ..] if open > 0 || !is_past(rest) => {
                    tests = 0;
                    after
                }
                [bracket @ ("(" | ")"), rest @ ..] if *bracket == ")" || tests == 0 => {
                    open += if *bracket == "(" { 1 } else { -1 };
                    rest
                }
                ["-prune", rest @ ..] => rest,
                _ => return false,
            };
        }
        let is_deep_first = self.expression.iter().any(|arg| matches!(&*arg.text, "-delete" | "-depth" | "-d"));
        open == 0 && self.depths.0 < 2 && !is_deep_first
    }

    fn action(&mut self, primary: &Arg, files: &[Files]) {
        self.has_action = true;
        let (paths, state) = (self.paths(files), self.state);
        match &*primary.text {
            "-print" | "-print0" => {
                self.end = if primary.text == "-print" { '\n' } else { '\0' };
                self.listed.extend(paths);
            }
            "-ls" => self.printed.push_str(ANY),
            "-printf" => {
                self.value();
                self.printed.push_str(ANY);
            }
            "-fprint" | "-fprint0" | "-fls" | "-fprintf" => {
                let file = primary.with(self.value());
                self.shell.change(&file, Access::Write, state);
                self.rest = &self.rest[usize::from(primary.text == "-fprintf").min(self.rest.len())..];
            }
            "-delete" => paths.iter().for_each(|path| self.shell.change(&primary.with(path), Access::Delete, state)),
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                let ends = |at: &usize| {
                    self.rest[*at].text == ";"
                        || self.rest[*at].text == "+" && *at > 0 && self.rest[at - 1].text == "{}"
                };
                let length = (0..self.rest.len()).find(ends).unwrap_or(self.rest.len());
                let (command, takes_many) =
                    (&self.rest[..length], self.rest.get(length).is_some_and(|end| end.text == "+"));
                self.rest = self.rest.get(length + 1..).unwrap_or_default();
                if let Some(arg) = command.iter().find(|arg| text::starts_wild(&arg.text)) {
                    self.shell.give_up(
                        arg.at,
                        "an unknown word could end the command that `find` runs, and start another action",
                    );
                }
                for path in &paths {
                    let in_folder = primary.text.ends_with("dir");
                    let inner = if in_folder {
                        State { cwd: crate::shell::enter(&state.cwd, path::dir_name(path)), ..state.clone() }
                    } else {
                        state.clone()
                    };
                    let mut command = replaced(
                        command,
                        "{}",
                        &if in_folder { format!("./{}", path::base_name(path)) } else { path.clone() },
                    );
                    command.last_mut().into_iter().for_each(|last| last.is_many |= takes_many);
                    let printed = self.shell.run_each(&[command], state, &inner);
                    self.printed = text::derived([&*self.printed, &printed]);
                }
            }
            other => self.shell.unsupported(primary.at, &format!("`{other}` in an expression of `find`")),
        }
    }

    /// The forms of the paths of `files`.
    fn paths(&mut self, files: &[Files]) -> Vec<String> {
        let mut paths = Vec::new();
        for (start, files) in self.starts.iter().flat_map(|start| files.iter().map(move |files| (start, files))) {
            if start.text.is_empty() || !self.shell.step(start.at) {
                continue;
            }
            let last = path::base_name(&start.text);
            let is_named = files.name.as_ref().is_none_or(|name| {
                let name = if files.ignores_case { &name.ignoring_case() } else { name };
                name.matches(last) != Some(false)
            });
            let is_folder = start.text.ends_with('/')
                || matches!(last, "." | ".." | ".git")
                || self.shell.world.roots().any(|root| root == start.text);
            let is_excluded = (files.only_empty || files.only_files) && is_folder && self.depths.1 > 0;
            if self.depths.0 == 0 && is_named && !is_excluded {
                let is_unsure = files.is_narrowed || files.only_empty || files.only_files;
                paths.push([&*start.text, if is_unsure { Hole::Perhaps.as_str() } else { "" }].concat());
            }
            let star = if files.is_narrowed { Hole::Part } else { Hole::Every };
            let name = match &files.name {
                Some(name) => name.names(star),
                // An empty file or folder holds nothing that could be lost, so it counts as one with a name of its own.
                None if files.only_empty => if files.only_files { "<empty>" } else { EMPTY_FOLDER }.to_owned(),
                None if files.skips_repository && files.only_files => Hole::Visible.as_str().to_owned(),
                None => star.as_str().to_owned(),
            };
            let folders = if files.skips_repository { Hole::Sources } else { Hole::Folders };
            let mark = if files.is_narrowed && files.name.is_some() && text::is_known(&name) && name.starts_with(".git")
            {
                Hole::Perhaps.as_str()
            } else {
                ""
            };
            match self.depths.1 {
                0 => {}
                1 => paths.push(format!("{}/{name}{mark}", start.text.trim_end_matches('/'))),
                _ => paths.push(format!("{}/{}/{name}{mark}", start.text.trim_end_matches('/'), folders.as_str())),
            }
        }
        paths
    }
}

/// `files` without repeats, or one wider set if there are many.
fn few(mut files: Vec<Files>) -> Vec<Files> {
    files.dedup();
    if files.len() > 32 { vec![Files { is_narrowed: true, ..Files::default() }] } else { files }
}
