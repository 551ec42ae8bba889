"""Regions on the globe, whose edges are straight in longitude and latitude, and their outlines in the plane."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely

from fem_flow.core.arrays import Bools, Floats
from fem_flow.core.graphs import components
from fem_flow.geometry.boundary.boundary import Boundary
from fem_flow.geometry.boundary.membership import Region
from fem_flow.geometry.boundary.rings import from_polygons, to_polygons
from fem_flow.geometry.globe.ellipsoid import Ellipsoid
from fem_flow.geometry.globe.outline import TRUE_PARALLEL, azimuthal_centre, divided, inscribed
from fem_flow.geometry.globe.projection import Projection

LONGEST_STEP = 15.0  # degrees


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
        projection, segments = self._projection(), self._segments
        if projection.azimuthal:
            segments = _without_antimeridian(segments, self.west)
        pieces = np.ceil(abs(segments[:, 1] - segments[:, 0]).max(axis=1) / LONGEST_STEP)
        return inscribed(divided(segments, pieces), projection, self.area)

    @property
    def _segments(self) -> Floats:
        return self.boundary.vertices[self.boundary.facets]

    @cached_property
    def _region(self) -> Region:
        return Region(self.boundary.vertices, self.boundary.facets, 1e-12)

    def _projection(self) -> Projection:
        """Azimuthal about the middle of the region, unless the region spans the globe."""
        segments = _without_antimeridian(self._segments, self.west)
        segments = divided(segments, np.ceil(abs(segments[:, 1] - segments[:, 0]).max(axis=1, initial=0)))
        if centre := azimuthal_centre(segments):
            antipode = [self.west + (centre[0] + 180 - self.west) % 360, -centre[1]]
            if not shapely.intersects_xy(to_polygons(self.boundary), *antipode).any():
                return Projection(self.ellipsoid, True, *centre, self.west)
        return Projection(self.ellipsoid, False, self.west + 180, TRUE_PARALLEL, self.west)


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
