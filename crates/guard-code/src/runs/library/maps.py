# ruff: noqa: F821
"""Dicts and sets."""

from typing import Any

Value = Any
_add: Value
_counter: Value
_default: Value
_discard: Value
_extend: Value
_int: Value
_is_object: Value
_is_stand_in: Value
_mapping: Value
_raise: Value
_require: Value
_same: Value
_view: Value


def _update(self: Value, other: Value) -> None:
    for key, value in [*_mapping(other).items()]:
        self[key] = value


def _merge(self: Value, other: Value) -> None:
    for key, value in _mapping(other).items():
        _require(key not in self)
        self[key] = value


def _same_entries(a: Value, b: Value) -> Value:
    return len(a) == len(b) and all(key in b and _same(value, b[key]) for key, value in a.items())


def _same_counts(a: Value, b: Value) -> Value:
    return all(a[key] == b[key] for key in [*a, *b])


def py_dict(source: Value = (), /, **named: Value) -> Value:
    made: Value = {}
    py_dict_update(made, source, **named)
    return made


def py_dict_update(self: Value, source: Value = (), /, **named: Value) -> None:
    _require(not _is_object(source))
    if _is_stand_in(source) or isinstance(source, dict):
        _update(self, source)
    else:
        for key, value in source:
            self[key] = value
    _update(self, named)


def py_dict___init__(self: Value, source: Value = (), /, **named: Value) -> None:
    py_dict_update(self, source, **named)


def py_dict___len__(self: Value, /) -> Value:
    return len(self)


def py_dict___iter__(self: Value, /) -> Value:
    return iter(self)


def py_dict___contains__(self: Value, key: Value, /) -> Value:
    return key in self


def py_dict___getitem__(self: Value, key: Value, /) -> Value:
    return self[key]


def py_dict___setitem__(self: Value, key: Value, value: Value, /) -> None:
    self[key] = value


def py_dict___delitem__(self: Value, key: Value, /) -> None:
    del self[key]


def py_dict_fromkeys(keys: Value, value: Value = None, /) -> Value:
    _require(not isinstance(keys, dict))
    return {key: value for key in keys}


def py_dict_keys(self: Value, /) -> Value:
    return _view(self, 0)


def py_dict_values(self: Value, /) -> Value:
    return _view(self, 1)


def py_dict_items(self: Value, /) -> Value:
    return _view(self, 2)


def py_dict_get(self: Value, key: Value, default: Value = None, /) -> Value:
    return self[key] if key in _mapping(self) else default


def py_dict_setdefault(self: Value, key: Value, default: Value = None, /) -> Value:
    if key not in _mapping(self):
        self[key] = default
    return self[key]


def py_dict_pop(self: Value, key: Value, default: Value = ..., /) -> Value:
    if not _mapping(self) or key not in self:
        return _raise(KeyError) if default is ... else default
    value = self[key]
    del self[key]
    return value


def py_dict_popitem(self: Value, /) -> Value:
    key = [*self][-1] if _mapping(self) else _raise(KeyError)
    return key, py_dict_pop(self, key)


def py_dict_clear(self: Value, /) -> None:
    for key in [*self]:
        del self[key]


def py_dict_copy(self: Value, /) -> Value:
    return {**self}


def py_collections_defaultdict(factory: Value, /) -> Value:
    _require(callable(factory))
    return _default(factory)


def py_collections_Counter(items: Value = (), /) -> Value:
    made = _counter()
    if isinstance(items, dict):
        _update(made, items)
        return made
    _require(items is not None and not _is_object(items))
    for item in items:
        made[item] += 1
    return made


def py_collections_Counter_most_common(self: Value, count: Value = None, /) -> Value:
    _require(count is None or _int(count) >= 0)
    return sorted(self.items(), key=lambda entry: entry[1], reverse=True)[:count]


def py_set_add(self: Value, item: Value, /) -> None:
    _add(self, item)


def py_set_update(self: Value, *sources: Value) -> None:
    for source in sources:
        _extend(self, source)


def py_set_discard(self: Value, item: Value, /) -> None:
    _discard(self, item)


def py_set_remove(self: Value, item: Value, /) -> None:
    if not _discard(self, item):
        _raise(KeyError)


def py_set_clear(self: Value, /) -> None:
    self &= set()


def py_set_difference_update(self: Value, other: Value, /) -> None:
    self -= set(other)


def py_set_intersection_update(self: Value, other: Value, /) -> None:
    self &= set(other)


def py_set_copy(self: Value, /) -> Value:
    return self | set()


def py_set_union(self: Value, other: Value, /) -> Value:
    return self | set(other)


def py_set_intersection(self: Value, other: Value, /) -> Value:
    return self & set(other)


def py_set_difference(self: Value, other: Value, /) -> Value:
    return self - set(other)


def py_set_symmetric_difference(self: Value, other: Value, /) -> Value:
    return self ^ set(other)


def py_set_issubset(self: Value, other: Value, /) -> Value:
    return self <= set(other)


def py_set_issuperset(self: Value, other: Value, /) -> Value:
    return self >= set(other)


def py_set_isdisjoint(self: Value, other: Value, /) -> Value:
    return not self & set(other)
