"""Blue noise for any body in the plane or in space."""

from collections.abc import Sized

import numpy as np
from numpy.typing import ArrayLike

from fem_flow.core.arguments import checked_count
from fem_flow.core.arrays import Floats, as_points
from fem_flow.core.errors import InputError, OutsideError
from fem_flow.core.user_functions import Density, density_at
from fem_flow.geometry.bodies.protocol import Body
from fem_flow.points.blue.annealing import SCHEDULE, Dynamics, Phase
from fem_flow.points.blue.curve import spread_order
from fem_flow.points.blue.kernels import Kernels
from fem_flow.points.blue.multiscale import multiscale
from fem_flow.points.blue.neighbours import VARIANCE
from fem_flow.points.blue.polish import polish
from fem_flow.points.blue.support import Support
from fem_flow.points.rejection import Envelope
from fem_flow.points.sequences import Sequence
from fem_flow.points.warps import direct_warp

MAX_BLUE_POINTS = 20_000_000
MENDING, MENDING_ROUNDS = Phase(5, 0, 0.5), 4
MELTING = Phase(6, 7e-3, 0.8)  # the strata lie on a faint grid, which would show as peaks in the spectrum
WITNESSES, WITNESS_PROPOSALS = (64, 2048), 1 << 26  # exact points: as many as a few seconds give, within these limits
CHANCE = 2.5  # over √m. So many exact points misjudge some share by more than that only once in 250,000 times.
PEAK_CONTRAST = 2.0  # the factor by which a missed peak must stand out


def blue_noise(
    body: Body, n: int, density: Density | None, bound: float | None, fixed: ArrayLike | None, rng: np.random.Generator
) -> Floats:
    """n points in the user's coordinates, of which the fixed ones come first. Any beginning of the rest is spread."""
    if body.dim not in (2, 3):
        raise InputError(f'Blue noise is made in 2 or 3 dimensions, not {body.dim}. Try method="sobol".')
    checked_count("n", n, MAX_BLUE_POINTS, least=0)
    held, support = _checked(body, fixed, n), Support(body, density)
    if n == len(held):
        return held
    if support.periodic and density is None and not len(held):
        points = polish(multiscale(body.dim, n, rng))
        return points.take(spread_order(points), axis=0)
    inner = shaped(support, n - len(held), body.inner_frame.to_inner(held), rng)
    points = np.concatenate([held, support.to_user(inner.take(spread_order(inner), axis=0))])
    if density is not None and bound is not None and support.image is None:
        _require_peaks(body, density, bound, points[len(held) :], n, rng)
    return points


def _require_peaks(body: Body, density: Density, bound: float, free: Floats, n: int, rng: np.random.Generator) -> None:
    """Refuse points that miss a peak, which exact points from under the bound cannot do."""
    trial = Sequence.seeded("uniform", rng)
    warp = Envelope(direct_warp(body), density, bound, trial.branch(0)).warp()
    count = int(np.clip(warp.acceptance * WITNESS_PROPOSALS, *WITNESSES))
    values = np.sort(density_at(density, np.concatenate(list(trial.through(warp, count)))))
    ours = np.sort(density_at(density, free))
    # At each level, the share of the mass that lies well above it, less the share of the points that lie above it.
    missed = np.searchsorted(ours, values / PEAK_CONTRAST, "right") / n - np.arange(count) / count
    if missed.max() > CHANCE / np.sqrt(count) + 1 / np.sqrt(n):
        raise InputError(
            f"The density has a peak too narrow for blue noise: {missed.max():.0%} of the points are missing "
            f"from where it exceeds {values[missed.argmax()]:.3g}. Use another method, or give the density as an array."
        )


def _checked(body: Body, fixed: ArrayLike | None, n: int) -> Floats:
    if fixed is None or (isinstance(fixed, Sized) and not len(fixed)):
        return np.zeros((0, body.dim))
    points = as_points(fixed, body.dim)
    if len(points) > n:
        raise InputError(f"There are {len(points):,} fixed points, and they count towards n = {n:,}. Raise n.")
    if len(outside := np.flatnonzero(~body.contains(points))):
        raise OutsideError(
            f"{len(outside):,} of the fixed points lie outside the body; the first is row {outside[0]}, at "
            f"{points[outside[0]].tolist()}."
        )
    return points


def shaped(support: Support, free: int, fixed: Floats, rng: np.random.Generator) -> Floats:
    """`free` points besides the fixed ones, in inner coordinates."""
    layout = Kernels(support, free, fixed, rng)
    dynamics = Dynamics(layout.sites, free, support.periodic, rng, layout.flat)
    for phase in (MELTING, *SCHEDULE):
        unsettled = layout.amend(dynamics.run(phase))
    for _ in range(MENDING_ROUNDS):  # those near an amendment settle again, while the rest stand still
        if not unsettled.any():
            break
        layout.put_first(unsettled)
        dynamics = Dynamics(layout.sites, int(unsettled.sum()), support.periodic, rng, layout.flat)
        unsettled = layout.amend(dynamics.run(MENDING))
    return np.ascontiguousarray(layout.sites[:free, :VARIANCE])
