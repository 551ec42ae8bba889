"""Checks on the scalar arguments of walks and certificates."""

from math import inf
from numbers import Real

import numpy as np

from fem_flow.core.errors import InputError


def checked_flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def checked_positive(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < inf:
        raise InputError(f"{name} must be a positive, finite number, not {value!r}.")
    return float(value)
