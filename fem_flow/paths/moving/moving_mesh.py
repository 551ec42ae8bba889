"""A mesh whose interior follows its boundary."""

import numpy as np
from scipy import sparse

from fem_flow.core.arrays import Floats, Ints
from fem_flow.fem.lagrange import LagrangeSpace
from fem_flow.fem.poisson import Poisson
from fem_flow.geometry.mesh.facets import refined
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.meshing import plane, solid
from fem_flow.geometry.meshing.generate import mesh_boundary
from fem_flow.geometry.meshing.sizing import SizeField, feature_sizes

LONGEST_EDGE = 1.5  # on the boundary, in mesh sizes
LEAST_QUALITY = 0.4  # as a share of each cell's quality when it was made


class MovingMesh:
    """Extends a position of the boundary inwards: its best affine fit, plus a harmonic extension of the rest.

    Small cells are stiffer, so that they keep their shape. The extension is linear and is factored once.
    `facets` and every `rim` refer to the boundary vertices alone, in rising order.
    """

    def __init__(self, rest: Mesh) -> None:
        self.rest, self._vertices, self._quality = rest, rest.topology.boundary_vertices, rest.quality
        self.facets = np.searchsorted(self._vertices, rest.topology.boundary)
        self._affine = np.column_stack([rest.points - rest.centroid, np.ones(len(rest.points))])
        self._fit = np.linalg.pinv(self._affine[self._vertices])
        self._extension = Poisson(LagrangeSpace(rest.topology, 1), self._vertices)
        self._extension.factor(rest, 1 / np.maximum(rest.volumes / rest.volumes.mean(), 1e-6))

    @classmethod
    def inside(cls, vertices: Floats, facets: Ints, cells: int | None) -> tuple[MovingMesh, sparse.csr_array]:
        """A new mesh of a region of unit volume, and the matrix from these vertices to its rim. Facets are only cut."""
        flat = vertices.shape[1] == 2
        size = (plane if flat else solid).cell_size(1.0, cells)
        local = feature_sizes(vertices, facets, size) if flat else np.full(len(vertices), size)
        sizes = SizeField(vertices, local, size)
        spread, facets = refined(vertices, facets, lambda points: LONGEST_EDGE * sizes(points))
        return cls(mesh_boundary(spread @ vertices, facets, size, keep=True)), spread

    def rim_of(self, mesh: Mesh) -> Floats:
        return mesh.points[self._vertices]

    def within(self, rim: Floats) -> Mesh:
        """The mesh with its boundary vertices here."""
        points = self._affine @ (self._fit @ rim)
        points += np.column_stack([self._extension.solve(rest) for rest in (rim - points[self._vertices]).T])
        points[self._vertices] = rim
        return self.rest.moved(points)

    def is_sound(self, mesh: Mesh) -> bool:
        return bool((mesh.quality >= LEAST_QUALITY * self._quality).all())
