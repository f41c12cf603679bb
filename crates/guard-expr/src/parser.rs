//! A precedence parser for Python's expression grammar.

use crate::lexer::{Fault, Token, tokens};
use crate::{BinaryOp, Clause, Collection, CompareOp, Expr, ExprKind, UnaryOp};

const LONGEST: usize = 64 << 10;
/// Each level of the tree costs one, and each pair of brackets `BRACKET`, which keeps every walk on a small stack.
const DEEPEST: usize = 200;
const BRACKET: usize = 4;
const KEYWORDS: [&str; 11] = ["and", "or", "not", "if", "else", "for", "in", "is", "lambda", "await", "yield"];

type Parsed = Result<Expr, Fault>;

pub(crate) fn parse(text: &str) -> Parsed {
    if text.len() > LONGEST {
        return Err((format!("a condition may have at most {LONGEST} bytes"), 0..0));
    }
    let mut parser = Parser { tokens: tokens(text)?, at: 0, depth: 0, reached: 0 };
    let expr = parser.expression()?;
    if parser.peek().is_empty() { Ok(expr) } else { Err(parser.expected("an operator")) }
}

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    at: usize,
    depth: usize,
    /// The greatest depth in the operand that is being extended.
    reached: usize,
}

fn binary_operator(text: &str) -> Option<(BinaryOp, u8)> {
    Some(match text {
        "|" => (BinaryOp::Or, 1),
        "^" => (BinaryOp::Xor, 2),
        "&" => (BinaryOp::And, 3),
        "<<" => (BinaryOp::Shl, 4),
        ">>" => (BinaryOp::Shr, 4),
        "+" => (BinaryOp::Add, 5),
        "-" => (BinaryOp::Sub, 5),
        "*" => (BinaryOp::Mul, 6),
        "/" => (BinaryOp::Div, 6),
        "//" => (BinaryOp::FloorDiv, 6),
        "%" => (BinaryOp::Mod, 6),
        "**" => (BinaryOp::Pow, 8),
        _ => return None,
    })
}

/// Prefix operators bind tighter than `*` and looser than `**`.
const PREFIX: u8 = 7;

impl<'a> Parser<'a> {
    fn peek(&self) -> &'a str {
        self.tokens[self.at].text
    }

    fn next_is(&self, text: &str) -> bool {
        self.tokens.get(self.at + 1).is_some_and(|token| token.text == text)
    }

    fn start(&self) -> usize {
        self.tokens[self.at].start
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.peek() == text;
        self.at += usize::from(found);
        found
    }

    fn expect(&mut self, text: &str) -> Result<(), Fault> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    fn expected(&self, what: &str) -> Fault {
        let message = match self.peek() {
            "" => format!("the condition ends where {what} should follow"),
            "=" => "`=` assigns; to compare, write `==`".to_owned(),
            "&&" | "||" => "conditions are Python: write `and` and `or`".to_owned(),
            found => format!("expected {what}, found `{found}`"),
        };
        (message, self.start()..self.start() + self.peek().len())
    }

    fn node(&self, start: usize, kind: ExprKind) -> Expr {
        let last = &self.tokens[self.at - 1];
        Expr { kind, range: start..last.start + last.text.len() }
    }

    fn check_depth(&mut self, depth: usize) -> Result<(), Fault> {
        self.reached = self.reached.max(depth);
        if depth > DEEPEST {
            Err(("the condition is nested too deeply".to_owned(), self.start()..self.start()))
        } else {
            Ok(())
        }
    }

    fn nested<T>(&mut self, cost: usize, parse: impl FnOnce(&mut Self) -> Result<T, Fault>) -> Result<T, Fault> {
        self.depth += cost;
        self.check_depth(self.depth)?;
        let parsed = parse(self);
        self.depth -= cost;
        parsed
    }

    fn name(&mut self) -> Result<String, Fault> {
        let (text, is_literal) = (self.peek(), self.tokens[self.at].literal.is_some());
        if is_literal || !text.starts_with(|c: char| c.is_alphabetic() || c == '_') || KEYWORDS.contains(&text) {
            return Err(self.expected("a name or a value"));
        }
        self.at += 1;
        Ok(text.to_owned())
    }

    fn expression(&mut self) -> Parsed {
        self.nested(BRACKET, |parser| {
            let start = parser.start();
            if parser.eat("lambda") {
                let names = parser.items(":", Self::name)?;
                let body = parser.expression()?;
                return Ok(parser.node(start, ExprKind::Lambda(names, Box::new(body))));
            }
            let yes = parser.disjunction()?;
            if !parser.eat("if") {
                return Ok(yes);
            }
            let condition = parser.disjunction()?;
            parser.expect("else")?;
            let no = parser.expression()?;
            Ok(parser.node(start, ExprKind::If(Box::new([condition, yes, no]))))
        })
    }

    fn disjunction(&mut self) -> Parsed {
        self.joined("or", ExprKind::Or, |parser| parser.joined("and", ExprKind::And, Self::negation))
    }

    fn joined(&mut self, word: &str, kind: fn(Vec<Expr>) -> ExprKind, part: fn(&mut Self) -> Parsed) -> Parsed {
        let (start, first) = (self.start(), part(self)?);
        if self.peek() != word {
            return Ok(first);
        }
        let mut parts = vec![first];
        while self.eat(word) {
            parts.push(part(self)?);
        }
        Ok(self.node(start, kind(parts)))
    }

    fn negation(&mut self) -> Parsed {
        let start = self.start();
        if self.eat("not") {
            let operand = self.nested(1, Self::negation)?;
            return Ok(self.node(start, ExprKind::Unary(UnaryOp::Not, Box::new(operand))));
        }
        let (first, mut rest) = (self.arithmetic(0)?, Vec::new());
        while let Some(op) = self.comparison() {
            rest.push((op, self.arithmetic(0)?));
        }
        Ok(if rest.is_empty() { first } else { self.node(start, ExprKind::Compare(Box::new(first), rest)) })
    }

    fn comparison(&mut self) -> Option<CompareOp> {
        let (op, length) = match self.peek() {
            "==" => (CompareOp::Eq, 1),
            "!=" => (CompareOp::Ne, 1),
            "<" => (CompareOp::Lt, 1),
            "<=" => (CompareOp::Le, 1),
            ">" => (CompareOp::Gt, 1),
            ">=" => (CompareOp::Ge, 1),
            "in" => (CompareOp::In, 1),
            "not" if self.next_is("in") => (CompareOp::NotIn, 2),
            "is" if self.next_is("not") => (CompareOp::IsNot, 2),
            "is" => (CompareOp::Is, 1),
            _ => return None,
        };
        self.at += length;
        Some(op)
    }

    /// An operand, then every trailer and every operator that binds at least as tightly as `least`.
    fn arithmetic(&mut self, least: u8) -> Parsed {
        let (start, outer) = (self.start(), std::mem::replace(&mut self.reached, self.depth));
        let prefixes = [("-", UnaryOp::Neg), ("+", UnaryOp::Pos), ("~", UnaryOp::Invert)];
        let mut left = match prefixes.into_iter().find(|(text, _)| self.eat(text)) {
            Some((_, op)) => {
                let operand = self.nested(1, |parser| parser.arithmetic(PREFIX))?;
                self.node(start, ExprKind::Unary(op, Box::new(operand)))
            }
            None => self.atom()?,
        };
        loop {
            let operator = binary_operator(self.peek()).filter(|&(_, level)| level >= least);
            if operator.is_none() && !matches!(self.peek(), "." | "(" | "[") {
                self.reached = self.reached.max(outer);
                return Ok(left);
            }
            self.check_depth(self.reached + 1)?;
            let kind = match operator {
                Some((op, level)) => {
                    self.at += 1;
                    let next = if op == BinaryOp::Pow { PREFIX } else { level + 1 };
                    ExprKind::Binary(op, Box::new(left), Box::new(self.nested(1, |parser| parser.arithmetic(next))?))
                }
                None => self.trailer(Box::new(left))?,
            };
            left = self.node(start, kind);
        }
    }

    fn trailer(&mut self, base: Box<Expr>) -> Result<ExprKind, Fault> {
        if self.eat(".") {
            return Ok(ExprKind::Attribute(base, self.name()?));
        }
        if self.eat("(") {
            let (mut positional, mut keywords) = (Vec::new(), Vec::new());
            self.items(")", |parser| {
                let start = parser.start();
                if parser.next_is("=") {
                    let name = parser.name()?;
                    parser.at += 1;
                    keywords.push((name, parser.expression()?));
                } else {
                    let argument = parser.expression()?;
                    positional.push(parser.comprehension(start, Collection::Tuple, argument)?);
                }
                Ok(())
            })?;
            return Ok(ExprKind::Call(base, positional, keywords));
        }
        self.expect("[")?;
        let (start, mut parts, mut count) = (self.start(), [None, None, None], 0);
        while count == 0 || (count < 3 && self.eat(":")) {
            let is_omitted = self.peek() == ":" || (count > 0 && self.peek() == "]");
            parts[count] = if is_omitted { None } else { Some(self.expression()?) };
            count += 1;
        }
        if count == 1 && self.eat(",") {
            let items = parts[0].take().into_iter().chain(self.items("]", Self::expression)?).collect();
            return Ok(ExprKind::Index(base, Box::new(self.node(start, ExprKind::Display(Collection::Tuple, items)))));
        }
        self.expect("]")?;
        Ok(match parts {
            [Some(index), ..] if count == 1 => ExprKind::Index(base, Box::new(index)),
            parts => ExprKind::Slice(base, Box::new(parts)),
        })
    }

    /// Items with commas between them, up to and including `close`.
    fn items<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Result<T, Fault>) -> Result<Vec<T>, Fault> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if self.peek() != close && !self.eat(",") {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
        }
        Ok(items)
    }

    /// `element`, as a comprehension if clauses follow it.
    fn comprehension(&mut self, start: usize, collection: Collection, element: Expr) -> Parsed {
        let mut clauses = Vec::new();
        while self.eat("for") {
            self.check_depth(self.reached + BRACKET)?;
            let target_start = self.start();
            let mut targets = self.items("in", |parser| parser.nested(BRACKET, Self::atom))?;
            let target = match (targets.pop(), self.tokens[self.at - 2].text) {
                (Some(only), last) if targets.is_empty() && last != "," => only,
                (last, _) => self.node(
                    target_start,
                    ExprKind::Display(Collection::Tuple, targets.into_iter().chain(last).collect()),
                ),
            };
            let (source, mut filters) = (self.nested(BRACKET, Self::disjunction)?, Vec::new());
            while self.eat("if") {
                filters.push(self.nested(BRACKET, Self::disjunction)?);
            }
            clauses.push(Clause { target, source, filters });
        }
        if clauses.is_empty() {
            return Ok(element);
        }
        Ok(self.node(start, ExprKind::Comprehension(collection, Box::new(element), clauses)))
    }

    fn atom(&mut self) -> Parsed {
        let start = self.start();
        let kind = match (self.tokens[self.at].literal.take(), self.peek()) {
            (Some(literal), _) => literal,
            (_, "None") => ExprKind::None,
            (_, "True") => ExprKind::Bool(true),
            (_, "False") => ExprKind::Bool(false),
            (_, "(") => return self.display(Collection::Tuple, ")"),
            (_, "[") => return self.display(Collection::List, "]"),
            (_, "{") => return self.display(Collection::Dict, "}"),
            _ => return self.name().map(|name| self.node(start, ExprKind::Name(name))),
        };
        self.at += 1;
        Ok(self.node(start, kind))
    }

    fn display(&mut self, mut collection: Collection, close: &str) -> Parsed {
        let start = self.start();
        self.at += 1;
        let (mut count, mut has_clauses) = (0, false);
        let mut items = self.items(close, |parser| {
            let (item_start, mut item) = (parser.start(), parser.expression()?);
            if collection == Collection::Dict && count == 0 && parser.peek() != ":" {
                collection = Collection::Set;
            } else if collection == Collection::Dict {
                parser.expect(":")?;
                let pair = vec![item, parser.expression()?];
                item = parser.node(item_start, ExprKind::Display(Collection::Tuple, pair));
            }
            count += 1;
            has_clauses |= parser.peek() == "for";
            parser.comprehension(start, collection, item)
        })?;
        let is_single = count == 1 && self.tokens[self.at - 2].text != ",";
        match items.pop() {
            Some(only) if is_single && (has_clauses || collection == Collection::Tuple) => {
                Ok(self.node(start, only.kind))
            }
            _ if has_clauses => Err(("a comprehension needs its own brackets".to_owned(), start..self.start())),
            last => Ok(self.node(start, ExprKind::Display(collection, items.into_iter().chain(last).collect()))),
        }
    }
}
