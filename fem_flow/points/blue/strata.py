"""Where points start: at the centroids of strata of equal mass.

They do not start from a coarser sample. A coarse point's children cannot leave its island, neck or dark patch, so the
rounding of a coarse level would be multiplied at each finer one. Gathering a stratum to its centroid is a zero-sum
refinement run backwards, and has the same O(|ω|²) error.
"""

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.threads import in_chunks, in_parallel
from fem_flow.points.blue.annealing import CHUNK
from fem_flow.points.blue.target import Target


def strata(target: Target, masses: Floats, count: int) -> tuple[Floats, Ints]:
    """Cut the curve into `count` stretches of equal mass. Gives the centroid and the middle cell of each."""
    ends = np.concatenate([[0], np.cumsum(masses)])
    ends = np.maximum.accumulate(ends).clip(max=ends[-1])  # a fixed point's debt is paid further along
    cuts = np.linspace(0, ends[-1], count + 1)

    def means(column: Floats) -> Floats:
        return np.diff(np.interp(cuts, ends, np.concatenate([[0], np.cumsum(np.diff(ends) * column)]))) / cuts[1]

    middles = in_chunks(lambda rows: np.searchsorted(ends, cuts[rows] + cuts[1] / 2) - 1, count, CHUNK)
    return np.column_stack(in_parallel(means, target.centroids.T)), np.concatenate(middles)
