"""Point sets on the torus [0, 1)^dim, in the plane or in space."""

import numpy as np
from numpy.typing import ArrayLike

from fem_flow.core.arrays import Floats, as_points
from fem_flow.core.errors import InputError


def torus_points(points: ArrayLike) -> Floats:
    """A user's points, checked and wrapped."""
    return wrapped(plane_or_space_points(points))


def plane_or_space_points(points: ArrayLike) -> Floats:
    try:
        shape = np.shape(points)
    except ValueError as error:
        raise InputError(f"Points must be numbers in an array of shape (n, 2) or (n, 3): {error}") from error
    if len(shape) != 2 or shape[1] not in (2, 3) or not shape[0]:
        raise InputError(f"Points must have shape (n, 2) or (n, 3), with n at least 1, not {shape}.")
    array = as_points(points, shape[1])
    if not np.isfinite(array).all():
        raise InputError(f"Points must be finite, but row {np.argwhere(~np.isfinite(array))[0, 0]} is not.")
    return array


def wrapped(points: Floats) -> Floats:
    inside = points - np.floor(points)
    inside[inside == 1] = 0  # where a tiny negative number was rounded up
    return inside
