"""The public solvers of Laplace's equation: the paper's Dirichlet problem (6), its lifting (7), and Neumann's."""

from collections.abc import Callable
from typing import Literal

import numpy as np
import skfem
from numpy.typing import ArrayLike

from fem_flow.core.arguments import MAX_CELLS, checked_count
from fem_flow.core.arrays import Floats
from fem_flow.core.errors import InputError, ShapeError
from fem_flow.core.graphs import components
from fem_flow.core.user_functions import values_at
from fem_flow.fem import forms
from fem_flow.fem.given_basis import GivenBasis
from fem_flow.fem.lagrange import LagrangeSpace, checked_order
from fem_flow.fem.potential import Potential
from fem_flow.fem.problems import DirichletProblem, NeumannProblem
from fem_flow.fem.reference import ELEMENTS
from fem_flow.geometry.bodies.frame import Frame, LonLatMesh
from fem_flow.geometry.domain.domain import Domain
from fem_flow.geometry.mesh.mesh import Mesh

Function = Callable[[Floats], ArrayLike]

CURVED = (skfem.MeshTri2, skfem.MeshTet2)
MOST_NET_FLUX = 0.02  # of ∮ |g|. Less is put down to the boundary's facets, as a drift in a path's volume is.


def solve_dirichlet(
    mesh: object,
    c: Function | ArrayLike,
    order: int = 2,
    method: Literal["direct", "lifting"] = "direct",
    laplacian: Function | None = None,
) -> Potential:
    """The harmonic function that equals c on the boundary.

    Args:
        mesh: A Domain, a mesh of ours, of scikit-fem or of meshio, or a scikit-fem `Basis`, which may be curved.
        c: A function `c(points)`, or values at the degrees of freedom: at all, or at `basis.get_dofs()` alone.
        order: Of the Lagrange elements: 1 to 3 in 2D, and 1 or 2 in 3D. A `Basis` has its own.
        method: "direct" solves (6). "lifting" solves (7), Δw = m with w = 0 on the boundary, and returns c − w, so it
            needs c inside too.
        laplacian: A function that gives m for the lifting. By default m is the weak Laplacian of c's interpolant.
    """
    if method not in ("direct", "lifting"):
        raise InputError(f"method must be 'direct' or 'lifting', not {method!r}.")
    if laplacian is not None and method != "lifting":
        raise InputError("Only the lifting uses a Laplacian. Pass method='lifting', or leave laplacian out.")
    inner, frame, space = _discretised(mesh, order)
    boundary, solve = space.boundary_dofs, DirichletProblem(space)
    data = _at_dofs(c, _in_user_coordinates(frame, space.node_points(inner)), boundary if method == "direct" else None)
    if method == "direct":
        return Potential(inner, frame, space, solve(inner, data))
    basis = space.basis(inner)
    if laplacian is None:
        load = forms.weak_source.assemble(basis, c=basis.interpolate(data))
    else:
        m = _at_quadrature(basis, lambda points: values_at(laplacian, frame.to_user(points), "laplacian"))
        load = forms.source.assemble(basis, m=frame.scale**2 * m)
    return Potential(inner, frame, space, data - solve(inner, np.zeros(len(boundary)), load))


def solve_neumann(mesh: object, g: Callable[[Floats, Floats], ArrayLike], order: int = 2) -> Potential:
    """The harmonic function of mean zero whose outward derivative on the boundary is g.

    Args:
        mesh: As for `solve_dirichlet`. It must be connected.
        g: A function `g(points, normals)` of points on the boundary and the outward unit normals there. Its integral
            must vanish, which is the paper's condition (5).
        order: As for `solve_dirichlet`.
    """
    if not callable(g):
        raise InputError(f"g must be a function g(points, normals), not {g!r}.")
    inner, frame, space = _discretised(mesh, order)
    if parts := components(len(inner.cells), inner.topology.inner_pairs).max():
        raise ShapeError(f"The Neumann problem needs a connected mesh, and this has {parts + 1} parts. Solve on each.")
    basis = space.basis(inner)
    rim = basis.boundary()
    normals = np.moveaxis(np.asarray(rim.normals), 0, -1).reshape(-1, inner.dim)
    flux = frame.scale * _at_quadrature(rim, lambda at: values_at(lambda p: g(p, normals), frame.to_user(at), "g"))
    net, gross = (flux * rim.dx).sum(), (abs(flux) * rim.dx).sum()
    if abs(net) > MOST_NET_FLUX * gross:
        raise InputError(f"∮ g is {net / gross:+.1%} of ∮ |g|, so no harmonic function has this g. Subtract its mean.")
    values = NeumannProblem(space)(inner, forms.boundary_flux.assemble(rim, g=flux - net / rim.dx.sum()))
    mean = np.average(values, weights=forms.source.assemble(basis, m=1.0))
    return Potential(inner, frame, space, values - mean)


def _in_user_coordinates(frame: Frame, nodes: Floats) -> Floats:
    """With round-off beside an axis taken away: data such as a polar angle jump there."""
    points = frame.to_user(nodes)
    return np.where(abs(points) < 1e-14 * np.ptp(points, axis=0).max(), 0.0, points)


def _at_dofs(c: Function | ArrayLike, nodes: Floats, chosen: np.ndarray | None) -> Floats:
    """The data at the `chosen` degrees of freedom, or at all."""
    wanted = slice(None) if chosen is None else chosen
    if callable(c):
        return values_at(c, nodes[wanted], "c")
    if np.shape(c) == (len(nodes),):
        c = np.asarray(c)[wanted]
    if np.shape(c) != (count := len(nodes[wanted]),):
        some = "" if chosen is None else f", or the {count:,} on the boundary"
        raise InputError(f"c must be a function of points, or values at the {len(nodes):,} degrees of freedom{some}.")
    return values_at(lambda _: c, nodes[wanted], "c")


def _at_quadrature(basis: skfem.AbstractBasis, function: Callable[[Floats], Floats]) -> Floats:
    points = np.moveaxis(np.asarray(basis.global_coordinates()), 0, -1)
    return function(points.reshape(-1, points.shape[-1])).reshape(points.shape[:-1])


def _discretised(shape: object, order: int) -> tuple[Mesh, Frame, LagrangeSpace | GivenBasis]:
    """A mesh, the frame from it to the user's coordinates, and the space to solve in."""
    if isinstance(shape, CURVED):
        shape = skfem.CellBasis(shape, ELEMENTS[shape.dim()][checked_order(shape.dim(), order)]())
    if isinstance(shape, skfem.CellBasis):
        space, corners = GivenBasis(shape), _straightened(shape.mesh)
        return corners, Frame.centred(corners.dim), space
    if isinstance(shape, skfem.Mesh) and type(shape) in (skfem.MeshTri1, skfem.MeshTet1):
        shape = _straightened(shape)
    if isinstance(shape, LonLatMesh):
        mesh, frame = shape.inner_mesh, shape.inner_frame
    elif isinstance(shape, Mesh):
        mesh, frame = shape, Frame.centred(shape.dim)
        checked_count("The number of cells", len(mesh.cells), MAX_CELLS)
        if len(flat := np.flatnonzero(~(mesh.volumes > 0))):
            raise ShapeError(f"Cell {flat[0]} of the mesh is flat or inverted. Pass Domain(mesh) to mesh it anew.")
    else:
        domain = Domain(shape) if not isinstance(shape, Domain) else shape
        mesh, frame = domain.inner_mesh(), domain.inner_frame
    return mesh, frame, LagrangeSpace(mesh.topology, checked_order(mesh.dim, order))


def _straightened(mesh: skfem.Mesh) -> Mesh:
    """Simplices on the cells' corners."""
    if isinstance(mesh, skfem.MeshQuad1 | skfem.MeshHex1):
        mesh = mesh.to_meshtri() if isinstance(mesh, skfem.MeshQuad1) else mesh.to_meshtet()
    return Mesh.from_cells(mesh.p.T, mesh.t.T)
