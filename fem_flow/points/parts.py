"""A domain's parts as quasi-random points see them: the large ones singly, each with its map, and the rest pooled."""

from typing import Any

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.errors import ConvergenceError, MeshingError
from fem_flow.core.memo import once_per_body
from fem_flow.geometry.domain.domain import Domain
from fem_flow.maps.base import Map
from fem_flow.points.simplices import Simplices
from fem_flow.points.warps import simplex_sampler

LEAST_SHARE = 0.02  # of the volume. An integrand varies little across a smaller part, so a map would gain little.


def large_parts(domain: Domain) -> list[Domain]:
    return [part for part in domain.parts if part.volume >= LEAST_SHARE * domain.volume]


@once_per_body
def small_parts(domain: Domain) -> tuple[Simplices, float] | None:
    """The simplices of all other parts, in the domain's inner coordinates, and their volume."""
    large = large_parts(domain)
    if len(large) == len(domain.parts):
        return None
    centres = domain.inner_frame.to_user(domain.inner_simplices.centres)
    small = np.ones(len(centres), bool)
    for part in large:
        small &= ~part.contains(centres)
    return Simplices(simplex_sampler(domain).corners[small]), sum(part.volume for part in domain.parts[len(large) :])


@once_per_body
def map_of(part: Domain) -> Map | None:
    """The map through which a connected domain integrates best, or None if none is to be had."""
    from fem_flow.maps.elastic.map import elastic_map

    if part.dim == 3 and not part.is_ball:
        return None
    twin: Any = Domain.from_arrays(part.to_arrays())  # a map of the part itself would keep it alive for ever
    try:
        return elastic_map(twin, reference="box" if part.dim == 2 else "ball")
    except (ConvergenceError, MeshingError):
        return None


def apportion(n: int, masses: Floats, offset: float) -> Ints:
    """Counts that sum to n, each within one of its share, and equal to it on average over offsets in [0, 1)."""
    ends = np.cumsum(masses)
    return np.diff(np.minimum(n * (ends / ends[-1]) + offset, n).astype(np.int64), prepend=0)
