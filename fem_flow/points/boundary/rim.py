"""A domain's boundary as its points see it: in the user's coordinates, and measured on the ground."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.memo import once_per_body
from fem_flow.geometry.bodies.frame import Frame
from fem_flow.geometry.boundary.boundary import ranks, split_edges
from fem_flow.geometry.domain.domain import Domain
from fem_flow.geometry.globe.ellipsoid import Ellipsoid
from fem_flow.geometry.mesh.facets import facet_normals, facet_sizes
from fem_flow.points.blue.curve import curve_order
from fem_flow.points.simplices import Simplices

PIECES = 4096  # across a shape on the globe. The map's scale is taken as constant along an edge that short.
NUDGE = 1e-9  # degrees: far more than the slack of `contains`


@dataclass(frozen=True, eq=False)
class Rim:
    """Outward `facets`, with neighbours mostly next to each other, and their unit `normals` and `sizes`."""

    vertices: Floats
    places: Floats
    """The vertices again, in a space of three dimensions whose distances are true, in the unit of `sizes`."""
    facets: Ints
    normals: Floats
    sizes: Floats

    @cached_property
    def simplices(self) -> Simplices:
        return Simplices(self.vertices[self.facets], self.sizes)


@once_per_body
def rim_of(domain: Domain) -> Rim:
    (vertices, facets), frame = domain.given_boundary, domain.inner_frame
    ellipsoid = frame.projection.ellipsoid if frame.projection and domain.geographic else None
    if frame.projection:
        vertices, facets = _in_short_pieces(vertices, facets)
    if domain.dim == 3:
        facets = facets[curve_order(vertices[facets].mean(axis=1))]
    places = _in_space(frame, ellipsoid, vertices)
    normals, sizes = facet_normals(vertices, facets), facet_sizes(places, facets)
    is_real = normals.any(axis=1) & (sizes > 0)
    if ellipsoid:
        middles = vertices[facets].mean(axis=1)
        # An edge along a pole has no length, and one along the antimeridian may have the domain on both sides.
        is_seam = (normals[:, 1] == 0) & domain.contains(middles + NUDGE * np.sign(normals))
        is_real &= (abs(middles[:, 1]) < 90) & ~is_seam
        normals[:, 1] *= _east_over_north(ellipsoid, np.radians(middles[:, 1]))
    normals = normals[is_real]
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    return Rim(vertices, places, facets[is_real], normals + 0.0, sizes[is_real])


def _in_short_pieces(vertices: Floats, edges: Ints) -> tuple[Floats, Ints]:
    """Each edge cut into equal pieces, which follow each other in its place."""
    starts, spans = vertices[edges[:, 0]], vertices[edges[:, 1]] - vertices[edges[:, 0]]
    counts = np.ceil(PIECES * (abs(spans) / np.ptp(vertices, axis=0)).max(axis=1)).astype(np.int64)
    edge, rank = np.repeat(np.arange(len(edges)), counts - 1), ranks(counts - 1)
    added = starts[edge] + ((rank + 1) / counts[edge])[:, None] * spans[edge]
    return np.concatenate([vertices, added]), split_edges(edges, edge, len(vertices) + np.arange(len(added)))


def _in_space(frame: Frame, ellipsoid: Ellipsoid | None, points: Floats) -> Floats:
    if ellipsoid is None:
        return np.pad(frame.to_inner(points), [(0, 0), (0, 3 - points.shape[1])])
    longitude, latitude = np.radians(points).T
    reach = 1 / np.sqrt(1 - (ellipsoid.eccentricity * np.sin(latitude)) ** 2)  # along the normal, to the axis
    across, up = reach * np.cos(latitude), reach * (1 - ellipsoid.eccentricity**2) * np.sin(latitude)
    return np.column_stack([across * np.cos(longitude), across * np.sin(longitude), up])


def _east_over_north(ellipsoid: Ellipsoid, latitude: Floats) -> Floats:
    """The length of a degree of longitude, over that of a degree of latitude."""
    square = ellipsoid.eccentricity**2
    return np.cos(latitude) * (1 - square * np.sin(latitude) ** 2) / (1 - square)
