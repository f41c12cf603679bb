"""Prints seeded claims about integrals, limits, series and matrices, each with whether it is true."""

import json
import random
import sys

try:
    import mpmath
    import sympy as s
except ImportError:
    print("missing")
    sys.exit()

rng = random.Random(7)
x, k = s.symbols("x k")


def latex(value):
    return s.latex(value, ln_notation=True, mat_delim="(", inv_trig_style="full")


def function():
    a, b = rng.choice([1, 2, 3, -1, -2]), rng.randint(-2, 2)
    inner = rng.choice([x, a * x + b, x**2 + b])
    outer = [inner**2, inner**3, 1 / inner, inner**-2, s.sqrt(inner), s.exp(inner), s.log(inner), s.sin(inner)]
    return rng.choice([1, 2, -3, s.Rational(1, 2)]) * rng.choice([*outer, s.cos(inner), s.atan(inner), s.tan(inner)])


def is_real(value):
    return value.is_finite and value.is_real


def integral():
    """The difference of a primitive, which is wrong across a pole."""
    primitive, lower = function() + rng.choice([0, function()]), rng.randint(-2, 2)
    upper, body = lower + rng.randint(1, 3), primitive.diff(x)
    value = primitive.subs(x, upper) - primitive.subs(x, lower)
    try:
        area, error = mpmath.quad(s.lambdify(x, body, "mpmath"), mpmath.linspace(lower, upper, 7), error=True)
    except ZeroDivisionError:
        area, error = 0, 1
    exists = is_real(value) and error < 1e-5 * (1 + abs(area)) and abs(area - value.n()) < 1e-4 * (1 + abs(area))
    return (rf"\int_{{{lower}}}^{{{upper}}} \left({latex(body)}\right) \, dx", value if is_real(value) else 1, exists)


def antiderivative():
    primitive = function() * rng.choice([1, x])
    return (rf"\int \left({latex(primitive.diff(x))}\right) \, dx", primitive, True)


def limit():
    point, above, below = rng.choice([0, 1, -1, s.oo]), function(), function()
    if point != s.oo:
        above, below = (f - f.subs(x, point) if is_real(f.subs(x, point)) else f for f in (above, below))
    elif not (above / below).is_rational_function(x):
        return limit()
    left, right = (s.limit(above / below, x, point, side) for side in "-+")
    exists = bool(left == right and is_real(left))
    if (above / below).has(s.sqrt(x**2)):
        return limit()  # SymPy gets some of these wrong.
    return (rf"\lim_{{x \to {latex(point)}}} \frac{{{latex(above)}}}{{{latex(below)}}}", right if exists else 1, exists)


def series():
    """The usual formula, which is wrong for a ratio above 1."""
    ratio, first = s.Rational(rng.randint(1, 5), rng.choice([7, 6, 6])) * rng.choice([1, 1, 5]), rng.randint(0, 3)
    text = rf"\sum_{{k={first}}}^{{\infty}} 3 \left({latex(ratio)}\right)^k"
    return (text, 3 * ratio**first / (1 - ratio), ratio < 1)


def matrix():
    size = rng.randint(2, 3)
    a, b = (s.Matrix(size, size, lambda *_: rng.randint(-5, 5)) for _ in "ab")
    u, v = a.col(0), b.col(0)
    show = lambda m: latex(m).replace(r"\left(\begin{", r"\begin{p").replace(r"{matrix}\right)", "{pmatrix}")
    claims = [(show(a) + show(b), a * b), (show(a) + show(v), a * v), (show(a) + "^3", a**3)]
    claims += [(r"\det " + show(a), a.det()), (show(a).replace("pmatrix", "vmatrix"), a.det())]
    claims += [(show(u) + r" \cdot " + show(v), u.dot(v))]
    claims += [(show(u) + r" \times " + show(v), u.cross(v))] if size == 3 else []
    claims += [(show(a) + "^{-1}", a.inv())] if a.det() else []
    return (*rng.choice(claims), True)


for at in range(int(sys.argv[1])):
    kind = [integral, antiderivative, limit, series, matrix][at % 5]
    text, value, exists = kind()
    slip = s.eye(*value.shape) if isinstance(value, s.Matrix) else x if kind is antiderivative else 1
    for claimed, is_true in [(value, exists), (value + slip, False)]:
        tail = " + C" if kind is antiderivative else ""
        print(json.dumps([kind.__name__, f"${text} = {latex(claimed)}{tail}$", bool(is_true)]))
