//! The words after two answers. A unit that is not known converts to nothing, so it must be the same in both.

use super::spelling::Written;
use crate::kernel::expr::Op;
use crate::read::{Tok, cues, units};

#[derive(PartialEq)]
enum Piece {
    Known(u8),
    Power(usize),
    Per,
    Word(String),
}

/// Symbols, and their names.
const NAMES: [(&str, &str); 6] =
    [("J", "joule"), ("N", "newton"), ("W", "watt"), ("V", "volt"), ("A", "ampere"), ("Hz", "hertz")];

/// The unit that `word` names, or else its stem.
fn known(word: &str) -> Piece {
    let stem = word.strip_suffix('s').filter(|stem| stem.len() > 2).unwrap_or(word);
    let stem = stem.strip_suffix('e').filter(|stem| stem.len() > 2).unwrap_or(stem);
    units::named(word.to_lowercase().as_bytes()).map_or_else(|| Piece::Word(stem.to_owned()), Piece::Known)
}

/// The sign of a currency before the number of `written`, and the words after it.
fn pieces(written: &Written) -> Vec<Piece> {
    let tokens = &written.tokens;
    let is_unit = |kind: Tok| matches!(kind, Tok::Word(_));
    let number =
        tokens.iter().position(|token| matches!(token.kind, Tok::Num | Tok::Constant(_))).unwrap_or(tokens.len());
    let first = (number..tokens.len()).find(|&at| is_unit(tokens[at].kind)).unwrap_or(tokens.len());
    let signs = tokens[..first].iter().filter(|token| token.kind == Tok::Currency).take(1);
    let is_inside = |kind: Tok| {
        is_unit(kind)
            || matches!(
                kind,
                Tok::Slash | Tok::Caret | Tok::Raised | Tok::Num | Tok::Letter | Tok::Open(b'{') | Tok::Close(b'{')
            )
    };
    let words = tokens[first..].iter().take_while(|token| is_inside(token.kind) && token.cues() & cues::BREAKS == 0);
    let (mut all, mut power) = (Vec::new(), None);
    all.extend(tokens.iter().any(|token| token.kind == Tok::Postfix(Op::Degrees)).then(|| known("degree")));
    for token in signs.chain(words) {
        let word = written.piece(token);
        // The case of a short symbol matters: `mA` is not `MA`.
        let lower = if word.len() > 2 { word.to_lowercase() } else { word.to_owned() };
        let piece = match &*lower {
            "^" | "{" | "}" => continue,
            "square" | "sq" | "cubic" => {
                power = Some(Piece::Power(if lower == "cubic" { 3 } else { 2 }));
                continue;
            }
            "$" | "\\$" => Piece::Known(units::DOLLAR),
            "mph" => {
                all.extend([known("mile"), Piece::Per]);
                known("hour")
            }
            "in" => known("inch"),
            _ if let Some((symbol, _)) = NAMES.iter().find(|it| it.1 == lower.trim_end_matches('s')) => {
                Piece::Word((*symbol).into())
            }
            "€" => Piece::Word("euro".into()),
            "£" => Piece::Word("pound".into()),
            "/" | "per" | "a" | "an" | "each" => Piece::Per,
            _ if units::power(word.as_bytes()) > 1 => Piece::Power(units::power(word.as_bytes())),
            _ if units::named(lower.as_bytes()).is_some_and(units::is_count) => continue,
            _ => known(&lower),
        };
        all.extend([piece].into_iter().chain(power.take()));
    }
    all
}

/// Whether two answers with one value are of one thing: a side has no unit, or says no more than the other.
pub(super) fn are_alike(given: &Written, wanted: &Written) -> bool {
    if given.tokens.len() == 1 || wanted.tokens.len() == 1 {
        return true;
    }
    let (these, those) = (pieces(given), pieces(wanted));
    let shared = these.len().min(those.len());
    let is_alike = |(at, pair): (usize, (&Piece, &Piece))| {
        pair.0 == pair.1 || at == 0 && matches!(pair, (Piece::Known(_), Piece::Known(_)))
    };
    let is_money = these.first() == Some(&Piece::Known(units::DOLLAR));
    let changes_kind = |piece: &Piece| matches!(piece, Piece::Power(_)) || *piece == Piece::Per && !is_money;
    shared == 0
        || these.iter().zip(&those).enumerate().all(is_alike)
            && !these[shared..].iter().chain(&those[shared..]).any(changes_kind)
}
