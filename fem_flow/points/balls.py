"""The unit cube onto a ball, by volume, for speed in the plane and in space and for any dimension above."""

from math import factorial

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.core.jit.compiled import Axes, axes, inline, kernel
from fem_flow.geometry.bodies.convex import Ball

# Taylor's series, highest power first. Up to π/4 they are exact to round-off.
_SINE = np.array([(-1) ** k / factorial(2 * k + 1) for k in reversed(range(9))])
_COSINE = np.array([(-1) ** k / factorial(2 * k) for k in reversed(range(9))])


def by_angles(ball: Ball, cube: Floats) -> Floats:
    """`ball.from_unit_cube` in 2 or 3 dimensions, several times as fast."""
    reach = np.sqrt(cube[:, 0]) if ball.dim == 2 else np.cbrt(cube[:, 0])
    return _by_angles(axes(ball.dim), tuple(ball.center), ball.radius * reach, cube.ravel())


def by_normals(ball: Ball, cube: Floats) -> Floats:
    """The direction of a normal vector. Spherical coordinates would need an inverse beta function for each axis."""
    from scipy.special import ndtri

    normals = ndtri(cube[:, 1:].clip(min=2.0**-54))
    reach = ball.radius * cube[:, :1] ** (1 / ball.dim)
    return ball.center + normals * (reach / np.linalg.norm(normals, axis=1, keepdims=True))


@inline
def _on_circle(turn: float) -> tuple[float, float]:
    """The cosine and sine of 2π·turn, from a quarter of the angle. Calls to sin and cos would not vectorise."""
    angle, sine, cosine = (turn - 0.5) * (np.pi / 2), 0.0, 0.0
    for k in range(len(_SINE)):
        sine, cosine = sine * angle**2 + _SINE[k], cosine * angle**2 + _COSINE[k]
    sine, cosine = 2 * angle * sine * cosine, (cosine - angle * sine) * (cosine + angle * sine)
    return (sine - cosine) * (sine + cosine), -2 * sine * cosine


@kernel
def _by_angles(axes: Axes, centre: tuple[float, ...], reach: Floats, cube: Floats) -> Floats:
    dim, points = len(axes), np.empty(len(cube))
    for n in range(len(reach)):
        across = reach[n]
        if dim == 3:  # Archimedes' hat-box theorem
            share = cube[dim * n + 1]
            points[dim * n + 2] = centre[-1] + reach[n] * (2 * share - 1)
            across *= 2 * np.sqrt(share * (1 - share))
        cosine, sine = _on_circle(cube[dim * n + dim - 1])
        points[dim * n], points[dim * n + 1] = centre[0] + across * cosine, centre[1] + across * sine
    return points.reshape(-1, dim)
