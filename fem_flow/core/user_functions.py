"""Calling a function of position that the user wrote, and checking what comes back."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import InputError

Density = Callable[[Floats], ArrayLike]


def values_at(
    function: Callable[[Floats], ArrayLike],
    points: Floats,
    name: str,
    rank: int = 0,
    finite: bool = True,
    masked: float = np.nan,
) -> Floats:
    """`function(points)` as numbers (n,), vectors (n, dim) or matrices (n, dim, dim), by `rank`.

    The function gets a copy of the points, which it may change. A constant stands for the same value everywhere,
    and a masked entry for the value `masked`.
    """
    if not callable(function):
        raise InputError(f"{name} must be a function of an (n, {points.shape[1]}) array of points, not {function!r}.")
    count, dim = points.shape
    shape = (count,) + (dim,) * rank
    result = function(points.copy())
    try:
        if result is None or np.iscomplexobj(result):
            raise TypeError("it returned None" if result is None else "they are complex")
        values = np.asarray(result, dtype=np.float64)
        if isinstance(result, np.ma.MaskedArray):
            values = np.where(result.mask, masked, values)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must return real numbers: {error}.") from error
    if values.shape not in (shape, shape[1:]) and not (rank == 0 and values.shape == (count, 1)):
        raise InputError(
            f"{name} must return shape {shape} for {count:,} points, not {values.shape}. "
            "It gets one point a row: the first coordinate is points[:, 0]."
        )
    values = np.full(shape, values) if values.shape == shape[1:] else values.reshape(shape)
    if finite and not np.isfinite(values).all():
        where = tuple(np.argwhere(~np.isfinite(values))[0])
        raise InputError(
            f"{name} is {'NaN' if np.isnan(values[where]) else 'infinite'} at {points[where[0]].tolist()}."
        )
    return values


def central_differences(function: Callable[[Floats], Floats], points: Floats, step: float) -> Floats:
    """The derivative of a function, with a last axis for the direction, from one call."""
    count, dim = points.shape
    shifts = step * np.concatenate([np.eye(dim), -np.eye(dim)])[:, None]
    values = function((points + shifts).reshape(-1, dim))
    ahead, behind = values.reshape(2, dim, count, *values.shape[1:])
    return np.moveaxis((ahead - behind) / (2 * step), 0, -1)


def density_at(density: Density, points: Floats) -> Floats:
    """The (n,) values at points in the user's coordinates, refused if any is negative, NaN or infinite."""
    values = values_at(density, points, "The density", masked=0.0)
    if len(values) and values.min() < 0:
        row = values.argmin()
        raise InputError(
            f"The density is negative: {values[row]:.3g} at {points[row].tolist()}. "
            "If that is round-off, clip it with numpy.maximum(values, 0)."
        )
    return values


def require_mass(values: Floats) -> None:
    """Refuse a density whose values, at points that cover the domain, are all zero."""
    if not np.any(values):
        raise InputError(
            f"The density is zero at all {np.size(values):,} points tried. It must be positive on some of the domain; "
            "if that part is tiny, make the domain smaller, and if the values underflow, scale them up."
        )
