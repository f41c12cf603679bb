//! What is typed into the clients of databases.

use guard_rules::sql::{self, Class, Dialect};

use crate::Rule;
use crate::effects::Harm;
use crate::model::Language;
use crate::shell::{Arg, Shell, State};
use crate::text::{self, is_listed};

const CLIENT_COMMANDS: &str = "\\l \\l+ \\list \\conninfo \\x \\q \\timing \\sf \\c \\connect .tables .schema .indexes .indices .headers \
    .header .mode .databases .dump .width .quit .exit .dbinfo .fullschema";
const REDIS_READS: &str = "ping get mget keys scan info dbsize exists ttl pttl type strlen hget hgetall hkeys hlen hmget hvals llen \
    lrange lindex smembers scard sismember zrange zcard zscore xlen xrange xinfo time monitor select echo";
const MONGO_READS: &str = "find findOne count countDocuments estimatedDocumentCount limit sort skip pretty toArray stats version \
    getCollectionNames getIndexes getName getSiblingDB distinct printjson print";

impl Shell<'_> {
    pub(super) fn database(&mut self, language: Language, code: &Arg, state: &State) {
        let class = match language {
            Language::Sql(dialect) => of_session(&code.text, dialect),
            Language::Redis => code.text.lines().map(of_redis).max().unwrap_or(Class::Reads),
            _ => of_mongo(&code.text),
        };
        let shown = text::show(code.text.trim());
        let (rule, what) = match class {
            Class::Reads | Class::Adds => return,
            Class::Changes | Class::Unknown => {
                return self.give_up(code.at, format!("`{shown}` is not known to keep the database's data"));
            }
            Class::Grants => (Rule::Privilege, "changes accounts or their rights"),
            Class::Destroys => (Rule::DataLoss, "drops or empties stored data"),
        };
        let may_undo = code.text.to_ascii_lowercase().contains("rollback");
        self.harm(state, Harm::new(rule, format!("`{shown}` {what}"), code.at).certain_if(!may_undo));
    }
}

/// The worst class in a session, which mixes SQL with the client's own commands.
fn of_session(session: &str, dialect: Dialect) -> Class {
    let (mut statements, mut worst) = (String::new(), Class::Reads);
    for line in session.lines().map(str::trim) {
        let command = line.split([' ', ';']).next().unwrap_or("");
        let is_describing = command.starts_with("\\d") && dialect == Dialect::Postgres;
        if (is_listed(CLIENT_COMMANDS, command) || is_describing)
            && !line[1..].contains(['\\', '`', '\'', '"', '$', '*'])
            && !line.trim_end_matches(';').contains(';')
        {
            continue;
        }
        let line =
            line.trim_end_matches(';').strip_suffix("\\G").map_or_else(|| line.to_owned(), |line| format!("{line};"));
        if line.starts_with('.') || line.contains('\\') {
            worst = Class::Unknown;
        }
        statements.extend([&line, "\n"]);
    }
    sql::classify(&statements, dialect).into_iter().fold(worst, Class::max)
}

fn of_redis(line: &str) -> Class {
    match &*line.split_whitespace().next().unwrap_or("ping").to_ascii_lowercase() {
        "flushall" | "flushdb" => Class::Destroys,
        command if is_listed(REDIS_READS, command) => Class::Reads,
        _ => Class::Unknown,
    }
}

fn of_mongo(script: &str) -> Class {
    let packed: String = script.split_whitespace().collect();
    if [".dropDatabase(", ".drop(", ".deleteMany({})"].iter().any(|call| packed.contains(call))
        && packed.starts_with("db.")
        && !packed.contains("find")
    {
        return Class::Destroys;
    }
    let mut called = packed
        .split('(')
        .rev()
        .skip(1)
        .map(|before| before.rsplit(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or(""));
    if called.all(|name| is_listed(MONGO_READS, name))
        && !packed.contains(['`', '=', '\\'])
        && (packed.contains('(') || packed.starts_with("show"))
    {
        Class::Reads
    } else {
        Class::Unknown
    }
}
