//! The files and variables that tell a task runner which recipes to run, or how.

use guard_rules::path;

use super::Invocation;
use crate::shell::{Shell, State};
use crate::survey::Survey;
use crate::text::{self, is_listed};

/// Each runner, with its files of settings and how its variables start.
const RUNNERS: [(&str, &str, &str); 6] = [
    ("npm", ".npmrc", "NPM_CONFIG_"),
    ("pnpm", ".npmrc pnpm-workspace.yaml .pnpmfile.cjs", "NPM_CONFIG_ PNPM_CONFIG_"),
    ("yarn", ".npmrc .yarnrc .yarnrc.yml", "NPM_CONFIG_ YARN_"),
    ("bun", ".npmrc bunfig.toml", "NPM_CONFIG_ BUN_OPTIONS BUN_CONFIG_"),
    ("just", "", "JUST_"),
    ("mise", "", "MISE_"),
];
/// The settings that say only where packages come from, which of them are taken, and what is printed.
const PLAIN: &str = "registry _auth _authToken _password username email always-auth access audit audit-level fund loglevel \
    progress color update-notifier engine-strict legacy-peer-deps strict-peer-deps package-lock lockfile-version \
    save-exact save-prefix prefer-offline provenance auto-install-peers strict-peer-dependencies shamefully-hoist \
    public-hoist-pattern[] node-linker resolution-mode packages catalog catalogs overrides onlyBuiltDependencies \
    minimumReleaseAge nodeLinker enableTelemetry enableGlobalCache compressionLevel npmRegistryServer npmScopes";

impl Shell<'_> {
    /// A setting of the runner of `call` that may make it run something else than its recipes.
    pub(super) fn unmodelled_setting(
        &self,
        survey: &Survey<'_>,
        call: &Invocation<'_>,
        state: &State,
    ) -> Option<String> {
        let program = call.name.split(' ').next()?;
        let (_, files, starts) = RUNNERS.iter().find(|runner| runner.0 == program)?;
        let is_read = |name: &&String| starts.split(' ').any(|start| name.to_ascii_uppercase().starts_with(start));
        if let Some(name) = state.variables.keys().chain(self.world.spec.env.keys()).find(is_read) {
            return Some(format!("the variable `{}`", text::show(name)));
        }
        let folders = path::holders(&state.cwd).filter(|folder| path::below(folder, &self.world.workspace).is_some());
        let mut files =
            folders.flat_map(|folder| files.split_whitespace().map(move |file| path::resolve(folder, file)));
        let is_plain = |file: &String| {
            !self.trail.has_written(path::base_name(file))
                && survey.settings(file).iter().all(|name| is_listed(PLAIN, name))
        };
        files.find(|file| !is_plain(file)).map(|file| format!("a setting in `{}`", text::show(&file)))
    }
}
