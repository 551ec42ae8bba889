"""The proposals. Each is symmetric, so a walk that rejects those outside the body keeps the uniform law."""

from typing import NamedTuple

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.core.jit.compiled import inline
from fem_flow.core.jit.dispatch import by_type
from fem_flow.core.jit.streams import State, in_ball, uniform
from fem_flow.core.jit.vectors import vector
from fem_flow.geometry.boundary.chords import ENTERING, LEAVING, OVERLAP, grid_entry, next_crossing
from fem_flow.walks.engine.enclosures import Enclosure, Faceted, chord, dimension, inside, on_chord_is_inside


class BallStep(NamedTuple):
    """To a uniform point of the ball around the current one."""

    lazy: bool
    radius: float


class ChordStep(NamedTuple):
    """To a uniform point of the connected chord in a uniform direction."""

    lazy: bool


class LineStep(NamedTuple):
    """To a uniform point of all that a line in a uniform direction has inside, across gaps and between parts."""

    lazy: bool


Move = BallStep | ChordStep | LineStep


@inline
def draw(move: Move, state: State, dim: int, offset: Floats) -> tuple[State, bool, float, float]:
    """A step's random numbers, which do not depend on where the walk is.

    `offset` gets a point of the unit ball, which also serves as a direction. The others are whether to try a move,
    how far along a chord to go, and the bar for the Metropolis filter.
    """
    state = in_ball(state, dim, offset)
    state, coin = uniform(state)
    state, along = uniform(state)
    state, bar = uniform(state)
    return state, not move.lazy or coin < 0.5, along, bar


@by_type
def propose(move: Move, body: Enclosure, x: Floats, offset: Floats, along: float, y: Floats, work: Floats) -> bool:
    """Put the proposal from x in y, and say whether it is in the body."""
    raise NotImplementedError


@propose.register(BallStep)
def _in_ball(move: BallStep, body: Enclosure, x: Floats, offset: Floats, along: float, y: Floats, work: Floats) -> bool:
    _shift(body, x, move.radius, offset, y)
    return inside(body, y, work)


@propose.register(ChordStep)
def _on_chord(move: Move, body: Enclosure, x: Floats, offset: Floats, along: float, y: Floats, work: Floats) -> bool:
    low, high = chord(body, x, offset, work)
    _shift(body, x, low + along * (high - low), offset, y)
    return 0 < high - low < np.inf and on_chord_is_inside(body, y)


@propose.register(LineStep)
def _on_line(move: Move, body: Faceted, x: Floats, offset: Floats, along: float, y: Floats, work: Floats) -> bool:
    point, direction = vector(body.axes, x), vector(body.axes, offset)
    begin, total, chosen = grid_entry(body.grid, point, direction), 0.0, (0.0, 0.0)
    while True:
        low = next_crossing(body.grid, point, direction, begin, ENTERING)
        high = next_crossing(body.grid, point, direction, low + OVERLAP, LEAVING) if low < np.inf else np.inf
        if high == np.inf:
            break
        # Each chord takes over with its share of the length so far, and what is left of `along` is uniform again.
        total += high - low
        share = (high - low) / total
        if along < share:
            along, chosen = along / share, (low, high)
        else:
            along = (along - share) / (1 - share)
        begin = high - OVERLAP / 2
    _shift(body, x, chosen[0] + along * (chosen[1] - chosen[0]), offset, y)
    return total > 0 and inside(body, y, work)


@inline
def _shift(body: Enclosure, x: Floats, t: float, offset: Floats, y: Floats) -> None:
    for a in range(dimension(body)):
        y[a] = x[a] + t * offset[a]
