"""From a potential to fluxes through the faces that balance exactly in every cell.

A flux is given at each corner of a face, as v·n there times the face's size, so the mean over the corners is the whole
flux. With one value for all corners this is a Raviart–Thomas field, and otherwise a Brezzi–Douglas–Marini field.
"""

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.fem.equilibration import equilibrated
from fem_flow.fem.lagrange import LagrangeSpace
from fem_flow.fem.problems import NeumannFlow, StreamFlow, potential_flow
from fem_flow.fem.smoothing import Smoother
from fem_flow.geometry.mesh.cut import cut
from fem_flow.geometry.mesh.facets import facet_normals
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.topology import Topology


class SlabFluxes:
    """What flows through each interior face as the vertices move in straight lines, less what the face sweeps.

    That is (faces,) at order 1, and (faces, dim) at order 2. One object serves every slab of a mesh.
    Order-2 fluxes may be `smoothed`, as `smoothing.py` says.
    """

    def __init__(self, topology: Topology, order: int, smoothed: bool = False) -> None:
        self._flow = potential_flow(LagrangeSpace(topology, order))
        self._smoothed = Smoother(topology) if smoothed else None

    def __call__(self, before: Mesh, after: Mesh) -> Floats:
        topology, space, middle = before.topology, self._flow.space, before.moved((before.points + after.points) / 2)
        outer = swept(before, after, topology.boundary)
        if space.order == 1:
            outer[:] = outer.mean(axis=1, keepdims=True)
        values = self._flow(middle, outer)
        is_stream = isinstance(self._flow, StreamFlow)
        fluxes = _along_edges(space, values) if is_stream else equilibrated(space, middle, values, outer)
        fluxes -= swept(before, after, topology.faces[topology.inner_sides])
        if self._smoothed:
            return self._smoothed(middle, fluxes)
        return fluxes if space.order == 2 else fluxes.mean(axis=1)


def balancing_fluxes(mesh: Mesh, losses: Floats, order: int = 1) -> Floats:
    """Fluxes of the potential flow, through the interior faces of a connected mesh, that takes `losses` from its cells.

    The losses must sum to zero, since nothing crosses the boundary.
    """
    mesh = cut(mesh)
    space, closed = LagrangeSpace(mesh.topology, order), np.zeros(mesh.topology.boundary.shape)
    fluxes = equilibrated(space, mesh, NeumannFlow(space)(mesh, closed, losses), closed, losses)
    return fluxes.mean(axis=1) if order == 1 else fluxes


def swept(before: Mesh, after: Mesh, faces: Ints) -> Floats:
    """(faces, dim): each corner's shift times the face's mean normal over the slab, which Simpson's rule gives."""
    normals = facet_normals(before.points, faces) + facet_normals(after.points, faces)
    if before.dim == 3:
        # From the edges, so that a tiny face keeps its digits: the middle term of the rule holds these products.
        start, end = (mesh.points[faces[:, 1:]] - mesh.points[faces[:, :1]] for mesh in (before, after))
        normals -= np.cross(*(end - start).swapaxes(0, 1)) / 6
    return np.einsum("fia,fa->fi", (after.points - before.points)[faces], normals / 2)


def _along_edges(space: LagrangeSpace, stream: Floats) -> Floats:
    """The derivative of ψ along each interior edge, at its two ends. These balance whatever the error in ψ."""
    values = stream[space.inner_face_dofs]
    total, halves = values[:, -1:] - values[:, :1], np.diff(values, axis=1)
    return total + 2 * (halves[:, :1] - halves[:, -1:]) * [1, -1]
