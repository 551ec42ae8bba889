"""Which kernels overlap.

A site is a row: a position, then the variance and the mass of the Gaussian kernel there. Sites are kept in the order
of a space-filling curve, so a few consecutive ones make a compact group, and one list of neighbours serves the group.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from fem_flow.core.arrays import Bools, Floats, Ints
from fem_flow.core.jit.compiled import Axes, axes, inline, kernel
from fem_flow.core.threads import in_chunks

GROUP = 16
VARIANCE, MASS = -2, -1  # the columns of a site
NONE_FLAT = np.zeros(0, bool)


def new_sites(
    points: Floats, spacing: Floats | float, width: float, masses: Floats | float = 1.0, out: Floats | None = None
) -> Floats:
    """Kernels exp(−r²/s²), scaled to their masses, where s is `width` times the spacing."""
    sites = np.empty((len(points), points.shape[1] + 2)) if out is None else out
    spacings, weights = (np.broadcast_to(values, len(points)) for values in (spacing, masses))

    def fill(rows: slice) -> None:
        for column, values in enumerate([*points[rows].T, (width * spacings[rows]) ** 2 / 2, weights[rows]]):
            sites[rows, column] = values

    in_chunks(fill, len(points))
    return sites


class Neighbours(NamedTuple):
    """Group g, the sites first + g·GROUP onwards, meets sites[listed[k]] + shifts[images[k]] for k in its range."""

    first: int
    last: int
    starts: Ints
    listed: Ints
    images: Ints
    shifts: Floats


class BoxTree:
    """Boxes round groups of sites, then round pairs of boxes, and so on.

    Two kernels meet within `reach` standard deviations of their convolution. `periodic` sites lie in or near the
    unit cube. `flat` tells which of the last sites belong to a constant background. It exerts no force, so a group
    that meets no others of those sites is spared them.
    """

    def __init__(self, sites: Floats, reach: float, periodic: bool, flat: Bools = NONE_FLAT) -> None:
        dim = sites.shape[1] - 2
        self._sites, self._flat, self._reach, self._axes = sites, flat, reach, axes(dim)
        self._boxes = np.empty((2 << ((len(sites) - 1) // GROUP).bit_length(), 2 * dim + 1))
        in_chunks(lambda run: _bound_groups(self._axes, sites, self._boxes, run.start, run.stop), len(self._boxes) // 2)
        _enclose(self._axes, self._boxes)
        root = self._boxes[1]
        layers = int((root[dim:-1] - root[:dim]).max() + reach * np.sqrt(2 * root[-1])) if periodic else 0
        self._shifts = np.array(list(product(range(-layers, layers + 1), repeat=dim)), np.float64)

    def neighbours(self, rows: slice) -> Neighbours:
        first, last, shifts = rows.start, rows.stop, self._shifts
        starts, listed, images = _search(
            self._axes, self._sites, self._flat, self._boxes, shifts, self._reach, first, last
        )
        return Neighbours(first, last, starts, listed, images, shifts)


@inline
def _bound(axes: Axes, sites: Floats, first: int, last: int, boxes: Floats, row: int) -> None:
    """A box is its lower corner, its upper corner and the largest variance in it."""
    dim = len(axes)
    for a in range(dim + 1):
        low, high = np.inf, -np.inf
        for site in range(first, last):
            low, high = min(low, sites[site, a]), max(high, sites[site, a])
        boxes[row, dim + a] = high
        if a < dim:
            boxes[row, a] = low


@kernel
def _bound_groups(axes: Axes, sites: Floats, boxes: Floats, first: int, last: int) -> None:
    for leaf in range(first, last):
        _bound(axes, sites, leaf * GROUP, min((leaf + 1) * GROUP, len(sites)), boxes, len(boxes) // 2 + leaf)


@kernel
def _enclose(axes: Axes, boxes: Floats) -> None:
    """Box b holds boxes 2b and 2b + 1, and the second half of the boxes are the groups'."""
    dim, leaves = len(axes), len(boxes) // 2
    for box in range(leaves - 1, 0, -1):
        for a in range(2 * dim + 1):
            left, right = boxes[2 * box, a], boxes[2 * box + 1, a]
            boxes[box, a] = min(left, right) if a < dim else max(left, right)


@kernel
def _search(
    axes: Axes, sites: Floats, flat: Bools, boxes: Floats, shifts: Floats, reach: float, first: int, last: int
) -> tuple[Ints, Ints, Ints]:
    dim, groups = len(axes), (last - first + GROUP - 1) // GROUP
    starts, count = np.zeros(groups + 1, np.int64), 0
    listed, images = np.empty(128 * groups, np.uint32), np.empty(128 * groups, np.uint16)
    own, stack = np.empty((2, 2 * dim + 1)), np.empty(64, np.uint32)
    found = np.empty(len(sites) + 1, np.uint32)
    for group in range(groups):
        _bound(axes, sites, first + group * GROUP, min(first + (group + 1) * GROUP, last), own, 0)
        for image in range(len(shifts)):
            for a in range(2 * dim):
                own[1, a] = own[0, a] - shifts[image, a % dim]
            size = _descend(axes, sites, boxes, own, reach**2, stack, found)
            if len(flat):
                size = _without_flat(len(sites) - len(flat), flat, found, size)
            while count + size > len(listed):
                listed, images = np.concatenate((listed, listed)), np.concatenate((images, images))
            for k in range(size):
                listed[np.uint64(count + k)], images[np.uint64(count + k)] = found[k], image
            count += size
        starts[group + 1] = count
    return starts, listed[:count].copy(), images[:count].copy()


@inline
def _descend(axes: Axes, sites: Floats, boxes: Floats, own: Floats, limit: float, stack: Ints, found: Ints) -> int:
    """List in order the sites within reach of the box own[1], whose variance is in own[0], and count them."""
    dim, leaves = len(axes), len(boxes) // 2
    stack[0], depth, count, variance = 1, 1, 0, own[0, 2 * dim]
    while depth:
        depth -= 1
        box, gap = stack[np.uint32(depth)], 0.0
        for a in range(dim):
            gap += max(boxes[box, a] - own[1, dim + a], own[1, a] - boxes[box, dim + a], 0.0) ** 2
        if not gap <= limit * (variance + boxes[box, 2 * dim]):
            continue
        if box < leaves:
            stack[np.uint32(depth)], stack[np.uint32(depth + 1)] = 2 * box + 1, 2 * box
            depth += 2
            continue
        for site in range(np.uint32((box - leaves) * GROUP), np.uint32(min((box - leaves + 1) * GROUP, len(sites)))):
            gap = 0.0
            for a in range(dim):
                gap += max(sites[site, a] - own[1, dim + a], own[1, a] - sites[site, a], 0.0) ** 2
            found[np.uint64(count)] = site
            count += gap <= limit * (variance + sites[site, dim])
    return count


@inline
def _without_flat(first: int, flat: Bools, found: Ints, count: int) -> int:
    """How many of the found sites to keep: those before `first` if all the others are flat, or else all."""
    kept = count
    while kept and found[kept - 1] >= first:
        if not flat[found[kept - 1] - first]:
            return count
        kept -= 1
    return kept
