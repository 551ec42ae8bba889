"""Lambert's equal-area projections between degrees of longitude and latitude and metres in the plane.

They are written out here because maps call them on every point, and need them to invert to round-off.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property
from math import atan, atan2, cos, degrees, radians, sin, sqrt
from typing import Any

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.core.jit.compiled import inline, kernel
from fem_flow.geometry.globe import systems
from fem_flow.geometry.globe.ellipsoid import TERMS, Ellipsoid


@dataclass(frozen=True)
class Projection:
    """Azimuthal about (`longitude`, `latitude`), or else cylindrical; either is true to shape at that point.

    Longitudes come back between `west` and `west` + 360. All lengths are multiplied by `gain`. With a `chart`,
    the user's coordinates are not degrees but those of that projected system.
    """

    ellipsoid: Ellipsoid
    azimuthal: bool
    longitude: float
    latitude: float
    west: float = -180.0
    gain: float = 1.0
    chart: str = ""

    def to_plane(self, points: Floats) -> Floats:
        """A latitude beyond a pole gives NaN."""
        degrees = systems.unprojected(points, self.chart) if self.chart else points
        return self._apply(_project, degrees, self.ellipsoid.series[0])

    def to_degrees(self, points: Floats) -> Floats:
        return self._apply(_unproject, points, self.ellipsoid.series[1])

    def to_user(self, points: Floats) -> Floats:
        return systems.projected(self.to_degrees(points), self.chart) if self.chart else self.to_degrees(points)

    def to_arrays(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> Projection:
        ellipsoid = Ellipsoid(**{name: float(value) for name, value in arrays["ellipsoid"].items()})
        numbers = {name: float(arrays[name]) for name in ("longitude", "latitude", "west", "gain")}
        return cls(ellipsoid, bool(arrays["azimuthal"]), chart=str(arrays.get("chart", "")), **numbers)

    @cached_property
    def _constants(self) -> tuple:
        latitude, radius = radians(self.latitude), self.ellipsoid.authalic_radius
        authalic = latitude + self.ellipsoid.series[0] @ np.sin(2 * latitude * np.arange(1, TERMS + 1))
        widening = self.ellipsoid.parallel_radius(latitude) / radius
        if self.azimuthal:
            widening = widening / cos(authalic) if abs(self.latitude) < 89.9 else 1.0
        scales = self.gain * radius * widening, self.gain * radius / widening
        return self.azimuthal, *map(float, (self.longitude, self.west, sin(authalic), cos(authalic), *scales))

    def _apply(
        self, convert: Callable[[tuple, Floats, Floats, Floats], None], points: Floats, series: Floats
    ) -> Floats:
        rows = np.require(points, np.float64, ["C", "W"]).reshape(-1, 2)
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


@inline
def _turned(sine: float, cosine: float, series: Floats) -> tuple[float, float]:
    """The sine and cosine of the corrected latitude. The correction is so small that Taylor's series do."""
    angle = _correction(series, sine, cosine)
    square = angle * angle
    s, c = angle * (1 - square * (1 / 6 - square * (1 / 120))), 1 - square * (1 / 2 - square * (1 / 24))
    return sine * c + cosine * s, cosine * c - sine * s


@inline
def _angle(y: float, x: float) -> float:
    """atan2, in about half its time where x is positive."""
    return atan(y / x) if x > 0 else atan2(y, x)


@kernel
def _project(constants: tuple, series: Floats, points: Floats, result: Floats) -> None:
    azimuthal, meridian, _, sin_centre, cos_centre, x_scale, y_scale = constants
    for n in range(len(points)):
        east = points[n, 0] - meridian
        east = radians(east - 360 * np.rint(east / 360) if abs(east) > 180 + 1e-9 else east)
        latitude = radians(points[n, 1]) if abs(points[n, 1]) <= 90 + 1e-9 else np.nan
        sine, cosine = _turned(sin(latitude), cos(latitude), series)
        x, y = east, sine
        if azimuthal:
            ahead = cosine * cos(east)
            spread = sqrt(2 / (1 + sin_centre * sine + cos_centre * ahead))
            x, y = spread * cosine * sin(east), spread * (cos_centre * sine - sin_centre * ahead)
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
            east, cosine = _angle(x, ahead), sqrt(x * x + ahead * ahead)
        longitude = meridian + degrees(east)
        if not west - 1e-9 <= longitude <= west + 360 + 1e-9:
            longitude -= 360 * np.floor((longitude - west) / 360)
        result[n, 0] = longitude
        result[n, 1] = degrees(_angle(sine, cosine) + _correction(series, sine, cosine))
