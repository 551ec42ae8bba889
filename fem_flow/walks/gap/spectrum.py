"""The gap λ of a chain on cells. A Rayleigh quotient only ever lies above λ, so a bound below needs a test of its own.

With A the generator and z its null vector, λ > μ exactly if A − μ·I + c·z·zᵀ is positive definite, for any c > μ.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from fem_flow.core.arrays import Floats
from fem_flow.core.matrices import inner
from fem_flow.walks.gap.chain import CellChain

MARGINS = (0.97, 0.93, 0.8, 0.5, 0.1)  # the shares of the Rayleigh quotient that are tried as a bound, in turn
RESIDUAL = 0.1  # over the quotient, which is then within about a per cent of an eigenvalue
ROUND_OFF = 1e-12  # of the largest rate: far above the error of a product, and taken off every bound
MOST_FACTORED = 3000  # cells, at which Cholesky's method takes about a fifth of a second
RISK = 1e-9


class Floor(NamedTuple):
    """A bound below both the chain's gap and its least rate."""

    value: float
    risk: float
    """The chance, over the test's random numbers, that a false bound would have passed it."""
    mode: Floats
    """The slowest that was found, as x = √w·f."""


def slowest_mode(chain: CellChain, x: Floats, steps: int, residual: float = RESIDUAL) -> tuple[float, Floats]:
    """A Rayleigh quotient and its unit vector, by Knyazev's locally optimal preconditioned conjugate gradients."""
    basis, images = np.zeros((2, 3, len(x)))  # the iterate, the last step and the new direction
    basis[0] = _unit(x - inner(chain.constant, x) * chain.constant)
    images[0] = chain(basis[0])
    quotient, least, noise = inner(basis[0], images[0]), chain.rates.min(), ROUND_OFF * chain.rates.max()
    for _ in range(steps):
        slope = images[0] - quotient * basis[0]
        if quotient <= noise or sqrt(inner(slope, slope)) <= residual * quotient:
            break
        slope /= chain.rates - MARGINS[0] * min(quotient, least)
        basis[2] = _unit(slope - inner(chain.constant, slope) * chain.constant)
        images[2] = chain(basis[2])
        sizes, turn = np.linalg.eigh(np.einsum("in,jn", basis, basis))
        frame = turn[:, sizes > 1e-10] / np.sqrt(sizes[sizes > 1e-10])  # without any direction that repeats the others
        values, vectors = np.linalg.eigh(frame.T @ np.einsum("in,jn", basis, images) @ frame)
        quotient, best = float(values[0]), frame @ vectors[:, 0]
        mixture = np.array([best, _unit(best * [0, 1, 1])])
        basis[:2], images[:2] = np.einsum("ij,jn", mixture, basis), np.einsum("ij,jn", mixture, images)
    return quotient, basis[0]


def proved_floor(chain: CellChain, guess: Floats, steps: int) -> Floor:
    """Each iteration stops after `steps` products. The floor is 0 if no more could be shown."""
    rng, noise = np.random.default_rng(0), ROUND_OFF * chain.rates.max()
    for attempt, margin in enumerate(MARGINS):
        quotient, mode = slowest_mode(chain, guess, steps, RESIDUAL / 2**attempt)
        if (level := margin * min(quotient, chain.rates.min())) <= noise:
            break
        # This puts z amid the spectrum, where it costs no steps.
        lift = level + 1 / inner(chain.constant**2, 1 / chain.rates)
        passed, slower = _random_test(chain, level, lift, steps, rng)
        if passed and len(mode) > MOST_FACTORED:
            return Floor(float(level - noise), RISK, mode)
        if passed and _factors(chain, level, lift):
            return Floor(float(level - noise), 0.0, mode)
        if slower is None and not passed:
            break
        guess = mode if slower is None else slower
    return Floor(0.0, 0.0, mode)


def _random_test(
    chain: CellChain, level: float, lift: float, steps: int, rng: np.random.Generator
) -> tuple[bool, Floats | None]:
    """Whether conjugate gradients solve for a standard normal load, and any vector slower than `level` on the way.

    While every curvature is positive, the residual never shrinks along an eigenvector whose eigenvalue is not. The
    load's part along it is standard normal, and so is below t with a chance of less than t.
    """
    scale = 1 / np.sqrt(chain.rates - level)
    residual = rng.standard_normal(len(scale))
    direction, square = residual.copy(), inner(residual, residual)
    for _ in range(steps):
        x = scale * direction
        image = chain(x) - level * x + lift * inner(chain.constant, x) * chain.constant
        if not (curvature := inner(x, image)) > 0:
            return False, x
        residual -= square / curvature * scale * image
        square, previous = inner(residual, residual), square
        if sqrt(square) <= RISK / len(MARGINS):
            return True, None
        direction *= square / previous
        direction += residual
    return False, None


def _factors(chain: CellChain, level: float, lift: float) -> bool:
    matrix = blas.dger(lift, chain.constant, chain.constant, a=chain.matrix().T, overwrite_a=True)
    matrix[np.diag_indices_from(matrix)] -= level
    return lapack.dpotrf(matrix, lower=True, clean=False, overwrite_a=True)[1] == 0


def _unit(x: Floats) -> Floats:
    return x / (sqrt(inner(x, x)) or 1.0)
