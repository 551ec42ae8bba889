"""The two ways in which the package compiles a function.

A kernel serves every dimension by taking a tuple such as `axes(dim)`. A tuple's length is part of its type, so
numba compiles one version for each dimension, with the short loops unrolled.
"""

from collections.abc import Callable
from typing import Any

import numba

Axes = tuple[int, ...]


def kernel(function: Callable[..., Any]) -> Any:
    """Compile to machine code that is cached on disk and runs without the GIL."""
    return numba.njit(function, cache=True, nogil=True, error_model="numpy")


def inline(function: Callable[..., Any]) -> Any:
    """Compile a small helper into the kernels that call it."""
    return numba.njit(function, forceinline=True, error_model="numpy")


def axes(dim: int) -> Axes:
    return tuple(range(dim))
