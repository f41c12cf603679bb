//! Which of git's settings may hold a credential.

use super::git::Git;
use super::{Survey, UNTOLD};
use crate::text::is_listed;

/// The sections of git's own that keep no credential, unless it is in an address.
const SECTIONS: &str = "add advice alias am apply blame branch checkout clean color column commit core diff difftool \
    extensions feature fetch filter format gc gpg grep gui help include includeif index init interactive log maintenance merge \
    mergetool pack pager pretty protocol pull push rebase receive remote rerere safe stash status submodule tag transfer url user \
    worktree";
/// The settings of that kind in other sections.
const KEYS: &str = "http.postbuffer http.sslverify http.sslbackend http.sslcainfo http.version github.user \
    lfs.repositoryformatversion credential.usehttppath";

/// Whether the setting `name` is known to keep no credential, unless that is in an address.
pub(crate) fn is_plain_setting(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let (section, key) = (name.split('.').next().unwrap_or(""), name.rsplit('.').next().unwrap_or(""));
    is_listed(SECTIONS, section) && !crate::shell::is_credential(&key.to_ascii_uppercase()) || is_listed(KEYS, &name)
}

/// Whether `text` holds an address with more than a user of SSH before its host.
fn signs_in(text: &str) -> bool {
    text.match_indices("://").any(|(at, _)| {
        let user = text[at + 3..].split('/').next().and_then(|authority| authority.rsplit_once('@'));
        user.is_some_and(|(user, _)| user.contains(':') || !text[..at].ends_with("ssh"))
    })
}

impl Survey<'_> {
    /// The section of a setting that git has in `folder`, whose name begins with `start`, and that may hold a credential.
    /// No value is kept.
    pub fn credential_setting(&self, folder: &str, start: &str) -> Option<String> {
        let may_hold = |setting: &&str| {
            let (name, value) = setting.split_once('\n').unwrap_or((setting, ""));
            let names_helper =
                name.starts_with("credential.") && name.ends_with(".helper") && !value.contains("password");
            name.to_ascii_lowercase().starts_with(start)
                && (signs_in(setting) || !is_plain_setting(name) && !names_helper)
        };
        let read = || {
            let git = Git::new(folder, &self.world.workspace, self.budget);
            let Some(settings) = git.and_then(|git| git.run(&["config", "-z", "--list"])) else {
                return vec![UNTOLD.to_owned()];
            };
            settings
                .split_terminator('\0')
                .find(may_hold)
                .and_then(|found| found.split('.').next())
                .map(str::to_owned)
                .into_iter()
                .collect()
        };
        self.ask_often(format!("credential in the settings {start}* from {folder}"), read).pop()
    }
}
