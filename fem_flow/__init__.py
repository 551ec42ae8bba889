"""Volume-preserving maps from a convex body onto non-convex shapes, and samplers built on them."""

from importlib import import_module
from typing import Any

# Names load on first use, so that importing the package costs neither NumPy nor numba.
_HOMES = {
    "Ball": "geometry.bodies.convex",
    "Box": "geometry.bodies.convex",
    "ConvergenceError": "core.errors",
    "Domain": "geometry.domain.domain",
    "DomainPath": "paths.path",
    "FemFlowError": "core.errors",
    "FileError": "core.errors",
    "InputError": "core.errors",
    "LimitError": "core.errors",
    "Map": "maps.base",
    "MeshingError": "core.errors",
    "OutsideError": "core.errors",
    "Polytope": "geometry.bodies.convex",
    "ShapeError": "core.errors",
    "Torus": "geometry.bodies.convex",
    "ball_walk": "walks.ball_walk",
    "certify": "theory.certificate",
    "density_map": "maps.density.map",
    "elastic_map": "maps.elastic.map",
    "field_map": "maps.flows.field",
    "hit_and_run": "walks.hit_and_run",
    "lipschitz_lower_bound": "fem.eigen",
    "listening": "core.progress",
    "load_map": "maps.loading",
    "neumann_eigenvalue": "fem.eigen",
    "potential_map": "maps.flows.potential",
    "read_domain": "io.read.shapes",
    "read_features": "io.read.shapes",
    "read_image": "io.images",
    "read_points": "io.read.shapes",
    "run": "pipeline",
    "sample": "points.sample",
    "sample_chunks": "points.sample",
    "solve_dirichlet": "fem.dirichlet",
    "spectrum": "points.spectrum",
    "star_map": "maps.star",
    "walk_until_mixed": "walks.ball_walk",
    "write_map_mesh": "io.write.paraview",
    "write_map_picture": "io.pictures",
    "write_points": "io.write.points",
    "write_stipple": "io.write.stipple",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
