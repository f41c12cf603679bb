"""`Decimal` in the default context: 28 digits, ties to even, and traps for invalid operations and division by zero."""

from __future__ import annotations

import decimal
import math
from dataclasses import dataclass
from typing import Any

from .numeric import Fraction, half_even, power_of_ten
from .primitives import (
    Strict,
    assume,
    exactly,
    float_behind,
    floor,
    granted,
    known,
    nearest,
    pattern_fullmatch,
    some,
    some_between,
    unmodelled,
)


def infinity(is_negative: bool) -> Decimal:
    return Decimal(1, is_negative, exactly(0), 0)


def leading_place(size: Fraction) -> int:
    """The power of ten of the first digit of a known number above zero."""
    guess = len(str(size.numerator)) - len(str(size.denominator))
    return guess if size >= power_of_ten(guess) else guess - 1


def approximated(is_negative: bool, size: Fraction) -> Decimal:
    """The number with 28 digits that is nearest to `size`."""
    if size >= 10**400:
        unmodelled("so large a `Decimal`")
    if known(size):
        exponent = leading_place(size) - 27
        digits = half_even(size / power_of_ten(exponent))
        return Decimal(0, is_negative, power_of_ten(exponent) * digits, exponent + (digits == 10**28))
    near = abs(some("a rounded Decimal", Fraction, size))
    assume(lambda: abs(near - size) * 10**27 <= size if size * 10**100 >= 1 else near * 10**100 <= 1)
    return Decimal(0, is_negative, near, some("the exponent of a rounded Decimal", int, size))


def in_context(is_negative: bool, size: Fraction, exponent: int) -> Decimal:
    """The result of an operation whose exact value is a multiple of ten to the `exponent`."""
    granted("decimal")
    if known(exponent):
        fits = size < power_of_ten(exponent + 28)
    else:
        fits = size == 0 or any(low <= exponent and size < power_of_ten(low + 28) for low in (0, -4, -8, -16))
    if fits and -2000 <= exponent <= 2000:
        return Decimal(0, is_negative, size, exponent)
    if known(size, exponent):
        return approximated(is_negative, size)
    near = approximated(is_negative, size)._size if size else size
    return Decimal(0, is_negative, near, some("the exponent of a Decimal", int, size, exponent))


def quotient(is_negative: bool, size: Fraction, ideal: int) -> Decimal:
    if size == 0:
        return in_context(is_negative, size, ideal)
    granted("decimal")
    near = approximated(is_negative, size)
    if known(size, ideal):
        exponent = near._exponent
        while near._size == size and exponent < ideal and (size / power_of_ten(exponent + 1)).denominator == 1:
            exponent += 1
        return Decimal(0, is_negative, near._size, exponent)
    exponent = some("the exponent of a quotient", int, size, ideal)
    is_short = size < 10**22 and floor(size * 10**6) == size * 10**6
    assume(lambda: not is_short or (near._size == size and min(ideal, -6) <= exponent <= max(ideal, -6)))
    return Decimal(0, is_negative, near._size, exponent)


def rounded_whole(size: Fraction, is_negative: bool, rounding: str | None) -> int:
    below = floor(size)
    if rounding is None or rounding == "ROUND_HALF_EVEN":
        return half_even(size)
    if rounding == "ROUND_HALF_UP":
        return floor(size + exactly(1) / 2)
    if rounding == "ROUND_HALF_DOWN":
        return below + int((size - below) * 2 > 1)
    if rounding not in ("ROUND_UP", "ROUND_DOWN", "ROUND_CEILING", "ROUND_FLOOR", "ROUND_05UP"):
        raise TypeError("there is no such way to round")
    away = "ROUND_FLOOR" if is_negative else "ROUND_CEILING"
    return below + (size != below and (rounding in ("ROUND_UP", away) or (rounding == "ROUND_05UP" and below % 5 == 0)))


@dataclass
class Decimal:
    _kind: int
    """0 is a finite number, 1 an infinity, 2 NaN, and 3 a signalling NaN."""
    _negative: bool
    _size: Fraction
    _exponent: int

    @property
    def _value(self) -> Fraction:
        return -self._size if self._negative else self._size

    def _finite(self) -> Fraction:
        if self._kind >= 2:
            raise ValueError("NaN has no exact value")
        if self._kind == 1:
            raise OverflowError("infinity has no exact value")
        return self._value

    def _nan(self, other: Decimal) -> Decimal | None:
        """The result of an operation, if an operand is NaN."""
        granted("decimal")
        if self._kind == 3 or other._kind == 3:
            raise decimal.InvalidOperation("an operand is a signalling NaN")
        return self if self._kind == 2 else other if other._kind == 2 else None

    def is_finite(self) -> bool:
        return self._kind == 0

    def is_infinite(self) -> bool:
        return self._kind == 1

    def is_nan(self) -> bool:
        return self._kind >= 2

    def is_signed(self) -> bool:
        return self._negative

    def is_zero(self) -> bool:
        return self._kind == 0 and self._size == 0

    def __bool__(self) -> bool:
        return not self.is_zero()

    def copy_abs(self) -> Decimal:
        return Decimal(self._kind, False, self._size, self._exponent)

    def copy_negate(self) -> Decimal:
        return Decimal(self._kind, not self._negative, self._size, self._exponent)

    def __pos__(self) -> Decimal:
        if self._nan(self) is not None or self._kind == 1:
            return self
        return in_context(self._negative and self._size != 0, self._size, self._exponent)

    def __neg__(self) -> Decimal:
        return +(self if self.is_nan() else self.copy_negate())

    def __abs__(self) -> Decimal:
        return +(self if self.is_nan() else self.copy_abs())

    def _order(self, other: float | Decimal | Fraction) -> int:
        if isinstance(other, Fraction):
            other = Decimal(0, other < 0, abs(other), 0)
        that = decimal_Decimal(other)
        if self._nan(that) is not None:
            raise decimal.InvalidOperation("NaN has no order")
        if self._kind or that._kind:
            return (-self._kind if self._negative else self._kind) - (-that._kind if that._negative else that._kind)
        return -1 if self._value < that._value else int(self._value > that._value)

    def _equals(self, other: float | Decimal | Fraction) -> bool:
        that = self if isinstance(other, Fraction) else decimal_Decimal(other)
        return self._nan(that) is None and self._order(other) == 0

    def __add__(self, other: int | Decimal) -> Decimal:
        that = decimal_Decimal(other)
        if (nan := self._nan(that)) is not None:
            return nan
        if self._kind and that._kind and self._negative != that._negative:
            raise decimal.InvalidOperation("infinity is taken from infinity")
        if self._kind or that._kind:
            return infinity(self._negative if self._kind else that._negative)
        total = self._value + that._value
        is_negative = total < 0 or (self._negative and that._negative)
        return in_context(is_negative, abs(total), min(self._exponent, that._exponent))

    def __sub__(self, other: int | Decimal) -> Decimal:
        that = decimal_Decimal(other)
        return self + (that if that.is_nan() else that.copy_negate())

    def __mul__(self, other: int | Decimal) -> Decimal:
        that = decimal_Decimal(other)
        if (nan := self._nan(that)) is not None:
            return nan
        if self._kind or that._kind:
            if self.is_zero() or that.is_zero():
                raise decimal.InvalidOperation("infinity is multiplied by zero")
            return infinity(self._negative != that._negative)
        return in_context(self._negative != that._negative, self._size * that._size, self._exponent + that._exponent)

    def _undivided(self, that: Decimal) -> Decimal | None:
        """The result of a division, if that is NaN or infinite."""
        if (nan := self._nan(that)) is not None:
            return nan
        if (self._kind and that._kind) or (self.is_zero() and that.is_zero()):
            raise decimal.InvalidOperation("the quotient is undefined")
        if self._kind == 0 and that.is_zero():
            raise decimal.DivisionByZero("division by zero")
        return infinity(self._negative != that._negative) if self._kind else None

    def __truediv__(self, other: int | Decimal) -> Decimal:
        that = decimal_Decimal(other)
        if (special := self._undivided(that)) is not None:
            return special
        if that._kind:
            return Decimal(0, self._negative != that._negative, exactly(0), -1000026)
        return quotient(self._negative != that._negative, self._size / that._size, self._exponent - that._exponent)

    def _times(self, that: Decimal) -> int:
        """How often `that` goes into this."""
        times = 0 if that._kind else floor(self._size / that._size)
        if times >= 10**28:
            raise decimal.InvalidOperation("the quotient has too many digits")
        return times

    def __floordiv__(self, other: int | Decimal) -> Decimal:
        that = decimal_Decimal(other)
        if (special := self._undivided(that)) is not None:
            return special
        return Decimal(0, self._negative != that._negative, exactly(self._times(that)), 0)

    def __mod__(self, other: int | Decimal) -> Decimal:
        that = decimal_Decimal(other)
        if (nan := self._nan(that)) is not None:
            return nan
        if self._kind or that.is_zero():
            raise decimal.InvalidOperation("the remainder is undefined")
        exponent = self._exponent if that._kind else min(self._exponent, that._exponent)
        return in_context(self._negative, self._size - that._size * self._times(that), exponent)

    def __pow__(self, other: int | Decimal) -> Decimal:
        if not (isinstance(other, int) and known(other) and abs(other) <= 64 and self._kind == 0):
            unmodelled("this power of a `Decimal`")
        if other < 0:
            if not (self._size == 10 and self._exponent == 0 and not self._negative):
                unmodelled("a negative power of a `Decimal`")
            return in_context(False, power_of_ten(other), other)
        if other == 0 and self.is_zero():
            raise decimal.InvalidOperation("zero has no zeroth power")
        exact = self._size**other
        power = in_context(self._negative and other % 2 == 1, exact, self._exponent * other if exact else 0)
        if power._size != exact:
            # Python does not promise the last digit of a power.
            near = abs(some("a power of a Decimal", Fraction, exact))
            assume(lambda: abs(near - power._size) * 10**26 <= power._size or exact * 10**100 < 1)
            assume(lambda: near <= power._size + 1 or exact >= 1)
            return Decimal(0, power._negative, near, some("the exponent of a power", int, self, other))
        return power

    def __radd__(self, other: int) -> Decimal:
        return decimal_Decimal(other) + self

    def __rsub__(self, other: int) -> Decimal:
        return decimal_Decimal(other) - self

    def __rmul__(self, other: int) -> Decimal:
        return decimal_Decimal(other) * self

    def __rtruediv__(self, other: int) -> Decimal:
        return decimal_Decimal(other) / self

    def __rfloordiv__(self, other: int) -> Decimal:
        return decimal_Decimal(other) // self

    def __rmod__(self, other: int) -> Decimal:
        return decimal_Decimal(other) % self

    def __rpow__(self, other: int) -> Decimal:
        unmodelled("a `Decimal` as an exponent")

    def quantize(self, exp: Strict[int | Decimal], rounding: str | None = None) -> Decimal:
        that = decimal_Decimal(exp)
        rounded_whole(exactly(0), False, rounding)
        if (nan := self._nan(that)) is not None:
            return nan
        if self._kind != that._kind:
            raise decimal.InvalidOperation("only one of the numbers is infinite")
        if self._kind:
            return self
        unit = power_of_ten(that._exponent)
        digits = rounded_whole(self._size / unit, self._negative, rounding)
        if digits >= 10**28:
            raise decimal.InvalidOperation("the result has more than 28 digits")
        return Decimal(0, self._negative, unit * digits, that._exponent)

    def to_integral_value(self, rounding: str | None = None) -> Decimal:
        whole = rounded_whole(self._size, self._negative, rounding)
        if self._nan(self) is not None or self._kind:
            return self
        return Decimal(0, self._negative, exactly(whole), max(self._exponent, 0))

    def to_integral(self, rounding: str | None = None) -> Decimal:
        return self.to_integral_value(rounding)

    def normalize(self) -> Decimal:
        if self._nan(self) is not None or self._kind:
            return self
        size = (+self)._size
        return quotient(self._negative, size, 2000 if size else 0)

    def sqrt(self) -> Decimal:
        if self._nan(self) is not None or (self._kind and not self._negative):
            return self
        if self._negative and not self.is_zero():
            raise decimal.InvalidOperation("a negative number has no square root")
        if self._size >= 10**400:
            unmodelled("so large a `Decimal`")
        root = abs(some("the root of a Decimal", Fraction, self._size))
        assume(lambda: root <= self._size + 1 and (root > 0 or self._size * 10**100 < 1))
        return Decimal(0, self._negative, root, some("the exponent of a root", int, self))

    def scaleb(self, other: int) -> Decimal:
        if self._nan(self) is not None or self._kind:
            unmodelled("scaling what is not finite")
        return in_context(self._negative, self._size * power_of_ten(other), self._exponent + other)

    def __round__(self, digits: Strict[int] = 2**63) -> Any:
        if digits == 2**63:
            return half_even(self._finite())
        return self.quantize(Decimal(0, False, power_of_ten(-digits), -digits))

    def __int__(self) -> int:
        return int(self._finite())

    def __trunc__(self) -> int:
        return int(self._finite())

    def __floor__(self) -> int:
        return floor(self._finite())

    def __ceil__(self) -> int:
        return -floor(-self._finite())

    def __float__(self) -> float:
        if self._kind == 3:
            raise ValueError("a signalling NaN is no float")
        size = nearest(self._size) if self._kind == 0 else math.inf if self._kind == 1 else math.nan
        return -size if self._negative else size

    def __str__(self) -> str:
        if not known(self):
            text = some("str of a Decimal", str, self)
            assume(lambda: len(text) > 0 and some("is a Decimal", bool, text))
            return text
        sign = "-" if self._negative else ""
        if self._kind:
            return sign + ["Infinity", "NaN", "sNaN"][self._kind - 1]
        digits = str(floor(self._size / power_of_ten(self._exponent)))
        leading = len(digits) + self._exponent - 1
        if self._exponent > 0 or leading < -6:
            return f"{sign}{digits[0]}{'.' if digits[1:] else ''}{digits[1:]}E{leading:+d}"
        padded = digits.rjust(1 - self._exponent, "0")
        return sign + (f"{padded[: self._exponent]}.{padded[self._exponent :]}" if self._exponent else digits)

    def __format__(self, layout: str) -> str:
        found = (
            pattern_fullmatch(r"([<>^]?\+?(?:[1-9][0-9]?)?)(,?)(?:\.([0-9]))?([f%]?)", 0, layout)
            if known(layout)
            else None
        )
        if not found or (self._kind == 0 and (self._size >= 10**400 or abs(self._exponent) > 2000)):
            unmodelled("this format of a `Decimal`")
        granted("decimal")
        if not (known(self) and self._kind == 0 and not found[1] and found[3] and found[4] == "f"):
            return some("a formatted Decimal", str, self, layout)
        places = int(found[3])
        whole, rest = divmod(half_even(self._size * 10**places), 10**places)
        fraction = "." + str(rest).rjust(places, "0") if places else ""
        return ("-" if self._negative else "") + format(whole, found[2] + "d") + fraction


def shortest_decimal(number: float) -> Decimal:
    """`Decimal(str(number))`, for an unknown float."""
    exact = decimal_Decimal(number)
    size = abs(some("the shortest decimal", Fraction, number))
    assume(
        lambda: exact._kind > 0 or abs(size - exact._size) <= exact._size / 2**52 + min(exact._size, power_of_ten(-323))
    )
    assume(lambda: exact._kind > 0 or size * 2 >= exact._size)
    return Decimal(exact._kind, exact._negative, size, some_between("the shortest exponent", -400, 400, number))


def parsed_decimal(text: str) -> Decimal:
    if (spelt := float_behind(text)) is not None:
        return shortest_decimal(spelt)
    if known(text) and text.isascii() and "_" not in text:
        number = r"([-+]?)(?:(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([-+]?\d+))?|(inf|infinity)|(s?)nan(\d*))"
        found = pattern_fullmatch(number, 2, text.strip())
        if not found:
            raise decimal.InvalidOperation("the text is not a number")
        sign, whole, places, power, endless, signals, payload = found.groups("")
        if payload:
            unmodelled("a NaN with digits")
        if not whole + places:
            return Decimal(1 if endless else 3 if signals else 2, sign == "-", exactly(0), 0)
        exponent = int(power or "0") - len(places)
        return Decimal(0, sign == "-", power_of_ten(exponent) * int(whole + places), exponent)
    is_plain = bool(pattern_fullmatch(r"[-+]?\d+(?:\.\d+)?", 0, text))
    if not is_plain and (text == "" or not some("is a Decimal", bool, text)):
        raise decimal.InvalidOperation("the text is not a number")
    kind = 0 if is_plain else some_between("the kind of a Decimal", 0, 3, text)
    is_negative = "-" in text and some("the sign of a Decimal", bool, text)
    size = abs(some("the size of a Decimal", Fraction, text))
    return Decimal(kind, is_negative, size, some("the exponent of a Decimal", int, text))


def decimal_Decimal(value: float | str | Decimal | None = 0) -> Decimal:
    if value is None:
        raise TypeError("`None` is not a number")
    if isinstance(value, Decimal):
        return value
    if isinstance(value, int):
        return Decimal(0, value < 0, exactly(abs(value)), 0)
    granted("decimal")
    if isinstance(value, str):
        return parsed_decimal(value)
    if math.isnan(value):
        return Decimal(2, False, exactly(0), 0)
    if math.isinf(value):
        return infinity(value < 0)
    size = abs(exactly(value))
    places = size.denominator.bit_length() - 1 if known(value) else some_between("binary places", 0, 1074, value)
    return Decimal(0, math.copysign(1.0, value) < 0, size, -places)
