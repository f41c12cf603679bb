"""`html`, `shlex.quote` and `urllib.parse`."""

from __future__ import annotations

import typing
from typing import Any

from .binary import Bytes, method_str_encode
from .encodings import base64_letters
from .primitives import assume, known, pattern_fullmatch, pattern_matches, some, some_between, text_of, unmodelled


def html_escape(s: str, quote: bool = True) -> str:
    if known(s, quote):
        s = s.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        return s.replace('"', "&quot;").replace("'", "&#x27;") if quote else s
    escaped = some("html.escape", str, s, quote)
    assume(lambda: len(escaped) >= len(s) and (len(s) > 0 or escaped == ""))
    assume(lambda: "<" not in escaped and ">" not in escaped)
    assume(lambda: not quote or ('"' not in escaped and "'" not in escaped))
    return escaped


def html_unescape(s: str) -> str:
    if "&#" in s:
        unmodelled("a numeric reference in `html.unescape`")
    return some("html.unescape", str, s) if "&" in s else s


def shlex_quote(s: str) -> str:
    return s if s and all(it in base64_letters("_@%+=:,./-") for it in s) else "'" + s.replace("'", "'\"'\"'") + "'"


def urllib_parse_quote(string: str | Bytes, safe: str = "/") -> str:
    data = method_str_encode(string) if isinstance(string, str) else string
    if not known(safe) or not safe.isascii():
        unmodelled("these safe characters")
    kept = base64_letters("_.-~") + safe
    if known(data):
        return "".join([chr(it) if chr(it) in kept else f"%{it:02X}" for it in data._items()])
    quoted = some("urllib.parse.quote", str, data, safe)
    assume(lambda: len(data) <= len(quoted) <= 3 * len(data) and all(it in kept + "%" for it in quoted))
    return quoted


def urllib_parse_quote_plus(string: str | Bytes, safe: str = "") -> str:
    return urllib_parse_quote(string, safe + " ").replace(" ", "+")


def urllib_parse_unquote(string: str) -> str:
    if "%" not in string:
        return string
    if not known(string) or not string.isascii():
        return some("urllib.parse.unquote", str, string)
    pieces = pattern_matches("%([0-9a-fA-F]{2})|.", 16, string)
    return Bytes(text_of([int(it[1], 16) if it[1] else ord(it[0]) for it in pieces])).decode("utf-8", "replace")


def urllib_parse_unquote_plus(string: str) -> str:
    return urllib_parse_unquote(string.replace("+", " "))


def query_part(value: Any) -> str:
    return urllib_parse_quote_plus(value if isinstance(value, Bytes) else str(value))


def urllib_parse_urlencode(query: object) -> str:
    if not isinstance(query, dict):
        unmodelled("a query that is not a dict")
    return "&".join([query_part(key) + "=" + query_part(value) for key, value in query.items()])


class ParseResult(typing.NamedTuple):
    scheme: str
    netloc: str
    path: str
    params: str
    query: str
    fragment: str

    @property
    def hostname(self) -> str | None:
        if known(self.netloc) and pattern_fullmatch("[-.:@0-9A-Za-z]*", 0, self.netloc):
            return self.netloc.rpartition("@")[2].partition(":")[0].lower() or None
        name = some("the host of a URL", str, self.netloc)
        return name if name and self.netloc else None

    @property
    def port(self) -> int | None:
        if ":" not in self.netloc:
            return None
        if known(self.netloc) and pattern_fullmatch("[-.:@0-9A-Za-z]*", 0, self.netloc):
            digits = self.netloc.rpartition("@")[2].partition(":")[2]
            if digits and not (digits.isdigit() and int(digits) <= 65535):
                raise ValueError("the port is not valid")
            return int(digits) if digits else None
        port = some_between("the port of a URL", -2, 65535, self.netloc)
        if port == -2:
            raise ValueError("the port is not valid")
        return port if port >= 0 else None

    @property
    def username(self) -> str | None:
        return self.netloc.rpartition("@")[0].partition(":")[0] if "@" in self.netloc else None

    @property
    def password(self) -> str | None:
        _, colon, password = self.netloc.rpartition("@")[0].partition(":")
        return password if colon else None

    def geturl(self) -> str:
        return some("a URL", str, self.scheme, self.netloc, self.path, self.params, self.query, self.fragment)

    def encode(self, *arguments: Any, **named: Any) -> Any:
        unmodelled("a URL as `bytes`")

    def _asdict(self) -> Any:  # type: ignore[misc]
        unmodelled("a URL as a dict")


def urllib_parse_urlparse(url: str) -> ParseResult:
    form = r"(?=[!-:<-~]*\Z)(?:([A-Za-z][-+.0-9A-Za-z]*):)?(?://([^/?#]*))?([^?#]*)(?:\?([^#]*))?(?:#(.*))?"
    if known(url) and (found := pattern_fullmatch(form, 0, url)):
        scheme, netloc, path, query, fragment = found.groups("")
        if ("[" in netloc) != ("]" in netloc):
            raise ValueError("a bracket in the host has no partner")
        if "[" not in netloc:
            return ParseResult(scheme.lower(), netloc, path, "", query, fragment)
    if ("[" in url or "]" in url or not url.isascii()) and some("is no URL", bool, url):
        raise ValueError("the host is not valid")
    return ParseResult(*[some("a part of a URL", str, url, at) for at in range(6)])
