"""Even points on the torus, from coarse to fine. Each level settles the frequencies that the next is slow to mend."""

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.core.threads import in_chunks
from fem_flow.points.blue.annealing import SCHEDULE, WIDTH, Dynamics, Phase
from fem_flow.points.blue.curve import along_curve
from fem_flow.points.blue.neighbours import VARIANCE, new_sites
from fem_flow.points.blue.refinement import refine
from fem_flow.points.torus_points import wrapped

COARSEST = 150
FROM_SCRATCH: tuple[Phase, ...] = (Phase(4, 1e-3, 0.8),) * 10


def multiscale(dim: int, n: int, rng: np.random.Generator) -> Floats:
    if n <= COARSEST:
        points, stages = rng.random((n, dim)), FROM_SCRATCH + SCHEDULE
    else:
        points, stages = refine(multiscale(dim, -(-n >> dim), rng), n, rng), SCHEDULE
    sites = new_sites(points.take(along_curve(points), axis=0), n ** (-1 / dim), WIDTH[dim])
    dynamics = Dynamics(sites, n, True, rng)
    for phase in stages:
        dynamics.run(phase)
    points = np.empty((n, dim))
    in_chunks(lambda rows: np.copyto(points[rows], wrapped(sites[rows, :VARIANCE])), n)
    return points
