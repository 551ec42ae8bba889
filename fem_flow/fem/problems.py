"""The three boundary value problems, each stated once. The public solvers and the flows all go through these.

Each keeps what depends on the cells alone, and so serves every position of one mesh.
"""

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.fem.lagrange import LagrangeSpace
from fem_flow.fem.poisson import EXACT, Poisson, Space
from fem_flow.fem.reference import flux_moments, source_moments
from fem_flow.geometry.mesh.cut import boundary_loop
from fem_flow.geometry.mesh.facets import facet_normals
from fem_flow.geometry.mesh.mesh import Mesh

FLOW_TOLERANCE = 1e-5  # far below the elements' own error. The fluxes balance exactly at any tolerance.


class DirichletProblem:
    """Δu = 0, with u given on the boundary: the paper's (6). With a load, it is (7)."""

    def __init__(self, space: Space) -> None:
        self.poisson = Poisson(space, space.boundary_dofs)

    def __call__(self, mesh: Mesh, values: Floats, load: Floats | None = None) -> Floats:
        self.poisson.factor(mesh)
        return self.poisson.solve(values, load)


class NeumannProblem:
    """Δh = m, with ∂h/∂n given on the boundary, on a connected mesh. h is 0 at the first degree of freedom."""

    def __init__(self, space: Space, tolerance: float = EXACT) -> None:
        self._poisson = Poisson(space, np.array([0]), tolerance)

    def __call__(self, mesh: Mesh, load: Floats) -> Floats:
        self._poisson.factor(mesh)
        return self._poisson.solve(np.zeros(1), load)


class NeumannFlow:
    """The potential flow with given fluxes through the boundary, by solving for h. The velocity is ∇h @ `turn`.

    `outflows` (boundary faces, dim) are v·n at each corner of a face, times the face's size.
    """

    def __init__(self, space: LagrangeSpace) -> None:
        self.space, self.turn, self._solve = space, np.eye(space.dim), NeumannProblem(space, FLOW_TOLERANCE)

    def __call__(self, mesh: Mesh, outflows: Floats, sources: Floats | None = None) -> Floats:
        """`sources` are the integrals of ∇·v over the cells."""
        space = self.space
        load = space.summed(space.face_dofs, outflows @ flux_moments(space.dim, space.order))
        if sources is not None:
            load += space.summed(space.dofs, np.outer(sources, source_moments(space.dim, space.order)))
        return self._solve(mesh, load)


class StreamFlow:
    """The same flow within one loop in the plane, by a Dirichlet problem for h's conjugate: ψ = ∫ v·n ds on the loop.

    v = (∂ψ/∂y, −∂ψ/∂x) is exactly divergence-free. From order 2 it meets v·n exactly too, as ψ is quadratic on an edge.
    """

    def __init__(self, space: LagrangeSpace) -> None:
        self.space, self.turn, self._solve = space, np.array([[0.0, -1.0], [1.0, 0.0]]), DirichletProblem(space)
        tails = space.topology.boundary[:, 0]
        self._loop = tails.argsort()[np.searchsorted(np.sort(tails), boundary_loop(space.topology))]

    def __call__(self, mesh: Mesh, outflows: Floats) -> Floats:
        space, (tail, head) = self.space, outflows[self._loop].T[:, :, None]
        totals, along = (tail + head) / 2, space.face_nodes[:-1, 1]
        totals[abs(totals).argmax()] -= totals.sum()  # round-off goes where it matters least
        stream, reached = np.zeros(space.size), np.append(0, totals.cumsum()[:-1])[:, None]
        stream[space.face_dofs[self._loop, :-1]] = reached + totals * along + (tail - head) * along * (1 - along) / 2
        return self._solve(mesh, stream[space.boundary_dofs])


def potential_flow(space: LagrangeSpace) -> StreamFlow | NeumannFlow:
    """The stream function wherever it is single-valued: round a hole, it has a constant that the data do not give."""
    one_loop = space.dim == 2 and len(boundary_loop(space.topology)) == len(space.topology.boundary)
    return StreamFlow(space) if one_loop else NeumannFlow(space)


def boundary_outflows(mesh: Mesh, velocities: Floats) -> Floats:
    """The `outflows` for vertices that move at these velocities, less the dilation that would break condition (5)."""
    facets = mesh.topology.boundary
    normals = facet_normals(mesh.points, facets)
    fluxes, dilation = (np.einsum("fia,fa->fi", f[facets], normals) for f in (velocities, mesh.points - mesh.centroid))
    return fluxes - fluxes.sum() / dilation.sum() * dilation
