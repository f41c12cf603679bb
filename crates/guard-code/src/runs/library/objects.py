# ruff: noqa: F821
"""Objects and their classes. `_new` makes an object whose methods are found by its path."""

from typing import Any

Value = Any
_allocate: Value
_fields: Value
_int: Value
_is_object: Value
_new: Value
_require: Value
_set_field: Value
_str: Value


def py_object___new__(cls: Value, /) -> Value:
    return _allocate(cls)


def py_dict___new__(cls: Value, /, *values: Value, **named: Value) -> Value:
    return _allocate(cls)


def py_list___new__(cls: Value, /, *values: Value, **named: Value) -> Value:
    return _allocate(cls)


def py_object___setattr__(self: Value, name: Value, value: Value, /) -> None:
    _set_field(self, _str(name), value)


def py_dataclasses_field(*, default: Value = ..., default_factory: Value = ..., repr: Value = True) -> Value:
    made = _new("dataclasses.Field")
    made.default, made.default_factory = default, default_factory
    return made


def py_record___init__(self: Value, /, *values: Value, **named: Value) -> None:
    fields = _fields(self)
    _require(len(values) <= len(fields))
    for at, (name, default, factory) in enumerate(fields):
        value = values[at] if at < len(values) else named.pop(name) if name in named else default
        _require(value is not ... or factory is not ...)
        _set_field(self, name, factory() if value is ... else value)
    _require(not named)
    if hasattr(type(self), "__post_init__"):
        self.__post_init__()


def py_record___eq__(self: Value, other: Value, /) -> Value:
    if not _is_object(other) or type(other) is not type(self):
        return NotImplemented
    return all(getattr(self, field[0]) == getattr(other, field[0]) for field in _fields(self))


def py_functools_cached_property(func: Value) -> Value:
    made = _new("functools.cached_property")
    made.function = func
    return made


def py_functools_cached_property___set_name__(self: Value, owner: Value, name: Value) -> None:
    self.name = name


def py_functools_cached_property___get__(self: Value, instance: Value, owner: Value) -> Value:
    _require(instance is not None)
    value = self.function(instance)
    _set_field(instance, self.name, value)
    return value


def py_functools_cache(function: Value, /) -> Value:
    seen: Value = {}

    def cached(*values: Value) -> Value:
        # A lone integer is a key by itself, which an equal float or truth value does not find.
        _require(len(values) != 1 or not isinstance(values[0], (bool, float)))
        if values not in seen:
            seen[values] = function(*values)
        return seen[values]

    return _new_function(cached)


def _new_function(function: Value) -> Value:
    made = _new("functools.wrapper")
    made.function = function
    return made


def py_functools_wrapper___call__(self: Value, /, *values: Value) -> Value:
    return self.function(*values)


def py_functools_wrapper___get__(self: Value, instance: Value, owner: Value) -> Value:
    return self if instance is None else lambda *values: self.function(instance, *values)


def py_functools_lru_cache(maxsize: Value = 128) -> Value:
    _require(callable(maxsize) or maxsize is None or _int(maxsize) >= 32)
    return py_functools_cache(maxsize) if callable(maxsize) else py_functools_cache


def py_operator_attrgetter(name: Value, /) -> Value:
    _require("." not in _str(name))
    return lambda owner: getattr(owner, name)


def py_operator_index(value: Value, /) -> Value:
    return _int(value)


def py_copy_copy(x: Value) -> Value:
    _require(type(x) in (list, dict, set))
    return x.copy()


def py_contextlib_suppress(*classes: Value) -> Value:
    made = _new("contextlib.suppress")
    made.classes = classes
    return made


def py_contextlib_suppress___enter__(self: Value) -> None:
    pass


def py_contextlib_suppress___exit__(self: Value, of: Value, error: Value, traceback: Value) -> Value:
    return of is not None and issubclass(of, self.classes)


def py_threading_RLock() -> Value:
    return _new("threading.RLock")


def py_threading_RLock___enter__(self: Value) -> Value:
    return True


def py_threading_RLock___exit__(self: Value, of: Value, error: Value, traceback: Value) -> None:
    pass
