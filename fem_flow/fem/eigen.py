"""The first nonzero Neumann eigenvalue: −∇²u = λ·u, with no flux through the boundary.

It is the least value of ∫|∇u|² / ∫u² among functions of mean zero, so it is small where a neck or a long arm lets a
function change slowly. It sets the mixing time of small steps, and the least stretch of a map from a convex body.
"""

from math import exp, pi, sqrt
from typing import NamedTuple

import numpy as np
import skfem
from scipy.sparse.linalg import LinearOperator, eigsh
from skfem.models.poisson import laplace, mass

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import InputError
from fem_flow.core.memo import once_per_body
from fem_flow.fem.lagrange import ELEMENTS
from fem_flow.fem.solver import Cholesky
from fem_flow.geometry.bodies.convex import Ball, Box, log_unit_ball_volume
from fem_flow.geometry.domain.domain import Domain
from fem_flow.geometry.mesh.cut import cut
from fem_flow.geometry.mesh.mesh import Mesh

BANDS = 12
LEAST_CELLS = 1000
MOST_QUADRATIC_CELLS = {2: 30_000, 3: 12_000}  # on finer meshes linear elements are good to about a per cent


class Mode(NamedTuple):
    """In inner coordinates."""

    eigenvalue: float
    mesh: Mesh
    values: Floats
    """Of the eigenfunction, at the vertices."""


def neumann_eigenvalue(body: Domain | Ball | Box, cells: int | None = None) -> float:
    """λ₁, in the inverse square of the user's length. It is 0 for a domain of several parts.

    For a Ball or a Box it is exact. For a Domain it comes from finite elements on about `cells` cells, and is then a
    Rayleigh quotient, so never below the true value.
    """
    if isinstance(body, Box):
        return (pi / float(body.sides.max())) ** 2
    if isinstance(body, Ball):
        return (_ball_frequency(body.dim) / body.radius) ** 2
    if not isinstance(body, Domain):
        raise InputError(f"The Neumann eigenvalue needs a Domain, a Ball or a Box, not a {type(body).__name__}.")
    if len(body.parts) > 1:
        return 0.0
    return (_known_mode(body) if cells is None else _slowest_mode(body.mesh(cells))).eigenvalue / body.frame.scale**2


def lipschitz_lower_bound(domain: Domain, reference: Ball | Box | None = None) -> float:
    """A number below the Lipschitz constant of every continuous volume-preserving map from `reference` onto `domain`.

    The reference is by default the ball of the domain's volume. Such a map lowers λ₁ by at most L², lowers the
    Cheeger constant by at most L, and stretches the diameter by at most L. The best map may be well above this bound.
    """
    if not isinstance(domain, Domain) or not isinstance(reference, Ball | Box | None):
        raise InputError("lipschitz_lower_bound takes a Domain and, if it is not to be the ball, a Box or a Ball.")
    reference = reference or Ball.of_volume(domain.dim, domain.volume)
    if reference.dim != domain.dim or not abs(reference.volume / domain.volume - 1) <= 1e-6:
        raise InputError("No map preserves volume unless the reference has the domain's dimension and volume.")
    if not (eigenvalue := neumann_eigenvalue(domain)):
        return np.inf
    vertices = domain.boundary[0]
    end = vertices[np.linalg.norm(vertices - vertices[0], axis=1).argmax()]
    length = float(np.linalg.norm(vertices - end, axis=1).max()) * domain.frame.scale
    necking = _cheeger_constant(reference) * domain.frame.scale / _least_slope(_known_mode(domain))
    return max(1.0, sqrt(neumann_eigenvalue(reference) / eigenvalue), necking, length / reference.diameter)


def _cheeger_constant(body: Ball | Box) -> float:
    """The least area of a cut over the smaller volume that it leaves. The best cut is flat, through the centre."""
    if isinstance(body, Box):
        return 2 / float(body.sides.max())
    return 2 * exp(log_unit_ball_volume(body.dim - 1) - log_unit_ball_volume(body.dim)) / body.radius


def _least_slope(mode: Mode) -> float:
    """An upper bound on the Cheeger constant: the least ∫|∇v| / ∫|v − median| among bands v of the eigenfunction."""
    mesh, quotients = mode.mesh, []
    levels = np.linspace(mode.values.min(), mode.values.max(), BANDS + 1)
    for low, high in zip(levels[:-2], levels[2:], strict=True):
        corners = mode.values.clip(low, high)[mesh.cells]
        slope = mesh.volumes @ np.linalg.norm(np.einsum("ci,cia->ca", corners, mesh.gradients), axis=1)
        # Cell means can only understate the distance from a constant.
        means = corners.mean(axis=1)
        spread = mesh.volumes @ abs(means - np.quantile(means, 0.5, weights=mesh.volumes, method="inverted_cdf"))
        quotients.append(slope / spread)
    return float(min(quotients))


@once_per_body
def _known_mode(domain: Domain) -> Mode:
    mesh = domain.mesh()
    return _slowest_mode(mesh if len(mesh.cells) >= LEAST_CELLS else domain.mesh(2 * LEAST_CELLS))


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
