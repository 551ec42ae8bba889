"""Cells of a quadtree or octree over a body, and the moments of a density in them."""

from itertools import product
from typing import NamedTuple

import numpy as np

from fem_flow.core.arrays import Bools, Floats, Ints
from fem_flow.core.jit.compiled import Axes, axes, kernel
from fem_flow.core.threads import in_parallel
from fem_flow.points.blue.curve import curve_keys
from fem_flow.points.blue.support import Support

BLOCK = 4  # the body is found in blocks of this many cells a side
MAX_SPLITS = 10
BULK_SAMPLES, WALL_SAMPLES = 8, 32  # in each cell
CHUNK_SAMPLES, CHUNKS_AT_ONCE = 1 << 17, 16


class Grid(NamedTuple):
    """A tree whose root, at level 0, is the cube of side `root` above `origin`, and whose finest level is `depth`."""

    origin: Floats
    root: float
    depth: int

    def sides(self, levels: Ints) -> Floats:
        return np.ldexp(self.root, -levels)


class Cells(NamedTuple):
    lowest: Ints
    """Each cell's lowest corner, on the grid of the finest level."""
    levels: Ints
    bulk: Bools
    """Whether a cell was found evenly filled, with no wall just beside it."""
    masses: Floats
    peaks: Floats
    """The mean of the density, weighted by itself, which a wall or a blank through the cell does not dilute."""
    variances: Floats
    centroids: Floats
    anchors: Floats
    """A point of each cell where the density is positive."""

    def take(self, rows: Ints) -> Cells:
        return Cells._make(np.take(column, rows, axis=0) for column in self)

    @staticmethod
    def joined(pieces: list[Cells]) -> Cells:
        return Cells._make(map(np.concatenate, zip(*pieces, strict=True)))


def cover(support: Support, cloud: Floats, side: float) -> tuple[Grid, int, Ints]:
    """A grid, its level with about this side, and the cells of that level in or next to a block that the cloud hits.

    The cells are in the order of the Hilbert curve.
    """
    dim = support.dim
    if support.periodic:
        count = int(np.ceil(1 / side))
        origin, side, cells = np.full(dim, -0.5), 1 / count, np.indices((count,) * dim).reshape(dim, -1).T
    else:
        columns = np.ascontiguousarray(cloud.T)
        side = max(side, np.ptp(columns, axis=1).max() / 2 ** (62 // dim - 1))  # a cell's key must fit in 62 bits
        origin = columns.min(axis=1) - (BLOCK + 0.5) * side
        blocks = ((columns - origin[:, None]) / (BLOCK * side)).astype(np.int64)
        shape = tuple(blocks.max(axis=1) + 2)
        numbers = _distinct(np.ravel_multi_index(tuple(blocks), shape))
        for axis in range(dim):
            numbers = _distinct(numbers[:, None] + np.prod(shape[axis + 1 :], dtype=int) * np.array([-1, 0, 1]))
        blocks = np.column_stack(np.unravel_index(numbers, shape))
        cells = (BLOCK * blocks[:, None] + lattice(BLOCK, dim)).reshape(-1, dim)
    level = int(cells.max()).bit_length()
    depth = level if support.density is None else min(level + MAX_SPLITS, 62 // dim)
    ordered = cells.astype(np.int32).take(np.argsort(curve_keys(cells, level)), axis=0)
    return Grid(origin, side * 2**level, depth), level, ordered << (depth - level)


def measure(support: Support, grid: Grid, level: int, lowest: Ints, samples: int) -> Cells:
    """Those cells that hold mass, in order, by at least `samples` values in each and more where a wall may pass."""
    dim, side = support.dim, grid.root / 2**level
    corners = 1.5 * side * (lattice(2, dim) - 0.5)
    bulk_offsets, wall_offsets = (side * pattern(max(samples, least), dim) for least in (BULK_SAMPLES, WALL_SAMPLES))

    def integrate(centres: Floats, chosen: Ints, offsets: Floats) -> list[np.ndarray]:
        centres = centres.take(chosen, axis=0)
        values = support.values(_spread(axes(dim), centres, offsets)).reshape(-1, len(offsets))
        rows, *moments = _moments(axes(dim), centres, offsets, values)
        return [chosen[rows], *moments]

    def measure_some(chunk: slice) -> Cells:
        cells = lowest[chunk]
        centres = np.ascontiguousarray(grid.origin + side / 2 + cells * (grid.root / 2**grid.depth))
        inside = support.contains(_spread(axes(dim), centres, corners))
        bulk = np.logical_and.reduce(inside.reshape(len(cells), -1).T.copy())
        inner = integrate(centres, np.flatnonzero(bulk), bulk_offsets)
        outer = integrate(centres, np.flatnonzero(~bulk), wall_offsets)
        rows, means, peaks, *moments = map(np.concatenate, zip(inner, outer, strict=True))
        levels, even = np.full(len(rows), level, np.int8), bulk[rows] & (means > 0.999 * peaks)
        found = Cells(cells.take(rows, axis=0), levels, even, means * side**dim, peaks, *moments)
        return found.take(np.argsort(rows, kind="stable"))

    size = max(CHUNK_SAMPLES // len(bulk_offsets), 1)
    chunks = [slice(start, start + size) for start in range(0, len(lowest), size)]
    step, count = CHUNKS_AT_ONCE if support.threaded else 1, 0
    found: list[np.ndarray] = []
    for first in range(0, len(chunks), step):  # a few at a time, so that no second copy of all the cells is held
        for piece in in_parallel(measure_some, chunks[first : first + step]):
            found = found or [np.empty((len(lowest), *column.shape[1:]), column.dtype) for column in piece]
            for whole, column in zip(found, piece, strict=True):
                whole[count : count + len(column)] = column
            count += len(piece.masses)
    return Cells._make(whole[:count] for whole in found)


def lattice(count: int, dim: int) -> Ints:
    return np.array(list(product(range(count), repeat=dim)))


def pattern(count: int, dim: int) -> Floats:
    """Even offsets in a unit cell, the central ones first. No two share a coordinate, which suits pixels and walls."""
    strides = [1 / count, 0.618034] if dim == 2 else [1 / count, 0.754878, 0.569840]  # golden and plastic ratios
    offsets = ((np.arange(count)[:, None] * np.array(strides) % 1).argsort(axis=0).argsort(axis=0) + 0.5) / count - 0.5
    return offsets[np.argsort((offsets**2).sum(axis=1), kind="stable")]


def _distinct(numbers: Ints) -> Ints:
    """Ten times as fast as np.unique, which hashes."""
    ordered = np.sort(numbers, axis=None)
    return ordered[np.diff(ordered, prepend=ordered[0] - 1) > 0]


@kernel
def _spread(axes: Axes, centres: Floats, offsets: Floats) -> Floats:
    points = np.empty((len(centres) * len(offsets), len(axes)))
    for cell in range(len(centres)):
        for k in range(len(offsets)):
            for a in range(len(axes)):
                points[np.uint64(cell * len(offsets) + k), a] = centres[cell, a] + offsets[k, a]
    return points


@kernel
def _moments(
    axes: Axes, centres: Floats, offsets: Floats, values: Floats
) -> tuple[Ints, Floats, Floats, Floats, Floats, Floats]:
    """The rows of the cells with a positive value, and for these the mean value and the rest of `Cells`."""
    dim, count, size = len(axes), 0, len(centres)
    rows, means, peaks, variances = np.empty(size, np.int64), np.empty(size), np.empty(size), np.empty(size)
    centroids, anchors = np.empty((size, dim)), np.empty((size, dim))
    for cell in range(size):
        total, central = 0.0, 0
        for k in range(len(offsets) - 1, -1, -1):
            total, central = total + values[cell, k], k if values[cell, k] > 0 else central
        if total < 1e-290:  # also keeps denormal numbers out of the divisions
            continue
        peak = spread = 0.0
        for k in range(len(offsets)):
            peak += values[cell, k] * (values[cell, k] * (1 / total))
        for a in range(dim):
            first = second = 0.0
            for k in range(len(offsets)):
                first += values[cell, k] * offsets[k, a]
                second += values[cell, k] * offsets[k, a] ** 2
            spread += max(second / total - (first / total) ** 2, 0.0)
            centroids[count, a] = centres[cell, a] + first / total
            anchors[count, a] = centres[cell, a] + offsets[central, a]
        rows[count], means[count], peaks[count], variances[count] = cell, total / len(offsets), peak, spread / dim
        count += 1
    return rows[:count], means[:count], peaks[:count], variances[:count], centroids[:count], anchors[:count]
