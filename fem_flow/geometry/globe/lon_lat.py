"""Regions on the globe, whose edges are straight in longitude and latitude, and their outlines in the plane."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely

from fem_flow.core.arrays import Bools, Floats, Ints
from fem_flow.core.graphs import components
from fem_flow.geometry.boundary.boundary import Boundary, ranks, representatives
from fem_flow.geometry.boundary.membership import Region
from fem_flow.geometry.boundary.repair_polygons import tidy_boundary, untangled
from fem_flow.geometry.boundary.rings import from_polygons, to_polygons
from fem_flow.geometry.globe.ellipsoid import Ellipsoid
from fem_flow.geometry.globe.projection import Projection

SAG = 2e-4  # a straight edge strays from the curve that it stands for by at most this share of area / perimeter
LONGEST_STEP = 15.0  # degrees
AZIMUTHAL_REACH = 120.0  # degrees from the centre, where that projection's two scales are 4 to 1
ROUND_OFF = 2e-8  # metres: a few roundings of a longitude
SHARPEST_MITRE = 4.0


@dataclass(frozen=True, eq=False)
class LonLatRegion:
    """A `boundary` in degrees, between the longitudes `west` and `west` + 360, which are its antimeridian."""

    boundary: Boundary
    west: float
    ellipsoid: Ellipsoid

    @cached_property
    def area(self) -> float:
        """In square metres: −R² ∮ sin β dλ, where β is the authalic latitude, by Gauss's rule on each edge."""
        starts, ends = np.radians(self._segments).transpose(1, 0, 2)
        nodes, weights = np.polynomial.legendre.leggauss(12)
        sines = np.sin(self.ellipsoid.authalic(starts[:, 1:] + (ends - starts)[:, 1:] * (nodes + 1) / 2))
        return float(self.ellipsoid.authalic_radius**2 * (starts - ends)[:, 0] @ ((sines - sines[0, 0]) @ weights / 2))

    def contains(self, points: Floats) -> Bools:
        inside = self._region.contains(points)
        if len(beyond := np.flatnonzero(~inside & (abs(points[:, 0] - self.west - 180) >= 180))):
            turns = np.where(points[beyond, :1] <= self.west, [360, 0], [-360, 0])
            inside[beyond] = self._region.contains(points[beyond] + turns)
        return inside

    def parts(self) -> list[LonLatRegion]:
        """The connected parts. Polygons that meet along the antimeridian are one."""
        count = self.boundary.part_count
        owners, segments = self.boundary.owners[self.boundary.shells], self._segments
        left, right = (np.flatnonzero((segments[:, :, 0] == x).all(axis=1)) for x in (self.west, self.west + 360))
        south, north = np.sort(segments[:, :, 1], axis=1).T
        i, j = np.nonzero(np.maximum.outer(south[left], south[right]) < np.minimum.outer(north[left], north[right]))
        labels = components(count, np.column_stack([owners[left[i]], owners[right[j]]]))
        polygons = to_polygons(self.boundary)
        return [replace(self, boundary=from_polygons(polygons[labels == k])) for k in range(labels.max() + 1)]

    def flattened(self) -> tuple[Boundary, Projection, float]:
        """An inscribed outline in metres, its projection, and how far beyond it the region may reach.

        Inscribed, so that no sample falls outside the region. The projection's gain makes up the area so lost.
        """
        projection, segments = self._projection(), self._segments
        if projection.azimuthal:
            segments = _without_antimeridian(segments, self.west)
        segments = _divided(segments, np.ceil(abs(segments[:, 1] - segments[:, 0]).max(axis=1) / LONGEST_STEP))
        sag = SAG * self.area / np.linalg.norm(np.diff(projection.to_plane(segments), axis=1), axis=2).sum()
        for _ in range(4):  # the sag falls with the square of an edge's length
            bulges = _bulges(segments, projection)
            if (pieces := np.ceil(np.sqrt(abs(bulges).max(axis=1) / (sag + ROUND_OFF)))).max() <= 1:
                break
            segments = _divided(segments, pieces)
        else:
            bulges = _bulges(segments, projection)
        corners = projection.to_plane(segments).reshape(-1, 2)
        edges = representatives(corners, ROUND_OFF).reshape(-1, 2)
        proper = edges[:, 0] != edges[:, 1]
        shifts = _inward_shifts(corners, edges[proper], 1.1 * bulges.max(axis=1, initial=0)[proper])
        boundary = tidy_boundary(*untangled(corners + shifts, edges[proper]))
        boundary = _without_slivers(boundary, sag / 100)
        gain = float(np.sqrt(self.area / boundary.part_volumes.sum()))
        margin = np.linalg.norm(shifts, axis=1).max() + 1.1 * abs(bulges).max() + ROUND_OFF
        return boundary.moved(gain * boundary.vertices), replace(projection, gain=gain), float(margin)

    @property
    def _segments(self) -> Floats:
        return self.boundary.vertices[self.boundary.facets]

    @cached_property
    def _region(self) -> Region:
        return Region(self.boundary.vertices, self.boundary.facets, 1e-12)

    def _projection(self) -> Projection:
        """Azimuthal about the middle of the region, unless the region spans the globe."""
        segments = _without_antimeridian(self._segments, self.west)
        segments = _divided(segments, np.ceil(abs(segments[:, 1] - segments[:, 0]).max(axis=1, initial=0)))
        longitude, latitude = np.radians(segments).transpose(2, 0, 1)
        rim = np.stack(
            [np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)], 2
        )
        # By Stokes' theorem, this is twice the integral of position over the region.
        moment = np.cross(rim[:, 0] - rim[:1, 0], rim[:, 1] - rim[:, 0]).sum(axis=0)
        reach = np.cos(np.radians(AZIMUTHAL_REACH)) * np.linalg.norm(moment)
        if len(rim) and (rim[:, 0] @ moment).min() > reach:
            x, y, z = moment
            east, north = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))]).tolist()
            antipode = [self.west + (east + 180 - self.west) % 360, -north]
            if not shapely.intersects_xy(to_polygons(self.boundary), *antipode).any():
                return Projection(self.ellipsoid, True, east, north, self.west)
        return Projection(self.ellipsoid, False, self.west + 180, 30.0, self.west)


def _without_antimeridian(segments: Floats, west: float) -> Floats:
    """Without edges along a pole, and without the stretches of the antimeridian that have the region on both sides."""
    on_antimeridian = np.isin(segments[:, 0, 0], [west, west + 360]) & (segments[:, 0, 0] == segments[:, 1, 0])
    on_pole = abs(segments[:, :, 1].sum(axis=1)) == 180
    stops, ends = np.unique(segments[on_antimeridian, :, 1], return_inverse=True)
    northward = np.cumsum(np.bincount(ends.ravel(), np.tile([1, -1], on_antimeridian.sum())))[:-1]
    latitudes = np.column_stack([stops[:-1], stops[1:]])
    latitudes = np.concatenate([latitudes[northward > 0], latitudes[northward < 0, ::-1]])
    return np.concatenate(
        [segments[~on_antimeridian & ~on_pole], np.stack([np.full_like(latitudes, west), latitudes], 2)]
    )


def _without_slivers(boundary: Boundary, width: float) -> Boundary:
    """The straight sides of a hairline spike can cross, and leave its tip as a part of its own."""
    polygons = to_polygons(boundary)
    slivers = shapely.area(polygons) < width * shapely.length(polygons)
    return from_polygons(polygons[~slivers]) if slivers.any() else boundary


def _divided(segments: Floats, pieces: Floats) -> Floats:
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
