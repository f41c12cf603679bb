# ruff: noqa: F821
"""The containers of the standard library."""

from typing import Any

Value = Any
_int: Value
_is_object: Value
_new: Value
_require: Value
_sliced: Value


def py_collections_deque(items: Value = (), maxlen: Value = None) -> Value:
    _require(maxlen is None or _int(maxlen) >= 0)
    made = _new("collections.deque")
    made.held, made.maxlen = [], maxlen
    made.extend(items)
    return made


def py_collections_deque_append(self: Value, item: Value, /) -> None:
    self.held.append(item)
    if self.maxlen is not None and len(self.held) > self.maxlen:
        del self.held[0]


def py_collections_deque_appendleft(self: Value, item: Value, /) -> None:
    self.held.insert(0, item)
    if self.maxlen is not None and len(self.held) > self.maxlen:
        del self.held[-1]


def py_collections_deque_extend(self: Value, items: Value, /) -> None:
    _require(not _is_object(items) or items is not self)
    for item in items:
        self.append(item)


def py_collections_deque_pop(self: Value, /) -> Value:
    return self.held.pop()


def py_collections_deque_popleft(self: Value, /) -> Value:
    return self.held.pop(0)


def py_collections_deque_clear(self: Value, /) -> None:
    self.held.clear()


def py_collections_deque___len__(self: Value, /) -> Value:
    return len(self.held)


def py_collections_deque___getitem__(self: Value, at: Value, /) -> Value:
    return self.held[_int(at)]


def _unchanged(items: Value, before: Value) -> Value:
    for item in before:
        _require(items == before)
        yield item
    _require(items == before)


def py_collections_deque___iter__(self: Value, /) -> Value:
    return _unchanged(self.held, self.held[:])


def _bisect(items: Value, low: Value, high: Value, is_before: Value) -> Value:
    _require(_int(low) >= 0)
    high = len(items) if high is None else _int(high)
    _require(high >= 0)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if is_before(items[middle]) else (low, middle)
    return low


def py_bisect_bisect_left(a: Value, x: Value, lo: Value = 0, hi: Value = None) -> Value:
    return _bisect(a, lo, hi, lambda other: other < x)


def py_bisect_bisect_right(a: Value, x: Value, lo: Value = 0, hi: Value = None) -> Value:
    return _bisect(a, lo, hi, lambda other: not x < other)


def py_bisect_bisect(a: Value, x: Value, lo: Value = 0, hi: Value = None) -> Value:
    return py_bisect_bisect_right(a, x, lo, hi)


def py_bisect_insort(a: Value, x: Value, lo: Value = 0, hi: Value = None) -> None:
    a.insert(py_bisect_bisect_right(a, x, lo, hi), x)


def _rise(heap: Value, at: Value, top: Value) -> None:
    while at > top and heap[at] < heap[(at - 1) // 2]:
        heap[at], heap[(at - 1) // 2] = heap[(at - 1) // 2], heap[at]
        at = (at - 1) // 2


def _sink(heap: Value, top: Value) -> None:
    at = top
    while (child := 2 * at + 1) < len(heap):
        child += child + 1 < len(heap) and not heap[child] < heap[child + 1]
        heap[at], heap[child] = heap[child], heap[at]
        at = child
    _rise(heap, at, top)


def _heap(heap: Value) -> Value:
    _require(type(heap) is list)
    return heap


def py_heapq_heappush(heap: Value, item: Value, /) -> None:
    _heap(heap).append(item)
    _rise(heap, len(heap) - 1, 0)


def py_heapq_heappop(heap: Value, /) -> Value:
    item = _heap(heap).pop()
    if heap:
        item, heap[0] = heap[0], item
        _sink(heap, 0)
    return item


def py_heapq_heapify(heap: Value, /) -> None:
    for at in reversed(range(len(_heap(heap)) // 2)):
        _sink(heap, at)


def _paired(source: Value) -> Value:
    last = ...
    for item in source:
        if last is not ...:
            yield last, item
        last = item


def py_itertools_pairwise(items: Value, /) -> Value:
    return _paired(iter(items))


def _running(source: Value, function: Value) -> Value:
    total: Value = ...
    for item in source:
        total = item if total is ... else total + item if function is None else function(total, item)
        yield total


def py_itertools_accumulate(iterable: Value, func: Value = None) -> Value:
    return _running(iter(iterable), func)


def _while(test: Value, source: Value, is_taken: Value) -> Value:
    for item in source:
        if not test(item):
            if not is_taken:
                yield item
                yield from source
            return
        if is_taken:
            yield item


def py_itertools_takewhile(test: Value, items: Value, /) -> Value:
    return _while(test, iter(items), True)


def py_itertools_dropwhile(test: Value, items: Value, /) -> Value:
    return _while(test, iter(items), False)


def _groups(source: Value, key: Value) -> Value:
    ahead: Value = [(item if key is None else key(item), item) for item in _sliced(source, 0, 1, 1)]

    def members(name: Value) -> Value:
        while ahead and ahead[0][0] == name:
            yield ahead.pop()[1]
            ahead.extend([(item if key is None else key(item), item) for item in _sliced(source, 0, 1, 1)])

    while ahead:
        group = members(ahead[0][0])
        yield ahead[0][0], group
        for _ in group:
            pass


def py_itertools_groupby(iterable: Value, key: Value = None) -> Value:
    return _groups(iter(iterable), key)


def py_itertools_permutations(items: Value, size: Value = None, /) -> Value:
    items = [*items]
    rows: Value = [()]
    _require(size is None or _int(size) >= 0)
    for _ in range(len(items) if size is None else size):
        rows = [(*row, at) for row in rows for at in range(len(items)) if at not in row]
    return iter([tuple([items[at] for at in row]) for row in rows])
