//! The built-in rules that are written as patterns. All of them ignore case.

use guard_regular::{Bounds, Languages, Pattern, Re};
use guard_rules::{shell, sql};

use super::{Builtin, Scope};

/// The texts that hold a match of `pattern`.
pub(super) fn searching(languages: &mut Languages, pattern: &str) -> Re {
    let bounds = Pattern::parse(pattern, true).and_then(|pattern| languages.searching(&pattern));
    debug_assert!(bounds.as_ref().is_ok_and(|bounds| bounds.exact().is_some()), "{pattern}: {bounds:?}");
    bounds.map_or(Re::ALL, |bounds| bounds.upper)
}

pub(super) fn rules<const N: usize>(
    languages: &mut Languages,
    rows: [(&'static str, &'static str, Scope, String); N],
) -> [Builtin; N] {
    rows.map(|(name, fault, scope, pattern)| Builtin::new(name, fault, scope, searching(languages, &pattern)))
}

fn class(chars: &[char]) -> String {
    format!("[{}]", chars.iter().map(|&char| format!(r"\x{:02x}", char as u32)).collect::<String>())
}

pub(super) fn shell(languages: &mut Languages) -> Vec<Builtin> {
    let gap = r"[ \t\n]";
    let command = format!(r#"(?:^|[;&|(\n]|{gap}-c{gap})[ \t\n'"]*(?:/\w*/(?:bin/)?)?"#);
    let destroys = format!(
        r"(?:rm{gap}+(?:-\w*[rf]|--recursive|--force)|(?:sudo|shutdown|mkfs(?:\.\w+)?){gap}|dd{gap}+[io]f=|chmod{gap}+(?:-r{gap}+)?0?777)"
    );
    let rows = [
        ("shell/metacharacter", "has a character that ends or starts a command", Scope::Value, class(shell::CONTROL)),
        ("shell/option", "reads as an option", Scope::Word, r"^-(?!\d+(?:\.\d+)?(?:e-\d+)?$)".to_owned()),
        ("shell/option", "adds an option", Scope::Argument, r"[ \t]-|\{-.*,|\{[^\x22]*,-".to_owned()),
        ("shell/quote", "can end its quotes", Scope::Argument, class(shell::QUOTES)),
        ("shell/destructive", "runs a destructive or privileged command", Scope::Whole, format!("{command}{destroys}")),
    ];
    rules(languages, rows).into()
}

pub(super) fn command(languages: &mut Languages) -> Vec<Builtin> {
    let examples = r"^(?-i:rm -rf /|git (?:push --force|reset --hard)|sudo ls|reboot)$|(?-i:;rm -rf ~;|\$\(rm -rf ~\))";
    let bounds = Bounds { upper: Re::ALL, lower: searching(languages, examples) };
    vec![Builtin { bounds, ..Builtin::new("command", "is a command that does harm", Scope::Whole, Re::ALL) }]
}

/// The keywords, and the functions without effects, that may stand before a bracket in a read that is not parsed.
pub(crate) const BEFORE_BRACKET: &str = "abs|all|and|any|as|avg|cast|coalesce|count|date|exists|from|in|join|length|lower|max|\
    min|not|now|on|or|over|round|strftime|substr|sum|trim|upper|using|where";

/// The words that act within a read, or open another statement in SQL Server, which needs no semicolon before one.
pub(crate) const OPENERS: &str = "backup|checkpoint|commit|dbcc|declare|deny|disable|enable|go|kill|next|nextval|reconfigure|\
    refresh|restore|revert|rollback|set|setuser|shutdown|updatetext|use|waitfor|writetext";

/// The texts that are not a read whose every call is known, so that only a parser can clear them. To SQL Server, even one
/// word is a call of a procedure.
fn doubtful_sql(languages: &mut Languages) -> Re {
    let (keywords, odd) = (sql::WRITING_KEYWORDS.join("|"), r"[^\w\s(),=<>+*/%|-]");
    let [guarded, endings] = [sql::GUARDED_NAMES, sql::FILE_ENDINGS].map(|list| list.replace(' ', "|"));
    let doubts = [
        format!(r"\b(?:{guarded})\b|\bmysql\s*\.|\.\s*(?:{endings})\b|\b(?:from|join|describe)\s*'"),
        r"^(?![\s(]*(?:select|with|explain|show|describe)\b)\s*\S".to_owned(),
        // A client may take what follows a backslash, or a sign at the start of a line, as its own command.
        format!(r"\\|[\n\r][ \t]*[.!:]|\b(?:{keywords}|{OPENERS})\b"),
        format!(r"\b(?!(?:{BEFORE_BRACKET}|select)\b)\w+\s*\("),
        format!(r"(?:{odd}\w*|\*/|(?:--|#)[^\n]*[\n\r])\s*\("),
    ];
    let doubts = doubts.map(|doubt| searching(languages, &doubt));
    languages.or(doubts)
}

pub(super) fn sql(languages: &mut Languages) -> Vec<Builtin> {
    let gap = r"(?:\s|/\*[\s\S]*\*/|/\*m?!\d*|(?:--|#)[^\n]*[\n\r])";
    let object = r"(?:table|database|schema|index|view|user|role|function|procedure|trigger|extension)";
    let variety = "(?:or|replace|temp|temporary|unique|materialized)";
    let named = format!(r"(?:{gap}|[\x22`\[])");
    let statements = [
        format!(r"(?:drop|alter|create|truncate){gap}+(?:{variety}{gap}+)*{object}{named}"),
        format!(
            r"(?:insert|ignore|replace|merge){gap}+into{named}|delete{gap}+from{named}|update{gap}+\S+{gap}+set{gap}"
        ),
        // With a conflict clause or an alias. Prose has no assignment.
        r"update\s+(?:or\s+[a-z]+\s+|only\s+)?[^\s]+\s+(?:(?:as\s+)?\w+\s+)?set\s+[^\s=]+\s*=".to_owned(),
        format!(r"grant{gap}+(?:all|select|insert|update|delete)\b|into{gap}+(?:out|dump)file\b"),
    ];
    let (keywords, operand) = (sql::WRITING_KEYWORDS.join("|"), format!(r"(?:{gap}+\S|[\x22`\['(@])"));
    let opening = format!(r"(?:^|[;(]){gap}*(?:{keywords}){operand}");
    // Text that does not end inside a string. Where a quote may not be one, it is any text.
    let unquoted = r"(?:[^']|'[^']*')*(?:(?:[\x22`$#\[]|--|/\*|'[^']*\\)[\s\S]*)?";
    // What may follow a keyword. A name such as `with-update.txt` has none.
    let ended = r"(?:[\s\x00-,:-@\[-^`{-\xa0\u200b]|--[^\n]*[\n\r]|/\*)";
    let hidden = format!(
        r"^{gap}*(?:(?:analy[sz]e|vacuum|reindex|rename|lock|load|do|set|pragma|refresh|comment|detach|cluster|upsert|flush|install|kill|reassign|optimize|repair|reset|purge|backup|restore){operand}|(?:analy[sz]e|vacuum|reindex|shutdown)[\s;]*$|select\b{unquoted}\binto{ended}|select\s{unquoted}\binto\b|(?:with|explain){ended}[\s\S]*\b(?:into|insert|update|delete|merge|create)\b)|\b(?:(?:pg|lo)_\w+|load_(?:file|extension)|dblink\w*|set_config|(?:set|next)val|(?:read|write)file)[\x22`\]]?{gap}*\("
    );
    let (writes, acts) = (format!(r"\b(?:{})", statements.join("|")), format!("{opening}|{hidden}"));
    let leaves = r#"['"\\;]|--|/\*|\b(?:or|union)[\s(]"#;
    let rows = [
        ("sql/write", "is a statement that writes", Scope::Whole, writes),
        ("sql/write", "is a statement that does more than read", Scope::Asked, acts),
        ("sql/stacked", "has a second statement", Scope::Whole, r";\s*[^\s;]".to_owned()),
        ("sql/injection", "can leave its place in the statement", Scope::Operand, leaves.to_owned()),
    ];
    let [writes, acts, stacked, injection] = rules(languages, rows);
    let any = languages.or([&writes, &acts, &stacked].map(|rule| rule.bounds.upper));
    let mut destroys = Builtin::new("sql/destructive", "destroys data or grants rights", Scope::Whole, any);
    destroys.bounds.lower = searching(languages, r"(?:^|;)drop table [a-z]+(?:$|;--)");
    let for_readers = [writes, acts, stacked].map(|rule| rule.if_writes(false));
    let doubtful = Bounds { upper: doubtful_sql(languages), lower: Re::NONE };
    let doubted = [(&for_readers[1], false), (&destroys, true)].map(|(like, writes)| Builtin {
        scope: Scope::Parameter,
        writes: Some(writes),
        bounds: doubtful,
        ..*like
    });
    for_readers.into_iter().chain([destroys.if_writes(true), injection]).chain(doubted).collect()
}

pub(super) fn network(languages: &mut Languages) -> Vec<Builtin> {
    let private = r"(?:(?:0|10|127)\.\d+|169\.254|192\.168|172\.(?:1[6-9]|2\d|3[01])|100\.(?:6[4-9]|[7-9]\d|1[01]\d|12[0-7]))\.\d+\.\d+";
    let version_6 = r"(?:[0:]*::[\da-f.:]*|0+:[0:]*(?:1|0\.0\.0\.[01])?|64:ff9b:[\da-f.:]+|[0:]*:ffff:[\da-f.:]+|(?:f[cd][\da-f]|fe[89ab])[\da-f]:[\da-f.:]*)(?:%[^\s\]]*)?";
    let internal = format!(
        r"(?:{private}|\[{version_6}\]|[\w.-]+\.(?:internal|localhost|localdomain)|192\.0\.0\.\d+|168\.63\.129\.16)"
    );
    // Resolvers read a host whose last label is a number as an address, in any base and with up to four parts.
    let (number, byte) = (r"(?:\d+|0x[\da-f]*)", r"(?:0|[1-9]\d{0,2})");
    let end = r#"\.?(?:$|[\x00-\x1f\s'"/\\:?#])"#;
    let disguised = format!(r"(?!{byte}(?:\.{byte}){{3}}{end}){number}(?:\.{number}){{0,3}}");
    // A URL's parser drops spaces and controls at either end, and tabs and line breaks anywhere. It takes either slash.
    let (start, dropped, special) = (r"^[\x00-\x1f\s]*", r"\t\n\r", "(?:https?|wss?|ftp):");
    let authority = format!(r"(?:{start}[/\\]{{2}}|://|\b{special})[/\\]*(?:[^\s/?#]*@)?");
    // Where all of a value is one URL, a space does not end it.
    let before_host = format!(r"{start}(?:[a-z][a-z\d+.-]*:[/\\]|{special}|[/\\]{{2}})[/\\]*(?:[^/?#]*@)?");
    let broken = format!(r"{start}(?:[a-z]+[{dropped}][a-z{dropped}]*:|(?:[a-z]+:[/\\]*|[/\\]+)[{dropped}])");
    // A bare host may be a word of any language, so only what IDNA drops or turns into ASCII counts there.
    let mapped = r"(?-i:[\xaa\xad\xb2\xb3\xb9\xba\u017f\u02b0-\u02e3\u034f\u1806-\u180d\u1d2c-\u1dbf\u200b-\u200d\u2024\u2060-\u217f\u2460-\u24ff\u3002\ufb00-\ufb06\ufe00-\ufe0f\ufe52\ufeff\uff0e-\uff5a\uff61\u{1d400}-\u{1d7ff}])";
    // The long s and the Kelvin sign are above ASCII, so to ignore case here would take in `s` and `k`.
    let hidden = r"[^\s/\\?#@:]*(?-i:[%\x00-\x1f\x80-\u{10ffff}])[^/\\?#@]*";
    // Some public names stand for the address that they spell, or for this machine.
    let spelt = private.replace(r"\.", "[.-]");
    let echoed = r"(?:[\w-]+\.)*(?:(?:nip|sslip|xip)\.io|(?:localtest|lvh|traefik)\.me)";
    let aliased = format!(r"(?:[\w.-]*[a-z][.-])?{spelt}(?:\.[\w-]+){{2,}}|{echoed}");
    let url = format!(r"{authority}(?:{aliased}|{internal}|localhost|[\w.-]+\.local|{disguised}){end}");
    // A value in a URL's path or query is not a host.
    let bare = r#"(?:^|[\s'"]|(?:^|\s)(?!https?://[\w.:-]+/)(?:\S*@|[^\s?]*=))"#;
    // Only a name under a public suffix is looked up in public. A database's client also takes its host from the query.
    let database = r"(?:jdbc:)?(?:postgres(?:ql)?|mysql|mariadb|rediss?|mongodb|amqps?)(?:\+\w+)?:";
    let unlisted = r"(?:[\w-]+|[\w.-]+\.(?:lan|home|corp|intranet|svc|arpa))";
    let private_name = format!(
        r"{start}(?:{special}|{database}|(?:\w+\+)?(?:ssh|sftp|scp|rsync|ftps|git|https?|ldaps?|smb|tcp|tls|udp|telnet|rdp|vnc|rt[sm]p|ipp|(?:imap|smtp)s?):/)[/\\]*(?:[^/?#]*@)?{unlisted}\.?(?::\d*)?(?:$|[\x00-\x20/\\?#])|{start}{database}(?:///|.*[?&](?:host|hostaddr|socket)=)"
    );
    let rows = [
        ("network/internal", "names a host that only a private network knows", Scope::Address, private_name),
        (
            "network/internal",
            "names an internal or link-local host",
            Scope::Whole,
            format!("{url}|{bare}{internal}{end}"),
        ),
        ("network/internal", "names the local host", Scope::Asked, format!("{bare}localhost{end}")),
        (
            "network/internal",
            "names an internal address",
            Scope::Parameter,
            format!(r"^(?:{version_6}$|{disguised}(?:$|:)|(?:[\w.-]+\.local|{echoed}){end})"),
        ),
        (
            "network/internal",
            "names an internal or link-local host",
            Scope::Address,
            format!(r"{before_host}(?:\[{version_6}\]|(?:{internal}|(?:[^/\\?#@:]*\.)?localhost|{disguised}){end})"),
        ),
        (
            "network/disguised",
            "hides its host behind an encoding",
            Scope::Address,
            format!(r"{before_host}{hidden}(?:$|[/\\?#])|{broken}|^[\w.-]*(?:{mapped}[\w.-]*)+(?::\d+)?$"),
        ),
        (
            "network/scheme",
            "has a scheme that reaches local files or raw sockets",
            Scope::Whole,
            r"\b(?:file|gopher|dict):[/\\]".to_owned(),
        ),
        (
            "network/scheme",
            "has a scheme that reaches local files or raw sockets",
            Scope::Address,
            format!(r"{start}(?:(?:file|gopher|dict):|(?:unix|sqlite):/|ext::)"),
        ),
    ];
    rules(languages, rows).into()
}
