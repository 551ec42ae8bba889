"""Potential flows as fluxes through faces, balanced exactly in every cell."""

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.core.matrices import determinants
from fem_flow.fem.equilibration import equilibrated
from fem_flow.fem.lagrange import LagrangeSpace
from fem_flow.fem.poisson import Poisson
from fem_flow.geometry.mesh.cut import boundary_loop, cut
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.topology import Topology


def swept_volumes(before: Mesh, after: Mesh, sides: np.ndarray) -> Floats:
    """The volume that each of these sides sweeps outwards as the vertices move linearly. Simpson's rule is exact."""
    faces = before.topology.faces[sides].T
    start, end = before.points.take(faces, axis=0), after.points.take(faces, axis=0)
    shift = (end - start).mean(axis=0)
    start, end = start[1:] - start[0], end[1:] - end[0]

    def rate(edges: Floats) -> Floats:
        return determinants(np.stack([shift, *edges], axis=1))

    middle = rate((start + end) / 2)
    return middle if before.dim == 2 else (rate(start) + 4 * middle + rate(end)) / 12


class StreamFlow:
    """The planar flow with given fluxes through the boundary, from a Dirichlet problem for its stream function ψ.

    The flux through an edge is the difference of ψ along it, so each cell balances whatever the error in ψ.
    This needs one boundary loop: round a hole, ψ has a constant that the data do not give.
    """

    def __init__(self, topology: Topology) -> None:
        self._topology = topology
        self._poisson = Poisson(LagrangeSpace(topology, 1), topology.boundary_vertices)
        tails = topology.boundary[:, 0]
        edge_from = np.zeros(topology.cells.max() + 1, int)
        edge_from[tails] = np.arange(len(tails))
        self._order = edge_from[boundary_loop(topology)]

    def stream_function(self, mesh: Mesh, outflows: Floats) -> Floats:
        """ψ at the vertices: Δψ = 0, and ψ = ∫ v·n ds along the boundary."""
        self._poisson.factor(mesh)
        return self._poisson.solve(self._integral(outflows))

    def potential(self, mesh: Mesh, stream: Floats) -> Floats:
        """h at the vertices: the Dirichlet problem (6), with c = ∫ v·τ ds along the boundary."""
        # By Cauchy–Riemann, v·τ = −∂ψ/∂n, and ψ's reaction at a vertex is that derivative integrated around it.
        self._poisson.factor(mesh)
        return self._poisson.solve(
            self._integral(-self._poisson.reactions(stream)[self._topology.boundary].mean(axis=1))
        )

    def __call__(self, mesh: Mesh, outflows: Floats) -> Floats:
        """Fluxes through the interior faces, for `outflows` through the boundary faces."""
        ends = self.stream_function(mesh, outflows)[self._topology.faces[self._topology.inner_sides]]
        return ends[:, 1] - ends[:, 0]

    def _integral(self, increments: Floats) -> Floats:
        steps = increments[self._order]
        steps[abs(steps).argmax()] -= steps.sum()  # round-off goes where it matters least
        values = np.zeros(self._topology.cells.max() + 1)
        values[self._topology.boundary[self._order, 1]] = steps.cumsum()
        return values[self._poisson.fixed]


class NeumannFlow:
    """The flow ∇h with given fluxes through the boundary and given sources, on any connected mesh with no pinch."""

    def __init__(self, topology: Topology) -> None:
        self._topology = topology
        self._poisson = Poisson(LagrangeSpace(topology, 1), topology.cells[0, :1])

    def potential(self, mesh: Mesh, outflows: Floats, sources: Floats | float = 0.0) -> Floats:
        """h at the vertices, with ∂h/∂n from `outflows` through boundary faces and Δh from `sources` in cells."""
        size, corners = len(mesh.points), mesh.dim + 1
        load = np.bincount(self._topology.boundary.ravel(), np.repeat(outflows / mesh.dim, mesh.dim), size)
        load -= np.bincount(mesh.cells.ravel(), np.repeat(np.zeros(len(mesh.cells)) + sources, corners) / corners)
        self._poisson.factor(mesh)
        return self._poisson.solve(np.zeros(1), load.astype(float))

    def __call__(self, mesh: Mesh, outflows: Floats, sources: Floats | float = 0.0) -> Floats:
        """Fluxes through the interior faces."""
        potential = self.potential(mesh, outflows, sources)
        return equilibrated(mesh, potential, outflows, np.zeros(len(mesh.cells)) + sources)


def potential_flow(topology: Topology) -> StreamFlow | NeumannFlow:
    """The stream function on a topological disk, and the Neumann problem elsewhere."""
    euler = topology.cells.max() + 1 - len(topology.edges) + len(topology.cells)
    is_disk = topology.dim == 2 and euler == 1 and len(topology.boundary) == len(topology.boundary_vertices)
    return StreamFlow(topology) if is_disk else NeumannFlow(topology)


def balancing_fluxes(mesh: Mesh, losses: Floats) -> Floats:
    """Fluxes of the potential flow, through the interior faces of a connected mesh, that takes `losses` from its cells.

    The losses must sum to zero, since nothing crosses the boundary.
    """
    mesh = cut(mesh)
    return NeumannFlow(mesh.topology)(mesh, np.zeros(len(mesh.topology.boundary)), losses)
