"""Plane boundaries as shapely polygons, and back."""

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.spatial import KDTree

from fem_flow.core.arrays import Floats, Ints
from fem_flow.geometry.boundary.boundary import Boundary
from fem_flow.geometry.mesh.mesh import Mesh

Geometries = NDArray[np.object_]

RUN = 8  # boxes that are near each other, and are searched as one
PAIRS_AT_ONCE = 2048  # of runs, whose boxes then fit in the cache


def polygons_in(shape: shapely.Geometry | Geometries) -> Geometries:
    """The polygons in any nest of collections, without its points and lines."""
    parts = shapely.get_parts(shape)
    while (shapely.get_type_id(parts) > shapely.GeometryType.POLYGON).any():
        parts = shapely.get_parts(parts)
    return parts[(shapely.get_type_id(parts) == shapely.GeometryType.POLYGON) & ~shapely.is_empty(parts)]


def from_polygons(polygons: Geometries, vertices: Floats | None = None) -> Boundary:
    """The boundary of valid polygons. Its facets refer to `vertices`, if these are given and hold every corner."""
    rings, owners = shapely.get_rings(shapely.orient_polygons(polygons), return_index=True)
    corners, shells = shapely.get_coordinates(rings, return_index=True)
    if vertices is None:
        _, firsts, alike = np.unique(_as_complex(corners), return_index=True, return_inverse=True)
        is_first = firsts[alike] == np.arange(len(corners))
        vertices, numbers = corners[is_first], (np.cumsum(is_first) - 1)[firsts[alike]]
    else:
        numbers = _numbers(corners, vertices)
    starts = np.flatnonzero(shells[1:] == shells[:-1])
    return Boundary(vertices, np.column_stack([numbers[starts], numbers[starts + 1]]), shells[starts], owners)


def to_polygons(boundary: Boundary) -> Geometries:
    rings = shapely.linearrings(boundary.vertices[boundary.facets[:, 0]], indices=boundary.shells)
    return shapely.polygons(rings, indices=boundary.owners)


def rings_of(boundary: Boundary) -> list[list[Ints]]:
    """For each part, the vertices of each of its rings."""
    parts: list[list[Ints]] = [[] for _ in range(boundary.part_count)]
    rings = np.split(boundary.facets[:, 0], np.flatnonzero(np.diff(boundary.shells)) + 1)
    for owner, ring in zip(boundary.owners, rings, strict=True):
        parts[owner].append(ring)
    return parts


def chains(vertices: Floats, edges: Ints) -> Geometries:
    """Consecutive edges joined into lines, which end wherever more than two edges meet."""
    breaks = np.append(True, edges[1:, 0] != edges[:-1, 1]) | (np.bincount(edges[:, 0])[edges[:, 0]] > 1)
    taken = np.column_stack([breaks, np.ones_like(breaks)])
    return shapely.linestrings(vertices[edges[taken]], indices=np.repeat(np.cumsum(breaks) - 1, 1 + breaks))


def is_noded(vertices: Floats, edges: Ints) -> bool:
    """Whether edges meet only at their ends."""
    return shapely.is_simple(shapely.multilinestrings(shapely.linestrings(vertices[edges])))


def enclosed(vertices: Floats, edges: Ints) -> Geometries:
    """The polygons to the left of edges that meet only at their ends, in a canonical order."""
    lines = chains(vertices, edges)
    is_ring = len(lines) == 1 and lines[0].is_closed  # which needs no search for faces
    faces = shapely.get_parts(shapely.normalize(shapely.Polygon(lines[0]) if is_ring else shapely.polygonize(lines)))
    # A normal exterior runs clockwise, so a face is inside if its first edge, reversed, is one of those given.
    rims = shapely.get_exterior_ring(faces)
    corners = shapely.get_coordinates(shapely.get_point(rims, [[0], [1]]))
    likely = np.flatnonzero(np.isin(vertices[:, 0], corners[:, 0]))
    head, tail = likely[_numbers(corners, vertices[likely])].reshape(2, -1)
    return faces[np.isin(tail * len(vertices) + head, edges[np.isin(edges[:, 0], tail)] @ [len(vertices), 1])]


def triangulated(boundary: Boundary) -> Mesh:
    """The constrained Delaunay triangulation, which adds no vertex."""
    return Mesh.from_cells(boundary.vertices, triangles_in(to_polygons(boundary), boundary.vertices))


def triangles_in(polygons: Geometries, vertices: Floats) -> Ints:
    """Anticlockwise triangles that cover valid polygons, as rows of `vertices`, which hold every corner."""
    triangles = shapely.orient_polygons(shapely.constrained_delaunay_triangles(polygons))
    return _numbers(shapely.get_coordinates(triangles), vertices).reshape(-1, 4)[:, :3]


def plane_axes(normal: Floats) -> Floats:
    """(3, 2): orthonormal axes of a plane, which turn anticlockwise about its normal."""
    first = np.cross(normal, np.eye(3)[abs(normal).argmin()])
    axes = np.column_stack([first, np.cross(normal, first)])
    return axes / np.linalg.norm(axes, axis=0)


def in_plane(vertices: Floats, rim: Ints, normal: Floats) -> tuple[Ints, Floats, Ints]:
    """The vertices that the edges round a flat patch in space use, their coordinates in its plane, and the edges."""
    used, edges = np.unique(rim, return_inverse=True)
    return used, (vertices[used] - vertices[used[0]]) @ plane_axes(normal), edges


def projections(points: Floats, starts: Floats, ends: Floats) -> tuple[Floats, Floats]:
    """How far along each segment its nearest point to a given one lies, from 0 to 1, and the distance between them."""
    spans, offsets = ends - starts, points - starts
    along = np.clip(np.einsum("ij,ij->i", offsets, spans) / np.einsum("ij,ij->i", spans, spans), 0, 1)
    return along, np.linalg.norm(offsets - along[:, None] * spans, axis=1)


def near_edges(vertices: Floats, edges: Ints, reach: Floats | float) -> tuple[Ints, Ints, Floats, Floats]:
    """Each vertex and edge within `reach` of it that does not end there, with the two results of `projections`."""
    margin = np.reshape(reach, (-1, 1))
    tails, heads = vertices[edges[:, 0]], vertices[edges[:, 1]]
    order = KDTree(vertices, leafsize=RUN, balanced_tree=False, compact_nodes=False).indices
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    vertex, edge = _overlapping(
        _in_runs(vertices - margin, vertices + margin, order),
        _in_runs(np.minimum(tails, heads), np.maximum(tails, heads), np.argsort(places[edges[:, 0]])),
    )
    foreign = (edges[edge, 0] != vertex) & (edges[edge, 1] != vertex)
    vertex, edge = vertex[foreign], edge[foreign]
    along, distance = projections(vertices[vertex], vertices[edges[edge, 0]], vertices[edges[edge, 1]])
    near = distance <= np.broadcast_to(reach, len(vertices))[vertex]
    return vertex[near], edge[near], along[near], distance[near]


def _in_runs(lows: Floats, highs: Floats, order: Ints) -> tuple[Floats, Ints]:
    """Boxes as (4, runs, RUN), and their rows. NaN, which overlaps nothing, fills the last run."""
    boxes = np.full((4, -(-len(order) // RUN) * RUN), np.nan)
    boxes[:, : len(order)] = [corner[order] for corner in (*lows.T, *highs.T)]
    return boxes.reshape(4, -1, RUN), order


def _overlapping(first: tuple[Floats, Ints], second: tuple[Floats, Ints]) -> tuple[Ints, Ints]:
    """The rows of the boxes that overlap. Making a geometry is slow, so only the hull of each run becomes one."""

    def overlap(a: Floats, b: Floats) -> tuple[Ints, ...]:
        return np.nonzero((a[0] <= b[2]) & (a[1] <= b[3]) & (b[0] <= a[2]) & (b[1] <= a[3]))

    (ours, our_rows), (theirs, their_rows) = first, second
    hulls = [np.vstack([np.fmin.reduce(b[:2], axis=2), np.fmax.reduce(b[2:], axis=2)]) for b in (ours, theirs)]
    pairs, found = shapely.STRtree(shapely.box(*hulls[1])).query(shapely.box(*hulls[0])), []
    for our_run, their_run in np.array_split(pairs, pairs.shape[1] // PAIRS_AT_ONCE + 1, axis=1):
        pair, place = overlap(ours[:, our_run], hulls[1].take(their_run, axis=1)[:, :, None])
        one, other = our_run[pair] * RUN + place, their_run[pair]
        pair, place = overlap(ours.reshape(4, -1).take(one, axis=1)[:, :, None], theirs.take(other, axis=1))
        found.append([our_rows[one[pair]], their_rows[other[pair] * RUN + place]])
    return tuple(np.hstack(found))


def _as_complex(points: Floats) -> NDArray[np.complex128]:
    return np.ascontiguousarray(points).view(np.complex128).ravel()


def _numbers(points: Floats, vertices: Floats) -> Ints:
    """The row of `vertices` that equals each point."""
    keys = _as_complex(vertices)
    order = np.argsort(keys, kind="stable")
    return order.take(np.searchsorted(keys[order], _as_complex(points)), mode="clip")
