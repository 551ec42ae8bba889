"""How points of the unit cube get to a body and its density.

A route does not depend on the number of points, and takes them all from one sequence. So the first n points of a
longer sample are the sample of n. Sobol and Halton points go through maps where they can, since a map keeps the
evenness that cuts and rejection lose.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from fem_flow.core.user_functions import Density, density_at, require_mass
from fem_flow.geometry.bodies.convex import Box, Torus
from fem_flow.geometry.bodies.protocol import Body
from fem_flow.geometry.domain.domain import Domain
from fem_flow.maps.base import Map
from fem_flow.points.image_density import ImageDensity
from fem_flow.points.parts import NO_MAP, is_mapped, large_parts, map_of, small_parts
from fem_flow.points.pixels import pixel_warp
from fem_flow.points.rejection import Envelope
from fem_flow.points.sequences import Sequence
from fem_flow.points.warps import Warp, direct_warp, side_by_side, sliced_warp

MASS_POINTS = 1 << 17


class RouteWarning(UserWarning):
    """A map could not be built. The points have the right law, but are less even than they would have been."""


@dataclass(frozen=True)
class Route:
    """`warp` is asked anew for each draw, because an envelope that is `on_trial` may have risen."""

    warp: Callable[[], Warp]
    on_trial: bool = False


def route_to(
    source: Body | Map, density: Density | None, bound: float | None, tolerance: float | None, setup: Sequence
) -> Route:
    """The route for sequences of the kind `setup`, which itself serves for trial points."""
    if isinstance(density, ImageDensity):
        if not isinstance(source, Map):
            return _fixed(pixel_warp(source, density))
        bound = float(density.values.max())
    is_quasi = setup.method != "uniform"
    # A density map sees the density at quadrature points alone. A bound asks that nothing be missed.
    if is_quasi and density is not None and bound is None and _takes_density_map(source):
        try:
            return _through_density_maps(source, density, tolerance, setup)
        except NO_MAP as error:
            warnings.warn(f"Rejection takes the place of the density's map. {error}", RouteWarning, stacklevel=4)
    warp = _even_warp(source) if is_quasi and isinstance(source, Domain) else direct_warp(source)
    if density is None:
        return _fixed(warp)
    return Route(Envelope(warp, density, bound, replace(setup, method="uniform")).warp, on_trial=bound is None)


def _fixed(warp: Warp) -> Route:
    return Route(lambda: warp)


def _even_warp(domain: Domain) -> Warp:
    if not is_mapped(domain):
        return sliced_warp(domain)
    pieces = [(_onto_part(part), part.volume) for part in large_parts(domain)] + small_parts(domain)
    return side_by_side([(warp, volume / warp.acceptance) for warp, volume in pieces])


def _onto_part(part: Domain) -> Warp:
    g, failure = map_of(part)
    warp = direct_warp(g) if g else sliced_warp(part)
    if failure:
        warnings.warn(
            f"For want of a better map, points go through {warp.route}. {failure}", RouteWarning, stacklevel=2
        )
    return warp


def _takes_density_map(source: Body | Map) -> bool:
    """Whether the source gives uniform points of a region that can be meshed."""
    if isinstance(source, Map):
        return source.preserves_volume and _takes_density_map(source.domain)
    return is_mapped(source) if isinstance(source, Domain) else isinstance(source, Box | Torus) and source.dim in (2, 3)


def _through_density_maps(source: Body | Map, density: Density, tolerance: float | None, setup: Sequence) -> Route:
    """Each large part has a density map of its own, and the small parts go by rejection."""
    if not isinstance(source, Domain):
        region = source.domain if isinstance(source, Map) else source
        domain = region if isinstance(region, Domain) else _box_domain(region)
        return _fixed(_tilted(direct_warp(source), domain, density, tolerance)[0])
    if len(source.parts) == 1:
        return _fixed(_tilted(_onto_part(source), source, density, tolerance)[0])

    def has_mass(warp: Warp) -> bool:
        return any(density_at(density, points).any() for points in setup.through(warp, MASS_POINTS))

    parts = [part for part in large_parts(source) if has_mass(direct_warp(part))]
    mapped = [_tilted(_onto_part(part), part, density, tolerance) for part in parts]
    pools = [
        (Envelope(warp, density, None, replace(setup, method="uniform")), volume / warp.acceptance)
        for warp, volume in small_parts(source)
        if has_mass(warp)
    ]
    if not mapped and not pools:
        require_mass(np.zeros(MASS_POINTS))
    return Route(
        lambda: side_by_side(mapped + [(envelope.warp(), volume * envelope.height) for envelope, volume in pools]),
        on_trial=bool(pools),
    )


def _tilted(warp: Warp, domain: Domain, density: Density, tolerance: float | None) -> tuple[Warp, float]:
    """A warp onto the domain, followed by its density map, and the mass that its proposals stand for."""
    from fem_flow.maps.density.map import density_map

    g = density_map(domain, density, tolerance)
    # The map knows only the density's mean on each cell, so a few points land where it is zero.
    tilted = warp.then(g).keeping(lambda points, _: density_at(density, points) > 0)
    return tilted.named(f"{warp.route}, then the density map"), g.mass / warp.acceptance


def _box_domain(box: Body) -> Domain:
    from scipy.spatial import ConvexHull

    corners = np.array(list(product(*box.bounds.T)))
    hull = ConvexHull(np.array(list(product((0, 1), repeat=box.dim))))
    return Domain(corners[hull.vertices] if box.dim == 2 else (corners, hull.simplices))
