# ruff: noqa: F821
"""`re`."""

from typing import Any

Value = Any
_ascii: Value
_group_names: Value
_int: Value
_is_object: Value
_match: Value
_new: Value
_raise: Value
_require: Value
_str: Value


def py_re_compile(pattern: Value, flags: Value = 0) -> Value:
    if _is_object(pattern):
        _require(flags == 0 and pattern.is_compiled)
        return pattern
    made = _new("re.Pattern")
    names = _group_names(_str(pattern), _int(flags))
    made.pattern, made.given_flags, made.groups, made.is_compiled = pattern, flags, len(names), True
    made.groupindex = {name: at + 1 for at, name in enumerate(names) if name is not None}
    return made


def _found(pattern: Value, text: Value, start: Value, earliest: Value, is_anchored: Value) -> Value:
    _require(0 <= _int(start) <= len(_ascii(text)))
    spans = _match(pattern.pattern, pattern.given_flags, text, start, earliest, is_anchored)
    if spans is None:
        return None
    made = _new("re.Match")
    made.re, made.string, made.regs = pattern, text, spans
    return made


def py_re_Pattern_match(self: Value, string: Value, pos: Value = 0) -> Value:
    return _found(self, string, pos, 0, True)


def py_re_Pattern_fullmatch(self: Value, string: Value) -> Value:
    return _found(self, string, 0, len(_ascii(string)), True)


def py_re_Pattern_search(self: Value, string: Value, pos: Value = 0) -> Value:
    return _found(self, string, pos, 0, False)


def _every(pattern: Value, text: Value, most: Value) -> Value:
    _require(_int(most) >= 0)
    found: Value = []
    start = earliest = 0
    while (not most or len(found) < most) and (match := _found(pattern, text, start, earliest, False)):
        found.append(match)
        start = match.end()
        earliest = start + (start == match.start())
    return found


def py_re_Pattern_finditer(self: Value, string: Value) -> Value:
    return iter(_every(self, string, 0))


def py_re_Pattern_findall(self: Value, string: Value) -> Value:
    return [it.groups("") if self.groups > 1 else it.group(self.groups) or "" for it in _every(self, string, 0)]


def py_re_Pattern_split(self: Value, string: Value, maxsplit: Value = 0) -> Value:
    parts: Value = []
    at = 0
    for match in _every(self, string, maxsplit):
        parts += [string[at : match.start()], *match.groups()]
        at = match.end()
    return [*parts, string[at:]]


def _expanded(match: Value, template: Value) -> Value:
    text, *parts = template.split("\\")
    for part in parts:
        _require(part[:1].isdigit() and part[0] != "0" and not part[1:2].isdigit() and int(part[0]) <= match.re.groups)
        text += (match.group(int(part[0])) or "") + part[1:]
    return text


def py_re_Pattern_sub(self: Value, repl: Value, string: Value, count: Value = 0) -> Value:
    text, at = "", 0
    for match in _every(self, string, count):
        new = repl(match) if callable(repl) else _expanded(match, _str(repl))
        text += string[at : match.start()] + ("" if new is None else _str(new))
        at = match.end()
    _require(at or callable(repl) or "\\" not in _str(repl))
    return text + string[at:]


def py_re_match(pattern: Value, string: Value, flags: Value = 0) -> Value:
    return py_re_compile(pattern, flags).match(string)


def py_re_fullmatch(pattern: Value, string: Value, flags: Value = 0) -> Value:
    return py_re_compile(pattern, flags).fullmatch(string)


def py_re_search(pattern: Value, string: Value, flags: Value = 0) -> Value:
    return py_re_compile(pattern, flags).search(string)


def py_re_finditer(pattern: Value, string: Value, flags: Value = 0) -> Value:
    return py_re_compile(pattern, flags).finditer(string)


def py_re_findall(pattern: Value, string: Value, flags: Value = 0) -> Value:
    return py_re_compile(pattern, flags).findall(string)


def py_re_split(pattern: Value, string: Value, maxsplit: Value = 0, flags: Value = 0) -> Value:
    return py_re_compile(pattern, flags).split(string, maxsplit)


def py_re_sub(pattern: Value, repl: Value, string: Value, count: Value = 0, flags: Value = 0) -> Value:
    return py_re_compile(pattern, flags).sub(repl, string, count)


def py_re_escape(pattern: Value) -> Value:
    return "".join(["\\" + it if it in "()[]{}?*+-|^$\\.&~# \t\n\r\v\f" else it for it in _str(pattern)])


def py_re_Match_span(self: Value, group: Value = 0, /) -> Value:
    _require(isinstance(group, (int, str)))
    number = self.re.groupindex.get(group, -1) if isinstance(group, str) else _int(group)
    return self.regs[number] if 0 <= number < len(self.regs) else _raise(IndexError)


def py_re_Match_start(self: Value, group: Value = 0, /) -> Value:
    return self.span(group)[0]


def py_re_Match_end(self: Value, group: Value = 0, /) -> Value:
    return self.span(group)[1]


def py_re_Match___getitem__(self: Value, group: Value, /) -> Value:
    start, end = self.span(group)
    return None if start < 0 else self.string[start:end]


def py_re_Match_group(self: Value, first: Value = 0, /, *rest: Value) -> Value:
    return tuple([self[group] for group in (first, *rest)]) if rest else self[first]


def py_re_Match_groups(self: Value, default: Value = None) -> Value:
    return tuple([default if start < 0 else self.string[start:end] for start, end in self.regs[1:]])


def py_re_Match_groupdict(self: Value, default: Value = None) -> Value:
    return {name: self.groups(default)[number - 1] for name, number in self.re.groupindex.items()}
