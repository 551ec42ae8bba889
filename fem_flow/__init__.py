"""Volume-preserving maps from a convex body onto non-convex shapes, and samplers built on them."""

from importlib import import_module
from typing import Any

# Names load on first use, so that importing the package costs neither NumPy nor numba.
_HOMES = {
    "Ball": "geometry.bodies",
    "Box": "geometry.bodies",
    "Domain": "geometry.domain",
    "DomainPath": "paths.path",
    "FemFlowError": "core.errors",
    "Map": "maps.base",
    "Polytope": "geometry.bodies",
    "Torus": "geometry.bodies",
    "ball_walk": "walks.ball_walk",
    "certify": "walks.certificate",
    "lipschitz_lower_bound": "fem.eigen",
    "neumann_eigenvalue": "fem.eigen",
    "walk_until_mixed": "walks.ball_walk",
    "density_map": "maps.density",
    "elastic_map": "maps.elastic",
    "field_map": "maps.field",
    "hit_and_run": "walks.hit_and_run",
    "load_map": "maps.loading",
    "potential_map": "maps.potential",
    "read_domain": "io.read",
    "read_features": "io.read",
    "read_points": "io.read",
    "run": "pipeline",
    "sample": "points.sample",
    "solve_dirichlet": "fem.dirichlet",
    "star_map": "maps.star",
    "listening": "core.progress",
    "sample_chunks": "points.sample",
    "read_image": "io.images",
    "write_stipple": "io.stipple",
    "spectrum": "points.spectrum",
    "write_map_mesh": "io.paraview",
    "write_map_picture": "io.pictures",
    "write_points": "io.write_points",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
