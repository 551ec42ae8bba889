"""The path from the ball to a domain: the positions by which its mesh was laid in the ball, steered."""

from functools import partial

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import ConvergenceError
from fem_flow.embedding.search import Start, from_best_start
from fem_flow.geometry.domain.domain import Domain
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.motion import LEAST_VOLUME, nearest_rotation, safe_share
from fem_flow.geometry.mesh.refine import quarter, with_midpoints
from fem_flow.paths.segment import PathSegment
from fem_flow.paths.steering.steer import steered

SLABS = 16  # the least that a path has
FINE_MESH = 500  # cells. On fewer a path has fewer slabs, as the cells then limit its accuracy.


def path_from_ball(domain: Domain, cells: int | None, steer: bool) -> tuple[PathSegment, str]:
    """The path, and the route by which it was found."""
    (segment, steering), route = from_best_start(domain, cells, partial(_path_from, steer=steer))
    return segment, f"{route}, {steering}"


def _path_from(start: Start, steer: bool) -> tuple[PathSegment, str]:
    segment, steering = segment_through(start.mesh, start.frames()), "not steered"
    if steer and not start.exact:  # the closed form does not start in the ball
        segment, steering = steered(segment)
    mesh, positions = segment.mesh(-1), segment.positions
    for _ in range(start.levels):
        mesh, halved = quarter(mesh)
        positions = np.array([with_midpoints(points, halved) for points in positions])
    return PathSegment(mesh.topology, segment.times, positions), steering


def segment_through(target: Mesh, frames: list[Floats]) -> PathSegment:
    """The path through these positions, from one that is star-shaped about the origin to a copy of the target.

    Rigid rotation between neighbours is taken out, since a potential flow could follow it only by shearing.
    """
    meshes = _unturned(target, frames)
    centred = np.array([mesh.points - mesh.centroid for mesh in meshes])
    travel = np.sqrt(np.einsum("sva,sva,v->s", *[np.diff(centred, axis=0)] * 2, target.vertex_volumes)) + 1e-9
    times = np.append(0, travel.cumsum()) / travel.sum()
    times[-1] = 1
    positions = centred + np.outer(1 - times, meshes[0].centroid)[:, None] + np.outer(times, target.centroid)[:, None]
    positions[0], positions[-1] = meshes[0].points, target.points
    return _evened(PathSegment(target.topology, times, positions))


def _unturned(target: Mesh, frames: list[Floats]) -> list[Mesh]:
    """The frames, scaled and each turned to its successor. A step that this makes unsafe is halved."""
    meshes, centre = [target], np.zeros(target.dim)
    *pending, last = frames
    while pending:
        mesh = target.moved(pending[-1]).scaled_to(target.volume, centre)
        mesh = mesh.moved(mesh.points @ nearest_rotation(mesh, meshes[-1]))
        if not mesh.volumes.min() > 0 or len(meshes) + len(pending) > 4 * len(frames) + 100:
            raise ConvergenceError("The path to this shape has cells that are flat to round-off. Use elastic_map.")
        if safe_share(mesh, meshes[-1].points - mesh.points, LEAST_VOLUME / 10) == 1:
            meshes.append(mesh)
            last = pending.pop()
        else:
            pending.append((pending[-1] + last) / 2)
    return meshes[::-1]


def _evened(segment: PathSegment) -> PathSegment:
    """Merge short slabs where no cell turns over, and divide long ones, in which the flow would be crude."""
    kept, longest = [0], 1 / min(SLABS, round(SLABS * np.sqrt(len(segment.topology.cells) / FINE_MESH)) or 1)
    for step in range(1, segment.steps):
        start = segment.mesh(kept[-1])
        short = segment.times[step + 1] - segment.times[kept[-1]] <= longest
        if not (short and safe_share(start, segment.positions[step + 1] - start.points) == 1):
            kept.append(step)
    segment = PathSegment(segment.topology, segment.times[[*kept, -1]], segment.positions[[*kept, -1]])
    times, positions = [0.0], [segment.positions[0]]
    for slab in range(segment.steps):
        start, end = segment.times[slab : slab + 2]
        between = np.linspace(start, end, int(np.ceil((end - start) / longest)) + 1)[1:-1]
        times += [*between, end]
        positions += [*(segment.mesh_at(time).points for time in between), segment.positions[slab + 1]]
    return PathSegment(segment.topology, np.array(times), np.array(positions))
