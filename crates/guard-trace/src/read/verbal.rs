//! Calculations that are put in words.

use super::{Tok, Token, cues};

/// Rewrites "the sum of 3 and 4" and "subtracting 3 from 5 gives" with operators.
pub(super) fn rewrite(source: &str, tokens: &mut [Token]) {
    let mut buffer = [0; 16];
    for verb in 0..tokens.len() {
        let kind = |at: usize| tokens.get(at).map_or(Tok::Stop, |token| token.kind);
        let start = verb + 1 + usize::from(kind(verb + 1) == Tok::Of);
        if !matches!(kind(verb), Tok::Word(_)) || !matches!(kind(start), Tok::Num | Tok::Currency) {
            continue;
        }
        let amount_end = |at: usize| {
            Some(at + usize::from(kind(at) == Tok::Currency)).filter(|&at| kind(at) == Tok::Num).map(|at| at + 1)
        };
        let Some((link, end)) = amount_end(start).and_then(|link| Some((link, amount_end(link + 1)?))) else {
            continue;
        };
        if !matches!(kind(end), Tok::Is | Tok::Rel(_)) {
            continue;
        }
        let operator = match (cues::lowered(&source[tokens[verb].range()], &mut buffer), &source[tokens[link].range()])
        {
            (b"sum" | b"adding", "and") | (b"adding", "to") => Tok::Plus,
            (b"product" | b"multiplying", "and") | (b"multiplying", "by") => Tok::Times,
            (b"dividing", "by") => Tok::Divide,
            (b"subtracting", "from") => {
                // Read `a from b` as `-a + b`.
                tokens[verb].kind = Tok::Minus;
                tokens[start].spaced = false;
                Tok::Plus
            }
            _ => continue,
        };
        tokens[link].kind = operator;
        tokens[verb..start]
            .iter_mut()
            .filter(|token| token.kind != Tok::Minus)
            .for_each(|token| token.kind = Tok::Word(cues::BREAKS));
    }
}
