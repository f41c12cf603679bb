"""`itertools`, `functools` and `operator`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .primitives import Eager, Lazy, known, unmodelled


def functools_reduce(combine: Callable[[Any, Any], Any], items: list[Any], /, *start: Any) -> Any:
    if len(start) > 1:
        raise TypeError("there are too many arguments")
    rest = [*start, *items]
    if not rest:
        raise TypeError("the sequence is empty")
    total = rest[0]
    for at in range(1, len(rest)):
        total = combine(total, rest[at])
    return total


def itertools_accumulate(items: list[Any], /, func: Any = None, *, initial: Any = None) -> Lazy:
    totals = list(items) if initial is None else [initial, *items]
    for at in range(1, len(totals)):
        totals[at] = totals[at - 1] + totals[at] if func is None else func(totals[at - 1], totals[at])
    return totals


def itertools_pairwise(items: list[Any], /) -> Lazy:
    listed = list(items)
    return [(listed[at], listed[at + 1]) for at in range(len(listed) - 1)]


def itertools_chain(*parts: list[Any]) -> Lazy:
    items: list[Any] = []
    for part in parts:
        items += part
    return items


def itertools_chain_from_iterable(parts: list[list[Any]], /) -> Lazy:
    return [item for part in parts for item in part]


def itertools_islice(items: list[Any], first: int | None, /, *more: int | None) -> Lazy:
    start, stop, step = (first, *more, None)[:3] if more else (None, first, None)
    if len(more) > 2 or not 0 <= min(start or 0, stop or 0, step or 0) <= max(start or 0, stop or 0, step or 0) < 2**63:
        raise ValueError("a count or a position is out of range")
    return list(items)[start:stop:step]


def transposed(table: list[list[Any]], /) -> Lazy:
    """`zip(*table)`."""
    rows = [tuple(row) for row in table]
    return [tuple(row[at] for row in rows) for at in range(min((len(row) for row in rows), default=0))]


def itertools_permutations(items: list[Any], /, r: int | None = None) -> Eager:
    pool = list(items)
    count = len(pool) if r is None else r
    if count < 0:
        raise ValueError("a count or a position is out of range")
    if count == 0:
        return [()]
    if known(count) and count == 2:
        return [(pool[a], pool[b]) for a in range(len(pool)) for b in range(len(pool)) if a != b]
    return [
        (pool[at], *rest)
        for at in range(len(pool))
        for rest in itertools_permutations(pool[:at] + pool[at + 1 :], count - 1)
    ]


def itertools_combinations(items: list[Any], count: int, /) -> Eager:
    if count < 0:
        raise ValueError("a count or a position is out of range")
    pool = list(items)
    if count == 0:
        return [()]
    if count == 1:
        return [(it,) for it in pool]
    if count == 2:
        return [(pool[at], it) for at in range(len(pool)) for it in pool[at + 1 :]]
    if count == 3:
        return [
            (pool[a], pool[b], it) for a in range(len(pool)) for b in range(a + 1, len(pool)) for it in pool[b + 1 :]
        ]
    return [(pool[at], *rest) for at in range(len(pool)) for rest in itertools_combinations(pool[at + 1 :], count - 1)]


def itertools_combinations_with_replacement(items: list[Any], count: int, /) -> Eager:
    if count < 0:
        raise ValueError("a count is negative")
    pool = list(items)
    if count == 0:
        return [()]
    return [
        (pool[at], *rest)
        for at in range(len(pool))
        for rest in itertools_combinations_with_replacement(pool[at:], count - 1)
    ]


def itertools_product(*parts: list[Any], repeat: int = 1) -> Eager:
    if not known(repeat) or not 0 < repeat <= 16:
        unmodelled("this `repeat`")
    rows: list[Any] = [()]
    for pool in [list(it) for it in parts] * repeat:
        rows = [(*row, it) for row in rows for it in pool]
    return rows


def itertools_zip_longest(*parts: list[Any], fillvalue: Any = None) -> Lazy:
    rows = [list(it) for it in parts]
    longest = max([len(it) for it in rows], default=0)
    return [tuple([it[at] if at < len(it) else fillvalue for it in rows]) for at in range(longest)]


def itertools_repeat(item: object, /, times: int) -> Eager:
    if abs(times) >= 2**63:
        unmodelled("so large a count")
    return [item] * times


def itertools_starmap(function: Callable[..., Any], rows: list[Any], /) -> Lazy:
    return [function(*row) for row in rows]


def itertools_compress(data: list[Any], selectors: list[Any]) -> Lazy:
    return [it for it, is_kept in zip(data, selectors, strict=False) if is_kept]


def itertools_filterfalse(test: Any, items: list[Any], /) -> Lazy:
    return [it for it in items if not (it if test is None else test(it))]


def first_failing(test: Callable[[Any], Any], items: list[Any]) -> int:
    return next((at for at in range(len(items)) if not test(items[at])), len(items))


def itertools_takewhile(test: Callable[[Any], Any], items: list[Any], /) -> Lazy:
    listed = list(items)
    return listed[: first_failing(test, listed)]


def itertools_dropwhile(test: Callable[[Any], Any], items: list[Any], /) -> Lazy:
    listed = list(items)
    return listed[first_failing(test, listed) :]


def runs_of(iterable: list[Any], key: Any = None) -> Lazy:
    """What `groupby` gives, with a tuple for each group."""
    items = tuple(iterable)
    keys = items if key is None else tuple([key(it) for it in items])
    if not all(it is None or isinstance(it, (int, str)) for it in keys):
        unmodelled("grouping by such keys")
    return [
        (keys[start], (items[start], *items[start + 1 :][: run_length(keys[start + 1 :], keys[start])]))
        for start in range(len(keys))
        if start == 0 or keys[start] != keys[start - 1]
    ]


def run_length(keys: tuple[Any, ...], key: Any) -> int:
    return next((at for at in range(len(keys)) if keys[at] != key), len(keys))


def spreading(function: Callable[..., Any]) -> Callable[[Any], Any]:
    """For `map` over several iterables."""
    return lambda row: function(*row)


def functools_partial(function: Callable[..., Any], /, *first: object, **named: Any) -> Callable[..., Any]:
    if not callable(function):
        raise TypeError("what is given is not a function")
    return lambda *rest, **more: function(*first, *rest, **(named | more))


def operator_itemgetter(key: Any, /, *more: Any) -> Callable[[Any], Any]:
    return lambda owner: tuple([owner[it] for it in (key, *more)]) if more else owner[key]


def operator_getitem(owner: object, key: Any, /) -> Any:
    return owner[key]  # type: ignore[index]


def operator_neg(a: Any, /) -> Any:
    return -a


def operator_not_(a: object, /) -> bool:
    return not a


def operator_add(a: Any, b: object, /) -> Any:
    return a + b


def operator_sub(a: Any, b: object, /) -> Any:
    return a - b


def operator_mul(a: Any, b: object, /) -> Any:
    return a * b


def operator_truediv(a: Any, b: object, /) -> Any:
    return a / b


def operator_floordiv(a: Any, b: object, /) -> Any:
    return a // b


def operator_mod(a: Any, b: object, /) -> Any:
    return a % b


def operator_pow(a: Any, b: object, /) -> Any:
    return a**b


def operator_and_(a: Any, b: object, /) -> Any:
    return a & b


def operator_or_(a: Any, b: object, /) -> Any:
    return a | b


def operator_xor(a: Any, b: object, /) -> Any:
    return a ^ b


def operator_eq(a: Any, b: object, /) -> Any:
    return a == b


def operator_ne(a: Any, b: object, /) -> Any:
    return a != b


def operator_lt(a: Any, b: object, /) -> Any:
    return a < b


def operator_le(a: Any, b: object, /) -> Any:
    return a <= b


def operator_gt(a: Any, b: object, /) -> Any:
    return a > b


def operator_ge(a: Any, b: object, /) -> Any:
    return a >= b
