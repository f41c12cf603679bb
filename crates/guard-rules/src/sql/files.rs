//! Files that stand where a table would, which some databases then read.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::Token;

use super::FILE_ENDINGS;
use super::parsed::{is_listed, keyword};

/// What the tokens within one pair of brackets have come to.
#[derive(Clone, Copy, PartialEq)]
enum Clause {
    /// No query, so a `FROM` is a function's.
    Expression,
    Query,
    Tables,
}

/// Whether the statement `tokens` names a file as a table.
pub(super) fn names_one(tokens: &[Token]) -> bool {
    use Keyword::{
        DESC, DESCRIBE, DISTINCT, FROM, GROUP, HAVING, JOIN, LIMIT, ORDER, RETURNING, SELECT, SET, USING, WHERE,
    };
    let (mut outer, mut clause, mut last, mut awaits_table) = (Vec::new(), Clause::Query, Keyword::NoKeyword, false);
    for (at, token) in tokens.iter().enumerate() {
        if awaits_table && is_file(&tokens[at..]) {
            return true;
        }
        let word = keyword(token);
        match (token, word) {
            (Token::LParen, _) => {
                let inner = if awaits_table { Clause::Tables } else { Clause::Expression };
                outer.push(std::mem::replace(&mut clause, inner));
            }
            (Token::RParen, _) => clause = outer.pop().unwrap_or(Clause::Query),
            (_, FROM)
                if last != DISTINCT && (clause != Clause::Expression || tokens[..at].ends_with(&[Token::LParen])) =>
            {
                clause = Clause::Tables
            }
            (_, DESC | DESCRIBE) if at == 0 => clause = Clause::Tables,
            (_, SELECT | Keyword::VALUES) => clause = Clause::Query,
            (_, WHERE | GROUP | HAVING | ORDER | LIMIT | SET | RETURNING) if clause == Clause::Tables => {
                clause = Clause::Query
            }
            _ => {}
        }
        let leads = at == 0
            || matches!(token, Token::Comma | Token::LParen)
            || matches!(word, JOIN | USING)
            || word == FROM && last != DISTINCT;
        (awaits_table, last) = (clause == Clause::Tables && leads, word);
    }
    false
}

/// Whether the name that opens `tokens` is a file's.
fn is_file(tokens: &[Token]) -> bool {
    let has_ending = |name: &str| name.rsplit_once('.').is_some_and(|(_, ending)| is_listed(FILE_ENDINGS, ending));
    let mut name = String::new();
    for pair in tokens.chunks(2) {
        match &pair[0] {
            Token::Word(word) => name += &word.value,
            Token::LParen => return false,
            other => name += other.to_string().trim_matches(['\'', '"', '$']),
        }
        if pair.get(1) != Some(&Token::Period) {
            break;
        }
        name.push('.');
    }
    let is_string = !matches!(tokens[0], Token::Word(_));
    name.contains(['/', '\\']) || has_ending(&name) || is_string && name.contains('.')
}
