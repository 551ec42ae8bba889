"""The power spectrum of a point set. Frequencies are in cycles per mean spacing, (volume / n)^(1/dim)."""

from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from fem_flow.core.arrays import Floats, frozen
from fem_flow.core.errors import InputError, LimitError
from fem_flow.geometry.bodies.convex import Box, Torus
from fem_flow.geometry.bodies.protocol import Body
from fem_flow.geometry.domain.domain import Domain
from fem_flow.points.spacing import in_body

MAX_MODES = 100_000_000
RINGS_PER_UNIT = 40
LOW = 0.5
QUIET = 0.1
FILLING, FILLING_EXPONENTS = 64, (18, 24)


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The periodogram P(f) = |Σ exp(−2πi f·x)|² / n, which is 1 on average for independent points."""

    axes: tuple[Floats, ...]
    """The frequencies along each axis."""
    periodogram: Floats
    """On the grid of `axes`, with 0 at f = 0."""
    frequency: Floats
    """The mean |f| of each ring."""
    radial_power: Floats
    """The mean of P in each ring."""
    anisotropy: Floats
    """The variance of P in each ring over its squared mean, in decibels. It is 0 for one set without a pattern."""
    low_power: float
    """P_low: the mean of P over 0 < |f| < 0.5."""
    effective_nyquist: float
    """ν_eff: the largest radius within which P averages below 0.1."""
    peak: float
    """The greatest P. It is of order log n without a pattern, and of order n for a crystal."""


def spectrum(points: ArrayLike, body: Body | None = None, limit: float = 2.0) -> Spectrum:
    """The power spectrum of a point set.

    The transform of the body itself is taken away, so that what is left is the points' unevenness.

    Args:
        points: (n, dim), in 2D or 3D.
        body: The body that the points fill. By default it is the torus [0, 1)^dim.
        limit: The highest frequency, in cycles for each mean spacing.
    """
    inner, volume, body = in_body(points, body)
    box = Box(*_inner_bounds(body))
    sides = box.sides
    (n, dim), spacing = inner.shape, (volume / len(inner)) ** (1 / inner.shape[1])
    if not (isinstance(limit, Real) and 0 < float(limit) < np.inf):
        raise InputError(f"limit must be a positive frequency, not {limit!r}.")
    reach = np.ceil(limit * sides / spacing)
    if (modes := np.prod(2 * reach + 1)) > MAX_MODES:
        raise LimitError(f"The spectrum would have {modes:,.0f} frequencies, past {MAX_MODES:,}. Lower `limit`.")
    shape = tuple(int(2 * half + 1) for half in reach)
    transform = _mean_wave(inner, box, shape)
    if not isinstance(body, Box | Torus):  # a box's own transform vanishes at these frequencies
        transform -= _mean_wave(_filling(body, box, n * box.volume / volume), box, shape)
    axes = tuple(frozen(np.arange(-half, half + 1) * spacing / side) for half, side in zip(reach, sides, strict=True))
    radii = np.sqrt(sum(axis**2 for axis in np.ix_(*axes)))
    periodogram = np.where(radii > 0, n * abs(transform) ** 2, 0)

    used = (radii > 0) & (radii <= limit)
    order = np.argsort(radii[used])
    radii, power = radii[used][order], periodogram[used][order]
    rings = np.unique((radii * min(RINGS_PER_UNIT, n ** (1 / dim))).astype(int), return_inverse=True)[1]
    frequency, mean, square = (np.bincount(rings, values) / np.bincount(rings) for values in (radii, power, power**2))
    with np.errstate(divide="ignore", invalid="ignore"):
        anisotropy = 10 * np.log10(square / mean**2 - 1)
        low_power = power[radii < LOW].sum() / np.sum(radii < LOW)
    quiet = np.cumsum(power) < QUIET * np.arange(1, len(power) + 1)
    return Spectrum(
        axes=axes,
        periodogram=frozen(periodogram),
        frequency=frozen(frequency),
        radial_power=frozen(mean),
        anisotropy=frozen(anisotropy),
        low_power=float(low_power),
        effective_nyquist=float(radii[quiet].max(initial=0)),
        peak=float(power.max(initial=0)),
    )


def _inner_bounds(body: Body) -> Floats:
    corners = body.inner_boundary[0] if isinstance(body, Domain) else body.inner_frame.to_inner(body.bounds)
    return np.array([corners.min(axis=0), corners.max(axis=0)])


def _mean_wave(points: Floats, box: Box, shape: tuple[int, ...]) -> np.ndarray:
    """The mean of exp(−2πi f·x) over the points, at the frequencies that have the box as a period."""
    import finufft

    angles = np.ascontiguousarray((2 * np.pi * (points - box.center) / box.sides).T)
    transform = getattr(finufft, f"nufft{box.dim}d1")
    return transform(*angles, np.ones(len(points), complex), shape, eps=1e-12, isign=-1, nthreads=1) / len(points)


def _filling(body: Body, box: Box, count: float) -> Floats:
    """Sobol points of the body, in inner coordinates, far denser than `count` points in the box."""
    from scipy.stats import qmc

    exponent = int(np.clip(np.ceil(np.log2(FILLING * count)), *FILLING_EXPONENTS))
    points = box.from_unit_cube(qmc.Sobol(box.dim, rng=0).random_base2(exponent))
    return points[body.contains(body.inner_frame.to_user(points))]
