# ruff: noqa: F821
"""Numbers and `math`."""

from typing import Any

Value = Any
_find: Value
_fixed: Value
_float: Value
_floor: Value
_int: Value
_lower: Value
_number: Value
_parse: Value
_raise: Value
_require: Value
_sqrt: Value


def py_abs(x: Value, /) -> Value:
    return 0 - x if _number(x) <= 0 else +x


def py_divmod(a: Value, b: Value, /) -> Value:
    _require(not isinstance(a, float) or a != 0)
    return _number(a) // _number(b), a % b


def py_pow(a: Value, b: Value, /) -> Value:
    return a**b


def py_int(x: Value = 0, base: Value = ..., /) -> Value:
    if not isinstance(x, str):
        _require(base is ...)
        return (_floor(x) if x >= 0 else -_floor(-x)) if isinstance(x, float) else _int(x)
    base = 10 if base is ... else _int(base)
    text = _lower(x.strip())
    _require("_" not in text and 2 <= base <= 36 and (base == 10 or text.lstrip("+-")[:2] not in ("0x", "0b", "0o")))
    digits, total = text[1:] if text[:1] in ("+", "-") else text, 0
    for letter in digits or "?":
        digit = _find("0123456789abcdefghijklmnopqrstuvwxyz"[:base], letter)
        if digit < 0:
            _raise(ValueError)
        total = total * base + digit
    return -total if text[0] == "-" else total


def py_float(x: Value = 0.0, /) -> Value:
    if not isinstance(x, str):
        return _float(x)
    if not any(letter in "0123456789n" for letter in _lower(x)):
        _raise(ValueError)
    return _parse(x)


def py_round(x: Value, digits: Value = None, /) -> Value:
    if not isinstance(_number(x), float):
        _require(digits is None or _int(digits) >= 0)
        return +x
    return int(_fixed(x, 0)) if digits is None else _parse(_fixed(x, _int(digits)))


def _digits(n: Value, base: Value) -> Value:
    text = ""
    while n or not text:
        text = "0123456789abcdef"[n % base] + text
        n //= base
    return text


def py_bin(n: Value, /) -> Value:
    return ("-0b" if _int(n) < 0 else "0b") + _digits(abs(n), 2)


def py_hex(n: Value, /) -> Value:
    return ("-0x" if _int(n) < 0 else "0x") + _digits(abs(n), 16)


def py_int_bit_length(n: Value, /) -> Value:
    return len(_digits(abs(n), 2)) if _int(n) else 0


def py_float_is_integer(x: Value, /) -> Value:
    return _floor(x) == x


def py_math_floor(x: Value, /) -> Value:
    return _floor(x) if isinstance(x, float) else _int(x)


def py_math_ceil(x: Value, /) -> Value:
    return -py_math_floor(-_number(x))


def py_math_sqrt(x: Value, /) -> Value:
    return _raise(ValueError) if _float(x) < 0 else _sqrt(_float(x))


def py_math_isqrt(n: Value, /) -> Value:
    _require(0 <= _int(n) < 2**50)
    return _floor(_sqrt(_float(n)))


def py_math_fabs(x: Value, /) -> Value:
    return abs(_float(x))


def py_math_isnan(x: Value, /) -> Value:
    return _float(x) != x


def py_math_isinf(x: Value, /) -> Value:
    return abs(_float(x)) == 1e999


def py_math_pow(a: Value, b: Value, /) -> Value:
    _require(_float(a) != 0 or _float(b) >= 0)
    return _float(a) ** _float(b)


def py_math_gcd(a: Value, b: Value, /) -> Value:
    a, b = abs(_int(a)), abs(_int(b))
    while b:
        a, b = b, a % b
    return a


def py_math_factorial(n: Value, /) -> Value:
    return _raise(ValueError) if _int(n) < 0 else py_math_prod(range(1, n + 1))


def py_math_comb(n: Value, k: Value, /) -> Value:
    if _int(n) < 0 or _int(k) < 0:
        _raise(ValueError)
    return py_math_prod(range(n - k + 1, n + 1)) // py_math_factorial(k) if k <= n else 0


def py_math_prod(items: Value, /) -> Value:
    total = 1
    for item in items:
        total = total * item
    return total
