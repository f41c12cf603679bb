//! The forms that an answer takes.

use crate::expr::{Expr, Formula, LOWER_SIGN, Names, Op, Rel, Var};
use crate::read::{self, Parser, Tok, Token, cues, split};

const DEEPEST: usize = 8;
const MOST_ITEMS: usize = 256;

#[derive(Clone, Debug)]
pub(super) enum Answer {
    Scalar(Expr),
    Equation(Expr, Expr),
    /// Items in round or square brackets, which for two items may be an interval.
    Tuple([u8; 2], Vec<Answer>),
    /// Items in any order.
    Set(Vec<Answer>),
    /// Its number of columns, and its entries row by row.
    Matrix(usize, Vec<Answer>),
    Union(Vec<Answer>),
    /// Inequalities.
    Region(Formula),
}

impl Answer {
    pub fn parse(source: &str, tokens: &[Token], names: &mut Names, depth: usize) -> Option<Self> {
        let mut each = |parts: Vec<&[Token]>| {
            let parts = parts.into_iter().filter(|part| !part.is_empty());
            let items = parts
                .take(MOST_ITEMS + 1)
                .map(|part| Self::parse(source, part, names, depth + 1))
                .collect::<Option<Vec<_>>>();
            items.filter(|items| items.len() <= MOST_ITEMS)
        };
        let has = |test: fn(Tok) -> bool| split(tokens, test).len() > 1;
        match tokens {
            _ if depth > DEEPEST => return None,
            [only] if only.kind == Tok::Num => return Parser::new(source, tokens, names).whole().map(Self::Scalar),
            [only] if matches!(&source[only.range()], "\\emptyset" | "\\varnothing" | "∅") => {
                return Some(Self::Set(Vec::new()));
            }
            [font, _, letter, _] if &source[font.range()] == "\\mathbb" && &source[letter.range()] == "R" => {
                let infinity = || Op::Infinity.of([]);
                return Some(Self::Tuple(
                    *b"((",
                    vec![Self::Scalar(Op::Neg.of([infinity()])), Self::Scalar(infinity())],
                ));
            }
            _ if let Some(end) = remark(tokens) => return Self::parse(source, &tokens[..end], names, depth + 1),
            [_, member, rest @ ..] if member.kind == Tok::In => return Self::parse(source, rest, names, depth + 1),
            _ if has(|kind| matches!(kind, Tok::Rel(Rel::Lt | Rel::Le | Rel::Gt | Rel::Ge | Rel::Ne))) => {
                return read::formula(source, tokens, names).map(Self::Region);
            }
            _ if has(is_separator) => return each(split(tokens, is_separator)).map(Self::set),
            _ if has(|kind| kind == Tok::Union) => {
                return each(split(tokens, |kind| kind == Tok::Union)).map(Self::Union);
            }
            _ if has(is_equals) => {
                let sides = split(tokens, is_equals);
                let is_approximated = tokens.iter().rfind(|token| is_equals(token.kind))?.kind == Tok::Rel(Rel::Approx)
                    && sides.len() > 1;
                let value = if is_approximated && (sides.len() > 2 || sides[0].len() > 1) {
                    sides.len() - 2
                } else {
                    sides.len() - 1
                };
                let right = Self::parse(source, sides[value], names, depth + 1)?;
                return Some(match (Parser::new(source, sides[0], names).whole(), right) {
                    (Some(left), Self::Scalar(right))
                        if sides.len() == 2
                            && value == 1
                            && (!left.vars().is_empty() || left.has(|op| matches!(op, Op::Call(..)))) =>
                    {
                        Self::Equation(left, right)
                    }
                    (_, right) => right,
                });
            }
            [first, inner @ .., last] if is_enclosed(tokens) => match (first.kind, last.kind) {
                (Tok::Open(b'm'), _) => {
                    let columns = split(split(inner, |kind| kind == Tok::Row)[0], |kind| kind == Tok::Cell).len();
                    return each(split(inner, |kind| matches!(kind, Tok::Row | Tok::Cell)))
                        .map(|cells| Self::Matrix(columns, cells));
                }
                (Tok::Open(b's'), _) if inner.iter().any(|token| token.kind == Tok::Open(b's')) => {
                    return each(split(inner, is_separator)).map(Self::Set);
                }
                (Tok::Open(b's'), _) => return each(split(inner, is_separator)).map(Self::set),
                (Tok::Open(open), Tok::Close(close)) if split(inner, is_separator).len() > 1 => {
                    return each(split(inner, is_separator))
                        .map(|items| if open == b'{' { Self::set(items) } else { Self::Tuple([open, close], items) });
                }
                _ => {}
            },
            _ => {}
        }
        let start = tokens.iter().position(|token| token.cues() & cues::ROUNDS == 0)?;
        let mut parser = Parser::new(source, &tokens[start..], names);
        let expr = parser.expression()?;
        let is_scaled = expr.units().into_iter().any(read::units::is_count);
        let is_clear = !parser.is_tentative || is_scaled || tokens.iter().any(|token| token.kind == Tok::Ratio);
        let is_done = tokens[start + parser.at..]
            .iter()
            .all(|token| matches!(token.kind, Tok::Word(_) | Tok::Of | Tok::Is(_) | Tok::Currency));
        (is_clear && is_done).then(|| match expr.ambiguities() & LOWER_SIGN {
            0 => Self::Scalar(expr),
            _ => Self::Set(vec![Self::Scalar(expr.read(0)), Self::Scalar(expr.read(LOWER_SIGN))]),
        })
    }

    /// The set of `items`, in which a `±` counts as two.
    pub fn set(items: Vec<Self>) -> Self {
        Self::Set(
            items.into_iter().flat_map(|item| if let Self::Set(inner) = item { inner } else { vec![item] }).collect(),
        )
    }

    /// The number or expression, without any `x =` before it.
    pub fn value(&self) -> Option<&Expr> {
        match self {
            Self::Scalar(value) | Self::Equation(Expr::Var(_) | Expr::Op(Op::Call(..), _), value) => Some(value),
            _ => None,
        }
    }

    /// That `var` is among the real numbers that this answer describes.
    pub fn membership(&self, var: Var) -> Option<Formula> {
        match self {
            Self::Set(items) | Self::Union(items) => {
                items.iter().map(|item| item.membership(var)).collect::<Option<_>>().map(Formula::Any)
            }
            Self::Region(formula) => (formula.vars().len() == 1).then(|| formula.renamed(var)),
            Self::Tuple(marks, ends) if ends.len() == 2 => {
                let mut bounds = Vec::new();
                for (at, (open, closed)) in [(Rel::Gt, Rel::Ge), (Rel::Lt, Rel::Le)].into_iter().enumerate() {
                    let end = ends[at].value().filter(|end| end.vars().is_empty())?;
                    let infinity = if at == 0 { Op::Neg.of([Op::Infinity.of([])]) } else { Op::Infinity.of([]) };
                    bounds.extend((*end != infinity).then(|| {
                        Formula::Rel(Expr::Var(var), if marks[at] == b'[' { closed } else { open }, end.read(0))
                    }));
                }
                Some(Formula::All(bounds))
            }
            _ => self
                .value()
                .filter(|value| value.vars().is_empty())
                .map(|value| Formula::equal(Expr::Var(var), value.read(0))),
        }
    }
}

/// Where a remark starts, as in "72 clips in April and May" or "72, because 48 + 24 = 72".
fn remark(tokens: &[Token]) -> Option<usize> {
    let number = tokens.iter().position(|token| token.kind == Tok::Num)?;
    let last = tokens
        .iter()
        .rposition(|token| matches!(token.kind, Tok::Num | Tok::Letter | Tok::Or | Tok::Constant(_) | Tok::Close(_)))?;
    (number..tokens.len() - 1).find(|&at| {
        let is_pause = matches!(tokens[at].kind, Tok::Comma | Tok::And | Tok::Colon);
        let is_reason =
            |token: &Token| token.cues() & (cues::RESTRICTS | cues::BREAKS) == cues::RESTRICTS | cues::BREAKS;
        // "5 and a half" goes on.
        let is_over = || at > last && !tokens[at..].iter().take(3).any(|token| token.cues() & cues::CARRIES != 0);
        is_reason(&tokens[at]) || (is_pause && (is_over() || is_reason(&tokens[at + 1])))
    })
}

fn is_separator(kind: Tok) -> bool {
    matches!(kind, Tok::Comma | Tok::Or | Tok::And | Tok::Colon)
}

fn is_equals(kind: Tok) -> bool {
    matches!(kind, Tok::Rel(Rel::Eq | Rel::Approx))
}

/// Whether the first token opens a bracket that the last one closes.
fn is_enclosed(tokens: &[Token]) -> bool {
    let mut depth = 0;
    let close = tokens.iter().position(|token| {
        depth += i32::from(matches!(token.kind, Tok::Open(_))) - i32::from(matches!(token.kind, Tok::Close(_)));
        depth <= 0
    });
    close == Some(tokens.len() - 1)
}
