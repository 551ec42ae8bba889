"""Ellipsoids of revolution, and the sphere of the same area that stands in for one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fem_flow.core.arrays import Floats

TERMS = 7  # each term of a latitude series is about a thousandth of the one before, on the Earth


@dataclass(frozen=True)
class Ellipsoid:
    """An equatorial `radius` in metres, and a `flattening`."""

    radius: float
    flattening: float

    @property
    def is_the_earths(self) -> bool:
        return abs(self.radius / WGS84.radius - 1) < 0.01  # every datum's is far closer, and Venus's is 5% off

    @property
    def eccentricity(self) -> float:
        return float(np.sqrt(self.flattening * (2 - self.flattening)))

    @property
    def authalic_radius(self) -> float:
        """That of the sphere with the same area."""
        return self.radius * float(np.sqrt(self._zone(np.pi / 2)))

    def authalic(self, latitude: Floats) -> Floats:
        """The latitude on that sphere which has the same area below it, in radians."""
        return np.arcsin(np.clip(self._zone(latitude) / self._zone(np.pi / 2), -1, 1))

    def parallel_radius(self, latitude: float) -> float:
        return self.radius * np.cos(latitude) / np.sqrt(1 - (self.eccentricity * np.sin(latitude)) ** 2)

    @cached_property
    def series(self) -> Floats:
        """Rows c with β = φ + Σ cₖ sin 2kφ for the authalic latitude β, and with φ and β exchanged.

        Unlike the closed form, they keep full precision at the poles, and there is one for the inverse.
        """
        geodetic = np.linspace(0, np.pi / 2, 4 * TERMS)[1:-1]
        authalic = self.authalic(geodetic)
        harmonics = 2 * np.arange(1, TERMS + 1)
        pairs = (geodetic, authalic), (authalic, geodetic)
        return np.array([np.linalg.lstsq(np.sin(np.outer(x, harmonics)), y - x)[0] for x, y in pairs])

    def _zone(self, latitude: Floats | float) -> Floats:
        """The area between the equator and a parallel, over 2π·radius²."""
        sine, e = np.sin(latitude), self.eccentricity
        return (1 - e**2) / 2 * (sine / (1 - (e * sine) ** 2) + (np.arctanh(e * sine) / e if e else sine))


WGS84 = Ellipsoid(6_378_137.0, 1 / 298.257223563)
