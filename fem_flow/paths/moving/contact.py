"""When and where a moving boundary runs into itself."""

from collections.abc import Callable

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.errors import ShapeError
from fem_flow.geometry.bodies.coordinates import place
from fem_flow.geometry.boundary.crossings import first_crossing


def collision(time: float, where: Floats) -> ShapeError:
    return ShapeError(
        f"The boundary runs into itself at t = {time:.4g}, near {place(where, 7)}. "
        "Change the motion, or slow it so that it ends before then."
    )


def first_contact(
    vertices_at: Callable[[float], Floats], facets: Ints, clear: float, crossed: float
) -> tuple[float, Floats]:
    """By bisection, the time between these two at which a boundary first crosses itself, and where it does."""
    for _ in range(20):
        middle = (clear + crossed) / 2
        clear, crossed = (middle, crossed) if first_crossing(vertices_at(middle), facets) is None else (clear, middle)
    return crossed, np.asarray(first_crossing(vertices_at(crossed), facets))
