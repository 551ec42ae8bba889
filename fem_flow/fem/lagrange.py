"""scikit-fem's Lagrange elements on a topology, with all that stays the same while the vertices move."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import skfem
from skfem.assembly import Dofs
from skfem.quadrature import get_quadrature

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.errors import InputError
from fem_flow.fem.bernstein import controls_from_nodes, derivatives, multi_indices, rows_of
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.topology import FACE_CORNERS, Topology

ELEMENTS = {
    2: {1: skfem.ElementTriP1, 2: skfem.ElementTriP2, 3: skfem.ElementTriP3},
    3: {1: skfem.ElementTetP1, 2: skfem.ElementTetP2},
}


def checked_order(dim: int, order: object) -> int:
    if isinstance(order, int | np.integer) and not isinstance(order, bool) and order in ELEMENTS[dim]:
        return int(order)
    raise InputError(
        f"order must be {'1, 2 or 3 on triangles' if dim == 2 else '1 or 2 on tetrahedra'}, not {order!r}."
    )


@cache
def simplex_rule(dim: int, degree: int) -> tuple[Floats, Floats]:
    """Barycentric points on a simplex, and weights that sum to 1, exact to this degree."""
    reference = {1: skfem.ElementLineP1, 2: skfem.ElementTriP1, 3: skfem.ElementTetP1}[dim].refdom
    points, weights = get_quadrature(reference, max(degree, 2))
    return np.column_stack([1 - points.sum(axis=0), points.T]), weights / weights.sum()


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
        nodes = _element_nodes(self.dim, self.order)[:, cells.argsort(axis=1).argsort(axis=1)].swapaxes(0, 1)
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
        cell, face = np.divmod(np.flatnonzero(self.topology.twins < 0), self.dim + 1)
        return self.dofs[cell[:, None], _face_rows(self.dim, self.order)[face]]

    @cached_property
    def boundary_dofs(self) -> Ints:
        return np.unique(self.face_dofs)

    @property
    def face_moments(self) -> Floats:
        """(dim, nodes of a face): the mean over a face of each corner's hat function times each basis function."""
        return _face_moments(self.dim, self.order)

    def basis(self, mesh: Mesh) -> skfem.CellBasis:
        return skfem.CellBasis(self._skfem_mesh(mesh.points), ELEMENTS[self.dim][self.order]())

    def node_points(self, mesh: Mesh) -> Floats:
        """(dofs, dim)."""
        points = np.empty((self.size, self.dim))
        points[self.dofs] = multi_indices(self.dim, self.order) / self.order @ mesh.points[mesh.cells]
        return points

    def stiffness(self, mesh: Mesh) -> Floats:
        """(cells, nodes, nodes): ∫ ∇φᵢ·∇φⱼ. A cell enters through its metric ∇λₐ·∇λᵦ alone."""
        slopes, reference = mesh.gradients[:, 1:], _reference_stiffness(self.dim, self.order)
        metric = np.einsum("cak,cbk->cab", slopes * mesh.volumes[:, None, None], slopes)
        return np.tensordot(metric, reference)

    def summed(self, dofs: Ints, shares: Floats) -> Floats:
        """The vector that is assembled from these shares at these degrees of freedom."""
        return np.asarray(np.bincount(dofs.ravel(), shares.ravel(), self.size), dtype=np.float64)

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

    def corner_hessians(self, mesh: Mesh, controls: Floats) -> Floats:
        """(cells, corners, dim, dim). Up to order 3 a Hessian is affine in a cell, so its norm peaks at a corner."""
        corners = np.eye(self.dim + 1)[: 1 if self.order <= 2 else None]
        cells = np.repeat(np.arange(len(mesh.cells), dtype=np.int32), len(corners))
        weights, slopes = np.tile(corners, (len(mesh.cells), 1)), mesh.gradients.take(cells, axis=0)
        return self.derivatives(controls, cells, weights, slopes, True)[2].reshape(-1, len(corners), self.dim, self.dim)

    def _skfem_mesh(self, points: Floats) -> skfem.Mesh:
        """With sorted corners, without which cubic elements would not agree along an edge."""
        return Mesh(points, Topology(np.sort(self.topology.cells, axis=1))).to_skfem()


def _element_nodes(dim: int, order: int) -> Ints:
    """The multi-index of each of the scikit-fem element's nodes."""
    places = ELEMENTS[dim][order].doflocs
    return np.rint(order * np.column_stack([1 - places.sum(axis=1), places])).astype(np.int64)


def _shape_functions(dim: int, order: int, weights: Floats) -> tuple[Floats, Floats]:
    """Values (nodes, n) and reference gradients (nodes, dim, n) at barycentric points."""
    element = ELEMENTS[dim][order]()
    ours = rows_of(_element_nodes(dim, order), order).argsort()
    values, gradients = zip(*(element.lbasis(weights[:, 1:].T, node) for node in ours), strict=True)
    return np.array(values), np.array(gradients)


@cache
def _reference_stiffness(dim: int, order: int) -> Floats:
    points, weights = simplex_rule(dim, 2 * order - 2)
    gradients = _shape_functions(dim, order, points)[1]
    return np.einsum("iaq,jbq,q->abij", gradients, gradients, weights)


@cache
def _face_rows(dim: int, order: int) -> Ints:
    """(dim + 1, nodes of a face): the cell's nodes that lie on each face."""
    return rows_of(multi_indices(dim - 1, order) @ np.eye(dim + 1, dtype=int)[FACE_CORNERS[dim]], order)


@cache
def _face_moments(dim: int, order: int) -> Floats:
    points, weights = simplex_rule(dim - 1, order + 1)
    values = _shape_functions(dim, order, points @ np.eye(dim + 1)[FACE_CORNERS[dim][0]])[0]
    return (points.T * weights) @ values[_face_rows(dim, order)[0]].T
