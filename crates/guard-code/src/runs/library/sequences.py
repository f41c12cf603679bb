# ruff: noqa: F821
"""Lists and tuples."""

from typing import Any

Value = Any
_add: Value
_extend: Value
_int: Value
_raise: Value
_same: Value


def py_list___init__(self: Value, items: Value = (), /) -> None:
    self[:] = items


def py_list___len__(self: Value, /) -> Value:
    return len(self)


def py_list___iter__(self: Value, /) -> Value:
    return iter(self)


def py_list___getitem__(self: Value, key: Value, /) -> Value:
    return self[key]


def py_list___setitem__(self: Value, key: Value, value: Value, /) -> None:
    self[key] = value


def py_list___delitem__(self: Value, key: Value, /) -> None:
    del self[key]


def py_list___contains__(self: Value, item: Value, /) -> Value:
    return item in self


def py_list_append(self: Value, item: Value, /) -> None:
    _add(self, item)


def py_list_extend(self: Value, items: Value, /) -> None:
    _extend(self, items)


def py_list_insert(self: Value, at: Value, item: Value, /) -> None:
    self[_int(at) : at] = [item]


def py_list_pop(self: Value, at: Value = -1, /) -> Value:
    item = self[_int(at)]
    del self[at]
    return item


def py_list_remove(self: Value, item: Value, /) -> None:
    del self[py_list_index(self, item)]


def py_list_index(self: Value, item: Value, /) -> Value:
    for at, other in enumerate(self):
        if _same(other, item):
            return at
    _raise(ValueError)


def py_list_count(self: Value, item: Value, /) -> Value:
    return len([other for other in self if _same(other, item)])


def py_tuple_index(self: Value, item: Value, /) -> Value:
    return py_list_index(self, item)


def py_tuple_count(self: Value, item: Value, /) -> Value:
    return py_list_count(self, item)


def py_list_clear(self: Value, /) -> None:
    del self[:]


def py_list_copy(self: Value, /) -> Value:
    return self[:]


def py_list_reverse(self: Value, /) -> None:
    self[:] = self[::-1]


def py_list_sort(self: Value, /, *, key: Value = None, reverse: Value = False) -> None:
    self[:] = sorted(self, key=key, reverse=reverse)
