"""Blue noise for any body in the plane or in space."""

from collections.abc import Sized

import numpy as np
from numpy.typing import ArrayLike

from fem_flow.core.arguments import checked_count
from fem_flow.core.arrays import Floats, as_points
from fem_flow.core.errors import InputError, OutsideError
from fem_flow.core.user_functions import Density
from fem_flow.geometry.bodies.protocol import Body
from fem_flow.points.blue.annealing import SCHEDULE, Dynamics, Phase
from fem_flow.points.blue.kernels import Kernels
from fem_flow.points.blue.multiscale import multiscale
from fem_flow.points.blue.neighbours import VARIANCE
from fem_flow.points.blue.polish import polish
from fem_flow.points.blue.support import Support

MAX_BLUE_POINTS = 20_000_000
MENDING, MENDING_ROUNDS = Phase(5, 0, 0.5), 4
MELTING = Phase(6, 7e-3, 0.8)  # the strata lie on a faint grid, which would show as peaks in the spectrum


def blue_noise(
    body: Body, n: int, density: Density | None, fixed: ArrayLike | None, rng: np.random.Generator
) -> Floats:
    """n points in the user's coordinates, of which the fixed ones come first."""
    if body.dim not in (2, 3):
        raise InputError(f'Blue noise is made in 2 or 3 dimensions, not {body.dim}. Try method="sobol".')
    checked_count("n", n, MAX_BLUE_POINTS, least=0)
    held, support = _checked(body, fixed, n), Support(body, density)
    if n == len(held):
        return held
    if support.periodic and density is None and not len(held):
        return polish(multiscale(body.dim, n, rng))
    return np.concatenate([held, support.to_user(shaped(support, n - len(held), body.inner_frame.to_inner(held), rng))])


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
