"""The user's membership test and log density, as terms of one log target that is −∞ outside the body."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numba
import numpy as np
from numba.core.ccallback import CFunc
from numba.extending import is_jitted
from numpy.typing import ArrayLike

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import InputError
from fem_flow.core.jit.compiled import lean_kernel
from fem_flow.core.jit.dispatch import POINT_FUNCTION, call_at

PointFunction = Callable[[Floats], ArrayLike]


class TargetTerm:
    """A function of (n, dim) points, or a numba-compiled one of a single point."""

    def __init__(self, function: PointFunction, is_membership: bool) -> None:
        self.name = "The membership function" if is_membership else "log_density"
        if not callable(function):
            raise InputError(f"{self.name} must be a function of points, not {function!r}.")
        self.function, self.is_membership = function, is_membership
        self.compiled: CFunc | None = None
        """Known after the first call: the function as a POINT_FUNCTION, if it is compiled for single points."""
        self._untried = is_jitted(function)

    @property
    def address(self) -> int:
        """Of the compiled function, or 0."""
        return (self.compiled and self.compiled.address) or 0

    def __call__(self, points: Floats) -> Floats:
        if self._untried:
            self._untried = False
            if _takes_one_point(self.function, points[0]):
                self.compiled = _wrapped(self.function, points.shape[1], self.is_membership)
        if self.compiled:
            values = np.empty(len(points))
            _call_on_rows(self.address, points.copy(), values)
        else:
            values = self._vectorised(points)
        if not values.max() < np.inf:
            first = np.argmin(values < np.inf)
            if self.compiled:
                self.function(points[first].copy())  # raises again what the wrapper caught
            raise InputError(
                f"{self.name} gives {values[first]} at {points[first].tolist()}. It must be finite, or -inf where the "
                "density is zero."
            )
        return values

    def _vectorised(self, points: Floats) -> Floats:
        values = np.asarray(self.function(points.copy()))
        if values.shape != (len(points),) or values.dtype.kind not in ("biu" if self.is_membership else "fiu"):
            raise InputError(
                f"{self.name} must take points of shape (n, {points.shape[1]}) and return n "
                f"{'booleans' if self.is_membership else 'numbers'}, or be compiled with numba.njit and take one "
                f"point. For n = {len(points)} it returned {values.dtype} of shape {values.shape}."
            )
        return np.where(values, 0.0, -np.inf) if self.is_membership else values.astype(np.float64)


def log_target(terms: list[TargetTerm], points: Floats) -> Floats:
    """The sum of the terms. None is shown a point that an earlier one rules out."""
    if not terms or not len(points):
        return np.zeros(len(points))
    total = terms[0](points)
    for term in terms[1:]:
        if len(rows := np.flatnonzero(total > -np.inf)):
            total[rows] += term(points[rows])
    return total


def _takes_one_point(function: PointFunction, point: Floats) -> bool:
    try:
        return np.isscalar(function(point.copy()))
    except Exception:  # it is written for many points, or it is broken and will say so when it is given them
        return False


@lru_cache(maxsize=32)
def _wrapped(function: PointFunction, dim: int, is_membership: bool) -> CFunc:
    def log_value(data: Any) -> ArrayLike:
        try:
            value = function(numba.carray(data, dim))
        except Exception:  # an exception cannot pass through a C call
            return np.nan
        return (0.0 if value else -np.inf) if is_membership else value

    return numba.cfunc(POINT_FUNCTION)(log_value)


@lean_kernel
def _call_on_rows(address: int, points: Floats, values: Floats) -> None:
    for n in range(len(points)):
        values[n] = call_at(address, points[n])
