"""Even points on the torus, from coarse to fine. Each level settles the frequencies that the next is slow to mend."""

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.points.blue.annealing import WIDTH, Stage, anneal
from fem_flow.points.blue.curve import along_curve
from fem_flow.points.blue.neighbours import VARIANCE, new_sites
from fem_flow.points.blue.refinement import refine
from fem_flow.points.torus_points import wrapped

COARSEST = 150
FROM_SCRATCH = (Stage(4, 1e-3, 0.8),) * 10
EACH_LEVEL = (Stage(6, 5e-4, 0.8), Stage(12, 0, 0.7))


def multiscale(dim: int, n: int, rng: np.random.Generator) -> Floats:
    if n <= COARSEST:
        points, stages = rng.random((n, dim)), FROM_SCRATCH + EACH_LEVEL
    else:
        points, stages = refine(multiscale(dim, -(-n >> dim), rng), n, rng), EACH_LEVEL
    sites = new_sites(points.take(along_curve(points), axis=0), n ** (-1 / dim), WIDTH[dim])
    anneal(sites, n, stages, True, rng)
    return wrapped(sites[:, :VARIANCE])
