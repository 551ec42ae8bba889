"""A flow as it is shown: at each time, the mesh of Ω_t with fields on it, in inner coordinates.

At the vertices:  velocity, start (where the fluid that is here was at t = 0), potential, stream_function
In the cells:     stretch (‖∇Φ‖ so far, at the centre), velocity_gradient (‖∇v‖)

The velocity and the potentials are those of the slab that ends at this time.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.matrices import cofactors, spectral_norms
from fem_flow.fem.lagrange import LagrangeSpace
from fem_flow.fem.problems import NeumannFlow, StreamFlow, potential_flow
from fem_flow.geometry.domain.outline_of import as_domain
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.topology import Topology
from fem_flow.maps.chain import ChainMap, through_legs
from fem_flow.maps.flows.field import FieldMap
from fem_flow.maps.flows.potential import PotentialMap

INSET = 1e-4  # a vertex is traced from this far into one of its cells, since the flux may circle the vertex itself
FIELD_TIMES = np.linspace(0, 1, 21)


class Fields(NamedTuple):
    mesh: Mesh
    at_vertices: dict[str, Floats]
    in_cells: dict[str, Floats]


class ShownMap:
    """The meshes alone, at the nearest of the path's own times. A map that has no path shows its domain throughout."""

    def __init__(self, g: ChainMap) -> None:
        self.map, self.frame = g, g.inner_frame
        self.times = g.path.times if isinstance(g, PotentialMap) else np.array([0.0, 1.0])

    def at(self, time: float) -> Fields:
        nearest = float(self.times[abs(self.times - time).argmin()])
        return Fields(
            (self.map.stopped(nearest) if isinstance(self.map, PotentialMap) else self.map).inner_mesh, {}, {}
        )


class ShownPotentialFlow(ShownMap):
    map: PotentialMap

    def __init__(self, g: PotentialMap) -> None:
        super().__init__(g)
        self._solvers = cache(_solvers)

    def at(self, time: float) -> Fields:
        g, mesh = self.map.stopped(time), self.map.stopped(time).inner_mesh
        leg = self.map.quadratic_legs[self.map.leg_number(time)]
        slab = leg.fine.slab_at(time)
        (velocities, gradients), moves = (
            leg.velocities(slab),
            leg.fine.velocities_at(leg.fine.times[slab : slab + 2].mean()),
        )
        at_vertices = {"velocity": mesh.at_vertices(velocities), "start": _origins(g, *_beside_vertices(mesh))[0]}
        for name, flow in self._solvers(mesh.topology).items():
            at_vertices[name] = self.map.solved(flow, mesh, moves).dofs
        centres = np.arange(len(mesh.cells), dtype=np.int32), np.full(mesh.cells.shape, 1 / (mesh.dim + 1))
        stretch = spectral_norms(cofactors(_origins(g, *centres, np.eye(mesh.dim))[1]))  # det J = 1
        return Fields(mesh, at_vertices, {"stretch": stretch, "velocity_gradient": spectral_norms(gradients)})


class ShownField:
    """The flow of an analytic field, on a mesh of its reference whose vertices move with the fluid."""

    def __init__(self, g: FieldMap) -> None:
        self.map, self.frame, self.times = g, g.reference.inner_frame, FIELD_TIMES
        mesh = as_domain(g.reference).mesh()
        self._start = mesh.moved(self.frame.to_inner(mesh.points))

    def at(self, time: float) -> Fields:
        g, start = self.map.stopped(time), self._start
        mesh = start.moved(g._forward(start.points))
        gradients = g.inner_field.linearised(time, mesh.centres)[1]
        at_vertices = {"velocity": g.inner_field.velocity(time, mesh.points), "start": start.points}
        in_cells = {
            "stretch": spectral_norms(g._jacobian(start.centres)),
            "velocity_gradient": spectral_norms(gradients),
        }
        return Fields(mesh, at_vertices, in_cells)


def _solvers(topology: Topology) -> dict[str, NeumannFlow | StreamFlow]:
    space = LagrangeSpace(topology, 1)
    flow = potential_flow(space)
    return (
        {"potential": NeumannFlow(space), "stream_function": flow}
        if isinstance(flow, StreamFlow)
        else {"potential": flow}
    )


def _beside_vertices(mesh: Mesh) -> tuple[Ints, Floats]:
    cells, corners = np.divmod(np.unique(mesh.cells, return_index=True)[1], mesh.dim + 1)
    return cells.astype(np.int32), (1 - INSET) * np.eye(mesh.dim + 1)[corners] + INSET / (mesh.dim + 1)


def _origins(g: ChainMap, cells: Ints, weights: Floats, *jacobians: Floats) -> tuple[Floats, Floats]:
    """Points are given by their cells, since Ω_t may overlap itself."""
    return through_legs(g.legs, cells, weights, True, *jacobians)
