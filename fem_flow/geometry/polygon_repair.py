"""From polygons as people draw them to the region that they plainly bound."""

from collections.abc import Callable

import numpy as np
import shapely

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.errors import ShapeError
from fem_flow.geometry.boundary import Boundary, compacted, representatives
from fem_flow.geometry.outline import Geometries, enclosed, from_polygons, near_edges, polygons_in, projections

NEGLIGIBLE_AREA = 1e-3  # the share of a ring's area that loops made by crossing itself may have
RESOLUTION = 1e-10  # features finer than this share of √area are closed up
NO_AREA = "The shape has no area: its vertices lie on a line. Give an outline of at least three corners."

Place = Callable[[Floats], str]  # words for a point, in the user's coordinates


def valid_region(polygons: Geometries, place: Place) -> tuple[Geometries, list[str]]:
    """Disjoint valid polygons that cover each outer ring less its holes, and a sentence for each repair."""
    repairs: list[str] = []
    polygons = polygons.copy()
    for k in np.flatnonzero(~shapely.is_valid(polygons)):
        outer, *holes = (_ring_interior(ring, place, repairs) for ring in shapely.get_rings(polygons[k]))
        polygons[k] = shapely.difference(outer, shapely.union_all(holes)) if holes else outer
    polygons = polygons_in(polygons)
    if len(polygons) > 1 and not shapely.is_valid(shapely.multipolygons(polygons)):
        polygons = polygons_in(shapely.disjoint_subset_union_all(polygons))
    if not shapely.area(polygons).sum() > 0:
        raise ShapeError(NO_AREA)
    return polygons, repairs


def tidy_boundary(vertices: Floats, edges: Ints) -> Boundary:
    """The same region with no feature at the level of round-off, and no vertex in the middle of a straight edge.

    Close vertices become one, and an edge is split at each vertex that all but lies on it. A spike, a slit or a sliver
    is then a pair of opposite edges, which cancel.
    """
    area = (
        np.sum(
            vertices[edges[:, 0], 0] * vertices[edges[:, 1], 1] - vertices[edges[:, 0], 1] * vertices[edges[:, 1], 0]
        )
        / 2
    )
    round_off = 4 * float(np.spacing(abs(vertices).max()))
    tolerance = RESOLUTION * np.sqrt(abs(area)) + 16 * round_off
    edges = representatives(vertices, tolerance)[edges]
    for _ in range(8):  # a split bends an edge, which can bring it close to another vertex
        vertices, edges = compacted(vertices, _uncancelled(edges))
        if not len(edges):
            raise ShapeError(NO_AREA)
        vertex, edge, along, _ = near_edges(vertices, edges, tolerance)
        if not len(vertex):
            break
        edges = _split(edges, edge, along, vertex)
    boundary = from_polygons(enclosed(vertices, _uncancelled(edges)))
    return from_polygons(enclosed(*_straightened(boundary, round_off)))


def _ring_interior(ring: shapely.LinearRing, place: Place, repairs: list[str]) -> shapely.Geometry:
    """The faces that a ring winds round. It may touch itself, but may cross itself only over a negligible area."""
    if shapely.is_valid(simple := shapely.Polygon(ring)):
        return simple
    corners = shapely.get_coordinates(ring)
    faces = shapely.get_parts(shapely.polygonize([shapely.union_all(shapely.LineString(corners))]))
    windings = np.array(
        [_winding(corners, point) for point in shapely.get_coordinates(shapely.point_on_surface(faces))]
    )
    faces, windings = faces[windings != 0], windings[windings != 0]
    if not len(faces):
        return shapely.Polygon()
    areas = shapely.area(faces)
    usual = max(set(windings), key=lambda winding: areas[windings == winding].sum())
    if (loops := windings != usual).any():
        loop = faces[loops][areas[loops].argmax()]
        nearest = shapely.shortest_line(shapely.extract_unique_points(loop), shapely.multipolygons(faces[~loops]))
        where, share = place(shapely.get_coordinates(nearest)[0]), areas[loops].sum() / areas.sum()
        if share > NEGLIGIBLE_AREA:
            raise ShapeError(f"The outline crosses itself at {where}. List its vertices in order along the boundary.")
        change = areas.sum() / simple.area - 1
        repairs.append(f"A ring crossed itself at {where}; undoing that changed its area by {change:+.1e} of itself.")
    return shapely.union_all(faces)


def _winding(ring: Floats, point: Floats) -> int:
    """The number of times that a closed ring winds anticlockwise round a point."""
    x, y = (ring - point).T
    k = np.flatnonzero((y[:-1] > 0) != (y[1:] > 0))
    turns = np.sign(x[k] * y[k + 1] - y[k] * x[k + 1])
    return int(turns[turns == np.sign(y[k + 1] - y[k])].sum())


def _uncancelled(edges: Ints) -> Ints:
    """The edges that remain when each cancels its reverse, in their order."""
    signs = np.sign(edges[:, 1] - edges[:, 0])
    keys = edges.min(axis=1) * (edges.max(initial=0) + 1) + edges.max(axis=1)
    _, first, groups = np.unique(keys, return_index=True, return_inverse=True)
    net = np.sign(np.bincount(groups, signs))[groups]
    oriented = np.where((net == signs)[:, None], edges, edges[:, ::-1])
    first.sort()
    return oriented[first[net[first] != 0]]


def _split(edges: Ints, edge: Ints, along: Floats, vertex: Ints) -> Ints:
    """The edges with each `vertex` put into its `edge`, in the order given by `along`."""
    every = np.arange(len(edges))
    owners = np.concatenate([every, edge, every])
    order = np.lexsort([np.concatenate([np.full(len(edges), -1.0), along, np.full(len(edges), 2.0)]), owners])
    stops, owners = np.concatenate([edges[:, 0], vertex, edges[:, 1]])[order], owners[order]
    return np.column_stack([stops[:-1], stops[1:]])[owners[:-1] == owners[1:]]


def _straightened(boundary: Boundary, tolerance: float) -> tuple[Floats, Ints]:
    """Vertices and edges, less each vertex that lies between its neighbours and on no other ring."""
    vertices, (tails, heads) = boundary.vertices, boundary.facets.T
    before = np.empty(len(vertices), np.int64)
    before[heads] = tails
    offsets = projections(vertices[tails], vertices[before[tails]], vertices[heads])[1]
    kept = (offsets > tolerance) | (np.bincount(tails)[tails] > 1)
    tails, shells = tails[kept], boundary.shells[kept]
    heads = np.roll(tails, -1)
    firsts = np.flatnonzero(np.diff(shells, prepend=-1))
    heads[np.append(firsts[1:], len(tails)) - 1] = tails[firsts]
    return vertices, np.column_stack([tails, heads])
