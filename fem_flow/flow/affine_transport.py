"""The order-2 integrator: the exact flow of a Brezzi–Douglas–Marini field through a mesh that moves.

Let fᵢⱼ flow out through the face opposite vertex i, at its corner j, and let the cell's volume m be linear in t. Then

    dλ/ds = A λ,    Aᵢⱼ = −fᵢⱼ for i ≠ j,    Aⱼⱼ = Σᵢ fᵢⱼ,    ds = dt / (d m(t)).

So λ(s) = exp(sA) λ(0), which a Taylor polynomial gives to round-off. A step ends with the slab, or at the first root of
a λᵢ, where the point enters the next cell. The divergence is constant in a cell, so volume is kept as at order 1.

A parabola guesses that root and Newton's method polishes it. The step stands only if every λᵢ is then shown to stay
positive all through it; otherwise it is tried again at half the length. Points take their steps in batches, one in
each lane of a table, so that the arithmetic is vectorised.
"""

from functools import partial
from typing import Any

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.jit.compiled import Axes, inline, kernel

TERMS = 12
LONGEST = 0.25  # a step's s times the size of A's eigenvalues, for which the first term left out is below 1e-15
POLISHES = 3  # Newton steps: the guess is good to two digits, and each step more than doubles them
ROUND_OFF = 4e-15  # in a weight, for each unit of the distance that it moves
LANES = 32
MAX_STEPS = 20_000  # in a slab. A point on a vertex or edge that the flux circles is then left to move with the mesh.

# One record holds a batch, so that the compiler sees fixed offsets, knows that nothing overlaps, and can vectorise.
_ROWS = {"rates": (4, 4), "series": (TERMS, 4), "chosen": (TERMS,), "ends": (4,), "slopes": (4,)}
_ROWS |= dict.fromkeys(["lengths", "lefts", "shares", "faces", "margins"], ())
_BATCH = np.dtype([(name, np.float64, (*shape, LANES)) for name, shape in _ROWS.items()])
Batch = Any

_vectorised = partial(kernel, fastmath={"contract"})


def eigenvalue_sizes(matrices: Floats) -> Floats:
    """For each matrix A, from the traces of its powers. Unlike a norm, they ignore a cell's shape."""
    squares = matrices @ matrices
    traces = np.einsum("...ii", matrices), np.einsum("...ii", squares), np.einsum("...ij,...ji", squares, matrices)
    return np.max([abs(traces[0]), np.sqrt(abs(traces[1])), np.cbrt(abs(traces[2]))], axis=0)


@_vectorised
def carry_through_slab(
    axes: Axes,
    neighbours: Ints,
    slots: Ints,
    matrices: Floats,
    longest: Floats,
    spans: Floats,
    first: Floats,
    last: Floats,
    sign: float,
    cells: Ints,
    weights: Floats,
    tangents: Floats,
) -> None:
    """The cells' masses go from `first` to `last`, which takes s = `spans`. A `sign` of −1 negates the fluxes."""
    dim, corners = len(axes), len(axes) + 1
    queue, count = np.empty(len(cells) + 1, np.uint32), 0
    for n in range(len(cells)):
        queue[count] = n
        count += cells[n] >= 0
    clock, trust = np.zeros(len(cells)), np.ones(len(cells))
    batches, scratch, unfinished = np.zeros(1, _BATCH), np.empty((2, corners)), np.empty(LANES + 1, np.uint8)
    batch = batches[0]
    for _ in range(MAX_STEPS):
        waiting = 0
        for start in range(0, count, LANES):
            lanes = min(LANES, count - start)
            for k in range(lanes):
                n = queue[np.uint32(start + k)]
                cell, t = np.uint32(cells[n]), clock[n]
                batch.lefts[k] = spans[cell] if t == 0 else _span(dim, 1 - t, _mass(first, last, cell, t), last[cell])
                batch.lengths[k] = length = trust[n] * min(batch.lefts[k], longest[cell])
                for i in range(corners):
                    batch.series[0, i, k] = weights[n, i]
                    for j in range(corners):
                        batch.rates[i, j, k] = sign * length * matrices[cell, i, j]
            _expand(axes, batch)
            _first_root(axes, batch)
            _evaluate(axes, batch)
            _check(axes, batch)
            for k in range(lanes):
                n = queue[np.uint32(start + k)]
                batch.shares[k] *= batch.margins[k] >= 0
                for i in range(corners):
                    weights[n, i] = max(batch.ends[i, k], 0.0) if batch.margins[k] >= 0 else weights[n, i]
            for a in range(dim if len(tangents) else 0):
                for k in range(lanes):
                    for i in range(corners):
                        batch.series[0, i, k] = tangents[queue[np.uint32(start + k)], i, a]
                _expand(axes, batch)
                _evaluate(axes, batch)
                for k in range(lanes):
                    for i in range(corners):
                        tangents[queue[np.uint32(start + k)], i, a] = batch.ends[i, k]
            # Those that have not reached the slab's end go back in the queue, behind the place where it is read.
            going = 0
            for k in range(lanes):
                unfinished[np.uint32(going)] = k
                going += (batch.shares[k] * batch.lengths[k] < batch.lefts[k]) | (batch.faces[k] >= 0)
            for place in range(going):
                k = int(unfinished[place])
                queue[np.uint32(waiting)] = n = queue[np.uint32(start + k)]
                waiting += 1
                if not batch.margins[k] >= 0:
                    trust[n] /= 2
                    continue
                cell, trust[n] = np.uint32(cells[n]), min(2 * trust[n], 1.0)
                mass, change = _mass(first, last, cell, clock[n]), last[cell] - first[cell]
                clock[n] = t = min(clock[n] + _duration(dim, batch.shares[k] * batch.lengths[k], mass, change), 1.0)
                if batch.faces[k] >= 0:
                    face = np.uint8(batch.faces[k])
                    cells[n] = beyond = np.uint32(neighbours[cell, face])
                    for i in range(corners):
                        scratch[0, i] = weights[n, i] * (i != face)
                    for i in range(corners):
                        weights[n, slots[cell, face, i]] = scratch[0, i]
                    if len(tangents):
                        ratio = _mass(first, last, cell, t) / _mass(first, last, beyond, t)
                        _jump(axes, matrices, slots, cell, face, beyond, ratio, weights, tangents, n, scratch)
        count = waiting
        if not count:
            break


@inline
def _mass(first: Floats, last: Floats, cell: int, time: float) -> float:
    return first[cell] + time * (last[cell] - first[cell])


@inline
def _span(dim: int, duration: float, mass: float, last: float) -> float:
    """The s in which a mass changes to `last`. Dividing by the rounded ratio keeps the digits (Kahan)."""
    ratio = last / mass
    return duration / (dim * mass) * (np.log(ratio) / (ratio - 1) if ratio != 1 else 1.0)


@inline
def _duration(dim: int, s: float, mass: float, change: float) -> float:
    """The time that s takes, for a mass that changes at this rate. A step is short, so the series of expm1 serves."""
    x, series = dim * s * change, 1.0
    for n in range(TERMS, 1, -1):
        series = 1 + series * (x * (1 / n))
    return dim * s * mass * series


@inline
def _expand(axes: Axes, batch: Batch) -> None:
    """The Taylor coefficients of the weights, over a step that is scaled to run from 0 to 1."""
    for n in range(TERMS - 1):
        factor = 1 / (n + 1)
        for i in range(len(axes) + 1):
            for k in range(LANES):
                total = 0.0
                for j in range(len(axes) + 1):
                    total += batch.rates[i, j, k] * batch.series[n, j, k]
                batch.series[n + 1, i, k] = total * factor


@inline
def _first_root(axes: Axes, batch: Batch) -> None:
    """The face that seems to be met first, or −1, and the share of the step that leads there."""
    for k in range(LANES):
        batch.shares[k], batch.faces[k] = 1.0, -1.0
    for i in range(len(axes) + 1):
        for k in range(LANES):
            value, slope, bend = batch.series[0, i, k], batch.series[1, i, k], batch.series[2, i, k]
            root = np.sqrt(slope * slope - 4 * value * bend)  # NaN, and so never the least, if there is no root
            guess = (2 * value if slope < 0 else root + slope) / (root - slope if slope < 0 else -2 * bend)
            sooner = (guess < batch.shares[k]) & ((slope < 0) | (bend < 0))
            batch.shares[k], batch.faces[k] = (
                guess if sooner else batch.shares[k],
                float(i) if sooner else batch.faces[k],
            )
    for n in range(TERMS):
        for k in range(LANES):
            term = 0.0
            for i in range(len(axes) + 1):
                term += batch.series[n, i, k] * (batch.faces[k] == i)
            batch.chosen[n, k] = term
    for _ in range(POLISHES):
        for k in range(LANES):
            value, slope = batch.chosen[TERMS - 1, k], 0.0
            for n in range(TERMS - 2, -1, -1):
                value, slope = value * batch.shares[k] + batch.chosen[n, k], slope * batch.shares[k] + value
            better = batch.shares[k] - value / slope
            batch.shares[k] = max(better, 0.0) if (batch.faces[k] >= 0) & (slope < 0) else batch.shares[k]
    for k in range(LANES):
        batch.shares[k], batch.faces[k] = min(batch.shares[k], 1.0), batch.faces[k] if batch.shares[k] < 1 else -1.0


@inline
def _evaluate(axes: Axes, batch: Batch) -> None:
    for i in range(len(axes) + 1):
        for k in range(LANES):
            value, slope = batch.series[TERMS - 1, i, k], 0.0
            for n in range(TERMS - 2, -1, -1):
                value, slope = value * batch.shares[k] + batch.series[n, i, k], slope * batch.shares[k] + value
            batch.ends[i, k], batch.slopes[i, k] = value, slope


@inline
def _check(axes: Axes, batch: Batch) -> None:
    """A margin is negative if a weight may dip below zero, or if the chosen one does not end there.

    A weight lies above the least Bernstein coefficient of its cubic Hermite interpolant, less that one's error.
    """
    for k in range(LANES):
        batch.margins[k] = 1.0
    for i in range(len(axes) + 1):
        for k in range(LANES):
            share, start, end = batch.shares[k], batch.series[0, i, k], batch.ends[i, k]
            error = (share * share) ** 2 * (abs(batch.series[4, i, k]) + 5 * abs(batch.series[5, i, k]))
            inner = min(3 * start + share * batch.series[1, i, k], 3 * end - share * batch.slopes[i, k]) - error
            least = min(inner, -abs(end) if batch.faces[k] == i else end)
            scale = start + share * (abs(batch.series[1, i, k]) + share * abs(batch.series[2, i, k]))
            batch.margins[k] = min(batch.margins[k], least + ROUND_OFF * scale)


@inline
def _jump(
    axes: Axes,
    matrices: Floats,
    slots: Ints,
    cell: int,
    face: int,
    beyond: int,
    ratio: float,
    weights: Floats,
    tangents: Floats,
    n: int,
    scratch: Floats,
) -> None:
    """Carry δλ across a face. It jumps by the change in velocity, times the delay with which a neighbour crosses."""
    dim, outward = len(axes), 0.0
    for i in range(dim + 1):
        before = after = 0.0
        for j in range(dim + 1):
            weight = weights[n, slots[cell, face, j]]
            before += matrices[cell, i, j] * weight
            after += matrices[beyond, slots[cell, face, i], slots[cell, face, j]] * weight
        scratch[0, i] = ratio * after - before
        outward = before if i == face else outward
    for a in range(dim):
        lead = tangents[n, face, a] / outward if outward else 0.0
        for i in range(dim + 1):
            scratch[1, i] = tangents[n, i, a] + lead * scratch[0, i]
        for i in range(dim + 1):
            tangents[n, slots[cell, face, i], a] = scratch[1, i]
