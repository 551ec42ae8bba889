"""The order-1 integrator: the exact flow of a Raviart–Thomas field through a mesh that moves.

Within a slab of time, let a cell's volume m be linear in t, and let qᵢ flow out through the face opposite vertex i.
Barycentric coordinates then obey dλᵢ/dt = (λᵢ Σq − qᵢ)/(d m). With r = m^(1/d) and y = r λ, that is a straight line:

    y(s) = y(0) − s q,    r(s) = Σ y(s),    t − t₀ = s (r₀ + r) in 2D, and s (r₀² + r₀ r + r²) in 3D.

A point follows the line to the slab's end, or to the first face, where it steps into the next cell. Nothing is
approximated, so volume is kept to round-off, and no point can leave, since no flux crosses the boundary.
"""

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.jit.compiled import Axes, inline, kernel

# A point on a vertex or edge that the flux circles would cross faces for ever. It is left to move with the mesh.
MAX_CROSSINGS = 20_000


@inline
def _pace(dim: int, start: float, end: float) -> float:
    """Time for each unit of s, between two values of r."""
    return start + end if dim == 2 else start * start + start * end + end * end


@kernel
def carry_through_slabs(
    axes: Axes,
    neighbours: Ints,
    slots: Ints,
    masses: Floats,
    roots: Floats,
    outflows: Floats,
    backward: bool,
    cells: Ints,
    weights: Floats,
    tangents: Floats,
) -> None:
    # All points take each step together. The loops then have no unpredictable branch, and overlap in the processor.
    dim, slabs, sign = len(axes), len(outflows), -1.0 if backward else 1.0
    y = weights.reshape(-1)
    inside, count = np.empty(len(cells), np.uint32), 0
    for n in range(len(cells)):
        inside[count] = n
        count += cells[n] >= 0
    inside = inside[:count]
    moving, clock = np.empty(count + 1, np.uint32), np.zeros(len(cells))
    line, scratch = np.empty(dim + 1), np.empty(dim + 1)
    _rescale(axes, inside, cells, weights, tangents, roots[slabs if backward else 0], True)
    for step in range(slabs):
        slab = slabs - 1 - step if backward else step
        before, after = (slab + 1, slab) if backward else (slab, slab + 1)
        q, first, last, end = outflows[slab].reshape(-1), masses[before], masses[after], roots[after]
        queue, count = inside, len(inside)
        for crossing in range(MAX_CROSSINGS):
            blocked = 0
            for k in range(count):
                n = queue[k]
                cell = np.uint32(cells[n])
                t = clock[n] if crossing else 0.0
                r = 0.0
                for i in range(dim + 1):
                    r += y[_at(n, dim, i)]
                s = sign * (1 - t) / _pace(dim, r, end[cell])
                least = 0.0
                for i in range(dim + 1):
                    least = min(least, y[_at(n, dim, i)] - s * q[_at(cell, dim, i)])
                s *= least >= 0
                for i in range(dim + 1):
                    y[_at(n, dim, i)] -= s * q[_at(cell, dim, i)]
                moving[np.uint32(blocked)], clock[n] = n, t
                blocked += least < 0
            queue, count = moving, blocked
            if not count:
                break
            for k in range(count):
                n = queue[k]
                cell = np.uint32(cells[n])
                face, fastest, start = 0, 0.0, 0.0
                for i in range(dim + 1):
                    start += y[_at(n, dim, i)]
                    rate = sign * q[_at(cell, dim, i)] / (y[_at(n, dim, i)] + 1e-200)
                    face += (i - face) * (rate > fastest)
                    fastest = max(fastest, rate)
                s, r, side = 1 / fastest, 0.0, np.uint8(face)
                for i in range(dim + 1):
                    line[i] = max(y[_at(n, dim, i)] - s * sign * q[_at(cell, dim, i)], 0.0) * (i != face)
                    r += line[i]
                t = min(clock[n] + s * _pace(dim, start, r), 1.0)
                beyond = np.uint32(neighbours[cell, side])
                mass = first[beyond] + t * (last[beyond] - first[beyond])
                root = np.sqrt(mass) if dim == 2 else np.cbrt(mass)
                for i in range(dim + 1):
                    y[_at(n, dim, slots[cell, side, i])] = line[i] * (root / r)
                cells[n], clock[n] = beyond, t
                if len(tangents):
                    _jump(axes, tangents, n, outflows, slab, slots, cell, face, beyond, line, r, root, scratch)
        _rescale(axes, queue[:count], cells, weights, tangents, end, True)
    _rescale(axes, inside, cells, weights, tangents, roots[0], False)


@inline
def _at(row: int, dim: int, column: int) -> np.uint64:
    """An index into a flattened table. Unsigned, it needs no test for counting from the end."""
    return np.uint64(row) * np.uint64(dim + 1) + np.uint64(column)


@kernel
def _rescale(
    axes: Axes, chosen: Ints, cells: Ints, weights: Floats, tangents: Floats, roots: Floats, to_roots: bool
) -> None:
    """Make each point's weights sum to its cell's r, or else to 1."""
    for n in chosen:
        total = 0.0
        for i in range(len(axes) + 1):
            total += weights[n, i]
        factor = (roots[cells[n]] if to_roots else 1.0) / total
        for i in range(len(axes) + 1):
            weights[n, i] *= factor
            for a in range(len(axes) if len(tangents) else 0):
                tangents[n, i, a] *= factor


@inline
def _jump(
    axes: Axes,
    tangents: Floats,
    n: int,
    outflows: Floats,
    slab: int,
    slots: Ints,
    cell: int,
    face: int,
    beyond: int,
    line: Floats,
    r: float,
    root: float,
    scratch: Floats,
) -> None:
    """Carry δy across a face. It is constant within a cell, and jumps because neighbours cross at other times."""
    dim = len(axes)
    loss = gain = 0.0
    for i in range(dim + 1):
        loss += outflows[slab, cell, i]
        gain += outflows[slab, beyond, i]
    for a in range(dim):
        delay = tangents[n, face, a] / outflows[slab, cell, face]  # δs on this side
        lead = delay * (r / root) ** (dim - 1)  # the same δt, as δs on the other
        for i in range(dim + 1):
            slot, weight = slots[cell, face, i], line[i] / r
            on_face = tangents[n, i, a] - delay * (outflows[slab, cell, i] - weight * loss)
            scratch[slot] = on_face * (root / r) + lead * (outflows[slab, beyond, slot] - weight * gain)
        for i in range(dim + 1):
            tangents[n, i, a] = scratch[i]
