"""Parts of the standard library, stated in the Python that the verifier models.

A parameter that can be passed by keyword has the name that it has in the library.
"""

from collections.abc import Callable
from typing import Any


def bisect_left(a: list[Any], x: Any, lo: int = 0, hi: int | None = None) -> int:
    if not -(2**63) <= lo < 2**63 or (hi is not None and not -(2**63) <= hi < 2**63):
        raise OverflowError
    if lo < 0:
        raise ValueError
    if hi is None or hi == -1:
        hi = len(a)
    while lo < hi:
        mid = (lo + hi) // 2
        if a[mid] < x:
            lo = mid + 1
        else:
            hi = mid
    return lo


def bisect_right(a: list[Any], x: Any, lo: int = 0, hi: int | None = None) -> int:
    if not -(2**63) <= lo < 2**63 or (hi is not None and not -(2**63) <= hi < 2**63):
        raise OverflowError
    if lo < 0:
        raise ValueError
    if hi is None or hi == -1:
        hi = len(a)
    while lo < hi:
        mid = (lo + hi) // 2
        if x < a[mid]:
            hi = mid
        else:
            lo = mid + 1
    return lo


def insort(a: list[Any], x: Any) -> None:
    a.insert(bisect_right(a, x), x)


def _raise(heap: list[Any], top: int, at: int) -> None:
    while at > top and heap[at] < heap[(at - 1) // 2]:
        parent = (at - 1) // 2
        heap[at], heap[parent] = heap[parent], heap[at]
        at = parent


def _sink(heap: list[Any], top: int) -> None:
    at = top
    while 2 * at + 1 < len(heap):
        child = 2 * at + 1
        if child + 1 < len(heap) and not heap[child] < heap[child + 1]:
            child += 1
        heap[at], heap[child] = heap[child], heap[at]
        at = child
    _raise(heap, top, at)


def heappush(heap: list[Any], item: Any, /) -> None:
    heap.append(item)
    _raise(heap, 0, len(heap) - 1)


def heappop(heap: list[Any], /) -> Any:
    last = heap.pop()
    if not heap:
        return last
    least, heap[0] = heap[0], last
    _sink(heap, 0)
    return least


def heapify(heap: list[Any], /) -> None:
    for top in range(len(heap) // 2 - 1, -1, -1):
        _sink(heap, top)


def nsmallest(count: int, items: list[Any], /, key: Any = None) -> list[Any]:
    return sorted(items, key=key)[:count] if count > 0 else []


def nlargest(count: int, items: list[Any], /, key: Any = None) -> list[Any]:
    return sorted(items, key=key, reverse=True)[:count] if count > 0 else []


def most_common(counts: dict[Any, int], /, n: int | None = None) -> list[Any]:
    ranked = sorted(counts.items(), key=lambda entry: entry[1], reverse=True)
    return ranked if n is None else ranked[: max(n, 0)]


def reduce(combine: Callable[[Any, Any], Any], items: list[Any], /, *start: Any) -> Any:
    rest = [*start, *items]
    if not rest:
        raise TypeError
    total = rest[0]
    for at in range(1, len(rest)):
        total = combine(total, rest[at])
    return total


def accumulate(items: list[Any], /, func: Any = None, *, initial: Any = None) -> list[Any]:
    totals = list(items) if initial is None else [initial, *items]
    for at in range(1, len(totals)):
        totals[at] = totals[at - 1] + totals[at] if func is None else func(totals[at - 1], totals[at])
    return totals


def pairwise(items: list[Any], /) -> list[Any]:
    listed = list(items)
    return [(listed[at], listed[at + 1]) for at in range(len(listed) - 1)]


def chain(*parts: list[Any]) -> list[Any]:
    items: list[Any] = []
    for part in parts:
        items += part
    return items


def from_iterable(parts: list[list[Any]], /) -> list[Any]:
    return [item for part in parts for item in part]


def islice(items: list[Any], first: int | None, /, *more: int | None) -> list[Any]:
    start, stop, step = (first, *more, None)[:3] if more else (None, first, None)
    if len(more) > 2 or not 0 <= min(start or 0, stop or 0, step or 0) <= max(start or 0, stop or 0, step or 0) < 2**63:
        raise ValueError
    return list(items)[start:stop:step]


def zip_longest(first: list[Any], second: list[Any], /, *, fillvalue: Any = None) -> list[Any]:
    a, b = list(first), list(second)
    return [
        (a[at] if at < len(a) else fillvalue, b[at] if at < len(b) else fillvalue) for at in range(max(len(a), len(b)))
    ]


def transposed(table: list[list[Any]], /) -> list[Any]:
    """`zip(*table)`."""
    rows = [tuple(row) for row in table]
    return [tuple(row[at] for row in rows) for at in range(min((len(row) for row in rows), default=0))]


def mapped(change: Callable[[Any, Any], Any], first: list[Any], second: list[Any], /) -> list[Any]:
    """`map` over two iterables."""
    return [change(a, b) for a, b in zip(first, second, strict=False)]


def permutations(items: list[Any], /, r: int | None = None) -> list[Any]:
    pool = list(items)
    count = len(pool) if r is None else r
    if count < 0:
        raise ValueError
    if count == 0:
        return [()]
    return [
        (pool[at], *rest) for at in range(len(pool)) for rest in permutations(pool[:at] + pool[at + 1 :], count - 1)
    ]


def product(first: list[Any], second: list[Any], /) -> list[Any]:
    columns = list(second)
    return [(a, b) for a in first for b in columns]


def combinations(items: list[Any], count: int, /) -> list[Any]:
    if count < 0:
        raise ValueError
    pool = list(items)
    if count == 0:
        return [()]
    return [(pool[at], *rest) for at in range(len(pool)) for rest in combinations(pool[at + 1 :], count - 1)]


def fromkeys(keys: list[Any], value: Any = None, /) -> dict[Any, Any]:
    return {key: value for key in keys}


def add(a: Any, b: Any, /) -> Any:
    return a + b


def mul(a: Any, b: Any, /) -> Any:
    return a * b


def itemgetter(key: Any, /) -> Callable[[Any], Any]:
    return lambda owner: owner[key]


def sub(a: Any, b: Any, /) -> Any:
    return a - b


def xor(a: Any, b: Any, /) -> Any:
    return a ^ b


def total(counts: dict[Any, int], /) -> int:
    return sum(counts.values())


def tally(counts: dict[Any, int], sign: int, more: Any, /) -> None:
    """`Counter.update` and `Counter.subtract`."""
    if isinstance(more, dict):
        for key, count in more.items():
            counts[key] += sign * count
    elif more is not None:
        for key in more:
            counts[key] += sign


def rotate(queue: Any, steps: int = 1, /) -> None:
    items = list(queue)
    cut = -steps % max(len(items), 1)
    items = items[cut:] + items[:cut]
    queue.clear()
    queue.extend(items)


def isleap(year: int) -> bool:
    return year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)


class suppress:
    def __init__(self, *classes: type[BaseException]) -> None:
        self._exceptions = classes

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, raised: object, traceback: object) -> bool:
        return kind is not None and isinstance(raised, self._exceptions)
