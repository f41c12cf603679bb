//! The grammar of sums, products and powers.

use std::borrow::Cow;

use guard_smt::RBig;

use super::assertions::{STATIVE, is_among};
use super::{Tok, Token, cues, number, units};
use crate::kernel::expr::{Expr, Op};
use crate::matrices;
use crate::names::Names;

/// More tokens than this are not read as one expression.
const LONGEST: usize = 4096;
/// Brackets, signs and powers may nest this deep.
const DEEPEST: usize = 64;
/// A unit such as "miles per hour on Monday" has at most this many words.
const LONGEST_UNIT: usize = 8;

/// Reads one expression from the start of some tokens.
pub(crate) struct Parser<'a> {
    pub(super) source: &'a str,
    /// Owned once a numeral has been split, as in `\frac14`.
    pub(super) tokens: Cow<'a, [Token]>,
    pub(super) names: &'a mut Names,
    /// The next token.
    pub at: usize,
    pub(super) depth: usize,
    pub(super) in_bars: bool,
    /// Whether words were passed over as units.
    pub has_words: bool,
    /// The last unit that followed "per" or a slash.
    pub per: Option<u8>,
    /// Whether the text may well mean something else.
    pub is_tentative: bool,
}

impl<'a> Parser<'a> {
    pub fn new(source: &'a str, tokens: &'a [Token], names: &'a mut Names) -> Self {
        let tokens = Cow::Borrowed(tokens);
        Self {
            source,
            tokens,
            names,
            at: 0,
            depth: 0,
            in_bars: false,
            has_words: false,
            per: None,
            is_tentative: false,
        }
    }

    /// The expression that is all of the tokens.
    pub fn whole(&mut self) -> Option<Expr> {
        self.expression().filter(|_| self.at == self.tokens.len())
    }

    pub(super) fn peek(&self, ahead: usize) -> Tok {
        self.tokens.get(self.at + ahead).map_or(Tok::Stop, |token| token.kind)
    }

    pub(super) fn text(&self, ahead: usize) -> &'a str {
        self.tokens.get(self.at + ahead).map_or("", |token| &self.source[token.range()])
    }

    pub(super) fn is_spaced(&self, ahead: usize) -> bool {
        self.tokens.get(self.at + ahead).is_none_or(|token| token.spaced)
    }

    pub(super) fn eat(&mut self, kind: Tok) -> Option<()> {
        (self.peek(0) == kind && self.at < self.tokens.len()).then(|| self.at += 1)
    }

    pub(super) fn nested(&mut self, read: impl FnOnce(&mut Self) -> Option<Expr>) -> Option<Expr> {
        self.depth += 1;
        let expr = if self.depth > DEEPEST { None } else { read(self) };
        self.depth -= 1;
        expr
    }

    /// The longest expression that starts here.
    pub fn expression(&mut self) -> Option<Expr> {
        if self.tokens.len() > LONGEST {
            return None;
        }
        let left = self.sum()?;
        let op = match self.peek(0) {
            Tok::Mod => Some(Op::Mod),
            Tok::Infix(op) => Some(op),
            Tok::Ratio => None,
            _ => return Some(left),
        };
        self.is_tentative |= self.peek(0) == Tok::Ratio || matches!(left, Expr::Op(Op::Add, _));
        self.at += 1;
        let right = self.sum()?;
        self.is_tentative |= matches!(right, Expr::Op(Op::Add, _));
        Some(match op {
            Some(op) => op.of([left, right]),
            None => left.over(right),
        })
    }

    pub(super) fn sum(&mut self) -> Option<Expr> {
        let first = self.product()?;
        if !matches!(self.peek(0), Tok::Plus | Tok::Minus | Tok::Sign(_)) && !self.is_at_evaluation_bar() {
            return Some(first);
        }
        let mut terms = vec![first];
        self.evaluate_at_bar(&mut terms)?;
        while let sign @ (Tok::Plus | Tok::Minus | Tok::Sign(_)) = self.peek(0) {
            self.at += 1;
            if sign == Tok::Plus && self.eat(Tok::Dots).is_some() {
                self.eat(Tok::Plus)?;
                let last = self.product()?;
                terms = vec![self.progression(Op::Sum, &terms, &last)?];
            } else {
                terms.push(signed(sign, self.product()?));
                self.evaluate_at_bar(&mut terms)?;
            }
        }
        Some(Expr::Op(Op::Add, terms))
    }

    pub(super) fn product(&mut self) -> Option<Expr> {
        let mut factors = vec![self.signed_factor()?];
        let mut after_slash = false;
        loop {
            let operator = self.peek(0);
            let factor = match operator {
                Tok::Times if self.peek(1) == Tok::Dots => {
                    self.at += 2;
                    self.eat(Tok::Times)?;
                    let last = self.signed_factor()?;
                    factors = vec![self.progression(Op::Product, &factors, &last)?];
                    continue;
                }
                Tok::Times if matches!(factors[..], [Expr::Op(Op::Tuple(1), _)]) => {
                    let sign = self.text(0);
                    self.at += 1;
                    let factor = self.signed_factor()?;
                    match matrices::vector_product(&factors[0], sign, &factor) {
                        Some(product) => factors[0] = product,
                        None => factors.push(factor),
                    }
                    continue;
                }
                Tok::Times | Tok::Slash | Tok::Divide => {
                    self.at += 1;
                    let is_loose = operator == Tok::Divide || (operator == Tok::Slash && self.is_spaced(0));
                    let factor = if is_loose { self.divisor()? } else { self.signed_factor()? };
                    if let ([Expr::Num(..)], Expr::Op(unit @ Op::Unit(_), below), false) =
                        (&factors[..], &factor, is_loose)
                        && operator == Tok::Slash
                        && factors[0].literal() < below[0].literal()
                    {
                        // The unit of "3/4 hour" is that of the whole fraction.
                        factors[0] = unit.of([factors[0].clone().over(below[0].clone())]);
                        continue;
                    }
                    if operator == Tok::Times { factor } else { Op::Inv.of([factor]) }
                }
                Tok::FloorDivide if !factors[0].has(|op| op == Op::Floor) => {
                    self.at += 1;
                    factors = vec![Op::Floor.of([Expr::Op(Op::Mul, factors).over(self.signed_factor()?)])];
                    continue;
                }
                Tok::Of if is_share(&factors) && self.of_length() > 0 => {
                    self.at += self.of_length();
                    self.signed_factor()?
                }
                _ if self.is_juxtaposed() => {
                    let factor = self.factor()?;
                    factors.push(if after_slash { Op::AfterSlash.of([factor]) } else { factor });
                    continue;
                }
                _ => break,
            };
            after_slash = matches!(operator, Tok::Slash | Tok::Divide);
            factors.push(factor);
        }
        if factors.len() == 1 { factors.pop() } else { Some(Expr::Op(Op::Mul, factors)) }
    }

    /// In `6 ÷ 2/3` the fraction is one number.
    fn divisor(&mut self) -> Option<Expr> {
        let first = self.signed_factor()?;
        if self.peek(0) != Tok::Slash || self.is_spaced(0) || self.peek(1) != Tok::Num || self.is_spaced(1) {
            return Some(first);
        }
        self.at += 1;
        let below = Op::Inv.of([self.factor()?]);
        Some(first.times(Op::AfterSlash.of([below])))
    }

    /// The tokens in "of" or "of the", if a number follows.
    fn of_length(&self) -> usize {
        let length = 1 + usize::from(matches!(self.text(1), "the" | "his" | "her" | "their" | "those" | "these"));
        let is_operand =
            matches!(self.peek(length), Tok::Num | Tok::Currency | Tok::Open(b'(') | Tok::Frac | Tok::Letter);
        if is_operand { length } else { 0 }
    }

    pub(super) fn is_juxtaposed(&self) -> bool {
        let (Some(next), Some(last)) = (self.tokens.get(self.at), self.tokens.get(self.at.wrapping_sub(1))) else {
            return false;
        };
        let is_close = next.in_math || !next.spaced;
        match (last.kind, next.kind) {
            (Tok::Word(_), _) => false,
            (_, Tok::Open(b'(' | b'[')) => is_close || matches!(last.kind, Tok::Close(_)),
            (_, Tok::Letter | Tok::Name | Tok::Open(b'f' | b'c' | b'{' | b'm' | b'd') | Tok::Prefix(_)) => is_close,
            (_, Tok::Constant(_) | Tok::Function(_) | Tok::Frac | Tok::Root(_) | Tok::Binom | Tok::Series(_)) => true,
            (_, Tok::Bar) => !self.in_bars && is_close && self.peek(1) != Tok::Under,
            (Tok::Close(_) | Tok::Postfix(Op::Factorial), Tok::Num) => is_close,
            _ => false,
        }
    }

    pub(super) fn signed_factor(&mut self) -> Option<Expr> {
        match self.peek(0) {
            sign @ (Tok::Plus | Tok::Minus | Tok::Sign(_)) => {
                self.at += 1;
                self.nested(Self::signed_factor).map(|factor| signed(sign, factor))
            }
            Tok::Currency => {
                self.at += 1;
                self.nested(Self::signed_factor).map(|amount| match amount {
                    Expr::Op(Op::Unit(_), _) => amount,
                    _ => Op::Unit(units::DOLLAR).of([amount]),
                })
            }
            _ => self.factor(),
        }
    }

    /// An operand with its powers, postfix operators and unit.
    pub(super) fn factor(&mut self) -> Option<Expr> {
        let mut base = self.nested(Self::operand)?;
        for _ in 0..4 {
            base = match (self.peek(0), self.peek(1), self.peek(2)) {
                (Tok::Postfix(Op::Factorial), Tok::Postfix(Op::Factorial), _) => return None,
                // `f \circ g` is a composition.
                (Tok::Postfix(Op::Degrees), Tok::Letter, _) if self.tokens[self.at - 1].kind == Tok::Letter => {
                    return None;
                }
                (Tok::Postfix(op), ..) => self.after(1, op.of([base])),
                (Tok::Caret, Tok::Postfix(Op::Degrees), _) => self.after(2, Op::Degrees.of([base])),
                (Tok::Caret, Tok::Open(b'{'), Tok::Postfix(Op::Degrees)) => self.after(4, Op::Degrees.of([base])),
                (Tok::Caret | Tok::Raised, ..) => Op::Pow.of([base, self.exponent()?]),
                _ => break,
            };
        }
        let quantity = self.unit(base);
        if !matches!(quantity, Expr::Op(Op::Unit(_), _))
            || !units::goes_on(self.text_before(), self.text(1))
            || self.peek(0) != Tok::Num
        {
            return Some(quantity);
        }
        // "2 hours 15 minutes" is one quantity.
        self.is_tentative = true;
        Some(Op::Add.of([quantity, self.nested(Self::factor)?]))
    }

    /// The last word that was read, but for an "and" or a comma.
    fn text_before(&self) -> &'a str {
        let texts = self.tokens[..self.at].iter().rev().map(|token| &self.source[token.range()]);
        texts.take(2).find(|text| !matches!(*text, "and" | ",")).unwrap_or_default()
    }

    pub(super) fn after(&mut self, count: usize, expr: Expr) -> Expr {
        self.at = (self.at + count).min(self.tokens.len());
        expr
    }

    pub(super) fn exponent(&mut self) -> Option<Expr> {
        if self.peek(0) == Tok::Raised {
            let (size, _) = number(self.text(0))?;
            return Some(self.after(1, Expr::number(if self.text(0).starts_with('⁻') { -size } else { size })));
        }
        self.eat(Tok::Caret)?;
        self.nested(|parser| {
            let is_negative = parser.eat(Tok::Minus).is_some();
            let mut exponent = if parser.peek(0) == Tok::Num { parser.numeral()? } else { parser.operand()? };
            if parser.peek(0) == Tok::Caret {
                exponent = Op::Pow.of([exponent, parser.exponent()?]);
            }
            Some(if is_negative { Op::Neg.of([exponent]) } else { exponent })
        })
    }

    /// Passes over the words that say what `quantity` counts.
    fn unit(&mut self, mut quantity: Expr) -> Expr {
        let (start, mut unit, mut power) = (self.at, None, 1);
        let is_number = self.tokens[start - 1].kind == Tok::Num;
        // A verb after a formula is no unit.
        if matches!(self.peek(0), Tok::Word(_)) && is_among(STATIVE, self.text(0)) && !quantity.vars().is_empty() {
            return quantity;
        }
        while self.at - start < LONGEST_UNIT {
            let is_word = |ahead: usize| match self.peek(ahead) {
                Tok::Word(cues) => cues & cues::BREAKS == 0,
                Tok::Letter if self.at + ahead > start => {
                    let is_named =
                        self.text(ahead).starts_with(|c: char| c.is_ascii_uppercase() || "amgshl".contains(c));
                    is_named && !self.tokens[self.at + ahead].in_math
                }
                Tok::Letter => {
                    let is_apart = self.is_spaced(0) && !self.tokens[start].in_math;
                    is_number && is_apart && matches!(self.text(0), "m" | "g" | "s" | "h" | "L" | "l")
                }
                _ => false,
            };
            let is_begun = self.at > start;
            let length = match self.peek(0) {
                Tok::Currency if !is_begun && !self.is_spaced(0) => 1,
                _ if is_word(0) => 1,
                Tok::Of if !is_begun && self.of_length() > 0 => 0,
                Tok::Of | Tok::Slash if is_word(1) && (is_begun || self.peek(1) != Tok::Letter) => 1,
                Tok::Raised | Tok::Name if is_begun => 1,
                Tok::Caret if is_begun && self.peek(1) == Tok::Num => 2,
                Tok::Caret if is_begun && self.peek(1) == Tok::Open(b'{') && self.peek(3) == Tok::Close(b'{') => 4,
                Tok::Open(b'(')
                    if self.is_spaced(0) && self.tokens[start - 1].kind != Tok::Close(b'(')
                        || is_begun
                        || !self.text(1).is_ascii() =>
                {
                    self.aside()
                }
                _ => 0,
            };
            if length == 0 {
                break;
            }
            let mut buffer = [0; 16];
            let is_followed_by_number = |parser: &Self| {
                (1..4).any(|ahead| {
                    matches!(parser.peek(ahead), Tok::Num | Tok::Rel(_)) && parser.peek(ahead - 1) != Tok::Stop
                })
            };
            let word = cues::lowered(self.text(0), &mut buffer);
            match word {
                b"squared" | b"cubed" if !is_begun => {
                    quantity = Op::Pow.of([quantity, Expr::number(if word == b"cubed" { 3 } else { 2 })]);
                }
                b"square" | b"sq" if !is_begun => power = 2,
                b"cubic" if !is_begun => power = 3,
                _ if !is_begun || power > 1 && self.at == start + 1 => unit = units::named(word),
                b"a" | b"an" if self.at == start + 1 && self.text_before() == "of" => {
                    unit = units::named(self.text(1).as_bytes())
                }
                b"per" | b"/" => self.per = units::named(self.text(1).as_bytes()),
                _ if self.at == start + 1 => {
                    let raised = if word == b"^" { self.text(length / 2).as_bytes() } else { word };
                    power = units::power(raised);
                }
                _ => {}
            }
            self.is_tentative |= length == 1
                && self.tokens[self.at].cues() & cues::CARRIES != 0
                && (is_followed_by_number(self)
                    || !matches!(word, b"times" | b"root" | b"than" | b"less" | b"off" | b"pairs" | b"discount"));
            self.at += length;
        }
        self.has_words |= self.at > start;
        match unit {
            // An area has its unit twice, so that it converts at the square of the rate.
            Some(unit) => (0..power).fold(quantity, |quantity, _| Op::Unit(unit).of([quantity])),
            None => quantity,
        }
    }

    /// The length of a remark in brackets that starts here and holds no mathematics, or 0.
    fn aside(&self) -> usize {
        let is_wordy = |ahead: &usize| {
            matches!(self.peek(*ahead), Tok::Word(_) | Tok::Of | Tok::And | Tok::Is(_) | Tok::Name | Tok::Comma)
        };
        let words = (1..24).take_while(is_wordy).count();
        let has_word = (1..=words).any(|ahead| matches!(self.peek(ahead), Tok::Word(_)));
        if has_word && self.peek(words + 1) == Tok::Close(b'(') { words + 2 } else { 0 }
    }
}

fn signed(sign: Tok, term: Expr) -> Expr {
    match sign {
        Tok::Minus => Op::Neg.of([term]),
        Tok::Sign(op) => op.of([term]),
        _ => term,
    }
}

/// Whether "of" after these factors multiplies.
fn is_share(factors: &[Expr]) -> bool {
    factors.last().is_some_and(|last| match last {
        Expr::Num(value, _) => *value < RBig::ONE,
        _ => last.has(|op| matches!(op, Op::Percent | Op::Inv)),
    })
}
