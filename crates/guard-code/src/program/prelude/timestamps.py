"""Dates and times as text."""

from __future__ import annotations

from typing import Any

from .dates import Date, DateTime, datetime_date, datetime_datetime
from .durations import a_day
from .primitives import Strict, known, pattern_fullmatch, pattern_match, pattern_matches, some, some_between, unmodelled
from .zones import TimeZone


def clock_text(clock: int, timespec: str) -> str:
    seconds, fraction = clock // 10**6, clock % 10**6
    text = f"{seconds // 3600:02d}:{seconds // 60 % 60:02d}:{seconds % 60:02d}"
    if timespec == "microseconds" or (timespec == "auto" and fraction):
        return f"{text}.{fraction:06d}"
    if timespec == "milliseconds":
        return f"{text}.{fraction // 1000:03d}"
    if timespec not in ("auto", "seconds", "minutes", "hours"):
        raise ValueError("there is no such `timespec`")
    return text[:2] if timespec == "hours" else text[:5] if timespec == "minutes" else text


def offset_text(offset: int) -> str:
    return ("-" if offset < 0 else "+") + clock_text(abs(offset), "auto" if offset % (60 * 10**6) else "minutes")


def directives(layout: str) -> list[str]:
    """The directives of a format, and the characters between them."""
    if not known(layout) or not pattern_fullmatch(r"[\t\n -\ud7ff]*", 0, layout):
        unmodelled("this format of a date")
    return [it[0] for it in pattern_matches("%?.", 16, layout)]


def formatted_moment(date: Any, clock: int, layout: str) -> str:
    pieces = directives(layout)
    if not all(len(it) == 1 or it[1] in "%aAbBcdfHIjmMpSUwWxXyYzZ" for it in pieces) or pieces[-1:] == ["%"]:
        return some("strftime", str)
    return "".join([formatted_field(date, clock, it[1]) if len(it) == 2 else it for it in pieces])


def formatted_field(date: Any, clock: int, letter: str) -> str:
    if letter in "HMS":
        return f"{clock // 10**6 // [3600, 60, 1]['HMS'.index(letter)] % 60:02d}"
    if letter in "dmy":
        return f"{date.day if letter == 'd' else date.month if letter == 'm' else date.year % 100:02d}"
    if letter == "Y" and date.year >= 1000:
        return f"{date.year:d}"
    if letter == "f":
        return f"{clock % 10**6:06d}"
    # The rest depend on the locale or the system.
    return "%" if letter == "%" else some("strftime", str, date, clock, letter)


def some_moment(name: str, text: str, layout: str, may_be_aware: bool) -> DateTime:
    if not some(name + " takes the text", bool, text, layout):
        raise ValueError("the text is not a date of that format")
    local = some_between(name, a_day(), 3652060 * a_day() - 1, text, layout)
    is_aware = may_be_aware and ("%z" in layout or some(name + " finds a zone", bool, text))
    return DateTime(
        local, is_aware, some_between(name + " offset", 1 - a_day(), a_day() - 1, text, layout) if is_aware else 0
    )


def field_pattern(piece: str) -> str:
    fields = {
        "%Y": r"\d{4}",
        "%m": "1[0-2]|0[1-9]|[1-9]",
        "%d": r"3[01]|[12]\d|0[1-9]|[1-9]| [1-9]",
        "%H": r"2[0-3]|[01]\d|\d",
        "%M": r"[0-5]\d|\d",
        "%S": r"6[01]|[0-5]\d|\d",
        "%f": r"\d{1,6}",
    }
    if piece in fields:
        return f"(?P<{piece[1]}>{fields[piece]})"
    return r"\s+" if piece == " " else piece if piece.isalnum() else "\\" + piece


def datetime_datetime_strptime(text: Strict[str], layout: Strict[str], /) -> DateTime:
    pieces = directives(layout)
    fields = [it[1:] for it in pieces if it[0] == "%"]
    if not all(it and it in "aAbBdfHIjmMpSyYz" and fields.count(it) == 1 for it in fields):
        unmodelled("this format of a date")
    if text == "" and any(it in "dHmMSyY" for it in fields):
        raise ValueError("the text is not a date of that format")
    is_plain = all(it in "YmdHMSf" for it in fields) and pattern_fullmatch(r"(?:[!-&(-~]| (?! ))*", 0, layout)
    # Python 3.14 takes a space for the first digit of an hour.
    if not (known(text) and is_plain and text.isascii()) or (
        "H" in fields and pattern_match(r"(?:.*\S)? +\d(?!\d)", 16, text)
    ):
        return some_moment("strptime", text, layout, "z" in fields)
    found = pattern_match("".join([field_pattern(it) for it in pieces]), 2, text)
    if not found or found.end() < len(text):
        raise ValueError("the text is not a date of that format")
    given = {"Y": "1900", "m": "1", "d": "1", "H": "0", "M": "0", "S": "0", "f": "0"} | found.groupdict()
    year, month, day, hour, minute, second = [int(given[it]) for it in "YmdHMS"]
    return datetime_datetime(year, month, day, hour, minute, second, int(given["f"].ljust(6, "0")))


def require_year(text: str) -> None:
    if len(text) < 7 or (known(text) and not pattern_match("[0-9]{4}[-0-9W]", 0, text)):
        raise ValueError("the text is not a date in ISO format")


def datetime_date_fromisoformat(text: Strict[str], /) -> Date:
    require_year(text)
    if len(text) > 10:
        raise ValueError("the text is not a date in ISO format")
    if known(text) and pattern_fullmatch(r"\d{4}-\d\d-\d\d", 256, text):
        return datetime_date(int(text[:4]), int(text[5:7]), int(text[8:]))
    return some_moment("date.fromisoformat", text, "", False).date()


def datetime_datetime_fromisoformat(text: Strict[str], /) -> DateTime:
    require_year(text)
    clock = r"(?:[T ](?!24)(\d\d):(\d\d)(?::(\d\d)(?:\.(\d{3}|\d{6}))?)?(Z|[-+](?:[01]\d|2[0-3]):[0-5]\d)?)?"
    found = pattern_fullmatch(r"(\d{4})-(\d\d)-(\d\d)" + clock, 256, text) if known(text) else None
    if not found:
        return some_moment("datetime.fromisoformat", text, "", True)
    year, month, day, hour, minute, second = [int(it) for it in found.groups("0")[:6]]
    written = "+00:00" if found[8] == "Z" else found[8]
    zone = TimeZone((int(written[:3]) * 60 + int(written[0] + written[4:])) * 60 * 10**6) if written else None
    return datetime_datetime(year, month, day, hour, minute, second, int((found[7] or "").ljust(6, "0")), zone)
