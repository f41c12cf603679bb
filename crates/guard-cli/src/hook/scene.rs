//! The folders and the policy under which a call is checked.

use std::env;
use std::path::{Path, PathBuf};

use guard_core::{Error, Spec};
use guard_rules::path;
use guard_rules::policy::{Layers, Section, user_folder};

use super::{Agent, store};
use crate::spec::{NO_WORKSPACE, implied_workspace};
use crate::{CliSpec, CliVerifier, Dialect, ShellPolicy};

/// A workspace of one or more folders, each with its own policy files.
#[derive(Clone)]
pub(super) struct Scene {
    pub home: String,
    /// The first is the one in which the conversation started.
    roots: Vec<(String, ShellPolicy)>,
    /// Laid over the policy of each.
    pub extra: ShellPolicy,
}

pub(super) fn text_of(folder: &Path) -> Result<String, Error> {
    folder.to_str().map(str::to_owned).ok_or_else(|| Error::spec("a folder's name is not UTF-8"))
}

impl Scene {
    /// The workspace `root`, whose policy files are `layers`.
    pub fn new(agent: Agent, root: &Path, layers: &Layers) -> Result<Self, Error> {
        // The rules know where our policy, our records and the hook usually are, but not where a variable moves them.
        let moved_policy = user_folder().filter(|_| env::var_os("XDG_CONFIG_HOME").is_some());
        let moved_hook = agent
            .moved_home()
            .into_iter()
            .flat_map(|home| [agent.row().user_file, "config.toml"].map(|file| home.join(file)));
        let moved = moved_hook.chain(moved_policy).chain(store::moved_folder());
        Ok(Self {
            home: text_of(&env::home_dir().unwrap_or_default())?,
            roots: vec![(path::resolve("/", &text_of(root)?), ShellPolicy::from_files(layers, root)?)],
            extra: ShellPolicy {
                protected: moved.map(|path| text_of(&path)).collect::<Result<_, _>>()?,
                ..ShellPolicy::default()
            },
        })
    }

    pub fn add(&mut self, roots: &[PathBuf]) -> Result<(), Error> {
        for root in roots {
            let policy = ShellPolicy::from_files(&Layers::discover(root)?, root)?;
            self.roots.push((path::resolve("/", &text_of(root)?), policy));
        }
        Ok(())
    }

    /// The spec for a command that runs in `cwd`.
    ///
    /// Its workspace is the root that holds `cwd`. The others are writable, and what their policies forbid counts too.
    pub fn spec(&self, cwd: &str, dialect: Dialect) -> CliSpec {
        let own = self.roots.iter().position(|(root, _)| path::below(cwd, root).is_some()).unwrap_or(0);
        let (workspace, mut policy) = self.roots[own].clone();
        for (root, theirs) in self.roots.iter().filter(|(root, _)| *root != workspace) {
            policy.merge(theirs.clone().tightening());
            if implied_workspace(root, &self.home) != NO_WORKSPACE {
                policy.writable.push(root.clone());
                // This also keeps the folder itself from being deleted.
                policy.protected.push(format!("{root}/.git/objects"));
            }
        }
        policy.merge(self.extra.clone());
        let workspace = implied_workspace(&workspace, &self.home);
        // An agent hands its text to a shell, to which a shebang is a comment.
        let mut spec = CliSpec::default().cwd(cwd).workspace(workspace).policy(policy).shell(dialect);
        // The agent's shell may have set any other variable since it started.
        spec.env.extend(env::var("TMPDIR").map(|folder| ("TMPDIR".to_owned(), folder)));
        CliSpec { inner_policies: true, ..spec }
    }
}

pub(super) fn compile(spec: CliSpec) -> Result<CliVerifier, Error> {
    spec.disk(true).compile()
}
