"""The arithmetic of the calendar, and `calendar`."""

from __future__ import annotations

import calendar

from .dates import datetime_date
from .primitives import assume, known, known_date, some_between


def calendar_isleap(year: int) -> bool:
    return year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)


def month_length(year: int, month: int) -> int:
    return (29 if calendar_isleap(year) else 28) if month == 2 else 30 if month in (4, 6, 9, 11) else 31


def ordinal_of(year: int, month: int, day: int) -> int:
    past = year - 1
    before = (367 * month - 362) // 12 - (0 if month <= 2 else 1 if calendar_isleap(year) else 2)
    return past * 365 + past // 4 - past // 100 + past // 400 + before + day


def unknown_date(ordinal: int) -> tuple[int, int, int]:
    year = some_between("the year", 1, 9999, ordinal)
    return year, some_between("the month", 1, 12, ordinal), some_between("the day", 1, 31, ordinal)


def date_of(ordinal: int) -> tuple[int, int, int]:
    if known(ordinal):
        return known_date(ordinal)
    year, month, day = unknown_date(ordinal)
    assume(lambda: day <= month_length(year, month) and ordinal_of(year, month, day) == ordinal)
    return year, month, day


def require_words(*numbers: int) -> None:
    if not all(-(2**31) <= it < 2**31 for it in numbers):
        raise OverflowError("a number is too large for a date or a time")


def checked_ordinal(year: int, month: int, day: int) -> int:
    require_words(year, month, day)
    if not (1 <= year <= 9999 and 1 <= month <= 12 and 1 <= day <= month_length(year, month)):
        raise ValueError("there is no such date")
    ordinal = ordinal_of(year, month, day)
    assume(lambda: known(ordinal) or (1 <= ordinal <= 3652059 and unknown_date(ordinal) == (year, month, day)))
    return ordinal


def checked_clock(hour: int, minute: int, second: int, microsecond: int) -> int:
    if not (0 <= hour < 24 and 0 <= minute < 60 and 0 <= second < 60 and 0 <= microsecond < 10**6):
        raise ValueError("there is no such time of day")
    return ((hour * 60 + minute) * 60 + second) * 10**6 + microsecond


def calendar_monthrange(year: int, month: int) -> tuple[int, int]:
    if not 1 <= month <= 12:
        raise calendar.IllegalMonthError("there is no such month")  # type: ignore[arg-type]
    return (ordinal_of(year, month, 1) + 6) % 7, month_length(year, month)


def calendar_weekday(year: int, month: int, day: int) -> int:
    return datetime_date(year if 1 <= year <= 9999 else 2000 + year % 400, month, day).weekday()
