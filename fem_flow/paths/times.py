"""Times along a path, which runs from t = 0 to t = 1."""

from numbers import Real

import numpy as np

from fem_flow.core.arguments import checked_count
from fem_flow.core.arrays import Floats
from fem_flow.core.errors import InputError

MAX_STEPS = 4_096


def checked_time(t: object) -> float:
    if not (isinstance(t, Real) and 0 <= float(t) <= 1):
        raise InputError(f"t must be a number from 0 to 1, not {t!r}.")
    return float(t)


def even_times(steps: int, multiple: int = 1) -> Floats:
    """The ends of at least this many equal steps, in a number that `multiple` divides."""
    count = -(-checked_count("steps", steps, MAX_STEPS) // multiple) * multiple
    return np.arange(count + 1) / count
