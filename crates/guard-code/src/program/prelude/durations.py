"""`datetime.timedelta`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .numeric import finite, half_even
from .primitives import Strict, assume, exactly, known, some
from .timestamps import clock_text


def a_day() -> int:
    """In microseconds, the unit of every duration and time here."""
    return 86400 * 10**6


def duration(microseconds: int) -> TimeDelta:
    if not -999999999 * a_day() <= microseconds < 10**9 * a_day():
        raise OverflowError("a duration is out of range")
    return TimeDelta(microseconds)


def in_seconds(microseconds: int) -> float:
    return float(microseconds // 10**6) if microseconds % 10**6 == 0 else microseconds / 10**6


@dataclass
class TimeDelta:
    _length: int

    @property
    def days(self) -> int:
        return self._length // a_day()

    @property
    def seconds(self) -> int:
        return self._length % a_day() // 10**6

    @property
    def microseconds(self) -> int:
        return self._length % 10**6

    def total_seconds(self) -> float:
        return in_seconds(self._length)

    def __bool__(self) -> bool:
        return self._length != 0

    def _order(self, other: TimeDelta) -> int:
        return self._length - other._length

    def __neg__(self) -> TimeDelta:
        return duration(-self._length)

    def __pos__(self) -> TimeDelta:
        return self

    def __abs__(self) -> TimeDelta:
        return TimeDelta(abs(self._length))

    def __add__(self, other: TimeDelta) -> TimeDelta:
        return duration(self._length + other._length)

    def __sub__(self, other: TimeDelta) -> TimeDelta:
        return duration(self._length - other._length)

    def __mul__(self, other: float) -> TimeDelta:
        return duration(self._length * other if isinstance(other, int) else half_even(finite(other) * self._length))

    def __rmul__(self, other: float) -> TimeDelta:
        return self * other

    def __truediv__(self, other: float | TimeDelta) -> Any:
        if isinstance(other, TimeDelta):
            return self._length / other._length
        return duration(half_even(exactly(self._length) / finite(other)))

    def __floordiv__(self, other: int | TimeDelta) -> Any:
        return self._length // other._length if isinstance(other, TimeDelta) else duration(self._length // other)

    def __mod__(self, other: TimeDelta) -> TimeDelta:
        return TimeDelta(self._length % other._length)

    def __str__(self) -> str:
        clock = clock_text(self._length % a_day(), "auto")
        days = f"{self.days} day{'' if abs(self.days) == 1 else 's'}, " if self.days else ""
        return days + (clock[1:] if self.seconds < 36000 else clock)


def datetime_timedelta(
    days: Strict[float] = 0,
    seconds: Strict[float] = 0,
    microseconds: Strict[float] = 0,
    milliseconds: Strict[float] = 0,
    minutes: Strict[float] = 0,
    hours: Strict[float] = 0,
    weeks: Strict[float] = 0,
) -> TimeDelta:
    counts = (microseconds, milliseconds, seconds, minutes, hours, days, weeks)
    units = (1, 1000, 10**6, 60 * 10**6, 3600 * 10**6, a_day(), 7 * a_day())
    total = 0
    for at in range(7):
        count = counts[at]
        total += count * units[at] if isinstance(count, int) else 0
    floats = [finite(counts[at]) * units[at] for at in range(7) if isinstance(counts[at], float)]
    if not floats:
        return duration(total)
    exact = sum(floats, exactly(total))
    # Python adds the fractions as floats, which can show only near a tie.
    if known(exact) and abs(exact - half_even(exact)) * 100 < 49:
        return duration(half_even(exact))
    length = some("timedelta", int, *counts)
    assume(lambda: abs(exact - length) * 100 <= 51)
    return duration(length)
