"""A domain's parts as quasi-random points see them: the large ones singly, each with its map, and the rest pooled."""

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.errors import ConvergenceError, LimitError, MeshingError
from fem_flow.core.memo import once_per_body
from fem_flow.geometry.domain.domain import Domain
from fem_flow.maps.base import Map
from fem_flow.points.simplices import Simplices
from fem_flow.points.warps import Warp, is_detailed, simplex_sampler, simplex_warp

LEAST_SHARE = 0.02  # of the volume. An integrand varies little across a smaller part, so a map would gain little.
NO_MAP = (ConvergenceError, LimitError, MeshingError)


def is_mapped(domain: Domain) -> bool:
    """Whether a map repays its cost."""
    return domain.dim == 2 and not is_detailed(domain)


def large_parts(domain: Domain) -> list[Domain]:
    return [part for part in domain.parts if part.volume >= LEAST_SHARE * domain.volume]


def small_parts(domain: Domain) -> list[tuple[Warp, float]]:
    """One warp onto all the other parts, and their volume, if there are any."""
    small = domain.parts[len(large_parts(domain)) :]
    if not small:
        return []
    warp = simplex_warp(_small_simplices(domain), domain).named("a triangulation of the small parts")
    return [(warp, sum(part.volume for part in small))]


@once_per_body
def _small_simplices(domain: Domain) -> Simplices:
    centres = domain.inner_frame.to_user(domain.inner_simplices.centres)
    small = np.ones(len(centres), bool)
    for part in large_parts(domain):
        small &= ~part.contains(centres)
    return Simplices(simplex_sampler(domain).corners[small])


@once_per_body
def map_of(part: Domain) -> Map | str:
    """The map through which a connected domain integrates best for its cost, or why it could not be built."""
    from fem_flow.maps.elastic.map import elastic_map

    twin = Domain.from_arrays(part.to_arrays())  # a map of the part itself would keep it alive for ever
    try:
        return elastic_map(twin, reference="box")
    except NO_MAP as error:
        return str(error)


def apportion(n: int, masses: Floats, offset: float) -> Ints:
    """Counts that sum to n, each within one of its share, and equal to it on average over offsets in [0, 1)."""
    ends = np.cumsum(masses)
    return np.diff(np.minimum(n * (ends / ends[-1]) + offset, n).astype(np.int64), prepend=0)
