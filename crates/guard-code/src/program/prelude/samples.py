"""`statistics`, on integers and floats, and `random`."""

from __future__ import annotations

import math
import random
import statistics
from collections import Counter
from typing import Any

from .containers import stir
from .numeric import Fraction, math_fsum
from .primitives import Strict, assume, exactly, floor, granted, known, nearest, some, unmodelled


def data_points(data: Any, least: int) -> list[Any]:
    points = list(data)
    if len(points) < least:
        raise statistics.StatisticsError("there are too few data points")
    if not all(isinstance(it, (int, float)) for it in points):
        unmodelled("statistics of these values")
    return points


def are_whole(points: list[Any]) -> bool:
    return all(isinstance(it, int) for it in points)


def are_finite(points: list[Any]) -> bool:
    return all(isinstance(it, int) or math.isfinite(it) for it in points)


def exact_mean(points: list[Any]) -> Fraction:
    total = exactly(sum(points)) if not known(points) else sum([exactly(it) for it in points], exactly(0))
    return total / len(points)  # type: ignore[no-any-return]


def in_kind(value: Fraction, points: list[Any]) -> Any:
    """An exact result, as an integer if it and all the points are."""
    return floor(value) if are_whole(points) and floor(value) == value else float(value)


def statistics_mean(data: Any) -> Any:
    points = data_points(data, 1)
    if are_whole(points):
        total = sum([int(it) for it in points])
        return total // len(points) if total % len(points) == 0 else total / len(points)
    if known(points) and are_finite(points):
        return float(exact_mean(points))
    if any(isinstance(it, int) and abs(it) > 2**53 for it in points):
        unmodelled("the mean of floats and large integers")
    mean = some("statistics.mean", float, points)
    assume(lambda: not are_finite(points) or (any(it <= mean for it in points) and any(mean <= it for it in points)))
    return mean


def statistics_fmean(data: Any) -> float:
    points = data_points(data, 1)
    return math_fsum(points) / len(points)


def sorted_points(data: Any) -> list[Any]:
    points = sorted(data)
    if not points:
        raise statistics.StatisticsError("there are too few data points")
    return points


def statistics_median(data: Any) -> Any:
    points = sorted_points(data)
    middle = len(points) // 2
    return points[middle] if len(points) % 2 else (points[middle - 1] + points[middle]) / 2


def statistics_median_low(data: Any) -> Any:
    points = sorted_points(data)
    return points[(len(points) - 1) // 2]


def statistics_median_high(data: Any) -> Any:
    points = sorted_points(data)
    return points[len(points) // 2]


def statistics_mode(data: Any) -> Any:
    counts = Counter(list(data))
    if not counts:
        raise statistics.StatisticsError("there are too few data points")
    return max(counts, key=lambda it: counts[it])


def statistics_multimode(data: Any) -> list[Any]:
    counts = Counter(list(data))
    most = max(counts.values(), default=0)
    return [it for it, count in counts.items() if count == most]


def spread(points: list[Any], lost: int) -> Fraction:
    """The exact variance, with `lost` fewer degrees of freedom than points."""
    if not are_finite(points) or not (known(points) or all(abs(it) <= 10**150 for it in points)):
        unmodelled("the spread of such numbers")
    if known(points):
        mean = exact_mean(points)
        return sum([(exactly(it) - mean) ** 2 for it in points], exactly(0)) / (len(points) - lost)  # type: ignore[no-any-return]
    variance = abs(some("statistics.variance", Fraction, points, lost))
    assume(lambda: variance <= 10**302)
    return variance


def deviation(variance: Fraction) -> float:
    if variance > 10**600:
        unmodelled("so large a spread")
    if known(variance) and (root := math.isqrt(floor(variance * 4**20))) ** 2 == variance * 4**20:
        return nearest(exactly(root) / 2**20)
    result = some("statistics.stdev", float, variance)
    assume(lambda: 0.0 <= result <= 1e301)
    return result


def statistics_variance(data: Any) -> Any:
    points = data_points(data, 2)
    return in_kind(spread(points, 1), points)


def statistics_pvariance(data: Any) -> Any:
    points = data_points(data, 1)
    return in_kind(spread(points, 0), points)


def statistics_stdev(data: Any) -> float:
    return deviation(spread(data_points(data, 2), 1))


def statistics_pstdev(data: Any) -> float:
    return deviation(spread(data_points(data, 1), 0))


def statistics_geometric_mean(data: Any) -> float:
    points = data_points(data, 1)
    if any(it < 0 for it in points) and all(abs(it) <= 10**300 for it in points):
        raise statistics.StatisticsError("a data point is negative")
    if not all(0 < it <= 10**300 for it in points):
        unmodelled("the geometric mean of such numbers")
    mean = some("statistics.geometric_mean", float, points)
    assume(lambda: 0.0 <= mean <= 1e301)
    return mean


def statistics_quantiles(data: Any, *, n: int = 4) -> list[float]:
    if n < 1:
        raise statistics.StatisticsError("there is no such number of intervals")
    points = sorted(data_points(data, 1))
    if len(points) == 1 or not known(n) or n > 100:
        unmodelled("these quantiles")
    return [quantile(points, at, n) for at in range(1, n)]


def quantile(points: list[Any], at: int, n: int) -> float:
    above = min(max(at * (len(points) + 1) // n, 1), len(points) - 1)
    share = at * (len(points) + 1) - above * n
    return (points[above - 1] * (n - share) + points[above] * share) / n  # type: ignore[no-any-return]


def random_randrange(start: int, stop: int | None = None, /) -> int:
    return random.randint(0, start - 1) if stop is None else random.randint(start, stop - 1)


def random_uniform(a: Strict[float], b: Strict[float]) -> float:
    return a + (b - a) * random.random()


def random_shuffle(x: Any) -> None:
    if not isinstance(x, list):
        unmodelled("shuffling this value")
    granted("draw")
    if len(x) > 1:
        stir(x)


def random_sample(population: object, k: int) -> list[Any]:
    if isinstance(population, (set, frozenset, dict)):
        raise TypeError("a sample is drawn from a sequence")
    if not isinstance(population, (list, tuple, str, range)):
        unmodelled("a sample of this value")
    if not 0 <= k <= len(population):
        raise ValueError("the sample is larger than the population, or negative")
    granted("draw")
    items = list(population)
    stir(items)
    return items[:k]
