"""The region that the lines of a drawing enclose. An outline within another is a hole, and so on in turn."""

import numpy as np
import shapely

from fem_flow.core.errors import ShapeError
from fem_flow.geometry.boundary.boundary import representatives
from fem_flow.geometry.boundary.rings import Geometries

GAP = 1e-5  # of the extent: ends that are closer meet, as in a file written to a few decimals
NEARLY_CLOSED = 0.01  # a line whose gap, squared, is under this share of the area within it was meant to close


def region_within(drawing: shapely.Geometry) -> tuple[shapely.Geometry, list[str]]:
    """Polygons, not yet checked, and a sentence on the lines that bound none. Lines join only at their ends."""
    lines = shapely.get_parts(shapely.get_parts(drawing))
    points, owners = shapely.get_coordinates(lines := lines[shapely.length(lines) > 0], return_index=True)
    if not len(points):
        raise ShapeError("The drawing has no outline. Draw the shape with lines, arcs or closed paths.")
    firsts = np.flatnonzero(np.diff(owners, prepend=-1))
    ends = np.column_stack([firsts, np.append(firsts[1:], len(points)) - 1])
    joints = representatives(points[ends.ravel()], GAP * np.ptp(points, axis=0).max()).reshape(-1, 2)
    points[ends] = points[ends.ravel()][joints]
    lines = shapely.normalize(shapely.linestrings(points, indices=owners))
    once = np.unique(shapely.to_wkb(lines), return_index=True)[1]  # drawings often have a line twice
    lines, joints = lines[once], joints[once]
    closed = joints[:, 0] == joints[:, 1]
    faces, cuts, dangles, tangles = map(shapely.get_parts, shapely.polygonize_full(lines[~closed]))
    loops = np.concatenate([lines[closed], shapely.get_exterior_ring(faces), tangles])
    corners, rings = shapely.get_coordinates(loops[shapely.get_num_points(loops) > 3], return_index=True)
    outlines = shapely.polygons(shapely.linearrings(corners, indices=rings)) if len(corners) else loops[:0]
    loose = shapely.get_parts(shapely.line_merge(shapely.multilinestrings(np.concatenate([cuts, dangles]))))
    _refuse_gaps(loose, outlines)
    notes = [f"Lines that enclose nothing were left out: {len(loose):,}."] * bool(len(loose))
    return shapely.geometrycollections(nested(outlines)), notes


def nested(outlines: Geometries) -> Geometries:
    """The outlines that lie within an even number of others, each with those directly within it as its holes."""
    solid = shapely.make_valid(outlines)
    outer, inner = shapely.STRtree(solid).query(solid, predicate="covers")
    proper = shapely.area(solid[outer]) > shapely.area(solid[inner])
    outer, inner = outer[proper], inner[proper]
    depths, rings = np.bincount(inner, minlength=len(outlines)), shapely.get_exterior_ring(outlines)
    direct = depths[inner] == depths[outer] + 1
    outer, inner = outer[direct], inner[direct]
    return np.array(
        [shapely.Polygon(rings[k], list(rings[inner[outer == k]])) for k in np.flatnonzero(depths % 2 == 0)]
    )


def _refuse_gaps(loose: Geometries, outlines: Geometries) -> None:
    """An outline with a gap would vanish, and its holes pass for the shape."""
    for line in loose:
        (x, y), end = line.coords[0], line.coords[-1]
        around = shapely.contains(hull := line.convex_hull, outlines).any()
        if around or not len(outlines) or shapely.LineString([(x, y), end]).length ** 2 < NEARLY_CLOSED * hull.area:
            raise ShapeError(f"An outline is open at ({x:.10g}, {y:.10g}). Close it, or select another layer.")
