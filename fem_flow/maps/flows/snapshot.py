"""A map's flow at one time: the mesh of Ω_t, the fields on it, and where its points come from."""

from dataclasses import dataclass

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.fem.flux import NeumannFlow, StreamFlow, swept_volumes
from fem_flow.geometry.mesh.barycentric import interpolate
from fem_flow.geometry.mesh.locate import MAX_SLACK
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.maps.chain import ChainMap, Leg
from fem_flow.maps.flows.potential import PotentialMap
from fem_flow.paths.segment import PathSegment


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The first legs of a map from a ball or a box. All points are in inner coordinates."""

    map: ChainMap
    legs: tuple[Leg, ...]

    @classmethod
    def of(cls, g: ChainMap, time: float = 1.0) -> "Snapshot":
        return cls(g, tuple(g.legs_until(time)) if isinstance(g, PotentialMap) else g.legs)

    @property
    def mesh(self) -> Mesh:
        return self.legs[-1].target

    def follow(self, points: Floats) -> tuple[Ints, Floats]:
        """The cells of `mesh` to which points of the reference have come, and their weights there."""
        if self.map.cone:
            points = self.map.cone.forward(points, MAX_SLACK)
        for leg in self.legs:
            cells, weights = leg.source.locator(points, MAX_SLACK)
            leg.carry(cells, weights)
            points = interpolate(leg.target, cells, weights)
        return cells, weights

    def origins(self, points: Floats) -> Floats:
        """The points of the reference that are now here, or NaN. Where Ω_t overlaps itself, one sheet's."""
        origins, inside = np.full(points.shape, np.nan), self.mesh.locator(points)[0] >= 0
        points = points[inside]
        for leg in reversed(self.legs):
            cells, weights = leg.target.locator(points, MAX_SLACK)
            leg.carry(cells, weights, backward=True)
            points = interpolate(leg.source, cells, weights)
        origins[inside] = self.map.cone.inverse(points, MAX_SLACK) if self.map.cone else points
        return origins


def flow_fields(segment: PathSegment, flow: StreamFlow | NeumannFlow, time: float) -> dict[str, Floats]:
    """At the vertices of Ω_t: the potential h with mean zero, the velocity, and in the plane the stream function.

    The boundary data are those of the slab that ends at this time, or that holds it.
    """
    slab, mesh, outer = segment.slab_at(time), segment.mesh_at(time), np.flatnonzero(segment.topology.twins < 0)
    outflows = swept_volumes(segment.mesh(slab), segment.mesh(slab + 1), outer) / np.diff(segment.times)[slab]
    if isinstance(flow, StreamFlow):
        stream = flow.stream_function(mesh, outflows)
        fields = {"potential": flow.potential(mesh, stream), "stream_function": stream}
        velocity = _gradient(mesh, stream)[:, ::-1] * [1, -1]
    else:
        fields = {"potential": flow.potential(mesh, outflows)}
        velocity = _gradient(mesh, fields["potential"])
    corners, shares = mesh.cells.ravel(), np.repeat(mesh.volumes, mesh.dim + 1)
    around = np.bincount(corners, shares)
    sums = [np.bincount(corners, shares * np.repeat(component, mesh.dim + 1)) for component in velocity.T]
    centred = {name: values - np.average(values, weights=around) for name, values in fields.items()}
    return centred | {"velocity": np.column_stack(sums) / around[:, None]}


def _gradient(mesh: Mesh, values: Floats) -> Floats:
    return np.einsum("ci,cia->ca", values[mesh.cells], mesh.gradients)
