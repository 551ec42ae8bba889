"""The ways in which the package compiles a function.

A kernel serves every dimension by taking a tuple such as `axes(dim)`. A tuple's length is part of its type, so
numba compiles one version for each dimension, with the short loops unrolled.
"""

import shutil
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core import event
from numba.extending import register_jitable

from fem_flow.core.jit.fingerprint import fingerprint
from fem_flow.core.progress import announce

Axes = tuple[int, ...]

COMPILING = "Compiling, on first use only"
LEAST_FREE_BYTES = 2**26  # more than all the kernels take: numba raises from the call if it cannot save one
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile to machine code that runs without the GIL, and is cached on disk where that is possible.

    numba files a kernel under its name, and watches only the kernel's own module. So the name gains a fingerprint of
    all the source that the module can reach, and code that was compiled from other source is never found.
    """
    function.__qualname__ += f"_{fingerprint(function.__module__)}"
    with suppress(RuntimeError):  # no folder can be written, so each process compiles for itself
        cached: Any = numba.njit(function, nogil=True, cache=True, **_OPTIONS, **options)
        if shutil.disk_usage(cached.stats.cache_path).free > LEAST_FREE_BYTES:
            return cached
    return numba.njit(function, nogil=True, **_OPTIONS, **options)


def lean_kernel(function: Callable[..., Any], **options: Any) -> Any:
    """A kernel that allocates nothing, and so can skip reference counts, which are atomic and slow."""
    return kernel(function, _nrt=False, **options)


def inline(function: Callable[..., Any]) -> Any:
    """Compile a small helper into the kernels that call it."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)


def axes(dim: int) -> Axes:
    return tuple(range(dim))


class _CompileNotice(event.Listener):
    def on_start(self, started: event.Event) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("fem_flow."):  # and not a function of the user's
            announce(COMPILING)

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
