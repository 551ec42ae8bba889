"""The stretch that a polygon's necks force on any map from the disk. docs/theorem.md has the argument."""

import numpy as np
import shapely

PLACES = 600  # about so many along the outline, besides its vertices, are tried as the ends of a cut


def dumbbell(width, length, lobe):
    """The unit disk, joined by a corridor to a disk of radius `lobe`."""
    centre = 1 + length + lobe
    disks = shapely.Point(0, 0).buffer(1), shapely.Point(centre, 0).buffer(lobe)
    return shapely.union_all([*disks, shapely.box(0, -width / 2, centre, width / 2)])


def forced_stretch(polygon):
    """A lower bound on L, from the worst straight cut that is tried. The polygon must have no holes."""
    polygon = shapely.orient_polygons(shapely.transform(polygon, lambda points: points - polygon.bounds[:2]))
    rim = np.array(polygon.exterior.segmentize(polygon.length / PLACES).coords) @ [1, 1j]
    swept = np.append(0, (rim[:-1].conj() * rim[1:]).imag.cumsum()) / 2
    i, j = np.triu_indices(len(rim) - 1, 2)
    shares = (swept[j] - swept[i] + (rim[j].conj() * rim[i]).imag / 2) / polygon.area
    bounds = _shortest_arc(np.minimum(shares, 1 - shares)) * np.sqrt(polygon.area / np.pi) / abs(rim[j] - rim[i])
    # Each cut is drawn in a little, since round-off may put its ends outside.
    ends = np.column_stack([rim[i], rim[j]]) @ np.array([[1 - 1e-6, 1e-6], [1e-6, 1 - 1e-6]])
    shapely.prepare(polygon)
    for batch in np.array_split(np.argsort(-bounds), len(bounds) // 5_000 + 1):
        inside = shapely.covers(polygon, shapely.linestrings(ends[batch].view(float).reshape(-1, 2, 2)))
        if inside.any():
            return max(float(bounds[batch][inside].max()), 1.0)
    return 1.0


def _shortest_arc(shares):
    """Of the curves that cut these shares off the unit disk. It is concave, so interpolation errs on the safe side."""
    half = np.linspace(1e-4, np.pi / 2 - 1e-4, 2_000)  # the half-angle of the rim that is cut off
    radii, turn = np.tan(half), np.pi / 2 - half
    areas = half - np.sin(2 * half) / 2 + radii**2 * (turn - np.sin(2 * turn) / 2)
    return np.interp(shares, np.append(0, areas / np.pi), np.append(0, 2 * radii * turn))
