//! The meanings of LaTeX commands, symbols and mathematical words.

use super::{Prefix, Tok};
use crate::kernel::expr::{Op, Rel};

/// What a LaTeX command does.
pub(super) enum Command {
    Token(Tok),
    /// Nothing that bears on the meaning.
    Space,
    /// Its braces hold words.
    Text,
    /// Its braces only style what they hold.
    Style,
    /// It and its braces say nothing.
    Silent,
    Environment,
}

#[rustfmt::skip]
pub(super) fn function(name: &[u8]) -> Option<Tok> {
    Some(Tok::Function(match name {
        b"sin" => Op::Sin, b"cos" => Op::Cos, b"tan" => Op::Tan, b"cot" => Op::Cot, b"sec" => Op::Sec,
        b"csc" => Op::Csc, b"arcsin" | b"asin" => Op::Asin, b"arccos" | b"acos" => Op::Acos,
        b"arctan" | b"atan" => Op::Atan, b"ln" => Op::Ln, b"log" => Op::Log, b"exp" => Op::Exp,
        b"gcd" | b"gcf" | b"hcf" => Op::Gcd, b"lcm" => Op::Lcm, b"min" => Op::Min, b"max" => Op::Max, b"abs" => Op::Abs,
        b"floor" => Op::Floor, b"ceil" => Op::Ceil, b"sqrt" => Op::Root(2), b"cbrt" => Op::Root(3),
        b"binom" | b"comb" => Op::Binomial, b"factorial" => Op::Factorial,
        _ => return None,
    }))
}

#[rustfmt::skip]
pub(super) fn command(name: &str) -> Command {
    Command::Token(match name {
        "frac" | "dfrac" | "tfrac" | "cfrac" => Tok::Frac,
        "times" | "cdot" | "ast" => Tok::Times,
         "," | ";" | ":" | "!" | " " | "displaystyle" | "big" | "Big" | "bigg" | "Bigg" | "bigl"
        | "bigr" | "Bigl" | "Bigr" | "limits" | "nonumber" | "notag" | "checkmark"
        | "textstyle" | "hline" | "rm" => return Command::Space,
        "text" | "textbf" | "textit" | "textrm" | "textnormal" | "textsf" | "texttt" | "mathit" | "mbox" | "mathrm" | "operatorname" => return Command::Text,
        "boxed" | "fbox" | "mathbf" | "boldsymbol" | "underline" | "bm" => return Command::Style,
        "tag" | "label" | "hspace" | "phantom" | "color" | "textcolor" => return Command::Silent,
        "begin" | "end" => return Command::Environment,
        "sqrt" => Tok::Root(2), "div" => Tok::Divide, "pm" => Tok::Sign(Op::PlusMinus),
        "mp" => Tok::Sign(Op::MinusPlus),
        "le" | "leq" | "leqq" | "leqslant" | "ngtr" => Tok::Rel(Rel::Le), "lt" | "ngeq" => Tok::Rel(Rel::Lt),
        "ge" | "geq" | "geqq" | "geqslant" | "nless" => Tok::Rel(Rel::Ge), "gt" | "nleq" => Tok::Rel(Rel::Gt),
        "ne" | "neq" => Tok::Rel(Rel::Ne),
        "approx" | "simeq" | "doteq" | "approxeq" | "thickapprox" => Tok::Rel(Rel::Approx), "equiv" => Tok::Rel(Rel::Congruent),
        "pi" => Tok::Constant(Op::Pi), "infty" => Tok::Constant(Op::Infinity),
        "binom" | "dbinom" | "tbinom" => Tok::Binom, "choose" => Tok::Infix(Op::Binomial),
        "sum" => Tok::Series(Op::Add), "prod" => Tok::Series(Op::Mul), "overline" | "bar" => Tok::Overline,
        "int" => Tok::Prefix(Prefix::Integral), "lim" => Tok::Prefix(Prefix::Limit),
        "det" => Tok::Prefix(Prefix::Determinant),
        "pmod" => Tok::Pmod, "mod" | "bmod" => Tok::Mod, "cup" => Tok::Union, "in" => Tok::In,
        "circ" | "degree" => Tok::Postfix(Op::Degrees), "%" => Tok::Postfix(Op::Percent),
        "$" | "pounds" => Tok::Currency,
        "dots" | "cdots" | "ldots" | "dotsb" => Tok::Dots, "quad" | "qquad" => Tok::Edge, "\\" => Tok::Row,
        "{" | "lbrace" => Tok::Open(b's'), "}" | "rbrace" => Tok::Close(b's'), "lvert" | "rvert" | "vert" => Tok::Bar,
        "lfloor" => Tok::Open(b'f'), "rfloor" => Tok::Close(b'f'), "lceil" => Tok::Open(b'c'),
        "rceil" => Tok::Close(b'c'),
        "implies" | "Rightarrow" | "Longrightarrow" | "iff" | "Leftrightarrow" | "Longleftrightarrow" | "therefore"
        | "rightarrow" | "longrightarrow" => Tok::Implies,
        "lor" | "vee" => Tok::Or, "land" | "wedge" => Tok::And,
        "alpha" | "beta" | "gamma" | "delta" | "epsilon" | "varepsilon" | "zeta" | "eta" | "theta" | "kappa" | "lambda"
        | "mu" | "nu" | "xi" | "rho" | "sigma" | "tau" | "phi" | "varphi" | "chi" | "psi" | "omega" | "Delta" | "ell"
        | "Omega" => Tok::Letter,
        _ => function(name.as_bytes()).unwrap_or(Tok::Unknown),
    })
}

/// The token of a character that needs no context.
#[rustfmt::skip]
pub(super) fn symbol(c: char) -> Tok {
    match c {
        '+' | '＋' => Tok::Plus, '-' | '−' | '–' | '‐' | '‑' | '‒' | '－' => Tok::Minus,
        '*' | '×' | '·' | '⋅' | '∙' | '∗' | '✕' | '✖' | '•' => Tok::Times, '/' | '⁄' | '∕' => Tok::Slash,
        '÷' => Tok::Divide,
        '=' | '＝' => Tok::Rel(Rel::Eq), '<' => Tok::Rel(Rel::Lt), '>' => Tok::Rel(Rel::Gt), '≠' => Tok::Rel(Rel::Ne),
        '≤' | '⩽' | '≦' | '≯' => Tok::Rel(Rel::Le), '≥' | '⩾' | '≧' | '≮' => Tok::Rel(Rel::Ge),
        '＜' | '≱' => Tok::Rel(Rel::Lt), '＞' | '≰' => Tok::Rel(Rel::Gt), '≈' | '≃' | '≒' | '≐' => Tok::Rel(Rel::Approx),
        '≡' => Tok::Rel(Rel::Congruent), '^' => Tok::Caret, '_' => Tok::Under, '|' => Tok::Bar,
        '\'' | '′' => Tok::Prime,
        '(' | '（' => Tok::Open(b'('), ')' | '）' => Tok::Close(b'('), '[' => Tok::Open(b'['), ']' => Tok::Close(b'['),
        '⌊' => Tok::Open(b'f'), '⌋' => Tok::Close(b'f'), '⌈' => Tok::Open(b'c'), '⌉' => Tok::Close(b'c'),
        '±' => Tok::Sign(Op::PlusMinus), '∓' => Tok::Sign(Op::MinusPlus), '√' => Tok::Root(2), '∛' => Tok::Root(3),
        '%' => Tok::Postfix(Op::Percent), '°' => Tok::Postfix(Op::Degrees), 'π' => Tok::Constant(Op::Pi),
        '∞' => Tok::Constant(Op::Infinity), '…' | '⋯' => Tok::Dots, '£' | '€' | '¥' | '₹' => Tok::Currency,
        ',' | '，' | '、' => Tok::Comma, ';' | '；' | '：' | '"' | '“' | '”' | '—' | '✓' | '✔' | '✅' => Tok::Colon,
        '.' | '?' | '。' | '．' => Tok::Stop,
        '⇒' | '⟹' | '→' | '⇔' | '⟺' | '∴' => Tok::Implies, '∪' => Tok::Union, '∈' => Tok::In, '∨' => Tok::Or,
        '∧' => Tok::And, '∫' => Tok::Prefix(Prefix::Integral),
        'α'..='ω' | 'Δ' => Tok::Letter,
        _ if super::numbers::vulgar(c).is_some() => Tok::Num,
        _ if c.is_alphabetic() => Tok::Word(0),
        _ => Tok::Unknown,
    }
}
