"""The stated limits on sizes, checked before memory is taken."""

from numbers import Integral

from fem_flow.core.errors import InputError, LimitError

MAX_CELLS = 2_000_000
MAX_VERTICES = 2_000_000
MAX_POINTS = 500_000_000


def checked_count(name: str, value: object, most: int, least: int = 1) -> int:
    """`value` as an int, if it is a whole number from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    if int(value) > most:
        raise LimitError(f"{name} is {int(value):,}, past the limit of {most:,}. Ask for less, or split the job.")
    return int(value)
