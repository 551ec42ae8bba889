"""The path from the ball to a domain: free the embedded mesh's boundary, and let it spring back to its rest shape."""

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import ConvergenceError
from fem_flow.core.progress import report
from fem_flow.embedding.elasticity.constraints import UNCONSTRAINED
from fem_flow.embedding.elasticity.embedding import Embedding
from fem_flow.embedding.elasticity.newton import Newton
from fem_flow.embedding.plane.disk_and_box import in_disk
from fem_flow.embedding.plane.tree_layout import TreeLayout
from fem_flow.embedding.search import coarse_mesh
from fem_flow.embedding.solid.rounding import round_to_ball
from fem_flow.geometry.domain.domain import Domain
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.motion import LEAST_VOLUME, aligned, nearest_rotation, safe_share
from fem_flow.geometry.mesh.refine import quarter, with_midpoints
from fem_flow.paths.segment import PathSegment

MAX_STEPS = 1_000
PATIENCE = 40  # steps in which the worst strain must fall
LONGEST_SLAB = 1 / 16


def path_from_ball(domain: Domain, cells: int | None = None) -> PathSegment:
    mesh, levels = coarse_mesh(domain, cells)
    if mesh.dim == 3:
        return segment_through(*round_to_ball(mesh))
    try:
        embedding = in_disk(mesh)
        segment = segment_through(embedding.mesh, _released(embedding))
    except ConvergenceError:
        tree = TreeLayout(domain.inner_simplices)
        segment = segment_through(tree.mesh, tree.frames())
        levels = max(int(np.log(len(mesh.cells) * 4**levels / len(tree.mesh.cells)) / np.log(4)), 0)
    mesh, positions = segment.mesh(-1), segment.positions
    for _ in range(levels):
        mesh, halved = quarter(mesh)
        positions = np.array([with_midpoints(points, halved) for points in positions])
    return PathSegment(mesh.topology, segment.times, positions)


def _released(embedding: Embedding) -> list[Floats]:
    """Newton's iterates, each cut short so that no cell turns over on the straight way to it."""
    mesh, energy = embedding.mesh, embedding.mechanics[0]
    newton = Newton(mesh, energy.pattern, UNCONSTRAINED)
    state, frames, strains = embedding.strain, [embedding.points], []
    for step in range(MAX_STEPS):
        report("Finding the path", step)
        now = mesh.moved(state.points)
        strains.append(strain := abs(state.logs).max())
        if strain > 5 and step > PATIENCE and strain > strains[-PATIENCE] - 0.2:
            break
        if strain < 0.3:
            rest = aligned(mesh, now)
            if safe_share(now, rest - now.points) == 1:
                return [*frames, rest]
        # Firm volumes give a flow of less stretch, but would lock cells that are crushed.
        exponents = (1, 4) if strain < 5 else (0.5, 0.5)
        before, state = state, newton.free_step(energy.stiffened(*exponents), state)
        if state is before:
            break
        frames.append(state.points)
    raise ConvergenceError("No path was found from the disk to this shape. Use elastic_map, which needs none.")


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
    kept = [0]
    for step in range(1, segment.steps):
        start = segment.mesh(kept[-1])
        short = segment.times[step + 1] - segment.times[kept[-1]] <= LONGEST_SLAB
        if not (short and safe_share(start, segment.positions[step + 1] - start.points) == 1):
            kept.append(step)
    segment = PathSegment(segment.topology, segment.times[[*kept, -1]], segment.positions[[*kept, -1]])
    times, positions = [0.0], [segment.positions[0]]
    for slab in range(segment.steps):
        start, end = segment.times[slab : slab + 2]
        between = np.linspace(start, end, int(np.ceil((end - start) / LONGEST_SLAB)) + 1)[1:-1]
        times += [*between, end]
        positions += [*(segment.mesh_at(time).points for time in between), segment.positions[slab + 1]]
    return PathSegment(segment.topology, np.array(times), np.array(positions))
