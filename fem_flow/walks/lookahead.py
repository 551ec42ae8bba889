"""Several steps for each call of a Python function, whose overhead would otherwise be nearly all of a walk's time.

A step's random numbers do not depend on where the walk is. So the proposals of the next few steps can be listed for
every way in which the filter might decide, as a tree, and evaluated in one call. The chain then follows the one true
branch. It is the very chain that stepping one at a time gives, whatever the depth (pre-fetching; Brockwell, 2006).
"""

from collections.abc import Callable
from math import log
from statistics import median
from time import perf_counter
from typing import NamedTuple

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.compiled import lean_kernel
from fem_flow.walks.enclosures import Enclosure, dimension, workspace
from fem_flow.walks.moves import Move, draw, propose
from fem_flow.walks.stepping import Record, Walkers, jump, show

MAX_NUMBERS = 2**16  # coordinates in one call, past which its overhead cannot matter
MAX_STEPS = 4096  # of one chain in one call, however few of them propose a point inside
TRIALS = 5


class Tree(NamedTuple):
    """Proposals, a chain at a time and in order of step."""

    points: Floats
    parents: Ints
    """The proposal that each is made from, or -1 for the chain's position."""
    steps: Ints
    bars: Floats
    ends: Ints
    """For each chain, where its proposals end."""
    reached: Ints
    """For each chain, the number of steps that the tree takes it to."""


class Lookahead:
    """Deepens the tree for as long as that pays, so a costly function is asked for no point in vain."""

    def __init__(self, body: Enclosure, walkers: Walkers, log_target: Callable[[Floats], Floats]) -> None:
        self._body, self._walkers, self._log_target = body, walkers, log_target
        self._deepest = max(1, (MAX_NUMBERS // walkers.positions.size).bit_length() - 1)
        self._depth, self._seconds, self._best_pace = 1, [], np.inf  # type: int, list[float], float
        self._scratch, self._work = np.empty(body.dim), workspace(body)

    def run(self, move: Move, record: Record, steps: int, progress: Callable[[int], None]) -> None:
        chains, dim = self._walkers.positions.shape
        room = chains * (2**self._deepest - 1)
        parents, born, ends, reached, done = (np.zeros(size, np.int64) for size in (room, room, chains, chains, chains))
        tree = Tree(np.empty((room, dim)), parents, born, np.empty(room), ends, reached)
        slowest = 0
        while slowest < steps:
            began = perf_counter()
            count = _grow(move, self._body, self._walkers, tree, 2**self._depth, steps, self._scratch, self._work)
            slowest = _follow(self._walkers, tree, self._log_target(tree.points[:count]), record, done)
            if self._depth <= self._deepest and self._best_pace and slowest < steps:
                self._time_depth(perf_counter() - began)
            progress(slowest)

    def _time_depth(self, seconds: float) -> None:
        self._seconds.append(seconds)
        if len(self._seconds) == TRIALS:
            pace = median(self._seconds) / self._depth
            self._seconds.clear()
            if pace < self._best_pace and self._depth < self._deepest:
                self._depth, self._best_pace = self._depth + 1, pace
            else:
                self._depth, self._best_pace = self._depth - (pace >= self._best_pace), 0.0


@lean_kernel
def _grow(
    move: Move, body: Enclosure, walkers: Walkers, tree: Tree, width: int, steps: int, offset: Floats, work: Floats
) -> int:
    """List each chain's proposals until it could be in `width` places. Return how many there are in all."""
    count = 0
    for chain in range(len(walkers.positions)):
        first, state, step = count, walkers.states[chain], tree.reached[chain]
        last = min(steps, step + MAX_STEPS)
        while step < last and 2 * (count - first + 1) <= width:
            state, tries, along, bar = draw(move, state, dimension(body), offset)
            threshold = log(bar)
            for node in range(first - 1, count if tries else first - 1):
                x = tree.points[node] if node >= first else walkers.positions[chain]
                if propose(move, body, x, offset, along, tree.points[count], work):
                    tree.parents[count] = node if node >= first else -1
                    tree.steps[count], tree.bars[count] = step, threshold
                    count += 1
            step += 1
        walkers.states[chain], tree.ends[chain], tree.reached[chain] = state, count, step
    return count


@lean_kernel
def _follow(walkers: Walkers, tree: Tree, levels: Floats, record: Record, done: Ints) -> int:
    """Take each chain down its true branch. Return the number of steps that the slowest has made."""
    dim, slowest = walkers.positions.shape[1], tree.reached[0]
    for chain in range(len(done)):
        x, at, kept = walkers.positions[chain], -1, done[chain] // record.thin
        for node in range(tree.ends[chain - 1] if chain else 0, tree.ends[chain] + 1):
            is_end = node == tree.ends[chain]
            if is_end or (tree.parents[node] == at and tree.bars[node] < levels[node] - walkers.levels[chain]):
                while (kept + 1) * record.thin <= (tree.reached[chain] if is_end else tree.steps[node]):
                    show(record, dim, x, record.draws[chain, kept])
                    kept += 1
                if not is_end:
                    at, walkers.levels[chain] = node, levels[node]
                    walkers.moves[chain] += 1
                    walkers.jumps[chain] += jump(dim, x, tree.points[node])
        done[chain], slowest = tree.reached[chain], min(slowest, tree.reached[chain])
    return slowest
