//! Signs of harm in code that is not followed. They are guesses, so they only withhold the cause `runs-code`.

use crate::effects::is_local;
use crate::shell::is_credential;
use crate::text::is_listed;

/// Words with which the usual languages delete, run commands or evaluate text.
const WORDS: &str = "rm rmsync rmdir rmdirsync rm_r rm_rf rmtree remove_tree remove_entry removeall remove_dir_all remove_file \
    remove_dir unlink unlinksync rimraf fileutils popen execsync execfile execfilesync spawnsync getruntime processbuilder \
    child_process subprocess shell_exec passthru proc_open qx syscall atob sudo chmod chmodsync curl wget socket net \
    homedir reboot mkfs";
/// Words that are common in prose and in names, and so count only where they are called.
const CALLED: &str = "system eval kill spawn shutdown";

/// The first word of `code` that suggests harm.
pub(crate) fn word(code: &str) -> Option<&str> {
    let (mut start, is_local) = (0, stays_local(code));
    code.split_inclusive(|c| !is_in_word(c)).find_map(|piece| {
        let word = piece.trim_end_matches(|c| !is_in_word(c));
        let (before, after) = (&code[..start], &code[start + word.len()..]);
        start += piece.len();
        let suggests_harm = match &*word.to_ascii_lowercase() {
            "" => false,
            // As a method, it matches a pattern or runs a query.
            "exec" => !before.ends_with('.'),
            "fetch" | "http" | "https" => !is_local && !after.starts_with("://"),
            "env" | "environ" | "getenv" => !before.ends_with("/usr/bin/") && !picks_ordinary_variable(after),
            "spawn" if before.ends_with("::") => false,
            other if is_listed(CALLED, other) => {
                after.trim_start_matches(' ').starts_with(|c: char| "(\"'`$@{-".contains(c) || c.is_ascii_digit())
            }
            other => is_listed(WORDS, other),
        };
        suggests_harm.then_some(word)
    })
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Whether `text`, which follows a word for the environment, goes on to name one variable that is no credential.
fn picks_ordinary_variable(text: &str) -> bool {
    let opened =
        [".get(", ".setdefault(", "::var(", ".", "[", "(", "{"].iter().find_map(|opening| text.strip_prefix(opening));
    let name = opened.unwrap_or("").trim_start_matches(['"', '\'']).split(|c| !is_in_word(c)).next().unwrap_or("");
    !name.is_empty() && !name.contains(char::is_lowercase) && !is_credential(name)
}

/// Whether `code` spells out addresses, and all of them are on this machine.
pub(crate) fn stays_local(code: &str) -> bool {
    let mut hosts = code.split("://").skip(1).map(|rest| rest.split(['"', '\'', '`', ' ', '/']).next().unwrap_or(""));
    code.contains("://") && hosts.all(is_local)
}

/// Whether `code` has backticks that may run a command. In JavaScript they only quote.
pub(crate) fn has_backticks(code: &str) -> bool {
    code.contains('`') && !code.contains("console.")
}

/// Whether `code` holds SQL that destroys data.
pub(crate) fn destroys_data(code: &str) -> bool {
    let lower = code.to_ascii_lowercase();
    let statements =
        ["drop table", "drop database", "drop schema", "truncate table", "\"truncate ", "'truncate ", "delete from"];
    code.contains("TRUNCATE ") || statements.iter().any(|statement| lower.contains(statement))
}

/// The stretches of `code` between quotes that may be paths outside the usual source files.
pub(crate) fn paths(code: &str) -> impl Iterator<Item = &str> {
    let is_plain = |c: char| c.is_alphanumeric() || "/._-~".contains(c);
    // A module's path starts from the file that imports it.
    let is_module = |before: &str, piece: &str| {
        ["from ", "import ", "import(", "require(", "mock(", "#include "].iter().any(|word| before.ends_with(word))
            && piece.starts_with("../")
            && !is_hidden(piece)
    };
    let pieces = code.split(['"', '\'', '`']);
    let quoted = pieces.clone().zip(pieces.skip(1)).filter(move |(before, piece)| !is_module(before, piece));
    let quoted = quoted.flat_map(|(_, piece)| piece.split([' ', '>', '<']));
    quoted.filter(move |piece| piece.contains(['/', '.', '~', '_']) && piece.chars().all(is_plain))
}

/// The words in the directives of `code` that may be files, though no quotes mark them.
pub(crate) fn included(code: &str) -> impl Iterator<Item = &str> {
    let includes = |line: &&str| ["include", "embed", "incbin"].iter().any(|word| line.contains(word));
    let words = code.lines().filter(includes).flat_map(|line| line.split(|c| !is_in_word(c) && !"/.-".contains(c)));
    words.filter(|word| word.contains(['/', '.', '_']))
}

/// Whether the path `name` starts where a file system has something.
pub(crate) fn is_rooted(name: &str) -> bool {
    const TOPS: &str =
        "home Users root etc usr var opt srv bin sbin lib boot mnt media proc sys private Library Volumes data";
    name.starts_with("~/")
        || name.starts_with("/.")
        || name.starts_with("../")
        || name.strip_prefix('/').is_some_and(|rest| is_listed(TOPS, rest.split('/').next().unwrap_or("")))
}

/// Whether the path `name` leads through a hidden file or folder, where the settings that run programs are.
pub(crate) fn is_hidden(name: &str) -> bool {
    name.split('/').any(|name| name.starts_with('.') && !name.trim_start_matches('.').is_empty())
}
