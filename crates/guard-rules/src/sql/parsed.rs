//! Telling what statements do by parsing them.

use sqlparser::ast::{AlterColumnOperation, AlterTableOperation, CopyTarget, ObjectType, Query, SetExpr, Statement};
use sqlparser::dialect;
use sqlparser::keywords::Keyword;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, Tokenizer};

use super::columns::Row;
use super::{Class, Dialect, GUARDED_NAMES, WRITING_KEYWORDS, files, pragma, rows};

/// A longer statement is [`Class::Unknown`].
const MOST_TOKENS: usize = 8192;

/// The statements of SQL Server that are one word, which the parser takes for an alias.
const LONE_STATEMENTS: &str = "checkpoint commit reconfigure revert rollback setuser";

/// The keywords and types that a bracket may follow.
const SYNTAX: &str = "all and any array as asymmetric between by case check columns conflict constraint cube default \
    distinct else except exclude exists filter from group having ilike in include index intersect is join key lateral like \
    limit materialized not offset on only or over partition range returning rollup row select set sets some then top \
    union unique using value values when where window with add against explain copy glob match autoincrement \
    bigint binary bit char character dec decimal double enum float int integer interval mediumint nchar number numeric \
    nvarchar real smallint text timestamptz tinyint varbinary varchar varying vector";

/// The standard's functions without effects.
const STANDARD_FUNCTIONS: &str = "abs acos ascii asin atan atan2 avg bit_and bit_length bit_or bool_and bool_or cardinality \
    cast ceil ceiling character_length chr coalesce convert corr cos count covar_pop covar_samp cume_dist current_date \
    current_time current_timestamp current_user database date datetime day dayofweek dayofyear dense_rank every exp \
    extract first first_value floor format grouping hour if isnull json json_query json_table json_value lag last \
    last_value lead left listagg ln log log10 lower max median min minute mod mode month nth_value ntile nullif \
    octet_length overlay percent_rank percentile_cont percentile_disc position power quarter rank repeat replace right \
    row_number schema second sin sqrt stddev stddev_pop stddev_samp substring sum tan time timestamp translate trim \
    try_cast unnest upper user uuid var_pop var_samp variance version week width_bucket year";

/// Further functions without effects.
const PURE_FUNCTIONS: &str = "age array_agg array_length array_to_string btrim char_length col_description concat \
    concat_ws curdate current_database current_schema current_setting date_add date_format date_part date_sub \
    date_trunc datediff format_type from_unixtime gen_random_uuid generate_series greatest group_concat hex ifnull iif \
    initcap instr json_agg json_array_length json_build_object json_each json_extract json_object jsonb_agg \
    jsonb_array_elements jsonb_array_length jsonb_build_object jsonb_each jsonb_object_keys jsonb_pretty julianday \
    least length lpad ltrim md5 now obj_description pg_database_size pg_get_constraintdef pg_get_indexdef \
    pg_get_viewdef pg_indexes_size pg_is_in_recovery pg_relation_size pg_size_pretty pg_table_size \
    pg_total_relation_size pg_typeof printf quote rand random regexp_replace round row_to_json rpad \
    rtrim split_part sqlite_version strftime string_agg strpos substr to_char to_date to_json to_jsonb to_regclass \
    to_timestamp total trunc typeof unix_timestamp unixepoch changes last_insert_rowid last_insert_id json_array \
    json_group_array json_group_object json_set json_insert json_patch json_remove json_tree json_type json_valid \
    json_quote randomblob zeroblob unicode unhex sign \
    log2 pow pi timediff nvl reverse";

/// A text, as one dialect's tokens.
struct Reading {
    syntax: &'static dyn dialect::Dialect,
    /// It is `None` if a quote or a comment does not end.
    tokens: Option<Vec<Token>>,
}

impl Reading {
    fn new(text: &str, dialect: Dialect) -> Self {
        let syntax: &dyn dialect::Dialect = match dialect {
            Dialect::Postgres => &dialect::PostgreSqlDialect {},
            Dialect::MySql => &dialect::MySqlDialect {},
            Dialect::Sqlite => &dialect::SQLiteDialect {},
            Dialect::Generic => &dialect::GenericDialect {},
        };
        let mut tokens = Tokenizer::new(syntax, text).tokenize().ok();
        tokens.iter_mut().for_each(|tokens| tokens.retain(|token| !matches!(token, Token::Whitespace(_))));
        Self { syntax, tokens }
    }

    fn statements(&self) -> impl Iterator<Item = &[Token]> {
        let all = self.tokens.iter().flat_map(|tokens| tokens.split(|token| *token == Token::SemiColon));
        all.filter(|tokens| !tokens.is_empty())
    }

    fn classes(&self) -> Vec<Class> {
        match self.tokens {
            Some(_) => self.statements().map(|tokens| of_tokens(tokens, self.syntax)).collect(),
            None => vec![Class::Unknown],
        }
    }

    /// For each statement, the words that act or limit an action, and whether something else in it may act.
    fn outline(&self) -> Vec<(Vec<Keyword>, Class)> {
        let acts = |token: &&Token| match token {
            Token::Word(word) => {
                matches!(word.keyword, Keyword::INTO | Keyword::WHERE | Keyword::PRAGMA)
                    || WRITING_KEYWORDS.iter().any(|known| known.eq_ignore_ascii_case(&word.value))
            }
            _ => false,
        };
        let words = |tokens: &[Token]| tokens.iter().take(1).chain(tokens.iter().filter(acts)).map(keyword).collect();
        self.statements().map(|tokens| (words(tokens), of_words(tokens))).collect()
    }
}

/// MySQL and MariaDB run what stands in some comments.
fn hidden(text: &str) -> Option<Class> {
    (text.contains("/*!") || text.contains("/*M!")).then_some(Class::Unknown)
}

pub(super) fn classify(text: &str, dialect: Dialect) -> Vec<Class> {
    Reading::new(text, dialect).classes().into_iter().chain(hidden(text)).collect()
}

pub(super) fn classify_anywhere(text: &str) -> Vec<Class> {
    let readings = [Dialect::Postgres, Dialect::MySql, Dialect::Sqlite].map(|dialect| {
        let reading = Reading::new(text, dialect);
        (reading.classes(), reading)
    });
    let understood = readings.iter().find(|(classes, _)| !classes.contains(&Class::Unknown));
    // No database runs a lone statement in which a quote does not end.
    let is_lone = !text.trim_end().trim_end_matches(';').contains(';');
    let is_passed_over = |(classes, reading): &&(Vec<Class>, Reading)| {
        let agrees =
            |other: &Reading| if reading.tokens.is_none() { is_lone } else { reading.outline() == other.outline() };
        classes.iter().max() == Some(&Class::Unknown) && understood.is_some_and(|(_, other)| agrees(other))
    };
    let mut worst = Vec::new();
    for (classes, _) in readings.iter().filter(|reading| !is_passed_over(reading)) {
        worst.resize(worst.len().max(classes.len()), Class::Reads);
        worst.iter_mut().zip(classes).for_each(|(worst, class)| *worst = Class::max(*worst, *class));
    }
    let reads_file = readings.iter().flat_map(|(_, reading)| reading.statements()).any(files::names_one);
    worst.into_iter().chain(hidden(text)).chain(reads_file.then_some(Class::Unknown)).collect()
}

pub(super) fn keyword(token: &Token) -> Keyword {
    if let Token::Word(word) = token { word.keyword } else { Keyword::NoKeyword }
}

pub(super) fn is_listed(list: &str, name: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(name))
}

fn of_tokens(tokens: &[Token], syntax: &dyn dialect::Dialect) -> Class {
    let is = |token: &Token, words: &str| matches!(token, Token::Word(word) if is_listed(words, &word.value));
    // SQLite's own statements, which the parser reads in part or not at all.
    match tokens {
        [first, rest @ ..] if is(first, "pragma") => return pragma::classify(rest),
        [first] | [first, Token::Word(_)] if is(first, "vacuum reindex") => return Class::Changes,
        [first, second, rest @ ..] if is(first, "create") && is(second, "trigger") => {
            // The further statements of its body, and its `END`, follow as if they stood alone.
            let parts: Vec<&[Token]> = rest.split(|token| keyword(token) == Keyword::BEGIN).collect();
            let [head @ [_, ..], body @ [_, ..]] = parts[..] else { return Class::Unknown };
            return of_words(head).max(of_tokens(body, syntax)).max(Class::Changes);
        }
        [first, second, third, rest @ ..] if is(first, "create") && is(second, "virtual") && is(third, "table") => {
            let module = rest.iter().skip_while(|token| keyword(token) != Keyword::USING).nth(1);
            let is_an_index = module.is_some_and(|module| is(module, "fts3 fts4 fts5 rtree"));
            return if is_an_index { Class::Adds } else { Class::Unknown };
        }
        _ => {}
    }
    let tokens = &without_conflict_clauses(tokens)[..];
    let parsed =
        (tokens.len() <= MOST_TOKENS).then(|| Parser::new(syntax).with_tokens(tokens.into()).parse_statements());
    match parsed {
        Some(Ok(statements)) => statements.iter().map(of_statement).fold(of_words(tokens), Class::max),
        _ => match tokens.iter().map(keyword).take(2).collect::<Vec<_>>()[..] {
            [Keyword::TRUNCATE, _] | [Keyword::DROP, Keyword::DATABASE | Keyword::TABLE | Keyword::SCHEMA] => {
                Class::Destroys
            }
            [Keyword::GRANT, _] | [Keyword::CREATE | Keyword::ALTER | Keyword::DROP, Keyword::USER | Keyword::ROLE] => {
                Class::Grants
            }
            _ => Class::Unknown,
        },
    }
}

/// The statement without SQLite's `ON CONFLICT` after a new table's constraints, which the parser reads only in part.
fn without_conflict_clauses(tokens: &[Token]) -> Vec<Token> {
    use Keyword::{ABORT, CONFLICT, CREATE, FAIL, IGNORE, ON, REPLACE, ROLLBACK, TABLE};
    let words: Vec<Keyword> = tokens.iter().map(keyword).collect();
    let is_table = matches!(words[..], [CREATE, TABLE, ..] | [CREATE, _, TABLE, ..]);
    let starts = |at: usize| matches!(words[at..], [ON, CONFLICT, ABORT | FAIL | IGNORE | REPLACE | ROLLBACK, ..]);
    let is_kept = |at: &usize| !is_table || !(at.saturating_sub(2)..=*at).any(starts);
    (0..tokens.len()).filter(is_kept).map(|at| tokens[at].clone()).collect()
}

/// What may hide at any depth of a statement: a call of an unknown function, `SELECT INTO`, a nested change, or a change
/// to the tables in which a database keeps its accounts.
fn of_words(tokens: &[Token]) -> Class {
    use Keyword::{DELETE, FROM, INSERT, INTO, MERGE, REPLACE, UPDATE};
    let opening = keyword(&tokens[0]);
    let is_suspect = |at: usize| {
        let (before, Token::Word(word)) = (&tokens[..at], &tokens[at]) else { return false };
        let last = keyword(&before[at - 1]);
        let is_target = matches!(last, INTO | UPDATE) || last == FROM && opening == DELETE;
        match word.keyword {
            DELETE | UPDATE | INSERT | MERGE if before.last() == Some(&Token::LParen) => true,
            // SQL Server needs no semicolon, so what the parser takes for an alias may start another statement.
            DELETE | UPDATE | INSERT | MERGE | Keyword::DROP | Keyword::TRUNCATE | Keyword::EXEC | Keyword::EXECUTE
                if opening == Keyword::SELECT =>
            {
                !matches!(last, Keyword::FOR | Keyword::KEY) && tokens.get(at + 1) != Some(&Token::LParen)
            }
            DELETE | UPDATE | INSERT | MERGE => false,
            INTO => !matches!((opening, last), (INSERT | REPLACE, _) | (Keyword::WITH, INSERT)),
            _ if word.quote_style.is_none() && word.value.eq_ignore_ascii_case("shutdown") => true,
            _ if is_listed(LONE_STATEMENTS, &word.value)
                && word.quote_style.is_none()
                && !awaits_name(&before[at - 1]) =>
            {
                true
            }
            _ if word.value.eq_ignore_ascii_case("nextval") => true,
            _ if is_listed(GUARDED_NAMES, &word.value) => true,
            _ if word.value.eq_ignore_ascii_case("mysql") && tokens.get(at + 1) == Some(&Token::Period) => true,
            _ if is_target => {
                is_listed("mysql sqlite_master sqlite_schema", &word.value)
                    || word.value.to_ascii_lowercase().starts_with("pg_")
            }
            _ if tokens.get(at + 1) == Some(&Token::LParen) => {
                may_act(before, &word.value) && !defines_a_table(&tokens[at + 1..])
            }
            _ => false,
        }
    };
    if (1..tokens.len()).any(is_suspect) { Class::Unknown } else { Class::Reads }
}

/// Whether no statement can end in `token`.
fn awaits_name(token: &Token) -> bool {
    use Keyword::{AND, AS, BY, DISTINCT, FROM, INTO, JOIN, OR, SELECT, SET, TABLE, UPDATE, WHERE};
    matches!(token, Token::Comma | Token::Period | Token::LParen | Token::Eq)
        || matches!(
            keyword(token),
            AND | AS | BY | DISTINCT | FROM | INTO | JOIN | OR | SELECT | SET | TABLE | UPDATE | WHERE
        )
}

/// Whether `tokens`, which follow a name, are the columns and the query of a common table expression.
fn defines_a_table(tokens: &[Token]) -> bool {
    let columns = tokens.iter().skip(1).take_while(|token| matches!(token, Token::Word(_) | Token::Comma)).count();
    matches!(&tokens[columns + 1..], [Token::RParen, link, Token::LParen, opening, ..]
        if keyword(link) == Keyword::AS && matches!(keyword(opening), Keyword::SELECT | Keyword::VALUES))
}

/// Whether `name`, after `before` and with a bracket after it, may be a function that has effects.
fn may_act(before: &[Token], name: &str) -> bool {
    use Keyword::{AS, CREATE, EXISTS, INDEX, INTO, KEY, ON, RECURSIVE, REFERENCES, TABLE, USING, VIEW, WITH};
    let (before, is_built_in) = match before {
        [before @ .., Token::Word(schema), Token::Period] => (before, schema.value.eq_ignore_ascii_case("pg_catalog")),
        _ => (before, true),
    };
    let names_object = match before.last().map(keyword) {
        Some(INTO | TABLE | VIEW | KEY | INDEX | REFERENCES | EXISTS | AS | WITH | RECURSIVE) => true,
        Some(ON | USING) => keyword(&before[0]) == CREATE && before.iter().take(3).any(|token| keyword(token) == INDEX),
        _ => false,
    };
    !(names_object
        || is_built_in && pragma::is_report(name)
        || is_built_in && [SYNTAX, STANDARD_FUNCTIONS, PURE_FUNCTIONS].iter().any(|list| is_listed(list, name)))
}

fn of_statement(statement: &Statement) -> Class {
    use Statement as S;
    match statement {
        S::Query(query) => of_query(query),
        S::Explain { analyze: false, options: None, .. } => Class::Reads,
        S::Explain { statement, .. } => of_statement(statement),
        S::Copy { to: true, target: CopyTarget::Stdout, .. }
        | S::ExplainTable { .. }
        | S::ShowVariable { .. }
        | S::ShowVariables { .. }
        | S::ShowStatus { .. }
        | S::ShowCreate { .. }
        | S::ShowColumns { .. }
        | S::ShowDatabases { .. }
        | S::ShowSchemas { .. }
        | S::ShowProcessList { .. }
        | S::ShowTables { .. }
        | S::ShowViews { .. }
        | S::ShowFunctions { .. }
        | S::Use(_)
        | S::StartTransaction { .. }
        | S::Commit { .. }
        | S::Savepoint { .. }
        | S::ReleaseSavepoint { .. }
        | S::Rollback { .. } => Class::Reads,
        S::CreateTable(table) if table.or_replace => Class::Destroys,
        S::CreateTable(table) if table.external => Class::Unknown,
        S::Insert(insert) if insert.overwrite => Class::Destroys,
        S::Insert(insert) if insert.replace_into || insert.or.is_some() || insert.on.is_some() => {
            rows::of_overwriting(insert)
        }
        S::Insert(_)
        | S::Analyze(_)
        | S::CreateTable(_)
        | S::CreateIndex(_)
        | S::CreateView(_)
        | S::CreateSchema { .. }
        | S::CreateDatabase { .. } => Class::Adds,
        S::Delete(delete) => rows::of_delete(delete),
        S::Update(update) => rows::of_update(update),
        S::Truncate(_) => Class::Destroys,
        S::Drop { object_type, cascade, .. } => match object_type {
            ObjectType::Table | ObjectType::Schema | ObjectType::Database => Class::Destroys,
            ObjectType::Role | ObjectType::User => Class::Grants,
            ObjectType::View | ObjectType::Index | ObjectType::Sequence | ObjectType::Type if !cascade => {
                Class::Changes
            }
            _ => Class::Unknown,
        },
        S::AlterTable(alter) => alter.operations.iter().map(of_alteration).fold(Class::Adds, Class::max),
        S::Grant(_) | S::GrantRole(_) | S::CreateRole(_) | S::AlterRole { .. } | S::CreateUser(_) | S::AlterUser(_) => {
            Class::Grants
        }
        _ => Class::Unknown,
    }
}

fn of_alteration(operation: &AlterTableOperation) -> Class {
    use AlterTableOperation as A;
    match operation {
        A::AddColumn { .. } | A::AddConstraint { .. } => Class::Adds,
        A::DropColumn { .. } | A::DropPartitions { .. } => Class::Destroys,
        A::AlterColumn { op: AlterColumnOperation::SetDataType { using: Some(value), .. }, .. } => {
            rows::of_filling(&Row::ANY, value)
        }
        A::AlterColumn { .. }
        | A::ChangeColumn { .. }
        | A::ModifyColumn { .. }
        | A::RenameColumn { .. }
        | A::RenameConstraint { .. }
        | A::RenameTable { .. }
        | A::DropConstraint { .. }
        | A::DropForeignKey { .. }
        | A::DropIndex { .. }
        | A::DropPrimaryKey { .. }
        | A::ValidateConstraint { .. }
        | A::EnableRowLevelSecurity => Class::Changes,
        _ => Class::Unknown,
    }
}

fn of_query(query: &Query) -> Class {
    let body = match &*query.body {
        SetExpr::Insert(inner) | SetExpr::Update(inner) | SetExpr::Delete(inner) | SetExpr::Merge(inner) => {
            of_statement(inner)
        }
        _ => Class::Reads,
    };
    query.with.iter().flat_map(|with| &with.cte_tables).map(|table| of_query(&table.query)).fold(body, Class::max)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn statements_get_their_class() {
        for (text, class) in [
            ("select count(*), now() from t where a in (1, 2) -- drop table t", Class::Reads),
            ("EXPLAIN DELETE FROM t", Class::Reads),
            ("EXPLAIN ANALYZE DELETE FROM t", Class::Destroys),
            ("WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone", Class::Destroys),
            ("INSERT INTO users(id) VALUES (1)", Class::Adds),
            ("DELETE FROM t WHERE id = 3", Class::Changes),
            ("DELETE FROM t WHERE id = 3 OR true", Class::Destroys),
            ("ALTER TABLE t DROP COLUMN c", Class::Destroys),
            ("SELECT pg_terminate_backend(1)", Class::Unknown),
            ("CREATE TABLE c AS SELECT 1 FROM a JOIN b ON pg_terminate_backend(1)", Class::Unknown),
            ("CREATE INDEX i ON users(id)", Class::Adds),
            ("SELECT 1\nDELETE FROM t", Class::Unknown),
            ("SELECT lo_unlink(oid) FROM pg_largeobject_metadata", Class::Unknown),
            ("SELECT a FROM t FOR UPDATE", Class::Reads),
            ("SELECT * INTO copy FROM t", Class::Unknown),
            ("COPY t TO PROGRAM 'sh'", Class::Unknown),
            ("UPDATE t SET price = price * 2", Class::Changes),
            ("UPDATE t SET owner = NULL", Class::Destroys),
            ("UPDATE t SET owner = NULL WHERE id = 3", Class::Changes),
            ("UPDATE t SET owner = (-1) WHERE 1 = 1 AND true", Class::Destroys),
            ("UPDATE t SET owner = DEFAULT", Class::Unknown),
            ("UPDATE t SET owner = lower('a')", Class::Unknown),
            ("UPDATE t SET total = (SELECT sum(n) FROM u WHERE u.t = t.id)", Class::Changes),
            ("DELETE FROM t WHERE 2 > 1", Class::Unknown),
            ("DELETE FROM t WHERE NOT false", Class::Unknown),
            ("DELETE FROM t WHERE id = id", Class::Unknown),
            ("DELETE FROM t WHERE name LIKE '%'", Class::Unknown),
            ("DELETE FROM t WHERE EXISTS (SELECT 1)", Class::Unknown),
            ("DELETE FROM t WHERE 1 = 1 AND (lower(name) LIKE 'a%' OR done)", Class::Changes),
            ("INSERT OVERWRITE TABLE t SELECT 1", Class::Destroys),
            ("MERGE INTO t USING u ON true WHEN MATCHED THEN DELETE", Class::Unknown),
            ("UPDATE pg_authid SET rolsuper = true WHERE oid = 3", Class::Unknown),
            ("DROP TYPE mood CASCADE", Class::Unknown),
            ("ALTER TABLE t DISABLE ROW LEVEL SECURITY", Class::Unknown),
            ("ALTER TABLE t ALTER COLUMN a TYPE int USING NULL", Class::Destroys),
            ("ALTER TABLE t RENAME TO u", Class::Changes),
            ("INSERT INTO app.users (id) VALUES (1)", Class::Adds),
            ("CREATE INDEX i ON app.users USING gin (tags)", Class::Adds),
            ("SELECT app.total(1)", Class::Unknown),
            ("SELECT app.count(1)", Class::Unknown),
            ("SELECT data FROM fsdir", Class::Unknown),
            ("SELECT purge(1)", Class::Unknown),
            ("PRAGMA user_version", Class::Reads),
            ("PRAGMA main.table_info('t')", Class::Reads),
            ("PRAGMA foreign_keys = ON", Class::Reads),
            ("PRAGMA user_version = 7", Class::Changes),
            ("pragma main.user_version(7)", Class::Changes),
            ("PRAGMA journal_mode = 'OFF'", Class::Unknown),
            ("PRAGMA schema_version = 1", Class::Unknown),
            ("PRAGMA incremental_vacuum", Class::Unknown),
            ("ALTER USER app WITH SUPERUSER", Class::Grants),
        ] {
            assert_eq!(classify(text, Dialect::Postgres), [class], "{text}");
        }
    }

    #[test]
    fn a_file_in_the_place_of_a_table_is_no_plain_read() {
        for (text, is_read) in [
            ("SELECT * FROM '/srv/.env'", false),
            (r#"SELECT * FROM t JOIN u ON f = 1, "a.csv""#, false),
            ("SELECT (SELECT 1 FROM keys.json)", false),
            ("SELECT t.json, 'a.csv' FROM app.t WHERE a IN ('a', 'b/c') ORDER BY a, t.csv", true),
            ("SELECT substring(a FROM 'b.c') FROM t WHERE a IS DISTINCT FROM 'a/b'", true),
        ] {
            assert_eq!(classify_anywhere(text) == [Class::Reads], is_read, "{text}");
        }
    }

    #[test]
    fn a_mysql_comment_that_runs_is_not_harmless() {
        assert!(classify("SELECT 1 /*!50000 , sleep(9) */", Dialect::MySql).contains(&Class::Unknown));
    }
}
