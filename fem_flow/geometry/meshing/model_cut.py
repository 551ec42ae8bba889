"""What gmsh's process sends back of a model. It stands apart, so that receiving it does not load gmsh."""

from typing import NamedTuple

import numpy as np
import shapely

from fem_flow.core.arrays import Floats, Ints
from fem_flow.geometry.boundary.boundary import copies, representatives
from fem_flow.geometry.boundary.rings import in_plane, polygons_in, triangles_in

Plane = tuple[Floats, Floats]  # a point and the unit normal

ROUND_OFF = 1e-7  # of the extent: the least error that OpenCASCADE allows itself


class Cut(NamedTuple):
    """Facets within `sag` of a model of `true_volume`, or cells of second order. A script may fix their size."""

    points: Floats
    blocks: list[tuple[str, Ints]]
    true_volume: float | None = None
    sag: float = 0.0
    as_scripted: bool = False


def closed_in_planes(points: Floats, triangles: Ints, planes: list[Plane]) -> Ints:
    """The triangles, and more that fill the openings which they leave in these planes."""
    slack = ROUND_OFF * np.ptp(points, axis=0).max()
    triangles = representatives(points, slack / 10)[triangles]
    edges = np.stack([triangles, np.roll(triangles, -1, axis=1)], axis=2).reshape(-1, 2)
    order, fresh = copies(edges := edges[edges[:, 0] != edges[:, 1]])
    rim, pieces = edges[order[fresh & np.roll(fresh, -1)]], [triangles]
    for point, normal in planes:
        if (here := (abs((points[rim] - point) @ normal) < slack).all(axis=1)).any():  # or a coplanar one came first
            used, flat, sides = in_plane(points, rim[here], normal)
            region = polygons_in(shapely.build_area(shapely.multilinestrings(shapely.linestrings(flat[sides]))))
            pieces.append(used[triangles_in(region, flat)])
            rim = rim[~here]
    return np.concatenate(pieces)
