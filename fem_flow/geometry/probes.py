"""A fixed set of points spread through a body, on which to measure things."""

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import InputError
from fem_flow.geometry.bodies.protocol import Body, FromCube
from fem_flow.geometry.domain.domain import Domain

MOST_TRIALS = 1_000  # for each probe, where they are found by rejection


def probe_points(body: Body, count: int) -> Floats:
    """Uniform points in the user's coordinates, the same on every call."""
    rng = np.random.default_rng(0)
    if isinstance(body, FromCube):
        return body.from_unit_cube(rng.random((count, body.dim)))
    if isinstance(body, Domain):
        mesh = body.inner_simplices
        corners = mesh.points[mesh.cells[rng.choice(len(mesh.cells), count, p=mesh.volumes / mesh.volume)]]
        return body.inner_frame.to_user(np.einsum("ni,nia->na", rng.dirichlet(np.ones(body.dim + 1), count), corners))
    found = np.empty((0, body.dim))
    for _ in range(MOST_TRIALS):
        trials = rng.uniform(body.bounds[0], body.bounds[1], (count, body.dim))
        found = np.concatenate([found, trials[body.contains(trials)]])
        if len(found) >= count:
            return found[:count]
    raise InputError(f"The body fills under 1/{MOST_TRIALS:,} of its bounding box. Use a Ball, a Box or a Domain.")
