"""Parts of the standard library, stated in the Python that the verifier models."""

from collections.abc import Callable
from typing import Any


def bisect_left(a: list[Any], x: Any) -> int:
    lo, hi = 0, len(a)
    while lo < hi:
        mid = (lo + hi) // 2
        if a[mid] < x:
            lo = mid + 1
        else:
            hi = mid
    return lo


def bisect_right(a: list[Any], x: Any) -> int:
    lo, hi = 0, len(a)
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


def heappush(heap: list[Any], item: Any) -> None:
    heap.append(item)
    _raise(heap, 0, len(heap) - 1)


def heappop(heap: list[Any]) -> Any:
    last = heap.pop()
    if not heap:
        return last
    least, heap[0] = heap[0], last
    _sink(heap, 0)
    return least


def heapify(heap: list[Any]) -> None:
    for top in range(len(heap) // 2 - 1, -1, -1):
        _sink(heap, top)


def nsmallest(count: int, items: list[Any]) -> list[Any]:
    return sorted(items)[:count] if count > 0 else []


def nlargest(count: int, items: list[Any]) -> list[Any]:
    return sorted(items, reverse=True)[:count] if count > 0 else []


def most_common(counts: dict[Any, int], count: int | None = None) -> list[Any]:
    ranked = sorted(counts.items(), key=lambda entry: entry[1], reverse=True)
    return ranked if count is None else ranked[: max(count, 0)]


def reduce(combine: Callable[[Any, Any], Any], items: list[Any], *start: Any) -> Any:
    rest = [*start, *items]
    if not rest:
        raise TypeError
    total = rest[0]
    for at in range(1, len(rest)):
        total = combine(total, rest[at])
    return total


def accumulate(items: list[Any]) -> list[Any]:
    totals = list(items)
    for at in range(1, len(totals)):
        totals[at] = totals[at - 1] + totals[at]
    return totals


def pairwise(items: list[Any]) -> list[Any]:
    listed = list(items)
    return [(listed[at], listed[at + 1]) for at in range(len(listed) - 1)]


def chain(first: list[Any], second: list[Any]) -> list[Any]:
    return [*first, *second]


def product(first: list[Any], second: list[Any]) -> list[Any]:
    columns = list(second)
    return [(a, b) for a in first for b in columns]


def combinations(items: list[Any], count: int) -> list[Any]:
    if count < 0:
        raise ValueError
    pool = list(items)
    if count == 0:
        return [()]
    return [(pool[at], *rest) for at in range(len(pool)) for rest in combinations(pool[at + 1 :], count - 1)]


def fromkeys(keys: list[Any], value: Any = None) -> dict[Any, Any]:
    return {key: value for key in keys}


def add(a: Any, b: Any) -> Any:
    return a + b


def mul(a: Any, b: Any) -> Any:
    return a * b


def itemgetter(key: Any) -> Callable[[Any], Any]:
    return lambda owner: owner[key]
