"""A convex body that is given by linear inequalities, in any dimension."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from fem_flow.core.arrays import Bools, Floats, as_points, checked_numbers, frozen
from fem_flow.core.errors import InputError, LimitError
from fem_flow.geometry.bodies.frame import Frame
from fem_flow.geometry.bodies.halfspaces import (
    corners,
    diameter_of,
    extreme_values,
    inscribed_ball,
    inscribed_ellipsoid,
)

MAX_CORNER_DIM = 8  # a polytope's corners, and the cost of its volume, grow exponentially with its dimension


@dataclass(frozen=True, eq=False, init=False)
class Polytope:
    """The points with A·x ≤ b, which must be a bounded set with an interior. It is a `Body`.

    Args:
        A: (faces, dim): the outward normal of each face, of any length.
        b: (faces,): the right sides.

    Attributes:
        diameter: The largest distance between two of its points.
    """

    A: Floats
    b: Floats
    inner_frame: Frame
    """Centred on the largest inscribed ball, whose diameter is the scale."""

    def __init__(self, A: ArrayLike, b: ArrayLike) -> None:
        A, b = checked_numbers("A", A, 2), checked_numbers("b", b, 1)
        if len(A) != len(b):
            raise InputError(f"A has {len(A)} rows and b has {len(b)} entries; each inequality needs one of each.")
        center, radius = inscribed_ball(A, b)
        vars(self).update(A=A, b=b, inner_frame=Frame(frozen(center), 2 * radius))

    def __reduce__(self) -> tuple:
        return Polytope, (self.A, self.b)

    @property
    def dim(self) -> int:
        return self.A.shape[1]

    @property
    def center(self) -> Floats:
        """The centre of a largest inscribed ball."""
        return self.inner_frame.origin

    @cached_property
    def faces(self) -> tuple[Floats, Floats]:
        """Unit normals and offsets, in inner coordinates."""
        lengths = np.linalg.norm(self.A, axis=1)
        real = lengths > 0
        offsets = (self.b - self.A @ self.center)[real] / (lengths[real] * self.inner_frame.scale)
        return frozen(self.A[real] / lengths[real, None]), frozen(offsets)

    @cached_property
    def inner_ellipsoid(self) -> tuple[Floats, Floats]:
        """The centre and the matrix of one inside that has about the polytope's proportions."""
        return inscribed_ellipsoid(*self.faces)

    @cached_property
    def elongation(self) -> float:
        """About the length over the width: that of `inner_ellipsoid`."""
        return float(np.linalg.cond(self.inner_ellipsoid[1]))

    @cached_property
    def bounds(self) -> Floats:
        return frozen(self.inner_frame.to_user(extreme_values(*self.faces)))

    @property
    def volume(self) -> float:
        return self._measures[0] * self.inner_frame.scale**self.dim

    @property
    def isoperimetric_ratio(self) -> float:
        """The boundary's area over the volume."""
        return self._measures[1] / (self._measures[0] * self.inner_frame.scale)

    @cached_property
    def diameter(self) -> float:
        return diameter_of(self._corners) * self.inner_frame.scale

    @cached_property
    def _measures(self) -> tuple[float, float]:
        """The inner volume and boundary area."""
        from scipy.spatial import ConvexHull

        if self.dim == 1:
            return float(np.ptp(self._corners)), 2.0
        hull = ConvexHull(self._corners)
        return float(hull.volume), float(hull.area)

    @cached_property
    def _corners(self) -> Floats:
        if self.dim > MAX_CORNER_DIM:
            raise LimitError(
                f"A polytope's volume and diameter are computed in up to {MAX_CORNER_DIM} dimensions, and this one "
                f"has {self.dim}. Walks need neither."
            )
        return corners(*self.faces)

    def contains(self, points: ArrayLike) -> Bools:
        normals, offsets = self.faces
        inner = self.inner_frame.to_inner(as_points(points, self.dim))
        slack = self.inner_frame.slack + 1e-15 * abs(inner).sum(axis=1)
        with np.errstate(invalid="ignore"):
            return (normals @ inner.T - offsets[:, None]).max(axis=0) - slack <= 0
