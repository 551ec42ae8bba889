"""A stretch below which no continuous volume-preserving map onto a domain can go."""

from math import exp, sqrt

import numpy as np

from fem_flow.core.errors import InputError
from fem_flow.fem.eigen import Mode, default_mode, neumann_eigenvalue
from fem_flow.geometry.bodies.convex import Ball, Box, log_unit_ball_volume
from fem_flow.geometry.domain.domain import Domain

BANDS = 12


def lipschitz_lower_bound(domain: Domain, reference: Ball | Box | None = None) -> float:
    """A number below the Lipschitz constant of every continuous volume-preserving map from `reference` onto `domain`.

    Such a map lowers λ₁ by at most L², lowers the Cheeger constant by at most L, and stretches the diameter by at most
    L. The best map may be well above this bound.

    Args:
        domain: A connected Domain.
        reference: A Ball or a Box. By default it is the ball of the domain's volume.
    """
    if not isinstance(domain, Domain) or not isinstance(reference, Ball | Box | None):
        raise InputError("lipschitz_lower_bound takes a Domain and, if it is not to be the ball, a Box or a Ball.")
    reference = reference or Ball.of_volume(domain.dim, domain.volume)
    if reference.dim != domain.dim or not abs(reference.volume / domain.volume - 1) <= 1e-6:
        raise InputError("No map preserves volume unless the reference has the domain's dimension and volume.")
    if not (eigenvalue := neumann_eigenvalue(domain)):
        return np.inf
    vertices = domain.inner_boundary[0]
    end = vertices[np.linalg.norm(vertices - vertices[0], axis=1).argmax()]
    length = float(np.linalg.norm(vertices - end, axis=1).max()) * domain.inner_frame.scale
    necking = _cheeger_constant(reference) * domain.inner_frame.scale / _least_slope(default_mode(domain))
    return max(1.0, sqrt(neumann_eigenvalue(reference) / eigenvalue), necking, length / reference.diameter)


def _cheeger_constant(body: Ball | Box) -> float:
    """The least area of a cut over the smaller volume that it leaves. The best cut is flat, through the centre."""
    if isinstance(body, Box):
        return 2 / float(body.sides.max())
    return 2 * exp(log_unit_ball_volume(body.dim - 1) - log_unit_ball_volume(body.dim)) / body.radius


def _least_slope(mode: Mode) -> float:
    """An upper bound on the Cheeger constant: the least ∫|∇v| / ∫|v − median| among bands v of the eigenfunction."""
    mesh, quotients = mode.mesh, []
    levels = np.linspace(mode.values.min(), mode.values.max(), BANDS + 1)
    for low, high in zip(levels[:-2], levels[2:], strict=True):
        band = mode.values.clip(low, high)
        slope = mesh.volumes @ np.linalg.norm(mesh.gradient_of(band), axis=1)
        # Cell means can only understate the distance from a constant.
        means = band[mesh.cells].mean(axis=1)
        spread = mesh.volumes @ abs(means - np.quantile(means, 0.5, weights=mesh.volumes, method="inverted_cdf"))
        quotients.append(slope / spread)
    return float(min(quotients))
