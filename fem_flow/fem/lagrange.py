"""scikit-fem's Lagrange elements on a topology, with all that stays the same while the vertices move."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import skfem
from scipy import sparse
from skfem.assembly import Dofs

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.errors import InputError
from fem_flow.fem.bernstein import controls_from_nodes, derivatives, multi_indices, rows_of
from fem_flow.fem.reference import ELEMENTS, element_nodes, face_rows, laplace_tensor, metrics, source_moments
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.topology import Topology


def checked_order(dim: int, order: object) -> int:
    if isinstance(order, int | np.integer) and not isinstance(order, bool) and order in ELEMENTS[dim]:
        return int(order)
    raise InputError(
        f"order must be {'1, 2 or 3 on triangles' if dim == 2 else '1 or 2 on tetrahedra'}, not {order!r}."
    )


@dataclass(frozen=True, eq=False)
class LagrangeSpace:
    """Continuous piecewise polynomials. Degrees of freedom are scikit-fem's, of which the vertices come first.

    Within a cell, nodes are in the order of `multi_indices`.
    """

    topology: Topology
    order: int

    @property
    def dim(self) -> int:
        return self.topology.dim

    @cached_property
    def dofs(self) -> Ints:
        """(cells, nodes)."""
        cells = self.topology.cells
        if self.order == 1:
            return cells.astype(np.int32)
        element = ELEMENTS[self.dim][self.order]()
        theirs = Dofs(self._skfem_mesh(np.zeros((cells.max() + 1, self.dim))), element).element_dofs.T
        # scikit-fem's cells have sorted corners, and ours are positively oriented: carry its nodes over.
        nodes = element_nodes(self.dim, self.order)[:, cells.argsort(axis=1).argsort(axis=1)].swapaxes(0, 1)
        dofs = np.empty(theirs.shape, np.int32)
        np.put_along_axis(dofs, rows_of(nodes, self.order), theirs, axis=1)
        return dofs

    @cached_property
    def size(self) -> int:
        return int(self.dofs.max()) + 1

    @property
    def face_nodes(self) -> Floats:
        """(nodes of a face, dim): their barycentric coordinates in the face."""
        return multi_indices(self.dim - 1, self.order) / self.order

    @cached_property
    def face_dofs(self) -> Ints:
        """(boundary faces, nodes of a face), for the faces in `topology.boundary`."""
        return self._on_sides(np.flatnonzero(self.topology.twins < 0))

    @cached_property
    def inner_face_dofs(self) -> Ints:
        """The same for `topology.inner_sides`."""
        return self._on_sides(self.topology.inner_sides)

    @cached_property
    def boundary_dofs(self) -> Ints:
        return np.unique(self.face_dofs)

    @cached_property
    def hats(self) -> sparse.csr_array:
        """(dofs, vertices): the linear elements, as functions of this space."""
        cell, node = np.divmod(np.unique(self.dofs, return_index=True)[1], self.dofs.shape[1])
        values = multi_indices(self.dim, self.order)[node] / self.order
        rows, corners = values.nonzero()
        return sparse.csr_array((values[rows, corners], (rows, self.topology.cells[cell[rows], corners])))

    def basis(self, mesh: Mesh) -> skfem.CellBasis:
        return skfem.CellBasis(self._skfem_mesh(mesh.points), ELEMENTS[self.dim][self.order]())

    def node_points(self, mesh: Mesh) -> Floats:
        """(dofs, dim)."""
        return self.hats @ mesh.points

    def stiffness(self, mesh: Mesh) -> Floats:
        """(cells, nodes, nodes): the element matrices of `forms.laplace`."""
        return np.tensordot(metrics(mesh), laplace_tensor(self.dim, self.order), 1)

    def summed(self, dofs: Ints, shares: Floats) -> Floats:
        """The vector that is assembled from these shares at these degrees of freedom."""
        return np.asarray(np.bincount(dofs.ravel(), shares.ravel(), self.size), dtype=np.float64)

    def without_mean(self, mesh: Mesh, values: Floats) -> Floats:
        moments = source_moments(self.dim, self.order)
        return values - np.average(values[self.dofs] @ moments / moments.sum(), weights=mesh.volumes)

    def controls(self, values: Floats) -> Floats:
        """The Bernstein form of the function with these nodal values. Neighbouring cells share control values too."""
        controls = np.empty(self.size)
        controls[self.dofs] = values[self.dofs] @ controls_from_nodes(self.dim, self.order).T
        return controls

    def derivatives(
        self, controls: Floats, cells: Ints, weights: Floats, slopes: Floats, second: bool = False
    ) -> tuple[Floats, Floats, Floats]:
        """Values, gradients and Hessians at located points, as from `bernstein.derivatives`."""
        return derivatives(self.order, controls, self.dofs, cells, weights, slopes, second)

    def corner_gradients(self, mesh: Mesh, values: Floats) -> Floats:
        """(cells, corners, dim), for order 1 or 2. At a corner, the gradient is that of the controls beside it."""
        corners = np.eye(self.dim + 1, dtype=int)
        beside = self.controls(values)[self.dofs][:, rows_of((self.order - 1) * corners[:, None] + corners, self.order)]
        return self.order * (beside - beside[:, :, :1]) @ mesh.gradients

    def corner_hessians(self, mesh: Mesh, controls: Floats) -> Floats:
        """(cells, corners, dim, dim). Up to order 3 a Hessian is affine in a cell, so its norm peaks at a corner."""
        corners = np.eye(self.dim + 1)[: 1 if self.order <= 2 else None]
        cells = np.repeat(np.arange(len(mesh.cells), dtype=np.int32), len(corners))
        weights, slopes = np.tile(corners, (len(mesh.cells), 1)), mesh.gradients.take(cells, axis=0)
        return self.derivatives(controls, cells, weights, slopes, True)[2].reshape(-1, len(corners), self.dim, self.dim)

    def _on_sides(self, sides: Ints) -> Ints:
        cell, face = np.divmod(sides, self.dim + 1)
        return self.dofs[cell[:, None], face_rows(self.dim, self.order)[face]]

    def _skfem_mesh(self, points: Floats) -> skfem.Mesh:
        """With sorted corners, without which cubic elements would not agree along an edge."""
        return Mesh(points, Topology(np.sort(self.topology.cells, axis=1))).to_skfem()
