"""The first nonzero Neumann eigenvalue: −∇²u = λ·u, with no flux through the boundary.

It is the least value of ∫|∇u|² / ∫u² among functions of mean zero, so it is small where a neck or a long arm lets a
function change slowly. It sets the mixing time of small steps, and the least stretch of a map from a convex body.
"""

from math import pi, sqrt
from typing import NamedTuple

import numpy as np
import skfem
from scipy.sparse.linalg import LinearOperator, eigsh

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import InputError
from fem_flow.core.memo import once_per_body
from fem_flow.fem.forms import laplace, mass
from fem_flow.fem.reference import ELEMENTS
from fem_flow.fem.solver import Cholesky
from fem_flow.geometry.bodies.convex import Ball, Box
from fem_flow.geometry.domain.domain import Domain
from fem_flow.geometry.mesh.cut import cut
from fem_flow.geometry.mesh.mesh import Mesh

LEAST_CELLS = 1000
MOST_QUADRATIC_CELLS = {2: 30_000, 3: 12_000}  # on finer meshes linear elements are good to about a per cent


class Mode(NamedTuple):
    """In inner coordinates."""

    eigenvalue: float
    mesh: Mesh
    values: Floats
    """Of the eigenfunction, at the vertices."""


def neumann_eigenvalue(body: Domain | Ball | Box, cells: int | None = None) -> float:
    """λ₁, the Laplacian's first nonzero Neumann eigenvalue, in the inverse square of the user's length.

    It is 0 for a domain of several parts.

    Args:
        body: A Ball or a Box, for which it is exact, or a Domain. For a Domain it comes from finite elements, and is
            then a Rayleigh quotient, so never below the true value.
        cells: About how many cells mesh the domain. By default this follows from the shape.
    """
    if isinstance(body, Box):
        return (pi / float(body.sides.max())) ** 2
    if isinstance(body, Ball):
        return (_ball_frequency(body.dim) / body.radius) ** 2
    if not isinstance(body, Domain):
        raise InputError(f"The Neumann eigenvalue needs a Domain, a Ball or a Box, not a {type(body).__name__}.")
    if len(body.parts) > 1:
        return 0.0
    return (
        default_mode(body) if cells is None else _slowest_mode(body.inner_mesh(cells))
    ).eigenvalue / body.inner_frame.scale**2


@once_per_body
def default_mode(domain: Domain) -> Mode:
    mesh = domain.inner_mesh()
    return _slowest_mode(mesh if len(mesh.cells) >= LEAST_CELLS else domain.inner_mesh(2 * LEAST_CELLS))


def _ball_frequency(dim: int) -> float:
    """The first x at which x^(1−ν)·J_ν(x) is flat, for ν = dim/2. That is where x·J_{ν+1}(x) = J_ν(x)."""
    square = dim + 1.0
    for _ in range(40):
        # Iterate on x², with x·J_ν(x) / J_{ν+1}(x) as a continued fraction, which cannot underflow as J_ν does.
        fraction = dim + 60.0
        for k in range(29, 0, -1):
            fraction = dim + 2 * k - square / fraction
        square = fraction
    return sqrt(square)


def _slowest_mode(mesh: Mesh) -> Mode:
    mesh = cut(mesh)  # nothing diffuses through a point where the boundary touches itself
    order = 2 if len(mesh.cells) <= MOST_QUADRATIC_CELLS[mesh.dim] else 1
    grid, element = mesh.to_skfem(), ELEMENTS[mesh.dim][order]()
    # Both rules are exact. The one for the gradients has a fraction of the points.
    slopes = skfem.CellBasis(grid, element, intorder=2, disable_doflocs=True)
    values = slopes if order == 1 else skfem.CellBasis(grid, element, dofs=slopes.dofs, disable_doflocs=True)
    stiffness, inertia = laplace.assemble(slopes), mass.assemble(values)
    weights = inertia @ np.ones(slopes.N) / mesh.volume
    shift = 0.1 / float(np.square(np.ptp(mesh.points, axis=0)).sum())
    solve = Cholesky(stiffness + shift * inertia)

    def without_mean(u: Floats) -> Floats:
        return u - weights @ u

    inverse = LinearOperator(stiffness.shape, lambda load: without_mean(solve(load)), dtype=np.float64)
    guess = without_mean(np.random.default_rng(0).normal(size=slopes.N))
    _, modes = eigsh(stiffness, 1, inertia, sigma=-shift, OPinv=inverse, v0=guess, ncv=min(8, slopes.N - 1), tol=1e-5)
    mode = without_mean(modes[:, 0])
    # Summing squared gradients keeps the digits that mode·stiffness·mode loses on a very thin shape.
    energy = (np.square(slopes.interpolate(mode).grad).sum(axis=0) * slopes.dx).sum()
    return Mode(float(energy / (mode @ (inertia @ mode))), mesh, mode[slopes.nodal_dofs[0]])
