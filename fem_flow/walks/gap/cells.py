"""A domain cut into cells by a square grid, with each cell's volume from the divergence theorem.

Above a point of the domain the boundary is crossed outwards once more than inwards. So a piece of a facet that lies in
one box adds the signed volume beneath it to that box, and its signed shadow to each box further down.
"""

from dataclasses import dataclass
from functools import cached_property
from math import floor

import numpy as np

from fem_flow.core.arrays import Bools, Floats, Ints
from fem_flow.core.jit.compiled import inline, lean_kernel
from fem_flow.geometry.domain.domain import Domain

OVERHANG = np.array([0.2360679775, 0.4142135624, 0.7320508076])  # irrational, so that walls do not lie on the grid
LEAST_FILL = 1e-14  # given to a box that the boundary only grazes, so that no cell is lost to round-off
BOXES_PER_CELL = 30  # bounds the memory of a grid that is mostly empty
MOST_CORNERS = 16  # of a facet that six planes have cut, with room for round-off


@dataclass(frozen=True, eq=False)
class Cells:
    """In inner coordinates. A planar grid is stored as a solid one with a single layer, along its first axis."""

    origin: Floats
    spacing: float
    fill: Floats
    """The share of each box that is in the domain. The cells are the boxes where it is positive."""

    @classmethod
    def of(cls, domain: Domain, spacing: float) -> Cells:
        vertices, facets = domain.inner_boundary
        origin = vertices.min(axis=0) - spacing * OVERHANG[: domain.dim]
        scaled = (vertices - origin) / spacing
        shape = (1, *(scaled.max(axis=0).astype(int) + 1))[-3:]
        polygons = scaled[facets]
        if domain.dim == 2:  # each edge becomes a wall of the layer
            polygons = np.insert(polygons[:, [0, 1, 1, 0]], 0, [0, 0, 1, 1], axis=2)
        beneath, shadows, crossed = np.zeros(shape), np.zeros(shape), np.zeros(shape, bool)
        _deposit(np.ascontiguousarray(polygons), beneath, shadows, crossed, np.empty((4, MOST_CORNERS, 3)))
        fill = beneath - shadows + shadows[..., ::-1].cumsum(axis=2)[..., ::-1]
        return cls(origin, spacing, np.where(crossed, fill.clip(LEAST_FILL, 1), fill.round()))

    @property
    def dim(self) -> int:
        return len(self.origin)

    @cached_property
    def boxes(self) -> Ints:
        """(cells, 3): where each cell is in `fill`."""
        return np.argwhere(self.fill)

    @cached_property
    def weights(self) -> Floats:
        return self.fill[self.fill > 0]

    @cached_property
    def runs(self) -> Ints:
        """(runs, 4): the first box and the length of each unbroken row of cells along the last axis."""
        firsts = np.flatnonzero((np.diff(self.boxes, axis=0, prepend=-1) != [0, 0, 1]).any(axis=1))
        return np.ascontiguousarray(np.column_stack([self.boxes[firsts], np.diff(firsts, append=len(self.boxes))]))

    @property
    def centres(self) -> Floats:
        return self.origin + self.spacing * (self.boxes[:, -self.dim :] + 0.5)

    def spread(self, values: Floats, outside: float = 0.0) -> Floats:
        """Values on the cells, as an array of the grid's shape."""
        grid = np.full(self.fill.shape, outside)
        grid[self.fill > 0] = values
        return grid

    def values_at(self, values: Floats, points: Floats) -> Floats:
        """Those of the cells that hold the points, and 0 where there is none."""
        grid = self.spread(values).reshape(self.fill.shape[-self.dim :])
        boxes = np.floor((points - self.origin) / self.spacing).astype(int).clip(0, np.subtract(grid.shape, 1))
        return grid[tuple(boxes.T)]


def spacing_for(domain: Domain, cells: int) -> float:
    """The finest at which there are at most about so many cells."""
    dim, sides, boxes = domain.dim, np.ptp(domain.inner_boundary[0], axis=0), BOXES_PER_CELL * cells
    spacings = np.geomspace(sides.max(), sides.max() / boxes, 1000)
    totals = (sides / spacings[:, None] + 1).prod(axis=1)
    # The domain has unit volume, and its boundary adds about half a layer of cells.
    counts = spacings**-dim + 0.6 * domain.inner_region.facet_sizes.sum() / spacings ** (dim - 1)
    return float(spacings[(np.minimum(counts, totals) <= cells) & (totals <= boxes)][-1])


@lean_kernel
def _deposit(polygons: Floats, beneath: Floats, shadows: Floats, crossed: Bools, work: Floats) -> None:
    """Cut each polygon into slabs, these into columns, and these into pieces within one box."""
    slab, column, piece, spare = work[0], work[1], work[2], work[3]
    for polygon in polygons:
        for i in _layers(polygon, len(polygon), 0, crossed.shape[0]):
            slab_corners = _within_layer(polygon, len(polygon), 0, i, spare, slab)
            for j in _layers(slab, slab_corners, 1, crossed.shape[1]):
                column_corners = _within_layer(slab, slab_corners, 1, j, spare, column)
                for k in _layers(column, column_corners, 2, crossed.shape[2]):
                    corners = _within_layer(column, column_corners, 2, k, spare, piece)
                    crossed[i, j, k] |= corners > 0
                    for n in range(2, corners):
                        a, b, c = piece[0], piece[n - 1], piece[n]
                        shadow = ((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])) / 2
                        shadows[i, j, k] += shadow
                        beneath[i, j, k] += shadow * ((a[2] + b[2] + c[2]) / 3 - k)


@inline
def _layers(polygon: Floats, corners: int, axis: int, count: int) -> range:
    first, last = count, -1
    for n in range(corners):
        first, last = min(first, floor(polygon[n, axis])), max(last, floor(polygon[n, axis]))
    return range(max(first, 0), min(last + 1, count))


@inline
def _within_layer(polygon: Floats, corners: int, axis: int, layer: int, spare: Floats, out: Floats) -> int:
    return _clip(spare, _clip(polygon, corners, axis, layer, 1.0, spare), axis, layer + 1, -1.0, out)


@lean_kernel
def _clip(polygon: Floats, corners: int, axis: int, level: int, side: float, out: Floats) -> int:
    """Put in `out` the part on one side of a plane, by Sutherland and Hodgman's method. Return its corners."""
    count = 0
    for n in range(corners):
        following = (n + 1) % corners
        here, there = side * (polygon[n, axis] - level), side * (polygon[following, axis] - level)
        if here >= 0:
            for a in range(3):
                out[count, a] = polygon[n, a]
            count += 1
        if here * there < 0:
            for a in range(3):
                out[count, a] = polygon[n, a] + here / (here - there) * (polygon[following, a] - polygon[n, a])
            out[count, axis] = level
            count += 1
    return count
