"""Linear finite elements on a boundary, for smoothing and sliding along it."""

import numpy as np
from scipy import sparse

from fem_flow.core.arrays import Floats, Ints
from fem_flow.fem.assembly import Pattern
from fem_flow.fem.solver import Cholesky
from fem_flow.geometry.mesh.facets import facet_sizes


def hat_products(corners: Floats) -> Floats:
    """(facets, dim, dim): ∇φᵢ·∇φⱼ along each facet, from its corners. The diagonal is 1/height²."""
    dim, spans = corners.shape[1], corners[:, 1:] - corners[:, :1]
    differences = np.vstack([-np.ones(dim - 1), np.eye(dim - 1)])
    return differences @ np.linalg.inv(spans @ spans.swapaxes(1, 2)) @ differences.T


def tangent_planes(normals: Floats) -> Floats:
    """(n, dim, dim − 1): orthonormal columns at right angles to each unit normal, by a Householder reflection."""
    mirrors = normals.copy()
    mirrors[:, 0] += np.copysign(1, normals[:, 0])
    return np.eye(normals.shape[1])[:, 1:] - mirrors[:, :, None] * (mirrors[:, 1:] / abs(mirrors[:, :1]))[:, None]


class SurfaceLaplacian:
    """M + ℓ²K, the lumped mass and the Laplace–Beltrami stiffness, as the vertices of these facets move."""

    def __init__(self, facets: Ints) -> None:
        self._facets, self._pattern = facets, Pattern(facets)

    def matrix(self, vertices: Floats, length: float) -> sparse.csr_array:
        dim, sizes = self._facets.shape[1], facet_sizes(vertices, self._facets)[:, None, None]
        return self._pattern.matrix(sizes * (np.eye(dim) / dim + length**2 * hat_products(vertices[self._facets])))

    def smoothed(self, vertices: Floats, length: float, loads: Floats) -> Floats:
        """Densities whose integrals against the hat functions are the columns of `loads`, blurred over this length."""
        return Cholesky(self.matrix(vertices, length))(loads)

    def least_deforming(self, vertices: Floats, normals: Floats, speeds: Floats, length: float) -> Floats:
        """The velocities u with these speeds along the unit `normals` that minimise ∫ |u|² + ℓ² |∇u|².

        The surface moves just as it would along its normals, but its vertices slide so that they do not crowd.
        """
        count, dim = vertices.shape
        planes = tangent_planes(normals)
        tangents = sparse.bsr_array((planes, np.arange(count), np.arange(count + 1))).tocsr()
        energy = tangents.T @ sparse.kron(self.matrix(vertices, length), np.eye(dim), format="csr")
        normal = (speeds[:, None] * normals).ravel()
        return (normal - tangents @ Cholesky(energy @ tangents)(energy @ normal)).reshape(count, dim)
