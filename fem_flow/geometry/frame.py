"""The one conversion between the user's coordinates and the inner ones, which are near the origin and of unit size."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fem_flow.core.arrays import Floats


@dataclass(frozen=True, eq=False)
class Frame:
    """inner = (user − origin) / scale."""

    origin: Floats
    scale: float

    @classmethod
    def centred(cls, dim: int, scale: float = 1.0) -> Frame:
        return cls(np.zeros(dim), scale)

    @property
    def slack(self) -> float:
        """The inner distance within which round-off in the user's coordinates can move a point."""
        return 1e-12 + 8 * float(np.spacing(abs(self.origin).max())) / self.scale

    def to_inner(self, points: Floats) -> Floats:
        return (points - self.origin) / self.scale

    def to_user(self, points: Floats) -> Floats:
        return points * self.scale + self.origin

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"origin": self.origin, "scale": np.array(self.scale)}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Frame:
        return cls(arrays["origin"], float(arrays["scale"]))
