"""Blue noise in any shape, with any density, round any fixed points."""

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.points.blue.annealing import SCHEDULE, Dynamics, Stage
from fem_flow.points.blue.kernels import Layout
from fem_flow.points.blue.neighbours import VARIANCE
from fem_flow.points.blue.support import Support

MENDING, MENDING_ROUNDS = Stage(5, 0, 0.5), 4
MELTING = Stage(6, 7e-3, 0.8)  # the strata lie on a faint grid, which would show as peaks in the spectrum


def shaped(support: Support, free: int, fixed: Floats, rng: np.random.Generator) -> Floats:
    """`free` points besides the fixed ones, in inner coordinates."""
    layout = Layout(support, free, fixed, rng)
    dynamics = Dynamics(layout.sites, free, support.periodic, rng, layout.flat)
    for stage in (MELTING, *SCHEDULE):
        unsettled = layout.amend(dynamics.run(stage))
    for _ in range(MENDING_ROUNDS):  # those near an amendment settle again, while the rest stand still
        if not unsettled.any():
            break
        layout.put_first(unsettled)
        dynamics = Dynamics(layout.sites, int(unsettled.sum()), support.periodic, rng, layout.flat)
        unsettled = layout.amend(dynamics.run(MENDING))
    return np.ascontiguousarray(layout.sites[:free, :VARIANCE])
