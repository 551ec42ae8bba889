"""What samplers, walks and maps ask of a body."""

from typing import Protocol, TypeGuard, runtime_checkable

from numpy.typing import ArrayLike

from fem_flow.core.arrays import Bools, Floats
from fem_flow.geometry.bodies.frame import Frame


@runtime_checkable
class Bounded(Protocol):
    """Enough to walk in. A user's own class may be one."""

    @property
    def dim(self) -> int: ...

    @property
    def bounds(self) -> Floats:
        """(2, dim): the lower and the upper corner of a box round the body."""

    def contains(self, points: ArrayLike) -> Bools:
        """For each point, whether it is in the body.

        Args:
            points: (n, dim).
        """


@runtime_checkable
class _Framed(Protocol):
    @property
    def inner_frame(self) -> Frame: ...

    def contains(self, points: ArrayLike) -> Bools: ...


class Body(Bounded, _Framed, Protocol):
    """A Domain, Ball, Box, Polytope or Torus, or the image of one under a map.

    Attributes:
        dim: The dimension.
        volume: The volume, which is the area in the plane.
        bounds: (2, dim): the lower and the upper corner of a box round it.
    """

    @property
    def volume(self) -> float: ...


@runtime_checkable
class FromCube(Protocol):
    """A body with a volume-preserving map from the unit cube, in closed form."""

    def from_unit_cube(self, u: ArrayLike) -> Floats: ...


def is_body(candidate: object) -> TypeGuard[Body]:
    """Unlike `isinstance` on all the members, it does not compute a volume or bounds, which may be dear."""
    return isinstance(candidate, _Framed)


def is_geographic(body: object) -> bool:
    return is_body(body) and body.inner_frame.geographic
