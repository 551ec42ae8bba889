"""The potential flow that a moving boundary drives: Δh = 0 inside, and ∂h/∂n = f·n on the boundary.

Only the normal part of the boundary's velocity f can be imposed on a gradient. The trace of this h is the data c_t for
which the paper's Dirichlet problem (6) moves the boundary as asked.
"""

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.fem.lagrange import LagrangeSpace
from fem_flow.fem.poisson import Poisson
from fem_flow.geometry.mesh.cut import boundary_loop
from fem_flow.geometry.mesh.facets import facet_normals
from fem_flow.geometry.mesh.mesh import Mesh


class NeumannProblem:
    """Solves for h itself, in any dimension and with any holes. v = ∇h is divergence-free only in the limit."""

    def __init__(self, space: LagrangeSpace) -> None:
        self._space, self._poisson = space, Poisson(space, np.array([0]))
        self.turn = np.eye(space.dim)

    def __call__(self, mesh: Mesh, velocities: Floats) -> Floats:
        """Nodal values of a function u for which v = ∇u @ turn, given the velocity of each vertex."""
        shares = _corner_fluxes(mesh, velocities) @ self._space.face_moments
        self._poisson.factor(mesh)
        return self._poisson.solve(np.zeros(1), self._space.summed(self._space.face_dofs, shares))


class StreamProblem:
    """Solves a Dirichlet problem for h's conjugate: Δψ = 0 and ψ = ∫ f·n ds, within one loop in the plane.

    v = (∂ψ/∂y, −∂ψ/∂x) is exactly divergence-free. From order 2 it meets f·n exactly too, as ψ is quadratic on an edge.
    """

    def __init__(self, space: LagrangeSpace) -> None:
        self._space, self._poisson = space, Poisson(space, space.boundary_dofs)
        self.turn = np.array([[0.0, -1.0], [1.0, 0.0]])
        tails = space.topology.boundary[:, 0]
        self._loop = tails.argsort()[np.searchsorted(np.sort(tails), boundary_loop(space.topology))]

    def __call__(self, mesh: Mesh, velocities: Floats) -> Floats:
        tail, head = _corner_fluxes(mesh, velocities)[self._loop].T[:, :, None]
        along, totals = self._space.face_nodes[:, 1], (tail + head) / 2
        stream, reached = np.zeros(self._space.size), totals.cumsum(axis=0) - totals
        stream[self._space.face_dofs[self._loop]] = reached + tail * along + (head - tail) * along**2 / 2
        self._poisson.factor(mesh)
        return self._poisson.solve(stream[self._space.boundary_dofs])


def driven_problem(space: LagrangeSpace) -> NeumannProblem | StreamProblem:
    """The stream function wherever it is single-valued."""
    one_loop = space.dim == 2 and len(boundary_loop(space.topology)) == len(space.topology.boundary)
    return StreamProblem(space) if one_loop else NeumannProblem(space)


def _corner_fluxes(mesh: Mesh, velocities: Floats) -> Floats:
    """f·n times the facet's size, at each corner of each boundary facet, less the dilation that breaks (5)."""
    facets = mesh.topology.boundary
    normals = facet_normals(mesh.points, facets)
    fluxes, dilation = (np.einsum("fia,fa->fi", f[facets], normals) for f in (velocities, mesh.points - mesh.centroid))
    return fluxes - fluxes.sum() / dilation.sum() * dilation
