"""A density by its mean on each cell, on a mesh that is refined until little is lost."""

from collections.abc import Callable
from functools import cache

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import LimitError
from fem_flow.core.progress import report
from fem_flow.core.user_functions import require_mass
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.refine import bisect

MAX_CELLS = 1_000_000
LEAST_CELLS = 2_000  # no cell is much larger than this share, so that quadrature sees narrow features
SEARCH_CELLS = 50_000  # how finely to look for a density that seems to be zero everywhere
CELLS_PER_CALL = 8_192
SAFETY = 0.95  # room for the error of the estimate itself


def resolved(mesh: Mesh, density: Callable[[Floats], Floats], tolerance: float) -> tuple[Mesh, Floats, float]:
    """A refinement of `mesh`, the density's mean on each cell, and the estimated total variation between the two."""
    while (large := mesh.volumes > 2 * mesh.volume / LEAST_CELLS).any():
        mesh = bisect(mesh, large)[0]
    dim = mesh.dim
    while True:
        report("Refining to the density", len(mesh.cells))
        means, deviations = _moments(mesh, density)
        if not means.any() and len(mesh.cells) < SEARCH_CELLS:
            mesh = bisect(mesh, mesh.volumes >= mesh.volumes.mean() / 2)[0]
            continue
        require_mass(means)
        errors = mesh.volumes * deviations / (2 * means @ mesh.volumes)
        if errors.sum() <= SAFETY * tolerance:
            return mesh, means, float(errors.sum())
        # The error falls fastest at a jump, which is the best case: there the cells need only cover a surface.
        if max(len(mesh.cells), _cells_needed(errors, tolerance, dim - 1)) > MAX_CELLS:
            raise LimitError(
                f"A tolerance of {tolerance:.2g} needs more than {MAX_CELLS:,} cells for this density; "
                f"{len(mesh.cells):,} reach {errors.sum():.2g}. Raise the tolerance, or sample with method='uniform'."
            )
        # The best mesh has the same error in every cell. Halving one leaves less than half its error in each piece.
        level = SAFETY * tolerance / _cells_needed(errors, SAFETY * tolerance, dim)
        mesh = bisect(mesh, errors >= min(max(1.4 * level, errors.mean() / 2), errors.max() / 2))[0]


def _cells_needed(errors: Floats, tolerance: float, dim: int) -> float:
    """The fewest pieces that meet the tolerance, if cutting a cell into n divides its error by n^(1/dim)."""
    return float((errors ** (dim / (dim + 1))).sum() ** (dim + 1) / tolerance**dim)


def _moments(mesh: Mesh, density: Callable[[Floats], Floats]) -> tuple[Floats, Floats]:
    """On each cell, the density's mean and its mean absolute deviation from that."""
    means, deviations = np.empty(len(mesh.cells)), np.empty(len(mesh.cells))
    for start in range(0, len(mesh.cells), CELLS_PER_CALL):
        rows = slice(start, start + CELLS_PER_CALL)
        points = _subcell_centres(mesh.dim) @ mesh.points[mesh.cells[rows]]
        values = density(points.reshape(-1, mesh.dim)).reshape(points.shape[:2])
        means[rows] = values.mean(axis=1)
        deviations[rows] = abs(values - means[rows, None]).mean(axis=1)
    return means, deviations * _shortfall(mesh.dim)


@cache
def _subcell_centres(dim: int) -> Floats:
    """Barycentric centres of the cells of Freudenthal's subdivision: 25 in a triangle, 27 in a tetrahedron.

    Their weights are equal and positive, so a mean is never negative, as a Gauss rule's can be at a jump.
    """
    parts = {2: 5, 3: 3}[dim]
    grid = np.indices([parts * (dim + 1)] * dim).reshape(dim, -1).T
    # The centres are the points of the ordered simplex x₁ < x₂ < … whose fractional parts are 1, …, dim in some order.
    chosen = (np.sort(grid % (dim + 1)) == np.arange(1, dim + 1)).all(axis=1) & (np.diff(grid) > 0).all(axis=1)
    return np.diff(grid[chosen] / (parts * (dim + 1)), prepend=0, append=1)


def _shortfall(dim: int) -> float:
    """The centres miss the variance within the subcells, which for a linear density is 1/parts² of the whole."""
    return float((1 - len(_subcell_centres(dim)) ** (-2 / dim)) ** -0.5)
