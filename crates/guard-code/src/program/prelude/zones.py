"""`datetime.timezone`: a fixed offset."""

from __future__ import annotations

from dataclasses import dataclass

from .dates import DateTime
from .durations import TimeDelta, a_day
from .primitives import Strict


@dataclass
class TimeZone:
    _offset: int

    def utcoffset(self, moment: DateTime | None, /) -> TimeDelta:
        return TimeDelta(self._offset)


def datetime_timezone(offset: Strict[TimeDelta]) -> TimeZone:
    if abs(offset._length) >= a_day():
        raise ValueError("an offset is a day or more")
    return TimeZone(offset._length)


def constant_datetime_timezone_utc() -> TimeZone:
    return TimeZone(0)


def constant_datetime_UTC() -> TimeZone:
    return TimeZone(0)
