"""`bytes`, and the conversion of strings and integers to it and back."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .primitives import (
    Strict,
    assume,
    byte_at,
    bytes_of,
    granted,
    known,
    pattern_fullmatch,
    pattern_matches,
    some,
    text_of,
    unmodelled,
)


def as_binary(value: Any) -> str:
    if not isinstance(value, Bytes):
        if isinstance(value, (str, int, float)) or value is None:
            raise TypeError("`bytes` is needed")
        unmodelled("this value in place of `bytes`")
    return value._text


def as_byte(value: Any) -> int:
    if not isinstance(value, int):
        raise TypeError("an integer is needed")
    if not 0 <= value <= 255:
        raise ValueError("a byte is out of range")
    return value + 0


def sought_bytes(value: int | Bytes) -> str:
    return value._text if isinstance(value, Bytes) else text_of([as_byte(value)])


@dataclass
class Bytes:
    _text: str

    def __len__(self) -> int:
        return len(self._text)

    def __bool__(self) -> bool:
        return len(self._text) > 0

    def _items(self) -> tuple[int, ...]:
        return bytes_of(self._text)

    def __getitem__(self, index: Strict[int]) -> int:
        if not -len(self._text) <= index < len(self._text):
            raise IndexError("an index is out of range")
        return byte_at(self._text, index + len(self._text) if index < 0 else index)

    def __contains__(self, item: Strict[int | Bytes]) -> bool:
        return sought_bytes(item) in self._text

    def _order(self, other: Bytes) -> int:
        return -1 if self._text < other._text else int(self._text != other._text)

    def __add__(self, other: Bytes) -> Bytes:
        return Bytes(self._text + other._text)

    def __mul__(self, count: int) -> Bytes:
        return Bytes(self._text * count)

    def __rmul__(self, count: int) -> Bytes:
        return self * count

    def __mod__(self, values: Any) -> Bytes:
        unmodelled("`%` on `bytes`")

    def _numeral(self) -> str:
        if not self._text.isascii():
            raise ValueError("the text is not a number")
        return self._text

    def __int__(self, base: int = 10) -> int:
        return int(self._numeral(), base)

    def __float__(self) -> float:
        return float(self._numeral())

    def __ord__(self) -> int:
        if len(self._text) != 1:
            raise TypeError("`ord` needs one character")
        return byte_at(self._text, 0)

    def startswith(self, prefix: Any, /) -> bool:
        return any(self._text.startswith(as_binary(it)) for it in (prefix if isinstance(prefix, tuple) else (prefix,)))

    def endswith(self, suffix: Any, /) -> bool:
        return any(self._text.endswith(as_binary(it)) for it in (suffix if isinstance(suffix, tuple) else (suffix,)))

    def removeprefix(self, prefix: Strict[Bytes], /) -> Bytes:
        return Bytes(self._text.removeprefix(prefix._text))

    def removesuffix(self, suffix: Strict[Bytes], /) -> Bytes:
        return Bytes(self._text.removesuffix(suffix._text))

    def find(self, sub: Strict[int | Bytes], start: int = 0, /) -> int:
        return self._text.find(sought_bytes(sub), start)

    def index(self, sub: Strict[int | Bytes], start: int = 0, /) -> int:
        return self._text.index(sought_bytes(sub), start)

    def rfind(self, sub: Strict[int | Bytes], /) -> int:
        return self._text.rfind(sought_bytes(sub))

    def count(self, sub: Strict[int | Bytes], /) -> int:
        return self._text.count(sought_bytes(sub))

    def replace(self, old: Strict[Bytes], new: Strict[Bytes], /) -> Bytes:
        return Bytes(self._text.replace(old._text, new._text))

    def strip(self, chars: Strict[Bytes | None] = None, /) -> Bytes:
        return Bytes(self._text.strip(" \t\n\r\v\f" if chars is None else chars._text))

    def lstrip(self, chars: Strict[Bytes | None] = None, /) -> Bytes:
        return Bytes(self._text.lstrip(" \t\n\r\v\f" if chars is None else chars._text))

    def rstrip(self, chars: Strict[Bytes | None] = None, /) -> Bytes:
        return Bytes(self._text.rstrip(" \t\n\r\v\f" if chars is None else chars._text))

    def ljust(self, width: int, fill: Strict[Bytes] = b" ", /) -> Bytes:  # type: ignore[assignment]
        return Bytes(self._text.ljust(width, fill._text))

    def rjust(self, width: int, fill: Strict[Bytes] = b" ", /) -> Bytes:  # type: ignore[assignment]
        return Bytes(self._text.rjust(width, fill._text))

    def split(self, sep: Strict[Bytes | None] = None, maxsplit: int = -1) -> list[Bytes]:
        if sep is not None:
            return [Bytes(it) for it in self._text.split(sep._text, maxsplit)]
        if maxsplit >= 0:
            unmodelled("such a split")
        return [Bytes(it[0]) for it in pattern_matches(r"[^ \t-\r]+", 0, self._text)]

    def rsplit(self, sep: Bytes, maxsplit: int = -1) -> list[Bytes]:
        return [Bytes(it) for it in self._text.rsplit(sep._text, maxsplit)]

    def splitlines(self) -> list[Bytes]:
        return [Bytes(it[1]) for it in pattern_matches(r"(?!\Z)([^\r\n]*)(?:\r\n|\r|\n|\Z)", 0, self._text)]

    def partition(self, sep: Strict[Bytes], /) -> tuple[Bytes, ...]:
        return tuple([Bytes(it) for it in self._text.partition(sep._text)])

    def rpartition(self, sep: Strict[Bytes], /) -> tuple[Bytes, ...]:
        return tuple([Bytes(it) for it in self._text.rpartition(sep._text)])

    def join(self, parts: Any, /) -> Bytes:
        return Bytes(self._text.join([as_binary(it) for it in parts]))

    def lower(self) -> Bytes:
        return Bytes(text_of([it + 32 if 65 <= it <= 90 else it for it in self._items()]))

    def upper(self) -> Bytes:
        return Bytes(text_of([it - 32 if 97 <= it <= 122 else it for it in self._items()]))

    def isascii(self) -> bool:
        return self._text.isascii()

    def isdigit(self) -> bool:
        return self._text.isascii() and self._text.isdigit()

    def isalpha(self) -> bool:
        return self._text.isascii() and self._text.isalpha()

    def isalnum(self) -> bool:
        return self._text.isascii() and self._text.isalnum()

    def hex(self, sep: str | None = None) -> str:
        if sep is not None:
            if len(sep) != 1 or not sep.isascii():
                unmodelled("such a separator")
            return sep.join([f"{it:02x}" for it in self._items()])
        if known(self):
            return "".join([f"{it:02x}" for it in self._items()])
        digits = some("bytes.hex", str, self)
        assume(lambda: len(digits) == 2 * len(self._text) and all(it in "0123456789abcdef" for it in digits))
        assume(lambda: some("is hexadecimal", bool, digits) and some("bytes.fromhex", str, digits) == self._text)
        return digits

    def decode(self, encoding: Strict[str] = "utf-8", errors: Strict[str] = "strict") -> str:
        text, last = self._text, last_code(encoding, errors)
        if last == 255 or text.isascii():
            return text
        if known(text):
            pieces = pattern_matches(utf8_piece() if last > 255 else r"([\0-\x7f])|.", 16, text)
            return "".join([decoded(it[1]) if it[1] else undecodable(errors) for it in pieces])
        is_valid = last > 255 and some("is UTF-8", bool, text)
        if not is_valid:
            undecodable(errors)
        result = some("bytes.decode", str, text) if is_valid else some("damaged text", str, text, last, errors)
        assume(lambda: len(result) <= len(text) and (errors == "ignore" or not result.isascii()))
        assume(lambda: not any(0xD800 <= ord(it) <= 0xDFFF for it in result))
        return result


def utf8_piece() -> str:
    """One character in UTF-8 as group 1, or else as many bytes as one replacement stands for."""
    start_of_3 = r"(?:\xe0[\xa0-\xbf]|\xed[\x80-\x9f]|[\xe1-\xec\xee\xef][\x80-\xbf])"
    start_of_4 = r"(?:\xf0[\x90-\xbf]|\xf4[\x80-\x8f]|[\xf1-\xf3][\x80-\xbf])"
    whole = r"[\0-\x7f]|(?:[\xc2-\xdf]|" + start_of_3 + "|" + start_of_4 + r"[\x80-\xbf])[\x80-\xbf]"
    return "(" + whole + ")|" + start_of_3 + "|" + start_of_4 + r"[\x80-\xbf]?|."


def decoded(piece: str) -> str:
    code = ord(piece[0]) % [128, 32, 16, 8][len(piece) - 1]
    for following in piece[1:]:
        code = code * 64 + ord(following) % 64
    return chr(code)


def undecodable(errors: str) -> str:
    if errors == "strict":
        raise UnicodeDecodeError("the bytes are not text in that encoding")  # type: ignore[call-arg]
    return "\ufffd" if errors == "replace" else ""


def last_code(encoding: str, errors: str) -> int:
    """The last character that the encoding has."""
    if not known(encoding, errors) or errors not in ("strict", "ignore", "replace"):
        unmodelled("this encoding, or this way with its errors,")
    name = encoding.lower().replace("_", "-")
    if name not in ("utf-8", "utf8", "ascii", "us-ascii", "latin-1", "latin1", "iso-8859-1"):
        unmodelled("this encoding")
    return 0x10FFFF if name.startswith("utf") else 127 if name.endswith("ascii") else 255


def encoded(code: int, last: int, errors: str) -> list[int]:
    if code > last or 0xD800 <= code <= 0xDFFF:
        return [63] if errors == "replace" else []
    if code < 128 or last == 255:
        return [code]
    more = 1 if code < 0x800 else 2 if code < 0x10000 else 3
    return [[0xC0, 0xE0, 0xF0][more - 1] + code // 64**more] + [128 + code // 64**at % 64 for at in range(more)][::-1]


def method_str_encode(text: str, /, encoding: Strict[str] = "utf-8", errors: Strict[str] = "strict") -> Bytes:
    last = last_code(encoding, errors)
    is_whole = not any(ord(it) > last or 0xD800 <= ord(it) <= 0xDFFF for it in text)
    if errors == "strict" and not is_whole:
        raise UnicodeEncodeError("the encoding lacks a character of the text")  # type: ignore[call-arg]
    if known(text):
        return Bytes(text_of([byte for it in text for byte in encoded(ord(it), last, errors)]))
    if text.isascii() or (is_whole and last == 255):
        return Bytes(text)
    data = some("str.encode", str, text, last, "strict" if is_whole else errors)
    assume(lambda: len(data) <= 4 * len(text) if last > 255 else len(data) <= len(text))
    assume(lambda: (last > 127 or data.isascii()) and (errors == "ignore" or len(data) >= len(text)))
    assume(lambda: last <= 255 or some("is UTF-8", bool, data))
    assume(lambda: not is_whole or (len(data) > len(text) and not data.isascii()))
    assume(lambda: not is_whole or some("bytes.decode", str, data) == text)
    return Bytes(data)


def builtins_bytes(source: Any = (), /, encoding: str | None = None, errors: str = "strict") -> Bytes:
    if isinstance(source, str) != (encoding is not None) or (encoding is None and errors != "strict"):
        raise TypeError("a string needs an encoding, and nothing else takes one")
    if encoding is not None:
        return method_str_encode(source, encoding, errors)
    if isinstance(source, int):
        if not -(2**63) <= source < 2**62:
            unmodelled("so many bytes")
        if source < 0:
            raise ValueError("the count is negative")
        return Bytes("\0" * source)
    if not isinstance(source, (Bytes, list, tuple, range, float)) and source is not None:
        unmodelled("`bytes` of this value")
    return source if isinstance(source, Bytes) else Bytes(text_of([as_byte(it) for it in source]))  # type: ignore[union-attr]


def bytes_fromhex(string: str, /) -> Bytes:
    if known(string):
        if not pattern_fullmatch(r"(?:[ \t-\r]|[0-9a-fA-F]{2})*", 0, string):
            raise ValueError("the text is not hexadecimal")
        return Bytes(text_of([int(it[0], 16) for it in pattern_matches("[0-9a-fA-F]{2}", 0, string)]))
    is_plain = len(string) % 2 == 0 and all(it in "0123456789abcdefABCDEF" for it in string)
    if not is_plain and not some("is hexadecimal", bool, string):
        raise ValueError("the text is not hexadecimal")
    data = some("bytes.fromhex", str, string)
    assume(lambda: 2 * len(data) == len(string) if is_plain else 2 * len(data) <= len(string))
    return Bytes(data)


def is_big_endian(byteorder: str) -> bool:
    if byteorder not in ("big", "little"):
        raise ValueError("the order of bytes is neither `big` nor `little`")
    return byteorder == "big"


def int_from_bytes(bytes: Bytes, byteorder: Strict[str] = "big", *, signed: bool = False) -> int:
    text, is_big = bytes._text, is_big_endian(byteorder)
    size = len(text)
    value: int = sum(
        byte_at(text, size - 1 - at if is_big else at) * 256**at if at < size else 0
        for at in range(size if known(text) else 8)
    )
    if not known(text) and size > 8:
        value = abs(some("int.from_bytes", int, text, is_big))
        return some("signed int.from_bytes", int, text, is_big) if signed else value
    is_negative = signed and size > 0 and byte_at(text, 0 if is_big else size - 1) >= 128
    return value - 256 ** (size if known(text) else min(size, 8)) if is_negative else value


def method_int_to_bytes(
    value: int, /, length: Strict[int] = 1, byteorder: Strict[str] = "big", *, signed: bool = False
) -> Bytes:
    if not -(2**63) <= length < 2**62 or (length == 0 and value == -1):
        unmodelled("this length")
    is_big = is_big_endian(byteorder)
    if length < 0:
        raise ValueError("the length is negative")
    granted("memory")
    limit = 1 << 8 * length
    if not (-limit <= 2 * value < limit if signed else 0 <= value < limit):
        raise OverflowError("the integer does not fit in so many bytes")
    return Bytes(text_of([(value >> 8 * (length - 1 - at if is_big else at)) % 256 for at in range(length)]))
