"""`bisect`, `heapq`, and what `library/maps.rs` and `library/sequences.rs` leave of `collections`."""

from __future__ import annotations

from collections import Counter, OrderedDict
from typing import Any

from .primitives import Lazy, is_unbounded, some, unmodelled


def end_of_search(a: list[Any], lo: int, hi: int | None) -> int:
    if not -(2**63) <= lo < 2**63 or (hi is not None and not -(2**63) <= hi < 2**63):
        raise OverflowError
    if lo < 0:
        raise ValueError
    if hi is None or hi == -1:
        return len(a)
    return hi


def bisect_bisect_left(a: list[Any], x: Any, lo: int = 0, hi: int | None = None) -> int:
    hi = end_of_search(a, lo, hi)
    while lo < hi:
        mid = (lo + hi) // 2
        if a[mid] < x:
            lo = mid + 1
        else:
            hi = mid
    return lo


def bisect_bisect_right(a: list[Any], x: Any, lo: int = 0, hi: int | None = None) -> int:
    hi = end_of_search(a, lo, hi)
    while lo < hi:
        mid = (lo + hi) // 2
        if x < a[mid]:
            hi = mid
        else:
            lo = mid + 1
    return lo


def bisect_insort(a: list[Any], x: Any) -> None:
    a.insert(bisect_bisect_right(a, x), x)


def bisect_bisect(a: list[Any], x: Any, lo: int = 0, hi: int | None = None) -> int:
    return bisect_bisect_right(a, x, lo, hi)


def bisect_insort_right(a: list[Any], x: Any) -> None:
    bisect_insort(a, x)


def bisect_insort_left(a: list[Any], x: Any) -> None:
    a.insert(bisect_bisect_left(a, x), x)


def require_heap(heap: Any) -> None:
    if not isinstance(heap, list):
        unmodelled("a heap that is not a list")


def stir(items: list[Any]) -> None:
    """Puts the items in any order."""
    items[:] = sorted(items, key=lambda _: some("a rank", int))


def is_stirred(heap: list[Any]) -> bool:
    """Whether a heap is too long to follow. Its items must then have an order, and are left in any."""
    if is_unbounded(heap):
        sorted(heap)
        stir(heap)
    return is_unbounded(heap)


def sift_up(heap: list[Any], top: int, at: int) -> None:
    while at > top and heap[at] < heap[(at - 1) // 2]:
        parent = (at - 1) // 2
        heap[at], heap[parent] = heap[parent], heap[at]
        at = parent


def sift_down(heap: list[Any], top: int) -> None:
    at = top
    while 2 * at + 1 < len(heap):
        child = 2 * at + 1
        if child + 1 < len(heap) and not heap[child] < heap[child + 1]:
            child += 1
        heap[at], heap[child] = heap[child], heap[at]
        at = child
    sift_up(heap, top, at)


def heapq_heappush(heap: list[Any], item: Any, /) -> None:
    require_heap(heap)
    heap.append(item)
    if not is_stirred(heap):
        sift_up(heap, 0, len(heap) - 1)


def heapq_heappop(heap: list[Any], /) -> Any:
    require_heap(heap)
    last = heap.pop()
    if not heap:
        return last
    least, heap[0] = heap[0], last
    if not is_stirred(heap):
        sift_down(heap, 0)
    return least


def heapq_heapify(heap: list[Any], /) -> None:
    require_heap(heap)
    for top in range(0 if is_stirred(heap) else len(heap) // 2)[::-1]:
        sift_down(heap, top)


def heapq_heapreplace(heap: list[Any], item: Any, /) -> Any:
    require_heap(heap)
    least, heap[0] = heap[0], item
    if not is_stirred(heap):
        sift_down(heap, 0)
    return least


def heapq_heappushpop(heap: list[Any], item: Any, /) -> Any:
    require_heap(heap)
    return heapq_heapreplace(heap, item) if heap and heap[0] < item else item


def heapq_merge(*parts: Any) -> Lazy:
    """Each item leaves when the greatest so far in its own part would, which holds even if the parts are not sorted."""
    rows = [list(it) for it in parts]
    items = [it for row in rows for it in row]
    if not (all(isinstance(it, int) for it in items) or all(isinstance(it, str) for it in items)):
        unmodelled("merging these items")
    ranked: list[Any] = []
    for row in rows:
        ranked += [(max(row[: at + 1]), row[at]) for at in range(len(row))]
    return [it[1] for it in sorted(ranked, key=lambda it: it[0])]


def heapq_nsmallest(count: int, items: list[Any], /, key: Any = None) -> list[Any]:
    return sorted(items, key=key)[:count] if count > 0 else []


def heapq_nlargest(count: int, items: list[Any], /, key: Any = None) -> list[Any]:
    return sorted(items, key=key, reverse=True)[:count] if count > 0 else []


def method_collections_Counter_most_common(counts: dict[Any, int], /, n: int | None = None) -> list[Any]:
    ranked = sorted(counts.items(), key=lambda entry: entry[1], reverse=True)
    return ranked if n is None else ranked[: max(n, 0)]


def dict_fromkeys(keys: list[Any], value: Any = None, /) -> dict[Any, Any]:
    return {key: value for key in keys}


def collections_OrderedDict_fromkeys(keys: list[Any], value: Any = None, /) -> dict[Any, Any]:
    return OrderedDict(dict_fromkeys(keys, value))


def method_collections_OrderedDict_popitem(entries: Any, /, last: bool = True) -> tuple[Any, Any]:
    if not entries:
        raise KeyError("the dict is empty")
    key = list(entries)[-1 if last else 0]
    return key, entries.pop(key)


def method_collections_OrderedDict_move_to_end(entries: Any, /, key: Any, last: bool = True) -> None:
    if key not in entries:
        raise KeyError("a key is missing")
    own = list(entries)[list(entries).index(key)] if isinstance(key, (float, tuple)) else key
    if not all(type(it) is type(own) for it in entries):
        unmodelled("moving a key among those of other types")
    value = entries.pop(own)
    if last:
        entries[own] = value
    else:
        others = dict(entries)
        entries.clear()
        entries[own] = value
        entries.update(others)


def method_collections_Counter_total(counts: dict[Any, int], /) -> int:
    return sum(counts.values())


def method_collections_Counter_elements(counts: dict[Any, int], /) -> Lazy:
    if not all(abs(it) < 2**63 for it in counts.values()):
        unmodelled("so large a count")
    return [key for key, count in counts.items() for _ in range(count)]


def tally(counts: dict[Any, int], sign: int, more: Any) -> None:
    if isinstance(more, dict):
        for key, count in more.items():
            counts[key] += sign * count
    elif more is not None:
        for key in more:
            counts[key] += sign


def method_collections_Counter_update(counts: dict[Any, int], more: Any = None, /) -> None:
    tally(counts, 1, more)


def method_collections_Counter_subtract(counts: dict[Any, int], more: Any = None, /) -> None:
    tally(counts, -1, more)


def positive_counts(own: dict[Any, int], others: dict[Any, int]) -> Counter[Any]:
    return Counter({key: count for key, count in (own | others).items() if count > 0})


def counts_add(a: Counter[Any], b: Counter[Any]) -> Counter[Any]:
    return positive_counts({it: a[it] + b[it] for it in a}, {it: b[it] for it in b if it not in a})


def counts_sub(a: Counter[Any], b: Counter[Any]) -> Counter[Any]:
    return positive_counts({it: a[it] - b[it] for it in a}, {it: 0 - b[it] for it in b if it not in a})


def counts_or(a: Counter[Any], b: Counter[Any]) -> Counter[Any]:
    return positive_counts({it: max(a[it], b[it]) for it in a}, {it: b[it] for it in b if it not in a})


def counts_and(a: Counter[Any], b: Counter[Any]) -> Counter[Any]:
    return positive_counts({it: min(b[it], a[it]) for it in a}, {})


def extendleft(queue: Any, items: Any, /) -> None:
    for item in list(items):
        queue.appendleft(item)


def rotate(queue: Any, steps: int = 1, /) -> None:
    items = list(queue)
    cut = -steps % max(len(items), 1)
    items = items[cut:] + items[:cut]
    queue.clear()
    queue.extend(items)


class suppress:
    def __init__(self, *classes: type[BaseException]) -> None:
        self._exceptions = classes

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, raised: object, traceback: object) -> bool:
        return kind is not None and isinstance(raised, self._exceptions)
