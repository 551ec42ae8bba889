"""The ball walk's transition operator on a lattice, which shares no code with the walk itself.

A lattice cell weighs the share of it that is inside. A step goes to a cell with that weight, times the share of the
step's ball that the cell holds, so the chain is reversible with respect to the weights.
"""

from functools import cached_property

import numpy as np
import shapely
from scipy import fft, linalg

FINENESS = 6  # sample points along a cell's side
KRYLOV_STEPS = 600


def inner_polygon(domain):
    """A connected planar Domain as a shapely polygon of unit area."""
    vertices, edges = domain.inner_boundary
    return shapely.build_area(shapely.multilinestrings(vertices[edges]))


def coverage(contains, lower, shape, spacing):
    axes = [
        low + spacing * (np.arange(count * FINENESS) + 0.5) / FINENESS for low, count in zip(lower, shape, strict=True)
    ]
    inside = contains(*np.meshgrid(*axes, indexing="ij"))
    return inside.reshape(shape[0], FINENESS, shape[1], FINENESS).mean(axis=(1, 3))


class LatticeWalk:
    """Functions and densities are vectors over the cells that meet the polygon."""

    def __init__(self, polygon, radius, spacing):
        lower, upper = np.reshape(polygon.bounds, (2, 2))
        shape, reach = np.ceil((upper - lower) / spacing - 1e-9).astype(int), int(radius / spacing) + 1
        shapely.prepare(polygon)
        cover = coverage(lambda x, y: shapely.contains_xy(polygon, x, y), lower, shape, spacing)
        ball = coverage(
            lambda x, y: np.hypot(x, y) < radius, [-(reach + 0.5) * spacing] * 2, [2 * reach + 1] * 2, spacing
        )
        self._padded = [fft.next_fast_len(max(size + reach, len(ball)), real=True) for size in shape]
        self._ball = fft.rfft2(ball / ball.sum(), self._padded)
        self._cells, self._reach = np.nonzero(cover), reach
        self._cover = cover[self._cells]
        self.centres = lower + spacing * (np.transpose(self._cells) + 0.5)
        self.measure = self._cover / self._cover.sum()
        self._staying = 1 - self._spread(self._cover)

    def step(self, f):
        """P·f, which by reversibility also moves a density on by one step."""
        return self._spread(self._cover * f) + self._staying * f

    @cached_property
    def slowest(self):
        """The spectral gap, its eigenfunction, and the least eigenvalue."""
        values, modes, _ = self._spectrum(np.random.default_rng(0).normal(size=len(self.measure)))
        return 1 - values[-1], modes(np.eye(len(values))[-1]), values[0]

    def best_cut(self):
        """The least flow out of a set, over its measure, among 99 level sets of the slowest mode; and that measure."""
        order = np.argsort(self.slowest[1])
        below = np.empty(len(order))
        below[order] = self.measure[order].cumsum()
        sets = [below <= level for level in np.linspace(0, 1, 101)[1:-1]]
        shares = [min(self.measure @ A, self.measure @ ~A) for A in sets]
        return min(
            ((self.measure * ~A) @ self.step(1.0 * A) / share, share) for A, share in zip(sets, shares, strict=True)
        )

    def warm_start(self, warmness):
        """A density that is `warmness` on one end of the slowest mode, and 0 elsewhere."""
        order = np.argsort(self.slowest[1])
        density = np.empty(len(order))
        density[order] = (
            np.diff(np.minimum(warmness * self.measure[order].cumsum(), 1), prepend=0) / self.measure[order]
        )
        return density

    def distances(self, density, times):
        """The total variation from uniform after each number of steps, of the walk and of the lazy walk."""
        values, modes, weights = self._spectrum(density)
        powers = (each ** np.asarray(times)[:, None] for each in (values, (1 + values) / 2))
        return [abs(modes(weights * np.where(abs(power) > 1e-30, power, 0))) @ self.measure / 2 for power in powers]

    def _spread(self, values):
        grid = np.zeros(self._padded)
        grid[self._cells] = values
        spread = fft.irfft2(fft.rfft2(grid) * self._ball, self._padded)
        return spread[self._cells[0] + self._reach, self._cells[1] + self._reach]

    def _spectrum(self, f):
        """By Lanczos' method: eigenvalues, a function that sums their modes, and the modes' weights in f − mean f."""
        basis, diagonal, beside = np.zeros((KRYLOV_STEPS, len(f))), np.zeros(KRYLOV_STEPS), np.zeros(KRYLOV_STEPS)
        for k in range(KRYLOV_STEPS):
            f = f - self.measure @ f
            beside[k] = np.sqrt(self.measure @ f**2)
            basis[k] = f / beside[k]
            f = self.step(basis[k]) - beside[k] * basis[k - 1]
            diagonal[k] = self.measure @ (f * basis[k])
            f -= diagonal[k] * basis[k]
        values, vectors = linalg.eigh_tridiagonal(diagonal, beside[1:])
        return values, lambda weights: weights @ vectors.T @ basis, beside[0] * vectors[0]
