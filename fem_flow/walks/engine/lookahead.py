"""Many steps for each call of a Python function, whose overhead would otherwise be nearly all of a walk's time.

A step's random numbers do not depend on where the walk is. So the proposals of the next steps can be listed for each
way in which the filter is likely to decide, as a tree, and evaluated in one call. The chain then follows the true
branch, as far as that was foreseen. It is the very chain that stepping one at a time gives, whatever the tree.
"""

from collections.abc import Callable
from math import log
from statistics import median
from time import perf_counter
from typing import NamedTuple

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.jit.compiled import lean_kernel
from fem_flow.core.jit.streams import States
from fem_flow.walks.engine.enclosures import Enclosure, dimension, workspace
from fem_flow.walks.engine.forecast import Survey, forecast, learn
from fem_flow.walks.engine.moves import Move, draw, propose
from fem_flow.walks.engine.stepping import Record, Walkers, jump, show

MAX_NUMBERS = 2**15  # coordinates in one call, past which its overhead cannot matter
MAX_STEPS = 2**14  # of one chain in one call, however few of them propose a point inside
TRIAL_CALLS = 8

_ACCEPTED, _REJECTED = 1, 2


class ProposalTree(NamedTuple):
    """Proposals, a chain at a time and in order of step. Each chain's are led by its present position."""

    points: Floats
    parents: Ints
    """The point that each is proposed from."""
    steps: Ints
    states: States
    """The chain's random state after the step."""
    bars: Floats
    """The rise in the log target above which the step is accepted."""
    ranges: Floats
    """(n, 2): the forecast of the log target."""
    foreseen: Ints
    """The decisions that the tree goes on from."""
    roots: Ints
    reached: Ints
    """For each chain, the number of steps that the tree takes it to."""


class Lookahead:
    """Keeps trying larger and smaller trees for speed, so a costly function is asked for few points in vain."""

    def __init__(self, body: Enclosure, walkers: Walkers, log_target: Callable[[Floats], Floats]) -> None:
        self._body, self._walkers, self._log_target = body, walkers, log_target
        self._widest = max(1, MAX_NUMBERS // walkers.positions.size)
        self._width, self._growth, self._pace = 1, 2.0, np.inf
        self._trial: list[tuple[float, int]] = []
        self._span, self._survey = 0.0, Survey.spanning(body.dim, 2.0)
        self._scratch = np.empty(body.dim), workspace(body), np.empty((2, self._widest + 1), np.int64)

    def run(self, move: Move, record: Record, steps: int, progress: Callable[[int], None]) -> None:
        body, walkers = self._body, self._walkers
        chains = len(walkers.positions)
        room = chains * (self._widest + 1)
        parents, born, foreseen, roots, reached, done = (
            np.zeros(size, np.int64) for size in (room, room, room, chains + 1, chains, chains)
        )
        points, ranges = np.empty((room, body.dim)), np.empty((room, 2))
        tree = ProposalTree(
            points, parents, born, np.empty(room, np.uint64), np.empty(room), ranges, foreseen, roots, reached
        )
        proposals, total = np.empty_like(points), 0
        while total < chains * steps:
            began, before = perf_counter(), total
            count = _grow(move, body, walkers, tree, self._survey, self._width, steps, proposals, *self._scratch)
            total = _follow(walkers, tree, self._log_target(proposals[:count]), self._survey, record, done)
            if total < chains * steps:
                self._trial.append((perf_counter() - began, total - before))
            # A width of 1 that has beaten 2 means a costly function, for which each further trial is waste.
            if len(self._trial) >= TRIAL_CALLS * (10 if self._width == 1 and self._growth < 1 else 1):
                self._adjust_width()
                self._adjust_survey(tree.points[: count + chains])
            progress(total // chains)

    def _adjust_width(self) -> None:
        times, gains = zip(*self._trial, strict=True)
        pace = median(times) * len(gains) / sum(gains)
        if pace > self._pace or not 1 <= self._width * self._growth <= self._widest:
            self._growth = 1 / self._growth
        self._width, self._pace = min(max(int(self._width * self._growth), 1), self._widest), pace
        self._trial.clear()

    def _adjust_survey(self, points: Floats) -> None:
        """Start afresh if the chains roam over much more, or much less, than the grid covers."""
        self._span = max(0.9 * self._span, float(np.ptp(points, axis=0).max()))
        if not self._survey.suits(self._span):
            self._survey = Survey.spanning(self._body.dim, self._span)


@lean_kernel
def _grow(
    move: Move,
    body: Enclosure,
    walkers: Walkers,
    tree: ProposalTree,
    survey: Survey,
    width: int,
    steps: int,
    proposals: Floats,
    offset: Floats,
    work: Floats,
    places: Ints,
) -> int:
    """List up to `width` proposals for each chain, in the tree and in `proposals`. Return how many there are."""
    dim, count = dimension(body), 0
    for chain in range(len(walkers.positions)):
        root, state, step = count, walkers.states[chain], tree.reached[chain]
        jump(dim, tree.points[root], walkers.positions[chain])
        tree.ranges[root, 0] = tree.ranges[root, 1] = walkers.levels[chain]
        # The two rows of `places` take turns to list where the chain may be.
        places[0, 0], row, possible, count = root, 0, 1, count + 1
        last = min(steps, step + MAX_STEPS)
        while step < last and count - root - 1 + possible <= width:
            state, tries, along, chance = draw(move, state, dim, offset)
            bar, listed = log(chance), 0
            for k in range(possible):
                node, stays = places[row, k], True
                if tries and propose(move, body, tree.points[node], offset, along, tree.points[count], work):
                    jump(dim, proposals[count - chain - 1], tree.points[count])
                    low, high = forecast(survey, dim, tree.points[count])
                    moves, stays = bar < high - tree.ranges[node, 0], bar >= low - tree.ranges[node, 1]
                    tree.parents[count], tree.steps[count], tree.states[count] = node, step, state
                    tree.bars[count], tree.ranges[count, 0], tree.ranges[count, 1] = bar, low, high
                    tree.foreseen[count] = _ACCEPTED * moves + _REJECTED * stays
                    places[1 - row, listed] = count
                    listed, count = listed + moves, count + 1
                if stays:
                    places[1 - row, listed] = node
                    listed += 1
            step, row, possible = step + 1, 1 - row, listed
        walkers.states[chain], tree.roots[chain + 1], tree.reached[chain] = state, count, step
    return count - len(walkers.positions)


@lean_kernel
def _follow(walkers: Walkers, tree: ProposalTree, levels: Floats, survey: Survey, record: Record, done: Ints) -> int:
    """Take each chain down its true branch. Return the number of steps that all have made."""
    dim, total = walkers.positions.shape[1], 0
    for chain in range(len(done)):
        x, at, kept = walkers.positions[chain], tree.roots[chain], done[chain] // record.thin
        for node in range(at + 1, tree.roots[chain + 1]):
            level = levels[node - chain - 1]
            learn(survey, dim, tree.points[node], level)
            if tree.parents[node] != at or tree.steps[node] >= tree.reached[chain]:
                continue
            accepted = tree.bars[node] < level - walkers.levels[chain]
            if accepted:
                while (kept + 1) * record.thin <= tree.steps[node]:
                    show(record, dim, x, record.draws[chain, kept])
                    kept += 1
                at, walkers.levels[chain] = node, level
                walkers.moves[chain] += 1
                walkers.jumps[chain] += jump(dim, x, tree.points[node])
            if not tree.foreseen[node] & (_ACCEPTED if accepted else _REJECTED):
                tree.reached[chain], walkers.states[chain] = tree.steps[node] + 1, tree.states[node]
        done[chain], total = tree.reached[chain], total + tree.reached[chain]
        for late in range(kept, done[chain] // record.thin):
            show(record, dim, x, record.draws[chain, late])
    return total
