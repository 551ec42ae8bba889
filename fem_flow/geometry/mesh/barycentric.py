"""From cells and barycentric weights back to space. A point in cell -1 comes out as NaN."""

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.jit.compiled import Axes, axes, kernel
from fem_flow.core.jit.prefetch import AHEAD, prefetch
from fem_flow.geometry.mesh.mesh import Mesh


def interpolate(mesh: Mesh, cells: Ints, weights: Floats) -> Floats:
    """The points (n, dim) that have these weights in these cells."""
    return _place(axes(mesh.dim), axes(mesh.topology.dim), mesh.points, mesh.cells, cells, weights)


def interpolate_tangents(mesh: Mesh, cells: Ints, tangents: Floats) -> Floats:
    """The Jacobians (n, dim, dim) that derivatives of the weights (n, dim + 1, dim) stand for."""
    return _place_tangents(axes(mesh.dim), mesh.points, mesh.cells, cells, tangents)


def weight_tangents(mesh: Mesh, cells: Ints, jacobians: Floats) -> Floats:
    """The derivatives of the weights (n, dim + 1, dim) of points that move by these Jacobians, or all by one."""
    each = np.ascontiguousarray(np.broadcast_to(jacobians, (len(cells), mesh.dim, mesh.dim)))
    return products(axes(mesh.dim + 1), axes(mesh.dim), mesh.gradients, cells, each)


@kernel
def products(rows: Axes, axes: Axes, table: Floats, cells: Ints, matrices: Floats) -> Floats:
    """`table[cells] @ matrices`, for square `matrices`."""
    result = np.empty((len(cells), len(rows), len(axes)))
    for n in range(len(cells)):
        cell = np.uint32(max(cells[n], 0))
        for i in range(len(rows)):
            for b in range(len(axes)):
                total = 0.0
                for a in range(len(axes)):
                    total += table[cell, i, a] * matrices[n, a, b]
                result[n, i, b] = total
    return result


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


@kernel
def _place_tangents(axes: Axes, vertices: Floats, corners: Ints, cells: Ints, tangents: Floats) -> Floats:
    dim = len(axes)
    jacobians = np.empty((len(cells), dim, dim))
    for n in range(len(cells)):
        cell = np.uint32(max(cells[n], 0))
        first = np.uint64(corners[cell, 0])
        for a in range(dim):
            for b in range(dim):
                total = np.nan if cells[n] < 0 else 0.0
                for i in range(1, dim + 1):  # by edges, not vertices, so that a tiny cell keeps its digits
                    total += (vertices[np.uint64(corners[cell, i]), a] - vertices[first, a]) * tangents[n, i, b]
                jacobians[n, a, b] = total
    return jacobians
