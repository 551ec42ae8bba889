"""Kernels for the terms of a path's cost, their gradients and their stiffness. `cost.py` states the mathematics.

A plane cell is treated as a prism of unit height, so that one set of 3 × 3 formulas serves both dimensions. Each cost
kernel adds its gradient into arrays of the caller's, and gives a negative number if a cell is inverted.
"""

from functools import partial

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.jit.compiled import Axes, inline, kernel
from fem_flow.core.jit.vectors import Vector, cross, dot

Rows = tuple[Vector, Vector, Vector]

_folding = partial(kernel, fastmath=True)  # lets the compiler drop the products with a plane cell's zeros


@inline
def _mix(a: float, u: Vector, b: float, v: Vector) -> Vector:
    return a * u[0] + b * v[0], a * u[1] + b * v[1], a * u[2] + b * v[2]


@inline
def _sum(a: float, m: Rows, b: float, n: Rows) -> Rows:
    return _mix(a, m[0], b, n[0]), _mix(a, m[1], b, n[1]), _mix(a, m[2], b, n[2])


@inline
def _transposed(m: Rows) -> Rows:
    return (m[0][0], m[1][0], m[2][0]), (m[0][1], m[1][1], m[2][1]), (m[0][2], m[1][2], m[2][2])


@inline
def _row_times(u: Vector, m: Rows) -> Vector:
    return _mix(1.0, _mix(u[0], m[0], u[1], m[1]), u[2], m[2])


@inline
def _product(m: Rows, n: Rows) -> Rows:
    return _row_times(m[0], n), _row_times(m[1], n), _row_times(m[2], n)


@inline
def _inner(m: Rows, n: Rows) -> float:
    return dot(m[0], n[0]) + dot(m[1], n[1]) + dot(m[2], n[2])


@inline
def _identity(dim: int) -> Rows:
    return (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, dim - 2.0)


@inline
def _edge(dim: int, points: Floats, cells: Ints, cell: int, corner: int) -> Vector:
    tail, head = np.uint32(cells[cell, 0]), np.uint32(cells[cell, corner])
    rise = points[head, 2] - points[tail, 2] if dim == 3 else 0.0
    return points[head, 0] - points[tail, 0], points[head, 1] - points[tail, 1], rise


@inline
def _edges(dim: int, points: Floats, cells: Ints, cell: int) -> Rows:
    last = _edge(dim, points, cells, cell, dim) if dim == 3 else (0.0, 0.0, 0.0)
    return _edge(dim, points, cells, cell, 1), _edge(dim, points, cells, cell, 2), last


@inline
def _slopes(dim: int, edges: Rows) -> tuple[Rows, float]:
    """The gradients of the barycentric coordinates but the first, and the determinant of the edges."""
    last = edges[2] if dim == 3 else (0.0, 0.0, 1.0)
    cofactors = cross(edges[1], last), cross(last, edges[0]), cross(edges[0], edges[1]) if dim == 3 else edges[2]
    determinant = dot(edges[0], cofactors[0])
    return _sum(1 / determinant, cofactors, 0.0, cofactors), determinant


@inline
def _add(dim: int, gradient: Floats, cells: Ints, cell: int, by_edge: Rows) -> None:
    for a in range(dim):
        gradient[np.uint32(cells[cell, 0]), a] -= by_edge[0][a] + by_edge[1][a] + by_edge[2][a]
        for i in range(dim):
            gradient[np.uint32(cells[cell, i + 1]), a] += by_edge[i][a]


@_folding
def motion_cost(axes: Axes, cells: Ints, weights: Floats, moduli: Vector, ends: Floats, gradients: Floats) -> float:
    """Σ w (a ‖G‖² + b G:Gᵀ + c (tr G)²) for the `moduli` a, b, c, between the two meshes in `ends`."""
    dim, total, (a, b, c) = len(axes), 0.0, moduli
    before, after, early, late = ends[0], ends[1], gradients[0], gradients[1]
    for cell in range(len(cells)):
        start, end = _edges(dim, before, cells, cell), _edges(dim, after, cells, cell)
        slopes, determinant = _slopes(dim, _sum(0.5, start, 0.5, end))
        if determinant <= 0:
            return -1.0
        g = _product(_transposed(_sum(1.0, end, -1.0, start)), slopes)
        stress = _sum(1.0, _sum(a, g, b, _transposed(g)), c * (g[0][0] + g[1][1] + g[2][2]), _identity(dim))
        weight = weights[cell]
        total += weight * _inner(stress, g)
        direct = _product(slopes, _transposed(stress))
        through_middle = _product(direct, g)
        _add(dim, late, cells, cell, _sum(2 * weight, direct, -weight, through_middle))
        _add(dim, early, cells, cell, _sum(-2 * weight, direct, -weight, through_middle))
    return total


@_folding
def volume_cost(axes: Axes, cells: Ints, weights: Floats, rest: Floats, points: Floats, gradient: Floats) -> float:
    """Σ w (J + 1/J), where J is the determinant of a cell's edges over that at `rest`."""
    dim, total = len(axes), 0.0
    for cell in range(len(cells)):
        slopes, determinant = _slopes(dim, _edges(dim, points, cells, cell))
        if determinant <= 0:
            return -1.0
        ratio, inverse = determinant / rest[cell], rest[cell] / determinant
        total += weights[cell] * (ratio + inverse)
        _add(dim, gradient, cells, cell, _sum(weights[cell] * (ratio - inverse), slopes, 0.0, slopes))
    return total


@_folding
def stretch_cost(
    axes: Axes,
    cells: Ints,
    weights: Floats,
    power: int,
    bulk: int,
    start: Floats,
    end: Floats,
    gradient: Floats,
    metrics: Floats,
) -> float:
    """Σ w qᵖ cosh(log J)ᵏ, with its gradient by `start`. `metrics` gets each term times FᵀF / ‖F‖²."""
    dim, total = len(axes), 0.0
    for cell in range(len(cells)):
        slopes, determinant = _slopes(dim, _edges(dim, start, cells, cell))
        edges = _edges(dim, end, cells, cell)
        f, swelling = _product(_transposed(edges), slopes), _slopes(dim, edges)[1] / determinant
        scale = 1 / swelling if dim == 2 else np.exp(-2 / 3 * np.log(swelling))
        metric, q = _product(_transposed(f), f), scale * _inner(f, f)
        unevenness, lean = (swelling + 1 / swelling) / 2, (swelling - 1 / swelling) / (swelling + 1 / swelling)
        share = weights[cell] * q ** (power - 1) * unevenness**bulk
        total += share * q
        stress = _sum(-2 * power * share * scale, metric, (2 / dim * power - bulk * lean) * share * q, _identity(dim))
        _add(dim, gradient, cells, cell, _product(slopes, stress))
        for a in range(dim):
            for b in range(dim):
                metrics[cell, a, b] = share * scale * metric[a][b]
    return total


@_folding
def add_stiffness(
    axes: Axes, slots: Ints, slopes: Floats, metrics: Floats, b: Floats, c: Floats, blocks: Floats
) -> None:
    """The matrix of Σ (tr GᵀMG + b G:Gᵀ + c (tr G)²), where G is a displacement's gradient and M the cell's metric."""
    dim = len(axes)
    for cell in range(len(slots)):
        for i in range(dim + 1):
            for j in range(dim + 1):
                along, slot = 0.0, np.uint32(slots[cell, i, j])
                for p in range(dim):
                    along += slopes[cell, i, p] * slopes[cell, j, p]
                for p in range(dim):
                    for q in range(dim):
                        blocks[slot, p, q] += (
                            along * metrics[cell, p, q]
                            + b[cell] * slopes[cell, j, p] * slopes[cell, i, q]
                            + c[cell] * slopes[cell, i, p] * slopes[cell, j, q]
                        )
