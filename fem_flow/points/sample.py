"""The one entry point to the samplers, and its streaming form."""

from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fem_flow.core.arguments import MAX_POINTS, METHODS, checked_count
from fem_flow.core.arrays import Floats
from fem_flow.core.errors import InputError
from fem_flow.core.progress import report
from fem_flow.core.random import Seed
from fem_flow.core.user_functions import Density
from fem_flow.geometry.bodies.protocol import Body, is_body
from fem_flow.maps.base import Map
from fem_flow.points.image_density import ImageDensity
from fem_flow.points.quasi import Batch, quasi_batches
from fem_flow.points.rejection import Envelope, until_it_stands
from fem_flow.points.sequences import Sequence
from fem_flow.points.warps import Warp, direct_warp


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
    """Exactly n points (n, dim) of a body, or of the domain of a map.

    method: "uniform" for independent points, scrambled "sobol" or "halton" for integration, "blue-noise" for even
        spacing without a pattern.
    density: a function from (n, dim) points to n values, or a 2D array of values stretched over the body's bounds
        with row 0 at the top. It need not be normalised, and may be zero in places.
    density_bound: a number that the density nowhere exceeds, if one is known. Then no peak can be missed.
    tolerance: how far "sobol" and "halton" points may be from the density, in total variation. By default it
        is that of `density_map`.
    fixed: for "blue-noise", points to hold in place. They count towards n, and come first.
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
    """The points of `sample`, in consecutive arrays. Except for blue noise, memory does not grow with n."""
    draw, _, on_trial = _prepare(body_or_map, n, method, density, rng, density_bound, tolerance, fixed)
    if on_trial:  # a chunk cannot be taken back, so a dry run settles the envelope
        until_it_stands(draw, partial(deque, maxlen=0))
    return draw()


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
    body = source.domain if isinstance(source, Map) else source
    n = checked_count("n", n, MAX_POINTS, least=0)
    _check(body, method, density, bound, tolerance, fixed)
    if isinstance(source, Map) and not source.preserves_volume and method == "blue-noise":
        raise InputError("Blue noise cannot go through a density map. Sample g.domain, and pass the density itself.")
    weight = density if density is None or callable(density) else ImageDensity(density, body.bounds)
    if isinstance(weight, ImageDensity):
        bound = float(weight.values.max())
    sequence = Sequence.seeded(method, rng)
    if method == "blue-noise":
        from fem_flow.points.blue.sampler import blue_noise

        points = blue_noise(body, n, weight, fixed, sequence.generator())
        return lambda: iter([points]), body.dim, False

    def rejecting(warp: Warp) -> Warp | Envelope:
        return warp if weight is None else Envelope(warp, weight, bound, Sequence("uniform", sequence.key).branch(0))

    batches: list[Batch]
    if n == 0:
        batches = []
    elif method == "uniform":
        batches = [(rejecting(direct_warp(source)), n)]
    else:
        batches = quasi_batches(source, n, weight, tolerance, rejecting, sequence.branch(1))

    def draw() -> Iterator[Floats]:
        done = 0
        for number, (way, count) in enumerate(batches):
            for points in sequence.branch(2 + number).through(way.warp() if isinstance(way, Envelope) else way, count):
                done += len(points)
                report("Sampling", done, n)
                yield points

    return draw, body.dim, bound is None and any(isinstance(way, Envelope) for way, _ in batches)


def _check(body: Body, method: str, density: Any, bound: Any, tolerance: Any, fixed: Any) -> None:
    if not is_body(body):
        raise InputError(
            f"Only a body or a map can be sampled, not a {type(body).__name__}. Use Domain(shape) or read_domain(file)."
        )
    if not isinstance(method, str) or method not in METHODS:
        raise InputError(f"method must be one of {', '.join(map(repr, METHODS))}, not {method!r}.")
    if fixed is not None and method != "blue-noise":
        raise InputError(f'Only method="blue-noise" can hold points fixed, not {method!r}.')
    if bound is not None and density is None:
        raise InputError("density_bound is a bound on the density, and no density was given.")
    if bound is not None and not (isinstance(bound, Real) and 0 < float(bound) < np.inf):
        raise InputError(f"density_bound must be a positive number, not {bound!r}.")
    if tolerance is not None and not (isinstance(tolerance, Real) and 0 < float(tolerance) < 1):
        raise InputError(f"tolerance must lie between 0 and 1, not {tolerance!r}.")


def _gather(points: Floats, chunks: Iterator[Floats]) -> Floats:
    done = 0
    for chunk in chunks:
        points[done : done + len(chunk)] = chunk
        done += len(chunk)
    return points
