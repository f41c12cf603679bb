"""What `library/text.rs` leaves of `str`, and `string`, `textwrap` and `unicodedata`."""

from __future__ import annotations

from typing import Any

from .primitives import (
    Strict,
    assume,
    known,
    pattern_fullmatch,
    pattern_matches,
    pattern_search,
    some,
    unmodelled,
)


def further_str_isidentifier(text: str, /) -> bool:
    if not text.isascii():
        return some("str.isidentifier", bool, text)
    return text != "" and not text[0].isdigit() and all(it.isalnum() or it == "_" for it in text)


def further_str_isprintable(text: str, /) -> bool:
    return all(" " <= it <= "~" or (it > "\xa0" and some("str.isprintable", bool, it)) for it in text)


def further_str_istitle(text: str, /) -> bool:
    if known(text) and text.isascii():
        return text == text.title() and text != text.lower()
    return text != "" and some("str.istitle", bool, text)


def further_str_expandtabs(text: str, size: int = 8, /) -> str:
    if not 0 < size <= 1000:
        unmodelled("this size of a tab")
    if not known(text, size):
        spread = some("str.expandtabs", str, text, size)
        assume(lambda: "\t" not in spread and len(spread) >= len(text) and ("\t" in text or spread == text))
        return spread
    done, column = "", 0
    for letter in text:
        piece = " " * (size - column % size) if letter == "\t" else letter
        done, column = done + piece, 0 if letter in "\r\n" else column + len(piece)
    return done


def further_str_splitlines(text: str, keepends: int, /) -> list[str]:
    if not 0 <= keepends <= 1:
        unmodelled("this `keepends`")
    if not keepends:
        return text.splitlines()
    ends = r"\n-\r\x1c-\x1e\x85\u2028\u2029"
    return [it[0] for it in pattern_matches(rf"[^{ends}]*(?:\r\n|[{ends}])|[^{ends}]+", 0, text)]


def further_str_replace(text: str, old: str, new: str, count: int, /) -> str:
    if abs(count) >= 2**63 or old == "":
        unmodelled("this call of `str.replace`")
    if count < 0:
        return text.replace(old, new)
    if known(text, old, count):
        return new.join(text.split(old, count))
    return some("str.replace", str, text, old, new, count) if count > 0 and old in text else text


def further_str_split(text: str, sep: None, maxsplit: int, /) -> list[str]:
    if not known(maxsplit) or abs(maxsplit) > 8:
        unmodelled("such a split")
    if maxsplit <= 0:
        return text.split() if maxsplit < 0 else [text.lstrip()] if text.strip() else []
    words = text.split(None, 1)
    for done in range(1, maxsplit):
        words = words[:done] + words[done].split(None, 1) if len(words) > done else words
    return words


def further_str_rsplit(text: str, sep: None, maxsplit: int, /) -> list[str]:
    return [it[::-1] for it in further_str_split(text[::-1], None, maxsplit)[::-1]]


def table_key(key: Any) -> int:
    if isinstance(key, str) and len(key) != 1:
        raise ValueError("a key of a translation is not one character")
    if not isinstance(key, (str, int)):
        unmodelled("such a key of a translation")
    return ord(key) if isinstance(key, str) else key


def str_maketrans(old: Any, new: str | None = None, dropped: str = "", /) -> dict[int, Any]:
    if isinstance(old, dict) and new is None and dropped == "":
        return {table_key(key): value for key, value in old.items()}
    if new is None or not isinstance(old, str):
        unmodelled("this call of `str.maketrans`")
    if len(old) != len(new):
        raise ValueError("the two strings of a translation differ in length")
    table: dict[int, Any] = {ord(old[at]): ord(new[at]) for at in range(len(old))}
    return table | {ord(it): None for it in dropped}


def translated(new: Any) -> str:
    if not isinstance(new, int):
        if new is not None and not isinstance(new, str):
            raise TypeError("a translation gives what is not a character")
        return new or ""
    if not 0 <= new <= 0x10FFFF:
        raise ValueError("no character has the code")
    return chr(new)


def method_str_translate(text: str, table: Any, /) -> str:
    if type(table) is not dict:
        unmodelled("such a table")
    return "".join([translated(table.get(ord(it), it)) for it in text])


def string_capwords(s: str, sep: str | None = None) -> str:
    return (sep or " ").join([it.capitalize() for it in s.split(sep)])


def constant_string_printable() -> str:
    letters = "abcdefghijklmnopqrstuvwxyz"
    return "0123456789" + letters + letters.upper() + "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~ \t\n\r\v\f"


def textwrap_dedent(text: str) -> str:
    if known(text) and text.isascii() and not pattern_search(r"(?m)[\t\v-\r\x1c-\x1f]|^ +$", 0, text):
        lines = text.split("\n")
        margin = min([len(it) - len(it.lstrip(" ")) for it in lines if it], default=0)
        return "\n".join([it[margin:] for it in lines])
    result = some("textwrap.dedent", str, text)
    assume(lambda: len(result) <= len(text))
    return result


def textwrap_indent(text: str, prefix: str) -> str:
    return "".join([prefix + it if it.strip() else it for it in text.splitlines(True)])


def textwrap_wrap(text: str, width: int = 70) -> list[str]:
    if width <= 0:
        raise ValueError("the width is not positive")
    if known(text, width) and len(text) <= width and pattern_fullmatch("(?:[!-~]+(?: [!-~]+)*)?", 0, text):
        return [text] if text else []
    count = abs(some("the number of wrapped lines", int, text, width))
    lines = [some("a wrapped line", str, text, width, at) for at in range(count)]
    assume(lambda: (text != "" or count == 0) and all(len(it) <= width for it in lines))
    return lines


def textwrap_fill(text: str, width: int = 70) -> str:
    return "\n".join(textwrap_wrap(text, width))


def textwrap_shorten(text: str, width: int, *, placeholder: str = " [...]") -> str:
    if width <= 0 or len(placeholder.lstrip()) > width:
        raise ValueError("the width leaves no room for the placeholder")
    short = some("textwrap.shorten", str, text, width, placeholder)
    assume(lambda: len(short) <= width)
    return short


def unicodedata_normalize(form: Strict[str], text: Strict[str], /) -> str:
    if text and form not in ("NFC", "NFD", "NFKC", "NFKD"):
        raise ValueError("there is no such normal form")
    return text if text.isascii() else some("unicodedata.normalize", str, form, text)


def unicodedata_combining(letter: Strict[str], /) -> int:
    return 0 if ord(letter) < 0x300 else abs(some("unicodedata.combining", int, letter))


def unicodedata_category(letter: Strict[str], /) -> str:
    ord(letter)
    category = some("unicodedata.category", str, letter)
    assume(lambda: len(category) == 2)
    return category
