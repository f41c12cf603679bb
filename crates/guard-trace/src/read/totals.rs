//! A list or a table of amounts whose last line is their total.

use std::ops::Range;

use super::Tok;
use super::chains::{Chain, Scanner};
use super::patterns::Said;
use super::sides::Side;
use crate::kernel::expr::{Expr, Op, Rel};

impl Scanner<'_> {
    /// The place of the only number of `line`, if that is a heading, a colon or a bar, and an amount.
    fn amount(&self, line: Range<usize>) -> Option<usize> {
        let is_plain =
            |at: usize| matches!(self.kind(at), Tok::Word(_) | Tok::Of | Tok::Colon | Tok::Currency | Tok::Stop);
        let mut others = line.clone().filter(|&at| !is_plain(at));
        let number = others.next().filter(|&at| self.kind(at) == Tok::Num && others.next().is_none())?;
        (line.start..number).rfind(|&at| self.kind(at) != Tok::Currency).filter(|&at| self.kind(at) == Tok::Colon)?;
        Some(number)
    }

    /// A claim for each line "Total: 12" that has several amounts straight above it.
    pub(super) fn totals(&mut self) -> Vec<Said> {
        let (mut all, mut items, mut start, tokens) = (Vec::new(), Vec::<(usize, Expr)>::new(), 0, self.tokens);
        for line in tokens.split(|token| token.kind == Tok::Line) {
            let line = start..start + line.len();
            start = line.end + 1;
            let Some(number) = self.amount(line.clone()) else {
                items.clear();
                continue;
            };
            let heading = (line.start..number).find(|&at| self.kind(at) != Tok::Colon);
            let amount = self.parse(number..number + 1).0;
            match heading.filter(|&at| self.text(at).eq_ignore_ascii_case("total")) {
                Some(heading) if items.len() > 1 => {
                    let top = items[0].0;
                    let sum =
                        self.side(top..heading, Some(Expr::Op(Op::Add, items.drain(..).map(|it| it.1).collect())));
                    let sides = vec![Side { is_tentative: true, ..sum }, amount];
                    let chain = Chain { sides, rels: vec![Rel::Eq], ..Chain::default() };
                    all.push(Said { tokens: top..number + 1, chain });
                }
                Some(_) => items.clear(),
                None => items.extend(amount.expr.map(|amount| (number, amount))),
            }
        }
        all
    }
}
