"""On the torus, the lowest frequencies can be removed outright, by moves too small to harm the spacing."""

from functools import reduce
from operator import iadd

import numpy as np

from fem_flow.core.arrays import Bools, Floats
from fem_flow.core.progress import report
from fem_flow.core.threads import in_chunks, in_parallel
from fem_flow.points.torus_points import wrapped

BAND = 0.5  # in cycles per spacing
GOAL = 4e-13  # mean power in the band
MAX_STEPS = 40
STEP, INERTIA = 1.1, 0.15
SLAB = 65_536  # frequencies that a thread weighs at once
HALVED_FROM = 50_000  # larger sets are transformed in two halves, which two threads can share


def polish(points: Floats) -> Floats:
    """Descend Σ |F(f)|²/|f|² over the band, where F(f) = Σ exp(−2πi f·x), by non-uniform FFTs.

    In a set that is already blue the Hessian is close to the identity, so each step cuts the power several times.
    """
    import finufft

    n, dim = points.shape
    band, weights = _band(n, dim)
    if not band.any():
        return points
    # Each transform has one thread, since finufft's own threads sum in an order that varies.
    options = {"nthreads": 1, "upsampfac": 1.25, "spread_sort": 0, "spread_max_sp_size": 10_000}
    analyse, evaluate = getattr(finufft, f"nufft{dim}d1"), getattr(finufft, f"nufft{dim}d2")
    pieces = [np.ascontiguousarray(2 * np.pi * piece.T) for piece in np.array_split(points, 1 + (n >= HALVED_FROM))]
    velocities = [np.zeros_like(angles, np.float32) for angles in pieces]
    ones = np.ones(pieces[0].shape[1], complex)
    sums = [np.empty(band.shape, complex) for _ in pieces]
    series, modes = np.empty(weights.shape, np.complex64), int(band.sum())
    del points  # memory peaks below

    def transform(piece: int) -> np.ndarray:
        angles = pieces[piece]
        accuracy = float(np.clip(0.03 * np.sqrt(power), 0.1 * GOAL**0.5, 1e-3))
        return analyse(*angles, ones[: angles.shape[1]], out=sums[piece], eps=accuracy, isign=-1, **options)

    def weigh(rows: slice) -> float:
        """Fill in these rows of the moves' series, and return their power in the band."""
        total = reduce(iadd, (partial[rows] for partial in sums))
        np.multiply(weights[:, rows], total, out=series[:, rows], dtype=np.complex64)
        return float(np.square(total[band[rows]].view(float)).sum())

    def move(piece: int) -> None:
        pairs = evaluate(*pieces[piece].astype(np.float32), series, eps=2e-2, isign=1, **options).reshape(
            len(series), -1
        )
        for a in range(dim):
            velocities[piece][a] *= INERTIA
            velocities[piece][a] -= STEP * (pairs[a // 2].imag if a % 2 else pairs[a // 2].real)
        pieces[piece] += velocities[piece]

    power = 1e-4
    for step in range(MAX_STEPS):
        report("Removing low frequencies", step)
        in_parallel(transform, range(len(pieces)))
        power = sum(in_chunks(weigh, len(band), SLAB // band[0].size + 1)) / (n * modes)
        if power <= GOAL:
            break
        in_parallel(move, range(len(pieces)))
    return np.concatenate(in_parallel(lambda angles: wrapped(angles.T / (2 * np.pi)), pieces), out=np.empty((n, dim)))


def _band(n: int, dim: int) -> tuple[Bools, np.ndarray]:
    """Which frequencies of a grid are in the band, and the weights that turn F there into the series of the moves.

    The move along an axis is a real series, so one complex series holds those of two axes.
    """
    radius = BAND * n ** (1 / dim) * (1 + 1e-6)  # with the rim, wherever round-off would put it
    frequencies = np.indices((2 * int(radius) + 1,) * dim, np.float32) - int(radius)
    squares = (frequencies**2).sum(axis=0)
    band = (squares > 0) & (squares <= np.floor(radius**2))
    weights = frequencies * (band / (n * np.maximum(squares, 1)))
    return band, np.array([1j * weights[a] - (weights[a + 1] if a + 1 < dim else 0) for a in range(0, dim, 2)])
