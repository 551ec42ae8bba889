"""Where a line enters and leaves a region, found by following it through the bins of a facet grid."""

import numpy as np

from fem_flow.core.jit.compiled import inline
from fem_flow.core.jit.vectors import Vector, dot, moved
from fem_flow.geometry.boundary.facet_grid import FacetGrid
from fem_flow.geometry.boundary.membership import bin_number, bin_of, facet_row, height, pierces

LEAVING, ENTERING = 1.0, -1.0
OVERLAP = 1e-11  # a crossing this far behind the start is taken to be at it, and misplaced by round-off


@inline
def next_crossing(grid: FacetGrid, point: Vector, direction: Vector, begin: float, sense: float) -> float:
    """The least t ≥ begin at which point + t·direction is LEAVING or ENTERING, or infinity.

    The line must be within the grid at `begin`.
    """
    i, j, k = bin_of(grid, moved(point, begin, direction))
    di, wall_i, pace_i = _walls(grid, point, direction, i, 0)
    dj, wall_j, pace_j = _walls(grid, point, direction, j, 1)
    dk, wall_k, pace_k = _walls(grid, point, direction, k, 2) if len(grid.axes) == 3 else (0, np.inf, 0.0)
    nearest = np.inf
    while (0 <= i < grid.shape[0]) & (0 <= j < grid.shape[1]) & (0 <= k < grid.shape[2]):
        owner = bin_number(grid, (i, j, k))
        for entry in range(grid.starts[owner], grid.starts[owner + np.uint64(1)]):
            facet = grid.listed[entry]
            slope = dot(facet_row(grid, facet, -1), direction)
            t = -height(grid, facet, point) / slope
            if (sense * slope > 0) & (t >= begin) & (t < nearest) and pierces(grid, facet, point, direction):
                nearest = t
        wall = min(wall_i, min(wall_j, wall_k))
        if nearest <= wall:
            break
        if wall == wall_i:
            i, wall_i = i + di, wall_i + pace_i
        elif wall == wall_j:
            j, wall_j = j + dj, wall_j + pace_j
        else:
            k, wall_k = k + dk, wall_k + pace_k
    return nearest


@inline
def reach(grid: FacetGrid, point: Vector, direction: Vector) -> float:
    """How many times `direction` a point inside can move before it first leaves."""
    t = next_crossing(grid, point, direction, -OVERLAP, LEAVING)
    return t if t < np.inf else 0.0  # a start on the boundary can be just outside


@inline
def grid_entry(grid: FacetGrid, point: Vector, direction: Vector) -> float:
    """The t at which the line through a point of the grid comes into it."""
    entry = -np.inf
    for a in range(len(grid.axes)):
        wall = grid.lower[a] + (0 if direction[a] > 0 else grid.shape[a]) / grid.density[a]
        if direction[a] != 0:
            entry = max(entry, (wall - point[a]) / direction[a])
    return entry


@inline
def _walls(grid: FacetGrid, point: Vector, direction: Vector, index: int, axis: int) -> tuple[int, float, float]:
    """Along one axis: the step to the next bin, the t at which it comes, and the t that each further bin takes."""
    speed = direction[axis] * grid.density[axis]
    ahead = index + (speed > 0) - (point[axis] - grid.lower[axis]) * grid.density[axis]
    pace = 1 / speed
    return 1 if speed > 0 else -1, ahead * pace if speed != 0 else np.inf, abs(pace)
