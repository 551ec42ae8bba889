"""From polygons as people draw them to the region that they plainly bound."""

from collections.abc import Callable

import numpy as np
import shapely

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.errors import ShapeError
from fem_flow.core.matrices import determinants
from fem_flow.geometry.boundary.boundary import Boundary, compacted, representatives, split_edges
from fem_flow.geometry.boundary.rings import (
    Geometries,
    chains,
    enclosed,
    from_polygons,
    is_noded,
    near_edges,
    polygons_in,
    projections,
)

NEGLIGIBLE_AREA = 1e-3  # the share of a shape's area that the loops of a ring that crosses itself may have
RESOLUTION = 1e-10  # features finer than this share of √area are closed up
NO_AREA = "The shape has no area: its vertices lie on a line. Give an outline of at least three corners."
CROSSING = "The outline crosses itself at {}. List its vertices in order along the boundary."
MOST_CROSSINGS = 2_000

Place = Callable[[Floats], str]  # words for a point, in the user's coordinates


def valid_region(polygons: Geometries, place: Place) -> tuple[Geometries, list[str]]:
    """Disjoint valid polygons that cover each outer ring less its holes, and a sentence for each repair."""
    repairs: list[str] = []
    polygons = polygons.copy()
    valid = shapely.is_valid(polygons)
    shells = shapely.polygons(shapely.get_exterior_ring(polygons[~valid]))
    whole = shapely.area(polygons[valid]).sum() + shapely.area(shells).sum()
    for k in np.flatnonzero(~valid):
        polygons[k] = _mended(polygons[k], whole, place, repairs)
    polygons = polygons_in(polygons)
    if len(polygons) > 1 and not shapely.is_valid(shapely.multipolygons(polygons)):
        polygons = polygons_in(shapely.disjoint_subset_union_all(polygons))
    if not shapely.area(polygons).sum() > 0:
        raise ShapeError(NO_AREA)
    return polygons, repairs


def untangled(vertices: Floats, edges: Ints) -> tuple[Floats, Ints]:
    """The outline of all that closed chains of edges wind round anticlockwise, should they cross."""
    if is_noded(vertices, edges):
        return vertices, edges
    faces, windings = wound_faces(vertices[edges], chains(vertices, edges))
    boundary = from_polygons(faces[windings > 0])
    return boundary.vertices, boundary.facets


def tidy_boundary(vertices: Floats, edges: Ints) -> Boundary:
    """The same region with no feature at the level of round-off, and no vertex in the middle of a straight edge.

    Close vertices become one, and an edge is split at each vertex that all but lies on it. A spike, a slit or a sliver
    is then a pair of opposite edges, which cancel.
    """
    area = determinants(vertices[edges] - vertices[edges[0, 0]]).sum() / 2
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
        order = np.lexsort([along, edge])
        edges = split_edges(edges, edge[order], vertex[order])
    boundary = from_polygons(enclosed(vertices, _uncancelled(edges)))
    vertices, edges = _straightened(boundary, round_off)
    return boundary if len(edges) == len(boundary.facets) else from_polygons(enclosed(vertices, edges))


def _mended(polygon: shapely.Polygon, whole: float, place: Place, repairs: list[str]) -> shapely.Geometry:
    """The outer ring less the holes. A ring outside it that runs the same way round is an island, as in a shapefile."""
    shell, *rings = shapely.get_rings(polygon)
    outer = _ring_interior(shell, whole, place, repairs)
    shapely.prepare(outer)
    lands, holes = [outer], list[shapely.Geometry]()
    for ring in rings:
        inner = _ring_interior(ring, whole, place, repairs)
        outside = not inner.is_empty and (outer.disjoint(inner) or outer.touches(inner))
        is_island = outside and ring.is_ccw == shell.is_ccw and not outer.is_empty
        (lands if is_island else holes).append(inner)
        if outside:
            where, fate = (
                place(np.array(ring.coords[0])),
                "kept as a part" if is_island else "taken as a hole in nothing",
            )
            repairs.append(f"A ring at {where}, of area {inner.area:.3g}, lay outside its outer ring. It was {fate}.")
    return shapely.difference(shapely.union_all(lands), shapely.union_all(holes)) if rings else outer


def _ring_interior(ring: shapely.LinearRing, whole: float, place: Place, repairs: list[str]) -> shapely.Geometry:
    """The faces that a ring winds round. It may cross itself only over a negligible share of the `whole` area."""
    if shapely.is_valid(simple := shapely.Polygon(ring)):
        return simple
    corners = shapely.get_coordinates(ring)
    segments = np.stack([corners[:-1], corners[1:]], axis=1)
    _refuse_tangle(segments, place)
    faces, windings = wound_faces(segments, shapely.LineString(corners))
    faces, windings = faces[windings != 0], windings[windings != 0]
    if not len(faces):
        return shapely.Polygon()
    areas = shapely.area(faces)
    usual = max(set(windings), key=lambda winding: areas[windings == winding].sum())
    if (loops := windings != usual).any():
        loop = faces[loops][areas[loops].argmax()]
        nearest = shapely.shortest_line(shapely.extract_unique_points(loop), shapely.multipolygons(faces[~loops]))
        where, whole = place(shapely.get_coordinates(nearest)[0]), max(whole, areas.sum())
        if areas[loops].sum() > NEGLIGIBLE_AREA * whole:
            raise ShapeError(CROSSING.format(where))
        change = (areas.sum() - simple.area) / whole
        repairs.append(
            f"A ring crossed itself at {where}; undoing that changed its area by {change:+.1e} of the whole."
        )
    return shapely.union_all(faces)


def _refuse_tangle(segments: Floats, place: Place) -> None:
    """Scattered points, taken as a ring, cross far too often to be cut into faces."""
    lines = shapely.linestrings(segments)
    tree, count = shapely.STRtree(lines), 0
    for batch in np.split(lines, 2 ** np.arange(len(lines).bit_length())):  # small at first, to refuse early
        mine, other = tree.query(batch, predicate="crosses")
        if (count := count + len(mine)) > 2 * MOST_CROSSINGS:
            point = shapely.get_coordinates(shapely.intersection(batch[mine[0]], lines[other[0]]))[0]
            raise ShapeError(CROSSING.format(place(point)))


def wound_faces(segments: Floats, lines: shapely.Geometry | Geometries) -> tuple[Geometries, Ints]:
    """The faces that closed lines cut the plane into, and how many times their segments wind round each."""
    faces = shapely.get_parts(shapely.polygonize([shapely.union_all(lines)]))
    south, north = np.sort(segments[:, :, 1], axis=1).T
    windings = np.zeros(len(faces), np.int64)
    for k, point in enumerate(shapely.get_coordinates(shapely.point_on_surface(faces))):
        level = segments[(south <= point[1]) & (point[1] < north)] - point
        turns = np.sign(determinants(level))
        windings[k] = turns[turns == np.sign(level[:, 1, 1] - level[:, 0, 1])].sum()
    return faces, windings


def _uncancelled(edges: Ints) -> Ints:
    """The edges that remain when each cancels its reverse, in their order."""
    signs = np.sign(edges[:, 1] - edges[:, 0])
    keys = edges.min(axis=1) * (edges.max(initial=0) + 1) + edges.max(axis=1)
    _, first, groups = np.unique(keys, return_index=True, return_inverse=True)
    net = np.sign(np.bincount(groups, signs))[groups]
    oriented = np.where((net == signs)[:, None], edges, edges[:, ::-1])
    first.sort()
    return oriented[first[net[first] != 0]]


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
