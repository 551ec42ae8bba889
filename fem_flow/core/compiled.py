"""The ways in which the package compiles a function.

A kernel serves every dimension by taking a tuple such as `axes(dim)`. A tuple's length is part of its type, so
numba compiles one version for each dimension, with the short loops unrolled.
"""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import register_jitable

from fem_flow.core.progress import report

Axes = tuple[int, ...]

COMPILING = "Compiling, on first use only"
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile to machine code that runs without the GIL, and is cached on disk where that is possible."""
    compiled: Any = numba.njit(function, nogil=True, **_OPTIONS, **options)
    with suppress(RuntimeError):  # no folder can be written, so each process compiles for itself
        compiled._cache = _Cache(function)
    return compiled


def lean_kernel(function: Callable[..., Any]) -> Any:
    """A kernel that allocates nothing, and so can skip reference counts, which are atomic and slow."""
    return kernel(function, _nrt=False)


def inline(function: Callable[..., Any]) -> Any:
    """Compile a small helper into the kernels that call it."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)


def axes(dim: int) -> Axes:
    return tuple(range(dim))


class _Cache(FunctionCache):
    """numba's cache, which here goes stale when a helper in another file changes, and survives a full disk."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        if helpers := sorted(_helper_sources(Path(function.__code__.co_filename))):
            index: Any = self._cache_file
            index._source_stamp = index._source_stamp, hashlib.sha256(b"".join(helpers)).digest()

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # all that finished code needs; numba would first import its whole compiler
        if (loaded := self._load_overload(signature, context)) is None:
            report(COMPILING)
        return loaded

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, result)


@cache
def _helper_sources(module: Path) -> set[bytes]:
    """The text of each module with compiled helpers that this one imports, directly or through such a module."""
    sources = set()
    for name in re.findall(rb"^from fem_flow\.(\w+(?:\.\w+)+) import", module.read_bytes(), re.MULTILINE):
        file = Path(__file__).parents[1].joinpath(*name.decode().split(".")).with_suffix(".py")
        if file.is_file() and re.search(
            rb"^@(inline|by_type|intrinsic|numba)", text := file.read_bytes(), re.MULTILINE
        ):
            sources |= {text, *_helper_sources(file)}
    return sources
