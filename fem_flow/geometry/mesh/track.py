"""Follow points through a moving mesh, by walking from the cell where each was last seen."""

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.jit.compiled import Axes, axes, kernel
from fem_flow.core.jit.vectors import cross, dot, minus
from fem_flow.geometry.mesh.topology import Topology

MAX_STEPS = 1_000


def track(topology: Topology, vertices: Floats, points: Floats, cells: Ints) -> tuple[Floats, Floats]:
    """Update `cells` in place, and give barycentric weights (n, dim + 1) and their gradients (n, dim + 1, dim).

    A point just outside the mesh gets a cell on the boundary, and a negative weight.
    """
    count, dim = points.shape
    weights, slopes = np.empty((count, dim + 1)), np.empty((count, dim + 1, dim))
    _walk(axes(dim), vertices, topology.cells, topology.neighbours, points, cells, weights, slopes)
    return weights, slopes


@kernel
def _walk(
    axes: Axes,
    vertices: Floats,
    corners: Ints,
    neighbours: Ints,
    points: Floats,
    cells: Ints,
    weights: Floats,
    slopes: Floats,
) -> None:
    dim, solid = len(axes), len(axes) == 3

    def at(table: Floats, row: int) -> tuple[float, float, float]:
        return table[np.uint32(row), 0], table[np.uint32(row), 1], table[np.uint32(row), dim - 1] if solid else 0.0

    for n in range(len(points)):
        cell, previous = np.int64(cells[n]), np.int64(-1)
        for step in range(MAX_STEPS):
            row = np.uint32(cell)
            origin = at(vertices, corners[row, 0])
            u, v = minus(at(vertices, corners[row, 1]), origin), minus(at(vertices, corners[row, 2]), origin)
            w = minus(at(vertices, corners[row, dim]), origin) if solid else (0.0, 0.0, 1.0)
            duals, offset = (cross(v, w), cross(w, u), cross(u, v)), minus(at(points, n), origin)
            inverse = 1 / dot(u, duals[0])
            weights[n, 0] = 1.0
            for a in range(dim):
                slopes[n, 0, a] = 0.0
            for i in range(dim):
                weights[n, i + 1] = inverse * dot(duals[i], offset)
                weights[n, 0] -= weights[n, i + 1]
                for a in range(dim):
                    slopes[n, i + 1, a] = inverse * duals[i][a]
                    slopes[n, 0, a] -= slopes[n, i + 1, a]
            cells[n], least = cell, 0.0
            # Take the face that is furthest behind the point. Late on, start each time elsewhere, to break any cycle.
            for k in range(dim + 1):
                i = k if step < 32 else (k + step * step // 7) % (dim + 1)
                beyond = neighbours[row, i]
                if weights[n, i] < least and beyond >= 0 and beyond != previous:
                    cell, least = np.int64(beyond), weights[n, i] if step < 32 else -np.inf
            if least == 0:
                break
            previous = np.int64(row)
