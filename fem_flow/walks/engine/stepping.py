"""The compiled loop, for walks that need nothing from Python as they go."""

from math import log
from typing import NamedTuple

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.jit.compiled import inline, lean_kernel
from fem_flow.core.jit.dispatch import call_at
from fem_flow.core.jit.streams import States
from fem_flow.walks.engine.enclosures import Enclosure, dimension
from fem_flow.walks.engine.moves import Move, draw, propose


class Walkers(NamedTuple):
    """The state of each chain. It alone decides what follows, however the steps are split among calls and threads."""

    positions: Floats
    levels: Floats
    """The log target at the positions."""
    states: States
    moves: Ints
    jumps: Floats
    """The sum of the moves' squared lengths."""


class Record(NamedTuple):
    """Where every `thin`-th position goes, as origin + position·scale."""

    draws: Floats
    thin: int
    origin: Floats
    scale: Floats
    """A matrix, or a single row that is its diagonal."""


@inline
def show(record: Record, dim: int, point: Floats, out: Floats) -> None:
    if len(record.scale) == 1:
        for a in range(dim):
            out[a] = point[a] * record.scale[0, a] + record.origin[a]
        return
    for a in range(dim):
        total = 0.0
        for b in range(dim):
            total += point[b] * record.scale[b, a]
        out[a] = total + record.origin[a]


@inline
def jump(dim: int, x: Floats, y: Floats) -> float:
    """Move x to y, and return the square of the distance."""
    square = 0.0
    for a in range(dim):
        square += (y[a] - x[a]) * (y[a] - x[a])
        x[a] = y[a]
    return square


@lean_kernel
def advance(
    move: Move,
    body: Enclosure,
    terms: Ints,
    walkers: Walkers,
    record: Record,
    chains: tuple[int, int],
    steps: tuple[int, int],
    scratch: Floats,
    work: Floats,
) -> None:
    """Take a range of chains through a range of steps. `terms` are the addresses of the log target's terms.

    A chain stops where its log target is NaN or +∞.
    """
    dim = dimension(body)
    x, y, offset, shown = scratch[0], scratch[1], scratch[2], scratch[3]
    for chain in range(chains[0], chains[1]):
        state, level = walkers.states[chain], walkers.levels[chain]
        moves, jumps = walkers.moves[chain], walkers.jumps[chain]
        kept, countdown = steps[0] // record.thin, record.thin - steps[0] % record.thin
        jump(dim, x, walkers.positions[chain])
        for _ in range(steps[0], steps[1]):
            state, tries, along, bar = draw(move, state, dim, offset)
            if tries and propose(move, body, x, offset, along, y, work):
                proposed = 0.0
                for k in range(len(terms)):
                    if proposed > -np.inf:
                        show(record, dim, y, shown)
                        proposed += call_at(terms[k], shown)
                if not proposed < level or (proposed > -np.inf and log(bar) < proposed - level):
                    level, moves, jumps = proposed, moves + 1, jumps + jump(dim, x, y)
                    if not level < np.inf:
                        break
            countdown -= 1
            if countdown == 0:
                show(record, dim, x, record.draws[chain, kept])
                kept, countdown = kept + 1, record.thin
        jump(dim, walkers.positions[chain], x)
        walkers.states[chain], walkers.levels[chain] = state, level
        walkers.moves[chain], walkers.jumps[chain] = moves, jumps
