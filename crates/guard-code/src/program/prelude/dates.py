"""The dates and times of `datetime`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from .calendars import checked_clock, checked_ordinal, date_of, ordinal_of, require_words, unknown_date
from .durations import TimeDelta, a_day, datetime_timedelta, in_seconds
from .numeric import finite
from .primitives import Strict, assume, granted, is_left_out, known, some, some_between, unmodelled
from .timestamps import clock_text, formatted_moment, offset_text
from .zones import TimeZone


class IsoCalendarDate(NamedTuple):
    year: int
    week: int
    weekday: int


class TimeTuple(NamedTuple):
    tm_year: int
    tm_mon: int
    tm_mday: int
    tm_hour: int
    tm_min: int
    tm_sec: int
    tm_wday: int
    tm_yday: int
    tm_isdst: int

    @property
    def tm_zone(self) -> None:
        return None

    @property
    def tm_gmtoff(self) -> None:
        return None


class Dated:
    def toordinal(self) -> int:
        raise NotImplementedError

    @property
    def year(self) -> int:
        return date_of(self.toordinal())[0]

    @property
    def month(self) -> int:
        return date_of(self.toordinal())[1]

    @property
    def day(self) -> int:
        return date_of(self.toordinal())[2]

    def weekday(self) -> int:
        return (self.toordinal() + 6) % 7

    def isoweekday(self) -> int:
        return self.weekday() + 1

    def isocalendar(self) -> IsoCalendarDate:
        thursday = self.toordinal() - self.weekday() + 3
        year = date_of(thursday)[0]
        return IsoCalendarDate(year, (thursday - ordinal_of(year, 1, 1)) // 7 + 1, self.isoweekday())

    def timetuple(self) -> TimeTuple:
        clock = (self.hour, self.minute, self.second) if isinstance(self, DateTime) else (0, 0, 0)
        day = self.toordinal() - ordinal_of(self.year, 1, 1) + 1
        return TimeTuple(self.year, self.month, self.day, *clock, self.weekday(), day, -1)

    def _date_text(self) -> str:
        return f"{self.year:04d}-{self.month:02d}-{self.day:02d}"

    def strftime(self, format: Strict[str]) -> str:
        return formatted_moment(self, self._clock if isinstance(self, DateTime) else 0, format)

    def __format__(self, layout: str) -> str:
        return self.strftime(layout) if layout else str(self)


@dataclass
class Date(Dated):
    _ordinal: int

    def toordinal(self) -> int:
        return self._ordinal

    def _order(self, other: Date) -> int:
        if not known(self) and not known(other):
            assume(
                lambda: (self._ordinal < other._ordinal) == (unknown_date(self._ordinal) < unknown_date(other._ordinal))
            )
        return self._ordinal - other._ordinal

    def _moved(self, days: int) -> Date:
        if not 1 <= self._ordinal + days <= 3652059:
            raise OverflowError("a date is out of range")
        return Date(self._ordinal + days)

    def __add__(self, other: TimeDelta) -> Date:
        return self._moved(other.days)

    def __radd__(self, other: TimeDelta) -> Date:
        return self._moved(other.days)

    def __sub__(self, other: TimeDelta | Date) -> Any:
        return (
            TimeDelta((self._ordinal - other._ordinal) * a_day())
            if isinstance(other, Date)
            else self._moved(-other.days)
        )

    def replace(self, year: Any = ..., month: Any = ..., day: Any = ...) -> Date:
        return datetime_date(or_else(year, self.year), or_else(month, self.month), or_else(day, self.day))

    def isoformat(self) -> str:
        return self._date_text()

    def __str__(self) -> str:
        return self._date_text()


def or_else(given: Any, usual: int) -> int:
    """`given`, unless it is left out."""
    if is_left_out(given):
        return usual
    if not isinstance(given, int):
        raise TypeError("an integer is needed")
    return given + 0


def datetime_date(year: Strict[int], month: Strict[int], day: Strict[int]) -> Date:
    return Date(checked_ordinal(year, month, day))


def datetime_date_fromisocalendar(year: int, week: int, day: int) -> Date:
    if not all(abs(it) < 2**31 for it in (year, week, day)) or year == 9999:
        unmodelled("such a week")
    fourth = datetime_date(year, 1, 4)
    weeks = datetime_date(year, 12, 28).isocalendar().week
    if not (1 <= week <= weeks and 1 <= day <= 7):
        raise ValueError("there is no such week or day")
    return Date(fourth._ordinal - fourth.weekday() + (week - 1) * 7 + day - 1)


def datetime_date_fromordinal(ordinal: Strict[int], /) -> Date:
    if abs(ordinal) >= 2**31:
        unmodelled("so large an ordinal")
    if not 1 <= ordinal <= 3652059:
        raise ValueError("there is no such date")
    return Date(ordinal)


class Clocked:
    _aware: bool
    _offset: int

    @property
    def _clock(self) -> int:
        raise NotImplementedError

    @property
    def hour(self) -> int:
        return self._clock // (3600 * 10**6)

    @property
    def minute(self) -> int:
        return self._clock // (60 * 10**6) % 60

    @property
    def second(self) -> int:
        return self._clock // 10**6 % 60

    @property
    def microsecond(self) -> int:
        return self._clock % 10**6

    @property
    def tzinfo(self) -> TimeZone | None:
        return TimeZone(self._offset) if self._aware else None

    def utcoffset(self) -> TimeDelta | None:
        return TimeDelta(self._offset) if self._aware else None

    def _time_text(self, timespec: str) -> str:
        return clock_text(self._clock, timespec) + (offset_text(self._offset) if self._aware else "")

    def _shift(self, other: Clocked) -> int:
        """What to add to the difference of two local times."""
        if self._aware != other._aware:
            raise TypeError("one time has a zone and the other has none")
        return other._offset - self._offset if self._aware else 0


@dataclass
class Time(Clocked):
    _local: int
    _aware: bool
    _offset: int

    @property
    def _clock(self) -> int:
        return self._local

    def _order(self, other: Time) -> int:
        if self._aware and other._aware and (self._offset % 10**6 or other._offset % 10**6):
            unmodelled("an offset with a fraction of a second")
        return self._local - other._local + self._shift(other)

    def _equals(self, other: Time) -> bool:
        return self._aware == other._aware and self._order(other) == 0

    def isoformat(self, timespec: str = "auto") -> str:
        return self._time_text(timespec)

    def __str__(self) -> str:
        return self._time_text("auto")

    def strftime(self, format: Strict[str]) -> str:
        return formatted_moment(datetime_date(1900, 1, 1), self._local, format)


def datetime_time(
    hour: Strict[int] = 0,
    minute: Strict[int] = 0,
    second: Strict[int] = 0,
    microsecond: Strict[int] = 0,
    tzinfo: TimeZone | None = None,
) -> Time:
    require_words(hour, minute, second, microsecond)
    clock = checked_clock(hour, minute, second, microsecond)
    return Time(clock, tzinfo is not None, 0 if tzinfo is None else tzinfo._offset)


def moment_at(local: int, zone: TimeZone | None) -> DateTime:
    if not a_day() <= local < 3652060 * a_day():
        raise OverflowError("a date is out of range")
    return DateTime(local, zone is not None, 0 if zone is None else zone._offset)


def local_offset() -> int:
    """That of the system's zone, at some moment."""
    return some_between("the local offset", -86399, 86399) * 10**6


def the_epoch() -> int:
    return 719163 * a_day()


@dataclass
class DateTime(Dated, Clocked):
    _local: int
    _aware: bool
    _offset: int

    def toordinal(self) -> int:
        return self._local // a_day()

    @property
    def _clock(self) -> int:
        return self._local % a_day()

    def date(self) -> Date:
        return Date(self.toordinal())

    def time(self) -> Time:
        return Time(self._clock, False, 0)

    def _order(self, other: DateTime) -> int:
        return self._local - other._local + self._shift(other)

    def __add__(self, other: TimeDelta) -> DateTime:
        return moment_at(self._local + other._length, self.tzinfo)

    def __radd__(self, other: TimeDelta) -> DateTime:
        return self + other

    def __sub__(self, other: TimeDelta | DateTime) -> Any:
        if isinstance(other, DateTime):
            return TimeDelta(self._order(other))
        return moment_at(self._local - other._length, self.tzinfo)

    def replace(
        self,
        year: Any = ...,
        month: Any = ...,
        day: Any = ...,
        hour: Any = ...,
        minute: Any = ...,
        second: Any = ...,
        microsecond: Any = ...,
        tzinfo: Any = ...,
    ) -> DateTime:
        zone = self.tzinfo if is_left_out(tzinfo) else tzinfo
        if zone is not None and not isinstance(zone, TimeZone):
            unmodelled("this zone")
        clock = (
            or_else(hour, self.hour),
            or_else(minute, self.minute),
            or_else(second, self.second),
            or_else(microsecond, self.microsecond),
        )
        if is_left_out(year) and is_left_out(month) and is_left_out(day):
            require_words(*clock)
            return moment_at(self.toordinal() * a_day() + checked_clock(*clock), zone)
        return datetime_datetime(
            or_else(year, self.year), or_else(month, self.month), or_else(day, self.day), *clock, zone
        )

    def _universal(self) -> int:
        if not self._aware and not 800 < self.toordinal() < 3651000:
            unmodelled("local time in the first or the last years")
        return self._local - (self._offset if self._aware else local_offset())

    def timestamp(self) -> float:
        granted("posix")
        seconds = in_seconds(self._universal() - the_epoch())
        return seconds if self._aware or self.microsecond == 0 else some("a local timestamp", float)

    def astimezone(self, tz: TimeZone | None = None) -> DateTime:
        universal = self._universal()
        if tz is None or not self._aware:
            granted("posix")
        if not (800 if tz is None else 1) <= universal // a_day() <= (3651000 if tz is None else 3652059):
            unmodelled("another zone in the first or the last years")
        zone = TimeZone(local_offset()) if tz is None else tz
        return moment_at(universal + zone._offset, zone)

    def isoformat(self, sep: str = "T", timespec: str = "auto") -> str:
        if len(sep) != 1:
            raise TypeError("the separator is not one character")
        return self._date_text() + sep + self._time_text(timespec)

    def __str__(self) -> str:
        return self.isoformat(" ")


def datetime_datetime(
    year: Strict[int],
    month: Strict[int],
    day: Strict[int],
    hour: Strict[int] = 0,
    minute: Strict[int] = 0,
    second: Strict[int] = 0,
    microsecond: Strict[int] = 0,
    tzinfo: TimeZone | None = None,
) -> DateTime:
    require_words(hour, minute, second, microsecond)
    local = checked_ordinal(year, month, day) * a_day() + checked_clock(hour, minute, second, microsecond)
    return DateTime(local, tzinfo is not None, 0 if tzinfo is None else tzinfo._offset)


def datetime_datetime_combine(date: Strict[Date | DateTime], time: Strict[Time], tzinfo: Any = ...) -> DateTime:
    return DateTime(date.toordinal() * a_day() + time._local, time._aware, time._offset).replace(tzinfo=tzinfo)


def datetime_datetime_fromtimestamp(timestamp: Strict[float], /, tz: TimeZone | None = None) -> DateTime:
    granted("posix")
    seconds = finite(timestamp)
    if abs(seconds) >= 2**64:
        raise OverflowError("the timestamp is out of range")
    if 26 * 10**10 < abs(seconds) < 10**15:
        raise ValueError("the year is out of range")
    if not -62 * 10**9 < seconds < 253 * 10**9:
        unmodelled("a timestamp so far from now")
    length = timestamp * 10**6 if isinstance(timestamp, int) else datetime_timedelta(0, timestamp)._length
    return moment_at(the_epoch() + length + (local_offset() if tz is None else tz._offset), tz)


def datetime_datetime_utcfromtimestamp(timestamp: Strict[float], /) -> DateTime:
    return datetime_datetime_fromtimestamp(timestamp, TimeZone(0)).replace(tzinfo=None)


def datetime_date_fromtimestamp(timestamp: Strict[int], /) -> Date:
    return datetime_datetime_fromtimestamp(timestamp).date()


def constant_datetime_date_min() -> Date:
    return Date(1)


def constant_datetime_date_max() -> Date:
    return Date(3652059)


def constant_datetime_datetime_min() -> DateTime:
    return moment_at(a_day(), None)


def constant_datetime_datetime_max() -> DateTime:
    return moment_at(3652060 * a_day() - 1, None)


def constant_datetime_time_min() -> Time:
    return datetime_time()


def constant_datetime_time_max() -> Time:
    return Time(a_day() - 1, False, 0)
