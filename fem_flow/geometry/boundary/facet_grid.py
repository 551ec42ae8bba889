"""A uniform grid whose bins list the boundary facets that meet them."""

from functools import reduce
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.jit.compiled import Axes, axes, lean_kernel
from fem_flow.core.jit.vectors import Vector
from fem_flow.geometry.mesh.facets import facet_normals

# An uneven margin, in bins, keeps the grid's lines off the round numbers at which shapes have their faces.
_PADDING = np.array([1.2360679, 1.4142135, 1.7320508])


class FacetGrid(NamedTuple):
    """The outermost bins meet no facet. In the plane, the third axis has one bin."""

    axes: Axes
    lower: Vector
    density: Vector
    """Bins per unit length."""
    shape: tuple[int, int, int]
    starts: Ints
    """Bin b lists the facets listed[starts[b]:starts[b + 1]]."""
    listed: Ints
    facets: Floats
    """(facets, dim + 1, dim): the corners, then the outward unit normal."""


def facet_records(vertices: Floats, facets: Ints) -> tuple[Floats, Floats]:
    """The `facets` table of a grid, and each facet's size."""
    corners, normals = vertices[facets], facet_normals(vertices, facets)
    sizes = np.linalg.norm(normals, axis=1)
    normals /= np.where(sizes > 0, sizes, 1.0)[:, None]
    return np.concatenate([corners, normals[:, None]], axis=1), sizes


def facet_grid(facets: Floats, bins: float, slack: float) -> FacetGrid:
    """A grid of about `bins` bins, each listing the facets that come within `slack` of it."""
    dim = facets.shape[2]
    corners = [facets[:, k].T for k in range(dim)]  # NumPy is slow to reduce over a short axis
    low, high = (np.ascontiguousarray(reduce(extreme, corners)).T for extreme in (np.minimum, np.maximum))
    margin = slack + 1e-12 * max(-low.min(), high.max())
    low, high = low - margin, high + margin
    extent = high.max(axis=0) - low.min(axis=0)
    density = _counts(extent, bins) / extent
    lower = low.min(axis=0) - _PADDING[:dim] / density
    shape = (extent * density + _PADDING[:dim]).astype(np.int64) + 2
    blocks = ((np.stack([low, high], axis=1) - lower) * density).astype(np.int64, order="C")
    in_bins = (facets[:, :dim] - lower) * density
    normals = facets[:, dim] / density
    planes = np.array(list(combinations(range(dim), 2)))
    tries = 1 if dim == 2 else 1 + dim * len(planes)
    scratch = np.zeros((tries, dim)), np.zeros((tries, 2)), np.zeros((128, 2, dim), np.int64)
    tables = (axes(dim), in_bins, normals, blocks, planes, margin * density, shape, scratch)

    # The first pass counts each bin's facets, and the second files them, back to front.
    starts = np.zeros(shape.prod() + 1, np.uint32)
    _file_facets(*tables, starts, np.empty(0, np.uint32))
    np.cumsum(starts, out=starts)
    listed = np.empty(starts[-1], np.uint32)
    _file_facets(*tables, starts, listed)
    return FacetGrid(axes(dim), _triple(lower, 0.0), _triple(density, 1.0), _triple(shape, 1), starts, listed, facets)


def _counts(extent: Floats, bins: float) -> Floats:
    """Bins along each axis: cubes, unless the box is thinner than one."""
    counts = np.ones(len(extent))
    order = np.argsort(extent)
    for k, axis in enumerate(order):
        counts[axis] = max(1.0, extent[axis] * (bins / extent[order[k:]].prod()) ** (1 / (len(extent) - k)))
        bins /= counts[axis]
    return counts


def _triple(values: np.ndarray, filler: float) -> tuple:
    return (*values.tolist(), filler)[:3]


@lean_kernel
def _file_facets(
    axes: Axes,
    corners: Floats,
    normals: Floats,
    blocks: Ints,
    planes: Ints,
    margin: Floats,
    shape: Ints,
    scratch: tuple[Floats, Floats, Ints],
    starts: Ints,
    listed: Ints,
) -> None:
    """Halve each facet's block of bins, dropping the halves that an axis separates from it. Lengths are in bins.

    The axes to try are the facet's normal and those of its edges' shadows on the coordinate planes.
    """
    directions, shadows, stack = scratch
    dim, tries = len(axes), len(directions)
    for facet in range(len(corners)):
        for a in range(dim):
            directions[0, a] = normals[facet, a]
            stack[0, 0, a], stack[0, 1, a] = blocks[facet, 0, a], blocks[facet, 1, a]
        for k in range(1, tries):
            edge, a, b = (k - 1) % dim, planes[(k - 1) // dim, 0], planes[(k - 1) // dim, 1]
            directions[k, a] = corners[facet, edge, b] - corners[facet, edge - 1, b]
            directions[k, b] = corners[facet, edge - 1, a] - corners[facet, edge, a]
        for k in range(tries):
            shadows[k, 0], shadows[k, 1] = np.inf, -np.inf
            for i in range(dim):
                along = 0.0
                for a in range(dim):
                    along += directions[k, a] * corners[facet, i, a]
                shadows[k, 0], shadows[k, 1] = min(shadows[k, 0], along), max(shadows[k, 1], along)
        top = 0
        while top >= 0:
            apart = False
            for k in range(tries):
                middle = reach = 0.0
                for a in range(dim):
                    middle += directions[k, a] * (stack[top, 0, a] + stack[top, 1, a] + 1) / 2
                    reach += abs(directions[k, a]) * ((stack[top, 1, a] - stack[top, 0, a] + 1) / 2 + margin[a])
                apart |= (middle + reach < shadows[k, 0]) | (middle - reach > shadows[k, 1])
            owner = longest = span = 0
            for a in range(dim):
                owner = owner * shape[a] + stack[top, 0, a]
                if stack[top, 1, a] - stack[top, 0, a] > span:
                    longest, span = a, stack[top, 1, a] - stack[top, 0, a]
            if apart:
                top -= 1
            elif span:
                for a in range(dim):
                    stack[top + 1, 0, a], stack[top + 1, 1, a] = stack[top, 0, a], stack[top, 1, a]
                stack[top, 1, longest] = stack[top, 0, longest] + span // 2
                stack[top + 1, 0, longest] = stack[top, 1, longest] + 1
                top += 1
            else:
                starts[owner] += -1 if len(listed) else 1
                if len(listed):
                    listed[starts[owner]] = facet
                top -= 1
