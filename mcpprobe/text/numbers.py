"""JSON numbers that keep their digits, and compare by them."""

import operator
from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from typing import Any, Self

_FLOATS_SKIP_INTEGERS = 2.0**53
_LONGEST_PLAIN_INTEGER = 100


class HugeExponent(ValueError):
    def __init__(self) -> None:
        super().__init__("a number's exponent is beyond 10^18")


def _exactly(compare: Callable[[Decimal, Decimal], bool]) -> Callable[[float, object], Any]:
    def method(number: float, other: object) -> Any:
        if not isinstance(other, (int, float)):
            return NotImplemented
        return compare(exact(number), exact(other))

    return method


class ExactNumber(float):
    """A number that a float would write or compare differently, such as 1.10 or 1e400.

    Arithmetic on it is a float's.
    """

    __slots__ = ("decimal", "spelling")
    decimal: Decimal
    spelling: str

    def __new__(cls, spelling: str) -> Self:
        number = super().__new__(cls, spelling)
        number.spelling = spelling
        try:
            number.decimal = Decimal(spelling)
        except InvalidOperation:
            raise HugeExponent from None
        return number

    def __repr__(self) -> str:
        return self.spelling

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (self.spelling,)

    def __hash__(self) -> int:
        """Hash as the int or float that it equals."""
        return hash(self.decimal) if self.is_integer() else super().__hash__()

    def __bool__(self) -> bool:
        return bool(self.decimal)

    def is_integer(self) -> bool:
        return self.decimal == self.decimal.to_integral_value()

    __eq__ = _exactly(operator.eq)
    __ne__ = _exactly(operator.ne)
    __lt__ = _exactly(operator.lt)
    __le__ = _exactly(operator.le)
    __gt__ = _exactly(operator.gt)
    __ge__ = _exactly(operator.ge)


def read(spelling: str) -> float:
    """A JSON number that has a fraction or an exponent."""
    number = float(spelling)
    if repr(number) == spelling and abs(number) < _FLOATS_SKIP_INTEGERS:
        return number
    return ExactNumber(spelling)


def exact(number: float) -> Decimal:
    """The number as it was written: 0.1 is a tenth."""
    if isinstance(number, ExactNumber):
        return number.decimal
    return Decimal(repr(number) if isinstance(number, float) else number)


def shortest(number: float) -> str:
    """One spelling for equal numbers, which stays short for 1e999999999."""
    decimal = exact(number)
    if not decimal or not decimal.is_finite():
        return repr(number) if decimal else "0"
    sign, digits, exponent = decimal.as_tuple()
    significant = "".join(map(str, digits)).rstrip("0")
    exponent = int(exponent) + len(digits) - len(significant)
    trimmed = Decimal(f"{'-' * sign}{significant}e{exponent}")
    is_plain = exponent >= 0 and trimmed.adjusted() < _LONGEST_PLAIN_INTEGER
    return format(trimmed, "f" if is_plain else "g")
