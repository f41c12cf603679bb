"""What reads the clock, or waits for it."""

from __future__ import annotations

import math

from .dates import Date, DateTime, moment_at, the_epoch
from .durations import a_day
from .primitives import Strict, assume, granted, some, some_between, unmodelled
from .zones import TimeZone


def datetime_datetime_now(tz: TimeZone | None = None) -> DateTime:
    granted("clock")
    return moment_at(some_between("the time now", the_epoch() - a_day(), 1095364 * a_day()), tz)


def datetime_datetime_utcnow() -> DateTime:
    return datetime_datetime_now()


def datetime_datetime_today() -> DateTime:
    return datetime_datetime_now()


def datetime_date_today() -> Date:
    return datetime_datetime_now().date()


def time_time() -> float:
    granted("clock")
    now = some("the time now", float)
    assume(lambda: 0.0 <= now <= 3.3e10)
    return now


def time_time_ns() -> int:
    granted("clock")
    return some_between("the time now", 0, 33 * 10**18)


def time_monotonic() -> float:
    now = some("the reading of a clock", float)
    assume(lambda: -1e10 <= now <= 1e10)
    return now


def time_perf_counter() -> float:
    return time_monotonic()


def time_sleep(seconds: Strict[float], /) -> None:
    granted("sleep")
    if isinstance(seconds, float) and math.isnan(seconds):
        raise ValueError("the time to sleep is NaN")
    if abs(seconds) >= 10**10:
        raise OverflowError("the time to sleep is too long")
    if abs(seconds) >= 10**9:
        unmodelled("so long a sleep")
    if seconds < 0:
        raise ValueError("the time to sleep is negative")
