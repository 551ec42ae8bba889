"""The paper's Dirichlet problem (6), Δh = 0 with h = c on the boundary, directly or by the lifting (7)."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import skfem
from numpy.typing import ArrayLike

from fem_flow.core.arguments import MAX_CELLS, checked_count
from fem_flow.core.arrays import Floats, as_points, frozen
from fem_flow.core.errors import InputError, OutsideError, ShapeError
from fem_flow.core.threads import in_chunks
from fem_flow.core.user_functions import values_at
from fem_flow.fem.lagrange import LagrangeSpace, checked_order
from fem_flow.fem.poisson import Poisson
from fem_flow.geometry.bodies.frame import Frame
from fem_flow.geometry.mesh.mesh import Mesh

if TYPE_CHECKING:
    import meshio

Function = Callable[[Floats], ArrayLike]


def solve_dirichlet(
    mesh: Any,
    c: Function,
    order: int = 2,
    method: Literal["direct", "lifting"] = "direct",
    laplacian: Function | None = None,
) -> Potential:
    """The harmonic function that equals `c(points)` on the boundary, in Lagrange elements of this order.

    `mesh` is a mesh of ours, of scikit-fem or of meshio, or a Domain. Orders are 1 to 3 in 2D, and 1 and 2 in 3D.

    "direct" solves (6), and needs c on the boundary alone. "lifting" solves (7), Δw = m with w = 0 on the boundary, and
    returns c − w, so it needs c inside too. m is `laplacian(points)`, or else the weak Laplacian of c's interpolant.
    """
    if method not in ("direct", "lifting"):
        raise InputError(f"method must be 'direct' or 'lifting', not {method!r}.")
    if laplacian is not None and method != "lifting":
        raise InputError("Only the lifting uses a Laplacian. Pass method='lifting', or leave laplacian out.")
    mesh, frame = _mesh_and_frame(mesh)
    space = LagrangeSpace(mesh.topology, checked_order(mesh.dim, order))
    nodes, boundary = frame.to_user(space.node_points(mesh)), space.boundary_dofs
    data = values_at(c, nodes[boundary] if method == "direct" else nodes, "c")
    poisson = Poisson(space, boundary)
    poisson.factor(mesh)
    if method == "direct":
        return Potential(mesh, frame, space, poisson.solve(data))
    w = poisson.solve(np.zeros(len(boundary)), _lifting_load(space.basis(mesh), frame, data, laplacian))
    return Potential(mesh, frame, space, data - w)


def _lifting_load(basis: skfem.CellBasis, frame: Frame, c: Floats, laplacian: Function | None) -> Floats:
    """−∫ m φ for each φ that vanishes on the boundary. By parts, that is ∫ ∇c·∇φ."""
    from skfem.helpers import dot

    if laplacian is None:
        return skfem.LinearForm(lambda v, w: dot(w.c.grad, v.grad)).assemble(basis, c=basis.interpolate(c))
    points = np.moveaxis(np.asarray(basis.global_coordinates()), 0, -1)
    m = values_at(laplacian, frame.to_user(points.reshape(-1, points.shape[-1])), "laplacian")
    return skfem.LinearForm(lambda v, w: -w.m * v).assemble(basis, m=m.reshape(points.shape[:-1]))


@dataclass(frozen=True, eq=False, repr=False)
class Potential:
    """A finite element function h. Call it on (n, dim) points for its values.

    `mesh` is in the user's coordinates. For longitude and latitude it is in projected metres, as derivatives are.
    """

    mesh: Mesh
    _frame: Frame
    _space: LagrangeSpace
    _values: Floats

    @property
    def order(self) -> int:
        return self._space.order

    @cached_property
    def basis(self) -> skfem.CellBasis:
        return self._space.basis(self.mesh)

    @property
    def dofs(self) -> Floats:
        """The coefficients in `basis`. The first are the values at the vertices."""
        return frozen(self._values)

    def __call__(self, points: ArrayLike) -> Floats:
        return self._derivative(points, 0)

    def gradient(self, points: ArrayLike) -> Floats:
        """(n, dim). It jumps across faces, where either side may be taken."""
        return self._derivative(points, 1)

    def hessian(self, points: ArrayLike) -> Floats:
        """(n, dim, dim), within cells. It is zero for order 1."""
        return self._derivative(points, 2)

    def to_meshio(self) -> meshio.Mesh:
        """The mesh with h at its vertices and ∇h at the centres of its cells, for ParaView."""
        velocity = np.pad(self.gradient(self._frame.to_user(self.mesh.centres)), ((0, 0), (0, 3 - self.mesh.dim)))
        values = self._values[: len(self.mesh.points)].copy()
        return self.mesh.to_meshio(point_data={"h": values}, cell_data={"gradient": [velocity]})

    def __repr__(self) -> str:
        return f"<Potential of order {self.order} on {len(self.mesh.cells):,} cells in {self.mesh.dim}D>"

    def __reduce__(self) -> tuple:
        return Potential, (self.mesh, self._frame, self._space, self._values)

    @cached_property
    def _controls(self) -> Floats:
        return self._space.controls(self._values)

    @cached_property
    def _slack(self) -> float:
        points = self.mesh.points
        return float(1e-12 * np.ptp(points, axis=0).max() + 8 * np.spacing(abs(points).max()) + self._frame.margin)

    def _derivative(self, points: ArrayLike, rank: int) -> Floats:
        given, locate, controls = as_points(points, self.mesh.dim), self.mesh.locator, self._controls
        result = np.empty((len(given),) + (self.mesh.dim,) * rank)

        def evaluate(rows: slice) -> None:
            cells, weights = locate(self._frame.to_inner(given[rows]), self._slack)
            if cells.min() < 0:
                row = rows.start + cells.argmin()
                raise OutsideError(f"Point {row}, at {given[row].tolist()}, lies outside the mesh. Leave it out.")
            slopes = self.mesh.gradients.take(cells, axis=0)
            result[rows] = self._space.derivatives(controls, cells, weights, slopes, rank == 2)[rank]

        in_chunks(evaluate, len(given), 8192)
        return result


def _mesh_and_frame(shape: Any) -> tuple[Mesh, Frame]:
    """A mesh in the user's units, and the frame from there to the user's coordinates: a projection, or nothing."""
    if type(shape) in (skfem.MeshTri1, skfem.MeshTet1):
        shape = Mesh.from_cells(shape.p.T, shape.t.T)
    if isinstance(shape, Mesh):
        checked_count("The number of cells", len(shape.cells), MAX_CELLS)
        if not (shape.volumes > 0).all():
            flat = np.flatnonzero(~(shape.volumes > 0))[0]
            raise ShapeError(f"Cell {flat} of the mesh is flat or inverted. Pass Domain(mesh) to mesh the region anew.")
        return shape, Frame.centred(shape.dim)
    from fem_flow.geometry.domain.domain import Domain

    domain = Domain(shape) if not isinstance(shape, Domain) else shape
    mesh, frame = domain.inner_mesh(), domain.inner_frame
    points = mesh.points * frame.scale + frame.origin
    points[abs(points) < 1e-14 * frame.scale] = 0  # data such as a polar angle jump at an axis
    return mesh.moved(points), replace(frame, origin=np.zeros(mesh.dim), scale=1.0)
