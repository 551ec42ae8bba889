"""A guess at the log target: the range of the values seen so far in each cell of a grid.

It only tells the lookahead which branches are worth listing. A wrong guess costs time, and never changes a draw.
"""

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.core.compiled import inline

SLOTS = 2**16
CELLS_PER_UNIT_VOLUME = 2.0**14
MOST_DIMENSIONS = 3  # in more, a cell is too large to say anything
LEAST_SEEN = 2
NARROW = 1.0  # within such a range it is cheaper to be wrong now and then than to list both branches

_TAG, _SEEN, _LOW, _HIGH = range(4)


def new_table(dim: int) -> Floats:
    return np.zeros((SLOTS if dim <= MOST_DIMENSIONS else 0, 4))


@inline
def learn(table: Floats, dim: int, point: Floats, level: float) -> None:
    if len(table):
        slot, tag = _cell(dim, point)
        if table[slot, _TAG] != tag or not table[slot, _SEEN]:
            table[slot, _TAG], table[slot, _SEEN], table[slot, _LOW], table[slot, _HIGH] = tag, 0.0, level, level
        table[slot, _SEEN] += 1
        table[slot, _LOW], table[slot, _HIGH] = min(table[slot, _LOW], level), max(table[slot, _HIGH], level)


@inline
def forecast(table: Floats, dim: int, point: Floats) -> tuple[float, float]:
    """The interval of levels to allow for at the point."""
    if len(table):
        slot, tag = _cell(dim, point)
        if table[slot, _TAG] == tag and table[slot, _SEEN] >= LEAST_SEEN:
            low, high = table[slot, _LOW], table[slot, _HIGH]
            return (low, high) if high - low > NARROW else ((low + high) / 2, (low + high) / 2)
    return -np.inf, np.inf


@inline
def _cell(dim: int, point: Floats) -> tuple[int, float]:
    """The grid wraps round the table, so nearby cells never share a slot. The tag tells far ones apart."""
    side, slot, tag = int(SLOTS ** (1 / dim)), 0, 0.0
    for a in range(dim):
        index = np.floor(point[a] * CELLS_PER_UNIT_VOLUME ** (1 / dim))
        slot, tag = slot * side + int(index) % side, tag * 2**16 + index
    return slot, tag
