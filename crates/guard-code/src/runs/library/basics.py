# ruff: noqa: F821
"""What every part needs, and the builtins that print and reflect."""

from typing import Any

Value = Any
_attribute: Value
_is_object: Value
_outside: Value
_str: Value
_unmodelled: Value


def _require(condition: Value) -> None:
    if not condition:
        _unmodelled()


def py_print(*values: Value, **options: Value) -> None:
    _require("file" not in options)
    for value in values:
        _require(not _is_object(value))


def py_warnings_warn(message: Value, category: Value = None, stacklevel: Value = 1) -> None:
    pass


def py_logging_getLogger(name: Value = None) -> Value:
    return _outside("logging")


def py_typing_cast(typ: Value, val: Value) -> Value:
    return val


def py_object___init__(self: Value) -> None:
    pass


def py_BaseException___init__(self: Value, *arguments: Value) -> None:
    self.args = arguments


def py_getattr(owner: Value, name: Value, default: Value = ..., /) -> Value:
    if default is ...:
        return _attribute(owner, _str(name))
    try:
        return _attribute(owner, _str(name))
    except AttributeError:
        return default


def py_hasattr(owner: Value, name: Value, /) -> Value:
    missing: Value = []
    return py_getattr(owner, name, missing) is not missing
