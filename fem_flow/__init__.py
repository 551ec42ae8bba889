"""Volume-preserving maps from a convex body onto non-convex shapes, and samplers built on them."""

import ast
from importlib import import_module
from pathlib import Path

# Names load on first use, so that importing the package costs neither NumPy nor numba. The stub lists them.
_HOMES = {
    name.name: statement.module
    for statement in ast.parse(Path(__file__).with_suffix(".pyi").read_bytes()).body
    for name in statement.names
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
