"""Membership in the region that a closed boundary encloses, in the plane or in space. It needs no mesh.

Each bin of a grid has an anchor, a point known to be inside or outside. Most bins meet no facet, and the anchor
answers for them. In the others, each facet between the anchor and a point turns the answer over.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from fem_flow.core.arrays import Bools, Floats, Ints
from fem_flow.core.jit.compiled import inline, lean_kernel
from fem_flow.core.jit.vectors import Vector, cross, dot, minus, moved, vector
from fem_flow.core.threads import in_chunks
from fem_flow.geometry.boundary.facet_grid import FacetGrid, facet_grid, facet_records

FINE_BINS_PER_FACET = 64
FINE_BINS = {2: (2**14, 2**21), 3: (2**17, 2**22)}
COARSE_BINS_PER_FACET = 2

_INSIDE, _MIXED = 1, 2
_ANCHOR = (0.5471976, 0.4342945, 0.5772157)  # off centre, so that no symmetry lines it up with a vertex or an edge


class Membership(NamedTuple):
    """What a kernel needs to call `holds`."""

    grid: FacetGrid
    kinds: Ints
    """For each bin, whether its anchor is inside and whether it lists facets."""


class Region:
    """The inside of outward-oriented edges or triangles. Points within `slack` of them count as inside."""

    def __init__(self, vertices: Floats, facets: Ints, slack: float = 0.0) -> None:
        self.facets, self.facet_sizes = facet_records(vertices, facets)
        self.slack = float(slack)

    @cached_property
    def membership(self) -> Membership:
        bins = np.clip(FINE_BINS_PER_FACET * len(self.facets), *FINE_BINS[self.facets.shape[2]])
        grid = facet_grid(self.facets, bins, self.slack)
        kinds = np.zeros(len(grid.starts) - 1, np.uint8)
        _mark_bins(grid, np.zeros(grid.shape[1:], bool), kinds)
        return Membership(grid, kinds)

    @cached_property
    def coarse_grid(self) -> FacetGrid:
        """For following lines, which pay for each bin that they pass."""
        return facet_grid(self.facets, COARSE_BINS_PER_FACET * len(self.facets), self.slack)

    def contains(self, points: Floats) -> Bools:
        membership, inside = self.membership, np.empty(len(points), bool)
        points = np.require(points, np.float64, ["C", "W"])
        in_chunks(lambda rows: _contains(membership, points[rows], self.slack, inside[rows]), len(points), 2**17)
        return inside


@inline
def holds(membership: Membership, point: Vector) -> bool:
    """Whether the point is inside, with no slack."""
    grid = membership.grid
    index = bin_of(grid, point)
    owner = bin_number(grid, index)
    kind = membership.kinds[owner]
    if kind < _MIXED:
        return kind == _INSIDE
    return (kind == _MIXED) == _separated(grid, owner, _anchor(grid, index, _ANCHOR[0]), point)


@inline
def bin_of(grid: FacetGrid, point: Vector) -> tuple[int, int, int]:
    """The nearest bin. NaN goes to an outermost one."""
    return _place(grid, point, 0), _place(grid, point, 1), _place(grid, point, 2) if len(grid.axes) == 3 else 0


@inline
def bin_number(grid: FacetGrid, index: tuple[int, int, int]) -> np.uint64:
    row = index[0] * grid.shape[1] + index[1]
    return np.uint64(row * grid.shape[2] + index[2] if len(grid.axes) == 3 else row)


@inline
def facet_row(grid: FacetGrid, facet: int, row: int) -> Vector:
    """A corner of the facet, or its normal if the row is -1."""
    facets, i = grid.facets, row % (len(grid.axes) + 1)
    return facets[facet, i, 0], facets[facet, i, 1], facets[facet, i, 2] if len(grid.axes) == 3 else 0.0


@inline
def height(grid: FacetGrid, facet: int, point: Vector) -> float:
    """How far the point lies outside the facet's plane."""
    return dot(facet_row(grid, facet, -1), minus(point, facet_row(grid, facet, 0)))


@inline
def pierces(grid: FacetGrid, facet: int, point: Vector, direction: Vector) -> bool:
    """Whether the line passes through the facet.

    Two facets work out the side of the corner or edge that they share with the same roundings, so no line slips
    between them.
    """
    a, b = minus(facet_row(grid, facet, 0), point), minus(facet_row(grid, facet, 1), point)
    if len(grid.axes) == 2:
        return (cross(a, direction)[2] > 0) != (cross(b, direction)[2] > 0)
    c = minus(facet_row(grid, facet, 2), point)
    side = _passes_left(a, b, direction)
    return (side == _passes_left(b, c, direction)) & (side == _passes_left(c, a, direction))


@inline
def _passes_left(a: Vector, b: Vector, direction: Vector) -> bool:
    """Of the edge from a to b. A line right through the edge counts as nudged, along the axes in turn."""
    turn = dot(cross(a, b), direction)
    if turn != 0:
        return turn > 0
    nudge = cross(minus(a, b), direction)
    return (nudge[0] if nudge[0] != 0 else nudge[1] if nudge[1] != 0 else nudge[2]) > 0


@inline
def _place(grid: FacetGrid, point: Vector, axis: int) -> int:
    position, last = (point[axis] - grid.lower[axis]) * grid.density[axis], grid.shape[axis] - 1.0
    position = position if position > 0 else 0.0
    return int(position if position < last else last)


@inline
def _anchor(grid: FacetGrid, index: tuple[int, int, int], along: float) -> Vector:
    """The point of a bin that lies `along` its first axis, in line with its anchor."""
    x = grid.lower[0] + (index[0] + along) / grid.density[0]
    y = grid.lower[1] + (index[1] + _ANCHOR[1]) / grid.density[1]
    return x, y, grid.lower[2] + (index[2] + _ANCHOR[2]) / grid.density[2] if len(grid.axes) == 3 else 0.0


@inline
def _separated(grid: FacetGrid, owner: int, p: Vector, q: Vector) -> bool:
    """Whether an odd number of facets lie between two points of one bin."""
    odd = False
    for k in range(grid.starts[owner], grid.starts[owner + np.uint64(1)]):
        facet = grid.listed[k]
        if (height(grid, facet, p) > 0) != (height(grid, facet, q) > 0):
            odd ^= pierces(grid, facet, p, minus(q, p))
    return odd


@inline
def _touches(grid: FacetGrid, facet: int, point: Vector, slack: float) -> bool:
    if abs(height(grid, facet, point)) > slack:
        return False
    for corner in range(len(grid.axes)):
        start = facet_row(grid, facet, corner)
        edge, offset = minus(facet_row(grid, facet, (corner + 1) % len(grid.axes)), start), minus(point, start)
        gap = moved(offset, -min(max(dot(offset, edge) / dot(edge, edge), 0.0), 1.0), edge)
        if dot(gap, gap) <= slack * slack:
            return True
    normal = facet_row(grid, facet, -1)
    return dot(normal, normal) > 0 and pierces(grid, facet, point, normal)


@lean_kernel
def _mark_bins(grid: FacetGrid, inside: Bools, kinds: Ints) -> None:
    """Carry the answer from the outside along the first axis, through each bin's near wall, anchor and far wall."""
    for i in range(grid.shape[0]):
        for j in range(grid.shape[1]):
            for k in range(grid.shape[2]):
                owner = bin_number(grid, (i, j, k))
                if grid.starts[owner] == grid.starts[owner + np.uint64(1)]:
                    kinds[owner] = inside[j, k]
                    continue
                anchor = _anchor(grid, (i, j, k), _ANCHOR[0])
                for wall in range(2):
                    kinds[owner] = _MIXED + inside[j, k]
                    inside[j, k] ^= _separated(grid, owner, anchor, _anchor(grid, (i, j, k), float(wall)))


@lean_kernel
def _contains(membership: Membership, points: Floats, slack: float, inside: Bools) -> None:
    grid = membership.grid
    for n in range(len(points)):
        point = vector(grid.axes, points[n])
        owner = bin_number(grid, bin_of(grid, point))
        inside[n] = found = holds(membership, point)
        if membership.kinds[owner] >= _MIXED and not found:
            for k in range(grid.starts[owner], grid.starts[owner + np.uint64(1)]):
                inside[n] |= _touches(grid, grid.listed[k], point, slack)
