# ruff: noqa: F821, PLR0124
"""Iterating: the builtins, `itertools`, `functools` and `operator`."""

from typing import Any

Value = Any
_float: Value
_floor: Value
_int: Value
_is_object: Value
_is_stand_in: Value
_members: Value
_number: Value
_raise: Value
_require: Value


def py_list(items: Value = (), /) -> Value:
    return [*items]


def py_sum(items: Value, /, start: Value = 0) -> Value:
    _require(not isinstance(start, str))
    for item in _members(items) if _is_set(items) else items:
        start = start + item
        # From Python 3.12 on, a sum of floats is compensated.
        _require(not isinstance(start, float) or (abs(start) < 1e9 and _floor(_float(item) * 1024) == item * 1024))
    return start


def _is_set(value: Value) -> Value:
    return not _is_stand_in(value) and isinstance(value, (set, frozenset))


def py_any(items: Value, /) -> Value:
    for item in items:
        if item:
            return True
    return False


def py_all(items: Value, /) -> Value:
    for item in items:
        if not item:
            return False
    return True


def _extreme(values: Value, key: Value, default: Value, is_max: Value) -> Value:
    _require(values and (len(values) == 1 or default is ...))
    items = values[0] if len(values) == 1 else values
    best = least = ...
    for item in _members(items) if key is None and _is_set(items) else items:
        rank = item if key is None else key(item)
        if best is ... or (rank > least if is_max else rank < least):
            best, least = item, rank
    if best is ... and default is ...:
        _raise(ValueError)
    return default if best is ... else best


def py_min(*values: Value, key: Value = None, default: Value = ...) -> Value:
    return _extreme(values, key, default, False)


def py_max(*values: Value, key: Value = None, default: Value = ...) -> Value:
    return _extreme(values, key, default, True)


def _is_ranked(rank: Value) -> Value:
    """Whether the order of its comparisons cannot matter."""
    if isinstance(rank, (tuple, list)):
        return all(_is_ranked(part) for part in rank)
    return not _is_object(rank) and not _is_set(rank) and rank == rank


def py_sorted(items: Value, /, *, key: Value = None, reverse: Value = False) -> Value:
    items = _members(items) if key is None else [*items]
    pairs = [(item if key is None else key(item), item) for item in items]
    done: Value = []
    for pair in pairs[::-1] if _int(reverse) else pairs:
        _require(_is_ranked(pair[0]))
        at = len(done)
        while at and pair[0] < done[at - 1][0]:
            at -= 1
        done[at:at] = [pair]
    return [pair[1] for pair in (done[::-1] if reverse else done)]


def _backwards(items: Value, at: Value) -> Value:
    while at:
        at -= 1
        _require(at < len(items))
        yield items[at]


def py_reversed(items: Value, /) -> Value:
    if _is_object(items):
        return items.__reversed__()
    length = len(items)
    _require(isinstance(items, (str, tuple, list, range)))
    return _backwards(items, length)


def _counted(items: Value, at: Value) -> Value:
    for item in items:
        yield at, item
        at += 1


def py_enumerate(iterable: Value, start: Value = 0) -> Value:
    return _counted(iter(iterable), _int(start))


def _zipped(sources: Value, fill: Value) -> Value:
    ended = []
    while sources:
        row = []
        for at, source in enumerate(sources):
            item = ... if at in ended else next(source, ...)
            if item is ... and at not in ended:
                ended.append(at)
                if fill is ... or len(ended) == len(sources):
                    return
            row.append(fill if item is ... else item)
        yield tuple(row)


def py_zip(*sources: Value) -> Value:
    return _zipped([iter(source) for source in sources], ...)


def py_itertools_zip_longest(*sources: Value, fillvalue: Value = None) -> Value:
    return _zipped([iter(source) for source in sources], fillvalue)


def py_map(function: Value, first: Value, /, *rest: Value) -> Value:
    return (function(*row) for row in zip(first, *rest)) if rest else (function(item) for item in first)


def py_filter(test: Value, items: Value, /) -> Value:
    return (item for item in items if (item if test is None else test(item)))


def py_itertools_filterfalse(test: Value, items: Value, /) -> Value:
    return (item for item in items if not (item if test is None else test(item)))


def py_itertools_starmap(function: Value, rows: Value, /) -> Value:
    return (function(*row) for row in rows)


def py_itertools_chain(*sources: Value) -> Value:
    return (item for source in sources for item in source)


def py_itertools_chain_from_iterable(sources: Value, /) -> Value:
    return (item for source in sources for item in source)


def _sliced(source: Value, start: Value, stop: Value, step: Value) -> Value:
    at = 0
    while stop is None or at < max(start, stop):
        item = next(source, ...)
        if item is ...:
            return
        if at >= start and (at - start) % step == 0:
            yield item
        at += 1


def py_itertools_islice(items: Value, start: Value, stop: Value = ..., step: Value = None, /) -> Value:
    start, stop = (0, start) if stop is ... else (0 if start is None else start, stop)
    step = 1 if step is None else step
    _require(all(isinstance(it, int) and it >= 0 for it in (start, step, 0 if stop is None else stop)) and step > 0)
    return _sliced(iter(items), start, stop, step)


def _counting(value: Value, step: Value) -> Value:
    while True:
        yield value
        value += step


def py_itertools_count(start: Value = 0, step: Value = 1) -> Value:
    return _counting(_number(start), _number(step))


def py_itertools_repeat(value: Value, times: Value = ..., /) -> Value:
    return (value for _ in (_counting(0, 0) if times is ... else range(times)))


def _shared(source: Value, seen: Value) -> Value:
    at = 0
    while True:
        if at == len(seen):
            item = next(source, ...)
            if item is ...:
                return
            seen.append(item)
        yield seen[at]
        at += 1


def py_itertools_tee(items: Value, count: Value = 2, /) -> Value:
    seen: Value = []
    source = iter(items)
    _require(_int(count) > 0)
    return tuple([_shared(source, seen) for _ in range(count)])


def py_itertools_product(*sources: Value) -> Value:
    rows: Value = [()]
    for items in [[*source] for source in sources]:
        rows = [(*row, item) for row in rows for item in items]
    return iter(rows)


def py_itertools_combinations(items: Value, size: Value, /) -> Value:
    items = [*items]
    rows: Value = [()]
    _require(_int(size) >= 0)
    for _ in range(size):
        rows = [(*row, at) for row in rows for at in range(row[-1] + 1 if row else 0, len(items))]
    return iter([tuple([items[at] for at in row]) for row in rows])


def py_functools_reduce(function: Value, items: Value, total: Value = ..., /) -> Value:
    for item in items:
        total = item if total is ... else function(total, item)
    return _raise(TypeError) if total is ... else total


def py_functools_partial(function: Value, /, *first: Value, **named: Value) -> Value:
    _require(callable(function))
    return lambda *rest, **more: function(*first, *rest, **{**named, **more})


def py_functools_wraps(wrapped: Value) -> Value:
    return lambda wrapper: wrapper


def py_operator_itemgetter(first: Value, /, *rest: Value) -> Value:
    return lambda owner: tuple([owner[key] for key in (first, *rest)]) if rest else owner[first]


def py_operator_add(a: Value, b: Value, /) -> Value:
    return a + b


def py_operator_mul(a: Value, b: Value, /) -> Value:
    return a * b


def py_operator_getitem(owner: Value, key: Value, /) -> Value:
    return owner[key]


def py_heapq_nlargest(n: Value, iterable: Value, key: Value = None) -> Value:
    _require(_int(n) > 0)
    return sorted(iterable, key=key, reverse=True)[:n]


def py_heapq_nsmallest(n: Value, iterable: Value, key: Value = None) -> Value:
    _require(_int(n) > 0)
    return sorted(iterable, key=key)[:n]
