"""The entry point: points on a boundary, and their outward normals."""

from numbers import Real

import numpy as np

from fem_flow.core.arguments import MAX_POINTS, checked_count
from fem_flow.core.arrays import Floats
from fem_flow.core.errors import InputError, ShapeError
from fem_flow.core.random import Seed
from fem_flow.geometry.bodies.protocol import Body
from fem_flow.geometry.domain.domain import Domain
from fem_flow.points.boundary.rim import Rim, rim_of
from fem_flow.points.sequences import Sequence, check_method
from fem_flow.points.warps import Warp

MAX_BLUE_POINTS = 1_000_000


def sample_boundary(
    domain: Body, n: int, method: str = "uniform", rng: Seed = None, *, corner_angle: float | None = None
) -> tuple[Floats, Floats]:
    """Exactly n points (n, dim) on a domain's boundary, holes and cavities included, and their outward unit normals.

    For longitude and latitude, lengths are on the ground, and a normal's components point east and north.

    Args:
        domain: A polygon or a solid.
        n: How many points.
        method: "uniform", "sobol" or "halton" go by length or area. "blue-noise" keeps the points apart.
        rng: A seed or a `numpy.random.Generator`.
        corner_angle: For "blue-noise", in degrees. Each corner that turns by more gets a point, and these come first.
            On a solid, each crease that turns by more gets a row of points. Their normals are the mean of those round
            them.
    """
    if not isinstance(domain, Domain):
        raise InputError(f"Only a Domain has a boundary to sample, not a {type(domain).__name__}. Use Domain(shape).")
    check_method(method)
    n = checked_count("n", n, MAX_BLUE_POINTS if method == "blue-noise" else MAX_POINTS, least=0)
    if corner_angle is not None and method != "blue-noise":
        raise InputError(f'Only method="blue-noise" can keep corners, not {method!r}.')
    if corner_angle is not None and not (isinstance(corner_angle, Real) and 0 < float(corner_angle) < 180):
        raise InputError(f"corner_angle must lie between 0 and 180 degrees, not {corner_angle!r}.")
    rim, sequence = rim_of(domain), Sequence.seeded(method, rng)
    if not len(rim.facets):
        raise ShapeError("The domain covers the globe, so it has no boundary.")
    if method == "blue-noise" and n:
        from fem_flow.points.boundary.spaced import spaced

        return spaced(rim, n, corner_angle, sequence.generator())
    return _by_size(rim, n, sequence)


def normal_columns(normals: Floats) -> dict[str, Floats]:
    """As they are headed in a file."""
    return dict(zip(("nx", "ny", "nz"), np.ascontiguousarray(normals.T), strict=False))


def _by_size(rim: Rim, n: int, sequence: Sequence) -> tuple[Floats, Floats]:
    dim, simplices = rim.vertices.shape[1], rim.simplices
    points, normals, done = np.empty((n, dim)), np.empty((n, dim)), 0
    for cube in sequence.through(Warp.of(dim - 1, lambda cube: cube, "the facets"), n) if n else ():
        rows = slice(done, done := done + len(cube))
        rim.normals.take(simplices.place(cube, points[rows]), axis=0, out=normals[rows], mode="clip")
    return points, normals
