"""BALLWALK: step to a uniform point of a ball around the current one, or stay put if it is outside the body."""

from math import ceil

from numpy.typing import ArrayLike

from fem_flow.core.arguments import checked_count, checked_flag, checked_positive
from fem_flow.core.errors import InputError
from fem_flow.core.random import Seed
from fem_flow.geometry.domain.domain import Domain
from fem_flow.maps.base import Map
from fem_flow.walks.chains import Chains
from fem_flow.walks.diagnostics import MIN_ESS
from fem_flow.walks.engine.callbacks import PointFunction
from fem_flow.walks.engine.moves import BallStep
from fem_flow.walks.gap.bracket import best_radius
from fem_flow.walks.gap.length import Pace
from fem_flow.walks.space import Walkable
from fem_flow.walks.tuning import LEAST_STEPS, tuned_radius
from fem_flow.walks.verdict import enough_ess
from fem_flow.walks.walk import MAX_STEPS, Walk

NAME = "ball walk"
BUDGET = 20_000_000  # steps of all chains together
PROVED_BUDGET = 1_000_000_000  # about ten seconds, which are spent only if they are known to be enough
WANTED_WORTH = 0.9  # of each draw, in independent ones, where that is cheap
CHEAP_THINNING = 100


def ball_walk(
    body: Walkable,
    draws: int,
    chains: int = 4,
    radius: float | None = None,
    thin: int = 1,
    start: ArrayLike | None = None,
    log_density: PointFunction | None = None,
    through: Map | None = None,
    rng: Seed = None,
    *,
    lazy: bool = False,
    warmup: int | None = None,
) -> Chains:
    """Sample a body with the ball walk. A rejected proposal counts as a step.

    Args:
        body: A Domain, Ball, Box or Polytope, an object with `dim`, `contains` and `bounds`, or a membership function.
        draws: How many positions of each chain to keep.
        chains: How many independent chains to run.
        radius: Of a step, in metres on a lon/lat domain. By default it is tuned in the warm-up, and then frozen.
        thin: The steps from one draw to the next.
        start: A point, or one for each chain. By default the chains start far apart.
        log_density: The log of the density to sample, up to a constant. Like a membership function, it takes
            (n, dim) points in the user's coordinates, or is compiled with `numba.njit` and takes one point.
        through: A volume-preserving map onto the body. The walk moves in its reference, and the draws are mapped.
        rng: A seed or a `numpy.random.Generator`.
        lazy: Whether to stay put at half of the steps, as Theorem 1 assumes.
        warmup: The steps to discard. By default a tenth as many as follow, and at least enough to tune the radius;
            none if both `start` and `radius` are given.
    """
    walk = Walk(body, chains, start, log_density, through, rng)
    warmup = walk.plan(draws, thin, warmup, skip_warmup=start is not None and radius is not None)
    move, radius = _warm_up(walk, radius, checked_flag("lazy", lazy), warmup, long_steps=False)
    return walk.keep(move, draws, thin, NAME, radius)


def walk_until_mixed(
    body: Walkable,
    draws: int = 1000,
    chains: int = 4,
    radius: float | None = None,
    start: ArrayLike | None = None,
    log_density: PointFunction | None = None,
    through: Map | None = None,
    rng: Seed = None,
    *,
    budget: int | None = None,
    lazy: bool = False,
) -> Chains:
    """Run the ball walk for as long as it takes to mix, if its budget of steps allows.

    For uniform draws in a Domain, the warm-up and the thinning follow from a proved bound on the spectral gap.
    Otherwise the thinning is raised, round by round, until the tests of `Chains.converged` pass; the result holds the
    last round, with the earlier ones as its warm-up. The result's `converged` and `verdict` say how it ended.

    Args:
        body: As for `ball_walk`.
        draws: As for `ball_walk`.
        chains: As for `ball_walk`.
        radius: Of a step. By default it is the one with the best spectral gap in a Domain, and is tuned elsewhere.
        start: As for `ball_walk`.
        log_density: As for `ball_walk`.
        through: As for `ball_walk`.
        rng: A seed or a `numpy.random.Generator`.
        budget: The most steps of all chains together. By default it is 20 million, or a billion where a proof says that
            they are enough.
        lazy: Whether to stay put at half of the steps.
    """
    walk, lazy = Walk(body, chains, start, log_density, through, rng), checked_flag("lazy", lazy)
    warmup = walk.plan(draws, 1, None, skip_warmup=False)
    if budget is not None:
        checked_count("budget", budget, MAX_STEPS, least=chains * (warmup + draws))
    if isinstance(body, Domain) and log_density is None and through is None:
        radius = best_radius(body) if radius is None else checked_positive("radius", radius)
        warmup, thin = _proved_length(Pace.of(body, radius, lazy), chains, draws, budget)
        move, radius = _warm_up(walk, radius, lazy, warmup, long_steps=True)
        return walk.keep(move, draws, thin, NAME, radius)
    if chains < 2 or chains * checked_count("draws", draws, MAX_STEPS, least=100) < 2 * MIN_ESS:
        raise InputError(f"The diagnostics need at least 2 chains, and {2 * MIN_ESS} draws among them.")
    steps = max((budget or BUDGET) // chains, warmup + draws)
    move, radius = _warm_up(walk, radius, lazy, warmup, long_steps=True)
    thin = min(8, (steps - walk.steps) // draws)
    while not (result := walk.keep(move, draws, thin, NAME, radius)).converged:
        affordable = (steps - walk.steps) // draws
        if affordable < thin:
            break
        # Aim at draws that are nearly independent, and spend what is left if no longer round could follow.
        thin *= min(max(ceil(0.5 * chains * draws / max(result.ess.min(), 1)), 2), 16)
        thin = thin if 3 * thin <= affordable else affordable
    return result


def _proved_length(pace: Pace, chains: int, draws: int, budget: int | None) -> tuple[int, int]:
    """The warm-up and the thinning: enough to mix, and more for nearly independent draws if that is cheap."""
    total = chains * draws
    least, affordable = pace.thinning_for(enough_ess(total) / total), (budget or PROVED_BUDGET) // chains
    cheap = min(max(BUDGET // chains, CHEAP_THINNING * draws), affordable)
    if pace.settling + draws * least > affordable:
        return cheap // 10, max((cheap - cheap // 10) // draws, 1)
    thin = max(least, min(pace.thinning_for(WANTED_WORTH), (cheap - pace.settling) // draws))
    return int(pace.settling), int(thin)


def _warm_up(walk: Walk, radius: float | None, lazy: bool, steps: int, long_steps: bool) -> tuple[BallStep, float]:
    """The move to walk on with, and its radius in the user's units."""
    scale = walk.space.frame.scale
    if radius is not None:
        radius = checked_positive("radius", radius)
    elif steps < LEAST_STEPS:
        raise InputError(
            f"Tuning the radius needs a warmup of at least {LEAST_STEPS} steps. Raise it, or give radius=."
        )
    else:
        radius = tuned_radius(walk, steps, long_steps) * scale
    move = BallStep(lazy, float(radius / scale))
    walk.skip(move, steps - walk.steps)
    return move, float(radius)
