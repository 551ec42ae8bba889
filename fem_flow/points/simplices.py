"""The unit cube onto a set of simplices, by volume: the first coordinate picks a simplex, and what is left fills it."""

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.jit.compiled import Axes, axes, inline, kernel

GUIDES_PER_SIMPLEX = 16
MAX_GUIDES = 1 << 20


class Simplices:
    """Simplices with `corners` (m, rank + 1, dim), of which those with no size are never picked.

    `sizes` are their volumes, unless given.
    """

    def __init__(self, corners: Floats, sizes: Floats | None = None) -> None:
        ends = np.cumsum(abs(np.linalg.det(corners[:, 1:] - corners[:, :1])) if sizes is None else sizes)
        self.corners = np.ascontiguousarray(corners)
        self._edges = np.concatenate([[0.0], ends / ends[-1]])
        # A power of two, so that a coordinate's place in the guide table is computed without round-off.
        guides = min(1 << (GUIDES_PER_SIMPLEX * len(corners)).bit_length(), MAX_GUIDES)
        self._guide = (np.searchsorted(self._edges, np.arange(guides) / guides, "right") - 1).astype(np.uint32)

    def __call__(self, cube: Floats) -> Floats:
        """The images of points of [0, 1)^rank."""
        points = np.empty((len(cube), self.corners.shape[2]))
        self.place(cube, points)
        return points

    def place(self, cube: Floats, points: Floats) -> Ints:
        """Write the images into `points`, and tell which simplex holds each."""
        _, count, dim = self.corners.shape
        return _place(axes(count - 1), axes(dim), self.corners, self._edges, self._guide, cube, points)


@inline
def _root(value: float, degree: int) -> float:
    return value if degree == 1 else np.sqrt(value) if degree == 2 else value ** (1 / degree)


@kernel
def _place(ranks: Axes, axes: Axes, corners: Floats, edges: Floats, guide: Ints, cube: Floats, points: Floats) -> Ints:
    rank, dim = len(ranks), len(axes)
    picked = np.empty(len(cube), np.uint32)
    for n in range(len(cube)):
        picked[n] = guide[np.uint32(cube[n, 0] * len(guide))]
    for n in range(len(cube)):
        cell = np.int64(picked[n])
        while edges[cell + 1] <= cube[n, 0]:
            cell += 1
        picked[n] = cell
        # A simplex is a cone over a face, which is a cone over its own face, and so on down to an edge.
        reach = _root((cube[n, 0] - edges[cell]) / (edges[cell + 1] - edges[cell]), rank)
        for a in range(dim):
            points[n, a] = corners[cell, 0, a]
        for i in range(1, rank + 1):
            for a in range(dim):
                points[n, a] += reach * (corners[cell, i, a] - corners[cell, i - 1, a])
            if i < rank:
                reach *= _root(cube[n, i], rank - i)
    return picked
