"""Hit-and-run: pick a uniform direction, then a uniform point of the chord through the current one."""

from numpy.typing import ArrayLike

from fem_flow.core.arguments import checked_flag
from fem_flow.core.errors import InputError
from fem_flow.core.random import Seed
from fem_flow.geometry.bodies.protocol import Bounded
from fem_flow.geometry.domain.domain import Domain
from fem_flow.maps.base import Map
from fem_flow.walks.chains import Chains
from fem_flow.walks.engine.callbacks import PointFunction
from fem_flow.walks.engine.moves import ChordStep, LineStep
from fem_flow.walks.walk import Walk


def hit_and_run(
    body: Bounded,
    draws: int,
    chains: int = 4,
    thin: int = 1,
    start: ArrayLike | None = None,
    log_density: PointFunction | None = None,
    through: Map | None = None,
    rng: Seed = None,
    *,
    lazy: bool = False,
    warmup: int | None = None,
    whole_line: bool | None = None,
    rounding: bool = True,
) -> Chains:
    """Sample a body with hit-and-run, which has nothing to tune.

    Args:
        body: A Domain, Ball, Box or Polytope, or an object with `dim`, `contains` and `bounds`. In the last, the chord
            is that of the bounds, and a point of it outside the body is rejected.
        draws: As for `ball_walk`.
        chains: As for `ball_walk`.
        thin: As for `ball_walk`.
        start: As for `ball_walk`.
        log_density: As for `ball_walk`.
        through: As for `ball_walk`.
        rng: A seed or a `numpy.random.Generator`.
        lazy: Whether to stay put at half of the steps.
        warmup: The steps to discard. By default a tenth as many as follow, and none if `start` is given.
        whole_line: Whether a step in a Domain may land on any piece of the line that is inside, and not only on the
            connected chord. By default it may if the domain has several parts, for no chord leaves its part.
        rounding: Whether to walk in an affine image of a Box or a long Polytope that is about as wide as it is long.
            The draws are mapped back, and have the same law.
    """
    if callable(body) and not isinstance(body, Bounded | Map):
        raise InputError("hit_and_run needs chords, which a membership function does not give. Use ball_walk.")
    walk = Walk(
        body, chains, start, log_density, through, rng, needs_chords=True, rounding=checked_flag("rounding", rounding)
    )
    warmup = walk.plan(draws, thin, warmup, skip_warmup=start is not None)
    across = walk.space.has_several_parts if whole_line is None else checked_flag("whole_line", whole_line)
    move = (LineStep if across and isinstance(walk.space.body, Domain) else ChordStep)(checked_flag("lazy", lazy))
    walk.skip(move, warmup)
    return walk.keep(move, draws, thin, "hit-and-run")
