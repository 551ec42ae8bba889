"""How much of the target a fixed point stands for.

A free point stands for a unit of mass. A fixed one on a wall has only half a neighbourhood, and one in a close row
shares its neighbourhood with the others. With a unit each they would clear a void round themselves.
"""

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.geometry.bodies.convex import Ball
from fem_flow.points.blue.cells import pattern
from fem_flow.points.blue.support import Support
from fem_flow.points.blue.target import Target, find_target

SAMPLES = 32
ROUNDS = 3


def target_with_fixed(
    support: Support, free: int, fixed: Floats, rng: np.random.Generator
) -> tuple[Target, Floats, Ints]:
    """The target for free and fixed points together, each fixed point's mass, and the cell nearest to it."""
    total = float(free + len(fixed))
    target = find_target(support, total, rng)
    if not len(fixed):
        return target, np.zeros(0), np.zeros(0, np.int64)
    spacings = target.spacings[_nearest(target.centroids, fixed)]
    for _ in range(ROUNDS):  # lighter fixed points mean a wider spacing, which makes them a little heavier
        masses = _shares(support, fixed, spacings)
        spacings, total = spacings * (total / (free + masses.sum())) ** (1 / support.dim), free + masses.sum()
    target = find_target(support, total, rng)
    return target, masses, _nearest(target.centroids, fixed)


def _shares(support: Support, fixed: Floats, spacings: Floats) -> Floats:
    """Of a ball of unit mass round each fixed point, the share that is in the support and nearest to that point."""
    offsets = Ball.of_volume(support.dim, 1).from_unit_cube(pattern(SAMPLES, support.dim) + 0.5)
    samples = (fixed[:, None] + spacings[:, None, None] * offsets).reshape(-1, support.dim)
    own = _nearest(fixed, samples) == np.repeat(np.arange(len(fixed)), SAMPLES)
    return (own & (support.values(samples) > 0)).reshape(-1, SAMPLES).mean(axis=1)


def _nearest(among: Floats, points: Floats) -> Ints:
    from scipy.spatial import cKDTree  # slow to import, and of no use without fixed points

    return cKDTree(among).query(points)[1]
