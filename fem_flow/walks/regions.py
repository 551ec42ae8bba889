"""Draws held against the masses of regions where a walk can stick: each part, and bands of the slowest modes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr

from fem_flow.core.arrays import Floats, Ints
from fem_flow.geometry.domain.domain import Domain
from fem_flow.walks.gap.landscape import coarse_cells, slow_modes
from fem_flow.walks.masses import Masses, part_boxes, rows_within

BANDS = 4  # of equal height, so that a room behind a neck has one to itself, however small it is
FALSE_ALARM = 1e-4  # the most that the chance may be of some region failing, if the draws are right
STANDARD_ERRORS = 4  # by which a region's mass may be off


class Misfit(NamedTuple):
    place: Floats
    """A point of the region, in the user's coordinates."""
    mass: float
    share: float


def mode_values(domain: Domain, points: Floats) -> Floats:
    """(n, modes): the slowest modes at inner points."""
    return np.column_stack([coarse_cells(domain).values_at(mode, points) for mode in slow_modes(domain)])


def worst_misfit(domain: Domain, masses: Masses, draws: Floats, ess: float) -> Misfit | None:
    """A region whose share of the inner `draws` is not its mass, if they are worth `ess` independent ones.

    Of several, it is the one that is furthest short of draws.
    """
    draws = draws[np.argsort(draws[:, 0])]
    squares, misfits = masses.weights**2, []
    regions = list(zip(_regions(domain, masses.points), _regions(domain, draws), strict=True))
    for weighed, visited in regions:
        mass, share, square = masses.weights[weighed].sum(), len(visited) / len(draws), squares[weighed].sum()
        error = STANDARD_ERRORS * np.sqrt(max(square * (1 - 2 * mass) + mass**2 * squares.sum(), 0))
        # The masses may have missed some of a region, by a few points' worth.
        nearest = np.clip(share, mass - error, min(mass + error + STANDARD_ERRORS * masses.weights.max(), 1))
        nearest = min(nearest, max(share, 1 - 1 / len(masses.weights)))
        surprise = ess * (rel_entr(share, nearest) + rel_entr(1 - share, 1 - nearest))  # Chernoff's exponent
        if surprise > np.log(2 * len(regions) / FALSE_ALARM):
            point = masses.points[weighed[masses.weights[weighed].argmax()]] if len(weighed) else draws[visited[0]]
            misfits.append(Misfit(domain.inner_frame.to_user(point[None])[0], float(mass), share))
    return max(misfits, key=lambda misfit: (misfit.mass - misfit.share) / (misfit.mass + misfit.share), default=None)


def _regions(domain: Domain, points: Floats) -> Iterator[Ints]:
    """The rows of the points in each region. The points are in rising order of their first coordinate."""
    for box in part_boxes(domain):
        yield rows_within(points, box)
    for mode, values in zip(slow_modes(domain), mode_values(domain, points).T, strict=True):
        bands = np.digitize(values, np.linspace(mode.min(), mode.max(), BANDS + 1)[1:-1])
        yield from (np.flatnonzero(bands == band) for band in range(BANDS))
