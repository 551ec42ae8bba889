"""The one conversion between the user's coordinates and the inner ones, which are near the origin and of unit size."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.geometry.mesh.mesh import Mesh

if TYPE_CHECKING:
    from fem_flow.geometry.globe.projection import Projection

ZERO = 1e-14  # round-off that would put a vertex beside an axis, across which data such as a polar angle jump
_RUN = 512  # points that are shifted as one row


@dataclass(frozen=True, eq=False)
class Frame:
    """inner = (user − origin) / scale, where coordinates on the globe first go through `projection` to metres.

    `margin` is how far, in the units of `scale`, the shape that the user gave may reach beyond a mesh of it.
    """

    origin: Floats
    scale: float
    projection: Projection | None = None
    margin: float = 0.0

    @classmethod
    def centred(cls, dim: int, scale: float = 1.0) -> Frame:
        return cls(np.zeros(dim), scale)

    @property
    def geographic(self) -> bool:
        """Whether the user's coordinates are degrees."""
        return self.projection is not None and not self.projection.chart

    @property
    def slack(self) -> float:
        """The inner distance by which a point of the body, in the user's coordinates, can land outside it."""
        return 1e-12 + (8 * float(np.spacing(abs(self.origin).max())) + self.margin) / self.scale

    def to_inner(self, points: Floats) -> Floats:
        inner = np.array(self.projection.to_plane(points) if self.projection else points, np.float64, order="C")
        self._shift(inner, np.subtract)
        inner /= self.scale
        return inner

    def to_user(self, points: Floats) -> Floats:
        plane = np.multiply(points, self.scale, order="C", dtype=np.float64)
        self._shift(plane, np.add)
        return self.projection.to_user(plane) if self.projection else plane

    def user_mesh(self, inner: Mesh) -> Mesh:
        """An inner mesh, in the user's coordinates."""
        points = inner.points * self.scale + self.origin
        points[abs(points) < ZERO * self.scale] = 0
        if self.projection is None:
            return inner.moved(points)
        return LonLatMesh(self.projection.to_user(points), inner.topology, inner, self)

    def to_arrays(self) -> dict[str, Any]:
        arrays = {"origin": self.origin, "scale": np.array(self.scale), "margin": np.array(self.margin)}
        return arrays | ({"projection": self.projection.to_arrays()} if self.projection else {})

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> Frame:
        projection = None
        if "projection" in arrays:
            from fem_flow.geometry.globe.projection import Projection  # only lon/lat needs numba

            projection = Projection.from_arrays(arrays["projection"])
        return cls(arrays["origin"], float(arrays["scale"]), projection, float(arrays["margin"]))

    @cached_property
    def _origins(self) -> Floats:
        return np.tile(self.origin, _RUN)

    def _shift(self, points: Floats, operation: np.ufunc) -> None:
        """Add or subtract the origin in place, in long rows: NumPy is slow over a last axis of 2 or 3."""
        flat = points.reshape(-1)
        whole = flat.size - flat.size % self._origins.size
        rows, rest = flat[:whole].reshape(-1, self._origins.size), flat[whole:]
        operation(rows, self._origins, out=rows)
        operation(rest, self._origins[: rest.size], out=rest)


@dataclass(frozen=True, eq=False)
class LonLatMesh(Mesh):
    """Its `points` are in degrees, or on a map that distorts areas, and its `volumes` in square metres.

    Problems on it are solved on the ground.
    """

    inner_mesh: Mesh = field(repr=False)
    inner_frame: Frame = field(repr=False)

    @cached_property
    def volumes(self) -> Floats:
        return self.inner_mesh.volumes * self.inner_frame.scale**2
