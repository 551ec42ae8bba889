"""Sobol and Halton points through volume-preserving maps, which keep the evenness that cuts and rejection lose."""

from collections.abc import Callable
from itertools import product

import numpy as np

from fem_flow.core.errors import ConvergenceError, LimitError, MeshingError
from fem_flow.core.user_functions import Density, density_at, require_mass
from fem_flow.geometry.bodies.convex import Box, Torus
from fem_flow.geometry.bodies.protocol import Body
from fem_flow.geometry.domain.domain import Domain
from fem_flow.maps.base import Map
from fem_flow.points.parts import apportion, large_parts, map_of, small_parts
from fem_flow.points.rejection import Envelope
from fem_flow.points.sequences import Sequence
from fem_flow.points.warps import LEAST_FILL, Warp, direct_warp, rejection_warp, simplex_warp

LEAST_MAPPED = 128  # fewer points gain too little from a map to pay for building it
MASS_POINTS = 1 << 17

Batch = tuple[Warp | Envelope, int]


def quasi_batches(
    body: Body | Map,
    n: int,
    density: Density | None,
    tolerance: float | None,
    reject: Callable[[Warp], Warp | Envelope],
    setup: Sequence,
) -> list[Batch]:
    """How many points to draw in what way. `reject` is the way to the density where no map leads to it."""

    def weighted(warp: Warp, region: Body | None, count: int) -> Batch:
        if density is None:
            return warp, count
        onward = _density_map(region, density, tolerance) if count >= LEAST_MAPPED else None
        if onward is None:
            return reject(warp), count
        # The map knows only the density's mean on each cell, so a few points land where it is zero.
        return warp.then(onward).keeping(lambda points, _: density_at(density, points) > 0), count

    if not isinstance(body, Domain):
        return [weighted(direct_warp(body), body.domain if isinstance(body, Map) else body, n)]
    if n < LEAST_MAPPED:
        return [weighted(_even_warp(body, n), None, n)]

    parts, pool = large_parts(body), small_parts(body)
    pooled = [simplex_warp(pool[0], body)] if pool else []
    masses = np.array([part.volume for part in parts] + ([pool[1]] if pool else []))
    if density is not None and len(masses) > 1:
        warps = [_even_warp(part, 0) for part in parts] + pooled
        values = [
            np.concatenate([density_at(density, points) for points in setup.through(warp, MASS_POINTS)])
            for warp in warps
        ]
        require_mass(np.array(values))
        masses *= np.mean(values, axis=1)
    counts = apportion(n, masses, setup.branch(0).generator().random()).tolist()
    batches = [
        weighted(_even_warp(part, count), part, count) for part, count in zip(parts, counts, strict=False) if count
    ]
    return batches + [weighted(warp, None, counts[-1]) for warp in pooled if counts[-1]]


def _even_warp(part: Domain, count: int) -> Warp:
    if count >= LEAST_MAPPED and (g := map_of(part)):
        return direct_warp(g)
    if part.dim == 3 and (boxed := rejection_warp(part)).acceptance >= LEAST_FILL:
        return boxed
    return direct_warp(part)


def _density_map(region: Body | None, density: Density, tolerance: float | None) -> Map | None:
    """The map of a region onto itself that takes uniform points to the density, if one is to be had."""
    if isinstance(region, Box | Torus) and region.dim in (2, 3):
        region = _box_domain(region)
    if not isinstance(region, Domain):
        return None
    from fem_flow.maps.density.map import density_map

    try:
        return density_map(region, density, tolerance=tolerance)
    except (ConvergenceError, LimitError, MeshingError):
        return None


def _box_domain(box: Box | Torus) -> Domain:
    from scipy.spatial import ConvexHull

    corners = np.array(list(product(*box.bounds.T)))
    hull = ConvexHull(np.array(list(product((0, 1), repeat=box.dim))))
    return Domain(corners[hull.vertices] if box.dim == 2 else (corners, hull.simplices))
