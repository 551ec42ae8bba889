"""Kernels for the elastic energy of a deformed mesh, and its derivatives. `energy.py` states the mathematics."""

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.jit.compiled import Axes, inline, kernel


@inline
def decompose(axes: Axes, points: Floats, cells: Ints, gradients: Floats, cell: int, u: Floats, g: Floats) -> bool:
    """Write F V = U Σ to `u` and the cell's gradients times V to `g`, by one-sided Jacobi. False if it is inverted."""
    dim = len(axes)
    for k in range(dim):
        for i in range(dim + 1):
            g[i, k] = gradients[cell, i, k]
        for a in range(dim):
            total = 0.0
            for i in range(1, dim + 1):
                total += (points[cells[cell, i], a] - points[cells[cell, 0], a]) * g[i, k]
            u[a, k] = total
    determinant = u[0, 0] * u[1, 1] - u[0, 1] * u[1, 0]
    if dim == 3:
        determinant *= u[2, 2]
        determinant += u[2, 0] * (u[0, 1] * u[1, 2] - u[0, 2] * u[1, 1])
        determinant += u[2, 1] * (u[0, 2] * u[1, 0] - u[0, 0] * u[1, 2])
    if not determinant > 0:
        return False
    for _ in range(1 if dim == 2 else 12):
        turned = False
        for k in range(1, dim):
            for j in range(k):
                jj = kk = jk = 0.0
                for a in range(dim):
                    jj, kk, jk = jj + u[a, j] ** 2, kk + u[a, k] ** 2, jk + u[a, j] * u[a, k]
                if jk * jk > 1e-14 * jj * kk:
                    turned = True
                    gap = kk - jj
                    tangent = 2 * jk / (gap + np.copysign(np.sqrt(gap * gap + 4 * jk * jk), gap))
                    cosine = 1 / np.sqrt(1 + tangent * tangent)
                    sine = cosine * tangent
                    for a in range(dim):
                        u[a, j], u[a, k] = cosine * u[a, j] - sine * u[a, k], sine * u[a, j] + cosine * u[a, k]
                    for i in range(dim + 1):
                        g[i, j], g[i, k] = cosine * g[i, j] - sine * g[i, k], sine * g[i, j] + cosine * g[i, k]
        if not turned:
            break
    return True


@kernel
def principal(axes: Axes, points: Floats, cells: Ints, gradients: Floats) -> tuple[Floats, Floats, Floats]:
    """For each cell: the singular values σ of F (zero if it is inverted), U, and the gradients times V."""
    dim = len(axes)
    sigma, left, turned = np.zeros((len(cells), dim)), np.empty((len(cells), dim, dim)), np.empty_like(gradients)
    u, g = np.empty((dim, dim)), np.empty((dim + 1, dim))
    for cell in range(len(cells)):
        if decompose(axes, points, cells, gradients, cell, u, g):
            for k in range(dim):
                length = 0.0
                for a in range(dim):
                    length += u[a, k] ** 2
                sigma[cell, k] = length = np.sqrt(length)
                for a in range(dim):
                    left[cell, a, k] = u[a, k] / length
                for i in range(dim + 1):
                    turned[cell, i, k] = g[i, k]
    return sigma, left, turned


@kernel
def project(axes: Axes, blocks: Floats, slots: Ints, rows: Ints, columns: Ints, projections: Floats) -> None:
    """Multiply these blocks by the projections of their row's vertex on the left, and their column's on the right."""
    dim = len(axes)
    half = np.empty((dim, dim))
    for k in range(len(slots)):
        for a in range(dim):
            for b in range(dim):
                half[a, b] = 0.0
                for m in range(dim):
                    half[a, b] += projections[rows[k], a, m] * blocks[slots[k], m, b]
        for a in range(dim):
            for b in range(dim):
                blocks[slots[k], a, b] = 0.0
                for m in range(dim):
                    blocks[slots[k], a, b] += half[a, m] * projections[columns[k], m, b]


@kernel
def assemble(
    axes: Axes,
    cells: Ints,
    slots: Ints,
    sigma: Floats,
    left: Floats,
    turned: Floats,
    first: Floats,
    second: Floats,
    braces: Floats,
    gradient: Floats,
    blocks: Floats,
) -> None:
    """Add up the gradient and a positive Hessian, from each cell's derivatives in its log singular values.

    The Hessian of an isotropic energy splits into a block for the singular values, and a flip and a twist for each
    pair of them (Smith, de Goes and Kim, 2019). Negative parts are dropped.
    """
    dim = len(axes)
    scaling, same, swapped = np.empty((dim, dim)), np.empty((dim, dim)), np.empty((dim, dim))
    inner, half, stress = np.empty((dim, dim)), np.empty((dim, dim)), np.empty(dim)
    for cell in range(len(cells)):
        for k in range(dim):
            stress[k] = first[k, cell] / sigma[cell, k]
            for m in range(dim):
                softening = max(-first[k, cell], 0.0) if k == m else 0.0
                scaling[k, m] = (second[k, m, cell] + softening) / (sigma[cell, k] * sigma[cell, m])
        for k in range(dim):
            same[k, k] = swapped[k, k] = 0.0
            for m in range(k):
                gap, total = sigma[cell, k] - sigma[cell, m], sigma[cell, k] + sigma[cell, m]
                flip = (stress[k] - stress[m]) / gap if abs(gap) > 1e-6 * total else scaling[k, k] - scaling[k, m]
                flip, twist = max(flip, 0.0), max((stress[k] + stress[m]) / total, 0.0)
                same[k, m] = same[m, k] = (flip + twist) / 2
                swapped[k, m] = swapped[m, k] = (flip - twist) / 2
        for i in range(dim + 1):
            for a in range(dim):
                force = 0.0
                for k in range(dim):
                    force += left[cell, a, k] * stress[k] * turned[cell, i, k]
                gradient[cells[cell, i], a] += force
            for j in range(i + 1):
                for k in range(dim):
                    diagonal = 0.0
                    for m in range(dim):
                        inner[k, m] = scaling[k, m] * turned[cell, i, k] * turned[cell, j, m]
                        inner[k, m] += swapped[k, m] * turned[cell, i, m] * turned[cell, j, k]
                        diagonal += same[k, m] * turned[cell, i, m] * turned[cell, j, m]
                    inner[k, k] += diagonal
                for a in range(dim):
                    for m in range(dim):
                        total = 0.0
                        for k in range(dim):
                            total += left[cell, a, k] * inner[k, m]
                        half[a, m] = total * braces[cell]
                slot, mirror = np.uint32(slots[cell, i, j]), np.uint32(slots[cell, j, i])
                for a in range(dim):
                    for b in range(dim):
                        total = 0.0
                        for m in range(dim):
                            total += half[a, m] * left[cell, b, m]
                        blocks[slot, a, b] += total
                        if i != j:
                            blocks[mirror, b, a] += total
