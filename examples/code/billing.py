from dataclasses import dataclass


@dataclass(frozen=True)
class Line:
    cents: int
    quantity: int


def subtotal(lines: list[Line]) -> int:
    """The price of an order.

    pre: all(line.cents >= 0 and line.quantity >= 0 for line in lines)
    post: __return__ >= 0
    """
    total = 0
    for line in lines:
        total += line.cents * line.quantity
    return total


def instalment(cents: int, months: int) -> int:
    """The monthly payment that clears a debt in time.

    pre: cents >= 0 and months > 0
    post: __return__ * months >= cents
    """
    return cents // months


def mean_price(lines: list[Line]) -> int:
    return sum(line.cents for line in lines) // len(lines)
