"""Closed forms for stacks of small matrices."""

import numpy as np

from fem_flow.core.arrays import Floats


def determinants(matrices: Floats) -> Floats:
    """Of a stack of 2×2 or 3×3 matrices, many times faster than LAPACK."""
    if matrices.shape[-1] == 2:
        return matrices[..., 0, 0] * matrices[..., 1, 1] - matrices[..., 0, 1] * matrices[..., 1, 0]
    return np.einsum("...i,...i", matrices[..., 0, :], np.cross(matrices[..., 1, :], matrices[..., 2, :]))


def cofactors(matrices: Floats) -> Floats:
    """Of a stack of 2×2 or 3×3 matrices: the determinant times the inverse's transpose."""
    if matrices.shape[-1] == 2:
        return matrices[..., ::-1, ::-1] * np.array([[1.0, -1.0], [-1.0, 1.0]])
    return np.cross(matrices[..., [1, 2, 0], :], matrices[..., [2, 0, 1], :])


def spectral_norms(matrices: Floats) -> Floats:
    """The largest singular value of each of a stack of 2×2 or 3×3 matrices, in closed form."""
    if matrices.shape[-1] == 2:
        (a, b), (c, d) = np.moveaxis(matrices, (-2, -1), (0, 1))
        return (np.sqrt((a + d) ** 2 + (b - c) ** 2) + np.sqrt((a - d) ** 2 + (b + c) ** 2)) / 2
    gram = np.swapaxes(matrices, -1, -2).copy() @ matrices
    mean = np.einsum("...ii", gram) / 3
    gram -= mean[..., None, None] * np.eye(3)
    spread = np.sqrt(np.einsum("...ij,...ij", gram, gram) / 6)
    cosine = np.clip(determinants(gram) / (2 * spread**3 + 1e-300), -1, 1)
    return np.sqrt(mean + 2 * spread * np.cos(np.arccos(cosine) / 3))
