"""The target density as a sum of kernels: one for each cell of a tree, none much wider than the spacing there.

The target is thus blurred by the points' own kernels, and the energy is least when the points follow it right up
to a wall or an edge. Each cell keeps its mass, centroid and variance. Since the cells of a level form a regular grid,
the error of this quadrature falls like a Gaussian in the ratio of the kernel's width to the cell's.
"""

from __future__ import annotations

from itertools import product
from typing import NamedTuple

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.progress import report
from fem_flow.core.threads import in_chunks
from fem_flow.geometry.density import require_mass
from fem_flow.points.blue.curve import curve_keys
from fem_flow.points.blue.support import Support
from fem_flow.points.image_density import ImageDensity

CELL = 0.85  # a cell's side, in mean spacings
WIDEST_CELL = 0.95  # in local spacings; a wider one is split
WIDEST_KERNEL = 4.0  # the most that a spacing can be, in sides of its cell
MAX_SPLITS = 10
BLOCK = 4  # the body is found in blocks of this many cells a side
BULK_SAMPLES, WALL_SAMPLES = 8, 32  # in each cell
LEAST_SAMPLES = 1 << 18  # in all, so that a small sample still sees a detailed density
CHUNK_SAMPLES = 1 << 17


class Target(NamedTuple):
    """Cells in the order of the Hilbert curve. Their masses sum to the number of points."""

    masses: Floats
    centroids: Floats
    variances: Floats
    spacings: Floats
    anchors: Floats
    """A point of each cell where the density is positive."""


class _Cells(NamedTuple):
    """Cells of a tree whose root has level 0. `lowest` is a cell's lowest corner on the grid of the finest level."""

    lowest: Ints
    levels: Ints
    masses: Floats
    peaks: Floats
    """The mean of the density, weighted by itself, which a wall or a blank through the cell does not dilute."""
    centroids: Floats
    variances: Floats
    anchors: Floats

    def take(self, rows: Ints) -> _Cells:
        return _Cells(*(column.take(rows, axis=0) for column in self))

    @classmethod
    def joined(cls, pieces: list[_Cells]) -> _Cells:
        return cls(*map(np.concatenate, zip(*pieces, strict=True)))


class _Grid(NamedTuple):
    origin: Floats
    root: float
    depth: int

    def sides(self, levels: Ints) -> Floats:
        return np.ldexp(self.root, -levels)


def find_target(support: Support, n: float, rng: np.random.Generator) -> Target:
    report("Measuring the target")
    grid, level, lowest = _cover(support, n, rng)
    pixels = support.density.values.size if isinstance(support.density, ImageDensity) else 0
    cells = _measure(support, grid, level, lowest, max(LEAST_SAMPLES, pixels) // len(lowest))
    require_mass(cells.masses)
    if support.density is not None:
        cells = _split(support, grid, cells, n, pixels // len(lowest), level)
    keys = curve_keys(cells.lowest, grid.depth)
    order = np.argsort(keys)
    cells = cells.take(order)
    if support.density is not None:
        cells = _merge(grid, cells, keys[order], n)
    spacings = np.minimum(_spacings(cells.peaks, cells, n), WIDEST_KERNEL * grid.sides(cells.levels))
    return Target(cells.masses * (n / cells.masses.sum()), cells.centroids, cells.variances, spacings, cells.anchors)


def _spacings(densities: Floats, cells: _Cells, n: float) -> Floats:
    with np.errstate(over="ignore", divide="ignore"):
        return (cells.masses.sum() / n / densities) ** (1 / cells.lowest.shape[1])


def _cover(support: Support, n: float, rng: np.random.Generator) -> tuple[_Grid, int, Ints]:
    """A grid at the mean spacing, and its cells near the body: those in or next to a block that a random point hits."""
    dim = support.dim
    cloud, volume = support.cloud(max(int(n), LEAST_SAMPLES // 4), rng)
    side = CELL * (volume / n) ** (1 / dim)
    if support.periodic:
        count = int(np.ceil(1 / side))
        origin, side, cells = np.full(dim, -0.5), 1 / count, np.indices((count,) * dim).reshape(dim, -1).T
    else:
        columns = np.ascontiguousarray(cloud.T)
        side = max(side, np.ptp(columns, axis=1).max() / 2 ** (62 // dim - 1))
        origin = columns.min(axis=1) - (BLOCK + rng.random(dim)) * side
        blocks = ((columns - origin[:, None]) / (BLOCK * side)).astype(np.int64)
        shape = tuple(blocks.max(axis=1) + 2)
        numbers = np.unique(np.ravel_multi_index(tuple(blocks), shape))
        for axis in range(dim):
            numbers = np.unique(numbers[:, None] + np.prod(shape[axis + 1 :], dtype=int) * np.array([-1, 0, 1]))
        blocks = np.column_stack(np.unravel_index(numbers, shape))
        cells = (BLOCK * blocks[:, None] + _lattice(BLOCK, dim)).reshape(-1, dim)
    level = int(cells.max()).bit_length()
    depth = level if support.density is None else min(level + MAX_SPLITS, 62 // dim)
    return _Grid(origin, side * 2**level, depth), level, cells << (depth - level)


def _measure(support: Support, grid: _Grid, level: int, lowest: Ints, samples: int) -> _Cells:
    """The cells that hold some mass, by at least `samples` values in each, and by more where a wall may pass."""
    dim, side = support.dim, grid.root / 2**level

    def integrate(cells: Ints, corners: Floats, count: int, bulk: bool) -> _Cells:
        offsets = pattern(count, dim)
        centres = corners + side / 2
        if bulk and support.density is None:
            values = np.ones((len(cells), count))
        else:
            points = np.tile(centres, count) + (side * offsets).ravel()
            values = support.values(points.reshape(-1, dim)).reshape(-1, count)
        totals = np.einsum("ij->i", values)
        rows = np.flatnonzero(totals)
        values, totals, centres = values[rows], totals[rows], centres[rows]
        shares = values / totals[:, None]
        means = np.einsum("ij,kj->ik", shares, np.ascontiguousarray(offsets.T))
        spreads = np.einsum("ij,j->i", shares, (offsets**2).sum(axis=1)) - np.einsum("ij,ij->i", means, means)
        return _Cells(
            lowest=cells[rows],
            levels=np.full(len(rows), level, np.int8),
            masses=totals * (side**dim / count),
            peaks=np.einsum("ij,ij->i", shares, values),
            centroids=centres + side * means,
            variances=side**2 / dim * spreads.clip(0),
            anchors=centres + side * offsets[(values > 0).argmax(axis=1)],
        )

    def measure(rows: slice) -> list[_Cells]:
        cells = lowest[rows]
        corners = grid.origin + cells * (grid.root / 2**grid.depth)
        bulk = np.logical_and.reduce([support.contains(corners + side * corner) for corner in _lattice(2, dim)])
        return [
            integrate(cells[chosen], corners[chosen], max(samples, least), kind)
            for chosen, least, kind in ((bulk, BULK_SAMPLES, True), (~bulk, WALL_SAMPLES, False))
        ]

    size = max(CHUNK_SAMPLES // max(samples, BULK_SAMPLES), 1)
    if support.density is None or isinstance(support.density, ImageDensity):
        pieces = in_chunks(measure, len(lowest), size)
    else:  # a user's function need not be thread-safe
        pieces = [measure(slice(start, start + size)) for start in range(0, len(lowest), size)]
    return _Cells.joined([cells for piece in pieces for cells in piece])


def _split(support: Support, grid: _Grid, cells: _Cells, n: float, samples: int, base: int) -> _Cells:
    """Halve cells until none is wide beside its spacing. Finer cells mend the total mass, so all are judged anew."""
    dim = support.dim
    while True:
        wide = grid.sides(cells.levels) > WIDEST_CELL * _spacings(cells.peaks, cells, n)
        wide &= (cells.levels < grid.depth) & (cells.masses * n > 0.05 * cells.masses.sum())
        if not wide.any():
            return cells
        pieces = [cells.take(np.flatnonzero(~wide))]
        for level in np.unique(cells.levels[wide]).tolist():
            parents = cells.lowest[wide & (cells.levels == level)]
            children = (parents[:, None] + (_lattice(2, dim) << (grid.depth - level - 1))).reshape(-1, dim)
            count = samples >> dim * (level + 1 - base)
            pieces.append(_measure(support, grid, level + 1, children, count))
        cells = _Cells.joined(pieces)
        require_mass(cells.masses)


def _merge(grid: _Grid, cells: _Cells, keys: Ints, n: float) -> _Cells:
    """Join the cells under each node of the tree that is narrow beside its spacing."""
    dim, levels = cells.lowest.shape[1], cells.levels.copy()
    for level in range(int(levels.max()) - 1, -1, -1):
        starts = np.flatnonzero(np.diff(keys >> dim * (grid.depth - level), prepend=-1))
        narrow = grid.root / 2**level <= WIDEST_CELL * _spacings(np.maximum.reduceat(cells.peaks, starts), cells, n)
        levels[np.repeat(narrow, np.diff(starts, append=len(keys))) & (levels > level)] = level
    shifts = dim * (grid.depth - levels.astype(np.int64))
    starts = np.flatnonzero(np.diff(keys >> shifts << shifts, prepend=-1))
    owners = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(keys)))
    masses = np.bincount(owners, cells.masses)

    def mean(values: Floats) -> Floats:
        return np.bincount(owners, values * shares)

    shares = cells.masses / masses[owners]
    centroids = np.column_stack([mean(column) for column in cells.centroids.T])
    offsets = cells.centroids - centroids.take(owners, axis=0)
    variances = mean(cells.variances + np.einsum("ij,ij->i", offsets, offsets) / dim)
    return cells.take(starts)._replace(
        levels=levels[starts], masses=masses, peaks=mean(cells.peaks), centroids=centroids, variances=variances
    )


def _lattice(count: int, dim: int) -> Ints:
    return np.array(list(product(range(count), repeat=dim)))


def pattern(count: int, dim: int) -> Floats:
    """Even offsets in a unit cell, the central ones first. No two share a coordinate, which suits pixels and walls."""
    steps = np.arange(count)[:, None] * np.array([1 / count, *{2: [0.618034], 3: [0.754878, 0.569840]}[dim]]) % 1
    offsets = (steps.argsort(axis=0).argsort(axis=0) + 0.5) / count - 0.5
    return offsets[np.argsort((offsets**2).sum(axis=1), kind="stable")]
