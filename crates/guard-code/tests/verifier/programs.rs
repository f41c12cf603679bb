//! Random Python functions of `a: int, b: int, x: float, s: str, xs: list[int]`.

use fastrand::Rng;

/// In a template, `$I` is an int, `$B` a bool, `$F` a float, `$S` a string, `$L` a list of ints and `$T` a block.
/// The leaves of each sort come first, and the number says how many there are.
const GRAMMAR: [(char, usize, &[&str]); 6] = [
    (
        'I',
        9,
        &[
            "a",
            "b",
            "n",
            "n",
            "0",
            "1",
            "2",
            "(-3)",
            "7",
            "($I + $I)",
            "($I - $I)",
            "($I * 3)",
            "($I // $I)",
            "($I % $I)",
            "(-$I)",
            "(~$I)",
            "($I & 5)",
            "($I | $I)",
            "($I >> 1)",
            "abs($I)",
            "min($I, $I)",
            "max($I, $I)",
            "len($L)",
            "len($S)",
            "$L[$I]",
            "sum($L)",
            "max($L)",
            "min($L, default=$I)",
            "($I if $B else $I)",
            "($I or $I)",
            "($B + $B)",
            "$L.count($I)",
            "$L.index($I)",
            "$S.find($S)",
            "$S.rfind($S)",
            "$S.count($S)",
            "int($F)",
            "round($F)",
            "round($I, -1)",
            "ord($S[0])",
            "int($S)",
            "d.get($I, $I)",
            "d[$I]",
            "len(d)",
            "len(set($L))",
            "sum(d.values())",
            "divmod($I, $I)[1]",
            "sum(v for v in $L if v > $I)",
            "next((v for v in $L if v < $I), $I)",
            "len($S.split($S))",
            "rows[$I][0]",
            "xs.pop()",
            "$L.index($I, $I)",
            "$S.find($S, $I, $I)",
            "$S.count('a', $I)",
            "len($S.split(None, 1))",
            "next(walk($L), $I)",
            "max(Box($I), Box($I)).v",
            "Counter($L).total()",
        ],
    ),
    (
        'B',
        3,
        &[
            "(a < b)",
            "(n == 1)",
            "bool(xs)",
            "($I < $I)",
            "($I == $I)",
            "($I <= $I < $I)",
            "($B and $B)",
            "($B or $B)",
            "(not $B)",
            "($I in $L)",
            "($S in $S)",
            "($S < $S)",
            "($L == $L)",
            "($L < $L)",
            "($F < $F)",
            "($I <= $F)",
            "($I in d)",
            "$S.startswith($S)",
            "$S.isdigit()",
            "$S.isalpha()",
            "$S.islower()",
            "$S.endswith('a', $I)",
            "(Box($I) >= Box($I))",
            "(Box($I) in [Box($I)])",
            "all(v >= $I for v in $L)",
            "any(6 // v > $I for v in $L)",
            "($I in range($I, $I, 2))",
            "(set($L) <= set($L))",
            "(($I, $S) < ($I, $S))",
        ],
    ),
    (
        'F',
        3,
        &[
            "x",
            "0.5",
            "(-2.5)",
            "($F + $F)",
            "($F * $I)",
            "($I / $I)",
            "($F // $F)",
            "($F % $F)",
            "abs($F)",
            "max($F, $F)",
            "float($I)",
            "round($F, 1)",
        ],
    ),
    (
        'S',
        6,
        &[
            "s",
            "s",
            "t",
            "'a'",
            "''",
            "' 1'",
            "($S + $S)",
            "$S[$I]",
            "$S[$I:$I]",
            "$S[::-1]",
            "$S.strip()",
            "$S.lstrip($S)",
            "$S.upper()",
            "$S.title()",
            "str($I)",
            "$S.replace($S, $S)",
            "$S.join($S.split())",
            "$S.partition($S)[2]",
            "$S.zfill($I)",
            "$S.center($I, '*')",
            "'{:03d}|{:>3}'.format($I, $S)",
            "('%s=%d' % ($S, $I))",
            "($S * ($I % 3))",
            "$S.split($S)[0]",
            "$S.split('a', 2)[-1]",
            "$S.rsplit($S, 2)[0]",
            "('%-3s|%4s' % ($S, $I))",
            "format($I, 'x')",
            "''.join(c for c in $S if c != 'a')",
            "format($F, '.1f')",
        ],
    ),
    (
        'L',
        5,
        &[
            "xs",
            "xs",
            "ys",
            "ys",
            "[]",
            "[$I, $I]",
            "($L + $L)",
            "$L[$I:]",
            "$L[:$I]",
            "$L[$I:$I:-2]",
            "sorted($L)",
            "sorted(set($L) - set($L))",
            "sorted($L, key=abs, reverse=True)",
            "[v + $I for v in $L]",
            "[v for v in $L if v % 2]",
            "list(range($I % 4))",
            "([$I] * ($I % 3))",
            "list(reversed($L))",
            "[p * q for p, q in zip($L, $L)]",
            "list(d)",
            "list(walk($L))",
            "[p for q in rows for p in q if p < $I]",
            "list(islice($L, $I, 4))",
            "[sum(p) for p in zip(*rows)]",
            "[p - q for p, q in zip_longest($L, $L, fillvalue=$I)]",
            "rows[$I]",
        ],
    ),
    (
        'T',
        20,
        &[
            "n = $I",
            "n += $I",
            "n += 1",
            "a, b = b, $I",
            "t = $S",
            "t += 'a'",
            "ys = $L",
            "ys.append($I)",
            "xs[$I] = $I",
            "ys += [$I]",
            "xs.insert($I, $I)",
            "xs.remove($I)",
            "ys.sort()",
            "del xs[$I:$I]",
            "d[$I] = $I",
            "d.pop($I, None)",
            "rows.append($L)",
            "rows[-1].append($I)",
            "n, *ys = $L",
            "assert $B",
            "if $B:\n$T",
            "if $B:\n$T\nelse:\n$T",
            "if $B:\n    return $I, t, ys",
            "for v in $L[:]:\n    n += v\n$T",
            "for i in range($I % 5):\n$T\n$T",
            "for c in $S:\n    if $B:\n        continue\n$T",
            "for i, v in enumerate(xs):\n    if v > $I or i > 5:\n        break\n$T\nelse:\n$T",
            "k = 0\nwhile k < a:\n    k += 1\n    n += $I",
            "try:\n$T\n$T\nexcept (LookupError, ValueError):\n$T",
            "try:\n$T\nfinally:\n$T",
            "with suppress(LookupError):\n$T\n$T",
            "for v in walk(ys[:]):\n    n += v\n$T",
            "match $I:\n    case 0 | 1:\n        n = $I\n    case m if m > 2:\n        n = m",
        ],
    ),
];

/// What the templates may call.
const PREAMBLE: &str = "from collections import Counter
from contextlib import suppress
from functools import total_ordering
from itertools import islice, zip_longest
@total_ordering
class Box:
    def __init__(self, v): self.v = v
    def __eq__(self, other): return self.v == other.v
    def __lt__(self, other): return self.v < other.v
def walk(items):
    for item in items:
        if item < 0: return
        yield item + 1
    yield from items[:1]
";

fn expand(sort: char, depth: u32, random: &mut Rng) -> String {
    let &(_, leaves, templates) = GRAMMAR.iter().find(|rule| rule.0 == sort).unwrap();
    let is_leaf = depth == 0 || random.u8(..3) == 0;
    let template = templates[random.usize(if is_leaf { 0..leaves } else { leaves..templates.len() })];
    let mut parts = template.split('$');
    let mut text = parts.next().unwrap().to_owned();
    for part in parts {
        text += &match part.chars().next().unwrap() {
            'T' => indented(&expand('T', depth - 1, random)),
            inner => expand(inner, if sort == 'T' { 1 + random.u32(..4) / 3 } else { depth - 1 }, random),
        };
        text += &part[1..];
    }
    text
}

fn indented(block: &str) -> String {
    block.lines().map(|line| format!("    {line}")).collect::<Vec<_>>().join("\n")
}

pub fn function(random: &mut Rng) -> String {
    let body: Vec<String> = (0..random.usize(1..4)).map(|_| indented(&expand('T', 2, random))).collect();
    let head =
        "def f(a: int, b: int, x: float, s: str, xs: list[int]):\n    n, t, ys, d, rows = 0, '', [1], {1: 2}, [[3]]";
    format!("{PREAMBLE}{head}\n{}\n    return n, t, ys\n", body.join("\n"))
}

/// A value for each parameter, as Python text.
pub fn inputs(random: &mut Rng) -> [(&'static str, String); 5] {
    let items: Vec<String> = (0..random.usize(..5)).map(|_| random.i8(-2..4).to_string()).collect();
    [
        ("a", random.i8(-2..6).to_string()),
        ("b", random.i8(-3..4).to_string()),
        ("x", random.choice(["0.0", "2.5", "-0.35", "7.0", "1e16"]).unwrap().to_owned()),
        ("s", random.choice(["''", "'a'", "'12'", "' a b'", "'aBa'", "'-4 '"]).unwrap().to_owned()),
        ("xs", format!("[{}]", items.join(", "))),
    ]
}
