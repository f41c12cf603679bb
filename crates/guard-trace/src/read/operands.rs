//! The grammar of numbers, names, brackets and functions.

use guard_smt::{IBig, RBig};

use super::numbers::{in_words, level};
use super::{Parser, Prefix, Tok, cues, number};
use crate::kernel::expr::{Expr, Op};
use crate::matrices::Matrix;

/// The ways to take `count` of `all`, in order if `name` is `P`.
fn selections(name: &str, all: Expr, count: Expr) -> Expr {
    let unordered = Op::Binomial.of([all, count.clone()]);
    if name == "P" { unordered.times(Op::Factorial.of([count])) } else { unordered }
}

impl Parser<'_> {
    pub(super) fn operand(&mut self) -> Option<Expr> {
        let kind = self.peek(0);
        match kind {
            Tok::Num => return self.written_number(),
            Tok::Letter | Tok::Name => return self.letter(),
            Tok::Word(_) => return self.phrase(),
            _ => self.eat(kind)?,
        }
        match kind {
            Tok::Constant(op) => Some(op.of([])),
            Tok::Open(mark @ (b'(' | b'[' | b'{' | b'f' | b'c')) => {
                let outer = std::mem::take(&mut self.in_bars);
                let inner = self.expression()?;
                self.in_bars = outer;
                if mark == b'(' && self.peek(0) == Tok::Comma {
                    return self.tuple(inner, mark);
                }
                self.eat(Tok::Close(mark))?;
                // Square brackets round a number or a quotient may take its whole part.
                self.is_tentative |= mark == b'['
                    && inner.vars().is_empty()
                    && (inner.has_decimals() && inner.leaves() == 1
                        || matches!(&inner, Expr::Op(Op::Mul, args) if matches!(args[..], [_, Expr::Op(Op::Inv, _)]))
                        || matches!(inner, Expr::Op(Op::Root(_), _)));
                Some(match mark {
                    b'[' | b'(' if self.peek(0) == Tok::Under && !inner.vars().is_empty() => {
                        self.between_ends(&inner)?
                    }
                    b'f' => Op::Floor.of([inner]),
                    b'c' => Op::Ceil.of([inner]),
                    _ => inner,
                })
            }
            Tok::Open(b'm') => self.expression().and_then(|first| self.tuple(first, b'm')),
            Tok::Open(b'd') => Matrix::of(&self.expression().and_then(|first| self.tuple(first, b'd'))?)?.determinant(),
            Tok::Prefix(Prefix::Determinant) => Matrix::of(&self.factor()?)?.determinant(),
            Tok::Prefix(Prefix::Integral) => self.integral(),
            Tok::Prefix(Prefix::Limit) => self.limit(),
            Tok::Bar => {
                let outer = std::mem::replace(&mut self.in_bars, true);
                let inner = self.expression()?;
                self.in_bars = outer;
                self.eat(Tok::Bar).map(|()| Op::Abs.of([inner]))
            }
            Tok::Frac => match self.differential(&["{", "d", "}", "{", "d", "", "}"]) {
                Some(var) => self.derivative(var),
                None => self.fraction(),
            },
            Tok::Slope => {
                let body = self.expression()?;
                let [var] = body.vars()[..] else { return None };
                Some(Op::Derivative(var).of([body]))
            }
            Tok::Overline => {
                let z = Expr::Var(self.names.intern("z"));
                let number = self.argument().filter(|number| number.has(|op| op == Op::I) || *number == z);
                number.map(|number| Op::Conjugate.of([number]))
            }
            Tok::Binom => self.binomial(),
            Tok::Root(mut index) => {
                let is_latex = self.source[self.tokens[self.at - 1].range()].starts_with('\\');
                if self.eat(Tok::Open(b'[')).is_some() {
                    index = self.text(0).parse().ok().filter(|index| (2..=64).contains(index))?;
                    self.at += 1;
                    self.eat(Tok::Close(b'['))?;
                }
                let is_numeral = self.peek(0) == Tok::Num;
                self.is_tentative |= is_latex && is_numeral && self.text(0).len() > 1;
                Some(Op::Root(index).of([if is_numeral { self.numeral()? } else { self.nested(Self::operand)? }]))
            }
            Tok::Function(op) => self.function(op),
            Tok::Series(op) => self.series(op),
            _ => None,
        }
    }

    /// The rest of a point or a matrix, after its `first` entry.
    fn tuple(&mut self, first: Expr, mark: u8) -> Option<Expr> {
        let (mut entries, mut columns) = (vec![first], None);
        while let separator @ (Tok::Comma | Tok::Cell | Tok::Row) = self.peek(0) {
            self.at += 1;
            columns = columns.or((separator == Tok::Row).then_some(entries.len()));
            if self.peek(0) != Tok::Close(mark) {
                entries.push(self.expression()?);
            }
        }
        self.eat(Tok::Close(mark)).map(|()| Expr::Op(Op::Tuple(columns.unwrap_or(1)), entries))
    }

    /// The rest of `\binom{n}{k}`, or of the multinomial `\binom{6}{1, 2, 3}`, whose parts add up to its whole.
    fn binomial(&mut self) -> Option<Expr> {
        let all = self.argument()?;
        if [self.peek(0), self.peek(2)] != [Tok::Open(b'{'), Tok::Comma] {
            return Some(Op::Binomial.of([all, self.argument()?]));
        }
        let parts = self.arguments()?;
        let total = parts.iter().try_fold(RBig::ZERO, |sum, part| Some(sum + part.literal()?.0))?;
        let below = Expr::Op(Op::Mul, parts.into_iter().map(|part| Op::Factorial.of([part])).collect());
        (all.literal()?.0 == total).then(|| Op::Factorial.of([all]).over(below))
    }

    fn fraction(&mut self) -> Option<Expr> {
        if let Some(var) = self.differential(&["{", "d", "^", "2", "}", "{", "d", "", "^", "2", "}"]) {
            return Some(Op::Derivative(var).of([self.derivative(var)?]));
        }
        let curve = self.text(2);
        if self.peek(2) == Tok::Letter
            && let Some(var) = self.differential(&["{", "d", curve, "}", "{", "d", "", "}"])
        {
            return Some(Op::Derivative(var).of([Expr::Var(self.names.intern(curve))]));
        }
        let is_differential =
            |parser: &Self| parser.text(1) == "d" && matches!(parser.peek(2), Tok::Letter | Tok::Caret);
        let (is_leibniz, above) = (is_differential(self), self.argument()?);
        let (is_leibniz, below) = (is_leibniz && is_differential(self), self.argument()?);
        (!is_leibniz).then(|| above.over(below))
    }

    /// The argument of a LaTeX command, which without braces is one character.
    fn argument(&mut self) -> Option<Expr> {
        match self.peek(0) {
            Tok::Num if self.text(0).len() > 1 && self.text(0).is_ascii() => {
                let digit = number(&self.text(0)[..1])?.0;
                self.tokens.to_mut()[self.at].start += 1;
                Some(Expr::number(digit))
            }
            Tok::Num => self.numeral(),
            _ => self.nested(Self::operand),
        }
    }

    pub(super) fn numeral(&mut self) -> Option<Expr> {
        let (value, places) = number(self.text(0))?;
        self.eat(Tok::Num).map(|()| Expr::Num(value, places))
    }

    /// A numeral, with any repeating digits, base or fraction that belongs to it.
    fn written_number(&mut self) -> Option<Expr> {
        let digits = self.text(0);
        let first = self.numeral()?;
        let Expr::Num(value, places) = &first else { return None };
        let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        let is_proper = |above: &str, below: &str| {
            is_digits(above) && is_digits(below) && (above.len(), above) < (below.len(), below)
        };
        let fraction = match (self.peek(0), self.peek(1)) {
            (Tok::Overline, _) => {
                self.at += 1;
                let is_braced = self.eat(Tok::Open(b'{')).is_some();
                let ten = |power: usize| RBig::from(IBig::from(10).pow(power));
                let period = Some(self.text(0)).filter(|text| is_digits(text))?;
                let tail = number(period)?.0 / (ten(period.len()) - RBig::ONE) / ten(usize::from(*places));
                return Some(self.after(1 + usize::from(is_braced), Expr::number(value + tail)));
            }
            (Tok::Under, _) => {
                let base = self
                    .subscript()?
                    .trim_matches(['{', '}', '(', ')'])
                    .parse()
                    .ok()
                    .filter(|base| (2..=36).contains(base))?;
                return IBig::from_str_radix(digits, base).ok().map(Expr::number);
            }
            // The dots of `0.333...` stand for digits, which the rounding rules allow for.
            (Tok::Dots, _) if *places > 0 => return Some(self.after(1, first)),
            _ if !is_digits(digits) => return Some(first),
            (Tok::Letter, Tok::Num)
                if matches!(self.text(0), "C" | "P") && !self.is_spaced(0) && !self.is_spaced(1) =>
            {
                let name = self.text(0);
                (self.at, self.is_tentative) = (self.at + 1, true);
                return Some(selections(name, first, self.numeral()?));
            }
            // A recipe writes one and a half as `1-1/2 cups`.
            (Tok::Minus, Tok::Num) if self.peek(2) == Tok::Slash && is_proper(self.text(1), self.text(3)) => {
                self.is_tentative |= !self.is_spaced(0) && !self.is_spaced(1) && matches!(self.peek(4), Tok::Word(_));
                return Some(first);
            }
            (Tok::Num, _) if !self.text(0).is_ascii() => self.numeral()?,
            (Tok::Num, Tok::Slash) if is_proper(self.text(0), self.text(2)) && !self.is_spaced(1) => {
                let above = self.numeral()?;
                self.at += 1;
                above.over(self.numeral()?)
            }
            (Tok::Frac, Tok::Open(b'{'))
                if self.peek(3) == Tok::Close(b'{')
                    && self.peek(6) == Tok::Close(b'{')
                    && is_digits(self.text(2))
                    && is_digits(self.text(5)) =>
            {
                self.operand()?
            }
            (Tok::Frac, Tok::Num) if self.text(1).len() == 2 => self.operand()?,
            _ => return Some(first),
        };
        Some(Op::Mixed.of([first, fraction]))
    }

    /// The text from here to the end of a bracketed group, or of one token.
    fn group(&mut self) -> Option<&'_ str> {
        let (start, mut depth) = (self.tokens.get(self.at)?.start as usize, 0);
        for (at, token) in self.tokens.iter().enumerate().skip(self.at).take(64) {
            depth += i32::from(matches!(token.kind, Tok::Open(_))) - i32::from(matches!(token.kind, Tok::Close(_)));
            if depth <= 0 {
                self.at = at + 1;
                return self.source.get(start..token.end as usize).filter(|_| depth == 0);
            }
        }
        None
    }

    fn subscript(&mut self) -> Option<&'_ str> {
        self.eat(Tok::Under)?;
        self.group()
    }

    /// `C_5^2` or `A_5^2`, the ways to take 2 of 5. It may also be the square of `C_5`.
    fn indexed_selections(&mut self) -> Option<Expr> {
        let name = Some(self.text(0)).filter(|name| matches!(*name, "A" | "C" | "P") && self.peek(1) == Tok::Under)?;
        let index = |at: usize| {
            let braces = usize::from(self.peek(at) == Tok::Open(b'{'));
            let is_closed = braces == 0 || self.peek(at + 2) == Tok::Close(b'{');
            Some((self.text(at + braces).parse::<u32>().ok().filter(|_| is_closed)?, at + 1 + 2 * braces))
        };
        let (all, caret) = index(2).filter(|&(_, caret)| self.peek(caret) == Tok::Caret)?;
        let (count, end) = index(caret + 1).filter(|&(count, _)| count <= all)?;
        self.is_tentative = true;
        let name = if name == "A" { "P" } else { name };
        Some(self.after(end, selections(name, Expr::number(all), Expr::number(count))))
    }

    fn letter(&mut self) -> Option<Expr> {
        if let Some(var) = self.differential(&["d", "/", "d", ""]) {
            return self.derivative(var);
        }
        if let Some(count) = self.indexed_selections() {
            return Some(count);
        }
        let mut name = String::from(self.text(0));
        if name.starts_with("\\vec") {
            name = format!("\\vec {}", name[4..].trim_matches([' ', '{', '}']));
        }
        self.at += 1;
        if self.peek(0) == Tok::Under {
            name.push('_');
            name.extend(self.subscript()?.chars().filter(|c| !matches!(c, '{' | '}' | ' ')).map(level));
        } else if self.peek(0) == Tok::Num && !self.is_spaced(0) {
            name = format!("{name}_{}", self.text(0));
            self.at += 1;
        }
        while self.eat(Tok::Prime).is_some() {
            name.push('\'');
        }
        // The `^{-1}` of a function is part of its name.
        let inverse = ["^", "{", "-", "1", "}", "("].iter().enumerate().all(|(at, text)| self.text(at) == *text);
        if inverse {
            self.at += 5;
            return self.call(&format!("{name}^-1"));
        }
        if matches!(&*name, "O" | "o") && self.peek(0) == Tok::Open(b'(') && self.peek(2) != Tok::Comma {
            return None;
        }
        if self.peek(0) == Tok::Open(b'(') && !self.is_spaced(0) && self.is_call(&name) {
            return self.call(&name);
        }
        Some(match name.as_str() {
            "i" if !self.is_ordered() => Op::I.of([]),
            "e" if matches!(self.peek(0), Tok::Caret | Tok::Raised) => Op::E.of([]),
            _ => Expr::Var(self.names.intern(&name)),
        })
    }

    /// Whether the letter just read is a whole side of an inequality, as an index can be and the imaginary unit cannot.
    fn is_ordered(&self) -> bool {
        let letter = self.tokens[self.at - 1].range();
        let (before, after) = (self.source[..letter.start].trim_end(), self.source[letter.end..].trim_start());
        let signs = ["<", ">", "≤", "≥", "\\le ", "\\ge ", "\\leq", "\\geq"];
        self.at == 1
            && !self.peek(0).is_operator()
            && signs.iter().any(|sign| after.starts_with(sign) || before.ends_with(sign.trim_end()))
    }

    /// Whether the bracket after `name` holds arguments, as in `f(x + 1)`, or a factor, as in `n(n + 1)`.
    fn is_call(&self, name: &str) -> bool {
        let inside =
            || (1..32).map(|ahead| self.peek(ahead)).take_while(|kind| !matches!(kind, Tok::Close(b'(') | Tok::Stop));
        matches!(name.trim_end_matches('\''), "f" | "g" | "h" | "F" | "\\phi" | "\\varphi" | "\\sigma" | "\\tau")
            || inside().any(|kind| matches!(kind, Tok::Comma | Tok::Word(_) | Tok::Rel(_) | Tok::Bar | Tok::Unknown))
            || (inside().skip(usize::from(self.peek(1) == Tok::Minus)).count() == 1
                && !matches!(name, "x" | "z" | "b" | "c" | "k"))
            || name.starts_with(['P', 'Q'])
    }

    fn call(&mut self, name: &str) -> Option<Expr> {
        let start = self.at;
        let args = self.arguments();
        self.at = start;
        let written: String = name.chars().chain(self.group()?.chars().filter(|c| *c != ' ')).collect();
        let is_count = |args: &[Expr]| args.len() == 2 && args.iter().all(|arg| arg.literal().is_some());
        Some(match args {
            Some(args) if matches!(name, "C" | "P") && is_count(&args) => {
                // It may be a point, unless it counts.
                self.is_tentative |= name == "P" && !self.is_counting();
                selections(name, args[0].clone(), args[1].clone())
            }
            Some(args) if matches!(name, "\\phi" | "\\varphi" | "φ") && matches!(args[..], [Expr::Num(_, 0)]) => {
                self.is_tentative = true;
                Expr::Op(Op::Totient, args)
            }
            Some(args) => Expr::Op(Op::Call(self.names.intern(name), self.names.intern(&written)), args),
            None => Expr::Var(self.names.intern(&written)),
        })
    }

    /// Whether the text goes on to say that it counts, as in `= 20 ways`.
    fn is_counting(&self) -> bool {
        let rest = &self.source[self.tokens[self.at - 1].end as usize..];
        let word = rest.trim_start_matches(|c: char| c.is_ascii_digit() || " =$,\\)".contains(c));
        ["ways", "permutations", "arrangements"].iter().any(|noun| word.starts_with(noun))
    }

    fn arguments(&mut self) -> Option<Vec<Expr>> {
        let Tok::Open(mark) = self.peek(0) else { return None };
        self.at += 1;
        let mut args = vec![self.expression()?];
        while self.eat(Tok::Comma).is_some() {
            args.push(self.expression()?);
        }
        self.eat(Tok::Close(mark)).map(|()| args)
    }

    /// Words that name a quantity, or "half of" and "twice" with their operand.
    fn phrase(&mut self) -> Option<Expr> {
        let mut buffer = [0; 16];
        let scale = match (cues::lowered(self.text(0), &mut buffer), self.peek(1)) {
            (b"half", Tok::Of) => Some((2, RBig::ONE / RBig::from(2))),
            (count, Tok::Word(_)) if self.peek(2) == Tok::Of => {
                let parts = ["half", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"];
                let name = self.text(1).trim_end_matches('s').replace("quarter", "fourth");
                let share = in_words(count).zip(parts.iter().position(|part| *part == name));
                share.map(|(count, place)| (3, RBig::from(count) / RBig::from(place + 2)))
            }
            (b"twice", _) => Some((1, RBig::from(2))),
            _ => None,
        };
        if let Some((length, scale)) =
            scale.filter(|(length, _)| matches!(self.peek(*length), Tok::Num | Tok::Currency))
        {
            self.at += length;
            let operand = self.signed_factor()?;
            self.is_tentative |= self.peek(0).is_operator();
            return Some(Expr::number(scale).times(operand));
        }
        let mut name = String::new();
        loop {
            match self.peek(0) {
                Tok::Word(cues) if cues & cues::BREAKS == 0 => {}
                Tok::Of if !name.is_empty() && matches!(self.peek(1), Tok::Word(_) | Tok::Name) => {}
                Tok::Name if !name.is_empty() && self.tokens[self.at].in_math => {}
                _ => break,
            }
            if !self.text(0).eq_ignore_ascii_case("the") {
                name.push_str(if name.is_empty() { "" } else { " " });
                name.push_str(self.text(0));
            }
            self.at += 1;
        }
        name.make_ascii_lowercase();
        let is_sign = self.peek(0) == Tok::Minus && self.is_spaced(0) && !self.is_spaced(1);
        let is_whole = self.peek(0).is_operator() || matches!(self.peek(0), Tok::Stop | Tok::Close(_) | Tok::Word(_));
        let number = (name.len() < 10 && name != "one").then(|| in_words(name.as_bytes())).flatten();
        self.is_tentative |= number.is_some();
        (!name.is_empty() && is_whole && !is_sign)
            .then(|| number.map_or_else(|| Expr::Var(self.names.intern(&name)), Expr::number))
    }

    fn function(&mut self, mut op: Op) -> Option<Expr> {
        let base = if op == Op::Log && self.eat(Tok::Under).is_some() {
            Some(if self.peek(0) == Tok::Num { self.numeral()? } else { self.plain_operand()? })
        } else {
            None
        };
        let mut power = if matches!(self.peek(0), Tok::Caret | Tok::Raised) { Some(self.exponent()?) } else { None };
        if power.as_ref().and_then(Expr::literal).is_some_and(|(power, _)| power == RBig::NEG_ONE) {
            let inverses = [(Op::Sin, Op::Asin), (Op::Cos, Op::Acos), (Op::Tan, Op::Atan)];
            (op, power) = (inverses.iter().find(|pair| pair.0 == op)?.1, None);
        }
        let is_of_many = matches!(op, Op::Gcd | Op::Lcm | Op::Min | Op::Max);
        let takes_list = is_of_many && matches!(self.peek(0), Tok::Open(b's' | b'['));
        let mut args = if takes_list || self.peek(0) == Tok::Open(b'(') {
            let args = self.arguments()?;
            // `\ln(x)^2` may square either the logarithm or its argument.
            self.is_tentative |= self.peek(0) == Tok::Caret && matches!(op, Op::Ln | Op::Log);
            args
        } else {
            let mut factors = vec![self.nested(Self::signed_factor)?];
            while self.is_juxtaposed() && matches!(self.peek(0), Tok::Letter | Tok::Constant(_)) {
                factors.push(self.factor()?);
            }
            self.is_tentative |= self.peek(0) == Tok::Slash && !matches!(self.peek(1), Tok::Function(_));
            vec![if factors.len() == 1 { factors.pop()? } else { Expr::Op(Op::Mul, factors) }]
        };
        let arity = match op {
            _ if is_of_many => 2..=usize::MAX,
            Op::Binomial => 2..=2,
            _ => 1..=1,
        };
        arity.contains(&args.len()).then_some(())?;
        if matches!(op, Op::Ln | Op::Log) && args[0] == Expr::Var(self.names.intern("e")) {
            args[0] = Op::E.of([]);
        }
        let value = match base {
            Some(base) => Expr::Op(Op::Ln, args).over(Op::Ln.of([base])),
            None => Expr::Op(op, args),
        };
        Some(power.into_iter().fold(value, |value, power| Op::Pow.of([value, power])))
    }

    /// An operand that is not a call, though a bracket may follow it.
    pub(super) fn plain_operand(&mut self) -> Option<Expr> {
        if self.peek(0) != Tok::Letter {
            return self.nested(Self::operand);
        }
        let var = self.names.intern(self.text(0));
        Some(self.after(1, Expr::Var(var)))
    }

    fn series(&mut self, op: Op) -> Option<Expr> {
        let index = self.differential(&["_", "{", "", "="])?;
        let first = self.expression()?;
        self.eat(Tok::Close(b'{'))?;
        self.eat(Tok::Caret)?;
        let last = if self.peek(0) == Tok::Num { self.numeral()? } else { self.plain_operand()? };
        let mut body = self.nested(Self::product)?;
        if self.names.name(index) == "i" {
            body = body.rewrite(&mut |part| matches!(part, Expr::Op(Op::I, _)).then_some(Expr::Var(index)));
        }
        // A term such as `a_k` varies with the index in a way that the text does not give.
        let is_opaque =
            body.has(|op| matches!(op, Op::Call(..))) || body.vars().iter().any(|&var| self.names.is_phrase(var));
        self.is_tentative |= matches!(self.peek(0), Tok::Plus | Tok::Minus) && self.peek(1) != Tok::Series(op);
        (!is_opaque).then(|| if op == Op::Add { Op::Sum(index) } else { Op::Product(index) }.of([first, last, body]))
    }
}
