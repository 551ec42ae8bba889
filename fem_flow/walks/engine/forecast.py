"""A guess at the log target: the range of the values seen so far in each cell of a grid.

It only tells the lookahead which branches are worth listing. A wrong guess costs time, and never changes a draw.
"""

from typing import NamedTuple

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.core.jit.compiled import inline

SIDES = {1: 4096, 2: 256, 3: 40}  # in more dimensions, a cell is too large to say anything
LEAST_SEEN = 2
NARROW = 1.0  # within such a range it is cheaper to be wrong now and then than to list both branches

_TAG, _SEEN, _LOW, _HIGH = range(4)


class Survey(NamedTuple):
    """The grid wraps round the table, so nearby cells never share a row. A row's tag tells far ones apart."""

    table: Floats
    side: int
    density: float
    """Cells per unit length."""

    @classmethod
    def spanning(cls, dim: int, span: float) -> Survey:
        side = SIDES.get(dim, 0)
        return cls(np.zeros((side**dim, 4)), side, 0.7 * side / span)

    def suits(self, span: float) -> bool:
        return not self.side or not 0 < span < np.inf or 0.25 <= span * self.density / self.side <= 1


@inline
def learn(survey: Survey, dim: int, point: Floats, level: float) -> None:
    if survey.side:
        table, (row, tag) = survey.table, _cell(survey, dim, point)
        if table[row, _TAG] != tag or not table[row, _SEEN]:
            table[row, _TAG], table[row, _SEEN], table[row, _LOW], table[row, _HIGH] = tag, 0.0, level, level
        table[row, _SEEN] += 1
        table[row, _LOW], table[row, _HIGH] = min(table[row, _LOW], level), max(table[row, _HIGH], level)


@inline
def forecast(survey: Survey, dim: int, point: Floats) -> tuple[float, float]:
    """The interval of levels to allow for at the point."""
    if survey.side:
        table, (row, tag) = survey.table, _cell(survey, dim, point)
        if table[row, _TAG] == tag and table[row, _SEEN] >= LEAST_SEEN:
            low, high = table[row, _LOW], table[row, _HIGH]
            return (low, high) if high - low > NARROW else ((low + high) / 2, (low + high) / 2)
    return -np.inf, np.inf


@inline
def _cell(survey: Survey, dim: int, point: Floats) -> tuple[int, float]:
    row, tag = 0, 0.0
    for a in range(dim):
        index = np.floor(point[a] * survey.density)
        turns = np.floor(index / survey.side)
        place = index - turns * survey.side
        row, tag = row * survey.side + (int(place) if 0 <= place < survey.side else 0), tag * 2**16 + turns
    return row, tag
