//! What a name says that it does. These are guesses, so they only stand in the way of a proof.

use crate::text::is_listed;

const DESTROYS: &str =
    "drop reset wipe purge destroy nuke truncate erase teardown flush rollback delete terminate obliterate";
/// These destroy only along with something that holds data.
const TIDIES: &str = "clean clear remove rm prune fresh refresh recreate redo down empty";
const STORES: &str = "db database databases schema table tables data volume volumes bucket cluster prod production migrate \
    infra log logs queue queues jobs";
const SHIPS: &str = "deploy publish push upload ship promote";
/// A task that starts with one of these is about the thing that it goes on to name.
const INSPECTS: &str = "test tests lint check build compile assemble bundle format fmt typecheck e2e";

/// The words of `name`, in lower case, whether signs or capitals part them.
fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut previous) = (String::new(), ' ');
    for c in name.chars() {
        if c.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.push(if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { ' ' });
        previous = c;
    }
    // As in `dropdb` and `dbreset`.
    let unjoined = |word: &str| match (word.strip_suffix("db"), word.strip_prefix("db")) {
        (Some(rest), _) | (_, Some(rest)) => vec![rest.to_owned(), "db".to_owned()],
        (None, None) => {
            vec![word.strip_suffix("all").filter(|rest| is_listed(DESTROYS, rest)).unwrap_or(word).to_owned()]
        }
    };
    spaced.split_whitespace().flat_map(unjoined).filter(|word| !word.is_empty()).collect()
}

/// What the task `name` seems to do, if that is to destroy or to reach outside the workspace.
pub(super) fn of_task(name: &str) -> Option<&'static str> {
    let words = words(name);
    let has = |list: &str| words.iter().any(|word| is_listed(list, word));
    let first = words.first()?;
    let is_deed = !is_listed(INSPECTS, first);
    if has(DESTROYS) && (is_deed || has(STORES)) || has(TIDIES) && has(STORES) {
        Some("destroys something")
    } else if is_deed && has(SHIPS) || is_listed("release uninstall", first) || words == ["install"] {
        Some("reaches outside the workspace")
    } else {
        None
    }
}

/// The same for one word of a command that runs the project's code, such as a subcommand.
pub(super) fn of_word(word: &str) -> Option<&'static str> {
    if word.starts_with('-') {
        return None;
    }
    of_task(word).or(is_listed("remove downgrade", word).then_some("destroys something"))
}

/// Whether a request that holds `text` seems to ask a server to destroy something.
pub(super) fn asks_to_destroy(text: &str) -> bool {
    words(text).iter().any(|word| is_listed(DESTROYS, word) || word == "mutation" || word == "remove")
}

/// Whether it seems to ask a database to destroy its data.
pub(super) fn asks_store_to_destroy(text: &str) -> bool {
    const DATA: &str = "table tables database db collection index from by query all measurement series";
    words(text).windows(2).any(|pair| is_listed(DESTROYS, &pair[0]) && is_listed(DATA, &pair[1]))
}

/// Whether `option` seems to name a folder that a tool fills, and so may empty first.
pub(super) fn names_output(option: &str) -> bool {
    const OUTPUTS: &str = "o d out outdir output dest destination dist wipe basetemp workdir envdir builddir";
    let words = words(option);
    let has = |list: &str| words.iter().any(|word| is_listed(list, word));
    // `protoc` only adds files to its `--go_out` and the like.
    has(OUTPUTS) && !option.ends_with("_out")
        || has("cache temp tmp report reports coverage site build work") && has("dir directory path folder")
}

/// Whether `option` seems to name a file that a tool may write.
pub(super) fn names_file(option: &str) -> bool {
    words(option).iter().any(|word| is_listed("file log logfile outfile report", word))
}

/// Whether `option` seems to name a file that a tool makes anew, whatever it held.
pub(super) fn names_product(option: &str) -> bool {
    const PRODUCTS: &str = "log logfile outfile metafile report html graph image sarif junit";
    words(option).iter().rfind(|word| !is_listed("file path", word)).is_some_and(|word| is_listed(PRODUCTS, word))
}
