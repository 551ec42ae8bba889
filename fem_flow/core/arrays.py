"""Array types, and the checks made on arrays at the edge of the API."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fem_flow.core.errors import InputError

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Arrays = dict[str, Any]  # each value is an array, or such a dictionary


def as_points(points: ArrayLike, dim: int) -> Floats:
    """`points` as a C-ordered (n, dim) float64 array, copied only if need be. A lone point becomes one row."""
    try:
        array = np.ascontiguousarray(points, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"Points must be numbers in an array of shape (n, {dim}): {error}") from error
    if array.shape == (dim,):
        return array[None]
    if array.ndim != 2 or array.shape[1] != dim:
        raise InputError(f"Points must have shape (n, {dim}), one point a row, not {array.shape}.")
    return array


def as_rows(points: ArrayLike, dim: int) -> tuple[Floats, tuple[int, ...]]:
    """Points of any leading shape, such as (chains, draws, dim), as `as_points` gives them, and that shape."""
    with suppress(TypeError, ValueError):  # as_points names the cause
        points = np.asarray(points, dtype=np.float64)
        if points.ndim > 2 and points.shape[-1] == dim:
            return as_points(points.reshape(-1, dim), dim), points.shape[:-1]
    rows = as_points(points, dim)
    return rows, (len(rows),)


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """A read-only view, for handing out as part of a result."""
    view = array.view()
    view.flags.writeable = False
    return view


def checked_numbers(name: str, value: ArrayLike, rank: int) -> Floats:
    """A read-only copy of a finite number, vector or matrix."""
    kind = ("a number", "a list of numbers", "a matrix of numbers")[rank]
    try:
        array = np.array(value, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be {kind}: {error}") from error
    if array.ndim != rank or not array.size:
        raise InputError(f"{name} must be {kind}, not an array of shape {array.shape}.")
    if not np.isfinite(array).all():
        raise InputError(f"{name} must be finite, but holds {array[~np.isfinite(array)][0]}.")
    return frozen(array)
