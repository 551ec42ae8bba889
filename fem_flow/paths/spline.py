"""A stage as a motion that is smooth in time, which a higher-order integrator needs."""

import numpy as np
from scipy.interpolate import CubicHermiteSpline, CubicSpline

from fem_flow.core.arrays import Floats
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.paths.stage import Stage

LEAST_SHARE = 0.3  # of its volume at the ends of a slab, that a cell keeps in the middle


def smooth_motion(stage: Stage) -> tuple[Floats, Floats, Floats]:
    """The ends and the middle of each slab, and the vertices' positions and velocities at those times.

    The vertices follow cubic splines through the stage's meshes, which is accurate to fourth order.
    """
    times = np.interp(np.arange(2 * stage.steps + 1) / 2, np.arange(stage.steps + 1), stage.times)
    velocities = CubicSpline(stage.times, stage.positions)(stage.times, 1)
    volumes = np.array([stage.mesh(step).volumes for step in range(stage.steps + 1)])
    floors = LEAST_SHARE * np.minimum(volumes[1:], volumes[:-1])
    while True:
        motion = CubicHermiteSpline(stage.times, stage.positions, velocities)
        middles = [Mesh(points, stage.topology) for points in motion(times[1::2])]
        crushed = np.flatnonzero((np.array([mesh.volumes for mesh in middles]) < floors).any(axis=1))
        if not (velocities[crushed].any() or velocities[crushed + 1].any()):
            break
        # A spline overshoots at a jerk. At rest at both ends of a slab, the vertices keep to their straight lines.
        velocities[crushed] = velocities[crushed + 1] = 0
    positions = np.repeat(stage.positions, 2, axis=0)[:-1]
    positions[1::2] = [mesh.scaled_to(volumes[0].sum()).points for mesh in middles]
    return times, positions, motion(times, 1)
