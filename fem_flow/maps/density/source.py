"""The source map: from a ball onto any connected domain, by one Poisson solve and no search.

The ball is shrunk onto the cells round one vertex, deep inside the domain, which so hold all of the mass. Dacorogna and
Moser's flow then spreads that mass evenly, as a spring fills a basin. The mass released first travels furthest, so the
sphere goes to the boundary, and to the sheets behind holes where two streams meet. Stretch is unbounded there.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from fem_flow.core.arrays import Arrays, Floats, Ints
from fem_flow.core.progress import report
from fem_flow.fem.flux import balancing_fluxes
from fem_flow.flow.transport import Transport
from fem_flow.geometry.bodies.convex import Ball
from fem_flow.geometry.domain.domain import Domain, connected_domain
from fem_flow.geometry.mesh.barycentric import interpolate
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.topology import Topology
from fem_flow.maps.chain import ChainMap

ROUTE = "flow from a source"
DAMP = 1e-15  # the density outside the source at the start, since a cell with no mass cannot be crossed
ON_FACE = 1e-11  # a barycentric coordinate this small may be that of a point on the boundary
NUDGES = (1e-9, 1e-6, 1e-4, 1e-2, 1.0)  # shares of the way to its cell's centre, by which such a point is moved in turn
ROUND_OFF, RETURNED = 1e-14, 1e-6  # a preimage is right if, disturbed by the first, it returns within the second


def source_map(domain: Domain, cells: int | None = None) -> SourceMap:
    """A map with det J = 1 from a ball onto a connected domain of any shape, with holes, handles or cavities.

    It has no Lipschitz constant and no domains Ω_t on the way.

    Args:
        domain: A connected Domain.
        cells: About how many cells mesh the domain. By default this follows from the shape.
    """
    domain = connected_domain(domain)
    report("Meshing")
    mesh = _with_inner_vertex(domain.inner_mesh(cells))
    report("Solving for the flow from the source")
    leg = SpreadingLeg.of(mesh, _deep_vertex(mesh))
    return SourceMap.of(Ball.of_volume(domain.dim, domain.volume), domain, domain.inner_frame, [leg], ROUTE)


@dataclass(frozen=True, eq=False)
class SpreadingLeg:
    """From the cells round `vertex`, enlarged about it to the whole volume, onto the mesh `target`."""

    target: Mesh
    vertex: int
    transport: Transport

    @classmethod
    def of(cls, mesh: Mesh, vertex: int, fluxes: Floats | None = None) -> SpreadingLeg:
        holds = (mesh.cells == vertex).any(axis=1)
        masses = mesh.volumes * np.where(holds, mesh.volume / mesh.volumes[holds].sum(), DAMP)
        fluxes = balancing_fluxes(mesh, masses - mesh.volumes) if fluxes is None else fluxes
        return cls(mesh, vertex, Transport(mesh.topology, np.array([masses, mesh.volumes]), [fluxes]))

    @cached_property
    def star(self) -> Ints:
        """The cells of `target` that `source` is made of, in rising order."""
        return np.flatnonzero((self.target.cells == self.vertex).any(axis=1))

    @cached_property
    def source(self) -> Mesh:
        mesh = self.target
        star = Mesh.from_cells(mesh.points - mesh.points[self.vertex], mesh.cells[self.star])
        return star.scaled_to(mesh.volume, np.zeros(mesh.dim))

    def carry(self, cells: Ints, weights: Floats, backward: bool = False, tangents: Floats | None = None) -> None:
        found = cells >= 0
        if backward:
            self._trace_back(cells, weights)
            cells[found] = np.searchsorted(self.star, cells[found])
        else:
            cells[found] = self.star[cells[found]]
            self.transport.carry(cells, weights, tangents=tangents)

    def _trace_back(self, cells: Ints, weights: Floats) -> None:
        """The flow only tends to the boundary, so a point there is traced from the nearest place that it reaches."""
        first_cells, first_weights = cells.copy(), weights.copy()
        self.transport.carry(cells, weights, backward=True)
        rows = np.flatnonzero((cells >= 0) & ((first_weights.min(axis=1) < ON_FACE) | ~np.isin(cells, self.star)))
        for nudge in NUDGES:
            ends, moved = first_cells[rows], (1 - nudge) * first_weights[rows] + nudge / weights.shape[1]
            aims = interpolate(self.target, ends, moved)
            self.transport.carry(ends, moved, backward=True)
            reached = np.isin(ends, self.star)
            # Points that no stream reaches even so lie in cells with less than DAMP of the volume.
            cells[rows], weights[rows] = np.where(reached, ends, self.star[0]), moved
            moved = (1 - ROUND_OFF) * moved + ROUND_OFF / weights.shape[1]
            self.transport.carry(ends, moved)
            rows = rows[~reached | (abs(interpolate(self.target, ends, moved) - aims).max(axis=1) > RETURNED)]

    def to_arrays(self) -> Arrays:
        mesh, fluxes = self.target, self.transport.fluxes[0]
        return {"points": mesh.points, "cells": mesh.cells, "vertex": np.array(self.vertex), "fluxes": fluxes}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> SpreadingLeg:
        return cls.of(Mesh(arrays["points"], Topology(arrays["cells"])), int(arrays["vertex"]), arrays["fluxes"])


class SourceMap(ChainMap):
    """One-to-one inside the ball. Its inverse at a point of the domain's boundary is that of a point just inside."""

    kind = "source"
    leg_type = SpreadingLeg

    @cached_property
    def one_to_one(self) -> bool:
        """False, since points of the sphere meet where streams do."""
        return False


def _with_inner_vertex(mesh: Mesh) -> Mesh:
    """The mesh, with a vertex put in its largest cell if all of its own are on the boundary."""
    if len(mesh.topology.boundary_vertices) < len(mesh.points):
        return mesh
    cell = mesh.volumes.argmax()
    pieces = np.where(np.eye(mesh.dim + 1, dtype=bool), len(mesh.points), mesh.cells[cell])
    cells = np.concatenate([np.delete(mesh.cells, cell, axis=0), pieces])
    return Mesh(np.vstack([mesh.points, mesh.centres[cell]]), Topology(cells))


def _deep_vertex(mesh: Mesh) -> int:
    """An inner vertex far from the boundary and, of those, near the centroid. Its cells should be well shaped."""
    inner = np.setdiff1d(np.arange(len(mesh.points)), mesh.topology.boundary_vertices)
    depths = KDTree(mesh.points[mesh.topology.boundary].mean(axis=1)).query(mesh.points[inner])[0]
    spreads = ((mesh.points - mesh.centroid) ** 2).sum(axis=1)
    spreads = spreads[inner] + np.average(spreads, weights=mesh.vertex_volumes)
    quality = np.ones(len(mesh.points))
    np.minimum.at(quality, mesh.cells, mesh.quality[:, None])
    return int(inner[(depths * np.sqrt(quality[inner]) / spreads).argmax()])
