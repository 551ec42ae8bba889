"""The target density as a sum of kernels: one for each cell of a tree, none much wider than the spacing there.

The target is thus blurred by the points' own kernels, and the energy is least when the points follow it right up
to a wall or an edge. Each cell keeps its mass, centroid and variance. Since the cells of a level form a regular grid,
the error of this quadrature falls like a Gaussian in the ratio of the kernel's width to the cell's.
"""

from typing import NamedTuple

import numpy as np

from fem_flow.core.arrays import Bools, Floats, Ints
from fem_flow.core.progress import report
from fem_flow.core.threads import in_chunks
from fem_flow.core.user_functions import require_mass
from fem_flow.points.blue.annealing import REACH, WIDTH
from fem_flow.points.blue.cells import Cells, Grid, cover, lattice, measure
from fem_flow.points.blue.curve import curve_keys
from fem_flow.points.blue.field import field_at
from fem_flow.points.blue.neighbours import BoxTree, new_sites
from fem_flow.points.blue.support import Support

CELL = 0.95  # a cell's side, in mean spacings
WIDEST_CELL = 1.05  # in local spacings; a wider one is split
LIGHTEST_SPLIT = 0.05  # in points
WIDEST_SPACING = 2.0  # in sides of its cell. A faint cell beside a dense one would otherwise reach every point.
THIN = 0.4
MAX_WIDENING = 8.0
LEAST_CLOUD = 1 << 16
LEAST_SAMPLES = 1 << 18  # so that a small sample still sees a detailed density
RETRY_SAMPLES = 1 << 22  # before a density is called zero


class Target(NamedTuple):
    """Cells in the order of the Hilbert curve. Their masses sum to the number of points."""

    masses: Floats
    centroids: Floats
    variances: Floats
    spacings: Floats
    anchors: Floats
    bulk: Bools


def find_target(support: Support, n: float, rng: np.random.Generator) -> Target:
    report("Measuring the target")
    side = CELL * (support.volume / n) ** (1 / support.dim)
    cloud = support.cloud(max(int(n) // 2, LEAST_CLOUD), rng)
    (grid, level, lowest), rate = cover(support, cloud, side), support.sampling_rate(n, cloud)
    del cloud
    for least in (LEAST_SAMPLES, RETRY_SAMPLES):
        samples = max(least // len(lowest), int(rate * side**support.dim))
        cells = measure(support, grid, level, lowest, samples)
        if len(cells.masses):
            break
    else:
        require_mass(np.zeros(RETRY_SAMPLES))
    if support.density is not None:
        cells = _merge(grid, _split(support, grid, cells, n, samples, level), n)
    sides = grid.sides(cells.levels)
    spacings = np.minimum(_spacings(cells.peaks, cells, n), WIDEST_SPACING * sides)
    masses = cells.masses / cells.masses.sum() * n
    target = Target(masses, cells.centroids, cells.variances, spacings, cells.anchors, cells.bulk)
    thin = np.flatnonzero(cells.masses < THIN * cells.peaks * sides**support.dim)
    del cells, lowest, sides  # memory peaks below
    _widen(target, thin, support.periodic)
    return target


def _widen(target: Target, rows: Ints, periodic: bool) -> None:
    """Along a strip or sheet narrower than the spacing, points are further apart than the density says.

    Widen the kernels of these cells by how little of the target they see, so that such points still feel each other.
    """
    if not len(rows):
        return
    dim = target.centroids.shape[1]
    sites = np.empty((len(rows) + len(target.masses), dim + 2))
    new_sites(target.centroids[rows], target.spacings[rows], WIDTH[dim], 0.0, out=sites[: len(rows)])
    new_sites(target.centroids, target.spacings, WIDTH[dim], target.masses, out=sites[len(rows) :])
    tree = BoxTree(sites, REACH, periodic)
    fields = np.concatenate(in_chunks(lambda chunk: field_at(sites, tree.neighbours(chunk))[:, -1], len(rows)))
    seen = fields * target.spacings[rows] ** dim  # 1 in the bulk, 1/2 at a wall
    target.spacings[rows] *= np.clip(seen / THIN, MAX_WIDENING ** (1 - dim), 1) ** (1 / (1 - dim))


def _spacings(densities: Floats, cells: Cells, n: float) -> Floats:
    """Between n points, where the density has these values."""
    with np.errstate(over="ignore", divide="ignore"):
        return (cells.masses.sum() / n / densities) ** (1 / cells.lowest.shape[1])


def _split(support: Support, grid: Grid, cells: Cells, n: float, samples: int, base: int) -> Cells:
    """Halve cells until none is wide beside its spacing. Finer cells mend the total mass, so all are judged anew.

    The children of a cell of the level `base` share its `samples` and as many again.
    """
    dim = support.dim
    while True:
        wide = grid.sides(cells.levels) > WIDEST_CELL * _spacings(cells.peaks, cells, n)
        wide &= (cells.levels < grid.depth) & (cells.masses / cells.masses.sum() * n > LIGHTEST_SPLIT)
        if not wide.any():
            return cells
        pieces = [cells.take(np.flatnonzero(~wide))]
        for level in np.unique(cells.levels[wide]).tolist():
            parents = cells.lowest[wide & (cells.levels == level)]
            children = (parents[:, None] + (lattice(2, dim) << (grid.depth - level - 1))).reshape(-1, dim)
            pieces.append(measure(support, grid, level + 1, children, 2 * samples >> dim * (level + 1 - base)))
        finer = Cells.joined(pieces)
        if not len(finer.masses):  # a speck that the finer samples all missed
            return cells
        cells = finer


def _merge(grid: Grid, cells: Cells, n: float) -> Cells:
    """Join the cells under each node of the tree that is narrow beside its spacing, and put all in order."""
    keys = curve_keys(cells.lowest, grid.depth)
    order = np.argsort(keys)
    cells, keys = cells.take(order), keys[order]
    dim, levels = cells.lowest.shape[1], cells.levels.copy()
    for level in range(int(levels.max()) - 1, -1, -1):
        starts = np.flatnonzero(np.diff(keys >> dim * (grid.depth - level), prepend=-1))
        narrow = grid.root / 2**level <= WIDEST_CELL * _spacings(np.maximum.reduceat(cells.peaks, starts), cells, n)
        levels[np.repeat(narrow, np.diff(starts, append=len(keys))) & (levels > level)] = level
    shifts = dim * (grid.depth - levels.astype(np.int64))
    starts = np.flatnonzero(np.diff(keys >> shifts << shifts, prepend=-1))
    owners = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(keys)))
    masses = np.add.reduceat(cells.masses, starts)
    shares = cells.masses / masses[owners]

    def mean(values: Floats) -> Floats:
        return np.add.reduceat(values * shares, starts)

    centroids = np.column_stack([mean(column) for column in cells.centroids.T])
    offsets = cells.centroids - centroids.take(owners, axis=0)
    variances = mean(cells.variances + np.einsum("ij,ij->i", offsets, offsets) / dim)
    return cells.take(starts)._replace(
        levels=levels[starts], masses=masses, peaks=mean(cells.peaks), centroids=centroids, variances=variances
    )
