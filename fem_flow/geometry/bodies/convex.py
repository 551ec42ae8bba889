"""The ball, the box and the flat torus, in any dimension. `contains` counts the boundary, to round-off, as inside."""

from dataclasses import dataclass
from functools import cached_property
from math import exp, lgamma, log, pi

import numpy as np
from numpy.typing import ArrayLike

from fem_flow.core.arguments import checked_count
from fem_flow.core.arrays import Arrays, Bools, Floats, as_points, checked_numbers, frozen
from fem_flow.core.errors import InputError, ShapeError
from fem_flow.geometry.bodies.frame import Frame

MAX_DIM = 10_000


def log_unit_ball_volume(dim: int) -> float:
    return dim / 2 * log(pi) - lgamma(dim / 2 + 1)


@dataclass(frozen=True, eq=False, init=False)
class Ball:
    """A ball in any dimension. It is a `Body`.

    Args:
        center: A point, whose length gives the dimension.
        radius: A positive length.

    Attributes:
        diameter: Twice the radius.
    """

    center: Floats
    radius: float

    def __init__(self, center: ArrayLike, radius: float) -> None:
        vars(self).update(
            center=checked_numbers("center", center, 1), radius=float(checked_numbers("radius", radius, 0))
        )
        if not self.radius > 0:
            raise ShapeError(f"A ball's radius must be positive, not {radius!r}.")

    def __reduce__(self) -> tuple:
        return Ball, (self.center, self.radius)

    @classmethod
    def of_volume(cls, dim: int, volume: float) -> Ball:
        """The ball of a given volume about the origin.

        Args:
            dim: The dimension.
            volume: A positive number.
        """
        dim = checked_count("dim", dim, MAX_DIM)
        if not checked_numbers("volume", volume, 0) > 0:
            raise ShapeError(f"A ball's volume must be positive, not {volume!r}.")
        return cls(np.zeros(dim), volume ** (1 / dim) / exp(log_unit_ball_volume(dim) / dim))

    @property
    def dim(self) -> int:
        return len(self.center)

    @property
    def volume(self) -> float:
        return float(np.power(self.inner_frame.scale, self.dim))

    @property
    def diameter(self) -> float:
        return 2 * self.radius

    @property
    def isoperimetric_ratio(self) -> float:
        """The boundary's area over the volume."""
        return self.dim / self.radius

    @property
    def bounds(self) -> Floats:
        return np.array([self.center - self.radius, self.center + self.radius])

    @cached_property
    def inner_frame(self) -> Frame:
        return Frame(self.center, self.radius * exp(log_unit_ball_volume(self.dim) / self.dim))

    def contains(self, points: ArrayLike) -> Bools:
        inner = self.inner_frame.to_inner(as_points(points, self.dim))
        return (
            np.einsum("ij,ij->i", inner, inner) <= (self.radius / self.inner_frame.scale + self.inner_frame.slack) ** 2
        )

    def from_unit_cube(self, u: ArrayLike) -> Floats:
        """Spherical coordinates, each spaced by volume: the first gives the radius and the last the longitude.

        Args:
            u: (n, dim) points of the unit cube. Uniform ones give uniform points of the ball.
        """
        u = _cube_points(u, self.dim)
        if self.dim == 1:
            return self.center + self.radius * (2 * u - 1)
        points = np.empty_like(u)
        reach = self.radius * u[:, 0] ** (1 / self.dim)
        for axis in range(self.dim - 1, 1, -1):
            share = _share_of_height(axis, u[:, self.dim - axis])
            points[:, axis] = self.center[axis] + reach * (2 * share - 1)
            reach = 2 * reach * np.sqrt(share * (1 - share))
        longitude = 2 * pi * u[:, -1]
        points[:, 0] = self.center[0] + reach * np.cos(longitude)
        points[:, 1] = self.center[1] + reach * np.sin(longitude)
        return points

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"center": self.center, "radius": np.array(self.radius)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Ball:
        return cls(arrays["center"], float(arrays["radius"]))


@dataclass(frozen=True, eq=False, init=False)
class Box:
    """A box along the axes, in any dimension. It is a `Body`.

    Args:
        lower: The corner with the least coordinates.
        upper: The opposite corner.

    Attributes:
        center: The middle point.
        sides: The length along each axis.
        diameter: The length of the diagonal.
    """

    lower: Floats
    upper: Floats

    def __init__(self, lower: ArrayLike, upper: ArrayLike) -> None:
        vars(self).update(lower=checked_numbers("lower", lower, 1), upper=checked_numbers("upper", upper, 1))
        if len(self.lower) != len(self.upper):
            raise InputError(f"lower has {len(self.lower)} coordinates and upper {len(self.upper)}; they must agree.")
        if not (self.sides > 0).all():
            axis = self.sides.argmin()
            raise ShapeError(
                f"The box is empty: on axis {axis}, upper ({self.upper[axis]}) is not above lower ({self.lower[axis]})."
            )

    def __reduce__(self) -> tuple:
        return Box, (self.lower, self.upper)

    @property
    def dim(self) -> int:
        return len(self.lower)

    @property
    def sides(self) -> Floats:
        return self.upper - self.lower

    @property
    def center(self) -> Floats:
        return (self.lower + self.upper) / 2

    @property
    def volume(self) -> float:
        return float(self.sides.prod())

    @property
    def diameter(self) -> float:
        return float(np.linalg.norm(self.sides))

    @property
    def isoperimetric_ratio(self) -> float:
        """The boundary's area over the volume."""
        return float((2 / self.sides).sum())

    @property
    def elongation(self) -> float:
        """The longest side over the shortest."""
        return float(self.sides.max() / self.sides.min())

    @property
    def bounds(self) -> Floats:
        return np.array([self.lower, self.upper])

    @cached_property
    def inner_frame(self) -> Frame:
        return Frame(frozen(self.center), exp(np.log(self.sides).mean()))

    def contains(self, points: ArrayLike) -> Bools:
        points = as_points(points, self.dim)
        slack = 1e-12 * self.sides + 8 * np.spacing(abs(self.bounds).max(axis=0))
        inside = np.ones(len(points), bool)
        for column, low, high in zip(points.T, self.lower - slack, self.upper + slack, strict=True):
            inside &= (column >= low) & (column <= high)
        return inside

    def from_unit_cube(self, u: ArrayLike) -> Floats:
        """The points at these shares of each side.

        Args:
            u: (n, dim) points of the unit cube.
        """
        cube = _cube_points(u, self.dim)
        points = np.empty_like(cube)
        for column, shares, low, side in zip(points.T, cube.T, self.lower, self.sides, strict=True):
            np.add(side * shares, low, out=column)  # NumPy is slow over a short last axis
        return points

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"lower": self.lower, "upper": self.upper}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Box:
        return cls(arrays["lower"], arrays["upper"])


@dataclass(frozen=True, eq=False)
class Torus:
    """The cube [0, 1)^dim, with opposite faces joined. It is a `Body`.

    Args:
        dim: The dimension.
    """

    dim: int

    def __post_init__(self) -> None:
        vars(self).update(dim=checked_count("dim", self.dim, MAX_DIM))

    @property
    def volume(self) -> float:
        return 1.0

    @property
    def diameter(self) -> float:
        return self.dim**0.5 / 2

    @property
    def bounds(self) -> Floats:
        return np.array([np.zeros(self.dim), np.ones(self.dim)])

    @property
    def inner_frame(self) -> Frame:
        return Frame(np.full(self.dim, 0.5), 1.0)

    def contains(self, points: ArrayLike) -> Bools:
        return Box(*self.bounds).contains(points)

    def from_unit_cube(self, u: ArrayLike) -> Floats:
        u = _cube_points(u, self.dim)
        return np.where(u < 1, u, 0.0)


def _share_of_height(sphere_dim: int, u: Floats) -> Floats:
    """How far up a sphere of this dimension, from 0 to 1, the share u of its area lies below."""
    if sphere_dim == 2:
        return u  # Archimedes' hat-box theorem
    from scipy.special import betaincinv

    return betaincinv(sphere_dim / 2, sphere_dim / 2, u)


def _cube_points(u: ArrayLike, dim: int) -> Floats:
    points = as_points(u, dim)
    if points.size and not (points.min() >= 0 and points.max() <= 1):
        raise InputError(f"Points of the unit cube lie in [0, 1], but these run from {points.min()} to {points.max()}.")
    return points
