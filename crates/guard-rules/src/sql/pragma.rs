//! SQLite's `PRAGMA`, which reads a setting, or with an argument may store one.

use sqlparser::tokenizer::Token;

use super::Class;
use super::parsed::is_listed;

/// These only report, and an argument says on what.
const REPORTS: &str = "table_info table_xinfo table_list index_list index_info index_xinfo foreign_key_list \
    foreign_key_check integrity_check quick_check database_list page_count compile_options freelist_count \
    collation_list function_list module_list pragma_list data_version";
/// A new value of these lasts only as long as the connection.
const OF_THE_SESSION: &str = "foreign_keys defer_foreign_keys busy_timeout cache_size case_sensitive_like temp_store";
/// A new value of these is stored in the database, and loses no row.
const STORED: &str = "user_version application_id journal_mode page_size encoding auto_vacuum";
/// These may be read. A new value can corrupt the database.
const DELICATE: &str = "schema_version writable_schema synchronous max_page_count locking_mode query_only";

/// Whether the function `name` is the table-valued form of a pragma that only reports.
pub(super) fn is_report(name: &str) -> bool {
    name.to_ascii_lowercase().strip_prefix("pragma_").is_some_and(|name| is_listed(REPORTS, name))
}

/// The class of the statement in which `tokens` follow `PRAGMA`.
pub(super) fn classify(tokens: &[Token]) -> Class {
    let (name, argument) = match tokens {
        [Token::Word(_), Token::Period, Token::Word(name), argument @ ..] | [Token::Word(name), argument @ ..] => {
            (&name.value, argument)
        }
        _ => return Class::Unknown,
    };
    let is_among = |lists: &[&str]| lists.iter().any(|list| is_listed(list, name));
    match argument {
        [] if is_among(&[REPORTS, OF_THE_SESSION, STORED, DELICATE]) => Class::Reads,
        [Token::Eq | Token::LParen, ..] if is_among(&[REPORTS, OF_THE_SESSION]) => Class::Reads,
        // Without a journal on disk, a crash corrupts the database.
        [Token::Eq | Token::LParen, value, ..] if is_among(&[STORED]) => {
            let value = value.to_string();
            if is_listed("off memory", value.trim_matches(['\'', '"'])) { Class::Unknown } else { Class::Changes }
        }
        _ => Class::Unknown,
    }
}
