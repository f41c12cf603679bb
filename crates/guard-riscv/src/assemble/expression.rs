//! The expressions of GNU `as`, with its precedence: `* / % << >>`, then `| & ^`, then `+ -`.

use guard_machine::Unresolved;

use super::lexer::{is_symbol_part, unescape};
use super::{Assembler, External};
use crate::fields::high_and_low;
use crate::registers;

const DEEPEST: u32 = 100;
const OPERATORS: [(&str, u8); 10] =
    [("<<", 3), (">>", 3), ("*", 3), ("/", 3), ("%", 3), ("|", 2), ("&", 2), ("^", 2), ("+", 1), ("-", 1)];

impl<'a> Assembler<'a> {
    pub(super) fn value(&mut self, text: &'a str) -> Result<i64, String> {
        let mut rest = text;
        let value = self.operation(&mut rest, 0, 0)?;
        if rest.is_empty() { Ok(value) } else { Err(format!("`{}` is not an expression", text.trim())) }
    }

    fn operation(&mut self, rest: &mut &'a str, least: u8, depth: u32) -> Result<i64, String> {
        let mut left = self.operand(rest, depth)?;
        loop {
            *rest = rest.trim_start();
            let Some(&(symbol, level)) =
                OPERATORS.iter().find(|(symbol, level)| rest.starts_with(symbol) && *level > least)
            else {
                return Ok(left);
            };
            *rest = &rest[symbol.len()..];
            let right = self.operation(rest, level, depth + 1)?;
            let count = u32::try_from(right).unwrap_or(64);
            left = match symbol {
                "<<" => left.checked_shl(count).unwrap_or(0),
                ">>" => left.cast_unsigned().checked_shr(count).unwrap_or(0).cast_signed(),
                "*" => left.wrapping_mul(right),
                "/" | "%" if right == 0 => return Err("this divides by zero".to_owned()),
                "/" => left.wrapping_div(right),
                "%" => left.wrapping_rem(right),
                "|" => left | right,
                "&" => left & right,
                "^" => left ^ right,
                "+" => left.wrapping_add(right),
                _ => left.wrapping_sub(right),
            };
        }
    }

    fn operand(&mut self, rest: &mut &'a str, depth: u32) -> Result<i64, String> {
        if depth > DEEPEST {
            return Err("the expression is nested too deeply".to_owned());
        }
        let text = rest.trim_start();
        let first = text.chars().next().ok_or("a value is missing")?;
        let body = if is_symbol_part(first) { text } else { &text[first.len_utf8()..] };
        let word = &body[..body.find(|c| !is_symbol_part(c)).unwrap_or(body.len())];
        *rest = if is_symbol_part(first) || first == '%' { &body[word.len()..] } else { body };
        Ok(match first {
            '-' => self.operand(rest, depth + 1)?.wrapping_neg(),
            '+' => self.operand(rest, depth + 1)?,
            '~' => !self.operand(rest, depth + 1)?,
            '(' => {
                let inner = self.operation(rest, 0, depth + 1)?;
                *rest = rest.strip_prefix(')').ok_or("a `)` is missing")?;
                inner
            }
            '\'' => {
                let (literal, after) = body
                    .split_at_checked(if body.starts_with('\\') { 2 } else { 1 })
                    .ok_or("this is not one character")?;
                *rest = after.strip_prefix('\'').unwrap_or(after);
                unescape(literal)[0].into()
            }
            '%' => {
                let inner = self.operation(rest, 0, depth + 1)?;
                self.part(word, inner)?
            }
            '0'..='9' => self.number(word)?,
            _ if !is_symbol_part(first) => return Err(format!("`{}` is not an expression", text.trim_end())),
            _ => {
                *rest = rest.strip_prefix("@plt").unwrap_or(rest);
                self.symbol(word)?
            }
        })
    }

    /// `%name(value)`.
    fn part(&mut self, name: &str, value: i64) -> Result<i64, String> {
        Ok(match name {
            "hi" => high_and_low(value).0,
            "lo" => high_and_low(value).1,
            "pcrel_hi" => {
                self.now.distances.insert(self.address(), value.wrapping_sub(self.address()));
                high_and_low(value.wrapping_sub(self.address())).0
            }
            "pcrel_lo" => {
                self.is_provisional |= !self.now.distances.contains_key(&value);
                let distance = self.now.distances.get(&value).or(self.before.distances.get(&value));
                high_and_low(*distance.ok_or("`%pcrel_lo` must name the label of a `%pcrel_hi`")?).1
            }
            _ => return Err(format!("`%{name}` is not supported")),
        })
    }

    fn number(&mut self, word: &'a str) -> Result<i64, String> {
        if let Some(label) =
            word.strip_suffix(['b', 'f']).filter(|label| label.bytes().all(|digit| digit.is_ascii_digit()))
        {
            let passed = self.now.numbered.get(label).map_or(&[][..], Vec::as_slice);
            let found = match word.ends_with('b') {
                true => passed.last().copied(),
                false if self.is_first_pass => Some(self.address()),
                false => self.before.numbered.get(label).and_then(|all| all.get(passed.len())).copied(),
            };
            self.is_provisional |= word.ends_with('f');
            return found.ok_or_else(|| format!("there is no label `{label}:` in that direction"));
        }
        let (digits, radix) = match word.split_at_checked(2) {
            Some(("0x" | "0X", digits)) => (digits, 16),
            Some(("0b" | "0B", digits)) => (digits, 2),
            _ => (word, if word.starts_with('0') { 8 } else { 10 }),
        };
        u64::from_str_radix(digits, radix).map(u64::cast_signed).map_err(|_| format!("`{word}` is not a 64-bit number"))
    }

    fn symbol(&mut self, name: &'a str) -> Result<i64, String> {
        if let Some(value) = self.now.symbols.get(name).copied().or((name == ".").then(|| self.address())) {
            return Ok(value);
        }
        self.is_provisional = true;
        match self.before.symbols.get(name) {
            Some(&value) => Ok(value),
            None if self.is_first_pass => Ok(self.address()),
            None if registers::integer(name).is_some() => {
                Err(format!("a number or a label belongs here, not the register `{name}`"))
            }
            None if name.starts_with(".L") || self.external == External::Refused => {
                Err(format!("`{name}` is not defined"))
            }
            None => {
                if self.external == External::Address {
                    self.missing = Some(name);
                }
                let address = || self.image.unresolved_address(Unresolved::Undefined(name.to_owned())).cast_signed();
                Ok(*self.undefined.entry(name).or_insert_with(address))
            }
        }
    }
}
