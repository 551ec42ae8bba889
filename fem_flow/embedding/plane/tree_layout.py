"""A layout with exact areas in closed form, for polygons too extreme for Newton's method in double precision.

Triangles are laid out from a root at the origin, along a spanning tree. Each takes the base that its parent leaves
it, and puts its third vertex on a ray through that base, just far enough out to have its area. So the outline stays
star-shaped, and nothing can fold. The stretch is finite, but not the least.
"""

import numpy as np
from scipy.sparse import csgraph

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.errors import ConvergenceError
from fem_flow.core.graphs import graph
from fem_flow.core.matrices import determinants
from fem_flow.geometry.mesh.cut import boundary_loop, cut
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.motion import aligned, safe_share
from fem_flow.geometry.mesh.topology import Topology

MAX_FRAMES = 5_000
QUARTERS = np.linspace(0, 1, 5)


class TreeLayout:
    """`mesh` is the given one, slit open if it has interior vertices or holes. `layout` is its star-shaped position."""

    def __init__(self, mesh: Mesh) -> None:
        pairs, count = mesh.topology.inner_pairs, len(mesh.cells)
        # Tiny triangles get more than their share of the angle, or round-off would flatten them.
        weights = mesh.volumes + 0.01 * np.sqrt(mesh.volumes * mesh.volumes.mean())
        tree = csgraph.minimum_spanning_tree(graph(pairs, count, 1 / mesh.volumes[pairs].min(axis=1)))
        order, parents, branch = _rooted(tree, 0, weights)
        order, parents, branch = _rooted(tree, order[branch[order] >= branch[0] / 2][-1], weights)  # at its centroid
        self.mesh = mesh = cut(mesh, (parents[pairs] != pairs[:, ::-1]).all(axis=1))
        # Each triangle in the order of laying, as its new vertex and then the two of its base.
        turns = ((mesh.topology.neighbours == parents[:, None]).argmax(axis=1)[:, None] + np.arange(3)) % 3
        self._triangles, beyond = (
            np.take_along_axis(t, turns, 1)[order] for t in (mesh.cells, mesh.topology.neighbours)
        )
        behind = np.where(beyond < 0, 0, branch[beyond])
        self.layout = mesh.moved(_laid(self._triangles, mesh.volumes[order], weights[order], behind))
        if not self.layout.volumes.min() > 0:
            raise ConvergenceError("The outline has details too fine for double precision. Simplify it slightly.")

    def frames(self) -> list[Floats]:
        """Positions from the layout to the mesh, close enough that no cell turns over between two."""
        frames, times = [self.layout], [1.0, 0.0]
        while len(times) > 1:
            mesh = self._between(times[-2])
            mesh = mesh.moved(aligned(mesh, frames[-1]))
            if len(frames) + len(times) > MAX_FRAMES or times[-2] == times[-1]:
                raise ConvergenceError("No path was found from the disk to this shape. Use elastic_map.")
            if safe_share(frames[-1], mesh.points - frames[-1].points) == 1:
                frames.append(mesh)
                times.pop()
            else:
                times.insert(-1, (times[-1] + times[-2]) / 2)
        return [mesh.points for mesh in frames]

    def _between(self, time: float) -> Mesh:
        """Each triangle's angle and ratio of sides go evenly from one shape to the other. In a tree, all can."""
        corners = (mesh.points[self._triangles] @ [1, 1j] for mesh in (self.layout, self.mesh))
        start, end = (np.log((z[:, 0] - z[:, 1]) / (z[:, 2] - z[:, 1])) for z in corners)
        points = np.zeros(len(self.mesh.points), complex)
        points[self._triangles[0, 2]] = 1
        for (tip, left, right), shape in zip(self._triangles, np.exp(start + time * (end - start)), strict=True):
            points[tip] = points[left] + shape * (points[right] - points[left])
        return self.mesh.moved(np.column_stack([points.real, points.imag])).scaled_to(self.mesh.volume)


def _laid(triangles: Ints, areas: Floats, weights: Floats, behind: Floats) -> Floats:
    """Positions, where `behind` is the weight of the branch beyond each face."""
    points, shares = np.empty((triangles.max() + 1, 2)), behind[0] + weights[0] / 3
    angles = 2 * np.pi / 3 * np.arange(3)
    corners = np.column_stack([np.cos(angles), np.sin(angles)])
    points[triangles[0]] = (corners - shares @ corners / shares.sum()) * np.sqrt(4 * areas[0] / 27**0.5)
    along = (behind[:, 1] + weights / 2) / (behind[:, 1] + behind[:, 2] + weights)
    for (tip, left, right), area, share in zip(triangles[1:], areas[1:], along[1:], strict=True):
        start, base = points[right], points[left] - points[right]
        cone = (start[0] * base[1] - start[1] * base[0]) / 2
        points[tip] = (1 + area / cone) * (start + share * base)
    return points


def _rooted(tree: object, root: int, weights: Floats) -> tuple[Ints, Ints, Floats]:
    """Cells from the root outwards, their parents, and the weight of the branch that starts at each."""
    order, parents = csgraph.breadth_first_order(tree, root, directed=False)
    branch = weights.copy()
    for cell in order[:0:-1]:
        branch[parents[cell]] += branch[cell]
    return order, parents, branch


def square_fans(star: Mesh) -> tuple[Mesh, Mesh]:
    """The square about the origin, and the outline of this mesh, as two positions of one fan about the origin."""
    loop = boundary_loop(star.topology)
    ring = star.points[np.append(loop, loop[0])]
    swept = np.append(0, determinants(np.stack([ring[:-1], ring[1:]], axis=1)).cumsum())
    swept /= swept[-1]
    nearest = abs(swept[:, None] - QUARTERS).argmin(axis=0)
    coincide = abs(swept[nearest] - QUARTERS) < 1e-13  # a corner beside a vertex would leave a flat triangle
    swept[nearest[coincide]] = QUARTERS[coincide]
    shares = np.union1d(swept, QUARTERS)[:-1]
    corners = np.array([1 - 1j, 1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j]) * np.sqrt(star.volume) / 2
    rim = np.arange(len(shares))
    topology = Topology(np.column_stack([np.full_like(rim, len(rim)), rim, np.roll(rim, -1)]))
    curves = (QUARTERS, corners), (swept, ring @ [1, 1j])
    square, polygon = (np.append(np.interp(shares, *curve), 0) for curve in curves)
    return Mesh(square.view(float).reshape(-1, 2), topology), Mesh(polygon.view(float).reshape(-1, 2), topology)
