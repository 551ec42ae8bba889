"""Starting points. They are far apart, so that chains which cannot reach each other disagree, and R-hat shows it."""

from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from fem_flow.core.arrays import Floats, as_points
from fem_flow.core.errors import InputError, OutsideError
from fem_flow.geometry.bodies.polytope import Polytope
from fem_flow.geometry.bodies.protocol import Bounded, FromCube
from fem_flow.geometry.domain.domain import Domain
from fem_flow.walks.space import Space

CANDIDATES = 32
MAX_CANDIDATES = 100_000
WAY_TO_THE_WALL = (0.5, 0.95)  # how far along a ray from a polytope's centre a candidate lies
MOST_PARTS = 32  # to choose among, unless there are more chains
COVERED_VOLUME = 0.999  # parts beyond this share get no chain of their own: it would only be trapped there


def as_start(start: ArrayLike | None) -> Floats | None:
    if start is None:
        return None
    try:
        points = np.array(start, dtype=np.float64, ndmin=2)
    except (TypeError, ValueError) as error:
        raise InputError(f"start must be a point, or one point for each chain: {error}") from error
    if not points.size or not np.isfinite(points).all():
        raise InputError("start must be a point, or one point for each chain, with finite coordinates.")
    return points


def given_starts(space: Space, start: Floats, chains: int) -> Floats:
    """The user's starts, checked, in inner coordinates."""
    points = as_points(start, space.dim)
    if len(points) not in (1, chains):
        raise InputError(f"start has {len(points)} points for {chains} chains. Give one point, or one for each chain.")
    if space.is_bounded:
        body = cast(Bounded, space.body) if space.through is None else space.through.domain
        _refuse(points, ~np.asarray(body.contains(points), bool), "lies outside the body")
    inner = space.to_inner(points)
    reason = "lies outside the body" + (" or has zero density" if space.density else "")
    _refuse(points, space.log_target(inner) == -np.inf, "has zero density" if space.is_bounded else reason)
    return np.repeat(inner, chains // len(points), axis=0)


def spread_starts(space: Space, chains: int, rng: np.random.Generator) -> Floats:
    """One start in the largest part, then each as far from the others as can be, in inner coordinates.

    No part gets a second start while another has none. With a density, the starts are where its mass is, so that
    a part counts by that and not by its size.
    """
    if space.has_several_parts and space.masses and len(space.masses.weights):
        pools = [rng.choice(space.masses.points, max(CANDIDATES, chains) * 4, p=space.masses.weights)]
    else:
        parts = _main_parts(space, max(chains, MOST_PARTS))
        pools = [pool for part in parts if len(pool := _pool(space, part, chains, rng))]
    if not pools:
        raise InputError(
            f"Found no point {'of positive density ' if space.density else ''}in the body to start from. "
            "Give one as start=."
        )
    candidates = np.concatenate(pools)
    owners = np.repeat(np.arange(len(pools)), list(map(len, pools)))
    starts: list[Floats] = []
    distances, vacant = np.full(len(candidates), np.inf), np.ones(len(candidates), bool)
    while len(starts) < min(chains, max(len(pools), CANDIDATES // 4)):
        chosen = np.where(vacant | ~vacant.any(), distances, -1).argmax()
        starts.append(candidates[chosen])
        distances = np.minimum(distances, np.linalg.norm(candidates - starts[-1], axis=1))
        vacant &= owners != owners[chosen]
    return np.concatenate([starts, np.resize(rng.permutation(candidates), (chains - len(starts), space.dim))])


def _refuse(points: Floats, faulty: np.ndarray, reason: str) -> None:
    if faulty.any():
        raise OutsideError(f"The start {points[faulty.argmax()].tolist()} {reason}. Give another.")


def _main_parts(space: Space, most: int) -> tuple[Bounded, ...]:
    if not isinstance(space.body, Domain):
        return (cast(Bounded, space.body),)  # a membership function comes with its starts
    shares = np.cumsum([part.volume for part in space.body.parts])
    return space.body.parts[: min(most, 1 + int(np.searchsorted(shares, COVERED_VOLUME * shares[-1])))]


def _pool(space: Space, part: Bounded, chains: int, rng: np.random.Generator) -> Floats:
    """Points all over a part at which the target is positive; fewer than asked for if they are hard to find."""
    wanted = count = max(CANDIDATES, chains)
    pool = np.empty((0, space.dim))
    while True:
        points = _scattered(space, part, count, rng)
        pool = np.concatenate([pool, points[space.log_target(points) > -np.inf]])
        if len(pool) >= wanted or count * max(1, space.dim // 20) >= MAX_CANDIDATES:
            return pool[:wanted]
        count *= 8


def _scattered(space: Space, part: Bounded, count: int, rng: np.random.Generator) -> Floats:
    if isinstance(part, Domain) and isinstance(space.body, Domain):
        points = _under_the_boundary(part, count, rng)
        if part is not space.body:
            points = space.frame.to_inner(part.inner_frame.to_user(points))
        return points[space.body.inner_region.contains(points)]
    if isinstance(part, Polytope):
        (normals, offsets), (centre, shape) = part.faces, part.inner_ellipsoid
        rays = rng.normal(size=(count, space.dim)) @ shape
        lengths = 1 / (rays @ normals.T / (offsets - normals @ centre)).max(axis=1)
        points = centre + (rng.uniform(*WAY_TO_THE_WALL, count) * lengths)[:, None] * rays
        return space.from_body(part.inner_frame.to_user(points)) if space.is_rounded else points
    u = rng.random((count, space.dim))
    if isinstance(part, FromCube):
        return space.from_body(part.from_unit_cube(u))
    # In many dimensions a body fills next to none of its bounds, so half of the points are drawn towards the middle.
    u = 0.5 + (u - 0.5) * np.minimum(rng.uniform(0, 2, (count, 1)), 1)
    lower, upper = np.asarray(part.bounds, dtype=np.float64)
    return space.frame.to_inner(lower + u * (upper - lower))


def _under_the_boundary(domain: Domain, count: int, rng: np.random.Generator) -> Floats:
    """Roughly uniform points, at all depths below the facets. Unlike rejection from a box, this finds a thin shape."""
    region, tries = domain.inner_region, 1024 + 16 * count
    facets = region.facets[rng.choice(len(region.facets), tries, p=region.facet_sizes / region.facet_sizes.sum())]
    depths = np.ptp(domain.inner_boundary[0]) * 2.0 ** rng.uniform(-40, 0, tries)
    points = np.einsum("ni,nia->na", rng.dirichlet(np.ones(domain.dim), tries), facets[:, :-1])
    points -= depths[:, None] * facets[:, -1]
    weights = depths * region.contains(points)
    return points[rng.choice(tries, count, p=weights / weights.sum())]
