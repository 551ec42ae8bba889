"""The Hilbert curve, along which neighbours in the order are neighbours in space."""

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.jit.compiled import Axes, axes, kernel
from fem_flow.core.threads import in_chunks

FINEST = 20  # levels: enough to tell apart the points of a narrow peak, and three of them fit in a key


def curve_keys(cells: Ints, depth: int) -> Ints:
    """Where the curve visits each of these cells (n, dim) of a grid with 2^depth a side.

    The cells that make up one cell of a coarser grid share their keys' leading bits, dim of them for each level.
    """
    keys, dim = np.empty(len(cells), np.int64), cells.shape[1]
    in_chunks(lambda rows: _keys(axes(dim), cells[rows].T.astype(np.int64, "C"), depth, keys[rows]), len(cells))
    return keys


def curve_order(points: Floats) -> Ints:
    """The order in which the curve through their bounding cube visits the points."""
    columns = np.ascontiguousarray(points.T)
    columns = columns - columns.min(axis=1, keepdims=True)
    cells = (columns * (((1 << FINEST) - 1) / (columns.max() or 1.0))).astype(np.int32)
    return np.argsort(curve_keys(cells.T, FINEST), kind="stable")


def along_curve(points: Floats) -> Ints:
    """The same, sooner, for even points of the unit cube."""
    depth = len(points).bit_length() // points.shape[1] + 2
    cells = np.minimum(points * (1 << depth), (1 << depth) - 1).astype(np.int64)
    return np.argsort(curve_keys(cells, depth) * len(points) + np.arange(len(points)))


def spread_order(points: Floats) -> Ints:
    """An order in which every beginning is spread out as the whole set is.

    The places along the curve are taken as van der Corput's sequence takes them: every 2^k-th, for ever smaller k.
    """
    places = np.zeros(1, np.int32)
    while len(places) < len(points):
        places = np.concatenate([2 * places, 2 * places + 1])
    return curve_order(points)[places[places < len(points)]]


@kernel
def _keys(axes: Axes, cells: Ints, depth: int, keys: Ints) -> None:
    """Skilling's transform (2004), without branches, on cells (dim, n) that it overwrites."""
    keys[:] = 0
    first = cells[0]
    for level in range(depth - 1, -1, -1):
        below = (1 << level) - 1
        for n in range(len(keys)):
            lead, key = first[n], keys[n]
            lead ^= below & -((lead >> level) & 1)
            key = (key << 1) | ((key ^ (lead >> level)) & 1)
            for a in range(1, len(axes)):
                bit = (cells[a, n] >> level) & 1
                swap = (lead ^ cells[a, n]) & below & (bit - 1)
                lead ^= swap | (below & -bit)
                cells[a, n] ^= swap
                key = (key << 1) | ((key ^ bit) & 1)
            first[n], keys[n] = lead, key
