"""The ball walk's radius, chosen in the warm-up and then frozen.

No one acceptance rate is best: about 0.5 suits a disc, 0.14 a cube in many dimensions and 0.05 a long thin shape. So
the rate only finds the scale, and the radius is then the one with the largest mean squared jump.
"""

from math import exp, sqrt

from fem_flow.geometry.domain.domain import Domain
from fem_flow.walks.engine.moves import BallStep
from fem_flow.walks.gap.bracket import best_radius, landing_chance
from fem_flow.walks.walk import Walk

LEAST_STEPS = 50
ROUNDS, ACCEPTANCE = 20, 0.35
RUNGS, RUNG_RATIO = 12, sqrt(2)
MOVES_PER_RUNG = 0.006  # as a share of the warm-up's steps
LEAST_ACCEPTANCE = 0.02
LEAST_HITS = 1e-4  # the share of proposals that must land in some part, for hopping between parts to be of use
LEAST_HOPPING_ACCEPTANCE = 0.005


def tuned_radius(walk: Walk, steps: int, long_steps: bool) -> float:
    """An inner radius, found in at most `steps` steps.

    A domain of several parts, or any with `long_steps`, takes the radius with the best gap for uniform draws, unless
    next to no such step is accepted.
    """
    body, long = walk.space.body, None
    if isinstance(body, Domain) and (long_steps or len(body.parts) > 1):
        radius = best_radius(body)
        long = radius / body.inner_frame.scale if landing_chance(body, radius) >= LEAST_HITS else None
    if long and not walk.space.density:
        return long
    trial = steps // 8 if long else 0
    local = _farthest_jumping(walk, _scale(walk, max(steps // 120, 1)), steps - trial)
    # The trial comes last, for a chain that has yet to climb to the density's bulk accepts long steps too.
    if long and walk.skip(BallStep(False, long), trial)[0] >= LEAST_HOPPING_ACCEPTANCE * trial * walk.chains:
        return long
    return local


def _scale(walk: Walk, steps: int) -> float:
    radius = 1 / sqrt(walk.space.dim)
    for _ in range(ROUNDS):
        acceptance = walk.skip(BallStep(False, radius), steps)[0] / (steps * walk.chains)
        radius *= 1 / 8 if acceptance < 0.005 else 8 if acceptance > 0.97 else exp(2 * (acceptance - ACCEPTANCE))
    return radius


def _farthest_jumping(walk: Walk, radius: float, budget: int) -> float:
    """Climb past any dip, for a step that clears a gap can beat all shorter ones.

    A rung is judged by its moves, so the fewer proposals the last one accepted, the more steps it gets.
    """
    best, best_score, acceptance = radius, 0.0, 1.0
    for rung in range(-1, RUNGS - 1):
        steps = min(max(int(MOVES_PER_RUNG * budget / acceptance), budget // 40, 1), budget - walk.steps)
        trial = radius * RUNG_RATIO**rung
        moves, jumps = walk.skip(BallStep(False, trial), steps)
        if not moves:
            break
        score = jumps / steps * (1 - 1 / sqrt(moves))  # less its standard error, or a few lucky jumps would win
        if (acceptance := moves / (steps * walk.chains)) < LEAST_ACCEPTANCE:
            break
        if score > best_score:
            best, best_score = trial, score
    return best
