"""A domain's parts as quasi-random points see them: the large ones singly, each with its map, and the rest pooled."""

from collections.abc import Callable
from functools import partial

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.errors import ConvergenceError, LimitError, MeshingError
from fem_flow.core.memo import once_per_body
from fem_flow.geometry.domain.domain import Domain
from fem_flow.geometry.mesh.facets import facet_sizes
from fem_flow.maps.base import Map
from fem_flow.points.simplices import Simplices
from fem_flow.points.warps import Warp, simplex_sampler, simplex_warp, sliced_warp

LEAST_SHARE = 0.02  # of the volume. An integrand varies little across a smaller part, so a map would gain little.
MOST_MAPPED_FACETS = {2: 10_000, 3: 20_000}
# Of a solid of unit volume: twice a cube's. A thinner one is slow to mesh, and slices do about as well there as a map.
MOST_MAPPED_AREA = 12.0
# The elastic map integrates some ten times as well as the source map, but its search is quick only on a small ball.
MOST_ELASTIC_FACES = 6_000
NO_MAP = (ConvergenceError, LimitError, MeshingError)


@once_per_body
def is_mapped(domain: Domain) -> bool:
    """Whether a map repays its cost."""
    vertices, facets = domain.inner_boundary
    is_thin = domain.dim == 3 and facet_sizes(vertices, facets).sum() > MOST_MAPPED_AREA
    return len(facets) <= MOST_MAPPED_FACETS[domain.dim] and not is_thin


def large_parts(domain: Domain) -> list[Domain]:
    return [part for part in domain.parts if part.volume >= LEAST_SHARE * domain.volume]


def small_parts(domain: Domain) -> list[tuple[Warp, float]]:
    """Warps onto the other parts, with their volumes. In the plane they share one."""
    small = domain.parts[len(large_parts(domain)) :]
    if not small:
        return []
    if domain.dim == 3:  # a solid is slow to mesh
        return [(sliced_warp(part), part.volume) for part in small]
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
def map_of(part: Domain) -> tuple[Map | None, str]:
    """The map through which a connected domain integrates best for its cost, and why any better one was not built."""
    from fem_flow.maps.density.source import source_map
    from fem_flow.maps.elastic.map import elastic_map

    builders: list[Callable[[Domain], Map]] = [source_map]
    if part.dim == 2:
        builders.insert(0, partial(elastic_map, reference="box"))
    elif part.is_ball and len(part.inner_boundary[1]) <= MOST_ELASTIC_FACES:
        builders.insert(0, elastic_map)
    twin, failure = Domain.from_arrays(part.to_arrays()), ""  # a map of the part itself would keep it alive for ever
    for build in builders:
        try:
            return build(twin), failure
        except NO_MAP as error:
            failure = str(error)
            if not isinstance(error, ConvergenceError):  # the next map would need the same mesh
                break
    return None, failure


def apportion(n: int, masses: Floats, offset: float) -> Ints:
    """Counts that sum to n, each within one of its share, and equal to it on average over offsets in [0, 1)."""
    ends = np.cumsum(masses)
    return np.diff(np.minimum(n * (ends / ends[-1]) + offset, n).astype(np.int64), prepend=0)
