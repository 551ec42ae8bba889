"""Move inner vertices away from the slivers that they are corners of. The boundary stays as it is.

A flat cell on four vertices of the surface survives meshing, and halving its chord only adds a vertex in its plane.
Such slivers are stiff, so they shorten every Newton step, and the last gap to the sphere must be thinner than they are.
"""

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.topology import Topology

POOR = 0.15  # the quality below which a cell's vertices are moved
ROUNDS = 16
SHARES = 0.5 / 4.0 ** np.arange(6)  # of the way that are tried, since a sliver's neighbours may be thin too


def smoothed(mesh: Mesh) -> Mesh:
    """The same cells. Each move raises the quality of the worst cell round its vertex, so none folds."""
    rng, (tails, heads) = np.random.default_rng(0), mesh.topology.edges.T
    points, quality = mesh.points.copy(), mesh.quality
    for _ in range(ROUNDS):
        # Vertices move together only if they share no cell: each must draw a higher lot than its neighbours.
        lots = np.zeros(len(points))
        lots[mesh.cells[quality < POOR]] = 1
        lots[mesh.topology.boundary_vertices] = 0
        lots *= 1 + rng.random(len(lots))
        chosen = lots > 0
        chosen[np.where(lots[tails] < lots[heads], tails, heads)] = False
        if not chosen.any():
            break
        rows, corners = np.nonzero(chosen[mesh.cells])
        stars = Mesh(points, Topology(mesh.cells[rows]))
        points = _best_places(stars, corners)
        quality[rows] = stars.moved(points).quality
    return mesh.moved(points)


def _best_places(stars: Mesh, corners: Ints) -> Floats:
    """The vertices, with each cell's given corner moved towards its star's middle, or off its worst cell's plane."""
    vertices, owners = np.unique(stars.cells[np.arange(len(corners)), corners], return_inverse=True)
    middles = np.column_stack([np.bincount(owners, x) for x in stars.centres.T]) / np.bincount(owners)[:, None]
    order = np.lexsort([stars.quality, owners])
    worst = order[np.unique(owners[order], return_index=True)[1]]
    normals, sizes = stars.gradients[worst, corners[worst]], np.linalg.norm(stars.spans[worst], axis=2).max(axis=1)
    ways = 2 * (middles - stars.points[vertices]), normals * (sizes / np.linalg.norm(normals, axis=1))[:, None]
    points, trial, best = stars.points.copy(), stars.points.copy(), stars.quality[worst]
    for step in (share * way for way in ways for share in SHARES):
        trial[vertices], least = stars.points[vertices] + step, np.ones(len(vertices))
        np.minimum.at(least, owners, stars.moved(trial).quality)
        points[vertices[least > best]], best = trial[vertices[least > best]], np.maximum(least, best)
    return points
