"""Tutte's embedding: a start with no folds, for a planar mesh whose boundary is laid on a convex curve."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from fem_flow.core.arrays import Floats, Ints
from fem_flow.geometry.mesh.mesh import Mesh


def convex_combination(mesh: Mesh, loop: Ints, rim: Floats) -> Floats:
    """Positions with the vertices `loop` at `rim`, and each other vertex a mean of its neighbours.

    The weights are Floater's mean value coordinates in `mesh`. They are positive, so there is no fold, and they give
    back `mesh` itself when `rim` is its own boundary.
    """
    size = len(mesh.points)
    ahead, behind = np.roll(mesh.cells, -1, axis=1), np.roll(mesh.cells, 1, axis=1)
    spokes = [(mesh.points[ends] - mesh.points[mesh.cells]) @ [1, 1j] for ends in (ahead, behind)]
    tangents = np.tan(abs(np.angle(spokes[1] / spokes[0])) / 2)
    entries = np.concatenate([(tangents / abs(spoke)).ravel() for spoke in spokes])
    weights = sparse.csr_array((entries, (np.tile(mesh.cells.ravel(), 2), np.append(ahead, behind))), (size, size))
    free = np.setdiff1d(np.arange(size), loop)
    means = sparse.diags_array(1 / weights[free].sum(axis=1)) @ weights[free]
    points = np.empty((size, 2))
    points[loop] = rim
    points[free] = splu(sparse.csc_array(sparse.eye_array(len(free)) - means[:, free])).solve(means[:, loop] @ rim)
    return points
