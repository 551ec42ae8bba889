"""Vectors for kernels, as tuples that stay in registers. In the plane the third component is zero."""

from fem_flow.core.arrays import Floats
from fem_flow.core.jit.compiled import Axes, inline

Vector = tuple[float, float, float]


@inline
def vector(axes: Axes, values: Floats) -> Vector:
    return values[0], values[1], values[2] if len(axes) == 3 else 0.0


@inline
def minus(p: Vector, q: Vector) -> Vector:
    return p[0] - q[0], p[1] - q[1], p[2] - q[2]


@inline
def moved(p: Vector, t: float, direction: Vector) -> Vector:
    return p[0] + t * direction[0], p[1] + t * direction[1], p[2] + t * direction[2]


@inline
def dot(p: Vector, q: Vector) -> float:
    return p[0] * q[0] + p[1] * q[1] + p[2] * q[2]


@inline
def cross(p: Vector, q: Vector) -> Vector:
    return p[1] * q[2] - p[2] * q[1], p[2] * q[0] - p[0] * q[2], p[0] * q[1] - p[1] * q[0]
