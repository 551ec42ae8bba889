"""Chains on the cells of a grid, which step from cell i to a cell j that it is paired with at the rate wⱼ/(ωₙ·rⁿ)."""

from functools import reduce
from math import ceil, exp, sqrt

import numpy as np

from fem_flow.core.arrays import Bools, Floats, Ints
from fem_flow.core.jit.compiled import lean_kernel
from fem_flow.core.matrices import inner
from fem_flow.geometry.bodies.convex import log_unit_ball_volume
from fem_flow.walks.gap.cells import Cells

WITHIN, TOUCHING = 1, -1  # pair the boxes that lie wholly within a step of each other, or those that come within one
RUN_WORK, CELL_WORK = 30, 40  # the additions that take as long as starting a run, and as iterating on a cell
SLICES = {2: 400, 3: 80}  # of a step's radius, in measuring what share of two boxes is within it


class CellChain:
    """Its generator acts on x = √w·f, for a function f on the cells. That makes it symmetric."""

    def __init__(self, cells: Cells, radius: float, pairing: int) -> None:
        self.cells, self._reach = cells, radius / cells.spacing
        self._ball = exp(log_unit_ball_volume(cells.dim)) * self._reach**cells.dim
        extents = [min(ceil(self._reach) + 1, count) for count in cells.fill.shape]
        squares = [np.maximum(np.arange(extent) + pairing, 0) ** 2 for extent in extents]
        squares[0] *= cells.dim == 3
        self._paired = reduce(np.add.outer, squares) <= self._reach**2
        """By the absolute offset along each axis."""
        self._widths = self._paired.sum(axis=2) - 1
        self._sums = np.zeros(np.add(cells.fill.shape, [0, 0, 2 * extents[2]]))
        self._filled = cells.fill.any(axis=2)
        self.roots = np.sqrt(cells.weights)
        self._scaled_roots = self.roots / self._ball
        self.constant = self.roots / sqrt(cells.weights.sum())
        """The generator's null vector."""
        self.rates = self._neighbours(cells.weights) / self._ball
        """The sum of each row."""

    @property
    def joins_neighbours(self) -> bool:
        """Whether two boxes that share a face lie wholly within a step."""
        return self._reach**2 >= self.cells.dim + 3

    @property
    def work(self) -> int:
        """Of one product, and of the iteration round it, in additions."""
        rows = 2 ** (self.cells.dim - 1) * int((self._widths >= 0).sum())
        return (
            rows * (len(self.roots) + RUN_WORK * len(self.cells.runs)) + CELL_WORK * len(self.roots) + self._sums.size
        )

    def __call__(self, x: Floats) -> Floats:
        return self.rates * x - self._scaled_roots * self._neighbours(self.roots * x)

    def matrix(self) -> Floats:
        matrix = np.outer(self.roots, -self._scaled_roots)
        _keep_paired(self.cells.boxes, self._paired, matrix)
        matrix[np.diag_indices_from(matrix)] += self.rates
        return matrix

    def walk_quotients(self, f: Floats) -> tuple[float, float]:
        """An estimate of the ball walk's own Rayleigh quotient at f, and a bound above it. For a TOUCHING chain."""
        weights = self.cells.weights
        f = f - inner(weights, f) / weights.sum()
        forms = np.zeros((2, self.cells.fill.shape[2]))
        grids = self.cells.fill, self._filled, self.cells.spread(f)
        _add_forms(self.cells.runs, *grids, self._widths, self._shares(), *forms)
        estimate, bound = forms.sum(axis=1) / (2 * self._ball * inner(weights, f**2))
        return float(estimate), float(bound)

    def _shares(self) -> Floats:
        """By the absolute offset of two boxes, a bound above the share of their pairs of points that a step joins.

        Along each axis, the distance between two such points has a triangular law. It is cut into slices, and a
        product of slices counts in full if its nearest corner is within a step.
        """
        dim = self.cells.dim
        slices, extents = ceil(SLICES[dim] / max(self._reach, 1)), self._paired.shape[-dim:]
        starts = [np.arange(extent * slices) / slices for extent in extents]
        shares: np.ndarray = 1.0 * (reduce(np.add.outer, [start**2 for start in starts]) <= self._reach**2)
        for start, extent in zip(starts, extents, strict=True):
            law = np.maximum(1 - abs(start[:, None] + 0.5 / slices - np.arange(extent)), 0)
            shares = np.moveaxis(shares, 0, -1) @ (law / law.sum(axis=0))
        return shares.reshape(self._paired.shape)

    def _neighbours(self, values: Floats) -> Floats:
        out = np.zeros(len(values))
        _running_sums(self.cells.runs, values, self._paired.shape[2], self._sums)
        _window_sums(self.cells.runs, self._sums, self._paired.shape[2], self._widths, self._filled, out)
        return out


@lean_kernel
def _running_sums(runs: Ints, values: Floats, margin: int, sums: Floats) -> None:
    """sums[i, j, margin + k] becomes the sum of the values in the boxes (i, j, 0) to (i, j, k)."""
    cell, total = 0, 0.0
    for run in range(len(runs)):
        i, j, first, length = runs[run, 0], runs[run, 1], runs[run, 2] + margin, runs[run, 3]
        line = sums[i, j]
        for k in range(length):
            total += values[cell + k]
            line[first + k] = total
        goes_on = run + 1 < len(runs) and runs[run + 1, 0] == i and runs[run + 1, 1] == j
        for k in range(first + length, runs[run + 1, 2] + margin if goes_on else len(line)):
            line[np.uint64(k)] = total
        cell, total = cell + length, total if goes_on else 0.0


@lean_kernel
def _window_sums(runs: Ints, sums: Floats, margin: int, widths: Ints, filled: Bools, out: Floats) -> None:
    """A ball is a stack of rows, and the sum over a row is a difference of two running sums."""
    cell = 0
    for run in range(len(runs)):
        i, j, first, length = runs[run, 0], runs[run, 1], runs[run, 2] + margin, runs[run, 3]
        totals = out[cell : cell + length]
        for a in range(max(i + 1 - widths.shape[0], 0), min(i + widths.shape[0], sums.shape[0])):
            for b in range(max(j + 1 - widths.shape[1], 0), min(j + widths.shape[1], sums.shape[1])):
                width = widths[abs(a - i), abs(b - j)]
                if width >= 0 and filled[a, b]:
                    ahead, behind = sums[a, b, first + width :], sums[a, b, first - width - 1 :]
                    for k in range(length):
                        totals[k] += ahead[k] - behind[k]
        cell += length


@lean_kernel
def _keep_paired(boxes: Ints, paired: Bools, matrix: Floats) -> None:
    for m in range(len(boxes)):
        for n in range(len(boxes)):
            a, b, c = abs(boxes[m, 0] - boxes[n, 0]), abs(boxes[m, 1] - boxes[n, 1]), abs(boxes[m, 2] - boxes[n, 2])
            if not (a < paired.shape[0] and b < paired.shape[1] and c < paired.shape[2] and paired[a, b, c]):
                matrix[m, n] = 0.0


@lean_kernel
def _add_forms(
    runs: Ints, fill: Floats, filled: Bools, f: Floats, widths: Ints, shares: Floats, likely: Floats, most: Floats
) -> None:
    """Σ (fᵢ − fⱼ)² times the measure of the pairs of points that a step joins: as is likely, and at the most.

    Each sum is spread over an array, so that the processor can add several terms at once.
    """
    for run in range(len(runs)):
        i, j, first, length = runs[run, 0], runs[run, 1], runs[run, 2], runs[run, 3]
        for a in range(max(i + 1 - widths.shape[0], 0), min(i + widths.shape[0], fill.shape[0])):
            for b in range(j, min(j + widths.shape[1], fill.shape[1])):
                width, copies = widths[abs(a - i), b - j], 2.0 if b > j else 1.0  # b < j gives the same again
                if not filled[a, b]:
                    continue
                for c in range(-width, width + 1):
                    share = shares[abs(a - i), b - j, abs(c)]
                    for k in range(max(first, -c), min(first + length, fill.shape[2] - c)):
                        m, n = np.uint64(k), np.uint64(k + c)  # unsigned, or numba tests each for being negative
                        pairs, rise = fill[i, j, m] * fill[a, b, n], f[i, j, m] - f[a, b, n]
                        likely[m] += copies * pairs * share * rise * rise
                        most[m] += copies * min(pairs, share) * rise * rise
