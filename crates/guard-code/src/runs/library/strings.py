# ruff: noqa: F821
"""Strings."""

from typing import Any

Value = Any
_ascii: Value
_digits: Value
_fill: Value
_find: Value
_fixed: Value
_float: Value
_int: Value
_is_object: Value
_is_stand_in: Value
_join: Value
_lower: Value
_raise: Value
_require: Value
_str: Value
_upper: Value


def _is_space(letter: Value) -> Value:
    return _ascii(letter) in " \t\n\r\x0b\x0c\x1c\x1d\x1e\x1f"


def py_str_lower(self: Value, /) -> Value:
    return _lower(_str(self))


def py_str_upper(self: Value, /) -> Value:
    return _upper(_str(self))


def py_str_capitalize(self: Value, /) -> Value:
    return _upper(_str(self)[:1]) + _lower(self[1:])


def py_str_swapcase(self: Value, /) -> Value:
    return "".join([_lower(letter) if letter.isupper() else _upper(letter) for letter in _str(self)])


def py_str_title(self: Value, /) -> Value:
    return "".join([_lower(b) if a.isalpha() else _upper(b) for a, b in zip(" " + _str(self), self)])


def py_str_islower(self: Value, /) -> Value:
    return _lower(_str(self)) == self and _upper(self) != self


def py_str_isupper(self: Value, /) -> Value:
    return _upper(_str(self)) == self and _lower(self) != self


def py_str_isalpha(self: Value, /) -> Value:
    return _ascii(self) != "" and all("a" <= letter <= "z" for letter in _lower(self))


def py_str_isdigit(self: Value, /) -> Value:
    return _ascii(self) != "" and all("0" <= letter <= "9" for letter in self)


def py_str_isalnum(self: Value, /) -> Value:
    return _ascii(self) != "" and all(letter.isalpha() or letter.isdigit() for letter in self)


def py_str_isspace(self: Value, /) -> Value:
    return _ascii(self) != "" and all(_is_space(letter) for letter in self)


def py_str_join(self: Value, parts: Value, /) -> Value:
    return _join(self, [*parts])


def py_str_lstrip(self: Value, letters: Value = None, /) -> Value:
    while _str(self) and (_is_space(self[0]) if letters is None else self[0] in _str(letters)):
        self = self[1:]
    return self


def py_str_rstrip(self: Value, letters: Value = None, /) -> Value:
    return py_str_lstrip(_str(self)[::-1], letters)[::-1]


def py_str_strip(self: Value, letters: Value = None, /) -> Value:
    return py_str_rstrip(py_str_lstrip(self, letters), letters)


def py_str_startswith(self: Value, starts: Value, /) -> Value:
    return any(_find(self, _str(start)) == 0 for start in (starts if isinstance(starts, tuple) else [starts]))


def py_str_endswith(self: Value, ends: Value, /) -> Value:
    return any(_find(self[::-1], _str(end)[::-1]) == 0 for end in (ends if isinstance(ends, tuple) else [ends]))


def _stretch(text: Value, start: Value, end: Value) -> Value:
    """Where the stretch that is searched starts, and its text, unless it starts past its end."""
    start = 0 if start is None else max(start + len(text), 0) if _int(start) < 0 else start
    return start, text[start:end] if start <= len(text[:end]) else None


def py_str_find(self: Value, part: Value, start: Value = 0, end: Value = None, /) -> Value:
    start, text = _stretch(self, start, end)
    at = -1 if text is None else _find(text, _str(part))
    return at if at < 0 else at + start


def py_str_rfind(self: Value, part: Value, start: Value = 0, end: Value = None, /) -> Value:
    start, text = _stretch(self, start, end)
    at = -1 if text is None else _find(text[::-1], _str(part)[::-1])
    return at if at < 0 else start + len(text) - at - len(part)


def py_str_index(self: Value, part: Value, start: Value = 0, /) -> Value:
    at = py_str_find(self, part, start)
    return _raise(ValueError) if at < 0 else at


def py_str_count(self: Value, part: Value, /) -> Value:
    return len(self.split(part)) - 1 if _str(part) else len(self) + 1


def py_str_split(self: Value, /, sep: Value = None, maxsplit: Value = -1) -> Value:
    if sep is None:
        if _int(maxsplit) >= 0:
            self = self.lstrip()
            words = self.split()
            rest = self[len(words[0]) :] if words else ""
            return words[:1] + rest.split(None, maxsplit - 1) if words and maxsplit else [self] * bool(self)
        spaced = "".join([" " if _is_space(letter) else letter for letter in _str(self)])
        return [word for word in spaced.split(" ") if word]
    _int(maxsplit)
    if not _str(sep):
        _raise(ValueError)
    parts: Value = []
    while len(parts) != _int(maxsplit) and (at := _find(self, sep)) >= 0:
        parts.append(self[:at])
        self = self[at + len(sep) :]
    return [*parts, self]


def py_str_rsplit(self: Value, /, sep: Value, maxsplit: Value = -1) -> Value:
    _require(sep is not None)
    return [part[::-1] for part in self[::-1].split(_str(sep)[::-1], maxsplit)][::-1]


def py_str_splitlines(self: Value, /, keepends: Value = False) -> Value:
    _require(all(letter >= " " or letter in "\t\n" for letter in _ascii(self)))
    _require(isinstance(keepends, int))
    lines = self.split("\n")
    lines[:-1] = [line + "\n" * bool(_int(keepends)) for line in lines[:-1]]
    return lines if lines[-1] else lines[:-1]


def py_str_partition(self: Value, sep: Value, /) -> Value:
    parts = self.split(_str(sep), 1)
    return (parts[0], sep, parts[1]) if len(parts) == 2 else (self, "", "")


def py_str_rpartition(self: Value, sep: Value, /) -> Value:
    parts = self.rsplit(_str(sep), 1)
    return (parts[0], sep, parts[1]) if len(parts) == 2 else ("", "", self)


def py_str_replace(self: Value, old: Value, new: Value, count: Value = -1, /) -> Value:
    _require(_str(old))
    return _str(new).join(self.split(old, count))


def py_str_ljust(self: Value, width: Value, fill: Value = " ", /) -> Value:
    _require(len(_str(fill)) == 1)
    return self + fill * (_int(width) - len(self))


def py_str_rjust(self: Value, width: Value, fill: Value = " ", /) -> Value:
    return py_str_ljust(self[::-1], width, fill)[::-1]


def py_str_zfill(self: Value, width: Value, /) -> Value:
    sign = self[:1] if self[:1] in ("+", "-") else ""
    return sign + self[len(sign) :].rjust(_int(width) - len(sign), "0")


def py_str_center(self: Value, width: Value, fill: Value = " ", /) -> Value:
    room = max(_int(width) - len(self), 0)
    return self.rjust(len(self) + room // 2 + (room & width & 1), fill).ljust(width, fill)


def py_str_removeprefix(self: Value, start: Value, /) -> Value:
    return self[len(start) :] if self.startswith(_str(start)) else self


def py_str_removesuffix(self: Value, end: Value, /) -> Value:
    return self[: len(self) - len(end)] if self.endswith(_str(end)) else self


def py_str_casefold(self: Value, /) -> Value:
    return _lower(_str(self))


def py_str_isdecimal(self: Value, /) -> Value:
    return py_str_isdigit(self)


def py_str_isnumeric(self: Value, /) -> Value:
    return py_str_isdigit(self)


def py_str_format(self: Value, /, *values: Value, **named: Value) -> Value:
    return _fill(self, values, named)


def _format(value: Value, spec: Value) -> Value:
    align, spec = (spec[0], spec[1:]) if spec[0] in "<>" else ("", spec)
    kind = spec[-1:] if spec[-1:].isalpha() else ""
    width, dot, digits = spec[: len(spec) - len(kind)].partition(".")
    _require((width + digits + "0").isdigit() and (not dot or (digits and kind == "f")))
    if kind == "f":
        text = _fixed(_float(value), int(digits or 6))
    elif kind in ("d", "x", "X", "o", "b"):
        _require(_is_stand_in(value) or isinstance(value, int))
        text = "-" * (_int(value) < 0) + _digits(abs(value), {"d": 10, "o": 8, "b": 2}.get(kind, 16))
        text = text.upper() if kind == "X" else text
    else:
        text = str(value)
        _require(type(value) is str or (type(value) is int and not kind))
        _require(kind in ("", "s"))
    if width[:1] == "0":
        _require(not align and not isinstance(value, str))
        return text.zfill(int(width))
    is_left = align == "<" or (not align and isinstance(value, str))
    return text.ljust(int(width or 0)) if is_left else text.rjust(int(width or 0))


def _percent(template: Value, values: Value) -> Value:
    if isinstance(values, dict) and "%(" in template:
        first, *parts = template.split("%(")
        _require("%" not in first and all(part.count("%") == 0 and ")" in part for part in parts))
        return first + "".join([("%" + part.partition(")")[2]) % (values[part.partition(")")[0]],) for part in parts])
    # A mapping need not be used up.
    _require(not (_is_object(values) or isinstance(values, (dict, list))) or template.count("%") == 1)
    values, text = [*values] if isinstance(values, tuple) else [values], ""
    while "%" in template:
        before, _, template = template.partition("%")
        rest = template.lstrip("-0123456789.")
        spec, kind, template = template[: len(template) - len(rest)], rest[:1], rest[1:]
        _require(kind != "" and (kind in "dixXf" or (kind in "sr" and spec[:1] != "0") or (kind == "%" and not spec)))
        spec = "<" + spec[1:] if spec[:1] == "-" else ">" + spec if kind in "sr" else spec
        if kind == "%":
            text += before + "%"
            continue
        value = values.pop(0) if values else _raise(TypeError)
        if kind in "sr":
            value = str(value) if kind == "s" else repr(value)
            text += before + (value if spec == ">" else _format(value, spec))
        else:
            text += before + _format(value, spec + kind.replace("i", "d"))
    return _raise(TypeError) if values else text + template
