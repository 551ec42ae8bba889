"""Closed forms for stacks of small matrices, and products for which BLAS is slow."""

import numpy as np

from fem_flow.core.arrays import Floats

GRAM_ENTRIES = (0, 0), (1, 1), (2, 2), (1, 2), (0, 2), (0, 1)


def inner(u: Floats, v: Floats) -> float:
    """Of two long vectors. BLAS would wake its threads, which then spin for far longer than the sum takes."""
    return float(np.einsum("i,i", u, v))


def cross(u: Floats, v: Floats) -> Floats:
    """Of vectors along the first axis, for a third of the time that np.cross takes."""
    return np.array([u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]])


def determinants(matrices: Floats) -> Floats:
    """Of a stack of 2×2 or 3×3 matrices, many times faster than LAPACK."""
    if matrices.shape[-1] == 2:
        return matrices[..., 0, 0] * matrices[..., 1, 1] - matrices[..., 0, 1] * matrices[..., 1, 0]
    first, second, third = _entries(matrices)
    return (first * cross(second, third)).sum(axis=0)


def cofactors(matrices: Floats) -> Floats:
    """Of a stack of 2×2 or 3×3 matrices: the determinant times the inverse's transpose."""
    if matrices.shape[-1] == 2:
        return matrices[..., ::-1, ::-1] * np.array([[1.0, -1.0], [-1.0, 1.0]])
    rows, result = _entries(matrices), np.empty(matrices.shape)
    for i in range(3):
        np.moveaxis(result[..., i, :], -1, 0)[:] = cross(rows[i - 2], rows[i - 1])
    return result


def spectral_norms(matrices: Floats) -> Floats:
    """The largest singular value of each of a stack of 2×2 or 3×3 matrices, in closed form."""
    if matrices.shape[-1] == 2:
        (a, b), (c, d) = np.moveaxis(matrices, (-2, -1), (0, 1))
        return (np.sqrt((a + d) ** 2 + (b - c) ** 2) + np.sqrt((a - d) ** 2 + (b + c) ** 2)) / 2
    entries = _entries(matrices)
    a, b, c, d, e, f = (np.einsum("k...,k...->...", entries[:, i], entries[:, j]) for i, j in GRAM_ENTRIES)
    mean = (a + b + c) / 3
    a, b, c = a - mean, b - mean, c - mean
    spread = np.sqrt((a * a + b * b + c * c) / 6 + (d * d + e * e + f * f) / 3)
    determinant = a * (b * c - d * d) - b * e * e - c * f * f + 2 * d * e * f
    cosine = np.clip(determinant / (2 * spread * spread * spread + 1e-300), -1, 1)
    return np.sqrt(mean + 2 * spread * np.cos(np.arccos(cosine) / 3))


def _entries(matrices: Floats) -> Floats:
    """(3, 3, …): each entry of the stack as one array, on which arithmetic is fast."""
    return np.moveaxis(matrices, (-2, -1), (0, 1)).copy()
