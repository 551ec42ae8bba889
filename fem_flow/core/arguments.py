"""Checks on scalar arguments, and the stated limits on sizes, which are checked before memory is taken."""

from math import inf
from numbers import Integral, Real

from fem_flow.core.errors import InputError, LimitError

MAX_CELLS = 2_000_000
MAX_VERTICES = 2_000_000
MAX_POINTS = 500_000_000
METHODS = ("uniform", "sobol", "halton", "blue-noise")


def checked_count(name: str, value: object, most: int, least: int = 1) -> int:
    """`value` as an int, if it is a whole number from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    if int(value) > most:
        raise LimitError(f"{name} is {int(value):,}, past the limit of {most:,}. Ask for less, or split the job.")
    return int(value)


def checked_flag(name: str, value: object) -> bool:
    import numpy as np  # --help loads this module, and must not load NumPy

    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def checked_positive(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < inf:
        raise InputError(f"{name} must be a positive, finite number, not {value!r}.")
    return float(value)


def checked_time(t: object) -> float:
    if not (isinstance(t, Real) and 0 <= float(t) <= 1):
        raise InputError(f"t must be a number from 0 to 1, not {t!r}.")
    return float(t)
