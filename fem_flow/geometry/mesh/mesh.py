"""Triangle and tetrahedral meshes."""

from dataclasses import dataclass
from functools import cached_property
from math import factorial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.matrices import cofactors, determinants
from fem_flow.geometry.mesh.topology import Topology

if TYPE_CHECKING:
    import meshio
    import skfem
    from matplotlib.axes import Axes

    from fem_flow.geometry.mesh.locate import Locator


@dataclass(frozen=True, eq=False, repr=False)
class Mesh:
    """A mesh of triangles or tetrahedra.

    Attributes:
        points: (n, dim): the vertices.
        cells: (m, dim + 1): the vertices' numbers in each cell, in positive orientation.
        dim: 2 or 3.
        volume: The sum of `volumes`.
    """

    points: Floats
    topology: Topology

    @classmethod
    def from_cells(cls, points: ArrayLike, cells: ArrayLike) -> Mesh:
        """The mesh of these cells, each turned to positive orientation, less the vertices that none uses."""
        cells = np.asarray(cells).astype(np.int64)
        used, renumbered = np.unique(cells, return_inverse=True)
        points, cells = np.asarray(points, dtype=np.float64)[used], renumbered.reshape(cells.shape)
        negative = cls(points, Topology(cells)).volumes < 0
        cells[negative, :2] = cells[negative, 1::-1]
        return cls(points, Topology(cells))

    def __repr__(self) -> str:
        kind = "triangles" if self.topology.dim == 2 else "tetrahedra"
        return f"<Mesh of {len(self.cells):,} {kind} on {len(self.points):,} vertices>"

    @property
    def dim(self) -> int:
        return self.points.shape[1]

    @property
    def cells(self) -> Ints:
        return self.topology.cells

    @property
    def spans(self) -> Floats:
        """(cells, dim, dim): the edges from each cell's first vertex, as rows."""
        corners = self.points.take(self.cells.T, axis=0)
        return (corners[1:] - corners[0]).swapaxes(0, 1)

    @cached_property
    def volumes(self) -> Floats:
        """Signed, so that a cell which has been turned inside out is negative."""
        return determinants(self.spans) / factorial(self.dim)

    @property
    def volume(self) -> float:
        return float(self.volumes.sum())

    @property
    def vertex_volumes(self) -> Floats:
        """Each cell's volume, shared equally among its vertices."""
        return np.bincount(self.cells.ravel(), np.repeat(self.volumes / (self.dim + 1), self.dim + 1)).astype(float)

    @property
    def centres(self) -> Floats:
        return self.points.take(self.cells.T, axis=0).mean(axis=0)

    @property
    def centroid(self) -> Floats:
        return self.volumes @ self.centres / self.volume

    @cached_property
    def gradients(self) -> Floats:
        """(cells, dim + 1, dim): the gradient of each barycentric coordinate."""
        last = cofactors(self.spans) / (factorial(self.dim) * self.volumes)[:, None, None]
        return np.concatenate([-last.sum(axis=1, keepdims=True), last], axis=1)

    @property
    def quality(self) -> Floats:
        """The mean ratio of each cell: 1 if it is regular, 0 if flat, negative if inverted."""
        corners = self.points[self.cells]
        scatter = ((corners - corners.mean(axis=1, keepdims=True)) ** 2).sum(axis=(1, 2))
        size = (factorial(self.dim) * abs(self.volumes) / np.sqrt(self.dim + 1)) ** (2 / self.dim)
        return np.sign(self.volumes) * self.dim * size / scatter

    @cached_property
    def locator(self) -> Locator:
        from fem_flow.geometry.mesh.locate import Locator  # only point location needs numba

        return Locator(self.points, self.cells, self.gradients, self.volumes)

    def at_vertices(self, values: Floats) -> Floats:
        """(vertices, k): the mean by volume of `values` (cells, corners, k) round each vertex."""
        sums = [
            np.bincount(self.cells.ravel(), (column * self.volumes[:, None]).ravel())
            for column in values.T.swapaxes(1, 2)
        ]
        return np.column_stack(sums) / ((self.dim + 1) * self.vertex_volumes[:, None])

    def gradient_of(self, values: Floats) -> Floats:
        """(cells, dim): the gradient of the piecewise linear function with these values at the vertices."""
        return np.einsum("ci,cia->ca", values[self.cells], self.gradients)

    def moved(self, points: Floats) -> Mesh:
        """The same cells on other vertices.

        Args:
            points: (n, dim): a new place for each vertex.
        """
        return Mesh(np.ascontiguousarray(points), self.topology)

    def scaled_to(self, volume: float, centre: Floats | None = None) -> Mesh:
        """Scaled about a centre, by default the centroid, to this volume."""
        centre = self.centroid if centre is None else centre
        return self.moved(centre + (self.points - centre) * (volume / self.volume) ** (1 / self.dim))

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the cells, or a solid's surface, and return the axes.

        Args:
            ax: matplotlib's axes. By default new ones are made.
        """
        from fem_flow.core.drawing import draw_faces

        return draw_faces(ax, self.points[self.cells if self.dim == 2 else self.topology.boundary], edges=True)

    def to_skfem(self) -> skfem.Mesh:
        """The same mesh as scikit-fem's `MeshTri` or `MeshTet`."""
        import skfem

        kind = skfem.MeshTri if self.dim == 2 else skfem.MeshTet
        return kind(np.ascontiguousarray(self.points.T), np.ascontiguousarray(self.cells.T), sort_t=False)

    def to_meshio(self, **data: dict) -> meshio.Mesh:
        """The same mesh as meshio's, with z = 0 in the plane.

        Args:
            **data: meshio's `point_data` and `cell_data`.
        """
        import meshio

        points = np.pad(self.points, ((0, 0), (0, 3 - self.dim)))
        return meshio.Mesh(points, [("triangle" if self.dim == 2 else "tetra", self.cells)], **data)
