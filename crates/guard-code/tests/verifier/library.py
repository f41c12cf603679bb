# ruff: noqa: BLE001, S102
"""Random uses of the standard library, each with what CPython makes of it.

It reads a seed, a number of rounds and the lines of `library.txt`. For each use it prints two modules. In both, `f`
gives `True` just if the use ends as it does here. The first has the operands written in, and the second takes them.
"""

import json
import math
import random
import re
import sys
import warnings

HEADER = """import base64, binascii, bisect, calendar, cmath, decimal, functools, hashlib, heapq, hmac, html, itertools, json, math
import operator, os.path, random, re, shlex, statistics, string, struct, textwrap, unicodedata, urllib.parse, uuid, zlib
from collections import Counter, OrderedDict, defaultdict, deque
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from pathlib import Path, PurePosixPath
"""


def text(pieces: list[str], most: int = 6) -> str:
    return "".join(random.choices(pieces, k=random.randint(0, most)))


def spelt(value: str) -> str:
    """The verifier reads no surrogate in a literal."""
    return "(" + " + chr(0xD800) + ".join(ascii(part) for part in value.split("\ud800")) + ")"


def one(words: str) -> str:
    return random.choice(words.split())


def pattern(depth: int = 0) -> str:
    def atom() -> str:
        if depth < 2 and random.random() < 0.3:
            return one("( ( ( (?: (?= (?! (?i: (?<= (?<!") + pattern(depth + 1) + ")"
        return one(
            r"a a b b k s . \d \w \s \W \D [ab] [^a] [a-z] [\d.] [^\s] \. 1 \n é ^ $ \b \B \Z \A \1 | | { ] ( \q"
        )

    return "".join(
        atom() + (one("* + ? *? +? {2} {1,2} {,2}") if random.random() < 0.4 else "") for _ in range(3 - depth)
    )


def document(depth: int = 0) -> object:
    if depth < 2 and random.random() < 0.5:
        items = [document(depth + 1) for _ in range(random.randint(0, 2))]
        return random.choice([items, dict(zip("ba", items, strict=False))])
    return random.choice([None, True, 0, -12, 1.5, 1e30, "", 'a"\\\n', "é\x7f", "\U0001f600"])


def garbled(whole: str, pieces: str) -> str:
    at = random.randint(0, len(whole))
    return random.choice([whole, whole, whole[:at] + random.choice(pieces) + whole[at + random.randint(0, 1) :]])


def day() -> str:
    return one(
        f"2024,2,29 2023,1,31 2021,1,3 1,1,1 9999,12,31 1900,3,1 {random.randint(1, 9999)},{random.randint(1, 12)},28"
    )


def clock() -> str:
    zone = one("None None timezone.utc timezone(timedelta(hours=-5,minutes=-30))")
    return one("0,0,0,0 23,59,59,999999 12,30,5,0 9,5,0,1500") + "," + zone


def number() -> str:
    digits = "".join(random.choices("0123456789", k=random.choice([1, 2, 3, 5, 15, 28, 30])))
    plain = f"{digits}E{random.randint(-8, 3)}"
    return one("- + +") + one(
        f"{plain} {plain} {plain} {plain} 0 0.00 1 2.5 0.01 3 9999999999999999999999999999.5 Inf NaN sNaN"
    )


def path() -> str:
    return text(["/", "/", "a", "b", ".", ".", "..", ".x"])


# Each hole's annotation, and a way to write a value for it.
HOLES = {
    "I": ("int", lambda: str(random.choice([random.randint(-3, 13), random.randint(0, 70), 256, 2**31, -(2**70)]))),
    "N": ("int", lambda: str(random.randint(-1, 4))),
    "F": (
        "float",
        lambda: f"float('{one('0.0 -0.0 1.0 -1.0 0.5 2.675 -1.25 1e-7 1234.5 1e10 1e20 710 1e308 inf -inf nan')}')",
    ),
    "S": ("str", lambda: ascii(text([*"aaabb A1.\n\t_-<&'%+ksé٣²ſK\u20ac", "%41", "%e9"]))),
    "U": ("str", lambda: spelt(text([*"a\x7f\x80ÿ\u07ff\u20ac\ud800\U0001f600"], 3))),
    "B": ("bytes", lambda: repr(text([*"aA1 \n\r\0=\xff\x80\xe0\xed\xa0\xf0\x90", "\xc3\xa9"]).encode("latin-1"))),
    "H": ("str", lambda: repr(text([*"09afAF =+_", "QQ==", "QUI=", "QUJD"]))),
    "R": ("", lambda: ascii(pattern())),
    "RF": ("", lambda: one("0 0 0 re.I re.M re.S re.A re.X re.I|re.A")),
    "RT": ("", lambda: repr(text(["x", "a", r"\1", r"\g<0>", r"\n", r"\\", r"\q", r"\-"], 2))),
    "J": ("", lambda: ascii(document())),
    "JS": ("str", lambda: ascii(garbled(json.dumps(document()), '"\\,:[]{}0 -e.'))),
    "D": ("date", lambda: f"date({day()})"),
    "DT": ("datetime", lambda: f"datetime({day()},{clock()})"),
    "T": ("time", lambda: f"time({clock()})"),
    "TD": ("timedelta", lambda: f"timedelta({one('0 1 -1 365 0,1 0,-1,5 0,90000 2,3,500000 999999999 -999999999')})"),
    "DS": (
        "str",
        lambda: repr(garbled(one("2024-02-29 2023-02-28T12:30 2024-01-31T23:59:59.123+05:30 1999-1-5"), "0369 -T")),
    ),
    "TS": ("str", lambda: repr(garbled(one("31/01/2024_12:30:59 1/2/1999_0:0:0"), "01369 /"))),
    "X": ("Decimal", lambda: f"Decimal('{number()}')"),
    "XS": ("str", lambda: repr(garbled(number(), " ._e-/"))),
    "XR": ("", lambda: "decimal.ROUND_" + one("UP DOWN CEILING FLOOR HALF_UP HALF_DOWN HALF_EVEN 05UP")),
    "Q": ("Fraction", lambda: f"Fraction({random.randint(-7, 7)}, {random.randint(1, 4)})"),
    "URL": ("str", lambda: repr(one("http:// // a A: /") + text([*"aB1:@/?#[", "80"]))),
    "PS": ("str", lambda: repr(path())),
    "P": ("PurePosixPath", lambda: f"PurePosixPath({path()!r})"),
    "L": ("list[int]", lambda: str(random.choices(range(-2, 5), k=random.randint(0, 5)))),
    "LF": ("list[float]", lambda: str(random.choices([0.1, 0.5, -2.0, 3.0, 1e16, 1e308], k=random.randint(0, 4)))),
    "OP": ("", lambda: one("+ - * / // % ** < <= > >= == != & | in")),
    "V": (
        "",
        lambda: random.choice(
            [HOLES[one("N F S B D DT T TD X Q P L")][1](), "None", "True", "complex(1, 2)", "re.match('', '')"]
        ),
    ),
}


def same(name: str, value: object) -> str:
    """A condition that holds just if `name` is `value`."""
    kind = type(value).__name__
    if isinstance(value, list | tuple):
        parts = [same(f"{name}[{at}]", item) for at, item in enumerate(value)]
        return " and ".join(
            [f"isinstance({name}, {'list' if kind == 'list' else 'tuple'})", f"len({name}) == {len(value)}", *parts]
        )
    if isinstance(value, dict):
        return f"type({name}) is {kind} and " + same(f"list({name}.items())", list(value.items()))
    if kind == "float":
        return f"type({name}) is float and " + (
            f"{name} == float('{value}') and math.copysign(1, {name}) == {math.copysign(1, value)}"
            if not math.isnan(value)
            else f"{name} != {name}"
        )
    if isinstance(value, str):
        return f"type({name}) is str and {name} == {spelt(value)}"
    if kind == "complex":
        return f"type({name}) is complex"
    if kind == "Decimal":
        return (
            f"type({name}) is Decimal and "
            + (f"{name}.is_nan()" if value.is_nan() else f"not {name}.is_nan() and {name} == {value!r}")
            + f" and str({name}) == '{value}'"
        )
    if kind in ("datetime", "time"):
        written = ascii(value).replace("datetime.", "")
        return f"{name} == {written} and {name}.utcoffset() == {ascii(value.utcoffset()).replace('datetime.', '')}"
    if isinstance(value, int) and kind != "bool":
        return f"type({name}) is int and {name} == {int(value)}"
    written = ascii(value).replace("datetime.", "").replace("UUID(", "uuid.UUID(")
    written = written.replace("PosixPath(", "Path(") if kind == "PosixPath" else written
    return (
        f"{name} is {value}"
        if value is None or kind == "bool"
        else f"type({name}) is type({written}) and {name} == {written}"
    )


def use(line: str) -> list[str]:
    operands: list[tuple[str, str]] = []

    def fill(hole: re.Match[str]) -> str:
        annotation, make = HOLES[hole[1]]
        if not annotation:
            return f"({make()})" if hole[1] == "V" else make()
        operands.append((annotation, make()))
        return f"a{len(operands) - 1}"

    *steps, last = re.sub(r"\$([A-Z]+)", fill, line).split("; ")
    steps.append(f"r = {last}")
    given = [f"a{at} = {value}" for at, (_, value) in enumerate(operands)]
    scope: dict[str, object] = {}
    exec(HEADER + "\n".join(given), scope)
    pins = " and ".join(same(f"a{at}", scope[f"a{at}"]) for at in range(len(operands))) or "True"
    try:
        exec("\n".join(steps), scope)
        on_error, on_result = "False", same("r", scope["r"])
    except Exception as error:
        module = {"builtins": "", "json.decoder": "json."}.get(type(error).__module__, type(error).__module__ + ".")
        on_error, on_result = f"type(error) is {module}{type(error).__name__}", "False"
    body = f"    try:\n        {'; '.join(steps)}\n    except Exception as error:\n        return {on_error}\n    return {on_result}\n"
    params = ", ".join(f"a{at}: {annotation}" for at, (annotation, _) in enumerate(operands))
    return [
        line,
        f"{HEADER}def f():\n    {'; '.join(given) or 'pass'}\n{body}",
        f"{HEADER}def f({params}):\n    if not ({pins}):\n        return False\n{body}",
    ]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    seed, rounds, lines = json.load(sys.stdin)
    random.seed(seed)
    for line in lines * rounds:
        print(json.dumps(use(line)))
