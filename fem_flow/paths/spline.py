"""A segment as a motion that is smooth in time, which a higher-order integrator needs."""

import numpy as np
from scipy.interpolate import CubicHermiteSpline, CubicSpline

from fem_flow.core.arrays import Floats
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.motion import safe_share
from fem_flow.paths.segment import PathSegment

LEAST_SHARE = 0.3  # of its volume at the ends of a slab, that a cell keeps in the middle
MOST_STRAIN = 0.025  # in a slab of the order-2 flow. Its error in time is then about 1e-4 of the shape's size.
MOST_HALVINGS = 3
MOST_CELL_SLABS = 5_000_000  # in a segment, past which no slab is halved: the flow keeps 120 to 220 bytes for each


def halved(segment: PathSegment) -> PathSegment:
    """With a mesh on the splines in the middle of each slab."""
    return PathSegment(segment.topology, *smooth_motion(segment)[:2])


def finely_divided(segment: PathSegment) -> PathSegment:
    """With those slabs halved in which the mesh turns or strains too far for one step of second order."""
    for _ in range(MOST_HALVINGS):
        long = segment.strains > MOST_STRAIN
        if not long.any() or (segment.steps + long.sum()) * len(segment.topology.cells) > MOST_CELL_SLABS:
            break
        segment = halved(segment).at_steps(np.union1d(2 * np.arange(segment.steps + 1), 2 * np.flatnonzero(long) + 1))
    return segment


def smooth_motion(segment: PathSegment) -> tuple[Floats, Floats, Floats]:
    """The ends and the middle of each slab, and the vertices' positions and velocities at those times.

    The vertices follow cubic splines through the segment's meshes, which is accurate to fourth order.
    """
    times = np.interp(np.arange(2 * segment.steps + 1) / 2, np.arange(segment.steps + 1), segment.times)
    velocities = CubicSpline(segment.times, segment.positions)(segment.times, 1)
    volumes = np.array([segment.mesh(step).volumes for step in range(segment.steps + 1)])
    floors = LEAST_SHARE * np.minimum(volumes[1:], volumes[:-1])
    while True:
        motion = CubicHermiteSpline(segment.times, segment.positions, velocities)
        middles = [Mesh(points, segment.topology) for points in motion(times[1::2])]
        crushed = np.flatnonzero(
            [
                (mesh.volumes < floors[slab]).any()
                or any(
                    safe_share(mesh, end - mesh.points, LEAST_SHARE**2) < 1
                    for end in segment.positions[slab : slab + 2]
                )
                for slab, mesh in enumerate(middles)
            ]
        )
        if not (velocities[crushed].any() or velocities[crushed + 1].any()):
            break
        # A spline overshoots at a jerk. At rest at both ends of a slab, the vertices keep to their straight lines.
        velocities[crushed] = velocities[crushed + 1] = 0
    positions = np.repeat(segment.positions, 2, axis=0)[:-1]
    positions[1::2] = [mesh.scaled_to(volumes[0].sum()).points for mesh in middles]
    return times, positions, motion(times, 1)
