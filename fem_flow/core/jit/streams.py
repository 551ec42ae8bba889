"""Random numbers inside kernels: SplitMix64 (Steele, Lea and Flood, 2014), whose whole state is one integer.

Each function takes a state and returns the next one first, as in `state, u = uniform(state)`, so the state stays in a
register. Give each chain or chunk its own state from `new_states`, and results do not depend on the thread count.
"""

from math import copysign, erfc, exp, log, pi, sqrt

import numpy as np
from numpy.typing import NDArray

from fem_flow.core.arrays import Floats
from fem_flow.core.jit.compiled import inline

State = np.uint64
States = NDArray[np.uint64]

_LAYERS = 256
_TAIL = 3.6541528853610088  # where the normal's tail must start for 256 layers of equal area to fill the curve


def new_states(rng: np.random.Generator, count: int) -> States:
    """Pass a kernel the array: a lone state would come back from it as a signed Python integer."""
    return rng.integers(2**64, size=count, dtype=np.uint64)


@inline
def bits(state: State) -> tuple[State, np.uint64]:
    state = state + np.uint64(0x9E3779B97F4A7C15)
    word = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state, word ^ (word >> np.uint64(31))


@inline
def uniform(state: State) -> tuple[State, float]:
    """In [0, 1), on a grid of 2⁵³ values."""
    state, word = bits(state)
    return state, np.int64(word >> np.uint64(11)) * 2.0**-53


@inline
def _signed(word: np.uint64) -> float:
    return ((np.int64(word) >> 11) + 0.5) * 2.0**-52


@inline
def symmetric(state: State) -> tuple[State, float]:
    """Uniform in (−1, 1), and exactly as likely to be −x as x."""
    state, word = bits(state)
    return state, _signed(word)


def _ziggurat() -> Floats:
    """The half-widths of a stack of rectangles of equal area that covers exp(−x²/2). The lowest holds the tail."""
    area = _TAIL * exp(-(_TAIL**2) / 2) + sqrt(pi / 2) * erfc(_TAIL / sqrt(2))
    widths = [area * exp(_TAIL**2 / 2), _TAIL]
    while len(widths) < _LAYERS:
        widths.append(sqrt(-2 * log(area / widths[-1] + exp(-(widths[-1] ** 2) / 2))))
    return np.array([*widths, 0.0])


_WIDTHS = _ziggurat()
_HEIGHTS = np.exp(-(_WIDTHS**2) / 2)


@inline
def normal(state: State) -> tuple[State, float]:
    """Standard normal, by the ziggurat method (Marsaglia and Tsang, 2000)."""
    while True:
        state, word = bits(state)
        layer = np.int64(word & np.uint64(_LAYERS - 1))
        x = _signed(word) * _WIDTHS[layer]
        if abs(x) < _WIDTHS[layer + 1]:
            return state, x
        while layer == 0:
            state, u = uniform(state)
            state, v = uniform(state)
            excess = -log(1 - u) / _TAIL
            if excess * excess < -2 * log(1 - v):
                return state, _TAIL + excess if x > 0 else -_TAIL - excess
        state, u = uniform(state)
        if _HEIGHTS[layer] + u * (_HEIGHTS[layer + 1] - _HEIGHTS[layer]) < exp(-x * x / 2):
            return state, x


def _slabs(below: int, volume: float) -> Floats:
    """Floors, heights and radii of a stack of cylinders, over a ball of `below` dimensions, around half of the next."""
    floor, rows = 0.0, []
    for _ in range(_LAYERS):
        radius = sqrt(1 - floor * floor)
        rows.append((floor, volume / radius**below, radius))
        floor += rows[-1][1]
    return np.array(rows)


# For the second axis and the third, with the least volumes at which the stack reaches the pole.
_SLABS = np.array([_slabs(1, 0.003081649), _slabs(2, 0.002621844)])


@inline
def in_ball(state: State, dim: int, point: Floats) -> State:
    """Fill `point` with a uniform point of the unit ball."""
    # Rejection from slabs of equal volume. From a cube, the retries cost more in mispredicted branches than a step.
    while dim <= 3:
        state, point[0] = symmetric(state)
        square = point[0] * point[0]
        for a in range(1, dim):
            state, word = bits(state)
            layer, x = np.int64(word & np.uint64(_LAYERS - 1)), _signed(word)
            radius = _SLABS[a - 1, layer, 2]
            for b in range(a):
                point[b] *= radius
            point[a] = copysign(_SLABS[a - 1, layer, 0], x) + x * _SLABS[a - 1, layer, 1]
            square = square * radius * radius + point[a] * point[a]
        if square < 1:
            return state
    # A uniform point of the sphere in two more dimensions, less two coordinates, is uniform in the ball.
    square = 0.0
    for a in range(dim + 2):
        state, x = normal(state)
        point[max(a - 2, 0)] = x
        square += x * x
    shrink = 1 / sqrt(square)
    for a in range(dim):
        point[a] *= shrink
    return state
