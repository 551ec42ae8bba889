"""The shapes that a user gives for a motion, as one set of facets on vertices that move."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from scipy.sparse.csgraph import depth_first_order
from scipy.spatial import KDTree

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.errors import InputError, ShapeError
from fem_flow.core.graphs import components, graph
from fem_flow.geometry.bodies.coordinates import as_numbers, format_point
from fem_flow.geometry.boundary.boundary import compacted, representatives
from fem_flow.geometry.boundary.rings import from_polygons, polygons_in
from fem_flow.geometry.domain.cell_types import to_simplices
from fem_flow.geometry.domain.domain import Domain, connected_domain
from fem_flow.geometry.domain.foreign_meshes import cell_blocks, checked_blocks, is_from
from fem_flow.geometry.mesh.topology import Topology

KINDS = "an (n, 2) ring, a shapely polygon, (vertices, faces), a Domain, or a mesh of scikit-fem, meshio or trimesh"
SAME = 1e-9  # the share of a shape's size within which two of its vertices count as one


class Correspondence:
    """Takes the first shape as a `domain` with outward `facets`, and finds their vertices in each later shape."""

    _same: Ints  # for each given vertex, the one that it is welded to

    def __init__(self, first: Any) -> None:
        self._given, self._faces = _vertices_and_faces(first, 0)
        if isinstance(first, Domain):
            self.domain, facets = movable_domain(first), np.array(first.inner_boundary[1])
            self._same = np.arange(len(self._given))
        elif self._faces is None:
            self._same = representatives(self._given, SAME * np.ptp(self._given, axis=0).max())
            polygon = _valid_polygon(first, self._given[self._same])
            self.domain = movable_domain(polygon)
            # The domain drops vertices that lie on a straight line, but later they may leave it.
            facets = self._same[from_polygons(polygons_in(polygon), self._given).facets]
            facets = facets[facets[:, 0] != facets[:, 1]]
        else:
            self.domain = movable_domain(first)
            self._same, facets = self._surface_rows()
        self._rows, numbers = np.unique(facets, return_inverse=True)
        self.facets = numbers.reshape(facets.shape)

    def __call__(self, shape: Any, time: float) -> Floats:
        """The vertices for `facets`, in the inner coordinates of `domain`."""
        given, faces = _vertices_and_faces(shape, time)
        if given.shape != self._given.shape or not np.array_equal(faces, self._faces):  # type: ignore[arg-type]
            raise InputError(
                f"The boundary has other vertices or faces at t = {time:.4g} than at t = 0 ({len(given):,} vertices "
                f"against {len(self._given):,}). Move the same vertices throughout, in the same order."
            )
        inner = self.domain.inner_frame.to_inner(given)
        if abs(inner - inner[self._same]).max() > 100 * SAME:
            raise InputError(f"Vertices that coincide at t = 0 are apart at t = {time:.4g}. Start with distinct ones.")
        return inner[self._rows]

    def _surface_rows(self) -> tuple[Ints, Ints]:
        """The row that stands for each given vertex after welding, and the domain's facets on those rows."""
        (vertices, facets), used = self.domain.inner_boundary, np.unique(np.asarray(self._faces).astype(np.int64))
        inner, same = self.domain.inner_frame.to_inner(self._given[used]), np.arange(len(self._given))
        (gaps, rows), (misses, nearest) = KDTree(inner).query(vertices), KDTree(vertices).query(inner)
        if self.domain.dim != 3 or max(gaps.max(), misses.max()) > 100 * SAME:
            repairs = " ".join(self.domain.repairs)
            raise ShapeError(f"At t = 0, (vertices, faces) must be a closed surface that needs no repair. {repairs}")
        same[used] = used[rows[nearest]]
        return same, used[rows[facets]]


def boundary_of(shape: Any) -> Any:
    """A mesh as its boundary: a polygon, or (vertices, faces), in an order that depends on its cells alone.

    Any other shape comes back as it is.
    """
    if isinstance(shape, tuple | list) or is_from(shape, "trimesh", "Trimesh") or not (mesh := cell_blocks(shape)):
        return shape
    points = as_numbers(mesh.points)
    topology = Topology(np.sort(to_simplices(points, checked_blocks(mesh.blocks, len(points)))))
    if topology.dim == 3:
        return compacted(points, np.sort(topology.boundary))
    if not len(edges := topology.boundary):  # a closed surface
        return compacted(points, topology.cells)
    links, tails = graph(edges, len(points)), np.unique(edges)
    firsts = tails[np.unique(components(len(points), edges)[tails], return_index=True)[1]]
    rings = [points[depth_first_order(links, first, directed=False, return_predecessors=False), :2] for first in firsts]
    outer = rings.pop(int(np.argmax([np.ptp(ring, axis=0).sum() for ring in rings])))
    return shapely.Polygon(outer, rings)


def movable_domain(shape: Any) -> Domain:
    """A connected domain in flat coordinates, whose boundary does not touch itself."""
    domain = connected_domain(shape)
    if domain.inner_frame.projection:
        raise InputError(
            "A motion needs flat coordinates, in which areas are true. Use an equal-area projection, or planar=True."
        )
    vertices, facets = domain.inner_boundary
    if domain.dim == 2 and (visits := np.bincount(facets[:, 0])).max() > 1:
        where = format_point(domain.inner_frame.to_user(vertices[[visits.argmax()]])[0])
        raise ShapeError(f"The boundary touches itself at t = 0, at {where}. Part the rings there.")
    return domain


def matched_rings(shapes: Sequence[Any]) -> Sequence[Any]:
    """Plane keyframes with unequal numbers of vertices, matched by arc length. Every corner of each is kept.

    Any other keyframes come back as they are, and their vertices correspond in order.
    """
    given = [_vertices_and_faces(shape, k / (len(shapes) - 1))[0] for k, shape in enumerate(shapes)]
    if len({len(vertices) for vertices in given}) == 1 or any(vertices.shape[1] != 2 for vertices in given):
        return shapes
    domains = [movable_domain(shape) for shape in shapes]
    if any(domain.holes for domain in domains):
        return shapes
    rings: list[shapely.LinearRing] = []
    even = np.arange(256) / 256
    for domain in domains:
        vertices, facets = domain.inner_boundary
        corners = domain.inner_frame.to_user(vertices[facets[:, 0]])
        if rings:  # start from the corner that leaves the least way to go
            before, ring = _along(rings[-1], even), shapely.LinearRing(corners)
            here, before = _along(ring, even), before - before.mean(axis=0)
            shift = np.argmax([(before * np.roll(here - here.mean(axis=0), -k, axis=0)).sum() for k in range(256)])
            corners = np.roll(corners, -np.linalg.norm(corners - here[shift], axis=1).argmin(), axis=0)
        rings.append(shapely.LinearRing(corners))
    walked = [np.linalg.norm(np.diff(ring.coords, axis=0), axis=1).cumsum() / ring.length for ring in rings]
    shares = np.sort(np.concatenate([[0], *walked]))
    shares = shares[np.diff(shares, append=1) > 1e-9]
    return [_along(ring, shares) for ring in rings]


def _along(ring: shapely.LinearRing, shares: Floats) -> Floats:
    return shapely.get_coordinates(shapely.line_interpolate_point(ring, shares, normalized=True))


def _valid_polygon(shape: Any, vertices: Floats) -> shapely.Geometry:
    """The shape on these vertices. A Domain would mend a crossing, but how the mended shape moves is anyone's guess."""
    if vertices.shape[1] != 2:
        raise InputError("A boundary in 3D needs its faces too: give (vertices, faces).")
    if isinstance(shape, shapely.Polygon | shapely.MultiPolygon):
        polygon = shapely.transform(shape, lambda _: vertices)
    else:
        polygon = shapely.Polygon(vertices)
    if not polygon.is_valid:
        raise ShapeError(f"The boundary is not a valid polygon at t = 0: {shapely.is_valid_reason(polygon)}.")
    return polygon


def _vertices_and_faces(shape: Any, time: float) -> tuple[Floats, np.ndarray | None]:
    faces = None
    try:
        if isinstance(shape, Domain):
            shape = shape.inner_frame.to_user(shape.inner_boundary[0])
        elif isinstance(shape, shapely.Geometry):
            shape = shapely.get_coordinates(shape)
        elif is_from(shape, "trimesh", "Trimesh"):
            shape, faces = shape.vertices, np.array(shape.faces)
        elif isinstance(shape, tuple | list) and len(shape) == 2:
            shape, faces = shape[0], np.array(shape[1])
        vertices = np.array(shape, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"The boundary at t = {time:.4g} must be {KINDS}: {error}") from error
    if vertices.ndim != 2 or vertices.shape[1] not in (2, 3) or len(vertices) < 3:
        raise InputError(f"The boundary at t = {time:.4g} must be {KINDS}, not an array of shape {vertices.shape}.")
    if not np.isfinite(vertices).all():
        raise InputError(f"The boundary at t = {time:.4g} has a coordinate that is NaN or infinite.")
    return vertices, faces
