//! What SQL statements do.

#[cfg(feature = "sql")]
mod columns;
#[cfg(feature = "sql")]
mod files;
#[cfg(feature = "sql")]
mod parsed;
#[cfg(feature = "sql")]
mod pragma;
#[cfg(feature = "sql")]
mod rows;

/// The database whose syntax the text is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// PostgreSQL.
    Postgres,
    /// MySQL and MariaDB.
    MySql,
    /// SQLite.
    Sqlite,
    /// Any other.
    Generic,
}

/// What a statement does, from the mildest to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    /// It reads, or only affects its own session.
    Reads,
    /// It adds rows or objects, and loses none.
    Adds,
    /// It changes or deletes some rows.
    Changes,
    /// It was not understood, or it calls a function that may do anything.
    Unknown,
    /// It changes accounts or their rights.
    Grants,
    /// It drops, empties or blanks a table, a column, a schema or a database.
    Destroys,
}

/// The words that open a statement which is not [`Class::Reads`], in upper case.
pub const WRITING_KEYWORDS: &[&str] = &[
    "INSERT", "UPDATE", "DELETE", "DROP", "TRUNCATE", "ALTER", "CREATE", "REPLACE", "MERGE", "GRANT", "REVOKE",
    "ATTACH", "COPY", "CALL", "EXEC", "EXECUTE",
];

/// The tables and columns that give passwords, their hashes, or the server's files.
pub const GUARDED_NAMES: &str = "pg_shadow pg_authid pg_user_mapping pg_user_mappings pg_subscription authentication_string \
    global_priv sql_logins fsdir primary_conninfo";

/// The endings by which a database such as DuckDB takes the name of a table for that of a file.
pub const FILE_ENDINGS: &str = "csv tsv json jsonl ndjson parquet xlsx gz zst duckdb";

/// The class of each statement in `text`. More than one means that statements are stacked.
///
/// Without the feature `sql`, it is one [`Class::Unknown`].
///
/// ```
/// # #[cfg(feature = "sql")] {
/// use guard_rules::sql::{Class, Dialect, classify};
///
/// let classes = classify("SELECT 'DROP TABLE a'; DELETE FROM users WHERE 1 = 1", Dialect::Postgres);
/// assert_eq!(classes, [Class::Reads, Class::Destroys]);
/// # }
/// ```
pub fn classify(text: &str, dialect: Dialect) -> Vec<Class> {
    #[cfg(feature = "sql")]
    return parsed::classify(text, dialect);
    #[cfg(not(feature = "sql"))]
    {
        let _ = (text, dialect);
        vec![Class::Unknown]
    }
}

/// As [`classify`], where the database is not known: each statement gets the worst class that any dialect gives it.
///
/// A dialect whose parser does not take the text is passed over, if it sees the same statements and the same words that
/// act. Otherwise a quote or a comment may hide from one database what another runs, and the text is unknown.
///
/// ```
/// # #[cfg(feature = "sql")] {
/// use guard_rules::sql::{Class, classify_anywhere};
///
/// assert_eq!(classify_anywhere("SELECT `id` FROM t WHERE note <> 'drop table t'"), [Class::Reads]);
/// assert!(classify_anywhere(r"SELECT 'a\'; DROP TABLE t; --'").contains(&Class::Destroys));
/// # }
/// ```
pub fn classify_anywhere(text: &str) -> Vec<Class> {
    #[cfg(feature = "sql")]
    return parsed::classify_anywhere(text);
    #[cfg(not(feature = "sql"))]
    classify(text, Dialect::Generic)
}

#[cfg(all(test, not(feature = "sql")))]
mod tests {
    use super::*;

    #[test]
    fn without_the_parser_no_statement_is_harmless() {
        assert_eq!(classify("SELECT 1", Dialect::Generic), [Class::Unknown]);
    }
}
