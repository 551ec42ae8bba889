"""Exactly n well-spaced points, chosen among many candidates on a curve or a surface.

A sweep through the candidates takes each that is at least a radius from all taken before. Going in order of place packs
more tightly than throwing darts does. The radius is the largest that yields n points.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.jit.compiled import kernel
from fem_flow.core.progress import report


class Effort(NamedTuple):
    """Lengths are in units of the closest packing's spacing."""

    candidates: int  # for each point
    first_radius: float  # about where the search ends on a smooth shape
    surplus: float  # the share of points too many at which the search ends; they are dropped


EFFORT = {1: Effort(32, 0.97, 2e-4), 2: Effort(8, 0.72, 0.02)}  # on a curve, and on a surface
LARGEST_RADIUS = 1.05
ALONG_CREASES = 1.3  # times the radius, which puts their points about as far apart as those on the faces will end up
MAX_SWEEPS = 24  # once there are enough points
MAX_CELLS_ACROSS = 1 << 20  # so that a cell's number fits in 63 bits


class Crowd(NamedTuple):
    """Candidates sorted by cell. The runs [runs[c, k, 0], runs[c, k, 1]) hold all those in cell c and round it."""

    places: Floats
    tiers: Ints
    cells: Ints
    runs: Ints


def packed(
    tiers: list[Floats], n: int, spacing: float, rank: int, rng: np.random.Generator
) -> tuple[list[Ints], float]:
    """The rows taken from each tier of candidates (m, 3), and the radius. The first tier is taken whole.

    The candidates lie on a set of dimension `rank`, which n points would pack with this `spacing`.
    """
    ends = np.cumsum([len(tier) for tier in tiers])
    numbers = np.repeat(np.arange(len(tiers), dtype=np.int8), np.diff(ends, prepend=0))
    crowd, rows = _sorted_by_cell(np.concatenate(tiers), numbers, LARGEST_RADIUS * spacing)
    # A curve's candidates come in order along it, which is better than the order of the cells.
    visits = np.argsort(rows if rank == 1 else crowd.tiers, kind="stable")
    taken, radius = _at_least(n, crowd, visits, spacing, rank)
    kept = np.sort(rows[taken[np.argsort(crowd.tiers[taken] + rng.random(len(taken)))[:n]]])
    return [kept[numbers[kept] == k] - (ends[k] - len(tier)) for k, tier in enumerate(tiers)], radius


def _sorted_by_cell(places: Floats, tiers: Ints, side: float) -> tuple[Crowd, Ints]:
    columns = np.ascontiguousarray(places.T)
    columns -= columns.min(axis=1, keepdims=True)
    indices = (columns / max(side, columns.max() / MAX_CELLS_ACROSS)).astype(np.int64)
    strides = (MAX_CELLS_ACROSS + 3) ** np.arange(len(columns))[::-1]
    keys = strides @ indices
    rows = np.argsort(keys, kind="stable")
    is_first = np.diff(keys[rows], prepend=-1) > 0
    starts = np.append(np.flatnonzero(is_first), len(rows)).astype(np.uint32)
    occupied = keys[rows[starts[:-1]]]
    beside = np.array(list(product((-1, 0, 1), repeat=len(columns) - 1))) @ strides[:-1]
    runs = starts[np.searchsorted(occupied, (beside[:, None] + [-1, 2])[:, :, None] + occupied)].transpose(2, 0, 1)
    crowd = Crowd(places.take(rows, axis=0), tiers[rows], is_first.cumsum() - 1, runs.copy())
    return crowd, rows


def _at_least(n: int, crowd: Crowd, visits: Ints, spacing: float, rank: int) -> tuple[Ints, float]:
    """The largest radius found to give n points or more, by a secant rule that bisection keeps in bounds."""
    effort = EFFORT[rank]
    low, high, radius = 0.0, LARGEST_RADIUS * spacing, effort.first_radius * spacing
    best, sweeps = visits, 0
    while (not low or len(best) > n * (1 + effort.surplus)) and sweeps < MAX_SWEEPS:
        report("Packing the boundary", sweeps)
        taken = _sweep(crowd, visits, radius, min(ALONG_CREASES * radius, LARGEST_RADIUS * spacing))
        if len(taken) >= n:
            low, best = radius, taken
        else:
            high = radius
        sweeps += low > 0
        radius *= (len(taken) / (n * (1 + effort.surplus / 2))) ** (1 / rank)
        radius = radius if low < radius < high else (low + high) / 2
    return best, low


@kernel
def _sweep(crowd: Crowd, visits: Ints, radius: float, wider: float) -> Ints:
    """All but the last tier keep the `wider` radius among themselves."""
    last = crowd.tiers[visits[-1]]
    is_covered, taken, count = np.zeros(len(visits), np.bool_), np.empty(len(visits), np.int64), 0
    for candidate in visits:
        if is_covered[candidate] and crowd.tiers[candidate] > 0:
            continue
        taken[count], count = candidate, count + 1
        cell, (x, y, z) = crowd.cells[candidate], crowd.places[candidate]
        for k in range(crowd.runs.shape[1]):
            for other in range(crowd.runs[cell, k, 0], crowd.runs[cell, k, 1]):
                dx, dy, dz = crowd.places[other, 0] - x, crowd.places[other, 1] - y, crowd.places[other, 2] - z
                is_covered[other] |= (
                    dx * dx + dy * dy + dz * dz < (radius if crowd.tiers[other] == last else wider) ** 2
                )
    return taken[:count].copy()
