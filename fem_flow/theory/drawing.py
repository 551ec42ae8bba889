"""A certificate on matplotlib's axes."""

from math import log
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from fem_flow.theory import mixing
from fem_flow.walks.gap.bracket import refined_bracket, span

if TYPE_CHECKING:
    from fem_flow.theory.certificate import Certificate

RADII = 12
SHORTEST = {2: 0.1, 3: 0.3}  # times the side of a cube of the volume: what a grid of so many cells resolves
CELLS = {2: 8_000, 3: 6_000}


def draw_bounds(axes: Axes, certificate: Certificate) -> Axes:
    """The bracket and bound B against the radius. The bracket is from coarse grids, and so wider than need be."""
    domain, radius, lower = certificate.domain, certificate.radius, certificate.gap_bound
    ends = (radius / 4, radius * 4)
    if domain:
        radii = np.geomspace(SHORTEST[domain.dim] * domain.inner_frame.scale, span(domain), RADII)
        radii = np.append(radii, 1.5 * radii[-1])
        brackets = [refined_bracket(domain, each, CELLS[domain.dim]) for each in radii]
        sides = np.array([(each.lower, each.upper) for each in brackets])
        axes.plot(radii, np.where(sides > 0, sides, np.nan), color="C0")
        axes.fill_between(radii, sides[:, 0], sides[:, 1], color="C0", alpha=0.3, linewidth=0, label="the bracket")
        ends = (min(radii[0], radius), max(radii[-1], radius))
    if certificate.lipschitz and certificate.diameter:
        length, seam, dim = certificate.lipschitz * certificate.diameter, certificate.seam or 0.0, certificate.dim
        radii = np.geomspace(max(ends[0], 3 * seam), ends[1], 400)
        bounds = [mixing.gap_bound(dim, log(certificate.volume), length, each, seam) for each in radii]
        axes.plot(radii, bounds, color="C1", label="bound B, from the map")
    axes.plot([radius] * 2, [lower, certificate.gap_upper_bound], "k_-", markersize=12, label="at the walk's radius")
    axes.set(xscale="log", yscale="log", xlabel="radius of a step", ylabel="spectral gap")
    axes.xaxis.set(major_locator=LogLocator(subs=(1, 3)), major_formatter="{x:g}", minor_formatter=NullFormatter())
    axes.legend()
    return axes
