"""Sequences in the unit cube, and their images under a warp, a block at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count, islice

import numpy as np

from fem_flow.core.arguments import METHODS
from fem_flow.core.arrays import Floats
from fem_flow.core.errors import InputError, LimitError
from fem_flow.core.random import Seed, generator
from fem_flow.core.threads import in_parallel
from fem_flow.points.halton import Halton
from fem_flow.points.warps import Warp

BLOCK_NUMBERS = 32_768  # a block and its images fit in the cache, and are small enough for malloc to reuse
BLOCKS_AT_ONCE = 32
MAX_PROPOSALS = 1 << 32
SOBOL_BITS = 40  # enough for the most proposals, with room to scramble


def check_method(method: object) -> None:
    if not isinstance(method, str) or method not in METHODS:
        raise InputError(f"method must be one of {', '.join(map(repr, METHODS))}, not {method!r}.")


@dataclass(frozen=True)
class Sequence:
    """An endless sequence of even points: "uniform", or scrambled "sobol" or "halton". A key fixes every point."""

    method: str
    key: tuple[int, ...]

    @classmethod
    def seeded(cls, method: str, rng: Seed) -> Sequence:
        return cls(method, (int.from_bytes(generator(rng).bytes(16)),))

    def branch(self, number: int) -> Sequence:
        """An independent sequence of the same kind."""
        return Sequence(self.method, (*self.key, number))

    def generator(self) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.key[0], spawn_key=self.key[1:]))

    def blocks(self, width: int, size: int) -> Iterator[Callable[[], Floats]]:
        """Calls, to be made on any thread, that give consecutive (size, width) blocks."""
        if self.method == "uniform":
            return (partial(self.branch(number)._random, size, width) for number in count())
        if self.method == "halton":
            halton = Halton(width, self.generator())
            return (partial(halton.block, start, size) for start in count(step=size))
        from scipy.stats import qmc  # slow to import, and of no use to the others

        engine = qmc.Sobol(width, bits=SOBOL_BITS, rng=self.generator())
        return (partial(np.ascontiguousarray, engine.random(size)) for _ in count())

    def through(self, warp: Warp, n: int) -> Iterator[Floats]:
        """The first n images that the warp keeps, in chunks."""
        if not n <= MAX_PROPOSALS * warp.acceptance:
            raise LimitError(
                f"Only a share of {warp.acceptance:.1e} of the proposed points would be kept, too few to get {n:,}. "
                "Use hit_and_run, or for a peaked density a smaller body about the peak or a tighter density_bound."
            )
        # Blocks are a power of two long, since SciPy warns at any other start of a Sobol sequence.
        size = 1 << min(int(n / warp.acceptance - 1).bit_length(), (BLOCK_NUMBERS // warp.width // 2).bit_length())
        blocks = self.blocks(warp.width, size)
        while n:
            needed = int(np.ceil(n / (warp.acceptance * size)))
            batch = islice(blocks, min(needed, BLOCKS_AT_ONCE) if warp.threaded else 1)
            for points in in_parallel(lambda block: warp(block()), batch):
                if n and len(points):
                    yield points[:n]
                    n -= min(n, len(points))

    def _random(self, size: int, width: int) -> Floats:
        return self.generator().random((size, width))
