"""The kernel density model as Fattal's supplement analyses it: a constant target ρ on the torus [0, 1)^dim.

The points approximate the target by A(x) = Σ Φ(x − xⱼ), where Φ(r) is exp(−r²/s²) scaled to unit mass. Lengths are
measured in mean spacings, n^(−1/dim), so that ρ = 1 and no parameter depends on n.
Sums are in single precision, and E is right to about 1e-4 for each point.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fem_flow.core.arrays import Bools, Floats, Ints, frozen
from fem_flow.core.errors import InputError
from fem_flow.core.jit.compiled import Axes, axes, kernel
from fem_flow.core.random import Seed, generator
from fem_flow.core.threads import in_chunks
from fem_flow.points.blue.curve import along_curve
from fem_flow.points.blue.field import NO_CORE, TABLE_SIZE, Core, field_at, probe
from fem_flow.points.blue.neighbours import GROUP, BoxTree, Neighbours, new_sites
from fem_flow.points.torus_points import torus_points, wrapped

WIDTH = 0.7
MAX_WIDTH = 4.0
REACH = 5.5  # kernels further apart overlap by less than 3e-7


class Step(NamedTuple):
    points: Floats
    acceptance: float


def energy(points: ArrayLike, width: float = WIDTH) -> float:
    """E = ∫ (A − ρ)², the supplement's (1), for a constant target ρ and the sum A of the points' kernels.

    Args:
        points: (n, dim), in the torus [0, 1)^dim.
        width: The kernels' width s, in mean spacings.
    """
    field = _field(torus_points(points), width)
    return float((field[:, -1] - 1).sum())


def gradient(points: ArrayLike, width: float = WIDTH) -> Floats:
    """(n, dim): the gradient of E in each point, per mean spacing. The supplement's (5).

    Args:
        points: (n, dim), in the torus [0, 1)^dim.
        width: The kernels' width s, in mean spacings.
    """
    return 2 * _field(torus_points(points), width)[:, :-1]


def langevin_step(
    points: ArrayLike, temperature: float, step: float, width: float = WIDTH, metropolis: bool = False, rng: Seed = None
) -> Step:
    """One sweep of x ← x − step·∇E + √(2·step·T)·ξ, which is the supplement's (2) with Δt = 2·step·T.

    It gives the new `points`, and the share of the moves that were made, `acceptance`.

    Args:
        points: (n, dim), in the torus [0, 1)^dim.
        temperature: T. As the step shrinks, the sweeps sample exp(−E/T).
        step: Its size. With all points moving at once, it is stable below about 1.3·width².
        width: The kernels' width s, in mean spacings.
        metropolis: Whether the points move in turn, and each move may be refused. That samples exp(−E/T) at any step.
        rng: A seed or a `numpy.random.Generator`.
    """
    points, rng = torus_points(points), generator(rng)
    if not (0 <= temperature < np.inf and 0 < step < np.inf):
        raise InputError(f"The step must be positive and the temperature not negative, not {step} and {temperature}.")
    if metropolis and temperature == 0:
        raise InputError("The Metropolis–Hastings test needs a temperature above 0.")
    n, dim = points.shape
    spacing, noise = n ** (-1 / dim), np.sqrt(2 * step * temperature) * rng.standard_normal(points.shape)
    if not metropolis:
        return Step(frozen(wrapped(points + spacing * (noise - step * gradient(points, width)))), 1.0)
    sites, ranks = _sites(points, width)
    # No move may be longer than a kernel's width, so the lists hold for the whole sweep.
    near = BoxTree(sites, REACH + 2, periodic=True).neighbours(slice(0, n))
    thresholds, accepted = temperature * rng.standard_exponential(n), np.zeros(n, bool)
    _sweep(axes(dim), sites, near, NO_CORE, ranks, noise, thresholds, step, spacing, accepted)
    return Step(frozen(wrapped(sites[ranks, :dim])), float(accepted.mean()))


def _sites(points: Floats, width: float) -> tuple[Floats, Ints]:
    """The kernels along the curve, with masses that sum to 1, and where each point's stands."""
    if not 0 < width <= MAX_WIDTH:
        raise InputError(f"The width is in mean spacings, above 0 and at most {MAX_WIDTH:g}, not {width!r}.")
    (n, dim), order = points.shape, along_curve(points)
    ranks = np.empty(n, np.int64)
    ranks[order] = np.arange(n)
    return new_sites(points.take(order, axis=0), n ** (-1 / dim), width, 1 / n), ranks


def _field(points: Floats, width: float) -> Floats:
    sites, ranks = _sites(points, width)
    tree = BoxTree(sites, REACH, periodic=True)
    field = np.concatenate(in_chunks(lambda rows: field_at(sites, tree.neighbours(rows)), len(sites)))
    field[:, :-1] *= len(points) ** (-1 / points.shape[1])
    return field.take(ranks, axis=0)


@kernel
def _sweep(
    axes: Axes,
    sites: Floats,
    near: Neighbours,
    core: Core,
    ranks: Ints,
    noise: Floats,
    thresholds: Floats,
    step: float,
    spacing: float,
    accepted: Bools,
) -> None:
    """In the caller's order, since an order that depended on the positions would bias the chain."""
    dim, table = len(axes), np.zeros(TABLE_SIZE, np.float32)
    ends, fields = np.empty((2, dim + 2)), np.empty((2, dim + 1))
    for n, site in enumerate(ranks):
        for a in range(dim + 2):
            ends[0, a] = ends[1, a] = sites[site, a]
        sites[site, dim + 1] = 0  # a point exerts no force on itself
        for end in range(2):
            probe(axes, sites, near, core, site // GROUP, ends[end : end + 1], table, fields[end : end + 1])
            for a in range(0 if end else dim):
                ends[1, a] += spacing * (noise[n, a] - 2 * step * spacing * fields[0, a])
        cost, length = 2 * (fields[1, dim] - fields[0, dim]), 0.0  # −T times the logarithm of Hastings' ratio
        for a in range(dim):
            noise_back = 2 * step * spacing * (fields[0, a] + fields[1, a]) - noise[n, a]
            cost += (noise_back**2 - noise[n, a] ** 2) / (4 * step)
            length += (ends[1, a] - ends[0, a]) ** 2
        accepted[n] = cost < thresholds[n] and length <= 2 * ends[0, dim]
        for a in range(dim + 2):
            sites[site, a] = ends[int(accepted[n]), a]
