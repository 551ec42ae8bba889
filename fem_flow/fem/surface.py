"""Linear finite elements on a boundary, for smoothing along it."""

import numpy as np
from scipy import sparse

from fem_flow.core.arrays import Floats, Ints
from fem_flow.fem.assembly import Pattern
from fem_flow.fem.solver import Cholesky
from fem_flow.geometry.boundary import facet_sizes
from fem_flow.geometry.facets import at_vertices


class SurfaceLaplacian:
    """M + ℓ²K, the lumped mass and the Laplace–Beltrami stiffness, as the vertices of these facets move."""

    def __init__(self, facets: Ints) -> None:
        self._facets, self._pattern = facets, Pattern(facets)

    def masses(self, vertices: Floats) -> Floats:
        return at_vertices(self._facets, facet_sizes(vertices, self._facets)[:, None] / self._facets.shape[1])

    def hat_products(self, vertices: Floats) -> Floats:
        """(facets, dim, dim): ∇φᵢ·∇φⱼ along each facet. The diagonal is 1/height²."""
        dim = self._facets.shape[1]
        spans = vertices[self._facets[:, 1:]] - vertices[self._facets[:, :1]]
        differences = np.vstack([-np.ones(dim - 1), np.eye(dim - 1)])
        return differences @ np.linalg.inv(spans @ spans.swapaxes(1, 2)) @ differences.T

    def matrix(self, vertices: Floats, length: float) -> sparse.csr_array:
        dim, sizes = self._facets.shape[1], facet_sizes(vertices, self._facets)[:, None, None]
        return self._pattern.matrix(sizes * (np.eye(dim) / dim + length**2 * self.hat_products(vertices)))

    def smoothed(self, vertices: Floats, length: float, loads: Floats) -> Floats:
        """Densities whose integrals against the hat functions are the columns of `loads`, blurred over this length."""
        return Cholesky(self.matrix(vertices, length))(loads)
