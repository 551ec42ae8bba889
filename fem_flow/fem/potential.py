"""A finite element function, to be evaluated at any points."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import skfem
from numpy.typing import ArrayLike

from fem_flow.core.arrays import Floats, as_rows, frozen
from fem_flow.core.errors import OutsideError
from fem_flow.core.threads import in_chunks
from fem_flow.fem.given_basis import GivenBasis
from fem_flow.fem.lagrange import LagrangeSpace
from fem_flow.geometry.bodies.frame import Frame
from fem_flow.geometry.mesh.mesh import Mesh

if TYPE_CHECKING:
    import meshio


@dataclass(frozen=True, eq=False, repr=False)
class Potential:
    """A finite element function h. Call it on points (…, dim) for its values.

    For longitude and latitude, its derivatives and its `basis` are in the metres of an equal-area projection.
    """

    inner_mesh: Mesh
    inner_frame: Frame
    _space: LagrangeSpace | GivenBasis
    _values: Floats

    @property
    def order(self) -> int:
        """Of the elements."""
        return self._space.order

    @cached_property
    def mesh(self) -> Mesh:
        """In the user's coordinates. Of curved cells or quadrilaterals, it has straight simplices on the corners."""
        return self.inner_frame.user_mesh(self.inner_mesh)

    @cached_property
    def basis(self) -> skfem.CellBasis:
        """scikit-fem's basis, in which `dofs` are the coefficients."""
        frame = self.inner_frame
        return self._space.basis(self.inner_mesh.moved(self.inner_mesh.points * frame.scale + frame.origin))

    @property
    def dofs(self) -> Floats:
        """The coefficients in `basis`. The first are the values at the vertices."""
        return frozen(self._values)

    def __call__(self, points: ArrayLike) -> Floats:
        """The values of h.

        Args:
            points: (…, dim), in the mesh.
        """
        return self._derivative(points, 0)

    def gradient(self, points: ArrayLike) -> Floats:
        """∇h, as (…, dim). It jumps across faces, where either side may be taken.

        Args:
            points: (…, dim), in the mesh.
        """
        return self._derivative(points, 1)

    def hessian(self, points: ArrayLike) -> Floats:
        """The second derivatives within cells, as (…, dim, dim). They are zero for order 1.

        Args:
            points: (…, dim), in the mesh.
        """
        return self._derivative(points, 2)

    def to_meshio(self) -> meshio.Mesh:
        """The mesh with h at its vertices and ∇h at the centres of its cells, for ParaView."""
        mesh = self.inner_mesh
        if isinstance(self._space, GivenBasis):
            values, velocity = self(mesh.points), self._space.derivative(self._values, mesh.centres, 1, reach=1)
        else:
            centres = np.full(mesh.cells.shape, 1 / (mesh.dim + 1))
            slopes = self._space.derivatives(
                self._controls, np.arange(len(centres), dtype=np.int32), centres, mesh.gradients
            )[1]
            values, velocity = self._values[: len(mesh.points)].copy(), slopes / self.inner_frame.scale
        velocity = np.pad(velocity, ((0, 0), (0, 3 - mesh.dim)))
        return self.mesh.to_meshio(point_data={"h": values}, cell_data={"gradient": [velocity]})

    def __repr__(self) -> str:
        return f"<Potential of order {self.order} on {len(self._space.dofs):,} cells in {self.inner_mesh.dim}D>"

    def __reduce__(self) -> tuple:
        return Potential, (self.inner_mesh, self.inner_frame, self._space, self._values)

    @cached_property
    def _controls(self) -> Floats:
        return self._space.controls(self._values) if isinstance(self._space, LagrangeSpace) else self._values

    def _derivative(self, points: ArrayLike, rank: int) -> Floats:
        mesh, frame, space, controls = self.inner_mesh, self.inner_frame, self._space, self._controls
        given, shape = as_rows(points, mesh.dim)
        result = np.empty((len(given),) + (mesh.dim,) * rank)
        slack = frame.slack - 1e-12 + 1e-12 * np.ptp(mesh.points, axis=0).max() + 8 * np.spacing(abs(mesh.points).max())
        locate = mesh.locator

        def evaluate(rows: slice) -> None:
            if isinstance(space, GivenBasis):
                result[rows] = space.derivative(controls, given[rows], rank)
                outside = np.isnan(result[rows]).reshape(rows.stop - rows.start, -1)[:, 0]
            else:
                cells, weights = locate(frame.to_inner(given[rows]), slack)
                outside, cells = cells < 0, cells.clip(0)
                derivatives = space.derivatives(controls, cells, weights, mesh.gradients.take(cells, axis=0), rank == 2)
                np.divide(derivatives[rank], frame.scale**rank, out=result[rows])
            if outside.any():
                row = rows.start + outside.argmax()
                raise OutsideError(f"Point {row}, at {given[row].tolist()}, lies outside the mesh. Leave it out.")

        in_chunks(evaluate, len(given), 8192)
        return result.reshape(shape + result.shape[1:])
