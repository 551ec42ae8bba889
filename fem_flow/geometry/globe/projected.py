"""Regions drawn on a map that does not keep areas, such as Web Mercator. Their edges are straight on that map."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely

from fem_flow.core.arrays import Bools, Floats
from fem_flow.core.errors import ShapeError
from fem_flow.core.matrices import determinants
from fem_flow.geometry.boundary.boundary import Boundary
from fem_flow.geometry.boundary.membership import Region
from fem_flow.geometry.boundary.rings import to_polygons
from fem_flow.geometry.globe import systems
from fem_flow.geometry.globe.outline import TRUE_PARALLEL, azimuthal_centre, divided, inscribed
from fem_flow.geometry.globe.projection import Projection

FINE_STEPS = 200  # across the shape: a parabola then stands for each one's image
COARSE_STEPS = 4  # few enough to leave a mesh free, and enough for quarter points to show how each one bends
ROUND_OFF = 1e-6  # in the map's unit: what a point may move on its way through PROJ and back


@dataclass(frozen=True, eq=False)
class ProjectedRegion:
    """A `boundary` in the coordinates of the projected system `crs`."""

    boundary: Boundary
    crs: str

    @cached_property
    def area(self) -> float:
        """In square metres: that of the chords in the equal-area plane, and of a parabola over each."""
        tails, heads = self._segments(FINE_STEPS).transpose(1, 0, 2)
        curves = self._projection.to_plane(np.stack([tails, (tails + heads) / 2, heads], axis=1))
        chords, caps = curves[:, ::2] - curves[0, 0], curves[:, 1:] - curves[:, :1]
        return float(determinants(chords).sum() / 2 + 2 / 3 * determinants(caps).sum())

    def contains(self, points: Floats) -> Bools:
        return self._region.contains(points)

    def parts(self) -> list[ProjectedRegion]:
        return [replace(self, boundary=self.boundary.part(k)) for k in range(self.boundary.part_count)]

    def flattened(self) -> tuple[Boundary, Projection, float]:
        return inscribed(self._segments(COARSE_STEPS), self._projection, self.area)

    def _segments(self, steps: int) -> Floats:
        """The edges, cut to no more than this share of the extent."""
        segments = self.boundary.vertices[self.boundary.facets]
        lengths = np.linalg.norm(segments[:, 1] - segments[:, 0], axis=1)
        return divided(segments, np.ceil(steps * lengths / np.ptp(self.boundary.vertices, axis=0).max()))

    @cached_property
    def _region(self) -> Region:
        return Region(self.boundary.vertices, self.boundary.facets, ROUND_OFF)

    @cached_property
    def _projection(self) -> Projection:
        """Azimuthal about the middle of the region, unless the region spans the globe."""
        ellipsoid, degrees = systems.ellipsoid_of(self.crs), systems.unprojected(self._segments(FINE_STEPS), self.crs)
        if np.isnan(degrees).any():
            raise ShapeError(systems.OFF_THE_MAP.format(systems.system_of(self.crs).name))
        west = float(degrees[..., 0].min() + degrees[..., 0].max()) / 2 - 180
        if centre := azimuthal_centre(degrees):
            antipode = systems.projected(np.array([west + (centre[0] + 180 - west) % 360, -centre[1]]), self.crs)
            if not shapely.intersects_xy(to_polygons(self.boundary), *antipode).any():
                return Projection(ellipsoid, True, *centre, west, chart=self.crs)
        return Projection(ellipsoid, False, west + 180, TRUE_PARALLEL, west, chart=self.crs)
