"""A fixed set of points spread through a body, on which to measure things."""

from typing import Any

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import InputError

MOST_TRIALS = 1_000  # for each probe, where they are found by rejection


def probe_points(body: Any, count: int) -> Floats:
    """Uniform points in the user's coordinates, the same on every call."""
    rng = np.random.default_rng(0)
    if hasattr(body, "from_unit_cube"):
        return body.from_unit_cube(rng.random((count, body.dim)))
    if hasattr(body, "simplices"):
        mesh = body.simplices
        corners = mesh.points[mesh.cells[rng.choice(len(mesh.cells), count, p=mesh.volumes / mesh.volume)]]
        return body.frame.to_user(np.einsum("ni,nia->na", rng.dirichlet(np.ones(body.dim + 1), count), corners))
    found = np.empty((0, body.dim))
    for _ in range(MOST_TRIALS):
        trials = rng.uniform(body.bounds[0], body.bounds[1], (count, body.dim))
        found = np.concatenate([found, trials[body.contains(trials)]])
        if len(found) >= count:
            return found[:count]
    raise InputError(f"The body fills under 1/{MOST_TRIALS:,} of its bounding box. Use a Ball, a Box or a Domain.")
