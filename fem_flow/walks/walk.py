"""A set of chains under way, and the arguments that every walk shares."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from time import perf_counter

import numpy as np
from numpy.typing import ArrayLike

from fem_flow.core.arguments import MAX_POINTS, checked_count
from fem_flow.core.arrays import Floats
from fem_flow.core.errors import InputError, LimitError
from fem_flow.core.jit.streams import new_states
from fem_flow.core.progress import report
from fem_flow.core.random import Seed, generator
from fem_flow.core.threads import in_parallel, thread_count
from fem_flow.maps.base import Map
from fem_flow.walks.chains import Chains
from fem_flow.walks.engine.callbacks import PointFunction
from fem_flow.walks.engine.enclosures import workspace
from fem_flow.walks.engine.lookahead import Lookahead
from fem_flow.walks.engine.moves import ChordStep, Move
from fem_flow.walks.engine.stepping import Record, Walkers, advance
from fem_flow.walks.space import Space, Walkable
from fem_flow.walks.starts import as_start, given_starts, spread_starts
from fem_flow.walks.verdict import Setting

MAX_CHAINS = 1_000_000
MAX_STEPS = 10**15
MAX_COORDINATES = 3 * MAX_POINTS
LEAST_WARMUP = 16_000  # steps of all chains together, which is what tuning needs
BLOCK_SECONDS = 0.1  # how long Ctrl-C may have to wait
THREAD_SECONDS = 1e-3  # less work than this is not worth starting threads for
CONVERSION_ROWS = 2**18


class Walk:
    def __init__(
        self,
        body: Walkable,
        chains: int,
        start: ArrayLike | None,
        log_density: PointFunction | None,
        through: Map | None,
        rng: Seed,
        needs_chords: bool = False,
        rounding: bool = False,
    ) -> None:
        self.chains = checked_count("chains", chains, MAX_CHAINS)
        random, points = generator(rng), as_start(start)
        self.space = space = Space(body, log_density, through, points, rounding)
        if needs_chords:
            space.confine_to_bounds()
        states = new_states(random, self.chains)
        positions = spread_starts(space, chains, random) if points is None else given_starts(space, points, chains)
        counts = np.zeros(chains, np.int64), np.zeros(chains)
        self.steps = 0
        """Made so far, by each chain."""
        self._walkers = Walkers(positions, space.log_target(positions), states, *counts)
        self._lookahead = None
        if space.terms and not (space.is_affine and all(term.address for term in space.terms)):
            self._lookahead = Lookahead(space.enclosure, self._walkers, space.log_target)
        self._block, self._pace = 16, 0.0

    def plan(self, draws: int, thin: int, warmup: int | None, skip_warmup: bool) -> int:
        """Check the sizes, and return the warm-up's steps: by default a tenth of the rest, and enough to tune."""
        draws, thin = checked_count("draws", draws, MAX_POINTS), checked_count("thin", thin, MAX_STEPS)
        if self.chains * draws * self.space.dim > MAX_COORDINATES:
            raise LimitError(
                f"{self.chains:,} chains of {draws:,} draws in {self.space.dim} dimensions are past the limit of "
                f"{MAX_COORDINATES:,} coordinates. Keep fewer draws, and raise thin instead."
            )
        steps = checked_count("draws × thin", draws * thin, MAX_STEPS)
        if warmup is not None:
            return checked_count("warmup", warmup, MAX_STEPS, least=0)
        return 0 if skip_warmup else max(steps // 10, LEAST_WARMUP // self.chains, 500)

    def skip(self, move: Move, steps: int) -> tuple[int, float]:
        """Walk and keep nothing. Return the number of moves, and the sum of their squared inner lengths."""
        if steps <= 0:
            return 0, 0.0
        self._run(move, 1, steps, "Warming up")
        return int(self._walkers.moves.sum()), float(self._walkers.jumps.sum())

    def keep(self, move: Move, draws: int, thin: int, name: str, radius: float | None = None) -> Chains:
        warmup, draws, thin = self.steps, int(draws), int(thin)
        points = self._run(move, draws, thin, "Walking")
        if not self.space.is_affine:
            rows = points.reshape(-1, self.space.dim)
            for first in range(0, len(rows), CONVERSION_ROWS):
                rows[first : first + CONVERSION_ROWS] = self.space.to_user(rows[first : first + CONVERSION_ROWS])
        acceptance = float(self._walkers.moves.mean()) / (draws * thin)
        space, chords_only = self.space, isinstance(move, ChordStep)
        mapped, weighted = space.through is not None, space.density is not None
        setting = Setting(space.domain, space.masses, mapped, chords_only, space.elongation, weighted)
        return Chains(points, name, acceptance, radius, thin, warmup, move.lazy, setting)

    def _run(self, move: Move, draws: int, thin: int, stage: str) -> Floats:
        space, steps = self.space, draws * thin
        try:
            points = np.empty((self.chains, draws, space.dim))
        except MemoryError as error:
            raise LimitError(f"The draws do not fit in memory: {error}. Keep fewer, and raise thin.") from error
        record = Record(points, thin, np.zeros(space.dim), np.ones((1, space.dim)))
        if space.is_affine:
            record = Record(points, thin, np.array(space.frame.origin), space.frame.scale * space.stretch)
        self._walkers.moves[:] = self._walkers.jumps[:] = 0
        run = self._lookahead.run if self._lookahead else self._run_compiled
        run(move, record, steps, partial(report, stage, total=steps))
        self.steps += steps
        return points

    def _run_compiled(self, move: Move, record: Record, steps: int, progress: Callable[[int], None]) -> None:
        body, walkers = self.space.enclosure, self._walkers
        terms = np.array([term.address for term in self.space.terms], np.int64)

        def run_group(span: tuple[int, int], group: tuple[int, int]) -> None:
            # The padding keeps threads from writing to one cache line.
            advance(move, body, terms, walkers, record, group, span, np.empty((5, body.dim + 16))[1:], workspace(body))

        done = 0
        while done < steps:
            block, began = min(self._block, steps - done), perf_counter()
            groups = min(self.chains, thread_count()) if block * self._pace > THREAD_SECONDS else 1
            edges = [self.chains * k // groups for k in range(groups + 1)]
            in_parallel(partial(run_group, (done, done + block)), pairwise(edges))
            if not walkers.levels.max() < np.inf:
                self.space.log_target(walkers.positions)  # raises the error that names the point
                raise InputError("A compiled function failed at a point, and then did not. It must be deterministic.")
            done += block
            self._pace = (perf_counter() - began) / block
            self._block = max(1, min(int(BLOCK_SECONDS / self._pace), 64 * block))
            progress(done)
