"""`Fraction`, and what `library/math.rs` leaves of `math` and of rounding."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .decimals import Decimal
from .primitives import (
    Strict,
    assume,
    denominator,
    exactly,
    floor,
    known,
    nearest,
    pattern_fullmatch,
    some,
    unmodelled,
)


def finite(number: float) -> Fraction:
    if isinstance(number, float) and math.isnan(number):
        raise ValueError("NaN has no exact value")
    if isinstance(number, float) and math.isinf(number):
        raise OverflowError("infinity has no exact value")
    return exactly(number)


def half_even(number: Fraction) -> int:
    below = floor(number)
    twice_rest = (number - below) * 2
    return below + 1 if twice_rest > 1 or (twice_rest == 1 and below % 2 == 1) else below


def power_of_ten(exponent: int) -> Fraction:
    if not known(exponent) or abs(exponent) > 2000:
        unmodelled("this power of ten")
    return exactly(10**exponent) if exponent >= 0 else exactly(1) / 10**-exponent


@dataclass
class Fraction:
    """`library/fractions.rs` has its arithmetic and order with other rationals, so here the other operand is a float."""

    _value: Fraction

    @property
    def numerator(self) -> int:
        return floor(self * denominator(self))

    @property
    def denominator(self) -> int:
        return denominator(self)

    def __bool__(self) -> bool:
        return self != 0

    def __neg__(self) -> Fraction:
        negated: Fraction = 0 - self
        return negated

    def __pos__(self) -> Fraction:
        return self

    def __abs__(self) -> Fraction:
        return -self if self < 0 else self

    def __float__(self) -> float:
        if abs(self) >= 2**1024 - 2**970:
            raise OverflowError("a fraction is too large for a float")
        return nearest(self)

    def __floor__(self) -> int:
        return floor(self)

    def __ceil__(self) -> int:
        return -floor(-self)

    def __trunc__(self) -> int:
        return -floor(-self) if self < 0 else floor(self)

    def __int__(self) -> int:
        return self.__trunc__()

    def __round__(self, digits: int | None = None) -> Any:
        if digits is None:
            return half_even(self)
        return exactly(half_even(self * power_of_ten(digits))) / power_of_ten(digits)

    def _order(self, other: float) -> int:
        if not math.isfinite(other):
            unmodelled("ordering a fraction and a float that is not finite")
        return -1 if self < exactly(other) else int(self > exactly(other))

    def _equals(self, other: float) -> bool:
        return math.isfinite(other) and self == exactly(other)

    def __add__(self, other: float | Fraction) -> Any:
        return float(self) + other

    def __radd__(self, other: float) -> Any:
        return other + float(self)

    def __sub__(self, other: float | Fraction) -> Any:
        return float(self) - other

    def __rsub__(self, other: float) -> Any:
        return other - float(self)

    def __mul__(self, other: float | Fraction) -> Any:
        return float(self) * other

    def __rmul__(self, other: float) -> Any:
        return other * float(self)

    def __truediv__(self, other: float | Fraction) -> Any:
        return float(self) / other

    def __rtruediv__(self, other: float) -> Any:
        return other / float(self)

    def __floordiv__(self, other: float | Fraction) -> Any:
        return float(self) // other

    def __rfloordiv__(self, other: float) -> Any:
        return other // float(self)

    def __mod__(self, other: float | Fraction) -> Any:
        return float(self) % other

    def __rmod__(self, other: float) -> Any:
        return other % float(self)

    def __pow__(self, other: Any) -> Any:
        if not (isinstance(other, int) and known(other) and abs(other) <= 64):
            unmodelled("this power of a fraction")
        power = exactly(1)
        for _ in range(abs(other)):
            power *= self
        return power if other >= 0 else 1 / power

    def __rpow__(self, other: Any) -> Any:
        unmodelled("a fraction as an exponent")

    def __str__(self) -> str:
        return f"{self.numerator}/{self.denominator}" if self.denominator > 1 else str(self.numerator)

    if TYPE_CHECKING:

        def __eq__(self, other: object) -> bool: ...
        def __lt__(self, other: Any) -> bool: ...
        def __le__(self, other: Any) -> bool: ...
        def __gt__(self, other: Any) -> bool: ...
        def __ge__(self, other: Any) -> bool: ...


def fractions_Fraction(
    numerator: Strict[float | str | Fraction | Decimal] = 0, denominator: Strict[int | Fraction | None] = None
) -> Any:
    if denominator is not None:
        if not isinstance(numerator, (int, Fraction)):
            raise TypeError("both parts of a fraction must be rational")
        return exactly(numerator) / exactly(denominator)
    if isinstance(numerator, Decimal):
        return numerator._finite()
    if not isinstance(numerator, str):
        return numerator if isinstance(numerator, Fraction) else finite(numerator)
    found = pattern_fullmatch(r"([-+]?[0-9]+)(?:/([0-9]+)|\.([0-9]+))?", 0, numerator) if known(numerator) else None
    if found:
        return exactly(int(found[1] + (found[3] or ""))) / int(found[2] or "1" + "0" * len(found[3] or ""))
    if not any(it.isdecimal() for it in numerator) or not some("is a fraction", bool, numerator):
        raise ValueError("the text is not a fraction")
    if "/" in numerator and some("has a zero denominator", bool, numerator):
        raise ZeroDivisionError("division by zero")
    return some("Fraction", Fraction, numerator)


@dataclass
class Complex:
    """Of its arithmetic, only sums and the type of a product are known."""

    real: float
    imag: float

    def __bool__(self) -> bool:
        return self.real != 0 or self.imag != 0

    def _equals(self, other: Any) -> bool:
        if not isinstance(other, (int, float)):
            unmodelled("this comparison of a complex number")
        return bool(self.imag == 0 and self.real == other)

    def __abs__(self) -> float:
        if abs(self.real) > 1e300 or abs(self.imag) > 1e300:
            unmodelled("so large a complex number")
        return math.hypot(self.real, self.imag)

    def __neg__(self) -> Complex:
        return Complex(-self.real, -self.imag)

    def __pos__(self) -> Complex:
        return self

    def _combined(self, other: float | Fraction | Complex) -> Complex:
        if not isinstance(other, Complex):
            float(other)
        return Complex(some("a real part", float), some("an imaginary part", float))

    def __add__(self, other: float | Fraction | Complex) -> Complex:
        return self._combined(other)

    def __radd__(self, other: float | Fraction) -> Complex:
        return self._combined(other)

    def __sub__(self, other: float | Fraction | Complex) -> Complex:
        return self._combined(other)

    def __rsub__(self, other: float | Fraction) -> Complex:
        return self._combined(other)

    def __mul__(self, other: float | Fraction | Complex) -> Complex:
        return self._combined(other)

    def __rmul__(self, other: float | Fraction) -> Complex:
        return self._combined(other)

    def __truediv__(self, other: float | Fraction | Complex) -> Complex:
        if not (other if isinstance(other, Complex) else float(other)):
            raise ZeroDivisionError("division by zero")
        return self._combined(other)

    def __rtruediv__(self, other: Any) -> Complex:
        unmodelled("dividing by a complex number")

    def __pow__(self, other: Any) -> Complex:
        unmodelled("a power of a complex number")

    def __rpow__(self, other: Any) -> Complex:
        unmodelled("a complex exponent")


def builtins_complex(real: float | Complex = 0.0, imag: float | Complex = 0.0) -> Complex:
    if isinstance(real, Complex):
        return real._combined(imag)
    return imag._combined(real) if isinstance(imag, Complex) else Complex(float(real), float(imag))


def complex_power(base: float, exponent: float) -> Complex:
    """A negative number to a power that is not whole."""
    if not (0.0 < exponent < 1.0 or (1e-50 <= -base <= 1e50 and abs(exponent) <= 5.0)):
        unmodelled("so large a complex power")
    return Complex(
        some("the real part of a power", float, base, exponent), some("its imaginary part", float, base, exponent)
    )


def cmath_phase(z: float | Complex, /) -> float:
    real, imag = (z.real, z.imag) if isinstance(z, Complex) else (float(z), 0.0)
    # The C library may report an underflow, which Python before 3.13 takes for an overflow.
    if imag != 0 and abs(imag) < abs(real) * 1e-300 and math.isfinite(real):
        unmodelled("so small a phase")
    return math.atan2(imag, real)


def cmath_polar(z: float | Complex, /) -> tuple[float, float]:
    return abs(z if isinstance(z, Complex) else float(z)), cmath_phase(z)


def rounded_float(number: float, digits: int) -> float:
    """`round`, where the digits are not a small constant."""
    if not math.isfinite(number) or digits > 323:
        return number
    if digits < 0 and abs(number) > 1e307:
        unmodelled("rounding so large a float to tens")
    if known(number, digits):
        unit = power_of_ten(max(digits, -400))
        return math.copysign(nearest(exactly(half_even(exactly(number) * unit)) / unit), number)
    result = some("round", float, number, digits)
    assume(lambda: math.isfinite(result) and (result >= 0.0 if number >= 0.0 else result <= 0.0))
    assume(lambda: digits < 0 or number - 1.0 <= result <= number + 1.0)
    return result


def large_logarithm(name: str, number: int) -> float:
    """Of an integer that may be too large for a float. Memory limits its bits."""
    if number < 0:
        raise ValueError("an argument is outside the domain of a `math` function")
    logarithm = some("a large logarithm", float, name, number)
    assume(lambda: 300.0 <= logarithm <= 1e22)
    return logarithm


def math_perm(n: Strict[int], k: Strict[int | None] = None, /) -> int:
    if k is None:
        return math.factorial(n)
    ways = math.comb(n, k)
    return ways * math.factorial(k) if ways else 0


def as_float(number: Any) -> float:
    if isinstance(number, str):
        raise TypeError("a number is needed")
    if not isinstance(number, (int, float)):
        unmodelled("such a number")
    return float(number)


def math_fsum(numbers: Any, /) -> float:
    terms = [as_float(it) for it in numbers]
    if math.inf in terms and -math.inf in terms and all(not 1e280 < abs(it) < math.inf for it in terms):
        raise ValueError("the sum has both infinities")
    if not all(abs(it) <= 1e280 for it in terms):
        if known(terms) and len(terms) == 2 and all(math.isfinite(it) for it in terms) and math.isinf(sum(terms)):
            raise OverflowError("a sum is too large for a float")
        unmodelled("`fsum` of such floats")
    if known(terms) and any(terms):
        return nearest(sum([exactly(it) for it in terms], exactly(0)))
    total = some("math.fsum", float, terms) if terms else 0.0
    assume(lambda: abs(total) <= 1e300 and (total >= 0.0 or any(it < 0.0 for it in terms)))
    return total


def math_dist(p: Any, q: Any, /) -> float:
    if not isinstance(p, (list, tuple)) or not isinstance(q, (list, tuple)):
        unmodelled("the distance between these values")
    if len(p) != len(q):
        raise ValueError("the points differ in their dimensions")
    are_numbers = all([math.isfinite(it) for it in (*p, *q)])  # noqa: C419
    length = some("math.dist", float, p, q)
    assume(lambda: not are_numbers or length >= 0.0)
    return length


def math_gamma(x: Strict[float], /) -> float:
    number = float(x)
    if number == -math.inf or (number <= 0 and number.is_integer()):
        raise ValueError("an argument is outside the domain of a `math` function")
    if 172.0 <= number < math.inf:
        raise OverflowError("a result is too large for a float")
    if 171.0 < number < 172.0 or abs(number) < 1e-300:
        unmodelled("`gamma` so near to an overflow")
    value = some("math.gamma", float, number)
    assume(lambda: not 0.0 < number <= 171.0 or 0.8 <= value <= 1e308)
    return value


def math_modf(x: Strict[float], /) -> tuple[float, float]:
    number = float(x)
    if not math.isfinite(number):
        return math.copysign(0.0, number) if math.isinf(number) else number, number
    whole = math.copysign(float(math.trunc(number)), number)
    return math.copysign(number - whole, number), whole


def added_up(items: tuple[Any, ...], total: Any) -> Any:
    """`sum`, over any number of values that are not built in."""
    for item in items:
        total = total + item
    return total
