"""Point location: a uniform grid whose bins list the cells that meet them."""

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.jit.compiled import Axes, axes, inline, kernel
from fem_flow.core.jit.prefetch import AHEAD, prefetch

BINS_PER_CELL = {2: 12, 3: 10}
MAX_BINS = 8_000_000
MAX_SLACK = 3e-4  # as a share of the mesh's extent: cells are listed in every bin that they come this close to


class Locator:
    """Finds the cell that holds a point, and the point's barycentric coordinates there."""

    def __init__(self, points: Floats, cells: Ints, gradients: Floats, volumes: Floats) -> None:
        dim = points.shape[1]
        margin = MAX_SLACK * np.ptp(points, axis=0).max()
        lower, extent = points.min(axis=0) - 2 * margin, np.ptp(points, axis=0) + 4 * margin
        emptiness = min(extent.prod() / volumes.sum(), 8.0)
        bins = min(BINS_PER_CELL[dim] * len(cells) * emptiness, MAX_BINS)
        shape = np.clip(extent * (bins / extent.prod()) ** (1 / dim), 1, bins).astype(np.int64)
        corners = points[cells]
        # A cell's record is its first vertex, then the gradients of its other barycentric coordinates.
        records = np.concatenate([corners[:, :1], gradients[:, 1:]], axis=1)
        grid = (lower, shape / extent, shape)
        owners, members = _meetings(axes(dim), corners, gradients, grid, margin, np.argsort(-volumes))
        self._tables = (*grid, *_group(owners, members, shape.prod()), records)
        self._axes = axes(dim)

    def __call__(self, points: Floats, slack: float = 0.0) -> tuple[Ints, Floats]:
        """Cells (n,), with -1 for a point outside, and barycentric coordinates (n, dim + 1).

        A point within the distance `slack` of a cell's faces is moved onto that cell.
        """
        cells, weights = np.empty(len(points), np.int32), np.empty((len(points), len(self._axes) + 1))
        _locate(self._axes, *self._tables, points, slack + 1e-15, cells, weights)
        return cells, weights


@kernel
def _meetings(
    axes: Axes, corners: Floats, gradients: Floats, grid: tuple, margin: float, order: Ints
) -> tuple[Ints, Ints]:
    """Each bin and cell that no face separates. A cell that holds the bin's centre is marked by a complement."""
    dim = len(axes)
    lower, density, shape = grid
    owners, members, count = np.empty(1024, np.int32), np.empty(1024, np.int32), 0
    first, span, reach = np.empty(dim, np.int64), np.empty(dim, np.int64), np.empty(dim + 1)
    offset = np.empty(dim)
    for cell in order:
        box = 1
        for a in range(dim):
            low = high = corners[cell, 0, a]
            for i in range(1, dim + 1):
                low, high = min(low, corners[cell, i, a]), max(high, corners[cell, i, a])
            first[a] = int((low - margin - lower[a]) * density[a])
            span[a] = int((high + margin - lower[a]) * density[a]) - first[a] + 1
            box *= span[a]
        for i in range(dim + 1):
            reach[i] = 0.0
            for a in range(dim):
                reach[i] += abs(gradients[cell, i, a]) * (0.5 / density[a] + margin)
        if count + box > len(owners):
            spare = np.empty(count + box, np.int32)
            owners, members = np.concatenate((owners, spare)), np.concatenate((members, spare))
        for number in range(box):
            owner, rest = 0, number
            for a in range(dim):
                rest, step = divmod(rest, span[a])
                owner = owner * shape[a] + first[a] + step
                offset[a] = lower[a] + (first[a] + step + 0.5) / density[a] - corners[cell, 0, a]
            meets = holds = True
            for i in range(dim + 1):
                weight = 1.0 if i == 0 else 0.0
                for a in range(dim):
                    weight += gradients[cell, i, a] * offset[a]
                meets &= weight >= -reach[i]
                holds &= weight >= 0
            owners[count], members[count] = owner, ~cell if holds else cell
            count += meets
    return owners[:count], members[:count]


@kernel
def _group(owners: Ints, members: Ints, bins: int) -> tuple[Ints, Ints]:
    """Sort members by bin, with the cell that holds the bin's centre first: it is the likeliest."""
    starts = np.zeros(bins + 1, np.uint32)
    for owner in owners:
        starts[owner + 1] += 1
    for owner in range(bins):
        starts[owner + 1] += starts[owner]
    cursor, listed = starts.copy(), np.empty(len(members), np.uint32)
    for marked in (True, False):
        for k in range(len(owners)):
            if (members[k] < 0) == marked:
                listed[cursor[owners[k]]] = ~members[k] if marked else members[k]
                cursor[owners[k]] += 1
    return starts, listed


@inline
def _weigh(axes: Axes, records: Floats, cell: int, points: Floats, n: int, weights: Floats) -> float:
    """Fill in the barycentric coordinates of point n, and return the least."""
    rest, least = 1.0, 1.0
    for i in range(1, len(axes) + 1):
        weight = 0.0
        for a in range(len(axes)):
            weight += records[cell, i, a] * (points[n, a] - records[cell, 0, a])
        weights[n, i] = weight
        rest, least = rest - weight, min(least, weight)
    weights[n, 0] = rest
    return min(least, rest)


@inline
def _overshoot(axes: Axes, records: Floats, cell: int, n: int, weights: Floats) -> float:
    """How far point n lies beyond the faces of the cell that it has just been weighed in."""
    worst = 0.0
    for i in range(len(axes) + 1):
        steepness = 0.0
        for a in range(len(axes)):
            slope = records[cell, i, a] if i else 0.0
            for j in range(1, 0 if i else len(axes) + 1):
                slope -= records[cell, j, a]
            steepness += slope * slope
        worst = max(worst, -weights[n, i] / np.sqrt(steepness))
    return worst


@kernel
def _locate(
    axes: Axes,
    lower: Floats,
    density: Floats,
    shape: Ints,
    starts: Ints,
    listed: Ints,
    records: Floats,
    points: Floats,
    slack: float,
    cells: Ints,
    weights: Floats,
) -> None:
    dim = len(axes)
    # Every pass is free of unpredictable branches, so that the processor overlaps the work on many points.
    ranges, pending = np.empty((len(points), 3), np.uint32), np.empty(len(points) + 1, np.uint32)
    count = np.uint32(0)
    for n in range(len(points)):
        owner, within = 0, True
        for a in range(dim):
            position = (points[n, a] - lower[a]) * density[a]
            within &= (position >= 0) & (position < shape[a])
            owner = owner * shape[a] + int(position)
        slot = np.uint32(owner if within else 0)
        begin, end = starts[slot], starts[np.uint32(slot + within)]
        ranges[n, 0], ranges[n, 1], ranges[n, 2], cells[n], pending[count] = begin, begin, end, -1, n
        count = np.uint32(count + (begin < end))
    while count:  # each pass tries one more cell for the points that have none yet
        left, last = np.uint32(0), int(count) - 1
        for m in range(count):
            prefetch(listed, ranges[pending[min(m + 2 * AHEAD, last)], 1], 1)
            prefetch(records, listed[ranges[pending[min(m + AHEAD, last)], 1]], 2)
            row = pending[m]
            cell = listed[ranges[row, 1]]
            holds = _weigh(axes, records, cell, points, row, weights) >= 0
            ranges[row, 1] += 1
            cells[row], pending[left] = (np.int64(cell) + 1) * holds - 1, row
            left = np.uint32(left + ((not holds) & (ranges[row, 1] < ranges[row, 2])))
        count = left
    for n in range(len(points)):
        if cells[n] < 0:
            nearest = slack
            for k in range(ranges[n, 0], ranges[n, 2]):
                _weigh(axes, records, listed[k], points, n, weights)
                distance = _overshoot(axes, records, listed[k], n, weights)
                if distance <= nearest:
                    cells[n], nearest = listed[k], distance
            _weigh(axes, records, max(cells[n], 0), points, n, weights)
            total = 0.0
            for i in range(dim + 1):
                weights[n, i] = max(weights[n, i], 0.0)
                total += weights[n, i]
            for i in range(dim + 1):
                weights[n, i] /= total
