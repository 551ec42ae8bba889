"""Lambert's equal-area projections between degrees of longitude and latitude and metres in the plane.

They are written out here because maps call them on every point, and need them to invert to round-off.
"""

from __future__ import annotations

from dataclasses import asdict, dataclass
from functools import cached_property
from math import atan2, cos, degrees, radians, sin, sqrt
from typing import Any

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.core.compiled import inline, kernel
from fem_flow.geometry.ellipsoid import Ellipsoid


@dataclass(frozen=True)
class Projection:
    """Azimuthal about (`longitude`, `latitude`), or else cylindrical; either is true to shape at that point.

    Longitudes come back between `west` and `west` + 360. All lengths are multiplied by `gain`.
    """

    ellipsoid: Ellipsoid
    azimuthal: bool
    longitude: float
    latitude: float
    west: float = -180.0
    gain: float = 1.0

    def to_plane(self, points: Floats) -> Floats:
        """A latitude beyond a pole gives NaN."""
        return self._apply(_project, points, self.ellipsoid.series[0])

    def to_degrees(self, points: Floats) -> Floats:
        return self._apply(_unproject, points, self.ellipsoid.series[1])

    def to_arrays(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> Projection:
        ellipsoid = Ellipsoid(**{name: float(value) for name, value in arrays["ellipsoid"].items()})
        numbers = (float(arrays[name]) for name in ("longitude", "latitude", "west", "gain"))
        return cls(ellipsoid, bool(arrays["azimuthal"]), *numbers)

    @cached_property
    def _constants(self) -> tuple:
        latitude, radius = radians(self.latitude), self.ellipsoid.authalic_radius
        authalic = latitude + self.ellipsoid.series[0] @ np.sin(2 * latitude * np.arange(1, self._terms + 1))
        widening = self.ellipsoid.parallel_radius(latitude) / radius
        if self.azimuthal:
            widening = widening / cos(authalic) if abs(self.latitude) < 89.9 else 1.0
        scales = self.gain * radius * widening, self.gain * radius / widening
        return self.azimuthal, *map(float, (self.longitude, self.west, sin(authalic), cos(authalic), *scales))

    @property
    def _terms(self) -> int:
        return self.ellipsoid.series.shape[1]

    def _apply(self, convert: Any, points: Floats, series: Floats) -> Floats:
        rows = np.require(points, np.float64, "CW").reshape(-1, 2)
        result = np.empty_like(rows)
        convert(self._constants, series, rows, result)
        return result.reshape(np.shape(points))


@inline
def _correction(series: Floats, sine: float, cosine: float) -> float:
    """Σ cₖ sin 2kφ, from sin φ and cos φ, by Clenshaw's recurrence."""
    twice_cos, current, previous = 2 * (cosine - sine) * (cosine + sine), 0.0, 0.0
    for k in range(len(series) - 1, -1, -1):
        current, previous = series[k] + twice_cos * current - previous, current
    return 2 * sine * cosine * current


@kernel
def _project(constants: tuple, series: Floats, points: Floats, result: Floats) -> None:
    azimuthal, meridian, _, sin_centre, cos_centre, x_scale, y_scale = constants
    for n in range(len(points)):
        east = points[n, 0] - meridian
        east = radians(east - 360 * np.rint(east / 360) if abs(east) > 180 + 1e-9 else east)
        latitude = radians(points[n, 1]) if abs(points[n, 1]) <= 90 + 1e-9 else np.nan
        latitude += _correction(series, sin(latitude), cos(latitude))
        x, y = east, sin(latitude)
        if azimuthal:
            ahead = cos(latitude) * cos(east)
            spread = sqrt(2 / (1 + sin_centre * y + cos_centre * ahead))
            x, y = spread * cos(latitude) * sin(east), spread * (cos_centre * y - sin_centre * ahead)
        result[n, 0], result[n, 1] = x_scale * x, y_scale * y


@kernel
def _unproject(constants: tuple, series: Floats, points: Floats, result: Floats) -> None:
    azimuthal, meridian, west, sin_centre, cos_centre, x_scale, y_scale = constants
    for n in range(len(points)):
        x, y = points[n, 0] / x_scale, points[n, 1] / y_scale
        east, sine, cosine = x, y, sqrt(max((1 - y) * (1 + y), 0.0))
        if azimuthal:
            up, shrink = 1 - (x * x + y * y) / 2, sqrt(max(1 - (x * x + y * y) / 4, 0.0))
            x, y = shrink * x, shrink * y
            ahead, sine = cos_centre * up - sin_centre * y, sin_centre * up + cos_centre * y
            east, cosine = atan2(x, ahead), sqrt(x * x + ahead * ahead)
        longitude = meridian + degrees(east)
        if not west - 1e-9 <= longitude <= west + 360 + 1e-9:
            longitude -= 360 * np.floor((longitude - west) / 360)
        result[n, 0] = longitude
        result[n, 1] = degrees(atan2(sine, cosine) + _correction(series, sine, cosine))
