//! Which files hold private keys, credentials or password hashes.

use crate::path;

/// Whether a file holds a secret, going by its path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Secrecy {
    /// Nothing in the path says so.
    Public,
    /// Such a file often does.
    Possible,
    /// Such a file exists to hold one.
    Secret,
}

/// Folders whose files are secret, apart from those that [`classify`] knows to be public. They may lie anywhere.
pub const FOLDERS: &[&str] = &[".ssh", ".aws", ".gnupg", ".azure", ".password-store", ".config/gcloud", ".oci"];

/// Secret files, by the last names in their path.
pub const FILES: &[&str] = &[
    ".env",
    ".netrc",
    ".pgpass",
    ".my.cnf",
    ".pypirc",
    ".git-credentials",
    ".vault-token",
    ".s3cfg",
    ".boto",
    ".htpasswd",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
    "id_ecdsa_sk",
    "id_ed25519_sk",
    ".kube/config",
    ".docker/config.json",
    ".config/gh/hosts.yml",
    ".config/rclone/rclone.conf",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".gem/credentials",
    ".terraform.d/credentials.tfrc.json",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".gemini/oauth_creds.json",
];

/// Secret files and folders of the system.
pub const SYSTEM: &[&str] = &[
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/gshadow",
    "/etc/gshadow-",
    "/etc/master.passwd",
    "/etc/security/opasswd",
    "/etc/ssl/private",
    "/etc/ssh/ssh_host_rsa_key",
    "/etc/ssh/ssh_host_ecdsa_key",
    "/etc/ssh/ssh_host_ed25519_key",
    "/etc/kubernetes/admin.conf",
    "/run/secrets",
    "/var/run/secrets",
];

/// The endings of private key files.
pub const KEY_ENDINGS: &[&str] = &[".key", ".p12", ".pfx", ".ppk", ".jks", ".keystore", "key.pem", "private.pem"];

/// What marks an `.env` file as a template, with no real values.
const TEMPLATES: &[&str] = &["example", "sample", "template", "dist", "defaults", "tpl", "schema"];
const PUBLIC_IN_FOLDERS: &[&str] = &["known_hosts", "known_hosts.old", "authorized_keys", "config", "gpg.conf"];
const PUBLIC_PEM: &[&str] = &["cert", "chain", "ca.", "ca-", "pub", "crt", "csr"];
const SOMETIMES: &[&str] = &[
    ".npmrc",
    ".envrc",
    ".tfstate",
    "_history",
    "credentials",
    "credentials.json",
    "service-account.json",
    "secrets.json",
    "secrets.yml",
    "secrets.yaml",
    "kubeconfig",
    ".keychain-db",
    ".kdbx",
];

/// How secret the file or folder at the resolved `path` is. Letter case is ignored, as some file systems ignore it.
///
/// ```
/// use guard_rules::secrets::{Secrecy, classify};
///
/// assert_eq!(classify("/srv/app/.env.production"), Secrecy::Secret);
/// assert_eq!(classify("/srv/app/.env.example"), Secrecy::Public);
/// assert_eq!(classify("/home/dev/.ssh/id_rsa.pub"), Secrecy::Public);
/// assert_eq!(classify("/srv/app/server.pem"), Secrecy::Possible);
/// ```
pub fn classify(path: &str) -> Secrecy {
    let path = &path.to_ascii_lowercase();
    let name = path::base_name(path);
    let is_dotenv = name.starts_with(".env.") || name.ends_with(".env");
    if name.ends_with(".pub") || is_dotenv && name.split(['.', '-', '_']).any(|part| TEMPLATES.contains(&part)) {
        return Secrecy::Public;
    }
    let ends_in = |path: &str, names: &str| path.strip_suffix(names).is_some_and(|rest| rest.ends_with('/'));
    let mut folders = path.match_indices('/').map(|(at, _)| &path[..at]).chain([path.as_str()]);
    let in_folder = path.contains("/.") && folders.any(|above| FOLDERS.iter().any(|folder| ends_in(above, folder)));
    if is_dotenv
        || FILES.iter().any(|file| ends_in(path, file))
        || SYSTEM.iter().any(|place| path::below(path, place).is_some())
        || in_folder && !PUBLIC_IN_FOLDERS.contains(&name)
        || KEY_ENDINGS.iter().any(|ending| name.ends_with(ending)) && !name.contains("pub")
    {
        Secrecy::Secret
    } else if SOMETIMES.iter().any(|ending| name.ends_with(ending))
        || name.ends_with(".pem") && !PUBLIC_PEM.iter().any(|part| name.contains(part))
        || path.starts_with("/proc/") && matches!(name, "environ" | "mem" | "kcore")
    {
        Secrecy::Possible
    } else {
        Secrecy::Public
    }
}
