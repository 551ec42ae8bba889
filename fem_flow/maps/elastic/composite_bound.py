"""The Lipschitz bound of a solid's map: the cone map of the ball, followed by a corrected leg.

The product of their two constants is far too large, because their worst pieces seldom meet, and then not along the
same direction. So pairs of pieces that do meet are composed, in falling order of the product of their stretches, until
no pair that is left could be worse than one that was seen.
"""

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.jit.compiled import inline, kernel
from fem_flow.core.jit.vectors import Vector, cross, dot
from fem_flow.core.matrices import spectral_norms
from fem_flow.maps.cone.bounds import ConePieces
from fem_flow.maps.shift.leg import MARGIN, CorrectedLeg

BAND = 0.9  # the least product in a round, over the largest
CLOSE_ENOUGH = 1.03
MOST_PAIRS = 100_000  # in a round; if there are more, the bound stays as it is
MOST_TESTS = 200_000_000
FLAT = 1e-16  # the round-off in a triple product of points of the ball


def composite_lipschitz(cone: ConePieces, leg: CorrectedLeg) -> float:
    order = np.argsort(-leg.stretches)
    stretches, corners = leg.stretches[order], leg.source.points[leg.source.cells[order]]
    # Pairs with a product above the ceiling have been composed, and `worst` bounds them.
    ceiling, worst = float(cone.stretches.max() * stretches[0]), 0.0
    firsts = np.zeros(len(cone.facets), np.int64)
    while ceiling > CLOSE_ENOUGH * worst:
        floor = max(BAND * ceiling, worst)
        ends = np.searchsorted(-stretches, -floor / cone.stretches)
        if (ends - firsts).sum() > MOST_TESTS:
            break
        pieces, cells = _meeting(cone.corners, cone.facets, corners, firsts, ends).T
        if len(pieces) == MOST_PAIRS:
            break
        ceiling, worst, firsts = floor, _worst_composite(cone, leg, pieces, order[cells], worst), ends
    return max(ceiling, worst) * MARGIN


def _worst_composite(cone: ConePieces, leg: CorrectedLeg, pieces: Ints, cells: Ints, worst: float) -> float:
    """The largest stretch of any of these pieces followed by any piece of its cell, if that is above `worst`."""
    distinct, places = np.unique(cells, return_inverse=True)
    for starts, batch in leg.jacobians(distinct):
        jacobians = np.zeros((len(distinct), 3, 3))
        jacobians[np.searchsorted(distinct, starts)] = batch
        rivals = cone.stretches[pieces] * spectral_norms(jacobians)[places] > worst
        worst = float(cone.stretches_before(jacobians[places[rivals]], pieces[rivals]).max(initial=worst))
    return worst


@kernel
def _meeting(facet_corners: Floats, facets: Ints, cell_corners: Floats, firsts: Ints, ends: Ints) -> Ints:
    """Rows (n, cell), for each cell from `firsts[n]` up to `ends[n]` that the cone over `facets[n]` may meet."""
    pairs, count = np.empty((MOST_PAIRS, 2), np.int64), 0
    for n in range(len(facets)):
        for cell in range(firsts[n], ends[n]):
            if count < MOST_PAIRS and not (
                _clear_of(facet_corners, facets[n], cell_corners, cell)
                or _clear_of(cell_corners, cell, facet_corners, facets[n])
            ):
                pairs[count, 0], pairs[count, 1] = n, cell
                count += 1
    return pairs[:count]


@inline
def _clear_of(ours: Floats, n: int, theirs: Floats, m: int) -> bool:
    """Whether a plane through the origin and an edge of our simplex n has their simplex m clear on its other side."""
    for i in range(ours.shape[1]):
        for j in range(i):
            normal = cross(_corner(ours, n, i), _corner(ours, n, j))
            our_low, our_high = _extent(ours, n, normal)
            their_low, their_high = _extent(theirs, m, normal)
            if (our_high < FLAT < their_low) or (their_high < -FLAT < our_low):
                return True
    return False


@inline
def _extent(corners: Floats, n: int, direction: Vector) -> tuple[float, float]:
    """The least and the most that a simplex reaches along a direction."""
    low, high = np.inf, -np.inf
    for k in range(corners.shape[1]):
        height = dot(direction, _corner(corners, n, k))
        low, high = min(low, height), max(high, height)
    return low, high


@inline
def _corner(corners: Floats, n: int, k: int) -> Vector:
    return corners[n, k, 0], corners[n, k, 1], corners[n, k, 2]
