"""`json`."""

from __future__ import annotations

import json
import math
from typing import Any

from .binary import Bytes
from .primitives import (
    Strict,
    assume,
    each_kind,
    granted,
    known,
    pattern_fullmatch,
    pattern_matches,
    some,
    some_document,
    unmodelled,
)


def json_letter(letter: str, is_ascii: bool) -> str:
    code = ord(letter)
    if letter in '"\\\b\f\n\r\t':
        return "\\" + '"\\bfnrt'['"\\\b\f\n\r\t'.index(letter)]
    if code >= 32 and (code < 127 or not is_ascii):
        return letter
    units = [code] if code < 0x10000 else [0xD7C0 + code // 1024, 0xDC00 + code % 1024]
    return "".join([f"\\u{it:04x}" for it in units])


def json_scalar(value: Any, is_ascii: bool) -> str:
    if isinstance(value, str):
        if known(value):
            return '"' + "".join([json_letter(it, is_ascii) for it in value]) + '"'
        return '"' + some("a JSON string", str, value, is_ascii) + '"'
    if value is None or isinstance(value, bool):
        return "null" if value is None else "true" if value else "false"
    if isinstance(value, float) and not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    if not isinstance(value, (int, float)):
        raise TypeError("JSON cannot hold a value of this type")
    return repr(value)


def json_key(key: Any, is_ascii: bool) -> str:
    return json_scalar(key, is_ascii) if isinstance(key, str) else '"' + json_scalar(key, is_ascii) + '"'


def json_text(value: Any, margin: str, options: tuple[Any, ...]) -> str:
    step, comma, colon, is_sorted, is_ascii, default = options
    inner = margin + step
    if isinstance(value, (list, tuple)):
        brackets, parts = "[]", [each_kind(json_text, it, inner, options) for it in value]
    elif isinstance(value, dict):
        entries = sorted(value.items(), key=lambda entry: entry[0]) if is_sorted else list(value.items())
        brackets = "{}"
        parts = [
            each_kind(json_key, key, is_ascii) + colon + each_kind(json_text, it, inner, options) for key, it in entries
        ]
    elif default is None or value is None or isinstance(value, (str, int, float)):
        return json_scalar(value, is_ascii)
    else:
        return each_kind(json_text, default(value), margin, options)
    return brackets[0] + inner + (comma + inner).join(parts) + margin + brackets[1] if parts else brackets


def json_dumps(
    obj: object,
    *,
    ensure_ascii: bool = True,
    indent: int | None = None,
    separators: Any = None,
    default: Any = None,
    sort_keys: bool = False,
) -> str:
    if separators is not None and not (len(separators) == 2 and all(isinstance(it, str) for it in separators)):
        unmodelled("these separators")
    comma, colon = separators or (", " if indent is None else ",", ": ")
    options = (" " * (indent or 0), comma, colon, sort_keys, ensure_ascii, default)
    text = each_kind(json_text, obj, "" if indent is None else "\n", options)
    assume(lambda: known(text) or separators is not None or some("is JSON", bool, text))
    return text


def malformed() -> Any:
    raise json.JSONDecodeError("the text is not JSON")  # type: ignore[call-arg]


def json_string(token: str) -> str:
    pair = r"\\u([dD][89abAB]..)\\u([dD][c-fC-F]..)"
    letters = []
    for piece in pattern_matches(pair + r"|\\u(....)|\\(.)|[^\\]+", 0, token[1:-1]):
        high, low, code, escaped = piece.groups()
        if escaped:
            letters.append('"\\/\b\f\n\r\t'['"\\/bfnrt'.index(escaped)])
        elif high:
            letters.append(chr((int(high, 16) - 0xD7C0) * 1024 + int(low, 16) - 0xDC00))
        else:
            letters.append(chr(int(code, 16)) if code else piece[0])
    return "".join(letters)


def json_value(token: str, rest: list[str]) -> Any:
    """The value that starts with `token`. The other tokens are in `rest`, backwards, with an empty one for the end."""
    words = {"null": None, "true": True, "false": False, "NaN": "nan", "Infinity": "inf", "-Infinity": "-inf"}
    if token in words:
        word = words[token]
        return float(word) if isinstance(word, str) else word
    if len(token) > 1 and token[0] == '"':
        return json_string(token)
    if pattern_fullmatch("-?[0-9].*", 0, token):
        return int(token) if token.lstrip("-").isdigit() else float(token)
    if token not in ("[", "{"):
        malformed()
    items: list[Any] = []
    entries: dict[str, Any] = {}
    closing = "]" if token == "[" else "}"
    after = rest.pop() if rest[-1] == closing else ","
    while after == ",":
        item = each_kind(json_value, rest.pop(), rest)
        if token == "[":
            items.append(item)
        elif isinstance(item, str) and rest.pop() == ":":
            entries[item] = each_kind(json_value, rest.pop(), rest)
        else:
            malformed()
        after = rest.pop()
    return malformed() if after != closing else items if token == "[" else entries


def json_loads(s: Strict[str | Bytes]) -> Any:
    if isinstance(s, Bytes):
        if "\0" in s._text or s._text.startswith(("\xef\xbb\xbf", "\xfe\xff", "\xff\xfe")) or "\xed" in s._text:
            unmodelled("JSON in an encoding other than plain UTF-8")
        s = s.decode()
    if not known(s):
        granted("nesting")
        granted("digits")
        return some_document() if s != "" and some("is JSON", bool, s) else malformed()
    string = r'"(?:[^"\\\0-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"'
    number = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?"
    tokens = pattern_matches(f"{string}|{number}|null|true|false|NaN|-?Infinity|[^ \\t\\n\\r]", 0, s)
    rest = [""] + [it[0] for it in tokens[::-1]]
    value = each_kind(json_value, rest.pop(), rest)
    return value if rest == [""] else malformed()
