"""The order-2 integrator: the exact flow of a Brezzi–Douglas–Marini field through a mesh that moves.

Let fᵢⱼ flow out through the face opposite vertex i, at its corner j, and let the cell's volume m be linear in t. Then

    dλ/ds = A λ,    Aᵢⱼ = −fᵢⱼ for i ≠ j,    Aⱼⱼ = Σᵢ fᵢⱼ,    ds = dt / (d m(t)).

So λ(s) = exp(sA) λ(0), which a Taylor polynomial gives to round-off. A step ends with the slab, or at the first root of
a λᵢ, where the point enters the next cell. The divergence is constant in a cell, so volume is kept as at order 1.

A parabola guesses that root and Newton's method polishes it. The step stands only if every λᵢ is then shown to stay
positive all through it; otherwise it is tried again at half the length. Points take their steps in batches, one in
each lane of a table, so that the arithmetic is vectorised.

Most points stay in their cell for a whole slab. Where a table of exp(sA) shows that, they leap to the slab's end.
"""

from functools import partial
from typing import Any

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.jit.compiled import Axes, inline, lean_kernel
from fem_flow.core.jit.prefetch import AHEAD, prefetch

TERMS = 10
LONGEST = 0.14  # a step's s times the size of A's eigenvalues, for which the first term left out is below 1e-15
LOG_TERMS = 7  # of the series of artanh at LONGEST/2, for the same accuracy
POLISHES = 3  # Newton steps: the guess is good to two digits, and each step more than doubles them
ROUND_OFF = 4e-15  # in a weight, for each unit of the distance that it moves
LANES = 40  # not a power of two, at which the rows of a batch would compete for the same lines of the cache
MAX_STEPS = 20_000  # in a slab. A point on a vertex or edge that the flux circles is then left to move with the mesh.

# One record holds a batch, so that the compiler sees fixed offsets, knows that nothing overlaps, and can vectorise.
_ROWS = {"rates": (4, 4), "series": (TERMS, 4), "chosen": (TERMS,), "ends": (4,), "slopes": (4,), "landed": (4,)}
_ROWS |= dict.fromkeys(
    ["lengths", "lefts", "shares", "faces", "margins", "times", "masses", "changes", "trusts", "going"], ()
)
_BATCH = np.dtype([(name, np.float64, (*shape, LANES)) for name, shape in _ROWS.items()])
Batch = Any

_vectorised = partial(lean_kernel, fastmath={"contract"})


def eigenvalue_sizes(matrices: Floats) -> Floats:
    """For each matrix A, from the traces of its powers. Unlike a norm, they ignore a cell's shape."""
    squares = matrices @ matrices
    traces = np.einsum("...ii", matrices), np.einsum("...ii", squares), np.einsum("...ij,...ji", squares, matrices)
    return np.max([abs(traces[0]), np.sqrt(abs(traces[1])), np.cbrt(abs(traces[2]))], axis=0)


def leap_tables(matrices: Floats, spans: Floats, longest: Floats) -> tuple[Floats, Floats]:
    """Forwards and backwards, (…, dim + 2, dim + 1): exp(±sA) for a whole slab, and then a row of sags.

    A weight stays above the lesser of its two ends, less its sag: an eighth of a bound on its second derivative.
    """
    is_short, corners = (spans <= longest).ravel(), matrices.shape[-1]
    first = np.moveaxis(matrices.reshape(-1, corners, corners), 0, -1) * (spans.ravel() * is_short)
    term = first = np.ascontiguousarray(first)
    halves, bends = [np.eye(corners)[..., None] + 0 * first, first.copy()], np.zeros_like(first)  # cosh and sinh
    for n in range(2, TERMS):
        term = np.einsum("ikc,kjc->ijc", first, term) / n
        halves[n % 2] += term
        bends += n * (n - 1) * abs(term)
    sags = np.where(is_short, bends.max(axis=1) / 8 + ROUND_OFF, np.inf)
    forward, backward = (
        np.moveaxis(np.concatenate([halves[0] + sign * halves[1], sags[None]]), -1, 0).copy() for sign in (1, -1)
    )
    shape = *spans.shape, corners + 1, corners
    return forward.reshape(shape), backward.reshape(shape)


def workspace(count: int) -> tuple:
    """For so many points: their queue, clocks and trusts, a batch, its unfinished lanes, and two rows to spare."""
    each = np.empty(count + 1, np.uint32), np.empty(count), np.empty(count)
    return *each, np.zeros(1, _BATCH), np.empty(LANES + 1, np.uint8), np.empty((2, 4))


@_vectorised
def carry_through_slab(
    axes: Axes,
    neighbours: Ints,
    slots: Ints,
    matrices: Floats,
    longest: Floats,
    leaps: Floats,
    first: Floats,
    last: Floats,
    sign: float,
    cells: Ints,
    weights: Floats,
    tangents: Floats,
    work: tuple,
) -> None:
    """The cells' masses go from `first` to `last`. A `sign` of −1 negates the fluxes.

    `leaps` is a slab of `leap_tables`, or else empty. `work` is from `workspace`.
    """
    dim, corners = len(axes), len(axes) + 1
    (queue, clock, trust, batches, unfinished, scratch), count = work, 0
    for n in range(len(cells)):
        prefetch(leaps, cells[min(n + AHEAD, len(cells) - 1)], 2)
        queue[np.uint32(count)], clock[n], trust[n] = n, 0.0, 1.0
        count += cells[n] >= 0 and not (len(leaps) > 0 and _leap(dim, leaps, np.uint32(cells[n]), n, weights, tangents))
    batch = batches[0]
    for _ in range(MAX_STEPS):
        waiting = 0
        for start in range(0, count, LANES):
            lanes = min(LANES, count - start)
            for k in range(lanes):
                n = queue[np.uint32(start + k)]
                cell = np.uint32(cells[n])
                prefetch(matrices, cells[queue[np.uint32(min(start + k + LANES, count - 1))]], 2)
                prefetch(neighbours, cell, 1)
                prefetch(slots, cell, 1)
                batch.masses[k], batch.changes[k] = _mass(first, last, cell, clock[n]), last[cell] - first[cell]
                batch.times[k], batch.trusts[k], batch.lengths[k] = clock[n], trust[n], longest[cell]
                for i in range(corners):
                    batch.series[0, i, k] = weights[n, i]
                    for j in range(corners):
                        batch.rates[i, j, k] = matrices[cell, i, j]
            _plan(axes, batch)
            _expand(axes, batch, sign)
            _first_root(axes, batch)
            _evaluate(axes, batch)
            _check(axes, batch)
            _advance(axes, batch)
            for a in range(dim if len(tangents) else 0):
                for k in range(lanes):
                    for i in range(corners):
                        batch.series[0, i, k] = tangents[queue[np.uint32(start + k)], i, a]
                _expand(axes, batch, sign)
                _evaluate(axes, batch)
                for k in range(lanes):
                    for i in range(corners):
                        tangents[queue[np.uint32(start + k)], i, a] = batch.ends[i, k]
            # Those that have not reached the slab's end go back in the queue, behind the place where it is read.
            going = 0
            for k in range(lanes):
                unfinished[np.uint32(going)] = k
                going += batch.going[k] > 0
                n = queue[np.uint32(start + k)]
                for i in range(corners):
                    weights[n, i] = batch.landed[i, k]
            for place in range(going):
                k = int(unfinished[place])
                queue[np.uint32(waiting)] = n = queue[np.uint32(start + k)]
                waiting += 1
                cell, t = np.uint32(cells[n]), batch.times[k]
                clock[n], trust[n] = t, batch.trusts[k]
                if batch.faces[k] >= 0:
                    face = np.uint8(batch.faces[k])
                    cells[n] = beyond = np.uint32(neighbours[cell, face])
                    for i in range(corners):
                        weights[n, slots[cell, face, i]] = batch.landed[i, k]
                    if len(tangents):
                        ratio = _mass(first, last, cell, t) / _mass(first, last, beyond, t)
                        _jump(axes, matrices, slots, cell, face, beyond, ratio, weights, tangents, n, scratch)
        count = waiting
        if not count:
            break


@inline
def _leap(dim: int, leaps: Floats, cell: np.uint32, n: int, weights: Floats, tangents: Floats) -> bool:
    """Take point n to the slab's end if it surely stays in its cell, and say whether it did."""
    start, clearance = (weights[n, 0], weights[n, 1], weights[n, 2], weights[n, dim]), 1.0
    for i in range(dim + 1):
        clearance = min(clearance, min(weights[n, i], _entry(dim, leaps, cell, i, start)) - leaps[cell, dim + 1, i])
    stays = 1.0 * (clearance > 0)  # a factor, not a branch, which the processor could not predict
    for i in range(dim + 1):
        weights[n, i] = stays * _entry(dim, leaps, cell, i, start) + (1 - stays) * weights[n, i]
    for a in range(dim if len(tangents) and stays else 0):
        start = tangents[n, 0, a], tangents[n, 1, a], tangents[n, 2, a], tangents[n, dim, a]
        for i in range(dim + 1):
            tangents[n, i, a] = _entry(dim, leaps, cell, i, start)
    return clearance > 0


@inline
def _entry(dim: int, matrices: Floats, cell: np.uint32, i: int, v: tuple) -> float:
    """Entry i of a cell's matrix times v, which stays in registers."""
    three = matrices[cell, i, 0] * v[0] + matrices[cell, i, 1] * v[1] + matrices[cell, i, 2] * v[2]
    return three + matrices[cell, i, 3] * v[3] if dim == 3 else three


@inline
def _mass(first: Floats, last: Floats, cell: int, time: float) -> float:
    return first[cell] + time * (last[cell] - first[cell])


@inline
def _plan(axes: Axes, batch: Batch) -> None:
    """The s that is left of the slab, and the length of the step to try.

    That s holds the log of a ratio of masses. Its series is exact for a step's worth, and past that exceeds a step.
    """
    for k in range(LANES):
        rest = 1 - batch.times[k]
        per_sum = 1 / (2 * batch.masses[k] + rest * batch.changes[k])
        square, series = (rest * batch.changes[k] * per_sum) ** 2, 0.0
        for n in range(LOG_TERMS - 1, -1, -1):
            series = 1 / (2 * n + 1) + square * series
        batch.lefts[k] = 2 / len(axes) * rest * per_sum * series
        batch.lengths[k] = batch.trusts[k] * min(batch.lefts[k], batch.lengths[k])


@inline
def _advance(axes: Axes, batch: Batch) -> None:
    """Take back the steps that failed, and find the weights and the time. A step is short, so expm1's series serves."""
    for k in range(LANES):
        stands = batch.margins[k] >= 0
        batch.shares[k], batch.faces[k] = batch.shares[k] if stands else 0.0, batch.faces[k] if stands else -1.0
        batch.trusts[k] = min(batch.trusts[k] * (2 if stands else 0.5), 1.0)
        batch.going[k] = (batch.shares[k] * batch.lengths[k] < batch.lefts[k]) | (batch.faces[k] >= 0)
        for i in range(len(axes) + 1):
            before, after = batch.series[0, i, k], max(batch.ends[i, k], 0.0) * (batch.faces[k] != i)
            batch.landed[i, k] = after if stands else before
        s = len(axes) * batch.shares[k] * batch.lengths[k]
        x, series = s * batch.changes[k], 1.0
        for n in range(TERMS, 1, -1):
            series = 1 + series * (x * (1 / n))
        batch.times[k] = min(batch.times[k] + s * batch.masses[k] * series, 1.0)


@inline
def _expand(axes: Axes, batch: Batch, sign: float) -> None:
    """The Taylor coefficients of the weights, over a step that is scaled to run from 0 to 1."""
    for n in range(TERMS - 1):
        factor = sign / (n + 1)
        for i in range(len(axes) + 1):
            for k in range(LANES):
                total = 0.0
                for j in range(len(axes) + 1):
                    total += batch.rates[i, j, k] * batch.series[n, j, k]
                batch.series[n + 1, i, k] = total * (factor * batch.lengths[k])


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
            term = batch.series[n, 0, k]
            for i in range(1, len(axes) + 1):
                other = batch.series[n, i, k]
                term = other if batch.faces[k] == i else term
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
