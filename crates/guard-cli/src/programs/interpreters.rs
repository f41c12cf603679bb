//! Programs that run code: other shells, and Python.

use std::rc::Rc;

use guard_core::AssumptionKind;
use guard_rules::path;

use super::scripts::Runner;
use crate::Dialect;
use crate::effects::{Access, Edits};
use crate::model::Language;
use crate::shell::{Arg, Exit, Options, Shell, State, States, Value};
use crate::syntax::At;
use crate::text::{self, ANY};

/// What a program may be given as its pager, editor, compiler or remote shell.
const USUAL_HELPERS: &str = ": true false cat less more vi vim nano gcc g++ cc clang clang++ ssh sccache ccache";

impl Shell<'_> {
    /// `bash` and its kin, and `source`.
    pub(super) fn child_shell(&mut self, name: &str, args: &[Arg], at: At, mut state: State) -> States {
        if matches!(name, "source" | ".") {
            if let [file] = args
                && !path::base_name(&file.text).starts_with("activate")
                && file.text.contains('/')
                && let Some(code) = self.project_script(file, &state)
                && let Some(states) = self.source_text(file, &code, &state)
            {
                return states;
            }
            args.iter().take(1).for_each(|file| self.source(file, &mut state));
            return vec![state.ending(Exit::Either)];
        }
        let (mut options, mut letters) = (Options::default(), String::new());
        options.dialect = Dialect::of_program(name).unwrap_or(Dialect::Sh);
        let operands = self.shell_options(args, &mut options, |option| {
            letters.push_str(if option.len() == 1 { option } else { "" });
            matches!(option, "c" | "s" | "l" | "n" | "--login" | "--norc" | "--noprofile" | "--posix")
        });
        if Dialect::of_program(name).is_none() {
            self.unsupported(at, &format!("the language of `{name}`"));
        } else if name == "zsh" && options.noglob {
            // To zsh, `-f` means that it reads no start-up file.
            options.noglob = false;
        } else if args.iter().any(|arg| arg.text == "--posix") {
            options.dialect = Dialect::Sh;
        }
        let (code, arguments) = match operands {
            _ if letters.contains('n') && args.iter().all(|arg| !arg.text.starts_with('+')) => {
                if letters.contains('c') && name != "bash" {
                    // Some versions of dash run the text regardless.
                    self.unsupported(at, &format!("`{name} -n -c`"));
                }
                let files = operands.iter().filter(|_| !letters.contains('c'));
                files.for_each(|file| drop(self.read(file, Access::Peek, &state)));
                self.may_quote(operands, &state);
                return vec![state.ending(Exit::Either)];
            }
            [code, rest @ ..] if letters.contains('c') => {
                // The shell puts its own name into each message.
                self.may_quote(rest.first(), &state);
                (code.clone(), rest.get(1..).unwrap_or_default())
            }
            [file, rest @ ..] if !letters.contains('s') => {
                let printed = self.script(file, Runner::Shell(options), rest, &state);
                state.print(&printed);
                return vec![state.ending(Exit::Either)];
            }
            _ => (Arg::new(&*std::mem::replace(&mut self.scope.input, ANY.into()), at), operands),
        };
        let arguments = arguments.iter().map(|argument| argument.text.clone()).collect();
        self.new_shell(&code, options, arguments, &state, state.clone())
    }

    /// Runs `code` in a new shell, which keeps only the exported variables of `inner`.
    pub(super) fn new_shell(
        &mut self,
        code: &Arg,
        options: Options,
        arguments: Vec<String>,
        outer: &State,
        mut inner: State,
    ) -> States {
        let (world, in_function) = (self.world, self.is_in_function());
        Rc::make_mut(&mut inner.variables).retain(|name, variable| {
            // A local variable without a value lets the one that it hides through.
            let may_be_local = in_function && variable.value == Value::Unset;
            let is_passed = variable.is_exported && !may_be_local && !matches!(variable.value, Value::Array(_));
            if !is_passed {
                variable.value = Value::text(ANY);
            }
            variable.is_read_only = false;
            let was_known = matches!(&**name, "HOME" | "PATH" | "TMPDIR") || world.given(name).is_some();
            (is_passed || was_known || may_be_local) && !matches!(&**name, "IFS" | "PWD" | "OLDPWD")
        });
        inner.options = Options { inherits_nothing: inner.options.inherits_nothing, ..options };
        inner.frame = Rc::default();
        inner.frame_mut().script = self.scope.next_script.take();
        inner.frame_mut().arguments = arguments;
        let endings = self.nested(code.at, |shell| {
            (shell.scope.is_tested, shell.scope.edits) = (false, Edits::None);
            shell.process(inner, |shell, inner| shell.evaluate(&code.text, code.at, inner))
        });
        endings.into_iter().map(|ending| ending.after(outer).ending(Exit::Either)).collect()
    }

    /// A shell command that a program runs. Unless `is_certain`, it only may, with arguments of its own.
    pub(super) fn shell_command(&mut self, code: &Arg, is_certain: bool, state: &State) {
        let inner = State { output: None, is_blurred: state.is_blurred || !is_certain, ..state.clone() };
        if is_certain {
            self.new_shell(code, Options { dialect: Dialect::Sh, ..Options::default() }, Vec::new(), state, inner);
        } else if !code.text.is_empty() && !text::is_listed(USUAL_HELPERS, &code.text) {
            self.runs_remote_code(&code.text, code.at, state);
            self.give_up(code.at, format!("this names `{}` as a command for a program to run", text::show(&code.text)));
        }
    }

    fn source(&mut self, file: &Arg, state: &mut State) {
        let is_activation = |shell: &Self, path: &str| {
            let folder = path::dir_name(path);
            path::base_name(path) == "activate" && shell.holds_programs(folder) && shell.world.is_writable(folder)
                || [".cargo/env", ".local/bin/env", ".nvm/nvm.sh"]
                    .iter()
                    .any(|file| path == path::resolve(&shell.world.home, file))
                || ["/etc/profile.d/conda.sh", "/bin/activate"]
                    .iter()
                    .filter_map(|file| path.strip_suffix(file))
                    .any(|root| !shell.world.is_writable(root) && shell.holds_programs(&format!("{root}/bin")))
        };
        let places =
            self.locate(file, true, state).filter(|places| places.iter().all(|place| is_activation(self, &place.path)));
        match places
            .filter(|_| self.written(file, state).is_none() && !self.disk.programs.contains("activate"))
            .as_deref()
        {
            Some([place, ..]) => {
                self.log.assume(
                    AssumptionKind::TrustedProgram,
                    format!("`{}` only puts a toolchain on `PATH`", text::show(&file.text)),
                );
                let search_path = format!(
                    "{}:{}",
                    path::dir_name(&place.path).replace("/etc/profile.d", "/bin"),
                    self.variable("PATH", state).first().unwrap_or("")
                );
                self.bind("PATH", Value::text(&search_path), state);
            }
            _ => {
                self.script(file, Runner::Shell(state.options), &[], state);
                // It runs in this shell, where it can change more than a child can.
                self.runs_code(format!("`{}` may change this shell", text::show(&file.text)), "", file.at, state);
                // The file may have set any variable, so none is known to be unset any more.
                state.options.has_sourced = true;
            }
        }
    }

    pub(super) fn python(&mut self, mut args: &[Arg], at: At, mut state: State) -> States {
        let mut mode = None;
        while let Some(arg) =
            args.first().filter(|arg| mode.is_none() && arg.text.len() > 1 && arg.text.starts_with('-'))
        {
            args = &args[1..];
            let rest = arg.text[1..].trim_start_matches(['u', 'B', 'I', 'O', 'E', 's', 'S', 'q', 'b', 'P']);
            let Some((letter, attached)) = rest.split_at_checked(1) else { continue };
            let mut value =
                || if attached.is_empty() { args.split_off_first().cloned() } else { Some(arg.with(attached)) };
            match letter {
                "c" | "m" => mode = value().map(|value| (letter, value)),
                "W" | "X"
                    if value().is_some_and(|value| text::is_known(&value.text) && !value.text.contains(['.', '='])) => {
                }
                "V" => {
                    state.print(ANY);
                    return vec![state.ending(Exit::Either)];
                }
                _ => self.unsupported(arg.at, &format!("the option `{}` of Python", arg.text)),
            }
        }
        let input = Arg::new(&*self.scope.input, at);
        let printed = match (mode, args.first()) {
            (Some(("m", module)), _) => {
                let name = format!("python -m {}", module.text);
                let root = module.text.split('.').next().unwrap_or("");
                let is_tool = self.world.catalog.get(root).is_some_and(|model| model.is_trusted);
                // To point a trusted tool at the project's modules is no more than to trust it.
                let mut importer = state.clone();
                if is_tool && state.variables.contains_key("PYTHONPATH") {
                    importer.restore("PYTHONPATH", None);
                }
                self.imports(root, module.at, &importer);
                let catalog = &self.world.catalog;
                let own = format!("({})", module.text);
                let tool = catalog
                    .get(&module.text)
                    .filter(|model| model.serves_project() && !module.text.contains(' '))
                    .map(|model| (&*module.text, model));
                match catalog.get(&own).map(|model| (&*own, model)).or(tool) {
                    Some((name, model)) => return self.modelled(name, model, args, at, state),
                    None if self.may_be_own(root) && !super::written::is_of_python(root) => {
                        self.project_code(&name, args, at, &state)
                    }
                    None => self.unmodelled(&module.with(name), args, &mut state),
                }
                String::new()
            }
            (Some((_, code)), _) => self.language(Language::Python, &code, args, &state),
            (None, Some(file)) if file.text == "manage.py" && self.written(file, &state).is_none() => {
                return self.program(&[&[file.with("django-admin")], &args[1..]].concat(), state);
            }
            (None, Some(file)) if file.text != "-" => self.script(file, Runner::Python, &args[1..], &state),
            (None, _) => self.language(Language::Python, &input, args.get(1..).unwrap_or_default(), &state),
        };
        state.print(&text::derived([&*input.text, &printed]));
        vec![state.ending(Exit::Either)]
    }
}
