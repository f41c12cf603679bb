"""`re`, on strings."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from .primitives import (
    Eager,
    Strict,
    assume,
    known,
    part,
    pattern_escaped,
    pattern_fullmatch,
    pattern_match,
    pattern_matches,
    pattern_names,
    pattern_search,
    pattern_takes,
    pattern_widths,
    some,
    unmodelled,
)


@dataclass
class Match:
    _source: str
    _flags: int
    _text: str
    _spans: tuple[int, ...]

    def _number(self, group: int | str) -> int:
        names = pattern_names(self._source, self._flags)
        if isinstance(group, str) and group in names:
            return names.index(group) + 1
        if isinstance(group, str) or not 0 <= group <= len(names):
            raise IndexError("the pattern has no such group")
        return group

    def _group(self, group: int | str, default: Any) -> Any:
        start, end = self.span(group)
        return default if start < 0 else part(self._text, start, end)

    def span(self, group: int | str = 0, /) -> tuple[int, int]:
        number = self._number(group)
        return self._spans[2 * number], self._spans[2 * number + 1]

    def start(self, group: int | str = 0, /) -> int:
        return self.span(group)[0]

    def end(self, group: int | str = 0, /) -> int:
        return self.span(group)[1]

    def group(self, first: int | str = 0, /, *more: int | str) -> Any:
        return tuple([self._group(it, None) for it in (first, *more)]) if more else self._group(first, None)

    def __getitem__(self, group: int | str) -> Any:
        return self._group(group, None)

    def __contains__(self, item: Any) -> bool:
        unmodelled("`in` on a match")

    def groups(self, default: Any = None) -> tuple[Any, ...]:
        return tuple([self._group(number, default) for number in range(1, len(self._spans) // 2)])

    def groupdict(self, default: Any = None) -> dict[str, Any]:
        return {name: self._group(name, default) for name in pattern_names(self._source, self._flags) if name}

    @property
    def string(self) -> str:
        return self._text

    def expand(self, template: Strict[str]) -> str:
        parts = template_parts(template, pattern_names(self._source, self._flags))
        return "".join([it if isinstance(it, str) else self._group(it, "") for it in parts])

    def _equals(self, other: Match) -> bool:
        unmodelled("comparing matches")


def template_parts(template: str, names: tuple[str | None, ...]) -> list[Any]:
    """The texts of a replacement, and the groups that it names."""
    if not known(template):
        if "\\" in template:
            unmodelled("a backslash in a replacement that is not a constant")
        return [template]
    pieces = pattern_matches(r"[^\\]+|\\(?:g<[0-9]>|g<[A-Za-z_]+>|[0-9]+|.|\Z)", 16, template)
    return [template_part(piece[0], names) for piece in pieces]


def template_part(piece: str, names: tuple[str | None, ...]) -> str | int:
    name = piece[3:-1] if piece.startswith("\\g<") else piece[1:]
    if piece[0] != "\\":
        return piece
    if piece.startswith("\\g<") and name in names:
        return names.index(name) + 1
    if len(name) == 1 and name in "0123456789" and piece != "\\0":
        if int(name) > len(names):
            raise re.error("the replacement names a group that the pattern lacks")
        return int(name)
    if len(piece) > 2 or name == "0" or not name.isascii():
        unmodelled("this replacement")
    if name and name in "abfnrtv\\":
        return "\a\b\f\n\r\t\v\\"["abfnrtv\\".index(name)]
    if not name or name.isalpha():
        raise re.error("the replacement has a bad escape")
    return piece


@dataclass
class Pattern:
    _source: str
    _flags: int

    @property
    def pattern(self) -> str:
        return self._source

    @property
    def groups(self) -> int:
        return len(pattern_names(self._source, self._flags))

    def _equals(self, other: Pattern) -> bool:
        unmodelled("comparing patterns")

    def match(self, string: Strict[str]) -> Any:
        return pattern_match(self._source, self._flags, string)

    def fullmatch(self, string: Strict[str]) -> Any:
        return pattern_fullmatch(self._source, self._flags, string)

    def search(self, string: Strict[str]) -> Any:
        return pattern_search(self._source, self._flags, string)

    def _all(self, string: Strict[str], most: int) -> tuple[Any, ...]:
        if not 0 <= most < 2**63:
            unmodelled("this count")
        found = pattern_matches(self._source, self._flags, string)
        return found[:most] if most else found

    def finditer(self, string: Strict[str]) -> Eager:
        return list(self._all(string, 0))

    def findall(self, string: Strict[str]) -> list[Any]:
        if self.groups > 1:
            return [found.groups("") for found in self._all(string, 0)]
        return [found._group(self.groups, "") for found in self._all(string, 0)]

    def _gaps(self, string: str, found: tuple[Any, ...]) -> list[str]:
        starts = [0] + [it.end() for it in found]
        ends = [it.start() for it in found] + [len(string)]
        return [part(string, starts[at], ends[at]) for at in range(len(found) + 1)]

    def split(self, string: Strict[str], maxsplit: int = 0) -> list[Any]:
        found = self._all(string, maxsplit)
        gaps, size = self._gaps(string, found), self.groups + 1
        if size == 1:
            return gaps
        return [
            found[at // size].groups()[at % size - 1] if at % size else gaps[at // size]
            for at in range(len(found) * size + 1)
        ]

    def sub(self, repl: Any, string: Strict[str], count: int = 0) -> str:
        return self.subn(repl, string, count)[0]

    def subn(self, repl: Any, string: Strict[str], count: int = 0) -> tuple[str, int]:
        found = self._all(string, count)
        if isinstance(repl, str):
            parts = template_parts(repl, pattern_names(self._source, self._flags))
            if not known(string):
                return self._replaced(repl, all(isinstance(it, str) for it in parts), string, count, found), len(found)
            news = [one.expand(repl) for one in found]
        elif callable(repl):
            news = [replacement(repl(one)) for one in found]
            if not known(string):
                return some("re.sub", str, self, string, count, news) if found else string, len(found)
        else:
            unmodelled("such a replacement")
        gaps = self._gaps(string, found)
        return "".join([gaps[at] + news[at] for at in range(len(found))]) + gaps[len(found)], len(found)

    def _replaced(self, repl: str, is_literal: bool, string: str, count: int, found: tuple[Any, ...]) -> str:
        result = some("re.sub", str, self, repl, string, count)
        assume(lambda: len(found) > 0 or result == string)
        if known(repl, count) and is_literal and "\\" not in repl:
            source, flags = self._source, self._flags
            least, most = pattern_widths(source, flags)
            assume(lambda: len(repl) > least or len(result) <= len(string))
            assume(lambda: most is None or len(repl) < most or len(result) >= len(string))
            assume(lambda: len(found) == 0 or len(result) >= len(repl))
            assume(lambda: count > 0 or all(it in repl or not pattern_takes(source, flags, it) for it in result))
        return result


def replacement(given: Any) -> str:
    if given is None:
        return ""
    if not isinstance(given, str):
        unmodelled("a replacement that is not a string")
    return given


def re_compile(pattern: Strict[str | Pattern], flags: int = 0) -> Pattern:
    if isinstance(pattern, Pattern):
        if flags:
            raise ValueError("a compiled pattern takes no flags")
        return pattern
    pattern_names(pattern, flags)
    return Pattern(pattern, flags)


def re_match(pattern: str | Pattern, string: Strict[str], flags: int = 0) -> Any:
    return re_compile(pattern, flags).match(string)


def re_fullmatch(pattern: str | Pattern, string: Strict[str], flags: int = 0) -> Any:
    return re_compile(pattern, flags).fullmatch(string)


def re_search(pattern: str | Pattern, string: Strict[str], flags: int = 0) -> Any:
    return re_compile(pattern, flags).search(string)


def re_finditer(pattern: str | Pattern, string: Strict[str], flags: int = 0) -> Any:
    return re_compile(pattern, flags).finditer(string)


def re_findall(pattern: str | Pattern, string: Strict[str], flags: int = 0) -> list[Any]:
    return re_compile(pattern, flags).findall(string)


def re_split(pattern: str | Pattern, string: Strict[str], maxsplit: int = 0, flags: int = 0) -> list[Any]:
    return re_compile(pattern, flags).split(string, maxsplit)


def re_sub(pattern: str | Pattern, repl: Any, string: Strict[str], count: int = 0, flags: int = 0) -> str:
    return re_compile(pattern, flags).sub(repl, string, count)


def re_subn(pattern: str | Pattern, repl: Any, string: Strict[str], count: int = 0, flags: int = 0) -> Any:
    return re_compile(pattern, flags).subn(repl, string, count)


def re_escape(pattern: str) -> str:
    if not known(pattern):
        return pattern_escaped(pattern)
    return "".join(["\\" + it if it in "()[]{}?*+-|^$\\.&~# \t\n\r\v\f" else it for it in pattern])
