//! The Chinese words that bear on a calculation.

use super::Tok::{self, Word};
use super::cues::*;

/// Each group of words with its token. A longer word comes before any that it starts with.
#[rustfmt::skip]
const WORDS: [(&[&str], Tok); 18] = [
    (&["不对", "算错", "错误", "错了", "有误", "更正"], Word(RETRACTS | BREAKS)),
    (&["等等", "重新", "等一下", "其实"], Word(HESITATES | BREAKS)),
    (&["舍去", "舍", "不合题意", "不符合"], Word(RESTRICTS | DENIES | REJECTS | BREAKS)),
    (&["矛盾", "不成立", "不可能", "不等于", "不是", "无解", "不"], Word(DENIES | BREAKS)),
    (&["假设", "如果", "假如", "若", "当"], Word(SUPPOSES | CHOOSES | BREAKS)),
    (&["已知", "其中", "设", "令", "记"], Word(SETS_UP | CHOOSES | BREAKS)),
    (&["代入"], Word(DERIVES | MANIPULATES | SUBSTITUTES | CHOOSES | BREAKS)),
    (&["解得", "化简", "整理", "移项"], Word(DERIVES | MANIPULATES | BREAKS)),
    (&["所以", "因此", "于是", "那么", "可得", "得到", "则", "得", "故", "即"], Word(DERIVES | BREAKS)),
    (&["因为", "由于"], Word(RESTRICTS | BREAKS)),
    (&["同理", "另外", "另一", "或者"], Word(SHIFTS | SWITCHES | CHOOSES | BREAKS)),
    (&["大约", "约", "四舍五入"], Word(ROUNDS)),
    (&["质数", "素数", "合数", "偶数", "奇数", "完全平方数", "能被", "整除", "互质", "的平方", "的一半", "的倒数", "的倍数", "的约数", "的因数", "的算术平方根", "的最大公约数", "的最大公因数", "的最小公倍数"], Word(PROPERTY | CARRIES | BREAKS)),
    (&["万", "亿", "余", "倍", "半", "折", "的"], Word(CARRIES)),
    (&["小时", "分钟", "千米", "公里", "厘米", "毫米", "千克", "公斤", "毫升", "结果"], Word(0)),
    (&["等于", "是", "为"], Tok::Is(0)),
    (&["或"], Tok::Or),
    (&["且", "和", "与"], Tok::And),
];

#[rustfmt::skip]
const OPERATORS: [(&str, Tok); 7] = [
    ("加上", Tok::Plus), ("加", Tok::Plus), ("减去", Tok::Minus), ("减", Tok::Minus), ("乘以", Tok::Times), ("乘", Tok::Times),
    ("除以", Tok::Divide),
];

/// The token of the word that starts `text`, and its length. An operator counts only between two numbers.
pub(super) fn word(text: &str, follows_operand: bool) -> Option<(Tok, usize)> {
    let is_before_number = |word: &str| text[word.len()..].trim_start().starts_with(|c: char| c.is_ascii_digit());
    let mut operators =
        OPERATORS.iter().filter(|(word, _)| follows_operand && text.starts_with(word) && is_before_number(word));
    let known = || {
        WORDS.iter().find_map(|(words, kind)| Some((*kind, words.iter().find(|word| text.starts_with(**word))?.len())))
    };
    operators.next().map(|(word, kind)| (*kind, word.len())).or_else(known)
}
