"""From cells and barycentric weights back to space. A point in cell -1 comes out as NaN."""

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.compiled import Axes, axes, kernel
from fem_flow.core.prefetch import AHEAD, prefetch
from fem_flow.geometry.mesh import Mesh


def place(mesh: Mesh, cells: Ints, weights: Floats) -> Floats:
    """The points (n, dim) that have these weights in these cells."""
    return _place(axes(mesh.dim), axes(mesh.topology.dim), mesh.points, mesh.cells, cells, weights)


def place_tangents(mesh: Mesh, cells: Ints, tangents: Floats) -> Floats:
    """The Jacobians (n, dim, dim) that derivatives of the weights (n, dim + 1, dim) stand for."""
    # Edge vectors, not vertices, so that the Jacobian in a tiny cell keeps its digits.
    corners = mesh.points.take(mesh.cells.take(cells, axis=0), axis=0)
    jacobians = (corners[:, 1:] - corners[:, :1]).transpose(0, 2, 1) @ tangents[:, 1:]
    jacobians[cells < 0] = np.nan
    return jacobians


@kernel
def _place(axes: Axes, cell_axes: Axes, vertices: Floats, corners: Ints, cells: Ints, weights: Floats) -> Floats:
    points = np.empty((len(cells), len(axes)))
    for n in range(len(cells)):
        prefetch(corners, cells[min(n + AHEAD, len(cells) - 1)], 1)
        cell = np.uint32(max(cells[n], 0))
        for a in range(len(axes)):
            total = np.nan if cells[n] < 0 else 0.0
            for i in range(len(cell_axes) + 1):
                total += weights[n, i] * vertices[np.uint64(corners[cell, i]), a]
            points[n, a] = total
    return points
