"""A user's density: a function from (n, dim) points in the user's coordinates to n non-negative numbers."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import InputError
from fem_flow.core.user_functions import values_at

Density = Callable[[Floats], ArrayLike]


def density_at(density: Density, points: Floats) -> Floats:
    """The (n,) values at points in the user's coordinates, refused if any is negative, NaN or infinite."""
    values = values_at(density, points, "The density")
    if len(values) and values.min() < 0:
        row = values.argmin()
        raise InputError(
            f"The density is negative: {values[row]:.3g} at {points[row].tolist()}. "
            "If that is round-off, clip it with numpy.maximum(values, 0)."
        )
    return values


def require_mass(values: Floats) -> None:
    """Refuse a density whose values, at points that cover the domain, are all zero."""
    if not np.any(values):
        raise InputError(
            f"The density is zero at all {np.size(values):,} points tried. It must be positive on some of the domain; "
            "if that part is tiny, make the domain smaller, and if the values underflow, scale them up."
        )
