"""Lon/lat rings that jump across the antimeridian or go round a pole, redrawn so that they are ordinary polygons."""

import numpy as np
import shapely
from shapely import affinity

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import ShapeError
from fem_flow.geometry.boundary.repair_polygons import Place, valid_region
from fem_flow.geometry.boundary.rings import Geometries, polygons_in

ROUND_OFF = 1e-9  # in degrees; files hold longitudes such as 180.00000000000006
TRACED_STEP = 10.0  # degrees: the longest step of an outline that follows a coast, as against the side of a box


def in_range(points: Floats) -> bool:
    """Whether all can be longitude and latitude, with longitudes from −180 or from 0."""
    (west, south), (east, north) = points.min(axis=0), points.max(axis=0)
    return max(-west - 180, east - 360, east - west - 360, -south - 90, north - 90) <= ROUND_OFF


def unwrapped(polygons: Geometries, place: Place) -> tuple[Geometries, float, list[str]]:
    """Polygons between a longitude `west` and `west` + 360, that longitude, and a sentence for each repair."""
    points = shapely.get_coordinates(polygons)
    if not in_range(points):
        low, high = place(points.min(axis=0)), place(points.max(axis=0))
        raise ShapeError(
            f"Coordinates from {low} to {high} are not longitude, latitude. Correct them, or read as planar."
        )
    west = -180.0 if points[:, 0].max() <= 180 + ROUND_OFF else min(0.0, points[:, 0].min())
    for axis, limit in (0, west), (0, west + 360), (1, -90), (1, 90):
        points[abs(points[:, axis] - limit) <= ROUND_OFF, axis] = limit
    polygons = shapely.set_coordinates(polygons.copy(), points)
    repairs = []
    wide = shapely.bounds(polygons) @ [-1, 0, 1, 0] > 180
    for k in np.flatnonzero(wide):
        rings = shapely.get_rings(polygons[k])
        if any(jumps := [_jumps(ring, place) for ring in rings]):
            shell, *cuts = (_region(ring, short, west, place) for ring, short in zip(rings, jumps, strict=True))
            polygons[k] = shapely.difference(shell, shapely.union_all(cuts)) if cuts else shell
            repairs.append("A ring's steps of over 180° in longitude were taken the short way round the globe.")
    return polygons_in(polygons), west, repairs


def _jumps(ring: shapely.LinearRing, place: Place) -> bool:
    """Whether a ring means its long steps to go the short way. Its direction has no say in that."""
    points = shapely.get_coordinates(ring)
    on_pole = abs(points[1:, 1] + points[:-1, 1]) == 180
    steps = np.where(on_pole, 0, np.diff(points[:, 0]))
    if not shapely.is_valid(shapely.Polygon(ring)):
        return bool((abs(steps) > 180).any())
    long = (abs(steps) > 180) & (abs(steps) < 360)
    if not long.any():
        return False
    # A traced outline shows what it means: taken the short way, its long steps are like all its others.
    if np.sign(steps[long]).sum() == 0 and 360 - abs(steps[long]).min() <= min(
        TRACED_STEP, 2 * abs(steps[~long]).max()
    ):
        return True
    first = np.flatnonzero(long)[0]
    west, east = sorted(points[first : first + 2].tolist())
    raise ShapeError(
        f"The step from {place(np.array(east))} to {place(np.array(west))} may go either way round the globe. "
        f"For the short way, write the longitude {west[0]:g} as {west[0] + 360:g}, and likewise its neighbours. "
        f"For the long way, add a vertex at {place(np.add(west, east) / 2)}."
    )


def _region(ring: shapely.LinearRing, short_way: bool, west: float, place: Place) -> shapely.Geometry:
    points = shapely.get_coordinates(ring)
    turns = np.cumsum(np.rint(np.diff(points[:, 0]) / 360)) * short_way
    points[1:, 0] -= 360 * turns
    if turns[-1]:  # it goes round the nearer pole
        pole = np.copysign(90, np.trapezoid(points[:, 1], points[:, 0]) * -turns[-1])
        start = np.argmax(points[:-1, 1] * pole)  # from here, the way to the pole is clear
        points = np.concatenate([points[start:-1], points[: start + 1] - [360 * turns[-1], 0]])
        points = np.concatenate([points, [[points[-1, 0], pole], [points[0, 0], pole]]])
    region = shapely.multipolygons(valid_region(np.array([shapely.Polygon(points)]), place)[0])
    copies = [affinity.translate(region, 360 * turn) for turn in range(-2, 3)]
    pieces = polygons_in(shapely.intersection(copies, shapely.box(west, -90, west + 360, 90)))
    return shapely.union_all(pieces, grid_size=1e-12 if turns[-1] else None)
