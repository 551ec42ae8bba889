"""The outline in an equal-area plane of a region whose edges are straight in other coordinates."""

from dataclasses import replace

import numpy as np
import shapely

from fem_flow.core.arrays import Floats, Ints
from fem_flow.geometry.boundary.boundary import Boundary, ranks, representatives
from fem_flow.geometry.boundary.repair_polygons import tidy_boundary, untangled
from fem_flow.geometry.boundary.rings import from_polygons, to_polygons
from fem_flow.geometry.globe.projection import Projection

SAG = 2e-4  # a straight edge strays from the curve that it stands for by at most this share of area / perimeter
AZIMUTHAL_REACH = 120.0  # degrees from the centre, where that projection's two scales are 4 to 1
TRUE_PARALLEL = 30.0  # of the cylindrical projection: half of the globe lies nearer to the equator
ROUND_OFF = 2e-8  # metres: a few roundings of a longitude
SHARPEST_MITRE = 4.0


def azimuthal_centre(segments: Floats) -> tuple[float, float] | None:
    """The middle of the region inside short lon/lat segments, or None if they reach too far from it."""
    longitude, latitude = np.radians(segments).transpose(2, 0, 1)
    rim = np.stack([np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)], 2)
    # By Stokes' theorem, this is twice the integral of position over the region.
    x, y, z = moment = np.cross(rim[:, 0] - rim[:1, 0], rim[:, 1] - rim[:, 0]).sum(axis=0)
    if not len(rim) or (rim[:, 0] @ moment).min() <= np.cos(np.radians(AZIMUTHAL_REACH)) * np.linalg.norm(moment):
        return None
    return float(np.degrees(np.arctan2(y, x))), float(np.degrees(np.arctan2(z, np.hypot(x, y))))


def inscribed(segments: Floats, projection: Projection, area: float) -> tuple[Boundary, Projection, float]:
    """An inscribed outline in metres, its projection, and how far beyond it the region may reach.

    Inscribed, so that no sample falls outside the region. The projection's gain makes up the area so lost.
    """
    sag = SAG * area / np.linalg.norm(np.diff(projection.to_plane(segments), axis=1), axis=2).sum()
    for _ in range(4):  # the sag falls with the square of an edge's length
        bulges = _bulges(segments, projection)
        if (pieces := np.ceil(np.sqrt(abs(bulges).max(axis=1) / (sag + ROUND_OFF)))).max() <= 1:
            break
        segments = divided(segments, pieces)
    else:
        bulges = _bulges(segments, projection)
    corners = projection.to_plane(segments).reshape(-1, 2)
    edges = representatives(corners, ROUND_OFF).reshape(-1, 2)
    proper = edges[:, 0] != edges[:, 1]
    shifts = _inward_shifts(corners, edges[proper], 1.1 * bulges.max(axis=1, initial=0)[proper])
    boundary = tidy_boundary(*untangled(corners + shifts, edges[proper]))
    boundary = _without_slivers(boundary, sag / 100)
    gain = float(np.sqrt(area / boundary.part_volumes.sum()))
    margin = np.linalg.norm(shifts, axis=1).max() + 1.1 * abs(bulges).max() + ROUND_OFF
    return boundary.moved(gain * boundary.vertices), replace(projection, gain=gain), float(margin)


def _without_slivers(boundary: Boundary, width: float) -> Boundary:
    """The straight sides of a hairline spike can cross, and leave its tip as a part of its own."""
    polygons = to_polygons(boundary)
    slivers = shapely.area(polygons) < width * shapely.length(polygons)
    return from_polygons(polygons[~slivers]) if slivers.any() else boundary


def divided(segments: Floats, pieces: Floats) -> Floats:
    counts = np.maximum(pieces, 1).astype(np.int64)
    along = ((ranks(counts)[:, None] + [0, 1]) / np.repeat(counts, counts)[:, None])[:, :, None]
    starts, ends = np.split(np.repeat(segments, counts, axis=0), 2, axis=1)
    return np.where(along == 1, ends, starts + along * (ends - starts))


def _bulges(segments: Floats, projection: Projection) -> Floats:
    """How far each projected edge lies to the left of its chord, into the region, at its quarter points."""
    curve = projection.to_plane(segments[:, :1] + np.linspace(0, 1, 5)[:, None] * np.diff(segments, axis=1))
    x, y = (curve[:, 1:] - curve[:, :1]).transpose(2, 0, 1)
    return (x[:, -1:] * y - y[:, -1:] * x)[:, :-1] / np.maximum(np.hypot(x, y)[:, -1:], ROUND_OFF)


def _inward_shifts(vertices: Floats, edges: Ints, depths: Floats) -> Floats:
    """A step for each vertex along its bisector, so that each edge moves to its left by at least its depth."""
    spans = vertices[edges[:, 1]] - vertices[edges[:, 0]]
    normals = spans[:, ::-1] * [-1, 1] / np.linalg.norm(spans, axis=1, keepdims=True)
    means, deepest = np.zeros_like(vertices), np.zeros(len(vertices))
    np.add.at(means, edges, normals[:, None] / 2)
    np.maximum.at(deepest, edges, depths[:, None])
    deepest[np.bincount(edges[:, 0], minlength=len(vertices)) > 1] = 0  # rings that touch go on touching
    return deepest[:, None] * means / np.maximum((means**2).sum(axis=1, keepdims=True), SHARPEST_MITRE**-2)
