"""The rules of the prelude, and what `library/primitives.rs` does for it.

All files share one namespace, so only one of them may import a name that is a base. A function's name says what it states:

| name | states |
|---|---|
| `os_path_join`, `builtins_bytes` | The function or class at that path. |
| `constant_os_sep` | The value at that path. |
| `method_str_encode` | A method of a built-in type. |
| `further_str_split` | Those calls of it that `library/text.rs` does not model. |

A class in `program/standard.rs` declares its fields, and a call of it here takes their values unchecked. It states
every operator that the real class has. `_order` gives a number with the sign of a comparison, and `_items` a tuple.

A parameter that can be passed by keyword has its name in the library. One annotated with `None`, `bool`, `int`, `float`,
`str` and such classes gets a value of one of them, and for any other the call is not modelled. An iterator comes as a
tuple, unless the function takes an `object`. The argument of an exception says what went wrong, and is no message.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, NoReturn, TypeVar

if TYPE_CHECKING:
    from .numeric import Fraction

T = TypeVar("T")

Strict = Annotated[T, "Python raises `TypeError` for any other built-in value."]
Lazy = Annotated[list[Any], "An iterator, which reads its arguments as it goes."]
Eager = Annotated[list[Any], "An iterator that has read its arguments."]


def primitive(function: T) -> T:
    return function


@primitive
def known(*values: object) -> bool:
    """Whether all of them are constants, as they are in a replay."""
    raise NotImplementedError


@primitive
def is_unbounded(items: object) -> bool:
    """Whether a loop over the sequence would need an invariant."""
    raise NotImplementedError


@primitive
def float_behind(text: str) -> float | None:
    """The unknown float of which the text is the `str`, if it is one."""
    raise NotImplementedError


@primitive
def is_left_out(value: object) -> bool:
    """Whether it is the default `...`."""
    raise NotImplementedError


@primitive
def unmodelled(what: str) -> NoReturn:
    """Gives up on this path."""
    raise NotImplementedError


@primitive
def granted(what: str) -> None:
    """Lists an assumption."""
    raise NotImplementedError


@primitive
def some(name: str, of: type[T], *arguments: object) -> T:
    """The unknown function `name` of `arguments`. Without any, a new unknown. No counterexample depends on it."""
    raise NotImplementedError


@primitive
def some_between(name: str, low: int, high: int, *arguments: object) -> int:
    """The same, for an integer from `low` to `high`."""
    raise NotImplementedError


@primitive
def some_document() -> Any:
    """Anything that JSON can spell."""
    raise NotImplementedError


@primitive
def assume(fact: Callable[[], object]) -> None:
    """Tells a proof what is true of the real results behind some unknowns."""
    raise NotImplementedError


@primitive
def each_kind(function: Callable[..., T], value: object, *rest: object) -> T:
    """Calls `function` on each kind of value that `value` may be. It may recurse on the parts of that value."""
    raise NotImplementedError


@primitive
def like(model: T, text: str) -> T:
    """A path of the same class as `model`."""
    raise NotImplementedError


@primitive
def part(text: str, start: int, end: int) -> str:
    """`text[start:end]`, for positions within the text."""
    raise NotImplementedError


@primitive
def byte_at(text: str, position: int) -> int:
    """A `bytes` is held as the text with those codes."""
    raise NotImplementedError


@primitive
def bytes_of(text: str) -> tuple[int, ...]:
    raise NotImplementedError


@primitive
def text_of(codes: list[int]) -> str:
    raise NotImplementedError


@primitive
def digest(algorithm: str, data: str) -> str | None:
    """The digest, if the data is a constant and the algorithm is one that can be run."""
    raise NotImplementedError


@primitive
def known_date(ordinal: int) -> tuple[int, int, int]:
    raise NotImplementedError


@primitive
def exactly(number: float | Fraction) -> Fraction:
    """The value of a finite number."""
    raise NotImplementedError


@primitive
def nearest(number: Fraction) -> float:
    """It is infinite if the number is too large."""
    raise NotImplementedError


@primitive
def floor(number: Fraction) -> int:
    raise NotImplementedError


@primitive
def denominator(number: Fraction) -> int:
    raise NotImplementedError


@primitive
def pattern_names(source: str, flags: int) -> tuple[str | None, ...]:
    """The name of each group. Like the others, it raises for a pattern that is not valid."""
    raise NotImplementedError


@primitive
def pattern_escaped(text: str) -> str:
    """`re.escape`, in a form that a pattern can be made of."""
    raise NotImplementedError


@primitive
def pattern_widths(source: str, flags: int) -> tuple[int, int | None]:
    """No match is shorter, or longer."""
    raise NotImplementedError


@primitive
def pattern_takes(source: str, flags: int, letter: str) -> bool:
    """Whether the letter is sure to be in a match wherever it stands."""
    raise NotImplementedError


@primitive
def pattern_match(source: str, flags: int, text: str) -> Any:
    raise NotImplementedError


@primitive
def pattern_fullmatch(source: str, flags: int, text: str) -> Any:
    raise NotImplementedError


@primitive
def pattern_search(source: str, flags: int, text: str) -> Any:
    raise NotImplementedError


@primitive
def pattern_matches(source: str, flags: int, text: str) -> tuple[Any, ...]:
    raise NotImplementedError
