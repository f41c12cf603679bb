def lower_bound(xs: list[int], target: int) -> int:
    """The position of the first item that is not below `target`."""
    lo, hi = 0, len(xs)
    while lo < hi:
        mid = (lo + hi) // 2
        if xs[mid] < target:
            lo = mid + 1
        else:
            hi = mid
    return lo
