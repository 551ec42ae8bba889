"""The unit cube onto a grid of weighted bins, by the map of Knothe and Rosenblatt.

The first coordinate picks a slab of the grid by its mass, the second a row of that slab, and so on. What is left of
each coordinate places the point within its bin. Every bin gets exactly its share, however small or lonely it is.
"""

import numpy as np
from numpy.typing import NDArray

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.jit.compiled import Axes, axes, lean_kernel

BELOW_ONE = 1 - 2.0**-53


class Bins:
    """Boxes with these `sides`, from the corner `lower` on. `weights` has an axis for each coordinate."""

    def __init__(self, weights: NDArray[np.floating] | NDArray[np.bool_], lower: Floats, sides: Floats) -> None:
        self._lower, self._sides = np.array(lower, np.float64), np.array(sides, np.float64)
        # Slabs are cut across the longest axis, where they are smallest and change least from one to the next.
        self._order = np.argsort(-self._sides * weights.shape, kind="stable")
        self._shape = np.array(weights.shape)[self._order]
        self._ends = np.zeros(weights.size + 1)
        self._ends[1:].reshape(self._shape)[...] = weights.transpose(self._order)
        np.cumsum(self._ends, out=self._ends)

    def __call__(self, cube: Floats) -> Floats:
        """The images of points of [0, 1)^dim."""
        points = np.empty_like(cube)
        _place(axes(cube.shape[1]), self._ends, self._shape, self._order, self._lower, self._sides, cube, points)
        return points


@lean_kernel
def _place(
    axes: Axes, ends: Floats, shape: Ints, order: Ints, lower: Floats, sides: Floats, cube: Floats, points: Floats
) -> None:
    for n in range(len(cube)):
        first, size = 0, len(ends) - 1
        for a in range(len(axes)):
            start, end = ends[first], ends[first + size]
            mass = min(start + cube[n, a] * (end - start), end * BELOW_ONE)
            size //= shape[a]
            slab, count = 0, shape[a]
            while count > 1:  # the last slab that starts at or below the mass, which is never an empty one
                half = count // 2
                slab += half if ends[np.uint64(first + (slab + half) * size)] <= mass else 0
                count -= half
            first += slab * size
            within = (mass - ends[first]) / (ends[first + size] - ends[first])
            points[n, order[a]] = lower[order[a]] + sides[order[a]] * (slab + within)
