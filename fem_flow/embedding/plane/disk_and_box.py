"""Embeddings of a planar mesh in the disk and in a rectangle. Both start from Tutte's, and so never have a fold."""

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.embedding.elasticity.constraints import Rectangle, Sphere
from fem_flow.embedding.elasticity.embedding import Embedding
from fem_flow.embedding.elasticity.energy import Strain
from fem_flow.embedding.plane.tutte import convex_combination
from fem_flow.geometry.mesh.cut import boundary_loop, slit_holes
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.motion import nearest_rotation
from fem_flow.geometry.mesh.refine import without_boundary_chords

# Exponents (q, k) of the energy. The gentle ones undo the start's crushed cells in few steps.
SCHEDULE = ((0.5, 0.5), (1.0, 1.5), (2.0, 3.0))


def in_disk(mesh: Mesh, by_length: bool = False) -> Embedding:
    """A connected mesh, cut open at its holes, in the disk of the same area.

    Each boundary edge starts on an arc in proportion to its cell's size, since a needle is long but has little area to
    hold. That crushes a sliver behind a pinch, which needs arcs `by_length`.
    """
    mesh = without_boundary_chords(slit_holes(mesh))
    loop, (tails, heads) = boundary_loop(mesh.topology), mesh.topology.boundary.T
    sizes = np.sqrt(mesh.volumes[np.flatnonzero(mesh.topology.twins < 0) // 3])
    arcs = np.zeros(len(mesh.points))
    arcs[heads] = np.linalg.norm(mesh.points[heads] - mesh.points[tails], axis=1) if by_length else sizes
    angles = 2 * np.pi * arcs[loop].cumsum() / arcs.sum()
    rim = np.sqrt(mesh.volume / np.pi) * np.column_stack([np.cos(angles), np.sin(angles)])
    disk = Embedding(mesh, convex_combination(mesh, loop, rim), Sphere).relaxed(SCHEDULE)
    # Any turn of the disk is as good. The one nearest to the domain is the least surprising.
    return disk.at(Strain.of(mesh, disk.points @ nearest_rotation(mesh.moved(disk.points), mesh)))


def in_rectangle(disk: Embedding) -> Embedding:
    """From an embedding in the disk to one in a rectangle, laid along the direction that the disk squeezes most."""
    mesh, laid = disk.mesh, disk.mesh.moved(disk.points)
    loop = boundary_loop(mesh.topology)
    state = disk.strain
    squeeze = np.einsum("c,cak,ck,cbk->ab", mesh.volumes, state.left, -state.logs.T, state.left) / mesh.volume
    strains, directions = np.linalg.eigh(squeeze)
    aspect = np.exp(strains[1] - strains[0])
    angles = np.angle(disk.points[loop] @ [1, 1j] / (directions[:, 1] @ [1, 1j] * np.copysign(1, directions[0, 1])))
    # Each short side spans a cap of the disk. This half-angle gives the cap the same share of the squared width
    # at any aspect, and is 45° for a square.
    cap = np.pi / 4 / aspect ** (1 / 3)
    edges = (mesh.points[np.roll(loop, -1)] - mesh.points[loop]) @ [1, 1j]
    turning = np.angle(edges / np.roll(edges, 1) * (1 - 1e-9j))  # the tip of a slit turns inwards
    corners: list[int] = []
    for ideal in (-cap, cap, np.pi - cap, np.pi + cap):
        miss = np.angle(np.exp(1j * (angles - ideal))) / cap
        score = np.minimum(turning, np.pi / 2) - 3 * miss**2  # a convex corner nearby is better than none
        score[corners] = -np.inf
        corners.append(int(score.argmax()))
    loop = np.roll(loop, -corners[0])
    stops = [*np.sort((np.array(corners) - corners[0]) % len(loop)), len(loop)]
    box = (
        np.array([[1, -1], [1, 1], [-1, 1], [-1, -1], [1, -1]]) * np.sqrt(mesh.volume * aspect ** np.array([1, -1])) / 2
    )
    ring = np.append(loop, loop[0])
    sides = [
        box[k] + _shares(laid.points[ring[stops[k] : stops[k + 1] + 1]])[:-1, None] * (box[k + 1] - box[k])
        for k in range(4)
    ]
    return Embedding(mesh, convex_combination(laid, loop, np.concatenate(sides)), Rectangle).relaxed(SCHEDULE)


def _shares(polyline: Floats) -> Floats:
    """How far along a line each of its vertices lies, from 0 to 1."""
    lengths = np.append(0, np.linalg.norm(np.diff(polyline, axis=0), axis=1).cumsum())
    return lengths / lengths[-1]
