"""The one entry point to the samplers, and its streaming form."""

from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from fem_flow.core.arguments import MAX_POINTS, checked_count
from fem_flow.core.arrays import Floats
from fem_flow.core.errors import InputError
from fem_flow.core.progress import report
from fem_flow.core.random import Seed
from fem_flow.core.user_functions import Density
from fem_flow.geometry.bodies.protocol import Body, is_body
from fem_flow.maps.base import Map
from fem_flow.points.image_density import ImageDensity
from fem_flow.points.rejection import until_it_stands
from fem_flow.points.routes import route_to
from fem_flow.points.sequences import Sequence, check_method


def sample(
    body_or_map: Body | Map,
    n: int,
    method: str = "uniform",
    density: Density | ArrayLike | None = None,
    rng: Seed = None,
    *,
    density_bound: float | None = None,
    tolerance: float | None = None,
    fixed: ArrayLike | None = None,
) -> Floats:
    """Exactly n points (n, dim) of a body.

    For one seed, the first n of a longer "sobol" or "halton" sample are the sample of n.

    Args:
        body_or_map: A body, or a map, whose domain is then sampled through it.
        n: How many points.
        method: "uniform" for independent points, scrambled "sobol" or "halton" for integration and surveys, or
            "blue-noise" for even spacing without a pattern.
        density: A function from (n, dim) points to n values, the result of `read_density`, or a 2D array of values
            stretched over the body's bounds with row 0 at the top. It need not be normalised, and may be zero or masked
            in places.
        rng: A seed or a `numpy.random.Generator`.
        density_bound: A number that the density nowhere exceeds, if one is known. Then no peak can be missed.
        tolerance: How far "sobol" and "halton" points may be from the density, in total variation. By default it is
            that of `density_map`.
        fixed: For "blue-noise", points to hold in place. They count towards n, and come first.
    """
    draw, dim, _ = _prepare(body_or_map, n, method, density, rng, density_bound, tolerance, fixed)
    return until_it_stands(draw, partial(_gather, np.empty((n, dim))))


def sample_chunks(
    body_or_map: Body | Map,
    n: int,
    method: str = "uniform",
    density: Density | ArrayLike | None = None,
    rng: Seed = None,
    *,
    density_bound: float | None = None,
    tolerance: float | None = None,
    fixed: ArrayLike | None = None,
) -> Iterator[Floats]:
    """The points of `sample`, in consecutive arrays. Except for blue noise, memory does not grow with n.

    Args:
        body_or_map: As for `sample`.
        n: As for `sample`.
        method: As for `sample`.
        density: As for `sample`.
        rng: As for `sample`.
        density_bound: As for `sample`.
        tolerance: As for `sample`.
        fixed: As for `sample`.
    """
    draw, _, on_trial = _prepare(body_or_map, n, method, density, rng, density_bound, tolerance, fixed)
    if on_trial:  # a chunk cannot be taken back, so a dry run settles the envelope
        until_it_stands(draw, partial(deque, maxlen=0))
    return draw()


def sample_route(
    body_or_map: Body | Map,
    method: str = "uniform",
    density: Density | ArrayLike | None = None,
    *,
    density_bound: float | None = None,
    tolerance: float | None = None,
) -> str:
    """In a few words, how `sample` gets its points with these arguments, for any n. It builds the maps on the way.

    Args:
        body_or_map: As for `sample`.
        method: As for `sample`.
        density: As for `sample`.
        density_bound: As for `sample`.
        tolerance: As for `sample`.
    """
    _, weight = _checked(body_or_map, method, density, density_bound, tolerance, None)
    if method == "blue-noise":
        return "the kernel density model"
    return route_to(body_or_map, weight, density_bound, tolerance, Sequence.seeded(method, 0)).warp().route


def _prepare(
    source: Body | Map,
    n: int,
    method: str,
    density: Density | ArrayLike | None,
    rng: Seed,
    bound: float | None,
    tolerance: float | None,
    fixed: ArrayLike | None,
) -> tuple[Callable[[], Iterator[Floats]], int, bool]:
    """A call that yields the same chunks each time, their dimension, and whether an envelope may yet void them."""
    n = checked_count("n", n, MAX_POINTS, least=0)
    body, weight = _checked(source, method, density, bound, tolerance, fixed)
    sequence = Sequence.seeded(method, rng)
    if method == "blue-noise":
        from fem_flow.points.blue.sampler import blue_noise

        points = blue_noise(body, n, weight, bound, fixed, sequence.generator())
        return lambda: iter([points]), body.dim, False
    if n == 0:
        return lambda: iter([]), body.dim, False
    route = route_to(source, weight, bound, tolerance, sequence.branch(0))

    def draw() -> Iterator[Floats]:
        done = 0
        for points in sequence.branch(2).through(route.warp(), n):
            done += len(points)
            report("Sampling", done, n)
            yield points

    return draw, body.dim, route.on_trial


def _checked(
    source: Body | Map,
    method: str,
    density: Density | ArrayLike | None,
    bound: float | None,
    tolerance: float | None,
    fixed: ArrayLike | None,
) -> tuple[Body, Density | None]:
    """The body that the points will lie in, and the density as a function."""
    body = source.domain if isinstance(source, Map) else source
    if not is_body(body):
        raise InputError(
            f"Only a body or a map can be sampled, not a {type(body).__name__}. Use Domain(shape) or read_domain(file)."
        )
    check_method(method)
    if fixed is not None and method != "blue-noise":
        raise InputError(f'Only method="blue-noise" can hold points fixed, not {method!r}.')
    if bound is not None and density is None:
        raise InputError("density_bound is a bound on the density, and no density was given.")
    if bound is not None and not (isinstance(bound, Real) and 0 < float(bound) < np.inf):
        raise InputError(f"density_bound must be a positive number, not {bound!r}.")
    if tolerance is not None and not (isinstance(tolerance, Real) and 0 < float(tolerance) < 1):
        raise InputError(f"tolerance must lie between 0 and 1, not {tolerance!r}.")
    if isinstance(source, Map) and not source.preserves_volume and method == "blue-noise":
        raise InputError("Blue noise cannot go through a density map. Sample g.domain, and pass the density itself.")
    return body, density if density is None or callable(density) else ImageDensity(density, body.bounds)


def _gather(points: Floats, chunks: Iterator[Floats]) -> Floats:
    done = 0
    for chunk in chunks:
        points[done : done + len(chunk)] = chunk
        done += len(chunk)
    return points
