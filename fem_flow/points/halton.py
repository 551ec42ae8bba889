"""Halton's sequence, with each digit scrambled by a random permutation (Owen, 2017).

A coordinate is a sum over the digits of the point's number. The low digits are summed once, in a table, and the high
ones change only now and then. That is many times as fast as SciPy's, which works out every digit of every point.
"""

from itertools import count, islice

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.points.bins import BELOW_ONE

BITS = 53  # digits are scrambled down to round-off, so that each point is uniform
TABLE_BITS = 10


class Halton:
    def __init__(self, dim: int, rng: np.random.Generator) -> None:
        primes = (base for base in count(2) if all(base % factor for factor in range(2, int(base**0.5) + 1)))
        self._axes = []
        for base in islice(primes, dim):
            digits, low = int(np.ceil(BITS / np.log2(base))), max(int(TABLE_BITS / np.log2(base)), 1)
            permuted = rng.permuted(np.tile(np.arange(base), (digits, 1)), axis=1)
            terms = permuted * float(base) ** -np.arange(1, digits + 1)[:, None]
            self._axes.append((_summed(terms[:low], np.arange(base**low)), terms[low:]))

    def block(self, start: int, size: int) -> Floats:
        """The points from the number `start` on."""
        cube = np.empty((size, len(self._axes)))
        for column, (table, terms) in zip(cube.T, self._axes, strict=True):
            first, skipped = divmod(start, len(table))
            highs = _summed(terms, first + np.arange(-(-(skipped + size) // len(table))))
            column[:] = (highs[:, None] + table).ravel()[skipped : skipped + size]
        return np.minimum(cube, BELOW_ONE, out=cube)


def _summed(terms: Floats, numbers: Ints) -> Floats:
    """`terms[place, digit]` over the digits of each number, lowest place first."""
    places, base = terms.shape
    digits = numbers // base ** np.arange(places)[:, None] % base
    return np.take_along_axis(terms, digits, axis=1).cumsum(axis=0)[-1]  # in one order, whatever the count of numbers
