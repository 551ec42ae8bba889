"""A layout with exact areas in closed form, for polygons too extreme for Newton's method in double precision.

Triangles are laid out from a root at the origin, along a spanning tree. Each takes the base that its parent leaves
it, and puts its third vertex on a ray through that base, just far enough out to have its area. So the outline stays
star-shaped, and nothing can fold. The stretch is finite, but not the least.
"""

import numpy as np
from scipy.sparse import csgraph

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.errors import ConvergenceError
from fem_flow.geometry.cut import cut, graph
from fem_flow.geometry.mesh import Mesh


def star_layout(mesh: Mesh) -> tuple[Mesh, Mesh]:
    """The layout, and the mesh that it is of. One with interior vertices or holes is slit open."""
    pairs, count = mesh.topology.inner_pairs, len(mesh.cells)
    # Tiny triangles get more than their share of the angle, or round-off would flatten them.
    weights = mesh.volumes + 0.01 * np.sqrt(mesh.volumes * mesh.volumes.mean())
    tree = csgraph.minimum_spanning_tree(graph(pairs, count, 1 / mesh.volumes[pairs].min(axis=1)))
    order, parents, branch = _rooted(tree, 0, weights)
    order, parents, branch = _rooted(tree, order[branch[order] >= branch[0] / 2][-1], weights)  # at its centroid
    mesh = cut(mesh, (parents[pairs] != pairs[:, ::-1]).all(axis=1))
    neighbours, root = mesh.topology.neighbours, order[0]
    behind = np.where(neighbours < 0, 0, branch[neighbours])  # the weight beyond each face

    points = np.empty((len(mesh.points), 2))
    shares = behind[root] + weights[root] / 3
    angles = 2 * np.pi / 3 * np.arange(3)
    corners = np.column_stack([np.cos(angles), np.sin(angles)])
    points[mesh.cells[root]] = (corners - shares @ corners / shares.sum()) * np.sqrt(4 * mesh.volumes[root] / 27**0.5)
    for cell in order[1:]:
        tip = int((neighbours[cell] == parents[cell]).argmax())
        left, right = points[mesh.cells[cell, tip - 2]], points[mesh.cells[cell, tip - 1]]
        share = (behind[cell, tip - 2] + weights[cell] / 2) / branch[cell]
        cone = (right[0] * (left - right)[1] - right[1] * (left - right)[0]) / 2
        points[mesh.cells[cell, tip]] = (1 + mesh.volumes[cell] / cone) * (right + share * (left - right))
    layout = mesh.moved(points)
    if not layout.volumes.min() > 0:
        raise ConvergenceError("The outline has details too fine for double precision. Simplify it slightly.")
    return layout, mesh


def _rooted(tree: object, root: int, weights: Floats) -> tuple[Ints, Ints, Floats]:
    """Cells from the root outwards, their parents, and the weight of the branch that starts at each."""
    order, parents = csgraph.breadth_first_order(tree, root, directed=False)
    branch = weights.copy()
    for cell in order[:0:-1]:
        branch[parents[cell]] += branch[cell]
    return order, parents, branch
