"""Prints COUNT mutants of the solutions on standard input, each as a JSON list of its text and SymPy's judgement.

A solution is one line, with ` | ` between its steps. `[...]` is an equation that it sets up, `{...}` is a claim, and
`{= ...}` is the value of the expression before. A mutant has one digit, sign, operator or relation of a claim changed.
The judgement is `false` if a solution of the equations breaks a claim, `original`, or `open`.
"""

import functools
import itertools
import json
import operator
import random
import re
import sys

try:
    import sympy
    from sympy.parsing import sympy_parser as parsing
except ImportError:
    print("missing")
    sys.exit()

RELATIONS = {"<=": operator.le, ">=": operator.ge, "=": operator.eq, "<": operator.lt, ">": operator.gt}
MARKED = re.compile(r"\{(.*?)\}|\[(.*?)\]")
GRID = [sympy.Rational(top, 7) for top in (3, -13, 10, 22, -6, 34, -29, -200, 90)]


@functools.cache
def value(text):
    rules = (
        *parsing.standard_transformations,
        parsing.implicit_multiplication,
        parsing.convert_xor,
        parsing.rationalize,
    )
    names = {"frac": sympy.Lambda(sympy.symbols("top bottom"), sympy.sympify("top / bottom")), "ln": sympy.log}
    return parsing.parse_expr(text, names, rules)


def links(chain):
    parts = re.split(r" (<=|>=|=|<|>) ", chain)
    return [(value(left), sign, value(right)) for left, sign, right in zip(parts[::2], parts[1::2], parts[2::2])]


def breaks(link, point):
    """Whether the link is false at the point, by more than rounding to a decimal place would explain."""
    left, sign, right = link
    gap = sympy.N((left - right).subs(point), 30)
    if not gap.is_real:
        return False
    if sign == "=":
        return abs(gap) > (1e-20 if right.is_integer or not right.is_Rational else 0.05)
    return not RELATIONS[sign](gap if abs(gap) > 1e-20 else 0, 0)


@functools.cache
def points(premises, letters):
    known = [link for premise in premises for link in links(premise)]
    equations = [left - right for left, sign, right in known if sign == "="]
    found = []
    for solution in sympy.solve(equations, dict=True) if equations else [{}]:
        free = sorted(set(map(sympy.Symbol, letters)) - set(solution), key=str)
        for turn in range(len(GRID) if free else 1):
            point = dict(zip(free, itertools.cycle(GRID[turn:] + GRID[:turn])))
            found.append(point | {letter: formula.subs(point) for letter, formula in solution.items()})
    return [point for point in found if not any(breaks(link, point) for link in known)]


def is_false(solution):
    premises, claims = [], []
    for claim, premise in MARKED.findall(solution):
        premises += [premise] * bool(premise)
        claims += [f"{claims.pop()} {claim}" if claim.startswith("=") else claim] * bool(claim)
    letters = "".join(sorted(set(re.findall(r"(?<![a-z])[a-z](?![a-z])", " ".join(premises + claims)))))
    return any(
        all(any(breaks(link, point) for link in links(option)) for option in claim.split(" or "))
        for claim in claims
        for point in points(tuple(premises), letters)
    )


def mutated(solution):
    claim = random.choice([found for found in MARKED.finditer(solution) if found[1]])
    spot = random.choice(list(re.finditer(r"\d|[-+*/<>]|(?<= )=", claim[1])))
    swaps = {
        "-": ["+"],
        "+": ["-", "*"],
        "*": ["+", "/"],
        "/": ["*"],
        "<": [">", "="],
        ">": ["<", "="],
        "=": ["<", ">"],
    }
    new = random.choice(swaps.get(spot[0], "123456789"))
    return solution[: claim.start(1) + spot.start()] + new + solution[claim.start(1) + spot.end() :]


def called(text, name, write):
    """The text with each call of `name` rewritten from its arguments."""
    inner = r"((?:[^(),]|\((?:[^()]|\([^()]*\))*\))+)"
    return re.sub(rf"{name}\({inner}(?:, {inner})?\)", lambda call: write(*filter(None, call.groups())), text)


def plain(text):
    bracketed = lambda part: part if part.isalnum() else f"({part})"
    text = called(text, "frac", lambda top, bottom: f"{bracketed(top)}/{bracketed(bottom)}")
    return re.sub(r"(?<=[\d)]) (?=sqrt|pi|ln|sin|cos)", "*", re.sub(r"(?<=[a-z\d]) (?=[a-z]\b)(?<!or )", "*", text))


def unicode(text):
    for old, new in [(" * ", " × "), (" / ", " ÷ "), ("-", "−"), ("^2", "²"), ("sqrt", "√"), ("pi", "π"), ("*", "·")]:
        text = plain(text).replace(old, new)
    return text


def latex(text):
    text = called(text, "frac", lambda top, bottom: rf"\frac{{{top}}}{{{bottom}}}")
    text = called(called(text, "sqrt", lambda of: rf"\sqrt{{{of}}}"), r"\^", lambda power: f"^{{{power}}}")
    return re.sub(r"\b(pi|ln|sin|cos)\b", r"\\\1", text).replace("*", r"\cdot").replace(" or ", r" \text{ or } ")


def aligned(text):
    first, *rest = latex(text).split(" = ")
    body = first + "".join(" \\\\\n" * bool(at) + f" &= {side}" for at, side in enumerate(rest))
    return f"\n\\begin{{align*}}\n{latex(text) if 'or' in text else body}\n\\end{{align*}}\n"


STYLES = [
    plain,
    unicode,
    lambda text: f"**{unicode(text)}**",
    lambda text: f"`{plain(text)}`",
    lambda text: f"${latex(text)}$",
    lambda text: rf"\( {latex(text)} \)",
    lambda text: f"\n\\[\n{latex(text)}\n\\]\n",
    lambda text: f"\n$${latex(text)}$$\n",
    aligned,
]


def written(solution, style):
    steps = [MARKED.sub(lambda found: style(found[0][1:-1].removeprefix("= ")), step) for step in solution.split(" | ")]
    return re.sub(r"\n[.,] ?", "\n", "\n".join(steps))


random.seed(1)
solutions = sys.stdin.read().splitlines()
for solution in solutions:
    assert not is_false(solution), solution
    for style in STYLES:
        print(json.dumps([written(solution, style), "original"]))
for solution in itertools.islice(itertools.cycle(solutions), int(sys.argv[1])):
    mutant = mutated(solution)
    print(json.dumps([written(mutant, random.choice(STYLES)), "false" if is_false(mutant) else "open"]))
