"""From a sequence of fold-free meshes to a path: one volume, no needless rotation, and no more steps than it needs."""

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import ConvergenceError
from fem_flow.geometry.mesh.mesh import Mesh, cofactors, determinants
from fem_flow.paths.stage import Stage

LEAST_VOLUME = 0.3  # the share of its volume that a cell keeps all through a step
LONGEST_SLAB = 1 / 16


def _volume_polynomial(mesh: Mesh, step: Floats) -> Floats:
    """(dim + 1, cells): coefficients of 1, s, s², … in each cell's relative volume at `points + s·step`."""
    spans, change = mesh.spans, mesh.moved(step).spans
    terms = [determinants(spans), np.einsum("cij,cij->c", cofactors(spans), change)]
    if mesh.dim == 3:
        terms.append(np.einsum("cij,cij->c", cofactors(change), spans))
    return np.array([*terms, determinants(change)]) / terms[0]


def _least(polynomial: Floats) -> Floats:
    """A lower bound on each polynomial over [0, 1]: the least of its Bernstein coefficients."""
    if len(polynomial) == 3:
        return (np.array([[1, 0, 0], [1, 1 / 2, 0], [1, 1, 1]]) @ polynomial).min(axis=0)
    return (np.array([[1, 0, 0, 0], [1, 1 / 3, 0, 0], [1, 2 / 3, 1 / 3, 0], [1, 1, 1, 1]]) @ polynomial).min(axis=0)


def safe_share(mesh: Mesh, step: Floats, least: float = LEAST_VOLUME) -> float:
    """A share of the step, up to 1, all along which every cell keeps the share `least` of its volume."""
    polynomial, share = _volume_polynomial(mesh, step), 1.0
    powers = np.arange(mesh.dim + 1)[:, None]
    while (doubtful := _least(polynomial * share**powers) < least).any() and share > 1e-12:
        polynomial, share = polynomial[:, doubtful], share * 0.8
    return share


def aligned(mesh: Mesh, target: Mesh) -> Floats:
    """The mesh's vertices after the rigid motion that brings its material closest to the target's."""
    turn, centre = nearest_rotation(mesh, target), mesh.centroid
    return (mesh.points - centre) @ turn + target.centroid


def nearest_rotation(mesh: Mesh, target: Mesh) -> Floats:
    """The R for which `mesh.points @ R` is closest to the target, less a translation (Kabsch)."""
    here, there = mesh.centres - mesh.centroid, target.centres - target.centroid
    left, _, right = np.linalg.svd((here * target.volumes[:, None]).T @ there)
    left[:, -1] *= np.sign(np.linalg.det(left @ right))
    return left @ right


def stage_through(target: Mesh, frames: list[Floats]) -> Stage:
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
    return _evened(Stage(target.topology, times, positions))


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


def _evened(stage: Stage) -> Stage:
    """Merge short slabs where no cell turns over, and divide long ones, in which the flow would be crude."""
    kept = [0]
    for step in range(1, stage.steps):
        start = stage.mesh(kept[-1])
        short = stage.times[step + 1] - stage.times[kept[-1]] <= LONGEST_SLAB
        if not (short and safe_share(start, stage.positions[step + 1] - start.points) == 1):
            kept.append(step)
    stage = Stage(stage.topology, stage.times[[*kept, -1]], stage.positions[[*kept, -1]])
    times, positions = [0.0], [stage.positions[0]]
    for slab in range(stage.steps):
        start, end = stage.times[slab : slab + 2]
        between = np.linspace(start, end, int(np.ceil((end - start) / LONGEST_SLAB)) + 1)[1:-1]
        times += [*between, end]
        positions += [*(stage.mesh_at(time).points for time in between), stage.positions[slab + 1]]
    return Stage(stage.topology, np.array(times), np.array(positions))
